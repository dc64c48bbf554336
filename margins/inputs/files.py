"""A user's data file as X and y: the one reader behind `datasets.read` and the commands."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from margins.convex.arrays import listed
from margins.inputs import columns, formats
from margins.inputs.arrays import column_names
from margins.inputs.delimited import delimited_rows
from margins.inputs.formats import OTHER_FORMAT, Cells
from margins.inputs.header import column_named, with_header
from margins.inputs.sample import Encoding
from margins.inputs.toolkits import LIBSVM_LABEL, arff_cells, libsvm_cells
from margins.inputs.unpacking import bytes_of, is_binary, text_of
from margins.inputs.variables import variable_cells
from margins.inputs.workbooks import UNCALCULATED, workbook_rows
from margins.inputs.workspaces import Variables, matlab_variables, numpy_variables, r_variables


@dataclass(frozen=True)
class FileOptions:
    """How to read a file. Each field is a flag of the commands, and a keyword of `datasets.read`."""

    target: str | None = None
    format: str | None = None
    sheet: str | None = None
    header: bool | None = None
    skip: int = 0
    ignore: Sequence[str] = ()
    keep: Sequence[str] = ()
    drop_missing: bool = False
    decimal: str = "."
    encoding: str = "utf-8"

    def __post_init__(self) -> None:
        if not isinstance(self.skip, int) or self.skip < 0:
            raise ValueError("--skip takes a number of lines, 0 or more.")
        if self.decimal not in (".", ","):
            raise ValueError(f"--decimal takes a point or a comma, not {self.decimal!r}.")
        if self.header is not None and not isinstance(self.header, bool):
            raise ValueError(f"header is True or False, not {self.header!r}. To pass over lines, use --skip.")


@dataclass(frozen=True, eq=False)
class Table:
    """X and y are indexed by line, and y is None if there is no target. `rows` numbers the rows of data from 1.

    `notes` are sentences on what was left out, and `aside` holds columns that were asked for apart from X.
    """

    X: pd.DataFrame
    y: Any
    rows: pd.Series
    notes: list[str]
    aside: dict[str, pd.Series]
    from_arrays: bool


def read_table(
    file: Path, options: FileOptions, training: Table | None = None, aside: Sequence[str] = (), *, labelled: bool = True
) -> Table:
    """With `training`, the file holds test rows, which must have that table's columns and levels.

    Unless it is `labelled`, the file needs no target. Whether the target suits a task is for `targets` to check.
    """
    format = formats.format_of(file, options.format)
    ignore, keep = ([normalize("NFC", name) for name in names] for names in (options.ignore, options.keep))
    labelled = labelled if training is None else training.y is not None
    target = options.target or (str(training.y.name) if training is not None and labelled else None)
    target = normalize("NFC", target) if target else LIBSVM_LABEL if format == "libsvm" else None
    found = _cells(file, format, replace(options, target=target, ignore=ignore), labelled)
    cells, notes = found.table, list(found.notes)
    if cells.empty:
        raise ValueError(f"{file} is empty: it has no rows of data.")
    if cells.columns.has_duplicates:
        raise ValueError(f"More than one column is named {listed(cells.columns[cells.columns.duplicated()])}.")
    target = column_named(list(cells), target) if labelled or target is not None else None
    if list(cells) == [target]:
        raise ValueError(f"{file} has no column but the target, {target!r}.")

    rows = pd.Series(range(1, len(cells) + 1), cells.index)
    apart = {name: column_named(list(cells), normalize("NFC", name)) for name in aside}
    if training is None:
        used = columns.without(cells, [*ignore, *apart.values()], target)
        cells = cells[list(dict.fromkeys([*used, *apart.values()]))]
    else:
        wanted = [*training.X, *filter(None, [target])]
        expected = {*wanted, *columns.each_name(ignore, list(cells)), *(each.name for each in training.aside.values())}
        if surplus := [name for name in cells if name not in expected]:
            if found.from_arrays and surplus == [name for name in column_names(cells.shape[1]) if name in surplus]:
                raise ValueError(f"The features have columns that the training ones lack: {listed(surplus)}.")
            notes.append(f"Left out the test file's columns {listed(surplus)}, which the training file lacks.")
        if format != "libsvm" and (absent := [name for name in wanted if name not in cells]):
            raise ValueError(f"There is no column {listed(absent)}, which the training file has.")
        cells = cells.reindex(columns=wanted, fill_value=0.0)  # LIBSVM's format leaves zeros out
    cells = columns.complete_rows(cells, target, options.drop_missing, found.why_missing)
    if dropped := len(rows) - len(cells):
        kind = "rows" if training is None else "test rows"
        notes.append(f"Dropped {dropped:,} of {len(rows):,} {kind}, which have missing cells.{found.why_missing}")

    if training is None:
        X, y = columns.typed(cells[list(used)], target, options.decimal, keep)
    else:
        X, y = columns.typed_like(cells, target, options.decimal, training.X, training.y)
    Encoding.of(X if training is None else training.X)(X)  # so that a stray cell is reported with its line
    others = {name: cells[column].astype(object) for name, column in apart.items()}
    return Table(X, y, rows[X.index], notes, others, found.from_arrays)


def _cells(file: Path, format: str | None, options: FileOptions, labelled: bool) -> Cells:
    data = bytes_of(file)
    if options.format is None and format in ("excel", "matlab") and not is_binary(data):
        format = None  # instruments and web sites often give a table in text such an extension
    if format in ("matlab", "numpy", "r"):
        if options.skip:
            raise ValueError(f"--skip applies to text or a workbook, and {file} is neither.")
        load: dict[str, Callable[[Path, bytes], Variables]] = {
            "matlab": matlab_variables,
            "numpy": numpy_variables,
            "r": partial(r_variables, encoding=options.encoding),
        }
        return variable_cells(file, load[format](file, data), options.target, options.sheet, labelled)
    in_header, uncalculated = None if options.header is False else options.target, False
    if format == "excel":
        rows, uncalculated = workbook_rows(file, data, options.sheet, options.skip, in_header)
    elif options.sheet is not None:
        raise ValueError(f"--sheet applies to a workbook or to arrays, and {file} is read as text. {OTHER_FORMAT}")
    else:
        text = text_of(file, data, options.encoding, options.skip)
        if format in ("arff", "libsvm"):
            return (arff_cells if format == "arff" else libsvm_cells)(file, text)
        rows = delimited_rows(file, text, format, in_header)
    table = with_header(rows, options.target, options.header, list(options.ignore)) if rows else pd.DataFrame()
    return Cells(table, why_missing=UNCALCULATED * uncalculated)
