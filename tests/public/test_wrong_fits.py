"""Models that a careless reading fits wrongly, in silence. Each is fitted rightly, or refused with its cause."""

import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold
from sklearn.svm import SVC, OneClassSVM
from support import close

import margins as mg
from margins.kernels import Polynomial, Radial

X, y = (part.to_numpy() for part in mg.datasets.toy("overlapping").train)


def hinge_loss(X, y, w, b):
    return cp.pos(1 - cp.multiply(y, X @ w + b))


# A name decides nothing.


@pytest.mark.parametrize(("name", "sign"), [("b", -1), ("w0", 1), ("b", 1)])
def test_a_scripts_f_comes_from_its_rows_and_not_from_its_names(name, sign):
    rows, w, b = X + 3, cp.Variable(2, name="w"), cp.Variable(name=name)
    loss = cp.sum(cp.pos(1 - (rows[y > 0] @ w + sign * b))) + cp.sum(cp.pos(1 + (rows[y < 0] @ w + sign * b)))
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + loss))
    with pytest.raises(ValueError, match="X=X, y=y"):
        mg.solve(problem).predict(rows)
    solution = mg.solve(mg.Formulation.from_problem(problem, X=rows, y=y))
    close(solution.decision_function(rows), rows @ w.value + sign * b.value)


@pytest.mark.parametrize("names", [("w", "b"), ("alpha", "w"), (None, None)])
def test_a_script_that_shows_its_rows_has_f_under_any_names(names):
    w, b = cp.Variable(2, name=names[0]), cp.Variable(name=names[1])
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(hinge_loss(X, y, w, -b))))
    close(mg.solve(problem).decision_function(X), SVC(kernel="linear", tol=1e-10).fit(X, y).decision_function(X), 1e-4)
    assert problem.status == "optimal"


def test_a_problem_without_rows_has_no_margin():
    w, b, rho = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(name="rho")
    regression = cp.sum_squares(X @ w + b - X @ [1, 2] - 3)
    one_class = cp.sum_squares(w) / 2 - rho + cp.sum(cp.pos(rho - (X + 3) @ w)) / 8
    for objective in regression, one_class, cp.sum_squares(w - 1) + cp.square(b):
        solution = mg.solve(cp.Problem(cp.Minimize(objective)))
        assert solution.certificate.ok and not hasattr(solution, "margin")
        with pytest.raises(ValueError, match="ConvexRegressor"):
            solution.predict(X)


def test_a_fold_gets_the_whole_of_a_budget_that_caps_no_slack():
    def lasso(X, y, budget=1.0):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(y - X @ w - b)), [cp.norm1(w) <= budget])

    rng = np.random.default_rng(0)
    rows = rng.normal(size=(60, 8))
    targets, errors = rows[:, :3] @ [3, 2, 1] + rng.normal(size=60) / 2, []
    for train, test in KFold(3).split(rows):
        problem = lasso(rows[train], targets[train], 5)
        problem.solve(solver="CLARABEL")
        w, b = (each.value for each in problem.variables())
        errors.append(np.mean((rows[test] @ w + b - targets[test]) ** 2))
    tuned = mg.tune(mg.ConvexRegressor(lasso), rows, targets, folds=KFold(3), budget=[5])
    close(tuned.best_error, np.mean(errors), 1e-5)
    assert "total slack      5\n" not in tuned.best_model.summary()


def capped_primal(X, y, C=1.0, seen=None, penalty=cp.sum_squares, total=cp.sum):
    seen.append((len(y), C))
    w, b = cp.Variable(2), cp.Variable()
    return cp.Problem(cp.Minimize(penalty(w)), [total(hinge_loss(X, y, w, b)) <= C])


def capped_dual(K, y, C, seen):
    seen.append((len(y), C))
    a = cp.Variable(len(y), nonneg=True)
    value = cp.sum(a) - cp.quad_form(cp.multiply(y, a), cp.psd_wrap(K)) / 2 - C * cp.max(a)
    return cp.Problem(cp.Maximize(value), [y @ a == 0])


@pytest.mark.parametrize(
    ("write", "cap", "in_fold"),
    [
        (lambda seen: lambda X, y, C: capped_primal(X, y, C, seen), 16, 12),
        (lambda seen: lambda X, y, C: capped_primal(X, y, C, seen, cp.norm1), 16, 12),
        (lambda seen: lambda X, y, C: capped_primal(X, y, C, seen, total=cp.norm1), 16, 12),
        (lambda seen: lambda K, y, C: capped_dual(K, y, C, seen), 16, 12),
        (lambda seen: lambda X, y, C: capped_primal(X, y, C, seen, total=cp.mean), 0.4, 0.4),
    ],
)
def test_a_fold_gets_its_share_of_a_cap_on_total_slack_under_any_name(write, cap, in_fold):
    seen = []
    mg.tune(mg.ConvexClassifier(write(seen), {"C": 1.0}), X, y, folds=np.arange(40) % 4, C=[cap])
    assert {C for rows, C in seen if rows == 30} == {in_fold}


# A reading is whole, or is a refusal.


def ball(X, nu=0.2, says_f=False):
    a, R, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(X), nonneg=True)
    f = lambda Z: R - (np.sum(Z**2, axis=1) - 2 * Z @ a + cp.sum_squares(a))  # noqa: E731
    problem = cp.Problem(cp.Minimize(R + cp.sum(xi) / (nu * len(X))), [-f(X) <= xi])
    return mg.Formulation.from_problem(problem, decide=f) if says_f else problem


def ball_with_its_square_in_the_objective(X, nu=0.2):
    a, t = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.sum(cp.pos(np.sum(X**2, axis=1) - 2 * X @ a - t))
    return cp.Problem(cp.Minimize(cp.sum_squares(a) + t + loss / (nu * len(X))))


@pytest.mark.parametrize("model", [ball, ball_with_its_square_in_the_objective])
def test_a_ball_is_not_taken_for_a_hyperplane(model):
    rng = np.random.default_rng(0)
    levels = pd.DataFrame({k: rng.choice(list("abc"), 80, p=[0.75, 0.2, 0.05]) for k in "pqrs"})
    indicators = pd.get_dummies(levels).to_numpy(float)
    # Rows of one length have a ball that is also a hyperplane's half-space, which libsvm finds.
    for rows, as_numbers, kernel in (X, X, Radial(0.5)), (levels, indicators, None):
        peer = OneClassSVM(kernel="rbf" if kernel else "linear", gamma=0.5, nu=0.21, tol=1e-10).fit(as_numbers)
        fit = mg.ConvexDetector(model, {"nu": 0.21}, kernel=kernel).fit(rows)
        close(fit.decision_function(rows), 2 * peer.decision_function(as_numbers) / (0.21 * len(rows)), 1e-5)


def test_a_ball_that_says_its_f_follows_the_kernel():
    rng = np.random.default_rng(0)
    rows, new = rng.normal(size=(60, 2)), 1.5 * rng.normal(size=(200, 2))
    fit = mg.ConvexDetector(ball, {"says_f": True}, kernel=Radial(0.5)).fit(rows)
    assert (fit.predict(new) == OneClassSVM(gamma=0.5, nu=0.2, tol=1e-10).fit(rows).predict(new)).all()


@pytest.mark.parametrize("below", [lambda y: 0.9 * y, lambda y: y - np.linspace(1, 2, len(y))])
def test_one_side_of_a_tube_is_not_read_alone(below):
    def model(X, y):
        w, b = cp.Variable(2), cp.Variable()
        f = X @ w + b
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(cp.pos(f - 1.1 * y) + cp.pos(below(y) - f))))

    with pytest.raises(mg.ModelError, match="decide="):
        mg.ConvexRegressor(model).fit(X, 100 + X @ [10, 5] + y)


def test_a_bound_on_f_agrees_with_f():
    def model(X, y):
        w, b = cp.Variable(2, name="v"), cp.Variable(name="c")
        return cp.Problem(cp.Minimize(cp.sum_squares(X @ w + b - y)), [X @ w + b >= 0, X @ w + b <= 2])

    fit = mg.ConvexRegressor(model).fit(X, X @ [1, 2])
    close(fit.predict(X), X @ fit.solution_.values["v"] + fit.solution_.values["c"])


def test_a_second_intercept_is_not_dropped():
    def model(X, y):
        w, b, c = cp.Variable(2), cp.Variable(name="b"), cp.Variable(name="c")
        loss = cp.sum(hinge_loss(X, y, w, b)) / 100 + cp.sum(cp.logistic(-cp.multiply(y, X @ w + c)))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + loss))

    with pytest.raises(mg.ModelError, match="a term in c"):
        mg.ConvexClassifier(model).fit(X, y)


COSTS = {
    "by shape": lambda X: np.full(len(X), 10 / X.shape[1]),
    "by variance": lambda X: np.full(len(X), 1 / X.var()),
    "by length": lambda X: np.full(len(X), 3 / np.mean(np.sum(X**2, axis=1))),
    "by column": lambda X: np.where(X[:, 0] > 0, 10, 1.0),
}


def with_costs(X, y, costs, loss=cp.pos):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + costs(X) @ loss(1 - cp.multiply(y, X @ w + b))))


@pytest.mark.parametrize("costs", COSTS.values(), ids=COSTS)
@pytest.mark.parametrize(
    ("kernel", "same"),
    [(Radial(0.5), {"gamma": 0.5}), (Polynomial(2), {"kernel": "poly", "degree": 2, "gamma": 1, "coef0": 1})],
)
def test_with_a_kernel_a_cost_comes_from_the_users_own_columns(costs, kernel, same):
    fit = mg.ConvexClassifier(with_costs, {"costs": costs}, kernel=kernel).fit(X, y)
    peer = SVC(tol=1e-10, **same).fit(X, y, sample_weight=costs(X))
    close(fit.decision_function(X + 0.3), peer.decision_function(X + 0.3), 1e-3)
    with pytest.raises(mg.KernelError, match="from X"):
        fit.formulation()


@pytest.mark.parametrize("costs", COSTS.values(), ids=COSTS)
def test_or_else_the_kernel_is_refused(costs):
    with pytest.raises(mg.KernelError, match="from X"):
        mg.ConvexClassifier(with_costs, {"costs": costs, "loss": cp.logistic}, kernel=Radial(0.5)).fit(X, y)
    with pytest.raises(mg.KernelError, match="from X"):
        mg.ConvexClassifier(with_costs, {"costs": costs}, kernel="precomputed").fit(X @ X.T, y)


def test_a_broadcast_is_an_error_even_with_decide():
    def slipped(X, y):
        w, b = cp.Variable((2, 1)), cp.Variable()
        problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(hinge_loss(X, y, w, b))))
        return mg.Formulation.from_problem(problem, X=X, y=y, decide=lambda Z: Z @ w + b)

    for attempt in lambda: mg.ConvexClassifier(slipped).fit(X, y), lambda: mg.solve(slipped(X, y)):
        with pytest.raises(mg.ModelError, match="40 × 40") as caught:
            attempt()
        assert "decide" not in str(caught.value)


def test_names_are_advised_only_where_they_help():
    def model(X, y, extra):
        w, b = cp.Variable(2), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(hinge_loss(X, y, w, extra(b)))))

    with pytest.raises(mg.ModelError, match="name the variables w and b"):
        mg.ConvexClassifier(model, {"extra": lambda b: b + 0.5}).fit(X, y)
    with pytest.raises(mg.ModelError) as caught:
        mg.ConvexClassifier(model, {"extra": lambda b: 0.5}).fit(X, y)
    assert "name the variables" not in str(caught.value)


# What is reported is the fit that was made.


@pytest.mark.parametrize("name", ["least_squares", "logistic", "squared_hinge", "nu_svm"])
def test_the_support_vectors_rebuild_w(name):
    fit = mg.ConvexClassifier(getattr(mg.models, name)).fit(X, y)
    close(fit.dual_coef_ @ X[fit.support_], fit.coef_, 1e-7)
    assert (len(fit.support_) == 40) == (name in ("least_squares", "logistic"))


def test_a_robust_loss_has_the_support_vectors_of_its_constraints():
    def robust(X, y):
        w, b = cp.Variable(2), cp.Variable()
        loss = cp.pos(1 - cp.multiply(y, X @ w + b) + 0.3 * cp.norm(w))
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss)))

    fit = mg.ConvexClassifier(robust).fit(X, y)
    room = y * fit.decision_function(X) - 1 - 0.3 / fit.margin_
    assert fit.support_.tolist() == np.flatnonzero(room <= 1e-7).tolist()


@pytest.mark.parametrize("kind", ["number", "parameter", "array"])
def test_a_model_that_has_changed_since_the_fit_is_not_shown_for_it(kind):
    outside = {"number": 0.1, "parameter": cp.Parameter(nonneg=True, value=0.1), "array": np.full(40, 0.1)}

    def model(X, y):
        w, b = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")
        return cp.Problem(
            cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(cp.multiply(outside[kind], hinge_loss(X, y, w, b))))
        )

    linear, radial = (mg.ConvexClassifier(model, kernel=kernel).fit(X, y) for kernel in (None, Radial()))
    close(float(linear.solution_.exact().value), linear.solution_.value)
    outside["number"], outside["parameter"].value, outside["array"][3] = 100.0, 100.0, 100.0
    for later in linear.formulation, linear.solution_.exact, linear.solution_.kkt, lambda: radial.solution_.values["w"]:
        with pytest.raises(mg.ModelError, match="has changed since the fit"):
            later()


def test_nor_does_a_function_that_has_changed_predict():
    outside = {"gamma": 0.5}

    def kernel(A, B):
        return Radial(outside["gamma"])(A, B)

    own_kernel = mg.SupportVectorMachine(kernel).fit(X, y)
    own_f = mg.ConvexClassifier(mg.models.hinge, decide=lambda X, w, b: outside["gamma"] * (X @ w + b)).fit(X, y)
    assert own_kernel.score(X, y) > 0.8 and own_f.score(X, y) > 0.8
    outside["gamma"] = 5
    for fit in own_kernel, own_f:
        with pytest.raises(mg.ModelError, match="has changed since the fit"):
            fit.predict(X)
    with pytest.raises(mg.ModelError, match="has changed since the fit"):
        own_kernel.function_(X)


def test_a_fit_of_a_users_model_pickles_and_is_still_the_same_problem():
    fit = pickle.loads(pickle.dumps(mg.ConvexClassifier(with_costs, {"costs": _ones}).fit(X, y)))
    close(mg.solve(fit.formulation()).value, fit.solution_.value)


def _ones(X):
    return np.ones(len(X))


def test_rounding_on_a_balls_boundary_makes_no_outlier():
    corners = mg.datasets.toy("xor").train[0]
    fit = mg.ConvexDetector(mg.models.svdd, {"nu": 0.5}, kernel=Radial(0.5)).fit(corners)
    assert len(fit.support_) == 4 and (fit.predict(corners) == 1).all() and not fit.decision_function(corners).any()


# Crashes and refusals.


def test_an_objective_of_one_entry_may_have_any_shape():
    def column_dual(K, y):
        a, s = cp.Variable((len(y), 1)), y[:, None]
        value = np.ones((1, len(y))) @ a - cp.quad_form(a, cp.psd_wrap(s * K * s.T)) / 2
        return cp.Problem(cp.Maximize(value), [a >= 0, a <= 1, s.T @ a == 0])

    def column_primal(X, y):
        w, b, e = cp.Variable((2, 1)), cp.Variable(), cp.Variable((len(y), 1), nonneg=True)
        margins = [cp.multiply(y[:, None], X @ w + b) >= 1 - e]
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + np.ones((1, len(y))) @ e), margins)

    def short_rho(X):
        w, rho = cp.Variable(2), cp.Variable(1)
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - rho + cp.sum(cp.pos(rho - X @ w)) / 18.5))

    for model in column_dual, column_primal:
        expected = SVC(kernel="linear", tol=1e-10).fit(X, y).decision_function(X)
        close(mg.ConvexClassifier(model).fit(X, y).decision_function(X), expected, 1e-4)
    expected = OneClassSVM(kernel="linear", nu=18.5 / 40, tol=1e-10).fit(X + 3).decision_function(X) / 18.5
    close(mg.ConvexDetector(short_rho).fit(X + 3).decision_function(X), expected, 1e-4)


def test_a_joint_machine_past_its_limit_is_refused_before_the_kernel_is_computed():
    sizes = []

    class Watched(Radial):
        def __call__(self, A, B=None):
            sizes.append(len(A))
            return super().__call__(A, B)

    rows = np.random.default_rng(0).normal(size=(4000, 10))
    with pytest.raises(mg.LimitError, match="joint"):
        mg.SupportVectorMachine(Watched(), multiclass="joint").fit(rows, np.arange(4000) % 3)
    assert 0 < max(sizes) < 400


def test_a_fit_keeps_rows_of_its_own():
    rows = X.copy()
    fit = mg.SupportVectorClassifier().fit(rows, y)
    rows[:] = 0
    close(fit.support_vectors_, X[fit.support_])
    close(mg.solve(fit.formulation()).margin, fit.margin_)


@pytest.mark.parametrize(
    ("model", "reason"),
    [("l1_norm", "the penalty on w is not"), ("logistic", "logistic(…)"), ("crammer_singer", "a w for each class")],
)
def test_a_summary_says_why_a_model_missed_the_engine(model, reason):
    scheme = "joint" if model == "crammer_singer" else "ovo"
    assert reason in mg.ConvexClassifier(getattr(mg.models, model), multiclass=scheme).fit(X, y).summary()
    assert "because" not in mg.ConvexClassifier(mg.models.hinge).fit(X, y).summary()


def test_a_loss_with_no_edge_does_not_guess_the_scale_of_f():
    def model(X, y):
        w, b = cp.Variable(2), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.logistic(-cp.multiply(y, X / X.std() @ w + b)))))

    with pytest.raises(mg.ModelError, match="whether that factor is part of f"):
        mg.ConvexClassifier(model).fit(X, y)


def test_a_sum_of_scores_in_the_objective_gives_no_false_alpha():
    def quantile(X, y):
        w, b = cp.Variable(2), cp.Variable()
        r = y - X @ w - b
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(cp.abs(r) / 2 + 0.2 * r)))

    fit = mg.ConvexRegressor(quantile).fit(X, y + X[:, 0])
    close(fit.coef_, mg.ConvexRegressor(mg.models.quantile, {"tau": 0.7}).fit(X, y + X[:, 0]).coef_, 1e-6)
    assert not hasattr(fit, "dual_coef_")


@pytest.mark.parametrize(
    "loss", [lambda y, z: cp.sum(cp.logistic(z)) - y @ z, lambda y, z: y @ cp.logistic(-z) + (1 - y) @ cp.logistic(z)]
)
def test_a_likelihood_rebuilds_w_at_any_penalty(loss):
    def model(X, y):
        w, b = cp.Variable(2), cp.Variable()
        return cp.Problem(cp.Minimize(2 * cp.sum_squares(w) + loss(y, X @ w + b)))

    fit = mg.ConvexClassifier(model, labels=(0, 1)).fit(X, y)
    close(fit.coef_, LogisticRegression(C=0.25, tol=1e-12).fit(X, y).coef_, 1e-5)
    close(fit.dual_coef_ @ X[fit.support_], fit.coef_, 1e-6)


def test_a_quantile_of_rows_that_are_all_0_is_the_quantile_of_y():
    fit = mg.ConvexRegressor(mg.models.quantile, {"tau": 0.7}).fit(np.zeros((5, 2)), [1.0, 2, 3, 4, 5])
    close(fit.predict([[0, 0]]), 4)
