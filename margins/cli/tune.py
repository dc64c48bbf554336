"""Choose parameters by cross-validation, and print the table of errors.

Give several values to any of --cost, --budget, --gamma and --degree, or to a model's parameter as
--set nu=0.2,0.4. With no FILE it uses the text's Heart data, in the text's folds.
"""

import argparse
from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd

from margins import datasets
from margins.cli import files, models, outputs
from margins.cli.advice import with_flags
from margins.cli.reports import describe_table, held_out_errors
from margins.estimators.classifier import ConvexClassifier
from margins.inputs.targets import require_two_of_each
from margins.studies.tune import tune

_TEXT_COSTS = [0.001, 0.01, 0.1, 1, 5, 10, 100, 1000]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "file", nargs="?", type=Path, metavar="FILE", help="a table: CSV, Excel, ARFF, LIBSVM, MATLAB, NumPy or R"
    )
    models.add_arguments(parser, several=True)
    models.add_class_weight(parser)
    folds = parser.add_argument_group("cross-validation")
    folds.add_argument("--folds", metavar="NUMBER|COLUMN", help="how many (default 10), or a column of fold labels")
    folds.add_argument("--groups", metavar="COLUMN", help="hold out together the rows that share a value here")
    folds.add_argument("--seed", type=int, default=0, help="for drawing the folds")
    folds.add_argument("--jobs", type=int, help="how many cores to use; -1 for all")
    files.add_arguments(parser)
    files.add_test_arguments(parser)
    parser.add_argument_group("writing").add_argument(
        "--plot", type=Path, metavar="FILE", help="a picture of the errors: .png, .svg or .pdf"
    )


def run(arguments: argparse.Namespace) -> int:
    outputs.check([arguments.file, arguments.test], plot=arguments.plot)
    model, grid = _model_and_grid(arguments)
    X, y, test, folds, groups = _heart(arguments) if arguments.file is None else _from_file(arguments)
    models.weigh_classes(model, arguments, y)
    result = tune(model, X, y, folds=folds, groups=groups, seed=arguments.seed, n_jobs=arguments.jobs, **grid)
    drawn = (
        f"{folds} folds drawn with seed {arguments.seed}"
        if isinstance(folds, int)
        else f"{folds.nunique()} given folds"
    )
    print(f"{describe_table(X, y, model)}\nCross-validation in {drawn}.\n\n{with_flags(result)}")
    print(f"\nThe best setting, refitted on all the rows:\n{result.best_model.summary()}")
    if test is not None:
        print(f"\n{held_out_errors(result.best_model, *test)}")
    if arguments.plot:
        from matplotlib.figure import Figure  # here, so that the command starts without matplotlib

        from margins.plots import tuning

        figure = Figure((6.8, 4.8), layout="constrained")
        tuning(result, ax=figure.subplots())
        figure.savefig(arguments.plot, dpi=150)
        print(f"\nWrote {arguments.plot}")
    return 0


def _model_and_grid(arguments: argparse.Namespace) -> tuple[ConvexClassifier, dict[str, Any]]:
    """The classifier at the first of each parameter's values, and all the values to try."""
    flags = {name: values for name in models.NUMBERS if (values := getattr(arguments, name))}
    # Python reads 1,2 as a tuple, so a parameter that is itself a vector is written as a list, [1,2].
    swept = {name: values for name, values in models.parameters(arguments.set or []).items() if type(values) is tuple}
    first = argparse.Namespace(**vars(arguments) | {name: values[0] for name, values in flags.items()})
    model = models.chosen_classifier(first, None)[1]
    known = model.get_params()  # a name with two meanings is written in full
    taken = {*model.get_params(deep=False), *signature(tune).parameters, "gamma", "degree"}
    shared = [name for name in ("gamma", "degree") if f"params__{name}" in known]
    grid = {f"kernel__{name}" if name in shared else name: values for name, values in flags.items()}
    grid |= {f"params__{name}" if name in taken else name: values for name, values in swept.items()}
    if not grid:
        if "cost" not in model.specification().params or "cost" in models.parameters(arguments.set or []):
            raise ValueError("Give the values to try, as in --set NAME=1,2,3.")
        grid = {"cost": _TEXT_COSTS}
    return model, grid


def _heart(arguments: argparse.Namespace) -> tuple[pd.DataFrame, pd.Series, Any, Any, None]:
    files.refuse_flags(arguments, *files.TEST_FLAGS, "groups")
    heart = datasets.heart()
    if arguments.folds is not None and not arguments.folds.isdecimal():
        raise ValueError(f"With no FILE, --folds takes a number, not {arguments.folds!r}.")
    return *heart.train, heart.test, heart.folds if arguments.folds is None else int(arguments.folds), None


def _from_file(arguments: argparse.Namespace) -> tuple[pd.DataFrame, pd.Series, Any, Any, pd.Series | None]:
    """X, y, the test pair, the folds and the groups. A column of folds or groups is no feature."""
    by_column = None if arguments.folds is None or arguments.folds.isdecimal() else arguments.folds
    table = files.read(
        arguments.file, files.options_of(arguments), aside=[*filter(None, [by_column, arguments.groups])]
    )
    require_two_of_each(table.y)
    test = files.read_test(arguments, table)
    folds = table.aside[by_column] if by_column else int(arguments.folds or 0)
    groups = table.aside.get(arguments.groups)
    if arguments.folds is None:
        folds = min(10, len(table.y) if groups is None else groups.nunique())
    return table.X, table.y, test, folds, groups
