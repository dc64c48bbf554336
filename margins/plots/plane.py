"""The plane that a picture shows: two columns of the user's table, with any others held still."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from inspect import signature
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import issparse

from margins.convex.arrays import Array, Indices, listed
from margins.estimators import voting
from margins.estimators.fit import Fit
from margins.inputs.sample import Encoding, Sample, as_labels, as_table

SIDES = np.array(["outside", "inside"])  # of a detector, in the order of the sign of f


@dataclass(frozen=True, eq=False)
class Plane:
    """Points in the user's units, and f at any place among them: a number, or a score for each class.

    With one column, the second coordinate is the row's number, which only spreads the points out.
    """

    names: list[Any]
    xy: Array
    index: pd.Index
    labels: NDArray[Any]
    classes: NDArray[Any]
    columns: int  # in the whole table
    held: dict[Any, Any]
    f: Callable[[Array], Array] | None = None
    units: Array | None = None  # the length, along each axis, of one unit of the fitted features
    straight: bool = False
    edge: float = np.inf  # |f| at the edges of the margin, if there is one
    margin: float = np.nan
    support: Indices | None = None  # this and α are known only if the points are the training rows
    alpha: Array | None = None

    @property
    def has_two_axes(self) -> bool:
        return len(self.names) == 2

    @property
    def is_whole(self) -> bool:
        """No column is held still, so what is drawn is all there is."""
        return len(self.names) == self.columns


@dataclass(frozen=True, eq=False)
class Slice:
    """Of a table's columns: the one or two that are `shown`, and those `held` at a value that the user gave."""

    table: pd.DataFrame
    shown: list[Any]
    held: dict[Any, Any]

    @classmethod
    def of(
        cls, table: pd.DataFrame, encoding: Encoding, columns: Sequence[Any] | None, at: Mapping[Any, Any] | None
    ) -> "Slice":
        names = encoding.columns
        held = {_column(names, column): value for column, value in (at or {}).items()}
        drawable = [name for j, name in enumerate(names) if j not in encoding.levels and name not in held]
        if not drawable:
            raise ValueError("There is no column of numbers to draw: every column holds levels, or is held by at=.")
        asked = drawable[:2] if columns is None else [columns] if isinstance(columns, str) else list(columns)
        shown = [_column(names, column) for column in asked]
        if both := [name for name in shown if name in held]:
            raise ValueError(f"A column is either drawn or held still, but {listed(both)} is in both columns= and at=.")
        if not 1 <= len(set(shown)) == len(shown) <= 2 or any(name not in drawable for name in shown):
            raise ValueError(f"columns takes one or two different columns of numbers, from {listed(drawable, 20)}.")
        return cls(table.set_axis(names, axis=1), shown, held)

    def plane(self, labels: NDArray[Any], classes: NDArray[Any]) -> Plane:
        if strangers := set(labels.tolist()) - set(classes.tolist()):
            raise ValueError(f"y holds {listed(strangers)}, but the classes are {listed(classes)}.")
        xy = self.table[self.shown].to_numpy(dtype=float)
        xy = xy if len(self.shown) == 2 else np.column_stack([xy, np.arange(len(xy))])
        return Plane(self.shown, xy, self.table.index, labels, classes, self.table.shape[1], self.held)

    def rows_at(self, xy: Array) -> pd.DataFrame:
        """Whole rows at these places. A column that is not held has its mean, or else its commonest level."""
        moving = dict(zip(self.shown, xy.T, strict=False))
        usual = {
            name: each.mean() if each.dtype.kind in "biuf" else each.mode()[0] for name, each in self.table.items()
        }
        return pd.DataFrame(usual | self.held | moving, range(len(xy)))


def plane_of_fit(
    fit: Fit, X: Any, encoded: Array | None, y: Any, columns: Sequence[Any] | None, at: Mapping[Any, Any] | None
) -> Plane:
    """The plane of the training rows, or of X, whose numbers are `encoded`. It passes through their encoded mean."""
    sample, encoding, machine = fit.sample, fit.sample.encoding, fit.any_machine
    if fit.spec.kernel == "precomputed":
        raise ValueError("A precomputed Gram matrix has no columns to draw a boundary in. Try plots.gram.")
    is_detector = not fit.spec.task.has_classes
    if not is_detector and (X is None) != (y is None):
        raise ValueError("Give both X and y to draw other points, or neither for the training points.")
    table = as_table(sample.given if encoded is None or issparse(sample.given) else X)  # which refuses a sparse fit
    if is_detector:
        labels, classes = sides(fit.predict(sample.rows if encoded is None else encoded)), SIDES
    else:
        labels, classes = sample.labels if encoded is None else as_labels(y, table.index), np.unique(sample.labels)
    cut = Slice.of(table, encoding, columns, at)

    widths = [len(encoding.levels.get(j, "x")) for j in range(len(encoding.columns))]
    places = [sum(widths[: encoding.columns.index(name)]) for name in cut.shown]
    centre, spread = (np.broadcast_to(each, sum(widths))[places] for each in (encoding.centre, encoding.spread))
    given = np.repeat([name in cut.held for name in encoding.columns], widths)
    held = np.where(given, encoding(cut.rows_at(np.zeros((1, 2))))[0], sample.rows.mean(axis=0))

    def f(points: Array) -> Array:
        values = []
        for piece in np.array_split(points, 1 + len(points) * len(held) // 2_000_000):
            grid = np.tile(held, (len(piece), 1))
            grid[:, places] = (piece[:, : len(places)] - centre) / spread
            values.append(fit.decide(grid))
        return np.concatenate(values) + is_detector * np.finfo(float).tiny  # for a detector, f = 0 is inside

    plane = replace(cut.plane(labels, classes), classes=SIDES if is_detector else sample.classes, f=f, units=spread)
    return with_margin_of(fit, replace(plane, straight=machine.is_linear and machine.expansion is None), encoded)


def sides(predictions: NDArray[Any]) -> NDArray[Any]:
    """A detector's ±1, in words."""
    return np.where(predictions > 0, SIDES[1], SIDES[0])


def are_training_rows(fit: Fit, encoded: Array | None) -> bool:
    rows = fit.sample.rows
    return encoded is None or (encoded.shape == rows.shape and np.allclose(encoded, rows, 1e-9, 1e-12 * np.ptp(rows)))


def _margin_of(fit: Fit) -> float:
    """A joint machine of two classes has the margin of the difference of their scores."""
    found = fit.any_machine.solution
    if fit.spec.task.name != "joint":
        return found.M or np.nan
    if found.w is None or len(found.w) != 2:
        return np.nan
    length = float(np.linalg.norm(found.w[1] - found.w[0]))
    return 1 / length if length else np.inf


def with_margin_of(fit: Fit, plane: Plane, encoded: Array | None) -> Plane:
    """With several machines, a point's α is its largest."""
    has_classes = fit.spec.task.has_classes
    if not has_classes:
        plane = replace(plane, margin=np.inf if fit.any_machine.solution.is_flat else np.nan)
    elif None in fit.machines:
        plane = replace(plane, edge=1.0, margin=_margin_of(fit))
    if not are_training_rows(fit, encoded) or (has_classes and not np.array_equal(plane.labels, fit.sample.labels)):
        return plane
    alpha = np.zeros(len(fit.sample.rows))
    for key, machine in fit.machines.items():
        if machine.solution.alpha is not None:
            own = voting.rows_of(fit.sample, key)
            alpha[own] = np.maximum(alpha[own], np.abs(machine.solution.alpha))
    return replace(plane, support=fit.support, alpha=alpha if alpha.any() else None)


def _column(names: list[Any], column: Any) -> Any:
    """A column's name, from its name or its position."""
    if column in names:
        return column
    if isinstance(column, int | np.integer) and 0 <= column < len(names):
        return names[column]
    raise ValueError(f"There is no column {column!r}. The columns are {listed(names, 20)}.")


def two_by_two(X: Any, y: Any, picture: str) -> Sample:
    """The data of a picture that needs two columns of numbers and two classes."""
    sample = Sample.read(X, y, None, None, False)
    as_table(sample.given)  # which refuses a sparse matrix
    if text := [sample.encoding.columns[j] for j in sample.encoding.levels]:
        raise ValueError(f"{picture} draws two columns of numbers, and X has levels in {listed(text)}.")
    columns, classes = sample.rows.shape[1], len(sample.classes)
    if columns != 2 or classes != 2:
        raise ValueError(f"{picture} draws two columns and two classes; X has {columns}, and y has {classes}.")
    return sample


def accepts(function: Any, count: int) -> bool:
    """Whether a user's function can be called with this many arguments."""
    try:
        signature(function).bind(*range(count))
    except TypeError:
        return False
    except ValueError:  # a function written in C may not say
        pass
    return True
