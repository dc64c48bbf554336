"""A fit cut down to what prediction needs, and the estimator that predicts from that alone.

Whatever model was solved, and by whatever route, each of its decision functions has the form

    f(x) = intercept + Σⱼ coefficientⱼ·termⱼ(x),   less K(x, x) if it is a ball's.

With no kernel the terms are the features of x, and K(x, x) = ‖x‖². With a kernel they are its values K(xⱼ, x) at the
support vectors. A precomputed kernel's values are the columns of x, so it predicts as if there were no kernel.

`decision_functions` puts a fit in this form, and `fit_from` makes a `Fit` of it again, which predicts like any other.
"""

from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import Tags, TargetTags

from margins.convex.arrays import Array, Indices
from margins.errors import ModelError, UnavailableError
from margins.estimators import voting
from margins.estimators.attributes import HasFit
from margins.estimators.estimator import encoded_rows
from margins.estimators.fit import Fit, Machine, joined
from margins.estimators.specification import Specification
from margins.inputs.sample import Encoding, Sample
from margins.kernels.quadratic import Expansion
from margins.learning.solution import ModelSolution

_SPANNED = 1e-6  # a solver's w is a combination of the rows' features only to its own tolerance
_RANK = 1e-9  # features that come from eigenvectors keep about so many digits, so a smaller direction is noise


@dataclass(frozen=True, eq=False)
class DecisionFunction:
    """One f. `positions` say which terms have the `coefficients`. A value within `zero_width` of 0 is 0.

    Only a ball has a `squared_radius`.
    """

    intercept: float
    positions: Indices
    coefficients: Array
    squared_radius: float | None
    zero_width: float


def decision_functions(fit: Fit) -> list[DecisionFunction]:
    """Each machine's f, or a joint machine's score for each class. A kernel's terms go by the sample's rows."""
    functions = []
    for key, machine in fit.machines.items():
        solution = machine.solution
        if machine.has_own_rule:
            raise ModelError("This fit cannot be saved: its f is its decide=, which is code. A saved model holds none.")
        intercepts, coefficients = np.atleast_1d(solution.b), np.atleast_2d(_coefficients(machine))
        if len(intercepts) == 2:  # of two classes' scores only the difference matters
            intercepts, coefficients = np.diff(intercepts), np.diff(coefficients, axis=0)
        # A machine for a pair of classes has its own rows, unless they are shared ones that have been loaded.
        has_own_rows = fit.spec.kernel is not None and machine.sample is not fit.sample
        terms = voting.rows_of(fit.sample, key) if has_own_rows else np.arange(coefficients.shape[1])
        if isinstance(solution, _LoadedSolution):
            width = solution.zero_width
        else:
            width = solution.task.zero_width(np.abs(solution.decision_values).max(), solution.edge_width)
        radius = solution.squared_radius
        for b, c in zip(intercepts, coefficients, strict=True):
            functions.append(DecisionFunction(float(b), terms[c != 0], c[c != 0], radius, float(width)))
    return functions


def _coefficients(machine: Machine) -> Array:
    """w, or with a kernel a coefficient for each row. A joint machine has a row of them for each class."""
    solution = machine.solution
    if solution.is_flat:
        return np.zeros(len(machine.feature_names if machine.spec.kernel is None else machine.sample.labels))
    if solution.w is None:
        return np.asarray(solution.coefficients)
    return solution.w if solution.features is None else _on_rows(machine)


def _on_rows(machine: Machine) -> Array:
    """For a w on a kernel's features φ, the a with w = Σaᵢφ(xᵢ). The representer theorem says that there is one."""
    solution, rows = machine.solution, machine.sample.rows
    assert solution.features is not None and solution.w is not None
    if machine.spec.kernel == "precomputed" and machine.copies is not None:
        rows = rows[:, machine.copies]
    features, w = solution.features.apply(rows), solution.w
    for used in (solution.support, np.arange(len(features))):
        a = np.zeros((*w.shape[:-1], len(features)))
        if solution.coefficients is not None:
            a[used] = solution.coefficients[used]
        a[..., used] += np.linalg.lstsq(features[used].T, (w - a @ features).T, rcond=_RANK)[0].T
        if np.linalg.norm(w - a @ features) <= _SPANNED * max(np.linalg.norm(w), 1 / np.abs(features).max()):
            return a
    raise ModelError(
        "This fit cannot be saved: its w is no combination of the rows' features, so f is no sum over the kernel. "
        "Give the model a penalty on ‖w‖₂, and scale the columns."
    )


def boolean_columns(encoding: Encoding) -> list[int]:
    """The positions of the columns that hold True and False."""
    widths = [len(encoding.levels[j]) if j in encoding.levels else 1 for j in range(len(encoding.columns))]
    last_features = np.cumsum(widths) - 1
    return [j for j, k in enumerate(last_features) if j not in encoding.levels and not encoding.measured[k]]


def machine_keys(classes: NDArray[Any], multiclass: str | None) -> list[Any]:
    """A key for each f, as in `Fit.machines`."""
    if multiclass is None:
        return [None]
    return list(combinations(classes.tolist(), 2)) if multiclass == "ovo" else classes.tolist()


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class _LoadedSolution(ModelSolution):
    """A solution of which only f is left."""

    zero_width: float

    def with_exact_zeros(self, f: Array) -> Array:
        return np.where(np.abs(f) <= self.zero_width, 0.0, f)


def fit_from(
    spec: Specification, sample: Sample, functions: dict[Any, DecisionFunction], terms: int, expansion: Expansion | None
) -> Fit:
    """The fit that has these functions, by key. The sample's rows are the kernel's support vectors."""
    unknown: Any = dict.fromkeys(["value", "certificate", "method", "slack", "support", "budget", "cost"])
    machines = {}
    for key, f in functions.items():
        coefficients = np.zeros(terms)
        coefficients[f.positions] = f.coefficients
        solution = _LoadedSolution(
            task=spec.task,
            intercept=f.intercept,
            w=coefficients if spec.kernel is None else None,
            coefficients=None if spec.kernel is None else coefficients,
            expansion=expansion,
            squared_radius=f.squared_radius,
            zero_width=f.zero_width,
            decision_values=np.zeros(1),
            edge_width=0.0,
            **unknown,
        )
        machines[key] = Machine(spec, sample, solution, is_hinge=False)
    return joined(spec, sample, machines)


class SavedModel(HasFit):
    """What `load` returns: a model that predicts as the saved estimator did.

    It cannot be fitted again, and has no certificate or formulation.

    Attributes
    ----------
    classes_ : ndarray
        A classifier's classes, in sorted order.
    feature_names_in_ : ndarray
        The names of the columns, if the model was fitted on a table that had them.
    n_features_in_ : int
        How many columns it takes.
    target : str or None
        The name of the column that it predicts, if a command saved it.

    Examples
    --------
    >>> import tempfile
    >>> import margins as mg
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     mg.save(mg.SupportVectorClassifier().fit([[1], [3]], ["no", "yes"]), f"{folder}/model.json")
    ...     model = mg.load(f"{folder}/model.json")
    >>> model.classes_.tolist(), model.n_features_in_
    (['no', 'yes'], 1)
    """

    _fit: Fit

    def __init__(self, fit: Fit, target: str | None) -> None:
        self._fit, self.target = fit, target

    @property
    def classes_(self) -> NDArray[Any]:
        if not self._fit.spec.task.has_classes:
            raise UnavailableError(f"This model's task is {self._fit.spec.task.name}, so it has no classes.")
        return self._fit.sample.classes

    def predict(self, X: ArrayLike) -> NDArray[Any]:
        """Predict each row, as the estimator that was saved did.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that the model was fitted on, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,)
            A classifier's classes, or a regressor's numbers. A detector gives +1 inside its boundary, and −1 outside.

        Examples
        --------
        >>> import tempfile
        >>> import margins as mg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mg.save(mg.SupportVectorClassifier().fit([[1], [3]], ["no", "yes"]), f"{folder}/model.json")
        ...     mg.load(f"{folder}/model.json").predict([[0], [5]]).tolist()
        ['no', 'yes']
        """
        return self._fit.predict(encoded_rows(self, X))

    def decision_function(self, X: ArrayLike) -> Array:
        """Evaluate the decision function, as the estimator that was saved did.

        Parameters
        ----------
        X : table, array or sparse matrix
            New rows, with the columns that the model was fitted on, in the same order.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_classes)
            Its value at each row. With more than two classes there is a column for each: its votes, or its own score.

        Examples
        --------
        >>> import tempfile
        >>> import margins as mg
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     mg.save(mg.SupportVectorClassifier().fit([[1], [3]], ["no", "yes"]), f"{folder}/model.json")
        ...     mg.load(f"{folder}/model.json").decision_function([[0], [5]]).round(6).tolist()
        [-2.0, 3.0]
        """
        return self._fit.decide(encoded_rows(self, X))

    def __sklearn_tags__(self) -> Tags:
        """So that scikit-learn's scorers take it."""
        return Tags("classifier" if self._fit.spec.task.has_classes else None, TargetTags(required=False))

    def __repr__(self) -> str:
        spec = self._fit.spec
        return f"SavedModel: {spec.task.name} on {self.n_features_in_:,} columns, kernel {spec.kernel or 'linear'}"
