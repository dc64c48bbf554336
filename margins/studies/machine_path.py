"""The exact path of one two-class machine: started by cvxpy, followed by `trace`, and certified at every knot."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import are_close
from margins.engine.hinge import HingeAnswer, HingeSolver
from margins.engine.path.points import Points
from margins.engine.path.trace import Knot, trace
from margins.engine.refusals import out_of_range
from margins.errors import ModelError, SolveError, UnavailableError
from margins.estimators.machine import Machine
from margins.estimators.specification import SETTINGS, Specification
from margins.estimators.trainer import Trainer
from margins.inputs import limits
from margins.inputs.sample import Sample
from margins.learning.by_engine import HingeSetting, hinge_decision
from margins.learning.model import Params

METHOD = "on the exact path, followed from a fit by cvxpy"
PRECISION = "double precision runs out there. Scale the columns, or use a larger γ if the kernel is radial."


class Follower:
    """`settings` are those of "cost" and "budget" by which the model, as it is written, is the text's.

    The path is that of the model at cost 1, or at a budget. A model is stated again at each knot, and must there be
    the same problem but for that one number. A named classifier's cost is that number by definition, so it is stated
    again only for a fit that is asked for.
    """

    def __init__(self, spec: Specification, sample: Sample) -> None:
        limits.check_path(len(sample.rows))
        self._spec, self._sample = spec, sample
        self._trainer = Trainer(spec, sample, keeps_gram=True)
        self.settings, self._unit = [], 1.0
        for name in (name for name in SETTINGS if name in spec.params):
            with suppress(UnavailableError, ModelError):
                setting = self._trainer.hinge(self._params(name, 1.0), "The exact path")[1]
                if setting.cost is not None if name == "cost" else setting.budget == 1:
                    self.settings.append(name)
                    self._solver, self._unit = setting.solver, setting.cost or 1.0
        if not self.settings or spec.copies(sample) is not None:
            raise self._refusal("as it is written is not one of them")
        self.highest_budget = self._solver.high

    def _refusal(self, finding: str) -> UnavailableError:
        return UnavailableError(
            "The exact path is known only for the text's own problems with a budget or a cost, however they are spelt, "
            f"and {self._spec.model.name} {finding}. Use SupportVectorClassifier, QuadraticClassifier or "
            "SupportVectorMachine, or give path or tune the values to try."
        )

    def follow(self, until: float = np.inf) -> Iterator[tuple[Knot, Machine]]:
        """Each knot, and the fit there. It ends before any that cannot be certified."""
        solver, unit = self._solver, self._unit
        rows = solver.rows
        data = rows.X if rows.kernel is None else rows.gram(np.arange(len(rows.X)))
        points = Points.of(data, solver.y, solver.s, is_gram=rows.kernel is not None)
        # A solver that has run cvxpy cannot be pickled, so the one that is kept only certifies.
        start = HingeSolver(rows, solver.y, solver.s, self._spec.solver, self._spec.tol).solve(None, points.low_cost)
        if np.isinf(start.margin) and "cost" not in self.settings:
            raise out_of_range(start.budget, start.budget, start.budget)
        machine = None
        for knot in trace(points, start.alpha, start.f, max(until * unit, 2 * points.low_cost)):
            found = solver.certify(None, knot.cost, knot.alpha, METHOD)
            if not found.certificate.ok:
                break
            knot, name = replace(knot, cost=knot.cost / unit), self.settings[-1]
            if machine is None or not self._spec.is_preset:
                value = knot.cost if name == "cost" else found.budget
                machine = self._machine(name, value, partial(_known, found))
                decision = replace(machine.solution.decided, budget=found.budget, cost=knot.cost)
            else:
                decision = hinge_decision(self._spec.task, found, solver.y)
            yield knot, replace(machine, solution=replace(machine.solution, decision=decision))
        if machine is None:
            raise SolveError(f"The exact path cannot begin, because {PRECISION}")

    def machine(self, name: str, value: float, alpha: Array) -> Machine:
        """The fit with this α, checked against the model as it is stated at this budget or cost."""
        return self._machine(name, value, lambda at: at.solver.certify(at.budget, at.cost, alpha, METHOD))

    def _machine(self, name: str, value: float, answer: Callable[[HingeSetting], HingeAnswer]) -> Machine:
        stated = self._trainer.state(self._params(name, value))
        engine, reading = stated.engine, stated.reading
        if engine is not None and reading is not None and reading.hinge is not None:
            setting = engine.setting(reading)
            stands, wanted = (setting.cost, value * self._unit) if name == "cost" else (setting.budget, value)
            if (
                stands is not None
                and are_close(stands, wanted, 1e-12)
                and are_close(setting.solver.s, self._solver.s, 1e-12)
            ):
                return self._trainer.machine(
                    stated, engine.from_hinge(reading, setting, answer(setting), as_stated=True)
                )
        raise self._refusal(f"is another problem at {name} {value:.6g}")

    def _params(self, name: str, value: float) -> Params:
        return {
            key: value if key == name else None if key in SETTINGS else old for key, old in self._spec.params.items()
        }


def _known(found: HingeAnswer, _: HingeSetting) -> HingeAnswer:
    return found


@dataclass(frozen=True, eq=False)
class MachinePath:
    """α and the budget at each knot's cost, from cost 0 on. If `endless`, the last stretch goes on for ever."""

    follower: Follower
    costs: Array
    budgets: Array
    alphas: Array
    endless: bool

    @property
    def highest_cost(self) -> float:
        return np.inf if self.endless else float(self.costs[-1])

    def cost_of(self, budget: float) -> float:
        """The least cost that spends no more than this. Between two knots the budget too is linear in the cost."""
        k = max(1, int(np.searchsorted(-self.budgets, -max(budget, self.budgets[-1]))))
        return float(np.interp(-budget, -self.budgets[k - 1 : k + 1], self.costs[k - 1 : k + 1]))

    def budget_of(self, cost: float) -> float:
        return float(np.interp(cost, self.costs, self.budgets))

    def at(self, name: str, value: float) -> Machine:
        """A model that has no parameter of this name is stated by the other, at the value that gives the same fit."""
        cost = value if name == "cost" else self.cost_of(value)
        if name not in self.follower.settings:
            name, value = ("cost", cost) if name == "budget" else ("budget", self.budget_of(cost))
        k = min(int(np.searchsorted(self.costs, cost)), len(self.costs) - 1)
        share = (cost - self.costs[k - 1]) / (self.costs[k] - self.costs[k - 1])
        alpha = self.alphas[k - 1] + share * (self.alphas[k] - self.alphas[k - 1])
        return self.follower.machine(name, value, alpha.clip(0))
