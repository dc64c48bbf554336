"""The sums over the rows in the dual of a regression or of one class.

Each variable that the primal's rows share leaves one in its dual. The intercept leaves Σaᵢ, and a tube leaves Σ|aᵢ|,
which is Σ(αᵢ + αᵢ*) where a = α − α*. So the Lagrangian's slopes in those two sums give b and the tube back. Any other
sum, such as Σaᵢzᵢ, comes from a term of f that we could not evaluate at a new row.
"""

import cvxpy as cp
import numpy as np

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import CoefficientTable
from margins.learning.scores import Unreadable, shared_columns

_ROUNDING = 1e-13  # of a coefficient that is the difference of two, beside the largest in its entry

Multiples = dict[int, float]  # for some entries of the table, the multiple of a sum that each holds


def sums_in(
    table: CoefficientTable, flat: Affine, alpha: Indices, mirrored: Indices, is_quadratic: Mask
) -> tuple[Multiples, Multiples]:
    """The constraints that hold Σαᵢ, and the entries that hold Σ|αᵢ|. It raises Unreadable if one holds another sum.

    `alpha` and `mirrored` are the columns of α and of any α*. The entries of the quadratic term are passed over.
    """
    n, row_of_column = len(alpha), np.full(table.width, -1)
    row_of_column[alpha], row_of_column[mirrored] = np.arange(n), np.arange(len(mirrored))
    magnitudes = _follow_rows_into_atoms(table, flat, row_of_column, n)
    is_sum = shared_columns(flat.entries, row_of_column[flat.columns], len(flat)) & ~is_quadratic

    balances, sizes = {}, {}
    for entry in np.flatnonzero(is_sum).tolist():
        is_own = flat.entries == entry
        line = np.bincount(flat.columns[is_own], flat.values[is_own], table.width).astype(float)
        on_a, on_size = line[alpha], sum((line[columns] * factors for columns, factors in magnitudes), np.zeros(n))
        if len(mirrored):
            on_a, on_size = (on_a - line[mirrored]) / 2, on_size + (on_a + line[mirrored]) / 2
        if entry == 0:
            on_a = np.zeros(n)  # that is the objective's linear term
        rounding = _ROUNDING * np.abs(line).max()
        if max(np.ptp(on_a), np.ptp(on_size)) <= rounding:
            balances[entry], sizes[entry] = (float(x[0]) if abs(x[0]) > rounding else 0.0 for x in (on_a, on_size))
        elif entry == 0:
            raise Unreadable("Its tube differs between rows.", n)
        elif table.parts[table.part_of[entry]].key not in table.statement.added:
            raise Unreadable("It ties the rows' α together by more than their sum, so f has a term beside b.", n)
    return {k: x for k, x in balances.items() if x}, {k: x for k, x in sizes.items() if x}


def _follow_rows_into_atoms(
    table: CoefficientTable, flat: Affine, row_of_column: Indices, n: int
) -> list[tuple[slice, Array]]:
    """Enter the rows of atoms that go row by row. Return the columns of each |cαᵢ| among those, with its |c|."""
    magnitudes = []
    for curve in table.curves:
        inner = flat.only(table.part_of[flat.entries] == table.part_of[curve.start])
        if curve.atom.size == n and np.array_equal(row_of_column[inner.columns], inner.entries - curve.start):
            row_of_column[curve.columns] = np.arange(n)
            entries, first = np.unique(inner.entries, return_index=True)
            if isinstance(curve.atom, cp.abs) and len(entries) == n and not flat.constant[entries].any():
                magnitudes.append((curve.columns, np.abs(inner.values[first])))
    return magnitudes
