"""A cone program, a proposed answer to it, and the way to and from a cvxpy problem.

    minimise ½xᵀPx + c·x + offset   subject to   Ax + s = b,   s in the cones

Its dual has a multiplier z for each row, in the dual cones, with Px + c + Aᵀz = 0.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.analysis.slack import has_integers, is_polyhedral, own_domain
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.conic.cones import Cones, cones_of
from margins.convex.conic.equilibration import equilibrate
from margins.convex.internals import ClarabelForm
from margins.convex.trees import is_declared, walk
from margins.errors import ModelError, SolveError


@dataclass(frozen=True, eq=False)
class Point:
    x: Array
    s: Array
    z: Array
    polished: bool = False


@dataclass(frozen=True, eq=False)
class Scaling:
    """A change of units: x is measured in `columns`, each row in `rows`, and the objective in `objective`."""

    columns: Array
    rows: Array
    objective: float

    def apply(self, point: Point) -> Point:
        return replace(point, x=point.x / self.columns, s=point.s / self.rows, z=point.z * self.rows / self.objective)

    def undo(self, point: Point) -> Point:
        return replace(point, x=point.x * self.columns, s=point.s * self.rows, z=point.z / self.rows * self.objective)


@dataclass(frozen=True, eq=False)
class Upright:
    """A program's rows, with each rotated second-order cone in its own coordinates.

    cvxpy writes uv ≥ ‖w‖² as ‖(u − v, 2w)‖ ≤ u + v, where the smaller of u and v is lost beside the larger. `turn`
    takes those two rows to their sum and difference, and `back` undoes that. `rotated` marks the rows of such cones.
    """

    A: sp.csr_array
    absolute_A: sp.csr_array
    b: Array
    rotated: Mask
    turn: sp.csr_array
    back: sp.csr_array

    def terms(self, sizes: Array) -> Array:
        return np.asarray(self.absolute_A @ sizes + np.abs(self.b))


@dataclass(frozen=True, eq=False)
class ConeProgram:
    """`variable_starts` holds the first column of each of cvxpy's variables.

    `column_offset` is how far a column of a stated constraint lies from 0, over its range, at most. Such a column is
    nearly a multiple of an intercept's, and stationarity understates an error by that factor.
    """

    P: sp.csr_array
    c: Array
    offset: float
    A: sp.csr_array
    b: Array
    cones: tuple[Cones, ...]
    variable_starts: Indices
    column_offset: float = 1.0

    def by_cone(self) -> Iterator[tuple[Cones, slice]]:
        start = 0
        for cones in self.cones:
            yield cones, slice(start, start := start + cones.count * cones.size)

    def rows_of(self, *kinds: str) -> Mask:
        sizes = [cones.count * cones.size for cones in self.cones]
        return np.repeat(np.array([cones.kind in kinds for cones in self.cones], dtype=bool), sizes)

    @cached_property
    def linear_rows(self) -> Mask:
        return self.rows_of("zero", "nonnegative")

    @cached_property
    def group_starts(self) -> Indices:
        """The first row of each group: a whole linear constraint, or one cone of another kind."""
        starts = [range(rows.start, rows.stop, c.count if c.is_linear else c.size) for c, rows in self.by_cone()]
        return np.array([start for run in starts for start in run], dtype=np.intp)

    @cached_property
    def absolute_A(self) -> sp.csr_array:
        return abs(self.A)

    @cached_property
    def absolute_P(self) -> sp.csr_array:
        return abs(self.P)

    @cached_property
    def upright(self) -> Upright:
        m, lengths = len(self.b), np.diff(self.group_starts, append=len(self.b))
        is_rotated = self.rows_of("second-order")[self.group_starts] & (lengths > 2)
        if len(first := self.group_starts[is_rotated]):
            unlike = abs(self.absolute_A[first] - self.absolute_A[first + 1]).sum(axis=1)
            is_rotated[is_rotated] = (unlike == 0) & (np.abs(self.b[first]) == np.abs(self.b[first + 1]))
        rotated, first = np.repeat(is_rotated, lengths), self.group_starts[is_rotated]
        if not len(first):
            same = sp.eye_array(m, format="csr")
            return Upright(self.A, self.absolute_A, self.b, rotated, same, same)
        diagonal, beside = np.ones(m), np.zeros(m - 1)
        diagonal[first + 1], beside[first] = -1, 1
        turn = sp.diags_array([beside, diagonal, beside], offsets=[-1, 0, 1], format="csr")
        A = turn @ self.A
        return Upright(A, abs(A), turn @ self.b, rotated, turn, sp.diags_array(1 / abs(turn).sum(axis=1)) @ turn)

    def holds(self, vector: Array, sizes: Array, by: float, dual: bool = False, among: Mask | None = None) -> bool:
        """Whether an upright vector lies in the cones, if each entry may move `by` this share of its size.

        If `by` is negative, it must stay strictly inside however they move.
        """
        for cones, rows in self.by_cone():
            rotated = self.upright.rotated[rows][:: cones.size]
            inside = cones.contain(vector[rows], abs(by) * sizes[rows], by < 0, dual, rotated)
            if not (inside if among is None else inside[among[rows][:: cones.size]]).all():
                return False
        return True

    @cached_property
    def logarithms_of_units(self) -> tuple[Array, Array, Array, float]:
        """Of the columns; of the upright rows, as a part that a cone's rows share and the rest; of the objective."""
        return self._equilibrated(stretch=True)

    def _equilibrated(self, stretch: bool) -> tuple[Array, Array, Array, float]:
        common, uneven = [sp.csr_array((0, 0))], [sp.csr_array((0, 0))]
        for cones, rows in self.by_cone():
            free = self.upright.rotated[rows][:: cones.size] | (cones.kind != "second-order")
            common.append(sp.kron(sp.eye_array(cones.count), np.ones((cones.size, 1))))
            uneven.append(sp.kron(sp.diags_array(free * float(stretch)), sp.coo_array(cones.stretches)))
        parts = (sp.block_diag(blocks, format="csr") for blocks in (common, uneven))
        return equilibrate(self.upright.A, self.upright.b, self.c, self.P.diagonal(), *parts)

    def common_units(self) -> Scaling:
        """Units that the coefficients suggest, if no cone may be stretched."""
        columns, common, _, objective = self._equilibrated(stretch=False)
        return Scaling(np.exp(columns), np.exp(common), np.exp(objective))

    def sizes_of_variables(self, x: Array) -> Array:
        """Their magnitudes, with a floor for those that are next to 0."""
        return _floored(x, np.exp(self.logarithms_of_units[0]))

    def sizes_of_multipliers(self, z: Array) -> Array:
        """The same for upright multipliers."""
        _, common, uneven, objective = self.logarithms_of_units
        return _floored(z, np.exp(objective - common - uneven))

    def excess(self, vector: Array, dual: bool = False) -> Array:
        return np.concatenate([[], *(cones.excess(vector[rows], dual) for cones, rows in self.by_cone())])

    def scaled(self, scaling: Scaling) -> "ConeProgram":
        columns, rows, objective = scaling.columns, scaling.rows, scaling.objective
        return replace(
            self,
            P=_times(self.P, columns / objective, columns),
            c=self.c * columns / objective,
            offset=self.offset / objective,
            A=_times(self.A, 1 / rows, columns),
            b=self.b / rows,
        )


def _column_offset(program: ConeProgram) -> float:
    worst = 1.0
    for _, rows in program.by_cone():
        part = program.absolute_A[rows].tocsc() if rows.stop - rows.start > 2 else None
        if part is not None and part.nnz:
            starts = np.unique(part.indptr)
            low, high = (end.reduceat(part.data, starts[:-1]) for end in (np.minimum, np.maximum))
            varies = (np.diff(starts) > 2) & (high - low > 1e-12 * high)
            worst = (low[varies] / (high - low)[varies]).max(initial=worst)
    return float(worst)


def _floored(values: Array, units: Array) -> Array:
    return np.asarray(np.abs(values) + 1e-3 * units * min(1, (np.abs(values) / units).max(initial=0)))


def _times(matrix: sp.csr_array, left: Array, right: Array) -> sp.csr_array:
    entries = matrix.data * np.repeat(left, np.diff(matrix.indptr)) * right[matrix.indices]
    return sp.csr_array((entries, matrix.indices, matrix.indptr), matrix.shape)


class Compiled:
    def __init__(self, problem: cp.Problem) -> None:
        self.problem = problem
        try:
            self.form = form = ClarabelForm(problem, has_integers(problem))
        except cp.SolverError as error:
            raise SolveError(f"cvxpy cannot turn this problem into a cone program: {error}") from None
        cones = cones_of(form.dimensions, form.constraint_sizes)
        program = ConeProgram(form.P, form.c, form.offset, form.A, form.b, cones, form.variable_starts)
        program.b[program.rows_of("nonnegative") & (program.b == np.inf)] = 1e20
        if not all(np.isfinite(part).all() for part in (program.P.data, program.c, program.A.data, program.b)):
            raise ModelError("The problem's data hold NaN or infinite numbers. Look for a division by zero.")
        self.program = replace(program, column_offset=_column_offset(program))
        self.boolean_columns, self.integer_columns = form.boolean_columns, form.integer_columns

    @cached_property
    def has_plain_interior(self) -> bool:
        """Whether the curved cones only bound terms of the objective that are finite everywhere."""
        problem = self.problem
        if any(is_declared(x, "PSD", "NSD") for x in problem.variables()):
            return False
        return all(map(is_polyhedral, problem.constraints)) and not any(map(own_domain, walk([problem.objective])))

    def call_clarabel(self, program: ConeProgram, options: dict[str, Any]) -> Any:
        data = {"P": program.P.tocsc(), "c": program.c, "A": program.A.tocsc(), "b": program.b}
        return self.form.solve(
            data, int(program.rows_of("zero").sum()), int(program.rows_of("nonnegative").sum()), options
        )

    def translate(self, point: Point) -> Any:
        return self.form.invert(point.x, point.z)

    def by_variable(self, x: Array) -> dict[int, Any]:
        return dict(self.form.invert(x, np.zeros(len(self.program.b))).primal_vars)
