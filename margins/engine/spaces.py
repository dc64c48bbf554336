"""The training points as the solver sees them: centred, and divided by one number.

Where Σa = 0, neither step changes the problem except in its units, and together they rescue
the solver on large offsets and scales. Throughout, w = Σaᵢxᵢ and g = w·x.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np

from margins.convex.arrays import EPS, Array, Indices
from margins.kernels.algebra import Kernel
from margins.kernels.check import require_gram
from margins.kernels.features import spectrum

MarginSolver = Callable[[Array, Array], tuple[Array, Array | None]]


class Space(ABC):
    """Points with an inner product."""

    unit: float  # a squared length of 1 here, in the user's units
    max_squared_norm: float  # the largest squared length here
    rounding_error: float  # the rounding error in one inner product here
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
        return max(float(a @ g), 0.0)

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[Array | None, float, float]:
        """In the user's units: w, what to add to b, and how far rounding then moves f."""
        return None, 0.0, 0.0

    def margin_solver(self, free: Indices) -> MarginSolver:
        """(a, target) ↦ the nearest (a, w) that differs only on `free`, with Σa = 0 and f = target there."""
        eigenvalues, vectors = np.linalg.eigh(_centred(self.block(free)))
        keep = eigenvalues > 4 * len(free) * self.rounding_error
        eigenvalues, vectors = eigenvalues[keep], vectors[:, keep]

        def project(a: Array, target: Array) -> tuple[Array, None]:
            a = a.copy()
            a[free] -= a.sum() / len(free)
            for _ in range(2):  # the second pass corrects the rounding error of the first
                miss = target - self.combine(a)[1][free]
                a[free] += vectors @ ((miss - miss.mean()) @ vectors / eigenvalues)
                a[free] -= a.sum() / len(free)
            return a, None

        return project


def _centred(K: Array) -> Array:
    means = K.mean(axis=0)
    return K - (means[:, None] + means) + means.mean()


class Features(Space):
    """Points whose features are written out. w is then kept beside α, and stays exact at any cost."""

    def __init__(self, X: Array, centred: bool = True) -> None:
        self._origin = np.where(np.ptp(X, axis=0) > 0, X.mean(axis=0), X[0]) if centred else np.zeros(X.shape[1])
        self.X = X - self._origin
        self._axes = None
        # n points span at most n dimensions, so use coordinates in their span. Half of those are 0, which saves time.
        if X.shape[1] > min(len(X), max(300, 0.7 * len(X))):
            self._axes, triangle = np.linalg.qr(self.X.T)
            self.X = triangle.T
        with np.errstate(over="ignore"):
            lengths = np.einsum("ij,ij->i", self.X, self.X)
        if self.X.any() and not 1e-200 < lengths.max() < 1e200:
            raise ValueError("The numbers in X are too large or too small to square. Change their units.")
        self.unit = float(lengths.mean()) or 1.0
        self.X /= np.sqrt(self.unit)
        self.max_squared_norm = max(float(lengths.max()) / self.unit, 1.0)
        self.rounding_error = EPS * self.max_squared_norm

    def block(self, rows: Indices) -> Array:
        points = self.X[rows]
        return points @ points.T

    def sums(self, rows: Indices, a: Array) -> Array:
        return self.X @ (a @ self.X[rows])

    def squared_norms(self) -> Array:
        return np.einsum("ij,ij->i", self.X, self.X)

    def combine(self, a: Array) -> tuple[Array, Array]:
        w = a @ self.X
        return w, self.X @ w

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[Array, float, float]:
        assert w is not None
        w = (w if self._axes is None else self._axes @ w) / np.sqrt(self.unit)
        return w, -float(w @ self._origin), EPS * float(np.abs(w) @ np.abs(self._origin))

    def margin_solver(self, free: Indices) -> MarginSolver:
        centred = self.X[free] - self.X[free].mean(axis=0)
        left, lengths, right = np.linalg.svd(centred, full_matrices=False)
        keep = lengths > 4 * max(centred.shape) * EPS * np.sqrt(self.max_squared_norm)
        left, lengths, right = left[:, keep], lengths[keep], right[keep]

        def project(a: Array, target: Array) -> tuple[Array, Array]:
            a = a.copy()
            a[free] -= a.sum() / len(free)
            dual_w = a @ self.X
            w = dual_w - (right @ dual_w) @ right  # the part of w that the free points' α cannot change
            if np.linalg.norm(w) <= 8 * EPS * np.sqrt(self.max_squared_norm) * np.abs(a).sum():
                w[:] = 0  # only rounding, which a large cost would magnify
            for _ in range(2):
                w += ((target - target.mean() - centred @ w) @ left / lengths) @ right
                a[free] += left @ (right @ (w - a @ self.X) / lengths)
                a[free] -= a.sum() / len(free)
            return a, w

        return project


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
        if self.rounding_error * (a @ a) <= 1e-9 * (a @ g):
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
        sample = self.block(np.linspace(0, len(X) - 1, 200 if kernel.is_proved_definite else 1000).astype(np.intp))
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
        self.unit, self.max_squared_norm, self.rounding_error = space.unit, space.max_squared_norm, space.rounding_error

    def block(self, rows: Indices) -> Array:
        return self._space.block(self._place[rows])

    def sums(self, rows: Indices, a: Array) -> Array:
        points, place = np.unique(self._place[rows], return_inverse=True)
        return self._space.sums(points, np.bincount(place, a).astype(float))[self._place]

    def squared_norms(self) -> Array:
        return self._space.squared_norms()[self._place]

    def restore(self, a: Array, w: Array | None, g: Array) -> tuple[Array | None, float, float]:
        by_point = np.empty(self._place.max() + 1)
        by_point[self._place] = g
        return self._space.restore(np.bincount(self._place, a).astype(float), w, by_point)
