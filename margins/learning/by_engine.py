"""Solving a problem through its box dual, and certifying the stated problem at that answer."""

from dataclasses import replace
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import Place, are_close
from margins.convex.quadratic import OtherForm
from margins.convex.solving.certificate import Certificate, relative
from margins.convex.statement import by_name, value_of
from margins.engine.box import Box, BoxAnswer
from margins.engine.solver import BoxSolver
from margins.learning import decisions
from margins.learning.box_dual import Restored
from margins.learning.kernel_duals import DualMeaning
from margins.learning.reading import Reading
from margins.learning.solution import Decision, Solution
from margins.learning.tasks.task import Meaning, Task

_SAME_EDGE = 1e-12  # f's edge comes through several divisions, each of which rounds


def solve(reading: Reading, engine: BoxSolver) -> Solution:
    """The answer to a problem that has a box dual, or OtherForm if the engine does not take that one."""
    assert reading.dual is not None
    if not reading.is_hinge and (not reading.dual.is_canonical or reading.dual.box.budget is not None):
        raise OtherForm("Only the hinge is solved by the engine in the text's form, or with a budget.")
    return solution_of(reading, engine.solve(box_of(reading)))


def box_of(reading: Reading) -> Box:
    """The box that the engine is given. A hinge's budget is put in the user's terms, in which it may be refused."""
    assert reading.dual is not None
    if reading.is_hinge and (by_weights := hinge_box(reading)[0]).budget is not None:
        return by_weights
    return reading.dual.box


def hinge_box(reading: Reading) -> tuple[Box, float]:
    """The hinge as a box whose loss is the text's total slack Σsᵢεᵢ, and the cost that the problem puts on that.

    The weights s are the sample's, unless the model has its own. Those are measured in its cost or its budget.
    """
    assert reading.dual is not None
    box, f = reading.dual.box, reading.f
    edge = abs(float(box.t[0]))
    costs, budget = (box.high - box.low) / edge, None if box.budget is None else box.budget / edge**2
    if np.isinf(costs).any():
        costs, budget = np.sign(costs), 0.0
    s, top, given = reading.weights[box.rows], int(costs.argmax()), value_of(f.budget)
    if s[top] and are_close(costs, costs[top] / s[top] * s):
        cost = float(costs[top] / s[top])
    else:
        own = value_of(f.cost) if budget is None else budget / given if given else None
        cost = abs(own or float(costs[top]))
        s = costs / cost
    if budget is not None:
        budget = given if given and are_close(budget / cost, given) else budget / cost
    ends = np.sign(box.t) * s / edge
    return replace(box, low=ends.clip(max=0), high=ends.clip(0), budget=budget), cost


def certify(reading: Reading, engine: BoxSolver, alpha: Array, method: str, is_rough: bool = False) -> Solution:
    """The answer to a hinge that a proposed α for each row gives, as `BoxSolver.certify` finds it."""
    box = box_of(reading)
    return solution_of(reading, engine.certify(box, alpha[box.rows] * box.t, method, is_rough), as_stated=True)


def solution_of(reading: Reading, answer: BoxAnswer, as_stated: bool = False) -> Solution:
    """The stated problem's solution, from the answer to `box_of(reading)`.

    `as_stated` says that the answer came from a solve of the problem itself, and not of its dual.
    """
    assert reading.dual is not None
    if reading.is_hinge and reading.dual.box.budget is not None:  # λ is wanted for the budget as it is stated
        answer = replace(answer, price=answer.price / hinge_box(reading)[1] / float(reading.dual.box.t[0]) ** 2)
    table, stated = reading.table, reading.dual.restore(answer)
    found = _decision(reading, answer, stated)
    values = {name: _shaped(stated.point[table.columns_of[x.id]], x.shape) for name, x in by_name(reading.f).items()}
    multipliers = {part.key: _shaped(stated.multipliers[part.entries], part.shape) for part in table.parts if part.key}
    is_through_dual = isinstance(reading.meaning, Meaning) and not as_stated
    has_rule = found.w is not None or reading.f.K is not None
    return Solution(
        table.sense * stated.value + 0.0,
        _certificate(reading, answer.certificate, stated),
        f"{reading.f.name}, {'through its dual, ' * is_through_dual}{answer.method}",
        values=values,
        multipliers=multipliers,
        polished=True,
        decision=found,
        rule=decisions.rule_of(reading.f, found) if has_rule else None,
    )


def _shaped(values: Array, shape: tuple[int, ...]) -> Any:
    return values.reshape(shape) + 0.0 if shape else float(values[0]) + 0.0


def _certificate(reading: Reading, proof: Certificate, stated: Restored) -> Certificate:
    """The box dual's certificate, completed from the stated objective and the stated constraints."""
    table, residuals = reading.table, dict(proof.residuals)
    worst = np.maximum.reduceat(np.append(stated.misses, 0), [part.start for part in table.parts])
    for part, miss in zip(table.parts, worst.tolist(), strict=True):
        key = part.key if part.key and part.place != Place.ARGUMENT else "primal feasibility"
        residuals[key] = max(residuals.get(key, 0.0), miss * (part.size > 0))
    residuals["stationarity"] = max(residuals["stationarity"], stated.stationarity)
    gap = relative(stated.value - stated.dual_value, max(abs(stated.value), abs(stated.dual_value), stated.size))
    return replace(proof, gap=max(proof.gap, gap), residuals=residuals)


def _decision(reading: Reading, answer: BoxAnswer, stated: Restored) -> Decision:
    assert reading.dual is not None
    box, meaning, f = reading.dual.box, reading.meaning, reading.f
    a, factor = np.bincount(box.rows, answer.a, box.n).astype(float), 1.0
    if isinstance(meaning, Meaning):
        factor = stated.scale / decisions.edge_of(reading, stated.point, answer.g, is_exact=True)
    # The hinge's edges and labels are f's, unless the slack is measured from another bound than 0.
    if reading.is_hinge and are_close(factor * box.t, reading.y[box.rows], _SAME_EDGE):
        found, s = hinge_decision(reading.task, box, answer, reading.y), reading.weights
        by_weights, implied = hinge_box(reading)
        if by_weights.budget == 0:  # with no slack the problem does not show its weights, but αᵢ ≤ cost·sᵢ
            implied = float(np.max(np.asarray(found.alpha)[s > 0] / s[s > 0]))
        elif by_weights.budget is not None:
            implied *= answer.price
        spent = float(s @ np.asarray(found.slack)) if by_weights.budget is None else by_weights.budget
        budget, cost = value_of(f.budget), value_of(f.cost)
        return replace(found, budget=spent if budget is None else budget, cost=implied if cost is None else cost)
    if isinstance(meaning, DualMeaning):
        b = sum(each.coefficients[0] * z for each, z in zip(box.scalars, answer.scalars, strict=True))
        found = decisions.from_dual(reading, a, float(b), answer.g, answer.w, answer.edge_width)
        return replace(found, margin=answer.squared_norm**-0.5 if answer.squared_norm else np.inf)
    w, length = None if answer.w is None else stated.scale * answer.w, stated.scale * answer.squared_norm**0.5
    width = answer.edge_width * abs(factor)
    return decisions.from_primal(reading, stated.point, stated.scale * answer.g, w, length, a * factor + 0.0, width)


def hinge_decision(task: Task, box: Box, answer: BoxAnswer, y: Array) -> Decision:
    """A hinge's f, with its edges at ±1 and the labels y. It has no budget or cost yet."""
    rows, factor = box.rows, float(y[box.rows[0]] / box.t[0])
    b = factor * float(box.scalars[0].coefficients[0] * answer.scalars[0]) + 0.0
    f, alpha = factor * answer.g + b, np.bincount(rows, np.abs(factor * answer.a), box.n).astype(float)
    slack = (1 - y * f).clip(0)
    # Far from the origin, the engine's own f has more digits than w·x + b.
    f[rows], slack[rows] = factor * answer.f, (y[rows] * factor * answer.residuals).clip(0) + 0.0
    w = None if answer.w is None else factor * answer.w + 0.0
    margin = answer.squared_norm**-0.5 / abs(factor) if answer.squared_norm else np.inf
    support, width = np.sort(rows[answer.is_support]), abs(factor) * answer.edge_width
    return Decision(task, margin, w, b, alpha, alpha * y + 0.0, slack, f, support, edge_width=width)
