"""The engine on boxes that are written by hand: its certificate rejects wrong answers, and it solves what it takes."""

from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from support import SEPARATE, Y, blobs, close

import margins as mg
from margins.convex.quadratic import NotABoxDual
from margins.engine import kkt
from margins.engine.box import Box
from margins.engine.solver import BoxSolver

RIGHT = np.array([0, -0.25, 0.25, 0])  # for x = (0, 1, 3, 7) at cost 1/4, or budget 1. Then w = 1/2.


def intercept(n):
    """The one scalar of a box that has a free intercept."""
    return np.ones((1, n)), np.zeros(1), np.zeros(1), np.array([False])


def hinge(caps, y=Y, budget=None, q=0.0):
    n, ends = len(y), y * caps * 1.0
    return Box(n, np.arange(n), y * 1.0, ends.clip(max=0), ends.clip(0), np.full(n, q), *intercept(n), budget)


def proof(box, a, X=SEPARATE, kernel=None, w=None):
    """The certificate of this very a, with no polish."""
    problem = BoxSolver(X, kernel)._scaled(box)
    return kkt.assess(problem, np.array(a) / problem.a_unit, w, "").certificate


@pytest.mark.parametrize("rows", [(SEPARATE, None), (SEPARATE @ SEPARATE.T, "precomputed")], ids=["features", "gram"])
@pytest.mark.parametrize(
    ("a", "fault"),
    [([0, -0.4, 0.4, 0], "budget"), ([0, -0.6, 0.6, 0], "complementary slackness"), ([0, -0.5, 0.6, 0], "balance")],
)
def test_a_wrong_hard_margin_fails(rows, a, fault):
    assert proof(hinge(np.inf), 2 * RIGHT, *rows).ok
    certificate = proof(hinge(np.inf), a, *rows)
    assert not certificate.ok and certificate.residuals[fault] > 0.01


def nudged(*changes):
    return RIGHT + 1e-6 * Y * np.array(changes)


@pytest.mark.parametrize(
    ("part", "box", "a"),
    [
        ("gap", hinge(1, budget=1 + 1e-6), RIGHT),
        ("budget", hinge(1, budget=1 - 1e-6), RIGHT),
        ("balance", hinge(0.25), nudged(1, 0, -1, 0)),
        ("dual feasibility", hinge(0.25), nudged(-1, 0, 0, -1)),
        ("dual feasibility", hinge(0.25), nudged(0, 1, 1, 0)),
        ("complementary slackness", hinge(0.25), nudged(0, 0, -1, 1)),
    ],
)
def test_each_part_rejects_a_slightly_wrong_answer(part, box, a):
    assert proof(hinge(0.25), RIGHT).ok and proof(hinge(1, budget=1), RIGHT).ok
    certificate = proof(box, a)
    assert not certificate.ok and 1e-8 < {"gap": certificate.gap, **certificate.residuals}[part] < 1e-5


@pytest.mark.parametrize(
    ("part", "name", "factor"),
    [("stationarity", "dual_g", 1 + 1e-6), ("unit norm", "w", 1 - 1e-6), ("margin", "w", 1 + 1e-6)],
)
def test_a_primal_that_does_not_match_is_rejected(part, name, factor):
    problem = BoxSolver(SEPARATE)._scaled(hinge(0.25))
    a = RIGHT / problem.a_unit
    w, g = problem.space.combine(a)
    numbers = {"a": a, "w": w, "g": g, "square": w @ w, "dual_g": g, "dual_square": w @ w, "method": ""}
    assert kkt.certified(problem, **numbers).certificate.ok
    certificate = kkt.certified(problem, **numbers | {name: factor * numbers[name]}).certificate
    assert not certificate.ok and 1e-8 < certificate.residuals[part] < 1e-5


@pytest.mark.parametrize(
    ("part", "box", "w"),
    [
        ("stationarity", hinge(0.25), np.array([1.3])),
        ("primal feasibility", hinge(np.array([1, np.inf, np.inf, 1])), None),
        ("complementary slackness", hinge(0.25, q=10.0), None),
    ],
)
def test_an_answer_to_another_problem_is_rejected(part, box, w):
    certificate = proof(box, RIGHT, w=w)
    assert not certificate.ok and certificate.residuals[part] > 1e-6


def wrong_points(weight):
    """Beside rows of weight 20,000 that have slack, two of this weight lie 0.001 inside the margin, with α = 0."""
    x = np.array([-1e-4, 1e-4, -0.999, 0.999, 200]) / 2
    y, s = np.sign(x), np.array([10_000, 10_000, weight, weight, 1])
    return proof(hinge(2 * s, y), 2 * y * s * [1, 1, 0, 0, 0], x[:, None])


def test_the_violation_finds_one_wrong_point_that_the_sums_hide():
    certificate = wrong_points(weight=5e-6)
    assert max(certificate.gap, *certificate.residuals.values()) < 1e-8
    close(certificate.violation, 0.001)
    assert not certificate.ok


def test_a_gap_that_is_small_next_to_the_objective_is_also_weighed_against_w():
    certificate = wrong_points(weight=0.01)
    assert certificate.gap < 1e-8
    close(certificate.residuals["complementary slackness"], 2 * (2 * 0.01) * 0.001 / 2**2)


def test_the_gap_is_relative_even_when_the_objective_is_tiny():
    close(proof(hinge(1e-12), Y * 0.5e-12).gap, 0.5)


@pytest.mark.parametrize("box", [hinge(0.1), hinge(2, budget=20 / 7)], ids=["cost", "budget"])
def test_a_proposed_a_is_certified_only_if_it_is_right(box):
    """Weight 2 on every row halves the cost and doubles the budget: w = 2/7 at cost 1/20, or at budget 20/7."""
    answer = BoxSolver(SEPARATE).certify(box, Y * np.array([3 / 245, 0.1, 0.1, 3 / 245]), "proposed")
    assert answer.certificate.ok and answer.method == "proposed"
    assert answer.w == pytest.approx([2 / 7])
    assert not BoxSolver(SEPARATE).certify(box, np.zeros(4), "proposed").certificate.ok


@pytest.mark.parametrize("kernel", [None, "precomputed"])
def test_an_intercept_with_a_penalty_agrees_with_plain_cvxpy(kernel):
    X, y = blobs(0)
    X, n = X + 2, len(X)
    box = replace(hinge(0.5, y), E=np.full((1, n), 2.0), curvatures=np.array([3.0]))
    answer = BoxSolver(X @ X.T if kernel else X, kernel).solve(box)
    w, z = cp.Variable(X.shape[1]), cp.Variable()
    objective = cp.sum_squares(w) / 2 + 1.5 * z**2 + 0.5 * cp.sum(cp.pos(1 - cp.multiply(y, X @ w + 2 * z)))
    cp.Problem(cp.Minimize(objective)).solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    assert answer.certificate.ok
    close([*answer.g, *answer.scalars, answer.squared_norm], [*X @ w.value, z.value, w.value @ w.value], 1e-6)


@pytest.mark.parametrize("X", [SEPARATE, blobs(0, 60, 1)[0]], ids=["4 rows", "60 rows"])
def test_a_tube_that_holds_every_point_is_certified_by_the_engine(X):
    with pytest.warns(mg.NoMarginWarning, match="tube holds every point"):
        fit = mg.SupportVectorRegressor(epsilon=10).fit(X, np.linspace(0, 3, len(X)))
    assert fit.certificate_.ok and "as written" not in fit.solution_.method
    close(fit.predict(SEPARATE), 1.5)  # w = 0, and b is the middle of [3 − 10, 0 + 10]


def test_a_budget_on_the_absolute_error_agrees_with_plain_cvxpy():
    X, _ = blobs(0)
    t, n = X[:, 0] + np.sin(5 * X[:, 1]), len(X)
    budget = 0.8 * np.abs(t - np.median(t)).sum()
    box = Box(n, np.arange(n), t, -np.ones(n), np.ones(n), np.zeros(n), *intercept(n), budget)
    answer = BoxSolver(X).solve(box)
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    cap = cp.norm1(t - X @ w - b) <= budget
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [cap]).solve("CLARABEL", tol_gap_abs=1e-12, tol_gap_rel=1e-12)
    assert answer.certificate.ok and not box.is_hinge
    close([*answer.w, answer.price], [*w.value, cap.dual_value], 1e-6)
    with pytest.raises(NotABoxDual):
        BoxSolver(X).solve(replace(box, budget=0.01))


@pytest.mark.parametrize(
    "fault", [lambda box: replace(box, high=2 * box.high, low=2 * box.low), lambda box: replace(box, t=0.5 * box.t)]
)
def test_the_stated_problem_rejects_the_answer_to_another_box(fault, monkeypatch):
    solve = BoxSolver.solve
    monkeypatch.setattr(BoxSolver, "solve", lambda self, box: solve(self, fault(box)))
    X, y = blobs(0)
    fit = mg.ConvexRegressor(mg.models.quantile).fit(X, y + X[:, 0] ** 2)
    assert "as written" in fit.solution_.method


@pytest.mark.parametrize("share", [0.8, 1.2])
def test_the_stated_problem_rejects_the_answer_to_another_budget(share, monkeypatch):
    """With too small a budget the answer is feasible. Only complementary slackness shows that it is not the best."""
    solve = BoxSolver.solve
    monkeypatch.setattr(BoxSolver, "solve", lambda self, box: solve(self, replace(box, budget=share * box.budget)))
    with pytest.warns(mg.CertificateWarning):
        mg.SupportVectorClassifier(budget=2).fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
