"""The exercises' answers as students write them: in loops, with columns, with slack variables, or class by class.

Each primal takes `sign`, which turns its w round when it is −1. Each dual takes `fault`, which at −1 flips one sign
or turns one fraction over.
"""

import math
from decimal import Decimal
from fractions import Fraction
from functools import partial
from itertools import product

import cvxpy as cp
import numpy as np
import pandas as pd


def plain(X, sign):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return w, sign * (X @ w + b)


def from_the_left(X, sign):
    w, b = cp.Variable(X.shape[1]), cp.Variable(1)
    return w, w @ X.T - b if sign > 0 else b - w @ X.T


def as_a_column(X, sign):
    w, b = cp.Variable((X.shape[1], 1)), cp.Variable((1, 1))
    return w[:, 0], sign * (X @ w + b)[:, 0]


def row_by_row(X, sign):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return w, cp.hstack([sign * (w.T @ x + b) for x in X])


def one_number_each(X, sign):
    w, b = [cp.Variable() for _ in X.T], cp.Variable()
    return cp.hstack(w), b + sign * sum(column * each for column, each in zip(X.T, w, strict=True))


def with_ones(X, sign):
    theta = cp.Variable(X.shape[1] + 1)
    return theta[:-1], sign * np.c_[X, np.ones(len(X))] @ theta


def scaled_entrywise(X, sign):
    w, b = cp.Variable((1, X.shape[1])), cp.Variable()
    return w[0], sign * cp.sum(cp.multiply(X, np.ones((len(X), 1)) @ w), axis=1) + b


SCORES = [plain, from_the_left, as_a_column, row_by_row, one_number_each, with_ones, scaled_entrywise]

SQUARES = {
    "sum_squares": cp.sum_squares,
    "norm²": lambda w: cp.norm(w, 2) ** 2,
    "quad_form": lambda w: cp.quad_form(w, np.eye(w.size)),
    "sum of powers": lambda w: cp.sum(w**2),
}


def margins_of(y, f, how, constraints):
    """y·f, and any constraint that defines it is added to `constraints`."""
    if how == "by a variable":
        scores = cp.Variable(len(y))
        constraints.append(scores == f)
        return cp.multiply(y, scores)
    if how == "in a loop":
        return cp.hstack([cp.multiply(y[i : i + 10], f[i : i + 10]) for i in range(0, len(y), 10)])
    return np.diag(y) @ f if how == "by diag(y)" else cp.multiply(f, y)


def positive_part(z, how, constraints):
    if how == "by diag(y)":
        return cp.maximum(z, 0)
    if how == "as written":
        return cp.neg(-z)
    slack = cp.Variable(z.shape, nonneg=how == "in a loop")
    constraints += [slack >= z] if how == "in a loop" else [z - slack <= 0, -slack <= 0]
    return slack


def classifier(exercise, score, how, square, X, y, *costs, sign):
    constraints = []
    w, f = score(X, sign)
    m = margins_of(y, f, how, constraints)
    if exercise == "1.4":
        return cp.Problem(cp.Minimize(0.5 * square(w)), [*constraints, 1 - m <= 0])
    if exercise == "1.5":
        M = cp.Variable(nonneg=True)
        return cp.Problem(cp.Maximize(M), [*constraints, m >= M, cp.sum(cp.abs(w)) <= 1])
    slack = positive_part(1 - m, how, constraints)
    if exercise == "2.3":
        return cp.Problem(cp.Minimize(cp.sum(slack)), constraints)
    if exercise == "2.4":
        loss = costs[0] * cp.sum(slack[y == 1]) + costs[1] * cp.sum(slack[y == -1])
    elif exercise == "7.4":
        return cp.Problem(cp.Minimize(cp.quad_form(w, cp.psd_wrap(X)) / 2 + costs[0] * cp.sum(slack)), constraints)
    elif exercise == "8.2":
        loss = costs[0] * cp.sum(0.5 * cp.huber(slack, M=1))
    else:
        constraints.append(m[y == 1] >= 1)
        loss = costs[0] * cp.sum(slack)
    return cp.Problem(cp.Minimize(0.5 * square(w) + loss), constraints)


def tube(score, how, square, X, y, eps, over, under, *, sign):
    constraints = []
    w, f = score(X, sign)
    if how == "by a variable":
        r = cp.Variable(len(y))
        constraints.append(r == y - f)
    else:
        r = y - f
    high, low = (positive_part(side - eps, how, constraints) for side in (r, -r))
    return cp.Problem(cp.Minimize(square(w) / 2 + over * cp.sum(high) + under * cp.sum(low)), constraints)


def class_by_class(X, y, sign):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    plus, minus = (X[y == sign], X[y == -sign])
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [plus @ w + b >= 1, minus @ w + b <= -1])


def squares_as_a_linear_program(X, y, sign):
    beta, beta0, M, t = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(), cp.Variable(X.shape[1])
    rows = [sign * y[i] * (X[i] @ beta + beta0) >= M for i in range(len(y))]
    return cp.Problem(cp.Maximize(M), [*rows, -t <= beta, beta <= t, cp.sum(t) <= 1])


def least_margin(X, y, sign):
    beta, beta0 = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Maximize(cp.min(sign * cp.multiply(y, X @ beta + beta0))), [cp.norm(beta, 1) <= 1])


def huber_in_two_parts(X, y, C, sign):
    w, b, u, v = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y)), cp.Variable(len(y), nonneg=True)
    objective = cp.sum_squares(w) / 2 + C * (cp.sum_squares(u) / 2 + cp.sum(v))
    return cp.Problem(cp.Minimize(objective), [sign * cp.multiply(y, X @ w + b) >= 1 - u - v])


def no_slack_as_an_equation(X, y, C, sign):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    constraints = [sign * cp.multiply(y, X @ w + b) >= 1 - xi, xi[y > 0] == 0]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), constraints)


def norm_by_cholesky(K, y, C, sign):
    a, b = cp.Variable(len(y)), cp.Variable()
    loss = cp.sum(cp.pos(1 - sign * cp.multiply(y, K @ a + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(np.linalg.cholesky(K).T @ a) / 2 + C * loss))


def several(layout, with_slack, X, y, C, *, sign):
    (n, p), k = X.shape, len(set(y))
    b = cp.Variable(k)
    if layout == "a vector for each class":
        w = [cp.Variable(p) for _ in range(k)]
        penalty = sum(map(cp.sum_squares, w))
    else:
        W = cp.Variable((k, p)) if layout == "a row for each class" else cp.Variable((p, k)).T
        w, penalty = [W[j] for j in range(k)], cp.norm(W, "fro") ** 2
    short = {
        (i, j): 1 - sign * (w[y[i]] @ X[i] + b[y[i]] - w[j] @ X[i] - b[j])
        for i, j in product(range(n), range(k))
        if j != y[i]
    }
    if not with_slack:
        return cp.Problem(cp.Minimize(penalty / 2 + C * sum(map(cp.pos, short.values()))))
    xi = cp.Variable((n, k), nonneg=True)
    return cp.Problem(cp.Minimize(penalty / 2 + C * cp.sum(xi)), [xi[place] >= z for place, z in short.items()])


def several_at_once(masked, X, y, C, *, sign):
    Y = np.eye(y.max() + 1)[y]
    W, b = cp.Variable((X.shape[1], Y.shape[1])), cp.Variable((1, Y.shape[1]))
    F = sign * (X @ W + np.ones((len(y), 1)) @ b)
    hinges = cp.pos(1 - cp.sum(cp.multiply(Y, F), axis=1, keepdims=True) @ np.ones((1, Y.shape[1])) + F)
    loss = cp.sum(cp.multiply(1 - Y, hinges)) if masked else cp.sum(hinges) - len(y)
    return cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + C * loss))


def primals():
    """Each exercise, the spelling's name, and the function."""
    hows = ["as written", "by diag(y)", "in a loop", "by a variable"]
    exercises = ["1.4", "1.5", "2.3", "2.4", "7.4", "8.2", "8.3", "11.2"]
    for (i, exercise), (j, score) in product(enumerate(exercises), enumerate(SCORES)):
        how, square = hows[(i + j) % 4], list(SQUARES)[(i + j + j // 2) % 4]
        model = tube if exercise == "11.2" else partial(classifier, exercise)
        title = f"{score.__name__.replace('_', ' ')}, {how}, {square}"
        yield exercise, title, partial(model, score, how, SQUARES[square])
    for exercise, answer in [
        ("1.4", class_by_class),
        ("1.5", squares_as_a_linear_program),
        ("1.5", least_margin),
        ("7.4", norm_by_cholesky),
        ("8.2", huber_in_two_parts),
        ("8.3", no_slack_as_an_equation),
    ]:
        yield exercise, answer.__name__.replace("_", " "), answer
    layouts = ["a vector for each class", "a row for each class", "a column for each class"]
    for layout, with_slack in product(layouts, (False, True)):
        yield "6.4", layout + ", with slack" * with_slack, partial(several, layout, with_slack)
    for masked in (False, True):
        yield "6.4", "at once" + ", masked" * masked, partial(several_at_once, masked)


def a_dual(exercise, how, X, y, C, *, fault):
    n, Z = len(y), y[:, None] * X
    a = cp.Variable((n, 1))[:, 0] if how == "as a column" else cp.Variable(n)
    constraints = [] if exercise == "3.4" else [cp.sum(cp.multiply(a, y)) == 0]
    if exercise != "9.1":
        constraints += [a >= 0, a <= C]
    v = sum(a[i] * y[i] * X[i] for i in range(n)) if how == "in a loop" else a @ Z
    if how == "by a variable":
        w = cp.Variable(X.shape[1])
        constraints.append(w == v)
        v = w
    if exercise == "9.2":
        t = cp.Variable(X.shape[1])
        ball = [v <= t, -fault * v <= t, cp.sum(t) <= 1, t >= 0] if how == "by a variable" or fault < 0 else []
        return cp.Problem(cp.Maximize(np.ones(n) @ a), constraints + (ball or [cp.sum(cp.abs(v)) <= 1]))
    if exercise == "9.3":
        mu = cp.Variable(X.shape[1], nonneg=True)
        bent = cp.maximum(fault * v, 0) if how == "by quad_form" else v + fault * mu
        return cp.Problem(cp.Maximize(cp.sum(a) - 0.5 * cp.sum(cp.square(bent))), constraints)
    square = cp.quad_form(a, Z @ Z.T) if how == "by quad_form" else cp.norm(v) ** 2
    if exercise == "9.1":
        return cp.Problem(cp.Maximize(cp.sum(a) - square / 2 - cp.sum(a**2) / (2 * C) ** fault), constraints)
    return cp.Problem(cp.Maximize(fault * cp.sum(a) - 0.5 * square), constraints)


def one_class(how, X, nu, *, fault):
    a = cp.Variable(len(X), nonneg=True)
    v = sum(a[i] * x for i, x in enumerate(X)) if how == "in a loop" else a @ X
    square = cp.quad_form(a, X @ X.T) if how == "by quad_form" else cp.norm(v) ** 2
    return cp.Problem(cp.Maximize(-0.5 * square), [nu**fault * len(X) * a <= 1, sum(a) == 1])


def duals():
    for how in ("as written", "as a column", "in a loop", "by a variable", "by quad_form"):
        for exercise in ("3.4", "9.1", "9.2", "9.3"):
            yield exercise, how, partial(a_dual, exercise, how)
    for how in ("as written", "in a loop", "by quad_form"):
        yield "11.3", how, partial(one_class, how)


def first_on_an_edge(A, labels, a, C):
    i = next(i for i in range(len(a)) if 0 < a[i] < C)
    return 1 / labels[i] - sum(a[j] * labels[j] * A[j] @ A[i] for j in range(len(a)))


def bump_by_bump(z, rows, labels, a, intercept, g):
    return intercept + sum(a[i] * labels[i] * math.exp(-g * math.dist(z, rows[i]) ** 2) for i in range(len(a)))


def pair_by_pair(scores, labels):
    pairs = list(product(scores[labels == 1], scores[labels == -1]))
    return sum(Fraction(1) if high > low else Fraction(int(high == low), 2) for high, low in pairs) / len(pairs)


# Right answers to the exercises that ask for numbers, or for a function that returns them.
NUMBERS = [
    ("1.1", "a fraction", Fraction(-23, 5)),
    ("1.2", "a decimal", Decimal("1.2")),
    ("2.1", "a Series", pd.Series([0, 0.75, 1.5], index=[3, 1, 2])),
    ("2.5", "by tanh", lambda z: (1 - np.tanh(z / 2)) / 2),
    ("2.5", "in a loop", lambda z: [math.exp(-t) / (1 + math.exp(-t)) for t in z]),
    ("3.1", "single precision", np.float32(0.4)),
    ("3.3", "with no tolerance", first_on_an_edge),
    ("4.1", "a float", 126.0),
    ("4.2", "with both products", lambda u, v: (2 * u * v, 2 * v * u, 2 * u**2, 2 * v**2, 12**0.5 * u, 12**0.5 * v, 3)),
    ("4.4", "in a loop", bump_by_bump),
    ("5.1", "fractions", (Fraction(54, 72), Fraction(71, 77))),
    ("5.4", "pair by pair", pair_by_pair),
    ("6.1", "powers of ten", (4.5e5, 2.5e6)),
    ("7.2", "rounded", 2.65),
    ("9.4", "rounded", 0.167),
    ("10.2", "with minus zero", np.array([[5 / 3, 2 / 3, -0.0]])),
    ("10.4", "as shares", (Fraction(1, 3), Fraction(1, 2), Fraction(1, 6))),
    ("11.4", "rounded", 0.684),
]


def written():
    """Each exercise, how its answer is written, the answer, and its status."""
    for exercise, how, answer in primals():
        yield exercise, how, partial(answer, sign=1), "right"
        yield exercise, f"{how}, turned round", partial(answer, sign=-1), "wrong"
    for exercise, how, answer in duals():
        yield exercise, how, partial(answer, fault=1), "right"
        yield exercise, f"{how}, with a fault", partial(answer, fault=-1), "wrong"
    for exercise, how, answer in NUMBERS:
        yield exercise, how, answer, "right"
