"""Tutorial 4: from quadratic features to kernels."""

from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from margins.convex.arrays import Array
from margins.course.answers import as_moderate, result_of
from margins.course.exercises.samples import clouds, toy
from margins.course.marking import THREE_DIGITS, Function, mark_function, mark_number
from margins.estimators import SupportVectorMachine
from margins.kernels import Polynomial, Radial, feature_map
from margins.marking.marks import RIGHT, Mark, wrong


def number_of_features(answer: object) -> Mark:
    degree, columns = 4, 5
    count, top = (len(feature_map(Polynomial(degree, coef0=coef0), np.eye(columns)).names) for coef0 in (1, 0))
    repeats = "The products x₁x₂ and x₂x₁ are one feature."
    mistakes = {
        "Count the constant too.": count - 1,
        "Those are the products of degree 4 exactly. The 1 in the kernel brings the lower degrees.": top,
        f"{repeats} You have counted every order.": (columns + 1) ** degree,
        f"{repeats} And the 1 in the kernel brings the lower degrees.": columns**degree,
    }
    hint = "A feature is a choice of 4 factors from 1, x₁, …, x₅, with repeats and in no order."
    return mark_number(answer, count, hint=hint, mistakes=mistakes)


def own_feature_map(answer: object) -> Mark:
    points = np.random.default_rng(0).uniform(-1.5, 1.5, (12, 2))  # of a size at which every term counts
    first = as_moderate(result_of(answer, points[0].tolist()), subject="Its result")
    features = np.array([as_moderate(result_of(answer, x), (first.size,), "Its result") for x in points.tolist()])

    def has_inner_products(K: Array) -> bool:
        return bool(np.abs(features @ features.T - K).max() <= THREE_DIGITS * K.max())

    K = Polynomial(2, gamma=2, coef0=3)(points)
    if has_inner_products(K):
        return RIGHT
    if has_inner_products(Polynomial(2)(points)):
        return wrong("Those are the features of (1 + x·x′)². The 3 and the 2 change their weights.")
    if np.linalg.matrix_rank(features) < np.linalg.matrix_rank(K):
        return wrong("A feature is missing. Multiply the square out, and find one for every term.")
    return wrong("φ(x)·φ(x′) is not K(x, x′). Each term's coefficient is shared between φ(x) and φ(x′).")


def alpha_for_xor(answer: object) -> Mark:
    (X, y), gamma = toy("xor"), 0.5
    alpha = SupportVectorMachine(Radial(gamma), budget=0).fit(X, y).alpha_[0]

    def if_kernel_were(K: Array) -> float:
        return float(1 / (y[0] * K[0] @ y))

    mistakes = {
        "That is f at a corner when α = 1. Which α puts the corner on its edge?": 1 / alpha,
        "The distance in the exponent is squared.": if_kernel_were(np.exp(-gamma * cdist(X, X))),
        "The two neighbours of a corner are of the other class, so they pull f down.": 1 / Radial(gamma)(X)[0].sum(),
        "The opposite corner has a small say too.": if_kernel_were(Radial(gamma)(X) * (cdist(X, X) <= 2)),
    }
    hint = "Every corner is a support vector, so y·f = 1 there. Write out the four terms of f at one corner."
    return mark_number(answer, alpha, hint=hint, mistakes=mistakes)


def radial_decision(answer: object) -> Mark:
    def f(x: Array, X: Array, y: Array, alpha: Array, b: float, gamma: float, metric: str = "sqeuclidean") -> float:
        return float(b + np.exp(-gamma * cdist([x], X, metric))[0] @ (alpha * y))

    mistakes: dict[str, Function] = {
        "Every α is at least 0, so the labels must give the signs.": lambda x, X, y, *rest: f(x, X, abs(y), *rest),
        "The intercept is missing.": lambda x, X, y, alpha, _, gamma: f(x, X, y, alpha, 0, gamma),
        "The distance in the exponent is squared.": partial(f, metric="euclidean"),
        "That is the class. Return f itself.": lambda *arguments: np.sign(f(*arguments)),
    }
    trials = []
    for (X, y), gamma in ((toy("curved"), 0.3), (clouds(10, 3, apart=1), 0.7)):
        fit = SupportVectorMachine(Radial(gamma), cost=1).fit(X, y)
        trials.append((X[0] + 0.5, X, y, np.array(fit.alpha_), float(fit.intercept_[0]), gamma))
    hint = "Find the squared distance from x to each row of X first: one number for each row."
    return mark_function(answer, f, trials, hint=hint, mistakes=mistakes)


EXERCISES = (number_of_features, own_feature_map, alpha_for_xor, radial_decision)
