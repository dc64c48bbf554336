"""Newton's method on a smoothed hinge loss. It makes the guess that cvxpy starts from, and refines cvxpy's answer.

The dual is: minimise ½aᵀKa − t·a, with low ≤ a ≤ high and Σa = 0. Adding ½h‖a − centre‖² to it rounds off the corner
of the hinge in the primal, where each point then has

    a = clip(centre + (t − f)/h, low, high).

That primal is piecewise quadratic in w and b, so Newton's method ends in a few steps. Only the points in the band,
whose a is between its bounds, enter the Hessian. Each stage moves the centre to its answer and lowers h, so the
added term fades.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from scipy.linalg import blas, lapack
from scipy.sparse.linalg import LinearOperator, cg

from margins.convex.arrays import EPS, Array, Indices
from margins.engine.block import balanced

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

    def direction(self, w: Array, a: Array, band: Indices, h: float) -> tuple[Array, float]:
        points = self._X[band]
        mean = points.mean(axis=0)
        points -= mean
        hessian = points.T @ points
        hessian.flat[:: self.size + 1] += h + 8 * self.size * EPS * hessian.diagonal()
        dw = _solve(hessian, h * (a @ self._X - w - a.sum() * mean))
        return dw, h * a.sum() / len(band) - mean @ dw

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

    def direction(self, w: Array, a: Array, band: Indices, h: float) -> tuple[Array, float]:
        dw = a - w
        right, dw[band] = h * dw[band], 0
        dw[band] = -(w.sum() + dw.sum()) / len(band)
        right -= self.values(dw)[band] + h * dw[band]
        # What is left: (K + hI)x + db = right on the band, with Σx = 0.
        found = self._by_gradients(band, h, right) if self.is_inexact(band) else None
        x, db = found or self._by_factoring(band, h, right)
        dw[band] += x
        return dw, db

    def _by_factoring(self, band: Indices, h: float, right: Array) -> tuple[Array, float]:
        hessian = self._K[band].take(band, axis=1)
        hessian.flat[:: len(band) + 1] += h
        at_same_b, per_b = _solve(hessian, np.array([right, np.ones(len(band))]).T).T
        db = at_same_b.sum() / per_b.sum()
        return at_same_b - db * per_b, db

    def _by_gradients(self, band: Indices, h: float, right: Array) -> tuple[Array, float] | None:
        """Conjugate gradients, given up for good once they have cost as much as factoring would."""
        spread = np.zeros(self.size)

        def times(x: Array) -> Array:
            spread[band] = x
            return self.values(spread)[band] + h * x

        def centred(x: Array) -> Array:
            return x - x.mean()

        operator = LinearOperator((len(band), len(band)), lambda x: centred(times(x)), dtype=float)
        x, failed = cg(operator, centred(right), rtol=0.03, maxiter=10 + len(band) ** 3 // (40 * self.size**2))
        if failed:
            self._factored_up_to = self.size
            return None
        return centred(x), float((right - times(x)).mean())

    def multipliers(self, w: Array, a: Array, band: Indices) -> Array:
        a = a.copy()
        a[band] = w[band]  # equal in theory, but a was divided by h and has fewer digits
        return a

    def is_inexact(self, band: Indices) -> bool:
        return len(band) > self._factored_up_to


Points = InFeatures | InGram


def stages(
    points: Points, t: Array, low: Array, high: Array, centre: Array, w: Array, h: float, tick: Callable[[], object]
) -> Iterator[Stage]:
    """Ever closer answers, starting from `w`. The caller stops at one that is close enough."""
    g, b, retries = points.values(w), 0.0, 0
    violation = np.inf
    for _ in range(_STAGES):
        h = max(h, points.least_h)
        changed, before = len(t), None
        for steps in range(_STEPS + 1):
            wanted = centre + (t - g - b) / h
            a = wanted.clip(low, high)
            positions = np.sign(wanted - a)
            band = np.flatnonzero(positions == 0)
            changed = len(t) if before is None else int(np.count_nonzero(positions != before))
            solved = changed <= len(band) // 50
            if solved or steps == _STEPS:
                break
            try:
                # With an empty band b would have no curvature, so the nearest point stands in.
                dw, db = points.direction(w, a, band if len(band) else np.abs(wanted - a).argmin()[None], h)
            except np.linalg.LinAlgError:
                return
            dg = points.values(dw)
            length = _step_length(points.inner(w, dw, dg), points.inner(dw, dw, dg), wanted, dg + db, low, high, h)
            w, g, b = w + length * dw, g + length * dg, b + length * db
            before = positions if length == 1 else None
            tick()
        if not solved:  # too little smoothing for so distant a start
            if (retries := retries + 1) > _RETRIES:
                return
            h *= 100
            continue
        violation, before_stage = h * float(np.abs(a - centre).max()), violation
        centre = a
        if not changed:
            yield Stage(balanced(points.multipliers(w, a, band).clip(low, high), low, high), w, g, len(band), violation)
        if h == points.least_h and (retries := retries + 1) > _RETRIES:
            return
        if not points.is_inexact(band):
            h /= 100 if steps <= 1 else 5
        elif violation > before_stage / 5:  # a smaller h would magnify the steps' errors, so it waits until needed
            h /= 3


def _step_length(slope: float, curvature: float, wanted: Array, df: Array, low: Array, high: Array, h: float) -> float:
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
