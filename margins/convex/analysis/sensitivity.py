"""A multiplier as a price: the optimal value as one constraint is shifted, and the bound that its multiplier gives."""

import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.analysis.slack import EQUALITIES, INEQUALITIES, has_integers, loosened, price_of
from margins.convex.arrays import Array, listed
from margins.convex.solving.answer import Answer
from margins.convex.solving.as_written import (
    InfeasibleError,
    UnboundedError,
    require_parameter_values,
    solve_as_written,
)
from margins.convex.statement import Restated, Statement, by_id, on_new_variables
from margins.errors import CertificateWarning, ModelError, SolveError


def sensitivity_table(original: Statement, constraint: str | cp.Constraint, shifts: ArrayLike) -> pd.DataFrame:
    key, steps = _name_of(original, constraint), _checked(shifts)
    require_parameter_values(original)
    if has_integers(original.problem):
        raise ModelError("A problem with integer variables has no multipliers, so none of them is a price.")
    if not isinstance(original.constraints[key], EQUALITIES | INEQUALITIES | cp.SOC | cp.PSD):
        raise ModelError(f"The constraint {key!r} has no side to shift. Write it as an inequality.")
    f = on_new_variables(original)
    sign = 1 if isinstance(f.objective, cp.Minimize) else -1
    base = _solved(f, "With no shift")
    price = float(np.real(price_of(f.constraints[key], by_id(f, base.values), base.multipliers[key]).sum()))

    values = []
    for shift in steps:
        shifted = Restated(f.name, f.objective, {**f.constraints, key: loosened(f.constraints[key], shift)})
        try:
            values.append(_solved(shifted, f"At the shift {shift:g}").value if shift else base.value)
        except InfeasibleError:
            values.append(sign * np.inf)
        except UnboundedError:
            values.append(-sign * np.inf)
        except SolveError as error:
            warnings.warn(f"At the shift {shift:g} the value is NaN. {error}", CertificateWarning, stacklevel=3)
            values.append(np.nan)
    table = pd.DataFrame({"shift": steps, "value": values, "bound": base.value - sign * price * steps})
    table.attrs.update(constraint=key, multiplier=price)
    return table


def _solved(f: Statement, where: str) -> Answer:
    answer = solve_as_written(f, None, None)
    if doubt := answer.warning():
        warnings.warn(f"{where}: {doubt}", CertificateWarning, stacklevel=4)
    return answer


def _name_of(f: Statement, constraint: object) -> str:
    for key, each in f.constraints.items():
        if constraint is each or (isinstance(constraint, str) and constraint == key):
            return key
    given = repr(constraint) if isinstance(constraint, str) else f"that {type(constraint).__name__}"
    raise ValueError(
        f"The problem has no constraint {given}. Pass one of its own cvxpy constraints, or a name: "
        f"{listed(f.constraints, 12) or 'it has none'}."
    )


def _checked(shifts: ArrayLike) -> Array:
    steps = np.atleast_1d(shifts)
    if steps.dtype.kind not in "iuf" or steps.ndim != 1 or not len(steps) or not np.isfinite(steps).all():
        raise ValueError(f"shifts is a list of finite numbers, such as [-1, 0, 1]; not {shifts!r}.")
    return steps.astype(float)
