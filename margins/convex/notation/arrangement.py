"""Rules for the atoms that choose, move or join entries, and for the members of a loop."""

from dataclasses import replace

import cvxpy as cp
import numpy as np

from margins.convex.internals import Hstack, Vstack, diag_mat, diag_vec, index, special_index
from margins.convex.loops import Member, Stacked, Total
from margins.convex.notation import terms
from margins.convex.notation.calls import as_call, keyword, setting
from margins.convex.notation.products import side_by_side
from margins.convex.notation.terms import Term, call, fenced, indexed, joined, number, plain, subscripted
from margins.convex.notation.writer import Writer, entry, is_matrix, is_row, mask_of, ones, rule
from margins.convex.trees import Node, constant_value, is_leaf


@rule(Hstack, Vstack)
def _stack(node: Node, writer: Writer, at: str) -> Term:
    """(a, b) is one long vector, [A, B] has them side by side, and [A; B] has A on top."""
    if node.ndim > 2:
        return as_call(node, writer, at)
    parts = [writer.whole(part) for part in node.args]
    if node.ndim == 1:
        return entry(fenced(joined(parts)), at)
    if isinstance(node, Vstack):
        parts = [
            terms.transposed(t) if x.ndim == 1 and x.size > 1 else t for x, t in zip(node.args, parts, strict=True)
        ]
    inside = joined(parts, "; ", r";\ ") if isinstance(node, Vstack) else joined(parts)
    return entry(fenced(inside, "[", "]"), at)


@rule(diag_vec, diag_mat)
def _diagonal(node: Node, writer: Writer, at: str) -> Term:
    if isinstance(node, diag_mat) and at and node.k == 0:
        return writer.write(node.args[0], at + at)
    return entry(call("diag", writer.whole(node.args[0]), *[number(node.k)] * (node.k != 0)), at)


@rule(cp.broadcast_to)
def _broadcast(node: Node, writer: Writer, at: str) -> Term:
    (x,) = node.args
    if at or x.size == 1:
        return writer.arguments(node, at)[0]
    if node.ndim > 2:
        return as_call(node, writer, at)
    whole = terms.transposed(writer.whole(x)) if x.ndim < node.ndim else writer.whole(x)
    if x.size == node.size:
        return whole
    if x.shape[-1] == 1:
        return side_by_side(whole, terms.transposed(ones(node.shape[1:])))
    return side_by_side(ones(node.shape[:1]), whole)


@rule(cp.transpose)
def _transpose(node: Node, writer: Writer, at: str) -> Term:
    (x,) = node.args
    if x.ndim > 2:
        return as_call(node, writer, at)
    values = constant_value(x) if isinstance(x, cp.Constant) and x.is_real() else None
    is_same = x.ndim < 2 or x.size == 1 or (values is not None and np.array_equal(values, values.T))
    if is_same or (node.axes is not None and node.axes[0] % 2 == 0):
        return writer.write(x, at) if at else writer.whole(x)
    return writer.write(x, at[::-1]) if at else terms.transposed(writer.whole(x))


@rule(cp.reshape)
def _reshape(node: Node, writer: Writer, at: str) -> Term:
    """vec and reshape go down the columns, unless an order is given."""
    (x,) = node.args
    if x.shape == node.shape or (max(x.ndim, node.ndim) < 3 and not is_matrix(x.shape) and not is_matrix(node.shape)):
        if at:
            return writer.write(x, at)
        is_turned = node.size > 1 and is_row(x.shape) != is_row(node.shape)
        return terms.transposed(writer.whole(x)) if is_turned else writer.whole(x)
    shape = [] if node.ndim == 1 else [setting(node.shape, writer)]
    order = [] if node.order == "F" else [keyword("order", terms.verbatim(node.order))]
    return entry(call("reshape" if shape else "vec", writer.whole(x), *shape, *order), at)


@rule(index, special_index)
def _part(node: Node, writer: Writer, at: str) -> Term:
    """Chosen entries, in Python's own notation: w[0] is the first."""
    (x,), key, mask = node.args, node.get_data()[-1], mask_of(node)
    if mask is not None and (mask.all() or np.array_equal(mask, writer.indices.get(at))):  # type: ignore[arg-type]
        return writer.write(x, at) if at else writer.whole(x)
    keys = [_key(each, x, writer) for each in (key if isinstance(key, tuple) else [key])]
    return entry(indexed(writer.whole(x), keys), at)


def _key(key: object, x: Node, writer: Writer) -> Term:
    if isinstance(key, slice):
        ends = ("" if end is None else str(end) for end in (key.start, key.stop, key.step))
        return plain(":".join(ends).removesuffix(":"))
    if not isinstance(key, list | tuple | range | np.ndarray):
        return plain(str(key)) if isinstance(key, int | np.integer) else terms.verbatim(str(key))
    array = np.asarray(key)
    if array.dtype != bool:
        mask = np.isin(np.arange(x.shape[0]), array)
        if not np.array_equal(np.flatnonzero(mask), array) or (named := writer.symbols.condition(mask, "")) is None:
            return setting(array, writer)
        return named
    return writer.symbols.condition(array, "") or joined(setting(places, writer) for places in np.nonzero(array))


@rule(Member)
def _member(node: Node, writer: Writer, at: str) -> Term:
    x, i = node.args[0], writer.letter_of(node.args[1])
    if isinstance(x, index) and (term := _shifted(x, i, writer)) is not None:
        writer.show_range(node.args[1])
        return entry(term, at)
    if at or node.size == 1:
        return writer.write(x, i + at)
    symbol = writer.symbols.of(x) if is_leaf(x) else None
    if symbol and (write := symbol.member):
        writer.families.add((symbol.whole.opposite or symbol.whole).text)
        return write(i)
    if symbol and x.ndim == 3:
        return _turned_member(symbol.whole, i, writer)
    whole = writer.whole(x)
    if whole.transpose is not None and x.ndim == 2:
        return indexed(whole.transpose, [plain(":"), plain(i)])
    return indexed(whole, [plain(i), plain(":")])


def _shifted(run: Node, i: str, writer: Writer) -> Term | None:
    """A member of x[1:8] as x[i + 1], and one of Zᵀ[1:8] as Z[:, i + 1]."""
    x, key = run.args[0], run.get_data()[-1]
    if not isinstance(key, slice) or run.key[0].step != 1 or x.ndim > 2:
        return None
    place = terms.total([plain(i), number(run.key[0].start)])
    whole = writer.whole(x)
    if x.ndim == 2 and whole.transpose is not None:
        return indexed(whole.transpose, [plain(":"), place])
    return indexed(whole, [place, plain(":")][: x.ndim])


def _turned_member(stack: Term, i: str, writer: Writer) -> Term:
    if stack.opposite is not None:
        return terms.negative(_turned_member(stack.opposite, i, writer))
    if stack.transpose is None:
        return indexed(stack, [plain(i), plain(":")])
    writer.families.add(stack.transpose.text)
    return terms.transposed(subscripted(replace(stack.transpose, latex=f"{{{stack.transpose.latex}}}"), i))


@rule(Total)
def _total(node: Node, writer: Writer, at: str) -> Term:
    body, loop = node.args
    with writer.looping([loop]) as i:
        term = writer.write(body, at) if at else writer.whole(body)
        limits = writer.range_of(loop)
    return writer.sum_sign(i, term, limits)


@rule(Stacked)
def _stacked(node: Node, writer: Writer, at: str) -> Term:
    body, loop = node.args
    if at:
        with writer.looping([loop], at[0]):
            term, limits = writer.write(body, at[1:]), writer.range_of(loop)
        if limits is None:
            return term
        return entry(_stacked(node, writer, ""), at)
    with writer.looping([loop]) as i:
        term = writer.whole(body)
        if (limits := writer.range_of(loop)) is not None:
            term = terms.form("# : #", "# : #", term, limits)
    return subscripted(fenced(terms.transposed(term) if body.size > 1 else term, "[", "]"), i)
