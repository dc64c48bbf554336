"""A scikit-learn scorer, as `tune` uses it: named, checked, and with a clear error where it cannot score a fold."""

from collections.abc import Callable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics

from margins.convex.arrays import Array, listed, plain
from margins.estimators.estimator import ConvexEstimator

# These treat one of two classes as the positive one. scikit-learn takes the label 1, and fails if there is none.
_OF_ONE_CLASS = ("average_precision", "f1", "jaccard", "precision", "recall")
_USUAL = ("balanced_accuracy", "roc_auc", "f1", "neg_mean_absolute_error", "r2")


@dataclass(frozen=True)
class Scoring:
    """A function scorer(estimator, X, y), of which higher values are better, and its `name` for printouts."""

    name: str
    scorer: Callable[..., float]

    @classmethod
    def of(cls, scoring: Any, labels: NDArray[Any]) -> "Scoring":
        """From a scorer or its name. Unless one of two classes is 1, the positive class is the second, as for f."""
        if callable(scoring):
            if str(getattr(scoring, "__module__", "")).startswith("sklearn.metrics") and hasattr(scoring, "__name__"):
                raise ValueError(f"{scoring.__name__} is a metric. Pass make_scorer({scoring.__name__}), or its name.")
            return cls(getattr(scoring, "__name__", str(scoring)), scoring)
        known = metrics.get_scorer_names()
        if not isinstance(scoring, str) or scoring not in known:
            raise ValueError(
                f"scoring is one scikit-learn scorer or its name, not {scoring!r}. "
                f"Try {listed(get_close_matches(str(scoring), known) or _USUAL)}."
            )
        classes = np.unique(labels)
        if classes.dtype.kind == "O" and not isinstance(classes[0], str):
            raise ValueError(
                f"scikit-learn's scores cannot take classes such as {listed(classes[:1])}. "
                "Turn them into text, with y.astype(str)."
            )
        if scoring not in _OF_ONE_CLASS or len(classes) != 2:
            return cls(scoring, metrics.get_scorer(scoring))
        positive = plain(classes[0] if classes[0] == 1 else classes[1])
        method = "decision_function" if scoring == "average_precision" else "predict"
        scorer = metrics.make_scorer(getattr(metrics, f"{scoring}_score"), response_method=method, pos_label=positive)
        return cls(f"{scoring} of class {positive}", scorer)

    def __call__(self, fitted: ConvexEstimator, X: Any, y: NDArray[Any], weights: Array) -> float:
        """The score of a fit on rows that were held out."""
        weighting = {} if (weights == 1).all() else {"sample_weight": weights}
        try:
            score = float(self.scorer(fitted, X, y, **weighting))
        except (AttributeError, TypeError, ValueError) as error:
            raise ValueError(
                f"{self.name} cannot score this fit: {str(error).rstrip('.')}. A scorer must suit the task and the "
                "number of classes, and use predict or decision_function, since these fits give no probabilities."
            ) from error
        if not np.isfinite(score):
            raise ValueError(
                f"{self.name} is {score} on some held-out rows. It may need more of them, or some of every class, "
                "so use fewer folds."
            )
        return score
