"""The boundary of a fit, with its regions, edges, support vectors and slack."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from margins.convex.arrays import Array
from margins.inputs.arrays import is_number
from margins.plots import style
from margins.plots.plane import Plane
from margins.plots.predictors import plane_of

Function = Callable[[Array], Array]

_TINT = 0.10


def boundary(
    model: Any = None,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    columns: Sequence[Any] | None = None,
    at: Mapping[Any, Any] | None = None,
    margin: float | None = None,
    numbers: bool | Sequence[Any] = False,
    slack: bool = True,
    rings: bool = True,
    size_by_alpha: bool = False,
    limits: ArrayLike | None = None,
    legend: bool = True,
) -> Axes:
    """Draw a classifier's boundary and regions, with the points.

    A support vector machine also gets its margin's edges, its support vectors, its slack and its margin M. The axes are
    in your own units. Slack and M are drawn only for a straight boundary in one or two columns, where their length is
    true. `boundary(X, y)` draws the points alone.

    Parameters
    ----------
    model : estimator, Hyperplane, Solution or callable
        A fitted classifier or detector of this package, which brings its training points. With X and y it may also be a
        `Hyperplane`, a `Solution`, a fitted pipeline, classifier or detector of scikit-learn, or a function. A function
        gets an array of rows, and returns their decision values, their labels, or a column of scores for each class.
    X : table or array, optional
        The points to draw.
    y : array-like, optional
        Their classes. A detector takes none, and marks each point as inside or outside.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    columns : pair of names or positions, optional
        Of wider data, the two columns to draw. The others are held at their means.
    at : dict, optional
        Other values at which to hold some of those, as `{"Age": 60}`.
    margin : float, optional
        For a `Hyperplane`, how far from it to draw the edges. By default, its margin on X and y, if it has one.
    numbers : bool or sequence, default False
        True writes each point's index beside it. A sequence gives the words to write.
    slack : bool, default True
        Whether to draw each point's slack as a segment.
    rings : bool, default True
        Whether to ring the support vectors.
    size_by_alpha : bool, default False
        Whether to give each point an area that grows with its multiplier α, in place of a ring.
    limits : ((left, right), (bottom, top)), optional
        The part of the plane to show.
    legend : bool, default True
        Whether to draw a legend.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.SupportVectorClassifier(scale=True).fit(*mg.datasets.heart())
    >>> ax = mg.plots.boundary(clf, columns=["MaxHR", "Oldpeak"], at={"Age": 60})
    >>> ax.get_xlabel()
    'MaxHR'
    """
    if y is None and np.ndim(model) == 2 and X is not None:
        model, X, y = None, model, X
    plane = plane_of(model, X, y, columns, at, margin)
    if size_by_alpha and plane.alpha is None:
        raise ValueError(
            "size_by_alpha needs a model that has multipliers α, drawn with the rows that it was fitted on."
        )

    words = {} if numbers is False else _words_by_place(plane, numbers)
    limits = None if limits is None else as_box(limits)
    units = style.to_scale(plane.xy if limits is None else limits, _units(plane))
    ax, box, f = style.axes(ax), _box(plane, units) if limits is None else limits, plane.f
    _draw_points(ax, plane, size_by_alpha)
    if f is None:
        pass
    elif f(box).ndim == 2:
        _draw_regions(ax, f, box)
    elif np.isinf(plane.margin):
        ax.set_facecolor((style.colour(int(f(box)[0] > 0)), _TINT))
        ax.set_title("w = 0: one class is predicted everywhere")
    elif plane.straight:
        if limits is None and plane.columns == 1 and np.isfinite(plane.edge):
            box = _widened_to_edges(f, box, plane.edge)
        _draw_straight(ax, plane, f, box, slack, stretched=plane.has_two_axes and units is None)
    else:
        _draw_curved(ax, plane, f, box)
    if rings and not size_by_alpha and plane.support is not None:
        style.ring_support_vectors(ax, plane.xy, plane.support, plane.alpha)
    for place, here in words.items():
        ax.annotate(", ".join(here), place, (5, 10), textcoords="offset points", zorder=6, gid="number")

    ax.set(xlim=box[:, 0], ylim=box[:, 1])
    style.label_axes(ax, [*plane.names, "row"])
    if not plane.has_two_axes:
        ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    if units is not None:
        ax.set_aspect(units[0] / units[1])
    if f is not None and not plane.is_whole:
        given = [f"{style.literal(name)} = {style.literal(value)}" for name, value in plane.held.items()]
        others = ["the means of the other columns"] * (len(given) + len(plane.names) < plane.columns)
        where = " and ".join(filter(None, [", ".join(given), *others]))
        ax.set_title(f"A slice at {where}.\nPoints lie off it, so they may seem on the wrong side.", fontsize="medium")
    return style.finished(ax, legend)


def _units(plane: Plane) -> Array | None:
    """The lengths that are to look equal: the fit's, or else the user's if the two columns are of like size."""
    if not (plane.has_two_axes and plane.is_whole):
        return None
    if plane.units is not None:
        return plane.units
    spans = np.ptp(plane.xy, axis=0)
    return np.ones(2) if spans.max() <= 3 * spans.min() else None


def _words_by_place(plane: Plane, numbers: bool | Sequence[Any]) -> dict[tuple[float, float], list[str]]:
    """Repeated rows share one label, since theirs would be printed over each other."""
    words = list(plane.index) if numbers is True else list(numbers) if np.iterable(numbers) else []
    if len(words) != len(plane.xy):
        raise ValueError(f"numbers takes True, or a word for each of the {len(plane.xy)} points; it has {len(words)}.")
    places: dict[tuple[float, float], list[str]] = {}
    for (x, y), word in zip(plane.xy, map(style.literal, words), strict=True):
        places.setdefault((x, y), []).extend([word] * bool(word))
    return places


def as_box(limits: ArrayLike) -> Array:
    box = np.array(limits, dtype=object).T
    if box.shape != (2, 2) or not all(is_number(end) and np.isfinite(end) for end in box.flat) or any(box[0] == box[1]):
        raise ValueError(f"limits takes two ranges of numbers, ((left, right), (bottom, top)); not {limits!r}.")
    return box.astype(float)


def _box(plane: Plane, units: Array | None) -> Array:
    if len(plane.xy):
        return style.window(plane.xy, units)
    assert plane.f is not None and plane.units is not None
    reach = 1 + 2 * abs(plane.f(np.zeros((1, 2)))[0])  # of a bare hyperplane, f is the distance
    return np.array([[-reach, -reach], [reach, reach]])


def _draw_points(ax: Axes, plane: Plane, size_by_alpha: bool) -> None:
    if size_by_alpha and plane.alpha is not None:
        sizes = style.point_size(len(plane.xy)) * (0.3 + 4 * plane.alpha / plane.alpha.max())
        style.scatter_classes(ax, plane.xy, plane.labels, plane.classes, sizes)
        ax.plot([], [], " ", label=f"area: α, up to {plane.alpha.max():.3g}")
    elif len(plane.xy):
        style.scatter_classes(ax, plane.xy, plane.labels, plane.classes)


def _widened_to_edges(function: Function, box: Array, edge: float) -> Array:
    """With one column, an edge beyond the outermost point would not show at all."""
    f, width = function(box), box[1, 0] - box[0, 0]
    ends = box[0, 0] + width * (np.array([-1.1, 1.1]) * edge - f[0]) / (f[1] - f[0])
    ends = ends[np.abs(ends - box[:, 0].mean()) < 2 * width]  # farther ones would crush the points together
    return np.column_stack([np.sort([*ends, *box[:, 0]])[[0, -1]], box[:, 1]])


def _grid(f: Function, box: Array, steps: int) -> tuple[Array, Array, Array]:
    x, y = np.meshgrid(*np.linspace(box[0], box[1], steps).T)
    values = f(np.column_stack([x.ravel(), y.ravel()]))
    return x, y, values.reshape(steps, steps, *values.shape[1:])


def _tint_sides(ax: Axes, x: Array, y: Array, f: Array) -> None:
    far = 2 * np.abs(f).max() + 1
    ax.contourf(x, y, f, [-far, 0, far], colors=[style.colour(0), style.colour(1)], alpha=_TINT).set_gid("regions")


def _draw_regions(ax: Axes, f: Function, box: Array) -> None:
    x, y, scores = _grid(f, box, 500)
    winner = scores.argmax(axis=2)
    for k in np.unique(winner):
        ax.contourf(x, y, winner == k, [0.5, 1.5], colors=[style.colour(k)], alpha=1.3 * _TINT).set_gid("regions")
        if not (winner == k).all():
            ax.contour(x, y, winner == k, [0.5], colors=style.INK, linewidths=1).set_gid("boundary")
    ax.plot([], [], color=style.INK, linewidth=1, label=style.boundary_words(np.ptp(winner) > 0))


def _draw_curved(ax: Axes, plane: Plane, function: Function, box: Array) -> None:
    x, y, f = _grid(function, box, 220)
    _tint_sides(ax, x, y, f)
    for level, dashes, width in ((0, "solid", 1.8), (-plane.edge, "dashed", 1), (plane.edge, "dashed", 1)):
        if f.min() <= level < f.max():
            lines = ax.contour(x, y, f, [level], colors=style.INK, linestyles=dashes, linewidths=width)
            lines.set_gid("edge" if level else "boundary")
    ax.plot([], [], color=style.INK, linewidth=1.8, label=style.boundary_words(f.min() <= 0 < f.max()))
    if np.isfinite(plane.edge):
        words = "edges" + f" (M = {plane.margin:.3g})" * bool(plane.margin > 0)
        ax.plot([], [], "--", color=style.INK, linewidth=1, label=words)


def _draw_straight(ax: Axes, plane: Plane, function: Function, box: Array, slack: bool, stretched: bool) -> None:
    """The lines f = 0 and f = ±edge. If the picture shows distances truly, also M and the slack."""
    (x, y, f), edge = _grid(function, box, 2), plane.edge
    _tint_sides(ax, x, y, f)
    slope = np.array([f[0, 1] - f[0, 0], f[1, 0] - f[0, 0]]) / (box[1] - box[0])
    if not slope.any():
        return
    line = _crossing(box, f[0, 0], slope)
    ax.plot(*line.T, color=style.INK, linewidth=1.8, label=style.boundary_words(len(line) > 0), gid="boundary")
    if np.isinf(edge):
        return
    for side in (-1, 1):
        ends = _crossing(box, f[0, 0] - side * edge, slope)
        ax.plot(*ends.T, "--", color=style.INK, linewidth=1, label="edges" if side > 0 else None, gid="edge")
    if not plane.is_whole or plane.units is None:
        return
    if stretched:
        ax.plot([], [], " ", label=f"M = {plane.margin:.3g} ({style.STRETCHED})", gid="stretched")
        return

    units = np.append(plane.units, 0)[:2]
    across = slope * units**2 / np.sum((slope * units) ** 2)  # the shortest move that raises f by 1
    signs = np.where(plane.labels == plane.classes[-1], 1, -1)
    short = edge - signs * function(plane.xy) if len(plane.xy) else np.empty(0)
    starts, moves = plane.xy[short > 1e-6 * edge], np.outer(signs * short, across)[short > 1e-6 * edge]
    obstacles = [plane.xy]
    if slack and len(starts):
        obstacles += [starts + share * moves for share in (0.33, 0.67, 1)]
        segments = list(np.stack([starts, starts + moves], axis=1))
        thin = len(starts) > 60
        ax.add_collection(
            LineCollection(segments, colors="#777777", linewidths=0.4 if thin else 1.1, label="slack", gid="slack"),
            autolim=False,
        )
    _mark_margin(ax, function, box, line, edge * across, np.vstack(obstacles), plane.margin)


def _crossing(box: Array, at_corner: float, slope: Array) -> Array:
    """Where the line at_corner + slope·(x − corner) = 0 enters and leaves the box; no points if it misses."""
    size = box[1] - box[0]
    normal = slope * size
    foot, along = -at_corner * normal / (normal @ normal), np.array([-normal[1], normal[0]])
    moving = np.abs(along) > 1e-12 * np.abs(along).max()
    steps = np.sort([-foot[moving] / along[moving], (1 - foot[moving]) / along[moving]], axis=0)
    first, last = steps[0].max(), steps[1].min()
    if first >= last or not ((foot[~moving] >= 0) & (foot[~moving] <= 1)).all():
        return np.empty((0, 2))
    return box[0] + (foot + np.outer([first, last], along)) * size


def _mark_margin(ax: Axes, f: Function, box: Array, line: Array, reach: Array, obstacles: Array, margin: float) -> None:
    """An arrow from the boundary to an edge, and its length, at the place with most room."""
    size, words = box[1] - box[0], f"M = {margin:.3g}"
    best: tuple[float, Array, Array, Array] | None = None
    crowd = (obstacles[:: 1 + len(obstacles) // 2000] - box[0]) / size
    for foot in np.linspace(line[0], line[1], 41) if len(line) else []:
        for tip in (foot + reach, foot - reach):
            start, end = (foot - box[0]) / size, (tip - box[0]) / size
            outward = (end - start) / np.linalg.norm(end - start)
            extent = np.abs(outward) @ [0.1, 0.03]  # how far the words reach in that direction
            along = np.array([-outward[1], outward[0]])
            # The words go beside the arrow if the margin is wide enough to hold them, and otherwise beyond it.
            if np.linalg.norm(end - start) > 2 * extent:
                spots = [(start + end) / 2 + side * along * (np.abs(along) @ [0.11, 0.04]) for side in (-1, 1)]
            else:
                spots = [end + outward * (extent + 0.015)]
            for spot in spots:
                taken = np.vstack([np.linspace(start, end, 5), spot + [[-0.08, 0], [0, 0], [0.08, 0]]])
                border = min(taken.min(), 1 - taken.max())
                room = min(1.5 * border, np.linalg.norm(crowd[:, None] - taken, axis=2).min(initial=1))
                if border > 0.01 and (best is None or room > best[0]):
                    best = room, foot, tip, box[0] + spot * size
    if best is None:
        ax.plot([], [], " ", label=words, gid="margin words")
        return
    _, foot, tip, spot = best
    heads = "<->" if np.linalg.norm(reach / size) > 0.04 else "|-|,widthA=0.2,widthB=0.2"
    arrow = {"arrowstyle": heads, "color": style.INK, "shrinkA": 0, "shrinkB": 0, "linewidth": 1.2}
    ax.annotate("", tuple(tip), tuple(foot), arrowprops=arrow, zorder=5, gid="margin")
    # A patch of the region's own colour hides any line that passes behind the words.
    tint = 1 - _TINT * (1 - np.array(to_rgb(style.colour(int(f(spot[None])[0] > 0)))))
    backing = {"facecolor": tint, "edgecolor": "none", "pad": 1}
    ax.text(spot[0], spot[1], words, ha="center", va="center", bbox=backing, zorder=3.5, gid="margin words")
