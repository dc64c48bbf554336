"""Everything that an estimator's parameters say, checked, and apart from the estimator."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone

from margins import models
from margins.convex.arrays import Array, Indices, is_number
from margins.errors import KernelError, ModelError
from margins.inputs import limits
from margins.inputs.arrays import STRING_KERNELS
from margins.inputs.sample import Sample
from margins.kernels.algebra import FromFunction, Kernel, as_kernel
from margins.kernels.check import is_precomputed, require_gram
from margins.kernels.standard import Linear
from margins.learning.model import Model, Params
from margins.learning.tasks.joint import Joint
from margins.learning.tasks.task import Task
from margins.learning.tasks.two_classes import TwoClasses

AnyKernel = Kernel | Literal["precomputed"] | None  # None is the linear kernel
SETTINGS = ("budget", "cost")
_ESTIMATORS = {
    "classification": 'two classes at a time: use ConvexClassifier, with multiclass="ovo" or "ovr"',
    "joint": 'all classes at once: use ConvexClassifier, with multiclass="joint"',
    "regression": "regression: use ConvexRegressor",
    "one-class": "one class: use ConvexDetector",
}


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
    labels: Any = (-1, 1)
    task: Task = TwoClasses()
    is_preset: bool = False

    def __post_init__(self) -> None:
        if self.multiclass not in ("ovo", "ovr", "joint"):
            raise ValueError(
                f'multiclass is "ovo" (one versus one), "ovr" (the rest) or "joint", not {self.multiclass!r}.'
            )
        if self.multiclass == "joint":
            object.__setattr__(self, "task", Joint())
        pair = list(self.labels) if np.iterable(self.labels) else []
        if len(pair) != 2 or not all(map(is_number, pair)) or not pair[0] < pair[1]:
            raise ValueError(
                f"labels is the two numbers that the model gets for y, the smaller first; not {self.labels!r}."
            )
        meant = models.task_of(self.model.function)
        if meant not in (None, self.task.name):
            raise ModelError(f"The model {self.model.name} is for {_ESTIMATORS[meant]}.")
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
        sample = Sample.read(X, y, sample_weight, self.class_weight, self.scale, self.task.name)
        if self.kernel == "precomputed":
            require_gram(sample.rows, "The precomputed Gram matrix")
        texts = [len(levels) for levels in sample.encoding.levels.values()]
        if (
            isinstance(self.kernel, FromFunction)
            and texts == [len(sample.encoding.names)]
            and 2 * texts[0] > len(sample.rows)
        ):
            raise KernelError(f"X is one column of strings, which would become indicators. {STRING_KERNELS}")
        if not self.model.takes_weights and (sample.weights % 1).any():
            raise ModelError(
                f"The model {self.model.name} takes no weights, so sample_weight and class_weight cannot reach it, "
                "except as whole numbers, which repeat the rows. "
                "Give its function an argument named weights, and multiply each row's loss by its weight."
            )
        return sample

    def copies(self, sample: Sample) -> Indices | None:
        """For a model that takes no weights, each row as often as its weight says."""
        if self.model.takes_weights or (sample.weights == 1).all():
            return None
        limits.check_table(int(sample.weights.sum()), sample.rows.shape[1])
        return np.repeat(np.arange(len(sample.rows)), sample.weights.astype(np.intp))

    def targets(self, sample: Sample) -> Array:
        """y as the task takes it."""
        return (sample.labels[:, None] == sample.classes).astype(float) if isinstance(self.task, Joint) else sample.y

    def labels_for_model(self, y: Array) -> Array:
        return np.where(y > 0, *map(float, self.labels[::-1])) if isinstance(self.task, TwoClasses) else y


def checked_kernel(kernel: Any) -> AnyKernel:
    """A copy, so that changing the kernel later does not change the fit."""
    if is_precomputed(kernel):
        return "precomputed"
    return None if kernel is None or type(kernel) is Linear else clone(as_kernel(kernel))
