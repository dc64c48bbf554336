"""Feature maps: φ with K(x, x′) = φ(x)·φ(x′)."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import combinations_with_replacement
from math import comb, factorial, prod
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.arrays import EPS, Array
from margins.inputs import limits
from margins.inputs.arrays import as_points, as_rows, column_names, dense, in_order
from margins.kernels.algebra import Kernel, as_kernel
from margins.kernels.arguments import superscript
from margins.kernels.check import gram_matrix, is_precomputed, require_gram
from margins.kernels.standard import Linear, Polynomial


@dataclass(frozen=True, eq=False)
class FeatureMap:
    """A kernel's feature map φ, as `kernels.feature_map` returns it.

    Attributes
    ----------
    names : list of str
        The name of each feature.
    explicit : bool
        If True, K(x, x′) = φ(x)·φ(x′) at any two points. Otherwise the map was made from a Gram matrix, and that holds
        if either point is among those from which it was made.

    Examples
    --------
    >>> from margins.kernels import Radial, feature_map
    >>> phi = feature_map(Radial(), [[0], [1], [3]])
    >>> phi.names, phi.explicit
    (['φ1', 'φ2', 'φ3'], False)
    """

    names: list[str]
    explicit: bool
    _inputs: list[str] = field(repr=False)
    apply: Callable[[Array], Array] = field(repr=False)

    def __call__(self, X: ArrayLike) -> pd.DataFrame:
        """Compute the features of some points.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.

        Returns
        -------
        pandas.DataFrame
            A row for each point, and a column for each of `names`.

        Examples
        --------
        >>> from margins.kernels import Polynomial, feature_map
        >>> feature_map(Polynomial(2, coef0=0), [[1, 2]])([[1, 2]]).round(3)
           x1²  x2²  √2·x1·x2
        0  1.0  4.0     2.828
        """
        index = X.index if isinstance(X, pd.DataFrame) else None
        points = as_rows(in_order(X, self._inputs), len(self._inputs))
        if self.explicit:
            limits.check_expansion(points.shape[0], len(self.names))
        else:
            limits.check_table(points.shape[0], len(self.names))
        return pd.DataFrame(self.apply(points), index=index, columns=self.names)


def feature_map(kernel: Any, X: ArrayLike) -> FeatureMap:
    """Find a kernel's feature map: a φ with K(x, x′) = φ(x)·φ(x′).

    A linear classifier on those features is the same as a machine with the kernel.

    Parameters
    ----------
    kernel : Kernel or callable
        `kernels.Linear` and `kernels.Polynomial` have explicit features. For any other kernel they come from the
        eigenvectors of its Gram matrix on X.
    X : array-like of shape (n_samples, n_features)
        The points.

    Returns
    -------
    FeatureMap
        The map φ, to call on points.

    Examples
    --------
    >>> from margins.kernels import Polynomial, feature_map
    >>> feature_map(Polynomial(2, coef0=0), [[1, 2], [3, 4]]).names
    ['x1²', 'x2²', '√2·x1·x2']
    """
    points = as_points(X, takes_sparse=True)
    inputs = [str(name) for name in getattr(X, "columns", column_names(points.shape[1]))]
    count = explicit_count(kernel, len(inputs))
    if count is None:
        return gram_feature_map(kernel, points, inputs)
    limits.check_expansion(points.shape[0], count)
    if isinstance(kernel, Linear):
        return FeatureMap(inputs, True, inputs, _written_out)
    terms = _terms(kernel, len(inputs))
    names = [_name(powers, weight, inputs) for powers, weight in terms]
    return FeatureMap(names, True, inputs, partial(_monomials, terms))


def gram_feature_map(
    kernel: Any, points: Array, inputs: list[str] | None = None, with_remainder: bool = False
) -> FeatureMap:
    """The map from the eigenvectors of the Gram matrix, which has at most one feature for each point.

    `with_remainder` adds one more: the length of the part of φ(x) that the others miss. It is 0 at these points.
    """
    given = None if is_precomputed(kernel) else as_kernel(kernel).fixed_on(points)
    K = gram_matrix(given or kernel, points)
    require_gram(K)
    eigenvalues, vectors = spectrum(K)
    names = [f"φ{j + 1}" for j in range(len(eigenvalues))]
    project = partial(_projected, given, points.copy(), vectors / np.sqrt(eigenvalues))
    if with_remainder:
        names, project = [*names, "φ⊥"], partial(_with_remainder, as_kernel(given), project)
    return FeatureMap(names, False, inputs or column_names(points.shape[1]), project)


def explicit_count(kernel: Any, columns: int) -> int | None:
    """How many features the explicit map has, or None if the kernel has no such map."""
    if type(kernel) is Polynomial:
        degree = int(kernel.degree)
        return comb(columns + bool(kernel.coef0) + degree - 1, degree)
    return columns if type(kernel) is Linear else None


def spectrum(K: Array) -> tuple[Array, Array]:
    """The eigenvalues of K that stand above rounding, largest first, and their vectors."""
    eigenvalues, vectors = np.linalg.eigh(K)
    keep = np.flatnonzero(eigenvalues > 16 * EPS * max(eigenvalues[-1], 0))[::-1]
    return eigenvalues[keep], vectors[:, keep]


def _written_out(X: Array) -> Array:
    return dense(X).copy()


def _projected(kernel: Kernel | None, centres: Array, projection: Array, X: Array) -> Array:
    if kernel is None:
        return X @ projection
    return np.vstack([kernel(X[i : i + 1000], centres) @ projection for i in range(0, X.shape[0], 1000)])


def _with_remainder(kernel: Kernel, project: Callable[[Array], Array], X: Array) -> Array:
    features, squares = project(X), kernel.gram_diagonal(X)
    missed = squares - np.einsum("ij,ij->i", features, features)
    return np.column_stack([features, np.sqrt(missed * (missed > 1e-11 * squares))])


def _terms(kernel: Polynomial, columns: int) -> list[tuple[Counter[int], float]]:
    """Each monomial, as the power of each column in it, with its weight in the multinomial theorem."""
    d = int(kernel.degree)
    terms = []
    for order in range(0 if kernel.coef0 else d, d + 1):
        monomials = map(Counter, combinations_with_replacement(range(columns), order))
        for powers in sorted(monomials, key=len):  # pure powers before mixed ones
            ways = factorial(d) // prod(map(factorial, [d - order, *powers.values()]))
            terms.append((powers, ways * float(kernel.coef0) ** (d - order) * float(kernel.gamma) ** order))
    return terms


def _name(powers: Counter[int], weight: float, inputs: list[str]) -> str:
    factors = [inputs[j] + (superscript(power) if power > 1 else "") for j, power in powers.items()]
    return "·".join(([] if weight == 1 else [f"√{weight:g}"]) + factors) or "1"


def _monomials(terms: list[tuple[Counter[int], float]], X: Array) -> Array:
    X, features = dense(X), np.empty((X.shape[0], len(terms)))
    for k, (powers, weight) in enumerate(terms):
        features[:, k] = np.sqrt(weight) * prod(X[:, j] ** power for j, power in powers.items())
    return features
