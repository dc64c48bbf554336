"""The cross-validated error at every cost.

Along the exact path a held-out row's f is linear in the cost between knots, so the costs at which its predicted class
changes can be computed. The error is a step function, and these are its steps.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from joblib import delayed
from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.convex.progress import parallel, progress
from margins.estimators import voting
from margins.estimators.fitting import parts_of
from margins.estimators.specification import Specification
from margins.inputs.sample import Sample
from margins.studies.folds import Fold, read_fold
from margins.studies.machine_path import PathTracer

Curve = tuple[Array, Array]  # rising costs, and a value at each

_SAME_COST = 1e-8  # rows that change at one cost may do so this far apart, and the error in between means nothing
_SAME_RATE = 1e-12  # a rate is a running sum of weights, and has its rounding


@dataclass(frozen=True)
class _Steps:
    """One fold's error rate, as the sum of the `changes` at all the lower `costs`. It is known up to `reach`."""

    costs: Array
    changes: Array
    reach: float

    def at(self, costs: Array) -> Array:
        """The error rate at each of these costs."""
        order = np.argsort(self.costs)
        return np.cumsum(self.changes[order])[np.searchsorted(self.costs[order], costs) - 1].round(13)


def errors_along_path(
    spec: Specification, X: Any, labels: NDArray[Any], weights: Array, folds: list[Fold], n_jobs: int | None
) -> list[dict[str, float]]:
    """A row for each range of costs on which no fold's error changes. Its `cost` lies well inside that range."""
    jobs = [delayed(_fold_steps)(spec, X, labels, weights, fold) for fold in folds if weights[fold[1]].any()]
    found = []
    with progress(len(jobs), "Tuning", "folds") as bar:
        for steps in parallel(n_jobs)(jobs):
            found.append(steps)
            bar.update()
    reach, starts = min(each.reach for each in found), np.unique(np.concatenate([each.costs for each in found]))
    starts = starts[(starts < reach) & np.append(True, starts[1:] > starts[:-1] * (1 + _SAME_COST))]
    rates = np.array([each.at(_middles(starts, reach)) for each in found]).T
    new = np.append(True, np.abs(np.diff(rates, axis=0)).max(axis=1) > _SAME_RATE)
    starts, rates = starts[new], rates[new]
    columns = {
        "cost": _middles(starts, reach),
        "error": rates.mean(axis=1),
        "dispersion": rates.std(axis=1, ddof=1) if len(found) > 1 else np.full(len(rates), np.nan),
        "cost_from": starts,
        "cost_to": np.append(starts[1:], reach),
    }
    return [dict(zip(columns, row, strict=True)) for row in np.column_stack(list(columns.values())).tolist()]


def _fold_steps(spec: Specification, X: Any, labels: NDArray[Any], weights: Array, fold: Fold) -> _Steps:
    """Trace each machine on a fold's training rows, and follow each held-out row's class along the way."""
    sample, held_out = read_fold(spec, X, labels, weights, fold)
    curves, reach = {}, np.inf
    for key, part in parts_of(spec, sample):
        rows = held_out[:, voting.rows_of(sample, key)] if spec.kernel == "precomputed" else held_out
        # At cost 0, w = 0 and b is the label of the heavier class, or 0 if neither is.
        knots, f = [0.0], [np.full(rows.shape[0], np.sign(round(part.y @ part.weights / part.weights.sum(), 12)))]
        for knot, machine in PathTracer(spec, part).follow():
            knots.append(knot.cost)
            f.append(machine.decide(rows).round(10))  # a row that stays on the boundary must not flicker
            endless = knot.endless
        curves[key], reach = (np.array(knots), np.array(f)), reach if endless else min(reach, knots[-1])

    costs, changes, shares = [], [], weights[fold[1]] / weights[fold[1]].sum()
    for i, (label, share) in enumerate(zip(labels[fold[1]], shares, strict=True)):
        starts, predicted = _predictions(sample, {key: (at, f[:, i]) for key, (at, f) in curves.items()})
        costs.append(starts)
        changes.append(np.diff(share * (predicted != label), prepend=0))
    return _Steps(np.concatenate(costs), np.concatenate(changes), reach)


def _predictions(sample: Sample, curves: dict[Any, Curve]) -> tuple[Array, NDArray[Any]]:
    """From each machine's f at one row: the costs at which its class may change, and the class from each on."""
    contests = list(curves.values())
    if None not in curves and not isinstance(next(iter(curves)), tuple):  # one versus the rest: the highest f wins
        pairs = [(np.union1d(first[0], second[0]), first, second) for first, second in combinations(contests, 2)]
        contests = [(at, np.interp(at, *first) - np.interp(at, *second)) for at, first, second in pairs]
    starts = np.unique(np.concatenate([[0.0], *(_zeros(*contest) for contest in contests)]))
    f = {key: np.interp(_middles(starts, np.inf), *curve) for key, curve in curves.items()}
    return starts, sample.classes[(f[None] > 0).astype(int) if None in f else voting.tally(sample, f).argmax(axis=1)]


def _zeros(costs: Array, values: Array) -> Array:
    """The costs at which a piecewise linear curve changes its sign."""
    k = np.flatnonzero(np.diff(np.sign(values)))
    return costs[k] + (costs[k + 1] - costs[k]) * values[k] / (values[k] - values[k + 1])


def _middles(starts: Array, end: float) -> Array:
    """A cost in each of the ranges that begin at `starts`, the first of which is 0: its middle on a log scale."""
    if len(starts) == 1:
        return np.array([min(1, end / 2)])
    edges = np.concatenate([[starts[1] / 4], starts[1:], [min(end, 4 * starts[-1])]])
    return np.sqrt(edges[:-1] * edges[1:])
