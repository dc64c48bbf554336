"""The interface that every task fills in, and the form of f that a task reads."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.inputs.sample import Sample
from margins.learning.scores import Scores

Terms = dict[int, float]  # a sum of some columns of the table, each with its factor


@dataclass(frozen=True, eq=False)
class DecisionForm:
    """The decision function in the problem's own variables: f(x) = (w·x + intercept) / edge.

    The intercept, the edge and a regression's tube are each a fixed number plus some terms. For the constraint
    yᵢ(v·xᵢ − c) ≥ ρ − sᵢ, the intercept is the term −c and the edge is the term ρ.

    scores        the entries that say so
    orientation   for each of those, 1 if it holds f up, and −1 if it holds f down
    sign          the sign that the edge must have, or 0 if either will do
    objective     each row's factor in a term of the objective that is linear in the scores, as in a likelihood
    """

    scores: Scores
    orientation: Array
    sign: float
    intercept: Terms
    fixed_intercept: float = 0.0
    edge: Terms = field(default_factory=dict)
    fixed_edge: float = 0.0
    tube: Terms = field(default_factory=dict)
    fixed_tube: float = 0.0
    objective: Array | float = 0.0


class Task(ABC):
    """A kind of learning problem: two classes, several at once, regression, or one class.

    name           the command line's word for it
    looked_for     the term that each row should have, for a refusal to name
    estimator      the advice for someone who gives a model of this task to another task's estimator
    flat_warning   what to say if the optimum is w = 0, unless that is an answer like any other
    """

    name: str
    looked_for: str
    estimator: str
    has_classes = False
    takes_y = True
    flat_warning: str | None = None

    @abstractmethod
    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> DecisionForm:
        """What the terms beside the scores mean. It raises Unreadable if they define no f, or more than one."""

    @abstractmethod
    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        """How far each row lies on the wrong side of its edge. It is negative on the right side."""

    def targets(self, sample: Sample) -> Array:
        """y as this task takes it."""
        return sample.labels

    def labels_for_model(self, y: Array, labels: tuple[float, float]) -> Array:
        """y as the model's function gets it. `labels` are the two numbers that the user wants for two classes."""
        return y

    def alpha(self, coefficients: Array, y: Array) -> Array:
        """Each row's α, given its coefficient aᵢ in w = Σaᵢxᵢ."""
        return coefficients

    def predicted(self, f: Array) -> NDArray[Any]:
        """The prediction that goes with each value of f."""
        return f

    def unit(self, y: Array, size_of_terms: float) -> float:
        """The number that an error in f is compared with. A classifier's edges are at ±1, so for it that is 1."""
        return 1.0

    def zero_width(self, largest_f: float, edge_width: float) -> float:
        """How small a value of f is only rounding, so that its sign must decide nothing."""
        return 0.0

    def figures(self, f: Array, margin: float | None, tube: float) -> dict[str, float]:
        """What a summary says of a fit, beside what it says for every task. `f` is at the training rows."""
        return {}
