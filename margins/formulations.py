"""The support vector machine, five ways. Each function states a cvxpy problem and solves nothing.

X has a row xᵢ for each point, and the labels yᵢ are ±1. M is the margin: the distance from the
hyperplane to either edge. Optional `weights` sᵢ multiply the slack of each row. A budget or cost
may be a nonnegative `cvxpy.Parameter`. Pass the result to `margins.solve`.

An edit to this file changes what the classifiers solve, print and certify. To try a change without
editing it, use `subject_to`, or copy a function and give it to `ConvexClassifier`.
"""

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins.convex.statement import Setting
from margins.inputs.arrays import as_sample, dense
from margins.kernels.quadratic import Expansion, second_order
from margins.learning.formulation import Formulation, dual_data, one_setting

__all__ = ["Formulation", "canonical_primal", "hard_margin", "kernel_dual", "quadratic_margin", "soft_margin"]


def hard_margin(X: ArrayLike, y: ArrayLike) -> Formulation:
    """The maximal margin hyperplane. M is the margin: the distance from the hyperplane to either edge.

        maximise M   subject to   yᵢ(β₀ + β·xᵢ) ≥ M,   ‖β‖ = 1

    A sphere is not convex, so we ask for ‖β‖ ≤ 1. Nothing is lost: if M > 0 and ‖β‖ < 1, then
    dividing β₀, β and M by ‖β‖ keeps every constraint and raises M.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points.
    y : array-like of shape (n_samples,)
        Their labels, −1 or +1.

    Returns
    -------
    Formulation
        The problem, in the variables `beta0`, `beta` and `M`.

    Examples
    --------
    >>> import margins as mg
    >>> print(mg.solve(mg.formulations.hard_margin([[0], [1], [3], [7]], [-1, -1, 1, 1])).hyperplane)
    −2 + 1·x1 = 0
    """
    X, y, _ = as_sample(X, y)
    beta0, beta, M = cp.Variable(name="beta0"), cp.Variable(X.shape[1], name="beta"), cp.Variable(name="M")

    constraints = {
        "margin": cp.multiply(y, beta0 + X @ beta) >= M,
        "norm": cp.norm(beta) <= 1,
    }
    return Formulation("hard_margin", cp.Maximize(M), constraints, X=X, y=y, budget=0.0)


def soft_margin(X: ArrayLike, y: ArrayLike, budget: Setting, *, weights: ArrayLike | None = None) -> Formulation:
    """The support vector classifier: points may cross the margin, within a budget C.

        maximise M   subject to   yᵢ(β₀ + β·xᵢ) ≥ M(1 − εᵢ),   εᵢ ≥ 0,   Σεᵢ ≤ C,   ‖β‖ = 1

    The product Mεᵢ is not convex, so we give it a name: ξᵢ = Mεᵢ, the slack as a distance.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points.
    y : array-like of shape (n_samples,)
        Their labels, −1 or +1.
    budget : float or cvxpy.Parameter
        C, the cap on the total slack.
    weights : array-like of shape (n_samples,), optional
        A weight sᵢ ≥ 0 for each point, which multiplies its slack.

    Returns
    -------
    Formulation
        The problem, in the variables `beta0`, `beta`, `M` and `xi`.

    Examples
    --------
    >>> import margins as mg
    >>> round(mg.solve(mg.formulations.soft_margin([[0], [1], [3], [7]], [-1, -1, 1, 1], budget=2)).margin, 6)
    4.5
    """
    X, y, s = as_sample(X, y, weights)
    C, _ = one_setting(budget)
    beta0, beta, M = cp.Variable(name="beta0"), cp.Variable(X.shape[1], name="beta"), cp.Variable(name="M")
    xi = cp.Variable(len(y), name="xi")

    constraints = {
        "margin": cp.multiply(y, beta0 + X @ beta) >= M - xi,
        "slack": xi >= 0,
        "budget": s @ xi <= C * M,
        "norm": cp.norm(beta) <= 1,
    }
    return Formulation("soft_margin", cp.Maximize(M), constraints, X=X, y=y, weights=s, budget=C)


def quadratic_margin(
    X: ArrayLike,
    y: ArrayLike,
    budget: Setting,
    cross_terms: bool = False,
    *,
    weights: ArrayLike | None = None,
) -> Formulation:
    """The soft margin on the columns and their squares: flat in 2p features, curved in the p columns.

        maximise M   subject to   yᵢ(β₀ + β₁·xᵢ + β₂·xᵢ²) ≥ M(1 − εᵢ),   εᵢ ≥ 0,   Σεᵢ ≤ C,
                                  ‖β₁‖² + ‖β₂‖² = 1

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points.
    y : array-like of shape (n_samples,)
        Their labels, −1 or +1.
    budget : float or cvxpy.Parameter
        C, the cap on the total slack.
    cross_terms : bool, default False
        Whether the products xⱼxₖ follow the squares. β₂ then covers them too.
    weights : array-like of shape (n_samples,), optional
        A weight sᵢ ≥ 0 for each point, which multiplies its slack.

    Returns
    -------
    Formulation
        The problem, in the variables `beta0`, `beta`, `M` and `xi`. `beta1` and `beta2` are the two parts of `beta`.

    Examples
    --------
    >>> import margins as mg
    >>> f = mg.formulations.quadratic_margin([[-1], [0], [1]], [1, -1, 1], budget=0)
    >>> mg.solve(f).predict([[-2], [0.5], [2]]).tolist()
    [1, -1, 1]
    """
    X, y, s = as_sample(X, y, weights)
    C, _ = one_setting(budget)
    X2, p = second_order(X, cross_terms), X.shape[1]
    X = dense(X)
    beta0, beta, M = cp.Variable(name="beta0"), cp.Variable(p + X2.shape[1], name="beta"), cp.Variable(name="M")
    beta1, beta2 = beta[:p], beta[p:]
    xi = cp.Variable(len(y), name="xi")

    constraints = {
        "margin": cp.multiply(y, beta0 + X @ beta1 + X2 @ beta2) >= M - xi,
        "slack": xi >= 0,
        "budget": s @ xi <= C * M,
        "norm": cp.norm(beta) <= 1,
    }
    return Formulation(
        "quadratic_margin", cp.Maximize(M), constraints, X=np.hstack([X, X2]), y=y, weights=s, budget=C,
        blocks={"beta1": beta1, "beta2": beta2}, expansion=Expansion(cross_terms),
    )  # fmt: skip


def canonical_primal(
    X: ArrayLike,
    y: ArrayLike,
    budget: Setting | None = None,
    cost: Setting | None = None,
    *,
    weights: ArrayLike | None = None,
) -> Formulation:
    """The soft margin divided through by M: w = β/M and b = β₀/M, so that M = 1/‖w‖.

        minimise ½‖w‖²   subject to   yᵢ(b + w·xᵢ) ≥ 1 − εᵢ,   εᵢ ≥ 0,   Σεᵢ ≤ C

    Given a cost, slack is bought instead of capped: minimise ½‖w‖² + cost·Σεᵢ.

    Parameters
    ----------
    X : array-like of shape (n_samples, n_features)
        The points.
    y : array-like of shape (n_samples,)
        Their labels, −1 or +1.
    budget : float or cvxpy.Parameter, optional
        C, the cap on the total slack.
    cost : float or cvxpy.Parameter, optional
        The price of each unit of slack. Give a cost or a budget.
    weights : array-like of shape (n_samples,), optional
        A weight sᵢ ≥ 0 for each point, which multiplies its slack.

    Returns
    -------
    Formulation
        The problem, in the variables `b`, `w` and `epsilon`.

    Examples
    --------
    >>> import margins as mg
    >>> solution = mg.solve(mg.formulations.canonical_primal([[0], [1], [3], [7]], [-1, -1, 1, 1], cost=10))
    >>> solution.w.round(6).tolist(), round(solution.b, 6)
    ([1.0], -2.0)
    """
    X, y, s = as_sample(X, y, weights)
    C, cost = one_setting(budget, cost)
    b, w = cp.Variable(name="b"), cp.Variable(X.shape[1], name="w")
    epsilon = cp.Variable(len(y), name="epsilon")

    objective = cp.sum_squares(w) / 2
    constraints = {
        "margin": cp.multiply(y, b + X @ w) >= 1 - epsilon,
        "slack": epsilon >= 0,
    }
    if cost is None:
        constraints["budget"] = s @ epsilon <= C
    else:
        objective += cost * (s @ epsilon)
    return Formulation(
        "canonical_primal", cp.Minimize(objective), constraints, X=X, y=y, weights=s, budget=C, cost=cost
    )


def kernel_dual(
    K: ArrayLike,
    y: ArrayLike,
    budget: Setting | None = None,
    cost: Setting | None = None,
    *,
    weights: ArrayLike | None = None,
    check: bool = True,
) -> Formulation:
    """The dual of the canonical primal. The points appear only in Kᵢⱼ = K(xᵢ, xⱼ).

        maximise Σαᵢ − ½ ΣΣ αᵢαⱼyᵢyⱼKᵢⱼ   subject to   0 ≤ αᵢ ≤ cost,   Σαᵢyᵢ = 0

    Given a budget C, the cap on α goes, and C·max(α) is taken off the objective.

    Parameters
    ----------
    K : array-like of shape (n_samples, n_samples)
        The Gram matrix.
    y : array-like of shape (n_samples,)
        Their labels, −1 or +1.
    budget : float or cvxpy.Parameter, optional
        C, the cap on the total slack.
    cost : float or cvxpy.Parameter, optional
        The price of each unit of slack. Give a cost or a budget.
    weights : array-like of shape (n_samples,), optional
        A weight sᵢ ≥ 0 for each point, which multiplies its slack.
    check : bool, default True
        Whether to check that K is positive semidefinite, which is what makes the problem convex.

    Returns
    -------
    Formulation
        The problem, in the variable `alpha`.

    Examples
    --------
    >>> import margins as mg
    >>> K = mg.kernels.Linear()([[0], [1], [3], [7]])
    >>> mg.solve(mg.formulations.kernel_dual(K, [-1, -1, 1, 1], cost=10)).alpha.round(6).tolist()
    [0.0, 0.5, 0.5, 0.0]
    """
    K, y, s = dual_data(K, y, weights, check)
    C, cost = one_setting(budget, cost)
    alpha = cp.Variable(len(y), name="alpha")
    Q = K * np.outer(y, y)

    objective = cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2
    constraints = {
        "nonnegative": alpha >= 0,
        "balance": y @ alpha == 0,
    }
    if cost is None:
        objective -= C * cp.max(alpha[s > 0] / s[s > 0])
        if not s.all():
            constraints["left_out"] = alpha[s == 0] <= 0
    else:
        constraints["cost"] = alpha <= cost * s
    return Formulation("kernel_dual", cp.Maximize(objective), constraints, K=K, y=y, weights=s, budget=C, cost=cost)
