"""The result of `compare`, and how it is shown."""

from dataclasses import dataclass
from functools import cached_property
from textwrap import fill
from typing import Any

import numpy as np
import pandas as pd

from margins.convex.analysis.uniqueness import Range, not_unique
from margins.convex.arrays import listed
from margins.convex.display import html_report
from margins.convex.notation.writer import Writer
from margins.convex.trees import is_named
from margins.estimators.fit import Machine
from margins.learning.solution import Solution
from margins.learning.tasks.two_classes import NO_MARGIN

_SHOWN = {
    "given": ("given", "{}"),
    "variables": ("variables", "{:,}"),
    "constraints": ("constraints", "{:,}"),
    "value": ("optimal value", "{:.8g}"),
    "margin": ("margin M", "{:.8g}"),
    "budget": ("budget", "{:.8g}"),
    "cost": ("cost", "{:.6g}"),
    "support_vectors": ("support vectors", "{:,}"),
    "gap": ("duality gap", "{:.1e}"),
    "seconds": ("seconds", "{:.3f}"),
}
_MOST_CONSTRAINTS = 20
_SAME_VALUE = 1e-6  # the certificate's tolerance
_SAME_FIT = 1e-3  # six digits of a smooth value fix only three of the decision function
_SAME_COST = 1e-4  # a cost is a multiplier, which has fewer digits than the value
_ZERO_MULTIPLIER = 1e-9  # this share of a constraint's largest multiplier is shown as 0

Cells = list[list[str]]  # a table whose first row is its header


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """A model's primal and dual side by side, as `compare` returns them. It prints as a report.

    With several classes, each index starts with the two-class machine, and the single figures cover all the machines.

    Attributes
    ----------
    table : pandas.DataFrame
        A row for each formulation: how many `variables` and `constraints` it has, its optimal `value`, its `margin`,
        `budget` and `cost`, its number of `support_vectors`, its duality `gap`, and the `seconds` that it took. Where
        there are three forms, `given` says whether each was solved by budget or by cost.
    solutions : dict
        Each formulation's `Solution`, under the same index.
    constraints : pandas.DataFrame
        A row for each formulation and constraint: its `statement`, its number of `entries`, how many of them are
        `binding`, and the `least_multiplier` and `largest_multiplier`.
    max_difference : float
        The largest difference between the formulations' decision functions on the training rows.
    round_trip : float
        The same difference between the fit by budget and a fit at the cost that this budget implies. It is NaN unless
        there are three forms.
    same_support : bool
        Whether every formulation has the same support vectors.
    alpha_is_unique : bool
        False if another optimal α was found, which differs by over 1% of the largest αᵢ.
    not_unique : dict
        By machine, the primal's variables that differ between optima, even if both solves chose alike. A variable that
        is one number comes with a range in which any value is optimal. With two classes, the one machine's key is None.

    Examples
    --------
    >>> import margins as mg
    >>> result = mg.compare(mg.ConvexClassifier(mg.models.hinge), [[0], [1], [3], [7]], [-1, -1, 1, 1])
    >>> list(result.solutions), result.same_support, result.max_difference < 1e-6
    (['primal', 'dual'], True, True)
    """

    table: pd.DataFrame
    solutions: dict[Any, Solution]
    constraints: pd.DataFrame
    max_difference: float
    round_trip: float
    same_support: bool
    alpha_is_unique: bool
    pairs: dict[Any, tuple[Machine, Machine]]  # primal and dual by machine, for plots
    primal_maximises: bool = False
    flat: tuple[str, ...] = ()  # the machines that have w = 0, and so no margin to compare

    def __repr__(self) -> str:
        blocks = []
        for machine, figures, constraints in self._by_machine():
            lines = [f"{label:<16}" + "".join(f"{cell:>19}" for cell in cells) for label, *cells in figures]
            blocks.append("\n".join([machine, *lines] if machine else lines))
            if len(constraints) > 1:
                blocks.append(_aligned(constraints))
        return "\n\n".join([*blocks, self.verdict()])

    def _repr_html_(self) -> str:
        parts = []
        for machine, figures, constraints in self._by_machine():
            parts.append(html_report(machine or "Primal and dual", figures[1:], header=figures[0]))
            if len(constraints) > 1:
                parts.append(html_report("Constraints", constraints[1:], header=constraints[0]))
        return "".join([*parts, html_report("Do they agree?", notes=[self.verdict()])])

    def _by_machine(self) -> list[tuple[str, Cells, Cells]]:
        if self.table.index.nlevels == 1:
            return [("", _figures(self.table), _constraints(self.constraints))]
        machines = self.constraints.index.get_level_values("machine")
        return [
            (name, _figures(self.table.loc[name]), _constraints(self.constraints[machines == name].droplevel(0)))
            for name in self.table.index.unique("machine")
        ]

    def uncertified(self) -> list[Any]:
        return [name for name, solution in self.solutions.items() if not solution.certificate.ok]

    @cached_property
    def not_unique(self) -> dict[Any, dict[str, Range | None]]:
        """By machine, the primal's variables that differ between optima, even if both solves chose alike.

        A single number has a range in which any value is optimal. With two classes the one machine's key is None.
        """
        found = {}
        for machine in self.pairs:
            primal = self._primal_of(machine)
            if primal.certificate.ok and (variables := not_unique(primal.statement(), primal.values)):
                found[machine] = variables
        return found

    def _primal_of(self, machine: str | None) -> Solution:
        """Of the forms that were solved for a machine, the primal stands just before the dual, which is last."""
        return [each for key, each in self.solutions.items() if machine is None or key[0] == machine][-2]

    def verdict(self) -> str:
        notes = [
            f"Largest difference between their decision values: {self.max_difference:.1e}",
            f"Support vectors: {'the same in each' if self.same_support else 'NOT the same in each'}",
        ]
        for machine, variables in self.not_unique.items():
            letters = _letters(self._primal_of(machine))
            as_printed = {letters.get(name, name): ends for name, ends in variables.items()}
            notes += _not_unique_notes(f"{machine}: " if machine else "", as_printed)
        if self._fits_differ() and not self.not_unique:
            notes.append("The values agree and the fits differ, so the primal has more than one optimum.")
        if doubtful := self.uncertified():
            notes.append(f"NOT certified: {listed(doubtful)}")
        if not np.isnan(self.round_trip):
            notes.append(f"Largest difference after going from budget to cost and refitting: {self.round_trip:.1e}")
        if "primal's budget" in list(self.table.get("given", [])):
            notes.append("The first form has no cost, so it takes the budget that the canonical primal spent.")
        if not doubtful and self._costs_differ():
            notes.append("The implied costs differ because they are not unique: a range of costs gives this same fit.")
        elif (self.table["budget"].eq(0) & self.table["cost"].notna()).any() and not self.alpha_is_unique:
            notes.append("The implied cost is not unique: any higher cost gives this same fit, and the least is shown.")
        if not self.alpha_is_unique:
            notes.append("α is not unique: other multipliers give the same fit, so two solvers need not agree on them.")
        if self.flat:
            notes.append(fill(f"Not compared: {', '.join(self.flat)}. {NO_MARGIN}", 90))
        return "\n".join(notes)

    def _fits_differ(self) -> bool:
        values = [[machine.solution.value for machine in pair] for pair in self.pairs.values()]
        agree = all(np.isclose(primal, dual, rtol=_SAME_VALUE, atol=0) for primal, dual in values)
        return self.max_difference > _SAME_FIT and agree and not self.uncertified()

    def _costs_differ(self) -> bool:
        costs = self.table["cost"]
        machines = [costs] if costs.index.nlevels == 1 else [each for _, each in costs.groupby(level="machine")]
        return any(each.max() > (1 + _SAME_COST) * each.min() for each in machines)


def _letters(solution: Solution) -> dict[str, str]:
    """For each variable with no name, such as var85, the letter that it is printed with."""
    f = solution.statement()
    writer = Writer(f)
    variables = zip(solution.values, f.problem.variables(), strict=True)
    return {name: writer.whole(x).text for name, x in variables if not is_named(x)}


def _not_unique_notes(prefix: str, variables: dict[str, Range | None]) -> list[str]:
    notes = [f"{prefix}The optimum is not unique in {', '.join(variables)}: the primal has more than one optimum."]
    for name, ends in variables.items():
        if ends is not None:
            low, high = (f"{end:.4g}".replace("-", "−").replace("inf", "∞") for end in ends)
            notes.append(f"{prefix}{name} is not unique: any in [{low}, {high}] is optimal.")
    return notes


def _figures(table: pd.DataFrame) -> Cells:
    """Side by side, without the figures that this kind of model lacks."""
    columns = [column for column in table if table[column].notna().any()]
    rows = [[_SHOWN[column][0], *map(_SHOWN[column][1].format, table[column])] for column in columns]
    return [["", *table.index], *rows]


def _constraints(table: pd.DataFrame) -> Cells:
    rows, last = [["", "constraint", "binds", "multiplier"]], None
    for (form, _), (statement, entries, binding, least, largest) in table[:_MOST_CONSTRAINTS].iterrows():
        binds = "yes" if binding else "no"
        if entries > 1:
            binds = f"{binding:,} of {entries:,}"
        noise = _ZERO_MULTIPLIER * max(abs(least), abs(largest))
        ends = dict.fromkeys(f"{0 if abs(end) <= noise else end:.4g}" for end in (least, largest))
        rows.append(["" if form == last else form, statement, binds, " to ".join(ends)])
        last = form
    if len(table) > _MOST_CONSTRAINTS:
        rows.append(["", f"… and {len(table) - _MOST_CONSTRAINTS:,} more", "", ""])
    return rows


def _aligned(rows: Cells) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("   ".join(map(str.ljust, row, widths)).rstrip() for row in rows)
