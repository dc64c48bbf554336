"""Sums of cvxpy expressions, taken apart and put together as a person would write them.

cvxpy never simplifies: to it, α − (2α − β) is just that tree. Here a sum is a list of pieces, each a number
times a body:

    split(α - (2 * α - β) + 3)  ==  [Piece(-1, α), Piece(1, β), Piece(3, ONE)]

and `join` makes an expression of such a list again. Two bodies are alike only if they are the same object. Parameters
and named constants stay symbols, which is why the table of coefficients, which holds numbers, does not serve here.

Throughout, a scalar that stands where an array is expected means that number in every entry.
"""

from collections.abc import Callable, Iterable
from math import prod
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.internals import AddExpression, DivExpression, Equality, MulExpression, NegExpression, Promote
from margins.convex.loops import Index, Total, depends_on, instances
from margins.convex.trees import Lettered, Shape, evaluate, is_named, multiple_of_identity, spread, walk

ONE = cp.Constant(1.0)
# Two ways to compute one affine expression differ by a few roundings, of 1e-16 each, relative to its largest entry.
_ROUNDING = 1e-13


class Piece(NamedTuple):
    """One term of a sum: a plain number `k` times a `body`, which is ONE if the term is only a number."""

    k: float
    body: cp.Expression


def split(e: cp.Expression) -> list[Piece]:
    """The terms of a sum, with like terms added up and zeros left out. So 0 has no pieces."""
    found: dict[int, Piece] = {}
    for k, body in _terms(e):
        earlier = found[id(body)].k if id(body) in found else 0
        found[id(body)] = Piece(earlier + k, body)
    return [piece for piece in found.values() if piece.k]


def _terms(e: cp.Expression) -> list[Piece]:
    if isinstance(e, AddExpression) and not e.is_constant():  # a constant such as 1 − mix stays whole
        return [piece for part in e.args for piece in _terms(part)]
    if isinstance(e, NegExpression):
        return scaled(-1, _terms(e.args[0]))
    if isinstance(e, Promote) and not e.args[0].shape:
        return _terms(e.args[0])
    if isinstance(e, cp.Constant) and isinstance(values := e.value, np.ndarray | np.generic):
        has_letter = isinstance(e, Lettered) or (e.size == 1 and is_named(e))
        if not has_letter and (values == values.flat[0]).all():
            return [Piece(float(values.flat[0]), ONE)]
    if isinstance(e, cp.multiply | DivExpression):
        left, right = map(_terms, e.args)
        is_product = isinstance(e, cp.multiply)
        if len(right) == 1 and right[0].body is ONE:
            return scaled(right[0].k if is_product else 1 / right[0].k, left)
        if is_product and len(left) == 1 and left[0].body is ONE:
            return scaled(left[0].k, right)
        if is_product and len(left) == len(right) == 1 and (left[0].k, right[0].k) != (1, 1):
            return [Piece(left[0].k * right[0].k, cp.multiply(left[0].body, right[0].body))]
    return [Piece(1, e)]


def scaled(factor: float, pieces: Iterable[Piece]) -> list[Piece]:
    return [Piece(factor * k, body) for k, body in pieces]


def join(pieces: Iterable[Piece]) -> cp.Expression:
    """The sum of the pieces, with no factor 1 or −1 written out."""
    terms = list(map(_term, pieces)) or [cp.Constant(0.0)]
    shape = np.broadcast_shapes(*{term.shape for term in terms})
    return AddExpression([spread(term, shape) for term in terms]) if len(terms) > 1 else terms[0]


def _term(piece: Piece) -> cp.Expression:
    k, body = piece
    if body is ONE:
        return cp.Constant(k)
    if abs(k) == 1:
        return body if k > 0 else -body
    return k * body


def tidy(e: cp.Expression) -> cp.Expression:
    """The same sum with like terms added up, starting with a term that has a plus sign if there is one."""
    pieces = split(e)
    first = next((piece for piece in pieces if piece.k > 0), None)
    return join(sorted(pieces, key=lambda piece: piece is not first))


def varying_and_fixed(e: cp.Expression) -> tuple[list[Piece], list[Piece]]:
    """The terms of a sum that have variables, and the others."""
    pieces = split(e)
    return [p for p in pieces if p.body.variables()], [p for p in pieces if not p.body.variables()]


def factored(e: cp.Expression) -> tuple[float, cp.Expression]:
    """k and e/k, where k is the number that all the terms share, with the sign that most of them have."""
    pieces = split(e)
    size = abs(pieces[0].k) if len({abs(k) for k, _ in pieces}) == 1 else 1.0
    factor = -size if 2 * sum(k < 0 for k, _ in pieces) > len(pieces) else size
    return factor, tidy(join(Piece(k / factor, body) for k, body in pieces))


def common_matrix(e: cp.Expression) -> tuple[cp.Expression, cp.Expression] | None:
    """A and u − v, if this is a sum such as Au − Av, in which every term has the same fixed matrix."""
    pieces = split(e)
    if len(pieces) < 2 or any(type(body) is not MulExpression or body.shape != e.shape for _, body in pieces):
        return None
    A, *others = matrices = [body.args[0] for _, body in pieces]
    if A.ndim != 2 or any(each.variables() or each.parameters() for each in matrices):
        return None
    if not all(are_equal(A, other) for other in others):
        return None
    return A, tidy(join(Piece(k, body.args[1]) for k, body in pieces))


def termwise(e: cp.Expression, linear: Callable[[cp.Expression], cp.Expression]) -> cp.Expression:
    """A linear function applied term by term, so that signs and numbers stay in front: Aᵀ(−2u) becomes −2Aᵀu."""
    return join(piece for k, body in split(e) for piece in scaled(k, split(linear(body))))


def summed(e: cp.Expression, indices: Iterable[Index]) -> cp.Expression:
    """The sum over each index. A term that does not have the index is counted as often as the index runs."""
    for index in list(indices)[::-1]:
        e = join(
            Piece(k, Total(body, index)) if depends_on(body, index) else Piece(k * index.length, body)
            for k, body in split(e)
        )
    return e


def times(left: cp.Expression, right: cp.Expression) -> cp.Expression:
    """The product entry by entry, multiplied out."""

    def product(a: cp.Expression, b: cp.Expression) -> cp.Expression:
        if a is ONE:
            return b
        return a if b is ONE else cp.multiply(a, b)

    return termwise(left, lambda a: termwise(right, lambda b: product(a, b)))


def inner(a: cp.Expression, b: cp.Expression, shape: Shape) -> cp.Expression:
    """⟨a, b⟩: the sum of the entries of a ∘ b, which has this shape. ⟨I, B⟩ is written as tr(B)."""
    if not a.shape:
        return times(a, gather(b, shape, ()))
    if not b.shape:
        return inner(b, a, shape)
    a, b = spread(a, shape), spread(b, shape)
    if (k := multiple_of_identity(a)) and not any(isinstance(part, Lettered) for part in walk([a])):
        return _term(Piece(k, cp.trace(b)))
    return a @ b if len(shape) == 1 else cp.sum(cp.multiply(a, b))


def gather(e: cp.Expression, shape: Shape, to: Shape) -> cp.Expression:
    """The adjoint of a broadcast from `to` to `shape`: it adds up the entries that the broadcast has copied."""
    copies = prod(shape) // prod(to)
    if not e.shape:
        return e if copies == 1 else copies * e
    if copies == 1:
        return spread(e, to)
    if prod(to) == 1:
        return cp.sum(spread(e, shape))
    padded = (1,) * (len(shape) - len(to)) + to
    axes = tuple(axis for axis, length in enumerate(padded) if length < shape[axis])
    return spread(cp.sum(spread(e, shape), axis=axes if len(axes) > 1 else axes[0]), to)


def symmetric_part(e: cp.Expression) -> cp.Expression:
    """(E + Eᵀ)/2, with the halves only on the terms that need them."""

    def part(body: cp.Expression) -> cp.Expression:
        body = body.args[0] if isinstance(body, cp.transpose) and body.ndim == 2 else body
        return body if is_symmetric(body) else (body + body.T) / 2

    # Terms that are each other's transposes, as in AΛ + ΛAᵀ, need no halves.
    uneven = [piece for piece in split(e) if not is_symmetric(piece.body)]
    return e if len(uneven) > 1 and is_symmetric(join(uneven)) else termwise(e, part)


def is_symmetric(e: cp.Expression) -> bool:
    return e.size == 1 or are_equal(e, e.T)


def are_equal(a: cp.Expression, b: cp.Expression) -> bool:
    """Whether two affine expressions are the same. Two that differ agree at a random point with probability 0."""
    if a.shape != b.shape and max(a.size, b.size) > 1:
        return False
    return all(map(_holds_at_a_random_point, instances(Equality(a, b))))


def _holds_at_a_random_point(equation: Equality) -> bool:
    rng, point = np.random.default_rng(0), {}
    for x in [*equation.variables(), *equation.parameters()]:
        values = rng.normal(size=x.shape)
        point[x.id] = values + values.T if x.ndim == 2 and x.is_symmetric() else values
    left, right = (evaluate(side, point) for side in equation.args)
    return np.abs(left - right).max() <= _ROUNDING * np.abs(left).max()
