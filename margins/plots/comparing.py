"""Primal beside dual."""

from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray
from scipy.sparse import issparse

from margins.convex.arrays import Array, listed
from margins.estimators.fit import Fit
from margins.plots import style
from margins.plots.boundaries import boundary
from margins.plots.tubes import tube
from margins.studies.comparison import Comparison


def comparison(
    result: Comparison, *, ax: Axes | Sequence[Axes] | None = None, machine: str | None = None
) -> Axes | NDArray[Any]:
    """Draw a primal beside its dual: the primal's slack in one panel, and the dual's multipliers α in the other.

    With one or two columns each panel shows the boundary, or with one column a regression's tube. With wider data, the
    slack and α are drawn against y·f, the residual or f.

    Parameters
    ----------
    result : Comparison
        The result of `compare`.
    ax : matplotlib.axes.Axes or a pair of them, optional
        Where to draw: on the pair, or on the two halves of the one. By default, on a new figure.
    machine : str, optional
        With several classes, the two-class machine to draw, named as in the result's table.

    Returns
    -------
    matplotlib.axes.Axes or ndarray of them
        The two panels, or the one Axes that was given.

    Examples
    --------
    >>> import margins as mg
    >>> result = mg.compare(mg.SupportVectorClassifier(cost=10), [[0], [1], [3], [7]], [-1, -1, 1, 1])
    >>> left, right = mg.plots.comparison(result)
    >>> left.get_title(), right.get_title()
    ('Primal: the minimum is 0.5', 'Dual: the maximum is 0.5')
    """
    if not isinstance(result, Comparison):
        raise TypeError("comparison draws the result of margins.compare(classifier, X, y).")
    if machine not in result.pairs:
        choices = "there is only one" if None in result.pairs else f"choose machine= from {listed(result.pairs, 10)}"
        raise ValueError(f"A comparison is drawn for one machine: {choices}.")
    primal, dual = result.pairs[machine]
    if ax is None:
        panels = plt.subplots(1, 2, figsize=(11, 5.6), layout="compressed")[1]
    elif isinstance(ax, Axes):
        ax.set_axis_off()
        panels = np.array([ax.inset_axes((left, 0.1, 0.42, 0.85)) for left in (0.04, 0.58)])
    else:
        panels = np.asarray(ax).ravel()
    left, right = panels

    if _fits_in_a_plane(primal):
        draw = tube if _is_regression(primal) else boundary
        draw(primal, ax=left, rings=False, legend=False)
        draw(dual, ax=right, slack=False, legend=False)
    else:
        _against_margin(left, primal, primal.any_machine.solution.slack, _slack_words(primal))
        _alpha_against_margin(right, dual)
    extremes = ("maximum", "minimum") if result.primal_maximises else ("minimum", "maximum")
    left.set_title(f"Primal: the {extremes[0]} is {primal.any_machine.solution.value:.8g}")
    right.set_title(f"Dual: the {extremes[1]} is {dual.any_machine.solution.value:.8g}")
    for panel in panels:
        style.legend_below(panel)
    return ax if isinstance(ax, Axes) else panels


def overview(fit: Fit, title: str) -> Figure:
    """One fit on a figure of its own: its boundary or tube, and for one machine on wide data each row's α too.

    Sparse rows are not drawn, so for them there is only the α of the first machine.
    """
    encoding, is_sparse = fit.sample.encoding, issparse(fit.sample.rows)
    if is_sparse and len(fit.machines) > 1:
        fit, title = fit.any_machine, f"{title}\nThe first of {len(fit.machines)} machines".strip()
    drawable = not is_sparse and (_is_regression(fit) or len(encoding.levels) < len(encoding.columns))
    with_alpha = None in fit.machines and not _fits_in_a_plane(fit)
    figure = Figure((6.4 * max(1, drawable + with_alpha), 5.8), layout="compressed")
    figure.suptitle(title)
    panels = figure.subplots(1, max(1, drawable + with_alpha), squeeze=False)[0]
    if drawable and _is_regression(fit):
        tube(fit, ax=panels[0])
    elif drawable or not with_alpha:
        boundary(fit, ax=panels[0], columns=_telling_columns(fit))
    if with_alpha:
        _alpha_against_margin(panels[-1], fit)
        note = ": only rows with y·f ≤ 1 carry weight" * fit.any_machine.is_hinge
        panels[-1].set_title(f"All the columns{note}", fontsize="medium")
        style.legend_below(panels[-1], columns=4)
    return figure


def _is_regression(fit: Fit) -> bool:
    return fit.spec.task.name == "regression"


def _slack_words(fit: Fit) -> str:
    return "slack ε" if fit.spec.task.has_classes else "slack"  # in a regression, ε is the tube


def _fits_in_a_plane(fit: Fit) -> bool:
    sample, most = fit.sample, 1 if _is_regression(fit) else 2
    are_points = not (sample.encoding.levels or issparse(sample.rows) or fit.spec.kernel == "precomputed")
    return are_points and len(sample.encoding.columns) <= most


def _telling_columns(fit: Fit) -> list[Any] | None:
    """The two columns of numbers on which the class means differ most, preferring those with many values."""
    sample = fit.sample
    if _fits_in_a_plane(fit) or not fit.spec.task.has_classes:
        return None
    scores = {}
    for name in (name for j, name in enumerate(sample.encoding.columns) if j not in sample.encoding.levels):
        column = sample.rows[:, sample.encoding.names.index(str(name))]
        means = [column[sample.labels == label].mean() for label in sample.classes]
        scores[name] = len(np.unique(column)) > 10, np.std(means) / (column.std() or 1)
    return sorted(scores, key=scores.__getitem__, reverse=True)[:2] or None


def _alpha_against_margin(ax: Axes, fit: Fit) -> None:
    solution = fit.any_machine.solution
    if solution.alpha is None:
        _against_margin(ax, fit, solution.slack, _slack_words(fit))
    else:
        _against_margin(ax, fit, solution.alpha, "multiplier α")


def _against_margin(ax: Axes, fit: Fit, values: Array, name: str) -> None:
    sample, solution = fit.sample, fit.any_machine.solution
    f, middle, edge = solution.decision_values, "boundary", "edge"
    edges: list[float] = [1]
    if _is_regression(fit):
        width = solution.tube
        heights, words, middle, edge = sample.y - f, "residual y − f(x)", "y = f(x)", f"tube (ε = {width:.3g})"
        edges = [-width, width] if width else []
    elif not fit.spec.task.has_classes:
        heights, words, edges = f, "f(x)", []
    elif f.ndim == 2:
        own = sample.labels[:, None] == sample.classes
        heights = np.where(own, f, 0).sum(axis=1) - np.where(own, -np.inf, f).max(axis=1)
        words = "lead of the own class over its best rival"
    else:
        heights, words = sample.y * f, "y·f(x)"
    if fit.spec.task.has_classes:
        style.scatter_classes(ax, np.column_stack([heights, values]), sample.labels, sample.classes)
    else:
        style.scatter_points(ax, np.column_stack([heights, values]))
    ax.axvline(0, color=style.INK, linewidth=1.8, label=middle)
    for place in edges:
        ax.axvline(place, color=style.INK, linewidth=1, linestyle="--", label=edge)
    ax.set(xlabel=words, ylabel=name)
