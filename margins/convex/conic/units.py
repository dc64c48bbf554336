"""The same cone program in other units, where its numbers are of one size.

An interior-point solver stops at a fixed precision, so it loses whatever is 1e-8 of something else. A `Scaling` gives
each column, each row and the objective a unit of its own; but the rows of one curved cone must share theirs. That is
not always enough. cvxpy writes x² ≤ t as ‖(1 − t, 2x)‖ ≤ 1 + t, and no common unit suits both 1 and t = 1e16. So a
`Frame` may also stretch a cone: it maps the cone onto itself, while some rows grow and others shrink.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array
from margins.convex.conic.equilibration import LogUnits
from margins.convex.conic.program import ConeProgram, Point
from margins.convex.conic.proof import Assessed

_LEAST_VALUE = 1e-6  # a value below this share of the Lagrangian's terms has cancelled, and would be a poor unit
_LOPSIDED = np.log(30)  # a solver copes with a smaller ratio within one cone
_LEAST_RATIO = 1e-14  # a multiplier below this share of another is rounding error, which says only that it is small


class Scaling(NamedTuple):
    """A change of units: x is measured in `columns`, each row in `rows`, and the objective in `objective`."""

    columns: Array
    rows: Array
    objective: float

    @classmethod
    def at(cls, program: ConeProgram, found: Assessed) -> "Scaling":
        """The units in which this point's variables, rows and objective are all near 1."""
        sizes = found.sizes
        value = max(abs(found.primal - program.offset), _LEAST_VALUE * sizes.lagrangian)
        return cls(sizes.x, sizes.rows, value or 1.0)

    def scaled(self, program: ConeProgram) -> ConeProgram:
        columns, per_row = sp.diags_array(self.columns), sp.diags_array(1 / self.rows)
        return replace(
            program,
            P=sp.csr_array(columns @ program.P @ columns / self.objective),
            c=program.c * self.columns / self.objective,
            offset=program.offset / self.objective,
            A=sp.csr_array(per_row @ program.A @ columns),
            b=program.b / self.rows,
        )

    def apply(self, point: Point) -> Point:
        return replace(point, x=point.x / self.columns, s=point.s / self.rows, z=point.z * self.rows / self.objective)

    def invert(self, point: Point) -> Point:
        return replace(point, x=point.x * self.columns, s=point.s * self.rows, z=point.z / self.rows * self.objective)


class Frame(NamedTuple):
    """A `program` in other coordinates, with the way back to the original.

    The original's x is this one's times `columns`. So is its z times the matrix `rows`, and its value times
    `objective`.
    """

    program: ConeProgram
    columns: Array
    rows: sp.csr_array
    objective: float

    @classmethod
    def of(cls, program: ConeProgram) -> "Frame":
        """The program as it is."""
        return cls(program, np.ones(len(program.c)), sp.eye_array(len(program.b), format="csr"), 1.0)

    def invert(self, found: Assessed, original: ConeProgram) -> Assessed:
        """A point of this frame as one of the original. Its certificate is relative, and so stays as it is."""
        if self.program is original:
            return found
        x = found.point.x * self.columns
        s = np.where((found.point.s == 0) & original.linear_rows, 0, original.slack(x))
        return replace(
            found,
            point=replace(found.point, x=x, s=s, z=found.point.z @ self.rows),
            sizes=replace(
                found.sizes, x=found.sizes.x * self.columns, lagrangian=found.sizes.lagrangian * self.objective
            ),
            primal=found.primal * self.objective,
            dual=found.dual * self.objective,
        )

    def scaled(self, scaling: Scaling) -> "Frame":
        rows = sp.diags_array(scaling.objective / scaling.rows) @ self.rows
        objective = self.objective * scaling.objective
        return Frame(scaling.scaled(self.program), self.columns * scaling.columns, rows, objective)

    def in_units(self, logs: LogUnits) -> "Frame":
        scaling = Scaling(np.exp(logs.columns), np.exp(logs.common), np.exp(logs.objective))
        return self._stretched(logs.stretch).scaled(scaling)

    def balanced_at(self, multipliers: Array) -> "Frame | None":
        """With each exponential cone stretched until its outer multipliers are of one size; None if they are.

        No coefficient of "eˣ ≤ t, x ≥ 30" shows that t is 1e13. But a solver's multipliers are as lopsided as the
        answer is, even those of a false proof that there is no answer.
        """
        last_rows = np.flatnonzero(self.program.rows_of("exponential"))[2::3]
        first, last = np.abs(multipliers[last_rows - 2]), np.abs(multipliers[last_rows])
        floor = _LEAST_RATIO * np.maximum(first, last) + np.finfo(float).tiny
        logs = np.zeros(len(multipliers))
        logs[last_rows] = np.log(np.maximum(first, floor) / np.maximum(last, floor))
        logs[np.abs(logs) < _LOPSIDED] = 0
        if not logs.any():
            return None
        stretched = self._stretched(logs)
        return stretched.in_units(stretched.program.equilibrated(may_stretch=False))

    def _stretched(self, logs: Array) -> "Frame":
        """With each rotated row divided by the exponential of its entry in `logs`."""
        program, rotated = self.program, self.program.rotated
        # The exponential cone is x ≤ y·log(z/y). If z is divided by eᵏ, then x loses k·y.
        z_rows = np.flatnonzero(program.rows_of("exponential"))[2::3]
        shear = sp.csr_array((logs[z_rows], (z_rows - 2, z_rows - 1)), self.rows.shape)
        stretch = sp.diags_array(np.exp(-logs)) - shear
        # One factor at a time: in their product, terms of very different sizes would have to cancel.
        A, b, rows = (rotated.back @ (stretch @ (rotated.turn @ each)) for each in (program.A, program.b, self.rows))
        return Frame(replace(program, A=sp.csr_array(A), b=b), self.columns, rows, self.objective)
