"""The text's ten claims, on seeded random data, and agreement with an independent solver."""

import numpy as np
import pytest
from scipy.optimize import linprog
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC
from support import blobs, close

import margins as mg
from margins.kernels import Linear, Polynomial, Radial, feature_map

pytestmark = pytest.mark.parametrize("seed", range(6))


def budget_at(share, X, y):
    low, high = mg.budget_range(mg.SupportVectorClassifier(), X, y)
    return low + share * (high - low)


def test_1_budget_0_is_the_maximal_margin(seed):
    X, y = blobs(seed, shift=2.5)
    hard = mg.MaximalMarginClassifier().fit(X, y)
    for soft in (mg.SupportVectorClassifier(budget=0), mg.SupportVectorMachine(cost=np.inf)):
        close(soft.fit(X, y).decision_function(X), hard.decision_function(X))
    close(hard.hyperplane_.margin(X, y), hard.margin_)


def test_2_slack_tells_the_position(seed):
    X, y = blobs(seed, shift=0.5)
    fit = mg.SupportVectorClassifier(budget=budget_at(0.2, X, y)).fit(X, y)
    height, slack = y * fit.hyperplane_.signed_distance(X) / fit.margin_, fit.slack_
    position = fit.points()["position"]
    assert (height[slack == 0] >= 1 - 1e-9).all() and set(position[slack == 0]) <= {"outside", "on margin"}
    assert np.array_equal((slack > 0) & (slack < 1), position == "inside")
    assert np.array_equal(slack > 1, fit.predict(X) != y) and np.array_equal(slack > 1, position == "misclassified")


def test_3_and_4_errors_are_capped_and_the_margin_widens(seed):
    path = mg.path(mg.SupportVectorClassifier(), *blobs(seed))
    assert len(path) == 20
    assert (path["training_errors"] <= np.floor(path["budget"])).all()
    assert (np.diff(path["margin"]) > 0).all()


def test_5_only_support_vectors_matter(seed):
    X, y = blobs(seed)
    model = mg.SupportVectorClassifier(budget=budget_at(0.1, X, y))
    beta, margin, support = model.fit(X, y).beta_, model.margin_, model.support_
    assert len(support) < len(y)
    nudged = X + np.outer(y * ~np.isin(range(len(y)), support), beta)
    for other in ((X[support], y[support]), (nudged, y)):
        close([*model.fit(*other).beta_, model.margin_], [*beta, margin])


def test_6_lda_feels_a_distant_point(seed):
    X, y = blobs(seed)
    moved = X.copy()
    safest = np.argmax(y * X.sum(axis=1))
    moved[safest] += 10 * y[safest]

    def change(model):
        before = model.fit(X, y).coef_.copy()
        return np.linalg.norm(model.fit(moved, y).coef_ - before) / np.linalg.norm(before)

    assert change(mg.SupportVectorClassifier()) < 1e-9
    assert change(LogisticRegression(tol=1e-8)) < 0.02
    assert change(LinearDiscriminantAnalysis()) > 0.2


@pytest.mark.parametrize("by", ["budget", "cost"])
def test_7_primal_and_dual_agree(seed, by):
    X, y = blobs(seed)
    setting = {by: budget_at(0.3, X, y) if by == "budget" else 10.0 ** (seed - 3)}
    primal = mg.SupportVectorClassifier(**setting).fit(X, y)
    dual = mg.SupportVectorMachine("precomputed", **setting).fit(X @ X.T, y)
    close(primal.decision_function(X), dual.decision_function(X @ X.T), 1e-8)
    assert np.array_equal(primal.support_, dual.support_)


@pytest.mark.parametrize("kernel", [Polynomial(3), Radial(0.5), Radial(1) + Linear()], ids=str)
def test_8_a_kernel_fit_is_the_linear_fit_on_its_features(seed, kernel):
    (X, y), (new, _) = blobs(seed), blobs(seed + 10)
    phi = feature_map(kernel, X)
    machine = mg.SupportVectorMachine("precomputed").fit(kernel(X), y)
    linear = mg.SupportVectorClassifier().fit(phi(X), y)
    close(linear.decision_function(phi(new)), machine.decision_function(kernel(new, X)), 1e-6)


def test_9_the_radial_kernel_is_local(seed):
    X, y = blobs(seed)
    far = np.vstack([X, np.full(3, 30)])
    fit = mg.SupportVectorMachine(Radial(1)).fit(far, np.append(y, 1))
    assert fit.alpha_[-1] > 0.1
    close(fit.decision_function(X), Radial(1)(X) @ (fit.alpha_[:-1] * y) + fit.intercept_, 1e-12)


def test_10_degree_1_is_linear_and_cost_never_widens(seed):
    X, y = blobs(seed)
    linear, first_degree = mg.SupportVectorClassifier(), mg.SupportVectorMachine(Polynomial(1))
    close(first_degree.fit(X, y).decision_function(X), linear.fit(X, y).decision_function(X))
    assert (np.diff(mg.path(linear, X, y, cost=np.logspace(-3, 4, 12))["margin"]) <= 1e-9).all()


@pytest.mark.parametrize(
    ("kernel", "theirs"),
    [
        (None, {"kernel": "linear"}),
        (Polynomial(2, 0.5), {"kernel": "poly", "degree": 2, "gamma": 0.5, "coef0": 1}),
        (Radial(), {"gamma": "auto"}),
    ],
    ids=str,
)
def test_fits_agree_with_libsvm(seed, kernel, theirs):
    (X, y), cost = blobs(seed, 60), 3.0 ** (seed - 4)
    weights, by_class = np.random.default_rng(seed).uniform(0.5, 2, 60), {-1: 1, 1: 1.5}
    ours = mg.SupportVectorMachine(kernel, cost=cost, class_weight=by_class).fit(X, y, weights)
    peer = SVC(C=cost, tol=1e-10, class_weight=by_class, **theirs).fit(X, y, weights)
    close(ours.decision_function(X), peer.decision_function(X), 1e-4)  # libsvm's kernel is single precision
    assert ours.support_.tolist() == sorted(peer.support_)


def test_budget_range_and_witness_agree_with_scipy(seed):
    X, y = blobs(seed, shift=0.3)
    n, p = X.shape
    rows = -np.hstack([y[:, None] * np.c_[X, np.ones(n)], np.eye(n)])
    bounds = [(None, None)] * (p + 1) + [(0, None)] * n
    least = linprog(np.r_[np.zeros(p + 1), np.ones(n)], rows, -np.ones(n), bounds=bounds).fun
    close(mg.budget_range(mg.SupportVectorClassifier(), X, y), [least, 2 * np.sum(y > 0)], 1e-7)

    with pytest.raises(mg.NotSeparableError) as caught:
        mg.MaximalMarginClassifier().fit(X, y)
    for own in (X[y > 0], X[y < 0]):
        mix = np.c_[own, np.ones(len(own))].T
        assert linprog(np.zeros(len(own)), A_eq=mix, b_eq=[*caught.value.witness, 1]).success
