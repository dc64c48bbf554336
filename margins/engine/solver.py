"""`BoxSolver`, the engine's interface, and the way that a box dual takes through the engine.

    Box ─ merge, scale ─▶ ScaledBox ─ cvxpy ─▶ a rough a ─ polish, certify ─▶ BoxAnswer ─ scale back ─▶ BoxAnswer

cvxpy solves a small problem whole, and a large one in working sets. No way is trusted: each proposes answers, the
certificate judges them, and the first that is final is taken. A budget is a search over such fits at a cost.
"""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from itertools import combinations
from typing import Literal

import numpy as np
from scipy.sparse import issparse

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import are_close
from margins.convex.progress import Ticker
from margins.convex.quadratic import NotABoxDual
from margins.convex.solving import backend
from margins.engine import kkt, ranges, refusals, working_sets
from margins.engine.box import SUM_ROUNDING, Box, BoxAnswer, EmptyBox, ScaledBox
from margins.engine.budget import search_costs
from margins.engine.kkt import SMALL_ROWS
from margins.engine.programs import solve_whole
from margins.engine.spaces import Features, Gram, KernelRows, Repeated, Space, feature_space
from margins.engine.working_sets import Tick
from margins.errors import SolveError
from margins.inputs import limits
from margins.inputs.arrays import Matrix
from margins.kernels.algebra import Constant, Kernel
from margins.kernels.check import gram_matrix, require_gram

_GRAM_ROWS = 1_000  # up to here a kernel's Gram matrix is kept
_SPARSE_COLUMNS = 100  # past this, a program on the features is slower than one on their Gram matrix

# These costs are in the units of a ScaledBox.
_SHARED_COST = 1e5  # a problem with a higher cost would spoil the solve that it shares with others
_USUAL_COST = 1e4  # a search goes this far before it pays for the range of budgets
_HIGH_COSTS = (1e3, 1e6, 1e9, 1e12)  # the rungs by which a very high cost is reached
_HIGHEST_COST = 1e18  # next to this, ½‖w‖² is below the rounding error of the slack
_EXTREME_COST = 1e100  # squares of numbers beyond this, or its reciprocal, come near to overflow

_WARM_GAP = 0.1  # an answer with a larger gap is no help as a start
_CLEARLY_LOWER = 1e-3  # the share by which one uncertified objective must beat another to decide between them
_MISSED_BUDGET = 1e-4  # an answer to a budget that is further off than this is refused, and not only warned of


class BoxSolver:
    """Solves box duals on one set of rows. What it has prepared, and its last answer, serve the next box.

    X holds features if `kernel` is None, and a checked Gram matrix if it is "precomputed". `known_gram` is the kernel's
    checked Gram matrix on X, if that has been computed already. With `keeps_gram`, one is kept at any size. `solver`
    names the solver that cvxpy is to use, and `tol` is the certificate's tolerance.
    """

    def __init__(
        self,
        X: Matrix,
        kernel: Kernel | Literal["precomputed"] | None = None,
        known_gram: Array | None = None,
        *,
        solver: str | None = None,
        tol: float | None = None,
        keeps_gram: bool = False,
    ) -> None:
        self.X, self.kernel, self._keeps_gram = X, kernel, keeps_gram
        self._known_gram = X if kernel == "precomputed" else known_gram
        self._solver, self._tol = backend.known_solver(solver), backend.checked_tolerance(tol, kkt.DEFAULT_TOLERANCE)
        self._spaces: dict[tuple[bytes, bool, float], Space] = {}
        self._last: tuple[ScaledBox, BoxAnswer] | None = None
        self._certified: ScaledBox | None = None

        # For each row, the first with the same point. One column is far quicker to compare than whole rows.
        self._first_copies = np.arange(X.shape[0])
        if kernel != "precomputed" and (issparse(X) or len(np.unique(X[:, 0])) < len(X)):
            _, first, inverse = np.unique(ranges.groups_of_rows(X), return_index=True, return_inverse=True)
            self._first_copies = first[inverse]

    def solve(self, box: Box) -> BoxAnswer:
        """The best answer found. The caller warns if it is not certified.

        Raises NotABoxDual if the engine does not take this box, and SolveError if cvxpy gives nothing. If the box is
        the hinge and its budget has no answer, it raises BudgetError or NotSeparableError.
        """
        # A scalar that must not be negative is first left free. If it then is negative, it is held at 0.
        signed = np.flatnonzero(box.is_signed).tolist()
        for held in (list(each) for count in range(len(signed) + 1) for each in combinations(signed, count)):
            is_free = ~np.isin(np.arange(len(box.E)), held)
            try:
                problem = self._scaled(box.with_scalars(is_free) if held else box)
            except EmptyBox:
                continue
            fit = self._by_cost if problem.budget is None else self._by_budget
            if len(problem.t) <= SMALL_ROWS:
                self._last = None  # a small fit is quick, and should not depend on the one before it
                found = fit(problem, lambda *note: None)
            else:
                with closing(Ticker(f"Solving {box.n:,} rows")) as ticker:
                    found = fit(problem, ticker.tick)
            found = problem.restore(found, self._first_copies, self._scores)

            z = np.zeros(len(box.E))
            z[is_free] = found.scalars
            # It is right to hold a scalar at 0 if raising it would save less than its price.
            savings = box.E[held] * found.a
            is_held = savings.sum(axis=1) <= box.prices[held] + self._tol * np.abs(savings).sum(axis=1)
            if (z[signed] >= 0).all() and is_held.all():
                return replace(found, scalars=z)
        raise NotABoxDual("that solver found no answer in which the shared variables have their signs")

    @staticmethod
    def solve_together(tasks: Sequence[tuple["BoxSolver", Box]]) -> list[BoxAnswer | None]:
        """As `solve` for each solver and box, in one cvxpy problem. This suits small hinges by cost, on features.

        The answer is None for one that it does not suit or settle: solve that alone.
        """
        problems = {}
        for k, (solver, box) in enumerate(tasks):
            if box.is_hinge and box.n <= SMALL_ROWS and solver.kernel is None:
                problem = solver._scaled(box)
                if problem.budget is None and problem.proportional_below <= problem.cost <= _SHARED_COST:
                    problems[k] = problem
        answers: list[BoxAnswer | None] = [None] * len(tasks)
        if len(problems) > 1:
            name = tasks[0][0]._solver or "PIQP"
            for (k, problem), (a, w) in zip(problems.items(), solve_whole(list(problems.values()), name), strict=False):
                fit = kkt.polish(problem, kkt.assess(problem, a, w, f"by cvxpy with {name}; with other machines"))
                if fit.is_final:
                    answers[k] = problem.restore(fit, tasks[k][0]._first_copies, tasks[k][0]._scores)
        return answers

    def certify(self, box: Box, a: Array, method: str, is_rough: bool = False, times: float = 1.0) -> BoxAnswer:
        """The answer that a proposed a gives, with its certificate. No solver runs, and no scalar may have a sign.

        It is polished if it needs that, or if it `is_rough`. `method` says where it came from. The bounds are taken
        `times` as large, which lets the exact path certify every cost on one box, scaled once.
        """
        if box.is_signed.any():
            raise NotABoxDual("A proposed answer does not say which of the shared variables are held at 0.")
        if self._certified is None or self._certified.box is not box:
            self._certified = self._scaled(box)
        problem = self._certified if times == 1 else self._certified.at_cost(times * self._certified.cost)
        a = np.bincount(problem.place, a[box.low < box.high]) / problem.a_unit
        if problem.budget is None:
            a = a.clip(problem.low, problem.high)
        else:  # the bounds grow with λ, so only their signs hold
            a = np.where(np.where(a > 0, problem.high, problem.low) != 0, a, 0.0)
        fit = kkt.assess(problem, a, None, method)
        if is_rough or not fit.is_final:
            fit = kkt.polish(problem, fit, insist=True)
        return self._certified.restore(fit, self._first_copies, self._scores)

    def budget_range(self, box: Box) -> tuple[float, float]:
        """(low, high) for a hinge with finite bounds: the budgets with low ≤ budget < high have an answer."""
        return self._range_and_witness(box)[:2]

    @property
    def range_needs_gram(self) -> bool:
        """Whether `budget_range` needs a Gram matrix. Past the limit on those, its low end is only a lower bound."""
        return self.kernel is not None and not (isinstance(self.kernel, Kernel) and self.kernel.separates_any_labels)

    def gram(self, rows: Indices) -> Array:
        """The kernel's checked Gram matrix on some rows."""
        if self._known_gram is not None:
            is_all = np.array_equal(rows, np.arange(self.X.shape[0]))
            return self._known_gram if is_all else self._known_gram[np.ix_(rows, rows)]
        assert isinstance(self.kernel, Kernel)
        K = gram_matrix(self.kernel, self.X[rows])
        if not self.kernel.is_proved_definite:
            require_gram(K)
        return K

    def _scaled(self, box: Box) -> ScaledBox:
        """The box as the algorithms take it. A hard margin becomes a budget of 0, on slack that is counted in edges."""
        if not (box.low < box.high).any():
            raise NotABoxDual("no row has a multiplier that can differ from 0")
        if box.is_hinge and np.isinf(box.high).any():
            box = replace(box, low=np.sign(box.low) / abs(box.t[0]), high=np.sign(box.high) / abs(box.t[0]), budget=0.0)
        return ScaledBox.of(box, self._first_copies, self._space, self._tol)

    def _space(self, rows: Indices, centred: bool, constant: float) -> Space:
        """A point for each of these rows, with `constant` added to each inner product. The last such space is kept."""
        key = rows.tobytes(), centred, constant
        if key not in self._spaces:
            self._spaces.clear()
            space: Space
            if self.kernel is None:
                space = feature_space(self.X, rows, centred, constant)
            else:
                distinct, place = np.unique(rows, return_inverse=True)
                if self._known_gram is None and not self._keeps_gram and len(distinct) > _GRAM_ROWS:
                    assert isinstance(self.kernel, Kernel)
                    space = KernelRows(self.kernel + Constant(constant) if constant else self.kernel, self.X[distinct])
                else:
                    space = Gram(self.gram(distinct) + constant if constant else self.gram(distinct), centred)
                if not np.array_equal(distinct, rows):
                    space = Repeated(space, place)
            self._spaces[key] = space
        return self._spaces[key]

    def _scores(self, at: Indices, w: Array | None, rows: Indices, a: Array) -> Array:
        """w·x at some rows, where w = Σ aₖx[rowsₖ]."""
        if w is not None:
            return self.X[at] @ w
        if isinstance(self.kernel, Kernel):
            return self.kernel.weighted_sums_at(self.X[at])(self.X[rows], a)
        return self.X[np.ix_(at, rows)] @ a

    def _by_cost(self, problem: ScaledBox, tick: Tick, is_in_series: bool = False) -> BoxAnswer:
        """The best answer to a problem without a budget. If it `is_in_series`, other costs come before or after."""
        if problem.is_hinge and not 1 / _EXTREME_COST < problem.cost < _EXTREME_COST:
            raise ValueError("The cost is too extreme to compute with on this scale. Choose one nearer to 1.")
        if problem.cost < problem.proportional_below:  # ½‖w‖² would be too small, next to Σα, for a solver to resolve
            fit = self._by_cost(problem.at_cost(problem.proportional_below), tick)
            return kkt.scaled(problem, fit, problem.cost / problem.proportional_below)
        best = _first_final(self._attempts(problem, tick, is_in_series), compares_values=True)
        assert best is not None
        self._last = (problem, best) if best.certificate.gap < _WARM_GAP and best.g.any() else None
        return best

    def _attempts(self, problem: ScaledBox, tick: Tick, is_in_series: bool) -> Iterator[BoxAnswer]:
        """Answers to a problem without a budget, the likeliest first."""
        space = problem.space
        is_light = isinstance(space, Features) and len(problem.t) <= SMALL_ROWS and space.X.shape[1] <= _SPARSE_COLUMNS
        if is_light and problem.is_piecewise_linear and not is_in_series:
            name = self._solver or "PIQP"
            for a, w in solve_whole([problem], name):
                yield kkt.polish(problem, kkt.assess(problem, a, w, f"by cvxpy with {name}; all rows at once"))
        failure = None
        try:
            yield from working_sets.attempts(problem, self._start_for(problem), self._solver, tick)
        except SolveError as error:
            failure = error

        if problem.is_piecewise_linear and problem.cost > _HIGH_COSTS[1] and not is_in_series:
            # No solver can resolve ½‖w‖² next to such a cost, but the positions may be the same at a smaller one.
            for smaller in (each for each in _HIGH_COSTS if each < problem.cost):
                fit = self._by_cost(problem.at_cost(smaller), tick, is_in_series=True)
                if not fit.certificate.ok:
                    break
                yield kkt.polish(problem, fit, is_nearby=True)
        if failure is not None:
            raise SolveError(f"No fit was found. {failure} Scale the columns, or use solver=None.")

    def _start_for(self, problem: ScaledBox) -> BoxAnswer | None:
        """The last answer, if it was to this problem at another cost."""
        if self._last is None:
            return None
        known, answer = self._last
        if known.space is not problem.space or known.groups.shape != problem.groups.shape:
            return None
        known = known.at_cost(problem.cost)
        names = ("t", "low", "high", "q", "groups", "totals")
        with np.errstate(invalid="ignore"):
            is_same = all(are_close(getattr(known, name), getattr(problem, name), SUM_ROUNDING) for name in names)
        return answer if is_same else None

    def _by_budget(self, problem: ScaledBox, tick: Tick) -> BoxAnswer:
        """The best answer to a budget, or the reason why it has none."""

        def search(problem: ScaledBox, highest_cost: float) -> BoxAnswer | None:
            start = self._start_for(problem)
            cost = 1.0 if start is None else start.price
            return _first_final(
                search_costs(problem, lambda at: self._by_cost(at, tick, is_in_series=True), cost, highest_cost)
            )

        box, budget = problem.box, problem.box.budget
        assert budget is not None and problem.budget is not None
        most = box.highest_budget() if box.is_hinge else np.inf
        fit = search(problem, _USUAL_COST) if 0 <= budget < most else None
        if fit is not None and fit.is_final:
            return fit  # an answer proves the budget possible, so the range is not needed
        if not box.is_hinge:
            raise NotABoxDual("that solver did not meet its budget, and knows the range of budgets only for the hinge")

        low, high, witness = self._range_and_witness(box)
        if budget == 0 and low > 0:
            raise refusals.not_separable(low, high, witness)
        if not low * (1 - ranges.SAME_BUDGET) <= budget < high or low == high:
            raise refusals.out_of_range(budget, low, high)
        if budget < low:
            problem = replace(problem, budget=problem.budget * low / budget)
        found = [each for each in (search(problem, _HIGHEST_COST), fit) if each is not None]
        if not found:  # scaling has rounded the budget up to its high end
            raise refusals.out_of_range(high, low, high)
        best = min(found, key=lambda each: each.error)
        if best.error > (True, _MISSED_BUDGET):
            raise refusals.beyond_precision(budget, low, high, best.certificate)
        return best

    def _range_and_witness(self, box: Box) -> tuple[float, float, Array | None]:
        """The range of budgets and, if the rows are features and their classes overlap, a point in both hulls."""
        merged = box.merged(self._first_copies)[0]
        rows, y, s = merged.rows, np.sign(merged.t), (merged.high - merged.low) * np.abs(merged.t)
        weight = float(s.mean())
        if self.kernel is None:
            least, u = ranges.least_slack(self.X[rows], y, s / weight)
        elif self.range_needs_gram and len(rows) <= limits.GRAM_ROWS:
            least, u = ranges.least_slack_of_gram(self.gram(rows), y, s / weight)
        else:
            least, u = ranges.clashes(ranges.groups_of_rows(self.X[rows]), y, s / weight)
        low, high = least * weight, box.highest_budget()
        witness = u @ self.X[rows] / u.sum() if self.kernel is None and low > 0 else None
        return high if low > high * (1 - ranges.SAME_BUDGET) else low, high, witness


def _first_final(answers: Iterable[BoxAnswer], compares_values: bool = False) -> BoxAnswer | None:
    """The first answer that is final, or else the best. A solver's failure is raised only if no answer came before it.

    Far from a proof the errors say little. If every answer is feasible, `compares_values` lets the objective decide.
    """
    best = None
    try:
        for fit in answers:
            if fit.is_final:
                return fit
            if best is None:
                best = fit
            elif (
                compares_values
                and not (fit.certificate.ok or best.certificate.ok)
                and not are_close(fit.value, best.value, _CLEARLY_LOWER)
            ):
                best = min(best, fit, key=lambda each: each.value)
            else:
                best = min(best, fit, key=lambda each: each.error)
    except SolveError:
        if best is None:
            raise
    return best
