"""Rules for the atoms that reduce an array to a number, or each of its rows or columns: sums, extremes and norms."""

from collections.abc import Callable
from dataclasses import dataclass

import cvxpy as cp

from margins.convex.notation import terms
from margins.convex.notation.calls import as_call
from margins.convex.notation.letters import Write
from margins.convex.notation.products import side_by_side
from margins.convex.notation.terms import Term, call, indexed, number, plain, relation
from margins.convex.notation.writer import RULES, Writer, is_matrix
from margins.convex.trees import Node


@dataclass(frozen=True)
class _Reduced:
    """What one sum or norm is taken of. `write` gives it whole or at some indices; `at` is the result's own index."""

    write: Write
    shape: tuple[int, ...]
    nodes: list[Node]
    at: str = ""


def _reduction(write: Callable[[Node, Writer, _Reduced], Term], *kinds: type) -> None:
    def reduce(node: Node, writer: Writer, at: str) -> Term:
        x, shape = (node.args[1], node.args[0].shape) if isinstance(node, cp.SOC) else (node.args[0], node.shape)
        if x.ndim > 2 or (isinstance(node, cp.Pnorm) and node.p < 1):  # that is no norm, and has a domain
            return as_call(node, writer, at)
        if all(length == 1 for length in shape):
            return write(node, writer, _Reduced(lambda i: writer.write(x, i) if i else writer.whole(x), x.shape, [x]))
        if x.ndim != 2 or not isinstance(node.axis, int):
            return as_call(node, writer, at)
        if not at:
            return writer.array(shape, lambda new: reduce(node, writer, new))
        step = 1 if node.axis % 2 else -1

        def line(inner: str) -> Term:
            if inner or x.shape[node.axis] == 1:
                return writer.write(x, (at + inner)[::step])
            return indexed(writer.whole(x), [plain(at), plain(":")][::step])

        return write(node, writer, _Reduced(line, (x.shape[node.axis],), [], at))

    RULES.update(dict.fromkeys(kinds, reduce))


def _sum(node: Node, writer: Writer, x: _Reduced) -> Term:
    """cvxpy states tr(AB) as the sum of A ∘ Bᵀ."""
    (body,) = node.args
    if is_matrix(x.shape) and isinstance(body, cp.multiply) and not any(map(writer.is_filled, body.args)):
        A, B = body.args
        is_turned = isinstance(B, cp.transpose) and (B.axes is None or B.axes[0] % 2 == 1)
        if A.shape == B.shape and (is_turned or any(isinstance(Z, cp.Variable) and Z.is_symmetric() for Z in (A, B))):
            return call("tr", side_by_side(writer.whole(A), writer.whole(B.args[0] if is_turned else B)))
    return writer.summed(x.shape, x.write, x.nodes)


def _extreme(node: Node, writer: Writer, x: _Reduced) -> Term:
    name = type(node).__name__
    term, at, condition = writer.over(x.shape, x.write, x.nodes)
    if not at:
        return term
    below = f"[{condition.text}]" if condition else at.translate(terms.SUBSCRIPTS) * bool(writer.indices)
    return call(Term(name + below, rf"\{name}\nolimits_{{{condition.latex if condition else at}}}"), term)


def _length(x: _Reduced, kind: str = "2") -> Term:
    """A norm of all the entries. For a matrix, the 2-norm of its entries is the Frobenius norm."""
    whole = x.write("")
    if all(length == 1 for length in x.shape):
        return terms.norm(whole)
    if is_matrix(x.shape):
        return terms.norm(whole, "F") if kind == "2" else terms.norm(call("vec", whole), kind)
    return terms.norm(whole, kind)


def _squares(node: Node, writer: Writer, x: _Reduced) -> Term:
    size = x.write("") if node.args[0].size == 1 and not x.shape and node.args[0].is_real() else _length(x)
    return terms.quotient(terms.power(size, number(2)), writer.write(node.args[1]))


def _p_norm(node: Node, writer: Writer, x: _Reduced) -> Term:
    p, source = float(node.p), node.args[0]
    if p == 2 and isinstance(source, cp.reshape) and source.ndim == 1 and source.args[0].ndim == 2:
        return terms.norm(writer.whole(source.args[0]), "F" if is_matrix(source.args[0].shape) else "2")
    return _length(x, number(p).text if p < 1e15 else str(p))


def _log_sum_exp(node: Node, writer: Writer, x: _Reduced) -> Term:
    return call("log", writer.summed(x.shape, lambda at: call("exp", x.write(at)), x.nodes))


_reduction(_sum, cp.Sum)
_reduction(_extreme, cp.max, cp.min)
_reduction(lambda node, writer, x: _length(x, "1"), cp.norm1)
_reduction(lambda node, writer, x: _length(x, "inf"), cp.norm_inf)
_reduction(_p_norm, cp.Pnorm, cp.PnormApprox)
_reduction(_squares, cp.quad_over_lin)
_reduction(_log_sum_exp, cp.log_sum_exp)
_reduction(lambda node, writer, x: relation(_length(x), "≤", writer.write(node.args[0], x.at)), cp.SOC)
