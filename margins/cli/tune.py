"""Choose parameters by cross-validation, and print the table of errors or scores.

Give several values to any of --cost, --budget, --gamma and --degree, or to a model's parameter as
--set nu=0.2,0.4. With no FILE it uses the text's Heart data, in the text's folds.
One class has no error to cross-validate, so --task one-class prints the fits over ν instead.
"""

import argparse
from inspect import signature
from pathlib import Path
from typing import Any

import pandas as pd

from margins import datasets
from margins.cli import files, models, outputs, tasks
from margins.cli.advice import with_flags
from margins.cli.reports import NO_ERROR, describe_table, held_out_errors, held_out_score
from margins.estimators.estimator import ConvexEstimator
from margins.inputs.targets import require_two_of_each
from margins.studies.inputs import model_parameter
from margins.studies.path import path
from margins.studies.scoring import Scoring
from margins.studies.tune import Tuning, tune

_TEXT_COSTS = [0.001, 0.01, 0.1, 1, 5, 10, 100, 1000]
_SHARES = [0.01, 0.05, 0.1, 0.2, 0.3, 0.5]


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=outputs.FILE_HELP)
    tasks.add_arguments(parser)
    models.add_arguments(parser, several=True)
    models.add_class_weight(parser)
    folds = parser.add_argument_group("cross-validation")
    folds.add_argument("--scoring", metavar="NAME", help="a scikit-learn score, such as balanced_accuracy or roc_auc")
    folds.add_argument("--folds", metavar="NUMBER|COLUMN", help="how many (default 10), or a column of fold labels")
    folds.add_argument("--groups", metavar="COLUMN", help="hold out together the rows that share a value here")
    folds.add_argument("--seed", type=int, default=0, help="for drawing the folds")
    folds.add_argument("--jobs", type=int, help="how many cores to use; -1 for all")
    files.add_arguments(parser)
    files.add_test_arguments(parser)
    output = parser.add_argument_group("writing")
    output.add_argument("--plot", type=Path, metavar="FILE", help="a picture of the table: .png, .svg or .pdf")
    outputs.add_save(output)


def run(arguments: argparse.Namespace) -> int:
    outputs.check(arguments)
    task = tasks.chosen_task(arguments)
    model, grid = _model_and_grid(arguments)
    if task == "one-class":
        return _print_path(arguments, model, grid)
    grid = grid or _usual_values(arguments, model, "cost", _TEXT_COSTS)
    X, y, test, folds, groups = (_built_in if arguments.file is None else _from_file)(arguments, task)
    files.leave_sparse_unscaled(model, X)
    models.weigh_classes(model, arguments, y)
    result = tune(
        model,
        X,
        y,
        scoring=arguments.scoring,
        folds=folds,
        groups=groups,
        seed=arguments.seed,
        n_jobs=arguments.jobs,
        **grid,
    )
    drawn = (
        f"{folds} folds drawn with seed {arguments.seed}"
        if isinstance(folds, int)
        else f"{folds.nunique()} given folds"
    )
    print(f"{describe_table(X, y, model)}\nCross-validation in {drawn}.\n\n{with_flags(result)}")
    print(f"\nThe best setting, refitted on all the rows:\n{result.best_model.summary()}")
    if test is not None:
        print(f"\n{held_out_errors(result.best_model, *test)}")
        if arguments.scoring:
            scorer = Scoring.of(arguments.scoring, y.to_numpy())
            print(f"\n{held_out_score(result.best_model, scorer, *test)}")
    if arguments.save:
        outputs.save(result.best_model, arguments.save, y)
    if arguments.plot:
        _draw(result, arguments.plot)
    return 0


def _print_path(arguments: argparse.Namespace, model: ConvexEstimator, grid: dict[str, Any]) -> int:
    if arguments.save:
        raise ValueError(f"{NO_ERROR} So there is no best fit to save. Choose ν, and use margins fit with --save.")
    for flag in ("scoring", "folds", "groups", "jobs", *files.TEST_FLAGS):
        if getattr(arguments, flag) is not None:
            raise ValueError(f"{NO_ERROR} Leave out --{flag.replace('_', '-')}.")
    varied = {name: values for name, values in grid.items() if len(values) > 1 or isinstance(values, tuple)}
    varied = varied or _usual_values(arguments, model, "nu", _SHARES)
    if len(varied) > 1 or model_parameter(model, next(iter(varied))) is None:
        raise ValueError(f"{NO_ERROR} Vary one parameter of the model, as in --set nu=0.1,0.2, and fix the others.")
    if arguments.file is None:
        files.refuse_flags(arguments)
        title, X, _ = tasks.built_in("one-class")
        print(title)
    else:
        X = files.read(arguments.file, files.options_of(arguments), task="one-class").X
        files.leave_sparse_unscaled(model, X)
    table = path(model, X, **varied)
    print(f"{describe_table(X, None, model)}\n{NO_ERROR}\nInstead, here is the fit at each {table.columns[0]}.\n")
    print(table.to_string(index=False))
    if arguments.plot:
        _draw(table, arguments.plot)
    return 0


def _draw(result: Tuning | pd.DataFrame, file: Path) -> None:
    from matplotlib.figure import Figure  # here, so that the command starts without matplotlib

    from margins import plots

    figure = Figure((6.8, 4.8), layout="constrained")
    if isinstance(result, Tuning):
        plots.tuning(result, ax=figure.subplots())
    else:
        plots.path(result, ax=figure.subplots())
    figure.savefig(file, dpi=150)
    print(f"\nWrote {file}")


def _model_and_grid(arguments: argparse.Namespace) -> tuple[ConvexEstimator, dict[str, Any]]:
    """The estimator at the first of each parameter's values, and all the values to try."""
    flags = {name: values for name in models.NUMBERS if (values := getattr(arguments, name))}
    # Python reads 1,2 as a tuple, so a parameter that is itself a vector is written as a list, [1,2].
    swept = {name: values for name, values in models.parameters(arguments.set or []).items() if type(values) is tuple}
    first = argparse.Namespace(**vars(arguments) | {name: values[0] for name, values in flags.items()})
    model = tasks.chosen_estimator(first, None)[1]
    known = model.get_params()  # a name with two meanings is written in full
    taken = {*model.get_params(deep=False), *signature(tune).parameters, "gamma", "degree"}
    shared = [name for name in ("gamma", "degree") if f"params__{name}" in known]
    grid = {f"kernel__{name}" if name in shared else name: values for name, values in flags.items()}
    grid |= {f"params__{name}" if name in taken else name: values for name, values in swept.items()}
    return model, grid


def _usual_values(
    arguments: argparse.Namespace, model: ConvexEstimator, name: str, values: list[float]
) -> dict[str, Any]:
    if name not in model.specification().params or name in models.parameters(arguments.set or []):
        raise ValueError("Give the values to try, as in --set NAME=1,2,3.")
    return {name: values}


def _built_in(arguments: argparse.Namespace, task: str) -> tuple[pd.DataFrame, pd.Series, Any, Any, None]:
    files.refuse_flags(arguments, *files.TEST_FLAGS, "groups")
    if arguments.folds is not None and not arguments.folds.isdecimal():
        raise ValueError(f"With no FILE, --folds takes a number, not {arguments.folds!r}.")
    if task == "regression" or tasks.has_several_classes(arguments):
        title, X, y = tasks.built_in(task)
        print(title)
        return X, y, None, int(arguments.folds or 10), None
    heart = datasets.heart()
    return *heart.train, heart.test, heart.folds if arguments.folds is None else int(arguments.folds), None


def _from_file(arguments: argparse.Namespace, task: str) -> tuple[pd.DataFrame, pd.Series, Any, Any, pd.Series | None]:
    """X, y, the test pair, the folds and the groups. A column of folds or groups is no feature."""
    by_column = None if arguments.folds is None or arguments.folds.isdecimal() else arguments.folds
    table = files.read(
        arguments.file, files.options_of(arguments), aside=[*filter(None, [by_column, arguments.groups])], task=task
    )
    if task == "classification":
        require_two_of_each(table.y)
    test = files.read_test(arguments, table, task)
    folds = table.aside[by_column] if by_column else int(arguments.folds or 0)
    groups = table.aside.get(arguments.groups)
    if arguments.folds is None:
        folds = min(10, len(table.y) if groups is None else groups.nunique())
    return table.X, table.y, test, folds, groups
