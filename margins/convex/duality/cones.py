"""Each constraint's multiplier, which lies in the dual of the constraint's cone.

A constraint says that some expression z lies in a cone K. The dual cone K* holds the λ with ⟨λ, z⟩ ≥ 0 on all of K.
So at a feasible point the term −⟨λ, z⟩ can only lower the Lagrangian, which is what makes the dual a bound.

    z ≥ 0      λ ≥ 0          ‖x‖ ≤ t           ‖ζ‖ ≤ τ
    z = 0      ν is free      y·exp(x/y) ≤ z    −τ·exp(ζ/τ − 1) ≤ ω
    Z ⪰ 0      Λ ⪰ 0          xᵃy¹⁻ᵃ ≥ |z|      (τ/a)ᵃ(ζ/(1 − a))¹⁻ᵃ ≥ |ω|
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import singledispatch

import cvxpy as cp
import numpy as np

from margins.convex.duality.linear import symmetric_part
from margins.convex.internals import Equality, Inequality
from margins.convex.notation.constraints import reads_as_at_least
from margins.convex.trees import SYMMETRIC, is_declared, spread

# new(z) makes a dual variable with the shape of z. It takes a `shape` too, `names` to choose from, and `symmetric`.
New = Callable[..., cp.Variable]


@dataclass(frozen=True)
class Multiplier:
    """A constraint's multiplier: the `pairs` have a variable for each of the constraint's sides.

    The Lagrangian gains `sign`·⟨variable, side⟩ for each pair, and the `conditions` keep the variables in the dual
    cone. For x ≥ 1 there is one variable μ, the side is x − 1, the sign is −1, and the condition is μ ≥ 0.
    """

    pairs: list[tuple[cp.Variable, cp.Expression]]
    sign: int
    conditions: list[cp.Constraint]


@singledispatch
def multiplier(constraint: cp.Constraint, new: New) -> Multiplier:
    """The multiplier of a constraint. Each kind of constraint registers a rule."""
    raise NotImplementedError("there is no rule for this kind of constraint")


@multiplier.register(Inequality | cp.NonNeg | cp.NonPos)
def _inequality(constraint: cp.Constraint, new: New) -> Multiplier:
    """The side is taken as it is printed, so that a ≥ b gives −λ(a − b) and a ≤ b gives +λ(a − b).

    A lower bound on a vector, such as ξ ≥ 0, has μ by custom, and any other inequality has λ.
    """
    if isinstance(constraint, Inequality) and reads_as_at_least(constraint):
        small, large = constraint.args
        side, sign = large - small, -1
    else:
        side, sign = constraint.expr, -1 if isinstance(constraint, cp.NonNeg) else 1
    is_bound = all(x.shape == side.shape for x in side.variables()) and side.size > 1 and sign < 0
    u = new(side, names=("mu", "lambda", "eta") if is_bound else ("lambda", "mu", "eta"))
    return Multiplier([(u, side)], sign, [u >= 0])


@multiplier.register(Equality | cp.Zero)
def _equality(constraint: cp.Constraint, new: New) -> Multiplier:
    return Multiplier([(new(constraint.expr, names=("nu", "eta", "theta")), constraint.expr)], 1, [])


@multiplier.register(cp.PSD)
def _semidefinite(constraint: cp.PSD, new: New) -> Multiplier:
    if constraint.expr.ndim != 2:
        raise NotImplementedError("it holds several matrices. State each on its own")
    U = new(constraint.expr, names=("Lambda", "Gamma", "Omega"), symmetric=True)
    return Multiplier([(U, constraint.expr)], -1, [U >> 0])


def _cone(kind: type, dual_cone: Callable[..., cp.Constraint]) -> None:
    """Register a cone of several arguments. `dual_cone` is given the constraint, and a multiplier for each argument."""

    @multiplier.register(kind)
    def rule(cone: cp.Constraint, new: New) -> Multiplier:
        variables = [new(side, names=[name]) for side, name in zip(cone.args, ("tau", "zeta", "omega"), strict=False)]
        return Multiplier(list(zip(variables, cone.args, strict=True)), -1, [dual_cone(cone, *variables)])


def _dual_power_cone(cone: cp.PowCone3D, x: cp.Variable, y: cp.Variable, z: cp.Variable) -> cp.Constraint:
    return cp.PowCone3D(x / spread(cone.alpha, x.shape), y / spread(1 - cone.alpha, y.shape), z, cone.alpha)


_cone(cp.SOC, lambda cone, t, X: cp.SOC(t, X, axis=cone.axis))
_cone(cp.ExpCone, lambda cone, x, y, z: cp.ExpCone(x - y, -x, z))
_cone(cp.PowCone3D, _dual_power_cone)
_cone(cp.PowConeND, lambda cone, W, z: cp.PowConeND(W / cone.alpha, z, cone.alpha, axis=cone.axis))
if hasattr(cp, "RSOC"):  # from cvxpy 1.10
    _cone(cp.RSOC, lambda cone, t, u, X: cp.RSOC(t, u, X, axis=cone.axis))


def free_part(x: cp.Variable, e: cp.Expression) -> cp.Expression:
    """The projection of e on the variable's own space: the symmetric, diagonal or sparse matrices.

    A symmetric X cannot move in any other direction, so only the symmetric part of its slope has to be 0.
    """
    if is_declared(x, *SYMMETRIC):
        return symmetric_part(e)
    if is_declared(x, "diag", "sparsity"):
        pattern = np.zeros(x.shape)
        pattern[np.diag_indices(len(pattern)) if is_declared(x, "diag") else tuple(x.sparse_idx)] = 1
        return cp.multiply(pattern, e)
    return e
