"""Which variables and constraints of a model play which part, so that the notation can give them the usual letters."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import CoefficientTable, Place
from margins.convex.statement import with_leaves
from margins.convex.trees import Node
from margins.learning.dual_reading import DualReading
from margins.learning.formulation import Formulation
from margins.learning.invariance import obstacle
from margins.learning.reading import PrimalReading, Reading
from margins.learning.route import read
from margins.learning.sample_data import possible_samples
from margins.learning.scores import Unreadable
from margins.learning.tasks.one_class import OneClass
from margins.learning.tasks.regression import Regression
from margins.learning.tasks.task import Task
from margins.learning.tasks.two_classes import TwoClasses


@dataclass(frozen=True, eq=False)
class Roles:
    """The parts in a model. Each of the first five is the whole variable that plays that part, if one does.

    `rows` gives the row of each constraint that is about one row alone, and `margins` the margin constraints' keys.
    `slack_ids` has the ids of the variables that hold the slack, which may be a list of scalars.
    `unlabelled` has the α and α* of a dual with no classes, by name. `alpha` is only a classifier's.
    `obstacle` is the term in the way of the kernel trick.
    """

    w: cp.Variable | None = None
    b: cp.Variable | None = None
    edge: cp.Variable | None = None
    slack: cp.Variable | None = None
    alpha: cp.Variable | None = None
    rows: dict[str, int] = field(default_factory=dict)
    margins: set[str] = field(default_factory=set)
    slack_ids: set[int] = field(default_factory=set)
    unlabelled: dict[str, cp.Variable | None] = field(default_factory=dict)
    obstacle: Node | None = None


_known: WeakKeyDictionary[Formulation, Roles | None] = WeakKeyDictionary()


def roles_of(f: Formulation) -> Roles | None:
    """None if the problem has no rows, or cannot be read as a model of them."""
    if f not in _known:
        reading = _reading(f)
        if isinstance(reading, DualReading) and reading.task.has_classes:
            _known[f] = Roles(alpha=_whole(reading.table, reading.form.columns))
        elif isinstance(reading, DualReading):
            pair = {"alpha": reading.form.columns, "alpha_star": reading.form.mirrored}
            _known[f] = Roles(unlabelled={name: _whole(reading.table, columns) for name, columns in pair.items()})
        else:
            _known[f] = _roles(reading) if type(reading) is PrimalReading else None
    return _known[f]


def unstated_sample(f: Formulation) -> dict[str, Array]:
    """y with X or K, for a classifier that does not say which of its arrays they are. Empty for any other problem."""
    if f.X is None and f.K is None and f.problem.is_dcp():
        for sample in possible_samples(f.problem):
            reading = _reading(f.labelled(**sample))
            if reading is not None and reading.task.has_classes:
                return sample
    return {}


def may_be_regression(f: Formulation) -> bool:
    """Whether y may be numbers to predict. Two values do not rule that out, since (f − y)² is (1 − yf)² if y = ±1.

    They are labels if they give each score its sign, as in yᵢf(xᵢ), or if no score can be too far on its own side.
    """
    reading = None if f.y is None else _reading(f, has_classes=False)
    if not isinstance(reading, PrimalReading):
        return reading is not None
    scores = reading.form.scores
    labels = np.where(reading.y == reading.y.max(), 1, -1)[scores.row]
    return not (len(np.unique(np.sign(scores.d) * labels)) == 1 or (scores.reward == labels).all())


def _reading(f: Formulation, has_classes: bool = True) -> Reading | None:
    """The problem as the first task that it can be read as. Unless it `has_classes`, a classifier is not tried."""
    data = f.X if f.K is None else f.K
    if data is None or data.ndim != 2 or (f.y is not None and f.y.size != data.shape[0]):
        return None
    # A parameter with no value has no part in the roles, so any value serves.
    unset = [each for each in f.problem.parameters() if each.value is None]
    stand_ins = {each.id: cp.Constant(np.full(each.shape, -1.0 if each.is_nonpos() else 1.0)) for each in unset}
    stated = with_leaves(f, stand_ins) if unset else f
    f = Formulation(f.name, stated.objective, stated.constraints, X=f.X, y=f.y, K=f.K, weights=f.weights, added=f.added)

    y = np.zeros(data.shape[0]) if f.y is None else f.y.ravel()
    tasks: list[tuple[Task, Array]] = [(OneClass() if f.y is None else Regression(), y)]
    if has_classes and len(np.unique(y)) == 2:
        tasks.insert(0, (TwoClasses(), np.where(y == y.max(), 1.0, -1.0)))
    for task, targets in tasks:
        with suppress(Unreadable):
            return read(f, task, targets)
    return None


def _roles(reading: PrimalReading) -> Roles:
    table, form, scores, slack = reading.table, reading.form, reading.form.scores, reading.own_slack()
    held = scores.flat.only(scores.flat.columns >= table.width)
    parts = (table.parts[k] for k in table.part_of[held.entries])
    rows = {
        part.key: int(column - table.width)
        for part, column in zip(parts, held.columns, strict=True)
        if part.size == 1 and part.key and part.place != Place.ARGUMENT
    }
    keys = (table.parts[k].key for k in np.unique(table.part_of[scores.entry[reading.is_margin_constraint]]))
    return Roles(
        w=_whole(table, scores.blocks[0][0]) if len(scores.blocks) == 1 else None,
        b=_whole(table, form.intercept) if len(form.intercept) == 1 else None,
        edge=_whole(table, form.edge) if len(form.edge) == 1 else None,
        slack=None if slack is None else _whole(table, slack[1]),
        rows=rows,
        margins=set(filter(None, keys)),
        slack_ids={key for key, own in table.columns_of.items() if slack is not None and np.isin(own, slack[1]).all()},
        obstacle=obstacle(scores),
    )


def _whole(table: CoefficientTable, columns: Iterable[int]) -> cp.Variable | None:
    """The variable that has exactly these columns."""
    wanted = sorted(columns)
    return next((each for each in table.variables if np.array_equal(table.columns_of[each.id], wanted)), None)
