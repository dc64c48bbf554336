"""The training points as the engine sees them: centred, and divided by one number.

Where Σa = 0, neither step changes the problem except in its units, and together they rescue the solver on large offsets
and scales. The dual needs only inner products, so a `Space` hides where those come from: from dense or sparse
features, from a Gram matrix, or from a kernel. Throughout, w = Σaᵢxᵢ and g = w·x.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np
from scipy import sparse

from margins.convex.arrays import EPS, Array, Indices
from margins.inputs.arrays import Matrix, column_ranges, dense, inner_products, squared_lengths
from margins.kernels.algebra import Kernel
from margins.kernels.check import require_gram
from margins.kernels.features import spectrum

Wish = tuple[Array, Array, Array]  # an a to start from, the total of each group, and f at each free point

FEW_COLUMNS = 300  # up to here a matrix of columns by columns is cheap, however sparse the rows are
_SQUARABLE = 1e200  # a squared length beyond this, or its reciprocal, comes near to overflow
_CHEAP_ROWS = 1_000  # a Gram matrix of so many rows is quickly made and factored
_MOSTLY_ZERO = 0.05  # a large table with a smaller share of other numbers, as of words, is quicker to work on as sparse
_TALL = 1 / 16  # dense work grows as np², and sparse as n². They were measured to meet at about this n/p²
_ACCURATE = 1e-9  # the relative error that is accepted in ‖w‖², well within the default tolerance


class Space(ABC):
    """Points with an inner product."""

    unit: float  # a squared length of 1 here, in the user's units
    max_squared_norm: float  # the largest squared length here
    rounding_error: float  # the rounding error in one inner product here
    is_wide = False  # whether it has features, but too many to solve for
    computes_rows = False  # whether each use of a point computes its kernel values afresh

    @abstractmethod
    def block(self, rows: Indices) -> Array:
        """The Gram matrix of some rows."""

    @abstractmethod
    def sums(self, rows: Indices, a: Array) -> Array:
        """Σ aⱼK(xⱼ, x) over those rows, at every point x."""

    @abstractmethod
    def squared_norms(self) -> Array:
        """K(x, x) at every point."""

    def combine(self, a: Array) -> tuple[Array | None, Array]:
        """w = Σ aⱼxⱼ, where features exist, and g."""
        rows = np.flatnonzero(a)
        return None, self.sums(rows, a[rows])

    def squared_norm(self, a: Array, g: Array) -> float:
        """‖w‖², which is aᵀKa."""
        return max(float(a @ g), 0.0)

    def rounding_in_f(self, a: Array, w: Array | None) -> float:
        """How far rounding can move f. Without w, it is a sum of terms as large as a."""
        return 16 * EPS + 8 * self.rounding_error * float(np.linalg.norm(a if w is None else w))

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[Array | None, float, float]:
        """For the points as the user gave them: w, what to add to b, and how far rounding then moves f."""
        return None, 0.0, 0.0

    def place_on_edges(self, free: Indices, groups: Array, wishes: list[Wish]) -> list[tuple[Array, Array | None]]:
        """For each wish, the nearest a and its w that have those totals and that f, by changing a only where `free`.

        Each group's intercept is unknown too, and taking its mean off both sides removes it. What is left is solved by
        a pseudo-inverse, since the free points may depend on one another.
        """
        own = groups[:, free]
        means = own / own.sum(axis=1, keepdims=True).clip(1)
        K = self.block(free) if len(free) else np.zeros((0, 0))
        K -= own.T @ (means @ K)
        eigenvalues, vectors = np.linalg.eigh(K - K @ means.T @ own)
        keep = eigenvalues > 4 * len(free) * self.rounding_error
        eigenvalues, vectors = eigenvalues[keep], vectors[:, keep]
        found: list[tuple[Array, Array | None]] = []
        for start, totals, f in wishes:
            a = start.copy()
            a[free] += (totals - groups @ a) @ means
            for _ in range(2):  # the second pass corrects the rounding error of the first
                miss = f - self.combine(a)[1][free]
                a[free] += vectors @ ((miss - means @ miss @ own) @ vectors / eigenvalues)
                a[free] += (totals - groups @ a) @ means
            found.append((a, None))
        return found


def _centred(K: Array) -> Array:
    """The Gram matrix of the points less their mean."""
    means = K.mean(axis=0)
    return K - (means[:, None] + means) + means.mean()


class Features(Space):
    """Some rows of X, as points whose features are written out. w is then kept beside a, and stays exact at any cost.

    If there is a `constant`, its square root is one more feature.
    """

    def __init__(self, X: Array, rows: Indices, centred: bool = True, constant: float = 0.0) -> None:
        X = np.column_stack([X[rows], np.full(len(rows), constant**0.5)]) if constant else X[rows]
        # A constant column must come out as 0 exactly, which its rounded mean would not give.
        self._origin = np.where(np.ptp(X, axis=0) > 0, X.mean(axis=0), X[0]) if centred else np.zeros(X.shape[1])
        X -= self._origin
        self.X: Matrix = X
        self._axes = None
        # n points span at most n dimensions, so use coordinates in their span. Half of those are 0, which saves time.
        if X.shape[1] > min(len(X), max(300, 0.7 * len(X))):
            self._axes, triangle = np.linalg.qr(self.X.T)
            self.X = triangle.T
        with np.errstate(over="ignore"):
            self._set_unit(np.einsum("ij,ij->i", self.X, self.X))

    def _set_unit(self, lengths: Array) -> None:
        """Divide the points by one number, so that these squared lengths have the mean 1."""
        if not 1 / _SQUARABLE < lengths.max() < _SQUARABLE and (self.X != 0).sum():
            raise ValueError("The numbers in X are too large or too small to square. Change their units.")
        self.unit = float(lengths.mean()) or 1.0
        self.X /= np.sqrt(self.unit)
        self.max_squared_norm = max(float(lengths.max()) / self.unit, 1.0)
        self.rounding_error = EPS * self.max_squared_norm

    def block(self, rows: Indices) -> Array:
        points = self.X[rows]
        return inner_products(points, points)

    def sums(self, rows: Indices, a: Array) -> Array:
        return self.X @ (a @ self.X[rows])

    def squared_norms(self) -> Array:
        return squared_lengths(self.X)

    def combine(self, a: Array) -> tuple[Array, Array]:
        w = a @ self.X
        return w, self.X @ w

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[Array, float, float]:
        assert w is not None
        w = (w if self._axes is None else self._axes @ w) / np.sqrt(self.unit)
        return w, -float(w @ self._origin), EPS * float(np.abs(w) @ np.abs(self._origin))

    def place_on_edges(self, free: Indices, groups: Array, wishes: list[Wish]) -> list[tuple[Array, Array | None]]:
        """Here w is solved for first, and a from it. That avoids the Gram matrix, which has only half the digits."""
        own, longest = groups[:, free], np.sqrt(self.max_squared_norm)
        means = own / own.sum(axis=1, keepdims=True).clip(1)
        points = dense(self.X[free])
        centred = points - own.T @ (means @ points)
        left, lengths, right = np.linalg.svd(centred, full_matrices=False)
        keep = lengths > 4 * max(centred.shape) * EPS * longest
        left, lengths, right = left[:, keep], lengths[keep], right[keep]
        found: list[tuple[Array, Array | None]] = []
        for start, totals, f in wishes:
            a = start.copy()
            a[free] += (totals - groups @ a) @ means
            dual_w = a @ self.X
            w = dual_w - (right @ dual_w) @ right  # the part of w that the free points' a cannot change
            if np.linalg.norm(w) <= 8 * EPS * longest * np.abs(a).sum():
                w[:] = 0  # only rounding, which a large cost would magnify
            for _ in range(2):
                w += ((f - means @ f @ own - centred @ w) @ left / lengths) @ right
                a[free] += left @ (right @ (w - a @ self.X) / lengths)
                a[free] += (totals - groups @ a) @ means
            found.append((a, w))
        return found


class SparseFeatures(Features):
    """The same for a sparse X, which stays sparse. With many columns, only the rows' inner products are solved with.

    The user's points are the rows of X plus `offset`, which must be 0 unless they are to be `centred`.
    """

    def __init__(self, X: sparse.csr_array, rows: Indices, centred: bool, constant: float, offset: Array) -> None:
        X, self._offset = X[rows], offset
        if constant:
            X = sparse.hstack([X, sparse.csr_array(np.full((len(rows), 1), constant**0.5))], format="csr")
        self._width = X.shape[1]
        self.X, self._columns, self._origin = compacted(X, centred)
        self._axes = None
        self.is_wide = self.X.shape[1] > FEW_COLUMNS
        self.computes_rows = self.is_wide and len(rows) > _CHEAP_ROWS
        with np.errstate(over="ignore"):
            self._set_unit(squared_lengths(self.X))

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[Array, float, float]:
        w, shift, rounding = super().restore(a, w, g)
        w = np.bincount(self._columns, w, self._width).astype(float)
        terms = w[: len(self._offset)] * self._offset  # the constant's feature has no offset
        return w, shift - float(terms.sum()), rounding + EPS * float(np.abs(terms).sum())

    def place_on_edges(self, free: Indices, groups: Array, wishes: list[Wish]) -> list[tuple[Array, Array | None]]:
        is_small = not self.is_wide or len(free) * self.X.shape[1] <= _CHEAP_ROWS**2
        return (Features if is_small else Space).place_on_edges(self, free, groups, wishes)


def feature_space(X: Matrix, rows: Indices, centred: bool, constant: float) -> Features:
    """Some rows of X, held as sparse if they are, or if that is quicker."""
    X, offset = sparse_if_quicker(X, centred)
    if sparse.issparse(X):
        return SparseFeatures(X, rows, centred, constant, offset)
    return Features(X, rows, centred, constant)


def sparse_if_quicker(X: Matrix, may_shift: bool) -> tuple[Matrix, Array]:
    """X, or a sparse copy of a wide table that is mostly zeros; and the point that its rows are measured from.

    Scaling turns a column's zeros into some other number. Measured from that number, the column is sparse again.
    """
    (n, p), origin = X.shape, np.zeros(X.shape[1])
    if not sparse.issparse(X) and p > FEW_COLUMNS and _CHEAP_ROWS < n < _TALL * p**2:
        # A number that fills most of a column is also the median of a hundred of its rows.
        usual = np.median(X[:: n // 100], axis=0) if may_shift else origin
        if np.count_nonzero(X - usual) < _MOSTLY_ZERO * X.size:
            return sparse.csr_array(X - usual), usual
    return X, origin


def compacted(X: sparse.csr_array, centred: bool) -> tuple[sparse.csr_array, Indices, Array]:
    """Sparse rows without their empty columns; the columns that are left; and the point that they are measured from.

    Only a column that is more than half full is centred, which at most doubles its entries. Any other has a mean below
    its deviation, so it loses no digits as it is.
    """
    n, counts = X.shape[0], np.bincount(X.indices, minlength=1)
    columns = np.union1d(np.flatnonzero(counts), [counts.argmax()])  # a matrix of zeros keeps one
    X = X[:, columns]
    origin = np.zeros(len(columns))
    if centred:
        # A constant column must come out as 0 exactly, which its rounded mean would not give.
        origin = np.where(column_ranges(X) > 0, X.mean(axis=0), dense(X[:1])[0]) * (2 * counts[columns] > n)
        X = X - sparse.csr_array(np.ones((n, 1))) @ sparse.csr_array(origin[None])
    return X, columns, origin


class Gram(Space):
    """Points known by their whole Gram matrix."""

    def __init__(self, K: Array, centred: bool = True) -> None:
        self._given = K
        self.K = _centred(K) if centred else K.copy()
        rounding = EPS * float(np.abs(np.diag(K)).max())
        if np.diag(self.K).max() <= 4 * rounding:
            self.K[:] = 0  # every point has the same features
        self.unit = max(float(np.diag(self.K).mean()), rounding) or 1.0
        self.K /= self.unit
        self.max_squared_norm = max(float(np.diag(self.K).max()), 1.0)
        self.rounding_error = max(rounding / self.unit, EPS)

    def block(self, rows: Indices) -> Array:
        return self.K[np.ix_(rows, rows)]

    def sums(self, rows: Indices, a: Array) -> Array:
        return a @ self.K[rows]

    def squared_norms(self) -> Array:
        return self.K.diagonal()

    def combine(self, a: Array) -> tuple[None, Array]:
        return None, self.K @ a

    @cached_property
    def _spectrum(self) -> tuple[Array, Array]:
        return spectrum(self.K)

    def squared_norm(self, a: Array, g: Array) -> float:
        if self.rounding_error * (a @ a) <= _ACCURATE * (a @ g):
            return float(a @ g)
        eigenvalues, vectors = self._spectrum  # large α cancel in aᵀKa, but not in gᵀK⁺g
        keep = eigenvalues > len(a) * self.rounding_error
        return float(np.sum((g @ vectors[:, keep]) ** 2 / eigenvalues[keep]))

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[None, float, float]:
        shift = g - self._given @ (a / self.unit)
        in_entries = 10 * self.rounding_error * float(np.linalg.norm(a))  # K's own rounding, which no residual can show
        return None, float(shift.mean()), max(float(np.abs(shift - shift.mean()).max()), in_entries)


class KernelRows(Space):
    """Too many points for a Gram matrix: kernel values are computed when needed, and not kept."""

    computes_rows = True

    def __init__(self, kernel: Kernel, X: Array) -> None:
        self._kernel, self._X, self._sums = kernel, X, kernel.weighted_sums_at(X)
        self.unit = 1.0
        # A sample gives the unit. It is also the check of a kernel that is not proved definite, so then it is larger.
        sample = self.block(np.linspace(0, X.shape[0] - 1, 200 if kernel.is_proved_definite else 1000).astype(np.intp))
        self._diagonal = kernel.require_finite(kernel.gram_diagonal(X))
        longest = float(self._diagonal.max())
        self.unit = max(float(np.diag(_centred(sample)).mean()), EPS * longest) or 1.0
        self.max_squared_norm = max(longest / self.unit, 1.0)
        self.rounding_error = EPS * self.max_squared_norm

    def block(self, rows: Indices) -> Array:
        K = self._kernel(self._X[rows])
        if not self._kernel.is_proved_definite:
            require_gram(K, f"The kernel's Gram matrix on {len(rows):,} of the rows")
        K /= self.unit
        return K

    def squared_norms(self) -> Array:
        return self._diagonal / self.unit

    def sums(self, rows: Indices, a: Array) -> Array:
        return self._sums(self._X[rows], a / self.unit)


class Repeated(Space):
    """The points of another space, some of them more than once: entry k is its point `place[k]`."""

    def __init__(self, space: Space, place: Indices) -> None:
        self._space, self._place, self.computes_rows = space, place, space.computes_rows
        self._first = np.unique(place, return_index=True)[1]
        self.unit, self.max_squared_norm, self.rounding_error = space.unit, space.max_squared_norm, space.rounding_error

    def block(self, rows: Indices) -> Array:
        return self._space.block(self._place[rows])

    def sums(self, rows: Indices, a: Array) -> Array:
        points, place = np.unique(self._place[rows], return_inverse=True)
        return self._space.sums(points, np.bincount(place, a).astype(float))[self._place]

    def squared_norms(self) -> Array:
        return self._space.squared_norms()[self._place]

    def _by_point(self, a: Array) -> Array:
        return np.bincount(self._place, a).astype(float)

    def combine(self, a: Array) -> tuple[None, Array]:
        return None, self._space.combine(self._by_point(a))[1][self._place]

    def squared_norm(self, a: Array, g: Array) -> float:
        return self._space.squared_norm(self._by_point(a), g[self._first])

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[Array | None, float, float]:
        return self._space.restore(self._by_point(a), w, g[self._first])
