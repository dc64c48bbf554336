"""Tables of formulas as text, as one LaTeX formula, or as a LaTeX document, with long lines broken to fit."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, TypeAlias

from margins.convex.notation.line_breaks import broken, width_of
from margins.convex.notation.terms import Term, escaped, verbatim

Row: TypeAlias = tuple[str, Term, tuple[str, ...]]  # a heading, the mathematics, and its labels
Block: TypeAlias = Term | list[Row]  # a sentence, or a table


class Table(NamedTuple):
    """Short cells under a header. In a document it may run over several pages."""

    header: list[str]
    rows: list[list[Term]]


# In ems. A formula fits the text of LaTeX's plain article, and a document has narrower margins.
_FORMULA_WIDTH, _DOCUMENT_WIDTH = 33.0, 45.0
_WIDEST_LABEL = 0.36  # of the line
_PREAMBLE = r"""\documentclass[a4paper,fleqn]{article}
\usepackage[margin=2.2cm]{geometry}
\usepackage{amsmath,amssymb,array,longtable}
\allowdisplaybreaks
\setlength{\parindent}{0pt}
\setlength{\parskip}{4pt}
\setlength{\mathindent}{1em}
\raggedright
\begin{document}
"""


def rows_as_text(table: list[Row]) -> list[str]:
    width = max((len(line.text) for _, line, labels in table if labels), default=0)
    indent = 12 * any(heading for heading, _, _ in table)
    return [f"  {heading:<{indent}}{line.text:<{width}}   {_label(labels)}".rstrip() for heading, line, labels in table]


def formula(blocks: Sequence[Block]) -> str:
    if len(blocks) == 1 and isinstance(blocks[0], list):
        return _array(blocks[0], _FORMULA_WIDTH)
    source = ""
    for block in blocks:
        if isinstance(block, Term):
            source += " \\\\[10pt]\n" * bool(source) + " \\\\\n".join(broken(block.latex, _FORMULA_WIDTH - 1))
        else:
            source += " \\\\[4pt]\n" + _array(block, _FORMULA_WIDTH - 1)
    return f"\\begin{{array}}{{l}}\n{source}\n\\end{{array}}"


def for_notebook(latex: str) -> str:
    r"""A notebook may put this into HTML as it is. It knows \lt and \gt, which pdflatex does not."""
    return "$$" + latex.replace("<", r"\lt ").replace(">", r"\gt ") + "$$"


def document(title: str, blocks: Sequence[Block | Table | str]) -> str:
    """A whole file. A block that is a string is the heading of a section."""
    parts = [rf"\section*{{{_heading(title)}}}"]
    for block in blocks:
        if isinstance(block, str):
            parts.append(rf"\subsection*{{{_heading(block)}}}")
        elif isinstance(block, Table):
            parts.append(_long_table(block))
        elif isinstance(block, Term):
            parts.append("\n" + "\\\\*\n".join(f"${line}$" for line in broken(block.latex, _DOCUMENT_WIDTH + 4)))
        else:
            lines = (rf"&{a} &&\mathopen{{}}{b} &\quad&{c}" for a, b, c in _cells(block, _DOCUMENT_WIDTH, r"\quad"))
            parts.append("\\begin{alignat*}{3}\n" + " \\\\\n".join(lines) + "\n\\end{alignat*}")
    return _PREAMBLE + "\n".join(parts) + "\n\\end{document}\n"


def _long_table(table: Table) -> str:
    # With widths of its own, the header lines up in LaTeX's first run.
    widths = [
        max(width_of(cell.latex) for cell in [verbatim(name), *cells]) + 0.5
        for name, *cells in zip(table.header, *table.rows, strict=True)
    ]
    sides = [r"\raggedright"] + [r"\raggedleft"] * (len(widths) - 1)
    columns = (rf">{{{side}\arraybackslash}}p{{{width:.1f}em}}" for side, width in zip(sides, widths, strict=True))
    lines = [
        rf"\begin{{longtable}}[l]{{{''.join(columns)}}}",
        " & ".join(map(_heading, table.header)) + r" \\ \hline \endhead",
        *(" & ".join(f"${cell.latex}$" for cell in row) + r" \\" for row in table.rows),
        r"\end{longtable}",
    ]
    return "\n".join(lines)


def _array(table: list[Row], width: float) -> str:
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
        lines = broken(term.latex, room - 2)
        for k in range(max(len(lines), len(label))):
            yield heading * (k == 0), "".join(lines[k : k + 1]), "".join(label[k : k + 1])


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
