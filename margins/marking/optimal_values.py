"""Optimal values that a mark can rest on."""

import pickle
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import fields, replace
from hashlib import sha256
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import has_integers
from margins.convex.conic.program import Compiled
from margins.convex.conic.proof import Assessed
from margins.convex.conic.search import Infeasible, Unbounded, search
from margins.convex.convexity import require_convex
from margins.convex.internals import Equality, Inequality
from margins.convex.solving.as_written import TOLERANCE, InfeasibleError, UnboundedError, certify, solve_as_written
from margins.convex.solving.certificate import Certificate
from margins.errors import SolveError
from margins.learning.formulation import Formulation

# Two certified values may each be 1e-6 from the optimum, and an optimum of 0 has no digits to compare.
_SAME_VALUE = 1e-5
_ZERO = 1e-8
_MOST_KEPT = 512
_LATEST: OrderedDict[bytes, Assessed] = OrderedDict()


class Optimum(NamedTuple):
    """As in convex analysis, the maximum over an empty set is −∞. The value is NaN if the solver gave none.

    `remark` says why it is not certified.
    """

    value: float
    is_certified: bool
    remark: str = ""

    def equals(self, value: float) -> bool:
        return self.is_certified and same_value(self.value, value)

    def falls_short_of(self, target: float, sense: int) -> bool:
        return self.is_certified and sense * (self.value - target) > 0 and not same_value(self.value, target)


def optimum(f: Formulation) -> Optimum:
    """The answer is left in the variables."""
    try:
        value, proof = _solved(f)
    except (Infeasible, InfeasibleError):
        return Optimum(sense(f) * np.inf, True)
    except (Unbounded, UnboundedError):
        return Optimum(-sense(f) * np.inf, True)
    except SolveError as error:
        return Optimum(np.nan, False, str(error))
    return Optimum(value, proof.ok, "" if proof.ok else f"The solver's answer has {proof.one_line()}.")


def _solved(f: Formulation) -> tuple[float, Certificate]:
    """As `solve_as_written`, but without its search for the constraints that conflict, which takes many solves."""
    if has_integers(f.problem) or not f.problem.variables():
        answer = solve_as_written(f, None, None)
        return answer.value, answer.certificate
    require_convex(f)
    compiled = Compiled(f.problem)
    found = _searched(compiled)
    with np.errstate(all="ignore"):
        f.problem.unpack(compiled.translate(found.point))
        return certify(f, found)


def _searched(compiled: Compiled) -> Assessed:
    """A teacher's problems come back for every answer that is marked, so the latest cone programs' points are kept."""
    parts = [getattr(compiled.program, field.name) for field in fields(compiled.program)]
    key = sha256(pickle.dumps([parts, compiled.has_plain_interior])).digest()
    found = _LATEST[key] = _LATEST.pop(key) if key in _LATEST else search(compiled, None, TOLERANCE)
    if len(_LATEST) > _MOST_KEPT:
        _LATEST.popitem(last=False)
    return found


def why_no_answer(f: Formulation) -> str:
    """Which constraints conflict, or which variables run off."""
    try:
        solve_as_written(f, None, None)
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

    for room in (1e-3, 1e-5):
        best = optimum(replace(f, constraints={key: loosened(each, room) for key, each in f.constraints.items()}))
        if best.falls_short_of(target, sense(f)):
            return best.value
    return None


def sense(f: Formulation) -> int:
    """1 for a minimum, and −1 for a maximum."""
    return 1 if isinstance(f.objective, cp.Minimize) else -1


def same_value(a: float, b: float) -> bool:
    return bool(np.isclose(a, b, rtol=_SAME_VALUE, atol=0)) or (is_zero(a) and is_zero(b))


def are_all_the_same(values: Sequence[float]) -> bool:
    return all(same_value(each, values[0]) for each in values)


def is_zero(value: float) -> bool:
    return bool(abs(value) <= _ZERO)
