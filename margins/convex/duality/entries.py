"""Vectors that are used an entry at a time, as x is in 3·x[0] + 2·x[1] ≤ 18, or in a loop over the rows.

The weight of x[k] reaches x as a vector with zeros elsewhere. A person writes a line for each entry instead.
"""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.hstack import Hstack
from cvxpy.constraints import Equality, Inequality

from margins.convex.duality.linear import Piece, join, split, spread, tidy


def entries_of(e: cp.Expression) -> list[cp.Expression]:
    """The entries of a sum, if each has a term of its own. Otherwise there are none."""
    if e.ndim != 1:
        return []
    pieces = [(piece, _lone_entry(piece.body) if piece.body.shape == e.shape else None) for piece in split(e)]
    if len({lone[0] for _, lone in pieces if lone}) < e.size:
        return []
    rows: list[list[Piece]] = [[] for _ in range(e.size)]
    for (k, body), lone in pieces:
        whole = ((place, body[place] if body.size > 1 else spread(body, ())) for place in range(e.size))
        for place, value in [lone] if lone else whole:
            rows[place] += [Piece(k * j, part) for j, part in split(value)]
    return [tidy(join(row)) for row in rows]


def one_by_one(constraint: cp.Constraint) -> list[cp.Constraint]:
    """A constraint for each entry, or else the constraint as it is."""
    entries = entries_of(constraint.expr) if isinstance(constraint, Equality | Inequality) else []
    if not entries or not all(entry.variables() for entry in entries):
        return [constraint]
    return [entry == 0 if isinstance(constraint, Equality) else entry <= 0 for entry in entries]


def _lone_entry(body: cp.Expression) -> tuple[int, cp.Expression] | None:
    """The place and the value of a vector's only entry that is not 0."""
    if not isinstance(body, Hstack):
        return None
    filled = [k for k, part in enumerate(body.args) if not (isinstance(part, cp.Constant) and part.is_zero())]
    if len(filled) != 1 or (value := body.args[filled[0]]).size > 1:
        return None
    while isinstance(value, cp.reshape):
        value = value.args[0]
    return int(np.sum([part.size for part in body.args[: filled[0]]])), spread(value, ())
