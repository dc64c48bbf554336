"""Tutorial 6: several classes."""

from functools import cache, partial
from math import comb
from typing import Any

import cvxpy as cp
import numpy as np

from margins import datasets
from margins.convex.arrays import Array
from margins.course.exercises.samples import clouds
from margins.course.marking import Function, mark_model, mark_number
from margins.estimators import MaximalMarginClassifier, SupportVectorClassifier
from margins.marking.marks import Mark
from margins.studies.budget_range import budget_range


def size_of_the_gram_matrices(answer: object) -> Mark:
    classes, rows = 10, 50
    pairs = comb(classes, 2)
    by_pairs, by_rest = pairs * (2 * rows) ** 2, classes * (classes * rows) ** 2
    mistakes = {
        "Those are the numbers of machines. Each has its own Gram matrix.": [pairs, classes],
        "A against B is the same machine as B against A.": [2 * by_pairs, by_rest],
        "A pair's machine sees only the rows of its two classes.": [pairs * (classes * rows) ** 2, by_rest],
        "The two have changed places.": [by_rest, by_pairs],
    }
    hint = "For each scheme, how many machines are there, and how many rows does each see?"
    return mark_number(answer, [by_pairs, by_rest], hint=hint, mistakes=mistakes)


def least_slack_on_iris(answer: object) -> Mark:
    low, high = _budgets_on_iris()
    mistakes = {
        "That pair can be separated. Read the error that MaximalMarginClassifier raises.": 0,
        "That is the other end of the range of budgets.": high,
        "Use all four columns, not the petals alone.": _budgets_on_iris(first_column=2)[0],
    }
    return mark_number(answer, low, hint="Tutorial 2 found the lowest budget that has an answer.", mistakes=mistakes)


@cache
def _budgets_on_iris(first_column: int = 0) -> tuple[float, float]:
    X, y = datasets.iris().train
    return budget_range(SupportVectorClassifier(), X.iloc[:, first_column:], y)


def margin_of_unit_vectors(answer: object) -> Mark:
    X, y = np.eye(16), np.repeat([-1, 1], 8)
    M = MaximalMarginClassifier().fit(X, y).margin_
    mistakes = {
        "That is the width from edge to edge. M runs from the hyperplane to one edge.": 2 * M,
        "That is ‖w‖.": 1 / M,
        "The classes' hulls come closer than any two of their points do.": np.linalg.norm(X[0] - X[-1]) / 2,
    }
    hint = "By symmetry, the entries of β differ only in their signs, and ‖β‖ = 1."
    return mark_number(answer, M, hint=hint, mistakes=mistakes)


def one_problem_for_all_classes(answer: object) -> Mark:
    def joint(X: Array, y: Any, cost: float, own_lead: int = 0, over: Function = cp.sum, bias: int = 1) -> cp.Problem:
        own = np.eye(y.max() + 1)[y]
        W, b = cp.Variable((X.shape[1], own.shape[1])), cp.Variable((1, own.shape[1]))
        f = X @ W + np.full((len(y), 1), bias) @ b
        lead = cp.multiply(own, f) @ np.ones((own.shape[1],) * 2) - f
        loss = over(cp.pos(np.where(own, own_lead, 1) - lead), axis=1)
        return cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + cost * cp.sum(loss)))

    mistakes: dict[str, Function] = {
        "Leave out k = yᵢ: a class cannot beat itself by 1.": partial(joint, own_lead=1),
        "You charge a point only for its worst rival. This model charges it for each.": partial(joint, over=cp.max),
        "Each class needs an intercept.": partial(joint, bias=0),
    }
    trials = []
    for classes, columns, cost in ((3, 2, 0.5), (4, 3, 2.0)):
        y = np.arange(14) % classes
        trials.append((clouds(14, columns, apart=0)[0] + y[:, None] / 2, y, cost))
    hint = "A loop over the points and the classes will do."
    return mark_model(answer, joint, trials, hint=hint, mistakes=mistakes)


EXERCISES = (size_of_the_gram_matrices, least_slack_on_iris, margin_of_unit_vectors, one_problem_for_all_classes)
