"""cvxpy's expression trees: how to walk, evaluate and rewrite them, and what their leaves declare.

cvxpy keeps an expression as a tree. Its leaves are variables, parameters and constants, and every other node is an
atom that is applied to its `args`. So ‖Ax − b‖ is

    Pnorm(AddExpression(MulExpression(A, x), NegExpression(b)))

An objective or a constraint has `args` too, and counts as a node here. One node may stand in several places. Since `==`
makes a constraint, nodes are told apart by `is` and `id()`. No function here changes a tree or a variable's value.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.convex.internals import Atom, Equality, Inequality, Leaf, MulExpression, nonneg_wrap

Node: TypeAlias = Any  # an expression, a constraint or an objective: anything with `args`
Shape: TypeAlias = tuple[int, ...]

ORDER_RELATIONS = (Inequality, Equality, cp.Zero, cp.NonNeg, cp.NonPos)  # ≤, = and ≥, as opposed to the other cones


# Walking and evaluating


def walk(roots: Iterable[Node]) -> Iterator[Node]:
    """Every node once, each before its arguments."""
    seen, stack = set(), list(roots)[::-1]
    while stack:
        node = stack.pop()
        if id(node) not in seen:
            seen.add(id(node))
            yield node
            if not isinstance(node, cp.Problem):  # the one inside a partial_optimize, whose variables are its own
                stack += node.args[::-1]


def evaluate(node: Node, values: Mapping[int, Any]) -> Array:
    """An expression's value, as a dense array of the expression's shape.

    `values` gives variables and parameters by id. A variable that is not given counts as 0, and a parameter that is
    not given has its own value. Outside an atom's domain the value is whatever NumPy makes of it, often NaN.
    """
    with np.errstate(all="ignore"):
        value = _evaluate(node, values)
    return np.asarray(value.toarray() if issparse(value) else value)


def _evaluate(node: Node, values: Mapping[int, Any]) -> Any:
    if isinstance(node, cp.Variable | cp.Parameter) and node.id in values:
        value = values[node.id]
    elif isinstance(node, cp.Variable):
        value = np.zeros(node.shape)
    elif isinstance(node, Atom) or node.variables():
        value = node.numeric([_evaluate(argument, values) for argument in node.args])
    else:
        value = node.value
    # cvxpy's values can have another shape than their nodes. That of upper_tri is (k,) for (k, 1), and would
    # broadcast against a column to k × k.
    if np.shape(value) != node.shape and np.size(value) == node.size:
        return np.reshape(value, node.shape)
    return value


def constant_value(node: Node) -> Array | None:
    """The numbers of an expression. None if it has a variable, or a parameter that has no value yet."""
    if node.variables() or any(parameter.value is None for parameter in node.parameters()):
        return None
    return np.asarray(evaluate(node, {}), dtype=float)


# Rewriting


def rewrite(
    root: Node, instead: Callable[[Node], Node | None] = lambda _: None, then: Callable[[Node], Node] = lambda new: new
) -> Node:
    """A tree in which some nodes are replaced. For a list of roots, a list of such trees.

    On the way down, `instead(node)` may give a replacement, which is not looked into. Where it gives None, the node's
    arguments are rewritten, and on the way up `then` has the last word on the result. For example,

        rewrite(objective, lambda node: cp.Constant(2.0) if node is cost else None)

    A part in which nothing changes is the same object as before, and a part that was shared is still shared.
    """
    done: dict[int, Node] = {}

    def visit(node: Node) -> Node:
        if id(node) not in done:
            new = instead(node)
            done[id(node)] = then(rebuilt(node)) if new is None else new
        return done[id(node)]

    def rebuilt(node: Node) -> Node:
        if isinstance(node, list):
            return list(map(visit, node))
        return with_arguments(node, list(map(visit, node.args)))

    return visit(root)


def with_arguments(node: Node, arguments: list[Node]) -> Node:
    """The same atom or constraint on other arguments, or the node itself if they are its own."""
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    if isinstance(node, cp.Problem):
        return cp.Problem(*arguments)
    if isinstance(node, cp.Constraint):
        # cvxpy's copy would keep the id, and two constraints must not share one.
        return type(node)(*arguments, *settings_of(node))
    return node.copy(arguments)


def settings_of(node: Node) -> list[Any]:
    """What an atom or a constraint holds besides its arguments, such as an axis or the p of a norm."""
    data = node.get_data() or []
    return data[:-1] if isinstance(node, cp.Constraint) else data  # a constraint's last is its id


def substitute(root: Node, values: Mapping[int, cp.Expression]) -> Node:
    """The tree with other expressions in place of some variables, parameters or atoms, which are given by id."""

    def value_for(node: Node) -> Node | None:
        if isinstance(node, cp.Expression) and getattr(node, "id", None) in values:
            return spread(values[node.id], node.shape)
        return None

    return rewrite(root, value_for)


def spread(e: cp.Expression, shape: Shape) -> cp.Expression:
    """The expression in this shape: reshaped if it has as many entries, and otherwise broadcast."""
    if e.shape == shape:
        return e
    if e.size == np.prod(shape):
        return cp.reshape(e, shape, order="F")
    return cp.promote(e, shape) if e.size == 1 else cp.broadcast_to(e, shape)


def with_signs(root: Node) -> Node:
    """The same tree, with each positive number marked as such. cvxpy does not work out the sign of one like 1 − mix."""

    def marked(node: Node) -> Node | None:
        if not isinstance(node, cp.Expression) or node.variables() or node.parameters():
            return None
        return nonneg_wrap(node) if node.size == 1 and not node.is_nonneg() and node.value > 0 else node

    return rewrite(root, marked)


# What a variable declares


def declared_attributes(node: Node) -> list[str]:
    """The attributes that a variable was made with, such as "nonneg". A node that is no leaf has none."""
    return [name for name, value in getattr(node, "attributes", {}).items() if value is not None and value is not False]


def is_declared(node: Node, *names: str) -> bool:
    """Whether this is a variable that was made with any of these attributes."""
    return isinstance(node, cp.Variable) and any(name in names for name in declared_attributes(node))


SYMMETRIC = ("symmetric", "PSD", "NSD")  # each makes a variable a symmetric matrix


def declared_limits(x: cp.Variable) -> Iterator[tuple[str, int, cp.Expression]]:
    """Each limit that the attributes put on x's entries, as (name, sign, limit), for sign·(x − limit) ≥ 0.

    `nonneg=True` gives ("nonneg", 1, 0). A limit from `bounds=` may have infinite entries, and may hold parameters.
    """
    if is_declared(x, "nonneg", "pos"):
        yield "nonneg", 1, cp.Constant(0)
    if is_declared(x, "nonpos", "neg"):
        yield "nonpos", -1, cp.Constant(0)
    yield from zip(("lower", "upper"), (1, -1), map(cp.Expression.cast_to_const, x.bounds or ()), strict=False)


def attribute_constraints(x: cp.Variable) -> dict[str, cp.Constraint]:
    """The signs, bounds and semidefiniteness that x declares, as constraints. Only a constraint has a multiplier."""
    found = {}
    if is_declared(x, "PSD"):
        found["PSD"] = x >> 0
    if is_declared(x, "NSD"):
        found["NSD"] = x << 0
    for name, sign, limit in declared_limits(x):
        part, values = x, constant_value(limit)
        if values is not None and not np.isfinite(values).all():
            finite = np.isfinite(values)
            if not finite.any():
                continue
            part, limit = x[finite], values[finite]
        found[name] = part >= limit if sign > 0 else part <= limit
    return found


class Rules(dict[type, Callable[..., Any]]):
    """A function for each type of node. `@rules(cp.max, cp.min)` above a function enters it for those two.

    The type must match exactly, since a subclass can be another function: cvxpy's log1p is a subclass of its log.
    """

    def __call__(self, *kinds: type) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        if not all(isinstance(kind, type) for kind in kinds):
            raise TypeError("A rule is for a class. Some atoms are made by a function, so use type(the expression).")

        def register(function: Callable[..., Any]) -> Callable[..., Any]:
            self.update(dict.fromkeys(kinds, function))
            return function

        return register


# Names and small questions


def is_leaf(node: Node) -> bool:
    return isinstance(node, Leaf)


def given_name(leaf: Node) -> str | None:
    """The name that the user gave, if any. cvxpy calls the others var7 or param8, and a constant by its numbers."""
    if isinstance(leaf, cp.Constant):
        name = leaf._name  # name() would write out all the numbers of a constant that has none
        return name if name and name.isidentifier() else None
    return None if re.fullmatch(r"(var|param)\d+", leaf.name()) else leaf.name() or None


def is_named(leaf: Node) -> bool:
    return given_name(leaf) is not None


def atom_name(atom: Node) -> str:
    """A word for the atom in keys and labels: "pnorm" for cvxpy's PnormApprox."""
    return type(atom).__name__.removesuffix("Approx").removesuffix("Atom").lower()


def mentions(node: Node, variable: cp.Variable) -> bool:
    return any(other is variable for other in node.variables())


def is_ones(node: Node) -> bool:
    """Whether this is a constant whose entries are all 1."""
    return isinstance(node, cp.Constant) and not issparse(node.value) and bool(np.all(node.value == 1))


def is_fixed_zero(node: Node) -> bool:
    """Whether every entry is 0 and must stay so, which a parameter's need not."""
    return not node.parameters() and bool(np.all(constant_value(node) == 0))


def is_square(node: Node) -> bool:
    """Whether this is z², entry by entry."""
    return isinstance(node, cp.Power) and not node.p.parameters() and node.p.value == 2


def is_euclidean_norm(node: Node) -> bool:
    """Whether this is ‖z‖₂. cvxpy writes the norm of a single number as its 1-norm."""
    return (isinstance(node, cp.Pnorm) and node.p == 2) or (isinstance(node, cp.norm1) and node.args[0].size == 1)


def is_curved(node: Node) -> bool:
    """Whether this is an atom that is not affine, such as a norm or a square, and is applied to variables."""
    return isinstance(node, Atom) and not node.is_constant() and not node.is_atom_affine()


def matrix_times(node: Node, vector: cp.Variable) -> Array | None:
    """A, if this node is A @ vector or vector @ Aᵀ for a constant A."""
    if type(node) is not MulExpression:
        return None
    left, right = node.args
    if right is vector:
        return constant_value(left)
    matrix = constant_value(right) if left is vector else None
    return None if matrix is None else matrix.T


def multiple_of_identity(node: Node) -> float:
    """k, if this is the fixed matrix kI; otherwise 0."""
    if node.ndim != 2 or node.parameters() or (P := constant_value(node)) is None:
        return 0.0
    return float(P[0, 0]) if np.array_equal(P, P[0, 0] * np.eye(min(P.shape))) else 0.0


# Constants that remember how they are to be printed


class Inverse(cp.Constant):
    """The inverse of a positive definite matrix. It keeps that `matrix`, so that it prints as P⁻¹."""

    def __init__(self, matrix: Node) -> None:
        values = np.linalg.inv(evaluate(matrix, {}))
        super().__init__((values + values.T) / 2)
        self.matrix = matrix


class Lettered(cp.Constant):
    """An array that prints as a letter, so it is not simplified away even if it is all ones or the identity."""
