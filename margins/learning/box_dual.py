"""The reduction of a stated primal to its box dual, by Lagrangian duality, and the way back.

Take the standard SVM, with the score gᵢ = w·xᵢ of each row:

    minimise  ½‖w‖² + C·Σξᵢ   subject to   yᵢ(gᵢ + b) + ξᵢ − 1 ≥ 0,   ξᵢ ≥ 0

1. Each condition that holds a score gets a multiplier αᵢ ≥ 0. The Lagrangian is

       ½‖w‖² − Σαᵢyᵢgᵢ  +  Σ(C − αᵢ)ξᵢ  −  b·Σαᵢyᵢ  +  Σαᵢ

   and the dual function is its least value, which can be found one variable at a time. Write aᵢ = αᵢyᵢ. The terms in w
   are least at w = Σaᵢxᵢ, where they are −½‖Σaᵢxᵢ‖². So w must stand only in the scores and in ‖w‖².

2. A row's own variable becomes a bound or a square on that row's multiplier, by the conjugate of its cost. Over ξᵢ ≥ 0,
   (C − αᵢ)ξᵢ is least at 0 if αᵢ ≤ C, and has no least value otherwise. That is the box. In the same way:

       the cost of ξ                     gives the multiplier
       C·ξ, with ξ ≥ 0                   the bound α ≤ C
       ½C·ξ²                             the term −α²/(2C)
       ½C·ξ², straight beyond δ (Huber)  that term, and the bound α ≤ Cδ
       there is no ξ                     no upper bound

3. A variable that the rows share becomes an equality. The term b·Σaᵢ has a least value only if Σaᵢ = 0. The engine
   calls such a variable a scalar: an intercept, the edge ρ of a ν-SVM, or the width of a tube. What is left is

       maximise  Σyᵢaᵢ − ½‖Σaᵢxᵢ‖²   subject to   0 ≤ yᵢaᵢ ≤ C,   Σaᵢ = 0

4. On the way back, the engine gives a, the scores and the scalars. Each ξᵢ is the least that meets its condition. The
   multiplier of ξᵢ ≥ 0 is the reduced cost of ξᵢ, which is C − αᵢ. The stated objective and constraints are then
   evaluated at that point, so that the certificate is about the problem as it was written.

In general the penalty is ½k‖w‖², and a condition is d·(g − t) + other variables ≥ 0, or = 0. Then a = αd/k. In the SVM,
k = 1 and d = t = y. A loss such as max(0, 1 − m) has first been given a slack of its own, by `convex.quadratic`.
"""

from dataclasses import replace

import numpy as np

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import ROUNDING, are_close
from margins.convex.quadratic import NotABoxDual, Restored, described, refuse_if, take_squares
from margins.convex.reduction import Reduction
from margins.convex.solving.certificate import relative
from margins.engine.box import Box, BoxAnswer
from margins.learning.penalty import NO_PENALTY, NormForm
from margins.learning.scores import Scores, marked, naming_pivots, shared_columns

_MOST_SCALARS = 3  # an intercept, an edge and a tube's width
_LEAST_SIZE = 1e-7  # of Σ|αᵢ|·|f|, whose rounding a value of about 0 carries. At a tolerance of 1e-8 that allows 1e-15.


class PrimalBox(Reduction):
    """A primal on n rows, reduced to its dual `box`. Making one raises NotABoxDual, with the reason, if it has none.

    `apply` gives the box, and `invert` brings an answer back. `is_canonical` is false for a problem that minimises ‖w‖
    or maximises a margin M, and so has first been given the objective ½‖w‖².
    """

    def __init__(self, scores: Scores, n: int) -> None:
        refuse_if(len(scores.blocks) > 1, "w is split into several variables, as in w = u − v")
        self.table = table = scores.table
        self._n = n
        self._w = scores.blocks[0][0]
        self._scores = slice(table.width, table.width + n)  # each row's score has a column, after the table's own

        program, flat = take_squares(table, scores.flat, 0)
        self.is_canonical = bool(program.weights.any() or program.forms)
        if not self.is_canonical:
            self._form = NormForm()
            program, flat = self._form.apply(program, flat)
        program.constrain(flat, self._scores.stop)
        del flat  # several numbers for each row, which the program now has
        self._program = program

        # The plain columns are all but w and the scores: slacks, scalars and the values of atoms.
        self._is_plain = ~marked(self._w, program.width)
        self._is_plain[self._scores] = False
        self._k = self._penalty()
        self._presolve()
        self.box = self.apply()

    def apply(self) -> Box:
        """The dual, by steps 1 to 3 above."""
        program, k = self._program, self._k
        flat = self._from_bounds()

        # 1. A multiplier for each condition that holds a score.
        row, d = self._score_in(flat)
        self._held = np.flatnonzero(row >= 0)
        refuse_if(not len(self._held), "no constraint or loss depends on a row's score")
        score_count = np.count_nonzero(~self._is_plain[flat.columns])
        refuse_if(score_count > len(self._held), "a constraint or a loss holds the scores of several rows")
        rows = row[self._held]
        self._d = d = d[self._held]
        beside = flat.only(self._is_plain[flat.columns]).taken(self._held)
        t = -beside.constant / d
        is_shared = shared_columns(beside.columns, rows[beside.entries], program.width)

        # 2. A row's own variables bound its multiplier. With a budget, their prices are their shares in it.
        self._own = beside.only(~is_shared[beside.columns])
        self._others = np.flatnonzero(program.is_general & (row < 0))
        budget, prices = None, self._price
        if len(self._others):
            budget, prices = self._budget(flat, is_shared)
        del flat, row  # to keep the peak of memory down
        low, high, q = self._conjugates(prices)

        # 3. The variables that the rows share are the scalars.
        self._shared = np.flatnonzero(is_shared)
        E = self._scalars(beside)

        # Any other variable stays at its bound, so the objective must not pull it away.
        is_idle = self._is_plain & ~marked(beside.columns, program.width)
        is_pulled = np.where(self._is_bounded, self._price < 0, self._price != 0)
        refuse_if(is_idle & is_pulled, "the objective has a variable that stands in no row's constraint or loss")

        self._tubes: Indices = np.flatnonzero(np.bincount(self._own.columns)[self._own.columns] == 2)
        if len(self._tubes):
            self._pair_tubes(t, E, prices)
        if not self.is_canonical:
            refuse_if(len(E) > 1, "it is written with ‖w‖, and the rows share a variable beside the intercept")
            refuse_if(program.curvature[self._is_plain], "a norm holds other variables beside w")
        ends = low * d / k, high * d / k  # d < 0 swaps them, and adding 0 turns −0 into 0
        scalars = E, self._price[self._shared] / k, program.curvature[self._shared] / k, self._is_bounded[self._shared]
        return Box(self._n, rows, t, np.minimum(*ends) + 0.0, np.maximum(*ends) + 0.0, q * k / d**2, *scalars, budget)

    def invert(self, answer: BoxAnswer) -> Restored:
        """The stated problem at the engine's answer, by step 4 above."""
        program, own, k = self._program, self._own, self._k
        moved = np.zeros(program.width)
        moved[self._shared] = answer.scalars
        per_residual = self._d[own.entries] / own.values
        needed = answer.residuals[own.entries] * per_residual
        np.maximum.at(moved, own.columns, needed)
        moved[own.columns[self._can_be_negative]] = needed[self._can_be_negative]
        point = self._origin + self._flip * moved
        point[self._scores] = answer.g
        multipliers, stationarity = self._multipliers(answer, point)

        # A score, and a slack that is computed from it, have the rounding of f.
        size_of_f = max(np.abs(self.box.t).max(), np.abs(answer.g).max())
        sizes = np.abs(point)
        sizes[self._scores] = size_of_f
        sizes[own.columns] += size_of_f * np.abs(per_residual)
        found = program.invert(point, multipliers, sizes)
        found.point[self._w] = np.nan if answer.w is None else answer.w

        penalty = k * answer.squared_norm / 2
        least_size = _LEAST_SIZE * k * size_of_f * np.abs(answer.a).sum()
        size = max(penalty, abs(self._offset), least_size)
        found = replace(
            found,
            value=penalty + found.value,
            dual_value=k * answer.dual_value + self._offset,
            size=size,
            complementarity=relative(found.complementarity, max(size, abs(penalty + found.value))),
            stationarity=stationarity,
        )
        return found if self.is_canonical else self._form.invert(found, 2 * penalty, 2 * k * answer.dual_value)

    # Before step 1: the program is brought to the form of the SVM above.

    def _penalty(self) -> float:
        """k, if w stands only in the scores and in the objective's ½k‖w‖²."""
        program, w = self._program, self._w
        k = float(program.curvature[w[0]])
        refuse_if(not k > 0 or not are_close(program.curvature[w], k), NO_PENALTY)
        refuse_if(np.isfinite(program.threshold[w]), NO_PENALTY)
        refuse_if(program.linear[w], "the objective has a term that is linear in w")
        flat, table = program.conditions, program.table
        holding = flat.entries[marked(w, program.width)[flat.columns]]
        if len(holding):
            part = table.parts[table.part_of[program.source[holding[0]]]]
            raise NotABoxDual(f"{described(part)} holds w, which that solver takes only in w·xᵢ and in ‖w‖²")
        return k

    def _presolve(self) -> None:
        """Eliminate the columns that cost nothing and only pass a value on, and find the others' bounds."""
        program, start = self._program, self._scores.start
        is_costless = self._is_plain & (program.linear == 0) & (program.curvature == 0)
        while program.is_equality.any():  # an equality may only give a name, as f == X @ w does
            is_stated = program.conditions.columns < self._scores.stop
            names = naming_pivots(program.conditions.only(is_stated), program.is_equality, is_costless[:start], start)
            if not len(names):
                break
            program.eliminate(np.flatnonzero(is_stated)[names])
        flat = program.conditions
        row = self._score_in(flat)[0][flat.entries]
        is_shared = shared_columns(flat.columns[row >= 0], row[row >= 0], program.width)
        is_link = is_costless & ~is_shared  # as the value of |r| is in |r| ≤ ε + ξ
        if is_link[flat.columns].any():
            program.eliminate_between_bounds(is_link)
        program.find_bounds(self._is_plain)

    def _from_bounds(self) -> Affine:
        """The general conditions, with each column z measured from its bound: z = origin + flip·z′, where z′ ≥ 0.

        The objective is then `_offset` at z′ = 0, and its slope there is `_price`. A fixed column drops out.
        """
        program, flat = self._program, self._program.conditions
        has_low, has_high = np.isfinite(program.low), np.isfinite(program.high)
        is_fixed = program.low == program.high
        refuse_if(has_low & has_high & ~is_fixed, "a variable, or the value of a loss, is bounded on both sides")
        self._is_bounded = has_low | has_high
        self._origin = origin = np.where(has_low, program.low, np.where(has_high, program.high, 0))
        self._flip = np.where(has_high & ~has_low, -1.0, 1.0)
        refuse_if(np.isfinite(program.threshold[origin != 0]), "a variable in huber(…) has a bound other than 0")
        slope = program.linear + program.curvature * origin
        self._price = np.where(is_fixed, 0, slope * self._flip)
        self._offset = program.constant + origin @ (program.linear + slope) / 2
        moved = flat.only(program.is_general[flat.entries] & ~is_fixed[flat.columns])
        moved.constant = flat.at(origin)
        moved.values *= self._flip[moved.columns]
        return moved

    # Step 1.

    def _score_in(self, flat: Affine) -> tuple[Indices, Array]:
        """For each condition, the row whose score it holds, or −1; and the score's factor d."""
        scores = flat.only((flat.columns >= self._scores.start) & (flat.columns < self._scores.stop))
        row, d = np.full(len(flat), -1), np.zeros(len(flat))
        row[scores.entries] = scores.columns - self._scores.start
        d[scores.entries] = scores.values
        return row, d

    # Step 2.

    def _conjugates(self, prices: Array) -> tuple[Array, Array, Array]:
        """For each multiplier α, its bounds and the q of its term −½qα², by the table in step 2.

        A variable with the coefficient `gain` in its condition meets α·gain where the table has α. In an equality α
        has either sign, and a variable that lowers the condition bounds it from below.
        """
        program, own = self._program, self._own
        entries, columns, gain = own.entries, own.columns, own.values
        price, curvature, is_bounded = prices[columns], program.curvature[columns], self._is_bounded[columns]
        is_equality = program.is_equality[self._held]
        in_equality, is_squared = is_equality[entries], curvature > 0
        is_two_sided = is_squared | ~is_bounded
        caps = (gain > 0) | is_two_sided  # the variables that give α an upper bound, and those that give a lower one
        floors = (gain < 0) | is_two_sided
        uses = np.bincount(columns)[columns]

        for side in (caps, floors):
            refuse_if(np.bincount(entries[side]) > 1, "a row has more than one slack or loss in one constraint")
        refuse_if(~in_equality & (gain < 0), "a row's own variable tightens its constraint, where a slack loosens it")
        refuse_if(in_equality & (uses > 1), "a row's own variable stands in an equality and in a second constraint")
        refuse_if(in_equality & is_squared & is_bounded, "a squared slack in an equality also has a bound")
        refuse_if(price < 0, "the objective gains from a row's slack")
        refuse_if(is_squared & (price != 0), "a squared slack also has a linear cost, or a bound other than 0")
        refuse_if(~is_bounded & (price != 0) & (uses == 1), "a row's slack has a cost, but no bound such as ξ ≥ 0")
        refuse_if(uses > 2, "a row's loss has too many straight pieces, or its slack stands in too many constraints")

        steepest = price.copy()  # the largest slope of the variable's cost
        steepest[is_squared] = curvature[is_squared] * program.threshold[columns[is_squared]]
        most = steepest / np.abs(gain)
        low, high, q = np.where(is_equality, -np.inf, 0.0), np.full(len(own), np.inf), np.zeros(len(own))
        floors &= in_equality
        high[entries[caps]] = most[caps]
        low[entries[floors]] = -most[floors]
        q[entries[is_squared]] = gain[is_squared] ** 2 / curvature[is_squared]
        self._can_be_negative = is_two_sided & in_equality
        return low, high, q

    def _budget(self, flat: Affine, is_shared: Mask) -> tuple[float, Array]:
        """The box's budget and each column's share s, if the one condition without a score is Σsᵢξᵢ ≤ budget.

        Its multiplier λ gives ξᵢ the cost λsᵢ, so the engine scales the whole box by λ.
        """
        program, cap = self._program, self._others[-1]
        spent = flat.only(flat.entries == cap)
        is_slack = ~is_shared[spent.columns] & self._is_bounded[spent.columns] & (spent.values < 0)
        refuse_if(
            len(self._others) > 1 or program.is_equality[cap] or not is_slack.all(),
            "a constraint or a term that holds no score w·xᵢ is neither a bound nor one budget Σξᵢ ≤ C on ξᵢ ≥ 0",
        )
        has_cost = self._price.any() or program.curvature[self._is_plain].any()
        refuse_if(has_cost, "it has a budget, and also a term in the objective beside ‖w‖²")
        shares = np.bincount(spent.columns, -spent.values, program.width).astype(float)
        return float(flat.constant[cap]) / self._k, shares

    def _pair_tubes(self, t: Array, E: Array, prices: Array) -> None:
        """Pair the two places in `_own` of each slack that serves two conditions, as in −ε − ξ ≤ r ≤ ε + ξ.

        Step 2 treats them as two slacks. That is right only if they are never both needed, so the conditions must be
        the two sides of a tube whose width is at least 0. If the slack has a price but no bound, as for |r|, the width
        must be exactly 0: the loss has a kink there.
        """
        own = self._own
        self._tubes = self._tubes[own.columns[self._tubes].argsort(kind="stable")].reshape(-1, 2)
        first, second = own.entries[self._tubes].T
        slacks = own.columns[self._tubes[:, 0]]
        side = np.sign(self._d[first])
        refuse_if(side == np.sign(self._d[second]), "a row's loss bends twice on one side, or its slack is used twice")
        self._is_kink = ~self._is_bounded[slacks] & (prices[slacks] > 0)

        # The width has a fixed term, and one for each scalar.
        for term, is_nonnegative in [(-t, True), *zip(E, self._is_bounded[self._shared], strict=True)]:
            width = side * (term[first] - term[second])
            width[np.abs(width) <= ROUNDING * np.abs(term[first])] = 0
            refuse_if(width < 0 if is_nonnegative else width, "the width of its tube is not kept at least 0")
            refuse_if(width[self._is_kink], "the slack of its tube has no bound such as ξ ≥ 0")

    # Step 3.

    def _scalars(self, beside: Affine) -> Array:
        """For each shared variable, its coefficients in the conditions, divided by d."""
        program = self._program
        refuse_if(len(self._shared) > _MOST_SCALARS, f"the rows share more than {_MOST_SCALARS} variables beside w")
        refuse_if(np.isfinite(program.threshold[self._shared]), "a variable that the rows share stands in huber(…)")
        E = np.zeros((len(self._shared), len(beside)))
        terms = beside.only(np.isin(beside.columns, self._shared))
        np.add.at(E, (np.searchsorted(self._shared, terms.columns), terms.entries), terms.values)
        return E / self._d

    # Step 4.

    def _multipliers(self, answer: BoxAnswer, point: Array) -> tuple[Array, float]:
        """A multiplier for each condition, and the largest relative slope that they leave in the Lagrangian."""
        program, flat = self._program, self._program.conditions
        multipliers = np.zeros(len(flat))
        multipliers[self._held] = self._k * answer.a / self._d
        multipliers[self._others] = answer.price
        gradient = program.linear + program.curvature * point.clip(-program.threshold, program.threshold)
        if len(self._tubes):
            self._settle_tubes(multipliers, gradient)
        terms = flat.values * multipliers[flat.entries]
        reduced_cost = gradient - np.bincount(flat.columns, terms, program.width)
        reduced_cost[self._scores] = 0  # these say that w = Σaᵢxᵢ, which the engine's own certificate checks
        program.charge_bounds(reduced_cost, multipliers)

        terms = np.abs(terms)
        sizes = np.abs(gradient) + np.bincount(flat.columns, terms, program.width)
        sizes = np.maximum(sizes, terms.max(initial=0))
        left = np.flatnonzero(reduced_cost)
        return multipliers, float(np.abs(reduced_cost[left] / sizes[left]).max(initial=0))

    def _settle_tubes(self, multipliers: Array, gradient: Array) -> None:
        """Change the multipliers of each tube's two sides, without changing their sum a, to suit their one slack.

        Where a tube has no width, the engine may leave both above 0, so what cancels is taken off. At a kink the slack
        has no bound to take its reduced cost, so the two sides take that between them.
        """
        own, pairs = self._own, self._tubes
        entries, gains = self._held[own.entries[pairs]], own.values[pairs]
        step = 1 / np.abs(self._d[own.entries[pairs]])  # a change in the two multipliers that cancels in a
        multipliers[entries] -= step * (multipliers[entries] / step).min(axis=1, keepdims=True)
        reduced_cost = gradient[own.columns[pairs[:, 0]]] - (multipliers[entries] * gains).sum(axis=1)
        reduced_cost[~self._is_kink] = 0
        multipliers[entries] += step * (reduced_cost / (gains * step).sum(axis=1))[:, None]
