"""Writing an expression, as a whole or by its entries.

`at` holds an index for each axis that is longer than 1: "i" asks for entry i of a vector, and "" for the whole.
"""

from collections.abc import Callable
from functools import singledispatch

import cvxpy as cp
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.elementwise.elementwise import Elementwise

from margins.convex.notation.symbols import Symbols, is_leaf, spell
from margins.convex.notation.terms import (
    SUBSCRIPTS,
    Binding,
    Term,
    call,
    fenced,
    form,
    negative,
    number,
    subscripted,
    tight,
    words,
)
from margins.convex.statement import Statement
from margins.convex.trees import Node


class Writer:
    """Writes the terms of one problem, and keeps track of the indices that are in use."""

    def __init__(self, f: Statement) -> None:
        self.f, self.symbols = f, Symbols(f)
        self.vocabulary = self.symbols.vocabulary
        self.conditions: dict[str, Term | None] = {}  # for each index in use, which rows it runs over; None is all

    def write(self, node: Node, at: str = "") -> Term:
        block = next((name for name, part in self.f.blocks.items() if part is node), None)
        if block is not None:
            return spell(block, at)
        return self.symbols.of(node).at(at) if is_leaf(node) else rule(node, self, at)

    def line(self, node: Node, write: Callable[[str], Term] | None = None) -> Term:
        """An expression or a constraint that stands alone: by its entries if that reads better.

        `write` is given the indices, and can put more on the line.
        """
        shape = getattr(node, "shape", ()) if not isinstance(node, cp.PSD) else ()
        if isinstance(node, cp.constraints.cones.Cone) and shape:
            shape = node.args[0].shape
        by_entries = self.has_rows(shape) or reads_by_entries(node)
        term, _, condition = self.over(shape if by_entries else (), write or (lambda at: self.write(node, at)))
        return term if condition is None else words("# where #", term, condition)

    def arguments(self, node: Node, at: str) -> list[Term]:
        """The arguments of an atom that acts entry by entry, each broadcast as NumPy would."""
        axes = [axis - len(node.shape) for axis, length in enumerate(node.shape) if length > 1]
        return [
            self.write(part, "".join(i for i, axis in zip(at, axes, strict=False) if _spans(part, axis)))
            for part in node.args
        ]

    def has_rows(self, shape: tuple[int, ...]) -> bool:
        return self.vocabulary.is_indexed(shape)

    def over(self, shape: tuple[int, ...], write: Callable[[str], Term]) -> tuple[Term, str, Term | None]:
        """A term at new indices for this shape; the indices; and the condition that the term put on them."""
        at = ""
        for length in (length for length in shape if length > 1):
            at += next((i for i in self.vocabulary.indices(length) if i not in self.conditions and i not in at), "t")
        self.conditions |= dict.fromkeys(at)
        term = write(at)
        conditions = [self.conditions.pop(i, None) for i in at]
        return term, at, next(filter(None, conditions), None)

    def summed(self, shape: tuple[int, ...], write: Callable[[str], Term]) -> Term:
        term, at, condition = self.over(shape, write)
        if not at:
            return term
        body = tight(term.opposite or term, Binding.DOT)
        is_plain = len(at) == 1 and not self.conditions and "Σ" not in body.text
        text = "Σ" if is_plain else "".join(f"Σ{i.translate(SUBSCRIPTS)}" for i in at)
        latex = "".join(rf"\sum_{i} " for i in at)
        if condition is not None:
            text, latex = f"Σ[{condition.text}]", rf"\sum_{{{condition.latex}}} "
        space = " " * (
            text != "Σ" or body.is_word or body.text[0].isdigit() or body.text[:3].isascii() and body.text[:3].isalpha()
        )
        result = Term(text + space + body.text, latex + body.latex, Binding.OPEN)
        return negative(result) if term.opposite else result


@singledispatch
def rule(node: Node, writer: Writer, at: str) -> Term:
    """The table of rules, by the node's type. This is the last resort: the atom's own name, with its arguments."""
    name = type(node).__name__.removesuffix("Approx").removesuffix("Atom")
    settings = [getattr(node, key) for key in ("k", "M", "f") if getattr(node, key, None) is not None]
    extra = [writer.write(each) if isinstance(each, cp.Expression) else number(each) for each in settings]
    if isinstance(node, Elementwise):
        return call(name.lower(), *writer.arguments(node, at), *extra)
    if getattr(node, "axis", None) is not None and node.args[0].ndim > 1:
        extra.append(form("axis #", r"\text{axis }#", number(node.axis)))
    return entry(call(name, *map(writer.write, node.args), *extra), at)


def entry(whole: Term, at: str) -> Term:
    """An entry of something that can only be written as a whole."""
    if whole.opposite is not None:
        return negative(entry(whole.opposite, at))
    return (
        subscripted(whole if whole.latex.endswith(")") and whole.binding == Binding.ATOM else fenced(whole), at)
        if at
        else whole
    )


def _spans(node: Node, axis: int) -> bool:
    return len(node.shape) >= -axis and node.shape[axis] > 1


def reads_by_entries(node: Node) -> bool:
    """Whether it applies a function entry by entry or row by row, which vector notation would hide."""
    if isinstance(node, cp.multiply) and not any(isinstance(part, Promote) or part.size == 1 for part in node.args):
        return True
    if isinstance(node, cp.Constraint | cp.multiply | AddExpression | NegExpression) and not isinstance(node, cp.SOC):
        return any(reads_by_entries(part) for part in node.args if part.size > 1)
    return isinstance(node, Elementwise | cp.broadcast_to) or getattr(node, "axis", None) is not None
