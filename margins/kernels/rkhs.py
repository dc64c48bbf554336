"""Functions in a kernel's reproducing kernel Hilbert space."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from margins.convex.affine import stacked_rows
from margins.convex.arrays import Array
from margins.errors import KernelError
from margins.inputs.arrays import Matrix, as_points, as_rows, is_number
from margins.kernels.algebra import Kernel, as_kernel


class KernelFunction:
    """A function f = ΣcᵢK(xᵢ, ·) in a kernel's reproducing kernel Hilbert space (RKHS).

    Two of them can be added or subtracted, and one can be multiplied or divided by a number. A fitted machine has one
    as `function_`.

    Parameters
    ----------
    kernel : Kernel or callable
        The kernel K.
    points : array-like of shape (n_points, n_features)
        The points xᵢ. A single point may be a flat sequence.
    coefficients : array-like of shape (n_points,), default (1.0,)
        The cᵢ. With one point x and no coefficients, the function is K(x, ·).

    Examples
    --------
    The inner product of f with K(x, ·) is f(x). That is the reproducing property.

    >>> from margins.kernels import KernelFunction, Polynomial
    >>> f = KernelFunction(Polynomial(), [[0], [1]], [3, -1])
    >>> f.inner(KernelFunction(Polynomial(), [2])), f([[2]]).tolist()
    (-6.0, [-6.0])
    """

    __array_ufunc__ = None  # so that a NumPy number times a function comes to __rmul__

    def __init__(self, kernel: Any, points: ArrayLike, coefficients: ArrayLike = (1.0,)) -> None:
        self.kernel: Kernel = clone(as_kernel(kernel))
        self.coefficients: Array = np.array(coefficients, dtype=float, ndmin=1)
        one_point = np.ndim(points) == 1 and self.coefficients.size == 1
        self.points: Matrix = as_points(np.atleast_2d(points) if one_point else points, takes_sparse=True).copy()
        if self.coefficients.shape != self.points.shape[:1] or not np.isfinite(self.coefficients).all():
            raise ValueError(f"Give one finite coefficient for each of the {self.points.shape[0]} points.")

    def __call__(self, X: ArrayLike) -> Array:
        """Evaluate the function.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
            f at each.

        Examples
        --------
        >>> from margins.kernels import KernelFunction, Linear
        >>> KernelFunction(Linear(), [3, 4])([[1, 0], [1, 1]]).tolist()
        [3.0, 7.0]
        """
        return self.kernel.weighted_sums_at(as_rows(X, self.points.shape[1]))(self.points, self.coefficients)

    def inner(self, other: "KernelFunction") -> float:
        """Take the inner product with another function of the same space.

        Parameters
        ----------
        other : KernelFunction
            A function g = ΣdⱼK(zⱼ, ·), with the same kernel and columns.

        Returns
        -------
        float
            ⟨f, g⟩ = ΣΣcᵢdⱼK(xᵢ, zⱼ).

        Examples
        --------
        >>> from margins.kernels import KernelFunction, Linear
        >>> KernelFunction(Linear(), [3, 4]).inner(KernelFunction(Linear(), [1, 1]))
        7.0
        """
        self._require_same_space(other)
        return float(other.coefficients @ self(other.points))

    def norm(self) -> float:
        """Measure the function's length in its space. For a classifier's `function_`, that is 1 over the margin.

        Returns
        -------
        float
            √⟨f, f⟩.

        Examples
        --------
        >>> from margins.kernels import KernelFunction, Linear
        >>> KernelFunction(Linear(), [3, 4]).norm()
        5.0
        """
        square = self.inner(self)
        size = np.abs(self.coefficients) @ np.sqrt(np.abs(self.kernel.gram_diagonal(self.points)))
        if square < -1e-10 * size**2:
            raise KernelError(f"⟨f, f⟩ = {square:.3g} is negative, so {self.kernel} is not a kernel.")
        return float(np.sqrt(max(square, 0)))

    def __add__(self, other: "KernelFunction") -> "KernelFunction":
        self._require_same_space(other)
        points = stacked_rows([self.points, other.points])
        return KernelFunction(self.kernel, points, np.concatenate([self.coefficients, other.coefficients]))

    def __mul__(self, factor: float) -> "KernelFunction":
        if not is_number(factor):
            return NotImplemented
        return KernelFunction(self.kernel, self.points, factor * self.coefficients)

    __rmul__ = __mul__

    def __truediv__(self, divisor: float) -> "KernelFunction":
        return self * (1 / divisor)

    def __neg__(self) -> "KernelFunction":
        return self * -1

    def __sub__(self, other: "KernelFunction") -> "KernelFunction":
        return self + -other

    def __repr__(self) -> str:
        n = len(self.coefficients)
        return f"Σ cᵢK(xᵢ, ·) over {n} point{'s' * (n > 1)}, with K(x, x′) = {self.kernel}"

    def _require_same_space(self, other: "KernelFunction") -> None:
        if not isinstance(other, KernelFunction):
            raise TypeError(f"Expected another KernelFunction, not {type(other).__name__}.")
        if not _same(self.kernel, other.kernel) or self.points.shape[1] != other.points.shape[1]:
            raise KernelError(
                f"These functions lie in different spaces: {self.kernel} on {self.points.shape[1]} columns, "
                f"and {other.kernel} on {other.points.shape[1]}. Both need the same kernel and columns."
            )


def _same(left: Any, right: Any) -> bool:
    if not isinstance(left, Kernel):
        return bool(np.array_equal(left, right))
    return type(left) is type(right) and all(_same(part, vars(right)[key]) for key, part in vars(left).items())
