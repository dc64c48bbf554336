"""tune(cost="path"), against tuning on a grid."""

import numpy as np
import pytest
from support import blobs, close

import margins as mg
from margins.kernels import Radial

X, y = blobs(1, 36, 2, 0.5)
THREE = np.arange(36) % 3
SPREAD = X + np.eye(3, 2)[THREE] * 2
CASES = {
    "unequal classes": (mg.SupportVectorClassifier(scale=True), X, y, None),
    "equal classes": (mg.SupportVectorClassifier(), X + np.resize([[1], [-1]], (36, 1)), np.arange(36) % 2, None),
    "weights": (mg.SupportVectorMachine(Radial(2)), X, y, np.resize([1, 0, 2.5, 1], 36)),
    "precomputed": (mg.SupportVectorMachine("precomputed"), SPREAD @ SPREAD.T, THREE, None),
    "one versus the rest": (mg.SupportVectorClassifier(multiclass="ovr", class_weight="balanced"), SPREAD, THREE, None),
}


@pytest.mark.parametrize("case", CASES)
def test_each_step_has_the_error_of_separate_fits(case):
    classifier, X, y, weights = CASES[case]
    result = mg.tune(classifier, X, y, folds=3, cost="path", sample_weight=weights)
    table = result.table
    assert table["cost_from"].tolist() == [0, *table["cost_to"][:-1]] and len(table) > 2
    step = table["cost_to"].iloc[len(table) // 2]
    costs = [1e-4, 0.02, 0.3, 4, 500, step * (1 - 1e-5), step * (1 + 1e-5)]
    grid = mg.tune(classifier, X, y, folds=3, cost=costs, sample_weight=weights).table
    found = table.iloc[np.searchsorted(table["cost_to"], costs)]
    close(found[["error", "dispersion"]], grid[["error", "dispersion"]])

    assert result.best_error == pytest.approx(table["error"].min()) and result.best_model.cost == result.ties[0]["cost"]
    if weights is None:
        close(np.mean(result.predictions != y), result.best_error)


def test_with_a_grid_of_another_parameter():
    result = mg.tune(mg.SupportVectorMachine(Radial(), budget=3), X, y, folds=2, gamma=[2, 5], cost="path")
    assert set(result.table["gamma"]) == {2, 5} and list(result.best_params) == ["gamma", "cost"]
    assert result.best_model.kernel.gamma == result.best_params["gamma"]


def test_another_model_is_refused():
    with pytest.raises(ValueError, match="only for the standard SVM"):
        mg.tune(mg.ConvexClassifier(mg.models.logistic), X, y, cost="path")


def test_only_tune_by_cost_takes_the_word_path():
    X, y = mg.datasets.toy("overlapping").train
    for study, name in ((mg.tune, "budget"), (mg.path, "cost")):
        with pytest.raises(ValueError, match="Use exact_path"):
            study(mg.SupportVectorClassifier(), X, y, **{name: "path"})
