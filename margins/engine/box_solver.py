"""Any box dual: conditioned, solved in working sets, and certified."""

from contextlib import closing
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import ROUNDING, are_close
from margins.convex.progress import Ticker
from margins.convex.quadratic import OtherForm
from margins.convex.solving import backend
from margins.convex.solving.certificate import checked_tolerance
from margins.engine.box import Box, BoxAnswer, Scalar
from margins.engine.box_proof import Proved, prove
from margins.engine.conditioned import BoxProblem, Groups
from margins.engine.iterate import Iterate
from margins.engine.rows import Rows
from margins.engine.spaces import Repeated, Space
from margins.engine.working_sets import SET, features_to_guess_on, refinements, sort_entries, start_at_guess


class _EmptyBox(OtherForm):
    """No a in the box has the sums that the scalars ask for."""


def largest_share(box: Box) -> float:
    """How much of the sums that the scalars ask for the box can give, up to 1. Below 1 the primal is unbounded."""
    scalars, active = [each for each in box.scalars if not each.curvature], np.flatnonzero(box.low < box.high)
    if not len(active) or any(each.is_nonnegative and each.price >= 0 for each in scalars):
        return 1.0
    try:
        groups, matrix = _groups(scalars, active, len(box.t))
    except OtherForm:
        return 1.0
    totals = np.linalg.solve(matrix.T, [scalar.price for scalar in scalars])
    reached = totals.clip(groups.sums(box.low), groups.sums(box.high))
    share = float(np.divide(reached, totals, out=np.ones(len(totals)), where=totals != 0).min(initial=1))
    return 1.0 if share > 1 - 1e-12 else share


def solve_box(box: Box, rows: Rows, solver: str | None, tol: float | None) -> BoxAnswer:
    """The best answer found, or OtherForm if the engine does not take these scalars.

    A scalar that must not be negative is first left free. If it then is negative, it is held at 0.
    """
    if box.budget is not None or not (box.low < box.high).any():
        raise OtherForm
    solver, tol = backend.known_solver(solver), checked_tolerance(tol, 1e-8)
    signed = [k for k, scalar in enumerate(box.scalars) if scalar.is_nonnegative]
    for held in (each for count in range(len(signed) + 1) for each in combinations(signed, count)):
        free = [k for k in range(len(box.scalars)) if k not in held]
        try:
            found = _solved(replace(box, scalars=tuple(box.scalars[k] for k in free)), rows, solver, tol)
        except _EmptyBox:
            continue
        z = np.zeros(len(box.scalars))
        z[free] = found.scalars
        pulls = [box.scalars[k].coefficients * found.a for k in held]
        is_held = [
            pull.sum() <= box.scalars[k].price + tol * np.abs(pull).sum() for k, pull in zip(held, pulls, strict=True)
        ]
        if (z[signed] >= 0).all() and all(is_held):
            return replace(found, scalars=z)
    raise OtherForm


@dataclass(frozen=True, eq=False)
class _Merged:
    """Entries with one point, target and group are one entry, because they stall working sets.

    `first` is the first of each; `place` gives the merged entry of each of the `active` ones.
    """

    active: Indices
    first: Indices
    place: Indices
    low: Array
    high: Array

    @classmethod
    def of(cls, box: Box, points: Indices, group: Indices) -> "_Merged":
        active = np.flatnonzero(box.low < box.high)
        keys = [group[active], box.t[active], np.where(box.q > 0, np.arange(len(box.q)), -1)[active], points[active]]
        order = np.lexsort(keys)
        is_new = np.concatenate([[True], np.any([key[order][1:] != key[order][:-1] for key in keys], axis=0)])
        place = np.empty(len(active), dtype=np.intp)
        place[order] = np.cumsum(is_new) - 1
        low, high = (np.bincount(place, ends[active]).astype(float) for ends in (box.low, box.high))
        return cls(active, active[order[is_new]], place, low, high)

    def split(self, a: Array, box: Box) -> Array:
        """Each entry's share is that of its bound on the same side."""
        whole = np.zeros(len(box.t))
        room = np.where(a[self.place] > 0, box.high[self.active], -box.low[self.active])
        is_endless = np.bincount(self.place, np.isinf(room))[self.place] > 0
        room = np.where(is_endless, np.isinf(room), room)
        totals = np.bincount(self.place, room)[self.place]
        whole[self.active] = a[self.place] * np.divide(room, totals, out=np.zeros(len(room)), where=totals > 0)
        return whole.clip(box.low, box.high)


def _groups(scalars: list[Scalar], active: Indices, size: int) -> tuple[Groups, Array]:
    """The groups, and the matrix that gives their intercepts from the scalars."""
    if not scalars:
        return Groups(np.zeros(size, dtype=np.intp), 0), np.zeros((0, 0))
    E = np.column_stack([scalar.coefficients for scalar in scalars])
    is_other = (np.abs(E - E[active[0]]) > ROUNDING * np.abs(E[active[0]])).any(axis=1)
    others = active[is_other[active]]
    matrix = E[np.append(active[0], others[:1])]
    if not are_close(E[others], matrix[-1]) or matrix.shape[0] != matrix.shape[1] or np.linalg.cond(matrix) > 1e8:
        raise OtherForm
    return Groups(is_other.astype(np.intp), len(matrix)), matrix


def _solved(box: Box, rows: Rows, solver: str | None, tol: float) -> BoxAnswer:
    is_curved = np.array([scalar.curvature > 0 for scalar in box.scalars], dtype=bool)
    curved = [scalar for scalar in box.scalars if scalar.curvature > 0]
    if any(scalar.price or not are_close(scalar.coefficients, scalar.coefficients[0]) for scalar in curved):
        raise OtherForm
    # An intercept with a penalty is the coefficient of one more feature, which is constant.
    constant = float(sum(scalar.coefficients[0] ** 2 / scalar.curvature for scalar in curved))
    plain = [scalar for scalar in box.scalars if not scalar.curvature > 0]
    groups, matrix = _groups(plain, np.flatnonzero(box.low < box.high), len(box.t))
    points = rows.first_copies()[box.rows]
    merged = _Merged.of(box, points, groups.of)
    groups = Groups(groups.of[merged.first], groups.count)
    totals = _totals(np.linalg.solve(matrix.T, [scalar.price for scalar in plain]).astype(float), groups, merged)

    centred = bool(groups.count) and not totals.sum()
    distinct, place = np.unique(points[merged.first], return_inverse=True)
    space: Space
    if rows.kernel is None or len(distinct) == len(place):
        space = rows.space(points[merged.first], centred, constant)
    else:
        space = Repeated(rows.space(distinct, centred, constant), place)
    t = box.t[merged.first]
    middle = float(np.median(t)) if groups.count else 0.0
    caps = np.abs(np.concatenate([merged.low, merged.high]))
    cap = float(caps[(caps > 0) & (caps < np.inf)].mean()) if ((caps > 0) & (caps < np.inf)).any() else 0.0
    size = float(np.abs(t - middle).mean()) or (cap or float(np.abs(totals).sum()) or 1.0) * space.unit
    factor, q = space.unit / size, box.q[merged.first] / space.unit
    bounds = merged.low * factor, merged.high * factor
    problem = BoxProblem((t - middle) / size, *bounds, q if q.any() else None, groups, totals * factor, space, tol)
    with closing(Ticker(f"Solving {box.n:,} rows")) as ticker:
        found, method = _search(problem, cap * factor, solver, ticker)

    w, shift, rounding = space.restore(found.a, found.w, found.g)
    a = np.where(found.a == problem.low, merged.low, np.where(found.a == problem.high, merged.high, found.a / factor))
    pulled = float(a.sum()) * bool(found.squared_norm)
    w = None if w is None else size * w[: rows.X.shape[1]]
    z = np.zeros(len(box.scalars))
    z[~is_curved] = np.linalg.solve(matrix, size * (found.intercepts + shift) + middle)
    z[is_curved] = [scalar.coefficients[0] * pulled / scalar.curvature for scalar in curved]
    g = np.full(box.n, np.nan)
    g[points[merged.first]] = size * (found.g - shift) - constant * pulled
    g = g[rows.first_copies()]
    if len(out := np.flatnonzero(np.isnan(g))):
        g[out] = rows.scores(out, w, points[merged.first], a * bool(found.squared_norm))
    residuals = box.t - g[box.rows] - sum(each.coefficients * value for each, value in zip(box.scalars, z, strict=True))
    residuals[merged.active] = size * found.residuals[merged.place]
    square = float(w @ w) if w is not None else max(found.squared_norm * size / factor - constant * pulled**2, 0.0)
    certificate = replace(found.certificate, violation=max(found.certificate.violation, rounding / found.span))
    dual = found.dual * size / factor + middle * float(totals.sum())
    return BoxAnswer(
        merged.split(a, box), z, residuals, w, g, square, dual, certificate, method, size * found.edge_width
    )


def _totals(totals: Array, groups: Groups, merged: _Merged) -> Array:
    """Each group's Σa, less rounding error: at the end of its range it must be that end."""
    least, most = groups.sums(merged.low), groups.sums(merged.high)
    if (np.abs(totals - totals.clip(least, most)) > 1e-12 * np.abs(totals)).any():
        raise _EmptyBox
    if len(totals) == 2 and abs(totals.sum()) <= ROUNDING * np.abs(totals).sum():
        return np.sign(totals) * np.abs(totals.clip(least, most)).min()
    return totals.clip(least, most)


def _filled(problem: BoxProblem, evenly: bool) -> Array:
    """A feasible a: every entry with the same share of its bound, or as few entries as can be at theirs."""
    a = np.zeros(len(problem.t))
    for own, total in zip(problem.groups.members(), problem.totals, strict=True):
        if total:
            room = np.abs((problem.high if total > 0 else problem.low)[own]).clip(max=abs(total))
            if abs(total) >= room.sum() * (1 - 1e-12):
                taken = room
            elif evenly:
                taken = room * abs(total) / room.sum()
            else:
                order, taken = np.random.default_rng(0).permutation(len(room)), np.empty(len(room))
                taken[order] = (abs(total) - room[order].cumsum() + room[order]).clip(0, room[order])
            a[own] = np.sign(total) * taken
    return a


def _search(problem: BoxProblem, cost: float, solver: str | None, ticker: Ticker) -> tuple[Proved, str]:
    point, n, size = Iterate(problem, ticker.tick), len(problem.t), None
    if n > SET and (X := features_to_guess_on(problem.space, n, cost)) is not None:
        start = _filled(problem, evenly=True)
        is_smooth = problem.q is not None and problem.q.min() > 0
        size = start_at_guess(point, X, start, start, start @ X, 0.0 if is_smooth else 1 / (cost or 100.0))
    if size is None:
        point.move(np.arange(n), _filled(problem, evenly=False))
    method, best = sort_entries(point, size or min(n, SET), solver, ticker), None
    for rounds in refinements(point, ticker):
        _snap(point)
        found = prove(point)
        if best is None or found.error < best[0].error:
            best = found, method + ", polished" * (rounds > 0)
        if found.certificate.ok:
            break
    assert best is not None
    return best


def _snap(point: Iterate) -> None:
    """An entry that is a rounding error from its bound would count as free, and so would pin the intercept."""
    a, noise = point.a, 1e-13 * np.abs(point.a).max()
    steps = np.where(a - point.low <= noise, point.low - a, np.where(point.high - a <= noise, point.high - a, 0))
    if len(near := np.flatnonzero((steps != 0) & (np.abs(steps) < 1e-6 * (point.high - point.low)))):
        point.move(near, steps[near])
