"""What a fitted classifier shows. Every attribute reads the Solution; none is stored twice."""

from copy import copy
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.exceptions import NotFittedError

from margins.convex.arrays import Array, Indices
from margins.convex.solving.certificate import Certificate
from margins.errors import UnavailableError
from margins.estimators.fitting import Fit
from margins.estimators.foreign_arguments import is_selecting_columns
from margins.estimators.summary import summarise
from margins.estimators.trainer import Trainer
from margins.hyperplane import Hyperplane
from margins.kernels.rkhs import KernelFunction
from margins.kernels.standard import Linear
from margins.learning.formulation import Formulation
from margins.learning.solution import NO_MARGIN, Solution

Classifier = TypeVar("Classifier", bound="FittedAttributes")


class FittedAttributes:
    _fit: Fit | None = None
    _machines: dict[Any, Self] | None = None

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes in sorted order. With two, the first is −1 and the second +1."""
        return fit_of(self).sample.classes

    @property
    def n_features_in_(self) -> int:
        return int(fit_of(self).sample.given.shape[1])

    @property
    def feature_names_in_(self) -> NDArray[np.object_]:
        columns = list(getattr(fit_of(self).sample.given, "columns", [None]))
        if not all(isinstance(name, str) for name in columns):
            raise UnavailableError("feature_names_in_ exists only after a fit on a table whose columns have names.")
        return np.array(columns, dtype=object)

    @property
    def machines_(self) -> dict[Any, Self]:
        """With more than two classes: the two-class fits on the scaled rows, by pair or by class."""
        if len(self.classes_) == 2 or self._machines is None:
            raise UnavailableError("With two classes there is one machine, and it is this classifier.")
        return self._machines

    @property
    def solution_(self) -> Solution:
        """The answer to `formulation()`: its value, and its variables' values and multipliers by name."""
        return self._solution("solution_")

    @property
    def margin_(self) -> float:
        """M, the distance from the hyperplane to either edge."""
        return self._solution("margin_").margin

    @property
    def margin_width_(self) -> float:
        """2M, from edge to edge."""
        return 2 * self._solution("margin_width_").margin

    @property
    def slack_(self) -> Array:
        """ε for every training row, in units of M."""
        return self._solution("slack_").slack.copy()

    @property
    def alpha_(self) -> Array:
        """For every training row, the multiplier of its margin constraint."""
        alpha = self._solution("alpha_").alpha
        if alpha is None:
            raise UnavailableError(
                "alpha_ holds the multipliers of a margin constraint, y·f ≥ …, with an entry for each row. This "
                "model has no such constraint, or is an integer model, which has no multipliers. To get them, write "
                "the loss with a slack variable, or solve margins.dual(classifier.formulation())."
            )
        return np.array(alpha)

    @property
    def budget_(self) -> float:
        """The budget given, or the Σε that the cost implies."""
        return self._solution("budget_").budget

    @property
    def cost_(self) -> float:
        """The cost given, or the multiplier of the budget."""
        cost = self._solution("cost_").cost
        if np.isnan(cost):
            raise UnavailableError("This model has no parameter named cost, and no constraint named budget.")
        return cost

    @property
    def certificate_(self) -> Certificate:
        return self._solution("certificate_").certificate

    @property
    def support_(self) -> Indices:
        """The positions of the rows on the margin or on its wrong side, in any machine."""
        return fit_of(self).support

    @property
    def support_vectors_(self) -> pd.DataFrame | NDArray[Any]:
        """Those rows of the input, as given."""
        return fit_of(self).sample.given.take(self.support_, axis=0)

    @property
    def n_support_(self) -> NDArray[np.int_]:
        """How many there are in each of `classes_`."""
        return fit_of(self).support_counts

    @property
    def hyperplane_(self) -> Hyperplane:
        """The text's hyperplane, with ‖β‖ = 1, in the units of `features`."""
        plane = self._linear("hyperplane_").hyperplane
        return Hyperplane(plane.beta0, plane.beta, names=fit_of(self).any_machine.feature_names)

    @property
    def beta_(self) -> Array:
        return self._linear("beta_").hyperplane.beta.copy()

    @property
    def beta0_(self) -> float:
        return self._linear("beta0_").hyperplane.beta0

    @property
    def coef_(self) -> Array:
        """w = β/M, as one row."""
        w = np.array(self._linear("coef_").w, ndmin=2)
        if w.size != self.n_features_in_ and is_selecting_columns():
            raise UnavailableError("coef_ has an entry for each feature, not each column. Use feature_importances_.")
        return w

    @property
    def feature_importances_(self) -> Array:
        """For each column of X, the length of its part of w, over all machines. scikit-learn's RFE ranks by it."""
        fit = fit_of(self)
        machine, encoding = fit.any_machine, fit.sample.encoding
        if not machine.is_linear:
            raise UnavailableError("Only a hyperplane in the columns ranks them. Try permutation_importance.")
        squares = sum(np.square(np.asarray(each.solution.w)) for each in fit.machines.values())
        if machine.expansion is not None:
            squares = machine.expansion.by_column(np.asarray(squares), len(encoding.names))
        widths = [len(encoding.levels[j]) if j in encoding.levels else 1 for j in range(len(encoding.columns))]
        return np.sqrt(np.bincount(np.repeat(np.arange(len(widths)), widths), squares))

    @property
    def intercept_(self) -> Array:
        """b = β₀/M, as an array of one."""
        return np.array([self._solution("intercept_").b])

    @property
    def dual_coef_(self) -> Array:
        """αᵢyᵢ in the order of `support_`, as one row."""
        machine = fit_of(self).machine("dual_coef_")
        return (self.alpha_ * machine.sample.y)[None, machine.solution.support]

    @property
    def function_(self) -> KernelFunction:
        """Σ cᵢK(xᵢ, ·), which is f without the intercept, on `features(X)`. Its norm is 1/M."""
        machine = fit_of(self).machine("function_")
        kernel, rows, solution = machine.spec.kernel, machine.expand(machine.sample.rows), machine.solution
        if kernel == "precomputed":
            raise UnavailableError("A precomputed Gram matrix gives no kernel to evaluate at other points.")
        has_margin = solution.margin < np.inf
        if machine.spec.model.takes_gram or machine.of_family:
            a = self.alpha_ * machine.sample.y
            return KernelFunction(kernel or Linear(), rows[a != 0], a[a != 0] * has_margin)
        if machine.features is None:
            return KernelFunction(Linear(), np.asarray(solution.w))
        return KernelFunction(kernel, rows, np.linalg.lstsq(machine.features.apply(rows).T, np.asarray(solution.w))[0])

    def points(self) -> pd.DataFrame:
        """For each training row: its label, signed distance, slack, α, and position relative to the margin."""
        machine = fit_of(self).machine("points()")
        solution, sample, found = machine.solution, machine.sample, machine.solution.as_classifier
        f, edge = solution.decision_values, found.edge_width
        wrong = sample.classes[(f > 0).astype(int)] != sample.labels
        is_support = np.isin(np.arange(len(f)), solution.support)  # a rough fit may leave some a little outside
        tests = [wrong, sample.y * f < 1 - edge, (sample.y * f <= 1 + edge) | is_support]
        columns = {
            "label": sample.labels,
            "distance": np.nan if found.margin is None else finite_margin(solution) * f,
            "slack": solution.slack,
            "alpha": np.nan if solution.alpha is None else solution.alpha,
            "position": np.select(tests, ["misclassified", "inside", "on margin"], "outside"),
        }
        return pd.DataFrame(columns, sample.index)

    def formulation(self) -> Formulation:
        """A fresh Formulation of this fit, on `features(X)`, to read, change or solve."""
        machine = fit_of(self).machine("formulation()")
        return Trainer(machine.spec, machine.sample).formulation(machine.spec.params)

    def summary(self) -> str:
        """The model, the support vectors, M, the duality gap, and how it was solved."""
        return summarise(type(self).__name__, fit_of(self))

    def __sklearn_is_fitted__(self) -> bool:
        return self._fit is not None

    def _solution(self, wanted: str) -> Solution:
        return fit_of(self).machine(wanted).solution

    def _linear(self, wanted: str) -> Solution:
        machine = fit_of(self).machine(wanted)
        if machine.spec.decide is not None:
            raise UnavailableError(f"{wanted} belongs to a hyperplane, but f comes from decide=. See solution_.values.")
        if machine.spec.kernel is not None:
            raise UnavailableError(
                f"{wanted} exists only for a linear kernel: this hyperplane lies in the kernel's features, "
                "not in the columns. Use decision_function, function_ and intercept_, or kernels.feature_map."
            )
        return machine.solution


def fit_of(classifier: FittedAttributes) -> Fit:
    if classifier._fit is None:
        raise NotFittedError(f"This {type(classifier).__name__} is not fitted yet. Call .fit(X, y) first.")
    return classifier._fit


def set_fit(classifier: Any, fit: Fit | None) -> None:
    """Make the classifier a fitted one, or with None an unfitted one."""
    classifier._fit, classifier._machines = None, None
    if fit is not None and None not in fit.machines:
        # A machine's rows are scaled and weighted already.
        off = {"scale": False} | ({"class_weight": None} if fit.spec.class_weight is not None else {})
        plain = copy(classifier).set_params(**off)
        classifier._machines = {key: copy_with_fit(plain, Fit.of_machine(each)) for key, each in fit.machines.items()}
    classifier._fit = fit


def machines_of(classifier: Classifier) -> dict[Any, Classifier]:
    """The two-class fits by key; with two classes, the classifier itself under None."""
    return {None: classifier} if len(classifier.classes_) == 2 else classifier.machines_


def copy_with_fit(classifier: Classifier, fit: Fit) -> Classifier:
    """A copy of the classifier, with this fit."""
    fitted = copy(classifier)
    set_fit(fitted, fit)
    return fitted


def finite_margin(solution: Solution) -> float:
    if np.isinf(solution.margin):
        raise UnavailableError(NO_MARGIN)
    return solution.margin
