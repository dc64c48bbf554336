"""The certificate of a point of a cone program, computed from the program's data."""

from dataclasses import dataclass

import numpy as np

from margins.convex.arrays import EPS, Array
from margins.convex.conic.program import ConeProgram, Point
from margins.convex.conic.sizes import Sizes, sizes_at
from margins.convex.solving.certificate import ERROR_BOUND, Certificate, relative

_ZERO = 1e-10  # a value this small, beside the terms that it is the sum of, counts as 0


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
        """The certificate's worst figure, for ranking. A violation alone leaves a point better than a wrong one."""
        proof = self.certificate
        violation = min(proof.violation, (10 * proof.tolerance) ** 0.5) ** 2
        residuals = dict(proof.residuals)
        bound = residuals.pop(ERROR_BOUND, 0.0)  # it is never near 0, so it counts only where it spoils the proof
        if bound <= proof.tolerance:
            doubt = proof.tolerance * self.is_rough_zero
        elif bound == np.inf:  # the problem's fault, and not this point's
            doubt = 2 * proof.tolerance
        else:
            doubt = min(bound, 1e3 * proof.tolerance * (1 + np.log1p(bound)))
        return float(np.nan_to_num(np.max([proof.gap, violation, doubt, *residuals.values()]), nan=np.inf))


def scale_of(primal: float, dual: float, sizes: Sizes) -> float:
    """What a difference of values is divided by: the larger value or, if both are 0, the size of their terms."""
    scale = max(abs(primal), abs(dual))
    return scale if scale > _ZERO * sizes.lagrangian else sizes.lagrangian


def assess(program: ConeProgram, point: Point, tol: float) -> Assessed:
    x, s, z, sizes = point.x, point.s, point.z, sizes_at(program, point)
    Px, slack = program.P @ x, program.b - program.A @ x
    quadratic = float(x @ Px)
    primal, dual = quadratic / 2 + float(program.c @ x), -quadratic / 2 - float(program.b @ z)

    gradient = Px + program.c + z @ program.A
    gradient_terms = program.absolute_P @ np.abs(x) + np.abs(program.c) + sizes.z @ program.absolute_A
    rounding = 8 * EPS * sizes.rows
    primal_miss = np.abs(slack - s) + program.excess(s)
    dual_miss = program.excess(z, dual=True)
    products = np.abs(np.add.reduceat(z * s, program.group_starts)).sum() if len(z) else 0.0
    # The gap is a sum of these parts. Each must be small, or two errors could cancel in it.
    parts = products + np.abs(z) @ primal_miss + np.abs(s) @ dual_miss + np.abs(x) @ np.abs(gradient)
    residuals = {
        "stationarity": _worst(gradient, gradient_terms),
        "primal feasibility": _worst(primal_miss, sizes.rows),
        "dual feasibility": _worst(dual_miss, sizes.z),
        "complementary slackness": relative(parts, scale_of(primal, dual, sizes)),
    }

    # A small gap does not prove w if its term is a tiny part of the objective, so compare with that term too.
    broken = np.where(program.rows_of("zero"), np.abs(slack), -slack)
    misses = np.abs(z) * (np.abs(slack) - rounding).clip(0) + sizes.z * (broken - rounding).clip(0)
    violation = float(misses[program.linear_rows].sum() / _smallest_term(program, x, sizes))
    violation = max(violation, residuals["stationarity"] * program.column_offset)

    primal, dual = primal + program.offset, dual + program.offset
    gap = relative(primal - dual, scale_of(primal, dual, sizes))
    return Assessed(point, sizes, primal, dual, Certificate(gap, residuals, violation, tol))


def _smallest_term(program: ConeProgram, x: Array, sizes: Sizes) -> float:
    """Of the objective's quadratic term and each variable's linear term, the least that is not 0."""
    linear = np.abs(program.c * x) * (np.abs(x) > 1e-6 * sizes.units)
    terms = np.append(np.add.reduceat(linear, program.variable_starts), x @ (program.P @ x))
    return float(terms[terms > 0].min(initial=np.inf))


def _worst(residual: Array, scale: Array) -> float:
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(residual == 0, 0, np.abs(residual) / scale).max(initial=0))
