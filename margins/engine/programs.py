"""The hinge's box dual as a cvxpy program, whole, on conditioned data. Its budget or cost is a parameter."""

import cvxpy as cp
import numpy as np
from scipy import sparse

from margins.convex.arrays import Array
from margins.convex.solving.backend import Program


def dual_on_features(X: Array, y: Array, s: Array, setting: cp.Parameter, by_budget: bool) -> Program:
    """Σαᵢyᵢxᵢ gets a name, which keeps the program as sparse as X. That equality's multiplier is w."""
    alpha, total = cp.Variable(len(y), name="alpha"), cp.Variable(X.shape[1])
    objective = cp.sum_squares(total) / 2 - cp.sum(alpha)
    constraints = [(y[:, None] * X).T @ alpha == total, y @ alpha == 0, alpha >= 0]
    if not by_budget:
        return Program(cp.Minimize(objective), [*constraints, alpha <= setting * s])
    price = cp.Variable()
    return Program(cp.Minimize(objective + setting * price), [*constraints, alpha <= price * s])


def shares_on_features(X: Array, y: Array, s: Array, setting: cp.Parameter, by_budget: bool) -> Program:
    """The same by cost, in u = α/cost, where `setting` is 1/cost. Its bounds make it quicker to compile."""
    u, total = cp.Variable(len(y), name="u", bounds=[0, s]), cp.Variable(X.shape[1] + 1)
    sums = np.column_stack([y[:, None] * X, y]).T @ u == np.diag(np.append(np.ones(X.shape[1]), 0)) @ total
    return Program(cp.Minimize(cp.sum_squares(total) / 2 - setting * cp.sum(u)), [sums])


def nearest_points(X: Array, y: Array, s: Array, budget: cp.Parameter) -> Program:
    """The dual by budget, divided by its scale. Its variables stay near 1 however narrow the margin is."""
    share, price = cp.Variable(len(y), name="share"), cp.Variable(name="price")
    length = cp.Variable(name="length")
    cone = cp.SOC(length, (y[:, None] * X).T @ share)
    constraints = [cone, y @ share == 0, share >= 0, share <= price * s, cp.sum(share) - budget * price == 1]
    return Program(cp.Minimize(length), constraints)


def duals_on_features(samples: list[tuple[Array, Array]], caps: Array) -> Program:
    """Several duals by cost as one program. They share no variable, so each gets its own answer."""
    yX = sparse.block_diag([sparse.coo_array(y[:, None] * X) for X, y in samples], format="csr")
    labels = sparse.block_diag([sparse.coo_array(y[None, :]) for _, y in samples], format="csc")
    alpha, total = cp.Variable(len(caps), name="alpha", bounds=[0, caps]), cp.Variable(yX.shape[1])
    return Program(cp.Minimize(cp.sum_squares(total) / 2 - cp.sum(alpha)), [yX.T @ alpha == total, labels @ alpha == 0])


def dual_on_gram(K: Array, y: Array, s: Array, setting: cp.Parameter, by_budget: bool) -> Program:
    """By cost it is stated in u = α/cost, and `setting` is 1/cost. Bounds are fast, but cannot be parameters."""
    Q = K * np.outer(y, y)
    if not by_budget:
        u = cp.Variable(len(y), name="u", bounds=[0, s])
        return Program(cp.Minimize(cp.quad_form(u, Q, assume_PSD=True) / 2 - setting * cp.sum(u)), [y @ u == 0])
    alpha = cp.Variable(len(y), name="alpha")
    objective = cp.sum(alpha) - cp.quad_form(alpha, Q, assume_PSD=True) / 2 - setting * cp.max(alpha / s)
    return Program(cp.Maximize(objective), [alpha >= 0, y @ alpha == 0])


def alpha_and_w(program: Program) -> tuple[Array, Array | None]:
    """Read a solved program. α is NaN if it has no answer, and w is None on a Gram matrix."""
    values = {name: variable.value for name, variable in program.var_dict.items()}
    if "u" in values:
        cost = 1 / program.parameters()[0].value
        return cost * values["u"], None if len(values) == 1 else cost * program.constraints[0].dual_value[:-1]
    if "share" in values:
        M = float(values["length"])
        if not M > 1e-12:  # the hulls meet
            return np.array([np.nan]), None
        return values["share"] / M**2, -np.ravel(program.constraints[0].dual_value[1]) / M
    return values["alpha"], None if len(values) == 1 else np.array(program.constraints[0].dual_value, ndmin=1)
