"""A whole problem as a table of coefficients, read from its expressions without compiling them.

Every entry of every variable is a column. So is every entry of a curved atom, such as a norm or a maximum. What is left
is affine: the objective, the constraints and the atoms' arguments. These are the table's parts, with an entry each.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine, added, stacked
from margins.convex.arrays import Array, Indices
from margins.convex.internals import (
    AddExpression,
    Atom,
    Concatenate,
    DivExpression,
    Equality,
    Hstack,
    Inequality,
    Leaf,
    MulExpression,
    NegExpression,
    NonNeg,
    NonPos,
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
from margins.convex.trees import Node, declared_attributes, evaluate

_REARRANGING = (
    index, special_index, cp.reshape, cp.transpose, cp.broadcast_to, Hstack, Vstack, Concatenate, diag_vec, diag_mat
)  # fmt: skip
_SIGNS = {"nonneg": 1.0, "pos": 1.0, "nonpos": -1.0, "neg": -1.0}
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
    """The `owner` is an objective, constraint, atom or variable, and `key` a constraint's name.

    `direction` is 1 where the problem gains from a larger entry, −1 where it gains from a smaller one, and otherwise 0.
    """

    owner: Node
    key: str | None
    place: Place
    direction: int
    start: int
    shape: tuple[int, ...]
    size: int
    position: int = 0  # which of its owner's arguments it is

    @property
    def entries(self) -> slice:
        return slice(self.start, self.start + self.size)


@dataclass(eq=False, slots=True)
class Curve:
    """An atom that has columns of its own. Each argument is a part, or numbers. One that cannot be read is None."""

    atom: Node
    columns: slice
    arguments: list[Any]


class Table:
    """The first `own_width` columns are the variables', in the order in which they were made; the rest are atoms'.

    `restricted` lists the variables with an attribute that is no bound, such as integer or PSD.
    """

    def __init__(self, f: Statement) -> None:
        self.statement, self.variables = f, f.problem.variables()
        self.columns_of: dict[int, Indices] = {}
        self.width = self._height = 0
        for variable in sorted(self.variables, key=lambda each: each.id):
            self.columns_of[variable.id] = np.arange(self.width, self.width + variable.size)
            self.width += variable.size
        self.own_width = self.width
        self.parts: list[Part] = []
        self.curves: list[Curve] = []
        self.restricted: list[cp.Variable] = []
        self._affines: list[Affine] = []
        self._known: dict[int, tuple[Node, Any]] = {}
        self.sense = 1.0 if isinstance(f.objective, cp.Minimize) else -1.0
        self._add(f.objective, None, Place.OBJECTIVE, -1, (), Affine.of_numbers(np.zeros(1)))
        self._affines[0] = self._affine(f.objective.args[0], ()).scaled(self.sense)
        for key, constraint in f.constraints.items():
            self._add_constraint(key, constraint)
        for variable in self.variables:
            self._add_attributes(variable)
        self.affine = stacked(self._affines)
        del self._affines, self._known

    @cached_property
    def part_of(self) -> Indices:
        """For each entry, its part's position."""
        return np.repeat(np.arange(len(self.parts)), [part.size for part in self.parts])

    @cached_property
    def place(self) -> Indices:
        return np.array([part.place for part in self.parts], dtype=np.intp)[self.part_of]

    @cached_property
    def direction(self) -> Indices:
        return np.array([part.direction for part in self.parts], dtype=np.intp)[self.part_of]

    def owner_of(self, column: int) -> Node:
        """The variable or the atom that a column belongs to."""
        if column >= self.own_width:
            return next(curve.atom for curve in self.curves if curve.columns.start <= column < curve.columns.stop)
        return next(each for each in self.variables if 0 <= column - self.columns_of[each.id][0] < each.size)

    def point(self, values: Mapping[int, Any]) -> Array:
        """A value for every column, from the variables' values by id."""
        point = np.zeros(self.width)
        for variable in self.variables:
            point[self.columns_of[variable.id]] = np.ravel(values[variable.id])
        for curve in self.curves:
            readable = all(argument is not None for argument in curve.arguments)
            point[curve.columns] = np.ravel(evaluate(curve.atom, values)) if readable else np.nan
        return point

    def _add(self, owner: Node, key: str | None, place: Place, direction: int, shape: Any, affine: Affine) -> Part:
        self.parts.append(Part(owner, key, place, direction, self._height, shape, len(affine)))
        self._affines.append(affine)
        self._height += len(affine)
        return self.parts[-1]

    def _add_constraint(self, key: str, constraint: cp.Constraint) -> None:
        """With these signs, the Lagrangian is the objective less each entry times cvxpy's multiplier."""
        if not isinstance(constraint, Inequality | Equality | NonNeg | NonPos | Zero):
            for k, argument in enumerate(constraint.args):
                rises = int(isinstance(constraint, cp.SOC) and k == 0)
                entries = self._affine(argument, argument.shape)
                self._add(constraint, key, Place.ARGUMENT, rises, argument.shape, entries).position = k
            return
        shape = constraint.shape
        sides = [self._affine(side, shape) for side in constraint.args]
        entries = sides[0] if isinstance(constraint, NonNeg) else added([sides[0].scaled(-1.0), *sides[1:]])
        is_equality = isinstance(constraint, Equality | Zero)
        place = Place.ZERO if is_equality else Place.AT_LEAST_ZERO
        self._add(constraint, key, place, int(not is_equality), shape, entries)

    def _add_attributes(self, variable: cp.Variable) -> None:
        for name in declared_attributes(variable):
            bounds = [(_SIGNS[name], 0.0)] if name in _SIGNS else []
            if name == "bounds":
                bounds = list(zip((1.0, -1.0), variable.bounds, strict=True))
            if not bounds:
                self.restricted.append(variable)
            for sign, bound in bounds:
                limit = _spread(self._read(bound) if isinstance(bound, cp.Expression) else bound, variable.shape)
                finite = np.flatnonzero(np.isfinite(limit))
                entries = Affine.of_columns(self.columns_of[variable.id][finite])
                entries.constant = -limit[finite]
                self._add(variable, None, Place.AT_LEAST_ZERO, 1, finite.shape, entries.scaled(sign))

    def _affine(self, node: Node, shape: tuple[int, ...]) -> Affine:
        """The node's entries, broadcast to a shape, in NumPy's order."""
        found = self._read(node)
        if not isinstance(found, Affine):
            return Affine.of_numbers(_spread(found, shape))
        if node.shape == shape:
            return found
        return found.taken(np.broadcast_to(np.arange(node.size).reshape(node.shape), shape).ravel())

    def _read(self, node: Node) -> Any:
        """An Affine or, if the node has no variables, its numbers."""
        if id(node) not in self._known:
            self._known[id(node)] = node, self._read_anew(node)  # the node is kept, so that its id is not used again
        return self._known[id(node)][1]

    def _read_anew(self, node: Node) -> Any:
        if isinstance(node, Leaf):
            if node.is_complex():
                raise NotReal
            return Affine.of_columns(self.columns_of[node.id]) if isinstance(node, cp.Variable) else node.value
        if not isinstance(node, Atom):
            return self._curve(node, None)
        arguments = [self._read(argument) for argument in node.args]
        varies = [isinstance(argument, Affine) for argument in arguments]
        if not any(varies):
            return np.broadcast_to(arguments[0], node.shape) if isinstance(node, Promote) else node.numeric(arguments)
        if isinstance(node, AddExpression):
            return added([self._affine(argument, node.shape) for argument in node.args])
        if isinstance(node, NegExpression):
            return arguments[0].scaled(-1.0)
        if isinstance(node, Promote | Wrap):
            return self._affine(node.args[0], node.shape)
        if isinstance(node, DivExpression) and not varies[1]:
            return self._affine(node.args[0], node.shape).scaled(1 / _spread(arguments[1], node.shape))
        if isinstance(node, cp.multiply) and not all(varies):
            k = varies.index(True)
            return self._affine(node.args[k], node.shape).scaled(_spread(arguments[1 - k], node.shape))
        if type(node) is MulExpression and not all(varies) and {each.ndim for each in node.args} <= {1, 2}:
            return _product(*arguments, *(each.shape for each in node.args))
        if isinstance(node, Sum):
            kept = np.sum(np.empty(node.args[0].shape, dtype=bool), axis=node.axis, keepdims=True).shape
            targets = np.broadcast_to(np.arange(node.size).reshape(kept), node.args[0].shape)
            return arguments[0].summed(targets.ravel(), node.size)
        if isinstance(node, cp.norm1) and node.size == 1 < node.args[0].size:  # as Σ|zᵢ|, so each term has a column
            terms = self._curve(cp.abs(node.args[0]), arguments)
            self.parts[-1].owner = node
            return terms.summed(np.zeros(len(terms), np.intp), 1)
        if isinstance(node, _REARRANGING):
            return self._rearranged(node)
        return self._curve(node, arguments)

    def _rearranged(self, node: Node) -> Affine:
        """The atom is applied to the entries' numbers, from 1 on, which shows where each goes."""
        sources, numbers, count = [], [], 0
        for argument in node.args:
            sources.append(self._affine(argument, argument.shape))
            numbers.append(np.arange(count + 1, (count := count + argument.size) + 1).reshape(argument.shape))
        chosen = _spread(node.numeric(numbers), node.shape).astype(np.intp) - 1
        if chosen.min(initial=0) < 0:
            sources.append(Affine.of_numbers(np.zeros(1)))
        return (sources[0] if len(sources) == 1 else stacked(sources)).taken(np.where(chosen < 0, count, chosen))

    def _curve(self, node: Node, arguments: list[Any] | None) -> Affine:
        found: list[Any] = [None] if arguments is None else list(arguments)
        for k, argument in enumerate(arguments or []):
            if isinstance(argument, Affine):
                # In a convex problem nothing is gained by raising a convex atom, or by lowering a concave one.
                gain = int(node.is_atom_concave()) - int(node.is_atom_convex())
                direction = gain * (int(node.is_incr(k)) - int(node.is_decr(k)))
                found[k] = self._add(node, None, Place.ARGUMENT, direction, node.args[k].shape, argument)
                found[k].position = k
        self.curves.append(Curve(node, slice(self.width, self.width + node.size), found))
        self.width += node.size
        return Affine.of_columns(np.arange(self.width - node.size, self.width))


def _spread(numbers: Any, shape: tuple[int, ...]) -> Array:
    dense = np.asarray(numbers.toarray() if sp.issparse(numbers) else numbers, dtype=float)
    if dense.size == 1:
        return np.full(shape, dense.item()).ravel()
    return (dense if dense.size == np.prod(shape) else np.broadcast_to(dense, shape)).ravel()


def _product(left: Any, right: Any, left_shape: tuple[int, ...], right_shape: tuple[int, ...]) -> Affine:
    rows, inner, columns = int(np.prod(left_shape[:-1])), right_shape[0], int(np.prod(right_shape[1:]))

    def matrix(numbers: Any, *shape: int) -> Any:
        return (
            sp.csr_array(numbers.reshape(shape)) if sp.issparse(numbers) else np.asarray(numbers, float).reshape(shape)
        )

    if isinstance(left, Affine):
        A, numbers = matrix(right, inner, columns).T, np.arange(rows * inner).reshape(rows, inner)
        return left.multiplied(A) if rows == 1 else stacked([left.taken(line).multiplied(A) for line in numbers])
    A, numbers = matrix(left, rows, inner), np.arange(inner * columns).reshape(inner, columns)
    if columns == 1:
        return right.multiplied(A)
    by_column = stacked([right.taken(line).multiplied(A) for line in numbers.T])
    return by_column.taken(np.arange(rows * columns).reshape(columns, rows).T.ravel())


def are_close(a: Any, b: Any, rounding: float = ROUNDING) -> bool:
    """Whether two arrays agree entry by entry, but for rounding."""
    return bool(np.all((a == b) | (np.abs(a - b) <= rounding * np.abs(b))))


def same_problem(first: Statement, second: Statement) -> bool:
    """Whether two statements have the same variables, atoms and coefficients."""
    try:
        ours, theirs = Table(first), Table(second)
    except NotReal:
        return False
    return same_outline(ours, theirs) and same_affine(ours.affine, theirs.affine)


def same_affine(ours: Affine, theirs: Affine) -> bool:
    def pieces(affine: Affine) -> list[Any]:
        blocks = [(each.entries, each.columns, each.scale, each.matrix) for each in affine.blocks]
        return [affine.constant, affine.entries, affine.columns, affine.values, *(x for each in blocks for x in each)]

    return _same(pieces(ours), pieces(theirs)) or _same(pieces(ours.flattened()), pieces(theirs.flattened()))


def same_outline(ours: Table, theirs: Table) -> bool:
    """Whether two tables agree in all but the coefficients of their entries."""

    def outline(table: Table) -> list[Any]:
        variables = [(each.shape, table.columns_of[each.id], declared_attributes(each)) for each in table.variables]
        parts = [(part.key, part.place, part.shape, _settings(part.owner)) for part in table.parts]
        # An argument that cannot be read is equal to nothing.
        arguments = [np.nan if x is None else x for curve in table.curves for x in curve.arguments]
        return [table.sense, variables, parts, [x for x in arguments if not isinstance(x, Part)]]

    return _same(outline(ours), outline(theirs))


def _settings(owner: Node) -> list[Any]:
    data = list(owner.get_data() or []) if isinstance(owner, Atom | cp.constraints.cones.Cone) else []
    if isinstance(owner, cp.Constraint):
        data = data[:-1]  # the last is the constraint's id
    return [type(owner).__name__, *(each.value if isinstance(each, cp.Expression) else each for each in data)]


def _same(a: Any, b: Any) -> bool:
    if isinstance(a, list | tuple) and isinstance(b, list | tuple):
        return len(a) == len(b) and all(map(_same, a, b))
    a, b = (each.toarray() if sp.issparse(each) else each for each in (a, b))
    if isinstance(a, np.ndarray | float) or isinstance(b, np.ndarray | float):
        return np.shape(a) == np.shape(b) and (np.array_equal(a, b) or are_close(a * 1.0, b * 1.0))
    return bool(a == b)
