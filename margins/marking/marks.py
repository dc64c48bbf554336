"""The mark that an answer gets, and what counts as no answer at all."""

import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Literal, ParamSpec

from margins.convex.display import html_report

P = ParamSpec("P")

Status = Literal["right", "wrong", "not attempted", "not marked"]

SIGNS = {"right": "✓", "wrong": "✗", "not attempted": "○", "not marked": "?"}
_LIBRARIES = ("cvxpy", "numpy", "pandas", "scipy")


@dataclass(frozen=True, repr=False)
class Mark:
    """The mark for one answer. It is true only if the answer is right, so a test can `assert` it.

    Parameters
    ----------
    status : {"right", "wrong", "not attempted", "not marked"}
        An answer is "not attempted" if it is `...` or None, or a function that returns one of those or raises
        `NotImplementedError`. It is "not marked" if nothing shows whether it is right: cvxpy's rules cannot take it, or
        its solve could not be certified. That is for a teacher to look at, and is no zero.
    hint : str, optional
        Advice for the student. The package's own hints never hold the answer.
    exercise : str, optional
        The exercise's name, such as "2.3". All three arguments are kept as attributes.

    Examples
    --------
    >>> from margins.course import Mark
    >>> mark = Mark("wrong", "Check the sign.")
    >>> mark
    Wrong. Check the sign.
    >>> bool(mark)
    False
    """

    status: Status
    hint: str = ""
    exercise: str = ""

    def __post_init__(self) -> None:
        if self.status not in SIGNS:
            raise ValueError(f'A mark is "right", "wrong", "not attempted" or "not marked", not {self.status!r}.')

    def __bool__(self) -> bool:
        return self.status == "right"

    def __repr__(self) -> str:
        return f"{self._title()} {self.hint}".strip()

    def _repr_html_(self) -> str:
        return html_report(f"{SIGNS[self.status]} {self._title()}", notes=[self.hint] if self.hint else [])

    def _title(self) -> str:
        return f"Exercise {self.exercise}: {self.status}." if self.exercise else f"{self.status.capitalize()}."


RIGHT = Mark("right")


def wrong(*hints: str) -> Mark:
    return Mark("wrong", " ".join(filter(None, hints)))


class Unusable(Exception):
    """An answer that cannot be compared with anything: it is blank, or of the wrong kind, or it fails to run."""

    def __init__(self, mark: Mark) -> None:
        super().__init__(mark)
        self.mark = mark


def is_blank(answer: object) -> bool:
    """`...` and None are blanks, and so is a list of them."""
    if isinstance(answer, list | tuple):
        return bool(answer) and all(map(is_blank, answer))
    return answer is ... or answer is None


def require_attempt(answer: object, hint: str = "") -> None:
    if is_blank(answer):
        raise Unusable(Mark("not attempted", hint))


def attempted_result(call: Callable[[], object]) -> object:
    """What a call of a student's function returns, unless the function is still a blank. Its errors pass through.

    A NotImplementedError marks a blank, unless it is a library's: cvxpy raises one for a strict inequality.
    """
    try:
        result = call()
    except NotImplementedError as error:
        *_, (raiser, _line) = traceback.walk_tb(error.__traceback__)
        if raiser.f_globals.get("__name__", "").partition(".")[0] in _LIBRARIES:
            raise
        result = ...
    except SystemExit:  # it would end the teacher's program too
        raise Unusable(wrong("Your function calls exit(), and so returns nothing.")) from None
    require_attempt(result, "Your function returns nothing." if result is None else "")
    return result


def marking(marker: Callable[P, Mark]) -> Callable[P, Mark]:
    """Return the mark of an unusable answer, in place of raising it, so that a notebook runs on."""

    @wraps(marker)
    def marked(*args: P.args, **kwargs: P.kwargs) -> Mark:
        try:
            return marker(*args, **kwargs)
        except Unusable as answer:
            return answer.mark

    return marked
