"""Marking a number, a function or a model against a reference.

Each takes `mistakes`, a dict from a hint to the wrong answer that earns it, and a `hint` for any other wrong answer.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import deepcopy
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins.convex.arrays import is_number
from margins.course.answers import as_numbers, described_trial, refuse, result_of
from margins.course.marks import RIGHT, Mark, marking, wrong
from margins.course.slips import slip_in
from margins.errors import ModelError, SolveError
from margins.learning import dispatch
from margins.learning.formulation import Formulation, as_formulation

Function = Callable[..., Any]
Trial = Sequence[Any]

# Rounding to three significant digits changes a number by at most this share of it.
THREE_DIGITS = 5e-3
# Two certified values may each be 1e-6 from the optimum.
_SAME_VALUE = 1e-5


@marking
def mark_number(
    answer: object,
    expected: ArrayLike,
    *,
    hint: str = "",
    mistakes: Mapping[str, ArrayLike] | None = None,
    tol: float = THREE_DIGITS,
) -> Mark:
    """Mark a number, or an array of them. `tol` is relative. If `expected` holds integers, it must be met exactly."""
    given = as_numbers(answer, np.shape(expected))
    if agree(given, expected, tol):
        return RIGHT
    for advice, mistaken in (mistakes or {}).items():
        if agree(given, mistaken, tol):
            return wrong(advice)
    return wrong("That is close. If you rounded, keep more digits." * agree(given, expected, 5 * tol), hint)


@marking
def mark_function(
    answer: object,
    reference: Function,
    trials: Iterable[Trial],
    *,
    hint: str = "",
    mistakes: Mapping[str, Function] | None = None,
    tol: float = 1e-6,
) -> Mark:
    """Mark a function, which must return the same numbers as `reference` for each tuple of arguments in `trials`."""
    trials = _checked(trials)
    results = [result_of(answer, trial) for trial in trials]
    expected = [reference(*deepcopy(trial)) for trial in trials]
    given = [as_numbers(x, np.shape(like), "Its result") for x, like in zip(results, expected, strict=True)]

    def matches(others: Iterable[ArrayLike]) -> bool:
        return all(agree(x, other, tol) for x, other in zip(given, others, strict=True))

    if matches(expected):
        return RIGHT
    for advice, mistaken in (mistakes or {}).items():
        if matches(mistaken(*deepcopy(trial)) for trial in trials):
            return wrong(advice)
    return wrong(hint)


@marking
def mark_model(
    answer: object,
    reference: Function,
    trials: Iterable[Trial],
    *,
    hint: str = "",
    mistakes: Mapping[str, Function] | None = None,
) -> Mark:
    """Mark a function that returns a cvxpy problem or a Formulation.

    On each tuple of arguments in `trials`, it must minimise or maximise as `reference` does, and reach the same
    optimal value. So its variables may have any names, and a loss may be written with slack variables or without.
    """
    trials = _checked(trials)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        problems = [_stated_by_student(answer, trial) for trial in trials]
    slip = slip_in(problems[0], warned)
    references = [as_formulation(reference(*deepcopy(trial)), "mark_model") for trial in trials]
    expected = np.array([_certified_value(f) for f in references])
    given = np.array([_students_value(f, trial, hint, slip) for f, trial in zip(problems, trials, strict=True)])

    minimises = isinstance(references[0].objective, cp.Minimize)
    same_sense = isinstance(problems[0].objective, cp.Minimize) == minimises
    if same_sense and _same_values(given, expected):
        return RIGHT
    if slip:
        return wrong(slip)
    for advice, mistaken in (mistakes or {}).items():
        stated = (as_formulation(mistaken(*deepcopy(trial)), "mark_model") for trial in trials)
        if all(_reaches(f, value) for f, value in zip(stated, given, strict=True)):
            return wrong(advice)
    if not same_sense:
        return wrong(f"The problem asked for is a {'minimisation' if minimises else 'maximisation'}, and yours is not.")
    return wrong(_difference(given, expected, minimises, hint))


def agree(given: ArrayLike, expected: ArrayLike, tol: float) -> bool:
    """Whether each entry is within a share `tol` of the expected one. Beside a 0, a solver's rounding is allowed."""
    values, wanted = np.asarray(given), np.asarray(expected)
    if values.shape != wanted.shape:
        return False
    if wanted.dtype.kind in "iub":
        return bool(np.allclose(values, wanted, rtol=0, atol=1e-9))
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0) or 1
    return bool(np.allclose(values, wanted, rtol=tol, atol=min(tol, 1e-6) * size))


def _checked(trials: Iterable[Trial]) -> list[Trial]:
    listed = list(trials)
    if not listed or not all(isinstance(trial, tuple) for trial in listed):
        raise ValueError("trials is a list with a tuple of arguments for each call, such as [(X, y, 0.1), (X, y, 10)].")
    return listed


def _stated_by_student(answer: object, trial: Trial) -> Formulation:
    stated = result_of(answer, trial)
    if not isinstance(stated, cp.Problem | Formulation):
        refuse(
            f"Your function returns a {'number' if is_number(stated) else type(stated).__name__}. "
            "End it with `return cp.Problem(objective, constraints)`, and leave the solving to the check."
        )
    return as_formulation(stated, "mark_model")


def _certified_value(f: Formulation) -> float:
    solution = dispatch.answer(f, None, None)
    if not solution.certificate.ok:
        raise SolveError(f"The reference cannot be certified, so it marks nothing: {solution.certificate.one_line()}.")
    return solution.value


def _students_value(f: Formulation, trial: Trial, hint: str, slip: str) -> float:
    try:
        return dispatch.answer(f, None, None).value
    except ModelError as error:
        refuse(str(error))
    except (ValueError, SolveError) as error:
        why = slip or f"{error} {hint}".strip()
        refuse(f"Your problem has no answer when it is given {described_trial(trial)}. {why}")


def _reaches(f: Formulation, value: float) -> bool:
    try:
        return _same_values(value, dispatch.answer(f, None, None).value)
    except SolveError:  # the student's problem had an answer, so this is not their mistake
        return False


def _same_values(given: ArrayLike, expected: ArrayLike) -> bool:
    return bool(np.allclose(given, expected, rtol=_SAME_VALUE, atol=1e-9))


def _difference(given: Any, expected: Any, minimises: bool, hint: str) -> str:
    """What the optimal values say about the fault, without giving either of them."""
    if _same_values(given, given[0]) and not _same_values(given, 0) and not _same_values(expected, expected[0]):
        return "Your optimal value is the same on every sample. Does your function use its own arguments?"
    factor = given @ expected / (expected @ expected or 1)
    if factor > 0 and np.ptp(expected) > 0 and _same_values(given, factor * expected):
        return "Your optimal value is always the same multiple of the right one, so look at the constant factors."
    higher = {bool(x > right) for x, right in zip(given, expected, strict=True) if not _same_values(x, right)}
    if len(higher) > 1:
        return f"Your optimal value is too high on some samples, and too low on others. {hint}".strip()
    too_high = higher.pop()
    cause = "a constraint is too strict" if too_high == minimises else "a constraint is missing"
    side = "high" if too_high else "low"
    return f"Your optimal value is too {side}: {cause}, or a term of the objective is off. {hint}".strip()
