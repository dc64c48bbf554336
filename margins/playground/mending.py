"""A setting that has an answer, for a model or a sample that has just been chosen."""

from collections.abc import Iterator
from contextlib import suppress

from margins.errors import SolveError
from margins.playground.fits import fit_state
from margins.playground.offer import Json, Offer
from margins.playground.state import read_state

_NOT_THE_SETTING = ("one_class", "no_points", "model", "limit")


def mended(offer: Offer, given: Json, reason: Json) -> Json | None:
    """The state with one change that gives it a boundary, or None if none is found. `reason` is why it has none."""
    for changes in [] if reason["kind"] in _NOT_THE_SETTING else _changes(offer, given, reason):
        with suppress(ValueError, SolveError):
            if not fit_state(read_state(offer, given | changes)).is_flat:
                return given | changes
    return None


def _changes(offer: Offer, given: Json, reason: Json) -> Iterator[Json]:
    state = read_state(offer, given)
    if reason["kind"] == "kernel":
        yield {"kernel": "linear"}
        return
    if reason["kind"] == "no_region":
        yield {"kernel": "radial"}
    for name, value in state.values.items():
        slider = state.choice.sliders[name]
        if name == "budget":
            values = [reason["suggestion"]] if reason.get("suggestion") is not None else []
        elif name == "cost":  # a higher cost makes w worth its price
            values = [cost for cost in (1.0, 10.0, 100.0) if cost > value or reason["kind"] != "flat"]
        elif name == "nu":  # too small a ν gives w = 0, and too large a one no answer
            values = [0.5, 0.8, 0.25, 0.1, 0.01]
        else:
            values = [slider.value]
        yield from ({"params": given["params"] | {name: each}} for each in values if each != value)
