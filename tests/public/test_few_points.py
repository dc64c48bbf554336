"""Examples for a blackboard, on which a slack or the intercept has the same coefficients as a part of w."""

import cvxpy as cp
import numpy as np
import pytest
from support import close

import margins as mg

PAIRS = [
    [[0], [1]],
    [[2], [0]],
    [[-1], [1]],
    [[0, 0], [0, 1]],
    [[1, 1], [1, 0]],
    [[0, -2], [1, 0]],
    [[0, 0, 1], [0, 0, 2]],
]


def in_a_loop(X, y):
    w, b, slack = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    margins = [y[i] * (X[i] @ w - b) >= 1 - slack[i] for i in range(len(y))]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + 10 * cp.sum(slack)), margins)


def by_class(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [X[y > 0] @ w + b >= 1, X[y < 0] @ w + b <= -1])


def dual_in_other_units(X, y):
    alpha = 7 * cp.Variable(len(y), nonneg=True)
    return cp.Problem(cp.Maximize(cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(alpha, y)) / 2), [y @ alpha == 0])


@pytest.mark.parametrize("points", PAIRS, ids=str)
def test_two_points(points):
    """With the step d between them, w = 2d/‖d‖² and both α are 2/‖d‖². A budget C shrinks each by 1 − C/2."""
    step = np.subtract(points[1], points[0])
    fits = {
        mg.MaximalMarginClassifier(): 1,
        mg.SupportVectorClassifier(cost=10): 1,
        mg.SupportVectorClassifier(budget=0.5): 0.75,
        mg.ConvexClassifier(in_a_loop): 1,
        mg.ConvexClassifier(by_class): 1,
        mg.ConvexClassifier(mg.formulations.kernel_dual, {"cost": 10}): 1,
    }
    for fit, share in fits.items():
        alpha = 2 * share / (step @ step)
        close([*fit.fit(points, [-1, 1]).alpha_, *fit.coef_[0]], [alpha, alpha, *(alpha * step)])


def test_a_dual_in_other_units_on_points_at_right_angles():
    close(mg.ConvexClassifier(dual_in_other_units).fit([[0, -2], [1, 0]], [-1, 1]).coef_[0], [0.4, 0.8])


def test_a_dual_in_other_units_is_refused_where_k_is_the_identity():
    """It is also the dual of a squared hinge, in the usual units."""

    def mine(K, y):
        alpha = 7 * cp.Variable(len(y), nonneg=True)
        return cp.Problem(cp.Maximize(cp.sum(alpha) - cp.quad_form(cp.multiply(alpha, y), K) / 2), [y @ alpha == 0])

    with pytest.raises(mg.ModelError, match="units of α"):
        mg.ConvexClassifier(mine).fit([[0, -1], [1, 0]], [-1, 1])


def test_two_points_with_their_squares():
    """The features are 0 and (2, 4), so M is half of √20, over 1 − C/2."""
    close(mg.QuadraticClassifier(budget=0.5).fit([[0], [2]], [-1, 1]).margin_, 5**0.5 / 0.75)


@pytest.mark.parametrize("kind", [mg.SupportVectorClassifier, mg.SupportVectorMachine])
def test_the_cost_that_a_hard_margin_implies_allows_for_the_weights(kind):
    """Both α are 2, and each is at most the cost times its weight."""
    close(kind(budget=0).fit([[0], [1]], [-1, 1], sample_weight=[0.5, 3]).cost_, 4)


def test_the_two_sides_of_w_are_no_slack():
    def sparse(X, y):
        u, v, b = cp.Variable(3, nonneg=True), cp.Variable(3, nonneg=True), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum(u + v)), [cp.multiply(y, X @ u - X @ v + b) >= 1])

    close(mg.ConvexClassifier(sparse).fit([[0, 0, 2], [0, 0, 0]], [-1, 1]).coef_[0], [0, 0, -1])


def test_a_logistic_loss_with_one_class_at_the_origin():
    X, y = np.array([[0, -1.0], [0, 0], [0, 0]]), np.array([1, -1, 1])
    fit = mg.ConvexClassifier(mg.models.logistic).fit(X, y)
    close(fit.alpha_, 1 / (1 + np.exp(y * (X @ fit.solution_.values["w"] + fit.solution_.values["b"]))))


@pytest.mark.parametrize("classifier", [mg.SupportVectorMachine(), mg.QuadraticClassifier()])
def test_all_points_at_the_origin(classifier):
    with pytest.warns(mg.NoMarginWarning):
        assert classifier.fit([[0], [0], [0]], [1, 1, -1]).predict([[5]]) == [1]


def test_at_the_origin_a_model_with_no_names_is_refused():
    with pytest.raises(mg.ModelError, match="All the rows are the same"):
        mg.ConvexClassifier(in_a_loop).fit([[0], [0], [0]], [1, 1, -1])


def test_single_numbers_on_equal_rows_are_refused():
    def scalars(X, y):
        b, w = cp.Variable(), cp.Variable()
        return cp.Problem(cp.Minimize(w**2 + cp.sum(cp.pos(1 - cp.multiply(y, X[:, 0] * w + b)))))

    with pytest.raises(mg.ModelError, match="too alike"):
        mg.ConvexClassifier(scalars).fit([[1], [1], [1]], [1, 1, -1])


def test_a_column_that_equals_y_is_still_printed_as_x():
    assert "w·xᵢ" in str(mg.models.svr(np.array([[0.0], [2]]), np.array([0.0, 2])))
