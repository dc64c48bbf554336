"""The certificate of a model that is solved as written rejects a slightly wrong answer, part by part."""

from dataclasses import replace

import cvxpy as cp
import known_problems
import numpy as np
import pytest
import spellings

import margins as mg
from margins.convex.conic import solvers
from margins.convex.conic.cones import Cones
from margins.convex.conic.program import Compiled, Point
from margins.convex.conic.proof import assess, verified
from margins.convex.solving.as_written import certify
from margins.convex.solving.certificate import Certificate

SLIGHT = 1e-4
RESIDUALS = ("stationarity", "primal feasibility", "dual feasibility", "complementary slackness")


def judged(x=(1, 0), z=(1, 0, 0), s=None):
    """min ½‖v‖² with (v₁, v₂, −v₂) ≥ (1, 0, 0). At its optimum the last two constraints hold with multipliers 0."""
    v = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(v) / 2), [np.array([[1, 0], [0, 1], [0, -1]]) @ v >= [1, 0, 0]])
    program, x = Compiled(problem).program, np.array(x, dtype=float)
    s = (program.b - program.A @ x).clip(0) if s is None else np.array(s, dtype=float)
    return assess(program, Point(x, s, np.array(z, dtype=float)), 1e-6).certificate


def failing(proof):
    figures = {"gap": proof.gap, **proof.residuals}
    return {name for name, figure in figures.items() if figure > proof.tolerance}


def test_the_exact_answer_passes():
    assert judged().ok and judged(z=(1, 2, 2)).ok


@pytest.mark.parametrize(
    ("wrong", "part"),
    [
        ({"z": (1, SLIGHT, 0)}, "stationarity"),
        ({"z": (1, -SLIGHT, -SLIGHT)}, "dual feasibility"),
        ({"x": (1, SLIGHT), "z": (1, SLIGHT, 0)}, "primal feasibility"),
    ],
)
def test_one_condition_alone_rejects(wrong, part):
    proof = judged(**wrong)
    assert failing(proof) == {part} and not proof.ok


def test_a_feasible_point_that_is_not_optimal_has_a_gap():
    proof = judged(x=(1 + SLIGHT, 0), z=(1 + SLIGHT, 0, 0))
    assert failing(proof) == {"gap", "complementary slackness"} and proof.status == "feasible"
    assert proof.gap == pytest.approx(2 * SLIGHT, rel=1e-3)


def test_errors_that_cancel_in_the_gap_do_not_cancel_in_complementary_slackness():
    v = cp.Variable(2)
    program = Compiled(cp.Problem(cp.Minimize(cp.sum(v)), [v[0] >= 1, v[1] >= 1])).program
    x = np.array([1 + SLIGHT, 1 - SLIGHT])
    proof = assess(program, Point(x, x - 1, np.ones(2)), 1e-6).certificate
    assert proof.gap < 1e-15 and proof.residuals["complementary slackness"] > 1e-5


def test_huge_variables_that_cancel_do_not_hide_a_wrong_value():
    """min v₁²/2 with v₁ + v₂ − v₃ ≥ 1 and v₂ ≤ v₃. Any v₂ = v₃ will do, however large."""
    v = cp.Variable(3)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(v) / 2), [v[0] + v[1] - v[2] >= 1, v[1] <= v[2]])
    program = Compiled(problem).program
    program = replace(program, P=program.P.multiply(np.diag([1, 0, 0])).tocsr())
    for first, right in ((1, True), (1 - SLIGHT, False)):
        point = Point(np.array([first, 1e11, 1e11]), np.zeros(2), np.array([first, first], dtype=float))
        assert assess(program, point, 1e-6).certificate.ok == right


def test_a_small_term_of_the_objective_must_be_right_too():
    """min 1e-9·v₁ + v₂ with v ≥ 1. Here v₁ is off by a tenth, and the gap is only 1e-10."""
    first, second = cp.Variable(), cp.Variable()
    program = Compiled(cp.Problem(cp.Minimize(1e-9 * first + second), [first >= 1, second >= 1])).program
    proof = assess(program, Point(np.array([1.1, 1]), np.array([0.1, 0]), np.array([1e-9, 1])), 1e-6).certificate
    assert not failing(proof) and proof.violation > 0.01 and not proof.ok


@pytest.mark.parametrize("broken", ["objective", "cap"])
def test_the_stated_problem_is_checked_and_not_only_its_cone_program(broken):
    v = cp.Variable(2, name="v")
    f = mg.Formulation("mine", cp.Minimize(v[0]), {"floor": v[0] >= 1, "cap": v[1] <= 1})
    found = assess(Compiled(f.problem).program, Point(np.ones(2), np.zeros(2), np.array([1.0, 0])), 1e-6)
    found = replace(found, sizes=replace(found.sizes, x=1e17 * found.sizes.x))  # a bad estimate excuses nothing
    v.value = np.ones(2)
    assert certify(f, found)[1].ok
    v.value = np.ones(2) + SLIGHT * np.eye(2)[int(broken == "cap")]
    assert failing(certify(f, found)[1]) == {"gap" if broken == "objective" else "cap"}


@pytest.mark.parametrize(
    ("cones", "on_surface", "on_dual_surface"),
    [
        (Cones("nonnegative", 1), [0], [0]),
        (Cones("second-order", 1, 3), [5, 3, 4], [5, 3, 4]),
        (Cones("semidefinite", 1, 3), [1, 2 * 2**0.5, 4], [1, 2 * 2**0.5, 4]),
        (Cones("exponential", 1, 3), [-2, 2, 2 / np.e], [-1, 1, np.e**-2]),
        (Cones("power", 1, 3, (0.25, 0.75)), [16, 1, 2], [4, 0.75, 2]),
    ],
    ids=lambda value: getattr(value, "kind", ""),
)
def test_a_point_just_outside_a_cone_or_its_dual_is_found(cones, on_surface, on_dual_surface):
    inward = np.eye(cones.size)[-1 if cones.kind == "exponential" else 0] * SLIGHT
    for point, dual in ((np.array(on_surface), False), (np.array(on_dual_surface), True)):
        assert not cones.excess(point + inward, dual).any()
        assert cones.excess(point - inward, dual).min() > 1e-6


@pytest.mark.parametrize("bad", [2e-6, np.nan])
@pytest.mark.parametrize("part", ["gap", "violation", *RESIDUALS, "margin"])
def test_every_figure_counts(part, bad):
    proof = Certificate(0.0, dict.fromkeys([*RESIDUALS, "margin"], 0.0), 0.0, 1e-6)
    change = {part: bad**0.5 if part == "violation" else bad}
    spoilt = replace(proof, **({"residuals": proof.residuals | change} if part in proof.residuals else change))
    assert proof.ok and not spoilt.ok
    assert spoilt.status == ("failed" if part in ("primal feasibility", "margin") else "feasible")


def test_a_solvers_wrong_optimal_is_not_believed(monkeypatch):
    solved = solvers.by_clarabel

    def for_another_problem(compiled, program, accuracy):
        return solved(compiled, replace(program, b=program.b * 1.001), accuracy)

    monkeypatch.setattr(solvers, "by_clarabel", for_another_problem)
    A = cp.Variable((2, 2), PSD=True)
    with pytest.warns(mg.CertificateWarning, match="could not be certified"):
        assert not mg.solve(cp.Problem(cp.Maximize(A[0, 1]), [cp.trace(A) == 1])).certificate.ok


def test_an_integer_problem_with_a_square_names_the_solver_to_install(monkeypatch):
    monkeypatch.setattr("margins.convex.conic.integer.INSTALLED_MI_SOLVERS", ["HIGHS", "SCIPY"])
    with pytest.raises(mg.SolveError, match="pip install pyscipopt"):
        mg.solve(cp.Problem(cp.Minimize(cp.sum_squares(cp.Variable(2, integer=True) - 0.3))))


@pytest.mark.parametrize("size", [1e9, 1e22])
def test_huge_terms_that_cancel_do_not_hide_a_broken_constraint(size):
    """With u = v and ξ = 0 the value is 0, which the multipliers match. But u − v + ξ ≥ 1 is broken by 1."""
    x = cp.Variable(3)
    rows = np.array([[1, -1, 1], [-1, 1, 1], [0, 0, 1]])
    program = Compiled(cp.Problem(cp.Minimize(x[2]), [rows @ x >= [1, 1, 0]])).program
    point = Point(np.array([size, size, 0]), np.zeros(3), np.array([0.0, 0, 1]))
    assert "primal feasibility" in failing(verified(program, assess(program, point, 1e-6)).certificate)


@pytest.mark.parametrize(("seed", "changed"), [(647, False), (4074, True)])
def test_a_solver_that_drifts_along_equal_optima_still_ends_at_the_optimum(seed, changed):
    assert spellings.outcome(seed, changed) == "as written"


def test_one_answers_flat_face_proves_nothing_about_another():
    assert known_problems.verdict(known_problems.known(2107)) in ("ok", "not certified")


def test_a_direction_that_leaves_a_cone_by_less_than_rounding_is_no_proof():
    assert known_problems.verdict(known_problems.known(6793)) in ("not certified", "no answer")
