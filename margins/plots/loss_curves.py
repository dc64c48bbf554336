"""The losses that stand in for the count of errors, as functions of y·f."""

from collections.abc import Callable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline

from margins.convex.arrays import Array, listed
from margins.estimators.attributes import fit_of
from margins.estimators.classifier import ConvexClassifier
from margins.inputs.sample import as_labels, as_table
from margins.plots import style

_LOSSES: dict[str, Callable[[Array], Array]] = {
    "hinge": lambda m: np.maximum(0, 1 - m),
    "squared hinge": lambda m: np.maximum(0, 1 - m) ** 2,
    "logistic": lambda m: np.logaddexp(0, -m),
    "0–1": lambda m: (m <= 0).astype(float),
}
_LOOKS = [(style.INK, "-"), (style.colour(2), "--"), (style.colour(3), "-."), ("#777777", ":")]


def losses(
    model: Any = None,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    on: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the hinge, squared hinge, logistic and 0–1 losses against y·f(x), with a fit's points on one of them.

    Parameters
    ----------
    model : estimator, optional
        A fitted classifier of two classes. One of this package's brings its training points. With none, the curves are
        drawn alone.
    X : table or array, optional
        Other points to draw.
    y : array-like, optional
        Their classes.
    on : {"hinge", "squared hinge", "logistic", "0-1"}, optional
        The curve to put the points on. By default it is the loss that the fit minimised, if that is one of these, or
        else the hinge.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> ax = mg.plots.losses(mg.SupportVectorClassifier().fit(*mg.datasets.toy("overlapping")))
    """
    names = {name.replace("–", "-"): name for name in _LOSSES}
    if on is not None and (on := names.get(str(on).replace("_", " ").replace("–", "-"))) is None:
        raise ValueError(f"on names the curve to put the points on: {listed(names)}.")
    m, labels, classes = _points(model, X, y) if model is not None else (np.empty(0), np.empty(0), np.empty(0))
    on = on or _minimised_by(model)

    ax, heights = style.axes(ax, style.WIDE), _LOSSES[on](m)
    low, high = min(-2, m.min(initial=0) - 0.3), max(3, m.max(initial=0) + 0.3)
    grid = np.union1d(np.linspace(low, high, 400), [0, 1e-9, 1])
    for (name, loss), (colour, dashes) in zip(_LOSSES.items(), _LOOKS, strict=True):
        ax.plot(grid, loss(grid), color=colour, linestyle=dashes, linewidth=2, label=name, gid="loss")
    if len(m):
        style.scatter_classes(ax, np.column_stack([m, heights]), labels, classes)
    top = 1.08 * max(1 - low, heights.max(initial=0))
    ax.set(xlim=(low, high), ylim=(-0.05 * top, top), xlabel="y·f(x)", ylabel="loss")
    ax.grid(alpha=0.25)
    ax.legend(*style.legend_entries(ax), loc="upper right")
    return style.finished(ax)


def _points(model: Any, X: Any, y: Any) -> tuple[Array, Any, Any]:
    """y·f, the labels and the classes."""
    if isinstance(model, ConvexClassifier) and X is None and y is None:
        X, y = fit_of(model).sample.given, fit_of(model).sample.labels
    if X is None or y is None or not hasattr(model, "decision_function"):
        raise ValueError(
            "losses takes one of this package's classifiers, or anything with a decision_function and X, y."
        )
    f, labels = np.asarray(model.decision_function(X)), as_labels(y, as_table(X).index)
    classes = np.asarray(getattr(model, "classes_", np.unique(labels)))
    if len(classes) != 2 or not np.isin(labels, classes).all():
        raise ValueError(
            f"losses needs two classes. The model has {listed(classes)}, and y {listed(np.unique(labels))}."
        )
    return np.where(labels == classes[1], f, -f), labels, classes


def _minimised_by(model: Any) -> str:
    """The loss for which ½‖w‖² + cost·Σ loss is the fit's optimal value, or the one that scikit-learn names."""
    model = getattr(model, "best_estimator_", model)
    model = model[-1] if isinstance(model, Pipeline) else model
    if isinstance(model, LogisticRegression):
        return "logistic"
    if isinstance(model, ConvexClassifier):
        solution, sample = fit_of(model).machine("loss").solution, fit_of(model).sample
        cost = getattr(model, "cost_", np.nan)
        for name, loss in _LOSSES.items():
            total = sample.weights @ loss(sample.y * solution.decision_values)
            if np.isclose(0.5 / (solution.M or np.nan) ** 2 + cost * total, solution.value):
                return name
    return {"squared_hinge": "squared hinge", "log_loss": "logistic"}.get(str(getattr(model, "loss", "")), "hinge")
