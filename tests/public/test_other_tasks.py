"""Regression, one class and joint classes. The values are from Clarabel and SCS, and the radial ones from libsvm."""

import pickle

import cvxpy as cp
import hostile
import numpy as np
import pytest
from sklearn.datasets import load_diabetes
from sklearn.model_selection import PredefinedSplit, cross_val_score
from sklearn.svm import SVR, NuSVC, NuSVR, OneClassSVM
from sklearn.utils.estimator_checks import check_estimator
from support import blobs, close

import margins as mg
from margins import models
from margins.kernels import Radial

DIABETES = load_diabetes(scaled=False).data, load_diabetes(scaled=False).target / 100
FLOWERS, SPECIES = mg.datasets.iris().train
X, y = (part.to_numpy() for part in mg.datasets.toy("wave").train)


@pytest.mark.parametrize(
    ("name", "params", "kernel", "value", "fact"),
    [
        ("svr", {}, None, 149.369835, lambda fit: (fit.intercept_[0], 1.522636)),
        ("svr", {}, Radial(0.1), 119.00038, lambda fit: (fit.tube_, 0.1)),
        ("nu_svr", {}, None, 150.939630, lambda fit: (fit.tube_, 0.382035)),
        ("ridge", {}, None, 63.386919, lambda fit: (fit.intercept_[0], DIABETES[1].mean())),
        ("lasso", {}, None, 7.259049, lambda fit: (np.count_nonzero(fit.coef_), 7)),
        ("huber", {}, None, 53.020194, lambda fit: (np.abs(fit.alpha_).max(), 0.5)),
        ("quantile", {"tau": 0.9}, None, 40.726611, lambda fit: (fit.intercept_[0], 2.250784)),
    ],
)
def test_the_regressions(name, params, kernel, value, fact):
    fit = mg.ConvexRegressor(getattr(models, name), params, kernel=kernel, scale=True).fit(*DIABETES)
    assert fit.solution_.value == pytest.approx(value, rel=1e-7) and fit.certificate_.ok
    close(*fact(fit), 1e-6)
    assert ("as written" in fit.solution_.method) == (name == "lasso")


def test_the_detectors():
    fit = mg.OneClassMachine(Radial(0.25), 0.1, scale=True).fit(FLOWERS)
    close([fit.solution_.value, fit.offset_, np.sum(fit.predict(FLOWERS) < 0)], [-0.0948298, 0.197025, 7], 1e-6)
    Z = fit.features(FLOWERS).to_numpy()
    close(
        15 * fit.decision_function(FLOWERS), OneClassSVM(gamma=0.25, nu=0.1, tol=1e-9).fit(Z).decision_function(Z), 1e-5
    )
    ball = mg.ConvexDetector(models.svdd, scale=True).fit(FLOWERS)
    close([ball.solution_.value, ball.solution_.values["R"]], [9.168457, 7.686435], 1e-6)
    assert fit.certificate_.ok and ball.certificate_.ok and np.sum(ball.predict(FLOWERS) < 0) <= 15


def test_a_radial_ball_is_the_one_class_machine_far_from_the_points_too():
    points = blobs(0, 30, 2)[0]
    ball, plane = (
        mg.ConvexDetector(model, {"nu": 0.2}, kernel=Radial(0.3)).fit(points)
        for model in (models.svdd, models.one_class)
    )
    for each in (ball, pickle.loads(pickle.dumps(ball))):
        close(each.decision_function(3 * points), 2 * plane.decision_function(3 * points), 1e-5)


def test_a_linear_detector_on_centred_points_has_no_w():
    with pytest.warns(mg.NoMarginWarning, match="origin lies among them"):
        assert not mg.ConvexDetector(models.one_class, scale=True).fit(FLOWERS).coef_.any()


@pytest.mark.parametrize(
    ("name", "cost", "value"),
    [
        ("crammer_singer", 1, 16.960440),
        ("crammer_singer", 0.01, 0.8887226),
        ("weston_watkins", 1, 16.960440),
        ("weston_watkins", 0.01, 1.0363916),
    ],
)
def test_the_joint_machines(name, cost, value):
    fit = mg.ConvexClassifier(getattr(models, name), {"cost": cost}, multiclass="joint", scale=True).fit(
        FLOWERS, SPECIES
    )
    assert fit.solution_.value == pytest.approx(value, rel=1e-7) and fit.certificate_.ok
    close(fit.decision_function(FLOWERS), fit.features(FLOWERS) @ fit.solution_.values["W"] + fit.solution_.values["b"])


def test_a_joint_machine_written_as_a_loop_and_as_a_preset():
    def mine(X, Y):
        W, b, xi = cp.Variable((3, X.shape[1])), cp.Variable(3), cp.Variable(len(X), nonneg=True)
        own = Y.argmax(axis=1)
        pairs = [(i, own[i], k) for i in range(len(X)) for k in range(3) if k != own[i]]
        constraints = [(W[c] - W[k]) @ X[i] - b[c] + b[k] >= 1 - xi[i] for i, c, k in pairs]
        return cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + cp.sum(xi)), constraints)

    ours, preset = (
        each.set_params(multiclass="joint").fit(FLOWERS[::6], SPECIES[::6])
        for each in (mg.ConvexClassifier(mine), mg.SupportVectorClassifier())
    )
    close([ours.solution_.value, *ours.coef_.ravel()], [preset.solution_.value, *preset.coef_.ravel()], 1e-5)
    assert ours.score(FLOWERS, SPECIES) > 0.85
    with pytest.raises(ValueError, match="has a cost"):
        mg.SupportVectorClassifier(budget=3, multiclass="joint").fit(FLOWERS, SPECIES)
    with pytest.raises(mg.ModelError, match="All the rows are 0"):
        preset.fit(np.zeros((3, 2)), [0, 1, 2])
    with pytest.raises(mg.LimitError, match="joint machine is solved whole"):
        preset.fit(np.ones((7000, 100)), np.arange(7000) % 3)


@pytest.mark.parametrize("rows", [60, 1200])
def test_kernel_fits_agree_with_libsvm(rows):
    points, labels = blobs(1, rows)
    targets, kernel = np.sin(points[:, 0]) + 0.3 * labels, Radial(0.4)
    pairs = [
        (mg.SupportVectorRegressor(kernel, 2, 0.2), SVR(C=2, epsilon=0.2)),
        (mg.ConvexRegressor(models.nu_svr, {"nu": 0.3}, kernel=kernel), NuSVR(nu=0.3)),
    ]
    for ours, peer in pairs:
        close(
            ours.fit(points, targets).predict(points),
            peer.set_params(gamma=0.4, tol=1e-8).fit(points, targets).predict(points),
            1e-4,
        )
    ours, peer = mg.ConvexClassifier(models.nu_svm, kernel=kernel), NuSVC(gamma=0.4, tol=1e-8)
    close(ours.fit(points, labels).decision_function(points), peer.fit(points, labels).decision_function(points), 1e-4)


def two_slacks(X, y):
    w, b, over, under = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y)), cp.Variable(len(y))
    constraints = [y - X @ w + b <= 0.3 + over, X @ w - b - y <= 0.3 + under, over >= 0, under >= 0]
    return cp.Problem(cp.Minimize(cp.norm(w) ** 2 + 2 * cp.sum(over + under)), constraints)


def in_a_loop(X, y):
    w, b, xi = cp.Variable(X.shape[1]), cp.Variable(), cp.Variable(len(y), nonneg=True)
    constraints = [cp.abs(X[i] @ w + b + 5 - y[i]) <= 0.3 + xi[i] for i in range(len(y))]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), constraints)


@pytest.mark.parametrize("model", [two_slacks, in_a_loop])
def test_a_regression_however_it_is_spelt(model):
    fit, peer = mg.ConvexRegressor(model, kernel=Radial(1)).fit(X, y), SVR(gamma=1, epsilon=0.3, tol=1e-9).fit(X, y)
    close(fit.predict(X), peer.predict(X), 1e-5)
    assert fit.tube_ == pytest.approx(0.3) and fit.support_.tolist() == sorted(peer.support_)
    close(
        [fit.slack_, fit.points()["residual"]], [(np.abs(y - peer.predict(X)) - 0.3).clip(0), y - peer.predict(X)], 1e-5
    )
    assert "through its dual" in fit.summary()


def uneven(X, y, below=1.0, above=0.2):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.pos(y - X @ w - b - below) + cp.pos(X @ w + b - y - above)
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(loss)))


def from_above(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(b + X @ w) / 2), [X @ w + b >= y + 0.5])


@pytest.mark.parametrize("model", [uneven, from_above])
def test_a_constant_that_may_be_no_part_of_f_is_refused(model):
    with pytest.raises(mg.ModelError, match="uneven tube or gap"):
        mg.ConvexRegressor(model).fit(X, y)


def test_the_mean_of_y_is_part_of_f():
    fit = mg.ConvexRegressor(lambda X, y: uneven(X, y - y.mean(), 0.3, 0.3)).fit(X, y)
    close(fit.predict(X), SVR(kernel="linear", epsilon=0.3, tol=1e-9).fit(X, y).predict(X), 1e-5)


def own(scores, Y):
    return cp.sum(cp.multiply(scores, Y))


@pytest.mark.parametrize(
    ("loss", "edge"),
    [
        (lambda scores, Y: cp.sum(cp.max(scores + 2 * (1 - Y), axis=1)) - own(scores, Y), 2),
        (lambda scores, Y: cp.sum(cp.log_sum_exp(scores, axis=1)) - own(scores, Y), 1),
        (lambda scores, Y: cp.sum(cp.pos(1 - cp.multiply(2 * Y - 1, scores))), 1),
        (lambda scores, Y: cp.sum(cp.log_sum_exp(scores, axis=1)) - own(scores, Y[:, ::-1]), None),
        (lambda scores, Y: cp.sum(cp.pos(1 - cp.multiply(2 * Y - 1, scores + np.array([[0, 0.3, 0]])))), None),
    ],
    ids=["Crammer and Singer", "softmax", "one against all", "classes out of order", "a fixed intercept"],
)
def test_a_joint_model_with_one_score_in_each_term(loss, edge):
    def mine(X, Y):
        W, b = cp.Variable((X.shape[1], 3), name="weights"), cp.Variable((1, 3), name="less")
        return cp.Problem(cp.Minimize(cp.sum_squares(W) / 2 + loss(X @ W - b, Y)))

    fit, rows = mg.ConvexClassifier(mine, multiclass="joint"), np.asarray(FLOWERS)
    if edge is None:
        with pytest.raises(mg.ModelError, match="cannot be read"):
            fit.fit(rows[::6], SPECIES[::6])
    else:
        values = fit.fit(rows[::6], SPECIES[::6]).solution_.values
        close(edge * fit.decision_function(rows), rows @ values["weights"] - values["less"])


def in_columns(X, y):
    w, b = cp.Variable((X.shape[1], 1)), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(cp.abs(y[:, None] - X @ w - b) - 0.3))))


def squared_beyond_the_tube(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(cp.abs(y - X @ w - b) - 0.3) ** 2)))


@pytest.mark.parametrize("model", [in_columns, squared_beyond_the_tube])
def test_a_comparison_takes_any_shape_and_loss(model):
    rows, targets = np.asarray(X)[:15], np.asarray(y)[:15]
    close(mg.compare(mg.ConvexRegressor(model), rows, targets).table["value"], [model(rows, targets).solve()] * 2, 1e-5)


def test_a_comparison_gives_an_unnamed_variable_its_printed_letter():
    """Far inside a wide tube, any b is as good."""
    result = mg.compare(mg.ConvexRegressor(uneven, {"below": 9, "above": 9}), [[0], [1], [3]], [0, 1, 2])
    assert "var" not in result.verdict() and "b is not unique: any in [−7, 9]" in result.verdict()


def test_a_regression_that_changes_y_is_refused():
    with pytest.raises(mg.ModelError, match="change y first"):
        mg.ConvexRegressor(lambda X, y: models.ridge(X, np.exp(y))).fit(X, y)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (mg.OneClassMachine(nu=1.2), r"\(0, 1\]"),
        (mg.OneClassMachine(nu=0), r"\(0, 1\]"),
        (mg.ConvexClassifier(models.nu_svm, {"nu": 0.95}), r"\(0, 0.9\], twice the share"),
        (mg.ConvexClassifier(models.nu_svm, {"nu": -1}, kernel=Radial()), r"\(0, 0.9\]"),
        (mg.SupportVectorRegressor(epsilon=-1), "at least 0"),
        (mg.ConvexClassifier(models.svr), "use ConvexRegressor"),
    ],
)
def test_a_parameter_with_no_answer_gives_its_range(estimator, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(blobs(0)[0], np.where(np.arange(40) < 18, 1, -1))


def test_the_studies():
    regressor, folds = mg.SupportVectorRegressor(Radial(1)), np.arange(len(y)) % 3
    peer = cross_val_score(SVR(gamma=1, tol=1e-9), X, y, cv=PredefinedSplit(folds), scoring="neg_mean_squared_error")
    result = mg.tune(regressor, X, y, folds=folds, epsilon=[0.1, 5])
    assert result.best_error == pytest.approx(-peer.mean(), rel=1e-4) and "mean squared error" in str(result)
    assert mg.path(regressor, X, y, epsilon=[0.1, 5])["support_vectors"].iloc[1] == 0
    assert (mg.path(mg.OneClassMachine(), X, nu=[0.1, 0.5])["outside"] <= [0.1 * len(X), 0.5 * len(X)]).all()
    joint = mg.SupportVectorClassifier(multiclass="joint"), FLOWERS[::5], SPECIES[::5]
    for estimator, *data in (mg.SupportVectorRegressor(), X, y), (mg.OneClassMachine(), FLOWERS[::5]), joint:
        values = mg.compare(estimator, *data).table["value"]
        assert values["primal"] == pytest.approx(values["dual"], rel=1e-6)
    with pytest.raises(ValueError, match="no error to cross-validate"):
        mg.tune(mg.OneClassMachine(), X, nu=[0.1])


def test_the_equation_is_in_the_tables_units():
    fit = mg.SupportVectorRegressor(scale=True).fit(*DIABETES)
    close(fit.equation_(DIABETES[0]), fit.predict(DIABETES[0]))


@pytest.mark.filterwarnings("ignore::margins.NoMarginWarning", "ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator",
    [mg.SupportVectorRegressor(), mg.OneClassMachine(), mg.SupportVectorClassifier(multiclass="joint")],
    ids=str,
)
@pytest.mark.slow
def test_scikit_learns_checks(estimator):
    assert sum(result["status"] == "passed" for result in check_estimator(estimator)) > 40


def test_intercepts_that_can_all_be_shifted_add_up_to_zero():
    rng = np.random.RandomState(1)
    X, y = rng.rand(15, 30).repeat(2, axis=0), rng.randint(0, 3, 15).repeat(2)
    fit = mg.SupportVectorClassifier(multiclass="joint").fit(X, y)
    assert fit.intercept_.sum() == pytest.approx(0, abs=1e-12)
    assert fit.solution_.values["b"].ravel() == pytest.approx(fit.intercept_, abs=1e-12)


def test_intercepts_that_a_model_pins_stay_where_they_are():
    def pinned(X, Y):
        f = models.crammer_singer(X, Y)
        return f.subject_to(f.variables["b"][0, 0] == 5)

    fit = mg.ConvexClassifier(pinned, multiclass="joint").fit(FLOWERS[::5], SPECIES[::5])
    assert fit.intercept_[0] == pytest.approx(5)


@pytest.mark.parametrize("task", hostile.TASKS)
def test_hostile_problems(task):
    assert [hostile.outcome(task, seed) for seed in range(15)].count("certified, and agrees") >= 12


def test_on_rows_of_zeros_a_quantile_regression_is_the_quantile():
    fit = mg.ConvexRegressor(models.quantile, {"tau": 0.7}).fit(np.zeros((5, 1)), [5, 1, 4, 2, 3])
    close(fit.predict([[0]]), [4])


@pytest.mark.parametrize("estimator", [mg.SupportVectorRegressor(), mg.OneClassMachine()], ids=str)
def test_one_row_cannot_show_the_intercept(estimator):
    for rows, targets, weights in ([[1, 2]], [5], None), ([[1, 2], [2, 2]], [5, 1], [1, 0]):
        with pytest.raises(mg.ModelError, match="only one sample"):
            estimator.fit(rows, targets, sample_weight=weights)
