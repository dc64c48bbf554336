"""What can go wrong, as errors and warnings that a program can catch by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning


class NotSeparableError(ValueError):
    """No hyperplane separates the classes, so the hard margin has no answer.

    `witness` is a point in the convex hulls of both classes, in the units of the problem's
    features. It is None for a non-linear kernel, whose features are not written out.
    """

    def __init__(self, message: str, witness: NDArray[np.float64] | None = None) -> None:
        super().__init__(message)
        self.witness = witness


class BudgetError(ValueError):
    """The budget has no answer. Those that have one lie in [`low`, `high`)."""

    def __init__(self, message: str, low: float = np.nan, high: float = np.nan) -> None:
        super().__init__(message)
        self.low = low
        self.high = high


class KernelError(ValueError):
    """A kernel is not positive definite, or was built against the rules.

    Where a Gram matrix K has a negative `eigenvalue`, `witness` is a vector c with cᵀKc < 0.
    """

    def __init__(self, message: str, witness: NDArray[Any] | None = None, eigenvalue: float | None = None) -> None:
        super().__init__(message)
        self.witness = witness
        self.eigenvalue = eigenvalue


class ModelError(ValueError):
    """A model cannot be used as it is written: it is not convex, it fails to run, or its f cannot be read."""


class LimitError(ValueError):
    """The work asked for is past one of the limits in `docs/limits.md`."""


class SolveError(RuntimeError):
    """There is no answer: the problem is infeasible or unbounded, or no solver could solve it.

    `certificate` is the proof, or None: multipliers that show infeasibility, by constraint; or a direction in which
    the objective improves for ever, by variable.
    """

    def __init__(self, *message: object, certificate: Mapping[str, Any] | None = None) -> None:
        super().__init__(*message)
        self.certificate = certificate


class ImpossibleParameterError(SolveError, ValueError):
    """A parameter, such as ν, lies outside the range in which the model has an answer."""


class UnavailableError(ValueError, AttributeError):
    """This kind of fit has no such quantity. As an AttributeError, it lets `hasattr` answer."""


class CertificateWarning(ConvergenceWarning):
    """The answer could not be proved optimal to the tolerance asked for."""


class NoMarginWarning(UserWarning):
    """The optimum is w = 0: the fit ignores the columns and predicts one class, or one number."""
