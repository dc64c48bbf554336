"""The cones of a cone program: how far a vector lies outside one, and how to state one in cvxpy."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array

Kind = Literal["zero", "nonnegative", "second-order", "semidefinite", "exponential", "power"]


@dataclass(frozen=True)
class Cones:
    """`count` cones of one kind, each on `size` consecutive rows. A linear constraint has a cone for each row."""

    kind: Kind
    count: int
    size: int = 1
    exponents: tuple[float, ...] = ()

    @property
    def is_linear(self) -> bool:
        return self.kind in ("zero", "nonnegative")

    def excess(self, vector: Array, dual: bool = False) -> Array:
        """For each row, how far its cone's part of the vector lies outside that cone, or outside its dual cone."""
        v = vector.reshape(self.count, self.size)
        if self.kind == "zero":
            excess = np.zeros(self.count) if dual else np.abs(v[:, 0])
        elif self.kind == "nonnegative":
            excess = -v[:, 0]
        elif self.kind == "second-order":
            excess = np.linalg.norm(v[:, 1:], axis=1) - v[:, 0]
        elif self.kind == "semidefinite":
            i, j, stretch = self._triangle()
            matrices = np.zeros((self.count, i[-1] + 1, i[-1] + 1))
            matrices[:, i, j] = v / stretch
            excess = -np.linalg.eigvalsh(matrices)[:, 0]
        elif self.kind == "exponential":
            excess = _exponential_excess(-v[:, 1], -v[:, 0], np.e * v[:, 2]) if dual else _exponential_excess(*v.T)
        else:
            bases = v[:, :-1] / self.exponents if dual else v[:, :-1]
            excess = np.maximum(np.abs(v[:, -1]) - np.prod(bases.clip(0) ** self.exponents, axis=1), -bases.min(axis=1))
        return np.repeat(excess.clip(0), self.size)

    def member(self) -> tuple[cp.Expression, list[cp.Constraint]]:
        """A new vector of variables, and the constraints that keep it in these cones, which are not linear."""
        if self.kind == "semidefinite":
            i, j, stretch = self._triangle()
            matrices = [cp.Variable((i[-1] + 1, i[-1] + 1), PSD=True) for _ in range(self.count)]
            return cp.hstack([cp.multiply(stretch, matrix[i, j]) for matrix in matrices]), []
        v = cp.Variable((self.count, self.size))
        if self.kind == "second-order":
            constraint = cp.SOC(v[:, 0], v[:, 1:], axis=1)
        elif self.kind == "exponential":
            constraint = cp.ExpCone(v[:, 0], v[:, 1], v[:, 2])
        else:
            constraint = cp.PowConeND(v[:, :-1], v[:, -1], np.tile(self.exponents, (self.count, 1)), axis=1)
        return cp.vec(v, order="C"), [constraint]

    def _triangle(self) -> tuple[Any, Any, Array]:
        """The place of each row in a symmetric matrix. Entries off the diagonal are stored times √2."""
        i, j = np.tril_indices(int((2 * self.size) ** 0.5))
        return i, j, np.where(i == j, 1, 2**0.5)


def _exponential_excess(x: Array, y: Array, z: Array) -> Array:
    """The cone is y·exp(x/y) ≤ z. A point can return to it by lowering x, by raising z, or by making y zero."""
    with np.errstate(all="ignore"):
        inner = np.fmin(x - y * np.log(z / y), y * np.exp(x / y) - z)
    return np.fmin(np.where(y > 0, inner, np.inf), np.max([x, np.abs(y), -z], axis=0))


def cones_of(dimensions: Any, constraint_sizes: list[int]) -> tuple[Cones, ...]:
    """The cones in Clarabel's order, from cvxpy's description. Each linear constraint stays a group of its own."""
    cones, row = [], 0
    for size in constraint_sizes:
        if row < dimensions.zero + dimensions.nonneg:
            cones.append(Cones("zero" if row < dimensions.zero else "nonnegative", size))
        row += size
    curved: list[tuple[Kind, int, tuple[float, ...]]] = [("second-order", size, ()) for size in dimensions.soc]
    curved += [("semidefinite", side * (side + 1) // 2, ()) for side in dimensions.psd]
    curved += [("exponential", 3, ())] * dimensions.exp
    curved += [("power", 3, (exponent, 1 - exponent)) for exponent in dimensions.p3d]
    curved += [("power", len(exponents) + 1, tuple(exponents)) for exponents in dimensions.pnd]
    cones += [Cones(kind, len(list(run)), size, exponents) for (kind, size, exponents), run in groupby(curved)]
    return tuple(cones)
