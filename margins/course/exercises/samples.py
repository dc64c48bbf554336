"""The samples on which answers are tried."""

import numpy as np

from margins import datasets
from margins.convex.arrays import Array


def toy(name: str) -> tuple[Array, Array]:
    table, labels = datasets.toy(name).train
    return table.to_numpy(), labels.to_numpy(dtype=float)


def clouds(rows: int, columns: int, apart: float) -> tuple[Array, Array]:
    """Two normal clouds whose means are `apart` in each column.

    They are unequal and lie away from the origin, so that a model with no intercept gets another answer.
    """
    rng = np.random.default_rng([rows, columns])
    y = np.where(np.arange(rows) % 5 < 2, 1.0, -1.0)
    return rng.normal(size=(rows, columns)) + apart / 2 * y[:, None] + 1.5, y


def mirrored(X: Array, y: Array) -> tuple[Array, Array]:
    """With the labels swapped, b changes its sign. With every other column negated too, w gets both signs."""
    return X * np.resize([1, -1], X.shape[1]), -y


def overlapping_samples() -> list[tuple[Array, Array]]:
    """Between them, b and the coefficients take both signs, and a point lies far out on either side."""
    X, y = clouds(25, 3, apart=2)
    X[0] -= 5
    X[1] += 7
    return [toy("overlapping"), mirrored(X, y), (-3 - X[1:16], y[1:16])]


def trials_by_cost() -> list[tuple[Array, Array, float]]:
    """Arguments (X, y, cost) at which some points have slack, so that a cap on α binds."""
    return [(X, y, cost) for (X, y), cost in zip(overlapping_samples(), (2.0, 0.5, 0.3), strict=True)]
