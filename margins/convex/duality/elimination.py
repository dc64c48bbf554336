"""Bringing a dual to the textbook's form, by eliminating the variables that a person would eliminate.

The Lagrangian is linear in x, so it has a least value only where every slope is 0. For the soft margin that gives

    maximise  Σαᵢ − ½‖u‖²   subject to   α ≥ 0,   μ ≥ 0,   u − Σαᵢyᵢxᵢ = 0,   cost − α − μ = 0,   −Σαᵢyᵢ = 0.

This is a right dual already. The first two equalities give u and μ outright, so they are substituted, and μ ≥ 0 becomes
α ≤ cost. No step here changes the optimal value: the choices are only about what reads best.
"""

from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import cvxpy as cp

from margins.convex.duality.entries import in_one_piece, part_by_part
from margins.convex.duality.lagrangian import Lagrangian
from margins.convex.duality.linear import (
    ONE,
    Piece,
    are_equal,
    common_matrix,
    is_symmetric,
    join,
    split,
    tidy,
    varying_and_fixed,
)
from margins.convex.duality.rewriting import simplified
from margins.convex.internals import Equality, Inequality
from margins.convex.loops import Member, free_indices, stacked
from margins.convex.statement import free_key
from margins.convex.trees import given_name, is_declared, mentions, spread, substitute

# The order in which variables are eliminated: the slopes of tangents first. The shares of a maximum are in effect
# the multipliers of its arguments, and read better than what would take their place.
_COMPLETED, _FREE_SLOPE, _BOUNDED_SLOPE, _NOT_IN_OBJECTIVE, _SHARE = range(5)


@dataclass(eq=False)
class SimplifiedDual:
    """The dual: maximise the `objective` subject to the `constraints`. `eliminated` has what each lost variable equals.

    `origins` says where each constraint came from. `parts` has the keys that took a constraint's place, if any did.
    `reasons` says why a variable has its value, where no equality demands just that value.
    """

    objective: cp.Expression
    constraints: dict[str, cp.Constraint]
    origins: dict[str, Any]
    eliminated: dict[cp.Variable, cp.Expression] = field(default_factory=dict)
    parts: dict[str, list[str]] = field(default_factory=dict)
    reasons: dict[cp.Variable, str] = field(default_factory=dict)

    def take_apart(self, key: str) -> list[str]:
        """Put a constraint's parts in its place, if it reads better so, and return their keys."""
        entries = part_by_part(self.constraints[key])
        if len(entries) == 1:
            return []
        del self.constraints[key]
        self.parts[key] = keys = [free_key(f"{key}[{k}]", self.constraints) for k in range(len(entries))]
        self.constraints |= zip(keys, entries, strict=True)
        self.origins |= dict.fromkeys(keys, self.origins[key])
        return keys

    def outcome(self, key: str) -> list[cp.Constraint]:
        """What has become of a constraint."""
        return [self.constraints[name] for name in self.parts.get(key, [key]) if name in self.constraints]

    def uses(self, u: cp.Variable) -> list[str]:
        """The keys of the constraints in which u stands."""
        return [key for key, constraint in self.constraints.items() if mentions(constraint, u)]

    def eliminate(self, u: cp.Variable, value: cp.Expression, key: str) -> None:
        """Put the value for u everywhere. The constraint with this key gave that value, and is used up."""
        del self.constraints[key]
        values = {u.id: value}
        self.objective = substitute(self.objective, values)
        self.constraints |= {name: substitute(self.constraints[name], values) for name in self.uses(u)}
        self.eliminated = {other: substitute(e, values) for other, e in self.eliminated.items()} | {u: value}


def simplify_dual(L: Lagrangian, keep_multipliers: bool = False) -> SimplifiedDual:
    """The dual that the Lagrangian gives, with what can be eliminated eliminated, and its lines in the usual order.

    With `keep_multipliers` only the slopes of tangents go, and what is left describes the dual function.
    """
    dual = SimplifiedDual(join(L.constant), dict(L.conditions), dict(L.origins))
    for x, slope in L.stationarity().items():
        if split(slope):
            key = free_key(given_name(x) or "stationarity", dual.constraints)
            dual.constraints[key], dual.origins[key] = slope == 0, L.brought_in.get(x, x)
    slopes = {u for t in L.tangents for u in t.variables}
    ranks = {u: rank for u, rank in _ranks(L, dual).items() if u in slopes or not keep_multipliers}
    for key in sorted(dual.constraints, key=L.conditions.__contains__):  # stationarity first
        _solve_for_one(dual, key, ranks)
    for t in L.tangents:
        if type(t.atom) is cp.QuadForm and t.conjugate.slopes[0] is not t.variables[0] and t.variables[0] in ranks:
            _cancel_matrix(dual, t.variables[0], t.atom.args[1], ranks)
    for key in list(dual.constraints):
        for part in dual.take_apart(key):
            _solve_for_one(dual, part, ranks)
    for key in list(dual.constraints):
        _take_least_bound(dual, key, slopes - set(L.kept.values()), keep_multipliers)
    tidied = {key: arranged(simplified(constraint)) for key, constraint in dual.constraints.items()}
    dual.constraints = dict(sorted(tidied.items(), key=lambda item: _place(item[1], L.variables)))
    dual.objective = simplified(dual.objective, list(tidied.values()))
    _drop_repeats(dual)
    return dual


def _ranks(L: Lagrangian, dual: SimplifiedDual) -> dict[cp.Variable, int]:
    """The variables that may go, lowest rank first. Those that are `kept` stay, as do multipliers in the objective."""
    in_objective = set(dual.objective.variables())
    ranks = {u: _NOT_IN_OBJECTIVE for u in L.variables if u not in in_objective}
    for t in L.tangents:
        for u in t.variables:
            if not t.conjugate.conditions:
                ranks[u] = _COMPLETED if u in L.completed else _FREE_SLOPE
            elif any(isinstance(each, Equality) for each in t.conjugate.conditions):
                ranks.setdefault(u, _SHARE)
            else:
                ranks[u] = _BOUNDED_SLOPE
    kept = set(L.kept.values())
    return {u: rank for u, rank in ranks.items() if u not in kept}


def _solve_for_one(dual: SimplifiedDual, key: str, ranks: dict[cp.Variable, int]) -> None:
    """If this is an equality that gives a variable outright, substitute it.

    The value must have variables, so that the dual's last variable stays. A free slope may also equal data, as u = −c.
    """
    equation = dual.constraints[key]
    if not isinstance(equation, Equality) or free_indices(equation):
        return
    pieces = split(equation.expr)
    uses = {u: dual.uses(u) for _, u in pieces if isinstance(u, cp.Variable) and u in ranks}
    candidates = (piece for piece in pieces if piece.body in uses)
    for k, u in sorted(candidates, key=lambda piece: (ranks[piece.body], len(uses[piece.body]), -piece.body.id)):
        value = tidy(join(Piece(-j / k, body) for j, body in pieces if body is not u))
        if not any(_is_sign_of(dual.constraints[name], u) for name in uses[u]):  # a sign is taken apart later
            value = in_one_piece(value)
        fits = u.size == equation.size and (not is_declared(u, "symmetric") or is_symmetric(value))
        may_be_data = ranks[u] == _FREE_SLOPE and len(uses[u]) == 1 and len(dual.objective.variables()) > 1
        is_wanted = value.variables() or ranks[u] == _COMPLETED or (may_be_data and _is_data(value))
        if fits and is_wanted and not mentions(value, u):
            dual.eliminate(u, value, key)
            return


def _cancel_matrix(dual: SimplifiedDual, u: cp.Variable, P: cp.Expression, ranks: dict[cp.Variable, int]) -> None:
    """The u of a form zᵀPz counts only through Pu. So if it stands only in Pu = Pv, then u = v serves."""
    keys = dual.uses(u)
    if len(keys) != 1 or not isinstance(equation := dual.constraints[keys[0]], Equality) or P.parameters():
        return
    if (common := common_matrix(equation.expr)) and are_equal(common[0], P):
        dual.constraints[keys[0]] = common[1] == 0
        _solve_for_one(dual, keys[0], {u: ranks[u]})
        if u in dual.eliminated:
            dual.reasons[u] = "since every # that meets its condition gives the same bound"
        else:
            dual.constraints[keys[0]] = equation


def _is_data(e: cp.Expression) -> bool:
    """Whether it is made of arrays. A plain number would leave terms such as 1², and a Parameter a product of two."""
    return bool(pieces := split(e)) and not e.parameters() and all(body is not ONE for _, body in pieces)


def _take_least_bound(dual: SimplifiedDual, key: str, slopes: set[cp.Variable], keep_multipliers: bool) -> None:
    """If this is ‖v‖ ≤ λ, and elsewhere a larger λ can only do harm, then the best λ is ‖v‖.

    That is shown by cvxpy's rules: the problem is still convex with the convex ‖v‖ in λ's place. A multiplier goes
    only if it stands in no other constraint than λ ≥ 0. One of the `slopes` of tangents goes whenever it can.
    """
    constraint = dual.constraints.get(key)
    if not isinstance(constraint, Inequality):
        return
    size, cap = constraint.args
    if isinstance(cap, Member) and len(free_indices(constraint)) == 1:
        size, cap = stacked(size, cap.args[1]), cap.args[0]
    elif free_indices(constraint):
        return
    if not isinstance(cap, cp.Variable) or cap.shape != size.shape or size.is_affine() or not size.is_nonneg():
        return
    signs = [name for name in dual.uses(cap) if _is_sign_of(dual.constraints[name], cap)]
    others = [dual.constraints[name] for name in dual.uses(cap) if name != key and name not in signs]
    is_plain_cost = len(signs) == 1 and not others and mentions(dual.objective, cap)
    if mentions(size, cap) or not (cap in slopes or (is_plain_cost and not keep_multipliers)):
        return
    objective, *others = substitute([dual.objective, *map(arranged, others)], {cap.id: size})
    if objective.is_concave() and all(each.is_dcp() for each in others):
        for name in signs:
            del dual.constraints[name]
        dual.eliminate(cap, size, key)
        dual.reasons[cap] = "since the least # is best"


def _is_sign_of(constraint: cp.Constraint, u: cp.Variable) -> bool:
    """Whether this is u ≥ 0."""
    return isinstance(constraint, Inequality) and constraint.args[1] is u and not split(constraint.args[0])


def _drop_repeats(dual: SimplifiedDual) -> None:
    """Once λ is put for u, the sign of u may be one that the dual has already."""
    first: dict[Hashable, str] = {}
    sums = {key: split(each.expr) for key, each in dual.constraints.items() if isinstance(each, Inequality)}
    for key, pieces in sums.items():
        if (same := first.setdefault(frozenset((k, id(body)) for k, body in pieces), key)) != key:
            del dual.constraints[key]
            dual.parts = {name: [same if part == key else part for part in keys] for name, keys in dual.parts.items()}
            dual.parts[key] = [same]


def _place(constraint: cp.Constraint, variables: list[cp.Variable]) -> tuple[int, ...]:
    """A key for sorting: the bounds on each variable come together, the lower one first, and the equalities last."""
    bounds = ((k, -side) for side, x in enumerate(constraint.args) for k, u in enumerate(variables) if x is u)
    return isinstance(constraint, Equality), *next(bounds, (len(variables), 0))


def arranged(constraint: cp.Constraint) -> cp.Constraint:
    """The constraint with no minus sign that can be avoided: cost − α ≥ 0 becomes α ≤ cost."""
    if isinstance(constraint, cp.PSD):
        return cp.PSD(spread(tidy(constraint.expr), constraint.shape))
    if not isinstance(constraint, Inequality | Equality):
        return constraint
    is_equality = isinstance(constraint, Equality)
    varying, fixed = varying_and_fixed(constraint.expr)
    signs = {k > 0 for k, _ in varying}
    if signs == {False}:
        left, right = tidy(-join(varying)), tidy(join(fixed))
        return left == right if is_equality else left >= right
    if len(signs) == 2 and not (is_equality and fixed):  # the positive terms go left, and the negative ones right
        pieces = split(constraint.expr)
        varying, fixed = [p for p in pieces if p.k > 0], [p for p in pieces if p.k < 0]
    return type(constraint)(tidy(join(varying)), tidy(-join(fixed)))
