"""One class: there is no y, and f is at least 0 inside. It takes in ρ, and any constant."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.convex.coefficients import are_close
from margins.learning.row_entries import Unreadable, is_constant, name_of, row_entries
from margins.learning.scores import Scores
from margins.learning.tasks.task import Meaning, Sum, Task
from margins.learning.tasks.two_classes import missing_rows


class OneClass(Task):
    name = "one-class"
    flat_warning = (
        "The optimum is w = 0, so f is the same everywhere and tells no point from another. A hyperplane can only set "
        "the points apart from the origin, and here the origin lies among them, as it does after scaling. Use a radial "
        "kernel, or the model svdd."
    )

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        return -f

    def predicted(self, f: Array) -> NDArray[Any]:
        return np.where(f >= 0, 1, -1)

    def zero_width(self, size: float, edge_width: float) -> float:
        return edge_width  # the boundary is the edge, and a point on it is inside

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> Meaning:
        rows, counted = row_entries(scores), weights > 0
        rows = rows.only(counted[rows.row])
        if not rows.cover(np.full(len(rows.row), True), counted):
            raise missing_rows(rows, counted)
        sides = [side for side in (1.0, -1.0) if rows.cover(rows.reward == side, counted)]
        if len(sides) != 1:
            raise Unreadable("Its terms in w·xᵢ do not hold every point on one side of a hyperplane.", len(rows.row))
        rows = rows.only(rows.reward == sides[0])
        constants, shared = rows.beside.constant, rows.shared()
        if not are_close(constants, constants[0]):
            raise Unreadable("Beside w·xᵢ its rows have constants that differ from row to row.", len(rows.row))
        curved = rows.beside.columns[~rows.is_own & (rows.beside.columns >= rows.table.own_width)]
        for column in (*curved[:1], *(column for column in shared if rows.bounds_of(column)[1])):
            finding = f"Beside w·xᵢ its rows share a term in {name_of(rows.table, column)}."
            raise Unreadable(f"{finding} It could be part of f, as in a ball, or a margin around f.", len(rows.row))
        for column in (column for column, values in shared.items() if not is_constant(values)):
            raise rows.left_over(column)
        if not (shared or constants[0] or is_constant(rows.d)):
            raise Unreadable("Its rows are multiples of xᵢ, each with a factor of its own.", len(rows.row))
        orientation = np.ones(len(rows.row))
        rows.require_plain_slack(orientation)
        intercept = Sum(float(constants[0]), {column: float(values[0]) for column, values in shared.items()})
        return Meaning(rows, orientation, intercept, Sum(sides[0]), sides[0])
