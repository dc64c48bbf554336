"""Second-order terms of the columns, and the curved boundary that a hyperplane in them describes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.arrays import Array, Indices
from margins.hyperplane import written_sum
from margins.inputs import limits
from margins.inputs.arrays import as_rows, dense, in_order


def _pairs(p: int, cross_terms: bool) -> tuple[Indices, Indices]:
    """The two factors of each term: the squares, then xⱼxₖ for j < k."""
    j, k = np.triu_indices(p if cross_terms else 0, 1)
    return np.concatenate([np.arange(p), j]), np.concatenate([np.arange(p), k])


def second_order(X: Array, cross_terms: bool) -> Array:
    """The columns x₁², …, x_p², followed with `cross_terms` by every xⱼxₖ."""
    n, p = X.shape
    limits.check_expansion(n, 2 * p + cross_terms * p * (p - 1) // 2)
    X, (j, k) = dense(X), _pairs(p, cross_terms)
    return X[:, j] * X[:, k]


def second_order_names(names: Sequence[str], cross_terms: bool) -> list[str]:
    pairs = zip(*_pairs(len(names), cross_terms), strict=True)
    return [f"{names[j]}²" if j == k else f"{names[j]}·{names[k]}" for j, k in pairs]


def unscaled(b: float, w: Array, centre: Array, spread: Array) -> tuple[float, Array]:
    """b + w·(z, any second-order terms of z) as a constant and coefficients in x, where z = (x − centre) / spread."""
    p = len(centre)
    j, k = (factor[: len(w) - p] for factor in _pairs(p, cross_terms=len(w) > 2 * p))
    slope, second = w[:p] / spread, w[p:] / (spread[j] * spread[k])
    linear = slope - np.bincount(j, second * centre[k], p) - np.bincount(k, second * centre[j], p)
    return float(b - slope @ centre + second @ (centre[j] * centre[k])), np.concatenate([linear, second])


@dataclass(frozen=True)
class Expansion:
    """The map from the columns to the columns followed by their second-order terms."""

    cross_terms: bool

    def __call__(self, X: Array) -> Array:
        terms = second_order(X, self.cross_terms)  # which first checks that there is room
        return np.hstack([dense(X), terms])

    def names(self, columns: list[str]) -> list[str]:
        return columns + second_order_names(columns, self.cross_terms)

    def by_column(self, values: Array, p: int) -> Array:
        """A value for each feature, summed for each of the p columns. A term's two factors get half each."""
        return values[:p] + sum(np.bincount(factor, values[p:] / 2, p) for factor in _pairs(p, self.cross_terms))


@dataclass(frozen=True, eq=False)
class Quadratic:
    """The decision function of a `QuadraticClassifier` in your own columns, as its `quadratic_` gives it.

    It is f(x) = constant + linear·x + xᵀ matrix x. It prints as the equation of the boundary, f = 0.

    Attributes
    ----------
    constant : float
        The constant term.
    linear : pandas.Series
        The coefficient of each column.
    matrix : pandas.DataFrame
        The symmetric matrix of the second-order terms.

    Examples
    --------
    >>> import margins as mg
    >>> f = mg.QuadraticClassifier(cost=10).fit([[-1], [0], [1]], [1, -1, 1]).quadratic_
    >>> round(f.constant, 6), f.matrix.round(6).to_numpy().tolist()
    (-1.0, [[2.0]])
    """

    constant: float
    linear: pd.Series
    matrix: pd.DataFrame

    @classmethod
    def unscaled(cls, b: float, w: Array, centre: Array, spread: Array, names: list[str]) -> "Quadratic":
        """b + w·(z, second-order terms of z), rewritten in x, where z = (x − centre) / spread."""
        p = len(names)
        constant, coefficients = unscaled(b, w, centre, spread)
        A = np.zeros((p, p))
        A[_pairs(p, cross_terms=len(w) > 2 * p)] = coefficients[p:]
        return cls(constant, pd.Series(coefficients[:p], names), pd.DataFrame((A + A.T) / 2, names, names))

    def __call__(self, X: ArrayLike) -> Array:
        """Evaluate the decision function.

        Parameters
        ----------
        X : table or array
            Rows of numbers, with a column for each entry of `linear`. A text column must be given as its indicators.

        Returns
        -------
        ndarray of shape (n_samples,)
            f at each row.

        Examples
        --------
        >>> import margins as mg
        >>> f = mg.QuadraticClassifier(cost=10).fit([[-1], [0], [1]], [1, -1, 1]).quadratic_
        >>> f([[2]]).round(6).tolist()
        [7.0]
        """
        x = as_rows(in_order(X, self.linear.index), len(self.linear))
        return self.constant + x @ self.linear.to_numpy() + (x * (x @ self.matrix.to_numpy())).sum(axis=1)

    def __str__(self) -> str:
        j, k = _pairs(len(self.linear), cross_terms=True)
        names = second_order_names(list(self.linear.index), cross_terms=True)
        second = zip(names, self.matrix.to_numpy()[j, k] * np.where(j == k, 1, 2), strict=True)
        return written_sum(self.constant, [*self.linear.items(), *second]) + " = 0"
