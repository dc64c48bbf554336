"""The certificate of a point (x, s, z) of a cone program, computed from the program's data.

The point is optimal if it meets the KKT conditions:

    stationarity               Px + c + Aᵀz = 0
    primal feasibility         Ax + s = b, with s in the cones
    dual feasibility           z in the dual cones
    complementary slackness    z·s = 0

A residual means nothing until it is compared with the terms that it is the sum of. There are two such comparisons.

`assess` measures each residual against the size of its neighbours: the other entries of the same variable or
constraint. That is the right measure of progress, since an entry that ought to be 0 has no terms of its own to go by.
But a row in small units could be broken outright and pass. So `verified` then measures each residual against its own
terms, and bounds the error of the value. With Slater's condition, which `interior` checks, that is the proof.
"""

from dataclasses import dataclass, replace

import numpy as np

from margins.convex.arrays import EPS, Array
from margins.convex.conic.equilibration import NO_BOUND
from margins.convex.conic.program import ConeProgram, Point, largest_in_group
from margins.convex.solving.certificate import ERROR_BOUND, Certificate, relative

_CANCELLED = 1e-10  # a value this small, beside the terms that it is the sum of, counts as 0
_ROW_ROUNDING = 8 * EPS  # of a sum of a few products
_NEGLIGIBLE = 1e-6  # a variable below this share of its natural unit has no size of its own
_OWN_FLOOR = 1e-3  # in `verified`, an entry that is next to 0 counts as this share of its natural unit
# Terms of a row that are this many times the program's largest constant only cancel one another. They must not make a
# wrong value look like rounding error.
_LARGEST_TERM = 1e3
# A value that is smaller than its own error is surely 0 if that error is the first share of its terms, which is
# rounding. Up to the second share it counts as 0, though more digits might show it to be a very small number.
_SURELY_ZERO = 1e-13
_ROUGHLY_ZERO = 1e-9


@dataclass(frozen=True, eq=False)
class Sizes:
    """The size of each variable, row and multiplier at a point. None is much below the true one, or 0 by accident.

    `lagrangian` adds up the magnitudes of the Lagrangian's terms. The same sizes serve as the units in which a badly
    scaled problem is solved again.
    """

    x: Array
    rows: Array
    z: Array
    lagrangian: float


@dataclass(frozen=True, eq=False)
class Assessed:
    """A point with the values of the primal and the dual there, and its certificate.

    `is_rough_zero` says that the value counts as 0, though more digits might show it to be a very small number.
    """

    point: Point
    sizes: Sizes
    primal: float
    dual: float
    certificate: Certificate
    is_rough_zero: bool = False

    @property
    def error(self) -> float:
        """The certificate's worst figure, by which two points are ranked."""
        proof, tol = self.certificate, self.certificate.tolerance
        residuals = dict(proof.residuals)
        # The error bound is never near 0, so it counts only where it spoils the proof. It and the violation are capped:
        # a point that fails on these alone is better than a wrong one.
        bound = residuals.pop(ERROR_BOUND, 0.0)
        if bound <= tol:
            doubt = tol if self.is_rough_zero else 0.0
        elif bound == np.inf:  # the problem's fault, and not this point's
            doubt = 2 * tol
        else:
            doubt = min(bound, 1000 * tol * (1 + np.log1p(bound)))
        violation = min(proof.violation, (10 * tol) ** 0.5) ** 2
        return float(np.nan_to_num(np.max([proof.gap, violation, doubt, *residuals.values()]), nan=np.inf))

    def with_error_bound(self, bound: float) -> "Assessed":
        residuals = self.certificate.residuals | {ERROR_BOUND: bound}
        return replace(self, certificate=replace(self.certificate, residuals=residuals))


def sizes_at(program: ConeProgram, point: Point) -> Sizes:
    """An entry takes the size of the largest in its variable or constraint, when they are compared in like units."""
    x, z, groups = np.abs(point.x), np.abs(point.z), program.group_starts
    units = np.exp(program.natural_units.columns)
    x_sizes = units * largest_in_group(x / units, program.variable_starts).clip(_NEGLIGIBLE)
    rows = program.terms(x_sizes)
    rows = np.where(program.linear_rows, rows, largest_in_group(rows, groups))  # a curved cone has one scale
    rows[rows == 0] = 1
    z_sizes = np.minimum(largest_in_group(z, groups), largest_in_group(z * rows, groups) / rows)

    # A quadratic form's own terms may cancel almost wholly, so they set the scale only if there is no other term.
    quadratic = abs(point.x @ (program.P @ point.x)) if program.c.any() else x @ (abs(program.P) @ x)
    # A norm or an eigenvalue can be 0 because its rows cancel, so there every row's terms count for the whole cone.
    terms = program.terms(x)
    terms = np.where(program.rows_of("second-order", "semidefinite"), largest_in_group(terms, groups), terms)
    largest_constant = np.abs(program.b).max(initial=0, where=program.b < NO_BOUND)
    terms = terms.clip(max=_LARGEST_TERM * largest_constant or np.inf)
    return Sizes(x_sizes, rows, z_sizes, float(np.abs(program.c) @ x + quadratic + z @ terms))


def scale_of(primal: float, dual: float, sizes: Sizes) -> float:
    """What a difference of values is divided by: the larger value or, if both are 0, the size of their terms."""
    scale = max(abs(primal), abs(dual))
    return scale if scale > _CANCELLED * sizes.lagrangian else sizes.lagrangian


def assess(program: ConeProgram, point: Point, tol: float) -> Assessed:
    """The point's values, its gap, and its four KKT residuals, each against the size of its neighbours."""
    x, s, z, sizes = point.x, point.s, point.z, sizes_at(program, point)
    quadratic = float(x @ (program.P @ x))
    primal = quadratic / 2 + float(program.c @ x)
    dual = -quadratic / 2 - float(program.b @ z)

    gradient, gradient_terms = _stationarity(program, x, z, x, sizes.z)
    primal_violation = np.abs(program.slack(x) - s) + program.excess(s)
    dual_violation = program.excess(z, dual=True)
    # P − D = z·s + z·(b − Ax − s) + x·(Px + c + Aᵀz). Each part must be small, or two errors could cancel in the gap.
    products = np.abs(np.add.reduceat(z * s, program.group_starts)).sum()
    parts_of_gap = products + np.abs(z) @ primal_violation + np.abs(s) @ dual_violation + np.abs(x) @ gradient
    residuals = {
        "stationarity": _largest_ratio(gradient, gradient_terms),
        "primal feasibility": _largest_ratio(primal_violation, sizes.rows),
        "dual feasibility": _largest_ratio(dual_violation, sizes.z),
        "complementary slackness": relative(parts_of_gap, scale_of(primal, dual, sizes)),
    }
    violation = max(_against_smallest_term(program, point, sizes), residuals["stationarity"] * program.column_offset)

    primal, dual = primal + program.offset, dual + program.offset
    gap = relative(primal - dual, scale_of(primal, dual, sizes))
    return Assessed(point, sizes, primal, dual, Certificate(gap, residuals, violation, tol))


def _stationarity(program: ConeProgram, x: Array, z: Array, x_sizes: Array, z_sizes: Array) -> tuple[Array, Array]:
    """|Px + c + Aᵀz| for each variable, and the size of its terms, |P||x| + |c| + |A|ᵀ|z|, at the given sizes."""
    gradient = program.P @ x + program.c + z @ program.A
    terms = abs(program.P) @ np.abs(x_sizes) + np.abs(program.c) + np.abs(z_sizes) @ program.absolute_A
    return np.abs(gradient), terms


def _against_smallest_term(program: ConeProgram, point: Point, sizes: Sizes) -> float:
    """What the errors in the linear rows are worth, as a share of the smallest term of the objective that is not 0.

    A small gap does not prove w if ½‖w‖² is a tiny part of the objective. The terms are the quadratic one, and each
    variable's linear one. A row's error is a slack that has a multiplier, or a violation, beyond its rounding.
    """
    x, slack, rounding = point.x, program.slack(point.x), _ROW_ROUNDING * sizes.rows
    violation = np.where(program.rows_of("zero"), np.abs(slack), -slack)
    worth = np.abs(point.z) * (np.abs(slack) - rounding).clip(0) + sizes.z * (violation - rounding).clip(0)

    is_clear = np.abs(x) > _NEGLIGIBLE * np.exp(program.natural_units.columns)
    linear = np.add.reduceat(np.abs(program.c * x) * is_clear, program.variable_starts)
    terms = np.append(linear, x @ (program.P @ x))
    return float(worth[program.linear_rows].sum() / terms[terms > 0].min(initial=np.inf))


def _largest_ratio(residuals: Array, sizes: Array) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(residuals == 0, 0, residuals / sizes).max(initial=0))


def verified(program: ConeProgram, found: Assessed) -> Assessed:
    """The same point, with a certificate that also bounds its value's error, and holds each entry to its own terms."""
    proof = found.certificate
    if proof.ok:
        own = _own_residuals(program, found.point, proof.tolerance)
        proof = replace(proof, residuals={name: max(each, own.get(name, 0)) for name, each in proof.residuals.items()})
    bound, is_rough_zero = _error_bound(program, found)
    return replace(found, certificate=proof, is_rough_zero=is_rough_zero).with_error_bound(bound)


def _error_bound(program: ConeProgram, found: Assessed) -> tuple[float, bool]:
    """A bound on the value's relative error, and whether the value is only roughly 0.

    To first order, breaking a constraint gains its multiplier times the violation. So the error is at most

        |P − D| + |z|·excess(b − Ax) + |b − Ax|·excess(z) + |x|·|Px + c + Aᵀz| + the rounding of all these,

    which is doubled, since the true multipliers are not known. A value that cannot be told from 0 has no relative
    error, so there the error is compared with the terms of the dual's value.
    """
    if not program.c.any() and not program.P.nnz:
        return 0.0, False
    x, z, slack = np.abs(found.point.x), np.abs(found.point.z), program.slack(found.point.x)
    gradient, gradient_terms = _stationarity(program, found.point.x, found.point.z, x, z)
    rounding = EPS * (z @ program.terms(x) + x @ gradient_terms + abs(program.offset))
    violations = z @ program.excess(slack) + np.abs(slack) @ program.excess(found.point.z, dual=True) + x @ gradient
    error = float(abs(found.primal - found.dual) + violations + rounding)

    if abs(found.primal) <= error:
        terms = float(np.abs(program.b) @ z) + abs(program.offset)
        if error <= _SURELY_ZERO * terms:
            return relative(error, terms), False
        terms = max(terms, np.exp(program.natural_units.objective))
        if error <= _ROUGHLY_ZERO * terms:
            return error / terms, True
    return relative(2 * error, abs(found.primal)), False


def _own_residuals(program: ConeProgram, point: Point, tol: float) -> dict[str, float]:
    """Feasibility and stationarity, with each entry against its own terms. One within the tolerance is given as 0."""
    rotated, units = program.rotated.program, program.natural_units
    x, z = point.x, point.z @ program.rotated.back
    x_sizes = _floored(x, units.columns)
    z_sizes = _floored(z, units.objective - units.common - units.stretch)

    def least_move(vector: Array, sizes: Array, dual: bool) -> float:
        """By what share of their sizes the entries must move to reach the cones, to a power of 10."""
        shares = tol * 10.0 ** np.arange(7)
        share = next((by for by in shares[shares < 1] if program.in_cones(vector, sizes, by, dual).all()), 1.0)
        return 0.0 if share == tol else float(share)

    gradient, own_terms = _stationarity(rotated, x, z, x, z)
    _, floored_terms = _stationarity(rotated, x, z, x_sizes, z_sizes)
    # A cost that nothing balances is never negligible: it is earned again with every unit of its variable.
    stationarity = _largest_ratio(gradient, np.where(program.c == 0, floored_terms, own_terms))

    # With w = u − v, a solver can let u and v grow together. Then u − v ≥ 1 may be broken outright, and yet by only a
    # tiny share of its terms. So very large terms count only as far as they do not cancel, and must leave it digits.
    slack, terms = rotated.slack(x), rotated.terms(x_sizes)
    usual_terms = rotated.terms(x_sizes.clip(max=_LARGEST_TERM * np.exp(units.columns)))
    row_sizes = np.maximum(usual_terms, np.abs(slack))
    rounding = _largest_ratio(EPS * terms, row_sizes)
    return {
        "stationarity": stationarity if stationarity > tol else 0.0,
        "primal feasibility": max(least_move(slack, row_sizes, dual=False), rounding if rounding > tol else 0.0),
        "dual feasibility": least_move(z, z_sizes, dual=True),
    }


def _floored(values: Array, log_units: Array) -> Array:
    """Magnitudes, with a floor for those that are next to 0. If all are below their units, so is the floor."""
    units = np.exp(log_units)
    reach = min(1, (np.abs(values) / units).max(initial=0))
    return np.asarray(np.abs(values) + _OWN_FLOOR * reach * units)
