"""A user's file of models. It knows nothing of the package's insides."""

import cvxpy as cp
import numpy as np


def variables(X):
    return cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")


def margins_of(X, y, w, b):
    return cp.multiply(y, b + X @ w)


def huber_hinge(X, y, cost=1.0):
    w, b = variables(X)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(cp.huber(cp.pos(1 - margins_of(X, y, w, b))))))


def pinball(X, y, cost=1.0, tau=0.3):
    w, b = variables(X)
    short = 1 - margins_of(X, y, w, b)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(cp.maximum(short, -tau * short))))


def max_norm(X, y, cost=0.5):
    w, b = variables(X)
    return cp.Problem(cp.Minimize(cp.norm_inf(w) + cost * cp.sum(cp.pos(1 - margins_of(X, y, w, b)))))


def group_lasso(X, y, cost=0.3):
    """Second-order cones."""
    w, b = variables(X)
    return cp.Problem(cp.Minimize(cp.norm(w[:2]) + cp.norm(w[2:]) + cost * cp.sum(cp.pos(1 - margins_of(X, y, w, b)))))


def distance_weighted(X, y, cost=2.0):
    """Distance-weighted discrimination: a rotated cone for each row."""
    w, b = variables(X)
    xi = cp.Variable(len(y), name="xi", nonneg=True)
    objective = cp.sum(cp.inv_pos(margins_of(X, y, w, b) + xi)) + cost * cp.sum(xi)
    return cp.Problem(cp.Minimize(objective), [cp.norm(w) <= 1])


def exponential_loss(X, y, cost=0.5):
    """Exponential cones."""
    w, b = variables(X)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(cp.exp(-margins_of(X, y, w, b)))))


def worst_rows(X, y, cost=1.0, k=20):
    """Only the k largest losses count."""
    w, b = variables(X)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum_largest(cp.pos(1 - margins_of(X, y, w, b)), k)))


def power_loss(X, y, cost=1.0):
    w, b = variables(X)
    loss = cp.power(cp.pos(1 - margins_of(X, y, w, b)), 1.5)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)))


def box_margin(X, y, budget=20.0):
    """The text's form, with distance measured in the 1-norm."""
    beta, beta0, M = cp.Variable(X.shape[1], name="beta"), cp.Variable(name="beta0"), cp.Variable(name="M")
    xi = cp.Variable(len(y), name="xi", nonneg=True)
    constraints = [margins_of(X, y, beta, beta0) >= M - xi, cp.sum(xi) <= budget * M, cp.norm_inf(beta) <= 1]
    return cp.Problem(cp.Maximize(M), constraints)


def squared_hinge_dual(K, y, cost=1.0):
    alpha = cp.Variable(len(y), name="alpha", nonneg=True)
    Q = K * np.outer(y, y) + np.eye(len(y)) / (2 * cost)
    return cp.Problem(cp.Maximize(cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2), [y @ alpha == 0])


def ellipsoid(X, y, cost=1.0):
    """Semidefinite: class −1 lies inside an ellipsoid."""
    A, (w, b) = cp.Variable((X.shape[1], X.shape[1]), name="A", PSD=True), variables(X)
    f = cp.sum(cp.multiply(X @ A, X), axis=1) + X @ w + b
    penalty = cp.sum_squares(A) / 2 + cp.sum_squares(w) / 2
    return cp.Problem(cp.Minimize(penalty + cost * cp.sum(cp.pos(1 - cp.multiply(y, f)))))


def on_ellipsoid(X, A, w, b):
    return np.sum(X @ A * X, axis=1) + X @ w + b


def low_rank(X, y, cost=0.5):
    """Semidefinite: each row is a 2 × 2 image, and the nuclear norm favours weights of low rank."""
    w, b = variables(X)
    penalty = cp.normNuc(cp.reshape(w, (2, 2), order="C"))
    return cp.Problem(cp.Minimize(penalty + cost * cp.sum(cp.pos(1 - margins_of(X, y, w, b)))))
