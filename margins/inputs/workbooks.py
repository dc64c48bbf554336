"""A sheet of an Excel or OpenDocument workbook, as rows of cells."""

import io
import re
import zipfile
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from margins.convex.arrays import listed
from margins.inputs import limits
from margins.inputs.formats import Rows, parsing, place_of

UNCALCULATED = (
    " The sheet has formulas that were never calculated. Open it in a spreadsheet, recalculate it and save it."
)

# In the XML of an .xlsx sheet: the column and row of a cell that has content, and of a formula stored as 0 or nothing.
_CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>\s*<(?:\w+:)?'
_FILLED = re.compile(_CELL + rb"[vfi]")
_FORMULA = re.compile(_CELL + rb"f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)\s*(?:<(?:\w+:)?v>([^<]*))?")


def workbook_rows(file: Path, data: bytes, sheet: str | None, skip: int, target: str | None) -> tuple[Rows, bool]:
    """The rows, and whether any cell is blank because its formula was never calculated."""
    with parsing(file, "a workbook with no password"):
        uncalculated = _inspect(file, data)
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [each for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet]
        rows = {each.name: _rows(book, each.name, skip, uncalculated.get(each.name, [])) for each in sheets}
    if sheet is None:
        used = [name for name in rows if rows[name]]
        with_target = [
            name for name in used if any(place_of(target, row) is not None for row in islice(rows[name].values(), 50))
        ]
        visible = {each.name for each in sheets if each.visible == SheetVisibleEnum.Visible}
        choices = [name for name in with_target or used if name in visible] or with_target or used
        if len(choices) > 1:
            raise ValueError(f"{file} has the sheets {listed(used, 20)}. Choose one with --sheet.")
    elif (place := place_of(sheet, list(rows))) is not None:
        choices = [list(rows)[place]]
    elif not (choices := [name for k, name in enumerate(rows, 1) if str(k) == sheet]):
        raise ValueError(f"{file} has no sheet {sheet!r}. With --sheet, choose from {listed(rows, 20)}.")
    return (rows[choices[0]], bool(uncalculated.get(choices[0]))) if choices else ({}, False)


def _rows(book: CalamineWorkbook, name: str, skip: int, blanks: list[tuple[int, int]]) -> Rows:
    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    limits.check_sheet(name, *(last + 1 for last in sheet.end or (0, 0)))
    grid = enumerate(sheet.to_python(skip_empty_area=False), 1)
    rows = {line: list(map(_value, cells)) for line, cells in grid if line > skip and cells.count("") < len(cells)}
    for line, column in blanks:
        if column <= len(rows.get(line, [])):
            rows[line][column - 1] = ""
    return {line: cells for line, cells in rows.items() if cells.count("") < len(cells)}


def _value(cell: Any) -> Any:
    """Numbers stay numbers, since a workbook stores them with no decimal or thousands mark."""
    if type(cell) in (int, float):
        return int(cell) if cell % 1 == 0 and abs(cell) < 2**53 else cell
    return normalize("NFC", str(cell)).strip()


def _inspect(file: Path, data: bytes) -> dict[str, list[tuple[int, int]]]:
    """Check the sizes, before calamine takes memory for them. Return each sheet's formulas that hold no result."""
    if not data.startswith(b"PK"):  # an .xls file is not compressed
        limits.check_workbook(file, len(data))
        return {}
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = [
        part for part in archive.infolist() if not re.search(r"(?i)/media/|^pictures/|/embeddings/", part.filename)
    ]
    limits.check_workbook(file, sum(part.file_size for part in parts))
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    book, links = (
        ElementTree.fromstring(archive.read(f"xl/{part}")) for part in ("workbook.xml", "_rels/workbook.xml.rels")
    )
    paths = {link.get("Id"): "xl/" + link.attrib["Target"].removeprefix("/").removeprefix("xl/") for link in links}
    # A program that cannot calculate stores 0 or nothing for each formula, and asks the spreadsheet to calculate.
    asks = any(each.get("fullCalcOnLoad") in ("1", "true") for each in book.iterfind("{*}calcPr"))
    uncalculated = {}
    for sheet in book.iterfind("{*}sheets/{*}sheet"):
        path = next((paths.get(value) for key, value in sheet.attrib.items() if key.endswith("}id")), None)
        xml = archive.read(path) if path in archive.namelist() else b""
        if filled := _FILLED.findall(xml):
            letters, lines = map(set, zip(*filled, strict=True))
            limits.check_sheet(sheet.attrib["name"], max(map(int, lines)), max(map(_column_number, letters)))
        formulas = _FORMULA.findall(xml) if asks else []
        if all(stored in (b"", b"0") for *_, stored in formulas):
            uncalculated[sheet.attrib["name"]] = [(int(line), _column_number(column)) for column, line, _ in formulas]
    return uncalculated


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**k for k, letter in enumerate(reversed(letters)))
