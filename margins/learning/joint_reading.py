"""The reading of a joint model, which has a w and an intercept for each class.

People write these in two ways. In the machines of Crammer and Singer, or Weston and Watkins, an entry holds the
difference between a row's score for its own class and for another. In a softmax, each entry holds one score.
"""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
from scipy.sparse import issparse

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import ROUNDING, CoefficientTable, are_close
from margins.convex.quadratic import NotABoxDual
from margins.convex.solving.certificate import Answer
from margins.convex.statement import by_id
from margins.learning.box_dual import PrimalBox
from margins.learning.formulation import Formulation
from margins.learning.matching import assignments, multiples, proposed_scores
from margins.learning.reading import EDGE_WIDTH, Reading, total_at
from margins.learning.scores import Unreadable, is_constant, marked, name_of, shared_columns
from margins.learning.solution import ModelSolution
from margins.learning.tasks.task import DecisionForm, Task, Terms

# For an ordered pair of classes: the first one's rows, and what stands beside the difference of their scores.
_Pairs = dict[tuple[int, int], tuple[Indices, Affine]]


@dataclass(eq=False)
class JointReading(Reading):
    """Class k's score is (w·x + `intercepts[k]`)/`edge`, where its w is the table's columns `W[k]`."""

    table: CoefficientTable
    W: Indices
    intercepts: list[Terms]
    edge: float

    @classmethod
    def of(cls, f: Formulation, task: Task, Y: Array, table: CoefficientTable) -> "JointReading":
        """Try each set of columns that could be W, in both ways. It raises Unreadable if none gives an f."""
        assert f.X is not None
        X, weights = f.X, np.ones(len(Y)) if f.weights is None else f.weights
        if not abs(X).max():
            raise Unreadable("All the rows are 0, so no term holds a class's w.")
        p, count = X.shape[1], Y.shape[1]
        refusals = [Unreadable(f"It has no matrix W with a w of {p} entries for each of the {count} classes.")]
        for W in _proposed_matrices(table, count, p):
            try:
                pairs = _differences(table, W, X, Y.argmax(axis=1), weights > 0)
                return cls(f, task, Y, table, W, *_intercepts_and_edge(table, W, pairs))
            except Unreadable as refusal:
                refusals.append(refusal)
            with suppress(Unreadable):
                forms = [_against_the_rest(table, w, task, X, 2 * Y[:, k] - 1, weights) for k, w in enumerate(W)]
                offsets = [form.scores.beside.constant[form.orientation > 0][0] for form in forms]
                if is_constant(np.array([form.fixed_edge for form in forms])) and is_constant(np.array(offsets)):
                    return cls(f, task, Y, table, W, [form.intercept for form in forms], forms[0].fixed_edge)
        raise max(refusals, key=lambda each: each.evidence)

    def to_box(self) -> PrimalBox:
        raise NotABoxDual("it has a w for each class")

    def normals(self) -> list[Indices]:
        return list(self.W)

    def from_written(self, answer: Answer, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> ModelSolution:
        point = self.table.point(by_id(self.f, values))
        if (shift := self._free_shift()) is not None:
            # Every such shift is as good as any other. Take the one that makes the intercepts add up to 0.
            point = point - self._intercepts_at(point).mean() * shift
            centred = {}
            for name, x in zip(values, self.table.variables, strict=True):
                centred[name] = point[self.table.columns_of[x.id]].reshape(x.shape)
                if x.value is not None:  # the solve has left its own there
                    x.save_value(centred[name].copy())
            answer = replace(answer, values=centred) if answer.primal is None else replace(answer, primal=centred)
        W, b = point[self.W] / self.edge, self._intercepts_at(point) / self.edge
        assert self.f.X is not None
        f = self.f.X @ W.T + b
        return self.solution(f, EDGE_WIDTH[answer.polished], w=W, intercept=b, **vars(answer))

    def _intercepts_at(self, point: Array) -> Array:
        return np.array([total_at(each, point) for each in self.intercepts])

    def _free_shift(self) -> Array | None:
        """The step that adds 1 to every class's intercept, if it changes no entry of the whole problem."""
        table, shift = self.table, np.zeros(self.table.width)
        is_all_read = all(each is not None for curve in table.curves for each in curve.arguments)
        if table.restricted or not is_all_read or any(len(each) != 1 for each in self.intercepts):
            return None
        for ((column, factor),) in (each.items() for each in self.intercepts):
            shift[column] = 1 / factor
        return shift if are_close(table.affine.at(shift), table.affine.constant) else None


def _proposed_matrices(table: CoefficientTable, count: int, p: int) -> Iterator[Indices]:
    """Columns that could be W, with a line for each class."""
    for variable in table.variables:
        columns = table.columns_of[variable.id].reshape(variable.shape)
        for each in (columns.T, columns):
            if each.shape == (count, p):
                yield each
            if each.shape == (count, p + 1):  # the intercept belongs to a column of ones
                yield from (each[:, :-1], each[:, 1:])
    vectors = [columns for columns in table.columns_of.values() if len(columns) == p]
    if len(vectors) >= count:
        yield np.array(vectors[:count])


def _against_the_rest(
    table: CoefficientTable, w: Indices, task: Task, X: Array, signs: Array, weights: Array
) -> DecisionForm:
    """One class's score, if each entry holds one score."""
    for scores in proposed_scores(table, w, X, signs, weights > 0):
        with suppress(Unreadable):
            form = task.read(scores, X, signs, weights)
            if not form.edge and len(scores.blocks) == 1:
                return form
    raise Unreadable("Its terms do not set each class against the rest.")


def _differences(table: CoefficientTable, W: Indices, X: Array, classes: Indices, counted: Mask) -> _Pairs:
    """For each ordered pair of classes, the entries that hold the first one's rows above the second one's score."""
    flat, count, is_row = table.affine.flattened(), len(W), (X != 0).sum(axis=1) > 0
    class_of = np.full(table.width, -1)
    class_of[W] = np.arange(count)[:, None]
    is_w = class_of[flat.columns] >= 0
    holds_class = np.zeros((len(flat), count), dtype=bool)
    holds_class[flat.entries[is_w], class_of[flat.columns[is_w]]] = True
    holds_two = (holds_class.sum(axis=1) == 2) & (table.direction != 0) & (np.arange(len(flat)) > 0)
    rest = flat.only(~is_w)

    pairs: _Pairs = {}
    for own, other in permutations(range(count), 2):
        wanted = np.flatnonzero((classes == own) & counted & is_row)
        if not len(wanted):
            continue
        entries = np.flatnonzero(holds_two & holds_class[:, own] & holds_class[:, other])
        V, opposite = (flat.on(W[k], entries, table.width, issparse(X))[1] for k in (own, other))
        is_difference = (abs(V + opposite) > ROUNDING * abs(V)).sum(axis=1) == 0
        entries, V = entries[is_difference], V[is_difference]
        rows = np.flatnonzero(((classes == own) | (classes == other)) & is_row)
        for chosen in assignments(V, X[rows], classes[rows] == own, counted[rows]) if len(entries) else ():
            d = multiples(V, X[rows], chosen)
            holds_up = np.isfinite(d) & (d * table.direction[entries] > 0) & (classes[rows][chosen] == own)
            beside = rest.taken(entries[holds_up]).scaled(1 / d[holds_up])
            if np.isin(wanted, rows[chosen[holds_up]]).all() and is_constant(beside.constant):
                pairs[own, other] = rows[chosen[holds_up]], beside
                break
        else:
            finding = "Its terms do not hold each row's score for its own class above its score for every other"
            raise Unreadable(f"{finding}, by one margin, in a form that is read.", 1 + len(pairs))
    return pairs


def _intercepts_and_edge(table: CoefficientTable, W: Indices, pairs: _Pairs) -> tuple[list[Terms], float]:
    """Beside a difference of scores stand the difference of the two intercepts, one edge, and the row's slack."""
    constants = np.concatenate([[], *(beside.constant for _, beside in pairs.values())])
    if not len(constants) or not is_constant(constants) or constants[0] > 0:
        finding = "Beside the differences of scores, its rows have constants that are not one margin."
        raise Unreadable(finding, len(constants) + len(pairs) + 1)
    columns = np.concatenate([beside.columns for _, beside in pairs.values()])
    rows = np.concatenate([own[beside.entries] for own, beside in pairs.values()])
    is_shared = shared_columns(columns, rows, table.width) & ~marked(W.ravel(), table.width)

    intercepts: list[Terms] = [{} for _ in W]
    for column in np.flatnonzero(is_shared[: table.own_width]).tolist():
        by_pair = {}
        for pair, (_, beside) in pairs.items():
            values = np.bincount(beside.entries, beside.values * (beside.columns == column), len(beside))
            by_pair[pair] = float(values[0]) if is_constant(values.astype(float)) else np.nan
        # Class k's intercept is added where k is the row's own class, and subtracted where it is the other.
        owners = {}
        for k in range(len(W)):
            factor = next((x if k == i else -x for (i, j), x in by_pair.items() if k in (i, j)), 0)
            if factor and all(are_close(x, factor * ((i == k) - (j == k))) for (i, j), x in by_pair.items()):
                owners[k] = factor
        if not owners:
            finding = f"Its rows have a term in {name_of(table, column)}, which is no class's intercept."
            raise Unreadable(finding, len(constants))
        k = max(owners, key=owners.__getitem__)  # with two classes it fits both, and belongs to the one that it raises
        intercepts[k][column] = owners[k]
    return intercepts, -float(constants[0]) or 1.0
