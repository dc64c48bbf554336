"""Tutorial 11: regression and one class."""

from functools import partial

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.course.exercises.samples import clouds
from margins.course.marking import Function, mark_model, mark_number
from margins.estimators import OneClassMachine, SupportVectorRegressor
from margins.kernels import Radial
from margins.marking.marks import Mark


def flattest_line(answer: object) -> Mark:
    x, y = np.array([0.0, 2, 4]), np.array([0.0, 5, 7])

    def flattest(rows: slice) -> Array:
        fit = SupportVectorRegressor(cost=100, epsilon=1).fit(x[rows, None], y[rows])
        return np.append(fit.coef_, fit.intercept_)

    line = flattest(slice(None))
    mistakes = {
        "That is the least-squares line. A flatter one fits in the tube.": np.polyfit(x, y, 1),
        "The middle point is outside that tube.": flattest(slice(None, None, 2)),
        "The two have changed places.": line[::-1],
    }
    hint = "Each point bounds f from above and from below. Which two bounds stop the line from being flatter?"
    return mark_number(answer, line, hint=hint, mistakes=mistakes)


def a_price_for_each_side(answer: object) -> Mark:
    def lopsided(
        X: Array, y: Array, epsilon: float, above: float, below: float, width: float = 1, bias: int = 1
    ) -> cp.Problem:
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        r = y - bias * b - X @ w
        loss = above * cp.pos(r - width * epsilon) + below * cp.pos(-r - width * epsilon)
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss)))

    mistakes: dict[str, Function] = {
        "The two prices have changed places. A point above the tube has y > f.": (
            lambda X, y, epsilon, above, below: lopsided(X, y, epsilon, below, above)
        ),
        "An error of up to ε should cost nothing.": partial(lopsided, width=0),
        "ε is the tube's half-width, not its whole width.": partial(lopsided, width=0.5),
        "f needs an intercept.": partial(lopsided, bias=0),
    }
    trials = []
    for rows, offset, settings in ((20, 6, (0.3, 2.0, 0.5)), (15, -5, (0.8, 0.4, 3.0))):  # b and w take both signs
        columns = clouds(rows, 3, apart=1)[0]
        trials.append((columns[:, :2], offset + columns @ [2, -3, 1.5], *settings))
    hint = "Write the loss as two hinges, one for each side of the tube."
    return mark_model(answer, lopsided, trials, hint=hint, mistakes=mistakes)


def dual_of_one_class(answer: object) -> Mark:
    def nearest(X: Array, cap: float, total: float = 1) -> cp.Problem:
        alpha = cp.Variable(len(X))
        constraints = [alpha >= 0, alpha <= cap, cp.sum(alpha) == total]
        return cp.Problem(cp.Maximize(-cp.sum_squares(X.T @ alpha) / 2), constraints)

    mistakes: dict[str, Function] = {
        "The price of slack puts a cap on each α.": lambda X, nu: nearest(X, 1),
        "The price of slack has ν in it, and so has the cap.": lambda X, nu: nearest(X, 1 / len(X)),
        "That is libsvm's form, whose α is νn times ours.": lambda X, nu: nearest(X, 1, nu * len(X)),
    }
    X = clouds(20, 3, apart=1)[0]
    trials = [(X + 1, 0.3), (X[:13] * [1, -1, 1], 0.6), (-X[5:] / 4, 0.45)]
    hint = "Set the derivatives of the Lagrangian in w, ρ and the slack to 0."
    return mark_model(answer, lambda X, nu: nearest(X, 1 / (nu * len(X))), trials, hint=hint, mistakes=mistakes)


def level_of_two_points(answer: object) -> Mark:
    rho = OneClassMachine(Radial(1), nu=0.5).fit([[0], [1]]).offset_
    mistakes = {
        "The two α add up to 1.": 2 * rho,
        "That is ½‖w‖². ρ is the value of w·φ(x) on the boundary.": rho / 2,
        "Each point also feels the other's bump.": 0.5,
    }
    return mark_number(
        answer, rho, hint="Find α by symmetry. Where does a point lie if its α is below the cap?", mistakes=mistakes
    )


EXERCISES = (flattest_line, a_price_for_each_side, dual_of_one_class, level_of_two_points)
