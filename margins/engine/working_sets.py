"""A box dual, solved a few entries at a time.

Each step frees the entries that most violate the KKT conditions, holds every other a still, and has cvxpy solve the
dual on those. Once the entries are sorted, Newton's method on those near their edge gives the remaining digits.
Only the kernel rows of entries that move are computed, so memory grows with n, not n².
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from margins.convex.arrays import Array
from margins.convex.progress import Ticker
from margins.engine import guess
from margins.engine.block import best_step
from margins.engine.candidate import ON_EDGE
from margins.engine.iterate import GUESSED_COLUMNS, Iterate
from margins.engine.spaces import Features, Space

SET, _KEPT_FREE = 160, 0.4  # without some free entries of the set before, the steps zigzag
_LARGEST_SET = 600
_SORTED = 0.3  # the KKT violation at which most entries are in their final positions
_USUALLY_REFINED, _MOST_REFINED = 2_500, 4_500  # their Gram matrices take 50 MB and 160 MB


def features_to_guess_on(space: Space, size: int, cost: float, factoring: bool = True) -> Array | None:
    if isinstance(space, Features):
        return space.X if space.X.shape[1] <= GUESSED_COLUMNS else None
    return guess.few_features(space, size, 1e-4 / max(cost, 1)) if factoring and space.computes_rows else None


def start_at_guess(point: Iterate, X: Array, start: Array, centre: Array, w: Array, h: float) -> int | None:
    """Move from 0 to a smoothed problem's answer, and return the size of set that suits it. `start` is feasible."""
    problem, origin = point.problem, start @ X if start.any() else np.zeros(X.shape[1])
    t = problem.t - X @ origin - (0 if problem.q is None else problem.q * start) if start.any() else problem.t
    piece = replace(problem, t=t, low=problem.low - start, high=problem.high - start)
    if (stage := guess.smoothed_fit(piece, X, centre - start, w - origin, h, point.tick)) is None:
        return None
    a = np.where(stage.a == piece.low, problem.low, np.where(stage.a == piece.high, problem.high, start + stage.a))
    point.move(np.arange(len(a)), a, origin + stage.w if isinstance(problem.space, Features) else None)
    point.guessed = True
    return min(len(a), _LARGEST_SET, 2 * min(X.shape[1], stage.in_band) + 40)


def sort_entries(point: Iterate, size: int, solver: str | None, ticker: Ticker, is_warm: bool = False) -> str:
    """Solve working sets in cvxpy, until the entries are sorted or the sets stop gaining. Says how that went."""
    n, problem = len(point.a), point.problem
    kept, sets, record, idle = point.free(), 0, np.inf, 0
    while True:
        rows = point.worst(size, kept[-int((0.9 if point.guessed else _KEPT_FREE) * size) :])
        piece = point.seen_from(rows)
        furthest = np.full(
            len(rows), 1e5 * max(point.violation(), 1e-3)
        )  # a far bound would cost the solver its digits
        if piece.q is not None and piece.q.min() > 0:
            furthest = np.minimum(furthest, np.linalg.norm(piece.t) / piece.q.min() + 1e-9)
        piece = replace(piece, low=piece.low.clip(-furthest), high=piece.high.clip(max=furthest))
        delta, used = best_step(problem.space.block(rows), piece, solver)
        point.move(rows, delta)
        sets, violation = sets + 1, point.violation()
        ticker.tick(f"KKT violation {violation:.1e}")
        record, idle = (violation, 0) if violation < record / 2 else (record, idle + 1)
        tired = (sets if is_warm else idle) > 2 * n / size
        if size == n:
            return f"whole, by {used}"
        if point.guessed or violation <= _SORTED * problem.unit_of_f(point.g) or tired:
            return f"in {sets:,} working set{'s' * (sets > 1)} of {size:,} points, by {used}"
        kept = rows[(point.a[rows] > point.low[rows]) & (point.a[rows] < point.high[rows])]


def refinements(point: Iterate, ticker: Ticker) -> Iterator[int]:
    """Refine the entries near their edge, in rounds. Pauses whenever the answer may be good enough, and at the end."""
    problem, n = point.problem, len(point.a)
    rounds, record, idle, least_size = 0, np.inf, 0, 0
    while True:
        violation, span = point.violation(), problem.span(point.g)
        goal = max(problem.tol / 20 * span, point.rounding())
        is_first = point.guessed and not rounds
        if is_first:  # after a guess few entries are in doubt, so one round settles them, whatever the tolerance
            goal = min(goal, max(ON_EDGE * span, point.rounding()))
        ticker.tick(f"KKT violation {violation:.1e}")
        record, idle = (violation, 0) if violation < record / 2 else (record, idle + 1)
        free = point.free()
        in_gram = _rows_in_gram(len(free), least_size, is_stalled=idle > 0)
        most = n if isinstance(problem.space, Features) else min(n, in_gram)
        finished = (
            violation <= goal
            or goal > max(1e-3 * span, problem.tol)
            or idle > (1 if least_size == n else 4 + 3 * n / most)
        )
        if finished or violation <= 10 * problem.tol * span * (problem.tol > 1e-8 and not is_first):
            yield rounds
        if finished:
            return
        least_size = size = min(most, max(2 * point.in_doubt() + 200, least_size * (1 + (idle > 0))))
        rows = point.worst(size, free if len(free) < 0.8 * size else free[:0])
        if not point.refine(rows, violation, goal):
            yield rounds
            return
        rounds += 1


def _rows_in_gram(free: int, last_size: int, is_stalled: bool) -> int:
    """The most rows for the next round's Gram matrix. Once the larger matrix has been needed, it stays."""
    if not last_size:  # only a first round shows how many entries are free
        return _USUALLY_REFINED
    needs_more = is_stalled or free > 0.9 * _USUALLY_REFINED or last_size > _USUALLY_REFINED
    return _MOST_REFINED if needs_more else _USUALLY_REFINED
