"""The formats of data files, and what their readers share."""

from collections import Counter
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from margins.convex.arrays import listed
from margins.errors import LimitError

Rows = dict[int, list[Any]]  # the cells of each row that has any, by the line on which it starts

_EXTENSIONS = {
    "csv": "tsv",
    "spaces": "",
    "excel": "xlsx xlsm xlsb xls ods numbers",
    "arff": "",
    "libsvm": "svm svmlight",
    "matlab": "mat",
    "numpy": "npz npy",
    "r": "rda rdata rds",
}
_BY_EXTENSION = {each: name for name, others in _EXTENSIONS.items() for each in (name, *others.split())}
_PACKED = (".gz", ".bz2", ".xz", ".zip", ".tar", ".tgz")

FORMATS = tuple(_EXTENSIONS)
LIBSVM_LABEL = "label"
OTHER_FORMAT = f"If it is in another format, name that with --format: {', '.join(FORMATS)}."


class FileError(ValueError):
    """What keeps a file from being read: one or more `causes`, each a sentence or an error.

    `remedy` holds the options that get past them, such as ignore=["id"]. It is empty if the file has to be edited.
    """

    def __init__(self, *causes: object, **remedy: Any) -> None:
        message = str(causes[0])
        if len(causes) > 1:
            message = f"The file has {len(causes)} problems." + "".join(f"\n- {cause}" for cause in causes)
        super().__init__(message)
        self.causes = causes
        self.remedy = remedy


class FileLimitError(FileError, LimitError):
    """A file's problems, one of which is a limit."""


@dataclass(frozen=True, eq=False)
class Cells:
    """A file's table. A column of objects is as typed, so `NA` in it is a missing cell; in any other, a value."""

    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    rows: Rows = field(default_factory=dict)  # of text or a sheet, until its header is found
    notes: tuple[str, ...] = ()  # sentences on how it was read
    why_missing: str = ""  # explains missing cells that the user cannot see
    from_arrays: bool = False  # the labels were stored apart
    pairs: Any = None  # LIBSVM's features, as a sparse matrix. The table then has only the labels
    dates: tuple[str, ...] = ()  # the columns that the file declares to be dates
    separator: str = ","


def format_of(file: Path, given: str | None) -> str | None:
    """None stands for text with any separator, as in a .txt or .dat file."""
    if given is None:
        while file.suffix.lower() in _PACKED:
            file = Path(file.stem)
        return _BY_EXTENSION.get(file.suffix[1:].lower())
    if given.lower() not in _BY_EXTENSION:
        raise ValueError(f"There is no format {given!r}. With --format, choose from {listed(FORMATS, 20)}.")
    return _BY_EXTENSION[given.lower()]


@contextmanager
def parsing(file: Path, kind: str) -> Iterator[None]:
    """Each library has its own errors for a damaged file, and most of them are undocumented."""
    try:
        yield
    except (LimitError, ImportError):
        raise
    except Exception as error:
        reason = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        raise ValueError(f"{file} is damaged, or is not {kind}: {reason}. {OTHER_FORMAT}") from None


def place_of(name: str | None, names: list[Any]) -> int | None:
    """Where the name stands: as it is written, or else once in another letter case or spacing."""
    if name is None:
        return None
    written = [str(each) for each in names]
    alike = [j for j, each in enumerate(written) if _folded(each) == _folded(name)]
    return written.index(name) if name in written else alike[0] if len(alike) == 1 else None


def respellings(written: Collection[str], names: Collection[str]) -> dict[str, str]:
    """For each written name, the one of `names` that it is in another letter case or spacing, if no third is alike."""
    counts, meant = Counter(map(_folded, [*written, *names])), {_folded(name): name for name in names}
    return {each: meant[key] for each in written if (key := _folded(each)) in meant and counts[key] == 2}


def _folded(name: str) -> str:
    return " ".join(name.casefold().split())
