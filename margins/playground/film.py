"""The exact path that the page plays."""

from dataclasses import dataclass

import numpy as np

from margins.errors import BudgetError, UnavailableError
from margins.estimators.specification import SETTINGS
from margins.playground.fits import Fitted, read_fit
from margins.playground.offer import Json
from margins.playground.state import State
from margins.studies.exact_path import ExactPath, exact_path

_SHORT_OF_INFINITE = 0.985  # of the way up the budget's range, at whose end the margin is infinite


@dataclass(frozen=True, eq=False)
class Film:
    """The path of a state along its parameter `name`, and the part of it that is worth playing."""

    state: State
    name: str
    path: ExactPath
    low: float
    high: float

    def describe(self) -> Json:
        breakpoints = np.unique(self.path.breakpoints[self.name].to_numpy(dtype=float))
        shown = breakpoints[(self.low < breakpoints) & (breakpoints < self.high)]
        return {"ends": {"low": self.low, "high": self.high}, "breakpoints": shown.tolist()}

    def fit_at(self, state: State) -> Fitted | None:
        """The fit of a state that differs from this film's only in the parameter; None for any other."""
        if not self.state.differs_only_in(self.name, state) or not self.low <= state.values[self.name] <= self.high:
            return None
        return read_fit(state, self.path.at(**{self.name: state.values[self.name]}))


def film_of(state: State, name: str) -> Film | None:
    """None if the model has no exact path. The page then asks for a new fit at each step."""
    if name not in SETTINGS or name not in state.values or state.choice.task != "classification":
        return None
    track = state.choice.sliders[name]
    costs = (track.low, track.high) if name == "cost" else None
    try:
        path = exact_path(state.estimator(), *state.data, cost=costs)
    except UnavailableError:
        return None
    low, high = path.budgets
    if low >= high:
        raise BudgetError("The optimum is w = 0 all along the path.", low, high)
    if name == "budget":
        return Film(state, name, path, low, low + _SHORT_OF_INFINITE * (high - low))
    # Past the last breakpoint, little or nothing moves.
    low, high = path.costs
    return Film(
        state, name, path, low, min(high, 3 * path.breakpoints["cost"].max()) if len(path.breakpoints) else high
    )
