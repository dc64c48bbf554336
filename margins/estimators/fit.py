"""What fitting leaves: one `Machine`, or a `Vote` of several. Both hold only arrays, and both can predict."""

from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from margins.convex.arrays import Array, Indices
from margins.errors import UnavailableError
from margins.estimators import voting
from margins.estimators.specification import Specification
from margins.inputs.arrays import dense
from margins.inputs.sample import Encoding, Sample
from margins.kernels.algebra import Kernel
from margins.kernels.quadratic import Expansion
from margins.kernels.standard import Linear
from margins.learning.own_rule import CHECKED_ROWS, OwnRule, OwnRuleReading, require_same_f
from margins.learning.solution import ModelSolution
from margins.learning.tasks.joint import with_ties

_CELLS_AT_ONCE = 1_000_000  # new rows are given their features in pieces of this size, to bound the memory
_SAME_F = 1e-5  # f from a kernel's features, or from a rough fit, agrees with the fitted values to this share


@dataclass(frozen=True, eq=False)
class Fit(ABC):
    """A fitted estimator's whole state: what was asked for, the training rows, and the `machines` that were found.

    For one machine of several, `outer_encoding` is how the user's table became the rows that all of them share.
    """

    spec: Specification
    sample: Sample
    _: KW_ONLY
    outer_encoding: Encoding | None = None

    @property
    @abstractmethod
    def machines(self) -> dict[Any, "Machine"]:
        """Each machine by its key: a pair of classes, or one class. A lone machine's key is None."""

    @abstractmethod
    def decide(self, rows: Array) -> Array:
        """The decision function at encoded and scaled rows."""

    @abstractmethod
    def machine(self, wanted: str) -> "Machine":
        """The only machine, for what only such a fit has. `wanted` names that, for the error if there are several."""

    @property
    def unscaling(self) -> Encoding:
        return self.outer_encoding or self.sample.encoding

    @property
    def any_machine(self) -> "Machine":
        """For what all the machines share, such as their features."""
        return next(iter(self.machines.values()))

    @property
    def support(self) -> Indices:
        """The positions of the rows that are support vectors of any machine."""
        found = [voting.rows_of(self.sample, key)[each.solution.support] for key, each in self.machines.items()]
        return np.unique(np.concatenate(found))

    @property
    def support_counts(self) -> NDArray[np.int_]:
        """How many support vectors each class has."""
        labels = self.sample.labels[self.support]
        return np.array([np.count_nonzero(labels == name) for name in self.sample.classes])

    def warn(self) -> None:
        """Warn of each machine that has no margin, or no proof."""
        for key, machine in self.machines.items():
            machine.solution.warn("" if key is None else f"For {voting.describe(key)}: ", stacklevel=4)

    def predict(self, rows: Array) -> NDArray[Any]:
        return self.labels_from(self.decide(rows))

    def labels_from(self, f: Array) -> NDArray[Any]:
        """The user's own label, or number, that goes with each value of the decision function."""
        if not self.spec.task.has_classes:
            return self.spec.task.predicted(f)
        return self.sample.classes[(f > 0).astype(int) if f.ndim == 1 else with_ties(f).argmax(axis=1)]


@dataclass(frozen=True, eq=False)
class Machine(Fit):
    """One solved problem: a classifier of two classes, a joint machine, a regression or a detector.

    is_hinge      the model is the text's support vector machine, however it is spelt
    is_sparse     it has a penalty like ‖w‖₁
    copies        the rows that the model was given, if whole weights made it repeat some
    fingerprint   of the problem that was solved, to tell later whether a user's model still states it
    """

    solution: ModelSolution
    is_hinge: bool
    is_sparse: bool = False
    copies: Indices | None = None
    fingerprint: list[Any] | None = None

    @property
    def machines(self) -> dict[Any, "Machine"]:
        return {None: self}

    def machine(self, wanted: str) -> "Machine":
        return self

    @property
    def expansion(self) -> Expansion | None:
        return self.solution.expansion

    @property
    def feature_names(self) -> list[str]:
        names = self.sample.encoding.names
        return names if self.expansion is None else self.expansion.names(names)

    @property
    def has_own_rule(self) -> bool:
        """Whether f comes from a decide=."""
        return self.solution.intercept is None

    @property
    def is_linear(self) -> bool:
        """Whether f is b + w·x in features that the user can see."""
        return self.spec.kernel is None and not self.has_own_rule and self.solution.squared_radius is None

    def expand(self, rows: Array) -> Array:
        return rows if self.expansion is None else self.expansion(rows)

    def decide(self, rows: Array) -> Array:
        """A joint machine has a column for each class, but with two classes only their difference."""
        solution, kernel = self.solution, self.spec.kernel
        if isinstance(kernel, Kernel) and not kernel.is_proved_definite:  # it is the user's code
            fitted = solution.decision_values[:CHECKED_ROWS]
            rounding = _SAME_F * np.abs(solution.decision_values).max() + solution.edge_width
            require_same_f(self._f(self.sample.rows[:CHECKED_ROWS]), fitted, rounding, "the kernel")
        f = solution.with_exact_zeros(self._f(rows))
        if f.ndim == 1:
            return f
        return f[:, 1] - f[:, 0] if f.shape[1] == 2 else with_ties(f)

    def by_original_rows(self) -> "Machine":
        """With an item for each row of the sample, where the solution has one for each of the `copies`."""
        assert self.copies is not None
        found, n = self.solution, len(self.sample.index)
        summed: dict[str, Any] = {
            name: np.bincount(self.copies, values, n)
            for name in ("alpha", "coefficients")
            if (values := getattr(found, name)) is not None
        }
        f = replace(self, solution=replace(found, **summed))._f(self.sample.rows)
        slack = found.task.shortfall(f, found.task.targets(self.sample), found.tube).clip(0)
        f[self.copies], slack[self.copies] = found.decision_values, found.slack
        support = np.unique(self.copies[found.support])
        return replace(self, solution=replace(found, decision_values=f, slack=slack, support=support, **summed))

    def _f(self, rows: Array) -> Array:
        found, kernel = self.solution, self.spec.kernel
        if self.has_own_rule:
            return self.rule(self._as_given(rows))
        if found.is_flat:
            return np.full(rows.shape[0], found.b)
        is_ball = found.squared_radius is not None
        if (w := found.w) is not None:
            is_plain = issparse(rows) and kernel is None and self.expansion is None
            step = max(1, rows.shape[0] if is_plain else _CELLS_AT_ONCE // w.size)
            pieces = (self._features(rows[i : i + step]) for i in range(0, rows.shape[0], step))
            return np.concatenate([found.within_ball(x) if is_ball else x @ w.T + found.b for x in pieces])
        assert found.coefficients is not None
        used = np.flatnonzero(found.coefficients)
        if isinstance(kernel, Kernel):
            f = kernel.weighted_sums_at(rows)(self.sample.rows[used], found.coefficients[used]) + found.b
            return f - kernel.gram_diagonal(rows) if is_ball else f
        return rows[:, used] @ found.coefficients[used] + found.b

    def _features(self, rows: Array) -> Array:
        """The x that w multiplies."""
        if self.spec.kernel == "precomputed" and self.copies is not None:
            rows = rows[:, self.copies]
        features = self.solution.features
        return self.expand(rows if features is None else features.apply(rows))

    def _as_given(self, rows: Array) -> Array:
        """New rows in the form in which the model was given its own."""
        if self.spec.kernel == "precomputed":
            rows = dense(rows)
        elif self.spec.model.takes_gram:
            own = self.sample.rows if self.copies is None else self.sample.rows[self.copies]
            return (self.spec.kernel or Linear())(rows, own)
        return self._features(rows)

    @property
    def rule(self) -> Any:
        """The model's own f. A pickle keeps no function that a model made, so after one the model is stated again."""
        found, spec, sample = self.solution, self.spec, self.sample
        if found.rule is None:
            own: Any = slice(None) if self.copies is None else self.copies
            y, weights = spec.task.targets(sample)[own], sample.weights[own]
            given = spec.task.labels_for_model(y, spec.labels)
            f = spec.model.state(self._as_given(sample.rows[own]), given, weights, spec.params)
            rule = OwnRule(OwnRuleReading(f, spec.task, y, spec.decide), list((found.primal or found.values).values()))
            rounding = _SAME_F * rule.size_of_terms
            require_same_f(rule.fitted, found.decision_values[own], rounding, "the model, or as its decide,")
            object.__setattr__(self, "solution", replace(found, rule=rule))
        return self.solution.rule

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | ({"solution": replace(self.solution, rule=None)} if self.has_own_rule else {})


@dataclass(frozen=True, eq=False)
class Vote(Fit):
    """Several classes, told apart by the two-class `voters`: one for each pair, or for each class against the rest."""

    voters: dict[Any, Machine]

    @property
    def machines(self) -> dict[Any, Machine]:
        return self.voters

    def machine(self, wanted: str) -> Machine:
        raise UnavailableError(
            f"With {len(self.sample.classes)} classes there are {len(self.voters)} machines, each with its own "
            f"{wanted}. Look in machines_: for example, machines_[{next(iter(self.voters))!r}].{wanted}"
        )

    def decide(self, rows: Array) -> Array:
        """A column for each class: its votes, or its own machine's f."""
        is_gram = self.spec.kernel == "precomputed"
        values = {
            key: machine.decide(rows[:, voting.rows_of(self.sample, key)] if is_gram else rows)
            for key, machine in self.voters.items()
        }
        return with_ties(voting.tally(self.sample, values))


def joined(spec: Specification, sample: Sample, machines: dict[Any, Machine]) -> Fit:
    """The fit that these machines make together."""
    return machines[None] if None in machines else Vote(spec, sample, machines)
