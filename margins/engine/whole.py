"""Solving the hinge's dual whole, on conditioned data, compiled once for all budgets or costs."""

from collections.abc import Callable, Iterator
from typing import cast

import cvxpy as cp
import numpy as np

from margins.convex.solving import backend
from margins.engine import programs
from margins.engine.candidate import Candidate, HingeProblem, assess
from margins.engine.polish import polish
from margins.engine.spaces import Features
from margins.errors import SolveError

Statement = Callable[..., backend.Program]
_TIGHT = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}
_IN_SHARES = (programs.dual_on_gram, programs.shares_on_features)
_CONES: list[backend.Choice] = [("CLARABEL", {}), ("CLARABEL", _TIGHT)]


class WholeDual:
    def __init__(self, solver: str | None) -> None:
        self._solver = solver
        self._setting = cp.Parameter(nonneg=True)
        self._programs: dict[tuple[Statement, bool], backend.Program] = {}
        self.failure = "The solver gave no answer."

    def attempts(self, problem: HingeProblem, is_infeasible: Callable[[], bool] = lambda: False) -> Iterator[Candidate]:
        """Polished answers, the likeliest first. The caller stops at one that is good enough.

        `is_infeasible` takes time, so it is asked only once a solver has failed.
        """
        cost = problem.cost
        for tried, (state, (solver, options)) in enumerate(self._ways(problem)):
            if tried and is_infeasible():
                return
            program = self._program(state, problem)
            self._setting.value = problem.budget if cost is None else 1 / cost if state in _IN_SHARES else cost
            try:
                backend.run(program, solver, rows=len(problem.y), **options)
            except SolveError as error:
                self.failure = str(error)
                continue
            alpha, w = programs.alpha_and_w(program)
            if np.abs(alpha).max() < 1e100 and (w is None or np.abs(w).max() < 1e100):
                alpha = alpha.clip(0, None if cost is None else cost * problem.s)
                yield polish(problem, assess(problem, alpha, w, f"whole, by {solver}"))

    def _program(self, state: Statement, problem: HingeProblem) -> backend.Program:
        space, by_budget = problem.space, problem.cost is None
        if (state, by_budget) not in self._programs:
            data = space.X if isinstance(space, Features) else space.block(np.arange(len(problem.y)))
            kind = () if state is programs.nearest_points else (by_budget,)
            self._programs[state, by_budget] = state(data, problem.y, problem.s, self._setting, *kind)
        return self._programs[state, by_budget]

    def _ways(self, problem: HingeProblem) -> list[tuple[Statement, backend.Choice]]:
        space = problem.space
        named: list[backend.Choice] = [] if self._solver is None else [(self._solver, {})]
        # An active-set solver settles ties that the polish cannot, but takes too long on many rows.
        last: list[backend.Choice] = [("DAQP", {"primal_tol": 1e-11, "eps_prox": 1e-6})]
        if not isinstance(space, Features):
            dense: list[backend.Choice] = [("PIQP", {"backend": "dense"})]
            solvers = [*last, *dense, *_CONES] if problem.cost is not None else [*dense, *_CONES, *last]
            return [(programs.dual_on_gram, each) for each in named or solvers]
        sparse: list[backend.Choice] = [("PIQP", {"backend": "sparse"})]
        solvers = [*_CONES, *sparse, *last] if space.X.shape[1] > 100 else [*sparse, *_CONES, *last]
        ways: list[tuple[Statement, backend.Choice]] = [(programs.dual_on_features, each) for each in named or solvers]
        if problem.cost is None and self._solver in (None, "CLARABEL"):
            return [*((programs.nearest_points, each) for each in _CONES), *ways]
        if problem.cost is not None and problem.cost <= 1e3 and space.X.shape[1] <= 100 and not named:
            return [(programs.shares_on_features, sparse[0]), *ways]
        return ways


def solved_together(problems: list[HingeProblem], solver: str | None) -> list[Candidate | None]:
    """Polished answers to small problems by cost, on features. Alone, each takes longer to compile than to solve."""
    samples = [(cast(Features, each.space).X, each.y) for each in problems]
    program = programs.duals_on_features(samples, np.concatenate([each.cap for each in problems]))
    try:
        backend.run(program, solver or "PIQP")
    except SolveError:
        return [None] * len(problems)
    alpha, w = programs.alpha_and_w(program)
    assert w is not None
    rows, columns = np.cumsum([X.shape for X, _ in samples], axis=0)[:-1].T
    method = f"whole and beside other machines, by {solver or 'PIQP'}"
    return [
        polish(problem, assess(problem, own_alpha.clip(0, problem.cap), own_w, method))
        for problem, own_alpha, own_w in zip(problems, np.split(alpha, rows), np.split(w, columns), strict=True)
    ]
