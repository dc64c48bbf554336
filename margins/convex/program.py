"""The conditions of a quadratic program, simplified; and the way back to every variable and multiplier."""

from dataclasses import dataclass, field

import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import Table
from margins.convex.epigraph import Conditions, OtherForm


@dataclass(eq=False)
class Program:
    """`flat` holds the conditions as they are after some columns have been eliminated. They keep their places."""

    stated: Conditions
    width: int
    flat: Affine = field(init=False)
    is_equality: Mask = field(init=False)
    _steps: list[tuple[Affine, Indices, sp.csr_array]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.flat, self.is_equality = self.stated.affine, self.stated.is_equality.copy()

    def eliminate(self, pivots: Indices) -> None:
        """Each pivot's column costs nothing, and is set by the pivot's condition, which is then dropped."""
        flat, steps = self.flat.eliminated(pivots)
        self._steps.append((self.flat, pivots, steps))
        self.is_equality[self.flat.entries[pivots]] = False
        self.flat = flat

    def eliminate_between_bounds(self, eligible: Mask) -> None:
        """A column with lower bounds and one upper bound, as |r| in |r| ≤ ε + ξ, can be set to that upper bound."""
        while True:
            flat = self.flat
            above, below = (
                np.bincount(flat.columns[side], minlength=self.width) for side in (flat.values < 0, flat.values > 0)
            )
            is_between = eligible & (above == 1) & (below > 0)
            if not is_between.any():
                return
            is_between[flat.columns[self.is_equality[flat.entries]]] = False
            pivots = np.flatnonzero(is_between[flat.columns] & (flat.values < 0))
            is_alone = np.bincount(flat.entries[pivots], minlength=len(flat))[flat.entries[pivots]] == 1
            if not len(pivots := flat.separate(pivots[is_alone])):
                return
            self.eliminate(pivots)

    def bounds(self, plain: Mask) -> "Bounds":
        """The tightest bound on each side of each of the `plain` columns. A false condition raises OtherForm."""
        flat = self.flat
        counts = np.bincount(flat.entries, minlength=len(flat))
        empty = flat.constant[counts == 0]
        if (empty < 0).any() or empty[self.is_equality[counts == 0]].any():
            raise OtherForm
        places = np.flatnonzero((counts[flat.entries] == 1) & plain[flat.columns])
        entries, columns, values = flat.entries[places], flat.columns[places], flat.values[places]
        limits, found = -flat.constant[entries] / values + 0.0, []
        for side in (1.0, -1.0):
            own = np.flatnonzero((side * values > 0) | self.is_equality[entries])[::-1]
            own = own[(side * limits[own]).argsort(kind="stable")]  # the tightest is written last, and so it stays
            limit, entry, value = np.full(self.width, -side * np.inf), np.full(self.width, -1), np.ones(self.width)
            limit[columns[own]], entry[columns[own]], value[columns[own]] = limits[own], entries[own], values[own]
            found.append((limit, entry, value))
        general = counts > 0
        general[entries] = False
        (low, *lower), (high, *upper) = found
        if (low > high).any():
            raise OtherForm
        return Bounds(low, high, general, tuple(lower), tuple(upper))

    def completed(self, point: Array, multipliers: Array) -> tuple[Array, Array]:
        """The point with its eliminated columns, and a multiplier for each stated condition."""
        point = point.copy()
        for flat, pivots, steps in reversed(self._steps):
            columns = flat.columns[pivots]
            point[columns] = 0
            point[columns] = -flat.at(point)[flat.entries[pivots]] / flat.values[pivots]
            multipliers = steps.T @ multipliers
        return point, multipliers

    def by_entry(self, table: Table, multipliers: Array) -> Array:
        """A multiplier for each entry of the table, from those of the stated conditions."""
        return np.bincount(self.stated.source, self.stated.sign * multipliers, len(table.affine)).astype(float)

    def misses(self, point: Array, sizes: Array) -> Array:
        """By how much each stated condition fails, beside the size of its terms. `sizes` has one for each column."""
        stated, sizes = self.stated, sizes.copy()
        for flat, pivots, _ in reversed(self._steps):  # an eliminated column is as large as the terms that set it
            sizes[flat.columns[pivots]] = flat.sizes_at(sizes)[flat.entries[pivots]] / np.abs(flat.values[pivots])
        values = stated.affine.at(point)
        miss = np.where(stated.is_equality, np.abs(values), -values.clip(max=0))
        return np.divide(miss, stated.affine.sizes_at(sizes), out=np.zeros(len(miss)), where=miss > 0)


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each column's limits. `lower` and `upper` hold the condition that sets each limit, and its coefficient there."""

    low: Array
    high: Array
    general: Mask  # the conditions that are no bounds
    lower: tuple[Array, ...]
    upper: tuple[Array, ...]

    def multipliers(self, pressure: Array, multipliers: Array) -> tuple[Array, Array]:
        """Fill in the bounds' multipliers from the Lagrangian's other slopes. What no bound can take comes back too."""
        multipliers, left = multipliers.copy(), pressure.copy()
        for side, (entry, value) in ((1, self.lower), (-1, self.upper)):
            own = np.flatnonzero((entry >= 0) & (side * pressure > 0))
            multipliers[entry[own].astype(np.intp)] = pressure[own] / value[own]
            left[own] = 0
        return multipliers, left
