"""From the values of a problem's variables to its f, and to each row's slack, α and place."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins.convex.arrays import EPS, Array, Mask
from margins.convex.slopes import entry_multipliers
from margins.convex.solving.answer import Answer
from margins.convex.statement import value_of
from margins.convex.trees import evaluate, is_named
from margins.errors import ModelError, UnavailableError
from margins.inputs.arrays import as_points, as_weights
from margins.learning.formulation import Formulation
from margins.learning.invariance import obstacle
from margins.learning.kernel_duals import DualMeaning
from margins.learning.reading import Reading
from margins.learning.row_entries import name_of
from margins.learning.scores import marked
from margins.learning.solution import Decision, LinearRule
from margins.learning.tasks.joint import JointMeaning
from margins.learning.tasks.task import Meaning, Task

Rule = Callable[[Any], Array]
CHECKED_ROWS = 10


class ZeroMargin(Exception):
    """The best M is 0, which the text's form reaches with β = 0 whatever the data."""


@dataclass(frozen=True, eq=False)
class OwnRule:
    """f from a user's `decide`. An estimator's takes the `named` values; a Formulation's uses its own variables."""

    decide: Callable[..., Any]
    named: Mapping[str, Any]
    by_id: Mapping[int, Any]
    columns: int | None = None  # for a score for each class
    variables: Sequence[cp.Variable] = ()
    known: tuple[Array, Array] | None = None

    def __call__(self, X: ArrayLike) -> Array:
        if self.known is not None:
            require_same_f(self._at(self.known[0]), self.known[1], "decide")
        return self._at(as_points(X))

    def size_of_terms(self, rows: Array) -> float:
        """How large the terms of f are. They may cancel, as on a ball's boundary, and then f itself does not tell."""
        rng, step = np.random.default_rng(0), 1e-6

        def moved(values: Mapping[Any, Any]) -> dict[Any, Any]:
            return {key: value * (1 + step * rng.uniform(-1, 1)) for key, value in values.items()}

        other = replace(self, named=moved(self.named), by_id=moved(self.by_id))._at(rows)
        f = self._at(rows)
        return float(max(np.abs(f).max(), np.abs(other - f).max() / step))

    def _at(self, rows: Array) -> Array:
        for variable in self.variables:
            variable.save_value(np.array(self.by_id[variable.id]))  # for a decide that reads w.value
        try:
            f = self.decide(rows, **self.named)
            f = np.asarray(evaluate(f, self.by_id) if isinstance(f, cp.Expression) else f, dtype=float)
        except Exception as error:
            call = ", ".join(["X", *(f"{name}=…" for name in self.named)])
            advice = " It is given every named variable's value, so end its arguments with **_ to ignore some."
            raise ModelError(
                f"decide({call}) failed. {type(error).__name__}: {error}.{advice * (not self.by_id)}"
            ) from error
        shape = (len(rows),) if self.columns is None else (len(rows), self.columns)
        f = f[:, 0] if f.shape == (*shape, 1) else f
        if f.shape != shape or not np.isfinite(f).all():
            what = "a finite number" if self.columns is None else f"{self.columns} finite numbers"
            raise ModelError(f"decide must return {what} for each of {len(rows)} rows; its shape is {f.shape}.")
        return f


def own_rule(f: Formulation, values: Mapping[str, Any], decide: Callable[..., Any] | None, y: Array) -> OwnRule:
    """`values` are in the order of the problem's variables. An estimator's `decide` comes before the Formulation's."""
    pairs, columns = list(zip(f.problem.variables(), values.values(), strict=True)), y.shape[1] if y.ndim > 1 else None
    if decide is not None:
        rule = OwnRule(decide, {variable.name(): value for variable, value in pairs if is_named(variable)}, {}, columns)
    else:
        assert f.decide is not None
        rule = OwnRule(f.decide, {}, {variable.id: value for variable, value in pairs}, columns, f.problem.variables())
    rows = np.asarray(f.X if f.K is None else f.K)
    return replace(rule, known=(rows[:CHECKED_ROWS].copy(), rule(rows)[:CHECKED_ROWS]))


def require_same_f(now: Array, then: Array, culprit: str) -> None:
    """A user's function may read a global or a Parameter, which may have changed since the fit."""
    if not np.allclose(now, then, rtol=1e-9, atol=1e-9 * np.abs(then).max() + 1e-12):
        raise ModelError(
            f"The function given as {culprit} has changed since the fit: it gives other values at the training rows. "
            "It may read a global or a Parameter that has another value now. Set that back, or fit again."
        )


def by_rule(f: Formulation, task: Task, y: Array, rule: OwnRule, answer: Answer) -> Decision:
    rows = np.asarray(f.X if f.K is None else f.K)
    size = 1.0 if task.has_classes else rule.size_of_terms(rows)
    if task.name == "regression":
        size = float(np.ptp(y)) + size * 1e-6
    return placed(f, Decision(task), y, rule(rows), _edge_width(answer) * size)


def as_written(
    reading: Reading, answer: Answer, values: Mapping[str, Any], multipliers: Mapping[str, Any]
) -> tuple[Decision, Rule]:
    """`values` and `multipliers` are the read problem's. The `answer` is that problem's too, or its derived dual's."""
    f, table, meaning, width = reading.f, reading.table, reading.meaning, _edge_width(answer)
    point = table.point({each.id: value for each, value in zip(table.variables, values.values(), strict=True)})
    cone_multipliers = answer.cone_multipliers if answer.primal is None else None
    if isinstance(meaning, JointMeaning):
        W, b = meaning.at(point)
        assert f.X is not None
        return placed(f, Decision(reading.task, None, W, b), reading.y, f.X @ W.T + b, width), LinearRule(W, b)
    if isinstance(meaning, DualMeaning):
        known = entry_multipliers(table, np.array(list(meaning.balances), dtype=np.intp), multipliers, cone_multipliers)
        if known is None:
            raise UnavailableError(
                "The intercept of a dual is a multiplier, and an integer problem has no multipliers."
            )
        a = _without_noise(meaning.factors * point[meaning.columns], answer)
        w = None if f.X is None else a @ f.X
        g = f.K @ a if f.K is not None else np.asarray(f.X) @ w
        sizes = np.abs(f.K) @ np.abs(a) if f.K is not None else np.abs(f.X) @ (np.abs(a) @ np.abs(f.X))  # type: ignore[arg-type]
        has_w = np.abs(g).max() > 1e-11 * sizes.max()
        found = from_dual(reading, a, meaning.intercept(known), g * has_w, None if w is None else w * has_w, width)
        return found, rule_of(f, found)

    scores = meaning.scores
    assert f.X is not None
    normal = scores.normal(point)
    g, held = f.X @ normal, np.flatnonzero(scores.row >= 0)
    known = entry_multipliers(table, held, multipliers, cone_multipliers)
    pulls: Any = None
    if known is not None:
        pulls = np.bincount(scores.row[held], (known * scores.d)[held], len(g)).astype(float) + meaning.pull
    elif answer.primal is not None and np.shape(answer.values.get("alpha", 0)) == g.shape and reading.task.has_classes:
        pulls = answer.values["alpha"] * reading.y * meaning.sign  # a derived dual has α for a loss too
    if pulls is not None:
        pulls = _without_noise(pulls, answer)
    edge = edge_of(reading, point, normal)
    per_pull = 0.0 if pulls is None else _coefficient_per_pull(meaning, pulls, g, normal, edge)
    size = 1.0 if reading.task.has_classes else float(np.abs(g).max() + abs(meaning.intercept.at(point))) / abs(edge)
    if reading.task.name == "regression":
        size = float(np.ptp(reading.y)) + size * 1e-6
    found = from_primal(reading, point, g, normal, None, None if pulls is None else pulls * per_pull, width * size)
    if np.isnan(found.cost) and per_pull and (cap := meaning.slack_cap(reading.weights)) is not None:
        key = table.parts[table.part_of[cap[0]]].key
        if key is not None and np.size(multipliers.get(key, ())) == 1:
            found = replace(found, cost=float(np.sum(multipliers[key])) * abs(per_pull))
    return found, rule_of(f, found)


def rule_of(f: Formulation, found: Decision) -> Rule:
    if found.w is not None and f.K is None:
        return LinearRule(found.w, found.b, f.expansion)
    return LinearRule(np.asarray(found.coefficients) * (found.margin != np.inf), found.b)


def _edge_width(answer: Answer) -> float:
    """An answer that is not polished places a point on the margin less closely."""
    return 1e-7 if answer.polished else 1e-5


def _without_noise(coefficients: Array, answer: Answer) -> Array:
    """A solver leaves a trace of α on every row, which must not make it a support vector."""
    noise = (1e-12 if answer.polished else 1e-6) * np.abs(coefficients).max()
    return np.where(np.abs(coefficients) > noise, coefficients, 0.0)


def _margin(w: Array) -> float:
    return 1 / float(np.linalg.norm(w)) if w.any() else np.inf


def maximises_edge(meaning: Meaning) -> bool:
    rest = meaning.scores.rest
    return bool(meaning.edge.factors) and set(rest.columns[rest.entries == 0].tolist()) == set(meaning.edge.factors)


def edge_of(reading: Reading, point: Array, g: Array, is_exact: bool = False) -> float:
    """What f is divided by. `g` is 0 if w is. Unless the point `is_exact`, a tiny best edge is taken for 0."""
    meaning, X = reading.meaning, reading.f.X
    assert isinstance(meaning, Meaning) and X is not None
    edge = meaning.edge.at(point)
    if not meaning.edge.factors:
        return edge
    height = edge * (meaning.sign or np.sign(edge))
    if not is_exact and maximises_edge(meaning) and not height > 1e-11 * np.ptp(X, axis=0).max():
        raise ZeroMargin
    if height <= 0 and g.any():
        name = name_of(reading.table, next(iter(meaning.edge.factors)))
        raise UnavailableError(f"f is divided by its edge, {name}, which must be above 0, but is {height:.3g} here.")
    return edge if height > 0 else meaning.sign or 1.0


def _coefficient_per_pull(meaning: Meaning, pulls: Array, g: Array, normal: Array, edge: float) -> float:
    """What turns the Lagrangian's slopes in the scores into the coefficients of w = Σaᵢxᵢ, where there are such."""
    is_plain = obstacle(meaning.scores) is None
    if is_plain:  # then ‖w‖ must not stand in the rows too, as it does in a robust model
        in_rows = np.unique(meaning.rows.beside.columns[~meaning.rows.is_own])
        edges = meaning.edge.factors.keys() | meaning.intercept.factors.keys() | meaning.tube.factors.keys()
        is_plain = set(in_rows.tolist()) <= edges
    total = float(pulls @ (g - g.mean()) + pulls.sum() * g.mean() * (abs(pulls.sum()) > 1e-7 * np.abs(pulls).sum()))
    if is_plain and normal.any() and total > 0:
        return float(normal @ normal) / total / edge
    return 1 / (edge * abs(edge)) if maximises_edge(meaning) else 1 / edge


def from_primal(
    reading: Reading,
    point: Array,
    g: Array,
    normal: Array | None,
    length: float | None,
    coefficients: Array | None,
    width: float,
) -> Decision:
    """`g` has the scores, of a `normal` that is written out or else has this `length`. All are in the stated units."""
    meaning, n = reading.meaning, len(g)
    assert isinstance(meaning, Meaning)
    edge, rows = edge_of(reading, point, g, is_exact=True), meaning.rows
    b, w = meaning.intercept.at(point) / edge + 0.0, None if normal is None else normal / edge + 0.0
    margin = _margin(w) if w is not None else abs(edge) / length if length else np.inf
    alpha = None if coefficients is None else reading.task.alpha(coefficients, reading.y)
    found = Decision(reading.task, margin, w, b, alpha, coefficients, tube=meaning.tube.at(point) / abs(edge))
    scores, width = g / edge + b, width + 4 * EPS * abs(b)

    own_slack = active = None
    if reading.task.has_classes and (holds := meaning.is_constraint).any():
        room = np.abs(g[rows.row] + rows.beside.at(point)) / abs(edge)
        active = marked(rows.row[holds & (room <= width)], n)
    if reading.task.has_classes and (own := meaning.own_slack(n)) is not None:
        own_slack = reading.task.shortfall(scores, reading.y, 0).clip(0)
        own_slack[own[0]] = point[own[1]] * own[2] / edge
    return placed(reading.f, found, reading.y, scores, width, own_slack, active)


def from_dual(reading: Reading, a: Array, b: float, g: Array, w: Array | None, width: float) -> Decision:
    margin = max(float(a @ g), 0) ** -0.5 if g.any() and a @ g > 0 else np.inf
    found = Decision(reading.task, margin, w, b, a * reading.y + 0.0, a)
    found = placed(reading.f, found, reading.y, g + b, width)
    if np.isnan(found.cost) and (reading.f.budget is not None or reading.slack_cap is not None):
        s = reading.weights
        found = replace(found, cost=float(np.max(np.abs(a)[s > 0] / s[s > 0])))
    return found


def placed(
    f: Formulation,
    found: Decision,
    y: Array,
    scores: Array,
    width: float,
    own_slack: Array | None = None,
    active: Mask | None = None,
) -> Decision:
    """What follows from f on the training rows. A row of weight 0 is no support vector, and has no slack of its own."""
    s, short = as_weights(f.weights, len(y)), found.task.shortfall(scores, y, found.tube)
    slack = short.clip(0) if own_slack is None else np.where(s > 0, own_slack, short.clip(0))
    slack = np.where(np.abs(slack) > width / 100, slack, 0.0)
    budget, cost = value_of(f.budget), value_of(f.cost)
    is_support = short >= -width if active is None else active
    if found.alpha is not None:
        is_support = is_support | (found.alpha != 0)
    return replace(
        found,
        slack=slack,
        decision_values=scores,
        support=np.flatnonzero(is_support & (s > 0)),
        budget=float(s @ slack) if budget is None else budget,
        cost=found.cost if cost is None else cost,
        edge_width=width,
    )
