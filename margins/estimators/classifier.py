"""ConvexClassifier: any model as a scikit-learn estimator."""

from collections.abc import Callable, Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from margins.convex.arrays import Array, listed
from margins.errors import ModelError
from margins.estimators.attributes import FittedAttributes, finite_margin, fit_of, set_fit
from margins.estimators.fitting import fit_once
from margins.estimators.foreign_arguments import explains_foreign_arguments, reject_foreign_arguments
from margins.estimators.specification import Specification, checked_kernel
from margins.inputs.frames import as_pandas
from margins.inputs.tables import as_table
from margins.kernels.check import is_precomputed
from margins.learning.model import Model, Params

ClassWeight = Mapping[Any, float] | str | None

_PREFIX = "params__"


class ConvexClassifier(FittedAttributes, ClassifierMixin, BaseEstimator):
    """A classifier that solves `model(X, y, **params)`, a function that returns a cvxpy problem or a Formulation.

    The model gets X as numbers and y as ±1. Its variables' names say what f is: `w` and `b` give b + w·x.

    params         the model's parameters. In scikit-learn's searches they are `params__cost` and so on.
    kernel         one from margins.kernels, a function of two matrices, or "precomputed". None is linear.
    decide         for variables with other names, a function decide(X, **values) that returns f.
    scale          standardise every column but boolean ones and indicators.
    class_weight   None, "balanced", or a dict from class to weight. The model needs a `weights` argument.
    multiclass     "ovo", one versus one by vote, or "ovr", one versus the rest.
    solver         a cvxpy solver's name. None chooses one.
    tol            the relative duality gap to certify: by default 1e-6, and 1e-8 for the text's own problems.
    n_jobs         with several classes, how many processes fit the machines. It is joblib's: −1 uses every core.
    """

    @explains_foreign_arguments
    def __init__(
        self,
        model: Callable[..., Any],
        params: Params | None = None,
        *,
        kernel: Any = None,
        decide: Callable[..., ArrayLike] | None = None,
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model, self.params, self.kernel, self.decide = model, params, kernel, decide
        self.scale, self.class_weight, self.multiclass = scale, class_weight, multiclass
        self.solver, self.tol, self.n_jobs = solver, tol, n_jobs

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the model on these rows. A weight multiplies its row's slack or loss."""
        set_fit(self, None)  # a fit that fails leaves no earlier answer behind
        spec = self.specification()
        sample = spec.read(X, y, sample_weight)
        validate_data(BaseEstimator(), sample.given, skip_check_array=True)  # scikit-learn's rule for column names
        fit = fit_once(spec, sample)
        set_fit(self, fit)
        fit.warn()
        return self

    def decision_function(self, X: ArrayLike) -> Array:
        """f, with the margin's edges at ±1, positive for `classes_[1]`.

        With more classes there is a column for each: its votes, or with "ovr" its machine's f.
        """
        return fit_of(self).decide(encoded_rows(self, X))

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """The class of each row. f = 0, or a tied vote, goes to the first of `classes_` concerned."""
        return fit_of(self).predict(encoded_rows(self, X))

    def score(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The share of rows that are predicted rightly."""
        predicted = self.predict(X)
        if predicted.dtype.kind == "O" and not isinstance(predicted[0], str):
            # scikit-learn takes only numbers and text for labels, and pd.cut gives intervals.
            codes = pd.factorize(np.concatenate([predicted, np.asarray(y, dtype=object).ravel()]))[0]
            predicted, y = codes[: len(predicted)], codes[len(predicted) :]
        return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    def signed_distance(self, X: ArrayLike) -> Array:
        """The distance from the hyperplane, M·f, in the units of the features."""
        return finite_margin(fit_of(self).machine("signed_distance").solution) * self.decision_function(X)

    def features(self, X: ArrayLike) -> pd.DataFrame:
        """The encoded, scaled and expanded numbers. Coefficients and distances are in these units."""
        machine = fit_of(self).any_machine
        index = X.index if isinstance(X, pd.DataFrame) else None
        return pd.DataFrame(machine.expand(encoded_rows(self, X)), index, machine.feature_names)

    def specification(self) -> Specification:
        """The parameters, checked. A preset differs from this class only here and in its constructor."""
        model = Model(self.model)
        return Specification(
            model, model.complete(self.params), checked_kernel(self.kernel), self.decide, self.scale,
            self.class_weight, self.multiclass, self.solver, self.tol, self.n_jobs,
        )  # fmt: skip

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
            defaults = Model(self.model).parameters
        except ValueError:
            defaults = {}
        return defaults | (dict(self.params) if isinstance(self.params, Mapping) else {})

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = is_precomputed(getattr(self, "kernel", None))
        return tags


def encoded_rows(classifier: ConvexClassifier, X: Any) -> Array:
    """New rows as the numbers that the fit takes."""
    sample, table = fit_of(classifier).sample, as_table(X := as_pandas(X))
    validate_data(classifier, X if table is X else table.to_numpy(), skip_check_array=True, reset=False)
    known = sample.encoding.columns
    if table is X and isinstance(sample.given, pd.DataFrame) and list(table.columns) != known:
        raise ValueError(f"X has the columns {listed(table.columns)}, but the fit had {listed(known)}.")
    return sample.encoding(table)
