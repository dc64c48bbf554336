"""The equations that hold some points on the margin while the cost rises.

Between two breakpoints, f stays at ±1 at each free point. That is a least-squares problem in the rates of w and b,
whose multipliers are the rates of those points' α. One point joins or leaves at a time, so its factorisation is
updated in n² operations, and not made afresh in n³.
"""

import numpy as np
from scipy.linalg import qr_delete
from scipy.linalg.lapack import dtrtrs

from margins.convex.arrays import EPS, Array


class FreeSet:
    """The points whose α is solved for, with a QR factorisation of their rows that is updated as they come and go.

    A row of `A` is a point's coordinates and then a constant, so that f = Av, where v holds w and a multiple of b.
    The free rows stay linearly independent: f cannot change at a row that depends on them, so it never has to join.
    """

    def __init__(self, A: Array, first: int) -> None:
        self._A = A
        self._Q, self._R = np.empty((A.shape[1], 0)), np.empty((0, 0))
        self.members: list[int] = []
        self.add(first)

    def add(self, point: int) -> None:
        """Free a point, by one step of Gram and Schmidt."""
        along, rest = self._split(self._A[point])
        length = np.linalg.norm(rest)
        R = np.zeros((len(along) + 1, len(along) + 1), order="F")
        R[:-1, :-1], R[:-1, -1], R[-1, -1] = self._R, along, length
        self._Q, self._R = np.vstack([self._Q.T, rest / length]).T, R
        self.members.append(point)

    def remove(self, point: int) -> None:
        """Fix a point's α again."""
        Q, R = qr_delete(
            self._Q, self._R, self.members.index(point), which="col", overwrite_qr=True, check_finite=False
        )
        self.members.remove(point)
        self._Q, self._R = Q[:, : len(self.members)], R[: len(self.members)]

    def rates(self, pull: Array, size: float) -> tuple[Array, Array]:
        """How v and the free points' αy change with the cost, if the others change Σαᵢyᵢaᵢ at the rate `pull`.

        Stationarity and Σαy = 0 say that (dw, 0) = pull + Σ d(αy)ⱼaⱼ, and f must not change at a free point.
        `size` is that of the terms in `pull`, by which a rate of 0 is told from rounding error.
        """
        last = self._Q[-1]
        target = pull.copy()
        target[-1] += (pull[-1] - last @ (pull @ self._Q)) / (last @ last)
        along, dv = self._split(target)
        if np.linalg.norm(dv) <= 16 * EPS * size:
            dv[:] = 0
        return dv, -dtrtrs(self._R, along)[0]

    def _split(self, vector: Array) -> tuple[Array, Array]:
        """Its coordinates in the span of the free rows, and the rest. The second pass corrects the first's rounding."""
        along = vector @ self._Q
        rest = vector - self._Q @ along
        again = rest @ self._Q
        return along + again, rest - self._Q @ again
