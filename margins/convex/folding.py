"""Finding the loops in a problem: constraints, or terms of a sum, that differ only in their numbers and indices.

Python has run the user's loop before we see the problem. What is left of it is

    1·(2w₁ + b) ≥ 1 − ξ[0],    −1·(5w₁ + b) ≥ 1 − ξ[1],    1·(3w₁ + b) ≥ 1 − ξ[2],    …

These trees have one *pattern*: they are the same but for their constants, and for which entry of ξ they take. Their
*template* is the first tree, with a Member wherever they differ: yᵢ(xᵢw₁ + b) ≥ 1 − ξᵢ. (Logic programming calls this
anti-unification.) A template stands for exactly the lines that it was made from, so whether to use one is only a
question of what reads better. A Python list of scalar variables is first taken as the entries of one vector.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.internals import AddExpression, AffAtom, Atom, Elementwise, Hstack, PartialProblem
from margins.convex.internals import index as cvxpy_index
from margins.convex.loops import Index, Stacked, Total, has_loop, member
from margins.convex.statement import Statement, by_name, fingerprint
from margins.convex.trees import (
    Node,
    declared_attributes,
    evaluate,
    is_leaf,
    is_named,
    rewrite,
    settings_of,
    spread,
    walk,
    with_arguments,
)

_SHORTEST_LOOP = 3
# Up to this many lines may well have been typed one by one, and then their numbers are worth seeing.
_LONGEST_BY_HAND = 6

HasName = Callable[[np.ndarray], bool]  # whether the reader knows an array by a name


class Listed(cp.Variable):
    """A vector that stands for a list of scalar variables, its `members`. No solver sees it."""

    def __init__(self, members: list[cp.Variable], name: str | None) -> None:
        super().__init__(len(members), name, **dict.fromkeys(declared_attributes(members[0]), True))
        self.members = members


def lists_of(f: Statement) -> list[Listed]:
    """The scalar variables that a loop seems to have made: many, declared alike, and each used as often as the others.

    They have no names, or one name with the numbers 0, 1, 2, …. A wrong guess changes only how they are written.
    """
    scalars = {name: x for name, x in by_name(f).items() if x.size == 1 and f.provenance.source is None}
    nodes = list(walk(f.roots)) if len(scalars) >= _SHORTEST_LOOP else []
    uses = Counter(id(part) for node in nodes for part in node.args)
    # Another kind of atom may insist on a variable, as perspective does.
    curved = (node for node in nodes if isinstance(node, Atom) and not isinstance(node, AffAtom | Elementwise))
    held = {id(part) for node in curved for part in node.args}
    alike = defaultdict(list)
    for name, x in scalars.items():
        numbered, attributes = re.fullmatch(r"(.*?)[_\[]?(\d+)\]?", name), tuple(declared_attributes(x))
        if numbered and uses[id(x)] and id(x) not in held and set(attributes) <= {"nonneg", "nonpos"}:
            stem = numbered[1] if is_named(x) or name != x.name() else None
            alike[stem, attributes, uses[id(x)] if stem is None else 0].append((int(numbered[2]), x))
    found = []
    for (stem, _, _), group in alike.items():
        numbers, members = zip(*sorted(group, key=lambda each: each[0]), strict=True)
        if len(group) > _LONGEST_BY_HAND and (stem is None or numbers == tuple(range(len(group)))):
            found.append(Listed(list(members), stem))
    return found


@dataclass(frozen=True)
class Folded:
    """A problem in which each loop is one constraint.

    `roots` has the objective and then the constraints. A loop goes by its first key, and `keys` has all of its keys.
    A constraint that is stated again and again is one too. `lists` has the vectors that stand for scalar variables.
    """

    roots: list[Node]
    keys: dict[str, tuple[str, ...]]
    lists: Sequence[Listed] = ()

    def variables(self, f: Statement) -> list[cp.Variable]:
        """The variables of f, with each list as its vector."""
        vectors = {x: vector for vector in self.lists for x in vector.members}
        return list(dict.fromkeys(vectors.get(x, x) for x in f.problem.variables()))

    @property
    def objective(self) -> cp.Expression:
        return self.roots[0].args[0]

    @property
    def constraints(self) -> dict[str, cp.Constraint]:
        return dict(zip(self.keys, self.roots[1:], strict=True))


def as_stated(f: Statement) -> Folded:
    """The problem with no loop folded."""
    return Folded(f.roots, {key: (key,) for key in f.constraints})


def fold(f: Statement, has_name: HasName, lists: Sequence[Listed] = ()) -> Folded:
    """The problem with its loops folded. A derived problem knows its loops already, and keeps them."""
    folder, roots = _Folder(has_name), f.roots
    place_of = {id(root): place for place, root in enumerate(roots)}
    groups = [
        ([place_of[id(line)] for line in lines], template)
        for template, lines in f.provenance.loops
        if all(id(line) in place_of for line in lines)
    ]
    rest = sorted(set(range(len(roots))).difference(*(places for places, _ in groups)))
    # The problem inside a partial_optimize is left as it is.
    entries = {id(x): spread(vector[k], x.shape) for vector in lists for k, x in enumerate(vector.members)}
    inner = rewrite(
        [roots[k] for k in rest],
        lambda node: node if isinstance(node, PartialProblem) else entries.get(id(node)),
        folder.sums,
    )
    groups += [([rest[k] for k in places], template) for places, template, _ in folder.groups(inner)]
    groups.sort(key=lambda group: group[0])
    names = ["", *f.constraints]
    keys = {names[places[0]]: tuple(names[place] for place in places) for places, _ in groups[1:]}
    return Folded([template for _, template in groups], keys, lists)


@dataclass
class _Differences:
    """What varies along a loop: `arrays`, single `numbers`, and whether it takes only some entries of a variable."""

    arrays: list[np.ndarray] = field(default_factory=list)
    numbers: list[np.ndarray] = field(default_factory=list)
    skips_entries: bool = False


class _Folder:
    """Finds the loops of one problem. Loops of the same length and depth share an index, so that λᵢ can meet μᵢ."""

    def __init__(self, has_name: HasName) -> None:
        self.has_name = has_name
        self._indices: dict[tuple[int, int], Index] = {}
        self._depths: dict[int, int] = {}
        self._patterns: dict[int, tuple[int, Node]] = {}  # the node is kept, so that its id is not used again
        self._numbering: dict[Hashable, int] = {}

    def sums(self, node: Node) -> Node:
        """A sum with each loop among its terms as a Total, or a vector that a loop has built as a Stacked."""
        if isinstance(node, AddExpression) and len(terms := self._totals(node.args)) < len(node.args):
            terms = self._totals(terms)  # the sums of an inner loop may be the terms of an outer one
            return AddExpression(terms) if len(terms) > 1 else terms[0]
        if isinstance(node, Hstack) and all(isinstance(x, cp.reshape) and not x.args[0].shape for x in node.args):
            (_, template, index), *others = self.groups([x.args[0] for x in node.args])
            if index is not None and not others and node.ndim == 1:
                return Stacked(template, index)
        return node

    def _totals(self, terms: list[Node]) -> list[Node]:
        return [each if index is None else Total(each, index) for _, each, index in self.groups(terms, nested=True)]

    def groups(self, nodes: Sequence[Node], nested: bool = False) -> list[tuple[list[int], Node, Index | None]]:
        """The places of each loop's nodes, its template and its index. A node in no loop is its own template.

        If loops may be `nested`, a sum over i and j is first cut into a sum over j for each i.
        """
        alike = defaultdict(list)
        for place, node in enumerate(nodes):
            alike[self._pattern(node) if len(nodes) >= _SHORTEST_LOOP else place].append(place)
        found: list[tuple[list[int], Node, Index | None]] = []
        for places in alike.values():
            for run in _runs(places, nodes, nested):
                if len(run) >= _SHORTEST_LOOP and (loop := self._loop([nodes[place] for place in run], len(places))):
                    found.append((run, *loop))
                else:
                    found += [([place], nodes[place], None) for place in run]
        return sorted(found, key=lambda group: group[0])

    def _loop(self, nodes: list[Node], alike: int) -> tuple[Node, Index | None] | None:
        """The template and its index, if that reads better. `alike` counts all the nodes that have this pattern."""
        # A loop's index differs from those of the loops inside it.
        depth = 1 + max(self._depths.get(id(part), 0) for part in walk(nodes[:1]))
        index = self._indices.setdefault((depth, len(nodes)), Index(len(nodes)))
        self._depths[id(index)] = depth
        varies = _Differences()
        try:
            template = _template(nodes, index, varies)
        except ValueError:  # an atom may insist on plain numbers
            return None
        if template is nodes[0] and isinstance(template, cp.Constraint):  # it is the same line each time
            return template, None
        # Arrays that the user calls A, B and C are better left with those names than stacked under a new one.
        if template is nodes[0] or any(self.has_name(a[0]) and not self.has_name(a) for a in varies.arrays):
            return None
        loses_detail = varies.skips_entries or not all(map(self.has_name, varies.numbers))
        return None if loses_detail and alike <= _LONGEST_BY_HAND and not varies.arrays else (template, index)

    def _pattern(self, node: Node) -> int:
        """The same number for nodes that differ only in their unnamed constants and in which entries they take."""
        if id(node) not in self._patterns:
            if isinstance(node, Atom | cp.Constraint):
                pattern: Hashable = type(node), _settings(node), *map(self._pattern, node.args)
            elif type(node) is cp.Constant and not issparse(node.value) and not is_named(node):
                pattern = node.shape
            else:
                pattern = id(node)
            self._patterns[id(node)] = self._numbering.setdefault(pattern, len(self._numbering)), node
        return self._patterns[id(node)][0]


def _settings(node: Node) -> Hashable:
    """A key for the node's settings. Of x[3] or Z[:, 4] it says only which axes are whole."""
    if (key := _key(node)) is not None:
        return tuple(k is None for k in key)
    return _hashable(settings_of(node))


def _hashable(value: object) -> Hashable:
    """A key that two settings share only if they are the same."""
    if isinstance(value, cp.Expression):
        leaves = filter(is_leaf, walk([value]))
        if any(not isinstance(leaf, cp.Constant) or is_named(leaf) for leaf in leaves):
            return id(value)
        value = evaluate(value, {})
    if isinstance(value, np.ndarray):
        return value.shape, value.dtype.str, fingerprint(value)
    if isinstance(value, list | tuple):
        return type(value), *map(_hashable, value)
    return repr(value) if value is None or isinstance(value, slice | int | float | str | np.generic) else id(value)


def _key(node: Node) -> tuple[int | None, ...] | None:
    """The numbers in x[3], Z[3, 4] or Z[:, 4], with None for a whole axis. Any other node has no key."""
    if type(node) is not cvxpy_index or (x := node.args[0]).ndim > 2 or has_loop(x):
        return None
    written = (*np.index_exp[node.get_data()[-1]], slice(None))[: x.ndim]
    if not all(isinstance(k, int | np.integer) or k == slice(None) for k in written):
        return None
    key = tuple(None if isinstance(k, slice) else int(k) % n for k, n in zip(written, x.shape, strict=True))
    return key if key.count(None) == node.ndim < x.ndim else None


def _counters(node: Node) -> Iterator[int]:
    """The numbers in all the keys of a tree: 3 and 4 for x[3] ≤ x[4]."""
    yield from (k for k in _key(node) or () if k is not None)
    for part in [] if isinstance(node, cp.Problem) else node.args:
        yield from _counters(part)


def _runs(places: list[int], nodes: Sequence[Node], nested: bool) -> list[list[int]]:
    """Nodes of one pattern, cut where their keys stop counting, as where ξ[3] ≥ 1 follows a loop of ξ[i] ≥ 0.

    If no run has more than a third of them, the keys hardly count at all, as over a graph's edges, and they stay whole.
    """
    if len(places) <= _SHORTEST_LOOP:
        return [places]
    steps = np.diff([list(_counters(nodes[place])) for place in places], axis=0)
    if not steps.size:
        return [places]
    kinds, counts = np.unique(steps, axis=0, return_counts=True)
    is_unusual = (steps != kinds[np.argmax(counts)]).any(axis=1)
    runs = [run.tolist() for run in np.split(np.array(places), 1 + np.flatnonzero(is_unusual))]
    lengths = set(map(len, runs))
    are_rows = nested and len(lengths) == 1 and max(lengths) >= _SHORTEST_LOOP
    return runs if are_rows or 3 * max(lengths) > len(places) else [places]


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
    if len(set(keys := [_key(node) or () for node in nodes])) > 1:
        return member(_chosen(parts[0], list(zip(*keys, strict=True)), varies), index)
    return with_arguments(first, parts)


def _chosen(x: Node, axes: list[tuple[int | None, ...]], varies: _Differences) -> Node:
    """The part of x whose members the loop takes, given the numbers that it takes along each axis.

    For Z[i, i] that is diag(Z), for Z[i, 2] the column Z[:, 2], for Z[:, i] it is Zᵀ, and for x[i + 1] it is x[1:].
    """
    moving = [axis for axis, numbers in enumerate(axes) if len(set(numbers)) > 1]
    if len(moving) == 2:
        if x.shape[0] == x.shape[1] and axes[0] == axes[1] == tuple(range(x.shape[0])):
            return cp.diag(x)
        varies.skips_entries = True
        return x[tuple(map(np.array, axes))]
    (axis,) = moving
    if x.ndim == 2 and (fixed := axes[1 - axis][0]) is not None:
        x = x[:, fixed] if axis == 0 else x[fixed, :]
    elif axis == 1:
        x = x.T
    numbers = np.array(axes[axis])
    if np.array_equal(numbers, np.arange(x.shape[0])):
        return x
    varies.skips_entries = True
    return x[int(numbers[0]) : int(numbers[-1]) + 1] if (np.diff(numbers) == 1).all() else x[numbers]
