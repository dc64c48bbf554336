"""The flags that choose a classifier, and the classifier that they describe."""

import argparse
import ast
import re
import runpy
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any
from unicodedata import normalize

import pandas as pd

from margins import formulations, models
from margins.convex.arrays import listed
from margins.errors import ModelError
from margins.estimators import ConvexClassifier, QuadraticClassifier, SupportVectorClassifier, SupportVectorMachine
from margins.estimators.estimator import ConvexEstimator
from margins.inputs.formats import place_of
from margins.kernels import Polynomial, Radial
from margins.learning.model import failure_in

NUMBERS = ("cost", "budget", "gamma", "degree")
CATALOGUE = {name: getattr(module, name) for module in (models, formulations) for name in module.__all__}
del CATALOGUE["Formulation"]


def add_arguments(parser: argparse.ArgumentParser, several: bool = False) -> None:
    """With `several`, each of NUMBERS takes a list of values."""
    many: dict[str, Any] = {"nargs": "+", "action": "extend"} if several else {}
    model = parser.add_argument_group("the model")
    setting = model.add_mutually_exclusive_group()
    setting.add_argument("--budget", type=float, **many, help="a cap on the total slack, which ISLR calls C")
    setting.add_argument("--cost", type=float, **many, help="the C of scikit-learn and e1071: the price of slack")
    model.add_argument("--kernel", choices=["linear", "quadratic", "polynomial", "radial"], help="default: linear")
    model.add_argument(
        "--gamma", type=float, **many, help="γ of the radial (default 1/columns) or polynomial kernel (1)"
    )
    model.add_argument("--degree", type=int, **many, help="of the polynomial kernel (default 2)")
    model.add_argument("--no-scale", action="store_true", help="leave the columns in their own units")
    model.add_argument("--model", help=f"{', '.join(models.__all__)}; or your own, as my_file.py:my_function")
    model.add_argument("--set", metavar="NAME=VALUE", nargs="+", action="extend", help="parameters of the --model")


def chosen_classifier(arguments: argparse.Namespace, default_budget: float | None) -> tuple[str, ConvexClassifier]:
    """The kind of boundary, and the classifier."""
    options = {name: value for name in ("gamma", "degree") if (value := getattr(arguments, name)) is not None}
    kind = arguments.kernel or ("polynomial" if "degree" in options else "radial" if options else "linear")
    allowed = {"polynomial": {"gamma", "degree"}, "radial": {"gamma"}}.get(kind, set())
    if unused := sorted(options.keys() - allowed):
        raise ValueError(f"--{unused[0]} has no meaning with --kernel {kind}.")
    kernel = Radial(**options) if kind == "radial" else Polynomial(**options) if kind == "polynomial" else None
    setting = {name: value for name in ("budget", "cost") if (value := getattr(arguments, name)) is not None}
    scale = not arguments.no_scale

    if arguments.model is not None:
        if kind == "quadratic":
            raise ValueError("--kernel quadratic is a classifier of its own. With another model, use --degree 2.")
        params = parameters([*(f"{name}={value}" for name, value in setting.items()), *(arguments.set or [])])
        return kind, ConvexClassifier(load_model(arguments.model), params, kernel=kernel, scale=scale)
    if arguments.set:
        raise ValueError("--set gives the parameters of a --model. Without one, use --budget or --cost.")
    setting = setting or {"budget": default_budget}
    if kernel is not None:
        return kind, SupportVectorMachine(kernel, scale=scale, **setting)
    return kind, (QuadraticClassifier if kind == "quadratic" else SupportVectorClassifier)(scale=scale, **setting)


def add_class_weight(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--class-weight", metavar="CLASS=WEIGHT", nargs="+", action="extend", help="weights for slack; or balanced"
    )


def weigh_classes(model: ConvexEstimator, arguments: argparse.Namespace, y: pd.Series) -> None:
    """Give a classifier its --class-weight, now that the classes are known."""
    if not isinstance(model, ConvexClassifier):
        return
    if arguments.class_weight in (None, ["balanced"]):
        model.set_params(class_weight=arguments.class_weight and "balanced")
        return
    classes, weights = sorted(set(y.tolist())), {}
    for assignment in (part for each in arguments.class_weight for part in re.split(r"(?<=\d),(?=.+=)", each)):
        name, _, weight = (part.strip() for part in normalize("NFC", assignment).rpartition("="))
        if not (name and 0 <= (number := pd.to_numeric(weight, errors="coerce")) < float("inf")):
            raise ValueError(
                f"--class-weight takes balanced, or a class and a weight of 0 or more, as in {classes[0]}=2; "
                f"not {assignment!r}."
            )
        if (place := place_of(name if y.dtype.kind == "O" else name.removeprefix("+"), classes)) is None:
            raise ValueError(f"--class-weight names {name!r}, but the classes are {listed(classes, 10)}.")
        if classes[place] in weights:
            raise ValueError(f"--class-weight names {name!r} twice.")
        weights[classes[place]] = float(number)
    model.set_params(class_weight=weights)


def load_model(name: str) -> Callable[..., Any]:
    """One of the package's models by name, or FILE.py:FUNCTION, for which the file is run."""
    if name in CATALOGUE:
        return CATALOGUE[name]
    file, _, function = name.rpartition(":") if not name.endswith(".py") else (name, "", "")
    if not file:
        names_known = listed(CATALOGUE, len(CATALOGUE))
        raise ModelError(f"There is no model {name!r}. Choose from {names_known}; or give my_file.py:my_function.")
    path = Path(file)
    if not path.is_file():
        raise ModelError(f"There is no file {file}, in which to look for the model.")
    sys.path.insert(0, str(path.resolve().parent))  # as Python does for a script, so that it can import its neighbours
    try:
        names = runpy.run_path(file, run_name=path.stem)
    except Exception as error:
        raise ModelError(f"{file} could not be run. {failure_in(error, file)}") from None
    finally:
        sys.path.pop(0)
    if not callable(names.get(function)):
        defined = [each for each, value in names.items() if getattr(value, "__module__", None) == path.stem]
        problem = f"{file} has no function {function!r}." if function else f"Name the function, as {file}:my_function."
        raise ModelError(f"{problem} The file defines {listed(defined, 20) or 'none'}.")
    return names[function]


def parameters(assignments: list[str]) -> dict[str, Any]:
    """A value is read as Python would read it, and anything else is text."""
    params: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, value = (part.strip() for part in assignment.partition("="))
        if not (name and equals and value):
            raise ValueError(f"--set takes NAME=VALUE, as in cost=0.1; not {assignment!r}. Put any FILE before it.")
        if name in params:
            raise ValueError(f"The parameter {name!r} is given twice.")
        try:
            params[name] = ast.literal_eval(value)
        except (ValueError, SyntaxError):
            params[name] = value
    return params
