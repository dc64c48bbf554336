"""The steps from a problem to its dual, as a lecturer would write them on the board."""

from collections.abc import Iterator
from dataclasses import dataclass
from textwrap import wrap
from typing import NamedTuple

import cvxpy as cp
from scipy.sparse import issparse

from margins.convex.duality.board import Board
from margins.convex.duality.elimination import SimplifiedDual
from margins.convex.duality.lagrangian import Lagrangian
from margins.convex.duality.linear import split
from margins.convex.notation import page, typesetting
from margins.convex.notation.page import atom_words
from margins.convex.notation.terms import Term, form, words
from margins.convex.notation.typesetting import Block, Row
from margins.convex.notation.writer import Writer
from margins.convex.statement import Statement
from margins.convex.trees import walk


class Step(NamedTuple):
    sentence: Term
    rows: list[Row]


@dataclass(frozen=True, eq=False, repr=False)
class Derivation:
    """It prints as text, and shows as LaTeX in a notebook. `latex()` gives that source."""

    lagrangian: Lagrangian
    reduction: SimplifiedDual
    dual: Statement

    def __repr__(self) -> str:
        blocks = [page.title(self.dual)]
        for k, (sentence, rows) in enumerate(self._steps(), 1):
            blocks.append("\n ".join([f"{k}. {sentence.text}", *typesetting.rows_as_text(rows)]))
        return "\n\n".join(blocks)

    def latex(self, document: bool = False) -> str:
        """The source of one formula, or with `document` of a whole file for pdflatex."""
        blocks = self.blocks()
        return typesetting.document(page.title(self.dual), blocks) if document else typesetting.formula(blocks)

    def _repr_latex_(self) -> str:
        return typesetting.for_notebook(self.latex())

    def blocks(self) -> list[Block]:
        """Each step's sentence and its table."""
        found: list[Block] = []
        for k, (sentence, rows) in enumerate(self._steps(), 1):
            found += [form(f"{k}. #", rf"\textbf{{{k}. }}#", sentence), *[rows] * bool(rows)]
        return found

    def _steps(self) -> Iterator[Step]:
        L, writer = self.lagrangian, Writer(self.dual)
        board = Board(L, self.reduction, writer)
        least, a_lower = ("least", "a lower") if L.sense > 0 else ("greatest", "an upper")
        bound = f"Its {least} value is {a_lower} bound on the primal's."
        collect = "Put a tangent in place of each, and collect" if board.curved else "Collect"
        collect += " the terms in each variable."
        if not L.multipliers:
            collect = f"The Lagrangian{' has a tangent in place of each' * bool(board.curved)}. {bound}"
        is_smooth = all(split(t.conjugate.penalty) for t in board.curved)
        has_slack = not is_smooth or any(found.conditions for found in L.multipliers.values())
        link = "Complementary slackness" if has_slack else "Each tangent must touch its curve. That"

        yield Step(words("The primal."), page.rows(self.dual.provenance.source or L.f, writer))
        yield from _step("Some terms are first restated with new variables and constraints.", board.restatements())
        yield from _step("Give each constraint a multiplier.", board.multipliers())
        yield from _step(f"The Lagrangian. {bound}", board.lagrangian())
        yield from _step("Multiply out.", board.rewritings())
        yield from _step(
            "Each of these terms is the largest of its tangents, so any one tangent still gives a bound.",
            board.tangents(),
        )
        yield from _step(collect, board.collected())
        yield from _step(f"Stationarity. At its {least} value, every derivative is 0.", board.stationarity())
        yield Step(words(f"The dual function # is that {least} value.", board.g), list(board.dual_function()))
        yield from _step("Substitute.", board.substitutions())
        writer.symbols.legend.clear()
        yield Step(words("What is left is the dual, which asks for the best such bound."), page.rows(self.dual, writer))
        yield from _step(f"{link} ties the two answers together, if their values are equal.", board.slackness())
        for sentence, *lines in filter(None, [writer.vocabulary.conclusion(writer.line), board.slater()]):
            yield Step(sentence, [("", line, ()) for line in lines])


def _step(sentence: str, rows: Iterator[Row]) -> Iterator[Step]:
    """The step, unless it has no rows."""
    if shown := list(rows):
        yield Step(words(sentence), shown)


def notes_on(L: Lagrangian, reduction: SimplifiedDual) -> tuple[str, ...]:
    reasons = []
    if atoms := dict.fromkeys(atom_words(atom) for atom, _, _ in L.restated):
        reasons.append(f"the {' and the '.join(atoms)} had to be restated with cones")
    if L.is_unrolled:
        reasons.append("a loop had to be taken a line at a time")
    stated = {id(node) for node in walk([L.f.objective, *L.f.constraints.values()])}
    derived = (node for node in walk([reduction.objective, *reduction.constraints.values()]) if id(node) not in stated)
    if any(isinstance(node, cp.Constant) and issparse(node.value) for node in derived):
        reasons.append("a linear map had to be written as a matrix of its own")
    return tuple(wrap(f"This dual is right, but not in a simple form: {'; '.join(reasons)}.", 76)) if reasons else ()
