"""compare, path and tune."""

import re

import cvxpy as cp
import joblib
import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import KFold, cross_val_score
from sklearn.svm import SVC
from support import OVERLAP, ROOT, SEPARATE, Y, blobs, close

import margins as mg
from margins import formulations
from margins.convex import progress
from margins.engine.solver import BoxSolver
from margins.kernels import Linear, Polynomial, Radial

X, y = blobs(0, 60)


@pytest.fixture
def solved(monkeypatch):
    """Every cvxpy problem that is solved, in order."""
    problems, solve = [], cp.Problem.solve
    monkeypatch.setattr(cp.Problem, "solve", lambda self, **options: (problems.append(self), solve(self, **options))[1])
    return problems


@pytest.fixture
def engines(monkeypatch):
    """Every engine that is prepared on a set of rows."""
    made, prepare = [], BoxSolver.__init__
    monkeypatch.setattr(BoxSolver, "__init__", lambda self, *a, **k: (made.append(self), prepare(self, *a, **k))[1])
    return made


def test_compare_solves_each_form_itself(solved):
    result = mg.compare(mg.SupportVectorClassifier(budget=2), SEPARATE, Y)
    names = {frozenset(variable.name() for variable in problem.variables()) for problem in solved}
    names = {group for group in names if "step" not in group}  # not the search for another α
    assert names == {frozenset(group.split()) for group in ("beta0 beta M xi", "w b epsilon", "alpha")}
    close(result.table["margin"], 4.5)
    close(result.table["value"], [4.5, 0.5 / 4.5**2, 0.5 / 4.5**2])


@pytest.mark.parametrize(
    "model", [mg.MaximalMarginClassifier(), mg.QuadraticClassifier(budget=1), mg.SupportVectorMachine()], ids=repr
)
def test_compare_counts_what_the_formulations_hold(model):
    table = mg.compare(model, SEPARATE, Y).table
    features = clone(model).fit(SEPARATE, Y).features(SEPARATE).to_numpy()
    for name, row in table.iterrows():
        data = {"kernel_dual": features @ features.T, "canonical_primal": features}.get(name, SEPARATE)
        setting = {} if name == "hard_margin" else {"cost": 1} if row["given"] == "cost" else {"budget": 1}
        problem = getattr(formulations, name)(data, Y, **setting).problem
        assert row["variables"] == sum(variable.size for variable in problem.variables())
        assert row["constraints"] == sum(constraint.size for constraint in problem.constraints)


def test_compare_says_where_the_budget_came_from():
    assert "takes the budget" in str(mg.compare(mg.SupportVectorClassifier(cost=1), OVERLAP, Y))


@pytest.mark.parametrize(
    "model", [mg.SupportVectorClassifier(cost=5), mg.QuadraticClassifier(), mg.SupportVectorMachine(Radial())], ids=repr
)
@pytest.mark.parametrize("sweep", [{"budget": [30, 20, 45]}, {"cost": [0.1, 10, 1]}], ids=str)
def test_path_rows_are_separate_fits_from_one_engine(engines, model, sweep):
    path = mg.path(model, X, y, **sweep)
    assert len(engines) == 1
    ((name, values),) = sweep.items()
    for value, (_, row) in zip(values, path.iterrows(), strict=True):
        fit = clone(model).set_params(**{"budget": None, "cost": None, name: value}).fit(X, y)
        close(row[["budget", "cost", "margin"]], [fit.budget_, fit.cost_, fit.margin_])
        counts = [len(fit.support_), np.sum(fit.slack_ > 0), np.sum(fit.predict(X) != y)]
        close(row[["support_vectors", "inside_margin", "training_errors"]], counts)
        close(row.filter(like="beta"), [fit.beta0_, *fit.beta_] if hasattr(fit, "beta_") else [])


def test_the_default_path_spans_what_can_be_certified():
    close(mg.path(mg.SupportVectorClassifier(), OVERLAP, Y)["budget"], np.linspace(8 / 3, 4, 21)[:-1])
    smooth = mg.path(mg.SupportVectorMachine(Radial(0.01)), X[:, :1], y)
    assert 3 < len(smooth) < 20 and smooth["budget"].min() > 0 and (smooth["gap"] <= 1e-8).all()


def test_tune_agrees_with_libsvm_and_varies_the_first_name_fastest():
    splitter = KFold(4, shuffle=True, random_state=0)
    result = mg.tune(mg.SupportVectorMachine(Radial(), budget=3), X, y, folds=splitter, gamma=[0.1, 3], cost=[0.3, 30])
    assert list(result.table) == ["gamma", "cost", "error", "dispersion"]
    assert result.table[["gamma", "cost"]].to_numpy().tolist() == [[0.1, 0.3], [3, 0.3], [0.1, 30], [3, 30]]
    for row in result.table.itertuples():
        errors = 1 - cross_val_score(SVC(C=row.cost, gamma=row.gamma, tol=1e-9), X, y, cv=splitter)
        close([row.error, row.dispersion], [errors.mean(), errors.std(ddof=1)])
    best = SVC(C=result.best_params["cost"], gamma=result.best_params["gamma"], tol=1e-9).fit(X, y)
    close(result.best_model.decision_function(X), best.decision_function(X), 1e-5)


def test_tune_prepares_once_for_each_fold_and_kernel(engines):
    mg.tune(mg.SupportVectorMachine(Radial()), X, y, folds=3, cost=[0.1, 1, 10], gamma=[0.1, 1])
    assert len(engines) == 3 * 2 + 1


def test_tune_takes_the_first_of_a_tie(heart):
    result = mg.tune(mg.SupportVectorClassifier(scale=True), *heart.train, folds=heart.folds, cost=[1, 0.01, 0.1])
    assert result.best_params == {"cost": 0.01} and result.ties == [{"cost": 0.01}, {"cost": 0.1}]


def test_tune_shares_out_the_budget_and_marks_what_fails():
    folds = np.arange(60) % 3
    result = mg.tune(mg.SupportVectorClassifier(), X, y, folds=folds, budget=[0.01, 30, 500])
    assert result.table["error"].isna().tolist() == [True, False, True]
    assert "too small" in result.table["note"][0] and "too large" in result.table["note"][2]
    high = 1.5 * 2 * np.unique(y[folds != 0], return_counts=True)[1].min()
    assert re.search(rf"whole table, this fold's range is .*, {high:g}\)", result.table["note"][0])
    assert max(map(len, str(result).splitlines())) <= 100
    for k in range(3):
        by_hand = mg.SupportVectorClassifier(budget=20).fit(X[folds != k], y[folds != k])
        assert np.array_equal(result.predictions[folds == k], by_hand.predict(X[folds == k]))
    with pytest.raises(mg.BudgetError, match="too large"):
        mg.tune(mg.SupportVectorClassifier(), X, y, budget=[500])


def tuned(**options):
    return mg.tune(mg.SupportVectorMachine(Polynomial()), X, y, degree=[1, 2], **options).table


@pytest.mark.slow
def test_tune_is_seeded_and_the_same_in_parallel():
    assert tuned().equals(tuned(n_jobs=2)) and not tuned().equals(tuned(seed=1))


@pytest.mark.slow
def test_tune_on_a_dask_cluster():
    from dask.distributed import Client

    with Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as client:
        with joblib.parallel_config(backend="dask"):
            table = tuned(n_jobs=-1)
        assert client.run(lambda dask_worker: dask_worker.state.executed_count).popitem()[1] > 0
    assert table.equals(tuned())


def test_tune_a_precomputed_kernel():
    by_matrix = mg.tune(mg.SupportVectorMachine("precomputed"), Radial()(X), y, cost=[0.1, 1])
    assert by_matrix.table.equals(mg.tune(mg.SupportVectorMachine(Radial()), X, y, cost=[0.1, 1]).table)


def test_tune_shows_progress_when_it_takes_long(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 1e-9)
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    tuned()
    assert "Tuning" in capsys.readouterr().err
    monkeypatch.setattr("sys.stderr.isatty", lambda: False)
    tuned()
    assert capsys.readouterr().err == ""


@pytest.mark.parametrize(
    ("kernel", "arguments", "words"),
    [
        (Radial(), {"C": [1]}, "cost="),
        (Linear(), {"gamma": [1]}, "no parameter 'gamma'"),
        (Radial() + Polynomial(), {"gamma": [1]}, "kernel__left__gamma"),
        (None, {"cost": [1], "budget": [1]}, "not both"),
        (None, {"cost": []}, "no values"),
        (None, {"folds": [1, 2]}, "60 rows"),
        (None, {"folds": 1}, "from 2 to 60"),
    ],
)
def test_tune_explains_bad_arguments(kernel, arguments, words):
    with pytest.raises(ValueError, match=words):
        mg.tune(mg.SupportVectorMachine(kernel), X, y, **arguments)


def test_a_pair_with_no_margin_stops_no_other_comparison():
    X, y = mg.datasets.read(ROOT / "tests/inputs/one_flat_pair.csv", "kind")
    result = mg.compare(mg.SupportVectorClassifier(cost=10), X, y)
    assert list(result.pairs) == ["a against c", "b against c"] and "Not compared: a against b" in str(result)
    close(result.table["margin"], [2] * 3 + [2.5] * 3, 1e-7)  # half the distance from c to a, and to b
    with pytest.raises(mg.BudgetError, match="no margin to compare"):
        mg.compare(mg.SupportVectorClassifier(), X[y != "c"], y[y != "c"])


def test_the_report_says_when_the_implied_cost_is_not_unique():
    """The hard margin has α = 1/2, so every cost from 1/2 up gives it. Budget 1 has the one cost 1/4."""
    assert "costs differ" in str(mg.compare(mg.SupportVectorClassifier(cost=5), SEPARATE, Y))
    assert "costs differ" not in str(mg.compare(mg.SupportVectorClassifier(budget=1), SEPARATE, Y))
