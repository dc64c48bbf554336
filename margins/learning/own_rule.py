"""A model that says what its f is, with `decide=`, so that nothing has to be read from its coefficients."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.convex.quadratic import NotABoxDual
from margins.convex.solving.certificate import Answer
from margins.convex.trees import evaluate, is_named
from margins.errors import ModelError
from margins.inputs.arrays import as_points
from margins.learning.box_dual import PrimalBox
from margins.learning.reading import EDGE_WIDTH, Reading
from margins.learning.solution import ModelSolution

CHECKED_ROWS = 10  # on so many training rows a user's function is asked again, before each prediction
_SAME_F = 1e-9  # the same sum in another order differs by less than this share of its size
_STEP = 1e-6  # small enough for f to be linear in the variables, and far above rounding


@dataclass(eq=False)
class OwnRuleReading(Reading):
    """f comes from the estimator's `decide` or, if that is None, from the formulation's."""

    decide: Callable[..., Any] | None

    def to_box(self) -> PrimalBox:
        raise NotABoxDual("its f comes from decide=, so its rows are not read")

    def from_written(self, answer: Answer, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> ModelSolution:
        rule = OwnRule(self, list(values.values()))
        width = EDGE_WIDTH[answer.polished] * self.task.unit(self.y, rule.size_of_terms)
        return self.solution(rule.fitted, width, rule=rule, **vars(answer))


class OwnRule:
    """A user's f, at the `values` that the problem's variables were found to have. Call it on rows.

    `fitted` is f at the training rows. Its terms may cancel there, as on a ball's boundary, so that f itself does not
    tell how much of it is rounding. `size_of_terms` does: it is how far f moves as the variables do.
    """

    def __init__(self, reading: OwnRuleReading, values: list[Any]) -> None:
        f = reading.f
        self._variables, self._values = f.problem.variables(), values
        self._takes_values = reading.decide is not None
        self._decide: Any = reading.decide or f.decide
        self._classes = reading.y.shape[1:]  # a joint model has a score for each

        rows: Any = f.X if f.K is None else f.K
        rng = np.random.default_rng(0)
        moved = self._at(rows, [value * (1 + _STEP * rng.uniform(-1, 1)) for value in values])
        self.fitted = self._at(rows, values)
        self.size_of_terms = float(max(np.abs(self.fitted).max(), np.abs(moved - self.fitted).max() / _STEP))
        self._checked = rows[:CHECKED_ROWS].copy()

    def __call__(self, X: ArrayLike) -> Array:
        now = self._at(self._checked, self._values)
        require_same_f(now, self.fitted[:CHECKED_ROWS], _SAME_F * self.size_of_terms, "decide")
        return self._at(as_points(X, takes_sparse=True), self._values)

    def _at(self, rows: Array, values: list[Any]) -> Array:
        """An estimator's `decide` is given the named values. A formulation's uses its own variables."""
        pairs, named = list(zip(self._variables, values, strict=True)), {}
        if self._takes_values:
            named = {variable.name(): value for variable, value in pairs if is_named(variable)}
        try:
            f = self._decide(rows, **named) if self._takes_values else self._with_values_set(rows, pairs)
            f = np.asarray(f, dtype=float)
        except Exception as error:
            call = ", ".join(["X", *(f"{name}=…" for name in named)])
            message = f"decide({call}) failed. {type(error).__name__}: {error}."
            if self._takes_values:
                message += (
                    " It is given the value of each variable that was made with a name=, and no other. So make each"
                    ' that it needs as cp.Variable(…, name="b"), and end its arguments with **_ to ignore the rest.'
                )
            if issparse(rows):
                message += " X is sparse, so it gets a scipy.sparse.csr_array."
            raise ModelError(message) from error
        shape = (rows.shape[0], *self._classes)
        if f.shape == (*shape, 1):
            f = f[:, 0]
        if f.shape != shape or not np.isfinite(f).all():
            what = f"{self._classes[0]} finite numbers" if self._classes else "a finite number"
            raise ModelError(f"decide must return {what} for each of {rows.shape[0]} rows; its shape is {f.shape}.")
        return f

    def _with_values_set(self, rows: Array, pairs: list[tuple[cp.Variable, Any]]) -> Any:
        """f from a `decide` that returns an expression, or reads w.value. The variables keep what they held."""
        held = [variable.value for variable in self._variables]
        try:
            for variable, value in pairs:
                variable.save_value(np.array(value))
            f = self._decide(rows)
        finally:
            for variable, value in zip(self._variables, held, strict=True):
                variable.save_value(value)
        return evaluate(f, {variable.id: value for variable, value in pairs}) if isinstance(f, cp.Expression) else f


def require_same_f(now: Array, fitted: Array, rounding: float, culprit: str) -> None:
    """A user's function may read a global or a Parameter, which may have changed since the fit."""
    if np.abs(now - fitted).max() > rounding:
        raise ModelError(
            f"The function given as {culprit} has changed since the fit: it gives other values at the training rows. "
            "It may read a global or a Parameter that has another value now. Set that back, or fit again."
        )
