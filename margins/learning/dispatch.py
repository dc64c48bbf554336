"""`solve`: the engine for a problem of the text's family, and the general route for any other."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import NoReturn

import cvxpy as cp
import numpy as np
from cvxpy.reductions.solution import Solution as CvxpySolution
from numpy.typing import ArrayLike

from margins.convex.solving.as_written import InfeasibleError, own_copy, require_parameter_values, solve_as_written
from margins.convex.statement import value_of
from margins.engine.engine import Engine
from margins.engine.ranges import high_budget
from margins.errors import BudgetError, CertificateWarning, NotSeparableError, SolveError
from margins.inputs.arrays import as_setting, as_weights
from margins.learning.family import Member, recognise
from margins.learning.formulation import Derived, Formulation, as_formulation
from margins.learning.reading import ZeroMargin, read_as_classifier, read_with_rule
from margins.learning.solution import NO_MARGIN, Solution, warn_about

_FLAT_BY_CONSTRAINT = (
    "With your constraints the optimum is w = 0, so there is no hyperplane and the margin is infinite."
)


def solve(formulation: Formulation | cp.Problem, *, solver: str | None = None, tol: float | None = None) -> Solution:
    """Solve a Formulation or a plain cvxpy problem, and return the answer with its certificate.

    The values are also left in its variables and constraints. A problem that is not convex raises ModelError, and one
    with no answer SolveError; if a budget is to blame, NotSeparableError or BudgetError.
    """
    f = as_formulation(formulation, "solve")
    solution = answer(f, solver, tol)
    warn_about(solution, no_margin=_FLAT_BY_CONSTRAINT if f.added else NO_MARGIN)
    return solution


def answer(
    f: Formulation,
    solver: str | None,
    tol: float | None,
    decide: Callable[..., ArrayLike] | None = None,
    reuse: bool = False,
) -> Solution:
    """As `solve`, but the caller warns if the answer has no margin or no proof."""
    require_parameter_values(f)
    if decide is None and not isinstance(f, Derived) and (member := recognise(f)) is not None:
        return _by_engine(f, member, solver, tol)
    try:
        solution = Solution(**vars(solve_as_written(f, solver, tol, reuse)))
        if decide is not None:
            return read_with_rule(f, solution, decide)
        stated, values, multipliers = f, solution.values, solution.multipliers
        if isinstance(f, Derived):
            stated, (values, multipliers) = f.primal, f.recover()
            solution = replace(solution, primal={name: own_copy(value) for name, value in values.items()})
        solution = read_as_classifier(stated, solution, values, multipliers)
    except ZeroMargin:
        _refuse(f, solver, tol, "The best margin is M = 0, which is no margin at all.")
    except SolveError as error:
        if f.budget is not None and isinstance(error, InfeasibleError):
            _refuse(f, solver, tol, str(error))
        if f.budget is not None:
            _solve_without_added(f, solver, tol)
        raise
    if solution.is_flat and f.budget is not None:
        _refuse(f, solver, tol, "The best answer is w = 0, which is no hyperplane.")
    _warn_of_short_beta(f, solution)
    return solution


def _by_engine(f: Formulation, member: Member, solver: str | None, tol: float | None) -> Solution:
    data = f.K if member.form == "kernel_dual" else f.X
    assert data is not None and f.y is not None
    s = as_weights(f.weights, len(f.y))
    engine = Engine(
        member.form, data, f.y, s, "precomputed" if data is f.K else None, solver=solver, tol=tol, whole=True
    )
    solution = member.answer(engine.solve(*as_setting(value_of(f.budget), value_of(f.cost))), f.y, s)
    # The engine worked on a conditioned copy, so put its answer into the student's own problem.
    f.problem.unpack(
        CvxpySolution(
            cp.OPTIMAL if solution.certificate.ok else cp.OPTIMAL_INACCURATE,
            solution.value,
            {variable.id: np.array(solution.values[variable.name()]) for variable in f.problem.variables()},
            {each.id: np.array(solution.multipliers[key])[()] for key, each in f.constraints.items()},
            {},
        )
    )
    return solution


def _refuse(f: Formulation, solver: str | None, tol: float | None, finding: str) -> NoReturn:
    """No hyperplane is left. Say whether the added constraints are to blame."""
    remedy, high = "Allow some slack, with a budget or a cost.", np.nan
    _solve_without_added(f, solver, tol)
    if f.added:
        finding = f"The problem has an answer, but not with your constraints ({', '.join(f.added)}). {finding}"
        remedy = "Loosen them, or allow some slack with a budget."
    if not value_of(f.budget):
        raise NotSeparableError(f"{finding} {remedy}") from None
    if f.y is not None:
        high = high_budget(f.y, as_weights(f.weights, len(f.y)))
    raise BudgetError(f"{finding} A budget other than {value_of(f.budget):g} may help.", high=high) from None


def _solve_without_added(f: Formulation, solver: str | None, tol: float | None) -> None:
    """If the problem had no answer before `subject_to`, raise that reason and do not blame the new constraints."""
    if f.added:
        original = {key: each for key, each in f.constraints.items() if key not in f.added}
        answer(replace(f, constraints=original, added=()), solver, tol)


def _warn_of_short_beta(f: Formulation, solution: Solution) -> None:
    if f.added and solution.separator is not None and "M" in solution.values:
        norm = np.linalg.norm(solution.values.get("beta", 1))
        if norm < 1 - 1e-4:
            message = (
                f"Your constraints hold ‖β‖ at {norm:.4g}, so the ball ‖β‖ ≤ 1 no longer stands for the sphere. The "
                "solution's hyperplane and margin are divided by that norm, and may break them. The solver's own "
                "values are in the variables. Constraints that survive rescaling, such as β ≥ 0, avoid this."
            )
            warnings.warn(message, CertificateWarning, stacklevel=4)
