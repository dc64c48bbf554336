"""Meeting a budget by fits at a cost: Σε falls as the cost rises, so search for the cost that spends it."""

from collections.abc import Callable, Iterator

import numpy as np

from margins.solving.candidate import Candidate, Task, shrunk

_STEPS = 50
_STRIDE = np.log(10)


def search_costs(
    task: Task,
    fit_at: Callable[[Task], Candidate | None],
    for_budget: Callable[[Task, Candidate], Candidate],
) -> Iterator[Candidate]:
    """Ever closer answers to a budget that lies in its range."""
    assert task.budget is not None
    most, budget = task.most_slack, task.budget

    def level(spent: float) -> float:
        """Σε on a scale on which it is nearly linear in log cost."""
        share = float(np.clip(spent / most, 1e-14, 1 - 1e-14))
        return float(np.log(share / (1 - share)))

    cheap, dear = -np.inf, np.inf  # log costs known to overspend and to underspend
    here, last = 0.0, None
    for _ in range(_STEPS):
        cost = max(float(np.exp(here)), task.floor)
        fit = fit_at(task.at_cost(cost))
        if fit is None or fit.flat:
            return
        if cost == task.floor and fit.spent <= budget:
            yield shrunk(fit, task, (most - budget) / (most - fit.spent))
            return
        yield for_budget(task, fit)

        here, excess = float(np.log(cost)), level(fit.spent) - level(budget)
        cheap, dear = (here, dear) if fit.spent > budget else (cheap, here)
        lost = fit.spent > budget and fit.certificate.violation > max(1e-3, task.tol**0.5)
        if lost or dear - cheap < 1e-13 or cost > 1e18:
            return
        slope = -0.5 if last is None or last[0] == here else (excess - last[1]) / (here - last[0])
        step = -excess / slope if slope < 0 else np.sign(excess) * _STRIDE
        last = here, excess
        here += float(np.clip(step, -_STRIDE, _STRIDE))
        if not cheap < here < dear:
            here = (
                (cheap + dear) / 2
                if np.isfinite(dear - cheap)
                else last[0] + _STRIDE * (-1) ** (dear < np.inf)
            )
