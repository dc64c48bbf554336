"""Regression: y is a number, and f predicts it.

A row's entries are multiples of f(xᵢ) − yᵢ, give or take a tube. So beside w·xᵢ each has the constant

    offset − k·yᵢ

with one k for the whole problem, and f = (w·x + intercept)/k. The entries that hold f up may have one offset, and those
that hold it down another. Half their difference is the tube's half-width.
"""

from dataclasses import replace

import numpy as np

from margins.convex.arrays import EPS, Array, Mask
from margins.convex.coefficients import ROUNDING
from margins.learning.scores import Scores, Unreadable, is_constant, shared_columns
from margins.learning.tasks.task import DecisionForm, Task

_SHARE_OF_TERMS = 1e-6  # where y hardly varies, an error in f is compared with this share of f's own terms


class Regression(Task):
    name = "regression"
    looked_for = "w·xᵢ + b − yᵢ"
    estimator = "regression: use ConvexRegressor"

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        return np.abs(y - f) - tube

    def unit(self, y: Array, size_of_terms: float) -> float:
        return float(np.ptp(y)) + _SHARE_OF_TERMS * size_of_terms

    def figures(self, f: Array, margin: float | None, tube: float) -> dict[str, float]:
        return {"tube ε": tube} if tube else {}

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> DecisionForm:
        counted = weights > 0
        scores = Scores.of(scores.table, scores.blocks, scores.flat, splits_abs=True).of_rows(counted)
        if not abs(X).max() and len(shared := list(scores.shared().values())) == 1 and shared[0].all():
            # Rows of zeros show no factor, so the intercept's stands for it.
            scores = replace(
                scores, beside=scores.beside.scaled(1 / shared[0]), reward=scores.reward * np.sign(shared[0])
            )
        targets, constants = y[scores.row], scores.beside.constant
        factors = [1.0, -1.0]
        if np.ptp(targets):  # the rows with the least and the greatest y propose any other k
            low, high = (
                np.unique(constants[scores.row == scores.row[k]]) for k in (targets.argmin(), targets.argmax())
            )
            factors += (np.subtract.outer(low, high).ravel() / np.ptp(targets)).tolist()
        for k in filter(None, factors):
            if (form := _with_factor(scores, k, targets, counted)) is not None:
                return form
        finding = "Beside w·xᵢ its rows have constants that are not yᵢ, give or take one tube."
        raise Unreadable(f"{finding} It may change y first, or have a tube that differs between rows.", len(targets))


def _with_factor(scores: Scores, k: float, targets: Array, counted: Mask) -> DecisionForm | None:
    """f, if the entries are w·x + … − k·y + an offset, with at most one offset on each side."""
    constants, reward = scores.beside.constant, scores.reward
    offsets = constants + k * targets
    rounding = 18 * EPS * (np.abs(constants) + np.abs(k * targets))  # a few operations, each of which rounds

    # The row with the least rounding proposes the offsets. One stands if every row has it on that side.
    is_clearest = scores.row == scores.row[rounding.argmin()]
    offset_of: dict[float, float] = {}
    kept = np.full(len(offsets), False)
    for offset, side in zip(offsets[is_clearest].tolist(), reward[is_clearest].tolist(), strict=True):
        alike = (np.abs(offsets - offset) <= rounding + rounding[is_clearest].max()) & (reward == side)
        if scores.covers(alike, counted) and not (alike & kept).any():
            if side in offset_of:
                return None
            offset_of[side] = offset
            kept |= alike
    if not offset_of:
        return None

    # The other entries are about f alone, or about the same f − y. With another multiple of y they define another f.
    agrees = _is_free_of_y(offsets[~kept], targets[~kept], 2 * rounding.max())
    agrees |= _is_free_of_y(constants[~kept], targets[~kept], 2 * rounding.max())
    if 2 * len(np.unique(scores.row[~kept][~agrees])) > np.count_nonzero(counted):
        return None

    has_both_sides = {1.0, -1.0} <= offset_of.keys()
    if has_both_sides:
        kept &= reward != 0
        centre, width = (offset_of[1] + offset_of[-1]) / 2, (offset_of[1] - offset_of[-1]) / 2
    else:
        side = 0.0 if 0.0 in offset_of else next(iter(offset_of))
        kept &= reward == side
        centre, width = offset_of[side], 0.0

    # A constant is part of f if the loss is symmetric about it, as for |r| or r², or if it is the mean of y.
    blur = ROUNDING * (np.abs(constants).max() + abs(k) * np.abs(targets).max())
    usual_centres = np.array([0.0, k * float(targets.mean()), offset_of.get(0.0, 0.0)])
    is_symmetric = has_both_sides and abs(width) <= blur
    if not is_symmetric and np.abs(centre - usual_centres).min() > blur:
        finding = "Beside w·xᵢ − yᵢ its rows have a constant that could be a fixed intercept, or an uneven tube or gap."
        raise Unreadable(finding, len(targets))

    scores, intercept, tube = scores.only(kept), {}, {}
    for column, values in scores.shared().items():
        if is_constant(values):
            intercept[column] = float(values[0])
        elif has_both_sides and is_constant(values * scores.reward):
            tube[column] = float(values[0] * scores.reward[0])
        else:
            raise scores.left_over(column)
    # A loss such as r² has no side, so any variable of a row's own both helps and hurts.
    alternating = np.where(np.arange(len(scores.row)) % 2, 1.0, -1.0)
    scores.require_plain_slack(scores.reward if scores.reward.any() else alternating)
    sign = float(np.sign(k))
    return DecisionForm(
        scores, scores.reward * sign, sign, intercept, centre, fixed_edge=k, tube=tube, fixed_tube=width
    )


def _is_free_of_y(values: Array, targets: Array, rounding: float) -> Mask:
    """Which values also occur in a row that has another y, and so do not come from y."""
    order, group = values.argsort(), np.zeros(len(values), dtype=np.intp)
    group[order] = np.cumsum(np.diff(values[order], prepend=values.min(initial=0)) > rounding)
    return shared_columns(group, np.unique(targets, return_inverse=True)[1], len(values) + 1)[group]
