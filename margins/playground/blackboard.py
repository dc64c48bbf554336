"""A small example's answer in fractions. Each is proved by `exact()`; none is a decimal that has been rounded."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations
from math import isqrt
from typing import Any

import numpy as np

from margins import formulations
from margins.convex.solving.as_written import solve_as_written
from margins.convex.solving.certificate import Answer
from margins.errors import SolveError
from margins.kernels import Polynomial
from margins.playground.alphas import per_point
from margins.playground.fits import Fitted
from margins.playground.offer import MOST_ON_A_BLACKBOARD, Json
from margins.playground.state import State

_LARGEST_DENOMINATOR = 9999  # past this, the decimal is easier to read
_IN_UNIT_NORM = ("hard_margin", "soft_margin")
_CANONICAL = (*_IN_UNIT_NORM, "canonical_primal", "kernel_dual", "hinge")


@dataclass(frozen=True)
class Fractions:
    """What could not be proved, or is not of the fit on the screen, is None. The arrays hold Fractions."""

    value: Fraction | None = None
    alpha: Any = None
    w: Any = None
    b: Fraction | None = None


def fractions_of(state: State, fit: Fitted, derived: Answer | None) -> Fractions:
    xy, kernel = state.points.xy, state.kernel
    is_rational = kernel is None or (isinstance(kernel, Polynomial) and state.choice.model.takes_gram)
    if len(xy) <= MOST_ON_A_BLACKBOARD and is_rational and not state.scale and (xy.round(3) == xy).all():
        with suppress(ValueError, SolveError):  # such as a cone program
            if state.model in _CANONICAL and kernel is None:
                return _from_canonical(state, fit)
            return _from_itself(state, fit, derived)
    return Fractions()


def describe(found: Fractions, state: State, fit: Fitted) -> tuple[Json, list[Json]]:
    """The figures as text, and the same for each point."""
    figures: Json = {"value": _text(found.value)}
    columns = {} if found.alpha is None else {"alpha": found.alpha}
    if found.w is not None and found.b is not None:
        xy, entries = _exactly(state.points.xy), [_text(each) for each in found.w]
        figures |= {"w": entries if all(entries) else None, "b": _text(found.b)}
        if state.choice.task == "regression":
            columns["score"] = xy[:, 1] - xy[:, :1] @ found.w - found.b
        else:
            columns["score"] = scores = _exactly(state.points.signs) * (xy @ found.w + found.b)
            figures["margin"] = _root(1 / (found.w @ found.w)) if any(found.w) else None
            if _agree(slack := np.maximum(1 - scores, 0), fit.slack):
                columns["slack"], figures["slack"] = slack, _text(sum(slack))
    return figures, [{key: _text(column[i]) for key, column in columns.items()} for i in range(len(fit.slack))]


def _from_canonical(state: State, fit: Fitted) -> Fractions:
    """These models share the canonical primal's f. That is a quadratic program even where they are not."""
    canonical = formulations.canonical_primal(state.points.xy, state.points.signs, **(state.values or {"budget": 0}))
    exact = solve_as_written(canonical, None, None).exact()
    w, alpha = exact.values["w"], exact.multipliers["margin"]
    X, y = _exactly(state.points.xy), _exactly(state.points.signs)

    def total_slack(b: Fraction) -> Fraction:
        return Fraction(sum(np.maximum(1 - y * (X @ w + b), 0)))

    # Where several intercepts are optimal, the fit has the midpoint of two at which a point is on its edge.
    intercepts = [exact.values["b"], *((one + other) / 2 for one, other in combinations(y - X @ w, 2))]
    b = _matching(intercepts, fit.solution.b)
    b = b if b is not None and total_slack(b) == total_slack(intercepts[0]) else None
    if state.model in _IN_UNIT_NORM:  # their value is M, and their α is M² times the canonical one
        return Fractions(None, alpha / (w @ w), w, b)
    return Fractions(exact.value, alpha, w, b)


def _from_itself(state: State, fit: Fitted, derived: Answer | None) -> Fractions:
    exact, alpha = solve_as_written(state.formulation, None, None).exact(), None
    with suppress(ValueError, SolveError):
        in_alpha = exact if state.choice.model.takes_gram else derived and derived.exact()
        alpha = per_point(in_alpha.values, state, fit)[1] if in_alpha else None
    if fit.w is None or state.choice.task == "one-class":
        return Fractions(exact.value, alpha)
    # A model may pack w and b into one variable, split them into scalars, or subtract b.
    entries = [entry for value in exact.values.values() for entry in np.ravel(value)]
    edge = exact.values.get("rho", 1)
    edge = edge if np.ndim(edge) == 0 and edge else 1
    found = [sign * Fraction(entry) / edge for entry in entries for sign in (1, -1)]
    *w, b = (_matching(found, each) for each in (*fit.w, fit.solution.b))
    return Fractions(exact.value, alpha, None if None in w else np.array(w), b)


def _matching(candidates: Iterable[Any], shown: Any) -> Any:
    return next((each for each in candidates if _agree(each, shown)), None)


def _agree(exact: Any, shown: Any) -> bool:
    return np.shape(exact) == np.shape(shown) and np.allclose(np.asarray(exact, dtype=float), shown, 1e-7, 1e-9)


def _exactly(numbers: Any) -> Any:
    """As the decimals that were typed."""
    return np.vectorize(lambda number: Fraction(str(number)), otypes=[object])(numbers)


def _text(number: Fraction | int | None) -> str | None:
    is_short = number is not None and number.denominator <= _LARGEST_DENOMINATOR
    return str(number).replace("-", "−") if is_short else None


def _root(square: Fraction) -> str | None:
    """As a√r/q, with no square left in r."""
    if max(square.numerator, square.denominator) > _LARGEST_DENOMINATOR:
        return None
    whole = square.numerator * square.denominator
    outside = max(k for k in range(1, isqrt(whole) + 1) if whole % k**2 == 0)
    factor, inside = Fraction(outside, square.denominator), whole // outside**2
    if inside == 1:
        return str(factor)
    above = f"{factor.numerator if factor.numerator > 1 else ''}√{inside}"
    return above if factor.denominator == 1 else f"{above}/{factor.denominator}"
