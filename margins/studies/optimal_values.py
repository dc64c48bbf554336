"""Optimal values that a mark can rest on."""

from dataclasses import replace
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality

from margins.convex.solving.as_written import InfeasibleError, UnboundedError, solve_as_written
from margins.errors import SolveError
from margins.learning.formulation import Formulation

# Two certified values may each be 1e-6 from the optimum, and an optimum of 0 has no digits to compare.
_SAME_VALUE = 1e-5
_ZERO = 1e-8


class Optimum(NamedTuple):
    """As in convex analysis, the maximum over an empty set is −∞. The value is NaN if the solver gave none.

    `remark` says why it is not certified, or why it is infinite.
    """

    value: float
    is_certified: bool
    remark: str = ""

    def equals(self, value: float) -> bool:
        return self.is_certified and same_value(self.value, value)


def optimum(f: Formulation) -> Optimum:
    try:
        answer = solve_as_written(f, None, None)
    except InfeasibleError as error:
        return Optimum(sense(f) * np.inf, True, str(error))
    except UnboundedError as error:
        return Optimum(-sense(f) * np.inf, True, str(error))
    except SolveError as error:
        return Optimum(np.nan, False, str(error))
    proof = answer.certificate
    return Optimum(answer.value, proof.ok, "" if proof.ok else f"The solver's answer has {proof.one_line()}.")


def bound_short_of(f: Formulation, target: float) -> float | None:
    """A certified bound which shows that the problem cannot do as well as the target, if one is found.

    With no strictly feasible point there is no certificate. Loosening the constraints gives one, and can only help.
    """

    def loosened(constraint: cp.Constraint, room: float) -> cp.Constraint:
        if isinstance(constraint, Equality):
            return cp.abs(constraint.expr) <= room
        return constraint.expr <= room if isinstance(constraint, Inequality) else constraint

    for room in (1e-3, 1e-5):
        best = optimum(replace(f, constraints={key: loosened(each, room) for key, each in f.constraints.items()}))
        if best.is_certified and sense(f) * (best.value - target) > 0 and not same_value(best.value, target):
            return best.value
    return None


def sense(f: Formulation) -> int:
    """1 for a minimum, and −1 for a maximum."""
    return 1 if isinstance(f.objective, cp.Minimize) else -1


def same_value(a: float, b: float) -> bool:
    return bool(np.isclose(a, b, rtol=_SAME_VALUE, atol=0)) or (is_zero(a) and is_zero(b))


def is_zero(value: float) -> bool:
    return bool(abs(value) <= _ZERO)
