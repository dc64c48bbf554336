"""Mathematics on an output stream that cannot encode it, as when Windows redirects output to a file."""

import codecs
import io
import sys
import unicodedata

_HANDLER = "margins.spell"
_SPELLINGS = {
    "−": "-", "–": "-", "—": "-", "─": "-", "·": "*", "×": "x", "∘": "o", "±": "+/-", "≤": "<=", "≥": ">=", "≠": "!=",
    "≈": "~", "⪰": ">>", "⪯": "<<", "‖": "||", "′": "'", "√": "sqrt", "∞": "inf", "→": "->", "⇒": "=>", "∈": "in",
    "⟨": "<", "⟩": ">", "⁄": "/", "∂": "d", "∇": "grad ", "Σ": "sum ", "∑": "sum ", "λ": "lambda", "Λ": "Lambda",
    "↦": "->", "⊗": "(x)", "■": "#", "○": "o", "●": "*", "✓": "ok", "✗": "x", "“": '"', "”": '"', "°": " deg",
}  # fmt: skip


def transliterate_on_narrow_streams() -> None:
    """Where printing β would raise UnicodeEncodeError, print beta. Whatever could be printed before is unchanged."""
    codecs.register_error(_HANDLER, _spell)
    for stream in (sys.stdout, sys.stderr):
        if (
            isinstance(stream, io.TextIOWrapper)
            and not stream.closed
            and stream.errors in ("strict", "surrogateescape", "backslashreplace")
            and not codecs.lookup(stream.encoding).name.startswith("utf")
        ):
            stream.reconfigure(errors=_HANDLER)


def _spell(error: UnicodeError) -> tuple[str | bytes, int]:
    assert isinstance(error, UnicodeEncodeError)
    letter = error.object[error.start]
    if "\udc80" <= letter <= "\udcff":  # a byte of a file's name, which Python passes through as it is
        return letter.encode("ascii", "surrogateescape"), error.start + 1
    return _in_ascii(letter), error.start + 1


def _in_ascii(letter: str) -> str:
    if letter.isascii() or letter in _SPELLINGS:
        return _SPELLINGS.get(letter, letter)
    name = unicodedata.name(letter, "")
    if name.startswith(("GREEK SMALL LETTER", "GREEK CAPITAL LETTER")):
        word = name.split()[3]
        return word.lower() if letter.islower() else word.title()
    kind = unicodedata.decomposition(letter).partition(" ")[0]
    if kind.startswith("<"):  # a raised, lowered or joined form of plainer characters
        plain = "".join(map(_in_ascii, unicodedata.normalize("NFKD", letter)))
        return {"<super>": f"^{plain}", "<sub>": f"_{plain}", "<fraction>": f"({plain})"}.get(kind, plain)
    return letter.encode("ascii", "backslashreplace").decode()
