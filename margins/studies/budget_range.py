"""Which budgets have an answer."""

from numpy.typing import ArrayLike

from margins.estimators.classifier import ConvexClassifier
from margins.estimators.fitting import parts_of
from margins.estimators.trainer import Trainer
from margins.estimators.voting import common_range
from margins.inputs import limits
from margins.studies.inputs import require_classifier


def budget_range(
    classifier: ConvexClassifier, X: ArrayLike, y: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> tuple[float, float]:
    """(low, high): the budgets C with low ≤ C < high have an answer, and if low ≥ high none has.

    low is the least total slack that any hyperplane needs, and high is twice the size of the smaller
    class. With several classes, it is the range that suits every machine.
    """
    require_classifier(classifier, "budget_range")
    spec, ranges = classifier.specification(), {}
    for key, part in parts_of(spec, spec.read(X, y, sample_weight)):
        engine, box = Trainer(spec, part).budgets(spec.params)
        if engine.range_needs_gram:
            limits.check_gram(len(part.rows))
        ranges[key] = engine.budget_range(box)
    return common_range(ranges)
