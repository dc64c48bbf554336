"""A user's training data as checked numbers: the table X, the labels y, and a weight for each row.

`Sample.read` does it all, in this order. X becomes a DataFrame. Its `Encoding` turns each column of text into
indicators, one for each level. The labels and weights are checked. Last, if asked, each measured column is
standardised to (x − mean)/deviation. The fit keeps the encoding, so that new rows become numbers in the same way.

A sparse X is numbers already, and stays sparse.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import csr_array, issparse
from sklearn.utils import check_array, column_or_1d

from margins.convex.arrays import Array, Indices, Mask, listed, plain
from margins.errors import LimitError
from margins.inputs import limits
from margins.inputs.arrays import (
    STRING_KERNELS,
    Matrix,
    as_pandas,
    as_sparse,
    as_weights,
    column_names,
    is_number,
    named_rows,
    needs_dense_error,
    not_finite_error,
    row_word,
)

# Digits as people write them: 1,5 and 1 200 and $3 and 12%. With <, > or a final +, they name a band instead.
_NUMBER_LIKE = re.compile(r"[^\w<>≤≥]*\d[\d\s.,']*(?:[eE][-+]?\d+)?[^\w+]*")
# A column whose range is within this many steps between floats is constant. Scaling it would only magnify rounding.
_ROUNDING_STEPS = 4
_NO_CENTRING = (
    "scale=True centres each column, which would make a sparse X dense. Use scale=False, and put scikit-learn's "
    "MaxAbsScaler before the estimator in a pipeline."
)


@dataclass(frozen=True, eq=False)
class Sample:
    """The training data of one fit, as checked numbers.

    `given` is X as it came, and `rows` its encoded and scaled numbers. `weights` has each row's weight times that of
    its class. A regression has its y as `labels`, and one class has zeros there. Neither has `classes`.

    If the estimator's kernel takes a number from the training rows, `kernel` is that kernel with the number fixed.
    """

    given: pd.DataFrame | NDArray[Any] | csr_array
    index: pd.Index
    encoding: "Encoding"
    rows: Matrix
    labels: NDArray[Any]
    classes: NDArray[Any]
    weights: Array
    kernel: Any = None

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None,
        class_weight: Any,
        scale: bool,
        task: str = "classification",
        borrows: bool = False,
    ) -> "Sample":
        """The sample of what a user gave to `fit`. If it `borrows`, its rows may be the user's own array."""
        if issparse(X):
            if scale:
                raise ValueError(_NO_CENTRING)
            limits.check_table(X.shape[0], X.shape[-1], X.nnz)
            rows, index = as_sparse(X), pd.RangeIndex(X.shape[0])
            encoding = Encoding.of_numbers(column_names(X.shape[1]))
        else:
            X = as_pandas(X)
            table = as_table(X)
            encoding = Encoding.of(table)
            rows, index = encoding(table), table.index
        has_classes = task not in ("regression", "one-class")
        if has_classes:
            labels = as_labels(y, index)
        elif task == "regression":
            labels = as_targets(y, index)
        else:
            labels = np.zeros(len(index))
        weights = counts = as_weights(sample_weight, len(index), "sample_weight")
        if has_classes and class_weight is not None:
            weights = _with_class_weights(labels, counts, class_weight)
        classes = classes_of(labels, weights) if has_classes else np.zeros(0)
        if scale:
            encoding = encoding.scaled_on(rows, counts * (weights > 0))
            rows = (rows - encoding.centre) / encoding.spread
        if issparse(X):
            given = rows
        elif table is X:
            given = table.copy()
        elif scale or not (type(X) is np.ndarray and X.dtype == rows.dtype):
            given = table.to_numpy(copy=True)
        else:  # the rows are what was given
            given = rows = np.ascontiguousarray(X) if borrows else rows
        return cls(given, index, encoding, rows, labels, classes, weights)

    @property
    def y(self) -> Array:
        """With two classes, the labels as ±1. Without classes, the numbers themselves."""
        return np.where(self.labels == self.classes[1], 1.0, -1.0) if len(self.classes) else self.labels

    def repeated(self, copies: Indices, is_gram: bool) -> "Sample":
        """These rows, each of weight 1."""
        rows = self.rows[np.ix_(copies, copies)] if is_gram else self.rows[copies]
        return replace(
            self, index=self.index[copies], rows=rows, labels=self.labels[copies], weights=np.ones(len(copies))
        )


# The labels.


def as_labels(y: Any, index: pd.Index) -> NDArray[Any]:
    """One label for each row: present, of one type, and naming a class."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    given = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    column = pd.Series(column_or_1d(given, warn=True))
    if len(column) != len(index):
        raise ValueError(f"X has {len(index)} rows, but y has {len(column)} labels.")
    empty = (is_empty(column) | column.isin([np.inf, -np.inf])).to_numpy()
    if empty.any():
        raise ValueError(
            f"y has an empty or infinite label (NaN, inf) at {named_rows(index[empty])}. "
            "Label those rows, or drop them first."
        )
    labels = given.ravel().copy() if given.dtype.kind != "O" else column.infer_objects().to_numpy(copy=True)
    if labels.dtype.kind == "O" and pd.api.types.infer_dtype(labels).startswith("mixed"):
        raise ValueError(f"Unknown label type: y mixes text with other values, {listed(column.unique())}.")

    distinct = column.unique()
    fractions = pd.unique(labels[labels % 1 != 0]) if labels.dtype.kind == "f" else []
    if len(fractions) or len(distinct) > max(20, len(labels) / 2):
        raise ValueError(
            f"Unknown label type: y has {len(distinct):,} different values in {len(labels):,} rows, such as "
            f"{listed(fractions if len(fractions) else distinct, 3)}. They look like continuous measurements or "
            "identifiers, not classes. For measurements use a regression, such as SupportVectorRegressor; or cut "
            "them into classes first, or choose another column."
        )
    if len(distinct) > limits.CLASSES:
        raise LimitError(
            f"The labels have {len(distinct):,} classes, past the limit of {limits.CLASSES}. "
            "Merge the rare ones, or check that this column holds classes and not measurements."
        )
    return labels


def as_targets(y: Any, index: pd.Index) -> Array:
    """One finite number for each row."""
    if y is None:
        raise ValueError("A regression requires y to be passed, but the target y is None.")
    column = pd.Series(column_or_1d(np.asarray(y), warn=True))
    if len(column) != len(index):
        raise ValueError(f"X has {len(index)} rows, but y has {len(column)} values.")
    numbers = pd.to_numeric(column, errors="coerce") if column.dtype.kind in "OUS" else column
    if numbers.dtype.kind not in "biuf":
        raise ValueError(f"A regression needs y as real numbers, not as {column.dtype}.")
    targets = numbers.to_numpy(dtype=float, copy=True)
    if (bad := ~np.isfinite(targets)).any():
        raise ValueError(
            f"A regression needs y as finite numbers, not text, NaN or inf. It has {listed(column[bad], 3)} at "
            f"{named_rows(index[bad], 3)}. For classes, use a classifier."
        )
    return targets


def _with_class_weights(labels: NDArray[Any], weights: Array, class_weight: Any) -> Array:
    """The rows' weights times their classes'."""
    classes, codes = np.unique(labels, return_inverse=True)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights)
        return weights * totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)[codes]
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight is None, "balanced" or a dict from class to weight, not {class_weight!r}.')
    names = classes.tolist()
    strangers = [name for name in class_weight if name not in names]
    if strangers and any(name not in class_weight for name in names):  # a fold may lack a class
        raise ValueError(f"class_weight names {listed(strangers)}, but the classes are {listed(names, 10)}.")
    if not all(is_number(value) and 0 <= value < np.inf for value in class_weight.values()):
        raise ValueError(f"Each class_weight must be a finite number, at least 0: {class_weight!r}.")
    return weights * np.array([class_weight.get(name, 1) for name in names], dtype=float)[codes]


def classes_of(labels: NDArray[Any], weights: Array) -> NDArray[Any]:
    """The sorted classes of the rows that have any weight."""
    classes = np.unique(labels[weights > 0])
    if len(classes) < 2:
        found = f"only one class, {listed(classes)}" if len(classes) else "no class"
        where = "" if weights.all() else " among the rows of positive weight"
        raise ValueError(f"y has {found}{where}. A classifier needs at least two.")
    return classes


# The table.


def as_table(X: Any) -> pd.DataFrame:
    """A DataFrame with its own names; any other matrix with the columns x1, x2, …."""
    if isinstance(X := as_pandas(X), pd.DataFrame):
        if X.columns.has_duplicates:
            raise ValueError(f"X has more than one column named {listed(X.columns[X.columns.duplicated()])}.")
        if X.empty:
            raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
        return X
    if issparse(X):
        raise needs_dense_error()
    if np.ma.is_masked(X):
        X = X.astype(float).filled(np.nan)
    if isinstance(X, list | tuple | np.ndarray | pd.Series) and np.iterable(X) and isinstance(next(iter(X), None), str):
        raise ValueError(
            "X is a flat sequence of strings. For a column of levels, pass a DataFrame. For documents, count their "
            f"words first, with scikit-learn's TfidfVectorizer. {STRING_KERNELS}"
        )
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if array.dtype.kind == "U" and isinstance(X, list | tuple):  # NumPy has turned its numbers into text too
        array = np.array(X, dtype=object)
    return pd.DataFrame(array, columns=column_names(array.shape[1]), copy=False)


def with_declared_levels(X: Any) -> Any:
    """X with its text columns as categoricals, so that every part of it knows all the levels."""
    if issparse(X):
        return as_sparse(X)
    table = as_table(X := as_pandas(X))
    levels = Encoding.of(table).levels
    if not levels:
        return X if isinstance(X, pd.DataFrame) else np.asarray(X)
    table = table.copy()
    for j, found in levels.items():
        table.isetitem(j, pd.Categorical.from_codes(_codes(table.iloc[:, j], found), found))
    return table


@dataclass(frozen=True, eq=False)
class Encoding:
    """How the columns of one table become numbers, to be applied to any table like it."""

    columns: list[Any]
    levels: dict[int, pd.Index]  # by column position
    names: list[str]
    measured: list[bool]  # for each name: neither boolean nor an indicator
    centre: Array | float = 0.0
    spread: Array | float = 1.0

    @classmethod
    def of(cls, table: pd.DataFrame) -> "Encoding":
        """The encoding that gives each text or categorical column of this table an indicator for each level."""
        levels, names, measured = {}, [], []
        for j, (name, dtype) in enumerate(table.dtypes.items()):
            if dtype.kind not in "biuf" and (found := _levels(table[name])) is not None:
                limits.check_levels(name, len(found))
                levels[j] = found
                names += [f"{name}_{level}" for level in found]
                measured += [False] * len(found)
            else:
                names.append(str(name))
                boolean = dtype.kind == "b" or (dtype.kind == "O" and _kind(table[name]) == "boolean")
                measured.append(not boolean)
        limits.check_table(len(table), len(names))
        return cls(list(table.columns), levels, names, measured)

    @classmethod
    def of_numbers(cls, names: list[str]) -> "Encoding":
        """The encoding of columns that are numbers already."""
        return cls(list(names), {}, names, [True] * len(names))

    def scaled_on(self, numbers: Array, weights: Array) -> "Encoding":
        """This encoding, followed by standardising with the mean and the n − 1 deviation of these rows.

        A weight counts rows. If some are below 1, the least of them stands for one row, so their scale is immaterial.
        """
        rows, s = numbers[weights > 0], weights[weights > 0]
        span = np.ptp(rows, axis=0)
        varies = span > _ROUNDING_STEPS * np.spacing(np.abs(rows[0]))
        centre = np.where(varies, s @ rows / s.sum(), rows[0])
        span[~varies] = 1
        deviation = span * np.sqrt(s @ ((rows - centre) / span) ** 2 / (s.sum() - min(1, s.min())))
        measured = np.array(self.measured)
        return replace(self, centre=centre * measured, spread=np.where(measured & varies, deviation, 1))

    def __call__(self, table: pd.DataFrame | csr_array) -> Matrix:
        """The encoded and scaled numbers of a table, or a sparse matrix, whose columns are in the same order."""
        if issparse(table):
            if np.ndim(self.centre):
                raise ValueError(_NO_CENTRING)
            if self.levels:
                raise ValueError("The fit had columns of text, which a sparse matrix cannot hold. Pass a DataFrame.")
            return as_sparse(table)
        if not self.levels and all(dtype.kind in "biuf" for dtype in table.dtypes):
            numbers = np.array(table.to_numpy(dtype=float), order="C")
            missing = ~np.isfinite(numbers)
        else:
            numbers, missing = self._column_by_column(table)
        if missing.any():
            raise not_finite_error(missing, self.columns, table.index)
        numbers -= self.centre
        numbers /= self.spread
        return numbers

    def _column_by_column(self, table: pd.DataFrame) -> tuple[Array, Mask]:
        """The encoded numbers of a table that holds text, and which of the table's cells are missing."""
        blocks, missing = [], []
        for j, (_, column) in enumerate(table.items()):
            column = column.rename(self.columns[j])
            if j in self.levels:
                blocks.append(_indicators(column, self.levels[j]))
                missing.append(is_empty(column).to_numpy())
            else:
                blocks.append(_numbers(column))
                missing.append(~np.isfinite(blocks[-1]))
        return np.column_stack(blocks).astype(float), np.column_stack(missing)


def is_empty(column: pd.Series) -> pd.Series:
    """Which cells are missing, or text of no more than spaces."""
    if column.dtype.kind != "O":
        return column.isna()
    blanks = [cell for cell in column.dropna().unique() if isinstance(cell, str) and not cell.strip()]
    return column.isna() | column.isin(blanks)


def _kind(column: pd.Series) -> str:
    """What pandas finds in the cells, such as "string", "boolean" or "mixed"."""
    return str(pd.api.types.infer_dtype(column, skipna=True))


def _levels(column: pd.Series) -> pd.Index | None:
    """The levels of a text or categorical column; None if it holds numbers."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        declared = column.cat.categories
        return declared.map(_composed).unique() if declared.inferred_type == "string" else declared
    if column.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: column {column.name!r} holds complex numbers.")
    if column.dtype.kind in "mM" or _kind(column) in ("date", "datetime", "time", "timedelta", "period"):
        raise ValueError(f"Column {column.name!r} holds dates or times. Turn them into numbers, such as days.")
    for row, cell in column.dropna().items() if _kind(column) != "string" else ():
        if not isinstance(cell, str | Real | Decimal | np.bool_):
            raise TypeError(
                f"Each cell of the X argument must be a string or a number, but column {column.name!r} "
                f"has a {type(cell).__name__} at row {row!r}."
            )
    cells = column[~is_empty(column)]
    if _kind(cells) == "boolean":
        return None
    counts = cells.astype(str).value_counts()
    numeric = np.array([bool(_NUMBER_LIKE.fullmatch(cell)) for cell in counts.index], dtype=bool)
    # Among words, a few small whole numbers are codes. Any other numbers are measurements, and the words are strays.
    coded = all(re.fullmatch(r"\d\d?|\D+", cell) for cell in counts.index) and numeric.sum() <= 10
    if 2 * counts[numeric].sum() >= len(cells) or (2 * numeric.sum() >= len(counts) and not coded):
        return None
    if _kind(cells) != "string":
        raise ValueError(f"Column {column.name!r} mixes text with other values. Make it all one or the other.")
    return pd.Index(sorted(set(map(_composed, counts.index))))


def _numbers(column: pd.Series) -> Array:
    """A column as numbers, with NaN for an empty cell. A word among them is an error."""
    numbers = pd.to_numeric(column.astype(object) if column.dtype.kind in "OmM" else column, errors="coerce")
    stray = column[numbers.isna().to_numpy() & ~is_empty(column).to_numpy()]
    if len(stray):
        cell = plain(stray.iloc[0])
        commas = "Remove any thousands marks. For decimal commas, read with decimal=',' (--decimal , in a command). "
        hint = commas if "," in str(cell) else ""
        raise ValueError(
            f"Column {column.name!r} holds numbers, but {row_word(column.index)} {plain(stray.index[0])!r} has "
            f"{cell!r}, which is not one. {hint}Correct the cell or, if the values are labels, "
            "fit with the column as a pandas categorical (--keep in a command)."
        )
    return np.asarray(numbers.to_numpy(dtype=float, na_value=np.nan))


def _composed(cell: Any) -> Any:
    """Unicode can store é as one character or as two. This is the first form."""
    return normalize("NFC", cell) if isinstance(cell, str) else cell


def _parsed(cell: Any) -> Any:
    """What a CSV reader makes of this cell, in a column with no other text."""
    if not isinstance(cell, str):
        return cell
    try:
        return cell.lower() == "true" if cell.lower() in ("true", "false") else float(cell)
    except ValueError:
        return cell


def _codes(column: pd.Series, levels: pd.Index) -> Indices:
    """Each cell's position among the levels, or −1. The number 1 is the level "1", unless "01" is a level too."""
    codes, cells = pd.factorize(column.astype(object))
    places = levels.get_indexer(pd.Index(list(map(_composed, cells)), dtype=object))
    for k in np.flatnonzero(places < 0):
        others = [(j, level) for j, level in enumerate(levels) if isinstance(level, str) != isinstance(cells[k], str)]
        if len(alike := [j for j, level in others if _parsed(level) == _parsed(cells[k])]) == 1:
            places[k] = alike[0]
    return np.append(places, -1)[codes]


def _indicators(column: pd.Series, levels: pd.Index) -> Array:
    """A 0/1 column for each level. A level that is not among them is an error."""
    codes = _codes(column, levels)
    unseen = column[(codes < 0) & ~is_empty(column).to_numpy()]
    if len(unseen):
        raise ValueError(
            f"Column {column.name!r} has the level {listed(unseen.unique())}, which the fit never saw; it knows "
            f"{listed(levels)}. Correct those rows or leave them out. Or fit again, with the training column as a "
            "pandas categorical that lists every level."
        )
    return np.asarray(codes[:, None] == np.arange(len(levels)), dtype=float)
