"""What a model is given in place of the rows when it has a kernel, and whether it may have one."""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property, partial
from itertools import islice
from typing import NoReturn

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import Table
from margins.convex.notation import term_text
from margins.convex.trees import Node
from margins.errors import KernelError
from margins.estimators.specification import AnyKernel
from margins.inputs import limits
from margins.kernels.algebra import Kernel
from margins.kernels.check import gram_matrix, require_gram
from margins.kernels.features import FeatureMap, explicit_count, feature_map, gram_feature_map, spectrum
from margins.kernels.standard import Linear
from margins.learning import invariance
from margins.learning.formulation import Formulation
from margins.learning.kernel_duals import DualMeaning
from margins.learning.reading import Reading
from margins.learning.scores import proposed_columns
from margins.learning.tasks.joint import JointMeaning
from margins.learning.tasks.task import Meaning

_FEW_FEATURES = 300  # a kernel with up to this many features is best given as those features


class KernelRoutes:
    """`X` holds the rows or, if the kernel is "precomputed", their Gram matrix.

    With `triangular`, features are rotated so that half of them are 0 on the rows, which halves a solver's work.
    """

    def __init__(self, kernel: AnyKernel, X: Array, model_name: str, triangular: bool = False) -> None:
        self._triangular = triangular
        self._kernel, self._X, self._model_name = kernel, X, model_name
        self._features: dict[bool, FeatureMap] = {}
        self._applied: dict[int, Array] = {}

    @cached_property
    def gram(self) -> Array:
        if self._kernel == "precomputed":
            return self._X
        K = gram_matrix(self._kernel or Linear(), self._X)
        if isinstance(self._kernel, Kernel) and not self._kernel.is_proved_definite:
            require_gram(K)
        return K

    def rows(self, with_gram: bool) -> tuple[Array, AnyKernel, Array | None]:
        """The rows, kernel and Gram matrix that the engine takes. `with_gram` says that the last is there already."""
        if self.few_features is not None:
            return self.applied(self.few_features), None, None
        return self._X, self._kernel, self.gram if with_gram and self._kernel is not None else None

    @cached_property
    def columns(self) -> Array:
        """Columns to state a primal on. A precomputed kernel has none of its own."""
        return self._X if self._kernel != "precomputed" else np.random.default_rng(1).normal(size=(len(self._X), 4))

    @cached_property
    def stand_ins(self) -> list[Array]:
        """Other rows, which show whether a model's numbers depend on X. A model may insist on the number of columns."""
        rng, (n, p) = np.random.default_rng(0), self.columns.shape
        return [3 + 2 * rng.normal(size=(n, count)) for count in (2 if p == 3 else 3, p)[: 1 + (p <= 100)]]

    @cached_property
    def few_features(self) -> FeatureMap | None:
        """A polynomial kernel's features, if they are few. A singular Gram matrix loses digits that they keep."""
        return self._explicit(_FEW_FEATURES)

    def _explicit(self, most: int) -> FeatureMap | None:
        n, p = self._X.shape
        count = explicit_count(self._kernel, p)
        is_few = count is not None and count <= min(n, limits.PRIMAL_CELLS / n, most)
        return feature_map(self._kernel, self._X) if is_few else None

    def features(self, with_remainder: bool) -> FeatureMap:
        """Features that have the kernel's Gram matrix. `with_remainder` keeps a new point's length too."""
        if with_remainder not in self._features:
            if with_remainder and self._kernel == "precomputed":
                raise KernelError("This model's f may need K(x, x) at a new point, which a precomputed kernel lacks.")
            found = self.few_features or self._explicit(len(self._X))
            self._features[with_remainder] = found or gram_feature_map(self._kernel, self._X, None, with_remainder)
            if not self._features[with_remainder].names:
                raise KernelError("The kernel is 0 at every pair of these points, so it has no features.")
            if self._triangular and found is None and not with_remainder:
                plain = self._features[False]
                axes, triangle = np.linalg.qr(plain.apply(self._X).T)
                self._features[False] = replace(plain, apply=partial(_rotated, plain, axes))
                self._applied[id(self._features[False])] = triangle.T
        return self._features[with_remainder]

    def least_feature_count(self, most: int) -> int:
        """Whether there are over `most` features shows on a few more rows than that, long before all are computed."""
        rows = most + most // 4 + 20
        if 2 * rows > len(self._X) or self._explicit(len(self._X)) is not None:
            return 0
        K = self._X[:rows, :rows] if self._kernel == "precomputed" else gram_matrix(self._kernel, self._X[:rows])
        return len(spectrum(K)[0])

    def applied(self, features: FeatureMap) -> Array:
        if id(features) not in self._applied:
            self._applied[id(features)] = features.apply(self._X)
        return self._applied[id(features)]

    def refuse_plain_obstacle(self, reading: Reading | None) -> None:
        """A term in single entries of w shows on the columns, before any feature is computed."""
        if reading is not None and isinstance(reading.meaning, Meaning) and self.columns.shape[1] > 1:
            scores = reading.meaning.scores
            if (term := invariance.obstacle(scores, is_certain=True)) is not None:
                self._refuse(reading.f, term)

    def require_invariance(
        self,
        stated: tuple[Formulation, Reading | None],
        on_columns: tuple[Formulation, Reading | None],
        state: Callable[[Array], Formulation],
    ) -> None:
        """The model, `stated` on the features, must see them only through their inner products with w."""
        f, reading = stated
        if f.expansion is not None:
            raise KernelError(f"The model {self._model_name} writes out features of its own, so it takes no kernel.")
        meaning = None if reading is None else reading.meaning
        if reading is not None and reading.dual is not None:
            first = on_columns[1]
            if first is not None and first.dual is not None and first.dual.box.is_same(reading.dual.box):
                return
            self.refuse_numbers_from_x()
        if isinstance(meaning, Meaning) and len(meaning.scores.blocks) > 1:
            self._refuse(f, invariance.obstacle(meaning.scores))
        if isinstance(meaning, DualMeaning):
            other = getattr(on_columns[1], "meaning", None)
            if not isinstance(other, DualMeaning) or not invariance.have_same_numbers(
                *(np.unique(np.hstack([each.flat.constant, each.flat.values, each.q])) for each in (meaning, other))
            ):
                self.refuse_numbers_from_x()
            return
        table, mixed = Table(f) if reading is None else reading.table, Table(state(invariance.mixed(np.asarray(f.X))))
        choices, says_f = _normals(table, *stated), reading is None
        terms = [invariance.obstacle_under_map(table, mixed, each, invariance.mixed, says_f) for each in choices]
        if all(term is not None for term in terms):
            self._refuse(f, terms[0])
        numbers, plain = invariance.fixed_numbers(table, choices[terms.index(None)], says_f), Table(on_columns[0])
        known = (invariance.fixed_numbers(plain, each, says_f) for each in _normals(plain, *on_columns))
        if not any(invariance.have_same_numbers(numbers, each) for each in known):
            self.refuse_numbers_from_x()

    def refuse_numbers_from_x(self) -> NoReturn:
        raise KernelError(
            f"The model {self._model_name} computes some of its numbers from X, such as a cost. Here it has to be "
            "stated on the kernel's features, which would give other numbers than your columns do. Compute them "
            "outside the model, and pass them in its params."
        )

    def _refuse(self, f: Formulation, term: Node) -> NoReturn:
        attributes = ", declared with a sign or bounds," * (
            isinstance(term, cp.Variable) and any(term.attributes.values())
        )
        raise KernelError(
            f"The model {self._model_name} cannot take a kernel: {term_text(f, term)}{attributes} is in the way. "
            "The kernel trick needs w to enter only through Xw and ‖w‖₂, for only then does the fit depend on the "
            "points through their inner products alone. No other number may be computed from X. "
            "To use this model on a kernel's features, write them out "
            "with kernels.feature_map."
        )


def _normals(table: Table, f: Formulation, reading: Reading | None) -> list[list[Indices]]:
    """The columns of each w. If the model says what its f is, they are not read, and there may be several choices."""
    meaning = None if reading is None else reading.meaning
    if isinstance(meaning, JointMeaning):
        return [list(meaning.W)]
    if isinstance(meaning, Meaning):
        return [[meaning.scores.blocks[0][0]]]
    return [[w] for w in islice(proposed_columns(table, np.asarray(f.X)), 4)] or [[]]


def _rotated(features: FeatureMap, axes: Array, X: Array) -> Array:
    return features.apply(X) @ axes
