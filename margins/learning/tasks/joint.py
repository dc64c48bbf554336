"""All classes at once: y has a 0/1 column for each class, f has a score for each, and the largest wins.

`joint_reading` reads such a model as a whole. Where each of its entries holds one class's score, it asks this task to
read that class against the rest.
"""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.inputs.sample import Sample
from margins.learning.scores import Scores, Unreadable, is_constant
from margins.learning.tasks.task import DecisionForm, Task
from margins.learning.tasks.two_classes import TwoClasses, without_sides

_TIE = 1e-9  # scores that differ by less than this share of their size are equal but for the solver's error


class Joint(Task):
    name = "joint"
    looked_for = "the difference of two classes' scores"
    estimator = 'all classes at once: use ConvexClassifier, with multiclass="joint"'
    has_classes = True

    def targets(self, sample: Sample) -> Array:
        return (sample.labels[:, None] == sample.classes).astype(float)

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        own, best_other = np.sum(f * y, axis=1), np.where(y > 0, -np.inf, f).max(axis=1)
        return 1 - (own - best_other)

    def predicted(self, f: Array) -> NDArray[Any]:
        return with_ties(f).argmax(axis=1)

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> DecisionForm:
        """One class's score, where y is +1 for that class and −1 for the rest."""
        with suppress(Unreadable):
            return TwoClasses().read(scores, X, y, weights)
        # In max(scores + 1 − Y) − own score, the other classes have a head start, which is the edge.
        scores = scores.of_rows(weights > 0)
        own, others = (scores.beside.constant[y[scores.row] == label] for label in (1, -1))
        if len(own) and is_constant(own) and is_constant(others):
            head_start, form = float(others[0] - own[0]), without_sides(scores, X, y, weights)
            if form is not None and not form.edge and head_start * form.sign > 0:
                return replace(form, fixed_edge=head_start)
        raise Unreadable("Its terms do not set each class against the rest.")


def with_ties(f: Array) -> Array:
    """Scores that are the largest of their row but for rounding are made equal, so that the first of them wins."""
    largest = f.max(axis=1, keepdims=True)
    rounding = _TIE * np.abs(f).max(axis=1, keepdims=True).clip(1)
    return np.where(f >= largest - rounding, largest, f)
