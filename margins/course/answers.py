"""Reading what a student hands in. Whatever cannot be marked raises `Unusable`, with the reason."""

from collections.abc import Sequence
from copy import deepcopy
from inspect import signature
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.learning.model import failure_in, file_of
from margins.marking.marks import Unusable, attempted_result, is_blank, require_attempt, wrong

_LARGEST = 10_000


def refuse(hint: str) -> NoReturn:
    raise Unusable(wrong(hint))


def as_numbers(answer: Any, shape: tuple[int, ...] | None = None, subject: str = "Your answer") -> Array:
    """The answer as an array. Axes of length 1 make no difference, so [2.5] is the number 2.5."""
    require_attempt(answer)
    if isinstance(answer, cp.Expression):
        refuse(f"{subject} is a cvxpy expression. After solving, its numbers are in .value.")
    if isinstance(answer, list | tuple) and any(map(is_blank, answer)):
        refuse(f"{subject} still has a blank in it.")
    try:
        given = np.asarray(answer)
        if given.dtype.kind in "US":
            refuse(f"{subject} is text. Give numbers, without quotation marks.")
        numbers = given.astype(float, casting="unsafe" if given.dtype.kind == "O" else "same_kind")
    except (TypeError, ValueError):
        refuse(f"{subject} is a {type(answer).__name__} that cannot be read as real numbers.")
    if np.isnan(numbers).any():
        refuse(f"{subject} holds NaN, which is not a number. Look for 0/0, or the root of a negative number.")
    if shape is None:
        return numbers
    if numbers.squeeze().shape != tuple(length for length in shape if length != 1):
        refuse(f"{subject} is {described(numbers.shape)}, and should be {described(shape)}.")
    return numbers.reshape(shape)


def as_moderate(answer: Any, shape: tuple[int, ...] | None = None, subject: str = "Your answer") -> Array:
    """For an answer that is put into a problem, to see whether it works."""
    numbers = as_numbers(answer, shape, subject)
    if np.abs(numbers).max(initial=0) > _LARGEST:
        refuse(f"{subject} is too large to try. No number in it needs to be above {_LARGEST:,}.")
    return numbers


def result_of(function: Any, arguments: Sequence[Any]) -> Any:
    """Call a student's function on copies of the arguments, which it is then free to change."""
    require_attempt(function)
    if not callable(function):
        refuse(f"Hand in the function itself, without calling it. This is a {type(function).__name__}.")
    try:
        return attempted_result(lambda: function(*deepcopy(arguments)))
    except Unusable:
        raise
    except Exception as error:
        if not _accepts(function, len(arguments)):
            refuse(f"Your function should take {len(arguments)} argument{'s' * (len(arguments) != 1)}.")
        failure = failure_in(error, file_of(function))
        refuse(f"Your function failed when it was given {described_trial(arguments)}. {failure}")


def _accepts(function: Any, count: int) -> bool:
    try:
        signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # some built-in functions have no signature to read
        pass
    return True


def described(shape: tuple[int, ...]) -> str:
    if len(shape) > 1:
        return f"a {' × '.join(map(str, shape))} array"
    return "one number" if shape in ((), (1,)) else f"{shape[0]} numbers"


def described_trial(arguments: Sequence[Any]) -> str:
    """The arguments in brief, such as (a 20 × 3 array, 20 numbers, 0.5)."""

    def brief(value: Any) -> str:
        if getattr(value, "ndim", 0):
            return described(value.shape)
        return str(value) if np.isscalar(value) else f"a {type(value).__name__}"

    return f"({', '.join(map(brief, arguments))})"
