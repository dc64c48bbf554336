"""From one fit to all the others, by parametric quadratic programming.

While no point changes its position (outside the margin, on it, inside it), the KKT conditions are linear equations, so
α, w and b are linear in the cost. Each step finds their rates, and goes on until some point has to change.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import EPS, Array
from margins.engine.path.free_set import FreeSet
from margins.engine.path.points import Points

INSIDE, ON_MARGIN, OUTSIDE = -1, 0, 1
_TIE = 1e-9  # costs this close, relatively, are one breakpoint; and y·f this close to 1 is on the margin
_START_ERROR = 100 * _TIE  # the first fit comes from a solver, so its y·f is known less closely
_ROUNDING = 1e-12  # an α this close to its bound, relatively, is on it; and so small a change in y·f is none
_NO_STEP = 1e-14  # a relative rise in cost that is only rounding
_STEPS_PER_POINT = 100  # a path needs about three, so one that needs this many is lost in rounding


@dataclass(frozen=True, eq=False)
class Knot:
    """The end of a stretch of costs over which α, w and b are linear, and the rows' `positions` along it.

    An `endless` stretch goes on past this knot, to every higher cost.
    """

    cost: float
    alpha: Array
    positions: NDArray[np.int8]
    endless: bool = False


def trace(points: Points, alpha: Array, f: Array, until: float) -> Iterator[Knot]:
    """The knots up to the cost `until`, given the rows' α and f at their `low_cost`."""
    state, positions = _PathPoint(points, points.pooled(alpha), points.pooled(f * points.share)), None
    state.correct_start()
    for mover, step in state.changes():
        # A very long stretch is taken in parts, so that if precision runs out along it, little of it is lost.
        endless, arrival = step == np.inf, state.cost + step
        end = min(arrival, state.cost * (2 if endless else 100), until)
        if end > state.cost:
            found, bends = state.stretch(end - state.cost)
            if positions is None or end > state.cost * (1 + _TIE):
                positions = points.by_row(found)
            for cost in [*(state.cost + bend for bend in bends), end]:
                state.advance(cost)
                yield Knot(cost, points.by_row(state.alpha) * points.share, positions, endless and cost == end)
        if endless or end >= until:
            return
        if end == arrival:
            state.move(mover)


class _PathPoint:
    """A solution at one cost. `gap` is y·f − 1.

    A point that is not free keeps α = cost × `fixed_rate`: that is 0 outside the margin, its weight inside, and
    anything between for a point on the margin whose α is not unique. One point is always free, since it fixes b.
    """

    def __init__(self, points: Points, alpha: Array, f: Array) -> None:
        X, y, s = points.coordinates, points.y, points.s
        self._y, self._s, self._rounding_error = y, s, points.rounding_error
        self._A = np.column_stack([X, np.full(len(X), np.linalg.norm(X) / np.sqrt(len(X)) or 1)])
        self._lengths = np.linalg.norm(self._A, axis=1)
        self.cost, gap = points.low_cost, y * f - 1
        inside = (gap < -_START_ERROR) | (alpha >= self.cost * s * (1 - _ROUNDING))
        self.fixed_rate = np.select(
            [inside, (gap > _START_ERROR) | (alpha <= self.cost * s * _ROUNDING)], [s, 0], alpha / self.cost
        )
        self.alpha = self.cost * self.fixed_rate
        # If the margin is empty, b is free within an interval. Move it until the nearest point is on the margin.
        first = int(np.argmin(np.abs(gap)))
        self.gap = gap - y * y[first] * gap[first]
        self.free, self.fixed_rate[first] = FreeSet(self._A, first), 0
        self.alpha_rate, self.gap_rate = np.zeros(len(y)), np.zeros(len(y))

    def correct_start(self) -> None:
        """Remove the solver's error, which would otherwise show as false breakpoints.

        Before the first breakpoint, only one class has points on the margin, and α is proportional to the cost. If the
        other class is kept from ever arriving, that stays true at all costs, while the error stays as small as it was.
        So the rates at the end of that path are the exact ones.
        """
        cost, other = self.cost, self._y != self._y[self.free.members[0]]
        self.gap[other] = -np.inf
        for mover, step in self.changes():
            if step == np.inf:
                break
            self.advance(self.cost + step)
            self.move(mover)
        self.cost, self.alpha = cost, cost * self.alpha_rate.clip(0, self._s)
        self.gap = cost * self.gap_rate - 2 * other

    def changes(self) -> Iterator[tuple[int, float]]:
        """Again and again: the next point that must join or leave the free set, and the rise in cost until then.

        Of tied points the first moves, in a step of length 0. This is Bland's rule, which cannot cycle unless rounding
        error passes for a rate. If it does cycle, more of the small rates are ignored.
        """
        tried, noise = set(), 8 * EPS
        for _ in range(_STEPS_PER_POINT * (len(self._y) + 10)):
            key = hash((self.cost, self.fixed_rate.tobytes(), frozenset(self.free.members)))
            if key in tried:
                noise *= 10
            tried.add(key)
            steps = self._steps_to_change(noise)
            yield int(np.argmin(steps)), float(steps.min())

    def _steps_to_change(self, noise: float) -> Array:
        """Find the rates, and for each point how far the cost can rise before it must change."""
        y, s, free, longest = self._y, self._s, np.array(self.free.members), self._lengths.max()
        size = float(np.linalg.norm(self.fixed_rate * self._lengths) * len(y) ** 0.5)
        dv, free_rates = self.free.rates((self.fixed_rate * y) @ self._A, size)
        self.alpha_rate = self.fixed_rate.copy()
        self.alpha_rate[free] = rate = y[free] * free_rates
        total = np.abs(self.alpha_rate).sum()
        self.gap_rate = y * (self._A @ dv)
        doubt = noise * (100 * longest * np.linalg.norm(dv) + self._rounding_error / EPS * total)
        self.gap_rate[np.abs(self.gap_rate) <= doubt] = 0
        self.gap_rate[free] = 0

        steps = np.full(len(y), np.inf)
        arriving = np.where(self.gap_rate < 0, self.fixed_rate < s, (self.gap_rate > 0) & (self.fixed_rate > 0))
        steps[arriving] = -self.gap[arriving] / self.gap_rate[arriving]
        if len(free) > 1:
            falling, rising = (free[beyond > 10 * noise * total] for beyond in (-rate, rate - s[free]))
            steps[falling] = -self.alpha[falling] / self.alpha_rate[falling]
            steps[rising] = (self.cost * s - self.alpha)[rising] / (self.alpha_rate - s)[rising]
        return np.where(steps > _NO_STEP * self.cost, steps, 0)

    def stretch(self, length: float) -> tuple[NDArray[np.int8], list[float]]:
        """The points' positions over the next `length` of cost, and the steps within it at which b bends."""
        alpha, cap = self.alpha + length / 2 * self.alpha_rate, (self.cost + length / 2) * self._s
        positions, bends = np.where(alpha > cap / 2, INSIDE, OUTSIDE).astype(np.int8), []
        if (np.minimum(alpha, cap - alpha) <= _ROUNDING * alpha.max()).all():
            # With every α at a bound, each point limits b from one side only, and b is the middle of what is left.
            room, rate = positions * self.gap, positions * self.gap_rate
            sides = [self._y * positions == sign for sign in (-1, 1)]
            if sum((room + length / 2 * rate)[side].min() for side in sides) > _TIE:
                bends = sorted(step for side in sides for step in _corners(room[side], rate[side], length))
                return positions, bends
        positions[(np.abs(self.gap) <= _TIE) & (np.abs(self.gap_rate) * self.cost <= _ROUNDING)] = ON_MARGIN
        positions[self.free.members] = ON_MARGIN
        return positions, bends

    def advance(self, cost: float) -> None:
        """Go along the present stretch, to this cost."""
        self.alpha = (self.alpha + (cost - self.cost) * self.alpha_rate).clip(0, cost * self._s)
        self.gap = self.gap + (cost - self.cost) * self.gap_rate
        self.cost = cost

    def move(self, point: int) -> None:
        """Fix a free point at the bound that it has reached, or free one that has reached the margin."""
        if point in self.free.members:
            self.free.remove(point)
            self.fixed_rate[point] = self._s[point] * (self.alpha_rate[point] > 0)
            self.alpha[point] = self.cost * self.fixed_rate[point]
        else:
            self.free.add(point)
            self.fixed_rate[point] = 0


def _corners(heights: Array, slopes: Array, length: float) -> Iterator[float]:
    """Where, between 0 and `length`, the lowest of these lines gives way to another."""
    lowest, last = np.argmin(heights), 0.0
    while (steeper := np.flatnonzero(slopes < slopes[lowest] - _ROUNDING / length)).size:
        meetings = (heights[steeper] - heights[lowest]) / (slopes[lowest] - slopes[steeper])
        lowest, step = steeper[np.argmin(meetings)], float(meetings.min())
        if step >= length * (1 - _TIE):
            return
        if step > last + length * _TIE:
            yield (last := step)
