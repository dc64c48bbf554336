"""A model that is written as a dual is a box dual itself, if its constraints are bounds and the balance."""

import numpy as np

from margins.convex.arrays import Array, Indices, Mask
from margins.convex.quadratic import OtherForm, Program, conditions_of
from margins.engine.box import Box, BoxAnswer, Scalar
from margins.learning.box_dual import Restored
from margins.learning.kernel_duals import DualMeaning
from margins.learning.scores import marked


class DualBox:
    """`box` is the stated problem, in a = αy. Making one raises OtherForm if it has other constraints or terms."""

    is_canonical = True

    def __init__(self, meaning: DualMeaning) -> None:
        self._meaning, table, flat = meaning, meaning.table, meaning.flat
        columns, factors, n = meaning.columns, meaning.factors, len(meaning.columns)
        if (meaning.is_dense & ~meaning.is_squared).any():
            raise OtherForm
        self._program = program = Program(conditions_of(table, flat, np.arange(len(flat)) == 0), table.width)
        is_alpha = marked(columns, table.width)
        program.eliminate_between_bounds(~is_alpha & (meaning.linear == 0))
        self._bounds = bounds = program.bounds(np.full(table.width, True))
        flat = program.flat
        self._balances = meaning.balances_in(flat)
        general = bounds.general & ~marked(np.array(list(self._balances), dtype=np.intp), len(flat))
        low, high = bounds.low[columns], bounds.high[columns]
        if (low > 0).any() or (high < 0).any():
            raise OtherForm
        budget = None
        self._caps: tuple[int, Indices, Indices, Array] | None = None
        priced = np.flatnonzero((meaning.linear != 0) & ~is_alpha)
        is_idle = ~is_alpha & (meaning.linear == 0)
        if ((bounds.low > 0) | (bounds.high < 0))[is_idle].any() or len(priced) > 1:
            raise OtherForm
        if general.any() or len(priced):
            budget, high = self._budget(general, priced, low, high)
        sides = {np.sign(factor) for factor in self._balances.values()}
        if any(program.is_equality[entry] for entry in self._balances):
            sides = {1.0, -1.0}
        # Σa ≥ 0 is the dual's way of saying that b ≤ 0.
        scalars = [
            Scalar(np.full(n, 1.0 if len(sides) > 1 else -side), is_nonnegative=len(sides) == 1) for side in sides
        ]
        ends = low * factors, high * factors
        limits_on_a = np.minimum(*ends) + 0.0, np.maximum(*ends) + 0.0
        self.box = Box(n, np.arange(n), meaning.y, *limits_on_a, meaning.q, tuple(scalars[:1]), budget)

    def _budget(self, general: Mask, priced: Indices, low: Array, high: Array) -> tuple[float, Array]:
        """Every α is at most its share of one variable λ, which has a price: the budget."""
        meaning, flat, bounds = self._meaning, self._program.flat, self._bounds
        if len(priced) != 1 or low.any() or bounds.low[priced[0]] > 0 or np.isfinite(bounds.high[priced[0]]):
            raise OtherForm
        entries, caps = np.flatnonzero(general), flat.taken(np.flatnonzero(general)).flattened()
        is_price = caps.columns == priced[0]
        rows = caps.columns[~is_price] - meaning.columns[0]
        if len(caps.entries) != 2 * len(entries) or not np.array_equal(caps.entries[is_price], np.arange(len(entries))):
            raise OtherForm
        if (
            caps.constant.any()
            or self._program.is_equality[entries].any()
            or not np.isin(rows, np.arange(len(low))).all()
        ):
            raise OtherForm
        gains, uses = caps.values[is_price], -caps.values[~is_price]
        if (gains <= 0).any() or (uses <= 0).any() or np.bincount(rows).max() > 1 or np.isfinite(high[rows]).any():
            raise OtherForm
        shares = np.zeros(len(low))
        shares[rows] = gains / uses
        if high[shares == 0].any():
            raise OtherForm
        self._caps = int(priced[0]), entries, rows, uses
        return meaning.scale * float(meaning.linear[priced[0]]), shares

    def restore(self, answer: BoxAnswer) -> Restored:
        meaning, program, table = self._meaning, self._program, self._meaning.table
        point, multipliers, pressure = np.zeros(table.width), np.zeros(len(program.flat)), np.zeros(table.width)
        point[meaning.columns] = answer.a / meaning.factors + 0.0
        b = float(sum(each.coefficients[0] * z for each, z in zip(self.box.scalars, answer.scalars, strict=True)))
        for entry, factor in self._balances.items():
            if program.is_equality[entry] or b * factor < 0:
                multipliers[entry] = -b / meaning.scale / factor
                break
        own = (meaning.q * answer.a - answer.residuals) * meaning.factors / meaning.scale
        if self._caps is not None:
            column, entries, rows, uses = self._caps
            point[column], multipliers[entries] = answer.price, -own[rows].clip(max=0) / uses
            own[rows] = own[rows].clip(0)
        pressure[meaning.columns] = own
        multipliers = self._bounds.multipliers(pressure, multipliers)[0]
        point, multipliers = program.completed(point, multipliers)
        misses = np.zeros(len(table.affine))
        np.maximum.at(misses, program.stated.source, program.misses(point, np.full(len(point), np.abs(point).max())))
        constant = float(meaning.flat.constant[0])
        squares = (answer.squared_norm + meaning.q @ answer.a**2) / 2 / meaning.scale
        value = float(meaning.linear @ point + squares + constant)
        dual_value = constant - answer.dual_value / meaning.scale
        return Restored(point, program.by_entry(table, multipliers), value, dual_value, abs(constant), misses, 0.0)
