"""From a spec and a sample to a fit, with a machine for each pair of classes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np
from joblib import delayed
from numpy.typing import NDArray

from margins.convex.arrays import Array, Indices
from margins.convex.progress import parallel, progress
from margins.engine.kkt import SMALL_ROWS
from margins.errors import BudgetError, NotSeparableError, SolveError, UnavailableError
from margins.estimators import voting
from margins.estimators.machine import Machine
from margins.estimators.specification import Specification
from margins.estimators.trainer import Trainer
from margins.inputs.sample import Sample
from margins.inputs.tables import Encoding
from margins.learning.model import Params
from margins.learning.solution import warn_about
from margins.learning.tasks.joint import with_ties

NO_ANSWER = (BudgetError, NotSeparableError, SolveError)
_GROUP_ROWS = 3_000


@dataclass(frozen=True, eq=False)
class Fit:
    """`machines` holds the two-class fits by key. With two classes there is one, under None."""

    spec: Specification
    sample: Sample
    machines: dict[Any, Machine]
    outer_encoding: Encoding | None = None  # for one machine of several, how the table became its rows

    @classmethod
    def of_machine(cls, machine: Machine, outer_encoding: Encoding | None = None) -> "Fit":
        return cls(machine.spec, machine.sample, {None: machine}, outer_encoding)

    @property
    def unscaling(self) -> Encoding:
        return self.outer_encoding or self.sample.encoding

    @property
    def any_machine(self) -> Machine:
        """For what all the machines share, such as their features."""
        return next(iter(self.machines.values()))

    @property
    def support(self) -> Indices:
        """The positions of the rows that are support vectors of any machine."""
        found = [voting.rows_of(self.sample, key)[each.solution.support] for key, each in self.machines.items()]
        return np.unique(np.concatenate(found))

    @property
    def support_counts(self) -> NDArray[np.int_]:
        labels = self.sample.labels[self.support]
        return np.array([np.count_nonzero(labels == name) for name in self.sample.classes])

    def machine(self, wanted: str) -> Machine:
        """The only machine, for what only a fit with two classes has."""
        if None not in self.machines:
            raise UnavailableError(
                f"With {len(self.sample.classes)} classes there are {len(self.machines)} machines, each with its own "
                f"{wanted}. Look in machines_: for example, machines_[{next(iter(self.machines))!r}].{wanted}"
            )
        return self.machines[None]

    def decide(self, rows: Array) -> Array:
        if None in self.machines:
            f = self.machines[None].decide(rows)
            return f if f.ndim == 1 else f[:, 1] - f[:, 0] if f.shape[1] == 2 else with_ties(f)
        precomputed = self.spec.kernel == "precomputed"
        values = {
            key: machine.decide(rows[:, voting.rows_of(self.sample, key)] if precomputed else rows)
            for key, machine in self.machines.items()
        }
        return with_ties(voting.tally(self.sample, values))

    def predict(self, rows: Array) -> NDArray[Any]:
        return self.labels_from(self.decide(rows))

    def labels_from(self, f: Array) -> NDArray[Any]:
        if not self.spec.task.has_classes:
            return self.spec.task.predicted(f)
        return self.sample.classes[(f > 0).astype(int) if f.ndim == 1 else with_ties(f).argmax(axis=1)]

    def warn(self, stacklevel: int = 4) -> None:
        for key, machine in self.machines.items():
            warn_about(machine.solution, "" if key is None else f"For {voting.describe(key)}: ", stacklevel)


def has_one_machine(spec: Specification, sample: Sample) -> bool:
    return len(sample.classes) <= 2 or spec.multiclass == "joint"


def parts_of(spec: Specification, sample: Sample) -> Iterator[tuple[Any, Sample]]:
    """The two-class samples by machine; with two classes, the sample itself under None."""
    if has_one_machine(spec, sample):
        return iter([(None, sample)])
    return voting.machine_samples(sample, spec.multiclass, spec.kernel == "precomputed")


def fit_once(spec: Specification, sample: Sample) -> Fit:
    (result,) = fit_each(spec, sample, [spec.params])
    if isinstance(result, Exception):
        raise result
    return result


def fit_each(
    spec: Specification,
    sample: Sample,
    choices: Sequence[Params],
) -> list[Fit | Exception]:
    """A fit for each choice of the model's parameters, or the reason why it has no answer."""
    results: list[dict[Any, Machine] | Exception] = [{} for _ in choices]
    ranges = cache(partial(budget_ranges, spec, sample))
    classes = len(sample.classes)
    count = (
        1 if has_one_machine(spec, sample) else classes if spec.multiclass == "ovr" else classes * (classes - 1) // 2
    )
    work = partial(_fit_group, spec, choices)
    groups = _groups(parts_of(spec, sample))
    in_turn = count == 1 or spec.n_jobs in (None, 1)
    with progress(count, "Fitting", "machines") as bar:
        for outcomes in map(work, groups) if in_turn else parallel(spec.n_jobs)(map(delayed(work), groups)):
            for key, by_choice in outcomes.items():
                for k, outcome in enumerate(by_choice):
                    if isinstance(machines := results[k], dict):
                        if isinstance(outcome, Exception):
                            results[k] = voting.named_error(outcome, key, ranges)
                        else:
                            # A machine from another process holds a copy of the model, which could not be pickled.
                            machines[key] = outcome if in_turn else replace(outcome, spec=spec.with_params(choices[k]))
            bar.update(len(outcomes))
            if all(isinstance(each, Exception) for each in results) and in_turn:
                break
    return [
        result if isinstance(result, Exception) else Fit(spec.with_params(params), sample, result)
        for params, result in zip(choices, results, strict=True)
    ]


def _groups(parts: Iterable[tuple[Any, Sample]]) -> Iterator[dict[Any, Sample]]:
    """Small samples go in groups, which share a solve and a trip to another process. A large one goes alone."""
    group, rows = {}, 0
    for key, part in parts:
        group[key] = part
        rows += len(part.rows) if len(part.rows) <= SMALL_ROWS else _GROUP_ROWS
        if rows >= _GROUP_ROWS:
            yield group
            group, rows = {}, 0
    if group:
        yield group


def _fit_group(
    spec: Specification,
    choices: Sequence[Params],
    parts: dict[Any, Sample],
) -> dict[Any, list[Machine | Exception]]:
    trainers = [Trainer(spec, part) for part in parts.values()]
    outcomes: dict[Any, list[Machine | Exception]] = {key: [] for key in parts}
    for params in choices:
        failure: Exception | None = None  # after one machine has no answer, the others are of no use
        for key, trainer, machine in zip(parts, trainers, Trainer.fit_together(trainers, params), strict=True):
            try:
                outcomes[key].append(
                    failure or (machine if isinstance(machine, Machine) else trainer.fit(params, machine))
                )
            except NO_ANSWER as error:
                outcomes[key].append(failure := error.with_traceback(None))
    return outcomes


def budget_ranges(spec: Specification, sample: Sample) -> dict[Any, tuple[float, float]]:
    hinges = {key: Trainer(spec, part).budgets(spec.params) for key, part in parts_of(spec, sample)}
    return {key: engine.budget_range(box) for key, (engine, box) in hinges.items()}


@contextmanager
def naming_machine(spec: Specification, sample: Sample, key: Any) -> Iterator[None]:
    """With several classes, a refusal says whose it is, and a BudgetError lists every machine's range."""
    try:
        yield
    except NO_ANSWER as error:
        raise voting.named_error(error, key, partial(budget_ranges, spec, sample)) from None
