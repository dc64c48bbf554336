"""`solve`: the way in for a problem that comes from a script, with no estimator around it."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from margins.convex.convexity import require_convex
from margins.convex.internals import leave_answer, leave_no_answer
from margins.convex.statement import as_it_stands, by_id
from margins.errors import BudgetError, NotSeparableError
from margins.learning.formulation import Derived, Formulation, as_formulation, refuse_broadcasts
from margins.learning.reading import Reading
from margins.learning.roles import unstated_sample
from margins.learning.route import read, solve_model
from margins.learning.scores import Unreadable
from margins.learning.solution import Solution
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


def solve(formulation: Formulation | cp.Problem, *, solver: str | None = None, tol: float | None = None) -> Solution:
    """Solve a convex problem, and check that the answer is optimal.

    The values and the multipliers are also left in the problem's variables and constraints, as cvxpy leaves them.

    Parameters
    ----------
    formulation : Formulation or cvxpy.Problem
        The problem.
    solver : str, optional
        The name of a cvxpy solver, such as "CLARABEL". By default one is chosen, and another is tried if need be.
    tol : float, optional
        The largest relative duality gap and constraint violation that the certificate accepts. The default is 1e-8 for
        support vector classifiers and the classifiers like them, and 1e-6 for any other problem.

    Returns
    -------
    Solution
        The answer and its certificate. If the problem is a classifier of two classes, it is a `ModelSolution`, which
        can also predict.

    Raises
    ------
    ModelError
        If the problem is not convex by cvxpy's rules.
    SolveError
        If it is infeasible or unbounded, or no solver gives an answer.
    NotSeparableError, BudgetError
        If it is a support vector machine whose hard margin or budget has no answer.

    Warns
    -----
    CertificateWarning
        If the answer is not proved optimal.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(name="x")
    >>> solution = mg.solve(cp.Problem(cp.Minimize(x**2), [x >= 3]))
    >>> round(solution.value, 6), solution.certificate.ok
    (9.0, True)
    """
    f = as_formulation(formulation, "solve")
    solution = solve_quietly(f, solver, tol)
    solution.warn(if_flat=_FLAT_BY_CONSTRAINT if f.added else None)
    return solution


def solve_quietly(f: Formulation, solver: str | None = None, tol: float | None = None) -> Solution:
    """As `solve`, but the caller warns if the answer has no margin or no proof."""
    require_convex(f, to_solve=True)
    reading = _as_classifier(f.primal if isinstance(f, Derived) else f)
    try:
        solution = solve_model(reading, solver, tol, as_stated=f if isinstance(f, Derived) else None)
    except (BudgetError, NotSeparableError):
        leave_no_answer(f.problem, cp.INFEASIBLE)  # a solver may have called M = 0 optimal
        raise
    if solution.stated is not None:
        return solution
    # The engine worked on the dual, so its answer is put into the student's own problem.
    multipliers = {each.id: solution.multipliers[key] for key, each in f.constraints.items()}
    leave_answer(f.problem, solution.value, by_id(f, solution.values), multipliers, solution.certificate.ok)
    return replace(solution, stated=as_it_stands(f))


def _as_classifier(f: Formulation) -> Reading:
    """A script's problem as a classifier of two classes, if it is one. Otherwise the reading says why it has no f."""
    if f.y is None and (sample := unstated_sample(f)):
        f = f.labelled(**sample)
    refuse_broadcasts(f)
    data, task, no_rows = f.X if f.K is None else f.K, TwoClasses(), np.zeros(0)
    if data is None or f.y is None:
        return Reading(f, task, no_rows, why_no_f=_NO_ROWS)
    has_two_classes = data.ndim == 2 and f.y.size == data.shape[0] and len(np.unique(f.y)) == 2
    y = np.where(f.y.ravel() == f.y.max(), 1.0, -1.0) if has_two_classes else f.y
    if not has_two_classes and f.decide is None:
        return Reading(f, task, no_rows, why_no_f=_NOT_A_CLASSIFIER)
    try:
        return read(f, task, y)
    except Unreadable as reason:
        return Reading(f, task, y, why_no_f=str(reason))
