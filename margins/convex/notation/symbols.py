"""What each variable, parameter and array of a problem is called.

One thing must have one name, and no two things may share it. Names are given out in this order:

1. those that the user gave, by `name=` and then by `names=`;
2. those of the field, such as w for the variable that multiplies the rows;
3. the letters that a course would use, such as A and b in Ax = b.

By the time that cvxpy holds an array, NumPy may have transposed it, negated it or taken a row of it. So arrays are
recognised by their values, and −Aᵀ is written as that, with no letter of its own. A derived problem is named after its
source, so that a dual keeps its primal's letters.
"""

import re
from collections.abc import Hashable, Iterator
from itertools import chain, count
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.folding import Folded, Listed, fold, lists_of
from margins.convex.loops import Index
from margins.convex.notation.letters import (
    Symbol,
    identity,
    named,
    spare_letters,
    spell,
    symbol_for,
    uniform,
    with_letters,
)
from margins.convex.notation.terms import Term, fenced, indexed, inverse, plain
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.statement import Statement, fingerprint, numbers_of
from margins.convex.trees import Inverse, Lettered, Node, given_name, is_leaf, walk


class _Found(NamedTuple):
    """A leaf's symbol, and the name in it that the "where" line must explain: A, for the symbol −Aᵀ."""

    symbol: Symbol
    name: str | None = None


class Symbols:
    """The names of one problem. `legend` has the leaf behind each name that has been used so far."""

    def __init__(self, f: Statement) -> None:
        sources = [f]
        while sources[0].provenance.source is not None:
            sources.insert(0, sources[0].provenance.source)
        self.vocabulary = vocabulary_of(sources[0])
        self.legend: dict[str, Node] = {}
        self._taken = {"I", *self.vocabulary.reserved()}  # as they are printed
        self._owners: dict[str, Node] = {}
        self._found: dict[Node, _Found] = {}
        self._arrays: dict[Hashable, str] = {}  # names, by their arrays' fingerprints
        # Matrices whose rows and columns are recognised too.
        self._tables = [(values, _Found(symbol)) for values, symbol in self.vocabulary.tables()]
        self._folded: dict[Statement, Folded] = {}
        self._stated = set(map(id, walk(sources[0].roots)))  # the user's own nodes
        self._first = sources[0]
        self._lists = {vector.members[0]: vector for vector in lists_of(sources[0])}
        for source in sources:
            self._name_all(source)

    def folded(self, f: Statement) -> Folded:
        """The problem with its loops folded, always on the same indices and arrays."""
        if f not in self._folded:
            lists = list(self._lists.values()) if f is self._first else []
            self._folded[f] = fold(f, lambda values: self._search(values + 0.0) is not None, lists)
            if f.provenance.source is None:
                self._stated.update(map(id, walk(self._folded[f].roots)))
        return self._folded[f]

    def of(self, leaf: Node) -> Symbol:
        """The leaf's symbol, which is about to be printed, and so goes into the legend."""
        symbol, name = self._find(leaf)
        if name is not None:
            self.legend.setdefault(name, self._owners[name])
        return symbol

    def peek(self, leaf: Node) -> Symbol:
        """The same, but it does not count as a use."""
        return self._find(leaf).symbol

    def has_spare_letter(self, leaf: cp.Constant) -> bool:
        """Whether it is written with the user's name, though it could do without one."""
        return _without_letter(leaf.value) is not None and self._find(leaf).name is not None

    def is_free(self, name: str) -> bool:
        return spell(name).text not in self._taken

    def claim(self, name: str) -> str:
        """Take the name, with primes if something has it already."""
        while not self.is_free(name):
            name += "′"
        self._taken.add(spell(name).text)
        return name

    def condition(self, chosen: np.ndarray, index: str) -> Term | None:
        """What the chosen entries have in common, such as yᵢ = 1."""
        return next((write(index) for rows, write in self.vocabulary.subsets() if np.array_equal(rows, chosen)), None)

    # Giving out names

    def _name_all(self, f: Statement) -> None:
        leaves = list(filter(is_leaf, walk(f.roots)))
        listed = {x for vector in self._lists.values() for x in vector.members}
        for leaf in filter(given_name, [*leaves, *self._lists.values()]):
            if leaf not in listed:
                self._find(leaf)
        for name, leaf in f.names.items():
            is_known = isinstance(leaf, cp.Constant) and self._search(numbers_of(leaf), parts=False)
            if leaf not in self._found and leaf not in listed and not is_known:
                self._found[leaf] = self._give(leaf, re.sub(r"\[(\d+)\]$", r"_\1", name))  # xi[3] of a short list is ξ₃
        for leaf in leaves:
            if leaf not in self._found and leaf not in listed and (usual := self.vocabulary.name(leaf)):
                self._found[leaf] = self._give(leaf, usual)
        for vector in self._lists.values():
            self._name_members(vector)
        unnamed = with_letters(self.folded(f).roots)
        variables = [leaf for leaf, _ in unnamed if isinstance(leaf, cp.Variable)]
        if len(variables) == 1 and variables[0].size == 1:  # a single unknown is x, where beside others it would be t
            self._find(variables[0], "xtz")
        for leaf, letters in unnamed:
            if not isinstance(leaf, Index):
                self._find(leaf, letters)

    def _name_members(self, vector: Listed) -> None:
        """The vector that stands for a list gets a letter, and its members are written as its entries: ξ[3]."""
        if vector not in self._found and (usual := self.vocabulary.name(vector)):
            self._found[vector] = self._give(vector, usual)
        symbol, name = self._find(vector)
        for k, x in enumerate(vector.members):
            self._found[x] = _Found(symbol_for(indexed(symbol.whole, [plain(str(k))])), name)

    def _find(self, leaf: Node, letters: str = "") -> _Found:
        """The leaf's symbol. If it has none yet and needs a letter, it gets the first free one of these."""
        if isinstance(leaf, Listed):  # a Lagrangian has its own vector for the same list
            leaf = self._lists[leaf.members[0]]
        if leaf not in self._found:
            letters = letters or spare_letters(leaf)
            if isinstance(leaf, cp.Constant):
                self._found[leaf] = self._for_constant(leaf, letters)
            else:
                self._found[leaf] = self._give(leaf, given_name(leaf) or self._free(letters))
        return self._found[leaf]

    def _for_constant(self, leaf: cp.Constant, letters: str) -> _Found:
        if isinstance(leaf, Inverse):
            matrix, name = self._find(next(filter(is_leaf, walk([leaf.matrix]))))
            whole = inverse(matrix.whole)
            return _Found(Symbol(whole, symbol_for(fenced(whole)).entry), name)
        values = numbers_of(leaf)
        if name := given_name(leaf):
            # Another constant with this name and these numbers is the same thing, and needs no prime.
            same = self._owners.get(name)
            if isinstance(same, cp.Constant) and fingerprint(numbers_of(same)) == fingerprint(values):
                return _Found(named(name), name)
            found = self._search(values, parts=False) if leaf.size > 1 else None
            return found if found and found.symbol.whole.text == name else self._give(leaf, name)
        if leaf.size == 1 and np.isrealobj(values):
            return _Found(uniform(values.item()))
        found, bare = self._search(values, parts=not _is_uniform(values)), _without_letter(values)
        # The 𝟏 or the I that a derivative brings in is not the user's array that happens to equal it.
        is_derived = id(leaf) not in self._stated and not isinstance(leaf, Lettered)
        if bare and (found is None or (is_derived and found.name)):
            return _Found(bare)
        return found or self._give(leaf, self._free(letters), has_parts=False)

    def _give(self, leaf: Node, name: str, has_parts: bool = True) -> _Found:
        """Give the leaf this name. An array is recognised from now on, and with `has_parts` so are its rows."""
        name = self.claim(name)
        self._owners[name], found = leaf, _Found(named(name), name)
        if isinstance(leaf, cp.Constant) and leaf.size > 1:
            values = numbers_of(leaf)
            self._arrays.setdefault(fingerprint(values), name)
            if has_parts and leaf.ndim > 1 and not issparse(values):
                self._tables.append((values, found))
        return found

    def _free(self, letters: str) -> str:
        return next(filter(self.is_free, chain(letters, (f"{letters[0]}{k}" for k in count(2)))))

    # Recognising arrays

    def _search(self, values: Any, parts: bool = True) -> _Found | None:
        """An array that has a symbol already, perhaps transposed or negated. With `parts`, a row or column of one."""
        if not values.shape:
            return None
        known = [each for each in self.vocabulary.arrays(values.shape) if issparse(each[0]) == issparse(values)]
        for sign in (1, -1):
            for is_turned, view in enumerate(_both_ways(sign * values)):
                if found := self._exactly(view, known) or (parts and self._line(view)):
                    symbol = found.symbol.transpose(values.ndim) if is_turned else found.symbol
                    return _Found(symbol if sign > 0 else symbol.negate(), found.name)
        return None

    def _exactly(self, values: Any, known: list[tuple[np.ndarray, Symbol]]) -> _Found | None:
        for array, symbol in sorted(known, key=lambda each: each[0].shape != values.shape):  # X before y as a column
            is_same = fingerprint(array) == fingerprint(values) if issparse(array) else np.array_equal(array, values)
            if is_same or (array.ndim == 1 and np.array_equal(array[:, None], values)):
                return _Found(symbol)
        name = self._arrays.get(fingerprint(values)) if self._arrays else None
        return _Found(named(name), name) if name else None

    def _line(self, values: np.ndarray) -> _Found | None:
        """A[3] or A[:, 3], if that has these values."""
        for table, (symbol, name) in [] if issparse(values) else self._tables:
            for lines, key in [(table, "{}"), (table.T, ":, {}")] if table.ndim == 2 else [(table, "{}")]:
                if lines.shape[1:] == values.shape:
                    for k in np.flatnonzero((lines == values).reshape(len(lines), -1).all(axis=1)):
                        return _Found(symbol_for(indexed(symbol.whole, [plain(key.format(k))])), name)
        return None


def _is_uniform(values: Any) -> bool:
    return not issparse(values) and values.size > 0 and np.isrealobj(values) and (values == values.flat[0]).all()


def _without_letter(values: Any) -> Symbol | None:
    """The symbol of an array that needs no letter: one number throughout, or a multiple of the identity."""
    if _is_uniform(values):
        return uniform(values.flat[0])
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size or np.iscomplexobj(values):
        return None
    k, size = values.diagonal()[0], values.shape[0]
    return identity(k, size) if k and (values != 0).sum() == size and (values.diagonal() == k).all() else None


def _both_ways(values: Any) -> Iterator[Any]:
    """The array, and then its transpose. Of a stack, each matrix is transposed, as a loop over P[i].T has them."""
    yield values
    if values.ndim < 3:
        yield values.T if values.ndim == 2 else values[None, :]
    elif values.ndim == 3:
        yield values.swapaxes(1, 2)
