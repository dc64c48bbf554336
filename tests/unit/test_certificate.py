"""The certificate is true of the returned numbers, and a bad answer is never quiet."""

import warnings
from concurrent.futures import ThreadPoolExecutor

import cvxpy as cp
import numpy as np
import pytest
from support import SEPARATE, Y, blobs, close

import margins as mg
from margins.convex.solving import backend
from margins.engine import kkt, newton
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


@pytest.fixture
def hurried(monkeypatch):
    """Clarabel stops after one step, and neither Newton's method nor the polish makes up for it."""
    monkeypatch.setattr(kkt, "polish", lambda problem, fit, is_nearby=False: kkt.scaled(problem, fit, 1.0))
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
