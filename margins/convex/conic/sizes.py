"""The natural size of each variable, row and multiplier at a point.

A residual means nothing until it is compared with the terms that it is the sum of. The same sizes serve as the units
in which a badly scaled problem is solved again.
"""

from dataclasses import dataclass

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.conic.program import ConeProgram, Point, Scaling


@dataclass(frozen=True, eq=False)
class Sizes:
    """`units` is the change in each variable that would matter to a constraint. `lagrangian` adds up the magnitudes of
    the Lagrangian's terms. The others are never much less than the true magnitudes, and are not zero by accident.
    """

    units: Array
    x: Array
    rows: Array
    z: Array
    lagrangian: float


def largest_in_group(values: Array, starts: Indices) -> Array:
    """For each entry, the largest of its group."""
    if not len(values):
        return values
    return np.repeat(np.maximum.reduceat(values, starts), np.diff(starts, append=len(values)))


def sizes_at(program: ConeProgram, point: Point) -> Sizes:
    x, z, A, groups = np.abs(point.x), np.abs(point.z), program.absolute_A, program.group_starts
    terms = A @ x + np.abs(program.b)
    neighbours = largest_in_group(x, program.variable_starts)
    units = _units(program, terms, neighbours)
    x_size = np.maximum(x, neighbours.clip(1e-6 * units, units))
    rows = shared_in_cones(program, A @ x_size + np.abs(program.b))
    rows[rows == 0] = 1

    z_size = np.minimum(largest_in_group(z, groups), largest_in_group(z * rows, groups) / rows)
    # A quadratic form's own terms may cancel almost wholly, so they set the scale only if there is no other term.
    quadratic = abs(point.x @ (program.P @ point.x)) if program.c.any() else x @ (program.absolute_P @ x)
    objective = np.abs(program.c) @ x + quadratic
    # A norm or an eigenvalue can be 0 because its rows cancel, so there every row's terms count for the whole cone.
    terms = np.where(program.rows_of("second-order", "semidefinite"), largest_in_group(terms, groups), terms)
    # Variables far larger than the data cancel one another. They must not make a wrong value look like rounding error.
    terms = terms.clip(max=1e3 * _largest_constant(program) or np.inf)
    return Sizes(units, x_size, rows, z_size, float(objective + z @ terms))


def shared_in_cones(program: ConeProgram, values: Array) -> Array:
    """The rows of one curved cone must keep one scale, or it would be another cone."""
    return np.where(program.linear_rows, values, largest_in_group(values, program.group_starts))


def _units(program: ConeProgram, terms: Array, fallback: Array) -> Array:
    """A constraint's largest term over the variable's largest coefficient in it, at most over the constraints."""
    A, groups = program.absolute_A, program.group_starts
    counts = np.diff(A.indptr)
    # A plain bound such as x ≥ 0 says nothing about how large x is.
    telling = np.flatnonzero((counts > 1) | ~program.linear_rows)
    units = np.zeros(len(fallback))
    if len(telling):
        part = A[telling].tocsc()
        group = np.searchsorted(groups, telling, side="right")[part.indices] - 1
        column = np.repeat(np.arange(len(units)), np.diff(part.indptr))
        runs = np.flatnonzero(np.diff(column * len(groups) + group, prepend=-1))
        if len(runs):
            coefficient = np.maximum.reduceat(part.data, runs)
            largest = np.maximum.reduceat(terms, groups)[group[runs]]
            # Terms that cancel can leave rounding error as a coefficient, and it would make the unit enormous.
            is_real = coefficient > 1e-14 * A.max(axis=0).toarray().ravel()[column[runs]]
            np.maximum.at(units, column[runs], largest / np.where(is_real, coefficient, np.inf))
    return np.where(units > 0, units, np.where(fallback > 0, fallback, 1))


def scaling_at(program: ConeProgram, point: Point, sizes: Sizes) -> Scaling:
    """Units in which this point's variables, rows and objective are all near 1."""
    x = point.x
    value = max(abs(program.c @ x + x @ (program.P @ x) / 2), 1e-6 * sizes.lagrangian)
    return Scaling(sizes.x, sizes.rows, value or 1.0)


def scaling_from_data(program: ConeProgram) -> Scaling:
    """Units in which each column's and row's largest coefficient is near 1, for when there is no point to go by."""
    A = program.absolute_A
    if not A.nnz:
        return Scaling(np.ones(len(program.c)), np.ones(len(program.b)), 1.0)
    coupling = (np.diff(A.indptr) > 1).astype(float)
    largest = A.multiply(coupling[:, None]).max(axis=0).toarray().ravel()
    columns = 1 / np.where(largest > 0, largest, 1)
    rows = shared_in_cones(program, A.multiply(columns[None, :]).max(axis=1).toarray().ravel())
    objective = max(np.abs(program.c * columns).max(), (program.P.diagonal() * columns**2).max())
    return Scaling(columns, np.where(rows > 0, rows, 1), float(objective) or 1.0)


def scaling_from_bounds(program: ConeProgram) -> Scaling:
    """Units in which every variable is as large as the largest constant of the constraints."""
    size = _largest_constant(program) or 1.0
    objective = max(np.abs(program.c).max() * size, program.P.diagonal().max() * size**2)
    return Scaling(np.full(len(program.c), size), np.full(len(program.b), size), float(objective) or 1.0)


def _largest_constant(program: ConeProgram) -> float:
    return float(np.abs(program.b[np.abs(program.b) < 1e20]).max(initial=0))  # 1e20 stands for no bound
