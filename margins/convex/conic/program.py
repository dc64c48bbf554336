"""A cone program, a proposed answer to it, and the way to and from a cvxpy problem.

    primal:   minimise   ½xᵀPx + c·x + offset    subject to   Ax + s = b,          s in the cones
    dual:     maximise  −½xᵀPx − b·z + offset    subject to   Px + c + Aᵀz = 0,    z in the dual cones

s is the slack, and z has a multiplier for each row. Where both are feasible, the duality gap is z·s.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.analysis.slack import has_integers, is_polyhedral, own_domain
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.conic.cones import Cones, cones_of
from margins.convex.conic.equilibration import NO_BOUND, LogUnits, equilibrate
from margins.convex.internals import ClarabelForm
from margins.convex.trees import is_declared, walk
from margins.errors import ModelError, SolveError

_SAME_COEFFICIENT = 1e-12  # coefficients that differ by less than this share are equal but for rounding


@dataclass(frozen=True, eq=False)
class Point:
    """A proposed answer: the variables x, the slacks s and the multipliers z. If `polished`, active slacks are 0."""

    x: Array
    s: Array
    z: Array
    polished: bool = False


class RotatedRows(NamedTuple):
    """A `program` with each rotated second-order cone in its own coordinates.

    cvxpy writes uv ≥ ‖w‖² as ‖(u − v, 2w)‖ ≤ u + v, where the smaller of u and v is lost beside the larger. The matrix
    `turn` takes those two rows to their sum and difference, which are 2u and 2v, and `back` undoes that. So a slack
    becomes turn·s, and a multiplier backᵀ·z. `is_rotated` marks the rows of such cones; all others stay as they are.
    Only `ConeProgram.in_cones`, of the original program, knows how to read them.
    """

    program: "ConeProgram"
    is_rotated: Mask
    turn: sp.csr_array
    back: sp.csr_array


@dataclass(frozen=True, eq=False)
class ConeProgram:
    """The data of a cone program. `cones` divides up the rows, in order.

    `variable_starts` holds the first column of each of cvxpy's variables. `column_offset` is how far a column of a
    stated constraint lies from 0, over its range, at most. Such a column, like the years from 2000 to 2020, is nearly a
    multiple of an intercept's, and stationarity understates an error by that factor.
    """

    P: sp.csr_array
    c: Array
    offset: float
    A: sp.csr_array
    b: Array
    cones: tuple[Cones, ...]
    variable_starts: Indices
    column_offset: float = 1.0

    def slack(self, x: Array) -> Array:
        return np.asarray(self.b - self.A @ x)

    def terms(self, x: Array) -> Array:
        """|A||x| + |b|: the size of each row's terms, which sets its rounding error."""
        return np.asarray(self.absolute_A @ np.abs(x) + np.abs(self.b))

    @cached_property
    def absolute_A(self) -> sp.csr_array:
        return abs(self.A)

    # The rows, by cone

    def by_cone(self) -> Iterator[tuple[Cones, slice]]:
        start = 0
        for cones in self.cones:
            end = start + cones.count * cones.size
            yield cones, slice(start, end)
            start = end

    def rows_of(self, *kinds: str) -> Mask:
        sizes = [cones.count * cones.size for cones in self.cones]
        return np.repeat(np.array([cones.kind in kinds for cones in self.cones], dtype=bool), sizes)

    @cached_property
    def linear_rows(self) -> Mask:
        return self.rows_of("zero", "nonnegative")

    @property
    def is_polyhedral(self) -> bool:
        """Whether it is a linear or a quadratic program."""
        return bool(self.linear_rows.all())

    @cached_property
    def group_starts(self) -> Indices:
        """The first row of each group: a whole linear constraint, or one cone of another kind."""
        starts: list[int] = []
        for cones, rows in self.by_cone():
            starts += range(rows.start, rows.stop, cones.count if cones.is_linear else cones.size)
        return np.array(starts, dtype=np.intp)

    @cached_property
    def rotated(self) -> RotatedRows:
        """A cone is taken to be rotated if its first two rows have the same coefficients, up to their signs."""
        m = len(self.b)
        lengths = np.diff(self.group_starts, append=m)
        is_rotated = self.rows_of("second-order")[self.group_starts] & (lengths > 2)
        first = self.group_starts[is_rotated]
        difference = abs(self.absolute_A[first] - self.absolute_A[first + 1]).sum(axis=1)
        is_rotated[is_rotated] = (difference == 0) & (np.abs(self.b[first]) == np.abs(self.b[first + 1]))

        # On each such pair of rows `turn` is [[1, 1], [1, −1]], which is twice its own inverse.
        first = self.group_starts[is_rotated]
        places = np.r_[first, first + 1, first + 1], np.r_[first + 1, first, first + 1]
        turn = sp.eye_array(m, format="csr") + sp.csr_array((np.repeat([1, 1, -2], len(first)), places), (m, m))
        back = sp.diags_array(1 / abs(turn).sum(axis=1)) @ turn
        return RotatedRows(replace(self, A=turn @ self.A, b=turn @ self.b), np.repeat(is_rotated, lengths), turn, back)

    def excess(self, vector: Array, dual: bool = False) -> Array:
        """For each row, how far a slack lies outside its cone, or a multiplier outside the dual cone."""
        return np.concatenate([[], *(cones.excess(vector[rows], dual) for cones, rows in self.by_cone())])

    def in_cones(self, vector: Array, sizes: Array, by: float, dual: bool = False) -> Mask:
        """For each row, whether a rotated vector lies in its cone, if each entry may move `by` this share of its size.

        If `by` is negative, it must stay strictly inside however they move.
        """
        inside = np.zeros(len(vector), dtype=bool)
        for cones, rows in self.by_cone():
            is_rotated = self.rotated.is_rotated[rows][:: cones.size]
            by_cone = cones.contain(vector[rows], abs(by) * sizes[rows], by < 0, dual, is_rotated)
            inside[rows] = np.repeat(by_cone, cones.size)
        return inside

    @cached_property
    def natural_units(self) -> LogUnits:
        """Those of the rotated rows."""
        return self.equilibrated(may_stretch=True)

    def equilibrated(self, may_stretch: bool) -> LogUnits:
        common, stretches = [sp.csr_array((0, 0))], [sp.csr_array((0, 0))]
        for cones, rows in self.by_cone():
            can_stretch = self.rotated.is_rotated[rows][:: cones.size] | (cones.kind != "second-order")
            common.append(sp.kron(sp.eye_array(cones.count), np.ones((cones.size, 1))))
            stretches.append(sp.kron(sp.diags_array(can_stretch & may_stretch, dtype=float), cones.stretches))
        bases = (sp.block_diag(blocks, format="csr") for blocks in (common, stretches))
        return equilibrate(self.rotated.program.A, self.rotated.program.b, self.c, self.P.diagonal(), *bases)

    # Programs that are made from this one

    def without_objective(self) -> "ConeProgram":
        """The search for a feasible point."""
        return replace(self, P=sp.csr_array(self.P.shape), c=np.zeros(len(self.c)), offset=0.0)

    def with_equations(self, A: sp.csr_array, b: Array) -> "ConeProgram":
        """With the equations Ax = b as its first rows."""
        cones = (Cones("zero", len(b)), *self.cones) if len(b) else self.cones
        return replace(self, A=sp.vstack([A, self.A], format="csr"), b=np.concatenate([b, self.b]), cones=cones)


def largest_in_group(values: Array, starts: Indices) -> Array:
    """For each entry, the largest of its group. A group runs from its start to the next one's."""
    if not len(values):
        return values
    return np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(values)))


def _column_offset(program: ConeProgram) -> float:
    """The largest of min|a| / (max|a| − min|a|), over each column's coefficients a in one group of cones.

    A constant column is an intercept's, and one or two coefficients are no sample of data, so those are passed over.
    """
    worst = 1.0
    for _, rows in program.by_cone():
        part = program.absolute_A[rows].tocsc()
        starts = np.unique(part.indptr)
        low, high = (end.reduceat(part.data, starts[:-1]) for end in (np.minimum, np.maximum))
        varies = (np.diff(starts) > 2) & (high - low > _SAME_COEFFICIENT * high)
        worst = (low[varies] / (high - low)[varies]).max(initial=worst)
    return float(worst)


class Compiled:
    """A cvxpy `problem` as a cone `program`. `form` is cvxpy's own record of it, which knows the way back."""

    def __init__(self, problem: cp.Problem) -> None:
        self.problem = problem
        try:
            self.form = form = ClarabelForm(problem, has_integers(problem))
        except cp.SolverError as error:
            raise SolveError(f"cvxpy cannot turn this problem into a cone program: {error}") from None
        cones = cones_of(form.dimensions, form.constraint_sizes)
        program = ConeProgram(form.P, form.c, form.offset, form.A, form.b, cones, form.variable_starts)
        # An infinite bound is no constraint, and a finite one that is never reached says the same.
        program.b[program.rows_of("nonnegative") & (program.b == np.inf)] = NO_BOUND
        if not all(np.isfinite(part).all() for part in (form.P.data, form.c, form.A.data, form.b)):
            raise ModelError("The problem's data hold NaN or infinite numbers. Look for a division by zero.")
        self.program = replace(program, column_offset=_column_offset(program))

    @cached_property
    def has_plain_interior(self) -> bool:
        """Whether the curved cones only bound terms of the objective that are finite everywhere.

        Then raising those bounds takes any feasible point strictly inside them.
        """
        problem = self.problem
        if any(is_declared(x, "PSD", "NSD") for x in problem.variables()):
            return False
        return all(map(is_polyhedral, problem.constraints)) and not any(map(own_domain, walk([problem.objective])))

    def translate(self, point: Point) -> Any:
        """The point as cvxpy's own record of a solution: values and multipliers, by the ids of the stated objects."""
        return self.form.invert(point.x, point.z)

    def by_variable(self, x: Array) -> dict[int, Any]:
        """A vector over the columns as an array for each stated variable, by id."""
        return dict(self.form.invert(x, np.zeros(len(self.program.b))).primal_vars)
