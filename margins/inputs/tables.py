"""A user's table as numbers: checks, one indicator per level, and scaling."""

import re
from dataclasses import dataclass, replace
from decimal import Decimal
from numbers import Real
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from margins.convex.arrays import Array, Indices, listed, plain
from margins.inputs import limits
from margins.inputs.arrays import STRING_KERNELS, column_names, require_finite, row_word
from margins.inputs.frames import as_pandas

# Digits as people write them: 1,5 and 1 200 and $3 and 12%. With <, > or a final +, they name a band instead.
_NUMBER_LIKE = re.compile(r"[^\w<>≤≥]*\d[\d\s.,']*(?:[eE][-+]?\d+)?[^\w+]*")


def as_table(X: Any) -> pd.DataFrame:
    """A DataFrame with its own names; any other matrix with the columns x1, x2, …."""
    if isinstance(X := as_pandas(X), pd.DataFrame):
        if X.columns.has_duplicates:
            raise ValueError(f"X has more than one column named {listed(X.columns[X.columns.duplicated()])}.")
        if X.empty:
            raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
        return X
    if np.ma.is_masked(X):
        X = X.astype(float).filled(np.nan)
    if isinstance(X, list | tuple | np.ndarray | pd.Series) and np.iterable(X) and isinstance(next(iter(X), None), str):
        raise ValueError(f"X is a flat sequence of strings. For a column of levels, pass a DataFrame. {STRING_KERNELS}")
    array = check_array(X, dtype=None, ensure_all_finite=False, input_name="X")
    if array.dtype.kind == "U" and isinstance(X, list | tuple):  # NumPy has turned its numbers into text too
        array = np.array(X, dtype=object)
    return pd.DataFrame(array, columns=column_names(array.shape[1]), copy=False)


def with_declared_levels(X: Any) -> Any:
    """X with its text columns as categoricals, so that every part of it knows all the levels."""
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

    def scaled_on(self, numbers: Array, weights: Array) -> "Encoding":
        """This encoding, followed by standardising with the mean and the n − 1 deviation of these rows.

        A weight counts rows. If some are below 1, the least of them stands for one row, so their scale is immaterial.
        """
        rows, s = numbers[weights > 0], weights[weights > 0]
        span = np.ptp(rows, axis=0)
        varies = span > 4 * np.spacing(np.abs(rows[0]))
        centre = np.where(varies, s @ rows / s.sum(), rows[0])
        span[~varies] = 1
        deviation = span * np.sqrt(s @ ((rows - centre) / span) ** 2 / (s.sum() - min(1, s.min())))
        measured = np.array(self.measured)
        return replace(self, centre=centre * measured, spread=np.where(measured & varies, deviation, 1))

    def __call__(self, table: pd.DataFrame) -> Array:
        """The encoded and scaled numbers of a table whose columns are in the same order."""
        numbers = self._encoded(table)
        numbers -= self.centre
        numbers /= self.spread
        return numbers

    def _encoded(self, table: pd.DataFrame) -> Array:
        if not self.levels and all(dtype.kind in "biuf" for dtype in table.dtypes):
            numbers = np.array(table.to_numpy(dtype=float), order="C")
            require_finite(~np.isfinite(numbers), self.columns, table.index)
            return numbers
        blocks, missing = [], []
        for j, (_, column) in enumerate(table.items()):
            column = column.rename(self.columns[j])
            if j in self.levels:
                blocks.append(_indicators(column, self.levels[j]))
                missing.append(is_empty(column).to_numpy())
            else:
                blocks.append(_numbers(column))
                missing.append(~np.isfinite(blocks[-1]))
        require_finite(np.column_stack(missing), self.columns, table.index)
        return np.column_stack(blocks).astype(float)


def is_empty(column: pd.Series) -> pd.Series:
    """Which cells are missing, or text of no more than spaces."""
    if column.dtype.kind != "O":
        return column.isna()
    blanks = [cell for cell in column.dropna().unique() if isinstance(cell, str) and not cell.strip()]
    return column.isna() | column.isin(blanks)


def _kind(column: pd.Series) -> str:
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
    numbers = pd.to_numeric(column.astype(object) if column.dtype.kind in "OmM" else column, errors="coerce")
    stray = column[numbers.isna().to_numpy() & ~is_empty(column).to_numpy()]
    if len(stray):
        cell = plain(stray.iloc[0])
        commas = "Remove any thousands marks. For decimal commas, read with decimal=',' (--decimal , in a command). "
        hint = commas if "," in str(cell) else ""
        raise ValueError(
            f"Column {column.name!r} holds numbers, but {row_word(column.index)} {plain(stray.index[0])!r} has "
            f"{cell!r}, which is not one. {hint}Correct the cell or, if the values are labels, "
            "make the column a pandas categorical (--keep in a command)."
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
    codes = _codes(column, levels)
    unseen = column[(codes < 0) & ~is_empty(column).to_numpy()]
    if len(unseen):
        raise ValueError(
            f"Column {column.name!r} has the level {listed(unseen.unique())}, which the fit never saw; it knows "
            f"{listed(levels)}. To allow a level that training lacks, declare it in a pandas categorical."
        )
    return np.asarray(codes[:, None] == np.arange(len(levels)), dtype=float)
