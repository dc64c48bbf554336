"""The table of complementary slackness: each constraint's slack beside its multiplier.

At an optimum, slack × multiplier = 0 in every entry. An entry is active if its slack is 0. In floating point that
needs a scale, and the scale is the entry's own terms: 0.05 ≤ 0.1 is inactive, even beside an entry of size 1e9.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd

from margins.convex.analysis.slack import (
    EQUALITIES,
    Values,
    entry_multipliers_of,
    has_integers,
    largest_term,
    slack_of,
    value_at,
)
from margins.convex.arrays import EPS, Array, Mask
from margins.convex.internals import AffAtom, nonneg_wrap, nonpos_wrap
from margins.convex.solving.as_written import solve_as_written
from margins.convex.statement import Statement, by_id, by_name, with_leaves
from margins.convex.trees import Node, attribute_constraints, declared_attributes, is_declared
from margins.errors import SolveError, UnavailableError

_COLUMNS = ["constraint", "entry", "slack", "multiplier", "product", "active"]
_DECLARED = {
    "nonneg": "≥ 0",
    "nonpos": "≤ 0",
    "lower": "≥ its bound",
    "upper": "≤ its bound",
    "PSD": "⪰ 0",
    "NSD": "⪯ 0",
}
_CONSTRAINING_ATTRIBUTES = {"nonneg", "nonpos", "pos", "neg", "bounds", "PSD", "NSD"}

# A polished answer meets an active entry to about twelve digits of that entry's terms.
_ACTIVE = 1e-10
# An answer that is not polished stops short of its active entries, by up to this tolerance. Of such an entry's slack
# and multiplier one ought to be 0, and it is taken to be the one that is smaller on its own scale.
_UNPOLISHED = 1e-6
# Where all of an entry's terms should be 0, as in ξ ≥ 0, they give no scale. Then this is the scale, or this share of
# the largest variable if that is below 1.
_LEAST_SCALE = 0.01


def kkt_table(f: Statement, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> pd.DataFrame:
    """A row for each entry of each constraint, and of each variable's own bounds. The answer is given by name."""
    if has_integers(f.problem):
        raise UnavailableError("A problem with integer variables has no multipliers, and so no KKT conditions.")
    declared = dict(_declared_constraints(f))
    constraints = {**f.constraints, **declared}
    if declared:
        multipliers = _multipliers_without_attributes(Statement(f.name, f.objective, constraints))
    rows = []
    for key, slack, multiplier, active in complementarity(constraints, by_id(f, values), multipliers):
        for index in np.ndindex(slack.shape):
            entry = index if len(index) > 1 else sum(index)
            # An infinite slack times 0 counts as 0, and adding 0 makes −0 into 0.
            product = slack[index] * multiplier[index] + 0.0 if multiplier[index] else 0.0
            rows.append((key, entry, slack[index], multiplier[index], product, bool(active[index])))
    return pd.DataFrame(rows, columns=_COLUMNS)


def complementarity(
    constraints: Mapping[str, cp.Constraint], point: Values, multipliers: Mapping[str, Any]
) -> Iterator[tuple[str, Array, Array, Mask]]:
    """Each constraint's key, and for its entries: the slacks, the multipliers (or NaN), and which are active."""
    by_entry = {key: entry_multipliers_of(constraints[key], point, each) for key, each in multipliers.items()}
    largest_multiplier = max((np.abs(each).max(initial=0) for each in by_entry.values()), default=0)
    largest_value = max(np.abs(value).max(initial=0) for value in point.values())
    floor = _LEAST_SCALE * min(largest_value, 1)
    for key, constraint in constraints.items():
        slack = np.real_if_close(slack_of(constraint, point))
        multiplier = by_entry[key].reshape(slack.shape) if key in by_entry else np.full(slack.shape, np.nan)
        sizes = _entry_sizes(constraint, point, slack)

        scale = sizes + floor
        is_zero = slack <= _ACTIVE * scale
        is_near = slack <= _UNPOLISHED * max(largest_term(constraint, point), largest_value / 100)
        multiplier_outweighs = np.abs(multiplier) * scale > slack * largest_multiplier
        active = is_zero | (is_near & multiplier_outweighs) | isinstance(constraint, EQUALITIES)
        yield key, np.where(np.abs(slack) <= 4 * EPS * sizes, 0, slack), multiplier, np.asarray(active)


def _entry_sizes(constraint: cp.Constraint, point: Values, slack: Array) -> Array:
    """The size of the terms of each entry of the slack. A matrix's eigenvalues all share one."""
    sides = [np.nan_to_num(_magnitudes(side, point), posinf=0) for side in constraint.args]
    entrywise = [side.reshape(slack.shape) for side in sides if side.size == slack.size]
    return np.asarray(sum(entrywise) if entrywise else sides[0].max())


def _magnitudes(node: Node, point: Values) -> Array:
    """What each entry would come to if none of its terms cancelled: |A||x| + |b| for Ax + b."""
    if isinstance(node, AffAtom) and not node.is_constant():
        # A constant's own value keeps a sparse matrix sparse.
        sizes = (abs(x.value) if isinstance(x, cp.Constant) else _magnitudes(x, point) for x in node.args)
        node = node.copy(list(map(cp.Constant, sizes)))
    return np.abs(value_at(node, point))


def _declared_constraints(f: Statement) -> Iterator[tuple[str, cp.Constraint]]:
    """What attributes such as nonneg=True ask of the variables, as named constraints."""
    for called, x in by_name(f).items():
        for name, constraint in attribute_constraints(x).items():
            yield f"{called} {_DECLARED[name]}", constraint


def _multipliers_without_attributes(f: Statement) -> Mapping[str, Any]:
    """cvxpy gives no multiplier for an attribute, so the problem is solved again with the constraints in their place.

    Any optimal multipliers go with any optimal point, so those of this second solve serve the first.
    """
    answer = solve_as_written(with_leaves(f, {x.id: _unconstrained(x) for x in f.problem.variables()}))
    if not answer.certificate.ok:
        raise SolveError(
            f"The multipliers of the variables' own bounds could not be certified. {answer.certificate.cause}"
        )
    return answer.multipliers


def _unconstrained(x: cp.Variable) -> cp.Expression:
    """A new variable without x's bounds. It is still marked with x's sign, which the rules of convexity may need."""
    kept = {name: x.attributes[name] for name in set(declared_attributes(x)) - _CONSTRAINING_ATTRIBUTES}
    if is_declared(x, "PSD", "NSD"):
        kept["symmetric"] = True
    new = cp.Variable(x.shape, x.name(), **kept)
    if x.is_nonneg():
        return nonneg_wrap(new)
    return nonpos_wrap(new) if x.is_nonpos() else new
