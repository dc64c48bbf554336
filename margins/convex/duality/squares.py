"""Completing the square in all the quadratic terms of one variable together.

Where the objective and some constraints are quadratic in x, the Lagrangian is

    L = xᵀP(λ)x + q(λ)·x + r(λ),    with    P(λ) = P₀ + Σλᵢ Pᵢ.

If P₀ is positive definite, then so is P(λ) for all λ ≥ 0, and the least value of L is r(λ) − ¼q(λ)ᵀP(λ)⁻¹q(λ) (Boyd and
Vandenberghe, section 5.2.4). That is in λ alone, whereas a tangent for each term would leave a variable for each.
Here, a P that is a single number stands for that multiple of the identity. A sum p of such numbers need not be
positive, since cvxpy's ‖q‖²/p also says that q = 0 where p = 0.
"""

from collections.abc import Hashable
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.duality.conjugates import WORST_CONDITION, Conjugate
from margins.convex.duality.linear import (
    ONE,
    Piece,
    factored,
    inner,
    is_symmetric,
    join,
    split,
    tidy,
    times,
    varying_and_fixed,
)
from margins.convex.duality.rewriting import squares_summed
from margins.convex.internals import MulExpression, Wrap, index
from margins.convex.trees import Node, evaluate, is_declared, is_square, spread, walk

# A solver states P(λ)⁻¹ by a semidefinite cone, whose cost grows as the sixth power of the matrix's size.
_LARGEST_MATRIX = 30


class Square(NamedTuple):
    """A quadratic term, multiplied out: xᵀPx + `rest`, where the rest is affine. x is a variable, or one entry."""

    x: cp.Expression
    P: cp.Expression
    rest: cp.Expression

    @property
    def unknown(self) -> Hashable:
        """What all the squares in this x share. Each x[0] that Python makes is a new object."""
        return (self.x.args[0].id, repr(self.x.key)) if isinstance(self.x, index) else self.x.id


def as_square(atom: Node) -> Square | None:
    """‖z‖² or zᵀMz multiplied out, if z is x + a or Ax + a for one unknown x. Squares of entries are added up."""
    M = None
    if type(atom) is cp.QuadForm:
        z, M = atom.args
        M = M.args[0] if isinstance(M, Wrap) else M
    elif not atom.shape and (found := squares_summed(atom)):
        z = found[1]
    elif is_square(atom):
        z = atom.args[0]
    else:
        return None
    varying, fixed = varying_and_fixed(z)
    if len(varying) != 1 or z.ndim > 1 or varying[0].body.shape != z.shape:
        return None
    ((j, v),) = varying
    A, x = v.args if type(v) is MulExpression and v.args[0].ndim == 2 else (None, v)
    whole = x.args[0] if isinstance(x, index) and not x.shape else x
    if not isinstance(whole, cp.Variable) or is_declared(whole, "sparsity") or (A is not None and A.variables()):
        return None
    if M is None:
        P = ONE if A is None else A.T @ A
    elif M.variables() or not z.shape or not is_symmetric(M):
        return None
    else:
        P = M if A is None else A.T @ M @ A
    if P.shape and x.size > _LARGEST_MATRIX:
        return None
    return Square(x, j * j * P, _rest(Piece(j, v), fixed, M))


def _rest(varying: Piece, fixed: list[Piece], M: cp.Expression | None) -> cp.Expression:
    """(v + a)ᵀM(v + a) − vᵀMv, which is 2(Ma)·v + aᵀMa."""
    if not fixed:
        return join([])
    (j, v), (k, a) = varying, factored(join(fixed))
    if M is not None:
        a = spread(a, v.shape)
        cross, square = (M @ a) @ v, cp.QuadForm(a, M)
    else:
        cross, square = inner(a, v, v.shape), cp.sum_squares(a) if a.size == v.size > 1 else inner(a, a, v.shape)
    return join([Piece(2 * j * k, spread(cross, ())), Piece(k * k, spread(square, ()))])


def squared_unknowns(roots: list[Node]) -> set[Hashable]:
    """The unknowns that have a square without a matrix. A lone ‖x − a‖² is left out: it reads better as it is."""
    found, met = set(), set[Hashable]()
    for root in roots:
        squares = [each for each in map(as_square, walk([root])) if each and not each.P.shape]
        found |= {each.unknown for each in squares if each.unknown in met or not split(each.rest)}
        met |= {each.unknown for each in squares}
    return found


def strictly_convex_unknowns(objective: cp.Expression) -> set[Hashable]:
    """The unknowns in which a term of this sum is a positive definite quadratic, well clear of singular."""
    found = set()
    for k, body in split(objective):
        if not body.shape and (square := as_square(body)) and not square.P.parameters():
            P = k * evaluate(square.P, {})
            least, largest = np.linalg.eigvalsh(np.atleast_2d(P))[[0, -1]]
            if least > abs(largest) / WORST_CONDITION:
                found.add(square.unknown)
    return found


def added_up(
    x: cp.Expression, terms: list[tuple[cp.Expression, bool]], u: cp.Expression
) -> tuple[cp.Expression, cp.Expression, Conjugate]:
    """The sum of the xᵀPx as one atom and its weight, with its conjugate ¼uᵀP⁻¹u.

    Each P comes with whether it is a matrix, since a matrix of equal entries is kept as a single number too.
    """
    terms = sorted(terms, key=lambda term: bool(term[0].variables()))  # P₀ comes first
    if not any(is_matrix for _, is_matrix in terms):
        p = join(piece for P, _ in terms for piece in split(P))
        penalty = cp.quad_over_lin(u, p) / 4 if len(split(p)) > 1 else cp.quad_over_lin(u, tidy(4 * p))
        return cp.sum_squares(x), p, Conjugate([u], penalty, reached=[u == 2 * p * x])
    identity = cp.Constant(np.eye(x.size))
    total = spread(sum(P if is_matrix else times(P, identity) for P, is_matrix in terms), identity.shape)
    k, P = factored(total)
    if k < 0:  # the matrices of a maximum are negative definite, and come with a minus sign
        k, P = -k, -P
    P = cp.psd_wrap(spread(P, identity.shape))
    conjugate = Conjugate([u], cp.MatrixFrac(u, P) / (4 * k), reached=[u == 2 * k * (P @ x)])
    return cp.QuadForm(x, P), cp.Constant(k), conjugate
