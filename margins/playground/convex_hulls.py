"""The hulls of the two classes, and what they prove: the dual as a picture."""

import numpy as np

from margins.convex.arrays import Array
from margins.hulls import closest_points, reduced_hull
from margins.playground.fits import Fitted
from margins.playground.offer import Json
from margins.playground.samples import Points

_CLOSE = 1e-6  # relative to the spread of the points


def whole_hulls(points: Points) -> Json:
    classes = [points.xy[points.signs == sign] for sign in (-1, 1)]
    return {"whole": [reduced_hull(xy).tolist() if len(xy) else [] for xy in classes]}


def hulls_of_fit(points: Points, fit: Fitted, alpha: Array | None) -> Json:
    """With the reduced hulls and their closest points, if those are what this model's dual finds.

    That is so when the α-weighted means of the classes differ along w, and each is its reduced hull's nearest point
    to the other. It holds for the hinge loss and the ν-SVM, but not for an L1 norm or a squared loss.
    """
    hulls, y, w = whole_hulls(points), points.signs, fit.w
    if alpha is None or w is None:
        return hulls
    if alpha.sum() <= 0 or alpha.min() < -_CLOSE * alpha.max() or abs(alpha @ y) > _CLOSE * alpha.sum():
        return hulls
    rows, weights = (points.xy - fit.centre) / fit.spread, fit.weights
    caps = weights * np.max(2 * alpha / weights / alpha.sum()) if fit.slack.any() else np.ones(len(y))
    reduced = [reduced_hull(rows[y == sign], caps[y == sign]) for sign in (-1, 1)]
    closest, near = closest_points(rows, y, alpha), _CLOSE * np.ptp(rows, axis=0).max()

    def drawn(places: Array) -> list[list[float]]:
        return list((places * fit.spread + fit.centre).tolist())

    across = closest[1] - closest[0]
    finding: Json
    if fit.is_flat:
        finding = {"witness": drawn(closest)[0]} if np.linalg.norm(across) <= near else {}
    else:
        normal = w / np.linalg.norm(w)
        gap = (reduced[1] @ normal).min() - (reduced[0] @ normal).max()
        finding = {"closest": drawn(closest)} if np.linalg.norm(across - gap * normal) <= near else {}
    if finding and caps.min() < 1:
        finding["reduced"] = [drawn(corners) for corners in reduced]
    return hulls | finding
