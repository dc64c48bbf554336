"""What a model's variables mean: the names that make a problem a classifier, and where its margin constraints are."""

from collections import Counter
from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from cvxpy.constraints import Equality, Inequality

from margins.convex.arrays import listed
from margins.convex.probing import evaluate, ratio
from margins.convex.statement import Statement
from margins.errors import UnavailableError
from margins.learning.scores import Scores, dual_factors, random_directions

NAMES = """\
  the model's variables are named    f(x), with the margin's edges at ±1
  w, and perhaps b                   b + w·x
  those, and rho or M                (b + w·x)/ρ, or over M
  beta, M, and perhaps beta0         (β₀ + β·x)/M
  alpha, with K as first argument    b + Σ αᵢyᵢK(x, xᵢ)
  anything else                      give ConvexClassifier decide=, a function decide(X, **values)
Name a variable where you make it: cp.Variable(X.shape[1], name="w")."""


@dataclass(frozen=True, eq=False)
class Primal:
    """f(x) = (`intercept` + `normal`·x) / `unit`. `slack` is the model's own, in the same unit."""

    normal: cp.Variable
    intercept: cp.Variable | None
    unit: cp.Variable | None
    slack: cp.Variable | None


@dataclass(frozen=True, eq=False)
class Dual:
    """f(x) = b + Σ αᵢyᵢK(x, xᵢ), where b is the multiplier of Σαᵢyᵢ = 0, or 0 if there is no such constraint.

    The objective may have its `linear` and `quadratic` terms multiplied by other factors than 1, which rescale α and b.
    """

    alpha: cp.Variable
    linear: float
    quadratic: float


def meaning_of(f: Statement) -> Primal | Dual:
    """The row of the table that the problem fits, or an UnavailableError that says why it fits none.

    A variable that came with `subject_to` has no part in this, whatever its name.
    """
    own = [f.objective, *(constraint for key, constraint in f.constraints.items() if key not in f.added)]
    variables = {variable.id: variable for root in own for variable in root.variables()}.values()
    named = {variable.name(): variable for variable in variables}
    if "beta" in named and "M" in named:
        normal, intercept, unit = "beta", "beta0", "M"
    elif "w" in named:
        normal, intercept, unit = "w", "b", "rho"
    elif "alpha" in named and f.K is not None and f.y is not None and named["alpha"].shape == (len(f.K),):
        return _dual_meaning(f, named["alpha"])
    else:
        raise _no_meaning(f"Its variables are named {listed(named, 8)}.")

    counts = Counter(variable.name() for variable in variables)
    if repeated := [name for name in (normal, intercept, unit) if counts[name] > 1]:
        raise _no_meaning(f"More than one of its variables is named {listed(repeated)}.")
    shape = named[normal].shape
    if len(shape) != 1 or (f.X is not None and shape != f.X.shape[1:]):
        raise _no_meaning(f"Its {normal} has the shape {shape}, and should be a flat vector with an entry per column.")
    if many := [name for name in (intercept, unit) if name in named and named[name].size != 1]:
        raise _no_meaning(f"Its {many[0]} should be one number, but has the shape {named[many[0]].shape}.")
    rows = None if f.y is None else f.y.shape
    slacks = [named[name] for name in ("epsilon", "xi") if name in named and named[name].shape == rows]
    if f.X is not None:
        scores = Scores(own, named[normal], f.X)
        if unit not in named and "M" in named and named["M"].size == 1 and scores.has_in_rows(named["M"]):
            unit = "M"
        if (fault := scores.fault(named.get(intercept), named.get(unit), intercept)) is not None:
            raise _no_meaning(fault)
    return Primal(named[normal], named.get(intercept), named.get(unit), slacks[0] if slacks else None)


def _dual_meaning(f: Statement, alpha: cp.Variable) -> Dual:
    assert f.K is not None and f.y is not None
    linear, quadratic = dual_factors(f.objective, alpha, f.K, f.y)
    meaning = Dual(alpha, linear, quadratic)
    equalities = [key for key, each in f.constraints.items() if isinstance(each, Equality) and key not in f.added]
    if min(linear, quadratic) <= 0:
        finding = "its objective is not built on Σαᵢ − ½ΣΣαᵢαⱼyᵢyⱼKᵢⱼ"
    elif set(equalities) - balance_constraints(f, meaning).keys():
        finding = "it has an equality other than Σαᵢyᵢ = 0, so b is not that one's multiplier"
    else:
        return meaning
    raise _no_meaning(
        f"Its alpha is not that of kernel_dual: {finding}. Give decide=. In a model on K it gets the kernel's values "
        "at the training rows, as in decide=lambda K, alpha, b: K @ alpha + b."
    )


def _no_meaning(finding: str) -> UnavailableError:
    return UnavailableError(f"This model's variables define no decision function f. {finding}\n{NAMES}")


def margin_constraints(f: Statement, meaning: Primal) -> dict[str, float]:
    """The constraints that hold each row's y·f up, each with the factor by which it multiplies y·(b + w·x)."""
    assert f.X is not None and f.y is not None
    w, factors = random_directions(f.X, 1)[0], {}
    for key, constraint in f.constraints.items():
        if isinstance(constraint, Inequality | Equality) and constraint.shape == f.y.shape:
            # The difference leaves out any term that is even in w, such as a robust model's ‖w‖.
            below, above = (evaluate(constraint.expr, {meaning.normal.id: sign * w}) for sign in (-1, 1))
            factor = ratio((below - above) / 2, f.y * (f.X @ w))
            if factor > 0 or (factor < 0 and isinstance(constraint, Equality)):
                factors[key] = factor
    return factors


def balance_constraints(f: Statement, meaning: Dual) -> dict[str, float]:
    """The constraints Σαᵢyᵢ = 0, each with the factor by which it multiplies that sum."""
    assert f.y is not None
    probes, factors = np.random.default_rng(0).normal(size=(3, len(f.y))), {}
    for key, constraint in f.constraints.items():
        if isinstance(constraint, Equality) and constraint.size == 1:
            sums = np.ravel([evaluate(constraint.expr, {meaning.alpha.id: alpha}) for alpha in probes])
            if factor := ratio(sums, probes @ f.y):
                factors[key] = factor
    return factors
