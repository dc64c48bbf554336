"""Models that mislead a careless reading, each with its right answer. The values are from libsvm and plain cvxpy."""

import pickle
import subprocess
import sys

import cvxpy as cp
import numpy as np
import pytest
from sklearn.ensemble import BaggingClassifier
from sklearn.feature_selection import SelectFromModel
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from support import CLASSIFIERS, blobs, close

import margins as mg
from margins.cli import main
from margins.kernels import Radial

T, y = (part.to_numpy() for part in mg.datasets.toy("overlapping").train)
X = T + 5
F = SVC(kernel="linear", tol=1e-10).fit(X, y).decision_function(X)
XOR = mg.datasets.toy("xor").train


def sample_u():
    r = np.random.default_rng(0)
    labels = np.where(r.random(30000) < 0.3, 1, -1)
    return r.normal(size=(30000, 10)) + 0.4 * labels[:, None], labels


def primal(X, y, costs, more=lambda w: [], penalty=lambda w: 0):
    w, b, epsilon = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), name="epsilon")
    objective = cp.sum_squares(w) / 2 + cp.sum(cp.multiply(costs, epsilon)) + penalty(w)
    return cp.Problem(cp.Minimize(objective), [cp.multiply(y, b + X @ w) >= 1 - epsilon, epsilon >= 0, *more(w)])


def hinge(w, margins):
    return cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - margins)))


def unnamed(X, y, cost=1.0):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(cp.pos(1 - cp.multiply(y, X @ w - b)))))


def fitted(model, data=None, **options):
    return mg.ConvexClassifier(model, **options).fit(*(data or (X, y)))


def test_costs_that_are_computed_from_the_labels():
    fit = fitted(lambda X, y, cost=1.0: primal(X, y, cost * np.where(y > 0, sum(y < 0) / sum(y > 0), 1)), sample_u())
    assert fit.solution_.value == pytest.approx(10817.884, abs=1e-3) and fit.certificate_.ok


def test_a_constraint_that_only_many_rows_bring():
    fit = fitted(lambda X, y, cost=1.0: primal(X, y, cost, lambda w: [w[0] == 0] * (len(y) > 5000)), sample_u())
    assert fit.solution_.value == pytest.approx(7494.901, abs=1e-3) and fit.coef_[0, 0] == 0


def test_a_cost_that_depends_on_the_classes_with_a_kernel():
    U, labels = (part[:600] for part in sample_u())
    model = lambda X, y, cost=1.0: primal(X, y, cost * np.where((y > 0) & (np.mean(y > 0) < 0.35), 4, 1))  # noqa: E731
    peer = SVC(gamma=0.1, class_weight={1: 4}, tol=1e-9).fit(U, labels)
    close(fitted(model, (U, labels), kernel=Radial(0.1)).decision_function(U), peer.decision_function(U), 1e-5)


@pytest.mark.parametrize(
    ("costs", "value"),
    [
        (lambda y, cost: cp.minimum(cost, 2), 12.190613),
        (lambda y, cost: cost * np.where((y > 0) & np.isscalar(cost), 4, 1), 41.653389),
    ],
)
def test_a_cost_is_a_number_and_no_symbol(costs, value):
    fit = fitted(lambda X, y, cost=5.0: primal(X, y, costs(y, cost)), (T, y))
    close([fit.solution_.value, fit.formulation().problem.solve(solver="CLARABEL")], value, 1e-6)


def by_spread(X, y, cost=1.0):
    return primal(X, y, cost * (1 + 9 * (X[:, 0].mean() > 5.2)))


def test_each_machine_and_fold_is_fitted_as_if_alone():
    rng = np.random.default_rng(0)
    labels = np.repeat(np.arange(5), 12)
    points = rng.normal(size=(60, 2)) + np.c_[0.5 * labels + 4, labels % 2]
    for (first, second), machine in fitted(by_spread, (points, labels)).machines_.items():
        own = np.isin(labels, [first, second])
        peer = SVC(kernel="linear", C=1 + 9 * (points[own, 0].mean() > 5.2), tol=1e-10).fit(points[own], labels[own])
        close(machine.coef_, peer.coef_, 1e-4)
    folds, wrong = np.arange(60) // 2 % 6, []
    points, labels = points[np.argsort(points[:, 0])] + [0.2, 0], np.arange(60) % 2
    for k in range(6):
        peer = SVC(kernel="linear", C=0.1 * (1 + 9 * (points[folds != k, 0].mean() > 5.2)), tol=1e-10)
        wrong.append(1 - peer.fit(points[folds != k], labels[folds != k]).score(points[folds == k], labels[folds == k]))
    close(mg.tune(mg.ConvexClassifier(by_spread), points, labels, folds=folds, cost=[0.1]).best_error, np.mean(wrong))


@pytest.mark.parametrize("study", [mg.path, mg.tune])
def test_the_kernel_trick_is_checked_at_every_parameter(study):
    def model(X, y, mix=0.0):
        return primal(X, y, 1, penalty=lambda w: mix * cp.norm1(w) if mix else 0)

    with pytest.raises(mg.KernelError, match="‖w‖₁ is in the way"):
        study(mg.ConvexClassifier(model, kernel=Radial(0.5)), X, y, mix=[0, 0.5])


def aliased(X, y):
    w, b, f = cp.Variable(2), cp.Variable(name="b"), cp.Variable(len(y))
    return cp.Problem(hinge(w, cp.multiply(y, f - b)), [f == X @ w])


def bounded_length(X, y):
    w, b, rho = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(name="rho")
    return cp.Problem(hinge(rho, cp.multiply(y, X @ w + b)), [cp.norm(w) <= rho])


def padded(X, y):
    n, p = X.shape
    z, P = cp.Variable(p + 1 + n), np.diag(np.arange(p + 1 + n) < p).astype(float)
    G = np.block([[-y[:, None] * X, -y[:, None], -np.eye(n)], [np.zeros((n, p + 1)), -np.eye(n)]])
    objective = cp.quad_form(z, P) / 2 + np.r_[np.zeros(p + 1), np.ones(n)] @ z
    return cp.Problem(cp.Minimize(objective), [G @ z <= np.r_[-np.ones(n), np.zeros(n)]])


def in_columns(X, y):
    w, b = cp.Variable((2, 1)), cp.Variable()
    return cp.Problem(hinge(w, cp.multiply(y[:, None], X @ w - b)))


def dual_on(balance):
    def model(K, y):
        alpha = cp.Variable(len(y))
        value = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(K * np.outer(y, y))) / 2
        return cp.Problem(cp.Maximize(value), [alpha >= 0, alpha <= 1, *balance(y @ alpha)])

    return model


def dual_on_rows(X, y):
    alpha = cp.Variable(len(y), name="alpha", nonneg=True)
    value = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(alpha, y)) / 2
    return cp.Problem(cp.Maximize(value), [alpha <= 1, y @ alpha == 0])


BALANCES = [lambda total: [total <= 0, total >= 0], lambda total: [cp.abs(total) <= 0], lambda total: [cp.Zero(total)]]
SPELLINGS = [unnamed, aliased, padded, in_columns, dual_on_rows, *map(dual_on, BALANCES)]


@pytest.mark.parametrize("model", [*SPELLINGS, bounded_length])
def test_the_hinge_model_however_it_is_spelt(model):
    fit = fitted(model)
    close([fit.solution_.value, fit.margin_, fit.score(X, y)], [6.795551, 0.644304, 0.925], 1e-6)
    close([fit.decision_function(X), fit.slack_], [F, (1 - y * F).clip(0)], 1e-4)
    close(fit.dual_coef_ @ fit.support_vectors_, fit.coef_, 1e-6)
    assert fit.support_.tolist() == np.flatnonzero(y * F <= 1 + 1e-4).tolist()


@pytest.mark.parametrize("model", SPELLINGS)
def test_any_spelling_takes_a_kernel_and_the_engine(model):
    fit = fitted(model, kernel=Radial(0.5))
    close(fit.decision_function(X + 0.3), SVC(gamma=0.5, tol=1e-10).fit(X, y).decision_function(X + 0.3), 1e-5)
    assert "as written" not in fit.solution_.method and fit.certificate_.tolerance == 1e-8


@pytest.mark.parametrize("model", [unnamed, padded, dual_on_rows])
def test_any_spelling_is_compared_and_drawn(model):
    result = mg.compare(mg.ConvexClassifier(model), X, y)
    close(result.table["value"], 6.795551, 1e-6)
    assert result.max_difference < 1e-5 and mg.plots.boundary(fitted(model)).has_data()


def test_any_spelling_has_the_exact_path_but_only_while_it_stays_the_same_problem():
    def scaled(X, y, cost=1.0):
        return unnamed(X, y, cost / 8)

    expected = mg.exact_path(mg.SupportVectorClassifier(), X, y).breakpoints["cost"]
    path = mg.exact_path(mg.ConvexClassifier(scaled), X, y)
    np.testing.assert_allclose(path.breakpoints["cost"], 8 * expected, rtol=1e-7)
    close(path.at(cost=8).decision_function(X), F, 1e-4)
    with pytest.raises(ValueError, match="is another problem at cost"):
        mg.exact_path(mg.ConvexClassifier(lambda X, y, cost=1.0: unnamed(X, y, min(cost, 2))), X, y)


def as_linear_program(X, y, u, v, b, t):
    xi = cp.Variable(len(y), nonneg=True)
    problem = cp.Problem(
        cp.Minimize(cp.sum(u + v) + cp.sum(xi)), [cp.multiply(y, X @ u - X @ v + b) >= 1 - xi, u >= 0, v >= 0]
    )
    return problem, X @ (u - v) + b


def with_thresholds(X, y, w, _, above, below):
    xi = cp.Variable(len(y), nonneg=True)
    constraints = [X[y > 0] @ w >= above - xi[y > 0], X[y < 0] @ w <= below + xi[y < 0]]
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - (above - below) + cp.sum(xi) / 8), constraints)
    return problem, lambda: (2 * X @ w.value - above.value - below.value) / (above.value - below.value)


def with_penalty_on_scores(X, y, w, _, b, t):
    return cp.Problem(
        hinge(cp.hstack([w, 0.1 * X @ w]), cp.multiply(y, X @ w + b)) + cp.Minimize(cp.sum_squares(X @ w) / 50)
    ), X @ w + b


def robust_with_bound(X, y, w, _, b, t):
    return cp.Problem(hinge(w, cp.multiply(y, X @ w + b) - 0.2 * t), [cp.norm(w) <= t]), X @ w + b


def with_margin_of_two(X, y, w, _, b, t):
    return cp.Problem(hinge(w, cp.multiply(y, X @ w + b) - 1)), (X @ w + b) / 2


@pytest.mark.parametrize(
    "write", [as_linear_program, with_thresholds, with_penalty_on_scores, robust_with_bound, with_margin_of_two]
)
def test_a_scripts_problem_has_its_authors_f(write):
    problem, f = write(X, y, cp.Variable(2), cp.Variable(2), cp.Variable(), cp.Variable())
    solution = mg.solve(mg.Formulation.from_problem(problem, X=X, y=y))
    close(solution.decision_values, f.value if isinstance(f, cp.Expression) else f(), 1e-8)
    close(solution.value, problem.solve(solver="CLARABEL"), 1e-6)


def named_variables(X):
    return cp.Variable(X.shape[1], name="w"), cp.Variable(name="b")


def on_zeros_and_ones(X, y):
    w, b = named_variables(X)
    return cp.Problem(cp.Minimize(cp.sum_squares(X @ w + b - (y > 0))))


def standardising(X, y):
    w, b = named_variables(X)
    return cp.Problem(hinge(w, cp.multiply(y, (X - X.mean(axis=0)) / X.std(axis=0) @ w + b)))


def with_squares(X, y):
    (w, b), v = named_variables(X), cp.Variable(X.shape[1])
    return cp.Problem(hinge(cp.hstack([w, v]), cp.multiply(y, X @ w + X**2 @ v + b)))


def with_named_squares(X, y):
    (w, b), v, g = named_variables(X), cp.Variable(X.shape[1]), cp.Variable(len(y))
    return cp.Problem(hinge(cp.hstack([w, v]), cp.multiply(y, X @ w + g + b)), [g == X**2 @ v])


def with_fixed_intercept(X, y):
    w = named_variables(X)[0]
    return cp.Problem(hinge(w, cp.multiply(y, X @ w - 10)))


def without_intercept_on_squares(X, y):
    w = cp.Variable(X.shape[1])
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.logistic(-cp.multiply(y, X**2 @ w)))))


@pytest.mark.parametrize("columns", [1, 2])
@pytest.mark.parametrize(
    "model",
    [
        on_zeros_and_ones,
        standardising,
        with_squares,
        with_named_squares,
        with_fixed_intercept,
        without_intercept_on_squares,
    ],
)
def test_what_cannot_be_read_is_refused_with_the_remedy(model, columns):
    with pytest.raises(mg.ModelError, match="decide=lambda Z") as caught:
        fitted(model, (X[:, :columns], y))
    assert model is not with_fixed_intercept or "a fixed intercept, uneven margins" in str(caught.value)


def test_names_settle_uneven_margins():
    def model(X, y, names=("w", "b")):
        w, b = cp.Variable(2, name=names[0]), cp.Variable(name=names[1])
        return cp.Problem(hinge(w, cp.multiply(y, X @ w + b) - (y > 0)))

    fit = fitted(model)
    close(fit.decision_function(X), X @ fit.solution_.values["w"] + fit.solution_.values["b"])
    with pytest.raises(mg.ModelError, match="name the variables w and b"):
        fitted(model, params={"names": (None, None)})


def standardised(X, y):
    mean, spread, w, b = X.mean(0), X.std(0), cp.Variable(X.shape[1]), cp.Variable()
    f = lambda Z: ((Z - mean) / spread) @ w + b  # noqa: E731
    return mg.Formulation.from_problem(cp.Problem(hinge(w, cp.multiply(y, f(X)))), decide=f)


def test_a_formulation_says_what_its_f_is():
    Z = (X - X.mean(0)) / X.std(0)
    expected = SVC(kernel="linear", tol=1e-10).fit(Z, y).decision_function(Z)
    fit = fitted(standardised)
    for each in (fit, pickle.loads(pickle.dumps(fit))):
        close([each.decision_function(X), each.solution_.decision_function(X)], [expected] * 2, 1e-4)
    assert not hasattr(fit, "coef_") and mg.compare(fit, X, y).max_difference < 1e-5


@pytest.mark.parametrize("products", [lambda y, z: y @ z, lambda y, z: cp.sum(cp.multiply(y, z))])
def test_a_likelihood_on_labels_0_and_1(products):
    def likelihood(X, y):
        w, b = cp.Variable(2), cp.Variable()
        z = X @ w + b
        return cp.Problem(cp.Maximize(products(y, z) - cp.sum(cp.logistic(z)) - cp.sum_squares(w) / 2))

    fit = fitted(likelihood, labels=(0, 1))
    close(fit.decision_function(X), LogisticRegression(tol=1e-12, max_iter=1000).fit(X, y).decision_function(X), 1e-4)
    close((fit.alpha_ * y) @ X, fit.coef_[0], 1e-5)
    with pytest.raises(mg.ModelError, match=r"labels=\(0, 1\)"):
        fitted(likelihood)


@pytest.mark.parametrize("name", ["logistic", "squared_hinge", "least_squares", "nu_svm", "hinge"])
def test_alpha_adds_up_to_w_for_any_loss(name):
    fit = fitted(getattr(mg.models, name))
    close((fit.alpha_ * y) @ X, fit.coef_[0], 1e-6)


@pytest.mark.parametrize("loss", [cp.pos, cp.logistic])
def test_alpha_does_not_depend_on_the_objectives_scale(loss):
    def model(X, y):
        w, b = cp.Variable(2), cp.Variable()
        return cp.Problem(cp.Minimize(0.01 * cp.sum_squares(w) + cp.mean(loss(1 - cp.multiply(y, X @ w + b)))))

    fit = fitted(model, (T, y))
    close((fit.alpha_ * y) @ T, fit.coef_[0], 1e-6)
    assert loss is cp.logistic or np.allclose(fit.dual_coef_ @ fit.support_vectors_, fit.coef_)


@pytest.mark.parametrize("penalty", [cp.sum_squares, cp.norm1])
def test_a_loop_has_alpha(penalty):
    def model(X, y):
        w, b, xi = cp.Variable(2), cp.Variable(), cp.Variable(len(y), nonneg=True)
        constraints = [y[i] * (X[i] @ w + b) >= 1 - xi[i] for i in range(len(y))]
        return cp.Problem(cp.Minimize(penalty(w) / 2 + cp.sum(xi)), constraints)

    problem = model(X, y)
    problem.solve(solver="CLARABEL")
    close(fitted(model).alpha_, [each.dual_value for each in problem.constraints], 1e-5)


def test_a_column_times_a_flat_vector_is_an_error():
    def model(X, y):
        w, b = cp.Variable((2, 1)), cp.Variable()
        return cp.Problem(hinge(w, cp.multiply(y, X @ w + b)))

    with pytest.raises(mg.ModelError, match=r"40 × 40.*y\[:, None\]"):
        fitted(model)


def test_a_regression_or_one_class_is_no_classifier():
    w, b = named_variables(X)
    regression = cp.Problem(cp.Minimize(cp.sum_squares(X @ w + b - X[:, 0] ** 2)))
    one_class = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - b + cp.sum(cp.pos(b - X @ w)) / 20))
    for problem, targets in (regression, X[:, 0] ** 2), (one_class, y):
        solution = mg.solve(mg.Formulation.from_problem(problem, X=X, y=targets))
        assert solution.certificate.ok and not hasattr(solution, "margin")


@pytest.mark.filterwarnings("ignore::margins.NoMarginWarning")
@pytest.mark.parametrize("name", sorted(set(CLASSIFIERS) - {"l1_norm", "elastic_net"}))
def test_xor_with_a_radial_kernel_is_certified(name):
    assert fitted(getattr(mg.models, name), XOR, kernel=Radial(1)).certificate_.ok


def test_xor_has_no_linear_nu_svm():
    with pytest.warns(mg.NoMarginWarning):
        assert not fitted(mg.models.nu_svm, XOR).coef_.any()


def test_a_tie_between_decision_values_goes_to_the_first_class():
    for angle in np.linspace(0, 1, 7):
        turns = angle + np.arange(3) * 2 * np.pi / 3
        fit = mg.SupportVectorClassifier(multiclass="ovr").fit(np.c_[np.cos(turns), np.sin(turns)] + 0.3, list("abc"))
        assert fit.predict([[0.3, 0.3]]).tolist() == ["a"]


@pytest.mark.slow
def test_a_fit_in_several_processes_of_a_scripts_model_pickles():
    script = """
import pickle, cvxpy as cp, margins as mg
def mine(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))
X, y = mg.datasets.iris()
print(pickle.loads(pickle.dumps(mg.ConvexClassifier(mine, n_jobs=2).fit(X, y))).score(X, y))
"""
    assert float(subprocess.run([sys.executable, "-c", script], capture_output=True, check=True).stdout) > 0.95


def test_whole_weights_repeat_the_rows_of_a_model_that_takes_none():
    points, labels = blobs(0)
    counts = np.arange(40) % 3
    fit = mg.ConvexClassifier(unnamed).fit(points, labels, counts)
    preset = mg.SupportVectorClassifier().fit(points, labels, counts)
    close(
        [fit.alpha_, fit.slack_, fit.decision_function(points)],
        [preset.alpha_, preset.slack_, preset.decision_function(points)],
    )
    assert fit.support_.tolist() == preset.support_.tolist()
    assert BaggingClassifier(mg.ConvexClassifier(unnamed), 3, random_state=0).fit(X, y).score(X, y) > 0.8


def test_selecting_from_the_l1_model_keeps_all_that_is_not_0(heart):
    points = mg.SupportVectorClassifier(scale=True).fit(*heart.train).features(heart.train[0])
    assert SelectFromModel(mg.ConvexClassifier(mg.models.l1_norm)).fit(points, heart.train[1]).get_support().sum() == 10


def test_the_command_takes_a_model_that_names_nothing(capsys):
    assert main(["compare", "--model", f"{__file__}:unnamed"]) == 0
    assert "51.901246" in capsys.readouterr().out
