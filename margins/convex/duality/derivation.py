"""The steps from a problem to its dual, as a lecturer would write them on the board."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import cvxpy as cp

from margins.convex.duality.cones import Multiplier
from margins.convex.duality.elimination import Reduction
from margins.convex.duality.entries import entries_of
from margins.convex.duality.lagrangian import Lagrangian, Tangents
from margins.convex.duality.linear import inner, join, mentions, split, spread, substitute, tidy
from margins.convex.notation import page, terms
from margins.convex.notation.page import Row
from margins.convex.notation.terms import Term, form, relation, words
from margins.convex.notation.writer import Writer
from margins.convex.statement import Statement

_MOST_ROWS = 30
_ZERO, _L = terms.number(0), Term("L", r"\mathcal{L}")


class Step(NamedTuple):
    sentence: Term
    rows: list[Row]


@dataclass(frozen=True, eq=False, repr=False)
class Derivation:
    """It prints as text, and shows as LaTeX in a notebook. `latex()` gives that source."""

    lagrangian: Lagrangian
    reduction: Reduction
    dual: Statement

    def __repr__(self) -> str:
        blocks = [page.title(self.dual)]
        for k, (sentence, rows) in enumerate(self._steps(), 1):
            blocks.append("\n ".join([f"{k}. {sentence.text}", *page.rows_as_text(rows)]))
        return "\n\n".join(blocks)

    def latex(self) -> str:
        blocks = [
            rf"\textbf{{{k}. }}{sentence.latex}" + (rf" \\[4pt] \quad {page.rows_as_latex(rows)}" if rows else "")
            for k, (sentence, rows) in enumerate(self._steps(), 1)
        ]
        return "\\begin{array}{l}\n" + " \\\\ \\\\\n".join(blocks) + "\n\\end{array}"

    def _repr_latex_(self) -> str:
        return f"$${self.latex()}$$"

    def _steps(self) -> Iterator[Step]:
        L, writer = self.lagrangian, Writer(self.lagrangian.f)
        writer.symbols.reserve(L.variables)
        board = _Board(L, self.reduction, writer)
        least, a_lower = ("least", "a lower") if L.sense > 0 else ("greatest", "an upper")
        bound = f"Its {least} value is {a_lower} bound on the primal's."
        collect = "Put those in, and collect" if board.curved else "Collect"
        collect = f"{collect} the terms in each variable." if L.multipliers else f"The Lagrangian. {bound}"
        is_smooth = all(split(t.conjugate.penalty) for t in board.curved)
        has_slack = not is_smooth or any(found.conditions for found in L.multipliers.values())
        link = "Complementary slackness" if has_slack else "Each tangent must touch its curve. That"

        yield Step(words("The primal."), page.rows(L.f, writer))
        yield from _step("Some terms are first restated with new variables and constraints.", board.restatements())
        yield from _step("Give each constraint a multiplier.", board.multipliers())
        yield from _step(f"The Lagrangian. {bound}", board.lagrangian())
        yield from _step("Write each of these terms as the largest of its tangents.", board.tangents())
        yield from _step(collect, board.collected())
        yield from _step(f"Stationarity. At its {least} value, every derivative is 0.", board.stationarity())
        yield from _step("Substitute.", board.substitutions())
        writer.symbols.legend.clear()
        yield Step(words("What is left is the dual, which asks for the best such bound."), page.rows(self.dual, writer))
        yield from _step(f"{link} ties the two answers together.", board.slackness())
        if conclusion := writer.vocabulary.conclusion(writer.line):
            yield Step(conclusion[0], [("", line, ()) for line in conclusion[1:]])


class _Board:
    """Writes the rows of each step."""

    def __init__(self, L: Lagrangian, reduction: Reduction, writer: Writer) -> None:
        self.L, self.reduction, self.writer = L, reduction, writer
        self.values = {u.id: value for u, value in reduction.eliminated.items() if value.is_affine()}
        # A person differentiates a variable's square at once, so its tangent's slope is shown as that derivative.
        self.plain = [t for t in L.tangents if _is_plain_square(t) and t.variables[0] in reduction.eliminated]
        self.derivatives = {t.variables[0].id: t.conjugate.reached[0].args[1] for t in self.plain}
        self.curved = [t for t in L.tangents if t not in self.plain]

    def restatements(self) -> Iterator[Row]:
        for atom, value, constraints in self.L.restated:
            yield "", words("# becomes #, with", self.writer.line(atom), self.writer.line(value)), ()
            for key, constraint in constraints.items():
                yield "", _indented(self.writer.line(constraint)), (key,)

    def multipliers(self) -> Iterator[Row]:
        for key, found in self.L.multipliers.items():
            free = [words("# of either sign", self.writer.line(found.variables[0]))]
            yield "", page.listing([self.writer.line(each) for each in found.conditions] or free), (key,)

    def lagrangian(self) -> Iterator[Row]:
        if self.L.multipliers:
            yield "", relation(_L, "=", self.writer.write(self.L.f.objective.args[0])), ()
        for key, found in self.L.multipliers.items():
            term = self._pairing(found)
            yield "", _added(term if found.sign * self.L.sense > 0 else terms.negative(term)), (key,)

    def _pairing(self, found: Multiplier) -> Term:
        pairs = zip(found.variables, found.sides, strict=True)
        return terms.total(self.writer.write(_paired(price, side)) for price, side in pairs)

    def tangents(self) -> Iterator[Row]:
        for t in self.curved:
            write = self.writer.write
            names = terms.joined(map(write, t.variables))
            best = terms.total([self._tangent(t), write(tidy(-t.conjugate.penalty))])
            largest = form("max over # of #", r"\displaystyle\max_{#}\ \textstyle #", names, best)
            yield "", relation(self._weighted(t), "=", largest), ()
            if conditions := [self.writer.line(each) for each in t.conjugate.conditions]:
                yield "", _indented(words("subject to #", page.listing(conditions))), ()

    def _weighted(self, t: Tangents) -> Term:
        return self.writer.write(tidy(inner(t.weight, t.atom, t.atom.shape)))

    def _tangent(self, t: Tangents) -> Term:
        pairs = zip(t.conjugate.slopes, t.arguments, strict=False)
        return terms.total(self.writer.write(_paired(u, z)) for u, z in pairs)

    def collected(self) -> Iterator[Row]:
        """The squares that are differentiated at once stay as they are, in place of their tangents."""
        L, unused = self.L, dict.fromkeys(self.derivatives, cp.Constant(0.0))
        squares = [inner(t.weight, t.atom, t.atom.shape) + t.conjugate.penalty for t in self.plain]
        rest = tidy(L.sense * sum([*squares, join(L.constant)], cp.Constant(0.0)))
        yield "", relation(_L, "=", self.writer.write(rest)), ()
        for x, slope in L.stationarity().items():
            if split(factor := tidy(L.sense * substitute(slope, unused))):
                for part, own in _by_entries(x, factor):
                    yield "", _added(self.writer.write(_paired(part, own))), ()

    def stationarity(self) -> Iterator[Row]:
        for x, slope in self.L.stationarity().items():
            shown = spread(tidy(self.L.sense * substitute(slope, self.derivatives)), x.shape)
            for part, own in _by_entries(x, shown):
                yield "", self.writer.line(own, partial(self._derivative, part, own)), ()

    def _derivative(self, x: cp.Expression, slope: cp.Expression, at: str) -> Term:
        derivative = form("∂L/∂#", r"\partial\mathcal{L}/\partial #", self.writer.write(x, at))
        return relation(relation(derivative, "=", self.writer.write(slope, at)), "=", _ZERO)

    def substitutions(self) -> Iterator[Row]:
        line = self.writer.line
        for u, value in self.reduction.eliminated.items():
            equations = [
                line(left == right) for left, right in _by_entries(tidy(substitute(u, self.derivatives)), value)
            ]
            if not value.is_affine():
                yield "", words("#, since the least # is best", page.listing(equations), line(u)), ()
                continue
            changes = [
                words("so # becomes #", line(condition), terms.joined(map(line, outcome)))
                for key, condition in self.L.conditions.items()
                if mentions(condition, u) and (outcome := self.reduction.outcome(key))
            ]
            if len(equations) == 1:
                yield "", terms.joined([*equations, *changes], ", ", r",\ "), ()
            else:
                yield from (("", each, ()) for each in [*equations, *map(_indented, changes)])

    def slackness(self) -> Iterator[Row]:
        for key, found in self.L.multipliers.items():
            if found.conditions:
                (price, *others), side = found.variables, tidy(found.sides[0])
                if others or price.attributes["symmetric"]:
                    yield "", relation(self._pairing(found), "=", _ZERO), (key,)
                else:
                    for part, own in _by_entries(side, substitute(price, self.values)):
                        yield "", self.writer.line(cp.multiply(own, part) == 0), (key,)
        for t in self.curved:
            for equation in t.conjugate.reached:
                yield "", self.writer.line(substitute(equation, self.values)), ()
            if not t.conjugate.reached and not split(t.conjugate.penalty):
                yield "", relation(self._tangent(t), "=", self._weighted(t)), ()


def _is_plain_square(t: Tangents) -> bool:
    is_square = (
        isinstance(t.atom, cp.Power | cp.quad_over_lin | cp.QuadForm) and t.conjugate.slopes[0] is t.variables[0]
    )
    return is_square and isinstance(t.atom.args[0], cp.Variable)


def _by_entries(x: cp.Expression, e: cp.Expression) -> list[tuple[cp.Expression, cp.Expression]]:
    """The two side by side: entry with entry, if e is made an entry at a time."""
    entries = entries_of(e) if x.shape == e.shape and x.size > 1 else []
    return [(x[k], entry) for k, entry in enumerate(entries)] or [(x, e)]


def _paired(price: cp.Expression, side: cp.Expression) -> cp.Expression:
    """⟨price, side⟩, with the side in one piece."""
    side = tidy(side)
    if not price.shape:
        return price * side
    return price @ spread(side, price.shape) if price.ndim == 1 and side.shape else inner(price, side, price.shape)


def _added(term: Term) -> Term:
    """A term of a long sum, on a line of its own."""
    if term.opposite is None:
        return _indented(form("+ #", "{} + #", term))
    return _indented(form("− #", "{} - #", terms.tight(term.opposite, terms.Binding.DOT)))


def _indented(term: Term) -> Term:
    return form("    #", r"\qquad #", term)


def _step(sentence: str, rows: Iterator[Row]) -> Iterator[Step]:
    """The step, unless it has no rows."""
    shown = list(rows)
    if len(shown) > _MOST_ROWS:
        shown[_MOST_ROWS:] = [("", page.and_more(len(shown) - _MOST_ROWS), ())]
    if shown:
        yield Step(words(sentence), shown)
