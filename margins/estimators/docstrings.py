"""The text that several estimators' docstrings share, and the decorator that puts it in.

In a decorated docstring, a line such as `{scale}` stands for the entry of that name below.
"""

import re
from inspect import cleandoc
from typing import TypeVar

Documented = TypeVar("Documented")


def with_shared_text(documented: Documented) -> Documented:
    """Replace each line `{name}` in the docstring of a class or a function."""
    if documented.__doc__:  # python -OO drops docstrings
        own = cleandoc(documented.__doc__)
        documented.__doc__ = re.sub(r"(?m)^\{(\w+)\}$", lambda line: cleandoc(_SHARED[line[1]]).strip(), own)
    return documented


_SHARED = {
    "cost": """
        cost : float, optional
            The price of each unit of slack, which is scikit-learn's `C`. A higher cost gives a narrower margin. Give a
            cost or a budget, not both; with neither, the cost is 1. `cost=inf` is the hard margin, the same as
            `budget=0`.
    """,
    "budget": """
        budget : float, optional
            A cap on the total slack, Σεᵢ ≤ budget, in place of a cost. This is the C of An Introduction to
            Statistical Learning. A higher budget gives a wider margin. Only the budgets in `budget_range` have an
            answer.
    """,
    "kernel": """
        kernel : Kernel, callable or "precomputed", optional
            A kernel from `margins.kernels`, such as `Radial(gamma=0.1)`, or a function of two matrices that returns
            their Gram matrix. None is the linear kernel. With "precomputed", X holds the kernel's values between its
            rows and the training rows.
    """,
    "params": """
        params : dict, optional
            Values for the model's other arguments, such as `{"cost": 10}`. `tune` and `path` vary them by their plain
            names, and scikit-learn's searches as `params__cost`.
    """,
    "decide": """
        decide : callable, optional
            The decision function, as `decide(X, **values)`, where `values` holds the optimal values of the variables
            that have names. It is needed only if `fit` says that it cannot find the decision function in the model.
            Such a fit has no `coef_`, `margin_` or `alpha_`.
    """,
    "scale": """
        scale : bool, default False
            Whether to standardise each column with its mean and its standard deviation (with n − 1). Boolean columns
            and the indicators of a text column stay as they are. A sparse X or a precomputed kernel cannot be scaled.
    """,
    "class_weight": """
        class_weight : dict or "balanced", optional
            A weight for each class, as `{"Yes": 5}`, which multiplies the slack of its rows. "balanced" gives every
            class the same total weight.
    """,
    "multiclass": """
        multiclass : {"ovo", "ovr", "joint"}, default "ovo"
            How to fit more than two classes. "ovo" fits a two-class machine for each pair of classes, and they vote.
            "ovr" fits one for each class against the rest, and the highest decision function wins. The machines share
            one scaling, and each gets the same cost or budget. Often no budget suits them all, so a cost is easier.

            "joint" solves a single problem with a score for each class. `SupportVectorClassifier` and
            `SupportVectorMachine` then solve `models.crammer_singer`, which needs a cost, and `ConvexClassifier` solves
            your model. The other classifiers have no joint form.
    """,
    "solver": """
        solver : str, optional
            The name of a cvxpy solver, such as "CLARABEL". By default one is chosen, and another is tried if need be.
    """,
    "tol": """
        tol : float, optional
            The largest relative duality gap and constraint violation that the certificate accepts. The default is 1e-8
            for support vector machines and the models like them (a penalty ‖w‖² with a hinge, tube or squared loss),
            and 1e-6 for any other model.
    """,
    "n_jobs": """
        n_jobs : int, optional
            With more than two classes, how many processes fit the machines. None is one, and -1 uses every core.
    """,
    "rows": """
        X : table, array or sparse matrix of shape (n_samples, n_features)
            The training rows: an array, a SciPy sparse matrix, or a table from pandas, polars or Arrow. A table may
            have columns of text.
    """,
    "sample_weight": """
        sample_weight : array-like of shape (n_samples,), optional
            A weight sᵢ ≥ 0 for each row, which multiplies its slack or its loss. A whole number acts as that many
            copies of the row, in scaling too. Weights may have any scale: for scaling, the variance is divided by
            Σs − min(1, the least positive s).
    """,
    "classifier_attributes": """
        classes_ : ndarray of shape (n_classes,)
            The classes, in sorted order. With two, the formulas have y = −1 for `classes_[0]` and y = +1 for
            `classes_[1]`.
        machines_ : dict
            With more than two classes, the fitted two-class classifiers, by pair of classes, or with "ovr" by class.
            Look there for what belongs to one machine, such as `margin_`, `coef_`, `alpha_` or `certificate_`. A joint
            fit has no `machines_`, and no margin, hyperplane, `equation_` or `alpha_`.
        margin_ : float
            The margin M = 1/‖w‖: the distance from the boundary to either edge, in the units of `features(X)`.
        margin_width_ : float
            2M, the distance from one edge to the other.
        budget_ : float
            The budget that was given, or else the total slack that the fit spent.
        hyperplane_ : Hyperplane
            The boundary, written as β₀ + β·x = 0 with ‖β‖ = 1. Only for the linear kernel.
        beta_ : ndarray
            Its unit normal, β = M·w.
        beta0_ : float
            Its constant, β₀ = M·b.
    """,
    "attributes": """
        coef_ : ndarray of shape (1, n_terms)
            The weights w of the decision function f(x) = w·x + b, one for each column of `features(X)`. A joint fit has
            a row for each class. Only for the linear kernel.
        intercept_ : ndarray of shape (1,)
            The intercept b. A joint fit has one for each class.
        equation_ : Equation
            The decision function in your own columns and units, with the scaling undone. Only for the linear kernel.
        feature_importances_ : ndarray of shape (n_features,)
            For each column of X, the length of its part of w, taken over all the machines. Only for the linear kernel.
        support_ : ndarray of int
            The positions of the support vectors among the training rows. In a classifier they are the rows on the
            margin's edge or beyond it, in any machine. In a regression they lie on the tube or outside it.
        support_vectors_ : DataFrame, ndarray or sparse matrix
            Those rows of X, as they were given.
        n_support_ : ndarray of int
            How many support vectors each class has. A regressor or a detector has a single count.
        slack_ : ndarray of shape (n_samples,)
            How far each training row lies beyond its edge. In a classifier this is εᵢ, in units of the margin: 0 on the
            edge or outside the margin, and above 1 if the row is misclassified.
        alpha_ : ndarray of shape (n_samples,)
            The Lagrange multiplier αᵢ of each training row. In a support vector classifier αᵢ ≥ 0, and
            f(x) = b + ΣαᵢyᵢK(x, xᵢ). Without classes αᵢ carries its own sign, and w = Σαᵢxᵢ.
        dual_coef_ : ndarray of shape (1, n_support_vectors)
            The coefficient of each support vector, in the order of `support_`: αᵢyᵢ in a classifier, and otherwise αᵢ.
        function_ : KernelFunction
            The decision function without its intercept, as an element of the kernel's Hilbert space. It takes rows of
            `features(X)`.
        cost_ : float
            The cost that was given, or else the one that the budget implies. A model with neither has no `cost_`.
        certificate_ : Certificate
            The proof that the fit is optimal. `certificate_.ok` says whether it holds.
        solution_ : Solution
            The answer to the problem in `formulation()`: its optimal value, its variables and its multipliers.
        n_features_in_ : int
            How many columns X had.
        feature_names_in_ : ndarray of shape (n_features,)
            Their names, if X was a table whose columns are named by strings.
    """,
    "tube_": """
        tube_ : float
            The half-width of the tube in which an error costs nothing, or 0 if the model has no tube.
    """,
    "offset_": """
        offset_ : float
            ρ in the decision function f(x) = w·x − ρ. It is 0 for a ball, and for a fit with `decide`.
    """,
}
