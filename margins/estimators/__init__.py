"""scikit-learn estimators over any model: one general estimator for each task, and the named ones as presets.

An estimator's parameters become a `Specification`, and its data a `Sample`. For each machine a `Trainer` states the
model, reads it and has it solved. The result is a `Fit`, which the estimator's `attributes` read.
"""

from margins.estimators.classifier import ConvexClassifier
from margins.estimators.detector import ConvexDetector, OneClassMachine
from margins.estimators.presets import (
    MaximalMarginClassifier,
    QuadraticClassifier,
    SupportVectorClassifier,
    SupportVectorMachine,
)
from margins.estimators.regressor import ConvexRegressor, SupportVectorRegressor

__all__ = [
    "ConvexClassifier",
    "ConvexDetector",
    "ConvexRegressor",
    "MaximalMarginClassifier",
    "OneClassMachine",
    "QuadraticClassifier",
    "SupportVectorClassifier",
    "SupportVectorMachine",
    "SupportVectorRegressor",
]
