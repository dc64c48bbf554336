"""Checks on the plain numbers that every layer takes: points, signs, weights, a budget or a cost."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from margins.convex.arrays import Array, Mask, is_number, listed, plain

STRING_KERNELS = (
    "A kernel here takes rows of numbers. For one on strings, compute its Gram matrix yourself, "
    'and pass that as X to SupportVectorMachine("precomputed").'
)


def tallied(labels: Any, counts: Any) -> str:
    """Counts by class, in a form that stays clear when the labels are numbers too."""
    return ", ".join(f"{count:,} in class {label}" for label, count in zip(labels, counts, strict=True))


def column_names(count: int) -> list[str]:
    return [f"x{j + 1}" for j in range(count)]


def row_word(rows: Any) -> str:
    """What to call a row in a message: the index's own name, such as "line", if it has one."""
    name = getattr(rows, "name", None)
    return name if isinstance(name, str) and name else "row"


def require_finite(bad: Mask, columns: Sequence[Any], rows: Any, name: str = "X") -> None:
    """Name the columns and the first rows in which `bad` marks a cell."""
    if bad.any():
        where = [column for column, faulty in zip(columns, bad.T, strict=True) if faulty.any()]
        raise ValueError(
            f"{name} has missing or infinite values (NaN, inf) in column{'s' * (len(where) > 1)} "
            f"{listed(where, 10)}, at {row_word(rows)}{'s' * int(bad.any(axis=1).sum() > 1)} "
            f"{listed(np.asarray(rows)[bad.any(axis=1)])}. Fill them in, or drop those rows first."
        )


def as_points(X: ArrayLike, name: str = "X") -> Array:
    """A finite matrix with a row per point. A flat sequence is one column."""
    if callable(X):
        raise ValueError(f"{name} must hold numbers, not a kernel or a function. A kernel's Gram matrix is kernel(X).")
    if issparse(X):
        raise ValueError(f"{name} is a sparse matrix, and the problems here are dense. Pass {name}.toarray().")
    if np.iscomplexobj(X):
        raise ValueError(f"{name} must hold real numbers, not complex ones.")
    try:
        points = np.asarray(X, dtype=float)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"{name} must be a matrix of numbers ({error}). The classifiers also take tables with text."
            + f" {STRING_KERNELS}" * ("string" in str(error))
        ) from None
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or points.size == 0:
        raise ValueError(f"{name} needs a row per point and at least one column; its shape is {points.shape}.")
    finite = np.isfinite(points)
    if not finite.all():
        columns = getattr(X, "columns", column_names(points.shape[1]))
        require_finite(~finite, list(columns), range(len(points)), name)
    return points


def as_rows(X: ArrayLike, columns: int) -> Array:
    """Points with a known number of columns, so that a flat sequence of that length is one point."""
    points = as_points(X)
    if np.ndim(X) == 1 and columns > 1:
        points = points.T
    if points.shape[1] != columns:
        raise ValueError(f"The points have {points.shape[1]} coordinates, where {columns} are expected.")
    return points


def as_signs(y: ArrayLike, rows: int) -> Array:
    labels = np.asarray(y)
    if labels.shape != (rows,):
        raise ValueError(f"y needs one label for each of the {rows} rows; its shape is {labels.shape}.")
    others = [label for label in dict.fromkeys(labels.tolist()) if label not in (-1, 1)]
    if others:
        raise ValueError(
            f"Labels must be −1 or +1 here, but y holds {listed(others)}. "
            "Write np.where(y == positive_class, 1, -1), or use a classifier, which takes any labels."
        )
    return labels.astype(float)


def as_weights(weights: ArrayLike | None, rows: int, name: str = "weights") -> Array:
    if weights is None:
        return np.ones(rows)
    s = np.array(weights, dtype=float)
    if s.ndim == 0:
        s = np.full(rows, s)
    if s.shape != (rows,):
        raise ValueError(f"{name} needs one number for each of the {rows} rows; its shape is {s.shape}.")
    bad = np.flatnonzero(~np.isfinite(s) | (s < 0))
    if bad.size:
        raise ValueError(f"{name} must be finite and not negative; see rows {listed(bad)}.")
    if not s.any():
        raise ValueError(f"{name} is zero for every row, which leaves nothing to fit.")
    return s


def as_sample(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> tuple[Array, Array, Array]:
    """Copies of the points, their signs and their weights, with both classes present."""
    points = as_points(X).copy()
    signs, s = as_signs(y, len(points)), as_weights(weights, len(points))
    if len(set(signs[s > 0])) < 2:
        raise ValueError("y has only one class. A margin needs points labelled −1 and points labelled +1.")
    return points, signs, s


def as_setting(budget: Any, cost: Any) -> tuple[float | None, float | None]:
    """(budget, None) or (None, cost). Neither means cost 1, and an infinite cost is budget 0."""
    if budget is not None and cost is not None:
        raise ValueError(
            "Give a budget or a cost, not both: each implies the other. "
            "A budget caps the total slack; a cost is the price of each unit of it."
        )
    if budget is not None:
        if not is_number(budget):
            raise ValueError(f"The budget must be a number, not {plain(budget)!r}.")
        return float(budget), None
    if cost is None:
        return None, 1.0
    if not is_number(cost) or cost <= 0:
        raise ValueError(f"The cost must be a number above 0, not {plain(cost)!r}.")
    return (0.0, None) if np.isinf(cost) else (None, float(cost))


def as_positive(name: str, value: Any, or_zero: bool = False) -> float:
    if not is_number(value) or not 0 <= value < np.inf or not (value or or_zero):
        raise ValueError(
            f"{name} must be a finite number, {'at least' if or_zero else 'above'} 0, not {plain(value)!r}."
        )
    return float(value)
