"""How results look in a notebook or a spreadsheet. A user's label stays text, and is never read as markup."""

import sys
from collections.abc import Collection, Iterable, Sequence
from html import escape
from typing import Self

import pandas as pd

# Notebooks typeset whatever lies between two dollar signs, except inside these classes.
_PLAIN = "tex2jax_ignore mathjax_ignore"


class Text(str):
    """A string that a prompt shows as it prints, and a notebook as `html`."""

    html: str | None

    def __new__(cls, text: str, html: str | None = None) -> Self:
        made = super().__new__(cls, text)
        made.html = html
        return made

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str | None:
        return self.html


def show(*results: object) -> None:
    """Print each result. In a notebook, a problem is typeset instead, and a table is drawn as one.

    Parameters
    ----------
    *results : object
        Anything that prints.

    Examples
    --------
    >>> from margins.course import Mark, show
    >>> show("Your mark:", Mark("right"))
    Your mark:
    Right.
    """
    ipython = sys.modules.get("IPython")  # a notebook has imported it already, and a script does not need it
    in_notebook = ipython is not None and ipython.get_ipython() is not None
    for result in results:
        if in_notebook and any(hasattr(result, f"_repr_{kind}_") for kind in ("html", "latex", "markdown")):
            sys.modules["IPython.display"].display(result)
        else:
            print(result)


def html_report(
    title: str,
    rows: Iterable[Sequence[object]] = (),
    *,
    header: Sequence[object] = (),
    bold: Collection[int] = (),
    notes: Iterable[str] = (),
) -> str:
    """A title, a table and a paragraph for each note. The rows whose positions are in `bold` stand out.

    Under a header, cells are figures and align to the right. Without one, each row is a label and its value.
    """
    align = f"text-align: {'right' if header else 'left'}"
    head = _row(header, "th", align) if header else ""
    body = "".join(_row(row, "td", f"{align}; font-weight: bold" if k in bold else align) for k, row in enumerate(rows))
    table = f"<table><thead>{head}</thead><tbody>{body}</tbody></table>" if body else ""
    paragraphs = "".join(f'<p style="white-space: pre-wrap">{escape(note)}</p>' for note in notes)
    return f'<div class="{_PLAIN}"><p><strong>{escape(title)}</strong></p>{table}{paragraphs}</div>'


def _row(cells: Sequence[object], tag: str, style: str) -> str:
    return "<tr>" + "".join(f'<{tag} style="{style}">{escape(str(cell))}</{tag}>' for cell in cells) + "</tr>"


def without_formulas(table: pd.DataFrame) -> pd.DataFrame:
    """A spreadsheet would run a cell that starts like a formula; an apostrophe keeps it text."""
    return table.replace(r"^([=@]|[-+].)", r"'\1", regex=True)
