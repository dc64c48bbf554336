"""The family's problems as cvxpy programs, on conditioned data, with the budget or cost as a parameter.

They are stated here, and not taken from `margins.formulations`, so that editing that file cannot change them.
"""

from typing import Literal

import cvxpy as cp
import numpy as np
from scipy import sparse

from margins.convex.arrays import Array
from margins.convex.solving.backend import Program

Form = Literal["hard_margin", "soft_margin", "quadratic_margin", "canonical_primal", "kernel_dual"]


def maximal_margin(X: Array, y: Array, s: Array, budget: cp.Parameter | None) -> Program:
    """The text's form: the hard margin if there is no budget, and otherwise the soft one."""
    beta0, beta, M = cp.Variable(name="beta0"), cp.Variable(X.shape[1], name="beta"), cp.Variable(name="M")
    distances = cp.multiply(y, beta0 + X @ beta)
    if budget is None:
        return Program(cp.Maximize(M), [distances >= M, cp.norm(beta) <= 1])
    xi = cp.Variable(len(y), name="xi")
    return Program(cp.Maximize(M), [distances >= M - xi, xi >= 0, s @ xi <= budget * M, cp.norm(beta) <= 1])


def canonical_primal(X: Array, y: Array, s: Array, setting: cp.Parameter, by_budget: bool) -> Program:
    b, w, epsilon = cp.Variable(name="b"), cp.Variable(X.shape[1], name="w"), cp.Variable(len(y), name="epsilon")
    constraints = [cp.multiply(y, b + X @ w) >= 1 - epsilon, epsilon >= 0]
    if by_budget:
        return Program(cp.Minimize(cp.sum_squares(w) / 2), [*constraints, s @ epsilon <= setting])
    return Program(cp.Minimize(cp.sum_squares(w) / 2 + setting * (s @ epsilon)), constraints)


def canonical_primals(samples: list[tuple[Array, Array]], caps: Array) -> Program:
    """Several canonical primals by cost, as one program: the sum of their objectives, under all their constraints.

    They share no variable, so each gets its own answer. `caps` is the cost times the weight, for all their rows.
    """
    yX = sparse.block_diag([sparse.coo_array(y[:, None] * X) for X, y in samples], format="csc")
    labels = sparse.block_diag([sparse.coo_array(y[:, None]) for _, y in samples], format="csc")
    b, w = cp.Variable(len(samples), name="b"), cp.Variable(yX.shape[1], name="w")
    epsilon = cp.Variable(len(caps), name="epsilon", nonneg=True)
    return Program(cp.Minimize(cp.sum_squares(w) / 2 + caps @ epsilon), [labels @ b + yX @ w >= 1 - epsilon])


def kernel_dual(K: Array, y: Array, s: Array, setting: cp.Parameter, by_budget: bool) -> Program:
    """By cost it is stated in u = α/cost, and `setting` is 1/cost. Bounds are fast, but cannot be parameters."""
    Q = K * np.outer(y, y)
    if not by_budget:
        u = cp.Variable(len(y), name="u", bounds=[0, s])
        return Program(cp.Minimize(cp.quad_form(u, Q, assume_PSD=True) / 2 - setting * cp.sum(u)), [y @ u == 0])
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2 - setting * cp.max(alpha / s)
    return Program(cp.Maximize(objective), [alpha >= 0, y @ alpha == 0])


def alpha_and_w(program: Program) -> tuple[Array, Array | None]:
    """Read a solved program. α is NaN if it has no answer, and w is None in the dual."""
    values = {name: variable.value for name, variable in program.var_dict.items()}
    if "u" in values:
        return values["u"] / program.parameters()[0].value, None
    if "alpha" in values:
        return values["alpha"], None
    multipliers = np.array(program.constraints[0].dual_value, dtype=float, ndmin=1)
    if "w" in values:
        return multipliers, values["w"]
    M = float(values["M"])
    if not M > 1e-12:  # β = 0 is always feasible, and the solver calls it optimal
        return np.array([np.nan]), None
    return multipliers / M**2, values["beta"] / M
