"""A model: a function of (X, y, …) that returns a cvxpy problem.

The function is the user's, so it is called with care: on copies of the data, with its errors traced to its own lines,
and with a `fingerprint` of the problem that it stated, in case it states another one later.
"""

import re
import traceback
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from fractions import Fraction
from inspect import Parameter, signature, unwrap
from numbers import Number
from pathlib import Path
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array, listed
from margins.convex.coefficients import same_problem
from margins.convex.trees import declared_attributes, walk, with_signs
from margins.errors import BudgetError, ImpossibleParameterError, KernelError, LimitError, ModelError, NotSeparableError
from margins.inputs.arrays import is_number
from margins.learning.formulation import Formulation, refuse_broadcasts

Params = Mapping[str, Any]

_OUR_MODULES = ("margins.formulations", "margins.models", "margins.estimators.presets")
_ROUNDING = 1e-12  # of a sum of many products, beside the largest of such sums
_ON_SPARSE_ROWS = (
    "\nX is sparse, so the model gets it as a scipy.sparse.csr_array. That has X @ w and X.shape[0], but no len(X), "
    "and most of NumPy's functions do not take it. Write the model for that, or fit on X.toarray()."
)
_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_EXPLAINED_ALREADY = (BudgetError, ImpossibleParameterError, KernelError, LimitError, ModelError, NotSeparableError)


class Model:
    """A model's `function`, and what its signature says.

    Its first arguments get the data: X, and y if it `takes_y`. If the first is called K, it `takes_gram`: it gets the
    Gram matrix. An argument called weights gets the rows' weights, and all the others are its parameters.
    `is_ours` says that it is one of the package's own functions, which change nothing and read only their arguments.
    """

    def __init__(self, function: Callable[..., Any], takes_y: bool = True) -> None:
        if not callable(function) or isinstance(function, type):
            given = repr(function) if isinstance(function, str) else f"a {type(function).__name__}"
            raise ModelError(
                f"A model is a function of (X, y, …) that returns a cvxpy problem, not {given}. "
                "Pass the function itself, such as margins.models.l1_norm, without calling it."
            )
        self.function, self.takes_y = function, takes_y
        arguments, data_count = list(signature(function).parameters.values()), 2 if takes_y else 1
        data, self._others = arguments[:data_count], arguments[data_count:]
        if sum(argument.kind in _POSITIONAL for argument in data) < data_count:
            first = "X and y as its first two arguments" if takes_y else "X as its first argument"
            raise ModelError(f"The model {self.name} must take {first}.")
        self.takes_gram = data[0].name == "K"
        self.takes_weights = any(argument.name == "weights" for argument in self._others)
        self.is_ours = getattr(function, "__module__", None) in _OUR_MODULES

    def __reduce__(self) -> tuple[Any, ...]:
        return Model, (self.function, self.takes_y)

    @property
    def name(self) -> str:
        name = getattr(getattr(self.function, "func", self.function), "__name__", "")
        return name if name.isidentifier() else "model"

    @property
    def parameters(self) -> dict[str, Any]:
        """Each parameter with its default, which is None if it has none."""
        named = [a for a in self._others if a.kind not in (a.VAR_POSITIONAL, a.VAR_KEYWORD)]
        return {a.name: None if a.default is a.empty else a.default for a in named if a.name != "weights"}

    def takes(self, name: str) -> bool:
        return name in self.parameters or any(argument.kind is argument.VAR_KEYWORD for argument in self._others)

    def complete(self, params: Params | None) -> dict[str, Any]:
        """The given parameters, checked, with the defaults of the others."""
        if not isinstance(params, Mapping | None):
            raise ModelError(f'params is a dict of the model\'s parameters, such as {{"cost": 0.1}}; not {params!r}.')
        given, known = dict(params or {}), self.parameters
        if unknown := [name for name in given if name == "weights" or not self.takes(name)]:
            advice = " Give weights to fit, as sample_weight." if "weights" in unknown else ""
            has = f"It has {listed(known, 20)}." if known else "It has none."
            raise ModelError(f"The model {self.name} has no parameter {listed(unknown)}. {has}{advice}")
        required = [a.name for a in self._others if a.name in known and a.default is a.empty]
        if missing := [name for name in required if name not in given]:
            raise ModelError(f"The model {self.name} needs a value for its parameter {listed(missing)}.")
        return known | given

    def state(self, data: Array, y: Array, weights: Array, params: Params) -> Formulation:
        """Call the function on copies of the data, and label its problem with them."""
        arrays = [data, y] if self.takes_y else [data]
        extra = {"weights": weights.copy()} if self.takes_weights else {}
        try:
            stated = self.function(*(arrays if self.is_ours else (each.copy() for each in arrays)), **params, **extra)
        except _EXPLAINED_ALREADY:
            raise
        except Exception as error:
            called = traceback.extract_tb(error.__traceback__)[1:2]
            finding = failure_in(error, file_of(self.function) or (called[0].filename if called else None))
            if sp.issparse(data):
                finding += _ON_SPARSE_ROWS
            raise ModelError(f"The model {self.name} failed. {finding}") from error
        if isinstance(stated, cp.Problem):
            stated = Formulation.from_problem(stated, self.name)
        if not isinstance(stated, Formulation):
            found = "returns nothing" if stated is None else f"returns a {type(stated).__name__}"
            raise ModelError(
                f"The model {self.name}{self._defined_at()} {found}. It must end with "
                "`return cp.Problem(objective, constraints)`, or return a Formulation, and leave the solving to us."
            )
        labels: dict[str, Any] = {"y": y if self.takes_y and y.ndim == 1 else None, "weights": weights}
        if self.takes_gram:
            labels |= {"K": data, "X": None}
        else:
            labels |= {"K": None, "X": data if stated.expansion is None else stated.expansion(data)}
        f = replace(stated, **labels)
        if not self.is_ours:
            refuse_broadcasts(f)
        return f

    def state_with_symbols(
        self, data: Array, y: Array, weights: Array, params: Params, names: Collection[str]
    ) -> Formulation:
        """The same problem, in which those of `names` that can be are named constants.

        A number that the function tests, or uses as a size, cannot be one. It stays a number.
        """
        best = numeric = self.state(data, y, weights, params)
        symbols: dict[str, Any] = {}
        for name in (name for name in names if is_number(params[name]) and np.isfinite(params[name])):
            symbol = cp.Constant(params[name], name=name)
            try:
                trial = self.state(data, y, weights, {**params, **symbols, name: symbol})
            except ValueError:
                continue
            if not trial.problem.is_dcp():
                constraints = {key: with_signs(each) for key, each in trial.constraints.items()}
                trial = replace(trial, objective=with_signs(trial.objective), constraints=constraints)
            if trial.problem.is_dcp() and same_problem(trial, numeric):
                best, symbols[name] = trial, symbol
        return best

    def _defined_at(self) -> str:
        code = getattr(unwrap(self.function), "__code__", None)
        return "" if code is None else f" ({_place(code.co_filename, code.co_firstlineno)})"


def fingerprint(f: Formulation) -> list[Any]:
    """A short stand-in for a stated problem, to tell later whether the model still states the same one.

    It lists every node's kind, shape and numbers. A matrix stands in by its product with a fixed random vector.
    """
    found: list[Any] = []
    for node in walk([f.objective, *f.constraints.values()]):
        found.append(f"{type(node).__name__}{getattr(node, 'shape', '')}{declared_attributes(node)}")
        data = [] if isinstance(node, cp.Constraint | cp.Minimize | cp.Maximize) else node.get_data() or []
        for each in [node, *data, *(getattr(node, "bounds", None) or [])]:
            value = each.value if isinstance(each, cp.Constant | cp.Parameter) else each
            if sp.issparse(value) or (isinstance(value, np.ndarray) and value.ndim == 2):
                value = value @ np.random.default_rng(0).uniform(1, 2, value.shape[1])
            if isinstance(value, np.ndarray | Number) and not isinstance(value, Fraction):
                found.append(np.array(value, ndmin=1) + 0.0)
            elif isinstance(value, tuple | str | Fraction):
                found.append(repr(value))
    return found


def is_same_fingerprint(ours: list[Any], theirs: list[Any]) -> bool:
    """Whether they agree but for rounding, which may differ with the number of threads."""

    def agree(a: Any, b: Any) -> bool:
        if isinstance(a, str) or isinstance(b, str):
            return isinstance(a, str) and isinstance(b, str) and a == b
        rounding = _ROUNDING * np.abs(a[np.isfinite(a)]).max(initial=0)
        return a.shape == b.shape and np.allclose(a, b, rtol=_ROUNDING, atol=rounding)

    return len(ours) == len(theirs) and all(map(agree, ours, theirs))


def file_of(function: Callable[..., Any]) -> str | None:
    """The file in which a function was written, and not that of a wrapper round it."""
    return getattr(getattr(unwrap(function), "__code__", None), "co_filename", None)


def failure_in(error: Exception, file: str | None) -> str:
    """The error with the last line that ran in that file, which is the one at fault even if cvxpy raised it."""
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == file]
    message = f"{type(error).__name__}: {error}"
    if not frames:
        return message
    line = f"\n    {frames[-1].line}" if frames[-1].line else ""
    return f"In {_place(frames[-1].filename, frames[-1].lineno)}:{line}\n{message}"


def _place(file: str, line: int | None) -> str:
    """A notebook gives each cell a file name that means nothing to its reader."""
    is_cell = re.search(r"ipykernel_\d+|ipython-input-", file)
    return f"{'your cell' if is_cell else Path(file).name}, line {line}"
