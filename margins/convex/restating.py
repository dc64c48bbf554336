"""The same problem on new variables, so that a study can solve it and leave the user's values as they were."""

from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.statement import Statement
from margins.convex.trees import Node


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
