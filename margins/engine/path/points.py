"""The rows as the path sees them: distinct, centred, and with coordinates even under a kernel."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.linalg.lapack import dpstrf
from scipy.sparse import issparse

from margins.convex.arrays import EPS, Array, Indices
from margins.engine.spaces import compacted
from margins.inputs.arrays import Matrix, inner_products


@dataclass(frozen=True, eq=False)
class Points:
    """The points that the path follows, with their labels y and weights s.

    Identical rows of one class are one point, with their weights added. Rows of weight 0 are left out.
    `point_of` gives the point of each of the `rows` that count, and `share` every row's part of its point's weight.
    `rounding_error` is that of an inner product if the coordinates come from a Gram matrix, and otherwise 0.
    """

    coordinates: Array
    y: Array
    s: Array
    rows: Indices
    point_of: Indices
    share: Array
    rounding_error: float

    @classmethod
    def of(cls, data: Matrix, y: Array, s: Array, is_gram: bool) -> "Points":
        """The points of a sample. `data` holds the rows' features, or their Gram matrix."""
        if issparse(data):
            data = compacted(data, centred=True)[0]
            data, is_gram = inner_products(data, data), True
        rows = np.flatnonzero(s)
        _, first, place = np.unique(data[rows], axis=0, return_index=True, return_inverse=True)
        place = place.ravel()  # NumPy 2.0.0 gives it a second axis
        distinct = rows[first]
        rounding_error = EPS * float(data[distinct, distinct].max()) if is_gram else 0.0
        X = _factor(data[np.ix_(distinct, distinct)], rounding_error) if is_gram else data[distinct]
        X = X - X[0]  # unlike the mean, this leaves a constant column exactly 0
        X -= X.mean(axis=0)
        if X.shape[1] > len(X):  # n points span at most n dimensions
            X = np.linalg.qr(X.T).R.T
        codes, point_of = np.unique(2 * place + (y[rows] > 0), return_inverse=True)
        pooled = np.bincount(point_of, s[rows]).astype(float)
        share = np.zeros(len(s))
        share[rows] = s[rows] / pooled[point_of]
        return cls(X[codes // 2], 2.0 * (codes % 2) - 1, pooled, rows, point_of, share, rounding_error)

    def pooled(self, values: Array) -> Array:
        """For each point, the sum of its rows' values."""
        return np.bincount(self.point_of, values[self.rows]).astype(float)

    def by_row(self, values: NDArray[Any]) -> NDArray[Any]:
        """For each row, its point's value; for a row that is left out, 0."""
        found = np.zeros(len(self.share), values.dtype)
        found[self.rows] = values[self.point_of]
        return found

    @property
    def low_cost(self) -> float:
        """A cost below the first breakpoint: there |w·x| ≤ Σα·max‖x‖² ≤ ¼, so no point has changed its position."""
        smaller_class = min(self.s[self.y > 0].sum(), self.s[self.y < 0].sum())
        return float(1 / (8 * smaller_class * (np.square(self.coordinates).sum(axis=1).max() or 1)))


def _factor(K: Array, rounding_error: float) -> Array:
    """Coordinates whose inner products are K, by Cholesky's method with pivoting."""
    triangle, order, rank, _ = dpstrf(K, tol=4 * rounding_error, lower=True)
    return np.tril(triangle)[np.argsort(order), :rank]
