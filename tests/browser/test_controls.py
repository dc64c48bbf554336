"""Controls that do what they say, and a model of one's own that follows its file."""

import sys

import cvxpy as cp
import pytest
from driving import Playground, centre, running
from playwright.sync_api import expect

from margins.playground.offer import make_offer


@pytest.mark.parametrize(("sample", "cost"), [("overlapping", 0.37), ("overlapping", 1000), ("separable", 50)])
def test_switching_between_budget_and_cost_keeps_the_fit(open_page, sample, cost):
    playground = open_page(make_offer(sample, params={"cost": cost}))
    rule = playground.root.locator(".rule").inner_text()
    for name, other in [("budget C", "cost"), ("cost", "budget")]:
        playground.press(f"Give the {name} instead")
        expect(playground.root.locator(".implied")).to_have_attribute("data-name", other)
        assert playground.root.locator(".rule").inner_text() == rule and playground.banner.inner_text() == ""


def test_a_chosen_model_keeps_what_it_shares_and_starts_with_an_answer(open_page):
    playground = open_page(address="model=elastic_net&set.mix=0.9&set.cost=2")
    playground.choose("Model", "Robust").choose("Model", "Elastic net")
    assert [playground.box(name).input_value() for name in ("cost", "mix")] == ["2", "0.9"]

    playground.choose("Sample", "Separable classes").choose("Model", "Soft margin")
    expect(playground.banner).to_contain_text("since 20 gives no boundary here")
    margin = playground.figure("margin")
    expect(playground.choose("Model", "Hinge loss").banner).to_contain_text("The same fit, with cost =")
    assert playground.figure("margin") == margin
    assert playground.press("Undo").press("Undo").box("mix").input_value() == "0.9"

    playground.choose("Sample", "A curved boundary").choose("Model", "Quadratic margin").choose("Model", "Hinge loss")
    expect(playground.banner).to_have_text("cost starts at 2.")
    playground.tick("Radial").choose("Model", "L1 norm")
    expect(playground.banner).to_contain_text("so it is now linear")


def test_during_a_slide_the_formula_is_that_of_the_fit(open_page):
    playground = open_page()
    page, held = playground.page, []
    # With whole scenes held back, only the quick ones of a slide that cannot keep up are shown.
    page.route(
        "**/ask", lambda route: held.append(route) if '"spared":[]' in route.request.post_data else route.continue_()
    )
    playground.box("cost").fill("2")
    playground.box("cost").press("Enter")
    while not held:
        page.wait_for_timeout(50)
    page.wait_for_timeout(200)  # too slow to follow a slider
    held.pop().continue_()
    playground.settled()
    page.mouse.move(*centre(playground.root.get_by_role("slider", name="budget C")))
    page.mouse.down()
    budget = playground.box("budget").input_value()
    expect(playground.root.locator(".primal .line").last).to_contain_text(f"C={budget}")
    expect(playground.root.locator(".primal")).not_to_contain_text("cost")
    assert playground.figure("slack") == float(budget) and playground.root.locator(".dual output").inner_text() == ""
    page.mouse.up()
    page.unroute("**/ask")


def test_a_long_formula_does_not_overflow(open_page):
    def long(X, y):
        w, b = cp.Variable(2, name="w"), cp.Variable(name="b")
        extras = [cp.Variable(name=f"allowance_number_{k}") for k in range(6)]
        loss = cp.sum(cp.pos(1 - cp.multiply(y, b + X @ w)))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + loss + cp.square(sum(extras) - 1)))

    lines = open_page(make_offer(model=long), width=1024, height=768).root.locator(".line")
    assert lines.evaluate_all("all => all.filter((line) => line.scrollWidth > line.clientWidth).length") == 0
    assert "allowance_number_5" in lines.first.inner_text()


MODEL = """import cvxpy as cp

def mine(X, y, {parameter}):
    w, b = cp.Variable(2, name="w"), cp.Variable(name="b")
    loss = {loss}
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss))
"""
HINGE = "cp.sum(cp.pos(1 - cp.multiply(y, b + X @ w)))"


def test_saving_the_models_file_refits_the_page_and_shows_an_error_with_its_line(new_page, tmp_path):
    def save(parameter, loss):
        (tmp_path / "mine.py").write_text(MODEL.format(parameter=parameter, loss=loss))

    save("price=1.0", f"price * {HINGE}")
    command = [sys.executable, "-m", "margins", "playground", "--model", "mine.py:mine", "--no-browser"]
    with running(command, tmp_path) as process:
        page = new_page()
        page.goto(f"{process.stdout.readline().split()[-1]}#points=0_0_-1*4_0_1")
        playground = Playground(page).settled()
        margin, reason = playground.root.locator('[data-figure="margin"] dd').first, playground.root.locator(".reason")
        expect(margin).to_have_text("2")
        save("price=0.05", f"price * {HINGE}")  # both α are at the price, so w = 4 × 0.05
        expect(margin).to_have_text("5")
        for loss, words in [("1 +", "SyntaxError"), ("prize", "NameError")]:
            save("price=0.05", loss)
            expect(reason).to_contain_text(words)
            expect(reason.get_by_text("mine.py, line 5")).to_be_visible()
        save("weight=0.1", f"weight * {HINGE}")
        expect(margin).to_have_text("2.5")
        assert playground.settled().enter("weight", 1).figure("margin") == 2
    # The saved file alone would not open, since it holds no code.
    expect(playground.banner).to_contain_text("run the same command again")


def test_after_a_regression_the_axes_have_one_scale_again(open_page):
    playground = open_page(address="model=svr&points=0_0_1*4_0_1*0_1_1").press("Fit to the points")
    playground.choose("Model", "Smallest ball")
    origin, across, up = (playground.place_of(i) for i in range(3))
    assert across[0] - origin[0] == pytest.approx(4 * (origin[1] - up[1]), rel=0.02)


def test_regression_has_its_tube_and_one_class_its_region(open_page):
    playground = open_page(address="table=true").choose("Sample", "A wave")
    expect(playground.banner).to_contain_text("now a regression")
    # The flattest line whose tube holds both points runs from (0, 1/2) to (2, 3/2).
    playground.press("Clear").type_points("0, 0; 2, 2").enter("epsilon", 0.5)
    expect(playground.root.locator(".rule")).to_have_text("w = 1/2 b = 1/2")
    assert playground.figure("tube") == 0.5 and playground.root.locator(".edge:not(.key)").count() == 2

    playground.choose("Sample", "Overlapping classes").choose("Model", "One-class machine")
    expect(playground.banner).to_contain_text("now radial")
    assert playground.enter("nu", 0.3).figure("outliers") <= 0.3 * 40 <= playground.figure("support")
    assert playground.root.locator(".point.positive").count() == 0
    assert playground.choose("Model", "Hinge loss").root.locator(".point.positive").count() == 20
