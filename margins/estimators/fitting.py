"""Many machines: one for each pair of classes, at each choice of parameters, perhaps in several processes."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, partial
from math import comb
from typing import Any

from joblib import delayed

from margins.convex.progress import parallel, progress
from margins.engine.kkt import SMALL_ROWS
from margins.errors import BudgetError, NotSeparableError, SolveError
from margins.estimators import voting
from margins.estimators.fit import Fit, Machine, joined
from margins.estimators.specification import Specification
from margins.estimators.trainer import Trainer
from margins.inputs.sample import Sample
from margins.learning.model import Params

NO_ANSWER = (BudgetError, NotSeparableError, SolveError)
_GROUP_ROWS = 3_000  # small machines are solved together up to so many rows, past which that saves no time


def parts_of(spec: Specification, sample: Sample) -> Iterator[tuple[Any, Sample]]:
    """Each machine's key and its sample. A lone machine has the sample itself, under None."""
    if spec.has_one_machine(sample):
        return iter([(None, sample)])
    return voting.machine_samples(sample, spec.multiclass, spec.kernel == "precomputed")


def fit_once(spec: Specification, sample: Sample) -> Fit:
    """The fit at the specification's own parameters."""
    (result,) = fit_each(spec, sample, [spec.params])
    if isinstance(result, Exception):
        raise result
    return result


def fit_each(spec: Specification, sample: Sample, choices: Sequence[Params]) -> list[Fit | Exception]:
    """A fit for each choice of the model's parameters, or the reason why it has no answer."""
    specs = [replace(spec, params=params, kernel=sample.kernel or spec.kernel) for params in choices]
    machines: list[dict[Any, Machine]] = [{} for _ in choices]
    failures: dict[int, Exception] = {}
    ranges = cache(partial(budget_ranges, spec, sample))
    count = len(sample.classes) if spec.multiclass == "ovr" else comb(len(sample.classes), 2)
    count = 1 if spec.has_one_machine(sample) else count
    work, groups = partial(_fit_group, spec, choices), _groups(parts_of(spec, sample))
    in_turn = count == 1 or spec.n_jobs in (None, 1)
    with progress(count, "Fitting", "machines") as bar:
        for outcomes in map(work, groups) if in_turn else parallel(spec.n_jobs)(map(delayed(work), groups)):
            for key, by_choice in outcomes.items():
                for k, outcome in enumerate(by_choice):
                    if isinstance(outcome, Machine):
                        # A machine from another process holds a copy of the model, which could not be pickled.
                        machines[k][key] = replace(outcome, spec=specs[k])
                    elif k not in failures:
                        failures[k] = voting.named_error(outcome, key, ranges)
            bar.update(len(outcomes))
            if in_turn and len(failures) == len(choices):
                break
    return [failures.get(k) or joined(specs[k], sample, machines[k]) for k in range(len(choices))]


def _groups(parts: Iterable[tuple[Any, Sample]]) -> Iterator[dict[Any, Sample]]:
    """Small samples go in groups, which share a solve and a trip to another process. A large one goes alone."""
    group, rows = {}, 0
    for key, part in parts:
        group[key] = part
        rows += len(part.index) if len(part.index) <= SMALL_ROWS else _GROUP_ROWS
        if rows >= _GROUP_ROWS:
            yield group
            group, rows = {}, 0
    if group:
        yield group


def _fit_group(
    spec: Specification, choices: Sequence[Params], parts: dict[Any, Sample]
) -> dict[Any, list[Machine | Exception]]:
    """For each machine of a group, its fit at each choice, or the reason why it has none."""
    trainers = [Trainer(spec, part) for part in parts.values()]
    outcomes: dict[Any, list[Machine | Exception]] = {key: [] for key in parts}
    for params in choices:
        failure: Exception | None = None  # after one machine has no answer, the others are of no use
        for key, trainer, found in zip(parts, trainers, Trainer.fit_together(trainers, params), strict=True):
            try:
                outcome = failure or (found if isinstance(found, Machine) else trainer.fit(params, found))
            except NO_ANSWER as error:
                outcome = failure = error.with_traceback(None)
            outcomes[key].append(outcome)
    return outcomes


def budget_ranges(spec: Specification, sample: Sample) -> dict[Any, tuple[float, float]]:
    """For each machine, the budgets that have an answer."""
    hinges = {key: Trainer(spec, part).budgets(spec.params) for key, part in parts_of(spec, sample)}
    return {key: engine.budget_range(box) for key, (engine, box) in hinges.items()}


@contextmanager
def naming_machine(spec: Specification, sample: Sample, key: Any) -> Iterator[None]:
    """With several classes, a refusal says whose it is, and a BudgetError lists every machine's range."""
    try:
        yield
    except NO_ANSWER as error:
        raise voting.named_error(error, key, partial(budget_ranges, spec, sample)) from None
