"""Writes the small samples behind the figures and `datasets.toy`: python data/make_samples.py [FOLDER]

The text gives no coordinates for its figures, so these are our own, made to show what it describes.
"""

import sys
from pathlib import Path

import numpy as np
import pandas as pd


def table(negative: np.ndarray, positive: np.ndarray, decimals: int = 2) -> pd.DataFrame:
    points = pd.DataFrame(np.vstack([negative, positive]).round(decimals) + 0.0, columns=["x1", "x2"])
    return points.assign(y=[-1] * len(negative) + [1] * len(positive))


def tilted(points: np.ndarray) -> np.ndarray:
    """Turned by the angle whose cosine is 0.96. Two decimals become at most four, so nothing is rounded."""
    return np.asarray(points) @ np.array([[0.96, 0.28], [-0.28, 0.96]])


def separable() -> pd.DataFrame:
    """Three points on the edges of a band of half-width 1, and the others clear of it."""
    rng = np.random.default_rng(3)
    along = np.linspace(-2.6, 2.6, 8)
    below, above = (
        np.column_stack([along + rng.uniform(-0.2, 0.2, 8), side * rng.uniform(1.4, 2.8, 8)]) for side in (-1, 1)
    )
    negative, positive = np.vstack([[[0.4, -1]], below]), np.vstack([[[-1.8, 1], [1.9, 1]], above])
    return table(tilted(negative.round(2)), tilted(positive.round(2)), 4)


def outlier() -> pd.DataFrame:
    """The separable sample, then one more point that nearly reaches the other class."""
    added = table(np.empty((0, 2)), tilted(np.array([[-1.2, -1.1]])), 4)
    return pd.concat([separable(), added], ignore_index=True)


def numbered() -> pd.DataFrame:
    """Twelve points in the order of their numbers. The last two lie on the wrong side."""
    negative = [[1.3, -0.5], [0, -1], [-2, -2], [2, -2.2], [0.8, -2.8], [-0.8, -2.6], [-1.7, 0.4]]
    positive = [[-3, 1], [1.3, 0.5], [3, 1], [0, 2.3], [-0.9, -0.4]]
    points = table(tilted(np.array(negative)), tilted(np.array(positive)), 4)
    return points.iloc[[0, 1, 2, 3, 4, 5, 7, 8, 9, 10, 11, 6]]


def clouds(seed: int, *groups: tuple[tuple[float, float], float, int], apart: float = 0) -> list[np.ndarray]:
    """Normal draws for each (centre, deviation, count), less any that would crowd another or leave the picture."""
    rng = np.random.default_rng(seed)
    points, ends = np.empty((0, 2)), np.cumsum([count for _, _, count in groups])
    for (centre, deviation, _), end in zip(groups, ends, strict=True):
        room = np.full(end, 0.44)
        room[: len(points)] += apart  # from the earlier groups
        while len(points) < end:
            point = rng.normal(centre, deviation)
            if np.abs(point).max() < 3.5 and (np.linalg.norm(points - point, axis=1) > room[: len(points)]).all():
                points = np.vstack([points, point])
    return np.split(points, ends[:-1])


def overlapping() -> pd.DataFrame:
    return table(*clouds(8, ((-0.8, -1), 1.1, 20), ((0.8, 1), 1.1, 20)))


def curved() -> pd.DataFrame:
    """One class in the middle, and the other on both sides of it."""
    middle, left, right = clouds(4, ((0, 0), 0.6, 24), ((-2.4, -1.9), 0.6, 14), ((2.4, 1.9), 0.6, 10), apart=0.3)
    return table(np.vstack([left, right]), middle)


def xor() -> pd.DataFrame:
    return table(np.array([[1, 1], [-1, -1]]), np.array([[1, -1], [-1, 1]]))


def wave() -> pd.DataFrame:
    """One period of a sine, with normal noise of deviation 0.15."""
    rng = np.random.default_rng(0)
    x = (np.linspace(0.1, 6.2, 60) + rng.uniform(-0.04, 0.04, 60)).round(2)
    return pd.DataFrame({"x": x, "y": (np.sin(x) + rng.normal(0, 0.15, 60)).round(3) + 0.0})


if __name__ == "__main__":
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent
    for make in (separable, outlier, numbered, overlapping, curved, xor, wave):
        make().to_csv(folder / f"{make.__name__}.csv", index=False, lineterminator="\n")
