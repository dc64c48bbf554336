"""One two-class sample, prepared once and solved at any number of budgets or costs."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import Literal

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.progress import Ticker
from margins.convex.solving import backend
from margins.convex.solving.certificate import checked_tolerance
from margins.engine import ranges, refusals
from margins.engine.candidate import Candidate, HingeProblem, assess, scaled_down, with_zero_w
from margins.engine.polish import polish
from margins.engine.programs import Form
from margins.engine.search import search_costs
from margins.engine.spaces import Features, Gram, KernelRows, Space
from margins.engine.whole import Whole, solved_together
from margins.engine.working_sets import WorkingSets
from margins.errors import SolveError
from margins.inputs import limits
from margins.kernels.algebra import Kernel
from margins.kernels.check import gram_matrix, require_gram
from margins.learning.solution import Separator, Solution

PRIMAL_COLUMNS = 300  # a kernel with up to this many features is best given as those features
_GRAM_ROWS = 1_000  # up to here the Gram matrix is kept
SMALL_ROWS = 300  # up to here a formulation is solved whole, and past it in working sets
_HIGH_COSTS = (1e3, 1e6, 1e9, 1e12)
_USUAL_COST, _HIGHEST_COST = 1e4, 1e18  # like those above, in conditioned units


class Engine:
    """X holds features if `kernel` is None, and a checked Gram matrix if it is "precomputed".

    With `whole`, the formulation is solved as it stands, however many rows there are.
    """

    def __init__(
        self,
        form: Form,
        X: Array,
        y: Array,
        s: Array,
        kernel: Kernel | Literal["precomputed"] | None = None,
        *,
        solver: str | None = None,
        tol: float | None = None,
        whole: bool = False,
    ) -> None:
        self._form, self._kernel, self._X, self._y, self._s = form, kernel, X, y, s
        self._solver = backend.known_solver(solver)
        self._whole, self._tol = whole, checked_tolerance(tol, 1e-8)
        # Identical rows are merged and their weights added, because they stall working sets.
        self._first_copy = np.arange(len(y)) if whole or kernel == "precomputed" else _first_copies(X, y, s)
        self._pooled = np.bincount(self._first_copy, s, len(y)).astype(float)
        self._rows = np.flatnonzero(self._pooled)
        self._small = len(self._rows) <= SMALL_ROWS
        self._as_stated, self._sets = Whole(form, self._solver), WorkingSets(self._solver)
        self._weight = float(self._pooled[self._rows].mean())
        self.high = ranges.high_budget(y, s)

    def solve(self, budget: float | None, cost: float | None) -> Solution:
        """The best answer found. The caller warns if it has no margin or no proof."""
        problem = self._problem(budget, cost)
        with closing(Ticker(f"Solving {len(self._y):,} rows")) as ticker:
            if budget is not None:
                fit = self._by_budget(problem, budget, ticker)
            else:
                fit = self._require(self._by_cost(problem, ticker, self._whole or self._small))
        return self._in_user_units(fit, budget, cost)

    @staticmethod
    def solve_together(engines: Sequence["Engine"], cost: float) -> list[Solution | None]:
        """As `solve`, in one cvxpy problem. None for an engine that this does not suit or settle: solve that alone."""
        problems = {each: each._problem(None, cost) for each in engines if each._small and each._kernel is None}
        problems = {each: own for each, own in problems.items() if own.proportional_below <= own.cap.mean() <= 1e5}
        found: dict[Engine, Solution] = {}
        if len(problems) > 1:
            for each, fit in zip(problems, solved_together(list(problems.values()), engines[0]._solver), strict=True):
                if fit is not None and fit.is_good_enough:
                    found[each] = each._in_user_units(with_zero_w(fit), None, cost)
        return [found.get(each) for each in engines]

    def certify(self, budget: float | None, cost: float | None, alpha: Array, method: str) -> Solution:
        """The answer that a proposed α gives, with its certificate. It is polished if need be, but no solver runs."""
        problem, unit = self._problem(budget, cost), self._space.unit
        pooled = np.bincount(self._first_copy, alpha).astype(float)[self._rows]
        fit = with_zero_w(assess(problem, unit * pooled, None, method))
        if not fit.is_good_enough:
            fit = with_zero_w(polish(problem, fit, insist=True))
        return self._in_user_units(fit, budget, cost)

    def budget_range(self) -> tuple[float, float]:
        low = self._least_slack[0] * self._weight
        return (self.high if low > self.high * (1 - 1e-9) else low), self.high

    @property
    def inputs(self) -> tuple[Array, Kernel | Literal["precomputed"] | None]:
        """X and the kernel, as they were given."""
        return self._X, self._kernel

    @property
    def range_needs_gram(self) -> bool:
        """Past the limit on Gram matrices, the low end of such a range is only a lower bound."""
        return self._kernel is not None and not (isinstance(self._kernel, Kernel) and self._kernel.separates_any_labels)

    @property
    def _kept(self) -> Array:
        """The rows of X that are solved for."""
        if len(self._rows) == len(self._X):
            return self._X
        return self._X[np.ix_(self._rows, self._rows)] if self._kernel == "precomputed" else self._X[self._rows]

    @cached_property
    def _gram(self) -> Array:
        if not isinstance(self._kernel, Kernel):
            return self._kept
        K = gram_matrix(self._kernel, self._kept)
        if not self._kernel.is_proved_definite:
            require_gram(K)
        return K

    @cached_property
    def _space(self) -> Space:
        if self._kernel is None:
            return Features(self._kept)
        if isinstance(self._kernel, Kernel) and not self._whole and len(self._rows) > _GRAM_ROWS:
            return KernelRows(self._kernel, self._kept)
        return Gram(self._gram)

    @cached_property
    def _least_slack(self) -> tuple[float, Array]:
        y, s = self._y[self._rows], self._pooled[self._rows] / self._weight
        if self._kernel is None:
            return ranges.least_slack(self._kept, y, s)
        if not self.range_needs_gram or len(y) > limits.GRAM_ROWS:
            return ranges.clashes(ranges.groups_of_rows(self._kept), y, s)
        return ranges.least_slack_of_gram(self._gram, y, s)

    def _problem(self, budget: float | None, cost: float | None) -> HingeProblem:
        """In conditioned units, with weights of mean 1."""
        y, s = self._y[self._rows], self._pooled[self._rows] / self._weight
        setting = None if budget is None else budget / self._weight, cost and cost * self._weight * self._space.unit
        return HingeProblem(self._space, y, s, self._tol, *setting)

    def _by_cost(self, problem: HingeProblem, ticker: Ticker, whole: bool, climbing: bool = False) -> Candidate | None:
        assert problem.cost is not None
        if not 1e-100 < problem.cost < 1e100:
            raise ValueError("The cost is too extreme to compute with on this scale. Choose one nearer to 1.")
        if problem.cost < problem.proportional_below:  # ½‖w‖² would be too small, next to Σα, for a solver to resolve
            fit = self._by_cost(problem.at_cost(problem.proportional_below), ticker, whole)
            return fit and scaled_down(fit, problem, problem.cost / problem.proportional_below)
        return _first_good(map(with_zero_w, self._attempts(problem, ticker, whole, climbing)))

    def _attempts(
        self, problem: HingeProblem, ticker: Ticker, whole: bool, climbing: bool = False
    ) -> Iterator[Candidate]:
        """Answers to a cost. Each of the two routes is the other's last resort.

        `climbing` says that the caller is already working its way up from smaller costs.
        """
        as_stated = self._as_stated.attempts(problem) if whole else iter(())
        yield from islice(as_stated, 1)
        yield from self._sets.attempts(problem, ticker)
        if self._small:
            yield from as_stated
        assert problem.cost is not None
        if problem.cost > _HIGH_COSTS[1] and not climbing:
            # No solver can resolve ½‖w‖² next to such a cost, but the positions may be the same at a smaller one.
            for smaller in (each for each in _HIGH_COSTS if each < problem.cost):
                fit = _first_good(self._attempts(problem.at_cost(smaller), ticker, self._small, climbing=True))
                if fit is None or not fit.certificate.ok:
                    break
                yield polish(problem, fit)

    def _search(self, problem: HingeProblem, ticker: Ticker, highest_cost: float) -> Candidate | None:
        start = 1.0 if self._small or self._sets.last is None else self._sets.last.cost
        fit_at = partial(self._by_cost, ticker=ticker, whole=self._small, climbing=not self._small)
        found = _first_good(search_costs(problem, fit_at, start, highest_cost))
        return found and replace(found, method=f"{found.method}; budget met by a search on the cost")

    def _by_budget(self, problem: HingeProblem, budget: float, ticker: Ticker) -> Candidate:
        fit = None
        if 0 <= budget < self.high:
            if self._whole or self._small:
                fit = _first_good(self._as_stated.attempts(problem))
            else:
                fit = self._search(problem, ticker, _USUAL_COST)
            if fit is not None and fit.is_good_enough:
                return fit  # an answer proves the budget possible, so the range is not needed

        low, high = self.budget_range()
        if budget == 0 and low > 0:
            u = self._least_slack[1]
            witness = u @ self._kept / u.sum() if self._kernel is None else None
            raise refusals.not_separable(low, high, witness)
        if not low * (1 - 1e-9) <= budget < high or low == high:
            raise refusals.out_of_range(budget, low, high)

        problem = replace(problem, budget=max(budget, low) / self._weight)
        found = self._search(problem, ticker, _HIGHEST_COST)
        best = self._require(min(filter(None, [fit, found]), key=lambda each: each.error, default=None))
        if not best.certificate.ok and best.error[1] > 1e-4:
            raise refusals.beyond_precision(budget, low, high, best.certificate)
        return best

    def _require(self, fit: Candidate | None) -> Candidate:
        if fit is None:
            reason = self._sets.failure or self._as_stated.failure
            raise SolveError(f"No fit was found. {reason} Scale the columns, or use solver=None.")
        return fit

    def _in_user_units(self, fit: Candidate, budget: float | None, cost: float | None) -> Solution:
        unit, y, rows = self._space.unit, self._y, self._rows
        a = np.zeros(len(rows)) if fit.w_is_zero else fit.alpha * fit.problem.y
        w, shift, rounding = self._space.restore(a, fit.w, fit.g)
        certificate = replace(fit.certificate, violation=max(fit.certificate.violation, rounding / fit.span))
        b = fit.b + shift

        alpha, f = np.zeros(len(y)), np.full(len(y), b)
        alpha[rows], f[rows] = fit.alpha / unit, fit.g + fit.b
        if (out := np.flatnonzero(self._s == 0)).size:
            if w is not None:
                f[out] += self._X[out] @ w
            elif isinstance(self._kernel, Kernel):
                f[out] += self._kernel.weighted_sums_at(self._X[out])(self._kept, a / unit)
            else:
                f[out] += self._X[np.ix_(out, rows)] @ (a / unit)
        slack = (1 - y * f).clip(0)
        slack[rows] = fit.slack
        share = np.divide(self._s, self._pooled[self._first_copy], out=np.zeros(len(y)), where=self._s > 0)
        alpha, f, slack = alpha[self._first_copy] * share, f[self._first_copy], slack[self._first_copy]

        is_support = np.zeros(len(y), dtype=bool)
        is_support[rows] = fit.is_support

        margin = fit.margin * float(np.sqrt(unit))
        values = {"canonical_primal": fit.primal / unit, "kernel_dual": fit.dual / unit}
        separator = Separator(
            margin=margin,
            w=w,
            b=b,
            alpha=alpha,
            slack=slack,
            decision_values=f,
            support=np.flatnonzero(is_support[self._first_copy]),
            budget=fit.total_slack * self._weight if budget is None else budget,
            cost=fit.cost / (self._weight * unit) if cost is None else cost,
            edge_width=fit.edge_width,
        )
        value = values.get(self._form, margin if cost is None else fit.primal / unit)
        return Solution(value, certificate, fit.method, separator=separator)


def _first_good(candidates: Iterable[Candidate]) -> Candidate | None:
    """The first that is good enough, or else the best."""
    best = None
    for fit in candidates:
        if fit.is_good_enough:
            return fit
        best = fit if best is None or fit.is_better_than(best) else best
    return best


def _first_copies(X: Array, y: Array, s: Array) -> Indices:
    """For each row, the first with the same point and label. A row of weight 0 stands alone."""
    if len(np.unique(X[:, 0])) == len(X):  # far quicker than comparing whole rows
        return np.arange(len(X))
    groups = np.where(s > 0, 2 * ranges.groups_of_rows(X) + (y > 0), -1 - np.arange(len(y)))
    _, first, inverse = np.unique(groups, return_index=True, return_inverse=True)
    return first[inverse]
