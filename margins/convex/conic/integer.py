"""A cone program in which some variables are whole numbers."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array, Indices
from margins.convex.conic.cones import Cones
from margins.convex.conic.program import Compiled, ConeProgram
from margins.convex.conic.proof import Assessed
from margins.convex.conic.search import Infeasible, search, without_objective
from margins.convex.conic.solvers import restated
from margins.convex.internals import INSTALLED_MI_SOLVERS
from margins.convex.solving import backend
from margins.errors import SolveError

_LINEAR_ONLY = ("HIGHS", "SCIPY", "GLPK_MI", "CBC")


def best_point(compiled: Compiled, solver: str | None, tol: float) -> tuple[Assessed, str]:
    """The answer, the solver's lower bound on the optimum, and the solver's name.

    The solver chooses the whole numbers. With those held still the rest is convex, and is solved to full precision.
    """
    if not len(compiled.integer_columns):
        return search(compiled, solver, tol), solver or "CLARABEL"
    program, whole = _with_boolean_bounds(compiled), compiled.integer_columns
    solver = solver or _able_solver(linear=not program.P.nnz and bool(program.linear_rows.all()))
    attempts: list[tuple[Assessed, float]] = []
    for strict in (False, True) if solver == "HIGHS" else (False,):
        choice = _chosen(program, whole, solver, tol, strict)
        if choice is None and not strict:
            _refuse(compiled, program, solver, tol)
        # A solver takes 1e-6 for 0, so its choice can fail or cost more once it is rounded. Then it is asked again.
        if choice is not None and (found := _with_held(compiled, whole, choice[0], tol)) is not None:
            attempts.append((found, choice[1]))
            is_exact = found.certificate.residuals["primal feasibility"] <= 1e-10
            if is_exact and not found.primal - choice[1] > 2 * tol * abs(found.primal):
                break
    if not attempts:
        raise SolveError(
            f"No answer was found. That of {solver} breaks the constraints once its integers are rounded. If a large "
            "constant multiplies an integer variable, make that constant as small as the model allows."
        )
    found, bound = attempts[-1]
    return replace(found, certificate=replace(found.certificate, bound=bound)), solver


def _with_boolean_bounds(compiled: Compiled) -> ConeProgram:
    """cvxpy leaves 0 ≤ x ≤ 1 to the solver. The new rows go after the equalities, which keeps Clarabel's order."""
    program, count = compiled.program, len(compiled.boolean_columns)
    if not count:
        return program
    picked = sp.eye_array(len(program.c), format="csr")[compiled.boolean_columns]
    row, place = int(program.rows_of("zero").sum()), sum(cones.kind == "zero" for cones in program.cones)
    return replace(
        program,
        A=sp.vstack([program.A[:row], -picked, picked, program.A[row:]], format="csr"),
        b=np.insert(program.b, row, np.repeat([0.0, 1.0], count)),
        cones=(*program.cones[:place], Cones("nonnegative", 2 * count), *program.cones[place:]),
    )


def _chosen(program: ConeProgram, whole: Indices, solver: str, tol: float, strict: bool) -> tuple[Array, float] | None:
    """The solver's whole numbers and its bound; or None if it says that there is no answer."""
    x, numbers = cp.Variable(len(program.c)), cp.Variable(len(whole), integer=True)
    stated = restated(program, x)[0]
    problem = backend.Program(stated.objective, [*stated.constraints, x[whole] == numbers])
    options: dict[str, Any] = {"mip_rel_gap": tol, "mip_abs_gap": 0.0} if solver == "HIGHS" else {}
    if strict:
        options |= {"mip_feasibility_tolerance": 1e-10, "primal_feasibility_tolerance": 1e-10}
    try:
        backend.run(problem, solver, rows=len(program.b), **options)
    except SolveError:
        if problem.status not in cp.settings.INF_OR_UNB:
            raise
        return None
    return np.round(numbers.value), _bound(problem) + program.offset


def _with_held(
    compiled: Compiled, whole: Indices, chosen: Array, tol: float, program: ConeProgram | None = None
) -> Assessed | None:
    """The best point with these whole numbers, if there is one."""
    program = program or compiled.program
    held = replace(
        program,
        A=sp.vstack([sp.eye_array(len(program.c), format="csr")[whole], program.A], format="csr"),
        b=np.concatenate([chosen, program.b]),
        cones=(Cones("zero", len(whole)), *program.cones),
    )
    try:
        found = search(compiled, None, tol, held)
    except (Infeasible, SolveError):
        return None
    point = replace(found.point, s=found.point.s[len(whole) :], z=found.point.z[len(whole) :])
    point.x[whole] = chosen
    return replace(found, point=point)


def _refuse(compiled: Compiled, program: ConeProgram, solver: str, tol: float) -> NoReturn:
    """The solver says that there is no answer, and seldom which way. Without the objective it can tell."""
    whole = compiled.integer_columns
    choice = _chosen(without_objective(program), whole, solver, tol, strict=solver == "HIGHS")
    if choice is None:
        with suppress(SolveError):
            search(compiled, None, tol, without_objective(compiled.program))  # for a proof, if there is one
        raise Infeasible
    start = _with_held(compiled, whole, choice[0], tol, without_objective(compiled.program))
    if start is not None and start.certificate.ok:
        # A ray that moves no integer is one of the problem itself. So is any ray of a linear program, since some
        # multiple of a rational direction is whole.
        _with_held(compiled, whole, choice[0], tol)
        if program.linear_rows.all():
            search(compiled, None, tol, program)
    raise SolveError(f"No answer was found. {solver} says that there is none, but that could not be confirmed.")


def _able_solver(linear: bool) -> str:
    able = ["HIGHS"] if linear else [name for name in INSTALLED_MI_SOLVERS if name not in _LINEAR_ONLY]
    if not able:
        raise SolveError(
            "This model has integer variables and a quadratic or conic term, and no installed solver takes both. "
            "Install SCIP, with `pip install pyscipopt`. Or make the model linear, with cp.norm1(w) in place of "
            "cp.sum_squares(w): HiGHS, which is installed, solves those."
        )
    return able[0]


def _bound(problem: cp.Problem) -> float:
    """HiGHS and SCIP report the bound that their search has proved. For other solvers it is NaN."""
    report = problem.solution.attr.get(cp.settings.EXTRA_STATS)
    if isinstance(report, dict) and "model" in report:
        return float(report["model"].getDualbound())
    return float(getattr(report, "mip_dual_bound", np.nan))
