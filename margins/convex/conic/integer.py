"""Solving a cone program in which some variables may have to be whole numbers.

A branch-and-bound solver chooses the whole numbers. With those held still the rest is convex, and is solved and checked
like any other program. That proves the point feasible, and the best with those whole numbers. That no others do better
is only the solver's word, so such a certificate has the solver's `bound` in place of a gap.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array, Indices
from margins.convex.conic.program import Compiled, ConeProgram
from margins.convex.conic.proof import Assessed
from margins.convex.conic.search import Infeasible, search
from margins.convex.conic.solvers import has_answer, restated
from margins.convex.internals import INSTALLED_MI_SOLVERS, integer_bound
from margins.convex.solving.backend import Program
from margins.errors import SolveError

_LINEAR_ONLY = ("HIGHS", "SCIPY", "GLPK_MI", "CBC")
# HiGHS takes 1e-6 for 0, so its choice can fail, or cost more, once it is rounded. Then it is asked again, with this
# tolerance, which is the least that it allows.
_STRICT = 1e-10


def best_point(compiled: Compiled, solver: str | None, tol: float) -> tuple[Assessed, str]:
    """The answer to any compiled problem, and the name of the solver that found it. It raises as `search` does."""
    program, whole = compiled.program, compiled.form.integer_columns
    if not len(whole):
        return search(compiled, solver, tol), solver or "CLARABEL"
    solver = solver or _able_solver(program)
    best = None
    for strict in (False, True) if solver == "HIGHS" else (False,):
        choice = _choose(compiled, program, solver, tol, strict)
        if choice is None:
            if not strict:
                _raise_why_none(compiled, solver, tol)
            break
        x, bound = choice
        found = _with_held(compiled, program, whole, x, tol)
        if found is not None:
            best = replace(found, certificate=replace(found.certificate, bound=bound))
            costs_more = found.primal - bound > 2 * tol * abs(found.primal)
            if found.certificate.residuals["primal feasibility"] <= _STRICT and not costs_more:
                break
    if best is None:
        raise SolveError(
            f"No answer was found. That of {solver} breaks the constraints once its integers are rounded. If a large "
            "constant multiplies an integer variable, make that constant as small as the model allows."
        )
    return best, solver


def _able_solver(program: ConeProgram) -> str:
    if program.is_polyhedral and not program.P.nnz:
        return "HIGHS"
    for name in INSTALLED_MI_SOLVERS:
        if name not in _LINEAR_ONLY:
            return str(name)
    raise SolveError(
        "This model has integer variables and a quadratic or conic term, and no installed solver takes both. "
        "Install SCIP, with `pip install pyscipopt`. Or make the model linear, with cp.norm1(w) in place of "
        "cp.sum_squares(w): HiGHS, which is installed, solves those."
    )


def _choose(
    compiled: Compiled, program: ConeProgram, solver: str, tol: float, strict: bool
) -> tuple[Array, float] | None:
    """The solver's x, rounded, and its bound on the optimum; or None if it says that there is no answer."""
    whole = compiled.form.integer_columns
    is_boolean = np.isin(whole, compiled.form.boolean_columns)  # cvxpy leaves their bounds to the solver
    bounds = [np.where(is_boolean, 0, -np.inf), np.where(is_boolean, 1, np.inf)]
    x, numbers = cp.Variable(len(program.c)), cp.Variable(len(whole), integer=True, bounds=bounds)
    relaxed, _ = restated(program, x)
    problem = Program(relaxed.objective, [*relaxed.constraints, x[whole] == numbers])
    options: dict[str, Any] = {"mip_rel_gap": tol, "mip_abs_gap": 0.0} if solver == "HIGHS" else {}
    if strict:
        options |= {"mip_feasibility_tolerance": _STRICT, "primal_feasibility_tolerance": _STRICT}
    if not has_answer(problem, solver, len(program.b), **options):
        return None
    return np.round(x.value), integer_bound(problem) + program.offset


def _with_held(compiled: Compiled, program: ConeProgram, held: Indices, x: Array, tol: float) -> Assessed | None:
    """The best point that agrees with x in the `held` columns, if there is one."""
    equations = sp.eye_array(len(x), format="csr")[held]
    try:
        found = search(compiled, None, tol, program.with_equations(equations, x[held]))
    except (Infeasible, SolveError):
        return None
    point = replace(found.point, s=found.point.s[len(held) :], z=found.point.z[len(held) :])
    point.x[held] = x[held]
    return replace(found, point=point)


def _raise_why_none(compiled: Compiled, solver: str, tol: float) -> NoReturn:
    """The solver says that there is no answer, and seldom which way. Without the objective it can tell."""
    program, form = compiled.program, compiled.form
    feasibility = program.without_objective()
    choice = _choose(compiled, feasibility, solver, tol, strict=solver == "HIGHS")
    if choice is None:
        with suppress(SolveError):
            search(compiled, None, tol, feasibility)  # raises with a proof, if the integers are not to blame
        raise Infeasible
    start = _with_held(compiled, feasibility, form.integer_columns, choice[0], tol)
    if start is not None and start.certificate.ok:
        # This raises Unbounded if it finds a ray. One that moves no integer is a ray of the problem itself. In a linear
        # program so is any that moves no boolean, since some multiple of a rational direction is whole.
        held = form.boolean_columns if program.is_polyhedral else form.integer_columns
        _with_held(compiled, program, held, choice[0], tol)
    raise SolveError(f"No answer was found. {solver} says that there is none, but that could not be confirmed.")
