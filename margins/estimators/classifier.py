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
from margins.estimators.docstrings import with_shared_text
from margins.estimators.estimator import ConvexEstimator, encoded_rows
from margins.estimators.specification import Specification
from margins.learning.model import Model, Params

ClassWeight = Mapping[Any, float] | str | None


@with_shared_text
class ConvexClassifier(ClassAttributes, ClassifierMixin, ConvexEstimator):
    """A scikit-learn classifier for a model that you write in cvxpy.

    You write the optimisation problem. The classifier encodes and scales the table, solves the problem, certifies the
    answer, and predicts. It finds the decision function f(x) = w·x + b from the way in which your variables multiply
    the rows of X, so they need no particular names.

    Parameters
    ----------
    model : callable
        A function `model(X, y, **params)` that returns a `cvxpy.Problem` or a `Formulation`, and solves nothing.
        `margins.models` has some to use or to copy. It gets X as a matrix of numbers, and y as ±1. With
        `multiclass="joint"`, y has a 0/1 column for each class. A first argument that is named `K` gets the Gram matrix
        in place of X, and an argument named `weights` gets the rows' weights. Without that argument, weights must be
        whole numbers, which repeat the rows.
    {params}
    {kernel}
    {decide}
    labels : pair of numbers, default (-1, 1)
        The two numbers that the model gets for the classes, the smaller first, such as `(0, 1)`.
    {scale}
    {class_weight}
    {multiclass}
    {solver}
    {tol}
    {n_jobs}

    Attributes
    ----------
    {classifier_attributes}
    {attributes}

    Notes
    -----
    A model takes a kernel if w enters it only through the scores w·xᵢ and through ‖w‖₂. Otherwise `fit` raises a
    `KernelError` that names the term in the way.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> def sparse_svm(X, y, cost=1.0):
    ...     w, b = cp.Variable(X.shape[1]), cp.Variable()
    ...     hinge = cp.pos(1 - cp.multiply(y, X @ w + b))
    ...     return cp.Problem(cp.Minimize(cp.norm1(w) + cost * cp.sum(hinge)))
    >>> X, y = [[0, 1], [1, 0], [3, 0], [7, 1]], ["no", "no", "yes", "yes"]
    >>> clf = mg.ConvexClassifier(sparse_svm, params={"cost": 10}).fit(X, y)
    >>> print(clf.equation_)
    f = −2 + 1·x1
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
        """Evaluate the decision function f, whose sign gives the class.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            With two classes, f is positive for `classes_[1]`, and the margin's edges are at f = ±1. With more, there is
            a column for each class: its votes, or with "ovr" and "joint" its own f.

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.SupportVectorClassifier().fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> clf.decision_function([[1], [2.5], [7]]).round(6).tolist()
        [-1.0, 0.5, 5.0]
        """
        return fit_of(self).decide(encoded_rows(self, X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict the class of each row.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            One of `classes_` for each row. A tie, or a point on the boundary, goes to the first class in sorted order.

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.SupportVectorClassifier().fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> clf.predict([[0.5], [4]]).tolist()
        [-1, 1]
        """
        return fit_of(self).predict(encoded_rows(self, X))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """Measure the accuracy on labelled rows.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.
        y : array-like of shape (n_samples,)
            Their true classes.
        sample_weight : array-like of shape (n_samples,), optional
            How much each row counts.

        Returns
        -------
        float
            The share of the rows that are predicted rightly.

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.SupportVectorClassifier().fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> clf.score([[0], [4], [5], [6]], [-1, -1, 1, 1])
        0.75
        """
        predicted = self.predict(X)
        if predicted.dtype.kind == "O" and not isinstance(predicted[0], str):
            # scikit-learn takes only numbers and text for labels, and pd.cut gives intervals.
            codes = pd.factorize(np.concatenate([predicted, np.asarray(y, dtype=object).ravel()]))[0]
            predicted, y = codes[: len(predicted)], codes[len(predicted) :]
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def signed_distance(self, X: ArrayLike) -> Array:
        """Measure how far each row is from the boundary between two classes.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The margin times the decision function, M·f, in the units of `features(X)`. It is positive on the side of
            `classes_[1]`.

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.MaximalMarginClassifier().fit([[0], [10]], ["no", "yes"])
        >>> clf.signed_distance([[2], [6]]).round(6).tolist()
        [-3.0, 1.0]
        """
        return finite_margin(fit_of(self).machine("signed_distance").solution) * self.decision_function(X)

    def specification(self) -> Specification:
        model = Model(self.model)
        return Specification.of(self, model, model.complete(self.params), "classification")
