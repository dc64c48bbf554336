"""A stated problem: a cvxpy problem whose constraints have names, with what its user calls its arrays.

    f = Statement("least_norm", cp.Minimize(cp.norm(x)), {"fit": A @ x == b}, names=locals())

Everything under `convex/` prints, dualises, solves or analyses a Statement. It never changes, so a problem that is
needed in another form is stated anew, as `with_leaves` does.
"""

from collections.abc import Callable, Container, Hashable, Iterator, Mapping
from copy import deepcopy
from dataclasses import KW_ONLY, dataclass, field
from functools import partial
from itertools import chain, count
from typing import Any, NoReturn, TypeAlias

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from margins.convex.trees import Node, declared_limits, evaluate, is_leaf, is_named, substitute, walk

Setting: TypeAlias = float | cp.Parameter  # a budget or a cost

# A sparse array with more entries than this stays sparse when it is compared with others. Dense, it would pass 8 MB.
_LARGEST_DENSE = 10**6


class Constraints(dict[str, cp.Constraint]):
    """Constraints by name. They are read-only, because an edit in place would not reach the cvxpy problem."""

    def _refuse(self, *_: object, **named: object) -> NoReturn:
        raise TypeError(
            "A formulation's constraints cannot be changed in place. To add one, use f.subject_to(…). For any other "
            'change, state a new one: Formulation("mine", f.objective, {"margin": f.constraints["margin"], …}).'
        )

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return Constraints, (dict(self),)  # a dict is otherwise copied and unpickled an item at a time


@dataclass(frozen=True, eq=False)
class Provenance:
    """How a problem was derived from a `source`, as a dual is from its primal. It keeps the source's letters.

    `origins` says, by key, where a constraint came from: a label, a variable, an atom, or a variable and one of its
    attributes. `loops` pairs a line that has an index with the constraints, or the objective, that it stands for.
    `notes` are printed under the problem.
    """

    source: "Statement | None" = None
    origins: Mapping[str, Any] = field(default_factory=dict)
    loops: tuple[tuple[Any, tuple[Any, ...]], ...] = ()
    notes: tuple[str, ...] = ()


NOT_DERIVED = Provenance()


@dataclass(frozen=True, eq=False, repr=False)
class Statement:
    """A named problem with named constraints. `problem` is the same as a `cvxpy.Problem`.

    `blocks` names parts of a variable, and `added` lists the constraints that came from `subject_to`. `names` has
    the names that arrays, variables and parameters have in the user's program. It is given as a mapping such as
    `locals()`, and keeps what `names_in` finds there.
    """

    name: str
    objective: cp.Minimize | cp.Maximize
    constraints: Mapping[str, cp.Constraint] = field(default_factory=dict)
    _: KW_ONLY
    blocks: dict[str, cp.Expression] = field(default_factory=dict)
    added: tuple[str, ...] = ()
    names: Mapping[str, Any] = field(default_factory=dict)
    provenance: Provenance = NOT_DERIVED
    problem: cp.Problem = field(init=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "problem", cp.Problem(self.objective, list(self.constraints.values())))
        object.__setattr__(self, "names", names_in(self.problem, self.names) if self.names else {})

    @property
    def roots(self) -> list[Node]:
        """The objective, and then each constraint."""
        return [self.objective, *self.constraints.values()]

    @property
    def variables(self) -> dict[str, cp.Expression]:
        """The variables and the blocks by name. A variable that has no name of its own is also under the program's."""
        called = {name: x for name, x in self.names.items() if isinstance(x, cp.Variable) and not is_named(x)}
        return called | {x.name(): x for x in self.problem.variables()} | self.blocks


def sense(f: Statement) -> int:
    """1 for a minimum, and −1 for a maximum: f minimises sense × its objective."""
    return 1 if isinstance(f.objective, cp.Minimize) else -1


def value_of(setting: Setting | None) -> float | None:
    """A budget or cost as a number; None also for a Parameter that has no value yet."""
    value = setting.value if isinstance(setting, cp.Expression) else setting
    return None if value is None else float(value)


def free_key(key: str, taken: Container[str]) -> str:
    """The first of key, key_2, key_3, … that is not taken."""
    return next(name for name in chain([key], (f"{key}_{k}" for k in count(2))) if name not in taken)


# A problem's variables


def by_name(f: Statement) -> dict[str, cp.Variable]:
    """The variables, in order. If two have the name x, the second is listed as x_2.

    One that has no name of its own goes by the first that the program has for it, unless that is another's own.
    """
    variables, named = f.problem.variables(), dict[str, cp.Variable]()
    own = {x.name() for x in variables}
    called = {id(x): name for name, x in reversed(list(f.names.items())) if name not in own and not is_named(x)}
    for x in variables:
        name = called.get(id(x), x.name())
        named[free_key(name, own | set(named)) if name in named else name] = x
    return named


def by_id(f: Statement, values: Mapping[str, Any]) -> dict[int, Any]:
    """An answer's values by the id of each variable. They go by position: a problem stated again has other names."""
    return {x.id: np.asarray(value) for x, value in zip(f.problem.variables(), values.values(), strict=True)}


def declared_bounds(x: cp.Variable) -> tuple[Any, Any]:
    """The lower and upper bound of each entry, from attributes such as nonneg=True. Where there is none it is ±∞."""
    low, high = np.full(x.shape, -np.inf), np.full(x.shape, np.inf)
    for _, sign, limit in declared_limits(x):
        if sign > 0:
            low = np.maximum(low, evaluate(limit, {}))
        else:
            high = np.minimum(high, evaluate(limit, {}))
    return low, high


# The same problem, stated anew


def with_leaves(f: Statement, leaves: Mapping[int, cp.Expression]) -> Statement:
    """The problem with some variables and parameters replaced. They are given by id."""
    objective, *constraints = substitute(f.roots, leaves)
    return Statement(f.name, objective, dict(zip(f.constraints, constraints, strict=True)))


def on_new_variables(f: Statement) -> Statement:
    """A copy that can be solved while the user's variables keep their values."""
    return with_leaves(f, {x.id: cp.Variable(x.shape, x.name(), **x.attributes) for x in f.problem.variables()})


def as_it_stands(f: Statement) -> Callable[[], Statement]:
    """A function that gives this problem at its parameters' present values, even if they change. It can be pickled."""
    return partial(_at_values, f, [deepcopy(parameter.value) for parameter in f.problem.parameters()])


def _at_values(f: Statement, values: list[Any]) -> Statement:
    pairs = zip(f.problem.parameters(), values, strict=True)
    changed = {each.id: cp.Constant(value) for each, value in pairs if not np.array_equal(each.value, value)}
    return with_leaves(f, changed) if changed else f


# The names in the user's program


def names_in(problem: cp.Problem, names: Mapping[str, Any]) -> dict[str, Node]:
    """Those of a program's names, such as `locals()`, that stand for something in the problem, each as a leaf.

    A variable or a parameter is found as the very object, and a member of a list of them as xi[3].
    cvxpy copies arrays, so they are matched by their values,
    up to sign. Each is copied into a Constant, so that a later change to it cannot make a printed line false.
    """
    if not isinstance(names, Mapping):
        raise TypeError(f'names is a mapping, such as locals() or {{"A": A}}, not a {type(names).__name__}.')
    if not names:
        return {}
    leaves = list(filter(is_leaf, walk([problem.objective, *problem.constraints])))
    own = {id(leaf) for leaf in leaves if not isinstance(leaf, cp.Constant)}
    held = {fingerprint(abs(numbers_of(leaf))) for leaf in leaves if isinstance(leaf, cp.Constant)}
    found, lists = {}, {}
    for name, value in list(names.items()):
        if not isinstance(name, str) or not name or name.startswith("_"):  # a notebook keeps its outputs as _1, _2
            continue
        if id(value) in own:
            found[name] = value
        elif isinstance(value, list | tuple) and value and all(id(item) in own for item in value):
            lists[name] = value
        elif (array := _as_constant(value)) is not None and _is_held(abs(numbers_of(array)), held):
            found[name] = array
    # After `for e in xi`, the last member of a list has a name too. A list with more such names was typed out.
    named, members = set(map(id, found.values())), dict[str, Node]()
    for name, items in lists.items():
        is_typed_out = any(id(item) in named for item in items[:-1])
        if len(items) > 1 and not is_typed_out and not any(item.size > 1 or is_named(item) for item in items):
            members |= {f"{name}[{k}]": item for k, item in enumerate(items)}
    return members | found


def numbers_of(leaf: cp.Constant) -> Any:
    """A constant's numbers as floats, in an array that is sparse only if it is too large to be dense."""
    values = leaf.value * 1.0
    if issparse(values) and leaf.size > _LARGEST_DENSE:
        return values
    return values.toarray() if issparse(values) else np.asarray(values)


def fingerprint(values: Any) -> Hashable:
    """A key that is the same for equal arrays. A column counts as a vector."""
    if issparse(values):
        rows = csr_array(values, copy=True)
        rows.sum_duplicates()
        return rows.shape, *map(fingerprint, (rows.data, rows.indices, rows.indptr))
    shape = values.shape[:1] if values.shape[1:] == (1,) else values.shape
    return shape, (values + np.float64(0)).tobytes()  # adding 0 makes −0 into 0, and whole numbers into floats


def _as_constant(value: Any) -> cp.Constant | None:
    """A copy of the value, if it is an array of several numbers, or a list that would make one."""
    value = value.value if isinstance(value, cp.Constant) else value
    if issparse(value):
        return cp.Constant(value * 1.0)
    if isinstance(value, list | tuple):
        is_numeric = all(isinstance(item, int | float | np.number | np.ndarray) for item in value)
        if not is_numeric or len(set(map(np.shape, value))) != 1:
            return None
    elif not isinstance(value, np.ndarray | pd.DataFrame | pd.Series):
        return None
    array = np.asarray(value)
    return cp.Constant(array * 1.0) if array.dtype.kind in "iufc" and array.size > 1 else None


def _is_held(array: Any, held: set[Hashable]) -> bool:
    """Whether the problem holds the array, a row or a column of it, or each of its entries, as a loop would."""
    if any(fingerprint(view) in held for view in _views(array)):
        return True
    return not issparse(array) and array.any() and all(fingerprint(np.asarray(k)) in held for k in array[array != 0])


def _views(array: Any) -> Iterator[Any]:
    """The array, its transpose, and its members: its rows and columns, or the matrices of a stack, either way round."""
    yield from (array, array.T)
    if array.ndim == 1:
        yield array[None, :]
    elif not issparse(array):
        yield from array
        yield from array.swapaxes(-1, -2)
