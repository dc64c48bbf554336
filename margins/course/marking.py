"""Marking a number, a function or a model against a reference.

Each takes `mistakes`, a dict from a hint to the wrong answer that earns it, and a `hint` for any other wrong answer.
"""

import warnings
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from copy import deepcopy
from itertools import repeat
from typing import Any, cast

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins.course.answers import as_numbers, described_trial, refuse, result_of
from margins.course.equivalents import equivalent_form
from margins.course.slips import slip_in
from margins.errors import SolveError
from margins.inputs.arrays import is_number
from margins.learning.formulation import Formulation, as_formulation
from margins.learning.solve import solve_quietly
from margins.marking.argument_order import in_teachers_order, numbers_by_place
from margins.marking.examination import Examination
from margins.marking.marks import RIGHT, Mark, marking, wrong
from margins.marking.optimal_values import Optimum, how_to_respell, is_zero, optimum, same_value, sense, why_no_answer
from margins.marking.orientation import is_turned_round
from margins.marking.own_letters import in_own_letters
from margins.marking.trials import checked_trials, given_trials

Function = Callable[..., Any]
Trial = Sequence[Any]

# Rounding to three significant digits changes a number by at most this share of it.
THREE_DIGITS = 5e-3
# A solver's answer is off by about this share. An integer forgives that much, but never more than _FAR_FROM_A_UNIT.
_SOLVERS_ROUNDING = 1e-6
_FAR_FROM_A_UNIT = 1e-3
# Where an entry should be 0, a solver at its default settings can leave this share of the largest entry.
_SOLVERS_ZERO = 1e-4
_ZERO_ENTRY = 1e-8  # an expected entry below this share of the largest is a 0

_TURNED_ROUND = (
    "its w has the opposite sign, so X @ w + b in your own variables predicts the wrong way round. "
    "Look at the signs where X @ w meets y"
)


@marking
def mark_number(
    answer: object,
    expected: ArrayLike,
    *,
    hint: str = "",
    mistakes: Mapping[str, ArrayLike] | None = None,
    tol: float = THREE_DIGITS,
) -> Mark:
    """Mark a number, or an array of them.

    Parameters
    ----------
    answer : object
        The student's answer.
    expected : float or array-like
        The right answer. If it holds integers, only a solver's rounding is forgiven, which is about 1e-6.
    hint : str, optional
        What to say of a wrong answer that is none of the `mistakes`.
    mistakes : dict, optional
        The wrong answers that you foresee, as `{hint: wrong answer}`.
    tol : float, default 0.005
        The relative error to allow. A wrong answer within five times as much is called close.

    Returns
    -------
    Mark
        The mark, with a hint if the answer is not right.

    Examples
    --------
    >>> from margins.course import mark_number
    >>> mark_number(1.414, 2**0.5)
    Right.
    >>> mark_number(3, 1.5, mistakes={"That is the whole width.": 3})
    Wrong. That is the whole width.
    """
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
    """Mark a function, which must return the same numbers as yours does.

    Parameters
    ----------
    answer : callable
        The student's function. If it raises an error, it is wrong, and the hint gives the line.
    reference : callable
        The right function.
    trials : list of tuple
        The arguments of each call.
    hint : str, optional
        What to say of a wrong answer that is none of the `mistakes`.
    mistakes : dict, optional
        The wrong answers that you foresee, as `{hint: wrong function}`.
    tol : float, default 1e-6
        The relative error to allow.

    Returns
    -------
    Mark
        The mark, with a hint if the answer is not right.

    Examples
    --------
    >>> from margins.course import mark_function
    >>> def hinge(m):
    ...     return max(0.0, 1 - m)
    >>> mark_function(lambda m: 1 - m, hinge, [(-1.0,), (2.0,)], hint="A loss is never negative.")
    Wrong. A loss is never negative.
    """
    trials = checked_trials(trials)
    answer = in_teachers_order(answer, reference, trials)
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
    accept_equivalent: bool = False,
) -> Mark:
    """Mark a function that states a cvxpy problem.

    On each trial it must minimise or maximise as yours does, and reach the same optimal value. So its variables may
    have any names, and a loss may be written with slack variables or without. A fault that changes no optimal value
    passes, so choose trials on which every constraint binds.

    Parameters
    ----------
    answer : callable
        The student's function, which returns a `cvxpy.Problem` or a `Formulation`.
    reference : callable
        The right function.
    trials : list of tuple
        The arguments of each call. A number that is the same in all the trials is also tried at another value.
    hint : str, optional
        What to say of a wrong answer that is none of the `mistakes`.
    mistakes : dict, optional
        The wrong answers that you foresee, as `{hint: wrong function}`.
    accept_equivalent : bool, default False
        Whether an equivalent form is right: a maximum that is written as the minimum of its negative, an objective that
        is divided by the cost, or a model whose w is minus the reference's. Either way, the hint says that it is one.

    Returns
    -------
    Mark
        The mark, with a hint if the answer is not right.

    Examples
    --------
    >>> import cvxpy as cp
    >>> from margins.course import mark_model
    >>> def nearest(a):
    ...     x = cp.Variable()
    ...     return cp.Problem(cp.Minimize(cp.abs(x)), [x >= a])
    >>> def students(a):
    ...     x, t = cp.Variable(), cp.Variable()
    ...     return cp.Problem(cp.Minimize(t), [x >= a, x <= t, -x <= t])
    >>> mark_model(students, nearest, [(2.0,), (-1.0,)])
    Right.
    """
    trials = checked_trials(trials)
    answer = in_teachers_order(answer, reference, trials)
    trials += _with_fixed_numbers_varied(reference, trials)
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        problems = [_stated_by_student(answer, trial) for trial in trials]
    slip = slip_in(problems[0], warned)
    references = [as_formulation(reference(*deepcopy(trial)), "mark_model") for trial in trials]
    expected = [_certified_value(f) for f in references]
    found = [_students_optimum(*each, hint, slip) for each in zip(problems, references, trials, strict=True)]
    given = [best.value for best in found]

    agreements = {sense(f) == sense(right) for f, right in zip(problems, references, strict=True)}
    same_sense, minimises = all(agreements), sense(references[0]) > 0
    if doubts := [best.remark for best in found if not best.is_certified]:
        differs = any(best.is_certified and not best.equals(x) for best, x in zip(found, expected, strict=True))
        if differs and not accept_equivalent:
            return wrong(slip or hint)
        return Mark("not marked", f"{doubts[0]} {slip}".strip())

    is_turned = any(map(is_turned_round, problems, references, trials))
    if same_sense and _same_values(given, expected):
        if not is_turned:
            return RIGHT
        form = _TURNED_ROUND
    else:
        exam = Examination.on_trials(reference, cast(Function, answer), trials)
        form = equivalent_form(exam, given, expected, not same_sense) if len(agreements) == 1 else ""
        if form and is_turned:
            form += f", and {_TURNED_ROUND}"
    if form:
        if accept_equivalent:
            return Mark("right", f"It is an equivalent form: {form}.")
    elif slip:
        return wrong(slip)
    # A mistake is known by its value, so where that is right it would be some other mistake, such as giving the dual.
    for advice, mistaken in mistakes.items() if mistakes and form != _TURNED_ROUND else ():
        stated = (as_formulation(mistaken(*deepcopy(trial)), "mark_model") for trial in trials)
        if all(_optimum(f).equals(value) for f, value in zip(stated, given, strict=True)):
            return wrong(advice)
    asked = f"The problem asked for is a {'minimisation' if minimises else 'maximisation'}, and yours is not."
    if form:
        return wrong(f"That is an equivalent form, but not the one asked for: {form}.", "" if same_sense else asked)
    by_place = numbers_by_place(cast(Function, answer), reference, trials[0])
    return wrong(_difference(given, expected, minimises, hint), by_place) if same_sense else wrong(asked)


def agree(given: ArrayLike, expected: ArrayLike, tol: float) -> bool:
    """Whether each entry is within a share `tol` of the expected one. Beside a 0, a solver's rounding is allowed."""
    values, wanted = np.asarray(given), np.asarray(expected)
    if values.shape != wanted.shape:
        return False
    if wanted.dtype.kind in "iub":
        rounding = np.clip(_SOLVERS_ROUNDING * np.abs(wanted), _SOLVERS_ROUNDING, _FAR_FROM_A_UNIT)
        return bool((np.abs(values - 1.0 * wanted) <= rounding).all())
    size = np.abs(wanted[np.isfinite(wanted)]).max(initial=0) or 1
    is_zero_entry = np.abs(wanted) <= _ZERO_ENTRY * size
    allowance = np.where(is_zero_entry, _SOLVERS_ZERO, _SOLVERS_ROUNDING)
    return bool(np.allclose(values, wanted, rtol=tol, atol=np.minimum(tol, allowance) * size))


def _with_fixed_numbers_varied(reference: Function, trials: list[Trial]) -> list[Trial]:
    """A trial for each number that the teacher's trials never change, since an answer could ignore it unseen.

    It counts only if it moves the reference's value. Otherwise the number may be a size, which has to stay as it is.
    """

    def value_on(trial: Trial) -> float:
        return _certified_value(as_formulation(reference(*deepcopy(trial)), "mark_model"))

    first, more = trials[0], list[Trial]()
    for place, number in enumerate(first):
        if not (is_number(number) and all(np.array_equal(each[place : place + 1], [number]) for each in trials)):
            continue
        for other in (2 * number or 1, number / 2):
            trial = (*first[:place], other, *first[place + 1 :])
            with suppress(Exception):  # the reference need not run on a number that the teacher did not choose
                if not same_value(value_on(trial), value_on(first)):
                    more.append(trial)
                    break
    return more


def _stated_by_student(answer: object, trial: Trial) -> Formulation:
    stated = result_of(answer, trial)
    if not isinstance(stated, cp.Problem | Formulation):
        refuse(
            f"Your function returns a {'number' if is_number(stated) else type(stated).__name__}. "
            "End it with `return cp.Problem(objective, constraints)`, and leave the solving to the check."
        )
    (named,) = given_trials([trial], cast(Function, answer))
    return as_formulation(stated, "mark_model", named.arguments)


def _certified_value(f: Formulation) -> float:
    """Where the reference has no useful answer, `solve_quietly` raises the error that says why."""
    best = optimum(f)
    if best.is_certified and np.isfinite(best.value) and not is_zero(best.value):
        return best.value
    solution = solve_quietly(f, None, None)
    if not solution.certificate.ok:
        raise SolveError(f"The reference cannot be certified, so it marks nothing: {solution.certificate.one_line()}.")
    return solution.value


def _optimum(f: Formulation) -> Optimum:
    """The engine can certify a support vector machine that is too badly scaled for the general route."""
    best = optimum(f)
    if not best.is_certified:
        with suppress(ValueError, SolveError):
            if (solution := solve_quietly(f, None, None)).certificate.ok:
                return Optimum(solution.value, True)
    return best


def _students_optimum(f: Formulation, reference: Formulation, trial: Trial, hint: str, slip: str) -> Optimum:
    if how_to_respell(f):
        return Optimum(np.nan, False, in_own_letters(how_to_respell, f, reference))
    try:
        best = _optimum(f)
    except ValueError as error:
        refuse(str(error))
    when = f"when it is given {described_trial(trial)}"
    if not best.is_certified:
        return Optimum(best.value, False, f"Its value cannot be certified {when}. {best.remark}")
    if np.isinf(best.value):
        why = slip or f"{in_own_letters(why_no_answer, f, reference)} {hint}".strip()
        refuse(f"Your problem has no answer {when}. {why}")
    return best


def _same_values(given: Iterable[float], expected: Iterable[float]) -> bool:
    return all(map(same_value, given, expected))


def _difference(given: list[float], expected: list[float], minimises: bool, hint: str) -> str:
    """What the optimal values say about the fault, without giving either of them."""
    if (
        _same_values(given, repeat(given[0]))
        and not is_zero(given[0])
        and not _same_values(expected, repeat(expected[0]))
    ):
        return "Your optimal value is the same on every sample. Does your function use its own arguments?"
    higher = {x > right for x, right in zip(given, expected, strict=True) if not same_value(x, right)}
    if len(higher) > 1:
        return f"Your optimal value is too high on some samples, and too low on others. {hint}".strip()
    too_high = higher.pop()
    cause = "a constraint is too strict" if too_high == minimises else "a constraint is missing or too loose"
    side = "high" if too_high else "low"
    return f"Your optimal value is too {side}: {cause}, or a term of the objective is off. {hint}".strip()
