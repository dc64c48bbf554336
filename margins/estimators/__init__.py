"""scikit-learn estimators over any model.

A classifier's parameters become a `Specification`. `fitting` reads the table and makes a `Trainer` for each pair
of classes, which states the model and has it solved. The result is a `Fit`, which the classifier's attributes read.
"""

from margins.estimators.classifier import ConvexClassifier
from margins.estimators.presets import (
    MaximalMarginClassifier,
    QuadraticClassifier,
    SupportVectorClassifier,
    SupportVectorMachine,
)

__all__ = [
    "ConvexClassifier",
    "MaximalMarginClassifier",
    "QuadraticClassifier",
    "SupportVectorClassifier",
    "SupportVectorMachine",
]
