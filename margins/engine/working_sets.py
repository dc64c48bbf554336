"""The dual at a given cost, solved a few points at a time.

Each step frees the points that most violate the KKT conditions, holds every other α still, and has cvxpy solve the dual
on those. Once the steps have sorted the points, Newton's method on those near the margin gives the remaining digits.
Only the kernel rows of points that move are computed, so memory grows with n, not n².
"""

from collections.abc import Callable, Iterator

import numpy as np

from margins.convex.arrays import EPS, Array, Indices
from margins.convex.progress import Ticker
from margins.engine import guess, newton
from margins.engine.block import best_step
from margins.engine.candidate import Candidate, HingeProblem, assess, span_of
from margins.engine.polish import polish
from margins.engine.spaces import Features, KernelRows
from margins.errors import SolveError

_SET, _KEPT_FREE = 160, 0.4  # without some free points of the set before, the steps zigzag
_LARGEST_SET = 600
_SORTED = 0.3  # the KKT violation at which most points are in their final positions
_MOST_REFINED = 5_000  # their Gram matrix takes 200 MB
_GUESSED_COLUMNS = 2_000


class WorkingSets:
    """`last` is the latest answer, from which the next cost starts."""

    def __init__(self, solver: str | None) -> None:
        self._solver = solver
        self.last: Candidate | None = None
        self.failure = ""

    def attempts(self, problem: HingeProblem, ticker: Ticker) -> Iterator[Candidate]:
        """Ever closer answers. The caller stops at one that is good enough."""
        dual = _Dual(problem, ticker.tick)
        size = self._start(dual)
        try:
            sets, solver = self._sort(dual, size, ticker)
        except SolveError as error:
            self.failure = str(error)
            return
        method = f"kernel_dual, whole, by {solver}"
        if size < len(problem.y):
            method = f"kernel_dual, in {sets:,} working set{'s' * (sets > 1)} of {size:,} points, by {solver}"

        for rounds in _refinements(dual, ticker):
            fit = assess(problem, np.abs(dual.a), dual.w, method + ", polished" * (rounds > 0), dual.g.copy())
            self.last = fit if fit.certificate.gap < 0.1 else None
            yield fit
        yield polish(problem, fit)

    def _start(self, dual: "_Dual") -> int:
        """Move to the best start that is cheap to find. Returns the size of set that suits it."""
        problem, last = dual.problem, self.last
        space, n = problem.space, len(problem.y)
        assert problem.cost is not None
        X = None
        if isinstance(space, Features) and space.X.shape[1] <= _GUESSED_COLUMNS:
            X = space.X
        elif isinstance(space, KernelRows) and (last is None or abs(np.log(problem.cost / last.cost)) > 0.1):
            X = guess.few_features(space, n, 1e-4 / max(problem.cost, 1))
        if X is not None and (stage := guess.smoothed_fit(problem, X, last, dual.tick)) is not None:
            dual.move(np.arange(n), stage.a, stage.w if isinstance(space, Features) else None)
            dual.guessed = True
            return min(n, _LARGEST_SET, 2 * min(X.shape[1], stage.in_band) + 40)
        if last is not None:
            dual.scale_from(last)
        return min(n, _SET)

    def _sort(self, dual: "_Dual", size: int, ticker: Ticker) -> tuple[int, str]:
        """Solve working sets in cvxpy, until the points are sorted or the sets stop gaining."""
        n = len(dual.a)
        kept, sets, record, idle = dual.free(), 0, np.inf, 0
        while True:
            rows = dual.worst(size, kept[-int((0.9 if dual.guessed else _KEPT_FREE) * size) :])
            t, down, up = dual.seen_from(rows)
            furthest = 1e5 * max(dual.violation(), 1e-3)  # a far bound would cost the solver its digits
            K = dual.problem.space.block(rows)
            delta, solver = best_step(K, t, down.clip(-furthest), up.clip(max=furthest), self._solver)
            dual.move(rows, delta)
            sets, violation = sets + 1, dual.violation()
            ticker.tick(f"KKT violation {violation:.1e}")
            record, idle = (violation, 0) if violation < record / 2 else (record, idle + 1)
            tired = (idle if self.last is None else sets) > 2 * n / size
            if dual.guessed or size == n or violation <= _SORTED or tired:
                return sets, solver
            kept = rows[np.isin(rows, dual.free())]


def _refinements(dual: "_Dual", ticker: Ticker) -> Iterator[int]:
    """Refine the points near the margin, in rounds. Pauses whenever the answer may be good enough, and at the end."""
    problem, n = dual.problem, len(dual.a)
    rounds, record, idle, least_size = 0, np.inf, 0, 0
    while True:
        violation, span = dual.violation(), span_of(dual.g)
        goal = max(problem.tol / 20 * span, dual.rounding())
        ticker.tick(f"KKT violation {violation:.1e}")
        record, idle = (violation, 0) if violation < record / 2 else (record, idle + 1)
        most = n if isinstance(problem.space, Features) else min(n, _MOST_REFINED)
        finished = (
            violation <= goal
            or goal > max(1e-3 * span, problem.tol)
            or idle > (1 if least_size == n else 4 + 3 * n / most)
        )
        if finished or violation <= 10 * problem.tol * span * (problem.tol > 1e-8):
            yield rounds
        if finished:
            return
        free = dual.free()
        least_size = size = min(most, max(2 * dual.in_doubt() + 200, least_size * (1 + (idle > 0))))
        rows = dual.worst(size, free if len(free) < 0.8 * size else free[:0])
        if not dual.refine(rows, violation, goal):
            yield rounds
            return
        rounds += 1


class _Dual:
    """A feasible a = αy, with g = Ka. Where features are written out, w is kept too, since it has more digits."""

    def __init__(self, problem: HingeProblem, tick: Callable[[], object]) -> None:
        self.problem, self.tick = problem, tick
        self.low, self.high = problem.box
        self.a, self.g = np.zeros(len(problem.y)), np.zeros(len(problem.y))
        self.w = np.zeros(problem.space.X.shape[1]) if isinstance(problem.space, Features) else None
        self.guessed = False

    def scale_from(self, fit: Candidate) -> None:
        """Scaling α with the cost keeps the points at their cap there, and needs no kernel values."""
        assert self.problem.cost is not None
        share, ratio = fit.alpha / (fit.cost * self.problem.s), self.problem.cost / fit.cost
        if ratio > 1 and share.max() < 1:
            share, ratio = share / ratio, 1.0
        self.a, self.g = share * (self.low + self.high), ratio * fit.g
        self.w = None if fit.w is None else ratio * fit.w

    def move(self, rows: Indices, delta: Array, dw: Array | None = None) -> None:
        a, low, high, space = self.a[rows], self.low[rows], self.high[rows], self.problem.space
        new = np.where(delta == low - a, low, np.where(delta == high - a, high, (a + delta).clip(low, high)))
        moved = new != a
        self.a[rows] = new
        if isinstance(space, Features):
            assert self.w is not None
            self.w = self.w + ((new - a)[moved] @ space.X[rows[moved]] if dw is None else dw)
            self.g = space.X @ self.w
        else:
            self.g += space.sums(rows[moved], (new - a)[moved])

    def seen_from(self, rows: Indices) -> tuple[Array, Array, Array]:
        """The dual in a step δ on these rows: its linear term, and how far each entry can fall and rise."""
        a, t = self.a[rows], self.problem.y[rows] - self.g[rows]
        down, up = self.low[rows] - a, self.high[rows] - a
        free = (down < 0) & (up > 0)
        return t - np.median(t[free] if free.any() else t), down, up

    def refine(self, rows: Indices, violation: float, goal: float) -> bool:
        """Solve the dual on these rows by Newton's method. False if that gave nothing."""
        space, points = self.problem.space, None
        if isinstance(space, Features) and space.X.shape[1] < min(len(rows), _GUESSED_COLUMNS):
            points = newton.InFeatures(space.X[rows])
        chosen = points or newton.InGram(space.block(rows))
        start = np.zeros(len(rows)), np.zeros(chosen.size)
        best, h = None, max(violation, 1e-3 * span_of(self.g)) / max(float(np.abs(self.a).max()), 1e-300) / 3
        for stage in newton.stages(chosen, *self.seen_from(rows), *start, h, self.tick):
            best = stage if best is None or stage.violation < 10 * best.violation else best
            if stage.violation <= goal / 4:
                break
        if best is not None:
            self.move(rows, best.a, None if points is None else best.w)
        return best is not None

    def _edges(self) -> tuple[Array, Array]:
        """The b that would put each point on its edge: for those whose a can rise, and those whose a can fall."""
        t = self.problem.y - self.g
        return np.where(self.a < self.high, t, -np.inf), np.where(self.a > self.low, t, np.inf)

    def violation(self) -> float:
        """At the optimum some b is above all of the first kind, and below all of the second."""
        rising, falling = self._edges()
        return max(float(rising.max() - falling.min()), 0.0)

    def rounding(self) -> float:
        space = self.problem.space
        return 16 * EPS + 8 * space.rounding_error * float(np.linalg.norm(self.a if self.w is None else self.w))

    def free(self) -> Indices:
        return np.flatnonzero((self.a > self.low) & (self.a < self.high))

    def in_doubt(self) -> int:
        """How many points are free, or violate their condition."""
        (rising, falling), free = self._edges(), self.free()
        b = np.median(rising[free]) if len(free) else (rising.max() + falling.min()) / 2
        return int(np.count_nonzero((rising >= b) | (falling <= b)))

    def worst(self, size: int, kept: Indices) -> Indices:
        """`kept`, and then the worst violators in each direction, in turn."""
        if size >= len(self.a):
            return np.arange(len(self.a))
        rising, falling = self._edges()
        worst = []
        for order in (-rising, falling):
            first = np.argpartition(order, size)[:size]
            worst.append(first[np.argsort(order[first])])
        queue = np.concatenate([kept, np.column_stack(worst).ravel()])
        return queue[np.sort(np.unique(queue, return_index=True)[1])[:size]]
