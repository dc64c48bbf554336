"""The hinge loss on one two-class sample, prepared once and solved at any number of budgets or costs."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice

import numpy as np

from margins.convex.arrays import Array, Mask
from margins.convex.progress import Ticker
from margins.convex.solving import backend
from margins.convex.solving.certificate import Certificate, checked_tolerance
from margins.engine import ranges, refusals
from margins.engine.candidate import Candidate, HingeProblem, assess, scaled_down, with_zero_w
from margins.engine.polish import polish
from margins.engine.rows import Rows
from margins.engine.search import search_costs
from margins.engine.spaces import Space
from margins.engine.warm_starts import WorkingSets
from margins.engine.whole import WholeDual, solved_together
from margins.errors import SolveError
from margins.inputs import limits
from margins.kernels.algebra import Kernel

SMALL_ROWS = 300  # up to here the dual is solved whole, and past it in working sets
_HIGH_COSTS = (1e3, 1e6, 1e9, 1e12)
_USUAL_COST, _HIGHEST_COST = 1e4, 1e18  # like those above, in conditioned units


@dataclass(frozen=True, eq=False)
class HingeAnswer:
    """In the user's units, with an entry for each row. f = b + w·x has its edges at ±1."""

    w: Array | None
    b: float
    alpha: Array
    f: Array
    slack: Array
    is_support: Mask
    margin: float
    budget: float
    cost: float
    dual_value: float
    edge_width: float
    certificate: Certificate
    method: str


class HingeSolver:
    """The rows have the labels y and the weights s. With `keeps_gram`, a kernel's Gram matrix is kept at any size."""

    def __init__(
        self,
        rows: Rows,
        y: Array,
        s: Array,
        solver: str | None = None,
        tol: float | None = None,
        keeps_gram: bool = False,
    ) -> None:
        self.rows, self.y, self.s, self._keeps_gram = rows, y, s, keeps_gram
        self._solver, self._tol = backend.known_solver(solver), checked_tolerance(tol, 1e-8)
        # Identical rows of one class are merged and their weights added, because they stall working sets.
        self._first_copy = rows.first_copies()
        if (self._first_copy != np.arange(len(y))).any():
            kinds = np.where(s > 0, 2 * self._first_copy + (y > 0), -1 - np.arange(len(y)))
            _, first, inverse = np.unique(kinds, return_index=True, return_inverse=True)
            self._first_copy = first[inverse]
        self._pooled = np.bincount(self._first_copy, s, len(y)).astype(float)
        self._rows = np.flatnonzero(self._pooled)
        self._small = len(self._rows) <= SMALL_ROWS
        self._whole, self._sets = WholeDual(self._solver), WorkingSets(self._solver)
        self._weight = float(self._pooled[self._rows].mean())
        self.high = ranges.high_budget(y, s)

    def solve(self, budget: float | None, cost: float | None) -> HingeAnswer:
        """The best answer found. The caller warns if it has no margin or no proof."""
        problem = self._problem(budget, cost)
        with closing(Ticker(f"Solving {len(self.y):,} rows")) as ticker:
            if budget is not None:
                fit = self._by_budget(problem, budget, ticker)
            else:
                fit = self._require(self._by_cost(problem, ticker, self._small))
        return self._in_user_units(fit, budget, cost)

    @staticmethod
    def solve_together(costs: Mapping["HingeSolver", float]) -> dict["HingeSolver", HingeAnswer]:
        """As `solve`, in one cvxpy problem. One that this does not suit or settle is left out: solve that alone."""
        small = {each: cost for each, cost in costs.items() if each._small and each.rows.kernel is None}
        problems = {each: each._problem(None, cost) for each, cost in small.items()}
        problems = {each: own for each, own in problems.items() if own.proportional_below <= own.cap.mean() <= 1e5}
        if len(problems) < 2:
            return {}
        fits = zip(problems, solved_together(list(problems.values()), next(iter(problems))._solver), strict=True)
        good = {each: fit for each, fit in fits if fit is not None and fit.is_good_enough}
        return {each: each._in_user_units(with_zero_w(fit), None, costs[each]) for each, fit in good.items()}

    def certify(
        self, budget: float | None, cost: float | None, alpha: Array, method: str, is_rough: bool = False
    ) -> HingeAnswer:
        """The answer that a proposed α gives, with its certificate. It is polished if need be, but no solver runs."""
        problem, unit = self._problem(budget, cost), self._space.unit
        pooled = unit * np.bincount(self._first_copy, alpha).astype(float)[self._rows]
        fit = with_zero_w(assess(problem, pooled.clip(0, None if cost is None else problem.cap), None, method))
        if is_rough or not fit.is_good_enough:
            fit = with_zero_w(polish(problem, fit, insist=True))
        return self._in_user_units(fit, budget, cost)

    def budget_range(self) -> tuple[float, float]:
        low = self._least_slack[0] * self._weight
        return (self.high if low > self.high * (1 - 1e-9) else low), self.high

    @property
    def range_needs_gram(self) -> bool:
        """Past the limit on Gram matrices, the low end of such a range is only a lower bound."""
        kernel = self.rows.kernel
        return kernel is not None and not (isinstance(kernel, Kernel) and kernel.separates_any_labels)

    @property
    def _kept(self) -> Array:
        """The rows that are solved for."""
        return self.rows.taken(self._rows)

    @cached_property
    def _space(self) -> Space:
        return self.rows.space(self._rows, whole=self._keeps_gram)

    @cached_property
    def _least_slack(self) -> tuple[float, Array]:
        y, s = self.y[self._rows], self._pooled[self._rows] / self._weight
        if self.rows.kernel is None:
            return ranges.least_slack(self._kept, y, s)
        if not self.range_needs_gram or len(y) > limits.GRAM_ROWS:
            return ranges.clashes(ranges.groups_of_rows(self._kept), y, s)
        return ranges.least_slack_of_gram(self.rows.gram(self._rows), y, s)

    def _problem(self, budget: float | None, cost: float | None) -> HingeProblem:
        """In conditioned units, with weights of mean 1."""
        y, s = self.y[self._rows], self._pooled[self._rows] / self._weight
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
        in_one_piece = self._whole.attempts(problem) if whole else iter(())
        yield from islice(in_one_piece, 1)
        yield from self._sets.attempts(problem, ticker)
        if self._small:
            yield from in_one_piece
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

    def _rules_out(self, problem: HingeProblem) -> bool:
        """Whether a point in both hulls shows that the budget is too small. It must be exact to rounding."""
        assert problem.budget is not None
        if self.rows.kernel is not None:
            return False
        (least, u), space = self._least_slack, problem.space
        apart = abs(u @ problem.y) + np.abs(space.combine(u * problem.y)[1]).max()
        return bool(problem.budget < least * (1 - 1e-6) and apart <= 100 * space.rounding_error * least)

    def _by_budget(self, problem: HingeProblem, budget: float, ticker: Ticker) -> Candidate:
        fit = None
        if 0 <= budget < self.high:
            if self._small:
                fit = _first_good(self._whole.attempts(problem, partial(self._rules_out, problem)))
            else:
                fit = self._search(problem, ticker, _USUAL_COST)
            if fit is not None and fit.is_good_enough:
                return fit  # an answer proves the budget possible, so the range is not needed

        low, high = self.budget_range()
        if budget == 0 and low > 0:
            u = self._least_slack[1]
            witness = u @ self._kept / u.sum() if self.rows.kernel is None else None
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
            reason = self._sets.failure or self._whole.failure
            raise SolveError(f"No fit was found. {reason} Scale the columns, or use solver=None.")
        return fit

    def _in_user_units(self, fit: Candidate, budget: float | None, cost: float | None) -> HingeAnswer:
        unit, y, rows = self._space.unit, self.y, self._rows
        a = np.zeros(len(rows)) if fit.w_is_zero else fit.alpha * fit.problem.y
        w, shift, rounding = self._space.restore(a, fit.w, fit.g)
        certificate = replace(fit.certificate, violation=max(fit.certificate.violation, rounding / fit.span))
        b = fit.b + shift

        alpha, f = np.zeros(len(y)), np.full(len(y), b)
        alpha[rows], f[rows] = fit.alpha / unit, fit.g + fit.b
        if (out := np.flatnonzero(self.s == 0)).size:
            f[out] += self.rows.scores(out, w, rows, a / unit)
        slack = (1 - y * f).clip(0)
        slack[rows] = fit.slack
        share = np.divide(self.s, self._pooled[self._first_copy], out=np.zeros(len(y)), where=self.s > 0)
        alpha, f, slack = alpha[self._first_copy] * share, f[self._first_copy], slack[self._first_copy]

        is_support = np.zeros(len(y), dtype=bool)
        is_support[rows] = fit.is_support

        return HingeAnswer(
            w=w,
            b=b,
            alpha=alpha,
            f=f,
            slack=slack,
            is_support=is_support[self._first_copy],
            margin=fit.margin * float(np.sqrt(unit)),
            budget=fit.total_slack * self._weight if budget is None else budget,
            cost=fit.cost / (self._weight * unit) if cost is None else cost,
            dual_value=fit.dual / unit,
            edge_width=fit.edge_width,
            certificate=certificate,
            method=fit.method + ", polished" * fit.polished,
        )


def _first_good(candidates: Iterable[Candidate]) -> Candidate | None:
    """The first that is good enough, or else the best."""
    best = None
    for fit in candidates:
        if fit.is_good_enough:
            return fit
        best = fit if best is None or fit.is_better_than(best) else best
    return best
