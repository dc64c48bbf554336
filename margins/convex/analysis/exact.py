"""The answer to a small linear or quadratic program in fractions, proved in exact arithmetic.

For the program "minimise ½xᵀPx + c·x with Ax ≤ b", the KKT conditions are a linear complementarity problem:

    w = Mz + q,   where   z = (x, λ),   w = (the Lagrangian's gradient, the slacks),   M = ⎡ P  Aᵀ⎤,   q = (c, b)
                                                                                           ⎣−A  0 ⎦

For an inequality, wᵢ ≥ 0, zᵢ ≥ 0 and wᵢzᵢ = 0. For an unknown or an equality, zᵢ is free and wᵢ = 0.

So one of each pair (wᵢ, zᵢ) is 0, and the task is to find which. The solver's answer shows which constraints are
active, and principal pivoting corrects a wrong choice. The result is then checked against M and q as they first were.

Multipliers need not be unique. A constraint of one line, such as a budget, is given its least, which is what loosening
it would gain. So the pivots are chosen with each such line loosened by a hair.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.analysis.rational_program import RationalProgram
from margins.convex.statement import Statement, by_id, sense
from margins.errors import SolveError

Fractions = NDArray[np.object_]

_MOST_PIVOTS = 5000  # the rule always ends, but from a bad start it could take very long
_HAIR = Fraction(1, 10**60)  # far too little to reach another vertex
_ACTIVE = 1e-9  # a row whose relative slack is below this is first taken as active; a wrong guess costs only pivots


@dataclass(frozen=True, eq=False, repr=False)
class Exact:
    """An optimum in exact fractions, as `Solution.exact` returns it.

    Attributes
    ----------
    value : fractions.Fraction
        The optimal value.
    values : dict
        Each variable's value by name, as a Fraction or an array of them.
    multipliers : dict
        Each constraint's multiplier by name, in the same form.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(name="x")
    >>> exact = mg.solve(cp.Problem(cp.Minimize(x**2), [3 * x >= 1])).exact()
    >>> exact.value, exact.values["x"]
    (Fraction(1, 9), Fraction(1, 3))
    """

    value: Fraction
    values: Mapping[str, Any]
    multipliers: Mapping[str, Any]

    def __repr__(self) -> str:
        lines = [f"  {name} = {_text(value)}" for name, value in self.values.items()]
        lines += [f"  multiplier of {key}: {_text(value)}" for key, value in self.multipliers.items()]
        return "\n".join([f"Exact value {self.value}; the KKT conditions hold in exact arithmetic", *lines])


def _text(value: Any) -> str:
    return f"({', '.join(map(_text, value))})" if np.ndim(value) else str(value)


def exact_answer(f: Statement, values: Mapping[str, Any]) -> Exact:
    """An exact optimum, found from the solver's `values`. It need not be the same optimum."""
    program = RationalProgram(f, by_id(f, values))
    system, n = kkt_system(program), len(program.guess)
    if not _is_semidefinite(system[:n, :n]):
        raise SolveError(
            "There is no exact answer: with its entries read as decimals, the quadratic term's matrix is not "
            "semidefinite. It is singular and was rounded. Write the term as a sum of squares."
        )
    is_signed = np.array([False] * n + [i not in program.equalities for i in range(len(program.rows))])
    loosened = system[:, -1].copy()
    for rows in program.constraints.values():
        if np.size(rows) == 1:
            loosened[n + rows] += _HAIR * is_signed[n + rows].item()
    z = _criss_cross(np.column_stack([system, loosened]), is_signed, np.array(program.guess, dtype=float))
    if not satisfies_kkt(system, is_signed, z):
        raise SolveError(
            "No exact answer could be confirmed. With its numbers read as decimals, the problem may be infeasible "
            "or unbounded by less than the solver's tolerance."
        )
    value = program.objective.at(z)
    return Exact(
        sense(f) * value,
        {name: z[program.variables[x.id]] for name, x in zip(values, f.problem.variables(), strict=True)},
        {key: z[n + rows] for key, rows in program.constraints.items()},
    )


def kkt_system(program: RationalProgram) -> Fractions:
    """The matrix M, with q as its last column."""
    n = len(program.guess)
    size = n + len(program.rows)
    system = np.zeros((size, size + 1), dtype=object)
    for monomial, k in program.objective.terms.items():
        if len(monomial) == 2:
            system[monomial] += k
            system[monomial[::-1]] += k
        elif monomial:
            system[monomial[0], -1] = k
    for i, row in enumerate(program.rows, n):
        for monomial, k in row.terms.items():
            system[i, monomial[0] if monomial else -1] = -k
    system[:n, n:size] = -system[n:, :n].T
    return system


def satisfies_kkt(system: Fractions, is_signed: NDArray[np.bool_], z: Any) -> bool:
    """Whether z solves the complementarity problem. `is_signed` marks the pairs that belong to inequalities."""
    w = system @ np.append(z, 1)
    return bool(np.where(is_signed, np.minimum(w, z) == 0, w == 0).all())


def _is_semidefinite(P: Fractions) -> bool:
    """By Gaussian elimination. No pivot may be negative, and one that is 0 needs a row of zeros."""
    rest = P.copy()
    while len(rest):
        if rest[0, 0] > 0:
            _pivot(rest, 0, 0)
        elif rest[0].any():
            return False
        rest = rest[1:, 1:]
    return True


def _pivot(tableau: Fractions, i: int, j: int) -> None:
    """Solve row i for column j's unknown, and put that into the other rows. Zeros are skipped, since most are."""
    pivot, tableau[i, j] = tableau[i, j], -1
    columns = np.flatnonzero(tableau[i])
    tableau[i, columns] /= -pivot
    rows = np.setdiff1d(np.flatnonzero(tableau[:, j]), i)
    factors, tableau[rows, j] = tableau[rows, j], 0
    tableau[np.ix_(rows, columns)] += np.outer(factors, tableau[i, columns])


def _criss_cross(system: Fractions, is_signed: NDArray[np.bool_], guess: NDArray[np.float64]) -> Fractions:
    """z, by Klafszky and Terlaky's criss-cross rule, started from the constraints that are active at the guess.

    Row i of the tableau gives wᵢ, and column i belongs to zᵢ; or the other way round, if the pair is `swapped`. The
    columns' unknowns are 0, so each row's value is its last entry. That is for the loosened q, which decides the
    pivots. The column before it is carried along, and gives the answer for the true q.
    """
    tableau, swapped = system.copy(), np.zeros(len(system), dtype=bool)

    def swap(i: Any, j: Any) -> None:
        """Exchange the roles within the pairs i and j. Two pairs go together where Mᵢᵢ is 0."""
        _pivot(tableau, i, j)
        if i != j:
            _pivot(tableau, j, i)
            tableau[[i, j]] = tableau[[j, i]]
            tableau[:, [i, j]] = tableau[:, [j, i]]
        swapped[[i, j]] = ~swapped[[i, j]]

    # The rule takes the inequalities in any fixed order. The tightest go first, and of those the shortest rows.
    slack = _relative_slacks(system, guess).clip(_ACTIVE)
    signed = sorted(np.flatnonzero(is_signed), key=lambda i: (slack[i], np.count_nonzero(system[i])))

    # A free zᵢ needs wᵢ = 0, so it is swapped once and for all. The last go first: slack variables keep rows short.
    free = np.flatnonzero(~is_signed)[::-1]
    for i in free:
        partners = [j for j in (i, *free, *signed) if tableau[i, j] and (is_signed[j] or not swapped[j])]
        if partners and not swapped[i]:
            swap(i, partners[0])
    for i in signed:
        if (slack[i] <= _ACTIVE) != swapped[i] and tableau[i, i]:
            swap(i, i)

    for _ in range(_MOST_PIVOTS):
        # The first row that is negative is raised by the first column that can. If none can, there is no answer.
        negative = [i for i in signed if tableau[i, -1] < 0]
        raising = [j for i in negative[:1] for j in (i, *signed) if tableau[i, j] > 0]
        if not raising:
            break
        i, j = negative[0], raising[0]
        if signed.index(j) > signed.index(i) and tableau[j, j]:
            i = j
        swap(i, j)
    return np.where(swapped, tableau[:, -2], 0) + Fraction(0)


def _relative_slacks(system: Fractions, guess: NDArray[np.float64]) -> NDArray[np.float64]:
    """Each row's slack at the guess, as a share of its terms. Where those are next to 0, the guess gives the scale."""
    terms = system[:, [*range(len(guess)), -1]].astype(float) * np.append(guess, 1)
    sizes = np.abs(terms).sum(axis=1).clip(np.abs(guess).max() / 1000 or 1)
    return np.asarray(terms.sum(axis=1) / sizes)
