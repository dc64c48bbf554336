"""The one call of cvxpy's `solve`, and the checks of the `solver` and `tol` that a user may give for it."""

from functools import cache, partial
from numbers import Real
from typing import Any

import cvxpy as cp

from margins.convex.internals import INF_OR_UNB, SOLUTION_PRESENT
from margins.convex.progress import watch
from margins.errors import SolveError

Choice = tuple[str, dict[str, Any]]  # a solver's name, and its options

_LINEAR_ONLY = ("SCIPY", "GLPK", "GLPK_MI", "GLOP", "CBC", "PDLP")
_WATCHED_ROWS = 500  # a smaller problem is solved before a clock would show, so it is not worth a thread
_installed_solvers = cache(cp.installed_solvers)  # cvxpy imports every solver each time that it is asked


class Program(cp.Problem):
    """A cvxpy problem that does not warn of an inaccurate answer, since the certificate judges that.

    Filtering the warning instead would change the process's filters, which is not safe between threads.
    """

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        answer = chain.invert(solution, inverse_data)
        if answer.status not in (*SOLUTION_PRESENT, *INF_OR_UNB):
            raise cp.SolverError("it stopped without one.")
        self.unpack(answer)


def known_solver(solver: object) -> str | None:
    """The solver's name as cvxpy spells it. None stands for the package's own choice."""
    if solver is None:
        return None
    installed = _installed_solvers()
    if not isinstance(solver, str) or solver.upper() not in installed:
        raise ValueError(f"solver must be None or one that cvxpy has installed, {installed}; not {solver!r}.")
    return solver.upper()


def checked_tolerance(tol: float | None, default: float) -> float:
    if tol is None:
        return default
    if not (isinstance(tol, Real) and 0 < tol < 1):
        raise ValueError(f"tol is a relative duality gap, so it lies between 0 and 1; it is {tol!r}.")
    return float(tol)


def run(problem: Program, solver: str, *, rows: int = 0, **options: Any) -> None:
    """Leave values in the variables, or raise SolveError. The caller judges how good they are.

    With many `rows`, a clock is shown while the solver works.
    """
    solve = partial(problem.solve, solver=solver, warm_start=False, **options)
    try:
        if rows > _WATCHED_ROWS:
            watch(solve, f"Solving {rows:,} rows whole, by {solver}")
        else:
            solve()
    except cp.SolverError as error:
        if solver in _LINEAR_ONLY and not problem.is_lp():
            raise SolveError(f"{solver} solves only linear programs, and this is not one.") from None
        raise SolveError(f"{solver} gave no answer: {error}") from None
    if problem.status not in SOLUTION_PRESENT:
        raise SolveError(f"{solver} reports that the problem is {problem.status}.")
