"""For each kind of constraint: its slack at a point, the price of that slack, and how to loosen it."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.internals import Atom, Equality, Inequality, PartialProblem, indicator
from margins.convex.trees import Node, evaluate, walk

EQUALITIES = Equality | cp.Zero
INEQUALITIES = Inequality | cp.NonNeg | cp.NonPos


def slack_of(constraint: cp.Constraint, values: Mapping[int, Any]) -> Array:
    """How much room each entry has; it is negative where an inequality is broken. Of an equality, right − left.

    A cone is one entry, and a semidefinite constraint has one for each eigenvalue. It is NaN for other kinds.
    """
    sides = [evaluate(side, values) for side in constraint.args]
    with np.errstate(all="ignore"):
        if isinstance(constraint, Inequality | Equality):
            return np.asarray(sides[1] - sides[0])
        if isinstance(constraint, cp.NonNeg | cp.NonPos | cp.Zero):
            return sides[0] if isinstance(constraint, cp.NonNeg) else -sides[0]
        if isinstance(constraint, cp.PSD):
            return np.asarray(np.linalg.eigvalsh(_hermitian(sides[0])))
        if isinstance(constraint, cp.SOC):
            lengths = np.linalg.norm(np.atleast_1d(sides[1]), axis=constraint.axis if sides[1].ndim > 1 else None)
            return np.asarray(sides[0].reshape(np.shape(lengths)) - lengths)
        if isinstance(constraint, cp.ExpCone):
            x, y, z = sides
            return np.where(y > 0, z - y * np.exp(x / y), np.min([-x, y, z], axis=0))
        if isinstance(constraint, cp.PowCone3D):
            share = constraint.alpha.value.reshape(sides[0].shape)
            return np.asarray(sides[0].clip(0) ** share * sides[1].clip(0) ** (1 - share) - np.abs(sides[2]))
        if isinstance(constraint, cp.PowConeND):
            means = np.prod(sides[0].clip(0) ** constraint.alpha.value.reshape(sides[0].shape), axis=constraint.axis)
            return np.asarray(means - np.abs(sides[1]).reshape(np.shape(means)))
    return np.full(sides[0].shape, np.nan)


def price_of(constraint: cp.Constraint, values: Mapping[int, Any], multiplier: Any) -> Array:
    """The multiplier of each entry of `slack_of`, from cvxpy's multiplier of the whole constraint."""
    if isinstance(constraint, cp.PSD):
        axes = np.linalg.eigh(_hermitian(evaluate(constraint.args[0], values)))[1]
        return np.asarray(np.einsum("...ik,...ij,...jk->...k", axes.conj(), multiplier, axes).real)
    if isinstance(constraint, cp.SOC | cp.ExpCone):
        return np.asarray(multiplier[0 if isinstance(constraint, cp.SOC) else 2])
    return np.asarray(np.abs(multiplier[-1]) if isinstance(constraint, cp.PowCone3D | cp.PowConeND) else multiplier)


def loosened(constraint: cp.Constraint, shift: Any) -> cp.Constraint:
    """The constraint with more room. For an inequality, an equality, a norm or a matrix, each slack gains `shift`."""
    first, *rest = constraint.args
    if isinstance(constraint, Inequality | Equality):
        return type(constraint)(first, rest[0] + shift)
    if isinstance(constraint, cp.NonNeg | cp.NonPos | cp.Zero):
        return type(constraint)(first + shift if isinstance(constraint, cp.NonNeg) else first - shift)
    if isinstance(constraint, cp.PSD):
        return cp.PSD(first + shift * np.eye(first.shape[-1]))
    if isinstance(constraint, cp.SOC):
        return cp.SOC(first + shift, rest[0], constraint.axis)
    if isinstance(constraint, cp.ExpCone):
        return cp.ExpCone(first - shift, rest[0] + shift, rest[1] + shift)
    if isinstance(constraint, cp.PowCone3D):
        return cp.PowCone3D(first + shift, rest[0] + shift, rest[1], constraint.alpha)
    if isinstance(constraint, cp.PowConeND):
        return cp.PowConeND(first + shift, rest[0], constraint.alpha, constraint.axis)
    raise NotImplementedError(f"a constraint of the kind {type(constraint).__name__} cannot be loosened")


def has_integers(problem: cp.Problem) -> bool:
    """cvxpy's own test misses a FiniteSet, whose integers appear only as it is compiled."""
    return bool(problem.is_mixed_integer()) or any(isinstance(each, cp.FiniteSet) for each in problem.constraints)


def is_polyhedral(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, EQUALITIES | INEQUALITIES) and all(side.is_pwl() for side in constraint.args)


def own_domain(node: Node) -> list[cp.Constraint]:
    """What one function asks of its arguments, as a logarithm asks for x ≥ 0."""
    if isinstance(node, PartialProblem | indicator):
        return list(node.domain)
    if not isinstance(node, Atom) or node.is_constant() or node.is_atom_affine():
        return []
    whole = node.domain
    return [each for each in whole[: len(whole) - sum(len(part.domain) for part in node.args)] if each.variables()]


def largest_term(root: Node, values: Mapping[int, Any]) -> float:
    """The largest magnitude among its sides and the terms in them, which sets the size of its rounding error."""
    terms = [*root.args, *(node for node in walk(root.args) if not node.is_constant())]
    sizes = np.array([np.abs(evaluate(term, values)).max(initial=0) for term in terms])
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def _hermitian(matrix: Array) -> Array:
    return np.asarray((matrix + np.swapaxes(matrix, -1, -2).conj()) / 2)
