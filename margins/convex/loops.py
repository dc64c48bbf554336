"""Expressions with an index in them, such as aᵢ·x and Σᵢ λᵢaᵢ.

To cvxpy, `[cp.norm(x - p[i]) <= r for i in range(100)]` is a hundred constraints. To a reader it is one, ‖x − pᵢ‖ ≤ r,
with one multiplier λᵢ. So that it can be printed and dualised once, we add four kinds of node to cvxpy's:

    Index(n)         i, which runs over 0, …, n − 1
    Member(p, i)     pᵢ
    Total(e, i)      Σᵢ eᵢ
    Stacked(e, i)    the array [eᵢ]ᵢ

An index is *free* in an expression if no Total or Stacked runs over it. `folding` finds the loops in a problem. No
solver sees them: `unrolled` and `instances` give cvxpy's own expressions back.
"""

from collections.abc import Callable, Iterable, Mapping
from itertools import product
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.internals import (
    AddExpression,
    AffAtom,
    DivExpression,
    Elementwise,
    Equality,
    Inequality,
    MulExpression,
    NegExpression,
    Promote,
    special_index,
)
from margins.convex.internals import index as cvxpy_index
from margins.convex.trees import Node, Shape, constant_value, is_ones, rewrite, walk, with_arguments

ARITHMETIC = (AddExpression, NegExpression, cp.multiply, DivExpression)  # all act entry by entry


class Index(cp.Parameter):
    """The counter of a loop. It never has a value, so nothing can mistake one member of a family for all of them."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length
        self.members: dict[int, Member] = {}  # by the array's id(), so that xᵢ is one object wherever it stands


class Indexed(AffAtom):
    """An atom whose arguments are an expression and an Index. Its methods tell cvxpy's rules that it is linear."""

    def sign_from_args(self) -> tuple[bool, bool]:
        return self.args[0].is_nonneg(), self.args[0].is_nonpos()

    def numeric(self, values: list[Any]) -> Any:
        raise TypeError("An expression with an index has no value until it is unrolled.")

    def is_incr(self, idx: int) -> bool:
        return True

    def is_decr(self, idx: int) -> bool:
        return False

    def is_psd(self) -> bool:
        return False

    def is_nsd(self) -> bool:
        return False


class Member(Indexed):
    """xᵢ: an entry of a vector, a row of a matrix, or one of a stack of matrices. Make it with `member`."""

    def shape_from_args(self) -> Shape:
        return self.args[0].shape[1:]

    def copy(self, args: list[Node] | None = None, id_objects: object = None) -> Node:
        return member(*(args or self.args))

    # cvxpy asks these of Pᵢ before it accepts xᵀPᵢx.

    def _each_matrix(self, test: Callable[[cp.Constant], bool]) -> bool:
        stack = constant_value(self.args[0]) if self.ndim == 2 else None
        return stack is not None and all(test(cp.Constant(matrix)) for matrix in stack)

    def is_symmetric(self) -> bool:
        return self.size == 1 or self._each_matrix(cp.Constant.is_symmetric)

    def is_psd(self) -> bool:
        return self._each_matrix(cp.Constant.is_psd)

    def is_nsd(self) -> bool:
        return self._each_matrix(cp.Constant.is_nsd)


class Total(Indexed):
    """The sum of an expression over an index."""

    def shape_from_args(self) -> Shape:
        return self.args[0].shape


class Stacked(Indexed):
    """The array whose member i is the expression."""

    def shape_from_args(self) -> Shape:
        return self.args[1].length, *self.args[0].shape


def free_indices(node: Node) -> list[Index]:
    """The indices that no sum or stack inside the node runs over."""
    if isinstance(node, Index):
        return [node]
    parts = [] if isinstance(node, cp.Problem) else node.args
    found = {id(index): index for part in parts for index in free_indices(part)}
    if isinstance(node, Total | Stacked):
        del found[id(node.args[1])]
    return list(found.values())


def depends_on(node: Node, index: Index) -> bool:
    return any(other is index for other in free_indices(node))


def has_loop(*roots: Node) -> bool:
    return any(isinstance(node, Index) for node in walk(roots))


# From an array to its members, and back


def member(x: cp.Expression, index: Index) -> cp.Expression:
    """xᵢ, with the index as far inside as it goes: (a − b)ᵢ is aᵢ − bᵢ."""
    if isinstance(x, Stacked) and x.args[1] is index:
        return x.args[0]
    if isinstance(x, Promote) and not x.args[0].shape:
        return cp.promote(x.args[0], x.shape[1:])
    if (row := _repeated_row(x)) is not None:
        return row
    if isinstance(x, ARITHMETIC) and all(part.shape == x.shape for part in x.args):
        return x.copy([member(part, index) for part in x.args])
    return index.members.setdefault(id(x), Member(x, index))


def _repeated_row(x: cp.Expression) -> cp.Expression | None:
    """The vector that was broadcast to every row of this matrix. cvxpy does that by an atom, or as 𝟏vᵀ."""
    is_product = type(x) is MulExpression and x.args[0].shape[1:] == (1,) and is_ones(x.args[0])
    if x.ndim != 2 or not (is_product or isinstance(x, cp.broadcast_to)):
        return None
    row = _flat(x.args[-1]) if x.args[-1].shape == (1, x.shape[1]) else x.args[-1]
    return row if row.shape == x.shape[1:] else None


def _flat(row: cp.Expression) -> cp.Expression:
    """What a matrix of one row was made from, by a reshape or as v[None, :]. If by neither, the row itself."""
    if isinstance(row, NegExpression):
        return -_flat(row.args[0])
    return row.args[0] if isinstance(row, cp.reshape) or adds_an_axis(row) else row


def adds_an_axis(x: cp.Expression) -> bool:
    """Whether this is v[None, :], for a vector v."""
    if not isinstance(x, cvxpy_index | special_index) or x.args[0].shape != (x.size,):
        return False
    places = np.arange(x.size)
    return np.array_equal(np.ravel(x.numeric([places])), places)


def stacked(e: Node, index: Index) -> Node:
    """The array of all the eᵢ, in cvxpy's own atoms where they can say it."""
    whole = _vectorised(e, index)
    return Stacked(e, index) if whole is None else whole


def _vectorised(e: Node, index: Index) -> Node | None:
    """The same on whole arrays and without the index, as λ − α for λᵢ − αᵢ. None if it is not entry by entry."""
    if isinstance(e, Member) and e.args[1] is index and not depends_on(e.args[0], index):
        return e.args[0]
    if e.shape:
        return None
    if not depends_on(e, index):
        return cp.promote(e, (index.length,))
    if not isinstance(e, (*ARITHMETIC, Elementwise, Inequality, Equality)):
        return None
    # A side of a constraint that is one number stays one, as in α ≥ 0.
    is_constraint = isinstance(e, cp.Constraint)
    parts = [part if is_constraint and not depends_on(part, index) else _vectorised(part, index) for part in e.args]
    return None if any(part is None for part in parts) else with_arguments(e, parts)


def for_all(constraint: cp.Constraint, indices: Iterable[Index]) -> cp.Constraint:
    """The constraint at every index: one on whole arrays if it can be, and otherwise as it is."""
    for index in list(indices)[::-1]:
        if depends_on(constraint, index) and (whole := _vectorised(constraint, index)) is not None:
            constraint = whole
    return constraint


# Back to cvxpy's own atoms


def instances(node: Node) -> list[Node]:
    """The node at each value of its free indices, unrolled. For a loop's constraint, these are the loop's lines."""
    indices = free_indices(node)
    places = product(*(range(index.length) for index in indices))
    return [unrolled(node, dict(zip(map(id, indices), at, strict=True))) for at in places]


def unrolled(root: Node, at: Mapping[int, int] = {}) -> Node:
    """The same in cvxpy's own atoms. `at` has the value of each free index, by the index's `id()`."""
    return rewrite(root, lambda node: _unroll(node, at) if isinstance(node, Indexed) else None)


def _unroll(node: Indexed, at: Mapping[int, int]) -> Node:
    body, index = node.args
    if isinstance(node, Member):
        x, k = unrolled(body, at), at[id(index)]
        return cp.Constant(x.value[k]) if isinstance(x, cp.Constant) else x[k]
    if isinstance(node, Total) and (whole := _as_one_sum(body, index)) is not None:
        return unrolled(whole, at)
    parts = [unrolled(body, {**at, id(index): k}) for k in range(index.length)]
    if isinstance(node, Total):
        return AddExpression(parts)
    return cp.reshape(cp.hstack([cp.vec(part, order="C") for part in parts]), node.shape, order="C")


def _as_one_sum(body: Node, index: Index) -> Node | None:
    """Σᵢ λᵢ and Σᵢ λᵢaᵢ as single atoms, which cvxpy compiles far faster than a sum of many terms."""
    if not body.shape and (whole := _vectorised(body, index)) is not None:
        return cp.sum(whole)
    if isinstance(body, cp.multiply) and body.ndim == 1:
        for weight, row in (body.args, body.args[::-1]):
            if isinstance(weight, Promote):
                weights, rows = _vectorised(weight.args[0], index), _vectorised(row, index)
                if weights is not None and rows is not None:
                    return rows.T @ weights
    return None
