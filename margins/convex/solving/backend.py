"""The one call of cvxpy's `solve`."""

from functools import cache, partial
from typing import Any

import cvxpy as cp

from margins.convex.progress import watch
from margins.errors import SolveError

Choice = tuple[str, dict[str, Any]]  # a solver's name, and its options

_LINEAR_ONLY = ("SCIPY", "GLPK", "GLPK_MI", "GLOP", "CBC", "PDLP")
_WATCHED_ROWS = 500


class Program(cp.Problem):
    """A cvxpy problem that does not warn of an inaccurate answer, since the certificate judges that.

    Filtering the warning instead would change the process's filters, which is not safe between threads.
    """

    def unpack_results(self, solution: Any, chain: Any, inverse_data: Any) -> None:
        answer = chain.invert(solution, inverse_data)
        if answer.status not in (*cp.settings.SOLUTION_PRESENT, *cp.settings.INF_OR_UNB):
            raise cp.SolverError("it stopped without one.")
        self.unpack(answer)


_installed = cache(cp.installed_solvers)  # it imports every solver, each time


def known_solver(solver: object) -> str | None:
    if solver is None:
        return None
    installed = _installed()
    if not isinstance(solver, str) or solver.upper() not in installed:
        raise ValueError(f"solver must be None or one that cvxpy has installed, {installed}; not {solver!r}.")
    return solver.upper()


def run(problem: cp.Problem, solver: str, *, rows: int = 0, **options: Any) -> None:
    """Leave values in the variables, or raise SolveError. The caller judges how good they are.

    Pass a `Program`: a plain cvxpy problem would warn of an inaccurate answer.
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
    except ValueError as error:
        if "Cannot unpack" not in str(error):  # cvxpy's word for a status that it does not know
            raise
        raise SolveError(f"{solver} stopped without an answer.") from None
    if problem.status not in cp.settings.SOLUTION_PRESENT:
        raise SolveError(f"{solver} reports that the problem is {problem.status}.")
