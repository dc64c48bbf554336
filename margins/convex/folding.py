"""Finding the loops in a problem: constraints, or terms of a sum, that differ only in their numbers and indices."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.internals import AddExpression, Hstack
from margins.convex.internals import index as cvxpy_index
from margins.convex.loops import Index, Stacked, Total, has_loop, member
from margins.convex.statement import Statement
from margins.convex.trees import Node, given_name, is_leaf, walk, with_arguments

_SHORTEST_LOOP = 3
# Up to this many lines may well have been typed one by one, and then their numbers are worth seeing.
_LONGEST_BY_HAND = 6


@dataclass(frozen=True)
class Folded:
    """A problem in which each loop is one constraint, under its first key. `keys` has all the keys of each."""

    objective: Node
    constraints: dict[str, cp.Constraint]
    keys: dict[str, tuple[str, ...]]

    @property
    def roots(self) -> list[Node]:
        return [self.objective, *self.constraints.values()]


def as_stated(f: Statement) -> Folded:
    return Folded(f.objective, dict(f.constraints), {key: (key,) for key in f.constraints})


def fold(f: Statement, has_name: Callable[[np.ndarray], bool]) -> Folded:
    """`has_name` says whether the reader knows an array by a name."""
    folder, keys = _Folder(has_name), list(f.constraints)
    nodes = [f.objective, *f.constraints.values()]
    places = {id(node): place for place, node in enumerate(nodes)}
    found: list[tuple[list[int], Node]] = []
    for template, members in f.provenance.loops:
        if all(id(each) in places for each in members):
            found.append(([places[id(each)] for each in members], template))
    taken = {place for group, _ in found for place in group}
    rest = [place for place in range(len(nodes)) if place not in taken]
    for group, template, _ in folder.groups([folder.sums(nodes[place]) for place in rest]):
        found.append(([rest[k] for k in group], template))
    (_, objective), *lines = sorted(found, key=lambda item: item[0][0])
    return Folded(
        objective,
        {keys[group[0] - 1]: template for group, template in lines},
        {keys[group[0] - 1]: tuple(keys[place - 1] for place in group) for group, _ in lines},
    )


@dataclass
class _Differences:
    """What varies along a loop."""

    arrays: list[np.ndarray] = field(default_factory=list)
    numbers: list[np.ndarray] = field(default_factory=list)
    skips_entries: bool = False


class _Folder:
    def __init__(self, has_name: Callable[[np.ndarray], bool]) -> None:
        self.has_name = has_name
        self._indices: dict[tuple[int, int], Index] = {}
        self._depths: dict[int, int] = {}
        # Each holds the node too, so that its id is not used again.
        self._folded: dict[int, tuple[Node, Node]] = {}
        self._patterns: dict[int, tuple[int, Node]] = {}
        self._numbering: dict[Hashable, int] = {}

    def sums(self, node: Node) -> Node:
        """The same, with each loop inside it as a Total or a Stacked."""
        if not isinstance(node, cp.atoms.atom.Atom | cp.Constraint | cp.Minimize | cp.Maximize):
            return node
        if id(node) not in self._folded:
            self._folded[id(node)] = self._sums(node), node
        return self._folded[id(node)][0]

    def _sums(self, node: Node) -> Node:
        parts = [self.sums(part) for part in node.args]
        if isinstance(node, AddExpression) and len(terms := self._totals(parts)) < len(parts):
            terms = self._totals(terms)  # the sums of an inner loop may be the terms of an outer one
            return AddExpression(terms) if len(terms) > 1 else terms[0]
        if isinstance(node, Hstack) and all(isinstance(x, cp.reshape) and not x.args[0].shape for x in parts):
            (_, template, index), *others = self.groups([part.args[0] for part in parts])
            if index is not None and not others and node.ndim == 1:
                return Stacked(template, index)
        return with_arguments(node, parts)

    def _totals(self, terms: list[Node]) -> list[Node]:
        return [each if index is None else Total(each, index) for _, each, index in self.groups(terms, nested=True)]

    def groups(self, nodes: Sequence[Node], nested: bool = False) -> list[tuple[list[int], Node, Index | None]]:
        """The places of each loop's nodes, its template and its index. A node in no loop is its own template."""
        alike = defaultdict(list)
        for place, node in enumerate(nodes):
            alike[self._pattern(node) if len(nodes) >= _SHORTEST_LOOP else place].append(place)
        found: list[tuple[list[int], Node, Index | None]] = []
        for run, among in ((run, len(each)) for each in alike.values() for run in _runs(each, nodes, nested)):
            loop = self._loop([nodes[place] for place in run], among) if len(run) >= _SHORTEST_LOOP else None
            found += [(run, *loop)] if loop else [([place], nodes[place], None) for place in run]
        return sorted(found, key=lambda group: group[0][0])

    def _loop(self, nodes: list[Node], among: int) -> tuple[Node, Index] | None:
        """The template and its index, if that reads better. `among` counts the nodes of the loops beside it too."""
        # A loop's index differs from those of the loops inside it.
        depth = 1 + max((self._depths.get(id(part), 0) for part in walk(nodes[:1])), default=0)
        index = self._indices.setdefault((depth, len(nodes)), Index(len(nodes)))
        self._depths[id(index)] = depth
        varies = _Differences()
        try:
            template = _template(nodes, index, varies)
        except ValueError:  # an atom may insist on plain numbers
            return None
        if template is nodes[0] or any(self.has_name(a[0]) and not self.has_name(a) for a in varies.arrays):
            return None
        loses_detail = varies.skips_entries or not all(map(self.has_name, varies.numbers))
        return None if loses_detail and among <= _LONGEST_BY_HAND and not varies.arrays else (template, index)

    def _pattern(self, node: Node) -> int:
        """The same number for nodes that differ only in their unnamed constants and in which entries they take."""
        if id(node) not in self._patterns:
            if is_leaf(node) or not isinstance(node, cp.atoms.atom.Atom | cp.Constraint):
                is_data = type(node) is cp.Constant and not issparse(node.value) and not given_name(node)
                pattern: Hashable = ("data", node.shape) if is_data else id(node)
            else:
                pattern = type(node), _settings(node), *map(self._pattern, node.args)
            self._patterns[id(node)] = self._numbering.setdefault(pattern, len(self._numbering)), node
        return self._patterns[id(node)][0]


def _settings(node: Node) -> Hashable:
    """What an atom or a constraint holds besides its arguments."""
    if (place := _place(node)) is not None:
        return tuple(k is None for k in place)
    data = node.get_data() or []
    return tuple(map(_hashable, data[:-1] if isinstance(node, cp.Constraint) else data))  # the last is its id


def _hashable(value: object) -> Hashable:
    if isinstance(value, cp.Expression):
        is_fixed = not (value.variables() or value.parameters() or any(map(_is_named, walk([value]))))
        return _hashable(np.asarray(value.value)) if is_fixed else id(value)
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, value.tobytes()
    if isinstance(value, list | tuple):
        return type(value), *map(_hashable, value)
    return repr(value) if value is None or isinstance(value, slice | int | float | str | np.generic) else id(value)


def _is_named(node: Node) -> bool:
    return is_leaf(node) and given_name(node) is not None


def _place(node: Node) -> tuple[int | None, ...] | None:
    """The numbers in x[3], Z[3, 4] or Z[:, 4], with None for a whole axis."""
    if type(node) is not cvxpy_index or (x := node.args[0]).ndim > 2 or has_loop(x):
        return None
    key = node.get_data()[-1]
    key = (*(key if isinstance(key, tuple) else [key]), slice(None))[: x.ndim]
    if not all(isinstance(k, int | np.integer) or k == slice(None) for k in key):
        return None
    place = tuple(None if isinstance(k, slice) else int(k) % n for k, n in zip(key, x.shape, strict=True))
    return place if place.count(None) == node.ndim < x.ndim else None


def _places(node: Node) -> Iterator[int]:
    yield from (k for k in _place(node) or () if k is not None)
    for part in [] if isinstance(node, cp.Problem) else node.args:
        yield from _places(part)


def _runs(places: list[int], nodes: Sequence[Node], nested: bool) -> list[list[int]]:
    """Cut where the indices stop counting, as where ξ[3] ≥ 1 follows a loop. If they never count for long, do not."""
    if len(places) <= _SHORTEST_LOOP:
        return [places]
    steps = np.diff([list(_places(nodes[place])) for place in places], axis=0)
    if not steps.size:
        return [places]
    kinds, counts = np.unique(steps, axis=0, return_counts=True)
    runs = np.split(np.array(places), 1 + np.flatnonzero((steps != kinds[np.argmax(counts)]).any(axis=1)))
    are_rows = nested and len({len(run) for run in runs}) == 1 and len(runs[0]) >= _SHORTEST_LOOP
    return [run.tolist() for run in runs] if are_rows or 3 * max(map(len, runs)) > len(places) else [places]


def _template(nodes: list[Node], index: Index, varies: _Differences) -> Node:
    """What nodes of one pattern are, at the index. If they are all the same, that is the first."""
    first = nodes[0]
    if all(node is first for node in nodes):
        return first
    if isinstance(first, cp.Constant):
        values = np.array([node.value for node in nodes])
        if (values == values[0]).all():
            return first
        (varies.arrays if first.size > 1 else varies.numbers).append(values)
        return member(cp.Constant(values), index)
    parts = [_template([node.args[k] for node in nodes], index, varies) for k in range(len(first.args))]
    if _place(first) is not None and len(set(places := [_place(node) or () for node in nodes])) > 1:
        return member(_chosen(parts[0], list(zip(*places, strict=True)), varies), index)
    return with_arguments(first, parts)


def _chosen(x: Node, axes: list[tuple[int | None, ...]], varies: _Differences) -> Node:
    """The part of x whose members the loop takes, given the numbers that it takes along each axis."""
    moving = [axis for axis, numbers in enumerate(axes) if len(set(numbers)) > 1]
    if len(moving) == 2:
        is_diagonal = x.shape[0] == x.shape[1] and axes[0] == axes[1] == tuple(range(x.shape[0]))
        varies.skips_entries |= not is_diagonal
        return cp.diag(x) if is_diagonal else x[np.array(axes[0]), np.array(axes[1])]
    axis, numbers = moving[0], np.array(axes[moving[0]])
    if x.ndim == 2 and (fixed := axes[1 - axis][0]) is not None:
        x = x[:, fixed] if axis == 0 else x[fixed, :]
    elif axis == 1:
        x = x.T
    if np.array_equal(numbers, np.arange(x.shape[0])):
        return x
    varies.skips_entries = True
    return x[int(numbers[0]) : int(numbers[-1]) + 1] if (np.diff(numbers) == 1).all() else x[numbers]
