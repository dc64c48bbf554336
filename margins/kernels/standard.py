"""The kernels from which the others are built."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from scipy.spatial.distance import cdist

from margins.convex.arrays import EPS, Array
from margins.errors import KernelError
from margins.inputs.arrays import Matrix, as_points, inner_products, squared_lengths
from margins.kernels.algebra import TILE, Kernel, tiled_sums
from margins.kernels.arguments import function_name, mapped, require_number, require_whole, superscript
from margins.kernels.check import require_gram

_FAR_OUT = 1e3  # past this γ‖x‖², the terms of ‖x‖² − 2x·x′ + ‖x′‖² cancel too many digits
_VANISHED = 50  # exp(−50) is far below the rounding error of K(x, x) = 1


class Linear(Kernel, proved=True):
    """The linear kernel, K(x, x′) = x·x′, which gives a flat boundary.

    Examples
    --------
    >>> from margins.kernels import Linear
    >>> Linear()([[1, 2]], [[3, 4]]).tolist()
    [[11.0]]
    """

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return inner_products(A, B)

    def write_formula(self, x: str, z: str) -> str:
        return f"{x}·{z}"

    def write_factor(self, x: str, z: str) -> str:
        return f"({x}·{z})"


class Polynomial(Kernel, proved=True):
    """The polynomial kernel, K(x, x′) = (coef0 + γ x·x′)ᵈ. The defaults give (1 + x·x′)².

    Parameters
    ----------
    degree : int, default 2
        The degree d, which is at least 1.
    gamma : float, default 1
        The factor γ, which is positive.
    coef0 : float, default 1
        The constant, which is at least 0. With 0, the features are the terms of degree d alone.

    Examples
    --------
    >>> from margins.kernels import Polynomial
    >>> Polynomial(degree=2)([[1, 2]], [[3, 4]]).tolist()
    [[144.0]]
    """

    def __init__(self, degree: int = 2, gamma: float = 1, coef0: float = 1) -> None:
        require_whole(degree, "degree", 1)
        require_number(gamma, "gamma", zero=False, reason="it is a multiple of the kernel x·x′")
        require_number(coef0, "coef0", zero=True, reason="a negative constant is not a kernel")
        self.degree, self.gamma, self.coef0 = degree, gamma, coef0

    def gram(self, A: Matrix, B: Matrix) -> Array:
        base = self.coef0 + self.gamma * inner_products(A, B)
        K = base.copy()
        for _ in range(int(self.degree) - 1):  # many times faster than ** above degree 2
            K *= base
        return K

    def write_formula(self, x: str, z: str) -> str:
        constant = f"{self.coef0:g} + " if self.coef0 else ""
        factor = "" if self.gamma == 1 else f"{self.gamma:g} "
        return f"({constant}{factor}{x}·{z}){superscript(self.degree)}"


class _Bell(Kernel):
    """exp(−γ‖x − x′‖²), however γ is given."""

    def _rate(self, columns: int) -> float:
        raise NotImplementedError

    def gram(self, A: Matrix, B: Matrix) -> Array:
        if issparse(A) or issparse(B):
            return self._of_sparse(csr_array(A), csr_array(B))
        origin = B.mean(axis=0)
        right = self._lifted(B, origin)
        left = right if A is B else self._lifted(A, origin)
        if left is None or right is None:
            return self._by_differences(A, B)
        left = _swapped(left)
        if A is not B:
            K = _exp_of_product(left, right)
            return np.minimum(K, 1, out=K)
        K = np.empty((len(A), len(A)))  # each tile is computed once and mirrored, so K is exactly symmetric
        for i in range(0, len(A), TILE):
            for j in range(i, len(A), TILE):
                tile = np.minimum(_exp_of_product(left[i : i + TILE], right[j : j + TILE]), 1)
                if i == j:
                    tile = (tile + tile.T) / 2
                K[i : i + TILE, j : j + TILE], K[j : j + TILE, i : i + TILE] = tile, tile.T
        np.fill_diagonal(K, 1)
        return K

    def weighted_sums_at(self, X: Array) -> Callable[[Array, Array], Array]:
        if issparse(X):
            return super().weighted_sums_at(X)
        origin = X.mean(axis=0)
        right = self._lifted(X, origin)

        def sums(centres: Array, c: Array) -> Array:
            if issparse(centres):
                return tiled_sums(self.gram, centres, c, X)
            left = self._lifted(centres, origin)
            if left is None or right is None:
                return tiled_sums(self._by_differences, centres, c, X)
            return tiled_sums(_exp_of_product, _swapped(left), c, right)

        return sums

    def _lifted(self, X: Array, origin: Array) -> Array | None:
        """Rows (u, −½‖u‖², 1) with u = √(2γ)·x, so that one matrix product gives −γ‖x − x′‖².

        None if the points lie so far out that the product would lose digits to cancellation.
        """
        lifted = np.ones((len(X), X.shape[1] + 2))
        u = np.subtract(X, origin, out=lifted[:, :-2])
        u *= np.sqrt(2 * self._rate(X.shape[1]))
        lifted[:, -2] = -np.einsum("ij,ij->i", u, u) / 2
        return lifted if lifted[:, -2].min(initial=0) > -_FAR_OUT else None

    def _by_differences(self, A: Array, B: Array) -> Array:
        return np.exp(-self._rate(A.shape[1]) * cdist(A, B, "sqeuclidean"))

    def _of_sparse(self, A: csr_array, B: csr_array) -> Array:
        """Centring would fill the rows in, so only the pairs that are close together and far out are subtracted."""
        rate = self._rate(A.shape[1])
        lengths = rate * np.add.outer(squared_lengths(A), squared_lengths(B))
        exponents = lengths - 2 * rate * inner_products(A, B)
        i, j = np.nonzero((lengths > _FAR_OUT) & (exponents < _VANISHED + A.shape[1] * EPS * lengths))
        for pairs in (slice(k, k + TILE * TILE) for k in range(0, len(i), TILE * TILE)):
            exponents[i[pairs], j[pairs]] = rate * squared_lengths(A[i[pairs]] - B[j[pairs]])
        return np.exp(-exponents.clip(0))

    def gram_diagonal(self, A: Matrix) -> Array:
        return np.ones(A.shape[0])

    @property
    def separates_any_labels(self) -> bool:
        return True


def _swapped(lifted: Array) -> Array:
    return np.hstack([lifted[:, :-2], lifted[:, :-3:-1]])


def _exp_of_product(left: Array, right: Array) -> Array:
    product = left @ right.T
    return np.exp(product, out=product)


class Radial(_Bell, proved=True):
    """The radial kernel, K(x, x′) = exp(−γ‖x − x′‖²), which scikit-learn calls "rbf".

    Parameters
    ----------
    gamma : float or "scale", optional
        How fast the kernel falls with distance. A larger γ gives a more winding boundary. It must suit the units of the
        columns, so scale them.

        By default γ = 1/p for p features, as in R's e1071. With "scale" it is 1/(p·variance of all the numbers in X),
        as in scikit-learn, and is fixed on the training rows after any scaling.

    Examples
    --------
    >>> from margins.kernels import Radial
    >>> Radial(gamma=1)([[0]], [[0], [1], [2]]).round(3).tolist()
    [[1.0, 0.368, 0.018]]
    """

    def __init__(self, gamma: float | Literal["scale"] | None = None) -> None:
        self.gamma = gamma
        if gamma is not None and not self.needs_rows:
            require_number(gamma, "gamma", zero=False, reason='the kernel must fall with distance; or give "scale"')

    @property
    def needs_rows(self) -> bool:
        return isinstance(self.gamma, str) and self.gamma == "scale"

    def fixed_on(self, X: Matrix) -> Kernel:
        if not self.needs_rows:
            return self
        X = as_points(X, takes_sparse=True)
        n, p = X.shape
        stored, mean = X if isinstance(X, np.ndarray) else X.data, X.sum() / (n * p)
        variance = (np.sum((stored - mean) ** 2) + (n * p - stored.size) * mean**2) / (n * p)
        return Radial(float(1 / (p * variance)) if variance else 1.0)

    def _rate(self, columns: int) -> float:
        if self.needs_rows:
            raise KernelError('Radial("scale") takes its γ from the training rows. Call .fixed_on(X) with those first.')
        return 1 / columns if self.gamma is None else float(self.gamma)

    def write_formula(self, x: str, z: str) -> str:
        if self.needs_rows:
            return f"exp(−‖{x} − {z}‖²/(p·var X))"
        factor = "" if self.gamma in (None, 1) else f"{self.gamma:g}"
        return f"exp(−{factor}‖{x} − {z}‖²{'/p' * (self.gamma is None)})"


class Gaussian(_Bell, proved=True):
    """The radial kernel, given by its length scale ℓ: K(x, x′) = exp(−‖x − x′‖² / (2ℓ²)).

    Parameters
    ----------
    length_scale : float, default 1
        The distance ℓ, which is positive. The kernel is `Radial` with γ = 1/(2ℓ²).

    Examples
    --------
    >>> from margins.kernels import Gaussian
    >>> Gaussian(length_scale=2)([[0]], [[0], [2]]).round(3).tolist()
    [[1.0, 0.607]]
    """

    def __init__(self, length_scale: float = 1) -> None:
        require_number(length_scale, "length_scale", zero=False, reason="it is a distance")
        self.length_scale = length_scale

    def _rate(self, columns: int) -> float:
        return 1 / (2 * self.length_scale**2)

    def write_formula(self, x: str, z: str) -> str:
        return f"exp(−‖{x} − {z}‖²/(2·{self.length_scale:g}²))"


class Bilinear(Kernel, proved=True):
    """The kernel K(x, x′) = x·Ax′, which weights and mixes the columns.

    Parameters
    ----------
    matrix : array-like of shape (n_features, n_features)
        The matrix A. It must be symmetric and positive semidefinite.

    Examples
    --------
    >>> from margins.kernels import Bilinear
    >>> Bilinear([[10, 0], [0, 1]])([[1, 2]], [[3, 4]]).tolist()
    [[38.0]]
    """

    def __init__(self, matrix: ArrayLike) -> None:
        require_gram(as_points(matrix, "The matrix A"), "The matrix A of x·Ax′")
        self.matrix = matrix

    def gram(self, A: Matrix, B: Matrix) -> Array:
        matrix = as_points(self.matrix)
        if len(matrix) != A.shape[1]:
            raise KernelError(f"The matrix of x·Ax′ has {len(matrix)} columns; the points have {A.shape[1]}.")
        return inner_products(A @ matrix, B)

    def write_formula(self, x: str, z: str) -> str:
        return f"({x}·A{z})"


class RankOne(Kernel, proved=True):
    """The kernel K(x, x′) = f(x)·f(x′), which has the single feature f.

    Parameters
    ----------
    function : callable
        The function f. It takes a matrix of points, and returns a number for each.

    Examples
    --------
    >>> from margins.kernels import RankOne
    >>> RankOne(lambda X: X.sum(axis=1))([[1, 2]], [[3, 4]]).tolist()
    [[21.0]]
    """

    def __init__(self, function: Callable[[Array], ArrayLike]) -> None:
        if not callable(function):
            raise KernelError("RankOne takes a function from a matrix of points to a number for each.")
        self.function = function

    def gram(self, A: Matrix, B: Matrix) -> Array:
        left, right = mapped(self.function, A), mapped(self.function, B)
        if left.shape[1] != 1:
            raise KernelError("f must give one number per point. For several, write Linear().compose(f).")
        return inner_products(left, right)

    def write_formula(self, x: str, z: str) -> str:
        name = function_name(self.function, "f")
        return f"{name}({x})·{name}({z})"
