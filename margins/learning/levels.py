"""The level that a maximum or a minimum compares the rows' scores with, put beside each of those scores.

The constraint min(Xw) ≥ ρ says w·xᵢ − ρ ≥ 0 for each row. But the table has ρ in one entry, and the scores in others,
which are the arguments of the minimum. Read from those alone, f would lose its ρ. So each gets its level:

    min(e) ≥ ρ         becomes   eᵢ − ρ
    maximise min(e)              eᵢ − t, where t is the minimum's own value, as if the problem had said eᵢ ≥ t
    max(eᵢ, a)                   eᵢ − a, since that is a + max(eᵢ − a, 0)

Columns from `table.width` on are the rows' scores.
"""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine
from margins.convex.arrays import Indices
from margins.convex.coefficients import CoefficientTable, Part, Place, in_shape

EXTREMES = (cp.max, cp.min, cp.maximum, cp.minimum)


def with_levels(table: CoefficientTable, flat: Affine, extremes: list[Part]) -> tuple[Affine, list[int]]:
    """The table with the levels put in, and the columns of the `extremes` that are taken over the rows, as t is."""
    over_rows = _over_rows(table, flat, extremes)
    columns = [each.columns.start for each in over_rows]
    found = _less_other_argument(table, flat, [each for each in extremes if each not in over_rows])
    for curve in reversed(over_rows):  # the outer ones first
        entries, t = np.concatenate([_entries(part) for part in _parts(curve)]), curve.columns.start
        (line, *other_lines) = flat.entries[flat.columns == t].tolist() or [0]
        is_alone = not other_lines and np.isin(flat.columns[flat.entries == line], columns).sum() == 1
        if is_alone and table.place[line] in (Place.AT_LEAST_ZERO, Place.ARGUMENT):
            # The line is k·t + rest, so each argument is compared with −rest/k.
            k = flat.values[flat.columns == t][0]
            found = _plus(found.only(found.columns != t), entries, np.full(len(entries), line), 1 / k)
        else:
            found = found.with_terms(entries, np.full(len(entries), t), np.full(len(entries), -1.0)).flattened()
    return found, columns


def _over_rows(table: CoefficientTable, flat: Affine, extremes: list[Part]) -> list[Part]:
    """Those that are one number, taken over several rows' scores or over such numbers. A row's own hinge is none."""
    extremes = [each for each in extremes if each.atom.size == 1 and _parts(each)]
    if not extremes:
        return []
    flat = flat.flattened()
    starts = np.searchsorted(flat.entries, np.arange(len(flat) + 1))
    found: dict[int, Part] = {}
    for curve in extremes:  # the inner ones first
        parts = _parts(curve)
        held = set(flat.columns[starts[parts[0].start] : starts[parts[-1].entries.stop]].tolist())
        scores = sum(column >= table.width for column in held)
        is_of_one_row = scores == 1 and len(curve.arguments) == parts[0].size == 1  # as a class of one point has
        if scores > 1 or is_of_one_row or not held.isdisjoint(found):
            found[curve.columns.start] = curve
    return list(found.values())


def _less_other_argument(table: CoefficientTable, flat: Affine, curves: list[Part]) -> Affine:
    """In max(e, a) or min(e, a), where only e holds a score, e becomes e − a."""
    has_score = np.bincount(flat.entries[flat.columns >= table.width], minlength=len(flat)) > 0
    numbers, changed, others = np.zeros(len(flat)), [], []
    for curve in (each for each in curves if len(each.arguments) == 2):
        for own, other in (curve.arguments, curve.arguments[::-1]):
            if not isinstance(own, Part) or own.size != curve.atom.size:
                continue
            if not isinstance(other, Part):
                numbers[own.entries] = in_shape(other, curve.atom.shape).ravel() * has_score[own.entries]
            elif has_score[own.entries].any() and not has_score[other.entries].any():
                changed.append(_entries(own))
                others.append(np.broadcast_to(_entries(other).reshape(other.shape), curve.atom.shape).ravel())
    flat = Affine(flat.constant - numbers, flat.entries, flat.columns, flat.values)
    return _plus(flat, np.concatenate(changed), np.concatenate(others), -1.0) if changed else flat


def _plus(flat: Affine, entries: Indices, lines: Indices, factor: float) -> Affine:
    """The table with a multiple of one of the `lines` added to each of the `entries`."""
    steps = sp.csr_array((np.full(len(entries), factor), (entries, lines)), (len(flat), len(flat)))
    return flat.multiplied(steps + sp.eye_array(len(flat), format="csr")).flattened()


def _parts(curve: Part) -> list[Part]:
    return [each for each in curve.arguments if isinstance(each, Part)]


def _entries(part: Part) -> Indices:
    return np.arange(part.start, part.start + part.size)
