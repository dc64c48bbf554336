"""The four named classifiers. Each is a ConvexClassifier whose model is one of the text's formulations.

`budget` is the cap on total slack, and `cost` its price. Give one; with neither, the cost is 1. The other
parameters are ConvexClassifier's.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from margins import formulations, models
from margins.convex.arrays import Array
from margins.estimators.attributes import fit_of
from margins.estimators.classifier import ClassWeight, ConvexClassifier
from margins.estimators.specification import Specification
from margins.inputs.arrays import as_setting
from margins.kernels.quadratic import Expansion, Quadratic
from margins.learning.formulation import Formulation
from margins.learning.model import Model

_NO_JOINT = (
    'multiclass="joint" is Crammer and Singer\'s machine, which has a cost. Give one to SupportVectorClassifier, '
    "or for a curved boundary to SupportVectorMachine with a kernel."
)


def linear_margin(X: Array, y: Array, budget: Any = None, cost: Any = None, weights: Any = None) -> Formulation:
    """The text's form has no cost, so a cost takes the canonical primal."""
    if cost is None:
        return formulations.soft_margin(X, y, budget, weights=weights)
    return formulations.canonical_primal(X, y, cost=cost, weights=weights)


def curved_margin(
    X: Array, y: Array, budget: Any = None, cost: Any = None, cross_terms: bool = False, weights: Any = None
) -> Formulation:
    """The same choice, on the columns and their second-order terms."""
    if cost is None:
        return formulations.quadratic_margin(X, y, budget, cross_terms, weights=weights)
    expansion = Expansion(cross_terms)
    return replace(formulations.canonical_primal(expansion(X), y, cost=cost, weights=weights), expansion=expansion)


def _soft_spec(classifier: Any, function: Callable[..., Formulation], **params: Any) -> Specification:
    """The specification of a classifier that takes a budget or a cost."""
    budget, cost = as_setting(classifier.budget, classifier.cost)
    params = {"budget": budget, "cost": cost, **params}
    if classifier.multiclass == "joint":
        if cost is None or function is curved_margin:
            raise ValueError(_NO_JOINT)
        function, params = models.crammer_singer, {"cost": cost}
    return Specification.of(classifier, Model(function), params, "classification")


class MaximalMarginClassifier(ConvexClassifier):
    """The separating hyperplane that lies farthest from the points. It solves `hard_margin`.

    If the classes overlap, `fit` raises NotSeparableError, with a point that proves it.
    """

    def __init__(
        self,
        *,
        scale: bool = False,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Solve the hard margin on these rows. There is no slack, so there is nothing to weight."""
        return super().fit(X, y)

    def specification(self) -> Specification:
        if self.multiclass == "joint":
            raise ValueError(_NO_JOINT)
        return Specification.of(self, Model(formulations.hard_margin), {}, "classification")


class SupportVectorClassifier(ConvexClassifier):
    """A linear boundary with slack. It solves `soft_margin` given a `budget`, which caps Σε,
    and `canonical_primal` given a `cost`, which prices it. With neither, the cost is 1.
    """

    def __init__(
        self,
        *,
        budget: float | None = None,
        cost: float | None = None,
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.budget, self.cost, self.class_weight = budget, cost, class_weight
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    def specification(self) -> Specification:
        return _soft_spec(self, linear_margin)


class QuadraticClassifier(ConvexClassifier):
    """The support vector classifier on the columns and their squares, and with `cross_terms` their
    products. It solves `quadratic_margin` given a `budget`, and `canonical_primal` given a `cost`.
    """

    def __init__(
        self,
        *,
        budget: float | None = None,
        cost: float | None = None,
        cross_terms: bool = False,
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.budget, self.cost, self.cross_terms, self.class_weight = budget, cost, cross_terms, class_weight
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    @property
    def terms_(self) -> list[str]:
        """The name of each feature, in the order of `beta_`."""
        return fit_of(self).any_machine.feature_names

    @property
    def quadratic_(self) -> Quadratic:
        """f as a quadratic in the original columns, with scaling undone. Text columns stay as indicators."""
        solution, encoding = fit_of(self).machine("quadratic_").solution, fit_of(self).sample.encoding
        ones = np.ones(len(encoding.names))
        centre, spread = ones * encoding.centre, ones * encoding.spread
        return Quadratic.unscaled(solution.b, np.array(solution.w), centre, spread, encoding.names)

    def specification(self) -> Specification:
        if not isinstance(self.cross_terms, bool | np.bool_):
            raise ValueError(f"cross_terms is True or False, not {self.cross_terms!r}.")
        return _soft_spec(self, curved_margin, cross_terms=bool(self.cross_terms))


class SupportVectorMachine(ConvexClassifier):
    """f(x) = b + Σ αᵢyᵢK(x, xᵢ). It solves `kernel_dual`, by `budget` or by `cost`.

    `kernel` is one from margins.kernels, a function of two matrices, or None for the linear one.
    With "precomputed", X holds the kernel's values between its rows and the training rows.
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        budget: float | None = None,
        cost: float | None = None,
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.budget, self.cost, self.class_weight = kernel, budget, cost, class_weight
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    def specification(self) -> Specification:
        # The kernel is checked before the model gets its Gram matrix.
        return _soft_spec(self, formulations.kernel_dual, check=False)
