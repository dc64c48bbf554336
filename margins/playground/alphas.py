"""Which of a dual's values belongs to which point."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.notation.symbols import spell
from margins.playground.fits import Fitted
from margins.playground.samples import OWN
from margins.playground.state import State

_CLOSE = 1e-4  # of the largest α; a point on its edge with α = 0 leaves the solver about this far off


def per_point(values: Mapping[str, Any], state: State, fit: Fitted) -> tuple[str, Any]:
    """The letter of a dual's α, and its values in the order of the points; or None for those, if that is not known.

    A model of the user's may list its constraints in any order and in any groups, so the fit's own α places them.
    """
    count = len(state.points.rows)
    whole = [name for name, value in values.items() if np.shape(value) == (count,)]
    name = whole[0] if len(whole) == 1 and count > 2 else "alpha"  # with two points, it could be a w
    if state.model != OWN or fit.alpha is None:
        return spell(name).text, values[name] if name in whole else None
    scalars = [each for each, value in values.items() if np.size(value) == 1]
    for names in ([name] if name in whole else [], list(values), scalars):
        entries = np.array([entry for each in names for entry in np.ravel(values[each])])
        if len(entries) == count and (order := _order(entries.astype(float), abs(fit.alpha))) is not None:
            letters = dict.fromkeys(spell(each).text.rstrip("₀₁₂₃₄₅₆₇₈₉") for each in names)
            return ", ".join(letters), entries[order]
    if name in whole and _vanishes_off(fit.support, np.asarray(values[name], dtype=float)):
        return spell(name).text, values[name]  # α need not be unique
    return "α", None


def factor_of(alpha: Array | None, state: State, fit: Fitted) -> float | None:
    """The c for which w = c Σαᵢyᵢxᵢ, if there is one and it is not 1. For the hard margin's α, it is 1/M²."""
    if alpha is None or fit.w is None or fit.is_flat or state.choice.task != "classification":
        return None
    total = (alpha * state.points.signs) @ ((state.points.xy - fit.centre) / fit.spread)
    ratio = float(total @ fit.w / (fit.w @ fit.w))
    is_multiple = np.linalg.norm(total - ratio * fit.w) < _CLOSE * np.linalg.norm(total)
    return 1 / ratio if is_multiple and abs(ratio - 1) > 10 * _CLOSE else None


def _order(entries: Array, alpha: Array) -> Indices | None:
    """The order in which the entries are a multiple of α. Sizes alone cannot place entries that have signs."""
    if not (entries.any() and alpha.any()):
        return None
    entries, alpha = entries / abs(entries).max(), alpha / alpha.max()
    if abs(abs(entries) - alpha).max() < _CLOSE:
        return np.arange(len(alpha))
    by_rank = np.argsort(entries)[np.argsort(np.argsort(alpha))]
    return by_rank if abs(entries[by_rank] - alpha).max() < _CLOSE else None


def _vanishes_off(support: Any, entries: Array) -> bool:
    return bool((abs(entries[~support]) <= _CLOSE * abs(entries).max()).all())
