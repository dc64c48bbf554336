"""Charts of studies: a tuning table, ROC curves and a Gram matrix."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike
from sklearn.metrics import auc, roc_curve

from margins.convex.arrays import listed
from margins.inputs.arrays import is_number
from margins.inputs.sample import as_labels
from margins.kernels.check import gram_matrix
from margins.plots import style
from margins.studies.tune import Tuning


def tuning(result: Tuning, *, ax: Axes | None = None) -> Axes:
    """Draw the cross-validated error, or the score, over a grid of parameters.

    One parameter gives a curve, and two give a heat map. Any further ones are held at their best. `cost="path"` gives
    steps.

    Parameters
    ----------
    result : Tuning
        The result of `tune`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> result = mg.tune(mg.SupportVectorClassifier(), *mg.datasets.toy("overlapping"), folds=3, cost=[0.1, 1, 10])
    >>> ax = mg.plots.tuning(result)
    """
    if not isinstance(result, Tuning) or not result.best_params:
        raise ValueError("tuning draws the result of margins.tune, run over at least one parameter.")
    if "cost_from" in result.table:
        return style.finished(_tuning_steps(style.axes(ax, style.WIDE), result), legend=True)
    table, best = result.table, result.best_rows[0]
    names, measure = list(result.best_params), style.literal(result.measure)
    words = table[names].map(lambda value: f"{value:g}" if is_number(value) else style.literal(value))
    varied = [name for name in names if words[name].nunique() > 1] or names[:1]
    ax = style.axes(ax, style.WIDE)
    ax.set_xlabel(varied[0])
    if len(varied) == 1:
        _tuning_curve(ax, result, varied[0], words[varied[0]])
        ax.set_ylabel(f"cross-validated {measure}", wrap=True)
        return style.finished(ax, legend=True)

    shown = (words[varied[2:]] == words.loc[best, varied[2:]]).all(axis=1)
    (across, xs), (up, ys) = (pd.factorize(words[name]) for name in varied[:2])
    values = np.full((len(ys), len(xs)), np.nan)
    values[up[shown], across[shown]] = table[result.column][shown]
    # The best cells are the brightest, whether they are the least or the highest.
    ax.imshow(values, origin="lower", aspect="auto", cmap="cividis" if result.column == "score" else "cividis_r")
    shortfall = np.abs(values - result.best_value)
    for (i, j), value in np.ndenumerate(values) if len(xs) <= 12 and len(ys) <= 16 else ():
        shade = "white" if shortfall[i, j] > 0.45 * np.nanmax(shortfall) else "black"
        figure = format(value, ".3f" if result.measure == "error" else ".4g")  # a squared error has y's own scale
        ax.text(j, i, "no fit" if np.isnan(value) else figure, ha="center", va="center", color=shade, fontsize=9)
    corner = across[best] - 0.47, up[best] - 0.47
    ax.add_patch(Rectangle(corner, 0.94, 0.94, fill=False, edgecolor="black", linewidth=2.5, gid="best"))
    ax.set_xticks(range(len(xs)), xs, rotation=45 * (sum(map(len, xs)) > 45))
    ax.set_yticks(range(len(ys)), ys)
    held = "".join(f", {name} = {words.loc[best, name]}" for name in varied[2:])
    ax.set_ylabel(varied[1])
    ax.set_title(f"Cross-validated {measure}{held}; the choice is framed", wrap=True)
    return style.finished(ax)


def _tuning_steps(ax: Axes, result: Tuning) -> Axes:
    """The error at every cost, with a line for each setting of the other parameters."""
    table, others = result.table, [name for name in result.best_params if name != "cost"]
    ends = table["cost"].min() / 2, table["cost"].max() * 2
    for k, (_, rows) in enumerate(table.groupby((table["cost_from"] == 0).cumsum())):
        edges = np.append(rows["cost_from"], rows["cost_to"].iloc[-1]).clip(*ends)
        words = style.literal(", ".join(f"{name} = {rows[name].iloc[0]}" for name in others)) or "mean over folds"
        ax.stairs(rows["error"], edges, baseline=None, color=style.colour(k), linewidth=1.8, label=words, gid="error")
        if not others:
            low, high = (rows["error"] + sign * rows["dispersion"].fillna(0) for sign in (-1, 1))
            ax.stairs(high, edges, baseline=low, fill=True, color=style.colour(k), alpha=0.12, label="± deviation")
    ax.plot(
        result.best_params["cost"], result.best_error, "*", color=style.INK, markersize=14, label="least", gid="best"
    )
    ax.set(xscale="log", xlim=ends, xlabel="cost", ylabel="cross-validated error")
    ax.grid(alpha=0.25)
    return ax


def _tuning_curve(ax: Axes, result: Tuning, name: str, words: pd.Series) -> None:
    table, values, best = result.table, result.table[result.column], result.best_rows[0]
    numeric = all(is_number(value) and np.isfinite(value) for value in table[name])
    x = table[name].astype(float) if numeric else pd.Series(range(len(table)))
    order = x.sort_values().index
    ax.errorbar(x[order], values[order], table["dispersion"][order], fmt="none", ecolor="#999999", capsize=3)
    ax.plot(x[order], values[order], "o-", color=style.colour(0), label="mean ± deviation over folds")
    ax.plot(x[best], values[best], "*", color=style.colour(1), markersize=16, label=result.superlative, gid="best")
    if (failed := values.isna()).any():
        # A line from bottom to top, because a mark at any one height would read as an error.
        upright = ax.get_xaxis_transform()
        ax.vlines(x[failed], 0, 1, colors=style.INK, linestyles=":", transform=upright, label="no answer")
    if not numeric:
        ax.set_xticks(x, words, rotation=20, ha="right")
    elif style.spans_decades(x):
        ax.set_xscale("log")
    ax.grid(alpha=0.25)


def roc(models: Any, X: ArrayLike, y: ArrayLike, *, ax: Axes | None = None) -> Axes:
    """Draw ROC curves, with the area under each.

    Parameters
    ----------
    models : estimator, list or dict
        A fitted classifier of two classes, a list of them, or a dict of them by name. Any scikit-learn classifier will
        do. The positive class is each model's `classes_[1]`.
    X : table or array
        The rows to judge them on.
    y : array-like of shape (n_samples,)
        Their true classes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> heart = mg.datasets.heart()
    >>> clf = mg.SupportVectorClassifier(scale=True).fit(*heart.train)
    >>> ax = mg.plots.roc({"linear": clf}, *heart.test)
    """
    if not isinstance(models, Mapping):
        several = list(models) if isinstance(models, list | tuple) else [models]
        models = {f"{k}. " * (len(several) > 1) + type(model).__name__: model for k, model in enumerate(several, 1)}
    labels = as_labels(y, pd.RangeIndex(np.shape(X)[0]))
    curves = {}
    for name, model in models.items():
        if len(model.classes_) != 2 or set(labels.tolist()) != set(model.classes_.tolist()):
            raise ValueError(
                f"An ROC curve needs two classes, both of them in y. {name} has {listed(model.classes_)}, "
                f"and y has {listed(np.unique(labels))}."
            )
        scores = model.decision_function(X) if hasattr(model, "decision_function") else model.predict_proba(X)[:, 1]
        # Points on one edge of the margin tie. Rounding keeps the last bits of f from ranking them.
        ranks = np.round(scores / (np.abs(scores).max() or 1), 12)
        curves[name] = roc_curve(labels == model.classes_[1], ranks)[:2]

    ax = style.axes(ax, (5.8, 5.6))
    for k, (name, curve) in enumerate(curves.items()):
        words = f"{style.literal(name)} (AUC {auc(*curve):.4f})"
        ax.plot(*curve, color=style.colour(k), linestyle=style.dashes(k), linewidth=2, label=words, gid="roc")
    ax.plot([0, 1], [0, 1], color="#999999", linewidth=0.8)
    ax.set(xlabel="false positive rate", ylabel="true positive rate", aspect="equal")
    ax.legend(*style.legend_entries(ax), loc="lower right")
    return style.finished(ax)


def gram(kernel: Any, X: ArrayLike | None = None, y: ArrayLike | None = None, *, ax: Axes | None = None) -> Axes:
    """Draw a kernel's Gram matrix as a heat map.

    Parameters
    ----------
    kernel : Kernel, callable or array
        A kernel, or a function of two matrices. Or the Gram matrix itself, with no X.
    X : array-like of shape (n_samples, n_features), optional
        The points.
    y : array-like of shape (n_samples,), optional
        Their classes, by which the rows are then grouped.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> ax = mg.plots.gram(mg.kernels.Radial(), *mg.datasets.iris())
    """
    K = gram_matrix(kernel, X)
    if np.iscomplexobj(K) or K.shape != (len(K), len(K)):
        raise ValueError(f"A Gram matrix to draw must be real and square; this is {K.dtype}, {K.shape}.")
    ax = style.axes(ax, (6.4, 5.2))
    if y is None:
        ax.set(xlabel="row", ylabel="row")
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_major_locator(MaxNLocator(integer=True))
    else:
        labels = as_labels(y, pd.RangeIndex(len(K)))
        order, (classes, counts) = np.argsort(labels, kind="stable"), np.unique(labels, return_counts=True)
        K, ends = K[np.ix_(order, order)], np.cumsum(counts) - 0.5
        for end in ends[:-1]:
            ax.axhline(end, color=style.INK, linewidth=0.8)
            ax.axvline(end, color=style.INK, linewidth=0.8)
        for axis in (ax.xaxis, ax.yaxis):
            axis.set_ticks(ends - counts / 2, style.class_names(classes))
    top = np.abs(K).max() or 1
    image = ax.imshow(K, cmap="RdBu_r" if K.min() < 0 else "Blues", vmin=-top * (K.min() < 0), vmax=top)
    ax.figure.colorbar(image, ax=ax, label="K(x, x′)")
    ax.set_title(style.literal(getattr(kernel, "__name__", kernel)) if callable(kernel) else "Gram matrix", wrap=True)
    return style.finished(ax)
