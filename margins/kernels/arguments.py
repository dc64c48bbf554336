"""A kernel's numbers and functions: checking them, and writing them in its formula."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from margins.convex.arrays import Array, plain
from margins.errors import KernelError
from margins.inputs.arrays import Matrix, as_points, is_number


def require_number(value: Any, name: str, *, zero: bool, reason: str) -> None:
    if not is_number(value) or np.isinf(value) or value < 0 or (value == 0 and not zero):
        bound = "at least 0" if zero else "above 0"
        raise KernelError(f"{name} must be a number {bound}, not {plain(value)!r}: {reason}.")


def require_whole(value: Any, name: str, least: int) -> None:
    if not is_number(value) or value < least or value % 1:
        raise KernelError(
            f"{name} must be a whole number, at least {least}, not {plain(value)!r}: only a whole "
            "power is a product of kernels, and so sure to be positive definite."
        )


def mapped(mapping: Callable[[Array], ArrayLike], X: Matrix) -> Matrix:
    try:
        result = mapping(X)
    except Exception as error:
        if issparse(X):
            raise sparse_failure(mapping, error) from error
        raise
    values = as_points(result, "The result of a kernel's map", takes_sparse=True)
    if values.shape[0] != X.shape[0]:
        raise KernelError(f"A kernel's map must return a row per point; it gave {values.shape[0]} for {X.shape[0]}.")
    return values


def sparse_failure(function: Callable[..., Any], error: Exception) -> KernelError:
    """The error for a user's function in a kernel that has failed on sparse rows."""
    return KernelError(
        f"The kernel's function {function_name(function, 'K')} failed on sparse rows, which it gets as a "
        f"scipy.sparse.csr_array. Write it to take those, or pass X.toarray(). {type(error).__name__}: {error}"
    )


def function_name(function: Callable[..., Any], default: str) -> str:
    name = getattr(function, "__name__", "")
    return name if name.isidentifier() else default


def superscript(power: int) -> str:
    return str(int(power)).translate(str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹"))
