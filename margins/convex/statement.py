"""What a stated problem holds: cvxpy's objects by name."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from itertools import count
from typing import Any, NoReturn, TypeAlias

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from margins.convex.trees import Node, is_leaf, is_named, walk

Setting: TypeAlias = float | cp.Parameter


class Constraints(Mapping[str, cp.Constraint]):
    """Constraints by name. They are read-only, because an edit in place would not reach the cvxpy problem."""

    def __init__(self, named: Mapping[str, cp.Constraint]) -> None:
        self._named = dict(named)

    def __getitem__(self, key: str) -> cp.Constraint:
        return self._named[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return repr(self._named)

    def __setitem__(self, *_: object) -> NoReturn:
        raise TypeError(
            "A formulation's constraints cannot be changed in place. To add one, use f.subject_to(…). For any other "
            'change, state a new one: Formulation("mine", f.objective, {"margin": f.constraints["margin"], …}).'
        )

    __delitem__ = __setitem__


@dataclass(frozen=True, eq=False)
class Provenance:
    """What the notation needs to know of a problem that was derived from a `source`, whose letters it keeps.

    `origins` says, by key, where a constraint came from: a label, a variable, an atom, or a variable and one of its
    attributes. `loops` pairs a line that has an index with the constraints, or the objective, that it stands for.
    """

    source: "Statement | None" = None
    origins: Mapping[str, Any] = field(default_factory=dict)
    loops: tuple[tuple[Any, tuple[Any, ...]], ...] = ()
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Statement:
    """A named problem with named constraints. The notation is written from these.

    `blocks` names parts of a variable, and `added` lists the constraints that came from `subject_to`. `names` has
    the names that arrays, variables and parameters have in the user's program.
    """

    name: str
    objective: cp.Minimize | cp.Maximize
    constraints: Mapping[str, cp.Constraint] = field(default_factory=dict)
    _: KW_ONLY
    blocks: dict[str, cp.Expression] = field(default_factory=dict)
    added: tuple[str, ...] = ()
    names: Mapping[str, Any] = field(default_factory=dict)
    provenance: Provenance = field(default_factory=Provenance)
    problem: cp.Problem = field(init=False)

    @property
    def variables(self) -> dict[str, cp.Expression]:
        """The variables by name, and for the quadratic form the two blocks of β."""
        called = {
            name: leaf for name, leaf in self.names.items() if isinstance(leaf, cp.Variable) and not is_named(leaf)
        }
        return called | {variable.name(): variable for variable in self.problem.variables()} | self.blocks


def value_of(setting: Setting | None) -> float | None:
    """A budget or cost as a number; None also for a Parameter that has no value yet."""
    value = setting.value if isinstance(setting, cp.Expression) else setting
    return None if value is None else float(value)


@dataclass(frozen=True, eq=False, repr=False)
class Restated(Statement):
    """A problem that was made from another one."""

    def __post_init__(self) -> None:
        object.__setattr__(self, "problem", cp.Problem(self.objective, list(self.constraints.values())))


def with_leaves(f: Statement, leaves: Mapping[int, cp.Expression]) -> Restated:
    """The problem with some variables and parameters replaced. They are given by id."""
    made: dict[int, Node] = {}

    def copied(node: Node) -> Node:
        if isinstance(node, cp.Variable | cp.Parameter | cp.Constant):
            return node if isinstance(node, cp.Constant) else leaves.get(node.id, node)
        if isinstance(node, cp.Problem):  # as inside partial_optimize
            return cp.Problem(copied(node.objective), list(map(copied, node.constraints)))
        if id(node) not in made:
            made[id(node)] = node.copy(list(map(copied, node.args)))
        return made[id(node)]

    return Restated(f.name, copied(f.objective), {key: copied(each) for key, each in f.constraints.items()})


def on_new_variables(f: Statement) -> Restated:
    return with_leaves(f, {x.id: cp.Variable(x.shape, x.name(), **x.attributes) for x in f.problem.variables()})


def as_it_stands(f: Statement) -> Callable[[], Statement]:
    """A function that gives this problem at its parameters' present values, even if they change. It can be pickled."""
    return partial(_at, f, [deepcopy(parameter.value) for parameter in f.problem.parameters()])


def _at(f: Statement, values: list[Any]) -> Statement:
    pairs = zip(f.problem.parameters(), values, strict=True)
    changed = {each.id: cp.Constant(value) for each, value in pairs if not np.array_equal(each.value, value)}
    return with_leaves(f, changed) if changed else f


def by_name(f: Statement) -> dict[str, cp.Variable]:
    """The variables, in order. If two have the name x, the second is listed as x_2."""
    variables, named = f.problem.variables(), dict[str, cp.Variable]()
    own = {x.name() for x in variables}
    for x in variables:
        others = (name for k in count(2) if (name := f"{x.name()}_{k}") not in own and name not in named)
        named[next(others) if x.name() in named else x.name()] = x
    return named


def by_id(f: Statement, values: Mapping[str, Any]) -> dict[int, Any]:
    """An answer's values by the id of each variable. They go by position: a problem stated again has other names."""
    return {x.id: np.asarray(value) for x, value in zip(f.problem.variables(), values.values(), strict=True)}


def declared_bounds(x: cp.Variable) -> tuple[Any, Any]:
    """The lower and upper bound of each entry, from attributes such as nonneg=True. Where there is none it is ±∞."""
    given = x.attributes["bounds"] or (-np.inf, np.inf)
    low, high = (np.broadcast_to(getattr(side, "value", side), x.shape) for side in given)
    if x.attributes["nonneg"] or x.attributes["pos"]:
        low = np.maximum(low, 0)
    if x.attributes["nonpos"] or x.attributes["neg"]:
        high = np.minimum(high, 0)
    return low, high


_LARGEST_DENSE = 10**6


def names_in(problem: cp.Problem, names: Mapping[str, Any]) -> dict[str, Node]:
    """Each as a leaf. An array is copied into a Constant, so that a later change to it cannot make a line false."""
    if not isinstance(names, Mapping):
        raise TypeError(f'names is a mapping, such as locals() or {{"A": A}}, not a {type(names).__name__}.')
    if not names:
        return {}
    leaves = [node for node in walk([problem.objective, *problem.constraints]) if is_leaf(node)]
    own = {id(leaf) for leaf in leaves if not isinstance(leaf, cp.Constant)}
    held = {fingerprint(abs(numbers_of(leaf))) for leaf in leaves if isinstance(leaf, cp.Constant)}
    found = {}
    for name, value in list(names.items()):
        if not isinstance(name, str) or not name or name.startswith("_"):  # a notebook keeps its outputs as _1, _2
            continue
        if id(value) in own:
            found[name] = value
        elif (array := _as_array(value)) is not None and _is_held(abs(array), held):
            found[name] = cp.Constant(array.copy())
    return found


def numbers_of(leaf: cp.Constant) -> Any:
    """An array, which is sparse only if it is too large to be dense."""
    return _dense_if_small(leaf.value)


def fingerprint(values: Any) -> Hashable:
    """The same for equal arrays. A column counts as a vector."""
    if issparse(values):
        rows = csr_array(values, copy=True)
        rows.sum_duplicates()
        return rows.shape, *(fingerprint(part) for part in (rows.data, rows.indices, rows.indptr))
    shape = values.shape[:1] if values.shape[1:] == (1,) else values.shape
    return shape, (values + np.float64(0)).tobytes()  # adding 0 makes −0 into 0, and whole numbers into floats


def _dense_if_small(values: Any) -> Any:
    if issparse(values):
        return (
            values.astype(np.result_type(values.dtype, float))
            if np.prod(values.shape) > _LARGEST_DENSE
            else values.toarray() + 0.0
        )
    return np.asarray(values) + 0.0


def _as_array(value: object) -> Any:
    value = value.value if isinstance(value, cp.Constant) else value
    if issparse(value):
        return _dense_if_small(value)
    if isinstance(value, list | tuple):
        is_numeric = all(isinstance(item, int | float | np.number | np.ndarray) for item in value)
        if not is_numeric or len({np.shape(item) for item in value}) != 1:
            return None
    elif not isinstance(value, np.ndarray | pd.DataFrame | pd.Series):
        return None
    array = np.asarray(value)
    return array + 0.0 if array.dtype.kind in "iufc" and array.size > 1 else None


def _is_held(sizes: Any, held: set[Hashable]) -> bool:
    """Whether the problem holds the array, a row or a column of it, or each of its entries."""
    if any(fingerprint(view) in held for view in _views(sizes)):
        return True
    return not issparse(sizes) and sizes.any() and all(fingerprint(np.asarray(k)) in held for k in sizes[sizes != 0])


def _views(array: Any) -> Iterator[Any]:
    yield from (array, array.T)
    if not issparse(array):
        yield from [array[None, :]] if array.ndim == 1 else array
        yield from array.T if array.ndim == 2 else array.swapaxes(1, 2) if array.ndim == 3 else []
