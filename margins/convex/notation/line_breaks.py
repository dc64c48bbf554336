"""Breaking a line of LaTeX's mathematics, which LaTeX does not do in a display or an array."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

_TOKEN = re.compile(r"\\[a-zA-Z]+ ?|\\.|.", re.DOTALL)
_SIGNS = {"+", "-", "=", "<", ">", r"\le", r"\ge", r"\succeq", r"\preceq", r"\in", r"\otimes", r"\circ"}
# In ems, and on the wide side.
_WIDTHS = {
    **dict.fromkeys(_SIGNS, 1.3), **dict.fromkeys("()[]',.;:|ijlt", 0.4), **dict.fromkeys("mwMW", 0.95), " ": 0.0,
    **dict.fromkeys([r"\Vert", r"\vert", r"\ ", r"\,"], 0.45), r"\cdot": 0.75, r"\sum": 1.7, r"\quad": 1.0,
    r"\qquad": 2.0, r"\max": 2.1, r"\min": 1.9, r"\infty": 1.0, r"\times": 1.0, r"\sqrt": 1.0, r"\tfrac": 0.0,
    **dict.fromkeys([r"\left", r"\right", r"\Bigl", r"\Bigr", r"\frac"], 0.35),
    **dict.fromkeys(["{", "}", "^", "_", r"\text", r"\textbf", r"\mathrm", r"\mathbf", r"\mathbb", r"\mathcal"], 0.0),
    **dict.fromkeys([r"\mathopen", r"\mathclose", r"\nolimits", r"\displaystyle", r"\textstyle"], 0.0),
}  # fmt: skip
_OPENING, _CLOSING = {"(", "[", r"\mathopen", r"\Bigl"}, {")", "]", r"\mathclose", r"\Bigr"}


@dataclass
class _Piece:
    """What cannot be broken. `cost` says how bad a place it is to start a line."""

    latex: str
    cost: float


def width_of(latex: str) -> float:
    total, scales, is_script = 0.0, [1.0], False
    latex = re.sub(r"\\text(?:bf)?\{[^{}]*\}", lambda text: text[0].replace(" ", r"\,").replace("-", "t"), latex)
    for token in _TOKEN.findall(latex):
        scale = scales[-1] * (0.75 if is_script else 1)
        name = token if token in (" ", r"\ ") else token.rstrip()
        if name == "{":
            scales.append(scale)
        elif name == "}":
            scales.pop()
        total += scale * _WIDTHS.get(name, 0.8 if name.isupper() else 0.65 if len(name) > 1 else 0.53)
        is_script = name in ("^", "_")
    return total


def broken(latex: str, width: float, indent: bool = True) -> list[str]:
    """The lines. Each ends at the best place that leaves it at least a third full."""
    if width_of(latex) <= width:
        return [latex]
    # \left and \right must pair up within a line.
    pieces = list(_pieces(re.sub(r"\\(left|right)(?![a-z])", lambda side: rf"\Big{side[1][0]}", latex)))
    lines: list[str] = []
    while pieces:
        lead = r"\quad {}" * (indent and bool(lines) and not pieces[0].latex.startswith(r"\text"))
        ends = list(accumulate(width_of(piece.latex) for piece in pieces[:400]))
        fitting = max(1, sum(end + width_of(lead) <= width for end in ends))
        if fitting < len(pieces):
            choices = [k for k in range(fitting, 0, -1) if ends[k - 1] >= width / 3] or [fitting]
            fitting = min(choices, key=lambda k: pieces[k].cost)
        lines.append(lead + "".join(piece.latex for piece in pieces[:fitting]))
        del pieces[:fitting]
    return lines


def _pieces(latex: str) -> Iterator[_Piece]:
    latex = re.sub(r"\\text\{([^{}]*)\}", lambda text: _by_words(text[1]), latex)
    piece, braces, brackets, before = _Piece("", 0), 0, 0, ""
    for token in _TOKEN.findall(latex):
        name = token if token in (" ", r"\ ") else token.rstrip()
        if not braces and piece.latex.strip() and (cost := _cost(before, name)) is not None:
            yield piece
            piece = _Piece("", cost + 2 * brackets)
        piece.latex += token
        braces += (name == "{") - (name == "}")
        if not braces and before not in _OPENING - {"(", "["} and before not in _CLOSING - {")", "]"}:
            brackets += (name in _OPENING) - (name in _CLOSING)
        before = before if name == " " else name
    yield piece


def _by_words(text: str) -> str:
    return "".join(rf"\text{{{word}}}" for word in re.findall(r" *[^ ]+ *| +", text))


def _cost(before: str, token: str) -> float | None:
    """Of a break between two tokens, or None if there can be none."""
    if before in {"^", "_", "(", "[", r"\Bigl", r"\Bigr", r"\mathopen", r"\mathclose", r"\Vert", r"\vert", *_SIGNS}:
        return 2 if before in (r"\Vert", r"\vert") and token in _SIGNS else None
    if token in (" ", r"\ ", "}", "^", "_"):
        return None
    if before in (",", ";", r"\ ") or token == r"\text":
        return 0
    if token in _SIGNS:
        return 1.5 if token in "+-" else 1
    return 5 if token in (r"\cdot", "(", "/", r"\Bigl", r"\mathrm", r"\sum", r"\mathopen") else None
