"""From a problem to its Lagrangian, written as a function that is linear in the problem's variables.

Each expression is walked from its root, with its weight in the Lagrangian. An affine atom passes the weight on to its
arguments, a curved atom passes on a new variable, and a variable collects what reaches it. A problem that maximises
is treated as minimising the negative.

A loop is walked once. Its indices are the `scope`: the term is summed over them, and a new variable has them too.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import chain, count
from typing import Any, TypeAlias

import cvxpy as cp
import numpy as np

from margins.convex.duality import cones, conjugates, rewriting
from margins.convex.duality.adjoints import adjoint, operands
from margins.convex.duality.cones import Multiplier
from margins.convex.duality.conjugates import Conjugate
from margins.convex.duality.linear import Piece, are_equal, each, gather, inner, join, split, summed, tidy
from margins.convex.folding import Folded, as_stated
from margins.convex.internals import CANON_METHODS, AffAtom, Equality, Inequality, index
from margins.convex.loops import (
    Index,
    Member,
    Stacked,
    Total,
    depends_on,
    for_all,
    free_indices,
    has_loop,
    member,
    stacked,
)
from margins.convex.notation import term_text
from margins.convex.notation.page import label_of
from margins.convex.notation.symbols import Symbols
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.statement import Statement, free_key
from margins.convex.trees import (
    SYMMETRIC,
    Lettered,
    Node,
    Shape,
    atom_name,
    attribute_constraints,
    given_name,
    is_declared,
    is_leaf,
    spread,
    substitute,
    walk,
    with_arguments,
)
from margins.errors import ModelError

Scope: TypeAlias = tuple[Index, ...]


@dataclass(frozen=True, eq=False)
class Tangents:
    """A curved `atom`, which has this `weight` in the Lagrangian, as a maximum over new `variables`."""

    atom: cp.Expression
    weight: cp.Expression
    arguments: list[cp.Expression]
    variables: list[cp.Variable]
    conjugate: Conjugate
    scope: Scope


@dataclass(eq=False)
class Lagrangian:
    """L = `constant` + Σ⟨slope, x⟩ over the primal's variables x, for dual variables that meet the `conditions`."""

    f: Statement
    folded: Folded
    constant: list[Piece] = field(default_factory=list)
    slopes: dict[cp.Variable, list[Piece]] = field(default_factory=dict)
    conditions: dict[str, cp.Constraint] = field(default_factory=dict)
    multipliers: dict[str, Multiplier] = field(default_factory=dict)
    origins: dict[str, Any] = field(default_factory=dict)  # of each multiplier and condition, as in a Provenance
    tangents: list[Tangents] = field(default_factory=list)
    # Terms that are first written in another way, each with that way.
    rewritten: list[tuple[cp.Expression, cp.Expression]] = field(default_factory=list)
    # Atoms that have no rule, each with the expression and the constraints that stand in for it.
    restated: list[tuple[cp.Expression, cp.Expression, dict[str, cp.Constraint]]] = field(default_factory=list)
    variables: list[cp.Variable] = field(default_factory=list)
    kept: list[cp.Variable] = field(default_factory=list)  # those that have a usual name, and are never eliminated
    is_unrolled: bool = False  # whether it has loops, and they had to be taken a line at a time

    @classmethod
    def of(cls, f: Statement) -> "Lagrangian":
        simplest, symbols = vocabulary_of(f).simplest(f), Symbols(f)
        folded = symbols.folded(simplest)
        if has_loops := any(map(has_loop, folded.roots)):
            with suppress(ModelError):
                return _Builder(cls(simplest, folded), symbols).build()
            symbols = Symbols(f)
        return _Builder(cls(simplest, as_stated(simplest), is_unrolled=has_loops), symbols).build()

    @property
    def sense(self) -> int:
        return 1 if isinstance(self.f.objective, cp.Minimize) else -1

    def stationarity(self) -> dict[cp.Variable, cp.Expression]:
        """For each of the primal's variables, what must be 0 if L is to have a least value."""
        order = dict.fromkeys([*self.f.problem.variables(), *self.slopes])
        return {x: tidy(cones.free_part(x, join(self.slopes[x]))) for x in order}


@dataclass
class _Builder:
    L: Lagrangian
    symbols: Symbols

    def build(self) -> Lagrangian:
        L = self.L
        for leaf in filter(is_leaf, walk([L.f.objective, *L.f.constraints.values()])):
            with self._naming(leaf):
                _require_real(leaf)
        self._keep_letters()
        if any(has_loop(root) and not root.is_dcp() for root in L.folded.roots):
            raise ModelError("The lines of a loop are convex for different reasons.")
        for key, constraint in L.folded.constraints.items():
            origin = L.f.provenance.origins.get(key)
            self._constrain(key, constraint, label_of(L.folded.keys[key]) if origin is None else origin)
        self._add(L.folded.objective.args[0], cp.Constant(float(L.sense)), ())
        for x in L.f.problem.variables():
            self._slope_of(x)
        return L

    def _keep_letters(self) -> None:
        """If the primal says Ax = b, so does the Lagrangian, even where b is (1, 1)."""
        arrays = (node for node in walk(self.L.folded.roots) if type(node) is cp.Constant and node.size > 1)
        kept = {id(a): Lettered(a.value) for a in arrays if self.symbols.has_spare_letter(a)}

        def marked(node: Node) -> Node:
            return kept[id(node)] if id(node) in kept else with_arguments(node, list(map(marked, node.args)))

        if kept:
            constraints = {key: marked(each) for key, each in self.L.folded.constraints.items()}
            self.L.folded = replace(self.L.folded, objective=marked(self.L.folded.objective), constraints=constraints)

    def _constrain(self, key: str, constraint: cp.Constraint, origin: object) -> str:
        """Add the constraint, and return its key, which is made longer if it is taken."""
        L, scope = self.L, tuple(free_indices(constraint))
        key, kept = free_key(key, L.multipliers), len(L.kept)
        with self._naming(constraint):
            found = cones.multiplier(constraint, partial(self._new, scope))
        if len(L.kept) > kept and not found.conditions and (scope or constraint.size > 1):
            found = replace(found, sign=-1)  # stated as an equality, it keeps the sign of the usual inequality
        L.multipliers[key], L.origins[key] = found, origin
        self._require(key, found.conditions, origin, scope)
        for price, side in zip(found.variables, found.sides, strict=True):
            self._add(side, found.sign * price, scope)
        return key

    def _require(self, key: str, conditions: list[cp.Constraint], origin: object, scope: Scope) -> None:
        for condition in conditions:
            name = free_key(key, self.L.conditions)
            self.L.conditions[name], self.L.origins[name] = for_all(condition, scope), origin

    def _add(self, node: Node, g: cp.Expression, scope: Scope) -> None:
        """Add ⟨g, node⟩ to the Lagrangian, summed over the scope."""
        g = summed(g, [index for index in scope if not depends_on(node, index)])
        scope = tuple(index for index in scope if depends_on(node, index))
        if not node.variables():
            term = each(node, lambda c: each(g, lambda weight: inner(c, weight, node.shape)))
            self.L.constant += split(summed(term, scope))
        elif isinstance(node, cp.Variable):
            self._slope_of(node).extend(split(g))
        elif isinstance(node, Total | Stacked | Member):
            self._add_loop(node, g, scope)
        elif (other := rewriting.row_by_row(node)) is not None:
            self._add(other, g, scope)
        elif g.variables() and (other := rewriting.multiplied_out(node)) is not None:
            self.L.rewritten.append((node, other))
            self._add(other, g, scope)
        elif isinstance(node, AffAtom):
            for place in operands(node):
                with self._naming(node):
                    weight = each(g, partial(adjoint, node, place))
                self._add(node.args[place], weight, scope)
        elif (other := rewriting.plainer(node)) is not None:
            self._add(other, spread(g, ()), scope)
        elif not self._add_tangents(node, g, scope):
            self._restate(node, g, scope)

    def _add_loop(self, node: Node, g: cp.Expression, scope: Scope) -> None:
        x, index = node.args
        if isinstance(node, Member):
            weights = each(g, lambda part: stacked(spread(part, node.shape), index))
            self._add(x, weights, tuple(other for other in scope if other is not index))
        elif isinstance(node, Stacked):
            self._add(x, each(g, lambda part: member(part, index) if part.shape else part), (*scope, index))
        else:
            self._add(x, g, (*scope, index))

    def _slope_of(self, x: cp.Variable) -> list[Piece]:
        if x not in self.L.slopes:
            self.L.slopes[x] = []
            for attribute, constraint in attribute_constraints(x).items():
                if not (attribute == "PSD" and self._has_log_det(x)):
                    key = f"{name}_{attribute}" if (name := given_name(x)) else attribute
                    self._constrain(key, constraint, (x, attribute))
        return self.L.slopes[x]

    def _has_log_det(self, x: cp.Variable) -> bool:
        """Whether log det x is a term of the objective. Its domain then says that x ⪰ 0."""
        return any(type(body) is cp.log_det and body.args[0] is x for _, body in split(self.L.f.objective.args[0]))

    def _add_tangents(self, atom: Node, g: cp.Expression, scope: Scope) -> bool:
        rule = conjugates.RULES.get(type(atom))
        if type(atom) is cp.QuadForm and not self.symbols.vocabulary.is_indexed(atom.args[0].shape):
            rule = conjugates.definite_form
        if rule is None:
            return False
        if not split(g):  # a term with weight 0 counts only through its domain
            for constraint in (limit for limit in atom.domain if limit.variables()):
                self._constrain("domain", constraint, "domain")
            return True
        inside = rewriting.positive_part_of(atom.args[0]) if isinstance(atom, conjugates.EVEN) else None
        node = atom if inside is None else atom.copy([inside, *atom.args[1:]])
        first = len(self.L.variables)
        with self._naming(atom):
            found = rule(node, g if atom.is_atom_convex() else tidy(-g), partial(self._new, scope))
        if found is None:
            return False
        signs = [
            u >= 0 if inside is not None or z.is_convex() else u <= 0
            for u, z in zip(found.slopes, node.args, strict=False)
            if inside is not None or not (found.is_signed or z.is_affine())
        ]
        reached = found.reached if inside is None else [substitute(e, {inside.id: atom.args[0]}) for e in found.reached]
        found = replace(found, conditions=signs + found.conditions, reached=reached)
        self.L.tangents.append(Tangents(atom, g, node.args, self.L.variables[first:], found, scope))
        self._require(atom_name(atom), found.conditions, atom, scope)
        self.L.constant += split(summed(-found.penalty, scope))
        for u, z in zip(found.slopes, node.args, strict=False):
            self._add(z, each(u, lambda part, z=z: gather(part, part.shape, z.shape)), scope)  # type: ignore[misc]
        return True

    def _restate(self, atom: Node, g: cp.Expression, scope: Scope) -> None:
        """Put cvxpy's own cone form in place of the atom. That form takes only affine arguments."""
        with self._naming(atom):
            if type(atom) not in CANON_METHODS or isinstance(atom, cp.atoms.suppfunc.SuppFuncAtom):
                raise NotImplementedError("cvxpy gives no cone form for it")
            if scope or has_loop(atom):
                raise NotImplementedError("its cone form takes no index")
        arguments = [z if isinstance(z, cp.Constraint) or z.is_affine() else cp.Variable(z.shape) for z in atom.args]
        value, constraints = CANON_METHODS[type(atom)](atom, arguments)
        # cvxpy asks for A = Aᵀ wherever it cannot see that this holds already.
        constraints = [c for c in constraints if not (isinstance(c, Equality) and are_equal(*c.args))]
        links = [t >= z if z.is_convex() else t <= z for t, z in zip(arguments, atom.args, strict=True) if t is not z]
        value = spread(cp.Expression.cast_to_const(value), atom.shape)
        keyed = {self._constrain(atom_name(atom), each, atom): each for each in [*constraints, *links]}
        self.L.restated.append((atom, value, keyed))
        self._add(value, g, ())

    def _new(
        self,
        scope: Scope,
        like: cp.Expression,
        shape: Shape | None = None,
        names: Sequence[str] = (),
        symmetric: bool = False,
    ) -> cp.Expression:
        """A dual variable for this expression: in a loop, the member of one."""
        shape = like.shape if shape is None else shape
        own = () if scope and np.prod(shape) == 1 else shape
        if scope and (symmetric or len(scope) + len(own) > 2):
            raise NotImplementedError("it needs a matrix for each index")
        names = names or (("mu", "eta") if like.is_constant() else ("U", "V") if len(shape) > 1 else ("u", "v", "z"))
        usual, numbered = self.symbols.vocabulary.multiplier_names(like), (f"{names[0]}{k}" for k in count(2))
        by_line = _numbered(like, names[0], scope, self._single_lines[names[0]])
        name = next(filter(self.symbols.is_free, chain(usual, by_line, names, numbered)))
        u = cp.Variable((*(index.length for index in scope), *own), name=self.symbols.claim(name), symmetric=symmetric)
        self.L.variables.append(u)
        self.L.kept += [u] * (name in usual)
        return spread(reduce(member, scope, u), shape)

    @cached_property
    def _single_lines(self) -> Counter[str]:
        """How many constraints on single numbers ask for each letter."""
        letters = {Inequality: "lambda", Equality: "nu"}
        lines = (each for each in self.L.folded.constraints.values() if type(each) in letters)
        return Counter(letters[type(each)] for each in lines if each.size == 1 and not free_indices(each))

    @contextmanager
    def _naming(self, node: Node) -> Iterator[None]:
        try:
            yield
        except NotImplementedError as reason:
            term = term_text(self.L.f, node)
            raise ModelError(f"This problem cannot be dualised because of {term}: {reason}.") from None


def _numbered(like: Node, name: str, scope: Scope, lines: int) -> Iterator[str]:
    """Names for a problem that is written a line at a time: μ₇ for x[7] ≥ 0, and else λ₁, λ₂, …."""
    if like.size > 1:
        return
    (_, body), *others = split(like) or [Piece(0, like)]
    if name == "lambda" and not others and (isinstance(body, Member) or _is_entry(body)):
        yield "mu" if isinstance(body, Member) else f"mu{body.key[0].start}"
    has_entries = like.is_affine() and any(map(_is_entry, walk([like])))
    if not scope and name in ("lambda", "nu") and (has_entries or lines > 2):
        yield from (f"{name}{k}" for k in count(1))


def _require_real(leaf: Node) -> None:
    if isinstance(leaf, cp.Variable) and (leaf.attributes["integer"] or leaf.attributes["boolean"]):
        raise NotImplementedError(
            "it takes only whole numbers, so the problem is not convex and a dual would not reach its value. "
            "Leave out integer=True or boolean=True to get the dual of the relaxation"
        )
    if leaf.ndim > 2 and is_declared(leaf, *SYMMETRIC):
        raise NotImplementedError("it holds several symmetric matrices. Make a variable for each")
    if leaf.is_complex():
        raise NotImplementedError("it is complex. Write its real and imaginary parts as two arrays")
    if isinstance(leaf, cp.Constant) and isinstance(leaf.value, np.ndarray | np.generic) and np.isinf(leaf.value).any():
        raise NotImplementedError("it is not finite. Leave out the bounds that are infinite")


def _is_entry(node: Node) -> bool:
    return isinstance(node, index) and node.size == 1 and node.args[0].ndim == 1
