"""The exact path of one two-class machine: started by cvxpy, followed by `trace`, and certified at every knot."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from margins.convex.arrays import Array
from margins.engine.path.points import Points
from margins.engine.path.trace import Knot, trace
from margins.engine.refusals import out_of_range
from margins.errors import SolveError, UnavailableError
from margins.estimators.machine import Machine
from margins.estimators.recognition import Recognition
from margins.estimators.specification import SETTINGS, Specification
from margins.estimators.trainer import Trainer
from margins.inputs import limits
from margins.inputs.sample import Sample
from margins.kernels.check import gram_matrix
from margins.learning.model import Params

METHOD = "on the exact path, followed from a fit by cvxpy"
PRECISION = "double precision runs out there. Scale the columns, or use a larger γ if the kernel is radial."


class Follower:
    """`settings` are those of "cost" and "budget" by which the model, as it is written, is one of the text's."""

    def __init__(self, spec: Specification, sample: Sample) -> None:
        limits.check_path(len(sample.rows))
        self._spec, self._sample = spec, sample
        names = [name for name in SETTINGS if name in spec.params]
        if names:  # the classifier's own budget or cost plays no part, and it may have neither
            self._spec = spec.with_params(self._params(names[-1], 1.0))
        self._recognition = Recognition()
        self._trainer = Trainer(self._spec, sample, whole=True, recognition=self._recognition)
        members = {name: self._trainer.member(self._params(name, 1.0)) for name in names}
        self.settings = [name for name, member in members.items() if member and member.form != "hard_margin"]
        if not self.settings:
            raise UnavailableError(
                "The exact path is known only for the text's own problems with a budget or a cost, and "
                f"{spec.model.name} as it is written is not one of them. Use SupportVectorClassifier, "
                "QuadraticClassifier or SupportVectorMachine, or give path or tune the values to try."
            )

    def follow(self, until: float = np.inf) -> Iterator[tuple[Knot, Machine]]:
        """Each knot, and the fit there. It ends before any that cannot be certified."""
        params, y, s = self._params(self.settings[-1], 1.0), self._sample.y, self._sample.weights
        engine = self._trainer.engine(params, "The exact path")
        X, kernel = engine.inputs
        points = Points.of(X if kernel is None else gram_matrix(kernel, X), y, s, is_gram=kernel is not None)
        # A trainer that has run a solver cannot be pickled, so the one that is kept only certifies.
        starter = Trainer(self._spec, self._sample, recognition=self._recognition)
        start = starter.engine(params, "The exact path").solve(None, points.low_cost)
        if start.is_flat and "cost" not in self.settings:
            raise out_of_range(start.budget, start.budget, start.budget)
        first, begun = self._trainer.machine(params, start), False
        for knot in trace(points, np.asarray(start.alpha), start.decision_values, max(until, 2 * points.low_cost)):
            solution = engine.certify(None, knot.cost, knot.alpha, METHOD)
            if not solution.certificate.ok:
                break
            begun = True
            yield knot, replace(first, solution=solution)
        if not begun:
            raise SolveError(f"The exact path cannot begin, because {PRECISION}")

    def machine(self, name: str, value: float, alpha: Array) -> Machine:
        """The fit with this α, checked against the model as it is stated at this budget or cost."""
        params = self._params(name, value)
        budget, cost = (value, None) if name == "budget" else (None, value)
        solution = self._trainer.engine(params, "The exact path").certify(budget, cost, alpha, METHOD)
        return self._trainer.machine(params, solution)

    def _params(self, name: str, value: float) -> Params:
        return {
            key: value if key == name else None if key in SETTINGS else old for key, old in self._spec.params.items()
        }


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
