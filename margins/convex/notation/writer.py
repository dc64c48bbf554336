"""Writing an expression, as a whole or by its entries.

`at` holds an index for each axis that is longer than 1: "i" asks for entry i of a vector, and "" for the whole.
"""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from math import prod

import cvxpy as cp
import numpy as np

from margins.convex.internals import (
    AddExpression,
    DivExpression,
    Elementwise,
    Equality,
    Inequality,
    NegExpression,
    Promote,
    Wrap,
    index,
    special_index,
)
from margins.convex.loops import Index, Member, Stacked, free_indices
from margins.convex.notation.letters import Symbol, Write, spell
from margins.convex.notation.symbols import Symbols
from margins.convex.notation.terms import (
    SUBSCRIPTS,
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
    tight,
    words,
)
from margins.convex.statement import Statement
from margins.convex.trees import Node, is_leaf, walk

Rule = Callable[[Node, "Writer", str], Term]
# By exact type, since a subclass such as lambda_sum_largest is another function. `object` has the last resort.
RULES: dict[type, Rule] = {}
_ONES = Term("𝟏", r"\mathbf{1}")
_ARITHMETIC = (AddExpression, NegExpression, cp.multiply, DivExpression)
_COMPARISONS = (Inequality, Equality, cp.Zero, cp.NonNeg, cp.NonPos, cp.ExpCone, cp.PowCone3D)
_ENTRYWISE = (*_ARITHMETIC, *_COMPARISONS, Elementwise, Wrap)


def rule(*kinds: type) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


class Writer:
    """Writes the terms of one problem, and keeps track of the indices that are in use."""

    def __init__(self, f: Statement) -> None:
        self.f, self.symbols = f, Symbols(f)
        self.vocabulary = self.symbols.vocabulary
        self.indices: dict[str, np.ndarray | None] = {}  # each one in use, with the mask that it runs over, if any
        self.stand_ins: dict[int, Term] = {}  # by id(), nodes that are written as these terms
        self.families: set[str] = set()  # the symbols of which a loop takes a row or a matrix at a time
        self._loop_letters: dict[int, str] = {}
        self._ranges: set[str] = set()
        self._shows_size_of_identity = False
        self._blocks = {_identity(part): name for name, part in (f.provenance.source or f).blocks.items()}
        members = [node for node in walk(self.symbols.folded(f).roots) if isinstance(node, Member)]
        self._loop_lengths = {node.args[1].length for node in members}

    def write(self, node: Node, at: str = "") -> Term:
        if id(node) in self.stand_ins:
            return entry(self.stand_ins[id(node)], at)
        if self._blocks and _identity(node) in self._blocks:
            return spell(self._blocks[_identity(node)], at)
        if is_leaf(node):
            return self._leaf(node, at)
        if not at and _needs_entries(node):
            return self.array(node.shape, lambda new: self.write(node, new))
        return RULES.get(type(node), RULES[object])(node, self, at)

    def _leaf(self, leaf: Node, at: str) -> Term:
        mask = self.indices.get(at)
        if mask is not None and leaf.shape != mask.shape and (symbol := self._unmasked(leaf, mask)) is not None:
            return symbol.at(at)
        symbol = self.symbols.of(leaf)
        return symbol.sized if self._shows_size_of_identity and symbol.sized and not at else symbol.at(at)

    def whole(self, node: Node) -> Term:
        """The whole array, with its size in sight. In a sum, t may stand for t𝟏, but not in a norm or a product."""
        if not isinstance(node, cp.Expression):
            return self.line(node)
        if node.size == 1 or self._shows_size(node):
            return self.write(node)
        if self.is_filled(node):
            return filled(self.write(node), node.shape)
        before, self._shows_size_of_identity = self._shows_size_of_identity, True
        term = self.write(node)
        self._shows_size_of_identity = before
        return term

    def is_filled(self, node: Node) -> bool:
        """Whether it is written as one number, which stands for each of its entries."""
        if node.size == 1 or id(node) in self.stand_ins:
            return bool(node.size == 1)
        if isinstance(node, Promote):
            return True
        if isinstance(node, cp.Constant):
            term = self.symbols.peek(node).whole
            return (term.opposite or term).value is not None
        if isinstance(node, cp.broadcast_to):
            return node.args[0].size == 1
        return isinstance(node, _ENTRYWISE) and not _needs_entries(node) and all(map(self.is_filled, node.args))

    def _shows_size(self, node: Node) -> bool:
        if self.is_filled(node) or (isinstance(node, cp.Constant) and self.symbols.peek(node).sized):
            return False
        return not isinstance(node, _ENTRYWISE) or _needs_entries(node) or any(map(self._shows_size, node.args))

    def line(self, node: Node, write: Write | None = None) -> Term:
        """An expression or a constraint that stands alone: by its entries if that reads better.

        `write` is given the indices, and can put more on the line.
        """
        has_entries = isinstance(node, (cp.Expression, cp.SOC, *_COMPARISONS))
        shape = (node.args[0] if isinstance(node, cp.constraints.cones.Cone) else node).shape if has_entries else ()
        is_looped = len(shape) == 1 and prod(shape) in self._loop_lengths and not self._is_linear_map(node)
        by_entries = self.has_rows(shape) or is_looped or reads_by_entries(node) or self.has_condition([node])
        with self.looping(loops := free_indices(node)):
            term, _, condition = self.over(shape * by_entries, write or (lambda at: self.write(node, at)), [node])
            if ranges := list(filter(None, map(self.range_of, loops))):
                term = words("# for #", term, joined(ranges))
        return term if condition is None else words("# where #", term, condition)

    def _is_linear_map(self, node: Node) -> bool:
        return any(not is_leaf(part) and not isinstance(part, (*_ENTRYWISE, Promote)) for part in walk([node]))

    def arguments(self, node: Node, at: str) -> list[Term]:
        """The arguments of an atom that acts entry by entry, each broadcast as NumPy would."""
        shape = node.args[0].shape if isinstance(node, cp.constraints.cones.Cone) else node.shape
        axes = [axis - len(shape) for axis, length in enumerate(shape) if length > 1]
        return [
            self.write(part, "".join(i for i, axis in zip(at, axes, strict=False) if _spans(part, axis)))
            for part in node.args
        ]

    def has_rows(self, shape: tuple[int, ...]) -> bool:
        return self.vocabulary.is_indexed(shape)

    def _new_index(self, length: int) -> str:
        letter = next(i for i in self.vocabulary.indices(length) + "pnsh" if i not in self.indices)
        self.indices[letter] = None
        return letter

    @contextmanager
    def looping(self, indices: Sequence[Index], letters: str = "") -> Iterator[str]:
        """While this lasts, each of the indices has a letter: one of these, or else a new one."""
        new = "" if letters else "".join(self._new_index(each.length) for each in indices)
        before = dict(self._loop_letters)
        self._loop_letters |= zip(map(id, indices), letters or new, strict=True)
        yield letters or new
        self._loop_letters = before
        for letter in new:
            self._ranges.discard(letter)
            del self.indices[letter]

    def show_range(self, loop: Index) -> None:
        """No array tells how far this index runs, as in x[i + 1]."""
        self._ranges.add(self.letter_of(loop))

    def range_of(self, loop: Index) -> Term | None:
        """0 ≤ i < n, if that has to be said."""
        if (i := self.letter_of(loop)) not in self._ranges:
            return None
        self._ranges.remove(i)
        return relation(relation(number(0), "≤", plain(i)), "<", number(loop.length))

    def letter_of(self, loop: Index) -> str:
        return self._loop_letters[id(loop)]

    def over(self, shape: tuple[int, ...], write: Write, nodes: Sequence[Node] = ()) -> tuple[Term, str, Term | None]:
        """A term at new indices for this shape; the indices; and their condition, if all the `nodes` take one mask."""
        at = "".join(self._new_index(length) for length in shape if length > 1)
        mask = self._common_mask(nodes) if len(at) == len(shape) == 1 else None
        condition = None if mask is None else self.symbols.condition(mask, at)
        if condition is not None:
            self.indices[at] = mask
        term = write(at)
        for letter in at:
            del self.indices[letter]
        return term, at, condition

    def has_condition(self, nodes: Sequence[Node]) -> bool:
        """Whether they take just those entries that meet a condition, such as yᵢ = 1."""
        mask = self._common_mask(nodes)
        return mask is not None and self.symbols.condition(mask, "") is not None

    def _common_mask(self, nodes: Sequence[Node]) -> np.ndarray | None:
        arrays = [array for node in nodes for array in self._arrays_in(node)]
        masks = [mask_of(array) for array in arrays if mask_of(array) is not None]
        if not masks or (mask := masks[0]) is None or mask.all():
            return None
        fits = (np.array_equal(mask_of(x), mask) or self._unmasked(x, mask) is not None for x in arrays)  # type: ignore[arg-type]
        return mask if all(fits) else None

    def _arrays_in(self, node: Node) -> Iterator[Node]:
        """Those whose entries an entry of the node is made from."""
        if isinstance(node, _ENTRYWISE):
            yield from (array for part in node.args for array in self._arrays_in(part))
        elif not isinstance(node, cp.Expression) or not self.is_filled(node):
            yield node

    def _unmasked(self, node: Node, mask: np.ndarray) -> Symbol | None:
        """The symbol of the array whose chosen entries these are."""
        known = self.vocabulary.arrays(mask.shape) if isinstance(node, cp.Constant) and node.ndim == 1 else ()
        return next((s for a, s in known if a.shape == mask.shape and np.array_equal(a[mask], node.value)), None)

    def array(self, shape: tuple[int, ...], write: Write) -> Term:
        """A whole array, given by its entries: [exp(Zᵢⱼ)]ᵢⱼ."""
        term, at, _ = self.over(shape, write)
        ranges = [relation(plain(i), "≤", number(n)) for i, n in _unused(term, at, shape)]
        inside = form("# : #", "# : #", term, joined(ranges)) if ranges else term
        built = subscripted(fenced(inside, "[", "]"), at) if at else term
        return form("#ᵀ", r"{#}^{\top}", built, binding=Binding.POWER) if at and is_row(shape) else built

    def summed(self, shape: tuple[int, ...], write: Write, nodes: Sequence[Node] = ()) -> Term:
        term, at, condition = self.over(shape, write, nodes)
        unused = dict(_unused(term, at, shape))
        total = self.sum_sign("".join(i for i in at if i not in unused), term, condition)
        return product([number(prod(unused.values())), total])

    def sum_sign(self, at: str, term: Term, condition: Term | None = None) -> Term:
        if not at:
            return term
        body = tight(term.opposite or term, Binding.DOT)
        is_plain = len(at) == 1 and not self.indices and "Σ" not in body.text and "]ᵢ" not in body.text
        text = "Σ" if is_plain else "".join(f"Σ{i.translate(SUBSCRIPTS)}" for i in at)
        latex = "".join(rf"\sum_{i} " for i in at)
        if condition is not None:
            text, latex = f"Σ[{condition.text}]", rf"\sum_{{{condition.latex}}} "
        starts_word = body.text[:3].isascii() and body.text[:3].isalpha()
        space = " " * (text != "Σ" or body.is_word or body.text[0].isdigit() or body.text[0] == "[" or starts_word)
        result = Term(text + space + body.text, latex + body.latex, Binding.OPEN)
        return negative(result) if term.opposite else result


def _identity(node: Node) -> object:
    """The same for two slices of one variable that take the same entries."""
    return (id(node.args[0]), repr(node.key)) if isinstance(node, index) else id(node)


def _unused(term: Term, at: str, shape: tuple[int, ...]) -> list[tuple[str, int]]:
    """The indices that the term does not show, each with how far it runs."""
    pairs = zip(at, (length for length in shape if length > 1), strict=True)
    return [(i, n) for i, n in pairs if not re.search(rf"{i.translate(SUBSCRIPTS)}|\[:, {i}\]|\[{i}, :\]", term.text)]


def filled(term: Term, shape: tuple[int, ...]) -> Term:
    """The array that has the term in every entry."""
    return ones(shape, Term("𝟎", r"\mathbf{0}")) if term.value == 0 else product([term, ones(shape)])


def ones(shape: tuple[int, ...], letter: Term = _ONES) -> Term:
    size = shape[:1] if shape[1:] == (1,) else shape
    return subscripted(letter, "×".join(map(str, size)))


def entry(whole: Term, at: str) -> Term:
    """An entry of something that can only be written as a whole."""
    if not at:
        return whole
    if whole.opposite is not None:
        return negative(entry(whole.opposite, at))
    is_closed = whole.latex.endswith((")", "]")) and whole.binding == Binding.ATOM and whole.text[0] != "["
    return subscripted(whole if is_closed else fenced(whole), at)


def mask_of(node: Node) -> np.ndarray | None:
    """The mask, if this is a vector's entries chosen by one, or a run of them."""
    if isinstance(node, index) and node.ndim == node.args[0].ndim == 1 and node.key[0].step == 1:
        return np.isin(np.arange(node.args[0].size), np.arange(node.args[0].size)[node.key[0]])
    key = node.key if isinstance(node, special_index) and node.args[0].ndim == 1 else None
    return key if isinstance(key, np.ndarray) and key.dtype == bool else None


def is_row(shape: tuple[int, ...]) -> bool:
    return len(shape) == 2 and shape[0] == 1


def is_matrix(shape: tuple[int, ...]) -> bool:
    return sum(length > 1 for length in shape) > 1


def _spans(node: Node, axis: int) -> bool:
    return len(node.shape) >= -axis and node.shape[axis] > 1


def _broadcasts(node: Node) -> bool:
    return any(part.size > 1 and part.shape != node.shape for part in node.args) and is_matrix(node.shape)


def _needs_entries(node: Node) -> bool:
    """Written whole, a matrix's exp(Z) or Z² would read as a function of the matrix, and not of each entry."""
    if not isinstance(node, (*_ARITHMETIC, Elementwise)) or not is_matrix(node.shape):
        return False
    divides = isinstance(node, DivExpression) and node.args[1].size > 1 and not isinstance(node.args[1], Promote)
    return isinstance(node, Elementwise) or divides or _broadcasts(node)


def reads_by_entries(node: Node) -> bool:
    """Whether it applies a function entry by entry or row by row, which vector notation would hide."""
    if isinstance(node, cp.multiply) and not any(isinstance(part, Promote) or part.size == 1 for part in node.args):
        return True
    if isinstance(node, Inequality | Equality) and _broadcasts(node):
        return True
    if isinstance(node, cp.constraints.cones.Cone):
        return True
    if isinstance(node, cp.reshape) and not is_matrix(node.shape) and not is_matrix(node.args[0].shape):
        return reads_by_entries(node.args[0])
    if isinstance(node, (*_COMPARISONS, cp.multiply, AddExpression, NegExpression)):
        return any(reads_by_entries(part) for part in node.args if part.size > 1)
    divides = isinstance(node, DivExpression) and node.args[1].size > 1 and not isinstance(node.args[1], Promote)
    is_reduction = hasattr(node, "keepdims") and node.axis is not None and type(node) in RULES
    return isinstance(node, Elementwise | cp.broadcast_to | Stacked) or is_reduction or divides
