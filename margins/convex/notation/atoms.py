"""The notation of cvxpy's functions: those of each entry, those of a matrix, products, and sums and norms.

To give an atom a notation, say how its term is made from those of its arguments:

    entrywise(cp.log1p, lambda x: call("log", total([ONE, x])))

An atom that needs more has a rule of its own, as `writer` describes. One that has none is printed as a call, with all
its arguments: geo_mean(x, p=[1, 2, 3]).
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from inspect import Parameter, signature
from math import prod
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.internals import (
    AddExpression,
    Concatenate,
    DivExpression,
    Elementwise,
    Hstack,
    MulExpression,
    NegExpression,
    Promote,
    Vstack,
    Wrap,
)
from margins.convex.loops import Member
from margins.convex.notation.letters import Symbol, Write
from margins.convex.notation.terms import (
    ONE,
    SUBSCRIPTS,
    Binding,
    Term,
    call,
    fenced,
    form,
    indexed,
    inverse,
    joined,
    negative,
    norm,
    number,
    plain,
    power,
    product,
    quotient,
    relation,
    root,
    tight,
    total,
    transposed,
    verbatim,
    with_sign_of,
)
from margins.convex.notation.writer import Writer, entry, filled, is_matrix, reads_by_entries, rule
from margins.convex.trees import Node, Shape, constant_value, is_leaf, is_named, settings_of

_LONGEST_LIST = 6  # numbers in an atom's setting. More are given a letter

# The last resort: a call

# The function that a user calls, for each class whose own name is another.
_PUBLIC_NAMES = {
    "GeoMean": "geo_mean", "Huber": "huber", "HuberPerspective": "huber", "Pnorm": "pnorm", "Power": "power",
    "Prod": "prod", "Sum": "sum", "Trace": "trace", "Hstack": "hstack", "Vstack": "vstack", "diag_vec": "diag",
    "diag_mat": "diag", "MulExpression": "matmul", "QuadForm": "quad_form", "MatrixFrac": "matrix_frac",
}  # fmt: skip


@rule(object)
def _as_call(node: Node, writer: Writer, at: str) -> Term:
    name = type(node).__name__.removesuffix("Approx").removesuffix("Atom")
    name = _PUBLIC_NAMES.get(name, name)
    if isinstance(node, Elementwise):
        return call(name, *writer.arguments(node, at), *_settings(node, writer))
    return entry(call(name, *map(writer.whole, node.args), *_settings(node, writer)), at)


def _settings(node: Node, writer: Writer) -> list[Term]:
    """What cvxpy copies an atom with, besides its arguments. Those at their defaults are left out."""
    data = settings_of(node)
    parameters = list(signature(type(node).__init__).parameters.values())[1 + len(node.args) :]
    if len(parameters) < len(data):
        return [setting(value, writer) for value in data]
    found = []
    for parameter, value in zip(parameters, data, strict=False):
        default = parameter.default
        if default is Parameter.empty or parameter.name == "M":  # Huber's M is always shown
            found.append(setting(value, writer))
        elif not (isinstance(value, type(default)) and value == default):
            found.append(keyword(parameter.name, setting(value, writer)))
    return found


def keyword(name: str, value: Term) -> Term:
    return form("#=#", "#{=}#", verbatim(name), value)


def setting(value: Any, writer: Writer) -> Term:
    """A value that an atom holds, such as an axis, a shape or a list of weights, much as Python would write it."""
    if isinstance(value, cp.Constant) and value.size <= _LONGEST_LIST and not is_named(value):
        value = constant_value(value)
    if isinstance(value, cp.Expression):
        return writer.whole(value)
    if value is None or isinstance(value, str | bool | np.bool_):
        return verbatim(str(value))
    if isinstance(value, tuple):
        return fenced(joined(setting(each, writer) for each in value))
    array = np.asarray(value, dtype=float)
    if array.size > _LONGEST_LIST:
        return writer.whole(cp.Constant(array))
    return fenced(joined(setting(each, writer) for each in array), "[", "]") if array.ndim else number(value)


# These three keep something that their `get_data` does not give in the order of the call.


@rule(Concatenate)
def _concatenate(node: Node, writer: Writer, at: str) -> Term:
    return entry(call("concatenate", *map(writer.whole, node.args), keyword("axis", setting(node.axis, writer))), at)


@rule(cp.gmatmul)
def _geometric_product(node: Node, writer: Writer, at: str) -> Term:
    return entry(call("gmatmul", writer.whole(node.A), writer.whole(node.args[0])), at)


@rule(type(cp.perspective(cp.Variable(), cp.Variable(nonneg=True))))
def _perspective(node: Node, writer: Writer, at: str) -> Term:
    limit = [] if node.f_recession is None else [keyword("f_recession", writer.whole(node.f_recession))]
    return call("perspective", writer.whole(node.f), writer.whole(node.args[0]), *limit)


# Functions of each entry


def entrywise(kind: type, write: Callable[..., Term]) -> None:
    """Enter a rule for a function of each entry. `write` is given a term for each argument."""
    rule[kind] = lambda node, writer, at: write(*writer.arguments(node, at))


def _numbers_first(parts: tuple[Term, ...]) -> list[Term]:
    """max(0, z), as books have it."""
    return sorted(parts, key=lambda part: part.value is None)


for _kind in (Promote, *Wrap.__subclasses__()):  # these change no value, and are not shown
    entrywise(_kind, lambda x: x)
entrywise(NegExpression, negative)
entrywise(DivExpression, quotient)
entrywise(cp.abs, lambda x: fenced(x, "|", "|"))
entrywise(cp.maximum, lambda *parts: call("max", *_numbers_first(parts)))
entrywise(cp.minimum, lambda *parts: call("min", *_numbers_first(parts)))
entrywise(cp.logistic, lambda x: call("log", total([ONE, call("exp", x)])))
entrywise(cp.log1p, lambda x: call("log", total([ONE, x])))


@rule(AddExpression)
def addition(node: Node, writer: Writer, at: str) -> Term:
    """Added to an array, t is written t𝟏. Added to a matrix, so is a number, which would read as a multiple of I."""
    terms = writer.arguments(node, at)
    if not at and not writer.is_filled(node):
        for k, (part, term) in enumerate(zip(node.args, terms, strict=True)):
            if writer.is_filled(part) and term.value != 0 and (is_matrix(node.shape) or term.unsigned.value is None):
                terms[k] = filled(term, node.shape if node.ndim > 1 else ())
    return total(terms)


@rule(cp.Power, cp.PowerApprox)
def _power(node: Node, writer: Writer, at: str) -> Term | None:
    """The exponent is the one that cvxpy uses, which is a fraction near the one that was written."""
    if not isinstance(node.p, cp.Constant):
        return None
    (x,), p = writer.arguments(node, at), float(node.p_used)
    return {1: x, 0.5: root(x), -1: quotient(ONE, x)}.get(p) or power(x, number(p))


@rule(cp.entr, cp.rel_entr, cp.kl_div)
def _entropy(node: Node, writer: Writer, at: str) -> Term:
    """−x log x, x log(x/y), and x log(x/y) − x + y."""
    x, *others = writer.arguments(node, at)
    log = call("log", quotient(x, *others) if others else x)
    if not at and not writer.is_filled(node.args[0]):
        term = _entry_by_entry(x, log)
    elif x.value is not None:
        term = product([x, log])
    else:
        term = form("# #", r"#\,#", tight(x, Binding.PRODUCT), log, binding=Binding.PRODUCT)
    if type(node) is cp.kl_div:
        return total([term, negative(x), *others])
    return term if others else negative(term)


@rule(cp.conj)
def _conjugate(node: Node, writer: Writer, at: str) -> Term | None:
    """cvxpy puts one into xᵀPx and A.H, even where all is real."""
    return writer.whole(node.args[0], at) if node.is_real() else None


# Functions of a matrix


def _of_matrices(kind: type, write: Callable[..., Term]) -> None:
    """Enter a rule for a function of whole matrices. A stack of them is left to the last resort."""

    @rule(kind)
    def write_whole(node: Node, writer: Writer, at: str) -> Term | None:
        if any(part.ndim > 2 for part in node.args):
            return None
        return entry(write(*map(writer.whole, node.args)), at)


def _eigenvalue(Z: Term) -> Term:
    """cvxpy states the least eigenvalue as −λmax(−Z)."""
    if Z.opposite:
        return negative(call(Term("λmin", r"\lambda_{\min}"), Z.opposite))
    return call(Term("λmax", r"\lambda_{\max}"), Z)


_of_matrices(cp.Trace, lambda Z: call("tr", Z))
_of_matrices(cp.log_det, lambda Z: call("log det", Z))
_of_matrices(cp.tr_inv, lambda Z: call("tr", inverse(Z)))
_of_matrices(cp.lambda_max, _eigenvalue)
_of_matrices(cp.sigma_max, lambda Z: call(Term("σmax", r"\sigma_{\max}"), Z))
_of_matrices(cp.normNuc, lambda Z: norm(Z, "*"))
_of_matrices(cp.kron, lambda *pair: joined([tight(x, Binding.POWER) for x in pair], " ⊗ ", r" \otimes ", Binding.DOT))


@rule(cp.MatrixFrac)
def _matrix_fraction(node: Node, writer: Writer, at: str) -> Term | None:
    """xᵀP⁻¹x, or its trace if x is a matrix."""
    if node.args[0].is_complex():
        return None
    x, P = map(writer.whole, node.args)
    value = side_by_side(transposed(x), inverse(P), x)
    return call("tr", value) if node.args[0].size > node.args[0].shape[0] else value


# Products


@rule(cp.multiply)
def _multiply(node: Node, writer: Writer, at: str) -> Term:
    """A product entry by entry. A single number goes in front of an array."""
    factors, is_scalar = writer.arguments(node, at), list(map(writer.is_filled, node.args))
    if not at and not any(is_scalar):
        return _entry_by_entry(*factors)
    return _in_order(*(factors[::-1] if is_scalar == [False, True] else factors))


def _entry_by_entry(*factors: Term) -> Term:
    """a ∘ b, for whole arrays. Side by side or with a dot, they would read as a matrix or an inner product."""
    return joined([tight(factor, Binding.PRODUCT) for factor in factors], " ∘ ", r" \circ ", Binding.DOT)


def _in_order(left: Term, right: Term) -> Term:
    """A product of two numbers, in the field's order: λ‖w‖ and αᵢyᵢ, but yᵢ(b + w·xᵢ)."""
    first, second = left.unsigned.text, right.unsigned.text
    is_label_first = len(first) == len(second) == 2 and first == "y" + second[1]
    return product([right, left] if is_label_first or left.text[0] == "‖" else [left, right])


def side_by_side(*factors: Term) -> Term:
    """A product of matrices, whose order matters."""
    shown = [tight(factor.unsigned, Binding.PRODUCT) for factor in factors]
    # A factor that starts with a digit or a bracket would read as a subscript or an index of the one before it.
    shown[1:] = [fenced(factor) if factor.text[0] in "0123456789½¼[" else factor for factor in shown[1:]]
    spaces = (" ", r"\,") if any(factor.unsigned.is_word for factor in factors) else ("", " ")
    term = replace(joined(shown, *spaces, Binding.PRODUCT), is_word=shown[0].is_word)
    return with_sign_of(factors, term)


def _dot(*pair: Term) -> Term:
    shown = [tight(factor.unsigned, Binding.PRODUCT) for factor in pair]
    return with_sign_of(pair, joined(shown, "·", r" \cdot ", Binding.DOT))


def _symbol(node: Node, writer: Writer) -> Symbol | None:
    """The symbol of a matrix that is a leaf, or the transpose of one."""
    if isinstance(node, cp.transpose) and node.ndim == 2 and node.axes is None:
        return (symbol := _symbol(node.args[0], writer)) and symbol.transpose()
    if isinstance(node, Wrap):
        return _symbol(node.args[0], writer)
    return writer.symbols.peek(node) if is_leaf(node) else None


@rule(MulExpression)
def _matrix_product(node: Node, writer: Writer, at: str) -> Term | None:
    """A vector is always a column here, so x @ A is written Aᵀx."""
    left, right = node.args
    if max(left.ndim, right.ndim) > 2:
        return None
    if left.ndim == right.ndim == 1:
        return _inner_product(left, right, writer)
    if left.ndim == 1:
        left, right = right.T, left
    if (node.ndim == 1 or right.shape[1] == 1) and (term := _by_rows(left, right, writer, at)):
        return term
    if len(at) == 2 and (symbol := _symbol(left, writer)):
        if symbol.row and is_leaf(right):
            return _dot(indexed(writer.whole(right), [plain(":"), plain(at[1])]), symbol.row(at[0]))
        if symbol.column and is_matrix(right.shape):
            return _combination(symbol.column, right, writer, *at)
    if at and left.shape[-1] == 1 and right.ndim == 2:  # a column times a row
        i, j = (at[:1], at[1:]) if left.size > 1 else ("", at)
        return product([writer.write(left, i), writer.write(right, j)])
    return entry(side_by_side(writer.whole(left), writer.whole(right)), at)


def _combination(point: Write, A: Node, writer: Writer, j: str, k: str) -> Term:
    """For a matrix X of points, column k of XᵀA is Σᵢ Aᵢₖxᵢ. With a j, this is that column's entry."""
    return writer.summed(A.shape[:1], lambda i: product([writer.write(A, i + k), point(i + j)]))


def _inner_product(left: Node, right: Node, writer: Writer) -> Term:
    """Σαᵢyᵢ if the vectors read better by their entries, and otherwise c·x, or xᵀPy."""
    parts = [left, right]
    has_entries = any((part.size > 1 and writer.is_filled(part)) or reads_by_entries(part) for part in parts)
    if has_entries or writer.vocabulary.is_indexed(left.shape) or writer.has_condition(parts):
        return writer.summed(left.shape, lambda i: _in_order(writer.write(left, i), writer.write(right, i)), parts)
    if type(left) is MulExpression and left.args[0].ndim == 1:
        row, matrix = map(writer.whole, left.args)
        return side_by_side(transposed(row), matrix, writer.whole(right))
    is_point = isinstance(left, Member) and (symbol := _symbol(left.args[0], writer)) and symbol.row
    return _dot(*map(writer.whole, parts[::-1] if is_point else parts))  # w·xᵢ, and not xᵢ·w


def _by_rows(matrix: Node, vector: Node, writer: Writer, at: str) -> Term | None:
    """For a matrix of points, Xw is w·xᵢ and Xᵀα is Σαᵢxᵢ. With an entry for each pair of them, Kα is Σⱼ αⱼKᵢⱼ."""
    if (symbol := _symbol(matrix, writer)) is None:
        return None
    if symbol.row and at:
        row = symbol.row(at)
        *labels, point = row.unsigned.parts or [row.unsigned]  # the row may be yᵢxᵢ
        return with_sign_of([row], product([*labels, _dot(writer.whole(vector), point)]))
    if column := symbol.column:
        return _combination(column, vector, writer, at, "")
    if at and writer.vocabulary.is_indexed(matrix.shape) and writer.vocabulary.is_indexed(matrix.shape[::-1]):
        return writer.summed(vector.shape, lambda j: product([writer.write(vector, j), writer.write(matrix, at + j)]))
    return None


@rule(cp.QuadForm)
def _quadratic_form(node: Node, writer: Writer, at: str) -> Term | None:
    """xᵀPx, or over a sample's rows ΣᵢΣⱼ αᵢαⱼKᵢⱼ."""
    x, P = node.args
    if x.is_complex():
        return None
    if writer.vocabulary.is_indexed(x.shape) and x.size > 1:
        return writer.summed(P.shape, lambda ij: product(map(writer.write, (x, x, P), (*ij, ij))))
    return side_by_side(transposed(writer.whole(x)), writer.whole(P), writer.whole(x))


# Sums, extremes and norms: of a whole array, or of each of its rows or columns


class _Reduced(NamedTuple):
    """What one sum or norm is taken of: an array, or one of its rows or columns.

    `write` gives that whole or at some indices, and `nodes` are searched for a mask. `at` is the result's own index.
    """

    write: Write
    shape: Shape
    nodes: list[Node]
    at: str = ""


def _reduction(write: Callable[[Node, Writer, _Reduced], Term], *kinds: type) -> None:
    """Enter a rule for atoms that have an axis. `write` sees only one sum or norm, whichever the axis is."""

    @rule(*kinds)
    def reduce(node: Node, writer: Writer, at: str) -> Term | None:
        x, shape = (node.args[1], node.args[0].shape) if isinstance(node, cp.SOC) else (node.args[0], node.shape)
        if x.ndim > 2 or (isinstance(node, cp.Pnorm) and node.p < 1):  # that is no norm, and has a domain
            return None
        if prod(shape) == 1:
            return write(node, writer, _Reduced(partial(writer.whole, x), x.shape, [x]))
        if x.ndim != 2 or not isinstance(node.axis, int):
            return None
        if not at:
            return writer.array(shape, partial(writer.write, node))
        step = 1 if node.axis % 2 else -1  # whether the result's own index comes first

        def line(inner: str) -> Term:
            if inner or x.shape[node.axis] == 1:
                return writer.write(x, (at + inner)[::step])
            return indexed(writer.whole(x), [plain(at), plain(":")][::step])

        return write(node, writer, _Reduced(line, (x.shape[node.axis],), [], at))


def _sum(node: Node, writer: Writer, x: _Reduced) -> Term:
    """cvxpy states tr(AB) as the sum of A ∘ Bᵀ. If either is symmetric, the sum of A ∘ B is that too."""
    (body,) = node.args
    if is_matrix(x.shape) and isinstance(body, cp.multiply) and not any(map(writer.is_filled, body.args)):
        A, B = body.args
        is_turned = isinstance(B, cp.transpose) and (B.axes is None or B.axes[0] % 2 == 1)
        if A.shape == B.shape and (is_turned or any(isinstance(Z, cp.Variable) and Z.is_symmetric() for Z in (A, B))):
            return call("tr", side_by_side(writer.whole(A), writer.whole(B.args[0] if is_turned else B)))
    return writer.summed(x.shape, x.write, x.nodes)


def _extreme(node: Node, writer: Writer, x: _Reduced) -> Term:
    """max(αᵢ). In text it has its index only if there is another about."""
    name = "max" if isinstance(node, cp.max) else "min"
    term, at, condition = writer.over(x.shape, x.write, x.nodes)
    if not at:
        return term
    if condition:
        text, latex = f"[{condition.text}]", condition.latex
    else:
        text, latex = at.translate(SUBSCRIPTS) if writer.indices else "", at
    return call(Term(name + text, rf"\{name}\nolimits_{{{latex}}}"), term)


def _length(x: _Reduced, kind: str = "2") -> Term:
    """A norm of all the entries. For a matrix, the 2-norm of its entries is the Frobenius norm."""
    whole = x.write("")
    if is_matrix(x.shape):
        return norm(whole, "F") if kind == "2" else norm(call("vec", whole), kind)
    return norm(whole, kind if prod(x.shape) > 1 else "2")


def _squares(node: Node, writer: Writer, x: _Reduced) -> Term:
    """‖z‖²/t, or z²/t for a single number."""
    if (squares := _by_columns(node.args[0], writer) if is_matrix(x.shape) else None) is None:
        size = x.write("") if not x.shape and node.args[0].is_real() else _length(x)
        squares = power(size, number(2))
    return quotient(squares, writer.write(node.args[1]))


def _by_columns(z: Node, writer: Writer) -> Term | None:
    """For a matrix X of points, the squares of XᵀA add up to Σₖ ‖Σᵢ Aᵢₖxᵢ‖²."""
    symbol = _symbol(z.args[0], writer) if type(z) is MulExpression and is_matrix(z.args[1].shape) else None
    if symbol is None or (point := symbol.column) is None:
        return None
    A = z.args[1]
    return writer.summed(A.shape[1:], lambda k: power(norm(_combination(point, A, writer, "", k)), number(2)))


def _p_norm(node: Node, writer: Writer, x: _Reduced) -> Term:
    """cvxpy states the Frobenius norm as the 2-norm of vec(Z)."""
    p, source = float(node.p), node.args[0]
    if p == 2 and isinstance(source, cp.reshape) and source.ndim == 1 and source.args[0].ndim == 2:
        return norm(writer.whole(source.args[0]), "F" if is_matrix(source.args[0].shape) else "2")
    return _length(x, number(p).text if p < 1e15 else str(p))  # a larger p would have a superscript in its subscript


def _log_sum_exp(node: Node, writer: Writer, x: _Reduced) -> Term:
    """Single numbers that are stacked are written out: log(1 + exp(z))."""
    (z,) = node.args
    if node.size == 1 and isinstance(z, Hstack | Vstack) and z.size == len(z.args):
        return call("log", total(ONE if term.value == 0 else call("exp", term) for term in map(writer.write, z.args)))
    return call("log", writer.summed(x.shape, lambda at: call("exp", x.write(at)), x.nodes))


_reduction(_sum, cp.Sum)
_reduction(_extreme, cp.max, cp.min)
_reduction(lambda node, writer, x: _length(x, "1"), cp.norm1)
_reduction(lambda node, writer, x: _length(x, "inf"), cp.norm_inf)
_reduction(_p_norm, cp.Pnorm, cp.PnormApprox)
_reduction(_squares, cp.quad_over_lin)
_reduction(_log_sum_exp, cp.log_sum_exp)
_reduction(lambda node, writer, x: relation(_length(x), "≤", writer.write(node.args[0], x.at)), cp.SOC)
