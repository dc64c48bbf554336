"""An answer, in the user's units."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from margins.convex.arrays import Array, Indices
from margins.convex.solving.answer import Answer, freeze
from margins.convex.solving.certificate import Certificate
from margins.errors import CertificateWarning, NoMarginWarning, UnavailableError
from margins.hyperplane import Hyperplane
from margins.inputs.arrays import as_rows
from margins.kernels.quadratic import Expansion

T = TypeVar("T")

NO_MARGIN = (
    "The optimum is w = 0: no direction lowers the total slack enough to beat predicting one class "
    "everywhere, so there is no hyperplane and the margin is infinite. This is common with a weak signal "
    'and unequal classes. Try class_weight="balanced", other columns, or a curved boundary.'
)
_NO_SAMPLE = (
    "needs the training rows, and no product y·(b + Xw) shows which arrays they are. "
    "Say so with Formulation.from_problem(problem, X=X, y=y)."
)
_NO_HYPERPLANE = "belongs to a hyperplane, and this model's f comes from its decide= function."


@dataclass(frozen=True, eq=False)
class Separator:
    """An answer read as a classifier, on the canonical scale: f = b + w·x, with the edges at f = ±1.

    A point with y·f within `edge_width`, τ, of 1 is on the margin. What the problem does not determine is None.
    """

    margin: float | None = None
    w: Array | None = None
    b: float | None = None
    alpha: Array | None = None
    slack: Array | None = None
    decision_values: Array | None = None
    support: Indices | None = None
    budget: float = np.nan
    cost: float = np.nan
    edge_width: float = 0.0

    def __post_init__(self) -> None:
        if self.decision_values is not None:
            object.__setattr__(self, "decision_values", self.with_exact_zeros(self.decision_values))
        freeze(self.w, self.alpha, self.slack, self.decision_values, self.support)

    def with_exact_zeros(self, f: Array) -> Array:
        """On a grid a point can lie on the boundary, and rounding error must not choose its class."""
        size = 0 if self.decision_values is None else np.abs(self.decision_values).max()
        return np.where(np.abs(f) <= 1e-12 * size, 0.0, f)


@dataclass(frozen=True, eq=False)
class LinearRule:
    """f = b + `coefficients`·x. For a dual, x holds the kernel's values at the training rows."""

    coefficients: Array
    b: float
    expansion: Expansion | None = None

    def __call__(self, X: ArrayLike) -> Array:
        count = len(self.coefficients)
        if self.expansion is None or np.shape(X)[-1] == count:
            return as_rows(X, count) @ self.coefficients + self.b
        return as_rows(self.expansion(np.atleast_2d(np.asarray(X, dtype=float))), count) @ self.coefficients + self.b


@dataclass(frozen=True, eq=False, repr=False)
class Solution(Answer):
    """The answer to a problem: its optimal `value`, the `values` of its variables and the `multipliers` of its
    constraints, by name. For a derived dual, `primal` holds the values of the primal's variables.

    If the problem is a classifier, it also has f = b + w·x, whose edges are at ±1, and what follows from it.
    """

    separator: Separator | None = None
    rule: Callable[[Any], Array] | None = None
    why_no_classifier: str = ""

    @property
    def as_classifier(self) -> Separator:
        if self.separator is None:
            raise UnavailableError(self.why_no_classifier)
        return self.separator

    @property
    def margin(self) -> float:
        """M = 1/‖w‖."""
        return _given(self.as_classifier.margin, f"The margin {_NO_HYPERPLANE}")

    @property
    def w(self) -> Array | None:
        """None where the features are not written out."""
        return self.as_classifier.w

    @property
    def b(self) -> float:
        return _given(self.as_classifier.b, f"The intercept {_NO_HYPERPLANE}")

    @property
    def alpha(self) -> Array | None:
        """The multipliers of the margin constraints, on the scale of f. None if there are no such constraints."""
        return self.as_classifier.alpha

    @property
    def slack(self) -> Array:
        return _given(self.as_classifier.slack, f"The slack {_NO_SAMPLE}")

    @property
    def decision_values(self) -> Array:
        return _given(self.as_classifier.decision_values, f"f on the training rows {_NO_SAMPLE}")

    @property
    def support(self) -> Indices:
        return _given(self.as_classifier.support, f"Finding the support vectors {_NO_SAMPLE}")

    @property
    def budget(self) -> float:
        return self.as_classifier.budget

    @property
    def cost(self) -> float:
        return self.as_classifier.cost

    @property
    def is_flat(self) -> bool:
        """Whether this is a classifier with w = 0."""
        found = self.separator
        return found is not None and found.support is not None and found.margin == np.inf

    @property
    def hyperplane(self) -> Hyperplane:
        """The text's hyperplane, with ‖β‖ = 1."""
        if np.isinf(self.margin):
            raise UnavailableError(NO_MARGIN)
        if self.w is None:
            raise UnavailableError(
                "The dual sees only the Gram matrix, so it has no hyperplane in the columns. Its "
                "f(x) is b + Σ αᵢyᵢK(x, xᵢ); for a linear kernel, w = Σ αᵢyᵢxᵢ."
            )
        return Hyperplane(self.b * self.margin, self.w * self.margin)

    def decision_function(self, X: ArrayLike) -> Array:
        """f at rows like those that the problem was stated on. For a dual in K, each row holds K(x, xᵢ) for every i."""
        f = _given(self.rule, self.why_no_classifier)(X)
        return self.as_classifier.with_exact_zeros(f)

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """+1 where f > 0, and −1 elsewhere."""
        return np.where(self.decision_function(X) > 0, 1, -1)

    def __repr__(self) -> str:
        figures, found = [f"value {self.value:.8g}"], self.separator
        if found is not None and found.support is not None:
            shown = {"M =": found.margin, "budget": found.budget, "cost": found.cost}
            figures += [f"{name} {x:.7g}" for name, x in shown.items() if x is not None and not np.isnan(x)]
            figures.append(f"{len(found.support)} support vectors")
        return f"Solution: {', '.join(figures)}\n  {self.certificate.verdict}: {self.certificate.one_line()}"


def _given(value: T | None, reason: str) -> T:
    if value is None:
        raise UnavailableError(reason)
    return value


def edge_width(certificate: Certificate) -> float:
    """τ: a point with y·f within this of 1 is on the margin."""
    return max(1e-7, certificate.violation * (1 + 1e-6))


def warn_about(solution: Solution, prefix: str = "", stacklevel: int = 3, no_margin: str = NO_MARGIN) -> None:
    """Warn of an answer that has no margin, or no proof."""
    proof = solution.certificate
    if solution.is_flat:
        warnings.warn(prefix + no_margin, NoMarginWarning, stacklevel=stacklevel)
    if proof.bound is not None and proof.status == "feasible":
        message = f"An integer model has no dual to prove it optimal. Its value is {solution.value:.8g}, and "
        warnings.warn(f"{prefix}{message}{proof.one_line()}.", CertificateWarning, stacklevel=stacklevel)
    elif not proof.ok:
        message = (
            f"{prefix}This fit could not be certified: {proof.one_line()}. Either the solver stopped "
            "early or double precision ran out. Scale the columns, or use a smaller cost or a larger budget."
        )
        warnings.warn(message, CertificateWarning, stacklevel=stacklevel)
