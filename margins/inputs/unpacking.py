"""A file's bytes, unpacked no further than the limit, and its text."""

import bz2
import gzip
import io
import lzma
import re
import tarfile
import zipfile
from pathlib import Path
from typing import Any
from unicodedata import normalize

from margins.convex.arrays import listed
from margins.inputs import limits
from margins.inputs.formats import OTHER_FORMAT, parsing

_STREAMS: dict[str, Any] = {".gz": gzip.open, ".tgz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Text in any encoding lacks these. UTF-16 and UTF-32 have zeros, but never eight in a row.
_BINARY = re.compile(rb"[\x01-\x08\x0e-\x19]|\0{8}|\AMATLAB \d\.\d MAT")


def unpacked(file: Path) -> tuple[Path, bytes]:
    """The content, out of whatever the file's extensions say that it is packed in, and the name that it has there."""
    with file.open("rb") as stream:
        data = _within_limit(file, stream)
    suffixes = [suffix.lower() for suffix in file.suffixes[-2:]] or [""]
    if suffixes[-1] in _STREAMS:
        data = decompressed(file, data, suffixes[-1])
    if suffixes[-1] in (".zip", ".tar", ".tgz") or (suffixes[0] == ".tar" and suffixes[-1] in _STREAMS):
        return _only_member(file, data, zipped=suffixes[-1] == ".zip")
    return file, data


def decompressed(file: Path, data: bytes, suffix: str) -> bytes:
    with parsing(file, f"a {suffix} file"), _STREAMS[suffix](io.BytesIO(data)) as stream:
        return _within_limit(file, stream)


def _only_member(file: Path, data: bytes, zipped: bool) -> tuple[Path, bytes]:
    with parsing(file, "an archive"):
        archive: Any = zipfile.ZipFile(io.BytesIO(data)) if zipped else tarfile.TarFile(fileobj=io.BytesIO(data))
        names = archive.namelist() if zipped else [member.name for member in archive if member.isfile()]
        names = [name for name in names if not re.search(r"^__MACOSX/|(^|/)\._|/$", name)]  # macOS adds these
        if len(names) == 1:
            return Path(names[0]), _within_limit(file, (archive.open if zipped else archive.extractfile)(names[0]))
    raise ValueError(f"{file} holds {len(names)} files ({listed(names)}). Unpack it, and name the table.")


def _within_limit(file: Path, stream: Any) -> bytes:
    data: bytes = stream.read(limits.FILE_BYTES + 1)
    limits.check_file(file, len(data))
    return data


def is_binary(data: bytes) -> bool:
    return not data.startswith((b"\xff\xfe", b"\xfe\xff")) and bool(_BINARY.search(data[:100_000]))


def text_of(file: Path, data: bytes, encoding: str, skip: int) -> str:
    """The skipped lines are left blank, so that the others keep their numbers."""
    try:
        text = io.TextIOWrapper(io.BytesIO(data), encoding).read()
    except UnicodeError:
        text = "\0"
    except LookupError:
        raise ValueError(f"There is no encoding named {encoding!r}. Try utf-8, cp1252 or utf-16.") from None
    if "\0" in text and is_binary(data):
        raise ValueError(f"{file} is binary or damaged, and is not a table in text. {OTHER_FORMAT}")
    if "\0" in text:
        raise ValueError(
            f"{file} is not {encoding} text. Save it as CSV in UTF-8, or name its encoding: Excel on Windows writes "
            "--encoding cp1252, its Unicode text is utf-16, and Chinese Windows writes gb18030."
        )
    limits.check_lines(file, text)
    *skipped, rest = text.removeprefix("\ufeff").split("\n", skip)
    if len(skipped) < skip or not rest.strip():
        raise ValueError(f"{file} is empty{f' after the {skip} lines skipped' if skip else ''}.")
    return "\n" * skip + normalize("NFC", rest)
