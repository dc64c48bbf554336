"""The hinge loss in conditioned units, and a proposed answer to it with its certificate."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from margins.convex.arrays import EPS, Array, Mask
from margins.convex.solving.certificate import Certificate, relative
from margins.engine.conditioned import BoxProblem, Groups
from margins.engine.ranges import high_budget
from margins.engine.spaces import Features, Space

EXACT = 1e-9  # a KKT violation that counts as none
ON_EDGE = 1e-7  # a point this close to the edge is on the margin. Both are shares of `span_of(g)`.


def span_of(g: Array) -> float:
    """How much f varies, up to 1. A weak signal moves f very little, and errors in f must be smaller still."""
    return min(1.0, float(g.max() - g.min())) or 1.0


@dataclass(frozen=True, eq=False)
class HingeProblem:
    """One of `budget` and `cost` is None. The weights s are positive, with mean 1."""

    space: Space
    y: Array
    s: Array
    tol: float
    budget: float | None = None
    cost: float | None = None

    def at_cost(self, cost: float) -> "HingeProblem":
        return replace(self, budget=None, cost=cost)

    @property
    def cap(self) -> Array:
        """The upper bounds on α, at a given cost."""
        assert self.cost is not None
        return self.cost * self.s

    def as_box(self) -> BoxProblem:
        """At a given cost, in a = αy."""
        end, groups = self.y * self.cap, Groups(np.zeros(len(self.y), dtype=np.intp), 1)
        return BoxProblem(
            self.y, np.minimum(end, 0), np.maximum(end, 0), None, groups, np.zeros(1), self.space, self.tol
        )

    @cached_property
    def slack_at_zero_w(self) -> float:
        """The total slack at w = 0: twice the weight of the smaller class."""
        return high_budget(self.y, self.s)

    @property
    def proportional_below(self) -> float:
        """Below this cost no point changes its position, and α and w are proportional to the cost."""
        return 1 / (2 * self.slack_at_zero_w * self.space.max_squared_norm)


@dataclass(frozen=True, eq=False)
class Candidate:
    """A primal and a dual answer together. The certificate is computed from these fields alone."""

    problem: HingeProblem
    method: str
    w: Array | None  # None where the features are not written out
    b: float
    slack: Array
    margin: float
    g: Array  # w·x at each point
    squared_norm: float  # ‖w‖²
    alpha: Array
    dual_g: Array  # Σαⱼyⱼ K(xⱼ, x) at each point
    dual_squared_norm: float  # αᵀQα
    polished: bool = False

    @cached_property
    def cost(self) -> float:
        """As given, or as the budget implies."""
        return float((self.alpha / self.problem.s).max()) if self.problem.cost is None else self.problem.cost

    @cached_property
    def total_slack(self) -> float:
        return float(self.problem.s @ self.slack)

    @property
    def slack_at_cap(self) -> float:
        """Σε over the points whose α is at its cap. At the optimum no other point has slack."""
        capped = self.alpha >= self.cost * self.problem.s * (1 - 1e-6)
        return float(self.problem.s[capped] @ self.slack[capped])

    @property
    def primal(self) -> float:
        return self.squared_norm / 2 + (self.problem.cost or 0) * self.total_slack

    @property
    def dual(self) -> float:
        return float(self.alpha.sum()) - self.dual_squared_norm / 2 - self.cost * (self.problem.budget or 0)

    @property
    def w_is_zero(self) -> bool:
        return not self.g.any()

    @cached_property
    def span(self) -> float:
        return span_of(self.g)

    @cached_property
    def rounding(self) -> float:
        """How far rounding can move f. Without w, it is a sum of terms as large as α."""
        if self.w is not None or self.w_is_zero:
            return 16 * EPS
        return 16 * EPS + 8 * self.problem.space.rounding_error * float(np.linalg.norm(self.alpha))

    @cached_property
    def outside(self) -> Array:
        """How far each point lies beyond its edge, in units of f."""
        return np.maximum(self.problem.y * (self.g + self.b) - 1, 0)

    @cached_property
    def _effect(self) -> float:
        """The most that a unit of α can change f."""
        return max(self.problem.space.max_squared_norm, relative(self.span, float(self.alpha.max())))

    @property
    def edge_width(self) -> float:
        """τ: a point within this of its edge is on the margin, whatever its α."""
        return max(ON_EDGE * self.span, min(self.rounding, ON_EDGE))

    @property
    def is_support(self) -> Mask:
        """The points on the margin or inside it. In a rough fit, one that has α may miss the margin a little."""
        with np.errstate(invalid="ignore"):
            return self.outside <= np.fmax(self.edge_width, self.alpha * self._effect)

    @cached_property
    def certificate(self) -> Certificate:
        problem, alpha, slack, M = self.problem, self.alpha, self.slack, self.margin
        y, space = problem.y, problem.space
        yf = y * (self.g + self.b)
        outside = self.outside
        below_cap = self.cost * problem.s - alpha
        primal, dual = self.primal, self.dual
        size, total, largest = max(abs(primal), abs(dual)), float(alpha.sum()), float(alpha.max())
        g_difference = float(np.abs(self.g - self.dual_g).max())
        shortfall = float((1 - slack - yf).max())

        residuals = {
            "stationarity": relative(g_difference, total * space.max_squared_norm),
            "balance": relative(float(y @ alpha), total),
            "dual feasibility": relative(max(0, -alpha.min(), -below_cap.min()), largest),
            "primal feasibility": max(0.0, shortfall, -float(slack.min())),
            "complementary slackness": relative(float(alpha @ outside + below_cap @ slack), max(size, total)),
        }
        if self.squared_norm > 0:
            # The gap is at least ½‖w − w*‖². With much slack ‖w‖² is a tiny part of the objective, so a gap that is
            # small next to the objective can hide a wrong M. This is the gap next to ‖w‖², less what is only rounding.
            noise = EXACT * self.span + self.rounding
            room = np.maximum(below_cap - 8 * EPS * alpha, 0)
            excess = alpha @ np.maximum(outside - noise, 0) + room @ np.maximum(slack - noise, 0)
            residuals["complementary slackness"] = max(
                residuals["complementary slackness"], float(excess) / self.squared_norm
            )
            # The text's constraints: ‖β‖ = 1 for β = Mw, and each point's distance is at least M(1 − ε).
            length = M * float(np.sqrt(self.squared_norm) if self.w is None else np.linalg.norm(self.w))
            residuals["unit norm"] = abs(length - 1)
            residuals["margin"] = max(0.0, float(((1 - slack - yf / length) / np.maximum(1, slack)).max()))
        if problem.budget is not None:
            residuals["budget"] = max(0.0, self.total_slack - problem.budget) / max(problem.budget, 1)

        # A point's violation is the smaller of its distance from the edge and the change in f if its α went to a bound.
        effect = self._effect
        with np.errstate(invalid="ignore"):
            misses = np.fmin(alpha * effect, outside) + np.fmin(np.maximum(below_cap, 0) * effect, slack)
        violation = max(float(misses.max()), g_difference - 64 * space.rounding_error * total)
        violation = max(violation - 16 * EPS, 0) / self.span
        return Certificate(relative(primal - dual, size), residuals, violation, problem.tol)

    @property
    def error(self) -> tuple[bool, float]:
        """For comparing candidates: the certified ones come first, and then the most accurate."""
        proof = self.certificate
        return not proof.ok, max(proof.gap, proof.violation, *proof.residuals.values())

    def is_better_than(self, other: "Candidate") -> bool:
        """Far from a proof the errors say little, and then a clearly lower objective decides."""
        unproved = self.problem.cost is not None and not (self.certificate.ok or other.certificate.ok)
        if unproved and abs(self.primal - other.primal) > 1e-3 * other.primal:
            return self.primal < other.primal
        return self.error < other.error

    @property
    def is_good_enough(self) -> bool:
        """Certified, within any budget and, unless a loose tolerance was asked for, exact but for rounding."""
        proof = self.certificate
        exact = proof.violation <= EXACT + self.rounding / self.span
        return proof.ok and proof.residuals.get("budget", 0) <= 1e-8 and (exact or self.problem.tol > 1e-8)


def intercept(g: Array, y: Array, s: Array) -> float:
    """The b that needs the least total slack given w; of an interval of them, the midpoint.

    Point i sits on its edge at b = yᵢ − gᵢ. The total's slope starts at minus the weight of the
    positive class and rises by sᵢ at each of these, so the minimum is a weighted quantile.
    """
    order = np.lexsort((-g, y - g))
    passed = np.cumsum(s[order])
    level, rounding = s[y > 0].sum(), 1e-12 * passed[-1]
    ends = order[np.searchsorted(passed, [level - rounding, level + rounding]).clip(max=len(y) - 1)]
    return float(y[ends].mean() - g[ends].mean())


def assess(
    problem: HingeProblem, alpha: Array, w: Array | None, method: str, g: Array | None = None, polished: bool = False
) -> Candidate:
    """Complete an answer with b, ε and M. Pass `g` only if it is K(αy) already."""
    space, a = problem.space, alpha * problem.y
    if isinstance(space, Features):
        dual_w, dual_g = space.combine(a)
        w, g = (dual_w, dual_g) if w is None else (w, space.X @ w)
        return _completed(problem, method, w, g, float(w @ w), alpha, dual_g, float(dual_w @ dual_w), polished)
    if g is None:
        g = space.combine(a)[1]
    square = space.squared_norm(a, g)
    return _completed(problem, method, None, g, square, alpha, g, square, polished)


def with_zero_w(fit: Candidate) -> Candidate:
    """The same α with w = 0 exactly, if Σαᵢyᵢxᵢ cancels and that answer is certified."""
    if np.ptp(fit.g) > min(1e3 * fit.problem.space.rounding_error, 1e-9) * fit.alpha.sum():
        return fit
    w = None if fit.w is None else np.zeros_like(fit.w)
    zero = _completed(
        fit.problem,
        fit.method,
        w,
        np.zeros_like(fit.g),
        0.0,
        fit.alpha,
        fit.dual_g,
        fit.dual_squared_norm,
        fit.polished,
    )
    no_worse = zero.primal <= fit.primal * (1 + 1e-12)
    return zero if no_worse and zero.error <= max(fit.error, (False, 1e-7)) else fit


def scaled_down(fit: Candidate, problem: HingeProblem, ratio: float) -> Candidate:
    """The answer at `ratio` times the cost of `fit`, where both costs are at most `proportional_below`."""
    w = None if fit.w is None else ratio * fit.w
    method = f"{fit.method}; solved at a larger cost, and scaled down"
    if fit.w_is_zero:
        dual = ratio * fit.alpha, ratio * fit.dual_g, ratio**2 * fit.dual_squared_norm
        return _completed(problem, method, w, fit.g, 0.0, *dual, fit.polished)
    return assess(problem, ratio * fit.alpha, w, method, ratio * fit.g, fit.polished)


def _completed(
    problem: HingeProblem,
    method: str,
    w: Array | None,
    g: Array,
    squared_norm: float,
    alpha: Array,
    dual_g: Array,
    dual_squared_norm: float,
    polished: bool,
) -> Candidate:
    b = intercept(g, problem.y, problem.s)
    slack = 1 - problem.y * (g + b)
    # A point on the margin gets ε = 0, not rounding error. The feasibility residual records the difference.
    slack[slack <= min(problem.tol / 10, EXACT) * span_of(g)] = 0
    margin = squared_norm**-0.5 if squared_norm > 0 else np.inf
    return Candidate(problem, method, w, b, slack, margin, g, squared_norm, alpha, dual_g, dual_squared_norm, polished)
