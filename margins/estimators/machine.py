"""One fitted two-class model."""

from dataclasses import dataclass

import numpy as np

from margins.convex.arrays import Array
from margins.estimators.specification import Specification
from margins.inputs.sample import Sample
from margins.kernels.algebra import Kernel
from margins.kernels.features import FeatureMap
from margins.kernels.quadratic import Expansion
from margins.kernels.standard import Linear
from margins.learning.solution import Solution


@dataclass(frozen=True, eq=False)
class Machine:
    """The solution's w multiplies the rows, after the kernel's `features` or the model's `expansion` if there is one.

    `of_family` says that the model is one of the text's five problems.
    """

    spec: Specification
    sample: Sample
    solution: Solution
    features: FeatureMap | None
    expansion: Expansion | None
    of_family: bool

    @property
    def feature_names(self) -> list[str]:
        names = self.sample.encoding.names
        return names if self.expansion is None else self.expansion.names(names)

    @property
    def is_linear(self) -> bool:
        """Whether f is b + w·x in features that the user can see."""
        return self.spec.kernel is None and self.spec.decide is None

    def expand(self, rows: Array) -> Array:
        return rows if self.expansion is None else self.expansion(rows)

    def decide(self, rows: Array) -> Array:
        """f at other encoded and scaled rows."""
        return self.solution.as_classifier.with_exact_zeros(self._f(rows))

    def _f(self, rows: Array) -> Array:
        solution, kernel = self.solution, self.spec.kernel
        if self.spec.decide is not None:
            if self.spec.model.takes_gram and kernel != "precomputed":
                rows = (kernel or Linear())(rows, self.sample.rows)
            return solution.decision_function(self._mapped(rows))
        if solution.is_flat:
            return np.full(len(rows), solution.b)
        if solution.w is not None:
            step = max(1, 1_000_000 // len(solution.w))  # a piece at a time, to bound the memory
            pieces = [self._mapped(rows[i : i + step]) @ solution.w for i in range(0, len(rows), step)]
            return np.concatenate(pieces) + solution.b
        assert solution.alpha is not None
        used = np.flatnonzero(solution.alpha)
        a = (solution.alpha * self.sample.y)[used]
        if isinstance(kernel, Kernel):
            return kernel.weighted_sums_at(rows)(self.sample.rows[used], a) + solution.b
        return rows[:, used] @ a + solution.b

    def _mapped(self, rows: Array) -> Array:
        return self.expand(rows if self.features is None else self.features.apply(rows))
