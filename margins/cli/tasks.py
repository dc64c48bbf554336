"""--task and --multiclass: which kind of estimator a command fits, and on which data if it is given no file."""

import argparse

import pandas as pd

from margins import datasets
from margins.cli import models
from margins.estimators import ConvexDetector, ConvexRegressor
from margins.estimators.estimator import ConvexEstimator
from margins.models import TASKS

_USUAL_MODELS = {"regression": "svr", "one-class": "one_class", "joint": "crammer_singer"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the task")
    group.add_argument(
        "--task",
        choices=["classification", "regression", "one-class"],
        help="default: that of a --model from the catalogue, or else classification",
    )
    group.add_argument("--multiclass", choices=["ovo", "ovr", "joint"], help="for several classes; default: ovo")


def chosen_task(arguments: argparse.Namespace) -> str:
    implied = TASKS.get(arguments.model, "classification" if arguments.model in models.CATALOGUE else None)
    own = "classification" if implied == "joint" else implied
    task: str = arguments.task or own or "classification"
    if own not in (None, task):
        raise ValueError(f"--model {arguments.model} is for --task {own}, not {task}.")
    for flag in ("multiclass", "class_weight") if task != "classification" else ():
        if getattr(arguments, flag) is not None:
            raise ValueError(f"--{flag.replace('_', '-')} needs classes, and --task {task} has none.")
    if implied and arguments.multiclass and (implied == "joint") != (arguments.multiclass == "joint"):
        kind = "all classes at once" if implied == "joint" else "two classes at a time"
        raise ValueError(
            f"--model {arguments.model} fits {kind}, so it cannot take --multiclass {arguments.multiclass}."
        )
    return task


def has_several_classes(arguments: argparse.Namespace) -> bool:
    return arguments.multiclass is not None or TASKS.get(arguments.model) == "joint"


def chosen_estimator(arguments: argparse.Namespace, default_budget: float | None) -> tuple[str, ConvexEstimator]:
    """The kind of kernel, and the estimator."""
    task = chosen_task(arguments)
    multiclass = "joint" if TASKS.get(arguments.model) == "joint" else arguments.multiclass
    name = arguments.model or _USUAL_MODELS.get(multiclass or task)
    # On scaled columns the linear one-class machine has w = 0, and no line follows the built-in wave.
    is_curved = name == "one_class" or (task == "regression" and arguments.file is None and arguments.model is None)
    has_kernel = any(getattr(arguments, flag) is not None for flag in ("kernel", "gamma", "degree"))
    filled = vars(arguments) | {"model": name} | ({"kernel": "radial"} if is_curved and not has_kernel else {})
    kind, classifier = models.chosen_classifier(argparse.Namespace(**filled), default_budget)
    if task == "classification":
        return kind, classifier.set_params(multiclass=multiclass) if multiclass else classifier
    estimator = ConvexRegressor if task == "regression" else ConvexDetector
    return kind, estimator(classifier.model, classifier.params, kernel=classifier.kernel, scale=classifier.scale)


def built_in(task: str) -> tuple[str, pd.DataFrame, pd.Series | None]:
    """A line that names the data, X and y; for all that does not run on Heart."""
    if task == "regression":
        return "The wave: a noisy sine of one column.", *datasets.toy("wave").train
    X, y = datasets.iris().train
    if task == "one-class":
        return "Iris without its species: which flowers are unusual?", X, None
    return "Iris: which species is a flower?", X, y
