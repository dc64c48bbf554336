"""A machine's problem and its solution, as the user sees them.

A machine keeps only arrays. So its problem is stated again when it is asked for, and must then be the one that was
fitted.
"""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from margins.errors import ModelError
from margins.estimators.fit import Machine
from margins.estimators.trainer import Trainer
from margins.learning.formulation import Formulation
from margins.learning.model import fingerprint, is_same_fingerprint
from margins.learning.solution import ModelSolution


def formulation_of(machine: Machine) -> Formulation:
    return _trainer_of(machine).formulation(machine.spec.params)


def stated_solution(machine: Machine) -> ModelSolution:
    """The answer to `formulation_of(machine)`."""
    solution = replace(machine.solution, stated=partial(formulation_of, machine))
    if machine.has_own_rule:
        return replace(solution, rule=machine.rule)
    if machine.spec.kernel is not None and solution.features is None and not machine.spec.model.takes_gram:
        object.__setattr__(solution, "values", _InFeatures(machine))
    return solution


def _trainer_of(machine: Machine) -> Trainer:
    """A trainer that states the problem that was fitted, or an error if the model no longer does."""
    trainer, spec = Trainer(machine.spec, machine.sample), machine.spec
    if machine.fingerprint and not is_same_fingerprint(machine.fingerprint, fingerprint(trainer.read(spec.params).f)):
        raise ModelError(
            f"The model {spec.model.name} has changed since the fit: it now states another problem. A global, an "
            "array or a Parameter that it reads may have another value now, or it may draw random numbers with no "
            "seed. Set that back, or fit again."
        )
    return trainer


class _InFeatures(Mapping[str, Any]):
    """The variables' values, where a kernel took the place of the inner products.

    w was never written out then, and is NaN. If it is asked for, the model is fitted on the kernel's features.
    """

    def __init__(self, machine: Machine) -> None:
        self._machine, self._known = machine, machine.solution.values

    @cached_property
    def _on_features(self) -> dict[str, Any]:
        trainer, params = _trainer_of(self._machine), self._machine.spec.params
        values = trainer.fit(params, trainer.read(params, on_features=True)).solution.values
        return dict(zip(self._known, values.values(), strict=True))

    def __getitem__(self, name: str) -> Any:
        return (self._on_features if np.isnan(self._known[name]).any() else self._known)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)

    def __repr__(self) -> str:
        return repr(dict(self))
