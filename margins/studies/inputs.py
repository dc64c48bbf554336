"""What the studies share: checks on their arguments, and copies of a classifier with other parameters."""

from typing import Any

import numpy as np
from sklearn.base import clone

from margins.convex.arrays import listed, plain
from margins.estimators.estimator import ConvexEstimator, Estimator
from margins.estimators.foreign_arguments import reject_foreign_arguments
from margins.estimators.specification import SETTINGS
from margins.learning.model import Model


def require_classifier(classifier: object, study: str) -> None:
    if not isinstance(classifier, ConvexEstimator):
        given = f"the class {classifier.__name__}" if isinstance(classifier, type) else type(classifier).__name__
        raise TypeError(
            f"{study} takes one of this package's estimators first, as in {study}(SupportVectorClassifier(), X, y); "
            f"it was given {given}."
        )


def as_values(name: str, values: Any, path: bool = False) -> list[Any]:
    """The values to try for one parameter. A single one needs no list. With `path`, it may be "path"."""
    several = np.iterable(values) and not isinstance(values, str | dict)
    found = [plain(value) for value in values] if several else [plain(values)]
    if not found:
        raise ValueError(f"{name} has no values to try.")
    if not path and any(isinstance(value, str) and value == "path" for value in found) and name in SETTINGS:
        raise ValueError(f'{name}="path" is not taken here. Use exact_path, or to cross-validate tune(cost="path").')
    return found


def with_values(classifier: Estimator, values: dict[str, Any]) -> Estimator:
    """An unfitted copy with these parameters. A model's and a kernel's are known by their plain names."""
    model = clone(classifier)
    if (
        {"gamma", "kernel__gamma"} & values.keys()
        and "kernel" not in values
        and model.get_params().get("kernel", 0) is None
    ):
        model.set_params(kernel=model.specification().kernel)  # None may stand for a radial kernel
    for name in sorted(values, key=lambda name: name not in ("model", "kernel")):
        model.set_params(**{full_name(model, name): clone(values[name], safe=False)})
    # A model that takes either a budget or a cost must not be left with both.
    own = model.get_params()
    swept = [name for name in SETTINGS if name in values or f"params__{name}" in values]
    prefix = "" if "budget" in own else "params__"
    if swept and all(prefix + name in own for name in SETTINGS) and _takes_either(model):
        if len(swept) == 2:
            raise ValueError("Vary the budget or the cost, not both: each implies the other.")
        model.set_params(**{prefix + name: None for name in SETTINGS if name not in swept})
    return model


def _takes_either(classifier: ConvexEstimator) -> bool:
    function = classifier.get_params(deep=False).get("model")
    return function is None or all(Model(function, takes_y=False).parameters.get(name) is None for name in SETTINGS)


def full_name(classifier: ConvexEstimator, name: str) -> str:
    """scikit-learn's name for a parameter, such as kernel__gamma for gamma."""
    known = classifier.get_params()
    matches = [name] if name in known else [full for full in known if full.endswith(f"__{name}")]
    if len(matches) > 1:
        raise ValueError(f"There is more than one {name!r}. Name one in full: {listed(matches)}.")
    if not matches:
        if name in SETTINGS and "model" not in known and "multiclass" in known:
            raise ValueError("The maximal margin has no budget or cost to vary. Use SupportVectorClassifier.")
        reject_foreign_arguments(type(classifier), [name] if name == "C" else [])
        plain_names = sorted({full.rpartition("__")[2] for full in known})
        raise ValueError(
            f"This {type(classifier).__name__} has no parameter {name!r}. It has {listed(plain_names, 20)}."
        )
    return matches[0]


def model_parameter(classifier: ConvexEstimator, name: str) -> str | None:
    """The model's own name for this parameter, if it is one of the model's."""
    own = full_name(classifier, name).removeprefix("params__")
    return (
        own
        if own in classifier.specification().params
        and (own in SETTINGS or own != full_name(classifier, name) or own in ("epsilon", "nu"))
        else None
    )
