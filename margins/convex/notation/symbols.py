"""What each variable, parameter and array of a problem is called."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.notation.terms import (
    Binding,
    Term,
    form,
    negative,
    number,
    power,
    product,
    relation,
    subscripted,
    transposed,
    verbatim,
)
from margins.convex.statement import Statement
from margins.convex.trees import Node, walk
from margins.learning.sample_data import row_number

_SPELLED = (
    "alpha beta gamma delta epsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma tau upsilon phi chi psi "
    "omega Gamma Delta Theta Lambda Xi Pi Sigma Phi Psi Omega"
)
_GREEK = dict(zip(_SPELLED.split(), "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ", strict=True))
_SPELLING = {letter: name for name, letter in _GREEK.items()}
_MARKS = {"star": ("*", r"\ast"), "plus": ("⁺", "+"), "minus": ("⁻", "-")}
_LARGEST_DENSE = 10**6


@dataclass(frozen=True)
class Symbol:
    """An array's notation: as a `whole`, and its `entry` at some indices. The sample's matrices have a `row` too."""

    whole: Term
    entry: Callable[[str], Term]
    row: Callable[[str], Term] | None = None
    column: Callable[[str], Term] | None = None

    def at(self, indices: str) -> Term:
        return self.entry(indices) if indices else self.whole

    def transpose(self) -> "Symbol":
        return Symbol(transposed(self.whole), lambda indices: self.entry(indices[::-1]), self.column, self.row)

    def negate(self) -> "Symbol":
        def minus(write: Callable[[str], Term]) -> Callable[[str], Term]:
            return lambda indices: negative(write(indices))

        lines = (line and minus(line) for line in (self.row, self.column))
        return Symbol(negative(self.whole), minus(self.entry), *lines)


def spell(name: str, indices: str = "") -> Term:
    """A name in Greek where it spells a Greek letter, with its last digits and the indices below."""
    base, _, mark = name.rpartition("_")
    if mark in _MARKS and len((letter := spell(base)).text) == 1:
        text, latex = _MARKS[mark]
        return subscripted(Term(letter.text + text, f"{{{letter.latex}^{{{latex}}}}}"), indices)
    match = re.fullmatch(r"([^\W\d_]+)_?([0-9]*)", name)
    stem, digits = (_SPELLING.get(match[1], match[1]), match[2]) if match else ("", "")
    if stem in _GREEK:
        return subscripted(Term(_GREEK[stem], f"\\{'var' * (stem == 'epsilon')}{stem} "), digits + indices)
    if len(stem) == 1 and stem.isascii():
        return subscripted(Term(stem, stem), digits + indices)
    return subscripted(verbatim(name), indices)


def named(name: str) -> Symbol:
    return Symbol(spell(name), lambda indices: spell(name, indices))


def given_name(leaf: Node) -> str | None:
    """The name that the user gave, if any. cvxpy calls the others var7 or param8, and a constant by its numbers."""
    if isinstance(leaf, cp.Constant):
        return name if (name := leaf.name()).isidentifier() and name not in ("inf", "nan", "True", "False") else None
    return None if re.fullmatch(r"(var|param)\d+", leaf.name()) else leaf.name() or None


class Symbols:
    """Gives out names, so that one thing has one name throughout. `legend` lists those that have been used."""

    def __init__(self, f: Statement) -> None:
        self.f = f
        self.legend: dict[str, Node] = {}
        self._names: dict[int, tuple[str, Node]] = {}
        self._letters: list[tuple[np.ndarray, Node]] = []
        self._taken = {"I", *("XxyKs" if f.y is not None else "")}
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
        for known, symbol in self._known(values.shape):
            if (found := _match(values, known, symbol)) is not None:
                return found
        if values.size and np.isrealobj(values) and (values == values.flat[0]).all():
            return _uniform(values.flat[0])
        for sign in (1, -1):
            if (k := row_number(sign * values, self.f.X)) is not None:
                row = Term(f"X[{k}]", f"X[{k}]")
                symbol = Symbol(row, partial(subscripted, row))
                return symbol if sign > 0 else symbol.negate()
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
            name = given_name(leaf) or ("C" if leaf is self.f.budget else "cost" if leaf is self.f.cost else None)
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
        return next((write(index) for rows, write in self._subsets() if np.array_equal(rows, chosen)), None)

    def _free(self, letters: str) -> str:
        names = (letter + (str(k) if k > 1 else "") for k in count(1) for letter in letters)
        name = next(name for name in names if spell(name).text not in self._taken)
        self._taken.add(spell(name).text)
        return name

    def _subsets(self) -> Iterator[tuple[np.ndarray, Callable[[str], Term]]]:
        def where(name: str, sign: str, value: int) -> Callable[[str], Term]:
            return lambda index: relation(spell(name, index), sign, number(value))

        if (s := self.f.weights) is not None:
            yield from [(s > 0, where("s", ">", 0)), (s == 0, where("s", "=", 0))]
        if (y := self.f.y) is not None:
            yield from [(y > 0, where("y", "=", 1)), (y < 0, where("y", "=", -1))]

    def _known(self, shape: tuple[int, ...]) -> Iterator[tuple[np.ndarray, Symbol]]:
        """The sample's arrays, and the usual products of them."""
        X, y, K, s = self.f.X, self.f.y, self.f.K, self.f.weights
        x = replace(named("X"), entry=named("x").entry, row=named("x").entry)
        if y is not None:
            yield y, named("y")
        if s is not None and (s != 1).any():
            yield from [(s, named("s")), (s[s > 0], named("s"))]
        if X is not None and len(shape) == 2:
            yield X, x
            if y is not None and len(y) == len(X):
                yield y[:, None] * X, _signed(x)
            for rows, condition in self._subsets():
                if rows.sum() == shape[0] < len(X) == len(rows):
                    part = form("X[#]", "X[#]", condition(""))
                    yield X[rows], Symbol(part, partial(subscripted, part))
            if self.f.expansion is not None and self.f.blocks:
                p, squares = next(iter(self.f.blocks.values())).size, _squared(x)
                yield from [(X[:, :p], x), (X[:, p:], squares)]
        if K is not None and shape == K.shape:
            yield K, named("K")
            if y is not None:
                whole = form("K ∘ yyᵀ", r"K \circ yy^{\top}", binding=Binding.DOT)
                entry = lambda at: product([spell("y", at[0]), spell("y", at[1]), spell("K", at)])  # noqa: E731
                yield K * np.outer(y, y), Symbol(whole, entry)


def is_leaf(node: Node) -> bool:
    return isinstance(node, cp.Variable | cp.Parameter | cp.Constant)


def _uniform(value: float) -> Symbol:
    return Symbol(number(value), lambda _: number(value))


def _signed(x: Symbol) -> Symbol:
    def entry(indices: str) -> Term:
        return product([spell("y", indices[0]), x.entry(indices)])

    return Symbol(form("diag(y)X", r"\mathrm{diag}(y)X", binding=Binding.PRODUCT), entry, entry)


def _squared(x: Symbol) -> Symbol:
    def entry(indices: str) -> Term:
        return power(x.entry(indices), number(2))

    return Symbol(form("X ∘ X", r"X \circ X", binding=Binding.DOT), entry, entry)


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
