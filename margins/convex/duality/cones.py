"""Each constraint's multiplier, which lies in the dual of the constraint's cone."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch

import cvxpy as cp
import numpy as np

from margins.convex.duality.linear import symmetric_part
from margins.convex.internals import Equality, Inequality
from margins.convex.notation.constraints import reads_as_at_least
from margins.convex.trees import SYMMETRIC, is_declared, spread

New = Callable[..., cp.Variable]


@dataclass(frozen=True)
class Multiplier:
    """The Lagrangian gains `sign`·⟨variable, side⟩ for each of the `variables` and its side of the constraint."""

    variables: list[cp.Variable]
    sides: list[cp.Expression]
    sign: int
    conditions: list[cp.Constraint]


@singledispatch
def multiplier(constraint: cp.Constraint, new: New) -> Multiplier:
    """`new` makes a variable with the shape of an expression, and the first free name of those that it is given."""
    raise NotImplementedError("there is no rule for this kind of constraint")


@multiplier.register(Inequality)
def _inequality(constraint: Inequality, new: New) -> Multiplier:
    small, large = constraint.args
    return _signed(large - small, -1, new) if reads_as_at_least(constraint) else _signed(small - large, 1, new)


@multiplier.register(cp.NonNeg)
@multiplier.register(cp.NonPos)
def _sign(constraint: cp.Constraint, new: New) -> Multiplier:
    return _signed(constraint.args[0], -1 if isinstance(constraint, cp.NonNeg) else 1, new)


def _signed(side: cp.Expression, sign: int, new: New) -> Multiplier:
    is_bound = all(x.shape == side.shape for x in side.variables()) and side.size > 1 and sign < 0
    price = new(side, names=("mu", "lambda", "eta") if is_bound else ("lambda", "mu", "eta"))
    return Multiplier([price], [side], sign, [price >= 0])


@multiplier.register(Equality)
@multiplier.register(cp.Zero)
def _equality(constraint: cp.Constraint, new: New) -> Multiplier:
    return Multiplier([new(constraint.expr, names=("nu", "eta", "theta"))], [constraint.expr], 1, [])


@multiplier.register(cp.PSD)
def _semidefinite(constraint: cp.PSD, new: New) -> Multiplier:
    if constraint.expr.ndim != 2:
        raise NotImplementedError("it holds several matrices. State each on its own")
    price = new(constraint.expr, names=("Lambda", "Gamma", "Omega"), symmetric=True)
    return Multiplier([price], [constraint.expr], -1, [price >> 0])


def _cone(kind: type, dual_cone: Callable[..., cp.Constraint]) -> None:
    def rule(constraint: cp.Constraint, new: New) -> Multiplier:
        prices = [
            new(side, names=[name]) for side, name in zip(constraint.args, ("tau", "zeta", "omega"), strict=False)
        ]
        return Multiplier(prices, constraint.args, -1, [dual_cone(constraint, *prices)])

    multiplier.register(kind, rule)


_cone(cp.SOC, lambda cone, t, X: cp.SOC(t, X, axis=cone.axis))
_cone(cp.ExpCone, lambda cone, x, y, z: cp.ExpCone(x - y, -x, z))
_cone(cp.PowCone3D, lambda cone, x, y, z: cp.PowCone3D(_over(x, cone.alpha), _over(y, 1 - cone.alpha), z, cone.alpha))
_cone(cp.PowConeND, lambda cone, W, z: cp.PowConeND(W / cone.alpha, z, cone.alpha, axis=cone.axis))
if hasattr(cp, "RSOC"):  # from cvxpy 1.10
    _cone(cp.RSOC, lambda cone, t, u, X: cp.RSOC(t, u, X, axis=cone.axis))


def _over(x: cp.Variable, share: cp.Expression) -> cp.Expression:
    return x / spread(share, x.shape)


def free_part(x: cp.Variable, e: cp.Expression) -> cp.Expression:
    """The part of an array that lies in the variable's own space: the symmetric, diagonal or sparse matrices."""
    if is_declared(x, *SYMMETRIC):
        return symmetric_part(e)
    if is_declared(x, "diag", "sparsity"):
        pattern = np.zeros(x.shape)
        pattern[np.diag_indices(len(pattern)) if is_declared(x, "diag") else tuple(x.sparse_idx)] = 1
        return cp.multiply(pattern, e)
    return e
