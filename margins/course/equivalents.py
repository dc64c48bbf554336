"""Other forms of a problem: its objective negated and optimised the other way, or multiplied by a positive number."""

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np

from margins.marking.examination import Examination
from margins.marking.optimal_values import is_zero, optimum, same_value
from margins.marking.trials import Trial, as_array, numbers_in

Unit = Callable[[Trial], float]
_CONFIRMATIONS = 4


def equivalent_form(exam: Examination, given: Sequence[float], expected: Sequence[float], is_reversed: bool) -> str:
    """How the student's problem differs in form from the reference, if that is all. Otherwise nothing.

    `given` and `expected` are their values on the teacher's trials, and `is_reversed` says that only one minimises.
    """
    sign = -1 if is_reversed else 1
    results = [(trial, sign * x, right) for trial, x, right in zip(exam.given, given, expected, strict=True)]
    negation = "it optimises the negative of the objective, in the other direction" * is_reversed
    if all(same_value(x, right) for _, x, right in results):
        return negation
    if not any(_fits(unit, results) for _, unit in _units(exam.given[0])):
        return ""

    # On a few trials, a wrong problem can have a multiple of the right value by chance.
    confirmations = list(islice(_other_results(exam, sign), _CONFIRMATIONS))
    for scaling, unit in _units(exam.given[0]) if len(confirmations) == _CONFIRMATIONS else ():
        if _fits(unit, results + confirmations):
            return ", and ".join(filter(None, [negation, f"its value is {scaling}"]))
    return ""


def _other_results(exam: Examination, sign: int) -> Iterator[tuple[Trial, float, float]]:
    for trial, _, right in exam.questions():
        if not trial.is_given and not is_zero(right):
            try:
                best = optimum(exam.student(trial))
            except ValueError:
                continue
            if best.is_certified:
                yield trial, sign * best.value, right


def _units(first: Trial) -> Iterator[tuple[str, Unit]]:
    """What an objective is usually multiplied or divided by, up to a constant."""
    yield "always the same multiple of the right one, so look at the constant factors", lambda _: 1.0
    sizes: dict[str, Unit] = {name: lambda trial, name=name: trial.arguments[name] for name in numbers_in(first)}  # type: ignore[misc]
    if as_array(_first_argument(first)) is not None:
        products = {f"{name} times the number of rows": _times_rows(size) for name, size in sizes.items()}
        sizes |= {"the number of rows": _times_rows(lambda _: 1.0), **products}
    for name, size in sizes.items():
        yield f"in proportion to the right one divided by {name}", _reciprocal(size)
        yield f"in proportion to the right one multiplied by {name}", size


def _first_argument(trial: Trial) -> Any:
    return next(iter(trial.arguments.values()), None)


def _times_rows(unit: Unit) -> Unit:
    return lambda trial: unit(trial) * len(_first_argument(trial))


def _reciprocal(unit: Unit) -> Unit:
    return lambda trial: 1 / unit(trial) if unit(trial) else np.nan


def _fits(unit: Unit, results: Sequence[tuple[Trial, float, float]]) -> bool:
    """Whether the student's value is always one positive constant times the unit times the right value."""
    try:
        units = np.array([unit(trial) for trial, _, _ in results], dtype=float)
    except (KeyError, TypeError):  # a trial leaves that argument out, or gives something else for it
        return False
    ratios = [x / (k * right) for k, (_, x, right) in zip(units, results, strict=True) if k > 0 and not is_zero(right)]
    if not ((units > 0).all() and ratios and 0 < ratios[0] < np.inf):
        return False
    return all(same_value(x / (ratios[0] * k), right) for k, (_, x, right) in zip(units, results, strict=True))
