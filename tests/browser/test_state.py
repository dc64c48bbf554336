"""One whole state, which the address and a saved file both carry."""

import json
import shutil

import numpy as np
import pandas as pd
from driving import Playground, serving
from playwright.sync_api import expect
from pytest import approx

from margins.playground.offer import make_offer
from margins.playground.saved import reopened

TEXTS = [
    "01",
    "1",
    "TRUE",
    "true",
    "",
    " a b ",
    "a&b=c#d%20+",
    "*_*",
    "宽度 🙂",
    '"q",\n',
    "=1+1",
    "__proto__",
    "−1",
    "null",
]


def random_state(rng, offer):
    def pick(options):
        return list(options)[rng.integers(len(options))]

    def number():
        return pick([float(rng.integers(-3, 4)), rng.normal(), rng.normal() * 10.0 ** rng.integers(-300, 14)])

    def two_texts():
        return [TEXTS[k] for k in rng.choice(len(TEXTS), 2, replace=False)]

    sample, model = pick([*offer["samples"], "own", "own"]), pick(offer["models"])
    names = {"source": pick(TEXTS), "columns": two_texts(), "target": pick(TEXTS), "classes": two_texts()}
    data = offer["samples"].get(sample, names | {"labels": pick(["", "[0, 1]", "[false, true]", "[0.0, 1.0]"])})
    if sample == "own" or rng.random() < 0.5:
        data = data | {"points": [[number(), number(), pick([-1, 1])] for _ in range(pick([0, 1, 7, 500]))]}
    sliders = [each for each in offer["models"][model]["sliders"] if rng.random() < 0.8]
    switches = ("scale", "controls", "alpha", "slack", "hulls", "table", "written", "snap")
    return offer["opening"] | data | {key: pick([True, False]) for key in switches} | {
        "sample": sample,
        "model": model,
        "params": {each["name"]: pick([True, False]) if each["scale"] == "switch" else number() for each in sliders},
        "setting": pick(["budget", "cost"]),
        "kernel": pick(offer["kernels"]),
        "degree": number(),
        "gamma": number(),
        "language": pick(["en", "zh"]),
        "grid": abs(number()) or 1,
        "frame": [number(), number(), *(abs(number()) or 1 for _ in range(3))],
    }  # fmt: skip


def test_any_state_survives_the_address_and_the_file(open_page, tmp_path):
    """Each is written in one playground, and opened in another, which starts from other data and another model."""
    here, there = make_offer(), make_offer([[0, 1], [2, 3]], ["a", "b"], "nu_svm", {"nu": 0.1}, scale=True)
    rng, page = np.random.default_rng(0), open_page().page
    states = [random_state(rng, here.describe()) for _ in range(150)]
    script = """async (given) => {
        const { toAddress, fromAddress } = await import("./address.js");
        const { checked } = await import("./state.js");
        const { states, here, there } = JSON.parse(given);
        const throughUrl = (state) => new URL(`#${toAddress(state, here)}`, location).hash.slice(1);
        return JSON.stringify(states.map((state) => [
            checked(fromAddress(throughUrl(state)), there), checked(state, there), JSON.stringify(state),
        ]));
    }"""
    given = json.dumps({"states": states, "here": here.describe(), "there": there.describe()})
    for state, (by_address, by_menu, text) in zip(states, json.loads(page.evaluate(script, given)), strict=True):
        assert by_address == by_menu == {"state": state, "faults": []}
        (tmp_path / "saved.json").write_text(text, encoding="utf-8")
        assert reopened(there, tmp_path / "saved.json").opening | {"labels": state["labels"]} == state


def test_what_is_saved_opens_exactly(open_page, offer_of, tmp_path):
    playground = open_page()
    points = shutil.copy(playground.save("Points, as CSV"), tmp_path / "points.csv")
    assert open_page(offer_of(points, "--target", "y")).figure("margin") == playground.figure("margin") == 0.6443

    playground.choose("Model", "ν-SVM").enter("nu", 0.4).tick("Radial").tick("Hulls").drag(0, 30, 20).press("Zoom in")
    file = shutil.copy(playground.save("Everything, to open again"), tmp_path / "playground.json")
    by_command, by_menu = open_page(offer_of(file)), open_page(make_offer("xor"))
    expect(by_menu.open(file).points).to_have_count(40)
    for again in (by_command, by_menu.settled()):
        assert (again.drawing(), again.value("primal")) == (playground.drawing(), playground.value("primal"))


def test_saving_needs_no_server_and_shows_no_stale_fit(new_page):
    page = new_page()
    with serving(make_offer([[0, 0], [4, 0]], ["no", "yes"], "hard_margin")) as server:
        page.goto(server.url)
        playground = Playground(page).settled()
    page.context.set_offline(True)  # or the connection that is open would outlive the server
    expect(playground.banner).to_contain_text("Save everything")
    assert 'class="boundary" d="M' in playground.save("Picture, as SVG").read_text().partition('class="legend"')[0]
    playground.root.get_by_label("Points to add").fill("2, 1")
    playground.button("Add the typed points").click()
    assert playground.save("Points, as CSV").read_text("utf-8-sig") == "x1,x2,y\n0,0,no\n4,0,yes\n2,1,yes\n"
    assert json.loads(playground.save("Everything, to open again").read_bytes())["points"][2] == [2, 1, 1]
    drawing = playground.save("Picture, as SVG").read_text()
    assert drawing.count("data-index") == 3 and 'class="boundary"' not in drawing


def test_an_address_opens_the_same_picture_in_another_files_playground(open_page):
    plants = pd.DataFrame({"height": [0.0, 6, 9], "width": [0.0, 8, 9]})
    first = open_page(make_offer(plants, ["fern", "moss", "moss"], "hard_margin"))
    second = open_page(make_offer(plants * 3, ["a", "a", "b"], "logistic", scale=True), first.address())
    assert second.drawing() == first.drawing() and second.banner.inner_text() == ""
    assert second.press("Clear").press("Start again").figure("margin") == 5
    expect(second.choose("Sample", "Your data").picture).not_to_contain_text("fern")


def test_an_address_says_what_it_cannot_bring(open_page):
    def mine(X, y):
        return make_offer().choices["hinge"].function(X, y)

    playground = open_page(make_offer([[0, 0], [4, 0]], [-1, 1]), open_page(make_offer(model=mine)).address())
    expect(playground.banner).to_contain_text("the model mine, which this playground lacks")
    messages = {
        "set.cost=0.5": "does not say which data",
        "set.cost=true": "could not be read: cost",
        "version=4&model=hinge": "version 4",
        "version=2&frame=0_0_0_0_1&grid=0&set.budget=true&gamma=1e99": "frame, grid, gamma",
    }
    for address, words in messages.items():
        playground.page.evaluate(f"location.hash = '{address}'")
        expect(playground.banner).to_contain_text(words)
        assert playground.settled().figure("margin") == 2
    assert open_page(address="set.cost=true").figure("margin") == 0.6443


def test_a_file_opens_with_its_names_as_typed(open_page, offer_of, tmp_path):
    long = "the length of the petal in centimetres, measured from its base on the morning that the flower first opened"
    for labels in (("01", "02"), ("FALSE", "TRUE")):
        rows = [f"0,,0,{labels[0]}", f"6,2,8,{labels[1]}", f"9,,9,{labels[1]}", f"-1,3,-2,{labels[0]}"]
        (file := tmp_path / "plants.csv").write_text("\n".join([f'width,age,"{long}",kind', *rows]))
        playground = open_page(offer_of(file, "--target", "kind", "--columns", "width", long, "--no-scale"), width=900)
        assert playground.figure("margin") == approx(5) and playground.points.count() == 4
        assert playground.root.locator(".legend text").all_text_contents()[:2] == list(labels)
    names, picture = playground.root.locator(".column"), playground.picture.bounding_box()
    assert "".join(names.all_text_contents()) == f"width{long}"
    for box in (name.bounding_box() for name in names.all()):
        assert picture["y"] <= box["y"] and box["y"] + box["height"] <= picture["y"] + picture["height"]
