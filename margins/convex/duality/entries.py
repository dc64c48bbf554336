"""Vectors that are used a part at a time, as x is in 3·x[0] + 2·x[1] ≤ 18, or in a cost for each half of it.

The weight of a part reaches x as a vector with zeros elsewhere. A person writes a line for each part instead.
"""

from typing import TypeAlias

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.duality.linear import Piece, join, split, tidy
from margins.convex.internals import Equality, Hstack, Inequality, MulExpression
from margins.convex.trees import spread

Key: TypeAlias = int | slice | np.ndarray
Places: TypeAlias = tuple[int, ...]


def parts_of(e: cp.Expression) -> list[tuple[Key, cp.Expression]]:
    """The parts of a sum, if its terms fill places that are the same or apart. Otherwise there are none."""
    if e.ndim != 1:
        return []
    pieces = [(piece, _placed(piece.body) if piece.body.shape == e.shape else None) for piece in split(e)]
    groups = {placed[0] for _, placed in pieces if placed}
    rest = tuple(sorted(set(range(e.size)).difference(*groups)))
    if not groups or sum(map(len, groups)) + len(rest) > e.size or (rest and max(map(len, groups)) == 1):
        return []
    rows: dict[Places, list[Piece]] = {places: [] for places in sorted(groups) + [rest] * bool(rest)}
    for (k, body), placed in pieces:
        whole = ((places, body[_key(places, e.size)] if body.size > 1 else spread(body, ())) for places in rows)
        for places, value in [placed] if placed else whole:
            rows[places] += [Piece(k * j, part) for j, part in split(value)]
    return [(_key(places, e.size), tidy(join(row))) for places, row in rows.items()]


def part_by_part(constraint: cp.Constraint) -> list[cp.Constraint]:
    """A constraint for each part, or else the constraint as it is."""
    parts = [part for _, part in parts_of(constraint.expr)] if isinstance(constraint, Equality | Inequality) else []
    if not parts or not all(part.variables() for part in parts):
        return [constraint]
    return [part == 0 if isinstance(constraint, Equality) else part <= 0 for part in parts]


def in_one_piece(e: cp.Expression) -> cp.Expression:
    """(a, 0) + (0, b) as (a, b)."""
    parts = parts_of(e) if all(isinstance(body, Hstack) for _, body in split(e)) else []
    sizes = [np.arange(e.size)[key] for key, _ in parts]
    if not parts or not np.array_equal(np.hstack(sizes), np.arange(e.size)):
        return e
    return cp.hstack([spread(part, (places.size,)) for (_, part), places in zip(parts, sizes, strict=True)])


def _key(places: Places, size: int) -> Key:
    if len(places) == 1:
        return places[0]
    return (
        np.isin(np.arange(size), places)
        if places[-1] - places[0] >= len(places)
        else slice(places[0] or None, None if places[-1] + 1 == size else places[-1] + 1)
    )


def _placed(body: cp.Expression) -> tuple[Places, cp.Expression] | None:
    """The places of a vector that are not 0, and what is in them."""
    if type(body) is MulExpression and isinstance(body.args[0], cp.Constant) and issparse(body.args[0].value):
        matrix = body.args[0].value.tocsc()
        chooses = (
            (np.diff(matrix.indptr) == 1).all() and (matrix.data == 1).all() and (np.diff(matrix.indices) > 0).all()
        )
        return (
            (tuple(matrix.indices.tolist()), _plain(body.args[1])) if chooses and matrix.shape[1] < body.size else None
        )
    if not isinstance(body, Hstack):
        return None
    filled = [k for k, part in enumerate(body.args) if not (isinstance(part, cp.Constant) and part.is_zero())]
    if len(filled) != 1 or (value := body.args[filled[0]]).size == body.size:
        return None
    start = sum(part.size for part in body.args[: filled[0]])
    return tuple(range(start, start + value.size)), _plain(value)


def _plain(value: cp.Expression) -> cp.Expression:
    while isinstance(value, cp.reshape) and value.size == 1:
        value = value.args[0]
    return spread(value, ()) if value.size == 1 else value
