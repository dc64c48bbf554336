"""What earlier playgrounds stored. Add to this file; take nothing out.

saved/version_1 was written by the page of commit 9ca693c, and saved/version_2 by that of f7930e4. Never edit them.
"sample" is the xor sample with a point moved, under the kernel dual with γ = 0.7 and cost 3. "table" is the four
points below, under the soft margin with budget 2.

The points (0, 0), (1, 0), (3, 0) and (7, 0) have the hard margin 1, and M = 4.5 at budget 2.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect
from pytest import approx
from sklearn.svm import SVC

import margins as mg
from margins.playground.offer import make_offer

FOUR = "points=0_0_-1*1_0_-1*3_0_1*7_0_1"
SAVED = Path(__file__).parent / "saved"
PLANTS = (
    pd.DataFrame({"height": [0.0, 1, 3, 7], "宽度": 0.0}),
    pd.Series(["=fern", "=fern", "moss", "moss"], name="kind"),
)


def margin_by_libsvm(sample, **settings):
    fit = SVC(tol=1e-9, **settings).fit(*(part.to_numpy() for part in mg.datasets.toy(sample).train))
    a, f = fit.dual_coef_[0], fit.decision_function(fit.support_vectors_)
    return 1 / np.sqrt(a @ f)


@pytest.mark.parametrize(
    ("address", "margin"),
    [
        ("", margin_by_libsvm("overlapping", kernel="linear")),
        ("sample=islr&model=hinge&set.cost=0.1", margin_by_libsvm("islr", kernel="linear", C=0.1)),
        ("sample=curved&model=kernel_dual&kernel=radial&gamma=0.7", margin_by_libsvm("curved", gamma=0.7)),
        (
            "sample=xor&model=kernel_dual&kernel=polynomial&degree=3",
            margin_by_libsvm("xor", kernel="poly", gamma=1, coef0=1),
        ),
        (f"model=soft_margin&setting=budget&set.budget=2&{FOUR}", 4.5),
        (f"model=hard_margin&scale=true&{FOUR}", 1 / np.std([0, 1, 3, 7], ddof=1)),
        (f"language=zh&controls=false&alpha=false&slack=false&hulls=true&{FOUR}", 1),
    ],
)
def test_an_address_opens_the_same_fit(open_page, address, margin):
    playground = open_page(address=address)
    assert playground.figure("margin") == approx(margin, rel=1e-3)
    expect(playground.banner).to_have_text("")


def state_of(playground):
    return json.loads(playground.save("Everything, to open again").read_bytes())


def check_sample(playground, folder):
    table, state = pd.read_csv(folder / "sample.csv"), state_of(playground)
    assert state["points"] == table.to_numpy().tolist() and state["hulls"] and state["model"] == "kernel_dual"
    fit = SVC(C=3, gamma=0.7, tol=1e-9).fit(table.to_numpy()[:, :2], table["y"])
    squared_norm = fit.dual_coef_[0] @ fit.decision_function(fit.support_vectors_)
    assert playground.figure("margin") == approx(squared_norm**-0.5, rel=1e-3)


def check_table(playground, folder):
    state = state_of(playground)
    assert (state["columns"], state["classes"], state["slack"]) == (["height", "宽度"], ["=fern", "moss"], False)
    assert playground.figure("margin") == 4.5


@pytest.mark.parametrize(("name", "check"), [("sample", check_sample), ("table", check_table)])
def test_a_stored_address_or_state_opens_whole(open_page, offer_of, name, check):
    # An address of version 1 holds only changes, so it needs the playground that it was made in.
    offer, folder = make_offer(*PLANTS) if name == "table" else None, SAVED / "version_1"
    check(open_page(offer, (folder / f"{name}.address").read_text().strip()), folder)
    file = SAVED / "version_2" / f"{name}.json"
    by_menu = open_page().open(file)
    expect(by_menu.points).to_have_count(4)
    by_address = open_page(address=file.with_suffix(".address").read_text().strip())
    for playground in (by_menu.settled(), by_address, open_page(offer_of(file))):
        check(playground, file.parent)
        stored, state = json.loads(file.read_bytes()), state_of(playground)
        assert [key for key in stored if stored[key] != state[key]] == ["version"]


@pytest.mark.parametrize("version", ["version_1", "version_2"])
def test_stored_points_open_whole(open_page, offer_of, version):
    by_menu = open_page().open(file := SAVED / version / "table.csv")
    expect(by_menu.points).to_have_count(4)
    for opening in (offer_of(file).opening, state_of(by_menu)):
        assert opening["points"] == [[0, 0, -1], [1, 0, -1], [3, 0, 1], [7, 0, 1]] and not opening["scale"]
        assert (opening["columns"], opening["classes"]) == (["height", "宽度"], ["=fern", "moss"])
    file = SAVED / version / "sample.csv"
    assert offer_of(file).opening["points"] == pd.read_csv(file).to_numpy().tolist()


def test_a_stored_regression_and_a_stored_widget_open_as_they_did(offer_of):
    opening = offer_of(SAVED / "version_2" / "wave.csv").opening
    assert (opening["model"], opening["points"]) == ("svr", make_offer("wave").opening["points"])
    widget = mg.Playground(SAVED / "version_2" / "widget.json")
    assert widget.y.tolist() == ["0", "0", "1", "1"] and widget.classifier.margin_ == approx(4.5)
