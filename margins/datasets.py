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
    """A bundled data set, split as the text splits it. `X, y = dataset` unpacks the training pair.

    Attributes
    ----------
    name : str
        What it is called.
    train : (pandas.DataFrame, pandas.Series)
        The training rows X, and their y.
    test : (pandas.DataFrame, pandas.Series) or None
        The test rows and their y, if it has any.
    folds : pandas.Series or None
        Each training row's fold in the text's cross-validation, if it has one. Give it to `tune` as `folds`.

    Examples
    --------
    >>> import margins as mg
    >>> heart = mg.datasets.heart()
    >>> clf = mg.SupportVectorClassifier(scale=True).fit(*heart.train)
    >>> len(clf.predict(heart.test[0]))
    149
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
    """Load the Cleveland heart data: which patients with chest pain have heart disease.

    Returns
    -------
    Dataset
        The 297 complete rows, as 148 training and 149 test patients, with folds. There are 17 columns, since the two of
        text are already indicators. The label, AHD, is "Yes" or "No".

    Examples
    --------
    >>> import margins as mg
    >>> X, y = mg.datasets.heart().train
    >>> X.shape, sorted(set(y))
    ((148, 17), ['No', 'Yes'])
    """
    table = packaged("heart.csv").set_index("row").dropna()
    split = packaged("heart_split.csv").set_index("row").loc[table.index]
    X = pd.get_dummies(table.drop(columns="AHD"), columns=["ChestPain", "Thal"])
    # R's model matrix keeps every level of its first factor, and drops the first level of the others.
    return _split("Heart", X.drop(columns="Thal_fixed"), table["AHD"], split)


def iris() -> Dataset:
    """Load the iris data: four measurements of flowers of three species.

    Returns
    -------
    Dataset
        All 150 flowers as training rows, with folds. There are no test rows.

    Examples
    --------
    >>> import margins as mg
    >>> X, y = mg.datasets.iris()
    >>> X.shape, sorted(set(y))
    ((150, 4), ['setosa', 'versicolor', 'virginica'])
    """
    table = packaged("iris.csv")
    return Dataset("iris", (table.drop(columns=["Species", "fold"]), table["Species"]), folds=table["fold"])


def khan() -> Dataset:
    """Load the Khan data: the expression of 2,308 genes in four kinds of tumour.

    Returns
    -------
    Dataset
        63 training and 20 test samples, with folds. It has far more columns than rows.

    Examples
    --------
    >>> import margins as mg
    >>> X, y = mg.datasets.khan().train
    >>> X.shape, y.nunique()
    ((63, 2308), 4)
    """
    table = packaged("khan.csv.gz")
    return _split("Khan", table.drop(columns=["set", "fold", "tumour"]).copy(), table["tumour"], table)


def toy(name: str) -> Dataset:
    """Load a sample that is small enough to draw.

    Parameters
    ----------
    name : {"separable", "overlapping", "curved", "xor", "islr", "wave"}
        The first five have two columns and the labels ±1. "wave" is for regression: it has one column x, and y is a
        noisy sine of it.

    Returns
    -------
    Dataset
        Training rows alone.

    Examples
    --------
    >>> import margins as mg
    >>> X, y = mg.datasets.toy("overlapping")
    >>> X.shape, sorted(set(y))
    ((40, 2), [-1, 1])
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
    """Read X and y from a file of your own, just as the commands read it.

    The manual's page on data files gives the formats, and the rules for headers and cells.

    Parameters
    ----------
    path : str or path
        The file. It may be compressed.
    target : str or int, optional
        The column or the array that holds the labels, or the numbers to predict. LIBSVM's format needs none.
    format : {"csv", "spaces", "excel", "arff", "libsvm", "matlab", "numpy", "r"}, optional
        By default the file's extension decides.
    sheet : str or int, optional
        A workbook's sheet, by name or by number from 1; or the array or data frame that holds the features.
    header : bool, optional
        True takes the first line for names, even if it looks like data. False names the columns 1, 2, …. By default the
        first line is examined, and any doubt is an error.
    skip : int, default 0
        How many lines stand above the table.
    ignore : str, int or list of them, optional
        The columns to leave out.
    keep : str, int or list of them, optional
        The columns to use as they are written, though they look like identifiers, dates or mistyped numbers.
    drop_missing : bool, default False
        Whether to leave out the rows that have missing cells, with a warning that counts them.
    decimal : {".", ","}, default "."
        "," says that a comma is the decimal mark, where the file leaves that in doubt.
    encoding : str, default "utf-8"
        The encoding of a text file, such as "cp1252" or "gb18030".
    labels : str or path, optional
        Another file that holds the labels, row for row.

    Returns
    -------
    X : pandas.DataFrame or scipy.sparse.csr_array
        The features. They are sparse only for a LIBSVM file that is too large to be dense.
    y : pandas.Series
        The target. Its index, and a DataFrame's, counts the file's rows of data from 0.

    Raises
    ------
    ValueError
        If the file cannot be read without guessing. One message names all its problems, and the arguments that get past
        them.

    Warns
    -----
    UserWarning
        To say how the file was read, if a title was passed over or its commas are decimal marks.

    Examples
    --------
    >>> import tempfile
    >>> import margins as mg
    >>> import pandas as pd
    >>> table = pd.DataFrame({"age": [61, 35, 58, 35], "smokes": ["y", "n", "n", "y"], "ill": ["yes", "no"] * 2})
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     table.to_csv(f"{folder}/patients.csv", index=False)
    ...     X, y = mg.datasets.read(f"{folder}/patients.csv", target="ill")
    >>> list(X), y.tolist()
    (['age', 'smokes'], ['yes', 'no', 'yes', 'no'])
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
            error.args = (f"{error}\nIn datasets.read, {'; '.join(keywords)}.",)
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
