"""Which of a trial's arguments each parameter of a student's function gets."""

from collections.abc import Callable, Sequence
from functools import wraps
from inspect import Parameter, signature
from typing import Any

from margins.inputs.arrays import is_number
from margins.marking.trials import given_trials

Function = Callable[..., Any]


def in_teachers_order(student: Any, teacher: Function, trials: Sequence[Sequence[Any]]) -> Any:
    """The student's function, made to take its arguments as the teacher's does, if its names say how.

    They do if they are the teacher's names, or if only one number has another, as with C for cost. Otherwise the
    arguments go by their place.
    """
    try:
        own = signature(student).parameters
        (trial,) = given_trials([max(trials, key=len)], teacher)
        known = signature(teacher).parameters
    except (TypeError, ValueError):  # it is no function, or has no signature to read
        return student
    required = [name for name, each in own.items() if each.default is each.empty]
    missing = [name for name in trial.arguments if name not in own]
    spare = [name for name, each in own.items() if name not in known and (name in required or is_number(each.default))]
    is_renamed = len(missing) == len(spare) == 1 and len(trial.arguments) > 2 and is_number(trial.arguments[missing[0]])
    order = [spare[0] if is_renamed and name in missing else name for name in trial.arguments]
    kinds = {each.kind for each in own.values()}
    if not set(required) <= set(order) <= set(own) or Parameter.POSITIONAL_ONLY in kinds:
        return student
    if order == [name for name in own if own[name].kind is not Parameter.KEYWORD_ONLY][: len(order)]:
        return student

    @wraps(student)
    def reordered(*arguments: Any, **named: Any) -> Any:
        return student(**dict(zip(order, arguments, strict=False)), **named)

    first = [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD) for name in order]
    rest = [each for name, each in own.items() if name not in order]
    reordered.__signature__ = signature(student).replace(parameters=first + rest)  # type: ignore[attr-defined]
    return reordered


def numbers_by_place(student: Function, teacher: Function, trial: Sequence[Any]) -> str:
    """A remark for a wrong answer whose numbers have other names, and so may have been meant in another order."""
    ours, theirs = (given_trials([trial], function)[0].arguments for function in (teacher, student))
    pairs = [(a, b) for a, b in zip(ours, theirs, strict=True) if a != b and is_number(ours[a])]
    if len(pairs) < 2 or not all(a.isidentifier() and b.isidentifier() for a, b in pairs):
        return ""
    names, own = map(", ".join, zip(*pairs, strict=True))
    return f"Your parameters ({own}) are taken to be ({names}), in that order."
