"""Arguments on which to compare two problems, varied so that whatever a student could have forgotten counts in one.

These are only proposals. One on which the teacher's problem fails, or has no certified optimum, is not used.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from inspect import Parameter, signature
from itertools import cycle
from typing import Any

import numpy as np
from numpy.random import Generator

from margins.convex.arrays import Array
from margins.inputs.arrays import is_number

_ROWS, _COLUMNS = 16, 3
_RANDOM_TRIALS = 16
_ROUNDING = 1e-10  # a computed array is symmetric or semidefinite, or adds up to 1, far more closely than this


@dataclass(frozen=True, eq=False)
class Trial:
    """`place` completes a sentence that begins "On …". The `arguments` are in the order of the call.

    The `substitutes` are tried in turn if the teacher's problem has no optimum here, or only the optimum 0.
    Each of the `paths` starts from some trial at 0, and changes one argument more and more. The first passes through
    this trial at 1. They are searched for a place where the change moves the optimum.
    """

    place: str
    arguments: Mapping[str, Any]
    is_given: bool = False
    substitutes: Sequence["Trial"] = ()
    paths: Sequence[Callable[[float], "Trial"]] = ()

    def varied(self, place: str, changes: Mapping[str, Any]) -> "Trial":
        return Trial(place, {**self.arguments, **changes})

    def at(self, numbers: Mapping[str, float]) -> "Trial":
        settings = ", ".join(f"{name}={value:.4g}" for name, value in numbers.items())
        return self.varied(f"{self.place} at {settings}" if numbers else self.place, numbers)


Test = Callable[[Trial], bool]
Change = Callable[[Array, float], tuple[str, Array]]  # an argument at some point of a path, and the words for it


def given_trials(trials: Iterable[Sequence[Any]], function: Callable[..., Any]) -> list[Trial]:
    """A teacher's tuples, with each argument under the name that the function has for it."""
    listed = checked_trials(trials)
    kinds = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
    names = [name for name, each in signature(function).parameters.items() if each.kind in kinds]
    names += [f"argument {place + 1}" for place in range(len(names), max(map(len, listed)))]
    return [Trial(f"trial {k}", dict(zip(names, each, strict=False)), True) for k, each in enumerate(listed, 1)]


def checked_trials(trials: Iterable[Sequence[Any]]) -> list[Sequence[Any]]:
    listed = list(trials)
    if not listed or not all(isinstance(trial, tuple) for trial in listed):
        raise ValueError("trials is a list with a tuple of arguments for each call, such as [(X, y, 0.1), (X, y, 10)].")
    return listed


def numbers_in(trial: Trial) -> list[str]:
    """The names of the arguments that are single numbers."""
    return [name for name, value in trial.arguments.items() if is_number(value) and np.isfinite(float(value))]


def as_array(value: Any) -> Array | None:
    """The argument as real numbers, if it is an array or a list of them."""
    try:
        array = np.asarray(value)
    except ValueError:
        return None
    return array.astype(float) if array.dtype.kind in "iuf" and array.ndim and array.size else None


def arrays_in(trial: Trial) -> dict[str, Array]:
    return {name: array for name, value in trial.arguments.items() if (array := as_array(value)) is not None}


def holds_sample(trial: Trial) -> bool:
    """Whether the first two arguments are rows and their labels ±1."""
    X, y, *_ = [*map(as_array, list(trial.arguments.values())[:2]), None, None]
    return X is not None and y is not None and X.ndim == 2 and y.shape == (len(X),) and set(y) == {-1, 1}


def sample_trials(given: Trial, numbers: Collection[str], runs: Test, gram: bool = False) -> Iterator[Trial]:
    """Other samples, and other values of the `numbers`. With `gram`, the first argument is XXᵀ.

    The samples are small, unless the functions do not run on a sample of another size.
    """
    rng, (rows, labels, *_) = np.random.default_rng(0), given.arguments

    def sample(place: str, X: Array, y: Array) -> Trial:
        changes = {rows: X @ X.T if gram else X, labels: y}
        if as_array(given.arguments.get("weights")) is not None:
            changes["weights"] = rng.uniform(0.5, 1.5, len(y))
            place += ", with unequal weights,"
        return given.varied(place, changes)

    def at_level(level: float) -> dict[str, float]:
        """Each has its own value, so that no two can change places unseen."""
        return {name: round(level * 0.8**k, 3) * (np.sign(given.arguments[name]) or 1) for k, name in enumerate(free)}

    X, y = (np.asarray(given.arguments[name], dtype=float) for name in (rows, labels))
    yield given.varied(f"{given.place} with the labels swapped", {labels: -y})
    for name in numbers:
        yield from (given.at({name: factor * given.arguments[name]}) for factor in (0.3, 10) if given.arguments[name])

    # A count, or the order of a norm, cannot be a fraction.
    free = [name for name in numbers if runs(given.at({name: 0.3 * (np.sign(given.arguments[name]) or 1)}))]
    small = _samples(_ROWS, _COLUMNS, 5 * _ROWS)
    samples = [sample(*each) for each in (small if runs(sample(*small[0])) else _samples(len(X), X.shape[1], len(X)))]
    if free:
        yield samples[0]
    for each, level in zip(samples, cycle([0.7, 0.7, 0.3, 0.3]), strict=False):
        others = [each, *(each.at(at_level(other)) for other in (0.45, 6.0))] if free else []
        yield replace(each.at(at_level(level)), substitutes=others)
    for name in free:
        for each, size in [(samples[0], 0.04), (samples[1], 9.0), (samples[2], 3.0), (samples[4], 3.0)]:
            yield each.at(at_level(0.3) | {name: size * at_level(1)[name]})


def _samples(n: int, p: int, crowd: int) -> list[tuple[str, Array, Array]]:
    """In pairs, so that a multiplier or a coefficient that is positive in one is negative in the other.

    It takes a `crowd` of rows to hold the boundary far from a stray point, whose multiplier is then near its cap.
    """
    rng = np.random.default_rng(0)
    y, few = np.where(np.arange(n) % 9 % 2, 1.0, -1.0), np.where(np.arange(n) % 4, -1.0, 1.0)
    scale = min(1, np.sqrt(3 / p))  # so that the distances do not grow with p
    pull = np.resize([1, -0.7, 0.4], p) * scale

    def clouds(signs: Array, apart: float) -> Array:
        return rng.normal(size=(len(signs), p)) * scale + (apart * signs[:, None] + 2) * pull

    overlapping, unequal, apart = clouds(y, 0.6), clouds(few, 1), clouds(y, 3)
    many = np.resize(y, crowd)
    stray = clouds(many, 6)
    stray[0] = stray[many != many[0]].mean(axis=0)
    return [
        ("a sample whose classes overlap", overlapping, y),
        ("an overlapping sample with the labels swapped", overlapping, -y),
        ("a sample with few points of class +1", -unequal, few),
        ("a sample with few points of class −1", -unequal, -few),
        ("a sample whose classes lie far apart", 3 * apart, y),
        ("a sample with a point far on the wrong side", stray, many),
        ("a sample with a narrow margin", apart / 10, -y),
    ]


def array_trials(given: Sequence[Trial], runs: Test, has_sign: Callable[[Trial, str], bool]) -> Iterator[Trial]:
    """Other values of any arguments: all of them at random, and then one at a time.

    An argument stays as it is if the functions do not run on other values of it, as with a size. `has_sign` says
    whether an array's signs may change.
    """
    rng = np.random.default_rng(0)
    free = {each: _free_arguments(each, runs) for each in given[:_RANDOM_TRIALS]}
    signed = {each: [name for name in free[each] if has_sign(each, name)] for each in free}
    largest, starts = max(free, key=lambda trial: sum(array.size for array in arrays_in(trial).values())), []
    for k, base in zip(range(_RANDOM_TRIALS), cycle(free), strict=False):
        strength, flips = (0.2, 0.6, 1.2)[k % 3], signed[base] if k % 4 > 1 else []
        place = f"{base.place} with its {'numbers and signs' if flips else 'numbers'} changed at random"
        strong, mild = (
            base.varied(place, {name: _shaken(base.arguments[name], each, name in flips, rng) for name in free[base]})
            for each in (strength, strength / 4)
        )
        if free[base]:
            yield replace(strong, substitutes=[mild])
        if base is largest:
            starts.append(strong)

    base = largest
    arrays = {name: array for name, array in arrays_in(base).items() if name in free[base]}
    unit = max(map(_largest, arrays.values()), default=0) or 1

    def scaled(place: str, factors: Mapping[str, Any]) -> Trial:
        changes = {name: _like(base.arguments[name], arrays[name] * factor) for name, factor in factors.items()}
        return base.varied(f"{base.place} with {place}", changes)

    def along(name: str, change: Change) -> Trial:
        def moved(start: Trial, t: float) -> Trial:
            how, changed = change(np.asarray(value := start.arguments[name]), t)
            argument = _like(value, changed) if name in arrays else float(changed)
            return start.varied(f"{start.place} with {name} {how}", {name: argument})

        return replace(moved(base, 1), paths=[partial(moved, start) for start in (base, *starts)])

    for name in numbers_in(base):
        others = [0.3, 3.0] if name in free[base] else [base.arguments[name] + 1]
        yield from (base.at({name: other}) for other in others)
    for name in free[base]:
        is_labels = name in arrays and _holds_labels(arrays[name])
        if name in signed[base]:
            yield scaled(f"{name} negated", {name: -1}) if is_labels else along(name, _times(_through_zero))
        if not (is_labels or (name in arrays and _holds_shares(arrays[name]))):
            value = np.asarray(base.arguments[name], dtype=float)
            scalings = [_times(lambda t: 0.1**t), _times(lambda t: 10**t)] if value.any() else []
            yield from (along(name, each) for each in (*scalings, *_shifts(value, name in signed[base], unit)))
    # Negating a row of A together with its entry of b keeps Ax = b feasible, and turns its multiplier round.
    for length in sorted({length for array in arrays.values() for length in array.shape}):
        names = [name for name in arrays if name in signed[base] and length in arrays[name].shape]
        for first in (-1, 1) if names else ():
            signs = np.resize([first, -first], length)
            factors = {name: _along(arrays[name], signs) for name in names}
            yield scaled(f"some signs changed in {' and '.join(names)}", factors)


def _times(factor: Callable[[float], float]) -> Change:
    return lambda value, t: (f"times {factor(t):.4g}", factor(t) * value)


def _shifts(value: Array, is_signed: bool, unit: float) -> Iterator[Change]:
    """No scaling moves a 0, or turns the multiplier of an equality such as Σx = 1 or diag(X) = 1 round.

    Each shift is large enough to outweigh the entries that are there. An argument that is all 0 moves by the `unit`.
    """

    def shift(where: str, entries: Array, size: float) -> Change:
        way = "raised" if size > 0 else "lowered"
        return lambda start, t: (f"{way} by {abs(size) * t:.4g} {where}".strip(), start + size * t * entries)

    if not is_signed and is_semidefinite(value):
        return  # it keeps its rank, and the random trials fill its zeros
    parts: dict[str, Array] = {"": np.ones(value.shape)} if value.ndim or not value.any() else {}
    if value.ndim == 2 and value.shape[0] == value.shape[1] > 1:
        parts["on its diagonal"] = np.eye(len(value))
    if not value.all() and not any(np.array_equal(value == 0, each != 0) for each in parts.values()):
        parts["where it was 0"] = 1.0 * (value == 0)
    for where, entries in parts.items():
        size = 2 * (_largest(value) or unit) * (len(value) if where == "on its diagonal" else 1)  # past a whole row
        for sign in (1, -1) if is_signed else (-1 if value.min() < 0 else 1,):
            yield shift(where, entries, sign * size)


def _largest(array: Array) -> float:
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def _through_zero(t: float) -> float:
    """From 1 to −1. Halving the way never lands on 0, where a matrix would lose its rank."""
    return 1 - 2 * t**0.9


def _free_arguments(trial: Trial, runs: Test) -> list[str]:
    """The numbers and arrays for which the functions also run on other values."""

    def can_vary(name: str) -> bool:
        rng = np.random.default_rng(0)
        return any(runs(trial.varied("", {name: _shaken(trial.arguments[name], 0.1, False, rng)})) for _ in range(4))

    return [name for name in trial.arguments if name in [*numbers_in(trial), *arrays_in(trial)] and can_vary(name)]


def _shaken(value: Any, strength: float, flips: bool, rng: Generator) -> Any:
    """Other numbers of the same kind: labels, shares of 1 and symmetric matrices stay so.

    Unless it `flips`, the signs stay too, and a semidefinite matrix keeps its rank.
    """
    array = as_array(value)
    if array is None:
        return (value or 0.5) * float(np.exp(strength * rng.normal()))
    if not flips and is_semidefinite(array):
        mixing = np.eye(len(array)) + strength * rng.normal(size=array.shape) / np.sqrt(len(array))
        mixed = mixing.T @ array @ mixing
        return _like(value, (mixed + mixed.T) / 2)
    if _holds_labels(array):
        return _like(value, rng.permutation(np.asarray(value)))
    shaken = array * np.exp(strength * rng.normal(size=array.shape))
    if _holds_shares(array):
        return _like(value, shaken / shaken.sum())
    if flips or not array.any():
        noise = strength * (np.abs(array[np.isfinite(array)]).sum() / array.size or 1) * rng.normal(size=array.shape)
        shaken += noise if flips else np.abs(noise)
    return _like(value, (shaken + shaken.swapaxes(-1, -2)) / 2 if _is_symmetric(array) else shaken)


def may_change_sign(array: Array) -> bool:
    """Class numbers and shares of 1 may not."""
    are_classes = _holds_labels(array) and array.min() == 0
    return not (are_classes or _holds_shares(array))


def is_semidefinite(array: Array) -> bool:
    """Whether it is a positive or a negative semidefinite matrix other than 0."""
    if array.ndim != 2 or not _is_symmetric(array) or not np.isfinite(array).all() or not array.any():
        return False
    return np.linalg.eigvalsh(np.sign(array.trace() or 1) * array)[0] >= -_ROUNDING * np.abs(array).max()


def _is_symmetric(array: Array) -> bool:
    is_square = array.ndim > 1 and array.shape[-1] == array.shape[-2] > 1
    return is_square and np.allclose(array, array.swapaxes(-1, -2), rtol=_ROUNDING, atol=0)


def _holds_labels(array: Array) -> bool:
    """Signs ±1, or the class numbers 0, 1, …, with repeats."""
    values = np.unique(array).tolist()
    return array.ndim == 1 and len(array) > len(values) > 1 and values in ([-1, 1], list(range(len(values))))


def _holds_shares(array: Array) -> bool:
    return array.ndim == 1 and len(array) > 1 and array.min() > 0 and abs(array.sum() - 1) < _ROUNDING


def _along(array: Array, signs: Array) -> Array:
    """The signs, laid along the array's first axis of their length, or along both axes of a symmetric matrix."""
    if _is_symmetric(array) and array.shape[-1] == len(signs):
        return np.outer(signs, signs)
    return signs.reshape(-1, *[1] * (array.ndim - 1 - array.shape.index(len(signs))))


def _like(value: Any, array: Array) -> Any:
    """The array, as a list if the argument was one."""
    return array.tolist() if isinstance(value, list | tuple) else array
