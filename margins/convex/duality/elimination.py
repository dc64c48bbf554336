"""Bringing a dual to the textbook's form, by eliminating the variables that a person would eliminate."""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp

from margins.convex.duality.entries import in_one_piece, part_by_part
from margins.convex.duality.lagrangian import Lagrangian
from margins.convex.duality.linear import ONE, Piece, is_symmetric, join, split, tidy
from margins.convex.duality.rewriting import simplified
from margins.convex.internals import Equality, Inequality
from margins.convex.loops import Member, free_indices, stacked
from margins.convex.statement import free_key
from margins.convex.trees import given_name, mentions, spread, substitute


@dataclass(eq=False)
class SimplifiedDual:
    """Maximise the `objective` subject to the `constraints`. `eliminated` has what each missing variable equals.

    `parts` has the keys of the parts of each constraint that was taken apart, and `origins` where each came from.
    """

    objective: cp.Expression
    constraints: dict[str, cp.Constraint]
    origins: dict[str, Any]
    eliminated: dict[cp.Variable, cp.Expression] = field(default_factory=dict)
    parts: dict[str, list[str]] = field(default_factory=dict)

    def take_apart(self, key: str) -> list[str]:
        """Put a constraint's entries in its place, if it reads better so, and return their keys."""
        entries = part_by_part(self.constraints[key])
        if len(entries) == 1:
            return []
        del self.constraints[key]
        self.parts[key] = [free_key(f"{key}[{k}]", self.constraints) for k in range(len(entries))]
        self.constraints |= zip(self.parts[key], entries, strict=True)
        self.origins |= dict.fromkeys(self.parts[key], self.origins[key])
        return self.parts[key]

    def outcome(self, key: str) -> list[cp.Constraint]:
        """What has become of a constraint."""
        return [self.constraints[name] for name in self.parts.get(key, [key]) if name in self.constraints]

    def replace(self, u: cp.Variable, value: cp.Expression, key: str) -> None:
        del self.constraints[key]
        values = {u.id: value}
        self.objective = substitute(self.objective, values)
        for name, constraint in self.constraints.items():
            if mentions(constraint, u):
                self.constraints[name] = substitute(constraint, values)
        self.eliminated = {other: substitute(e, values) for other, e in self.eliminated.items()} | {u: value}


def simplify_dual(L: Lagrangian) -> SimplifiedDual:
    dual = SimplifiedDual(join(L.constant), dict(L.conditions), dict(L.origins))
    own = {id(x) for x in L.f.problem.variables()}
    brought_in = {
        id(x): atom for atom, value, keyed in L.restated for e in [value, *keyed.values()] for x in e.variables()
    }
    for x, slope in L.stationarity().items():
        if split(slope):
            key = free_key(given_name(x) or "stationarity", dual.constraints)
            dual.constraints[key], dual.origins[key] = slope == 0, x if id(x) in own else brought_in.get(id(x), x)
    ranks = _ranks(L, dual)
    for key in sorted(dual.constraints, key=lambda key: key in L.conditions):
        if isinstance(dual.constraints[key], Equality):
            _solve_for_one(dual, key, ranks)
    for key in list(dual.constraints):
        for part in dual.take_apart(key):
            if isinstance(dual.constraints[part], Equality):
                _solve_for_one(dual, part, ranks)
    for key in list(dual.constraints):
        if key in dual.constraints:
            _take_least_bound(dual, key)
    tidied = {key: arranged(simplified(constraint)) for key, constraint in dual.constraints.items()}
    dual.constraints = dict(sorted(tidied.items(), key=lambda item: _place(item[1], L.variables)))
    dual.objective = simplified(dual.objective, list(tidied.values()))
    _drop_repeats(dual)
    return dual


def _drop_repeats(dual: SimplifiedDual) -> None:
    """Once λ is put for u, the sign of u may be one that the dual has already."""
    first: dict[Hashable, str] = {}
    sums = {key: split(each.expr) for key, each in dual.constraints.items() if isinstance(each, Inequality)}
    for key, pieces in sums.items():
        if (same := first.setdefault(frozenset((k, id(body)) for k, body in pieces), key)) != key:
            del dual.constraints[key]
            dual.parts = {name: [same if part == key else part for part in keys] for name, keys in dual.parts.items()}
            dual.parts[key] = [same]


def _ranks(L: Lagrangian, dual: SimplifiedDual) -> dict[cp.Variable, int]:
    """The variables that may go, lowest rank first. Those that are `kept` stay, as do multipliers in the objective."""
    priced = set(dual.objective.variables())
    bounded = {u for t in L.tangents if t.conjugate.conditions for u in t.variables}
    slopes = {u for t in L.tangents for u in t.variables}
    ranks = {u: 0 if u in slopes - bounded else 1 if u not in priced else 2 for u in L.variables}
    return {u: rank for u, rank in ranks.items() if u not in set(L.kept) and (rank < 2 or u in slopes)}


def _solve_for_one(dual: SimplifiedDual, key: str, ranks: dict[cp.Variable, int]) -> None:
    """If this equality gives a variable outright, substitute it. The dual's last variable stays."""
    equation = dual.constraints[key]
    pieces = [] if free_indices(equation) else split(equation.expr)
    candidates = [piece for piece in pieces if isinstance(piece.body, cp.Variable) and piece.body in ranks]
    uses = {id(u): sum(mentions(each, u) for each in dual.constraints.values()) for _, u in candidates}
    for k, u in sorted(candidates, key=lambda piece: (ranks[piece.body], uses[id(piece.body)], -piece.body.id)):
        rest = [Piece(-j / k, body) for j, body in pieces if body is not u]
        value = tidy(join(rest))
        if not any(_is_sign_of(each, u) for each in dual.constraints.values()):  # a sign is taken apart later
            value = in_one_piece(value)
        fits = u.size == equation.size and (not u.attributes["symmetric"] or is_symmetric(value))
        is_free_slope = ranks[u] == 0 and uses[id(u)] == 1 and len(dual.objective.variables()) > 1
        if fits and not mentions(value, u) and (value.variables() or (is_free_slope and _is_data(value))):
            dual.replace(u, value, key)
            return


def _is_data(e: cp.Expression) -> bool:
    """Arrays, as in u = −c. A plain number would leave terms such as 1², and a Parameter a product of two."""
    return bool(pieces := split(e)) and not e.parameters() and all(body is not ONE for _, body in pieces)


def _take_least_bound(dual: SimplifiedDual, key: str) -> None:
    """If λ only caps a norm and costs something, the best λ is that norm."""
    constraint = dual.constraints[key]
    if not isinstance(constraint, Inequality):
        return
    size, cap = constraint.args
    if isinstance(cap, Member) and len(free_indices(constraint)) == 1:
        size, cap = stacked(size, cap.args[1]), cap.args[0]
    elif free_indices(constraint):
        return
    if not isinstance(cap, cp.Variable) or cap.shape != size.shape or size.is_affine() or not size.is_nonneg():
        return
    others = [name for name, other in dual.constraints.items() if name != key and mentions(other, cap)]
    if len(others) != 1 or not _is_sign_of(dual.constraints[others[0]], cap) or mentions(size, cap):
        return
    if mentions(dual.objective, cap) and substitute(dual.objective, {cap.id: size}).is_concave():
        del dual.constraints[others[0]]
        dual.replace(cap, size, key)


def _is_sign_of(constraint: cp.Constraint, u: cp.Variable) -> bool:
    return isinstance(constraint, Inequality) and constraint.args[1] is u and not split(constraint.args[0])


def _place(constraint: cp.Constraint, variables: list[cp.Variable]) -> tuple[int, ...]:
    """The bounds on each variable come together, the lower one first, and the equalities last."""
    bounds = [(k, -side) for side, x in enumerate(constraint.args) for k, u in enumerate(variables) if x is u]
    return isinstance(constraint, Equality), *(bounds[0] if bounds else (len(variables), 0))


def arranged(constraint: cp.Constraint) -> cp.Constraint:
    """With no minus sign that can be avoided: cost − α ≥ 0 becomes α ≤ cost."""
    if isinstance(constraint, cp.PSD):
        return cp.PSD(spread(tidy(constraint.expr), constraint.shape))
    if not isinstance(constraint, Inequality | Equality):
        return constraint
    pieces, is_equality = split(constraint.expr), isinstance(constraint, Equality)
    varying, fixed = ([piece for piece in pieces if bool(piece.body.variables()) is kind] for kind in (True, False))
    signs = {k > 0 for k, _ in varying}
    if len(signs) == 2 and not (is_equality and fixed):
        left, right = join(p for p in pieces if p.k > 0), tidy(-join(p for p in pieces if p.k < 0))
    elif signs == {False}:
        left, right = tidy(-join(varying)), tidy(join(fixed))
        return left == right if is_equality else left >= right
    else:
        left, right = tidy(join(varying)), tidy(-join(fixed))
    return left == right if is_equality else left <= right
