"""Reduced convex hulls, against their definition."""

from itertools import combinations

import numpy as np
import pytest
from scipy.spatial import ConvexHull
from support import blobs, close

import margins as mg
from margins.hulls import closest_points, reduced_hull, weight_cap


@pytest.mark.parametrize("k", [1, 2, 3])
@pytest.mark.parametrize("on_grid", [False, True])
def test_with_a_cap_of_one_in_k_it_is_the_hull_of_the_means_of_k_points(k, on_grid):
    points = blobs(k, 12, 2)[0].round(0 if on_grid else 9)
    means = np.array([np.mean(some, axis=0) for some in combinations(points, k)])
    x, y = reduced_hull(points, 1 / k).T
    close((x @ np.roll(y, -1) - y @ np.roll(x, -1)) / 2, ConvexHull(means).volume)
    close(np.abs(np.c_[x, y][:, None] - means).max(axis=2).min(axis=1), 0)


def test_a_hull_without_area():
    line = np.array([[1.0, 0], [1, 2], [1, 10]])
    close(sorted(reduced_hull(line, 0.5).tolist()), [[1, 1], [1, 6]])
    close(reduced_hull(line, 1 / 3), [[1, 4]])


def test_the_closest_points_face_each_other_along_w():
    X, y = blobs(0, 30, 2)
    fit = mg.SupportVectorClassifier(cost=0.1).fit(X, y)
    ends, w = closest_points(X, y, fit.alpha_), fit.coef_[0]
    close(ends[1] - ends[0], 2 * w / fit.alpha_.sum())
    for end, sign in zip(ends, (-1, 1), strict=True):
        close((sign * reduced_hull(X[y == sign], weight_cap(fit.alpha_, 0.1)) @ w).min(), sign * end @ w)
