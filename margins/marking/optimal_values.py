"""Optimal values that a mark can rest on: only a certified one counts."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.convexity import require_convex
from margins.convex.internals import Equality, Inequality
from margins.convex.solving.as_written import InfeasibleError, UnboundedError, solve_as_written
from margins.convex.statement import sense
from margins.errors import ModelError, SolveError
from margins.learning.formulation import Formulation

_SAME_VALUE = 1e-5  # two certified values may each be 1e-6 from the optimum, relatively
_ZERO = 1e-8  # an optimum of 0 has no digits to compare
# How far constraints are loosened: much, so that the solve is easy, and then little, so that the bound is close.
_ROOMS = (1e-3, 1e-5)


class Optimum(NamedTuple):
    """A problem's optimal value. `remark` says why it is not certified, if it is not.

    As in convex analysis, the maximum over an empty set is −∞. The value is NaN if the solver gave none.
    """

    value: float
    is_certified: bool
    remark: str = ""

    def equals(self, value: float) -> bool:
        return self.is_certified and same_value(self.value, value)

    def falls_short_of(self, target: float, sense: int) -> bool:
        """Whether it is surely worse than the target, for a minimum (1) or a maximum (−1)."""
        return self.is_certified and sense * (self.value - target) > 0 and not same_value(self.value, target)


def optimum(f: Formulation) -> Optimum:
    """Solve the problem, and leave the answer in its variables."""
    try:
        answer = solve_as_written(f, explain=False)
    except InfeasibleError:
        return Optimum(sense(f) * np.inf, True)
    except UnboundedError:
        return Optimum(-sense(f) * np.inf, True)
    except SolveError as error:
        return Optimum(np.nan, False, str(error))
    proof = answer.certificate
    return Optimum(answer.value, proof.ok, "" if proof.ok else f"The solver's answer has {proof.one_line()}.")


def how_to_respell(f: Formulation) -> str:
    """Nothing, if cvxpy's rules take the problem. One that they refuse may still be right on paper."""
    try:
        require_convex(f)
    except ModelError as error:
        return f"As it is written it cannot be solved, so it may be right or wrong. {error}"
    return ""


def why_no_answer(f: Formulation) -> str:
    """Which constraints conflict, or which variables run off."""
    try:
        solve_as_written(f)
    except SolveError as error:
        return str(error)
    return ""


def bound_short_of(f: Formulation, target: float) -> float | None:
    """A certified bound which shows that the problem cannot do as well as the target, if one is found.

    With no strictly feasible point there is no certificate. Loosening the constraints gives one, and can only help.
    """

    def loosened(constraint: cp.Constraint, room: float) -> cp.Constraint:
        if isinstance(constraint, Equality):
            return cp.abs(constraint.expr) <= room
        return constraint.expr <= room if isinstance(constraint, Inequality) else constraint

    for room in _ROOMS:
        best = optimum(replace(f, constraints={key: loosened(each, room) for key, each in f.constraints.items()}))
        if best.falls_short_of(target, sense(f)):
            return best.value
    return None


def same_value(a: float, b: float) -> bool:
    return bool(np.isclose(a, b, rtol=_SAME_VALUE, atol=0)) or (is_zero(a) and is_zero(b))


def are_all_the_same(values: Sequence[float]) -> bool:
    return all(same_value(each, values[0]) for each in values)


def is_zero(value: float) -> bool:
    return bool(abs(value) <= _ZERO)
