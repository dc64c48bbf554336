"""From a problem to its Lagrangian, written as a function that is linear in the problem's variables.

Each expression is walked from its root, with its weight in the Lagrangian. An affine atom passes the weight on to its
arguments, a curved atom passes on a new variable, and a variable collects what reaches it. A problem that maximises
is treated as minimising the negative.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import chain, count

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.affine_atom import AffAtom
from cvxpy.atoms.affine.index import index
from cvxpy.constraints import Equality
from cvxpy.reductions.dcp2cone.canonicalizers import CANON_METHODS

from margins.convex.duality import cones, conjugates
from margins.convex.duality.adjoints import adjoint, operands
from margins.convex.duality.cones import Multiplier
from margins.convex.duality.conjugates import Conjugate
from margins.convex.duality.linear import (
    Piece,
    Shape,
    are_equal,
    each,
    gather,
    inner,
    join,
    split,
    spread,
    substitute,
    tidy,
)
from margins.convex.notation import term_text
from margins.convex.notation.symbols import given_name, is_leaf, spell
from margins.convex.notation.vocabulary import vocabulary_of
from margins.convex.statement import Statement
from margins.convex.trees import Node, constant_value, walk
from margins.errors import ModelError


@dataclass(frozen=True, eq=False)
class Tangents:
    """A curved `atom`, which has this `weight` in the Lagrangian, as a maximum over new `variables`."""

    atom: cp.Expression
    weight: cp.Expression
    arguments: list[cp.Expression]
    variables: list[cp.Variable]
    conjugate: Conjugate


@dataclass(eq=False)
class Lagrangian:
    """L = `constant` + Σ⟨slope, x⟩ over the primal's variables x, for dual variables that meet the `conditions`."""

    f: Statement
    constant: list[Piece] = field(default_factory=list)
    slopes: dict[cp.Variable, list[Piece]] = field(default_factory=dict)
    conditions: dict[str, cp.Constraint] = field(default_factory=dict)
    multipliers: dict[str, Multiplier] = field(default_factory=dict)
    tangents: list[Tangents] = field(default_factory=list)
    # Atoms that have no rule, each with the expression and the constraints that stand in for it.
    restated: list[tuple[cp.Expression, cp.Expression, dict[str, cp.Constraint]]] = field(default_factory=list)
    variables: list[cp.Variable] = field(default_factory=list)
    names: set[str] = field(default_factory=set)

    @classmethod
    def of(cls, f: Statement) -> "Lagrangian":
        L = cls(f)
        leaves = [node for node in walk([f.objective, *f.constraints.values()]) if is_leaf(node)]
        symbols = [leaf for leaf in leaves if leaf.size == 1 or not isinstance(leaf, cp.Constant)]
        L.names = {spell(name).text for leaf in symbols if (name := given_name(leaf))}
        for leaf in leaves:
            with L._naming(leaf):
                _require_real(leaf)
        for key, constraint in f.constraints.items():
            L._constrain(key, constraint)
        L._add(f.objective.args[0], cp.Constant(float(L.sense)))
        for x in f.problem.variables():
            L._slope_of(x)
        return L

    @property
    def sense(self) -> int:
        return 1 if isinstance(self.f.objective, cp.Minimize) else -1

    def stationarity(self) -> dict[cp.Variable, cp.Expression]:
        """For each of the primal's variables, what must be 0 if L is to have a least value."""
        order = dict.fromkeys([*self.f.problem.variables(), *self.slopes])
        return {x: tidy(cones.free_part(x, join(self.slopes[x]))) for x in order}

    def _constrain(self, key: str, constraint: cp.Constraint) -> str:
        """Add the constraint, and return its key, which is made longer if it is taken."""
        key = free_key(key, self.multipliers)
        with self._naming(constraint):
            found = self.multipliers[key] = cones.multiplier(constraint, self._new)
        self._require(key, found.conditions)
        for price, side in zip(found.variables, found.sides, strict=True):
            self._add(side, found.sign * price)
        return key

    def _require(self, key: str, conditions: list[cp.Constraint]) -> None:
        for condition in conditions:
            self.conditions[free_key(key, self.conditions)] = condition

    def _add(self, node: Node, g: cp.Expression) -> None:
        """Add ⟨g, node⟩ to the Lagrangian."""
        if not node.variables():
            self.constant += split(each(node, lambda c: each(g, lambda weight: inner(c, weight, node.shape))))
        elif isinstance(node, cp.Variable):
            self._slope_of(node).extend(split(g))
        elif isinstance(node, AffAtom):
            for place in operands(node):
                with self._naming(node):
                    weight = each(g, lambda part, place=place: adjoint(node, place, part))  # type: ignore[misc]
                self._add(node.args[place], weight)
        elif (plain := _plainer(node)) is not None:
            self._add(plain, spread(g, ()))
        elif not self._add_tangents(node, g):
            self._restate(node, g)

    def _slope_of(self, x: cp.Variable) -> list[Piece]:
        if x not in self.slopes:
            self.slopes[x] = []
            for attribute, constraint in cones.attribute_constraints(x).items():
                self._constrain(f"{name}_{attribute}" if (name := given_name(x)) else attribute, constraint)
        return self.slopes[x]

    def _add_tangents(self, atom: Node, g: cp.Expression) -> bool:
        rule = conjugates.RULES.get(type(atom))
        if rule is None:
            return False
        if not split(g):  # a term with weight 0 counts only through its domain
            for constraint in (limit for limit in atom.domain if limit.variables()):
                self._constrain("domain", constraint)
            return True
        inside = _positive_part_of(atom.args[0]) if isinstance(atom, conjugates.EVEN) else None
        node = atom if inside is None else atom.copy([inside, *atom.args[1:]])
        first = len(self.variables)
        found = rule(node, g if atom.is_atom_convex() else tidy(-g), self._new)
        if found is None:
            return False
        signs = [
            u >= 0 if inside is not None or z.is_convex() else u <= 0
            for u, z in zip(found.slopes, node.args, strict=False)
            if inside is not None or not (found.is_signed or z.is_affine())
        ]
        reached = found.reached if inside is None else [substitute(e, {inside.id: atom.args[0]}) for e in found.reached]
        found = replace(found, conditions=signs + found.conditions, reached=reached)
        self.tangents.append(Tangents(atom, g, node.args, self.variables[first:], found))
        self._require(_name_of(atom), found.conditions)
        self.constant += split(-found.penalty)
        for u, z in zip(found.slopes, node.args, strict=False):
            self._add(z, each(u, lambda part, z=z: gather(part, part.shape, z.shape)))  # type: ignore[misc]
        return True

    def _restate(self, atom: Node, g: cp.Expression) -> None:
        """Put cvxpy's own cone form in place of the atom. That form takes only affine arguments."""
        with self._naming(atom):
            if type(atom) not in CANON_METHODS or isinstance(atom, cp.atoms.suppfunc.SuppFuncAtom):
                raise NotImplementedError("cvxpy gives no cone form for it")
        arguments = [z if isinstance(z, cp.Constraint) or z.is_affine() else cp.Variable(z.shape) for z in atom.args]
        value, constraints = CANON_METHODS[type(atom)](atom, arguments)
        # cvxpy asks for A = Aᵀ wherever it cannot see that this holds already.
        constraints = [c for c in constraints if not (isinstance(c, Equality) and are_equal(*c.args))]
        links = [t >= z if z.is_convex() else t <= z for t, z in zip(arguments, atom.args, strict=True) if t is not z]
        value = spread(cp.Expression.cast_to_const(value), atom.shape)
        keyed = {self._constrain(_name_of(atom), constraint): constraint for constraint in [*constraints, *links]}
        self.restated.append((atom, value, keyed))
        self._add(value, g)

    def _new(
        self, like: cp.Expression, shape: Shape | None = None, names: Sequence[str] = (), symmetric: bool = False
    ) -> cp.Variable:
        """A dual variable for this expression."""
        shape = like.shape if shape is None else shape
        names = names or (("mu", "eta") if like.is_constant() else ("U", "V") if len(shape) > 1 else ("u", "v"))
        usual = vocabulary_of(self.f).multiplier_name(like)
        numbered = (f"{names[0]}{k}" for k in count(2))
        choices = chain([usual] if usual else [], self._numbered(like, names[0]), names, numbered)
        name = next(name for name in choices if spell(name).text not in self.names)
        self.names.add(spell(name).text)
        self.variables.append(cp.Variable(shape, name=name, symmetric=symmetric))
        return self.variables[-1]

    def _numbered(self, like: Node, name: str) -> Iterator[str]:
        """Names for a problem that is written a line at a time: μ₇ for x[7] ≥ 0, and else λ₁, λ₂, …."""
        if like.size > 1 or not like.is_affine():
            return
        (_, body), *others = split(like) or [Piece(0, like)]
        if name == "lambda" and not others and _is_entry(body):
            yield f"mu{body.key[0].start}"
        if name in ("lambda", "nu") and any(map(_is_entry, walk([like]))):
            yield from (f"{name}{k}" for k in count(1))

    @contextmanager
    def _naming(self, node: Node) -> Iterator[None]:
        try:
            yield
        except NotImplementedError as reason:
            raise ModelError(
                f"This problem cannot be dualised because of {term_text(self.f, node)}: {reason}."
            ) from None


def free_key(key: str, taken: dict[str, object] | dict[str, Multiplier]) -> str:
    return next(name for name in chain([key], (f"{key}_{k}" for k in count(2))) if name not in taken)


def _require_real(leaf: Node) -> None:
    if isinstance(leaf, cp.Variable) and (leaf.attributes["integer"] or leaf.attributes["boolean"]):
        raise NotImplementedError(
            "it takes only whole numbers, so the problem is not convex and a dual would not reach its value. "
            "Leave out integer=True or boolean=True to get the dual of the relaxation"
        )
    if leaf.is_complex():
        raise NotImplementedError("it is complex. Write its real and imaginary parts as two arrays")
    if isinstance(leaf, cp.Constant) and isinstance(leaf.value, np.ndarray | np.generic) and np.isinf(leaf.value).any():
        raise NotImplementedError("it is not finite. Leave out the bounds that are infinite")


def _is_entry(node: Node) -> bool:
    return isinstance(node, index) and node.size == 1 and node.args[0].ndim == 1


def _name_of(atom: Node) -> str:
    return type(atom).__name__.removesuffix("Approx").removesuffix("Atom").lower()


def _plainer(atom: Node) -> cp.Expression | None:
    """‖z‖² is one term, not two. So is the 1-norm of a column, which cvxpy states as the largest of one number."""
    z = atom.args[0]
    if z.size == 1 and isinstance(atom, cp.max | cp.min):
        return z
    if z.size == 1 and isinstance(atom, cp.Power) and atom.p.value == 2 and isinstance(z, cp.Pnorm) and z.p == 2:
        return cp.sum_squares(z.args[0])
    return None


def _positive_part_of(node: Node) -> cp.Expression | None:
    """z, if this is max(z, 0)."""
    if isinstance(node, cp.maximum) and len(node.args) == 2:
        for z, other in (node.args, node.args[::-1]):
            if (
                z.variables()
                and z.shape == node.shape
                and not other.parameters()
                and np.all(constant_value(other) == 0)
            ):
                return z
    return None
