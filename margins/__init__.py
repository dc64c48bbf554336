"""Support vector machines as convex models.

The estimators work as scikit-learn's do. Begin with `SupportVectorClassifier`, or `SupportVectorMachine` for a kernel.
`ConvexClassifier` fits a model that you write in cvxpy. A fit has the `formulation()` that it solved, of which `dual`
derives the Lagrange dual, and a `certificate_` that proves it optimal.

`datasets.read` reads a file, `tune` cross-validates, `save` and `load` keep a model, and `plots` draws it.
"""

from importlib import import_module
from typing import Any

from margins import datasets, formulations, kernels, models
from margins.errors import (
    BudgetError,
    CertificateWarning,
    KernelError,
    LimitError,
    ModelError,
    NoMarginWarning,
    NotSeparableError,
    SolveError,
)
from margins.estimators import (
    ConvexClassifier,
    ConvexDetector,
    ConvexRegressor,
    MaximalMarginClassifier,
    OneClassMachine,
    QuadraticClassifier,
    SupportVectorClassifier,
    SupportVectorMachine,
    SupportVectorRegressor,
)
from margins.handouts import handout
from margins.hyperplane import Hyperplane
from margins.kernels import check_kernel
from margins.learning.dual import dual
from margins.learning.formulation import Formulation
from margins.learning.solution import Solution
from margins.learning.solve import solve
from margins.marking.check_dual import check_dual
from margins.printing import transliterate_on_narrow_streams
from margins.saving import load, save
from margins.studies.budget_range import budget_range
from margins.studies.compare import compare
from margins.studies.duality_tools import dual_function, sensitivity, slater
from margins.studies.exact_path import exact_path
from margins.studies.path import path
from margins.studies.tune import tune

__all__ = [
    "BudgetError",
    "CertificateWarning",
    "ConvexClassifier",
    "ConvexDetector",
    "ConvexRegressor",
    "Formulation",
    "Hyperplane",
    "KernelError",
    "LimitError",
    "MaximalMarginClassifier",
    "ModelError",
    "NoMarginWarning",
    "NotSeparableError",
    "OneClassMachine",
    "QuadraticClassifier",
    "Solution",
    "SolveError",
    "SupportVectorClassifier",
    "SupportVectorMachine",
    "SupportVectorRegressor",
    "budget_range",
    "check_dual",
    "check_kernel",
    "compare",
    "datasets",
    "dual",
    "dual_function",
    "exact_path",
    "formulations",
    "handout",
    "kernels",
    "load",
    "models",
    "path",
    "save",
    "sensitivity",
    "slater",
    "solve",
    "tune",
]

transliterate_on_narrow_streams()


def __getattr__(name: str) -> Any:
    if name == "plots":  # imported on first use, because it brings matplotlib
        return import_module("margins.plots")
    if name == "Playground":  # likewise, and it needs the notebook extra
        return import_module("margins.playground.widget").Playground
    raise AttributeError(f"module 'margins' has no attribute {name!r}")
