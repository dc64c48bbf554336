"""Sums of cvxpy expressions, taken apart and put together as a person would write them.

Throughout, a scalar that stands where an array is expected means that number in every entry.
"""

from collections.abc import Callable, Iterable
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.internals import AddExpression, DivExpression, Equality, NegExpression, Promote
from margins.convex.loops import Index, Total, depends_on, instances
from margins.convex.trees import Lettered, Shape, evaluate, given_name, multiple_of_identity, spread, walk
from margins.convex.trees import substitute as substitute

ONE = cp.Constant(1.0)


class Piece(NamedTuple):
    """One term of a sum: a plain number `k` times a `body`, which is ONE if the term is only a number."""

    k: float
    body: cp.Expression


def split(e: cp.Expression) -> list[Piece]:
    """The terms of a sum, with like terms added up and zeros left out."""
    found: dict[int, Piece] = {}
    for k, body in _terms(e):
        found[id(body)] = Piece(k + (found[id(body)].k if id(body) in found else 0), body)
    return [piece for piece in found.values() if piece.k]


def _terms(e: cp.Expression) -> list[Piece]:
    if isinstance(e, AddExpression) and not e.is_constant():  # a constant such as 1 − mix stays whole
        return [piece for part in e.args for piece in _terms(part)]
    if isinstance(e, NegExpression):
        return [Piece(-k, body) for k, body in _terms(e.args[0])]
    if isinstance(e, Promote) and not e.args[0].shape:
        return _terms(e.args[0])
    if isinstance(e, cp.Constant) and isinstance(values := e.value, np.ndarray | np.generic):
        has_letter = isinstance(e, Lettered) or (e.size == 1 and given_name(e))
        is_number = not has_letter and (values == values.flat[0]).all()
        return [Piece(float(values.flat[0]), ONE) if is_number else Piece(1, e)]
    if isinstance(e, cp.multiply | DivExpression):
        left, right = (_terms(part) for part in e.args)
        if len(right) == 1 and right[0].body is ONE:
            factor = right[0].k if isinstance(e, cp.multiply) else 1 / right[0].k
            return [Piece(k * factor, body) for k, body in left]
        if len(left) == 1 and left[0].body is ONE and isinstance(e, cp.multiply):
            return [Piece(k * left[0].k, body) for k, body in right]
        if len(left) == len(right) == 1 and isinstance(e, cp.multiply) and (left[0].k, right[0].k) != (1, 1):
            return [Piece(left[0].k * right[0].k, cp.multiply(left[0].body, right[0].body))]
    return [Piece(1, e)]


def join(pieces: Iterable[Piece]) -> cp.Expression:
    terms = [
        cp.Constant(k) if body is ONE else body if k == 1 else -body if k == -1 else k * body for k, body in pieces
    ]
    if len({term.shape for term in terms}) > 1:
        shape = np.broadcast_shapes(*(term.shape for term in terms))
        terms = [spread(term, shape) for term in terms]
    return AddExpression(terms) if len(terms) > 1 else terms[0] if terms else cp.Constant(0.0)


def tidy(e: cp.Expression) -> cp.Expression:
    """The same sum, starting with a term that has a plus sign if there is one."""
    pieces = split(e)
    first = next((place for place, piece in enumerate(pieces) if piece.k > 0), 0)
    return join(pieces[first : first + 1] + pieces[:first] + pieces[first + 1 :])


def each(e: cp.Expression, linear: Callable[[cp.Expression], cp.Expression]) -> cp.Expression:
    """A linear function applied term by term, so that signs and numbers stay in front."""
    return join(Piece(k * j, image) for k, body in split(e) for j, image in split(linear(body)))


def summed(e: cp.Expression, indices: Iterable[Index]) -> cp.Expression:
    """The sum over each index."""
    for index in list(indices)[::-1]:
        e = join(
            Piece(k, Total(body, index)) if depends_on(body, index) else Piece(k * index.length, body)
            for k, body in split(e)
        )
    return e


def times(constant: cp.Expression, e: cp.Expression) -> cp.Expression:
    """The product, entry by entry."""
    return each(constant, lambda a: each(e, lambda b: b if a is ONE else a if b is ONE else cp.multiply(a, b)))


def inner(a: cp.Expression, b: cp.Expression, shape: Shape) -> cp.Expression:
    """The sum of the entries of a ∘ b, which has this shape."""
    if not a.shape or not b.shape:
        scalar, array = (a, b) if not a.shape else (b, a)
        return times(scalar, gather(array, shape, ()))
    a, b = spread(a, shape), spread(b, shape)
    if (k := multiple_of_identity(a)) and not any(isinstance(part, Lettered) for part in walk([a])):
        return join([Piece(k, cp.trace(b))])
    return a @ b if len(shape) == 1 else cp.sum(cp.multiply(a, b))


def gather(e: cp.Expression, shape: Shape, to: Shape) -> cp.Expression:
    """Add up what a broadcast from `to` to `shape` has copied."""
    copies = int(np.prod(shape) // np.prod(to))
    if not e.shape:
        return e if copies == 1 else copies * e
    if copies == 1:
        return spread(e, to)
    if np.prod(to) == 1:
        return cp.sum(spread(e, shape))
    padded = (1,) * (len(shape) - len(to)) + to
    axes = tuple(axis for axis, length in enumerate(padded) if length < shape[axis])
    return spread(cp.sum(spread(e, shape), axis=axes if len(axes) > 1 else axes[0]), to)


def symmetric_part(e: cp.Expression) -> cp.Expression:
    def part(body: cp.Expression) -> cp.Expression:
        body = body.args[0] if isinstance(body, cp.transpose) and body.ndim == 2 else body
        return body if is_symmetric(body) else (body + body.T) / 2

    # Terms that are each other's transposes, as in AΛ + ΛAᵀ, need no halves.
    uneven = [piece for piece in split(e) if not is_symmetric(piece.body)]
    return e if len(uneven) > 1 and is_symmetric(join(uneven)) else each(e, part)


def is_symmetric(e: cp.Expression) -> bool:
    return e.size == 1 or are_equal(e, e.T)


def are_equal(a: cp.Expression, b: cp.Expression) -> bool:
    """Whether two affine expressions are the same. If they agree at a random point, they are."""
    if a.shape != b.shape and max(a.size, b.size) > 1:
        return False
    return all(_agree(*pair.args) for pair in instances(Equality(a, b)))


def _agree(a: cp.Expression, b: cp.Expression) -> bool:
    rng, leaves = np.random.default_rng(0), [x for e in (a, b) for x in (*e.variables(), *e.parameters())]
    point = {x.id: rng.normal(size=x.shape) for x in leaves}
    point |= {x.id: point[x.id] + point[x.id].T for x in leaves if x.ndim == 2 and x.is_symmetric()}
    left, right = evaluate(a, point), evaluate(b, point)
    return bool(np.abs(left - right).max() <= 1e-13 * np.abs(left).max())
