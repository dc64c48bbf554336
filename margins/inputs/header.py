"""Rows of cells as a table with named columns. The first row is taken for names only if it cannot be data."""

from collections.abc import Collection
from difflib import get_close_matches
from itertools import islice, pairwise
from typing import Any

import pandas as pd

from margins.convex.arrays import listed
from margins.inputs import limits
from margins.inputs.columns import MISSING, each_name, is_numeral
from margins.inputs.formats import FileError, Rows, place_of


def without_title(rows: Rows, target: str | None, header: bool | None) -> tuple[Rows, list[str]]:
    """The rows from the table's first, and a note on any above it.

    The table starts lower down if a later row names the target, or if the first has only one cell. What is above is
    surely no data if the table starts with names, and each row above has fewer cells than they.
    """
    line, first = next(iter(rows.items()))
    is_alone = _filled(first) == 1
    if place_of(target, _names(first)) is not None and not is_alone:
        return rows, []
    wide = {k: cells for k, cells in islice(rows.items(), 1, 51) if _filled(cells) > 1}

    def is_header(k: int) -> bool:
        return _are_names(_names(wide[k]), [cells for other, cells in wide.items() if other != k], target)

    starts = [k for k in wide if place_of(target, wide[k]) is not None and not is_numeral(target) and is_header(k)]
    if not starts and is_alone:
        starts = list(wide)
    if not starts:
        return rows, []
    start = starts[0]
    above = {k: cells for k, cells in rows.items() if k < start}
    if header is False or not is_header(start) or max(map(_filled, above.values())) >= _filled(rows[start]):
        raise FileError(
            f"The table seems to start at line {start}, but line {line} could be a title or a row of data. "
            f"If all that is above the table is a title, add --skip {start - 1}.",
            skip=start - 1,
        )
    passed = listed((" ".join(map(str, cells)).strip()[:40] for cells in above.values()), 3)
    note = f"Read line {start} as the header, and passed over what is above it: {passed}."
    return {k: cells for k, cells in rows.items() if k >= start}, [note]


def with_header(rows: Rows, target: str | None, header: bool | None, ignored: list[str]) -> pd.DataFrame:
    """The table whose first row is its header; or, if `header` is False, whose columns are named 1, 2, …."""
    line, first = next(iter(rows.items()))
    names, below = _names(first), dict(islice(rows.items(), 1, None))
    if header is False:
        table = as_cells(rows, [str(j + 1) for j in range(max(map(len, islice(rows.values(), 50))))])
        return table.loc[:, (table != "").any()]
    if not below:
        raise ValueError("The file has a header, but no rows under it.")
    if names[0] == "#" and all(len(cells) == len(names) - 1 for cells in below.values()):  # NumPy's savetxt
        del names[0]
    while not names[-1]:
        del names[-1]
    if all(len(cells) == len(first) + 1 and cells[-1] != "" for cells in below.values()) and _are_row_names(
        [cells[0] for cells in below.values()]
    ):
        names.insert(0, "")  # R's write.table gives them no place in the header
    if header is None and not _are_names(names, below.values(), target):
        absent = f"{_no_column(names, target)} " if target is not None and place_of(target, names) is None else ""
        remedy = {"header": False} if target is None or target.isdecimal() else {}
        raise FileError(
            f"{absent}Line {line} could be data ({listed(first, 4)}), or the names of the columns. If they are names, "
            "add --header. If the file has none, add --no-header, and give any --target as a column's number, from 1.",
            **remedy,
        )
    width = max(map(len, below.values()))
    if unused := [name for name in names[width:] if name not in each_name(ignored, names)]:
        raise ValueError(
            f"Line {line} has {len(names)} names ({listed(names)}), but no row has more than {width} cells. A name "
            f"that holds the separator, such as a space, needs quotes. An unused column needs --ignore {unused[-1]!r}."
        )
    table = _without_unnamed(as_cells(below, names + [""] * (len(first) - len(names))))
    if len(again := table.index[(table.to_numpy() == table.columns.to_numpy()).all(axis=1)]):
        raise ValueError(f"Line {again[0]} repeats the header. Delete it.")
    return table


def label_cells(rows: Rows, count: int, header: bool | None) -> pd.DataFrame:
    """One column that should hold `count` labels. Its first cell is a name if it is a word that no other cell is."""
    first, *others = (str(cells[0]) for cells in rows.values())
    is_name = not (is_numeral(first) or first in MISSING or first in others)
    if header is not None and len(rows) == count + header:
        is_name = header
    if is_name:
        return as_cells(dict(islice(rows.items(), 1, None)), [first])
    return as_cells(rows, ["1"])


def as_cells(rows: Rows, names: list[str]) -> pd.DataFrame:
    """A short row ends in empty cells."""
    width = len(names)
    limits.check_file_table(len(rows), width)
    if long := [line for line, cells in rows.items() if _filled(cells[width:])]:
        others = f" So have the lines {listed(long[1:])}." if long[1:] else ""
        raise ValueError(
            f"Line {long[0]} has more cells than the table's {width} columns.{others} "
            "A cell that holds the separator, as a decimal comma may, needs quotes."
        )
    padded = [cells[:width] + [""] * (width - len(cells)) for cells in rows.values()]
    return pd.DataFrame(padded, pd.Index(list(rows), name="line"), names, dtype=object)


def column_named(names: list[str], target: str | None) -> str:
    if (place := place_of(target, names)) is None:
        raise ValueError(_no_column(names, target))
    return names[place]


def _no_column(names: list[str], target: str | None) -> str:
    close = get_close_matches((target or "").lower(), {name.lower() for name in names if not name.isdecimal()}, n=1)
    guess = "".join(f" Did you mean {name!r}?" for name in names if name.lower() in close)
    problem = "Name the column of labels with --target." if target is None else f"There is no column {target!r}."
    return f"{problem}{guess} The columns are {listed(names, 60)}."


def _names(first: list[Any]) -> list[str]:
    """Each on one line, with single spaces, unless only their spacing tells two apart."""
    written = [str(cell) for cell in first]
    tidy = [" ".join(name.split()) for name in written]
    return tidy if len(set(tidy)) == len(set(written)) else written


def _are_names(first: list[str], below: Collection[list[Any]], target: str | None) -> bool:
    """A row is names if it has a word above a column of numbers, or has the target's name, which is no label below."""

    def column(j: int, most: int | None = 200) -> list[str]:
        return [str(row[j]).casefold() for row in islice(below, most) if j < len(row) and row[j] not in MISSING]

    words = [j for j, name in enumerate(first) if name not in MISSING and not is_numeral(name)]
    numbers = {j: name for j, name in enumerate(first) if is_numeral(name)}
    if any(2 * sum(map(is_numeral, cells)) > len(cells) for cells in map(column, words)):
        return True
    if (place := place_of(target, first)) is None:
        return False
    if first[place].casefold() in column(place, None):
        # Unless it has numbers above columns of words, as no row of data would.
        return sum(bool(cells) and not any(map(is_numeral, cells)) for cells in map(column, numbers)) > 1
    levels = sum(first[j].casefold() in column(j) for j in words)
    if place in words:  # it may still be a label that no other row has, if the row's other words are levels
        return 2 * levels <= len(words) - 1
    # A number given as the target may mean a column's place. It is a name only among rising ones, such as years.
    whole = all(map(str.isdecimal, numbers.values()))
    return not levels and whole and all(a < b for a, b in pairwise(map(int, numbers.values())))


def _filled(cells: list[Any]) -> int:
    return len(cells) - cells.count("")


def _are_row_names(cells: list[Any]) -> bool:
    numbers = pd.to_numeric(pd.Series(cells), errors="coerce")
    return len(set(cells)) == len(cells) and bool(numbers.isna().all() or (numbers % 1 == 0).all())


def _without_unnamed(table: pd.DataFrame) -> pd.DataFrame:
    named = ~table.columns.isin(["", "Unnamed: 0"])
    for j in (~named).nonzero()[0]:
        cells = table.iloc[:, j].tolist()
        if any(cell != "" for cell in cells) and (named[:j].any() or not _are_row_names(cells)):
            raise ValueError(f"Column {j + 1} has values but no name. Name it in the header, or delete it.")
    return table.loc[:, named]
