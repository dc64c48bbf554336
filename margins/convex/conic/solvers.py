"""Handing a cone program to a solver, through cvxpy. What comes back is only a claim, which others check."""

from typing import Any, Literal, NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.conic.program import Compiled, ConeProgram, Point
from margins.convex.internals import INF_OR_UNB
from margins.convex.progress import watch
from margins.convex.solving import backend
from margins.errors import SolveError

Claim = Literal["solved", "infeasible", "unbounded"]

_WATCHED_ENTRIES = 20_000  # a smaller program is solved before a clock would show, so it is not worth a thread
_DIVERGED = 1e100  # iterates this large mean nothing, and their products would overflow


class Reply(NamedTuple):
    """What a solver claims, and the point that is meant to show it.

    For an unbounded program, x is a direction in which the objective falls. For an infeasible one, z holds Farkas's
    multipliers.
    """

    claim: Claim
    point: Point


def by_clarabel(compiled: Compiled, program: ConeProgram, accuracy: float) -> Reply:
    """Clarabel's reply for the compiled program, or for the same in other units or with more equations."""
    data = {"P": program.P.tocsc(), "c": program.c, "A": program.A.tocsc(), "b": program.b}
    equations, inequalities = (int(program.rows_of(kind).sum()) for kind in ("zero", "nonnegative"))
    options = dict.fromkeys(("tol_gap_abs", "tol_gap_rel", "tol_feas", "tol_infeas_rel"), accuracy)
    replies: list[Any] = []

    def solve() -> None:
        replies.append(compiled.form.solve(data, equations, inequalities, options))

    try:
        if program.A.nnz + program.P.nnz > _WATCHED_ENTRIES:
            watch(solve, f"Solving for {len(program.c):,} variables, by CLARABEL")
        else:
            solve()
    except cp.SolverError as error:
        raise SolveError(f"CLARABEL stopped without an answer ({error}).") from None
    (raw,) = replies
    point, status = Point(np.array(raw.x), np.array(raw.s), np.array(raw.z)), str(raw.status)
    if status.endswith("PrimalInfeasible"):
        return Reply("infeasible", point)
    if not np.abs(np.concatenate([point.x, point.s, point.z])).max() < _DIVERGED:
        raise SolveError(f"CLARABEL stopped without an answer ({status}).")
    # Even where Clarabel says that it failed, its last iterate is often near enough to polish.
    return Reply("unbounded" if status.endswith("DualInfeasible") else "solved", point)


def restated(program: ConeProgram, x: cp.Expression) -> tuple[backend.Program, list[cp.Expression]]:
    """The program as a cvxpy problem in x, which any solver can be given, and the slack of each group of cones.

    The problem's first constraints are the program's rows, a group of cones at a time, so their multipliers are z.
    """
    rows_of_A, memberships, slacks = [], [], []
    for cones, rows in program.by_cone():
        left, right = program.A[rows] @ x, program.b[rows]
        if cones.is_linear:
            slack = right - left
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


def has_answer(problem: backend.Program, solver: str, rows: int, **options: Any) -> bool:
    """Solve it. False if the solver says that it is infeasible or unbounded; SolveError if the solver fails."""
    try:
        backend.run(problem, solver, rows=rows, **options)
    except SolveError:
        if problem.status in INF_OR_UNB:
            return False
        raise
    return True


def by_name(solver: str, program: ConeProgram) -> Reply | None:
    """Another solver's answer. None if it says that there is none, since cvxpy passes on no proof of that."""
    x = cp.Variable(len(program.c))
    problem, slacks = restated(program, x)
    if not has_answer(problem, solver, len(program.b)):
        return None
    s = np.hstack([[], *(slack.value for slack in slacks)])
    z = np.hstack([[], *(constraint.dual_value for constraint in problem.constraints[: len(slacks)])])
    return Reply("solved", Point(x.value, s, z))
