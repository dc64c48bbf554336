"""Which entries of a problem hold a row's score w·xᵢ, and which columns of its table are w.

Columns and rows are proposed cheaply, by their order and by their direction. A proposal stands only where every one of
an entry's coefficients on w is a multiple of its row's.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice, product

import cvxpy as cp
import numpy as np

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import ROUNDING, Place, Table, are_close

_MOST_PROPOSALS = 40
_COUNTED_ROWS = 200


@dataclass(frozen=True, eq=False)
class Scores:
    """Entry e holds `d[e]` times the score of row `row[e]`, or no score if that is −1. `rest` has all else.

    w is a sum of `blocks`: columns of the table, each with a factor. There are two in w = u − v.
    """

    table: Table
    blocks: list[tuple[Indices, float]]
    row: Indices
    d: Array
    rest: Affine

    @property
    def is_w(self) -> Mask:
        return marked(np.concatenate([columns for columns, _ in self.blocks]), self.table.width)

    @property
    def is_penalised_by_size(self) -> bool:
        """Whether the entries of w stand in absolute values, or are split into two parts, as for ‖w‖₁."""
        table, rest = self.table, self.rest
        parts = np.unique(table.part_of[rest.entries[self.is_w[rest.columns]]])
        return len(self.blocks) > 1 or any(isinstance(table.parts[k].owner, cp.norm1 | cp.abs) for k in parts)

    def normal(self, point: Array) -> Array:
        return np.sum([factor * point[columns] for columns, factor in self.blocks], axis=0)

    def with_columns(self) -> Affine:
        """All the coefficients, with a new column for each row's score, after the table's own."""
        held = np.flatnonzero(self.row >= 0)
        return self.rest.with_terms(held, self.table.width + self.row[held], self.d[held])


def marked(places: Indices, size: int) -> Mask:
    mask = np.zeros(size, dtype=bool)
    mask[places] = True
    return mask


def proposed_columns(table: Table, X: Array) -> Iterator[Indices]:
    """Sets of p columns that could be w: whole variables first, and then evenly spaced parts of the variables."""
    p, in_blocks = X.shape[1], {int(block.columns[0]) for block in table.affine.blocks if len(block.columns)}
    whole = [columns for columns in table.columns_of.values() if len(columns) == p]
    yield from sorted(whole, key=lambda columns: columns[0] not in in_blocks)
    counts = np.bincount(table.affine.columns, minlength=table.width)
    for block in table.affine.blocks:
        counts[block.columns] += np.count_nonzero(block.matrix, axis=0)
    yield from (columns for columns in _runs(table, counts, X[:_COUNTED_ROWS]) if not _is_among(columns, whole))


def _is_among(columns: Indices, others: list[Indices]) -> bool:
    return any(np.array_equal(columns, other) for other in others)


def _runs(table: Table, counts: Indices, X: Array) -> Iterator[Indices]:
    """The runs of columns each of which stands in at least as many entries as its column of X has numbers."""
    numbers = np.count_nonzero(X, axis=0)
    needed = numbers // 2  # rows of weight 0 may be left out
    anchor, steps = int(numbers.argmax()), np.arange(len(needed))
    within: list[Indices] = []
    across: list[Indices] = []
    for column in np.flatnonzero(counts[: table.own_width] >= max(needed[anchor], 1))[: 4 * len(needed) + 40]:
        variable = table.owner_of(int(column))
        own = table.columns_of[variable.id]
        for stride in {1, variable.shape[-1] if variable.ndim > 1 else 1}:
            run = column + stride * (steps - anchor)
            if run[0] >= 0 and run[-1] < table.own_width and (counts[run] >= needed).all():
                (within if own[0] <= run[0] and run[-1] <= own[-1] else across).append(run)
    yield from islice([*within, *across], _MOST_PROPOSALS)


def proposed_scores(table: Table, w: Indices, X: Array, classes: Array | None, counted: Mask) -> Iterator[Scores]:
    """Each way to read entries as rows, with these columns as w. There is more than one only if rows are parallel."""
    is_w = marked(w, table.width)
    entries = _holding(table, w, np.count_nonzero(X[:_COUNTED_ROWS], axis=0) > 0)
    if not len(entries):
        return
    is_held = marked(entries, len(table.affine))
    rest = table.affine.flattened(without=(is_held, is_w))
    scale, V = table.affine.on(w, entries, table.width)
    if V.shape == X.shape and np.array_equal(V, X) and not has_class_at_origin(X, classes, counted):
        yield _scores(table, w, X, classes, entries, np.arange(len(X)), scale, rest)
        return
    if not (kept := _could_be_rows(table, entries, V, rest, len(X))).all():
        entries, scale, V = entries[kept], scale[kept], V[kept]
    seen = set()
    for rows in assignments(V, X, classes, counted) if len(entries) else ():
        if (key := rows.tobytes()) not in seen:
            seen.add(key)
            for ratios in _with_zero_rows(multiples(V, X, rows), rows, classes):
                fits = np.isfinite(ratios)
                whole = rest if fits.all() and kept.all() else None
                if fits.any():
                    yield _scores(table, w, X, classes, entries[fits], rows[fits], (scale * ratios)[fits], whole)


def has_class_at_origin(X: Array, classes: Array | None, counted: Mask) -> bool:
    """Then nothing shows the sign of that class's factors."""
    if classes is None:
        return False
    return not all(any(X[i].any() for i in np.flatnonzero((side * classes > 0) & counted)) for side in (-1, 1))


def _holding(table: Table, w: Indices, is_used: Mask) -> Indices:
    """The entries of the parts that combine the columns of w. A part that only lists them, as in ‖w‖, is left out.

    `is_used` marks the columns of X that are not 0.
    """
    affine, size, is_w = table.affine, len(table.affine), marked(w, table.width)
    counts = np.bincount(affine.entries[is_w[affine.columns]], minlength=size)
    combines = counts > 1
    if is_used.sum() <= 1:
        could_be_rows = np.array([part.size > 1 for part in table.parts])
        unused = marked(w[~is_used], table.width)[affine.columns] & (affine.values != 0)
        could_be_rows[table.part_of[affine.entries[unused]]] = False
        combines = (counts > 0) & (
            could_be_rows[table.part_of] | (np.bincount(affine.entries, minlength=size) > counts)
        )
    for block in affine.blocks:
        if is_w[block.columns].any():
            combines[block.entries] = True
    parts = marked(table.part_of[combines], len(table.parts))
    parts[0] = False
    entries = np.flatnonzero(parts[table.part_of])
    # A single entry beside whole vectors is a constraint of its own. It must not take the first row's turn.
    is_alone = np.bincount(table.part_of)[table.part_of[entries]] == 1
    return np.concatenate([entries[~is_alone], entries[is_alone]])


def _could_be_rows(table: Table, entries: Indices, V: Array, rest: Affine, n: int) -> Mask:
    """Not so a bound on a slack in a padded matrix, nor a part that picks entries of w out of a longer variable."""
    part = table.part_of[entries]
    sizes, others = np.bincount(part)[part], np.bincount(rest.entries, minlength=len(rest))[entries]
    if (sizes == n).all():
        return np.ones(len(entries), dtype=bool)
    is_bare = (np.count_nonzero(V, axis=1) + others <= 1) & (rest.constant[entries] == 0)
    picks = (np.bincount(part, ~is_bare)[part] == 0) & (table.direction[entries] == 0)
    return (sizes == n) | ~(picks | (is_bare & (others > 0) & (sizes > n)))


def assignments(V: Array, X: Array, classes: Array | None, counted: Mask) -> Iterator[Indices]:
    """For each line of V a row of X that may be parallel to it, or −1. Rows that are parallel take turns."""
    m, n = len(V), len(X)
    if m % n == 0 and np.isfinite(multiples(V[:8], X, np.arange(m)[:8] % n, zero=1.0)).all():
        yield np.arange(m) % n
    largest = np.abs(X).max(axis=0)
    units = 1 / np.where(largest > 0, largest, 1)
    probe = np.random.default_rng(0).normal(size=len(units)) / len(units) ** 0.5

    def directions(lines: Array) -> Array:
        lengths = np.sqrt(np.einsum("ij,ij,j->i", lines, lines, units**2))
        return np.divide(np.abs(lines @ (units * probe)), lengths, out=np.full(len(lines), -1.0), where=lengths > 0)

    keys = np.concatenate([directions(X), directions(V)])
    order, ray = keys.argsort(), np.empty(n + m, dtype=np.intp)
    ray[order] = np.cumsum(np.diff(keys[order], prepend=-2) > ROUNDING) - 1
    of_rows, of_lines = ray[:n], ray[n:]
    turn, lines = occurrence(of_lines), np.bincount(of_lines, minlength=n + m)[of_lines]
    orders = [np.arange(n)]
    if classes is not None:
        orders += [np.argsort(sign * classes, kind="stable") for sign in (-1, 1)]
    if not counted.all():
        orders += [each[counted[each]] for each in orders]
    for together, rows in product((False, True), orders):
        rows = rows[of_rows[rows].argsort(kind="stable")]
        counts = np.bincount(of_rows[rows], minlength=n + m)
        first, count = (counts.cumsum() - counts)[of_lines], counts[of_lines]
        # A loop that states two entries for each row gives them together, and two vectors give them in rounds.
        place = turn * count // lines if together else turn % count.clip(1)
        yield np.where(count > 0, rows[(first + place).clip(max=len(rows) - 1)], -1)


def occurrence(values: Indices) -> Indices:
    """For each value, how many equal ones come before it."""
    order, found = values.argsort(kind="stable"), np.empty(len(values), dtype=np.intp)
    found[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return found


def multiples(V: Array, X: Array, rows: Indices, zero: float = np.inf) -> Array:
    """For each line of V, the number that its row is multiplied by: NaN if there is none, and `zero` if any will do."""
    ratios = np.empty(len(V))
    for start in range(0, len(V), step := max(1, 100_000 // V.shape[1])):
        lines, points = V[start : start + step], X[rows[start : start + step]]
        at = np.arange(len(lines)), np.abs(points).argmax(axis=1)
        is_zero = points[at] == 0
        ratio = lines[at] / np.where(is_zero, 1, points[at])
        points *= ratio[:, None]
        agrees = (lines == points).all(axis=1)
        if not agrees.all():
            agrees = (np.abs(lines - points) <= ROUNDING * np.abs(points)).all(axis=1)
        ratios[start : start + step] = np.where(agrees, np.where(is_zero, zero, ratio), np.nan)
    return np.where(rows >= 0, ratios, np.nan)


def _with_zero_rows(ratios: Array, rows: Indices, classes: Array | None) -> Iterator[Array]:
    """A row of zeros shows no factor, so it gets that of the rows like it. If there are none, both signs are tried."""
    is_zero = np.isinf(ratios)
    if not is_zero.any():
        yield ratios
        return
    rounds = occurrence(rows)
    kinds = 2 * rounds + (0 if classes is None else classes[rows] > 0)
    filled, is_alone = ratios.copy(), np.zeros(len(rows), dtype=bool)
    for kind in np.unique(kinds[is_zero]):
        own = is_zero & (kinds == kind)
        alike = ratios[np.isfinite(ratios) & (kinds == kind)]
        if not len(alike):
            is_alone |= own
            alike = ratios[np.isfinite(ratios) & (rounds == kind // 2)]
        filled[own] = alike[0] if len(alike) else 1.0
    yield filled
    if is_alone.any():
        yield np.where(is_alone, -filled, filled)
    if is_alone.all():
        yield np.where(kinds % 2, filled, -filled)


def _scores(
    table: Table,
    w: Indices,
    X: Array,
    classes: Array | None,
    entries: Indices,
    rows: Indices,
    factors: Array,
    rest: Affine | None,
) -> Scores:
    """`rest` is given if it is known already."""
    size = len(table.affine)
    if rest is None:
        rest = table.affine.flattened(without=(marked(entries, size), marked(w, table.width)))
    row, d = np.full(size, -1), np.zeros(size)
    row[entries], d[entries] = np.where(factors != 0, rows, -1), factors
    blocks, is_score = [(w, 1.0)], row >= 0
    counts = np.bincount(rest.columns[is_score[rest.entries]], minlength=table.width)
    if np.count_nonzero(counts > 1) * 2 < np.count_nonzero(np.count_nonzero(X[:_COUNTED_ROWS], axis=0) > 1):
        return Scores(table, blocks, row, d, rest)
    held = np.flatnonzero(is_score)
    for other in _runs(table, counts, X[row[held[:_COUNTED_ROWS]]]):
        if any(np.isin(other, columns).any() for columns, _ in blocks):
            continue
        if np.isnan(multiples(rest.on(other, held[:8], table.width)[1], X, row[held[:8]])).any():
            continue
        ratios = multiples(rest.on(other, held, table.width)[1], X, row[held]) / d[held]
        shown = ratios[~np.isinf(ratios)]
        if not (len(shown) and shown[0] and are_close(shown, shown[0])):
            continue
        if shows_w(X, classes) or (len(blocks) == 1 and shown[0] == -1 and _are_two_sides(table, rest, w, other)):
            blocks.append((other, float(shown[0])))
            rest = rest.only(~(is_score[rest.entries] & marked(other, table.width)[rest.columns]))
    return Scores(table, blocks, row, d, rest)


def shows_w(X: Array, classes: Array | None) -> bool:
    """Whether some column of X tells a part of w from all else. Beside a column with one number, that part looks just
    like a slack. Beside one that is constant in each class, it looks like the intercept or the edge.
    """
    groups = [X] if classes is None else [X[classes > 0], X[classes < 0]]
    varies = np.any([(rows != rows[:1]).any(axis=0) for rows in groups], axis=0)
    return bool((varies & (np.count_nonzero(X, axis=0) > 1)).any())


def _are_two_sides(table: Table, rest: Affine, u: Indices, v: Indices) -> bool:
    """Whether these are the two sides of w = u − v: of one size, and each at least 0."""
    is_bound = (np.bincount(rest.entries, minlength=len(rest)) == 1) & (table.place == Place.AT_LEAST_ZERO)
    is_bounded = marked(rest.columns[is_bound[rest.entries]], table.width)
    return len({table.owner_of(int(column)).size for column in (*u, *v)}) == 1 and bool(is_bounded[[*u, *v]].all())
