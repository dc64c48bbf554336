"""A user's training data as checked numbers."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from margins.convex.arrays import Array, Indices
from margins.inputs.arrays import as_weights
from margins.inputs.frames import as_pandas
from margins.inputs.labels import as_labels, as_targets, classes_of, with_class_weights
from margins.inputs.tables import Encoding, as_table


@dataclass(frozen=True, eq=False)
class Sample:
    """`given` is the input, `rows` its encoded and scaled numbers, and `weights` includes the classes'.

    A regression has its y as `labels`, and one class has zeros there. Neither has `classes`.
    """

    given: pd.DataFrame | NDArray[Any]
    index: pd.Index
    encoding: Encoding
    rows: Array
    labels: NDArray[Any]
    classes: NDArray[Any]
    weights: Array

    @classmethod
    def read(
        cls,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None,
        class_weight: Any,
        scale: bool,
        task: str = "classification",
    ) -> "Sample":
        table = as_table(X := as_pandas(X))
        encoding = Encoding.of(table)
        rows = encoding(table)
        if task in ("regression", "one-class"):
            labels, classes = as_targets(y, table.index) if task == "regression" else np.zeros(len(rows)), np.zeros(0)
            weights = counts = as_weights(sample_weight, len(rows), "sample_weight")
        else:
            labels, counts = as_labels(y, table.index), as_weights(sample_weight, len(rows), "sample_weight")
            weights = with_class_weights(labels, counts, class_weight)
            classes = classes_of(labels, weights)
        if scale:
            encoding = encoding.scaled_on(rows, counts * (weights > 0))
            rows = (rows - encoding.centre) / encoding.spread
        given = table.copy() if table is X else table.to_numpy(copy=True)
        return cls(given, table.index, encoding, rows, labels, classes, weights)

    @property
    def y(self) -> Array:
        """With two classes, the labels as ±1. Without classes, the numbers themselves."""
        return np.where(self.labels == self.classes[1], 1.0, -1.0) if len(self.classes) else self.labels

    def repeated(self, copies: Indices, is_gram: bool) -> "Sample":
        """These rows, each of weight 1."""
        rows = self.rows[np.ix_(copies, copies)] if is_gram else self.rows[copies]
        return replace(
            self, index=self.index[copies], rows=rows, labels=self.labels[copies], weights=np.ones(len(copies))
        )
