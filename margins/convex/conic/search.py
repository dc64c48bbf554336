"""Solving a cone program until its certificate holds.

One attempt is: call the solver, polish its point, and check it. If the solver says instead that there is no answer,
its proof of that is checked. Nearly every problem ends at the first attempt. When one does not, the usual cause is its
units, so the attempts differ only in those:

1. The program as cvxpy compiled it. If that answer is near, again in the units that the answer suggests.
2. The program in its natural units, which its coefficients suggest. Then again with its exponential cones balanced,
   if they are lopsided, or else in the units of each answer.

If nothing is certified, the best point is returned with the likely cause.
"""

from dataclasses import replace
from functools import cached_property

import numpy as np

from margins.convex.arrays import Array
from margins.convex.conic import solvers
from margins.convex.conic.interior import has_deep_point, has_interior
from margins.convex.conic.polish import EXACT, FAR, SETTLED, SOLVER_ZERO, can_polish, improved
from margins.convex.conic.program import Compiled, ConeProgram
from margins.convex.conic.proof import Assessed, assess, verified
from margins.convex.conic.rays import direction_of_descent, proof_of_infeasibility
from margins.convex.conic.units import Frame, Scaling
from margins.convex.solving import causes
from margins.errors import SolveError

_ATTEMPTS = 4  # from each of the two starts
# What Clarabel is asked for. At first, enough to show the active set, since with no curved cone the polish is one exact
# step. A tighter demand can make it fail on a problem that it would solve, so that is kept for the later attempts.
_FIRST_ACCURACY_IF_POLYHEDRAL = 1e-8
_FIRST_ACCURACY = 1e-10
_FULL_ACCURACY = 1e-12
_CLEARLY_MET = 1e-9  # a residual this small outweighs a solver's unproved claim that its condition cannot be met
_VERY_LARGE = 1e4  # times its natural unit: a variable this large may be on its way to infinity


class Infeasible(Exception):
    """No point meets the constraints, as these `multipliers` prove. Only an integer solver's search gives none."""

    def __init__(self, multipliers: Array | None = None) -> None:
        self.multipliers = multipliers


class Unbounded(Exception):
    """There is a feasible point, and from it the objective falls without end along `ray`."""

    def __init__(self, ray: Array) -> None:
        self.ray = ray


def search(compiled: Compiled, solver: str | None, tol: float, program: ConeProgram | None = None) -> Assessed:
    """The best point found, for the compiled program or for one that is made from it.

    Raises Infeasible or Unbounded with a proof, and SolveError if there is neither a point nor a proof.
    """
    return _Search(compiled, program or compiled.program, solver, tol).run()


class _Search:
    """What the attempts at one program have shown so far.

    `best` is the best point, in the original's units. `unproved` is the solver's claim that there is no answer, where
    its proof did not hold. `is_interior` says that Slater's condition has been shown; no value is proved without it.
    """

    def __init__(self, compiled: Compiled, original: ConeProgram, solver: str | None, tol: float) -> None:
        self.compiled, self.original, self.solver, self.tol = compiled, original, solver, tol
        self.best: Assessed | None = None
        self.unproved = ""
        self.failure: SolveError | None = None
        self.is_interior = False

    def run(self) -> Assessed:
        if not self._attempt_from(Frame.of(self.original)):
            self._attempt_from(self._natural)
        best = self.best
        if best is None or not _disproves(best, self.unproved):
            raise SolveError(causes.UNPROVED[self.unproved] if self.unproved else self.failure)
        if best.certificate.ok:
            return best

        cause = causes.FEW_DIGITS
        is_far_out = np.abs(best.point.x / self._natural.columns).max() > _VERY_LARGE
        if not self.is_interior:
            best, cause = best.with_error_bound(np.inf), causes.NO_INTERIOR
        elif self.unproved == "unbounded" or (is_far_out and not self.original.is_polyhedral):
            cause = causes.NOT_ATTAINED
        return replace(best, certificate=replace(best.certificate, cause=cause))

    @cached_property
    def _natural(self) -> Frame:
        return Frame.of(self.original).in_units(self.original.natural_units)

    @cached_property
    def _has_deep_point_in_natural_units(self) -> bool:
        """The look for an interior near an answer may fail for that answer's units. This one depends on no answer."""
        program = self._natural.program
        as_it_is = Scaling(np.ones(len(program.c)), np.ones(len(program.b)), 1.0)
        return has_deep_point(self.compiled, program, as_it_is, held=np.zeros(len(program.b), dtype=bool))

    def _attempt_from(self, frame: Frame) -> bool:
        """Solve in this frame, and then in the units that each answer suggests. Says whether that ends the search."""
        scaling = None
        for _ in range(_ATTEMPTS):
            program = frame.program
            is_first = program is self.original and scaling is None
            reply = self._reply(frame if scaling is None else frame.scaled(scaling), is_first)
            if reply is None:
                return False
            point = reply.point if scaling is None else scaling.invert(reply.point)
            if reply.claim == "solved":
                rough = assess(program, point, self.tol)
                best = self._keep_if_better(frame, rough)
                if self._is_good_enough(best, is_first):
                    return True
                if is_first and best.error > FAR:  # the coefficients are a better guide than so poor a point
                    return False
                if not (is_first or self.is_interior or self.unproved):  # then no units can give a proof
                    return False
                scaling = Scaling.at(program, rough)
            # Cones are balanced only once the natural units have been tried.
            balanced = None if program is self.original else frame.balanced_at(point.z)
            if balanced is not None:
                frame, scaling = balanced, None
            elif reply.claim != "solved":
                return False
        return False

    def _is_good_enough(self, best: Assessed, is_first: bool) -> bool:
        """At the first attempt a narrow pass, or a polish that failed, is worth one more."""
        wanted = self.tol
        if is_first and can_polish(self.original):
            wanted = self.tol * SETTLED if best.point.polished else EXACT
        elif is_first:
            wanted = self.tol / 10
        return best.error <= wanted and not best.is_rough_zero

    def _reply(self, frame: Frame, is_first: bool) -> solvers.Reply | None:
        """The solver's reply, or None if it failed. A proof that there is no answer is checked, and raised."""
        program, accuracy = frame.program, _FULL_ACCURACY
        if is_first:
            accuracy = _FIRST_ACCURACY_IF_POLYHEDRAL if program.is_polyhedral else _FIRST_ACCURACY
        try:
            reply = solvers.by_name(self.solver, program) if self.solver and self.solver != "CLARABEL" else None
            reply = reply or solvers.by_clarabel(self.compiled, program, accuracy)
        except SolveError as error:
            self.failure = self.failure or error
            return None

        if reply.claim == "infeasible" and (z := proof_of_infeasibility(program, reply.point.z)) is not None:
            raise Infeasible(z @ frame.rows)
        if reply.claim == "unbounded" and (ray := direction_of_descent(program, reply.point.x)) is not None:
            # A direction proves nothing until there is a feasible point to start from.
            if not search(self.compiled, None, self.tol, self.original.without_objective()).certificate.ok:
                raise SolveError(causes.NO_START)
            # With no interior, rounding can hide that it leaves a curved cone: ‖(1, 1e-8)‖ comes out as 1.
            is_linear = not (program.A @ ray)[~program.linear_rows].any()
            if is_linear or self.compiled.has_plain_interior or self._has_deep_point_in_natural_units:
                raise Unbounded(ray * frame.columns)
        # After an answer, an unproved claim says only that these units are bad.
        if reply.claim != "solved" and self.best is None:
            self.unproved = self.unproved or reply.claim
        return reply

    def _keep_if_better(self, frame: Frame, rough: Assessed) -> Assessed:
        """Polish and check the solver's point. Returns the best so far."""
        program = frame.program
        found = verified(program, improved(program, rough))
        # Only a point that lacks no other proof is worth a second look for an interior. Each needs its own, since
        # the flat face that served an earlier answer says nothing about one that has left that face.
        if self.best is None or found.certificate.ok:
            if has_interior(self.compiled, program, rough, found) or self._has_deep_point_in_natural_units:
                self.is_interior = True
            elif found.certificate.ok:
                found = found.with_error_bound(np.inf)
        found = frame.invert(found, self.original)
        if self.best is None or _is_better(found, self.best):
            self.best = found
        return self.best


def _is_better(found: Assessed, best: Assessed) -> bool:
    """Far from a proof the error says little. Then the earlier point is the safer, unless its gap is still wide."""
    if min(found.error, best.error) < FAR:
        return found.error < best.error
    is_wide = best.certificate.gap > FAR and abs(best.primal - best.dual) > SOLVER_ZERO
    return is_wide and found.certificate.gap < best.certificate.gap


def _disproves(found: Assessed, claim: str) -> bool:
    """A feasible point disproves "infeasible", and a feasible multiplier "unbounded". No claim needs no disproof."""
    conditions = {"infeasible": ["primal feasibility"], "unbounded": ["stationarity", "dual feasibility"], "": []}
    proof = found.certificate
    return proof.ok or all(proof.residuals[name] <= _CLEARLY_MET for name in conditions[claim])
