"""Anything that predicts, as a Plane to draw."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, is_outlier_detector, is_regressor
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from margins.convex.arrays import Array
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import ConvexEstimator, encoded_rows
from margins.estimators.fit import Fit
from margins.hyperplane import Hyperplane
from margins.inputs.arrays import as_pandas, as_points, column_names, in_order
from margins.inputs.sample import Encoding, as_labels, as_table
from margins.learning.solution import Solution
from margins.plots import style
from margins.plots.plane import SIDES, Plane, Slice, accepts, plane_of_fit, sides, with_margin_of
from margins.studies.exact_path import ExactPath


def plane_of(
    model: Any, X: Any, y: Any, columns: Sequence[Any] | None, at: Mapping[Any, Any] | None, margin: float | None
) -> Plane:
    if margin is not None and not isinstance(model, Hyperplane):
        raise ValueError("margin= is for a bare Hyperplane. A fitted classifier has its own.")
    model = getattr(model, "best_estimator_", model)
    if isinstance(model, BaseEstimator) and is_regressor(model) and (y is None or _is_ours(model)):
        raise TypeError("A regression has no boundary. Draw it with plots.tube.")
    is_detector = isinstance(model, BaseEstimator) and is_outlier_detector(model)
    if is_detector and y is not None and _is_ours(model):
        raise ValueError("A detector has no y: its points are marked as inside or outside. Give X alone.")
    if isinstance(model, Fit):
        return plane_of_fit(model, None, None, None, columns, at)
    if isinstance(model, ConvexEstimator):
        return plane_of_fit(fit_of(model), X, None if X is None else encoded_rows(model, X), y, columns, at)
    if isinstance(model, Solution) and X is None and getattr(model, "expansion", None) is None:
        model, margin = model.hyperplane, model.margin
    if isinstance(model, Hyperplane):
        return _of_hyperplane(model, X, y, columns, at, margin)
    if isinstance(model, ExactPath):
        raise TypeError("boundary draws one fit of a path, such as path.at(cost=1). plots.animate draws them all.")
    if isinstance(model, type) or not (model is None or callable(model) or hasattr(model, "predict")):
        given = f"the class {model.__name__}" if isinstance(model, type) else f"a {type(model).__name__}"
        raise TypeError(f"boundary draws a fitted classifier, a Solution, a Hyperplane or a function; not {given}.")
    if is_detector and X is not None and y is None:
        table = as_table(X)
        labels = sides(model.predict(X))
        return _of_any(model, cut := Slice.of(table, Encoding.of(table), columns, at), cut.plane(labels, SIDES))
    if is_detector and X is None:
        raise ValueError("boundary needs X: only this package's detectors keep the rows they were fitted on.")
    if X is None or y is None:
        raise ValueError("boundary needs X and y: only this package's classifiers keep the rows they were fitted on.")

    table = as_table(X)
    cut, labels = Slice.of(table, Encoding.of(table), columns, at), as_labels(y, table.index)
    if hasattr(model, "fit"):
        check_is_fitted(model)
    plane = cut.plane(labels, np.asarray(model.classes_) if hasattr(model, "classes_") else _classes_of(labels))
    if isinstance(model, Solution):
        return _of_solution(model, cut, plane)
    return plane if model is None else _of_any(model, cut, plane)


def _is_ours(model: Any) -> bool:
    return isinstance(model[-1] if isinstance(model, Pipeline) else model, ConvexEstimator)


def _of_hyperplane(
    hyperplane: Hyperplane, X: Any, y: Any, columns: Any, at: Mapping[Any, Any] | None, margin: float | None
) -> Plane:
    """Here f is the signed distance. With no points, the slice passes through the origin."""
    p, X = len(hyperplane.beta), in_order(as_pandas(X), hyperplane.names)
    points = np.zeros((1, p)) if X is None else as_points(X)
    if points.shape[1] != p:
        raise ValueError(f"The hyperplane has {p} coefficients, but X has {points.shape[1]} columns.")
    table = X if isinstance(X, pd.DataFrame) else pd.DataFrame(points, columns=column_names(p))
    labels = hyperplane.predict(points) if y is None or X is None else as_labels(y, table.index)
    cut = Slice.of(table, Encoding.of(table), columns, at)
    plane = _two_sided(cut.plane(labels, _classes_of(labels)))
    if X is None:
        plane = replace(plane, xy=plane.xy[:0], labels=labels[:0], index=plane.index[:0])
    elif margin is None and y is not None:
        margin = hyperplane.margin(points, np.where(labels == plane.classes[-1], 1, -1))
    if margin is not None and 0 < margin < np.inf:
        plane = replace(plane, edge=margin, margin=margin)
    units = np.ones(len(cut.shown))
    return replace(plane, f=lambda xy: hyperplane.signed_distance(cut.rows_at(xy)), units=units, straight=True)


def _of_solution(solution: Solution, cut: Slice, plane: Plane) -> Plane:
    found, points, decide = solution, as_points(cut.table), solution.decision_function
    signs = np.where(_two_sided(plane).labels == plane.classes[-1], 1, -1)

    def is_fitted_on_these(decide: Callable[[Array], Array]) -> bool:
        f = found.decision_values
        return f is not None and len(f) == len(points) and np.allclose(decide(points), f, atol=1e-6)

    if found.w is None and found.coefficients is not None:

        def decide(X: Any) -> Array:
            return solution.decision_function(X @ points.T)

        if not is_fitted_on_these(decide):
            raise ValueError(
                "A dual's solution knows only its Gram matrix, and that is not XXᵀ for this X. "
                "Give boundary a function: lambda points: solution.decision_function(kernel(points, X))."
            )
    plane = replace(plane, f=lambda xy: decide(as_points(cut.rows_at(xy))), edge=1.0, margin=found.margin or np.nan)
    if is_fitted_on_these(decide) and (found.slack is None or (signs * decide(points) >= 1 - found.slack - 1e-6).all()):
        plane = replace(plane, support=found.support, alpha=None if found.alpha is None else np.abs(found.alpha))
    return replace(plane, units=np.ones(len(cut.shown)), straight=_slope(plane, plane.f) is not None)


def _of_any(model: Any, cut: Slice, plane: Plane) -> Plane:
    """Another package's classifier, a Pipeline, or a function. An SVM among them also shows its margin."""
    named = hasattr(getattr(model, "__self__", model), "feature_names_in_") or bool(Encoding.of(cut.table).levels)
    classes = plane.classes

    def given(rows: pd.DataFrame) -> Any:
        return rows if named else rows.to_numpy(dtype=float)

    methods = ["decision_function", "predict_proba", "predict"] if len(classes) == 2 else ["predict"]
    predict = next((getattr(model, name) for name in methods if hasattr(model, name)), model)
    if not accepts(predict, 1):
        raise TypeError("A function to draw takes one array of rows, as in lambda rows: rows[:, 0] - rows[:, 1].")
    probe = np.asarray(predict(given(cut.rows_at(_probes(plane)))))
    gives_labels = probe.ndim == 1 and set(probe.tolist()) <= set(classes.tolist()) and probe.dtype.kind != "b"
    fits_classes = probe.shape[1:] == (len(classes),) or (probe.ndim == 1 and len(classes) == 2)
    if probe.shape[:1] != (len(_probes(plane)),) or not (gives_labels or (fits_classes and probe.dtype.kind in "biuf")):
        raise ValueError(
            "A function to draw must return, for each row, one of the labels in y, a score for each class or, with two "
            f"classes, a number f. Given {len(_probes(plane))} rows, it returned {probe.dtype} of shape {probe.shape}."
        )

    def f(xy: Array) -> Array:
        values = np.asarray(predict(given(cut.rows_at(xy))))
        if gives_labels:
            return (values[:, None] == classes).astype(float)
        return values - 0.5 * (values.dtype == bool) if values.ndim == 1 else _scores(values)

    plane, last = replace(plane, f=f), model[-1] if isinstance(model, Pipeline) else model
    if not (
        isinstance(last, ConvexEstimator) or hasattr(last, "support_") or "hinge" in str(getattr(last, "loss", ""))
    ):
        return plane

    def features(rows: pd.DataFrame) -> Any:
        return given(rows) if last is model or len(model) == 1 else model[:-1].transform(given(rows))

    if isinstance(last, ConvexEstimator):
        plane = with_margin_of(fit_of(last), plane, encoded_rows(last, features(cut.table)))
        return _measured(plane, lambda xy: encoded_rows(last, features(cut.rows_at(xy))))
    if hasattr(last, "support_") and last.shape_fit_[0] == len(plane.xy):
        vectors, rows = last.support_vectors_, features(cut.table.iloc[last.support_])
        if isinstance(vectors, np.ndarray) and np.allclose(rows, vectors):
            alpha = np.bincount(last.support_, np.abs(last.dual_coef_).max(axis=0), len(plane.xy)).astype(float)
            plane = replace(plane, support=last.support_, alpha=alpha)
    return _measured(replace(plane, edge=np.inf if classes is SIDES else 1.0), lambda xy: features(cut.rows_at(xy)))


def _measured(plane: Plane, features: Callable[[Array], Any]) -> Plane:
    """If the SVM's features only stretch the axes, its distances can be drawn."""
    slope, stretch = _slope(plane, plane.f), _slope(plane, features)
    if len(plane.classes) > 2:
        return plane
    plane = replace(plane, straight=slope is not None)
    if stretch is None or not plane.is_whole or not (lengths := np.linalg.norm(stretch, axis=1)).all():
        return plane
    if not np.allclose(stretch @ stretch.T / np.outer(lengths, lengths), np.eye(len(lengths))):
        return plane
    if slope is not None and slope.any() and np.isnan(plane.margin):
        plane = replace(plane, margin=float(1 / np.linalg.norm(slope / lengths)))
    return replace(plane, units=1 / lengths)


def _probes(plane: Plane) -> Array:
    low, high = style.window(plane.xy, None)
    return np.random.default_rng(0).uniform(low, high, (100, 2))


def _slope(plane: Plane, function: Any) -> Array | None:
    """How a function changes along each column that is shown, if it is affine."""
    xy = _probes(plane)
    values = np.asarray(function(xy))
    if values.dtype.kind not in "biuf":  # a sparse matrix
        return None
    moves, changes = (xy - xy[0])[:, : len(plane.names)], values.astype(float) - values[0]
    slope = np.linalg.lstsq(moves, changes)[0]
    return slope if np.abs(moves @ slope - changes).max() <= 1e-8 * np.abs(changes).max() else None


def _scores(values: Array) -> Array:
    """With two classes, the difference of their scores is an f, which has a smooth contour."""
    return values[:, 1] - values[:, 0] if values.shape[1] == 2 else values


def _classes_of(labels: NDArray[Any]) -> NDArray[Any]:
    return np.array([-1, 1]) if set(labels.tolist()) <= {-1, 1} else np.unique(labels)


def _two_sided(plane: Plane) -> Plane:
    """The labels, in sorted order, stand for −1 and +1."""
    if len(plane.classes) > 2:
        raise ValueError(f"A hyperplane has two sides, but y has {len(plane.classes)} classes.")
    return plane
