"""Seeded random actions, some of which come before the last fit has arrived.

Each action names the fields of the state that it may change. Any other change needs a notice. Whenever the page comes
to rest, its picture must be that of an estimator that is fitted here to the page's state.
"""

import random
import warnings
from contextlib import nullcontext

import numpy as np
import pandas as pd

from margins.errors import SolveError
from margins.playground.offer import make_offer
from margins.playground.state import read_state

ACTIONS = 300
MODELS = ["canonical_primal", "soft_margin", "hard_margin", "kernel_dual", "hinge", "l1_norm", "nu_svm", "ridge"]
DATA = {"sample", "source", "columns", "target", "classes", "labels", "points", "frame"}
SPY = """async () => {
    const { Picture } = await import("./picture.js");
    const { draw } = Picture.prototype;
    Picture.prototype.draw = function (app) { window.app = app; draw.call(this, app); };
}"""
READ = """() => ({
    state: app.state,
    notice: app.said.length ? app.element.querySelector(".banner").textContent : "",
})"""
PICTURE = """() => {
    const { view, element } = app.picture;
    const inPlane = ([x, y]) => [
        view.window[0] + (x - view.box.x) * view.pixel[0], view.window[3] - (y - view.box.y) * view.pixel[1],
    ];
    const path = element.querySelector("[clip-path] .boundary")?.getAttribute("d") ?? "";
    const boundary = path.split(/[ML]/).filter(Boolean).map((pair) => inPlane(pair.split(",").map(Number)));
    const ringed = [...element.querySelectorAll(".point.support")].map((each) => Number(each.dataset.index));
    return { boundary, ringed, pixel: view.pixel, count: element.querySelectorAll(".point").length };
}"""


class User:
    """Each action returns the fields that it asks to change. A parameter is a field of its own."""

    def __init__(self, playground, rng):
        self.playground, self.root, self.page, self.rng = playground, playground.root, playground.page, rng
        self.plot = playground.root.locator(".border")

    def click(self, selector):
        self.root.locator(selector).first.dispatch_event("click")

    def somewhere(self):
        box = self.plot.bounding_box()
        return box["x"] + self.rng.random() * box["width"], box["y"] + self.rng.random() * box["height"]

    def choose_model(self, state):
        self.root.locator(".of-model select").select_option(self.rng.choice(MODELS))
        return {"model", "setting", "frame"}

    def choose_sample(self, state):
        self.root.locator(".of-points select").select_option(self.rng.choice(["xor", "separable", "islr", "wave"]))
        return DATA

    def choose_kernel(self, state):
        self.click(f'[aria-label="{self.rng.choice(["Linear", "Linear", "Radial"])}"]')
        return {"kernel"}

    def type_a_value(self, state):
        sliders = self.root.locator(".of-model .slider")
        names = sliders.evaluate_all("all => all.map((each) => each.dataset.name)")
        if not names:
            return set()
        name, key = self.rng.choice(names), self.rng.choice(["Enter", "Enter", "Escape"])
        self.playground.box(name).fill(str(self.rng.choice([0.3, 0.6, 2, 15])))
        self.page.keyboard.press(key)
        return {name, "setting"} if key == "Enter" else set()

    def take_the_implied_value(self, state):
        if not self.root.locator(".tag:visible").count():
            return set()
        self.click(".tag:visible")
        return {"setting", "budget" if state["setting"] == "cost" else "cost"}

    def click_the_picture(self, state):
        self.page.mouse.click(*self.somewhere())
        return {"points", "frame"}

    def drag_a_point(self, state):
        if not state["points"]:
            return set()
        self.page.mouse.move(*self.playground.place_of(self.rng.randrange(len(state["points"]))))
        self.page.mouse.down()
        self.page.mouse.move(*self.somewhere(), steps=2)
        self.page.mouse.up()
        return {"points", "frame"}

    def press_a_key(self, state):
        key = self.rng.choice(["n", "p", "Escape", "+", "-", "0", "ArrowUp", "ArrowLeft", "r", "a", "Delete"])
        self.playground.picture.press(key)
        if key in ("n", "p", "Escape"):
            return set()
        return {"frame"} if key in "+-0" else {"points", "frame"}

    def switch(self, state):
        key, label = self.rng.choice(
            [("snap", "Snap to grid"), ("slack", "Slack"), ("scale", "Standardise the columns")]
        )
        self.click(f'[aria-label="{label}"]')
        return {key, "frame"} if key == "scale" else {key}

    def wait(self, state):
        self.playground.let_time_pass()
        return set()

    def undo_and_redo(self, state):
        if self.root.locator('[data-name="undo"]').get_attribute("aria-disabled") == "false":
            self.click('[data-name="undo"]')
            self.click('[data-name="redo"]')
        return set()


def check_changes(before, after, asked, offer):
    """A budget or a cost that comes into use must have been in use, or be named in the notice."""
    old, new = before["state"], after["state"]
    used, uses = (read_state(offer, state).values for state in (old, new))
    changed = {key for key in new if key != "params" and new[key] != old[key]}
    changed |= {name for name in uses if name in used and uses[name] != used[name]}
    changed |= {name for name in ("budget", "cost") if name in uses and name not in used}
    for key in changed - asked:
        word = {"kernel": "now", "model": "regression", "setting": "regression", "nu": "ν"}.get(key, key)
        assert word in after["notice"], (key, old, new, after["notice"])
    moved = [point for point in old["points"] if point not in new["points"]]
    assert "sample" in asked or (len(moved) <= 1 and abs(len(new["points"]) - len(old["points"])) <= 1)


def check_picture(page, given, offer):
    """Returns whether there was a boundary to check."""
    state, drawn = read_state(offer, given), page.evaluate(PICTURE)
    assert drawn["count"] == len(given["points"])
    try:
        with warnings.catch_warnings(action="ignore"):
            fitted = state.estimator().fit(*state.data)
    except (ValueError, SolveError):
        assert drawn["boundary"] == drawn["ringed"] == []
        return False
    assert sorted(drawn["ringed"]) == fitted.support_.tolist()
    if not drawn["boundary"]:
        return False
    # f changes sign within a few pixels of each vertex of the boundary.
    steps = 3 * np.array([[1, 1], [1, -1], [-1, 1], [-1, -1], [0, 0]]) * drawn["pixel"]
    near = (np.array(drawn["boundary"])[:, None] + steps).reshape(-1, 2)
    if state.choice.task == "regression":
        f = fitted.predict(pd.DataFrame(near[:, :1], columns=state.points.columns[:1])) - near[:, 1]
    else:
        f = fitted.decision_function(pd.DataFrame(near, columns=state.points.columns))
    f = np.reshape(f, (-1, len(steps)))
    assert np.mean((f.min(axis=1) <= 0) & (f.max(axis=1) >= 0)) > 0.9  # the grid is coarse at a saddle
    return True


def test_random_actions_change_only_what_they_ask_for(open_page):
    offer, rng = make_offer("separable"), random.Random(0)
    playground = open_page(offer, width=1200, height=700)
    page, user = playground.page, User(playground, rng)
    page.evaluate(SPY)
    playground.press("Fit to the points")
    actions = [user.choose_model, user.type_a_value, user.press_a_key] * 2 + [user.choose_sample, user.choose_kernel]
    actions += [user.take_the_implied_value, user.click_the_picture, user.drag_a_point]
    actions += [user.switch, user.undo_and_redo, user.wait]
    done, boundaries, now = 0, 0, page.evaluate(READ)
    while done < ACTIONS:
        burst, deferred = rng.choice([1, 1, 3, 5]), set()
        with playground.holding() if burst > 1 else nullcontext():
            for action in rng.choices(actions, k=burst):
                before, asked = now, action(now["state"])
                check_changes(before, now := page.evaluate(READ), asked, offer)
                if action == user.take_the_implied_value:  # which waits for the fit
                    deferred |= asked
        page.wait_for_function("() => app.fitting.isCurrent && app.element.hasAttribute('data-settled')")
        check_changes(now, now := page.evaluate(READ), deferred, offer)
        boundaries += check_picture(page, now["state"], offer)
        done += burst
    assert boundaries > 30
