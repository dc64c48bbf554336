"""The entries of a problem that hold a row's score w·xᵢ, and what stands beside the score in each.

An *entry* is one line of the problem's table of coefficients. The constraint 2yᵢ(v·xᵢ − c) ≥ 2 − sᵢ has the entry

    2yᵢ·(v·xᵢ)  −  2yᵢ·c  +  sᵢ  −  2

which holds row i's score with the factor d = 2yᵢ. Divided by that factor it is

    v·xᵢ  +  (−c  +  ½yᵢsᵢ  −  yᵢ)

and the bracket is what stands *beside* the score. There the spelling has gone, and the meaning is left: −c is the
same in every row, so it is the intercept; sᵢ stands in one row alone, so it is slack; and −yᵢ puts the margin's edges
at ±1. `matching` finds which entry holds which row, and each of the `tasks` says what the terms beside the scores mean.
"""

from dataclasses import dataclass, replace

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine, stacked
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import CoefficientTable, Place, are_close
from margins.convex.internals import Atom
from margins.convex.quadratic import written_name
from margins.convex.trees import is_named
from margins.learning.levels import EXTREMES, with_levels

_MOST_SHARED = 60  # more variables than this in every row are features of the model's own, and are not looked through
_PASSING_SHIFTS = (cp.max, cp.min, cp.sum_largest, cp.log_sum_exp, cp.dotsort)


class Unreadable(Exception):
    """The coefficients define no f, and the message says why.

    Several readings of one problem may fail. `evidence` counts the rows that this one found before it did, so that the
    user is told of the one that came closest.
    """

    def __init__(self, finding: str, evidence: float = 0) -> None:
        super().__init__(finding)
        self.evidence = evidence


@dataclass(frozen=True, eq=False)
class Scores:
    """A table of coefficients, once it is known which of its columns are w and which entries hold a score.

    w is the sum of its `blocks`, each some columns of the table times a factor. There are two in w = u − v.
    `flat` is the whole table with each w·xᵢ replaced by a new column, `table.width + i`.

    `levels` are the columns of atoms such as min(Xw), which stand beside the scores as a variable would.

    The other fields have an item for each entry that holds one score, after equalities such as f == X @ w have been put
    in wherever f stood:

    entry    its number in the table
    row      the row whose score it holds
    d        the score's factor
    beside   the other terms, divided by d. `is_own` marks the coefficients on columns that stand in one row alone
    reward   1 if the problem gains from a higher score there, −1 if from a lower one, and 0 if that depends
    """

    table: CoefficientTable
    blocks: list[tuple[Indices, float]]
    flat: Affine
    levels: list[int]
    entry: Indices
    row: Indices
    d: Array
    beside: Affine
    is_own: Mask
    reward: Array

    @classmethod
    def of(
        cls, table: CoefficientTable, blocks: list[tuple[Indices, float]], flat: Affine, splits_abs: bool = False
    ) -> "Scores":
        """With `splits_abs`, an entry that holds |e| counts as two: one with e, and one with −e."""
        is_equality = table.place == Place.ZERO
        followed, definitions = _follow_definitions(table, blocks, flat) if is_equality.any() else (flat, [])
        extremes = [each for each in table.curves if isinstance(each.atom, EXTREMES)]
        followed, levels = with_levels(table, followed, extremes) if extremes else (followed, [])
        groups = [(np.arange(len(flat)), followed), *definitions]
        if splits_abs:
            groups[1:1] = _both_signs_of_abs(table, followed)
        entry = np.concatenate([entries for entries, _ in groups])
        lines = stacked([lines for _, lines in groups]) if len(groups) > 1 else followed

        is_score = lines.columns >= table.width
        has_one = np.bincount(lines.entries[is_score], minlength=len(lines)) == 1
        places = np.flatnonzero(is_score & has_one[lines.entries] & (entry[lines.entries] > 0))
        # An entry in a term that is multiplied by 0 says nothing, as in y·loss(f) + (1 − y)·loss(−f), if others do.
        is_idle = _in_idle_terms(table, flat)[entry[lines.entries[places]]]
        places = places[~(is_idle & np.isin(lines.columns[places], lines.columns[places[~is_idle]]))]
        places = places[lines.entries[places].argsort(kind="stable")]
        chosen, row, d = lines.entries[places], lines.columns[places] - table.width, lines.values[places]
        beside = lines.only(~is_score).taken(chosen).scaled(1 / d)
        is_own = ~shared_columns(beside.columns, row[beside.entries], table.width)[beside.columns]
        reward = table.direction[entry[chosen]] * np.sign(d)
        return cls(table, blocks, flat, levels, entry[chosen], row, d, beside, is_own, reward)

    @property
    def rest(self) -> Affine:
        """The table without the scores."""
        return self.flat.only(self.flat.columns < self.table.width)

    def are_curved(self, columns: Indices) -> Mask:
        """Which of these columns belong to an atom that is no level, such as ‖w‖."""
        return (columns >= self.table.own_width) & ~np.isin(columns, self.levels)

    def only(self, kept: Mask) -> "Scores":
        """The same, with only the marked ones of the entries that hold a score."""
        if kept.all():
            return self
        arrays = {name: getattr(self, name)[kept] for name in ("entry", "row", "d", "reward")}
        beside = self.beside.taken(np.flatnonzero(kept))
        is_shared = shared_columns(beside.columns, arrays["row"][beside.entries], self.table.width)
        return replace(self, beside=beside, is_own=~is_shared[beside.columns], **arrays)

    def covers(self, kept: Mask, counted: Mask) -> bool:
        """Whether the marked entries include one for each row that counts."""
        return bool(marked(self.row[kept], len(counted))[counted].all())

    def of_rows(self, counted: Mask) -> "Scores":
        """The entries of the rows that count, which are those of positive weight. Each such row must have one."""
        missing = np.flatnonzero(counted & ~marked(self.row, len(counted)))
        if len(missing):
            others = f", nor for {len(missing) - 1:,} more" if len(missing) > 1 else ""
            finding = f"No term holds a multiple of w·xᵢ for row {missing[0]}{others}."
            found = np.count_nonzero(counted) - len(missing)
            raise Unreadable(f"{finding} The model may change X first, or leave rows out.", found / 2)
        return self.only(counted[self.row])

    def normal(self, point: Array) -> Array:
        """w, given a value for each column of the table."""
        return np.sum([factor * point[columns] for columns, factor in self.blocks], axis=0)

    def shared(self) -> dict[int, Array]:
        """Each variable's column that stands beside several rows' scores, with its coefficient in every entry."""
        beside, table = self.beside, self.table
        for curve in table.curves:
            # An affine atom that the table does not look into, such as cumsum, may hide any term.
            is_opaque = not isinstance(curve.atom, Atom) or curve.atom.is_atom_affine()
            if is_opaque and ((beside.columns >= curve.columns.start) & (beside.columns < curve.columns.stop)).any():
                raise self.left_over(curve.columns.start)
        places = np.flatnonzero(~self.is_own & ~self.are_curved(beside.columns))
        columns = np.unique(beside.columns[places])
        if len(columns) > _MOST_SHARED:
            raise self.left_over(columns[0])
        found = {}
        for column in columns.tolist():
            own = places[beside.columns[places] == column]
            found[column] = np.bincount(beside.entries[own], beside.values[own], len(beside)).astype(float)
        return found

    def require_plain_slack(self, orientation: Array) -> None:
        """A row's own variable is slack, unless it helps some rows, hurts others, and is tied to something else.

        Then it is a term of f under another name, as g is in y(w·x + g) ≥ 1 with g == X² @ v.
        """
        beside, rest, table = self.beside, self.rest, self.table
        own = self.is_own & (beside.columns < table.own_width)
        effects = beside.values[own] * orientation[beside.entries[own]]
        if not len(effects) or effects.min() >= 0 or effects.max() <= 0:
            return
        is_slack = marked(beside.columns[own], table.width)
        is_constraint = (table.place == Place.ZERO) | (table.place == Place.AT_LEAST_ZERO)
        has_others = marked(rest.entries[~is_slack[rest.columns]], len(rest))
        is_tie = is_constraint & has_others & ~self.holds_score()
        if len(tied := rest.columns[is_tie[rest.entries] & is_slack[rest.columns]]):
            raise self.left_over(tied[0])

    def require_plain_scale(self, intercept: dict[int, float]) -> None:
        """Where no edge gives f its scale, the entries must: they are ±f, or multiples of w·x ± b.

        Otherwise, as in log(1 + exp(−y(X/σ·w + b))), the factor could be the loss's or f's own.
        """
        has_plain_intercept = intercept and are_close(np.abs(list(intercept.values())), 1.0)
        if not (has_plain_intercept or are_close(np.abs(self.d), 1.0)):
            finding = "Its rows are multiples of xᵢ, and no intercept or edge shows whether that factor is part of f."
            raise Unreadable(f"{finding} The model may change X first.", len(self.row))

    def require_no_hidden_intercept(self) -> None:
        """For a model that shows no intercept. One could stand outside an atom that passes on a shift of its scores.

        So b is an intercept in log_sum_exp(Xw) + b ≤ −1, although it stands beside no score.
        """
        parts = self.table.part_of[self.entry]
        for k in np.unique(parts):
            part = self.table.parts[k]
            if not isinstance(part.atom, _PASSING_SHIFTS) or part.columns.start in self.levels:
                continue
            is_inside = parts == k
            if is_inside.sum() == part.size and np.ptp(self.row[is_inside]) and is_constant(self.d[is_inside]):
                finding = f"Its scores stand in {written_name(part.atom)}(…), with no intercept beside them."
                raise Unreadable(f"{finding} Write it inside, as in X @ w + b.", len(self.row) + 1)

    def holds_score(self) -> Mask:
        """For each entry of the table, whether it holds a score as it is written."""
        return marked(self.flat.entries[self.flat.columns >= self.table.width], len(self.flat))

    def has_bound(self, column: int) -> bool:
        """Whether a constraint bounds this column by a number."""
        _, term_counts = self._inequalities_on(column)
        return bool((term_counts == 1).any())

    def bounds_an_atom(self, column: int) -> bool:
        """Whether this column only stands for a curved term, as t does in ‖w‖ ≤ t."""
        rest, table = self.rest, self.table
        parts = (table.parts[k] for k in table.part_of[rest.entries[rest.columns == column]])
        if any(isinstance(part.owner, cp.SOC) and part.position == 0 for part in parts):
            return True
        entries, term_counts = self._inequalities_on(column)
        atom_counts = np.bincount(rest.entries, self.are_curved(rest.columns), len(rest))[entries]
        return bool(((atom_counts == 1) & (term_counts == 2)).any())

    def _inequalities_on(self, column: int) -> tuple[Indices, Indices]:
        """The inequalities that hold this column and no score, and how many terms each has."""
        rest = self.rest
        entries = rest.entries[rest.columns == column]
        entries = entries[(self.table.place[entries] == Place.AT_LEAST_ZERO) & ~self.holds_score()[entries]]
        return entries, np.bincount(rest.entries, minlength=len(rest))[entries]

    def left_over(self, column: int) -> Unreadable:
        """The refusal for a column beside the scores that has no part in f."""
        finding = f"Beside w·xᵢ its rows have a term in {name_of(self.table, column)}, which f would leave out."
        return Unreadable(f"{finding} The model may change X first, or add features of its own.", len(self.row))


def marked(places: Indices, size: int) -> Mask:
    """A mask of this size, which is True at these places."""
    mask = np.zeros(size, dtype=bool)
    mask[places] = True
    return mask


def is_constant(values: Array) -> bool:
    return are_close(values, values[0])


def shared_columns(columns: Indices, rows: Indices, width: int) -> Mask:
    """Which of `width` columns stand with more than one row, given the column and the row of each coefficient."""
    some_row = np.full(width, -1)
    some_row[columns] = rows
    return marked(columns[some_row[columns] != rows], width)


def name_of(table: CoefficientTable, column: int) -> str:
    """What a message calls the variable or the atom that a column belongs to."""
    owner = table.owner_of(column)
    if not isinstance(owner, cp.Variable):
        return f"{written_name(owner)}(…)"
    return owner.name() if is_named(owner) else f"an unnamed variable of shape {owner.shape}"


def naming_pivots(flat: Affine, is_equality: Mask, eligible: Mask, width: int) -> Indices:
    """The coefficients at which an equality only gives a name to something, as f == X @ w does.

    The name is an eligible column that stands in no other equality, and beside one row's score at most. Columns from
    `width` on are the rows' scores.
    """
    is_score = flat.columns >= width
    row = np.full(len(flat), -1)
    row[flat.entries[is_score]] = flat.columns[is_score] - width
    is_beside = (row[flat.entries] >= 0) & ~is_score
    is_name = np.zeros(width + row.max() + 2, dtype=bool)
    is_name[:width] = eligible & ~shared_columns(flat.columns[is_beside], row[flat.entries[is_beside]], width)
    in_equality = is_equality[flat.entries]
    is_name &= np.bincount(flat.columns[in_equality], minlength=len(is_name)) == 1
    pivots = np.flatnonzero(in_equality & is_name[flat.columns] & (np.bincount(flat.entries)[flat.entries] > 1))
    # Of several names in one equality, take the one that stands in the fewest places.
    pivots = pivots[np.bincount(flat.columns)[flat.columns[pivots]].argsort(kind="stable")]
    return pivots[np.unique(flat.entries[pivots], return_index=True)[1]]


def _in_idle_terms(table: CoefficientTable, flat: Affine) -> Mask:
    """The entries that are arguments of an atom's value that stands nowhere."""
    is_used, is_idle = marked(flat.columns, flat.columns.max() + table.width), np.zeros(len(flat), dtype=bool)
    for curve in table.curves:
        if curve.size == curve.columns.stop - curve.columns.start:
            is_idle[curve.entries] = ~is_used[curve.columns]
    return is_idle


def _follow_definitions(
    table: CoefficientTable, blocks: list[tuple[Indices, float]], flat: Affine
) -> tuple[Affine, list[tuple[Indices, Affine]]]:
    """The table with each name replaced by what it stands for; and the defining equalities, with their entries."""
    is_equality, definitions = table.place == Place.ZERO, []
    eligible = np.arange(table.width) < table.own_width
    for columns, _ in blocks:
        eligible[columns] = False
    while is_equality.any() and len(pivots := naming_pivots(flat, is_equality, eligible, table.width)):
        entries = np.unique(flat.entries[pivots])
        definitions.append((entries, flat.taken(entries)))
        is_equality[entries] = False
        flat = flat.eliminated(pivots)[0]
    return flat, definitions


def _both_signs_of_abs(table: CoefficientTable, flat: Affine) -> list[tuple[Indices, Affine]]:
    """The entries that hold one |e|: once with e in its place, and once with −e."""
    argument_of = np.full(flat.columns.max(initial=table.width) + 1, -1)
    for curve in table.curves:
        if isinstance(curve.atom, cp.abs):
            argument_of[curve.columns] = np.arange(curve.start, curve.start + curve.size)
    is_abs = argument_of[flat.columns] >= 0
    is_alone = np.bincount(flat.entries[is_abs], minlength=len(flat))[flat.entries] == 1
    places = np.flatnonzero(is_abs & is_alone & (flat.entries > 0))
    if not len(places):
        return []
    entries, lines = flat.entries[places], np.arange(len(places))
    outer = sp.csr_array((np.ones(len(places)), (lines, entries)), (len(places), len(flat)))
    inner = sp.csr_array((flat.values[places], (lines, argument_of[flat.columns[places]])), outer.shape)
    without = flat.only(~marked(places, len(flat.entries)))
    return [(entries, without.multiplied(outer + sign * inner).flattened()) for sign in (1, -1)]
