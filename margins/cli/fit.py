"""Fit one model to a file, print its summary, and perhaps save it.

It does that one fit and no more. To choose its parameters use tune, and to see its dual use compare.
"""

import argparse
from pathlib import Path

from margins.cli import files, models, outputs, tasks
from margins.cli.advice import with_flags
from margins.cli.reports import describe_table, held_out_errors


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, metavar="FILE", help=outputs.FILE_HELP)
    tasks.add_arguments(parser)
    models.add_arguments(parser)
    models.add_class_weight(parser)
    files.add_arguments(parser)
    files.add_test_arguments(parser)
    outputs.add_save(parser.add_argument_group("writing"))


def run(arguments: argparse.Namespace) -> int:
    outputs.check(arguments)
    task = tasks.chosen_task(arguments)
    _, model = tasks.chosen_estimator(arguments, None)
    table = files.read(arguments.file, files.options_of(arguments), task=task)
    test = files.read_test(arguments, table, task)
    files.leave_sparse_unscaled(model, table.X)
    models.weigh_classes(model, arguments, table.y)
    print(describe_table(table.X, table.y, model), flush=True)
    print(f"\n{with_flags(model.fit(table.X, table.y).summary())}")
    if test is not None:
        print(f"\n{held_out_errors(model, *test)}")
    if arguments.save:
        outputs.save(model, arguments.save, table.y)
    return 0
