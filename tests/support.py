"""Samples and helpers that several test files share."""

from pathlib import Path

import numpy as np

import margins as mg

ROOT = Path(__file__).parents[1]

CLASSIFIERS = [name for name, task in mg.models.TASKS.items() if task == "classification"]

Y = np.array([-1, -1, 1, 1])
SEPARATE = np.array([[0.0], [1], [3], [7]])
OVERLAP = np.array([[0.0], [2], [1], [3]])


def close(actual, expected, within=1e-9):
    np.testing.assert_allclose(actual, expected, rtol=0, atol=within)


def blobs(seed, n=40, p=3, shift=0.7):
    """Two normal clouds, of unequal sizes, whose means are 2·shift apart in each column."""
    rng = np.random.default_rng(seed)
    y = np.where(np.arange(n) % 9 < 4, 1, -1)
    return rng.normal(size=(n, p)) + shift * y[:, None], y


def drawn(ax, gid):
    """The artists on an Axes that play one part."""
    return [artist for artist in ax.get_children() if artist.get_gid() == gid]


def overflow(figure):
    """How far, in inches, anything drawn sticks out of the figure."""
    figure.draw_without_rendering()
    box, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    return max(-box.x0, -box.y0, box.x1 - width, box.y1 - height)
