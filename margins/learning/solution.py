"""The answer to a problem that was built from data: its decision function f, and what follows from that."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from margins.convex.analysis.kkt import kkt_table
from margins.convex.arrays import Array, Indices
from margins.convex.solving.certificate import Answer
from margins.errors import CertificateWarning, NoMarginWarning, UnavailableError
from margins.hyperplane import Hyperplane
from margins.inputs.arrays import Matrix, as_rows, squared_lengths
from margins.kernels.features import FeatureMap
from margins.kernels.quadratic import Expansion
from margins.learning.tasks.task import Task
from margins.learning.tasks.two_classes import NO_MARGIN

_NEEDS_F = (
    "margin", "hyperplane", "w", "b", "alpha", "slack", "support", "budget", "cost",
    "decision_values", "decision_function", "predict",
)  # fmt: skip
_NO_HYPERPLANE = "belongs to one hyperplane, and this f is a ball's, has a score for each class, or comes from decide=."


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Solution(Answer):
    """The answer to a problem, with the proof that it is optimal.

    `solve` returns one, and a fitted estimator has one as `solution_`. It never changes, and its arrays are read-only.

    The answer to a model of data is a `ModelSolution`, which also has `w`, `b`, `margin`, `predict` and more. For any
    other problem, asking for those is an error that says why.

    Attributes
    ----------
    value : float
        The optimal value.
    values : dict
        Each variable's value, by name.
    multipliers : dict
        Each constraint's Lagrange multiplier, by name, with cvxpy's signs.
    certificate : Certificate
        The proof that the answer is optimal.
    method : str
        How the answer was found, in words.
    primal : dict or None
        If the problem came from `dual`, the values of its primal's variables, by name.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(name="x")
    >>> solution = mg.solve(mg.Formulation("bowl", cp.Minimize(x**2), {"floor": x >= 3}))
    >>> print(f"x = {solution.values['x']:.4g}, with the multiplier {solution.multipliers['floor']:.4g}")
    x = 3, with the multiplier 6
    """

    why_no_f: str = ""
    why_not_engine: str = ""

    def __getattr__(self, name: str) -> Any:
        if name not in _NEEDS_F:
            raise AttributeError(f"A Solution has no attribute {name!r}.")
        # A property of the subclass that raises an AttributeError ends here too, so it is asked again for its reason.
        if isinstance(own := getattr(type(self), name, None), property):
            return own.__get__(self)
        raise UnavailableError(self.why_no_f)

    def kkt(self) -> pd.DataFrame:
        """Tabulate complementary slackness: at the optimum, each constraint's slack or its multiplier is 0.

        Returns
        -------
        pandas.DataFrame
            A row for each `entry` of each `constraint`, with its `slack`, its `multiplier`, their `product`, and
            whether it is `active`. A cone is one entry, and a semidefinite constraint has one for each eigenvalue.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import margins as mg
        >>> x = cp.Variable(name="x")
        >>> solution = mg.solve(mg.Formulation("bowl", cp.Minimize(x**2), {"floor": x >= 3, "cap": x <= 5}))
        >>> solution.kkt()[["constraint", "slack", "multiplier", "active"]].round(6)
          constraint  slack  multiplier  active
        0      floor    0.0         6.0    True
        1        cap    2.0         0.0   False
        """
        return kkt_table(self.statement(), self.values, self.multipliers)

    def warn(self, prefix: str = "", stacklevel: int = 3, if_flat: str | None = None) -> None:
        """Warn if this answer has no proof, or no margin. `if_flat` takes the place of the usual words for that."""
        if isinstance(self, ModelSolution) and np.inf == self.M and self.task.flat_warning:
            warnings.warn(prefix + (if_flat or self.task.flat_warning), NoMarginWarning, stacklevel=stacklevel)
        if not self.certificate.ok:
            warnings.warn(prefix + str(self.warning()), CertificateWarning, stacklevel=stacklevel)

    def _figures(self) -> list[str]:
        return [f"value {self.value:.8g}"]

    def __repr__(self) -> str:
        return f"Solution: {', '.join(self._figures())}\n  {self.certificate.verdict}: {self.certificate.one_line()}"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ModelSolution(Solution):
    """The answer to a model of data: a `Solution` that also has a decision function f(x) = w·x + b.

    A classifier's f is scaled so that the margin's edges are at f = ±1. Beside all that a `Solution` has, it has these.

    Attributes
    ----------
    w : ndarray or None
        The weights. It is None for a problem that sees only the Gram matrix.
    b : float
        The intercept. A joint model has one for each class.
    margin : float
        M = 1/‖w‖, the distance from the boundary to either edge.
    hyperplane : Hyperplane
        The boundary, with ‖β‖ = 1. A problem that sees only the Gram matrix has none.
    decision_values : ndarray of shape (n_samples,)
        f at each training row.
    slack : ndarray of shape (n_samples,)
        How far each row lies beyond its edge, in the units of f.
    alpha : ndarray of shape (n_samples,) or None
        Each row's Lagrange multiplier. In a classifier w = Σαᵢyᵢxᵢ, and otherwise w = Σαᵢxᵢ.
    support : ndarray of int
        The positions of the support vectors.
    budget, cost : float
        The total slack, and the price of one unit of it. The problem gives one, and the answer implies the other.
        Where the model has no such price, `cost` is NaN.
    tube : float
        The half-width of a regression's tube.
    squared_radius : float or None
        R, if f is a ball's: f(x) = R − ‖x − w/2‖².

    Examples
    --------
    >>> import margins as mg
    >>> solution = mg.solve(mg.formulations.canonical_primal([[0], [1], [3], [7]], [-1, -1, 1, 1], cost=10))
    >>> print(solution.hyperplane)
    −2 + 1·x1 = 0
    >>> solution.alpha.round(6).tolist()
    [0.0, 0.5, 0.5, 0.0]
    """

    task: Task
    decision_values: Array
    slack: Array
    support: Indices
    edge_width: float  # τ: a row this close to its edge is on it
    budget: float
    cost: float
    # f = intercept + w·x, and M = 1/‖w‖. Each is None where the problem does not determine it.
    w: Array | None = None
    intercept: Any = None
    M: float | None = None
    alpha: Array | None = None
    coefficients: Array | None = None  # each row's aᵢ in w = Σaᵢxᵢ, so αᵢyᵢ for a classifier
    tube: float = 0.0
    squared_radius: float | None = None
    # The x that w multiplies is the user's row after a kernel's `features` or the model's `expansion`, if there is one.
    features: FeatureMap | None = None
    expansion: Expansion | None = None
    takes_gram: bool = False  # then x holds the kernel's values at the training rows
    rule: Callable[[Any], Array] | None = None  # the model's own f, from decide=

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "decision_values", self.with_exact_zeros(self.decision_values))
        for array in (self.w, self.alpha, self.coefficients, self.slack, self.decision_values, self.support):
            if array is not None:
                array.flags.writeable = False

    @property
    def margin(self) -> float:
        """M = 1/‖w‖, the distance from the hyperplane to either edge."""
        if self.M is None:
            raise UnavailableError(f"The margin {_NO_HYPERPLANE}")
        return self.M

    @property
    def b(self) -> Any:
        """The intercept; for a joint model, one for each class."""
        if self.intercept is None:
            raise UnavailableError(f"The intercept {_NO_HYPERPLANE}")
        return self.intercept

    @property
    def is_flat(self) -> bool:
        """Whether w = 0, so that f is the same everywhere."""
        return np.inf == self.M

    @property
    def hyperplane(self) -> Hyperplane:
        """The text's hyperplane, with ‖β‖ = 1."""
        if np.isinf(self.margin):
            raise UnavailableError(NO_MARGIN)
        if self.w is None:
            raise UnavailableError(
                "The dual sees only the Gram matrix, so it has no hyperplane in the columns. Its "
                "f(x) is b + Σ αᵢyᵢK(x, xᵢ); for a linear kernel, w = Σ αᵢyᵢxᵢ."
            )
        return Hyperplane(self.b * self.margin, self.w * self.margin)

    def decision_function(self, X: ArrayLike) -> Array:
        """Evaluate the decision function f at new rows.

        Parameters
        ----------
        X : array-like
            Rows like those that the problem was stated on. If it was stated on a Gram matrix, each row holds the
            kernel's values K(x, xᵢ) at every training row.

        Returns
        -------
        ndarray
            f at each row.

        Examples
        --------
        >>> import margins as mg
        >>> solution = mg.solve(mg.formulations.hard_margin([[1], [3]], [-1, 1]))
        >>> solution.decision_function([[0], [5]]).round(6).tolist()
        [-2.0, 3.0]
        """
        if self.rule is not None:
            return self.with_exact_zeros(self.rule(X))
        factors = self.w
        if self.squared_radius is not None:
            if factors is None or self.takes_gram:
                raise UnavailableError("A ball's f needs K(x, x) too. Use the estimator's own decision_function.")
            return self.with_exact_zeros(self.within_ball(as_rows(X, len(factors))))
        if self.takes_gram and self.coefficients is not None:
            factors = np.zeros(len(self.coefficients)) if self.is_flat else self.coefficients
        if factors is None:
            raise UnavailableError("This fit's f is a sum over a kernel. Use the estimator's own decision_function.")
        count = factors.shape[-1]
        if self.expansion is not None and np.shape(X)[-1] != count:
            X = self.expansion(np.atleast_2d(np.asarray(X, dtype=float)))
        return self.with_exact_zeros(as_rows(X, count) @ factors.T + self.b)

    def within_ball(self, rows: Matrix) -> Array:
        """R − ‖x − c‖². Sparse rows must be multiplied out, though far from the origin that loses digits."""
        assert self.w is not None and self.squared_radius is not None
        if issparse(rows):
            return rows @ self.w + self.b - squared_lengths(rows)
        return self.squared_radius - squared_lengths(rows - self.w / 2)

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict new rows.

        Parameters
        ----------
        X : array-like
            Rows, as for `decision_function`.

        Returns
        -------
        ndarray of shape (n_samples,)
            For a classifier, +1 where f > 0, and −1 elsewhere. For a regression, f itself. For one class,
            +1 where f ≥ 0. For a joint model, the position of the class that scores highest.

        Examples
        --------
        >>> import margins as mg
        >>> mg.solve(mg.formulations.hard_margin([[1], [3]], [-1, 1])).predict([[0], [5]]).tolist()
        [-1, 1]
        """
        return self.task.predicted(self.decision_function(X))

    def with_exact_zeros(self, f: Array) -> Array:
        """f, with 0 where it is only rounding. A point can lie on the boundary, and rounding must not pick its side."""
        width = self.task.zero_width(np.abs(self.decision_values).max(), self.edge_width)
        return np.where(np.abs(f) <= width, 0.0, f)

    def _figures(self) -> list[str]:
        shown = {"M =": self.M if self.task.has_classes else None, "budget": self.budget, "cost": self.cost}
        known = [f"{name} {x:.7g}" for name, x in shown.items() if x is not None and not np.isnan(x)]
        return [*super()._figures(), *known, f"{len(self.support)} support vectors"]
