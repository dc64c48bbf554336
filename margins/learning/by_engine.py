"""Solving a problem through its box dual, and certifying the stated problem at that answer."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import Place, are_close
from margins.convex.quadratic import OtherForm
from margins.convex.solving.certificate import Certificate, relative
from margins.convex.statement import by_name, value_of
from margins.engine.box import BoxAnswer
from margins.engine.box_solver import solve_box
from margins.engine.hinge import HingeAnswer, HingeSolver
from margins.engine.rows import Rows
from margins.learning import decisions
from margins.learning.box_dual import Restored
from margins.learning.kernel_duals import DualMeaning
from margins.learning.reading import Reading
from margins.learning.solution import Decision, Solution
from margins.learning.tasks.task import Meaning, Task


@dataclass(frozen=True, eq=False)
class HingeSetting:
    """A problem as the hinge on a solver's own weights. Its costs by row are `unit` times those weights."""

    solver: HingeSolver
    budget: float | None
    cost: float | None
    unit: float


class Engine:
    """The engine on one set of rows. A hinge's prepared solver serves every later problem that has the same weights."""

    def __init__(self, rows: Rows, solver: str | None, tol: float | None, keeps_gram: bool = False) -> None:
        self.rows, self._options = rows, (solver, tol)
        self._keeps_gram = keeps_gram
        self._last: HingeSolver | None = None

    def solve(self, reading: Reading) -> Solution:
        """The answer to a problem that has a box dual, or OtherForm if the engine does not take that one."""
        assert reading.dual is not None
        if reading.hinge is not None:
            setting = self.setting(reading)
            return self.from_hinge(reading, setting, setting.solver.solve(setting.budget, setting.cost))
        if not reading.dual.is_canonical:
            raise OtherForm
        return _solution(reading, solve_box(reading.dual.box, self.rows, *self._options))

    def setting(self, reading: Reading) -> HingeSetting:
        hinge, f = reading.hinge, reading.f
        assert hinge is not None
        known = [] if self._last is None or not np.array_equal(self._last.y, hinge.y) else [self._last.s]
        top = int(hinge.costs.argmax())
        for s in (reading.weights, *known * (hinge.budget is None)):
            if s[top] and are_close(hinge.costs, (unit := float(hinge.costs[top] / s[top])) * s):
                break
        else:  # the model has weights of its own, which are measured in its cost or its budget
            cost, budget = value_of(f.cost), value_of(f.budget)
            unit = (cost if hinge.budget is None else hinge.budget / budget if budget else None) or float(
                hinge.costs[top]
            )
            s = hinge.costs / abs(unit)
            unit = abs(unit)
        if not (known and are_close(s, known[0])):
            self._last = HingeSolver(self.rows, hinge.y, s, *self._options, self._keeps_gram)
        assert self._last is not None
        if hinge.budget is None:
            return HingeSetting(self._last, None, unit, unit)
        budget, given = hinge.budget / unit, value_of(f.budget)
        return HingeSetting(self._last, given if given and are_close(budget, given) else budget, None, unit)

    def from_hinge(
        self, reading: Reading, setting: HingeSetting, found: HingeAnswer, as_stated: bool = False
    ) -> Solution:
        """`as_stated` says that the answer came from a solve of the problem itself, and not of its dual."""
        assert reading.dual is not None and reading.hinge is not None
        box, edge, y = reading.dual.box, reading.hinge.edge, reading.hinge.y
        short = np.where(found.slack > 0, found.slack, (1 - y * found.f).clip(max=0))
        answer = BoxAnswer(
            a=(edge * found.alpha * y)[box.rows],
            scalars=np.array([edge * found.b / box.scalars[0].coefficients[0]]),
            residuals=(edge * y * short)[box.rows],
            w=None if found.w is None else edge * found.w,
            g=edge * (found.f - found.b),
            squared_norm=(edge / found.margin) ** 2,
            dual_value=edge**2 * found.dual_value,
            certificate=found.certificate,
            method=found.method,
            edge_width=edge * found.edge_width,
            price=found.cost / setting.unit,
        )
        return _solution(reading, answer, found, as_stated)


def _solution(
    reading: Reading, answer: BoxAnswer, hinge: HingeAnswer | None = None, as_stated: bool = False
) -> Solution:
    assert reading.dual is not None
    table, stated = reading.table, reading.dual.restore(answer)
    found = _decision(reading, answer, stated, hinge)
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


def _decision(reading: Reading, answer: BoxAnswer, stated: Restored, hinge: HingeAnswer | None) -> Decision:
    assert reading.dual is not None
    box, meaning, f = reading.dual.box, reading.meaning, reading.f
    a, factor = np.bincount(box.rows, answer.a, box.n).astype(float), 1.0
    if isinstance(meaning, Meaning):
        factor = stated.scale / decisions.edge_of(reading, stated.point, answer.g, is_exact=True)
    if hinge is not None and reading.hinge is not None and _is_hinge_of_f(reading, factor * reading.hinge.edge):
        # The hinge solver's own f has more digits than w·x + b has far from the origin.
        found = hinge_decision(reading.task, hinge, reading.y, float(np.sign(factor)))
        spent = hinge.budget if reading.hinge.budget is not None else float(reading.weights @ hinge.slack)
        budget, cost = value_of(f.budget), value_of(f.cost)
        implied, s = hinge.cost, reading.weights
        if reading.hinge.budget == 0:  # with no slack the problem does not show its weights, but αᵢ ≤ cost·sᵢ
            implied = float(np.max(hinge.alpha[s > 0] / s[s > 0]))
        return replace(found, budget=spent if budget is None else budget, cost=implied if cost is None else cost)
    if isinstance(meaning, DualMeaning):
        b = sum(each.coefficients[0] * z for each, z in zip(box.scalars, answer.scalars, strict=True))
        found = decisions.from_dual(reading, a, float(b), answer.g, answer.w, answer.edge_width)
        return replace(found, margin=answer.squared_norm**-0.5 if answer.squared_norm else np.inf)
    w, length = None if answer.w is None else stated.scale * answer.w, stated.scale * answer.squared_norm**0.5
    width = answer.edge_width * abs(factor)
    return decisions.from_primal(reading, stated.point, stated.scale * answer.g, w, length, a * factor + 0.0, width)


def hinge_decision(task: Task, hinge: HingeAnswer, y: Array, sign: float = 1.0) -> Decision:
    """`sign` is −1 if the hinge was solved with the labels −y."""
    w, support = None if hinge.w is None else sign * hinge.w + 0.0, np.flatnonzero(hinge.is_support)
    rows = hinge.alpha, hinge.alpha * y + 0.0, hinge.slack, sign * hinge.f, support
    return Decision(task, hinge.margin, w, sign * hinge.b + 0.0, *rows, hinge.budget, hinge.cost, 0.0, hinge.edge_width)


def _is_hinge_of_f(reading: Reading, ratio: float) -> bool:
    """Whether the hinge's edges and labels are f's. They are not if the slack is measured from another bound than 0."""
    assert reading.hinge is not None
    return are_close(abs(ratio), 1.0, 1e-12) and np.array_equal(np.sign(ratio) * reading.hinge.y, reading.y)
