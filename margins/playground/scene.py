"""From a state to the scene that the page draws."""

from collections.abc import Collection
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.errors import SolveError
from margins.playground import blackboard
from margins.playground.alphas import factor_of, per_point
from margins.playground.convex_hulls import hulls_of_fit, whole_hulls
from margins.playground.fits import Fitted, fit_state, range_of_budgets
from margins.playground.formulas import Problems
from margins.playground.intercepts import other_intercepts
from margins.playground.offer import Json
from margins.playground.reasons import refusal
from margins.playground.samples import OWN
from margins.playground.shapes import SHAPES
from margins.playground.state import State


def scene_of(state: State, window: Array, spared: Collection[str], fit: Fitted | None = None) -> Json:
    """`fit` is the state's, if it is known already. To keep up with a drag or a slide, a scene can be `spared` these:

    "formulas"   the page has them already.
    "dual"       the derived problem's answer, the fractions, the written-out problems and the range of budgets.
    "hulls"      unless they explain why there is no boundary.
    """
    points, problems, quick = state.points, Problems(state), "dual" in spared
    has_classes = state.choice.task == "classification"
    if not has_classes and len(points.rows) < 2:
        return {"reason": {"kind": "no_points"}}
    if has_classes and len(set(points.signs)) < 2:
        return {"reason": {"kind": "one_class"}, "hulls": whole_hulls(points)}
    scene: Json = {} if "formulas" in spared else {"problems": problems.describe()}
    try:
        fit = fit or fit_state(state)
    except (ValueError, SolveError) as error:
        span = range_of_budgets(state)
        return scene | {"range": span, **refusal(state, error, span)}

    alpha, fractions = _alpha_of_fit(state, fit), blackboard.Fractions()
    if not quick:
        scene |= {"range": range_of_budgets(state), "writtenOut": problems.written_out()}
        if (answer := problems.derived_answer()) is not None:
            scene["dualValue"] = answer.value
            if alpha is None and not state.choice.model.takes_gram:
                scene["alphaName"], alpha = per_point(answer.values, state, fit)
        fractions = blackboard.fractions_of(state, fit, answer)
        alpha = alpha if fractions.alpha is None else fractions.alpha.astype(float)  # α may not be unique
        scene["intercepts"] = other_intercepts(state, fit, is_hinge=scene["range"] is not None)
    sizes = fit.alpha if alpha is None else alpha
    if fit.is_flat:
        scene["reason"] = {"kind": "flat" if has_classes else "no_region"}
    if has_classes and ("hulls" not in spared or fit.is_flat):
        scene["hulls"] = hulls_of_fit(points, fit, sizes)
    shapes = SHAPES[state.choice.task](fit, points, window, quick)
    scene["exact"], exact_facts = blackboard.describe(fractions, state, fit)
    columns: dict[str, list[Any]] = {
        "exact": exact_facts,
        "alpha": _without_dust(alpha, len(points.rows)),
        "size": _without_dust(sizes, len(points.rows)),
        "slack": fit.slack.tolist(),
        "score": fit.scores.tolist(),
        "position": fit.positions,
        "support": fit.support.tolist(),
        "slackEnd": shapes.pop("slackEnds"),
    }
    facts = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return scene | {
        "task": state.choice.task,
        "alphaFactor": factor_of(alpha, state, fit),
        "shapes": shapes,
        "facts": facts,
        "figures": _figures(fit, points.xy[:, : len(fit.centre)], sizes),
    }


def _alpha_of_fit(state: State, fit: Fitted) -> Any:
    """The α of the dual on the page, where the fit holds it already. `alpha_` will not do: it is on the scale of f."""
    if state.choice.model.takes_gram:
        return per_point(fit.solution.values, state, fit)[1]
    return None if state.model == OWN else fit.solution.multipliers.get("margin")


def _without_dust(values: Array | None, count: int) -> list[float | None]:
    """With 0 for each that is only rounding error beside the largest."""
    if values is None:
        return [None] * count
    return list(np.where(abs(values) > 1e-9 * abs(values).max(), values, 0).tolist())


def _figures(fit: Fitted, xy: Array, alpha: Array | None) -> Json:
    numbers = fit.figures | {"value": fit.solution.value, "slack": fit.slack.sum(), "edge": fit.edge}
    return {name: _json_number(value) for name, value in numbers.items()} | {
        **({} if fit.w is None else _rule(fit.w, fit.solution.b, (xy - fit.centre) / fit.spread)),
        "support": int(fit.support.sum()),
        "certified": fit.solution.certificate.ok,
        # Where points beyond their edge have a say, as in logistic regression, the rest are no support vectors.
        "othersCount": alpha is not None and bool((abs(alpha[~fit.support]) > 1e-4 * abs(alpha).max()).any()),
    }


def _rule(w: Array, b: float, X: Array) -> Json:
    """f = b + w·x. A term is 0 if it is only rounding error at every point, so that a far point hides nothing.

    Near the origin all terms may be small, so there they are held against the usual size of f, or the margin's 1.
    """
    terms = abs(np.column_stack([X * w, np.full(len(X), b)]))
    largest = terms.max(axis=1, keepdims=True)
    matters = (terms > 1e-9 * np.maximum(largest, min(np.median(largest), 1))).any(axis=0)
    *entries, intercept = np.where(matters, np.append(w, b), 0).tolist()
    return {"w": entries, "b": intercept}


def _json_number(value: float | None) -> float | str | None:
    """JSON has no NaN and no infinity."""
    return None if value is None or np.isnan(value) else "inf" if np.isinf(value) else float(value)
