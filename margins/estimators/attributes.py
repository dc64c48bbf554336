"""What a fitted estimator shows. Every attribute reads the Solution; none is stored twice."""

from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from margins.convex.arrays import Array, Indices
from margins.convex.solving.certificate import Certificate
from margins.equation import Equation, equation_of
from margins.errors import UnavailableError
from margins.estimators.fit import Fit
from margins.estimators.stated_solution import formulation_of, stated_solution
from margins.estimators.summary import summarise
from margins.inputs.arrays import is_number
from margins.kernels.rkhs import KernelFunction
from margins.kernels.standard import Linear
from margins.learning.formulation import Formulation
from margins.learning.solution import ModelSolution, Solution
from margins.learning.tasks.two_classes import NO_MARGIN

Classifier = TypeVar("Classifier", bound="FittedAttributes")


class HasFit:
    """Anything that predicts from a fit, be it an estimator or a loaded model. It knows the columns that it takes."""

    _fit: Fit | None = None

    @property
    def n_features_in_(self) -> int:
        """How many columns X had."""
        return int(fit_of(self).sample.given.shape[1])

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        """The names of the columns of X, if it was a table whose columns are named by strings."""
        columns = list(getattr(fit_of(self).sample.given, "columns", [None]))
        if not all(isinstance(name, str) for name in columns):
            raise UnavailableError("feature_names_in_ exists only after a fit on a table whose columns have names.")
        return np.array(columns, dtype=object)


class FittedAttributes(HasFit):
    """The attributes of any fitted estimator. One that this kind of fit lacks raises an error that says why."""

    _machines: dict[Any, Self] | None = None

    @property
    def solution_(self) -> Solution:
        """The answer to `formulation()`: its value, and its variables' values and multipliers by name."""
        return stated_solution(fit_of(self).machine("solution_"))

    @property
    def slack_(self) -> Array:
        """For every training row, how far it lies beyond its edge. For a classifier that is ε, in units of M."""
        return solution_of(self, "slack_").slack.copy()

    @property
    def alpha_(self) -> Array:
        """For every training row, the multiplier of its margin constraint, or the slope of its loss."""
        return np.array(self._require_alpha())

    def _require_alpha(self) -> Array:
        alpha = solution_of(self, "alpha_").alpha
        if alpha is None:
            raise UnavailableError(
                "alpha_ holds a multiplier for each row's term in w·xᵢ. An integer model has no multipliers, a joint "
                "model has several for each row, a sum of scores in the objective hides each row's part in it, the "
                "c of f = Kc + b holds none unless the penalty is on cᵀKc, and with decide= those terms are not read. "
                "For the multipliers of the constraints see solution_.multipliers, or solve "
                "margins.dual(estimator.formulation())."
            )
        return alpha

    @property
    def cost_(self) -> float:
        """The model's parameter called cost, if it has one. Otherwise the cost that its budget implies."""
        machine = fit_of(self).machine("cost_")
        given = machine.spec.params.get("cost")
        cost = float(given) if is_number(given) else machine.solution.cost  # type: ignore[arg-type]
        if np.isnan(cost):
            raise UnavailableError("This model has no parameter named cost, and no budget that implies one.")
        return cost

    @property
    def certificate_(self) -> Certificate:
        """The proof that the fit is optimal."""
        return solution_of(self, "certificate_").certificate

    @property
    def support_(self) -> Indices:
        """The positions of the rows on the margin or on its wrong side, or whose α is not 0, in any machine."""
        return fit_of(self).support

    @property
    def support_vectors_(self) -> pd.DataFrame | NDArray[Any]:
        """Those rows of the input, as given."""
        given = fit_of(self).sample.given
        return given.iloc[self.support_].copy() if isinstance(given, pd.DataFrame) else given[self.support_]

    @property
    def n_support_(self) -> NDArray[np.int_]:
        """How many there are in each of `classes_`. Without classes it has one number, for them all."""
        fit = fit_of(self)
        return fit.support_counts if fit.spec.task.has_classes else np.array([len(fit.support)])

    @property
    def coef_(self) -> Array:
        """w, as one row; for a joint machine, a row for each class. It has an entry for each of `features`."""
        return np.array(linear_solution_of(self, "coef_").w, ndmin=2)

    @property
    def equation_(self) -> Equation:
        """f in the table's own columns and units, with the scaling undone. It prints, and can be called on a table."""
        fit, solution = fit_of(self), linear_solution_of(self, "equation_")
        if np.asarray(solution.w).ndim > 1:
            raise UnavailableError("A joint machine has an f for each class. See coef_ and intercept_, on features(X).")
        return equation_of(solution.b, np.asarray(solution.w), fit.unscaling, fit.any_machine.expansion)

    @property
    def penalty(self) -> str:
        """It is "l1" for a fitted penalty like ‖w‖₁. scikit-learn's SelectFromModel then keeps all that is not 0."""
        if self._fit is None or not self._fit.any_machine.is_sparse:
            raise UnavailableError("Only a fitted model with a penalty like ‖w‖₁ says what its penalty is.")
        return "l1"

    @property
    def feature_importances_(self) -> Array:
        """For each column of X, the length of its part of w, over all machines. scikit-learn's RFE ranks by it."""
        fit = fit_of(self)
        machine, encoding = fit.any_machine, fit.sample.encoding
        if not machine.is_linear:
            raise UnavailableError("Only a hyperplane in the columns ranks them. Try permutation_importance.")
        squares = sum(np.square(np.array(each.solution.w, ndmin=2)).sum(axis=0) for each in fit.machines.values())
        if machine.expansion is not None:
            squares = machine.expansion.by_column(np.asarray(squares), len(encoding.names))
        widths = [len(encoding.levels[j]) if j in encoding.levels else 1 for j in range(len(encoding.columns))]
        return np.sqrt(np.bincount(np.repeat(np.arange(len(widths)), widths), squares))

    @property
    def intercept_(self) -> Array:
        """b = β₀/M, as an array of one; for a joint machine, one for each class."""
        return np.array(solution_of(self, "intercept_").b, ndmin=1)

    @property
    def dual_coef_(self) -> Array:
        """Each support vector's coefficient in w (αᵢyᵢ in a classifier) in the order of `support_`, as one row."""
        machine = fit_of(self).machine("dual_coef_")
        if machine.solution.coefficients is None:
            self._require_alpha()
        return np.array(machine.solution.coefficients)[None, machine.solution.support]

    @property
    def function_(self) -> KernelFunction:
        """Σ cᵢK(xᵢ, ·), which is f without the intercept, on `features(X)`. Its norm is 1/M."""
        machine = fit_of(self).machine("function_")
        kernel, rows, solution = machine.spec.kernel, machine.expand(machine.sample.rows), machine.solution
        if kernel == "precomputed":
            raise UnavailableError("A precomputed Gram matrix gives no kernel to evaluate at other points.")
        machine.decide(machine.sample.rows[:1])  # which checks that a user's kernel has not changed
        has_w, a = solution.margin < np.inf, solution.coefficients
        if a is not None and (machine.spec.model.takes_gram or machine.is_hinge or solution.w is None):
            return KernelFunction(kernel or Linear(), rows[a != 0], a[a != 0] * has_w)
        if solution.features is None:
            return KernelFunction(Linear(), np.asarray(solution.w))
        return KernelFunction(kernel, rows, np.linalg.lstsq(solution.features.apply(rows).T, np.asarray(solution.w))[0])

    def formulation(self) -> Formulation:
        """State the optimisation problem of this fit, to print, extend, dualise or solve.

        With more than two classes, call it on one of `machines_`.

        Returns
        -------
        Formulation
            The problem on `features(X)`, with new variables. Solving it does not change the fit.

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.SupportVectorClassifier().fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> list(clf.formulation().constraints)
        ['margin', 'slack']
        """
        machine = fit_of(self).machine("formulation()")
        return formulation_of(machine)

    def summary(self) -> str:
        """Describe the fit: its model, support vectors, margin and duality gap, and how it was solved.

        Returns
        -------
        str
            A report to print.

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.SupportVectorClassifier().fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> print(clf.summary())
        SupportVectorClassifier on 4 rows and 1 feature
          kernel           linear
          classes          2: -1, 1
          support vectors  2 (1 in class -1, 1 in class 1)
          margin M         1
        ...
        """
        return summarise(type(self).__name__, fit_of(self))

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None


def fit_of(classifier: HasFit) -> Fit:
    """The estimator's fit, or scikit-learn's error if it has none."""
    if classifier._fit is None:
        raise NotFittedError(f"This {type(classifier).__name__} is not fitted yet. Call .fit(X, y) first.")
    return classifier._fit


def solution_of(estimator: FittedAttributes, wanted: str) -> ModelSolution:
    """The only machine's solution. `wanted` names the attribute, for the error if there are several."""
    return fit_of(estimator).machine(wanted).solution


def linear_solution_of(estimator: FittedAttributes, wanted: str) -> ModelSolution:
    """The same, for an attribute that needs a hyperplane in the columns."""
    machine = fit_of(estimator).machine(wanted)
    if machine.has_own_rule:
        raise UnavailableError(f"{wanted} belongs to a hyperplane, but f comes from decide=. See solution_.values.")
    if machine.solution.squared_radius is not None:
        raise UnavailableError(f"{wanted} belongs to a hyperplane, but f is a ball's. See solution_.values.")
    if machine.spec.kernel is not None:
        raise UnavailableError(
            f"{wanted} exists only for a linear kernel: this hyperplane lies in the kernel's features, "
            "not in the columns. Use decision_function, function_ and intercept_, or kernels.feature_map."
        )
    return machine.solution


def machines_of(classifier: Classifier) -> dict[Any, Classifier]:
    """The two-class fits by key; with one machine, the estimator itself under None."""
    return classifier._machines or {None: classifier}


def finite_margin(solution: ModelSolution) -> float:
    if np.isinf(solution.margin):
        raise UnavailableError(NO_MARGIN)
    return solution.margin
