"""Two classes: y is ±1, and f has the margin's edges at ±1.

Beside w·xᵢ, the intercept is what is the same for both classes, and the edge is what changes its sign with yᵢ.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array, Mask
from margins.convex.coefficients import are_close
from margins.learning.row_entries import RowEntries, Unreadable, is_constant, name_of, row_entries
from margins.learning.scores import Scores, marked
from margins.learning.tasks.task import Meaning, Sum, Task

NO_MARGIN = (
    "The optimum is w = 0: no direction lowers the total slack enough to beat predicting one class "
    "everywhere, so there is no hyperplane and the margin is infinite. This is common with a weak signal "
    'and unequal classes. Try class_weight="balanced", other columns, or a curved boundary.'
)


class TwoClasses(Task):
    name, has_classes, flat_warning = "classification", True, NO_MARGIN

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        return 1 - y * f

    def alpha(self, coefficients: Array, y: Array) -> Array:
        return coefficients * y + 0.0

    def predicted(self, f: Array) -> NDArray[Any]:
        return np.where(f > 0, 1, -1)

    def zero_width(self, size: float, edge_width: float) -> float:
        return 1e-12 * size

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> Meaning:
        rows, counted = row_entries(scores), weights > 0
        rows = rows.only(counted[rows.row])
        if not rows.cover(np.full(len(rows.row), True), counted):
            raise missing_rows(rows, counted)
        labels = y[rows.row]
        edges, rewards = -rows.beside.constant * labels, rows.reward * labels

        # One constant edge, on the side that the problem rewards.
        proposed = np.unique(edges[(rows.row == rows.row[0]) & (edges != 0)])
        kinds = [(edge, _near(edges, edge) & (rewards * edge >= 0)) for edge in proposed.tolist()]
        kinds = [(edge, kept) for edge, kept in kinds if rows.cover(kept, counted)]
        if kinds and are_close(kinds[-1][0], kinds[0][0]):
            return _with_columns(rows.only(kinds[0][1]), y, kinds[0][0], float(np.sign(kinds[0][0])))

        if not kinds:
            signs = [sign for sign in (1.0, -1.0) if rows.cover((edges == 0) & (rewards == sign), counted)]
            if len(signs) == 1:
                return _with_columns(rows.only((edges == 0) & (rewards == signs[0])), y, 0.0, signs[0])
            if rows.cover(edges == 0, counted) and (found := without_sides(rows.only(edges == 0), X, y, weights)):
                return found
        return _by_names(rows, y, counted, edges, rewards)


def missing_rows(rows: RowEntries, counted: Mask) -> Unreadable:
    found = marked(rows.row, len(counted))[counted]
    finding = f"No term holds a multiple of w·xᵢ for row {np.flatnonzero(counted)[~found][0]}"
    more = int(np.count_nonzero(~found)) - 1
    others = f", nor for {more:,} more" * (more > 0)
    return Unreadable(f"{finding}{others}. The model may change X first, or leave rows out.", found.sum() / 2)


def _near(values: Array, value: float) -> Mask:
    return np.abs(values - value) <= 1e-14 * abs(value)


def _with_columns(rows: RowEntries, y: Array, constant_edge: float, sign: float) -> Meaning:
    """Give every column beside the scores its part: intercept, edge, a class's threshold, or slack."""
    labels = y[rows.row]
    intercept, edge, by_class, others = {}, {}, {}, {}
    for column, values in rows.shared().items():
        sides = values[labels > 0], values[labels < 0]
        if is_constant(values):
            intercept[column] = float(values[0])
        elif rows.bounds_of(column)[1] and _has_one_sign(values * labels):
            continue  # it stands for a curved term, as t does for ‖w‖ in a robust model
        elif is_constant(values * labels):
            edge[column] = -float(values[0] * labels[0])
        elif all(map(is_constant, sides)):
            by_class[column] = values
        else:
            others[column] = values
    if by_class and not (intercept or edge or constant_edge):
        ends = {column: (values[labels > 0][0], values[labels < 0][0]) for column, values in by_class.items()}
        if all(any(pair[k] for pair in ends.values()) for k in (0, 1)):
            intercept = {column: float(above + below) / 2 for column, (above, below) in ends.items()}
            edge = {column: float(below - above) / 2 for column, (above, below) in ends.items()}
            by_class = {}
    elif len(edge) > 1 and not constant_edge:
        names = " and ".join(name_of(rows.table, column) for column in edge)
        raise Unreadable(f"Both {names} could be the margin's edge.", len(labels))
    for column, values in (by_class | others).items():
        is_shared_slack = _has_one_sign(values * labels) and is_constant(np.abs(values[values != 0]))
        if not (is_shared_slack and rows.bounds_of(column)[0]):
            raise rows.left_over(column)
    rows.require_plain_slack(labels)
    if not (intercept or edge or constant_edge or is_constant(np.abs(rows.d))):
        finding = "Its rows are multiples of xᵢ, each with a factor of its own, and no intercept or edge shows why."
        raise Unreadable(f"{finding} The model may change X first.", len(labels))
    unit = Sum(constant_edge) if constant_edge else Sum(0.0, edge) if edge else Sum(sign or 1.0)
    return Meaning(rows, labels, Sum(0.0, intercept), unit, sign)


def _has_one_sign(values: Array) -> bool:
    return bool(values.min() >= 0 or values.max() <= 0)


def without_sides(rows: RowEntries, X: Array, y: Array, weights: Array) -> Meaning | None:
    """Entries that reward neither class's side may still hold a variable edge. Or else the labels may be in the
    objective alone, as in the likelihood Σ yᵢfᵢ − log(1 + exp fᵢ) for labels 0 and 1.
    """
    found = _with_columns(rows, y, 0.0, 0.0)
    if found.edge.factors:
        return found
    scores, (w, _) = rows.scores, rows.scores.blocks[0]
    own = scores.rest.entries == 0
    slopes = -np.bincount(scores.rest.columns[own], scores.rest.values[own], scores.table.width)
    intercept = found.intercept.factors
    actual = np.append(slopes[w], [slopes[column] / factor for column, factor in intercept.items()])
    for s in (weights, np.ones(len(y))):
        for pattern in (s * (y > 0), -s * (y < 0), s * y):
            expected = np.append(pattern @ X, [pattern.sum()] * len(intercept))
            sizes = np.append(np.abs(pattern) @ np.abs(X), [np.abs(pattern).sum()] * len(intercept))
            best = np.divide(np.abs(expected), sizes, out=np.zeros(len(sizes)), where=sizes > 0).argmax()
            k = float(actual[best] / expected[best]) if abs(expected[best]) > 1e-6 * sizes[best] else 0.0
            # The slope must point from where the curved terms push f to the side of each row's label.
            side = 0 if pattern.min() < 0 < pattern.max() else -np.sign(k * pattern.sum())
            is_between = (rows.reward == side).all()
            if k and is_between and (np.abs(actual - k * expected) <= 1e-12 * abs(k) * sizes).all():
                sign = float(np.sign(k))
                return Meaning(rows, found.orientation, found.intercept, Sum(sign), sign, pull=k * pattern)
    return None


def _by_names(rows: RowEntries, y: Array, counted: Mask, edges: Array, rewards: Array) -> Meaning:
    """Margins that differ between rows could hide a fixed intercept. The names w and b say that they do not."""
    table, labels, kept = rows.table, y[rows.row], (edges >= 0) & (rewards >= 0)
    (columns, _), *others = rows.scores.blocks
    w = table.owner_of(columns[0])
    if edges.any():
        kept &= (edges != 0) | (rewards > 0)
    advice = ""
    is_whole = not others and w.size == len(columns)
    if is_whole and rows.cover(kept, counted) and all((edges[kept & (labels == c)] > 0).any() for c in (-1, 1)):
        found = _with_columns(rows.only(kept), y, 0.0, 1.0)
        b = [table.owner_of(column) for column in found.intercept.factors]
        is_uneven_by_class = all(is_constant(edges[kept & (labels == c)]) for c in (-1, 1))
        has_plain_b = list(found.intercept.factors.values()) == [1] and b[0].size == 1
        if not found.edge.factors and (has_plain_b or not (b or is_uneven_by_class)):
            if w.name() in ("w", "beta") and all(each.name() in ("b", "beta0") for each in b):
                return found
            advice = " If they are uneven margins around b + w·x, it is enough to name the variables w and b."
    if not edges.any() or is_constant(rows.beside.constant):
        finding = "Its terms in w·xᵢ treat both classes alike, so they do not show which side belongs to which class."
    else:
        finding = (
            "Beside w·xᵢ its rows have constants that are not one edge, ±1 times a number, for both classes. They "
            f"could be a fixed intercept, uneven margins, or targets such as 0 and 1.{advice}"
        )
    raise Unreadable(finding, len(labels))
