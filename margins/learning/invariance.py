"""Whether a model can take a kernel: it can if w enters only through the scores and ‖w‖₂.

Such a model does not change when the features are rotated, so it sees only their inner products. Any features with
the kernel's Gram matrix then give the same fit.
"""

from collections.abc import Callable, Sequence
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import Part, Place, Table, are_close, same_outline
from margins.convex.internals import quad_over_lin
from margins.convex.trees import Node, is_euclidean_norm
from margins.learning.scores import Scores, marked


def obstacle(scores: Scores, is_certain: bool = False) -> Node | None:
    """The term through which w enters otherwise, if there is one. It is w itself if that has a sign or bounds.

    Another term that is linear in w, such as the class means times w, may turn with the features. With `is_certain`,
    those are passed over.
    """
    table, (w, _), rest = scores.table, scores.blocks[0], scores.rest
    if len(scores.blocks) > 1 or any(table.owner_of(w[0]) is each for each in table.restricted):
        return table.owner_of(w[0])
    others = _outside_lengths(table, rest, w)
    if is_certain:
        others &= np.bincount(rest.entries[marked(w, table.width)[rest.columns]], minlength=len(rest)) == 1
    return _term(table, others)


def obstacle_under_map(
    table: Table, other: Table, normals: Sequence[Indices], mixing: Callable[[Array], Array], takes_ball: bool
) -> Node | None:
    """The same, given the model stated again on `mixing(X)`. That shows which of its numbers come from X.

    `normals` has the columns of each w: there is one for each class in a joint model.
    """
    if not same_outline(table, other):
        differ = (a.atom for a, b in zip(table.curves, other.curves, strict=False) if not _same_numbers(a, b))
        return next(differ, table.statement.objective)
    ours, theirs = table.affine.flattened(), other.affine.flattened()
    for w in normals:
        if any(table.owner_of(w[0]) is each for each in table.restricted):
            return table.owner_of(w[0])
        entries = np.flatnonzero(_outside_lengths(table, ours, w))
        before, after = (each.on(w, entries, table.width)[1] for each in (ours, theirs))
        differs = np.abs(mixing(before) - after).max(axis=1) > 1e-9 * np.abs(before).max(axis=1)
        if differs.any():
            return _term(table, marked(entries[differs], len(ours)))
        if takes_ball and len(entries):
            # In ‖xᵢ − a‖² the constant is a multiple of the squared length of a's coefficients.
            growth = np.sum(after**2, axis=1) - np.sum(before**2, axis=1)
            k = np.abs(growth).argmax()
            share = (theirs.constant - ours.constant)[entries[k]] / growth[k] if growth[k] else 0.0
            ours.constant = ours.constant.copy()
            ours.constant[entries] += share * growth
    is_other = ~marked(np.concatenate([np.zeros(0, dtype=np.intp), *normals]), table.width)
    return first_difference(table, *(each.only(is_other[each.columns]) for each in (ours, theirs)))


def _same_numbers(ours: Any, theirs: Any) -> bool:
    pairs = zip(ours.arguments, theirs.arguments, strict=False)
    return all(isinstance(a, Part) or np.array_equal(a, b) for a, b in pairs)


def fixed_numbers(table: Table, normals: Sequence[Indices], takes_ball: bool) -> Array:
    """The distinct numbers of a problem, but for those that are its rows. They must not depend on what the rows are."""
    flat = table.affine.flattened()
    holds_rows, is_row = np.zeros(len(flat), dtype=bool), np.zeros(len(flat.values), dtype=bool)
    for w in normals:
        outside = _outside_lengths(table, flat, w)
        holds_rows |= outside
        is_row |= outside[flat.entries] & marked(w, table.width)[flat.columns]
    settings = [x for curve in table.curves for x in curve.arguments if np.ndim(x) < 2 and not isinstance(x, Part)]
    constants = flat.constant[~holds_rows] if takes_ball else flat.constant
    return np.unique(np.hstack([0.0, constants, flat.values[~is_row], *(x for x in settings if x is not None)]))


def have_same_numbers(ours: Array, theirs: Array) -> bool:
    """Whether each number of either sorted array is in the other, but for rounding."""
    for first, second in (ours, theirs), (theirs, ours):
        rounding = 1e-9 * np.abs(first)
        if (np.searchsorted(second, first - rounding) == np.searchsorted(second, first + rounding, "right")).any():
            return False
    return True


def first_difference(table: Table, ours: Affine, theirs: Affine) -> Node | None:
    """The first term whose coefficients differ between two statements of one model."""
    shape = len(ours), table.width + 1
    first, second = (
        sp.csr_array((each.values, (each.entries, each.columns)), shape)
        + sp.csr_array((each.constant, (np.arange(len(each)), np.full(len(each), table.width))), shape)
        for each in (ours, theirs)
    )
    excess = (abs(first - second) - 1e-9 * abs(first)).tocoo()
    return _term(table, marked(excess.row[excess.data > 1e-13], len(ours)))


def mixed(X: Array) -> Array:
    """The rows under a fixed linear map that changes every axis and every length: a reflection, then a stretch."""
    rng = np.random.default_rng(0)
    normal, stretch = rng.normal(size=X.shape[1]), rng.uniform(1.5, 2.5, X.shape[1])
    return (X - 2 * np.multiply.outer(X @ normal, normal) / (normal @ normal)) * stretch


def _term(table: Table, entries: Mask) -> Node | None:
    if not entries.any():
        return None
    part = table.parts[table.part_of[entries.argmax()]]
    return part.owner.args[0] if part.place == Place.OBJECTIVE else part.owner


def _outside_lengths(table: Table, flat: Affine, w: Indices) -> Mask:
    """The entries that hold some of w, and are not in a part that only measures its length."""
    is_w = marked(w, table.width)[flat.columns]
    found = marked(flat.entries[is_w], len(flat))
    counts = np.bincount(flat.entries, minlength=len(flat))
    for k in np.unique(table.part_of[found & (counts == 1) & (table.place == Place.ARGUMENT)]):
        part = table.parts[k]
        own = np.flatnonzero(is_w & (table.part_of[flat.entries] == k))
        entries, sizes = flat.entries[own], np.abs(flat.values[own])
        is_listed = np.array_equal(np.sort(flat.columns[own]), np.sort(w)) and (counts[entries] == 1).all()
        if is_listed and not flat.constant[entries].any() and are_close(sizes, sizes[0]):
            found[entries] = not _measures_length(table, flat, part, entries - part.start)
    return found


def _measures_length(table: Table, flat: Affine, part: Part, places: Indices) -> bool:
    """Whether the part's owner depends on these of its entries only through the sum of their squares."""
    owner = part.owner
    if isinstance(owner, cp.SOC):
        return part.position == 1 and owner.args[0].size == 1
    if isinstance(owner, cp.QuadForm):
        P = owner.args[1].value
        rows = (P.toarray() if sp.issparse(P) else np.atleast_2d(P))[places]
        diagonal = rows[np.arange(len(places)), places]
        return are_close(diagonal, diagonal[0]) and np.count_nonzero(rows) == np.count_nonzero(diagonal)
    if isinstance(owner, cp.Power) and owner.p.value == 2:
        start = next(curve.columns.start for curve in table.curves if curve.atom is owner)
        uses = np.unique(flat.entries[np.isin(flat.columns, start + places)])
        factors = flat.on(start + places, uses, table.width)[1]
        return are_close(factors, factors[:, :1])
    is_norm = is_euclidean_norm(owner) or (isinstance(owner, quad_over_lin) and part.position == 0)
    return is_norm and owner.size == 1
