"""The answer to any convex problem."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.convex.solving.certificate import Certificate
from margins.convex.statement import Statement


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """The optimal `value`, the `values` of the variables and the `multipliers` of the constraints, by name and in the
    problem's order. For a derived dual, `primal` holds the values of the primal's variables.

    `stated` gives the problem. Where only arrays are kept, it states the problem again, with new variables.
    `cone_multipliers` has one for each row of the compiled cone program, if that was solved.
    """

    value: float
    certificate: Certificate
    method: str
    _: KW_ONLY
    values: Mapping[str, Any] = field(default_factory=dict)
    multipliers: Mapping[str, Any] = field(default_factory=dict)
    primal: Mapping[str, Any] | None = None
    polished: bool = False
    stated: Callable[[], Statement] | None = None
    cone_multipliers: Array | None = None

    def __post_init__(self) -> None:
        freeze(*self.values.values(), *self.multipliers.values(), *(self.primal or {}).values())


def freeze(*values: object) -> None:
    for value in values:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
