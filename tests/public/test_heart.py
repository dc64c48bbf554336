"""The text's data, against e1071's answers and the reference figures."""

import numpy as np
import pandas as pd
import pytest
from support import ROOT, close

import margins as mg
from margins.kernels import Polynomial, Radial

CUBIC = Polynomial(3, gamma=1 / 17, coef0=0)
E1071 = {
    "linear_cost_0.1": (None, 0.1, [37, 35]),
    "linear_cost_1": (None, 1, [33, 30]),
    "polynomial_cost_0.1": (CUBIC, 0.1, [73, 65]),
    "polynomial_cost_1": (CUBIC, 1, None),
    "radial_gamma_0.1_cost_0.1": (Radial(0.1), 0.1, [69, 65]),
    "radial_gamma_0.001_cost_100": (Radial(0.001), 100, None),
}


@pytest.mark.parametrize("name", E1071)
def test_matches_e1071_at_every_row(heart, name):
    kernel, cost, counts = E1071[name]
    expected = pd.read_csv(ROOT / "tests/expected/heart_decision_values.csv", index_col="row")[name]
    fit = mg.SupportVectorMachine(kernel, cost=cost, scale=True).fit(*heart.train)
    rows = pd.concat([heart.train[0], heart.test[0]]).loc[expected.index]
    assert len(rows) == 297
    close(fit.decision_function(rows), expected, 2e-4)
    assert fit.certificate_.ok and fit.certificate_.gap <= 1e-8
    assert counts is None or fit.n_support_.tolist() == counts


@pytest.mark.parametrize("classifier", [mg.SupportVectorClassifier, mg.SupportVectorMachine])
@pytest.mark.parametrize(
    ("setting", "margin", "budget", "cost", "counts"),
    [
        ({"cost": 1}, 0.535962, 50.16063, 1, [33, 30]),
        ({"cost": 0.1}, 0.908783, 54.33006, 0.1, [37, 35]),
        ({"budget": 60}, 1.288632, 60, 0.0307183, [43, 41]),
        ({"budget": 100}, 4.069452, 100, 0.0020128, [69, 65]),
    ],
)
def test_reference_table(heart, classifier, setting, margin, budget, cost, counts):
    fit = classifier(scale=True, **setting).fit(*heart.train)
    close(fit.margin_, margin, 5e-7)
    close(fit.budget_, budget, 5e-6)
    close(fit.cost_, cost, 5e-8)
    assert fit.n_support_.tolist() == counts


def test_budget_range(heart):
    close(mg.budget_range(mg.SupportVectorClassifier(scale=True), *heart.train), [49.587944, 130], 5e-7)


@pytest.mark.parametrize("setting", [{"budget": 60}, {"cost": 1}, {"budget": 49.587944}], ids=str)
@pytest.mark.parametrize(
    "model",
    [mg.SupportVectorClassifier(), mg.QuadraticClassifier()]
    + [mg.SupportVectorMachine(kernel) for kernel in (Polynomial(2), Polynomial(3), Radial())],
    ids=repr,
)
def test_three_formulations_agree(heart, model, setting):
    result = mg.compare(model.set_params(scale=True, **{"budget": None, "cost": None} | setting), *heart.train)
    assert result.max_difference <= 1e-6 and result.round_trip <= 1e-6 and result.same_support
    assert (result.table["gap"] <= 1e-8).all()


def test_islr_lab_support_vectors():
    X, y = mg.datasets.toy("islr").train
    assert (mg.SupportVectorClassifier(cost=10).fit(X, y).support_ + 1).tolist() == [1, 2, 5, 7, 14, 16, 17]
    assert set(range(1, 21)) - set(mg.SupportVectorClassifier(cost=0.1).fit(X, y).support_ + 1) == {6, 8, 11, 19}


def test_heart_as_a_table_with_text_gives_the_same_linear_fit(heart):
    X, y = heart.train
    raw = pd.read_csv(ROOT / "data/heart.csv", index_col="row").loc[X.index].drop(columns="AHD")
    fit = mg.SupportVectorClassifier(scale=True).fit(raw, y)
    by_hand = pd.get_dummies(raw)
    close(fit.decision_function(raw), mg.SupportVectorClassifier(scale=True).fit(by_hand, y).decision_function(by_hand))
    assert set(fit.features(raw).columns) == set(by_hand.columns)


@pytest.mark.parametrize("cost", [0.001, 1000])
def test_khan_through_the_primal(cost):
    khan = mg.datasets.khan()
    primal = mg.SupportVectorClassifier(cost=cost, scale=True).fit(*khan.train)
    dual = mg.SupportVectorMachine(cost=cost, scale=True).fit(*khan.train)
    assert np.array_equal(primal.predict(khan.test[0]), dual.predict(khan.test[0]))
    assert primal.score(*khan.test) == 0.9
    assert all("canonical_primal" in machine.solution_.method for machine in primal.machines_.values())
