"""The proof that an answer is optimal, computed from its numbers and never read from the solver."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from margins.convex.arrays import is_number
from margins.convex.display import html_report

ERROR_BOUND = "error bound"
_OPTIMALITY = ("stationarity", "dual feasibility", "complementary slackness", ERROR_BOUND)


@dataclass(frozen=True, repr=False)
class Certificate:
    """How far an answer is from optimal.

    `gap` is |P − D| / max(|P|, |D|), for the values of the primal and the dual. `residuals` are relative: one for
    each KKT condition, and one for each stated constraint. `violation` is a miss of the KKT conditions on the
    scale of f. An integer problem has no dual: its gap is NaN, and `bound` is its solver's bound on the optimum.
    `cause` is the likely reason why there is no proof, or says that no multiplier exists.
    """

    gap: float
    residuals: dict[str, float]
    violation: float
    tolerance: float
    bound: float | None = None
    cause: str = ""

    @property
    def status(self) -> Literal["optimal", "feasible", "failed"]:
        """Whether the answer is proved optimal, or only meets the constraints, or does neither."""
        unmet = [name for name, residual in self.residuals.items() if not residual <= self.tolerance]
        if not unmet and self.gap <= self.tolerance and self.violation <= self.tolerance**0.5:
            return "optimal"
        return "feasible" if all(name in _OPTIMALITY for name in unmet) else "failed"

    @property
    def ok(self) -> bool:
        """The gap and every residual are within the tolerance, and the violation within its square root."""
        return self.status == "optimal"

    @property
    def verdict(self) -> str:
        return "certified" if self.ok else "feasible, NOT certified" if self.status == "feasible" else "NOT certified"

    def one_line(self) -> str:
        name = max(self.residuals, key=self.residuals.__getitem__, default="none")
        residual = f"largest residual {self.residuals.get(name, 0):.1e} ({name})"
        if self.bound is not None:
            return f"the solver's bound on the optimum is {self.bound:.8g}, {residual}, tolerance {self.tolerance:g}"
        return (
            f"duality gap {self.gap:.1e}, {residual}, KKT violation {self.violation:.1e}, tolerance {self.tolerance:g}"
        )

    def __repr__(self) -> str:
        title, rows = self._report()
        return "\n".join([title, *(f"  {name:<25} {figure}" for name, figure in rows), *filter(None, [self.cause])])

    def _repr_html_(self) -> str:
        return html_report(*self._report(), notes=filter(None, [self.cause]))

    def _report(self) -> tuple[str, list[tuple[str, str]]]:
        figures = [("gap", self.gap), *self.residuals.items(), ("violation", self.violation)]
        rows = [(name, f"{value:.1e}") for name, value in figures if self.bound is None or not np.isnan(value)]
        if self.bound is not None:
            rows.append(("bound, from the solver", f"{self.bound:.8g}"))
        return f"{self.verdict[0].upper()}{self.verdict[1:]} at tolerance {self.tolerance:g}", rows


def checked_tolerance(tol: float | None, default: float) -> float:
    if tol is not None and not (is_number(tol) and 0 < tol < 1):
        raise ValueError(f"tol is a relative duality gap, so it lies between 0 and 1; it is {tol!r}.")
    return default if tol is None else float(tol)


def relative(value: float, scale: float) -> float:
    """|value| / scale, with 0/0 as 0."""
    return float(abs(value) / scale) if scale > 0 else (np.inf if value else 0.0)
