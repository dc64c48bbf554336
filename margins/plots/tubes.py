"""A regression, with its tube, slack and support vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, is_regressor
from sklearn.pipeline import Pipeline

from margins.convex.arrays import Array, Indices
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import encoded_rows
from margins.estimators.fit import Fit
from margins.estimators.regressor import ConvexRegressor
from margins.inputs.sample import Encoding, as_table, as_targets
from margins.plots import style
from margins.plots.plane import are_training_rows


@dataclass(frozen=True, eq=False)
class _Regression:
    """The points to draw, and f on any table like theirs. `support` and `alpha` are known only for training rows."""

    table: pd.DataFrame
    y: Array
    f: Callable[[pd.DataFrame], Array]
    half_width: float = 0.0
    support: Indices | None = None
    alpha: Array | None = None
    is_gram: bool = False


def tube(
    model: Any,
    X: ArrayLike | None = None,
    y: ArrayLike | None = None,
    *,
    ax: Axes | None = None,
    slack: bool = True,
    rings: bool = True,
    legend: bool = True,
) -> Axes:
    """Draw a regression with its tube, its slack and its support vectors.

    With one column of numbers it draws the fitted function against that column. Otherwise it draws the fitted values
    against the observed ones.

    Parameters
    ----------
    model : estimator
        A fitted regressor of this package, which brings its training points. With X and y it may also be a fitted
        pipeline, search or regressor of scikit-learn.
    X : table or array, optional
        The points to draw.
    y : array-like, optional
        Their observed values.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.
    slack : bool, default True
        Whether to draw each point's slack as a segment.
    rings : bool, default True
        Whether to ring the support vectors.
    legend : bool, default True
        Whether to draw a legend.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import margins as mg
    >>> reg = mg.SupportVectorRegressor(mg.kernels.Radial(), epsilon=0.2).fit(*mg.datasets.toy("wave"))
    >>> ax = mg.plots.tube(reg)
    """
    shown = _regression_of(getattr(model, "best_estimator_", model), X, y)
    table, width, fitted = shown.table, shown.half_width, shown.f(shown.table)
    encoding, ax = Encoding.of(table), style.axes(ax, (6.8, 5.2))
    if len(encoding.columns) == 1 and not encoding.levels and not shown.is_gram:
        across, up, centres = table.to_numpy(dtype=float)[:, 0], shown.y, fitted
        grid = _across(across)
        curve, words = shown.f(pd.DataFrame({table.columns[0]: grid})), "f"
        style.label_axes(ax, [encoding.columns[0], getattr(y, "name", None) or "y"])
    else:
        across, up, centres = shown.y, fitted, shown.y
        grid = curve = _across(across)
        words = "fitted = observed"
        ax.set(xlabel="observed y", ylabel="fitted f(x)")

    ax.plot(grid, curve, color=style.INK, linewidth=1.8, label=words, gid="fit")
    if width:
        ax.fill_between(grid, curve - width, curve + width, color=style.colour(0), alpha=0.12, linewidth=0, gid="tube")
        for side, label in ((-1, None), (1, f"tube (ε = {width:.3g})")):
            ax.plot(grid, curve + side * width, "--", color=style.INK, linewidth=1, label=label, gid="edge")
    nearest = np.clip(up, centres - width, centres + width)
    if slack and (beyond := np.abs(up - nearest) > 1e-6 * np.ptp(shown.y)).any():
        segments = np.stack([np.column_stack([across, ends])[beyond] for ends in (up, nearest)], axis=1)
        look: dict[str, Any] = {"colors": "#777777", "linewidths": 0.4 if len(segments) > 60 else 1.1}
        ax.add_collection(LineCollection(list(segments), label="slack" if width else "residual", gid="slack", **look))
    xy = np.column_stack([across, up])
    style.scatter_points(ax, xy)
    if rings and shown.support is not None:
        style.ring_support_vectors(ax, xy, shown.support, shown.alpha)
    ax.set_xlim(grid[0], grid[-1])
    return style.finished(ax, legend)


def _across(values: Array) -> Array:
    room = 0.04 * (np.ptp(values) or 10)
    return np.linspace(values.min() - room, values.max() + room, 400)


def _regression_of(model: Any, X: Any, y: Any) -> _Regression:
    if (X is None) != (y is None):
        raise ValueError("Give both X and y to draw other points, or neither for the training points.")
    if isinstance(model, ConvexRegressor) and X is None:
        model = fit_of(model)
    if isinstance(model, Fit):
        sample = model.sample
        trained = _Regression(as_table(sample.given), sample.y, lambda rows: model.decide(sample.encoding(rows)))
        return _with_tube_of(model, trained, None)
    if not (isinstance(model, BaseEstimator) and is_regressor(model)):
        given = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise TypeError(f"tube draws a fitted regressor, not {given}. plots.boundary draws classifiers and detectors.")
    if X is None:
        raise ValueError("tube needs X and y: only this package's regressors keep the rows they were fitted on.")

    table = as_table(X)
    named = hasattr(model, "feature_names_in_") or bool(Encoding.of(table).levels)

    def given_as(rows: pd.DataFrame) -> Any:
        return rows if named else rows.to_numpy(dtype=float)

    shown = _Regression(table, as_targets(y, table.index), lambda rows: np.ravel(model.predict(given_as(rows))))
    last, features = model, given_as(table)
    if isinstance(model, Pipeline):
        last, features = model[-1], model[:-1].transform(features) if len(model) > 1 else features
    if isinstance(last, ConvexRegressor):
        return _with_tube_of(fit_of(last), shown, encoded_rows(last, features))
    return replace(shown, half_width=last.epsilon) if hasattr(last, "support_vectors_") else shown


def _with_tube_of(fit: Fit, shown: _Regression, encoded: Array | None) -> _Regression:
    found = fit.any_machine.solution
    shown = replace(shown, half_width=found.tube, is_gram=fit.spec.kernel == "precomputed")
    if not (are_training_rows(fit, encoded) and np.array_equal(shown.y, fit.sample.y)):
        return shown
    has_alpha = found.alpha is not None and np.any(found.alpha)
    return replace(shown, support=fit.support, alpha=np.abs(np.asarray(found.alpha)) if has_alpha else None)
