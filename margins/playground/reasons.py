"""Why a setting has no answer, as a kind that the page has words for, and as a picture where there is one."""

import numpy as np

from margins.engine.ranges import least_slack
from margins.errors import BudgetError, KernelError, LimitError, ModelError, NotSeparableError, SolveError
from margins.hulls import closest_points
from margins.kernels import Radial
from margins.playground.convex_hulls import whole_hulls
from margins.playground.offer import HIGHEST_DEGREE, Json
from margins.playground.samples import OWN
from margins.playground.state import State

# What each parameter of the package's models may be: a test, and the interval as the page shows it.
_DOMAINS = {
    "cost": (lambda value: value > 0, "(0, ∞)"),
    "mix": (lambda value: 0 <= value <= 1, "[0, 1]"),
    "radius": (lambda value: value >= 0, "[0, ∞)"),
    "epsilon": (lambda value: value >= 0, "[0, ∞)"),
    "delta": (lambda value: value > 0, "(0, ∞)"),
    "tau": (lambda value: 0 < value < 1, "(0, 1)"),
    "nu": (lambda value: 0 < value <= 1, "(0, 1]"),
}


def refusal(state: State, error: Exception, span: list[float] | None) -> Json:
    """`span` is the range of budgets, which only the text's problems have."""
    hulls = whole_hulls(state.points)
    if span is None or not isinstance(error, BudgetError | NotSeparableError):
        return {"reason": {"message": str(error), **_cause(state, error)}, "hulls": hulls}

    low, high = span
    budget = state.values.get("budget", 0)
    reason: Json = {"low": low, "high": high, "suggestion": _inside(low, high) if low < high else None}
    # A negative budget states no problem, and needs no picture.
    if budget >= 0 and (budget < low or low >= high) and (witness := _witness(state, error)) is not None:
        hulls["witness"] = witness
    if isinstance(error, NotSeparableError):
        reason["kind"] = "overlap" if "witness" in hulls else "overlap_in_features"
    elif low >= high:
        reason["kind"] = "no_budget"
    elif low <= budget < high:  # in range, but beyond double precision
        reason |= {"kind": "precision", "message": str(error), "suggestion": _inside(budget, high)}
    else:
        reason["kind"] = "budget_low" if budget < low else "budget_high"
    return {"reason": reason, "hulls": hulls}


def _cause(state: State, error: Exception) -> Json:
    try:
        _ = state.kernel
    except ValueError:
        is_radial = state.make_kernel is not None and state.make_kernel.func is Radial
        name, domain = ("gamma", "(0, ∞)") if is_radial else ("degree", f"{{1, …, {HIGHEST_DEGREE}}}")
        return {"kind": "parameter", "name": name, "domain": domain}
    if state.model != OWN:
        for name, value in state.values.items():
            if name in _DOMAINS and not _DOMAINS[name][0](value):
                return {"kind": "parameter", "name": name, "domain": _DOMAINS[name][1]}
    if state.model == "nu_svm":
        most = 2 * min(np.mean(state.points.signs < 0), np.mean(state.points.signs > 0))
        if state.values["nu"] > most:
            return {"kind": "nu_high", "high": most}
    if isinstance(error, SolveError):
        if error.certificate is None:  # neither has been proved
            return {"kind": "precision"}
        return {"kind": "infeasible" if "infeasible" in str(error) else "unbounded"}
    kinds = {KernelError: "kernel", ModelError: "model", LimitError: "limit", NotSeparableError: "overlap_in_features"}
    return {"kind": kinds.get(type(error), "other")}


def _witness(state: State, error: Exception) -> list[float] | None:
    """A point in both hulls. It explains the failure of a straight boundary only."""
    if state.kernel is not None:
        return None
    if isinstance(error, NotSeparableError) and error.witness is not None and not state.scale:
        return error.witness.tolist() if len(error.witness) == 2 else None
    if state.formulation.expansion is not None:
        return None
    xy, y = state.points.xy, state.points.signs
    least, weights = least_slack(xy, y, np.ones(len(y)))
    return closest_points(xy, y, weights)[0].tolist() if least > 0 else None


def _inside(low: float, high: float) -> float:
    """A round number about a quarter of the way up the range."""
    return round(low + (high - low) / 4, 1 - int(np.ceil(np.log10((high - low) / 4))))
