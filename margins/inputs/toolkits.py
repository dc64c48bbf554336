"""The text formats of machine-learning tools: Weka's ARFF, and LIBSVM's pairs."""

import io
import re
from pathlib import Path

import arff
import pandas as pd
from sklearn.datasets import load_svmlight_file

from margins.inputs import limits
from margins.inputs.columns import with_whole_numbers
from margins.inputs.formats import LIBSVM_LABEL, OTHER_FORMAT, Cells, parsing

_QUOTED = r"""'(?:\\.|[^'\\\n])*'|"(?:\\.|[^"\\\n])*\""""
_ATTRIBUTE = re.compile(rf"(?i)@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|(?:numeric|real|integer|string|date)\b.*)")
_WEIGHT = re.compile(r"(?<=[^\s,])[\s,]+\{\s*([\d.eE+-]+)\s*\}$")


def arff_cells(file: Path, text: str) -> Cells:
    """Each nominal attribute is a categorical, with the levels that it declares."""
    lines = [_outside_quotes("%.*", "", line).strip() if "%" in line else line.strip() for line in text.split("\n")]
    start = next((k for k, line in enumerate(lines, 1) if line.lower().startswith("@data")), 0)
    numbers = [k for k, line in enumerate(lines[start:], start + 1) if line.strip(",")]
    weights = {found[1] for line in lines[start:] if line.endswith("}") and (found := _WEIGHT.search(line))}
    with parsing(file, "one table in ARFF"):
        if not start:
            raise ValueError("it has no @data line")
        content = arff.load([*map(_declaration, lines[:start]), *map(_row, lines[start:])], return_type=arff.DENSE_GEN)
        limits.check_file_table(len(numbers), len(content["attributes"]))
        rows = []
        try:
            for row in content["data"]:
                rows.append(row)
        except arff.ArffException as error:
            error.line = numbers[len(rows)]
            raise
        table = pd.DataFrame(rows, pd.Index(numbers, name="line"), [name for name, _ in content["attributes"]], object)
    kinds = [found[2].lower() for line in lines[:start] if (found := _ATTRIBUTE.fullmatch(line))]
    for (name, levels), kind in zip(content["attributes"], kinds, strict=True):
        if kind.startswith(("{", "string")):
            dtype = "string" if levels == "STRING" else pd.CategoricalDtype(sorted(set(levels) - {None}))
            table[name] = table[name].astype(dtype)
    notes = ("The file gives its rows weights, which are not used.",) if weights - {"1", "1.0"} else ()
    dates = tuple(name for name, kind in zip(table, kinds, strict=True) if kind.startswith("date"))
    return Cells(table, notes=notes, dates=dates)


def _declaration(line: str) -> str:
    """As liac-arff takes it. It has no dates, and would cut 1.5 to 1 in an integer, so it is asked for text."""
    if line.lower().startswith("@relation"):
        return "@relation table"
    if not line.lower().startswith("@attribute"):
        return line
    if (found := _ATTRIBUTE.fullmatch(line)) is None:
        raise ValueError(f"{line[:60]!r} does not declare a numeric, nominal, string or date attribute")
    name, kind = found.groups()
    return f"@attribute {name} " + (f"{{{_row(kind[1:-1].strip())}}}" if kind.startswith("{") else "string")


def _row(line: str) -> str:
    """As liac-arff takes it: with no weight, commas between its values, and quotes around any that holds a space."""
    line = (_WEIGHT.sub("", line) if line.endswith("}") else line).rstrip(", \t")
    if line.startswith("{") or not re.search(r"\s", line):
        return line
    if "," not in re.sub(_QUOTED, "", line):
        line = _outside_quotes(r" *\t\s*" if "\t" in line else " +", ",", line)
    return _outside_quotes(r"""[^\s,'"]+(?: +[^\s,'"]+)+""", r"'\g<0>'", line)


def _outside_quotes(pattern: str, replacement: str, line: str) -> str:
    return re.sub(f"({_QUOTED})|{pattern}", lambda found: found[1] or found.expand(replacement), line)


def libsvm_cells(file: Path, text: str) -> Cells:
    """The labels, and the sparse matrix whose column j holds the pairs of index j."""
    with parsing(file, "LIBSVM's format, whose lines are like +1 1:0.5 3:2"):
        X, y = load_svmlight_file(io.BytesIO(text.encode()), zero_based=True)
    if not X.nnz:
        raise ValueError(f"{file} has no pairs such as 1:0.5, so it is not LIBSVM's format. {OTHER_FORMAT}")
    serials = set(X[:, 0].data)
    if len(serials) == X.shape[0] > 2 and all(k % 1 == 0 and 0 < k < X.shape[1] for k in serials):
        raise ValueError(
            f"{file} holds a precomputed kernel: each line has its own number as 0:i, and then a row of the Gram "
            'matrix. Give the features instead or, in Python, fit the matrix with kernel="precomputed".'
        )
    lines = pd.Index([k for k, line in enumerate(text.split("\n"), 1) if line.partition("#")[0].strip()], name="line")
    return Cells(with_whole_numbers(pd.Series(y, lines)).to_frame(LIBSVM_LABEL), pairs=X)
