"""The two classes' convex hulls, whole or reduced: their closest points, or a point that they share."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Polygon
from numpy.typing import ArrayLike

from margins.errors import NotSeparableError
from margins.estimators import MaximalMarginClassifier, SupportVectorClassifier
from margins.estimators.fitting import fit_once
from margins.hulls import closest_points, reduced_hull, weight_cap
from margins.plots import style
from margins.plots.plane import two_by_two


def hulls(
    X: ArrayLike,
    y: ArrayLike,
    *,
    cost: float | None = None,
    budget: float | None = None,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Draw the convex hulls of two classes, with their closest points or a point that they share.

    If the hulls are apart, the distance between them is twice the maximal margin. With a cost or a budget the hulls are
    reduced, and their closest points give the direction of the soft margin.

    Parameters
    ----------
    X : table or array of shape (n_samples, 2)
        The points.
    y : array-like of shape (n_samples,)
        Their two classes.
    cost, budget : float, optional
        One of these, as for `SupportVectorClassifier`. With neither, the hulls are whole.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    legend : bool, default True
        Whether to draw a legend.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> ax = mg.plots.hulls(*mg.datasets.toy("separable"))
    """
    soft = cost is not None or budget is not None
    sample = two_by_two(X, y, "hulls")
    points, signs = sample.rows, sample.y
    spec = (SupportVectorClassifier(cost=cost, budget=budget) if soft else MaximalMarginClassifier()).specification()
    try:
        solution = fit_once(spec, sample).any_machine.solution
    except NotSeparableError as error:
        if soft:
            raise
        solution, shared = None, error.witness

    ax, units = style.axes(ax), style.to_scale(points, np.ones(2))
    box = style.window(points, units)
    style.scatter_classes(ax, points, sample.labels, sample.classes)
    cap = weight_cap(np.asarray(solution.alpha), solution.cost) if soft and solution and solution.budget > 0 else 1.0
    for k, sign in enumerate((-1, 1)):
        look: dict[str, Any] = {"facecolor": (style.colour(k), 0.3 if soft else 0.15), "edgecolor": style.colour(k)}
        ax.add_patch(Polygon(reduced_hull(points[signs == sign], cap), gid="hull", **look))
        if soft:
            whole = reduced_hull(points[signs == sign])
            ax.add_patch(Polygon(whole, fill=False, edgecolor=style.colour(k), linestyle=":", gid="whole hull"))
    if solution is None:
        style.mark_witness(ax, np.asarray(shared))
    elif solution.is_flat:
        style.mark_witness(ax, closest_points(points, signs, np.asarray(solution.alpha))[0])
    else:
        solution.warn()
        closest, w = closest_points(points, signs, np.asarray(solution.alpha)), np.asarray(solution.w)
        words = "closest points" + ("" if soft else f", 2M = {2 * solution.margin:.3g} apart")
        ax.plot(*closest.T, "D-", color=style.INK, markersize=5, zorder=6, label=words, gid="closest")
        # With slack the boundary is still at right angles to that segment, but need not halve it.
        foot = closest[0] - (solution.b + closest[0] @ w) * w / (w @ w)
        along = foot + np.array([-w[1], w[0]]) / (w @ w)
        words = style.boundary_words(np.abs(w) @ (box[1] - box[0]) / 2 > abs(solution.b + box.mean(axis=0) @ w))
        ax.axline(tuple(foot), tuple(along), color=style.INK, linewidth=1.8, label=words, gid="boundary")
    if soft:
        setting = f"cost {cost:g}" if budget is None else f"budget {budget:g}"
        words = f"no point weighs over {100 * cap:.3g}%" if cap < 1 else "nothing is taken off"
        ax.set_title(f"Reduced hulls at {setting}: {words}", fontsize="medium")

    if units is None:
        ax.plot([], [], " ", label=style.STRETCHED, gid="stretched")
    ax.set(xlim=box[:, 0], ylim=box[:, 1], aspect="auto" if units is None else "equal")
    style.label_axes(ax, sample.encoding.names)
    return style.finished(ax, legend, columns=3)
