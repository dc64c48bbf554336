"""Tutorial 3: primal and dual."""

from functools import cache, partial

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.course.exercises.samples import clouds, toy, trials_by_cost
from margins.course.marking import Function, mark_function, mark_model, mark_number
from margins.estimators import MaximalMarginClassifier, SupportVectorClassifier
from margins.formulations import canonical_primal, kernel_dual
from margins.learning.dual import dual
from margins.learning.solve import solve
from margins.marking.marks import Mark


def alpha_of_two_points(answer: object) -> Mark:
    fit = MaximalMarginClassifier().fit([[1, 1], [3, 2]], [-1, 1])
    alpha = fit.alpha_[0]
    mistakes = {
        "That is the sum of the two.": 2 * alpha,
        "Each of the two α counts in Σα, and the square has a ½.": alpha / 2,
        "That is ‖w‖.": 1 / fit.margin_,
    }
    hint = "Σαᵢyᵢ = 0 makes the two equal, and leaves a parabola in one unknown."
    return mark_number(answer, alpha, hint=hint, mistakes=mistakes)


def bound_from_equal_prices(answer: object) -> Mark:
    X, y = toy("overlapping")
    f = kernel_dual(X @ X.T, y, cost=1)
    equal = solve(f.subject_to(cp.diff(f.variables["alpha"]) == 0))
    mistakes = {
        "That is the best common α. What bound does it give?": equal.values["alpha"][0],
        "That is the optimum itself, which needs unequal α.": solve(f).value,
        "That is Σα alone. The dual's objective has another term.": equal.values["alpha"].sum(),
    }
    hint = "Put αᵢ = a in the dual's objective, and maximise over a."
    return mark_number(answer, equal.value, hint=hint, mistakes=mistakes)


def intercept_from_alpha(answer: object) -> Mark:
    def fitted(X: Array, y: Array, alpha: Array, cost: float) -> float:
        return next(b for (_, labels, *_), b in _fits() if np.array_equal(labels, y))

    def mean_over_support(X: Array, y: Array, alpha: Array, cost: float) -> float:
        return float(np.mean((y - X @ ((alpha * y) @ X))[alpha > 0]))

    def on_positive_edge(X: Array, y: Array, alpha: Array, cost: float, pick: Function) -> float:
        return float(pick((1 - X @ ((alpha * y) @ X))[(alpha > 1e-8) & (alpha < cost - 1e-8)]))

    edge = "On an edge y·f = 1, so f is 1 only for class +1."
    mistakes: dict[str, Function] = {
        edge: partial(on_positive_edge, pick=lambda values: values[0]),
        f"{edge} Averaging does not mend that.": partial(on_positive_edge, pick=np.mean),
        "A point with α at the cap may have slack, and then y·f is not 1.": mean_over_support,
        "The sign is wrong: f = b + w·x.": lambda *arguments: -fitted(*arguments),
    }
    hint = "Rebuild w. Which points does complementary slackness put exactly on an edge, and what is f there?"
    return mark_function(answer, fitted, [trial for trial, _ in _fits()], hint=hint, mistakes=mistakes)


@cache
def _fits() -> list[tuple[tuple[Array, Array, Array, float], float]]:
    """Arguments (X, y, α, cost), each with its intercept.

    With the labels swapped the same α is optimal, and a point on the edge is of the other class.
    """
    samples = [(*toy("overlapping"), 1.0), (*clouds(25, 3, apart=1), 0.5), (*clouds(20, 2, apart=2), 0.05)]
    fits = [(X, y, cost, SupportVectorClassifier(cost=cost).fit(X, y)) for X, y, cost in samples]
    return [
        ((X, sign * y, np.array(fit.alpha_), cost), sign * float(fit.intercept_[0]))
        for X, y, cost, fit in fits
        for sign in (1, -1)
    ]


def dual_without_intercept(answer: object) -> Mark:
    def through_origin(X: Array, y: Array, cost: float) -> object:
        f = canonical_primal(X, y, cost=cost)
        return dual(f.subject_to(f.variables["b"] == 0))

    def unchanged(X: Array, y: Array, cost: float) -> object:
        return kernel_dual(X @ X.T, y, cost=cost)

    mistakes: dict[str, Function] = {
        "That is the dual of the problem with b. Which of its conditions came from b?": unchanged,
    }
    hint = "Write the Lagrangian without b, and take each derivative again."
    return mark_model(answer, through_origin, trials_by_cost(), hint=hint, mistakes=mistakes)


def worth_of_more_budget(answer: object) -> Mark:
    stated, step = partial(canonical_primal, *toy("overlapping")), 0.01
    fall = solve(stated(budget=7)).value - solve(stated(budget=7 + step)).value
    mistakes = {
        "Give the amount by which it falls, as a positive number.": -fall,
        "That is the rate for a whole unit of budget.": fall / step,
    }
    hint = "Where does C appear in the dual by budget?"
    return mark_number(answer, fall, hint=hint, mistakes=mistakes, tol=0.02)  # an estimate, to first order


EXERCISES = (
    alpha_of_two_points,
    bound_from_equal_prices,
    intercept_from_alpha,
    dual_without_intercept,
    worth_of_more_budget,
)
