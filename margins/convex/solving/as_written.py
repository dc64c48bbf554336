"""Solving any convex problem as it is written, and certifying that very problem.

    stated problem ─ compile ─▶ cone program ─ search ─▶ a point with its certificate
                                                              │
    Answer ◀─ check in the stated expressions ◀─ translate ───┘

The cone program's certificate proves the optimum of what cvxpy compiled. So the stated objective and each stated
constraint are then evaluated at the answer, which would show it if the two problems were not the same.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import Values, largest_term, loosened, value_at, violation_of
from margins.convex.conic.integer import best_point
from margins.convex.conic.program import Compiled
from margins.convex.conic.proof import Assessed, scale_of
from margins.convex.conic.search import Infeasible, Unbounded
from margins.convex.convexity import require_convex
from margins.convex.internals import leave_answer, leave_no_answer
from margins.convex.solving import backend, causes, diagnosis
from margins.convex.solving.certificate import ERROR_BOUND, Answer, Certificate, own_copy, relative
from margins.convex.statement import Statement, as_it_stands, by_name, sense
from margins.errors import ModelError, SolveError

TOLERANCE = 1e-6

# The slack of an exponential or a power cone is steep near the cone's edge, where a rounding error in one argument is
# magnified without limit. So the arguments may first move by this share of the largest term.
_STEEP_CONE_ROOM = 1e-9
# Where an objective or both sides of a constraint come to 0, an error is compared with these shares of other sizes.
_SHARE_OF_TERMS = 1e-6
_SHARE_OF_VARIABLES = 1e-3


class InfeasibleError(SolveError):
    """Some of the constraints conflict."""


class UnboundedError(SolveError):
    """The objective improves without limit."""


def solve_as_written(
    f: Statement, solver: str | None = None, tol: float | None = None, *, explain: bool = True
) -> Answer:
    """The answer, which is also left in the problem's variables and constraints.

    If there is none, the error says which constraints conflict, or which variables run off. That takes many more
    solves, so a caller that will not show the message passes `explain=False`.
    """
    solver, tol = backend.known_solver(solver), backend.checked_tolerance(tol, TOLERANCE)
    if not f.problem.variables():
        raise ModelError("This problem has no variables, so there is nothing to solve.")
    require_convex(f, to_solve=True)
    compiled = Compiled(f.problem)
    try:
        found, solver = best_point(compiled, solver, tol)
    except Infeasible as proof:
        leave_no_answer(f.problem, cp.INFEASIBLE)
        message = diagnosis.conflict(f) if explain else "The problem is infeasible."
        raise InfeasibleError(message, certificate=diagnosis.farkas_multipliers(f, compiled, proof)) from None
    except Unbounded as proof:
        leave_no_answer(f.problem, cp.UNBOUNDED)
        direction = diagnosis.unbounded_direction(f, compiled, proof)
        message = diagnosis.unbounded_variables(f, direction) if explain else "The problem is unbounded."
        raise UnboundedError(message, certificate=direction) from None
    except SolveError:
        if f.problem.status is not None:  # what an earlier solve left must not pass for this one's answer
            leave_no_answer(f.problem)
        raise

    has_multipliers = found.certificate.bound is None  # an integer problem has none
    record = compiled.translate(found.point)
    multipliers = record.dual_vars if has_multipliers else {}
    with np.errstate(all="ignore"):  # an answer on the edge of a function's domain may be a rounding error past it
        leave_answer(f.problem, np.nan, record.primal_vars, multipliers, is_certified=False)
        value, certificate = certify(f, found)
        leave_answer(f.problem, value, record.primal_vars, multipliers, certificate.ok)
    method = f"as written, by cvxpy with {solver}; the problem is {f.name}"
    if found.point.polished:
        method += "; then refined by Newton's method"
    return Answer(
        value,
        certificate,
        method,
        values={name: own_copy(x.value) for name, x in by_name(f).items()},
        multipliers={key: own_copy(each.dual_value) for key, each in f.constraints.items() if each.id in multipliers},
        stated=as_it_stands(f),
        polished=found.point.polished,
        cone_multipliers=found.point.z if has_multipliers else None,
    )


def certify(f: Statement, found: Assessed) -> tuple[float, Certificate]:
    """The stated objective's value at the variables' values, and the cone program's certificate, completed.

    Its gap is widened to cover that value, and it gains a residual for each stated constraint.
    """
    point = {x.id: np.asarray(own_copy(x.value)) for x in f.problem.variables()}
    sign = sense(f)  # the cone program always minimises
    primal = sign * value_at(f.objective.args[0], point).real.item()
    if not np.isfinite(primal):  # a rounding error past the edge of the domain
        primal = found.primal
    scale = scale_of(primal, found.dual, found.sizes)
    if not found.sizes.lagrangian:
        scale = largest_term(f.objective, point)
    elif not found.primal:
        scale = max(scale, _SHARE_OF_TERMS * largest_term(f.objective, point))
    gap = max(found.certificate.gap, relative(primal - found.dual, scale))

    # The sizes are estimates, and one that is too large must not excuse a broken constraint.
    largest_variable = float(min(found.sizes.x.max(), np.abs(found.point.x).max(initial=1)))
    residuals = dict(found.certificate.residuals)
    for key, constraint in f.constraints.items():
        residuals[key] = max(_relative_violation(constraint, point, largest_variable), residuals.get(key, 0.0))

    proof = replace(found.certificate, gap=gap, residuals=residuals)
    if proof.bound is not None:
        residuals.pop(ERROR_BOUND, None)
        cause = causes.FEW_DIGITS if proof.status == "failed" else causes.INTEGER
        proof = replace(proof, gap=np.nan, bound=sign * proof.bound, cause=cause)
    elif not proof.ok and not proof.cause:
        proof = replace(proof, cause=causes.FEW_DIGITS)
    return sign * primal, proof


def _relative_violation(constraint: cp.Constraint, point: Values, largest_variable: float) -> float:
    """How far a stated constraint is broken, as a share of its largest term."""
    if not violation_of(constraint, point):
        return 0.0
    size = max(largest_term(constraint, point), _SHARE_OF_VARIABLES * largest_variable)
    if isinstance(constraint, cp.ExpCone | cp.PowCone3D | cp.PowConeND):
        constraint = loosened(constraint, _STEEP_CONE_ROOM * size)
    return relative(violation_of(constraint, point), size)
