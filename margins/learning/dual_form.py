"""A model that is written as a dual, in α: on the Gram matrix, or on the rows as ‖Σαᵢyᵢxᵢ‖².

It is read from its quadratic term. Whatever the units of α and of the objective, that must be a multiple of

    Σyᵢaᵢ − ½ΣΣaᵢaⱼKᵢⱼ − ½Σqᵢaᵢ²,   where aᵢ = αᵢyᵢ

with perhaps other terms. The linear term shows the units of each αᵢ, and the quadratic term is then compared with K.
A diagonal q comes from a squared loss. Then f(x) = b + Σ aᵢK(x, xᵢ), and b is the multiplier of the balance Σaᵢ = 0.
"""

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.affine import Affine
from margins.convex.arrays import Array
from margins.convex.coefficients import CoefficientTable, Place, are_close
from margins.convex.internals import quad_over_lin
from margins.convex.quadratic import NotABoxDual, QuadraticProgram, take_squares
from margins.inputs import limits
from margins.inputs.arrays import dense, scaled_rows
from margins.learning.matching import multiples
from margins.learning.scores import Unreadable, marked

_ROUNDING = 1e-13  # in an inner product, beside the two lengths
_CLEAR = 1e3 * _ROUNDING  # an inner product above this has enough digits to divide by
_NOT_A_DUAL = "Its objective is not built on Σαᵢ − ½ΣΣαᵢαⱼyᵢyⱼKᵢⱼ, with perhaps a diagonal added to K."


class DualForm:
    """The a of a stated dual: `factors` times the table's `columns`. Making one raises Unreadable if there is none.

    The stated objective is that of the module's opening, divided by `scale`. `flat` is the table without the quadratic
    term, and `balances` are its entries that are a multiple of Σaᵢ, each with that multiple.
    """

    def __init__(self, table: CoefficientTable, y: Array, X: Array | None, K: Array | None) -> None:
        self.table, self.y, n = table, y, len(y)
        # The entries of Xᵀa are as many as X has numbers, so they stay in their dense block.
        self.is_dense = np.zeros(len(table.affine), dtype=bool)
        for block in table.affine.blocks:
            self.is_dense[block.entries] = True
        for part in table.parts:
            is_form = isinstance(part.owner, cp.QuadForm) and part.size != n
            if not (is_form or isinstance(part.owner, quad_over_lin | cp.Power | cp.Pnorm)):
                self.is_dense[part.entries] = False
        flat = table.affine.flattened(without=(self.is_dense, np.full(table.width, True)))
        try:
            squares, self.flat = take_squares(table, flat, 0)
        except NotABoxDual:
            raise Unreadable(_NOT_A_DUAL) from None

        in_objective = self.flat.entries == 0
        linear = np.bincount(self.flat.columns[in_objective], self.flat.values[in_objective], table.width)
        alphas = [columns for columns in table.columns_of.values() if len(columns) == n and linear[columns].all()]
        is_curved = squares.forms or squares.weights.any() or not abs(X if K is None else K).max()
        if len(alphas) != 1 or not is_curved or np.isfinite(squares.reach).any():
            raise Unreadable(_NOT_A_DUAL)
        self.columns, self.is_squared = alphas[0], squares.weights > 0
        gains = -linear[self.columns] * y
        self.scale, self.q = self._quadratic_term(squares, gains, X, K)
        self.factors = self.scale * gains
        self.balances = self.balances_in(self.flat.only(~in_objective))

        counts = np.bincount(self.flat.entries, minlength=len(self.flat))
        for entry in np.unique(self.flat.entries[np.isin(self.flat.columns, self.columns)]):
            is_other = table.place[entry] == Place.ZERO and entry not in self.balances and counts[entry] > 1
            if is_other and table.parts[table.part_of[entry]].key not in table.statement.added:
                raise Unreadable("It has an equality other than Σαᵢyᵢ = 0, so b is not that one's multiplier.", n)

    def balances_in(self, flat: Affine) -> dict[int, float]:
        """The entries that are a multiple of Σaᵢ, each with that multiple."""
        found, is_alpha = {}, np.isin(flat.columns, self.columns)
        counts = np.bincount(flat.entries, minlength=len(flat))
        for entry in np.flatnonzero((counts == len(self.columns)) & (flat.constant == 0)):
            own = flat.entries == entry
            if is_alpha[own].all():
                ratios = flat.values[own] / self.factors[flat.columns[own] - self.columns[0]]
                if are_close(ratios, ratios[0]):
                    found[int(entry)] = float(ratios[0])
        return found

    def _quadratic_term(
        self, squares: QuadraticProgram, gains: Array, X: Array | None, K: Array | None
    ) -> tuple[float, Array]:
        """(k, q), if the quadratic term is ½k·uᵀ(K + diag q)u in u = gains ∘ α."""
        table, flat, n = self.table, self.flat, len(gains)

        # The square of a single αᵢ adds to the diagonal.
        counts = np.bincount(flat.entries, minlength=len(flat))
        is_single = self.is_squared & ~self.is_dense & (counts == 1) & (flat.constant == 0)
        single = flat.only(is_single[flat.entries] & np.isin(flat.columns, self.columns))
        weights = 2 * squares.weights[single.entries] * single.values**2
        diagonal = np.bincount(single.columns - self.columns[0], weights, n) / gains**2

        # The other squares are ½‖Gu‖².
        general = np.flatnonzero(self.is_squared & ~marked(single.entries, len(flat)))
        is_general = marked(general, len(flat))
        rest = table.affine.flattened(without=(is_general | self.is_dense, marked(self.columns, table.width)))
        if flat.constant[general].any() or is_general[rest.entries].any():
            raise Unreadable(_NOT_A_DUAL)
        scale, G = table.affine.on(self.columns, general, table.width, issparse(X))
        G = scaled_rows(scaled_rows(G, scale * np.sqrt(2 * squares.weights[general])).T, 1 / gains).T
        if X is not None and not squares.forms and G.shape == X.T.shape:  # ‖Xᵀu‖² needs no Gram matrix
            ratios = multiples(G.T, X, np.arange(n))
            shown = ratios[~np.isinf(ratios)]
            if len(shown) and shown[0] and are_close(shown, shown[0]):
                return float(shown[0] ** 2), diagonal / shown[0] ** 2
        if not squares.forms and n > limits.GRAM_ROWS:
            raise Unreadable(_NOT_A_DUAL)

        Q = dense(G.T @ G)
        for part, factor, P in squares.forms:
            own = table.part_of[flat.entries] == table.part_of[part.start]
            if not np.array_equal(flat.columns[own], self.columns) or flat.constant[part.entries].any() or len(P) != n:
                raise Unreadable(_NOT_A_DUAL)
            units = flat.values[own] / gains
            Q += P * (2 * factor * units) * units[:, None]
        Q.flat[:: n + 1] += diagonal
        if K is None:
            assert X is not None
            K = dense(X @ X.T)
        return _multiple_of_gram(Q, K, 1 / np.abs(gains).max())


def _multiple_of_gram(Q: Array, K: Array, usual: float) -> tuple[float, Array]:
    """(k, q) with Q = k·(K + diag q) and q ≥ 0. Q is overwritten.

    An entry off the diagonal shows k. If K has none, k shows only where K's entries differ and Q is a multiple of it.
    Otherwise k is at most the `usual` one, which the linear term suggests.
    """
    n, ours, theirs = len(K), Q.diagonal().copy(), K.diagonal()
    lengths, off_diagonal = np.sqrt(np.abs(theirs)), np.abs(K)
    off_diagonal.flat[:: n + 1] = 0
    i, j = np.unravel_index(off_diagonal.argmax(), K.shape)
    if off_diagonal[i, j] > _CLEAR * lengths[i] * lengths[j]:
        k = float(Q[i, j] / K[i, j])
        by_diagonal = float(ours[theirs.argmax()] / theirs.max()) if theirs.any() else k
        if abs(by_diagonal - k) * off_diagonal[i, j] <= _ROUNDING * abs(k) * theirs.max():
            k = by_diagonal  # it has more digits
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
