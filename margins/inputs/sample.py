"""A user's training data as checked numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from margins.convex.arrays import Array
from margins.inputs.arrays import as_weights
from margins.inputs.frames import as_pandas
from margins.inputs.labels import as_labels, classes_of, with_class_weights
from margins.inputs.tables import Encoding, as_table


@dataclass(frozen=True, eq=False)
class Sample:
    """`given` is the input, `rows` its encoded and scaled numbers, and `weights` includes the classes'."""

    given: pd.DataFrame | NDArray[Any]
    index: pd.Index
    encoding: Encoding
    rows: Array
    labels: NDArray[Any]
    classes: NDArray[Any]
    weights: Array

    @classmethod
    def read(cls, X: Any, y: Any, sample_weight: ArrayLike | None, class_weight: Any, scale: bool) -> "Sample":
        table = as_table(X := as_pandas(X))
        encoding = Encoding.of(table)
        rows, labels = encoding(table), as_labels(y, table.index)
        counts = as_weights(sample_weight, len(rows), "sample_weight")
        weights = with_class_weights(labels, counts, class_weight)
        classes = classes_of(labels, weights)
        if scale:
            encoding = encoding.scaled_on(rows, counts * (weights > 0))
            rows = (rows - encoding.centre) / encoding.spread
        given = table.copy() if table is X else table.to_numpy(copy=True)
        return cls(given, table.index, encoding, rows, labels, classes, weights)

    @property
    def y(self) -> Array:
        """With two classes, the labels as ±1."""
        return np.where(self.labels == self.classes[1], 1.0, -1.0)
