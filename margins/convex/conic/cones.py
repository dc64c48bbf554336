"""The cones of a cone program: how far a vector lies outside one, and how to state one in cvxpy."""

from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import cvxpy as cp
import numpy as np
from scipy.special import rel_entr

from margins.convex.arrays import EPS, Array, Mask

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

    def contain(self, vector: Array, room: Array, strict: bool, dual: bool, rotated: Mask) -> Mask:
        """For each cone, whether the vector lies in it once each entry has moved by its `room`: inwards, or if `strict`
        outwards. The `rotated` second-order cones are given as (u, v, w), with uv ≥ ‖w‖², or 4uv ≥ ‖w‖² for the dual.
        """
        v, room = vector.reshape(self.count, self.size), room.reshape(self.count, self.size) * (-1 if strict else 1)
        raised, shrunk = v + room, (np.abs(v) - room).clip(0)
        at_least = np.greater if strict else np.greater_equal
        if self.is_linear:
            return np.asarray(at_least(raised, 0) if self.kind == "nonnegative" else (shrunk == 0) | dual)[:, 0]
        if self.kind == "semidefinite":
            return self._are_semidefinite(v, room, strict)
        if self.kind == "exponential":
            if dual:
                v, room = v[:, [1, 0, 2]] * [-1, -1, np.e], room[:, [1, 0, 2]] * [1, 1, np.e]
            x, z = v[:, 0] - room[:, 0], v[:, 2] + room[:, 2]
            y = v[:, 1] + np.outer([-1, 0, 1], room[:, 1])
            below = at_least(-rel_entr(y.clip(0), z), x) & at_least(z, 0)
            return np.asarray((below & (y > 0)).all(axis=0) if strict else below.any(axis=0) & (y[2] >= 0))
        if self.kind == "power":
            bases = raised[:, :-1] / self.exponents if dual else raised[:, :-1]
            return np.asarray(
                at_least(np.prod(bases.clip(0) ** self.exponents, axis=1), shrunk[:, -1]) & (bases >= 0).all(axis=1)
            )
        mean = np.sqrt(raised[:, :2].clip(0).prod(axis=1)) * (2 if dual else 1)
        turned = at_least(mean, np.linalg.norm(shrunk[:, 2:], axis=1)) & (raised[:, :2] >= 0).all(axis=1)
        return np.where(rotated, turned, at_least(raised[:, 0], np.linalg.norm(shrunk[:, 1:], axis=1)))

    def _are_semidefinite(self, v: Array, room: Array, strict: bool) -> Mask:
        """Judged with a unit diagonal, where an eigenvalue's rounding error is small beside every row."""
        i, j, stretch = self._triangle()
        diagonal = (v + room)[:, i == j]
        root = np.sqrt(diagonal.clip(0))
        scale = root[:, i] * root[:, j] * stretch
        entries = np.where(i == j, v + room, v)
        matrices = np.zeros((self.count, i[-1] + 1, i[-1] + 1))
        matrices[:, i, j] = (entries / np.where(scale > 0, scale, 1)).clip(-2, 2)
        least = np.linalg.eigvalsh(matrices)[:, 0]
        if strict:
            return np.asarray(
                (diagonal > 0).all(axis=1) & (least > (-room / np.where(scale > 0, scale, 1)).max(axis=1))
            )
        return np.asarray((least >= -4 * EPS * len(root.T)) & ((scale > 0) | (entries == 0)).all(axis=1))

    @property
    def inward(self) -> Array:
        """A direction that leads from any point of one curved cone to its inside."""
        if self.kind == "semidefinite":
            return np.asarray(self._triangle()[2] == 1, dtype=float)
        if self.kind == "exponential":
            return np.array([-1.0, 1, 1])
        leading = {"second-order": 1, "power": self.size - 1}.get(self.kind, 0)
        return np.asarray(np.arange(self.size) < leading, dtype=float)

    @property
    def stretches(self) -> Array:
        """In each column, the logarithms of factors for one cone's rows that map the cone onto itself.

        That of a second-order cone is for the rotated form. That of the exponential cone also shifts its first row.
        """
        unit = np.eye(self.size, self.size if self.kind == "power" else 3)
        if self.kind == "semidefinite":
            i, j, _ = self._triangle()
            return np.asarray(np.eye(i[-1] + 1)[i] + np.eye(i[-1] + 1)[j])
        if self.kind == "power":
            return np.vstack([unit[:-1, :-1], self.exponents])
        if self.kind == "second-order" and self.size > 1:
            return unit[:, :1] - unit[:, 1:2]
        return unit[:, 2:] if self.kind == "exponential" else unit[:, :0]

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
