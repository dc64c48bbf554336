"""Which variables and constraints of a model play which part, for the notation."""

from dataclasses import dataclass
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import Place
from margins.convex.trees import Node
from margins.learning.formulation import Formulation
from margins.learning.invariance import obstacle
from margins.learning.kernel_duals import DualMeaning
from margins.learning.reading import Reading, read
from margins.learning.row_entries import Unreadable
from margins.learning.sample_data import possible_samples
from margins.learning.tasks.one_class import OneClass
from margins.learning.tasks.regression import Regression
from margins.learning.tasks.task import Meaning, Task
from margins.learning.tasks.two_classes import TwoClasses


@dataclass(frozen=True, eq=False)
class Roles:
    """Each is the whole variable that plays that part, if one does.

    `rows` gives the row of each constraint that is about one row alone, and `margins` the margin constraints' keys.
    `obstacle` is the term in the way of the kernel trick.
    """

    w: cp.Variable | None
    b: cp.Variable | None
    edge: cp.Variable | None
    slack: cp.Variable | None
    alpha: cp.Variable | None
    rows: dict[str, int]
    margins: set[str]
    obstacle: Node | None


_known: WeakKeyDictionary[Formulation, Roles | None] = WeakKeyDictionary()


def roles_of(f: Formulation) -> Roles | None:
    """None if the problem has no rows, or cannot be read as a model of them."""
    if f not in _known:
        reading = _reading(f)
        _known[f] = None if reading is None else _roles(reading)
    return _known[f]


def unstated_sample(f: Formulation) -> dict[str, Array]:
    """y with X or K, for a classifier that does not say which of its arrays they are. Empty for any other problem."""
    if f.X is not None or f.K is not None or not f.problem.is_dcp():
        return {}
    for sample in possible_samples(f.problem):
        reading = _reading(f.labelled(**sample))
        if reading is not None and isinstance(reading.task, TwoClasses):
            return sample
    return {}


def kernel_obstacle(f: Formulation) -> Node | None:
    return roles.obstacle if (roles := roles_of(f)) else None


def _reading(f: Formulation) -> Reading | None:
    data = f.X if f.K is None else f.K
    if data is None or data.ndim != 2 or (f.y is not None and f.y.size != len(data)):
        return None
    unset = [each for each in f.problem.parameters() if each.value is None]
    if unset:  # they have no part in the roles, so any value serves
        numbers = {id(each): cp.Constant(np.full(each.shape, -1.0 if each.is_nonpos() else 1.0)) for each in unset}
        constraints = {key: each.tree_copy(numbers) for key, each in f.constraints.items()}
        return _reading(
            Formulation(f.name, f.objective.tree_copy(numbers), constraints, X=f.X, y=f.y, K=f.K, weights=f.weights)
        )
    y = np.zeros(len(data)) if f.y is None else f.y.ravel()
    tasks: list[tuple[Task, Array]] = [(OneClass() if f.y is None else Regression(), y)]
    if len(np.unique(y)) == 2:
        tasks.insert(0, (TwoClasses(), np.where(y == y.max(), 1.0, -1.0)))
    for task, targets in tasks:
        try:
            return read(f, task, targets)
        except Unreadable:
            continue
    return None


def _roles(reading: Reading) -> Roles:
    table, meaning = reading.table, reading.meaning

    def whole(columns: object) -> cp.Variable | None:
        wanted = np.sort(np.fromiter(columns, dtype=np.intp))  # type: ignore[call-overload]
        return next((each for each in table.variables if np.array_equal(table.columns_of[each.id], wanted)), None)

    if not isinstance(meaning, Meaning):
        return Roles(
            None,
            None,
            None,
            None,
            whole(meaning.columns) if isinstance(meaning, DualMeaning) else None,
            {},
            set(),
            None,
        )
    scores, slack = meaning.scores, meaning.own_slack(len(reading.y))
    parts = [table.parts[k] for k in np.unique(table.part_of[meaning.rows.entry[meaning.is_constraint]])]
    single = [part for part in table.parts if part.size == 1 and part.key and part.place != Place.ARGUMENT]
    return Roles(
        whole(scores.blocks[0][0]) if len(scores.blocks) == 1 else None,
        whole(meaning.intercept.factors) if len(meaning.intercept.factors) == 1 else None,
        whole(meaning.edge.factors) if len(meaning.edge.factors) == 1 else None,
        None if slack is None else whole(slack[1]),
        None,
        {part.key: int(scores.row[part.start]) for part in single if part.key and scores.row[part.start] >= 0},
        {part.key for part in parts if part.key},
        obstacle(scores),
    )
