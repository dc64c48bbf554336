"""Rows of cells as a table with named columns. The first row is taken for names only if it is not data."""

import re
from difflib import get_close_matches
from itertools import islice, pairwise
from typing import Any

import pandas as pd

from margins.convex.arrays import listed
from margins.inputs import limits
from margins.inputs.columns import MISSING
from margins.inputs.formats import Rows, place_of

_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")


def with_header(rows: Rows, target: str | None, header: bool | None) -> pd.DataFrame:
    """With `header` None, the first row must look like names."""
    line, first = next(iter(rows.items()))
    names, below = [" ".join(str(cell).split()) for cell in first], dict(islice(rows.items(), 1, None))
    if header is False:
        _refuse_title(line, names, below, None)
        width = max(map(len, islice(rows.values(), 50)))
        table = as_cells(rows, [str(j + 1) for j in range(width)])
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
    if header is None and _is_data(names, list(below.values()), place_of(target, names)):
        raise ValueError(
            f"Line {line} looks like data ({listed(first, 4)}), not the names of the columns. If the file has no "
            "header, add --no-header, and give --target as a column's number, from 1. If they are names, add --header."
        )
    _refuse_title(line, names, below, target)
    if (width := max(map(len, below.values()))) < len(names):
        raise ValueError(
            f"Line {line} has {len(names)} names ({listed(names)}), but no row has more than {width} cells. "
            "A name that holds the separator, such as a space, needs quotes."
        )
    table = _without_unnamed(as_cells(below, names + [""] * (len(first) - len(names))))
    if len(again := table.index[(table.to_numpy() == table.columns.to_numpy()).all(axis=1)]):
        raise ValueError(f"Line {again[0]} repeats the header. Delete it.")
    return table


def as_cells(rows: Rows, names: list[str]) -> pd.DataFrame:
    """A short row ends in empty cells."""
    width = len(names)
    limits.check_file_table(len(rows), width)
    for line, cells in rows.items():
        if any(cell != "" for cell in cells[width:]):
            raise ValueError(
                f"Line {line} has more cells than the table's {width} columns. "
                "A cell that holds the separator, as a decimal comma may, needs quotes."
            )
    padded = [cells[:width] + [""] * (width - len(cells)) for cells in rows.values()]
    return pd.DataFrame(padded, pd.Index(list(rows), name="line"), names, dtype=object)


def column_named(names: list[str], target: str | None) -> str:
    if (place := place_of(target, names)) is not None:
        return names[place]
    close = get_close_matches((target or "").lower(), {name.lower() for name in names if not name.isdecimal()}, n=1)
    guess = "".join(f" Did you mean {name!r}?" for name in names if name.lower() in close)
    problem = "Name the column of labels with --target." if target is None else f"There is no column {target!r}."
    raise ValueError(f"{problem}{guess} The columns are {listed(names, 60)}.")


def _is_data(first: list[str], below: list[list[Any]], target: int | None) -> bool:
    """Each column votes on whether its first cell is like the cells below it."""

    def vote(j: int, rows: list[list[Any]]) -> int:
        cells = [str(row[j]) for row in rows if j < len(row) and row[j] not in MISSING and row != first]
        if not cells or first[j] in MISSING:
            return 0
        if 2 * sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) > len(cells):
            return 1 if _NUMBER.fullmatch(first[j]) else -2
        return 1 if first[j] in cells else -1 if 2 * len(set(cells)) <= len(cells) else 0

    votes = [vote(j, below if j == target else below[:200]) for j in range(len(first))]
    if target is None:
        return sum(votes) > 0 and 2 * len(first) > len(below[-1])
    if any(str(row[target]) == first[target] and row != first for row in below if target < len(row)):
        return sum(votes) >= 0
    # The target's name is no other row's label. Numbers are then names too if they rise, as years do, or if each
    # exceeds the numbers below it, as wavenumbers do.
    numbers = {j: _number(name) for j, name in enumerate(first) if _NUMBER.fullmatch(name)}
    rising = all(a < b for a, b in pairwise(numbers.values()))
    reached = any(j < len(row) and _number(row[j]) >= number for j, number in numbers.items() for row in below[:200])
    others = votes[:target] + votes[target + 1 :]
    return votes[target] > -2 and min(others, default=0) >= 0 and not rising and (reached or votes[target] >= 0)


def _number(cell: Any) -> float:
    return float(str(cell).replace(",", ".").replace("−", "-")) if _NUMBER.fullmatch(str(cell)) else float("nan")


def _refuse_title(line: int, names: list[str], below: Rows, target: str | None) -> None:
    alone = sum(map(bool, names)) == 1
    if place_of(target, names) is not None and not alone:
        return
    wide = {k: cells for k, cells in islice(below.items(), 50) if sum(cell != "" for cell in cells) > 1}
    rows = [list(map(str, cells)) for cells in wide.values()]
    found = [
        k
        for i, k in enumerate(wide)
        if (place := place_of(target, rows[i])) is not None
        and not (_NUMBER.fullmatch(rows[i][place]) or _is_data(rows[i], rows[:i] + rows[i + 1 :], place))
    ] or list(wide) * alone
    if found:
        raise ValueError(
            f"Line {line} looks like a title or a note, and the table seems to start at line {found[0]}. "
            f"Add --skip {found[0] - 1}."
        )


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
