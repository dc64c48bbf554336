"""Checking a solver's proof that a cone program has no answer.

No point is feasible if some z in the dual cones has Aᵀz = 0 and b·z < 0. The objective falls for ever along a direction
d with Ad + s = 0, s in the cones, Pd = 0 and c·d < 0. Each equation must hold to twelve digits of its own terms. A
residual that is only small beside the rest would not do: it is how a problem with a very large answer looks.
"""

from collections.abc import Callable

import numpy as np
import qdldl
import scipy.sparse as sp

from margins.convex.arrays import EPS, Array
from margins.convex.conic.program import ConeProgram

_CLEAR = 1e6  # the sum that must be negative is this many times as large as the equations' error


def proof_of_infeasibility(program: ConeProgram, z: Array) -> Array | None:
    """Farkas's multipliers, made from the solver's; or None if they prove nothing."""
    upright = program.upright
    found = _checked(
        sp.csr_array(upright.A.T), upright.b, z @ upright.back, lambda v, by: program.holds(v, np.abs(v), by, dual=True)
    )
    return None if found is None else found @ upright.turn


def direction_of_descent(program: ConeProgram, d: Array) -> Array | None:
    """A direction in which the objective falls for ever, made from the solver's; or None."""
    A, n = program.upright.A, len(d)
    equations = sp.block_array([[A, sp.eye_array(A.shape[0])], [program.P, None]], format="csr")
    s = np.where(program.rows_of("zero"), 0, -(A @ d))
    gain = np.concatenate([program.c, np.zeros(len(s))])
    found = _checked(equations, gain, np.concatenate([d, s]), lambda v, by: program.holds(v[n:], np.abs(v[n:]), by))
    return None if found is None else found[:n]


def _checked(M: sp.csr_array, q: Array, rough: Array, in_cones: Callable[[Array, float], bool]) -> Array | None:
    """A vector near the rough one with Mv = 0 and q·v < 0, in the cones."""
    largest = np.abs(rough).max(initial=0)
    if not 0 < largest < np.inf:
        return None
    # The solver leaves small numbers where the proof has zeros, and there is no telling beforehand how small.
    cuts = [np.abs(rough) > negligible * largest for negligible in (1e-7, 1e-10, 1e-4, 1e-13, 0.0, 1e-2)]
    magnitudes = abs(M)
    for kept in {int(cut.sum()): cut for cut in cuts}.values():
        v = np.where(kept, rough / largest, 0)
        for _ in range(5):
            if q @ v >= 0:
                break
            terms = magnitudes @ np.abs(v)
            error = float((np.abs(M @ v) / np.where(terms > 0, terms, 1)).max(initial=4 * EPS))
            allowed = min(1e-12, float(-(q @ v) / (np.abs(q) @ np.abs(v))) / _CLEAR)
            if error <= allowed and in_cones(v, allowed):
                return v
            if error <= 8 * EPS:
                break
            v = _projected(M, v, terms)
    return None


def _projected(M: sp.csr_array, v: Array, terms: Array) -> Array:
    """The solution of Mv = 0 that changes each entry by the least share of itself, so that zeros and signs stay."""
    B = sp.csr_array(M.multiply(np.abs(v)).multiply(1 / np.where(terms > 0, terms, 1)[:, None]))
    m, n = B.shape
    upper = sp.block_array([[sp.eye_array(n), B.T], [None, -1e-13 * sp.eye_array(m)]])
    try:
        factor = qdldl.Solver(sp.csc_matrix(upper), upper=True)
    except RuntimeError:
        return v
    share = factor.solve(np.concatenate([np.zeros(n), -(B @ np.sign(v))]))[:n]
    moved = v + np.abs(v) * np.nan_to_num(share).clip(-1e3, 1e3)
    return np.where(np.abs(moved) > 1e-3 * np.abs(v), moved, 0)
