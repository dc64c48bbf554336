"""The reading of a model that is written as a dual: f(x) = b + Σ aᵢK(x, xᵢ), from its α and one multiplier."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from margins.convex.coefficients import CoefficientTable, are_close
from margins.convex.quadratic import Restored
from margins.convex.slopes import entry_multipliers
from margins.convex.solving.certificate import Answer
from margins.convex.statement import by_id
from margins.engine.box import BoxAnswer
from margins.errors import UnavailableError
from margins.learning.dual_box import DualBox
from margins.learning.dual_form import DualForm
from margins.learning.reading import EDGE_WIDTH, Reading, without_traces
from margins.learning.solution import ModelSolution

_CANCELLED = 1e-11  # scores below this share of their own terms are a solver's 0, and then w = 0


@dataclass(eq=False)
class DualReading(Reading):
    """A problem in α. `form` says how that gives the coefficients a of w = Σaᵢxᵢ."""

    table: CoefficientTable
    form: DualForm

    def to_box(self) -> DualBox:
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
        known = entry_multipliers(self.table, np.array(list(form.balances), np.intp), multipliers, cone_multipliers)
        if known is None:
            raise UnavailableError("The intercept of a dual is a multiplier, and an integer problem has none.")
        b = -form.scale * float(sum(factor * known[entry] for entry, factor in form.balances.items())) + 0.0
        a = without_traces(form.factors * self.table.point(by_id(self.f, values))[form.columns], answer)
        if K is not None:
            w, g, sizes = None, K @ a, np.abs(K) @ np.abs(a)
        else:
            assert X is not None
            w = a @ X
            g, sizes = X @ w, np.abs(X) @ (np.abs(a) @ np.abs(X))
        if np.abs(g).max() <= _CANCELLED * sizes.max():
            w, g = None if w is None else np.zeros(len(w)), np.zeros(len(g))
        M = float(a @ g) ** -0.5 if a @ g > 0 else np.inf
        return self.solution(g + b, EDGE_WIDTH[answer.polished], a, w=w, intercept=b, M=M, **vars(answer))
