"""The controls, what the page shows, and what it keeps."""

import re
from xml.etree import ElementTree

import matplotlib.image
import numpy as np
import pandas as pd
import pytest
from driving import centre
from playwright.sync_api import expect
from pytest import approx
from sklearn.svm import SVC

import margins as mg
from margins.playground.offer import make_offer

X, y = mg.datasets.toy("overlapping")


def margin_by_libsvm(cost):
    return 1 / np.linalg.norm(SVC(kernel="linear", C=cost, tol=1e-9).fit(X, y).coef_)


def test_budget_and_cost_imply_each_other_and_carry_over_to_another_model(open_page):
    playground = open_page().enter("cost", 0.1)
    expected = approx(margin_by_libsvm(0.1), rel=1e-3)
    assert playground.figure("margin") == expected
    assert float(playground.box("budget").input_value()) == playground.figure("slack")
    for model in ("Soft margin", "Kernel dual", "Hinge loss", "Canonical primal"):
        assert playground.choose("Model", model).figure("margin") == expected

    playground.root.get_by_role("slider", name="budget C").press("ArrowRight")
    expect(playground.root.locator(".implied")).to_have_attribute("data-name", "cost")
    assert playground.settled().figure("margin") > margin_by_libsvm(0.1)
    playground.enter("cost", "many")
    expect(playground.banner).to_have_text("“many” is not a number.")
    expect(playground.let_time_pass().banner).to_have_text("")
    expect(playground.enter("cost", "few").banner).to_contain_text("few")
    assert playground.enter("cost", "０。１").figure("margin") == expected
    assert playground.banner.inner_text() == ""


def test_the_primal_and_the_dual_are_typeset_and_meet_after_a_drag(open_page):
    playground = open_page(make_offer([[0, 0], [4, 0]], [-1, 1]))
    assert playground.value("primal") == playground.value("dual") == 1 / 8  # ½‖w‖², with w = ½
    expect(playground.root.locator(".dual math msub").first).to_have_text("∑i")
    playground.drag(1, (playground.place_of(0)[0] - playground.place_of(1)[0]) / 2, 0)
    assert playground.value("primal") == playground.value("dual") == approx(1 / 2, abs=0.02)
    expect(playground.root.locator(".meeting")).to_contain_text("the values meet")
    expect(playground.choose("Model", "Kernel dual").root.locator(".dual small")).to_have_text("as written")


def test_the_slider_shows_the_range_of_budgets(open_page):
    playground = open_page(make_offer([[0, 0], [1, 0], [2, 0], [3, 0]], [-1, 1, -1, 1], "soft_margin"))
    slider = playground.root.locator('[data-name="budget"]')
    expect(slider).to_contain_text("[2.667, 4)")
    assert slider.locator(".allowed").bounding_box()["width"] == approx(
        slider.locator(".rail").bounding_box()["width"] / 3, abs=1
    )
    expect(playground.banner).to_have_text("The budget is too small")
    assert playground.press("Use the budget 3").figure("slack") == 3
    expect(playground.enter("budget", 4).banner).to_have_text("The budget is too large")
    expect(playground.enter("budget", -1).banner).to_have_text("The budget is too small")


def test_kernels(open_page):
    playground = open_page(make_offer("xor"))
    expect(playground.banner).to_have_text("The best answer is w = 0")
    assert playground.tick("Polynomial").figure("margin") == approx(2**0.5, rel=1e-3)
    assert playground.enter("degree", 1).figure("margin") == np.inf
    peer = SVC(gamma=2, tol=1e-9).fit(*mg.datasets.toy("xor"))
    assert playground.tick("Radial").enter("gamma", 2).figure("support") == len(peer.support_)
    expect(playground.choose("Model", "L1 norm").root.locator(".reason")).to_contain_text("only through w·x")


def test_alpha_is_the_size_of_each_point(open_page):
    playground = open_page(make_offer([[0, 0], [2, 1], [2, -1], [4, 0]], [-1, 1, 1, 1], "hard_margin"))

    def areas():  # of the shapes, without their outlines
        sizes = [playground.point(i).evaluate("shape => shape.getBBox().width") for i in range(4)]
        return np.square(sizes) * [np.pi / 4, 1, 1, 1]

    extra = areas() - areas()[3]
    assert extra / extra[0] == approx([1, 0.5, 0.5, 0], abs=0.02)  # α is ½, ¼, ¼ and 0
    playground.tick("α as size")
    assert areas() == approx(areas()[0], rel=0.02)


def test_slack_and_hulls_can_be_switched(open_page):
    playground = open_page()
    segments = playground.root.locator(".slack:not(.key)")
    inside = (y * SVC(kernel="linear", tol=1e-9).fit(X, y).decision_function(X) < 1 - 1e-4).sum()
    assert sum(each.get_attribute("d").count("M") for each in segments.all()) == inside
    expect(playground.root.locator(".hull")).to_have_count(0)
    playground.tick("Slack").tick("Hulls")
    expect(segments).to_have_count(0)
    expect(playground.root.locator(".hull.reduced:not(.key)")).to_have_count(2)


def test_overlapping_classes_show_the_point_in_both_hulls(open_page):
    playground = open_page(make_offer("xor", model="hard_margin"))
    expect(playground.banner).to_have_text("No hyperplane separates the classes")
    middle = np.mean([playground.place_of(i) for i in range(4)], axis=0)
    assert centre(playground.root.locator(".witness").first) == approx(middle, abs=3)
    expect(playground.picture).to_contain_text("a point in both hulls")
    expect(playground.root.locator(".boundary")).to_have_count(0)


@pytest.mark.parametrize(
    ("model", "name", "caption"),
    [("canonical_primal", "cost", "Exact path"), ("soft_margin", "budget", "Exact path"), ("nu_svm", "nu", "new fit")],
)
def test_playing_the_path(open_page, model, name, caption):
    playground = open_page(make_offer(model=model))
    before, start = playground.figure("margin"), playground.box(name).input_value()
    playground.button("Play the path").click()
    expect(playground.banner).to_contain_text(caption)
    expect(playground.box(name)).not_to_have_value(start)
    first = playground.box(name).input_value()
    expect(playground.box(name)).not_to_have_value(first)
    playground.press("Pause")
    assert float(playground.box(name).input_value()) > float(first)
    assert (playground.root.locator(".marks i").count() > 10) == (caption == "Exact path")
    if name == "cost":
        assert playground.figure("margin") == approx(
            margin_by_libsvm(float(playground.box(name).input_value())), rel=2e-3
        )
    assert playground.press("Undo").figure("margin") == before


def test_the_path_plays_to_its_end(open_page):
    playground = open_page(make_offer([[0, 0], [1, 0], [3, 0], [7, 0]], [-1, -1, 1, 1]))
    # A caption may be gone before the test has looked, so the page keeps them all.
    record = """(banner) => {
        window.captions = [];
        new MutationObserver(() => captions.push(banner.textContent)).observe(banner, { childList: true });
    }"""
    playground.banner.evaluate(record)
    playground.page.keyboard.press("Space")
    expect(playground.button("Play the path")).to_be_visible()
    assert "piece 2 of 4" in " ".join(playground.page.evaluate("captions"))
    assert playground.settled().figure("margin") == 1


def test_the_state_survives_a_reload(open_page):
    playground = open_page().choose("Sample", "A curved boundary").choose("Model", "ν-SVM").tick("Radial")
    playground.enter("nu", 0.3).drag(0, 40, 30).tick("Hulls").press("中文").page.keyboard.press("h")
    expect(playground.page).to_have_url(re.compile("controls=false"))
    before = playground.settled().root.inner_text(), playground.place_of(0)
    playground.page.reload()
    assert (playground.settled().root.inner_text(), playground.place_of(0)) == before
    expect(playground.root.locator(".controls")).to_be_hidden()
    expect(playground.press("显示控件（H）").root.get_by_label("凸包", exact=True)).to_be_checked()


def test_an_address_that_cannot_be_read_says_which_parts(open_page):
    playground = open_page(address="model=__proto__&points=1_2&set.cost=0.1&hulls=1")
    expect(playground.banner).to_contain_text("model, points, hulls")
    assert playground.figure("margin") == approx(margin_by_libsvm(1), rel=1e-3)
    playground.page.evaluate("location.hash = 'model=hard_margin&points=0_0_-1*60_80_1'")
    expect(playground.points).to_have_count(2)
    assert playground.settled().figure("margin") == 50
    expect(playground.point(1)).to_be_in_viewport()


def test_every_word_has_its_chinese(open_page):
    playground = open_page(locale="zh-CN")
    symbols = {"margins", "English", "cost", "ISLR", "PNG", "SVG", "CSV", "SVM", "SVR", "Delete"}
    playground.root.locator(".formulas").evaluate_all("all => all.forEach((each) => each.remove())")
    texts = playground.root.locator("*:not(:has(*))").all_text_contents()
    assert set(re.findall("[A-Za-z]{3,}", " ".join(texts))) <= symbols
    expect(playground.page).to_have_title("margins · 演练场")


@pytest.mark.parametrize("width", [390, 768, 1024, 1920])
@pytest.mark.parametrize("address", ["", "language=zh&controls=false"])
def test_nothing_sticks_out_at_any_width(open_page, width, address):
    playground = open_page(address=address, width=width, height=1000)
    assert playground.page.evaluate("document.documentElement.scrollWidth") == width
    assert playground.root.locator("aside").evaluate_all("all => all.every((a) => a.scrollWidth <= a.clientWidth)")
    assert playground.picture.bounding_box()["width"] > 0.45 * width


@pytest.mark.parametrize(("width", "height"), [(1024, 768), (1280, 720)])
def test_a_projector_shows_the_whole_of_both_problems(open_page, width, height):
    playground = open_page(width=width, height=height)
    for model in ("Hinge loss", "Logistic regression", "Quadratic margin"):
        lines = playground.choose("Model", model).root.locator(".line")
        assert lines.evaluate_all("all => all.filter((line) => line.scrollWidth > line.clientWidth).length") == 0
        expect(lines.last).to_be_in_viewport()


def test_only_a_model_that_ignores_the_other_points_has_support_vectors(open_page):
    playground = open_page()
    for model, has_them in {"Logistic regression": False, "L1 norm": True, "Least squares": False}.items():
        assert ("support vector" in playground.choose("Model", model).root.inner_text()) == has_them


def test_names_stay_text_on_the_page_and_in_what_is_saved(open_page):
    names, labels = ["<img src=x onerror=a()>", "宽度 & </text>"], ["</script><b>b", "=SUM(A1)"]
    table = pd.DataFrame([[0.5, 1], [3, 2], [4, 0]], columns=names)
    playground = open_page(make_offer(table, pd.Series(labels + labels[1:], name="kind")))
    for text in names + labels:
        expect(playground.picture).to_contain_text(text)
    expect(playground.root.locator("img, b, script")).to_have_count(0)

    saved = pd.read_csv(playground.save("Points, as CSV"), encoding="utf-8-sig")
    assert saved.equals(table.assign(kind=[labels[0], "'=SUM(A1)", "'=SUM(A1)"]).astype(saved.dtypes))
    drawing = ElementTree.parse(playground.save("Picture, as SVG"))
    assert {each.text for each in drawing.iterfind(".//{*}text")} >= {*names, *labels}
    assert drawing.find(".//{*}path[@class='boundary']").get("stroke") == "rgb(29, 36, 51)"
    pixels = matplotlib.image.imread(playground.save("Picture, as PNG").open("rb"))[..., :3]
    assert pixels.shape[1] == 2400 and (np.abs(pixels * 255 - [0, 114, 178]).max(axis=2) < 2).sum() > 500
