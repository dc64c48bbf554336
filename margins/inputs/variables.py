"""A workspace's variables as one table: a data frame, a matrix, or a vector of labels beside its features."""

from math import prod
from pathlib import Path
from typing import Any
from unicodedata import normalize

import numpy as np
import pandas as pd
from scipy.sparse import issparse

from margins.inputs import limits
from margins.inputs.arrays import column_names
from margins.inputs.columns import each_name, with_whole_numbers
from margins.inputs.formats import Cells, place_of
from margins.inputs.workspaces import Variables


def variable_cells(file: Path, variables: Variables, target: str | None, sheet: str | None, labelled: bool) -> Cells:
    """`sheet` names the variables that hold the features, where that is not plain."""
    holds = f"{file} holds {'; '.join(_described(*each) for each in list(variables.items())[:20]) or 'nothing'}."
    arrays = {name: value for name, value in variables.items() if getattr(value, "ndim", 0)}
    chosen = each_name([sheet], list(variables)) if sheet else []
    place = place_of(target, list(variables))
    labels = None if place is None else list(variables)[place]
    if unread := [name for name in [*chosen, *filter(None, [labels])] if name not in arrays]:
        raise ValueError(f"There is no array {unread[0]!r} to read. {holds}")
    notes = tuple(f"Passed over {_described(*each)}." for each in variables.items() if isinstance(each[1], str))

    with_target = [name for name in chosen or arrays if place_of(target, _names(arrays[name])) is not None]
    if labels is None or with_target:
        frames = [name for name in arrays if _names(arrays[name])]
        choices = chosen or with_target or frames or list(arrays)
        if len(choices) == 1 or chosen:
            table = _joined({name: arrays[name] for name in choices}, holds, numbered=labelled or target is not None)
            return Cells(table, notes=notes)
        if frames or not labelled or str(target).isdecimal():
            raise ValueError(f"{holds} Choose the table with --sheet.")
        raise ValueError(
            f"{'' if target is None else f'There is no array {target!r}. '}{holds} Name the labels with --target."
        )

    rows = prod(arrays[labels].shape)
    if rows not in arrays[labels].shape:
        raise ValueError(f"The target {labels!r} is not a vector, with one label for each row. {holds}")
    choices = chosen or [name for name in arrays if name != labels and _shape(arrays[name])[0] == rows]
    if any(name != labels and _shape(each)[0] != rows == _shape(each)[-1] for name, each in arrays.items()):
        holds += " If an array has a column for each sample, save its transpose."
    if not choices or labels in choices:
        raise ValueError(f"The features need another array with {rows:,} rows, one for each of {labels!r}. {holds}")
    if len(choices) > 1 and not chosen:
        raise ValueError(
            f"{holds} Name the features with --sheet, as in --sheet {choices[0]} or --sheet {','.join(choices[:2])}."
        )
    X, y = _joined({name: arrays[name] for name in choices}, holds, numbered=False), _frame(arrays[labels]).iloc[:, 0]
    if len(X) != rows:
        raise ValueError(f"The features have {len(X):,} rows, but {labels!r} has {rows:,}. {holds}")
    return Cells(pd.concat([X, with_whole_numbers(y).rename(labels)], axis=1), notes=notes, from_arrays=True)


def _described(name: str, value: Any) -> str:
    if isinstance(value, str):
        return f"{name!r} ({value[:150]})"
    return f"{name!r} ({' × '.join(map(str, getattr(value, 'shape', ()))) or 'no array'})"


def _names(array: Any) -> list[str]:
    """The names that a data frame, an R matrix or a NumPy record array gives its columns."""
    if isinstance(array, pd.DataFrame):
        names = array.columns
    elif hasattr(array, "coords"):
        names = array.coords[array.dims[1]].values if array.ndim == 2 and array.dims[1] in array.coords else ()
    else:
        names = getattr(array.dtype, "names", None) or ()
    return [normalize("NFC", str(name)) for name in names]


def _shape(array: Any) -> tuple[int, int]:
    """Images are flattened. MATLAB has no flat vectors, so one unnamed row stands for a column."""
    rows, columns = array.shape[0], prod(array.shape[1:])
    return (columns, 1) if rows == 1 and array.ndim == 2 and not _names(array) else (rows, columns)


def _joined(arrays: Variables, holds: str, numbered: bool) -> pd.DataFrame:
    """Unnamed columns are x1, x2, …; or 1, 2, …, as with --no-header, if the target is to be one of them."""
    if len({_shape(array)[0] for array in arrays.values()}) > 1:
        raise ValueError(f"The arrays named with --sheet differ in their numbers of rows. {holds}")
    limits.check_file_table(_shape(next(iter(arrays.values())))[0], sum(_shape(each)[1] for each in arrays.values()))
    frames = []
    for name, array in arrays.items():
        width = (frame := _frame(array)).shape[1]
        if len(arrays) > 1:
            unnamed = [name] if width == 1 else [f"{name}{j + 1}" for j in range(width)]
        else:
            unnamed = [str(j + 1) for j in range(width)] if numbered else column_names(width)
        frames.append(frame.set_axis(_names(array) or unnamed, axis=1))
    return pd.concat(frames, axis=1)


def _frame(array: Any) -> pd.DataFrame:
    limits.check_file_table(*_shape(array))
    if isinstance(array, pd.DataFrame | pd.Categorical) or getattr(array.dtype, "names", None):
        frame = pd.DataFrame(array).apply(with_whole_numbers)
    else:
        values = array.toarray() if issparse(array) else array if np.ma.isMaskedArray(array) else np.asarray(array)
        frame = pd.DataFrame(values.astype(values.dtype.newbyteorder("="), copy=False).reshape(_shape(array)))
    for j, dtype in enumerate(frame.dtypes):
        if not (isinstance(dtype, np.dtype) and dtype.kind in "biufc"):
            frame.isetitem(j, _column(frame.iloc[:, j]))
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1, name="row"))


def _column(column: pd.Series) -> pd.Series:
    """A factor keeps its levels, and text is marked as text, so that NA in it is not taken for a missing cell."""

    def tidy(cell: Any) -> Any:
        cell = cell.decode(errors="backslashreplace") if isinstance(cell, bytes) else cell
        return (normalize("NFC", cell).strip() or None) if isinstance(cell, str) else cell

    cells = column.astype(object).map(tidy)
    if isinstance(column.dtype, pd.CategoricalDtype):
        return cells.astype(pd.CategoricalDtype(sorted(set(map(tidy, column.cat.categories)) - {None})))
    return cells.astype("string" if pd.api.types.infer_dtype(cells) == "string" else object)
