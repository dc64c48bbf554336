"""Weights, labels, groups and habits that people bring from other libraries."""

import os
import subprocess
import sys

import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import load_breast_cancer
from sklearn.ensemble import AdaBoostClassifier
from sklearn.feature_selection import RFE
from sklearn.model_selection import GroupKFold, cross_val_score
from support import ROOT, SEPARATE, Y, blobs, close

import margins as mg
from margins.kernels import Radial

CANCER = load_breast_cancer(return_X_y=True)


@pytest.mark.parametrize("weight", [1 / 569, 1.001 / 569, 1e-12])
@pytest.mark.parametrize("kernel", [None, Radial()], ids=["linear", "radial"])
def test_small_weights_at_a_cost_to_match_give_the_unweighted_fit(kernel, weight):
    X, y = CANCER
    plain = mg.SupportVectorMachine(kernel, cost=1, scale=True).fit(X, y)
    weighted = mg.SupportVectorMachine(kernel, cost=1 / weight, scale=True).fit(X, y, np.full(569, weight))
    close(weighted.decision_function(X), plain.decision_function(X), 1e-6)


def test_boosting():
    X, y = CANCER
    boosted = AdaBoostClassifier(mg.SupportVectorClassifier(cost=5, scale=True), n_estimators=4).fit(X, y)
    assert len(boosted.estimators_) == 4 and boosted.score(X, y) > 0.95


def test_labels_from_cut():
    bands = pd.cut(SEPARATE[:, 0], [-1, 2, 9])
    fit = mg.MaximalMarginClassifier().fit(SEPARATE, bands)
    assert fit.score(SEPARATE, bands) == 1
    assert fit.score([[0], [5], [3], [7]], pd.Series(bands), sample_weight=[1, 2, 1, 1]) == 0.6


def test_tune_gives_groups_to_a_splitter():
    (X, y), groups, model = blobs(0, 36), np.arange(36) // 3, mg.SupportVectorClassifier()
    expected = 1 - cross_val_score(model, X, y, groups=groups, cv=GroupKFold(3)).mean()
    close(mg.tune(model, X, y, folds=GroupKFold(3), groups=groups).best_error, expected)


@pytest.mark.parametrize(
    ("folds", "groups", "words"),
    [
        (3, [0, 1, 0, 1], "2 groups"),
        (2, [0, 1], "each of the 4"),
        (2, [0, 1, None, 1], "rows 2"),
        ([0, 1] * 2, Y, "already"),
    ],
)
def test_groups_that_cannot_be_used(folds, groups, words):
    with pytest.raises(ValueError, match=words):
        mg.tune(mg.SupportVectorClassifier(), SEPARATE, Y, folds=folds, groups=groups)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_tune_under_the_multiprocessing_backend():
    def table(**options):
        return mg.tune(mg.SupportVectorClassifier(), *blobs(0), folds=2, cost=[0.1, 1], **options).table

    with joblib.parallel_config(backend="multiprocessing"):
        pd.testing.assert_frame_equal(table(n_jobs=2), table())


@pytest.mark.parametrize(
    ("model", "classes"),
    [
        (mg.SupportVectorClassifier(), lambda x: np.digitize(x, [-0.5, 0.5])),
        (mg.QuadraticClassifier(), lambda x: abs(x) > 0.7),
        (mg.QuadraticClassifier(cross_terms=True), lambda x: np.digitize(abs(x), [0.5, 1])),
    ],
)
def test_recursive_elimination_keeps_the_column_that_decides(model, classes):
    X = np.random.default_rng(0).normal(size=(60, 3))
    getter = "feature_importances_" if isinstance(model, mg.QuadraticClassifier) else "auto"
    selector = RFE(model, n_features_to_select=1, importance_getter=getter)
    assert selector.fit(X, classes(X[:, 1])).support_.tolist() == [False, True, False]


def test_a_sparse_matrix():
    sparse, dense = (mg.solve(mg.formulations.soft_margin(X, Y, 1)) for X in (csr_array(SEPARATE), SEPARATE))
    assert sparse.margin == pytest.approx(dense.margin)


WORDS = ["cat", "cap", "dog", "dig"]


def shared_letters(A, B):
    return np.array([[len(set(a) & set(b)) for b in B] for a in A])


@pytest.mark.parametrize(
    "call",
    [
        lambda: mg.SupportVectorMachine(shared_letters).fit(WORDS, Y),
        lambda: mg.SupportVectorMachine(shared_letters).fit(pd.DataFrame({"word": WORDS}), Y),
        lambda: mg.check_kernel(shared_letters, WORDS),
        lambda: Radial()(WORDS),
    ],
)
def test_a_kernel_on_strings(call):
    with pytest.raises(ValueError, match='Gram matrix yourself.*"precomputed"'):
        call()


def test_the_advice_on_decision_function_shape_keeps_the_model():
    with pytest.raises(TypeError, match="Leave it out") as caught:
        mg.SupportVectorClassifier(decision_function_shape="ovr")
    assert "multiclass" not in str(caught.value)


@pytest.mark.slow
def test_a_tutorial_whose_output_is_redirected():
    environment = os.environ | {"PYTHONIOENCODING": "cp1252", "MPLBACKEND": "Agg"}
    tutorial = min((ROOT / "tutorials").glob("01*.py"))
    out = subprocess.run([sys.executable, tutorial], env=environment, capture_output=True, check=True).stdout
    assert b"beta" in out and b"\\u" not in out
