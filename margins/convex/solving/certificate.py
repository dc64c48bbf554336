"""The answer to any convex problem, and the certificate that proves it optimal.

A feasible point and feasible multipliers bracket the optimum: D ≤ p* ≤ P, where P is the primal's value and D the
dual's. So if the Karush–Kuhn–Tucker (KKT) conditions hold and the duality gap P − D is small, the answer is optimal.
The certificate holds those figures. They are computed from the answer's own numbers, and never read from the solver.
"""

from collections.abc import Callable, Mapping
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse

from margins.convex.analysis.exact import Exact, exact_answer
from margins.convex.arrays import Array
from margins.convex.display import html_report
from margins.convex.solving.causes import FEW_DIGITS, INTEGER
from margins.convex.statement import Statement
from margins.errors import UnavailableError

ERROR_BOUND = "error bound"
# A point can fail on these residuals and still be feasible. Every other one measures a constraint.
_OPTIMALITY = ("stationarity", "dual feasibility", "complementary slackness", ERROR_BOUND)
_VERDICTS = {"optimal": "certified", "feasible": "feasible, NOT certified", "failed": "NOT certified"}


@dataclass(frozen=True, repr=False)
class Certificate:
    """The evidence that an answer is optimal, or how far it falls short. It prints as a report.

    The dual's value D is a bound on the primal's value P. So if the constraints hold and P − D is small, no other point
    is much better. The figures are computed from the answer's own numbers, and never taken from the solver.

    Attributes
    ----------
    ok : bool
        Whether the answer is proved optimal: the gap and every residual are within the tolerance, and the violation is
        within its square root.
    status : {"optimal", "feasible", "failed"}
        "optimal" if `ok`; "feasible" if the answer only meets the constraints; and otherwise "failed".
    gap : float
        The relative duality gap, |P − D| / max(|P|, |D|). An integer problem has no dual, so its gap is NaN.
    residuals : dict
        By name, the relative error in each of the Karush–Kuhn–Tucker (KKT) conditions of optimality, and in each
        constraint that you stated.
    violation : float
        How far the KKT conditions are broken at the worst row, on the scale of the decision function.
    tolerance : float
        What those figures are held to. It is the `tol` of the estimator or of `solve`.
    bound : float or None
        For an integer problem, its solver's bound on the optimum.
    cause : str
        If there is no proof, the likely reason.

    Examples
    --------
    >>> import margins as mg
    >>> certificate = mg.SupportVectorClassifier().fit(*mg.datasets.toy("overlapping")).certificate_
    >>> certificate.status, certificate.tolerance, bool(certificate.gap < 1e-8)
    ('optimal', 1e-08, True)
    """

    gap: float
    residuals: dict[str, float]
    violation: float
    tolerance: float
    bound: float | None = None
    cause: str = ""

    @property
    def ok(self) -> bool:
        """Whether the gap and every residual are within the tolerance, and the violation within its square root.

        Near a smooth optimum the value's error is the square of the point's, and hence the root.
        """
        are_small = all(figure <= self.tolerance for figure in (self.gap, *self.residuals.values()))
        return are_small and bool(self.violation <= self.tolerance**0.5)

    @property
    def status(self) -> Literal["optimal", "feasible", "failed"]:
        """Whether the answer is proved optimal, or only meets the constraints, or does neither."""
        if self.ok:
            return "optimal"
        is_feasible = all(figure <= self.tolerance or name in _OPTIMALITY for name, figure in self.residuals.items())
        return "feasible" if is_feasible else "failed"

    @property
    def verdict(self) -> str:
        return _VERDICTS[self.status]

    def one_line(self) -> str:
        """The main figures, for a message."""
        name = max(self.residuals, key=self.residuals.__getitem__, default="none")
        residual = f"largest residual {self.residuals.get(name, 0):.1e} ({name})"
        if self.bound is not None:
            return f"the solver's bound on the optimum is {self.bound:.8g}, {residual}, tolerance {self.tolerance:g}"
        return (
            f"duality gap {self.gap:.1e}, {residual}, KKT violation {self.violation:.1e}, tolerance {self.tolerance:g}"
        )

    def __repr__(self) -> str:
        title, rows, notes = self._report()
        return "\n".join([title, *(f"  {name:<25} {figure}" for name, figure in rows), *notes])

    def _repr_html_(self) -> str:
        title, rows, notes = self._report()
        return html_report(title, rows, notes=notes)

    def _report(self) -> tuple[str, list[tuple[str, str]], list[str]]:
        figures = [("gap", self.gap), *self.residuals.items(), ("violation", self.violation)]
        rows = [(name, f"{value:.1e}") for name, value in figures if self.bound is None or not np.isnan(value)]
        if self.bound is not None:
            rows.append(("bound, from the solver", f"{self.bound:.8g}"))
        title = f"{self.verdict[0].upper()}{self.verdict[1:]} at tolerance {self.tolerance:g}"
        return title, rows, [self.cause] if self.cause else []


@dataclass(frozen=True, eq=False, repr=False)
class Answer:
    """What solving a problem gives: the optimal `value`, its `certificate`, and the `method` that found it.

    A summary shows the method up to its first semicolon. The rest is detail, for someone who studies the solver.

    `values` has the variables and `multipliers` the constraints, by name and in the problem's order. For a derived
    dual, `primal` holds the values of the primal's variables. The arrays are read-only.

    `stated` gives the problem. Where only arrays are kept, it states the problem again, with new variables.
    `cone_multipliers` has one for each row of the compiled cone program, if that was solved. A `polished` answer meets
    its active constraints to rounding error, and not only to the solver's tolerance.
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

    def statement(self) -> Statement:
        """The problem that this answers, at the parameters that it was solved at."""
        if self.stated is None:
            raise UnavailableError("This answer does not keep its problem. Pass the formulation to margins.solve.")
        return self.stated()

    def exact(self) -> Exact:
        """Find the optimum of a small linear or quadratic program in exact fractions.

        The optimality conditions are checked in exact arithmetic, with 0.1 read as 1/10. If there are several optima,
        this one need not be the solver's.

        Returns
        -------
        Exact
            The value, the variables and the multipliers.

        Raises
        ------
        SolveError
            If no exact optimum can be confirmed.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import margins as mg
        >>> x = cp.Variable(name="x")
        >>> print(mg.solve(mg.Formulation("bowl", cp.Minimize(x**2), {"floor": 3 * x >= 1})).exact())
        Exact value 1/9; the KKT conditions hold in exact arithmetic
          x = 1/3
          multiplier of floor: 2/9
        """
        return exact_answer(self.statement(), self.values)

    def warning(self) -> str | None:
        """The text of the CertificateWarning that this answer calls for, if any."""
        proof = self.certificate
        if proof.ok:
            return None
        if proof.bound is not None and proof.status == "feasible":
            return f"{INTEGER} Its value is {self.value:.8g}, and {proof.one_line()}."
        return f"This answer could not be certified: {proof.one_line()}. {proof.cause or FEW_DIGITS}"


def own_copy(value: Any, unit: float = 1.0) -> Any:
    """cvxpy's value, divided by `unit`, as a number or a new array; or a list of them for a cone's multiplier."""
    if isinstance(value, list):
        return [own_copy(part, unit) for part in value]
    dense = value.toarray() if issparse(value) else np.asarray(value)
    array = dense / unit + 0.0  # adding 0 makes −0 into 0
    return array if array.ndim else array.item()


def freeze(*values: object) -> None:
    """Make the arrays among these read-only, so that an answer cannot change after it is certified."""
    for value in values:
        if isinstance(value, np.ndarray):
            value.flags.writeable = False


def relative(value: float, scale: float) -> float:
    """|value| / scale, with 0/0 as 0."""
    if scale > 0:
        return float(abs(value) / scale)
    return np.inf if value else 0.0
