"""The cones of a cone program, in Clarabel's coordinates, and their duals.

    zero            s = 0                            every z
    nonnegative     s ≥ 0                            its own dual
    second-order    ‖(s₁, s₂, …)‖ ≤ s₀               its own dual
    semidefinite    a symmetric matrix S ⪰ 0         its own dual
    exponential     y·exp(x/y) ≤ z, with y ≥ 0       (u, v, w), such that (−v, −u, e·w) is in the cone
    power           |z| ≤ Πxᵢ^αᵢ, with x ≥ 0         (u, w), such that (u/α, w) is in the cone

A matrix is stored as its lower triangle, by rows. The entries off the diagonal are multiplied by √2, so that the dot
product of two such vectors is that of their matrices.
"""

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
    """`count` cones of one kind, each on `size` consecutive rows. A linear constraint has a cone for each row.

    `exponents` is the α of a power cone.
    """

    kind: Kind
    count: int
    size: int = 1
    exponents: tuple[float, ...] = ()

    @property
    def is_linear(self) -> bool:
        return self.kind in ("zero", "nonnegative")

    def split(self, vector: Array) -> Array:
        """A vector over these rows as a matrix, with a row for each cone."""
        return vector.reshape(self.count, self.size)

    def excess(self, vector: Array, dual: bool = False) -> Array:
        """For each row, how far its cone's part of the vector lies outside that cone, or outside its dual cone."""
        return np.repeat(self._outside(self.split(vector), dual).clip(0), self.size)

    def _outside(self, v: Array, dual: bool) -> Any:
        """For each cone, how far v lies outside it. It is 0 on the surface, and negative inside."""
        if self.kind == "zero":
            return np.zeros(self.count) if dual else np.abs(v[:, 0])
        if self.kind == "semidefinite":
            return -self._least_eigenvalues(v / self._triangle[2])
        if self.kind == "exponential":
            # A point can return to the cone by lowering x, by raising z, or by going to the face where y = 0.
            x, y, z = (_dual_as_primal(v) if dual else v).T
            with np.errstate(all="ignore"):
                to_surface = np.fmin(x - y * np.log(z / y), y * np.exp(x / y) - z)
            return np.fmin(np.where(y > 0, to_surface, np.inf), np.max([x, np.abs(y), -z], axis=0))
        if self.kind == "power":
            bases = v[:, :-1] / self.exponents if dual else v[:, :-1]
            return np.maximum(np.abs(v[:, -1]) - np.prod(bases.clip(0) ** self.exponents, axis=1), -bases.min(axis=1))
        return np.linalg.norm(v[:, 1:], axis=1) - v[:, 0]  # a nonnegative cone is a second-order one of size 1

    def contain(self, vector: Array, room: Array, strict: bool, dual: bool, is_rotated: Mask) -> Mask:
        """For each cone, whether the vector lies in it if each entry may move inwards by its own `room`.

        If `strict`, it must lie strictly inside although each entry moves outwards. Unlike a bound on the excess, this
        does not let a small entry hide behind a large one in the same cone. A second-order cone that `is_rotated` is
        given as (u, v, w), with uv ≥ ‖w‖², or 4uv ≥ ‖w‖² for the dual.
        """
        v, room = self.split(vector), self.split(-room if strict else room)
        if self.kind == "semidefinite":
            return self._are_semidefinite(v, room, strict)
        if self.kind == "exponential":
            if dual:
                v, room = _dual_as_primal(v), room[:, [1, 0, 2]] * [1, 1, np.e]
            return _are_exponential(v, room, strict)
        # The other cones bound the magnitudes of some entries by the rest.
        raised, shrunk = v + room, (np.abs(v) - room).clip(0)
        outside = self._outside(np.where(self.inward, raised, shrunk), dual)
        if is_rotated.any():
            mean = np.sqrt(raised[:, :2].clip(0).prod(axis=1)) * (2 if dual else 1)
            if_rotated = np.maximum(np.linalg.norm(shrunk[:, 2:], axis=1) - mean, -raised[:, :2].min(axis=1))
            outside = np.where(is_rotated, if_rotated, outside)
        return np.asarray(outside < 0 if strict else outside <= 0)

    def _are_semidefinite(self, v: Array, room: Array, strict: bool) -> Mask:
        """Each matrix is scaled to a unit diagonal, where an eigenvalue's rounding error is small beside every row."""
        i, j, weights = self._triangle
        entries = np.where(i == j, v + room, v)
        roots = np.sqrt(entries[:, i == j].clip(0))
        scale = roots[:, i] * roots[:, j] * weights
        divisor = np.where(scale > 0, scale, 1)
        least = self._least_eigenvalues((entries / divisor).clip(-2, 2))  # an entry past ±1 already decides it
        if strict:
            return np.asarray((roots > 0).all(axis=1) & (least > (-room / divisor).max(axis=1)))
        # A 0 on the diagonal needs a row of zeros.
        return np.asarray((least >= -4 * EPS * roots.shape[1]) & ((scale > 0) | (entries == 0)).all(axis=1))

    def _least_eigenvalues(self, triangles: Array) -> Any:
        i, j, _ = self._triangle
        matrices = np.zeros((self.count, i[-1] + 1, i[-1] + 1))
        matrices[:, i, j] = triangles
        return np.linalg.eigvalsh(matrices)[:, 0]

    @property
    def _triangle(self) -> tuple[Any, Any, Array]:
        """For each row of a semidefinite cone: its place (i, j) in the matrix, and the weight that it carries."""
        i, j = np.tril_indices(int((2 * self.size) ** 0.5))
        return i, j, np.where(i == j, 1, 2**0.5)

    @property
    def inward(self) -> Array:
        """A direction that leads from any point of one cone to its inside. The zero cone has none."""
        if self.kind == "semidefinite":
            return np.asarray(self._triangle[2] == 1, dtype=float)  # the identity
        if self.kind == "exponential":
            return np.array([-1.0, 1, 1])
        leading = {"zero": 0, "power": self.size - 1}.get(self.kind, 1)
        return np.asarray(np.arange(self.size) < leading, dtype=float)

    @property
    def stretches(self) -> Array:
        """The uneven scalings of one cone's rows that map it onto itself. A column has the logarithms of the factors.

        They are DSD for a matrix S and a diagonal D, and (tu, v/t, w) for a rotated cone. A power cone's xᵢ may be
        multiplied by t if its z is by t^αᵢ. An exponential cone's z may be multiplied by t if its x gains y·log t.
        """
        identity = np.eye(self.size, self.size if self.kind == "power" else 3)
        if self.kind == "semidefinite":
            i, j, _ = self._triangle
            return np.asarray(np.eye(i[-1] + 1)[i] + np.eye(i[-1] + 1)[j])
        if self.kind == "power":
            return np.vstack([identity[:-1, :-1], self.exponents])
        if self.kind == "second-order":
            return identity[:, :1] - identity[:, 1:2]
        return identity[:, 2:] if self.kind == "exponential" else identity[:, :0]

    def member(self) -> tuple[cp.Expression, list[cp.Constraint]]:
        """A new vector of variables, and the constraints that keep it in these cones, which are not linear."""
        if self.kind == "semidefinite":
            i, j, weights = self._triangle
            matrices = [cp.Variable((i[-1] + 1, i[-1] + 1), PSD=True) for _ in range(self.count)]
            return cp.hstack([cp.multiply(weights, matrix[i, j]) for matrix in matrices]), []
        v = cp.Variable((self.count, self.size))
        if self.kind == "second-order":
            constraint = cp.SOC(v[:, 0], v[:, 1:], axis=1)
        elif self.kind == "exponential":
            constraint = cp.ExpCone(v[:, 0], v[:, 1], v[:, 2])
        else:
            constraint = cp.PowConeND(v[:, :-1], v[:, -1], np.tile(self.exponents, (self.count, 1)), axis=1)
        return cp.vec(v, order="C"), [constraint]


def _dual_as_primal(v: Array) -> Array:
    """The points that lie in the exponential cone exactly if these lie in its dual."""
    return v[:, [1, 0, 2]] * [-1, -1, np.e]


def _are_exponential(v: Array, room: Array, strict: bool) -> Mask:
    """The cone is x ≤ y·log(z/y). That is not monotone in y, so y is tried lowered, as it is, and raised."""
    x, z = v[:, 0] - room[:, 0], v[:, 2] + room[:, 2]
    y = v[:, 1] + np.outer([-1, 0, 1], room[:, 1])
    limit = -rel_entr(y.clip(0), z)
    if strict:
        return np.asarray(((x < limit) & (y > 0)).all(axis=0))
    return np.asarray((x <= limit).any(axis=0) & (y[2] >= 0))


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
