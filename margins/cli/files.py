"""The flags that say how to read a data file, for every command that takes one."""

import argparse
import re
from collections.abc import Sequence
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from margins.inputs.columns import require_known
from margins.inputs.files import FileOptions, Table, read_table
from margins.inputs.formats import FORMATS, FileError, format_of
from margins.inputs.targets import require_numbers

TEST_FLAGS = ("test", "test_sheet", "test_target", "test_labels", "test_skip")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """The command adds its own argument for the file."""
    file = parser.add_argument_group("reading FILE")
    file.add_argument("--target", metavar="COLUMN", help="the column, or the array, of labels")
    file.add_argument("--labels", type=Path, metavar="FILE", help="a file of the labels, if they are kept apart")
    file.add_argument("--format", help=f"{', '.join(FORMATS)}; default: by the file's extension")
    file.add_argument("--sheet", help="a workbook's sheet, by name or by number from 1; or the array of features")
    file.add_argument(
        "--header", action=argparse.BooleanOptionalAction, help="without one, the columns are named 1, 2, …"
    )
    file.add_argument("--skip", type=int, metavar="LINES", help="how many lines stand above the table")
    file.add_argument("--ignore", metavar="COLUMN", nargs="+", action="extend", help="columns to leave out")
    file.add_argument("--keep", metavar="COLUMN", nargs="+", action="extend", help="doubtful columns to use as written")
    file.add_argument("--drop-missing", action="store_true", default=None, help="leave out rows with missing cells")
    file.add_argument(
        "--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark, . or , where it is in doubt"
    )
    file.add_argument("--encoding", help="default: utf-8")


def options_of(arguments: argparse.Namespace) -> FileOptions:
    given = {field.name: getattr(arguments, field.name) for field in fields(FileOptions)}
    return FileOptions(**{name: value for name, value in given.items() if value is not None})


def read(file: Path, options: FileOptions, aside: Sequence[str] = (), task: str = "classification") -> Table:
    """Read the file, and say how. The task "regression" needs numbers, and "one-class" no target."""
    labelled = task != "one-class"
    table = read_table(file, options, aside=aside, labelled=labelled, task=task if labelled else None)
    for note in table.notes:
        print(note)
    return table


def leave_sparse_unscaled(model: Any, X: Any) -> None:
    """Centring would make a sparse X dense. The note on reading it has said that it is not scaled."""
    if issparse(X):
        model.set_params(scale=False)


def add_test_arguments(parser: argparse.ArgumentParser) -> None:
    test = parser.add_argument_group("held-out rows")
    test.add_argument("--test", type=Path, metavar="FILE", help="rows to predict, read as FILE is")
    test.add_argument("--test-sheet", metavar="SHEET", help="their sheet, in the --test workbook or else in FILE")
    test.add_argument("--test-target", metavar="COLUMN", help="their labels, if named otherwise than --target")
    test.add_argument("--test-labels", type=Path, metavar="FILE", help="a file of their labels, if kept apart")
    test.add_argument("--test-skip", type=int, metavar="LINES", help="how many lines stand above them; default: 0")


def read_test(
    arguments: argparse.Namespace, training: Table, task: str = "classification"
) -> tuple[pd.DataFrame, pd.Series] | None:
    if arguments.test is None and arguments.test_sheet is None:
        if arguments.test_target is not None and not training.from_arrays:
            raise ValueError("--test-target applies to test rows. Give them with --test or --test-sheet.")
        for flag, value in (("--test-skip", arguments.test_skip), ("--test-labels", arguments.test_labels)):
            if value is not None:
                raise ValueError(f"{flag} applies to test rows. Give them with --test or --test-sheet.")
        if arguments.test_target is None:
            return None
    if arguments.test is None and training.from_arrays and not (arguments.test_target or arguments.test_labels):
        raise ValueError("Name the array of the test rows' labels with --test-target.")
    file, options = arguments.test or arguments.file, options_of(arguments)
    has_sheets = arguments.test is not None and format_of(file, options.format) == "excel"
    sheet = arguments.test_sheet or (options.sheet if has_sheets else None)
    try:
        options = replace(options, target=arguments.test_target, sheet=sheet, skip=arguments.test_skip or 0)
        test = read_table(file, replace(options, labels=arguments.test_labels), training)
        if task == "regression":
            require_numbers(test.y)
        elif task == "classification":
            require_known(test.y, sorted(set(training.y)))
    except ValueError as error:
        reason = re.sub("(?<=--)(?=sheet|skip|target|labels)", "test-", str(error))
        if arguments.labels and not arguments.test_labels:
            reason += " If its labels are in another file, add --test-labels."
        remedy = error.remedy if isinstance(error, FileError) else {}
        if "skip" in remedy:
            remedy["test_skip"] = remedy.pop("skip")
        if remedy.keys() - {"test_skip", "drop_missing"}:  # any other flag would change how FILE is read too
            remedy = {}
        raise FileError(f"In the test file: {reason}", **remedy) from None
    for note in test.notes:
        print(f"In the test file: {note}")
    # So that 1.0 is reported as the class 1.
    return test.X, test.y.astype(training.y.dtype) if task == "classification" else test.y


def refuse_flags(arguments: argparse.Namespace, *others: str) -> None:
    """For a command that was given no file. `others` are its own flags that need one."""
    for name in [*(field.name for field in fields(FileOptions)), *others]:
        if (value := getattr(arguments, name)) is not None:
            flag = "--" + "no-" * (value is False) + name.replace("_", "-")
            raise ValueError(f"{flag} applies to a data file, but no FILE comes first.")
