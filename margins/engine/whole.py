"""Solving a formulation whole, on conditioned data, compiled once for all budgets or costs."""

from collections.abc import Iterator
from typing import cast

import cvxpy as cp
import numpy as np

from margins.convex.solving import backend
from margins.engine import programs
from margins.engine.candidate import Candidate, HingeProblem, assess
from margins.engine.polish import polish
from margins.engine.programs import Form
from margins.engine.spaces import Features
from margins.errors import SolveError


class Whole:
    def __init__(self, form: Form, solver: str | None) -> None:
        self._form, self._solver = form, solver
        self._setting = cp.Parameter(nonneg=True)
        self._programs: dict[bool, backend.Program] = {}
        self.failure = "The solver gave no answer."

    def attempts(self, problem: HingeProblem) -> Iterator[Candidate]:
        """Polished answers, the likeliest first. The caller stops at one that is good enough."""
        by_budget = problem.cost is None
        form = self._form if by_budget or self._form == "kernel_dual" else "canonical_primal"
        if by_budget not in self._programs:
            self._programs[by_budget] = self._state(form, problem)
        program = self._programs[by_budget]
        cost = problem.cost
        self._setting.value = problem.budget if cost is None else 1 / cost if form == "kernel_dual" else cost
        for solver, options in self._solvers(form, problem):
            try:
                backend.run(program, solver, rows=len(problem.y), **options)
            except SolveError as error:
                self.failure = str(error)
                continue
            alpha, w = programs.alpha_and_w(program)
            if np.abs(alpha).max() < 1e100 and (w is None or np.abs(w).max() < 1e100):
                alpha = alpha.clip(0, None if problem.cost is None else problem.cost * problem.s)
                yield polish(problem, assess(problem, alpha, w, f"{form}, whole, by {solver}"))

    def _state(self, form: Form, problem: HingeProblem) -> backend.Program:
        space, y, s, by_budget = problem.space, problem.y, problem.s, problem.cost is None
        if form == "kernel_dual":
            return programs.kernel_dual(space.block(np.arange(len(y))), y, s, self._setting, by_budget)
        assert isinstance(space, Features)
        if form == "canonical_primal":
            return programs.canonical_primal(space.X, y, s, self._setting, by_budget)
        # quadratic_margin is the soft margin on its expanded features, which are what was conditioned.
        return programs.maximal_margin(space.X, y, s, None if form == "hard_margin" else self._setting)

    def _solvers(self, form: Form, problem: HingeProblem) -> list[backend.Choice]:
        if self._solver is not None:
            return [(self._solver, {})]
        tight: dict[str, object] = {"tol_gap_abs": 1e-12, "tol_gap_rel": 1e-12, "tol_feas": 1e-12}
        cones = [("CLARABEL", {}), ("CLARABEL", tight)]
        if form not in ("canonical_primal", "kernel_dual"):
            return cones
        # An active-set solver settles ties that the polish cannot, but takes too long on many rows.
        last: list[backend.Choice] = [("DAQP", {"primal_tol": 1e-11})] * (len(problem.y) <= 300)
        if form == "kernel_dual":
            dense: backend.Choice = ("PIQP", {"backend": "dense"})
            if problem.cost is not None and len(problem.y) <= 300:
                return [("DAQP", {"primal_tol": 1e-11, "eps_prox": 1e-6}), dense, *cones]
            # PIQP keeps Python from showing a clock or hearing Ctrl-C, so a long solve goes to Clarabel.
            return [dense, *cones, *last] if len(problem.y) <= 1200 else [*cones, dense]
        assert isinstance(problem.space, Features)
        # On a large primal Clarabel is as fast or faster, and unlike PIQP it lets Python hear Ctrl-C.
        first, X = [("PIQP", {"backend": "sparse"})], problem.space.X
        return [*cones, *first, *last] if X.shape[1] > 100 or X.size > 400_000 else [*first, *cones, *last]


def solved_together(problems: list[HingeProblem], solver: str | None) -> list[Candidate | None]:
    """Polished answers to small problems by cost, on features. Alone, each takes longer to compile than to solve."""
    samples = [(cast(Features, each.space).X, each.y) for each in problems]
    program = programs.canonical_primals(samples, np.concatenate([each.cap for each in problems]))
    try:
        backend.run(program, solver or "PIQP")
    except SolveError:
        return [None] * len(problems)
    alpha, w = programs.alpha_and_w(program)
    assert w is not None
    rows, columns = np.cumsum([X.shape for X, _ in samples], axis=0)[:-1].T
    method = f"canonical_primal, whole and beside other machines, by {solver or 'PIQP'}"
    return [
        polish(problem, assess(problem, own_alpha.clip(0, problem.cap), own_w, method))
        for problem, own_alpha, own_w in zip(problems, np.split(alpha, rows), np.split(w, columns), strict=True)
    ]
