"""What a kernel is, and the closure rules: ways to combine kernels that keep them positive definite."""

from collections.abc import Callable, Sequence
from copy import copy
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import BaseEstimator

from margins.convex.arrays import Array
from margins.errors import KernelError
from margins.inputs import limits
from margins.inputs.arrays import Matrix, as_points, dense, is_number
from margins.kernels.arguments import function_name, mapped, require_number, require_whole, sparse_failure, superscript

TILE = 256  # a 256 × 256 tile of kernel values stays in the processor's cache


class Kernel(BaseEstimator):
    """The base class of kernels. A kernel K(x, x′) is the inner product of two points' features.

    Call one for its Gram matrix, and print it for its formula. scikit-learn's searches reach its parameters, as in
    `kernel__gamma`.

    Kernels combine into new ones: `k1 + k2`, `k1 * k2`, `3 * k`, `k / 3`, `k + 1` and `k ** 2`. A difference or a
    negative multiple need not be a kernel, so it raises `KernelError`.

    For a kernel of your own, write a subclass that keeps its arguments as attributes and defines `gram`.

    Examples
    --------
    >>> from margins.kernels import Linear, Radial
    >>> print(2 * Linear() + Radial(gamma=0.5))
    2·(x·x′) + exp(−0.5‖x − x′‖²)
    """

    __array_ufunc__ = None  # so that a NumPy number times a kernel comes to __rmul__
    _proved = False

    def __init_subclass__(cls, proved: bool = False, **options: Any) -> None:
        """`proved` marks a class as positive definite by construction. A subclass does not inherit it."""
        super().__init_subclass__(**options)
        cls._proved = proved

    def gram(self, A: Matrix, B: Matrix) -> Array:
        """Compute the Gram matrix of points that have been checked. This is the method that a subclass defines.

        Parameters
        ----------
        A, B : ndarray or scipy.sparse.csr_array
            Two matrices with a row for each point, and the same columns. They are sparse if the data are.

        Returns
        -------
        ndarray of shape (len(A), len(B))
            The matrix of K(aᵢ, bⱼ).

        Examples
        --------
        >>> import numpy as np
        >>> from margins.kernels import Kernel
        >>> class Least(Kernel):
        ...     def gram(self, A, B):
        ...         return np.minimum(A, B.T)
        >>> Least()([[1], [2]]).tolist()
        [[1.0, 1.0], [1.0, 2.0]]
        """
        raise NotImplementedError

    def __call__(self, A: ArrayLike, B: ArrayLike | None = None) -> Array:
        """Evaluate the kernel at every pair of points.

        Parameters
        ----------
        A : array-like or sparse matrix
            A row for each point. A flat sequence is read as one column, so for two single points write `k([x], [z])`.
        B : array-like or sparse matrix, optional
            The other points. By default, A again.

        Returns
        -------
        ndarray of shape (len(A), len(B))
            The Gram matrix, whose entries are K(aᵢ, bⱼ).

        Examples
        --------
        >>> from margins.kernels import Linear
        >>> Linear()([[1, 2]], [[3, 4], [0, 1]]).tolist()
        [[11.0, 2.0]]
        """
        left = as_points(A, takes_sparse=True)
        right = left if B is None else as_points(B, takes_sparse=True)
        if B is not None and np.ndim(A) == np.ndim(B) == 1 and len(left) == len(right) > 1:
            raise ValueError(
                "Two flat sequences could be two points or two columns. For two points write k([x], [z]); "
                "for columns, give each number a row of its own."
            )
        if left.shape[1] != right.shape[1]:
            raise ValueError(f"The points have {left.shape[1]} and {right.shape[1]} columns; they must agree.")
        limits.check_kernel_values(left.shape[0], right.shape[0])
        with np.errstate(over="ignore", invalid="ignore"):
            return self.require_finite((self.fixed_on(left) if B is None else self).gram(left, right))

    def __add__(self, other: Any) -> "Kernel":
        if is_number(other):
            return Sum(self, Constant(other))
        return Sum(self, as_kernel(other))

    def __mul__(self, other: Any) -> "Kernel":
        return Scaled(self, other) if is_number(other) else Product(self, as_kernel(other))

    __radd__, __rmul__ = __add__, __mul__

    def __truediv__(self, divisor: float) -> "Kernel":
        if not is_number(divisor) or divisor <= 0:
            raise KernelError("A kernel can be divided only by a positive number. See also .normalized().")
        return Scaled(self, 1 / divisor)

    def __pow__(self, exponent: int) -> "Kernel":
        return Power(self, exponent)

    def __neg__(self) -> "Kernel":
        return Scaled(self, -1)

    def __sub__(self, other: Any) -> "Kernel":
        raise KernelError(
            "A difference of kernels need not be positive definite: K(x, x) turns negative wherever "
            "the second is the larger. Sums, products and positive multiples are always kernels."
        )

    __rsub__ = __sub__

    def normalized(self) -> "Kernel":
        """Scale every point's features to length 1.

        Returns
        -------
        Kernel
            K(x, x′) / √(K(x, x)·K(x′, x′)), or 0 where that root is 0.

        Examples
        --------
        >>> from margins.kernels import Linear
        >>> Linear().normalized()([[3, 4]], [[2, 0]]).tolist()
        [[0.6]]
        """
        return Normalized(self)

    def exp(self) -> "Kernel":
        """Take the exponential of the kernel, which is a kernel too.

        Returns
        -------
        Kernel
            exp(K(x, x′)).

        Examples
        --------
        >>> from margins.kernels import Linear
        >>> print(Linear().exp())
        exp(x·x′)
        """
        return Exp(self)

    def series(self, coefficients: Sequence[float]) -> "Kernel":
        """Make a polynomial in the kernel.

        Parameters
        ----------
        coefficients : sequence of float
            a₀, a₁, a₂, …, none of them negative.

        Returns
        -------
        Kernel
            a₀ + a₁K + a₂K² + ….

        Examples
        --------
        >>> from margins.kernels import Linear
        >>> Linear().series([1, 0, 2])([[1]], [[3]]).tolist()
        [[19.0]]
        """
        return Series(self, coefficients)

    def compose(self, mapping: Callable[[Array], ArrayLike]) -> "Kernel":
        """Apply the kernel after a map of the points.

        Parameters
        ----------
        mapping : callable
            The map φ. It takes a matrix of points, and returns a row for each.

        Returns
        -------
        Kernel
            K(φ(x), φ(x′)).

        Examples
        --------
        >>> from margins.kernels import Linear
        >>> Linear().compose(lambda X: X**2)([[2]], [[3]]).tolist()
        [[36.0]]
        """
        return Composed(self, mapping)

    def on(self, columns: Sequence[int]) -> "Kernel":
        """Apply the kernel to some of the columns.

        Parameters
        ----------
        columns : sequence of int
            Their positions, counted from 0.

        Returns
        -------
        Kernel
            K on those columns alone. `k1.on([0, 1]) * k2.on([2])` is a tensor product.

        Examples
        --------
        >>> from margins.kernels import Linear
        >>> Linear().on([1])([[1, 2]], [[3, 4]]).tolist()
        [[8.0]]
        """
        return OnColumns(self, columns)

    def fixed_on(self, X: Matrix) -> "Kernel":
        """This kernel, with any number that it takes from the training rows taken from X. A fit does this itself.

        Parameters
        ----------
        X : array or sparse matrix
            The training rows.

        Returns
        -------
        Kernel
            One that can be called on any points.

        Examples
        --------
        >>> from margins.kernels import Radial
        >>> Radial("scale").fixed_on([[0], [4]])
        Radial(gamma=0.25)
        """
        if not self.needs_rows:
            return self
        parts = {name: part for name, part in vars(self).items() if isinstance(part, Kernel)}
        fixed, X = copy(self), as_points(X, takes_sparse=True)
        fixed.__dict__.update({name: part.fixed_on(self._seen_by_parts(X)) for name, part in parts.items()})
        return fixed

    @property
    def needs_rows(self) -> bool:
        """Whether it has a number that is yet to be taken from the training rows."""
        return any(part.needs_rows for part in vars(self).values() if isinstance(part, Kernel))

    def _seen_by_parts(self, X: Matrix) -> Matrix:
        """The rows as the kernels inside this one get them."""
        return X

    def set_params(self, **params: Any) -> Self:
        before = self.get_params(deep=False)
        try:
            super().set_params(**params)
            type(self)(**self.get_params(deep=False))  # the constructor holds the rules
        except KernelError:
            super().set_params(**before)
            raise
        return self

    def __str__(self) -> str:
        return self.write_formula("x", "x′")

    def write_formula(self, x: str, z: str) -> str:
        return f"{type(self).__name__}({x}, {z})"

    def write_factor(self, x: str, z: str) -> str:
        """The formula, bracketed if it would come apart inside a product."""
        return self.write_formula(x, z)

    def gram_diagonal(self, A: Array) -> Array:
        tiles = (A[i : i + 64] for i in range(0, A.shape[0], 64))
        return np.concatenate([self.gram(tile, tile).diagonal() for tile in tiles])

    def weighted_sums_at(self, X: Array) -> Callable[[Array, Array], Array]:
        """(centres, c) ↦ Σ cⱼK(centreⱼ, x) at every row of X, without holding the whole matrix."""
        return lambda centres, c: self.require_finite(tiled_sums(self.gram, centres, c, X))

    def require_finite(self, values: Array) -> Array:
        if not np.isfinite(values).all():
            raise KernelError(f"The kernel {self} overflows or is undefined here. Scale the columns first.")
        return values

    @property
    def is_proved_definite(self) -> bool:
        """Whether it is positive definite by construction. A user's subclass or function is not."""
        if not self._proved:
            return False
        parts = self.get_params(deep=False).values()
        return all(part.is_proved_definite for part in parts if isinstance(part, Kernel))

    @property
    def separates_any_labels(self) -> bool:
        """Whether distinct points are known to have independent features, so that any labels separate."""
        return False


def tiled_sums(gram: Callable[[Array, Array], Array], centres: Array, c: Array, X: Array) -> Array:
    sums = np.zeros(X.shape[0])
    width = TILE * TILE // max(1, min(len(c), TILE))
    for i in range(0, len(sums), width):
        for j in range(0, len(c), TILE):
            sums[i : i + width] += c[j : j + TILE] @ gram(centres[j : j + TILE], X[i : i + width])
    return sums


def as_kernel(kernel: Any) -> Kernel:
    """A Kernel as it is, or a plain function wrapped as one."""
    if isinstance(kernel, Kernel):
        return kernel
    if isinstance(kernel, type):
        raise KernelError(f"{kernel.__name__} is a class. Call it to make a kernel: {kernel.__name__}().")
    if callable(kernel):
        return FromFunction(kernel)
    given = repr(kernel) if isinstance(kernel, str) else f"a value of type {type(kernel).__name__}"
    raise KernelError(
        f"A kernel is an object from margins.kernels or a function of two matrices, not {given}. "
        'For "rbf" or "radial" write Radial(gamma=…); for "poly", Polynomial(degree=…); for "linear", '
        'Linear(). For a Gram matrix write kernel="precomputed", and pass the matrix in place of X.'
    )


class FromFunction(Kernel):
    """A kernel from a plain function. An estimator also takes the function itself.

    Nothing proves that your function is a kernel, so `fit` checks its Gram matrix.

    Parameters
    ----------
    function : callable
        It takes two matrices A and B, and returns a value for each pair of their rows, as `A @ B.T` does.

    Examples
    --------
    >>> from margins.kernels import FromFunction
    >>> FromFunction(lambda A, B: (A @ B.T) ** 3)([[1]], [[2]]).tolist()
    [[8.0]]
    """

    def __init__(self, function: Callable[[Array, Array], ArrayLike]) -> None:
        self.function = function

    def gram(self, A: Matrix, B: Matrix) -> Array:
        advice = "A kernel function takes two matrices, A and B, and returns one value for each pair of rows"
        try:
            K = dense(self.function(A, B))
        except Exception as error:
            if issparse(A) or issparse(B):
                raise sparse_failure(self.function, error) from error
            if not isinstance(error, ValueError):
                raise
            raise KernelError(f"{advice}, as A @ B.T does. This one failed: {error}") from error
        if K.shape != (A.shape[0], B.shape[0]):
            raise KernelError(f"{advice}: shape {(A.shape[0], B.shape[0])} here, but it returned {K.shape}.")
        return K.astype(np.result_type(K, float), copy=False)

    def write_formula(self, x: str, z: str) -> str:
        return f"{function_name(self.function, 'K')}({x}, {z})"


class Constant(Kernel, proved=True):
    """The constant kernel, which has the same value for every pair of points.

    Parameters
    ----------
    value : float, default 1
        That value, which is at least 0.

    Examples
    --------
    >>> from margins.kernels import Constant
    >>> Constant(2)([[1], [5]]).tolist()
    [[2.0, 2.0], [2.0, 2.0]]
    """

    def __init__(self, value: float = 1) -> None:
        require_number(value, "A constant kernel", zero=True, reason="K(x, x) cannot be negative")
        self.value = value

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return np.full((A.shape[0], B.shape[0]), float(self.value))

    def write_formula(self, x: str, z: str) -> str:
        return f"{self.value:g}"


class _Pair(Kernel):
    def __init__(self, left: Kernel, right: Kernel) -> None:
        self.left, self.right = left, right


class Sum(_Pair, proved=True):
    """K₁ + K₂: the two feature maps side by side."""

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.left.gram(A, B) + self.right.gram(A, B)

    def write_formula(self, x: str, z: str) -> str:
        return f"{self.left.write_formula(x, z)} + {self.right.write_formula(x, z)}"

    def write_factor(self, x: str, z: str) -> str:
        return f"({self.write_formula(x, z)})"

    @property
    def separates_any_labels(self) -> bool:
        return self.left.separates_any_labels or self.right.separates_any_labels


class Product(_Pair, proved=True):
    """K₁·K₂: every feature of one times every feature of the other."""

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.left.gram(A, B) * self.right.gram(A, B)

    def write_formula(self, x: str, z: str) -> str:
        return f"{self.left.write_factor(x, z)}·{self.right.write_factor(x, z)}"


class Scaled(Kernel, proved=True):
    """a·K, for a ≥ 0."""

    def __init__(self, kernel: Kernel, factor: float) -> None:
        require_number(factor, "A kernel's multiple", zero=True, reason="a negative one makes K(x, x) < 0")
        self.kernel, self.factor = kernel, factor

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.factor * self.kernel.gram(A, B)

    def write_formula(self, x: str, z: str) -> str:
        return f"{self.factor:g}·{self.kernel.write_factor(x, z)}"

    @property
    def separates_any_labels(self) -> bool:
        return self.factor > 0 and self.kernel.separates_any_labels


class Power(Kernel, proved=True):
    """Kᵈ, entry by entry, for a whole number d."""

    def __init__(self, kernel: Kernel, exponent: int) -> None:
        require_whole(exponent, "A kernel's exponent", 0)
        self.kernel, self.exponent = kernel, exponent

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.kernel.gram(A, B) ** int(self.exponent)

    def write_formula(self, x: str, z: str) -> str:
        return f"({self.kernel.write_formula(x, z)}){superscript(self.exponent)}"


class Series(Kernel, proved=True):
    """Σ aⱼKʲ, for aⱼ ≥ 0."""

    def __init__(self, kernel: Kernel, coefficients: Sequence[float]) -> None:
        if np.ndim(coefficients) != 1 or len(coefficients) == 0:
            raise KernelError("A power series takes a list of coefficients: a₀, a₁, a₂, ….")
        for j, a in enumerate(coefficients):
            require_number(a, f"Coefficient {j} of the series", zero=True, reason="a negative one subtracts")
        self.kernel, self.coefficients = kernel, coefficients

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return np.asarray(np.polynomial.polynomial.polyval(self.kernel.gram(A, B), self.coefficients))

    def write_formula(self, x: str, z: str) -> str:
        base = self.kernel.write_formula(x, z)
        powers = ["", f"·({base})"] + [f"·({base}){superscript(j)}" for j in range(2, len(self.coefficients))]
        return "(" + " + ".join(f"{a:g}{power}" for a, power in zip(self.coefficients, powers, strict=False)) + ")"


class _Wrapper(Kernel):
    def __init__(self, kernel: Kernel) -> None:
        self.kernel = kernel


class Exp(_Wrapper, proved=True):
    """exp(K)."""

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return np.exp(self.kernel.gram(A, B))

    def write_formula(self, x: str, z: str) -> str:
        return f"exp({self.kernel.write_formula(x, z)})"


class Normalized(_Wrapper, proved=True):
    """The cosine of the angle between two points' features."""

    def gram(self, A: Matrix, B: Matrix) -> Array:
        lengths = np.outer(*(np.sqrt(self.require_finite(self.kernel.gram_diagonal(points))) for points in (A, B)))
        K = self.kernel.gram(A, B)
        return np.divide(K, lengths, out=np.zeros_like(K), where=lengths != 0)

    def write_formula(self, x: str, z: str) -> str:
        k = self.kernel.write_factor
        return f"({k(x, z)} / √({k(x, x)}·{k(z, z)}))"


class Composed(Kernel, proved=True):
    """K(φ(x), φ(x′)), for any map φ."""

    def __init__(self, kernel: Kernel, mapping: Callable[[Array], ArrayLike]) -> None:
        if not callable(mapping):
            raise KernelError("compose takes a function from a matrix of points to a row for each.")
        self.kernel, self.mapping = kernel, mapping

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.kernel.gram(mapped(self.mapping, A), mapped(self.mapping, B))

    def _seen_by_parts(self, X: Matrix) -> Matrix:
        return mapped(self.mapping, X)

    def write_formula(self, x: str, z: str) -> str:
        name = function_name(self.mapping, "φ")
        return self.kernel.write_factor(f"{name}({x})", f"{name}({z})")


class OnColumns(Kernel, proved=True):
    """K on some of the columns."""

    def __init__(self, kernel: Kernel, columns: Sequence[int]) -> None:
        positions = list(columns) if np.ndim(columns) == 1 else []
        if not positions or not all(isinstance(j, Integral) and is_number(j) and j >= 0 for j in positions):
            raise KernelError(f"on takes a list of column positions, counted from 0, not {columns!r}.")
        self.kernel, self.columns = kernel, columns

    def gram(self, A: Matrix, B: Matrix) -> Array:
        return self.kernel.gram(self._seen_by_parts(A), self._seen_by_parts(B))

    def _seen_by_parts(self, X: Matrix) -> Matrix:
        columns = list(self.columns)
        if max(columns) >= X.shape[1]:
            raise KernelError(f"The kernel reads column {max(columns)}, but the last is {X.shape[1] - 1}.")
        return X[:, columns]

    def write_formula(self, x: str, z: str) -> str:
        columns = f"[{', '.join(str(j) for j in self.columns)}]"
        return self.kernel.write_factor(x + columns, z + columns)
