"""Slater's condition: a point that meets the affine constraints, and every other one strictly."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import (
    EQUALITIES,
    INEQUALITIES,
    has_integers,
    largest_term,
    loosened,
    own_domain,
    slack_of,
)
from margins.convex.arrays import EPS, listed
from margins.convex.convexity import require_convex
from margins.convex.solving.answer import Answer
from margins.convex.solving.as_written import InfeasibleError, own_copy, require_parameter_values, solve_as_written
from margins.convex.statement import Restated, Statement, by_id, by_name, declared_bounds, on_new_variables
from margins.convex.trees import walk
from margins.errors import ModelError, SolveError

_UNDECIDED = (
    "Slater's condition could not be decided in double precision: no strictly feasible point was found, and no proof "
    "that there is none. If such a point would be very large or very small, rescale the problem."
)
_NO_SLACK = 1e-9
_FAR = 1e6
_CLEAR = 1000  # a slack is strict if it is this many times the rounding error and the miss of an affine constraint


@dataclass(frozen=True, eq=False, repr=False)
class Slater:
    """Whether Slater's condition `holds`. If so, `point` is a strictly feasible one, by variable; otherwise None."""

    holds: bool
    point: Mapping[str, Any] | None
    reason: str

    def __bool__(self) -> bool:
        return self.holds

    def __repr__(self) -> str:
        values = [f"  {name} = {np.array2string(np.asarray(x), precision=6)}" for name, x in (self.point or {}).items()]
        return "\n".join([f"Slater's condition {'holds' if self.holds else 'fails'}: {self.reason}", *values])


def find_slater_point(original: Statement) -> Slater:
    """Maximises the least slack, and then checks the point in the constraints as they were written."""
    require_parameter_values(original)
    require_convex(original)
    if has_integers(original.problem):
        raise ModelError("Slater's condition is about convex problems, and this one has integer variables.")
    f = on_new_variables(original)
    affine, strict = _conditions(f)
    least = cp.Variable()
    try:
        tightened = {key: loosened(each, -least) for key, each in strict.items()}
    except NotImplementedError as error:
        raise ModelError(f"Slater's condition cannot be checked here: {error}.") from None
    # Without a cap the slack could grow for ever. In large units a slack of 1 is lost in rounding, so the cap rises.
    for cap in (1.0, 1e6, 1e12, 1e18):
        widest = Restated(f.name, cp.Maximize(least), {**affine, **tightened, least.name(): least <= cap})
        try:
            found = solve_as_written(widest, None, None)
        except InfeasibleError:
            return Slater(False, None, "the problem has no feasible point at all.")
        except SolveError:
            raise SolveError(_UNDECIDED) from None
        point = {name: _any_value(x) if x.value is None else own_copy(x.value) for name, x in by_name(f).items()}
        tight = _not_strict(affine, strict, by_id(f, point))
        if not strict and found.certificate.status != "failed":
            return Slater(True, point, "every constraint is affine, so a feasible point is enough.")
        if strict and not tight:
            return Slater(True, point, "this point meets the affine constraints, and the others strictly.")
        if found.value < cap / 2:
            break
    if found.certificate.ok and found.value < -_NO_SLACK:
        return Slater(False, None, "the problem has no feasible point at all.")
    if not tight or not _shows_no_slack(found):
        raise SolveError(_UNDECIDED)
    return Slater(False, None, f"to the solver's precision, no feasible point is strictly inside {listed(tight)}.")


def _shows_no_slack(found: Answer) -> bool:
    """Whether the best slack is 0. A solver that stops short of 0, or far away, may have missed a point further off.

    Where a function's domain has no inside there is no certificate, and the KKT conditions must do.
    """
    if found.certificate.ok:
        return found.value <= _NO_SLACK
    is_near = all(np.abs(x).max() < _FAR for x in found.values.values())
    return abs(found.value) <= _NO_SLACK and is_near and found.certificate.gap <= found.certificate.tolerance


def _conditions(f: Statement) -> tuple[dict[str, cp.Constraint], dict[str, cp.Constraint]]:
    """Those that need only hold, and those that must be strict. The inside of each function's domain is among them."""
    affine: dict[str, cp.Constraint] = {}
    strict: dict[str, cp.Constraint] = {}
    for key, each in f.constraints.items():
        is_affine = isinstance(each, EQUALITIES | INEQUALITIES) and all(side.is_affine() for side in each.args)
        (affine if is_affine else strict)[key] = each
    for node in walk([f.objective, *f.constraints.values()]):
        if isinstance(node, cp.Variable) and (node.attributes["PSD"] or node.attributes["NSD"]):
            strict[f"the cone of {node.name()}"] = node >> 0 if node.attributes["PSD"] else node << 0
        for each in own_domain(node):
            key = f"the domain of {type(node).__name__}"
            while key in affine or key in strict:
                key += " "
            if each.is_dcp():
                (affine if isinstance(each, EQUALITIES) else strict)[key] = each
    return affine, strict


def _any_value(x: cp.Variable) -> Any:
    """For a variable that no constraint holds."""
    return np.clip(np.zeros(x.shape), *declared_bounds(x))[()]


def _not_strict(affine: dict[str, cp.Constraint], strict: dict[str, cp.Constraint], point: dict[int, Any]) -> list[str]:
    miss = EPS
    for each in affine.values():
        slack = slack_of(each, point)
        broken = float(np.max(np.abs(slack) if isinstance(each, EQUALITIES) else -slack, initial=0))
        miss = max(miss, broken and broken / largest_term(each, point))
    return [
        key.strip()
        for key, each in strict.items()
        if not (slack_of(each, point) > _CLEAR * miss * largest_term(each, point)).all()
    ]
