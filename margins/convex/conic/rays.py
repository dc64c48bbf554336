"""Checking a solver's proof that a cone program has no answer.

By Farkas's lemma, no point is feasible if some z in the dual cones has Aᵀz = 0 and b·z < 0: a feasible point would give
0 ≤ z·s = b·z. And the objective falls for ever along a direction d with Ad + s = 0, s in the cones, Pd = 0 and c·d < 0.

Both are a ray: a vector v in some cones, with Mv = 0 and q·v < 0. Each equation must hold to twelve digits of its own
terms. A residual that is only small beside the rest would not do: it is how a problem with a very large answer looks.
A solver's ray has about eight digits, so it is first cleaned and projected.
"""

from collections.abc import Callable

import numpy as np
import qdldl
import scipy.sparse as sp

from margins.convex.arrays import EPS, Array, Mask
from margins.convex.conic.program import ConeProgram

_TWELVE_DIGITS = 1e-12
_CLEAR = 1e6  # the sum that must be negative is this many times as large as the equations' error
# The solver leaves small numbers where the proof has zeros, and there is no telling beforehand how small. These shares
# of the largest entry are tried in turn, the likeliest first.
_NEGLIGIBLE_SHARES = (1e-7, 1e-10, 1e-4, 1e-13, 0.0, 1e-2)
_MOST_PROJECTIONS = 5  # each may find more zeros, and after that gains many digits
_RIDGE = 1e-13  # lets dependent equations be factored, and is below the twelve digits
_LARGEST_CHANGE = 1e3  # an entry that shrinks by more than this factor was a zero, and none may grow by more


def proof_of_infeasibility(program: ConeProgram, z: Array) -> Array | None:
    """Farkas's multipliers, made from the solver's; or None if they prove nothing."""
    rotated = program.rotated

    def in_dual_cones(v: Array, by: float) -> Mask:
        return program.in_cones(v, np.abs(v), by, dual=True)

    found = _ray_near(z @ rotated.back, sp.csr_array(rotated.program.A.T), rotated.program.b, in_dual_cones)
    return None if found is None else found @ rotated.turn


def direction_of_descent(program: ConeProgram, d: Array) -> Array | None:
    """A direction in which the objective falls for ever, made from the solver's; or None. The ray is (d, s)."""
    A, n = program.rotated.program.A, len(d)
    s = np.where(program.rows_of("zero"), 0, -(A @ d))
    equations = sp.block_array([[A, sp.eye_array(len(s))], [program.P, None]], format="csr")

    def in_cones(v: Array, by: float) -> Mask:
        return program.in_cones(v[n:], np.abs(v[n:]), by)

    found = _ray_near(np.concatenate([d, s]), equations, np.pad(program.c, (0, len(s))), in_cones)
    return None if found is None else found[:n]


def _ray_near(rough: Array, M: sp.csr_array, q: Array, in_cones: Callable[[Array, float], Mask]) -> Array | None:
    """A vector v near the rough one with Mv = 0 and q·v < 0, in the cones; or None."""
    largest = np.abs(rough).max(initial=0)
    if not 0 < largest < np.inf:
        return None
    supports = [np.abs(rough) > share * largest for share in _NEGLIGIBLE_SHARES]
    distinct = {support.sum(): support for support in supports}
    for support in distinct.values():
        v = np.where(support, rough / largest, 0)
        for _ in range(_MOST_PROJECTIONS):
            if q @ v >= 0:
                break
            terms = abs(M) @ np.abs(v)
            terms[terms == 0] = 1
            error = (np.abs(M @ v) / terms).max(initial=4 * EPS)
            allowed = min(_TWELVE_DIGITS, -(q @ v) / (np.abs(q) @ np.abs(v)) / _CLEAR)
            if error <= allowed and in_cones(v, allowed).all():
                return v
            if error <= 8 * EPS:  # no projection can do better
                break
            v = _projected(M, v, terms)
    return None


def _projected(M: sp.csr_array, v: Array, terms: Array) -> Array:
    """The solution of Mv = 0 that changes each entry by the least share of itself, so that zeros and signs stay.

    With v ← v + |v|∘u, that is the least ‖u‖ with Bu = −B·sign(v), where B is M with its columns times |v|, and each
    row divided by its `terms`.
    """
    B = sp.diags_array(1 / terms) @ M @ sp.diags_array(np.abs(v))
    m, n = B.shape
    upper = sp.block_array([[sp.eye_array(n), B.T], [None, -_RIDGE * sp.eye_array(m)]])
    try:
        factor = qdldl.Solver(sp.csc_matrix(upper), upper=True)
    except RuntimeError:
        return v
    u = factor.solve(np.concatenate([np.zeros(n), -(B @ np.sign(v))]))[:n]
    moved = v + np.abs(v) * np.nan_to_num(u).clip(-_LARGEST_CHANGE, _LARGEST_CHANGE)
    return np.where(np.abs(moved) > np.abs(v) / _LARGEST_CHANGE, moved, 0)
