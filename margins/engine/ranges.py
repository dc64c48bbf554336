"""The range of budgets: those C with low ≤ C < high have an answer.

The low end is the least total slack that any hyperplane needs, which is a linear program. The high end is the slack
that pays for w = 0. Throughout, the labels y are ±1 and the weights s are positive.
"""

from decimal import ROUND_CEILING, Context
from itertools import pairwise

import cvxpy as cp
import numpy as np
from scipy import sparse

from margins.convex.arrays import EPS, Array, Indices
from margins.convex.solving import backend
from margins.engine.spaces import compacted, sparse_if_quicker
from margins.errors import SolveError
from margins.inputs.arrays import Matrix, largest_along, scaled_rows
from margins.kernels.features import spectrum

SAME_BUDGET = 1e-9  # the linear program's relative accuracy, and so how far below its low end a budget may lie
_CLEAR_RANK = 1e-11  # a last eigenvalue above this share of the first stands clear of rounding
_FLAT_DIRECTION = 1e-5  # a unit vector that centring shrinks to this was the constant, which the intercept covers
_PRINTED_ROUNDING = 1e-11  # a low end this little above a round number is that number


def high_budget(y: Array, s: Array) -> float:
    """Twice the weight of the lighter class: the slack that pays for w = 0."""
    return 2 * float(min(s[y > 0].sum(), s[y < 0].sum()))


def least_slack(X: Matrix, y: Array, s: Array) -> tuple[float, Array]:
    """min Σsε over all hyperplanes, by its dual: max Σu, with 0 ≤ u ≤ s, Σuy = 0 and Σuyx = 0.

    u comes back too. Unless it is 0, it gives both classes the same weighted mean: a point in both hulls.
    """
    X = sparse_if_quicker(X, may_shift=True)[0]
    if sparse.issparse(X):  # orthonormal columns would be dense, so each is only scaled
        X = compacted(X, centred=True)[0]
        largest = largest_along(abs(X), 0)
        return _linear_program(scaled_rows(X.T, 1 / np.where(largest > 0, largest, 1)).T, y, s)
    basis, groups = _whitened(X), groups_of_rows(X)
    if basis.shape[1] >= groups.max():  # the distinct rows are affinely independent
        return clashes(groups, y, s)
    return _linear_program(basis, y, s)


def least_slack_of_gram(K: Array, y: Array, s: Array) -> tuple[float, Array]:
    """The same for a Gram matrix.

    If the eigenvalues fade into rounding, as a radial kernel's do, the rank is unknown and the linear
    program means nothing. Only points with identical features are then counted.
    """
    diagonal = np.diag(K)
    lengths = diagonal[:, None] + diagonal
    groups = np.argmax(lengths - 2 * K <= 8 * EPS * lengths, axis=1)
    eigenvalues, vectors = spectrum(K)
    if len(eigenvalues) in (0, len(set(groups))) or eigenvalues[-1] < _CLEAR_RANK * eigenvalues[0]:
        return clashes(groups, y, s)
    centred = vectors - vectors.mean(axis=0)
    basis, spreads, _ = np.linalg.svd(centred, full_matrices=False)
    return _linear_program(basis[:, spreads > _FLAT_DIRECTION], y, s)


def groups_of_rows(X: Matrix) -> Indices:
    """A number for each row, shared by identical rows."""
    if not isinstance(X, np.ndarray):
        stored, numbers = X.sorted_indices(), dict[bytes, int]()
        keys = (stored.indices[i:j].tobytes() + stored.data[i:j].tobytes() for i, j in pairwise(stored.indptr))
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys])
    rows = np.ascontiguousarray(X + 0.0)  # adding 0 makes −0 into 0
    return np.unique(rows.view(f"V{rows.strides[0]}").ravel(), return_inverse=True)[1]


def clashes(groups: Indices, y: Array, s: Array) -> tuple[float, Array]:
    """The slack that identical points with different labels force: twice the minority in each group."""
    positive, negative = np.bincount(groups, s * (y > 0)), np.bincount(groups, s * (y < 0))
    u = s * np.minimum(positive, negative)[groups] / np.where(y > 0, positive[groups], negative[groups])
    return 2 * float(np.minimum(positive, negative).sum()), u


def _whitened(X: Array) -> Array:
    """Orthonormal columns with the same hyperplanes as X, less the directions that are only rounding."""
    X = X[:, np.ptp(X, axis=0) > 0]
    if X.size == 0:
        return X
    spread = np.ptp(X, axis=0)
    basis, lengths, _ = np.linalg.svd((X - X.mean(axis=0)) / spread, full_matrices=False)
    rounding = 8 * EPS * np.sqrt(X.size) * (np.abs(X).max(axis=0) / spread).max()
    return basis[:, lengths > min(rounding, lengths[0] / 2)]


def _linear_program(basis: Matrix, y: Array, s: Array) -> tuple[float, Array]:
    """The dual in `least_slack`, on orthonormal columns or sparse ones: its value, and u."""
    u = cp.Variable(len(y), bounds=[0, s])
    is_sparse = sparse.issparse(basis)
    rows = scaled_rows(basis, y if is_sparse else y * np.sqrt(len(y))).T
    problem = backend.Program(cp.Maximize(cp.sum(u)), [y @ u == 0, *([rows @ u == 0] if rows.size else [])])
    tolerances = {"primal_feasibility_tolerance": SAME_BUDGET, "dual_feasibility_tolerance": SAME_BUDGET}
    try:
        # Dense rows are independent, so presolve finds nothing in them, and takes longer than the solve.
        backend.run(problem, "HIGHS", rows=len(y), presolve="on" if is_sparse else "off", **tolerances)
    except SolveError:
        backend.run(problem, "CLARABEL", rows=len(y))
    # If any u ≠ 0 is feasible, the best has some uᵢ = sᵢ. Less than that is rounding.
    return (float(u.value.sum()) if u.value.sum() > s.min() else 0.0), u.value


def written_range(low: float, high: float) -> str:
    """[low, high), with the low end rounded up so that the printed value works."""
    rounded = Context(prec=8, rounding=ROUND_CEILING).create_decimal_from_float(low * (1 - _PRINTED_ROUNDING))
    return f"[{float(rounded):.8g}, {high:.8g})" if low < high else "empty"
