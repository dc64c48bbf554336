"""A feasible point of a box dual, and what its KKT conditions say of each entry."""

from collections.abc import Callable

import numpy as np

from margins.convex.arrays import EPS, Array, Indices
from margins.engine import newton
from margins.engine.conditioned import BoxProblem, Piece
from margins.engine.spaces import Features

GUESSED_COLUMNS = 2_000


class Iterate:
    """a, with g = Ka. Where features are written out, w is kept too, since it has more digits."""

    def __init__(self, problem: BoxProblem, tick: Callable[[], object]) -> None:
        self.problem, self.tick = problem, tick
        self.low, self.high = problem.low, problem.high
        self.a, self.g = np.zeros(len(problem.t)), np.zeros(len(problem.t))
        self.w = np.zeros(problem.space.X.shape[1]) if isinstance(problem.space, Features) else None
        self.guessed = False
        self._members = problem.groups.members() or [slice(None)]

    def move(self, rows: Indices, delta: Array, dw: Array | None = None) -> None:
        a, low, high, space = self.a[rows], self.low[rows], self.high[rows], self.problem.space
        new = np.where(delta == low - a, low, np.where(delta == high - a, high, (a + delta).clip(low, high)))
        moved = new != a
        self.a[rows] = new
        if isinstance(space, Features):
            assert self.w is not None
            self.w = self.w + ((new - a)[moved] @ space.X[rows[moved]] if dw is None else dw)
            self.g = space.X @ self.w
        elif moved.any():
            self.g += space.sums(rows[moved], (new - a)[moved])

    def wanted_intercepts(self) -> Array:
        """For each entry, the intercept at which its a would be the best."""
        t, q = self.problem.t - self.g, self.problem.q
        return t if q is None else t - q * self.a

    def seen_from(self, rows: Indices) -> Piece:
        """The dual in a step δ on these rows, with every other a held still."""
        problem, a, t = self.problem, self.a[rows], self.wanted_intercepts()[rows]
        down, up, groups = self.low[rows] - a, self.high[rows] - a, problem.groups.among(rows)
        free = (down < 0) & (up > 0)
        middles = [np.median(t[own][free[own]] if free[own].any() else t[own]) for own in groups.members()]
        return Piece(
            t - groups.spread(np.array(middles)), down, up, None if problem.q is None else problem.q[rows], groups
        )

    def refine(self, rows: Indices, violation: float, goal: float) -> bool:
        """Solve the dual on these rows by Newton's method. False if that gave nothing."""
        space, points = self.problem.space, None
        if isinstance(space, Features) and space.X.shape[1] < min(len(rows), GUESSED_COLUMNS):
            points = newton.InFeatures(space.X if len(rows) == len(space.X) else space.X[rows])
        chosen = points or newton.InGram(space.block(rows))
        start = np.zeros(len(rows)), np.zeros(chosen.size)
        size = float(np.abs(self.a).max()) or 1.0
        best, h = None, max(violation, 1e-3 * self.problem.span(self.g)) / size / 3
        for stage in newton.stages(chosen, self.seen_from(rows), *start, h, self.tick):
            best = stage if best is None or stage.violation < 10 * best.violation else best
            if stage.violation <= goal / 4:
                break
        if best is not None:
            self.move(rows, best.a, None if points is None else best.w)
        return best is not None

    def edges(self) -> tuple[Array, Array]:
        """The wanted intercepts of the entries whose a can rise, and of those whose a can fall."""
        t = self.wanted_intercepts()
        return np.where(self.a < self.high, t, -np.inf), np.where(self.a > self.low, t, np.inf)

    def violation(self) -> float:
        """At the optimum each group's intercept is above all of the first kind, and below all of the second."""
        rising, falling = self.edges()
        if not self.problem.groups.count:
            return max(float(rising.max()), -float(falling.min()), 0.0)
        return max(0.0, *(float(rising[own].max() - falling[own].min()) for own in self._members))

    def intercepts(self) -> Array:
        """For each group the middle of the interval of the best ones, or its end if it has only one."""
        rising, falling = self.edges()
        ends = [np.array([rising[own].max(), falling[own].min()]) for own in self.problem.groups.members()]
        return np.array([each[np.isfinite(each)].mean() for each in ends])

    def rounding(self) -> float:
        space = self.problem.space
        return 16 * EPS + 8 * space.rounding_error * float(np.linalg.norm(self.a if self.w is None else self.w))

    def free(self) -> Indices:
        return np.flatnonzero((self.a > self.low) & (self.a < self.high))

    def in_doubt(self) -> int:
        """How many entries are free, or violate their condition."""
        (rising, falling), groups = self.edges(), self.problem.groups
        b, is_free = self.intercepts(), rising == falling
        for k, own in enumerate(groups.members()):
            if is_free[own].any():
                b[k] = np.median(rising[own][is_free[own]])
        return int(np.count_nonzero(is_free | (rising >= groups.spread(b)) | (falling <= groups.spread(b))))

    def worst(self, size: int, kept: Indices) -> Indices:
        """`kept`, and then the worst violators in each direction and each group, in turn."""
        if size >= len(self.a):
            return np.arange(len(self.a))
        rising, falling = self.edges()
        queues, entries = [], np.arange(len(self.a))
        for own in self._members:
            for order in (-rising[own], falling[own]):
                first = np.argpartition(order, size)[:size] if size < len(order) else np.arange(len(order))
                queues.append(np.resize(entries[own][first[np.argsort(order[first])]], size))
        queue = np.concatenate([kept, np.column_stack(queues).ravel()])
        return queue[np.sort(np.unique(queue, return_index=True)[1])[:size]]
