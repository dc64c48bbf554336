"""ConvexRegressor: any model of a numeric y as a scikit-learn estimator; and support vector regression."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin

from margins import models
from margins.convex.arrays import Array
from margins.estimators.attributes import fit_of
from margins.estimators.docstrings import with_shared_text
from margins.estimators.estimator import ConvexEstimator, encoded_rows
from margins.estimators.specification import Specification
from margins.inputs.arrays import as_positive
from margins.learning.model import Model, Params


@with_shared_text
class ConvexRegressor(RegressorMixin, ConvexEstimator):
    """A scikit-learn regressor for a model that you write in cvxpy.

    It finds the prediction f(x) = w·x + b from your model's terms in the errors w·xᵢ + b − yᵢ, so the variables need no
    particular names. As in scikit-learn, `score` gives R².

    Parameters
    ----------
    model : callable
        A function `model(X, y, **params)` that returns a `cvxpy.Problem` or a `Formulation`, and solves nothing. It
        gets X and y as numbers, and y is never scaled. Arguments named `K` and `weights` are treated as by
        `ConvexClassifier`.
    {params}
    {kernel}
    {decide}
    {scale}
    {solver}
    {tol}

    Attributes
    ----------
    {tube_}
    {attributes}

    Examples
    --------
    The least absolute errors ignore the one point that is off the line y = 1 + 2x.

    >>> import cvxpy as cp
    >>> import margins as mg
    >>> def least_absolute(X, y):
    ...     w, b = cp.Variable(X.shape[1]), cp.Variable()
    ...     return cp.Problem(cp.Minimize(cp.norm1(X @ w + b - y)))
    >>> reg = mg.ConvexRegressor(least_absolute).fit([[0], [1], [2], [3], [4]], [1, 3, 50, 7, 9])
    >>> print(reg.equation_)
    f = 1 + 2·x1
    """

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

    def predict(self, X: ArrayLike) -> Array:
        """Predict y for each row.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            The fitted function f at each row.

        Examples
        --------
        >>> import margins as mg
        >>> reg = mg.SupportVectorRegressor(cost=10, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
        >>> reg.predict([[1], [3]]).round(6).tolist()
        [2.0, 5.0]
        """
        return fit_of(self).predict(encoded_rows(self, X))

    @property
    def tube_(self) -> float:
        """The half-width of the tube in which an error costs nothing, or 0 if there is none."""
        return fit_of(self).any_machine.solution.tube

    def points(self) -> pd.DataFrame:
        """Tabulate where each training row lies relative to the tube.

        Returns
        -------
        pandas.DataFrame
            For each training row: its `y`, the `fitted` value, the `residual` y − f, its `slack`, its multiplier
            `alpha`, and its `position`, which is "inside", "on tube" or "outside".

        Examples
        --------
        >>> import margins as mg
        >>> reg = mg.SupportVectorRegressor(cost=10, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
        >>> reg.points()["position"].tolist()
        ['on tube', 'inside', 'on tube']
        """
        fit = fit_of(self)
        found, y = fit.any_machine.solution, fit.sample.y
        residuals = y - np.asarray(found.decision_values)
        beyond = np.abs(residuals) - found.tube
        tests = [beyond > found.edge_width, beyond >= -found.edge_width]
        columns = {
            "y": y,
            "fitted": found.decision_values,
            "residual": residuals,
            "slack": found.slack,
            "alpha": np.nan if found.alpha is None else found.alpha,
            "position": np.select(tests, ["outside", "on tube"], "inside"),
        }
        return pd.DataFrame(columns, fit.sample.index)

    def specification(self) -> Specification:
        model = Model(self.model)
        return Specification.of(self, model, model.complete(self.params), "regression")


@with_shared_text
class SupportVectorRegressor(ConvexRegressor):
    """Support vector regression: the flattest function that keeps the points close to a tube around it.

    An error of up to `epsilon` costs nothing, and each unit beyond that costs `cost`. It solves `models.svr`, and
    predicts f(x) = b + ΣαᵢK(x, xᵢ). This is scikit-learn's `SVR`, but the default kernel is linear. As there, `score`
    gives R².

    Parameters
    ----------
    {kernel}
    cost : float, default 1.0
        The price of each unit of error outside the tube, which is scikit-learn's `C`.
    epsilon : float, default 0.1
        The half-width of the tube, in the units of y. y is never scaled.
    {scale}
    {solver}
    {tol}

    Attributes
    ----------
    {tube_}
    {attributes}

    Examples
    --------
    The points lie on y = 2x. The flattest line that passes within 0.5 of them all has the slope 1.5.

    >>> import margins as mg
    >>> reg = mg.SupportVectorRegressor(cost=10, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> print(reg.equation_)
    f = 0.5 + 1.5·x1
    """

    def __init__(
        self,
        kernel: Any = None,
        cost: float = 1.0,
        epsilon: float = 0.1,
        *,
        scale: bool = False,
        solver: str | None = None,
        tol: float | None = None,
    ) -> None:
        self.kernel, self.cost, self.epsilon = kernel, cost, epsilon
        self.scale, self.solver, self.tol = scale, solver, tol

    def specification(self) -> Specification:
        params = {"cost": as_positive("cost", self.cost), "epsilon": as_positive("epsilon", self.epsilon, or_zero=True)}
        return Specification.of(self, Model(models.svr), params, "regression")
