"""Tutorial 9: duals of other models. Each reference is derived from its primal."""

from functools import partial

import cvxpy as cp
import numpy as np

from margins import models
from margins.convex.arrays import Array
from margins.course.exercises.samples import clouds, trials_by_cost
from margins.course.marking import Function, Trial, mark_model, mark_number
from margins.learning.dual import dual
from margins.marking.marks import Mark


def dual_of_least_squares(answer: object) -> Mark:
    mistakes = {
        "This loss also charges a point beyond its edge. Must α be at least 0?": lambda X, y, cost: (
            models.squared_hinge(X, y, cost / 2)
        ),
        "The loss has c/2 where the squared hinge has c.": lambda X, y, cost: models.least_squares(X, y, 2 * cost),
        "That is the squared hinge's dual. This loss has no max, and another factor.": models.squared_hinge,
    }
    hint = "Write ½c·z² as the largest of its tangents."
    X, y = clouds(25, 1, apart=8)
    X[0] *= 5  # far beyond its edge, where α is far below 0
    return _mark_dual(answer, models.least_squares, hint, mistakes, (X, y, 1.5))


def dual_of_largest_coefficient(answer: object) -> Mark:
    def penalised(X: Array, y: Array, cost: float, norm: float) -> cp.Problem:
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        return cp.Problem(cp.Minimize(cp.norm(w, norm) + cost * cp.sum(cp.pos(1 - cp.multiply(y, b + X @ w)))))

    hint = "Over which set of u is ‖w‖∞ the largest u·w?"
    mistakes: dict[str, Function] = {
        f"That is the dual of the L1 model. {hint}": models.l1_norm,
        f"That is the dual for the penalty ‖w‖₂. {hint}": partial(penalised, norm=2),
    }
    return _mark_dual(answer, partial(penalised, norm=np.inf), hint, mistakes)


def dual_with_signs(answer: object) -> Mark:
    def signed(X: Array, y: Array, cost: float, sign: int = 1) -> object:
        f = models.hinge(X, y, cost)
        return f.subject_to(sign * f.variables["w"] >= 0)

    mistakes: dict[str, Function] = {
        "That is the dual without w ≥ 0. The new constraint needs a multiplier of its own.": models.hinge,
        "That is the dual for w ≤ 0. Look at the sign of your new multiplier.": partial(signed, sign=-1),
    }
    hint = "The derivative in w now gives v plus something."
    return _mark_dual(answer, signed, hint, mistakes)


def cost_at_which_a_column_enters(answer: object) -> Mark:
    X, y = np.array([[0, 1], [1, 3], [4, 2], [3, 5]]), np.array([-1, -1, 1, 1])
    pull = y @ X
    mistakes = {
        f"The L1 model's dual does not bound the {norm}-norm of v.": 1 / np.linalg.norm(pull, norm) for norm in (1, 2)
    } | {"The column with the strongest pull enters first.": 1 / np.abs(pull).min()}
    hint = "While w = 0 is best, every α is at its cap. For which costs is that α feasible in the dual?"
    return mark_number(answer, 1 / np.abs(pull).max(), hint=hint, mistakes=mistakes)


def _mark_dual(answer: object, model: Function, hint: str, mistakes: dict[str, Function], *more: Trial) -> Mark:
    """A mistaken dual has the value of its own primal, so the mistakes can be primals."""
    return mark_model(
        answer, lambda *trial: dual(model(*trial)), [*trials_by_cost(), *more], hint=hint, mistakes=mistakes
    )


EXERCISES = (dual_of_least_squares, dual_of_largest_coefficient, dual_with_signs, cost_at_which_a_column_enters)
