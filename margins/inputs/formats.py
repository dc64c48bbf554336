"""The formats of data files, and what their readers share."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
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
OTHER_FORMAT = f"If it is in another format, name that with --format: {', '.join(FORMATS)}."


@dataclass(frozen=True, eq=False)
class Cells:
    """A file's table. A column of objects is as it was typed, so `NA` in it is a missing cell; in any other, a value.

    `why_missing` explains missing cells that the user cannot see. `from_arrays` says that the labels were stored apart.
    """

    table: pd.DataFrame
    notes: tuple[str, ...] = ()
    why_missing: str = ""
    from_arrays: bool = False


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
    alike = [j for j, each in enumerate(written) if each.casefold().split() == name.casefold().split()]
    return written.index(name) if name in written else alike[0] if len(alike) == 1 else None
