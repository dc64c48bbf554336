"""What every task provides, and what it finds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import Part, Place, are_close
from margins.learning.row_entries import RowEntries, row_entries
from margins.learning.scores import Scores, marked


@dataclass(frozen=True, eq=False)
class Sum:
    """A constant plus some columns of the table, each with a factor."""

    constant: float = 0.0
    factors: dict[int, float] = field(default_factory=dict)

    def at(self, point: Array) -> float:
        return float(self.constant + sum(factor * point[column] for column, factor in self.factors.items()))


@dataclass(frozen=True, eq=False)
class Meaning:
    """f = (w·x + `intercept`) / `edge`. The edge has the sign `sign`, or either if that is 0.

    `rows` are the entries that say so. `orientation` is 1 for those that hold f up, and −1 for those that hold it down.
    `pull` is each row's part in the objective's own slope on w, as in a likelihood.
    """

    rows: RowEntries
    orientation: Array
    intercept: Sum
    edge: Sum = Sum(1.0)
    sign: float = 1.0
    tube: Sum = Sum()
    pull: Array | float = 0.0

    @property
    def scores(self) -> Scores:
        return self.rows.scores

    @property
    def is_constraint(self) -> Mask:
        """Which of the entries are margin constraints. An equality that names a loss's argument is none."""
        rows, place = self.rows, self.rows.table.place[self.rows.entry]
        has_direction = (rows.reward != 0).any()
        holds = (place == Place.AT_LEAST_ZERO) & (rows.reward == self.orientation * (self.sign or 1))
        return holds | ((place == Place.ZERO) & (not has_direction))

    def own_slack(self, n: int) -> tuple[Indices, Indices, Array] | None:
        """The rows, columns and factors of the model's own slack, if its margin constraints have one for each row."""
        rows, beside, table = self.rows, self.rows.beside, self.rows.table
        chosen = rows.is_own & (beside.columns < table.own_width)
        chosen &= (self.is_constraint & (rows.reward != 0))[beside.entries]
        places = np.flatnonzero(chosen)
        places = places[np.unique(beside.columns[places], return_index=True)[1]]
        row = rows.row[beside.entries[places]]
        if not len(row) or np.bincount(row).max() > 1:
            return None
        return row, beside.columns[places], beside.values[places] * self.orientation[beside.entries[places]]

    def require_agreement(self) -> None:
        """An entry that holds a score, but did not define f, must not have an intercept of its own."""
        every = row_entries(self.scores, split_absolute_values=True)
        others = every.only(~marked(self.rows.entry, len(self.scores.row))[every.entry])
        if not len(others.row):
            return
        known = self.edge.factors.keys() | self.tube.factors.keys()
        for column, values in others.shared().items():
            held = values[values != 0]
            if column in self.intercept.factors:
                agrees = column in known or are_close(held, self.intercept.factors[column])
            else:
                agrees = column in known or not are_close(held, held[0])
            if not agrees:
                raise others.left_over(column)

    def slack_cap(self, weights: Array) -> tuple[int, float] | None:
        """The entry that says Σsᵢεᵢ ≤ C, and its C. With a variable edge M it says Σsᵢξᵢ ≤ C·M."""
        rows, table, rest = self.rows, self.rows.table, self.scores.rest
        row_of = np.full(table.width, -1)
        row_of[rows.beside.columns[rows.is_own]] = rows.row[rows.beside.entries[rows.is_own]]
        row_at = np.full(len(rest), -1)
        row_at[rows.entry] = rows.row
        for curve in table.curves:
            if isinstance(curve.atom, cp.maximum | cp.abs):
                for part in curve.arguments:
                    if isinstance(part, Part) and part.size == curve.atom.size:
                        row_of[curve.columns] = np.maximum(row_of[curve.columns], row_at[part.entries])
        is_slack = row_of[rest.columns] >= 0
        counts = np.bincount(rest.entries[is_slack], minlength=len(rest))
        could_cap = (counts >= np.count_nonzero(weights)) & (table.place == Place.AT_LEAST_ZERO) & (row_at < 0)
        for entry in np.flatnonzero(could_cap):
            own = rest.entries == entry
            units = -rest.values[own & is_slack] / weights[row_of[rest.columns[own & is_slack]]]
            others = dict(zip(rest.columns[own & ~is_slack].tolist(), rest.values[own & ~is_slack], strict=True))
            if not (units[0] > 0 and are_close(units, units[0])):
                continue
            if not others:
                return int(entry), float(rest.constant[entry] / units[0])
            if len(others) == 1 and others.keys() == self.edge.factors.keys() and not rest.constant[entry]:
                return int(entry), float(abs(sum(others.values())) / units[0])
        return None


class Task(ABC):
    """`name` is the command line's word for the task."""

    name: str
    has_classes = False
    flat_warning: str | None = None  # what to say if w = 0

    @abstractmethod
    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> Meaning:
        """f, or Unreadable."""

    @abstractmethod
    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        """How far each row lies on the wrong side of its edge. It is negative on the right side."""

    def alpha(self, coefficients: Array, y: Array) -> Array:
        """Each row's α, given its coefficient in w = Σaᵢxᵢ."""
        return coefficients

    def predicted(self, f: Array) -> NDArray[Any]:
        return f

    def zero_width(self, size: float, edge_width: float) -> float:
        """Below this f counts as 0, where its largest value on the training rows is `size`."""
        return 0.0

    def __eq__(self, other: object) -> bool:
        return type(self) is type(other)

    def __hash__(self) -> int:
        return hash(type(self))
