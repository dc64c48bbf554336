"""Where the boundary could be moved sideways at no cost."""

import numpy as np

from margins.playground.fits import Fitted
from margins.playground.state import State

# Beside the text's problems, these charge for slack in proportion, and have a free intercept.
_WITH_A_HINGE = ("l1_norm", "elastic_net", "nu_svm", "robust", "hinge", "svr", "nu_svr")
_CLOSE = 1e-6


def other_intercepts(state: State, fit: Fitted, is_hinge: bool) -> list[float] | None:
    """The ends of the interval of b that need the same total slack with this w. None if it is a single point.

    Adding t to b takes yᵢt off the gap between each point and its edge. So the total slack is convex and piecewise
    linear in t, with a corner wherever a point is on its edge, and its least value is taken between two corners.
    """
    if fit.is_flat or not (is_hinge or state.model in _WITH_A_HINGE):
        return None
    y, gaps, weights = state.points.signs, fit.edge - fit.scores, fit.weights
    if state.choice.task == "regression":  # each point counts twice: once for each wall of the tube
        y, weights = np.repeat([1, -1], len(y)), np.tile(weights, 2)
        gaps = y * np.tile(fit.scores, 2) - (fit.figures.get("tube") or 0)
    corners = np.sort(y * gaps)
    # The slope starts at minus the weight of the positive class, and each corner adds that of its point.
    slopes = np.cumsum(weights[np.argsort(y * gaps)]) - weights[y > 0].sum()
    level = np.flatnonzero(abs(slopes[:-1]) <= 1e-12 * weights.sum())
    if not len(level) or (high := corners[level[-1] + 1]) - (low := corners[level[0]]) <= _CLOSE:
        return None
    return [fit.solution.b + low, fit.solution.b + high]
