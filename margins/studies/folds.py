"""Folds for cross-validation, and the parts of a table that they select."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.model_selection import StratifiedGroupKFold

from margins.convex.arrays import Array, Indices, listed
from margins.estimators.specification import Specification
from margins.inputs.sample import Sample, as_table

Fold = tuple[Indices, Indices]  # the rows to fit, and the rows held out


def make_folds(
    folds: Any, X: Any, labels: NDArray[Any], seed: int | None, groups: Any = None, has_classes: bool = True
) -> list[Fold]:
    """Folds from their number, from a label for each row, from a splitter, or from (train, test) pairs."""
    n = len(labels)
    groups = None if groups is None else _codes(groups, n, "groups")
    if isinstance(folds, Integral):
        strata = labels if has_classes else np.zeros(n, dtype=int)
        return _drawn(int(folds), strata, seed) if groups is None else _grouped(int(folds), strata, seed, groups)
    if hasattr(folds, "split") and not isinstance(folds, str):
        classes = np.unique(labels, return_inverse=True)[1] if labels.dtype.kind == "O" else labels
        return list(folds.split(X, classes) if groups is None else folds.split(X, classes, groups))
    if groups is not None:
        raise ValueError(
            "These folds already say where each row goes. Give groups with a number of folds or a splitter."
        )
    given = list(folds) if np.iterable(folds) else []
    if given and all(isinstance(fold, tuple) and len(fold) == 2 for fold in given):
        return [(np.arange(n)[train], np.arange(n)[test]) for train, test in given]
    if len(given) != n:
        raise ValueError(
            f"folds is a number of folds, a scikit-learn splitter, or a fold label for each of the {n} rows; "
            f"it was given {f'{len(given)} labels' if given else repr(folds)}."
        )
    codes = _codes(given, n, "folds")
    if not codes.any():
        raise ValueError("folds has only one label, which leaves no rows to fit.")
    return [(np.flatnonzero(codes != k), np.flatnonzero(codes == k)) for k in range(codes.max() + 1)]


def _codes(given: Any, rows: int, name: str) -> Indices:
    """A label for each row, as 0, 1, … in sorted order."""
    values = np.asarray(given, dtype=object)
    if values.shape != (rows,):
        raise ValueError(f"{name} needs one label for each of the {rows} rows; its shape is {values.shape}.")
    codes: Indices = pd.factorize(values, sort=True)[0]
    if (codes < 0).any():
        raise ValueError(f"{name} has no label at rows {listed(np.flatnonzero(codes < 0))}.")
    return codes


def _grouped(count: int, labels: NDArray[Any], seed: int | None, groups: Indices) -> list[Fold]:
    """Folds that keep each group whole, and come as near as they can to a share of every class."""
    if not 2 <= count <= groups.max() + 1:
        raise ValueError(f"With {groups.max() + 1} groups there can be from 2 to that many folds, not {count}.")
    # The splitter breaks ties by the groups' numbers, so renumbering them shuffles the folds.
    shuffled = np.random.default_rng(seed).permutation(groups.max() + 1)[groups]
    return list(StratifiedGroupKFold(count).split(labels, np.unique(labels, return_inverse=True)[1], shuffled))


def _drawn(count: int, labels: NDArray[Any], seed: int | None) -> list[Fold]:
    """Shuffled folds, each with its share of every class."""
    if not 2 <= count <= len(labels):
        raise ValueError(f"With {len(labels)} rows there can be from 2 to {len(labels)} folds, not {count}.")
    # Dealing the shuffled rows class by class also works for a class smaller than the number of folds.
    order = np.random.default_rng(seed).permutation(len(labels))
    order = order[np.argsort(labels[order], kind="stable")]
    return [(np.setdiff1d(order, order[k::count]), np.sort(order[k::count])) for k in range(count)]


def read_fold(spec: Specification, X: Any, labels: NDArray[Any], weights: Array, fold: Fold) -> tuple[Sample, Array]:
    """The sample to fit, and the held-out rows as the numbers that its fit takes."""
    train, test = fold
    if spec.task.has_classes and len(set(labels[train][weights[train] > 0].tolist())) < 2:
        raise ValueError("Holding out one of the folds leaves only one class to fit. Each class needs two rows.")
    columns = train if spec.kernel == "precomputed" else None
    sample = spec.read(part_of(X, train, columns), labels[train], weights[train])
    held_out = part_of(X, test, columns)
    return sample, sample.encoding(held_out if issparse(X) else as_table(held_out))


def part_of(X: Any, rows: Indices, columns: Indices | None = None) -> Any:
    """Those rows of a table; of a Gram matrix, also those `columns`."""
    if issparse(X):
        return X[rows] if columns is None else X[rows][:, columns]
    part = X.take(rows, axis=0)
    return part if columns is None else part.take(columns, axis=1)
