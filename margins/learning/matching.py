"""Which columns of a problem's table are w, and which entry holds which row of X.

An entry holds row i's score if its coefficients on w are a multiple of xᵢ. Trying every set of columns against every
row would be far too slow, so both are *proposed* by cheap signs: the size of a variable, the order of the entries, the
direction of a row. A proposal proves nothing. It stands only where `multiples` finds that every one of the entry's
coefficients is that multiple of the row's.

X may be sparse. Then so is V, the matrix of the entries' coefficients on w.
"""

from collections.abc import Iterator
from itertools import islice, product

import numpy as np
from scipy.sparse import csr_array, issparse

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import ROUNDING, CoefficientTable, Place, are_close
from margins.inputs.arrays import Matrix, column_ranges, largest_along, scaled_rows
from margins.learning.scores import Scores, marked

_MOST_PROPOSALS = 40  # of parts of variables. Models as people write them need two or three
_COUNTED_ROWS = 200  # enough to tell which columns of X are mostly 0
_TRIAL_ROWS = 8  # a proposal is tried on these first, since most fail at once
_CELLS_AT_ONCE = 100_000  # rows are compared in pieces of this size, which stay in the processor's cache


def proposed_columns(table: CoefficientTable, X: Matrix) -> Iterator[Indices]:
    """Sets of p columns that could be w: whole variables first, and then evenly spaced parts of the variables."""
    multiplied = {int(block.columns[0]) for block in table.affine.blocks if len(block.columns)}
    whole = [columns for columns in table.columns_of.values() if len(columns) == X.shape[1]]
    yield from sorted(whole, key=lambda columns: columns[0] not in multiplied)
    counts = np.bincount(table.affine.columns, minlength=table.width)
    for block in table.affine.blocks:
        counts[block.columns] += (block.matrix != 0).sum(axis=0)
    for run in _runs(table, counts, X[:_COUNTED_ROWS]):
        if not any(np.array_equal(run, columns) for columns in whole):
            yield run


def proposed_scores(
    table: CoefficientTable, w: Indices, X: Matrix, classes: Array | None, counted: Mask
) -> Iterator[Scores]:
    """Each way to read entries as rows, with these columns as w. There is more than one only if rows are parallel.

    `classes` has the labels ±1, if there are any, and `counted` marks the rows of positive weight.
    """
    entries = _entries_that_combine(table, w, (X[:_COUNTED_ROWS] != 0).sum(axis=0) > 0)
    if not len(entries):
        return
    is_w = marked(w, table.width)
    rest = table.affine.flattened(without=(marked(entries, len(table.affine)), is_w))
    scale, V = table.affine.on(w, entries, table.width, issparse(X))
    if V.shape == X.shape and not (V != X).max() and not has_class_at_origin(X, classes, counted):
        yield _scores(table, w, X, classes, rest, entries, np.arange(X.shape[0]), scale)  # the usual X @ w
        return

    kept = _could_be_rows(table, entries, V, rest, X.shape[0])
    if not kept.any():
        return
    if not kept.all():
        entries, scale, V = entries[kept], scale[kept], V[kept]
    seen = set()
    for rows in assignments(V, X, classes, counted):
        if rows.tobytes() in seen:
            continue
        seen.add(rows.tobytes())
        for ratios in _with_factors_for_zero_rows(multiples(V, X, rows), rows, classes):
            fits = np.isfinite(ratios)
            if not fits.any():
                continue
            own_rest = rest
            if not (fits.all() and kept.all()):  # an entry that holds no row keeps its terms in w
                own_rest = table.affine.flattened(without=(marked(entries[fits], len(table.affine)), is_w))
            yield _scores(table, w, X, classes, own_rest, entries[fits], rows[fits], (scale * ratios)[fits])


def multiples(V: Matrix, X: Matrix, rows: Indices, if_zero: float = np.inf) -> Array:
    """For each line k of V, the number r with V[k] = r·X[rows[k]]. It is NaN if there is none, or if rows[k] is −1.

    Where both are 0 any number will do, and it is `if_zero`.
    """
    if issparse(X):
        return np.where(rows >= 0, _sparse_multiples(V, X[rows], if_zero), np.nan)
    ratios = np.empty(len(V))
    step = max(1, _CELLS_AT_ONCE // V.shape[1])
    for start in range(0, len(V), step):
        piece = slice(start, start + step)
        lines, points = V[piece], X[rows[piece]]
        largest = np.arange(len(lines)), np.abs(points).argmax(axis=1)
        is_zero = points[largest] == 0
        ratio = lines[largest] / np.where(is_zero, 1, points[largest])
        points *= ratio[:, None]
        agrees = (lines == points).all(axis=1)
        if not agrees.all():
            agrees = (np.abs(lines - points) <= ROUNDING * np.abs(points)).all(axis=1)
        ratios[piece] = np.where(agrees, np.where(is_zero, if_zero, ratio), np.nan)
    return np.where(rows >= 0, ratios, np.nan)


def _sparse_multiples(lines: csr_array, points: csr_array, if_zero: float) -> Array:
    """As `multiples`, for each line and the point beside it."""
    largest, signs = largest_along(abs(points), 1), np.sign((lines * points.sign()).sum(axis=1))
    ratios = signs * largest_along(abs(lines), 1) / np.where(largest > 0, largest, 1)
    expected = scaled_rows(points, ratios)
    agrees = (abs(lines - expected) > ROUNDING * abs(expected)).sum(axis=1) == 0
    return np.where(agrees, np.where(largest > 0, ratios, if_zero), np.nan)


def assignments(V: Matrix, X: Matrix, classes: Array | None, counted: Mask) -> Iterator[Indices]:
    """Proposals, each of which gives every line of V a row of X that may be parallel to it, or −1.

    The first is the rows' own order. The others sort lines and rows into rays through the origin, by their angle to one
    fixed direction. The rows on one ray then take turns, in each order in which a model is likely to have stated them.
    """
    m, n = V.shape[0], X.shape[0]
    in_order = np.arange(m) % n
    if m % n == 0 and np.isfinite(multiples(V[:_TRIAL_ROWS], X, in_order[:_TRIAL_ROWS], if_zero=1.0)).all():
        yield in_order

    largest = largest_along(abs(X), 0)
    units = 1 / np.where(largest > 0, largest, 1)
    direction = np.random.default_rng(0).normal(size=len(units)) / len(units) ** 0.5

    def cosines(lines: Matrix) -> Array:
        squares = (lines * lines) @ units**2 if issparse(lines) else np.einsum("ij,ij,j->i", lines, lines, units**2)
        lengths = np.sqrt(squares)
        along = np.abs(lines @ (units * direction))
        return np.divide(along, lengths, out=np.full(len(lengths), -1.0), where=lengths > 0)

    keys = np.concatenate([cosines(X), cosines(V)])
    order, ray = keys.argsort(), np.empty(n + m, dtype=np.intp)
    ray[order] = np.cumsum(np.diff(keys[order], prepend=-2) > ROUNDING) - 1
    ray_of_row, ray_of_line = ray[:n], ray[n:]
    turn = _occurrence(ray_of_line)
    lines_on_ray = np.bincount(ray_of_line, minlength=n + m)[ray_of_line]

    orders = [np.arange(n)]
    if classes is not None:  # a constraint for each class
        orders += [np.argsort(sign * classes, kind="stable") for sign in (-1, 1)]
    if not counted.all():  # rows of weight 0 may be left out
        orders += [each[counted[each]] for each in orders]
    for is_loop, rows in product((False, True), orders):
        rows = rows[ray_of_row[rows].argsort(kind="stable")]
        counts = np.bincount(ray_of_row[rows], minlength=n + m)
        first, count = (counts.cumsum() - counts)[ray_of_line], counts[ray_of_line]
        # A loop that states two entries for each row gives them together, and two vectors give them in rounds.
        place = turn * count // lines_on_ray if is_loop else turn % count.clip(1)
        yield np.where(count > 0, rows[(first + place).clip(max=len(rows) - 1)], -1)


def has_class_at_origin(X: Matrix, classes: Array | None, counted: Mask) -> bool:
    """Whether all the rows of one class are 0. Then nothing shows the sign of their factors."""
    if classes is None:
        return False
    sides = (np.flatnonzero((side * classes > 0) & counted) for side in (-1, 1))
    return not all(any(abs(X[i : i + 1]).max() for i in rows) for rows in sides)


def shows_w(X: Matrix, classes: Array | None) -> bool:
    """Whether some column of X tells a part of w from every other kind of variable.

    Beside a column with one number, that part of w looks just like a slack. Beside one that is constant in each class,
    it looks like the intercept or the edge.
    """
    groups = [X] if classes is None else [X[classes > 0], X[classes < 0]]
    varies = np.any([column_ranges(rows) > 0 for rows in groups if rows.shape[0]], axis=0)
    return bool((varies & ((X != 0).sum(axis=0) > 1)).any())


def _runs(table: CoefficientTable, counts: Indices, X: Matrix) -> Iterator[Indices]:
    """Evenly spaced runs of p columns, each of which stands in about as many entries as its column of X has numbers.

    `counts` says in how many entries each column stands. Runs inside one variable come first.
    """
    numbers = (X != 0).sum(axis=0)
    needed = numbers // 2  # rows of weight 0 may be left out
    fullest, p = int(numbers.argmax()), len(numbers)
    within: list[Indices] = []
    across: list[Indices] = []
    for column in np.flatnonzero(counts[: table.own_width] >= max(needed[fullest], 1))[: 4 * p + _MOST_PROPOSALS]:
        variable = table.owner_of(int(column))
        own = table.columns_of[variable.id]
        for stride in {1, variable.shape[-1] if variable.ndim > 1 else 1}:
            run = column + stride * (np.arange(p) - fullest)
            if run[0] >= 0 and run[-1] < table.own_width and (counts[run] >= needed).all():
                is_within = own[0] <= run[0] and run[-1] <= own[-1]
                (within if is_within else across).append(run)
    yield from islice([*within, *across], _MOST_PROPOSALS)


def _entries_that_combine(table: CoefficientTable, w: Indices, is_used: Mask) -> Indices:
    """The entries of the parts that combine the columns of w. A part that only lists them, as in ‖w‖, is left out.

    `is_used` marks the columns of X that are not 0.
    """
    affine, size, is_w = table.affine, len(table.affine), marked(w, table.width)
    counts = np.bincount(affine.entries[is_w[affine.columns]], minlength=size)
    combines = counts > 1
    if is_used.sum() <= 1:
        # With one column, a score is a single term, like an entry of ‖w‖. It shows by its company.
        could_be_rows = np.array([part.size > 1 for part in table.parts])
        is_unused = marked(w[~is_used], table.width)[affine.columns] & (affine.values != 0)
        could_be_rows[table.part_of[affine.entries[is_unused]]] = False
        has_others = np.bincount(affine.entries, minlength=size) > counts
        combines = (counts > 0) & (could_be_rows[table.part_of] | has_others)
    for block in affine.blocks:
        if is_w[block.columns].any():
            combines[block.entries] = True
    parts = marked(table.part_of[combines], len(table.parts))
    parts[0] = False  # the objective
    entries = np.flatnonzero(parts[table.part_of])
    # A single entry beside whole vectors is a constraint of its own. It must not take the first row's turn.
    is_alone = np.bincount(table.part_of)[table.part_of[entries]] == 1
    return np.concatenate([entries[~is_alone], entries[is_alone]])


def _could_be_rows(table: CoefficientTable, entries: Indices, V: Matrix, rest: Affine, n: int) -> Mask:
    """All but two kinds of entry: a slack's bound in a padded matrix, and w picked out of a longer variable."""
    part = table.part_of[entries]
    sizes = np.bincount(part)[part]
    other_terms = np.bincount(rest.entries, minlength=len(rest))[entries]
    if (sizes == n).all():
        return np.ones(len(entries), dtype=bool)
    is_bare = ((V != 0).sum(axis=1) + other_terms <= 1) & (rest.constant[entries] == 0)
    picks_w = (np.bincount(part, ~is_bare)[part] == 0) & (table.direction[entries] == 0)
    bounds_slack = is_bare & (other_terms > 0) & (sizes > n)
    return (sizes == n) | ~(picks_w | bounds_slack)


def _occurrence(values: Indices) -> Indices:
    """For each value, how many equal ones come before it."""
    order, found = values.argsort(kind="stable"), np.empty(len(values), dtype=np.intp)
    found[order] = np.arange(len(values)) - np.searchsorted(values[order], values[order])
    return found


def _with_factors_for_zero_rows(ratios: Array, rows: Indices, classes: Array | None) -> Iterator[Array]:
    """A row of zeros shows no factor, so it gets that of the rows like it. If there are none, both signs are tried."""
    is_zero = np.isinf(ratios)
    if not is_zero.any():
        yield ratios
        return
    rounds = _occurrence(rows)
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
    table: CoefficientTable,
    w: Indices,
    X: Matrix,
    classes: Array | None,
    rest: Affine,
    entries: Indices,
    rows: Indices,
    d: Array,
) -> Scores:
    """These entries hold d times these rows' scores, and `rest` has the table's other coefficients.

    Other columns may multiply the same rows, as v does in X @ u − X @ v. They are more blocks of w.
    """
    order = entries.argsort(kind="stable")
    order = order[d[order] != 0]
    entries, rows, d = entries[order], rows[order], d[order]
    blocks, is_score = [(w, 1.0)], marked(entries, len(rest))
    counts = np.bincount(rest.columns[is_score[rest.entries]], minlength=table.width)
    full_columns = np.count_nonzero((X[:_COUNTED_ROWS] != 0).sum(axis=0) > 1)
    has_room = 2 * np.count_nonzero(counts > 1) >= full_columns
    for other in _runs(table, counts, X[rows[:_COUNTED_ROWS]]) if has_room else ():
        if any(np.isin(other, columns).any() for columns, _ in blocks):
            continue
        trial = rest.on(other, entries[:_TRIAL_ROWS], table.width, issparse(X))[1]
        if np.isnan(multiples(trial, X, rows[:_TRIAL_ROWS])).any():
            continue
        ratios = multiples(rest.on(other, entries, table.width, issparse(X))[1], X, rows) / d
        shown = ratios[~np.isinf(ratios)]
        if not (len(shown) and shown[0] and are_close(shown, shown[0])):
            continue
        if shows_w(X, classes) or (len(blocks) == 1 and shown[0] == -1 and _are_two_sides(table, rest, w, other)):
            blocks.append((other, float(shown[0])))
            rest = rest.only(~(is_score[rest.entries] & marked(other, table.width)[rest.columns]))
    return Scores.of(table, blocks, rest.with_terms(entries, table.width + rows, d))


def _are_two_sides(table: CoefficientTable, rest: Affine, u: Indices, v: Indices) -> bool:
    """Whether these are the two sides of w = u − v: of one size, and each at least 0."""
    is_bound = (np.bincount(rest.entries, minlength=len(rest)) == 1) & (table.place == Place.AT_LEAST_ZERO)
    is_bounded = marked(rest.columns[is_bound[rest.entries]], table.width)
    sizes = {table.owner_of(int(column)).size for column in (*u, *v)}
    return len(sizes) == 1 and bool(is_bounded[[*u, *v]].all())
