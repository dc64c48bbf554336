"""A user's labels as classes or as numbers, and the weight of each row."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.utils import column_or_1d

from margins.convex.arrays import Array, is_number, listed
from margins.inputs import limits
from margins.inputs.tables import is_empty


def as_labels(y: Any, index: pd.Index) -> NDArray[Any]:
    """One label for each row: present, of one type, and naming a class."""
    if y is None:
        raise ValueError("A classifier requires y to be passed, but the target y is None.")
    given = np.array(y, dtype=object) if isinstance(y, list | tuple) else np.asarray(y)
    column = pd.Series(column_or_1d(given, warn=True))
    if len(column) != len(index):
        raise ValueError(f"X has {len(index)} rows, but y has {len(column)} labels.")
    empty = (is_empty(column) | column.isin([np.inf, -np.inf])).to_numpy()
    if empty.any():
        raise ValueError(
            f"y has an empty or infinite label (NaN, inf) at row{'s' * int(empty.sum() > 1)} "
            f"{listed(index[empty])}. Label those rows, or drop them first."
        )
    labels = given.ravel().copy() if given.dtype.kind != "O" else column.infer_objects().to_numpy(copy=True)
    if labels.dtype.kind == "O" and pd.api.types.infer_dtype(labels).startswith("mixed"):
        raise ValueError(f"Unknown label type: y mixes text with other values, {listed(column.unique())}.")

    distinct = column.unique()
    fractions = labels[labels % 1 != 0] if labels.dtype.kind == "f" else []
    if len(fractions) or len(distinct) > max(20, len(labels) / 2):
        raise ValueError(
            f"Unknown label type: y has {len(distinct):,} different values in {len(labels):,} rows, such as "
            f"{listed(fractions if len(fractions) else distinct, 3)}. They look like continuous measurements or "
            "identifiers, not classes. For measurements use a regression, such as SupportVectorRegressor; or cut "
            "them into classes first, or choose another column."
        )
    limits.check_classes(len(distinct))
    return labels


def as_targets(y: Any, index: pd.Index) -> Array:
    """One finite number for each row."""
    if y is None:
        raise ValueError("A regression requires y to be passed, but the target y is None.")
    column = pd.Series(column_or_1d(np.asarray(y), warn=True))
    if len(column) != len(index):
        raise ValueError(f"X has {len(index)} rows, but y has {len(column)} values.")
    numbers = pd.to_numeric(column, errors="coerce") if column.dtype.kind in "OUS" else column
    if numbers.dtype.kind not in "biuf":
        raise ValueError(f"A regression needs y as real numbers, not as {column.dtype}.")
    targets = numbers.to_numpy(dtype=float, copy=True)
    if (bad := ~np.isfinite(targets)).any():
        raise ValueError(
            f"A regression needs y as finite numbers, not text, NaN or inf. It has {listed(column[bad], 3)} at "
            f"row{'s' * int(bad.sum() > 1)} {listed(index[bad], 3)}. For classes, use a classifier."
        )
    return targets


def with_class_weights(labels: NDArray[Any], weights: Array, class_weight: Any) -> Array:
    """The rows' weights times their classes'."""
    if class_weight is None:
        return weights
    classes, codes = np.unique(labels, return_inverse=True)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights)
        return weights * totals.sum() / np.count_nonzero(totals) / np.where(totals > 0, totals, 1)[codes]
    if not isinstance(class_weight, Mapping):
        raise ValueError(f'class_weight is None, "balanced" or a dict from class to weight, not {class_weight!r}.')
    names = classes.tolist()
    strangers = [name for name in class_weight if name not in names]
    if strangers and any(name not in class_weight for name in names):  # a fold may lack a class
        raise ValueError(f"class_weight names {listed(strangers)}, but the classes are {listed(names, 10)}.")
    if not all(is_number(value) and 0 <= value < np.inf for value in class_weight.values()):
        raise ValueError(f"Each class_weight must be a finite number, at least 0: {class_weight!r}.")
    return weights * np.array([class_weight.get(name, 1) for name in names], dtype=float)[codes]


def classes_of(labels: NDArray[Any], weights: Array) -> NDArray[Any]:
    """The sorted classes of the rows that have any weight."""
    classes = np.unique(labels[weights > 0])
    if len(classes) < 2:
        found = f"only one class, {listed(classes)}" if len(classes) else "no class"
        where = "" if weights.all() else " among the rows of positive weight"
        raise ValueError(f"y has {found}{where}. A classifier needs at least two.")
    return classes
