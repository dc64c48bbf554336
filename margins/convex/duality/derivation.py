"""The steps from a problem to its dual, as a lecturer would write them on the board.

Nothing is derived here. The Lagrangian has recorded its multipliers and tangents, and the simplified dual what was
substituted, and this module turns those records into numbered steps. So what is printed is what was done.

It departs from the records in one way. A person differentiates ½‖w‖² at once, and does not bring in a tangent with the
slope u. So for the square of a variable, the derivative w is shown in place of u.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from textwrap import wrap

import cvxpy as cp
from scipy.sparse import issparse

from margins.convex.duality.elimination import SimplifiedDual, arranged, simplify_dual
from margins.convex.duality.entries import in_one_piece, part_by_part, parts_of
from margins.convex.duality.lagrangian import Lagrangian, Tangents
from margins.convex.duality.linear import inner, join, split, tidy
from margins.convex.duality.rewriting import simplified
from margins.convex.internals import indicator
from margins.convex.loops import Total, free_indices
from margins.convex.notation import page
from margins.convex.notation.letters import spell
from margins.convex.notation.terms import (
    ZERO,
    Binding,
    Term,
    call,
    form,
    joined,
    listing,
    negative,
    relation,
    tight,
    total,
    words,
)
from margins.convex.notation.typesetting import Block, Row, Typeset, rows_as_text
from margins.convex.notation.writer import Writer
from margins.convex.statement import Statement
from margins.convex.trees import (
    ORDER_RELATIONS,
    SYMMETRIC,
    Node,
    attribute_constraints,
    is_curved,
    is_declared,
    mentions,
    rewrite,
    spread,
    substitute,
    walk,
)

Lines = Iterator[Term | Row]  # each alone, or as a row with its label
Step = tuple[Term, list[Row]]  # a sentence, and the table under it

_NOTE_WIDTH = 76  # characters, so that a note is no wider than most problems


@dataclass(frozen=True, eq=False, repr=False)
class Derivation(Typeset):
    """The steps from a primal to its dual, as a dual's `derivation` gives them.

    They are the multipliers, the Lagrangian, each stationarity condition, the dual function, the substitutions, the
    dual, and complementary slackness. It prints as text, and a notebook typesets it.

    Examples
    --------
    >>> import margins as mg
    >>> primal = mg.formulations.canonical_primal([[0], [1], [3], [7]], [-1, -1, 1, 1], cost=1)
    >>> print(mg.dual(primal).derivation)
    Dual of canonical primal on 4 points with 1 feature
    ...
       ∂L/∂w = w − Σαᵢyᵢxᵢ = 0
       ∂L/∂εᵢ = cost − αᵢ − μᵢ = 0
       ∂L/∂b = −Σαᵢyᵢ = 0
    ...
    """

    lagrangian: Lagrangian
    reduction: SimplifiedDual
    dual: Statement

    def __repr__(self) -> str:
        steps = ("\n ".join([sentence.text, *rows_as_text(rows)]) for sentence, rows in self._steps())
        return "\n\n".join([self.heading, *steps])

    @property
    def heading(self) -> str:  # type: ignore[override]
        return page.title(self.dual)

    def blocks(self) -> list[Block]:
        """Each step's sentence and its table."""
        return [block for step in self._steps() for block in step if block]

    def _steps(self) -> Iterator[Step]:
        steps = _Board(self.lagrangian, self.reduction, Writer(self.dual)).steps(self.dual)
        for k, (sentence, lines) in enumerate(steps, 1):
            rows = [("", line, ()) if isinstance(line, Term) else line for line in lines]
            yield form(f"{k}. #", rf"\textbf{{{k}. }}#", sentence), rows


def notes_on(L: Lagrangian, dual: SimplifiedDual) -> tuple[str, ...]:
    """The lines of a note under a dual that is right, but not in the form that a person would reach."""
    reasons = []
    if atoms := dict.fromkeys(page.atom_words(atom) for atom, _, _ in L.restated):
        reasons.append(f"the {' and the '.join(atoms)} had to be restated with cones")
    if L.is_unrolled:
        reasons.append("a loop had to be taken a line at a time")
    stated = set(map(id, walk(L.f.roots)))
    derived = (node for node in walk([dual.objective, *dual.constraints.values()]) if id(node) not in stated)
    if any(isinstance(node, cp.Constant) and issparse(node.value) for node in derived):
        reasons.append("a linear map had to be written as a matrix of its own")
    if not reasons:
        return ()
    return tuple(wrap(f"This dual is right, but not in a simple form: {'; '.join(reasons)}.", _NOTE_WIDTH))


class _Board:
    """Writes one derivation. `steps` gives the order, and each step has a method that gives its lines.

    The Lagrangian is kept as that of a minimum, so it is multiplied by its `sense` before it is shown.
    """

    def __init__(self, L: Lagrangian, dual: SimplifiedDual, writer: Writer) -> None:
        self.L, self.dual, self.writer = L, dual, writer
        self.write, self.line = writer.write, writer.line
        for u in L.variables:  # those that were eliminated keep their letters too
            writer.symbols.peek(u)
        self.g = spell(writer.symbols.claim("g"))
        self.letter = Term("L" if writer.symbols.is_free("L") else "𝓛", r"\mathcal{L}")
        self.slopes = L.stationarity()
        self.squares: list[Tangents] = []  # those that are differentiated at once
        self.curved: list[Tangents] = []
        for t in L.tangents:
            is_plain = _is_square_of_variable(t) and t.variables[0] in dual.eliminated
            (self.squares if is_plain else self.curved).append(t)
        self.derivatives = {t.variables[0].id: t.conjugate.reached[0].args[1] for t in self.squares}
        self.values = {u.id: value for u, value in dual.eliminated.items() if value.is_affine()}
        self.of_tangents = {u for t in L.tangents for u in t.variables}

    def steps(self, stated: Statement) -> Iterator[tuple[Term, Iterable[Term | Row]]]:
        """Each step's sentence and its lines. A step that would have no lines is left out."""
        L, writer = self.L, self.writer
        least, a_lower = ("least", "a lower") if L.sense > 0 else ("greatest", "an upper")
        bound = f"Its {least} value is {a_lower} bound on the primal's."
        if L.multipliers:
            collect = "Put a tangent in place of each, and collect" if self.curved else "Collect"
            collect += " the terms in each variable."
        else:
            collect = (
                f"The Lagrangian has a tangent in place of each. {bound}" if self.curved else f"The Lagrangian. {bound}"
            )
        ties = "ties the two answers together, if their values are equal."

        def step(sentence: str, lines: Iterable[Term | Row]) -> list[tuple[Term, list[Term | Row]]]:
            shown = list(lines)
            return [(words(sentence, self.g), shown)] if shown else []

        yield from step("The primal.", page.rows(stated.provenance.source or L.f, writer))
        yield from step("Some terms are first restated with new variables and constraints.", self.restatements())
        yield from step("Give each constraint a multiplier.", self.multipliers())
        yield from step(f"The Lagrangian. {bound}", self.lagrangian())
        yield from step("Multiply out.", map(self.line, L.multiplied_out))
        yield from step(
            "Each of these terms is the largest of its tangents, so any one tangent still gives a bound.",
            self.tangents(),
        )
        yield from step(collect, self.collected())
        yield from step(f"Stationarity. At its {least} value, every derivative is 0.", self.stationarity())
        if L.multipliers and self.curved:
            yield self.with_best_tangents(f"The dual function # is that {least} value, with the best tangents.")
        else:
            slopes = " With no constraints, it is a function of the slopes." if self.curved else ""
            yield from step(f"The dual function # is that {least} value.{slopes}", self.dual_function())
        yield from step("Substitute.", self.substitutions())
        writer.symbols.legend.clear()  # so that the dual's "where" line has only its own symbols
        yield from step("What is left is the dual, which asks for the best such bound.", page.rows(stated, writer))
        yield from step(f"Complementary slackness {ties}", self.slackness())
        yield from step(f"Each tangent must touch its curve. That {ties}", self.touching())
        for sentence, *lines in filter(None, [writer.vocabulary.conclusion(self.line, self.write), self.slater()]):
            yield sentence, lines

    def _labelled(self, line: Term, key: str) -> Row:
        return "", line, (page.origin_label(self.L.origins[key], self.writer),)

    def restatements(self) -> Lines:
        for atom, value, constraints in self.L.restated:
            yield words("# becomes #, with", self.line(atom), self.line(value))
            for key, constraint in constraints.items():
                yield self._labelled(_indented(self.line(constraint)), key)

    def multipliers(self) -> Lines:
        for key, found in self.L.multipliers.items():
            free = words("# of either sign", self.line(found.pairs[0][0]))
            yield self._labelled(listing(map(self.line, found.conditions)) if found.conditions else free, key)

    def lagrangian(self) -> Lines:
        """The objective, and then a line for each constraint times its multiplier. Both are as restated."""
        values = {id(atom): value for atom, value, _ in self.L.restated}

        def restated(e: Node) -> Node:
            return rewrite(e, lambda node: values.get(id(node)))

        if self.L.multipliers:
            yield relation(self.letter, "=", self.write(restated(self.L.folded.objective)))
        for key, found in self.L.multipliers.items():
            term = total(self.write(_over_its_indices(_paired(u, restated(side)))) for u, side in found.pairs)
            yield self._labelled(_added(term if found.sign * self.L.sense > 0 else negative(term)), key)

    def tangents(self) -> Lines:
        """g·h(z) = max over u of ⟨u, z⟩ − (g·h)*(u), for each curved term."""
        for t in self.curved:
            with self.writer.looping(t.scope) as at:
                names = joined(spell(u.name(), at) if at else self.write(u) for u in t.variables)
                best = total([self._tangent(t), self.write(tidy(-t.conjugate.penalty))])
                largest = form("max over # of #", r"\max\limits_{#}\;#", names, best)
                line = relation(self.write(_weighted(t)), "=", largest)
            yield line
            if t.conjugate.conditions:
                yield _indented(words("subject to #", listing(map(self.line, t.conjugate.conditions))))

    def _tangent(self, t: Tangents) -> Term:
        return total(map(self.write, map(_paired, t.conjugate.slopes, t.arguments)))

    def collected(self) -> Lines:
        """L as a constant and a multiple of each variable. The plain squares stay, in place of their tangents."""
        L, unused = self.L, dict.fromkeys(self.derivatives, cp.Constant(0.0))
        others = [piece for piece in L.constant if not any(u.id in unused for u in piece.body.variables())]
        squares = [self.write(_weighted(t, L.sense)) for t in self.squares]
        rest = total([*squares, self.write(tidy(L.sense * join(others)))])
        parts = [] if rest.value == 0 else [rest]
        for x, slope in self.slopes.items():
            if split(factor := tidy(L.sense * substitute(slope, unused))):
                parts += [self.write(_collected(*pair)) for pair in _by_parts(x, factor)]
        first, *later = parts or [ZERO]
        yield relation(self.letter, "=", first)
        yield from map(_added, later)

    def stationarity(self) -> Lines:
        """∂L/∂x = … = 0, for each variable or each part of one."""
        for x, slope in self.slopes.items():
            shown = spread(tidy(self.L.sense * substitute(slope, self.derivatives)), x.shape)
            for part, own in _by_parts(x, shown):
                own = spread(own, part.shape)
                # The sum is not printed. It lets both expressions decide whether the line is written by its entries.
                yield self.line(own + part, partial(self._derivative, part, own))

    def _derivative(self, x: cp.Expression, slope: cp.Expression, at: str) -> Term:
        derivative = form("∂#/∂#", r"\partial #/\partial #", self.letter, tight(self.write(x, at), Binding.ATOM))
        return relation(relation(derivative, "=", self.write(slope, at)), "=", ZERO)

    def dual_function(self) -> Lines:
        """A variable that has a square takes its best value. In any other, L is linear, and must not slope.

        A curve has no tangent with a slope outside its conjugate's domain, so that domain limits g too.
        """
        L, slopes, best = self.L, dict(self.slopes), {}
        for t in self.squares:
            u = t.variables[0]
            best[u.id] = in_one_piece(tidy(u - slopes.pop(t.atom.args[0])))
        value = tidy(L.sense * simplified(substitute(join(L.constant), best)))
        arguments = [self.write(u) for u in L.variables if u.id not in best]
        yield relation(call(self.g, *arguments) if arguments else self.g, "=", self.write(value))
        equations = [part for slope in slopes.values() if split(slope) for part in part_by_part(slope == 0)]
        domain = [condition for t in self.curved for condition in t.conjugate.conditions]
        yield from self._finite_only("if #,", [*map(arranged, equations), *domain], "and # otherwise.")

    def _finite_only(self, opening: str, conditions: list[cp.Constraint], closing: str) -> Lines:
        if conditions:
            limit = Term("−∞", r"{-\infty}") if self.L.sense > 0 else Term("+∞", r"{+\infty}")
            yield _indented(words(opening, listing(map(self.line, conditions))))
            yield _indented(words(closing, limit))

    def with_best_tangents(self, sentence: str) -> tuple[Term, list[Term | Row]]:
        """g is a function of the multipliers alone. So a slope that stationarity does not fix takes its best value."""
        L = self.L
        g, slopes = simplify_dual(L, keep_multipliers=True), self.of_tangents
        cones = {key for key, condition in L.conditions.items() if slopes.isdisjoint(condition.variables())}
        conditions = [each for key, each in g.constraints.items() if key not in cones]
        left = call(self.g, *(self.write(u) for u in L.variables if u not in slopes))
        value = self.write(tidy(L.sense * g.objective))
        remaining = [self.write(u) for u in L.variables if u in slopes and u not in g.eliminated]
        if not remaining:
            limits = self._finite_only("if #,", conditions, "and # otherwise.")
            return words(sentence, self.g), [relation(left, "=", value), *limits]
        name, greatest = ("max", "greatest") if L.sense > 0 else ("min", "least")
        best = form(f"{name} over # of #", rf"\{name}\limits_{{#}}\;#", joined(remaining), value)
        limits = self._finite_only("subject to #,", conditions, "and # if that cannot be met.")
        sentence += f" So it is the {greatest} value over #."
        return words(sentence, self.g, joined(remaining)), [relation(left, "=", best), *limits]

    def substitutions(self) -> Lines:
        """What each eliminated variable equals, and what that makes of its conditions."""
        chosen = self.of_tangents.intersection(self.dual.reasons)  # these come first, since later values may hold them
        for u, value in sorted(self.dual.eliminated.items(), key=lambda item: item[0] not in chosen):
            known = spread(tidy(substitute(u, self.derivatives)), u.shape)
            equations = [self.line(left == right) for left, right in _by_parts(known, value)]
            if u in self.dual.reasons:
                yield words(f"#, {self.dual.reasons[u]}", listing(equations), self.line(u))
                continue
            changes = [
                words("so # becomes #", self.line(condition), listing(map(self.line, outcome)))
                for key, condition in self.L.conditions.items()
                if mentions(condition, u) and (outcome := self.dual.outcome(key))
            ]
            if len(equations) == 1:
                yield joined([*equations, *changes], ", ", r",\ ")
            else:
                yield from [*equations, *map(_indented, changes)]

    def slackness(self) -> Lines:
        """Each inequality times its multiplier is 0."""
        for key, found in self.L.multipliers.items():
            if not found.conditions:
                continue
            (u, side), *others = found.pairs
            if others or isinstance(found.conditions[0], cp.PSD):  # in a cone, only the whole inner product is 0
                products = [sum(_paired(*pair) for pair in found.pairs)]
            else:
                pairs = _by_parts(spread(tidy(side), u.shape), substitute(u, self.values))
                products = [cp.multiply(own, part) for part, own in pairs]
            yield from (self._labelled(self.line(product == 0), key) for product in products)

    def touching(self) -> Lines:
        """Where each tangent touches its curve."""
        for t in self.curved:
            yield from map(self.line, substitute(t.conjugate.reached, self.values))
            if not t.conjugate.reached and not split(t.conjugate.penalty):
                with self.writer.looping(t.scope):
                    line = relation(self._tangent(t), "=", self.write(_weighted(t)))
                yield line

    def slater(self) -> list[Term]:
        """A sentence on whether the two values are sure to be equal, and the lines under it.

        By Slater's theorem they are if some feasible point is inside the objective's domain, and meets strictly each
        constraint that is not affine. Those of attributes and of indicators count too.
        """
        L = self.L
        constraints = L.folded.roots[1:]
        constraints += [each for x in L.folded.variables(L.f) for each in attribute_constraints(x).values()]
        constraints += [each for node in walk(L.f.roots) if isinstance(node, indicator) for each in node.args]
        objective = rewrite(L.f.objective, lambda node: cp.Constant(0) if isinstance(node, indicator) else None)
        has_domain = any(map(_limits_its_arguments, walk([objective])))
        if curved := [_indented(self.line(each)) for each in constraints if not _is_affine(each)]:
            point = "a feasible point inside the objective's domain" if has_domain else "a feasible point"
            enough = words(f"The two values are equal if {point} meets these strictly:")
            return [words("Slater's condition needs checking."), enough, *curved]
        if has_domain:
            return [
                words("Slater's condition needs checking only for the objective's domain."),
                words("The two values are equal if a feasible point lies inside it."),
            ]
        reason = "Every constraint is affine, so the two values are equal if the primal is feasible."
        return [
            words("Slater's condition needs no checking."),
            words(reason if L.multipliers else "There are no constraints, so the two values are equal."),
        ]


def _limits_its_arguments(node: Node) -> bool:
    """Whether an atom has a domain of its own, as log has. cvxpy's `domain` includes those of the arguments."""
    if not is_curved(node):
        return False
    inherited = [limit for part in node.args for limit in part.domain if limit.variables()]
    return sum(bool(limit.variables()) for limit in node.domain) > len(inherited)


def _is_affine(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, ORDER_RELATIONS) and all(side.is_affine() for side in constraint.args)


def _is_square_of_variable(t: Tangents) -> bool:
    """Whether the term is quadratic in one variable that can move freely, and its new variable is its derivative."""
    x = t.atom.args[0]
    is_free = isinstance(x, cp.Variable) and not is_declared(x, *SYMMETRIC, "diag", "sparsity")
    is_quadratic = isinstance(t.atom, cp.Power | cp.quad_over_lin | cp.QuadForm)
    return is_quadratic and is_free and t.conjugate.slopes[0] is t.variables[0]


def _weighted(t: Tangents, sign: int = 1) -> cp.Expression:
    """The curved term times its weight. A weight that is a sum is not multiplied out: (1 + λ)x²."""
    weight = tidy(sign * t.weight)
    if len(split(weight)) > 1 and weight.size == t.atom.size == 1:
        return _paired(weight, t.atom)
    return tidy(inner(weight, t.atom, t.atom.shape))


def _by_parts(x: cp.Expression, e: cp.Expression) -> list[tuple[cp.Expression, cp.Expression]]:
    """The two side by side: part with part, if e is made a part at a time."""
    parts = parts_of(e) if x.shape == e.shape and x.size > 1 else []
    return [(x[key], part) for key, part in parts] or [(x, e)]


def _paired(u: cp.Expression, side: cp.Expression) -> cp.Expression:
    """⟨u, side⟩, not multiplied out."""
    side = tidy(side)
    if u.size == 1:
        return spread(u, ()) * spread(side, ())
    return u @ spread(side, u.shape) if u.ndim == 1 and side.shape else inner(u, side, u.shape)


def _collected(part: cp.Expression, factor: cp.Expression) -> cp.Expression:
    """A variable times its coefficient, which comes first if it is a plain multiplier: 6λx."""
    pieces = split(factor)
    is_plain = part.size == len(pieces) == 1 and isinstance(pieces[0].body, cp.Variable)
    return _paired(factor, part) if is_plain else _paired(part, factor)


def _over_its_indices(e: Node) -> Node:
    for index in free_indices(e)[::-1]:
        e = Total(e, index)
    return e


def _added(term: Term) -> Term:
    """A term of a long sum, on a line of its own."""
    if term.opposite is None:
        return _indented(form("+ #", "{} + #", term))
    return _indented(form("− #", "{} - #", tight(term.opposite, Binding.DOT)))


def _indented(term: Term) -> Term:
    return form("    #", r"\qquad #", term)
