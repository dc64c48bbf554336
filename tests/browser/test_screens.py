"""The page on every screen, and where the selection and the focus stay."""

from driving import centre
from playwright.sync_api import expect
from pytest import approx

from margins.playground.offer import make_offer

PHONE = {"width": 390, "height": 700, "has_touch": True, "is_mobile": True}


def test_hiding_the_controls_or_resizing_keeps_all_points_in_view(open_page):
    playground = open_page(width=1900, height=800)
    plot = playground.root.locator(".border").bounding_box()
    for x in (plot["x"] + 3, plot["x"] + plot["width"] - 3):
        playground.page.mouse.click(x, plot["y"] + 3)
    assert playground.settled().points.count() == 42
    for size in [None, (800, 1100), (390, 700)]:
        if size is None:
            playground.page.keyboard.press("h")
        else:
            playground.page.set_viewport_size({"width": size[0], "height": size[1]})
        playground.next_frame()
        assert playground.settled().points_out_of_view() == []


def test_the_card_covers_no_point_and_stays_on_the_screen(open_page):
    for address, width, height in [("", 1024, 768), ("controls=false&language=zh", 1280, 720), ("", 390, 700)]:
        playground = open_page(address=address, width=width, height=height)
        playground.page.mouse.click(*playground.place_of(4))
        card, plot = (playground.root.locator(part).bounding_box() for part in (".card", ".border"))
        assert plot["y"] + plot["height"] < card["y"] < card["y"] + card["height"] <= height


def test_undo_keeps_the_selection_and_the_focus_stays(open_page):
    playground = open_page()
    keyboard, ring = playground.page.keyboard, playground.root.locator(".selection")
    playground.page.mouse.click(*playground.place_of(5))
    for keys in (["ArrowLeft"], ["Delete"], ["a"]):
        for key in [*keys, "Control+z"]:
            keyboard.press(key)
        assert playground.settled().place_of(5) == approx(centre(ring), abs=1)
    expect(playground.picture).to_be_focused()

    playground.choose("Model", "Hinge loss").press("Undo")
    expect(playground.button("Undo")).to_be_focused()
    playground.press("Redo").root.get_by_role("slider", name="cost").focus()
    keyboard.press("Control+z")  # which builds the sliders again
    expect(playground.root.get_by_role("slider", name="cost")).to_be_focused()
    expect(playground.press("中文").button("English")).to_be_focused()


def test_on_a_phone_the_axes_are_readable_and_the_page_scrolls(open_page):
    playground = open_page(make_offer([[0, 100], [4000, 300], [9000, 2000]], [-1, 1, 1]), **PHONE)
    page, screen = playground.page, playground.page.context.new_cdp_session(playground.page)
    boxes = [tick.bounding_box() for tick in playground.root.locator(".tick").all()]
    plot = playground.root.locator(".border").bounding_box()
    for k, size, ticks in [
        ("x", "width", [box for box in boxes if box["y"] > plot["y"] + plot["height"]]),
        ("y", "height", [box for box in boxes if box["x"] + box["width"] <= plot["x"]][::-1]),
    ]:
        assert len(ticks) >= 2 and all(min(box["width"], box["height"]) > 7 for box in ticks)
        assert all(one[k] + one[size] < other[k] for one, other in zip(ticks, ticks[1:], strict=False))

    def touch(*steps):
        for kind, fingers in zip(["Start", *["Move"] * (len(steps) - 1), "End"], [*steps, []], strict=True):
            places = [{"x": x, "y": y, "id": k} for k, (x, y) in enumerate(fingers)]
            screen.send("Input.dispatchTouchEvent", {"type": f"touch{kind}", "touchPoints": places})

    def span():
        return playground.settled().place_of(1)[0] - playground.place_of(0)[0]

    before, x, y = span(), plot["x"] + plot["width"] / 2, plot["y"] + plot["height"] - 30
    touch(*[[(x - reach, y), (x + reach, y)] for reach in (60, 45, 30)])
    assert span() == approx(before / 2, rel=0.02)
    x, y = playground.place_of(1)
    touch(*[[(x, y - up)] for up in (0, 20, 40, 60)])
    assert playground.settled().place_of(1) == approx((x, y - 60), abs=2) and page.evaluate("scrollY") == 0
    drawing = playground.drawing()
    touch(*[[(plot["x"] + 20, plot["y"] + 200 - up)] for up in range(0, 150, 25)])
    page.wait_for_function("() => scrollY > 50")
    assert playground.drawing() == drawing
