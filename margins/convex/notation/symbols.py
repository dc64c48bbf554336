"""What each variable, parameter and array of a problem is called."""

from collections.abc import Hashable, Iterator
from itertools import chain, count
from typing import Any

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.folding import Folded, fold
from margins.convex.loops import Index
from margins.convex.notation.default_letters import spare_letters, with_letters
from margins.convex.notation.letters import Symbol, identity, named, spell, symbol_for, uniform
from margins.convex.notation.terms import Term, fenced, indexed, number, plain, power
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.statement import Statement, fingerprint, numbers_of
from margins.convex.trees import Inverse, Lettered, Node, given_name, is_leaf, walk

Found = tuple[Symbol, str | None]  # a symbol, and the name in it that the "where" line must explain


class Symbols:
    """Gives out names, so that one thing has one name and no two things share it.

    `legend` has the leaf behind each name that has been used.
    """

    def __init__(self, f: Statement) -> None:
        sources = [f]
        while sources[0].provenance.source is not None:
            sources.insert(0, sources[0].provenance.source)
        self.vocabulary = vocabulary_of(sources[0])
        self.legend: dict[str, Node] = {}
        self._taken = {"I", *(spell(name).text for name in self.vocabulary.reserved())}
        self._owners: dict[str, Node] = {}
        self._found: dict[int, tuple[Found, Node]] = {}  # the leaf is kept, so that its id is not used again
        self._arrays: dict[Hashable, str] = {}
        self._tables: list[tuple[np.ndarray, Symbol, str | None]] = [(*each, None) for each in self.vocabulary.tables()]
        self._folded: dict[int, tuple[Folded, Statement]] = {}
        self._stated = {id(node) for node in walk([sources[0].objective, *sources[0].constraints.values()])}
        for source in sources:
            self._name_all(source)

    def folded(self, f: Statement) -> Folded:
        if id(f) not in self._folded:
            self._folded[id(f)] = fold(f, lambda values: self._search(values + 0.0) is not None), f
            if f.provenance.source is None:
                self._stated.update(map(id, walk(self._folded[id(f)][0].roots)))
        return self._folded[id(f)][0]

    def of(self, leaf: Node) -> Symbol:
        symbol, name = self._find(leaf)
        if name is not None:
            self.legend.setdefault(name, self._owners[name])
        return symbol

    def peek(self, leaf: Node) -> Symbol:
        """The same, but it does not count as a use."""
        return self._find(leaf)[0]

    def has_spare_letter(self, leaf: cp.Constant) -> bool:
        """Whether it is written with the user's name, though it could do without one."""
        return _without_letter(leaf.value) is not None and self._find(leaf)[1] is not None

    def is_free(self, name: str) -> bool:
        return spell(name).text not in self._taken

    def claim(self, name: str) -> str:
        """The name, with primes if something has it already."""
        while not self.is_free(name):
            name += "′"
        self._taken.add(spell(name).text)
        return name

    def condition(self, chosen: np.ndarray, index: str) -> Term | None:
        """What the chosen entries have in common, such as yᵢ = 1."""
        return next((write(index) for rows, write in self.vocabulary.subsets() if np.array_equal(rows, chosen)), None)

    def _name_all(self, f: Statement) -> None:
        """The user's names come first, then those of the field, and then the usual letters."""
        leaves = [node for node in walk([f.objective, *f.constraints.values()]) if is_leaf(node)]
        for leaf in filter(given_name, leaves):
            self._find(leaf)
        for name, leaf in f.names.items():
            if id(leaf) in self._found:
                continue
            if not isinstance(leaf, cp.Constant):
                self._found[id(leaf)] = self._own(leaf, name), leaf
            elif self._search(numbers_of(leaf), parts=False) is None:
                self._found[id(leaf)] = self._own_array(leaf, name), leaf
        for leaf in leaves:
            if id(leaf) not in self._found and (usual := self.vocabulary.name(leaf)) is not None:
                self._found[id(leaf)] = self._own(leaf, usual), leaf
        unnamed = with_letters(self.folded(f).roots)
        variables = [leaf for leaf, _ in unnamed if isinstance(leaf, cp.Variable)]
        if len(variables) == 1 and variables[0].size == 1:
            self._find(variables[0], "xtz")
        for leaf, letters in unnamed:
            if not isinstance(leaf, Index):
                self._find(leaf, letters)

    def _find(self, leaf: Node, letters: str = "") -> Found:
        if id(leaf) not in self._found:
            self._found[id(leaf)] = self._new(leaf, letters or spare_letters(leaf)), leaf
        return self._found[id(leaf)][0]

    def _new(self, leaf: Node, letters: str) -> Found:
        name = given_name(leaf)
        if not isinstance(leaf, cp.Constant):
            return self._own(leaf, name or self._free(letters))
        if isinstance(leaf, Inverse):
            matrix, name = self._find(next(filter(is_leaf, walk([leaf.matrix]))))
            whole = power(matrix.whole, number(-1))
            return Symbol(whole, symbol_for(fenced(whole)).entry), name
        values = numbers_of(leaf)
        if name is not None:
            same = self._owners.get(name)
            if isinstance(same, cp.Constant) and fingerprint(numbers_of(same)) == fingerprint(values):
                return named(name), name
            found = self._search(values, parts=False) if leaf.size > 1 else None
            return found if found and found[0].whole.text == name else self._own_array(leaf, name)
        if leaf.size == 1 and np.isrealobj(values):
            return uniform(values.item()), None
        found, bare = self._search(values, parts=not is_uniform(values)), _without_letter(values)
        # The 𝟏 or the I that a derivative brings in is not the user's array that happens to equal it.
        is_derived = id(leaf) not in self._stated and not isinstance(leaf, Lettered)
        if bare is not None and (found is None or (is_derived and found[1] is not None)):
            return bare, None
        return found or self._own_array(leaf, self._free(letters), has_parts=False)

    def _own(self, leaf: Node, name: str) -> Found:
        name = self.claim(name)
        self._owners[name] = leaf
        return named(name), name

    def _own_array(self, leaf: cp.Constant, name: str, has_parts: bool = True) -> Found:
        (symbol, claimed), values = self._own(leaf, name), numbers_of(leaf)
        if leaf.size > 1 and claimed is not None:
            self._arrays.setdefault(fingerprint(values), claimed)
            if has_parts and leaf.ndim > 1 and not issparse(values):
                self._tables.append((values, symbol, claimed))
        return symbol, claimed

    def _free(self, letters: str) -> str:
        names = chain(letters, (f"{letters[0]}{k}" for k in count(2)))
        return next(filter(self.is_free, names))

    def _search(self, values: Any, parts: bool = True) -> Found | None:
        """An array that has a symbol already, perhaps transposed or negated. With `parts`, a row or column of one."""
        if not values.shape:
            return None
        known = [] if issparse(values) else list(self.vocabulary.arrays(values.shape))
        for sign in (1, -1):
            for view, is_turned in _views(sign * values):
                found = self._exactly(view, known) or (self._line(view) if parts and not issparse(view) else None)
                if found is not None:
                    symbol = found[0].transpose(values.ndim) if is_turned else found[0]
                    return symbol if sign > 0 else symbol.negate(), found[1]
        return None

    def _exactly(self, values: Any, known: list[tuple[np.ndarray, Symbol]]) -> Found | None:
        for array, symbol in sorted(known, key=lambda each: each[0].shape != values.shape):  # X before y as a column
            if np.array_equal(array, values) or (array.ndim == 1 and np.array_equal(array[:, None], values)):
                return symbol, None
        name = self._arrays.get(fingerprint(values)) if self._arrays else None
        return None if name is None else (named(name), name)

    def _line(self, values: np.ndarray) -> Found | None:
        for table, symbol, name in self._tables:
            for lines, key in [(table, "{}"), (table.T, ":, {}")][: 1 + (table.ndim == 2)]:
                if lines.shape[1:] == values.shape:
                    for k in np.flatnonzero((lines == values).reshape(len(lines), -1).all(axis=1)):
                        return symbol_for(indexed(symbol.whole, [plain(key.format(k))])), name
        return None


def is_uniform(values: Any) -> bool:
    return not issparse(values) and values.size > 0 and np.isrealobj(values) and bool((values == values.flat[0]).all())


def _without_letter(values: Any) -> Symbol | None:
    """For an array that needs none: all one number, or a multiple of the identity."""
    if is_uniform(values):
        return uniform(values.flat[0])
    if values.ndim != 2 or values.shape[0] != values.shape[1] or not values.size or np.iscomplexobj(values):
        return None
    k, size = values.diagonal()[0], values.shape[0]
    return identity(k, size) if k and (values != 0).sum() == size and (values.diagonal() == k).all() else None


def _views(values: Any) -> Iterator[tuple[Any, bool]]:
    """The array and its transpose, each with whether it is that."""
    yield values, False
    if values.ndim == 2:
        yield values.T, True
    elif values.ndim == 1:
        yield values[None, :], True
    elif values.ndim == 3:  # each matrix of a stack, as a loop over P[i].T has them
        yield values.swapaxes(1, 2), True
