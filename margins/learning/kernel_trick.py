"""Whether a model can take a kernel: it can if w enters only through Xw and ‖w‖₂.

Such a model does not change when the features are rotated, so it sees only their inner products. Any features with
the kernel's Gram matrix then give the same fit.
"""

import cvxpy as cp
import numpy as np
from cvxpy.atoms.affine.binary_operators import MulExpression
from cvxpy.atoms.affine.sum import Sum
from cvxpy.atoms.quad_over_lin import quad_over_lin

from margins.convex.arrays import Array
from margins.convex.statement import Statement
from margins.convex.trees import (
    Node,
    constant_value,
    declared_attributes,
    is_euclidean_norm,
    matrix_times,
    multiple_of_identity,
    walk,
)


def obstacle(f: Statement) -> Node | None:
    """The term through which w (or β) enters otherwise, if there is one.

    It is w itself if that has an attribute such as nonneg. A problem that has no w has no obstacle.
    """
    return _obstacle(f, by_rows=True)


def obstacle_under_rotation(f: Statement, rotated: Statement, rotation: Array) -> Node | None:
    """The same, given the model stated again on `reflect(X, rotation)`.

    That shows which of its arrays come from X, so that a term such as the class means times w is allowed too.
    """
    if (found := _obstacle(f, by_rows=False)) is not None:
        return found
    w = normal_of(f)
    for node, twin in zip(walk(_roots(f)), walk(_roots(rotated)), strict=False):
        if isinstance(node, cp.Expression) and node.is_constant():
            continue
        for ours, theirs in zip(node.args, twin.args, strict=False):
            value, other = constant_value(ours), constant_value(theirs)
            if value is not None and w is not None and (matrix := matrix_times(node, w)) is not None:
                value = reflect(matrix, rotation) if ours is node.args[0] else reflect(matrix, rotation).T
            if value is not None and not (other is not None and _close(value, other)):
                return node
    return None


def reflect(X: Array, normal: Array) -> Array:
    """The rows reflected in a plane through the origin, which keeps every inner product."""
    return X - 2 * np.multiply.outer(X @ normal, normal) / (normal @ normal)


def _roots(f: Statement) -> list[Node]:
    return [f.objective, *f.constraints.values()]


def normal_of(f: Statement) -> cp.Variable | None:
    named = f.variables
    return named.get("beta") if "M" in named and "beta" in named else named.get("w", named.get("beta"))


def _obstacle(f: Statement, by_rows: bool) -> Node | None:
    w = normal_of(f)
    if w is None:
        return None
    if declared_attributes(w):
        return w
    for node in walk(_roots(f)):
        for argument in node.args:
            if _is_square_of(argument, w) and not isinstance(node, Sum):
                return node
            if argument is w and not _is_length(node, w):
                matrix = matrix_times(node, w) if type(node) is MulExpression else None
                if matrix is None or (by_rows and not _made_of_rows(np.atleast_2d(matrix), f.X)):
                    return node
    return None


def _is_square_of(node: Node, w: cp.Variable) -> bool:
    return isinstance(node, cp.Power) and node.args[0] is w and node.p.value == 2


def _is_length(node: Node, w: cp.Variable) -> bool:
    if isinstance(node, cp.SOC):
        return node.args[1] is w
    if isinstance(node, cp.QuadForm):
        return multiple_of_identity(node.args[1]) > 0
    return isinstance(node, quad_over_lin) or is_euclidean_norm(node) or _is_square_of(node, w)


def _made_of_rows(matrix: Array, X: Array | None) -> bool:
    """Whether each row of the matrix is a row of X, perhaps with its sign changed."""
    if X is None:
        return False
    rows = {row.tobytes() for sign in (1, -1) for row in sign * X + 0.0}  # adding 0 makes −0 into 0
    return all(row.tobytes() in rows for row in matrix + 0.0)


def _close(a: Array, b: Array) -> bool:
    return a.shape == b.shape and bool(np.abs(a - b).max(initial=0) <= 1e-9 * np.abs(a).max(initial=0))
