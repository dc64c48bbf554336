"""A state's fit, as the few things that the page needs of it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.errors import SolveError
from margins.estimators import ConvexClassifier
from margins.estimators.attributes import copy_with_fit, fit_of
from margins.estimators.fitting import fit_once
from margins.learning.solution import Solution
from margins.playground.state import State
from margins.studies.budget_range import budget_range


@dataclass(frozen=True, eq=False)
class Fitted:
    """`f` takes places in the picture. `w` is None unless f is affine in them, and is for (x − `centre`)/`spread`.

    `scores` are y·f, and the edges lie where that is `edge`. `alpha` is on the scale of f.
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
    figures: dict[str, float | None]


def fit_state(state: State) -> Fitted:
    """As `fit`, but without its warnings: the page shows what they would say."""
    classifier = state.classifier()
    spec = classifier.specification()
    return read_fit(state, copy_with_fit(classifier, fit_once(spec, spec.read(state.points.X, state.points.y))))


def read_fit(state: State, classifier: ConvexClassifier) -> Fitted:
    machine, y = fit_of(classifier).any_machine, state.points.signs
    solution, encoding = machine.solution, machine.sample.encoding
    centre, spread = np.ones(2) * encoding.centre, np.ones(2) * encoding.spread
    w = getattr(classifier, "coef_", None)
    scores, support = y * solution.decision_values, np.isin(np.arange(len(y)), solution.support)
    figures = {name: getattr(classifier, f"{name}_", None) for name in ("margin", "budget", "cost")}
    return Fitted(
        solution=solution,
        f=lambda at: machine.decide((at - centre) / spread),
        w=w[0] if w is not None and w.size == 2 else None,
        centre=centre,
        spread=spread,
        weights=machine.sample.weights,
        scores=scores,
        slack=solution.slack,
        alpha=solution.alpha,
        support=support,
        positions=[None] * len(y) if solution.is_flat else classifier.points()["position"].tolist(),
        edge=_edge((scores + solution.slack)[support]),
        is_flat=solution.is_flat,
        figures=figures | {"errors": int(((solution.decision_values > 0) != (y > 0)).sum())},
    )


def range_of_budgets(state: State) -> list[float] | None:
    """None for a model that is not one of the text's."""
    with suppress(ValueError, SolveError):
        return list(budget_range(state.classifier(), state.points.X, state.points.y))
    return None


def _edge(reached: Array) -> float:
    """Slack takes each support vector just to its edge. That is 1, unless the constraint asks more of every point."""
    return float(reached.mean()) if len(reached) and np.ptp(reached) < 1e-5 < reached.min() - 1 else 1.0
