"""The notation of the atoms that choose, move or join entries, and of the members of a loop.

A subscript is an index that runs over all entries, as in xᵢ. Particular entries are in Python's own notation, as x[0]
and Z[:, 1:3], so that they mean what they mean in the user's program.
"""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from margins.convex.internals import Hstack, Vstack, diag_mat, diag_vec, index, special_index
from margins.convex.loops import Member, Stacked, Total, adds_an_axis
from margins.convex.notation.atoms import keyword, setting, side_by_side
from margins.convex.notation.terms import (
    ONE,
    Term,
    call,
    fenced,
    indexed,
    joined,
    number,
    on_top_of_each_other,
    plain,
    subscripted,
    such_that,
    total,
    transposed,
    verbatim,
    with_sign_of,
)
from margins.convex.notation.writer import Writer, entry, filled, is_matrix, is_row, mask_of, rule
from margins.convex.trees import Node, constant_value, is_leaf

_ALL = plain(":")


@rule(Hstack, Vstack)
def _stack(node: Node, writer: Writer, at: str) -> Term | None:
    """(a, b) is one long vector, [A, B] has them side by side, and [A; B] has A on top."""
    if node.ndim > 2:
        return None
    if isinstance(node, Vstack):
        rows = (transposed(writer.whole(x)) if x.ndim == 1 < x.size else writer.whole(x) for x in node.args)
        return entry(on_top_of_each_other(rows), at)
    parts = joined(map(writer.whole, node.args))
    return entry(fenced(parts) if node.ndim == 1 else fenced(parts, "[", "]"), at)


@rule(diag_vec, diag_mat)
def _diagonal(node: Node, writer: Writer, at: str) -> Term | None:
    """Entry i of a matrix's diagonal is Zᵢᵢ."""
    if isinstance(node, diag_mat) and at and node.k == 0:
        return writer.write(node.args[0], at + at)
    return None


@rule(cp.broadcast_to)
def _broadcast(node: Node, writer: Writer, at: str) -> Term | None:
    """A repeated column is x𝟏ᵀ, and a repeated row is 𝟏xᵀ."""
    (x,) = node.args
    if at or x.size == 1:
        return writer.arguments(node, at)[0]
    if node.ndim > 2:
        return None
    whole = transposed(writer.whole(x)) if x.ndim < node.ndim else writer.whole(x)
    if x.size == node.size:
        return whole
    if x.shape[-1] == 1:
        return side_by_side(whole, transposed(filled(ONE, node.shape[1:])))
    return side_by_side(filled(ONE, node.shape[:1]), whole)


@rule(cp.transpose)
def _transpose(node: Node, writer: Writer, at: str) -> Term | None:
    """A vector, or a symmetric array of numbers, is its own transpose."""
    (x,) = node.args
    if x.ndim > 2:
        return None
    values = constant_value(x) if isinstance(x, cp.Constant) and x.is_real() else None
    is_same = x.ndim < 2 or x.size == 1 or (values is not None and np.array_equal(values, values.T))
    if is_same or (node.axes is not None and node.axes[0] % 2 == 0):
        return writer.whole(x, at)
    return writer.write(x, at[::-1]) if at else transposed(writer.whole(x))


@rule(cp.reshape)
def _reshape(node: Node, writer: Writer, at: str) -> Term:
    """A vector and a column are written alike. vec and reshape go down the columns, unless an order is given."""
    (x,) = node.args
    if x.shape == node.shape or (max(x.ndim, node.ndim) < 3 and not is_matrix(x.shape) and not is_matrix(node.shape)):
        is_turned = not at and node.size > 1 and is_row(x.shape) != is_row(node.shape)
        return transposed(writer.whole(x)) if is_turned else writer.whole(x, at)
    shape = [] if node.ndim == 1 else [setting(node.shape, writer)]
    order = [] if node.order == "F" else [keyword("order", verbatim(node.order))]
    return entry(call("reshape" if shape else "vec", writer.whole(x), *shape, *order), at)


@rule(index, special_index)
def _part(node: Node, writer: Writer, at: str) -> Term:
    """Chosen entries. If the index runs over just those, as under "where yᵢ = 1", they are plain xᵢ."""
    (x,), mask = node.args, mask_of(node)
    if mask is not None and (mask.all() or np.array_equal(mask, writer.indices.get(at))):  # type: ignore[arg-type]
        return writer.whole(x, at)
    if at and adds_an_axis(node):
        return writer.write(x, at)
    keys = [_key(key, x, writer) for key in np.index_exp[node.get_data()[-1]]]
    return entry(indexed(writer.whole(x), keys), at)


def _key(key: object, x: Node, writer: Writer) -> Term:
    """What stands in the brackets for one axis. A mask or a list is written as its condition, if it has one."""
    if isinstance(key, slice):
        ends = ("" if end is None else str(end) for end in (key.start, key.stop, key.step))
        return plain(":".join(ends).removesuffix(":"))
    if not isinstance(key, list | tuple | range | np.ndarray):
        return plain(str(key)) if isinstance(key, int | np.integer) else verbatim(str(key))
    array = np.asarray(key)
    if array.dtype == bool:
        return writer.symbols.condition(array, "") or joined(setting(places, writer) for places in np.nonzero(array))
    mask = np.isin(np.arange(x.shape[0]), array)
    condition = writer.symbols.condition(mask, "") if np.array_equal(np.flatnonzero(mask), array) else None
    return condition or setting(array, writer)


# Loops


@rule(Member)
def _member(node: Node, writer: Writer, at: str) -> Term:
    """pᵢ for an array that has a letter, and otherwise a row or a column in Python's notation."""
    x, i = node.args[0], writer.loop_letters[id(node.args[1])]
    if isinstance(x, index) and isinstance(x.get_data()[-1], slice) and x.key[0].step == 1 and x.ndim <= 2:
        writer.ranges.add(i)  # a member of x[1:8] is x[i + 1], which does not show where i ends
        return entry(_row(x.args[0], total([plain(i), number(x.key[0].start)]), writer), at)
    if at or node.size == 1:
        return writer.write(x, i + at)
    if is_leaf(x):
        symbol = writer.symbols.of(x)
        letter = symbol.whole.unsigned
        if symbol.member:
            writer.families.add(letter.text)
            return symbol.member(i)
        if x.ndim == 3 and (stack := letter.transpose):  # each matrix of the stack is transposed
            writer.families.add(stack.text)
            return with_sign_of([symbol.whole], transposed(subscripted(replace(stack, latex=f"{{{stack.latex}}}"), i)))
    return _row(x, plain(i), writer)


def _row(x: Node, place: Term, writer: Writer) -> Term:
    """x[i] or Z[i, :]. A row of Zᵀ is written as the column Z[:, i]."""
    whole = writer.whole(x)
    if x.ndim == 2 and whole.transpose:
        return indexed(whole.transpose, [_ALL, place])
    return indexed(whole, [place, _ALL][: x.ndim])


@rule(Total)
def _total(node: Node, writer: Writer, at: str) -> Term:
    body, loop = node.args
    with writer.looping([loop]) as i:
        term, limits = writer.whole(body, at), writer.range_of(loop)
    return writer.sum_sign(i, term, limits)


@rule(Stacked)
def _stacked(node: Node, writer: Writer, at: str) -> Term:
    """[eᵢ]ᵢ. Its entry i is just eᵢ, unless that would hide where i ends."""
    body, loop = node.args
    if at:
        with writer.looping([loop], at[0]):
            term, limits = writer.write(body, at[1:]), writer.range_of(loop)
        if limits is None:
            return term
    with writer.looping([loop]) as i:
        term, limits = writer.whole(body), writer.range_of(loop)
    if limits:
        term = such_that(term, limits)
    return entry(subscripted(fenced(transposed(term) if body.size > 1 else term, "[", "]"), i), at)
