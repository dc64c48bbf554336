"""One class: there is no y, and f is at least 0 inside.

A row's entry is a multiple of w·xᵢ − ρ + slack. The boundary is itself the edge, so all that the rows share is part of
f: the level ρ, and any constant.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array, Mask
from margins.convex.coefficients import Place
from margins.learning.levels import EXTREMES
from margins.learning.scores import Scores, Unreadable, is_constant, name_of
from margins.learning.tasks.task import DecisionForm, Task


class OneClass(Task):
    name = "one-class"
    looked_for = "w·xᵢ − ρ"
    estimator = "one class: use ConvexDetector"
    takes_y = False
    flat_warning = (
        "The optimum is w = 0, so f is the same everywhere and tells no point from another. A hyperplane can only set "
        "the points apart from the origin, and here the origin lies among them, as it does after scaling. Use a radial "
        "kernel, or the model svdd."
    )

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        return -f

    def predicted(self, f: Array) -> NDArray[Any]:
        return np.where(f >= 0, 1, -1)

    def unit(self, y: Array, size_of_terms: float) -> float:
        return size_of_terms

    def zero_width(self, largest_f: float, edge_width: float) -> float:
        return edge_width  # a point on the edge is on the boundary, and so inside

    def figures(self, f: Array, margin: float | None, tube: float) -> dict[str, float]:
        return {"rows outside": float(np.count_nonzero(f < 0))}

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> DecisionForm:
        scores, side = held_on_one_side(scores, weights > 0)
        beside, shared, found = scores.beside, scores.shared(), len(scores.row)
        if not is_constant(beside.constant):
            raise Unreadable("Beside w·xᵢ its rows have constants that differ from row to row.", found)

        curved = beside.columns[~scores.is_own & scores.are_curved(beside.columns)].tolist()
        if curved := curved or list(filter(scores.bounds_an_atom, shared)):
            finding = f"Beside w·xᵢ its rows share a term in {name_of(scores.table, curved[0])}."
            raise Unreadable(f"{finding} It could be part of f, or a margin around f.", found)
        for column, values in shared.items():
            if not is_constant(values):
                raise scores.left_over(column)
        orientation = np.ones(found)
        scores.require_plain_slack(orientation)
        intercept = {column: float(values[0]) for column, values in shared.items()}
        require_level(scores, bool(beside.constant[0]))
        if not beside.constant[0]:
            scores.require_plain_scale(intercept)
        return DecisionForm(scores, orientation, side, intercept, float(beside.constant[0]), fixed_edge=side)


def require_level(scores: Scores, has_constant: bool) -> None:
    """Scores that stand in a loss need a variable for the boundary's level, or a constant at which the loss bends."""
    table = scores.table
    parts = (table.parts[k] for k in np.unique(table.part_of[scores.entry]))
    losses = [part.owner for part in parts if part.place == Place.ARGUMENT]
    has_bend = has_constant and all(isinstance(each, EXTREMES) for each in losses)
    has_variable = (~scores.is_own & ~scores.are_curved(scores.beside.columns)).any()
    if losses and not (has_bend or has_variable):
        finding = "Nothing beside its rows' terms says where the boundary is, as ρ does in w·xᵢ − ρ, or R in a ball."
        raise Unreadable(f"{finding} Give that level a variable.", len(scores.row) + 1)


def held_on_one_side(scores: Scores, counted: Mask) -> tuple[Scores, float]:
    """The entries that push every row's score one way, and 1 if that is up or −1 if it is down."""
    scores = scores.of_rows(counted)
    sides = [side for side in (1.0, -1.0) if scores.covers(scores.reward == side, counted)]
    if len(sides) != 1:
        raise Unreadable("Its terms in w·xᵢ do not hold every point on one side of a boundary.", len(scores.row))
    return scores.only(scores.reward == sides[0]), sides[0]
