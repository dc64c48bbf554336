"""Each file format as rows of cells. A library parses the file; this module names what went wrong."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd
from scipy.io.arff import loadarff
from sklearn.datasets import load_svmlight_file

from margins.convex.arrays import listed
from margins.errors import LimitError
from margins.inputs import limits

Rows = dict[int, list[Any]]  # the cells of each row that has any, by the line on which it starts

FORMATS = ("csv", "spaces", "excel", "arff", "libsvm")
LIBSVM_LABEL = "label"

_EXTENSIONS = {"tsv": "csv", "svm": "libsvm", "svmlight": "libsvm", "xlsx": "excel", "xlsm": "excel", "xls": "excel"}
_EXTENSIONS |= {"xlsb": "excel", "ods": "excel", "numbers": "excel"} | {name: name for name in FORMATS}
_SIGNS_OF = {
    "arff": r"(?im)^[ \t]*@relation\b",
    "libsvm": r"\A(#.*\n|([-+]?[\d.]+ *)?\n)*[-+]?[\d.]+([ \t]+\d+:[-+.\deE]+)+[ \t]*(#|\n|\Z)",
}
_OTHER_FORMAT = f"If it is in another format, name that with --format: {', '.join(FORMATS)}."


@contextmanager
def _open_zipped(file: Path, mode: str, encoding: str) -> Iterator[io.TextIOWrapper]:
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX/") and not name.endswith("/")]
        if len(names) != 1:
            raise ValueError(f"{file} holds {len(names)} files ({listed(names)}). Unpack it, and name the table.")
        with io.TextIOWrapper(archive.open(names[0]), encoding) as stream:
            yield stream


_OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open, ".zip": _open_zipped}


def format_of(file: Path, given: str | None) -> str | None:
    """None stands for text with any separator, as in a .txt or .dat file."""
    if given is None:
        extension = (file.with_suffix("") if file.suffix.lower() in _OPENERS else file).suffix
        return _EXTENSIONS.get(extension[1:].lower())
    if given.lower() not in _EXTENSIONS:
        raise ValueError(f"There is no format {given!r}. With --format, choose from {listed(FORMATS)}.")
    return _EXTENSIONS[given.lower()]


def text_of(file: Path, encoding: str, skip: int) -> str:
    """The skipped lines are left blank, so that the others keep their numbers."""
    try:
        with _OPENERS.get(file.suffix.lower(), open)(file, "rt", encoding=encoding) as stream:
            text = stream.read(limits.FILE_CHARACTERS + 1)
    except UnicodeError:
        text = "\0"
    except LookupError:
        raise ValueError(f"There is no encoding named {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    except (EOFError, OSError, RuntimeError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        if getattr(error, "errno", None):  # the system's own error, such as a file that is not there
            raise
        raise ValueError(f"{file} is damaged, and cannot be unpacked: {error}.") from None
    if "\0" in text:
        raise ValueError(
            f"{file} is not {encoding} text. Save it as CSV in UTF-8, or name its encoding: Excel on Windows writes "
            f"--encoding cp1252, its Unicode text is utf-16, and Chinese Windows writes gb18030. {_OTHER_FORMAT}"
        )
    limits.check_text(file, text)
    *skipped, rest = text.removeprefix("\ufeff").split("\n", skip)
    if len(skipped) < skip or not rest.strip():
        raise ValueError(f"{file} is empty{f' after the {skip} lines skipped' if skip else ''}.")
    return "\n" * skip + normalize("NFC", rest)


def delimited_rows(file: Path, text: str, format: str | None, target: str | None) -> Rows:
    if re.match(r'(?i)\s*(<!doctype|<html|<\?xml|\[?\s*\{\s*")', text[:1000]):
        raise ValueError(f"{file} is a web page, XML or JSON. Save the table itself, as CSV. {_OTHER_FORMAT}")
    for name, signs in _SIGNS_OF.items():
        if re.search(signs, text.lstrip()[:100_000]):
            raise ValueError(f"{file} looks like {name.upper()}, not a plain table. Add --format {name}.")
    separator = " " if format == "spaces" else max("\t;,|", key=lambda each: _merit(text, each, target))
    rows = dict(_records(text, separator))
    widths = Counter(map(len, rows.values()))
    unsplit = 2 * widths[1] > len(rows) and not _merit(text, separator, target)[0]
    if format is None and (unsplit or (separator == "\t" and len(widths) > 1)):
        spaced = dict(_records(text, " "))  # tabs that only line the columns up count as spaces
        rows = spaced if unsplit or len(set(map(len, spaced.values()))) == 1 else rows
    if rows and max(map(len, rows.values())) == 1:
        raise ValueError(
            f"{file} has one column, which starts {next(iter(rows.values()))[0][:60]!r}. Columns need commas, "
            f"semicolons or tabs between them; or spaces, with --format spaces. {_OTHER_FORMAT}"
        )
    return rows


def _merit(text: str, separator: str, target: str | None) -> tuple[bool, int, bool]:
    """Whether it shows the target in the first lines, and how many of them it splits alike.

    A tab loses a tie for the header, since it may only pad another separator.
    """
    try:
        rows = [cells for _, cells in islice(_records(text[:1_000_000], separator), 50)]
    except ValueError:  # a broken quote, which is reported unless another separator reads the file
        return False, 1, False
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    shown = any(len(cells) > 1 and place_of(target, cells) is not None for cells in rows)
    return shown, max(widths.values(), default=0), shown and separator != "\t"


def _records(text: str, separator: str, quote: str = '"') -> Iterator[tuple[int, list[str]]]:
    lines = (re.sub(r"[^\S\n]", " ", text) if separator == " " else text).split("\n")
    parse = partial(csv.reader, delimiter=separator, quotechar=quote, skipinitialspace=True)
    reader, line = parse(each + "\n" for each in lines), 1
    try:
        for cells in reader:
            if reader.line_num > line:
                # A name or a note may take several lines, but a stray quote takes whole rows into one cell.
                spanned = [each.strip() for each in lines[line - 1 : reader.line_num] if each.strip()]
                unpadded = [re.sub(rf"{quote} +(?={re.escape(separator)})", quote, each) for each in spanned]
                list(parse(unpadded, strict=True))  # raises unless the quote closes at the end of a cell
                if all(len(row) == len(cells) > 1 for row in parse(spanned, quoting=csv.QUOTE_NONE)):
                    raise csv.Error
            if any(cells := [cell.strip() for cell in cells]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error:
        raise ValueError(f"Line {line} opens a quote that it does not close, or has an endless cell.") from None


def place_of(name: str | None, names: list[Any]) -> int | None:
    """Where the name stands: as it is written, or else once in another letter case."""
    if name is None:
        return None
    written = [str(each) for each in names]
    alike = [j for j, each in enumerate(written) if each.casefold().split() == name.casefold().split()]
    return written.index(name) if name in written else alike[0] if len(alike) == 1 else None


def workbook_rows(file: Path, sheet: str | None, skip: int, target: str | None) -> Rows:
    """Numbers stay numbers, since a workbook stores them with no decimal or thousands mark."""
    with file.open("rb") as stream, warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="openpyxl")  # about styles and the like, which hold no data
        try:
            parts = zipfile.ZipFile(stream).infolist()
            limits.check_workbook(file, sum(part.file_size for part in parts if part.filename.endswith(".xml")))
            with pd.ExcelFile(stream, engine="openpyxl") as book:
                for each in book.book.worksheets:
                    limits.check_sheet(each.title, each.max_row or 0, each.max_column or 0)
                sheets = pd.read_excel(book, None, header=None, dtype=object, na_filter=False)
        except LimitError:
            raise
        except Exception as error:  # damage shows as an error of zipfile, zlib, the XML parser or openpyxl
            raise ValueError(
                f"{file} is damaged, has a password, or is not an .xlsx workbook ({error}). "
                f"Save it again as .xlsx or CSV. {_OTHER_FORMAT}"
            ) from None
    rows = {name: _sheet_rows(table.iloc[skip:]) for name, table in sheets.items()}
    if sheet is not None:
        numbered = {str(k): name for k, name in enumerate(rows, 1)}
        if (place := place_of(sheet, list(rows))) is None and sheet not in numbered:
            raise ValueError(f"{file} has no sheet {sheet!r}. With --sheet, choose from {listed(rows, 20)}.")
        return rows[numbered[sheet if place is None else str(place + 1)]]
    used = [name for name in rows if rows[name]]
    with_target = [
        name for name in used if any(place_of(target, cells) is not None for cells in islice(rows[name].values(), 50))
    ]
    if len(choices := with_target or used) > 1:
        raise ValueError(f"{file} has the sheets {listed(used, 20)}. Choose one with --sheet.")
    return rows[choices[0]] if choices else {}


def _sheet_rows(table: pd.DataFrame) -> Rows:
    def value(cell: Any) -> Any:
        if type(cell) in (int, float):
            return "" if pd.isna(cell) else cell  # pandas gives NaN for an error such as #DIV/0!
        return normalize("NFC", str(cell)).strip()

    filled = table[(table != "").any(axis=1)]
    rows = zip(filled.index + 1, filled.to_numpy(), strict=True)
    return {line: list(map(value, cells)) for line, cells in rows if any(str(cell).strip() for cell in cells)}


def arff_rows(file: Path, text: str) -> tuple[list[str], Rows, dict[str, list[str]]]:
    """The names, the rows, and the levels that each nominal attribute declares.

    SciPy reads the declarations. The rows are read as CSV, because SciPy drops surplus cells and refuses accents.
    """
    text = re.sub(r"(?m)^[ \t]*(%.*)?", "", text)
    end = re.search(r"(?im)^@data\b", text)
    try:
        if end is None:
            raise ValueError("it has no @data line")
        # SciPy refuses string attributes. Their cells show that they are text, so only their names matter.
        meta = loadarff(io.StringIO(re.sub(r"(?im)(?<=\s)string[ \t]*$", "numeric", text[: end.end()])))[1]
    except (ValueError, OSError, NotImplementedError, StopIteration, csv.Error) as error:
        raise ValueError(f"{file} is damaged, or is not ARFF: {str(error)[:200]}. {_OTHER_FORMAT}") from None
    data = "\n" * text.count("\n", 0, end.end()) + text[end.end() :]
    if data.lstrip().startswith("{"):
        raise ValueError(f"{file} is sparse ARFF. Save it as plain ARFF, or in LIBSVM's format.")
    rows = dict(_records(data, "," if "," in data else "\t", min("'\"", key=lambda quote: (data + quote).find(quote))))
    levels = {
        name.strip("'\""): [level.strip(" '\"") for level in meta[name][1]]
        for name in meta
        if meta[name][0] == "nominal"
    }
    return [name.strip("'\"") for name in meta], rows, levels


def libsvm_table(file: Path, text: str) -> pd.DataFrame:
    """Each column is named by its index in the file."""
    try:
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    except (ValueError, OverflowError) as error:
        raise ValueError(
            f"{file} is damaged, or is not LIBSVM's format, whose lines are like +1 1:0.5 3:2 ({str(error)[:200]}). "
            + _OTHER_FORMAT
        ) from None
    if not X.nnz:
        raise ValueError(f"{file} has no pairs such as 1:0.5, so it is not LIBSVM's format. {_OTHER_FORMAT}")
    first = min(1, X.indices.min())
    limits.check_file_table(X.shape[0], X.shape[1] - first)
    lines = [k for k, line in enumerate(text.split("\n"), 1) if line.partition("#")[0].strip()]
    names = [str(j) for j in range(first, X.shape[1])]
    table = pd.DataFrame(X[:, first:].toarray(), pd.Index(lines, name="line"), names, copy=False)
    return table.assign(
        **{LIBSVM_LABEL: y.astype(int) if all(label.is_integer() and abs(label) < 2**53 for label in y) else y}
    )
