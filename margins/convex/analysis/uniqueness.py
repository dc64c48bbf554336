"""Whether an optimum is the only one, by linear programs over the optimal face.

Given an optimal x*, another point is optimal too if the objective and every constraint are no worse there. For
piecewise-linear terms that is a linear condition. A curved term, such as ‖w‖², is made linear by holding its argument
at its value at x*. For a strictly convex term this loses nothing, since all optima share that argument. For one with
a straight part, such as Huber's loss, it may lose some optima. So every point that is found is optimal, and finding
none is strong evidence but no proof.

A polyhedron is a single point if a random linear function has the same least and greatest value on it.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import EQUALITIES, INEQUALITIES, Values, value_at
from margins.convex.arrays import EPS
from margins.convex.internals import AffAtom
from margins.convex.solving import backend
from margins.convex.solving.as_written import UnboundedError, solve_as_written
from margins.convex.statement import Statement, by_id, on_new_variables, sense, with_leaves
from margins.convex.trees import Node
from margins.errors import SolveError

Range = tuple[float, float]

# Two optima differ if a variable moves by this share of its size. Six digits of a smooth value fix only three of x.
_CLEAR_CHANGE = 1e-3
# The objective may worsen by this share, so that the rounding in x* does not leave the face empty.
_SAME_VALUE = 1e-10
# A held argument may move by this share: two equal rows' features can differ in a column that is all but 0.
_ROUNDING = 16 * EPS


class OptimalFace:
    """Optimal points of a problem, as a polyhedron round the optimal `point`.

    It is stated on the problem's own variables, so a search of it changes their values. `pinned` has the variables
    that are themselves held still. They are replaced by their values, which keeps the linear programs small.
    """

    def __init__(self, f: Statement, point: Values) -> None:
        self.point = point
        self.pinned: dict[int, cp.Expression] = {}
        self._constraints: list[cp.Constraint] = []

        cost = sense(f) * f.objective.args[0]
        best = value_at(cost, point)
        self._keep_below(cost, best + _SAME_VALUE * abs(best))
        for constraint in f.constraints.values():
            if isinstance(constraint, INEQUALITIES):
                excess = -constraint.expr if isinstance(constraint, cp.NonNeg) else constraint.expr
                self._keep_below(excess, value_at(excess, point).clip(0))  # x* may break it by a rounding error
            elif isinstance(constraint, EQUALITIES):
                self._constraints.append(constraint.expr == value_at(constraint.expr, point))
            else:
                self._hold_arguments(constraint)

    def _keep_below(self, term: cp.Expression, limit: Any) -> None:
        self._constraints.append(self._linearised(term) <= limit)

    def _linearised(self, node: Node) -> Node:
        """The expression with each curved term replaced by its value at x*, which that term is then held to."""
        if node.is_pwl():
            return node
        if isinstance(node, AffAtom):
            return node.copy([self._linearised(argument) for argument in node.args])
        self._hold_arguments(node)
        return cp.Constant(value_at(node, self.point))

    def _hold_arguments(self, node: Node) -> None:
        for argument in node.args:
            value = value_at(argument, self.point)
            if isinstance(argument, cp.Variable):
                self.pinned[argument.id] = cp.Constant(value)
            elif argument.is_affine():
                self._constraints.append(cp.abs(argument - value) <= _ROUNDING * np.abs(value).max())
            # By the rules of convexity, a term can only gain if a convex argument falls, or a concave one rises.
            elif argument.is_convex():
                self._keep_below(argument, value)
            else:
                self._keep_below(-argument, -value)

    def _program(self, objective: cp.Expression, *more: cp.Constraint) -> Statement:
        """The linear program that minimises this objective over the face."""
        named = {str(place): each for place, each in enumerate([*self._constraints, *more])}
        f = with_leaves(Statement("optimal face", cp.Minimize(objective), named), self.pinned)
        return Statement(f.name, f.objective, {key: each for key, each in f.constraints.items() if each.variables()})

    def far_points(self, sizes: Mapping[cp.Variable, float], clear: float) -> Iterator[list[cp.Variable]]:
        """Up to two optimal points, each as the list of the variables that have moved by `clear` times their size.

        Only the variables in `sizes` are watched, and each may move by that size. The point is left in them.
        """
        moves = {x: (x - self.point[x.id]) / size for x, size in sizes.items() if x.id not in self.pinned}
        if not moves:
            return
        rng = np.random.default_rng(0)
        direction = sum(cp.vdot(rng.normal(size=x.shape), move) for x, move in moves.items())
        box = [cp.abs(move) <= 1 for move in moves.values()]

        def moved() -> list[cp.Variable]:
            return [x for x, move in moves.items() if np.abs(move.value).max() > clear]

        for sign in (1, -1):
            program = self._program(sign * direction, *box)
            try:
                # A plain solve is quick, and a loose answer can only overstate the move. So it goes first.
                backend.run(backend.Program(program.objective, program.problem.constraints), "CLARABEL")
                if moved() and solve_as_written(program, explain=False).certificate.status != "failed" and moved():
                    yield moved()
            except SolveError:
                continue

    def range_of(self, x: cp.Variable) -> Range | None:
        """The least and the greatest optimal value of a single number; None if they cannot be confirmed."""
        ends = []
        for sign in (1, -1):
            try:
                answer = solve_as_written(self._program(sign * cp.sum(x)), explain=False)
            except UnboundedError:
                ends.append(-sign * np.inf)
                continue
            except SolveError:
                return None
            if answer.certificate.status == "failed":
                return None
            ends.append(sign * answer.value)
        return ends[0], ends[1]


def not_unique(f: Statement, values: Mapping[str, Any]) -> dict[str, Range | None]:
    """The variables that differ between optima. For a single number, a range in which any value is optimal.

    `values` is a certified answer, by name.
    """
    f = on_new_variables(f)
    point = by_id(f, values)
    face = OptimalFace(f, point)
    # A variable that is 0 at x* takes its size from the others.
    least_size = max(np.abs(value).max() for value in point.values()) / 100 or 1.0
    sizes = {x: max(np.abs(point[x.id]).max(), least_size) for x in f.problem.variables()}
    moved = {x.id for variables in face.far_points(sizes, _CLEAR_CHANGE) for x in variables}
    if not moved:
        return {}

    found: dict[str, Range | None] = {}
    for name, x in zip(values, sizes, strict=True):
        ends = face.range_of(x) if x.size == 1 and x.id not in face.pinned else None
        if ends is not None and ends[1] - ends[0] > _CLEAR_CHANGE * sizes[x]:
            found[name] = ends
        elif x.id in moved:
            found[name] = None
    return found
