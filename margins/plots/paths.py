"""A path as a chart, and as a film."""

from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter
from pandas.api.types import is_bool_dtype, is_numeric_dtype

from margins.convex.arrays import Array, listed
from margins.estimators import voting
from margins.estimators.fit import joined
from margins.estimators.specification import SETTINGS
from margins.plots import style
from margins.plots.boundaries import boundary
from margins.studies.exact_path import ExactPath
from margins.studies.path import path_row

_WORDS = {
    "budget": "budget C",
    "total_slack": "total slack",
    "margin": "margin M",
    "nu": "ν",
    "tube": "tube ε",
    "counts": "training points",
    "coefficients": "coefficient in β",
    "alpha": "multiplier α",
}
_COUNTS = ["support_vectors", "inside_margin", "training_errors", "outside"]
_COEFFICIENTS = ("beta[", "w[")
_MARKED = 60  # more breakpoints than this, as dots, would hide the curve


def path(
    table: pd.DataFrame | ExactPath, *, ax: Axes | None = None, show: str = "margin", against: str = "budget"
) -> Axes:
    """Draw how a fit changes with its budget, its cost or another parameter.

    Parameters
    ----------
    table : pandas.DataFrame or ExactPath
        The result of `margins.path` or of `exact_path`. An exact path has its breakpoints marked.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    show : str, default "margin"
        What goes up the page: a column of the table, "counts" for the counts of points, or "coefficients". An exact
        path has "alpha" too. A model that has no margin shows its counts.
    against : str, default "budget"
        What goes across: "budget", "cost" or the parameter that varied. A table that has no budget is drawn against the
        parameter that varied.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> table = mg.path(mg.SupportVectorClassifier(), *mg.datasets.toy("overlapping"), cost=[0.1, 1, 10])
    >>> ax = mg.plots.path(table, show="counts", against="cost")
    """
    exact = table if isinstance(table, ExactPath) else None
    if exact is not None and against not in SETTINGS:
        raise ValueError(f'An exact path is drawn against "cost" or "budget", not {against!r}.')
    table = table if exact is None else _sampled(exact, against)
    if not isinstance(table, pd.DataFrame):
        raise ValueError(f"path draws the result of margins.path or exact_path, not a {type(table).__name__}.")
    if against == "budget" and against not in table:
        against = next((name for name in table if name != "machine"), against)
    if against not in table:
        raise ValueError(f"This path has no {against!r} to draw against. Its columns are {listed(table, 10)}.")
    if show == "margin" and (show not in table or table[show].isna().all()):
        show = "counts"
    groups = {
        "counts": [name for name in _COUNTS if name in table],
        "coefficients": [name for name in table if name.startswith(_COEFFICIENTS)],
    }
    columns = groups.get(show, [show])
    if not columns or any(name not in table for name in columns):
        known = [name for name in table if name != "breakpoint" and not name.startswith(_COEFFICIENTS)]
        known += [name for name, group in groups.items() if group]
        raise ValueError(f"This path has no {show!r} to show. It has {listed(known, 20)}.")
    if not is_numeric_dtype(table[against]) or is_bool_dtype(table[against]):
        table = table.assign(**{against: table[against].map(style.literal)})

    ax = style.axes(ax, style.WIDE)
    if exact is not None and show == "alpha":
        _draw_alpha(ax, exact, table, against)
    else:
        _draw_columns(ax, table, columns, show, against)
    if show == "margin" and (flat := table[against][np.isinf(table["margin"])]).size:
        top = ax.get_xaxis_transform()
        ax.plot(flat, [0.97] * len(flat), "^", color=style.INK, transform=top, label="w = 0: M is infinite", gid="flat")
    if exact is not None and len(exact.breakpoints):
        marks = exact.breakpoints[against].to_numpy(dtype=float)
        look: dict[str, Any] = {"color": style.INK, "markersize": 9, "markeredgewidth": 0.7, "gid": "breakpoints"}
        ax.plot(marks, np.full(len(marks), 0.02), "|", transform=ax.get_xaxis_transform(), label="breakpoints", **look)
    ax.set(xlabel=_WORDS.get(against, style.literal(against)), ylabel=_WORDS.get(show, style.literal(_spaced(show))))
    if show == "coefficients" and columns[0].startswith("w["):
        ax.set_ylabel("coefficient in w")
    if against == "cost" or (against != "budget" and style.spans_decades(table[against])):
        ax.set_xscale("log")
    if show in ("margin", "cost", "alpha") and np.isfinite(np.hstack(table[show])).any():
        ax.set_yscale("log")
        narrow = np.ptp(np.log10(ax.get_ylim())) < 3
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if narrow else (1,)))
        ax.yaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_formatter=NullFormatter())
    ax.grid(alpha=0.25)
    return style.finished(ax, len(ax.lines) > 1, columns=2 if "machine" in table else 3)


def _spaced(column: str) -> str:
    return column if column.startswith(_COEFFICIENTS) else column.replace("_", " ")


def _draw_columns(ax: Axes, table: pd.DataFrame, columns: list[str], show: str, against: str) -> None:
    columns = list(table[columns].abs().max().sort_values(ascending=False).index) if len(columns) > 7 else columns
    for machine, rows in table.groupby("machine", sort=False) if "machine" in table else [("", table)]:
        rows = rows.sort_values(against, kind="stable")
        for rank, name in enumerate(columns):
            words = name.partition("[")[2][:-1] if show == "coefficients" else _spaced(name)
            label = style.literal(", ".join(filter(None, [machine, words * (show in ("counts", "coefficients"))])))
            k = len(ax.lines)
            look: dict[str, Any] = {"color": style.colour(k), "marker": style.marker(k), "label": label}
            look["linestyle"] = style.dashes(k // style.COLOURS)
            if "breakpoint" in rows:
                marked = rows["breakpoint"].to_numpy()
                look |= {"markevery": marked.tolist()} if marked.sum() <= _MARKED else {"marker": ""}
                look |= {"drawstyle": "steps-mid", "marker": ""} if name in _COUNTS else {}
            if rank >= 6 and len(columns) > 7:  # too many to tell apart, so name only the largest
                look = {"color": "#bbbbbb", "linewidth": 0.8, "zorder": 1, "label": "the others"}
            ax.plot(rows[against], rows[name], markersize=4, **look)


def _draw_alpha(ax: Axes, exact: ExactPath, table: pd.DataFrame, against: str) -> None:
    """A line for each row. Those inside the margin share the line α = cost, and leave it one by one."""
    sample = exact.sample
    for key in exact.machines:
        rows = table if key is None else table[table["machine"] == voting.describe(key)]
        alpha, labels = np.vstack(rows["alpha"]), sample.labels[voting.rows_of(sample, key)]
        for k, (name, words) in enumerate(zip(sample.classes, style.class_names(sample.classes), strict=True)):
            if (labels == name).any():
                ax.plot(
                    rows[against],
                    alpha[:, labels == name],
                    color=style.colour(k),
                    linewidth=1,
                    label=words,
                    gid="alpha",
                )
    largest = table["alpha"].map(np.max)
    ax.set_ylim(largest.min() / 8, largest.max() * 2)


def _sampled(exact: ExactPath, against: str) -> pd.DataFrame:
    """The rows of `margins.path`, and α: at the breakpoints, and densely enough between them to draw the curves."""
    rows, (low, high) = [], _span(exact)
    low, high = exact.costs[0] or low, high if exact.ends_early or np.isinf(exact.costs[1]) else exact.costs[1]
    for key, own in exact.machines.items():
        whose, table = {} if key is None else {"machine": voting.describe(key)}, exact.breakpoints
        marks = table["cost"][table.get("machine", "") == whose["machine"]] if whose else table["cost"]
        for cost in np.union1d(np.geomspace(low, high, 150), marks[:: 1 + len(marks) // 500]):
            machine = own.at("cost", cost)
            rows.append(
                whose | path_row(machine) | {"alpha": machine.solution.alpha, "breakpoint": cost in marks.values}
            )
    return pd.DataFrame(rows if against == "cost" else rows[::-1])


def _span(exact: ExactPath) -> tuple[float, float]:
    """The costs on the path over which something happens."""
    costs, (low, high) = exact.breakpoints["cost"], exact.costs
    if costs.empty:
        return low or min(1, high) / 100, high if np.isfinite(high) else 100 * max(1, low)
    return max(low, costs.min() / 2), min(high, costs.max() * 2)


class Film(FuncAnimation):
    """A matplotlib animation, as `plots.animate` returns it. It plays in a notebook.

    Attributes
    ----------
    ax : matplotlib.axes.Axes
        What it is drawn on.
    costs : ndarray
        The cost in each frame.

    Examples
    --------
    >>> import margins as mg
    >>> path = mg.exact_path(mg.SupportVectorClassifier(), [[0], [1], [3], [7]], [-1, -1, 1, 1])
    >>> len(mg.plots.animate(path, frames=10).costs)
    10
    """

    def __init__(self, ax: Axes, exact: ExactPath, costs: Array, options: dict[str, Any]) -> None:
        self.ax, self.costs, self._exact, self._options = ax, costs, exact, options
        self._legend = options.pop("legend", True)
        self.draw_at(costs[0])
        # The first frame fixes the window, so that only the fit moves.
        self._options = {"limits": (ax.get_xlim(), ax.get_ylim())} | options
        super().__init__(ax.figure.figure, self.draw_at, costs.tolist(), interval=120)
        ax.figure.canvas.mpl_connect("close_event", lambda _: self)  # the figure keeps its film alive

    def __del__(self) -> None:
        """matplotlib warns of an animation that was dropped before it could play. This one cannot be."""

    def draw_at(self, cost: float) -> list[Artist]:
        exact, ax = self._exact, self.ax
        machines = {key: own.at("cost", cost) for key, own in exact.machines.items()}
        fit = joined(next(iter(machines.values())).spec, exact.sample, machines)
        ax.clear()
        boundary(fit, ax=ax, legend=False, **self._options)
        for artist in ax.findobj(lambda artist: str(artist.get_gid()).startswith("margin")):
            artist.remove()  # the arrow would jump about in search of room, so M goes in the title
        figures = [f"cost {cost:.3g}", f"{len(fit.support)} support vectors"]
        if None in machines:
            figures.insert(1, f"budget {machines[None].solution.budget:.3g},  M = {machines[None].solution.margin:.3g}")
        ax.set_title("\n".join(filter(None, [ax.get_title(), ",  ".join(figures)])), fontsize="medium")
        style.finished(ax, self._legend)
        return []

    def save(self, filename: str | Path, writer: Any = None, *args: Any, **options: Any) -> None:
        """Write the film to a file.

        Parameters
        ----------
        filename : str or path
            The file. A GIF needs nothing more installed.
        writer : str or matplotlib writer, optional
            As in matplotlib. For a GIF the default is "pillow".
        *args, **options
            They go to matplotlib's `Animation.save`, as in `fps=10`.

        Examples
        --------
        >>> import tempfile
        >>> import margins as mg
        >>> path = mg.exact_path(mg.SupportVectorClassifier(), [[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mg.plots.animate(path, frames=2).save(f"{folder}/path.gif")
        """
        super().save(filename, writer or ("pillow" if Path(filename).suffix == ".gif" else None), *args, **options)

    def _repr_html_(self) -> str:
        html = self.to_jshtml()
        plt.close(self.ax.figure.figure)  # or the notebook would show its last frame as well
        return html


def animate(path: ExactPath, *, ax: Axes | None = None, frames: int = 40, **options: Any) -> Film:
    """Make a film of the boundary as the cost rises along an exact path.

    Parameters
    ----------
    path : ExactPath
        The result of `exact_path`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    frames : int, default 40
        How many frames, from 2 to 1,000. Their costs rise in equal steps on a log scale.
    **options
        Any other keyword goes to `plots.boundary`.

    Returns
    -------
    Film
        It plays as the last line of a notebook's cell, and `save("name.gif")` writes it.

    Examples
    --------
    >>> import margins as mg
    >>> path = mg.exact_path(mg.SupportVectorClassifier(), [[0], [1], [3], [7]], [-1, -1, 1, 1])
    >>> film = mg.plots.animate(path, frames=10)
    """
    if not isinstance(path, ExactPath):
        raise TypeError("animate draws the result of margins.exact_path(classifier, X, y).")
    if not isinstance(frames, int | np.integer) or not 2 <= frames <= 1000:
        raise ValueError(f"frames is a whole number from 2 to 1,000, not {frames!r}.")
    film = Film(style.axes(ax), path, np.geomspace(*_span(path), frames), options)
    if ax is None:  # a layout that is worked out again for each frame is slow, and shakes
        figure = film.ax.figure.figure
        figure.draw_without_rendering()
        figure.set_layout_engine("none")
    return film
