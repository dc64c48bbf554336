"""A model that is written as a dual, in α: on the Gram matrix, or on the rows as ‖Σαᵢyᵢxᵢ‖².

It is read from its quadratic term. If its constraints are bounds and the balance Σαᵢyᵢ = 0, it is a box dual itself.
"""

import numpy as np

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import Place, Table, are_close
from margins.convex.epigraph import OtherForm, Squares, conditions_of, take_squares
from margins.convex.program import Program
from margins.engine.box import Box, BoxAnswer, Scalar
from margins.inputs import limits
from margins.learning.box_dual import Restored
from margins.learning.row_entries import Unreadable
from margins.learning.scores import marked, multiples

_ROUNDING = 1e-13  # in an inner product, beside the two lengths
_NOT_A_DUAL = "Its objective is not built on Σαᵢ − ½ΣΣαᵢαⱼyᵢyⱼKᵢⱼ, with perhaps a diagonal added to K."


class DualMeaning:
    """f = b + Σ aᵢK(x, xᵢ), where a is `factors` times the table's `columns`. Making one may raise Unreadable.

    The stated objective is Σyᵢaᵢ − ½ΣΣaᵢaⱼKᵢⱼ − ½Σqᵢaᵢ² over `scale`, with perhaps other terms. `balances` are the
    entries that are a multiple of Σaᵢ, each with that multiple.
    """

    def __init__(self, table: Table, y: Array, X: Array | None, K: Array | None) -> None:
        self.table, self.y, n = table, y, len(y)
        is_dense = np.zeros(len(table.affine), dtype=bool)
        for block in table.affine.blocks:
            is_dense[block.entries] = True
        in_form = [part for part in table.parts if type(part.owner).__name__ == "QuadForm" and part.size == n]
        is_dense &= table.place == Place.ARGUMENT
        for part in in_form:
            is_dense[part.entries] = False
        is_dense &= np.array([_is_square(table, k) for k in range(len(table.parts))])[table.part_of]
        flat = table.affine.flattened(without=(is_dense, np.full(table.width, True)))
        try:
            squares, self.flat = take_squares(table, flat, 0)
        except OtherForm:
            raise Unreadable(_NOT_A_DUAL) from None
        own = self.flat.entries == 0
        self.linear = np.bincount(self.flat.columns[own], self.flat.values[own], table.width).astype(float)
        whole = [columns for columns in table.columns_of.values() if len(columns) == n and self.linear[columns].all()]
        is_curved = squares.forms or squares.weights.any() or not np.any(X if K is None else K)  # 0 if the rows all are
        if len(whole) != 1 or not is_curved or np.isfinite(squares.reach).any():
            raise Unreadable(_NOT_A_DUAL)
        self.columns = whole[0]
        self.is_squared, self.is_dense = squares.weights > 0, is_dense
        gains = -self.linear[self.columns] * y
        self.scale, self.q = self._quadratic(squares, gains, X, K)
        self.factors = self.scale * gains
        self.balances = self.balances_in(self.flat)
        added = {k for k, part in enumerate(table.parts) if part.key in table.statement.added}
        for entry in np.unique(self.flat.entries[marked(self.columns, table.width)[self.flat.columns]]):
            is_other = table.place[entry] == Place.ZERO and entry not in self.balances
            if is_other and table.part_of[entry] not in added and np.count_nonzero(self.flat.entries == entry) > 1:
                raise Unreadable("It has an equality other than Σαᵢyᵢ = 0, so b is not that one's multiplier.", n)

    def _quadratic(self, squares: Squares, gains: Array, X: Array | None, K: Array | None) -> tuple[float, Array]:
        """(k, q), if the quadratic term is ½k·uᵀ(K + diag q)u in u = gains ∘ α."""
        table, flat, n = self.table, self.flat, len(gains)
        place = np.full(table.width, -1)
        place[self.columns] = np.arange(n)
        counts = np.bincount(flat.entries, minlength=len(flat))
        is_single = self.is_squared & ~self.is_dense & (counts == 1) & (flat.constant == 0)
        own = np.flatnonzero(is_single[flat.entries] & (place[flat.columns] >= 0))
        weights = 2 * squares.weights[flat.entries[own]] * flat.values[own] ** 2
        diagonal = np.bincount(place[flat.columns[own]], weights, n) / gains**2
        general = np.flatnonzero(self.is_squared & ~marked(flat.entries[own], len(flat)))
        G = np.zeros((0, n))
        if len(general):
            scale, G = table.affine.on(self.columns, general, table.width)
            G = G * (scale * np.sqrt(2 * squares.weights[general]))[:, None] / gains
            if flat.constant[general].any() or _holds_others(table, general, self.columns):
                raise Unreadable(_NOT_A_DUAL)
        if X is not None and not squares.forms and G.shape == X.T.shape:
            ratios = multiples(np.ascontiguousarray(G.T), X, np.arange(n))
            shown = ratios[~np.isinf(ratios)]
            if len(shown) and shown[0] and are_close(shown, shown[0]):
                return float(shown[0] ** 2), diagonal / shown[0] ** 2
        if not squares.forms and n > limits.GRAM_ROWS:
            raise Unreadable(_NOT_A_DUAL)

        Q = G.T @ G if len(general) or not squares.forms else None
        for part, factor, P in squares.forms:
            own = np.flatnonzero((flat.entries >= part.start) & (flat.entries < part.start + part.size))
            if not np.array_equal(flat.columns[own], self.columns) or flat.constant[part.entries].any() or len(P) != n:
                raise Unreadable(_NOT_A_DUAL)
            units = flat.values[own] / gains
            term = P * (2 * factor * units) * units[:, None]
            Q = term if Q is None else Q + term
        assert Q is not None
        Q.flat[:: n + 1] += diagonal
        return _matched(Q, K if K is not None else X @ X.T, 1 / np.abs(gains).max())  # type: ignore[union-attr,operator]

    def balances_in(self, flat: Affine) -> dict[int, float]:
        n, found = len(self.columns), {}
        is_alpha = marked(self.columns, self.table.width)[flat.columns]
        counts = np.bincount(flat.entries, minlength=len(flat))
        for entry in np.flatnonzero((counts == n) & (flat.constant == 0)):
            own = flat.entries == entry
            if (entry or flat is not self.flat) and is_alpha[own].all():
                ratios = flat.values[own] / self.factors[flat.columns[own] - self.columns[0]]
                if are_close(ratios, ratios[0]):
                    found[int(entry)] = float(ratios[0])
        return found

    def intercept(self, multipliers: Array) -> float:
        """b, from a multiplier for each entry of the table."""
        return -self.scale * float(sum(factor * multipliers[entry] for entry, factor in self.balances.items()))


def _is_square(table: Table, k: int) -> bool:
    return k > 0 and type(table.parts[k].owner).__name__.startswith(("quad_over_lin", "Power", "Pnorm", "QuadForm"))


def _holds_others(table: Table, entries: Indices, columns: Indices) -> bool:
    everything = marked(entries, len(table.affine))
    rest = table.affine.flattened(without=(everything, marked(columns, table.width)))
    return bool(everything[rest.entries].any())


def _matched(Q: Array, K: Array, usual: float) -> tuple[float, Array]:
    """(k, q) with Q = k·(K + diag q). A diagonal K shows k only if its entries differ and Q is a multiple
    of it. Otherwise k is at most the `usual` one.
    """
    n, ours, theirs = len(K), Q.diagonal().copy(), K.diagonal()
    lengths = np.sqrt(np.abs(theirs))
    off = np.abs(K)
    off.flat[:: n + 1] = 0
    at = np.unravel_index(off.argmax(), off.shape)
    if off[at] > 1e3 * _ROUNDING * lengths[at[0]] * lengths[at[1]]:
        k = float(Q[at] / K[at])
        if (
            theirs.any()
            and abs((plain := float(ours[theirs.argmax()] / theirs.max())) - k) * off[at]
            <= _ROUNDING * abs(k) * theirs.max()
        ):
            k = plain  # the diagonal has more digits
    else:
        k = float((ours[theirs > 0] / theirs[theirs > 0]).min(initial=np.inf))
        is_shown = not are_close(theirs[theirs > 0], theirs.max()) and are_close(ours, k * theirs)
        if k > usual * (1 + _ROUNDING) and not is_shown:
            if usual != 1 and theirs.any():
                raise Unreadable("K is diagonal, so nothing shows the units of α. Write the first term as Σαᵢ.", n)
            k = usual
    if not k > 0:
        raise Unreadable(_NOT_A_DUAL, 1)
    Q -= K if k == 1 else k * K
    Q.flat[:: n + 1] = 0
    q = ours / k - theirs
    q[np.abs(q) <= _ROUNDING * np.abs(theirs)] = 0
    if (q < 0).any() or (Q.any() and (np.abs(Q) > _ROUNDING * k * np.outer(lengths, lengths)).any()):
        raise Unreadable(_NOT_A_DUAL, 1)
    return k, q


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
