"""A budget, met by a search on the cost.

The multiplier λ of the budget is a cost: the fit at cost λ is the fit whose total slack is the budget. The total slack
falls as the cost rises, so the search is for the root of one falling function. It is the secant method on the log of
the cost, with bisection as a safeguard. Between two costs with the same positions the slack is linear in the cost, so
the polish of a fit that is near enough lands on the budget exactly.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from margins.engine import kkt
from margins.engine.box import BoxAnswer, ScaledBox

_STEPS = 40
_STRIDE = float(np.log(10))  # the longest step, since each fit starts from the one before
_NOISY = 1e-5  # with this much rounding error in f, no higher cost can be certified
_ROUGH, _FAR = 1e-2, 0.03  # the tolerance of a costly fit, and the distance in level up to which it is near
_SAME_COST = 1e-13  # log costs this close differ by rounding
_AT_BOUND = 1e-6  # an a this close to its bound, relatively, counts as on it
_LEAST_SHARE = 1e-14  # keeps the level of no slack, and of all of it, finite


def search_costs(
    problem: ScaledBox, fit_at: Callable[[ScaledBox], BoxAnswer], start: float, highest: float
) -> Iterator[BoxAnswer]:
    """Ever closer answers to a budget, from the cost `start` up to at most `highest`."""
    budget, space, n = problem.budget, problem.space, len(problem.t)
    assert budget is not None
    most = kkt.total_loss(problem, kkt.assess(problem, np.zeros(n), None, "", np.zeros(n)).residuals)  # at w = 0
    if budget >= most:
        return

    def level(slack: float) -> float:
        """The total slack, on a scale on which it is nearly linear in the log of the cost."""
        share = float(np.clip(slack / most, _LEAST_SHARE, 1 - _LEAST_SHARE))
        return float(np.log(share / (1 - share)))

    below, above = -np.inf, np.inf  # log costs that are known to be too low, and too high
    here, slope, uncertified = float(np.log(start)), -0.5, 0
    exact = min(problem.tol, kkt.DEFAULT_TOLERANCE)
    tol = _ROUGH if space.computes_rows else exact
    last: tuple[float, float] | None = None
    for _ in range(_STEPS):
        # Below `proportional_below` no row changes its position, so one fit there serves every smaller cost.
        cost = max(float(np.exp(here)), problem.proportional_below)
        at_cost = replace(problem.at_cost(cost), tol=tol)
        fit = fit_at(at_cost)
        fit = replace(fit, method=f"{fit.method}, in a search for the cost that spends the budget")
        slack, is_lowest = kkt.total_loss(problem, fit.residuals), cost == problem.proportional_below
        if is_lowest and slack <= budget and fit.g.any():
            yield kkt.scaled(problem, fit, (most - budget) / (most - slack))
        elif n <= kkt.SMALL_ROWS or budget == 0 or abs(level(slack) - level(budget)) < _FAR:
            yield kkt.polish(problem, fit, is_nearby=True)
        else:  # among many entries, some are sure to change their position on the way
            yield kkt.scaled(problem, fit, 1.0)
        if not fit.g.any():
            return

        # At the optimum only the entries at their bound have slack, so a rough fit's other slack is left out.
        is_at_bound = np.abs(fit.a) >= np.where(fit.a > 0, at_cost.high, -at_cost.low) * (1 - _AT_BOUND)
        slack = kkt.total_loss(problem, np.where(is_at_bound & (fit.a != 0), fit.residuals, 0))
        here, excess = float(np.log(cost)), level(slack) - level(budget)
        below, above = (here, above) if excess > 0 else (below, here)
        is_lowest = is_lowest and excess < 0
        uncertified += not fit.certificate.ok
        if tol > exact and (abs(excess) < _FAR or is_lowest or above - below < _FAR):
            tol, below, above = exact, below - 10 * _FAR, above + 10 * _FAR  # a closer fit may fall on the other side
        elif excess == 0 or above - below < _SAME_COST or is_lowest:
            return
        is_out_of_reach = cost >= highest or space.rounding_in_f(fit.a, fit.w) > _NOISY
        # An uncertified fit means that the digits are running out. A higher cost has fewer still, so stop sooner then.
        if uncertified > (1 if excess > 0 else 3) or (excess > 0 and is_out_of_reach):
            return

        is_bracketed = np.isfinite(above - below)
        if last is not None and here != last[0]:
            slope = (excess - last[1]) / (here - last[0])
        step = -excess / slope if slope < 0 else np.sign(excess) * _STRIDE
        if last is not None and last[1] and not is_bracketed and 0.2 < excess / last[1] < 1:
            step *= 3  # the slack is flattening out, so the secant falls short
        last = here, excess
        here += float(np.clip(step, -_STRIDE, _STRIDE))
        if is_bracketed and not below < here < above:
            here = (below + above) / 2
