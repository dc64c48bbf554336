"""ConvexDetector: any model of one class as a scikit-learn estimator; and the one-class machine."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import OutlierMixin

from margins import models
from margins.convex.arrays import Array
from margins.estimators.attributes import fit_of
from margins.estimators.docstrings import with_shared_text
from margins.estimators.estimator import ConvexEstimator, encoded_rows
from margins.estimators.specification import Specification
from margins.kernels.standard import Radial
from margins.learning.model import Model, Params


@with_shared_text
class ConvexDetector(OutlierMixin, ConvexEstimator):
    """A scikit-learn detector of outliers for a one-class model that you write in cvxpy.

    The decision function is at least 0 inside the boundary, and negative outside. It is found from your model's terms
    in w·xᵢ − ρ, or from those of a ball, ‖xᵢ − c‖², or from the dual of either. A ball has no `coef_`, and takes no
    precomputed kernel.

    Parameters
    ----------
    model : callable
        A function `model(X, **params)` that returns a `cvxpy.Problem` or a `Formulation`, and solves nothing. Arguments
        named `K` and `weights` are treated as by `ConvexClassifier`.
    {params}
    {kernel}
    {decide}
    {scale}
    {solver}
    {tol}

    Attributes
    ----------
    {offset_}
    {attributes}

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> def smallest_ball(X):
    ...     centre, squared_radius = cp.Variable(X.shape[1]), cp.Variable()
    ...     inside = [cp.sum_squares(x - centre) <= squared_radius for x in X]
    ...     return cp.Problem(cp.Minimize(squared_radius), inside)
    >>> detector = mg.ConvexDetector(smallest_ball).fit([[0, 0], [4, 0], [2, 1], [1, -1]])
    >>> detector.predict([[2, 1.9], [2, 2.1]]).tolist()
    [1, -1]
    """

    _takes_y = False

    def __init__(
        self,
        model: Callable[..., Any],
        params: Params | None = None,
        *,
        kernel: Any = None,
        decide: Callable[..., ArrayLike] | None = None,
        scale: bool = False,
        solver: str | None = None,
        tol: float | None = None,
    ) -> None:
        self.model, self.params, self.kernel, self.decide = model, params, kernel, decide
        self.scale, self.solver, self.tol = scale, solver, tol

    @with_shared_text
    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the model on the training rows, and check that the answer is optimal.

        Tables are read as by `SupportVectorClassifier.fit`.

        Parameters
        ----------
        {rows}
        y : None
            Not used. It is there for scikit-learn's pipelines.
        {sample_weight}

        Returns
        -------
        self
            The fitted detector.

        Examples
        --------
        >>> import margins as mg
        >>> mg.OneClassMachine(nu=0.1).fit([[0], [0.5], [1]]).support_.tolist()
        [0, 2]
        """
        return super().fit(X, None, sample_weight)

    def decision_function(self, X: ArrayLike) -> Array:
        """Evaluate the decision function, which is positive inside the boundary and negative outside.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            Its value at each row. A row that is on the boundary, to within rounding, gets exactly 0.

        Examples
        --------
        >>> import margins as mg
        >>> detector = mg.OneClassMachine(nu=0.1).fit([[0], [0.5], [1]])
        >>> detector.decision_function([[0.5], [1], [9]]).round(2).tolist()
        [0.09, 0.0, -0.68]
        """
        return fit_of(self).decide(encoded_rows(self, X))

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """Say which rows are outliers.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            +1 for a row inside the boundary or on it, and −1 for one outside.

        Examples
        --------
        >>> import margins as mg
        >>> mg.OneClassMachine(nu=0.1).fit([[0], [0.5], [1]]).predict([[0.5], [1], [9]]).tolist()
        [1, 1, -1]
        """
        return fit_of(self).predict(encoded_rows(self, X))

    def score_samples(self, X: ArrayLike) -> Array:
        """Score how typical each row is. Outliers score lowest.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The decision function plus `offset_`, as in scikit-learn.

        Examples
        --------
        >>> import margins as mg
        >>> detector = mg.OneClassMachine(nu=0.1).fit([[0], [0.5], [1]])
        >>> detector.score_samples([[0.5], [9]]).round(2).tolist()
        [0.78, 0.0]
        """
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> float:
        """ρ, the level of w·x on the boundary; or 0 for a ball, and if f comes from a decide=."""
        found = fit_of(self).any_machine.solution
        return 0.0 if found.squared_radius is not None else -float(found.intercept or 0) + 0.0

    def points(self) -> pd.DataFrame:
        """Tabulate where each training row lies relative to the boundary.

        Returns
        -------
        pandas.DataFrame
            For each training row: its decision value `f`, its `slack`, its multiplier `alpha`, and its `position`,
            which is "inside", "on boundary" or "outside".

        Examples
        --------
        >>> import margins as mg
        >>> mg.OneClassMachine(nu=0.1).fit([[0], [0.5], [1]]).points()["position"].tolist()
        ['on boundary', 'inside', 'on boundary']
        """
        fit = fit_of(self)
        found = fit.any_machine.solution
        f = np.asarray(found.decision_values)
        columns = {
            "f": f,
            "slack": found.slack,
            "alpha": np.nan if found.alpha is None else found.alpha,
            "position": np.select([f < 0, f == 0], ["outside", "on boundary"], "inside"),
        }
        return pd.DataFrame(columns, fit.sample.index)

    def specification(self) -> Specification:
        model = Model(self.model, takes_y=False)
        return Specification.of(self, model, model.complete(self.params), "one-class")


@with_shared_text
class OneClassMachine(ConvexDetector):
    """The one-class support vector machine, which finds outliers in rows that have no labels.

    It draws a boundary around all but a share `nu` of the training rows, by solving `models.one_class`. This is
    scikit-learn's `OneClassSVM`.

    Parameters
    ----------
    kernel : Kernel, callable or "precomputed", optional
        As for `SupportVectorMachine`, but None is the radial kernel with γ = 1/p, for p features. The linear kernel on
        centred columns gives w = 0, and a `NoMarginWarning`.
    nu : float, default 0.5
        A share ν in (0, 1]. At most that share of the training rows lie outside, and at least that share are support
        vectors.
    {scale}
    {solver}
    {tol}

    Attributes
    ----------
    {offset_}
    {attributes}

    Examples
    --------
    >>> import margins as mg
    >>> detector = mg.OneClassMachine(nu=0.1).fit([[0.0], [0.2], [0.5], [0.7], [1.0]])
    >>> detector.predict([[0.4], [3.0]]).tolist()
    [1, -1]
    """

    def __init__(
        self,
        kernel: Any = None,
        nu: float = 0.5,
        *,
        scale: bool = False,
        solver: str | None = None,
        tol: float | None = None,
    ) -> None:
        self.kernel, self.nu = kernel, nu
        self.scale, self.solver, self.tol = scale, solver, tol

    def specification(self) -> Specification:
        model = Model(models.one_class, takes_y=False)
        kernel = Radial() if self.kernel is None else self.kernel
        return Specification.of(self, model, {"nu": self.nu}, "one-class", kernel=kernel)
