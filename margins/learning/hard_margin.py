"""A soft margin with a budget of 0 is the hard margin, and is printed and dualised as that.

If ε ≥ 0 and s·ε ≤ 0, with every sᵢ > 0, then ε = 0. So those two constraints go, and yᵢf(xᵢ) ≥ 1 − εᵢ becomes
yᵢf(xᵢ) ≥ 1. The three are recognised by their form, whatever they and ε are called.

Their multipliers μ and λ can be had afterwards from the margins' α. Stationarity in ε asks for μ = λs − α, and any λ
that keeps μ ≥ 0 will do. The least is max αᵢ/sᵢ.
"""

from dataclasses import replace
from itertools import permutations
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.duality.linear import join, split
from margins.convex.internals import Inequality
from margins.convex.trees import declared_attributes, is_fixed_zero, matrix_times, mentions
from margins.learning.formulation import Formulation


class _IdleSlack(NamedTuple):
    """A slack ε that is held at 0, its weights s, and the keys of the only three constraints in which it stands."""

    epsilon: cp.Variable
    s: Array
    margin: str
    sign: str
    budget: str


def without_slack(f: Formulation) -> Formulation:
    """The hard margin that f comes to, if its budget holds all slack at 0. Any other problem is returned as it is."""
    if (idle := _idle_slack(f)) is None:
        return f
    edge, margins = f.constraints[idle.margin].args
    rest = {key: each for key, each in f.constraints.items() if key not in (idle.sign, idle.budget)}
    rest[idle.margin] = margins >= join(piece for piece in split(edge) if piece.body is not idle.epsilon)
    return replace(f, constraints=rest, budget=None)


def with_slack(f: Formulation, multipliers: dict[str, Any]) -> dict[str, Any]:
    """The multipliers of f, from those of `without_slack(f)`."""
    if (idle := _idle_slack(f)) is None:
        return multipliers
    alpha = multipliers[idle.margin]
    price = float(np.max(alpha / idle.s))
    return multipliers | {idle.sign: price * idle.s - alpha, idle.budget: price}


def _idle_slack(f: Formulation) -> _IdleSlack | None:
    """Only a problem that says it has a budget is looked at. Any other is shown as it was written."""
    for epsilon in f.problem.variables() if f.budget is not None else ():
        lines = {key: each for key, each in f.constraints.items() if mentions(each, epsilon)}
        if len(lines) != 3 or declared_attributes(epsilon) or mentions(f.objective, epsilon):
            continue
        if not all(isinstance(line, Inequality) for line in lines.values()):
            continue
        for keys in permutations(lines):
            (edge, margins), (floor, floored), (spent, budget) = (lines[key].args for key in keys)
            s = matrix_times(spent, epsilon)
            if s is None or spent.parameters() or not is_fixed_zero(budget) or not (s > 0).all():
                continue
            uses = [(k, body is epsilon) for k, body in split(edge) if mentions(body, epsilon)]
            only_lowers_edge = uses == [(-1, True)] and not mentions(margins, epsilon)
            is_nonnegative = floored is epsilon and is_fixed_zero(floor)
            if only_lowers_edge and is_nonnegative and s.shape == epsilon.shape == lines[keys[0]].shape:
                return _IdleSlack(epsilon, s, *keys)
    return None
