"""Everything that an estimator's parameters say, checked, and apart from the estimator.

A fit keeps its specification, so that changing the estimator later changes nothing that has been fitted.
"""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse
from sklearn.base import clone

from margins import models
from margins.errors import KernelError, ModelError
from margins.inputs import limits
from margins.inputs.arrays import STRING_KERNELS, dense, is_number
from margins.inputs.sample import Sample
from margins.kernels.algebra import FromFunction, Kernel, as_kernel
from margins.kernels.check import is_precomputed, require_gram
from margins.kernels.standard import Linear
from margins.learning.model import Model, Params
from margins.learning.tasks.joint import Joint
from margins.learning.tasks.one_class import OneClass
from margins.learning.tasks.regression import Regression
from margins.learning.tasks.task import Task
from margins.learning.tasks.two_classes import TwoClasses

AnyKernel = Kernel | Literal["precomputed"] | None  # None is the linear kernel
SETTINGS = ("budget", "cost")
TASKS: dict[str, Task] = {task.name: task for task in (TwoClasses(), Joint(), Regression(), OneClass())}


@dataclass(frozen=True, eq=False)
class Specification:
    """A model, a value for each of its `params`, and how it is to be fitted. The fields are ConvexClassifier's.

    `is_preset` says that the user chose a named estimator, and so has not seen the model's function.
    """

    model: Model
    params: Params = field(default_factory=dict)
    task: Task = TASKS["classification"]
    kernel: AnyKernel = None
    decide: Callable[..., ArrayLike] | None = None
    labels: Any = (-1, 1)
    scale: bool = False
    class_weight: Any = None
    multiclass: str = "ovo"
    solver: str | None = None
    tol: float | None = None
    n_jobs: int | None = None
    is_preset: bool = False

    @classmethod
    def of(cls, estimator: Any, model: Model, params: Params, task: str, **others: Any) -> "Specification":
        """The options that the estimator has, checked. `others` take the place of some."""
        names = ("kernel", "decide", "labels", "scale", "class_weight", "multiclass", "solver", "tol", "n_jobs")
        options = {name: vars(estimator)[name] for name in names if name in vars(estimator)} | others
        if options.get("kernel") is not None:
            options["kernel"] = _checked_kernel(options["kernel"])
        task = "joint" if options.get("multiclass") == "joint" else task
        spec = cls(model, params, TASKS[task], is_preset="model" not in vars(estimator), **options)

        if spec.multiclass not in ("ovo", "ovr", "joint"):
            schemes = '"ovo" (one versus one), "ovr" (the rest) or "joint"'
            raise ValueError(f"multiclass is {schemes}, not {spec.multiclass!r}.")
        if "labels" in options and not _is_rising_pair(spec.labels):
            wanted = "the two numbers that the model gets for y, the smaller first"
            raise ValueError(f"labels is {wanted}; not {spec.labels!r}.")
        if (meant := task_of(model.function) or task) != task:
            raise ModelError(f"The model {model.name} is for {TASKS[meant].estimator}.")
        if not isinstance(spec.scale, bool | np.bool_):
            raise ValueError(f"scale is True or False, not {spec.scale!r}.")
        if spec.n_jobs is not None and not (isinstance(spec.n_jobs, Integral) and spec.n_jobs):
            raise ValueError(f"n_jobs is None, a number of processes, or -1 for every core; not {spec.n_jobs!r}.")
        if spec.kernel == "precomputed" and spec.scale:
            raise KernelError("A precomputed Gram matrix has no columns to scale. Use scale=False.")
        if spec.decide is not None and not callable(spec.decide):
            raise ModelError(f"decide is a function decide(X, **values), not a {type(spec.decide).__name__}.")
        return spec

    @property
    def is_named_classifier(self) -> bool:
        """Whether it is a preset that fits two classes at a time, and so has the text's three forms."""
        return self.is_preset and self.task.name == "classification"

    def read(self, X: Any, y: Any, sample_weight: ArrayLike | None = None, borrows: bool = False) -> Sample:
        """The user's data as numbers, checked against what this model and kernel can take."""
        sample = Sample.read(X, y, sample_weight, self.class_weight, self.scale, self.task.name, borrows)
        if self.kernel == "precomputed":
            if issparse(sample.rows):  # a Gram matrix has to be dense
                limits.check_table(*sample.rows.shape)
                sample = replace(sample, rows=dense(sample.rows))
            require_gram(sample.rows, "The precomputed Gram matrix")
        elif self.kernel is not None and self.kernel.needs_rows:
            sample = replace(sample, kernel=self.kernel.fixed_on(sample.rows))
        level_counts = [len(levels) for levels in sample.encoding.levels.values()]
        is_one_text_column = level_counts == [len(sample.encoding.names)]
        if isinstance(self.kernel, FromFunction) and is_one_text_column and 2 * level_counts[0] > len(sample.index):
            raise KernelError(f"X is one column of strings, which would become indicators. {STRING_KERNELS}")
        if not self.model.takes_weights and (sample.weights % 1).any():
            raise ModelError(
                f"The model {self.model.name} takes no weights, so sample_weight and class_weight cannot reach it, "
                "except as whole numbers, which repeat the rows. "
                "Give its function an argument named weights, and multiply each row's loss by its weight."
            )
        return sample

    def has_one_machine(self, sample: Sample) -> bool:
        """Whether one problem serves the whole sample. Otherwise there is one for each class, or each pair."""
        return len(sample.classes) <= 2 or self.multiclass == "joint"


def task_of(function: object) -> str | None:
    """What one of the catalogue's models is for. Any other function is read to find out."""
    return next((task for name, task in models.TASKS.items() if getattr(models, name) is function), None)


def _is_rising_pair(labels: Any) -> bool:
    pair = list(labels) if np.iterable(labels) else []
    return len(pair) == 2 and all(map(is_number, pair)) and pair[0] < pair[1]


def _checked_kernel(kernel: Any) -> AnyKernel:
    """A copy, so that changing the kernel later does not change the fit."""
    if is_precomputed(kernel):
        return "precomputed"
    return None if type(kernel) is Linear else clone(as_kernel(kernel))
