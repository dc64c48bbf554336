"""Checks on the arguments of the package's own models."""

from typing import Any

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins.convex.arrays import Array, is_number
from margins.convex.statement import Setting, value_of
from margins.errors import ImpossibleParameterError
from margins.inputs import limits
from margins.inputs.arrays import as_sample, as_setting
from margins.kernels.check import require_gram


def one_setting(budget: Setting | None, cost: Setting | None = None) -> tuple[Any, Any]:
    """(budget, None) or (None, cost): a Parameter as it is, or a checked number as a constant that has a name."""
    given = [setting for setting in (budget, cost) if setting is not None]
    if not given:
        raise ValueError("Give a budget, which caps the total slack, or a cost for each unit of it.")
    if len(given) == 1 and isinstance(given[0], cp.Parameter):
        if not (given[0].is_scalar() and given[0].is_nonneg()):
            raise ValueError("A budget or cost that varies must be a scalar cp.Parameter(nonneg=True).")
        return budget, cost
    budget, cost = as_setting(*(value_of(each) if isinstance(each, cp.Constant) else each for each in (budget, cost)))
    if budget is None:
        return None, cp.Constant(cost, name="cost")
    if not 0 <= budget < np.inf:
        raise ValueError(f"The budget is a total of slack, so it is finite and at least 0, not {budget:g}.")
    return cp.Constant(budget, name="C"), None


def primal_data(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> tuple[Array, Array, Array]:
    return as_sample(X, y, weights)


def dual_data(K: ArrayLike, y: ArrayLike, weights: ArrayLike | None, check: bool) -> tuple[Array, Array, Array]:
    limits.check_gram(np.size(y))
    gram, signs, s = as_sample(K, y, weights)
    if check:
        require_gram(gram)
    return (gram + gram.T) / 2, signs, s


def require_share(name: str, given: Any, written_range: str, highest: float = 1.0) -> None:
    """For a parameter that is a share of the points."""
    value = value_of(given) if isinstance(given, cp.Expression) else given
    if value is not None and not (is_number(value) and 0 < value <= highest):
        raise ImpossibleParameterError(
            f"{name} = {value!r} has no answer. It is a share of the points, in {written_range}."
        )
