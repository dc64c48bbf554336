"""Solve one model as primal and as dual, side by side.

With no FILE it uses the text's Heart data, at budget 60. With a file it uses cost 1, and also
gives a cross-validated error. With no FILE, --task regression uses a noisy sine, and --task one-class
and --multiclass use iris.
"""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from margins import datasets
from margins.cli import files, models, outputs, tasks
from margins.cli.reports import (
    derivation,
    describe_heart,
    describe_model,
    describe_table,
    heart_report,
    print_sections,
    table_report,
)
from margins.estimators.attributes import fit_of, machines_of
from margins.estimators.voting import describe
from margins.handouts import handout
from margins.inputs.targets import require_two_of_each


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help=outputs.FILE_HELP)
    tasks.add_arguments(parser)
    models.add_arguments(parser)
    models.add_class_weight(parser)
    files.add_arguments(parser)
    files.add_test_arguments(parser)
    output = parser.add_argument_group("writing")
    output.add_argument("--full", action="store_true", help="on a large table too, give the budgets, primal and dual")
    output.add_argument("--derivation", action="store_true", help="also print the steps from the primal to the dual")
    output.add_argument(
        "--handout", type=Path, metavar="FILE.tex", help="the primal, a picture, the dual, the answer and KKT table"
    )
    output.add_argument("--points", type=Path, metavar="OUT.csv", help="each row's distance, slack, α and position")
    output.add_argument("--plot", type=Path, metavar="FILE", help="a picture of the fit: .png, .svg or .pdf")


def run(arguments: argparse.Namespace) -> int:
    outputs.check(arguments)
    task = tasks.chosen_task(arguments)
    on_heart = arguments.file is None and task == "classification" and not tasks.has_several_classes(arguments)
    kind, model = tasks.chosen_estimator(arguments, 60 if on_heart else None)
    if arguments.file is None:
        files.refuse_flags(arguments, *files.TEST_FLAGS)
    test = None
    if on_heart:
        X, y = datasets.heart().train
    elif arguments.file is None:
        title, X, y = tasks.built_in(task)
        print(title)
    else:
        table = files.read(arguments.file, files.options_of(arguments), task=task)
        X, y, test = table.X, table.y, files.read_test(arguments, table, task)
    files.leave_sparse_unscaled(model, X)
    models.weigh_classes(model, arguments, y)
    if task == "classification":
        require_two_of_each(y)
    fitted: Any = model.fit(X, y)
    print(describe_heart(fitted) if on_heart else describe_table(X, y, fitted))
    print_sections(heart_report(fitted, kind) if on_heart else table_report(fitted, kind, X, y, test, arguments.full))
    if arguments.derivation:
        print(f"\n{derivation(fitted)}")
    if arguments.handout:
        handout(fitted, arguments.handout)
        print(f"\nWrote {arguments.handout}")
    if arguments.points:
        points = _points(fitted)
        if arguments.file is not None:
            points.index = pd.Index(table.rows[points.index], name="row")
        outputs.write_csv(points, arguments.points, table.decimal if arguments.file else ".")
    if arguments.plot:
        from margins.plots.comparing import overview

        overview(fit_of(fitted), describe_model(model, kind).replace("the", "The", 1)).savefig(arguments.plot, dpi=150)
        print(f"\nWrote {arguments.plot}")
    return 0


def _points(fitted: Any) -> pd.DataFrame:
    tables = []
    for key, machine in machines_of(fitted).items():
        tables.append(machine.points())
        if key is not None:
            tables[-1].insert(0, "machine", describe(key))
    return pd.concat(tables)
