"""A teacher's function and a student's, and the trials on which the teacher's has a certified optimum."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy, deepcopy
from inspect import signature
from itertools import chain, islice, tee
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins.convex.arrays import listed
from margins.convex.coefficients import same_problem
from margins.convex.convexity import require_convex
from margins.convex.trees import evaluate
from margins.errors import ModelError
from margins.inputs import limits
from margins.inputs.arrays import as_sample, is_number
from margins.learning.formulation import Formulation
from margins.learning.model import Model, failure_in, file_of
from margins.marking.argument_order import in_teachers_order
from margins.marking.marks import Mark, Unusable, attempted_result
from margins.marking.optimal_values import is_zero, optimum, same_value
from margins.marking.trials import (
    Trial,
    array_trials,
    as_array,
    given_trials,
    holds_sample,
    is_semidefinite,
    may_change_sign,
    numbers_in,
    sample_trials,
)

Function = Callable[..., Any]
# The search along a path, by doubling and then by halving. Each step is a solve.
_SEARCH_STEPS, _FARTHEST, _MOST_PATHS = 9, 4, 8


# States a function's problem on a trial, or raises a ValueError. With `with_symbols`, it prints the arguments' names.
Stater = Callable[..., Formulation]


class Question(NamedTuple):
    """A trial, the teacher's problem on it, and that problem's certified optimal value."""

    trial: Trial
    f: Formulation
    value: float


class Examination:
    """A teacher's function and a student's. The `given` trials are the teacher's, and others are made as needed.

    `renamed` has the student's name for a parameter of the teacher's, if that differs.
    """

    def __init__(self, teacher: Stater, student: Stater, given: Sequence[Trial]) -> None:
        self.teacher, self.student, self.given = teacher, student, given
        self.renamed: dict[str, str] = {}
        self._own: Iterable[Trial] = ()
        # Each copy of this starts from the first question, and none is solved twice.
        (self._questions,) = tee(self._ask(), 1)

    @classmethod
    def on_sample(
        cls, teacher: Function, student: Function, X: ArrayLike, y: ArrayLike, params: dict[str, Any]
    ) -> "Examination":
        """For two models of (X, y, …). It raises Unusable if the student's is a blank, or has other parameters."""
        first = Model(teacher)
        points, signs, weights = as_sample(X, y, params.pop("weights", None))
        limits.check_comparison(*points.shape)
        settings = first.complete(params)
        student = in_teachers_order(student, teacher, [(points, signs, *filter(is_number, settings.values()))])
        second = Model(student)
        with_weights = first.takes_weights and second.takes_weights
        if (weights != 1).any() and not with_weights:
            raise ModelError("To check a dual with weights, both functions need an argument named weights.")
        renamed = _matched_parameters(second, settings, params)
        own = {
            renamed.get(name, name): value for name, value in settings.items() if name in renamed or second.takes(name)
        }
        if second.takes_weights:
            own["weights"] = weights
        require_written(student, points @ points.T if second.takes_gram else points, signs, **own)
        arguments = {"the rows": points, "the labels": signs, **settings}
        if with_weights:
            arguments["weights"] = weights
        given = Trial("your sample", arguments, True)
        made = cls(_as_model(first, {}), _as_model(second, renamed), [given])
        made.renamed = renamed
        made._own = sample_trials(given, numbers_in(given), made._runs)
        return made

    @classmethod
    def on_trials(cls, teacher: Function, student: Function, trials: Iterable[Sequence[Any]]) -> "Examination":
        """For any two functions of the same arguments."""
        for function in (teacher, student):
            if not callable(function):
                raise ModelError(f"Pass each function itself, without calling it. This is a {type(function).__name__}.")
        made = cls(_as_function(teacher), _as_function(student), given_trials(trials, teacher))
        made._own = array_trials(made.given, made._runs, made._has_sign)
        if holds_sample(first := made.given[0]):
            rows = np.asarray(next(iter(first.arguments.values())), dtype=float)
            gram = is_semidefinite(rows) and rows.trace() > 0
            made._own = chain(made._own, sample_trials(first, numbers_in(first), made._runs, gram))
        return made

    def questions(self) -> Iterator[Question]:
        """The trials on which the teacher's problem has a certified optimum, the given ones first."""
        return copy(self._questions)

    def _ask(self) -> Iterator[Question]:
        for trial in chain(self.given, self._own):
            first = self._where_it_counts(trial.paths) if trial.paths else self._question(trial)
            candidates = filter(None, chain([first], map(self._question, trial.substitutes)))
            if question := next((each for each in candidates if not is_zero(each.value)), first):
                yield question

    def _where_it_counts(self, paths: Sequence[Callable[[float], Trial]]) -> Question | None:
        """A constraint with room to spare binds only between the place where it is reached and that of no answer.

        On one path those two can be the same place. Then the next path is tried.
        """
        unmoved, starts = None, ((path, self._question(path(0))) for path in paths)
        for path, start in islice(((path, start) for path, start in starts if start), _MOST_PATHS):
            low, t, high = 0.0, 1.0, np.inf
            for _ in range(_SEARCH_STEPS):
                question = self._question(path(t))
                if question is None:
                    high = t
                elif same_value(question.value, start.value):
                    low, unmoved = t, unmoved or question
                else:
                    return question
                t = (low + high) / 2 if high < np.inf else 2 * t
                if t > _FARTHEST:
                    return unmoved
        return unmoved

    def _question(self, trial: Trial) -> Question | None:
        """None if the teacher's problem fails on this trial, or has no certified optimum."""
        try:
            best = optimum(f := self.teacher(trial))
        except ValueError:
            return None
        return Question(trial, f, best.value) if best.is_certified and np.isfinite(best.value) else None

    def _runs(self, trial: Trial) -> bool:
        """Whether both functions state a convex problem on this trial."""
        with suppress(ValueError):
            require_convex(self.teacher(trial))
            require_convex(self.student(trial))
            return True
        return False

    def _has_sign(self, trial: Trial, name: str) -> bool:
        """Whether an array's signs may change. Weights d that enter only as |dⱼxⱼ| may be taken to be positive."""
        array = as_array(trial.arguments[name])
        if array is None or not may_change_sign(array):
            return False
        if array.min() < 0 < array.max() and not is_semidefinite(array):
            return True
        try:
            stated = [self.teacher(each) for each in (trial, trial.varied("", {name: -array}))]
            require_convex(stated[1])
        except ValueError:
            return False
        return not np.array_equal(_at_a_random_point(stated[0]), _at_a_random_point(stated[1]), equal_nan=True)


def _at_a_random_point(f: Formulation) -> Any:
    """The values of the objective and of both sides of every constraint, always at the same point."""
    rng = np.random.default_rng(0)
    point = {x.id: rng.uniform(0.5, 1.5, x.shape) for x in f.problem.variables()}
    sides = [side for root in f.roots for side in root.args]
    return np.concatenate([evaluate(side, point).ravel() for side in sides])


def _matched_parameters(student: Model, settings: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, str]:
    """The student's name for a parameter of the teacher's, where the two differ.

    Every number among the teacher's `settings` is varied, so the student's function must take it. Parameters go by
    name. If one is left over on each side, such as cost and C, they are the same. With more, any pairing is a guess.
    """
    wanted = [name for name, value in settings.items() if name in given or is_number(value)]
    missing = [name for name in wanted if not student.takes(name)]
    spare = [name for name, x in student.parameters.items() if name not in settings and (x is None or is_number(x))]
    renamed = dict(zip(missing, spare, strict=True)) if len(missing) == len(spare) == 1 else {}
    try:
        student.complete(
            {renamed.get(name, name): x for name, x in settings.items() if name in wanted or student.takes(name)}
        )
    except ModelError as error:
        advice = "What cannot be varied cannot be checked, so give both functions the same parameters."
        raise Unusable(Mark("not marked", f"Its parameters do not match the primal's. {error} {advice}")) from None
    return renamed


def require_written(function: Function, /, *arguments: Any, **named: Any) -> None:
    """Raise Unusable if the function is still a blank. Any error of its own is told when it is examined."""
    try:
        attempted_result(lambda: function(*deepcopy(arguments), **deepcopy(named)))
    except Unusable:
        raise
    except Exception:
        return


def require_all_numbers(teacher: Function, student: Function, trial: Trial) -> None:
    """Raise Unusable if both functions have a number that the trial leaves at its default, where none is varied."""

    def left_out(function: Function) -> list[str]:
        rest = list(signature(function).parameters.values())[len(trial.arguments) :]
        numbers = [each for each in rest if is_number(each.default) and each.kind is not each.KEYWORD_ONLY]
        return [each.name for each in numbers if each.name != "weights"]

    if (names := left_out(teacher)) and left_out(student):
        advice = f"The trials give no value for {listed(names)}, so that cannot be checked. Add one to each trial."
        raise Unusable(Mark("not marked", advice))


def _as_model(model: Model, renamed: Mapping[str, str]) -> Stater:
    def state(trial: Trial, with_symbols: bool = False) -> Formulation:
        (_, X), (_, y), *rest = ((renamed.get(name, name), value) for name, value in trial.arguments.items())
        own = {name: value for name, value in rest if name != "weights" and model.takes(name)}
        weights = trial.arguments.get("weights", np.ones(len(y)))
        return model.state_with_symbols(
            X @ X.T if model.takes_gram else X, y, weights, own, own if with_symbols else ()
        )

    return state


def _as_function(function: Function) -> Stater:
    name = getattr(function, "__name__", "")
    subject = f"The function {name}" if name.isidentifier() else "The function"

    def state(trial: Trial, with_symbols: bool = False) -> Formulation:
        best = numeric = called(trial)
        symbols: dict[str, cp.Constant] = {}
        for name in numbers_in(trial) if with_symbols else ():
            symbol = {name: cp.Constant(trial.arguments[name], name=name)}
            with suppress(ValueError):  # a number that the function tests, or uses as a size, stays a number
                named = called(trial.varied(trial.place, symbols | symbol))
                if named.problem.is_dcp() and same_problem(named, numeric):
                    best, symbols = named, symbols | symbol
        return best

    def called(trial: Trial) -> Formulation:
        arguments = {
            key: each if isinstance(each, cp.Constant) else deepcopy(each) for key, each in trial.arguments.items()
        }
        try:
            with warnings.catch_warnings():
                if not trial.is_given:  # such as NumPy's, at the root of a number that we made negative
                    warnings.simplefilter("ignore")
                stated = function(*arguments.values())
        except Exception as error:
            raise ModelError(f"{subject} failed. {failure_in(error, file_of(function))}") from error
        if isinstance(stated, cp.Problem):
            return Formulation.from_problem(stated, names=trial.arguments)
        if not isinstance(stated, Formulation):
            found = "nothing" if stated is None else f"a {type(stated).__name__}"
            raise ModelError(
                f"{subject} returns {found}. It must end with `return cp.Problem(objective, constraints)`."
            )
        return stated

    return state
