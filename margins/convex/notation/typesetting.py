"""Tables of formulas as text, as one LaTeX formula, or as a LaTeX document, with long lines broken to fit.

LaTeX does not break the lines of a display or an array, so that is done here, and greedily. A line's width is estimated
from its tokens. Each place between two tokens has a cost, least after a comma and more inside brackets, and a line
ends at the cheapest place that fits.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, zip_longest
from typing import NamedTuple, TypeAlias

from margins.convex.notation.terms import Term, escaped, verbatim

Row: TypeAlias = tuple[str, Term, tuple[str, ...]]  # a heading, the mathematics, and its labels
Block: TypeAlias = Term | list[Row]  # a sentence, or a table


class LongTable(NamedTuple):
    """Short cells under a header. In a document it may run over several pages."""

    header: list[str]
    rows: list[list[Term]]


# In ems. A formula fits the text of LaTeX's plain article, and a document has narrower margins.
_FORMULA_WIDTH, _DOCUMENT_WIDTH = 33.0, 45.0
_WIDEST_LABEL = 0.36  # of the line
_ROWS_ON_A_PAGE = 48  # of a table, which leaves room for a heading
_PREAMBLE = r"""\documentclass[a4paper,fleqn]{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,amssymb}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\mathindent}{1em}
\raggedright
\begin{document}
"""


class Typeset:
    """Something that a notebook typesets. It gives its `heading` and its `blocks`."""

    heading: str
    blocks: Callable[[], list[Block]]

    def latex(self, document: bool = False) -> str:
        """Write it in LaTeX.

        Parameters
        ----------
        document : bool, default False
            Whether to write a whole file for pdflatex, and not just one formula.

        Returns
        -------
        str
            The source. A formula needs the packages amsmath and amssymb.

        Examples
        --------
        >>> import margins as mg
        >>> f = mg.formulations.canonical_primal([[3, 3], [1, 1]], [1, -1], budget=0)
        >>> "documentclass" in f.written_out().latex(document=True)
        True
        """
        return as_source(self.heading, self.blocks(), document)

    def _repr_latex_(self) -> str:
        return for_notebook(self.latex())


def as_source(title: str, blocks: Sequence[Block], as_document: bool) -> str:
    return document(title, blocks) if as_document else formula(blocks)


def rows_as_text(table: list[Row]) -> list[str]:
    """A line for each row, with the headings and the labels in columns."""
    width = max((len(line.text) for _, line, labels in table if labels), default=0)
    indent = len("subject to  ") if any(heading for heading, _, _ in table) else 0
    return [f"  {heading:<{indent}}{line.text:<{width}}   {_label(labels)}".rstrip() for heading, line, labels in table]


def formula(blocks: Sequence[Block]) -> str:
    """The blocks as one formula, for a notebook or for pasting into a paper."""
    if len(blocks) == 1 and isinstance(blocks[0], list):
        return _array(blocks[0], _FORMULA_WIDTH)
    source = ""
    for block in blocks:
        if isinstance(block, Term):
            gap = " \\\\[10pt]\n" if source else ""
            source += gap + " \\\\\n".join(broken(block.latex, _FORMULA_WIDTH - 1))
        else:
            source += " \\\\[4pt]\n" + _array(block, _FORMULA_WIDTH - 1)
    return f"\\begin{{array}}{{l}}\n{source}\n\\end{{array}}"


def for_notebook(latex: str) -> str:
    r"""A notebook may put this into HTML as it is. It knows \lt and \gt, which pdflatex does not."""
    return "$$" + latex.replace("<", r"\lt ").replace(">", r"\gt ") + "$$"


def document(title: str, blocks: Sequence[Block | LongTable | str]) -> str:
    """A whole file. A block that is a string is the heading of a section."""
    parts = [rf"\section*{{{_heading(title)}}}"]
    for block in blocks:
        if isinstance(block, str):
            parts.append(rf"\subsection*{{{_heading(block)}}}")
        elif isinstance(block, LongTable):
            parts.append(_long_table(block))
        elif isinstance(block, Term):
            parts.append("\n" + "\\\\*\n".join(f"${line}$" for line in broken(block.latex, _DOCUMENT_WIDTH + 4)))
        else:
            lines = (rf"&{a} &&\mathopen{{}}{b} &\quad&{c}" for a, b, c in _cells(block, _DOCUMENT_WIDTH, r"\quad"))
            parts.append("\\begin{alignat*}{3}\n" + " \\\\\n".join(lines) + "\n\\end{alignat*}")
    return _PREAMBLE + "\n".join(parts) + "\n\\end{document}\n"


def _long_table(table: LongTable) -> str:
    """Parts that each fit on a page, under the same header. The first stays with the sentence before it."""
    columns, header = "l" + "r" * (len(table.header) - 1), " & ".join(map(_heading, table.header))
    lines = [" & ".join(f"${cell.latex}$" for cell in row) + " \\\\\n" for row in table.rows]
    parts = (
        f"\\begin{{tabular}}[t]{{{columns}}}\n{header} \\\\ \\hline \\noalign{{\\smallskip}}\n"
        f"{''.join(lines[start : start + _ROWS_ON_A_PAGE])}\\end{{tabular}}\\par\\medskip"
        for start in range(0, len(lines), _ROWS_ON_A_PAGE)
    )
    return "\\par\\nopagebreak\\smallskip\n" + "\n".join(parts)


def _array(table: list[Row], width: float) -> str:
    """A table as a LaTeX array, without the columns that are empty."""
    cells = list(_cells(table, width - 2))
    used = [k for k in range(3) if any(row[k] for row in cells)]
    # The braces keep a line that starts with [ from being read as the length of the gap before it.
    lines = ("{}" + " & ".join(row[k] for k in used) for row in cells)
    return rf"\begin{{array}}{{{'l' * len(used)}}}" + " \\\\[2pt]\n".join(lines) + r"\end{array}"


def _cells(table: list[Row], width: float, gap: str = "") -> Iterator[tuple[str, str, str]]:
    """The heading, mathematics and label of each printed line."""
    headings = [heading and rf"\text{{{heading}}}{gap}" for heading, _, _ in table]
    labels = [broken(_prose(_label(each)), _WIDEST_LABEL * width, indent=False) if each else [] for *_, each in table]
    room = width - max(map(width_of, headings)) - max((width_of(line) for each in labels for line in each), default=0)
    for heading, (_, term, _), label in zip(headings, table, labels, strict=True):
        yield from zip_longest([heading], broken(term.latex, room - 2), label, fillvalue="")


def _label(labels: tuple[str, ...]) -> str:
    return ", ".join(f"({label})" for label in labels)


def _prose(text: str) -> str:
    """A user's words, in mathematics. The line may break at their spaces."""
    return r"\ ".join(verbatim(word).latex for word in text.split(" "))


def _heading(text: str) -> str:
    """A user's words, outside mathematics."""
    pieces = (
        letter if letter in " ,.;:()-'" or (letter.isalnum() and escaped(letter) in (letter, rf"\text{{{letter}}}"))
        else rf"\ensuremath{{{escaped(letter)}}}\allowbreak{{}}"
        for letter in verbatim(text).text
    )  # fmt: skip
    return "".join(pieces)


_MOST_PIECES = 400  # more than ever fit on a line, so the rest need not be measured
_TOKEN = re.compile(r"\\[a-zA-Z]+ ?|\\.|.", re.DOTALL)
_SIGNS = {"+", "-", "=", "<", ">", r"\le", r"\ge", r"\succeq", r"\preceq", r"\in", r"\otimes", r"\circ"}
_SCRIPT_SIZE = 0.75
# In ems, and on the wide side. Any other capital is 0.8 wide, any other command 0.65, and the rest 0.53.
_WIDTHS = {
    **dict.fromkeys(_SIGNS, 1.3), **dict.fromkeys("()[]',.;:|ijlt", 0.4), **dict.fromkeys("mwMW", 0.95), " ": 0.0,
    **dict.fromkeys([r"\Vert", r"\vert", r"\ ", r"\,"], 0.45), r"\cdot": 0.75, r"\sum": 1.7, r"\quad": 1.0,
    r"\qquad": 2.0, r"\max": 2.1, r"\min": 1.9, r"\infty": 1.0, r"\times": 1.0, r"\sqrt": 1.0, r"\tfrac": 0.0,
    **dict.fromkeys([r"\left", r"\right", r"\Bigl", r"\Bigr", r"\frac"], 0.35),
    **dict.fromkeys(["{", "}", "^", "_", r"\text", r"\textbf", r"\mathrm", r"\mathbf", r"\mathbb", r"\mathcal"], 0.0),
    **dict.fromkeys([r"\mathopen", r"\mathclose", r"\nolimits", r"\displaystyle", r"\textstyle"], 0.0),
}  # fmt: skip
_SIZERS = {r"\mathopen", r"\mathclose", r"\Bigl", r"\Bigr"}
_OPENING, _CLOSING = {"(", "[", r"\mathopen", r"\Bigl"}, {")", "]", r"\mathclose", r"\Bigr"}


@dataclass
class _Piece:
    """What cannot be broken. `cost` says how bad a place it is to start a line."""

    latex: str
    cost: float


def _tokens(latex: str) -> list[tuple[str, str]]:
    """Each command or character, as it is written and without the space that ends a command."""
    return [(token, token if token in (" ", r"\ ") else token.rstrip()) for token in _TOKEN.findall(latex)]


def width_of(latex: str) -> float:
    """The width in ems that LaTeX will give this mathematics, or a little more."""
    total, scales, is_script = 0.0, [1.0], False
    latex = re.sub(r"\\text(?:bf)?\{[^{}]*\}", lambda text: text[0].replace(" ", r"\,").replace("-", "t"), latex)
    for _, name in _tokens(latex):
        scale = scales[-1] * (_SCRIPT_SIZE if is_script else 1)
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
        is_indented = indent and lines and not pieces[0].latex.startswith(r"\text")
        lead = r"\quad {}" if is_indented else ""
        if is_indented and lines[-1].rstrip().endswith(","):  # a minus that follows is a sign, and no subtraction
            lead = r"\quad "
        ends = list(accumulate(width_of(piece.latex) for piece in pieces[:_MOST_PIECES]))
        fitting = max(1, sum(end + width_of(lead) <= width for end in ends))
        if fitting < len(pieces):
            choices = [k for k in range(fitting, 0, -1) if ends[k - 1] >= width / 3] or [fitting]
            fitting = min(choices, key=lambda k: pieces[k].cost)
        lines.append(lead + "".join(piece.latex for piece in pieces[:fitting]))
        del pieces[:fitting]
    return lines


def _pieces(latex: str) -> Iterator[_Piece]:
    """The source, cut at every place where a line may end. Nothing is cut inside braces."""
    latex = re.sub(r"\\text\{([^{}]*)\}", lambda text: _by_words(text[1]), latex)
    piece, braces, brackets, before = _Piece("", 0), 0, 0, ""
    for token, name in _tokens(latex):
        if not braces and piece.latex.strip() and (cost := _cost(before, name)) is not None:
            yield piece
            piece = _Piece("", cost + 2 * brackets)
        piece.latex += token
        braces += (name == "{") - (name == "}")
        if not braces and before not in _SIZERS:  # \Bigl( is one bracket, not two
            brackets += (name in _OPENING) - (name in _CLOSING)
        before = before if name == " " else name
    yield piece


def _by_words(text: str) -> str:
    """A sentence with each word on its own, so that it can be broken between them."""
    return "".join(rf"\text{{{word}}}" for word in re.findall(r" *[^ ]+ *| +", text))


def _cost(before: str, token: str) -> float | None:
    """The cost of a break between two tokens, or None if there can be none."""
    if before in {"^", "_", "(", "[", *_SIZERS, r"\Vert", r"\vert", *_SIGNS}:
        return 2 if before in (r"\Vert", r"\vert") and token in _SIGNS else None
    if token in (" ", r"\ ", "}", "^", "_"):
        return None
    if before in (",", ";", r"\ ") or token == r"\text":
        return 0
    if token in _SIGNS:
        return 1.5 if token in "+-" else 1
    return 5 if token in (r"\cdot", "(", "/", r"\Bigl", r"\mathrm", r"\sum", r"\mathopen") else None
