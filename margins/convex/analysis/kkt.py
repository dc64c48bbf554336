"""The table of complementary slackness: each constraint's slack beside its multiplier."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd

from margins.convex.analysis.slack import EQUALITIES, has_integers, largest_term, price_of, slack_of
from margins.convex.conic.program import Compiled
from margins.convex.conic.search import search
from margins.convex.internals import Inequality
from margins.convex.statement import Restated, Statement, by_id, declared_bounds, with_leaves
from margins.convex.trees import evaluate
from margins.errors import SolveError, UnavailableError

_COLUMNS = ["constraint", "entry", "slack", "multiplier", "product", "active"]
_SIGNS = ("nonneg", "nonpos", "pos", "neg", "bounds", "PSD", "NSD")


def kkt_table(f: Statement, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> pd.DataFrame:
    if has_integers(f.problem):
        raise UnavailableError("A problem with integer variables has no multipliers, and so no KKT conditions.")
    point = by_id(f, values)
    if any(x.attributes[name] for x in f.problem.variables() for name in _SIGNS):
        f, point = _with_attributes_as_constraints(f, point)
        multipliers = _multipliers_of(f)
    slacks = {key: np.real_if_close(slack_of(each, point)) for key, each in f.constraints.items()}
    prices = {
        key: price_of(each, point, multipliers[key]).reshape(slacks[key].shape)
        if key in multipliers
        else np.full(slacks[key].shape, np.nan)
        for key, each in f.constraints.items()
    }
    largest_value = max(np.abs(value).max(initial=0) for value in point.values())
    largest_price = max((np.abs(np.nan_to_num(price)).max(initial=0) for price in prices.values()), default=0)
    rows = []
    for key, constraint in f.constraints.items():
        slack, price, size = slacks[key], prices[key], largest_term(constraint, point)
        # An unpolished answer stops short of its active constraints. Their prices tell them from nearby ones.
        near = np.where(np.abs(price) > 1e-6 * largest_price, 1e-6, 1e-10) * max(size, 1e-2 * largest_value)
        if isinstance(constraint, Inequality):
            near = np.maximum(near, 1e-8 * np.abs(evaluate(constraint.args[0], point)))
        active = np.full(slack.shape, True) if isinstance(constraint, EQUALITIES) else slack <= near
        slack = np.where(np.abs(slack) <= 1e-15 * size, 0, slack)
        for index in np.ndindex(slack.shape):
            entry = index if len(index) > 1 else index[0] if index else 0
            product = slack[index] * price[index] + 0.0 if price[index] else 0.0
            rows.append((key, entry, slack[index], price[index], product, bool(active[index])))
    return pd.DataFrame(rows, columns=_COLUMNS)


def _with_attributes_as_constraints(f: Statement, point: dict[int, Any]) -> tuple[Statement, dict[int, Any]]:
    """cvxpy gives no multiplier for an attribute such as nonneg=True, so each is stated as a constraint."""
    plain, added = {}, {}
    for x in f.problem.variables():
        kept = {name: value for name, value in x.attributes.items() if name not in _SIGNS}
        kept["symmetric"] = kept["symmetric"] or x.attributes["PSD"] or x.attributes["NSD"]
        new = plain[x.id] = cp.Variable(x.shape, x.name(), **kept)
        low, high = declared_bounds(x)
        if np.isfinite(low).any():
            added[f"{x.name()} ≥ {'its bound' if low.any() else 0}"] = new >= low
        if np.isfinite(high).any():
            added[f"{x.name()} ≤ {'its bound' if high.any() else 0}"] = new <= high
        if x.attributes["PSD"] or x.attributes["NSD"]:
            added[f"{x.name()} {'⪰' if x.attributes['PSD'] else '⪯'} 0"] = new >> 0 if x.attributes["PSD"] else new << 0
    bare = with_leaves(f, plain)
    return Restated(f.name, bare.objective, {**bare.constraints, **added}), {plain[k].id: point[k] for k in plain}


def _multipliers_of(f: Statement) -> dict[str, Any]:
    """Any optimal multipliers go with any optimal point, so those of a second solve serve."""
    compiled = Compiled(f.problem)
    found = search(compiled, None, 1e-6)
    if not found.certificate.ok:
        raise SolveError(
            f"The multipliers of the variables' own bounds could not be certified. {found.certificate.cause}"
        )
    f.problem.unpack(compiled.translate(found.point))
    return {key: each.dual_value for key, each in f.constraints.items() if each.dual_value is not None}
