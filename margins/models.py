"""More models, each written as you would write one. Copy one, change it, and give it to an estimator.

Each function states a problem in the rows xᵢ of X, and solves nothing. `TASKS` says which task each is for.
"""

import cvxpy as cp
import numpy as np
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.learning.formulation import Formulation, require_share

_NAMES = {
    "classification": "elastic_net hinge l1_norm least_squares logistic nu_svm robust squared_hinge",
    "regression": "svr nu_svr ridge lasso huber quantile",
    "one-class": "one_class svdd",
    "joint": "crammer_singer weston_watkins",
}
TASKS = {name: task for task, names in _NAMES.items() for name in names.split()}
__all__ = list(TASKS)


def hinge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """The standard support vector classifier, with its slack written as the hinge loss.

        minimise ½‖w‖² + cost·Σ max(0, 1 − mᵢ)
        where mᵢ = yᵢ(b + w·xᵢ)

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    cost : float, default 1.0
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.hinge)
    >>> print(clf.fit([[0], [1], [3], [7]], [-1, -1, 1, 1]).equation_)
    f = −2 + 1·x1
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    return Formulation("hinge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def squared_hinge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """A support vector classifier with the squared hinge loss.

        minimise ½‖w‖² + cost·Σ max(0, 1 − mᵢ)²
        where mᵢ = yᵢ(b + w·xᵢ)

    The loss is smooth, and a point far on the wrong side pulls harder.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    cost : float, default 1.0
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.squared_hinge)
    >>> clf.fit([[-1], [1]], [-1, 1]).coef_.round(4).tolist()
    [[0.8]]
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(cp.pos(1 - cp.multiply(y, b + X @ w))))
    return Formulation("squared_hinge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def l1_norm(X: Array, y: Array, cost: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """The 1-norm support vector classifier.

        minimise ‖w‖₁ + cost·Σ max(0, 1 − mᵢ)
        where mᵢ = yᵢ(b + w·xᵢ)

    A linear program. It sets some coefficients to exactly 0, and so selects its own columns.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    cost : float, default 0.1
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.l1_norm, {"cost": 1})
    >>> clf.fit([[-2, -1], [2, 1]], [-1, 1]).coef_.round(4).tolist()
    [[0.5, 0.0]]
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    return Formulation("l1_norm", cp.Minimize(cp.norm1(w) + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def elastic_net(X: Array, y: Array, cost: float = 0.1, mix: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """A support vector classifier with the elastic net penalty.

        minimise mix·‖w‖₁ + (1 − mix)·½‖w‖² + cost·Σ max(0, 1 − mᵢ)
        where mᵢ = yᵢ(b + w·xᵢ)

    It lies between `models.hinge`, at mix 0, and `models.l1_norm`, at mix 1. Columns that are alike tend to enter
    together.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    cost : float, default 0.1
        The price of each unit of loss.
    mix : float, default 0.5
        The share of the penalty that is ‖w‖₁, from 0 to 1.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.elastic_net, {"cost": 1})
    >>> clf.fit([[-2, -2], [2, 2]], [-1, 1]).coef_.round(4).tolist()
    [[0.25, 0.25]]
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(1 - cp.multiply(y, b + X @ w)))
    penalty = mix * cp.norm1(w) + (1 - mix) * cp.sum_squares(w) / 2
    return Formulation("elastic_net", cp.Minimize(penalty + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def nu_svm(X: Array, y: Array, nu: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """The ν-support vector classifier, which has a share ν in place of a cost.

        minimise ½‖w‖² − νρ + Σεᵢ/n   subject to   mᵢ ≥ ρ − εᵢ,   εᵢ ≥ 0
        where mᵢ = yᵢ(b + w·xᵢ)

    The edges lie at ±ρ. At most a share ν of the points are inside the margin, and at least a share ν are support
    vectors. ν can be at most twice the share of the smaller class.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    nu : float, default 0.5
        The share ν, above 0.
    weights : ndarray or float, default 1.0
        What each point's slack is multiplied by. n is the total weight.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.nu_svm, {"nu": 0.25})
    >>> clf.fit([[0], [1], [3], [7]], [-1, -1, 1, 1]).support_.tolist()
    [1, 2]
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    rho, epsilon = cp.Variable(name="rho"), cp.Variable(len(y), name="epsilon")
    n = cp.Constant(np.sum(weights * np.ones(len(y))), name="n")
    objective = cp.sum_squares(w) / 2 - nu * rho + cp.sum(cp.multiply(weights, epsilon)) / n
    constraints = {"margin": cp.multiply(y, b + X @ w) >= rho - epsilon, "slack": epsilon >= 0}
    return Formulation("nu_svm", cp.Minimize(objective), constraints, X=X, y=y)


def least_squares(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """The least-squares support vector classifier.

        minimise ½‖w‖² + cost·½Σ(1 − mᵢ)²
        where mᵢ = yᵢ(b + w·xᵢ)

    It is ridge regression on the labels. Every point counts, even one far on its own side.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    cost : float, default 1.0
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.least_squares, {"cost": 2})
    >>> clf.fit([[-1], [1]], [-1, 1]).coef_.round(4).tolist()
    [[0.8]]
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(1 - cp.multiply(y, b + X @ w)))
    return Formulation(
        "least_squares", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost
    )


def logistic(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """Logistic regression with a ridge penalty.

        minimise ½‖w‖² + cost·Σ log(1 + exp(−mᵢ))
        where mᵢ = yᵢ(b + w·xᵢ)

    Its decision function is the logarithm of the odds.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    cost : float, default 1.0
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.logistic)
    >>> clf.fit([[0], [1], [3], [7]], [-1, -1, 1, 1]).predict([[0.5], [5]]).tolist()
    [-1, 1]
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.logistic(-cp.multiply(y, b + X @ w)))
    return Formulation("logistic", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def robust(X: Array, y: Array, cost: float = 1.0, radius: float = 0.2, weights: Array | float = 1.0) -> Formulation:
    """A support vector classifier for points that were measured with error.

        minimise ½‖w‖² + cost·Σεᵢ   subject to   mᵢ ≥ 1 − εᵢ + radius·‖w‖,   εᵢ ≥ 0
        where mᵢ = yᵢ(b + w·xᵢ)

    Each point may lie anywhere within `radius` of where it was measured, and the worst such place counts.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        Their labels, −1 or +1.
    cost : float, default 1.0
        The price of each unit of slack.
    radius : float, default 0.2
        How far a point may be from where it was measured.
    weights : ndarray or float, default 1.0
        What each point's slack is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.robust, {"cost": 10, "radius": 0.5})
    >>> clf.fit([[-1], [1]], [-1, 1]).coef_.round(4).tolist()
    [[2.0]]
    """
    w, b, epsilon = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), name="epsilon")
    objective = cp.sum_squares(w) / 2 + cost * cp.sum(cp.multiply(weights, epsilon))
    constraints = {"margin": cp.multiply(y, b + X @ w) >= 1 - epsilon + radius * cp.norm(w), "slack": epsilon >= 0}
    return Formulation("robust", cp.Minimize(objective), constraints, X=X, y=y, cost=cost)


def svr(X: Array, y: Array, cost: float = 1.0, epsilon: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """Support vector regression.

        minimise ½‖w‖² + cost·Σ max(0, |rᵢ| − ε)
        where rᵢ = yᵢ − b − w·xᵢ

    An error inside the tube, of half-width ε, costs nothing.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        The numbers to predict.
    cost : float, default 1.0
        The price of each unit of loss.
    epsilon : float, default 0.1
        The half-width ε of the tube, in the units of y.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexRegressor`.

    Examples
    --------
    >>> import margins as mg
    >>> reg = mg.ConvexRegressor(mg.models.svr, {"cost": 10, "epsilon": 0.5})
    >>> print(reg.fit([[0], [1], [2]], [0, 2, 4]).equation_)
    f = 0.5 + 1.5·x1
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.pos(cp.abs(y - b - X @ w) - epsilon))
    return Formulation("svr", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def nu_svr(X: Array, y: Array, cost: float = 1.0, nu: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """ν-support vector regression.

        minimise ½‖w‖² + cost·(νnε + Σ max(0, |rᵢ| − ε)), over ε ≥ 0 too
        where rᵢ = yᵢ − b − w·xᵢ

    The tube finds its own width: at most a share ν of the points lie outside it.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        The numbers to predict.
    cost : float, default 1.0
        The price of each unit of loss.
    nu : float, default 0.5
        The share ν, in (0, 1].
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by. n is the total weight.

    Returns
    -------
    Formulation
        The problem, for a `ConvexRegressor`.

    Examples
    --------
    >>> import margins as mg
    >>> reg = mg.ConvexRegressor(mg.models.nu_svr, {"nu": 0.25}).fit(*mg.datasets.toy("wave"))
    >>> bool((reg.points()["position"] == "outside").mean() <= 0.25)
    True
    """
    require_share("nu", nu, "(0, 1]", highest=np.inf)
    w, b, epsilon = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(name="epsilon")
    n = cp.Constant(np.sum(weights * np.ones(len(y))), name="n")
    loss = cp.multiply(weights, cp.pos(cp.abs(y - b - X @ w) - epsilon))
    objective = cp.sum_squares(w) / 2 + cost * (nu * n * epsilon + cp.sum(loss))
    return Formulation("nu_svr", cp.Minimize(objective), {"tube": epsilon >= 0}, X=X, y=y, cost=cost)


def ridge(X: Array, y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """Ridge regression.

        minimise ½‖w‖² + cost·½Σrᵢ²
        where rᵢ = yᵢ − b − w·xᵢ

    Every point counts, and a distant one counts most.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        The numbers to predict.
    cost : float, default 1.0
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexRegressor`.

    Examples
    --------
    >>> import margins as mg
    >>> reg = mg.ConvexRegressor(mg.models.ridge, {"cost": 2})
    >>> print(reg.fit([[-1], [0], [1]], [1, 3, 5]).equation_)
    f = 3 + 1.6·x1
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(y - b - X @ w))
    return Formulation("ridge", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost)


def lasso(X: Array, y: Array, cost: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """The lasso: least squares with a 1-norm penalty.

        minimise ‖w‖₁ + cost·½Σrᵢ²
        where rᵢ = yᵢ − b − w·xᵢ

    It sets some coefficients to exactly 0.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        The numbers to predict.
    cost : float, default 0.1
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexRegressor`.

    Examples
    --------
    >>> import margins as mg
    >>> reg = mg.ConvexRegressor(mg.models.lasso, {"cost": 1})
    >>> print(reg.fit([[-1], [0], [1]], [1, 3, 5]).equation_)
    f = 3 + 1.5·x1
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.square(y - b - X @ w))
    return Formulation("lasso", cp.Minimize(cp.norm1(w) + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost)


def huber(X: Array, y: Array, cost: float = 1.0, delta: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """Regression with Huber's loss, which resists outliers.

        minimise ½‖w‖² + cost·½Σ huber(rᵢ, δ)
        where rᵢ = yᵢ − b − w·xᵢ

    The loss is r² up to |r| = δ, and a straight line beyond, so no outlier pulls harder than δ.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        The numbers to predict.
    cost : float, default 1.0
        The price of each unit of loss.
    delta : float, default 0.5
        The error δ at which the loss turns straight, in the units of y.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexRegressor`.

    Examples
    --------
    >>> import margins as mg
    >>> reg = mg.ConvexRegressor(mg.models.huber).fit([[0], [1], [2], [3], [4]], [0, 1, 500, 3, 4])
    >>> reg.predict([[2]]).round().tolist()
    [2.0]
    """
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.multiply(weights, cp.huber(y - b - X @ w, delta))
    return Formulation("huber", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss) / 2), X=X, y=y, cost=cost)


def quantile(X: Array, y: Array, cost: float = 1.0, tau: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """Quantile regression.

        minimise ½‖w‖² + cost·Σ max(τrᵢ, (τ − 1)rᵢ)
        where rᵢ = yᵢ − b − w·xᵢ

    About a share τ of the points lie below the fitted function.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    y : ndarray of shape (n_samples,)
        The numbers to predict.
    cost : float, default 1.0
        The price of each unit of loss.
    tau : float, default 0.5
        The quantile τ, in (0, 1).
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexRegressor`.

    Examples
    --------
    >>> import margins as mg
    >>> reg = mg.ConvexRegressor(mg.models.quantile, {"cost": 10, "tau": 0.9})
    >>> print(reg.fit([[0], [0], [1], [1]], [0, 1, 0, 3]).equation_)
    f = 1 + 2·x1
    """
    require_share("tau", tau, "(0, 1)", highest=np.nextafter(1, 0))
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    r = y - b - X @ w
    loss = cp.multiply(weights, cp.maximum(tau * r, (tau - 1) * r))
    return Formulation("quantile", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(loss)), X=X, y=y, cost=cost)


def one_class(X: Array, nu: float = 0.5, weights: Array | float = 1.0) -> Formulation:
    """The one-class support vector machine.

        minimise ½‖w‖² − ρ + Σ max(0, ρ − w·xᵢ)/(νn)

    The hyperplane that sets the points farthest apart from the origin. At most a share ν fall outside.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    nu : float, default 0.5
        The share ν, in (0, 1].
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by. n is the total weight.

    Returns
    -------
    Formulation
        The problem, for a `ConvexDetector`.

    Examples
    --------
    >>> import margins as mg
    >>> detector = mg.ConvexDetector(mg.models.one_class, {"nu": 0.1}).fit([[2], [3], [4]])
    >>> detector.predict([[1], [3]]).tolist()
    [-1, 1]
    """
    require_share("nu", nu, "(0, 1]")
    w, rho = cp.Variable(X.shape[1], name="w"), cp.Variable(name="rho")
    n = cp.Constant(np.sum(weights * np.ones(X.shape[0])), name="n")
    loss = cp.multiply(weights, cp.pos(rho - X @ w))
    return Formulation("one_class", cp.Minimize(cp.sum_squares(w) / 2 - rho + cp.sum(loss) / (nu * n)), X=X)


def svdd(X: Array, nu: float = 0.1, weights: Array | float = 1.0) -> Formulation:
    """Support vector data description: a ball around one class.

        minimise R + Σξᵢ/(νn)   subject to   ‖xᵢ − a‖² ≤ R + ξᵢ,   ξᵢ ≥ 0,   R ≥ 0

    The smallest ball, of centre a and squared radius R, that holds all but a share ν. Its f is R − ‖x − a‖².
    Points that are far from the origin, and so a too, are measured from their mean, or the squares would lose digits.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    nu : float, default 0.1
        The share ν, in (0, 1].
    weights : ndarray or float, default 1.0
        What each point's slack is multiplied by. n is the total weight.

    Returns
    -------
    Formulation
        The problem, for a `ConvexDetector`.

    Examples
    --------
    >>> import margins as mg
    >>> detector = mg.ConvexDetector(mg.models.svdd).fit([[2], [3], [4]])
    >>> detector.predict([[1], [3], [5]]).tolist()
    [-1, 1, -1]
    """
    require_share("nu", nu, "(0, 1]", highest=np.inf)
    a, R, xi = cp.Variable(X.shape[1], name="a"), cp.Variable(name="R"), cp.Variable(X.shape[0], name="xi")
    n = cp.Constant(np.sum(weights * np.ones(X.shape[0])), name="n")
    if not issparse(X) and 0 < 100 * np.ptp(X, axis=0).max() < np.abs(X).max():
        X = X - X.mean(axis=0)
    squared_distances = np.sum(X**2, axis=1) - 2 * (X @ a) + cp.sum_squares(a)  # one cone, and not one for each row
    objective = R + cp.sum(cp.multiply(weights, xi)) / (nu * n)
    constraints = {"ball": squared_distances <= R + xi, "slack": xi >= 0, "radius": R >= 0}
    return Formulation("svdd", cp.Minimize(objective), constraints, X=X)


def crammer_singer(X: Array, Y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """Crammer and Singer's joint classifier for several classes.

        minimise ½‖W‖² + cost·Σᵢ maxₖ Zᵢₖ
        where Zᵢₖ = 1 − Yᵢₖ + Sᵢₖ − (row i's score for its own class)

    The scores are S = XW + b. Each point pays for the one class that comes closest to beating its own.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    Y : ndarray of shape (n_samples, n_classes)
        A 0/1 column for each class.
    cost : float, default 1.0
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier` with `multiclass="joint"`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.crammer_singer, {"cost": 10}, multiclass="joint")
    >>> clf.fit([[0], [2], [4]], ["low", "middle", "top"]).predict([[2.5], [9]]).tolist()
    ['middle', 'top']
    """
    W, b = cp.Variable((X.shape[1], Y.shape[1]), name="W"), cp.Variable((1, Y.shape[1]), name="b")
    S = X @ W + b
    Z = 1 - Y + S - cp.sum(cp.multiply(Y, S), axis=1, keepdims=True)
    loss = cp.multiply(weights, cp.max(Z, axis=1))
    return Formulation("crammer_singer", cp.Minimize(cp.sum_squares(W) / 2 + cost * cp.sum(loss)))


def weston_watkins(X: Array, Y: Array, cost: float = 1.0, weights: Array | float = 1.0) -> Formulation:
    """Weston and Watkins's joint classifier for several classes.

        minimise ½‖W‖² + cost·Σᵢ Σₖ max(0, Zᵢₖ)
        where Z is as in crammer_singer

    Each point pays for every class that comes close to beating its own.

    Parameters
    ----------
    X : ndarray of shape (n_samples, n_features)
        The points.
    Y : ndarray of shape (n_samples, n_classes)
        A 0/1 column for each class.
    cost : float, default 1.0
        The price of each unit of loss.
    weights : ndarray or float, default 1.0
        What each point's loss is multiplied by.

    Returns
    -------
    Formulation
        The problem, for a `ConvexClassifier` with `multiclass="joint"`.

    Examples
    --------
    >>> import margins as mg
    >>> clf = mg.ConvexClassifier(mg.models.weston_watkins, {"cost": 10}, multiclass="joint")
    >>> clf.fit([[0], [2], [4]], ["low", "middle", "top"]).predict([[2.5], [9]]).tolist()
    ['middle', 'top']
    """
    W, b = cp.Variable((X.shape[1], Y.shape[1]), name="W"), cp.Variable((1, Y.shape[1]), name="b")
    S = X @ W + b
    Z = 1 - Y + S - cp.sum(cp.multiply(Y, S), axis=1, keepdims=True)
    loss = cp.multiply(weights, cp.sum(cp.pos(Z), axis=1))
    return Formulation("weston_watkins", cp.Minimize(cp.sum_squares(W) / 2 + cost * cp.sum(loss)))
