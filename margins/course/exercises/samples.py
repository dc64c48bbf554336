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


def trials_by_cost() -> list[tuple[Array, Array, float]]:
    """Arguments (X, y, cost) at which some points have slack, so that a cap on α binds."""
    return [(*toy("overlapping"), 2.0), (*clouds(25, 3, apart=1), 0.5)]
