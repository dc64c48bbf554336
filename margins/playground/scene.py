"""From a state to the scene that the page draws."""

from collections.abc import Collection
from contextlib import suppress

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.errors import SolveError
from margins.estimators import ConvexClassifier
from margins.estimators.attributes import copy_with_fit, fit_of
from margins.estimators.fitting import fit_once
from margins.playground.convex_hulls import hulls_of_fit, whole_hulls
from margins.playground.formulas import problems_of
from margins.playground.offer import Json
from margins.playground.reasons import refusal
from margins.playground.shapes import shapes_of
from margins.playground.state import State
from margins.studies.budget_range import budget_range


def scene_of(state: State, window: Array, spared: Collection[str], fitted: ConvexClassifier | None = None) -> Json:
    """`fitted` is the state's fit, if it is known already. To keep up with a drag, a scene can be `spared` these:

    "problems"   the formulas, the derived problem's value and the range of budgets.
    "hulls"      unless they explain why there is no boundary.
    "alpha"      for a model without a margin constraint, which has its α only in its dual.
    """
    points, quick = state.points, "problems" in spared
    if len(set(points.signs)) < 2:
        return {"reason": {"kind": "one_class"}, "hulls": whole_hulls(points)}
    try:
        fitted = fitted or _fit(state)
    except (ValueError, SolveError) as error:
        span = _budget_range(state)
        return {"range": span, **refusal(state, error, span), **({} if quick else problems_of(state)[0])}

    machine = fit_of(fitted).any_machine
    solution, alpha = machine.solution, machine.solution.alpha
    scene: Json = {} if quick else {"range": _budget_range(state)}
    if not quick or (alpha is None and "alpha" not in spared):
        problems, dual_alpha = problems_of(state, solve=True)
        scene, alpha = scene | problems, dual_alpha if alpha is None else alpha
        if "problems" in scene:
            scene["problems"]["othersCount"] = _others_count(alpha, solution.support)
    if solution.is_flat:
        scene["reason"] = {"kind": "flat"}
    if "hulls" not in spared or solution.is_flat:
        scene["hulls"] = hulls_of_fit(points, machine, alpha)
    shapes = shapes_of(machine, points.xy, window, quick)
    facts = _facts(fitted, alpha, shapes.pop("slackEnds"))
    return scene | {"shapes": shapes, "facts": facts, "figures": _figures(fitted)}


def _fit(state: State) -> ConvexClassifier:
    """As `fit`, but without its warnings: the page shows what they would say."""
    classifier = state.classifier()
    spec = classifier.specification()
    return copy_with_fit(classifier, fit_once(spec, spec.read(state.points.X, state.points.y)))


def _budget_range(state: State) -> list[float] | None:
    """None for a model that is not one of the text's."""
    with suppress(ValueError, SolveError):
        return list(budget_range(state.classifier(), state.points.X, state.points.y))
    return None


def _others_count(alpha: Array | None, support: NDArray[np.intp]) -> bool:
    """Whether points beyond their edge have a say, as in logistic regression. The rest are then no support vectors."""
    return alpha is not None and bool((np.delete(abs(alpha), support) > 1e-4 * abs(alpha).max()).any())


def _facts(fitted: ConvexClassifier, alpha: Array | None, slack_ends: list[list[float] | None]) -> list[Json]:
    """One for each point."""
    machine = fit_of(fitted).any_machine
    solution, count = machine.solution, len(slack_ends)
    columns = {
        "alpha": [None] * count if alpha is None else np.where(abs(alpha) > 1e-9 * abs(alpha).max(), alpha, 0).tolist(),
        "slack": solution.slack.tolist(),
        "score": (machine.sample.y * solution.decision_values).tolist(),
        "position": [None] * count if solution.is_flat else fitted.points()["position"].tolist(),
        "support": np.isin(np.arange(count), solution.support).tolist(),
        "slackEnd": slack_ends,
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _figures(fitted: ConvexClassifier) -> Json:
    solution = fitted.solution_
    found = solution.as_classifier
    numbers = {"margin": found.margin, "budget": found.budget, "cost": found.cost, "value": solution.value}
    return {name: _json_number(value) for name, value in numbers.items()} | {
        "slack": float(solution.slack.sum()),
        "support": len(solution.support),
        "errors": int(((solution.decision_values > 0) != (fit_of(fitted).sample.y > 0)).sum()),
        "certified": solution.certificate.ok,
    }


def _json_number(value: float | None) -> float | str | None:
    """JSON has no NaN and no infinity."""
    return None if value is None or np.isnan(value) else "inf" if np.isinf(value) else float(value)
