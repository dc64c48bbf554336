"""An answer to a problem that was built from data: its f, and what follows from that."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from margins.convex.arrays import Array, Indices
from margins.convex.solving.answer import Answer, freeze
from margins.errors import CertificateWarning, NoMarginWarning, UnavailableError
from margins.hyperplane import Hyperplane
from margins.inputs.arrays import as_rows
from margins.kernels.quadratic import Expansion
from margins.learning.tasks.task import Task
from margins.learning.tasks.two_classes import NO_MARGIN

_NO_SAMPLE = (
    "needs the training rows, and the problem does not say which arrays they are. "
    "Say so with Formulation.from_problem(problem, X=X, y=y)."
)
_NO_HYPERPLANE = "belongs to one hyperplane, and this model's f has a score for each class or comes from its decide=."


@dataclass(frozen=True, eq=False)
class Decision:
    """f = b + w·x on its task's scale, and each row's place. What the problem does not determine is None.

    `coefficients` has each row's part in w = Σaᵢxᵢ. A row within `edge_width`, τ, of its edge is on it. `tube` is the
    half-width of a regression's tube.
    """

    task: Task
    margin: float | None = None
    w: Array | None = None
    b: Any = None
    alpha: Array | None = None
    coefficients: Array | None = None
    slack: Array | None = None
    decision_values: Array | None = None
    support: Indices | None = None
    budget: float = np.nan
    cost: float = np.nan
    tube: float = 0.0
    edge_width: float = 0.0

    def __post_init__(self) -> None:
        if self.decision_values is not None:
            object.__setattr__(self, "decision_values", self.with_exact_zeros(self.decision_values))
        freeze(self.w, self.alpha, self.coefficients, self.slack, self.decision_values, self.support)

    def with_exact_zeros(self, f: Array) -> Array:
        """On a grid a point can lie on the boundary, and rounding error must not choose its side."""
        size = 0 if self.decision_values is None else np.abs(self.decision_values).max()
        return np.where(np.abs(f) <= self.task.zero_width(size, self.edge_width), 0.0, f)


@dataclass(frozen=True, eq=False)
class LinearRule:
    """f = b + `coefficients`·x. For a dual, x holds the kernel's values at the training rows."""

    coefficients: Array
    b: Any
    expansion: Expansion | None = None

    def __call__(self, X: ArrayLike) -> Array:
        count = self.coefficients.shape[-1]
        if self.expansion is not None and np.shape(X)[-1] != count:
            X = self.expansion(np.atleast_2d(np.asarray(X, dtype=float)))
        return as_rows(X, count) @ self.coefficients.T + self.b


def _from_decision(name: str, lacking: str | None = None) -> Any:
    """A field that is read from the decision. If that has none, asking for it is an error that says why."""

    def value(solution: "Solution") -> Any:
        if (found := getattr(solution.decided, name)) is None and lacking is not None:
            raise UnavailableError(lacking)
        return found

    return field(default=property(value), init=False)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Answer):
    """The answer to a problem: its optimal `value`, the `values` of its variables and the `multipliers` of its
    constraints, by name. For a derived dual, `primal` holds the values of the primal's variables.

    If the problem is a model of data, it also has f = b + w·x and what follows from it. For a classifier the edges are
    at f = ±1, and `margin` is M = 1/‖w‖. `w` is None where the features are not written out.
    """

    margin: float = _from_decision("margin", f"The margin {_NO_HYPERPLANE}")
    w: Array | None = _from_decision("w")
    b: float = _from_decision("b", f"The intercept {_NO_HYPERPLANE}")
    alpha: Array | None = _from_decision("alpha")
    slack: Array = _from_decision("slack", f"The slack {_NO_SAMPLE}")
    decision_values: Array = _from_decision("decision_values", f"f on the training rows {_NO_SAMPLE}")
    support: Indices = _from_decision("support", f"Finding the support vectors {_NO_SAMPLE}")
    budget: float = _from_decision("budget")
    cost: float = _from_decision("cost")
    decision: Decision | None = None
    rule: Callable[[Any], Array] | None = None
    why_no_decision: str = ""

    @property
    def decided(self) -> Decision:
        if self.decision is None:
            raise UnavailableError(self.why_no_decision)
        return self.decision

    @property
    def is_flat(self) -> bool:
        """Whether this is a model of data with w = 0."""
        found = self.decision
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
        found = self.decided
        if self.rule is None:
            raise UnavailableError("This fit's f is a sum over a kernel. Use the estimator's own decision_function.")
        return found.with_exact_zeros(self.rule(X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """For a classifier, +1 where f > 0, and −1 elsewhere."""
        return self.decided.task.predicted(self.decision_function(X))

    def __repr__(self) -> str:
        figures, found = [f"value {self.value:.8g}"], self.decision
        if found is not None and found.support is not None:
            shown = {
                "M =": found.margin if found.task.has_classes else None,
                "budget": found.budget,
                "cost": found.cost,
            }
            figures += [f"{name} {x:.7g}" for name, x in shown.items() if x is not None and not np.isnan(x)]
            figures.append(f"{len(found.support)} support vectors")
        return f"Solution: {', '.join(figures)}\n  {self.certificate.verdict}: {self.certificate.one_line()}"


def warn_about(solution: Solution, prefix: str = "", stacklevel: int = 3, no_margin: str | None = None) -> None:
    """Warn of an answer that has no margin, or no proof."""
    if solution.is_flat and (usual := solution.decided.task.flat_warning):
        warnings.warn(prefix + (no_margin or usual), NoMarginWarning, stacklevel=stacklevel)
    if message := solution.warning():
        warnings.warn(prefix + message, CertificateWarning, stacklevel=stacklevel)
