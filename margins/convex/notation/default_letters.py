"""The letters that a course would give to arrays that have no names: c·x, Ax = b and Gx ≤ h."""

from collections.abc import Iterator

import cvxpy as cp

from margins.convex.internals import Equality, Inequality, MulExpression
from margins.convex.loops import Member
from margins.convex.trees import Node, is_leaf

# For each place: the letters of a matrix, of a vector that multiplies the variables, and of one that is added.
_LETTERS = {
    "equality": ("A", "a", "b"),
    "inequality": ("G", "a", "h"),
    "objective": ("C", "c", "d"),
    "quadratic": ("PQ", "q", "q"),
    "function": ("AP", "ac", "bp"),
    "cone": ("F", "c", "d"),
}
_SPARE_MATRICES, _SPARE_VECTORS = "ABDFHPQR", "acdefpqr"


def with_letters(roots: list[Node]) -> list[tuple[Node, str]]:
    """Each leaf, with the letters that suit it, the best first. Those with the strongest claim come first."""
    seen: set[int] = set()
    found = [each for root in roots for each in _leaves(root, _place_of(root), False, 0, seen)]
    order = list(_LETTERS)
    return [(leaf, letters) for _, leaf, letters in sorted(found, key=lambda each: order.index(each[0]))]


def spare_letters(leaf: Node) -> str:
    if isinstance(leaf, cp.Variable):
        return "XZW" if leaf.ndim > 1 and leaf.shape[1] > 1 else "xzv" if leaf.size > 1 else "tsrz"
    return _SPARE_MATRICES if leaf.ndim > 1 else _SPARE_VECTORS


def _place_of(root: Node) -> str:
    if isinstance(root, Equality | cp.Zero):
        return "equality"
    if isinstance(root, Inequality | cp.NonNeg | cp.NonPos):
        return "inequality"
    return "cone" if isinstance(root, cp.PSD) else "function" if isinstance(root, cp.Constraint) else "objective"


def _leaves(node: Node, place: str, multiplies: bool, loops: int, seen: set[int]) -> Iterator[tuple[str, Node, str]]:
    if id(node) in seen or isinstance(node, cp.Problem):
        return
    seen.add(id(node))
    if is_leaf(node):
        yield place, node, _letters(node, place, multiplies, loops)
    elif isinstance(node, Member):
        yield from _leaves(node.args[0], place, multiplies, loops + 1, seen)
    for k, part in enumerate([] if isinstance(node, Member) else node.args):
        is_curved = isinstance(node, cp.atoms.atom.Atom) and not node.is_atom_affine()
        inner = "quadratic" if isinstance(node, cp.QuadForm) and k == 1 else "function" if is_curved else place
        is_factor = isinstance(node, MulExpression) or (multiplies and part.is_constant())
        yield from _leaves(part, inner, is_factor, 0, seen)


def _letters(leaf: Node, place: str, multiplies: bool, loops: int) -> str:
    if isinstance(leaf, cp.Variable):
        return spare_letters(leaf)
    matrix, factor, term = _LETTERS[place]
    if sum(length > 1 for length in leaf.shape[loops:]) > 1:
        if multiplies and place == "cone":
            return _SPARE_MATRICES
        return (matrix if multiplies or place != "equality" else "B") + _SPARE_MATRICES
    if place == "objective" and leaf.size == 1:
        return "pq" + _SPARE_VECTORS
    return (factor if multiplies else "b" + term if loops else term) + _SPARE_VECTORS
