"""The page's state, checked. It holds only numbers, and names from the offer, so a request brings no code."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import clone

from margins.convex.arrays import Array, listed
from margins.errors import KernelError
from margins.estimators.specification import SETTINGS
from margins.estimators.trainer import Trainer
from margins.kernels import Polynomial, Radial
from margins.learning.formulation import Formulation
from margins.playground.menu import Choice, Slider
from margins.playground.offer import HIGHEST_DEGREE, Offer
from margins.playground.samples import LARGEST_NUMBER, OWN, Points, check_count


class BadRequest(ValueError):
    """The request is not one that the page would send."""


@dataclass(frozen=True, eq=False)
class State:
    """`values` has one for each slider of the `choice`, but for a budget or cost that is only implied.

    `make_kernel` runs with the fit, so that a γ which makes no kernel is a setting with no answer, like any other.
    """

    points: Points
    model: str
    choice: Choice
    values: dict[str, Any]
    make_kernel: partial[Any] | None
    scale: bool

    @property
    def kernel(self) -> Any:
        return None if self.make_kernel is None else self.make_kernel()

    @cached_property
    def data(self) -> tuple[pd.DataFrame, Any]:
        """X and y. A regression predicts the second coordinate from the first, and one class has no y."""
        X = self.points.X
        if self.choice.task == "regression":
            return X.iloc[:, :1], X.iloc[:, 1]
        return X, self.points.y if self.choice.task == "classification" else None

    def estimator(self) -> Any:
        """Not yet fitted."""
        return self.choice.estimator(self.values, self.kernel, self.scale)

    @cached_property
    def formulation(self) -> Formulation:
        """The problem as the estimator states it, whether or not it has an answer."""
        spec = self.estimator().specification()
        return Trainer(spec, spec.read(*self.data)).formulation(spec.params)

    def differs_only_in(self, name: str, other: "State") -> bool:
        def rest(state: State) -> tuple[Any, ...]:
            return state.choice, state.values | {name: None}, repr(state.make_kernel), state.scale

        same_points = np.array_equal(self.points.rows, other.points.rows)
        return same_points and np.array_equal(self.points.classes, other.points.classes) and rest(self) == rest(other)


def read_state(offer: Offer, given: Any) -> State:
    if not isinstance(given, dict) or not isinstance(params := given.get("params"), dict):
        raise BadRequest("A state is an object, with params.")
    choice = offer.choices[model := _one_of(given, "model", offer.choices)]
    values = {name: _value(slider, params.get(name, slider.value)) for name, slider in choice.sliders.items()}
    setting = _one_of(given, "setting", SETTINGS)
    if choice.has_either_setting:
        del values["cost" if setting == "budget" else "budget"]
    scale = _switch("scale", given.get("scale"))
    return State(read_points(offer, given), model, choice, values, _kernel(offer, given), scale)


def read_points(offer: Offer, given: dict[str, Any]) -> Points:
    """With the user's own columns and labels, if the state is of their table. Any other brings its names as text."""
    rows, source = _rows(given.get("points")), given.get("source")
    columns, names = _two_names(given, "columns"), _two_names(given, "classes")
    sample = offer.samples.get(_one_of(given, "sample", {OWN, *offer.samples}))
    if sample is not None and sample.source == source:
        return replace(sample, rows=rows)
    if not isinstance(source, str) or not isinstance(target := given.get("target"), str):
        raise BadRequest("The source and the target are text.")
    return Points(rows, columns, target, _labels(given.get("labels", ""), names), names, source)


def _labels(text: Any, names: list[str]) -> NDArray[Any]:
    """Two numbers or truth values, from their JSON. With none, the names serve if they sort as their signs do."""
    if text == "":
        return np.array(names, dtype=object) if names[0] < names[1] else np.array([-1, 1])
    with suppress(ValueError, TypeError, RecursionError):
        match json.loads(text):
            case [int() | float() as low, int() | float() as high] if low < high:
                return np.array([low, high])
    raise BadRequest("The labels are two numbers or truth values, in order, as JSON text.")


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


def _two_names(given: dict[str, Any], key: str) -> list[str]:
    match given.get(key):
        case [str(first), str(second)] if first != second:
            return [first, second]
    raise BadRequest(f"The {key} are two different names.")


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


def _kernel(offer: Offer, given: dict[str, Any]) -> partial[Any] | None:
    match _one_of(given, "kernel", offer.kernels):
        case "linear":
            return None
        case "polynomial":
            return partial(_polynomial, _number("The degree", given.get("degree")))
        case "radial":
            return partial(Radial, _number("γ", given.get("gamma")))
    return partial(clone, offer.own_kernel)


def _polynomial(degree: float) -> Polynomial:
    if degree not in range(1, HIGHEST_DEGREE + 1):
        raise KernelError(f"The degree is a whole number from 1 to {HIGHEST_DEGREE}, not {degree:g}.")
    return Polynomial(int(degree))
