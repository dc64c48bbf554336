"""Vectors that are used a part at a time, as x is in 3·x[0] + 2·x[1] ≤ 18, or in a cost for each half of it.

The weight of a part reaches x as a vector with zeros elsewhere, so the stationarity condition comes out as

    (3λ, 0) + (0, 2λ) − μ = 0.

A person writes a line for each part instead: 3λ − μ[0] = 0 and 2λ − μ[1] = 0.
"""

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.duality.linear import Piece, join, scaled, split, tidy
from margins.convex.internals import Equality, Hstack, Inequality, MulExpression
from margins.convex.trees import spread

Key = int | slice | np.ndarray  # what chooses a part, as in x[key]
Places = tuple[int, ...]  # the same, as the entries' numbers in order


def parts_of(e: cp.Expression) -> list[tuple[Key, cp.Expression]]:
    """The parts of a sum, if some terms fill only part of it, and any two of those fill the same places or none alike.

    The places that none of them fills make one more part. Beside single entries that reads badly, and is not done.
    """
    if e.ndim != 1:
        return []
    pieces = [(k, body, _placed(body) if body.shape == e.shape else None) for k, body in split(e)]
    groups = sorted({placed[0] for _, _, placed in pieces if placed})
    rest = tuple(sorted(set(range(e.size)).difference(*groups)))
    overlap = sum(map(len, groups)) + len(rest) > e.size
    if not groups or overlap or (rest and max(map(len, groups)) == 1):
        return []
    parts = []
    for places in filter(None, [*groups, rest]):
        key, terms = _key(places, e.size), list[Piece]()
        for k, body, placed in pieces:
            if placed is None:
                terms += scaled(k, split(body[key] if body.size > 1 else spread(body, ())))
            elif placed[0] == places:
                terms += scaled(k, split(placed[1]))
        parts.append((key, tidy(join(terms))))
    return parts


def part_by_part(constraint: cp.Constraint) -> list[cp.Constraint]:
    """A constraint for each part, or else the constraint as it is."""
    parts = [part for _, part in parts_of(constraint.expr)] if isinstance(constraint, Equality | Inequality) else []
    if not parts or not all(part.variables() for part in parts):
        return [constraint]
    return [type(constraint)(part, cp.Constant(0)) for part in parts]


def in_one_piece(e: cp.Expression) -> cp.Expression:
    """(a, 0) + (0, b) as (a, b). Any other sum stays as it is."""
    parts = parts_of(e) if all(isinstance(body, Hstack) for _, body in split(e)) else []
    filled = [np.arange(e.size)[key] for key, _ in parts]
    if not parts or not np.array_equal(np.hstack(filled), np.arange(e.size)):
        return e
    return cp.hstack([spread(part, (places.size,)) for (_, part), places in zip(parts, filled, strict=True)])


def _key(places: Places, size: int) -> Key:
    """The shortest way to write these places: a number, a slice, or else a mask."""
    first, stop = places[0], places[-1] + 1
    if len(places) == 1:
        return first
    if stop - first == len(places):
        return slice(first or None, None if stop == size else stop)
    return np.isin(np.arange(size), places)


def _placed(body: cp.Expression) -> tuple[Places, cp.Expression] | None:
    """The places of a vector that are not 0, and what is in them, if it is the adjoint of x[mask] or of x[a:b]."""
    if type(body) is MulExpression and isinstance(body.args[0], cp.Constant) and issparse(body.args[0].value):
        matrix, value = body.args[0].value.tocsc(), body.args[1]
        has_one_in_each_column = (np.diff(matrix.indptr) == 1).all() and (matrix.data == 1).all()
        if not has_one_in_each_column or (np.diff(matrix.indices) <= 0).any():
            return None
        places = matrix.indices.tolist()
    elif isinstance(body, Hstack):
        filled = [k for k, part in enumerate(body.args) if not (isinstance(part, cp.Constant) and part.is_zero())]
        if len(filled) != 1:
            return None
        value, start = body.args[filled[0]], sum(part.size for part in body.args[: filled[0]])
        places = range(start, start + value.size)
    else:
        return None
    while isinstance(value, cp.reshape) and value.size == 1:
        value = value.args[0]
    return None if len(places) == body.size else (tuple(places), spread(value, ()) if value.size == 1 else value)
