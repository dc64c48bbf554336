"""Rules for constraints and objectives."""

import cvxpy as cp
from cvxpy.atoms.affine.index import index
from cvxpy.constraints import Equality, Inequality

from margins.convex.notation import terms
from margins.convex.notation.atoms import ONE, entrywise
from margins.convex.notation.symbols import is_leaf
from margins.convex.notation.terms import Binding, Term, call, fenced, number, product, relation
from margins.convex.notation.writer import Writer, rule
from margins.convex.trees import Node, walk


@rule.register(cp.Minimize)
@rule.register(cp.Maximize)
def _objective(node: Node, writer: Writer, at: str) -> Term:
    return terms.words(f"{node.NAME.replace('z', 's')} #", writer.write(node.args[0]))


@rule.register(cp.Problem)
def _inner_problem(node: Node, writer: Writer, at: str) -> Term:
    return terms.joined(map(writer.line, [node.objective, *node.constraints]))


@rule.register(Inequality)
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
    return sum(leaf.size - 1 for leaf in nodes if is_leaf(leaf) and id(leaf) not in unused)


@rule.register(cp.PSD)
def _semidefinite(node: Node, writer: Writer, at: str) -> Term:
    difference = writer.write(node.args[0])
    parts = difference.parts if difference.binding == Binding.SUM and difference.parts else (difference,)
    left = terms.total(part for part in parts if not part.opposite)
    right = terms.total(part.opposite for part in parts if part.opposite)
    is_cap = left.value == 0 or (len(parts) == 2 and not parts[0].opposite and node.args[0].args[0].is_constant())
    return relation(right, "⪯", left) if is_cap else relation(left, "⪰", right)


@rule.register(cp.ExpCone)
def _exponential_cone(node: Node, writer: Writer, at: str) -> Term:
    x, y, z = (writer.write(part, at) for part in node.args)
    return relation(product([y, call("exp", terms.quotient(x, y))]), "≤", z)


@rule.register(cp.PowCone3D)
def _power_cone(node: Node, writer: Writer, at: str) -> Term:
    x, y, z, share = (writer.write(part, at) for part in (*node.args, node.alpha))
    rest = terms.total([ONE, terms.negative(share)]) if share.value is None else number(1 - share.value)
    return relation(product([terms.power(x, share), terms.power(y, rest)]), "≥", fenced(z, "|", "|"))


entrywise(Equality, lambda left, right: relation(left, "=", right))
entrywise(cp.Zero, lambda x: relation(x, "=", number(0)))
entrywise(cp.NonNeg, lambda x: relation(x, "≥", number(0)))
entrywise(cp.NonPos, lambda x: relation(x, "≤", number(0)))
