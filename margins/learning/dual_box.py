"""The reduction of a model that is written as a dual. It is a box dual itself, if it has only these constraints:

    maximise  Σαᵢ − ½ΣΣαᵢαⱼyᵢyⱼKᵢⱼ   subject to   bounds on each αᵢ that allow 0,   and the balance Σαᵢyᵢ = 0

The box is the same problem in aᵢ = αᵢyᵢ. The balance may be missing or an inequality, and its multiplier is the
intercept b. The dual of a budget has one more variable: αᵢ ≤ λsᵢ, and λ·budget is taken off the objective.
"""

from dataclasses import replace

import numpy as np

from margins.convex.arrays import Array
from margins.convex.quadratic import Restored, refuse_if, take_squares
from margins.convex.reduction import Reduction
from margins.convex.solving.certificate import relative
from margins.engine.box import Box, BoxAnswer
from margins.learning.dual_form import DualForm
from margins.learning.scores import marked

_OTHER_CONSTRAINT = "it has a constraint other than bounds on α, Σαᵢyᵢ = 0, and a budget's 0 ≤ αᵢ ≤ λ"


class DualBox(Reduction):
    """A stated dual, as the engine's `box`. Making one raises NotABoxDual, with the reason, if it is none.

    `apply` gives the box, and `invert` brings an answer back.
    """

    is_canonical = True

    def __init__(self, form: DualForm) -> None:
        self.table = table = form.table
        program, flat = take_squares(table, form.flat, 0)  # the reading has taken them all already
        program.constrain(flat, table.width)
        is_other = ~marked(form.columns, table.width)
        is_idle = is_other & (program.linear == 0)
        program.eliminate_between_bounds(is_idle)
        program.find_bounds(np.full(table.width, True))
        refuse_if((program.low > 0) | (program.high < 0), "the bounds on α, or on another variable, do not allow 0")

        self._form, self._program = form, program
        self._priced = np.flatnonzero(is_other & ~is_idle)
        refuse_if(len(self._priced) > 1, "beside α, more than one variable or term stands in its objective")
        self._balances = form.balances_in(program.conditions)
        self._caps = np.setdiff1d(np.flatnonzero(program.is_general), list(self._balances))
        self.box = self.apply()

    def apply(self) -> Box:
        """The stated problem in a."""
        form, program = self._form, self._program
        n = len(form.columns)
        low, high, budget = program.low[form.columns], program.high[form.columns], None
        if len(self._caps) or len(self._priced):
            high = self._shares(low, high)
            budget = form.scale * float(program.linear[self._priced[0]])
        sides = {np.sign(factor) for factor in self._balances.values()}
        is_free = len(sides) > 1 or bool(program.is_equality[list(self._balances)].any())
        # One inequality, Σa ≥ 0, is the dual's way of saying that b ≤ 0.
        E = np.outer([1.0] if is_free else [-side for side in sides], np.ones(n))
        scalars = E, np.zeros(len(E)), np.zeros(len(E)), np.full(len(E), not is_free)
        ends = low * form.factors, high * form.factors  # a negative factor swaps them
        low, high = np.minimum(*ends) + 0.0, np.maximum(*ends) + 0.0
        return Box(n, np.arange(n), form.y, low, high, form.q, *scalars, budget)

    def _shares(self, low: Array, high: Array) -> Array:
        """Each sᵢ, if the general conditions are the caps αᵢ ≤ λsᵢ, and λ is the one other priced variable."""
        program, count = self._program, len(self._caps)
        refuse_if(not len(self._priced) or low.any() or program.is_equality[self._caps].any(), _OTHER_CONSTRAINT)
        refuse_if(np.isfinite(program.high[self._priced]), "beside α, its objective has a variable with an upper bound")
        caps = program.conditions.taken(self._caps).flattened()
        is_price = caps.columns == self._priced[0]
        on_price, on_alpha = caps.only(is_price), caps.only(~is_price)
        has_two_terms = all(np.array_equal(each.entries, np.arange(count)) for each in (on_price, on_alpha))
        refuse_if(not has_two_terms or caps.constant.any(), _OTHER_CONSTRAINT)
        rows = on_alpha.columns - self._form.columns[0]
        refuse_if((rows < 0) | (rows >= len(low)) | (on_price.values < 0) | (on_alpha.values > 0), _OTHER_CONSTRAINT)
        cap_counts = np.bincount(rows, minlength=len(low))
        is_capped_once = np.where(cap_counts > 0, (cap_counts == 1) & np.isinf(high), high == 0)
        refuse_if(~is_capped_once, "its objective has a term beside α's, and not every αᵢ has the one cap αᵢ ≤ λ")
        self._on_alpha = on_alpha
        return np.bincount(rows, -on_price.values / on_alpha.values, len(low)).astype(float)

    def invert(self, answer: BoxAnswer) -> Restored:
        """The stated problem at the engine's answer. The multipliers are the primal's intercept and slacks."""
        form, program = self._form, self._program
        point, multipliers = np.zeros(program.width), np.zeros(len(program.conditions))
        point[form.columns] = answer.a / form.factors + 0.0
        point[self._priced] = answer.price
        b = answer.scalars @ self.box.E[:, 0]
        for entry, factor in self._balances.items():
            if program.is_equality[entry] or b * factor < 0:
                multipliers[entry] = -b / form.scale / factor
                break

        reduced_cost = np.zeros(program.width)
        reduced_cost[form.columns] = (form.q * answer.a - answer.residuals) * form.factors / form.scale
        if len(self._priced):  # a cap αᵢ ≤ λsᵢ takes a negative reduced cost, as an upper bound would
            capped = self._on_alpha.columns
            multipliers[self._caps] = reduced_cost[capped].clip(max=0) / self._on_alpha.values
            reduced_cost[capped] = reduced_cost[capped].clip(min=0)
        program.charge_bounds(reduced_cost, multipliers)

        found = program.invert(point, multipliers, np.full(program.width, np.abs(point).max()))
        squares = float(answer.squared_norm + form.q @ answer.a**2) / 2 / form.scale
        dual_value = program.constant - answer.dual_value / form.scale
        found = replace(found, value=found.value + squares, dual_value=dual_value, size=abs(program.constant))
        size = max(abs(found.value), abs(dual_value), found.size)
        return replace(found, complementarity=relative(found.complementarity, size))
