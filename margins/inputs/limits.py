"""How large a problem may be. Each check is arithmetic, made before the memory is taken."""

import re
from itertools import islice
from pathlib import Path

from margins.errors import LimitError

ROWS = 500_000
CELLS = 200_000_000
STORED_ENTRIES = 50_000_000
SPARSE_COLUMNS = 5_000_000
EXPANDED_FEATURES = 50_000
CLASSES = 200
LEVELS = 2_000
GRAM_ROWS = 5_000
COMPARED_ROWS = 3_000
PATH_ROWS = 2_000
PRIMAL_CELLS = 20_000_000
JOINT_CELLS = 2_000_000
FILE_BYTES = 300_000_000
FILE_COLUMNS = 100_000
WORKBOOK_BYTES = 40_000_000
SHEET_CELLS = 20_000_000


def check_table(rows: int, columns: int, stored: int | None = None) -> None:
    """`stored` is the number of stored entries, if the table is sparse."""
    if rows > ROWS:
        raise LimitError(f"{rows:,} rows are past the limit of {ROWS:,} for a fit. Fit a random sample.")
    if stored is not None and (stored > STORED_ENTRIES or columns > SPARSE_COLUMNS):
        raise LimitError(
            f"A sparse matrix with {stored:,} stored entries in {columns:,} columns is past the limit of "
            f"{STORED_ENTRIES:,} stored entries and {SPARSE_COLUMNS:,} columns. "
            "Fit a random sample of the rows, or keep fewer columns."
        )
    if stored is None and rows * columns > CELLS:
        raise LimitError(
            f"{rows:,} rows of {columns:,} features are past the limit of {CELLS:,} numbers. "
            "Fit a random sample of the rows, or keep fewer columns or levels."
        )


def check_file(file: Path, unpacked: int) -> None:
    if unpacked > FILE_BYTES:
        raise LimitError(f"{file} is past the limit of {FILE_BYTES / 1e6:.0f} MB, unpacked. Save a sample of its rows.")


def check_lines(file: Path, text: str) -> None:
    # Headers and comments take lines too, so this check leaves room for them. The exact one follows the parsing.
    if next(islice(re.finditer(r"[^\s,;].*", text), ROWS + 1_000, None), None):
        raise LimitError(f"{file} is past the limit of {ROWS:,} rows. Save a random sample of them.")


def check_file_table(rows: int, columns: int) -> None:
    if columns > FILE_COLUMNS:
        raise LimitError(f"{columns:,} columns are past the limit of {FILE_COLUMNS:,} for a file. Keep fewer of them.")
    check_table(rows, columns)


def check_workbook(file: Path, unpacked: int) -> None:
    if unpacked > WORKBOOK_BYTES:
        raise LimitError(
            f"{file} unpacks to {unpacked / 1e6:,.0f} MB, past the limit of {WORKBOOK_BYTES / 1e6:.0f} MB for a "
            f"workbook. Save the sheet as CSV, which may have {ROWS:,} rows."
        )


def check_sheet(name: str, rows: int, columns: int) -> None:
    if rows * columns > SHEET_CELLS:
        raise LimitError(
            f"The sheet {name!r} spans {rows:,} rows and {columns:,} columns, past the limit of {SHEET_CELLS:,} "
            "cells. Copy the table alone to a new workbook."
        )


def check_expansion(rows: int, features: int) -> None:
    if features > EXPANDED_FEATURES or rows * features > PRIMAL_CELLS:
        raise LimitError(
            f"Writing out {features:,} features for {rows:,} rows is past the limit of "
            f"{EXPANDED_FEATURES:,} features and {PRIMAL_CELLS:,} numbers. "
            "SupportVectorMachine(Polynomial(degree)) fits a polynomial boundary without writing them out."
        )


def check_gram(rows: int) -> None:
    if rows > GRAM_ROWS:
        raise LimitError(
            f"This needs the whole {rows:,} × {rows:,} Gram matrix, and the limit is {GRAM_ROWS:,} rows. "
            "Use a random sample of the rows. A classifier's fit needs no such matrix, and takes them all."
        )


def check_kernel_values(rows: int, columns: int) -> None:
    if rows * columns > CELLS:
        raise LimitError(
            f"A {rows:,} × {columns:,} matrix of kernel values is past the limit of {CELLS:,} numbers. "
            "Use a random sample of the rows. A classifier's fit needs no such matrix, and takes them all."
        )


def check_primal(rows: int, features: int, stored: int | None = None) -> None:
    """`stored` is how many numbers the rows hold, which is fewer than rows × features if they are sparse."""
    if (rows * features if stored is None else stored) > PRIMAL_CELLS:
        raise LimitError(
            f"A primal problem on {rows:,} rows of {features:,} features is past the limit of "
            f"{PRIMAL_CELLS:,} numbers, or stored entries of a sparse matrix. Use a random sample of the rows. "
            "A model with ½‖w‖² and a hinge or a squared loss is solved in pieces, and takes them all."
        )


def check_joint(rows: int, features: int, classes: int, stored: int | None = None) -> None:
    if (rows * features if stored is None else max(stored, features)) * classes > JOINT_CELLS:
        raise LimitError(
            f"A joint machine is solved whole, and {rows:,} rows × {features:,} features × {classes} classes are "
            f"past its limit of {JOINT_CELLS:,}. Of sparse rows only the stored entries count. "
            "A kernel has up to a feature for each row. "
            'Use multiclass="ovo", or fewer rows.'
        )


def check_levels(column: object, levels: int) -> None:
    if levels > LEVELS:
        raise LimitError(
            f"Column {column!r} has {levels:,} levels, past the limit of {LEVELS:,}. "
            "Leave it out if it identifies rows, or merge its rare levels."
        )


def check_comparison(rows: int, features: int, stored: int | None = None) -> None:
    if rows > COMPARED_ROWS:
        raise LimitError(
            f"Solving every formulation whole takes at most {COMPARED_ROWS:,} rows, and these are {rows:,}. "
            "Compare on a random sample. A classifier's fit takes them all, and its certificate covers the dual."
        )
    check_primal(rows, features, stored)


def check_path(rows: int) -> None:
    if rows > PATH_ROWS:
        raise LimitError(
            f"The exact path takes at most {PATH_ROWS:,} rows in a machine, and these are {rows:,}. "
            "Use a random sample, or give path or tune the values to try."
        )
