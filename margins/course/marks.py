"""The mark that an answer gets."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import Literal, ParamSpec

from margins.convex.display import html_report

P = ParamSpec("P")

_SIGNS = {"right": "✓", "wrong": "✗", "not attempted": "○", "not marked": "?"}


@dataclass(frozen=True, repr=False)
class Mark:
    """It is true only if the answer is right, so a test can `assert` it. `hint` never holds the answer.

    An answer is "not marked" if the mark would rest on a solve that could not be certified.
    """

    status: Literal["right", "wrong", "not attempted", "not marked"]
    hint: str = ""
    exercise: str = ""

    def __post_init__(self) -> None:
        if self.status not in _SIGNS:
            raise ValueError(f'A mark is "right", "wrong", "not attempted" or "not marked", not {self.status!r}.')

    def __bool__(self) -> bool:
        return self.status == "right"

    def __repr__(self) -> str:
        return f"{self._title()} {self.hint}".strip()

    def _repr_html_(self) -> str:
        return html_report(f"{_SIGNS[self.status]} {self._title()}", notes=[self.hint] if self.hint else [])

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


def marking(marker: Callable[P, Mark]) -> Callable[P, Mark]:
    """Return the mark of an unusable answer, in place of raising it, so that a notebook runs on."""

    @wraps(marker)
    def marked(*args: P.args, **kwargs: P.kwargs) -> Mark:
        try:
            return marker(*args, **kwargs)
        except Unusable as answer:
            return answer.mark

    return marked
