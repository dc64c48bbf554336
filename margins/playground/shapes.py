"""What the picture draws of a fit, in the units of the user's columns."""

from collections.abc import Callable
from typing import Any

import numpy as np
from contourpy import contour_generator
from scipy.spatial.distance import cdist

from margins.convex.arrays import Array
from margins.playground.fits import Fitted
from margins.playground.offer import Json
from margins.playground.samples import Points

# How many values of f are taken across and up the window.
_GRID, _QUICK_GRID, _CORNERS = (130, 110), (70, 60), (2, 2)


def shapes_of(fit: Fitted, points: Points, window: Array, quick: bool) -> Json:
    """The boundary, the margin's edges, the bands between them, and each point's slack as a segment."""
    xy, y, w, spread = points.xy, points.signs, fit.w, fit.spread
    # f is affine for a hyperplane in the columns, so the window's corners give its contours exactly.
    grid = _CORNERS if w is not None else _QUICK_GRID if quick else _GRID
    contours = _contours(lambda at: fit.f(at) / fit.edge, window, grid)

    segments: list[list[float] | None] = [None] * len(y)
    for sign, edge in zip((-1, 1), contours["edges"], strict=True):
        rows = np.flatnonzero((y == sign) & (fit.slack > 0))
        if w is not None and w.any():
            ends = xy[rows] + np.outer(fit.slack[rows] * sign, w / (w @ w)) * spread
        elif edge and len(rows):
            # On a curved boundary the slack is a length in the features, so this only points to the nearest edge.
            vertices = np.concatenate(edge)
            ends = vertices[cdist(xy[rows] / spread, vertices / spread).argmin(axis=1)]
        else:
            continue
        for row, end in zip(rows, ends.tolist(), strict=True):
            segments[row] = end
    return contours | {"slackEnds": segments}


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
