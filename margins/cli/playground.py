"""Open a page in which to add, drag and relabel points while the fit follows.

The page is served to this computer only, until Ctrl-C. A data file's columns are standardised, as in
`margins compare`. What the page has saved opens as it was.
"""

import argparse
import webbrowser
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from threading import Thread
from typing import Any
from unicodedata import normalize

import pandas as pd

from margins.cli import files, models
from margins.convex.arrays import listed
from margins.inputs.files import FileOptions, Table, read_table
from margins.inputs.formats import format_of
from margins.inputs.header import column_named
from margins.models import TASKS
from margins.playground.live import ModelFile
from margins.playground.menu import ESTIMATORS
from margins.playground.offer import Offer, make_offer, own_points
from margins.playground.samples import OWN, TOYS, Points, points_of
from margins.playground.saved import (
    SAMPLE_NAMES,
    is_saved_state,
    read_saved_state,
    reopened,
    saved_points,
    with_labels_as_typed,
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    about = f"the points to start from: {', '.join(TOYS)}; a data file; or a file that the page saved"
    parser.add_argument("sample", nargs="?", default=TOYS[0], metavar="SAMPLE | FILE", help=about)
    parser.add_argument("--columns", nargs=2, metavar="COLUMN", help="the two columns to draw, if FILE has more")
    parser.add_argument("--column", help="for a regression: the one column to draw against the target")
    parser.add_argument("--task", choices=list(ESTIMATORS), help="what a model of your own is for; default: classes")
    parser.add_argument("--classes", nargs=2, metavar="CLASS", help="the two classes to keep, if FILE has more")
    parser.add_argument("--port", type=int, default=0, help="default: any that is free")
    parser.add_argument("--no-browser", action="store_true", help="only print the address")
    models.add_arguments(parser)
    files.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    from margins.playground.server import PlaygroundServer  # here, so that the other commands start without it

    if not 0 <= arguments.port <= 65535:
        raise ValueError(f"--port takes a number from 1 to 65535, not {arguments.port}.")
    offer = _source(arguments)
    try:
        server = PlaygroundServer(offer, arguments.port)
    except OSError as error:
        raise ValueError(f"Port {arguments.port} cannot be used: {error.strerror}. Choose another --port.") from None
    with server, suppress(KeyboardInterrupt):
        print(f"The playground is at {server.url}\nPress Ctrl-C to stop it.", flush=True)
        if not arguments.no_browser:
            # Some browsers keep their caller waiting, and the page must be served meanwhile.
            Thread(target=webbrowser.open, args=(server.url,), daemon=True).start()
        server.serve_forever()
    return 0


def _source(arguments: argparse.Namespace) -> Offer | ModelFile:
    """The data is read once. A model's file is run again whenever it changes."""
    file = Path(arguments.sample)
    if is_saved_state(file):
        load = partial(_reopened, arguments, file)
    else:
        points, scale = _points(arguments, file)
        load = partial(_offer, arguments, points, scale)
    model_file = (arguments.model or "").rpartition(":")[0]
    return ModelFile(Path(model_file), load) if model_file else load()


def _offer(arguments: argparse.Namespace, points: Points | str, scale: bool) -> Offer:
    return make_offer(points, task=_task(arguments), **_model(arguments, scale))


def _reopened(arguments: argparse.Namespace, file: Path) -> Offer:
    """The model's flags only supply what a saved file cannot hold: a model or a kernel of the user's own."""
    state = read_saved_state(file)
    flags = ["no_scale", "model", "set", "kernel", *models.NUMBERS]
    given = [name for name in flags if getattr(arguments, name) not in (None, False)]
    if given and OWN not in (state["model"], state.get("kernel")) and ":" not in (arguments.model or ""):
        raise ValueError(f"{file} holds its own settings, so leave out --{given[0].replace('_', '-')}.")
    files.refuse_flags(arguments, "columns", "column", "classes")
    return reopened(_offer(arguments, TOYS[0], scale=False), file)


def _points(arguments: argparse.Namespace, file: Path) -> tuple[Points | str, bool]:
    """The points or a sample's name, and whether to standardise them."""
    if arguments.sample in TOYS:
        files.refuse_flags(arguments, "columns", "column", "classes")
        return arguments.sample, False
    if not file.exists():
        raise ValueError(f"There is no file {file}, and no such sample. The samples are {listed(TOYS, 10)}.")
    options = files.options_of(arguments)
    columns = arguments.columns or (arguments.column and [arguments.column])
    if not (columns or arguments.classes) and (saved := saved_points(file)) is not None:
        is_of_a_sample = [*saved.columns, saved.target] == SAMPLE_NAMES
        if options == FileOptions() or (is_of_a_sample and options == FileOptions(target=saved.target)):
            labels = f"labelled by {saved.target!r}" if saved.has_classes else "with no classes"
            print(f"Read {file} as points that the playground saved: in their own units, {labels}.")
            return saved, False
    points = _read(file, options, columns, arguments.classes, _task(arguments) or "classification")
    if not arguments.no_scale:
        print("The columns are standardised. To keep their own units, add --no-scale.")
    return points, not arguments.no_scale


def _read(file: Path, options: FileOptions, columns: list[str] | None, classes: list[str] | None, task: str) -> Points:
    if columns:  # what is not drawn need not be complete
        names = list(_dense(read_table(file, replace(options, drop_missing=True), labelled=task != "one-class")).X)
        columns = [column_named(names, normalize("NFC", name)) for name in columns]
        others = [name for name in names if name not in columns]
        options = replace(
            options, ignore=[*options.ignore, *others], keep=[name for name in options.keep if name not in others]
        )
    table = _dense(files.read(file, options, task=task))
    if task != "classification":
        return own_points(table.X, table.y if task == "regression" else None, columns, classes, task)
    typed = _labels_as_typed(file, options, table)
    # A class may be named as the file spells it.
    classes = classes and [str(next(iter(table.y[typed == name]), name)) for name in classes]
    points = points_of(table.X, table.y, columns, classes)
    return with_labels_as_typed(points, typed[table.y.isin(points.classes)])


def _dense(table: Table) -> Table:
    if not isinstance(table.X, pd.DataFrame):
        raise ValueError("The file is too large to draw from. Save two of its columns, and its labels, as CSV.")
    return table


def _labels_as_typed(file: Path, options: FileOptions, table: Table) -> pd.Series:
    """The reader takes 01 for 1, and TRUE for True. A column that is set aside comes as it was written."""
    if table.from_arrays or format_of(file, options.format) == "libsvm":
        return table.y.astype(str)
    plain = replace(options, target=None, header=options.header is not False)
    return read_table(file, plain, aside=[table.y.name], labelled=False).aside[table.y.name].astype(str)


def _task(arguments: argparse.Namespace) -> str | None:
    """None if neither the flag nor a model of the package's says what it is."""
    return str(arguments.task) if arguments.task else TASKS.get(arguments.model)


def _model(arguments: argparse.Namespace, scale: bool) -> dict[str, Any]:
    """The model's flags, as the arguments of `make_offer`."""
    kind, classifier = models.chosen_classifier(arguments, None)
    if kind == "quadratic":
        return {"model": classifier.set_params(scale=scale)}
    given = classifier.get_params(deep=False)
    settings = {name: value for name in ("budget", "cost") if (value := getattr(arguments, name)) is not None}
    params = given["params"] if arguments.model else settings
    return {"model": given.get("model"), "params": params, "kernel": given.get("kernel"), "scale": scale}
