"""One SVM, written in many styles. Each gives the SVM's f, or says why it cannot be read."""

import cvxpy as cp
import numpy as np
import pytest
import spellings
from sklearn.svm import SVC
from support import close

import margins as mg

X, y = (part.to_numpy() for part in mg.datasets.toy("overlapping").train)
X = X + [3, 1]
EXPECTED = SVC(kernel="linear", tol=1e-10).fit(X, y).decision_function(X)

STYLES = {
    "product": lambda X, y, w, b, xi: [cp.multiply(y, X @ w + b) >= 1 - xi],
    "loop": lambda X, y, w, b, xi: [y[i] * (w.T @ X[i] + b) >= 1 - xi[i] for i in range(len(y))],
    "diagonal": lambda X, y, w, b, xi: [np.diag(y) @ (X @ w + b) + xi >= 1],
    "signed rows": lambda X, y, w, b, xi: [(y[:, None] * X) @ w + b * y >= 1 - xi],
    "by class": lambda X, y, w, b, xi: [X[y > 0] @ w + b >= 1 - xi[y > 0], X[y < 0] @ w <= xi[y < 0] - 1 - b],
}


def primal(style, name="b", intercept=lambda b, X: b, rows=lambda X: X):
    def model(X, y):
        w, b, xi = cp.Variable(2, name="w"), cp.Variable(name=name), cp.Variable(len(y), nonneg=True)
        constraints = STYLES[style](rows(X), y, w, intercept(b, X), xi)
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), constraints)

    return mg.ConvexClassifier(model)


@pytest.mark.parametrize("style", STYLES)
def test_a_primal_in_any_style(style):
    close(primal(style).fit(X, y).decision_function(X), EXPECTED, 1e-4)


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("habit", [{"intercept": lambda b, X: -b}, {"name": "b0"}, {"name": None}])
def test_no_name_or_sign_changes_f(style, habit):
    fit = primal(style, **habit).fit(X, y)
    close(fit.decision_function(X), EXPECTED, 1e-4)
    assert "as written" not in fit.solution_.method


@pytest.mark.parametrize("style", STYLES)
def test_a_model_that_changes_x_is_refused(style):
    with pytest.raises(mg.ModelError, match="change X first.*\n.*\n.*decide="):
        primal(style, rows=lambda X: X - X.mean(axis=0)).fit(X, y)


def test_a_star_for_the_product_by_entries_is_pointed_out():
    def starred(X, y):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - y * (X @ w + b)))))

    with (
        pytest.warns(Warning, match="matrix multiplication"),
        pytest.raises(mg.ModelError, match=r"write cp\.multiply"),
    ):
        mg.ConvexClassifier(starred).fit(X, y)


def test_a_single_impossible_constraint_is_spoken_of_as_one():
    x = cp.Variable()
    with pytest.raises(mg.SolveError, match=r"(?s)this constraint cannot hold.*Loosen it"):
        mg.solve(cp.Problem(cp.Minimize(x), [cp.abs(x) <= -1]))


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ({"intercept": lambda b, X: b + X**2 @ cp.Variable(2, name="v")}, "a term in v"),
        ({"intercept": lambda b, X: 0, "rows": np.square}, "change X first"),
        ({"intercept": lambda b, X: b + cp.cumsum(cp.Variable(len(X)))}, "a term in cumsum"),
        ({"intercept": lambda b, X: b + X[:, 0] * X[:, 1] * cp.Variable()}, "unnamed"),
    ],
)
def test_features_that_f_would_leave_out(slip, words):
    with pytest.raises(mg.ModelError, match=words):
        primal("product", **slip).fit(X, y)


def test_a_broadcast_is_pointed_out():
    def model(X, y):
        w = cp.Variable(2, name="w")
        return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y[:, None], X @ w)))))

    with pytest.raises(mg.ModelError, match="40 × 40"):
        mg.ConvexClassifier(model).fit(X, y)


def test_the_texts_form_with_w_and_b():
    def model(X, y, budget=7.0):
        w, b, M = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(name="M")
        xi = cp.Variable(len(y), name="xi", nonneg=True)
        constraints = [cp.multiply(y, X @ w + b) >= M - xi, cp.sum(xi) <= budget * M, cp.norm(w) <= 1]
        return cp.Problem(cp.Maximize(M), constraints)

    ours, standard = mg.ConvexClassifier(model).fit(X, y), mg.SupportVectorClassifier(budget=7).fit(X, y)
    close([ours.margin_, *ours.slack_], [standard.margin_, *standard.slack_], 1e-8)
    with pytest.raises(mg.NotSeparableError):
        mg.ConvexClassifier(model, {"budget": 0}).fit(X, y)


def dual(objective, cap=1.0, balance=lambda y, alpha: [y @ alpha == 0]):
    def model(K, y):
        alpha = cp.Variable(len(y), name="alpha", nonneg=True)
        stated = objective(cp.sum(alpha), lambda K: cp.quad_form(cp.multiply(y, alpha), cp.psd_wrap(K)), K)
        return cp.Problem(stated, [alpha <= cap, *balance(y, alpha)])

    return mg.ConvexClassifier(model)


def usual(total, form, K):
    return cp.Maximize(total - form(K) / 2)


@pytest.mark.parametrize(
    "classifier",
    [
        dual(lambda total, form, K: cp.Minimize(form(K) - 2 * total)),
        dual(lambda total, form, K: cp.Maximize((total - form(K) / 2) / 40)),
        dual(lambda total, form, K: cp.Maximize(total - 20 * form(K)), cap=1 / 40),
        dual(usual, balance=lambda y, alpha: [cp.sum(alpha[y < 0]) == cp.sum(alpha[y > 0])]),
    ],
)
def test_a_dual_in_other_units(classifier):
    close(classifier.fit(X, y).decision_function(X), EXPECTED, 1e-4)


@pytest.mark.parametrize(
    "classifier",
    [
        dual(lambda total, form, K: usual(total, form, K + 1), balance=lambda y, alpha: []),
        dual(lambda total, form, K: cp.Minimize(form(K)), balance=lambda y, alpha: [cp.sum(alpha) == 9]),
        dual(usual, balance=lambda y, alpha: [cp.sum(alpha[y == sign]) == 5 for sign in (-1, 1)]),
    ],
)
def test_an_alpha_that_means_something_else(classifier):
    with pytest.raises(mg.ModelError, match="term is not|other than Σαᵢyᵢ = 0"):
        classifier.fit(X, y)


def test_the_representer_form_is_read_or_may_say_its_f():
    def model(K, y):
        alpha, b = cp.Variable(len(y), name="alpha"), cp.Variable(name="b")
        loss = cp.sum(cp.pos(1 - cp.multiply(y, K @ alpha + b)))
        return cp.Problem(cp.Minimize(cp.quad_form(alpha, cp.psd_wrap(K)) / 2 + loss))

    close(mg.ConvexClassifier(model).fit(X, y).decision_function(X), EXPECTED, 1e-4)
    fitted = mg.ConvexClassifier(model, decide=lambda K, alpha, b: K @ alpha + b).fit(X, y)
    close(fitted.decision_function(X), EXPECTED, 1e-4)


def test_a_dual_on_tiny_columns_is_not_called_unbounded():
    close(dual(usual, cap=1e12).fit(X * 1e-6, y).decision_function(X * 1e-6), EXPECTED, 1e-4)


@pytest.mark.filterwarnings("ignore::margins.CertificateWarning", "ignore::margins.NoMarginWarning")
@pytest.mark.parametrize("offset", [1e4, 1e5, 1e6, 1e8, 1.7e9])
@pytest.mark.parametrize("name", ["hinge", "logistic", "dual"])
def test_on_columns_far_from_0_a_fit_is_right_or_not_certified(name, offset):
    classifier = dual(usual) if name == "dual" else mg.ConvexClassifier(getattr(mg.models, name))
    expected = classifier.fit(X, y).solution_.value
    try:
        classifier.fit(X + [offset, 0], y)
    except mg.SolveError as error:
        assert "unbounded" not in str(error) and "infeasible" not in str(error)
    else:
        assert not classifier.certificate_.ok or classifier.solution_.value == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("changed", [False, True], ids=["as they are", "with one small change"])
def test_random_spellings_on_awkward_data(changed):
    outcomes = [spellings.outcome(seed, changed) for seed in range(40)]
    assert outcomes.count("refused") <= 15 * changed and outcomes.count("engine") >= (10 if changed else 30)


def test_xor_can_hide_which_part_of_one_long_variable_is_w():
    assert spellings.outcome(8970, changed=True) == "refused"
