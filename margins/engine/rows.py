"""The rows of a fit and their inner product: features, a kernel, or a Gram matrix."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.engine.ranges import groups_of_rows
from margins.engine.spaces import Features, Gram, KernelRows, Space
from margins.kernels.algebra import Constant, Kernel
from margins.kernels.check import gram_matrix, require_gram

_GRAM_ROWS = 1_000  # up to here the Gram matrix is kept


@dataclass(frozen=True, eq=False)
class Rows:
    """X holds features if `kernel` is None, and a checked Gram matrix if it is "precomputed".

    `known_gram` is the kernel's checked Gram matrix on X, if it has been computed already.
    """

    X: Array
    kernel: Kernel | Literal["precomputed"] | None = None
    known_gram: Array | None = None

    def first_copies(self) -> Indices:
        """For each row, the first with the same point."""
        n = len(self.X)
        if self.kernel == "precomputed" or len(np.unique(self.X[:, 0])) == n:  # far quicker than comparing whole rows
            return np.arange(n)
        _, first, inverse = np.unique(groups_of_rows(self.X), return_index=True, return_inverse=True)
        return first[inverse]

    def taken(self, rows: Indices) -> Array:
        if len(rows) == len(self.X) and np.array_equal(rows, np.arange(len(rows))):
            return self.X
        return self.X[np.ix_(rows, rows)] if self.kernel == "precomputed" else self.X[rows]

    def gram(self, rows: Indices) -> Array:
        if self.known_gram is not None:
            return Rows(self.known_gram, "precomputed").taken(rows)
        if not isinstance(self.kernel, Kernel):
            return self.taken(rows)
        K = gram_matrix(self.kernel, self.taken(rows))
        if not self.kernel.is_proved_definite:
            require_gram(K)
        return K

    def space(self, rows: Indices, centred: bool = True, constant: float = 0.0, whole: bool = False) -> Space:
        """Some of the rows, conditioned. `constant` is added to each inner product. `whole` keeps the Gram matrix."""
        if self.kernel is None:
            X = self.taken(rows)
            return Features(np.column_stack([X, np.full(len(X), constant**0.5)]) if constant else X, centred)
        if isinstance(self.kernel, Kernel) and self.known_gram is None and not whole and len(rows) > _GRAM_ROWS:
            return KernelRows(self.kernel + Constant(constant) if constant else self.kernel, self.taken(rows))
        return Gram(self.gram(rows) + constant if constant else self.gram(rows), centred)

    def scores(self, at: Indices, w: Array | None, rows: Indices, a: Array) -> Array:
        """w·x at some rows, where w = Σ aₖx[rowsₖ]."""
        if w is not None:
            return self.X[at] @ w
        if isinstance(self.kernel, Kernel):
            return self.kernel.weighted_sums_at(self.X[at])(self.X[rows], a)
        return self.X[np.ix_(at, rows)] @ a
