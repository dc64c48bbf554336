"""check_dual fails what is wrong and passes what is right, for any problem, and its hints are true."""

from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from dual_mutants import DUALS, changes, few_trials, mutants, stated  # noqa: F401

import margins as mg
from margins.marking import check_dual as checking
from margins.marking.optimal_values import bound_short_of
from margins.marking.trials import array_trials, given_trials
from margins.models import hinge, l1_norm

X, Y = (part.to_numpy() for part in mg.datasets.toy("overlapping").train)


@pytest.fixture
def without_hints(monkeypatch):
    """They take most of the time, and do not change the mark."""
    monkeypatch.setattr(checking, "faults", lambda *_: [])


def mutant(name, how):
    return stated(name, dict(changes(name))[how])


# benchmarks/mutants.py tries every mutant of every model.
@pytest.mark.usefixtures("without_hints")
@pytest.mark.parametrize("name", DUALS)
def test_the_mutants_that_are_hardest_to_see(name):
    hardest = {"balance as >=", "below dropped", "ball 5% more", "ridge 5% more"}
    for how, my_dual, is_right in mutants(name):
        if how in hardest or (name == "logistic" and how in ("cap 5% less", "sign as <=")):
            assert mg.check_dual(getattr(mg.models, name), my_dual, X, Y).ok is is_right, how


def signed(X, y, cost=1.0, weights=1.0):
    f = hinge(X, y, cost, weights)
    return f.subject_to(f.variables["w"] >= 0)


def by_class(X, y, cost=1.0, weights=1.0):
    return hinge(X, y, cost, weights * np.where(y > 0, np.sum(y < 0) / np.sum(y > 0), 1))


@pytest.mark.usefixtures("without_hints")
@pytest.mark.parametrize(
    "model, my_dual, cost",
    [
        (hinge, mutant("hinge", "balance as >="), 1),
        (hinge, mutant("hinge", "square doubled"), 1e-9),
        (l1_norm, mutant("l1_norm", "below dropped"), 0.1),
        (signed, stated("hinge"), 1),
        (by_class, stated("hinge"), 1),
    ],
)
def test_a_wrong_dual_fails_though_it_has_the_right_value_on_the_sample(model, my_dual, cost):
    same = [mg.solve(each(X, Y, cost=cost, weights=np.ones(40))).value for each in (model, my_dual)]
    assert same[0] == pytest.approx(same[1], rel=1e-5)
    assert not mg.check_dual(model, my_dual, X, Y, cost=cost)


@pytest.mark.usefixtures("without_hints")
def test_two_norms_are_told_apart_though_the_sample_has_one_column():
    def with_two_norm(X, y, cost):
        a = cp.Variable(len(y), nonneg=True)
        return cp.Problem(cp.Maximize(cp.sum(a)), [a <= cost, y @ a == 0, cp.norm(X.T @ cp.multiply(a, y)) <= 1])

    assert not mg.check_dual(l1_norm, with_two_norm, X[:, :1], Y)


@pytest.mark.usefixtures("without_hints")
def test_a_parameter_that_must_be_whole_does_not_stop_the_other_samples():
    def primal(X, y, cost, copies):
        return by_class(np.tile(X, copies), y, cost)

    def plain(X, y, cost, copies):
        return stated("hinge")(np.tile(X, copies), y, np.ones(len(y)), cost=cost)

    assert not mg.check_dual(primal, plain, X[:, :1], Y, cost=1, copies=2)


def production(A, b, c):
    x = cp.Variable(len(c))
    return cp.Problem(cp.Maximize(c @ x), [A @ x <= b, x >= 0])


def prices(A, b, c, aim=cp.Minimize, nonneg=True, covers=lambda paid, c: paid >= c):
    price = cp.Variable(len(b), name="p", nonneg=nonneg)
    return cp.Problem(aim(b @ price), [covers(A.T @ price, c)])


def lasso(A, b, lam):
    x = cp.Variable(A.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(A @ x - b) / 2 + cp.norm1(cp.multiply(lam, x))))


def residuals(A, b, lam, half=0.5, size=cp.abs):
    r = cp.Variable(len(b), name="r")
    return cp.Problem(cp.Maximize(b @ r - half * cp.sum_squares(r)), [size(A.T @ r) <= lam])


def least_eigenvalue(C):
    S = cp.Variable(C.shape, PSD=True)
    return cp.Problem(cp.Minimize(cp.trace(C @ S)), [cp.trace(S) == 1])


def shift(C, nonneg=False):
    t = cp.Variable(name="t", nonneg=nonneg)
    return cp.Problem(cp.Maximize(t), [C - t * np.eye(len(C)) >> 0])


PLANT = [(np.array([[1, 0], [0, 2], [3, 2]]), np.array([4, 12, 18]), np.array([3, 5]))]
TABLE = np.random.default_rng(1).uniform(0, 1, (6, 4))
FIT = [(TABLE[:, :3], TABLE[:, 3], 1)]
DEFINITE = [(np.array([[2.0, 1], [1, 3]]),)]


@pytest.mark.parametrize(
    "primal, my_dual, trials",
    [
        (production, prices, PLANT),
        # The weights enter only by their size, so the dual may take them to be positive.
        (lasso, residuals, [(*FIT[0][:2], np.array([0.1, 0.2, 0.4]))]),
    ],
)
def test_the_right_dual_of_any_problem_passes(primal, my_dual, trials):
    result = mg.check_dual(primal, my_dual, trials=trials)
    assert result.ok and len(result.findings) == 1 and "other arguments" in result.findings[0]


@pytest.mark.usefixtures("few_trials")
@pytest.mark.parametrize(
    "primal, my_dual, trials, hint",
    [
        (
            production,
            partial(prices, covers=lambda paid, c: paid == c),
            [(*PLANT[0][:2], np.array([3, -1]))],
            "Aᵀp = c should be an inequality.",
        ),
        (production, partial(prices, aim=cp.Maximize), PLANT, "It should minimise that, not maximise it."),
        (lasso, partial(residuals, half=1), FIT, "Its term ‖r‖² lacks a factor ½."),
    ],
)
def test_the_slip_in_any_dual_is_named(primal, my_dual, trials, hint):
    result = mg.check_dual(primal, my_dual, trials=trials)
    assert not result.ok and hint in result.findings[-1]
    assert all(each.startswith("At the dual's optimum") for each in result.findings[1:-1])


@pytest.mark.usefixtures("without_hints")
def test_positive_data_do_not_hide_a_bound_on_one_side():
    assert not mg.check_dual(lasso, partial(residuals, size=lambda v: v), trials=FIT)
    assert not mg.check_dual(least_eigenvalue, partial(shift, nonneg=True), trials=DEFINITE)


@pytest.mark.usefixtures("without_hints")
def test_a_constraint_with_much_room_is_made_to_bind():
    def share(c, limit):
        x = cp.Variable(2, nonneg=True)
        return cp.Problem(cp.Minimize(c @ x), [cp.sum(x) == 1, np.array([1, 0.9]) @ x <= limit])

    def without_the_limit(c, limit):
        t = cp.Variable()
        return cp.Problem(cp.Maximize(t), [t <= c])

    # The limit counts only between 0.9 and 1, and only if the first entry of c is the lower.
    assert not mg.check_dual(share, without_the_limit, trials=[(np.array([1.2, 1]), 70)])


def cut(W):
    S = cp.Variable(W.shape, symmetric=True)
    return cp.Problem(cp.Minimize(cp.trace(W @ S)), [cp.diag(S) == 1, S >> 0])


def raised_diagonal(W):
    y = cp.Variable(len(W), nonneg=True)
    return cp.Problem(cp.Maximize(-cp.sum(y)), [W + cp.diag(y) >> 0])


@pytest.mark.usefixtures("without_hints")
def test_a_zero_diagonal_does_not_hide_a_sign_on_the_multiplier_of_an_equality():
    """Adding tI to W takes t from each yᵢ."""
    trials = [(np.array([[0, 1, 2], [1, 0, -1], [2, -1, 0]]),)]
    assert not mg.check_dual(cut, raised_diagonal, trials=trials)


def test_own_trials_shift_what_no_scaling_moves():
    given = given_trials([(np.array([[0.1, 0], [3, 0.2]]), np.array([0.0, 2]), 0)], lambda A, weights, r: None)
    trials = [each.arguments for each in array_trials(given, lambda _: True, lambda _, name: name == "A")]
    changes = [each["A"] - given[0].arguments["A"] for each in trials]
    for entries in (np.ones((2, 2)), 2 * np.eye(2), np.array([[0, 1], [0, 0]])):
        assert all(any(np.allclose(each, size * entries) for each in changes) for size in (6, -6))
    assert max(each["weights"][0] for each in trials) == 4 and min(each["weights"].min() for each in trials) == 0
    assert max(each["r"] for each in trials) >= 6 and min(each["r"] for each in trials) == 0


def test_one_value_is_no_ground_for_a_pass_or_a_hint():
    primal = partial(production, *PLANT[0])  # its value is 36, at (2, 6)

    def constant(value):
        t = cp.Variable()
        return cp.Problem(cp.Minimize(t), [t >= value])

    with pytest.raises(mg.SolveError, match=r"is 36 on every trial.*no mark.*make the problem's numbers arguments"):
        mg.check_dual(primal, partial(constant, 36), trials=[()])
    wrong = mg.check_dual(primal, partial(constant, 72), trials=[()])
    assert not wrong and "Compare it with the derivation" in wrong.findings[1]


@pytest.mark.usefixtures("few_trials")
def test_an_optimum_that_is_always_zero_asks_for_another_trial():
    def projection(a):
        x = cp.Variable(len(a))
        return cp.Problem(cp.Minimize(cp.sum_squares(x - a) / 2), [cp.sum(x) == 1])

    def its_dual(a):
        y = cp.Variable()
        return cp.Problem(cp.Maximize(y * (a.sum() - 1) - len(a) * y**2 / 2))

    with pytest.raises(mg.SolveError, match=r"is 0 on every trial.*Give another trial"):
        mg.check_dual(projection, its_dual, trials=[(np.array([0.5, 0.3, 0.2]),)])
    assert mg.check_dual(projection, its_dual, trials=[(np.array([0.5, 0.3, 0.2]),), (np.array([0.5, 3, 2]),)])


def standard(A, b, c):
    x = cp.Variable(len(c))
    return cp.Problem(cp.Minimize(c @ x), [A @ x == b, x >= 0])


def quadratic(q, G, h):
    x = cp.Variable(len(q))
    return cp.Problem(cp.Minimize(cp.sum_squares(x) / 2 + q @ x), [G @ x <= h])


def in_y(objective, constraint):
    def my_dual(*arguments):
        y = cp.Variable(len(arguments[1]), name="y")
        return cp.Problem(cp.Maximize(objective(y, *arguments)), [constraint(y, *arguments)])

    return my_dual


EQUATIONS = [(np.array([[1, 1, 1], [1, 2, 0]]), np.array([2, 1]), np.array([1, 2, 3]))]
HALF_PLANES = [(np.array([-4, -9]), np.array([[1, 2], [-1, 1], [0, -1]]), np.array([1, 2, 3]))]


@pytest.mark.usefixtures("few_trials")
@pytest.mark.parametrize(
    "primal, objective, constraint, trials, hint",
    [
        (standard, lambda y, A, b, c: b @ y, lambda y, A, b, c: A.T @ y + c >= 0, EQUATIONS,
         "Its term b·y has the wrong sign."),
        (standard, lambda y, A, b, c: -b @ y, lambda y, A, b, c: A.T @ y >= c, EQUATIONS,
         "In your constraint Aᵀy ≥ c, the term c has the wrong sign."),
        (quadratic, lambda y, q, G, h: -cp.sum_squares(G.T @ y - q) / 2 - h @ y, lambda y, *_: y >= 0, HALF_PLANES,
         "In Gᵀy − q, the term −q has the wrong sign."),
        # With y ≤ 0 this would have the right value, but the multiplier of an inequality is not negative.
        (quadratic, lambda y, q, G, h: -cp.sum_squares(G.T @ y - q) / 2 + h @ y, lambda y, *_: y >= 0, HALF_PLANES,
         "Compare it with the derivation"),
        # It is unbounded, so it is not called too tight, though its constraint is also wrong.
        (standard, lambda y, A, b, c: b @ y, lambda y, A, b, c: A.T @ y >= 3 * c, EQUATIONS,
         "Compare it with the derivation"),
    ],
)  # fmt: skip
def test_a_slip_of_sign_blames_no_line_that_is_right(primal, objective, constraint, trials, hint):
    _, *found = mg.check_dual(primal, in_y(objective, constraint), trials=trials).findings
    assert hint in found[-1] and all(each.startswith("At the dual's optimum") for each in found[:-1])


def test_a_primal_can_refuse_the_arguments_that_it_is_not_meant_for():
    def for_definite(C):
        np.linalg.cholesky(C)
        return least_eigenvalue(C)

    assert mg.check_dual(for_definite, partial(shift, nonneg=True), trials=DEFINITE)


@pytest.mark.usefixtures("few_trials")
def test_right_constraints_are_not_blamed_when_the_variable_is_in_other_units():
    """In z = −α/2, the right constraints shut out the derived α, which is no fault of theirs."""
    my_dual = stated("hinge", dict(changes("hinge"))["square doubled"], alpha=lambda z, y: -2 * z)
    _, hint = mg.check_dual(hinge, my_dual, X[::4], Y[::4]).findings
    assert "lacks a factor ½" in hint


def test_own_trials_keep_what_kind_of_thing_each_argument_is():
    kinds = (np.array([1, -1, -1]), np.array([0, 1, 2, 1]), np.array([0.2, 0.8]), np.ones((2, 2)), "text", True)
    given = given_trials([kinds], lambda signs, classes, shares, P, word, flag: None)
    trials = [each.arguments for each in array_trials(given, lambda _: True, lambda *_: False)]
    assert len({each["P"].tobytes() for each in trials}) > 10
    for signs, classes, shares, P, *rest in (each.values() for each in trials):
        assert sorted(signs) == [-1, -1, 1] and sorted(classes) == [0, 1, 1, 2] and classes.dtype.kind == "i"
        assert shares.min() > 0 and shares.sum() == pytest.approx(1) and rest == ["text", True]
        assert np.array_equal(P, P.T) and np.linalg.matrix_rank(P) == 1 and P.trace() > 0


def test_a_dual_that_cannot_be_certified_gets_no_mark():
    def highest():
        x = cp.Variable()
        return cp.Problem(cp.Maximize(x), [x <= 1])

    def whole():
        k = cp.Variable(integer=True)  # it has no multipliers to prove its value
        return cp.Problem(cp.Minimize(k), [k >= 0.5])

    with pytest.raises(mg.SolveError, match="gets no mark"):
        mg.check_dual(highest, whole, trials=[()])


def test_a_loosened_problem_shows_only_what_is_out_of_reach():
    x = cp.Variable()
    f = mg.Formulation("pinned", cp.Maximize(cp.sqrt(x)), [x <= 0])
    assert bound_short_of(f, 1) == pytest.approx(1e-3**0.5, rel=1e-5)
    assert bound_short_of(f, 0) is None and bound_short_of(f, -1) is None


def test_faults_of_the_teachers_are_errors_and_those_of_the_student_are_marks():
    with pytest.raises(TypeError, match="Give either"):
        mg.check_dual(hinge, hinge, X, Y, trials=[(X, Y)])
    with pytest.raises(ValueError, match="a tuple of arguments"):
        mg.check_dual(production, prices, trials=PLANT[0])
    with pytest.raises(mg.SolveError, match="infeasible"):
        mg.check_dual(production, prices, trials=[*PLANT, (np.eye(2), -np.ones(2), np.ones(2))])
    assert "returns nothing" in str(mg.check_dual(production, lambda A, b, c: None, trials=PLANT))
    assert "ZeroDivisionError" in str(mg.check_dual(production, lambda A, b, c: 1 / 0, trials=PLANT))
