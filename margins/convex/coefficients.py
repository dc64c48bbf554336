"""A whole problem as a table of coefficients, read from its expressions without compiling them.

Every number in a variable is a column of the table. So is every number in the value of a curved atom, such as a norm or
a maximum. What is left is affine: the objective, the constraints and the atoms' arguments. These are the table's parts,
and each number in a part is an entry, or line, of the table. For example,

    minimise  ½w² + 3·max(1 − 2w − b, 0)   subject to   b ≤ 5

has two variables and two atoms, and so four columns:

    entry  part                 w    b   w²  max   constant
      0    the objective                  ½    3
      1    the argument of w²   1
      2    that of max         −2   −1                 1
      3    the constraint           −1                 5      which is at least 0

However the problem is spelt, its meaning is in these numbers. Entry 2 has a multiple of the row x = 2 on the column w,
so it holds that row's score. cvxpy's own compiler gives such numbers too, but it is far slower and loses the atoms.
"""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from enum import IntEnum
from math import prod
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine, Block, added, stacked
from margins.convex.arrays import Array, Indices
from margins.convex.internals import (
    AddExpression,
    Atom,
    Concatenate,
    DivExpression,
    Equality,
    Hstack,
    Leaf,
    MulExpression,
    NegExpression,
    NonNeg,
    Promote,
    Sum,
    Vstack,
    Wrap,
    Zero,
    diag_mat,
    diag_vec,
    index,
    special_index,
)
from margins.convex.statement import Statement
from margins.convex.trees import (
    ORDER_RELATIONS,
    Node,
    Shape,
    declared_attributes,
    declared_limits,
    evaluate,
    settings_of,
)

# Atoms that only move their arguments' numbers about, or put zeros among them.
_REARRANGING = (
    index, special_index, cp.reshape, cp.transpose, cp.broadcast_to, Hstack, Vstack, Concatenate, diag_vec, diag_mat,
    cp.upper_tri,
)  # fmt: skip
_LIMITING = {"nonneg", "pos", "nonpos", "neg", "bounds"}  # the attributes that only bound a variable's entries
ROUNDING = 1e-14  # two coefficients that differ by less, relatively, are the same number computed in two ways


class Place(IntEnum):
    """Where an entry stands. The objective is entry 0, and is minimised."""

    OBJECTIVE = 0
    AT_LEAST_ZERO = 1
    ZERO = 2
    ARGUMENT = 3  # of an atom or a cone


class NotReal(ValueError):
    """The problem has complex numbers, which the table does not hold."""


@dataclass(eq=False, slots=True)
class Part:
    """One affine expression of the problem: the objective, a constraint, a variable's bound or an atom's argument.

    Its `owner` is that objective, constraint, variable or atom, and `key` is a constraint's name. It takes the `size`
    entries from `start` on. `direction` is 1 where the problem gains from a larger entry, −1 where it gains from a
    smaller one, and otherwise 0.

    The first part of a curved `atom` also speaks for the atom. It has the slice of `columns` that hold its value, and a
    list of its `arguments`: each is a part, or numbers, or None if it cannot be read.
    """

    owner: Node
    key: str | None
    place: Place
    direction: int
    shape: Shape
    start: int
    size: int
    entries: slice
    position: int = 0  # which of its owner's arguments it is
    atom: Node = None
    columns: Any = None
    arguments: Any = None


class CoefficientTable:
    """The coefficients of a stated problem: `affine` has an entry for each line of the table.

    Of its `width` columns, the first `own_width` are the variables', in the order in which they were made.
    `columns_of` has them by the variable's id. The rest belong to the atoms in `curves`, inner atoms first.

    For each entry, `part_of` is the position of its part in `parts`, and `place` and `direction` are that part's.
    `sense` is −1 if the objective was maximised, and has been negated. `restricted` lists the variables with an
    attribute that is no bound, such as integer or PSD.
    """

    def __init__(self, f: Statement) -> None:
        self.statement = f
        self.variables = f.problem.variables()
        self.columns_of: dict[int, Indices] = {}
        self.width = 0
        for variable in sorted(self.variables, key=lambda each: each.id):
            self.columns_of[variable.id] = np.arange(self.width, self.width + variable.size)
            self.width += variable.size
        self.own_width = self.width
        self.parts: list[Part] = []
        self.curves: list[Part] = []
        self.restricted = [x for x in self.variables if set(declared_attributes(x)) - _LIMITING]
        self._affines: list[Affine] = []
        self._known: dict[int, tuple[Node, Any]] = {}

        # Entry 0 is kept for the objective before it is read, since reading it adds the parts of its atoms.
        self.sense = 1.0 if isinstance(f.objective, cp.Minimize) else -1.0
        self._add(f.objective, None, Place.OBJECTIVE, -1, (), Affine(np.zeros(1)))
        (objective,) = f.objective.args
        self._affines[0] = self._affine(objective, objective.shape).scaled(self.sense)
        for key, constraint in f.constraints.items():
            self._add_constraint(key, constraint)
        for variable in filter(declared_attributes, self.variables):
            self._add_limits(variable)

        self.affine = stacked(self._affines)
        del self._affines, self._known
        self.part_of = np.repeat(np.arange(len(self.parts)), [part.size for part in self.parts])
        self.place = np.array([part.place for part in self.parts], np.int8)[self.part_of]
        self.direction = np.array([part.direction for part in self.parts], np.int8)[self.part_of]

    def owner_of(self, column: int) -> Node:
        """The variable or the atom that a column belongs to."""
        if column >= self.own_width:
            return next(curve.atom for curve in self.curves if column < curve.columns.stop)
        return next(each for each in self.variables if 0 <= column - self.columns_of[each.id][0] < each.size)

    def point(self, values: Mapping[int, Any]) -> Array:
        """A value for every column, from the variables' values by id. An atom that cannot be read has NaN."""
        point = np.full(self.width, np.nan)
        for variable in self.variables:
            point[self.columns_of[variable.id]] = np.ravel(values[variable.id])
        for curve in self.curves:
            if curve.arguments[0] is not None:
                point[curve.columns] = np.ravel(evaluate(curve.atom, values))
        return point

    def _add(
        self,
        owner: Node,
        key: str | None,
        place: Place,
        direction: int,
        shape: Shape,
        affine: Affine,
        position: int = 0,
    ) -> Part:
        """A new part, after the last."""
        start = self.parts[-1].entries.stop if self.parts else 0
        size = len(affine)
        part = Part(owner, key, place, direction, shape, start, size, slice(start, start + size), position)
        self.parts.append(part)
        self._affines.append(affine)
        return part

    def _add_constraint(self, key: str, constraint: cp.Constraint) -> None:
        """A part for a constraint, or one for each argument of a cone.

        With these signs, the Lagrangian is the objective less each entry times cvxpy's multiplier.
        """
        if not isinstance(constraint, ORDER_RELATIONS):
            for k, argument in enumerate(constraint.args):
                is_radius = isinstance(constraint, cp.SOC) and k == 0
                entries = self._affine(argument, argument.shape)
                self._add(constraint, key, Place.ARGUMENT, int(is_radius), argument.shape, entries, k)
            return
        shape = constraint.shape
        left, *right = (self._affine(side, shape) for side in constraint.args)
        entries = left if isinstance(constraint, NonNeg) else added([left.scaled(-1.0), *right])
        if isinstance(constraint, Equality | Zero):
            self._add(constraint, key, Place.ZERO, 0, shape, entries)
        else:
            self._add(constraint, key, Place.AT_LEAST_ZERO, 1, shape, entries)

    def _add_limits(self, variable: cp.Variable) -> None:
        """A part for each bound that the variable's attributes set, as nonneg=True does."""
        for _, sign, bound in declared_limits(variable):
            limit = in_shape(self._read(bound), variable.shape).ravel()
            finite = np.flatnonzero(np.isfinite(limit))
            entries = Affine.of_columns(self.columns_of[variable.id][finite])
            entries.constant = -limit[finite]
            self._add(variable, None, Place.AT_LEAST_ZERO, 1, finite.shape, entries.scaled(sign))

    def _affine(self, node: Node, shape: Shape) -> Affine:
        """The node's entries, broadcast to a shape, in NumPy's order."""
        found = self._read(node)
        if not isinstance(found, Affine):
            return Affine(in_shape(found, shape).ravel())
        if node.shape == shape:
            return found
        return found.taken(np.broadcast_to(np.arange(node.size).reshape(node.shape), shape).ravel())

    def _read(self, node: Node) -> Any:
        """An Affine or, if the node has no variables, its numbers. A node that stands twice is read once."""
        if id(node) not in self._known:
            self._known[id(node)] = node, self._read_anew(node)  # the node is kept, so that its id is not used again
        return self._known[id(node)][1]

    def _read_anew(self, node: Node) -> Any:
        """One rule for each linear operation. Any other atom gets columns of its own."""
        if isinstance(node, Leaf):
            if node.is_complex():
                raise NotReal
            return Affine.of_columns(self.columns_of[node.id]) if isinstance(node, cp.Variable) else node.value
        if not isinstance(node, Atom):  # such as an indicator
            return self._curve(node, node, [None])
        shape = node.shape
        arguments = [self._read(argument) for argument in node.args]
        varies = [isinstance(argument, Affine) for argument in arguments]
        if not any(varies):
            numbers = arguments[0] if isinstance(node, Promote) else node.numeric(arguments)
            return numbers if sp.issparse(numbers) and numbers.shape == shape else in_shape(numbers, shape)
        first = node.args[0]
        if isinstance(node, AddExpression):
            return added([self._affine(argument, shape) for argument in node.args])
        if isinstance(node, NegExpression):
            return arguments[0].scaled(-1.0)
        if isinstance(node, Promote | Wrap):
            return self._affine(first, shape)
        if isinstance(node, DivExpression) and not varies[1]:
            return self._affine(first, shape).scaled(1 / in_shape(arguments[1], shape).ravel())
        if isinstance(node, cp.multiply) and not all(varies):
            k = varies.index(True)
            return self._affine(node.args[k], shape).scaled(in_shape(arguments[1 - k], shape).ravel())
        if type(node) is MulExpression and not all(varies) and {each.ndim for each in node.args} <= {1, 2}:
            return _product(arguments[0], arguments[1], first.shape[-1])
        if isinstance(node, Sum):
            kept = np.sum(np.empty(first.shape, dtype=bool), axis=node.axis, keepdims=True).shape
            targets = np.broadcast_to(np.arange(node.size).reshape(kept), first.shape)
            return arguments[0].summed(targets.ravel(), node.size)
        if isinstance(node, cp.norm1) and node.size == 1 < first.size:  # as Σ|zᵢ|, so that each term has a column
            return self._curve(node, cp.abs(first), arguments).summed(np.zeros(first.size, np.intp), 1)
        if isinstance(node, _REARRANGING):
            return self._rearranged(node)
        return self._curve(node, node, arguments)

    def _rearranged(self, node: Node) -> Affine:
        """The atom is applied to the entries' numbers, from 1 on, which shows where each goes. 0 stands for a zero."""
        sources, numbers, count = [], [], 0
        for argument in node.args:
            sources.append(self._affine(argument, argument.shape))
            numbers.append(count + 1 + np.arange(argument.size).reshape(argument.shape))
            count += argument.size
        chosen = in_shape(node.numeric(numbers), node.shape).ravel().astype(np.intp) - 1
        if (chosen < 0).any():
            sources.append(Affine(np.zeros(1)))
            chosen[chosen < 0] = count
        return stacked(sources).taken(chosen)

    def _curve(self, owner: Node, atom: Node, arguments: list[Any]) -> Affine:
        """New columns for an atom's value. Each of its `arguments` that holds a variable is replaced by a new part."""
        first = len(self.parts)
        for k, argument in enumerate(arguments):
            if isinstance(argument, Affine):
                # In a convex problem nothing is gained by raising a convex atom, or by lowering a concave one.
                gain = int(atom.is_atom_concave()) - int(atom.is_atom_convex())
                direction = gain * (int(atom.is_incr(k)) - int(atom.is_decr(k)))
                arguments[k] = self._add(owner, None, Place.ARGUMENT, direction, atom.args[k].shape, argument, k)
            elif argument is None:
                self._add(owner, None, Place.ARGUMENT, 0, (0,), Affine(np.zeros(0)))
        start = self.width
        self.width += atom.size
        curve = self.parts[first]
        curve.atom, curve.columns, curve.arguments = atom, slice(start, self.width), arguments
        self.curves.append(curve)
        return Affine.of_columns(np.arange(start, self.width))


def in_shape(numbers: Any, shape: Shape) -> Array:
    """The numbers as a dense array of a node's shape, which cvxpy's may lack: upper_tri's (k, 1) comes as (k,)."""
    dense = np.asarray(numbers.toarray() if sp.issparse(numbers) else numbers, dtype=float)
    return dense.reshape(shape) if dense.size == prod(shape) else np.broadcast_to(dense, shape)


def _product(left: Any, right: Any, inner: int) -> Affine:
    """left @ right, where one of them is numbers, and `inner` is the length that they share."""
    is_on_left = isinstance(left, Affine)
    numbers = right if is_on_left else left
    A = numbers.reshape((inner, -1) if is_on_left else (-1, inner))
    A = sp.csr_array(A) if sp.issparse(A) else np.asarray(A, float)
    if is_on_left:
        rows = np.arange(len(left)).reshape(-1, inner)
        return stacked([left.taken(row).multiplied(A.T) for row in rows])
    columns = np.arange(len(right)).reshape(inner, -1).T
    by_column = stacked([right.taken(column).multiplied(A) for column in columns])
    return by_column.taken(np.arange(len(by_column)).reshape(len(columns), -1).T.ravel())


def are_close(a: Any, b: Any, rounding: float = ROUNDING) -> bool:
    """Whether two arrays agree entry by entry, but for rounding."""
    return bool(np.all((a == b) | (np.abs(a - b) <= rounding * np.abs(b))))


def same_problem(first: Statement, second: Statement) -> bool:
    """Whether two statements have the same variables, atoms and coefficients."""
    try:
        tables = CoefficientTable(first), CoefficientTable(second)
    except NotReal:
        return False
    if not _same(*map(_outline, tables)):
        return False
    ours, theirs = (table.affine for table in tables)
    # Two tables that are laid out alike are compared as they stand, which spares listing the numbers of X.
    return _same(ours, theirs) or _same(ours.flattened(), theirs.flattened())


def _outline(table: CoefficientTable) -> list[Any]:
    """All that a table says, but for the coefficients of its entries."""
    variables = [(each.shape, table.columns_of[each.id], declared_attributes(each)) for each in table.variables]
    parts = [(part.key, part.place, part.shape, _settings(part.owner)) for part in table.parts]
    # An argument that cannot be read becomes NaN, which is equal to nothing.
    fixed = [np.nan if x is None else x for curve in table.curves for x in curve.arguments if not isinstance(x, Part)]
    return [table.sense, variables, parts, fixed]


def _settings(owner: Node) -> list[Any]:
    """The class of a part's owner, and what it was given beside its arguments, such as an axis or a power."""
    data = settings_of(owner) if isinstance(owner, Atom | cp.Constraint) else []
    return [type(owner), *(each.value if isinstance(each, cp.Expression) else each for each in data)]


def _same(a: Any, b: Any) -> bool:
    """Whether two nested lists, or two affine vectors, are equal but for rounding in their numbers."""
    if isinstance(a, Affine | Block):
        return all(_same(getattr(a, each.name), getattr(b, each.name)) for each in fields(a))
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    if sp.issparse(a) and sp.issparse(b):
        return a.shape == b.shape and not (abs(a - b) > ROUNDING * abs(b)).sum()
    a, b = (each.toarray() if sp.issparse(each) else each for each in (a, b))
    if isinstance(a, np.ndarray | float) or isinstance(b, np.ndarray | float):
        return np.shape(a) == np.shape(b) and (np.array_equal(a, b) or are_close(a * 1.0, b * 1.0))
    return bool(a == b)
