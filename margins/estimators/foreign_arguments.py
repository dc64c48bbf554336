"""Arguments that people bring from scikit-learn and e1071, and what to write here instead."""

from collections.abc import Iterable
from inspect import signature

_NO_SLACK = "The maximal margin allows no slack. For a soft margin use SupportVectorClassifier."
_ADVICE = {
    "C": (
        "The letter means opposite things in different places. Write cost= for the C of scikit-learn, "
        "libsvm and e1071, the price of slack; write budget= for ISLR's C, the cap on total slack."
    ),
    "gamma": "It belongs to the kernel: SupportVectorMachine(Radial(gamma=…)), or kernel__gamma in a search.",
    "degree": "It belongs to the kernel: SupportVectorMachine(Polynomial(degree=…)).",
    "coef0": "It belongs to the kernel: SupportVectorMachine(Polynomial(coef0=…)).",
    "kernel": "Kernels belong to SupportVectorMachine: for example, SupportVectorMachine(Radial(gamma=…)).",
    "probability": "For probabilities, wrap the classifier in sklearn's CalibratedClassifierCV(…, ensemble=False).",
    "decision_function_shape": (
        "Leave it out. In scikit-learn it changes only the shape of decision_function: SVC always fits one versus "
        "one, as this classifier does by default. Here decision_function has a column for each class, and each "
        "pair's own values come from machines_."
    ),
    "budget": _NO_SLACK,
    "cost": _NO_SLACK,
    "class_weight": _NO_SLACK,
}


class ForeignArgumentError(TypeError, ValueError):
    """Python calls an unknown argument a TypeError, and scikit-learn's set_params a ValueError."""


def reject_foreign_arguments(classifier: type, names: Iterable[str]) -> None:
    """Raise ForeignArgumentError, with advice, for an argument that belongs to another library or estimator."""
    own = signature(classifier).parameters
    for name in names:
        if name in own or "__" in name:
            continue
        advice = _ADVICE.get(name)
        if name in ("budget", "cost", "class_weight") and "multiclass" not in own:
            advice = None  # the advice on these is for the maximal margin
        if name == "C" and "multiclass" not in own:
            advice = "Write cost= for the C of scikit-learn, libsvm and e1071." if "cost" in own else None
        if "params" in own and (name == "C" or advice in (None, _NO_SLACK)):
            advice = f"A model's own parameters go in params={{{name!r}: …}}, or in a search as params__{name}."
        if advice is not None:
            raise ForeignArgumentError(f"{classifier.__name__} has no parameter {name!r}. {advice}")
