"""Writing an expression, as a whole or by its entries.

The same tree can be written in two ways: y ∘ (Xw + b𝟏), or yᵢ(w·xᵢ + b). Throughout, the string `at` says which. It has
an index for each axis that is longer than 1: "i" asks for entry i of a vector, "ij" for an entry of a matrix, and ""
for the whole.

A rule is given the node, the writer and `at`, and returns a Term. It writes the node's arguments by calling the writer
back. Where there is no rule, or the rule returns None, the node is written as a call, by cvxpy's name for it.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from math import prod

import cvxpy as cp
import numpy as np

from margins.convex.internals import (
    DivExpression,
    Elementwise,
    Equality,
    Inequality,
    Promote,
    Wrap,
    index,
    special_index,
)
from margins.convex.loops import ARITHMETIC, Index, Stacked, free_indices
from margins.convex.notation.letters import Symbol, Write, spell
from margins.convex.notation.symbols import Symbols
from margins.convex.notation.terms import (
    SUBSCRIPTS,
    ZERO,
    Binding,
    Term,
    fenced,
    form,
    joined,
    negative,
    number,
    plain,
    product,
    relation,
    subscripted,
    such_that,
    tight,
    words,
)
from margins.convex.statement import Statement
from margins.convex.trees import ORDER_RELATIONS, Node, Rules, Shape, is_leaf, walk

rule = Rules()  # the entry for `object` is the last resort

COMPARISONS = (*ORDER_RELATIONS, cp.ExpCone, cp.PowCone3D)
_CONES = (cp.SOC, cp.ExpCone, cp.PowCone3D)  # there is one cone for each entry of the first argument
_ENTRYWISE = (*ARITHMETIC, *COMPARISONS, Elementwise, Wrap)  # an entry is made from the same entry of each argument


class Writer:
    """Writes the terms of one problem, and keeps track of the indices that are in use.

    `line` is for something that stands alone, and chooses between the whole and the entries. Rules call `write`, or
    `whole` where the array's size has to show.
    """

    def __init__(self, f: Statement) -> None:
        self.symbols = Symbols(f)
        self.vocabulary = self.symbols.vocabulary
        self.indices: dict[str, np.ndarray | None] = {}  # each one in use, with the mask that it runs over, if any
        self.stand_ins: dict[int, Term] = {}  # by id(), nodes that are written as these terms
        self.families: set[str] = set()  # the symbols of which a loop takes a row or a matrix at a time
        self.loop_letters: dict[int, str] = {}  # by id(), the letter of each Index that is open
        self.ranges: set[str] = set()  # those of them whose range no array shows, as in x[i + 1]
        self._shows_size_of_identity = False
        self._blocks = {_identity(part): name for name, part in (f.provenance.source or f).blocks.items()}
        self._loop_shapes = {(node.length,) for node in walk(self.symbols.folded(f).roots) if isinstance(node, Index)}

    def write(self, node: Node, at: str = "") -> Term:
        """The node, or its entry at these indices."""
        if id(node) in self.stand_ins:
            return entry(self.stand_ins[id(node)], at)
        if self._blocks and _identity(node) in self._blocks:
            return spell(self._blocks[_identity(node)], at)
        if is_leaf(node):
            return self._leaf(node, at)
        if not at and _needs_entries(node):
            return self.array(node.shape, lambda new: self.write(node, new))
        own = rule[type(node)](node, self, at) if type(node) in rule else None
        return own or rule[object](node, self, at)

    def _leaf(self, leaf: Node, at: str) -> Term:
        mask = self.indices.get(at)
        if mask is not None and leaf.shape != mask.shape and (symbol := self._unmasked(leaf, mask)):
            return symbol.entry(at)
        symbol = self.symbols.of(leaf)
        if at:
            return symbol.entry(at)
        return symbol.sized if self._shows_size_of_identity and symbol.sized else symbol.whole

    def whole(self, node: Node, at: str = "") -> Term:
        """As `write`, with the array's size in sight. In a sum t may stand for t𝟏, but not in a norm or a product."""
        if not isinstance(node, cp.Expression):
            return self.line(node)
        if at or node.size == 1 or self._shows_size(node):
            return self.write(node, at)
        if self.is_filled(node):
            return filled(self.write(node), node.shape)
        before, self._shows_size_of_identity = self._shows_size_of_identity, True
        term = self.write(node)
        self._shows_size_of_identity = before
        return term

    def is_filled(self, node: Node) -> bool:
        """Whether it is written as one number, which stands for each of its entries."""
        if node.size == 1 or id(node) in self.stand_ins:
            return node.size == 1
        if isinstance(node, Promote | cp.broadcast_to):
            return node.args[0].size == 1
        if isinstance(node, cp.Constant):
            return self.symbols.peek(node).whole.unsigned.value is not None
        return isinstance(node, _ENTRYWISE) and not _needs_entries(node) and all(map(self.is_filled, node.args))

    def _shows_size(self, node: Node) -> bool:
        if self.is_filled(node) or (isinstance(node, cp.Constant) and self.symbols.peek(node).sized):
            return False
        return not isinstance(node, _ENTRYWISE) or _needs_entries(node) or any(map(self._shows_size, node.args))

    def line(self, node: Node, write: Write | None = None) -> Term:
        """An expression or a constraint that stands alone: by its entries if that reads better.

        `write` is given the indices, and can put something else on the line.
        """
        shape = _shape(node) if isinstance(node, (cp.Expression, *_CONES, *COMPARISONS)) else ()
        # Beside a loop's line in λᵢ, the bound λ ≥ 0 is written λᵢ ≥ 0 too.
        is_looped = shape in self._loop_shapes and all(map(_keeps_entries_apart, walk([node])))
        by_entries = (
            self.vocabulary.is_indexed(shape) or is_looped or reads_by_entries(node) or self.has_condition([node])
        )
        with self.looping(loops := free_indices(node)):
            term, _, condition = self.over(
                shape if by_entries else (), write or (lambda at: self.write(node, at)), [node]
            )
            if ranges := list(filter(None, map(self.range_of, loops))):
                term = words("# for #", term, joined(ranges))
        return words("# where #", term, condition) if condition else term

    def arguments(self, node: Node, at: str, parts: Sequence[Node] = ()) -> list[Term]:
        """The arguments, or these parts, of a node that acts entry by entry. Each is broadcast as NumPy would."""
        shape = _shape(node)
        axes = [axis - len(shape) for axis, length in enumerate(shape) if length > 1]  # counted from the last

        def own_indices(part: Node) -> str:
            return "".join(i for i, axis in zip(at, axes, strict=False) if part.ndim >= -axis and part.shape[axis] > 1)

        return [self.write(part, own_indices(part)) for part in parts or node.args]

    # Indices

    def _new_index(self, length: int) -> str:
        letter = next(i for i in self.vocabulary.indices(length) + "pnsh" if i not in self.indices)
        self.indices[letter] = None
        return letter

    @contextmanager
    def looping(self, indices: Sequence[Index], letters: str = "") -> Iterator[str]:
        """While this lasts, each of a loop's indices has a letter: one of these, or else a new one."""
        new = "" if letters else "".join(self._new_index(each.length) for each in indices)
        before = dict(self.loop_letters)
        self.loop_letters |= zip(map(id, indices), letters or new, strict=True)
        yield letters or new
        self.loop_letters = before
        for letter in new:
            self.ranges.discard(letter)
            del self.indices[letter]

    def range_of(self, loop: Index) -> Term | None:
        """0 ≤ i < n, if that has yet to be said."""
        if (i := self.loop_letters[id(loop)]) not in self.ranges:
            return None
        self.ranges.remove(i)
        return relation(relation(ZERO, "≤", plain(i)), "<", number(loop.length))

    def over(self, shape: Shape, write: Write, nodes: Sequence[Node] = ()) -> tuple[Term, str, Term | None]:
        """A term at new indices for this shape; the indices; and their condition, if all the `nodes` take one mask."""
        at = "".join(self._new_index(length) for length in shape if length > 1)
        mask = self._common_mask(nodes) if len(at) == len(shape) == 1 else None
        condition = None if mask is None else self.symbols.condition(mask, at)
        if condition:
            self.indices[at] = mask
        term = write(at)
        for letter in at:
            del self.indices[letter]
        return term, at, condition

    def array(self, shape: Shape, write: Write) -> Term:
        """A whole array, given by its entries: [exp(Zᵢⱼ)]ᵢⱼ. An index that the entry does not show gets its range."""
        term, at, _ = self.over(shape, write)
        if not at:
            return term
        if unused := _unused(term, at, shape):
            term = such_that(term, joined(relation(plain(i), "≤", number(n)) for i, n in unused.items()))
        built = subscripted(fenced(term, "[", "]"), at)
        return form("#ᵀ", r"{#}^{\top}", built, binding=Binding.POWER) if is_row(shape) else built

    def summed(self, shape: Shape, write: Write, nodes: Sequence[Node] = ()) -> Term:
        """The sum of an array's entries. Over an index that the entry does not show, that is a multiple: 4t."""
        term, at, condition = self.over(shape, write, nodes)
        unused = _unused(term, at, shape)
        total = self.sum_sign("".join(i for i in at if i not in unused), term, condition)
        return product([number(prod(unused.values())), total])

    def sum_sign(self, at: str, term: Term, condition: Term | None = None) -> Term:
        """Σ before the term. In text it has its index only if there is more than one about."""
        if not at:
            return term
        body = tight(term.unsigned, Binding.DOT)
        latex = "".join(rf"\sum_{i} " for i in at)
        if condition:
            text, latex = f"Σ[{condition.text}] ", rf"\sum_{{{condition.latex}}} "
        elif len(at) > 1 or self.indices or re.search("Σ|]ᵢ", body.text):
            text = "".join(f"Σ{i}" for i in at.translate(SUBSCRIPTS)) + " "
        else:
            text = "Σ " if body.is_word or re.match(r"[\d\[]|[A-Za-z]{3}|[A-Za-z]+$", body.text) else "Σ"
        result = Term(text + body.text, latex + body.latex, Binding.OPEN)
        return negative(result) if term.opposite else result

    # Masks: ξ[y == 1] ≤ C is written "ξᵢ ≤ C where yᵢ = 1"

    def has_condition(self, nodes: Sequence[Node]) -> bool:
        """Whether they take just those entries that meet a condition, such as yᵢ = 1."""
        mask = self._common_mask(nodes)
        return mask is not None and bool(self.symbols.condition(mask, ""))

    def _common_mask(self, nodes: Sequence[Node]) -> np.ndarray | None:
        """The one mask that has chosen the entries of every array in these nodes, if there is one."""
        arrays = list(self._arrays_in(nodes))
        mask = next((mask for mask in map(mask_of, arrays) if mask is not None), None)
        if mask is None or mask.all():
            return None
        return mask if all(np.array_equal(mask_of(x), mask) or self._unmasked(x, mask) for x in arrays) else None  # type: ignore[arg-type]

    def _arrays_in(self, nodes: Sequence[Node]) -> Iterator[Node]:
        """The arrays whose entries an entry of these nodes is made from."""
        for node in nodes:
            if isinstance(node, _ENTRYWISE):
                yield from self._arrays_in(node.args)
            elif not isinstance(node, cp.Expression) or not self.is_filled(node):
                yield node

    def _unmasked(self, node: Node, mask: np.ndarray) -> Symbol | None:
        """If NumPy has applied the mask already, as in s[y == 1], the symbol of the whole array."""
        known = self.vocabulary.arrays(mask.shape) if isinstance(node, cp.Constant) and node.ndim == 1 else ()
        return next((s for a, s in known if a.shape == mask.shape and np.array_equal(a[mask], node.value)), None)


def mask_of(node: Node) -> np.ndarray | None:
    """The mask, if this is a vector's entries chosen by one, or a run of them."""
    if isinstance(node, index) and node.ndim == node.args[0].ndim == 1 and node.key[0].step == 1:
        places = np.arange(node.args[0].size)
        return np.isin(places, places[node.key[0]])
    key = node.key if isinstance(node, special_index) and node.args[0].ndim == 1 else None
    return key if isinstance(key, np.ndarray) and key.dtype == bool else None


def _identity(node: Node) -> object:
    """The same for two slices of one variable that take the same entries."""
    return (id(node.args[0]), repr(node.key)) if isinstance(node, index) else id(node)


def _unused(term: Term, at: str, shape: Shape) -> dict[str, int]:
    """The indices that the term does not show, each with how far it runs."""
    pairs = zip(at, (length for length in shape if length > 1), strict=True)
    return {i: n for i, n in pairs if not re.search(rf"{i.translate(SUBSCRIPTS)}|\[:, {i}\]|\[{i}, :\]", term.text)}


# Arrays and their entries


def filled(term: Term, shape: Shape) -> Term:
    """The array that has the term in every entry: t𝟏₄, or 𝟎₄."""
    size = "×".join(map(str, shape[:1] if shape[1:] == (1,) else shape))
    if term.value == 0:
        return subscripted(Term("𝟎", r"\mathbf{0}"), size)
    return product([term, subscripted(Term("𝟏", r"\mathbf{1}"), size)])


def entry(whole: Term, at: str) -> Term:
    """An entry of something that can only be written as a whole: (Ax)ᵢ."""
    if not at:
        return whole
    if whole.opposite:
        return negative(entry(whole.opposite, at))
    is_closed = whole.latex.endswith((")", "]")) and whole.binding == Binding.ATOM and whole.text[0] != "["
    return subscripted(whole if is_closed else fenced(whole), at)


def is_row(shape: Shape) -> bool:
    return len(shape) == 2 and shape[0] == 1


def is_matrix(shape: Shape) -> bool:
    """Whether more than one axis is longer than 1."""
    return sum(length > 1 for length in shape) > 1


def _shape(node: Node) -> Shape:
    return node.args[0].shape if isinstance(node, _CONES) else node.shape


# Which way reads better


def _keeps_entries_apart(node: Node) -> bool:
    return is_leaf(node) or isinstance(node, (*_ENTRYWISE, Promote))


def _broadcasts(node: Node) -> bool:
    """Whether a row or a column among its arguments is repeated to fill a matrix."""
    return is_matrix(node.shape) and any(part.size > 1 and part.shape != node.shape for part in node.args)


def _is_function_of_entries(node: Node) -> bool:
    """Whether it is a function such as exp, or a division by an array."""
    divides = isinstance(node, DivExpression) and node.args[1].size > 1 and not isinstance(node.args[1], Promote)
    return divides or isinstance(node, Elementwise)


def _needs_entries(node: Node) -> bool:
    """Written whole, a matrix's exp(Z) or Z² would read as a function of the matrix, and not of each entry."""
    if not isinstance(node, (*ARITHMETIC, Elementwise)) or not is_matrix(node.shape):
        return False
    return _is_function_of_entries(node) or _broadcasts(node)


def reads_by_entries(node: Node) -> bool:
    """Whether it applies a function entry by entry or row by row, which vector notation would hide."""
    if _is_function_of_entries(node) or isinstance(node, (*_CONES, cp.broadcast_to, Stacked)):
        return True
    if isinstance(node, cp.multiply) and not any(isinstance(part, Promote) or part.size == 1 for part in node.args):
        return True
    if isinstance(node, Inequality | Equality) and _broadcasts(node):
        return True
    if isinstance(node, cp.reshape) and not is_matrix(node.shape) and not is_matrix(node.args[0].shape):
        return reads_by_entries(node.args[0])
    if isinstance(node, (*COMPARISONS, *ARITHMETIC)) and not isinstance(node, DivExpression):
        return any(reads_by_entries(part) for part in node.args if part.size > 1)
    return type(node) in rule and hasattr(node, "keepdims") and node.axis is not None  # a sum or a norm along an axis
