"""`check_dual`: marking a dual that was derived by hand.

A right dual has the primal's value on every sample and at every parameter, whatever its variables are. One sample is
not enough: a missing cap on α does no harm where the cap does not bind.
"""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import islice
from textwrap import fill
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from margins.convex.coefficients import same_problem
from margins.convex.display import html_report
from margins.convex.solving.as_written import solve_as_written
from margins.convex.statement import sense
from margins.errors import SolveError
from margins.learning.dual import dual
from margins.learning.model import Model
from margins.marking.argument_order import in_teachers_order, numbers_by_place
from margins.marking.dual_faults import faults
from margins.marking.examination import Examination, Question, require_all_numbers, require_written
from margins.marking.marks import SIGNS, Status, Unusable, require_attempt
from margins.marking.optimal_values import (
    are_all_the_same,
    bound_short_of,
    how_to_respell,
    is_zero,
    optimum,
    same_value,
)
from margins.marking.own_letters import in_own_letters
from margins.marking.trials import arrays_in, checked_trials

_VALUE = {1: "value", -1: "value, with the sign changed,"}
_NEGLIGIBLE = 1e-9  # beside the primal's value, less than this is printed as 0


@dataclass(frozen=True, repr=False)
class DualCheck:
    """The mark for a dual, as `check_dual` returns it. It is true only if the dual is right.

    Attributes
    ----------
    ok : bool
        Whether the dual is right.
    status : {"right", "wrong", "not attempted", "not marked"}
        As for a `course.Mark`.
    findings : tuple of str
        What was found, a sentence at a time.

    Examples
    --------
    >>> import margins as mg
    >>> found = mg.check_dual(mg.models.hinge, ..., [[0], [1], [3], [7]], [-1, -1, 1, 1], cost=1)
    >>> found.ok, found.status
    (False, 'not attempted')
    """

    status: Status
    findings: tuple[str, ...]

    @property
    def ok(self) -> bool:
        return self.status == "right"

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join([self._title(), *(fill(f"- {each}", 110, subsequent_indent="  ") for each in self.findings)])

    def _repr_html_(self) -> str:
        return html_report(f"{SIGNS[self.status]} {self._title()}", notes=self.findings)

    def _title(self) -> str:
        return f"Your dual is {'not right' if self.status == 'wrong' else self.status}."


def check_dual(
    model: Callable[..., Any],
    my_dual: Callable[..., Any],
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    trials: Iterable[Sequence[Any]] | None = None,
    **params: Any,
) -> DualCheck:
    """Check a dual that was derived by hand, and say what is wrong with it if it is wrong.

    A dual passes if its optimal value is the primal's on your arguments, and on others that are made from them. That is
    strong evidence, and not a proof. It may use other variables than `dual` would, or minimise the negative.

    Give either `trials`, or else X, y and the parameters.

    Parameters
    ----------
    model : callable
        A function that returns the primal, as a `cvxpy.Problem` or a `Formulation`.
    my_dual : callable
        A function of the same arguments that returns its dual.
    X : array-like of shape (n_samples, n_features), optional
        The points, for functions of (X, y, …). A function whose first argument is called `K` is given XXᵀ.
    y : array-like of shape (n_samples,), optional
        Their labels, −1 or +1.
    trials : list of tuple, optional
        For any other functions, all the arguments of each call.
    **params
        With X and y, the values of the other arguments, such as `cost=1`.

    Returns
    -------
    DualCheck
        Its `status` is "wrong" only if a trial shows a difference, or `my_dual` raises an error. It is "not marked" if
        cvxpy's rules cannot take the dual as it is written, or if the two functions' parameters do not match.

    Raises
    ------
    SolveError
        If too few optimal values can be certified, or all of them are the same. There is then no mark.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> def primal(a):
    ...     x = cp.Variable()
    ...     return cp.Problem(cp.Minimize(x**2), [x >= a])
    >>> def my_dual(a):
    ...     u = cp.Variable(nonneg=True)
    ...     return cp.Problem(cp.Maximize(a * u - u**2 / 4))
    >>> mg.check_dual(primal, my_dual, trials=[(3.0,), (-1.0,)]).status
    'right'
    """
    by_place = ""
    try:
        require_attempt(my_dual)
        if X is not None and y is not None and (trials is None or Model(model).takes("trials")):
            exam = Examination.on_sample(
                model, my_dual, X, y, params if trials is None else params | {"trials": trials}
            )
        elif trials is not None and X is None and y is None and not params:
            trials = checked_trials(trials)
            my_dual = in_teachers_order(my_dual, model, trials)
            exam = Examination.on_trials(model, my_dual, trials)
            by_place = numbers_by_place(my_dual, model, trials[0])
            require_written(my_dual, *exam.given[0].arguments.values())
            require_all_numbers(model, my_dual, max(exam.given, key=lambda trial: len(trial.arguments)))
        else:
            raise TypeError(
                "Give either X, y and the parameters, or trials=[(…), …] with all the arguments of each call."
            )
    except Unusable as answer:
        return DualCheck(answer.mark.status, (answer.mark.hint,) if answer.mark.hint else ())
    result = _examined(exam)
    remarks = [f"Your parameter {own} is taken to be the primal's {name}." for name, own in exam.renamed.items()]
    if by_place and result.status == "wrong":
        remarks.append(by_place)
    return replace(result, findings=(*result.findings, *remarks))


def _examined(exam: Examination) -> DualCheck:
    """Compare the two optimal values on every trial, until one shows a difference."""
    dual(exam.teacher(exam.given[0]))  # what has no dual is refused here
    # A given trial on which the model fails, or has no optimum, is the teacher's error and no mark.
    answered = {question.trial for question in islice(exam.questions(), len(exam.given))}
    for trial in exam.given:
        if trial not in answered:
            solve_as_written(exam.teacher(trial))

    values, undecided, doubts, errors, refusals = [], 0, [], [], []
    for question in exam.questions():
        place = question.trial.place
        try:
            stated = exam.student(question.trial)
            if advice := how_to_respell(stated):
                if question.trial.is_given:
                    return DualCheck("not marked", (in_own_letters(how_to_respell, stated, question.f),))
                refusals.append(f"On {place}: {advice}")
                continue
            best = optimum(stated)
        except ValueError as error:
            errors.append(f"On {place}: {error}")
            if question.trial.is_given:
                return DualCheck("wrong", (errors[-1],))
            continue
        # Many books minimise the dual's negative, which is the same problem.
        sign = -sense(stated) * sense(question.f)
        value = sign * best.value
        if best.is_certified and same_value(value, question.value):
            values.append(value)
        elif best.is_certified:
            return DualCheck("wrong", _findings(exam, question, value, sign))
        else:
            undecided += 1
            if not (np.isnan(value) or same_value(value, question.value)):
                if (bound := bound_short_of(stated, sign * question.value)) is not None:
                    return DualCheck("wrong", _findings(exam, question, sign * bound, sign, is_bound=True))
                doubts.append(f"On {place} it seems to differ from the primal's. {best.remark}")

    unstated = len(errors) + len(refusals)
    if unstated > len(values) + undecided:
        return DualCheck("wrong", (errors[0],)) if errors else DualCheck("not marked", (refusals[0],))
    if doubts or undecided > len(values):
        raise SolveError(f"Your dual's value cannot be certified, so it gets no mark. {''.join(doubts[:1])}".strip())
    if are_all_the_same(values):
        raise SolveError(_why_nothing_to_compare(exam, values))
    others = ", with other arguments than yours too" if len(values) > len(exam.given) else ""
    passed = f"Its {_VALUE[sign]} is the primal's in all {len(values)} trials{others}."
    skipped = f"In {undecided + unstated} more, it could not be stated or certified."
    return DualCheck("right", (passed, skipped) if undecided or unstated else (passed,))


def _why_nothing_to_compare(exam: Examination, values: Sequence[float]) -> str:
    """Any problem that happens to have one value would pass."""
    if not values:
        return "The model's own optimal value could not be certified on any trial, so there is nothing to compare with."
    is_varied = not all(question.trial.is_given for question in exam.questions())
    return (
        f"The model's own optimal value is {0 if is_zero(values[0]) else values[0]:.6g} on every trial that could be "
        "used. Any problem with that value would pass, so your dual gets no mark. "
    ) + (
        "Give another trial, on which the optimal value is different."
        if is_varied
        else "No argument could be varied: make the problem's numbers arguments of both functions, as in "
        "primal(A, b, c), and give them in trials=[(A, b, c)]."
    )


def _findings(
    exam: Examination, question: Question, value: float, sign: int, is_bound: bool = False
) -> tuple[str, ...]:
    """What to tell a student whose dual has this value, or with `is_bound` none better, after its `sign` is changed."""
    target = question.value
    if sign < 0 and not is_bound and same_value(-value, target):
        return ("It has the primal's value, but also its direction. Where one minimises, the other maximises.",)
    if not question.trial.is_given and (ignored := _ignored_argument(exam)):
        return (f"It does not depend on {ignored}, and the primal does.",)
    overshoots = (value > target) == (sense(question.f) > 0)
    if np.isinf(value):
        found = "unbounded" if overshoots else "infeasible"
    else:
        found = f"{0 if abs(value) <= _NEGLIGIBLE * abs(target) else value:.8g}{' at best' if is_bound else ''}"
    verdict = f"On {question.trial.place} its {_VALUE[sign]} is too {'high' if value > target else 'low'}: "
    verdict += f"{found}, where the primal's is {target:.8g}."
    if overshoots:
        verdict += " By weak duality, no dual can pass the primal's value."
    hints = faults(exam, question) or ["Compare it with the derivation: print(margins.dual(primal).derivation)."]
    return verdict, *hints


def _ignored_argument(exam: Examination) -> str:
    """As when a function takes its data from a notebook's global variables."""
    given = exam.given[0]
    for name, array in arrays_in(given).items():
        other = given.varied("", {name: np.roll(array, 1) if set(array.flat) == {-1, 1} else 2 * array + 1})
        with suppress(ValueError):
            if [same_problem(state(given), state(other)) for state in (exam.student, exam.teacher)] == [True, False]:
                return f"its first argument, {name}" if name == next(iter(given.arguments)) else name
    return ""
