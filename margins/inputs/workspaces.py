"""The named arrays and data frames that MATLAB, NumPy and R save. Nothing in a file is unpickled or run."""

import io
import struct
import warnings
import zipfile
import zlib
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.io import loadmat, whosmat
from scipy.io.matlab import matfile_version

from margins.inputs import limits
from margins.inputs.formats import parsing
from margins.inputs.unpacking import decompressed

Variables = dict[str, Any]  # each is an array, a sparse matrix or a data frame; or else words for what it is

_R_COMPRESSION = {b"\x1f\x8b": ".gz", b"BZ": ".bz2", b"\xfd7": ".xz"}


def variables_of(file: Path, data: bytes, format: str, encoding: str) -> Variables:
    """The variables in a file of the format "matlab", "numpy" or "r"."""
    if format == "r":
        return r_variables(file, data, encoding)
    return (matlab_variables if format == "matlab" else numpy_variables)(file, data)


def matlab_variables(file: Path, data: bytes) -> Variables:
    with parsing(file, "a MATLAB file"):
        version = matfile_version(io.BytesIO(data))[0]
        if version < 2:
            limits.check_file(file, _matlab_size(data) if version == 1 else len(data))
            variables = _loaded(data, mat_dtype=False)
            # A logical array is stored as bytes. mat_dtype restores it, but would also cut a complex array to real.
            if stored := [name for name, each in variables.items() if getattr(each, "dtype", None) == np.uint8]:
                with warnings.catch_warnings():
                    warnings.simplefilter("ignore")
                    restored = _loaded(data, mat_dtype=True)
                logical = {name for name in stored if restored[name].dtype == bool}
                logical |= {name for name, _, kind in whosmat(io.BytesIO(data)) if kind == "logical"}  # if sparse
                variables |= {name: variables[name].astype(bool) for name in stored if name in logical}
            return variables
    raise ValueError(f"{file} is in MATLAB's format 7.3. Save it again with save(…, '-v7').")


def _loaded(data: bytes, mat_dtype: bool) -> Variables:
    content = loadmat(io.BytesIO(data), mat_dtype=mat_dtype)
    return _flattened({name: _from_matlab(each) for name, each in content.items()})


def _matlab_size(data: bytes) -> int:
    """After a header of 128 bytes, each variable starts with its type and size. So does a compressed one, inside."""
    tag, place, total = struct.Struct("<II" if data[126:128] == b"IM" else ">II"), 128, 0
    while place + tag.size <= len(data):
        kind, size = tag.unpack_from(data, place)
        place += tag.size
        total += tag.unpack(zlib.decompressobj().decompress(data[place : place + 1024], 8))[1] if kind == 15 else size
        place += size
    return total


def _from_matlab(value: Any) -> Any:
    if not isinstance(value, np.ndarray):
        return value
    if type(value).__name__ == "MatlabOpaque":
        return "a table, string or categorical, which only MATLAB reads: save it with writetable"
    if value.dtype.names:
        fields = value.dtype.names
        return {name: _from_matlab(value[name].item()) for name in fields} if value.size == 1 else "a struct array"
    if value.dtype.kind == "O":  # a cell array, which is read if it holds one text or number in each cell
        if any(np.size(cell) > 1 for cell in value.flat):
            return "a cell array of arrays"
        return np.array([cell.item() if cell.size else None for cell in value.flat], object).reshape(value.shape)
    return value


def numpy_variables(file: Path, data: bytes) -> Variables:
    with parsing(file, "NumPy's .npz or .npy"):
        if not data.startswith(b"PK"):
            return {file.stem: _from_numpy(io.BytesIO(data))}
        archive = zipfile.ZipFile(io.BytesIO(data))
        limits.check_file(file, sum(part.file_size for part in archive.infolist()))
        names = [name for name in archive.namelist() if name.endswith(".npy")]
        if not names:
            raise ValueError("it holds no arrays")
        return {name.removesuffix(".npy"): _from_numpy(archive.open(name)) for name in names}


def _from_numpy(stream: Any) -> Any:
    try:
        return np.lib.format.read_array(stream, allow_pickle=False)
    except ValueError as error:
        if "allow_pickle" not in str(error):
            raise
        return "pickled objects, which could run code and are never loaded: save it with .astype(float) or .astype(str)"


def r_variables(file: Path, data: bytes, encoding: str) -> Variables:
    """`encoding` is for the text in an old file, which does not record its own."""
    import rdata  # here, because it imports xarray, which is slow

    if suffix := _R_COMPRESSION.get(data[:2]):
        data = decompressed(file, data, suffix)

    def sequence(expand: Any, state: Any) -> Any:
        limits.check_file(file, 8 * int(state.value[0]))  # R stores 1:n as its ends
        return expand(state)

    compact = {
        name: partial(sequence, expand) if name.startswith(b"compact") else expand
        for name, expand in rdata.parser.DEFAULT_ALTREP_MAP.items()
    }
    usual = rdata.conversion.DEFAULT_CLASS_MAP
    classes: dict[Any, Any] = {
        **usual,
        "data.frame": partial(_r_frame, usual["data.frame"]),
        "factor": _r_factor,
        "ordered": _r_factor,
        "integer64": lambda bits, _: np.ma.masked_equal(bits.view(np.int64), np.iinfo(np.int64).min),
    }
    with parsing(file, "R's .rda or .rds"), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about classes, such as a tibble's, that add nothing to the values
        parsed = rdata.parser.parse_data(data, altrep_constructor_dict=compact)
        convert = partial(
            rdata.conversion.convert, constructor_dict=classes, default_encoding=parsed.extra.encoding or encoding
        )
        if parsed.object.info.type.name != "LIST":  # an .rds file holds one object, with no name
            return _flattened({file.stem: convert(parsed.object)})
        variables, pair = {}, parsed.object
        while pair.tag is not None:  # one at a time, since a workspace also has functions, which may not convert
            name, (value, pair) = convert(pair.tag), pair.value
            try:
                variables[name] = convert(value)
            except Exception:
                variables[name] = "an object that only R reads"
    return _flattened(variables)


def _r_frame(construct: Any, columns: Any, attributes: Any) -> pd.DataFrame:
    """A data frame that keeps a repeated name, for the reader to refuse. A matrix z in it is z, or z.1, z.2, …."""
    names, vectors = [], []
    for name in attributes["names"]:
        column = columns[name]
        parts = list(pd.DataFrame(column).to_numpy().T) if getattr(column, "ndim", 1) == 2 else [column]
        names += [name] if len(parts) == 1 else [f"{name}.{j + 1}" for j in range(len(parts))]
        vectors += parts
    return construct(dict(enumerate(vectors)), attributes).set_axis(names, axis=1)


def _r_factor(codes: Any, attributes: Any) -> pd.Categorical:
    """A factor. If addNA has made NA one of its levels, that is named as R prints it."""
    levels = ["<NA>" if level is None else level for level in attributes["levels"]]
    return pd.Categorical.from_codes(np.ma.filled(codes, 0) - 1, levels)


def _flattened(variables: Variables) -> Variables:
    """The fields of a list or a struct are named as in data.x, or plainly x if the file holds nothing else."""
    variables = {str(name): value for name, value in variables.items() if not str(name).startswith(("__", "."))}
    flat: Variables = {}
    for name, value in variables.items():
        if isinstance(value, dict):
            prefix = f"{name}." if len(variables) > 1 else ""
            flat |= {prefix + field: each for field, each in _flattened(value).items()}
        else:
            flat[name] = value
    return flat
