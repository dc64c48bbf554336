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
from margins.estimators.estimator import ConvexEstimator, encoded_rows
from margins.estimators.specification import Specification
from margins.kernels.standard import Radial
from margins.learning.model import Model, Params


class ConvexDetector(OutlierMixin, ConvexEstimator):
    """A detector of outliers that solves `model(X, **params)`. f is at least 0 inside, and negative outside.

    f is read from the model's terms in w·xᵢ − ρ, or in a ball's ‖xᵢ − c‖², or from its dual.
    The other parameters are ConvexClassifier's.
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

    def fit(self, X: ArrayLike, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the model on these rows. y is not used."""
        return super().fit(X, None, sample_weight)

    def decision_function(self, X: ArrayLike) -> Array:
        """f. On the boundary, to rounding, it is exactly 0."""
        return fit_of(self).decide(encoded_rows(self, X))

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """+1 inside and on the boundary, and −1 outside."""
        return fit_of(self).predict(encoded_rows(self, X))

    def score_samples(self, X: ArrayLike) -> Array:
        """f + `offset_`, as in scikit-learn."""
        return self.decision_function(X) + self.offset_

    @property
    def offset_(self) -> float:
        """ρ, the level of w·x on the boundary; or 0 for a ball, and if f comes from a decide=."""
        found = fit_of(self).any_machine.solution
        return 0.0 if found.squared_radius is not None else -float(found.intercept or 0) + 0.0

    def points(self) -> pd.DataFrame:
        """For each training row: its f, slack, α, and position relative to the boundary."""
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


class OneClassMachine(ConvexDetector):
    """The region that holds all but a share `nu` of the points. It solves `models.one_class`.

    `kernel` is one from margins.kernels, or None for the radial one with γ = 1/p.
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
