"""The problems of a first course on convex optimisation, each as a lecturer would type it."""

import cvxpy as cp
import numpy as np

import margins as mg

RNG = np.random.default_rng(1)
A, b, c = RNG.uniform(0.5, 2, (3, 5)), RNG.uniform(3, 4, 3), RNG.uniform(0.5, 1.5, 5)
POINTS = RNG.normal(size=(8, 2))
Y = np.array([1.0, -1, -1] * 4)
X = RNG.normal(size=(12, 2)) + 0.8 * Y[:, None]
PROBLEMS = {}


def stated(make):
    """The function returns its objective, its constraints and its names."""
    objective, constraints, names = make()
    PROBLEMS[make.__name__] = mg.Formulation.from_problem(
        cp.Problem(objective, constraints), make.__name__, names=names
    )


@stated
def standard_lp():
    x = cp.Variable(5)
    return cp.Minimize(c @ x), [A @ x == A.sum(axis=1), x >= 0], {}


@stated
def inequality_lp():
    x, rhs, cost = cp.Variable(3), c, -A @ np.ones(5)
    return cp.Minimize(cost @ x), [A.T @ x <= rhs], {"A": A.T, "b": rhs, "c": cost}


@stated
def lp_in_a_loop(A=A, b=b, c=c):
    x = cp.Variable(5, nonneg=True)
    return cp.Maximize(c @ x), [sum(A[i, j] * x[j] for j in range(5)) <= b[i] for i in range(3)], locals()


@stated
def qp(A=A, b=b):
    x, P, q = cp.Variable(5), A.T @ A + np.eye(5), -20 * c
    return cp.Minimize(cp.quad_form(x, P) / 2 + q @ x), [A @ x <= b], locals()


@stated
def least_norm():
    x = cp.Variable(5)
    return cp.Minimize(cp.sum_squares(x)), [A @ x == b], {}


@stated
def norm_approximation():
    x = cp.Variable(3)
    return cp.Minimize(cp.norm1(A.T.copy() @ x - c)), [], {}


@stated
def lasso():
    x, gamma = cp.Variable(5), cp.Parameter(nonneg=True, value=0.3)
    return cp.Minimize(cp.sum_squares(A @ x - b) / 2 + gamma * cp.norm1(x)), [], locals()


@stated
def maximum_entropy(A=A):
    x, b = cp.Variable(5), A.mean(axis=1) - 0.02
    return cp.Maximize(cp.sum(cp.entr(x))), [A @ x <= b, cp.sum(x) == 1], locals()


@stated
def water_filling():
    x, alpha = cp.Variable(5), c
    return cp.Minimize(-cp.sum(cp.log(alpha + x))), [x >= 0, cp.sum(x) == 1], locals()


@stated
def portfolio():
    x, mu, Sigma = cp.Variable(5), c, A.T @ A + np.eye(5)
    return cp.Minimize(cp.quad_form(x, Sigma)), [mu @ x >= 1.1, cp.sum(x) == 1, x >= 0], locals()


@stated
def singular_portfolio():
    x, mu, S = cp.Variable(5), c, A.T @ A
    return cp.Maximize(mu @ x - cp.quad_form(x, cp.psd_wrap(S))), [cp.sum(x) == 1, x >= 0], locals()


@stated
def robust_lp(b=b, c=-c):
    x, a, P = cp.Variable(5), A, [RNG.normal(size=(5, 5)) + 3 * np.eye(5) for _ in range(3)]
    return cp.Minimize(c @ x), [a[i] @ x + cp.norm(P[i].T @ x) <= b[i] for i in range(3)], locals()


@stated
def smallest_ball():
    x, r = cp.Variable(2), cp.Variable()
    return cp.Minimize(r), [cp.norm(x - point) <= r for point in POINTS], {"x": x, "r": r, "p": POINTS}


@stated
def smallest_ball_by_squares():
    x, t, p = cp.Variable(2), cp.Variable(), POINTS
    return cp.Minimize(t), [cp.sum_squares(x - p[i]) <= t for i in range(8)], locals()


@stated
def smallest_ball_in_one_line():
    x, t, P = cp.Variable(2), cp.Variable(), POINTS
    return cp.Minimize(t), [cp.sum(cp.square(P - x), axis=1) <= t], locals()


@stated
def smallest_ellipsoid():
    A, b, p = cp.Variable((2, 2), PSD=True), cp.Variable(2), POINTS
    return cp.Maximize(cp.log_det(A)), [cp.norm(A @ p[i] + b) <= 1 for i in range(8)], locals()


@stated
def centred_ellipsoid():
    X, a = cp.Variable((2, 2), symmetric=True), POINTS
    return cp.Minimize(-cp.log_det(X)), [a[i] @ X @ a[i] <= 1 for i in range(8)], locals()


@stated
def standard_sdp():
    X, C = cp.Variable((5, 5), symmetric=True), A.T @ A + np.eye(5)
    F = [M + M.T for M in RNG.normal(size=(3, 5, 5))]
    return cp.Minimize(cp.trace(C @ X)), [X >> 0] + [cp.trace(F[i] @ X) == np.trace(F[i]) for i in range(3)], {}


@stated
def costs_by_class():
    w, b, epsilon = cp.Variable(2), cp.Variable(), cp.Variable(12)
    C_plus, C_minus = cp.Parameter(nonneg=True, value=4), cp.Parameter(nonneg=True, value=1)
    loss = C_plus * cp.sum(epsilon[Y > 0]) + C_minus * cp.sum(epsilon[Y < 0])
    margins = cp.multiply(Y, X @ w + b) >= 1 - epsilon
    return cp.Minimize(cp.sum_squares(w) / 2 + loss), [margins, epsilon >= 0], locals()


@stated
def svm_in_a_loop():
    w, b, xi = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(12, name="xi")
    lines = [line for i in range(12) for line in (Y[i] * (X[i] @ w + b) >= 1 - xi[i], xi[i] >= 0)]
    return cp.Minimize(cp.sum_squares(w) / 2 + 2 * sum(xi[i] for i in range(12))), [*lines, w[0] >= 0.1], {}


PROBLEMS |= {
    "hard_margin": mg.formulations.hard_margin(X + 3 * Y[:, None], Y),
    "soft_margin": mg.formulations.soft_margin(X, Y, 6),
    "canonical_primal": mg.formulations.canonical_primal(X, Y, budget=6),
    "budget_0": mg.formulations.canonical_primal(X + 3 * Y[:, None], Y, budget=0),
    "quadratic_margin": mg.formulations.quadratic_margin(X, Y, 6),
    "cross_terms": mg.formulations.quadratic_margin(X, Y, 6, cross_terms=True),
    "kernel_dual": mg.formulations.kernel_dual(X @ X.T, Y, cost=2),
    "kernel_dual_by_budget": mg.formulations.kernel_dual(X @ X.T, Y, budget=6),
}
