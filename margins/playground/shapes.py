"""What the picture draws of a fit, in the units of the user's columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from contourpy import contour_generator
from numpy.typing import NDArray
from scipy.spatial.distance import cdist

from margins.convex.arrays import Array
from margins.playground.fits import Fitted
from margins.playground.offer import Json
from margins.playground.samples import Points

# How many values of f are taken across and up the window.
_GRID, _QUICK_GRID, _CORNERS = (130, 110), (70, 60), (2, 2)
_CURVE = 240


def margin_of(fit: Fitted, points: Points, window: Array, quick: bool) -> Json:
    """The boundary, the margin's edges, the bands between them, and each point's slack as a segment."""
    contours = _contours(lambda at: fit.f(at) / fit.edge, window, _grid(fit, quick))
    negative, positive = (
        _slack_ends(fit, points.xy, (points.signs == sign) & (fit.slack > 0), sign, edge)
        for sign, edge in zip((-1, 1), contours["edges"], strict=True)
    )
    return contours | {"slackEnds": [one or other for one, other in zip(negative, positive, strict=True)]}


def tube_of(fit: Fitted, points: Points, window: Array, quick: bool) -> Json:
    """The same for a regression: its curve, the tube about that, and each point's way to the tube."""
    x = np.linspace(window[0, 0], window[1, 0], 2 if fit.w is not None else _CURVE)
    f, tube = fit.f(x[:, None]), fit.figures.get("tube") or 0.0
    curve, lower, upper = (np.column_stack([x, f + shift]).tolist() for shift in (0, -tube, tube))
    ends = points.xy - np.outer(np.sign(fit.scores) * fit.slack, [0, 1])
    return {
        "boundary": [curve],
        "edges": [[lower], [upper]] if tube else [],
        "sides": [],
        "margins": [[lower + upper[::-1]]] if tube else [],
        "slackEnds": [end if slack > 0 else None for end, slack in zip(ends.tolist(), fit.slack, strict=True)],
    }


def region_of(fit: Fitted, points: Points, window: Array, quick: bool) -> Json:
    """The same for one class: the boundary, the region inside it, and each outlier's way to the boundary."""
    contours = _contours(fit.f, window, _grid(fit, quick))
    ends = _slack_ends(fit, points.xy, fit.slack > 0, 1, contours["boundary"])
    return contours | {"edges": [], "sides": [], "margins": contours["sides"][1:], "slackEnds": ends}


SHAPES = {"classification": margin_of, "regression": tube_of, "one-class": region_of}


def _grid(fit: Fitted, quick: bool) -> tuple[int, int]:
    """f is affine for a hyperplane in the columns, so the window's corners give its contours exactly."""
    return _CORNERS if fit.w is not None else _QUICK_GRID if quick else _GRID


def _slack_ends(fit: Fitted, xy: Array, short: NDArray[np.bool_], sign: int, edge: list[Any]) -> list[Any]:
    """Where each point that is `short` of the `edge` reaches it, going up f or down it. None for the others."""
    w, spread = fit.w, fit.spread
    if w is not None and w.any():
        ends = xy + np.outer(fit.slack * sign, w / (w @ w)) * spread
    elif edge:
        # On a curved boundary the slack is a length in the features, so this only points to the nearest edge.
        ends, vertices = xy.copy(), np.concatenate(edge)
        ends[short] = vertices[cdist(xy[short] / spread, vertices / spread).argmin(axis=1)]
    else:
        return [None] * len(xy)
    return [end if is_short else None for end, is_short in zip(ends.tolist(), short, strict=True)]


def _contours(f: Callable[[Array], Array], window: Array, grid: tuple[int, int]) -> Json:
    x, y = (np.linspace(window[0, k], window[1, k], grid[k]) for k in (0, 1))
    values = f(np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2)).reshape(len(y), len(x))
    lines: Any = contour_generator(x, y, values, line_type="Separate", fill_type="OuterOffset")
    # A millionth of the window is finer than any screen, and shortens the answer.
    decimals = 6 - int(np.floor(np.log10(np.ptp(window, axis=0).min())))

    def rounded(curves: list[Array]) -> list[list[list[float]]]:
        return [curve.round(decimals).tolist() for curve in curves]

    def band(low: float, high: float) -> list[list[list[float]]]:
        polygons = zip(*lines.filled(low, high), strict=True)
        return rounded([ring for points, offsets in polygons for ring in np.split(points, offsets[1:-1])])

    # With w = 0, f is the same everywhere, and may lie on an edge but for rounding.
    varies = np.ptp(values) > 0
    return {
        "boundary": rounded(lines.lines(0)),
        "edges": [rounded(lines.lines(level)) for level in (-1, 1)],
        "sides": [band(min(values.min(), 0) - 1, 0), band(0, max(values.max(), 0) + 1)],
        "margins": [band(-1, 0), band(0, 1)] if varies else [[], []],
    }
