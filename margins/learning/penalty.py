"""A problem's objective as squares and linear terms. The text's unit-norm forms are first made canonical."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from margins.convex.affine import Affine
from margins.convex.arrays import Array
from margins.convex.coefficients import Place, Table
from margins.convex.quadratic import OtherForm, Squares, is_length, take_squares


@dataclass(frozen=True, eq=False)
class Objective:
    """`squares` + `linear`·z + `constant`, under the conditions in `flat`.

    In the form "length" the stated objective is `gain` times the root of twice the squares.
    In the form "ball" it is −`gain`·M, where the entry `ball` keeps that root below `radius`. Every other condition is
    homogeneous then, so M is set to 1 here, and the answer is rescaled to reach the ball.
    """

    squares: Squares
    linear: Array
    constant: float
    flat: Affine
    form: Literal["quadratic", "length", "ball"] = "quadratic"
    gain: float = 1.0
    margin: tuple[int, float] = (0, 0.0)  # M's column, and the sign that it has
    ball: tuple[int, float] = (0, 0.0)  # the entry, and its slope in the root
    radius: float = 1.0


def objective_of(table: Table, flat: Affine, width: int) -> Objective:
    squares, flat = take_squares(table, flat, 0)
    own = flat.entries == 0
    columns, values, constant = flat.columns[own], flat.values[own], float(flat.constant[0])
    linear = np.bincount(columns, values, width).astype(float)
    if squares.weights.any() or squares.forms:
        return Objective(squares, linear, constant, flat)
    if len(columns) != 1:
        raise OtherForm
    flat, column = flat.only(~own), int(columns[0])
    if (length := _length(table, column, len(flat))) is not None:
        return Objective(length, np.zeros(width), constant, flat, "length", float(values[0]))

    # M is maximised, and one constraint alone has a constant.
    others = np.flatnonzero(flat.constant[1:]) + 1
    if len(others) != 1 or table.place[others[0]] != Place.AT_LEAST_ZERO or flat.constant[others[0]] < 0:
        raise OtherForm
    entry, level = int(others[0]), float(flat.constant[others[0]])
    squares, flat = take_squares(table, flat, entry, -1.0)
    left = np.flatnonzero(flat.entries == entry)
    if squares.weights.any() and not (len(left) or squares.forms) and np.isinf(squares.reach).all():
        squares, radius = Squares(squares.weights / 2, squares.reach, []), level**0.5
        slope = 2 * radius
    elif len(left) == 1 and not squares.weights.any() and (length := _length(table, flat.columns[left[0]], len(flat))):
        squares, slope = length, -float(flat.values[left[0]])
        radius = level / slope
    else:
        raise OtherForm
    sign, is_margin = -float(np.sign(values[0])), flat.columns == column
    constants = np.bincount(flat.entries[is_margin], sign * flat.values[is_margin], len(flat)).astype(float)
    flat = flat.only(~is_margin & (flat.entries != entry))
    flat.constant = constants
    gain = abs(float(values[0]))
    return Objective(squares, np.zeros(width), constant, flat, "ball", gain, (column, sign), (entry, slope), radius)


def _length(table: Table, column: int, size: int) -> Squares | None:
    """Half the square of the norm that has this column, if it is one."""
    for curve in table.curves:
        if curve.columns.start == column and is_length(curve):
            weights = np.zeros(size)
            weights[curve.arguments[0].entries] = 0.5
            return Squares(weights, np.full(size, np.inf), [])
    return None
