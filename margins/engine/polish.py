"""From the solver's approximate answer to the exact one.

Once it is known which points lie outside, on and inside the margin, the KKT conditions are linear
equations. An interior-point answer shows those positions long before it has all its digits.
"""

import numpy as np

from margins.convex.arrays import Array, Mask
from margins.engine.candidate import Candidate, HingeProblem, assess, with_zero_w

_THOROUGH_ROWS = 300
_ROUNDS = 6  # a point put in the wrong position violates its condition, so the next round moves it


def polish(problem: HingeProblem, rough: Candidate, insist: bool = False) -> Candidate:
    """The best of `rough` and its refinements. `rough` may answer a nearby budget or cost.

    On a large problem it gives up early, unless told to `insist`. Without a Gram matrix it does not even start, since
    each round would compute the kernel's values afresh.
    """
    best = (
        rough
        if rough.problem is problem
        else assess(problem, rough.alpha, rough.w, rough.method, rough.g, rough.polished)
    )
    if not rough.alpha.any() or (problem.space.computes_rows and not insist):
        return best
    seen: set[bytes] = set()
    thorough = insist or len(problem.y) <= _THOROUGH_ROWS
    # A point may be near both its bound and the edge. Try several scales for comparing those two distances.
    for scale in np.array([1, 1e-3, 1e3, 1e-6, 1e-9] if thorough else [1]) * rough.span / rough.alpha.max():
        fit = best if seen and best.certificate.ok else rough
        alpha = fit.alpha
        for _ in range(_ROUNDS):
            free, inside = _positions(problem, fit, alpha, scale)
            if (positions := (free + 2 * inside).tobytes()) in seen:
                break
            seen.add(positions)
            alpha, w, cost = _solved_at_positions(problem, alpha, fit.cost, free, inside)
            if not (cost > 0 and np.isfinite(alpha).all() and alpha.max() > 0):
                break
            cap = np.inf if problem.budget == 0 else cost * problem.s
            fit = assess(problem, alpha.clip(0, cap), w, rough.method, polished=True)
            if (answer := fit if problem.cost is None else with_zero_w(fit)).is_good_enough:
                return answer
            best = min(fit, best, key=lambda candidate: candidate.error)
            if not thorough and fit is not best:
                break
    return best


def _positions(problem: HingeProblem, fit: Candidate, alpha: Array, scale: float) -> tuple[Mask, Mask]:
    """Which points are on the margin, with α free, and which inside it, with α at its cap."""
    past_edge = problem.y * (fit.g + fit.b) - 1
    inside = (alpha - fit.cost * problem.s) * scale > past_edge + 1e-13
    if problem.budget == 0:
        inside[:] = False
    elif problem.budget is not None and not inside.any():
        inside[np.argmax(alpha / problem.s)] = True  # a positive budget needs some point with slack
    return (alpha * scale > past_edge + 1e-13) & ~inside, inside


def _solved_at_positions(
    problem: HingeProblem, alpha: Array, cost: float, free: Mask, inside: Mask
) -> tuple[Array, Array | None, float]:
    """α, w and the cost that meet the KKT equations. Both α and w are affine in the cost."""
    y, s, space = problem.y, problem.s, problem.space
    if problem.cost is not None and inside.any():
        alpha = alpha * (problem.cost / cost)  # where α is not unique, this start keeps it within its bounds
    a0, a1 = np.where(free, alpha * y, 0), np.where(inside, s * y, 0)
    if free.any():
        project = space.margin_solver(np.flatnonzero(free))
        (a0, w0), (a1, w1) = project(a0, y[free]), project(a1, np.zeros(free.sum()))
    else:
        w0, w1 = space.combine(a0)[0], space.combine(a1)[0]

    if problem.cost is not None:
        cost = problem.cost
    elif problem.budget is not None and inside.any():
        # Σε = total_slack − cost·‖w₁‖². Where w₁ = 0, a range of costs gives this one fit.
        f0 = space.combine(a0)[1]
        f0 += (y - f0)[free].mean() if free.any() else 0
        total_slack = s[inside] @ (1 - y * f0)[inside]
        slope = a1 @ space.combine(a1)[1] if w1 is None else w1 @ w1
        if slope > (4 * space.rounding_error * (a1 @ a1) if w1 is None else 0):
            cost = float((total_slack - problem.budget) / slope)
    w = None if w0 is None or w1 is None else w0 + cost * w1
    return (a0 + cost * a1) * y, w, cost
