"""The answer to any convex problem."""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from margins.convex.analysis.exact import Exact, exact_answer
from margins.convex.analysis.kkt import kkt_table
from margins.convex.arrays import Array
from margins.convex.solving.causes import FEW_DIGITS, INTEGER
from margins.convex.solving.certificate import Certificate
from margins.convex.statement import Statement
from margins.errors import UnavailableError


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

    def kkt(self) -> pd.DataFrame:
        """A row for each entry of each constraint: its slack, its multiplier, their product, and whether it is active.

        A cone is one entry, and a semidefinite constraint has one for each eigenvalue.
        """
        return kkt_table(self._statement(), self.values, self.multipliers)

    def exact(self) -> Exact:
        """For a small linear or quadratic program: the value, values and multipliers as Fractions.

        The KKT conditions are checked in exact arithmetic, with 0.1 read as 1/10. If they cannot be, it is an error.
        """
        return exact_answer(self._statement(), self.values)

    def warning(self) -> str | None:
        """The text of the CertificateWarning that this answer calls for, if any."""
        proof = self.certificate
        if proof.ok:
            return None
        if proof.bound is not None and proof.status == "feasible":
            return f"{INTEGER} Its value is {self.value:.8g}, and {proof.one_line()}."
        return f"This answer could not be certified: {proof.one_line()}. {proof.cause or FEW_DIGITS}"

    def _statement(self) -> Statement:
        if self.stated is None:
            raise UnavailableError("This answer does not keep its problem. Pass the formulation to margins.solve.")
        return self.stated()


def freeze(*values: object) -> None:
    for value in values:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False
