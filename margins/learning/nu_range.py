"""The values of ν that have an answer. Beyond them the edge is rewarded more than its slack can cost."""

from collections.abc import Callable

from margins.convex.arrays import is_number
from margins.errors import ImpossibleParameterError
from margins.learning.model import Params
from margins.learning.reading import Reading


def require_possible_nu(reading: Reading, params: Params, restate: Callable[[Params], Reading | None]) -> None:
    """The name nu only proposes. The range is given if the model, stated at its end and past it, bears that out."""

    def share(found: Reading | None) -> float:
        return 1.0 if found is None or found.dual is None else found.dual.box.largest_share()

    nu = params.get("nu")
    if not is_number(nu) or share(reading) >= 1:
        return
    high = 2 * share(restate({**params, "nu": 2.0}))
    if 0 < high < 2 and share(restate({**params, "nu": high})) >= 1 > share(
        restate({**params, "nu": high * (1 + 1e-9)})
    ):
        why = ", twice the share of the smaller class" * reading.task.has_classes
        raise ImpossibleParameterError(
            f"ν = {nu:g} has no answer: the problem is unbounded. Choose nu in (0, {int(high * 1e8) / 1e8:.8g}]{why}."
        )
