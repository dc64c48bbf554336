"""In which variables an optimum is not unique, and how far a single number can move and stay optimal."""

from collections.abc import Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import EQUALITIES, INEQUALITIES, largest_term, slack_of
from margins.convex.internals import AffAtom
from margins.convex.solving.as_written import UnboundedError, solve_as_written
from margins.convex.statement import Restated, Statement, by_id, on_new_variables
from margins.convex.trees import Node, evaluate
from margins.errors import SolveError

_CLEAR = 1e-3  # as a share of the variables' size. At a smooth optimum, six digits of the value fix only three of x.

Range = tuple[float, float]


def not_unique(f: Statement, first: Mapping[str, Any], second: Mapping[str, Any] | None) -> dict[str, Range | None]:
    """The variables that differ between optimal answers. For a single number, a range in which any value is optimal.

    `first` is a certified answer. `second` is another of the same problem, and is checked here. If it is None, only
    single numbers are tried.
    """
    f = on_new_variables(f)
    point, found = by_id(f, first), dict[str, Range | None]()
    other = None if second is None else by_id(f, second)
    if other is not None and not _is_as_good(f, other, point):
        return found
    largest = max(np.abs(value).max() for value in point.values())
    for name, x in zip(first, f.problem.variables(), strict=True):
        step = _CLEAR * max(np.abs(point[x.id]).max(), 1e-2 * largest)
        apart = np.nan if other is None else np.abs(other[x.id] - point[x.id]).max()
        # A range is a proof by itself, so it is sought even where the two answers are close.
        ends = _optimal_range(f, x, point) if x.size == 1 and not apart < 1e-4 * step else None
        if ends is not None and ends[1] - ends[0] > step:
            found[name] = ends
        elif apart > step:
            found[name] = None
    return found


def _is_as_good(f: Statement, other: dict[int, Any], point: dict[int, Any]) -> bool:
    for each in f.constraints.values():
        slack = slack_of(each, other)
        miss = np.abs(slack) if isinstance(each, EQUALITIES) else -slack
        if not (miss <= 1e-7 * max(largest_term(each, other), largest_term(each, point))).all():
            return False
    value, best = (evaluate(f.objective.args[0], each) for each in (other, point))
    return bool(np.isclose(value, best, rtol=1e-9, atol=0))


def _optimal_range(f: Statement, x: cp.Variable, point: dict[int, Any]) -> Range | None:
    """With the arguments of every smooth term and cone held still, staying optimal is a linear program."""
    held: list[cp.Constraint] = []

    def flattened(node: Node) -> Node:
        if node.is_pwl():
            return node
        if isinstance(node, AffAtom):
            return node.copy(list(map(flattened, node.args)))
        held.extend(part == evaluate(part, point) for part in _affine_parts(node))
        return cp.Constant(evaluate(node, point))

    kept = []
    for each in f.constraints.values():
        if isinstance(each, EQUALITIES | INEQUALITIES):
            kept.append(each.copy(list(map(flattened, each.args))))
        else:
            held.extend(part == evaluate(part, point) for part in _affine_parts(each))
    cost = f.objective.args[0] * (1 if isinstance(f.objective, cp.Minimize) else -1)
    best = float(evaluate(cost, point))
    kept.append(flattened(cost) <= best + 1e-10 * abs(best))
    constraints = {str(place): each for place, each in enumerate(kept + held) if each.variables()}

    ends = []
    for sign in (1, -1):
        try:
            found = solve_as_written(Restated(f.name, cp.Minimize(sign * cp.sum(x)), constraints), None, None)
        except UnboundedError:
            ends.append(-sign * np.inf)
            continue
        except SolveError:
            return None
        if found.certificate.status == "failed":
            return None
        ends.append(sign * found.value)
    return ends[0], ends[1]


def _affine_parts(node: Node) -> Iterator[cp.Expression]:
    for argument in node.args:
        if not argument.is_affine():
            yield from _affine_parts(argument)
        elif argument.variables():
            yield argument
