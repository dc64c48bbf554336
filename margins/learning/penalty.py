"""Problems that are written with the length ‖w‖, reduced to the canonical objective ½‖w‖².

There are two such forms. In both, the canonical problem has the same answer but for its scale.

    minimise ‖w‖       has the same minimiser as ½‖w‖².

    maximise M   subject to   yᵢ(β₀ + β·xᵢ) ≥ M − eᵢ,   ‖β‖ ≤ 1,   and perhaps eᵢ ≥ 0 and Σeᵢ ≤ CM

is the text's own. Every condition but the ball is homogeneous, so all can be divided by M. Then w = β/M, and the
largest M belongs to the shortest w. So M is set to 1, ½‖w‖² is minimised, and the answer is scaled up to the ball.
"""

from dataclasses import replace

import numpy as np

from margins.convex.affine import Affine
from margins.convex.coefficients import CoefficientTable, Place
from margins.convex.quadratic import NotABoxDual, QuadraticProgram, Restored, refuse_if, take_squares

NO_PENALTY = "the penalty on w is not written as a multiple of ‖w‖²"
_NO_BALL = f"{NO_PENALTY}, and it is not the largest margin M under ‖w‖ ≤ 1 with no other constant in its constraints"


class NormForm:
    """The reduction of a problem whose objective has no square: it minimises a length, or maximises a margin."""

    _ball: int | None = None  # the entry that bounds the length, if a margin is maximised

    def apply(self, program: QuadraticProgram, flat: Affine) -> tuple[QuadraticProgram, Affine]:
        """What `take_squares` would give for the canonical problem, from what it gave for the stated one."""
        objective = flat.only(flat.entries == 0)
        refuse_if(len(objective.columns) != 1, NO_PENALTY)
        self._column, self._factor = int(objective.columns[0]), float(objective.values[0])
        self._constant = float(flat.constant[0])
        flat = flat.only(flat.entries != 0)
        if self._column in program.lengths:
            program.weights[program.lengths[self._column].entries] = 0.5
            return program, flat

        program, flat = self._take_ball(program.table, flat)
        margin = flat.only(flat.columns == self._column)
        flat = flat.only((flat.columns != self._column) & (flat.entries != self._ball))
        flat.constant = -np.sign(self._factor) * np.bincount(margin.entries, margin.values, len(flat)) + 0.0
        return program, flat

    def _take_ball(self, table: CoefficientTable, flat: Affine) -> tuple[QuadraticProgram, Affine]:
        """The program ½‖e‖², if the one constraint with a constant is ‖e‖² ≤ r² or a multiple of ‖e‖ ≤ r.

        `_radius` is r, and `_slope` is how fast that constraint's entry falls with ‖e‖ there.
        """
        constants = np.flatnonzero(flat.constant[1:]) + 1
        refuse_if(len(constants) != 1, _NO_BALL)
        self._ball = ball = int(constants[0])
        level = float(flat.constant[ball])
        refuse_if(table.place[ball] != Place.AT_LEAST_ZERO or level < 0, _NO_BALL)
        program, flat = take_squares(table, flat, ball, -1.0)
        left = flat.only(flat.entries == ball)
        refuse_if(len(program.forms) or np.isfinite(program.reach).any(), _NO_BALL)
        if program.weights.any() and not len(left.columns):
            program.weights /= 2
            self._radius = level**0.5
            self._slope = 2 * self._radius
        elif not program.weights.any() and len(left.columns) == 1 and left.columns[0] in program.lengths:
            program.weights[program.lengths[left.columns[0]].entries] = 0.5
            self._slope = -float(left.values[0])
            self._radius = level / self._slope
        else:
            raise NotABoxDual(_NO_BALL)
        return program, flat

    def invert(self, found: Restored, squared_length: float, dual_bound: float) -> Restored:
        """The stated problem's answer, from the canonical one's. `dual_bound` is the dual's bound on the length²."""
        refuse_if(not (squared_length > 0 and dual_bound > 0), "its best w is 0, so there is no margin to scale by")
        length, least = squared_length**0.5, dual_bound**0.5
        gain, constant = abs(self._factor), self._constant
        if self._ball is None:
            multipliers, M = found.multipliers * gain / length, 1.0
            value, dual_value = constant + gain * length, constant + gain * least
        else:
            multipliers, M = found.multipliers * gain / length**2, self._radius / length
            multipliers[self._ball] = gain / length / self._slope
            found.point[self._column] = -np.sign(self._factor)
            value, dual_value = constant - gain * M, constant - gain * self._radius / least
        scaled = replace(found, point=M * found.point, multipliers=multipliers, scale=M)
        return replace(scaled, value=value, dual_value=dual_value, size=abs(constant))
