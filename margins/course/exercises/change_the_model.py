"""Tutorial 8: change the model."""

from functools import partial

import cvxpy as cp
import numpy as np

from margins import datasets, models
from margins.convex.arrays import Array
from margins.course.exercises.costs import as_cost, mark_cost
from margins.course.exercises.samples import toy, trials_by_cost
from margins.course.marking import Function, mark_model, mark_number
from margins.estimators import ConvexClassifier, SupportVectorClassifier
from margins.formulations import canonical_primal
from margins.learning.solve import solve_quietly
from margins.marking.marks import RIGHT, Mark, wrong


def cost_for_six_columns(answer: object) -> Mark:
    cost, wanted = as_cost(answer), 6
    X, y = datasets.heart().train
    features = SupportVectorClassifier(scale=True).fit(X, y).features(X).to_numpy()
    # Solved without a classifier, which would warn of w = 0 at a low cost.
    fit = solve_quietly(models.l1_norm(features, np.where(y == "Yes", 1.0, -1.0), cost), None, None)
    if not fit.certificate.ok:
        return Mark("not marked", "The fit at that cost could not be certified. Try a cost near it.")
    used = np.count_nonzero(fit.values["w"])
    if used == wanted:
        return RIGHT
    return wrong(f"That cost uses {used} of the columns. The more slack costs, the more columns are worth their price.")


def smoothed_hinge(answer: object) -> Mark:
    def with_loss(loss: Function, X: Array, y: Array, cost: float) -> cp.Problem:
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss(1 - cp.multiply(y, b + X @ w)))))

    mistakes: dict[str, Function] = {
        "cp.huber(t) is t² near 0, not ½t².": partial(with_loss, lambda t: cp.huber(cp.pos(t))),
        "Your loss also charges the points outside the margin.": partial(with_loss, lambda t: cp.huber(t) / 2),
        "Your loss goes on curving below m = 0.": partial(with_loss, lambda t: cp.square(cp.pos(t)) / 2),
    }
    reference = partial(with_loss, lambda t: cp.huber(cp.pos(t)) / 2)
    hint = "Write the loss as a function of the hinge, and compare it with cp.huber."
    return mark_model(answer, reference, trials_by_cost(), hint=hint, mistakes=mistakes)


def no_slack_for_one_class(answer: object) -> Mark:
    def strict(X: Array, y: Array, cost: float, label: int = 1, allowed: float = 0) -> object:
        f = canonical_primal(X, y, cost=cost)
        return f.subject_to(f.variables["epsilon"][y == label] <= allowed)

    mistakes: dict[str, Function] = {
        "You have protected class −1.": partial(strict, label=-1),
        "Class +1 must stay out of the margin too, not only on its own side.": partial(strict, allowed=1),
        "That is the ordinary soft margin, in which class +1 can still buy slack.": models.hinge,
    }
    return mark_model(
        answer, strict, trials_by_cost(), hint="An expression can be indexed by y > 0.", mistakes=mistakes
    )


def cost_of_a_nu(answer: object) -> Mark:
    (X, y), nu = toy("overlapping"), 0.32
    by_nu = ConvexClassifier(models.nu_svm, {"nu": nu}).fit(X, y)
    hint = "Divide w, b and ε by ρ, to put the edges at ±1, and see what multiplies the slack."
    mistakes = {
        f"ν is a share of the points, not a price. {hint}": nu,
        f"That would be so if ρ were 1. {hint}": 1 / len(y),
        "That is the budget which gives the same fit. Now find its cost.": by_nu.slack_.sum(),
    }
    return mark_cost(answer, SupportVectorClassifier(), by_nu, (X, y), hint, mistakes)


def largest_nu(answer: object) -> Mark:
    counts = np.array([30, 10])
    shares = counts / counts.sum()
    mistakes = {
        "That holds only for classes of equal size.": 1,
        "Raising b by 1 as you raise ρ by 1 costs the other class more than 1 each.": shares.min(),
        "Of the two classes, the problem gives up on the one that costs less.": 2 * shares.max(),
    }
    hint = "Take w = 0 and b = ρ, and write the objective as a multiple of ρ."
    return mark_number(answer, 2 * shares.min(), hint=hint, mistakes=mistakes)


EXERCISES = (cost_for_six_columns, smoothed_hinge, no_slack_for_one_class, cost_of_a_nu, largest_nu)
