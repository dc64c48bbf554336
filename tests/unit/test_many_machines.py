"""What the machines of several classes, and the folds, share: a solve, the model's recognition, and joblib."""

import cvxpy as cp
import numpy as np
import pytest
from joblib import parallel_config
from sklearn.datasets import make_blobs
from support import close

import margins as mg
from margins import formulations
from margins.estimators import fitting
from margins.kernels import Radial

X, y = make_blobs(120, 3, centers=6, cluster_std=4, random_state=0)


@pytest.mark.parametrize("classifier", [mg.SupportVectorClassifier, mg.SupportVectorMachine, mg.QuadraticClassifier])
def test_small_machines_share_one_solve_and_each_gets_its_own_answer(classifier, monkeypatch):
    weights, calls, solve = 1 + np.arange(120) % 3, [], cp.Problem.solve
    monkeypatch.setattr(cp.Problem, "solve", lambda p, **o: (calls.append(p), solve(p, **o))[1])
    fit = classifier(cost=0.3).fit(X, y, weights)
    assert len(calls) == 1 and len(fit.machines_) == 15
    for pair, machine in fit.machines_.items():
        own = np.isin(y, pair)
        alone = classifier(cost=0.3).fit(X[own], y[own], weights[own])
        assert machine.certificate_.ok and machine.support_.tolist() == alone.support_.tolist()
        close(machine.decision_function(X), alone.decision_function(X), 1e-7)


def test_a_model_is_stated_once_for_each_machine():
    stated = []

    def model(X, y, cost=1.0):
        stated.append(len(y))
        return formulations.canonical_primal(X, y, cost=cost)

    mg.ConvexClassifier(model).fit(X, y)
    assert stated == [40] * 15


def test_a_model_that_is_the_texts_only_on_equal_classes_is_not_taken_for_it_on_others():
    def model(X, y, cost=1.0):
        f = formulations.canonical_primal(X, y, cost=cost)
        return f if y.sum() == 0 else f.subject_to(f.variables["w"][0] == 0)

    keep = (y < 2) | ((y == 2) & (np.arange(120) % 2 == 0))
    machines = mg.ConvexClassifier(model).fit(X[keep], y[keep]).machines_
    assert abs(np.ravel(machines[0, 1].coef_)[0]) > 1e-3
    close([np.ravel(machines[pair].coef_)[0] for pair in [(0, 2), (1, 2)]], 0, 1e-7)


def test_n_jobs_spreads_the_machines_and_changes_nothing(monkeypatch):
    asked, parallel = [], fitting.parallel
    monkeypatch.setattr(fitting, "parallel", lambda n_jobs: (asked.append(n_jobs), parallel(n_jobs))[1])
    monkeypatch.setattr(fitting, "_GROUP_ROWS", 100)
    with parallel_config("threading"):
        spread, in_turn = (mg.SupportVectorMachine(Radial(), n_jobs=n_jobs).fit(X, y) for n_jobs in (2, None))
        with pytest.raises(mg.NotSeparableError, match=r"For \d against \d"):
            mg.MaximalMarginClassifier(n_jobs=2).fit(X, y)
    assert asked == [2, 2] and list(spread.machines_) == list(in_turn.machines_)
    for pair, machine in spread.machines_.items():
        close(machine.alpha_, in_turn.machines_[pair].alpha_)


@pytest.mark.slow
def test_machines_come_back_from_other_processes():
    spread, in_turn = (mg.SupportVectorClassifier(n_jobs=n_jobs).fit(X, y) for n_jobs in (2, None))
    close(spread.machines_[0, 1].coef_, in_turn.machines_[0, 1].coef_)


@pytest.mark.parametrize("n_jobs", [0, 1.5, "all"])
def test_a_bad_n_jobs_is_refused(n_jobs):
    with pytest.raises(ValueError, match="n_jobs"):
        mg.SupportVectorClassifier(n_jobs=n_jobs).fit(X, y)
