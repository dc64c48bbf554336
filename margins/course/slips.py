"""Slips of notation, after which cvxpy accepts a problem that is not the one that the student meant."""

from collections.abc import Iterable
from warnings import WarningMessage

from margins.convex.trees import walk
from margins.learning.formulation import Formulation


def slip_in(f: Formulation, warned: Iterable[WarningMessage]) -> str:
    """A hint, or nothing. `warned` holds the warnings given while the problem was stated.

    Either slip can be meant, so this only explains an answer that is already known to be wrong.
    """
    if any("``*``" in str(warning.message) for warning in warned):
        return "In cvxpy, * between two arrays is the matrix product. To multiply entry by entry, use cp.multiply."
    nodes = walk([*f.objective.args, *(side for each in f.constraints.values() for side in each.args)])
    shapes = {node.shape for node in nodes if node.variables()}
    has_column = any(variable.shape[1:] == (1,) for variable in f.problem.variables())
    if has_column and any(len(shape) == 2 and shape[0] == shape[1] > 1 for shape in shapes):
        return (
            "A column of shape (n, 1) has met a vector of shape (n,), which makes an n × n table. "
            "Write cp.Variable(n), not cp.Variable((n, 1))."
        )
    return ""
