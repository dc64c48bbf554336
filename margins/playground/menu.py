"""The models that the page offers, and a slider for each of their parameters."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from inspect import Parameter, signature
from numbers import Integral
from typing import Any, Literal

import numpy as np

from margins import formulations, models
from margins.estimators import ConvexClassifier, ConvexDetector, ConvexRegressor
from margins.estimators.specification import SETTINGS
from margins.inputs.arrays import is_number
from margins.learning.model import Model

ESTIMATORS: dict[str, Any] = {
    "classification": ConvexClassifier,
    "regression": ConvexRegressor,
    "one-class": ConvexDetector,
}
Scale = Literal["linear", "log", "whole", "switch"]


@dataclass(frozen=True)
class Slider:
    """`low` and `high` are the ends of the track. A number that is typed may lie beyond them."""

    name: str
    value: float
    low: float
    high: float
    scale: Scale


# The budget's track depends on the points, so the page sets its high end.
_TRACKS: dict[str, tuple[float, float, Scale]] = {
    "budget": (0, 1, "linear"),
    "cost": (1e-3, 1e3, "log"),
    "nu": (0.01, 1, "linear"),
    "mix": (0, 1, "linear"),
    "radius": (0, 2, "linear"),
    "epsilon": (0, 1, "linear"),
    "tau": (0.01, 0.99, "linear"),
}


@dataclass(frozen=True, eq=False)
class Choice:
    """`params` replaces the function's defaults, and `options` holds other arguments of the `task`'s estimator."""

    function: Callable[..., Any]
    group: Literal["text", "catalogue", "regression", "one-class", "own"]
    params: Mapping[str, Any] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    title: str | None = None
    task: str = "classification"

    @cached_property
    def model(self) -> Model:
        return Model(self.function, takes_y=self.task != "one-class")

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return self.model.parameters | dict(self.params)

    @property
    def name(self) -> str:
        return self.title or self.model.name

    @property
    def signature(self) -> str:
        """Its name and whatever has no slider: what a state must match, to be of this model."""
        fixed = {name: value for name, value in {**self.params, **self.options}.items() if name not in self.sliders}
        shown = [f"{name}={getattr(value, '__name__', value)!r}" for name, value in fixed.items()]
        return f"{self.name}({', '.join(shown)})" if shown else self.name

    @property
    def has_either_setting(self) -> bool:
        """Whether the model takes a budget or a cost, but not both at once."""
        arguments = signature(self.function).parameters
        return all(name in arguments and arguments[name].default is None for name in SETTINGS)

    @property
    def open_settings(self) -> list[str]:
        """A budget or cost that the model needs, and has no default for. The page supplies it."""
        arguments = signature(self.model.function).parameters
        needed = [name for name in SETTINGS if name in arguments and arguments[name].default is Parameter.empty]
        return list(SETTINGS) if self.has_either_setting else needed

    @cached_property
    def sliders(self) -> dict[str, Slider]:
        """One for each number or truth value. A keyword-only truth value is an option, and no part of the problem."""
        arguments = signature(self.function).parameters
        sliders = {}
        for name, value in self.defaults.items():
            if isinstance(value, bool | np.bool_):
                if name not in arguments or arguments[name].kind is not Parameter.KEYWORD_ONLY:
                    sliders[name] = Slider(name, bool(value), 0, 1, "switch")
            elif (is_number(value) and np.isfinite(value)) or name in self.open_settings:
                sliders[name] = _slider(name, 1 if value is None else value)
        return sliders

    def estimator(self, values: Mapping[str, Any], kernel: Any, scale: bool) -> Any:
        params = {name: value for name, value in self.params.items() if name not in self.sliders} | dict(values)
        return ESTIMATORS[self.task](self.function, params, kernel=kernel, scale=scale, **self.options)


def standard_choices() -> dict[str, Choice]:
    text = ("hard_margin", "soft_margin", "quadratic_margin", "canonical_primal", "kernel_dual")
    choices = {name: Choice(getattr(formulations, name), "text") for name in text}
    for name, task in models.TASKS.items():
        if task in ESTIMATORS:  # the picture has two classes at most, so a joint machine has nothing to show
            group: Any = "catalogue" if task == "classification" else task
            choices[name] = Choice(getattr(models, name), group, task=task)
    return choices


def _slider(name: str, value: float) -> Slider:
    if name in _TRACKS:
        return Slider(name, float(value), *_TRACKS[name])
    if isinstance(value, Integral):  # it may be a count, so the slider keeps it whole
        return Slider(name, int(value), min(0, 3 * int(value)), max(10, 3 * int(value)), "whole")
    if value > 0:
        return Slider(name, float(value), float(value) / 100, float(value) * 100, "log")
    reach = max(1.0, -3 * float(value))
    return Slider(name, float(value), -reach, reach, "linear")
