"""Meeting a budget by fits at a cost: Σε falls as the cost rises, so search for the cost at which they are equal."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from margins.engine.candidate import Candidate, HingeProblem, scaled_down
from margins.engine.polish import polish

_STEPS = 40
_STRIDE = float(np.log(10))
_NOISY = 1e-5  # with this much rounding error in f, no higher cost can be certified
_ROUGH, _FAR = 1e-2, 0.03  # the tolerance of a fit, as long as its `excess` is above the second


def search_costs(
    problem: HingeProblem, fit_at: Callable[[HingeProblem], Candidate | None], start: float, highest: float
) -> Iterator[Candidate]:
    """Ever closer answers to a budget, from the cost `start` up to at most `highest`."""
    assert problem.budget is not None
    most, budget = problem.slack_at_zero_w, problem.budget

    def level(total_slack: float) -> float:
        """Σε on a scale on which it is nearly linear in log cost."""
        share = float(np.clip(total_slack / most, 1e-14, 1 - 1e-14))
        return float(np.log(share / (1 - share)))

    low_cost, high_cost = -np.inf, np.inf  # log costs at which Σε is known to be above and below the budget
    here, slope, uncertified = float(np.log(start)), -0.5, 0
    costly, exact = problem.space.computes_rows, min(problem.tol, 1e-8)
    tol = _ROUGH if costly else exact
    last: tuple[float, float] | None = None
    for _ in range(_STEPS):
        cost = max(float(np.exp(here)), problem.proportional_below)
        fit = fit_at(replace(problem.at_cost(cost), tol=tol))
        if fit is None:
            return
        if cost == problem.proportional_below and fit.total_slack <= budget and not fit.w_is_zero:
            yield scaled_down(fit, problem, (most - budget) / (most - fit.total_slack))
        else:
            yield polish(problem, fit)
        if fit.w_is_zero:
            return

        here, excess = float(np.log(cost)), level(fit.slack_at_cap) - level(budget)
        lowest = cost == problem.proportional_below and excess < 0
        low_cost, high_cost = (here, high_cost) if excess > 0 else (low_cost, here)
        uncertified += not fit.certificate.ok
        if tol > exact and (abs(excess) < _FAR or lowest or high_cost - low_cost < _FAR):
            tol, low_cost, high_cost = (
                exact,
                low_cost - _FAR * 10,
                high_cost + _FAR * 10,
            )  # a closer fit may fall on the other side
        elif excess == 0 or high_cost - low_cost < 1e-13 or lowest:
            return
        if uncertified > (1 if excess > 0 else 3) or (excess > 0 and (cost >= highest or fit.rounding > _NOISY)):
            return

        if last is not None and here != last[0]:
            slope = (excess - last[1]) / (here - last[0])
        step = -excess / slope if slope < 0 else np.sign(excess) * _STRIDE
        if last is not None and last[1] and not np.isfinite(high_cost - low_cost) and 0.2 < excess / last[1] < 1:
            step *= 3  # Σε is flattening out, so the secant falls short
        last = here, excess
        here += float(np.clip(step, -_STRIDE, _STRIDE))
        if not low_cost < here < high_cost and np.isfinite(high_cost - low_cost):
            here = (low_cost + high_cost) / 2
