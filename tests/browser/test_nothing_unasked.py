"""The page changes only what was asked for, or says what else it changed; and what it says is true."""

import json
import shutil
import sys

import pandas as pd
import pytest
from driving import centre
from playwright.sync_api import expect
from pytest import approx
from sklearn.svm import SVC

import margins as mg
from margins.cli import main
from margins.playground.offer import make_offer

NOTES = "table=true&points=3_3_1*4_3_1*1_1_-1"
EVERYTHING = "Everything, to open again"


def places(playground):
    return [row[:2] for row in playground.settled().rows()]


# The film.


def with_a_whole_default(X, y, C=1):
    return mg.models.hinge(X, y, C)


@pytest.mark.parametrize(
    ("model", "address", "name"), [(None, "set.cost=0.001", "cost"), (with_a_whole_default, "", "C")]
)
def test_the_film_plays_on_after_a_step_to_the_same_value(open_page, model, address, name):
    playground = open_page(make_offer(model=model), address)
    for _ in range(2):
        playground.button("Play the path").click()
        for _ in range(2):
            expect(playground.box(name)).not_to_have_value(playground.box(name).input_value())
        playground.press("Pause")


def test_the_film_names_the_cost_of_the_fit_that_it_shows(open_page):
    playground = open_page(address=NOTES)
    read = """async (root) => {
        const [frames, last] = [[], (part) => [...root.querySelectorAll(part)].at(-1)];
        while (frames.length < 20) {
            await new Promise(requestAnimationFrame);
            const texts = [last(".primal .plain").textContent, last(".banner").textContent];
            if (texts[1].includes("=")) frames.push([...texts, last('[data-name="cost"] .number').value]);
        }
        return frames;
    }"""
    playground.button("Play the path").click()
    for texts in playground.root.evaluate(read):
        stated, caption, box = (float(text.split("=")[-1]) for text in texts)
        assert box == stated and caption == approx(stated, rel=5e-3)


# A hidden old value.


def test_implied_waits_for_the_fit_of_a_cost_that_was_just_typed(open_page):
    playground, (X, y) = open_page(), mg.datasets.toy("overlapping")
    with playground.holding():
        playground.box("cost").fill("0.1")
        playground.button("Give the budget C instead").click()
    expect(playground.root.locator(".implied")).to_have_attribute("data-name", "cost")
    slack = (1 - y * SVC(kernel="linear", C=0.1, tol=1e-9).fit(X, y).decision_function(X)).clip(0).sum()
    assert float(playground.settled().box("budget").input_value()) == approx(slack, rel=1e-4)


@pytest.mark.parametrize(
    ("address", "model", "name"),
    [("", "Quadratic margin", "budget"), ("setting=budget&set.budget=37", "Hinge loss", "cost")],
)
def test_an_implied_value_carries_over(open_page, address, model, name):
    playground = open_page(address=address)
    shown = playground.box(name).input_value()
    expect(playground.choose("Model", model).banner).to_contain_text(shown)
    assert float(playground.box(name).input_value()) == approx(float(shown), rel=1e-3)


def test_a_change_is_said_even_if_the_choice_came_before_the_last_fit(open_page):
    playground = open_page(address="kernel=radial")
    with playground.holding():
        for model in ("Hinge loss", "L1 norm"):
            playground.root.get_by_role("combobox", name="Model").select_option(label=model)
    expect(playground.banner).to_contain_text("so it is now linear")


def test_a_fit_that_is_overdue_leaves_the_picture(open_page):
    playground = open_page()
    boundary = playground.root.locator("[clip-path] .boundary")
    with playground.holding():
        playground.box("cost").fill("0.1")
        playground.box("cost").press("Enter")
        expect(boundary).to_have_count(1)
        expect(playground.let_time_pass().banner).not_to_be_empty()
        expect(boundary).to_have_count(0)
    expect(playground.settled().banner).to_be_empty()
    expect(boundary).to_have_count(1)


# An edit goes astray.


def test_what_is_typed_for_a_point_stays_with_it_when_another_is_tapped(open_page):
    playground = open_page(address=NOTES, width=820, height=1180, has_touch=True, is_mobile=True)
    playground.page.touchscreen.tap(*playground.place_of(0))
    playground.root.get_by_label("Coordinate 2 of the selected point").fill("2")
    playground.page.touchscreen.tap(*playground.place_of(2))
    expect(playground.root.locator("tr.selected th")).to_have_text("3")
    assert places(playground) == [["3", "2"], ["4", "3"], ["1", "1"]]


def test_an_arrow_takes_a_small_step_out_of_view(open_page):
    playground = open_page(address=f"{NOTES}&frame=0_0_1_1_1")
    for key in ("n", "ArrowRight"):
        playground.picture.press(key)
    x, y = map(float, places(playground)[0])
    assert 3 < x < 3.05 and y == 3 and len(playground.points_out_of_view()) == 3


def test_snapping_makes_no_hidden_duplicate(open_page):
    playground = open_page(address=f"{NOTES}&snap=true")
    (x, y), unit = playground.place_of(0), playground.place_of(1)[0] - playground.place_of(0)[0]
    playground.page.mouse.click(x - 0.4 * unit, y)
    expect(playground.root.locator("tr.selected th")).to_have_text("1")
    for key in ("a", "Escape"):
        playground.picture.press(key)
    playground.page.mouse.dblclick(x - 1.4 * unit, y)
    assert places(playground)[3:] == [["4", "2"], ["2", "3"]]


def test_no_point_snaps_onto_another_unless_it_is_typed_there(open_page):
    playground = open_page(address=f"{NOTES}&snap=true")
    playground.drag(0, playground.place_of(1)[0] - playground.place_of(0)[0], 0)
    for key in ("n", "ArrowRight"):
        playground.picture.press(key)
    assert places(playground)[0] == ["3", "3"]
    expect(playground.banner).to_have_text("Another point is there.")
    playground.root.get_by_label("Coordinate 1 of point 1").fill("4")
    playground.page.keyboard.press("Enter")
    assert places(playground)[:2] == [["4", "3"], ["4", "3"]]


def test_no_label_changes_unseen(open_page):
    playground = open_page(address=f"{NOTES}&model=svr")
    playground.page.mouse.dblclick(*playground.place_of(0))
    for key in ("n", "r"):
        playground.picture.press(key)
    expect(playground.banner).to_contain_text("no classes")
    expect(playground.choose("Model", "Hinge loss").root.locator(".point.positive")).to_have_count(2)


def test_a_double_click_adds_one_point_and_the_next_relabels_it(open_page):
    playground = open_page(address=NOTES)
    place = playground.place_of(0)[0], playground.place_of(2)[1]
    for count in (3, 2):
        playground.page.mouse.dblclick(*place)
        assert (playground.settled().points.count(), playground.root.locator(".point.positive").count()) == (4, count)


def test_esc_cancels_what_was_typed(open_page):
    playground = open_page()
    playground.box("cost").fill("7")
    for key in ("Escape", "Tab"):
        playground.page.keyboard.press(key)
    assert playground.box("cost").input_value() == "1"
    expect(playground.button("Undo")).to_be_disabled()


# Saved work.


@pytest.mark.parametrize("labels", [[0, 1], [False, True], [2, 10]])
def test_labels_keep_their_type_through_the_widget_and_the_page(open_page, tmp_path, labels):
    widget = mg.Playground([[0, 0], [4, 0]], labels)
    widget.save(file := tmp_path / "lesson.json")
    playground = open_page().open(file)
    expect(playground.points).to_have_count(2)
    again = mg.Playground(shutil.copy(playground.save(EVERYTHING), tmp_path / "again.json"))
    assert again.y.equals(widget.y) and again.classifier.predict(again.X).tolist() == labels


def test_what_is_damaged_newer_or_cut_short_leaves_the_page_as_it_was(open_page, tmp_path):
    playground = open_page(address=NOTES)
    address, state = playground.address(), json.loads(playground.save(EVERYTHING).read_bytes())
    before = playground.press("Relabel point 2").drawing()
    for changes, words in [
        ({"points": [[0, 0]]}, "read: points"),
        ({"version": 4}, "version 4"),
        ({"gamma": ""}, "gamma"),
    ]:
        (file := tmp_path / "saved.json").write_text(json.dumps(state | changes))
        expect(playground.open(file).banner).to_contain_text(words)
        assert playground.drawing() == before
    file.write_text(json.dumps(state)[:100])
    expect(playground.open(file).banner).to_contain_text("saved.json is damaged")
    for cut in (address[: address.rindex("*")], address[: address.index("&points")], address[:20]):
        playground.press("Undo").press("Redo").address()  # which clears the banner
        playground.page.evaluate("(cut) => (location.hash = cut)", cut)
        expect(playground.banner).to_contain_text("cut short")
        assert playground.drawing() == before


def test_a_new_address_opens_even_as_the_page_writes_its_own(open_page):
    playground = open_page()
    overwrite = "(state) => { location.hash = state; history.replaceState(null, '', '#hulls=true'); }"
    playground.page.evaluate(overwrite, NOTES)
    expect(playground.points).to_have_count(3)


def test_start_again_returns_to_a_lessons_points(open_page, offer_of, tmp_path):
    lesson = open_page(address=NOTES)
    file = shutil.copy(lesson.save(EVERYTHING), tmp_path / "lesson.json")
    by_menu = open_page().open(file)
    expect(by_menu.points).to_have_count(3)
    for playground in (lesson, by_menu, open_page(offer_of(file))):
        assert places(playground.press("Clear").press("Start again")) == [["3", "3"], ["4", "3"], ["1", "1"]]
    expect(lesson.choose("Sample", "Exclusive or").choose("Sample", "Overlapping classes").points).to_have_count(40)


def test_a_file_from_excel_is_not_taken_for_the_pages_own(open_page, tmp_path, capsys):
    (file := tmp_path / "plants.csv").write_bytes("\ufeffkind,height,flowers\r\n1,2,0\r\n2,5,1\r\n".encode())
    assert main(["playground", str(file), "--no-browser"]) == 2 and "--target" in capsys.readouterr().err
    expect(open_page().open(file).banner).to_contain_text("--target")
    with pytest.raises(ValueError, match="datasets.read"):
        mg.Playground(file)


@pytest.mark.parametrize(("labels", "kept"), [([-1, 1], 2), ([0, 1], 1), (["fern", "=moss"], 1), ([False, True], 2)])
def test_the_pages_own_points_open_everywhere(open_page, offer_of, tmp_path, labels, kept):
    X = pd.DataFrame({"a": [0.0, 4], "b": 1.0})
    playground = open_page(make_offer(X, labels))
    if kept == 1:
        playground.page.mouse.click(*playground.place_of(0), button="right")
    file = shutil.copy(playground.save("Points, as CSV"), tmp_path / "points.csv")
    widget = mg.Playground(file)
    assert widget.y.tolist() == labels[-kept:] and widget.X.to_numpy().tolist() == X.to_numpy().tolist()[-kept:]
    assert offer_of(file).opening["model"] == "canonical_primal"
    expect((by_menu := open_page().open(file)).points).to_have_count(kept)
    expect(by_menu.root.get_by_role("combobox", name="Model")).to_have_value("canonical_primal")


# Out of sight.


def test_points_out_of_view_are_pointed_to(open_page):
    playground = open_page().type_points("100, 80")
    expect(playground.root.locator(".beyond")).to_have_count(0)
    playground.press("Zoom in").press("Zoom in").press("Zoom in")
    assert playground.root.locator(".beyond").count() == len(playground.points_out_of_view()) == 41


def test_correcting_a_mistyped_point_brings_the_view_back(open_page):
    playground = open_page(address=NOTES).press("Zoom in")
    before, box = playground.drawing(), playground.root.get_by_label("Coordinate 1 of point 1")
    for text in ("200", "3000", "3"):
        box.fill(text)
        box.press("Enter")
        assert playground.settled().points_out_of_view() == []
    playground.picture.press("Escape")
    assert playground.drawing() == before


@pytest.mark.parametrize(("width", "language"), [(320, "en"), (320, "zh"), (500, "en"), (1000, "en"), (1400, "en")])
def test_all_is_visible_with_or_without_the_controls(open_page, width, language):
    playground = open_page(address=f"model=hard_margin&language={language}", width=width, height=700, has_touch=True)
    plots = []
    for _ in range(2):
        playground.root.locator("header summary").tap()
        plots.append(playground.settled().root.locator(".border").bounding_box())
        banner = playground.banner.bounding_box()
        assert banner["y"] + banner["height"] < plots[-1]["y"]
        boxes = [each.bounding_box() for each in playground.root.locator("header button:visible").all()]
        assert len(boxes) >= 10 and all(0 <= box["x"] <= width - box["width"] for box in [*boxes, banner])
        assert playground.page.evaluate("document.documentElement.scrollWidth") == width
        playground.root.locator("header summary").tap()
        playground.root.locator('[data-name="controls"]').tap()
        playground.next_frame()
    assert plots[1]["width"] * plots[1]["height"] >= plots[0]["width"] * plots[0]["height"]


@pytest.mark.parametrize("width", [320, 500])
def test_with_the_controls_hidden_the_card_covers_no_result(open_page, width):
    playground = open_page(address=f"controls=false&{NOTES}", width=width, height=700, has_touch=True)
    playground.page.touchscreen.tap(*playground.place_of(0))
    expect(playground.root.locator(".card")).to_be_visible()
    card, summary = (playground.root.locator(part).bounding_box() for part in (".card", ".summary"))
    assert card["y"] + card["height"] <= summary["y"]


def test_on_a_phone_a_message_about_a_control_is_on_the_screen(open_page):
    playground = open_page(width=320, height=568, has_touch=True, is_mobile=True).enter("cost", "many")
    assert centre(playground.picture)[1] < 0
    expect(playground.banner).to_be_in_viewport(ratio=1)


# Untrue words.


def test_only_a_model_with_a_tube_speaks_of_one(open_page):
    playground = open_page(make_offer("wave"))
    playground.picture.press("n")
    assert "outside the tube" in playground.root.inner_text()
    for model in ("Ridge regression", "Lasso", "Huber’s loss", "Quantile regression"):
        assert "tube" not in playground.choose("Model", model).root.inner_text()


def test_a_regression_says_that_its_target_is_not_standardised(open_page):
    playground = open_page(address="model=ridge&scale=true&points=0_1000_1*1_2000_1*5_6000_1")
    expect(playground.root.locator(".rule")).to_contain_text("b = 3000")  # the mean of y
    expect(playground.root.locator(".notes")).to_contain_text("y keeps its units")


def test_the_least_slack_that_is_rounded_up_is_not_called_a_bound(open_page):
    reason = open_page(address="setting=budget&set.budget=1").root.locator(".reason").inner_text()
    assert "[5.192, 40)" in reason and "at least" not in reason


def test_a_slider_has_the_name_that_the_formula_has(open_page):
    playground = open_page(make_offer(model=lambda X, y, lam=0.5: mg.models.hinge(X, y, lam)))
    expect(playground.root.locator('[data-name="lam"] .name')).to_have_text("lam")


def test_an_alpha_on_another_scale_is_said_to_be(open_page):
    playground = open_page(address=f"model=hard_margin&{NOTES}")
    expect(playground.root.locator(".notes")).to_contain_text("w = 0.5 Σαᵢyᵢxᵢ")  # Σαyx = (1, 1), and w = (½, ½)
    expect(playground.choose("Model", "Canonical primal").root.locator('[data-note="alpha"]')).to_have_count(0)


def test_xor_needs_the_cross_terms(open_page):
    playground = open_page(make_offer("xor", model="quadratic_margin"))
    expect(playground.root.locator(".reason")).to_contain_text("Try “Cross terms”")
    assert playground.tick("Cross terms").figure("errors") == 0


def test_a_far_point_hides_no_intercept(open_page):
    expect(open_page().type_points("1e9, 1e9, +1").root.locator(".rule")).to_contain_text("b = −0.2883")


def test_a_model_that_exits_is_at_fault(open_page):
    playground = open_page(make_offer(model=lambda X, y: sys.exit()))
    expect(playground.banner).to_have_text("There is a fault in the model")
    assert playground.choose("Model", "Hinge loss").figure("margin") == 0.6443


def test_the_smallest_ball_about_xor_passes_through_every_point(open_page):
    playground = open_page(address="sample=xor&kernel=radial").choose("Model", "Smallest ball").enter("nu", 0.5)
    assert (playground.figure("support"), playground.figure("outliers")) == (4, 0)
