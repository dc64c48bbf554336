"""A model that has no answer is told which term, constraint, variable or line is at fault."""

import cvxpy as cp
import numpy as np
import pytest
from support import blobs

import margins as mg

X, y = blobs(5, 21, 2)
w, b, M, epsilon = (
    cp.Variable(2, name="w"),
    cp.Variable(name="b"),
    cp.Variable(name="M"),
    cp.Variable(21, name="epsilon"),
)
m = cp.multiply(y, b + X @ w)


@pytest.mark.parametrize(
    ("objective", "constraint", "words"),
    [
        (cp.Maximize(M), m >= M * (1 - epsilon), "is convex or concave. In a product, one factor"),
        (cp.Maximize(M), cp.norm(w) == 1, "‖w‖ is convex, but here it must be affine, because an equality"),
        (cp.Maximize(M), cp.norm(w) >= 1, "‖w‖ is convex, but here it must be concave, because the larger side"),
        (cp.Maximize(b + cp.norm1(w)), b <= 1, "‖w‖₁ is convex, but here it must be concave, because only a concave"),
        (cp.Minimize(b - cp.norm1(w)), b <= 1, "‖w‖₁ is convex, but here it must be concave, because it has a minus"),
        (cp.Minimize(cp.sqrt(cp.sum_squares(w))), b <= 1, "write cp.norm"),
        (cp.Minimize(cp.minimum(2, cp.abs(b))), b <= 1, r"the outer function of min\(2, \|b\|\) is concave"),
        (cp.Minimize(cp.sum(cp.log(1 + cp.exp(-m)))), b <= 1, "write cp.logistic"),
        (cp.Minimize(cp.Parameter(name="C", value=1) * cp.sum(cp.pos(m))), b <= 1, "Parameter C with nonneg=True"),
        (cp.Minimize(b / M), M >= 1, "Nothing can be divided by a variable"),
        (cp.Minimize(cp.square(cp.norm(w) - 1)), b <= 1, "‖w‖ is convex, but here it must be affine"),
    ],
)
def test_a_model_that_is_not_convex(objective, constraint, words):
    with pytest.raises(mg.ModelError, match=words):
        mg.solve(cp.Problem(objective, [constraint]))


def test_an_infeasible_model_gets_only_the_constraints_that_conflict():
    constraints = {"floor": w >= 1, "idle": b <= 5, "slack": epsilon >= 0, "ball": cp.norm(w) <= 1, "spare": w <= 9}
    with pytest.raises(mg.SolveError, match="infeasible") as caught:
        mg.solve(mg.Formulation("mine", cp.Minimize(cp.sum(epsilon)), constraints))
    assert [key for key in constraints if f"({key})" in str(caught.value)] == ["floor", "ball"]


def test_a_variables_attribute_can_be_part_of_the_conflict():
    v = cp.Variable(2, name="v", nonneg=True)
    with pytest.raises(mg.SolveError, match="v is declared with nonneg"):
        mg.solve(cp.Problem(cp.Minimize(cp.sum(v)), [cp.sum(v) <= -1]))


def test_an_unbounded_model_gets_the_variable_that_runs_off():
    with pytest.raises(mg.SolveError, match="unbounded.* as (rho|ρ) runs off to \\+∞"):
        mg.solve(mg.models.nu_svm(X, y, 0.99))


def misspelt(X, y):
    w = cp.Variable(X.shape[1], name="w")
    return cp.Problem(cp.Minimize(cp.sum_square(w)))


def returns_nothing(X, y):
    mg.models.hinge(X, y)


def needs_cost(X, y, cost):
    return mg.models.hinge(X, y, cost)


@pytest.mark.parametrize(
    ("classifier", "words"),
    [
        (mg.ConvexClassifier(misspelt), r"test_model_errors.py, line \d+:\n.*cp.sum_square\(w\).*\nAttributeError"),
        (mg.ConvexClassifier(returns_nothing), r"\(test_model_errors.py, line \d+\) returns nothing"),
        (mg.ConvexClassifier(needs_cost), "needs a value for its parameter 'cost'"),
        (mg.ConvexClassifier(needs_cost, {"cost": 1}, class_weight="balanced"), "takes no weights"),
        (mg.ConvexClassifier(mg.models.hinge, {"C": 1}), "no parameter 'C'. It has 'cost'"),
        (mg.ConvexClassifier(mg.models.hinge, {"cost": -1}), "cannot show that this model is convex"),
        (mg.ConvexClassifier(mg.models.hinge, {"cost": np.nan}), "convex|NaN"),
        (mg.ConvexClassifier("hinge"), "Pass the function itself"),
        (mg.ConvexClassifier(mg.models.hinge, decide=lambda X, w: X @ w), r"end its arguments with \*\*_"),
        (mg.ConvexClassifier(mg.models.hinge, decide=lambda X, w, b: w), "for each of 21 rows"),
    ],
)
def test_a_fault_in_a_model_is_named(classifier, words):
    with pytest.raises(mg.ModelError, match=words):
        classifier.fit(X, y)
