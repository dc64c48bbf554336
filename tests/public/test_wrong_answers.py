"""Solving and analysing a convex problem: small inputs on which rounding, a shape or an approximation could mislead."""

from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import margins as mg


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def test_an_entry_is_active_by_its_own_terms_and_not_by_its_neighbours():
    u = cp.Variable(2, name="u")
    table = mg.solve(least(cp.sum(u), u >= np.array([1e9, 0.05]), u <= np.array([2e9, 0.1]))).kkt()
    assert list(table["active"]) == [True, True, False, False]
    assert list(table["slack"]) == pytest.approx([0, 0, 1e9, 0.05])


def test_an_entry_whose_terms_cancel_is_active_with_no_multiplier():
    u = cp.Variable(2, name="u")
    table = mg.solve(least(cp.sum_squares(u - np.array([0.1, 0.2])), 1e6 * (u[0] + u[1] - 0.3) >= 0)).kkt()
    assert table["active"].all()


@pytest.mark.parametrize(
    ("number", "meant"),
    [(1 / 3 * 5, "5/3"), (0.1 + 0.2, "3/10"), (0.1 * 3 * 1e-6, "3e-7"), (0.33333333, "0.33333333")],
)
def test_exact_reads_a_number_without_the_rounding_of_its_arithmetic(number, meant):
    t = cp.Variable()
    assert mg.solve(least(t, t >= number)).exact().value == Fraction(meant)


def test_upper_tri_is_a_column():
    """Each entry costs (x − t)² + cx, whose least value is ct − c²/4. Under the caps, each costs (t − c/2)²."""
    X, T, c = cp.Variable((3, 3)), np.array([[0, 1, 2], [0, 0, 4], [0, 0, 0]]), np.array([[1], [2], [3]])
    weighted = least(cp.sum_squares(X - T) + cp.sum(cp.multiply(c, cp.upper_tri(X))))
    assert mg.solve(weighted).value == pytest.approx(13.5) and weighted.value == pytest.approx(13.5)
    capped = mg.solve(least(cp.sum_squares(X - T), cp.upper_tri(X) <= c / 2))
    assert capped.value == pytest.approx(7.5) and capped.exact().value == Fraction(15, 2)
    assert list(capped.kkt()["multiplier"]) == pytest.approx([1, 2, 5])


@pytest.mark.parametrize(
    ("term", "value"),
    [
        (lambda v, **how: cp.sum(cp.power(v, 2**0.5, **how)), 2 ** (1 + 2**0.5)),
        (lambda v, **how: cp.pnorm(v, 2**0.5, **how), 2 ** (1 + 2**-0.5)),
        (lambda v, **how: -cp.geo_mean(v, [1, np.pi], **how), -4 * np.pi ** (np.pi / (1 + np.pi)) / (1 + np.pi)),
    ],
)
def test_an_exponent_that_cvxpy_would_round_is_refused_with_advice_that_works(term, value):
    v = cp.Variable(2, name="v")
    with pytest.raises(mg.ModelError, match="round the exponent.*approx=False"):
        mg.solve(least(term(v), cp.sum(v) == 4))
    assert mg.solve(least(term(v, approx=False), cp.sum(v) == 4)).value == pytest.approx(value, rel=1e-6)


def test_an_exponent_that_is_a_short_fraction_is_taken():
    x = cp.Variable()
    assert mg.solve(least(x ** (1 + 1 / 6), x >= 2)).value == pytest.approx(2 ** (7 / 6))


def test_a_function_that_cvxpy_only_approximates_is_refused():
    x, y, z, S = cp.Variable(), cp.Variable(), cp.Variable(), cp.Variable((2, 2), symmetric=True)
    for problem in (
        least(z, cp.RelEntrConeQuad(x, y, z, 3, 3), x == 1, y == 2),
        least(-cp.von_neumann_entr(S, (1, 1)), cp.trace(S) == 1),
    ):
        with pytest.raises(mg.ModelError, match="only approximates"):
            mg.solve(problem)


def test_the_kkt_table_of_a_problem_that_is_convex_only_by_a_declared_sign():
    v, z = cp.Variable(3, name="v"), cp.Variable(3, nonneg=True, name="z")
    inside = mg.solve(least(cp.sum_squares(z - 1) + cp.square(cp.max(z)))).kkt()
    assert list(inside["slack"]) == pytest.approx([0.75] * 3) and not inside["active"].any()
    # The optimum is v = ½ and z = 0, where the slope in z is 2(z + v) = 1.
    on_the_bound = mg.solve(least(cp.sum_squares(v - 1) + cp.sum_squares(z + cp.pos(v)))).kkt()
    assert list(on_the_bound["multiplier"]) == pytest.approx([1] * 3) and on_the_bound["active"].all()


@pytest.mark.skipif(not hasattr(cp, "RSOC"), reason="cvxpy has the rotated cone from 1.10")
def test_the_rotated_cone_has_a_slack_and_a_price():
    """2tu ≥ 2 gives t = u = 1. Loosened by s, each falls by s/2, and the value by 3s."""
    t, u = cp.Variable(), cp.Variable()
    cone = cp.RSOC(t, u, cp.Constant([1, 1]))
    problem = least(3 * (t + u), cone)
    (row,) = mg.solve(problem).kkt().itertuples()
    assert row.active and (row.slack, row.multiplier) == pytest.approx((0, 3), abs=1e-6)
    table = mg.sensitivity(problem, cone, [1])
    assert (table["value"][0], table["bound"][0]) == pytest.approx((3, 3)) and mg.slater(problem).holds


def test_a_constraint_that_holds_a_problem_of_its_own():
    from cvxpy.transforms.partial_optimize import partial_optimize

    x, y = cp.Variable(name="x"), cp.Variable(name="y")
    distance = partial_optimize(least(cp.abs(x - y), y >= 3), opt_vars=[y], solver="CLARABEL")
    assert mg.solve(least(x, distance <= 1)).value == pytest.approx(2)


@pytest.mark.parametrize("shape", [(1,), (1, 1)])
def test_an_objective_may_have_a_shape(shape):
    x = cp.Variable(shape, name="x")
    floor = x >= 2
    problem = least(x**2, floor)
    solution = mg.solve(problem)
    assert solution.value == pytest.approx(4) and solution.exact().value == 4
    assert list(solution.kkt()["multiplier"]) == pytest.approx([4]) and mg.slater(problem).holds
    assert list(mg.sensitivity(problem, floor, [1])["value"]) == pytest.approx([1])
    with pytest.raises(mg.SolveError, match="x runs off to −∞"):
        mg.solve(least(x, x <= 1))
    with pytest.raises(mg.SolveError, match="infeasible"):
        mg.solve(least(x, floor, x <= 1))


@pytest.mark.parametrize(
    "classifier", [mg.ConvexClassifier(mg.models.hinge, {"cost": 0.01}), mg.SupportVectorClassifier(cost=0.01)]
)
def test_an_intercept_that_is_not_unique_is_found_though_both_solves_chose_alike(classifier):
    """Every α is at the cost, so w = 0.09. Any b is optimal that keeps all four points inside the margin."""
    result = mg.compare(classifier, [[0], [1], [3], [7]], [-1, -1, 1, 1])
    assert result.not_unique[None]["b"] == pytest.approx((-1, 0.37), abs=1e-6)
    assert "b is not unique: any in [−1, 0.37]" in result.verdict()
