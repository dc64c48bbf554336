"""Tutorial 10: prices and proofs."""

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.course.answers import as_moderate
from margins.course.marking import THREE_DIGITS, mark_number
from margins.estimators import MaximalMarginClassifier
from margins.learning.solve import solve
from margins.marking.marks import RIGHT, Mark, wrong

# The rows are wood, labour and demand, and the columns tables and shelves.
_USE, _STOCK, _PROFIT = np.array([[2, 1], [1, 2], [1, 0]]), np.array([10, 8, 4.5]), np.array([4, 3])


def alpha_of_three_points(answer: object) -> Mark:
    X, y = np.array([[0, 0], [2, 0], [0, 1]]), np.array([-1, 1, 1])
    alpha = np.array(MaximalMarginClassifier().fit(X, y).alpha_)
    nearest = np.insert(MaximalMarginClassifier().fit(X[::2], y[::2]).alpha_, 1, 0)
    mistakes = {
        "That solves the problem for the nearest two points. Is the third point's constraint met?": nearest,
        "Those are the products αᵢyᵢ. No α is negative.": alpha * y,
        "The objective is ½‖w‖², so its derivative is w.": 2 * alpha,
        "Give them in the order of the points.": alpha[[0, 2, 1]],
    }
    hint = "Find w and b from the active constraints. Then solve w = Σαᵢyᵢxᵢ and Σαᵢyᵢ = 0."
    return mark_number(answer, alpha, hint=hint, mistakes=mistakes)


def prices_in_a_workshop(answer: object) -> Mark:
    _, prices = _best_plan()
    mistakes = {
        "More of a resource cannot lower the profit, so no price is negative.": -prices,
        "The prices of wood and labour have changed places.": prices[[1, 0, 2]],
    }
    hint = "Draw the feasible set. Which constraints are active at the best corner, and what is the price of any other?"
    return mark_number(answer, prices, hint=hint, mistakes=mistakes)


def range_of_a_price(answer: object) -> Mark:
    (tables, shelves), _ = _best_plan()
    more_tables, more_shelves = np.linalg.solve(_USE[:2], [1, 0])  # for each unit of wood
    spare = _STOCK[2] - tables
    mistakes = {
        "With that much, no shelves would be made. Another constraint becomes active sooner.": -shelves / more_shelves,
        "That is how many more tables can be sold. How much wood moves the corner that far?": spare,
        "Labour is short too, so each new table displaces some shelves, which frees their wood.": _USE[0, 0] * spare,
        "That is the whole stock of wood. Give the increase.": _STOCK[0] + spare / more_tables,
    }
    hint = "Keep the same constraints active, and follow the corner as the wood grows."
    return mark_number(answer, spare / more_tables, hint=hint, mistakes=mistakes)


def proof_of_overlap(answer: object) -> Mark:
    x, y = np.array([0, 1, 3]), np.array([1, -1, 1])
    multipliers = as_moderate(answer, x.shape)
    if multipliers.min() < 0:
        return wrong("A negative multiplier turns its inequality round, and then the three cannot be added.")
    if not multipliers.any():
        return wrong("Those add up to 0 ≥ 0, which is no contradiction.")
    for name, coefficients in (("b", y), ("w", y * x)):
        if abs(multipliers @ coefficients) > THREE_DIGITS * multipliers @ np.abs(coefficients):
            return wrong(f"Multiply each constraint by its multiplier, and add them. {name} does not cancel.")
    return RIGHT


def two_sides_of_a_gap(answer: object) -> Mark:
    def objective(x2: float) -> float:
        return (x2 - 2.0) ** 2 + 1

    # No solve can certify these. The constraint forces x₂ = 0, while its term in L vanishes as x₁ grows.
    value, bound = objective(0), objective(2)
    mistakes = {
        "Nothing says that the two are equal: does Slater's condition hold? Let x₁ grow in L.": [value, value],
        "A point that nearly meets the constraint is not feasible. Which x₂ does it allow?": [bound, bound],
        "A bound on a minimum cannot lie above it.": [bound, value],
        "The multiplier 0 already gives a better bound than that.": [value, -np.inf],
        "The objective's constant is in the Lagrangian too.": [value, bound - 1],
    }
    hint = "Square the constraint to see what it allows. For the bound, fix x₂ and let x₁ grow."
    return mark_number(answer, [value, bound], hint=hint, mistakes=mistakes)


def _best_plan() -> tuple[Array, Array]:
    """How much of each product to make, and the price of each constraint."""
    plan = cp.Variable(2, name="plan", nonneg=True)
    best = solve(cp.Problem(cp.Maximize(_PROFIT @ plan), [_USE @ plan <= _STOCK]))
    return best.values["plan"], best.multipliers["constraint_1"]


EXERCISES = (alpha_of_three_points, prices_in_a_workshop, range_of_a_price, proof_of_overlap, two_sides_of_a_gap)
