"""Slater's condition: some point meets the affine constraints, and every other constraint strictly.

If it holds, a convex problem has no duality gap, and optimal multipliers exist (Boyd and Vandenberghe, §5.2.3). It is
decided by a phase I problem, which maximises the least slack:

    maximise t   subject to   the affine constraints,   slackᵢ(x) ≥ t for each other one,   t ≤ a cap

"Holds" rests on the point alone, which is checked in the constraints as they were written. "Fails" rests on the
optimum being 0 or less.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import (
    EQUALITIES,
    INEQUALITIES,
    Values,
    has_integers,
    largest_term,
    loosened,
    own_domain,
    slack_of,
    violation_of,
)
from margins.convex.arrays import EPS, listed
from margins.convex.convexity import require_convex
from margins.convex.solving.as_written import InfeasibleError, solve_as_written
from margins.convex.solving.certificate import Answer, own_copy, relative
from margins.convex.statement import Statement, by_id, by_name, declared_bounds, free_key, on_new_variables
from margins.convex.trees import attribute_constraints, walk
from margins.errors import ModelError, SolveError

NamedConstraints = dict[str, cp.Constraint]

_UNDECIDED = (
    "Slater's condition could not be decided in double precision: no strictly feasible point was found, and no proof "
    "that there is none. If such a point would be very large or very small, rescale the problem."
)
_INFEASIBLE = "the problem has no feasible point at all."
# Without a cap the slack could grow for ever. In large units a slack of 1 is lost in rounding, so the cap rises.
_CAPS = (1.0, 1e6, 1e12, 1e18)
_NO_SLACK = 1e-9  # the solver's precision: a best slack this near to 0 is 0
_FAR = 1e6  # a solver that stops this far out may have been on its way to a point further off
_CLEAR = 1000  # a slack is strict if it is this many times the rounding error and any affine constraint's violation


@dataclass(frozen=True, eq=False, repr=False)
class Slater:
    """The result of `slater`. It is true if Slater's condition holds.

    Attributes
    ----------
    holds : bool
        Whether the condition holds.
    point : dict or None
        If so, a strictly feasible point: each variable's value, by name.
    reason : str
        Why it holds or fails, in words.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(name="x")
    >>> found = mg.slater(cp.Problem(cp.Minimize(x), [x**2 <= 1]))
    >>> bool(found), bool(found.point["x"] ** 2 < 1)
    (True, True)
    """

    holds: bool
    point: Mapping[str, Any] | None
    reason: str

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        values = [f"  {name} = {np.array2string(np.asarray(x), precision=6)}" for name, x in (self.point or {}).items()]
        return "\n".join([f"Slater's condition {'holds' if self.holds else 'fails'}: {self.reason}", *values])


def find_slater_point(original: Statement) -> Slater:
    """Decide Slater's condition, or raise SolveError if double precision cannot."""
    require_convex(original, to_solve=True)
    if has_integers(original.problem):
        raise ModelError("Slater's condition is about convex problems, and this one has integer variables.")
    f = on_new_variables(original)
    affine, strict = _conditions(f)
    least = cp.Variable()
    tightened = {key: loosened(each, -least) for key, each in strict.items()}
    for cap in _CAPS:
        phase_one = Statement(f.name, cp.Maximize(least), {**affine, **tightened, least.name(): least <= cap})
        try:
            widest = solve_as_written(phase_one, explain=False)
        except InfeasibleError:
            return Slater(False, None, _INFEASIBLE)
        except SolveError:
            raise SolveError(_UNDECIDED) from None
        point = {name: _value_of(x) for name, x in zip(by_name(original), f.problem.variables(), strict=True)}
        tight = _not_strict(affine, strict, by_id(f, point))
        if not strict and widest.certificate.status != "failed":
            return Slater(True, point, "every constraint is affine, so a feasible point is enough.")
        if strict and not tight:
            return Slater(True, point, "this point meets the affine constraints, and the others strictly.")
        if widest.value < cap / 2:  # the cap did not hold it back
            break
    if widest.certificate.ok and widest.value < -_NO_SLACK:
        return Slater(False, None, _INFEASIBLE)
    if not tight or not _shows_no_slack(widest):
        raise SolveError(_UNDECIDED)
    return Slater(False, None, f"to the solver's precision, no feasible point is strictly inside {listed(tight)}.")


def _conditions(f: Statement) -> tuple[NamedConstraints, NamedConstraints]:
    """Those that need only hold, and those that must be strict. The inside of each function's domain is among them."""
    affine: NamedConstraints = {}
    strict: NamedConstraints = {}
    for key, each in f.constraints.items():
        is_affine = isinstance(each, EQUALITIES | INEQUALITIES) and all(side.is_affine() for side in each.args)
        (affine if is_affine else strict)[key] = each
    for x in f.problem.variables():
        for cone in filter(lambda each: isinstance(each, cp.PSD), attribute_constraints(x).values()):
            strict[f"the cone of {x.name()}"] = cone
    for node in walk(f.roots):
        for each in own_domain(node):
            key = free_key(f"the domain of {type(node).__name__}", affine | strict)
            if each.is_dcp():
                (affine if isinstance(each, EQUALITIES) else strict)[key] = each
    return affine, strict


def _value_of(x: cp.Variable) -> Any:
    """Its value in phase I. A variable that no constraint holds has none, and any within its bounds will do."""
    return own_copy(np.clip(np.zeros(x.shape), *declared_bounds(x)) if x.value is None else x.value)


def _not_strict(affine: NamedConstraints, strict: NamedConstraints, point: Values) -> list[str]:
    """The keys of the constraints whose slack at the point could be owed to rounding, or to a broken affine one."""
    violations = [relative(violation_of(each, point), largest_term(each, point)) for each in affine.values()]
    least_share = _CLEAR * max([EPS, *violations])
    return [
        key
        for key, each in strict.items()
        if not (slack_of(each, point) > least_share * largest_term(each, point)).all()
    ]


def _shows_no_slack(widest: Answer) -> bool:
    """Whether phase I shows that the best slack is 0.

    Where a function's domain has no inside there is no certificate, and a small gap at a near point must do.
    """
    proof = widest.certificate
    if proof.ok:
        return widest.value <= _NO_SLACK
    is_near = all(np.abs(x).max() < _FAR for x in widest.values.values())
    return abs(widest.value) <= _NO_SLACK and is_near and proof.gap <= proof.tolerance
