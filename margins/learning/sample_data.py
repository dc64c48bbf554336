"""Proposals for X, y and K in a script's problem, which does not say which of its arrays they are.

Each of the functions here knows one common way to write a classifier. What they find is only a proposal: `roles`
accepts one if the whole problem can then be read as a classifier of those rows.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.convex.internals import AddExpression, QuadForm
from margins.convex.trees import Node, constant_value, matrix_times, walk


def possible_samples(problem: cp.Problem) -> Iterator[dict[str, Any]]:
    """What the sample would be, if each variable in turn were w or α. Only reading the problem can confirm one."""
    nodes = list(walk([problem.objective, *problem.constraints]))
    for x in (x for x in problem.variables() if x.ndim == 1):
        yield from filter(
            None, (reader(nodes, x) for reader in (_primal_sample, _signed_rows, _row_by_row, _dual_sample))
        )


def joint_sample(problem: cp.Problem) -> dict[str, Array]:
    """X and Y, from each row's score for its own class: Y ∘ (XW + …), where Y has a single 1 in each row."""
    for Y, scores in _products(walk([problem.objective, *problem.constraints]), 2):
        for W in (x for x in scores.variables() if x.ndim == 2 and are_classes(Y) and x.shape[1] == Y.shape[1]):
            for X in _matrices(walk([scores]), W, (len(Y), W.shape[0])):
                return {"X": X, "y": Y}
    return {}


def are_classes(Y: Array | None) -> bool:
    """Whether this has a 0/1 column for each of several classes."""
    if Y is None or Y.ndim != 2 or Y.shape[1] < 2:
        return False
    return bool(np.isin(Y, (0, 1)).all() and (Y.sum(axis=1) == 1).all())


def is_gram(problem: cp.Problem, matrix: Array) -> bool:
    """Whether the matrix is that of a quadratic form in the objective, as K is where f = Kc + b."""
    forms = (node for node in walk([problem.objective]) if isinstance(node, QuadForm))
    return any(np.array_equal(constant_value(form.args[1]), matrix) for form in forms)  # type: ignore[arg-type]


def row_in(node: Node, X: Array) -> int | None:
    """The number of the one row of X that an expression holds, as a line of a loop over the rows does."""
    vectors = [part.value for part in walk([node]) if isinstance(part, cp.Constant) and part.shape == X.shape[1:]]
    matches = [(vector == X).all(axis=1) for vector in vectors if vector.size > 1 and not issparse(X)]
    rows = {int(each.argmax()) for each in matches if each.any()}
    return rows.pop() if len(rows) == 1 else None


def _are_signs(values: Array | None) -> bool:
    return values is not None and values.ndim == 1 and set(np.unique(values)) == {-1, 1}


def _products(nodes: Iterable[Node], ndim: int) -> Iterator[tuple[Array, Node]]:
    """Each product of numbers and an expression, entry by entry."""
    for product in (node for node in nodes if isinstance(node, cp.multiply) and node.ndim == ndim):
        for factor, other in (product.args, product.args[::-1]):
            if (values := constant_value(factor)) is not None:
                yield values, other


def _matrices(nodes: Iterable[Node], w: cp.Variable, shape: tuple[int, ...]) -> Iterator[Array]:
    """Each constant of this shape that multiplies w."""
    return (A for node in nodes if (A := matrix_times(node, w)) is not None and A.shape == shape)


def _primal_sample(nodes: list[Node], w: cp.Variable) -> dict[str, Array]:
    """From the margins y ∘ (… + Xw)."""
    for y, scores in _products(nodes, 1):
        if _are_signs(y):
            for X in _matrices(walk([scores]), w, (len(y), w.size)):
                return {"X": X, "y": y}
    return {}


def _signed_rows(nodes: list[Node], w: cp.Variable) -> dict[str, Array]:
    """From Aw + b·y, in which row i of A is yᵢxᵢ. Without an intercept, A does not tell what y is."""
    for total in (node for node in nodes if isinstance(node, AddExpression)):
        for y, b in _products(total.args, 1):
            if _are_signs(y) and [x.size for x in b.variables()] == [1]:
                for A in _matrices(total.args, w, (len(y), w.size)):
                    return {"X": y[:, None] * A, "y": y}
    return {}


def _row_by_row(nodes: list[Node], w: cp.Variable) -> dict[str, Array]:
    """From a product y[i]·(… + X[i]·w) for each row."""
    labelled = ((y, scores) for y, scores in _products(nodes, 0) if abs(y) == 1)
    rows = [(x, y) for y, scores in labelled for x in _matrices(walk([scores]), w, (w.size,))]
    X, y = (np.array([row[k] for row in rows]) for k in (0, 1))
    return {"X": X, "y": y} if _are_signs(y) else {}


def _dual_sample(nodes: list[Node], alpha: cp.Variable) -> dict[str, Array]:
    """From a dual's balance y·α and its quadratic term αᵀQα, where Q = K ∘ yyᵀ."""
    y = next((row for node in nodes if _are_signs(row := matrix_times(node, alpha))), None)
    forms = [node for node in nodes if isinstance(node, QuadForm) and node.args[0] is alpha]
    Q = constant_value(forms[0].args[1]) if len(forms) == 1 else None
    return {} if y is None or Q is None else {"K": Q * np.outer(y, y), "y": y}
