"""A cone program's natural units: those in which its coefficients are nearest to 1.

This is Curtis and Reid's scaling. With the unit exp(ρᵢ) for row i, and exp(γⱼ) for variable j, the coefficient aᵢⱼ
becomes aᵢⱼ·exp(γⱼ − ρᵢ). The logarithms are found by least squares, over the coefficients that are not 0:

    minimise Σ (log|aᵢⱼ| + γⱼ − ρᵢ)²

So the scaled program is the same, whatever units its rows and columns came in. The rows of a curved cone cannot be
scaled one by one, or it would be another cone. They share one factor, and may have one of the cone's `stretches` too.
"""

from typing import NamedTuple

import numpy as np
import qdldl
import scipy.sparse as sp

from margins.convex.arrays import Array

NO_BOUND = 1e20  # a constant that stands for an infinite bound, and so says nothing about units

# The ridge makes the least squares definite. That on a stretch is larger, so that a common factor is preferred to it.
_RIDGE = 1e-9
_RIDGE_ON_STRETCHES = 1e-4
_LARGEST_LOGARITHM = 200  # the product of three such units still does not overflow


class LogUnits(NamedTuple):
    """The logarithms of the units. A row's is the sum of the part that is `common` to its cone, and a `stretch`."""

    columns: Array
    common: Array
    stretch: Array
    objective: float


def equilibrate(
    A: sp.csr_array, b: Array, c: Array, curvature: Array, common: sp.csr_array, stretches: sp.csr_array
) -> LogUnits:
    """The natural units. `curvature` is P's diagonal. The rows' logarithms combine the columns of the last two."""
    m, n = A.shape
    # The constants are one more column, whose unit is 1. The objective's linear and quadratic terms are two more rows.
    constants = sp.coo_array(np.where(np.abs(b) < NO_BOUND, b, 0)[:, None])
    table = sp.block_array([[A, constants], [sp.coo_array(np.array([c, curvature])), None]]).tocoo()
    table.eliminate_zeros()

    # The design has a row for each coefficient. A quadratic term holds its variable twice.
    powers = np.where(table.row == m + 1, 2.0, 1.0)
    of_columns = sp.csr_array((powers, (np.arange(table.nnz), table.col)), (table.nnz, n + 1))[:, :n]
    of_rows = sp.block_diag([sp.hstack([common, stretches]), np.ones((2, 1))], format="csr")[table.row]
    design = sp.hstack([-of_columns, of_rows], format="csc")

    first_stretch = n + common.shape[1]
    ridge = np.full(design.shape[1], _RIDGE)
    ridge[first_stretch:-1] = _RIDGE_ON_STRETCHES
    normal_equations = qdldl.Solver(sp.csc_matrix(design.T @ design + sp.diags_array(ridge)))
    logs = normal_equations.solve(np.log(np.abs(table.data)) @ design).clip(-_LARGEST_LOGARITHM, _LARGEST_LOGARITHM)
    return LogUnits(logs[:n], common @ logs[n:first_stretch], stretches @ logs[first_stretch:-1], float(logs[-1]))
