"""Several classes from two-class machines: one versus one, or one versus the rest."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from margins.convex.arrays import Array, Indices
from margins.engine.ranges import written_range
from margins.errors import BudgetError, UnavailableError
from margins.inputs.sample import Encoding, Sample


def machine_samples(sample: Sample, scheme: str, is_gram: bool) -> Iterator[tuple[Any, Sample]]:
    """Each machine's key, and its part of the scaled rows."""
    names = sample.encoding.names
    for key in combinations(sample.classes.tolist(), 2) if scheme == "ovo" else sample.classes.tolist():
        own = rows_of(sample, key)
        rows, labels = sample.rows, sample.labels == key if scheme == "ovr" else sample.labels[own]
        if scheme == "ovo":
            rows = rows[own]
            if is_gram:
                rows, names = rows[:, own], [sample.encoding.names[j] for j in own]
        index = sample.index[own]
        named = isinstance(sample.given, pd.DataFrame)
        part = replace(
            sample,
            given=pd.DataFrame(rows, index, names, copy=False) if named else rows,
            index=index,
            encoding=Encoding.of_numbers(names),
            rows=rows,
            labels=labels,
            classes=np.unique(labels),
            weights=sample.weights[own],
        )
        yield key, part


def rows_of(sample: Sample, key: Any) -> Indices:
    """The positions of the rows that one machine is fitted on."""
    if isinstance(key, tuple):
        return np.flatnonzero((sample.labels == key[0]) | (sample.labels == key[1]))
    return np.arange(len(sample.labels))


def describe(key: Any) -> str:
    return f"{key[0]} against {key[1]}" if isinstance(key, tuple) else f"{key} against the rest"


def tally(sample: Sample, values: dict[Any, Array]) -> Array:
    """A column per class: its votes, or its own machine's decision values."""
    if not isinstance(next(iter(values)), tuple):
        return np.column_stack(list(values.values()))
    votes = np.zeros((len(next(iter(values.values()))), len(sample.classes)))
    for (first, second), f in zip(combinations(range(len(sample.classes)), 2), values.values(), strict=True):
        votes[:, second] += f > 0
        votes[:, first] += f <= 0
    return votes


def named_error(error: Exception, key: Any, ranges: Callable[[], dict[Any, tuple[float, float]]]) -> Exception:
    """The error with the name of its machine and, if a budget is out of range, with every machine's range."""
    if key is None:
        return error
    error.args = (f"For {describe(key)}: {error}",)
    try:
        return _with_all_ranges(error, ranges()) if isinstance(error, BudgetError) else error
    except UnavailableError:  # only the text's own problems have a known range
        return error


def common_range(ranges: dict[Any, tuple[float, float]]) -> tuple[float, float]:
    return max(low for low, _ in ranges.values()), min(high for _, high in ranges.values())


def _with_all_ranges(error: BudgetError, ranges: dict[Any, tuple[float, float]]) -> BudgetError:
    """Every machine gets the same budget, so one machine's range is not advice enough."""
    low, high = common_range(ranges)
    lines = [f"  {describe(key)}: {written_range(*ends)}" for key, ends in ranges.items()]
    lines = lines if len(lines) <= 30 else [*lines[:30], f"  and {len(lines) - 30:,} more"]
    advice = f"A budget in {written_range(low, high)}, or any cost, suits them all."
    if low >= high:
        advice = "No budget suits them all, so give a cost."
    cause = str(error).partition(" Choose a budget in")[0]
    return BudgetError("\n".join([f"{cause} The machines' ranges are", *lines, advice]), low, high)
