"""One fitted model: a regression, a detector, a joint machine, or a classifier of two classes."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.errors import ModelError
from margins.estimators.specification import Specification
from margins.inputs.sample import Sample
from margins.kernels.algebra import Kernel
from margins.kernels.features import FeatureMap
from margins.kernels.quadratic import Expansion
from margins.kernels.standard import Linear
from margins.learning import decisions
from margins.learning.solution import Solution


@dataclass(frozen=True, eq=False)
class Machine:
    """The solution's w multiplies the rows, after the kernel's `features` or the model's `expansion` if there is one.

    `is_hinge` says that the model is the text's support vector machine, however it is spelt, and `is_sparse` that it
    has a penalty like ‖w‖₁. `copies` lists the rows that the model was given, if whole weights made it repeat some.
    """

    spec: Specification
    sample: Sample
    solution: Solution
    features: FeatureMap | None
    expansion: Expansion | None
    is_hinge: bool
    is_sparse: bool = False
    copies: Indices | None = None
    fingerprint: list[Any] | None = None

    @classmethod
    def of(cls, *fields: Any) -> "Machine":
        """With an entry for each row of the sample, even if the model was given copies."""
        machine = cls(*fields)
        if (copies := machine.copies) is None:
            return machine
        found, n = machine.solution.decided, len(machine.sample.rows)
        summed: dict[str, Any] = {
            name: np.bincount(copies, values, n)
            for name in ("alpha", "coefficients")
            if (values := getattr(found, name)) is not None
        }
        machine = replace(machine, solution=replace(machine.solution, decision=replace(found, **summed)))
        f = machine.decide(machine.sample.rows)
        slack = found.task.shortfall(f, machine.spec.targets(machine.sample), found.tube).clip(0)
        f[copies], slack[copies] = found.decision_values, found.slack
        found = replace(found, decision_values=f, slack=slack, support=np.unique(copies[found.support]), **summed)
        return replace(machine, solution=replace(machine.solution, decision=found))

    @property
    def feature_names(self) -> list[str]:
        names = self.sample.encoding.names
        return names if self.expansion is None else self.expansion.names(names)

    @property
    def has_own_rule(self) -> bool:
        """Whether f comes from a decide=."""
        return self.solution.decided.b is None

    @property
    def is_linear(self) -> bool:
        """Whether f is b + w·x in features that the user can see."""
        return self.spec.kernel is None and not self.has_own_rule

    def expand(self, rows: Array) -> Array:
        return rows if self.expansion is None else self.expansion(rows)

    def decide(self, rows: Array) -> Array:
        """f at other encoded and scaled rows."""
        kernel, found = self.spec.kernel, self.solution.decided
        if isinstance(kernel, Kernel) and not kernel.is_proved_definite and self.copies is None:
            known = self.solution.decision_values[: decisions.CHECKED_ROWS]
            now = self._f(self.sample.rows[: len(known)])
            if np.abs(now - known).max() > 1e-5 * np.abs(known).max() + found.edge_width:
                decisions.require_same_f(now, known, "the kernel")
        return found.with_exact_zeros(self._f(rows))

    def _f(self, rows: Array) -> Array:
        found, kernel = self.solution.decided, self.spec.kernel
        if self.has_own_rule:
            return self.rule(self._as_given(rows))
        if self.solution.is_flat:
            return np.full(len(rows), found.b)
        if found.w is not None:
            step = max(1, 1_000_000 // found.w.size)  # a piece at a time, to bound the memory
            pieces = [self._mapped(rows[i : i + step]) @ found.w.T for i in range(0, len(rows), step)]
            return np.concatenate(pieces) + found.b
        assert found.coefficients is not None
        used = np.flatnonzero(found.coefficients)
        if isinstance(kernel, Kernel):
            return kernel.weighted_sums_at(rows)(self.sample.rows[used], found.coefficients[used]) + found.b
        return rows[:, used] @ found.coefficients[used] + found.b

    def _mapped(self, rows: Array) -> Array:
        if self.spec.kernel == "precomputed" and self.copies is not None:
            rows = rows[:, self.copies]
        return self.expand(rows if self.features is None else self.features.apply(rows))

    def _as_given(self, rows: Array) -> Array:
        """New rows in the form in which the model was given its own."""
        if self.spec.model.takes_gram and self.spec.kernel != "precomputed":
            own = self.sample.rows if self.copies is None else self.sample.rows[self.copies]
            return (self.spec.kernel or Linear())(rows, own)
        return self._mapped(rows)

    @property
    def rule(self) -> decisions.Rule:
        """A pickle keeps no function that a model made, so after one the model is stated again."""
        if self.solution.rule is None:
            spec, sample = self.spec, self.sample
            sample = sample if self.copies is None else sample.repeated(self.copies, spec.kernel == "precomputed")
            data = self._as_given(self.sample.rows if self.copies is None else self.sample.rows[self.copies])
            y = spec.targets(sample)
            f = spec.model.state(data, spec.labels_for_model(y), sample.weights, spec.params)
            rule = decisions.own_rule(f, self.solution.primal or self.solution.values, spec.decide, y)
            known = self.solution.decision_values[slice(None) if self.copies is None else self.copies]
            if not np.allclose(
                rule(data), known, rtol=1e-6, atol=1e-6 * np.abs(known).max() + self.solution.decided.edge_width
            ):
                raise ModelError(
                    f"The model {spec.model.name} states another f each time. Give its random numbers a seed."
                )
            object.__setattr__(self, "solution", replace(self.solution, rule=rule))
        assert self.solution.rule is not None
        return self.solution.rule

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"solution": replace(self.solution, rule=None)} if self.has_own_rule else {})
