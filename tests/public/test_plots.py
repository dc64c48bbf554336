"""What the plots draw, held to the mathematics."""

from functools import partial

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import SEPARATE, Y, blobs, close, drawn, overflow

import margins as mg
from margins import plots
from margins.kernels import Radial

X, y = blobs(0, 30, 2)
LINEAR, RADIAL = mg.SupportVectorClassifier(), mg.SupportVectorMachine(Radial())
IRIS = mg.datasets.iris().train
# Each entry fits once, and returns what is left to do: the drawing.
EVERY_PLOT = {
    "boundary": lambda: partial(plots.boundary, LINEAR.fit(X, y), numbers=True),
    "curved": lambda: partial(plots.boundary, RADIAL.fit(X, y)),
    "classes": lambda: partial(plots.boundary, mg.SupportVectorClassifier().fit(*IRIS), columns=[2, 3]),
    "hyperplane": lambda: partial(plots.boundary, mg.Hyperplane(1, [2, 3])),
    "hulls": lambda: partial(plots.hulls, X, y),
    "comparison": lambda: partial(plots.comparison, mg.compare(RADIAL, X, y)),
    "wide comparison": lambda: partial(plots.comparison, mg.compare(LINEAR, *blobs(0))),
    "path": lambda: partial(plots.path, mg.path(LINEAR, X, y, cost=[0.1, 1]), show="coefficients"),
    "reduced hulls": lambda: partial(plots.hulls, X, y, cost=0.1),
    "exact path": lambda: partial(plots.path, mg.exact_path(LINEAR, SEPARATE, Y), show="alpha"),
    "steps": lambda: partial(plots.tuning, mg.tune(LINEAR, X, y, folds=2, cost="path")),
    "losses": lambda: partial(plots.losses, LINEAR.fit(X, y)),
    "curve": lambda: partial(plots.tuning, mg.tune(LINEAR, X, y, folds=3, budget=[0, 15, 20])),
    "heat map": lambda: partial(plots.tuning, mg.tune(RADIAL, X, y, folds=2, cost=[1, 2], gamma=[1, 2])),
    "roc": lambda: partial(plots.roc, [LINEAR.fit(X, y), RADIAL.fit(X, y)], X, y),
    "gram": lambda: partial(plots.gram, Radial(), X, y),
}


@pytest.mark.parametrize("name", EVERY_PLOT)
def test_every_plot_is_well_behaved(name, monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: pytest.fail("show was called"))
    settings, draw = dict(plt.rcParams), EVERY_PLOT[name]()
    assert overflow(np.ravel(draw())[0].figure) <= 0.01
    given = plt.subplots()[1]
    assert draw(ax=given) is given and len(plt.get_fignums()) == 2
    assert dict(plt.rcParams) == settings


def test_a_scaled_fit_is_drawn_in_the_users_units():
    table = pd.DataFrame(X * [100, 0.1] + [500, 3], columns=["mass", "depth"])
    fit = mg.SupportVectorClassifier(scale=True).fit(table, y)
    ax = plots.boundary(fit)

    def f(points):
        return fit.decision_function(pd.DataFrame(points, columns=table.columns))

    assert (ax.get_xlabel(), ax.get_ylabel()) == ("mass", "depth")
    close(f(drawn(ax, "boundary")[0].get_xydata()), 0)
    close([f(edge.get_xydata()) for edge in drawn(ax, "edge")], [[-1, -1], [1, 1]])
    close(ax.get_aspect(), table["mass"].std() / table["depth"].std(), 1e-6)

    segments = np.array(drawn(ax, "slack")[0].get_segments())
    close(segments[:, 0], table[fit.slack_ > 0])
    lengths = np.linalg.norm((segments[:, 1] - segments[:, 0]) / table.std().to_numpy(), axis=1)
    close(lengths, fit.margin_ * fit.slack_[fit.slack_ > 0])

    rings = drawn(ax, "support")[0]
    close(rings.get_offsets(), fit.support_vectors_)
    close(np.corrcoef(rings.get_sizes(), fit.alpha_[fit.support_])[0, 1], 1)


def test_a_slice_passes_through_the_values_given():
    table = pd.DataFrame(blobs(0)[0], columns=list("abc")).assign(kind=["p", "q"] * 20)
    fit = mg.SupportVectorClassifier(scale=True).fit(table, blobs(0)[1])
    ax = plots.boundary(fit, columns=["c", "a"], at={"kind": "q"})
    c, a = drawn(ax, "boundary")[0].get_xydata().T
    close(fit.decision_function(pd.DataFrame({"a": a, "b": table["b"].mean(), "c": c, "kind": "q"})), 0)
    assert "slice" in ax.get_title() and not drawn(ax, "slack")


@pytest.mark.parametrize("columns", [None, [2, 1]])
def test_a_slice_of_an_array_is_drawn_where_its_title_says(columns):
    fit = mg.SupportVectorClassifier().fit(*blobs(0))
    ax = plots.boundary(fit, columns=columns, at={0: 5}, limits=[(-20, 20), (-20, 20)])
    line = drawn(ax, "boundary")[0].get_xydata()
    close(fit.decision_function(np.c_[[5, 5], line[:, ::-1] if columns else line]), 0)
    assert ax.get_title().startswith("A slice at x1 = 5.")
    with pytest.raises(ValueError, match="either drawn or held"):
        plots.boundary(fit, columns=[0, 1], at={0: 5})


def test_a_slice_of_two_columns_is_a_line():
    fit = mg.SupportVectorClassifier().fit(X, y)
    x2 = drawn(plots.boundary(fit, at={0: 0.5}), "boundary")[0].get_xdata()[0]
    close(fit.decision_function([[0.5, x2]]), 0)


def test_one_column():
    ax = plots.boundary(mg.MaximalMarginClassifier().fit(SEPARATE, Y))
    close([line.get_xdata() for line in drawn(ax, "boundary") + drawn(ax, "edge")], [[2, 2], [1, 1], [3, 3]])


def test_other_points_get_no_rings():
    fit = mg.SupportVectorClassifier().fit(X, y)
    assert drawn(plots.boundary(fit, X, y), "support") and not drawn(plots.boundary(fit, X[:9], y[:9]), "support")


def test_a_fit_without_a_margin_says_so():
    with pytest.warns(mg.NoMarginWarning):
        fit = mg.SupportVectorClassifier().fit(np.c_[[-1, 1, 0, 0]], Y)
    assert "w = 0" in plots.boundary(fit).get_title()


def test_classes_differ_in_marker_and_colour():
    classes = drawn(EVERY_PLOT["classes"]()(), "class")
    assert len({each.get_paths()[0].vertices.tobytes() for each in classes}) == 3
    assert len({each.get_facecolor().tobytes() for each in classes}) == 3


def test_users_words_stay_text():
    table = pd.DataFrame(X, columns=[r"$\bad$", "cost in $"])
    ax = plots.boundary(mg.SupportVectorClassifier().fit(table, np.where(y > 0, "_low", "$1_$2^")))
    ax.figure.draw_without_rendering()
    assert [text.get_text() for text in ax.get_legend().get_texts()][:2] == [r"\$1_\$2^", "_low"]


def test_hulls_show_the_closest_points():
    ax = plots.hulls([[0, -1], [0, 1], [2, 0], [4, 1], [4, -1]], [0, 0, 1, 1, 1])
    close(drawn(ax, "closest")[0].get_xydata(), [[0, 0], [2, 0]])


def test_charts_show_their_tables():
    path = mg.path(LINEAR, SEPARATE, Y, budget=[2, 1])
    close(plots.path(path).lines[0].get_xydata(), [[1, 2], [2, 4.5]])
    result = mg.tune(RADIAL, X, y, folds=3, cost=[0.01, 1, 9], gamma=[0.1, 5])
    close(plots.tuning(result).images[0].get_array().ravel(), result.table["error"])
    close(plots.gram(np.eye(3)).images[0].get_array(), np.eye(3))


def test_one_column_shows_edges_that_lie_beyond_the_points():
    fit = mg.SupportVectorClassifier(budget=3).fit([[0], [2], [1], [3]], [0, 0, 1, 1])
    left, right = mg.plots.boundary(fit).get_xlim()
    assert left < -0.5 and right > 3.5  # the boundary is at 1.5, and M = 2


def sparse(X, y, C=1.0, cost=1.0, norm=1):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    return cp.Problem(cp.Minimize(cp.norm(w, norm) + C * cost * cp.sum(cp.pos(1 - cp.multiply(y, b + X @ w)))))


@pytest.mark.filterwarnings("ignore::margins.NoMarginWarning")
@pytest.mark.parametrize("name", ["C", "cost"])
def test_the_path_of_ones_own_model_is_drawn_against_what_varied(name):
    table = mg.path(mg.ConvexClassifier(sparse), SEPARATE, Y, **{name: [0.01, 100]})
    ax = plots.path(table)
    assert (ax.get_xlabel(), ax.get_xscale()) == (name, "log")
    close(ax.lines[0].get_xydata()[1], [100, 1], 1e-6)
    assert list(drawn(ax, "flat")[0].get_xdata()) == [0.01] and ax.get_xlim()[0] < 0.01
    assert plots.path(table, against="total_slack").get_xlabel() == "total slack"


def test_a_path_has_no_column_for_a_cost_that_the_model_lacks():
    table = mg.path(mg.ConvexClassifier(lambda X, y, norm=1: sparse(X, y, norm=norm)), SEPARATE, Y, norm=[1, "inf"])
    assert "cost" not in table and table.notna().all(axis=None)
    assert [label.get_text() for label in plots.path(table).get_xticklabels()] == ["1", "inf"]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("draw", [lambda X: plots.boundary(LINEAR.fit(X, y)), lambda X: plots.hulls(X, y, cost=1)])
def test_columns_of_unlike_size_are_not_crushed_into_a_line(draw):
    ax = draw(X * [1, 1000])
    assert np.ptp(ax.get_xlim()) < 1.5 * np.ptp(X[:, 0]) and ax.get_aspect() == "auto"
    assert "not to scale" in legend(ax)[-1] and not drawn(ax, "slack") + drawn(ax, "margin")
    assert draw(X * [1, 5]).get_aspect() == 1


def test_repeated_rows_stay_legible():
    ax = plots.boundary([[0, 0], [0, 0], [1, 1], [1, 1], [2, 0]], [0, 0, 0, 1, 1], numbers=True)
    assert [text.get_text() for text in drawn(ax, "number")] == ["0, 1", "2, 3", "4"]
    beneath, above = (each.get_sizes() for each in drawn(ax, "class"))
    assert beneath[2] > beneath[0] == above[1] > above[0]


@pytest.mark.parametrize("cost", [1e-4, 1])
def test_the_legend_says_if_the_boundary_is_out_of_view(cost):
    X, y = blobs(0, 27, 2)  # unequal classes, so that at a low cost the larger is predicted everywhere
    linear, radial = mg.SupportVectorClassifier(cost=cost), mg.SupportVectorMachine(Radial(), cost=cost)
    for ax in (plots.boundary(linear.fit(X, y)), plots.boundary(radial.fit(X, y)), plots.hulls(X, y, cost=cost)):
        assert ("boundary" if cost == 1 else "boundary (out of view)") in legend(ax)


def test_no_two_lines_of_a_path_look_alike():
    lines = plots.path(mg.path(LINEAR, X, np.arange(30) % 3, cost=[1]), show="counts").lines
    assert len({(line.get_color(), line.get_linestyle()) for line in lines}) == 9
