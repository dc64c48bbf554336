"""Making the most of one answer of the solver: Newton's steps, and zeros that are exact."""

from dataclasses import replace
from itertools import product

import numpy as np

from margins.convex.conic.polish import can_polish, polished
from margins.convex.conic.program import ConeProgram
from margins.convex.conic.proof import Assessed, assess
from margins.convex.conic.sizes import scaling_at

EXACT = 1e-12  # an error this small leaves nothing to gain
FAR = 0.01  # one this large says little about where the optimum is


def improved(program: ConeProgram, rough: Assessed) -> Assessed:
    """The best of the solver's point and its refinements. Each is kept only if its certificate is no worse."""
    best, tol = rough, rough.certificate.tolerance
    if can_polish(program):
        scaling = scaling_at(program, rough.point, rough.sizes)
        for step, point in enumerate(polished(program.scaled(scaling), scaling.apply(rough.point)), 1):
            found = _with_exact_zeros(program, assess(program, scaling.undo(point), tol))
            if found.error <= EXACT:
                return found
            settled = best.point.polished and best.error / 10 < found.error <= tol / 100
            best = found if found.error <= min(best.error, FAR) else best  # far from a proof, a step may have strayed
            is_lost = step >= 2 and found.error > FAR and not program.linear_rows.all() and rough.error > FAR
            if settled or is_lost:
                break
    return best if best.point.polished and best.certificate.ok else _with_exact_zeros(program, rough, best)


def _with_exact_zeros(program: ConeProgram, found: Assessed, rival: Assessed | None = None) -> Assessed:
    """The point with its negligible entries set to 0, if it is then as good as its rival; or else the rival.

    Rounding error in place of a zero hides which coefficients vanish, and fails every relative test.
    """
    point, sizes, rival = found.point, found.sizes, rival or found
    if found.certificate.gap > 1e-3 and abs(found.primal - found.dual) > 1e-7:
        return rival
    # Negligible beside the other terms. If all of them are near 0 no certificate holds, and then it means beside 1.
    tried = {(np.count_nonzero(point.x), np.count_nonzero(point.z))}
    for floor, negligible in product((0.0,) if rival.certificate.ok else (0.0, 1.0), (1e-8, 1e-11, 1e-14)):
        x = np.where(np.abs(point.x) <= negligible * sizes.units.clip(floor), 0, point.x)
        share = np.abs(point.z) * sizes.rows.clip(floor) / (max(sizes.lagrangian, floor) or 1)
        z = np.where(share <= negligible, 0, point.z)
        if (counts := (np.count_nonzero(x), np.count_nonzero(z))) not in tried:
            tried.add(counts)
            s = np.where(program.absolute_A @ np.abs(x) == 0, program.b, point.s)
            tidy = assess(program, replace(point, x=x, s=s, z=z), found.certificate.tolerance)
            if tidy.certificate.ok and tidy.error <= max(10 * rival.error, EXACT):
                return tidy
    return rival
