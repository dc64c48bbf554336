"""Whether a file's target suits a task: classes to tell apart, or numbers to predict."""

import numpy as np
import pandas as pd

from margins.convex.arrays import listed
from margins.inputs import limits
from margins.inputs.arrays import not_finite_error, row_word
from margins.inputs.columns import is_numeral
from margins.inputs.formats import FileError
from margins.inputs.sample import as_labels

_TO_REGRESSION = "To predict a number, add --task regression, or in Python use SupportVectorRegressor."


def require_classes(y: pd.Series) -> None:
    """Refuse a target of measurements: fractions, very many numbers, or numbers of which most occur once."""
    count = y.nunique()
    if y.dtype.kind in "iuf":
        require_numbers(y)
        lone = (y.value_counts() == 1).sum()
        if (y % 1 != 0).any() or count > min(max(20, len(y) / 2), limits.CLASSES) or lone > max(3, count / 2):
            raise FileError(
                f"The target {y.name!r} has {count:,} different numbers in {len(y):,} rows, from {y.min():g} to "
                f"{y.max():g}. They look like measurements, not classes. {_TO_REGRESSION}",
                task="regression",
            )
    elif count > max(20, len(y) / 2) and _mostly_numbers(y):
        require_numbers(y)
    as_labels(y, y.index)


def require_two_of_each(y: pd.Series) -> None:
    counts = y.value_counts().sort_index()
    if (counts == 1).any():
        label = counts.idxmin()
        otherwise = f" {_TO_REGRESSION}" if y.dtype.kind in "iuf" else ""
        raise ValueError(
            f"The class {listed([label])} has only one row, at {row_word(y.index)} {y.index[y == label][0]}, so it "
            "cannot be cross-validated. Correct it if it is misspelt, or delete the row if it is a total or a note."
            f"{otherwise}"
        )


def require_numbers(y: pd.Series) -> None:
    if len(stray := y[pd.to_numeric(y, errors="coerce").isna()]):
        commas = " For decimal commas, add --decimal , and try again." if "," in str(stray.iloc[0]) else ""
        raise ValueError(
            f"The target {y.name!r} is to hold numbers, but {row_word(y.index)} {stray.index[0]} has "
            f"{listed(stray[:1])}, which is not one.{commas}"
        )
    bad = ~np.isfinite(y.to_numpy(dtype=float))
    if bad.any():
        raise not_finite_error(bad[:, None], [y.name], y.index, "The target")


def _mostly_numbers(y: pd.Series) -> bool:
    return bool(y.map(is_numeral).mean() > 0.5)
