"""`tune(scoring=…)`, against scikit-learn's own cross-validation of its own SVM."""

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.svm import SVC, SVR
from support import blobs, close, drawn, overflow

import margins as mg
from margins.kernels import Radial

X, Y = blobs(3, n=45, shift=0.4)
FOLDS, COSTS = StratifiedKFold(3), [0.02, 1]


def tuned(scoring, y=Y, **others):
    return mg.tune(mg.SupportVectorClassifier(), X, y, **{"scoring": scoring, "folds": FOLDS, "cost": COSTS} | others)


def by_libsvm(scoring):
    return np.array(
        [cross_val_score(SVC(kernel="linear", C=C, tol=1e-9), X, Y, scoring=scoring, cv=FOLDS) for C in COSTS]
    )


@pytest.mark.parametrize("scoring", ["balanced_accuracy", "roc_auc", metrics.make_scorer(metrics.fbeta_score, beta=2)])
def test_the_table_has_scikit_learns_scores_and_the_highest_wins(scoring):
    result, scores = tuned(scoring), by_libsvm(scoring)
    assert list(result.table) == ["cost", "score", "dispersion"]
    close(result.table["score"], scores.mean(axis=1))
    close(result.table["dispersion"], scores.std(axis=1, ddof=1))
    close(result.best_score, scores.mean(axis=1).max())
    assert result.best_model.cost_ == result.best_params["cost"] == COSTS[scores.mean(axis=1).argmax()]
    for shown in (repr(result), result._repr_html_()):
        assert "Highest cross-validated" in shown and (scoring if isinstance(scoring, str) else "fbeta") in shown


@pytest.mark.parametrize(("first", "second", "name"), [("no", "yes", "yes"), (2, 1, "1")])
def test_the_positive_class_is_1_or_else_the_second_and_is_named(first, second, name):
    result = tuned("recall", np.where(Y > 0, second, first))
    close(result.table["score"], by_libsvm("recall").mean(axis=1))
    assert f"recall of class {name}:" in repr(result)


def test_a_regression_on_a_gram_matrix():
    K, y, options = Radial()(X), X[:, 0] ** 2, {"scoring": "neg_mean_absolute_error"}
    result = mg.tune(mg.SupportVectorRegressor("precomputed"), K, y, folds=KFold(3), **options)
    close(result.best_score, cross_val_score(SVR(kernel="precomputed", tol=1e-9), K, y, cv=3, **options).mean(), 1e-5)


def test_weights_and_several_classes_reach_the_scorer():
    y, weights = np.arange(45) % 3, 1.0 + np.arange(45) % 4
    accuracy, error = (tuned(scoring, y, sample_weight=weights, cost=1) for scoring in ("accuracy", None))
    close(accuracy.best_score, 1 - error.best_error)
    assert not hasattr(accuracy, "best_error") and not hasattr(error, "best_score")


@pytest.mark.filterwarnings("ignore:Only one class")
@pytest.mark.parametrize(
    ("scoring", "others", "cause"),
    [
        ("roc_auc", {"cost": "path"}, "give a list of costs"),
        ("balanced_acuracy", {}, "Try 'balanced_accuracy'"),
        (["f1", "recall"], {}, "one scikit-learn scorer"),
        (metrics.f1_score, {}, r"make_scorer\(f1_score\)"),
        ("neg_log_loss", {}, "no probabilities"),
        ("f1", {"y": np.arange(45) % 3}, "f1 cannot score"),
        ("accuracy", {"y": np.asarray(pd.cut(np.arange(45) % 2, 2))}, "into text"),
        ("roc_auc", {"folds": 45}, "fewer folds|one class"),
    ],
)
def test_what_cannot_be_scored(scoring, others, cause):
    with pytest.raises(ValueError, match=cause):
        tuned(scoring, **others)


def test_the_plots_follow_the_score():
    result = tuned("balanced_accuracy")
    ax = mg.plots.tuning(result)
    assert ax.get_ylabel() == "cross-validated balanced_accuracy"
    (star,) = drawn(ax, "best")
    assert star.get_label() == "highest" and star.get_ydata()[0] == result.table["score"].max()

    result = tuned("balanced_accuracy", class_weight=[None, "balanced"])
    ax = mg.plots.tuning(result)
    column, row = np.round(drawn(ax, "best")[0].get_center()).astype(int)
    assert ax.images[0].get_array()[row, column] == result.table["score"].max()
    assert "balanced_accuracy" in ax.get_title() and overflow(ax.figure) <= 0
