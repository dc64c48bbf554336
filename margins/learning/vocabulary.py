"""The notation of a problem that was built from data: X, y, K and the weights s, and the multiplier α."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np

from margins.convex.duality.linear import split
from margins.convex.internals import AffAtom, MulExpression
from margins.convex.loops import Member, free_indices
from margins.convex.notation.letters import Symbol, named, spell
from margins.convex.notation.terms import (
    Binding,
    Term,
    call,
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
from margins.convex.trees import Node, constant_value, matrix_times
from margins.learning.formulation import Formulation
from margins.learning.hard_margin import without_slack
from margins.learning.roles import roles_of
from margins.learning.sample_data import possible_samples, row_in


@dataclass
class SampleVocabulary(Vocabulary):
    f: Formulation

    def subtitle(self) -> str:
        f, text = self.f, ""
        if self._count() is not None:
            text += f" on {self._count():,} points"
        if f.X is not None and f.X.ndim == 2:
            text += f" with {f.X.shape[1]:,} feature{'s' * (f.X.shape[1] > 1)}"
        return text

    def reserved(self) -> str:
        f, has_weights = self.f, self.f.weights is not None and bool((self.f.weights != 1).any())
        has = [("Xx", f.X is not None), ("y", f.y is not None), ("K", f.K is not None), ("s", has_weights)]
        return "".join(letters for letters, is_used in has if is_used) + "q" * self._has_cross_terms()

    def _has_cross_terms(self) -> bool:
        return self.f.expansion is not None and self.f.expansion.cross_terms

    def _columns(self) -> int | None:
        """How many of the features are the user's own columns, if the rest are their second-order terms."""
        X, expansion, blocks = self.f.X, self.f.expansion, list(self.f.blocks.values())
        if X is None or expansion is None or not blocks:
            return None
        return blocks[0].size if np.array_equal(expansion(X[:, : blocks[0].size]), X) else None

    def tables(self) -> Iterator[tuple[np.ndarray, Symbol]]:
        if self.f.X is not None and self.f.X.ndim == 2:
            yield self.f.X[:, : self._columns()], named("X")

    def name(self, leaf: Node) -> str | None:
        if isinstance(leaf, cp.Variable):
            return next((name for name, x in self._parts().items() if x is leaf), None)
        return "C" if leaf is self.f.budget else "cost" if leaf is self.f.cost else None

    def _parts(self) -> dict[str, cp.Variable | None]:
        if not self.f.problem.is_dcp() or (roles := roles_of(self.f)) is None:
            return {}
        return {"w": roles.w, "b": roles.b, "epsilon": roles.slack, "rho": roles.edge, "alpha": roles.alpha}

    def arrays(self, shape: tuple[int, ...]) -> Iterator[tuple[np.ndarray, Symbol]]:
        """The sample's arrays, and the usual products of them."""
        X, y, K, s = self.f.X, self.f.y, self.f.K, self.f.weights
        x = replace(named("X"), entry=named("x").entry, row=named("x").entry, member=named("x").entry)
        if y is not None:
            yield y, named("y")
        if s is not None and (s != 1).any():
            yield s, named("s")
        if X is not None and len(shape) == 2:
            if (p := self._columns()) is not None:
                yield X[:, p:], _second_order() if self._has_cross_terms() else _squared(x)
                X = X[:, :p]
            yield X, x
            if y is not None and len(y) == len(X):
                yield y[:, None] * X, _signed(x)
            for rows, condition in self.subsets():
                if rows.sum() == shape[0] < len(X) == len(rows):
                    part = form("X[#]", "X[#]", condition(""))
                    yield X[rows], Symbol(part, partial(subscripted, part), member=partial(subscripted, part))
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

    def _count(self) -> int | None:
        return next((len(data) for data in (self.f.y, self.f.X, self.f.K) if data is not None), None)

    def is_indexed(self, shape: tuple[int, ...]) -> bool:
        return self._count() is not None and shape[:1] == (self._count(),)

    def indices(self, length: int) -> str:
        X = self.f.X
        return "jklmrt" if X is not None and length == X.shape[1] != len(X) else "ijklmrt"

    def is_familiar(self) -> bool:
        f, variables = self.f, self.f.problem.variables()
        lengths = {1, self._count(), None if f.X is None else f.X.shape[-1]}
        if self._count() is None or any(x.ndim > 1 or x.size not in lengths or x.is_complex() for x in variables):
            return False
        if len(variables) == 1 or {"w", "beta"} & set(f.variables):
            return True
        return f.provenance.source is None and self._parts().get("w") is not None

    def simplest(self, f: Any) -> Formulation:
        return without_slack(f)

    def remarks(self) -> Iterator[Term]:
        f, named_variables = self.f, self.f.variables
        budget = f.constraints.get("budget") if f.budget is not None else None
        spent = set() if budget is None else {x.name() for x in budget.variables()}
        if spent == {"xi", "M"} and f.name in ("soft_margin", "quadratic_margin") and "epsilon" not in named_variables:
            yield relation(spell("xi", "i"), "=", product([spell("M"), spell("epsilon", "i")]))
        if without_slack(f) is not f:
            yield words("the budget is 0, so there is no slack")
        if self._has_cross_terms() and self._columns() is not None:
            j, k = spell("x", "j"), spell("x", "k")
            order = relation(spell("j"), "<", spell("k"))
            yield words(
                "# has each # and then each # with #",
                call(spell("q"), spell("x")),
                power(j, number(2)),
                product([j, k]),
                order,
            )

    def multiplier_names(self, side: Node) -> list[str]:
        f = self.f
        if f.X is not None and side.size == 1 and side.is_affine() and not free_indices(side):
            return [] if (row := row_in(side, f.X)) is None else [f"alpha{row}"]
        if f.X is None and f.K is not None and [x.name() for x in side.variables()] == ["alpha"]:
            return self._primal_names(side)
        if f.X is None or not self._holds_scores(side):
            return []
        return ["alpha"] if f.y is None or set(np.unique(f.y)) <= {-1, 1} else ["alpha", "alpha_star"]

    def _primal_names(self, side: Node) -> list[str]:
        """In the dual of a dual in α, the balance has the multiplier b, and the cap on α has the slack."""
        pieces = split(side)
        varying = [body for _, body in pieces if body.variables()]
        if len(varying) != 1:
            return []
        body, alpha = varying[0], side.variables()[0]
        if len(pieces) == 1 and np.array_equal(matrix_times(body, alpha), self.f.y):  # type: ignore[arg-type]
            return ["b"]
        return ["epsilon"] if body is alpha and len(pieces) == 2 else []

    def _holds_scores(self, node: Node) -> bool:
        """Whether this has an entry for each row, in which the row's score w·x appears under no curved atom."""
        lengths = [index.length for index in free_indices(node)] + [n for n in node.shape if n > 1]
        if lengths != [self._count()] or not isinstance(node, AffAtom):
            return False
        is_score = type(node) is MulExpression and bool(node.variables()) and any(map(self._is_sample, node.args))
        return is_score or any(map(self._holds_scores, node.args))

    def _is_sample(self, node: Node) -> bool:
        values = constant_value(node.args[0] if isinstance(node, Member) else node)
        if values is None or values.ndim != 2:
            return False
        known = (array for array, symbol in self.arrays(values.shape) if symbol.row)
        return any(np.array_equal(array, view) for array in known for view in (values, -values, values.T))

    def conclusion(self, write: Write) -> list[Term]:
        """Whether the kernel trick applies."""
        if self._columns() is not None:
            return [words("The features are written out here, so no kernel takes their place.")]
        roles = None if self.f.X is None else roles_of(self.f)
        if roles is None or (normal := roles.w) is None:
            return []
        term, w, x_i = roles.obstacle, write(normal), spell("x", "i")
        if term is None:
            score, inner = (form("#·#", r"# \cdot #", *pair) for pair in [(w, x_i), (x_i, spell("x", "j"))])
            return [
                words("The kernel trick applies."),
                words("# enters only through # and #, so the dual sees the points", w, score, norm(w)),
                words("only through #. A kernel can take its place.", inner),
            ]
        what = words("The restriction on #", w) if term is normal else write(term)
        reason = words("# is in the way: it depends on the axes, and not only on inner products.", what)
        return [words("The kernel trick does not apply."), reason]


@vocabulary_of.register(Formulation)
def _vocabulary(f: Formulation) -> Vocabulary:
    sample = _unstated_sample(f)
    return SampleVocabulary(replace(f, **sample) if sample else f)


_samples: WeakKeyDictionary[Formulation, dict[str, Any]] = WeakKeyDictionary()


def _unstated_sample(f: Formulation) -> dict[str, Any]:
    """The sample of a classifier that has neither `X=` nor a variable named w. A dual has its primal's."""
    if any(data is not None for data in (f.X, f.y, f.K)):
        return {}
    if isinstance(f.provenance.source, Formulation):
        return _unstated_sample(f.provenance.source)
    if f not in _samples:
        possible = possible_samples(f.problem) if f.problem.is_dcp() else ()
        _samples[f] = next((each for each in possible if roles_of(replace(f, **each))), {})
    return _samples[f]


def _signed(x: Symbol) -> Symbol:
    def entry(indices: str) -> Term:
        return product([spell("y", indices[0]), x.entry(indices)])

    return Symbol(form("diag(y)X", r"\mathrm{diag}(y)X", binding=Binding.PRODUCT), entry, entry, member=entry)


def _second_order() -> Symbol:
    def row(index: str) -> Term:
        return replace(call(spell("q"), spell("x", index)), is_word=False)

    def entry(indices: str) -> Term:
        return subscripted(row(indices[0]), indices[1:])

    return Symbol(call(spell("q"), spell("X")), entry, entry, member=entry)


def _squared(x: Symbol) -> Symbol:
    def entry(indices: str) -> Term:
        return power(x.entry(indices), number(2))

    return Symbol(form("X ∘ X", r"X \circ X", binding=Binding.DOT), entry, entry)
