"""From a problem to its Lagrangian, written as a function that is linear in the problem's variables.

Each expression is walked from its root, with its weight in the Lagrangian: 1 for the objective, and the multiplier for
a constraint. An affine atom passes the weight on to its arguments. A curved atom is replaced by a tangent, and passes
on the tangent's slope, which is a new variable. A variable collects what reaches it, and so does the constant term.

To minimise ‖x‖² subject to Ax = b, give Ax − b the weight ν. Then x collects Aᵀν, and the constant gets −b·ν. The
square is the largest of its tangents u·x − ‖u‖²/4, so x collects u too:

    L = −b·ν − ‖u‖²/4 + ⟨Aᵀν + u, x⟩.

The dual maximises the constant, subject to the slope of x being 0. A problem that maximises is treated as minimising
the negative. A loop is walked once. Its indices are the `scope`: a term is summed over them, and a new variable has
them too.
"""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from itertools import chain, count
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.duality import cones, conjugates, rewriting, squares
from margins.convex.duality.adjoints import adjoint, operands
from margins.convex.duality.cones import Multiplier
from margins.convex.duality.conjugates import Conjugate
from margins.convex.duality.linear import Piece, are_equal, gather, inner, join, split, summed, termwise, tidy, times
from margins.convex.folding import Folded, as_stated
from margins.convex.internals import CANON_METHODS, AffAtom, Equality, Inequality, PartialProblem, SuppFuncAtom, index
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
from margins.convex.notation.page import origin_of
from margins.convex.notation.symbols import Symbols
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.statement import Statement, free_key, sense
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
    rewrite,
    spread,
    substitute,
    walk,
)
from margins.errors import ModelError

Scope = tuple[Index, ...]


class Tangents(NamedTuple):
    """A curved `atom` of these `arguments`, which has this `weight`, as a maximum over new `variables`."""

    atom: cp.Expression
    weight: cp.Expression
    arguments: list[cp.Expression]
    variables: list[cp.Variable]
    conjugate: Conjugate
    scope: Scope


class Lagrangian:
    """L = `constant` + Σ⟨slope, x⟩ over the primal's variables x, for dual `variables` that meet the `conditions`.

    Make it with `Lagrangian.of(f)`. Besides L itself, it records each step, so that the derivation can be printed.
    """

    def __init__(self, f: Statement, folded: Folded, symbols: Symbols, is_unrolled: bool = False) -> None:
        self.f, self.sense = f, sense(f)
        # If the primal says Ax = b, so does the Lagrangian, even where b is (1, 1).
        self.folded = replace(folded, roots=rewrite(folded.roots, partial(_lettered, symbols)))
        self.is_unrolled = is_unrolled  # whether it has loops, and they had to be taken a line at a time

        self.constant: list[Piece] = []
        self.slopes: dict[cp.Variable, list[Piece]] = {}
        self.variables: list[cp.Variable] = []
        # Those that have a usual name, such as α, even if the primal has taken that letter. They are never eliminated.
        self.kept: dict[str, cp.Variable] = {}
        self.completed: set[cp.Variable] = set()  # the slopes of squares that were completed together, which always go
        self.conditions: dict[str, cp.Constraint] = {}

        self.multipliers: dict[str, Multiplier] = {}
        self.origins: dict[str, Any] = {}  # of each multiplier and condition, as in a Provenance
        self.tangents: list[Tangents] = []
        self.multiplied_out: list[Equality] = []
        # Atoms that have no rule, each with the expression and the constraints that stand in for it.
        self.restated: list[tuple[cp.Expression, cp.Expression, dict[str, cp.Constraint]]] = []
        self.brought_in: dict[cp.Variable, cp.Expression] = {}  # the new variables in those, each with its atom

    @classmethod
    def of(cls, f: Statement) -> "Lagrangian":
        """The Lagrangian with each loop taken once. If the rules cannot do that, the loops go a line at a time."""
        simplest, symbols = vocabulary_of(f).simplest(f), Symbols(f)
        folded = symbols.folded(simplest)
        has_loops, is_shorter = has_loop(*folded.roots), len(folded.keys) < len(simplest.constraints)
        # The lines of a loop may be convex for different reasons, and then their template is not.
        if (has_loops or is_shorter) and all(root.is_dcp() for root in folded.roots):
            with suppress(ModelError):
                return _Builder(cls(simplest, folded, symbols), symbols).build()
            symbols = Symbols(f)
        return _Builder(cls(simplest, as_stated(simplest), symbols, has_loops), symbols).build()

    def stationarity(self) -> dict[cp.Variable, cp.Expression]:
        """For each of the primal's variables, what must be 0 if L is to have a least value."""
        order = dict.fromkeys([*self.folded.variables(self.f), *self.slopes])
        return {x: tidy(cones.free_part(x, join(self.slopes[x]))) for x in order}


def _lettered(symbols: Symbols, node: Node) -> Node | None:
    has_letter = type(node) is cp.Constant and node.size > 1 and symbols.has_spare_letter(node)
    return Lettered(node.value) if has_letter else None


@dataclass
class _Builder:
    """Fills in a Lagrangian by walking its problem. `symbols` knows which letters are still free.

    Some unknowns have their square completed once, at the end. `matrices` collects the P of each of their terms xᵀPx.
    Those that are `definite` may have any P, and those that are `squared` a multiple of the identity.
    """

    L: Lagrangian
    symbols: Symbols
    definite: set[Hashable] = field(default_factory=set)
    squared: set[Hashable] = field(default_factory=set)
    matrices: dict[Hashable, tuple[cp.Expression, list[tuple[cp.Expression, bool]]]] = field(default_factory=dict)

    def build(self) -> Lagrangian:
        L = self.L
        for node in walk(L.f.roots):
            if is_leaf(node) or isinstance(node, PartialProblem):
                with self._blaming(node):
                    _require_dualisable(node)
        self.definite = squares.strictly_convex_unknowns(L.sense * L.folded.objective)
        self.squared = squares.squared_unknowns([L.folded.objective, *L.folded.constraints.values()])
        for key, constraint in L.folded.constraints.items():
            self._constrain(key, constraint, origin_of(L.f, L.folded.keys[key]))
        for unknowns in self.definite, self.squared:  # where no constraint has a square, each term keeps its tangent
            unknowns.intersection_update(self.matrices)
        self._add(L.folded.objective, cp.Constant(float(L.sense)), ())
        for x, terms in self.matrices.values():
            self._complete_square(x, terms)
        for x in L.folded.variables(L.f):
            self._slope_of(x)
        return L

    def _constrain(self, key: str, constraint: cp.Constraint, origin: object) -> str:
        """Add a constraint times its multiplier, and return its key, which is made longer if it is taken."""
        L, scope = self.L, tuple(free_indices(constraint))
        key, kept = free_key(key, L.multipliers), len(L.kept)
        with self._blaming(constraint):
            found = cones.multiplier(constraint, partial(self._new, scope))
        # Margins that are stated as equalities keep the sign of the usual inequality, so that w = Σαᵢyᵢxᵢ.
        if len(L.kept) > kept and not found.conditions and (scope or constraint.size > 1):
            found = replace(found, sign=-1)
        L.multipliers[key], L.origins[key] = found, origin
        self._require(key, found.conditions, origin, scope)
        for u, side in found.pairs:
            self._add(side, found.sign * u, scope)
        return key

    def _require(self, key: str, conditions: list[cp.Constraint], origin: object, scope: Scope) -> None:
        """Add conditions on dual variables."""
        for condition in conditions:
            if scope and isinstance(condition, Inequality) and condition.size == 1:  # so that αᵢ ≥ 0 becomes α ≥ 0
                condition = Inequality(*map(rewriting.only_entry, condition.args))
            name = free_key(key, self.L.conditions)
            self.L.conditions[name], self.L.origins[name] = for_all(condition, scope), origin

    def _add(self, node: Node, g: cp.Expression, scope: Scope) -> None:
        """Add ⟨g, node⟩ to the Lagrangian, summed over the scope. This is the walk."""
        # An index that the node does not have is summed over at once: Σᵢ λᵢx is (Σᵢ λᵢ)x.
        g = summed(g, [i for i in scope if not depends_on(node, i)])
        scope = tuple(i for i in scope if depends_on(node, i))
        if not node.variables():
            if isinstance(node, cp.reshape) and node.size == 1:  # a number in a block matrix, which may be 0
                node, g = rewriting.only_entry(node), termwise(g, rewriting.only_entry)
            term = termwise(node, lambda c: termwise(g, lambda weight: inner(c, weight, node.shape)))
            self.L.constant += split(summed(term, scope))
        elif isinstance(node, cp.Variable):
            self._slope_of(node).extend(split(g))
        elif isinstance(node, Total | Stacked | Member):
            self._add_loop(node, g, scope)
        elif (other := rewriting.row_by_row(node)) is not None:
            self._add(other, g, scope)
        elif g.variables() and (other := rewriting.multiplied_out(node)) is not None:
            self.L.multiplied_out.append(Equality(node, other))
            self._add(other, g, scope)
        elif isinstance(node, AffAtom):
            for place in operands(node):
                with self._blaming(node):
                    weight = termwise(g, partial(adjoint, node, place))
                self._add(node.args[place], weight, scope)
        elif (other := rewriting.plainer(node)) is not None:
            self._add(other, spread(g, ()), scope)
        elif not (self._collect_square(node, g, scope) or self._add_tangents(node, g, scope)):
            self._restate(node, g, scope)

    def _add_loop(self, node: Node, g: cp.Expression, scope: Scope) -> None:
        """The adjoints of the indexed atoms: Σᵢ ⟨gᵢ, xᵢ⟩ is ⟨[gᵢ]ᵢ, x⟩, and the other way round."""
        x, i = node.args
        if isinstance(node, Member):
            weights = termwise(g, lambda part: stacked(spread(part, node.shape), i))
            self._add(x, weights, tuple(other for other in scope if other is not i))
            return
        if isinstance(node, Stacked):
            g = termwise(g, lambda part: member(part, i) if part.shape else part)
        self._add(x, g, (*scope, i))

    def _slope_of(self, x: cp.Variable) -> list[Piece]:
        """What x has collected. When x is first met, attributes such as nonneg=True get their multipliers."""
        if x not in self.L.slopes:
            self.L.slopes[x] = []
            for attribute, constraint in attribute_constraints(x).items():
                if not (attribute == "PSD" and self._has_log_det(x)):
                    key = f"{name}_{attribute}" if (name := given_name(x)) else attribute
                    self._constrain(key, constraint, (x, attribute))
        return self.L.slopes[x]

    def _has_log_det(self, x: cp.Variable) -> bool:
        """Whether log det x is a term of the objective. Its domain then says that x ⪰ 0."""
        return any(type(body) is cp.log_det and body.args[0] is x for _, body in split(self.L.folded.objective))

    def _collect_square(self, atom: Node, g: cp.Expression, scope: Scope) -> bool:
        """Multiply out a quadratic term of an unknown whose square is completed at the end. False for any other."""
        square = squares.as_square(atom) if g.size == 1 and split(g) else None
        if square is None or square.unknown not in (self.definite if square.P.shape else self.definite | self.squared):
            return False
        g, (_, terms) = spread(g, ()), self.matrices.setdefault(square.unknown, (square.x, []))
        terms.append((summed(times(g, square.P), scope), bool(square.P.shape)))
        self._add(square.rest, g, scope)
        return True

    def _complete_square(self, x: cp.Expression, terms: list[tuple[cp.Expression, bool]]) -> None:
        """Add xᵀP(λ)x by its one tangent, whose slope is u = 2P(λ)x."""
        u = self._new((), x)
        atom, weight, conjugate = squares.added_up(x, terms, u)
        self.L.tangents.append(Tangents(atom, weight, [x], [u], conjugate, ()))
        self.L.completed.add(u)
        self.L.constant += split(-conjugate.penalty)
        self._add(x, u, ())

    def _add_tangents(self, atom: Node, g: cp.Expression, scope: Scope) -> bool:
        """Add a curved atom by its conjugate. False if no rule covers it."""
        rule = conjugates.rule.get(type(atom))
        if type(atom) is cp.QuadForm and not self.symbols.vocabulary.is_indexed(atom.args[0].shape):
            rule = conjugates.definite_form  # a Gram matrix is never inverted
        if rule is None:
            return False
        if not split(g):  # a term with weight 0 counts only through its domain
            for limit in atom.domain:
                if limit.variables():
                    self._constrain("domain", limit, "domain")
            return True

        # max(0, z)² is taken as z² with a slope u ≥ 0, so the squared hinge has one new variable and not three.
        inside = rewriting.positive_part_of(atom.args[0]) if isinstance(atom, conjugates.EVEN) else None
        node = atom if inside is None else atom.copy([inside, *atom.args[1:]])
        first = len(self.L.variables)
        with self._blaming(atom):
            found = rule(node, g if atom.is_atom_convex() else tidy(-g), partial(self._new, scope))
        if found is None:
            return False
        arguments = found.arguments or node.args
        pairs = list(zip(found.slopes, arguments, strict=False))
        if inside is None:
            # ⟨u, z⟩ must stay convex, so a convex argument needs u ≥ 0, and a concave one u ≤ 0.
            signs = [u >= 0 if z.is_convex() else u <= 0 for u, z in pairs if not (found.is_signed or z.is_affine())]
        else:
            signs = [u >= 0 for u in found.slopes]
            found = replace(found, reached=substitute(found.reached, {inside.id: atom.args[0]}))
        found = replace(found, conditions=signs + found.conditions)

        self.L.tangents.append(Tangents(atom, g, arguments, self.L.variables[first:], found, scope))
        self._require(atom_name(atom), found.conditions, atom, scope)
        self.L.constant += split(summed(-found.penalty, scope))
        for u, z in pairs:
            self._add(z, termwise(u, lambda part, z=z: gather(part, part.shape, z.shape)), scope)  # type: ignore[misc]
        return True

    def _restate(self, atom: Node, g: cp.Expression, scope: Scope) -> None:
        """Put cvxpy's own cone form in place of the atom: new variables, constraints on them, and a value.

        That form takes only affine arguments, so a curved argument is first bounded by a new variable.
        """
        for known, value, _ in self.L.restated:
            if known is atom:  # it stands twice, and has one set of new variables
                return self._add(value, g, ())
        with self._blaming(atom):
            if type(atom) not in CANON_METHODS or isinstance(atom, SuppFuncAtom):
                raise NotImplementedError("cvxpy gives no cone form for it")
            if has_loop(atom):
                raise NotImplementedError("its cone form takes no index")
        arguments = [z if isinstance(z, cp.Constraint) or z.is_affine() else cp.Variable(z.shape) for z in atom.args]
        value, constraints = CANON_METHODS[type(atom)](atom, arguments)
        value = spread(cp.Expression.cast_to_const(value), atom.shape)
        # cvxpy asks for A = Aᵀ wherever it cannot see that this holds already.
        constraints = [c for c in constraints if not (isinstance(c, Equality) and are_equal(*c.args))]
        constraints += [
            t >= z if z.is_convex() else t <= z for t, z in zip(arguments, atom.args, strict=True) if t is not z
        ]
        new = {x for e in [value, *constraints] for x in e.variables()}.difference(atom.variables())
        self.L.brought_in |= dict.fromkeys(new, atom)
        keyed = {self._constrain(atom_name(atom), each, atom): each for each in constraints}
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
        """A dual variable that multiplies the expression `like`. In a loop, it is the member of one."""
        shape = like.shape if shape is None else shape
        own = tuple(length for length in shape if length > 1) if scope else shape
        if scope and (symmetric or len(scope) + len(own) > 2):
            raise NotImplementedError("it needs a matrix for each index")
        usual = self.symbols.vocabulary.multiplier_names(like)
        name = next(
            filter(self.symbols.is_free, chain(usual, self._names(like, names or _slope_names(like, shape), scope)))
        )
        u = cp.Variable((*(i.length for i in scope), *own), name=self.symbols.claim(name), symmetric=symmetric)
        self.L.variables.append(u)
        if part := next((each for each in usual if each not in self.L.kept), None):
            self.L.kept[part] = u
        return spread(reduce(member, scope, u), shape)

    def _names(self, like: Node, names: Sequence[str], scope: Scope) -> Iterator[str]:
        """Names for a dual variable, the best first, and without end.

        In a problem that is written a line at a time, x[7] ≥ 0 gets μ₇, and the other lines get λ₁, λ₂, ….
        """
        first = names[0]
        if like.size == 1:
            bodies = [body for _, body in split(like)]
            if first == "lambda" and len(bodies) == 1:
                if isinstance(bodies[0], Member):
                    yield "mu"
                elif _is_entry(bodies[0]):
                    yield f"mu{bodies[0].key[0].start}"
            if not scope and (kind := {"lambda": Inequality, "nu": Equality}.get(first)):
                has_entries = like.is_affine() and any(map(_is_entry, walk([like])))
                if has_entries or self._single_lines[kind] > 2:
                    yield from (f"{first}{k}" for k in count(1))
        yield from names
        yield from (f"{first}{k}" for k in count(2))

    @cached_property
    def _single_lines(self) -> Counter[type]:
        """How many constraints of each type are on single numbers, and in no loop."""
        return Counter(type(each) for each in self.L.folded.roots[1:] if each.size == 1 and not free_indices(each))

    @contextmanager
    def _blaming(self, node: Node) -> Iterator[None]:
        """A rule gives its reason in a NotImplementedError. The user gets it with the term that it is about."""
        try:
            yield
        except NotImplementedError as reason:
            term = term_text(self.L.f, node)
            raise ModelError(f"This problem cannot be dualised because of {term}: {reason}.") from None


def _slope_names(like: Node, shape: Shape) -> tuple[str, ...]:
    """The slope of a tangent is u, or U for a matrix. That of the 0 in max(0, z) is in effect a multiplier μ."""
    if like.is_constant():
        return "mu", "eta"
    return ("U", "V") if len(shape) > 1 else ("u", "v", "z")


def _is_entry(node: Node) -> bool:
    """Whether this is one entry of a vector, such as x[7]."""
    return isinstance(node, index) and node.size == 1 and node.args[0].ndim == 1


def _require_dualisable(leaf: Node) -> None:
    if isinstance(leaf, PartialProblem):
        raise NotImplementedError("it is a problem inside the problem. State the two as one, over all their variables")
    if is_declared(leaf, "integer", "boolean"):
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
