"""What every estimator does: it turns its parameters into a specification, fits that, and reads new rows."""

from collections.abc import Mapping
from typing import Any, Self, TypeVar

import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from margins.convex.arrays import Array, listed
from margins.errors import ModelError
from margins.estimators.attributes import FittedAttributes, fit_of, set_fit
from margins.estimators.fitting import fit_once
from margins.estimators.foreign_arguments import reject_foreign_arguments
from margins.estimators.specification import Specification
from margins.inputs.frames import as_pandas
from margins.inputs.tables import as_table
from margins.kernels.check import is_precomputed
from margins.learning.model import Model, Params

_PREFIX = "params__"


class ConvexEstimator(FittedAttributes, BaseEstimator):
    model: Any
    params: Params | None
    _takes_y = True

    def specification(self) -> Specification:
        """The parameters, checked. A preset differs from its general class only here and in its constructor."""
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the model on these rows. A weight multiplies its row's slack or loss."""
        return fit_in_place(self, X, y, sample_weight)

    def features(self, X: ArrayLike) -> pd.DataFrame:
        """The encoded, scaled and expanded numbers. Coefficients and distances are in these units."""
        machine = fit_of(self).any_machine
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(machine.expand(encoded_rows(self, X)), index, machine.feature_names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        params: dict[str, Any] = super().get_params(deep)
        if deep and "params" in params:
            params |= {_PREFIX + name: value for name, value in self._model_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        reject_foreign_arguments(type(self), params)
        inner = {name.removeprefix(_PREFIX): params.pop(name) for name in list(params) if name.startswith(_PREFIX)}
        super().set_params(**params)
        known = self._model_params() if inner and "params" in self.get_params(deep=False) else {}
        if unknown := inner.keys() - known.keys():
            raise ModelError(f"The model has no parameter {listed(sorted(unknown))}. It has {listed(known, 20)}.")
        if changed := {name: value for name, value in inner.items() if value is not known[name]}:
            self.params = {**(self.params or {}), **changed}  # a new dict, since the old one is the user's
        return self

    def _model_params(self) -> dict[str, Any]:
        """Defaults included. scikit-learn asks that a bad argument be reported by `fit`, and not before."""
        try:
            defaults = Model(self.model, self._takes_y).parameters
        except ValueError:
            defaults = {}
        return defaults | (dict(self.params) if isinstance(self.params, Mapping) else {})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_precomputed(getattr(self, "kernel", None))
        return tags


Estimator = TypeVar("Estimator", bound=ConvexEstimator)


def fit_in_place(estimator: Estimator, X: Any, y: Any, sample_weight: ArrayLike | None) -> Estimator:
    set_fit(estimator, None)  # a fit that fails leaves no earlier answer behind
    spec = estimator.specification()
    sample = spec.read(X, y, sample_weight)
    validate_data(BaseEstimator(), sample.given, skip_check_array=True)  # scikit-learn's rule for column names
    fit = fit_once(spec, sample)
    set_fit(estimator, fit)
    fit.warn(stacklevel=5)
    return estimator


def encoded_rows(estimator: ConvexEstimator, X: Any) -> Array:
    """New rows as the numbers that the fit takes."""
    sample, table = fit_of(estimator).sample, as_table(X := as_pandas(X))
    validate_data(estimator, X if table is X else table.to_numpy(), skip_check_array=True, reset=False)
    known = sample.encoding.columns
    if table is X and isinstance(sample.given, pd.DataFrame) and list(table.columns) != known:
        raise ValueError(f"X has the columns {listed(table.columns)}, but the fit had {listed(known)}.")
    return sample.encoding(table)
