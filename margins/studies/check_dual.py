"""`check_dual`: marking a dual that was derived by hand.

A right dual has the primal's value on every sample and at every parameter, whatever its variables are. One sample is
not enough: a missing cap on α does no harm where the cap does not bind.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from textwrap import fill
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from margins.convex.arrays import Array, is_number
from margins.convex.convexity import require_convex
from margins.convex.display import html_report
from margins.convex.probing import same_problem
from margins.convex.solving.as_written import InfeasibleError, UnboundedError, solve_as_written
from margins.errors import ModelError, SolveError
from margins.inputs import limits
from margins.inputs.arrays import as_sample
from margins.learning.dual import dual
from margins.learning.formulation import Formulation
from margins.learning.model import Model, Params
from margins.studies.dual_faults import faults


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


@dataclass(frozen=True)
class _Trial:
    place: str
    X: Array
    y: Array
    weights: Array
    params: Params

    def state(self, model: Model, with_symbols: bool = False) -> Formulation:
        data = self.X @ self.X.T if model.takes_gram else self.X
        own = {name: value for name, value in self.params.items() if model.takes(name)}
        return model.state_with_symbols(data, self.y, self.weights, own, own if with_symbols else ())


def check_dual(
    model: Callable[..., Any], my_dual: Callable[..., Any], X: ArrayLike, y: ArrayLike, **params: Any
) -> DualCheck:
    """Whether `my_dual` is the dual of `model`, and if not, what is wrong with it.

    Both are functions of (X, y, …) with the same parameters, and y is ±1. One whose first argument is called K is
    given XXᵀ. They are tried on this sample and on others like it, at these parameters and at others.
    """
    primal, mine = Model(model), Model(my_dual)
    points, signs, weights = as_sample(X, y, params.pop("weights", None))
    limits.check_comparison(*points.shape)
    if (weights != 1).any() and not (primal.takes_weights and mine.takes_weights):
        raise ModelError("To check a dual with weights, both functions need an argument named weights.")
    given = _Trial("your sample", points, signs, weights, primal.complete(params))
    mine.complete({name: value for name, value in given.params.items() if name in params or mine.takes(name)})
    dual(given.state(primal))  # what has no dual is refused here

    passed, is_negated = 0, False
    for trial in _trials(given, mine, primal.takes_weights and mine.takes_weights):
        try:
            f = trial.state(primal)
            reference = solve_as_written(f, None, None)
        except (ValueError, SolveError):
            if trial is given:
                raise
            continue  # the model has no answer here, so there is nothing to compare
        if not reference.certificate.ok:
            continue
        try:
            stated = trial.state(mine)
            require_convex(stated)
        except ModelError as error:
            return DualCheck(False, (f"On {trial.place}: {error}",))
        # Many books minimise the dual's negative, which is the same problem.
        is_negated = type(stated.objective) is type(f.objective)
        value = _value(stated) * (-1 if is_negated else 1)
        if not _agree(value, reference.value):
            if passed and trial.X is not given.X and _ignores_sample(mine, given, trial):
                finding = "Its value is right on your sample, but it does not depend on its first argument, the data."
                return DualCheck(False, (finding,))
            return _failed(trial, primal, mine, value, reference.value, is_negated)
        passed += 1
    if not passed:
        raise SolveError("The model itself could not be solved accurately, so there is nothing to compare with.")
    whose = "Its value, with the sign changed," if is_negated else "Its value"
    return DualCheck(True, (f"{whose} is the primal's in all {passed} trials, with other samples and parameters too.",))


def _trials(given: _Trial, mine: Model, with_weights: bool) -> Iterator[_Trial]:
    """The labels stay the same, so that a budget or ν is still in range. The rows are moved off the origin."""
    rng, (n, p), y = np.random.default_rng(0), given.X.shape, given.y[:, None]
    axes = rng.normal(size=(3, p)) / np.sqrt(p)
    overlapping = replace(given, place="a sample whose classes overlap", X=(rng.normal(size=(n, 3)) + y + 1) @ axes)
    apart = (rng.uniform(-1, 1, (n, 3)) + 2 * y + 1) @ axes
    yield from [given, overlapping, replace(given, place="a sample whose classes lie far apart", X=3 * apart)]
    yield replace(given, place="a sample with a narrow margin", X=apart / 20)
    if with_weights:
        yield replace(overlapping, place="a sample with unequal weights", weights=rng.uniform(0.5, 1.5, (n,)))
    for name, value in given.params.items():
        if is_number(value) and mine.takes(name):
            for trial, changed in [(given, 0.3 * value), (overlapping, 0.7 * value), (overlapping, 10 * value or 0.3)]:
                place = f"{trial.place} at {name}={changed:.4g}"
                yield replace(trial, place=place, params={**given.params, name: changed})


def _ignores_sample(mine: Model, given: _Trial, trial: _Trial) -> bool:
    """As a function does that takes its data from a notebook's global variables."""
    return same_problem(trial.state(mine), replace(trial, X=given.X).state(mine))


def _value(f: Formulation) -> float:
    """As in convex analysis, the maximum over an empty set is −∞."""
    best = np.inf if f.objective.NAME == "maximize" else -np.inf
    try:
        return solve_as_written(f, None, None).value
    except InfeasibleError:
        return -best
    except UnboundedError:
        return best


def _agree(a: float, b: float) -> bool:
    return bool(np.isclose(a, b, rtol=1e-5, atol=1e-9))


def _failed(trial: _Trial, primal: Model, mine: Model, value: float, target: float, is_negated: bool) -> DualCheck:
    f, stated = trial.state(primal, with_symbols=True), trial.state(mine, with_symbols=True)
    if is_negated and _agree(-value, target):
        finding = "It has the primal's value, but also its direction. Where one minimises, the other maximises."
        return DualCheck(False, (finding,))
    overshoots = (value > target) == (f.objective.NAME == "minimize")
    found = f"{value + 0.0:.8g}" if np.isfinite(value) else "unbounded" if overshoots else "infeasible"
    opening = (
        f"On {trial.place} its value{', with the sign changed,' * is_negated} is too "
        f"{'high' if value > target else 'low'}: {found}, where the primal's is {target:.8g}."
    )
    if overshoots:
        opening += " By weak duality, no dual can pass the primal's value."
    return DualCheck(False, (opening, *faults(dual(f), stated, -1 if is_negated else 1, trial.params)))
