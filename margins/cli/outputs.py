"""The files that a command writes."""

from functools import partial
from pathlib import Path

import pandas as pd

from margins.convex.display import without_formulas


def check(
    sources: list[Path | None], *, plot: Path | None, points: Path | None = None, handout: Path | None = None
) -> None:
    """Before the work, so that none of it is lost to a bad name."""
    for out in filter(None, [points, plot, handout]):
        if not out.parent.is_dir():
            raise ValueError(f"There is no folder {out.parent} to write {out.name} in.")
        if out.exists() and any(map(out.samefile, filter(None, sources))):
            raise ValueError(f"Writing {out} would replace the data. Choose another name.")
    if points and points.suffix.lower() in (".xlsx", ".xls", ".ods"):
        raise ValueError(f"--points writes CSV, so name the file {points.with_suffix('.csv').name}.")
    if handout and handout.suffix.lower() != ".tex":
        raise ValueError(f"--handout writes LaTeX, so name the file {handout.with_suffix('.tex').name}.")
    if plot and plot.suffix.lower() not in (".png", ".svg", ".pdf"):
        raise ValueError(f"--plot writes .png, .svg or .pdf, and {plot.name} ends in none of them.")


def write_csv(table: pd.DataFrame, file: Path, decimal: str) -> None:
    """Excel expects semicolons where the decimal mark is a comma, and a byte-order mark on text that is not ASCII."""
    write = partial(without_formulas(table).to_csv, sep=";" if decimal == "," else ",", decimal=decimal)
    write(file, encoding="utf-8" if write().isascii() else "utf-8-sig")
