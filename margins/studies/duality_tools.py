"""The dual function, Slater's condition and sensitivity, for a Formulation or a plain cvxpy problem."""

import cvxpy as cp
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.analysis.dual_function import DualFunction
from margins.convex.analysis.sensitivity import sensitivity_table
from margins.convex.analysis.slater import Slater, find_slater_point
from margins.learning.formulation import Formulation, as_formulation


def dual_function(problem: Formulation | cp.Problem) -> DualFunction:
    """The Lagrange dual function g of a convex problem. Each of its values is a bound on the optimum.

    Parameters
    ----------
    problem : Formulation or cvxpy.Problem
        Its variables keep their values.

    Returns
    -------
    callable
        `g(multipliers)` takes a dict, by constraint or by its name, with the signs of `solution.multipliers`. It gives
        the least value of the Lagrangian as a float, or −∞ where that is proved unbounded. For a maximum it gives the
        greatest value, or +∞. A constraint that is given no multiplier stays a constraint, and so do a variable's own
        attributes. A multiplier outside its cone raises ValueError, and a value that is not certified SolveError.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable()
    >>> inside = x**2 - 6 * x + 8 <= 0
    >>> g = mg.dual_function(cp.Problem(cp.Minimize(x**2 + 1), [inside]))
    >>> [round(g({inside: multiplier}), 6) for multiplier in (0, 1, 2, 5)]
    [1.0, 4.5, 5.0, 3.5]
    """
    return DualFunction(as_formulation(problem, "dual_function"))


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
