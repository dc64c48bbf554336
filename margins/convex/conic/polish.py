"""From an interior-point answer to the exact one, for linear, second-order and exponential cones.

A solver's answer shows which constraints are active long before it has all its digits. Write those as g(s) = 0, with
the multipliers μ and the normals N = ∇g, so that z = Nᵀμ. Newton's method then solves the KKT conditions:

    ⎡ H   Gᵀ⎤ ⎡Δx⎤     ⎡−(Px + c + Gᵀμ)⎤
    ⎣ G   0 ⎦ ⎣Δμ⎦  =  ⎣     g(s)      ⎦ ,     where G = NA, and H is P plus the curvature of the active cones.

If every constraint is linear, one step is exact. The active set is chosen again at each step, which corrects a wrong
guess; this is the primal–dual active-set method. Last, entries that are rounding error are set to exactly 0.

None of this is trusted. A new point is kept only if its certificate is better.
"""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from typing import NamedTuple

import numpy as np
import qdldl
import scipy.sparse as sp
from scipy.sparse.linalg import LinearOperator, gmres

from margins.convex.arrays import Array, Indices, Mask
from margins.convex.conic.program import ConeProgram, Point
from margins.convex.conic.proof import Assessed, assess
from margins.convex.conic.units import Scaling

EXACT = 1e-12  # an error this small leaves nothing to gain
FAR = 0.01  # one this large says little about where the optimum is
SETTLED = 0.01  # a polish that stalls within this share of the tolerance has met rounding error, and no wrong guess
SOLVER_ZERO = 1e-7  # a solver stops at about this absolute gap, so a smaller one may mean that the optimum is 0

_MOST_STEPS = 8  # Newton's method doubles the digits at each step, so more would only wander
_FARTHEST = 100.0  # a point that has moved by this many units has slid along equally good ones, and lost its digits
_RIDGE = 1e-8  # lets the KKT matrix be factored when it is singular; the steps are solved without it
# Where GMRES stops. If the optimum is not unique, no step removes the gradient's own rounding error, and the attempt
# slides far along the optima. Then the step is solved again, and stops above that error.
_RESIDUALS = (1e-17, 1e-14)
_DIVERGED = 1e30  # a step this long comes of a singular system, and its products would overflow
_TINY = 1e-100  # an entry of an exponential cone below this is on the face y = 0, where there is no gradient
_ZERO_SHARES = (1e-8, 1e-11, 1e-14)  # how small a false zero is depends on the solver's luck, so each is tried
_WORTH_TIDYING = 1e-3  # no zeros mend a wider gap than this


def can_polish(program: ConeProgram) -> bool:
    return not program.rows_of("semidefinite", "power").any()


def improved(program: ConeProgram, rough: Assessed) -> Assessed:
    """The best of the solver's point and its refinements."""
    best, tol = rough, rough.certificate.tolerance
    if can_polish(program):
        scaling = Scaling.at(program, rough)
        for step, point in enumerate(_newton_iterates(scaling.scaled(program), scaling.apply(rough.point)), 1):
            found = assess(program, scaling.invert(point), tol)
            found = _with_exact_zeros(program, found, found)
            if found.error <= EXACT:
                return found
            has_settled = best.point.polished and best.error / 10 < found.error <= SETTLED * tol
            is_lost = step > 1 and min(found.error, rough.error) > FAR and not program.is_polyhedral
            if found.error <= min(best.error, FAR):  # far from a proof, a step may have strayed
                best = found
            if has_settled or is_lost:
                break
    if best.point.polished and best.certificate.ok:
        return best
    return _with_exact_zeros(program, rough, best)


def _with_exact_zeros(program: ConeProgram, found: Assessed, rival: Assessed) -> Assessed:
    """The point with its negligible entries set to 0, if it is then certified and about as good as its rival.

    Otherwise the rival. Rounding error in place of a zero hides which coefficients vanish, and fails every relative
    test.
    """
    point, sizes = found.point, found.sizes
    if found.certificate.gap > _WORTH_TIDYING and abs(found.primal - found.dual) > SOLVER_ZERO:
        return rival
    units = np.exp(program.natural_units.columns)
    # Negligible means beside the other terms. If all of those are near 0 no certificate holds, and it means beside 1.
    floors = (0.0,) if rival.certificate.ok else (0.0, 1.0)
    tried = {(np.count_nonzero(point.x), np.count_nonzero(point.z))}
    for floor, negligible in product(floors, _ZERO_SHARES):
        x = np.where(np.abs(point.x) <= negligible * units.clip(floor), 0, point.x)
        share_of_lagrangian = np.abs(point.z) * sizes.rows.clip(floor) / (max(sizes.lagrangian, floor) or 1)
        z = np.where(share_of_lagrangian <= negligible, 0, point.z)
        counts = np.count_nonzero(x), np.count_nonzero(z)
        if counts in tried:
            continue
        tried.add(counts)
        s = np.where(program.absolute_A @ np.abs(x) == 0, program.b, point.s)
        tidy = assess(program, replace(point, x=x, s=s, z=z), found.certificate.tolerance)
        if tidy.certificate.ok and tidy.error <= max(10 * rival.error, EXACT):
            return tidy
    return rival


class _ActiveSet(NamedTuple):
    """The active constraints, as `normals` @ s = 0, with their `multipliers`. `is_zero` marks the rows where s = 0.

    A cone's g is homogeneous, so g(s) = ∇g·s. On the cone's surface it is curved, and adds BᵀB − RᵀR to the Hessian
    in s, where B is `bend` and R is `radial`.
    """

    is_zero: Mask
    normals: sp.csr_array
    multipliers: Array
    bend: sp.csr_array
    radial: sp.csr_array


def _newton_iterates(program: ConeProgram, start: Point) -> Iterator[Point]:
    """For a program that is scaled so that the point is near 1."""
    point, n = start, len(start.x)
    for _ in range(_MOST_STEPS):
        active = _active_set(program, point)
        step = _newton_step(program, active, point.x)
        if step is None:
            return
        x = point.x + step[:n]
        if np.abs(x - start.x).max() > _FARTHEST:
            return
        s = np.where(active.is_zero, 0, program.slack(x))
        point = Point(x, s, (active.multipliers + step[n:]) @ active.normals, polished=True)
        yield point


def _active_set(program: ConeProgram, point: Point) -> _ActiveSet:
    """At an optimum one of z and s is 0, or both are on their cones' surfaces. So z − s tells which case holds."""
    z, slack, balance = point.z, program.slack(point.x), point.z - point.s
    is_zero = program.rows_of("zero") | (program.rows_of("nonnegative") & (balance > 0))
    normal, bend, radial = np.zeros((3, len(z)))
    # A cone's surface is one constraint, which is named by its first row. A row that is 0 is one by itself.
    own_row = np.arange(len(z))
    constraint = own_row.copy()
    for cones, rows in program.by_cone():
        if cones.is_linear:
            continue
        v, s, first_z = cones.split(balance[rows]), cones.split(slack[rows]), cones.split(z[rows])[:, 0]
        constraint[rows] = np.repeat(own_row[rows][:: cones.size], cones.size)
        if cones.kind == "exponential":
            normal[rows], bend[rows] = _on_exponential_cones(s, -first_z)
        else:
            length = np.linalg.norm(v[:, 1:], axis=1)
            normal[rows], bend[rows] = _on_second_order_cones(s, first_z, np.abs(v[:, 0]) < length)
            radial[rows] = normal[rows] * bend[rows]
            is_zero[rows] = np.repeat(v[:, 0] >= length, cones.size)  # the cone's apex
    normal[is_zero], constraint[is_zero] = 1, own_row[is_zero]
    firsts = np.unique(constraint[normal != 0])
    return _ActiveSet(
        is_zero,
        _gathered(normal, constraint),
        z[firsts] / normal[firsts],
        _gathered(bend, np.where(program.rows_of("exponential"), constraint, own_row)),
        _gathered(radial, constraint),
    )


def _on_second_order_cones(s: Array, multiplier: Array, is_active: Mask) -> tuple[Array, Array]:
    """The normals and the bends of g(s) = s₀ − ‖u‖, where u = (s₁, s₂, …), for the cones where it is active.

    ∇g = (1, −û), and −μ∇²g = (μ/‖u‖)(I − ûûᵀ) on u. So B is √(μ/‖u‖) times the identity, and R the same times û.
    """
    length = np.linalg.norm(s[:, 1:], axis=1)
    is_active = is_active & (length > 0)
    reciprocal = is_active / np.where(is_active, length, 1)
    normal = np.column_stack([is_active, -s[:, 1:] * reciprocal[:, None]])
    bend = np.outer(np.sqrt(multiplier.clip(0) * reciprocal), np.arange(s.shape[1]) > 0)
    return normal.ravel(), bend.ravel()


def _on_exponential_cones(s: Array, multiplier: Array) -> tuple[Array, Array]:
    """The same for g(x, y, z) = y·log(z/y) − x, which is active where its multiplier exceeds it.

    ∇g = (−1, log(z/y) − 1, y/z), and −μ∇²g has rank one: B is the row √(μ/y)·(0, 1, −y/z).
    """
    is_smooth = (s[:, 1:] > _TINY).all(axis=1)
    y, z = np.where(is_smooth, s[:, 1:].T, 1)
    is_active = is_smooth & (multiplier > y * np.log(z / y) - s[:, 0])
    normal = np.array([-np.ones(len(s)), np.log(z / y) - 1, y / z]) * is_active
    bend = np.array([np.zeros(len(s)), np.ones(len(s)), -y / z]) * np.sqrt(multiplier.clip(0) / y) * is_active
    return normal.T.ravel(), bend.T.ravel()


def _gathered(entries: Array, groups: Indices) -> sp.csr_array:
    """A matrix with a row for each group that has any entries. Each entry keeps its own column."""
    used = np.flatnonzero(entries)
    names, row = np.unique(groups[used], return_inverse=True)
    return sp.csr_array((entries[used], (row, used)), (len(names), len(entries)))


def _newton_step(program: ConeProgram, active: _ActiveSet, x: Array) -> Array | None:
    """Δx, followed by Δμ. None if the system cannot be solved."""
    n = len(x)
    G, B, R = (each @ program.A for each in (active.normals, active.bend, active.radial))
    H = program.P + B.T @ B
    gradient = program.P @ x + program.c + active.multipliers @ G
    right_side = np.concatenate([-gradient, active.normals @ program.slack(x)])

    def kkt_times(v: Array) -> Array:
        return np.concatenate([H @ v[:n] - (R @ v[:n]) @ R + v[n:] @ G, G @ v[:n]])

    # RᵀR is dense, so it is left out of the matrix that is factored. GMRES makes up for that, and for the ridge.
    upper = [[sp.triu(H) + _RIDGE * sp.eye_array(n), G.T], [None, -_RIDGE * sp.eye_array(G.shape[0])]]
    try:
        factor = qdldl.Solver(sp.csc_matrix(sp.block_array(upper)), upper=True)
    except (RuntimeError, ValueError):
        return None
    preconditioned = LinearOperator((len(right_side),) * 2, lambda v: kkt_times(factor.solve(v)), dtype=float)
    for residual in _RESIDUALS:
        # One round of twenty iterations is enough, since the factor is nearly right.
        step = factor.solve(gmres(preconditioned, right_side, rtol=1e-10, atol=residual, restart=20, maxiter=1)[0])
        if np.abs(step[:n]).max() <= _FARTHEST:
            break
    return step if np.abs(step).max() < _DIVERGED else None
