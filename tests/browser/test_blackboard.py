"""Setting up an example from the notes, and reading its answer."""

import pytest
from driving import centre
from playwright.sync_api import expect
from pytest import approx

from margins.playground.offer import make_offer

NOTES = "points=3_3_1*4_3_1*1_1_-1"


def test_the_example_in_the_notes(open_page):
    playground = open_page().press("Clear").type_points("(3, 3) (4, 3)").type_points("1 1 −1")
    playground.enter("budget", 0).press("Table of the points")
    assert playground.rows() == [["3", "3", "1/4", "0", "1"], ["4", "3", "0", "0", "3/2"], ["1", "1", "1/4", "0", "1"]]
    for part, words in {".rule": "w = (1/2, 1/2) b = −2", ".primal": "1/4 =", ".summary": "≈ √2"}.items():
        expect(playground.root.locator(part)).to_contain_text(words)
    expect(playground.root.get_by_text("3w₁ + 3w₂ + b ≥ 1")).to_be_visible()

    playground.choose("Model", "Hard margin").page.mouse.click(*playground.place_of(0))
    expect(playground.root.locator(".card")).to_contain_text("α = 1/2")
    expect(playground.root.locator(".dual")).to_contain_text("=1")  # these α sum to 1


def test_an_example_on_an_empty_board_is_in_the_middle(open_page):
    playground = open_page().press("Clear").type_points("1 1 -1; 3 3 1")
    (x, y), (u, v) = playground.place_of(0), playground.place_of(1)
    assert ((x + u) / 2, (y + v) / 2) == approx(centre(playground.root.locator(".border")), abs=2)


def test_what_can_be_typed_or_pasted(open_page):
    offer = make_offer([[0, 0], [4, 0]], ["no", "yes please"])
    playground = open_page(offer, "table=true", permissions=["clipboard-read", "clipboard-write"])
    understood = {
        "x1\tx2\ty\n1\t2\tno\n-3\t.5\tyes please\n": [["1", "2"], ["−3", "0.5"]],
        "1/2, −1/4; 1e3 7": [["0.5", "−0.25"], ["1000", "7"]],
        "（１，２） no, (5, 6) yes please": [["1", "2"], ["5", "6"]],
    }
    for text, rows in understood.items():
        assert [row[:2] for row in playground.press("Clear").type_points(text).rows()] == rows
        assert playground.points_out_of_view() == []
    assert playground.root.locator(".point.negative").count() == 1
    for text in ("1, 2\n3", "1,5 2,5", "1, 2, maybe", "1, 2, -1", "1/0, 2", "1½, 2", "0x10, 1"):
        expect(playground.type_points(text).banner).to_contain_text("Nothing was added")
        assert playground.points.count() == 2

    playground.page.evaluate("navigator.clipboard.writeText('7, 7\\n8, 8')")
    playground.picture.press("Control+v")
    expect(playground.points).to_have_count(4)


def test_the_table_and_the_picture_are_linked(open_page):
    playground = open_page(address=f"model=hard_margin&table=true&{NOTES}")
    playground.page.mouse.click(*playground.place_of(2))
    expect(playground.root.locator("tr.selected th")).to_have_text("3")
    box = playground.root.get_by_label("Coordinate 1 of point 1")
    box.fill("1")
    assert centre(playground.root.locator(".selection")) == approx(playground.place_of(0), abs=1)
    box.press("Enter")
    assert playground.settled().figure("margin") == 1
    assert playground.press("Relabel point 1").figure("margin") == 1.5


def test_points_snap_to_the_grid(open_page):
    playground = open_page(address=f"table=true&{NOTES}").tick("Snap to grid")
    (x, y), unit = playground.place_of(0), playground.place_of(1)[0] - playground.place_of(0)[0]
    playground.page.mouse.click(x - 1.8 * unit, y - 1.3 * unit)
    assert playground.settled().drag(0, 0.3 * unit, 0.8 * unit).rows()[0][:2] == ["3", "2"]
    playground.root.get_by_label("The grid’s step").fill("0.1")
    for key in ("n", "ArrowRight", "ArrowRight", "ArrowRight"):
        playground.picture.press(key)
    assert [row[:2] for row in playground.settled().rows()[::3]] == [["3.3", "2"], ["1", "4"]]


def test_zoom_pan_and_fit(open_page):
    playground = open_page(address=NOTES)
    mouse, before = playground.page.mouse, playground.drawing()

    def unit():
        return playground.settled().place_of(1)[0] - playground.place_of(0)[0]

    first = unit()
    playground.press("Zoom in")
    assert unit() == approx(1.4 * first, rel=0.01)
    x, y = playground.press("Zoom out").place_of(2)
    mouse.move(x, y)
    playground.page.keyboard.down("Control")
    mouse.wheel(0, -300)
    playground.page.keyboard.up("Control")
    playground.next_frame()
    assert unit() == approx(2 * first, rel=0.01) and playground.place_of(2) == approx((x, y), abs=2)

    x, y = playground.place_of(2)
    mouse.move(x, y - 100)
    mouse.down()
    mouse.move(x - 60, y - 60, steps=3)
    mouse.up()
    assert playground.settled().place_of(2) == approx((x - 60, y + 40), abs=1) and playground.points.count() == 3
    expect(playground.button("Undo")).to_be_disabled()
    assert playground.press("Fit to the points").drawing() == before


@pytest.mark.parametrize(
    ("address", "part", "words"),
    [
        ("set.cost=0.1&points=0_0_-1*4_0_1", ".notes", "any b from −1 to −0.6"),
        ("model=robust&set.cost=9&set.radius=0.5&points=-2_0_-1*2_0_1", ".notes", "y·f ≥ 1.333"),
        ("scale=true", ".notes", "Moving any point changes the scale"),
        ("model=nu_svm&set.nu=0.05", ".meeting", "the values meet, to rounding"),
        ("model=nu_svm&set.nu=0.9&points=0_0_-1*1_1_1*2_1_1*3_1_1&language=zh", ".reason", "ν 最大为 0.5"),
        ("set.cost=-1&language=zh", ".reason", "代价 cost 必须属于 (0, ∞)"),
    ],
    ids=range(6),
)
def test_the_page_says_what_a_student_would_take_for_a_fault(open_page, address, part, words):
    playground = open_page(address=address)
    expect(playground.root.locator(part)).to_contain_text(words)
    expect(playground.root.locator(".reason .message")).to_be_hidden()
    if "robust" in address:
        edges = [centre(edge)[0] for edge in playground.root.locator(".edge:not(.key)").all()]
        assert edges == approx([playground.place_of(i)[0] for i in (0, 1)], abs=1)
