"""The entries that hold a row's score, each divided by its factor: w·xᵢ + a constant + other columns."""

from dataclasses import dataclass, replace
from functools import cached_property

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine, stacked
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import Place, Table, are_close
from margins.convex.trees import is_named
from margins.learning.scores import Scores, marked

_MOST_SHARED = 60


class Unreadable(Exception):
    """The coefficients define no f. `evidence` counts the rows that were found, to choose which refusal to report."""

    def __init__(self, finding: str, evidence: float = 0) -> None:
        super().__init__(finding)
        self.evidence = evidence


@dataclass(frozen=True, eq=False)
class RowEntries:
    """For each: its `entry` in the table, its `row`, its factor `d`, and in `beside` what stands beside the score.

    `reward` is 1 if the problem gains from a higher score there, −1 if from a lower, and 0 if it depends.
    `defines` marks an equality that gives a name to something, and has been put in wherever that name stood.
    """

    scores: Scores
    entry: Indices
    row: Indices
    d: Array
    reward: Array
    beside: Affine
    defines: Mask

    @property
    def table(self) -> Table:
        return self.scores.table

    def only(self, kept: Mask) -> "RowEntries":
        if kept.all():
            return self
        arrays = {name: getattr(self, name)[kept] for name in ("entry", "row", "d", "reward", "defines")}
        return replace(self, beside=self.beside.taken(np.flatnonzero(kept)), **arrays)

    def cover(self, kept: Mask, counted: Mask) -> bool:
        """Whether the marked entries include one for every row that counts."""
        return bool(marked(self.row[kept], len(counted))[counted].all())

    @cached_property
    def is_own(self) -> Mask:
        """For each coefficient in `beside`, whether its column stands in one row's entries alone."""
        return ~shared_columns(self.beside.columns, self.row[self.beside.entries], self.table.width)[
            self.beside.columns
        ]

    def shared(self) -> dict[int, Array]:
        """Each variable's column that stands in several rows, with its coefficient in every entry."""
        beside, table = self.beside, self.table
        for curve in table.curves:
            is_linear = not isinstance(curve.atom, cp.atoms.atom.Atom) or curve.atom.is_atom_affine()
            if is_linear and ((beside.columns >= curve.columns.start) & (beside.columns < curve.columns.stop)).any():
                raise self.left_over(curve.columns.start)
        places = np.flatnonzero(~self.is_own & (beside.columns < table.own_width))
        columns = np.unique(beside.columns[places])
        if len(columns) > _MOST_SHARED:
            raise self.left_over(columns[0])
        found = {}
        for column in columns.tolist():
            own = places[beside.columns[places] == column]
            found[column] = np.bincount(beside.entries[own], beside.values[own], len(beside)).astype(float)
        return found

    def require_plain_slack(self, orientation: Array) -> None:
        """A row's own variable is slack, unless it helps some rows, hurts others, and is tied to something else."""
        beside, rest = self.beside, self.scores.rest
        own = self.is_own & (beside.columns < self.table.own_width)
        effects = beside.values[own] * orientation[beside.entries[own]]
        if len(effects) and effects.min() < 0 < effects.max():
            ties = (np.bincount(rest.entries, minlength=len(rest)) > 1) & (self.scores.row < 0)
            ties &= (self.table.place != Place.OBJECTIVE) & (self.table.place != Place.ARGUMENT)
            is_slack = marked(beside.columns[own], self.table.width)
            others = marked(rest.entries[~is_slack[rest.columns]], len(rest))
            if len(tied := rest.columns[(ties & others)[rest.entries] & is_slack[rest.columns]]):
                raise self.left_over(tied[0])

    def bounds_of(self, column: int) -> tuple[bool, bool]:
        """Whether a constraint bounds this column by a number; and whether one bounds it by an atom, as in ‖w‖ ≤ t."""
        rest, table = self.scores.rest, self.table
        own = rest.entries[rest.columns == column]
        own = own[(table.place[own] != Place.OBJECTIVE) & (self.scores.row[own] < 0)]
        counts = np.bincount(rest.entries, minlength=len(rest))[own]
        atoms = np.bincount(rest.entries, rest.columns >= table.own_width, len(rest))[own]
        is_constraint = table.place[own] == Place.AT_LEAST_ZERO
        in_cone = any(isinstance(table.parts[k].owner, cp.SOC) for k in table.part_of[own[table.direction[own] > 0]])
        return bool((is_constraint & (counts == 1)).any()), in_cone or bool(
            (is_constraint & (atoms == 1) & (counts == 2)).any()
        )

    def left_over(self, column: int) -> Unreadable:
        finding = f"Beside w·xᵢ its rows have a term in {name_of(self.table, column)}, which f would leave out."
        return Unreadable(f"{finding} The model may change X first, or add features of its own.", len(self.row))


def name_of(table: Table, column: int) -> str:
    owner = table.owner_of(column)
    if not isinstance(owner, cp.Variable):
        return f"{type(owner).__name__}(…)"
    return owner.name() if is_named(owner) else f"an unnamed variable of shape {owner.shape}"


def is_constant(values: Array) -> bool:
    return are_close(values, values[0])


def shared_columns(columns: Indices, rows: Indices, width: int) -> Mask:
    """Which columns stand with more than one row."""
    one = np.full(width, -1)
    one[columns] = rows
    return marked(columns[one[columns] != rows], width)


def naming_pivots(flat: Affine, is_equality: Mask, eligible: Mask, width: int) -> Indices:
    """The coefficients at which an equality only gives a name to something, as in f == X @ w.

    The name is an eligible column that stands in no other equality. Columns from `width` on are the rows' scores.
    """
    row = np.full(len(flat), -1)
    row[flat.entries[flat.columns >= width]] = flat.columns[flat.columns >= width] - width
    beside = (row[flat.entries] >= 0) & (flat.columns < width)
    is_name = np.zeros(width + row.max() + 2, dtype=bool)
    is_name[:width] = eligible & ~shared_columns(flat.columns[beside], row[flat.entries[beside]], width)
    equal = is_equality[flat.entries]
    is_name &= np.bincount(flat.columns[equal], minlength=len(is_name)) == 1
    pivots = np.flatnonzero(equal & is_name[flat.columns] & (np.bincount(flat.entries)[flat.entries] > 1))
    # Of several names in one equality, take the one that stands in the fewest places.
    pivots = pivots[np.bincount(flat.columns)[flat.columns[pivots]].argsort(kind="stable")]
    return pivots[np.unique(flat.entries[pivots], return_index=True)[1]]


def row_entries(scores: Scores, split_absolute_values: bool = False) -> RowEntries:
    """With `split_absolute_values`, an entry that holds |e| counts as two, with e and with −e."""
    table, flat = scores.table, scores.with_columns()
    is_equality, defines = table.place == Place.ZERO, []
    eligible = ~scores.is_w & (np.arange(table.width) < table.own_width)
    while is_equality.any() and len(pivots := naming_pivots(flat, is_equality, eligible, table.width)):
        named = np.unique(flat.entries[pivots])
        defines.append((named, flat.taken(named)))
        is_equality[named] = False
        flat = flat.eliminated(pivots)[0]
    found = [(np.arange(len(flat)), flat), *(_split(table, flat) if split_absolute_values else []), *defines]
    entry = np.concatenate([entries for entries, _ in found])
    is_definition = np.arange(len(entry)) >= len(entry) - sum(len(named) for named, _ in defines)
    if len(found) > 1:
        flat = stacked([each for _, each in found])
    is_score = flat.columns >= table.width
    counts = np.bincount(flat.entries[is_score], minlength=len(flat))
    places = np.flatnonzero(is_score & (counts == 1)[flat.entries] & (entry[flat.entries] > 0))
    places = places[flat.entries[places].argsort(kind="stable")]
    chosen, d = flat.entries[places], flat.values[places]
    beside = flat.only(~is_score).taken(chosen).scaled(1 / d)
    reward = table.direction[entry[chosen]] * np.sign(d)
    return RowEntries(
        scores, entry[chosen], flat.columns[places] - table.width, d, reward, beside, is_definition[chosen]
    )


def _split(table: Table, flat: Affine) -> list[tuple[Indices, Affine]]:
    argument_of = np.full(flat.columns.max(initial=table.width) + 1, -1)
    for curve in (each for each in table.curves if isinstance(each.atom, cp.abs)):
        argument_of[curve.columns] = np.arange(curve.arguments[0].start, curve.arguments[0].entries.stop)
    is_absolute = argument_of[flat.columns] >= 0
    is_alone = np.bincount(flat.entries[is_absolute], minlength=len(flat))[flat.entries] == 1
    places = np.flatnonzero(is_absolute & is_alone & (flat.entries > 0))
    if not len(places):
        return []
    outer, count = flat.entries[places], np.arange(len(places))
    picks = sp.csr_array((np.ones(len(places)), (count, outer)), (len(places), len(flat)))
    inner = sp.csr_array((flat.values[places], (count, argument_of[flat.columns[places]])), picks.shape)
    without = flat.only(~marked(places, len(flat.entries)))
    return [(outer, without.multiplied(picks + sign * inner).flattened()) for sign in (1, -1)]
