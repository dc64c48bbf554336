"""A maximum or a minimum over the rows compares their scores with a level, which is part of f."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import csr_array
from support import close

import margins as mg

# The classes are closest at x₁ = 2 and x₁ = 8. So the margin is 3, and f = (x₁ − 5)/3.
X = np.array([[2.0, 0], [2, 3], [0, 1], [8, 1], [8, 2], [11, 5]])
Y = np.array([-1, -1, -1, 1, 1, 1])
NEW = np.array([[2.0, 0], [2, 1.9], [4, 2.1], [9, 9]])


def hard_margins(X, y):
    w, b, M = cp.Variable(2), cp.Variable(), cp.Variable()
    z, above, below = cp.multiply(y, X @ w + b), X[y > 0] @ w, X[y < 0] @ w
    short, unit = cp.Minimize(cp.sum_squares(w)), cp.norm(w) <= 1
    return [
        cp.Problem(cp.Maximize(cp.min(z)), [unit]),
        cp.Problem(cp.Maximize(cp.minimum(*z)), [unit]),
        cp.Problem(cp.Maximize(M), [cp.min(z) >= M, unit]),
        cp.Problem(short, [3 * cp.min(z) >= 2]),
        cp.Problem(short, [cp.max(1 - z) <= 0]),
        cp.Problem(short, [cp.min(above) >= M + 1, cp.max(below) <= M - 1]),
        cp.Problem(short, [cp.min(above) - cp.max(below) >= 5]),
        cp.Problem(cp.Maximize(cp.min(above) - cp.max(below)), [unit]),
        cp.Problem(cp.Maximize(cp.minimum(cp.min(above + b), -cp.max(below + b))), [unit]),
        cp.Problem(cp.Minimize(cp.sum_squares(w) - 100 * cp.sum(cp.minimum(z, 2)))),
        cp.Problem(cp.Minimize(cp.sum_squares(w) + 100 * cp.pos(2 - cp.min(z)))),
    ]


@pytest.mark.parametrize("k", range(len(hard_margins(X, Y))))
def test_a_hard_margin(k):
    fit = mg.ConvexClassifier(lambda X, y: hard_margins(X, y)[k]).fit(X, Y)
    close(fit.decision_function(NEW), (NEW[:, 0] - 5) / 3, 1e-5)
    assert fit.margin_ == pytest.approx(3) and fit.support_.tolist() == [0, 1, 3, 4]
    assert "margin M" in str(fit.summary()) and "stationarity" in str(mg.dual(fit.formulation()).derivation).lower()


def test_a_hinge_against_a_sparse_zero():
    def model(X, y):
        w, b = cp.Variable((2, 1)), cp.Variable()
        losses = cp.maximum(1 - cp.multiply(y[:, None], X @ w + b), csr_array((len(y), 1)))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + 100 * cp.sum(losses)))

    close(mg.ConvexClassifier(model).fit(X, Y).decision_function(NEW), (NEW[:, 0] - 5) / 3, 1e-5)


def test_a_class_of_one_point():
    fit = mg.ConvexClassifier(lambda X, y: hard_margins(X, y)[5]).fit(X[:4], Y[:4])
    close(fit.decision_function(NEW), (NEW[:, 0] - 5) / 3, 1e-5)


POINTS = np.array([[0.0, 0], [4, 0], [2, 1], [1, 1], [2, -1], [3, 0.5]])  # the first two are a diameter


def balls(X):
    c, R = cp.Variable(2), cp.Variable()
    squares = [cp.sum_squares(x - c) for x in X]
    return [
        cp.Problem(cp.Minimize(cp.max(cp.hstack(squares)))),
        cp.Problem(cp.Minimize(cp.maximum(*squares))),
        cp.Problem(cp.Minimize(R), [cp.max(cp.hstack(squares)) <= R]),
        cp.Problem(cp.Minimize(sum(cp.maximum(each, R) for each in squares) - (len(X) - 1) * R)),
        cp.Problem(cp.Minimize(cp.sum_largest(cp.hstack(squares), 2))),
        cp.Problem(cp.Minimize(sum(squares))),
    ]


@pytest.mark.parametrize("k", range(4))
def test_the_smallest_ball(k):
    fit = mg.ConvexDetector(lambda X: balls(X)[k]).fit(POINTS)
    close(fit.decision_function(NEW), 4 - ((NEW - [2, 0]) ** 2).sum(axis=1), 1e-4)


@pytest.mark.parametrize("k", [4, 5])
def test_a_ball_with_no_radius_is_refused(k):
    with pytest.raises(mg.ModelError):
        mg.ConvexDetector(lambda X: balls(X)[k]).fit(POINTS)


def test_one_class():
    """The point of the hull that is nearest to the origin is w = (1, 1), and ρ = ‖w‖²."""

    def model(X, lowest):
        w = cp.Variable(2)
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - lowest(X @ w)))

    rows = [[2, 0], [0, 2], [3, 3], [1, 4]]
    fit = mg.ConvexDetector(lambda X: model(X, cp.min)).fit(rows)
    close(fit.decision_function(NEW), NEW.sum(axis=1) - 2, 1e-5)
    with pytest.raises(mg.ModelError, match="where the boundary is"):
        mg.ConvexDetector(lambda X: model(X, lambda scores: cp.sum_smallest(scores, 2))).fit(rows)


def test_a_regression_whose_intercept_is_outside_the_maximum():
    """The errors of 10 + x alternate between −1 and 1, so that is the best line by Chebyshev's theorem."""

    def model(X, y):
        w, b, t = cp.Variable(1), cp.Variable(), cp.Variable()
        return cp.Problem(cp.Minimize(t), [cp.max(y - X @ w) <= b + t, cp.min(y - X @ w) >= b - t])

    fit = mg.ConvexRegressor(model).fit([[0], [1], [2], [3]], [9, 12, 11, 13.5])
    close(fit.predict([[0], [5]]), [10, 15], 1e-6)


@pytest.mark.parametrize("largest", [cp.log_sum_exp, lambda scores: cp.sum_largest(scores, 2) / 2])
def test_an_intercept_outside_another_atom_is_refused(largest):
    def model(X, y):
        w, b = cp.Variable(2), cp.Variable()
        constraints = [largest(-X[y > 0] @ w) - b <= -1, largest(X[y < 0] @ w) + b <= -1]
        return cp.Problem(cp.Minimize(cp.sum_squares(w)), constraints)

    with pytest.raises(mg.ModelError, match="Write it inside"):
        mg.ConvexClassifier(model).fit(X, Y)


def test_a_level_outside_a_root_is_refused():
    def model(X):
        w, rho = cp.Variable(2), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(w) - rho), [cp.sqrt(X @ w + 1) >= rho])

    with pytest.raises(mg.ModelError, match="where the boundary is"):
        mg.ConvexDetector(model).fit(POINTS + 1)


def test_a_fit_with_a_root_is_stated_again():
    def model(X, y):
        w, b = cp.Variable(2), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(w)), [cp.sqrt(cp.multiply(y, X @ w + b)) >= 1])

    assert mg.solve(mg.ConvexClassifier(model).fit(X, Y).formulation()).value == pytest.approx(1 / 9)
