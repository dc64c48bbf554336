"""The multiplier of an entry that stands inside an atom, such as the argument of a loss.

It is the Lagrangian's slope in that entry. To find it, the problem is compiled once more with a new variable added to
the entry. The cone program's rows stay the same, so their multipliers give the slope, and nothing is solved again.
"""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import Part, Place, Table
from margins.convex.conic.program import Compiled, Point
from margins.convex.trees import Node


def entry_multipliers(
    table: Table, entries: Indices, multipliers: Mapping[str, Any], cone_multipliers: Array | None
) -> Array | None:
    """A multiplier for each entry of the table, of which those asked for are filled in. None if one is not known."""
    found, inner = np.zeros(len(table.affine)), []
    for part in (table.parts[k] for k in np.unique(table.part_of[entries])):
        if part.place == Place.ARGUMENT:
            inner.append(part)
        elif part.key in multipliers:
            found[part.entries] = np.ravel(multipliers[part.key])
        else:
            return None
    if not inner:
        return found
    if cone_multipliers is None:
        return None
    shifts = [cp.Variable(part.shape) for part in inner]
    compiled = Compiled(_shifted(table, inner, shifts))
    if len(compiled.program.b) != len(cone_multipliers):
        return None
    slopes, unused = compiled.program.c + cone_multipliers @ compiled.program.A, np.zeros(len(cone_multipliers))
    by_variable = compiled.translate(Point(slopes, unused, unused)).primal_vars
    for part, shift in zip(inner, shifts, strict=True):
        found[part.entries] = -np.ravel(by_variable[shift.id])
    return found


def _shifted(table: Table, parts: list[Part], shifts: list[cp.Variable]) -> cp.Problem:
    added = {(id(part.owner), part.position): shift for part, shift in zip(parts, shifts, strict=True)}
    copies: dict[int, Node] = {}

    def copied(node: Node) -> Node:
        if id(node) not in copies:
            arguments = [
                copied(each) + added[id(node), k] if (id(node), k) in added else copied(each)
                for k, each in enumerate(node.args)
            ]
            is_same = all(new is old for new, old in zip(arguments, node.args, strict=True))
            copies[id(node)] = node if is_same else node.copy(arguments)
        return copies[id(node)]

    problem = table.statement.problem
    return cp.Problem(copied(problem.objective), [copied(constraint) for constraint in problem.constraints])
