"""The same cone program in other coordinates, where its numbers are of one size.

Scaling a whole cone is not always enough. cvxpy writes x² ≤ t as ‖(1 − t, 2x)‖ ≤ 1 + t, and no common unit suits both
1 and t = 1e16. But each cone is mapped onto itself by a change that stretches some rows and shrinks others.
"""

from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array
from margins.convex.conic.program import ConeProgram, Point, Scaling

_WORTH_CHANGING = np.log(30)


@dataclass(frozen=True, eq=False)
class Frame:
    """A `program` whose x times `columns` is the original's, and so its z times `rows` and value times `objective`."""

    program: ConeProgram
    columns: Array
    rows: sp.csr_array
    objective: float

    @classmethod
    def of(cls, program: ConeProgram) -> "Frame":
        return cls(program, np.ones(len(program.c)), sp.eye_array(len(program.b), format="csr"), 1.0)

    def undo(self, point: Point, original: ConeProgram) -> Point:
        if self.program is original:
            return point
        x = point.x * self.columns
        s = np.where((point.s == 0) & original.linear_rows, 0, original.b - original.A @ x)
        return replace(point, x=x, s=s, z=point.z @ self.rows)

    def scaled(self, scaling: Scaling) -> "Frame":
        rows = sp.diags_array(scaling.objective / scaling.rows) @ self.rows
        return Frame(
            self.program.scaled(scaling), self.columns * scaling.columns, rows, self.objective * scaling.objective
        )

    def equilibrated(self) -> "Frame":
        """In the units that the coefficients suggest."""
        columns, common, uneven, objective = self.program.logarithms_of_units
        return self._stretched(uneven).scaled(Scaling(np.exp(columns), np.exp(common), np.exp(objective)))

    def balanced_at(self, vector: Array, dual: bool = False) -> "Frame | None":
        """With the rows of each cone of one size at this slack, or multiplier. None if they are so already."""
        program = self.program
        v, logs = np.abs(program.upright.turn @ vector), np.zeros(len(vector))
        for cones, rows in program.by_cone():
            part, out = (each[rows].reshape(cones.count, cones.size) for each in (v, logs))
            if cones.kind == "exponential":
                out[:, 2] = _log_ratio(part[:, 0], part[:, 2]) if dual else _log_ratio(part[:, 2], part[:, 1])
            elif cones.kind == "second-order" and cones.size > 1:
                turned = program.upright.rotated[rows][:: cones.size]
                out[:, 0] = _log_ratio(part[:, 0], part[:, 1]) * turned * (-0.5 if dual else 0.5)
                out[:, 1] = -out[:, 0]
        logs[np.abs(logs) < _WORTH_CHANGING] = 0
        return self._stretched(logs) if logs.any() else None

    def _stretched(self, logs: Array) -> "Frame":
        """Each row, in upright coordinates, divided by the exponential of its entry in `logs`."""
        program = self.program
        # The exponential cone is x ≤ y·log(z/y). If z is divided by eᵏ, then x loses k·y.
        thirds = np.flatnonzero(program.rows_of("exponential"))[2::3]
        stretch = sp.diags_array(np.exp(-logs)) - sp.csr_array(
            (logs[thirds], (thirds - 2, thirds - 1)), (len(logs),) * 2
        )
        turn, back = program.upright.turn, program.upright.back
        # One factor at a time: in their product, terms of very different sizes would have to cancel.
        A, b, rows = (back @ (stretch @ (turn @ each)) for each in (program.A, program.b, self.rows))
        return replace(self, program=replace(program, A=sp.csr_array(A), b=b), rows=rows)


def _log_ratio(top: Array, bottom: Array) -> Array:
    """One that is 0, or lost in the other's rounding error, says only that the ratio is very large."""
    floor = 1e-14 * np.maximum(top, bottom) + 1e-300
    return np.asarray(np.log(np.maximum(top, floor) / np.maximum(bottom, floor)))
