"""The points that a playground starts from: two columns and two classes."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from hashlib import sha256
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from margins import datasets
from margins.convex.arrays import Array, listed
from margins.errors import LimitError
from margins.inputs.sample import Encoding, as_labels, as_table, as_targets, classes_of

TOYS = ("overlapping", "separable", "curved", "xor", "islr", "wave")
OWN = "own"
MOST_POINTS = 500
LARGEST_NUMBER = 1e15
_SIGNS = ["−1", "+1"]


@dataclass(frozen=True, eq=False)
class Points:
    """Each row of `rows` is a point's two coordinates and its sign: −1 for `classes[0]`, and +1 for `classes[1]`.

    `class_names` are the classes as they are shown. `source` tells one user's table from another; a toy has none.
    Points that came without classes have the sign +1, and not `has_classes`.
    """

    rows: Array
    columns: list[Any]
    target: Any
    classes: NDArray[Any]
    class_names: list[str]
    source: str = ""
    has_classes: bool = True

    def describe(self) -> dict[str, Any]:
        """Their part of a state.

        The labels go as JSON text, which the page only carries: JavaScript would make 1.0 an integer, and round a
        large one. Labels that are neither numbers nor truth values are left to their names.
        """
        names = {"columns": [str(name) for name in self.columns], "target": str(self.target)}
        labels = json.dumps(self.classes.tolist()) if self.classes.dtype.kind in "biuf" else ""
        classes = {"classes": self.class_names, "labels": labels}
        return {"source": self.source, **names, **classes, "points": self.rows.tolist()}

    @property
    def xy(self) -> Array:
        return self.rows[:, :2]

    @property
    def signs(self) -> Array:
        return self.rows[:, 2]

    @property
    def X(self) -> pd.DataFrame:
        return pd.DataFrame(self.xy, columns=self.columns, copy=True)

    @property
    def y(self) -> pd.Series:
        return pd.Series(self.classes[(self.signs > 0).astype(int)], name=self.target)


def toy_points(name: str) -> Points:
    X, y = datasets.toy(name)
    return replace(unlabelled_points(X, y) if name == "wave" else points_of(X, y), source="")


def points_of(X: Any, y: Any, columns: Sequence[Any] | None = None, classes: Sequence[Any] | None = None) -> Points:
    """A user's table, cut down to the `columns` and the `classes` that they chose."""
    table = as_table(X)
    labels = as_labels(y, table.index)
    table = table[_two_columns(list(table.columns), columns)]
    kept = np.isin(labels, _two_classes(classes_of(labels, np.ones(len(labels))), classes))
    table, labels = table[kept], labels[kept]
    xy, both = _coordinates(table), np.unique(labels)
    target = getattr(y, "name", None)
    rows = np.column_stack([xy, np.where(labels == both[1], 1, -1)])
    names = _SIGNS if both.tolist() == [-1, 1] else [str(name) for name in both]
    return Points(rows, list(table.columns), "y" if target is None else target, both, names, source_of(rows, names))


def unlabelled_points(X: Any, y: Any, columns: Sequence[Any] | None = None) -> Points:
    """For a regression, one column and y. For one class, where y is None, two columns. All get the sign +1."""
    table = as_table(X)
    names, target = list(table.columns), getattr(y, "name", None) or "y"
    if y is None:
        table = table[_two_columns(names, columns)]
    else:
        asked = names if columns is None else [columns] if isinstance(columns, str) else list(columns)
        if len(asked) != 1 or asked[0] not in names or asked[0] == target:
            raise ValueError(
                "The playground draws a regression of y on one other column. "
                f"Choose it with columns= (--column in a command), from {listed(names, 20)}."
            )
        table = table[asked].copy()
        table[target] = as_targets(y, table.index)
    rows = np.column_stack([_coordinates(table), np.ones(len(table))])
    label = next(name for name in ("y", "class", "label") if name not in table)
    return Points(rows, list(table.columns), label, np.array([-1, 1]), _SIGNS, source_of(rows, _SIGNS), False)


def _coordinates(table: pd.DataFrame) -> Array:
    check_count(len(table))
    encoding = Encoding.of(table)
    if text := [table.columns[j] for j in encoding.levels]:
        raise ValueError(f"The playground draws columns of numbers, but {listed(text)} holds levels.")
    if np.abs(xy := encoding(table)).max() > LARGEST_NUMBER:
        raise LimitError(f"The playground draws numbers up to {LARGEST_NUMBER:g}. Give the columns in larger units.")
    return xy


def source_of(rows: Array, class_names: list[str]) -> str:
    return sha256(repr((rows.tolist(), class_names)).encode()).hexdigest()[:12]


def check_count(points: int) -> None:
    if points > MOST_POINTS:
        raise LimitError(
            f"The playground takes at most {MOST_POINTS} points, and these are {points:,}. Give it a random sample."
        )


def _two_columns(names: list[Any], chosen: Sequence[Any] | None) -> list[Any]:
    asked = names if chosen is None else [chosen] if isinstance(chosen, str) else list(chosen)
    if unknown := [name for name in asked if name not in names]:
        raise ValueError(f"There is no column {listed(unknown)}. The columns are {listed(names, 20)}.")
    if len(asked) != 2 or asked[0] == asked[1]:
        advice = "Choose them with columns= (--columns in a command), from" if len(names) > 1 else "There is only"
        raise ValueError(f"The playground draws two different columns. {advice} {listed(names, 20)}.")
    return asked


def _two_classes(found: NDArray[Any], chosen: Sequence[Any] | None) -> NDArray[Any]:
    """A command gives the classes as text, so they are compared as text."""
    names = [str(name) for name in found]
    asked = names if chosen is None else [str(name) for name in ([chosen] if isinstance(chosen, str) else chosen)]
    if unknown := [name for name in asked if name not in names]:
        raise ValueError(f"There is no class {listed(unknown)}. The classes are {listed(found, 20)}.")
    if len(set(asked)) != 2:
        raise ValueError(
            "The playground draws two different classes. "
            f"Choose them with classes= (--classes in a command), from {listed(found, 20)}."
        )
    return found[np.isin(names, asked)]
