"""Newton's method on a smoothed loss. It makes the guess that cvxpy starts from, and refines cvxpy's answer.

The dual is: minimise ½aᵀKa − t·a, with low ≤ a ≤ high and Σa = 0. Adding ½h‖a − centre‖² to it rounds off the corner
of the loss in the primal, where each point then has

    a = clip(centre + (t − f)/h, low, high).

That primal is piecewise quadratic in w and b, so Newton's method ends in a few steps. Only the points in the band,
whose a is between its bounds, enter the Hessian. Each stage moves the centre to its answer and lowers h, so the
added term fades: this is the proximal point method, with a semismooth Newton method inside.

An entry that has a square ½qa² of its own needs only as much more as makes up h.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import LinearOperator, cg

from margins.convex.arrays import EPS, Array, Indices
from margins.engine.box import ScaledBox
from margins.engine.programs import balanced
from margins.engine.spaces import Space
from margins.inputs.arrays import Matrix, dense, inner_products, squared_lengths

_STAGES, _STEPS, _RETRIES = 30, 60, 2  # several times what a problem needs that is not lost in rounding
_TIED = 1e-13  # the relative error of f after a step, which has gone through a factorisation
_ROWS_AT_ONCE = 2_048  # the band is copied in parts, since at first it holds every row
_FACTORED_ROWS = 1_000  # past this size of band, conjugate gradients are tried before a factorisation
MOST_FACTORED = 4_500  # a Gram matrix of so many rows takes 160 MB
_SPARSE_WORK = 10  # a stored entry costs a product as much time as this many entries of a dense matrix
_INEXACT_STEP = 0.03  # their relative residual: the band changes at each step, so more digits would be wasted
_GOOD_GUESS = 1e-7  # a guess with this violation needs no less smoothing
_CHEAP_FEATURES, _MOST_FEATURES = 100, 400  # of a kernel's stand-in: so many cost little, and more cost too much
_ROWS_FOR_EACH_FEATURE = 5  # with fewer, the stand-in saves nothing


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

    def __init__(self, X: Matrix) -> None:
        self._X, self.size = X, X.shape[1]
        self.least_h = 0.0

    def values(self, w: Array) -> Array:
        """w·x at each point."""
        return self._X @ w

    def inner(self, w: Array, other: Array, other_values: Array) -> float:
        """w·other, where `other_values` are the other's values at the points."""
        return float(w @ other)

    def direction(self, w: Array, a: Array, band: Indices, h: Any, groups: Array) -> tuple[Array, Array]:
        """The steps in w and in the groups' intercepts. `h` is a number, or has one for each entry of the band."""
        least, in_band = np.min(h), groups[:, band]
        weights = least / h * np.ones(len(band))
        sizes, excess = in_band @ weights, groups @ a
        # Centring each group's points on their mean eliminates its intercept. They are first measured from one of them,
        # so that a single pass finds both the mean and the scatter, and loses no digits.
        origins = dense(self._X[band[in_band.argmax(axis=1)]])
        offsets, hessian = np.zeros(origins.shape), np.zeros((self.size, self.size))
        for part in (slice(start, start + _ROWS_AT_ONCE) for start in range(0, len(band), _ROWS_AT_ONCE)):
            points = dense(self._X[band[part]])
            points -= origins[0] if len(groups) == 1 else in_band[:, part].T @ origins
            offsets += (in_band[:, part] * weights[part] / sizes[:, None]) @ points
            if weights.min() < 1:
                points *= np.sqrt(weights[part])[:, None]
            hessian += points.T @ points
        means, rounding = origins + offsets, 8 * self.size * EPS * hessian.diagonal()
        hessian -= offsets.T * sizes @ offsets
        hessian.flat[:: self.size + 1] += least + rounding
        dw = _solve(hessian, least * (a @ self._X - w - excess @ means))
        return dw, least * excess / sizes - means @ dw

    def multipliers(self, w: Array, a: Array, band: Indices) -> Array:
        """The most accurate a that goes with w."""
        return a

    def is_inexact(self, band: Indices) -> bool:
        """Whether a step on this band is solved only roughly."""
        return False


class InGram:
    """Points known by their Gram matrix. w is held as its coefficients, and a step solves for those in the band."""

    def __init__(self, K: Array) -> None:
        self._K, self.size, self._work = K, len(K), K.size
        self.least_h = 8 * len(K) * EPS * float(K.diagonal().max())
        self._factored_up_to = _FACTORED_ROWS

    def values(self, w: Array) -> Array:
        return blas.dsymv(1.0, self._K.T, w)  # reads only half of K

    def inner(self, w: Array, other: Array, other_values: Array) -> float:
        return float(w @ other_values)

    def direction(self, w: Array, a: Array, band: Indices, h: Any, groups: Array) -> tuple[Array, Array]:
        dw, in_band = a - w, groups[:, band]
        right, dw[band] = h * dw[band], 0
        dw[band] = -(groups @ (w + dw)) / in_band.sum(axis=1) @ in_band
        right -= self.values(dw)[band] + h * dw[band]
        # What is left: (K + hI)x + db = right on the band, with Σx = 0 in each group.
        found = self._by_gradients(band, h, right, in_band) if self.is_inexact(band) else None
        x, db = found or self._by_factoring(band, h, right, in_band)
        dw[band] += x
        return dw, db

    def _block(self, band: Indices) -> Array:
        return self._K[np.ix_(band, band)]

    def _by_factoring(self, band: Indices, h: Any, right: Array, groups: Array) -> tuple[Array, Array]:
        """x and db, by Cholesky's factorisation."""
        hessian = self._block(band)
        hessian.flat[:: len(band) + 1] += h
        solved = _solve(hessian, np.vstack([right, groups]).T)
        sums = groups @ solved
        db = sums[:, 0] / sums[0, 1] if len(groups) == 1 else np.linalg.solve(sums[:, 1:], sums[:, 0])
        return solved[:, 0] - solved[:, 1:] @ db, np.asarray(db, dtype=float)

    def _by_gradients(self, band: Indices, h: Any, right: Array, groups: Array) -> tuple[Array, Array] | None:
        """Conjugate gradients, given up for good once they have cost as much as factoring would."""
        spread, sizes = np.zeros(self.size), groups.sum(axis=1)

        def times(x: Array) -> Array:
            spread[band] = x
            return self.values(spread)[band] + h * x

        def centred(x: Array) -> Array:
            return x - groups @ x / sizes @ groups

        operator = LinearOperator((len(band), len(band)), lambda x: centred(times(x)), dtype=float)
        x, failed = cg(operator, centred(right), rtol=_INEXACT_STEP, maxiter=10 + len(band) ** 3 // (40 * self._work))
        if failed and len(band) <= MOST_FACTORED:
            self._factored_up_to = MOST_FACTORED
            return None
        return centred(x), groups @ (right - times(x)) / sizes

    def multipliers(self, w: Array, a: Array, band: Indices) -> Array:
        a = a.copy()
        a[band] = w[band]  # equal in theory, but a was divided by h and has fewer digits
        return a

    def is_inexact(self, band: Indices) -> bool:
        return len(band) > self._factored_up_to


class InSparseRows(InGram):
    """The same for sparse rows. Their Gram matrix is never made, for X(Xᵀw) is the quicker way to multiply by it."""

    def __init__(self, X: Matrix) -> None:
        self._X, self.size, self._work = X, X.shape[0], _SPARSE_WORK * (X.size + X.shape[1])
        self.least_h = 8 * self.size * EPS * float(squared_lengths(X).max())
        self._factored_up_to = _FACTORED_ROWS

    def values(self, w: Array) -> Array:
        return self._X @ (self._X.T @ w)

    def _block(self, band: Indices) -> Array:
        return inner_products(self._X[band], self._X[band])


Points = InFeatures | InGram


def stages(
    points: Points, step: ScaledBox, centre: Array, w: Array, h: float, tick: Callable[[], object]
) -> Iterator[Stage]:
    """Ever closer answers to a problem whose totals are 0, from `w` on. The caller stops at one that will do."""
    t, low, high, groups = step.t, step.low, step.high, step.groups
    q = step.q if step.q.any() else None
    g, b, retries = points.values(w), np.zeros(len(groups)), 0
    violation = np.inf
    for _ in range(_STAGES):
        h = max(h, points.least_h)
        own_h: Any = h if q is None else np.maximum(h, q)
        pull = 1.0 if q is None else 1 - q / own_h  # the centre's share in each entry's square
        changed, before, anchor = len(t), None, pull * centre
        for steps in range(_STEPS + 1):
            wanted = anchor + (t - g - np.dot(b, groups)) / own_h
            a = wanted.clip(low, high)
            positions = np.sign(wanted - a)
            band = np.flatnonzero(positions == 0)
            if before is not None:
                # Where many entries tie on their edge, rounding carries some to and fro across a bound. That is no
                # change: the step is right if each a is what its old position would give, to the rounding of f.
                k = np.flatnonzero(positions != before)
                expected = np.where(before[k] == 0, wanted[k], np.where(before[k] > 0, high[k], low[k]))
                miss = np.abs(a[k] - expected) * (own_h if q is None else own_h[k])
                changed = int(np.count_nonzero(miss > _TIED * (np.abs(t[k]) + np.abs(g).max())))
            solved = changed <= len(band) // 50  # a few changes are left to the next stage
            if solved or steps == _STEPS:
                break
            try:
                used = _with_each_group(band, groups, wanted, a)
                dw, db = points.direction(w, a, used, own_h if q is None else own_h[used], groups)
            except np.linalg.LinAlgError:
                return
            dg = points.values(dw)
            slope, curvature = points.inner(w, dw, dg), points.inner(dw, dw, dg)
            length = _step_length(slope, curvature, wanted, dg + np.dot(db, groups), low, high, own_h)
            w, g, b = w + length * dw, g + length * dg, b + length * db
            changed, before = len(t), positions if length == 1 else None
            tick()
        if not solved:  # too little smoothing for so distant a start
            if (retries := retries + 1) > _RETRIES:
                return
            h = 100 * float(np.min(own_h))
            continue
        violation, before_stage = float((own_h * pull * np.abs(a - centre)).max()), violation
        centre = a
        if not changed:
            found = balanced(points.multipliers(w, a, band).clip(low, high), step)
            yield Stage(found, w, g, len(band), violation)
        if h == points.least_h > 0 and (retries := retries + 1) > _RETRIES:
            return
        if not points.is_inexact(band):
            h /= 100 if steps <= 1 else 5
        elif violation > before_stage / 5:  # a smaller h would magnify the steps' errors, so it waits until needed
            h /= 3


def _with_each_group(band: Indices, groups: Array, wanted: Array, a: Array) -> Indices:
    """An intercept with no entry in the band would have no curvature, so the nearest entry stands in."""
    if len(band) and len(groups) < 2:
        return band
    distances = np.abs(wanted - a)
    if not len(groups):
        return np.array([distances.argmin()])
    nearest = [np.where(own, distances, np.inf).argmin() for own in groups if not own[band].any()]
    return np.append(band, nearest).astype(np.intp)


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


def guess(step: ScaledBox, X: Array, centre: Array, w: Array, h: float, tick: Callable[[], object]) -> Stage | None:
    """Smooth less and less, until not many more entries are in the band than can lie on their edge."""
    stage = None
    for stage in stages(InFeatures(X), step, centre, w, h, tick):
        if stage.in_band <= 1.2 * X.shape[1] + 20 or stage.violation < _GOOD_GUESS:
            break
    return stage


def few_features(space: Space, error: float) -> Array | None:
    """Features to guess on, whose inner products are within `error` of the space's; or None if that would take many.

    This is Cholesky's factorisation, with the point that is worst represented as each pivot. A smooth kernel on a few
    columns needs only dozens. Elsewhere the error falls too slowly, and that shows after the first few.
    """
    left, noise = space.squared_norms(), 100 * space.rounding_error
    most = min(_MOST_FEATURES, len(left) // _ROWS_FOR_EACH_FEATURE)
    features, errors, error = np.empty((most, len(left))), [], max(error, noise)
    for k in range(most):
        errors.append(float(left.mean()))
        if errors[k] <= (error if k >= _CHEAP_FEATURES else noise):
            return np.ascontiguousarray(features[:k].T) if k else None
        if k >= 16 and errors[k] * (errors[k] / errors[k // 2]) ** (2 * (most - k) / k) > error:
            return None  # at the rate of the last k/2 features, the error would still be too large at the end
        pivot = int(left.argmax())
        column = space.sums(np.array([pivot]), np.ones(1)) - features[:k, pivot] @ features[:k]
        features[k] = column / np.sqrt(left[pivot])
        left = left - features[k] ** 2
    return None
