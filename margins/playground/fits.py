"""A state's fit, as the few things that the page needs of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.errors import SolveError
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import copy_with_fit
from margins.estimators.fitting import fit_once
from margins.learning.solution import Solution
from margins.playground.state import State
from margins.studies.budget_range import budget_range

Figures = dict[str, float | None]


@dataclass(frozen=True, eq=False)
class Fitted:
    """`f` takes rows like the state's X. `w` is None unless f is affine in them, and is for (x − `centre`)/`spread`.

    A classifier's `scores` are y·f, and its edges lie where that is `edge`. A regression's are y − f, and a
    detector's are f. `alpha` is on the scale of f.
    """

    solution: Solution
    f: Callable[[Array], Array]
    w: Array | None
    centre: Array
    spread: Array
    weights: Array
    scores: Array
    slack: Array
    alpha: Array | None
    support: NDArray[np.bool_]
    positions: list[str | None]
    edge: float
    is_flat: bool
    figures: Figures


def fit_state(state: State) -> Fitted:
    """As `fit`, but without its warnings: the page shows what they would say."""
    estimator = state.estimator()
    spec = estimator.specification()
    return read_fit(state, copy_with_fit(estimator, fit_once(spec, spec.read(*state.data))))


def read_fit(state: State, estimator: Any) -> Fitted:
    machine, (X, _), task = fit_of(estimator).any_machine, state.data, state.choice.task
    solution, encoding, (n, p) = machine.solution, machine.sample.encoding, X.shape
    centre, spread = np.ones(p) * encoding.centre, np.ones(p) * encoding.spread
    w, support = getattr(estimator, "coef_", None), np.isin(np.arange(n), solution.support)
    scores, figures = _SCORES[task](state, estimator, solution.decision_values)
    is_flat = solution.is_flat and task != "regression"  # a level line is a regression like any other
    has_edges = not is_flat and (task != "regression" or "tube" in figures)
    if task == "classification" and sum(map(np.size, solution.multipliers.values())) < n:
        # With no constraint for each point, the edge is at 1. A loss such as the logistic gives the points beyond it an
        # α too, and a ring on all of them would say nothing.
        support &= scores <= 1 + solution.edge_width
    return Fitted(
        solution=solution,
        f=lambda at: machine.decide((at - centre) / spread),
        w=w[0] if w is not None and w.size == p else None,
        centre=centre,
        spread=spread,
        weights=machine.sample.weights,
        scores=scores,
        slack=solution.slack,
        alpha=solution.alpha,
        support=support,
        positions=estimator.points()["position"].tolist() if has_edges else [None] * n,
        edge=_edge((scores + solution.slack)[support]) if task == "classification" else 1.0,
        is_flat=is_flat,
        figures=figures,
    )


def _of_classifier(state: State, estimator: Any, f: Array) -> tuple[Array, Figures]:
    y = state.points.signs
    figures = {name: getattr(estimator, f"{name}_", None) for name in ("margin", "budget", "cost")}
    return y * f, figures | {"errors": int(((f > 0) != (y > 0)).sum())}


def _of_regressor(state: State, estimator: Any, f: Array) -> tuple[Array, Figures]:
    """A loss that charges for every error, such as ridge regression's, has no tube to report."""
    y = state.points.xy[:, 1]
    usual = np.median(abs(y - np.median(y)))  # which one far point does not change
    residuals = np.where(abs(y - f) > 1e-9 * usual, y - f, 0)  # or only rounding error
    figures: Figures = {"error": float(np.mean(residuals**2))}
    if estimator.tube_:
        figures |= {"tube": estimator.tube_, "outside": int((estimator.points()["position"] == "outside").sum())}
    return residuals, figures


def _of_detector(state: State, estimator: Any, f: Array) -> tuple[Array, Figures]:
    return f, {"outliers": int((f < 0).sum())}


_SCORES = {"classification": _of_classifier, "regression": _of_regressor, "one-class": _of_detector}


def range_of_budgets(state: State) -> list[float] | None:
    """None for a model that is not one of the text's."""
    if state.choice.task == "classification":
        with suppress(ValueError, SolveError):
            return list(budget_range(state.estimator(), *state.data))
    return None


def _edge(reached: Array) -> float:
    """Slack takes each support vector just to its edge. That is 1, unless the constraint asks more of every point."""
    return float(reached.mean()) if len(reached) and np.ptp(reached) < 1e-5 < reached.min() - 1 else 1.0
