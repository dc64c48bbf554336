"""The arrays and numbers that every layer takes, checked: points, signs, weights, a budget or a cost.

Each `as_…` function returns its argument in the one form that the package works on, or raises a ValueError that says
what is wrong with it. Points may come as any library's DataFrame. Columns of text are for `sample.py`.

A sparse matrix has one form too: a `csr_array` of floats with sorted columns, no repeats and no stored zeros. It has no
`len`, and its `size` counts stored entries. The last functions here do what NumPy and SciPy spell differently.
"""

from collections.abc import Collection, Sequence
from numbers import Real
from typing import Any, TypeAlias

import narwhals.stable.v2 as nw
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse

from margins.convex.arrays import Array, Mask, listed, plain

Matrix: TypeAlias = Array | csr_array

# Squared lengths that differ by less than this share are equal but for rounding, perhaps in single precision.
_ONE_LENGTH = 1e-6

STRING_KERNELS = (
    "A kernel here takes rows of numbers. For one on strings, compute its Gram matrix yourself, "
    'and pass that as X to SupportVectorMachine("precomputed").'
)


def tallied(labels: Any, counts: Any) -> str:
    """Counts by class, in a form that stays clear when the labels are numbers too."""
    return ", ".join(f"{count:,} in class {label}" for label, count in zip(labels, counts, strict=True))


def column_names(count: int) -> list[str]:
    """The names of columns that have none: x1, x2, …."""
    return [f"x{j + 1}" for j in range(count)]


def row_word(rows: Any) -> str:
    """What to call a row in a message: the index's own name, such as "line", if it has one."""
    name = getattr(rows, "name", None)
    return name if isinstance(name, str) and name else "row"


def named_rows(rows: pd.Index, most: int = 5) -> str:
    """Some rows of an index as a message names them: "row 3", or "lines 4, 9"."""
    word = row_word(rows) if len(rows) == 1 else f"{row_word(rows)}s"
    return f"{word} {listed(rows, most)}"


def not_finite_error(bad: Mask | csr_array, columns: Sequence[Any], index: pd.Index, name: str = "X") -> ValueError:
    """The error that names the columns, and the first rows, in which `bad` marks a cell."""
    where = [columns[j] for j in np.flatnonzero(bad.sum(axis=0)).tolist()]
    return ValueError(
        f"{name} has missing or infinite values (NaN, inf) in {'column' if len(where) == 1 else 'columns'} "
        f"{listed(where, 10)}, at {named_rows(index[bad.sum(axis=1) > 0])}. Fill them in, or drop those rows first."
    )


def as_pandas(X: Any) -> Any:
    """A table from polars, Arrow or the like is converted. Anything else is returned as it is."""
    frame = X if isinstance(X, pd.DataFrame | pd.Series) else nw.from_native(X, pass_through=True)
    if isinstance(frame, nw.LazyFrame):
        raise ValueError("X is a lazy table, whose rows are not computed yet. Pass X.collect(), or X.compute().")
    if not isinstance(frame, nw.DataFrame):
        return X
    # Arrow and Parquet store the row labels of a pandas table under such names. They are no feature.
    columns = [column for column in frame.iter_columns() if not str(column.name).startswith("__index_level_")]
    # Column by column, because polars' own to_pandas needs pyarrow.
    return pd.DataFrame({column.name: _series(column) for column in columns})


def in_order(X: Any, names: Collection[str]) -> Any:
    """A table that has just these columns, with them in this order. Anything else is returned as it is."""
    table = as_pandas(X)
    named = isinstance(table, pd.DataFrame) and table.columns.is_unique and set(table.columns) == set(names)
    return table[list(names)] if named else X


def _series(column: Any) -> pd.Series:
    """A narwhals column as a pandas one. A categorical keeps the levels that it declares."""
    if column.dtype.is_integer() or column.dtype.is_float():
        return pd.Series(column.to_numpy())
    cells = pd.Series(column.to_list())
    if column.dtype not in (nw.Categorical, nw.Enum):
        return cells
    if isinstance(column.dtype, nw.Enum):
        return cells.astype(pd.CategoricalDtype(column.dtype.categories))
    if column.implementation.is_polars():  # its Categorical shares levels with unrelated columns
        return cells.astype("category")
    levels = list(dict.fromkeys([*column.cat.get_categories().drop_nulls(), *cells.dropna().unique()]))
    return cells.astype(pd.CategoricalDtype(levels if nw.is_ordered_categorical(column) else sorted(levels)))


def is_number(value: object) -> bool:
    """Whether this is a real number that a user could mean as one. True, False and NaN are not."""
    return isinstance(value, Real) and not isinstance(value, bool) and not np.isnan(float(value))


def needs_dense_error(name: str = "X") -> ValueError:
    """The error for a sparse matrix, where only a dense one will do."""
    return ValueError(f"{name} is a sparse matrix, and this takes only dense rows. Use {name}.toarray(), if it fits.")


def as_sparse(X: Any, name: str = "X") -> csr_array:
    """A finite copy of a matrix in any of SciPy's sparse formats."""
    if X.ndim != 2 or 0 in X.shape:
        raise ValueError(f"{name} needs a row per point and at least one column; its shape is {X.shape}.")
    if X.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    points = csr_array(X, copy=True)
    points.sum_duplicates()  # in the matrix's own type, as its dense copy would
    points.eliminate_zeros()
    points = points.astype(float, copy=False)
    if not np.isfinite(points.data).all():
        bad = csr_array((~np.isfinite(points.data), points.indices, points.indptr), X.shape)
        raise not_finite_error(bad, column_names(X.shape[1]), pd.RangeIndex(X.shape[0]), name)
    return points


def as_points(X: ArrayLike, name: str = "X", takes_sparse: bool = False) -> Matrix:
    """A finite matrix with a row per point. A flat sequence is one column."""
    if callable(X):
        raise ValueError(f"{name} must hold numbers, not a kernel or a function. A kernel's Gram matrix is kernel(X).")
    if issparse(X):
        if not takes_sparse:
            raise needs_dense_error(name)
        return as_sparse(X, name)
    if np.iscomplexobj(X):
        raise ValueError(f"{name} must hold real numbers, not complex ones.")
    try:
        points = np.asarray(X, dtype=float)
    except (TypeError, ValueError) as error:
        message = f"{name} must be a matrix of numbers ({error}). The classifiers also take tables with text."
        if "string" in str(error):
            message += f" {STRING_KERNELS}"
        raise ValueError(message) from None
    if points.ndim == 1:
        points = points[:, None]
    if points.ndim != 2 or points.size == 0:
        raise ValueError(f"{name} needs a row per point and at least one column; its shape is {points.shape}.")
    finite = np.isfinite(points)
    if not finite.all():
        columns = getattr(X, "columns", column_names(points.shape[1]))
        raise not_finite_error(~finite, list(columns), pd.RangeIndex(len(points)), name)
    return points


def as_rows(X: ArrayLike, columns: int) -> Matrix:
    """Points with a known number of columns, so that a flat sequence of that length is one point."""
    points = as_points(X, takes_sparse=True)
    if np.ndim(X) == 1 and columns > 1:
        points = points.T
    if points.shape[1] != columns:
        raise ValueError(f"The points have {points.shape[1]} coordinates, where {columns} are expected.")
    return points


def as_signs(y: ArrayLike, rows: int) -> Array:
    """A label of −1 or +1 for each row."""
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
    """A finite weight of at least 0 for each row. None gives every row the weight 1."""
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


def as_sample(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> tuple[Matrix, Array, Array]:
    """Copies of the points, their signs and their weights, with both classes present."""
    points = as_points(X, takes_sparse=True).copy()
    signs, s = as_signs(y, points.shape[0]), as_weights(weights, points.shape[0])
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
    """A finite number above 0, or with `or_zero` at least 0."""
    if not is_number(value) or not 0 <= value < np.inf or not (value or or_zero):
        raise ValueError(
            f"{name} must be a finite number, {'at least' if or_zero else 'above'} 0, not {plain(value)!r}."
        )
    return float(value)


# For a matrix that may be sparse.


def dense(X: Any) -> Array:
    """X as a NumPy array. The caller knows that there is room for it."""
    return np.asarray(X.toarray() if issparse(X) else X)


def inner_products(A: Matrix, B: Matrix) -> Array:
    """The dense matrix of aᵢ·bⱼ."""
    return dense(A @ B.T)


def squared_lengths(X: Matrix) -> Array:
    """‖x‖² for each row."""
    return np.asarray((X * X).sum(axis=1) if issparse(X) else np.einsum("ij,ij->i", X, X))


def largest_along(X: Matrix, axis: int) -> Array:
    """The largest number in each column (axis 0) or row (axis 1)."""
    return dense(X.max(axis=axis)).ravel()


def column_ranges(X: Matrix) -> Array:
    """Each column's largest number less its smallest."""
    return largest_along(X, 0) + largest_along(-X, 0) if issparse(X) else np.ptp(X, axis=0)


def scaled_rows(X: Matrix, factors: Array) -> Matrix:
    """Each row times its factor."""
    product = X * factors[:, None]
    return csr_array(product) if issparse(X) else product


def have_one_length(rows: Matrix) -> bool:
    """Whether all the rows are equally long, as indicators and a radial kernel's features are."""
    squares = squared_lengths(rows)
    return bool(np.ptp(squares) <= _ONE_LENGTH * squares.max())
