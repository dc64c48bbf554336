"""Regression: y is a number, and f predicts it. A row's entries are multiples of f − yᵢ, give or take a tube."""

import numpy as np

from margins.convex.arrays import Array, Mask
from margins.learning.row_entries import RowEntries, Unreadable, is_constant, row_entries, shared_columns
from margins.learning.scores import Scores
from margins.learning.tasks.task import Meaning, Sum, Task
from margins.learning.tasks.two_classes import missing_rows


class Regression(Task):
    name = "regression"

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        return np.abs(y - f) - tube

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> Meaning:
        rows, counted = row_entries(scores, split_absolute_values=True), weights > 0
        rows = rows.only(counted[rows.row])
        if not rows.cover(np.full(len(rows.row), True), counted):
            raise missing_rows(rows, counted)
        targets, constants = y[rows.row], rows.beside.constant
        low, high = (np.unique(constants[rows.row == rows.row[k]]) for k in (targets.argmin(), targets.argmax()))
        factors = np.subtract.outer(low, high).ravel() / np.ptp(targets) if np.ptp(targets) else []
        for factor in (1.0, -1.0, *(float(each) for each in factors if each)):
            if (found := _with_factor(rows, factor, targets, counted)) is not None:
                return found
        finding = "Beside w·xᵢ its rows have constants that are not yᵢ, give or take one tube. It may change y first."
        raise Unreadable(finding, len(targets))


def _same_for_other_targets(values: Array, targets: Array, rounding: float) -> Mask:
    """Which values also occur in a row that has another y, and so do not come from y."""
    order, group = values.argsort(), np.zeros(len(values), dtype=np.intp)
    group[order] = np.cumsum(np.diff(values[order], prepend=values.min(initial=0)) > rounding)
    return shared_columns(group, np.unique(targets, return_inverse=True)[1], len(values) + 1)[group]


def _with_factor(rows: RowEntries, factor: float, targets: Array, counted: Mask) -> Meaning | None:
    """f, if the entries are w·x + … − factor·y + an offset, with at most one offset on each side."""
    offsets = rows.beside.constant + factor * targets
    rounding = 4e-15 * (np.abs(rows.beside.constant) + np.abs(factor * targets))
    clearest = rows.row == rows.row[rounding.argmin()]
    by_side: dict[float, float] = {}
    kept = np.full(len(offsets), False)
    for offset, side in zip(offsets[clearest].tolist(), rows.reward[clearest].tolist(), strict=True):
        alike = (np.abs(offsets - offset) <= rounding + rounding[clearest].max()) & (rows.reward == side)
        if rows.cover(alike, counted) and not (alike & kept).any():
            if side in by_side:
                return None
            by_side[side], kept = offset, kept | alike
    if not by_side:
        return None
    # Any other entry is about the same f − y, or about f alone. One with another multiple of y defines another f.
    blur, others = 2 * rounding.max(), ~kept
    agrees = _same_for_other_targets(offsets[others], targets[others], blur)
    agrees |= _same_for_other_targets(rows.beside.constant[others], targets[others], blur)
    if 2 * len(np.unique(rows.row[others][~agrees])) > np.count_nonzero(counted):
        return None
    has_both_sides = {1.0, -1.0} <= by_side.keys()
    if has_both_sides:
        kept &= rows.reward != 0
        centre, width = (by_side[1] + by_side[-1]) / 2, (by_side[1] - by_side[-1]) / 2
    else:
        side = 0.0 if 0.0 in by_side else next(iter(by_side))
        kept, centre, width = kept & (rows.reward == side), by_side[side], 0.0
    # A constant is part of f if the loss is symmetric about it, as for |r| or r², or if it is the mean of y.
    blur = 1e-14 * (np.abs(rows.beside.constant).max() + abs(factor) * np.abs(targets).max())
    known = [0.0, factor * float(targets.mean()), *([by_side[0]] if 0.0 in by_side else [])]
    if not (has_both_sides and abs(width) <= blur) and np.abs(centre - np.array(known)).min() > blur:
        finding = "Beside w·xᵢ − yᵢ its rows have a constant that could be a fixed intercept, or an uneven tube or gap."
        raise Unreadable(finding, len(targets))
    rows, intercept, tube = rows.only(kept), {}, {}
    for column, values in rows.shared().items():
        if is_constant(values):
            intercept[column] = float(values[0])
        elif has_both_sides and is_constant(values * rows.reward):
            tube[column] = float(values[0] * rows.reward[0])
        else:
            raise rows.left_over(column)
    rows.require_plain_slack(rows.reward if rows.reward.any() else np.where(np.arange(len(rows.row)) % 2, 1.0, -1.0))
    sign = float(np.sign(factor))
    return Meaning(rows, rows.reward * sign, Sum(centre, intercept), Sum(factor), sign, Sum(width, tube))
