"""The lines of each step of a derivation."""

from collections.abc import Iterator
from functools import partial

import cvxpy as cp

from margins.convex.duality.cones import Multiplier
from margins.convex.duality.elimination import SimplifiedDual, arranged
from margins.convex.duality.entries import in_one_piece, part_by_part, parts_of
from margins.convex.duality.lagrangian import Lagrangian, Tangents
from margins.convex.duality.linear import inner, join, split, tidy
from margins.convex.duality.rewriting import simplified
from margins.convex.internals import Equality, Inequality, indicator
from margins.convex.loops import Total, free_indices
from margins.convex.notation import page, terms
from margins.convex.notation.letters import spell
from margins.convex.notation.terms import Term, form, listing, relation, words
from margins.convex.notation.typesetting import Row
from margins.convex.notation.writer import Writer
from margins.convex.trees import Node, attribute_constraints, mentions, rewrite, spread, substitute, walk

_ZERO = terms.number(0)


class Board:
    def __init__(self, L: Lagrangian, reduction: SimplifiedDual, writer: Writer) -> None:
        self.L, self.reduction, self.writer = L, reduction, writer
        for u in L.variables:  # those that were eliminated keep their letters too
            writer.symbols.peek(u)
        self.g = spell(writer.symbols.claim("g"))
        self.letter = Term("L" if writer.symbols.is_free("L") else "𝓛", r"\mathcal{L}")
        self.values = {u.id: value for u, value in reduction.eliminated.items() if value.is_affine()}
        # A person differentiates a variable's square at once, so its tangent's slope is shown as that derivative.
        self.plain = [t for t in L.tangents if _is_plain_square(t) and t.variables[0] in reduction.eliminated]
        self.derivatives = {t.variables[0].id: t.conjugate.reached[0].args[1] for t in self.plain}
        self.curved = [t for t in L.tangents if t not in self.plain]

    def _label(self, key: str) -> tuple[str]:
        return (page.origin_label(self.L.origins[key], self.writer),)

    def restatements(self) -> Iterator[Row]:
        for atom, value, constraints in self.L.restated:
            yield "", words("# becomes #, with", self.writer.line(atom), self.writer.line(value)), ()
            for key, constraint in constraints.items():
                yield "", _indented(self.writer.line(constraint)), self._label(key)

    def multipliers(self) -> Iterator[Row]:
        for key, found in self.L.multipliers.items():
            free = [words("# of either sign", self.writer.line(found.variables[0]))]
            yield "", listing([self.writer.line(each) for each in found.conditions] or free), self._label(key)

    def lagrangian(self) -> Iterator[Row]:
        if self.L.multipliers:
            yield "", relation(self.letter, "=", self.writer.write(self.L.folded.objective.args[0])), ()
        for key, found in self.L.multipliers.items():
            term = self._pairing(found)
            yield "", _added(term if found.sign * self.L.sense > 0 else terms.negative(term)), self._label(key)

    def _pairing(self, found: Multiplier) -> Term:
        pairs = zip(found.variables, found.sides, strict=True)
        return terms.total(self.writer.write(_over_its_indices(_paired(price, side))) for price, side in pairs)

    def rewritings(self) -> Iterator[Row]:
        for term, other in self.L.rewritten:
            yield "", self.writer.line(Equality(term, other)), ()

    def tangents(self) -> Iterator[Row]:
        write = self.writer.write
        for t in self.curved:
            with self.writer.looping(t.scope) as at:
                names = terms.joined(write(u) if not at else spell(u.name(), at) for u in t.variables)
                best = terms.total([self._tangent(t), write(tidy(-t.conjugate.penalty))])
                largest = form("max over # of #", r"\max\limits_{#}\;#", names, best)
                line = relation(self._weighted(t), "=", largest)
            yield "", line, ()
            if conditions := [self.writer.line(each) for each in t.conjugate.conditions]:
                yield "", _indented(words("subject to #", listing(conditions))), ()

    def _weighted(self, t: Tangents) -> Term:
        return self.writer.write(tidy(inner(t.weight, t.atom, t.atom.shape)))

    def _tangent(self, t: Tangents) -> Term:
        pairs = zip(t.conjugate.slopes, t.arguments, strict=False)
        return terms.total(self.writer.write(_paired(u, z)) for u, z in pairs)

    def collected(self) -> Iterator[Row]:
        """The squares that are differentiated at once stay as they are, in place of their tangents."""
        L, unused = self.L, dict.fromkeys(self.derivatives, cp.Constant(0.0))
        squares = [inner(t.weight, t.atom, t.atom.shape) for t in self.plain]
        others = [piece for piece in L.constant if not any(u.id in unused for u in piece.body.variables())]
        rest = tidy(L.sense * sum([*squares, join(others)], cp.Constant(0.0)))
        parts = [self.writer.write(rest)] * bool(split(rest))
        for x, slope in L.stationarity().items():
            if split(factor := tidy(L.sense * substitute(slope, unused))):
                parts += [self.writer.write(_paired(part, own)) for part, own in _by_parts(x, factor)]
        first, *later = parts or [_ZERO]
        yield "", relation(self.letter, "=", first), ()
        yield from (("", _added(part), ()) for part in later)

    def stationarity(self) -> Iterator[Row]:
        for x, slope in self.L.stationarity().items():
            shown = spread(tidy(self.L.sense * substitute(slope, self.derivatives)), x.shape)
            for part, own in _by_parts(x, shown):
                own = spread(own, part.shape)
                yield "", self.writer.line(own + part, partial(self._derivative, part, own)), ()

    def _derivative(self, x: cp.Expression, slope: cp.Expression, at: str) -> Term:
        name = terms.tight(self.writer.write(x, at), terms.Binding.ATOM)
        derivative = form("∂#/∂#", r"\partial #/\partial #", self.letter, name)
        return relation(relation(derivative, "=", self.writer.write(slope, at)), "=", _ZERO)

    def dual_function(self) -> Iterator[Row]:
        """A variable that has a square takes its best value. In any other, L is linear, and must not slope."""
        L, slopes = self.L, self.L.stationarity()
        best: dict[int, cp.Expression] = {}
        for t in self.plain:
            u, slope = t.variables[0], slopes.pop(t.atom.args[0])
            best[u.id] = in_one_piece(tidy(u - slope))
        value = tidy(L.sense * simplified(substitute(join(L.constant), best)))
        arguments = [self.writer.write(u) for u in L.variables if u.id not in best]
        line = relation(terms.call(self.g, *arguments) if arguments else self.g, "=", self.writer.write(value))
        yield "", line, ()
        equations = [part for slope in slopes.values() if split(slope) for part in part_by_part(slope == 0)]
        if equations:
            limit = Term("−∞", r"{-\infty}") if L.sense > 0 else Term("+∞", r"{+\infty}")
            yield "", _indented(words("if #,", listing(self.writer.line(arranged(each)) for each in equations))), ()
            yield "", _indented(words("and # otherwise.", limit)), ()

    def substitutions(self) -> Iterator[Row]:
        line = self.writer.line
        for u, value in self.reduction.eliminated.items():
            known = spread(tidy(substitute(u, self.derivatives)), u.shape)
            equations = [line(left == right) for left, right in _by_parts(known, value)]
            if not value.is_affine():
                yield "", words("#, since the least # is best", listing(equations), line(u)), ()
                continue
            changes = [
                words("so # becomes #", line(condition), listing(map(line, outcome)))
                for key, condition in self.L.conditions.items()
                if mentions(condition, u) and (outcome := self.reduction.outcome(key))
            ]
            if len(equations) == 1:
                yield "", terms.joined([*equations, *changes], ", ", r",\ "), ()
            else:
                yield from (("", each, ()) for each in [*equations, *map(_indented, changes)])

    def slackness(self) -> Iterator[Row]:
        for key, found in self.L.multipliers.items():
            if not found.conditions:
                continue
            (price, *others), side = found.variables, tidy(found.sides[0])
            if others or isinstance(found.conditions[0], cp.PSD):
                pairs = zip(found.variables, found.sides, strict=True)
                yield "", self.writer.line(sum(_paired(*pair) for pair in pairs) == 0), self._label(key)
            else:
                for part, own in _by_parts(spread(side, price.shape), substitute(price, self.values)):
                    yield "", self.writer.line(cp.multiply(own, part) == 0), self._label(key)
        for t in self.curved:
            for equation in t.conjugate.reached:
                yield "", self.writer.line(substitute(equation, self.values)), ()
            if not t.conjugate.reached and not split(t.conjugate.penalty):
                with self.writer.looping(t.scope):
                    line = relation(self._tangent(t), "=", self._weighted(t))
                yield "", line, ()

    def slater(self) -> list[Term]:
        """A sentence on whether the two values are sure to be equal, and the lines under it."""
        L = self.L
        own = [each for x in L.f.problem.variables() for each in attribute_constraints(x).values()]
        own += [each for node in walk(L.f.roots) if isinstance(node, indicator) for each in node.args]
        objective = rewrite(L.f.objective, lambda node: cp.Constant(0) if isinstance(node, indicator) else None)
        has_domain = any(map(_limits_its_arguments, walk(objective.args)))
        if curved := [
            self.writer.line(each) for each in [*L.folded.constraints.values(), *own] if not _is_affine(each)
        ]:
            place = "inside the objective's domain " * has_domain
            enough = words(f"The two values are equal if a feasible point {place}meets these strictly:")
            return [words("Slater's condition needs checking."), enough, *map(_indented, curved)]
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
    if not isinstance(node, cp.Expression) or not node.args or not node.variables() or node.is_affine():
        return False
    inner = [limit for part in node.args for limit in getattr(part, "domain", []) if limit.variables()]
    return sum(bool(limit.variables()) for limit in node.domain) > len(inner)


def _is_affine(constraint: cp.Constraint) -> bool:
    is_flat = isinstance(constraint, Equality | Inequality | cp.Zero | cp.NonNeg | cp.NonPos)
    return is_flat and all(side.is_affine() for side in constraint.args)


def _is_plain_square(t: Tangents) -> bool:
    is_square = isinstance(t.atom, cp.Power | cp.quad_over_lin | cp.QuadForm)
    x = t.atom.args[0]
    is_free = isinstance(x, cp.Variable) and not any(x.attributes[key] for key in ("symmetric", "PSD", "NSD", "diag"))
    return is_square and is_free and x.attributes["sparsity"] is False and t.conjugate.slopes[0] is t.variables[0]


def _by_parts(x: cp.Expression, e: cp.Expression) -> list[tuple[cp.Expression, cp.Expression]]:
    """The two side by side: part with part, if e is made a part at a time."""
    parts = parts_of(e) if x.shape == e.shape and x.size > 1 else []
    return [(x[key], part) for key, part in parts] or [(x, e)]


def _paired(price: cp.Expression, side: cp.Expression) -> cp.Expression:
    """⟨price, side⟩, with the side in one piece."""
    side = tidy(side)
    if price.size == 1:
        return spread(price, ()) * spread(side, ())
    return price @ spread(side, price.shape) if price.ndim == 1 and side.shape else inner(price, side, price.shape)


def _over_its_indices(e: Node) -> Node:
    for index in free_indices(e)[::-1]:
        e = Total(e, index)
    return e


def _added(term: Term) -> Term:
    """A term of a long sum, on a line of its own."""
    if term.opposite is None:
        return _indented(form("+ #", "{} + #", term))
    return _indented(form("− #", "{} - #", terms.tight(term.opposite, terms.Binding.DOT)))


def _indented(term: Term) -> Term:
    return form("    #", r"\qquad #", term)
