"""The pictures of a problem and of its dual function show what is worked out by hand."""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pytest

import margins as mg


@pytest.fixture(autouse=True)
def closed():
    yield
    plt.close("all")


def drawn(ax, gid):
    return [each for each in ax.get_children() if each.get_gid() == gid]


def legend(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def bowl():
    x = cp.Variable(name="x")
    return mg.Formulation("bowl", cp.Minimize(x**2 + 1), {"inside": x**2 - 6 * x + 8 <= 0})


def test_the_dual_function():
    ax = mg.plots.dual_function(bowl(), "inside", multipliers=[5, 0, 1, 2])
    assert drawn(ax, "dual function")[0].get_xydata() == pytest.approx(np.array([[0, 1], [1, 4.5], [2, 5], [5, 3.5]]))
    assert legend(ax) == ["g(λ)", "optimal value, 5", "best bound, at λ = 2"]


@pytest.mark.slow
def test_a_dual_function_that_is_finite_at_one_place():
    x = cp.Variable()
    at = x == 1
    ax = mg.plots.dual_function(cp.Problem(cp.Maximize(3 * x), [at]), at)
    points = drawn(ax, "dual function")[0].get_xydata()
    assert points[np.isfinite(points[:, 1])] == pytest.approx(np.array([[3, 3]]))
    assert "g = +∞" in legend(ax) and ax.get_ylabel() == "upper bound"


def test_one_unknown():
    f = bowl()
    ax = mg.plots.problem(f)
    lowest = np.vstack([dot.get_xydata() for dot in drawn(ax, "bound")])
    assert lowest == pytest.approx(np.array([[1.5, 4.5], [2, 5], [2.4, 4.2]]), abs=0.02)
    (band,) = drawn(ax, "feasible")
    assert band.get_window_extent().transformed(ax.transData.inverted()).intervalx == pytest.approx([2, 4])
    assert f.variables["x"].value is None


def test_gradients_balance_and_names_stay_text():
    t, s = cp.Variable(name="tables", nonneg=True), cp.Variable(name="$s^$", nonneg=True)
    shop = mg.Formulation("shop", cp.Maximize(4 * t + 3 * s), {"$wood_$": 2 * t + s <= 10, "_labour": t + 2 * s <= 8})
    ax = mg.plots.problem(shop)
    ax.figure.canvas.draw()
    arrows = np.array([arrow.xy for arrow in drawn(ax, "force")]) - [4, 2]
    assert 4 * arrows / arrows[0, 0] == pytest.approx(np.array([[4, 3], [-10 / 3, -5 / 3], [-2 / 3, -4 / 3]]))
    assert {r"\$wood_\$", "_labour", "optimum 22, at (4, 2)"} <= set(legend(ax))


@pytest.mark.slow
def test_no_optimum_and_no_gradient():
    z = cp.Variable(2)
    ax = mg.plots.problem(cp.Problem(cp.Minimize(z[0]), [cp.sum(z) <= 1, z >= 1]))
    assert "No point" in ax.get_title() and len(drawn(ax, "allowed")) == 3 and "feasible" not in legend(ax)
    assert "unbounded" in mg.plots.problem(cp.Problem(cp.Maximize(z[0]), [z >= 1])).get_title()
    ax = mg.plots.problem(cp.Problem(cp.Minimize(cp.norm1(z - [2, 0.2])), [cp.sum_squares(z) <= 1]))
    assert drawn(ax, "corner") and not drawn(ax, "force")


@pytest.mark.slow
def test_the_window_and_the_labels_suit_the_problem():
    x, z = cp.Variable(), cp.Variable(2)
    assert "optimum 0, at 1" in legend(mg.plots.problem(cp.Problem(cp.Minimize((x - 1) ** 2), [x <= 3])))
    ax = mg.plots.problem(cp.Problem(cp.Minimize(cp.sum_squares(z - [1001, 1002])), [cp.sum(z) == 2001]))
    left, right = ax.get_xlim()
    assert 998 < left < 1000 and 1001 < right < 1003
    assert "meets the inequalities" not in legend(ax)


def test_what_cannot_be_drawn():
    z = cp.Variable(3)
    f = mg.Formulation("three", cp.Minimize(cp.sum(z)), {"signs": z >= 0})
    with pytest.raises(ValueError, match="this problem has 3"):
        mg.plots.problem(f)
    with pytest.raises(ValueError, match="not one number"):
        mg.plots.dual_function(f, "signs")


def test_a_matrix_inequality_has_one_edge():
    """The determinant st − 1 is 0 on the other branch of the hyperbola too, where the matrix is negative."""
    s, t = cp.Variable(), cp.Variable()
    ax = mg.plots.problem(cp.Problem(cp.Minimize(s + t), [cp.bmat([[s, 1], [1, t]]) >> 0]), limits=[(-3, 3), (-3, 3)])
    edges = [each for each in ax.collections if each.get_gid() == "constraint"]
    points = np.vstack([path.vertices for each in edges for path in each.get_paths()])
    assert (points > 0).all() and points.prod(axis=1) == pytest.approx(1, abs=0.02)
