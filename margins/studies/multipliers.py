"""What an answer's multipliers say: which constraints bind, and whether α could have been different."""

from collections.abc import Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.sparse import eye_array

from margins.convex.arrays import EPS, Array, Indices, Mask
from margins.convex.duality.linear import substitute
from margins.convex.internals import Equality, Inequality
from margins.convex.notation.page import writer_after
from margins.convex.solving import backend
from margins.convex.solving.as_written import solve_as_written
from margins.convex.trees import curved_terms, evaluate
from margins.errors import SolveError
from margins.learning.dual import Dual
from margins.learning.formulation import Formulation
from margins.learning.roles import roles_of
from margins.learning.solution import Solution

_COLUMNS = {"statement": str, "entries": int, "binding": int, "least_multiplier": float, "largest_multiplier": float}
_TIGHT = 1e-6
_ROUNDING = 1e-9  # in an entry of a unit vector
_CLEAR_STEP = 0.01  # as a share of the largest α


def constraint_table(f: Formulation, solution: Solution) -> pd.DataFrame:
    """For each constraint: how many of its entries hold with equality, and the range of their multipliers."""
    writer = writer_after(f.primal if isinstance(f, Dual) else f)
    values = {x.id: solution.values[x.name()] for x in f.problem.variables()}
    rows = {}
    for key, constraint in f.constraints.items():
        found = solution.multipliers.get(key, np.nan)
        prices = np.hstack([np.ravel(part) for part in found]) if isinstance(found, list) else np.ravel(found)
        if isinstance(constraint, Inequality):
            small, large = (evaluate(side, values) for side in constraint.args)
            sizes = [np.abs(x).max() for x in (small, large, *(values[x.id] for x in constraint.variables()))]
            binds = np.ravel(large - small <= _TIGHT * max(sizes))
        else:  # a cone counts as one entry, which binds if it has a price
            is_equality = isinstance(constraint, Equality | cp.Zero)
            binds = np.full(constraint.size, True) if is_equality else np.array([np.abs(prices).max() > _TIGHT])
        rows[key] = writer.line(constraint).text, len(binds), int(binds.sum()), prices.min(), prices.max()
    return pd.DataFrame(rows.values(), pd.Index(rows, dtype=str, name="constraint"), list(_COLUMNS)).astype(_COLUMNS)


def dependent_rows(X: Array) -> Mask:
    """The rows that are combinations of the others. No other row's coefficient can change and leave the same sum."""
    U, singular, _ = np.linalg.svd(X, full_matrices=len(X) > X.shape[1])  # all of U, but no p × p matrix for a wide X
    rank = np.count_nonzero(singular > max(X.shape) * EPS * singular.max(initial=0))
    return np.linalg.norm(U[:, rank:], axis=1) > _ROUNDING


def _affine_parts(node: cp.Expression) -> list[cp.Expression]:
    if node.is_affine():
        return [node] if node.variables() else []
    return [part for argument in node.args for part in _affine_parts(argument)]


def _held_still(z: cp.Expression, known: Mapping[int, Any]) -> cp.Constraint:
    """But for rounding: the features of two equal rows can differ in a column that is all but 0."""
    value = evaluate(z, known)
    return cp.abs(z - value) <= 16 * EPS * np.abs(value).max()


def another_alpha(d: Dual, values: Mapping[str, Any], support: Indices) -> Array | None:
    """An optimal α that is clearly not this one, if one is found. Only the support vectors' can differ.

    The dual's value stays the same if every curved term keeps its argument, and the rest is no worse. That leaves
    a linear program, which is solved for the most and the least of a random combination of the αᵢ.
    """
    alpha, X = d.variables.get("alpha"), d.primal.X
    if alpha is None or X is None or not len(support) or not np.any(best := np.ravel(values["alpha"])):
        return None
    roles = roles_of(d.primal)
    if roles is not None and roles.obstacle is None:  # then every optimal α gives the same w = Σαᵢyᵢxᵢ
        support = support[dependent_rows(X[support])]
        if not len(support):
            return None
    known = {x.id: values[x.name()] for x in d.problem.variables()}
    smooth = [term for term in curved_terms([d.objective, *d.constraints.values()]) if not term.is_pwl()]
    frozen = {term.id: cp.Constant(evaluate(term, known)) for term in smooth}
    # An argument that is not affine, as in (|α| − ε)², is held still by the affine expressions in it.
    kept = [_held_still(z, known) for term in smooth for z in _affine_parts(term)]
    kept += [substitute(constraint, frozen) for constraint in d.constraints.values()]
    gain = d.lagrangian.sense * d.objective.args[0]
    kept.append(substitute(gain, frozen) >= evaluate(gain, known))

    step, size = cp.Variable(len(support), name="step"), np.abs(best).max()
    rows = eye_array(len(best), format="csc")[:, support]
    moved = {x.id: cp.Variable(x.shape, **x.attributes) for x in d.problem.variables()}
    moved[alpha.id] = cp.reshape(best + size * (rows @ step), alpha.shape, order="C")
    kept = [*(substitute(each, moved) for each in kept if each.variables()), cp.abs(step) <= 1]
    direction = np.random.default_rng(0).normal(size=len(support))
    for sign in (1, -1):
        problem = backend.Program(cp.Maximize(sign * direction @ step), kept)
        try:
            backend.run(problem, "CLARABEL")  # quick, and a loose answer can only overstate the step
            if np.abs(step.value).max() <= _CLEAR_STEP:
                continue
            found = solve_as_written(Formulation.from_problem(problem), None, None)
        except SolveError:
            return None
        if found.certificate.ok and np.abs(found.values["step"]).max() > _CLEAR_STEP:
            return best + size * (rows @ found.values["step"])
    return None
