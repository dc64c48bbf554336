"""What only the hinge has: a budget in the text's terms, and an answer that can be proposed by its α alone.

However it is spelt, the support vector machine has a box whose bounds are ±cost·sᵢ, for the rows' weights s. The engine
gives the range of budgets, and refuses one outside it, in the units of its box. So it is given the box in which the
loss is the text's total slack Σsᵢεᵢ, and then its numbers are the user's.
"""

from dataclasses import replace

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import Place, are_close
from margins.convex.solving import backend
from margins.convex.solving.certificate import Answer, Certificate
from margins.convex.statement import by_name, value_of
from margins.engine.box import Box, BoxAnswer
from margins.engine.least_cost import at_least_cost
from margins.engine.solver import BoxSolver
from margins.errors import SolveError, UnavailableError
from margins.learning.reading import PrimalReading, Reading, ZeroMargin

_DENSE_ROWS = 1_200  # PIQP keeps Python from hearing Ctrl-C, so a longer solve goes to Clarabel
_DIVERGED = 1e100  # a solver that gives up may leave such numbers, whose squares would overflow


def in_texts_terms(reading: Reading, budget: float | None = None, cost: float | None = None) -> tuple[Box, float]:
    """The hinge as a box whose loss is Σsᵢεᵢ, and the cost that the problem puts on that.

    The weights s are the sample's, unless the model has its own. Those are measured in the `budget` or the `cost` that
    the model was stated at, or else in their largest.
    """
    box = reading.box
    assert box is not None
    edge = abs(float(box.t[0]))
    costs, cap = (box.high - box.low) / edge, None if box.budget is None else box.budget / edge**2
    if np.isinf(costs).any():  # a hard margin
        costs, cap = np.sign(costs), 0.0
    budget, cost = budget or value_of(reading.f.budget), cost or value_of(reading.f.cost)
    s, largest = reading.weights[box.rows], int(costs.argmax())
    if s[largest] and are_close(costs, costs[largest] / s[largest] * s):
        unit = float(costs[largest] / s[largest])
    else:
        own = cost if cap is None else budget and cap / budget
        unit = abs(own or float(costs[largest]))
        s = costs / unit
    if cap is not None:
        cap = budget if budget and are_close(cap / unit, budget) else cap / unit
    ends = np.sign(box.t) * s / edge
    return replace(box, low=ends.clip(max=0), high=ends.clip(0), budget=cap), unit


def engine_box(reading: Reading) -> Box:
    """The box that the engine is given for a hinge: in the text's terms if it has a budget."""
    assert reading.box is not None
    return reading.box if reading.box.budget is None else in_texts_terms(reading, reading.budget)[0]


def with_stated_price(reading: Reading, found: BoxAnswer) -> BoxAnswer:
    """An answer to `engine_box`, with the multiplier of the budget as the problem states it."""
    assert reading.box is not None
    return replace(found, price=found.price / in_texts_terms(reading, reading.budget)[1] / float(reading.box.t[0]) ** 2)


def certified(reading: Reading, engine: BoxSolver, alpha: Array, method: str, is_rough: bool = False) -> BoxAnswer:
    """The engine's answer for a proposed α for each row. No solver runs."""
    box = engine_box(reading)
    return engine.certify(box, alpha[box.rows] * box.t, method, is_rough)


def has_margin_constraints(reading: Reading) -> bool:
    """Whether cvxpy gives α directly: as a dual's variable, or as the multiplier of a constraint."""
    if not isinstance(reading, PrimalReading):
        return True
    return bool((reading.table.place[reading.form.scores.holds_score()] != Place.ARGUMENT).all())


def polished_own_solve(reading: Reading, engine: BoxSolver, solver: str | None) -> BoxAnswer | None:
    """cvxpy's answer to the problem as it is stated, which the engine only polishes and certifies. None if it fails."""
    f = reading.f
    is_dense = f.K is not None and len(f.K) <= _DENSE_ROWS
    solver = backend.known_solver(solver) or ("PIQP" if is_dense else "CLARABEL")
    options = {"backend": "dense"} if solver == "PIQP" and f.K is not None else {}
    try:
        backend.run(backend.Program(f.objective, list(f.constraints.values())), solver, rows=len(reading.y), **options)
        values = {name: variable.value for name, variable in by_name(f).items()}
        multipliers = {key: constraint.dual_value for key, constraint in f.constraints.items()}
        unjudged = Answer(np.nan, Certificate(np.nan, {}, np.nan, 1.0), "", polished=True)  # so no α is dropped
        alpha = reading.from_written(unjudged, values, multipliers).alpha
    except (SolveError, UnavailableError, ZeroMargin):
        return None
    box = engine_box(reading)
    is_in_range = box.budget is None or box.budget < box.highest_budget()
    if alpha is None or not np.abs(alpha).max() < _DIVERGED or not is_in_range:
        return None
    found = certified(reading, engine, alpha, f"by cvxpy with {solver}; all rows at once", is_rough=True)
    return at_least_cost(engine, box, reading.weights, found)
