"""Solving any convex problem as it is written, and certifying that very problem."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import has_integers, loosened, slack_of
from margins.convex.arrays import Array, listed
from margins.convex.conic.cones import Cones
from margins.convex.conic.integer import solve_integer
from margins.convex.conic.program import Compiled, Point
from margins.convex.conic.proof import Assessed, scale_of
from margins.convex.conic.search import Infeasible, Unbounded, search
from margins.convex.convexity import require_convex
from margins.convex.internals import failure_solution
from margins.convex.solving import backend, causes, diagnosis
from margins.convex.solving.answer import Answer
from margins.convex.solving.certificate import ERROR_BOUND, Certificate, checked_tolerance, relative
from margins.convex.statement import Statement, as_it_stands, by_name
from margins.convex.trees import Node, walk
from margins.errors import ModelError, SolveError

TOLERANCE = 1e-6


class InfeasibleError(SolveError):
    """Some of the constraints conflict."""


class UnboundedError(SolveError):
    """The objective improves without limit."""


def solve_as_written(f: Statement, solver: str | None, tol: float | None) -> Answer:
    """The answer, which is also left in the variables."""
    solver, tol = backend.known_solver(solver), checked_tolerance(tol, TOLERANCE)
    if not f.problem.variables():
        raise ModelError("This problem has no variables, so there is nothing to solve.")
    require_convex(f)
    compiled, bound = Compiled(f.problem), None
    try:
        if has_integers(f.problem):
            found, bound, solver = solve_integer(compiled, solver, tol)
        else:
            found = search(compiled, solver, tol)
    except Infeasible as error:
        f.problem.unpack(failure_solution(cp.INFEASIBLE))
        raise InfeasibleError(diagnosis.conflict(f), certificate=_farkas(f, compiled, error.multipliers)) from None
    except Unbounded as error:
        f.problem.unpack(failure_solution(cp.UNBOUNDED))
        direction = _direction(f, compiled, error.ray)
        raise UnboundedError(diagnosis.runaway(f, compiled, error.ray), certificate=direction) from None
    except SolveError:
        if f.problem.status is not None:  # what an earlier solve left must not pass for this one's answer
            f.problem.unpack(failure_solution(cp.settings.INFEASIBLE_OR_UNBOUNDED))
        raise

    answer = compiled.translate(found.point)
    if bound is not None:
        answer.dual_vars.clear()
    with np.errstate(all="ignore"):  # an answer on the edge of a function's domain may be a rounding error past it
        f.problem.unpack(answer)
        value, certificate = certify(f, found, bound)
        answer.status = cp.OPTIMAL if certificate.ok else cp.OPTIMAL_INACCURATE
        f.problem.unpack(answer)
    multipliers = {} if bound is not None else {key: each.dual_value for key, each in f.constraints.items()}
    return Answer(
        value,
        certificate,
        f"{f.name}, as written, by {solver or 'CLARABEL'}{', polished' * found.point.polished}",
        values={name: own_copy(x.value) for name, x in by_name(f).items()},
        multipliers={key: own_copy(value) for key, value in multipliers.items() if value is not None},
        stated=as_it_stands(f),
        polished=found.point.polished,
        cone_multipliers=found.point.z if bound is None else None,
    )


def _farkas(f: Statement, compiled: Compiled, z: Array | None) -> dict[str, Any] | None:
    """The multipliers that prove infeasibility, by constraint."""
    if z is None:
        return None
    duals = compiled.translate(Point(np.zeros(len(compiled.program.c)), z, z)).dual_vars
    found = {}
    for key, each in f.constraints.items():
        if each.id in duals:
            shaped = each.copy()  # cvxpy gives a multiplier its shape only as it stores it
            shaped.save_dual_value(duals[each.id])
            found[key] = shaped.dual_value
    return _largest_as_one(found)


def _direction(f: Statement, compiled: Compiled, ray: Array) -> dict[str, Any]:
    """The direction in which the objective improves for ever, by variable."""
    unused = np.zeros(len(compiled.program.b))
    moves = compiled.translate(Point(ray, unused, unused)).primal_vars
    return _largest_as_one({name: moves[x.id] for name, x in by_name(f).items()})


def _largest_as_one(named: dict[str, Any]) -> dict[str, Any]:
    parts = [part for value in named.values() for part in (value if isinstance(value, list) else [value])]
    size = max((np.abs(own_copy(part)).max(initial=0) for part in parts), default=0) or 1.0
    return {
        name: own_copy([part / size for part in value] if isinstance(value, list) else value / size)
        for name, value in named.items()
    }


def require_parameter_values(f: Statement) -> None:
    if unset := [parameter.name() for parameter in f.problem.parameters() if parameter.value is None]:
        raise ValueError(f"The Parameter {listed(unset)} has no value. Set its .value first.")


def certify(f: Statement, found: Assessed, bound: float | None = None) -> tuple[float, Certificate]:
    """The cone program's certificate, completed from the stated objective and constraints at the variables' values."""
    sign = 1 if isinstance(f.objective, cp.Minimize) else -1  # the cone program always minimises
    stated = sign * float(np.real(f.objective.value))
    primal = stated if np.isfinite(stated) else found.primal
    # If the cone program's terms are all exactly 0, the stated value's rounding error is compared with its inner terms.
    scale = scale_of(primal, found.dual, found.sizes) if found.sizes.lagrangian else _largest_term(f.objective)
    if not found.primal:
        scale = max(scale, 1e-6 * _largest_term(f.objective))
    gap = max(found.certificate.gap, relative(primal - found.dual, scale))

    residuals = dict(found.certificate.residuals)
    # The sizes are estimates, and one that is too large must not excuse a broken constraint.
    largest = float(min(found.sizes.x.max(), np.abs(found.point.x).max(initial=1)))
    for key, constraint in f.constraints.items():
        residuals[key] = max(_miss(constraint, largest), residuals.get(key, 0.0))
    proof = replace(found.certificate, gap=gap, residuals=residuals)
    if bound is not None:
        residuals.pop(ERROR_BOUND, None)
        proof = replace(proof, gap=np.nan, bound=sign * bound)
        return sign * primal, replace(proof, cause=causes.INTEGER if proof.status == "feasible" else causes.FEW_DIGITS)
    return sign * primal, proof if proof.ok or proof.cause else replace(proof, cause=causes.FEW_DIGITS)


def _miss(constraint: cp.Constraint, largest_variable: float) -> float:
    """The violation, relative to the constraint's largest term."""
    # cvxpy finds the distance to an exponential or a power cone by solving a problem, which is slow and can fail.
    if isinstance(constraint, cp.ExpCone):
        points = np.column_stack([np.ravel(side.value) for side in constraint.args])
        violation = Cones("exponential", len(points), 3).excess(points)
    elif isinstance(constraint, cp.PowCone3D | cp.PowConeND):
        violation = -slack_of(
            loosened(constraint, 1e-9 * _largest_term(constraint)), {x.id: x.value for x in constraint.variables()}
        )
    else:
        violation = np.asarray(constraint.violation(), dtype=float)
    worst = float(violation[np.isfinite(violation)].max(initial=0))
    if not worst:
        return 0.0
    # If both sides are 0, the size of the other variables is all there is to compare with.
    return relative(worst, max(_largest_term(constraint), 1e-3 * largest_variable))


def _largest_term(root: Node) -> float:
    terms = [*root.args, *(node for node in walk(root.args) if not node.is_constant())]
    return max(float(abs(term.value).max() if term.ndim else abs(term.value)) for term in terms)


def own_copy(value: Any) -> Any:
    """cvxpy's value as a number or a new array, or a list of them for a cone's multiplier."""
    if isinstance(value, list):
        return [own_copy(part) for part in value]
    array = np.array(value.toarray() if hasattr(value, "toarray") else value) + 0.0  # adding 0 makes −0 into 0
    return array.item() if np.ndim(array) == 0 else array
