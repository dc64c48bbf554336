"""What is wrong with a student's dual, found by putting its answer into the derived one, and the other way round."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality

from margins.convex.arrays import Array, is_number
from margins.convex.duality.cones import attribute_constraints
from margins.convex.duality.linear import Piece, join, split, substitute
from margins.convex.notation import term_text
from margins.convex.probing import curved_terms, evaluate
from margins.convex.solving.as_written import solve_as_written
from margins.convex.trees import Node
from margins.errors import SolveError
from margins.learning.dual import Dual
from margins.learning.formulation import Formulation
from margins.learning.model import Params

Values = Mapping[int, Any]  # by the variable's id
_SLIPS = {0.5: "lacks a factor ½", 0.25: "lacks a factor ¼", 2: "lacks a factor 2", 4: "lacks a factor 4"}
_SLIPS |= {-1: "has the wrong sign", 0: "should not be there"}
_MOST_CONSTRAINTS = 3


class _Pair(NamedTuple):
    """The student's `own` variable stands for the `derived` one, times a `scale`."""

    derived: cp.Variable
    own: cp.Variable
    scale: Array | float = 1.0

    def as_own(self) -> Array:
        return np.reshape(self.derived.value * self.scale, self.own.shape)

    def as_derived(self) -> Array:
        return np.reshape(self.own.value, self.derived.shape) / self.scale


def faults(d: Dual, mine: Formulation, sign: int, params: Params) -> list[str]:
    """`sign` is −1 if the student optimises the dual's negative."""
    pairs = _paired_variables(d, mine)
    try:
        target = solve_as_written(d, None, None).value
    except SolveError:
        pairs = []
    found: list[str] = []
    if pairs:

        def at_optimum(reading: list[_Pair]) -> list[str]:
            best = _completed(mine, {pair.own.id: pair.as_own() for pair in reading})
            return [*_constraints_too_many(d, mine, best), *_objective_faults(d, mine, best, sign, target, reading)]

        readings = ((at_optimum(reading), remark, reading) for remark, reading in _readings(d, pairs, params))
        found, remark, pairs = min(readings, key=lambda each: len(each[0]))
        found += _constraints_missing(d, mine, pairs)
        found = [remark, *found] if remark and found else found
    return found or ["No single term is to blame. Compare it with print(margins.dual(model(X, y)).derivation)."]


def _readings(d: Dual, pairs: list[_Pair], params: Params) -> Iterator[tuple[str, list[_Pair]]]:
    """Books differ in their variable: it may be α, or have the labels' signs, or be a share of the cost."""
    yield "", pairs
    if d.y is None or not any(pair.derived.name() == "alpha" and pair.derived.shape == d.y.shape for pair in pairs):
        return
    units = {"": 1.0} | {f"/{name}": value for name, value in params.items() if is_number(value) and value > 0}
    signs = {"αᵢ": np.ones(len(d.y)), "αᵢyᵢ": d.y}
    scales = {top + bottom: sign / unit for bottom, unit in units.items() for top, sign in signs.items()}
    for meaning, scale in list(scales.items())[1:]:
        reading = [_Pair(pair.derived, pair.own, scale) if pair.derived.name() == "alpha" else pair for pair in pairs]
        yield f"Your variable is taken to be the derived dual's {meaning}.", reading


def _paired_variables(d: Dual, mine: Formulation) -> list[_Pair]:
    """Each derived variable with the student's of that name or, failing that, the only one of that shape."""
    pairs, derived = [], d.problem.variables()
    for u in derived:
        alike = [own for own in mine.problem.variables() if _lengths(own) == _lengths(u)]
        same = [own for own in alike if own.name() == u.name()]
        # Another vector of the same length is more likely to be w than one of our slopes.
        is_alone = sum(other.shape == u.shape for other in derived) == 1 and (u.name() == "alpha" or u.size == 1)
        if len(candidates := same or alike * is_alone) == 1:
            pairs.append(_Pair(u, candidates[0]))
    return pairs


def _lengths(x: cp.Variable) -> list[int]:
    """A column counts as a vector."""
    return [length for length in x.shape if length > 1]


def _completed(f: Formulation, values: Values) -> Values:
    """With the variables that an equality defines, as w = Σαᵢyᵢxᵢ does."""
    known = dict(values)
    for constraint in f.constraints.values():
        for x, e in (constraint.args, constraint.args[::-1]) if isinstance(constraint, Equality) else ():
            if isinstance(x, cp.Variable) and x.id not in known and _is_known(e, known):
                known[x.id] = np.broadcast_to(evaluate(e, known), x.shape)
    return known


def _is_known(node: Node, values: Values) -> bool:
    return all(x.id in values for x in node.variables())


def _broken(constraints: list[cp.Constraint], values: Values) -> list[cp.Constraint]:
    constants = {key: cp.Constant(value) for key, value in values.items()}
    size = max(np.abs(value).max() for value in values.values())
    checked = (each for each in constraints if _is_known(each, values))
    return [each for each in checked if np.max(substitute(each, constants).violation()) > 1e-5 * size]


def _constraints_too_many(d: Dual, mine: Formulation, best: Values) -> Iterator[str]:
    declared = [each for x in mine.problem.variables() for each in attribute_constraints(x).values()]
    norms = [term_text(d, each) for each in d.constraints.values() if curved_terms([each])]
    broken = _broken([*mine.constraints.values(), *declared], best)
    many = len(broken) > _MOST_CONSTRAINTS  # as when a loop over the rows states them
    for constraint in broken[:1] if many else broken:
        remedy = "It is too tight, or should not be there."
        if norms and curved_terms([constraint]):
            remedy = f"Check which norm it has: the derived dual asks for {' and '.join(norms)}."
        others = f", as do {len(broken) - 1} others" * many
        yield f"Your constraint {term_text(mine, constraint)} shuts out the dual's optimum{others}. {remedy}"


def _objective_faults(
    d: Dual, mine: Formulation, best: Values, sign: int, target: float, pairs: list[_Pair]
) -> Iterator[str]:
    objective = mine.objective.args[0]
    if not _is_known(objective, best):
        return
    excess = evaluate(objective, best).item() - sign * target
    if not abs(excess) > 1e-5 * abs(target):
        return
    yield f"At the dual's optimum, your objective is {excess + sign * target:.8g}, and should be {sign * target:.8g}."
    for k, body in split(objective):
        value = k * evaluate(body, best).item()
        for factor, slip in _SLIPS.items():
            if np.isclose((1 - factor) * value, excess, rtol=1e-4, atol=0):
                yield f"Its term {term_text(mine, join([Piece(abs(k), body)]))} {slip}."
                return
    for k, body in split(d.objective.args[0]):
        if np.isclose(-sign * k * body.value, excess, rtol=1e-4, atol=0):
            yield f"It lacks the term {term_text(d, join([Piece(sign * k, body)]))}."
            return
    if (multiple := _common_factor(d, mine, pairs)) is not None and sign * multiple > 0:
        yield f"It is {sign * multiple:.4g} times what it should be. That leaves α as it is, but not the bound."
    else:
        yield f"The derived dual is to {term_text(d, d.objective)}."


def _common_factor(d: Dual, mine: Formulation, pairs: list[_Pair]) -> float | None:
    """The ratio of the two objectives, if it is the same at some random points."""
    ratios, rng = [], np.random.default_rng(0)
    for _ in range(3):
        shares = [rng.uniform(0.2, 1, pair.derived.shape) for pair in pairs]
        moved = list(zip(pairs, shares, strict=True))
        own = _completed(mine, {p.own.id: p.as_own() * np.reshape(share, p.own.shape) for p, share in moved})
        derived = {u.id: u.value for u in d.problem.variables()}
        derived |= {p.derived.id: p.derived.value * share for p, share in moved}
        with np.errstate(all="ignore"):
            ratios.append((evaluate(mine.objective.args[0], own) / evaluate(d.objective.args[0], derived)).item())
    return ratios[0] if np.isfinite(ratios).all() and np.allclose(ratios, ratios[0], rtol=1e-6, atol=0) else None


def _constraints_missing(d: Dual, mine: Formulation, pairs: list[_Pair]) -> Iterator[str]:
    """A wide box keeps the student's problem from being unbounded."""
    box = {f"box {pair.own.id}": cp.abs(pair.own) <= 100 * (np.abs(pair.as_own()).max() or 1) for pair in pairs}
    try:
        solve_as_written(replace(mine, constraints={**mine.constraints, **box}), None, None)
    except SolveError:
        return
    for constraint in _broken(list(d.constraints.values()), {pair.derived.id: pair.as_derived() for pair in pairs}):
        yield f"Your answer breaks {term_text(d, constraint)}. That condition is missing, or too loose."
