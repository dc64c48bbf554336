"""Evaluating expressions at chosen values, without touching the values that their variables hold."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.expressions.leaf import Leaf
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.convex.trees import Node, walk


def evaluate(node: Node, values: Mapping[int, Any]) -> Array:
    """An expression's value, given those of its variables by id. A variable that is not given counts as 0."""
    with np.errstate(all="ignore"):
        value = _evaluate(node, values)
    return np.asarray(value.toarray() if issparse(value) else value)


def _evaluate(node: Node, values: Mapping[int, Any]) -> Any:
    if isinstance(node, cp.Variable):
        return values[node.id] if node.id in values else np.zeros(node.shape)
    if isinstance(node, Leaf):
        return values[node.id] if isinstance(node, cp.Parameter) and node.id in values else node.value
    return node.numeric([_evaluate(argument, values) for argument in node.args])


def curved_terms(roots: list[Node]) -> list[Node]:
    """The atoms that are applied to variables and are not affine, such as norms and squares."""
    return list(filter(_is_curved, walk(roots)))


def _is_curved(node: Node) -> bool:
    return isinstance(node, cp.atoms.atom.Atom) and not node.is_constant() and not node.is_atom_affine()
