"""The types of arrays, and small helpers for numbers, that every layer uses."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

EPS = float(np.finfo(float).eps)  # 2.2e-16: the gap between 1 and the next double, and the unit of rounding error


def listed(items: Any, most: int = 5) -> str:
    """The first few items, for a message."""
    items = list(items)
    shown = ", ".join(repr(plain(item)) for item in items[:most])
    if len(items) > most:
        shown += f" and {len(items) - most:,} more"
    return shown


def plain(value: Any) -> Any:
    """A NumPy scalar as the Python value, which prints without its type."""
    return value.item() if isinstance(value, np.generic) else value
