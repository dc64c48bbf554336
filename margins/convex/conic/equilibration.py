"""Units in which a cone program's coefficients are nearest to 1, by least squares on their logarithms.

This is Curtis and Reid's scaling. It gives the same scaled program whatever units the rows and columns came in.
"""

import numpy as np
import qdldl
import scipy.sparse as sp

from margins.convex.arrays import Array


def equilibrate(
    A: sp.csr_array, b: Array, c: Array, curvature: Array, common: sp.csr_array, uneven: sp.csr_array
) -> tuple[Array, Array, Array, float]:
    """The logarithms of the units: of the columns, of the rows in two parts, and of the objective.

    The rows' logarithms are combinations of the columns of `common` and of `uneven`. The second part is kept at 0
    where the coefficients do not ask for it.
    """
    m, n = A.shape
    # The constants are one more column, whose unit is 1. The objective's linear and quadratic terms are two more rows.
    bounded = np.where(np.abs(b) < 1e20, b, 0)[:, None]
    table = sp.block_array([[A, sp.coo_array(bounded)], [sp.coo_array(np.array([c, curvature])), None]]).tocoo()
    table.eliminate_zeros()
    entry, powers = np.arange(table.nnz), np.where(table.row == m + 1, 2.0, 1.0)
    of_columns = sp.csr_array((powers, (entry, table.col)), (table.nnz, n + 1))[:, :n]
    of_rows = sp.block_diag([sp.hstack([common, uneven]), np.ones((2, 1))], format="csr")[table.row]
    design = sp.hstack([-of_columns, of_rows], format="csc")
    first, last = n + common.shape[1], design.shape[1] - 1
    ridge = np.full(last + 1, 1e-9)
    ridge[first:last] = 1e-4
    normal = sp.csc_matrix(design.T @ design + sp.diags_array(ridge))
    logs = qdldl.Solver(normal).solve(np.log(np.abs(table.data)) @ design).clip(-200, 200)
    return logs[:n], common @ logs[n:first], uneven @ logs[first:last], float(logs[last])
