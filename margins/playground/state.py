"""The page's state, checked. It holds only numbers, and names from the offer, so a request brings no code."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from margins.convex.arrays import Array, listed
from margins.estimators import ConvexClassifier
from margins.estimators.specification import SETTINGS
from margins.estimators.trainer import Trainer
from margins.kernels import Polynomial, Radial
from margins.learning.formulation import Formulation
from margins.playground.menu import Choice, Slider
from margins.playground.offer import HIGHEST_DEGREE, Offer
from margins.playground.samples import LARGEST_NUMBER, Points, check_count


class BadRequest(ValueError):
    """The request is not one that the page would send."""


@dataclass(frozen=True, eq=False)
class State:
    """`values` has one for each slider of the `choice`, but for a budget or cost that is only implied."""

    points: Points
    choice: Choice
    values: dict[str, Any]
    kernel: Any
    scale: bool

    def classifier(self) -> ConvexClassifier:
        """Not yet fitted."""
        return self.choice.classifier(self.values, self.kernel, self.scale)

    def formulation(self) -> Formulation:
        """The problem as the classifier states it, whether or not it has an answer."""
        spec = self.classifier().specification()
        return Trainer(spec, spec.read(self.points.X, self.points.y)).formulation(spec.params)

    def differs_only_in(self, name: str, other: "State") -> bool:
        def rest(state: State) -> tuple[Any, ...]:
            return state.choice, state.values | {name: None}, repr(state.kernel), state.scale

        same_points = np.array_equal(self.points.rows, other.points.rows)
        return same_points and np.array_equal(self.points.classes, other.points.classes) and rest(self) == rest(other)


def read_state(offer: Offer, given: Any) -> State:
    if not isinstance(given, dict) or not isinstance(params := given.get("params"), dict):
        raise BadRequest("A state is an object, with params.")
    sample = offer.samples[_one_of(given, "sample", offer.samples)]
    choice = offer.choices[_one_of(given, "model", offer.choices)]
    values = {name: _value(slider, params.get(name, slider.value)) for name, slider in choice.sliders.items()}
    setting = _one_of(given, "setting", SETTINGS)
    if choice.has_either_setting:
        del values["cost" if setting == "budget" else "budget"]
    points = replace(sample, rows=_rows(given.get("points")))
    scale = _switch("scale", given.get("scale"))
    return State(points, choice, values, _kernel(offer, given), scale)


def read_window(given: Any) -> Array:
    """[[left, bottom], [right, top]], the part of the plane that the picture shows."""
    if not isinstance(given, list) or len(given) != 4:
        raise BadRequest("A window is four numbers: left, bottom, right and top.")
    window = np.array([_number("The window", value, 100 * LARGEST_NUMBER) for value in given]).reshape(2, 2)
    if not (window[0] < window[1]).all():
        raise BadRequest("The window is empty.")
    return window


def _one_of(given: dict[str, Any], key: str, names: Collection[str]) -> str:
    if not isinstance(name := given.get(key), str) or name not in names:
        raise BadRequest(f"The {key} is one of {listed(names, 20)}.")
    return name


def _number(name: str, value: Any, largest: float = LARGEST_NUMBER) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float) or not abs(value) <= largest:
        raise BadRequest(f"{name} takes a number, of size {largest:g} at most.")
    return float(value)


def _switch(name: str, value: Any) -> bool:
    if not isinstance(value, bool):
        raise BadRequest(f"{name} is true or false.")
    return value


def _value(slider: Slider, value: Any) -> float:
    if slider.scale == "switch":
        return _switch(slider.name, value)
    number = _number(slider.name, value)
    return int(number) if slider.scale == "whole" and number.is_integer() else number


def _rows(given: Any) -> Array:
    if not isinstance(given, list):
        raise BadRequest("The points are a list.")
    check_count(len(given))
    if not all(isinstance(row, list) and len(row) == 3 and row[2] in (-1, 1) for row in given):
        raise BadRequest("A point is two coordinates and a label, −1 or 1.")
    return np.array([[_number("A point", value) for value in row] for row in given]).reshape(-1, 3)


def _kernel(offer: Offer, given: dict[str, Any]) -> Any:
    match _one_of(given, "kernel", offer.kernels):
        case "linear":
            return None
        case "polynomial":
            degree = _number("The degree", given.get("degree"), HIGHEST_DEGREE)
            return Polynomial(int(degree) if degree.is_integer() else degree)  # type: ignore[arg-type]
        case "radial":
            return Radial(_number("γ", given.get("gamma")))
    return offer.own_kernel
