"""Walking cvxpy's expression trees."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.convex.internals import Leaf, MulExpression, nonneg_wrap

Node: TypeAlias = Any  # an expression, a constraint or an objective: anything with `args`


class Inverse(cp.Constant):
    """The inverse of a positive definite matrix. It keeps that `matrix`, so that it prints as P⁻¹."""

    def __init__(self, matrix: Node) -> None:
        values = np.linalg.inv(np.asarray(constant_value(matrix)))
        super().__init__((values + values.T) / 2)
        self.matrix = matrix


class Lettered(cp.Constant):
    """An array that prints as a letter, so it is not simplified away even if it is all ones or the identity."""


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Every node once, each before its arguments."""
    seen, stack = set(), list(roots)[::-1]
    while stack:
        node = stack.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            stack += [] if isinstance(node, cp.Problem) else node.args[::-1]  # as inside partial_optimize


def constant_value(node: Node) -> Array | None:
    """The numbers of an expression that has no variables, if it has any yet."""
    value = None if node.variables() else node.value
    return None if value is None else np.asarray(value.toarray() if issparse(value) else value, dtype=float)


def is_named(variable: cp.Variable) -> bool:
    """Whether its name is the user's, and not the number that cvxpy gives it."""
    return bool(variable.name() != f"var{variable.id}")


def with_arguments(node: Node, arguments: list[Node]) -> Node:
    """The node itself, if these are its arguments. A new constraint has a new id, which cvxpy's copy would not."""
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    return type(node)(*arguments, *node.get_data()[:-1]) if isinstance(node, cp.Constraint) else node.copy(arguments)


def is_leaf(node: Node) -> bool:
    return isinstance(node, cp.Variable | cp.Parameter | cp.Constant)


def given_name(leaf: Node) -> str | None:
    """The name that the user gave, if any. cvxpy calls the others var7 or param8, and a constant by its numbers."""
    if isinstance(leaf, cp.Constant):
        name = leaf._name  # name() would write out all the numbers of a constant that has none
        return name if name and name.isidentifier() else None
    return None if re.fullmatch(r"(var|param)\d+", leaf.name()) else leaf.name() or None


def atom_name(atom: Node) -> str:
    return type(atom).__name__.removesuffix("Approx").removesuffix("Atom").lower()


def is_ones(node: Node) -> bool:
    return isinstance(node, cp.Constant) and not issparse(node.value) and bool(np.all(node.value == 1))


def declared_attributes(node: Node) -> list[str]:
    """Those that a variable was made with, such as nonneg."""
    return [name for name, value in getattr(node, "attributes", {}).items() if value is not None and value is not False]


def with_signs(node: Node) -> Node:
    """The same, with each positive number marked as such. cvxpy does not work out the sign of one like 1 − mix."""
    if isinstance(node, cp.Expression) and not node.variables() and not node.parameters():
        return nonneg_wrap(node) if node.size == 1 and not node.is_nonneg() and node.value > 0 else node
    arguments = [with_signs(argument) for argument in node.args]
    return node if all(new is old for new, old in zip(arguments, node.args, strict=True)) else node.copy(arguments)


def is_euclidean_norm(node: Node) -> bool:
    """cvxpy writes the norm of a single number as its 1-norm."""
    return (isinstance(node, cp.Pnorm) and node.p == 2) or (isinstance(node, cp.norm1) and node.args[0].size == 1)


def multiple_of_identity(node: Node) -> float:
    """k, if this is the fixed matrix kI; otherwise 0."""
    is_square = node.ndim == 2 and node.shape[0] == node.shape[1] and not node.parameters()
    P = constant_value(node) if is_square else None
    return float(P[0, 0]) if P is not None and np.array_equal(P, P[0, 0] * np.eye(len(P))) else 0.0


def matrix_times(node: Node, vector: cp.Variable) -> Array | None:
    """A, if this node is A @ vector or vector @ Aᵀ for a constant A."""
    if type(node) is not MulExpression:
        return None
    left, right = node.args
    if right is vector:
        return constant_value(left)
    matrix = constant_value(right) if left is vector else None
    return None if matrix is None else matrix.T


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
