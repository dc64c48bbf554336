"""The exact path of one two-class machine: started by cvxpy, followed by `trace`, and certified at every knot."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import are_close
from margins.engine.box import SUM_ROUNDING, Box, BoxAnswer
from margins.engine.path.points import Points
from margins.engine.path.trace import Knot, trace
from margins.engine.refusals import out_of_range
from margins.errors import ModelError, SolveError, UnavailableError
from margins.estimators.fit import Machine
from margins.estimators.specification import SETTINGS, Specification
from margins.estimators.trainer import Trainer
from margins.inputs import limits
from margins.inputs.sample import Sample
from margins.learning import hinge
from margins.learning.model import Params
from margins.learning.reading import Reading
from margins.learning.route import from_engine

METHOD = "on the exact path, followed from a fit by cvxpy"
PRECISION = "double precision runs out there. Scale the columns, or use a larger γ if the kernel is radial."


class PathTracer:
    """Follows one model on one sample through all its costs, and gives its fit anywhere on the way.

    `settings` are those of "cost" and "budget" by which the model, as it is written, is the text's. The path is that of
    the model at cost 1, or at a budget. A model is stated again at each knot, and must there be the same problem but
    for that one number. A named classifier's cost is that number by definition, so it is stated again only for a fit
    that is asked for.
    """

    def __init__(self, spec: Specification, sample: Sample) -> None:
        limits.check_path(len(sample.index))
        self._spec, self._trainer = spec, Trainer(spec, sample, keeps_gram=True)
        self.settings: list[str] = []
        for name in (name for name in SETTINGS if name in spec.params):
            with suppress(UnavailableError, ModelError):
                reading = self._trainer.read_hinge(self._params(name, 1.0), "The exact path")
                box, cost = hinge.in_texts_terms(reading, **{name: 1.0})
                if box.budget == (None if name == "cost" else 1):
                    self.settings.append(name)
                    self._engine, self._box = self._trainer.engine(reading), box
                    self._y, self._s = _labels_and_weights(reading, box)
                    self._unit = cost if name == "cost" else 1.0  # the text's cost, where the model's is 1
        if not self.settings or self._trainer.copies is not None:
            raise self._refusal("as it is written is not one of them")
        self.highest_budget = self._box.highest_budget()

    def follow(self, until: float = np.inf) -> Iterator[tuple[Knot, Machine]]:
        """Each knot up to the cost `until`, and the fit there. It ends before any that cannot be certified."""
        engine, box, y = self._engine, self._box, self._y
        data = engine.X if engine.kernel is None else engine.gram(np.arange(box.n))
        points = Points.of(data, y, self._s, is_gram=engine.kernel is not None)
        start = _fit_of_hinge(box, engine.solve(self._at_cost(points.low_cost)), y)
        if start["M"] == np.inf and "cost" not in self.settings:
            raise out_of_range(self.highest_budget, self.highest_budget, self.highest_budget)

        machine, name, at_one = None, self.settings[-1], self._at_cost(1.0)
        for knot in trace(
            points, start["alpha"], start["decision_values"], max(until * self._unit, 2 * points.low_cost)
        ):
            found = engine.certify(at_one, knot.alpha[box.rows] * box.t, METHOD, times=knot.cost)
            if not found.certificate.ok:
                break
            fit, cost = _fit_of_hinge(box, found, y), knot.cost / self._unit
            budget = float(self._s @ fit["slack"])
            if machine is None or not self._spec.is_preset:
                machine, fit = self.machine(name, cost if name == "cost" else budget, fit["alpha"]), {}
            solution = replace(machine.solution, **fit, budget=budget, cost=cost)
            yield replace(knot, cost=cost), replace(machine, solution=solution)
        if machine is None:
            raise SolveError(f"The exact path cannot begin, because {PRECISION}")

    def machine(self, name: str, value: float, alpha: Array) -> Machine:
        """The fit with this α, checked against the model as it is stated at this budget or cost."""
        params = self._params(name, value)
        reading = self._trainer.read(params)
        if reading.is_hinge:
            box, cost = hinge.in_texts_terms(reading, **{name: value})
            s = _labels_and_weights(reading, box)[1]
            if name == "cost":
                is_same = box.budget is None and are_close(cost * s, value * self._unit * self._s, SUM_ROUNDING)
            else:
                is_same = box.budget is not None and are_close(box.budget, value, SUM_ROUNDING)
                # A budget of 0 leaves no slack, and so the problem does not show its weights.
                is_same = is_same and (value == 0 or are_close(s, self._s, SUM_ROUNDING))
            if is_same:
                found = hinge.certified(reading, self._trainer.engine(reading), alpha, METHOD)
                return self._trainer.machine(params, reading, from_engine(reading, found, is_own_solve=True))
        raise self._refusal(f"is another problem at {name} {value:.6g}")

    def _at_cost(self, cost: float) -> Box:
        """The hinge at the text's cost."""
        box, factor = self._box, cost * self._box.t[0] ** 2
        return replace(box, low=factor * box.low, high=factor * box.high, budget=None)

    def _params(self, name: str, value: float) -> Params:
        """The model's parameters with this budget or cost, and without the other."""
        return {key: None if key in SETTINGS else old for key, old in self._spec.params.items()} | {name: value}

    def _refusal(self, finding: str) -> UnavailableError:
        return UnavailableError(
            "The exact path is known only for the standard SVM with a budget or a cost, however it is spelt, "
            f"and {self._spec.model.name} {finding}. Use SupportVectorClassifier, QuadraticClassifier or "
            "SupportVectorMachine, or give path or tune the values to try."
        )


def _fit_of_hinge(box: Box, answer: BoxAnswer, y: Array) -> dict[str, Any]:
    """The fields of a solution that change along the path, from the engine's answer alone."""
    rows, factor = box.rows, float(y[box.rows[0]] / box.t[0])
    b = factor * float(box.E[0, 0] * answer.scalars[0]) + 0.0
    f, a = factor * answer.g + b, factor * np.bincount(rows, answer.a, box.n) + 0.0
    f[rows] = factor * answer.f
    slack = (1 - y * f).clip(0)
    slack[rows] = (y[rows] * factor * answer.residuals).clip(0) + 0.0  # exactly 0 for a row on its edge
    return {
        "w": None if answer.w is None else factor * answer.w + 0.0,
        "intercept": b,
        "M": answer.squared_norm**-0.5 / abs(factor) if answer.squared_norm else np.inf,
        "alpha": np.abs(a),
        "coefficients": a,
        "decision_values": f,
        "slack": slack,
        "support": np.sort(rows[answer.is_support]),
        "edge_width": abs(factor) * answer.edge_width,
    }


def _labels_and_weights(reading: Reading, box: Box) -> tuple[Array, Array]:
    """The hinge's y and s for each row. Its y may be the sample's negated, and a row with no entry has weight 0."""
    y, s = reading.y * np.sign(box.t[0]) * reading.y[box.rows[0]], np.zeros(box.n)
    y[box.rows], s[box.rows] = np.sign(box.t), (box.high - box.low) * np.abs(box.t)
    return y, s


@dataclass(frozen=True, eq=False)
class MachinePath:
    """One machine's path, once it is traced: α and the budget at each knot's cost, from cost 0 on.

    All is linear between two knots. If the path is `endless`, its last stretch goes on for ever.
    """

    tracer: PathTracer
    costs: Array
    budgets: Array
    alphas: Array
    endless: bool

    @property
    def highest_cost(self) -> float:
        """The cost up to which the path is known."""
        return np.inf if self.endless else float(self.costs[-1])

    def cost_of(self, budget: float) -> float:
        """The least cost that spends no more than this. Between two knots the budget too is linear in the cost."""
        k = max(1, int(np.searchsorted(-self.budgets, -max(budget, self.budgets[-1]))))
        return float(np.interp(-budget, -self.budgets[k - 1 : k + 1], self.costs[k - 1 : k + 1]))

    def budget_of(self, cost: float) -> float:
        """The total slack that this cost spends."""
        return float(np.interp(cost, self.costs, self.budgets))

    def at(self, name: str, value: float) -> Machine:
        """The fit at a budget or a cost. A model that has only the other is stated at the value that matches."""
        cost = value if name == "cost" else self.cost_of(value)
        if name not in self.tracer.settings:
            name, value = ("cost", cost) if name == "budget" else ("budget", self.budget_of(cost))
        k = min(int(np.searchsorted(self.costs, cost)), len(self.costs) - 1)
        share = (cost - self.costs[k - 1]) / (self.costs[k] - self.costs[k - 1])
        alpha = self.alphas[k - 1] + share * (self.alphas[k] - self.alphas[k - 1])
        return self.tracer.machine(name, value, alpha.clip(0))
