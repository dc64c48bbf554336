"""Reduced convex hulls in the plane: the geometry of the dual.

Divided by its sum over one class, α becomes the weights of a mean of that class, and α ≤ cost caps those weights.
The capped means of a class are its reduced hull. The dual finds the closest points of the two, and w lies along them.
"""

import numpy as np

from margins.convex.arrays import Array


def closest_points(points: Array, y: Array, alpha: Array) -> Array:
    """A row for the class −1 and one for +1. Their difference is 2w/Σα."""
    return np.array([np.average(points, axis=0, weights=alpha * (y == sign)) for sign in (-1, 1)])


def weight_cap(alpha: Array, cost: float) -> float:
    """The most weight that one point can have in its class's mean. At 1 or more the hulls are whole."""
    return 2 * cost / float(alpha.sum())


def reduced_hull(points: Array, cap: float | Array = 1.0) -> Array:
    """The corners, anticlockwise, of {Σuᵢxᵢ : Σu = 1, 0 ≤ u ≤ cap}. A segment has two, and a point one."""
    centre, spread = points.mean(axis=0), np.where(np.ptp(points, axis=0) > 0, np.ptp(points, axis=0), 1)
    points, caps = (points - centre) / spread, np.broadcast_to(cap, len(points))

    def farthest(direction: Array) -> Array:
        """Give each point all the weight that it can take, the farthest first. Ties go anticlockwise."""
        order = np.lexsort((points @ [direction[1], -direction[0]], -points @ direction))
        return np.diff(np.cumsum(caps[order]).clip(max=1), prepend=0) @ points[order]

    def corners_from(start: Array, end: Array) -> list[Array]:
        """The corners from `start` up to, but without, `end`."""
        outward = np.array([end[1] - start[1], start[0] - end[0]])
        corner = farthest(outward)
        if (corner - start) @ outward <= 1e-10 * np.linalg.norm(outward):
            return [start]
        return corners_from(start, corner) + corners_from(corner, end)

    left, right = farthest(np.array([-1.0, 0])), farthest(np.array([1.0, 0]))
    corners = [left] if np.abs(right - left).max() < 1e-10 else corners_from(left, right) + corners_from(right, left)
    return centre + spread * np.array(corners)
