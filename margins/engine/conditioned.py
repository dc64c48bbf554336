"""A box dual as the working sets and Newton's method see it: in units near 1, with its scalars turned into groups."""

from dataclasses import dataclass

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.engine.spaces import Space


@dataclass(frozen=True, eq=False)
class Groups:
    """Each entry's group. A group has an intercept of its own, and a fixed Σa. With a `count` of 0 there is neither."""

    of: Indices
    count: int

    def among(self, entries: Indices) -> "Groups":
        """The groups of some entries, numbered again so that none is empty."""
        own = self.of[entries]
        if self.count < 2 or own.min() < own.max():
            return Groups(own, self.count)
        return Groups(np.zeros(len(own), dtype=np.intp), 1)

    def members(self) -> list[Indices | slice]:
        return [slice(None)] if self.count == 1 else [np.flatnonzero(self.of == k) for k in range(self.count)]

    def sums(self, values: Array) -> Array:
        """Along the first axis."""
        return np.array([values[own].sum(axis=0) for own in self.members()]).reshape(self.count, *values.shape[1:])

    def spread(self, values: Array) -> Array | float:
        """Each entry's value, from its group's."""
        return 0.0 if not self.count else values[0] if self.count == 1 else values[self.of]


@dataclass(frozen=True, eq=False)
class Piece:
    """Minimise ½aᵀKa + ½Σqa² − t·a, with low ≤ a ≤ high and each group's Σa held fixed. `q` is None for none."""

    t: Array
    low: Array
    high: Array
    q: Array | None
    groups: Groups


@dataclass(frozen=True, eq=False)
class BoxProblem(Piece):
    """`totals` has each group's Σa."""

    totals: Array
    space: Space
    tol: float

    def unit_of_f(self, g: Array) -> float:
        """The size of f. The targets t set it at 1, and where all of them are 0 only the answer does."""
        return 1.0 if self.t.any() else self._variation(g) / 5 or 1.0

    def span(self, g: Array) -> float:
        """How much f varies, up to its unit. A weak signal moves f very little, and errors must be smaller still."""
        return min(self.unit_of_f(g), self._variation(g)) or 1.0

    def _variation(self, g: Array) -> float:
        return float(g.max() - g.min() if self.groups.count and not self.totals.sum() else np.abs(g).max())
