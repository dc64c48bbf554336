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
from margins.estimators.estimator import ConvexEstimator, encoded_rows
from margins.estimators.specification import Specification
from margins.inputs.arrays import as_positive
from margins.learning.model import Model, Params


class ConvexRegressor(RegressorMixin, ConvexEstimator):
    """A regression that solves `model(X, y, **params)`, a function that returns a cvxpy problem or a Formulation.

    The model gets X and y as numbers, and y is never scaled. f is read from its terms in w·xᵢ + b − yᵢ. The other
    parameters are ConvexClassifier's.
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
        """f at each row."""
        return fit_of(self).predict(encoded_rows(self, X))

    @property
    def tube_(self) -> float:
        """The half-width of the tube in which an error costs nothing, or 0 if there is none."""
        return fit_of(self).any_machine.solution.tube

    def points(self) -> pd.DataFrame:
        """For each training row: its y, f, residual y − f, slack, α, and position relative to the tube."""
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


class SupportVectorRegressor(ConvexRegressor):
    """f(x) = b + Σ αᵢK(x, xᵢ), where an error costs nothing up to `epsilon`, and `cost` for each unit beyond.

    It solves `models.svr`. `kernel` is one from margins.kernels, or None for the linear one.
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
