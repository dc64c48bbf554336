"""The multiplier of an entry that stands inside an atom, such as the argument of a loss.

In Σ pos(1 − yᵢf(xᵢ)) no constraint is written, so cvxpy reports no αᵢ. But a multiplier is the Lagrangian's slope in
its entry. So a new variable u is added to the entry, and the problem is compiled once more. The cone program's rows
stay the same, and so do their multipliers z. The slope in u is then u's part of c + Aᵀz, and nothing is solved again.
"""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import CoefficientTable, Part, Place
from margins.convex.conic.program import Compiled
from margins.convex.trees import Node, rewrite, with_arguments


def entry_multipliers(
    table: CoefficientTable, entries: Indices, multipliers: Mapping[str, Any], cone_multipliers: Array | None
) -> Array | None:
    """A multiplier for each entry of the table, of which those asked for are filled in. None if one is not known."""
    found = np.zeros(len(table.affine))
    shifts: list[tuple[Part, cp.Variable]] = []
    for k in np.unique(table.part_of[entries]):
        part = table.parts[k]
        if part.place == Place.ARGUMENT:
            shifts.append((part, cp.Variable(part.shape)))
        elif part.key in multipliers:
            found[part.entries] = np.ravel(multipliers[part.key])
        else:
            return None
    if not shifts:
        return found
    if cone_multipliers is None:
        return None
    compiled = Compiled(_shifted(table.statement.problem, shifts))
    program = compiled.program
    if len(program.b) != len(cone_multipliers):
        return None
    slopes = compiled.by_variable(program.c + cone_multipliers @ program.A)
    for part, shift in shifts:
        found[part.entries] = -np.ravel(slopes[shift.id])
    return found


def _shifted(problem: cp.Problem, shifts: list[tuple[Part, cp.Variable]]) -> cp.Problem:
    """The problem with each variable added to its part, which is one argument of an atom."""
    added = {(id(part.owner), part.position): shift for part, shift in shifts}
    owners = {owner for owner, _ in added}

    def with_shifts(node: Node) -> Node | None:
        if id(node) not in owners:
            return None
        arguments = [rewrite(argument, with_shifts) for argument in node.args]
        return with_arguments(
            node, [each + added[id(node), k] if (id(node), k) in added else each for k, each in enumerate(arguments)]
        )

    return rewrite(problem, with_shifts)
