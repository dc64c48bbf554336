"""More models, each written as you would write one. Copy one, change it, and give it to `ConvexClassifier`.

X is an array with a row xᵢ for each point, and the labels yᵢ are ±1. Throughout, mᵢ = yᵢ(b + w·xᵢ).
A weight multiplies its row's loss.
"""

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.learning.formulation import Formulation

__all__ = ["elastic_net", "hinge", "l1_norm", "least_squares", "logistic", "nu_svm", "robust", "squared_hinge"]


def hinge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ max(0, 1 − mᵢ)

    The soft margin by cost, with the slack written out as a loss.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    return Formulation("hinge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)))


def squared_hinge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ max(0, 1 − mᵢ)²

    The loss is smooth, and a point far on the wrong side pulls harder.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(cp.pos(1 - cp.multiply(y, b + X @ w))))
    return Formulation("squared_hinge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)))


def l1_norm(X: Array, y: Array, cost: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """minimise ‖w‖₁ + cost·Σ max(0, 1 − mᵢ)

    A linear program. It sets some coefficients to exactly 0, and so selects its own columns.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    return Formulation("l1_norm", cp.Minimize(cp.norm1(w) + cost * cp.sum(loss)))


def elastic_net(X: Array, y: Array, cost: float = 0.1, mix: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """minimise mix·‖w‖₁ + (1 − mix)·½‖w‖² + cost·Σ max(0, 1 − mᵢ)

    Between `hinge`, at mix 0, and `l1_norm`, at mix 1. Columns that are alike tend to enter together.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    penalty = mix * cp.norm1(w) + (1 - mix) * cp.sum_squares(w) / 2
    return Formulation("elastic_net", cp.Minimize(penalty + cost * cp.sum(loss)))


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
    return Formulation("nu_svm", cp.Minimize(objective), constraints)


def least_squares(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·½Σ(1 − mᵢ)²

    Ridge regression on the labels. Every point counts, even one far on its own side.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(1 - cp.multiply(y, b + X @ w)))
    return Formulation("least_squares", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss) / 2))


def logistic(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σ log(1 + exp(−mᵢ))

    Logistic regression with a ridge penalty: f is the logarithm of the odds.
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.logistic(-cp.multiply(y, b + X @ w)))
    return Formulation("logistic", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)))


def robust(X: Array, y: Array, cost: float = 1.0, radius: float = 0.2, weights: Array | float = 1.0) -> Formulation:
    """minimise ½‖w‖² + cost·Σεᵢ   subject to   mᵢ ≥ 1 − εᵢ + radius·‖w‖,   εᵢ ≥ 0

    Each point may lie anywhere within `radius` of where it was measured, and the worst such place counts.
    """
    w, b, epsilon = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), name="epsilon")
    objective = cp.sum_squares(w) / 2 + cost * cp.sum(cp.multiply(weights, epsilon))
    constraints = {"margin": cp.multiply(y, b + X @ w) >= 1 - epsilon + radius * cp.norm(w), "slack": epsilon >= 0}
    return Formulation("robust", cp.Minimize(objective), constraints)
