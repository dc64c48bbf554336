"""How a name is spelt, the notation of an array and of its entries, and the letters that a course would choose.

`spell("alpha_star", "i")` is α*ᵢ. A Symbol holds all the ways in which one array is written: X, Xᵢⱼ, and xᵢ for a row.
An array that has no name gets a letter from where it stands, as in Boyd and Vandenberghe: c·x, Ax = b and Gx ≤ h.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cvxpy as cp

from margins.convex.internals import Atom, Equality, Inequality, MulExpression
from margins.convex.loops import Member
from margins.convex.notation.terms import (
    GREEK,
    Term,
    escaped,
    fenced,
    negative,
    number,
    product,
    subscripted,
    transposed,
    verbatim,
)
from margins.convex.trees import Node, is_leaf

_MARKS = {"star": ("*", r"\ast"), "plus": ("⁺", "+"), "minus": ("⁻", "-")}

Write = Callable[[str], Term]


@dataclass(frozen=True)
class Symbol:
    """An array's notation: as a `whole`, and its `entry` at some indices.

    A matrix of points has a `row` too, so that Xw is written w·xᵢ. `member` is what a loop takes from the array.
    A multiple of I does not show its size, so it has a `sized` form too.
    """

    whole: Term
    entry: Write
    row: Write | None = None
    column: Write | None = None
    member: Write | None = None
    sized: Term | None = None

    def transpose(self, ndim: int = 2) -> "Symbol":
        """The symbol of the transpose. Of a stack of matrices, each is transposed."""
        kept = 1 if ndim > 2 else 0  # the index that says which matrix
        return Symbol(transposed(self.whole), lambda at: self.entry(at[:kept] + at[kept:][::-1]), self.column, self.row)

    def negate(self) -> "Symbol":
        """The symbol of the array with its signs changed."""

        def minus(write: Write) -> Write:
            return lambda indices: negative(write(indices))

        row, column, member = (line and minus(line) for line in (self.row, self.column, self.member))
        return Symbol(negative(self.whole), minus(self.entry), row, column, member)


def spell(name: str, indices: str = "") -> Term:
    """A name in Greek where it spells a Greek letter, with its last digits and the indices below.

    "beta0" is β₀, "C_plus" is C⁺, and a longer name such as "cost" stays a word.
    """
    if name.endswith("′"):
        stem = spell(name.rstrip("′"))
        primes = len(name) - len(name.rstrip("′"))
        marked = Term(stem.text + "′" * primes, f"{{{{{stem.latex}}}{chr(39) * primes}}}", is_word=stem.is_word)
        return subscripted(marked, indices)
    base, _, mark = name.rpartition("_")
    if mark in _MARKS and len((letter := spell(base)).text) == 1:
        text, latex = _MARKS[mark]
        return subscripted(Term(letter.text + text, f"{{{letter.latex}^{{{latex}}}}}"), indices)
    match = re.fullmatch(r"([^\W\d_]+)_?([0-9]*)", name)
    stem_text, digits = (GREEK.get(match[1], match[1]), match[2]) if match else ("", "")
    if stem_text == "Σ":  # in text, Σu would read as a sum
        return subscripted(Term("Sigma", escaped("Σ"), is_word=True), digits + indices)
    if stem_text in GREEK.values() or (len(stem_text) == 1 and stem_text.isascii()):
        return subscripted(Term(stem_text, escaped(stem_text)), digits + indices)
    # A name such as "x + 1" or "2" would read as mathematics.
    return subscripted(verbatim(name if name.isidentifier() or not name else f"'{name}'"), indices)


def named(name: str) -> Symbol:
    """The symbol of an array that has a name."""
    return Symbol(spell(name), partial(spell, name), member=partial(spell, name))


def symbol_for(term: Term) -> Symbol:
    """For an array that is written as a term with no subscript, such as X[3]."""
    return Symbol(term, partial(subscripted, term))


def identity(k: float, size: int) -> Symbol:
    """For k times the identity matrix."""
    whole, sized = spell("I"), subscripted(spell("I"), str(size))
    return Symbol(
        product([number(k), whole]),
        lambda indices: product([number(k), subscripted(fenced(sized), indices)]),
        sized=product([number(k), sized]),
    )


def uniform(value: float) -> Symbol:
    """For an array whose entries are all one number."""
    return Symbol(number(value), lambda _: number(value))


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
    """The letters for a leaf that has no claim to any particular one."""
    if isinstance(leaf, cp.Variable):
        if leaf.ndim > 1 and leaf.shape[1] > 1:
            return "XZW"
        return "xzv" if leaf.size > 1 else "tsrz"
    return _SPARE_MATRICES if leaf.ndim > 1 else _SPARE_VECTORS


def _place_of(root: Node) -> str:
    """The key in `_LETTERS` for what stands directly in this objective or constraint."""
    if isinstance(root, Equality | cp.Zero):
        return "equality"
    if isinstance(root, Inequality | cp.NonNeg | cp.NonPos):
        return "inequality"
    if isinstance(root, cp.PSD):
        return "cone"
    return "function" if isinstance(root, cp.Constraint) else "objective"


def _leaves(node: Node, place: str, multiplies: bool, loops: int, seen: set[int]) -> Iterator[tuple[str, Node, str]]:
    """Each leaf under the node that has not been seen, with its place and its letters.

    `multiplies` says whether the node is a factor of the variables, and `loops` how many of its axes a loop has taken.
    """
    if id(node) in seen or isinstance(node, cp.Problem):
        return
    seen.add(id(node))
    if is_leaf(node):
        yield place, node, _letters(node, place, multiplies, loops)
    elif isinstance(node, Member):
        yield from _leaves(node.args[0], place, multiplies, loops + 1, seen)
    else:
        if isinstance(node, Atom) and not node.is_atom_affine():
            place = "function"
        for k, part in enumerate(node.args):
            is_factor = isinstance(node, MulExpression) or (multiplies and part.is_constant())
            yield from _leaves(part, "quadratic" if isinstance(node, cp.QuadForm) and k else place, is_factor, 0, seen)


def _letters(leaf: Node, place: str, multiplies: bool, loops: int) -> str:
    """The letters that suit one leaf, the best first."""
    if isinstance(leaf, cp.Variable):
        return spare_letters(leaf)
    matrix, factor, term = _LETTERS[place]
    if sum(length > 1 for length in leaf.shape[loops:]) > 1:
        if multiplies and place == "cone":
            return _SPARE_MATRICES
        return (matrix if multiplies or place != "equality" else "B") + _SPARE_MATRICES
    if place == "objective" and leaf.size == 1:
        return "pq" + _SPARE_VECTORS
    if multiplies:
        return factor + _SPARE_VECTORS
    return ("b" + term if loops else term) + _SPARE_VECTORS  # a loop reads aᵢ·x ≤ bᵢ
