"""What a model is given in place of the rows when it has a kernel: the Gram matrix, or features that have it."""

from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from margins.convex.arrays import Array
from margins.errors import KernelError
from margins.estimators.specification import AnyKernel
from margins.inputs import limits
from margins.kernels.algebra import Kernel
from margins.kernels.check import gram_matrix, require_gram
from margins.kernels.features import FeatureMap, explicit_count, feature_map, gram_feature_map, spectrum
from margins.kernels.standard import Linear
from margins.learning.reading import Reading
from margins.learning.solution import ModelSolution

_FEW_FEATURES = 300  # up to here, the engine is as quick on the features as on their Gram matrix


def has_few_features(kernel: AnyKernel, X: Array, most: int = _FEW_FEATURES) -> bool:
    """Whether the kernel has explicit features, as a polynomial does, and no more of them than is worth writing out."""
    count = explicit_count(kernel, X.shape[1])
    return count is not None and count <= min(X.shape[0], limits.PRIMAL_CELLS / X.shape[0], most)


class KernelData:
    """A kernel on the rows X, which are their Gram matrix if it is "precomputed". What is computed is kept.

    With `is_triangular`, features are rotated so that half of them are 0 on the rows, which halves a solver's work.
    """

    def __init__(self, kernel: AnyKernel, X: Array, is_triangular: bool) -> None:
        self._kernel, self._X, self._is_triangular = kernel, X, is_triangular
        self._features: dict[bool, tuple[FeatureMap, Array]] = {}

    @cached_property
    def gram(self) -> Array:
        if self._kernel == "precomputed":
            return self._X
        K = gram_matrix(self._kernel or Linear(), self._X)
        if isinstance(self._kernel, Kernel) and not self._kernel.is_proved_definite:
            require_gram(K)
        return K

    def stand_ins(self, count: int) -> Array:
        """So many columns to state a primal on, for a precomputed kernel, which has none of its own."""
        return count + count * np.random.default_rng(count).normal(size=(self._X.shape[0], count))

    def features(self, with_remainder: bool = False) -> tuple[FeatureMap, Array]:
        """A map to features that have the kernel's Gram matrix, and the rows under it.

        `with_remainder` adds a feature that keeps a new point's length too.
        """
        if with_remainder in self._features:
            return self._features[with_remainder]
        kernel, X = self._kernel, self._X
        if with_remainder:
            self.require_lengths()
        is_explicit = has_few_features(kernel, X, most=X.shape[0])
        found = feature_map(kernel, X) if is_explicit else gram_feature_map(kernel, X, None, with_remainder)
        if not found.names:
            raise KernelError("The kernel is 0 at every pair of these points, so it has no features.")
        rows = found.apply(X)
        if self._is_triangular and not is_explicit and not with_remainder:
            axes, triangle = np.linalg.qr(rows.T)
            found, rows = replace(found, apply=partial(_rotated, found, axes)), triangle.T
        self._features[with_remainder] = found, rows
        return found, rows

    def require_lengths(self) -> None:
        """A ball's f needs a new point's length."""
        if self._kernel == "precomputed":
            raise KernelError("This model's f may need K(x, x) at a new point, which a precomputed kernel lacks.")

    def least_feature_count(self, most: int) -> int:
        """A lower bound. That there are over `most` shows on a few more rows than that, which is quick."""
        count = most + most // 4 + 20
        if 2 * count > self._X.shape[0] or has_few_features(self._kernel, self._X, most=self._X.shape[0]):
            return 0
        K = self._X[:count, :count] if self._kernel == "precomputed" else gram_matrix(self._kernel, self._X[:count])
        return len(spectrum(K)[0])


def _rotated(features: FeatureMap, axes: Array, X: Array) -> Array:
    return features.apply(X) @ axes


def in_terms_of_dual(solution: ModelSolution, primal: Reading) -> ModelSolution:
    """An answer to `canonical_primal`, with the variables and the multipliers of `kernel_dual`."""
    if not primal.is_hinge:
        raise KernelError("canonical_primal has been changed, and no longer has kernel_dual as its dual.")
    multipliers = {"nonnegative": (primal.y * solution.decision_values - 1).clip(0), "balance": solution.b}
    if primal.f.cost is not None:
        multipliers["cost"] = solution.slack
    elif not primal.weights.all():
        multipliers["left_out"] = solution.slack[primal.weights == 0]
    method = f"{solution.method}; stated in place of kernel_dual, which needs a whole Gram matrix"
    return replace(solution, values={"alpha": solution.alpha}, multipliers=multipliers, method=method, takes_gram=True)
