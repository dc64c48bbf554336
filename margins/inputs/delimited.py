"""Text with a separator between its columns, as rows of cells."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from functools import partial
from itertools import islice
from pathlib import Path

from margins.inputs.columns import MISSING, is_numeral
from margins.inputs.formats import FileError, Rows, place_of

_NO_TABLE = {
    r'(?i)\A(<!doctype|<html|<table|<\?xml|\[?\s*\{\s*")': "is a web page, XML or JSON. Save the table itself, as CSV.",
    r"\A# Created by Octave": "is in Octave's own format. Save it again with save -v7.",
}
_SIGNS_OF_FORMAT = {
    "arff": r"(?im)^[ \t]*@relation\b",
    "libsvm": r"\A(#.*\n|([-+]?[\d.]+ *)?\n)*[-+]?[\d.]+([ \t]+\d+:[-+.\deE]+)+[ \t]*(#|\n|\Z)",
}


def toolkit_of(text: str) -> str | None:
    """The format of a text that is plainly ARFF or LIBSVM's."""
    start = text.lstrip()[:100_000]
    return next((format for format, signs in _SIGNS_OF_FORMAT.items() if re.search(signs, start)), None)


def delimited_rows(file: Path, text: str, format: str | None, target: str | None) -> tuple[Rows, str]:
    """The rows, and the separator that splits them."""
    for signs, finding in _NO_TABLE.items():
        if re.search(signs, text.lstrip()[:100_000]):
            raise ValueError(f"{file} {finding}")
    if toolkit := toolkit_of(text):
        raise FileError(
            f"{file} looks like {toolkit.upper()}, not a plain table. Add --format {toolkit}.", format=toolkit
        )
    limit = csv.field_size_limit(max(len(text), csv.field_size_limit()))  # the only way to allow a long cell
    try:
        rows, separator = _split(text, format, target)
    finally:
        csv.field_size_limit(limit)
    single = [cells[0] for cells in rows.values() if not any(cells[1:])]
    if 2 * sum(bool(re.search("[,;\t|]", cell)) for cell in single) >= len(rows) > 0 and '\n"' in text:
        raise ValueError(
            f"In {file}, each whole line is in quotes, which makes it one cell: {single[0][:60]!r}. Remove those "
            "quotes. In a spreadsheet, split the column with Text to Columns, and save it again."
        )
    return rows, separator


def quote_of(text: str, separator: str) -> str:
    """The single quote, if the text has no double one and all its apostrophes enclose whole cells. Else the double."""
    if '"' in text or "'" not in text:
        return '"'
    inside = f"[^{re.escape(separator)}\n]"
    rest = re.sub(f"(?<!{inside}) *'([^'\n]|'')*' *(?!{inside})", "", text)
    return '"' if "'" in rest else "'"


def _split(text: str, format: str | None, target: str | None) -> tuple[Rows, str]:
    if declared := re.match(r'\s*"?sep=([^"\n])', text):  # Excel's line, which is then passed over as a title is
        return dict(_records(text, declared[1])), declared[1]
    separator = " " if format == "spaces" else max("\t;,|", key=lambda each: _merit(text, each, target))
    rows = dict(_records(text, separator))
    widths = Counter(map(len, rows.values()))
    unsplit = 2 * widths[1] > len(rows) and not _merit(text, separator, target)[0]
    if format is None and (unsplit or (separator == "\t" and len(widths) > 1)):
        spaced = dict(_records(text, " "))  # tabs that only line the columns up count as spaces
        if unsplit or len(set(map(len, spaced.values()))) == 1:
            return spaced, " "
    return rows, separator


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
    quote, line = quote_of(text, separator), 1
    reader = csv.reader((each + "\n" for each in lines), delimiter=separator, quotechar=quote, skipinitialspace=True)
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
