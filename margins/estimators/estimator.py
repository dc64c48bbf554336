"""What every estimator does: it turns its parameters into a specification, fits that, and reads new rows."""

from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from functools import wraps
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, issparse
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import validate_data

from margins.convex.arrays import listed
from margins.errors import ModelError
from margins.estimators.attributes import FittedAttributes, HasFit, fit_of
from margins.estimators.docstrings import with_shared_text
from margins.estimators.fit import Fit, Machine, Vote
from margins.estimators.fitting import fit_once
from margins.estimators.foreign_arguments import reject_foreign_arguments
from margins.estimators.specification import Specification
from margins.estimators.trainer import Trainer
from margins.estimators.useless_fits import warn_if_useless
from margins.inputs import limits
from margins.inputs.arrays import Matrix, as_pandas, dense
from margins.inputs.sample import as_table
from margins.kernels.check import is_precomputed
from margins.learning.model import Model, Params

_PREFIX = "params__"


class ConvexEstimator(FittedAttributes, BaseEstimator):
    """The base of every estimator. A subclass has a constructor, a `specification`, and its task's way to predict."""

    model: Any
    params: Params | None
    _takes_y = True

    def __init_subclass__(cls, **options: Any) -> None:
        """scikit-learn reads a constructor's signature, so it cannot take **kwargs to explain an unknown argument."""
        super().__init_subclass__(**options)
        init = cls.__init__

        @wraps(init)
        def explaining_init(self: Any, *args: Any, **kwargs: Any) -> None:
            if unknown := kwargs.keys() - init.__code__.co_varnames:
                reject_foreign_arguments(cls, unknown)
            init(self, *args, **kwargs)

        if "__init__" in vars(cls) and cls.__module__.startswith("margins."):
            cls.__init__ = explaining_init  # type: ignore[method-assign]

    def specification(self) -> Specification:
        """The parameters, checked. A preset differs from its general class only here and in its constructor."""
        raise NotImplementedError

    @with_shared_text
    def fit(self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Solve the model on the training rows, and check that the answer is optimal.

        Parameters
        ----------
        {rows}
        y : array-like of shape (n_samples,)
            The class of each row, or for a regression the number to predict.
        {sample_weight}

        Returns
        -------
        self
            The fitted estimator.

        Raises
        ------
        ValueError
            If the data cannot be used. The message names the cell or the column: a missing or infinite value, a stray
            word among numbers, or a column of dates.
        BudgetError
            If the budget has no answer.
        ModelError, SolveError
            If a model of your own is not convex, or has no optimum.

        Warns
        -----
        CertificateWarning
            If the answer is not proved optimal.
        NoMarginWarning
            If the optimum is w = 0, so that every prediction is the same.

        Notes
        -----
        A text, categorical or dictionary column becomes one 0/1 indicator for each level. Bands such as `<30` and `65+`
        are text. A text column that is mostly numbers counts as numbers, so make it a categorical if they are labels.
        Levels that differ only in Unicode form are one level. The column `__index_level_0__`, in which Arrow and
        Parquet keep a pandas index, is left out.

        New rows must have the same columns in the same order, and no level that `fit` never saw. There the number 1
        matches the level `"1"`. To allow a level that the training rows lack, make the training column a pandas
        categorical or a polars `Enum` that lists it.

        Examples
        --------
        >>> import margins as mg
        >>> import pandas as pd
        >>> X = pd.DataFrame({"age": [25, 35, 55, 65], "smokes": ["no", "yes", "no", "yes"]})
        >>> clf = mg.SupportVectorClassifier(scale=True).fit(X, ["well", "well", "ill", "ill"])
        >>> clf.predict(pd.DataFrame({"age": [70], "smokes": ["no"]})).tolist()
        ['ill']
        """
        self._fit = self._machines = None  # a fit that fails leaves no earlier answer behind
        spec = self.specification()
        sample = spec.read(X, y, sample_weight, borrows=spec.kernel is None and spec.multiclass != "ovr")
        validate_data(BaseEstimator(), sample.given, skip_check_array=True)  # scikit-learn's rule for column names
        if spec.has_one_machine(sample):
            fit: Fit = Trainer(spec, sample, fits_often=False).fit(spec.params)
        else:
            fit = fit_once(spec, sample)
        if sample.rows is X:
            # cvxpy and the engine each made a copy of the rows. Those have gone now, which leaves room for the fit's.
            rows = np.array(sample.rows)
            fit = replace(fit, sample=replace(sample, given=rows, rows=rows))
        self._keep(fit)
        if isinstance(fit, Machine):
            fit.solution.warn()
        else:
            fit.warn()
        if spec.kernel is not None or not spec.task.has_classes:
            warn_if_useless(fit)
        return self

    def _keep(self, fit: Fit) -> None:
        """Become a fitted estimator. With several machines, each is also made an estimator of its own."""
        self._fit = self._machines = None
        if isinstance(fit, Vote):
            plain = copy(self).set_params(scale=False)  # a machine's rows are scaled and weighted already
            if fit.spec.class_weight is not None:
                plain.set_params(class_weight=None)
            machines = {key: replace(each, outer_encoding=fit.unscaling) for key, each in fit.voters.items()}
            self._machines = {key: copy_with_fit(plain, each) for key, each in machines.items()}
        self._fit = fit

    def features(self, X: ArrayLike) -> pd.DataFrame:
        """Turn rows into the numbers that the model sees. Coefficients and distances are in these units.

        Text columns become indicators, then the columns are scaled if `scale=True`, and last a `QuadraticClassifier`
        adds its second-order terms.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that `fit` was given, in the same order.

        Returns
        -------
        pandas.DataFrame
            A row for each row of X, and a column for each feature. It is a pandas table whatever X was.

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.SupportVectorClassifier(scale=True).fit([[10], [20], [30]], ["no", "no", "yes"])
        >>> clf.features([[10], [40]])
            x1
        0 -1.0
        1  2.0
        """
        machine = fit_of(self).any_machine
        index = X.index if isinstance(X, pd.DataFrame) else None
        rows = machine.expand(encoded_rows(self, X))
        if issparse(rows):
            limits.check_table(*rows.shape)
        return pd.DataFrame(dense(rows), index, machine.feature_names)

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """List the estimator's parameters, as in scikit-learn.

        Parameters
        ----------
        deep : bool, default True
            Whether to list the kernel's parameters too, as `kernel__gamma`, and the model's, as `params__cost`.

        Returns
        -------
        dict
            Each parameter's value, by name.

        Examples
        --------
        >>> import margins as mg
        >>> mg.ConvexClassifier(mg.models.nu_svm).get_params()["params__nu"]
        0.5
        """
        params: dict[str, Any] = super().get_params(deep)
        if deep and "params" in params:
            params |= {_PREFIX + name: value for name, value in self._model_params().items()}
        return params

    def set_params(self, **params: Any) -> Self:
        """Change the estimator's parameters, as in scikit-learn. They take effect at the next `fit`.

        Parameters
        ----------
        **params
            New values, under the names that `get_params` lists.

        Returns
        -------
        self
            The same estimator.

        Examples
        --------
        >>> import margins as mg
        >>> mg.SupportVectorMachine(mg.kernels.Radial()).set_params(kernel__gamma=0.1).kernel
        Radial(gamma=0.1)
        """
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
        tags.input_tags.sparse = not getattr(self, "scale", False)
        return tags


Estimator = TypeVar("Estimator", bound=ConvexEstimator)


def copy_with_fit(estimator: Estimator, fit: Fit) -> Estimator:
    """A copy of the estimator, with this fit."""
    fitted = copy(estimator)
    fitted._keep(fit)
    return fitted


def encoded_rows(estimator: HasFit, X: Any) -> Matrix:
    """New rows as the numbers that the fit takes. They are sparse if they come so, or if the training rows were."""
    sample = fit_of(estimator).sample
    if issparse(X):
        rows = sample.encoding(X)
        validate_data(estimator, rows, skip_check_array=True, reset=False)
        return rows
    table = as_table(X := as_pandas(X))
    validate_data(estimator, X if table is X else table.to_numpy(), skip_check_array=True, reset=False)
    known = sample.encoding.columns
    if table is X and isinstance(sample.given, pd.DataFrame) and list(table.columns) != known:
        raise ValueError(f"X has the columns {listed(table.columns)}, but the fit had {listed(known)}.")
    rows = sample.encoding(table)
    return csr_array(rows) if issparse(sample.rows) else rows
