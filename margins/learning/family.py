"""Whether a problem is one of the text's five, judged by its expressions; and the engine's answer in its variables.

The engine knows the mathematics of that family, and nothing of `formulations.py`. So the family is written here once
more, in NumPy, and a problem belongs to it only if its objective and each of its constraints take the same values.
"""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality

from margins.convex.arrays import Array
from margins.convex.probing import curved_terms, evaluate, is_quadratic
from margins.convex.statement import Statement
from margins.convex.trees import Node, is_euclidean_norm
from margins.engine.engine import Form
from margins.inputs.arrays import as_weights
from margins.kernels.quadratic import Expansion
from margins.learning.solution import LinearRule, Solution

Values = Mapping[str, Any]
Terms = Callable[[Values], list[Any]]  # the terms that add up to an objective, or to g in a constraint g ≤ 0

_FORMS: dict[frozenset[str], Form] = {
    frozenset(["beta0", "beta", "M"]): "hard_margin",
    frozenset(["beta0", "beta", "M", "xi"]): "soft_margin",
    frozenset(["b", "w", "epsilon"]): "canonical_primal",
    frozenset(["alpha"]): "kernel_dual",
}


@dataclass(frozen=True)
class Member:
    """A problem of the family. `keys` gives the problem's own name for each of the family's constraints."""

    form: Form
    keys: dict[str, str]
    expansion: Expansion | None

    def answer(self, solution: Solution, y: Array, s: Array) -> Solution:
        """The engine's solution, with the values and the multipliers that this problem has there."""
        alpha, M, epsilon, cost = np.asarray(solution.alpha), solution.margin, solution.slack, solution.cost
        room = (cost * s - alpha).clip(0)
        values: dict[str, Any]
        multipliers: dict[str, Any]
        if self.form == "kernel_dual":
            values, rule = {"alpha": alpha}, LinearRule(alpha * y * (np.inf > M), solution.b)
            outside = (y * solution.decision_values - 1).clip(0)
            multipliers = {"nonnegative": outside, "balance": solution.b, "cost": epsilon, "left_out": epsilon[s == 0]}
        else:
            w = np.asarray(solution.w)
            rule = LinearRule(w, solution.b, self.expansion)
            values = {"w": w, "b": solution.b, "epsilon": epsilon}
            multipliers = {"margin": alpha, "slack": room, "budget": cost}
            if self.form != "canonical_primal":
                values = {"beta": M * w, "beta0": M * solution.b, "M": M}
                values |= {} if self.form == "hard_margin" else {"xi": M * epsilon}
                multipliers = {role: M**2 * value for role, value in multipliers.items()} | {"norm": M}
        named = {key: multipliers[role] for role, key in self.keys.items()}
        return replace(solution, values=values, multipliers=named, rule=rule)


def recognise(f: Statement) -> Member | None:
    """The answer holds for every value of the problem's Parameters."""
    variables = f.problem.variables()
    form = _FORMS.get(frozenset(variable.name() for variable in variables))
    data = f.K if form == "kernel_dual" else f.X
    if form is None or data is None or f.y is None or not _well_formed(f, form, data):
        return None

    rng = np.random.default_rng(0)
    parameters = {parameter.id: rng.uniform(0.5, 1.5, parameter.shape) for parameter in f.problem.parameters()}
    C, cost = (parameters.get(getattr(setting, "id", None), setting) for setting in (f.budget, f.cost))
    if any(isinstance(setting, cp.Expression) for setting in (C, cost)):
        return None
    s = as_weights(f.weights, len(f.y))
    objective, constraints = _family(form, data, f.y, s, C, cost)
    probes = [({v.id: values[v.name()] for v in variables} | parameters, values) for values in _probes(f, data, rng)]

    def agrees(node: Node, terms: Terms) -> bool:
        return all(_adds_up_to(evaluate(node, by_id), terms(by_name)) for by_id, by_name in probes)

    for atom in curved_terms([f.objective, *f.constraints.values()]):
        # A function with a corner could agree at a few points and differ elsewhere, so its argument is checked too.
        if isinstance(atom, cp.max) and form == "kernel_dual":
            known = atom.axis is None and agrees(atom.args[0], lambda v: [v["alpha"][s > 0] / s[s > 0]])
        else:
            known = _is_smooth(atom)
        if not known:
            return None
    sense = cp.Minimize if form == "canonical_primal" else cp.Maximize
    if not isinstance(f.objective, sense) or not agrees(f.objective.args[0], objective):
        return None

    keys, unmatched = {}, dict(f.constraints)
    for role, terms in constraints.items():
        kind = Equality if role == "balance" else Inequality
        key = next((key for key, each in unmatched.items() if type(each) is kind and agrees(each.expr, terms)), None)
        if key is None:
            return None
        keys[role] = key
        del unmatched[key]
    if unmatched:
        return None
    return Member("quadratic_margin" if form == "soft_margin" and f.expansion else form, keys, f.expansion)


def _well_formed(f: Statement, form: Form, data: Array) -> bool:
    """Plain variables of the right shapes, labels of both signs, and a setting that suits the form."""
    assert f.y is not None
    variables, (n, p) = f.problem.variables(), data.shape
    shapes = {"w": (p,), "beta": (p,), "xi": (n,), "epsilon": (n,), "alpha": (n,)}
    plain = cp.Variable().attributes
    if len(variables) != len({variable.name() for variable in variables}):
        return False
    if any(v.shape != shapes.get(v.name(), ()) or repr(v.attributes) != repr(plain) for v in variables):
        return False
    if f.y.shape != (n,) or set(f.y[as_weights(f.weights, n) > 0]) != {-1, 1}:
        return False
    if form == "hard_margin":
        return isinstance(f.budget, float | int) and f.budget == 0 and f.cost is None
    return (f.budget is None) != (f.cost is None) and (f.cost is None or form != "soft_margin")


def _family(form: Form, data: Array, y: Array, s: Array, C: Any, cost: Any) -> tuple[Terms, dict[str, Terms]]:
    """The objective, and the constraints by their roles."""
    constraints: dict[str, Terms]
    if form == "kernel_dual":
        constraints = {
            "nonnegative": lambda v: [-v["alpha"]],
            "balance": lambda v: [(y > 0) @ v["alpha"], -((y < 0) @ v["alpha"])],
        }
        if cost is not None:
            constraints["cost"] = lambda v: [v["alpha"], -cost * s]
        elif not s.all():
            constraints["left_out"] = lambda v: [v["alpha"][s == 0]]

        def dual(v: Values) -> list[Any]:
            alpha = v["alpha"]
            charge = 0 if C is None else C * np.max(alpha[s > 0] / s[s > 0])
            # The quadratic's own terms may cancel. Adding and removing a share of their size allows for that rounding.
            size = alpha @ np.abs(data) @ alpha / 100
            return [alpha.sum(), -(alpha * y) @ data @ (alpha * y) / 2, -charge, size, -size]

        return dual, constraints
    if form == "canonical_primal":
        constraints = {
            "margin": lambda v: [1, -v["epsilon"], -y * v["b"], -y * (data @ v["w"])],
            "slack": lambda v: [-v["epsilon"]],
        }
        if cost is None:
            constraints["budget"] = lambda v: [s @ v["epsilon"], -C]
        return lambda v: [v["w"] @ v["w"] / 2, 0 if cost is None else cost * (s @ v["epsilon"])], constraints
    constraints = {"margin": lambda v: [v["M"], -v.get("xi", 0), -y * v["beta0"], -y * (data @ v["beta"])]}
    if form == "soft_margin":
        constraints |= {"slack": lambda v: [-v["xi"]], "budget": lambda v: [s @ v["xi"], -C * v["M"]]}
    return lambda v: [v["M"]], constraints | {"norm": lambda v: [np.linalg.norm(v["beta"]), -1]}


def _probes(f: Statement, data: Array, rng: np.random.Generator) -> Iterator[Values]:
    """Random points at which to compare. Each term is as large as the others at one of them, so that none is lost."""
    zero = {variable.name(): np.zeros(variable.shape) for variable in f.problem.variables()}
    draw = {name: rng.uniform(0.5, 1.5, value.shape) for name, value in zero.items()}
    coefficients = next(name for name in ("w", "beta", "alpha") if name in zero)
    largest = np.diag(data) * len(data) if coefficients == "alpha" else np.abs(data).max(axis=0)
    yield draw
    yield zero | {coefficients: draw[coefficients] / np.where(largest > 0, largest, 1)}
    yield draw | {coefficients: zero[coefficients]}


def _is_smooth(atom: Node) -> bool:
    """A quadratic of affine terms, or the Euclidean norm of a variable."""
    if is_euclidean_norm(atom):
        return isinstance(atom.args[0], cp.Variable)
    return is_quadratic(atom)


def _adds_up_to(value: Array, terms: list[Any]) -> bool:
    total = sum(terms)
    rounding = 1e-12 * sum(np.abs(term).max() for term in terms)
    return value.shape == np.shape(total) and bool(np.abs(value - total).max() <= rounding)
