"""Two classes: y is ±1, and f has the margin's edges at ±1.

A row's entry is a multiple of yᵢ(w·xᵢ + b) − edge + slack. Divided by the score's factor, it has beside w·xᵢ

    the intercept,   which is the same for both classes;
    the edge,        which changes its sign with yᵢ: a constant such as 1, or a variable such as ρ or M;
    slack,           which is a variable of that row alone, or a curved term such as ‖w‖ in a robust model.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array, Mask
from margins.convex.coefficients import ROUNDING, are_close
from margins.inputs.sample import Sample
from margins.learning.scores import Scores, Unreadable, is_constant, name_of
from margins.learning.tasks.task import DecisionForm, Task

NO_MARGIN = (
    "The optimum is w = 0: no direction lowers the total slack enough to beat predicting one class "
    "everywhere, so there is no hyperplane and the margin is infinite. This is common with a weak signal "
    'and unequal classes. Try class_weight="balanced", other columns, or a curved boundary.'
)
_SUM_ROUNDING = 1e-12  # of a sum over the rows, beside the size of its terms
_CLEAR_SHARE = 1e-6  # a sum that is smaller than this share of its terms has too few digits to divide by


class TwoClasses(Task):
    name = "classification"
    looked_for = "yᵢ(w·xᵢ + b)"
    estimator = 'two classes at a time: use ConvexClassifier, with multiclass="ovo" or "ovr"'
    has_classes = True
    flat_warning = NO_MARGIN

    def targets(self, sample: Sample) -> Array:
        return sample.y

    def labels_for_model(self, y: Array, labels: tuple[float, float]) -> Array:
        return np.where(y > 0, float(labels[1]), float(labels[0]))

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        return 1 - y * f

    def alpha(self, coefficients: Array, y: Array) -> Array:
        return coefficients * y + 0.0

    def predicted(self, f: Array) -> NDArray[Any]:
        return np.where(f > 0, 1, -1)

    def zero_width(self, largest_f: float, edge_width: float) -> float:
        return _SUM_ROUNDING * largest_f

    def figures(self, f: Array, margin: float | None, tube: float) -> dict[str, float]:
        return {} if margin is None else {"margin M": margin}

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> DecisionForm:
        counted = weights > 0
        scores = scores.of_rows(counted)
        labels = y[scores.row]
        edges = -scores.beside.constant * labels
        rewards = scores.reward * labels  # 1 where the problem pushes a row towards its own class's side

        # Usually there is one constant edge, on the side that the problem rewards. The first row proposes it.
        found = {}
        for edge in np.unique(edges[(scores.row == scores.row[0]) & (edges != 0)]).tolist():
            kept = (np.abs(edges - edge) <= ROUNDING * abs(edge)) & (rewards * edge >= 0)
            if scores.covers(kept, counted):
                found[edge] = kept
        if found and are_close(max(found), min(found)):
            edge = min(found)
            return _sorted_terms(scores.only(found[edge]), y, edge, float(np.sign(edge)))

        # With no constant, the edge is a variable, or else the loss is smooth and has none.
        if not found:
            has_none = edges == 0
            signs = [sign for sign in (1.0, -1.0) if scores.covers(has_none & (rewards == sign), counted)]
            if len(signs) == 1:
                return _sorted_terms(scores.only(has_none & (rewards == signs[0])), y, 0.0, signs[0])
            if scores.covers(has_none, counted) and (form := without_sides(scores.only(has_none), X, y, weights)):
                return form
        return _with_uneven_margins(scores, y, counted, edges, rewards)


def _sorted_terms(scores: Scores, y: Array, fixed_edge: float, sign: float) -> DecisionForm:
    """Give each variable that the rows share its part: intercept, edge, a class's threshold, or slack."""
    labels = y[scores.row]
    intercept, edge, thresholds, others = {}, {}, {}, {}
    for column, values in scores.shared().items():
        if is_constant(values):
            intercept[column] = float(values[0])
        elif scores.bounds_an_atom(column) and _has_one_sign(values * labels):
            continue  # it is slack, as t with ‖w‖ ≤ t is in a robust model
        elif is_constant(values * labels):
            edge[column] = -float(values[0] * labels[0])
        elif is_constant(values[labels > 0]) and is_constant(values[labels < 0]):
            thresholds[column] = values
        else:
            others[column] = values

    if thresholds and not (intercept or edge or fixed_edge):
        # With w·x ≥ u for one class and w·x ≤ v for the other, the intercept is −(u + v)/2, and the edge (u − v)/2.
        ends = {column: (values[labels > 0][0], values[labels < 0][0]) for column, values in thresholds.items()}
        if np.any(list(ends.values()), axis=0).all():
            intercept = {column: float(above + below) / 2 for column, (above, below) in ends.items()}
            edge = {column: float(below - above) / 2 for column, (above, below) in ends.items()}
            thresholds = {}
    elif len(edge) > 1 and not fixed_edge:
        names = " and ".join(name_of(scores.table, column) for column in edge)
        raise Unreadable(f"Both {names} could be the margin's edge.", len(labels))

    for column, values in (thresholds | others).items():
        is_slack_of_a_group = _has_one_sign(values * labels) and is_constant(np.abs(values[values != 0]))
        if not (is_slack_of_a_group and scores.has_bound(column)):
            raise scores.left_over(column)
    scores.require_plain_slack(labels)
    if not (edge or fixed_edge):
        scores.require_plain_scale(intercept)
    if edge and not fixed_edge:
        return DecisionForm(scores, labels, sign, intercept, edge=edge)
    # Beside a fixed edge, a variable one is slack that all the rows share.
    return DecisionForm(scores, labels, sign, intercept, fixed_edge=fixed_edge or sign or 1.0)


def _has_one_sign(values: Array) -> bool:
    return bool(values.min() >= 0 or values.max() <= 0)


def without_sides(scores: Scores, X: Array, y: Array, weights: Array) -> DecisionForm | None:
    """f, from entries that push neither class to a side.

    They may still hold a variable edge. Or else the labels may be in the objective alone, as in the likelihood
    Σ yᵢfᵢ − log(1 + exp fᵢ) for labels 0 and 1. Then the objective's slope in w and b is a sum over one class's rows.
    """
    form = _sorted_terms(scores, y, 0.0, 0.0)
    if form.edge:
        return form
    rest, (w, _) = scores.rest, scores.blocks[0]
    in_objective = rest.entries == 0
    slopes = -np.bincount(rest.columns[in_objective], rest.values[in_objective], scores.table.width)
    actual = np.append(slopes[w], [slopes[column] / factor for column, factor in form.intercept.items()])
    for s in (weights, np.ones(len(y))):
        for pattern in (s * (y > 0), -s * (y < 0), s * y):
            expected = np.append(pattern @ X, [pattern.sum()] * len(form.intercept))
            sizes = np.append(np.abs(pattern) @ np.abs(X), [np.abs(pattern).sum()] * len(form.intercept))
            clearest = np.divide(np.abs(expected), sizes, out=np.zeros(len(sizes)), where=sizes > 0).argmax()
            if abs(expected[clearest]) <= _CLEAR_SHARE * sizes[clearest]:
                continue
            k = float(actual[clearest] / expected[clearest])
            # The slope must point away from the side to which the curved terms push f.
            pushed = 0 if pattern.min() < 0 < pattern.max() else -np.sign(k * pattern.sum())
            is_multiple = (np.abs(actual - k * expected) <= _SUM_ROUNDING * abs(k) * sizes).all()
            if k and is_multiple and (scores.reward == pushed).all():
                sign = float(np.sign(k))
                return replace(form, sign=sign, fixed_edge=sign, objective=k * pattern)
    return None


def _with_uneven_margins(scores: Scores, y: Array, counted: Mask, edges: Array, rewards: Array) -> DecisionForm:
    """Margins that differ between rows could hide a fixed intercept. Only the names w and b can rule that out."""
    table, labels = scores.table, y[scores.row]
    kept = (edges >= 0) & (rewards >= 0) & ((edges != 0) | (rewards > 0))
    by_class = [edges[kept & (labels == label)] for label in (-1, 1)]
    (columns, _), *other_blocks = scores.blocks
    w, advice = table.owner_of(columns[0]), ""
    is_whole_variable = not other_blocks and w.size == len(columns)
    if is_whole_variable and scores.covers(kept, counted) and all((each > 0).any() for each in by_class):
        form = _sorted_terms(scores.only(kept), y, 0.0, 1.0)
        b = [table.owner_of(column) for column in form.intercept]
        has_plain_b = list(form.intercept.values()) == [1] and b[0].size == 1
        # With no b, one margin for each class is more likely a fixed intercept, which no name can rule out.
        needs_no_b = not b and not all(map(is_constant, by_class))
        if not form.edge and (has_plain_b or needs_no_b):
            if w.name() in ("w", "beta") and all(each.name() in ("b", "beta0") for each in b):
                return form
            advice = " If they are uneven margins around b + w·x, it is enough to name the variables w and b."
    if not edges.any() or is_constant(scores.beside.constant):
        finding = "Its terms in w·xᵢ treat both classes alike, so they do not show which side belongs to which class."
    else:
        finding = (
            "Beside w·xᵢ its rows have constants that are not one edge, ±1 times a number, for both classes. They "
            f"could be a fixed intercept, uneven margins, or targets such as 0 and 1.{advice}"
        )
    raise Unreadable(finding, len(labels))
