"""A cone program in which some variables are whole numbers."""

from dataclasses import replace
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from cvxpy.reductions.solvers.defines import INSTALLED_MI_SOLVERS

from margins.convex.solving import backend
from margins.convex.solving.conic.cones import Cones
from margins.convex.solving.conic.program import Compiled
from margins.convex.solving.conic.proof import Assessed
from margins.convex.solving.conic.search import Infeasible, Unbounded, search
from margins.convex.solving.conic.solvers import restated
from margins.errors import SolveError

_LINEAR_ONLY = ("HIGHS", "SCIPY", "GLPK_MI", "CBC")


def solve_integer(compiled: Compiled, solver: str | None, tol: float) -> tuple[Assessed, float, str]:
    """The answer, the solver's lower bound on the optimum, and the solver's name.

    The solver chooses the whole numbers. With those held still the rest is convex, and is solved to full precision.
    """
    program, whole, boolean = compiled.program, compiled.integer_columns, compiled.boolean_columns
    x, numbers = cp.Variable(len(program.c)), cp.Variable(len(whole), integer=True)
    stated = restated(program, x)[0]
    links = [x[whole] == numbers, *([x[boolean] >= 0, x[boolean] <= 1] if len(boolean) else [])]
    problem = backend.Program(stated.objective, stated.constraints + links)
    solver = solver or _able_solver(linear=not program.P.nnz and bool(program.linear_rows.all()))
    options: dict[str, Any] = {"mip_rel_gap": tol, "mip_abs_gap": 0.0} if solver == "HIGHS" else {}
    try:
        backend.run(problem, solver, rows=len(program.b), **options)
    except SolveError:
        if problem.status not in cp.settings.INF_OR_UNB:
            raise
        search(compiled, None, tol)  # without the whole numbers, Clarabel can tell which it is, and show why
        raise Unbounded(None) if problem.status.startswith("unbounded") else Infeasible from None

    chosen = np.round(numbers.value)
    held = replace(
        program,
        A=sp.vstack([sp.eye_array(len(program.c), format="csr")[whole], program.A], format="csr"),
        b=np.concatenate([chosen, program.b]),
        cones=(Cones("zero", len(whole)), *program.cones),
    )
    found = search(compiled, None, tol, held)
    point = replace(found.point, s=found.point.s[len(whole) :], z=found.point.z[len(whole) :])
    point.x[whole] = chosen
    return replace(found, point=point), _bound(problem) + program.offset, solver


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
