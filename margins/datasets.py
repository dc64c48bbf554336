"""The text's data, whose sources are in `data/CREDITS.md`, and the reader of your own files."""

import re
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd
from scipy.sparse import issparse

from margins.convex.arrays import listed
from margins.inputs.files import FileOptions, read_table
from margins.inputs.formats import FileError
from margins.inputs.targets import require_classes, require_numbers

__all__ = ["Dataset", "heart", "iris", "khan", "read", "toy"]

_TOYS = ("separable", "overlapping", "curved", "xor", "islr", "wave")
_KEYWORDS = {"--no-header": "header=False", "--header": "header=True", "--drop-missing": "drop_missing=True"}


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """`train` and `test` are pairs (X, y). `folds` gives each training row's fold in the text's tuning.

    `test` and `folds` are None where the text has none. `X, y = dataset` unpacks the training pair.
    """

    name: str
    train: tuple[pd.DataFrame, pd.Series]
    test: tuple[pd.DataFrame, pd.Series] | None = None
    folds: pd.Series | None = None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.train)

    def __repr__(self) -> str:
        X, y = self.train
        test = "" if self.test is None else f" and {len(self.test[1])} test"
        target = f"y from {y.min():g} to {y.max():g}" if y.dtype.kind == "f" else f"classes {listed(sorted(set(y)))}"
        return f"{self.name}: {len(y)} training{test} rows, {X.shape[1]} column{'s' * (X.shape[1] > 1)}, {target}"


def heart() -> Dataset:
    """The 297 complete rows of the Cleveland heart data, in the text's 17 columns. The label is AHD."""
    table = packaged("heart.csv").set_index("row").dropna()
    split = packaged("heart_split.csv").set_index("row").loc[table.index]
    X = pd.get_dummies(table.drop(columns="AHD"), columns=["ChestPain", "Thal"])
    # R's model matrix keeps every level of its first factor, and drops the first level of the others.
    return _split("Heart", X.drop(columns="Thal_fixed"), table["AHD"], split)


def iris() -> Dataset:
    """150 flowers of three species. The text trains on all of them."""
    table = packaged("iris.csv")
    return Dataset("iris", (table.drop(columns=["Species", "fold"]), table["Species"]), folds=table["fold"])


def khan() -> Dataset:
    """The expression of 2,308 genes in 63 training and 20 test samples, from four kinds of tumour."""
    table = packaged("khan.csv.gz")
    return _split("Khan", table.drop(columns=["set", "fold", "tumour"]).copy(), table["tumour"], table)


def toy(name: str) -> Dataset:
    """A small sample in two columns, labelled ±1: "separable", "overlapping", "curved", "xor" or "islr".

    "wave" is for regression: one column x, and a noisy sine of it as y.
    """
    if name not in _TOYS:
        raise ValueError(f"There is no toy sample {name!r}. Choose from {listed(_TOYS)}.")
    return sample("islr_lab" if name == "islr" else name)


def read(
    path: str | PathLike[str],
    target: str | int | None = None,
    *,
    format: str | None = None,
    sheet: str | int | None = None,
    header: bool | None = None,
    skip: int = 0,
    ignore: str | int | Sequence[str | int] = (),
    keep: str | int | Sequence[str | int] = (),
    drop_missing: bool = False,
    decimal: str = ".",
    encoding: str = "utf-8",
    labels: str | PathLike[str] | None = None,
) -> tuple[Any, pd.Series]:
    """X and y from a file, just as the commands read it. The index counts the file's rows of data from 0.

    target         the column or the array of labels, or of numbers to predict. LIBSVM's format needs none.
    format         "csv", "spaces", "excel", "arff", "libsvm", "matlab", "numpy" or "r". None goes by the extension.
    sheet          a workbook's sheet, by name or by number from 1; or the array or data frame of the features.
    header         False names the columns 1, 2, …. True takes the first line for names even if it looks like data.
    skip           how many lines stand above the table.
    ignore, keep   columns to leave out; doubtful columns to use as they are written.
    drop_missing   leave out the rows that have missing cells, with a warning that counts them.
    decimal        "," says that a comma is the decimal mark, where the file leaves that in doubt.
    labels         another file that holds the labels, row for row.

    X is a DataFrame; or a `scipy.sparse.csr_array`, for a LIBSVM file that is too large to be dense.
    A warning says how the file was read, if a title was passed over or its commas are decimal marks.
    One ValueError names all the file's problems, and the arguments that get past them.
    """
    ignore, keep = ([str(names)] if isinstance(names, str | int) else list(map(str, names)) for names in (ignore, keep))
    target, sheet = (None if name is None else str(name) for name in (target, sheet))
    try:
        apart = None if labels is None else Path(labels).expanduser()
        options = FileOptions(target, format, sheet, header, skip, ignore, keep, drop_missing, decimal, encoding, apart)
        table = read_table(Path(path).expanduser(), options)
        if table.y.dtype.kind != "b":
            (require_classes if table.y.dtype.kind == "O" else require_numbers)(table.y)
    except ValueError as error:
        flags = re.findall(r"(?<=[ (])--[a-z][a-z-]+", str(error))
        if keywords := [f"{flag} is {_KEYWORDS.get(flag, f'{flag[2:]}=…')}" for flag in dict.fromkeys(flags)]:
            error.args = (f"{error} In datasets.read, {'; '.join(keywords)}.",)
        if isinstance(error, FileError) and error.remedy:
            remedy = error.remedy | ({"ignore": [*ignore, *error.remedy["ignore"]]} if "ignore" in error.remedy else {})
            arguments = ", ".join(f"{name}={value!r}" for name, value in remedy.items())
            error.args = (f"{error}\nIf these choices are right for your data, read it with {arguments}.",)
        raise
    for note in table.notes:
        warnings.warn(note, stacklevel=2)
    index = pd.Index(table.rows.to_numpy() - 1)
    return table.X if issparse(table.X) else table.X.set_axis(index), table.y.set_axis(index)


def sample(name: str) -> Dataset:
    table = packaged(f"{name}.csv")
    return Dataset(name, (table.drop(columns="y"), table["y"]))


def packaged(file: str) -> pd.DataFrame:
    package = Path(__file__).parent
    installed = package / "data"  # in a checkout, the folder lies beside the package instead
    return pd.read_csv((installed if installed.is_dir() else package.parent / "data") / file)


def _split(name: str, X: pd.DataFrame, y: pd.Series, split: pd.DataFrame) -> Dataset:
    train = split["set"] == "train"
    return Dataset(name, (X[train], y[train]), (X[~train], y[~train]), split["fold"][train].astype(int))
