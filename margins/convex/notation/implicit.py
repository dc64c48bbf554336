"""What a problem demands without a constraint for it: its variables' attributes, and its functions' domains."""

from collections.abc import Iterable, Iterator

import cvxpy as cp
import numpy as np

from margins.convex.notation.calls import setting
from margins.convex.notation.terms import SUPERSCRIPTS, Term, call, fenced, number, relation, transposed
from margins.convex.notation.writer import Writer
from margins.convex.trees import Node, walk

Line = tuple[Term, tuple[str, ...]]  # the mathematics, and its labels


def between(low: Node, upper: cp.Constraint, writer: Writer) -> Term:
    def write(at: str) -> Term:
        x, high = writer.arguments(upper, at)
        lowest, _ = writer.arguments(low <= upper.args[0], at)
        return relation(relation(lowest, "≤", x), "≤", high)

    return writer.line(upper, write)


def attributes(x: cp.Variable, writer: Writer) -> Iterator[Line]:
    """Each is labelled with the attribute. That x is symmetric is said by its `space`."""
    whole, zero = writer.write(x), number(0)
    each, _, _ = writer.over(x.shape, lambda at: writer.write(x, at))
    meanings = {
        **dict.fromkeys(["nonneg", "pos"], relation(writer.line(x), "≥", zero)),
        **dict.fromkeys(["nonpos", "neg"], relation(writer.line(x), "≤", zero)),
        "PSD": relation(whole, "⪰", zero),
        "NSD": relation(whole, "⪯", zero),
        "hermitian": relation(whole, "=", transposed(call("conj", whole))),
        "boolean": relation(each, "∈", fenced(Term("0, 1", "0, 1"), "{", "}")),
        "integer": relation(each, "∈", Term("ℤ", r"\mathbb{Z}")),
    }
    for key, value in x.attributes.items():
        if value is None or value is False or key in ("symmetric", "complex"):
            continue
        if key == "bounds":
            low, high = map(cp.Expression.cast_to_const, x.bounds)
            yield between(low, x <= high, writer), (key,)
        elif value is True:
            yield meanings[key] if key in meanings else call(key, whole), (key,)
        else:  # the entries that it applies to
            yield call(key, whole, *(setting(np.asarray(places), writer) for places in value)), (key,)


def domains(roots: Iterable[Node]) -> Iterator[cp.Constraint]:
    """Where a formula has values outside the domain that cvxpy gives it, as x³ and 1/x have for x < 0."""
    for node in walk(roots):
        if isinstance(node, cp.ExpCone):
            limited = node.args[1]
        elif isinstance(node, cp.quad_over_lin):
            limited = _without_positive_factor(node.args[1])
        elif isinstance(node, cp.xexp) or (isinstance(node, cp.Power) and _has_domain(node)):
            limited = node.args[0]
        elif isinstance(node, cp.MatrixFrac | cp.tr_inv):
            if node.args[-1].variables() and not node.args[-1].is_psd():
                yield cp.PSD(node.args[-1])
            continue
        else:
            continue
        if limited.variables() and not limited.is_nonneg():
            yield limited >= 0


def _has_domain(power: cp.Power) -> bool:
    p = float(power.p_used) if isinstance(power.p, cp.Constant) else 1
    return p < 0 or (p > 1 and not np.log2(p).is_integer())


def _without_positive_factor(e: Node) -> Node:
    is_scaled = isinstance(e, cp.multiply) and isinstance(e.args[0], cp.Constant) and np.all(e.args[0].value > 0)
    return e.args[1] if is_scaled else e


def space(leaf: Node, shape: tuple[int, ...]) -> Term:
    """ℝ³, or 𝕊³ for a variable that is declared symmetric."""
    text, letter = ("ℂ", "C") if leaf.is_complex() else ("ℝ", "R")
    if isinstance(leaf, cp.Variable) and any(leaf.attributes[key] for key in ("symmetric", "PSD", "NSD")):
        text, letter, shape = ("𝕊", "S", shape[:1]) if len(shape) == 2 else (text, letter, shape)
    size = "×".join(map(str, shape)) * any(length > 1 for length in shape)
    latex = rf"\mathbb{{{letter}}}" + f"^{{{size}}}".replace("×", r" \times ") * bool(size)
    return Term(text + size.translate(SUPERSCRIPTS), latex)
