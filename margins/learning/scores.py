"""Whether a model's expressions hold the f that its names promise. If not, it would predict with one it never fitted.

The expressions are probed, so the style in which they are written does not matter: a product with y, a loop over the
rows, or a constraint for each class.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality

from margins.convex.arrays import Array
from margins.convex.probing import curved_terms, evaluate, is_quadratic, ratio
from margins.convex.trees import Node, is_named


@dataclass(frozen=True, eq=False)
class _Effect:
    """In one term: how its entries respond to w, in two random directions, and to one other variable."""

    of_w: Array
    of_other: Array


class Scores:
    """The affine terms in which w stands, such as 1 − y·(b + Xw), with the other variables that stand there."""

    def __init__(self, roots: list[Node], w: cp.Variable, X: Array) -> None:
        directions = random_directions(X, 2)
        self._w, self._n, self._expected = w, len(X), directions @ X.T
        self._slopes: list[Array] = []
        self._effects: dict[int, list[_Effect]] = defaultdict(list)
        self._variables: dict[int, cp.Variable] = {}
        self._is_square = False
        for term in _affine_terms(roots):
            if not any(variable is w for variable in term.variables()):
                continue
            slopes = np.array([_response(term, w, direction) for direction in directions])
            if slopes.any():
                self._slopes.append(slopes)
                self._is_square |= term.shape == (len(X), len(X)) and len(X) > 2 and term.size > X.size
                for other in (variable for variable in term.variables() if variable is not w):
                    self._variables[other.id] = other
                    self._effects[other.id].append(_Effect(slopes, _response(term, other, np.ones(other.shape))))

    def has_in_rows(self, variable: cp.Variable) -> bool:
        """Whether it stands beside w for most rows. Two entries may only be the means of the classes."""
        count = sum(np.count_nonzero(effect.of_other) for effect in self._effects.get(variable.id, []))
        return bool(count > 2 and count >= self._n / 2)

    def fault(self, intercept: cp.Variable | None, unit: cp.Variable | None, intercept_name: str) -> str | None:
        """Why the terms are not those of `intercept` + Xw, if they are not."""
        expected = f"{intercept_name} + X @ {self._w.name()}"
        if self._is_square:
            return (
                f"One of its terms has {self._n} × {self._n} entries, as when a column meets a flat vector and NumPy "
                f"broadcasts them. Keep y and {expected} flat."
            )
        for variable in filter(self.has_in_rows, self._variables.values()):
            sign = self._sign_as_intercept(variable) if variable.size == 1 else 0
            name = variable.name() if is_named(variable) else "a variable that has no name"
            if variable is intercept and sign < 0:
                return f"It subtracts {name}, and f adds it. Write {expected}."
            if variable is intercept and not sign:
                return f"Its rows are not those of {expected}: it changes X or {name} first."
            if variable is not intercept and sign:
                return f"Its intercept is {name}, which f would leave out. Name it {intercept_name}: {expected}."
            if variable is not intercept and variable is not unit and self._acts_as_feature(variable):
                return f"Beside {expected} it has a term in {name}, which f would leave out."
        by_row = [slopes for slopes in self._slopes if slopes.shape == self._expected.shape]
        if intercept is None and by_row and not any(map(self._is_multiple_of_rows, by_row)):
            return f"Its rows are not those of X @ {self._w.name()}: it changes X first."
        return None

    def _sign_as_intercept(self, variable: cp.Variable) -> int:
        """1 if the terms hold multiples of v + xᵢ·w, −1 if of −v + xᵢ·w, and otherwise 0."""
        effects, expected = self._effects[variable.id], self._expected[0]
        rounding = 1e-9 * np.abs(expected).max()
        for sign in (1, -1):
            for each in (effect for effect in effects if len(effect.of_other) == self._n and effect.of_other.any()):
                if (np.abs(sign * each.of_w[0] - each.of_other * expected) <= rounding * np.abs(each.of_other)).all():
                    return sign
        # The rows may come in another order, or in several terms.
        found = np.concatenate([e.of_w[0][e.of_other != 0] / e.of_other[e.of_other != 0] for e in effects])
        known = np.sort(expected)
        for sign in (1, -1):
            places = [np.searchsorted(known, sign * found + side * rounding) for side in (-1, 1)]
            if np.count_nonzero(places[1] > places[0]) >= min(len(found), self._n):
                return sign
        return 0

    def _acts_as_feature(self, variable: cp.Variable) -> bool:
        """Slack and margins move every row's constraint the same way. A part of f helps some and hurts others."""
        effect = np.concatenate([each.of_other for each in self._effects[variable.id]])
        return variable.size != self._n and bool(effect.min() < 0 < effect.max())

    def _is_multiple_of_rows(self, slopes: Array) -> bool:
        first, second = slopes[0] * self._expected[1], slopes[1] * self._expected[0]
        return bool(np.abs(first - second).max() <= 1e-9 * np.abs(first).max())


def dual_factors(objective: cp.Minimize | cp.Maximize, alpha: cp.Variable, K: Array, y: Array) -> tuple[float, float]:
    """(c, k), if the objective is c·Σα − k·½ΣΣαᵢαⱼyᵢyⱼKᵢⱼ, but for terms in single αᵢ and in their norms.

    Where the objective has no such part, that factor is 0.
    """
    sign, term = 1 if isinstance(objective, cp.Maximize) else -1, objective.args[0]
    probes = np.random.default_rng(0).normal(size=(4, len(y))) / (np.abs(K).max() or 1)  # so both terms count
    linear = np.ravel([sign * _response(term, alpha, probe) for probe in probes])

    def quadratic(values: Array) -> float:
        return sign * float(np.sum(evaluate(term, {alpha.id: values}, keep=is_quadratic)))

    # Two vectors with no entry in common bring out the products of different αᵢ, and nothing else.
    even = np.arange(len(y)) % 2 == 0
    pairs = [(probe * even, probe * ~even) for probe in probes]
    mixed = np.array([quadratic(u + v) - quadratic(u - v) - quadratic(v - u) + quadratic(-u - v) for u, v in pairs])
    expected = np.array([-4 * (u * y) @ K @ (v * y) for u, v in pairs])
    c = ratio(linear, probes.sum(axis=1))
    # With a diagonal K there are no such products to compare.
    return c, ratio(mixed, expected) if np.abs(expected).max() * np.abs(K).max() > 1e-6 else c


def random_directions(X: Array, count: int) -> Array:
    """Random values of w, in which every column has a like share of Xw."""
    largest = np.abs(X).max(axis=0)
    return np.random.default_rng(0).uniform(0.5, 1.5, (count, X.shape[1])) / np.where(largest > 0, largest, 1)


def _affine_terms(roots: list[Node]) -> Iterator[Node]:
    for node in [*roots, *curved_terms(roots)]:
        yield from [node.expr] if isinstance(node, Inequality | Equality) else node.args


def _response(term: Node, variable: cp.Variable, value: Array) -> Array:
    """The part of the term that is linear in the variable, at this value."""
    above, below = (evaluate(term, {variable.id: side * value}, keep=lambda _: False) for side in (1, -1))
    return np.ravel(np.real(above - below)) / 2
