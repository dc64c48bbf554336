"""A first a for the working sets, from a smoothed problem on features that are written out."""

from collections.abc import Callable

import numpy as np

from margins.convex.arrays import Array
from margins.engine.conditioned import Piece
from margins.engine.newton import InFeatures, Stage, stages
from margins.engine.spaces import Space

_CHEAP_FEATURES, _MOST_FEATURES = 100, 400
_ROWS_FOR_EACH_FEATURE = 5


def smoothed_fit(piece: Piece, X: Array, centre: Array, w: Array, h: float, tick: Callable[[], object]) -> Stage | None:
    """Smooth less and less, until not many more entries are in the band than can lie on their edge."""
    stage = None
    for stage in stages(InFeatures(X), piece, centre, w, h, tick):
        if stage.in_band <= 1.2 * X.shape[1] + 20 or stage.violation < 1e-7:
            break
    return stage


def few_features(space: Space, rows: int, error: float) -> Array | None:
    """Features whose inner products are within `error` of the space's, or None if that would take many.

    This is Cholesky's factorisation, with the point that is worst represented as each pivot. A smooth kernel on a few
    columns needs only dozens. Elsewhere the error falls too slowly, and that shows after the first few.
    """
    most, noise = min(_MOST_FEATURES, rows // _ROWS_FOR_EACH_FEATURE), 100 * space.rounding_error
    features, left = np.empty((most, rows)), space.squared_norms()
    errors, error = [], max(error, noise)
    for k in range(most):
        errors.append(float(left.mean()))
        if errors[k] <= (error if k >= _CHEAP_FEATURES else noise):
            return np.ascontiguousarray(features[:k].T) if k else None
        if k >= 16 and errors[k] * (errors[k] / errors[k // 2]) ** (2 * (most - k) / k) > error:
            return None
        pivot = int(left.argmax())
        column = space.sums(np.array([pivot]), np.ones(1)) - features[:k, pivot] @ features[:k]
        features[k] = column / np.sqrt(left[pivot])
        left = left - features[k] ** 2
    return None
