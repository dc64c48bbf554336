"""Small rewritings that a person makes without a thought, before a problem is dualised and after.

None changes a value. They matter because the rules take an atom at a time: (‖z‖)² would get two new variables where
‖z‖² gets one, and a dual would end with ‖−2v‖²/8 where a book has ½‖v‖². Each gives None where it does not apply.
"""

from collections.abc import Sequence
from functools import partial

import cvxpy as cp

from margins.convex.duality.linear import ONE, Piece, are_equal, common_matrix, factored, join, split, varying_and_fixed
from margins.convex.internals import Equality, Hstack, Vstack
from margins.convex.loops import Index, Member, Stacked, free_indices, member
from margins.convex.trees import (
    Node,
    evaluate,
    is_euclidean_norm,
    is_fixed_zero,
    is_ones,
    is_square,
    rewrite,
    spread,
    walk,
)

# Before


def squares_summed(node: Node) -> Node | None:
    """If this is ‖z‖² in any of its three spellings: the atom that has the axis, and z."""
    if isinstance(node, cp.Sum) and is_square(node.args[0]):
        return node, node.args[0].args[0]
    if is_square(node) and is_euclidean_norm(node.args[0]):
        return node.args[0], node.args[0].args[0]
    if isinstance(node, cp.quad_over_lin) and is_ones(node.args[1]):
        return node, node.args[0]
    return None


def plainer(atom: Node) -> cp.Expression | None:
    """(‖z‖)² as one atom, not two. So too the 1-norm of a column, which cvxpy states as the largest of one number.

    log(e⁰ + eᶻ) is the logistic loss, which needs one new variable and not two.
    """
    z = atom.args[0]
    if type(atom) is cp.log_sum_exp and atom.size == 1 and isinstance(z, Hstack | Vstack) and z.size == 2:
        others = [part for part in z.args if not is_fixed_zero(part)]
        if len(z.args) == 2 and len(others) == 1:
            return cp.logistic(only_entry(others[0]))
    if z.size == 1 and isinstance(atom, cp.max | cp.min):
        return z
    if z.size == 1 and is_square(atom) and is_euclidean_norm(z):
        return cp.sum_squares(z.args[0])
    return None


def only_entry(e: cp.Expression) -> cp.Expression:
    """The one entry of an array, without the reshaping that cvxpy has put around it."""
    return only_entry(e.args[0]) if isinstance(e, cp.reshape) else spread(e, ())


def row_by_row(node: Node) -> cp.Expression | None:
    """The distances of a matrix's rows from one point, or their squares, as a loop over the rows: [‖pᵢ − x‖]ᵢ."""
    if found := squares_summed(node):
        (reduction, matrix), length = found, cp.sum_squares
    elif is_euclidean_norm(node):
        reduction, matrix, length = node, node.args[0], cp.norm
    else:
        return None
    is_by_rows = matrix.ndim == 2 and min(matrix.shape) > 1 and reduction.axis in (1, -1) and node.ndim == 1
    if not is_by_rows or free_indices(node):
        return None
    row = member(matrix, index := Index(matrix.shape[0]))
    takes_variables = any(isinstance(part, Member) and part.variables() for part in walk([row]))
    return None if takes_variables or not free_indices(row) else Stacked(length(row), index)


def multiplied_out(atom: Node) -> cp.Expression | None:
    """‖x − aᵢ‖² as ‖x‖² − 2aᵢ·x + ‖aᵢ‖², so that a loop has one square and not one for each i."""
    _, z = squares_summed(atom) or (None, None)
    if z is None or atom.shape or z.ndim != 1 or not z.is_affine():
        return None
    x, a = map(join, varying_and_fixed(z))
    if free_indices(x) or not free_indices(a) or x.shape != a.shape or not x.shape:
        return None
    (j, x), (k, a) = factored(x), factored(a)
    return join([Piece(j * j, cp.sum_squares(x)), Piece(2 * j * k, a @ x), Piece(k * k, cp.sum_squares(a))])


def positive_part_of(node: Node) -> cp.Expression | None:
    """z, if this is max(z, 0)."""
    if isinstance(node, cp.maximum) and len(node.args) == 2:
        for z, other in (node.args, node.args[::-1]):
            if z.variables() and z.shape == node.shape and is_fixed_zero(other):
                return z
    return None


# After


def simplified(root: Node, known: Sequence[cp.Constraint] = ()) -> Node:
    """The tree with signs and numbers taken out of its squares and norms: ‖−2v‖² becomes 4‖v‖².

    A divisor becomes a number if the `known` constraints say that it is one, as Σλᵢ = 1 does in ‖v‖²/Σλᵢ.
    """
    return rewrite(root, then=partial(_with_factor_outside, known=known))


def _with_factor_outside(node: Node, known: Sequence[cp.Constraint]) -> Node:
    is_quadratic = isinstance(node, cp.quad_over_lin | cp.QuadForm | cp.MatrixFrac)
    is_norm = isinstance(node, cp.norm1 | cp.norm_inf | cp.abs) or (isinstance(node, cp.Pnorm) and node.p >= 1)
    if not (is_quadratic or is_norm) or not node.args[0].is_affine():
        return node
    argument, *others = node.args
    if not split(argument):
        return spread(join([]), node.shape)
    k, z = factored(argument)
    if z.ndim == 2 and (common := common_matrix(z)):
        z = common[0] @ common[1]
    factor = k * k if is_quadratic else abs(k)
    if isinstance(node, cp.quad_over_lin):
        divisor = split(others[0])
        if (value := _fixed_value(others[0], known)) > 0:
            factor, others = factor / value, [ONE]
        elif [piece.k for piece in divisor] == [factor]:  # ‖2v‖²/(4λ)
            factor, others = 1.0, [divisor[0].body]
        elif len(divisor) > 1 and others[0].variables() and (shared := factored(others[0]))[0] > 0:  # q²/(½ + ½λ)
            factor, others = factor / shared[0], [shared[1]]
        if others[0].variables() and is_ones(z):  # 1²/(1 + λ)
            return join([Piece(factor * argument.size, spread(cp.inv_pos(others[0]), node.shape))])
    return join([Piece(factor, node.copy([spread(z, argument.shape), *others]))])


def _fixed_value(e: cp.Expression, known: Sequence[cp.Constraint]) -> float:
    """The number that one of the equalities gives this scalar, or else 0."""
    if not e.variables() or free_indices(e) or not e.is_affine():
        return 0.0
    k, body = factored(e)
    for left, right in (each.args for each in known if isinstance(each, Equality) and not free_indices(each)):
        is_number = right.size == left.size == 1 and not right.variables() and not right.parameters()
        if is_number and are_equal(left, body):
            return k * evaluate(right, {}).item()
    return 0.0
