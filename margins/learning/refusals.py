"""Why a model has no f, or no answer, in its author's terms."""

from collections.abc import Callable

import numpy as np

from margins.engine.ranges import high_budget
from margins.errors import BudgetError, ImpossibleParameterError, NotSeparableError, SolveError
from margins.inputs.arrays import is_number
from margins.learning.formulation import Formulation
from margins.learning.model import Params
from margins.learning.reading import Reading
from margins.learning.tasks.task import Task
from margins.learning.tasks.two_classes import TwoClasses

SHORT_BETA = (
    "Your constraints hold ‖β‖ at {norm:.4g}, so the ball ‖β‖ ≤ 1 no longer stands for the sphere. The solution's "
    "hyperplane and margin are divided by that norm, and may break them. The solver's own values are in the variables. "
    "Constraints that survive rescaling, such as β ≥ 0, avoid this."
)
_REMEDY = """\
Say what f is, as a function of new rows Z in the model's own variables. If f were w·x + b, that would be
    return margins.Formulation.from_problem(problem, decide=lambda Z: Z @ w + b)"""
_REMEDY_ON_K = """\
Say what f is, as a function of the kernel's values K at the training rows. If f were Σcᵢ·K(x, xᵢ) + b, that would be
    return margins.Formulation.from_problem(problem, decide=lambda K: K @ c + b)"""
_REMEDY_FOR_DUAL = """\
If it computes a kernel of its own, let it take the Gram matrix instead: call its first argument K, use that in the
quadratic term, and give the estimator kernel=. Otherwise write the primal."""
_LABELS = """\
The model gets y as −1 and +1. If it is written for 0 and 1, give the classifier labels=(0, 1).
If it has y * (…), write cp.multiply(y, …) instead, since cvxpy takes * between vectors for a matrix product."""
_BALL = "A ball is read if it is written with squared distances, as ‖xᵢ − c‖² ≤ R + ξᵢ."
_JUST_PAST = 1 + 1e-9  # far enough past the end of a range to be told from it


class InseparableProblem(NotSeparableError, SolveError):
    """A problem with no budget asks for a hard margin that does not exist. It is infeasible too."""


class InfeasibleCap(BudgetError, SolveError):
    """A problem's cap on some total of its slack cannot be met. It is infeasible too."""


def why_unreadable(f: Formulation, task: Task, finding: str, is_dual: bool = False) -> str:
    """The whole message for a model whose f cannot be read: what was looked for, the `finding`, and the remedy.

    `is_dual` says that it came closest to being read as a dual.
    """
    looked_for = f"a multiple of {task.looked_for} for each row"
    if is_dual or f.K is not None:
        looked_for = "a dual's quadratic term" if is_dual else f"{looked_for}, where w·xᵢ stands for row i of Kc"
    opening = f"This model's decision function f cannot be read from its coefficients, which should hold {looked_for}."
    remedy = _REMEDY_ON_K if f.K is not None else _REMEDY_FOR_DUAL if is_dual else _REMEDY
    lines = [f"{opening} {finding}", remedy]
    if isinstance(task, TwoClasses) and not is_dual and f.K is None and f.y is not None and f.y.min() < 0:
        lines.append(_LABELS)
    if not (task.takes_y or is_dual) and f.K is None:
        lines.append(_BALL)
    return "\n".join(lines)


def in_own_terms(f: Formulation, refusal: Exception, solve_as_written: Callable[[], object]) -> Exception:
    """The error for a problem that the engine has refused, from a solve that names the constraints at fault."""
    try:
        solve_as_written()
    except SolveError as error:
        both: SolveError = InfeasibleCap(str(error))
        if isinstance(refusal, NotSeparableError):
            both = InseparableProblem(f"{error}\n{refusal}", refusal.witness)
        both.certificate = error.certificate
        return both
    except (BudgetError, NotSeparableError) as error:
        if f.added:
            return error
    return refusal


def no_hyperplane(f: Formulation, reading: Reading, finding: str) -> Exception:
    """The error for a problem whose constraints leave no hyperplane. Any that were added are to blame."""
    remedy = "Allow some slack, with a budget or a cost."
    if f.added:
        finding = f"The problem has an answer, but not with your constraints ({', '.join(f.added)}). {finding}"
        remedy = "Loosen them, or allow some slack with a budget."
    if not reading.budget:
        return NotSeparableError(f"{finding} {remedy}")
    is_classifier = isinstance(reading.task, TwoClasses) and len(reading.y) > 0
    high = high_budget(reading.y, reading.weights) if is_classifier else np.nan
    return BudgetError(f"{finding} A budget other than {reading.budget:g} may help.", high=high)


def require_possible_nu(reading: Reading, params: Params, restate: Callable[[Params], Reading]) -> None:
    """Past some ν, the edge is rewarded more than its slack can cost, and the problem is unbounded.

    The name nu only proposes. The range is given if the model, stated at its end and just past it, bears that out.
    """

    def share(found: Reading) -> float:
        return 1.0 if found.box is None else found.box.largest_share()

    nu = params["nu"]
    if not is_number(nu) or share(reading) >= 1:
        return
    high = 2 * share(restate({**params, "nu": 2.0}))
    if not 0 < high < 2:
        return
    at_end, past_end = (share(restate({**params, "nu": each})) for each in (high, high * _JUST_PAST))
    if at_end >= 1 > past_end:
        why = ", twice the share of the smaller class" if reading.task.has_classes else ""
        shown = int(high * 1e8) / 1e8  # rounded down, so that the printed value works
        raise ImpossibleParameterError(
            f"ν = {nu:g} has no answer: the problem is unbounded. Choose nu in (0, {shown:.8g}]{why}."
        )
