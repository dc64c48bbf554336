"""A box dual, solved a few entries at a time. This is the decomposition method, or method of working sets.

1. Start from a guess, or from the answer at a nearby cost, or from any feasible a.
2. Free the entries that most violate the KKT conditions, hold every other a still, and have cvxpy solve the dual on
   those. Repeat until most entries are in their final positions. A small problem is one such set.
3. Newton's method, on the entries near their edge, gives the remaining digits.

Only the kernel rows of entries that move are computed, so memory grows with n, not n².
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.engine import kkt, newton
from margins.engine.box import SUM_ROUNDING, BoxAnswer, ScaledBox
from margins.engine.programs import best_step
from margins.engine.spaces import Features

Tick = Callable[..., object]  # shows that the work goes on, with a note if it is given one

_SET, _LARGEST_SET = 160, 600  # a set's solve takes its size cubed, but a small set gains little
_KEPT_FREE, _KEPT_GUESSED = 0.4, 0.9  # without some free entries of the set before, the steps zigzag
_SORTED = 0.3  # the KKT violation at which most entries are in their final positions
_USUALLY_REFINED, _MOST_REFINED = 2_500, newton.MOST_FACTORED  # the first one's Gram matrix takes 50 MB
_MULTIPLIED_OUT = 2_000  # up to so many sparse rows, making their Gram matrix once saves time
_MOST_COLUMNS = 2_000  # past this, a Newton step in the features costs more than the working sets do
_GUESSED_KERNEL = 1e-4  # the error in f, at cost 1, that a guess's features may have
_NEAR_COST = 0.1  # within this in log cost, the last answer is a better start than features that are yet to be found
_AT_BOUND = 1e-14  # the relative rounding error of a step, once it has been balanced
_SAME_W = 1e-9  # a w that is further than this from Σaₖxₖ, next to Σ|a|, could hardly be certified
_FURTHEST = 1e5  # a bound further away than this many violations would cost the solver its digits
_ROUGH = 1e-3  # the share of f's span below which a violation says little of the step that is needed


def attempts(problem: ScaledBox, last: BoxAnswer | None, solver: str | None, tick: Tick) -> Iterator[BoxAnswer]:
    """Ever closer answers to a problem without a budget. `last` answers it at another cost."""
    point = Iterate(problem, tick)
    is_zero_best = not problem.totals.any() and point.violation() == 0  # as when a tube holds every point
    size = point.start(last)
    method = _sort_entries(point, size, solver, is_warm=last is not None)
    if is_zero_best:  # a solver's a is then all rounding error, and so is its value
        yield kkt.assess(problem, np.zeros(len(point.a)), None, method)
    if len(problem.t) <= kkt.SMALL_ROWS:
        yield kkt.polish(problem, kkt.assess(problem, point.a.copy(), point.w, method))
    for rounds in _refinements(point):
        yield (fit := kkt.assess(problem, point.a.copy(), point.w, method, point.g.copy(), is_refined=rounds > 0))
    yield kkt.polish(problem, fit)


class Iterate:
    """A feasible a that is being improved, with g = Ka. Where there are features, w is kept too, for its digits."""

    def __init__(self, problem: ScaledBox, tick: Tick) -> None:
        self.problem, self.tick = problem, tick
        self.a, self.g = np.zeros(len(problem.t)), np.zeros(len(problem.t))
        self.w = np.zeros(problem.space.X.shape[1]) if isinstance(problem.space, Features) else None
        self.is_guessed = False
        is_split = len(problem.groups) > 1
        self._members: list[Indices | slice] = [*map(np.flatnonzero, problem.groups)] if is_split else [slice(None)]

    def start(self, last: BoxAnswer | None) -> int:
        """Move from 0 to the best start that is cheap to find, and return the size of set that suits it."""
        problem, space, n = self.problem, self.problem.space, len(self.a)
        distance = np.inf if last is None else abs(np.log(problem.cost / last.price))
        X = None
        if isinstance(space, Features):
            is_worth_it = (n > _SET or problem.is_piecewise_linear) and not space.is_wide
            X = space.X if is_worth_it and space.X.shape[1] <= _MOST_COLUMNS else None
        elif space.computes_rows and distance > _NEAR_COST:
            X = newton.few_features(space, _GUESSED_KERNEL / max(problem.cost, 1))
        if X is not None and (size := self._guess(X, last, distance)):
            return size

        if last is None:
            self.move(np.arange(n), _feasible(problem, evenly=False))
        else:
            # Scaling a with the cost keeps the entries at their bound there, and needs no kernel values.
            ratio, bounds = problem.cost / last.price, np.where(last.a > 0, problem.high, problem.low)
            is_capped = (last.a != 0) & (np.abs(ratio * last.a - bounds) <= SUM_ROUNDING * np.abs(bounds))
            if ratio > 1 and not is_capped.any() and not problem.totals.any():
                ratio = 1.0  # no bound holds, so the last answer is this one
            self.a = np.where(is_capped, bounds, (ratio * last.a).clip(problem.low, problem.high))
            self.g, self.w = ratio * last.g, None if last.w is None else ratio * last.w
        return n if n <= kkt.SMALL_ROWS else _SET

    def _guess(self, X: Array, last: BoxAnswer | None, distance: float) -> int | None:
        """Move to the answer to a smoothed problem on the features X, and return the size of set that suits it."""
        problem, start = self.problem, _feasible(self.problem, evenly=True)
        origin = start @ X
        centre, w, band_width = start, origin, 1.0
        if last is not None and last.w is not None:
            centre, w = last.a * (problem.cost / last.price), last.w
            band_width = float(np.clip(distance / 30, 1e-6, 1))  # the nearer the cost, the fewer entries move
        smoothing = 0.0 if problem.q.min() > 0 else band_width / problem.cost
        t = problem.t - X @ origin - problem.q * start
        step = replace(problem, t=t, low=problem.low - start, high=problem.high - start)
        if (stage := newton.guess(step, X, centre - start, w - origin, smoothing, self.tick)) is None:
            return None
        a = np.where(stage.a == step.low, problem.low, np.where(stage.a == step.high, problem.high, start + stage.a))
        self.move(np.arange(len(a)), a, None if self.w is None else origin + stage.w)
        self.is_guessed = True
        return min(len(a), _LARGEST_SET, 2 * min(X.shape[1], stage.in_band) + 40)

    def move(self, rows: Indices, delta: Array, dw: Array | None = None) -> None:
        """Add δ to these entries of a. `dw` is Σδₖxₖ, if known."""
        a, low, high, space = self.a[rows], self.problem.low[rows], self.problem.high[rows], self.problem.space
        # An entry that stopped a rounding error from its bound would count as free, and so would pin the intercept.
        new, noise = a + delta, _AT_BOUND * (np.abs(a) + np.abs(delta))
        new = np.where(new - low <= noise, low, np.where(high - new <= noise, high, new))
        moved = new != a
        self.a[rows] = new
        if isinstance(space, Features):
            assert self.w is not None
            self.w = self.w + ((new - a)[moved] @ space.X[rows[moved]] if dw is None else dw)
            if dw is not None and np.abs(self.w - self.a @ space.X).max() > _SAME_W * np.abs(self.a).sum():
                self.w = self.a @ space.X  # Newton's method stopped short, so its w is not this a's
            self.g = space.X @ self.w
        elif moved.any():
            self.g += space.sums(rows[moved], (new - a)[moved])

    def seen_from(self, rows: Indices) -> ScaledBox:
        """The dual in a step δ on these entries, with every other a held still. Its space is still the whole one."""
        problem, a, q = self.problem, self.a[rows], self.problem.q[rows]
        t, down, up = problem.t[rows] - self.g[rows] - q * a, problem.low[rows] - a, problem.high[rows] - a
        groups = problem.groups[:, rows]
        groups, free = groups[groups.any(axis=1)], (down < 0) & (up > 0)
        for own in groups > 0:  # Σδ = 0, so this changes nothing but the size of t
            t[own] -= np.median(t[own & free] if free[own].any() else t[own])
        return replace(problem, t=t, low=down, high=up, q=q, groups=groups, totals=np.zeros(len(groups)))

    def refine(self, rows: Indices, violation: float, goal: float) -> bool:
        """Solve the dual on these entries by Newton's method. False if that gave nothing."""
        space = self.problem.space
        points: newton.Points
        if isinstance(space, Features) and space.is_wide and len(rows) > _MULTIPLIED_OUT:
            points = newton.InSparseRows(space.X[rows])
        elif isinstance(space, Features) and not space.is_wide and space.X.shape[1] < min(len(rows), _MOST_COLUMNS):
            points = newton.InFeatures(space.X if len(rows) == len(self.a) else space.X[rows])
        else:
            points = newton.InGram(space.block(rows))
        size, span = float(np.abs(self.a).max()) or 1.0, self.problem.sizes_of_f(self.g)[1]
        best, smoothing = None, max(violation, _ROUGH * span) / size / 3
        start = np.zeros(len(rows)), np.zeros(points.size)
        for stage in newton.stages(points, self.seen_from(rows), *start, smoothing, self.tick):
            if best is None or stage.violation < 10 * best.violation:  # past that, rounding error has taken over
                best = stage
            if stage.violation <= goal / 4:
                break
        if best is not None:
            self.move(rows, best.a, best.w if isinstance(points, newton.InFeatures) else None)
        return best is not None

    def violation(self) -> float:
        """How far the entries are from agreeing on each group's intercept. It is 0 at the optimum, as in libsvm."""
        least, greatest = kkt.intercept_limits(self.problem, self.a, self.g)
        if not len(self.problem.groups):  # the intercept is 0
            return max(float(least.max()), -float(greatest.min()), 0.0)
        return max(0.0, *(float(least[own].max() - greatest[own].min()) for own in self._members))

    def free(self) -> Indices:
        """The entries that are on neither bound."""
        return np.flatnonzero((self.a > self.problem.low) & (self.a < self.problem.high))

    def in_doubt(self) -> int:
        """How many entries are free, or violate their condition."""
        least, greatest = kkt.intercept_limits(self.problem, self.a, self.g)
        b, is_free = np.zeros(len(self.a)), least == greatest
        for own in self.problem.groups > 0:
            limits = least[own & is_free] if is_free[own].any() else np.array([least[own].max(), greatest[own].min()])
            b[own] = np.median(limits[np.isfinite(limits)])
        return int(np.count_nonzero(is_free | (least >= b) | (greatest <= b)))

    def worst(self, size: int, kept: Indices) -> Indices:
        """A set of this size: `kept`, and then the worst violators in each direction and each group, in turn."""
        entries = np.arange(len(self.a))
        if size >= len(entries):
            return entries
        least, greatest = kkt.intercept_limits(self.problem, self.a, self.g)
        queues = []
        for own in self._members:
            for order in (-least[own], greatest[own]):
                first = np.argpartition(order, size)[:size] if size < len(order) else np.arange(len(order))
                queues.append(np.resize(entries[own][first[np.argsort(order[first])]], size))
        queue = np.concatenate([kept, np.column_stack(queues).ravel()])
        return queue[np.sort(np.unique(queue, return_index=True)[1])[:size]]


def _feasible(problem: ScaledBox, evenly: bool) -> Array:
    """An a that has the totals: every entry with the same share of its bound, or as few entries as can be at theirs."""
    a = np.zeros(len(problem.t))
    for own, total in zip(problem.groups > 0, problem.totals, strict=True):
        if total:
            room = np.abs((problem.high if total > 0 else problem.low)[own]).clip(max=abs(total))
            if abs(total) >= room.sum() * (1 - SUM_ROUNDING):
                taken = room
            elif evenly:
                taken = room * abs(total) / room.sum()
            else:
                order, taken = np.random.default_rng(0).permutation(len(room)), np.empty(len(room))
                taken[order] = (abs(total) - room[order].cumsum() + room[order]).clip(0, room[order])
            a[own] = np.sign(total) * taken
    return a


def _sort_entries(point: Iterate, size: int, solver: str | None, is_warm: bool) -> str:
    """Solve working sets in cvxpy, until the entries are sorted or the sets stop gaining. Says how that went."""
    n, problem = len(point.a), point.problem
    most_kept = int((_KEPT_GUESSED if point.is_guessed else _KEPT_FREE) * size)
    kept, violation = point.free(), point.violation()
    sets, record, idle = 0, np.inf, 0
    while True:
        rows = point.worst(size, kept[-most_kept:])
        step = point.seen_from(rows)
        furthest = _FURTHEST * max(violation, _ROUGH)
        if step.q.min() > 0:  # the squares alone keep the step this short
            furthest = min(furthest, float(np.linalg.norm(step.t) / step.q.min()) + 1e-9)
        step = replace(step, low=step.low.clip(-furthest), high=step.high.clip(max=furthest))
        delta, used = best_step(problem.space.block(rows), step, solver)
        point.move(rows, delta)
        if size == n:
            return f"by cvxpy with {used}; all rows at once"

        sets, violation = sets + 1, point.violation()
        point.tick(f"KKT violation {violation:.1e}")
        record, idle = (violation, 0) if violation < record / 2 else (record, idle + 1)
        is_stalled = (sets if is_warm else idle) > 2 * n / size
        if point.is_guessed or is_stalled or violation <= _SORTED * problem.sizes_of_f(point.g)[0]:
            counted = "1 working set" if sets == 1 else f"{sets:,} working sets"
            return f"by cvxpy with {used}; in {counted} of {size:,} rows"
        kept = rows[(point.a[rows] > problem.low[rows]) & (point.a[rows] < problem.high[rows])]


def _refinements(point: Iterate) -> Iterator[int]:
    """Refine the entries near their edge, in rounds. Pauses whenever the answer may be good enough, and at the end."""
    problem, n = point.problem, len(point.a)
    rounds, record, idle, size = 0, np.inf, 0, 0
    while True:
        violation, span = point.violation(), problem.sizes_of_f(point.g)[1]
        rounding = problem.space.rounding_in_f(point.a, point.w)
        goal = max(problem.tol / 20 * span, rounding)
        is_first = point.is_guessed and not rounds
        if is_first:  # after a guess few entries are in doubt, so one round settles them, whatever the tolerance
            goal = min(goal, max(kkt.ON_EDGE * span, rounding))
        point.tick(f"KKT violation {violation:.1e}")
        record, idle = (violation, 0) if violation < record / 2 else (record, idle + 1)

        free, most = point.free(), n
        if not isinstance(problem.space, Features):
            # Only a first round shows how many entries are free. Once the larger matrix has been needed, it stays.
            needs_more = idle > 0 or len(free) > 0.9 * _USUALLY_REFINED or size > _USUALLY_REFINED
            most = min(n, _MOST_REFINED if rounds and needs_more else _USUALLY_REFINED)
        is_too_noisy = goal > max(_ROUGH * span, problem.tol)
        is_stalled = idle > (1 if size == n else 4 + 3 * n / most)
        if violation <= goal or is_too_noisy or is_stalled:
            break
        if problem.tol > kkt.DEFAULT_TOLERANCE and not is_first and violation <= 10 * problem.tol * span:
            yield rounds

        size = min(most, max(2 * point.in_doubt() + 200, 2 * size if idle else size))
        rows = point.worst(size, free if len(free) < 0.8 * size else free[:0])
        if not point.refine(rows, violation, goal):
            break
        rounds += 1
    yield rounds
