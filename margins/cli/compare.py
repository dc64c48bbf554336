"""Solve one classifier as primal and as dual, side by side.

With no FILE it uses the text's Heart data, at budget 60. With a CSV file it uses cost 1, and also
gives a cross-validated error.
"""

import argparse
from pathlib import Path

import pandas as pd

from margins.classifiers import QuadraticClassifier, SupportVectorClassifier, SupportVectorMachine
from margins.classifiers.base import MarginClassifier
from margins.classifiers.voting import describe
from margins.cli import columns
from margins.cli.reading import read_cells
from margins.cli.reports import describe_model, heart_report, table_report
from margins.kernels import Polynomial, Radial

_FILE_OPTIONS = ("target", "ignore", "keep", "drop_missing", "skip", "decimal", "encoding")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", nargs="?", type=Path, metavar="FILE", help="a CSV file with a header")
    model = parser.add_argument_group("the model")
    setting = model.add_mutually_exclusive_group()
    setting.add_argument("--budget", type=float, help="the text's C: a cap on the total slack")
    setting.add_argument("--cost", type=float, help="the C of scikit-learn and e1071: the price of slack")
    model.add_argument("--kernel", choices=["linear", "quadratic", "polynomial", "radial"], help="default: linear")
    model.add_argument("--gamma", type=float, help="γ of the radial (default 1/columns) or polynomial kernel (1)")
    model.add_argument("--degree", type=int, help="of the polynomial kernel (default 2)")
    model.add_argument("--no-scale", action="store_true", help="leave the columns in their own units")
    file = parser.add_argument_group("reading FILE")
    file.add_argument("--target", metavar="COLUMN", help="the column of labels")
    file.add_argument("--ignore", metavar="COLUMN", nargs="+", action="extend", help="columns to leave out")
    file.add_argument("--keep", metavar="COLUMN", nargs="+", action="extend", help="doubtful columns to use as written")
    file.add_argument("--drop-missing", action="store_true", help="leave out rows that have missing cells")
    file.add_argument("--skip", type=int, metavar="LINES", help="how many lines stand above the header")
    file.add_argument("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . (default) or ,")
    file.add_argument("--encoding", help="default: utf-8")
    output = parser.add_argument_group("writing")
    output.add_argument("--points", type=Path, metavar="OUT.csv", help="each row's distance, slack, α and position")
    output.add_argument("--plot", type=Path, metavar="FILE", help="a picture of the fit: .png, .svg or .pdf")


def run(arguments: argparse.Namespace) -> int:
    _check_outputs(arguments)
    kind, model = _model(arguments)
    if arguments.file is None:
        if given := [name for name in _FILE_OPTIONS if getattr(arguments, name)]:
            raise ValueError(f"--{given[0].replace('_', '-')} applies to a CSV file, but no FILE comes first.")
        report, fitted = heart_report(model, kind)
        print(report)
    else:
        X, y, numbers = _table(arguments)
        report, fitted = table_report(model, kind, X, y)
        print(report)
    if arguments.points:
        points = _points(fitted)
        if arguments.file is not None:
            points.index = pd.Index(numbers[points.index], name="row")
        points.to_csv(arguments.points)
        print(f"\nWrote {arguments.points}")
    if arguments.plot:
        from margins.plots.comparing import overview

        overview(fitted, describe_model(model, kind).capitalize()).savefig(arguments.plot, dpi=150)
        print(f"\nWrote {arguments.plot}")
    return 0


def _check_outputs(arguments: argparse.Namespace) -> None:
    for out in filter(None, [arguments.points, arguments.plot]):
        if not out.parent.is_dir():
            raise ValueError(f"There is no folder {out.parent} to write {out.name} in.")
        if arguments.file is not None and out.exists() and out.samefile(arguments.file):
            raise ValueError(f"Writing {out} would replace the data. Choose another name.")
    if arguments.points and arguments.points.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"--points writes CSV, so name the file {arguments.points.with_suffix('.csv').name}.")
    if arguments.plot and arguments.plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot writes .png, .svg or .pdf, and {arguments.plot.name} ends in none of them.")


def _model(arguments: argparse.Namespace) -> tuple[str, MarginClassifier]:
    options = {name: value for name in ("gamma", "degree") if (value := getattr(arguments, name)) is not None}
    kind = arguments.kernel or ("polynomial" if "degree" in options else "radial" if options else "linear")
    allowed = {"polynomial": {"gamma", "degree"}, "radial": {"gamma"}}.get(kind, set())
    if unused := sorted(options.keys() - allowed):
        raise ValueError(f"--{unused[0]} has no meaning with --kernel {kind}.")
    shared = {"budget": arguments.budget, "cost": arguments.cost, "scale": not arguments.no_scale}
    if arguments.file is None and arguments.budget is None and arguments.cost is None:
        shared["budget"] = 60
    if kind == "linear":
        return kind, SupportVectorClassifier(**shared)
    if kind == "quadratic":
        return kind, QuadraticClassifier(**shared)
    return kind, SupportVectorMachine((Radial if kind == "radial" else Polynomial)(**options), **shared)


def _table(arguments: argparse.Namespace) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """X and y, indexed by line, and the number of the data row on each line."""
    if (arguments.skip or 0) < 0:
        raise ValueError("--skip takes a number of lines, 0 or more.")
    cells = read_cells(arguments.file, arguments.target, arguments.encoding or "utf-8", arguments.skip or 0)
    numbers = pd.Series(range(1, len(cells) + 1), cells.index)
    cells = columns.without(cells, arguments.ignore or [], arguments.target)
    cells = columns.complete_rows(cells, arguments.drop_missing)
    if dropped := len(numbers) - len(cells):
        print(f"Dropped {dropped:,} of {len(numbers):,} rows, which have missing cells.")
    return *columns.typed(cells, arguments.target, arguments.decimal or ".", arguments.keep or []), numbers


def _points(fitted: MarginClassifier) -> pd.DataFrame:
    tables = []
    for key, machine in fitted._machines().items():
        tables.append(machine.points())
        if key is not None:
            tables[-1].insert(0, "machine", describe(key))
    # A spreadsheet would run a label that starts like a formula; an apostrophe keeps it text.
    return pd.concat(tables).replace(r"^([=@]|[-+].)", r"'\1", regex=True)
