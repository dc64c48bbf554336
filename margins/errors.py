"""What can go wrong, as errors and warnings that a program can catch by name."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.exceptions import ConvergenceWarning


class NotSeparableError(ValueError):
    """No hyperplane separates the classes, so the hard margin has no answer.

    It is a `ValueError`. Allow some slack, with a cost or a budget.

    Attributes
    ----------
    witness : ndarray or None
        The proof: a point in the convex hulls of both classes, in the units of the features. It is None for a
        non-linear kernel, whose features are not written out.

    Examples
    --------
    >>> import margins as mg
    >>> try:
    ...     mg.MaximalMarginClassifier().fit([[0], [1], [2]], ["no", "yes", "no"])
    ... except mg.NotSeparableError as error:
    ...     print(error.witness.round(6))
    [1.]
    """

    def __init__(self, message: str, witness: NDArray[np.float64] | None = None) -> None:
        super().__init__(message)
        self.witness = witness


class BudgetError(ValueError):
    """The budget has no answer: it is too small for any hyperplane, or so large that the margin is infinite.

    It is a `ValueError`. `budget_range` gives the range without fitting.

    Attributes
    ----------
    low, high : float
        The budgets with low ≤ budget < high have an answer.

    Examples
    --------
    >>> import margins as mg
    >>> try:
    ...     mg.SupportVectorClassifier(budget=10).fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
    ... except mg.BudgetError as error:
    ...     print(f"{error.low:g} to {error.high:g}")
    0 to 4
    """

    def __init__(self, message: str, low: float = np.nan, high: float = np.nan) -> None:
        super().__init__(message)
        self.low = low
        self.high = high


class KernelError(ValueError):
    """A function or a construction is not a kernel, or the model cannot take a kernel.

    It is a `ValueError`.

    Attributes
    ----------
    eigenvalue : float or None
        The lowest eigenvalue of the Gram matrix K, if that is negative.
    witness : ndarray or None
        In that case, the proof: a vector c with cᵀKc < 0.

    Examples
    --------
    >>> import margins as mg
    >>> try:
    ...     mg.SupportVectorMachine("precomputed").fit([[1, 2], [2, 1]], ["no", "yes"])
    ... except mg.KernelError as error:
    ...     print(round(error.eigenvalue, 6))
    -1.0
    """

    def __init__(self, message: str, witness: NDArray[Any] | None = None, eigenvalue: float | None = None) -> None:
        super().__init__(message)
        self.witness = witness
        self.eigenvalue = eigenvalue


class ModelError(ValueError):
    """A model cannot be used as it is written.

    It is not convex by cvxpy's rules, its function fails, its decision function cannot be found, or it cannot be
    dualised. The message names the term or the line at fault. It is a `ValueError`.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable()
    >>> mg.solve(cp.Problem(cp.Maximize(x**2), [x <= 1, x >= 0]))
    Traceback (most recent call last):
    margins.errors.ModelError: ...
    """


class LimitError(ValueError):
    """The work that was asked for is too large, and is refused before it starts.

    The message gives the limit, and the manual's page on limits lists them all. It is a `ValueError`.

    Examples
    --------
    >>> import margins as mg
    >>> mg.check_kernel(mg.kernels.Linear(), [[1.0]] * 100_000)
    Traceback (most recent call last):
    margins.errors.LimitError: ...
    """


class SolveError(RuntimeError):
    """The problem is infeasible or unbounded, or no solver could solve it.

    It is a `RuntimeError`.

    Attributes
    ----------
    certificate : dict or None
        The proof, if there is one. For an infeasible problem it holds Farkas's multipliers, by constraint. For an
        unbounded one it holds a direction in which the objective improves for ever, by variable.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable()
    >>> try:
    ...     mg.solve(mg.Formulation("apart", cp.Minimize(x), {"low": x <= 0, "high": x >= 1}))
    ... except mg.SolveError as error:
    ...     print({name: round(multiplier, 6) for name, multiplier in error.certificate.items()})
    {'low': 1.0, 'high': 1.0}
    """

    def __init__(self, *message: object, certificate: Mapping[str, Any] | None = None) -> None:
        super().__init__(*message)
        self.certificate = certificate


class ImpossibleParameterError(SolveError, ValueError):
    """A parameter, such as ν, lies outside the range in which the model has an answer."""


class UnavailableError(ValueError, AttributeError):
    """This kind of fit has no such quantity. As an AttributeError, it lets `hasattr` answer."""


class CertificateWarning(ConvergenceWarning):
    """An answer could not be proved optimal to the tolerance.

    The answer is still returned. Its certificate has the figures, and the likely `cause`. This is a kind of
    scikit-learn's `ConvergenceWarning`.

    Examples
    --------
    To stop at such an answer, make the warning an error.

    >>> import warnings
    >>> import margins as mg
    >>> with warnings.catch_warnings(action="error", category=mg.CertificateWarning):
    ...     clf = mg.SupportVectorClassifier().fit([[0], [1]], ["no", "yes"])
    """


class NoMarginWarning(UserWarning):
    """The optimum is w = 0, so the fit ignores the columns and predicts one class, or one number.

    That happens when a weak signal meets classes of unequal size, when a regression's tube holds every point, and when
    a linear one-class model is given centred columns. It is a `UserWarning`.

    Examples
    --------
    >>> import warnings
    >>> import margins as mg
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     reg = mg.SupportVectorRegressor(epsilon=5).fit([[0], [1], [2]], [0, 1, 2])
    >>> caught[0].category.__name__
    'NoMarginWarning'
    """
