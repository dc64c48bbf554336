"""The hinge by cost in working sets, each cost started from the answer to the last."""

from collections.abc import Iterator

import numpy as np

from margins.convex.progress import Ticker
from margins.engine.candidate import Candidate, HingeProblem, assess
from margins.engine.iterate import Iterate
from margins.engine.polish import polish
from margins.engine.working_sets import SET, features_to_guess_on, refinements, sort_entries, start_at_guess
from margins.errors import SolveError


class WorkingSets:
    """`last` is the latest answer, from which the next cost starts."""

    def __init__(self, solver: str | None) -> None:
        self._solver = solver
        self.last: Candidate | None = None
        self.failure = ""

    def attempts(self, problem: HingeProblem, ticker: Ticker) -> Iterator[Candidate]:
        """Ever closer answers. The caller stops at one that is good enough."""
        point = Iterate(problem.as_box(), ticker.tick)
        size = self._start(point, problem)
        try:
            method = sort_entries(point, size, self._solver, ticker, is_warm=self.last is not None)
        except SolveError as error:
            self.failure = str(error)
            return
        for rounds in refinements(point, ticker):
            fit = assess(problem, np.abs(point.a), point.w, method, point.g.copy(), polished=rounds > 0)
            self.last = fit if fit.certificate.gap < 0.1 else None
            yield fit
        yield polish(problem, fit)

    def _start(self, point: Iterate, problem: HingeProblem) -> int:
        """Move to the best start that is cheap to find. Returns the size of set that suits it."""
        last, n, cost = self.last, len(problem.y), problem.cost
        assert cost is not None
        distance = np.inf if last is None else abs(np.log(cost / last.cost))
        if (X := features_to_guess_on(problem.space, n, cost, distance > 0.1)) is not None:
            centre, w, band_width = np.zeros(n), np.zeros(X.shape[1]), 1.0
            if last is not None and last.w is not None:
                centre, w = last.alpha * problem.y * (cost / last.cost), last.w
                band_width = float(np.clip(distance / 30, 1e-6, 1))
            if size := start_at_guess(point, X, np.zeros(n), centre, w, band_width / cost):
                return size
        if last is not None:
            # Scaling α with the cost keeps the points at their cap there, and needs no kernel values.
            share, ratio = last.alpha / (last.cost * problem.s), cost / last.cost
            if ratio > 1 and share.max() < 1:
                share, ratio = share / ratio, 1.0
            point.a, point.g = share * (point.low + point.high), ratio * last.g
            point.w = None if last.w is None else ratio * last.w
        return min(n, SET)
