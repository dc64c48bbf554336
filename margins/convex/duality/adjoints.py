"""How an affine atom passes its weight on: by its adjoint, since ⟨g, A(x)⟩ = ⟨Aᵀ(g), x⟩.

If Xw has the weight α in the Lagrangian, then w has the weight Xᵀα. If Σξᵢ has the weight C, then each ξᵢ has it. This
is reverse-mode differentiation, done with expressions in place of numbers.

A rule is given the atom, the place of one of its arguments and the atom's weight g, and returns that argument's weight.
A scalar weight means that number in every entry. Where there is no rule, or the rule returns None, the atom's Jacobian
is used. That is right, but it prints as a matrix with a letter of its own.
"""

from functools import reduce, singledispatch
from operator import getitem
from typing import TypeAlias

import cvxpy as cp
import numpy as np

from margins.convex.duality.linear import ONE, gather, times
from margins.convex.internals import (
    AddExpression,
    DivExpression,
    Hstack,
    MulExpression,
    NegExpression,
    Promote,
    Vstack,
    Wrap,
    diag_mat,
    diag_vec,
    index,
    special_index,
)
from margins.convex.trees import Node, is_ones, spread

Weight: TypeAlias = cp.Expression | None


def operands(node: Node) -> list[int]:
    """The places of the arguments in which the atom is linear. In a product, the other one is a coefficient."""
    if isinstance(node, MulExpression | DivExpression | cp.kron | cp.conv | cp.convolve):
        return [0 if node.args[0].variables() else 1]
    return list(range(len(node.args)))


def adjoint(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    """The weight of the argument at this place, if the atom has the weight g."""
    weight = rule(node, place, g)
    return _by_jacobian(node, place, g) if weight is None else weight


def _by_jacobian(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    """cvxpy's `grad` is the transposed Jacobian, for arrays that are flattened by columns."""
    arguments = list(node.args)
    for k, argument in enumerate(node.args):
        if k in operands(node):
            arguments[k] = cp.Variable(argument.shape, value=np.zeros(argument.shape))
        elif argument.parameters():
            raise NotImplementedError("its coefficient is a Parameter. Use the Parameter's value instead")
    gradient = node.copy(arguments).grad[arguments[place]]
    matrix = cp.Constant(np.reshape(gradient, (1, 1)) if np.isscalar(gradient) else gradient)
    flat = spread(spread(g, node.shape), (node.size,))
    return spread(matrix @ flat, arguments[place].shape)


@singledispatch
def rule(node: Node, place: int, g: cp.Expression) -> Weight:
    return None


# Arithmetic


@rule.register(AddExpression | Promote | cp.broadcast_to | Wrap | cp.conj | cp.real)
def _copy(node: Node, place: int, g: cp.Expression) -> Weight:
    """An entry that is copied to several places gets the sum of their weights."""
    return gather(g, node.shape, node.args[place].shape)


@rule.register(NegExpression)
def _negate(node: Node, place: int, g: cp.Expression) -> Weight:
    return -g


@rule.register(cp.multiply)
def _multiply(node: Node, place: int, g: cp.Expression) -> Weight:
    return _copy(node, place, times(node.args[1 - place], g))


@rule.register(DivExpression)
def _divide(node: Node, place: int, g: cp.Expression) -> Weight:
    divisor = node.args[1]
    return _copy(node, place, g / (divisor.args[0] if isinstance(divisor, Promote) else divisor))


@rule.register(MulExpression)
def _matrix_product(node: Node, place: int, g: cp.Expression) -> Weight:
    """Ax passes on Aᵀg, and XA passes on gAᵀ. If A is a vector and X a matrix, that is an outer product."""
    x, A = node.args[place], node.args[1 - place]
    if A.ndim == x.ndim == 1:
        return times(g, A)
    if not {A.ndim, x.ndim} <= {1, 2}:
        return None
    if A.ndim == x.ndim == 2 and A.shape[place] == 1 and is_ones(A):  # as cvxpy broadcasts a row or a column
        return _copy(node, place, g)
    g = spread(g, node.shape)
    if A.ndim == 1:
        scale = ONE
        if isinstance(g, cp.multiply) and isinstance(g.args[0], Promote):  # λ stays in front, as in λaaᵀ
            scale, g = g.args[0].args[0], g.args[1]
        return times(scale, cp.outer(A, g) if place else cp.outer(g, A))
    if place:
        return A.T @ g
    return A @ g if x.ndim == 1 else g @ A.T


@rule.register(cp.Sum)
def _sum(node: Node, place: int, g: cp.Expression) -> Weight:
    return along(node, g)


def along(node: Node, g: cp.Expression) -> cp.Expression:
    """A weight for each sum, maximum or norm that the atom takes, repeated for each entry that goes into it."""
    if g.size == 1:
        return spread(g, ())
    shape = node.args[0].shape
    with_axis_kept = np.empty(shape, dtype=bool).any(axis=node.axis, keepdims=True).shape
    return spread(spread(g, with_axis_kept), shape)


@rule.register(cp.Trace)
def _trace(node: Node, place: int, g: cp.Expression) -> Weight:
    return None if node.shape else times(g, cp.Constant(np.eye(node.args[0].shape[0])))


# Atoms that move entries: each entry's weight goes back to where the entry came from


@rule.register(cp.transpose)
def _transpose(node: Node, place: int, g: cp.Expression) -> Weight:
    if not g.shape or node.ndim < 2:
        return g
    return g.T if node.ndim == 2 and (node.axes is None or node.axes[0] % 2) else None


@rule.register(cp.reshape)
def _reshape(node: Node, place: int, g: cp.Expression) -> Weight:
    if isinstance(g, cp.reshape) and (g.order == node.order or g.size == 1):
        g = g.args[0]
    shape = node.args[0].shape
    return g if g.shape in ((), shape) else cp.reshape(g, shape, order=node.order)


@rule.register(diag_vec | diag_mat)
def _diagonal(node: Node, place: int, g: cp.Expression) -> Weight:
    """To take a diagonal and to make a diagonal matrix are each other's adjoints."""
    return None if node.k or node.size == 1 else cp.diag(spread(g, node.shape))


@rule.register(Hstack | Vstack)
def _stack(node: Node, place: int, g: cp.Expression) -> Weight:
    """Each argument gets its own rows or columns of the weight."""
    if not g.shape:
        return g
    if node.ndim > 2:
        return None
    by_columns = isinstance(node, Hstack) and node.ndim == 2
    sizes = [x.size * node.shape[by_columns] // node.size for x in node.args]
    own = slice(sum(sizes[:place]), sum(sizes[: place + 1]))
    return spread(_block(g, np.s_[:, own] if by_columns else own), node.args[place].shape)


def _block(g: cp.Expression, key: slice | tuple[slice, slice]) -> cp.Expression:
    """g[key]. A single number is taken from the array that g was cut from: Λ[0, 1], and not Λ[0:1][:, 1:2]."""
    block = whole = g[key]
    if block.size > 1:
        return block
    keys = []
    while isinstance(whole, index):
        keys.append(whole.get_data()[-1])
        whole = whole.args[0]
    places = reduce(getitem, reversed(keys), np.arange(whole.size).reshape(whole.shape))
    return whole[tuple(map(int, np.unravel_index(places.item(), whole.shape)))]


@rule.register(special_index)
def _chosen(node: Node, place: int, g: cp.Expression) -> Weight:
    """A mask that chooses every entry changes nothing. Of any other choice, the Jacobian puts the weights back."""
    is_mask = isinstance(node.key, np.ndarray) and node.key.dtype == bool
    return g if is_mask and node.shape == node.args[0].shape else None


@rule.register(index)
def _part(node: Node, place: int, g: cp.Expression) -> Weight:
    """A run of a vector's entries gets the weight, and the others get zeros."""
    x, run = node.args[0], node.key[0]
    if x.ndim != 1 or node.ndim > 1 or run.step != 1:
        return None
    parts = np.zeros(run.start), spread(g, (node.size,)), np.zeros(x.size - run.start - node.size)
    return cp.hstack([part for part in parts if part.size])
