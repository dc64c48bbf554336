"""A user's data file as X and y: the one reader behind `datasets.read` and the commands.

A file goes from bytes to rows, to cells under a header, to typed columns. A step that is in doubt raises a
`FileError`, with the options that would settle it. `read_table` then tries those options, so that it can report
all of the file's problems at once, with options that it has seen to work.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd
from scipy.sparse import issparse

from margins.convex.arrays import listed
from margins.errors import LimitError
from margins.inputs import columns, limits
from margins.inputs.arrays import as_sparse, column_names
from margins.inputs.delimited import delimited_rows, quote_of
from margins.inputs.formats import LIBSVM_LABEL, OTHER_FORMAT, Cells, FileError, FileLimitError, format_of, respellings
from margins.inputs.header import column_named, label_cells, with_header, without_title
from margins.inputs.sample import Encoding
from margins.inputs.targets import require_classes, require_numbers
from margins.inputs.unpacking import is_binary, text_of, unpacked

_AS_SPARSE = (
    "The file is too large to be dense, so it is read as a sparse matrix, and is not scaled. "
    "Its columns x1, x2, … hold the indices 0, 1, …."
)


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
    labels: Path | None = None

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

    `notes` are sentences on how the file was read, and `aside` holds columns that were asked for apart from X.
    X is a DataFrame; or a `csr_array`, for a LIBSVM file that is too large to be dense.
    """

    X: Any
    y: Any
    rows: pd.Series
    notes: list[str]
    aside: dict[str, pd.Series]
    from_arrays: bool
    decimal: str = "."


def read_table(
    file: Path,
    options: FileOptions,
    training: Table | None = None,
    aside: Sequence[str] = (),
    *,
    labelled: bool = True,
    task: str | None = None,
) -> Table:
    """The file's table, or a `FileError` with all the problems that can be found in it.

    With `training`, the file holds test rows, which must have that table's columns and levels. Unless it is
    `labelled`, the file needs no target. With a `task`, "classification" or "regression", the target must suit it.
    """
    causes: dict[str, object] = {}  # by their words, since a problem may be met twice
    remedy: dict[str, Any] = {}
    while True:
        try:
            table = _table(file, options, training, aside, labelled)
            if task is not None:
                (require_numbers if task == "regression" else require_classes)(table.y)
            break
        except ValueError as error:
            failure = error if isinstance(error, FileError) else FileError(error)
        is_new = any(str(cause) not in causes for cause in failure.causes)
        causes |= {str(cause): cause for cause in failure.causes}
        change = dict(failure.remedy)
        if not (change and is_new) or (training is not None and "ignore" in change):  # the fit needs its columns
            remedy = {}
            break
        ignored = change.pop("ignore", [])
        remedy |= change
        if ignored:
            remedy["ignore"] = [*remedy.get("ignore", []), *ignored]
        task = change.pop("task", task)
        options = replace(options, ignore=[*options.ignore, *ignored], **change)
    if causes:
        kind = FileLimitError if any(isinstance(cause, LimitError) for cause in causes.values()) else FileError
        raise kind(*causes, **remedy)
    return table


def _table(file: Path, options: FileOptions, training: Table | None, aside: Sequence[str], labelled: bool) -> Table:
    ignore, keep = ([normalize("NFC", name) for name in names] for names in (options.ignore, options.keep))
    labelled = labelled if training is None else training.y is not None
    target = options.target or (str(training.y.name) if training is not None and labelled else None)
    target = normalize("NFC", target) if target else None
    options = replace(options, target=target, ignore=ignore)
    needed = [] if training is None or issparse(training.X) else list(training.X)
    if options.labels is None:
        found = _cells(file, options, labelled, needed)
    else:
        features = _cells(file, replace(options, target=None), labelled=False, needed=needed)
        found = _with_labels(features, options.labels, options)
        if training is not None and labelled:
            found.table.columns = [*found.table.columns[:-1], training.y.name]
        target = found.table.columns[-1]
    cells, notes = found.table, list(found.notes)
    if training is not None and issparse(training.X):
        return _sparse_test_table(found, training)
    if found.pairs is not None:
        target, first = target or LIBSVM_LABEL, min(1, found.pairs.indices.min())
        height, width = found.pairs.shape
        if training is None and (width - first > limits.FILE_COLUMNS or height * (width - first) > limits.CELLS):
            if ignore or aside or target != LIBSVM_LABEL:
                raise ValueError(f"{file} is read as a sparse matrix, so no flag can name one of its columns.")
            return _sparse_table(found, width, [_AS_SPARSE])
        limits.check_file_table(height, width - first)
        names = [str(j) for j in range(first, width)]
        cells = pd.DataFrame(found.pairs[:, first:].toarray(), cells.index, names, copy=False).assign(**cells)
    if cells.empty:
        raise ValueError(f"{file} is empty: it has no rows of data.")
    if cells.columns.has_duplicates:
        repeated = cells.columns[cells.columns.duplicated()].unique()
        raise ValueError(f"More than one column is named {listed(repeated)}. A header must give each its own name.")
    target = column_named(list(cells), target) if labelled or target is not None else None
    if list(cells) == [target]:
        raise ValueError(f"{file} has no column but the target, {target!r}.")

    rows = pd.Series(range(1, len(cells) + 1), cells.index)
    apart = {name: column_named(list(cells), normalize("NFC", name)) for name in aside}
    if training is None:
        used = columns.without(cells, [*ignore, *apart.values()], target)
        cells = cells[list(dict.fromkeys([*used, *apart.values()]))]
    else:
        wanted = [*needed, *filter(None, [target])]
        expected = {*wanted, *columns.each_name(ignore, list(cells)), *(each.name for each in training.aside.values())}
        if respelt := respellings([name for name in cells if name not in expected], set(needed) - set(cells)):
            notes.append(f"Read the column{'s' * (len(respelt) > 1)} {listed(respelt)} as {listed(respelt.values())}.")
            cells = cells.rename(columns=respelt)
        if surplus := [name for name in cells if name not in expected]:
            if found.from_arrays and surplus == [name for name in column_names(cells.shape[1]) if name in surplus]:
                raise ValueError(f"The features have columns that the training ones lack: {listed(surplus)}.")
            notes.append(f"Left out the columns {listed(surplus)}, which the fit does not use.")
        if found.pairs is None and (absent := [name for name in wanted if name not in cells]):
            raise ValueError(
                f"There is no column {listed(absent)}, which the fit needs. The columns are {listed(cells, 60)}."
            )
        cells = cells.reindex(columns=wanted, fill_value=0.0)  # LIBSVM's format leaves zeros out
    cells = columns.complete_rows(cells, target, options.drop_missing, found.why_missing, training is not None)
    if dropped := len(rows) - len(cells):
        kind = "rows" if training is None else "test rows"
        notes.append(f"Dropped {dropped:,} of {len(rows):,} {kind}, which have missing cells.{found.why_missing}")

    decimal, kept = options.decimal, columns.each_name(keep, list(cells))
    if training is not None and training.decimal == "," and columns.plain_decimal_mark(cells, kept) != ".":
        decimal = ","
    may_be_commas = decimal == "." and found.separator != ","  # between commas, "1,2" may as well be a list
    if may_be_commas and columns.plain_decimal_mark(cells, kept) == ",":
        decimal = ","
        notes.append("Read the commas in numbers as decimal marks.")
    if training is None:
        X, y = columns.typed(cells[list(used)], target, decimal, keep, found.dates)
    else:
        X, y = columns.typed_like(cells, target, decimal, kept, training.X, training.y)
    Encoding.of(X if training is None else training.X)(X)  # so that a stray cell is reported with its line
    others = {name: cells[column].astype(object) for name, column in apart.items()}
    return Table(X, y, rows[X.index], notes, others, found.from_arrays, decimal)


def _sparse_table(found: Cells, width: int, notes: list[str]) -> Table:
    """A LIBSVM file's indices below `width`. Column j is index j even if none is 0, so that any two files line up."""
    X, y = found.pairs, found.table[LIBSVM_LABEL]
    limits.check_table(len(y), width, X.nnz)
    X.resize(len(y), width)
    return Table(as_sparse(X), y, pd.Series(range(1, len(y) + 1)), notes, {}, from_arrays=False)


def _sparse_test_table(found: Cells, training: Table) -> Table:
    if found.pairs is None:
        raise ValueError("The training rows were in LIBSVM's format, and sparse, so these must be in that format too.")
    width, notes = training.X.shape[1], []
    if found.pairs.shape[1] > width:
        notes.append(f"Left out the indices above {width - 1:,}, which the training file lacks.")
    return _sparse_table(found, width, notes)


def _cells(file: Path, options: FileOptions, labelled: bool, needed: list[str]) -> Cells:
    """The file's cells, under their header. Test rows must have the columns that are `needed`."""
    found = _content(file, options, labelled)
    if not found.rows:
        return found
    if labelled and max(map(len, found.rows.values())) == 1:
        raise ValueError(
            f"{file} has one column, which starts {str(next(iter(found.rows.values()))[0])[:60]!r}. Columns need "
            f"commas, semicolons or tabs between them; or spaces, with --format spaces. {OTHER_FORMAT}"
        )
    rows, notes = without_title(found.rows, None if options.header is False else options.target, options.header)
    header, places = options.header, map(str, range(len(next(iter(rows.values()))) + 1))
    if header is None and set(needed) - set(places):  # only a header can give these names, so there is no doubt
        header = True
    table = with_header(rows, options.target, header, list(options.ignore))
    return replace(found, table=table, notes=(*found.notes, *notes))


def _content(file: Path, options: FileOptions, labelled: bool) -> Cells:
    """What the format's reader finds. Each is imported here, so that `import margins` loads none of their libraries."""
    name, data = unpacked(file)
    format = format_of(file, options.format) or format_of(name, None)
    if options.format is None and format in ("excel", "matlab") and not is_binary(data):
        format = None  # instruments and web sites often give a table in text such an extension
    if format in ("matlab", "numpy", "r"):
        from margins.inputs.variables import variable_cells
        from margins.inputs.workspaces import variables_of

        if options.skip:
            raise ValueError(f"--skip applies to text or a workbook, and {file} is neither.")
        variables = variables_of(file, data, format, options.encoding)
        return variable_cells(file, variables, options.target, options.sheet, labelled)
    in_header = None if options.header is False else options.target
    if format == "excel":
        from margins.inputs.workbooks import UNCALCULATED, workbook_rows

        rows, is_uncalculated = workbook_rows(file, data, options.sheet, options.skip, in_header)
        return Cells(rows=rows, why_missing=UNCALCULATED if is_uncalculated else "")
    if options.sheet is not None:
        raise ValueError(f"--sheet applies to a workbook or to arrays, and {file} is read as text. {OTHER_FORMAT}")
    text = text_of(file, data, options.encoding, options.skip)
    if format in ("arff", "libsvm"):
        from margins.inputs.toolkits import arff_cells, libsvm_cells

        return (arff_cells if format == "arff" else libsvm_cells)(file, text)
    rows, separator = delimited_rows(file, text, format, in_header)
    notes = ("Read the single quotes as quotes around cells.",) if quote_of(text, separator) == "'" else ()
    return Cells(rows=rows, notes=notes, separator=separator)


def _with_labels(features: Cells, file: Path, options: FileOptions) -> Cells:
    """The features, and as their last column the labels in this other file, row for row."""
    if features.pairs is not None:
        raise ValueError("LIBSVM's format holds its own labels, so leave out --labels.")
    X, target = features.table, options.target
    own = FileOptions(encoding=options.encoding, format="csv" if format_of(file, None) is None else None)
    found = _content(file, own, labelled=False)
    table = found.table
    widths = [len(cells) for cells in found.rows.values()]
    if widths and widths[0] == 1:
        table = label_cells(found.rows, len(X), options.header)
    elif widths:
        table = with_header(found.rows, target, options.header if str(target).isdecimal() else None, [])
    elif list(table) == column_names(1):
        table.columns = [LIBSVM_LABEL]
    if len(table) != len(X):
        raise ValueError(
            f"There are {len(X):,} rows of features, but {file} has {len(table):,} labels. Its first line is taken for "
            "a name if it is a word that is no label below. Otherwise say what it is, with --header or --no-header."
        )
    table = table.set_axis(X.index)
    name = table.columns[0] if table.shape[1] == 1 else column_named(list(table), target)
    for shared in table.columns.intersection(X.columns).drop(name, errors="ignore"):
        if not shared.isdecimal() and (table[shared].astype(str) != X[shared].astype(str)).any():
            raise ValueError(
                f"Column {shared!r} differs in {file}, so its rows are not the features'. Sort both alike."
            )
    y = columns.with_whole_numbers(table[name]).rename(LIBSVM_LABEL if name.isdecimal() else name)
    return replace(features, table=pd.concat([X, y], axis=1), from_arrays=True)
