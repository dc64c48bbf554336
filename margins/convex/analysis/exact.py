"""The answer to a small linear or quadratic program in fractions, proved in exact arithmetic.

The solver's answer shows which constraints are active. The KKT conditions are solved with those as equalities, and
pivoting corrects a wrong choice. Then the conditions are checked, by code that takes no part in the search.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.rational import RationalProgram
from margins.convex.statement import Statement, by_id
from margins.errors import SolveError

_MOST_PIVOTS = 5000
_CONSTANT = -1
Row = dict[int, Fraction]  # the coefficients that are not 0, by column


@dataclass(frozen=True, eq=False, repr=False)
class Exact:
    """The optimal `value`, the `values` of the variables and the `multipliers` of the constraints, as Fractions."""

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
    program = RationalProgram.of(f, by_id(f, values))
    n = len(program.guess)
    if not _is_convex(program):
        raise SolveError(
            "There is no exact answer: with its entries read as decimals, the quadratic term's matrix is not "
            "semidefinite. It is singular and was rounded. Write the term as a sum of squares."
        )
    unknowns = np.array(_kkt_point(program), dtype=object)
    x, prices = unknowns[:n], unknowns[n:]
    if not satisfies_kkt(program, x, prices):
        raise SolveError(
            "No exact answer could be confirmed. With its numbers read as decimals, the problem may be infeasible "
            "or unbounded by less than the solver's tolerance."
        )
    value = Fraction(program.objective.at(x))
    return Exact(
        value if isinstance(f.objective, cp.Minimize) else -value,
        {name: x[program.variables[each.id]] for name, each in zip(values, f.problem.variables(), strict=True)},
        {key: prices[rows] for key, rows in program.constraints.items()},
    )


def satisfies_kkt(program: RationalProgram, x: Any, prices: Any) -> bool:
    gradient = [Fraction(0)] * len(x)
    for weight, function in ((1, program.objective), *zip(prices, program.rows, strict=True)):
        for monomial, k in function.terms.items():
            for place, j in enumerate(monomial):
                gradient[j] += weight * k * (x[monomial[1 - place]] if len(monomial) == 2 else 1)
    for i, (price, row) in enumerate(zip(prices, program.rows, strict=True)):
        excess = row.at(x)
        if excess != 0 if i in program.equalities else (excess > 0 or price < 0 or price * excess != 0):
            return False
    return not any(gradient)


def _gradient(program: RationalProgram) -> list[Row]:
    rows: list[Row] = [{} for _ in program.guess]
    for monomial, k in program.objective.terms.items():
        if monomial:
            i, j = (*monomial, _CONSTANT)[:2]
            rows[i][j] = 2 * k if i == j else k
            if j not in (i, _CONSTANT):
                rows[j][i] = k
    return rows


def _is_convex(program: RationalProgram) -> bool:
    """Gaussian elimination of the Hessian. No pivot may be negative, and one that is 0 needs a row of zeros."""
    rows = _gradient(program)
    while rows:
        last, row = len(rows) - 1, {j: k for j, k in rows.pop().items() if k and 0 <= j <= len(rows)}
        if row and row.get(last, 0) <= 0:
            return False
        for i in row.keys() - {last}:
            for j, k in row.items():
                rows[i][j] = rows[i].get(j, 0) - row[i] * k / row[last]
    return True


class _Tableau:
    """The KKT conditions as w = q + Mz, with wᵢzᵢ = 0. z holds the variables and multipliers, and w the gradient of
    the Lagrangian and the slacks. Where i is in `swapped`, row i gives zᵢ, and column i belongs to wᵢ.
    """

    def __init__(self, program: RationalProgram) -> None:
        self.rows, self.swapped = _gradient(program), set[int]()
        for i, row in enumerate(program.rows, len(self.rows)):
            self.rows.append({(*monomial, _CONSTANT)[0]: -k for monomial, k in row.terms.items()})
            for j in self.rows[i].keys() - {_CONSTANT}:
                self.rows[j][i] = -self.rows[i][j]

    def swap(self, i: int, j: int) -> None:
        """Exchange the roles in the pairs i and j. If they are two pairs, Mᵢᵢ is 0."""
        self._pivot(i, j)
        if i != j:
            self._pivot(j, i)
            self.rows[i], self.rows[j] = self.rows[j], self.rows[i]
            self.rows = [{{i: j, j: i}.get(column, column): k for column, k in row.items()} for row in self.rows]
        self.swapped ^= {i, j}

    def _pivot(self, i: int, j: int) -> None:
        pivot = self.rows[i].pop(j)
        solved = self.rows[i] = {column: -k / pivot for column, k in self.rows[i].items()} | {j: 1 / pivot}
        for row in self.rows:
            if row is not solved and (factor := row.pop(j, None)):
                for column, k in solved.items():
                    if not (total := row.pop(column, 0) + factor * k):
                        continue
                    row[column] = total


def _kkt_point(program: RationalProgram) -> list[Fraction]:
    """The variables and then the multipliers, by Klafszky and Terlaky's criss-cross rule."""
    n, tableau = len(program.guess), _Tableau(program)
    room = {n + i: _relative_slack(program, i) for i in range(len(program.rows)) if i not in program.equalities}
    signed = sorted(room, key=lambda i: (max(room[i], 1e-9), len(tableau.rows[i])))
    free = [*range(n), *(n + i for i in program.equalities)][::-1]  # last variables first: slacks keep the rows short
    for i in free:
        partners = (j for j in (i, *free, *signed) if j in tableau.rows[i] and (j in room or j not in tableau.swapped))
        if i not in tableau.swapped and (j := next(partners, None)) is not None:
            tableau.swap(i, j)
    for i in signed:
        if (room[i] <= 1e-9) != (i in tableau.swapped) and i in tableau.rows[i]:
            tableau.swap(i, i)

    for _ in range(_MOST_PIVOTS):
        rows = tableau.rows
        i = next((i for i in signed if rows[i].get(_CONSTANT, 0) < 0), -1)
        j = next((j for j in (i, *signed) if rows[i].get(j, 0) > 0), -1) if i >= 0 else -1
        if j < 0:
            break
        tableau.swap(j if signed.index(j) > signed.index(i) and j in rows[j] else i, j)
    return [Fraction(row.get(_CONSTANT, 0) if i in tableau.swapped else 0) for i, row in enumerate(tableau.rows)]


def _relative_slack(program: RationalProgram, i: int) -> float:
    row = program.rows[i]
    size = sum(abs(k) * max((abs(program.guess[j]) for j in monomial), default=1) for monomial, k in row.terms.items())
    return float(-row.at(program.guess) / max(size, 1e-3 * max(map(abs, program.guess)), 1e-300))
