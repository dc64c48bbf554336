"""Newton's method on a smoothed loss. It makes the guess that cvxpy starts from, and refines cvxpy's answer.

The dual is: minimise ½aᵀKa − t·a, with low ≤ a ≤ high and Σa = 0. Adding ½h‖a − centre‖² to it rounds off the corner
of the loss in the primal, where each point then has

    a = clip(centre + (t − f)/h, low, high).

That primal is piecewise quadratic in w and b, so Newton's method ends in a few steps. Only the points in the band,
whose a is between its bounds, enter the Hessian. Each stage moves the centre to its answer and lowers h, so the
added term fades. An entry that has a square ½qa² of its own needs only as much more as makes up h.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import LinearOperator, cg

from margins.convex.arrays import EPS, Array, Indices
from margins.engine.block import balanced
from margins.engine.conditioned import Groups, Piece

_STAGES, _STEPS, _RETRIES = 30, 60, 2


@dataclass(frozen=True, eq=False)
class Stage:
    """The answer to one smoothed problem. `violation` is how far it is from the KKT conditions of the true one."""

    a: Array
    w: Array
    g: Array
    in_band: int
    violation: float


class InFeatures:
    """Points whose features are written out, so that a step solves for the p entries of w."""

    def __init__(self, X: Array) -> None:
        self._X, self.size = X, X.shape[1]
        self.least_h = 0.0

    def values(self, w: Array) -> Array:
        return self._X @ w

    def inner(self, w: Array, other: Array, other_values: Array) -> float:
        return float(w @ other)

    def direction(self, w: Array, a: Array, band: Indices, h: Any, groups: Groups) -> tuple[Array, Array]:
        """The steps in w and in the groups' intercepts. `h` is a number, or has one for each entry of the band."""
        points, least, in_band = self._X[band], np.min(h), Groups(groups.of[band], groups.count)
        weights = least / h * np.ones(len(band))
        sizes, excess = in_band.sums(weights), groups.sums(a)
        means = np.array([weights[own] @ points[own] for own in in_band.members()]).reshape(-1, self.size)
        means /= sizes[:, None]
        points -= in_band.spread(means)
        if weights.min() < 1:
            points *= np.sqrt(weights)[:, None]
        hessian = points.T @ points
        hessian.flat[:: self.size + 1] += least + 8 * self.size * EPS * hessian.diagonal()
        dw = _solve(hessian, least * (a @ self._X - w - excess @ means))
        return dw, least * excess / sizes - means @ dw

    def multipliers(self, w: Array, a: Array, band: Indices) -> Array:
        return a

    def is_inexact(self, band: Indices) -> bool:
        return False


class InGram:
    """Points known by their Gram matrix. w is held as its coefficients, and a step solves for those in the band."""

    def __init__(self, K: Array) -> None:
        self._K, self.size = K, len(K)
        self.least_h = 8 * len(K) * EPS * float(K.diagonal().max())
        self._factored_up_to = 1_000

    def values(self, w: Array) -> Array:
        return blas.dsymv(1.0, self._K.T, w)  # reads only half of K

    def inner(self, w: Array, other: Array, other_values: Array) -> float:
        return float(w @ other_values)

    def direction(self, w: Array, a: Array, band: Indices, h: Any, groups: Groups) -> tuple[Array, Array]:
        dw, in_band = a - w, Groups(groups.of[band], groups.count)
        right, dw[band] = h * dw[band], 0
        dw[band] = in_band.spread(-groups.sums(w + dw) / in_band.sums(np.ones(len(band))))
        right -= self.values(dw)[band] + h * dw[band]
        # What is left: (K + hI)x + db = right on the band, with Σx = 0 in each group.
        found = self._by_gradients(band, h, right, in_band) if self.is_inexact(band) else None
        x, db = found or self._by_factoring(band, h, right, in_band)
        dw[band] += x
        return dw, db

    def _by_factoring(self, band: Indices, h: Any, right: Array, groups: Groups) -> tuple[Array, Array]:
        hessian = self._K[np.ix_(band, band)]
        hessian.flat[:: len(band) + 1] += h
        solved = _solve(hessian, np.vstack([right, groups.of == np.arange(groups.count)[:, None]]).T)
        sums = groups.sums(solved)
        db = sums[:, 0] / sums[0, 1] if groups.count == 1 else np.linalg.solve(sums[:, 1:], sums[:, 0])
        return solved[:, 0] - solved[:, 1:] @ db, np.asarray(db, dtype=float)

    def _by_gradients(self, band: Indices, h: Any, right: Array, groups: Groups) -> tuple[Array, Array] | None:
        """Conjugate gradients, given up for good once they have cost as much as factoring would."""
        spread, sizes = np.zeros(self.size), groups.sums(np.ones(len(band)))

        def times(x: Array) -> Array:
            spread[band] = x
            return self.values(spread)[band] + h * x

        def centred(x: Array) -> Array:
            return x - groups.spread(groups.sums(x) / sizes)

        operator = LinearOperator((len(band), len(band)), lambda x: centred(times(x)), dtype=float)
        x, failed = cg(operator, centred(right), rtol=0.03, maxiter=10 + len(band) ** 3 // (40 * self.size**2))
        if failed:
            self._factored_up_to = self.size
            return None
        return centred(x), groups.sums(right - times(x)) / sizes

    def multipliers(self, w: Array, a: Array, band: Indices) -> Array:
        a = a.copy()
        a[band] = w[band]  # equal in theory, but a was divided by h and has fewer digits
        return a

    def is_inexact(self, band: Indices) -> bool:
        return len(band) > self._factored_up_to


Points = InFeatures | InGram


def stages(
    points: Points, piece: Piece, centre: Array, w: Array, h: float, tick: Callable[[], object]
) -> Iterator[Stage]:
    """Ever closer answers, starting from `w`. The caller stops at one that is close enough."""
    t, low, high, q, groups = piece.t, piece.low, piece.high, piece.q, piece.groups
    g, b, retries = points.values(w), np.zeros(groups.count), 0
    violation = np.inf
    for _ in range(_STAGES):
        h = max(h, points.least_h)
        own_h: Any = h if q is None else np.maximum(h, q)
        pull = 1.0 if q is None else 1 - q / own_h  # the centre's share in each entry's square
        changed, before, anchor = len(t), None, pull * centre
        for steps in range(_STEPS + 1):
            wanted = anchor + (t - g - groups.spread(b)) / own_h
            a = wanted.clip(low, high)
            positions = np.sign(wanted - a)
            band = np.flatnonzero(positions == 0)
            changed = len(t) if before is None else int(np.count_nonzero(positions != before))
            solved = changed <= len(band) // 50
            if solved or steps == _STEPS:
                break
            try:
                used = _with_each_group(band, groups, wanted, a)
                dw, db = points.direction(w, a, used, own_h if q is None else own_h[used], groups)
            except np.linalg.LinAlgError:
                return
            dg = points.values(dw)
            slope, curvature = points.inner(w, dw, dg), points.inner(dw, dw, dg)
            length = _step_length(slope, curvature, wanted, dg + groups.spread(db), low, high, own_h)
            w, g, b = w + length * dw, g + length * dg, b + length * db
            before = positions if length == 1 else None
            tick()
        if not solved:  # too little smoothing for so distant a start
            if (retries := retries + 1) > _RETRIES:
                return
            h = 100 * float(np.min(own_h))
            continue
        violation, before_stage = float((own_h * pull * np.abs(a - centre)).max()), violation
        centre = a
        if not changed:
            found = balanced(points.multipliers(w, a, band).clip(low, high), low, high, groups)
            yield Stage(found, w, g, len(band), violation)
        if h == points.least_h > 0 and (retries := retries + 1) > _RETRIES:
            return
        if not points.is_inexact(band):
            h /= 100 if steps <= 1 else 5
        elif violation > before_stage / 5:  # a smaller h would magnify the steps' errors, so it waits until needed
            h /= 3


def _with_each_group(band: Indices, groups: Groups, wanted: Array, a: Array) -> Indices:
    """An intercept with no entry in the band would have no curvature, so the nearest entry stands in."""
    if len(band) and groups.count < 2:
        return band
    distances = np.abs(wanted - a)
    absent = [k for k in range(max(groups.count, 1)) if not (groups.of[band] == k).any()]
    return np.append(band, [np.where(groups.of == k, distances, np.inf).argmin() for k in absent]).astype(np.intp)


def _step_length(slope: float, curvature: float, wanted: Array, df: Array, low: Array, high: Array, h: Any) -> float:
    """About the best length for a step that changes f by `df`: where the objective's derivative crosses 0."""
    rate = df / h

    def derivative(length: float) -> float:
        return slope + length * curvature - float((wanted - length * rate).clip(low, high) @ df)

    short, long, at_short, at_long = 0.0, 1.0, derivative(0), derivative(1)
    small = -0.1 * at_short
    if small <= 0 or at_long <= small:
        return 1.0
    for _ in range(30):  # the rule of false position; halving the other end's value keeps both ends moving
        length = (short * at_long - long * at_short) / (at_long - at_short)
        value = derivative(length)
        if abs(value) <= small:
            break
        if value < 0:
            short, at_short, at_long = length, value, at_long / 2
        else:
            long, at_long, at_short = length, value, at_short / 2
    return length


def _solve(matrix: Array, right: Array) -> Array:
    """Solve a positive definite system, overwriting it. SciPy's wrappers take longer than a small solve itself."""
    _, solution, failed = lapack.dposv(matrix.T, right, lower=True, overwrite_a=True)
    if failed:
        raise np.linalg.LinAlgError
    return solution
