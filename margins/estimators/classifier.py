"""ConvexClassifier: any model as a scikit-learn estimator."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from margins.convex.arrays import Array
from margins.estimators.attributes import finite_margin, fit_of
from margins.estimators.class_attributes import ClassAttributes
from margins.estimators.estimator import ConvexEstimator, encoded_rows
from margins.estimators.specification import Specification
from margins.learning.model import Model, Params

ClassWeight = Mapping[Any, float] | str | None


class ConvexClassifier(ClassAttributes, ClassifierMixin, ConvexEstimator):
    """A classifier that solves `model(X, y, **params)`, a function that returns a cvxpy problem or a Formulation.

    The model gets X as numbers and y as ±1. What f is, is read from the problem's coefficients.

    params         the model's parameters. In scikit-learn's searches they are `params__cost` and so on.
    kernel         one from margins.kernels, a function of two matrices, or "precomputed". None is linear.
    decide         for a model that cannot be read, a function decide(X, **values) of its named variables, for f.
    labels         the two numbers that the model gets for y, such as (0, 1).
    scale          standardise every column but boolean ones and indicators.
    class_weight   None, "balanced", or a dict from class to weight. The model needs a `weights` argument.
    multiclass     "ovo", one versus one by vote; "ovr", one versus the rest; or "joint": the model gets a 0/1
                   column for each class in place of y.
    solver         a cvxpy solver's name. None chooses one.
    tol            the relative duality gap to certify: by default 1e-6, and 1e-8 for a box dual.
    n_jobs         with several classes, how many processes fit the machines. It is joblib's: −1 uses every core.
    """

    def __init__(
        self,
        model: Callable[..., Any],
        params: Params | None = None,
        *,
        kernel: Any = None,
        decide: Callable[..., ArrayLike] | None = None,
        labels: tuple[float, float] = (-1, 1),
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model, self.params, self.kernel, self.decide = model, params, kernel, decide
        self.labels = labels
        self.scale, self.class_weight, self.multiclass = scale, class_weight, multiclass
        self.solver, self.tol, self.n_jobs = solver, tol, n_jobs

    def decision_function(self, X: ArrayLike) -> Array:
        """f, with the margin's edges at ±1, positive for `classes_[1]`.

        With more classes there is a column for each: its votes, or with "ovr" and "joint" its own f.
        """
        return fit_of(self).decide(encoded_rows(self, X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row. f = 0, or a tied vote, goes to the first of `classes_` concerned."""
        return fit_of(self).predict(encoded_rows(self, X))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that are predicted rightly."""
        predicted = self.predict(X)
        if predicted.dtype.kind == "O" and not isinstance(predicted[0], str):
            # scikit-learn takes only numbers and text for labels, and pd.cut gives intervals.
            codes = pd.factorize(np.concatenate([predicted, np.asarray(y, dtype=object).ravel()]))[0]
            predicted, y = codes[: len(predicted)], codes[len(predicted) :]
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def signed_distance(self, X: ArrayLike) -> Array:
        """The distance from the hyperplane, M·f, in the units of the features."""
        return finite_margin(fit_of(self).machine("signed_distance").solution) * self.decision_function(X)

    def specification(self) -> Specification:
        model = Model(self.model)
        return Specification.of(self, model, model.complete(self.params), "classification")
