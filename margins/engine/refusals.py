"""Why a budget has no answer, in the user's terms."""

import numpy as np

from margins.convex.arrays import Array
from margins.convex.solving.certificate import Certificate
from margins.engine.ranges import written_range
from margins.errors import BudgetError, NotSeparableError

_NEAR_HIGH = 1e-3  # in this last share of the range it is the wide margin that takes the digits, not the narrow one


def not_separable(low: float, high: float, witness: Array | None) -> NotSeparableError:
    """For a hard margin on classes that overlap. The `witness` is a point in both their hulls, if one can be shown."""
    if witness is None:
        reason = "the classes overlap even in this kernel's features"
    else:
        shown = ", ".join(f"{value:.4g}" for value in np.round(witness[:4], 14) + 0.0)
        if len(witness) > 4:
            shown += ", …"
        reason = f"the point ({shown}) lies in the convex hulls of both"
    advice = f"a budget in {written_range(low, high)}, or a cost" if low < high else "a cost"
    return NotSeparableError(
        f"No hyperplane separates the classes: {reason}. The hard margin (budget 0) has no answer. "
        f"Allow some slack, with {advice}, or try a more flexible kernel.",
        witness,
    )


def out_of_range(budget: float, low: float, high: float) -> BudgetError:
    """For a budget outside [low, high)."""
    if low >= high:
        message = (
            f"No budget has an answer here: no hyperplane needs less total slack than {high:.8g}, which is "
            'what predicting one class needs. Try class_weight="balanced", other columns, or a curved boundary.'
        )
    else:
        reason = (
            f"too large: at {high:.8g}, twice the size of the smaller class, the margin becomes infinite"
            if budget >= high
            else "too small: every hyperplane needs more total slack than that"
        )
        message = f"Budget {budget:.10g} is {reason}. Choose a budget in {written_range(low, high)}, or a cost."
    return BudgetError(message, low, high)


def beyond_precision(budget: float, low: float, high: float, closest: Certificate) -> BudgetError:
    """For a budget that has an answer in theory, which the search did not come near."""
    if high - budget < _NEAR_HIGH * (high - low):
        advice = "The margin is all but infinite there. Choose a smaller budget, or a cost."
    else:
        advice = "Choose a larger budget, a larger γ if the kernel is radial, or a cost; or scale the columns."
    return BudgetError(
        f"Budget {budget:.10g} lies in {written_range(low, high)}, but the solver cannot reach it in "
        f"double precision. The closest answer has {closest.one_line()}. {advice}",
        low,
        high,
    )
