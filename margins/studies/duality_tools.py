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
    """Check Slater's condition: that some feasible point meets every curved inequality strictly.

    If it holds, the primal and the dual have the same optimal value. Affine constraints need not be strict.

    Parameters
    ----------
    problem : Formulation or cvxpy.Problem
        A convex problem. Its variables keep their values.

    Returns
    -------
    Slater
        Whether the condition `holds`, and if so a strictly feasible `point`.

    Raises
    ------
    SolveError
        If it cannot be decided, as when the problem's numbers are huge.

    Examples
    --------
    Only x = 0 has x² ≤ 0, and there the inequality is not strict.

    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable()
    >>> mg.slater(cp.Problem(cp.Minimize(x), [x**2 <= 1])).holds
    True
    >>> mg.slater(cp.Problem(cp.Minimize(x), [x**2 <= 0])).holds
    False
    """
    return find_slater_point(as_formulation(problem, "slater"))


def sensitivity(problem: Formulation | cp.Problem, constraint: str | cp.Constraint, shifts: ArrayLike) -> pd.DataFrame:
    """Tabulate how the optimal value moves as one constraint is shifted, beside what its multiplier foretells.

    Parameters
    ----------
    problem : Formulation or cvxpy.Problem
        A convex problem. Its variables keep their values.
    constraint : str or cvxpy constraint
        The constraint to shift, or its name.
    shifts : array-like
        The amounts to shift it by. A positive shift loosens an inequality, and is added to the right side of an
        equality. Every entry of the constraint is shifted alike.

    Returns
    -------
    pandas.DataFrame
        A row for each `shift`, which `plots.sensitivity` draws. `value` is the optimal value of the shifted problem,
        and is infinite where that is infeasible. `bound` comes from the optimal value p* and the multiplier λ of the
        problem as it stands: it is p* − λ·shift for a minimum, and p* + λ·shift for a maximum.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable()
    >>> floor = x >= 2
    >>> mg.sensitivity(cp.Problem(cp.Minimize(x**2), [floor]), floor, [-1, 0, 1]).round(6)
       shift  value  bound
    0   -1.0    9.0    8.0
    1    0.0    4.0    4.0
    2    1.0    1.0    0.0
    """
    return sensitivity_table(as_formulation(problem, "sensitivity"), constraint, shifts)
