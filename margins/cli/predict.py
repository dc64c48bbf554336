"""Predict the rows of a file with a saved model.

The model's columns are found by name, and any others are ignored. If the file has the target, the error is printed too.
Without --out, the predictions go to standard output, and all else to standard error.
"""

import argparse
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from margins.cli import files, outputs
from margins.cli.advice import with_flags
from margins.cli.reports import held_out_errors
from margins.convex.arrays import listed
from margins.estimators.attributes import fit_of
from margins.estimators.fit import Fit
from margins.estimators.saved_model import SavedModel, boolean_columns
from margins.inputs.columns import require_known
from margins.inputs.files import FileOptions, Table, read_table
from margins.inputs.formats import LIBSVM_LABEL, format_of
from margins.inputs.sample import Encoding
from margins.inputs.targets import require_numbers
from margins.saving import load


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("saved", type=Path, metavar="MODEL.json", help="from --save, or from margins.save")
    parser.add_argument("file", type=Path, metavar="FILE", help=outputs.FILE_HELP)
    parser.add_argument("--out", type=Path, metavar="OUT.csv", help="where to write the predictions")
    files.add_arguments(parser)


def run(arguments: argparse.Namespace) -> int:
    outputs.check(arguments)
    model = load(arguments.saved)
    with redirect_stdout(sys.stdout if arguments.out else sys.stderr):
        predictions, decimal = _predictions(model, arguments)
    outputs.write_csv(predictions, arguments.out, decimal)
    return 0


def _predictions(model: SavedModel, arguments: argparse.Namespace) -> tuple[pd.DataFrame, str]:
    """A row for each row of the file, and its decimal mark. The notes on reading it, and the error, are printed."""
    fit = fit_of(model)
    options, target = files.options_of(arguments), arguments.target or model.target
    # Only a command's fit to a large LIBSVM file has that target and no names. Its column j is the file's index j.
    is_sparse = model.target == LIBSVM_LABEL and not hasattr(model, "feature_names_in_")
    columns = csr_array((0, model.n_features_in_)) if is_sparse else _no_rows(fit.sample.encoding)
    training = Table(columns, None, pd.Series(), [], {}, from_arrays=False)
    if not is_sparse and format_of(arguments.file, options.format) == "libsvm" and not all(map(str.isdecimal, columns)):
        raise ValueError(f"LIBSVM's format numbers its columns, but the model's are {listed(columns)}.")

    labelled, why_no_error = None, ""
    if fit.spec.task.takes_y and (target or options.labels):
        try:
            labelled = _read_with_target(fit, arguments.file, options, training, target)
        except ValueError as error:
            if arguments.target or options.labels:
                raise
            why_no_error = with_flags(error)
    table = labelled
    if table is None or options.drop_missing:  # a row that lacks only its label is still predicted
        ignored = [*options.ignore, *filter(None, [target])]
        table = read_table(arguments.file, replace(options, target=None, labels=None, ignore=ignored), training)
    for note in table.notes:
        print(note)

    X = _as_fitted(table.X, fit)
    predictions = pd.DataFrame({"prediction": model.predict(X)}, pd.Index(table.rows, name="row"))
    if len(fit.machines) == 1 and fit.spec.task.name != "regression":
        predictions["decision"] = model.decision_function(X)
    print(f"Predicted {len(predictions):,} {'row' if len(predictions) == 1 else 'rows'}.")
    if labelled is not None or not fit.spec.task.takes_y:
        scored = labelled or table
        print(held_out_errors(model, _as_fitted(scored.X, fit), scored.y))
    elif target:
        print(f"They are not scored, since the true answers could not be read. {why_no_error}")
    return predictions, table.decimal


def _no_rows(encoding: Encoding) -> pd.DataFrame:
    """A table with the model's columns, each of its own kind, for the reader to follow. Levels are read as text."""
    table = pd.DataFrame(np.zeros((0, len(encoding.columns))), columns=list(map(str, encoding.columns)))
    for j in boolean_columns(encoding):
        table.isetitem(j, pd.Series(dtype=bool))
    for j, levels in encoding.levels.items():
        table.isetitem(j, pd.Categorical([], levels.astype(str)))
    return table


def _as_fitted(X: pd.DataFrame, fit: Fit) -> Any:
    """The table that was read, with the names and the levels that the fit had."""
    if issparse(X):
        return X
    encoding, X = fit.sample.encoding, X.copy()
    for j, levels in encoding.levels.items():
        X.isetitem(j, levels[levels.astype(str).get_indexer(X.iloc[:, j])])
    return X.set_axis(encoding.columns, axis=1) if isinstance(fit.sample.given, pd.DataFrame) else X.to_numpy()


def _read_with_target(fit: Fit, file: Path, options: FileOptions, training: Table, target: str | None) -> Table:
    """The rows with their labels, which must be numbers for a regression, and otherwise the model's classes."""
    classes = pd.Index(fit.sample.classes)
    written = classes if classes.dtype.kind in "biuf" else classes.astype(str)
    table = read_table(file, options, replace(training, y=pd.Series(written, name=target or "label")))
    if not fit.spec.task.has_classes:
        require_numbers(table.y)
        return table
    require_known(table.y, list(written))
    return replace(table, y=pd.Series(classes[written.get_indexer(table.y)]))
