"""Everything that a classifier's parameters say, checked, and apart from the classifier."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from margins.errors import KernelError, ModelError
from margins.inputs.arrays import STRING_KERNELS
from margins.inputs.sample import Sample
from margins.kernels.algebra import FromFunction, Kernel, as_kernel
from margins.kernels.check import is_precomputed, require_gram
from margins.kernels.standard import Linear
from margins.learning.model import Model, Params

AnyKernel = Kernel | Literal["precomputed"] | None  # None is the linear kernel
SETTINGS = ("budget", "cost")


@dataclass(frozen=True, eq=False)
class Specification:
    """`params` holds a value for every parameter of the model."""

    model: Model
    params: Params = field(default_factory=dict)
    kernel: AnyKernel = None
    decide: Callable[..., ArrayLike] | None = None
    scale: bool = False
    class_weight: Any = None
    multiclass: str = "ovo"
    solver: str | None = None
    tol: float | None = None
    n_jobs: int | None = None

    def __post_init__(self) -> None:
        if self.multiclass not in ("ovo", "ovr"):
            raise ValueError(f'multiclass is "ovo" (one versus one) or "ovr" (the rest), not {self.multiclass!r}.')
        if not isinstance(self.scale, bool | np.bool_):
            raise ValueError(f"scale is True or False, not {self.scale!r}.")
        if self.n_jobs is not None and not (isinstance(self.n_jobs, Integral) and self.n_jobs):
            raise ValueError(f"n_jobs is None, a number of processes, or -1 for every core; not {self.n_jobs!r}.")
        if self.kernel == "precomputed" and self.scale:
            raise KernelError("A precomputed Gram matrix has no columns to scale. Use scale=False.")
        if self.decide is not None and not callable(self.decide):
            raise ModelError(f"decide is a function decide(X, **values), not a {type(self.decide).__name__}.")

    def with_params(self, params: Params) -> "Specification":
        return replace(self, params=params)

    def read(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> Sample:
        sample = Sample.read(X, y, sample_weight, self.class_weight, self.scale)
        if self.kernel == "precomputed":
            require_gram(sample.rows, "The precomputed Gram matrix")
        texts = [len(levels) for levels in sample.encoding.levels.values()]
        if (
            isinstance(self.kernel, FromFunction)
            and texts == [len(sample.encoding.names)]
            and 2 * texts[0] > len(sample.rows)
        ):
            raise KernelError(f"X is one column of strings, which would become indicators. {STRING_KERNELS}")
        if not self.model.takes_weights and (sample.weights != 1).any():
            raise ModelError(
                f"The model {self.model.name} takes no weights, so sample_weight and class_weight cannot reach it. "
                "Give its function an argument named weights, and multiply each row's loss by its weight."
            )
        return sample


def checked_kernel(kernel: Any) -> AnyKernel:
    """A copy, so that changing the kernel later does not change the fit."""
    if is_precomputed(kernel):
        return "precomputed"
    return None if kernel is None or type(kernel) is Linear else clone(as_kernel(kernel))
