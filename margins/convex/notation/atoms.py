"""Rules for the atoms that act entry by entry, and for functions of a matrix. To add one, register its type."""

from collections.abc import Callable

import cvxpy as cp

from margins.convex.internals import AddExpression, DivExpression, NegExpression, Promote, Wrap
from margins.convex.notation import terms
from margins.convex.notation.calls import as_call
from margins.convex.notation.products import entry_by_entry, side_by_side
from margins.convex.notation.terms import Binding, Term, call, fenced, form, joined, number, product, tight
from margins.convex.notation.writer import RULES, Writer, entry, filled, is_matrix, rule
from margins.convex.trees import Node

ONE = number(1)


def entrywise(kind: type, write: Callable[..., Term]) -> None:
    RULES[kind] = lambda node, writer, at: write(*writer.arguments(node, at))


def _of_matrices(kind: type, write: Callable[..., Term]) -> None:
    def write_whole(node: Node, writer: Writer, at: str) -> Term:
        if any(part.ndim > 2 for part in node.args):
            return as_call(node, writer, at)
        return entry(write(*map(writer.whole, node.args)), at)

    RULES[kind] = write_whole


@rule(cp.entr, cp.rel_entr, cp.kl_div)
def _entropy(node: Node, writer: Writer, at: str) -> Term:
    x, *others = writer.arguments(node, at)
    log = call("log", terms.quotient(x, *others) if others else x)
    if not at and not writer.is_filled(node.args[0]):
        term = entry_by_entry(x, log)
    elif x.value is not None:
        term = product([x, log])
    else:
        term = form("# #", r"#\,#", tight(x, Binding.PRODUCT), log, binding=Binding.PRODUCT)
    if type(node) is cp.kl_div:
        return terms.total([term, terms.negative(x), *others])
    return term if others else terms.negative(term)


def _eigenvalue(Z: Term) -> Term:
    """cvxpy states the least eigenvalue as −λmax(−Z)."""
    if Z.opposite is not None:
        return terms.negative(call(Term("λmin", r"\lambda_{\min}"), Z.opposite))
    return call(Term("λmax", r"\lambda_{\max}"), Z)


def _numbers_first(parts: tuple[Term, ...]) -> list[Term]:
    return sorted(parts, key=lambda part: part.value is None)


def _kinds_of(kind: type) -> list[type]:
    children: list[type] = kind.__subclasses__()
    return [kind, *(each for child in children for each in _kinds_of(child))]


for _kind in (Promote, *_kinds_of(Wrap)):
    entrywise(_kind, lambda x: x)
entrywise(NegExpression, terms.negative)
entrywise(DivExpression, terms.quotient)
entrywise(cp.abs, lambda x: fenced(x, "|", "|"))
entrywise(cp.maximum, lambda *parts: call("max", *_numbers_first(parts)))
entrywise(cp.minimum, lambda *parts: call("min", *_numbers_first(parts)))
entrywise(cp.logistic, lambda x: call("log", terms.total([ONE, call("exp", x)])))
entrywise(cp.log1p, lambda x: call("log", terms.total([ONE, x])))
_of_matrices(cp.Trace, lambda Z: call("tr", Z))
_of_matrices(cp.log_det, lambda Z: call("log det", Z))
_of_matrices(cp.tr_inv, lambda Z: call("tr", terms.power(Z, number(-1))))
_of_matrices(cp.lambda_max, _eigenvalue)
_of_matrices(cp.sigma_max, lambda Z: call(Term("σmax", r"\sigma_{\max}"), Z))
_of_matrices(cp.normNuc, lambda Z: terms.norm(Z, "*"))
_of_matrices(cp.kron, lambda *pair: joined([tight(x, Binding.POWER) for x in pair], " ⊗ ", r" \otimes ", Binding.DOT))


def addends(node: Node, writer: Writer, at: str = "") -> list[Term]:
    """Added to an array, t is written t𝟏. Added to a matrix, so is a number, which would read as a multiple of I."""
    found = writer.arguments(node, at)
    if at or writer.is_filled(node):
        return found
    for k, (part, term) in enumerate(zip(node.args, found, strict=True)):
        is_number = (term.opposite or term).value is not None
        if writer.is_filled(part) and term.value != 0 and (is_matrix(node.shape) or not is_number):
            found[k] = filled(term, node.shape if node.ndim > 1 else ())
    return found


@rule(AddExpression)
def _add(node: Node, writer: Writer, at: str) -> Term:
    return terms.total(addends(node, writer, at))


@rule(cp.xexp)
def _x_exp(node: Node, writer: Writer, at: str) -> Term:
    (x,) = writer.arguments(node, at)
    return product([x, call("exp", x)]) if at or node.size == 1 else call("xexp", x)


@rule(cp.MatrixFrac)
def _matrix_fraction(node: Node, writer: Writer, at: str) -> Term:
    x, P = map(writer.whole, node.args)
    if node.args[0].is_complex():
        return as_call(node, writer, at)
    value = side_by_side(terms.transposed(x), terms.power(P, number(-1)), x)
    return call("tr", value) if node.args[0].size > node.args[0].shape[0] else value


@rule(cp.conj)
def _conjugate(node: Node, writer: Writer, at: str) -> Term:
    x = writer.write(node.args[0], at) if at else writer.whole(node.args[0])
    return x if node.is_real() else call("conj", x)


@rule(cp.Power, cp.PowerApprox)
def _power(node: Node, writer: Writer, at: str) -> Term:
    if not isinstance(node.p, cp.Constant):
        return as_call(node, writer, at)
    (x,), p = writer.arguments(node, at), float(node.p_used)
    if p == 0.5:
        return terms.root(x)
    return x if p == 1 else terms.quotient(ONE, x) if p == -1 else terms.power(x, number(p))
