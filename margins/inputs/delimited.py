"""Text with a separator between its columns, as rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from margins.inputs.columns import MISSING, is_numeral
from margins.inputs.formats import OTHER_FORMAT, Rows, place_of

_NO_TABLE = {
    r'(?i)\A(<!doctype|<html|<table|<\?xml|\[?\s*\{\s*")': "is a web page, XML or JSON. Save the table itself, as CSV.",
    r"\A# Created by Octave": "is in Octave's own format. Save it again with save -v7.",
    r"(?im)^[ \t]*@relation\b": "looks like ARFF, not a plain table. Add --format arff.",
    r"\A(#.*\n|([-+]?[\d.]+ *)?\n)*[-+]?[\d.]+([ \t]+\d+:[-+.\deE]+)+[ \t]*(#|\n|\Z)": (
        "looks like LIBSVM's format, not a plain table. Add --format libsvm."
    ),
}


def delimited_rows(file: Path, text: str, format: str | None, target: str | None) -> Rows:
    for signs, finding in _NO_TABLE.items():
        if re.search(signs, text.lstrip()[:100_000]):
            raise ValueError(f"{file} {finding}")
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))  # the only way to allow a long cell
    try:
        rows = _split(text, format, target)
    finally:
        csv.field_size_limit(limit)
    single = [cells[0] for cells in rows.values() if not any(cells[1:])]
    if 2 * sum(bool(re.search("[,;\t|]", cell)) for cell in single) >= len(rows) > 0 and '\n"' in text:
        raise ValueError(
            f"In {file}, each whole line is in quotes, which makes it one cell: {single[0][:60]!r}. Remove those "
            "quotes. In a spreadsheet, split the column with Text to Columns, and save it again."
        )
    if rows and max(map(len, rows.values())) == 1:
        raise ValueError(
            f"{file} has one column, which starts {single[0][:60]!r}. Columns need commas, "
            f"semicolons or tabs between them; or spaces, with --format spaces. {OTHER_FORMAT}"
        )
    return rows


def _split(text: str, format: str | None, target: str | None) -> Rows:
    separator = " " if format == "spaces" else max("\t;,|", key=lambda each: _merit(text, each, target))
    rows = dict(_records(text, separator))
    widths = Counter(map(len, rows.values()))
    unsplit = 2 * widths[1] > len(rows) and not _merit(text, separator, target)[0]
    if format is None and (unsplit or (separator == "\t" and len(widths) > 1)):
        spaced = dict(_records(text, " "))  # tabs that only line the columns up count as spaces
        return spaced if unsplit or len(set(map(len, spaced.values()))) == 1 else rows
    return rows


def _merit(text: str, separator: str, target: str | None) -> tuple[bool, int, bool]:
    """Whether it shows the target in the first lines, and how many of them it splits alike.

    A tab loses a tie, since it may only pad another separator.
    """
    try:
        rows = [cells for _, cells in islice(_records(text[:1_000_000], separator), 50)]
    except ValueError:  # a broken quote, which is reported unless another separator reads the file
        return False, 1, False
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    shown = any(len(cells) > 1 and place_of(target, cells) is not None for cells in rows)
    return shown, max(widths.values(), default=0), shown and separator != "\t"


def _records(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = (re.sub(r"[^\S\n]", " ", text) if separator == " " else text).split("\n")
    reader, line = csv.reader((each + "\n" for each in lines), delimiter=separator, skipinitialspace=True), 1
    for cells in reader:
        cells = [cell.strip() for cell in cells]
        if reader.line_num > line and _is_stray_quote(lines[line - 1 : reader.line_num], cells, separator):
            raise ValueError(
                f"Line {line} opens a quote that it does not close, so that the next rows would vanish into one cell. "
                "Remove the quote, or write the cell on one line."
            )
        if any(cells):
            yield line, cells
        line = reader.line_num + 1


def _is_stray_quote(lines: list[str], cells: list[str], separator: str) -> bool:
    """A name or a note may take several lines. But its quote ends with the cell, and its lines are not each a row."""
    parse = partial(csv.reader, delimiter=separator, skipinitialspace=True)
    lines = [each.strip(" ") for each in lines if each.strip()]
    try:
        list(parse((re.sub(rf'"\s+(?={re.escape(separator)}|$)', '"', each) for each in lines), strict=True))
    except csv.Error:
        return True
    numeric = [j for j, cell in enumerate(cells) if is_numeral(cell)]
    return all(
        len(row) == len(cells) > 1 and all(is_numeral(cell := row[j].strip(' "')) or cell in MISSING for j in numeric)
        for row in parse(lines, quoting=csv.QUOTE_NONE)
    )
