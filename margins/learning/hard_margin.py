"""At budget 0 the canonical primal has no slack. It is printed and dualised as the plain hard margin."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.duality.linear import ONE, join, mentions, split
from margins.convex.internals import Inequality
from margins.convex.trees import Node, constant_value, declared_attributes, matrix_times
from margins.learning.formulation import Formulation


def without_slack(f: Formulation) -> Formulation:
    """What is left when ε ≥ 0 and s·ε ≤ 0, with every sᵢ > 0, hold ε at 0. Any other problem is returned as it is."""
    if (found := _slack_and_weights(f)) is None:
        return f
    edge, margins = f.constraints["margin"].args
    rest = {key: each for key, each in f.constraints.items() if key not in ("slack", "budget")}
    edge = join(piece for piece in split(edge) if piece.body is not found[0])
    return replace(f, constraints=rest | {"margin": margins >= edge}, budget=None)


def with_slack(
    f: Formulation, values: dict[str, Array], multipliers: dict[str, Any]
) -> tuple[dict[str, Array], dict[str, Any]]:
    """The answer to f, from that to `without_slack(f)`. The budget's price is the least that keeps μ = λs − α ≥ 0."""
    found = _slack_and_weights(f)
    assert found is not None
    (epsilon, s), alpha = found, multipliers["margin"]
    price = float(np.max(alpha / s))
    values = values | {epsilon.name(): np.zeros(s.shape)}
    multipliers = multipliers | {"slack": price * s - alpha, "budget": price}
    return {x.name(): values[x.name()] for x in f.problem.variables()}, {key: multipliers[key] for key in f.constraints}


def _slack_and_weights(f: Formulation) -> tuple[cp.Variable, Array] | None:
    lines = [f.constraints.get(key) for key in ("margin", "slack", "budget")]
    if f.budget is None or not all(isinstance(line, Inequality) for line in lines):
        return None
    (edge, margins), (floor, epsilon), (spent, budget) = (line.args for line in lines)  # type: ignore[union-attr]
    if (
        not isinstance(epsilon, cp.Variable)
        or declared_attributes(epsilon)
        or not (_is_zero(floor) and _is_zero(budget))
    ):
        return None
    others = [
        f.objective,
        margins,
        *(each for each in f.constraints.values() if not any(each is line for line in lines)),
    ]
    s = matrix_times(spent, epsilon)
    is_plain = [(k, id(body)) for k, body in split(edge)] == [(1, id(ONE)), (-1, id(epsilon))]
    if not is_plain or s is None or spent.parameters() or any(mentions(other, epsilon) for other in others):
        return None
    return (epsilon, s) if s.shape == margins.shape == epsilon.shape and (s > 0).all() else None


def _is_zero(node: Node) -> bool:
    return not node.parameters() and bool(np.all(constant_value(node) == 0))
