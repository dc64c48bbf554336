"""Whether w enters a problem only through the scores w·xᵢ and the length ‖w‖₂.

Such a problem does not change when the rows are rotated, so it sees only their inner products. That is what the kernel
trick needs, and what makes w = Σaᵢxᵢ at the optimum (the representer theorem).
"""

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine
from margins.convex.arrays import Indices, Mask
from margins.convex.coefficients import CoefficientTable, Part, Place, are_close
from margins.convex.internals import quad_over_lin
from margins.convex.trees import Node, is_euclidean_norm
from margins.learning.scores import Scores, marked


def obstacle(scores: Scores, is_certain: bool = False) -> Node | None:
    """The term through which w enters otherwise, if there is one. It is w itself if that has a sign or bounds.

    Another term that is linear in w, such as the class means times w, may turn with the rows. With `is_certain`, those
    are passed over, and only a term in single entries of w counts.
    """
    table, (w, _), rest = scores.table, scores.blocks[0], scores.rest
    if len(scores.blocks) > 1 or any(table.owner_of(w[0]) is each for each in table.restricted):
        return table.owner_of(w[0])
    others = outside_lengths(table, rest, w)
    if is_certain:
        others &= np.bincount(rest.entries[np.isin(rest.columns, w)], minlength=len(rest)) == 1
    return first_term(table, others)


def first_term(table: CoefficientTable, entries: Mask) -> Node | None:
    """The constraint, atom or objective that the first of the marked entries belongs to."""
    if not entries.any():
        return None
    part = table.parts[table.part_of[entries.argmax()]]
    return part.owner.args[0] if part.place == Place.OBJECTIVE else part.owner


def outside_lengths(table: CoefficientTable, flat: Affine, w: Indices) -> Mask:
    """The entries that hold some of w, and are not in a part that only measures its length."""
    is_w = marked(w, table.width)[flat.columns]
    found = marked(flat.entries[is_w], len(flat))
    counts = np.bincount(flat.entries, minlength=len(flat))
    for k in np.unique(table.part_of[found & (counts == 1) & (table.place == Place.ARGUMENT)]):
        part, own = table.parts[k], flat.only(is_w & (table.part_of[flat.entries] == k))
        lists_w = np.array_equal(np.sort(own.columns), np.sort(w)) and (counts[own.entries] == 1).all()
        if lists_w and not flat.constant[own.entries].any() and are_close(np.abs(own.values), abs(own.values[0])):
            found[own.entries] = not _measures_length(table, flat, part, own.entries - part.start)
    return found


def _measures_length(table: CoefficientTable, flat: Affine, part: Part, places: Indices) -> bool:
    """Whether the part's owner depends on these of its entries only through the sum of their squares."""
    owner = part.owner
    if isinstance(owner, cp.SOC):
        return part.position == 1 and owner.args[0].size == 1
    if isinstance(owner, cp.QuadForm):
        P = owner.args[1].value
        lines = (P.toarray() if sp.issparse(P) else np.atleast_2d(P))[places]
        diagonal = lines[np.arange(len(places)), places]
        return are_close(diagonal, diagonal[0]) and np.count_nonzero(lines) == np.count_nonzero(diagonal)
    if isinstance(owner, cp.Power) and owner.p.value == 2:  # the squares must be added up, wherever they stand
        squares = part.columns.start + places
        factors = flat.on(squares, np.unique(flat.entries[np.isin(flat.columns, squares)]), table.width)[1]
        return are_close(factors, factors[:, :1])
    is_norm = is_euclidean_norm(owner) or (isinstance(owner, quad_over_lin) and part.position == 0)
    return is_norm and owner.size == 1
