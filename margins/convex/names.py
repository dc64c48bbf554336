"""Which of a program's names, as `locals()` gives them, are those of a problem's arrays, variables and parameters."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np
import pandas as pd
from scipy.sparse import csr_array, issparse

from margins.convex.trees import Node, is_leaf, walk

_LARGEST_DENSE = 10**6


def names_in(problem: cp.Problem, names: Mapping[str, Any]) -> dict[str, Node]:
    """Each as a leaf. An array is copied into a Constant, so that a later change to it cannot make a line false."""
    if not isinstance(names, Mapping):
        raise TypeError(f'names is a mapping, such as locals() or {{"A": A}}, not a {type(names).__name__}.')
    if not names:
        return {}
    leaves = [node for node in walk([problem.objective, *problem.constraints]) if is_leaf(node)]
    own = {id(leaf) for leaf in leaves if not isinstance(leaf, cp.Constant)}
    held = {fingerprint(abs(numbers_of(leaf))) for leaf in leaves if isinstance(leaf, cp.Constant)}
    found = {}
    for name, value in list(names.items()):
        if not isinstance(name, str) or not name or name.startswith("_"):  # a notebook keeps its outputs as _1, _2
            continue
        if id(value) in own:
            found[name] = value
        elif (array := _as_array(value)) is not None and _is_held(abs(array), held):
            found[name] = cp.Constant(array.copy())
    return found


def numbers_of(leaf: cp.Constant) -> Any:
    """An array, which is sparse only if it is too large to be dense."""
    return _dense_if_small(leaf.value)


def fingerprint(values: Any) -> Hashable:
    """The same for equal arrays. A column counts as a vector."""
    if issparse(values):
        rows = csr_array(values, copy=True)
        rows.sum_duplicates()
        return rows.shape, *(fingerprint(part) for part in (rows.data, rows.indices, rows.indptr))
    shape = values.shape[:1] if values.shape[1:] == (1,) else values.shape
    return shape, (values + np.float64(0)).tobytes()  # adding 0 makes −0 into 0, and whole numbers into floats


def _dense_if_small(values: Any) -> Any:
    if issparse(values):
        return (
            values.astype(np.result_type(values.dtype, float))
            if np.prod(values.shape) > _LARGEST_DENSE
            else values.toarray() + 0.0
        )
    return np.asarray(values) + 0.0


def _as_array(value: object) -> Any:
    value = value.value if isinstance(value, cp.Constant) else value
    if issparse(value):
        return _dense_if_small(value)
    if isinstance(value, list | tuple):
        is_numeric = all(isinstance(item, int | float | np.number | np.ndarray) for item in value)
        if not is_numeric or len({np.shape(item) for item in value}) != 1:
            return None
    elif not isinstance(value, np.ndarray | pd.DataFrame | pd.Series):
        return None
    array = np.asarray(value)
    return array + 0.0 if array.dtype.kind in "iufc" and array.size > 1 else None


def _is_held(sizes: Any, held: set[Hashable]) -> bool:
    """Whether the problem holds the array, a row or a column of it, or each of its entries."""
    if any(fingerprint(view) in held for view in _views(sizes)):
        return True
    return not issparse(sizes) and sizes.any() and all(fingerprint(np.asarray(k)) in held for k in sizes[sizes != 0])


def _views(array: Any) -> Iterator[Any]:
    yield from (array, array.T)
    if not issparse(array):
        yield from [array[None, :]] if array.ndim == 1 else array
        yield from array.T if array.ndim == 2 else array.swapaxes(1, 2) if array.ndim == 3 else []
