"""The reading of a ball about one class: f(x) = R − ‖x − c‖², with the centre c and the squared radius R.

Multiplied out, the constraint ‖xᵢ − c‖² ≤ R + ξᵢ is

    2c·xᵢ  +  (R − ‖c‖²)  −  ‖xᵢ‖²  +  ξᵢ  ≥  0

So c multiplies the rows, as w does in a hyperplane, and the same matching finds it. What tells a ball from a
hyperplane is the constant −‖xᵢ‖². All that the rows share beside it is R − ‖c‖², however that is spelt.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.convex.coefficients import CoefficientTable, Part, are_close
from margins.convex.internals import Sum, quad_over_lin
from margins.convex.quadratic import NotABoxDual
from margins.convex.solving.certificate import Answer
from margins.convex.statement import by_id
from margins.convex.trees import Node, is_euclidean_norm, is_square, rewrite
from margins.inputs.arrays import Matrix, column_ranges, squared_lengths
from margins.learning.formulation import Formulation
from margins.learning.reading import EDGE_WIDTH, PrimalReading, without_traces
from margins.learning.scores import Scores, Unreadable, is_constant
from margins.learning.solution import ModelSolution
from margins.learning.tasks.one_class import OneClass, held_on_one_side, require_level
from margins.learning.tasks.task import DecisionForm, Task

_ROUNDING = 1e-14  # of a sum of squares, as a share of it
# Beyond so many times their own range from the origin, the rows' squares keep under half of the digits of f.
_FARTHEST = 1e4


@dataclass(eq=False)
class BallReading(PrimalReading):
    """A problem whose entries hold ‖xᵢ − c‖². Its `rows` are measured from `origin`, which is 0 or their mean."""

    origin: Array
    is_ball = True

    @classmethod
    def of(cls, f: Formulation, task: Task, y: Array, table: CoefficientTable) -> "BallReading":
        assert f.X is not None
        table, refusals = multiplied_out(table), []
        for origin in [np.zeros(f.X.shape[1])] + ([] if issparse(f.X) else [f.X.mean(axis=0)]):
            rows = f.X - origin if origin.any() else f.X
            try:
                return cls(f, task, y, table, cls.form_on(rows, f, _Ball(), y, table), rows, origin)
            except Unreadable as refusal:
                refusals.append(refusal)
        raise max(refusals, key=lambda each: each.evidence)

    def to_box(self) -> NoReturn:
        raise NotABoxDual("it is a ball, and that solver takes only hyperplanes")

    def from_written(self, answer: Answer, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> ModelSolution:
        point = self.table.point(by_id(self.f, values))
        b, edge, _ = self.terms_at(point, has_w=True)
        centre = self.form.scores.normal(point) / edge / 2
        squared_radius = b + float(centre @ centre)
        f = b + 2 * (self.rows @ centre) - squared_lengths(self.rows)
        size = max(abs(squared_radius), -f.min()) + _ROUNDING**0.5 * float(centre @ centre)

        # The cone program's multipliers belong to the problem as it was written, and not to one multiplied out.
        is_as_written = self.table.statement is self.f
        slopes = self.score_gradient(answer if is_as_written else replace(answer, cone_multipliers=None), multipliers)
        centre = centre + self.origin
        return self.solution(
            f,
            EDGE_WIDTH[answer.polished] * size,
            2 * without_traces(slopes, answer) / slopes.sum() if slopes is not None and slopes.sum() else None,
            w=2 * centre,
            intercept=squared_radius - float(centre @ centre),
            squared_radius=squared_radius,
            **vars(answer),
        )


class _Ball(OneClass):
    """What the terms beside c·xᵢ mean in a ball. Divided by the score's factor, the row's constant is −½‖xᵢ‖²."""

    def read(self, scores: Scores, X: Matrix, y: Array, weights: Array) -> DecisionForm:
        scores, side = held_on_one_side(scores, weights > 0)
        beside, found = scores.beside, len(scores.row)
        squares = squared_lengths(X)[scores.row]
        constants, rounding = beside.constant + side * squares / 2, _ROUNDING * squares.max()
        if not squares.any() or np.ptp(constants) > rounding + _ROUNDING * np.abs(constants).max():
            raise Unreadable("Its rows' constants are not those of a ball's ‖xᵢ − c‖².")
        if 0 < _FARTHEST * column_ranges(X).max() < squares.max() ** 0.5:
            finding = "Its rows are so far from the origin that their squares lose the digits of ‖xᵢ − c‖²."
            raise Unreadable(f"{finding} Subtract their mean first, or use scale=True.", np.inf)

        scores.shared()  # which refuses a term that it cannot look into
        if (own_curves := beside.columns[scores.is_own & scores.are_curved(beside.columns)]).size:
            raise scores.left_over(own_curves[0])
        intercept = {}
        for column in np.unique(beside.columns[~scores.is_own]).tolist():
            values = beside.values[beside.columns == column]
            if len(values) != found or not is_constant(values):
                raise scores.left_over(column)
            intercept[column] = float(values[0])
        scores.require_plain_slack(np.ones(found))
        constant = float(constants[0]) if abs(constants[0]) > rounding else 0.0
        require_level(scores, bool(constant))
        return DecisionForm(scores, np.ones(found), side, intercept, constant, fixed_edge=side / 2)


def multiplied_out(table: CoefficientTable) -> CoefficientTable:
    """The table of the same problem, with ‖x‖² − 2x·c + ‖c‖² wherever it has ‖x − c‖² for numbers x."""
    f, flat = table.statement, table.affine.flattened()
    curves = {id(curve.owner): curve for curve in table.curves}
    if not any(flat.constant[curve.entries].any() for curve in table.curves if not curve.direction):
        return table
    squares = {each.id: cp.sum_squares(each) for each in table.variables}  # so that all the rows share one

    def instead(node: Node) -> Node | None:
        if (found := _as_squared_length(node)) is None or id(found[0]) not in curves:
            return None
        part: Part = curves[id(found[0])]
        lines = flat.taken(np.arange(part.start, part.start + part.size)).flattened()
        if not np.array_equal(lines.entries, np.arange(part.size)) or lines.columns.max() >= table.own_width:
            return None

        # There is a line for each length, and each must hold the whole of c, with one factor.
        order, axis = np.arange(part.size).reshape(part.shape), found[1]
        order = order.reshape(1, -1) if axis is None else np.moveaxis(order, axis, -1).reshape(node.size, -1)
        c, factor, x = table.owner_of(lines.columns[0]), lines.values[0], lines.constant[order]
        if c.size != order.shape[1] or (lines.columns[order] != table.columns_of[c.id]).any():
            return None
        if not are_close(lines.values, factor):
            return None
        total = squared_lengths(x) + 2 * factor * (x @ cp.vec(c, order="C")) + factor**2 * squares[c.id]
        return cp.reshape(total, node.shape, order="C")

    objective, *constraints = rewrite([f.objective, *f.constraints.values()], instead)
    by_name = dict(zip(f.constraints, constraints, strict=True))
    return CoefficientTable(replace(f, objective=objective, constraints=by_name))


def _as_squared_length(node: Node) -> tuple[Node, int | None] | None:
    """If the node is ‖e‖², the atom that has e for its argument, and the axis along which the squares are added."""
    if isinstance(node, quad_over_lin) and node.args[1].is_constant() and node.args[1].value == 1:
        return node, getattr(node, "axis", None)
    if isinstance(node, Sum) and is_square(node.args[0]):
        return node.args[0], node.axis
    if is_square(node) and is_euclidean_norm(node.args[0]):
        return node.args[0], node.args[0].axis
    return None
