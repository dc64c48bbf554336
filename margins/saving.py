"""`save` and `load`: a fitted estimator as a JSON file, and back. docs/saving.md gives the format, field by field.

A file holds only data. Loading checks every field, and builds nothing but arrays and the kernels that are listed here.
The format is stored on other people's disks, so any change to the meaning of a field needs a new version.
"""

import json
import os
from collections.abc import Collection
from dataclasses import asdict
from hashlib import sha256
from math import comb
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse

from margins.convex.arrays import listed
from margins.errors import KernelError, LimitError, ModelError
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import ConvexEstimator
from margins.estimators.fit import Fit
from margins.estimators.saved_model import (
    DecisionFunction,
    SavedModel,
    boolean_columns,
    decision_functions,
    fit_from,
    machine_keys,
)
from margins.estimators.specification import TASKS, Specification
from margins.inputs import limits
from margins.inputs.arrays import column_names
from margins.inputs.sample import Encoding, Sample
from margins.kernels import algebra, standard
from margins.kernels.algebra import Kernel
from margins.kernels.quadratic import Expansion

FORMAT = "margins model"
VERSION = 1

_KERNELS: dict[str, type[Kernel]] = {
    "Linear": standard.Linear,
    "Polynomial": standard.Polynomial,
    "Radial": standard.Radial,
    "Gaussian": standard.Gaussian,
    "Bilinear": standard.Bilinear,
    "Constant": algebra.Constant,
    "Sum": algebra.Sum,
    "Product": algebra.Product,
    "Scaled": algebra.Scaled,
    "Power": algebra.Power,
    "Series": algebra.Series,
    "Exp": algebra.Exp,
    "Normalized": algebra.Normalized,
    "OnColumns": algebra.OnColumns,
}
_NUMBER_TYPES = ["bool", "float16", "float32", "float64"]
_NUMBER_TYPES += [f"{kind}{bits}" for kind in ("int", "uint") for bits in (8, 16, 32, 64)]
_EXPANSIONS = {None: None, "squares": Expansion(cross_terms=False), "products": Expansion(cross_terms=True)}
# A few bytes can state a degree, so the file's size does not bound the work that it asks for.
_MOST_DEGREE = 1_000
_SAME_F = 1e-5  # f on a kernel's features and f as a sum over the kernel must agree to this share of its largest value
_CHECKED_ROWS = 200

Json = dict[str, Any]


def save(estimator: Any, path: str | os.PathLike[str]) -> None:
    """Write a fitted estimator to a JSON file, from which `load` makes a model that predicts as it does.

    The file holds no code, and no training row but a kernel's support vectors. A file that is already there is
    replaced only once the new one is whole.

    Later releases will read the file. A fitted estimator also pickles whole, training rows included, but another
    release may not open a pickle.

    Parameters
    ----------
    estimator : a fitted estimator of this package, or a model from `load`
        Its f must not be code, as it is with `decide=` or with a kernel that is given a function.
    path : str or path
        The file to write.

    Examples
    --------
    >>> import tempfile, margins as mg
    >>> clf = mg.SupportVectorClassifier().fit([[0], [1], [3], [7]], ["no", "no", "yes", "yes"])
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.save(clf, f"{folder}/model.json")
    ...     mg.load(f"{folder}/model.json").predict([[5]]).tolist()
    ['yes']
    """
    if not isinstance(estimator, ConvexEstimator | SavedModel):
        raise TypeError(
            f"save takes one of this package's fitted estimators and then a path, not a {type(estimator).__name__}. "
            "From tune, save its best_model. A pipeline holds code, so keep it with pickle."
        )
    write_model(estimator, Path(path).expanduser(), estimator.target if isinstance(estimator, SavedModel) else None)


def load(path: str | os.PathLike[str]) -> SavedModel:
    """Read a file that `save` or a command wrote. Nothing in it is run.

    Parameters
    ----------
    path : str or path
        The file to read. If it is damaged, too large or from a newer release, a ValueError says so.

    Returns
    -------
    SavedModel
        It has `predict`, `decision_function`, `classes_`, `feature_names_in_` and `n_features_in_`.

    Examples
    --------
    >>> import tempfile, margins as mg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.save(mg.SupportVectorClassifier().fit(*mg.datasets.iris()), f"{folder}/iris.json")
    ...     mg.load(f"{folder}/iris.json").classes_.tolist()
    ['setosa', 'versicolor', 'virginica']
    """
    file = Path(path).expanduser()
    _check_size(file, file.stat().st_size)
    with file.open("rb") as stream:
        data = stream.read(limits.FILE_BYTES)  # a pipe does not tell its size
    try:
        document = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{file} is damaged, or is no saved model: it is not whole JSON ({error}).") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f'{file} is no saved model: it lacks "format": "{FORMAT}".')
    version = document.get("version")
    if type(version) is int and version > VERSION:
        raise ValueError(
            f"{file} has version {version} of the format, newer than this release's {VERSION}. Upgrade margins."
        )
    try:
        _choice(document, "version", [VERSION])
        model = _model_from(document)
        if document.pop("checksum") != _checksum(document):
            raise ValueError("its checksum does not match, so it has been changed since it was saved")
    except LimitError as error:
        raise LimitError(f"{file} is too large to load. {error}") from None
    except KeyError as error:
        raise ValueError(f"{file} is damaged: it lacks the field {error}.") from None
    except (ValueError, TypeError, OverflowError, RecursionError) as error:
        raise ValueError(f"{file} is damaged: {str(error).rstrip('.')}.") from None
    return model


def write_model(estimator: Any, file: Path, target: str | None) -> None:
    """As `save`, with the name of the column that the model predicts."""
    fit = fit_of(estimator)
    document = {"format": FORMAT, "version": VERSION, "target": target} | _document_of(fit)
    document["checksum"] = _checksum(document)
    lines = [f"{json.dumps(name)}: {json.dumps(value, default=_as_list)}" for name, value in document.items()]
    text = "{\n" + ",\n".join(lines) + "\n}\n"
    _check_size(file, len(text))
    _require_same_f(fit, fit_of(_model_from(json.loads(text))))
    _replace(file, text)


def _require_same_f(fit: Fit, saved: Fit) -> None:
    """A sum over a kernel can lose digits that the kernel's features kept."""
    for machine, loaded in zip(fit.machines.values(), saved.machines.values(), strict=False):
        if machine.solution.features is None or fit.spec.kernel == "precomputed":
            return
        rows = machine.sample.rows[:_CHECKED_ROWS]
        f = machine.decide(rows)
        again = loaded.decide(rows) if f.ndim == 1 else saved.decide(rows)
        if np.abs(again - f).max() > _SAME_F * max(1, np.abs(f).max()):
            raise ModelError(
                "This fit cannot be saved: as a sum over the kernel, its f loses digits. Scale the columns."
            )


def _replace(file: Path, text: str) -> None:
    """Write beside the file, and then rename, so that a failure leaves the old file as it was."""
    real = file.resolve()  # a link stays a link
    if real.exists() and not real.is_file():
        raise ValueError(f"{file} is a folder or a device. Give the name of a file.")
    draft = real.with_name(f".{token_hex(8)}.tmp")
    try:
        with draft.open("xb") as stream:
            if real.exists():
                draft.chmod(real.stat().st_mode)
            stream.write(text.encode())
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(real)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(file)) from None
    finally:
        draft.unlink(missing_ok=True)


def _check_size(file: Path, size: int) -> None:
    if size > limits.FILE_BYTES:
        raise LimitError(
            f"{file} takes {size / 1e6:,.0f} MB, past the limit of {limits.FILE_BYTES / 1e6:.0f} MB for a saved model. "
            "Fit fewer rows or columns, or use the linear kernel."
        )


def _checksum(document: Json) -> str:
    return sha256(json.dumps(document, sort_keys=True, default=_as_list).encode()).hexdigest()


def _as_list(value: Any) -> Any:
    """NumPy's arrays and numbers, and a range, as JSON takes them."""
    return np.asarray(value).tolist()


# From a fit to a document.


def _document_of(fit: Fit) -> Json:
    spec, sample = fit.spec, fit.sample
    kernel = _kernel_document(spec.kernel) if isinstance(spec.kernel, Kernel) else None
    functions = decision_functions(fit)
    machines, vectors = [asdict(f) for f in functions], None
    if kernel is not None:
        used = np.unique(np.concatenate([f.positions for f in functions]))
        vectors = _rows_document(sample.rows[used])
        for machine in machines:
            machine["positions"] = np.searchsorted(used, machine["positions"])
    multiclass = None
    if len(functions) > 1:
        multiclass = "ovo" if spec.multiclass == "ovo" else "ovr"  # a joint machine's highest score wins, too
    return {
        "task": "classification" if spec.task.has_classes else spec.task.name,
        "classes": _labels_document(sample.classes, "The classes") if spec.task.has_classes else None,
        "multiclass": multiclass,
        "columns": _columns_document(sample),
        "expansion": next(name for name, each in _EXPANSIONS.items() if each == fit.any_machine.expansion),
        "kernel": kernel,
        "support_vectors": vectors,
        "machines": machines,
    }


def _kernel_document(kernel: Kernel) -> Json:
    name = type(kernel).__name__
    if _KERNELS.get(name) is not type(kernel):
        raise KernelError(
            f"This fit cannot be saved: its kernel {kernel} is code, and a saved model holds none. "
            'Build the kernel from those in margins.kernels, or give its values with kernel="precomputed".'
        )
    parts = kernel.get_params(deep=False).items()
    return {"name": name} | {key: _kernel_document(x) if isinstance(x, Kernel) else x for key, x in parts}


def _rows_document(rows: Any) -> Any:
    if issparse(rows):
        return {"starts": rows.indptr, "positions": rows.indices, "values": rows.data}
    return rows


def _columns_document(sample: Sample) -> Json:
    encoding = sample.encoding
    has_names, is_scaled = isinstance(sample.given, pd.DataFrame), np.ndim(encoding.spread)
    return {
        "count": len(encoding.columns),
        "names": _labels_document(encoding.columns, "The names of the columns") if has_names else None,
        "booleans": boolean_columns(encoding),
        "levels": [
            {"column": j} | _labels_document(levels, f"The levels of column {encoding.columns[j]!r}")
            for j, levels in encoding.levels.items()
        ],
        "centre": encoding.centre if is_scaled else None,
        "spread": encoding.spread if is_scaled else None,
    }


def _labels_document(labels: Any, what: str) -> Json:
    """Classes, levels or names, with their type. JSON has no infinity, so an interval's infinite end is null."""
    dtype = getattr(labels, "dtype", None)
    if str(dtype) in _NUMBER_TYPES:
        return {"type": str(dtype), "values": np.asarray(labels)}
    index = pd.Index(list(labels))
    if str(index.dtype) in _NUMBER_TYPES:
        return {"type": str(index.dtype), "values": index.to_numpy()}
    if index.inferred_type == "string":
        return {"type": "text", "values": index.tolist()}
    if isinstance(index, pd.IntervalIndex) and index.left.dtype.kind in "iuf":
        ends = [[end if np.isfinite(end) else None for end in (each.left, each.right)] for each in index]
        return {"type": "interval", "closed": index.closed, "values": ends}
    raise ValueError(
        f"{what} cannot be saved: {listed(index, 2)} are not all text, all numbers, all booleans or all intervals of "
        "numbers, which are the types that a saved model has. Turn them into text, with astype(str), and fit again."
    )


# From a document to a model. A fault is a ValueError that names its field, or a KeyError for one that is absent.


def _model_from(document: Json) -> SavedModel:
    task = TASKS[_choice(document, "task", ["classification", "regression", "one-class"])]
    classes = _labels_from(document["classes"], "classes").to_numpy() if task.has_classes else np.zeros(0)
    if task.has_classes and not 2 <= len(classes) <= limits.CLASSES:
        raise ValueError(f"it must have from 2 to {limits.CLASSES} classes")
    multiclass = _choice(document, "multiclass", ["ovo", "ovr"] if len(classes) > 2 else [None])
    encoding = _encoding_from(document["columns"])
    terms = width = len(encoding.names)

    kernel, rows = None, np.zeros((0, width))
    if document["kernel"] is not None:
        kernel, rows = _kernel_from(document["kernel"]), _rows_from(document["support_vectors"], width)
        origin = np.zeros((1, width))
        kernel.gram(origin, origin)  # which fails if the kernel reads other columns than these
        terms = rows.shape[0]
    expansion = _EXPANSIONS[_choice(document, "expansion", _EXPANSIONS if kernel is None else [None])]
    if expansion is not None:
        terms = 2 * width + comb(width, 2) if expansion.cross_terms else 2 * width
        limits.check_expansion(1, terms)

    keys = machine_keys(classes, multiclass)
    if len(document["machines"]) != len(keys):
        raise ValueError(f"it must have {len(keys)} machines, not {len(document['machines'])}")
    if len(keys) * terms > limits.CELLS:
        raise LimitError(f"{len(keys):,} machines of {terms:,} terms are past the limit of {limits.CELLS:,} numbers.")
    functions = {key: _function_from(each, terms) for key, each in zip(keys, document["machines"], strict=True)}

    given = np.zeros((0, len(encoding.columns)))
    if document["columns"]["names"] is not None:
        given = pd.DataFrame(given, columns=encoding.columns)
    sample = Sample(given, pd.RangeIndex(0), encoding, rows, np.zeros(0), classes, np.zeros(0))
    spec = Specification(None, task=task, kernel=kernel, multiclass=multiclass or "ovo")  # type: ignore[arg-type]
    if not isinstance(document["target"], str | None):
        raise ValueError("'target' must be text or null")
    return SavedModel(fit_from(spec, sample, functions, terms, expansion), document["target"])


def _choice(document: Json, name: str, choices: Collection[Any]) -> Any:
    if document[name] not in list(choices):
        raise ValueError(f"{name!r} must be one of {json.dumps(list(choices))}, not {str(document[name])[:40]!r}")
    return document[name]


def _numbers(document: Json, name: str, *shape: int) -> NDArray[Any]:
    """A field of finite numbers, in an array of this shape."""
    numbers = np.array(document[name])
    if numbers.dtype.kind not in "iuf" or numbers.shape != shape or not np.isfinite(numbers).all():
        raise ValueError(f"{name!r} must hold finite numbers, {' × '.join(map(str, shape)) or 1} of them")
    return numbers.astype(float)


def _positions(document: Json, name: str, count: int) -> NDArray[np.intp]:
    """A field that lists positions among `count` things."""
    numbers = _numbers(document, name, len(document[name]))
    if ((numbers % 1 != 0) | (numbers < 0) | (numbers >= count)).any():
        raise ValueError(f"{name!r} must hold whole numbers from 0 to {count - 1}")
    return numbers.astype(np.intp)


def _labels_from(document: Json, name: str) -> pd.Index:
    kind, values = _choice(document, "type", ["text", "interval", *_NUMBER_TYPES]), document["values"]
    if kind == "interval":
        ends = [(-np.inf if left is None else left, np.inf if right is None else right) for left, right in values]
        labels = pd.IntervalIndex.from_tuples(ends, document["closed"])
        is_whole = labels.left.dtype.kind in "iuf"
    else:
        array = np.array(values, dtype=object if kind == "text" else kind)
        labels = pd.Index(array, dtype=array.dtype)
        is_whole = labels.tolist() == values and (kind != "text" or labels.inferred_type == "string")
    if not is_whole or labels.empty or labels.hasnans or labels.has_duplicates:
        raise ValueError(f"{name!r} must hold distinct values of the type {kind}")
    return labels


def _encoding_from(document: Json) -> Encoding:
    count = int(_numbers(document, "count"))
    if not 0 < count <= limits.SPARSE_COLUMNS:
        raise LimitError(f"A saved model has from 1 to {limits.SPARSE_COLUMNS:,} columns, not {count:,}.")
    columns = column_names(count) if document["names"] is None else list(_labels_from(document["names"], "names"))
    if len(columns) != count:
        raise ValueError(f"it has {len(columns):,} names for {count:,} columns")
    places = _positions({"column": [each["column"] for each in document["levels"]]}, "column", count).tolist()
    levels = {j: _labels_from(each, "levels") for j, each in zip(places, document["levels"], strict=True)}
    booleans = set(_positions(document, "booleans", count).tolist())
    names, measured = [], []
    for j, column in enumerate(columns):
        own = [f"{column}_{level}" for level in levels[j]] if j in levels else [str(column)]
        names += own
        measured += [j not in levels and j not in booleans] * len(own)
    if document["centre"] is None and document["spread"] is None:
        return Encoding(columns, levels, names, measured)
    centre, spread = _numbers(document, "centre", len(names)), _numbers(document, "spread", len(names))
    if (spread <= 0).any():
        raise ValueError("'spread' must be above 0")
    return Encoding(columns, levels, names, measured, centre, spread)


def _kernel_from(document: Json) -> Kernel:
    """The constructors check their own numbers."""
    kind = _KERNELS[_choice(document, "name", _KERNELS)]
    parts = {key: _kernel_from(x) if key in ("kernel", "left", "right") else x for key, x in document.items()}
    del parts["name"]
    if parts.get("degree", 1) > _MOST_DEGREE:
        raise LimitError(f"A saved polynomial's degree is at most {_MOST_DEGREE:,}.")
    return kind(**parts)


def _rows_from(rows: Any, width: int) -> Any:
    if not isinstance(rows, dict):
        return (
            _numbers({"support_vectors": rows}, "support_vectors", len(rows), width) if rows else np.zeros((0, width))
        )
    positions = _positions(rows, "positions", width)
    starts = _positions(rows, "starts", len(positions) + 1)
    matrix = csr_array((_numbers(rows, "values", len(positions)), positions, starts), shape=(len(starts) - 1, width))
    matrix.check_format()
    return matrix


def _function_from(document: Json, terms: int) -> DecisionFunction:
    positions = _positions(document, "positions", terms)
    numbers = {name: float(_numbers(document, name)) for name in ("intercept", "zero_width")}
    radius = None if document.get("squared_radius") is None else float(_numbers(document, "squared_radius"))
    coefficients = _numbers(document, "coefficients", len(positions))
    return DecisionFunction(positions=positions, coefficients=coefficients, squared_radius=radius, **numbers)
