import numpy as np
import pytest
from sklearn.svm import SVC
from support import close

import margins as mg
from margins.kernels import Radial

X, y = mg.datasets.iris().train
SCALED = ((X - X.mean()) / X.std()).to_numpy()


def test_one_versus_one_agrees_with_libsvm():
    fit = mg.SupportVectorMachine(Radial(0.3), scale=True, class_weight={"setosa": 2}).fit(X, y)
    peer = SVC(gamma=0.3, tol=1e-10, decision_function_shape="ovo", class_weight={"setosa": 2}).fit(SCALED, y)
    ours = np.column_stack([machine.decision_function(fit.features(X)) for machine in fit.machines_.values()])
    close(ours, -peer.decision_function(SCALED), 1e-5)
    assert list(fit.machines_) == [("setosa", "versicolor"), ("setosa", "virginica"), ("versicolor", "virginica")]
    assert np.array_equal(fit.predict(X), peer.predict(SCALED))
    assert set(peer.support_) <= set(fit.support_) and fit.n_support_.sum() == len(fit.support_)
    assert (fit.decision_function(X).sum(axis=1) == 3).all()


def test_one_versus_rest_agrees_with_libsvm():
    fit = mg.SupportVectorMachine(Radial(0.3), scale=True, multiclass="ovr").fit(X, y)
    peers = [SVC(gamma=0.3, tol=1e-10).fit(SCALED, y == name) for name in fit.machines_]
    close(fit.decision_function(X), np.column_stack([peer.decision_function(SCALED) for peer in peers]), 1e-5)


def test_a_tied_vote_goes_to_the_first_class():
    spokes = np.array([[1, 0], [4, 3]])
    turns = [np.array([[np.cos(a), np.sin(a)], [-np.sin(a), np.cos(a)]]) for a in 2 * np.pi * np.arange(3) / 3]
    pinwheel = np.vstack([np.array([[1, -3], *spokes]) @ turn for turn in turns])
    fit = mg.MaximalMarginClassifier().fit(pinwheel, list("cccbbbaaa"))
    grid = np.random.default_rng(0).uniform(-2, 2, (3000, 2))
    tied = (fit.decision_function(grid) == 1).all(axis=1)
    assert tied.any() and set(fit.predict(grid[tied])) == {"a"}


def test_errors_and_attributes_name_the_machines():
    with pytest.raises(mg.NotSeparableError, match="versicolor against virginica"):
        mg.MaximalMarginClassifier().fit(X, y)
    fit = mg.QuadraticClassifier(budget=10).fit(X, y)
    assert [machine.budget_ for machine in fit.machines_.values()] == [10] * 3
    with pytest.raises(AttributeError, match="machines_"):
        _ = fit.margin_


def test_no_budget_may_suit_every_machine():
    rows = np.r_[:2, 50:150]
    with pytest.raises(mg.BudgetError, match=r"(?s)setosa against versicolor: \[0, 4\).*give a cost") as caught:
        mg.SupportVectorClassifier(budget=3).fit(X.iloc[rows], y.iloc[rows])
    assert (caught.value.low, caught.value.high) == mg.budget_range(
        mg.SupportVectorClassifier(), X.iloc[rows], y.iloc[rows]
    )


def test_compare_and_path_go_machine_by_machine():
    model = mg.SupportVectorClassifier(scale=True)
    result = mg.compare(model, X, y)
    assert len(result.table) == 9 and result.max_difference < 1e-8 and "versicolor against virginica" in str(result)
    close(mg.path(model, X, y, cost=1)["margin"], [machine.margin_ for machine in model.fit(X, y).machines_.values()])
