"""A machine's solution as its user sees it: the answer to `formulation()`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from margins.errors import ModelError
from margins.estimators.machine import Machine
from margins.estimators.trainer import Trainer
from margins.learning.formulation import Formulation
from margins.learning.model import fingerprint, is_same_fingerprint
from margins.learning.solution import Solution


def formulation_of(machine: Machine) -> Formulation:
    return _trainer_of(machine).formulation(machine.spec.params)


def _trainer_of(machine: Machine) -> Trainer:
    """One that states the problem that was fitted."""
    trainer, spec = Trainer(machine.spec, machine.sample), machine.spec
    if machine.fingerprint and not is_same_fingerprint(machine.fingerprint, fingerprint(trainer.state(spec.params).f)):
        raise ModelError(
            f"The model {spec.model.name} has changed since the fit: it now states another problem. It may read a "
            "global or a Parameter that has another value now, or draw random numbers with no seed. Give such "
            "numbers to the model as arguments, in params, and fit again."
        )
    return trainer


def stated_solution(machine: Machine) -> Solution:
    solution = replace(machine.solution, stated=partial(formulation_of, machine))
    if machine.has_own_rule:
        return replace(solution, rule=machine.rule)
    if machine.spec.kernel is not None and machine.features is None and not machine.spec.model.takes_gram:
        object.__setattr__(solution, "values", _InFeatures(machine))
    return solution


class _InFeatures(Mapping[str, Any]):
    """The kernel took the place of the inner products, so w was never written out. It is, if it is asked for."""

    def __init__(self, machine: Machine) -> None:
        self._machine, self._known = machine, machine.solution.values

    @cached_property
    def _on_features(self) -> dict[str, Any]:
        trainer, params = _trainer_of(self._machine), self._machine.spec.params
        values = trainer.fit(params, trainer.state(params, on_features=True)).solution.values
        return dict(zip(self._known, values.values(), strict=True))

    def __getitem__(self, name: str) -> Any:
        return (self._on_features if np.isnan(self._known[name]).any() else self._known)[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._known)

    def __len__(self) -> int:
        return len(self._known)

    def __repr__(self) -> str:
        return repr(dict(self))
