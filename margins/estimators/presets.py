"""The four named classifiers. Each is a ConvexClassifier whose model is one of the text's formulations."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from margins import formulations, models
from margins.convex.arrays import Array
from margins.estimators.attributes import fit_of
from margins.estimators.classifier import ClassWeight, ConvexClassifier
from margins.estimators.docstrings import with_shared_text
from margins.estimators.specification import Specification
from margins.inputs.arrays import as_setting
from margins.kernels.quadratic import Expansion, Quadratic
from margins.learning.formulation import Formulation
from margins.learning.model import Model

_NO_JOINT = (
    'multiclass="joint" is Crammer and Singer\'s machine, which has a cost. Give one to SupportVectorClassifier, '
    "or for a curved boundary to SupportVectorMachine with a kernel."
)


def linear_margin(X: Array, y: Array, budget: Any = None, cost: Any = None, weights: Any = None) -> Formulation:
    """The text's form has no cost, so a cost takes the canonical primal."""
    if cost is None:
        return formulations.soft_margin(X, y, budget, weights=weights)
    return formulations.canonical_primal(X, y, cost=cost, weights=weights)


def curved_margin(
    X: Array, y: Array, budget: Any = None, cost: Any = None, cross_terms: bool = False, weights: Any = None
) -> Formulation:
    """The same choice, on the columns and their second-order terms."""
    if cost is None:
        return formulations.quadratic_margin(X, y, budget, cross_terms, weights=weights)
    expansion = Expansion(cross_terms)
    return replace(formulations.canonical_primal(expansion(X), y, cost=cost, weights=weights), expansion=expansion)


def _soft_spec(classifier: Any, function: Callable[..., Formulation], **params: Any) -> Specification:
    """The specification of a classifier that takes a budget or a cost."""
    budget, cost = as_setting(classifier.budget, classifier.cost)
    params = {"budget": budget, "cost": cost, **params}
    if classifier.multiclass == "joint":
        if cost is None or function is curved_margin:
            raise ValueError(_NO_JOINT)
        function, params = models.crammer_singer, {"cost": cost}
    return Specification.of(classifier, Model(function), params, "classification")


@with_shared_text
class MaximalMarginClassifier(ConvexClassifier):
    """The hard-margin classifier: the separating hyperplane that lies farthest from the points.

    It solves `formulations.hard_margin`. No point may enter the margin, so it takes no cost, budget or weights. If the
    classes overlap, `fit` raises `NotSeparableError`; use `SupportVectorClassifier` then.

    Parameters
    ----------
    {scale}
    {multiclass}
    {solver}
    {tol}
    {n_jobs}

    Attributes
    ----------
    {classifier_attributes}
    {attributes}

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.MaximalMarginClassifier().fit([[0, 0], [6, 8]], ["no", "yes"])
    >>> print(clf.hyperplane_)
    −5 + 0.6·x1 + 0.8·x2 = 0
    >>> round(clf.margin_, 6)
    5.0
    """

    def __init__(
        self,
        *,
        scale: bool = False,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    @with_shared_text
    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:  # type: ignore[override]
        """Find the separating hyperplane with the widest margin.

        There is no slack, so there is no `sample_weight`. Tables are read as by `SupportVectorClassifier.fit`.

        Parameters
        ----------
        {rows}
        y : array-like of shape (n_samples,)
            The class of each row.

        Returns
        -------
        self
            The fitted classifier.

        Raises
        ------
        NotSeparableError
            If no hyperplane separates the classes.

        Examples
        --------
        >>> import margins as mg
        >>> mg.MaximalMarginClassifier().fit([[0], [1], [3], [7]], [-1, -1, 1, 1]).support_.tolist()
        [1, 2]
        """
        return super().fit(X, y)

    def specification(self) -> Specification:
        if self.multiclass == "joint":
            raise ValueError(_NO_JOINT)
        return Specification.of(self, Model(formulations.hard_margin), {}, "classification")


@with_shared_text
class SupportVectorClassifier(ConvexClassifier):
    """The linear support vector classifier, with a soft margin.

    It finds the hyperplane with the widest margin, and lets points cross the margin at a price:

        minimise ½‖w‖² + cost·Σεᵢ   subject to   yᵢ(w·xᵢ + b) ≥ 1 − εᵢ,   εᵢ ≥ 0

    This is scikit-learn's `SVC(kernel="linear", C=cost)`, stated as `formulations.canonical_primal`. Given a budget in
    place of a cost, it solves `formulations.soft_margin`, which caps the total slack Σεᵢ.

    Parameters
    ----------
    {budget}
    {cost}
    {scale}
    {class_weight}
    {multiclass}
    {solver}
    {tol}
    {n_jobs}

    Attributes
    ----------
    {classifier_attributes}
    {attributes}

    See Also
    --------
    SupportVectorMachine : The same classifier with a kernel.
    ConvexClassifier : A classifier for a model of your own.

    Notes
    -----
    There is no `predict_proba`, since the decision function is not a probability. For probabilities, wrap any of the
    classifiers in scikit-learn's `CalibratedClassifierCV`.

    Examples
    --------
    >>> import margins as mg
    >>> X, y = [[0], [1], [3], [7]], ["no", "no", "yes", "yes"]
    >>> clf = mg.SupportVectorClassifier(cost=10).fit(X, y)
    >>> clf.predict([[1.5], [2.5]]).tolist()
    ['no', 'yes']

    The boundary lies halfway between the points 1 and 3, which are the support vectors.

    >>> print(clf.equation_)
    f = −2 + 1·x1
    >>> clf.support_.tolist(), round(clf.margin_, 6), clf.certificate_.ok
    ([1, 2], 1.0, True)
    """

    def __init__(
        self,
        *,
        budget: float | None = None,
        cost: float | None = None,
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.budget, self.cost, self.class_weight = budget, cost, class_weight
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    def specification(self) -> Specification:
        return _soft_spec(self, linear_margin)


@with_shared_text
class QuadraticClassifier(ConvexClassifier):
    """A support vector classifier with a curved boundary, fitted on the columns and their squares.

    The new features are written out, so each has a coefficient that you can read. Given a cost it solves
    `formulations.canonical_primal` on them, and given a budget `formulations.quadratic_margin`.

    Parameters
    ----------
    {budget}
    {cost}
    cross_terms : bool, default False
        Whether the products xⱼxₖ of two different columns are features too.
    {scale}
    {class_weight}
    {multiclass}
    {solver}
    {tol}
    {n_jobs}

    Attributes
    ----------
    terms_ : list of str
        The name of each feature, in the order of `coef_` and `beta_`.
    quadratic_ : Quadratic
        The decision function as a quadratic in your own columns, with the scaling undone.
    {classifier_attributes}
    {attributes}

    Examples
    --------
    >>> import margins as mg
    >>> X, y = [[-2], [-1], [1], [2]], ["far", "near", "near", "far"]
    >>> clf = mg.QuadraticClassifier(cost=10).fit(X, y)
    >>> clf.terms_
    ['x1', 'x1²']
    >>> clf.predict([[-3], [0], [3]]).tolist()
    ['far', 'near', 'far']
    """

    def __init__(
        self,
        *,
        budget: float | None = None,
        cost: float | None = None,
        cross_terms: bool = False,
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.budget, self.cost, self.cross_terms, self.class_weight = budget, cost, cross_terms, class_weight
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    @property
    def terms_(self) -> list[str]:
        """The name of each feature, in the order of `beta_`."""
        return fit_of(self).any_machine.feature_names

    @property
    def quadratic_(self) -> Quadratic:
        """f as a quadratic in the original columns, with scaling undone. Text columns stay as indicators."""
        solution, encoding = fit_of(self).machine("quadratic_").solution, fit_of(self).sample.encoding
        ones = np.ones(len(encoding.names))
        centre, spread = ones * encoding.centre, ones * encoding.spread
        return Quadratic.unscaled(solution.b, np.array(solution.w), centre, spread, encoding.names)

    def specification(self) -> Specification:
        if not isinstance(self.cross_terms, bool | np.bool_):
            raise ValueError(f"cross_terms is True or False, not {self.cross_terms!r}.")
        return _soft_spec(self, curved_margin, cross_terms=bool(self.cross_terms))


@with_shared_text
class SupportVectorMachine(ConvexClassifier):
    """The support vector classifier with a kernel, for a boundary of any shape.

    Its decision function is f(x) = b + ΣαᵢyᵢK(x, xᵢ), where the multipliers α solve `formulations.kernel_dual`. This is
    scikit-learn's `SVC`, but the default kernel is linear, and `gamma` and `degree` belong to the kernel:
    `SupportVectorMachine(Radial(gamma=0.1), cost=10)`.

    Parameters
    ----------
    {kernel}
    {budget}
    {cost}
    {scale}
    {class_weight}
    {multiclass}
    {solver}
    {tol}
    {n_jobs}

    Attributes
    ----------
    {classifier_attributes}
    {attributes}

    Examples
    --------
    No straight line separates these four points.

    >>> import margins as mg
    >>> X, y = [[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "different", "different"]
    >>> clf = mg.SupportVectorMachine(mg.kernels.Radial(gamma=1), cost=10).fit(X, y)
    >>> clf.predict([[0.9, 0.9], [0.1, 0.9]]).tolist()
    ['same', 'different']
    """

    def __init__(
        self,
        kernel: Any = None,
        *,
        budget: float | None = None,
        cost: float | None = None,
        scale: bool = False,
        class_weight: ClassWeight = None,
        multiclass: str = "ovo",
        solver: str | None = None,
        tol: float | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.kernel, self.budget, self.cost, self.class_weight = kernel, budget, cost, class_weight
        self.scale, self.multiclass, self.solver, self.tol = scale, multiclass, solver, tol
        self.n_jobs = n_jobs

    def specification(self) -> Specification:
        # The kernel is checked before the model gets its Gram matrix.
        return _soft_spec(self, formulations.kernel_dual, check=False)
