"""Each of the text's figures shows what it must, on the fit and in what was drawn."""

import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from matplotlib.figure import Figure
from matplotlib.path import Path
from sklearn.svm import SVC
from support import ROOT, close, drawn, overflow

import margins as mg
from margins.cli import main
from margins.textbook.figures import FIGURES


@cache
def panels(number):
    return list(FIGURES.values())[number - 1]().axes


def points(ax):
    negative, positive = (np.asarray(each.get_offsets()) for each in drawn(ax, "class"))
    return np.vstack([negative, positive]), np.repeat([-1, 1], [len(negative), len(positive)])


def ringed(ax):
    return set(map(tuple, drawn(ax, "support")[0].get_offsets().tolist()))


def plane_of(line):
    """The drawn line, with its normal pointing upwards."""
    start, end = line.get_xydata()
    normal = np.array([start[1] - end[1], end[0] - start[0]])
    normal *= np.sign(normal[1])
    return mg.Hyperplane(-normal @ start, normal)


def margin_drawn(ax):
    plane = plane_of(drawn(ax, "boundary")[0])
    distances = np.abs([plane.signed_distance(edge.get_xydata()) for edge in drawn(ax, "edge")])
    close(distances, distances[0, 0])
    return distances[0, 0]


def shows(ax, model):
    """The panel is this model's fit to the points in it."""
    fit = model.fit(*points(ax))
    close(fit.signed_distance(drawn(ax, "boundary")[0].get_xydata()), 0)
    close(margin_drawn(ax), fit.margin_)
    assert ringed(ax) == set(map(tuple, fit.support_vectors_))
    (arrow,) = drawn(ax, "margin")
    close(np.linalg.norm(np.subtract(arrow.xy, arrow.xyann)), fit.margin_)
    return fit


@pytest.mark.parametrize("number", range(1, 11))
def test_nothing_is_clipped_and_axes_are_equal(number):
    assert overflow(panels(number)[0].figure) <= 0.01
    for ax in panels(number):
        assert ax.get_aspect() == 1
        for group in drawn(ax, "class"):
            assert all(ax.viewLim.padded(-0.2).contains(*point) for point in group.get_offsets())


def test_1_the_line_its_normal_and_its_sides():
    (ax,) = panels(1)
    close(1 + drawn(ax, "boundary")[0].get_xydata() @ [2, 3], 0)
    close([drawn(ax, "normal")[0].xyann, drawn(ax, "normal")[0].xy], [[1, -1], [3, 2]])
    for text in ax.texts:
        if ">" in text.get_text() or "<" in text.get_text():
            assert (1 + np.dot(text.get_position(), [2, 3]) > 0) == (">" in text.get_text())


def test_2_three_separating_lines_and_one_with_regions():
    left, right = panels(2)
    planes = [plane_of(line) for line in drawn(left, "boundary") + drawn(right, "boundary")]
    assert len(planes) == 4 and all(plane.separates(*points(left)) for plane in planes)
    assert len({round(plane.beta[0] / plane.beta[1], 2) for plane in planes[:3]}) == 3
    X, y = points(right)
    for side, region in zip((-1, 1), drawn(right, "regions")[0].get_paths(), strict=True):
        assert np.array_equal(region.contains_points(X), y == side)


def test_3_three_support_vectors_at_the_margin():
    fit = shows(panels(3)[0], mg.MaximalMarginClassifier())
    close(np.abs(fit.signed_distance(fit.support_vectors_)), [1, 1, 1])  # the sample was built on a band of ±1


def test_4_a_point_in_both_hulls():
    (ax,) = panels(4)
    witness = drawn(ax, "witness")[0].get_xydata()[0]
    assert [Path(hull.get_xy()).contains_point(witness) for hull in drawn(ax, "hull")] == [True, True]


def test_5_one_point_swings_and_narrows():
    before, after = (shows(ax, mg.MaximalMarginClassifier()) for ax in panels(5))
    assert len(after.slack_) == len(before.slack_) + 1
    assert after.margin_ < before.margin_ / 5 and before.beta_ @ after.beta_ < np.cos(np.radians(10))


@pytest.mark.parametrize(("panel", "budget", "wrong"), [(0, 1, []), (1, 3.8, [11, 12])])
def test_6_the_numbered_points_play_their_parts(panel, budget, wrong):
    ax = panels(6)[panel]
    fit, (X, _) = shows(ax, mg.SupportVectorClassifier(budget=budget)), points(ax)
    parts = {}
    for label in drawn(ax, "number"):
        row = np.linalg.norm(X - label.xy, axis=1).argmin()
        parts.setdefault(fit.points()["position"][row], []).append(int(label.get_text()))
        assert (0 < fit.slack_[row] < 1) == (label.get_text() in ("1", "8"))
    assert parts.pop("misclassified", []) == wrong
    assert parts == {"inside": [1, 8], "on margin": [2, 7, 9], "outside": [3, 4, 5, 6, 10]}
    assert len(drawn(ax, "slack")[0].get_segments()) == 2 + len(wrong)


def test_7_smaller_budgets_narrow_the_margin():
    budgets = [float(ax.get_title().split()[1].rstrip(":")) for ax in panels(7)]
    fits = [shows(ax, mg.SupportVectorClassifier(budget=budget)) for ax, budget in zip(panels(7), budgets, strict=True)]
    assert len(fits) == 4
    assert (np.diff([[fit.budget_, fit.margin_, len(fit.support_)] for fit in fits], axis=0) < 0).all()


def test_8_the_linear_classifier_fails():
    left, right = panels(8)
    assert shows(right, mg.SupportVectorClassifier()).score(*points(left)) < 0.8


@pytest.mark.parametrize(
    ("panel", "peer"), [(0, SVC(kernel="poly", gamma=1, coef0=1, tol=1e-9)), (1, SVC(gamma=0.5, tol=1e-9))]
)
def test_9_curves_follow_the_decision_function(panel, peer):
    ax = panels(9)[panel]
    X, y = points(ax)
    assert np.array_equal(X, points(panels(8)[0])[0]) and peer.fit(X, y).score(X, y) == 1
    for curve, level in zip(drawn(ax, "boundary") + drawn(ax, "edge"), (0, -1, 1), strict=True):
        close(peer.decision_function(curve.get_paths()[0].vertices), level, 0.005)
        assert (curve.get_linestyle()[0][1] is None) == (level == 0)
    assert ringed(ax) == set(map(tuple, peer.support_vectors_))


def test_10_areas_under_the_curves():
    areas = [np.trapezoid(curve.get_ydata(), curve.get_xdata()) for curve in drawn(panels(10)[0], "roc")]
    close(areas, [0.9257, 0.9186], 5e-5)


def test_the_command_takes_a_format(tmp_path, monkeypatch):
    for name in list(FIGURES)[1:]:
        monkeypatch.setitem(FIGURES, name, Figure)  # blank, for speed
    assert main(["figures", str(tmp_path), "--format", "svg"]) == 0
    assert [file.read_bytes()[:5] for file in tmp_path.iterdir()] == [b"<?xml"] * 10


@pytest.mark.slow
def test_the_command_writes_ten_files(tmp_path):
    assert main(["figures", str(tmp_path / "new")]) == 0
    files = list((tmp_path / "new").iterdir())
    assert {file.name.partition("-")[0] for file in files} == {f"17.{k}" for k in range(1, 11)}
    assert all(file.read_bytes().startswith(b"\x89PNG") for file in files)


def test_the_script_makes_the_stored_samples(tmp_path):
    subprocess.run([sys.executable, ROOT / "data/make_samples.py", tmp_path], check=True)
    made = list(tmp_path.iterdir())
    assert len(made) == 7 and all(file.read_text() == (ROOT / "data" / file.name).read_text() for file in made)
