"""Handing a cone program to a solver, through cvxpy."""

from dataclasses import dataclass
from typing import Any, Literal

import cvxpy as cp
import numpy as np

from margins.convex.conic.program import Compiled, ConeProgram, Point
from margins.convex.progress import watch
from margins.convex.solving import backend
from margins.errors import SolveError

_WATCHED_ENTRIES = 20_000


@dataclass(frozen=True, eq=False)
class Reply:
    """What a solver claims. For an unbounded program, the point's x is a direction in which the objective falls.

    For an infeasible one, its z holds Farkas's multipliers.
    """

    claim: Literal["solved", "infeasible", "unbounded"]
    point: Point | None


def by_clarabel(compiled: Compiled, program: ConeProgram, accuracy: float) -> Reply:
    options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas", "tol_infeas_rel"), accuracy)
    answers: list[Any] = []

    def call() -> None:
        try:
            answers.append(compiled.call_clarabel(program, options))
        except cp.SolverError as error:
            raise SolveError(f"CLARABEL stopped without an answer ({error}).") from None

    if program.A.nnz + program.P.nnz > _WATCHED_ENTRIES:
        watch(call, f"Solving for {len(program.c):,} variables, by CLARABEL")
    else:
        call()
    raw, status = answers[0], str(answers[0].status)
    point = Point(np.array(raw.x), np.array(raw.s), np.array(raw.z))
    if status.endswith("PrimalInfeasible"):
        return Reply("infeasible", Point(np.zeros(len(raw.x)), np.zeros(len(raw.s)), point.z))
    if not all(np.abs(part).max(initial=0) < 1e100 for part in (point.x, point.s, point.z)):
        raise SolveError(f"CLARABEL stopped without an answer ({status}).")
    return Reply("unbounded" if status.endswith("DualInfeasible") else "solved", point)


def restated(program: ConeProgram, x: cp.Expression) -> tuple[backend.Program, list[cp.Expression | None]]:
    """The program as a cvxpy problem in x, for any solver, and the slack of each group of cones that is not linear.

    The problem's first constraints are the program's rows, a group of cones at a time.
    """
    rows_of_A, memberships, slacks = [], [], []
    for cones, rows in program.by_cone():
        left, right, slack = program.A[rows] @ x, program.b[rows], None
        if cones.is_linear:
            rows_of_A.append(left == right if cones.kind == "zero" else left <= right)
        else:
            slack, constraints = cones.member()
            rows_of_A.append(left + slack == right)
            memberships += constraints
        slacks.append(slack)
    objective = program.c @ x
    if program.P.nnz:
        objective += cp.quad_form(x, program.P, assume_PSD=True) / 2
    return backend.Program(cp.Minimize(objective), rows_of_A + memberships), slacks


def by_name(solver: str, program: ConeProgram) -> Reply:
    x = cp.Variable(len(program.c))
    problem, slacks = restated(program, x)
    try:
        backend.run(problem, solver, rows=len(program.b))
    except SolveError:
        if problem.status not in cp.settings.INF_OR_UNB:
            raise
        return Reply("unbounded" if problem.status.startswith("unbounded") else "infeasible", None)
    s, z = program.b - program.A @ x.value, np.zeros(len(program.b))
    for (_, rows), slack, constraint in zip(program.by_cone(), slacks, problem.constraints, strict=False):
        z[rows] = constraint.dual_value
        if slack is not None:
            s[rows] = slack.value
    return Reply("solved", Point(x.value, s, z))
