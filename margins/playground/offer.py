"""All that one playground offers, and the state in which it opens. A request can only choose among these."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from typing import Any

from margins import models
from margins.convex.arrays import listed
from margins.errors import KernelError, ModelError
from margins.estimators import specification
from margins.estimators.estimator import ConvexEstimator
from margins.estimators.specification import Specification
from margins.kernels import Polynomial, Radial
from margins.playground.menu import ESTIMATORS, Choice, standard_choices
from margins.playground.samples import (
    LARGEST_NUMBER,
    MOST_POINTS,
    OWN,
    TOYS,
    Points,
    points_of,
    toy_points,
    unlabelled_points,
)

Json = dict[str, Any]
AnyModel = ConvexEstimator | Callable[..., Any] | str | None

VERSION = 3  # of the state; docs/playground_details.md describes each
HIGHEST_DEGREE = 5
MOST_ON_A_BLACKBOARD = 10  # points, up to which the page shows fractions and the written-out problem
_USUAL = {"regression": "svr", "one-class": "one_class"}
_OPTIONS = ("decide", "class_weight", "solver", "tol")


@dataclass(frozen=True, eq=False)
class Offer:
    """`own_kernel` is a kernel of the user's that the page's sliders cannot describe. `opening` is a state, as JSON."""

    samples: dict[str, Points]
    choices: dict[str, Choice]
    own_kernel: Any
    opening: Json

    @property
    def kernels(self) -> list[str]:
        return ["linear", "polynomial", "radial"] + [OWN] * (self.own_kernel is not None)

    def describe(self) -> Json:
        """What the page builds its controls from."""
        choices = {
            key: {
                "name": choice.name,
                "group": choice.group,
                "task": choice.task,
                "either": choice.has_either_setting,
                "sliders": [asdict(slider) for slider in choice.sliders.values()],
            }
            for key, choice in self.choices.items()
        }
        return {
            "samples": {key: points.describe() for key, points in self.samples.items()},
            "models": choices,
            "kernels": self.kernels,
            "opening": self.opening,
            "mostPoints": MOST_POINTS,
            "mostOnABlackboard": MOST_ON_A_BLACKBOARD,
            "largestNumber": LARGEST_NUMBER,
            "highestDegree": HIGHEST_DEGREE,
        }


def make_offer(
    X: Any = None,
    y: Any = None,
    model: AnyModel = None,
    params: Mapping[str, Any] | None = None,
    kernel: Any = None,
    scale: bool | None = None,
    columns: Sequence[Any] | None = None,
    classes: Sequence[Any] | None = None,
    task: str | None = None,
) -> Offer:
    """The arguments are those of `margins.Playground`, and the `task` of a bare function. X may also be `Points`."""
    choices = standard_choices()
    has_no_classes = not X.has_classes if isinstance(X, Points) else isinstance(X, str) and X == "wave"
    task = task_of(model, task or ("regression" if has_no_classes and model is None else None))
    key, choice, spec = _chosen(choices, model, params, kernel, scale, task)
    if key == OWN:
        choices = {OWN: choice, **choices}

    samples = {name: toy_points(name) for name in TOYS}
    if X is None or isinstance(X, str):
        if any(given is not None for given in (y, columns, classes)):
            raise ValueError("y, columns and classes describe a table of your own, so give X too.")
        sample = X or TOYS[0]
        if sample not in TOYS:
            raise ValueError(f"There is no sample {sample!r}. Choose from {listed(TOYS, 10)}, or give X and y.")
    else:
        sample, samples = (
            OWN,
            {OWN: X if isinstance(X, Points) else own_points(X, y, columns, classes, task), **samples},
        )

    kernel_state = _kernel_state(spec.kernel, columns=1 if task == "regression" else 2)
    own_kernel = spec.kernel if kernel_state["kernel"] == OWN else None
    start = {name: spec.params[name] for name in choice.sliders if spec.params[name] is not None}
    opening = {
        "version": VERSION,
        "sample": sample,
        **samples[sample].describe(),
        "scale": bool(spec.scale),
        "model": key,
        "ownModel": choice.signature if key == OWN else "",
        "params": {"budget": _first_budget(samples[sample]), "cost": 1.0}
        | {name: slider.value for name, slider in choice.sliders.items() if name in start},
        "setting": "budget" if "budget" in start and "cost" not in start else "cost",
        **kernel_state,
        # Where a function lies in memory differs from run to run.
        "ownKernel": "" if own_kernel is None else re.sub(r" at 0x\w+", "", repr(own_kernel)),
    }
    return Offer(samples, choices, own_kernel, opening)


def task_of(model: AnyModel, given: str | None) -> str:
    """An estimator or one of the package's models has its own task. Any other is for the one `given`."""
    known = next((task for task, kind in ESTIMATORS.items() if isinstance(model, kind)), None)
    known = known or (models.TASKS.get(model) if isinstance(model, str) else specification.task_of(model))
    if known is not None and known not in ESTIMATORS:
        raise ModelError("The playground draws two classes, so it has no joint machines.")
    if known and given and known != given:
        raise ModelError(f"That model is for {known}, not {given}.")
    return known or given or "classification"


def own_points(X: Any, y: Any, columns: Sequence[Any] | None, classes: Sequence[Any] | None, task: str) -> Points:
    if task == "classification" or (task == "one-class" and y is not None):
        return points_of(X, y, columns, classes)
    if classes is not None:
        raise ValueError(f"There are no classes to choose from in a task of {task}.")
    if task == "regression" and y is None:
        raise ValueError("A regression needs y, the numbers to predict.")
    return unlabelled_points(X, y, columns)


def _chosen(
    choices: dict[str, Choice],
    model: AnyModel,
    params: Mapping[str, Any] | None,
    kernel: Any,
    scale: bool | None,
    task: str,
) -> tuple[str, Choice, Specification]:
    """The model's place in the menu, its entry, and the checked spec that it opens with."""
    if isinstance(model, ConvexEstimator):
        if params is not None or kernel is not None or scale is not None:
            raise ValueError("An estimator brings its own params, kernel and scale. Set them there.")
        spec = model.specification()
    else:
        if isinstance(model, str) and model not in choices:
            raise ModelError(f"There is no model {model!r}. Choose from {listed(choices, 30)}; or give a function.")
        usual = _USUAL.get(task) or ("canonical_primal" if kernel is None else "kernel_dual")
        function = choices[model or usual].function if isinstance(model, str | None) else model
        unset = dict.fromkeys(Choice(function, "own", task=task).open_settings)
        given = {**unset, **params} if isinstance(params, Mapping) else unset if params is None else params
        spec = ESTIMATORS[task](function, given, kernel=kernel, scale=False if scale is None else scale).specification()

    options = {name: getattr(spec, name) for name in _OPTIONS if getattr(spec, name) is not None}
    is_preset = isinstance(model, ConvexEstimator) and type(model) is not ESTIMATORS[task]
    choice = Choice(spec.model.function, "own", spec.params, options, type(model).__name__ if is_preset else None, task)
    if choice.has_either_setting and None not in (spec.params["budget"], spec.params["cost"]):
        raise ValueError("Give a budget or a cost, not both: each implies the other.")
    standard = [key for key, each in choices.items() if each.function is choice.function and not options]
    return (*standard, OWN)[0], choice, spec


def _kernel_state(kernel: Any, columns: int) -> Json:
    if isinstance(kernel, str):
        raise KernelError("A precomputed Gram matrix has no values at the points that you would add. Give a kernel.")
    state = {"kernel": "linear" if kernel is None else OWN, "degree": 2, "gamma": 0.5}
    if type(kernel) is Radial:
        return state | {"kernel": "radial", "gamma": float(kernel.gamma or 1 / columns)}
    if type(kernel) is Polynomial and kernel.gamma == kernel.coef0 == 1 and kernel.degree <= HIGHEST_DEGREE:
        return state | {"kernel": "polynomial", "degree": int(kernel.degree)}
    return state


def _first_budget(points: Points) -> float:
    """Half of the budget at which the margin becomes infinite."""
    return float(min((points.signs < 0).sum(), (points.signs > 0).sum()))
