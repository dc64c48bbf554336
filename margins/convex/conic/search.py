"""Solving a cone program until the certificate holds: polish the answer, or change the units and solve again."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array
from margins.convex.conic import solvers
from margins.convex.conic.frames import Frame
from margins.convex.conic.interior import has_interior
from margins.convex.conic.polish import can_polish
from margins.convex.conic.program import Compiled, ConeProgram, Point, Scaling
from margins.convex.conic.proof import Assessed, assess
from margins.convex.conic.rays import direction_of_descent, proof_of_infeasibility
from margins.convex.conic.refining import EXACT, FAR, improved
from margins.convex.conic.sizes import scaling_at, scaling_from_bounds, scaling_from_data, sizes_at
from margins.convex.conic.soundness import verified
from margins.convex.solving import causes
from margins.convex.solving.certificate import ERROR_BOUND
from margins.errors import SolveError

_RESCALINGS = 3
_REBALANCINGS = 3


class Infeasible(Exception):
    """No point meets the constraints, as these `multipliers` prove. Only an integer solver's search gives none."""

    def __init__(self, multipliers: Array | None = None) -> None:
        super().__init__()
        self.multipliers = multipliers


class Unbounded(Exception):
    """There is a feasible point, and from it the objective falls without end along `ray`."""

    def __init__(self, ray: Array) -> None:
        super().__init__()
        self.ray = ray


def search(compiled: Compiled, solver: str | None, tol: float, program: ConeProgram | None = None) -> Assessed:
    """The best point found, for the compiled program or for one made from it."""
    program = program or compiled.program
    found = _Search(compiled, program, solver, tol).run()
    if found.certificate.ok or not program.linear_rows.all():
        return found
    return min(found, _magnified(compiled, program, solver, found), key=lambda each: each.error)


def without_objective(program: ConeProgram) -> ConeProgram:
    return replace(program, P=sp.csr_array(program.P.shape), c=np.zeros(len(program.c)), offset=0.0)


@dataclass(eq=False)
class _Search:
    """`best` is in the original's units. `claim` is the solver's word that there is no answer, if it was not proved.

    `put_off` holds the units that a poor first answer suggested, which are tried after the program's natural ones.
    """

    compiled: Compiled
    original: ConeProgram
    solver: str | None
    tol: float
    best: Assessed | None = None
    best_in_frame: tuple[ConeProgram, Assessed] | None = None
    claim: str = ""
    failure: SolveError | None = None
    is_interior: bool | None = None
    put_off: Scaling | None = None

    def run(self) -> Assessed:
        for start, (frame, scaling) in enumerate(self._starts()):
            if self._from(frame, scaling, is_first=not start):
                break
            if start and self.best is not None and (self.best.certificate.ok or self._is_hopeless()):
                break
        best = self.best
        if best is None or (self.claim and not _contradicts(best, self.claim)):
            raise self.failure if self.failure and not self.claim else SolveError(causes.UNPROVED[self.claim])
        return best if best.certificate.ok else self._explained(best)

    @cached_property
    def _natural(self) -> Frame:
        return Frame.of(self.original).equilibrated()

    def _is_hopeless(self) -> bool:
        """With no interior there can be no proof of a value, in any units."""
        return not self.claim and self.best_in_frame is not None and not self._has_interior(*self.best_in_frame)

    def _starts(self) -> Iterator[tuple[Frame, Scaling | None]]:
        frame = Frame.of(self.original)
        yield frame, None
        yield self._natural, None
        if self.put_off is not None:
            yield frame, self.put_off
        yield frame, scaling_from_data(self.original)
        yield frame, scaling_from_bounds(self.original)

    def _from(self, frame: Frame, scaling: Scaling | None, is_first: bool) -> bool:
        """Solves in these units, and then in those that each answer suggests. Says whether that ends the search."""
        rescalings = rebalancings = 0
        while rescalings < _RESCALINGS:
            program, first = frame.program, is_first and not rescalings
            # With no curved cone, the polish is one exact step.
            accuracy = 1e-12 if not first else 1e-8 if program.linear_rows.all() else 1e-10
            try:
                claim, point = self._solved(frame, scaling, accuracy)
            except _Unanswered:
                return False
            if claim == "solved":
                rough = assess(program, point, self.tol)
                best = self._keep(frame, rough)
                wanted = self.tol / 10 if best.point.polished or not can_polish(program) else EXACT
                if best.error <= (wanted if first else self.tol) and not best.is_rough_zero:
                    return True
                scaling = scaling_at(program, point, rough.sizes)
                if first and best.error > FAR:  # the coefficients are a better guide than so poor a point
                    self.put_off = scaling
                    return False
                if not first and not best.certificate.ok and self._is_hopeless():
                    return False
            # Cones are balanced only after the plain remedy has been tried on the program as it came.
            balanced = None
            if rebalancings < _REBALANCINGS and not is_first:
                vector = point.z if claim == "infeasible" else point.s
                balanced = frame.balanced_at(vector, dual=claim == "infeasible")
            if balanced is not None:
                frame, scaling = balanced.scaled(_units_after_balancing(balanced.program, claim, point)), None
                rebalancings += 1
            elif claim != "solved":
                return False
            else:
                rescalings += 1
        return False

    def _solved(self, frame: Frame, scaling: Scaling | None, accuracy: float) -> tuple[str, Point]:
        """The solver's claim and its point. A proof that there is no answer is checked, and raised."""
        program = frame.program if scaling is None else frame.program.scaled(scaling)
        try:
            reply = None if self.solver in (None, "CLARABEL") else solvers.by_name(str(self.solver), program)
            if reply is None or reply.point is None:  # other solvers give no proof through cvxpy
                reply = solvers.by_clarabel(self.compiled, program, accuracy)
        except SolveError as error:
            self.failure = self.failure or error
            raise _Unanswered from None
        assert reply.point is not None
        if reply.claim != "solved":
            self._check(frame if scaling is None else frame.scaled(scaling), reply.claim, reply.point)
            if self.best is None:  # after an answer, an unproved claim says only that these units are bad
                self.claim = self.claim or reply.claim
        return reply.claim, reply.point if scaling is None else scaling.undo(reply.point)

    def _check(self, frame: Frame, claim: str, point: Point) -> None:
        if claim == "infeasible":
            if (z := proof_of_infeasibility(frame.program, point.z)) is not None:
                raise Infeasible(z @ frame.rows)
        elif (ray := direction_of_descent(frame.program, point.x)) is not None:
            if search(self.compiled, None, self.tol, without_objective(self.original)).certificate.ok:
                raise Unbounded(ray * frame.columns)
            raise SolveError(causes.NO_START)

    def _keep(self, frame: Frame, rough: Assessed) -> Assessed:
        """Refines and checks the solver's point. Returns the best so far."""
        program = frame.program
        found = verified(program, refined := improved(program, rough))
        if not found.certificate.ok and refined is not rough and rough.certificate.ok:
            found = min(found, verified(program, rough), key=lambda each: each.error)
        if found.certificate.ok and not self._has_interior(program, found):
            found = _with_no_bound(found)
        sizes = replace(found.sizes, x=found.sizes.x * frame.columns, units=found.sizes.units * frame.columns)
        undone = replace(
            found,
            point=frame.undo(found.point, self.original),
            sizes=replace(sizes, lagrangian=sizes.lagrangian * frame.objective),
            primal=found.primal * frame.objective,
            dual=found.dual * frame.objective,
        )
        if self.best is None or _is_better(undone, self.best):
            self.best, self.best_in_frame = undone, (program, found)
        return self.best

    def _has_interior(self, program: ConeProgram, found: Assessed) -> bool:
        """A first look may fail for its units, so each point that lacks only this proof gets another."""
        if self.is_interior is None:
            self.is_interior = has_interior(self.compiled, program, found) or has_interior(
                self.compiled, self._natural.program, None
            )
        elif not self.is_interior and found.certificate.ok:
            self.is_interior = has_interior(self.compiled, program, found)
        return self.is_interior

    def _explained(self, best: Assessed) -> Assessed:
        assert self.best_in_frame is not None
        if not self._has_interior(*self.best_in_frame):
            return _with_cause(_with_no_bound(best), causes.NO_INTERIOR)
        runs_off = not self.original.linear_rows.all() and np.abs(best.point.x / self._natural.columns).max() > 1e4
        return _with_cause(best, causes.NOT_ATTAINED if runs_off or self.claim == "unbounded" else causes.FEW_DIGITS)


class _Unanswered(Exception):
    """The solver stopped with nothing to go by."""


def _units_after_balancing(program: ConeProgram, claim: str, point: Point) -> Scaling:
    if claim != "solved":
        return program.common_units()
    moved = Point(point.x, program.b - program.A @ point.x, np.zeros(len(program.b)))
    return scaling_at(program, moved, sizes_at(program, moved))


def _with_no_bound(found: Assessed) -> Assessed:
    proof = found.certificate
    return replace(found, certificate=replace(proof, residuals=proof.residuals | {ERROR_BOUND: np.inf}))


def _with_cause(found: Assessed, cause: str) -> Assessed:
    return replace(found, certificate=replace(found.certificate, cause=cause))


def _is_better(found: Assessed, best: Assessed) -> bool:
    """Far from a proof the error says little. Then the earlier point is the safer, unless its gap is still wide."""
    if min(found.error, best.error) < FAR:
        return found.error < best.error
    is_wide = best.certificate.gap > FAR and abs(best.primal - best.dual) > 1e-7  # and the optimum is not just 0
    return is_wide and found.certificate.gap < best.certificate.gap


def _magnified(compiled: Compiled, program: ConeProgram, solver: str | None, found: Assessed) -> Assessed:
    """If w is far too small to move the constraints, solve for the change from this point, in units that small."""
    x, sizes, tol = found.point.x, sizes_at(program, found.point), found.certificate.tolerance
    zoom = float((np.abs(x) / sizes.units)[program.P.diagonal() > 0].max(initial=0))
    if not 0 < zoom < 1e-4:
        return found
    usual = scaling_at(program, found.point, sizes)
    scaling = Scaling(zoom * sizes.units, zoom * usual.rows, zoom * usual.objective)
    slack = (program.b - program.A @ x).clip(max=1e3 * scaling.rows)  # distant bounds would only cost digits
    change = replace(program, c=program.c + program.P @ x, offset=0.0, b=slack).scaled(scaling)
    try:
        step = scaling.undo(_Search(compiled, change, solver, tol).run().point)
    except (Infeasible, Unbounded, SolveError):
        return found
    x = x + step.x
    point = replace(step, x=x, s=np.where(step.s == 0, 0, program.b - program.A @ x))
    return verified(program, assess(program, point, tol))


def _contradicts(found: Assessed, claim: str) -> bool:
    """A feasible point disproves infeasibility, and a feasible multiplier disproves unboundedness."""
    names = ["primal feasibility"] if claim == "infeasible" else ["stationarity", "dual feasibility"]
    return found.certificate.ok or all(found.certificate.residuals[name] <= 1e-9 for name in names)
