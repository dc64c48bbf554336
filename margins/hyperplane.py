"""A hyperplane, its two sides, and distances from it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from margins.convex.arrays import Array
from margins.inputs.arrays import as_rows, as_signs, column_names, in_order


def written_sum(constant: float, terms: Iterable[tuple[str, float]]) -> str:
    """A constant and named terms as one expression, such as 1 + 2·x1 − 3·x2."""
    named = [(f"[{name}]" if name[:1].isdigit() else name, value) for name, value in terms if value]  # not 0.5·2
    parts = [f" {'−' if value < 0 else '+'} {abs(value):.6g}·{name}" for name, value in named]
    return f"{'−' * (constant < 0)}{abs(constant):.6g}" + "".join(parts)


@dataclass(frozen=True, init=False, eq=False)
class Hyperplane:
    """The hyperplane β₀ + β·x = 0, with its two sides and the distances from it.

    Make one to try a boundary by hand. A fitted linear classifier has one as `hyperplane_`. It prints as its equation.

    Parameters
    ----------
    beta0 : float
        The constant β₀.
    beta : array-like of shape (n_features,)
        The normal vector β, which points to the side of class +1. It may have any length but 0.
    names : sequence of str, optional
        What the coordinates are called in print. By default, x1, x2, ….

    Attributes
    ----------
    beta0 : float
        β₀, as it was given.
    beta : ndarray of shape (n_features,)
        β, as it was given.
    names : tuple of str
        The names of the coordinates.

    Examples
    --------
    >>> import margins as mg
    >>> print(mg.Hyperplane(-5, [3, 4], names=["width", "height"]))
    −5 + 3·width + 4·height = 0
    """

    beta0: float
    beta: Array
    names: tuple[str, ...]

    def __init__(self, beta0: float, beta: ArrayLike, *, names: Iterable[str] | None = None) -> None:
        normal = np.array(beta, dtype=float, ndmin=1)
        if np.size(beta0) != 1 or normal.ndim != 1:
            raise ValueError("Hyperplane(beta0, beta) takes one number, then a flat sequence of numbers.")
        offset = np.asarray(beta0, dtype=float).item()
        if not (np.isfinite(offset) and np.isfinite(normal).all()):
            raise ValueError("beta0 and beta must be finite numbers. A cvxpy variable has none until solved.")
        if not normal.any():
            raise ValueError("beta is zero, so β₀ + β·x = 0 describes no hyperplane.")
        called = tuple(column_names(len(normal)) if names is None else map(str, names))
        if len(called) != len(normal):
            raise ValueError(f"beta has {len(normal)} coefficients, but there are {len(called)} names.")
        normal.flags.writeable = False
        object.__setattr__(self, "beta0", offset)
        object.__setattr__(self, "beta", normal)
        object.__setattr__(self, "names", called)

    def signed_distance(self, X: ArrayLike) -> Array:
        """Measure how far each point is from the hyperplane.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
            (β₀ + β·x)/‖β‖, which is positive on the side to which β points.

        Examples
        --------
        >>> import margins as mg
        >>> mg.Hyperplane(-5, [3, 4]).signed_distance([[0, 0], [3, 4]]).tolist()
        [-1.0, 4.0]
        """
        X = in_order(X, self.names)
        return (self.beta0 + as_rows(X, len(self.beta)) @ self.beta) / np.linalg.norm(self.beta)

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """Say on which side each point lies.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.

        Returns
        -------
        ndarray of shape (n_samples,)
            +1 on the side to which β points, and −1 on the other side or on the hyperplane itself.

        Examples
        --------
        >>> import margins as mg
        >>> mg.Hyperplane(-5, [3, 4]).predict([[0, 0], [3, 4]]).tolist()
        [-1, 1]
        """
        return np.where(self.signed_distance(X) > 0, 1, -1)

    def margin(self, X: ArrayLike, y: ArrayLike) -> float:
        """Measure the margin that this hyperplane leaves on labelled points.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.
        y : array-like of shape (n_samples,)
            Their labels, −1 or +1.

        Returns
        -------
        float
            The least of yᵢ times the signed distance. It is negative if a point is on the wrong side.

        Examples
        --------
        >>> import margins as mg
        >>> mg.Hyperplane(-5, [3, 4]).margin([[0, 0], [3, 4]], [-1, 1])
        1.0
        """
        distance = self.signed_distance(X)
        return float(np.min(as_signs(y, len(distance)) * distance))

    def separates(self, X: ArrayLike, y: ArrayLike) -> bool:
        """Say whether the hyperplane separates two classes.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The points.
        y : array-like of shape (n_samples,)
            Their labels, −1 or +1.

        Returns
        -------
        bool
            Whether every point lies strictly on the side that its label names.

        Examples
        --------
        >>> import margins as mg
        >>> mg.Hyperplane(-5, [3, 4]).separates([[0, 0], [3, 4]], [-1, 1])
        True
        """
        return self.margin(X, y) > 0

    def __str__(self) -> str:
        return written_sum(self.beta0, zip(self.names, self.beta, strict=True)) + " = 0"
