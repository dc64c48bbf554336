"""A multiplier as a price: the optimal value against the shift of one constraint."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from margins.plots import style


def sensitivity(table: pd.DataFrame, *, ax: Axes | None = None) -> Axes:
    """Draw the optimal value against the shift of a constraint, with the line that its multiplier gives.

    Parameters
    ----------
    table : pandas.DataFrame
        The result of `margins.sensitivity`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable()
    >>> floor = x >= 2
    >>> ax = mg.plots.sensitivity(mg.sensitivity(cp.Problem(cp.Minimize(x**2), [floor]), floor, [-1, 0, 1]))
    """
    if not isinstance(table, pd.DataFrame) or not {"shift", "value", "bound"} <= set(table) or table.empty:
        raise ValueError("sensitivity draws the table of margins.sensitivity, with the columns shift, value and bound.")
    ax, rows = style.axes(ax, style.WIDE), table.sort_values("shift")
    shift, value = rows["shift"].to_numpy(), rows["value"].to_numpy()
    finite = np.where(np.isfinite(value), value, np.nan)
    dots = "o" if len(rows) <= 30 else ""
    ax.plot(shift, finite, marker=dots, color=style.colour(0), label="optimal value", gid="value", zorder=3)
    price = f", {table.attrs['multiplier']:.4g}".replace("-", "−") if "multiplier" in table.attrs else ""
    ax.plot(shift, rows["bound"], "--", color=style.colour(1), label=f"bound from the multiplier{price}", gid="bound")
    # Where the value is finite at 0, it can be infinite elsewhere only because no point is feasible.
    for end, height, marker in ((np.inf, 0.97, "^"), (-np.inf, 0.03, "v")):
        if len(at := shift[value == end]):
            label = f"infeasible: {'+∞' if end > 0 else '−∞'}"
            place = ax.get_xaxis_transform()
            ax.plot(at, [height] * len(at), marker, color=style.INK, transform=place, label=label, gid="infeasible")
    name = style.literal(table.attrs.get("constraint", "the constraint"))
    ax.set(xlabel=f"shift of {name}", ylabel="optimal value")
    return style.finished(ax, legend=True)
