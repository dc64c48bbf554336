"""The contract of every step between a stated problem and a solver."""

from abc import ABC, abstractmethod
from typing import Any


class Reduction(ABC):
    """A change of one problem into another that is nearer to a solver, and whose answer gives the first one's.

    It has three parts, like cvxpy's class of this name.

    - Making one **accepts** the problem, or raises an error that says why not. So a reduction that exists always
      applies, and what it has learnt in checking is not worked out twice.
    - `apply` gives the next problem.
    - `invert` takes an answer to that, and gives the answer to this one.

    A reduction proves nothing. What `invert` gives is checked against the stated problem, so a mistake in one shows as
    an answer that is not certified.
    """

    @abstractmethod
    def apply(self) -> Any:
        """The next problem."""

    @abstractmethod
    def invert(self, answer: Any) -> Any:
        """This problem's answer, from the next one's."""
