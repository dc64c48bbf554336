"""Which of the text's problems a model has turned out to be, so that it is not probed for every machine and fold."""

from collections.abc import Callable

import numpy as np

from margins.convex.arrays import Array
from margins.learning.family import Member


class Recognition:
    """A model might depend on the sample's size, classes or weights. So a finding carries over only to a sample that
    is like a probed one in these, or whose size lies among those of three or more that differ.
    """

    def __init__(self) -> None:
        self._found: dict[str, dict[tuple[float, ...], Member | None]] = {}

    def member(self, key: str, y: Array, weights: Array, probe: Callable[[], Member | None]) -> Member | None:
        found = self._found.get(key, {})
        kind = (len(y), int(np.count_nonzero(y > 0)), weights.min(), weights.max())
        if kind in found:
            return found[kind]
        if len(found) >= 3 and min(found)[0] <= len(y) <= max(found)[0]:
            first, *others = found.values()
            if all(each == first for each in others):
                return first
        member = probe()
        self._found[key] = found | {kind: member}  # a new dict, since another thread may be reading the old one
        return member
