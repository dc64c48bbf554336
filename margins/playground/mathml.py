"""LaTeX as trees of MathML, which browsers typeset themselves.

A tree is [tag, attributes, *children], where a child is a tree or text. The page builds elements from it and parses no
markup, so a user's names stay text.
"""

from functools import lru_cache
from html import unescape
from typing import Any
from xml.etree.ElementTree import Element

from latex2mathml.converter import convert_to_element

_TAGS = {
    "math", "mrow", "mi", "mn", "mo", "mtext", "mspace", "mfrac", "msqrt", "mroot", "msub", "msup", "msubsup", "munder",
    "mover", "munderover", "mstyle", "mtable", "mtr", "mtd",
}  # fmt: skip
_ATTRIBUTES = {
    "accent", "displaystyle", "fence", "form", "largeop", "lspace", "mathvariant", "movablelimits", "rspace",
    "scriptlevel", "stretchy", "width",
}  # fmt: skip
_OPENING, _CLOSING, _SIGNS = set("([{⟨"), set(")]}⟩"), set("+−=≤≥")
_BOLD = str.maketrans("01", "𝟎𝟏")

Tree = list[Any]


@lru_cache(maxsize=512)
def pieces_of(latex: str) -> list[Tree]:
    """Browsers do not break a formula, so it is cut where a line may end: at a comma or sign outside all brackets."""
    # A list has a wide space after each comma, and its items are short enough to stay whole.
    items = latex.split(r",\ \ ")
    if len(items) > 1:
        return [_tree(convert_to_element(item + r",\ " * (item is not items[-1]))) for item in items]
    pieces: list[Tree] = [["math", {}]]
    depth, inside_norm, before = 0, False, "("
    for tree in map(_tree, convert_to_element(latex)[0]):
        text = _first_text(tree)
        if text in _SIGNS:
            # A sign with nothing on its left is set close to its term.
            tree[1]["form"] = "prefix" if before in _OPENING | _SIGNS else "infix"
            if tree[1]["form"] == "infix" and depth == 0 and not inside_norm:
                pieces.append(["math", {}])
        pieces[-1].append(tree)
        depth += (text in _OPENING) - (text in _CLOSING)
        inside_norm, before = inside_norm ^ (text in ("‖", "|")), text
    return pieces


def _tree(element: Element) -> Tree:
    attributes = {name: value for name, value in element.attrib.items() if name in _ATTRIBUTES}
    text = [unescape(element.text)] if element.text else []  # the library writes symbols as character references
    if attributes.get("mathvariant") == "bold":  # Chromium ignores this, and would show a vector of ones as a number
        text = [each.translate(_BOLD) for each in text]
    return [element.tag if element.tag in _TAGS else "mrow", attributes, *text, *map(_tree, element)]


def _first_text(tree: Tree) -> str:
    """The symbol itself, or the one that carries a subscript or a power."""
    if len(tree) == 2 or tree[0] not in ("mo", "mi", "msub", "msup", "msubsup"):
        return ""
    return tree[2] if isinstance(tree[2], str) else _first_text(tree[2])
