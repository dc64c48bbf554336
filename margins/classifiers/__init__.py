"""scikit-learn estimators over the formulations."""

from margins.classifiers.estimators import (
    MaximalMarginClassifier,
    QuadraticClassifier,
    SupportVectorClassifier,
    SupportVectorMachine,
)

__all__ = [
    "MaximalMarginClassifier",
    "QuadraticClassifier",
    "SupportVectorClassifier",
    "SupportVectorMachine",
]
