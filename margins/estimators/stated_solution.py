"""A machine's solution as its user sees it: the answer to `formulation()`."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from margins.estimators.machine import Machine
from margins.estimators.trainer import Trainer
from margins.learning.formulation import Formulation
from margins.learning.solution import Solution


def formulation_of(machine: Machine) -> Formulation:
    return Trainer(machine.spec, machine.sample).formulation(machine.spec.params)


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
        trainer, params = Trainer(self._machine.spec, self._machine.sample), self._machine.spec.params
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
