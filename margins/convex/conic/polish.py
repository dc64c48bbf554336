"""From an interior-point answer to the exact one, for linear, second-order and exponential cones.

The answer shows which constraints are active long before it has all its digits. Holding those as equalities,
Newton's method solves the KKT conditions: in one step, if every constraint is linear.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import qdldl
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, gmres

from margins.convex.arrays import Array, Indices, Mask
from margins.convex.conic.program import ConeProgram, Point

_STEPS = 8
_LONG_STEP = 1e-3  # the answer is closer than this, so a longer step has missed an active constraint
_FAR = 100.0  # a point this far away has slid along a line of equally good ones, and lost its digits
_RIDGE = 1e-8  # lets the KKT matrix be factored when it is singular; the steps are solved without it


@dataclass(frozen=True, eq=False)
class _ActiveSet:
    """The active constraints are `normals` @ s = 0, with these `multipliers`. `zero` marks the rows where s = 0.

    On the surface of a cone the constraint is curved. It adds BᵀB − RᵀR to the Hessian in s, where B is `bend` and
    R is `radial`.
    """

    zero: Mask
    normals: sp.csr_array
    multipliers: Array
    bend: sp.csr_array
    radial: sp.csr_array


def can_polish(program: ConeProgram) -> bool:
    return all(cones.is_linear or cones.kind in ("second-order", "exponential") for cones in program.cones)


def polished(program: ConeProgram, point: Point) -> Iterator[Point]:
    """Newton's iterates, for a program scaled so that the point is near 1. They correct a wrong active set."""
    x, s, z = point.x, point.s, point.z
    for _ in range(_STEPS):
        slack = program.b - program.A @ x
        active = _active_set(program, z - s, slack, z)
        step = _newton_step(program, active, x, slack)
        if step is None:
            return
        if np.abs(step[: len(x)]).max() > _LONG_STEP:
            step *= _share_until_blocked(program, active, slack, step[: len(x)])
        x = x + step[: len(x)]
        if np.abs(x - point.x).max() > _FAR:
            return
        s = np.where(active.zero, 0, program.b - program.A @ x)
        z = (active.multipliers + step[len(x) :]) @ active.normals
        yield Point(x, s, z, polished=True)


def _share_until_blocked(program: ConeProgram, active: _ActiveSet, slack: Array, step: Array) -> float:
    """How much of the step just breaks the first inactive linear constraint, which the next step then holds."""
    fall = program.A @ step
    blocking = program.linear_rows & ~active.zero & (fall > 0) & (slack > 0)
    return float(((slack[blocking] * (1 + 1e-6) + 1e-15) / fall[blocking]).min(initial=1))


def _active_set(program: ConeProgram, balance: Array, slack: Array, z: Array) -> _ActiveSet:
    """`balance` is z − s, which points into the dual cone where a constraint is active."""
    count = len(z)
    zero = program.rows_of("zero") | (program.rows_of("nonnegative") & (balance > 0))
    normal, bend, radial = np.zeros((3, count))
    first_row = np.arange(count)
    for cones, rows in program.by_cone():
        if cones.is_linear:
            continue
        v, u, multiplier = (vector[rows].reshape(cones.count, cones.size) for vector in (balance, slack, z))
        first_row[rows] = np.repeat(first_row[rows][:: cones.size], cones.size)
        if cones.kind == "exponential":
            normal[rows], bend[rows] = _on_exponential_cones(u, -multiplier[:, 0])
        else:
            normal[rows], bend[rows] = _on_second_order_cones(u, multiplier[:, 0], v)
            radial[rows] = normal[rows] * bend[rows]
            zero[rows] = np.repeat(v[:, 0] >= np.linalg.norm(v[:, 1:], axis=1), cones.size)  # the cone's apex
    normal[zero], first_row[zero] = 1, np.flatnonzero(zero)
    firsts = np.unique(first_row[normal != 0])
    bend_row = np.where(program.rows_of("exponential"), first_row, np.arange(count))
    return _ActiveSet(
        zero,
        _gathered(normal, first_row),
        z[firsts] / normal[firsts],
        _gathered(bend, bend_row),
        _gathered(radial, first_row),
    )


def _on_second_order_cones(s: Array, multiplier: Array, balance: Array) -> tuple[Array, Array]:
    """The gradient of s₀ − ‖s₁, s₂, …‖, and the root of its curvature, where that constraint is active."""
    length = np.linalg.norm(s[:, 1:], axis=1)
    surface = (np.abs(balance[:, 0]) < np.linalg.norm(balance[:, 1:], axis=1)) & (length > 0)
    reciprocal = surface / np.where(surface, length, 1)
    normal = np.column_stack([surface, -s[:, 1:] * reciprocal[:, None]])
    return normal.ravel(), np.outer(np.sqrt(multiplier.clip(0) * reciprocal), np.arange(s.shape[1]) > 0).ravel()


def _on_exponential_cones(s: Array, multiplier: Array) -> tuple[Array, Array]:
    """The same for s₁·log(s₂/s₁) − s₀."""
    inside = (s[:, 1:] > 1e-100).all(axis=1)
    y, z = np.where(inside, s[:, 1:].T, 1)
    surface = inside & (multiplier > y * np.log(z / y) - s[:, 0])
    normal = np.array([-np.ones(len(s)), np.log(z / y) - 1, y / z]) * surface
    bend = np.array([np.zeros(len(s)), np.ones(len(s)), -y / z]) * np.sqrt(multiplier.clip(0) / y) * surface
    return normal.T.ravel(), bend.T.ravel()


def _gathered(entries: Array, groups: Indices) -> sp.csr_array:
    """A matrix with a row for each group that has any entries."""
    used = np.flatnonzero(entries)
    names, row = np.unique(groups[used], return_inverse=True)
    return sp.csr_array((entries[used], (row, used)), (len(names), len(entries)))


def _newton_step(program: ConeProgram, active: _ActiveSet, x: Array, slack: Array) -> Array | None:
    """The change in x, followed by the change in the multipliers."""
    n, A = len(x), program.A
    G, radial, H = active.normals @ A, active.radial @ A, program.P
    if active.bend.nnz:
        H = H + (active.bend @ A).T @ (active.bend @ A)
    residual = np.concatenate([-(program.P @ x + program.c + active.multipliers @ G), active.normals @ slack])

    def times(v: Array) -> Array:
        return np.concatenate([H @ v[:n] - (radial @ v[:n]) @ radial + v[n:] @ G, G @ v[:n]])

    # Leaving out the radial part keeps the factored matrix sparse. GMRES makes up for that, and for the ridge.
    upper = [[sp.triu(H) + _RIDGE * sp.eye_array(n), G.T], [None, -_RIDGE * sp.eye_array(G.shape[0])]]
    try:
        factor = qdldl.Solver(sp.csc_matrix(sp.block_array(upper)), upper=True)
    except (RuntimeError, ValueError):
        return None
    system = LinearOperator((len(residual),) * 2, lambda v: times(factor.solve(v)), dtype=float)
    step = factor.solve(gmres(system, residual, rtol=1e-10, atol=1e-17, restart=20, maxiter=1)[0])
    return step if np.abs(step).max() < 1e30 else None
