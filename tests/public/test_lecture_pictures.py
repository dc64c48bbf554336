"""The geometry of the path's chart and film, the reduced hulls, the lift and the losses."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, LinearSVC
from support import SEPARATE, Y, blobs, close, drawn, overflow

import margins as mg
from margins import plots

X, y = blobs(0, 30, 2)
LINEAR = mg.SupportVectorClassifier()


def w_of_four_points(cost):
    return np.select([cost < 2 / 63, cost < 1 / 7, cost < 1 / 2], [9 * cost, 2 / 7, 2 * cost], 1)


def test_the_chart_of_an_exact_path():
    path = mg.exact_path(LINEAR, SEPARATE, Y)
    ax = plots.path(path, against="cost")
    cost, margin = ax.lines[0].get_data()
    close(1 / margin, w_of_four_points(cost))
    close([cost[ax.lines[0].get_markevery()], drawn(ax, "breakpoints")[0].get_xdata()], [[2 / 63, 1 / 7, 1 / 2]] * 2)
    alpha = np.array([line.get_ydata() for line in drawn(plots.path(path, show="alpha", against="cost"), "alpha")])
    close((Y * SEPARATE[:, 0]) @ alpha, w_of_four_points(cost))
    close(drawn(plots.path(path), "breakpoints")[0].get_xdata(), [10 / 7, 10 / 7, 0])


def test_the_film():
    film = plots.animate(mg.exact_path(LINEAR, SEPARATE, Y), frames=4)
    for cost in film.costs:
        film.draw_at(cost)
        left, right = sorted(edge.get_xdata()[0] for edge in drawn(film.ax, "edge") if len(edge.get_xdata()))
        close(right - left, 2 / w_of_four_points(cost))


def test_the_film_is_saved_and_shown(tmp_path):
    film = plots.animate(mg.exact_path(LINEAR, SEPARATE, Y), frames=2)
    film.ax.figure.set_dpi(30)
    film.save(tmp_path / "path.gif")
    with Image.open(tmp_path / "path.gif") as gif:
        assert gif.n_frames == 2
    assert film._repr_html_().count("data:image/png") == 2


@pytest.mark.parametrize("setting", [{"cost": 0.05}, {"budget": 12}], ids=str)
def test_the_closest_points_of_the_reduced_hulls_lie_along_w(setting):
    ax, fit = plots.hulls(X, y, **setting), mg.SupportVectorClassifier(**setting).fit(X, y)
    first, second = drawn(ax, "closest")[0].get_xydata()
    close((second - first) / np.linalg.norm(second - first), fit.beta_)
    below, above = (hull.get_xy() @ fit.beta_ for hull in drawn(ax, "hull"))
    close([below.max(), above.min()], [first @ fit.beta_, second @ fit.beta_])
    line = drawn(ax, "boundary")[0]
    close(fit.decision_function([line.get_xy1(), line.get_xy2()]), 0)


def test_where_w_is_zero_the_reduced_hulls_meet():
    close(drawn(plots.hulls(*mg.datasets.toy("xor"), cost=1), "witness")[0].get_xydata(), 0)


@pytest.mark.parametrize("centre", [0, 50])
def test_the_plane_cuts_the_bowl_in_a_circle(centre):
    angles = np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ring = np.c_[np.cos(angles), np.sin(angles)]
    ax = plots.lift(np.r_[ring, 3 * ring] + centre, [0] * 12 + [1] * 12)
    x1, x2, floor = drawn(ax, "shadow")[0].get_data_3d()
    close((x1 - centre) ** 2 + (x2 - centre) ** 2, 5, 1e-3)  # halfway between the heights 1 and 9
    close(drawn(ax, "cut")[0].get_data_3d()[2], 5, 1e-3)
    close(floor, ax.get_zlim()[0])
    assert ax.get_zlabel() == ("$(x_1-50)^2+(x_2-50)^2$" if centre else "$x_1^2+x_2^2$") and overflow(ax.figure) <= 0.01


def test_a_lift_by_ones_own_height_takes_the_place_of_a_flat_axes():
    figure, (_, flat) = plt.subplots(1, 2)
    ax = plots.lift(*mg.datasets.toy("xor"), lambda x1, x2: x1 * x2, ax=flat)
    assert ax.name == "3d" and figure.axes[1:] == [ax]
    close([np.prod(line.get_data_3d()[:2], axis=0).max() for line in drawn(ax, "shadow")], 0, 1e-3)


@pytest.mark.parametrize("name", ["hinge", "squared_hinge", "logistic"])
def test_a_fits_points_lie_on_its_own_loss(name):
    fit = mg.ConvexClassifier(getattr(mg.models, name)).fit(X, y)
    ax = plots.losses(fit)
    m, loss = np.vstack([each.get_offsets() for each in drawn(ax, "class")]).T
    close(np.sort(m), np.sort(y * fit.decision_function(X)))
    close(0.5 / fit.margin_**2 + loss.sum(), fit.solution_.value, 1e-5)
    close([np.interp(-1, *line.get_data()) for line in drawn(ax, "loss")], [2, 4, np.log(1 + np.e), 1], 1e-3)
    errors = sum(each.get_offsets()[:, 1].sum() for each in drawn(plots.losses(fit, on="0-1"), "class"))
    assert errors == np.count_nonzero(fit.predict(X) != y)


@pytest.mark.parametrize(
    ("model", "name"),
    [(make_pipeline(LogisticRegression()), "logistic"), (LinearSVC(), "squared hinge"), (SVC(), "hinge")],
)
def test_another_packages_points_lie_on_its_own_loss(model, name):
    ax = plots.losses(model.fit(X, y), X, y)
    m, loss = np.vstack([each.get_offsets() for each in drawn(ax, "class")]).T
    close(loss, np.interp(m, *next(line for line in ax.lines if line.get_label() == name).get_data()), 1e-3)


def test_a_height_may_have_no_value_on_part_of_the_floor():
    ax = plots.lift([[0, 0], [0, 1], [4, 0], [4, 1]], [0, 0, 1, 1], lambda x1, x2: np.sqrt(x1))
    x1 = drawn(ax, "shadow")[0].get_data_3d()[0]
    close(x1 / 4 + np.sqrt(x1) / 2, 1, 1e-3)


def test_a_long_formula_does_not_run_off_the_lift():
    assert overflow(plots.lift(X * [10, 2e4] + [50, 5e4], y).figure) <= 0.01


def test_the_steps_of_the_error_are_its_table():
    result = mg.tune(LINEAR, X, y, folds=2, cost="path")
    steps = drawn(plots.tuning(result), "error")[0].get_data()
    close(steps.values, result.table["error"])
    close(steps.edges[1:-1], result.table["cost_to"][:-1])


@pytest.mark.parametrize(
    ("draw", "words"),
    [
        (lambda: plots.lift(*blobs(0)), "two columns and two classes"),
        (lambda: plots.lift(X, y, lambda x1, x2: 1), "a number for each point"),
        (lambda: plots.lift(X, y, "x1 * x2"), "takes two arrays"),
        (lambda: plots.lift(X, y, lambda rows: rows[0]), "takes two arrays"),
        (lambda: plots.lift(X, y, lambda x1, x2: np.log(x1)), "not a finite number at the rows"),
        (lambda: plots.lift(*mg.datasets.toy("xor"), lambda x1, x2: x1), "no plane"),
        (lambda: plots.hulls(pd.DataFrame({"a": X[:, 0], "b": ["p", "q"] * 15}), y), "levels in 'b'"),
        (lambda: plots.path(mg.exact_path(LINEAR, SEPARATE, Y), against="C"), '"cost" or "budget"'),
        (lambda: plots.hulls(X, y, cost=1, budget=1), "not both"),
        (lambda: plots.losses(on="cubic"), "names the curve"),
        (lambda: plots.animate(mg.exact_path(LINEAR, SEPARATE, Y), frames=1), "frames"),
        (lambda: plots.path(mg.path(LINEAR, SEPARATE, Y, cost=1), show="alpha"), "no 'alpha'"),
    ],
)
@pytest.mark.filterwarnings("ignore::margins.NoMarginWarning")
def test_refusals(draw, words):
    with pytest.raises(ValueError, match=words):
        draw()
