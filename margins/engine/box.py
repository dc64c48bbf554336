"""The box dual, which is all that the engine solves, and an answer to it. Both are in the user's units.

    maximise  t·a − ½‖Σ aₖ x[rowsₖ]‖² − ½ Σ qₖaₖ²   subject to   low ≤ a ≤ high,   and one condition for each scalar

It is the dual of: minimise ½‖w‖² + Σ lossₖ(tₖ − w·x[rowsₖ] − Σⱼ Eₖⱼzⱼ) + the scalars' own terms, where lossₖ(r) is
the largest a·r − ½qₖa² on the box. The scalars z are an intercept, an edge or a tube's width.
"""

from dataclasses import dataclass

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import are_close
from margins.convex.solving.certificate import Certificate


@dataclass(frozen=True, eq=False)
class Scalar:
    """It stands in the entries with `coefficients`, costs `price`·z + ½`curvature`·z², and may be kept at least 0."""

    coefficients: Array
    price: float = 0.0
    curvature: float = 0.0
    is_nonnegative: bool = False


@dataclass(frozen=True, eq=False)
class Hinge:
    """The hinge loss with a free intercept: each of the n rows has a label, and a cost that may be 0.

    With a `budget`, it caps the sum of the costs times the slacks. The box's f is `edge` times the hinge's.
    """

    y: Array
    costs: Array
    budget: float | None
    edge: float


@dataclass(frozen=True, eq=False)
class Box:
    """With a `budget`, the bounds are multiplied by a variable λ ≥ 0, and λ·budget is taken off the objective."""

    n: int
    rows: Indices
    t: Array
    low: Array
    high: Array
    q: Array
    scalars: tuple[Scalar, ...]
    budget: float | None = None

    def as_hinge(self, y: Array) -> Hinge | None:
        """`y` gives labels to the rows that have no entry."""
        if len(self.scalars) != 1 or self.q.any() or not len(self.rows) or np.bincount(self.rows).max() > 1:
            return None
        (b,), labels, edge = self.scalars, np.sign(self.t), float(abs(self.t[0]))
        if b.price or b.curvature or b.is_nonnegative or not are_close(b.coefficients, b.coefficients[0]):
            return None
        if not edge or not are_close(np.abs(self.t), edge) or np.where(labels > 0, self.low, self.high).any():
            return None
        caps, budget = self.high - self.low, self.budget
        if np.isinf(caps).any():
            if np.isfinite(caps[caps > 0]).any() or budget is not None:
                return None
            caps, budget = np.where(caps > 0, edge, 0.0), 0.0
        if not (caps[labels > 0].any() and caps[labels < 0].any()):
            return None
        whole, costs = y * (labels[0] * y[self.rows[0]]), np.zeros(self.n)
        whole[self.rows], costs[self.rows] = labels, caps / edge
        return Hinge(whole, costs, None if budget is None else budget / edge**2, edge)

    def is_same(self, other: "Box") -> bool:
        def numbers(box: Box) -> list[Array]:
            own = [np.array([each.price, each.curvature, each.is_nonnegative]) for each in box.scalars]
            budget = np.array([-1.0 if box.budget is None else box.budget])
            return [box.rows, box.t, box.low, box.high, box.q, budget, *own, *(s.coefficients for s in box.scalars)]

        ours, theirs = numbers(self), numbers(other)
        with np.errstate(invalid="ignore"):
            pairs = zip(ours, theirs, strict=True)
            return len(ours) == len(theirs) and all(a.shape == b.shape and are_close(a, b) for a, b in pairs)


@dataclass(frozen=True, eq=False)
class BoxAnswer:
    """`g` holds w·x for each of the n rows, and `w` is None where the features are not written out.

    `residuals` has t − g − Ez for each entry, computed where it has most digits, and 0 where it is only rounding.
    `price` is λ, the multiplier of a budget. A row within `edge_width` of its edge is on it.
    """

    a: Array
    scalars: Array
    residuals: Array
    w: Array | None
    g: Array
    squared_norm: float
    dual_value: float
    certificate: Certificate
    method: str
    edge_width: float
    price: float = 1.0
