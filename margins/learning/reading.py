"""Reading an answer as a classifier: f, the margin, the slack and the support vectors."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins.convex.arrays import Array
from margins.convex.probing import evaluate
from margins.convex.statement import Statement, value_of
from margins.convex.trees import is_named
from margins.errors import ModelError, UnavailableError
from margins.inputs.arrays import as_points, as_weights
from margins.learning.meaning import Dual, Primal, balance_constraints, margin_constraints, meaning_of
from margins.learning.solution import LinearRule, Separator, Solution


class ZeroMargin(Exception):
    """The best M is 0, which the text's form reaches with β = 0 whatever the data."""


@dataclass(frozen=True, eq=False)
class OwnRule:
    """f from a user's `decide(X, **values)`."""

    decide: Callable[..., ArrayLike]
    values: Mapping[str, Any]

    def __call__(self, X: ArrayLike) -> Array:
        rows = as_points(X)
        try:
            f = np.asarray(self.decide(rows, **self.values), dtype=float)
        except Exception as error:
            raise ModelError(
                f"decide(X, {', '.join(f'{name}=…' for name in self.values)}) failed. {type(error).__name__}: {error}. "
                "It is given every named variable's value, so end its arguments with **_ to ignore some."
            ) from error
        f = f[:, 0] if f.shape == (len(rows), 1) else f
        if f.shape != (len(rows),) or not np.isfinite(f).all():
            raise ModelError(
                f"decide must return a finite number for each of {len(rows)} rows; its shape is {f.shape}."
            )
        return f


def read_with_rule(f: Statement, solution: Solution, decide: Callable[..., ArrayLike]) -> Solution:
    named = {v.name(): solution.values[v.name()] for v in f.problem.variables() if is_named(v)}
    rule = OwnRule(decide, named)
    assert f.y is not None
    own = [named[name] for name in ("epsilon", "xi") if np.shape(named.get(name, 0)) == f.y.shape]
    found = _on_sample(f, Separator(), rule(np.asarray(f.X if f.K is None else f.K)), _edge_width(solution), *own[:1])
    return replace(solution, separator=found, rule=rule)


def read_as_classifier(
    f: Statement, solution: Solution, values: Mapping[str, Any], multipliers: Mapping[str, Any]
) -> Solution:
    """The solution with the classifier that these values of f's variables describe, or with why they describe none."""
    try:
        meaning = meaning_of(f)
        if isinstance(meaning, Dual):
            found, rule = _from_dual(f, meaning, values, multipliers, _edge_width(solution))
        else:
            found, rule = _from_primal(f, meaning, values, multipliers, solution)
    except UnavailableError as reason:
        return replace(solution, why_no_classifier=str(reason))
    return replace(solution, separator=found, rule=rule)


def _edge_width(solution: Solution) -> float:
    """An answer that is not polished places a point on the margin less closely."""
    return 1e-7 if solution.polished else 1e-5


def _from_dual(
    f: Statement, meaning: Dual, values: Mapping[str, Any], multipliers: Mapping[str, Any], edge: float
) -> tuple[Separator, LinearRule]:
    assert f.K is not None and f.y is not None
    alpha = np.array(values[meaning.alpha.name()]) * (meaning.quadratic / meaning.linear)
    balances = balance_constraints(f, meaning)
    if any(key not in multipliers for key in balances):
        raise UnavailableError("The intercept of a dual is a multiplier, and an integer problem has no multipliers.")
    b = float(sum(factor * np.sum(multipliers[key]) for key, factor in balances.items())) / meaning.linear
    g = f.K @ (alpha * f.y)
    flat = np.abs(g).max() <= 1e-11 * (np.abs(f.K) @ np.abs(alpha)).max()
    margin = np.inf if flat else float(alpha * f.y @ g) ** -0.5
    found = _on_sample(f, Separator(margin, None, b, alpha), b + g * (not flat), edge)
    if np.isnan(found.cost) and f.budget is not None:
        s = as_weights(f.weights, len(alpha))
        found = replace(found, cost=float(np.max(alpha[s > 0] / s[s > 0])))
    return found, LinearRule(alpha * f.y * (not flat), b)


def _from_primal(
    f: Statement, meaning: Primal, values: Mapping[str, Any], multipliers: Mapping[str, Any], solution: Solution
) -> tuple[Separator, LinearRule]:
    edge = _edge_width(solution)

    def value(variable: cp.Variable | None, default: float) -> Any:
        return default if variable is None else np.squeeze(values[variable.name()])

    normal, unit = np.array(values[meaning.normal.name()], dtype=float), float(value(meaning.unit, 1))
    by_margin = meaning.unit is not None and meaning.unit.name() == "M"
    if by_margin and f.X is not None and unit <= 1e-11 * np.ptp(f.X, axis=0).max():
        raise ZeroMargin
    if unit <= 0 and (by_margin or normal.any()):
        raise UnavailableError(f"f is divided by {meaning.unit}, which must be above 0, but is {unit:.3g} here.")
    unit = unit if unit > 0 else 1.0
    w, b = normal / unit, float(value(meaning.intercept, 0)) / unit
    found = Separator(1 / float(np.linalg.norm(w)) if w.any() else np.inf, w, b)
    rule = LinearRule(w, b, f.expansion)
    if f.X is None or f.y is None:
        return found, rule

    # The multipliers of the text's form are M²α, and those of the ν-SVM ρα.
    per_alpha = unit**2 if by_margin else unit
    by_id = {variable.id: values[variable.name()] for variable in f.problem.variables()}
    factors = margin_constraints(f, meaning)
    tight = [np.abs(evaluate(f.constraints[key].expr, by_id) / k) <= edge * unit for key, k in factors.items()]
    if factors and all(key in multipliers for key in factors):
        pushes = [k * np.asarray(multipliers[key]) for key, k in factors.items()]
        found = replace(found, alpha=np.sum(pushes, axis=0) / per_alpha)
    elif solution.primal is not None and np.shape(solution.values.get("alpha", 0)) == f.y.shape:
        found = replace(found, alpha=solution.values["alpha"] / per_alpha)  # a derived dual has α for a loss too
    if f.cost is None and np.size(multipliers.get("budget", ())) == 1:
        found = replace(found, cost=float(np.sum(multipliers["budget"])) / per_alpha)
    slack = None if meaning.slack is None else value(meaning.slack, 0) / unit
    return _on_sample(f, found, b + f.X @ w, edge, slack, np.any(tight, axis=0) if tight else None), rule


def _on_sample(
    f: Statement, found: Separator, scores: Array, edge: float, own_slack: Array | None = None, active: Any = None
) -> Separator:
    """What follows from f on the training rows. A row of weight 0 is no support vector, and has no slack of its own."""
    assert f.y is not None
    s, short = as_weights(f.weights, len(f.y)), 1 - f.y * scores
    slack = short.clip(0) if own_slack is None else np.where(s > 0, own_slack, short.clip(0))
    slack = np.where(np.abs(slack) > edge / 100, slack, 0.0)
    budget, cost = value_of(f.budget), value_of(f.cost)
    return replace(
        found,
        slack=slack,
        decision_values=scores,
        support=np.flatnonzero((short >= -edge if active is None else active) & (s > 0)),
        budget=float(s @ slack) if budget is None else budget,
        cost=found.cost if cost is None else cost,
        edge_width=edge,
    )
