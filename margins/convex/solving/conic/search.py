"""Solving a cone program until the certificate holds: polish the answer, or change the units and solve again."""

from dataclasses import replace
from itertools import product

import numpy as np

from margins.convex.arrays import Array
from margins.convex.solving.conic import solvers
from margins.convex.solving.conic.polish import can_polish, polished
from margins.convex.solving.conic.program import Compiled, ConeProgram, Point, Scaling
from margins.convex.solving.conic.proof import Assessed, assess
from margins.convex.solving.conic.sizes import scaling_at, scaling_from_bounds, scaling_from_data, shared_in_cones
from margins.errors import SolveError

_EXACT = 1e-12
_FAR = 0.01
_RESCALINGS = 3


class Infeasible(Exception):
    """No point meets the constraints, as these `multipliers` prove."""

    def __init__(self, multipliers: Array | None = None) -> None:
        super().__init__()
        self.multipliers = multipliers


class Unbounded(Exception):
    """The objective falls without end along `ray`, if the solver gave one."""

    def __init__(self, ray: Array | None) -> None:
        super().__init__()
        self.ray = ray


def search(compiled: Compiled, solver: str | None, tol: float, program: ConeProgram | None = None) -> Assessed:
    """The best point found, for the compiled program or for one made from it."""
    program = program or compiled.program
    found = _rescaling(compiled, program, solver, tol)
    if found.certificate.ok or not program.linear_rows.all():
        return found
    return min(found, _magnified(compiled, program, solver, found), key=lambda each: each.error)


def _rescaling(compiled: Compiled, program: ConeProgram, solver: str | None, tol: float) -> Assessed:
    """A solver's claim that there is no answer is believed only if no change of units finds one."""
    best: Assessed | None = None
    refusal: Exception | None = None
    unchanged = Scaling(np.ones(len(program.c)), np.ones(len(program.b)), 1.0)
    first_accuracy = 1e-8 if program.linear_rows.all() else 1e-10  # with no curved cone, the polish is one exact step
    for start in (lambda _: unchanged, scaling_from_data, scaling_from_bounds):
        scaling = start(program)
        for _ in range(_RESCALINGS):
            first = scaling is unchanged
            try:
                point = _solved(compiled, program, scaling, solver, first_accuracy if first else 1e-12)
            except (Infeasible, Unbounded, SolveError) as error:
                refusal = error if refusal is None or isinstance(refusal, SolveError) else refusal
                break
            rough = assess(program, point, tol)
            found = _improved(program, rough)
            best = found if best is None or _is_better(found, best) else best
            wanted = tol if not first else tol / 10 if best.point.polished or not can_polish(program) else _EXACT
            if best.error <= wanted:
                return best
            scaling = scaling_at(program, point, rough.sizes)
    if refusal is not None and (best is None or not _contradicts(best, refusal)):
        raise refusal
    assert best is not None
    return best


def _is_better(found: Assessed, best: Assessed) -> bool:
    """Far from a proof the error says little. Then the earlier point is the safer, unless its gap is still wide."""
    if min(found.error, best.error) < _FAR:
        return found.error < best.error
    is_wide = best.certificate.gap > _FAR and abs(best.primal - best.dual) > 1e-7  # and the optimum is not just 0
    return is_wide and found.certificate.gap < best.certificate.gap


def _magnified(compiled: Compiled, program: ConeProgram, solver: str | None, found: Assessed) -> Assessed:
    """If w is far too small to move the constraints, solve for the change from this point, in units that small."""
    x, sizes, tol = found.point.x, found.sizes, found.certificate.tolerance
    zoom = float((np.abs(x) / sizes.units)[program.P.diagonal() > 0].max(initial=0))
    if not 0 < zoom < 1e-4:
        return found
    usual = scaling_at(program, found.point, sizes)
    scaling = Scaling(zoom * sizes.units, zoom * usual.rows, zoom * usual.objective)
    slack = (program.b - program.A @ x).clip(max=1e3 * scaling.rows)  # distant bounds would only cost digits
    change = replace(program, c=program.c + program.P @ x, offset=0.0, b=slack).scaled(scaling)
    try:
        step = scaling.undo(_rescaling(compiled, change, solver, tol).point)
    except (Infeasible, Unbounded, SolveError):
        return found
    x = x + step.x
    return assess(program, replace(step, x=x, s=np.where(step.s == 0, 0, program.b - program.A @ x)), tol)


def _contradicts(found: Assessed, refusal: Exception) -> bool:
    """A feasible point disproves infeasibility, and a feasible multiplier disproves unboundedness."""
    if isinstance(refusal, SolveError):
        return True
    names = ["primal feasibility"] if isinstance(refusal, Infeasible) else ["stationarity", "dual feasibility"]
    return all(found.certificate.residuals[name] <= 1e-9 for name in names)


def _solved(compiled: Compiled, program: ConeProgram, scaling: Scaling, solver: str | None, accuracy: float) -> Point:
    scaled = program.scaled(scaling)
    if solver in (None, "CLARABEL") and program.cones is compiled.program.cones:
        reply = solvers.by_clarabel(compiled, scaled, accuracy)
    else:
        reply = solvers.by_name(solver or "CLARABEL", scaled)
    point = reply.point and scaling.undo(reply.point)
    if reply.claim == "unbounded":
        if (
            reply.point is not None
            and point is not None
            and not (_is_ray(scaled, reply.point.x) and _is_ray(program, point.x))
        ):
            raise SolveError("The solver lost its way in numbers of very different sizes. Scale the columns.")
        raise Unbounded(None if point is None else point.x)
    if point is None or reply.claim == "infeasible":
        raise Infeasible(None if point is None else point.z)
    return point


def _is_ray(program: ConeProgram, direction: Array) -> bool:
    """Whether a point can move this way for ever and keep the constraints."""
    sizes = program.absolute_A @ np.full(len(direction), np.abs(direction).max())
    return bool((program.excess(-(program.A @ direction)) <= 1e-4 * shared_in_cones(program, sizes)).all())


def _improved(program: ConeProgram, rough: Assessed) -> Assessed:
    """The best of the solver's point and its refinements. Each is kept only if its certificate is no worse."""
    best, tol = rough, rough.certificate.tolerance
    if can_polish(program):
        scaling = scaling_at(program, rough.point, rough.sizes)
        for point in polished(program.scaled(scaling), scaling.apply(rough.point)):
            found = _with_exact_zeros(program, assess(program, scaling.undo(point), tol))
            if found.error <= _EXACT:
                return found
            settled = best.point.polished and best.error / 10 < found.error <= tol / 100
            best = found if found.error <= min(best.error, _FAR) else best  # far from a proof, a step may have strayed
            if settled:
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
            if tidy.certificate.ok and tidy.error <= max(10 * rival.error, _EXACT):
                return tidy
    return rival
