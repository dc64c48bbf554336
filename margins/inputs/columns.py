"""A file's cells as numbers and labels, refusing whatever could be misread."""

import re
from typing import Any
from unicodedata import normalize

import pandas as pd

from margins.convex.arrays import listed
from margins.inputs.arrays import row_word
from margins.inputs.formats import FileError, place_of
from margins.inputs.sample import Encoding

MISSING = ["", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "?"]
MISSING += ["<NA>", "NaT", "-nan", "<missing>", "<undefined>", "\\N"]  # from pandas, C, MATLAB and SQL
MISSING += ["#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"]  # a spreadsheet's errors, saved as CSV
_NUMERAL = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
_IDENTIFIER = re.compile(r"(?i:(.*[\W_])?(id|row|index|no\.?|nr))|.*[a-z](Id|ID)")
_GROUPED = re.compile(r"[-+]?([1-9]\d{0,2}[.,]\d{3}|\d{1,3})")
_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\.?"
_DATE_OR_TIME = re.compile(
    rf"""\d{{1,4}} [-/.年]\ ? \d{{1,2}} [-/.月]\ ? \d{{1,4}} (?!\d)   # 2024-03-05, with or without a time
    | (19|20)\d\d [-/] (0\d|1[012]) $                               # 2024-03
    | \d{{8}} T \d                                                  # 20240305T1000
    | \d+:\d\d\b | .{{0,30}} \d:\d\d:\d\d                           # 10:00, and 1 day, 6:00:00
    | (\w+,?\ )? (\d\d?(st|nd|rd|th|\.)?[-/\ ]?)? {_MONTH} [-/,\ ]* (\d\d|\d\w*,?\ \d{{4}})   # 5 Mar 24, March 5, 2024
    | \d\d? [-/\ ] {_MONTH} $                                       # 5-Mar""",
    re.IGNORECASE | re.VERBOSE,
)


def is_numeral(cell: Any) -> bool:
    return bool(_NUMERAL.fullmatch(str(cell)))


def with_whole_numbers(column: pd.Series) -> pd.Series:
    """MATLAB, R and LIBSVM store the label 1 as 1.0."""
    whole = column.dtype.kind == "f" and ((column % 1 == 0) & (column.abs() < 2**53)).all()
    return column.astype("int64") if whole else column


def each_name(given: list[str], names: list[str]) -> list[str]:
    """The names as the table writes them. An argument that is not a name may be several, with commas between."""
    parts = [part for name in given for part in (name.split(",") if place_of(name, names) is None else [name])]
    return [part if (place := place_of(part, names)) is None else names[place] for part in parts]


def without(cells: pd.DataFrame, ignored: list[str], target: str | None) -> pd.DataFrame:
    names = each_name(ignored, list(cells))
    _require_columns(cells, names, "ignore")
    if target in names:
        raise ValueError(f"{target!r} is the target, so it cannot be ignored, or give the folds or groups.")
    if set(cells) <= {*names, target}:
        raise ValueError(f"No column is left{' but the target' * (target is not None)}. Leave out fewer.")
    return cells.drop(columns=names)


def complete_rows(cells: pd.DataFrame, target: str | None, drop: bool, why: str, is_test: bool) -> pd.DataFrame:
    """The rows that have no missing cell. Unless others are to be dropped, they are an error.

    The fit needs every column of its test rows, so there it is no remedy to leave a column out.
    """
    missing, line = cells.isna(), row_word(cells.index)
    if written := [name for name, dtype in cells.dtypes.items() if dtype == "O"]:
        missing[written] |= cells[written].isin(MISSING)
    bad = missing.any(axis=1)
    if not bad.any() or (drop and not bad.all()):
        return cells[~bad]
    if target is not None and missing[target].all():
        raise ValueError(f"Column {target!r} has only missing cells.{why} Each row needs its label.")
    if not is_test and (mostly := [name for name in cells.columns[missing.mean() > 0.5] if name != target]):
        causes = [
            f"Column {name!r} has {'only' if missing[name].all() else 'mostly'} missing cells.{why} "
            f"Leave it out with --ignore {name!r}."
            for name in mostly
        ]
        raise FileError(*causes, ignore=mostly)
    places = [
        f"{name!r} at {line}{'s' * int(missing[name].sum() > 1)} {listed(cells.index[missing[name]])}"
        + "".join(f" (written {mark!r})" for mark in cells[name][missing[name]].dropna().unique()[:1] if mark)
        for name in cells.columns[missing.any()][:10]
    ]
    advice = "no row is complete" if bad.all() else "or leave those rows out with --drop-missing"
    raise FileError(
        f"{bad.sum():,} of {len(bad):,} rows have missing cells: {'; '.join(places)}.{why} Fill them in; {advice}.",
        drop_missing=True,
    )


def plain_decimal_mark(cells: pd.DataFrame, kept: list[str]) -> str | None:
    """The only mark in the columns of numbers, if somewhere it cannot mark thousands, as in 5,66 or 5.66."""
    marked: list[str] = []
    for name, column in cells.items():
        if name not in kept and all(map(is_numeral, column)):
            marked += [cell for cell in column if isinstance(cell, str) and ("." in cell or "," in cell)]
    marks = {"," if "," in cell else "." for cell in marked}
    return marks.pop() if len(marks) == 1 and not all(map(_GROUPED.fullmatch, marked)) else None


def typed(
    cells: pd.DataFrame, target: str | None, decimal: str, kept: list[str], dates: tuple[str, ...]
) -> tuple[pd.DataFrame, Any]:
    """X and y. One error names every column of X that could be misread, unless it is `kept`."""
    kept = each_name(kept, list(cells))
    _require_columns(cells, kept, "keep")
    features = [name for name in cells if name != target]
    columns, errors = {}, {}
    for name in features:
        try:
            columns[name] = _feature(cells[name], decimal, name in kept, name in dates, alone=len(features) == 1)
        except ValueError as error:
            errors[name] = error
    if errors:
        raise FileError(*errors.values(), ignore=list(errors))
    return pd.DataFrame(columns), None if target is None else _labels(cells[target], decimal, target in kept)


def _feature(written: pd.Series, decimal: str, is_kept: bool, is_date: bool, alone: bool) -> pd.Series:
    """A column of X: numbers, booleans or levels."""
    column = _text(written) if is_date else _values(written, decimal)
    is_declared = isinstance(written.dtype, pd.CategoricalDtype) or _are_codes(written, column)
    if is_declared and column.dtype.kind != "b":
        column = written.astype("category")
    elif not is_kept:
        _refuse_dates(column, is_date)
        _refuse_thousands(written, column)
        _refuse_identifiers(column, alone)
        _require_one_spelling(column)
    elif column.dtype.kind == "O":
        column = _text(written).astype("category")
    if column.dtype.kind == "O":  # the encoding names a stray cell among numbers, and refuses too many levels
        Encoding.of(column.to_frame())
    return column.infer_objects()


def _labels(written: pd.Series, decimal: str, is_kept: bool) -> pd.Series:
    column = _values(written, decimal)
    if _are_codes(written, column):
        column = _text(written)
    if not is_kept:
        _refuse_thousands(written, column)
    _require_one_spelling(column)
    return column.infer_objects()


def typed_like(
    cells: pd.DataFrame, target: str | None, decimal: str, kept: list[str], X: pd.DataFrame, y: Any
) -> tuple[pd.DataFrame, Any]:
    """Test rows, in which a column is text if it is text in the training rows X and y."""
    columns = {}
    for name, written in cells.items():
        known = y if name == target else X[name]
        if known is None:
            continue
        columns[name] = _text(written) if known.dtype.kind == "O" else _values(written, decimal)
        if name not in kept:
            _refuse_thousands(written, columns[name])
        if columns[name].dtype.kind == "O" != known.dtype.kind and (name == target or known.dtype.kind == "b"):
            # One stray cell has kept the whole column text.
            columns[name] = _text(written).map(lambda cell: _values(pd.Series([cell], dtype=object), decimal)[0])
        if known.dtype.kind in "Ob":
            levels = [False, True] if known.dtype.kind == "b" else known.astype("category").cat.categories
            require_known(columns[name], list(levels))
    labels = columns.pop(target, None)
    return pd.DataFrame(columns), labels


def require_known(column: pd.Series, levels: list[Any]) -> None:
    if len(unknown := column[~column.isin(levels)]):
        raise ValueError(
            f"Column {column.name!r} has {listed(unknown[:1])} at {row_word(column.index)} {unknown.index[0]}, but "
            f"the training file has only {listed(levels, 10)}. Correct the cell, or delete the row."
        )


def _require_columns(cells: pd.DataFrame, names: list[str], purpose: str) -> None:
    if unknown := [name for name in names if name not in cells]:
        raise ValueError(f"There is no column {listed(unknown)} to {purpose}. The columns are {listed(cells, 60)}.")


def _text(column: pd.Series) -> pd.Series:
    return column.astype(str).astype(object)


def _values(written: pd.Series, decimal: str) -> pd.Series:
    if (stored := written.infer_objects()).dtype.kind != "O":  # as a workbook or LIBSVM's format holds numbers
        return stored
    column = _text(written)
    if all(cell.lower() in ("true", "false") for cell in column):
        return column.str.lower() == "true"
    if decimal == ",":
        pointed = column[column.str.fullmatch(r"[-+]?[\d,]*\.[\d.,]+") & (column == written)]
        pointed = pointed[~pointed.str.match(_DATE_OR_TIME)]  # as 05.03.2024 is
        if len(pointed):
            raise ValueError(
                f"Among decimal commas, the point in {pointed.iloc[0]!r} (column {column.name!r}, line "
                f"{pointed.index[0]}) is ambiguous. Save the file with one decimal mark and no thousands mark."
            )
        column = column.str.replace(r"^([-+−]?\d*),(\d+(?:[eE][-+]?\d+)?)$", r"\1.\2", regex=True)
    numbers = pd.to_numeric(column.str.replace("−", "-"), errors="coerce")
    return numbers if numbers.notna().all() else column


def _are_codes(written: pd.Series, values: pd.Series) -> bool:
    """A level or a string such as -1 is read as a number, but 007 is not, and nor is 1.0 beside 1."""
    if written.dtype.kind != "O" or written.dtype == "O" or values.dtype.kind not in "iuf":
        return False
    return bool(_text(written).str.match(r"[-+]?0\d").any() or values.nunique() < written.nunique())


def _require_one_spelling(column: pd.Series) -> None:
    seen: dict[str, str] = {}
    for line, value in column.drop_duplicates().items() if column.dtype.kind == "O" else ():
        other = seen.setdefault(" ".join(normalize("NFKC", value).casefold().split()).rstrip("."), value)
        if other != value:
            raise ValueError(
                f"Column {column.name!r} has both {other!r} and {value!r} (line {line}), which differ only in "
                "letter case, spacing, a final full stop or the way that a letter is stored. "
                "Spell them alike if they are the same, or rename one if they are not."
            )


def _refuse_dates(column: pd.Series, is_declared: bool) -> None:
    if is_declared or (column.dtype.kind == "O" and column.str.match(_DATE_OR_TIME).mean() > 0.5):
        raise ValueError(
            f"Column {column.name!r} holds dates or times ({listed(column, 2)}). Turn them into numbers, such as "
            f"days; leave them out with --ignore {column.name!r}; or make each a level with --keep {column.name!r}."
        )


def _refuse_thousands(written: pd.Series, numbers: pd.Series) -> None:
    """1.100 beside 800 is likelier to be the larger number, if every mark in the column has three digits after it."""
    if numbers.dtype.kind != "f" or not all(isinstance(cell, str) and _GROUPED.fullmatch(cell) for cell in written):
        return
    marked = written.str.contains("[.,]")
    bare = ~marked
    if numbers[bare].abs().max() > numbers[marked].abs().median():
        raise ValueError(
            f"Column {written.name!r} has {written[marked].iloc[0]!r} (line {marked.idxmax()}) beside "
            f"{written[numbers[bare].abs().idxmax()]!r}, so the mark may stand for thousands. Save the file "
            f"without thousands marks or, if it is a decimal mark, add --keep {written.name!r}."
        )


def _refuse_identifiers(column: pd.Series, alone: bool) -> None:
    if column.dtype.kind == "O":
        words = ~column.str.fullmatch(r"[^\w]*[\d.,\s]+[^\w]*")
        suspect = len(column) > 4 and words.mean() > 0.5 and column.nunique() > 0.9 * len(column)
    elif column.dtype.kind in "iu" and column.nunique() > 0.9 * len(column):
        counting = column.is_unique and len(column) > 7 and not alone and (column.diff().dropna() == 1).mean() > 0.9
        suspect = counting or bool(_IDENTIFIER.fullmatch(str(column.name)))
    else:
        suspect = False
    if suspect:
        raise ValueError(
            f"Column {column.name!r} looks like identifiers ({listed(column, 3)}), which tell rows apart but say "
            f"nothing of new ones. Leave it out with --ignore {column.name!r}, or use it with --keep {column.name!r}."
        )
