"""Tutorial 2: the soft margin."""

from functools import partial

import cvxpy as cp
import numpy as np

from margins import models
from margins.convex.arrays import Array
from margins.course.exercises.costs import mark_cost
from margins.course.exercises.samples import overlapping_samples, toy
from margins.course.marking import Function, mark_function, mark_model, mark_number
from margins.estimators import SupportVectorClassifier
from margins.formulations import canonical_primal
from margins.marking.marks import Mark


def slacks(answer: object) -> Mark:
    M, label, distances = 2, -1, np.array([-3, -0.5, 1])
    short = 1 - label * distances / M
    mistakes = {
        "A slack is never negative. How much does a point beyond its edge need?": short,
        "Those are the distances ξ = Mε. Slack is measured in margins.": M * short.clip(0),
        "These points are of class −1, so their own side is the negative one.": (1 - distances / M).clip(0),
        "One of the points is on the wrong side, and needs more than that.": (1 - np.abs(distances) / M).clip(0),
    }
    hint = "Find the least ε ≥ 0 for which each point meets its constraint."
    return mark_number(answer, short.clip(0), hint=hint, mistakes=mistakes)


def cost_of_a_budget(answer: object) -> Mark:
    budget = 12
    mistakes = {
        "scikit-learn's C is a cost, not a budget.": budget,
        "A cost falls as the budget rises, but it is not the reciprocal: it depends on the data.": 1 / budget,
    }
    hint = "Fit by budget, and ask the fit for the other description."
    by_budget = SupportVectorClassifier(budget=budget)
    return mark_cost(answer, SupportVectorClassifier(), by_budget, toy("overlapping"), hint, mistakes)


def least_slack(answer: object) -> Mark:
    def slack_alone(X: Array, y: Array, intercept: bool = True) -> cp.Problem:
        f = canonical_primal(X, y, cost=1)
        fixed = [] if intercept else [f.variables["b"] == 0]
        return cp.Problem(cp.Minimize(cp.sum(f.variables["epsilon"])), [*f.constraints.values(), *fixed])

    def all_zero(X: Array, y: Array) -> cp.Problem:
        return cp.Problem(cp.Minimize(cp.abs(cp.Variable())))

    mistakes: dict[str, Function] = {
        "The width of the margin plays no part here. Only slack counts.": models.hinge,
        "Your line has to pass through the origin. It needs an intercept.": partial(slack_alone, intercept=False),
        "Your problem needs no slack at all. What stops it from taking w = 0 and b = 0?": all_zero,
    }
    hint = "Start from the problem by cost, and keep its constraints."
    return mark_model(answer, slack_alone, overlapping_samples(), hint=hint, mistakes=mistakes)


def two_costs(answer: object) -> Mark:
    def weighted(X: Array, y: Array, positive: float, negative: float) -> object:
        return canonical_primal(X, y, cost=1, weights=np.where(y > 0, positive, negative))

    mistakes: dict[str, Function] = {
        "The two costs have changed places.": lambda X, y, positive, negative: weighted(X, y, negative, positive),
        "Both classes pay cost_positive.": lambda X, y, positive, _: weighted(X, y, positive, positive),
    }
    trials = [
        (*sample, *costs)
        for sample, costs in zip(overlapping_samples(), [(2.0, 0.3), (0.1, 0.5), (0.7, 0.4)], strict=True)
    ]
    return mark_model(answer, weighted, trials, hint="Make an array with each row's price.", mistakes=mistakes)


def logistic_pull(answer: object) -> Mark:
    def loss(m: Array) -> Array:
        return np.logaddexp(0, -m)

    def pull(m: Array, step: float = 1e-5) -> Array:
        return (loss(m - step) - loss(m + step)) / (2 * step)

    mistakes: dict[str, Function] = {
        "That is the loss itself. The force is minus its derivative.": loss,
        "That is the derivative. The force has the opposite sign.": lambda m: -pull(m),
        "Your force grows as the point gets safer. Look at the sign of m.": lambda m: pull(-m),
    }
    return mark_function(answer, pull, [(np.linspace(-3, 4, 8),)], hint="Use the chain rule.", mistakes=mistakes)


EXERCISES = (slacks, cost_of_a_budget, least_slack, two_costs, logistic_pull)
