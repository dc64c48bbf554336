"""`check_dual`: marking a dual that was derived by hand.

A right dual has the primal's value on every sample and at every parameter, whatever its variables are. One sample is
not enough: a missing cap on α does no harm where the cap does not bind.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from textwrap import fill
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from margins.convex.coefficients import same_problem
from margins.convex.display import html_report
from margins.convex.solving.as_written import solve_as_written
from margins.errors import SolveError
from margins.learning.dual import dual
from margins.learning.model import Model
from margins.marking.dual_faults import faults
from margins.marking.examination import Examination, Question
from margins.marking.optimal_values import are_all_the_same, bound_short_of, is_zero, optimum, same_value, sense
from margins.marking.trials import as_array


@dataclass(frozen=True, repr=False)
class DualCheck:
    """It is true if the dual is right. `findings` says what was found, a sentence at a time."""

    ok: bool
    findings: tuple[str, ...]

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return "\n".join([self._title(), *(fill(f"- {each}", 110, subsequent_indent="  ") for each in self.findings)])

    def _repr_html_(self) -> str:
        return html_report(f"{'✓' if self.ok else '✗'} {self._title()}", notes=self.findings)

    def _title(self) -> str:
        return "Your dual is right." if self.ok else "Your dual is not right."


def check_dual(
    model: Callable[..., Any],
    my_dual: Callable[..., Any],
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    trials: Iterable[Sequence[Any]] | None = None,
    **params: Any,
) -> DualCheck:
    """Whether `my_dual` is the dual of `model`, and if not, what is wrong with it.

    Both are functions of the same arguments that return a cvxpy problem. `trials` holds a tuple of arguments for each
    call. For functions of (X, y, …), give X, y as ±1, and the parameters instead; one whose first argument is called
    K is then given XXᵀ. Either way, they are tried on other arguments too.

    Only certified values count. If too few can be had, or all are the same, this raises a SolveError: no mark.
    """
    if X is not None and y is not None and (trials is None or Model(model).takes("trials")):
        exam = Examination.on_sample(model, my_dual, X, y, params if trials is None else params | {"trials": trials})
    elif trials is not None and X is None and y is None and not params:
        exam = Examination.on_trials(model, my_dual, trials)
    else:
        raise TypeError("Give either X, y and the parameters, or trials=[(…), …] with all the arguments of each call.")
    dual(exam.teacher(exam.given[0]))  # what has no dual is refused here
    _require_answers(exam)

    values, undecided, doubts, errors = [], 0, [], []
    for question in exam.questions():
        place = question.trial.place
        try:
            best = optimum(stated := exam.student(question.trial))
        except ValueError as error:
            errors.append(f"On {place}: {error}")
            if question.trial.is_given:
                return DualCheck(False, (errors[-1],))
            continue
        # Many books minimise the dual's negative, which is the same problem.
        is_negated = sense(stated) == sense(question.f)
        value = -best.value if is_negated else best.value
        if not best.is_certified:
            undecided += 1
            if not (np.isnan(value) or same_value(value, question.value)):
                sign = -1 if is_negated else 1
                if (bound := bound_short_of(stated, sign * question.value)) is not None:
                    return DualCheck(False, tuple(_findings(exam, question, sign * bound, is_negated, is_bound=True)))
                doubts.append(f"On {place} it seems to differ from the primal's. {best.remark}")
        elif same_value(value, question.value):
            values.append(value)
        else:
            return DualCheck(False, tuple(_findings(exam, question, value, is_negated)))

    if len(errors) > len(values) + undecided:
        return DualCheck(False, (errors[0],))
    if doubts or undecided > len(values):
        raise SolveError(f"Your dual's value cannot be certified, so it gets no mark. {''.join(doubts[:1])}".strip())
    if are_all_the_same(values):
        raise SolveError(_why_nothing_to_compare(exam, values))
    whose = "Its value, with the sign changed," if is_negated else "Its value"
    others = ", with other arguments than yours too" * (len(values) > len(exam.given))
    passed = f"{whose} is the primal's in all {len(values)} trials{others}."
    skipped = f"In {undecided + len(errors)} more, it could not be stated or certified."
    return DualCheck(True, (passed, skipped) if undecided or errors else (passed,))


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


def _require_answers(exam: Examination) -> None:
    """A given trial on which the model fails, or has no optimum, is the teacher's error and no mark."""
    answered = {question.trial for question, _ in zip(exam.questions(), exam.given, strict=False)}
    for trial in exam.given:
        if trial not in answered:
            solve_as_written(exam.teacher(trial), None, None)


def _findings(
    exam: Examination, question: Question, value: float, is_negated: bool, is_bound: bool = False
) -> Iterator[str]:
    target = question.value
    if is_negated and not is_bound and same_value(-value, target):
        yield "It has the primal's value, but also its direction. Where one minimises, the other maximises."
        return
    if not question.trial.is_given and (ignored := _ignored_argument(exam)):
        yield f"It does not depend on {ignored}, and the primal does."
        return
    overshoots = (value > target) == (sense(question.f) > 0)
    shown = 0 if abs(value) < 1e-9 * abs(target) else value + 0.0
    found = f"{shown:.8g}{' at best' * is_bound}" if np.isfinite(value) else "unbounded" if overshoots else "infeasible"
    yield (
        f"On {question.trial.place} its value{', with the sign changed,' * is_negated} is too "
        f"{'high' if value > target else 'low'}: {found}, where the primal's is {target:.8g}."
        + " By weak duality, no dual can pass the primal's value."
        * overshoots
    )
    yield from faults(exam, question) or ["Compare it with the derivation: print(margins.dual(primal).derivation)."]


def _ignored_argument(exam: Examination) -> str:
    """As when a function takes its data from a notebook's global variables."""
    given = exam.given[0]
    for place, (name, value) in enumerate(given.arguments.items()):
        if (array := as_array(value)) is not None:
            other = given.varied("", {name: np.roll(array, 1) if set(array.flat) == {-1, 1} else 2 * array + 1})
            try:
                unchanged = [same_problem(state(given), state(other)) for state in (exam.student, exam.teacher)]
            except ValueError:
                continue
            if unchanged == [True, False]:
                return name if place else f"its first argument, {name}"
    return ""
