"""What each variable, parameter and array of a problem is called."""

import re
from itertools import count

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.notation.letters import Symbol, named, spell
from margins.convex.notation.terms import (
    Term,
    number,
)
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.statement import Statement
from margins.convex.trees import Node, walk

_LARGEST_DENSE = 10**6


def given_name(leaf: Node) -> str | None:
    """The name that the user gave, if any. cvxpy calls the others var7 or param8, and a constant by its numbers."""
    if isinstance(leaf, cp.Constant):
        return name if (name := leaf.name()).isidentifier() and name not in ("inf", "nan", "True", "False") else None
    return None if re.fullmatch(r"(var|param)\d+", leaf.name()) else leaf.name() or None


class Symbols:
    """Gives out names, so that one thing has one name throughout. `legend` lists those that have been used."""

    def __init__(self, f: Statement) -> None:
        self.vocabulary = vocabulary_of(f)
        self.legend: dict[str, Node] = {}
        self._names: dict[int, tuple[str, Node]] = {}
        self._letters: list[tuple[np.ndarray, Node]] = []
        self._taken = {"I", *self.vocabulary.reserved()}
        self.reserve([f.objective, *f.constraints.values()])

    def reserve(self, roots: list[Node]) -> None:
        """Keep the names in these expressions from being given to anything else."""
        leaves = (node for node in walk(roots) if is_leaf(node))
        self._taken |= {spell(name).text for leaf in leaves if (name := given_name(leaf))}

    def of(self, leaf: Node) -> Symbol:
        if not isinstance(leaf, cp.Constant) or given_name(leaf):
            return named(self.name(leaf))
        if issparse(leaf.value) and leaf.size > _LARGEST_DENSE:
            return named(self.name(leaf))
        values = leaf.value.toarray() if issparse(leaf.value) else np.asarray(leaf.value)
        if values.size == 1 and np.isrealobj(values):
            return _uniform(values.item())
        for known, symbol in self.vocabulary.arrays(values.shape):
            if (found := _match(values, known, symbol)) is not None:
                return found
        if values.size and np.isrealobj(values) and (values == values.flat[0]).all():
            return _uniform(values.flat[0])
        if values.ndim == 2 and np.count_nonzero(values) == len(values) == len(values.T) == sum(values.diagonal() == 1):
            return named("I")
        for known, owner in self._letters:
            if (found := _match(values, known, named(self._names[id(owner)][0]))) is not None:
                self.name(owner)
                return found
        self._letters.append((values, leaf))
        return named(self.name(leaf))

    def name(self, leaf: Node) -> str:
        """The leaf's own name, or else a letter that is still free."""
        if id(leaf) not in self._names:
            name = given_name(leaf) or self.vocabulary.name(leaf)
            if name is None:
                vectors, matrices = ("xzt", "ZW") if isinstance(leaf, cp.Variable) else ("acdghqr", "ABDFGHPQR")
                name = self._free(matrices if leaf.ndim > 1 else vectors)
            while isinstance(leaf, cp.Variable) and any(name == other for other, _ in self._names.values()):
                name += "'"
            self._names[id(leaf)] = name, leaf  # the leaf is kept, so that its id is not used again
        self.legend.setdefault(self._names[id(leaf)][0], leaf)
        return self._names[id(leaf)][0]

    def condition(self, chosen: np.ndarray, index: str) -> Term | None:
        """What the chosen rows have in common, such as yᵢ = 1."""
        return next((write(index) for rows, write in self.vocabulary.subsets() if np.array_equal(rows, chosen)), None)

    def _free(self, letters: str) -> str:
        names = (letter + (str(k) if k > 1 else "") for k in count(1) for letter in letters)
        name = next(name for name in names if spell(name).text not in self._taken)
        self._taken.add(spell(name).text)
        return name


def is_leaf(node: Node) -> bool:
    return isinstance(node, cp.Variable | cp.Parameter | cp.Constant)


def _uniform(value: float) -> Symbol:
    return Symbol(number(value), lambda _: number(value))


def _match(values: np.ndarray, known: np.ndarray, symbol: Symbol) -> Symbol | None:
    """The symbol for values that are the known array, perhaps transposed, negated or made into a column."""
    views = [(known, symbol)]
    if known.ndim == 2:
        views.append((known.T, symbol.transpose()))
    elif known.ndim == 1:
        views += [(known[:, None], symbol), (known[None, :], symbol.transpose())]
    for view, written in views:
        if view.shape == values.shape:
            if np.array_equal(view, values):
                return written
            if values.dtype != bool and np.array_equal(view, -values):
                return written.negate()
    return None
