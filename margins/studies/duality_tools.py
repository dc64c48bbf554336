"""Slater's condition and sensitivity, for a Formulation or a plain cvxpy problem."""

import cvxpy as cp
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.analysis.sensitivity import sensitivity_table
from margins.convex.analysis.slater import Slater, find_slater_point
from margins.learning.formulation import Formulation, as_formulation


def slater(problem: Formulation | cp.Problem) -> Slater:
    """Whether Slater's condition `holds`, and if so a strictly feasible `point`, by variable.

    Affine constraints need not be strict. The problem's variables keep their values.
    """
    return find_slater_point(as_formulation(problem, "slater"))


def sensitivity(problem: Formulation | cp.Problem, constraint: str | cp.Constraint, shifts: ArrayLike) -> pd.DataFrame:
    """The optimal `value` at each `shift` of one constraint, and the `bound` on it that the multiplier gives.

    A positive shift loosens an inequality, and is added to the right side of an equality. Every entry is shifted alike.
    The bound is p* − λ·shift for a minimum, and p* + λ·shift for a maximum. Where the shifted problem is infeasible,
    the value is infinite. The problem's variables keep their values.
    """
    return sensitivity_table(as_formulation(problem, "sensitivity"), constraint, shifts)
