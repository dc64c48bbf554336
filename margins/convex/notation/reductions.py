"""Rules for the atoms that reduce an array to a number, or each of its rows or columns: sums, extremes and norms."""

from collections.abc import Callable

import cvxpy as cp
import numpy as np

from margins.convex.notation import terms
from margins.convex.notation.atoms import indexed
from margins.convex.notation.terms import Term, call, fenced, number, relation
from margins.convex.notation.writer import Writer, rule
from margins.convex.trees import Node


def _reduction(kind: type, write: Callable[[Node, Writer, Callable[[str], Term], tuple[int, ...]], Term]) -> None:
    """Register an atom that reduces an array, or each of its rows or columns.

    `write` is given the node, the writer, a function that writes what is reduced at some indices, and its shape.
    """

    def reduce(node: Node, writer: Writer, at: str) -> Term:
        x = node.args[-1 if isinstance(node, cp.SOC) else 0]
        if node.axis is None or sum(length > 1 for length in x.shape) < 2 and np.prod(node.shape) == 1:
            return write(node, writer, lambda inner: writer.write(x, inner), x.shape)
        if x.ndim != 2 or not isinstance(node.axis, int):
            return rule.dispatch(object)(node, writer, at)
        if not at and np.prod(node.shape) > 1:
            term, new, _ = writer.over(node.shape, lambda new: reduce(node, writer, new))
            return terms.subscripted(fenced(term), new)
        step = 1 if node.axis % 2 else -1

        def line(inner: str) -> Term:
            if inner or x.shape[node.axis] == 1:
                return writer.write(x, (at + inner)[::step])
            return indexed(writer.write(x), [Term(at, at), Term(":", "{:}")][::step])

        return write(node, writer, line, (x.shape[node.axis],))

    rule.register(kind, reduce)


def _extreme(node: Node, writer: Writer, x: Callable[[str], Term], shape: tuple[int, ...]) -> Term:
    name = type(node).__name__
    term, at, condition = writer.over(shape, x)
    if not at:
        return term
    below = f"[{condition.text}]" if condition else at.translate(terms.SUBSCRIPTS) * bool(writer.conditions)
    return call(Term(name + below, rf"\{name}\nolimits_{{{condition.latex if condition else at}}}"), term)


def _length(x: Callable[[str], Term], shape: tuple[int, ...], kind: str = "2") -> Term:
    """A norm of all the entries. For a matrix, the 2-norm of its entries is the Frobenius norm."""
    whole = x("")
    if np.prod(shape) == 1:
        return terms.norm(whole)
    if sum(length > 1 for length in shape) > 1:
        return terms.norm(whole, "F") if kind == "2" else terms.norm(call("vec", whole), kind)
    return terms.norm(whole, kind)


def _squares(node: Node, writer: Writer, x: Callable[[str], Term], shape: tuple[int, ...]) -> Term:
    size = x("") if node.args[0].size == 1 and not shape else _length(x, shape)
    return terms.quotient(terms.power(size, number(2)), writer.write(node.args[1]))


def _p_norm(node: Node, writer: Writer, x: Callable[[str], Term], shape: tuple[int, ...]) -> Term:
    p, source = float(node.p), node.args[0]
    if p == 2 and isinstance(source, cp.reshape) and source.ndim == 1 and min(source.args[0].shape, default=1) > 1:
        return terms.norm(writer.write(source.args[0]), "F" if source.args[0].ndim > 1 else "2")
    return _length(x, shape, f"{p:.4g}")


_reduction(cp.Sum, lambda node, writer, x, shape: writer.summed(shape, x))
_reduction(cp.max, _extreme)
_reduction(cp.min, _extreme)
_reduction(cp.norm1, lambda node, writer, x, shape: _length(x, shape, "1"))
_reduction(cp.norm_inf, lambda node, writer, x, shape: _length(x, shape, "inf"))
_reduction(cp.Pnorm, _p_norm)
_reduction(cp.quad_over_lin, _squares)
_reduction(
    cp.log_sum_exp, lambda node, writer, x, shape: call("log", writer.summed(shape, lambda at: call("exp", x(at))))
)
_reduction(
    cp.SOC,
    lambda node, writer, x, shape: relation(
        _length(x, shape), "≤", writer.write(node.args[0], "".join(writer.conditions))
    ),
)
