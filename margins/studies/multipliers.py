"""What an answer's multipliers say: which constraints bind, and whether α could have been different."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.sparse import eye_array, issparse

from margins.convex.analysis.kkt import complementarity
from margins.convex.analysis.uniqueness import OptimalFace
from margins.convex.arrays import EPS, Array, Indices, Mask
from margins.convex.notation.writer import Writer
from margins.convex.statement import by_name, with_leaves
from margins.inputs.arrays import Matrix, inner_products
from margins.learning.dual import Dual
from margins.learning.formulation import Formulation
from margins.learning.roles import roles_of
from margins.learning.solution import Solution

_COLUMNS = {"statement": str, "entries": int, "binding": int, "least_multiplier": float, "largest_multiplier": float}
_ROUNDING = 1e-9  # in an entry of a unit vector
_CLEAR_STEP = 0.01  # another α must differ by this share of the largest, which no rounding explains


def constraint_table(f: Formulation, solution: Solution) -> pd.DataFrame:
    """For each constraint: how many of its entries hold with equality, and the range of their multipliers."""
    writer = Writer(f.primal if isinstance(f, Dual) else f)
    point = {x.id: np.asarray(solution.values[name]) for name, x in by_name(f).items()}
    rows = {
        key: (writer.line(f.constraints[key]).text, active.size, active.sum(), multipliers.min(), multipliers.max())
        for key, _, multipliers, active in complementarity(f.constraints, point, solution.multipliers)
    }
    return pd.DataFrame(rows.values(), pd.Index(rows, dtype=str, name="constraint"), list(_COLUMNS)).astype(_COLUMNS)


def dependent_rows(X: Matrix) -> Mask:
    """The rows that are combinations of the others. No other row's coefficient can change and leave the same sum."""
    if issparse(X):  # the Gram matrix has the same dependences. It may show a near one too, which does no harm.
        X = inner_products(X, X)
    U, singular, _ = np.linalg.svd(X, full_matrices=len(X) > X.shape[1])  # all of U, but no p × p matrix for a wide X
    rank = np.count_nonzero(singular > max(X.shape) * EPS * singular.max(initial=0))
    return np.linalg.norm(U[:, rank:], axis=1) > _ROUNDING


def another_alpha(d: Dual, values: Mapping[str, Any], support: Indices) -> Array | None:
    """An optimal α that is clearly not this one, if the dual's optimal face has one.

    By complementary slackness only the support vectors' αᵢ can differ. So α is written as this one plus a step in
    those rows, which keeps the linear programs small.
    """
    alpha, X = d.alpha_variable, d.primal.X
    if alpha is None or X is None or not len(support) or not np.any(values[alpha.name()]):
        return None
    roles = roles_of(d.primal)
    if roles is not None and roles.obstacle is None:  # then every optimal α gives the same w = Σαᵢyᵢxᵢ
        support = support[dependent_rows(X[support])]
        if not len(support):
            return None

    best, step = np.ravel(values[alpha.name()]), cp.Variable(len(support), name="step")
    moved = best + np.abs(best).max() * (eye_array(len(best), format="csc")[:, support] @ step)
    leaves = {x.id: cp.Variable(x.shape, **x.attributes) for x in d.problem.variables()}
    point = {leaves[x.id].id: np.asarray(values[x.name()]) for x in d.problem.variables()}
    leaves[alpha.id] = cp.reshape(moved, alpha.shape, order="C")
    face = OptimalFace(with_leaves(d, leaves), point | {step.id: np.zeros(len(support))})
    if any(face.far_points({step: 1.0}, _CLEAR_STEP)):
        return np.asarray(moved.value)
    return None
