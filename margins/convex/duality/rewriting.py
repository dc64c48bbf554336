"""Small rewritings that a person makes without a thought, before a problem is dualised and after."""

from collections.abc import Sequence

import cvxpy as cp
import numpy as np

from margins.convex.duality.linear import ONE, Piece, are_equal, join, split, tidy
from margins.convex.internals import Equality
from margins.convex.loops import Index, Member, Stacked, free_indices, member
from margins.convex.trees import Node, constant_value, is_ones, spread, walk, with_arguments


def plainer(atom: Node) -> cp.Expression | None:
    """‖z‖² is one term, not two. So is the 1-norm of a column, which cvxpy states as the largest of one number."""
    z = atom.args[0]
    if z.size == 1 and isinstance(atom, cp.max | cp.min):
        return z
    if _is_square(atom) and z.size == 1 and isinstance(z, cp.Pnorm) and z.p == 2:
        return cp.sum_squares(z.args[0])
    return None


def row_by_row(node: Node) -> cp.Expression | None:
    """The distances of a matrix's rows from one point, or their squares, as a loop over the rows."""
    inner = node.args[0] if node.args else None
    if isinstance(node, cp.Sum) and _is_square(inner):
        reduction, matrix, length = node, inner.args[0], cp.sum_squares  # type: ignore[union-attr]
    elif _is_square(node) and isinstance(inner, cp.Pnorm) and inner.p == 2:
        reduction, matrix, length = inner, inner.args[0], cp.sum_squares
    elif isinstance(node, cp.quad_over_lin) and is_ones(node.args[1]):
        reduction, matrix, length = node, inner, cp.sum_squares
    elif isinstance(node, cp.Pnorm) and node.p == 2:
        reduction, matrix, length = node, inner, cp.norm
    else:
        return None
    if (
        matrix.ndim != 2
        or min(matrix.shape) < 2
        or reduction.axis not in (1, -1)
        or node.ndim != 1
        or free_indices(node)
    ):
        return None
    row = member(matrix, index := Index(matrix.shape[0]))
    takes_variables = any(isinstance(part, Member) and part.variables() for part in walk([row]))
    return None if takes_variables or not free_indices(row) else Stacked(length(row), index)


def multiplied_out(atom: Node) -> cp.Expression | None:
    """‖x − aᵢ‖² as ‖x‖² − 2aᵢ·x + ‖aᵢ‖², so that a loop has one square and not one for each i."""
    if isinstance(atom, cp.Sum) and _is_square(atom.args[0]):
        z = atom.args[0].args[0]
    elif isinstance(atom, cp.quad_over_lin) and is_ones(atom.args[1]):
        z = atom.args[0]
    else:
        return None
    if atom.shape or z.ndim != 1 or not z.is_affine():
        return None
    x, a = (join(piece for piece in split(z) if bool(piece.body.variables()) is kind) for kind in (True, False))
    if free_indices(x) or not free_indices(a) or x.shape != a.shape or not x.shape:
        return None
    (j, x), (k, a) = _factored(x), _factored(a)
    return join([Piece(j * j, cp.sum_squares(x)), Piece(2 * j * k, a @ x), Piece(k * k, cp.sum_squares(a))])


def positive_part_of(node: Node) -> cp.Expression | None:
    """z, if this is max(z, 0)."""
    if isinstance(node, cp.maximum) and len(node.args) == 2:
        for z, other in (node.args, node.args[::-1]):
            is_zero = not other.parameters() and np.all(constant_value(other) == 0)
            if z.variables() and z.shape == node.shape and is_zero:
                return z
    return None


def simplified(node: Node, known: Sequence[cp.Constraint] = ()) -> Node:
    """With signs and numbers taken out of squares and norms, and a number for a divisor that is `known` to be one."""
    node = with_arguments(node, [simplified(part, known) for part in node.args])
    is_square = isinstance(node, cp.quad_over_lin | cp.QuadForm)
    is_norm = isinstance(node, cp.norm1 | cp.norm_inf | cp.abs) or (isinstance(node, cp.Pnorm) and node.p >= 1)
    if not (is_square or is_norm) or not node.args[0].is_affine() or not split(node.args[0]):
        return node
    (k, z), others, divisor = _factored(node.args[0]), node.args[1:], 1.0
    if isinstance(node, cp.quad_over_lin) and (value := _fixed_value(others[0], known)) > 0:
        others, divisor = [ONE], value
    elif isinstance(node, cp.quad_over_lin) and [j for j, _ in split(others[0])] == [k * k]:
        others, divisor = [split(others[0])[0].body], k * k
    bare = node.copy([spread(z, node.args[0].shape), *others])
    return join([Piece(k * k / divisor if is_square else abs(k), bare)])


def _is_square(node: Node) -> bool:
    return isinstance(node, cp.Power) and not node.p.parameters() and node.p.value == 2


def _factored(e: cp.Expression) -> tuple[float, cp.Expression]:
    """k and e/k, where k is the number that all the terms share, or else the sign that most of them have."""
    pieces = split(e)
    size = abs(pieces[0].k) if len({abs(k) for k, _ in pieces}) == 1 else 1.0
    factor = -size if 2 * sum(k < 0 for k, _ in pieces) > len(pieces) else size
    return factor, tidy(join(Piece(k / factor, body) for k, body in pieces))


def _fixed_value(e: cp.Expression, known: Sequence[cp.Constraint]) -> float:
    """The number that one of the equalities gives this scalar, or else 0."""
    if not e.variables() or free_indices(e) or not e.is_affine():
        return 0.0
    k, body = _factored(e)
    for left, right in (each.args for each in known if isinstance(each, Equality) and not free_indices(each)):
        is_number = right.size == left.size == 1 and not right.variables() and not right.parameters()
        if is_number and are_equal(left, body):
            return k * float(np.asarray(right.value).item())
    return 0.0
