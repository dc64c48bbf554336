"""The reduction to a box dual gives the box that is derived by hand, brings an answer back, or says why it cannot."""

import re
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pytest
from support import close

import margins as mg
from margins.convex.coefficients import CoefficientTable
from margins.convex.quadratic import NotABoxDual
from margins.engine.box import BoxAnswer
from margins.learning.box_dual import PrimalBox
from margins.learning.dual_box import DualBox
from margins.learning.dual_form import DualForm
from margins.learning.matching import proposed_scores
from margins.learning.tasks.two_classes import TwoClasses

X = np.random.default_rng(0).normal(size=(6, 2))
y = np.array([1.0, -1, 1, -1, 1, -1])
w, b, xi, alpha = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(6, name="xi"), cp.Variable(6)
m = cp.multiply(y, X @ w + b)
r = y - X @ w - b
PENALTY = cp.sum_squares(w) / 2
SOFT = {"margin": m >= 1 - xi, "slack": xi >= 0}


def reduced(f, rows=X, labels=y):
    table = CoefficientTable(f)
    (normal,) = (each for each in table.variables if each.name() == "w")
    scores = next(proposed_scores(table, table.columns_of[normal.id], rows, labels, np.full(len(rows), True)))
    return PrimalBox(scores, len(rows))


def minimising(objective, **constraints):
    return mg.Formulation("any", cp.Minimize(objective), constraints)


@pytest.mark.parametrize(
    ("f", "cap", "q"),
    [
        (minimising(PENALTY + 3 * cp.sum(xi), **SOFT), 3, 0),
        (minimising(4 * PENALTY + 3 * cp.sum(cp.pos(1 - m))), 3 / 4, 0),
        (minimising(PENALTY + 3 * cp.sum_squares(xi) / 2, **SOFT), np.inf, 1 / 3),
        (minimising(PENALTY + 3 * cp.sum(cp.huber(xi, 2)) / 2, **SOFT), 6, 1 / 3),
        (minimising(PENALTY, margin=m >= 1), np.inf, 0),
    ],
)
def test_a_slacks_cost_becomes_its_conjugate(f, cap, q):
    box = reduced(f).box
    assert np.array_equal(box.t, y) and np.array_equal(box.rows, np.arange(6))
    assert np.array_equal(box.high, np.where(y > 0, cap, 0)) and np.array_equal(box.low, np.where(y < 0, -cap, 0))
    close(box.q, q, 1e-15)
    assert box.E.tolist() == [[1] * 6] and not (box.prices[0] or box.is_signed[0])


def test_the_way_back_gives_the_stated_variables_and_multipliers():
    """x = (0, 1, 3, 7) at cost 1/4 has w = 1/2 and α = (0, 1/4, 1/4, 0). With b = −1, two rows have the slack 1/2."""
    rows, labels = np.array([[0.0], [1], [3], [7]]), np.array([-1.0, -1, 1, 1])
    w, b, xi = cp.Variable(1, name="w"), cp.Variable(), cp.Variable(4)
    margin = cp.multiply(labels, rows @ w + b) >= 1 - xi
    dual = reduced(minimising(cp.sum_squares(w) / 2 + cp.sum(xi) / 4, margin=margin, slack=xi >= 0), rows, labels)
    g, a = rows[:, 0] / 2, np.array([0, -0.25, 0.25, 0])
    answer = BoxAnswer(
        a,
        np.array([-1.0]),
        g - 1,
        labels - g + 1,
        np.array([0.5]),
        g,
        0.25,
        1.0,
        "",
        True,
        0.375,
        0.375,
        None,
        0.0,
        a != 0,
        True,
    )
    found = dual.invert(answer)
    close(found.point[:6], [0.5, -1, 0, 0.5, 0.5, 0], 1e-15)
    close(found.multipliers[-8:], [0, 0.25, 0.25, 0, 0.25, 0, 0, 0.25], 1e-15)
    assert found.value == found.dual_value == 0.375 and not found.misses.any() and not found.stationarity

    # With no slack a margin is short by 1/2, beside terms of the sizes 3.5 (a score), 3.5 (its slack), 1 and 1.
    close(dual.invert(replace(answer, residuals=np.zeros(4))).misses.max(), 0.5 / 9, 1e-15)
    assert dual.invert(replace(answer, a=2 * a)).stationarity > 0.1


SIGNED = cp.Variable(2, name="w", nonneg=True)
HINGE = PENALTY + cp.sum(cp.pos(1 - m))
REFUSED = [
    (mg.models.l1_norm(X, y), "the penalty on w is not written as a multiple of ‖w‖²"),
    (mg.models.lasso(X, y), "the penalty on w is not written as a multiple of ‖w‖²"),
    (mg.models.elastic_net(X, y), "the term norm1(…) holds w, which that solver takes only in w·xᵢ and in ‖w‖²"),
    (mg.models.logistic(X, y), "the term logistic(…) is not made of straight and quadratic pieces"),
    (mg.models.robust(X, y), "the term norm(…) is not made of straight and quadratic pieces"),
    (minimising(HINGE, sign=w >= 0), "the constraint 'sign' holds w"),
    (
        minimising(cp.sum_squares(SIGNED) + cp.sum(cp.pos(1 - cp.multiply(y, X @ SIGNED)))),
        "a variable's declared sign or bound holds w",
    ),
    (minimising(HINGE + cp.square(w[0])), "the penalty on w is not written as a multiple of ‖w‖²"),
    (minimising(HINGE + w[0]), "a term that is linear in w"),
    (minimising(HINGE + cp.quad_form(w, np.array([[2.0, 1], [1, 2]]))), "a matrix that is not diagonal"),
    (minimising(HINGE, ball=cp.sum_squares(w) <= 1), "the term sum_squares(…) stands in a constraint"),
    (minimising(HINGE, cone=cp.SOC(b, w)), "the constraint 'cone' is not a linear equality or inequality"),
    (minimising(HINGE + cp.abs(b)), "neither a bound nor one budget"),
    (minimising(HINGE + 0 * cp.exp(b)), "the term exp(…) is not made of"),
    (minimising(HINGE + cp.Variable(integer=True)), "an attribute that is no bound"),
    (minimising(HINGE + cp.Variable()), "stands in no row's constraint or loss"),
    (minimising(HINGE, low=b >= 0, high=b <= 1), "bounded on both sides"),
    (minimising(HINGE, low=b >= 1, high=b <= 0), "contradict each other"),
    (minimising(HINGE, never=0 * b >= 1), "cannot hold"),
    (minimising(PENALTY + cp.sum(xi), margin=m >= 1 - xi), "no bound such as ξ ≥ 0"),
    (minimising(PENALTY + cp.sum(xi) + cp.sum_squares(xi), **SOFT), "a squared slack also has a linear cost"),
    (minimising(PENALTY + cp.sum(xi), **SOFT, budget=cp.sum(xi) <= 1), "it has a budget, and also a term"),
    (minimising(PENALTY, **SOFT, total=cp.sum(xi) == 1), "neither a bound nor one budget"),
    (minimising(PENALTY + cp.sum(cp.pos(cp.abs(r) + 0.1))), "the width of its tube is not kept at least 0"),
    (minimising(PENALTY + cp.sum(cp.maximum(0, 1 - m, -2 * m))), "bends twice on one side"),
]


@pytest.mark.parametrize(("f", "reason"), REFUSED, ids=range(len(REFUSED)))
def test_a_primal_that_has_no_box_dual_says_why(f, reason):
    with pytest.raises(NotABoxDual, match=re.escape(reason)):
        reduced(f)


@pytest.mark.parametrize(
    ("constraint", "reason"),
    [(alpha >= 0.1, "do not allow 0"), (cp.sum(alpha) <= 1, "a constraint other than bounds on α")],
)
def test_a_stated_dual_that_is_no_box_says_why(constraint, reason):
    objective = cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2 - cp.sum(alpha)
    f = minimising(objective, sign=alpha >= 0, balance=y @ alpha == 0, other=constraint)
    with pytest.raises(NotABoxDual, match=reason):
        DualBox(DualForm(CoefficientTable(f), TwoClasses(), y, X, None))


def test_an_objective_with_a_shape_is_fitted_like_a_scalar():
    def model(X, y, shape):
        w, b, xi = cp.Variable((2, 1)), cp.Variable(), cp.Variable((len(y), 1), nonneg=True)
        objective = cp.sum_squares(w) / 2 + cp.reshape(cp.sum(xi), shape, order="C")
        return cp.Problem(cp.Minimize(objective), [cp.multiply(y[:, None], X @ w + b) >= 1 - xi])

    expected = model(X, y, ()).solve(solver="CLARABEL")
    for shape in (1,), (1, 1):
        fit = mg.ConvexClassifier(lambda X, y, shape=shape: model(X, y, shape)).fit(X, y)
        close(fit.solution_.value, expected, 1e-6)
        assert fit.certificate_.ok
