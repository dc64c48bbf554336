"""The notation of a model of data: rows xᵢ, labels yᵢ, a Gram matrix K, weights sᵢ, and the multiplier α.

The printer in `convex/notation` knows nothing of rows, and asks a Vocabulary. This one recognises the sample's arrays
by their values, so that `cp.multiply(y, X @ w + b) >= 1` is printed as yᵢ(w·xᵢ + b) ≥ 1. The part that a variable plays
comes from reading the problem. What it is called may choose a letter, and decides nothing that is claimed.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from math import prod
from typing import Any
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.duality.linear import split
from margins.convex.duality.rewriting import squares_summed
from margins.convex.folding import Listed
from margins.convex.internals import AffAtom, MulExpression
from margins.convex.loops import Member, free_indices
from margins.convex.notation.letters import Symbol, named, spell
from margins.convex.notation.terms import (
    Binding,
    Term,
    call,
    form,
    negative,
    norm,
    number,
    power,
    product,
    relation,
    subscripted,
    total,
    words,
)
from margins.convex.notation.vocabulary import Vocabulary, WriteNode, vocabulary_of
from margins.convex.statement import fingerprint, numbers_of
from margins.convex.trees import Node, Shape, constant_value, matrix_times
from margins.learning.formulation import Formulation
from margins.learning.hard_margin import without_slack
from margins.learning.roles import Roles, roles_of
from margins.learning.sample_data import are_classes, is_gram, joint_sample, possible_samples, row_in

_x = partial(spell, "x")
_ROWS = Symbol(spell("X"), entry=_x, row=_x, member=_x)


@dataclass
class SampleVocabulary(Vocabulary):
    """The vocabulary of a problem `f` that holds a sample. `Vocabulary` says what each method is asked.

    If the sample was not given but found in the problem, `legend` says what its letters stand for.
    """

    f: Formulation
    legend: tuple[Term, ...] = ()

    # The sample

    @property
    def _n(self) -> int | None:
        """The number of rows."""
        return next((data.shape[0] for data in (self.f.y, self.f.X, self.f.K) if data is not None), None)

    @property
    def _own_columns(self) -> int | None:
        """How many of the features are the user's own columns, if the rest are their second-order terms."""
        X, expansion, blocks = self.f.X, self.f.expansion, list(self.f.blocks.values())
        if X is None or expansion is None or not blocks:
            return None
        return blocks[0].size if np.array_equal(expansion(X[:, : blocks[0].size]), X) else None

    @property
    def _has_cross_terms(self) -> bool:
        return self.f.expansion is not None and self.f.expansion.cross_terms

    @property
    def _has_weights(self) -> bool:
        return self.f.weights is not None and bool((self.f.weights != 1).any())

    @property
    def _classes(self) -> int | None:
        """How many classes there are, if y is a matrix Y with a 0/1 column for each."""
        return self.f.y.shape[1] if self.f.y is not None and are_classes(self.f.y) else None

    def subtitle(self) -> str:
        X, text = self.f.X, "" if self._n is None else f" on {self._n:,} points"
        if X is not None and X.ndim == 2:
            text += " with 1 feature" if X.shape[1] == 1 else f" with {X.shape[1]:,} features"
        return text

    def reserved(self) -> str:
        f = self.f
        uses = {"Xx": f.X is not None, "Y" if self._classes else "y": f.y is not None, "K": f.K is not None}
        uses |= {"s": self._has_weights, "q": self._has_cross_terms}
        return "".join(letters for letters, is_used in uses.items() if is_used)

    def tables(self) -> Iterator[tuple[np.ndarray, Symbol]]:
        if self.f.X is not None and self.f.X.ndim == 2 and not issparse(self.f.X):
            yield self.f.X[:, : self._own_columns], named("X")

    def arrays(self, shape: Shape) -> Iterator[tuple[np.ndarray, Symbol]]:
        """The sample's arrays, and the usual products of them: the rows yᵢxᵢ, and the matrix yᵢyⱼKᵢⱼ."""
        X, y, K, s = self.f.X, self.f.y, self.f.K, self.f.weights
        if y is not None and self._classes:
            yield from [(y, named("Y")), (1 - y, _OTHER_CLASSES)]
            y = None
        if y is not None:
            yield y, named("y")
        if isinstance(X, np.ndarray) and X.ndim == 2 and len(X) == prod(shape) and self._own_columns is None:
            # Each way to write the squared lengths has its own rounding. Equal lengths are just a number.
            spellings = np.sum(X**2, axis=1), np.einsum("ij,ij->i", X, X), np.linalg.norm(X, axis=1) ** 2
            yield from ((lengths, _SQUARED_LENGTHS) for lengths in spellings if np.ptp(lengths))
        if s is not None and self._has_weights:
            yield s, named("s")
        if X is not None and issparse(X):
            yield X, _ROWS
        elif X is not None and len(shape) == 2:
            if (p := self._own_columns) is not None:
                yield X[:, p:], _SECOND_ORDER if self._has_cross_terms else _SQUARES
                X = X[:, :p]
            yield X, _ROWS
            if y is not None and len(y) == len(X):
                yield y[:, None] * X, _SIGNED_ROWS
            for rows, condition in self.subsets():
                if rows.sum() == shape[0] < len(X) == len(rows):
                    part = form("X[#]", "X[#]", condition(""))
                    yield X[rows], Symbol(part, partial(subscripted, part), member=partial(subscripted, part))
        if K is not None and shape == K.shape:
            yield K, named("K")
            if y is not None:
                yield K * np.outer(y, y), _SIGNED_GRAM

    def subsets(self) -> Iterator[tuple[np.ndarray, Callable[[str], Term]]]:
        """The rows that have weight and those that have none, and the two classes."""

        def where(name: str, sign: str, value: int) -> Callable[[str], Term]:
            return lambda index: relation(spell(name, index), sign, number(value))

        if (s := self.f.weights) is not None:
            yield from [(s > 0, where("s", ">", 0)), (s == 0, where("s", "=", 0))]
        if (y := self.f.y) is not None and not self._classes:
            yield from [(y == 1, where("y", "=", 1)), (y == -1, where("y", "=", -1))]

    def is_indexed(self, shape: Shape) -> bool:
        return shape[:1] == (self._n,) or shape[1:] == (self._classes,)

    def indices(self, length: int) -> str:
        """i runs over the rows, j over the features, and k over the classes."""
        X = self.f.X
        if length == self._classes != self._n:
            return "klmrt"
        return "jklmrt" if X is not None and length == X.shape[1] != X.shape[0] else "ijklmrt"

    # The variables

    def _parts(self) -> dict[str, cp.Variable | None]:
        """The variable that plays each part, under that part's usual name. Empty if the problem cannot be read."""
        if (roles := self._roles) is None:
            return {}
        weights = "w" if self.f.K is None else "c"
        return {weights: roles.w, "b": roles.b, "epsilon": roles.slack, "rho": roles.edge, "alpha": roles.alpha}

    @cached_property
    def _roles(self) -> Roles | None:
        """A model on K that is no dual has f = Kc + b, and its parts are those of a model with the rows of K for X."""
        f = self.f
        if not f.problem.is_dcp():
            return None
        roles = roles_of(f)
        return roles_of(replace(f, X=f.K, K=None)) if roles is None and f.K is not None else roles

    def name(self, leaf: Node) -> str | None:
        if isinstance(leaf, Listed):
            return "epsilon" if self._roles and self._roles.slack_ids == {x.id for x in leaf.members} else None
        if isinstance(leaf, cp.Variable):
            parts = self._parts() | (self._roles.unlabelled if self._roles else {})
            return next((name for name, x in parts.items() if x is leaf), None)
        if leaf is self.f.budget:
            return "C"
        return "cost" if leaf is self.f.cost else None

    def is_familiar(self) -> bool:
        """So it is if each variable is a number or has an entry for each row or feature, in a model that is read."""
        f, variables = self.f, self.f.problem.variables()
        lengths = {1, self._n, None if f.X is None else f.X.shape[-1]}
        if self._n is None or any(x.ndim > 1 or x.size not in lengths or x.is_complex() for x in variables):
            return False
        return len(variables) == 1 or (f.provenance.source is None and f.X is not None and bool(self._parts()))

    def multiplier_names(self, side: Node) -> list[str]:
        """α multiplies whatever holds the rows' scores. A regression's tube has two sides, and the second gets α*."""
        f = self.f
        if f.X is None:
            is_primal = self._parts().get("c") is not None
            return ["alpha"] if is_primal and self._holds_scores(side) else self._primal_names(side)
        if side.size == 1 and side.is_affine() and not free_indices(side):
            return [] if (row := row_in(side, f.X)) is None else [f"alpha{row}"]
        if not self._holds_scores(side):
            return []
        return ["alpha"] if f.y is None or self._classes or set(np.unique(f.y)) <= {-1, 1} else ["alpha", "alpha_star"]

    def _primal_names(self, side: Node) -> list[str]:
        """In the dual of a dual in α, the balance y·α has the multiplier b, and the cap on α has the slack."""
        pieces, alpha = split(side), self._parts().get("alpha")
        varying = [body for _, body in pieces if body.variables()]
        if alpha is None or len(varying) != 1:
            return []
        if len(pieces) == 1 and np.array_equal(matrix_times(varying[0], alpha), self.f.y):  # type: ignore[arg-type]
            return ["b"]
        return ["epsilon"] if varying[0] is alpha and len(pieces) == 2 else []

    def _holds_scores(self, node: Node) -> bool:
        """Whether this has an entry for each row, in which the row's score w·x appears under no curved atom.

        A squared distance ‖xᵢ − c‖² holds the score c·xᵢ too.
        """
        lengths = [index.length for index in free_indices(node)] + [n for n in node.shape if n > 1]
        if lengths not in ([self._n], [self._n, self._classes]):
            return False
        if found := squares_summed(node):
            return any(self._is_sample(body) for _, body in split(found[1]))
        if not isinstance(node, AffAtom):
            return False
        is_score = type(node) is MulExpression and bool(node.variables()) and any(map(self._is_sample, node.args))
        return is_score or any(map(self._holds_scores, node.args))

    def _is_sample(self, node: Node) -> bool:
        """Whether this is a matrix of the sample's rows, or a loop's row of one."""
        if isinstance(node, cp.Constant) and self.f.X is not None and issparse(self.f.X):  # too large to be made dense
            return fingerprint(numbers_of(node)) in map(fingerprint, (self.f.X, self.f.X.T))
        values = constant_value(node.args[0] if isinstance(node, Member) else node)
        if values is None or values.ndim != 2:
            return False
        known = [array for array, symbol in self.arrays(values.shape) if symbol.row and not issparse(array)]
        if self.f.K is not None:
            known.append(self.f.K)
        return any(np.array_equal(array, view) for array in known for view in (values, -values, values.T))

    # What is said of the problem

    def simplest(self, f: Any) -> Formulation:
        return without_slack(f)

    def remarks(self, write: WriteNode) -> Iterator[Term]:
        yield from self.legend
        if self._classes:
            yield words("# is 1 if row # is in class # and otherwise 0", spell("Y", "ik"), spell("i"), spell("k"))
        if without_slack(self.f) is not self.f:
            yield words("the budget is 0, so there is no slack")
        elif self.f.budget is not None and self.f.provenance.source is None:
            yield from self._slack_as_a_distance(write)
        if self._has_cross_terms and self._own_columns is not None:
            j, k = _x("j"), _x("k")
            q, order = call(spell("q"), _x()), relation(spell("j"), "<", spell("k"))
            yield words("# has each # and then each # with #", q, power(j, number(2)), product([j, k]), order)

    def _slack_as_a_distance(self, write: WriteNode) -> Iterator[Term]:
        """If one constraint ties the slack ξ to a variable margin M, then ξᵢ = Mεᵢ defines the text's ε."""
        xi, M = map(self._parts().get, ("epsilon", "rho"))
        if xi is None or M is None or write(xi).text[0] == "ε" or {"epsilon", "ε"} & {*self.f.variables, *self.f.names}:
            return
        if any(set(each.variables()) == {xi, M} for each in self.f.constraints.values()):
            yield relation(write(xi), "=", product([write(M), spell("epsilon", "i")]))

    def conclusion(self, write: WriteNode, write_whole: WriteNode) -> list[Term]:
        """Whether the kernel trick applies. By the representer theorem it does if w enters only as w·xᵢ and ‖w‖."""
        if self._own_columns is not None:
            return [words("The features are written out here, so no kernel takes their place.")]
        roles = None if self.f.X is None else roles_of(self.f)
        if roles is None or roles.w is None:
            return []
        w = write_whole(roles.w)
        if roles.obstacle is None:
            score, inner = (form("#·#", r"# \cdot #", *pair) for pair in [(w, _x("i")), (_x("i"), _x("j"))])
            return [
                words("The kernel trick applies."),
                words("# enters only through # and #, so the dual sees the points", w, score, norm(w)),
                words("only through #. A kernel can take its place.", inner),
            ]
        what = words("The restriction on #", w) if roles.obstacle is roles.w else write(roles.obstacle)
        reason = words("# is in the way: it depends on the axes, and not only on inner products.", what)
        return [words("The kernel trick does not apply."), reason]


# Finding a sample that was not given


@vocabulary_of.register(Formulation)
def _vocabulary(f: Formulation) -> Vocabulary:
    sample, legend = _unstated_sample(f)
    if issparse(f.X):
        sample = sample | {"X": _as_printed(f.X)}
    return SampleVocabulary(replace(f, **sample) if sample else f, legend)


def _as_printed(X: Any) -> Any:
    """The printer sees a small sparse matrix as dense."""
    return numbers_of(cp.Constant(X)) if issparse(X) else X


_Found = tuple[dict[str, Any], tuple[Term, ...]]  # X, y or K, and what the "where" line says of them
_found: WeakKeyDictionary[Formulation, _Found] = WeakKeyDictionary()  # each candidate costs a reading


def _unstated_sample(f: Formulation) -> _Found:
    """The sample of a problem that was given none, if the problem can be read as a model of one.

    Such arrays need not be the user's data: in `2 * X @ w` the problem holds only 2X. So the "where" line says what
    they are, and a candidate is dropped if the user has one of its letters for another array. A dual has its primal's.
    """
    if f.y is not None or f.K is not None or issparse(_as_printed(f.X)):
        return {}, ()
    if isinstance(f.provenance.source, Formulation):
        return _unstated_sample(f.provenance.source)
    if f not in _found:
        _found[f] = {}, ()
        arrays = {name: constant_value(leaf) for name, leaf in f.names.items() if isinstance(leaf, cp.Constant)}
        for sample in _readable_samples(f):
            letters = {_letter(label, values): values for label, values in sample.items()}
            if all(np.array_equal(arrays.get(letter, values), values) for letter, values in letters.items()):  # type: ignore[arg-type]
                _found[f] = sample, tuple(_legend(letters, arrays))
                break
    return _found[f]


def _readable_samples(f: Formulation) -> Iterator[dict[str, Any]]:
    """The proposals that reading confirms, and then that of a joint model, which may have been given X but no Y."""
    if not f.problem.is_dcp():
        return
    for sample in possible_samples(f.problem) if f.X is None else ():
        if roles_of(replace(f, **sample)):
            is_on_gram = "X" in sample and is_gram(f.problem, sample["X"])
            yield {"K": sample["X"], "y": sample["y"]} if is_on_gram else sample
    if sample := joint_sample(f.problem):
        if f.X is None:
            yield sample
        elif np.array_equal(_as_printed(f.X), sample["X"]):
            yield {"y": sample["y"]}


def _letter(label: str, values: Any) -> str:
    return "Y" if label == "y" and values.ndim == 2 else label


def _legend(sample: dict[str, Any], arrays: dict[str, Any]) -> Iterator[Term]:
    """What each letter of a found sample stands for, unless it is the user's own letter for that array."""
    nameless = []
    for letter, values in sample.items():
        names = [name for name, array in arrays.items() if np.array_equal(array, values)]
        shown = {"X": _x("i"), "y": spell("y", "i")}.get(letter) or spell(letter)
        if not names:
            nameless.append(shown)
        elif letter not in names and letter == "X":
            yield words("# is row # of #", shown, spell("i"), spell(names[0]))
        elif letter not in names:
            yield relation(spell(letter), "=", spell(names[0]))
    if nameless:
        subject = "# is" if len(nameless) == 1 else "# and # are"
        yield words(f"{subject} read from the stated coefficients", *nameless)


# Arrays that are made from the sample


def _signed_row(at: str) -> Term:
    return product([spell("y", at[0]), _x(at)])


def _signed_gram(at: str) -> Term:
    return product([spell("y", at[0]), spell("y", at[1]), spell("K", at)])


def _square(at: str) -> Term:
    return power(_x(at), number(2))


def _squared_length(at: str) -> Term:
    return power(norm(_x(at)), number(2))


def _other_class(at: str) -> Term:
    return total([number(1), negative(spell("Y", at))])


def _second_order(at: str) -> Term:
    return subscripted(replace(call(spell("q"), _x(at[0])), is_word=False), at[1:])


_SIGNED_ROWS = Symbol(
    form("diag(y)X", r"\mathrm{diag}(y)X", binding=Binding.PRODUCT), _signed_row, _signed_row, member=_signed_row
)
_SIGNED_GRAM = Symbol(form("K ∘ yyᵀ", r"K \circ yy^{\top}", binding=Binding.DOT), _signed_gram)
_SQUARED_LENGTHS = Symbol(form("diag(XXᵀ)", r"\mathrm{diag}(XX^{\top})"), _squared_length)
_OTHER_CLASSES = Symbol(form("𝟏𝟏ᵀ − Y", r"\mathbf{1}\mathbf{1}^{\top} - Y", binding=Binding.SUM), _other_class)
_SQUARES = Symbol(form("X ∘ X", r"X \circ X", binding=Binding.DOT), _square, _square)
_SECOND_ORDER = Symbol(call(spell("q"), spell("X")), _second_order, _second_order, member=_second_order)
