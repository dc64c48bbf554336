"""Whether a student's model is turned round: its w is minus the reference's.

Putting −w for w changes no optimal value, so no trial can show it. Yet the author's own `X @ w + b` then gives every
row the wrong class, or a regression the wrong slope. The sign is in the coefficients, so both problems are read.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import product
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.learning.formulation import Derived, Formulation
from margins.learning.joint_reading import JointReading
from margins.learning.reading import PrimalReading, Reading
from margins.learning.route import read
from margins.learning.scores import Unreadable
from margins.learning.tasks.joint import Joint
from margins.learning.tasks.one_class import OneClass
from margins.learning.tasks.regression import Regression
from margins.learning.tasks.task import Task
from margins.learning.tasks.two_classes import TwoClasses
from margins.marking.trials import as_array


def sign_of_w(reading: Reading) -> float:
    """1 if f rises with the model's own w·x, and −1 if it falls. It is 0 where no one variable is w, as in u − v."""
    if isinstance(reading, PrimalReading) and len(reading.form.scores.blocks) == 1:
        return reading.form.sign
    return float(np.sign(reading.edge)) if isinstance(reading, JointReading) else 0.0


def is_turned_round(answer: Formulation, reference: Formulation, arguments: Sequence[Any]) -> bool:
    """Whether both are read as models of the rows among these arguments, and their w have opposite signs."""
    arrays = [array for array in map(as_array, arguments) if array is not None]
    # The reference may have made features of its own, as from a Gram matrix.
    tables = [X for X in (*arrays, reference.X) if X is not None and X.ndim == 2]
    if not tables or isinstance(reference, Derived):  # books differ on the signs of a dual's variables
        return False
    y = next((each.ravel() for each in arrays if each is not tables[0] and each.size == len(tables[0])), None)
    # A student may centre the columns, or weigh a Gram matrix's columns by the labels, as in f = Σαᵢyᵢ·K(x, xᵢ).
    first = tables[0]
    tables.append(first - first.mean(axis=0))
    if y is not None and first.shape[1] == len(y):
        tables.append(first * y)
    for task, targets in _tasks(y, len(tables[0])):
        if expected := _sign_on(reference, tables, task, targets):
            return _sign_on(answer, tables, task, targets) == -expected
    return False


def _tasks(y: Array | None, rows: int) -> Iterator[tuple[Task, Array]]:
    """Each task that y could be meant for, with y as that task takes it."""
    if y is not None:
        classes = np.unique(y)
        if len(classes) == 2:
            yield TwoClasses(), np.where(y == classes[1], 1.0, -1.0)
        yield Regression(), y
        if 1 < len(classes) < rows:
            yield Joint(), 1.0 * (y[:, None] == classes)
    yield OneClass(), np.ones(rows)


def _sign_on(f: Formulation, tables: list[Array], task: Task, y: Array) -> float:
    """The sign of w, or 0 if it is not read. Some tasks refuse a model that is turned round, but read it on −X."""
    for X, side in product(tables, (1, -1)):
        if len(X) == len(y):
            with suppress(Unreadable):
                return side * sign_of_w(read(f.labelled(X=side * X, K=None, y=None, decide=None), task, y))
    return 0.0
