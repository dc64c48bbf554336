"""The certificate is true of the returned numbers, and a bad answer is never quiet."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from support import SEPARATE, Y, blobs, close

import margins as mg
from margins.convex.solving import backend
from margins.engine import hinge, newton, search, warm_starts, whole
from margins.engine.candidate import HingeProblem, assess
from margins.engine.hinge import HingeSolver
from margins.engine.rows import Rows
from margins.engine.spaces import Features, Gram
from margins.kernels import Radial


@pytest.mark.parametrize("setting", [{"cost": 2}, {"budget": 10}], ids=str)
def test_the_public_numbers_prove_the_fit(setting):
    X, y = blobs(0)
    fit = mg.SupportVectorMachine(Radial(0.3), **setting).fit(X, y)
    alpha, K = fit.alpha_, Radial(0.3)(X)
    square = (alpha * y) @ K @ (alpha * y)
    slack = (1 - y * (K @ (alpha * y) + fit.intercept_)).clip(0)
    close(square / 2 + fit.cost_ * slack.sum(), alpha.sum() - square / 2)
    close([slack.sum(), alpha.max(), alpha @ y, square**-0.5], [fit.budget_, fit.cost_, 0, fit.margin_])
    close(fit.slack_, slack)
    assert {"stationarity", "balance", "complementary slackness", "unit norm", "margin"} <= set(
        fit.certificate_.residuals
    )


@pytest.mark.parametrize("space", [Features(SEPARATE), Gram(SEPARATE @ SEPARATE.T)], ids=["features", "gram"])
@pytest.mark.parametrize(
    ("alpha", "fault"),
    [([0, 0.4, 0.4, 0], "budget"), ([0, 0.6, 0.6, 0], "complementary slackness"), ([0, 0.5, 0.6, 0], "balance")],
)
def test_a_wrong_answer_fails(space, alpha, fault):
    problem = HingeProblem(space, Y.astype(float), np.ones(4), 1e-8, budget=0)
    assert assess(problem, space.unit * np.array([0, 0.5, 0.5, 0]), None, "").certificate.ok
    certificate = assess(problem, space.unit * np.array(alpha), None, "").certificate
    assert not certificate.ok and certificate.residuals[fault] > 0.01


def exact_answer(**setting):
    """x = (0, 1, 3, 7) at cost 1/4, or budget 1: w = 1/2, and the two middle points have α = 1/4 and share Σε = 1."""
    space = Features(SEPARATE)
    setting = {name: value * space.unit if name == "cost" else value for name, value in setting.items()}
    problem = HingeProblem(space, Y.astype(float), np.ones(4), 1e-8, **setting)
    return assess(problem, space.unit * np.array([0, 0.25, 0.25, 0]), None, "")


def nudged(values, *changes):
    return values + 1e-6 * np.array(changes)


@pytest.mark.parametrize(
    ("part", "setting", "change"),
    [
        ("gap", {"budget": 1}, lambda fit: {"problem": replace(fit.problem, budget=1 + 1e-6)}),
        ("stationarity", {"cost": 0.25}, lambda fit: {"dual_g": fit.dual_g * (1 + 1e-6)}),
        ("balance", {"cost": 0.25}, lambda fit: {"alpha": nudged(fit.alpha, 1, 0, -1, 0)}),
        ("dual feasibility", {"cost": 0.25}, lambda fit: {"alpha": nudged(fit.alpha, -1, 0, 0, -1)}),
        ("dual feasibility", {"cost": 0.25}, lambda fit: {"alpha": nudged(fit.alpha, 0, 1, 1, 0)}),
        ("primal feasibility", {"cost": 0.25}, lambda fit: {"slack": nudged(fit.slack, 0, 1, -1, 0)}),
        ("primal feasibility", {"cost": 0.25}, lambda fit: {"slack": nudged(fit.slack, 0, 1, 0, -1)}),
        ("complementary slackness", {"cost": 0.25}, lambda fit: {"alpha": nudged(fit.alpha, 0, 0, -1, 1)}),
        ("unit norm", {"cost": 0.25}, lambda fit: {"margin": fit.margin * (1 - 1e-6)}),
        ("margin", {"cost": 0.25}, lambda fit: {"margin": fit.margin * (1 + 1e-6)}),
        ("budget", {"budget": 1}, lambda fit: {"problem": replace(fit.problem, budget=1 - 1e-6)}),
    ],
)
def test_each_part_rejects_a_slightly_wrong_answer(part, setting, change):
    fit = exact_answer(**setting)
    assert fit.certificate.ok
    certificate = replace(fit, **change(fit)).certificate
    assert not certificate.ok and 1e-8 < {"gap": certificate.gap, **certificate.residuals}[part] < 1e-5


@pytest.mark.parametrize(
    ("part", "setting", "change"),
    [
        ("gap", {"budget": 1}, lambda fit: {"problem": replace(fit.problem, budget=1 + 1e-6)}),
        ("stationarity", {"cost": 0.25}, lambda fit: {"dual_g": fit.dual_g * (1 + 1e-6)}),
        ("unit norm", {"cost": 0.25}, lambda fit: {"margin": fit.margin * (1 - 1e-6)}),
    ],
)
def test_some_wrong_answers_are_rejected_by_one_part_alone(part, setting, change):
    certificate = replace(fit := exact_answer(**setting), **change(fit)).certificate
    parts = {"gap": certificate.gap, **certificate.residuals}
    assert [name for name, value in parts.items() if value > 1e-8] == [part] and certificate.violation <= 1e-4


def wrong_points(weight):
    """Among 20,000 rows with slack, two of this weight lie 0.001 inside the margin and yet have α = 0."""
    x = np.r_[np.tile([-1e-4, 1e-4], 10_000), -0.999, 0.999, 200] / 2
    y, s = np.sign(x), np.r_[np.ones(20_000), weight, weight, 1]
    space = Features(x[:, None])
    problem = HingeProblem(space, y, s, 1e-8, cost=2 * space.unit)
    return assess(problem, problem.cost * np.r_[np.ones(20_000), 0, 0, 0], None, "").certificate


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
    space = Features(SEPARATE)
    problem = HingeProblem(space, Y.astype(float), np.ones(4), 1e-8, cost=1e-12)
    close(assess(problem, np.full(4, 0.5e-12), None, "").certificate.gap, 0.5)


@pytest.fixture
def hurried(monkeypatch):
    """Clarabel stops after one step, and neither Newton's method nor the polish makes up for it."""
    for module in (hinge, search, whole, warm_starts):
        monkeypatch.setattr(module, "polish", lambda problem, fit: assess(problem, fit.alpha, fit.w, fit.method))
    monkeypatch.setattr(newton, "_STAGES", 0)
    run = backend.run
    monkeypatch.setattr(
        backend,
        "run",
        lambda problem, solver, **o: run(problem, solver, **{"max_iter": 1} if solver == "CLARABEL" else o),
    )


@pytest.mark.parametrize("classifier", [mg.SupportVectorClassifier, mg.SupportVectorMachine])
def test_an_iteration_limit_is_never_quiet(hurried, heart, classifier):
    with pytest.warns(mg.CertificateWarning, match=r"duality gap \d"):
        fit = classifier(scale=True, solver="CLARABEL").fit(*heart.train)
    assert not fit.certificate_.ok and "NOT certified" in fit.summary()
    with pytest.raises(mg.BudgetError, match=r"duality gap \d"):
        classifier(budget=60, scale=True, solver="CLARABEL").fit(*heart.train)


def test_a_solver_that_fails_gives_our_error(monkeypatch):
    def fail(*args, **kwargs):
        raise cp.SolverError("out of order")

    monkeypatch.setattr(cp.Problem, "solve", fail)
    with pytest.raises(mg.SolveError, match="out of order"):
        mg.SupportVectorClassifier().fit(SEPARATE, Y)


@pytest.mark.parametrize("solver", ["SCS", "OSQP", "clarabel"])
def test_a_named_solver_is_used(solver):
    X, y = blobs(0)
    fit = mg.SupportVectorMachine(solver=solver).fit(X, y)
    assert solver.upper() in fit.summary()
    close(fit.coef_, mg.SupportVectorClassifier().fit(X, y).coef_)


def test_a_budget_beyond_double_precision_says_so():
    X, y = blobs(0, 60, 1, shift=0.2)
    with pytest.raises(mg.BudgetError, match="double precision.*larger γ") as caught:
        mg.SupportVectorMachine(Radial(0.01), budget=1).fit(X, y)
    assert caught.value.low == 0


def test_radial_range_counts_identical_rows():
    X, y = np.c_[[0, 0, 0, 1, 1, 2, 3, 4]], [1, -1, -1, 1, -1, 1, 1, -1]
    assert mg.budget_range(mg.SupportVectorMachine(Radial()), X, y) == (4, 8)
    close(mg.SupportVectorMachine(Radial(), budget=4).fit(X, y).slack_.sum(), 4)
    with pytest.raises(mg.NotSeparableError) as caught:
        mg.SupportVectorMachine(Radial(), budget=0).fit(X, y)
    assert caught.value.witness is None


def test_fits_in_eight_threads_leave_the_warning_filters_alone(monkeypatch):
    before, seen, solve = list(warnings.filters), [], cp.Problem.solve
    monkeypatch.setattr(cp.Problem, "solve", lambda p, **o: (seen.append(list(warnings.filters)), solve(p, **o))[1])
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda seed: mg.SupportVectorMachine(Radial()).fit(*blobs(seed)), range(16)))
    assert len(seen) >= 16 and all(filters == before for filters in [*seen, warnings.filters])


def test_a_proposed_alpha_is_certified_only_if_it_is_right():
    """Weight 2 on every row halves the cost and doubles the budget: w = 2/7 at cost 1/20, or at budget 20/7."""
    engine = HingeSolver(Rows(np.c_[[0.0, 1, 3, 7]]), np.array([-1.0, -1, 1, 1]), np.full(4, 2.0))
    alpha = np.array([3 / 245, 0.1, 0.1, 3 / 245])
    for setting in ((None, 0.05), (20 / 7, None)):
        solution = engine.certify(*setting, alpha, "proposed")
        assert solution.certificate.ok and solution.method == "proposed"
        assert solution.w == pytest.approx([2 / 7])
    assert not engine.certify(None, 0.05, np.zeros(4), "proposed").certificate.ok
