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
    """Find which budgets have an answer on these rows.

    A budget caps the total slack. If it is too small, no hyperplane meets it. If it is too large, it pays for w = 0,
    and the margin is infinite.

    Parameters
    ----------
    classifier : estimator
        A classifier whose model is the standard support vector machine, however it is written. Its kernel, scaling and
        class weights count, and its own budget or cost does not. It is left as it is.
    X : table, array or sparse matrix of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,)
        Their classes.
    sample_weight : array-like of shape (n_samples,), optional
        A weight for each row, as in `fit`.

    Returns
    -------
    low, high : float
        The budgets with low ≤ budget < high have an answer. If low ≥ high, none has. low is the least total slack that
        any hyperplane needs, and high is twice the size, or the total weight, of the smaller class. With several
        classes, it is the range that suits every two-class machine.

    Examples
    --------
    >>> import margins as mg
    >>> X, y = mg.datasets.heart().train
    >>> low, high = mg.budget_range(mg.SupportVectorClassifier(scale=True), X, y)
    >>> print(f"{low:.6f} to {high:g}")
    49.587944 to 130
    """
    require_classifier(classifier, "budget_range")
    spec, ranges = classifier.specification(), {}
    for key, part in parts_of(spec, spec.read(X, y, sample_weight)):
        engine, box = Trainer(spec, part).budgets(spec.params)
        if engine.range_needs_gram:
            limits.check_gram(len(part.index))
        ranges[key] = engine.budget_range(box)
    return common_range(ranges)
