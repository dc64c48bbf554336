"""Rules for products: entry by entry, of matrices, and quadratic forms."""

from dataclasses import replace

import cvxpy as cp

from margins.convex.internals import MulExpression, Wrap
from margins.convex.loops import Member
from margins.convex.notation import terms
from margins.convex.notation.calls import as_call
from margins.convex.notation.letters import Symbol
from margins.convex.notation.terms import Binding, Term, fenced, joined, product, tight
from margins.convex.notation.writer import Writer, entry, reads_by_entries, rule
from margins.convex.trees import Node, is_leaf


@rule(cp.multiply)
def _multiply(node: Node, writer: Writer, at: str) -> Term:
    factors, is_scalar = writer.arguments(node, at), [writer.is_filled(part) for part in node.args]
    if not at and not any(is_scalar):
        return entry_by_entry(*factors)
    return _in_order(factors[::-1] if is_scalar == [False, True] else factors)


def entry_by_entry(*factors: Term) -> Term:
    """A product of whole arrays. Side by side or with a dot, they would read as a matrix or an inner product."""
    return joined([tight(factor, Binding.PRODUCT) for factor in factors], " ∘ ", r" \circ ", Binding.DOT)


def _in_order(factors: list[Term]) -> Term:
    """A product of numbers, in the field's order: αᵢyᵢ, but yᵢ(b + w·xᵢ)."""
    left, right = factors
    if left.text[0] == "‖":
        return product([right, left])
    is_y = left.text[0] == "y" and len(left.text) == 2
    return product([right, left] if is_y and len(right.text) == 2 and right.text[1] == left.text[1] else factors)


def side_by_side(*factors: Term) -> Term:
    """A product of matrices, whose order matters."""
    if any(factor.opposite for factor in factors):
        unsigned = side_by_side(*(factor.opposite or factor for factor in factors))
        return terms.negative(unsigned) if sum(bool(factor.opposite) for factor in factors) % 2 else unsigned
    shown = [tight(factor, Binding.PRODUCT) for factor in factors]
    shown[1:] = [fenced(factor) if factor.text[0] in "0123456789½¼[" else factor for factor in shown[1:]]
    space = " " * any(factor.is_word for factor in factors)
    return replace(joined(shown, space, r"\," if space else " ", Binding.PRODUCT), is_word=shown[0].is_word)


def _dot(left: Term, right: Term) -> Term:
    if right.opposite or left.opposite:
        flipped = (left, right.opposite) if right.opposite else (terms.negative(left), right)
        return terms.negative(_dot(*flipped))
    return joined([tight(left, Binding.PRODUCT), tight(right, Binding.PRODUCT)], "·", r" \cdot ", Binding.DOT)


def _symbol(node: Node, writer: Writer) -> Symbol | None:
    if isinstance(node, cp.transpose) and node.ndim == 2 and node.axes is None:
        return (symbol := _symbol(node.args[0], writer)) and symbol.transpose()
    if isinstance(node, Wrap):
        return _symbol(node.args[0], writer)
    return writer.symbols.peek(node) if is_leaf(node) else None


@rule(MulExpression)
def _matrix_product(node: Node, writer: Writer, at: str) -> Term:
    left, right = node.args
    if max(left.ndim, right.ndim) > 2:
        return as_call(node, writer, at)
    if left.ndim == right.ndim == 1:
        return _inner_product(left, right, writer)
    if right.ndim == 1 or left.ndim == 1 or right.shape[1] == 1:
        matrix, vector = (right.T, left) if left.ndim == 1 else (left, right)
        if (term := _by_rows(matrix, vector, writer, at)) is not None:
            return term
        left, right = matrix, vector
    if at and left.shape[-1] == 1 and right.ndim == 2:  # a column times a row
        i, j = (at[:1], at[1:]) if left.size > 1 else ("", at)
        return product([writer.write(left, i), writer.write(right, j)])
    return entry(side_by_side(writer.whole(left), writer.whole(right)), at)


def _inner_product(left: Node, right: Node, writer: Writer) -> Term:
    parts = [left, right]
    has_entries = any((part.size > 1 and writer.is_filled(part)) or reads_by_entries(part) for part in parts)
    if has_entries or writer.has_rows(left.shape) or writer.has_condition(parts):
        return writer.summed(left.shape, lambda i: _in_order([writer.write(left, i), writer.write(right, i)]), parts)
    if type(left) is MulExpression and left.args[0].ndim == 1:
        row, matrix = map(writer.whole, left.args)
        return side_by_side(terms.transposed(row), matrix, writer.whole(right))
    is_point = isinstance(left, Member) and (symbol := _symbol(left.args[0], writer)) and symbol.row
    return _dot(*map(writer.whole, parts[::-1] if is_point else parts))


def _by_rows(matrix: Node, vector: Node, writer: Writer, at: str) -> Term | None:
    """For a matrix of points, Xw is w·xᵢ and Xᵀα is Σαᵢxᵢ. With an entry for each pair of them, Kα is Σⱼ αⱼKᵢⱼ."""
    symbol = _symbol(matrix, writer)
    if symbol and symbol.row and at:
        row = symbol.row(at)
        *signs, point = (row.opposite or row).parts or [row.opposite or row]
        score = product([*signs, _dot(writer.whole(vector), point)])
        return terms.negative(score) if row.opposite else score
    if symbol and (column := symbol.column):
        return writer.summed(vector.shape, lambda i: product([writer.write(vector, i), column(i + at)]))
    if symbol and at and writer.has_rows(matrix.shape) and writer.has_rows(matrix.shape[::-1]):
        return writer.summed(vector.shape, lambda j: product([writer.write(vector, j), writer.write(matrix, at + j)]))
    return None


@rule(cp.QuadForm)
def _quadratic_form(node: Node, writer: Writer, at: str) -> Term:
    x, P = node.args
    if x.is_complex():
        return as_call(node, writer, at)
    if writer.has_rows(x.shape) and x.size > 1:
        return writer.summed(
            P.shape, lambda ij: product([writer.write(x, ij[0]), writer.write(x, ij[1]), writer.write(P, ij)])
        )
    return side_by_side(terms.transposed(writer.whole(x)), writer.whole(P), writer.whole(x))
