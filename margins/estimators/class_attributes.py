"""What a fitted classifier shows, beside what every estimator does."""

from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from margins.convex.arrays import Array
from margins.errors import UnavailableError
from margins.estimators.attributes import (
    FittedAttributes,
    finite_margin,
    fit_of,
    linear_solution_of,
    machines_of,
    solution_of,
)
from margins.hyperplane import Hyperplane


class ClassAttributes(FittedAttributes):
    """The attributes that need classes, or a margin."""

    @property
    def classes_(self) -> NDArray[Any]:
        """The classes in sorted order. With two, the first is −1 and the second +1."""
        return fit_of(self).sample.classes

    @property
    def machines_(self) -> dict[Any, Self]:
        """With more than two classes: the two-class fits on the scaled rows, by pair or by class."""
        if None in fit_of(self).machines:
            raise UnavailableError(
                "With two classes, or a joint model, there is one machine, and it is this classifier."
            )
        return machines_of(self)

    @property
    def margin_(self) -> float:
        """M, the distance from the hyperplane to either edge."""
        return solution_of(self, "margin_").margin

    @property
    def margin_width_(self) -> float:
        """2M, from edge to edge."""
        return 2 * solution_of(self, "margin_width_").margin

    @property
    def budget_(self) -> float:
        """The budget given, or the Σε that the cost implies."""
        return solution_of(self, "budget_").budget

    @property
    def predict_proba(self) -> NoReturn:
        """There is none, since f is no probability. The error says how to get one."""
        raise UnavailableError(
            "There is no predict_proba, since a margin is no probability. For Platt's scaling, wrap the classifier: "
            "sklearn.calibration.CalibratedClassifierCV(classifier, ensemble=False)."
        )

    @property
    def hyperplane_(self) -> Hyperplane:
        """The boundary β₀ + β·x = 0, with ‖β‖ = 1, in the units of `features`."""
        plane = linear_solution_of(self, "hyperplane_").hyperplane
        return Hyperplane(plane.beta0, plane.beta, names=fit_of(self).any_machine.feature_names)

    @property
    def beta_(self) -> Array:
        """β, the unit normal of `hyperplane_`."""
        return linear_solution_of(self, "beta_").hyperplane.beta.copy()

    @property
    def beta0_(self) -> float:
        """β₀, the constant of `hyperplane_`."""
        return linear_solution_of(self, "beta0_").hyperplane.beta0

    def points(self) -> pd.DataFrame:
        """Tabulate where each training row lies relative to the margin.

        With more than two classes, call it on one of `machines_`.

        Returns
        -------
        pandas.DataFrame
            For each training row: its `label`, its signed `distance` from the boundary, its `slack`, its multiplier
            `alpha`, and its `position`, which is "outside", "on margin", "inside" or "misclassified".

        Examples
        --------
        >>> import margins as mg
        >>> clf = mg.SupportVectorClassifier().fit([[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> clf.points()
           label  distance  slack  alpha   position
        0     -1      -2.0    0.0    0.0    outside
        1     -1      -1.0    0.0    0.5  on margin
        2      1       1.0    0.0    0.5  on margin
        3      1       5.0    0.0    0.0    outside
        """
        machine = fit_of(self).machine("points()")
        solution, sample = machine.solution, machine.sample
        f, edge = solution.decision_values, solution.edge_width
        wrong = fit_of(self).labels_from(f) != sample.labels
        short = solution.task.shortfall(f, solution.task.targets(sample), 0)
        # A rough fit of the hinge may leave a support vector a little outside. Under a smooth loss all rows are one.
        is_rough = np.isin(np.arange(len(f)), solution.support) & machine.is_hinge
        tests = [wrong, short > edge, (short >= -edge) | is_rough]
        columns = {
            "label": sample.labels,
            "distance": np.nan if solution.M is None else finite_margin(solution) * f,
            "slack": solution.slack,
            "alpha": np.nan if solution.alpha is None else solution.alpha,
            "position": np.select(tests, ["misclassified", "inside", "on margin"], "outside"),
        }
        return pd.DataFrame(columns, sample.index)
