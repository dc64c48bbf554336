"""Rules for constraints and objectives."""

import cvxpy as cp

from margins.convex.internals import AddExpression, Equality, Inequality, PartialProblem, SuppFuncAtom, index
from margins.convex.loops import Member
from margins.convex.notation import terms
from margins.convex.notation.atoms import ONE, addends, entrywise
from margins.convex.notation.calls import as_call
from margins.convex.notation.implicit import attributes, domains, space
from margins.convex.notation.terms import Binding, Term, call, fenced, number, product, relation
from margins.convex.notation.writer import Writer, rule
from margins.convex.trees import Node, is_leaf, walk


@rule(cp.Minimize, cp.Maximize)
def _objective(node: Node, writer: Writer, at: str) -> Term:
    return terms.words(f"{node.NAME.replace('z', 's')} #", writer.write(node.args[0]))


@rule(PartialProblem)
def _partial_optimum(node: Node, writer: Writer, at: str) -> Term:
    (problem,) = node.args
    value = writer.write(problem.objective.args[0])
    own = [x for x in problem.variables() if not any(x is other for other in node.dont_opt_vars)]
    return _optimum(problem.objective.NAME[:3], value, own, [problem.objective, *problem.constraints], writer)


@rule(SuppFuncAtom)
def _support(node: Node, writer: Writer, at: str) -> Term:
    (y,), region = node.args, node.get_data()[0]
    value = fenced(terms.joined([writer.whole(y), writer.whole(region.x)]), "⟨", "⟩")
    variables = {x.id: x for x in [region.x, *(x for each in region.constraints for x in each.variables())]}
    return _optimum("sup", value, list(variables.values()), region.constraints, writer)


def _optimum(name: str, value: Term, variables: list[cp.Variable], roots: list[Node], writer: Writer) -> Term:
    """min{value : each variable's space, and the constraints}."""
    conditions = [relation(writer.write(x), "∈", space(x, x.shape)) for x in variables]
    conditions += [writer.line(root) for root in roots if isinstance(root, cp.Constraint)]
    conditions += [line for x in variables for line, _ in attributes(x, writer)]
    conditions += map(writer.line, domains(roots))
    inside = fenced(terms.form("# : #", "# : #", value, terms.joined(conditions)), "{", "}")
    return terms.form("##", "##", terms.verbatim(name), inside, is_word=True)


@rule(cp.transforms.indicator)
def _indicator(node: Node, writer: Writer, at: str) -> Term:
    return call("indicator", *map(writer.line, node.args))


@rule(Inequality)
def _inequality(node: Node, writer: Writer, at: str) -> Term:
    small, large = writer.arguments(node, at)
    return relation(large, "≥", small) if reads_as_at_least(node) else relation(small, "≤", large)


def reads_as_at_least(node: Inequality) -> bool:
    """cvxpy turns a ≥ b into b ≤ a. The side with the variables, or else with more data, goes on the left.

    A norm stays there, as in ‖u‖ ≤ λ.
    """
    bulk = [(bool(x.variables()), _bulk(x)) for x in node.args]
    return bulk[1] > bulk[0] and not (isinstance(node.args[0], cp.Pnorm) and bulk[0][0])


def _bulk(node: Node) -> int:
    """How many numbers its arrays hold. ξ[7] is one number."""
    nodes = list(walk([node]))
    unused = {id(part.args[0]) for part in nodes if isinstance(part, index) and part.size == 1}
    rows = {id(part.args[0]): part.size for part in nodes if isinstance(part, Member)}
    return sum(rows.get(id(leaf), leaf.size) - 1 for leaf in nodes if is_leaf(leaf) and id(leaf) not in unused)


@rule(cp.PSD)
def _semidefinite(node: Node, writer: Writer, at: str) -> Term:
    (matrix,) = node.args
    if matrix.ndim > 2:
        return as_call(node, writer, at)
    is_sum = isinstance(matrix, AddExpression) and not writer.is_filled(matrix)
    is_sum = is_sum and all(part.shape == matrix.shape for part in matrix.args)
    difference = terms.total(addends(matrix, writer)) if is_sum else writer.whole(matrix)
    parts = difference.parts if difference.binding == Binding.SUM and difference.parts else (difference,)
    left = terms.total(part for part in parts if not part.opposite)
    right = terms.total(part.opposite for part in parts if part.opposite)
    is_cap = left.value == 0 or (
        len(parts) == 2 and is_sum and not parts[0].opposite and node.args[0].args[0].is_constant()
    )
    return relation(right, "⪯", left) if is_cap else relation(left, "⪰", right)


@rule(cp.ExpCone, cp.PowCone3D, cp.PowCone3DApprox)
def _cone(node: Node, writer: Writer, at: str) -> Term:
    parts = [*node.args, node.alpha] if isinstance(node, cp.PowCone3D) else node.args
    return cone_line(*(writer.write(part, at) for part in parts))


def cone_line(x: Term, y: Term, z: Term, share: Term | None = None) -> Term:
    """Three single numbers in the exponential cone, or with a `share` in a power cone."""
    if share is None:
        return relation(product([y, call("exp", terms.quotient(x, y))]), "≤", z)
    rest = terms.total([ONE, terms.negative(share)]) if share.value is None else number(1 - share.value)
    return relation(product([terms.power(x, share), terms.power(y, rest)]), "≥", fenced(z, "|", "|"))


entrywise(Equality, lambda left, right: relation(left, "=", right))
entrywise(cp.Zero, lambda x: relation(x, "=", number(0)))
entrywise(cp.NonNeg, lambda x: relation(x, "≥", number(0)))
entrywise(cp.NonPos, lambda x: relation(x, "≤", number(0)))
