"""The reading of a model that is written as a dual: f(x) = b + Σ aᵢK(x, xᵢ), from its α and one multiplier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import CoefficientTable, are_close
from margins.convex.quadratic import Restored, refuse_if
from margins.convex.slopes import entry_multipliers
from margins.convex.solving.certificate import Answer
from margins.convex.statement import by_id
from margins.engine.box import BoxAnswer
from margins.errors import UnavailableError
from margins.inputs.arrays import squared_lengths
from margins.learning.dual_box import DualBox
from margins.learning.dual_form import DualForm
from margins.learning.formulation import Formulation
from margins.learning.reading import EDGE_WIDTH, Reading, without_traces
from margins.learning.solution import ModelSolution
from margins.learning.tasks.task import Task

_CANCELLED = 1e-11  # scores below this share of their own terms are a solver's 0, and then w = 0


@dataclass(eq=False)
class DualReading(Reading):
    """A problem in α. `form` says how that gives the coefficients a of w = Σaᵢxᵢ."""

    table: CoefficientTable
    form: DualForm

    @classmethod
    def of(cls, f: Formulation, task: Task, y: Array, table: CoefficientTable) -> "DualReading":
        """It raises Unreadable if the problem is no dual of this task."""
        reading = cls(f, task, y, table, DualForm(table, task, y, f.X if f.K is None else None, f.K))
        reading.is_ball = reading.form.is_ball
        return reading

    def to_box(self) -> DualBox:
        refuse_if(not self.task.has_classes, "that solver takes a primal of any task, but a dual only of two classes")
        return DualBox(self.form)

    def slack_cap(self) -> float | None:
        """The dual of a budget C has the caps αᵢ ≤ λsᵢ, and pays C for each unit of λ."""
        if self.box is None or self.box.budget is None:
            return None
        shares = self.box.high - self.box.low
        unit = float(shares.max() / self.weights.max())
        return self.box.budget / unit if are_close(shares, unit * self.weights) else None

    def from_box(self, found: BoxAnswer, restored: Restored, **answer: Any) -> ModelSolution:
        assert self.box is not None
        b = float(found.scalars @ self.box.E[:, 0]) + 0.0
        M = found.squared_norm**-0.5 if found.squared_norm else np.inf
        f, is_active = self.f_from_box(found, 1.0, b)
        return self.solution(f, found.edge_width, found.a + 0.0, None, is_active, w=found.w, intercept=b, M=M, **answer)

    def from_written(self, answer: Answer, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> ModelSolution:
        form, X, K = self.form, self.f.X, self.f.K
        cone_multipliers = answer.cone_multipliers if answer.primal is None else None
        entries = np.array([entry for entry in form.balances | form.sizes if entry > 0], np.intp)
        if (known := entry_multipliers(self.table, entries, multipliers, cone_multipliers)) is None:
            raise UnavailableError("The intercept of a dual is a multiplier, and an integer problem has none.")
        known[0] = -1  # the Lagrangian is the objective, less each other entry times its multiplier
        b, tube = (
            -form.scale * float(sum(factor * known[entry] for entry, factor in sums.items())) + 0.0
            for sums in (form.balances, form.sizes)
        )
        point = self.table.point(by_id(self.f, values))
        alpha = point[form.columns] - (point[form.mirrored] if len(form.mirrored) else 0)
        a = without_traces(form.factors * alpha, answer)
        if K is not None:
            w, g, sizes = None, K @ a, np.abs(K) @ np.abs(a)
        else:
            assert X is not None
            w = a @ X
            g, sizes = X @ w, np.abs(X) @ (np.abs(a) @ np.abs(X))
        if np.abs(g).max() <= _CANCELLED * sizes.max():
            w, g = None if w is None else np.zeros(len(w)), np.zeros(len(g))
        width = EDGE_WIDTH[answer.polished] * self.task.unit(self.y, float(np.abs(g).max() + abs(b)))
        if self.is_ball:  # with the centre c = Σaᵢxᵢ, its f is 2(c·x + b) − ‖x‖²
            f = 2 * (g + b) - (squared_lengths(X) if K is None else K.diagonal())
            w, R = None if w is None else 2 * w, 2 * b + float(a @ g)
            return self.solution(f, width, 2 * a, w=w, intercept=2 * b, squared_radius=R, **vars(answer))
        M = float(a @ g) ** -0.5 if a @ g > 0 else np.inf
        return self.solution(g + b, width, a, w=w, intercept=b, M=M, tube=tube, **vars(answer))
