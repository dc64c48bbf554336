"""A mark of "right" means right, and one of "wrong" means wrong."""

import sys
from functools import partial

import cvxpy as cp
import numpy as np
import pytest

import margins as mg
from margins.course import mark_exercise, mark_function, mark_model, mark_number
from margins.models import hinge, squared_hinge

X, Y = (part.to_numpy() for part in mg.datasets.toy("overlapping").train)
TRIALS = [(X, Y, 0.1), (X[::2] + 3, -Y[::2], 10)]


def scored(X, y, cost=1.0, score=lambda X, w, b: X @ w + b, factor=1):
    w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
    loss = cp.sum(cp.pos(1 - cp.multiply(y, score(X, w, b))))
    return cp.Problem(cp.Minimize(factor * (cp.sum_squares(w) / 2 + cost * loss)))


flipped = partial(scored, score=lambda X, w, b: -(X @ w + b))


def in_two_parts(X, y, cost, sign=1):
    u, v, b = cp.Variable(X.shape[1], nonneg=True), cp.Variable(X.shape[1], nonneg=True), cp.Variable()
    loss = cp.sum(cp.pos(1 - cp.multiply(y, sign * X @ (u - v) + b)))
    return cp.Problem(cp.Minimize(cp.sum_squares(u - v) / 2 + cost * loss))


def with_ones(X, y, cost, sign=1):
    theta = cp.Variable(X.shape[1] + 1)
    loss = cp.sum(cp.pos(1 - sign * cp.multiply(y, np.c_[np.ones(len(y)), X] @ theta)))
    return cp.Problem(cp.Minimize(cp.sum_squares(theta[1:]) / 2 + cost * loss))


@pytest.mark.parametrize(
    "answer",
    [
        flipped,
        partial(scored, score=lambda X, w, b: b - X @ w),
        partial(flipped, factor=2),
        partial(with_ones, sign=-1),
        lambda X, y, cost: hinge(X, -y, cost),
        lambda X, y, cost: hinge(-X, y, cost),
        lambda X, y, cost: flipped(X - X.mean(axis=0), y, cost),
    ],
)
def test_a_model_that_is_turned_round_fails_unless_the_teacher_accepts_it(answer):
    strict, lenient = (mark_model(answer, hinge, TRIALS, accept_equivalent=each) for each in (False, True))
    assert (strict.status, lenient.status) == ("wrong", "right")
    assert "opposite sign" in strict.hint and "opposite sign" in lenient.hint


@pytest.mark.parametrize(
    "answer",
    [partial(scored, score=lambda X, w, b: X @ w - b), in_two_parts, partial(in_two_parts, sign=-1), with_ones],
)
def test_minus_b_and_a_w_in_two_parts_stay_right(answer):
    assert mark_model(answer, hinge, TRIALS)


def test_the_sign_is_the_references_own():
    assert mark_model(flipped, flipped, TRIALS) and not mark_model(scored, flipped, TRIALS)


@pytest.mark.parametrize("by_labels", [False, True])
def test_a_kernel_machine_that_is_turned_round_is_told_so(by_labels):
    def primal(K, y, cost, sign=1):
        a, b = cp.Variable(len(y)), cp.Variable()
        coefficients = cp.multiply(a, y) if by_labels else a
        loss = cp.sum(cp.pos(1 - cp.multiply(y, sign * K @ coefficients + b)))
        return cp.Problem(cp.Minimize(cp.quad_form(coefficients, K) / 2 + cost * loss))

    assert mark_exercise("7.4", primal)
    mark = mark_exercise("7.4", partial(primal, sign=-1))
    assert mark.status == "wrong" and "opposite sign" in mark.hint


def lasso(A, b, lam, sign=1):
    x = cp.Variable(A.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(sign * A @ x - b) / 2 + lam * cp.norm1(x)))


def one_class(X, nu, sign=1):
    w, rho = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - rho + cp.sum(cp.pos(rho - sign * X @ w)) / (nu * len(X))))


def logistic(X, y, sign=1):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    f = sign * X @ w + b
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.logistic(f)) - y @ f))


@pytest.mark.parametrize(
    ("model", "trial"), [(lasso, (X, X[:, 0] ** 3, 0.5)), (one_class, (X + 5, 0.3)), (logistic, (X, (Y + 1) / 2))]
)
def test_any_task_can_be_turned_round(model, trial):
    assert mark_model(model, model, [trial])
    assert "opposite sign" in mark_model(partial(model, sign=-1), model, [trial]).hint


@pytest.mark.parametrize("kernel", [None, mg.kernels.Radial(1)])
def test_an_estimator_says_when_it_has_turned_a_model_round(kernel):
    turned, plain = (mg.ConvexClassifier(model, kernel=kernel).fit(X, Y) for model in (flipped, scored))
    assert turned.decision_function(X) == pytest.approx(plain.decision_function(X), abs=1e-6)
    assert "turned round" in str(turned.summary()) and "turned round" not in str(plain.summary())


def test_a_number_that_the_trials_never_change_is_still_checked():
    trials = [(X, Y, 1), (X[::2], -Y[::2], 1)]
    assert mark_model(scored, hinge, trials)
    assert mark_model(lambda X, y, cost: scored(X, y, 1), hinge, trials).status == "wrong"


def test_a_size_among_the_arguments_is_left_alone():
    def with_size(X, y, cost, n):
        return scored(X.reshape(n, -1), y, cost)

    assert mark_model(with_size, lambda X, y, cost, n: hinge(X, y, cost), [(X, Y, 0.5, len(Y))])


def a_dual(X, y, ridge=0, cap=None, square=lambda a, Z: cp.sum_squares(Z.T @ a)):
    a = cp.Variable(len(y))
    objective = cp.sum(a) - square(a, X * y[:, None]) / 2 - ridge * cp.sum_squares(a)
    return cp.Problem(cp.Maximize(objective), [a >= 0, y @ a == 0, *([] if cap is None else [a <= cap])])


def test_a_parameter_under_another_name_is_varied():
    right = mg.check_dual(squared_hinge, lambda X, y, C=1.0: a_dual(X, y, 1 / (4 * C)), X, Y)
    wrong = mg.check_dual(squared_hinge, lambda X, y, C=1.0: a_dual(X, y, C / 4), X, Y)
    assert (right.status, wrong.status) == ("right", "wrong")
    assert right.findings[-1] == wrong.findings[-1] == "Your parameter C is taken to be the primal's cost."


@pytest.mark.parametrize(
    "my_dual",
    [
        lambda X, y: a_dual(X, y, cap=1),
        lambda X, y, C=1, D=1: a_dual(X, y, cap=C),
        lambda X, y, cost, more: a_dual(X, y, cap=cost),
    ],
)
def test_parameters_that_cannot_be_matched_get_no_mark(my_dual):
    result = mg.check_dual(hinge, my_dual, X, Y)
    assert result.status == "not marked" and not result.ok and "do not match" in result.findings[0]


def test_a_parameter_that_the_trials_leave_out_gets_no_mark():
    result = mg.check_dual(squared_hinge, lambda X, y, C=1.0: a_dual(X, y, C / 4), trials=[(X, Y)])
    assert result.status == "not marked" and "no value for 'cost'" in result.findings[0]


def entropy(A, b):
    x = cp.Variable(A.shape[1])
    return cp.Problem(cp.Minimize(-cp.sum(cp.entr(x))), [A @ x <= b, cp.sum(x) == 1])


def entropys_dual(A, b):
    lam = cp.Variable(len(b), nonneg=True)
    return cp.Problem(cp.Maximize(-b @ lam - cp.log(cp.sum(cp.exp(-A.T @ lam)))))


def parabola(u):
    x = cp.Variable()
    return cp.Problem(cp.Minimize(x**2 + 1), [x**2 - 6 * x + 8 <= u])


def parabolas_dual(u):
    lam = cp.Variable(nonneg=True)
    return cp.Problem(cp.Maximize(1 + (8 - u) * lam - 9 * lam**2 / (1 + lam)))


def as_products(X, y, cost):
    return a_dual(X, y, cap=cost, square=lambda a, Z: (Z.T @ a) @ (Z.T @ a))


@pytest.mark.parametrize(
    ("primal", "my_dual", "trial", "respelling"),
    [
        (entropy, entropys_dual, (np.array([[1.0, 2, 3, 4], [1, 0, 1, 0]]), np.array([2, 0.4])), "cp.log_sum_exp"),
        (parabola, parabolas_dual, (0.0,), "cp.quad_over_lin"),
        (hinge, as_products, (X, Y, 1), "cp.sum_squares"),
    ],
)
def test_what_cvxpys_rules_cannot_take_is_not_marked(primal, my_dual, trial, respelling):
    result = mg.check_dual(primal, my_dual, trials=[trial])
    assert result.status == "not marked" and "Your dual is not marked." in str(result)
    mark = mark_model(my_dual, lambda *arguments: mg.dual(primal(*arguments)), [trial])
    assert mark.status == "not marked" and respelling in mark.hint and respelling in result.findings[0]


def test_the_margin_itself_as_the_objective_is_not_marked():
    def widest(X, y):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        return cp.Problem(cp.Maximize(1 / cp.norm(w)), [cp.multiply(y, X @ w + b) >= 1])

    mark = mark_exercise("1.4", widest)
    assert mark.status == "not marked" and "minimise ‖w‖" in mark.hint


def test_a_quadratic_form_as_on_paper_is_never_wrong():
    def on_paper(X, y, cost):
        return a_dual(X, y, cap=cost, square=lambda a, Z: a @ (Z @ Z.T) @ a)

    result = mg.check_dual(hinge, on_paper, X[::2], Y[::2])
    assert result.ok or (result.status == "not marked" and "cp.quad_form" in result.findings[0])


def unwritten(X, y, cost):
    raise NotImplementedError


@pytest.mark.parametrize("blank", [..., None, lambda X, y, cost: ..., lambda X, y, C: None, unwritten])
def test_a_blank_dual_is_not_attempted(blank):
    results = mg.check_dual(hinge, blank, X, Y), mg.check_dual(hinge, blank, trials=TRIALS)
    assert not any(results) and {result.status for result in results} == {"not attempted"}


def test_a_hint_names_the_students_own_variable():
    def standard(A, b, c):
        x = cp.Variable(A.shape[1])
        return cp.Problem(cp.Minimize(c @ x), [A @ x == b, x >= 0])

    def with_a_sign(A, b, c):
        nu = cp.Variable(len(b), nonneg=True)
        return cp.Problem(cp.Maximize(b @ nu), [A.T @ nu <= c])

    def infeasible(A, b, c):
        nu = cp.Variable(len(b))
        return cp.Problem(cp.Maximize(b @ nu), [A.T @ nu <= c, nu >= 5])

    trial = (np.array([[1.0, 1, 1], [1, 2, 0]]), np.array([4.0, 3]), np.array([2, 3, 1.5]))
    result = mg.check_dual(standard, with_a_sign, trials=[trial])
    assert result.status == "wrong" and "x ≥ 0" not in result.findings[-1]
    assert "Your constraint θ ≥ 0" in result.findings[-1] and "θ is your own variable" in result.findings[-1]
    hint = mark_model(infeasible, lambda *arguments: mg.dual(standard(*arguments)), [trial]).hint
    assert "Aᵀθ ≤ c" in hint and "θ is your own variable" in hint


def test_an_integer_forgives_a_solvers_rounding_and_no_more():
    assert mark_number(1.9999999, 2) and mark_number([3e-7, 125.99999], [0, 126])
    for answer, count in [(1.99999, 2), (1e-5, 0), (2_500_001, 2_500_000), (2_500_000.01, 2_500_000), (3, 2)]:
        assert mark_number(answer, count).status == "wrong"


def test_a_solvers_zero_is_zero_but_a_small_entry_is_not():
    assert mark_number([10, 2e-4, -3e-5], [10.0, 0, 1e-12])
    assert not mark_number([10, 2e-3], [10.0, 0]) and not mark_number([10, 2e-4], [10.0, 0], tol=1e-6)
    assert not mark_number([10, 0], [10, 2e-4]) and not mark_number([10, 4e-4], [10, 2e-4])


@pytest.mark.parametrize(
    "spelt",
    [
        lambda f: lambda y, X, cost: f(X, y, cost),
        lambda f: lambda C, X, y: f(X, y, C),
        lambda f: lambda X, y, *, cost=1, verbose=False: f(X, y, cost),
    ],
)
def test_parameters_in_another_order_go_by_name(spelt):
    right, wrong = spelt(lambda X, y, c: a_dual(X, y, cap=c)), spelt(lambda X, y, c: a_dual(X, y, cap=2 * c))
    assert mark_model(spelt(scored), hinge, TRIALS)
    assert "too high" in mark_model(spelt(lambda X, y, c: scored(X, y, 2 * c)), hinge, TRIALS).hint
    for given in ({"X": X[::4], "y": Y[::4], "cost": 0.1}, {"trials": [(X[::4], Y[::4], 0.1)]}):
        assert mg.check_dual(hinge, right, **given)
        assert "too high" in mg.check_dual(hinge, wrong, **given).findings[0]


def test_names_that_only_overlap_go_by_place():
    assert mark_function(lambda b, a: a - b, lambda a, b: a - b, [(1, 3)])
    assert not mark_function(lambda b, a: b - a, lambda a, b: a - b, [(1, 3)])
    assert mark_function(lambda b, c: b - c, lambda a, b: a - b, [(1, 3)])
    assert mark_function(lambda t, a=5: t + a, lambda a: a + 5, [(1,)])


def test_a_wrong_answer_is_told_how_its_renamed_numbers_were_taken():
    def primal(low, weight):
        x = cp.Variable()
        return cp.Problem(cp.Minimize(weight * x**2), [x >= low])

    def my_dual(k, a):
        u = cp.Variable(nonneg=True)
        return cp.Problem(cp.Maximize(a * u - u**2 / (4 * k)))

    remark = "Your parameters (k, a) are taken to be (low, weight), in that order."
    assert mark_model(lambda k, a: primal(a, k), primal, [(2.0, 3.0)]).hint.endswith(remark)
    assert mg.check_dual(primal, my_dual, trials=[(2.0, 3.0)]).findings[-1].endswith(remark)


def test_an_error_in_a_reordered_function_is_placed_in_that_function():
    def crashes(y, X, cost):
        return X.no_such_thing

    assert "X.no_such_thing" in mark_model(crashes, hinge, TRIALS).hint
    assert "X.no_such_thing" in mg.check_dual(hinge, crashes, X, Y).findings[0]
    assert "X.no_such_thing" in mg.check_dual(hinge, crashes, trials=TRIALS).findings[0]


def test_an_answer_that_exits_is_wrong_and_the_marking_goes_on():
    def exits(X, y, cost):
        sys.exit()

    assert mark_model(exits, hinge, TRIALS).status == mg.check_dual(hinge, exits, X, Y).status == "wrong"


def test_labels_as_a_column_are_named_as_the_slip():
    assert "n × n table" in mark_model(lambda X, y, cost: scored(X, y[:, None], cost), hinge, TRIALS).hint
