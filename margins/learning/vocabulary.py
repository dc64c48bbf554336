"""The notation of a problem that was built from data: X, y, K and the weights s, and the multiplier α."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.binary_operators import MulExpression

from margins.convex.notation.letters import Symbol, named, spell
from margins.convex.notation.terms import (
    Binding,
    Term,
    form,
    norm,
    number,
    power,
    product,
    relation,
    subscripted,
    words,
)
from margins.convex.notation.vocabulary import Vocabulary, Write, vocabulary_of
from margins.convex.trees import Node
from margins.learning.formulation import Formulation
from margins.learning.kernel_trick import normal_of, obstacle
from margins.learning.sample_data import row_in


@dataclass
class SampleVocabulary(Vocabulary):
    f: Formulation

    def subtitle(self) -> str:
        f, text = self.f, ""
        if f.y is not None:
            text += f" on {len(f.y):,} points"
        if f.X is not None and f.X.ndim == 2:
            text += f" with {f.X.shape[1]:,} feature{'s' * (f.X.shape[1] > 1)}"
        if f.expansion is not None and len({block.size for block in f.blocks.values()}) > 1:
            text += "; the squares are followed by the cross terms"
        return text

    def reserved(self) -> str:
        return "XxyKs" if self.f.y is not None else ""

    def name(self, leaf: Node) -> str | None:
        return "C" if leaf is self.f.budget else "cost" if leaf is self.f.cost else None

    def arrays(self, shape: tuple[int, ...]) -> Iterator[tuple[np.ndarray, Symbol]]:
        """The sample's arrays, and the usual products of them."""
        X, y, K, s = self.f.X, self.f.y, self.f.K, self.f.weights
        x = replace(named("X"), entry=named("x").entry, row=named("x").entry)
        if y is not None:
            yield y, named("y")
        if s is not None and (s != 1).any():
            yield from [(s, named("s")), (s[s > 0], named("s"))]
        if X is not None and shape == X.shape[1:]:
            for k, values in enumerate(X):
                row = Term(f"X[{k}]", f"X[{k}]")
                yield values, Symbol(row, partial(subscripted, row))
        if X is not None and len(shape) == 2:
            yield X, x
            if y is not None and len(y) == len(X):
                yield y[:, None] * X, _signed(x)
            for rows, condition in self.subsets():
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

    def subsets(self) -> Iterator[tuple[np.ndarray, Callable[[str], Term]]]:
        def where(name: str, sign: str, value: int) -> Callable[[str], Term]:
            return lambda index: relation(spell(name, index), sign, number(value))

        if (s := self.f.weights) is not None:
            yield from [(s > 0, where("s", ">", 0)), (s == 0, where("s", "=", 0))]
        if (y := self.f.y) is not None:
            yield from [(y == 1, where("y", "=", 1)), (y == -1, where("y", "=", -1))]

    def is_indexed(self, shape: tuple[int, ...]) -> bool:
        return self.f.y is not None and shape[:1] == self.f.y.shape

    def indices(self, length: int) -> str:
        X = self.f.X
        return "jklmrt" if X is not None and length == X.shape[1] != len(X) else "ijklmrt"

    def is_familiar(self) -> bool:
        f = self.f
        return f.y is not None and (len(f.problem.variables()) == 1 or bool({"w", "beta"} & set(f.variables)))

    def remarks(self) -> Iterator[Term]:
        if {"xi", "M"} <= set(self.f.variables) and "epsilon" not in self.f.variables and self.f.y is not None:
            yield relation(spell("xi", "i"), "=", product([spell("M"), spell("epsilon", "i")]))

    def multiplier_name(self, side: Node) -> str | None:
        if side.size == 1 and side.is_affine() and (row := row_in(side, self.f.X)) is not None:
            return f"alpha{row}"
        return "alpha" if self._holds_margins(side) else None

    def _holds_margins(self, node: Node) -> bool:
        """Whether this has an entry for each row, in which the row's score w·x appears under no curved atom."""
        w = normal_of(self.f)
        if w is None or self.f.y is None or node.shape != self.f.y.shape or not isinstance(node, AffAtom):
            return False
        is_score = type(node) is MulExpression and any(x is w for x in node.variables())
        return is_score or any(map(self._holds_margins, node.args))

    def conclusion(self, write: Write) -> list[Term]:
        """Whether the kernel trick applies."""
        if self.f.X is None or (normal := normal_of(self.f)) is None:
            return []
        term, w, x_i = obstacle(self.f), write(normal), spell("x", "i")
        if term is None:
            score, inner = (form("#·#", r"# \cdot #", *pair) for pair in [(w, x_i), (x_i, spell("x", "j"))])
            return [
                words("The kernel trick applies."),
                words("# enters only through # and #, so the dual sees the points", w, score, norm(w)),
                words("only through #. A kernel can take its place.", inner),
            ]
        if self.f.expansion is not None:
            return [words("The features are written out here, so no kernel takes their place.")]
        what = words("The restriction on #", w) if term is normal else write(term)
        reason = words("# is in the way: it depends on the axes, and not only on inner products.", what)
        return [words("The kernel trick does not apply."), reason]


vocabulary_of.register(Formulation, SampleVocabulary)


def _signed(x: Symbol) -> Symbol:
    def entry(indices: str) -> Term:
        return product([spell("y", indices[0]), x.entry(indices)])

    return Symbol(form("diag(y)X", r"\mathrm{diag}(y)X", binding=Binding.PRODUCT), entry, entry)


def _squared(x: Symbol) -> Symbol:
    def entry(indices: str) -> Term:
        return power(x.entry(indices), number(2))

    return Symbol(form("X ∘ X", r"X \circ X", binding=Binding.DOT), entry, entry)
