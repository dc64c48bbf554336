"""Expressions with an index in them, such as aᵢ·x and Σᵢ λᵢaᵢ.

A loop is printed and dualised once, in this form. No solver sees it: `unrolled` gives cvxpy's own expressions back.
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
)
from margins.convex.trees import Node, constant_value, is_ones, walk, with_arguments

_ARITHMETIC = (AddExpression, NegExpression, cp.multiply, DivExpression)


class Index(cp.Parameter):
    """It never has a value, so nothing can mistake one member of a family for all of them."""

    def __init__(self, length: int) -> None:
        super().__init__()
        self.length = length
        self.members: list[Member] = []  # so that xᵢ is one object wherever it stands, as x is


class Indexed(AffAtom):
    """An atom whose arguments are an expression and an Index."""

    def sign_from_args(self) -> tuple[bool, bool]:
        return self.args[0].is_nonneg(), self.args[0].is_nonpos()

    def is_incr(self, idx: int) -> bool:
        return True

    def is_decr(self, idx: int) -> bool:
        return False

    def numeric(self, values: list[Any]) -> Any:
        raise TypeError("An expression with an index has no value until it is unrolled.")

    def is_psd(self) -> bool:
        return False

    def is_nsd(self) -> bool:
        return False


class Member(Indexed):
    """xᵢ: an entry of a vector, a row of a matrix, or one of a stack of matrices."""

    def shape_from_args(self) -> tuple[int, ...]:
        return tuple(self.args[0].shape[1:])

    def copy(self, args: list[Node] | None = None, id_objects: object = None) -> Node:
        return member(*(args or self.args))

    def _each_matrix(self, test: Callable[[cp.Constant], bool]) -> bool:
        stack = constant_value(self.args[0]) if self.ndim == 2 else None
        return stack is not None and all(test(cp.Constant(matrix)) for matrix in stack)

    def is_symmetric(self) -> bool:
        return self.size == 1 or self._each_matrix(cp.Constant.is_symmetric)

    def is_hermitian(self) -> bool:
        return self.is_real() and self.is_symmetric()

    def is_psd(self) -> bool:
        return self._each_matrix(cp.Constant.is_psd)

    def is_nsd(self) -> bool:
        return self._each_matrix(cp.Constant.is_nsd)


class Total(Indexed):
    """The sum of an expression over an index."""

    def shape_from_args(self) -> tuple[int, ...]:
        return tuple(self.args[0].shape)


class Stacked(Indexed):
    """The array whose member i is the expression."""

    def shape_from_args(self) -> tuple[int, ...]:
        return (self.args[1].length, *self.args[0].shape)


def free_indices(node: Node) -> list[Index]:
    """Those that no sum or stack inside it runs over."""
    if isinstance(node, Index):
        return [node]
    parts = [] if isinstance(node, cp.Problem) else node.args
    found = {id(index): index for part in parts for index in free_indices(part)}
    if isinstance(node, Total | Stacked):
        del found[id(node.args[1])]
    return list(found.values())


def depends_on(node: Node, index: Index) -> bool:
    return any(other is index for other in free_indices(node))


def has_loop(node: Node) -> bool:
    return any(isinstance(part, Index) for part in walk([node]))


def member(x: cp.Expression, index: Index) -> cp.Expression:
    """xᵢ, with the index as far inside as it goes: (a − b)ᵢ is aᵢ − bᵢ."""
    if isinstance(x, Stacked) and x.args[1] is index:
        return x.args[0]
    if isinstance(x, Promote) and not x.args[0].shape:
        return cp.promote(x.args[0], x.shape[1:]) if x.ndim > 1 else x.args[0]
    if (row := _repeated_row(x)) is not None:
        return row
    if isinstance(x, _ARITHMETIC) and all(part.shape == x.shape for part in x.args):
        return x.copy([member(part, index) for part in x.args])
    known = next((each for each in index.members if each.args[0] is x), None)
    if known is None:
        index.members.append(known := Member(x, index))
    return known


def _repeated_row(x: cp.Expression) -> cp.Expression | None:
    """The vector that was broadcast to every row of this matrix. cvxpy does that in two ways."""
    is_product = type(x) is MulExpression and x.args[0].shape[1:] == (1,) and is_ones(x.args[0])
    if x.ndim != 2 or not (is_product or isinstance(x, cp.broadcast_to)):
        return None
    row = x.args[-1]
    if row.shape == (1, x.shape[1]) and isinstance(row, cp.reshape):
        row = row.args[0]
    return row if row.shape == x.shape[1:] else None


def stacked(e: Node, index: Index) -> Node:
    """The array of all the eᵢ, in cvxpy's own atoms where they can say it."""
    whole = _vectorised(e, index)
    return Stacked(e, index) if whole is None else whole


def _vectorised(e: Node, index: Index) -> Node | None:
    if isinstance(e, Member) and e.args[1] is index and not depends_on(e.args[0], index):
        return e.args[0]
    if e.shape:
        return None
    if not depends_on(e, index):
        return cp.promote(e, (index.length,))
    if isinstance(e, (*_ARITHMETIC, Elementwise, Inequality, Equality)):
        # A side of a constraint that is one number stays one, as in α ≥ 0.
        is_kept = [isinstance(e, cp.Constraint) and not depends_on(part, index) for part in e.args]
        parts = [part if kept else _vectorised(part, index) for part, kept in zip(e.args, is_kept, strict=True)]
        return None if any(part is None for part in parts) else with_arguments(e, parts)
    return None


def for_all(constraint: cp.Constraint, indices: Iterable[Index]) -> cp.Constraint:
    """The constraint at every index: one on whole arrays if it can be, and otherwise as it is."""
    for index in list(indices)[::-1]:
        if depends_on(constraint, index) and (whole := _vectorised(constraint, index)) is not None:
            constraint = whole
    return constraint


def instances(node: Node) -> list[Node]:
    """The node at each value of its free indices, unrolled."""
    indices = free_indices(node)
    places = product(*(range(index.length) for index in indices))
    return [unrolled(node, dict(zip(map(id, indices), at, strict=True))) for at in places]


def unrolled(node: Node, at: Mapping[int, int] | None = None) -> Node:
    """The same in cvxpy's own atoms. `at` has the value of each free index, by the index's `id()`."""
    at = at or {}
    if isinstance(node, cp.Problem):
        return node
    if not isinstance(node, Indexed):
        parts = [unrolled(part, at) for part in node.args]
        return with_arguments(node, parts)
    body, index = node.args
    if isinstance(node, Member):
        x = unrolled(body, at)
        return cp.Constant(x.value[at[id(index)]]) if isinstance(x, cp.Constant) else x[at[id(index)]]
    if isinstance(node, Total) and (whole := _as_one_sum(body, index)) is not None:
        return unrolled(whole, at)
    parts = [unrolled(body, {**at, id(index): k}) for k in range(index.length)]
    if isinstance(node, Total):
        return AddExpression(parts)
    return cp.reshape(cp.hstack([cp.vec(part, order="C") for part in parts]), node.shape, order="C")


def _as_one_sum(body: Node, index: Index) -> Node | None:
    """Σᵢ λᵢ and Σᵢ λᵢaᵢ as single atoms, which cvxpy compiles far faster than a sum of many terms."""
    if not body.shape:
        return None if (whole := _vectorised(body, index)) is None else cp.sum(whole)
    if isinstance(body, cp.multiply) and body.ndim == 1:
        for weight, row in (body.args, body.args[::-1]):
            if isinstance(weight, Promote):
                weights, rows = _vectorised(weight.args[0], index), _vectorised(row, index)
                if weights is not None and rows is not None:
                    return rows.T @ weights
    return None


def values_taken(node: Node) -> np.ndarray | None:
    """Every value of an expression that has no variables, over its indices. None if a parameter has no value."""
    values = [constant_value(each) for each in instances(node)]
    return None if any(value is None for value in values) else np.array(values)
