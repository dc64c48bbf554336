"""Points that no line separates, raised into three dimensions, where a plane does."""

from collections.abc import Callable
from itertools import combinations, product
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
from contourpy import contour_generator
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Line3DCollection, Poly3DCollection
from numpy.typing import ArrayLike

from margins.convex.arrays import Array, listed
from margins.estimators import QuadraticClassifier, SupportVectorClassifier
from margins.inputs.sample import Sample
from margins.plots import style
from margins.plots.plane import accepts, two_by_two
from margins.studies.budget_range import budget_range

Height = Callable[[Array, Array], Array]

_SIMPLE = ((1, 0, 1), (0, 1, 0), (1, 0, 0), (0, 0, 1), (1, -2, 1), (1, 2, 1))  # coefficients of x₁², x₁x₂, x₂²
_LONGEST = 48  # characters in a formula that fits along the axis


def lift(
    X: ArrayLike,
    y: ArrayLike,
    height: Height | None = None,
    *,
    cost: float | None = None,
    budget: float | None = None,
    ax: Axes | None = None,
    legend: bool = True,
) -> Axes:
    """Raise points of the plane into three dimensions, where a flat boundary can separate them.

    It draws the raised points, the plane that a support vector classifier fits to their three scaled columns, and on
    the floor that plane's shadow, which is a curved boundary.

    Parameters
    ----------
    X : table or array of shape (n_samples, 2)
        The points.
    y : array-like of shape (n_samples,)
        Their two classes.
    height : callable, optional
        Each point's third coordinate, as `lambda x1, x2: x1 * x2`. By default it is a quadratic that is chosen to
        separate the classes.
    cost, budget : float, optional
        One of these, for the classifier. By default it has no slack if it needs none, and otherwise the cost 1.
    ax : matplotlib.axes.Axes, optional
        Where to draw. A flat Axes is replaced by a three-dimensional one. By default, on a new figure.
    legend : bool, default True
        Whether to draw a legend.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> ax = mg.plots.lift(*mg.datasets.toy("xor"), height=lambda x1, x2: x1 * x2)
    """
    sample = two_by_two(X, y, "lift")
    height, words = _quadratic_height(sample) if height is None else (height, "height")
    raised = _raised(sample.rows, height)
    if len(lost := sample.index[~np.isfinite(raised[:, 2])]):
        raise ValueError(f"height is not a finite number at the rows {listed(lost)}.")
    if cost is None and budget is None and _separable(raised, sample):
        budget = 0
    fit = SupportVectorClassifier(cost=cost, budget=budget, scale=True).fit(raised, sample.labels)
    if np.isinf(fit.margin_):
        raise ValueError("At this height the optimum is w = 0, so there is no plane to draw. Try another height.")
    b = fit.decision_function(np.zeros((1, 3)))[0]
    w = fit.beta_ / fit.margin_ / np.where(np.ptp(raised, axis=0) > 0, raised.std(axis=0, ddof=1), 1)

    span = np.ptp(raised[:, 2]) or 1
    box = np.column_stack([style.window(sample.rows, None), [raised[:, 2].min() - 0.7 * span, raised[:, 2].max()]])
    ax3, floor = _axes_3d(ax), box[0, 2]
    grid = np.meshgrid(*np.linspace(box[0, :2], box[1, :2], 200).T)
    f = (b + _raised(np.column_stack([each.ravel() for each in grid]), height) @ w).reshape(200, 200)
    f = np.ma.masked_invalid(f)  # a root or a logarithm may have no value on part of the floor
    far, tints = 2 * np.abs(f).max(), [style.colour(0), style.colour(1)]
    ax3.contourf(*grid, f, [-far, 0, far], colors=tints, alpha=0.13, offset=floor, zorder=0)
    for curve in map(np.asarray, contour_generator(grid[0], grid[1], f).lines(0)):
        ax3.plot(
            *curve.T, floor, color=style.INK, linewidth=1.8, zorder=1, label="its shadow: the boundary", gid="shadow"
        )
        cut = _raised(curve, height)
        cut[(cut[:, 2] < floor) | (cut[:, 2] > box[1, 2])] = np.nan
        ax3.plot(*cut.T, "--", color=style.INK, linewidth=1, zorder=4.5, gid="cut")

    shadows = np.column_stack([sample.rows, np.full(len(raised), floor)])
    ax3.add_collection(
        Line3DCollection(np.stack([shadows, raised], axis=1), colors="#bbbbbb", linewidths=0.4, zorder=2)
    )
    for k, (name, label) in enumerate(zip(sample.classes, style.class_names(sample.classes), strict=True)):
        own, size = sample.labels == name, style.point_size(len(raised))
        look = {"color": style.colour(k), "marker": style.marker(k), "depthshade": False, "linewidths": 0.4}
        ax3.scatter(*shadows[own].T, s=size / 3, alpha=0.6, zorder=1, **look)
        above = (k == 1) == (w[2] > 0)
        ax3.scatter(*raised[own].T, s=size, edgecolors="white", zorder=3 + 2 * above, label=label, gid="class", **look)
    sheet = Poly3DCollection(
        [_cut(box, b, w)], facecolor=("#777777", 0.25), edgecolor=style.INK, linewidth=0.8, zorder=4
    )
    sheet.set(label="plane", gid="plane")
    ax3.add_collection(sheet)

    ax3.set(xlim=box[:, 0], ylim=box[:, 1], zlim=box[:, 2])
    ax3.zaxis.set_rotate_label(False)
    ax3.set_zlabel(words, rotation=90)
    style.label_axes(ax3, sample.encoding.names)
    ax3.view_init(elev=14, azim=_clearest_azimuth(w * (box[1] - box[0])))
    ax3.set_box_aspect((1, 1, 0.95), zoom=0.95)
    ax3.locator_params(nbins=4)
    ax3.set_zticks([z for z in ax3.get_zticks() if floor + 0.5 * span <= z <= box[1, 2]])
    ax3.grid(False)
    if legend:
        ax3.legend(*style.legend_entries(ax3), loc="upper center", ncols=4, frameon=False, columnspacing=1)
    return style.finished(ax3)


def _raised(points: Array, height: Height) -> Array:
    with np.errstate(all="ignore"):
        heights = np.asarray(height(*points.T) if accepts(height, 2) else None, dtype=float)
    if heights.shape != (len(points),):
        raise ValueError("height takes two arrays and returns a number for each point: lambda x1, x2: x1 * x2.")
    return np.column_stack([points, heights])


def _separable(raised: Array, sample: Sample) -> bool:
    return budget_range(SupportVectorClassifier(), raised, sample.labels)[0] == 0


def _quadratic_height(sample: Sample) -> tuple[Height, str]:
    """The first simple quadratic that separates the classes, or else the curved part of a fitted one."""
    # Squares of points that lie far from the origin would be almost a plane themselves, so measure from their middle.
    means, spreads = sample.rows.mean(axis=0), sample.rows.std(axis=0)
    centre = [round(m, -int(np.floor(np.log10(s or 1)))) * (abs(m) > s) for m, s in zip(means, spreads, strict=True)]

    def quadratic(c: Any) -> Height:
        def height(x1: Array, x2: Array) -> Array:
            u, v = x1 - centre[0], x2 - centre[1]
            return c[0] * u**2 + c[1] * u * v + c[2] * v**2

        return height

    c: Any = next((c for c in _SIMPLE if _separable(_raised(sample.rows, quadratic(c)), sample)), None)
    if c is None:
        fit = QuadraticClassifier(cost=100, cross_terms=True, scale=True).fit(sample.rows, sample.labels)
        A = fit.quadratic_.matrix.to_numpy()
        c = np.array([A[0, 0], 2 * A[0, 1], A[1, 1]])
        c = [float(f"{each:.2g}") for each in c / c[np.argmax(np.abs(c))]] if c.any() else _SIMPLE[0]
    u, v = (f"(x_{j}{-middle:+g})" if middle else f"x_{j}" for j, middle in enumerate(centre, 1))
    numbers = [f"{each:+g}"[: 1 if abs(each) == 1 else None] for each in c]
    terms = [number + term for each, number, term in zip(c, numbers, (f"{u}^2", u + v, f"{v}^2"), strict=True) if each]
    formula = "".join(terms).removeprefix("+")
    return quadratic(c), f"${formula}$" if len(formula) <= _LONGEST and "e" not in formula else "a quadratic"


def _axes_3d(ax: Any) -> Any:
    """A flat Axes gives its place to one in three dimensions."""
    if ax is None:
        ax = plt.figure(figsize=(6.8, 6)).add_axes((0, 0.03, 1, 0.97), projection="3d")
    elif ax.name != "3d":
        flat, ax = ax, ax.figure.add_subplot(ax.get_subplotspec() or 111, projection="3d")
        flat.remove()
    ax.computed_zorder = False  # matplotlib's own guess at depth would put the plane before all the points or none
    return ax


def _cut(box: Array, b: float, w: Array) -> Array:
    """The polygon in which the plane b + w·x = 0 cuts the box."""
    edges = [(p, q) for p, q in combinations(np.array(list(product(*box.T))), 2) if (p != q).sum() == 1]
    corners = np.array(
        [p + (q - p) * (b + p @ w) / ((p - q) @ w) for p, q in edges if (b + p @ w > 0) != (b + q @ w > 0)]
    )
    if not len(corners):
        return np.empty((0, 3))
    seen = np.delete(corners - corners.mean(axis=0), np.argmax(np.abs(w * (box[1] - box[0]))), axis=1)
    return corners[np.argsort(np.arctan2(*seen.T))]


def _clearest_azimuth(normal: Array) -> float:
    """Seen a little from above its edge, the plane has one class on each side. Views along an axis are avoided."""
    azimuths = np.array([-60, -30, -120, -150, 30, 60, 120, 150])
    towards_eye = np.column_stack([np.cos(np.radians(azimuths)), np.sin(np.radians(azimuths)), np.full(8, 0.25)])
    facing = towards_eye @ normal * np.sign(normal[2]) / np.linalg.norm(normal)
    return float(azimuths[np.argmin(np.abs(facing - 0.15).round(1))])
