"""A multiplier as a price: how the optimal value changes as one constraint is shifted.

Let p*(u) be the least value when a constraint is loosened by u, and λ its optimal multiplier at u = 0. Then

    p*(u) ≥ p*(0) − λu

for every u, and where p* is smooth the line is its tangent (Boyd and Vandenberghe, §5.6). The table has both sides:
p*(u) by solving each shifted problem, and the line from the one multiplier.
"""

import warnings

import cvxpy as cp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.analysis.slack import EQUALITIES, INEQUALITIES, entry_multipliers_of, has_integers, loosened
from margins.convex.arrays import Array, listed
from margins.convex.internals import RSOC
from margins.convex.solving.as_written import InfeasibleError, UnboundedError, solve_as_written
from margins.convex.solving.certificate import Answer
from margins.convex.statement import Statement, by_id, on_new_variables, sense
from margins.errors import CertificateWarning, ModelError, SolveError


def sensitivity_table(original: Statement, constraint: str | cp.Constraint, shifts: ArrayLike) -> pd.DataFrame:
    """A row for each `shift`, with the optimal `value` there and the multiplier's `bound` on it."""
    key, steps = key_of(original, constraint), _checked_shifts(shifts)
    if has_integers(original.problem):
        raise ModelError("A problem with integer variables has no multipliers, so none of them is a price.")
    if not isinstance(original.constraints[key], EQUALITIES | INEQUALITIES | cp.SOC | RSOC | cp.PSD):
        raise ModelError(f"The constraint {key!r} has no side to shift. Write it as an inequality.")
    f = on_new_variables(original)
    sign = sense(f)
    base = _warned_about(solve_as_written(f), "With no shift")
    # Every entry is shifted alike, so their multipliers add up.
    by_entry = entry_multipliers_of(f.constraints[key], by_id(f, base.values), base.multipliers[key])
    multiplier = float(by_entry.sum().real)

    values = []
    for shift in steps:
        shifted = Statement(f.name, f.objective, {**f.constraints, key: loosened(f.constraints[key], shift)})
        where = f"At the shift {shift:g}"
        try:
            answer = _warned_about(solve_as_written(shifted, explain=False), where) if shift else base
            values.append(answer.value)
        except InfeasibleError:
            values.append(sign * np.inf)
        except UnboundedError:
            values.append(-sign * np.inf)
        except SolveError as error:
            warnings.warn(f"{where} the value is NaN. {error}", CertificateWarning, stacklevel=3)
            values.append(np.nan)
    table = pd.DataFrame({"shift": steps, "value": values, "bound": base.value - sign * multiplier * steps})
    table.attrs.update(constraint=key, multiplier=multiplier)
    return table


def _warned_about(answer: Answer, where: str) -> Answer:
    if doubt := answer.warning():
        warnings.warn(f"{where}: {doubt}", CertificateWarning, stacklevel=4)
    return answer


def key_of(f: Statement, constraint: object) -> str:
    """The name of a constraint that is given as itself, or by name."""
    for key, each in f.constraints.items():
        if constraint is each or (isinstance(constraint, str) and constraint == key):
            return key
    given = repr(constraint) if isinstance(constraint, str) else f"that {type(constraint).__name__}"
    raise ValueError(
        f"The problem has no constraint {given}. Pass one of its own cvxpy constraints, or a name: "
        f"{listed(f.constraints, 12) or 'it has none'}."
    )


def _checked_shifts(shifts: ArrayLike) -> Array:
    steps = np.atleast_1d(shifts)
    if steps.dtype.kind not in "iuf" or steps.ndim != 1 or not len(steps) or not np.isfinite(steps).all():
        raise ValueError(f"shifts is a list of finite numbers, such as [-1, 0, 1]; not {shifts!r}.")
    return steps.astype(float)
