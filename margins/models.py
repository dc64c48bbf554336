"""More models, each written as you would write one. Copy one, change it, and give it to an estimator.

X is an array with a row xᵢ for each point, and a weight multiplies its row's loss. For two classes yᵢ is ±1,
and mᵢ = yᵢ(b + w·xᵢ). In a regression rᵢ = yᵢ − b − w·xᵢ. A joint model's Y has a 0/1 column for each class.
"""

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.learning.formulation import Formulation, require_share

_NAMES = {
    "classification": "elastic_net hinge l1_norm least_squares logistic nu_svm robust squared_hinge",
    "regression": "svr nu_svr ridge lasso huber quantile",
    "one-class": "one_class svdd",
    "joint": "crammer_singer weston_watkins",
}
TASKS = {name: task for task, names in _NAMES.items() for name in names.split()}
__all__ = list(TASKS)


def hinge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ max(0, 1 − mᵢ)

    The soft margin by cost, with the slack written out as a loss.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    return Formulation("hinge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def squared_hinge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ max(0, 1 − mᵢ)²

    The loss is smooth, and a point far on the wrong side pulls harder.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(cp.pos(1 - cp.multiply(y, b + X @ w))))
    return Formulation("squared_hinge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def l1_norm(X: Array, y: Array, cost: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """minimise ‖w‖₁ + cost·Σ max(0, 1 − mᵢ)

    A linear program. It sets some coefficients to exactly 0, and so selects its own columns.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    return Formulation("l1_norm", cp.Minimize(cp.norm1(w) + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def elastic_net(X: Array, y: Array, cost: float = 0.1, mix: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """minimise mix·‖w‖₁ + (1 − mix)·½‖w‖² + cost·Σ max(0, 1 − mᵢ)

    Between `hinge`, at mix 0, and `l1_norm`, at mix 1. Columns that are alike tend to enter together.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    penalty = mix * cp.norm1(w) + (1 - mix) * cp.sum_squares(w) / 2
    return Formulation("elastic_net", cp.Minimize(penalty + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def nu_svm(X: Array, y: Array, nu: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² − νρ + Σεᵢ/n   subject to   mᵢ ≥ ρ − εᵢ,   εᵢ ≥ 0

    The edges lie at ±ρ. At most a share ν of the points are inside the margin, and at least a share ν are support
    vectors. ν can be at most twice the share of the smaller class.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    rho, epsilon = cp.Variable(name="rho"), cp.Variable(len(y), name="epsilon")
    n = cp.Constant(np.sum(weights * np.ones(len(y))), name="n")
    objective = cp.sum_squares(w) / 2 - nu * rho + cp.sum(cp.multiply(weights, epsilon)) / n
    constraints = {"margin": cp.multiply(y, b + X @ w) >= rho - epsilon, "slack": epsilon >= 0}
    return Formulation("nu_svm", cp.Minimize(objective), constraints, X=X, y=y)


def least_squares(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·½Σ(1 − mᵢ)²

    Ridge regression on the labels. Every point counts, even one far on its own side.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(1 - cp.multiply(y, b + X @ w)))
    return Formulation(
        "least_squares", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost
    )


def logistic(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ log(1 + exp(−mᵢ))

    Logistic regression with a ridge penalty: f is the logarithm of the odds.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.logistic(-cp.multiply(y, b + X @ w)))
    return Formulation("logistic", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def robust(X: Array, y: Array, cost: float = 1.0, radius: float = 0.2, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σεᵢ   subject to   mᵢ ≥ 1 − εᵢ + radius·‖w‖,   εᵢ ≥ 0

    Each point may lie anywhere within `radius` of where it was measured, and the worst such place counts.
    """
    w, b, epsilon = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), name="epsilon")
    objective = cp.sum_squares(w) / 2 + cost * cp.sum(cp.multiply(weights, epsilon))
    constraints = {"margin": cp.multiply(y, b + X @ w) >= 1 - epsilon + radius * cp.norm(w), "slack": epsilon >= 0}
    return Formulation("robust", cp.Minimize(objective), constraints, X=X, y=y, cost=cost)


def svr(X: Array, y: Array, cost: float = 1.0, epsilon: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ max(0, |rᵢ| − ε)

    Support vector regression: an error inside the tube, of half-width ε, costs nothing.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(cp.abs(y - b - X @ w) - epsilon))
    return Formulation("svr", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def nu_svr(X: Array, y: Array, cost: float = 1.0, nu: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·(νnε + Σ max(0, |rᵢ| − ε)), over ε ≥ 0 too

    The tube finds its own width: at most a share ν of the points lie outside it.
    """
    require_share("nu", nu, "(0, 1]", highest=np.inf)
    w, b, epsilon = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(name="epsilon")
    n = cp.Constant(np.sum(weights * np.ones(len(y))), name="n")
    loss = cp.multiply(weights, cp.pos(cp.abs(y - b - X @ w) - epsilon))
    objective = cp.sum_squares(w) / 2 + cost * (nu * n * epsilon + cp.sum(loss))
    return Formulation("nu_svr", cp.Minimize(objective), {"tube": epsilon >= 0}, X=X, y=y, cost=cost)


def ridge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·½Σrᵢ²

    Ridge regression. Every point counts, and a distant one counts most.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(y - b - X @ w))
    return Formulation("ridge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost)


def lasso(X: Array, y: Array, cost: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """minimise ‖w‖₁ + cost·½Σrᵢ²

    It sets some coefficients to exactly 0.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(y - b - X @ w))
    return Formulation("lasso", cp.Minimize(cp.norm1(w) + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost)


def huber(X: Array, y: Array, cost: float = 1.0, delta: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·½Σ huber(rᵢ, δ)

    The loss is r² up to |r| = δ, and a straight line beyond, so no outlier pulls harder than δ.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.huber(y - b - X @ w, delta))
    return Formulation("huber", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost)


def quantile(X: Array, y: Array, cost: float = 1.0, tau: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ max(τrᵢ, (τ − 1)rᵢ)

    A share τ of the points lie below f.
    """
    require_share("tau", tau, "(0, 1)", highest=np.nextafter(1, 0))
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    r = y - b - X @ w
    loss = cp.multiply(weights, cp.maximum(tau * r, (tau - 1) * r))
    return Formulation("quantile", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def one_class(X: Array, nu: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² − ρ + Σ max(0, ρ − w·xᵢ)/(νn)

    The hyperplane that sets the points farthest apart from the origin. At most a share ν fall outside.
    """
    require_share("nu", nu, "(0, 1]")
    w, rho = cp.Variable(X.shape[1], name="w"), cp.Variable(name="rho")
    n = cp.Constant(np.sum(weights * np.ones(X.shape[0])), name="n")
    loss = cp.multiply(weights, cp.pos(rho - X @ w))
    return Formulation("one_class", cp.Minimize(cp.sum_squares(w) / 2 - rho + cp.sum(loss) / (nu * n)), X=X)


def svdd(X: Array, nu: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """minimise R + Σξᵢ/(νn)   subject to   ‖xᵢ − a‖² ≤ R + ξᵢ,   ξᵢ ≥ 0,   R ≥ 0

    The smallest ball, of centre a and squared radius R, that holds all but a share ν. Its f is R − ‖x − a‖².
    Points that are far from the origin, and so a too, are measured from their mean, or the squares would lose digits.
    """
    require_share("nu", nu, "(0, 1]", highest=np.inf)
    a, R, xi = cp.Variable(X.shape[1], name="a"), cp.Variable(name="R"), cp.Variable(X.shape[0], name="xi")
    n = cp.Constant(np.sum(weights * np.ones(X.shape[0])), name="n")
    if not issparse(X) and 0 < 100 * np.ptp(X, axis=0).max() < np.abs(X).max():
        X = X - X.mean(axis=0)
    squared_distances = np.sum(X**2, axis=1) - 2 * (X @ a) + cp.sum_squares(a)  # one cone, and not one for each row
    objective = R + cp.sum(cp.multiply(weights, xi)) / (nu * n)
    constraints = {"ball": squared_distances <= R + xi, "slack": xi >= 0, "radius": R >= 0}
    return Formulation("svdd", cp.Minimize(objective), constraints, X=X)


def crammer_singer(X: Array, Y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖W‖² + cost·Σᵢ maxₖ Zᵢₖ,   where Zᵢₖ = 1 − Yᵢₖ + Sᵢₖ − (row i's score for its own class)

    The scores are S = XW + b. Each point pays for the one class that comes closest to beating its own.
    """
    W, b = cp.Variable((X.shape[1], Y.shape[1]), name="W"), cp.Variable((1, Y.shape[1]), name="b")
    S = X @ W + b
    Z = 1 - Y + S - cp.sum(cp.multiply(Y, S), axis=1, keepdims=True)
    loss = cp.multiply(weights, cp.max(Z, axis=1))
    return Formulation("crammer_singer", cp.Minimize(cp.sum_squares(W) / 2 + cost * cp.sum(loss)))


def weston_watkins(X: Array, Y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖W‖² + cost·Σᵢ Σₖ max(0, Zᵢₖ),   with Z as in `crammer_singer`

    Each point pays for every class that comes close to beating its own.
    """
    W, b = cp.Variable((X.shape[1], Y.shape[1]), name="W"), cp.Variable((1, Y.shape[1]), name="b")
    S = X @ W + b
    Z = 1 - Y + S - cp.sum(cp.multiply(Y, S), axis=1, keepdims=True)
    loss = cp.multiply(weights, cp.sum(cp.pos(Z), axis=1))
    return Formulation("weston_watkins", cp.Minimize(cp.sum_squares(W) / 2 + cost * cp.sum(loss)))
