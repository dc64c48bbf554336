"""A user's data file as X and y: the one reader behind `datasets.read` and the commands."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import pandas as pd

from margins.convex.arrays import listed
from margins.inputs import columns, formats
from margins.inputs.header import as_cells, column_named, with_header
from margins.inputs.labels import as_labels
from margins.inputs.tables import Encoding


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
    """X and y are indexed by line. `rows` gives each line's number among the rows of data, from 1.

    `notes` are sentences on what was left out, and `aside` holds columns that were asked for apart from X.
    """

    X: pd.DataFrame
    y: pd.Series
    rows: pd.Series
    notes: list[str]
    aside: dict[str, pd.Series]


def read_table(file: Path, options: FileOptions, training: Table | None = None, aside: Sequence[str] = ()) -> Table:
    """With `training`, the file holds test rows, which must have that table's columns, levels and classes."""
    format = formats.format_of(file, options.format)
    ignore, keep = ([normalize("NFC", name) for name in names] for names in (options.ignore, options.keep))
    cells, target, declared = _cells(file, format, options, training)
    rows, notes = pd.Series(range(1, len(cells) + 1), cells.index), []
    apart = {name: column_named(list(cells), normalize("NFC", name)) for name in aside}
    if training is None:
        used = columns.without(cells, [*ignore, *apart.values()], target)
        cells = cells[list(dict.fromkeys([*used, *apart.values()]))]
    else:
        wanted = [*training.X, target]
        expected = {*wanted, *columns.each_name(ignore, cells), *(each.name for each in training.aside.values())}
        if surplus := [name for name in cells if name not in expected]:
            notes.append(f"Left out the test file's columns {listed(surplus)}, which the training file lacks.")
        if format != "libsvm" and (absent := [name for name in wanted if name not in cells]):
            raise ValueError(f"There is no column {listed(absent)}, which the training file has.")
        cells = cells.reindex(columns=wanted, fill_value=0.0)  # LIBSVM's format leaves zeros out
    cells = columns.complete_rows(cells, target, options.drop_missing, workbook=format == "excel")
    if dropped := len(rows) - len(cells):
        kind = "rows" if training is None else "test rows"
        notes.append(f"Dropped {dropped:,} of {len(rows):,} {kind}, which have missing cells.")

    if training is None:
        X, y = columns.typed(cells[list(used)], target, options.decimal, keep, declared)
        as_labels(y, y.index)
    else:
        X, y = columns.typed_like(cells, target, options.decimal, training.X, training.y)
    Encoding.of(X if training is None else training.X)(X)  # so that a stray cell is reported with its line
    return Table(X, y, rows[X.index], notes, {name: cells[found] for name, found in apart.items()})


def _cells(
    file: Path, format: str | None, options: FileOptions, training: Table | None
) -> tuple[pd.DataFrame, str, dict[str, list[str]]]:
    """The cells under their names, the target's name, and the levels that the file declares."""
    target = options.target if training is None else str(training.y.name)
    target = None if target is None else normalize("NFC", target)
    in_header = None if options.header is False else target
    declared: dict[str, list[str]] = {}
    if format != "excel" and options.sheet is not None:
        raise ValueError(f"--sheet applies to a workbook. If {file} is one, add --format excel.")
    text = "" if format == "excel" else formats.text_of(file, options.encoding, options.skip)
    if format == "libsvm":
        cells, target = formats.libsvm_table(file, text), target or formats.LIBSVM_LABEL
    elif format == "arff":
        names, rows, declared = formats.arff_rows(file, text)
        cells = as_cells(rows, names)
    else:
        if format == "excel":
            rows = formats.workbook_rows(file, options.sheet, options.skip, in_header)
        else:
            rows = formats.delimited_rows(file, text, format, in_header)
        cells = with_header(rows, target, options.header) if rows else pd.DataFrame()
    if cells.empty:
        raise ValueError(f"{file} is empty: it has no rows of data.")
    if cells.columns.has_duplicates:
        raise ValueError(f"More than one column is named {listed(cells.columns[cells.columns.duplicated()])}.")
    target = column_named(list(cells), target)
    if cells.shape[1] == 1:
        raise ValueError(f"{file} has no column but the target, {target!r}.")
    return cells, target, declared
