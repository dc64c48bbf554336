"""Working sets, the limits, and a short stress run."""

import runpy
import threading
import tracemalloc
import warnings
from functools import partial

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, make_classification
from sklearn.svm import SVC
from support import ROOT, blobs, close

import margins as mg
from margins.convex import progress
from margins.engine import working_sets
from margins.formulations import kernel_dual
from margins.kernels import Polynomial, Radial, check_kernel, feature_map

X, y = blobs(0, 1500, 5, shift=0.4)


def gap_from_scratch(fit, K, weights, by_budget):
    a = fit.alpha_ * y
    square = a @ K @ a
    spent = weights @ (1 - y * (K @ a + fit.intercept_)).clip(0)
    assert abs(a.sum()) < 1e-8 * fit.alpha_.sum() and (fit.alpha_ <= fit.cost_ * weights * (1 + 1e-12)).all()
    assert spent <= fit.budget_ * (1 + 1e-6)
    primal = square / 2 + (0 if by_budget else fit.cost_ * spent)
    return 1 - (fit.alpha_.sum() - square / 2 - (fit.cost_ * fit.budget_ if by_budget else 0)) / primal


@pytest.mark.parametrize("tol", [None, 1e-4])
def test_working_sets_by_cost_and_by_budget(tol):
    weights = np.arange(1500) % 3
    peer = SVC(gamma="auto", tol=1e-9).fit(X, y, weights).decision_function(X)
    by_cost = mg.SupportVectorMachine(Radial(), tol=tol).fit(X, y, weights + 1e-9)
    by_budget = mg.SupportVectorMachine(Radial(), tol=tol, budget=by_cost.budget_).fit(X, y, weights + 1e-9)
    for fit in (by_cost, by_budget):
        assert "working set" in fit.solution_.method
        assert abs(gap_from_scratch(fit, Radial()(X), weights + 1e-9, fit is by_budget)) <= (tol or 1e-8)
        close(fit.decision_function(X), peer, 1e-2 if tol else 1e-5)


def test_every_step_is_a_small_cvxpy_problem_and_no_gram_matrix_is_made(monkeypatch):
    sizes, solve = [], cp.Problem.solve
    monkeypatch.setattr(cp.Problem, "solve", lambda p, **o: (sizes.append(p.variables()[0].size), solve(p, **o))[1])
    data = blobs(0, 5000, 5)
    tracemalloc.start()
    mg.SupportVectorMachine(Radial()).fit(*data)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert len(sizes) > 5 and max(sizes) <= 160
    assert peak < 8 * 5000**2 / 5


def by_clarabel(X, y, kernel, cost):
    """M and y·f, from a plain solve of the primal on the Gram matrix's eigenvectors."""
    Z = np.asarray(X)
    if kernel is not None:
        basis = Z[:: len(Z) // 400]  # so smooth a kernel is spanned by these
        eigenvalues, vectors = np.linalg.eigh(kernel(basis))
        keep = eigenvalues > 1e-9
        Z = kernel(Z, basis) @ vectors[:, keep] / np.sqrt(eigenvalues[keep])
    w, b, sign = cp.Variable(Z.shape[1]), cp.Variable(), np.where(y > 0, 1, -1)
    yf = cp.multiply(sign, (Z - Z.mean(axis=0)) @ w + b)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(cp.pos(1 - yf))))
    problem.solve(solver="CLARABEL", tol_gap_abs=1e-13, tol_gap_rel=1e-13, tol_feas=1e-13)
    return 1 / np.linalg.norm(w.value), yf.value


RARE = make_classification(3000, 6, flip_y=0.03, weights=[0.98], class_sep=0.3, random_state=0)


@pytest.mark.parametrize(("rows", "margin", "support"), [(3000, 15.02, 240), (1001, 31.43, 90), (1000, 31.43, 90)])
@pytest.mark.parametrize("tol", [None, 1e-4])
def test_a_rare_class_gets_the_right_margin_and_support_vectors(rows, margin, support, tol):
    """The figures are those of libsvm at a tolerance of 1e-9. Its kernel has single precision."""
    fit = mg.SupportVectorMachine(Radial(0.01), tol=tol).fit(RARE[0][:rows], RARE[1][:rows])
    assert fit.certificate_.ok and fit.certificate_.tolerance == (tol or 1e-8)
    assert fit.margin_ == pytest.approx(margin, rel=2e-3) and len(fit.support_) == pytest.approx(support, rel=0.03)


def test_a_rare_class_agrees_with_a_plain_solve_row_by_row():
    X, y = RARE[0][:1001], RARE[1][:1001]
    margin, yf = by_clarabel(X, y, Radial(0.01), 1)
    fit = mg.SupportVectorMachine(Radial(0.01)).fit(X, y)
    assert fit.margin_ == pytest.approx(margin, rel=1e-4)
    assert fit.support_.tolist() == np.flatnonzero(yf <= 1 + 1e-8).tolist()


@pytest.mark.parametrize("classifier", [mg.SupportVectorClassifier, mg.SupportVectorMachine])
def test_columns_of_very_different_sizes_at_a_high_cost(classifier):
    fit = classifier(cost=1e4).fit(*load_breast_cancer(return_X_y=True))
    assert fit.certificate_.ok and fit.margin_ == pytest.approx(0.005986, rel=1e-4)


def test_a_tiny_cost_does_not_put_every_point_on_the_margin():
    """Below some cost no point changes its position, so the support vectors are those of a far larger one."""
    tiny, small = (mg.SupportVectorClassifier(cost=cost).fit(X[:90], y[:90]) for cost in (1e-11, 1e-4))
    assert tiny.support_.tolist() == small.support_.tolist() and len(tiny.support_) < 90


@pytest.mark.parametrize("solver", ["CLARABEL", "PIQP"])
def test_a_named_solver_needs_about_as_many_sets_as_the_default(solver, monkeypatch):
    used, solve = [], cp.Problem.solve
    monkeypatch.setattr(cp.Problem, "solve", lambda p, **o: (used.append(o["solver"]), solve(p, **o))[1])
    named, default = (mg.SupportVectorMachine(Radial(), solver=each).fit(X, y) for each in (solver, None))
    assert 0 < used.count(solver) <= 2 * used.count("DAQP")
    close(named.decision_function(X), default.decision_function(X), 1e-8)
    assert named.support_.tolist() == default.support_.tolist()


@pytest.mark.parametrize("rows", [40, 1500])
@pytest.mark.parametrize("setting", [{"cost": 1}, {"budget": 0}], ids=str)
def test_a_solver_of_linear_programs_is_refused(rows, setting):
    with pytest.raises(mg.SolveError, match="SCIPY solves only linear programs"):
        mg.SupportVectorMachine(Radial(), solver="SCIPY", **setting).fit(X[:rows], y[:rows])


@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [(None, {"kernel": "linear"}), (Polynomial(2), {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1})],
    ids=str,
)
def test_few_features_need_one_working_set(kernel, theirs):
    fit = mg.SupportVectorMachine(kernel, cost=0.1).fit(X, y)
    assert "in 1 working set" in fit.solution_.method
    close(fit.decision_function(X), SVC(C=0.1, tol=1e-7, **theirs).fit(X, y).decision_function(X), 1e-3)


def test_repeated_rows_share_their_multiplier():
    grid = np.round(X[:, :2])
    fit = mg.SupportVectorMachine(Radial(1)).fit(grid, y)
    assert abs(gap_from_scratch(fit, Radial(1)(grid), np.ones(1500), False)) <= 1e-8
    assert (fit.points().groupby([*grid.T, y])["alpha"].nunique() == 1).all()


def one_column_decides(seed, n=940):
    """A table in which one two-level column decides the fit, so that hundreds of rows lie exactly on an edge."""
    rng = np.random.default_rng(seed)
    group = rng.random(n) < 0.37
    columns = {
        "tier": rng.choice([1, 2, 3], n, p=[0.27, 0.25, 0.48]),
        "group": np.where(group, "p", "q"),
        "years": rng.integers(1, 70, n),
        "k1": rng.poisson(0.5, n),
        "k2": rng.poisson(0.4, n),
        "paid": rng.lognormal(3, 1, n).round(1),
        "gate": rng.choice(list("abc"), n, p=[0.2, 0.05, 0.75]),
    }
    chance = np.where(group, 0.75, 0.2) - 0.08 * (columns["tier"] - 2)
    return pd.DataFrame(columns), (rng.random(n) < chance).astype(int)


@pytest.mark.parametrize(
    "seeds", [[20], [57], [71], [86], pytest.param(range(100, 160), marks=pytest.mark.slow)], ids=str
)
def test_hundreds_of_rows_exactly_on_an_edge(seeds):
    for seed in seeds:
        table, labels = one_column_decides(seed)
        fit = mg.SupportVectorClassifier(cost=1, scale=True).fit(table, labels)
        assert fit.certificate_.ok, seed
        close(fit.decision_function(table), np.where(table["group"] == "p", 1, -1), 1e-7)


def test_a_guess_with_no_row_in_its_band_is_not_believed():
    ending, description, _ = runpy.run_path(str(ROOT / "benchmarks/stress.py"))["outcome"](1, large=True)
    assert ending.startswith("certified"), description


def test_a_large_hard_margin():
    fit = mg.SupportVectorMachine(Radial(), budget=0).fit(X + y[:, None] * 2, y)
    assert fit.certificate_.ok and (y * fit.decision_function(X + y[:, None] * 2)).min() >= 1 - 1e-8


def test_a_large_budget_beyond_double_precision_is_refused_after_a_few_fits(monkeypatch):
    costs, attempts = [], working_sets.attempts
    monkeypatch.setattr(working_sets, "attempts", lambda p, *rest: (costs.append(p.cost), attempts(p, *rest))[1])
    with pytest.raises(mg.BudgetError, match="double precision"):
        mg.SupportVectorMachine(Radial(), budget=10).fit(X[:1100, :1], y[:1100])
    assert len(costs) <= 15


def test_a_large_linear_budget_below_its_range_is_refused_with_the_range():
    low, _ = mg.budget_range(mg.SupportVectorClassifier(), X, y)
    with pytest.raises(mg.BudgetError, match="too small") as caught:
        mg.SupportVectorClassifier(budget=0.99 * low).fit(X, y)
    assert caught.value.low == low
    close(mg.SupportVectorClassifier(budget=low).fit(X, y).slack_.sum(), low, 1e-6)


def test_more_free_points_than_are_factored_at_once():
    points, labels = blobs(0, 1400, 30, shift=0.1)
    fit = mg.SupportVectorMachine(Radial(0.1), cost=10).fit(points, labels)
    assert np.count_nonzero((fit.alpha_ > 0) & (fit.alpha_ < 10)) > 1000
    close(
        fit.decision_function(points),
        SVC(gamma=0.1, C=10, tol=1e-9).fit(points, labels).decision_function(points),
        1e-5,
    )


@pytest.mark.parametrize("solver", [None, "CLARABEL", "PIQP", "OSQP", "SCS", "HIGHS"])
@pytest.mark.parametrize("rows", [40, 400])
def test_no_solver_prints_anything(solver, rows, capfd, monkeypatch):
    monkeypatch.setattr(progress, "DELAY", 1e9)
    mg.SupportVectorMachine(Radial(), solver=solver).fit(X[:rows], y[:rows])
    assert capfd.readouterr() == ("", "")


def test_a_false_kernel_is_caught_on_many_rows():
    with pytest.raises(mg.KernelError, match="not positive semidefinite"):
        mg.SupportVectorMachine(lambda A, B: np.tanh(A @ B.T)).fit(X, y)


def test_a_long_fit_shows_progress_and_can_be_stopped(monkeypatch, capsys):
    steps, solve = iter(range(3)), cp.Problem.solve

    def interrupted(problem, **options):
        if next(steps, None) is None:
            raise KeyboardInterrupt
        return solve(problem, **options)

    monkeypatch.setattr(cp.Problem, "solve", interrupted)
    monkeypatch.setattr(progress, "DELAY", 1e-9)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with pytest.raises(KeyboardInterrupt):
        mg.SupportVectorMachine(Radial()).fit(X, y)
    assert "KKT violation" in capsys.readouterr().err


def test_a_user_may_switch_progress_bars_off(monkeypatch, capsys):
    monkeypatch.setattr(progress, "tqdm", partial(progress.tqdm, disable=True))  # as TQDM_DISABLE does
    monkeypatch.setattr(progress, "DELAY", 1e-9)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    ticker = progress.Ticker("Solving")
    ticker.tick("a note")
    ticker.close()
    assert capsys.readouterr().err == ""


def test_one_long_solver_call_shows_a_clock_and_can_be_left(monkeypatch, capsys):
    released, finished, waits, wait = threading.Event(), [], iter(range(3)), progress.wait

    def interrupted(futures, timeout):
        if next(waits, None) is None:
            raise KeyboardInterrupt
        return wait(futures, 0.11)

    monkeypatch.setattr(cp.Problem, "solve", lambda problem, **options: finished.append(released.wait(30)))
    monkeypatch.setattr(progress, "wait", interrupted)
    monkeypatch.setattr(progress, "DELAY", 1e-9)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    with pytest.raises(KeyboardInterrupt):
        mg.budget_range(mg.SupportVectorClassifier(), X, y)
    assert not finished and "Solving 1,500 rows whole" in capsys.readouterr().err
    released.set()


TALL, WIDE = blobs(0, 6000, 2, shift=3), blobs(0, 100, 1000)


@pytest.mark.parametrize(
    ("call", "advice"),
    [
        (lambda: mg.SupportVectorClassifier().fit(np.zeros((500_001, 1)), np.arange(500_001) % 2), "sample"),
        (lambda: mg.QuadraticClassifier(cross_terms=True).fit(*WIDE), "Polynomial"),
        (lambda: feature_map(Polynomial(3), WIDE[0]), "Polynomial"),
        (lambda: feature_map(Radial(), TALL[0]), "sample"),
        (lambda: Radial()(np.zeros((50_000, 2))), "sample"),
        (lambda: check_kernel(Radial(), TALL[0]), "sample"),
        (lambda: kernel_dual(np.broadcast_to(1.0, (6000, 6000)), TALL[1], cost=1), "sample"),
        (lambda: mg.compare(mg.SupportVectorClassifier(), *TALL), "sample"),
        (lambda: mg.SupportVectorMachine().fit(*TALL).formulation(), "sample"),
        (lambda: mg.SupportVectorClassifier().fit(TALL[0], np.arange(6000) % 300), "Merge"),
        (
            lambda: mg.SupportVectorClassifier().fit(pd.DataFrame({"id": [f"p{i}" for i in range(6000)]}), TALL[1]),
            "'id'",
        ),
    ],
)
def test_limits_refuse_before_the_memory_is_taken(call, advice):
    tracemalloc.start()
    with pytest.raises(mg.LimitError, match=advice):
        call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30e6


@pytest.mark.parametrize(
    "seed", [2008, 3314, 2997, 1356], ids=["tiny w", "tiny w, scaled down", "noisy kernel", "cancelling probe"]
)
def test_stress_problems_at_the_edge_of_precision(seed):
    ending, description, _ = runpy.run_path(str(ROOT / "benchmarks/stress.py"))["outcome"](seed)
    assert not ending.startswith("FAULT"), description


def test_a_short_stress_run():
    outcome = runpy.run_path(str(ROOT / "benchmarks/stress.py"))["outcome"]
    endings = [outcome(seed)[:2] for seed in range(40)]
    assert [each for each in endings if each[0].startswith("FAULT")] == []
    assert sum(ending == "certified: confirmed" for ending, _ in endings) > 17


@pytest.mark.parametrize("seed", [116, 125, 216], ids=["every a on a bound", "constant y", "wide tube"])
def test_the_engine_itself_certifies_degenerate_regressions(seed):
    estimator, data, _ = runpy.run_path(str(ROOT / "tests/generators/hostile.py"))["draw"]("regression", seed)
    with warnings.catch_warnings(action="ignore", category=mg.NoMarginWarning):
        solution = estimator.fit(*data).solution_
    assert solution.certificate.ok and "as written" not in solution.method
