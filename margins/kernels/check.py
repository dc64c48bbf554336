"""Is it a kernel? Symmetry, Cauchy–Schwarz and the spectrum of a Gram matrix."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse import issparse

from margins.convex.arrays import EPS, Array
from margins.errors import KernelError
from margins.inputs import limits
from margins.inputs.arrays import as_points, dense
from margins.kernels.algebra import as_kernel


@dataclass(frozen=True, eq=False, repr=False)
class KernelCheck:
    """What `check_kernel` found in a Gram matrix K. It is true if `ok`.

    Attributes
    ----------
    ok : bool
        Whether K is symmetric and has no negative eigenvalue, beyond rounding.
    symmetric : bool
        Whether K is symmetric, or for complex numbers Hermitian.
    cauchy_schwarz : bool
        Whether every |Kᵢⱼ|² ≤ KᵢᵢKⱼⱼ, as it is for any inner product.
    eigenvalues : ndarray
        Those of the symmetric part of K, from the lowest up.
    witness : ndarray or None
        If the lowest is negative, the proof: a unit vector c for which cᵀKc is that eigenvalue.

    Examples
    --------
    >>> import margins as mg
    >>> found = mg.check_kernel([[1, 2], [2, 1]])
    >>> found.symmetric, found.cauchy_schwarz, found.eigenvalues.round(6).tolist()
    (True, False, [-1.0, 3.0])
    """

    symmetric: bool
    cauchy_schwarz: bool
    eigenvalues: Array
    witness: NDArray[Any] | None

    @property
    def ok(self) -> bool:
        return self.symmetric and self.witness is None

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        answer = {True: "yes", False: "NO"}
        lines = [
            f"{'Positive' if self.ok else 'NOT positive'} semidefinite on these {len(self.eigenvalues)} points",
            f"  symmetric        {answer[self.symmetric]}",
            f"  Cauchy–Schwarz   {answer[self.cauchy_schwarz]}",
            f"  eigenvalues      {self.eigenvalues[0]:.3g} to {self.eigenvalues[-1]:.3g}",
        ]
        if self.witness is not None:
            c = np.array2string(self.witness, precision=3, threshold=8)
            lines.append(f"  witness          c = {c} gives cᵀKc = {self.eigenvalues[0]:.3g}")
        return "\n".join(lines)


def is_precomputed(kernel: object) -> bool:
    return isinstance(kernel, str) and kernel == "precomputed"


def gram_matrix(kernel: Any, X: ArrayLike | None) -> NDArray[Any]:
    """The kernel on every pair of rows, or a matrix given alone or as "precomputed". It may be complex."""
    if callable(X) or (X is None and (callable(kernel) or isinstance(kernel, str))):
        raise ValueError("Give the kernel first and then the points, or a ready Gram matrix alone.")
    if X is None:
        kernel, X = "precomputed", kernel if issparse(kernel) else np.asarray(kernel)
    limits.check_gram(np.shape(X)[0] if np.ndim(X) else 1)
    given = dense(X) if np.iscomplexobj(X) else as_points(X, takes_sparse=True)
    if is_precomputed(kernel):
        limits.check_kernel_values(given.shape[0], given.shape[-1])
        return dense(given)
    kernel = as_kernel(kernel)
    if np.iscomplexobj(given):
        points = given.reshape(len(given), -1)
        return kernel.gram(points, points)
    return kernel(given)


def check_kernel(kernel: Any, X: ArrayLike | None = None) -> KernelCheck:
    """Test whether a function is a kernel, on some points: whether its Gram matrix is positive semidefinite.

    A failure disproves the kernel. A pass speaks only for these points.

    Parameters
    ----------
    kernel : Kernel, callable or array
        A kernel, or a function of two matrices. Or a Gram matrix, real or Hermitian, with no X.
    X : array-like of shape (n_samples, n_features), optional
        The points.

    Returns
    -------
    KernelCheck
        What was found. Print it for a report.

    Examples
    --------
    scikit-learn's "sigmoid" is not a kernel.

    >>> import numpy as np
    >>> import margins as mg
    >>> mg.check_kernel(lambda A, B: np.tanh(A @ B.T), [[1], [2]]).ok
    False
    """
    return _examine(gram_matrix(kernel, X))


def _rounding(K: NDArray[Any]) -> float:
    """How far rounding in its entries can move an eigenvalue of K."""
    if K.ndim != 2 or K.shape[0] != K.shape[1] or not np.isfinite(K).all():
        raise KernelError(f"A Gram matrix is square and finite, with a row for each point; this is {K.shape}.")
    return 100 * len(K) * EPS * float(np.abs(K).max())


def _examine(K: NDArray[Any]) -> KernelCheck:
    rounding = _rounding(K)
    eigenvalues, vectors = np.linalg.eigh((K + K.conj().T) / 2)
    diagonal = np.diag(K).real + rounding
    lengths = np.sqrt(diagonal.clip(0))
    return KernelCheck(
        symmetric=bool(np.abs(K - K.conj().T).max() <= rounding),
        cauchy_schwarz=bool(diagonal.min() >= 0 and (np.abs(K) <= np.outer(lengths, lengths)).all()),
        eigenvalues=eigenvalues,
        witness=vectors[:, 0] if eigenvalues[0] < -rounding else None,
    )


def require_gram(K: NDArray[Any], name: str = "The kernel's Gram matrix") -> None:
    """Raise KernelError unless K is real, symmetric and positive semidefinite."""
    rounding = _rounding(K)
    if np.iscomplexobj(K):
        raise KernelError(f"{name} is complex, and a classifier needs a real one. Its real part is a kernel.")
    asymmetry = np.abs(K - K.T)
    if asymmetry.max() > rounding:
        i, j = np.unravel_index(asymmetry.argmax(), K.shape)
        raise KernelError(
            f"{name} is not symmetric: entry ({i}, {j}) is {K[i, j]:.9g}, but ({j}, {i}) is {K[j, i]:.9g}. "
            "An inner product does not depend on the order of its two points."
        )
    try:
        np.linalg.cholesky(K + rounding * np.eye(len(K)))  # settles most cases far sooner than the spectrum
    except np.linalg.LinAlgError:
        check = _examine(K)
        lowest = float(check.eigenvalues[0])
        if check.witness is None:
            return
        slight = -lowest < 1e-6 * check.eigenvalues[-1]
        raise KernelError(
            f"{name} is not positive semidefinite: it has the eigenvalue {lowest:.3g}, so it is no inner "
            "product and the dual would not be convex. The error's .witness is a c with cᵀKc < 0. "
            + (
                "So small a value may be rounding: compute the matrix in double precision."
                if slight
                else "Sums and products of the kernels in margins.kernels are always safe."
            ),
            check.witness,
            lowest,
        ) from None
