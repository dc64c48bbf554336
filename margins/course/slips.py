"""Slips of notation, after which cvxpy accepts a problem that is not the one that the student meant."""

from collections.abc import Iterable
from warnings import WarningMessage

import cvxpy as cp

from margins.convex.trees import walk
from margins.learning.formulation import Formulation


def slip_in(f: Formulation, warned: Iterable[WarningMessage]) -> str:
    """A hint, or nothing. `warned` holds the warnings given while the problem was stated.

    Either slip can be meant, so this only explains an answer that is already known to be wrong.
    """
    if any("``*``" in str(warning.message) for warning in warned):
        return "In cvxpy, * between two arrays is the matrix product. To multiply entry by entry, use cp.multiply."
    nodes = list(walk([*f.objective.args, *(side for each in f.constraints.values() for side in each.args)]))
    shapes = {node.shape for node in nodes if node.variables()}
    has_column = any(variable.shape[1:] == (1,) for variable in f.problem.variables())
    if has_column and any(len(shape) == 2 and shape[0] == shape[1] > 1 for shape in shapes):
        return (
            "A column of shape (n, 1) has met a vector of shape (n,), which makes an n × n table. "
            "Write cp.Variable(n), not cp.Variable((n, 1))."
        )
    if any(map(_crosses_column_and_vector, nodes)):
        return (
            "A column of shape (n, 1) has met a vector of shape (n,), which makes an n × n table. "
            "Keep both flat: write y, not y[:, None] or y.reshape(-1, 1)."
        )
    return ""


def _crosses_column_and_vector(node: cp.Expression) -> bool:
    shapes = {(part.args[0] if isinstance(part, cp.broadcast_to) else part).shape for part in node.args}
    return node.ndim == 2 and node.shape[0] == node.shape[1] > 1 and shapes == {(node.shape[0], 1), (node.shape[1],)}
