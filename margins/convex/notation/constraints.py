"""The notation of what a problem demands: its constraints, its variables' attributes, and its functions' domains.

The last two have no constraint of their own in cvxpy. They are printed all the same, since a reader would otherwise see
another problem: to cvxpy, x³ is convex because it holds x ≥ 0.
"""

from collections.abc import Iterable, Iterator

import cvxpy as cp
import numpy as np

from margins.convex.internals import AddExpression, Equality, Inequality, PartialProblem, SuppFuncAtom, index
from margins.convex.loops import Member
from margins.convex.notation.atoms import addition, setting
from margins.convex.notation.terms import (
    ONE,
    SUPERSCRIPTS,
    ZERO,
    Term,
    call,
    fenced,
    form,
    joined,
    negative,
    number,
    power,
    product,
    quotient,
    relation,
    such_that,
    total,
    transposed,
    verbatim,
    words,
)
from margins.convex.notation.writer import COMPARISONS, Writer, rule
from margins.convex.trees import (
    SYMMETRIC,
    Node,
    Shape,
    declared_attributes,
    is_declared,
    is_fixed_zero,
    is_leaf,
    substitute,
    walk,
)

Line = tuple[Term, tuple[str, ...]]  # the mathematics, and its labels

_SIGNS = {Inequality: "≤", Equality: "=", cp.Zero: "=", cp.NonNeg: "≥", cp.NonPos: "≤"}


# Constraints that hold entry by entry


@rule(*COMPARISONS, cp.PowCone3DApprox)
def _comparison(node: Node, writer: Writer, at: str) -> Term:
    return comparison(node, *writer.arguments(node, at, sides_of(node)))


def sides_of(constraint: Node) -> list[cp.Expression]:
    """The expressions that `comparison` needs a term for."""
    return [*constraint.args, constraint.alpha] if isinstance(constraint, cp.PowCone3D) else constraint.args


def comparison(constraint: Node, x: Term, y: Term = ZERO, z: Term = ZERO, share: Term = ZERO) -> Term:
    """The constraint, given a term for each of its sides."""
    if isinstance(constraint, cp.ExpCone):
        return relation(product([y, call("exp", quotient(x, y))]), "≤", z)
    if isinstance(constraint, cp.PowCone3D):
        rest = total([ONE, negative(share)]) if share.value is None else number(1 - share.value)
        return relation(product([power(x, share), power(y, rest)]), "≥", fenced(z, "|", "|"))
    if isinstance(constraint, Inequality) and reads_as_at_least(constraint):
        return relation(y, "≥", x)
    return relation(x, _SIGNS[type(constraint)], y)


def reads_as_at_least(node: Inequality) -> bool:
    """Whether to print it with ≥. cvxpy turns a ≥ b into b ≤ a, and forgets which was written.

    The side with the variables, or else with more data, goes on the left. A norm stays there, as in ‖u‖ ≤ λ.
    """
    small, large = ((bool(x.variables()), _bulk(x)) for x in node.args)
    return large > small and not (isinstance(node.args[0], cp.Pnorm) and small[0])


def _bulk(node: Node) -> int:
    """How many numbers its arrays hold, beyond one each. ξ[7] is one number, and xᵢ one row."""
    nodes = list(walk([node]))
    taken = (part for part in nodes if isinstance(part, Member) or (isinstance(part, index) and part.size == 1))
    sizes = {id(part.args[0]): part.size for part in taken}
    return sum(sizes.get(id(leaf), leaf.size) - 1 for leaf in nodes if is_leaf(leaf))


def between(low: Node, upper: cp.Constraint, writer: Writer) -> Term:
    """low ≤ x ≤ high on one line, where `upper` is x ≤ high."""

    def write(at: str) -> Term:
        lowest, x, high = writer.arguments(upper, at, [low, *upper.args])
        return relation(relation(lowest, "≤", x), "≤", high)

    return writer.line(upper, write)


# Other constraints, and problems inside expressions


@rule(cp.PSD)
def _semidefinite(node: Node, writer: Writer, at: str) -> Term | None:
    """cvxpy keeps A ⪰ B as A − B ⪰ 0, so the terms with a minus sign go back to the right. A cap reads Z ⪯ C."""
    (matrix,) = node.args
    if matrix.ndim > 2:
        return None
    is_sum = isinstance(matrix, AddExpression) and not writer.is_filled(matrix)
    is_sum = is_sum and all(part.shape == matrix.shape for part in matrix.args)
    parts = (addition(matrix, writer, "") if is_sum else writer.whole(matrix)).addends
    left = total(part for part in parts if not part.opposite)
    right = total(part.opposite for part in parts if part.opposite)
    is_cap = is_sum and len(parts) == 2 and not parts[0].opposite and matrix.args[0].is_constant()
    return relation(right, "⪯", left) if is_cap or left.value == 0 else relation(left, "⪰", right)


def verb(objective: Node) -> str:
    return "minimise" if isinstance(objective, cp.Minimize) else "maximise"


@rule(cp.Minimize, cp.Maximize)
def _objective(node: Node, writer: Writer, at: str) -> Term:
    return words(f"{verb(node)} #", writer.write(node.args[0]))


@rule(cp.transforms.indicator)
def _indicator(node: Node, writer: Writer, at: str) -> Term:
    return call("indicator", *map(writer.line, node.args))


@rule(PartialProblem)
def _partial_optimum(node: Node, writer: Writer, at: str) -> Term:
    (problem,) = node.args
    value = writer.write(problem.objective.args[0])
    own = [x for x in problem.variables() if x not in set(node.dont_opt_vars)]
    return _optimum(verb(problem.objective)[:3], value, own, [problem.objective, *problem.constraints], writer)


@rule(SuppFuncAtom)
def _support(node: Node, writer: Writer, at: str) -> Term:
    (y,), region = node.args, node.get_data()[0]
    value = fenced(joined([writer.whole(y), writer.whole(region.x)]), "⟨", "⟩")
    variables = dict.fromkeys([region.x, *(x for each in region.constraints for x in each.variables())])
    return _optimum("sup", value, list(variables), region.constraints, writer)


def _optimum(name: str, value: Term, variables: list[cp.Variable], roots: list[Node], writer: Writer) -> Term:
    """min{value : each variable's space, and the constraints}."""
    conditions = [relation(writer.write(x), "∈", space(x, x.shape)) for x in variables]
    conditions += [writer.line(root) for root in roots if isinstance(root, cp.Constraint)]
    conditions += [line for x in variables for line, _ in attributes(x, writer)]
    conditions += map(writer.line, domains(roots))
    return form("##", "##", verbatim(name), fenced(such_that(value, joined(conditions)), "{", "}"), is_word=True)


# What is demanded without a constraint


def attributes(x: cp.Variable, writer: Writer) -> Iterator[Line]:
    """A line for each attribute, with that as its label. That x is symmetric or complex is said by its `space`."""
    whole = writer.write(x)
    each, _, _ = writer.over(x.shape, lambda at: writer.write(x, at))
    meanings = {
        **dict.fromkeys(["nonneg", "pos"], relation(writer.line(x), "≥", ZERO)),
        **dict.fromkeys(["nonpos", "neg"], relation(writer.line(x), "≤", ZERO)),
        "PSD": relation(whole, "⪰", ZERO),
        "NSD": relation(whole, "⪯", ZERO),
        "hermitian": relation(whole, "=", transposed(call("conj", whole))),
        "boolean": relation(each, "∈", fenced(Term("0, 1", "0, 1"), "{", "}")),
        "integer": relation(each, "∈", Term("ℤ", r"\mathbb{Z}")),
    }
    for name in declared_attributes(x):
        if name == "bounds":
            low, high = map(cp.Expression.cast_to_const, x.bounds)
            yield between(low, x <= high, writer), (name,)
        elif (entries := x.attributes[name]) is not True:  # it applies only to those
            yield call(name, whole, *(setting(np.asarray(places), writer) for places in entries)), (name,)
        elif name not in ("symmetric", "complex"):
            yield meanings.get(name) or call(name, whole), (name,)


def domains(roots: Iterable[Node]) -> Iterator[cp.Constraint]:
    """The domains that a reader would not assume, because the formula has values outside them, as x³ and 1/x have.

    The domain 1 + λ ≥ 0 of a quotient is left out beside a constraint λ ≥ 0, which implies it.
    """
    roots = list(roots)
    bounds = (each.args for each in roots if isinstance(each, Inequality) and is_fixed_zero(each.args[0]))
    signed = {x.id: cp.Variable(x.shape, nonneg=True) for _, x in bounds if isinstance(x, cp.Variable)}
    for node in walk(roots):
        if isinstance(node, cp.MatrixFrac | cp.tr_inv):
            if node.args[-1].variables() and not node.args[-1].is_psd():
                yield cp.PSD(node.args[-1])
        elif (z := _kept_nonnegative(node)) is not None and z.variables() and not substitute(z, signed).is_nonneg():
            yield z >= 0


def _kept_nonnegative(node: Node) -> cp.Expression | None:
    if isinstance(node, cp.ExpCone):
        return node.args[1]
    if isinstance(node, cp.quad_over_lin):
        divisor = node.args[1]
        factor = divisor.args[0] if isinstance(divisor, cp.multiply) else None
        return divisor.args[1] if isinstance(factor, cp.Constant) and np.all(factor.value > 0) else divisor  # λ for 4λ
    p = float(node.p_used) if isinstance(node, cp.Power) and isinstance(node.p, cp.Constant) else 1
    # cvxpy takes x², x⁴, x⁸, … on the whole line, and a root shows its own domain.
    return node.args[0] if isinstance(node, cp.xexp) or p < 0 or (p > 1 and not np.log2(p).is_integer()) else None


def space(leaf: Node, shape: Shape) -> Term:
    """ℝ³, or 𝕊³ for a variable that is declared symmetric."""
    text, letter = ("ℂ", "C") if leaf.is_complex() else ("ℝ", "R")
    if len(shape) == 2 and is_declared(leaf, *SYMMETRIC):
        text, letter, shape = "𝕊", "S", shape[:1]
    latex = rf"\mathbb{{{letter}}}"
    if max(shape, default=1) == 1:
        return Term(text, latex)
    size = "×".join(map(str, shape))
    return Term(text + size.translate(SUPERSCRIPTS), f"{latex}^{{{size}}}".replace("×", r" \times "))
