"""The reading of a primal that is written on the Gram matrix: f(x) = b + Σ cⱼK(x, xⱼ).

By the representer theorem, w = Σcⱼxⱼ. The scores are then Kc, so this is an ordinary primal whose rows are those of K,
and whose w is c. It may be written with αⱼyⱼ in place of cⱼ, and then the columns of K have the labels' signs.
"""

from dataclasses import dataclass, replace
from typing import Any, NoReturn

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import CoefficientTable
from margins.convex.quadratic import NotABoxDual
from margins.learning.formulation import Formulation
from margins.learning.reading import PrimalReading
from margins.learning.scores import Unreadable
from margins.learning.solution import ModelSolution
from margins.learning.tasks.task import Task


@dataclass(eq=False)
class RepresenterReading(PrimalReading):
    """A primal on K. Its `rows` are those of K, with each column multiplied by its one of the `signs`."""

    signs: Array

    @classmethod
    def of(cls, f: Formulation, task: Task, y: Array, table: CoefficientTable) -> "RepresenterReading":
        assert f.K is not None
        refusals = []
        for signs in [np.ones(len(y))] + ([y] if task.has_classes else []):
            rows = f.K * signs
            try:
                return cls(f, task, y, table, cls.form_on(rows, f, task, y, table), rows, signs)
            except Unreadable as refusal:
                refusals.append(refusal)
        raise max(refusals, key=lambda each: each.evidence)

    def to_box(self) -> NoReturn:
        raise NotABoxDual("its unknowns are the c of f = Kc + b, and that solver takes a w or a dual")

    def is_sparse(self) -> bool:
        return False

    def solution(self, f: Array, edge_width: float, *known: Any, **named: Any) -> ModelSolution:
        """What was read as w is c, and the true w has the squared length cᵀKc.

        Where K is singular, or nearly so, many c give that one w. If the penalty is on cᵀKc, then a multiple of the
        rows' multipliers is one of them, and is taken. With any other penalty c holds no multipliers, so there is no α.
        """
        K, c, slopes = self.f.K, named["w"] * self.signs, named["coefficients"]
        assert K is not None
        g = K @ c
        squared_length = float(c @ g)
        named.update(w=None, M=squared_length**-0.5 if squared_length > 0 else np.inf)
        if slopes is not None and slopes @ g > 0:
            a = slopes * squared_length / (slopes @ g)
            if np.abs(K @ a - g).max() <= edge_width:
                return super().solution(f, edge_width, *known, **named | {"coefficients": a})
        return replace(super().solution(f, edge_width, *known, **named | {"coefficients": c}), alpha=None)
