"""A rule for each kind of atom. To add one, register a function for its type."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.add_expr import AddExpression
from cvxpy.atoms.affine.binary_operators import DivExpression, MulExpression
from cvxpy.atoms.affine.concatenate import Concatenate
from cvxpy.atoms.affine.diag import diag_mat, diag_vec
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.atoms.affine.index import index, special_index
from cvxpy.atoms.affine.promote import Promote
from cvxpy.atoms.affine.unary_operators import NegExpression
from cvxpy.atoms.affine.vstack import Vstack
from cvxpy.atoms.affine.wraps import Wrap

from margins.convex.notation import terms
from margins.convex.notation.symbols import Symbol, is_leaf, spell
from margins.convex.notation.terms import Binding, Term, call, fenced, form, joined, number, product, tight
from margins.convex.notation.writer import Writer, entry, reads_by_entries, rule
from margins.convex.trees import Node

ONE = number(1)


def entrywise(kind: type, write: Callable[..., Term]) -> None:
    rule.register(kind, lambda node, writer, at: write(*writer.arguments(node, at)))


def _whole(kind: type, write: Callable[..., Term]) -> None:
    rule.register(kind, lambda node, writer, at: entry(write(*map(writer.write, node.args)), at))


def _times_log(x: Term, argument: Term) -> Term:
    return form("# #", r"#\,#", tight(x, Binding.PRODUCT), call("log", argument), binding=Binding.PRODUCT)


def _eigenvalue(Z: Term) -> Term:
    """cvxpy states the least eigenvalue as −λmax(−Z)."""
    if Z.opposite is not None:
        return terms.negative(call(Term("λmin", r"\lambda_{\min}"), Z.opposite))
    return call(Term("λmax", r"\lambda_{\max}"), Z)


def _numbers_first(parts: tuple[Term, ...]) -> list[Term]:
    return sorted(parts, key=lambda part: part.value is None)


for _kind in (Promote, cp.broadcast_to, Wrap):
    entrywise(_kind, lambda x: x)
entrywise(AddExpression, lambda *parts: terms.total(parts))
entrywise(NegExpression, terms.negative)
entrywise(DivExpression, terms.quotient)
entrywise(cp.abs, lambda x: fenced(x, "|", "|"))
entrywise(cp.maximum, lambda *parts: call("max", *_numbers_first(parts)))
entrywise(cp.minimum, lambda *parts: call("min", *_numbers_first(parts)))
entrywise(cp.logistic, lambda x: call("log", terms.total([ONE, call("exp", x)])))
entrywise(cp.log1p, lambda x: call("log", terms.total([ONE, x])))
entrywise(cp.entr, lambda x: terms.negative(_times_log(x, x)))
entrywise(cp.xexp, lambda x: product([x, call("exp", x)]))
entrywise(cp.rel_entr, lambda x, y: _times_log(x, terms.quotient(x, y)))
entrywise(cp.kl_div, lambda x, y: terms.total([_times_log(x, terms.quotient(x, y)), terms.negative(x), y]))
_whole(cp.Trace, lambda Z: call("tr", Z))
_whole(cp.log_det, lambda Z: call("log det", Z))
_whole(cp.tr_inv, lambda Z: call("tr", terms.power(Z, number(-1))))
_whole(cp.lambda_max, _eigenvalue)
_whole(cp.sigma_max, lambda Z: call(Term("σmax", r"\sigma_{\max}"), Z))
_whole(cp.normNuc, lambda Z: terms.norm(Z, "*"))
_whole(cp.MatrixFrac, lambda x, P: _side_by_side(terms.transposed(x), terms.power(P, number(-1)), x))
_whole(cp.kron, lambda A, B: joined([tight(x, Binding.POWER) for x in (A, B)], " ⊗ ", r" \otimes ", Binding.DOT))
_whole(Vstack, lambda *parts: fenced(joined(parts, "; ", r";\ "), "[", "]"))
_whole(Concatenate, lambda *parts: call("concatenate", *parts))


@rule.register(Hstack)
def _stack(node: Node, writer: Writer, at: str) -> Term:
    """A run of equal numbers is not one number."""
    parts = []
    for part in node.args:
        term = writer.write(part)
        length = part.size if part.ndim == 1 and (term.opposite or term).value is not None else 1
        parts += [term] * length if length < 4 else [term, Term("…", r"\dots "), term]
    return entry(fenced(joined(parts), "[", "]"), at)


@rule.register(diag_vec)
@rule.register(diag_mat)
def _diagonal(node: Node, writer: Writer, at: str) -> Term:
    if isinstance(node, diag_mat) and at and node.k == 0:
        return writer.write(node.args[0], at + at)
    return entry(call("diag", writer.write(node.args[0]), *[number(node.k)] * (node.k != 0)), at)


@rule.register(cp.conj)
def _conjugate(node: Node, writer: Writer, at: str) -> Term:
    x = writer.write(node.args[0], at)
    return x if node.is_real() else call("conj", x)


@rule.register(cp.Power)
def _power(node: Node, writer: Writer, at: str) -> Term:
    (x,), p = writer.arguments(node, at), node.p.value
    if not isinstance(node.p, cp.Constant):
        return terms.power(x, writer.write(node.p))
    if p == 0.5:
        return Term("√" + tight(x, Binding.ATOM).text, rf"\sqrt{{{x.latex}}}", Binding.POWER)
    return x if p == 1 else terms.quotient(ONE, x) if p == -1 else terms.power(x, number(float(p)))


@rule.register(cp.multiply)
def _multiply(node: Node, writer: Writer, at: str) -> Term:
    factors = writer.arguments(node, at)
    is_scalar = [_is_scalar(part) or factor.value is not None for part, factor in zip(node.args, factors, strict=True)]
    if not at and not any(is_scalar):
        return joined([tight(factor, Binding.PRODUCT) for factor in factors], " ∘ ", r" \circ ", Binding.DOT)
    return _in_order(factors[::-1] if is_scalar == [False, True] else factors)


def _is_scalar(node: Node) -> bool:
    return node.size == 1 or isinstance(node, Promote)


def _in_order(factors: list[Term]) -> Term:
    """A product of numbers, in the field's order: αᵢyᵢ, but yᵢ(b + w·xᵢ)."""
    left, right = factors
    is_label = left.text[0] == "y" and len(left.text) == 2
    return product([right, left] if is_label and len(right.text) == 2 and right.text[1] == left.text[1] else factors)


def _side_by_side(*factors: Term) -> Term:
    """A product of matrices, whose order matters."""
    if any(factor.opposite for factor in factors):
        unsigned = _side_by_side(*(factor.opposite or factor for factor in factors))
        return terms.negative(unsigned) if sum(bool(factor.opposite) for factor in factors) % 2 else unsigned
    space = " " * any(factor.is_word for factor in factors)
    return joined(
        [tight(factor, Binding.PRODUCT) for factor in factors], space, r"\," if space else " ", Binding.PRODUCT
    )


def _dot(left: Term, right: Term) -> Term:
    if right.opposite or left.opposite:
        flipped = (left, right.opposite) if right.opposite else (terms.negative(left), right)
        return terms.negative(_dot(*flipped))
    return joined([tight(left, Binding.PRODUCT), tight(right, Binding.PRODUCT)], "·", r" \cdot ", Binding.DOT)


def _symbol(node: Node, writer: Writer) -> Symbol | None:
    if isinstance(node, cp.transpose) and node.ndim == 2:
        return (symbol := _symbol(node.args[0], writer)) and symbol.transpose()
    if isinstance(node, Wrap):
        return _symbol(node.args[0], writer)
    return writer.symbols.of(node) if is_leaf(node) else None


def _factor(node: Node, writer: Writer) -> Term:
    """A factor of a matrix product. An array whose entries are all the same is written with 𝟏, not as a number."""
    term = writer.write(node)
    if node.size > 1 and (term.opposite or term).value is not None:
        return product([term, Term("𝟏", r"\mathbf{1}")])
    return term


@rule.register(MulExpression)
def _matrix_product(node: Node, writer: Writer, at: str) -> Term:
    left, right = node.args
    if left.ndim == right.ndim == 1:
        is_uniform = any(part.is_constant() and writer.write(part).value is not None for part in node.args)
        if is_uniform or writer.has_rows(left.shape) or any(map(reads_by_entries, node.args)):
            return writer.summed(left.shape, lambda i: _in_order([writer.write(left, i), writer.write(right, i)]))
        return _dot(_factor(left, writer), _factor(right, writer))
    if min(left.ndim, right.ndim) == 1:
        matrix, vector = (left, right) if right.ndim == 1 else (right.T, left)
        symbol = _symbol(matrix, writer)
        if symbol and symbol.row and at:
            row = symbol.row(at)
            *labels, point = (row.opposite or row).parts or [row.opposite or row]
            score = product([*labels, _dot(writer.write(vector), point)])
            return terms.negative(score) if row.opposite else score
        if symbol and (column := symbol.column):
            return writer.summed(vector.shape, lambda i: product([writer.write(vector, i), column(i + at)]))
        left, right = matrix, vector
    return entry(_side_by_side(_factor(left, writer), _factor(right, writer)), at)


@rule.register(cp.QuadForm)
def _quadratic_form(node: Node, writer: Writer, at: str) -> Term:
    x, P = node.args
    if writer.has_rows(x.shape):
        return writer.summed(
            P.shape, lambda ij: product([writer.write(x, ij[0]), writer.write(x, ij[1]), writer.write(P, ij)])
        )
    return _side_by_side(terms.transposed(writer.write(x)), _factor(P, writer), writer.write(x))


@rule.register(cp.transpose)
def _transpose(node: Node, writer: Writer, at: str) -> Term:
    (x,) = node.args
    if x.ndim > 2:
        return entry(call("transpose", writer.write(x)), at)
    if isinstance(x, cp.Constant) and x.is_symmetric():
        return writer.write(x, at)
    if at or x.ndim < 2:
        return writer.write(x, at[::-1])
    return terms.transposed(writer.write(x))


@rule.register(cp.reshape)
def _reshape(node: Node, writer: Writer, at: str) -> Term:
    (x,) = node.args
    if [n for n in x.shape if n > 1] == [n for n in node.shape if n > 1]:
        turned = not at and node.size > 1 and _is_row(x) != _is_row(node)
        return terms.transposed(writer.write(x)) if turned else writer.write(x, at)
    whole = writer.write(x)
    return entry(call("vec", whole) if node.ndim == 1 else call("reshape", whole, *map(number, node.shape)), at)


def _is_row(node: Node) -> bool:
    return node.ndim == 2 and node.shape[0] == 1


@rule.register(index)
@rule.register(special_index)
def _part(node: Node, writer: Writer, at: str) -> Term:
    """Chosen entries, in Python's own notation: w[0] is the first."""
    (x,), key = node.args, node.get_data()[-1]
    if isinstance(key, np.ndarray) and key.dtype == bool and x.ndim == 1:
        if key.all():
            return writer.write(x, at)
        condition = writer.symbols.condition(key, at) if at else None
        if condition is not None and writer.conditions[at] in (None, condition):
            writer.conditions[at] = condition
            return writer.write(x, at)
    keys = [_key(each, writer) for each in (key if isinstance(key, tuple) else [key])]
    return entry(indexed(writer.write(x), keys), at)


def _key(key: object, writer: Writer) -> Term:
    if isinstance(key, list | np.ndarray):
        if np.asarray(key).dtype == bool and (condition := writer.symbols.condition(np.asarray(key), "")):
            return condition
        if np.asarray(key).dtype != bool and np.size(key) <= 5:
            return fenced(joined(map(number, np.ravel(key))), "[", "]")
        return spell(writer.symbols.name(cp.Constant(np.asarray(key, dtype=float))))
    if isinstance(key, slice):
        text = ":".join("" if end is None else str(end) for end in (key.start, key.stop, key.step)).removesuffix(":")
        return Term(text, text.replace(":", "{:}"))
    return Term(str(key), str(key)) if isinstance(key, int | np.integer) else terms.verbatim(str(key))


def indexed(x: Term, keys: list[Term]) -> Term:
    return form("#[#]", "#[#]", tight(x, Binding.ATOM), joined(keys), is_word=x.is_word)
