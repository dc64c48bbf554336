"""The certificate of a point of a box dual, together with the primal answer that it gives."""

from dataclasses import dataclass

import numpy as np

from margins.convex.arrays import EPS, Array
from margins.convex.solving.certificate import Certificate, relative
from margins.engine.candidate import EXACT, ON_EDGE
from margins.engine.conditioned import BoxProblem
from margins.engine.iterate import Iterate
from margins.engine.spaces import Features


@dataclass(frozen=True, eq=False)
class Proved:
    """In conditioned units. `residuals` holds t − g − b, with 0 for an entry that is on its edge but for rounding."""

    a: Array
    w: Array | None
    g: Array
    intercepts: Array
    residuals: Array
    squared_norm: float
    dual: float
    certificate: Certificate
    span: float
    edge_width: float

    @property
    def error(self) -> tuple[bool, float]:
        proof = self.certificate
        return not proof.ok, max(proof.gap, proof.violation, *proof.residuals.values())


def prove(point: Iterate) -> Proved:
    """If Σaₖxₖ cancels, w is 0 exactly, so long as that answer is certified."""
    problem, space, a = point.problem, point.problem.space, point.a.copy()
    dual_w, dual_g = space.combine(a) if isinstance(space, Features) else (None, point.g.copy())
    dual_square = space.squared_norm(a, dual_g) if dual_w is None else float(dual_w @ dual_w)
    found = _proved(problem, point, dual_g, dual_square)
    if a.any() and np.abs(dual_g).max() <= (1e-11 if dual_w is None else 1e-10) * np.abs(a).sum():
        zero = Iterate(problem, point.tick)
        zero.a = a
        flat = _proved(problem, zero, dual_g, 0.0)
        if flat.error <= max(found.error, (False, 1e-7)) and (
            not found.certificate.ok or np.abs(point.g).max() <= 1e3 * space.rounding_error * np.abs(a).sum()
        ):
            return flat
    return found


def _proved(problem: BoxProblem, point: Iterate, dual_g: Array, dual_square: float) -> Proved:
    a, g, w, space, groups = point.a.copy(), point.g.copy(), point.w, problem.space, problem.groups
    q = np.zeros(len(a)) if problem.q is None else problem.q
    b, span, rounding = point.intercepts(), problem.span(g), point.rounding() if g.any() else 16 * EPS
    square = (dual_square if g.any() else 0.0) if w is None else float(w @ w)
    residuals = problem.t - g - groups.spread(b)
    noise = min(problem.tol / 10, EXACT) * span + 16 * EPS * np.abs(problem.t)
    rounded = np.where((q == 0) & (np.abs(residuals) <= noise), 0.0, residuals)

    def shortfalls(r: Array) -> tuple[Array, Array]:
        """Each loss less the part of it that a accounts for, and each miss of a constraint that has no slack."""
        with np.errstate(divide="ignore", invalid="ignore"):
            best = np.where(r == 0, np.where(q > 0, 0, a), r / q).clip(problem.low, problem.high)
        is_hard = np.isinf(best)
        best = np.where(is_hard, a, best)
        return (best - a) * (r - q * (best + a) / 2), np.abs(r) * is_hard

    lost, missed = shortfalls(rounded)
    dual = float(problem.t @ a - q @ a**2 / 2) - dual_square / 2
    primal = square / 2 + float(problem.totals @ b + a @ rounded - q @ a**2 / 2 + lost.sum())
    total, size = float(np.abs(a).sum()), max(abs(primal), abs(dual))
    g_difference = float(np.abs(g - dual_g).max())
    sums = groups.sums(a) - problem.totals
    residual = {
        "stationarity": relative(g_difference, total * space.max_squared_norm),
        "balance": relative(float(np.abs(sums).max(initial=0)), total),
        "primal feasibility": float(missed.max()) / problem.unit_of_f(g),
        "complementary slackness": relative(float(lost.sum()), size),
    }
    if square > 0:
        # The gap is at least ½‖w − w*‖², so it is also compared with ‖w‖², less what is only rounding.
        slack = residuals - q * a
        beyond = np.sign(slack) * (np.abs(slack) - noise - rounding).clip(0) + q * a
        excess = float(shortfalls(beyond)[0].sum()) / square
        residual["complementary slackness"] = max(residual["complementary slackness"], excess)
    violation = max(point.violation() - 32 * EPS * float(np.abs(problem.t).max()), 0.0)
    violation = max(violation, g_difference * g.any() - 64 * space.rounding_error * total) / span
    certificate = Certificate(relative(primal - dual, size), residual, violation, problem.tol)
    edge_width = max(ON_EDGE * span, min(rounding, ON_EDGE))
    return Proved(a, w, g, b, rounded, square, dual, certificate, span, edge_width)
