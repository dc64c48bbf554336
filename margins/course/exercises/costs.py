"""Marking a cost by the fit that it gives, since several costs can give the same one."""

from collections.abc import Mapping

import numpy as np
from sklearn.base import clone

from margins.convex.arrays import Array
from margins.course.answers import as_moderate, refuse
from margins.course.marking import THREE_DIGITS, agree
from margins.estimators import ConvexClassifier
from margins.marking.marks import RIGHT, Mark, wrong


def as_cost(answer: object) -> float:
    cost = float(as_moderate(answer, ()))
    if cost < 1e-4:
        refuse("A cost is positive, and this one needs to be at least 0.0001.")
    return cost


def mark_cost(
    answer: object,
    classifier: ConvexClassifier,
    target: ConvexClassifier,
    sample: tuple[Array, Array],
    hint: str,
    mistakes: Mapping[str, float],
) -> Mark:
    """Right if `classifier`, at that cost, has the same f on the sample as `target`."""
    cost, (X, y) = as_cost(answer), sample
    given, wanted = (each.fit(X, y).decision_function(X) for each in (clone(classifier).set_params(cost=cost), target))
    if np.abs(given - wanted).max() <= THREE_DIGITS * np.abs(wanted).max():
        return RIGHT
    return wrong(next((advice for advice, value in mistakes.items() if agree(cost, value, THREE_DIGITS)), hint))
