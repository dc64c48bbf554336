"""Colours, markers, labels and legends, alike in every picture."""

import re
from collections.abc import Sequence
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.transforms import ScaledTranslation
from numpy.typing import NDArray

from margins.convex.arrays import Array, Indices
from margins.plots.fonts import supply_glyphs

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_MARKERS = "os^DvP<X>*"
_DASHES = ("-", "--", "-.", ":")
COLOURS = len(_COLOURS)
INK = "#1a1a1a"
WIDE = (6.8, 4.6)
STRETCHED = "axes not to scale"
_THINNEST = 12  # the ratio of a cloud's length to its width, past which its points cannot be told apart


def colour(k: int) -> str:
    return _COLOURS[k % len(_COLOURS)]


def marker(k: int) -> str:
    return _MARKERS[k % len(_MARKERS)]


def dashes(k: int) -> str:
    return _DASHES[k % len(_DASHES)]


def axes(ax: Axes | None, size: tuple[float, float] = (6.4, 5.6)) -> Axes:
    if not isinstance(ax, Axes | None):
        raise TypeError(f"ax takes one Axes, such as panels[0] of plt.subplots(1, 2); not a {type(ax).__name__}.")
    return plt.subplots(figsize=size, layout="compressed")[1] if ax is None else ax


def literal(text: object) -> str:
    """A user's own words, with nothing that matplotlib would read as mathematics."""
    return str(text).replace("$", r"\$")


def class_names(classes: NDArray[Any]) -> list[str]:
    return ["−1", "+1"] if classes.tolist() == [-1, 1] else [literal(name) for name in classes]


def axis_name(name: object) -> str:
    return f"$x_{str(name)[1]}$" if re.fullmatch("x[1-9]", str(name)) else literal(name)


def label_axes(ax: Axes, names: Sequence[object]) -> None:
    ax.set(xlabel=axis_name(names[0]), ylabel=axis_name(names[1]))


def scatter_classes(
    ax: Axes, xy: Array, labels: NDArray[Any], classes: NDArray[Any], sizes: Array | None = None
) -> None:
    sizes = point_size(len(xy)) * _nested(xy, pd.Index(classes).get_indexer(labels)) if sizes is None else sizes
    for k, name in enumerate(classes):
        x, y = xy[labels == name].T
        ax.scatter(
            x, y, s=sizes[labels == name], color=colour(k), marker=marker(k),
            zorder=4, edgecolors="white", linewidths=0.4, gid="class", label=class_names(classes)[k],
        )  # fmt: skip


def scatter_points(ax: Axes, xy: Array) -> None:
    """Points that have no class."""
    (x, y), size = xy.T, point_size(len(xy))
    ax.scatter(x, y, s=size, color=colour(0), zorder=4, edgecolors="white", linewidths=0.4, gid="points")


def ring_support_vectors(ax: Axes, xy: Array, support: Indices, alpha: Array | None) -> None:
    """The ring's area grows with α, if the model has one."""
    share = 0.3 if alpha is None else alpha[support] / alpha.max()
    (x, y), words = xy[support].T, "support vector" + " (size: α)" * (alpha is not None)
    ax.scatter(
        x, y, s=point_size(len(xy)) * (2.6 + 3.4 * share), facecolors="none", edgecolors=INK, zorder=5, gid="support",
        linewidths=0.9 if len(support) < 100 else 0.4, label=words,
    )  # fmt: skip


def _nested(xy: Array, order: NDArray[Any]) -> Array:
    """Where several classes share a place, each is drawn smaller than the one beneath it, so that all of them show."""
    at_each_place = pd.Series(order).groupby(list(xy.T))
    return np.where(at_each_place.transform("nunique") > 1, 1.8 * 0.25 ** (at_each_place.rank("dense") - 1), 1)


def boundary_words(in_view: bool) -> str:
    return "boundary" if in_view else "boundary (out of view)"


def mark_witness(ax: Axes, point: Array) -> None:
    look: dict[str, Any] = {"markersize": 18, "markerfacecolor": "#F0E442", "color": INK, "zorder": 3}
    ax.plot(*point[:, None], "*", label="a point in both hulls", gid="witness", **look)


def spans_decades(values: pd.Series) -> bool:
    """Whether these belong on a logarithmic axis."""
    return values.dtype.kind in "iuf" and bool(0 < 30 * values.min() < values.max())


def point_size(count: int) -> float:
    return float(np.clip(360 / np.sqrt(count), 5, 42))


def legend_entries(*panels: Axes) -> tuple[list[Artist], list[str]]:
    """Each labelled artist once. A class whose name starts with an underscore is included."""
    entries: dict[str, Artist] = {}
    for ax in panels:
        for artist in sorted([*ax.collections, *ax.lines, *ax.patches], key=lambda a: a.get_gid() != "class"):
            label = str(artist.get_label())
            if label and not label.startswith(("_child", "_nolegend")):
                entries.setdefault(label, artist)
    return list(entries.values()), list(entries)


def legend_below(ax: Axes, columns: int = 3) -> None:
    """Under the axis label, where it can cover no point."""
    below = ax.transAxes + ScaledTranslation(0, -0.5, ax.figure.dpi_scale_trans)
    handles, labels = legend_entries(ax)
    columns = 6 if len(labels) > 12 else 4 if len(labels) == 4 and sum(map(len, labels)) < 40 else columns
    legend = ax.legend(
        handles, ["-"] * len(labels), loc="upper center", bbox_to_anchor=(0.5, 0), bbox_transform=below, ncols=columns,
        frameon=False, columnspacing=1.2, handletextpad=0.5,
    )  # fmt: skip
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set_text(label)  # set afterwards, because matplotlib 3.9 drops a label that starts with an underscore
    supply_glyphs(ax.figure.figure)


def finished(ax: Axes, legend: bool = False, columns: int = 3) -> Axes:
    """The last step of a picture: its legend, if it has one, and fonts for its words."""
    if legend:
        legend_below(ax, columns)
    else:
        supply_glyphs(ax.figure.figure)
    return ax


def to_scale(xy: Array, units: Array | None) -> Array | None:
    """The units that are to look equal; or None, if they would crush these points into a line."""
    if units is None or not len(xy):
        return units
    spans = np.ptp(xy, axis=0) / units
    return None if 0 < _THINNEST * spans.min() < spans.max() else units


def window(xy: Array, units: Array | None) -> Array:
    """[[left, bottom], [right, top]] around the points; with `units`, never far from square in those."""
    middle, span = (xy.max(axis=0) + xy.min(axis=0)) / 2, np.ptp(xy, axis=0)
    if units is not None:
        span = np.maximum(span, 0.7 * (span / units).max() * units)
    span = np.where(span > 0, span, 1)
    return np.array([middle - 0.6 * span, middle + 0.6 * span])
