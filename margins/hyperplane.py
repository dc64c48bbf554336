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
    """The points x with β₀ + β·x = 0. The coefficients are kept as given; β need not have norm 1.

    `names` are what the coordinates are called in print: by default x1, x2, ….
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
        """(β₀ + β·x) / ‖β‖ for each row: positive on the side to which β points."""
        X = in_order(X, self.names)
        return (self.beta0 + as_rows(X, len(self.beta)) @ self.beta) / np.linalg.norm(self.beta)

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """The side of each row, +1 or −1. A point on the hyperplane gets −1."""
        return np.where(self.signed_distance(X) > 0, 1, -1)

    def margin(self, X: ArrayLike, y: ArrayLike) -> float:
        """The least of yᵢ times the signed distance: negative if a point is on the wrong side."""
        distance = self.signed_distance(X)
        return float(np.min(as_signs(y, len(distance)) * distance))

    def separates(self, X: ArrayLike, y: ArrayLike) -> bool:
        """Whether every point lies strictly on the side that its label, ±1, names."""
        return self.margin(X, y) > 0

    def __str__(self) -> str:
        return written_sum(self.beta0, zip(self.names, self.beta, strict=True)) + " = 0"
