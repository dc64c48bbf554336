"""A model that is written as a dual, in α: on the Gram matrix, or on the rows as ‖Σαᵢyᵢxᵢ‖².

It is read from its quadratic term, whatever the task. With w = Σaᵢxᵢ, the objective must be a multiple of

    Σtᵢaᵢ − ½ΣΣaᵢaⱼKᵢⱼ − ½Σqᵢaᵢ²

with perhaps other terms, each in one row's α. A diagonal q comes from a squared loss. The tasks differ in a and t:

    two classes   aᵢ = αᵢyᵢ                   tᵢ = yᵢ
    regression    aᵢ = αᵢ, or αᵢ − αᵢ*        tᵢ = yᵢ, and the price of Σ|aᵢ| is the tube
    one class     aᵢ = αᵢ, with a given sum   tᵢ = 0 for a hyperplane, and ½Kᵢᵢ for a ball

The linear term shows the units of each αᵢ, and the quadratic term is then compared with K. Then
f(x) = b + Σ aᵢK(x, xᵢ), and b is the multiplier of the balance, which is the constraint on Σaᵢ.
"""

from collections.abc import Callable
from functools import partial

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.affine import Affine
from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import CoefficientTable, Place, are_close
from margins.convex.internals import quad_over_lin
from margins.convex.quadratic import NotABoxDual, QuadraticProgram, take_squares
from margins.inputs import limits
from margins.inputs.arrays import dense, scaled_rows, squared_lengths
from margins.learning.dual_sums import sums_in
from margins.learning.matching import multiples
from margins.learning.scores import Unreadable, marked
from margins.learning.tasks.task import Task

QuadraticTerm = Callable[[Array, float], tuple[float, Array]]

_ROUNDING = 1e-13  # in an inner product, beside the two lengths
_CLEAR = 1e3 * _ROUNDING  # an inner product above this has enough digits to divide by
_NOT_A_DUAL = "Its objective has no quadratic term in a variable with one entry for each row."
_OTHER_MATRIX = "Its quadratic term is not that of the rows' inner products, with perhaps a diagonal added."
_OTHER_LINEAR_TERM = "Its linear term is not {}."


class DualForm:
    """The a of a stated dual: `factors` times the table's `columns`. Making one raises Unreadable if there is none.

    A regression may have `mirrored` columns too, which are taken from those. The stated objective is that of the
    module's opening, divided by `scale`. `flat` is the table without the quadratic term. `balances` are its entries
    that hold a multiple of Σaᵢ, each with that multiple, and `sizes` are those that hold a multiple of Σ|aᵢ|.
    """

    is_ball = False

    def __init__(self, table: CoefficientTable, task: Task, y: Array, X: Array | None, K: Array | None) -> None:
        self.table, self.y, n = table, y, len(y)
        self.mirrored = np.zeros(0, np.intp)
        self.sizes: dict[int, float] = {}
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
        linear = np.bincount(self.flat.columns[in_objective], self.flat.values[in_objective], table.width).astype(float)
        data = X if K is None else K
        assert data is not None
        is_curved = squares.forms or squares.weights.any() or not abs(data).max()
        if not is_curved or np.isfinite(squares.reach).any() or y.ndim > 1:
            raise Unreadable(_NOT_A_DUAL if y.ndim == 1 else "A joint model is not read from its dual.")
        self.is_squared = squares.weights > 0
        self._is_quadratic = self.is_squared.copy()
        for part, _, _ in squares.forms:
            self._is_quadratic[part.entries] = True
        quadratic_term = partial(self._quadratic_term, squares, X=X, K=K)
        if task.has_classes:
            self._read_classifier(linear, quadratic_term)
        elif task.takes_y:
            self._read_regression(linear, quadratic_term)
        else:
            self._read_one_class(linear, quadratic_term, squared_lengths(data) if K is None else K.diagonal())
        if (self.is_dense & ~self._is_quadratic).any():
            raise Unreadable("Beside its quadratic term, a norm or a power ties the rows' α together.", n)

    def _read_classifier(self, linear: Array, quadratic_term: QuadraticTerm) -> None:
        table, n = self.table, len(self.y)
        alphas = [columns for columns in table.columns_of.values() if len(columns) == n and linear[columns].all()]
        if len(alphas) != 1:
            raise Unreadable(_OTHER_LINEAR_TERM.format("Σαᵢ, in one variable with an entry for each row"))
        self.columns = alphas[0]
        gains = -linear[self.columns] * self.y
        self.scale, self.q = quadratic_term(gains, 1 / np.abs(gains).max())
        self.factors = self.scale * gains
        self.balances = self.balances_in(self.flat.only(self.flat.entries > 0))

        counts = np.bincount(self.flat.entries, minlength=len(self.flat))
        for entry in np.unique(self.flat.entries[np.isin(self.flat.columns, self.columns)]):
            is_other = table.place[entry] == Place.ZERO and entry not in self.balances and counts[entry] > 1
            if is_other and table.parts[table.part_of[entry]].key not in table.statement.added:
                raise Unreadable("It has an equality other than Σαᵢyᵢ = 0, so b is not that one's multiplier.", n)

    def _read_regression(self, linear: Array, quadratic_term: QuadraticTerm) -> None:
        self.columns, *others = self._own_variables(most=2)
        y, slopes = self.y, -linear[self.columns]
        if others:
            self.mirrored = others[0]
            slopes = (slopes + linear[self.mirrored]) / 2
        k = np.abs(y).argmax()
        gain = float(slopes[k] / y[k]) if np.ptp(y) else 0.0
        if not gain or np.abs(slopes - gain * y).max() > _ROUNDING * np.abs(linear).max():
            raise Unreadable(_OTHER_LINEAR_TERM.format("a multiple of Σyᵢaᵢ, for a y that varies, and one tube"), 1)
        self.scale, self.q = quadratic_term(np.full(len(y), gain), 1 / abs(gain))
        self.factors = np.full(len(y), self.scale * gain)
        self._read_sums()

    def _read_one_class(self, linear: Array, quadratic_term: QuadraticTerm, diagonal: Array) -> None:
        (self.columns,), n = self._own_variables(most=1), len(self.y)
        k, self.q = quadratic_term(np.ones(n), np.inf)
        self.scale, self.factors, slopes = 1 / k, np.ones(n), -linear[self.columns] / k
        self.is_ball = bool(slopes.any())
        if self.is_ball and np.abs(slopes - diagonal / 2).max() > _ROUNDING * diagonal.max():
            raise Unreadable(_OTHER_LINEAR_TERM.format("0, as for a hyperplane, or that of a ball's ΣαᵢKᵢᵢ − αᵀKα"), n)
        self._read_sums()
        totals = [-self.flat.constant[entry] / factor for entry, factor in self.balances.items()]
        is_fixed = all(self.table.place[entry] == Place.ZERO for entry in self.balances)
        if not totals or min(totals) <= 0 or (self.is_ball and not (is_fixed and are_close(np.array(totals), 1.0))):
            raise Unreadable("It has no constraint Σαᵢ = 1, whose multiplier would place the boundary.", n)

    def _own_variables(self, most: int) -> list[Indices]:
        """The columns of each variable. Any but α could stand for a part of it, and hide the balance."""
        variables = list(self.table.columns_of.values())
        if len(variables) > most or any(len(columns) != len(self.y) for columns in variables):
            allowed = "α, or α and α*," if most > 1 else "α,"
            is_close = all(len(columns) == len(self.y) for columns in variables)
            finding = f"A dual is read if its only variables are {allowed} with one entry for each row."
            raise Unreadable(finding, is_close)
        return variables

    def _read_sums(self) -> None:
        balances, sizes = sums_in(self.table, self.flat, self.columns, self.mirrored, self._is_quadratic)
        self.balances = {entry: each / self.factors[0] for entry, each in balances.items()}
        self.sizes = {entry: each / abs(self.factors[0]) for entry, each in sizes.items()}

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
        self, squares: QuadraticProgram, gains: Array, usual: float, X: Array | None, K: Array | None
    ) -> tuple[float, Array]:
        """(k, q), if the quadratic term is ½k·uᵀ(K + diag q)u in u = gains ∘ α. `usual` is for `_multiple_of_gram`."""
        table, flat, n = self.table, self.flat, len(gains)

        # The square of a single αᵢ adds to the diagonal.
        counts = np.bincount(flat.entries, minlength=len(flat))
        is_single = self.is_squared & ~self.is_dense & (counts == 1) & (flat.constant == 0)
        single = flat.only(is_single[flat.entries] & np.isin(flat.columns, self.columns))
        weights = 2 * squares.weights[single.entries] * single.values**2
        diagonal = np.bincount(single.columns - self.columns[0], weights, n) / gains**2

        # The other squares are ½‖Gu‖².
        own = np.concatenate([self.columns, self.mirrored])
        in_single_squares = flat.entries[is_single[flat.entries] & np.isin(flat.columns, own)]
        is_general = self.is_squared & ~marked(in_single_squares, len(flat))
        general = np.flatnonzero(is_general)
        rest = table.affine.flattened(without=(is_general | self.is_dense, marked(own, table.width)))
        if flat.constant[general].any() or is_general[rest.entries].any():
            raise Unreadable(_NOT_A_DUAL)
        if len(self.mirrored):  # it must hold α* only through α − α*
            entries = np.flatnonzero(is_general | (self._is_quadratic & ~self.is_squared))
            up, down = (table.affine.on(each, entries, table.width, True) for each in (self.columns, self.mirrored))
            if len(entries) and abs(scaled_rows(up[1], up[0]) + scaled_rows(down[1], down[0])).max():
                raise Unreadable("It has two variables, and its quadratic term is not in their difference α − α*.", 1)
            flat = flat.only(~np.isin(flat.columns, self.mirrored))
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
            held = table.part_of[flat.entries] == table.part_of[part.start]
            if not np.array_equal(flat.columns[held], self.columns) or flat.constant[part.entries].any() or len(P) != n:
                raise Unreadable(_NOT_A_DUAL)
            units = flat.values[held] / gains
            Q += P * (2 * factor * units) * units[:, None]
        Q.flat[:: n + 1] += diagonal
        if K is None:
            assert X is not None
            K = dense(X @ X.T)
        return _multiple_of_gram(Q, K, usual)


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
    if not 0 < k < np.inf:
        raise Unreadable(_OTHER_MATRIX, 1)
    Q -= K if k == 1 else k * K
    Q.flat[:: n + 1] = 0
    q = ours / k - theirs
    q[np.abs(q) <= _ROUNDING * np.abs(theirs)] = 0
    if (q < 0).any() or (Q.any() and (np.abs(Q) > _ROUNDING * k * np.outer(lengths, lengths)).any()):
        raise Unreadable(_OTHER_MATRIX, n)
    return k, q
