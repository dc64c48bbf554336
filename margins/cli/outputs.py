"""The files that a command writes."""

import argparse
from pathlib import Path
from typing import Any

import pandas as pd

from margins.convex.display import without_formulas
from margins.saving import write_model

FILE_HELP = "a table: CSV, Excel, ARFF, LIBSVM, MATLAB, NumPy or R"

_WRITTEN = ("points", "out", "plot", "handout", "save")


def check(arguments: argparse.Namespace) -> None:
    """Before the work, so that none of it is lost to a bad name. Any other path among the arguments is read."""
    paths = {flag: path for flag, path in vars(arguments).items() if isinstance(path, Path)}
    sources = [path for flag, path in paths.items() if flag not in _WRITTEN]
    for flag, out in paths.items():
        if flag not in _WRITTEN:
            continue
        if not out.parent.is_dir():
            raise ValueError(f"There is no folder {out.parent} to write {out.name} in.")
        if out.exists() and any(map(out.samefile, sources)):
            raise ValueError(f"Writing {out} would replace the data. Choose another name.")
        suffix = out.suffix.lower()
        if flag in ("points", "out") and suffix in (".xlsx", ".xls", ".ods"):
            raise ValueError(f"--{flag} writes CSV, so name the file {out.with_suffix('.csv').name}.")
        if flag == "handout" and suffix != ".tex":
            raise ValueError(f"--handout writes LaTeX, so name the file {out.with_suffix('.tex').name}.")
        if flag == "plot" and suffix not in (".png", ".svg", ".pdf"):
            raise ValueError(f"--plot writes .png, .svg or .pdf, and {out.name} ends in none of them.")
        if out.is_dir():
            raise ValueError(f"{out} is a folder. Give --{flag} the name of a file.")


def write_csv(table: pd.DataFrame, file: Path | None, decimal: str) -> None:
    """To the file, or else to standard output.

    Excel expects semicolons where the decimal mark is a comma, and a byte-order mark on text that is not ASCII.
    """
    text = without_formulas(table).to_csv(sep=";" if decimal == "," else ",", decimal=decimal, lineterminator="\n")
    if file is None:
        print(text, end="")
        return
    file.write_text(text, encoding="utf-8" if text.isascii() else "utf-8-sig")
    print(f"\nWrote {file}")


def add_save(group: Any) -> None:
    group.add_argument("--save", type=Path, metavar="MODEL.json", help="keep the fitted model, for margins predict")


def save(fitted: Any, file: Path, y: pd.Series | None) -> None:
    write_model(fitted, file, None if y is None else str(y.name))
    print(f"\nWrote {file}")
