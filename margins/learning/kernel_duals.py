"""A model that is written as a dual, in α: on the Gram matrix, or on the rows as ‖Σαᵢyᵢxᵢ‖².

It is read from its quadratic term. If its constraints are bounds and the balance Σαᵢyᵢ = 0, it is a box dual itself.
"""

import numpy as np

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import Place, Table, are_close
from margins.convex.quadratic import OtherForm, Squares, take_squares
from margins.inputs import limits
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
