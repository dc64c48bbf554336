"""Changing the points: by mouse, by touch and by keyboard."""

import numpy as np
import pytest
from driving import centre
from playwright.sync_api import expect
from pytest import approx

from margins.playground.offer import make_offer


@pytest.fixture
def pair():
    """Two points, 4 apart, so that the hard margin is 2."""
    return make_offer([[0, 0], [4, 0]], [-1, 1], "hard_margin")


def unit_of(playground):
    return (playground.place_of(1)[0] - playground.place_of(0)[0]) / 4


def test_dragging_refits_and_one_undo_takes_the_whole_drag_back(open_page, pair):
    playground = open_page(pair)
    expect(playground.button("Undo")).to_be_disabled()
    unit = unit_of(playground)
    assert playground.drag(1, -unit, -unit).figure("margin") == approx(np.hypot(3, 1) / 2, abs=0.02)
    assert playground.press("Undo").figure("margin") == 2
    expect(playground.button("Undo")).to_be_disabled()
    assert playground.press("Redo").figure("margin") == approx(np.hypot(3, 1) / 2, abs=0.02)


def test_adding_relabelling_and_deleting_by_mouse(open_page, pair):
    playground = open_page(pair)
    mouse, (x, y) = playground.page.mouse, playground.place_of(0)
    x += 3 * unit_of(playground)
    mouse.click(x, y)
    assert playground.settled().figure("margin") == approx(1.5, abs=0.02)
    mouse.click(x, y)
    expect(playground.root.locator(".card")).to_contain_text("on the edge")
    assert playground.press("Relabel").figure("margin") == approx(0.5, abs=0.02)
    assert playground.press("Delete").figure("margin") == 2

    playground.tick("−1")
    mouse.click(x, y)
    assert playground.settled().figure("margin") == approx(0.5, abs=0.02)
    mouse.click(x, y, button="right")
    assert playground.settled().figure("margin") == 2
    mouse.dblclick(*playground.place_of(1))
    expect(playground.banner).to_have_text("Add points of both classes")
    expect(playground.press("Clear").points).to_have_count(0)
    assert playground.press("Start again").figure("margin") == 2


def test_touch_on_a_tablet(open_page, pair):
    playground = open_page(pair, width=820, height=1180, has_touch=True, is_mobile=True)
    page, unit, (x, y) = playground.page, unit_of(playground), playground.place_of(1)
    screen = page.context.new_cdp_session(page)
    for kind, moved in [("Start", 0), ("Move", 1), ("Move", 2), ("End", None)]:
        fingers = [] if moved is None else [{"x": x - moved * unit + 12, "y": y + 12}]  # a finger is not exact
        screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": fingers})
    assert playground.settled().figure("margin") == approx(1, abs=0.02)
    page.touchscreen.tap(x - 3 * unit, y)
    assert playground.settled().figure("margin") == approx(0.5, abs=0.02)
    page.touchscreen.tap(*playground.place_of(2))
    playground.button("Delete").tap()
    assert playground.settled().figure("margin") == approx(1, abs=0.02)


def test_everything_by_keyboard(open_page, pair):
    playground = open_page(pair)
    keyboard = playground.page.keyboard

    def margin_after(*keys):
        for key in keys:
            keyboard.press(key)
        return playground.settled().figure("margin")

    for _ in range(30):
        keyboard.press("Tab")
        if playground.root.locator(".picture:focus").count():
            break
    expect(playground.root.locator(".by-keys")).to_be_visible()
    assert margin_after("a") == approx(1, abs=0.02)  # a new +1, half way between the two
    assert margin_after("Shift+ArrowLeft", "ArrowLeft") < 0.95
    assert margin_after("r") > 1.05
    assert margin_after("Delete") == 2
    assert margin_after("Control+z", "Control+z", "Control+z") == approx(1, abs=0.02)
    assert margin_after("Escape", "p", "p", "Delete", "n", "ArrowLeft") > 1
    expect(playground.points).to_have_count(2)


def test_a_point_cannot_be_dragged_out_of_the_picture(open_page, pair):
    playground = open_page(pair).drag(1, 450, 0)
    plot = playground.root.locator(".border").bounding_box()
    assert 5 < plot["x"] + plot["width"] - playground.place_of(1)[0] < 15  # so that the whole of it shows


def test_the_newest_state_wins_with_one_fit_in_flight(open_page, pair):
    playground = open_page(pair)
    page, unit, (x, y), held = playground.page, unit_of(playground), playground.place_of(1), []
    page.route("**/ask", lambda route: held.append(route) if "scene" in route.request.post_data else route.continue_())
    page.mouse.move(x, y)
    page.mouse.down()
    page.mouse.move(x - 2 * unit, y, steps=20)
    page.mouse.up()
    assert len(held) == 1 and playground.place_of(1)[0] == approx(x - 2 * unit, abs=2)
    page.unroute("**/ask")  # which lets the held request go on
    assert playground.settled().figure("margin") == approx(1, abs=0.02)


def test_a_point_past_the_limit_is_refused(open_page):
    y = np.resize([-1, 1], 500)
    playground = open_page(make_offer(np.column_stack([y, np.linspace(-1, 1, 500)]), y))
    playground.page.mouse.click(*centre(playground.root.locator(".border")))
    expect(playground.banner).to_contain_text("at most 500 points")
    expect(playground.points).to_have_count(500)
