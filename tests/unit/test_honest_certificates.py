"""`ok` is true, and so are "infeasible" and "unbounded", on the problems that a lecturer picks to break a solver."""

import warnings
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from known_problems import ILL_POSED, WELL_POSED, known, verdict

import margins as mg
from margins.convex.conic.program import Compiled, Point
from margins.convex.conic.proof import assess, verified
from margins.convex.conic.rays import direction_of_descent, proof_of_infeasibility
from margins.convex.solving.as_written import InfeasibleError, UnboundedError

x, y, k = cp.Variable(name="x"), cp.Variable(name="y"), cp.Variable(name="k", integer=True)
L = cp.Variable((3, 3), name="L", PSD=True)


def least(objective, *constraints):
    return cp.Problem(cp.Minimize(objective), list(constraints))


def outcome(problem):
    """The solution, or the error. A warning comes exactly when there is no proof, and gives the cause."""
    with warnings.catch_warnings(record=True) as heard:
        warnings.simplefilter("always")
        warnings.simplefilter("ignore", FutureWarning)  # cvxpy's own, as it compiles a FiniteSet
        try:
            solution = mg.solve(problem)
        except mg.SolveError as error:
            return error
    assert {each.category for each in heard} == (set() if solution.certificate.ok else {mg.CertificateWarning})
    assert solution.certificate.ok or solution.certificate.cause in solution.warning()
    assert solution.certificate.ok == (not solution.certificate.cause)
    return solution


GAP = least(cp.exp(-x), cp.quad_over_lin(x, y) <= 0, y >= 0)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (least(y + 1, cp.norm(cp.hstack([x, y])) <= x), 1),
        (cp.Problem(cp.Maximize(-L[0, 0]), [L[1, 1] == 0, L[0, 0] + 2 * L[1, 2] == 1]), -1),
        (least(x - y, x >= 1e12 + 1, y <= 1e12), 1),
        (GAP, 1),
        (mg.dual(GAP), 0),
        (least(cp.inv_pos(x), cp.inv_pos(x) <= y, y <= 0), np.inf),
        (least(0, cp.inv_pos(x) <= y, y <= 0), np.inf),
        (least(0, cp.bmat([[x, 1], [1, 0]]) >> 0), np.inf),
        (least(0, cp.exp(x) <= y, y <= 0), np.inf),
        (least(y, cp.exp(x) <= y, y <= 0), np.inf),
        (least(-cp.log(x)), -np.inf),
        (least(y + 1, cp.norm(cp.hstack([x, y])) <= x + L[0, 0], L[0, 0] <= 0), 1),
    ],
)
def test_an_ill_posed_problem_gets_its_right_value_or_no_claim(problem, value):
    found = outcome(problem)
    if isinstance(found, InfeasibleError | UnboundedError):
        assert value == (np.inf if isinstance(found, InfeasibleError) else -np.inf)
    elif isinstance(found, mg.SolveError):
        assert found.certificate is None and "infeasible" not in str(found) and "unbounded" not in str(found)
    elif found.certificate.ok:
        assert found.value == pytest.approx(value, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (least(cp.inv_pos(x), x <= 1e10), 1e-10),
        (least(cp.exp(x), x >= 30), np.exp(30)),
        (least(x**8, x >= 100), 1e16),
        (least(x, cp.sum_squares(cp.hstack([x, y]) - 1e5) <= 4e10), -1e5),
        (least(x, x**2 <= 1e-16), -1e-8),
        (least(x, cp.bmat([[1e-8 * x, 1], [1, 1e8]]) >> 0), 1),
        (least(x + y, cp.norm(cp.hstack([x - 1, y - 2])) <= 0), 3),
        (least(cp.norm(cp.hstack([x - 1, y]))), 0),
        (least(x**2 - 2 * x + 1), 0),
        (least(0, x**2 <= 1), 0),
    ],
)
def test_large_and_small_units_and_optima_at_0_are_certified(problem, value):
    found = outcome(problem)
    assert found.certificate.ok and found.value == pytest.approx(value, rel=1e-6, abs=1e-14 * (value == 0))


@pytest.mark.parametrize(
    ("problem", "value"),
    [
        (least(x, x**2 <= 0), 0),
        (least(x**2 + y**2, (x - 1) ** 2 + (y - 1) ** 2 <= 1, (x - 1) ** 2 + (y + 1) ** 2 <= 1), 1),
    ],
)
def test_with_one_feasible_point_the_value_comes_with_word_that_no_multiplier_exists(problem, value):
    found = outcome(problem)
    assert found.value == pytest.approx(value, abs=1e-5) and "no multiplier exists" in found.certificate.cause
    assert not found.certificate.ok and problem.status != "optimal"


@pytest.mark.parametrize("size", [1, 1e-12])
def test_a_matrix_that_is_only_declared_semidefinite_is_checked(size):
    v = cp.Variable(3, name="v")
    problem = least(cp.quad_form(v, cp.psd_wrap(size * np.diag([1, 1, -1]))), cp.abs(v) <= 1)
    for use in (mg.solve, mg.dual):
        with pytest.raises(mg.ModelError, match="has the eigenvalue −1"):
            use(problem)
    assert mg.solve(least(cp.quad_form(v, cp.psd_wrap(np.ones((3, 3)))), v >= 1)).value == pytest.approx(9)


def test_integer_problems():
    assert outcome(least(k, k >= 1 + 1e-7)).value == 2
    assert outcome(least(x, cp.FiniteSet(x, [1, 2]))).value == pytest.approx(1)
    assert isinstance(outcome(least(x, 2 * k == 1)), InfeasibleError)
    assert outcome(least(k, x == 2 * k)).certificate == pytest.approx({"k": -0.5, "x": -1})
    assert list(outcome(least(k, k >= 1, k <= 0)).certificate.values()) == pytest.approx([1, 1])


@pytest.mark.parametrize("big", [1e6, 1e7, 1e9])
def test_a_big_m_model_is_checked_with_its_integers_rounded(big):
    on = cp.Variable(name="on", boolean=True)
    found = outcome(least(10 * on + 20 * cp.abs(x + y - 1), x <= big * on, x - y >= 1, y >= 0))
    assert found.value == pytest.approx(10) and found.values["on"] == 1


def test_two_variables_of_one_name_keep_both_values():
    other = cp.Variable(name="x")
    assert mg.solve(least(x + other, x >= 1, other >= 2)).values == pytest.approx({"x": 1, "x_2": 2})


def test_a_problem_that_raised_is_not_left_optimal():
    floor = cp.Parameter(value=0.0)
    problem = least(x, x >= floor, x <= 1)
    assert outcome(problem).certificate.ok and problem.status == "optimal"
    floor.value = 2
    assert isinstance(outcome(problem), InfeasibleError) and problem.status == "infeasible" and x.value is None


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize(
    "apart",
    [
        lambda u, v: [u + v <= 1, u >= 1, v >= 1],
        lambda u, v: [u**2 + v**2 <= 1, u + v >= 2],
        lambda u, v: [cp.norm(cp.hstack([u, v])) <= 1, cp.norm(cp.hstack([u - 3, v])) <= 1],
        lambda u, v: [cp.exp(u) <= v, v <= u],
        lambda u, v: [cp.bmat([[u, 2], [2, v]]) >> 0, u + v <= 3],
        lambda u, v: [cp.PowCone3D(u, v, 2, 0.3), u + v <= 1],
    ],
)
def test_constraints_that_are_clearly_apart_are_proved_so(apart, unit):
    error = outcome(least(x**2 + cp.exp(cp.Variable()), *apart(x / unit, y * unit)))
    assert isinstance(error, InfeasibleError) and error.certificate


@pytest.mark.parametrize("unit", [1e-8, 1, 1e8])
@pytest.mark.parametrize(
    "opening",
    [
        lambda u, v: [u + v <= 1],
        lambda u, v: [v**2 <= 1 - u],
        lambda u, v: [cp.norm(cp.hstack([u, 1])) <= v],
        lambda u, v: [cp.exp(u) <= v, v <= 1],
        lambda u, v: [cp.bmat([[-u, 2], [2, v]]) >> 0, v <= 3],
    ],
)
def test_a_way_out_is_proved(opening, unit):
    error = outcome(least(x, *opening(x / unit, y * unit)))
    assert isinstance(error, UnboundedError) and error.certificate["x"] < 0


def test_a_direction_of_descent_alone_does_not_make_a_problem_unbounded():
    assert isinstance(outcome(least(x, y >= 1, y <= 0)), InfeasibleError)


def test_a_false_proof_is_rejected():
    program = Compiled(least(x, x + y <= 1, x >= 1, y >= 1)).program
    assert proof_of_infeasibility(program, np.array([1, 1 + 1e-5, 1])) == pytest.approx([1, 1, 1], rel=1e-4)
    assert proof_of_infeasibility(program, np.array([1.0, 1, 0])) is None
    assert proof_of_infeasibility(replace(program, b=-program.b), -np.ones(3)) is None
    far = Compiled(least(x, x - y >= 1, x <= (1 + 1e-10) * y)).program  # feasible from y = 1e10 on
    assert proof_of_infeasibility(far, np.ones(2)) is None
    bowl = Compiled(least(-x + 1e-14 * x**2, x >= 0)).program
    assert direction_of_descent(bowl, np.ones(len(bowl.c))) is None


def test_a_row_in_small_units_cannot_hide_behind_its_neighbours():
    v = cp.Variable(2)
    program = Compiled(least(v[0], np.array([[1, 0], [0, 1], [1, 1]]) @ v >= [1e9, 1e-9, 0])).program
    found = assess(program, Point(np.array([1e9, 0]), np.array([0, 0, 1e9]), np.array([1.0, 0, 0])), 1e-6)
    assert found.certificate.ok and verified(program, found).certificate.status == "failed"


@pytest.mark.parametrize("seed", [*range(0, 2 * len(WELL_POSED), 2), *range(1, 2 * len(ILL_POSED), 2)])
def test_problems_whose_optimum_is_known(seed):
    found = verdict(known(seed))
    assert not found.isupper() and (seed % 2 or found == "ok")
