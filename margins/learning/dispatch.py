"""`solve`: the engine for a problem whose dual is a box dual, and the general route for any other."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.convexity import require_convex
from margins.convex.internals import CvxpySolution, failure_solution
from margins.convex.quadratic import OtherForm
from margins.convex.solving.as_written import InfeasibleError, own_copy, require_parameter_values, solve_as_written
from margins.convex.statement import Statement, as_it_stands, by_id, value_of
from margins.engine.ranges import high_budget
from margins.engine.solver import BoxSolver
from margins.errors import BudgetError, CertificateWarning, NotSeparableError, SolveError, UnavailableError
from margins.inputs import limits
from margins.inputs.arrays import as_weights
from margins.learning import by_engine, decisions
from margins.learning.formulation import Derived, Formulation, as_formulation, refuse_broadcasts
from margins.learning.reading import Reading, read
from margins.learning.roles import unstated_sample
from margins.learning.row_entries import Unreadable
from margins.learning.solution import Solution, warn_about
from margins.learning.tasks.task import Meaning, Task
from margins.learning.tasks.two_classes import TwoClasses

_FLAT_BY_CONSTRAINT = (
    "With your constraints the optimum is w = 0, so there is no hyperplane and the margin is infinite."
)
_NO_ROWS = (
    "This problem has no decision function f, since it does not say which arrays are its rows and its two classes. "
    "If it is a classifier, say so with Formulation.from_problem(problem, X=X, y=y). "
    "For a regression or one class, give the model's function to ConvexRegressor or ConvexDetector."
)
_NOT_A_CLASSIFIER = (
    "This problem has no decision function f. A script's problem is read only as a classifier, which needs a y of two "
    "classes, and an X with a row for each label. For a regression, give the model's function to ConvexRegressor."
)
_PROVED_CELLS = 1_000_000  # up to here a refusal of the engine's is also proved in the problem's own constraints


class InseparableProblem(NotSeparableError, SolveError):
    """A problem with no budget asks for a hard margin that does not exist. It is infeasible too."""


def solve(formulation: Formulation | cp.Problem, *, solver: str | None = None, tol: float | None = None) -> Solution:
    """Solve a Formulation or a plain cvxpy problem, and return the answer with its certificate.

    The values are also left in its variables and constraints. A problem that is not convex raises ModelError, and one
    with no answer SolveError; if a budget is to blame, NotSeparableError or BudgetError.
    """
    f = as_formulation(formulation, "solve")
    try:
        solution = answer(f, solver, tol)
    except (BudgetError, NotSeparableError):
        f.problem.unpack(failure_solution(cp.INFEASIBLE))  # a solver may have called M = 0 optimal
        raise
    warn_about(solution, no_margin=_FLAT_BY_CONSTRAINT if f.added else None)
    return solution


def answer(f: Formulation, solver: str | None, tol: float | None) -> Solution:
    """As `solve`, but the caller warns if the answer has no margin or no proof."""
    require_parameter_values(f)
    require_convex(f)
    primal = f.primal if isinstance(f, Derived) else f
    refuse_broadcasts(primal)
    if primal.y is None and (sample := unstated_sample(primal)):
        primal = primal.labelled(**sample)
    y, reading, reason = signs_of(primal), None, _NO_ROWS if primal.y is None else _NOT_A_CLASSIFIER
    if not isinstance(f, Derived):
        f = primal
    if primal.decide is not None and primal.y is not None and (primal.X is not None or primal.K is not None):
        return with_own_rule(f, TwoClasses(), primal.y if y is None else y, None, solver, tol)
    if y is not None:
        try:
            reading = read(primal, TwoClasses(), y)
        except Unreadable as error:
            reason = str(error)
    if reading is not None and reading.dual is not None and f is primal:
        data = np.asarray(f.X if f.K is None else f.K)
        engine = BoxSolver(data, None if f.K is None else "precomputed", solver=solver, tol=tol)
        solution = by_best_route(reading, engine, solver, tol)
        return replace(solution, stated=_leave_in_problem(f, solution))
    solution = as_written(f, reading, solver, tol)
    if reading is not None:
        return solution
    return replace(solution, why_no_decision=reason)


def signs_of(f: Formulation) -> Array | None:
    """The labels as ±1, if the formulation has rows and two classes."""
    data = f.X if f.K is None else f.K
    if data is None or f.y is None or data.ndim != 2 or f.y.size != len(data) or len(np.unique(f.y)) != 2:
        return None
    return np.where(f.y.ravel() == f.y.max(), 1.0, -1.0)


def by_best_route(reading: Reading, engine: BoxSolver, solver: str | None, tol: float | None) -> Solution:
    """By the engine; or as written, where the engine does not take the problem or cannot certify its answer."""
    f, found = reading.f, None
    try:
        found = by_engine.solve(reading, engine)
    except (BudgetError, NotSeparableError) as error:
        if (f.budget is not None or reading.slack_cap is not None) and not f.added:
            raise
        _refuse_as_stated(reading, error, solver, tol)
    except (OtherForm, SolveError) as error:
        if reading.is_hinge and isinstance(error, SolveError):
            raise
    if found is not None and (found.certificate.ok or reading.is_hinge or _cells(f) > _PROVED_CELLS):
        return found
    if found is None:
        return as_written(f, reading, solver, tol)
    with suppress(SolveError):
        if (other := as_written(f, reading, solver, tol)).certificate.ok:
            return other
    return found


def _cells(f: Formulation) -> int:
    return np.asarray(f.X if f.K is None else f.K).size


def _refuse_as_stated(reading: Reading, refusal: Exception, solver: str | None, tol: float | None) -> NoReturn:
    """The engine speaks of budgets, which this problem may not have. So its own constraints say what is wrong."""
    if _cells(reading.f) <= _PROVED_CELLS:
        try:
            as_written(reading.f, reading, solver, tol)
        except SolveError as error:
            if isinstance(refusal, NotSeparableError):
                both = InseparableProblem(f"{error}\n{refusal}", refusal.witness)
                both.certificate = error.certificate
                raise both from None
            raise error from None
        except (BudgetError, NotSeparableError):
            if reading.f.added:
                raise
    raise refusal


def as_written(f: Formulation, reading: Reading | None, solver: str | None, tol: float | None) -> Solution:
    """`reading` is that of f or, if f is a derived dual, of its primal."""
    try:
        solution, values, multipliers = _solved(f, solver, tol)
        if reading is not None:
            found, rule = decisions.as_written(reading, solution, values, multipliers)
            solution = replace(solution, decision=found, rule=rule)
    except UnavailableError as reason:
        return replace(solution, why_no_decision=str(reason))
    except decisions.ZeroMargin:
        _refuse(f, solver, tol, "The best margin is M = 0, which is no margin at all.")
    if solution.is_flat and f.budget is not None and solution.decided.task.has_classes:
        _refuse(f, solver, tol, "The best answer is w = 0, which is no hyperplane.")
    if reading is not None and f is reading.f:
        _warn_of_short_beta(reading, solution)
    return solution


def with_own_rule(
    f: Formulation, task: Task, y: Array, decide: Callable[..., Any] | None, solver: str | None, tol: float | None
) -> Solution:
    """For a model that says what its f is: by `decide`, or else by the Formulation's."""
    primal = f.primal if isinstance(f, Derived) else f
    solution, values, _ = _solved(f, solver, tol)
    rule = decisions.own_rule(primal, values, decide, y)
    return replace(solution, decision=decisions.by_rule(primal, task, y, rule, solution), rule=rule)


def _solved(f: Formulation, solver: str | None, tol: float | None) -> tuple[Solution, Any, Any]:
    """The answer, with the values and the multipliers of f or of its primal."""
    if f.X is not None and f.X.ndim == 2:
        limits.check_primal(*f.X.shape)
    try:
        solution = Solution(**vars(solve_as_written(f, solver, tol)))
    except SolveError as error:
        if f.budget is not None and isinstance(error, InfeasibleError):
            _refuse(f, solver, tol, str(error))
        if f.budget is not None:
            _solve_without_added(f, solver, tol)
        raise
    if not isinstance(f, Derived):
        return solution, solution.values, solution.multipliers
    values, multipliers = f.recover()
    return replace(solution, primal={name: own_copy(value) for name, value in values.items()}), values, multipliers


def _leave_in_problem(f: Formulation, solution: Solution) -> Callable[[], Statement]:
    """The engine worked on the dual, so its answer is put into the student's own problem."""
    values = zip(f.problem.variables(), solution.values.values(), strict=True)
    multipliers = {
        each.id: np.array(solution.multipliers[key])[()]
        for key, each in f.constraints.items()
        if key in solution.multipliers
    }
    if solution.cone_multipliers is None:
        status = cp.OPTIMAL if solution.certificate.ok else cp.OPTIMAL_INACCURATE
        f.problem.unpack(CvxpySolution(status, solution.value, {x.id: np.array(v) for x, v in values}, multipliers, {}))
    return solution.stated or as_it_stands(f)


def _refuse(f: Formulation, solver: str | None, tol: float | None, finding: str) -> NoReturn:
    """No hyperplane is left. Say whether the added constraints are to blame."""
    remedy, high = "Allow some slack, with a budget or a cost.", np.nan
    _solve_without_added(f, solver, tol)
    if f.added:
        finding = f"The problem has an answer, but not with your constraints ({', '.join(f.added)}). {finding}"
        remedy = "Loosen them, or allow some slack with a budget."
    if not value_of(f.budget):
        raise NotSeparableError(f"{finding} {remedy}") from None
    if (y := signs_of(f)) is not None:
        high = high_budget(y, as_weights(f.weights, len(y)))
    raise BudgetError(f"{finding} A budget other than {value_of(f.budget):g} may help.", high=high) from None


def _solve_without_added(f: Formulation, solver: str | None, tol: float | None) -> None:
    """If the problem had no answer before `subject_to`, raise that reason and do not blame the new constraints."""
    if f.added:
        original = {key: each for key, each in f.constraints.items() if key not in f.added}
        answer(replace(f, constraints=original, added=()), solver, tol)


def _warn_of_short_beta(reading: Reading, solution: Solution) -> None:
    f, meaning = reading.f, reading.meaning
    if f.added and f.budget is not None and isinstance(meaning, Meaning) and decisions.maximises_edge(meaning):
        point = reading.table.point(by_id(f, solution.values))
        norm = np.linalg.norm(meaning.scores.normal(point))
        if norm < 1 - 1e-4:
            message = (
                f"Your constraints hold ‖β‖ at {norm:.4g}, so the ball ‖β‖ ≤ 1 no longer stands for the sphere. The "
                "solution's hyperplane and margin are divided by that norm, and may break them. The solver's own "
                "values are in the variables. Constraints that survive rescaling, such as β ≥ 0, avoid this."
            )
            warnings.warn(message, CertificateWarning, stacklevel=5)
