"""What every kind of constraint has in common: a slack, a multiplier for that slack, and a way to be loosened.

Each constraint is read as slack(x) ≥ 0, or as slack(x) = 0, with one or more entries:

    left ≤ right, left = right      right − left
    ‖x‖ ≤ t                         t − ‖x‖
    ‖x‖² ≤ 2tu                      t + u − ‖(t − u, √2·x)‖, which is the same cone, rotated
    X ⪰ 0                           each eigenvalue of X
    y·exp(x/y) ≤ z                  z − y·exp(x/y)
    Πxᵢ^αᵢ ≥ |z|                    Πxᵢ^αᵢ − |z|

The KKT table, Slater's condition, sensitivity and the check of an answer all work from these.
"""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.internals import RSOC, Atom, Equality, Inequality, PartialProblem, SuppFuncAtom, indicator
from margins.convex.trees import Node, evaluate, walk, with_arguments

EQUALITIES = Equality | cp.Zero
INEQUALITIES = Inequality | cp.NonNeg | cp.NonPos
Values = Mapping[int, Any]  # a point: the value of each variable, by its id

# For each kind of constraint, how far each argument moves when the constraint is loosened by 1.
_LOOSENING = {
    Inequality: (0, 1),
    Equality: (0, 1),
    cp.NonNeg: (1,),
    cp.NonPos: (-1,),
    cp.Zero: (-1,),
    cp.SOC: (1, 0),
    RSOC: (0.5, 0.5, 0),
    cp.ExpCone: (-1, 1, 1),
    cp.PowCone3D: (1, 1, 0),
    cp.PowConeND: (1, 0),
}


def value_at(expression: cp.Expression, point: Values) -> Array:
    """An expression's value at a point, in the expression's own shape."""
    if not any(isinstance(node, PartialProblem | indicator | SuppFuncAtom) for node in walk([expression])):
        return evaluate(expression, point)
    # These hold a problem or a set of their own, and have a value only at the values that their variables hold.
    held = {x: x.value for x in expression.variables()}
    try:
        for x in held:
            x.save_value(point.get(x.id, np.zeros(x.shape)))
        return np.reshape(expression.value, expression.shape)
    finally:
        for x, value in held.items():
            x.save_value(value)


@np.errstate(all="ignore")
def slack_of(constraint: cp.Constraint, point: Values) -> Array:
    """How much room each entry has. It is negative where an inequality is broken."""
    first, *rest = (value_at(side, point) for side in constraint.args)
    slack: Any
    if isinstance(constraint, Inequality | Equality):
        slack = rest[0] - first
    elif isinstance(constraint, cp.NonNeg):
        slack = first
    elif isinstance(constraint, cp.NonPos | cp.Zero):
        slack = -first
    elif isinstance(constraint, cp.PSD):
        slack = np.linalg.eigvalsh(_hermitian(first))
    elif isinstance(constraint, cp.SOC):
        slack = _room_above(first, _lengths(rest[0], constraint.axis))
    elif isinstance(constraint, RSOC):
        u, x = rest
        slack = _room_above(first + u, np.hypot(np.ravel(first - u), 2**0.5 * _lengths(x, constraint.axis)))
    elif isinstance(constraint, cp.ExpCone):
        y, z = rest
        slack = np.where(y > 0, z - y * np.exp(first / y), np.min([-first, y, z], axis=0))
    elif isinstance(constraint, cp.PowCone3D):
        alpha = constraint.alpha.value.reshape(first.shape)
        slack = first.clip(0) ** alpha * rest[0].clip(0) ** (1 - alpha) - np.abs(rest[1])
    elif isinstance(constraint, cp.PowConeND):
        means = np.prod(first.clip(0) ** constraint.alpha.value.reshape(first.shape), axis=constraint.axis)
        slack = _room_above(means, np.abs(rest[0]))
    else:  # a FiniteSet, whose slack is minus the distance to the nearest member
        slack = -np.abs(first[..., None] - rest[0].ravel()).min(axis=-1)
    return np.asarray(slack)


def _lengths(vectors: Array, axis: int) -> Array:
    return np.asarray(np.linalg.norm(vectors, axis=axis if vectors.ndim > 1 else None))


def _room_above(upper: Array, lower: Array) -> Array:
    """upper − lower, where cvxpy may hold one as a number and the other as a vector of one entry."""
    return np.reshape(upper, lower.shape) - lower


def _hermitian(matrix: Array) -> Array:
    return np.asarray((matrix + np.swapaxes(matrix, -1, -2).conj()) / 2)


def violation_of(constraint: cp.Constraint, point: Values) -> float:
    """By how much the worst entry is broken; 0 if none is. An entry with no finite value is passed over."""
    slack = slack_of(constraint, point)
    violations = np.abs(slack) if isinstance(constraint, EQUALITIES) else -slack
    return float(violations[np.isfinite(violations)].max(initial=0))


def entry_multipliers_of(constraint: cp.Constraint, point: Values, multiplier: Any) -> Array:
    """The multiplier of each entry of the slack, from cvxpy's multiplier of the whole constraint.

    cvxpy's multiplier of a cone is a point of the dual cone, with a part for each argument.
    """
    if isinstance(constraint, cp.PSD):  # vᵀZv for each eigenvector v
        vectors = np.linalg.eigh(_hermitian(value_at(constraint.args[0], point)))[1]
        multiplier = np.einsum("...ik,...ij,...jk->...k", vectors.conj(), multiplier, vectors).real
    elif isinstance(constraint, cp.SOC):
        multiplier = multiplier[0]
    elif isinstance(constraint, RSOC):
        multiplier = (multiplier[0] + multiplier[1]) / 2
    elif isinstance(constraint, cp.ExpCone | cp.PowCone3D | cp.PowConeND):
        multiplier = np.abs(multiplier[-1])
    return np.asarray(multiplier)


def loosened(constraint: cp.Constraint, shift: Any) -> cp.Constraint:
    """The constraint with more room. But for the exponential and power cones, each slack gains exactly `shift`."""
    moves = [np.eye(constraint.shape[-1])] if isinstance(constraint, cp.PSD) else _LOOSENING[type(constraint)]
    sides = [side + move * shift if np.any(move) else side for side, move in zip(constraint.args, moves, strict=True)]
    return with_arguments(constraint, sides)


def largest_term(root: Node, point: Values) -> float:
    """The largest magnitude among the sides of a constraint or an objective, and the terms in them that vary.

    A violation is measured against it, since the sides themselves may have cancelled to 0.
    """
    varying = (node for node in walk(root.args) if isinstance(node, cp.Expression) and not node.is_constant())
    sizes = np.array([np.abs(value_at(term, point)).max(initial=0) for term in (*root.args, *varying)])
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def has_integers(problem: cp.Problem) -> bool:
    """cvxpy's own test misses a FiniteSet, whose integers appear only as it is compiled."""
    return bool(problem.is_mixed_integer()) or any(isinstance(each, cp.FiniteSet) for each in problem.constraints)


def is_polyhedral(constraint: cp.Constraint) -> bool:
    """Whether it compiles to linear rows alone."""
    return isinstance(constraint, EQUALITIES | INEQUALITIES) and all(side.is_pwl() for side in constraint.args)


def own_domain(node: Node) -> list[cp.Constraint]:
    """What one function asks of its arguments, as a logarithm asks for x ≥ 0."""
    if isinstance(node, PartialProblem | indicator):
        return list(node.domain)
    if not isinstance(node, Atom) or node.is_constant() or node.is_atom_affine():
        return []
    # cvxpy lists the atom's own conditions first, and then those of its arguments.
    whole = node.domain
    inherited = sum(len(argument.domain) for argument in node.args)
    return [each for each in whole[: len(whole) - inherited] if each.variables()]
