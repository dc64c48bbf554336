"""How an affine atom passes its weight on: ⟨g, A(x)⟩ = ⟨Aᵀ(g), x⟩.

A rule is given the atom, the place of one argument and the weight g, and returns that argument's weight. An atom
with no rule here uses its Jacobian, which is right but prints as a matrix with a letter.
"""

from functools import singledispatch

import cvxpy as cp
import numpy as np
from scipy.sparse import csc_array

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

_PRODUCTS = (MulExpression, DivExpression, cp.kron, cp.conv, cp.convolve)


def operands(node: Node) -> list[int]:
    """The places of the arguments in which the atom is linear. In a product, the other one is a coefficient."""
    if isinstance(node, _PRODUCTS):
        return [0 if node.args[0].variables() else 1]
    return list(range(len(node.args)))


@singledispatch
def adjoint(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    arguments = list(node.args)
    for k, argument in enumerate(node.args):
        if k in operands(node):
            arguments[k] = cp.Variable(argument.shape, value=np.zeros(argument.shape))
        elif argument.parameters():
            raise NotImplementedError("its coefficient is a Parameter. Use the Parameter's value instead")
    jacobian = node.copy(arguments).grad[arguments[place]]
    flat = cp.Constant(np.reshape(jacobian, (1, 1)) if np.isscalar(jacobian) else jacobian) @ _flat(g, node.shape)
    return cp.reshape(flat, arguments[place].shape, order="F")


def _flat(g: cp.Expression, shape: tuple[int, ...]) -> cp.Expression:
    return cp.vec(spread(g, shape), order="F")


def _by_jacobian(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    return adjoint.dispatch(object)(node, place, g)


@adjoint.register(AddExpression)
@adjoint.register(Promote)
@adjoint.register(cp.broadcast_to)
@adjoint.register(Wrap)
@adjoint.register(cp.conj)
@adjoint.register(cp.real)
def _copy(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    return gather(g, node.shape, node.args[place].shape)


@adjoint.register(NegExpression)
def _negate(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    return -g


@adjoint.register(cp.multiply)
def _multiply(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    return _copy(node, place, times(node.args[1 - place], g))


@adjoint.register(DivExpression)
def _divide(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    divisor = node.args[1]
    return _copy(node, place, g / (divisor.args[0] if isinstance(divisor, Promote) else divisor))


@adjoint.register(MulExpression)
def _matrix_product(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    x, A = node.args[place], node.args[1 - place]
    if A.ndim == x.ndim == 1:
        return times(g, A)
    if not {A.ndim, x.ndim} <= {1, 2}:
        return _by_jacobian(node, place, g)
    if A.ndim == x.ndim == 2 and A.shape[place] == 1 and is_ones(A):  # as cvxpy broadcasts a row or a column
        return gather(g, node.shape, x.shape)
    g = spread(g, node.shape)
    if A.ndim == 1:
        is_scaled = isinstance(g, cp.multiply) and isinstance(g.args[0], Promote)
        scale, g = (g.args[0].args[0], g.args[1]) if is_scaled else (ONE, g)
        return times(scale, cp.outer(A, g) if place else cp.outer(g, A))
    return A.T @ g if place else A @ g if x.ndim == 1 else g @ A.T


@adjoint.register(cp.Sum)
def _sum(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    return along(node, g)


def along(node: Node, g: cp.Expression) -> cp.Expression:
    """A weight for each sum, maximum or norm that the atom takes, repeated for each entry that goes into it."""
    shape = node.args[0].shape
    if g.size == 1:
        return spread(g, ())
    return spread(spread(g, np.empty(shape, dtype=bool).any(axis=node.axis, keepdims=True).shape), shape)


@adjoint.register(cp.transpose)
def _transpose(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    if not g.shape:
        return g
    return (
        g.T
        if node.ndim < 2 or (node.ndim == 2 and (node.axes is None or node.axes[0] % 2))
        else _by_jacobian(node, place, g)
    )


@adjoint.register(cp.reshape)
def _reshape(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    if isinstance(g, cp.reshape) and g.order == node.order:
        g = g.args[0]
    shape = node.args[0].shape
    return g if g.shape in ((), shape) else cp.reshape(g, shape, order=node.order)


@adjoint.register(cp.Trace)
def _trace(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    return _by_jacobian(node, place, g) if node.shape else times(g, cp.Constant(np.eye(node.args[0].shape[0])))


@adjoint.register(diag_vec)
@adjoint.register(diag_mat)
def _diagonal(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    if node.k or node.size == 1:
        return _by_jacobian(node, place, g)
    return cp.diag(spread(g, node.shape))


@adjoint.register(Hstack)
def _stack(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    if not g.shape or node.ndim > 2:
        return _by_jacobian(node, place, g) if g.shape else g
    start, stop = (sum(argument.shape[-1] for argument in node.args[:end]) for end in (place, place + 1))
    return g[start:stop] if node.ndim == 1 else g[:, start:stop]


@adjoint.register(Vstack)
def _pile(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    if not g.shape or node.ndim > 2:
        return _by_jacobian(node, place, g) if g.shape else g
    start, stop = (sum(argument.size // node.shape[1] for argument in node.args[:end]) for end in (place, place + 1))
    return spread(g[start:stop], node.args[place].shape)


@adjoint.register(special_index)
def _chosen(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    (x,) = node.args
    if node.shape == x.shape and isinstance(node.key, np.ndarray) and node.key.dtype == bool:
        return g
    if x.ndim != 1 or node.ndim != 1:
        return _by_jacobian(node, place, g)
    places = np.arange(x.size)[node.key], np.arange(node.size)
    return cp.Constant(csc_array((np.ones(node.size), places), (x.size, node.size))) @ spread(g, node.shape)


@adjoint.register(index)
def _part(node: Node, place: int, g: cp.Expression) -> cp.Expression:
    """A run of a vector's entries gets the weight, and the others get zeros."""
    x, run = node.args[0], node.key[0]
    if x.ndim != 1 or node.ndim > 1 or run.step != 1:
        return _by_jacobian(node, place, g)
    parts = np.zeros(run.start), spread(g, (node.size,)), np.zeros(x.size - run.start - node.size)
    return cp.hstack([part for part in parts if part.size])
