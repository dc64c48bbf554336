"""Evaluating expressions at chosen values, without touching the values that their variables hold."""

from collections.abc import Callable, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
from cvxpy.atoms.quad_form import QuadForm
from cvxpy.atoms.quad_over_lin import quad_over_lin
from cvxpy.expressions.leaf import Leaf
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.convex.trees import Node, is_euclidean_norm, walk


def evaluate(node: Node, values: Mapping[int, Any], keep: Callable[[Node], bool] | None = None) -> Array:
    """An expression's value, given those of its variables by id. A variable that is not given counts as 0.

    With `keep`, so does every curved term that it does not accept.
    """
    with np.errstate(all="ignore"):
        value = _evaluate(node, values, keep)
    return np.asarray(value.toarray() if issparse(value) else value)


def _evaluate(node: Node, values: Mapping[int, Any], keep: Callable[[Node], bool] | None) -> Any:
    if isinstance(node, cp.Variable):
        return values[node.id] if node.id in values else np.zeros(node.shape)
    if isinstance(node, Leaf):
        return values[node.id] if isinstance(node, cp.Parameter) and node.id in values else node.value
    if keep is not None and _is_curved(node) and not keep(node):
        return np.zeros(node.shape)
    inner = None if keep is None or _is_curved(node) else keep
    return node.numeric([_evaluate(argument, values, inner) for argument in node.args])


def curved_terms(roots: list[Node]) -> list[Node]:
    """The atoms that are applied to variables and are not affine, such as norms and squares."""
    return list(filter(_is_curved, walk(roots)))


def is_quadratic(atom: Node) -> bool:
    """A square of affine terms, or of their Euclidean norm."""
    square = isinstance(atom, quad_over_lin | QuadForm) or (isinstance(atom, cp.Power) and atom.p.value == 2)
    if not square or not all(other.is_constant() for other in atom.args[1:]):
        return False
    inner = atom.args[0]
    return bool((inner.args[0] if isinstance(atom, cp.Power) and is_euclidean_norm(inner) else inner).is_affine())


def _is_curved(node: Node) -> bool:
    return isinstance(node, cp.atoms.atom.Atom) and not node.is_constant() and not node.is_atom_affine()
