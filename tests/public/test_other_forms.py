"""Models as courses write them: the dual of any task, the primal on K, and the ball. libsvm is the judge."""

import pickle

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import svm
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import rbf_kernel
from support import close

import margins as mg
from margins.kernels import Polynomial, Radial

X = np.array(
    [[0, 0], [1, 0.3], [0.2, 1.1], [1.6, 1.4], [0.9, 0.1], [2, 2], [1.2, 1.9], [2.4, 0.9], [0.7, 0.9], [2.8, 2.1]]
)
y = np.repeat([-1.0, 1.0], 5)
t = np.array([0.1, 1.2, -0.4, 0.9, 1.0, 1.1, 0.2, 2.1, 0.3, 1.9])
NEW = np.array([[0.5, 0.5], [2, 1.5], [-3, 4]])
RADIAL = Radial(0.5)


def representer(K, y):
    c, b = cp.Variable(len(y)), cp.Variable()
    return cp.Problem(cp.Minimize(cp.quad_form(c, K) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, K @ c + b)))))


def test_the_primal_on_the_gram_matrix_is_libsvms_machine():
    fit, peer = mg.ConvexClassifier(representer, kernel=RADIAL).fit(X, y), svm.SVC(gamma=0.5, tol=1e-10).fit(X, y)
    close(fit.decision_function(NEW), peer.decision_function(NEW), 1e-6)
    assert fit.support_.tolist() == sorted(peer.support_)
    a = peer.dual_coef_[0]
    close(fit.margin_, (a @ rbf_kernel(peer.support_vectors_, gamma=0.5) @ a) ** -0.5, 1e-6)
    close(fit.dual_coef_[0], a[peer.support_.argsort()], 1e-5)


def test_a_rule_that_names_unnamed_variables_gets_advice_that_works():
    def named(K, y):
        c, b = cp.Variable(len(y), name="c"), cp.Variable(name="b")
        return cp.Problem(cp.Minimize(cp.quad_form(c, K) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, K @ c + b)))))

    settings = {"kernel": RADIAL, "decide": lambda K, c, b: K @ c + b}
    with pytest.raises(mg.ModelError, match="made with a name="):
        mg.ConvexClassifier(representer, **settings).fit(X, y)
    fit, peer = mg.ConvexClassifier(named, **settings).fit(X, y), svm.SVC(gamma=0.5, tol=1e-10).fit(X, y)
    close(fit.decision_function(NEW), peer.decision_function(NEW), 1e-6)


def test_on_a_singular_gram_matrix_the_primal_still_has_its_w():
    fit, peer = mg.ConvexClassifier(representer).fit(X, y), svm.SVC(kernel="linear", tol=1e-10).fit(X, y)
    close(fit.coef_, peer.coef_, 1e-6)
    assert fit.support_.tolist() == sorted(peer.support_)
    close(fit.alpha_[peer.support_], np.abs(peer.dual_coef_[0]), 1e-5)


def test_with_a_penalty_on_c_itself_there_is_no_alpha():
    def sparse(K, y):
        c, b = cp.Variable(len(y), name="c"), cp.Variable()
        return cp.Problem(cp.Minimize(cp.norm1(c) / 4 + cp.sum(cp.pos(1 - cp.multiply(y, K @ c + b)))))

    fit = mg.ConvexClassifier(sparse, kernel=RADIAL).fit(X, y)
    assert not hasattr(fit, "alpha_") and "support vectors" in str(fit.summary())
    close(fit.dual_coef_[0], fit.solution_.values["c"][fit.support_])


def tube_dual(K, y, nu=None):
    up, down = cp.Variable(len(y), nonneg=True), cp.Variable(len(y), nonneg=True)
    gain, constraints = y @ (up - down) - cp.quad_form(up - down, K) / 2, [up <= 1, down <= 1]
    if nu is None:
        return cp.Problem(cp.Maximize(gain - 0.1 * cp.sum(up + down)), [*constraints, cp.sum(up) == cp.sum(down)])
    return cp.Problem(cp.Maximize(gain), [*constraints, cp.sum(up) == nu * len(y) / 2, cp.sum(down) == nu * len(y) / 2])


def test_the_dual_of_regression_on_k_and_on_x():
    fit, peer = mg.ConvexRegressor(tube_dual, kernel=RADIAL).fit(X, t), svm.SVR(gamma=0.5, tol=1e-10).fit(X, t)
    close(fit.predict(NEW), peer.predict(NEW), 1e-6)
    assert fit.support_.tolist() == peer.support_.tolist()
    close(fit.slack_, (np.abs(t - peer.predict(X)) - 0.1).clip(0), 1e-6)
    on_rows = mg.ConvexRegressor(lambda X, y: tube_dual(X @ X.T, y)).fit(X, t)
    close(on_rows.predict(NEW), svm.SVR(kernel="linear", tol=1e-10).fit(X, t).predict(NEW), 1e-5)


def test_the_dual_of_nu_regression_gives_its_tube_back():
    fit = mg.ConvexRegressor(tube_dual, {"nu": 0.5}, kernel=RADIAL).fit(X, t)
    peer = svm.NuSVR(gamma=0.5, nu=0.5, tol=1e-10).fit(X, t)
    close(fit.predict(NEW), peer.predict(NEW), 1e-6)
    on_edge = peer.support_[np.abs(peer.dual_coef_[0]) < 1][0]
    close(fit.solution_.tube, abs(t - peer.predict(X))[on_edge], 1e-6)


def test_the_dual_of_ridge_has_a_diagonal_and_no_intercept():
    def ridge(K, y):
        a = cp.Variable(len(y))
        return cp.Problem(cp.Maximize(2 * y @ a - cp.quad_form(a, K + 0.3 * np.eye(len(y)))))

    peer = KernelRidge(0.3, kernel="rbf", gamma=0.5).fit(X, t)
    close(mg.ConvexRegressor(ridge, kernel=RADIAL).fit(X, t).predict(NEW), peer.predict(NEW), 1e-7)


def one_class_dual(K, total=1.0):
    a = cp.Variable(len(K))
    return cp.Problem(cp.Minimize(cp.quad_form(a, K) / 2), [a >= 0, a <= total / 4.5, cp.sum(a) == total])


@pytest.mark.parametrize("total", [1, 4.5])
def test_the_dual_of_one_class(total):
    fit = mg.ConvexDetector(one_class_dual, {"total": total}, kernel=RADIAL).fit(X)
    peer = svm.OneClassSVM(gamma=0.5, nu=0.45, tol=1e-10).fit(X)
    close(fit.decision_function(NEW), peer.decision_function(NEW) * total / 4.5, 1e-6)


def ball_in_a_loop(X):
    c, R, xi = cp.Variable(X.shape[1], name="c"), cp.Variable(name="R"), cp.Variable(len(X), nonneg=True)
    inside = [cp.sum_squares(x - c) <= R + xi[i] for i, x in enumerate(X)]
    return cp.Problem(cp.Minimize(R + 0.4 * cp.sum(xi)), inside)


def ball_dual(K):
    a = cp.Variable(len(K))
    return cp.Problem(cp.Maximize(np.diag(K) @ a - cp.quad_form(a, K)), [a >= 0, a <= 0.4, cp.sum(a) == 1])


def catalogue_ball(X):
    return mg.models.svdd(X, 0.25)


def judged_ball():
    problem = ball_in_a_loop(X)
    problem.solve(solver="CLARABEL")
    return problem.var_dict["R"].value - np.sum((NEW - problem.var_dict["c"].value) ** 2, axis=1)


@pytest.mark.parametrize("model", [ball_in_a_loop, ball_dual, catalogue_ball])
def test_a_ball_is_read_and_saved(model, tmp_path):
    plane = svm.OneClassSVM(gamma=0.5, nu=0.25, tol=1e-10).fit(X)
    # Under a radial kernel every point has length 1, so the ball's f is twice the hyperplane's with Σα = 1.
    for kernel, f in (None, judged_ball()), (RADIAL, 2 * plane.decision_function(NEW) / 2.5):
        fit = mg.ConvexDetector(model, kernel=kernel).fit(X)
        mg.save(fit, tmp_path / "ball.json")
        for each in fit, mg.load(tmp_path / "ball.json"), pickle.loads(pickle.dumps(fit)):
            close(each.decision_function(NEW), f, 1e-4)
        close(fit.points()["alpha"].sum(), 1)
        close(fit.points()["f"], fit.decision_function(X))
        assert fit.offset_ == 0 and not hasattr(fit, "coef_") and "optimal" in fit.summary()
    close(fit.points()["alpha"][plane.support_], plane.dual_coef_[0] / 2.5, 1e-5)


def test_a_balls_primal_and_dual_agree_where_lengths_differ(tmp_path):
    primal, dual = (mg.ConvexDetector(each, kernel=Polynomial(2)).fit(X) for each in (catalogue_ball, ball_dual))
    mg.save(primal, tmp_path / "ball.json")
    for each in primal, mg.load(tmp_path / "ball.json"):
        close(each.decision_function(NEW), dual.decision_function(NEW), 1e-5)


def test_a_ball_far_from_the_origin_keeps_its_digits_or_is_refused(tmp_path):
    fit = mg.ConvexDetector(mg.models.svdd, {"nu": 0.25}).fit(X + 1e7)
    mg.save(fit, tmp_path / "ball.json")
    close(mg.load(tmp_path / "ball.json").decision_function(NEW + 1e7), judged_ball(), 1e-4)
    with pytest.raises(mg.ModelError, match="Subtract their mean first"):
        mg.ConvexDetector(ball_in_a_loop).fit(X + 1e7)
    advised = mg.ConvexDetector(lambda X: ball_in_a_loop(X - X.mean(axis=0))).fit(X + 1e7)
    close(advised.decision_function(NEW + 1e7), judged_ball(), 1e-4)


def test_a_ball_on_sparse_rows():
    fit = mg.ConvexDetector(catalogue_ball).fit(csr_array(X))
    close(fit.decision_function(csr_array(NEW)), judged_ball(), 1e-4)


@pytest.mark.parametrize("model", [ball_in_a_loop, ball_dual])
def test_a_ball_takes_no_precomputed_kernel(model):
    with pytest.raises(mg.KernelError, match=r"K\(x, x\)"):
        mg.ConvexDetector(model, kernel="precomputed").fit(rbf_kernel(X))


def test_a_ball_with_a_plain_radius_is_told_to_square_it():
    def ball(X):
        c, r = cp.Variable(2), cp.Variable()
        return cp.Problem(cp.Minimize(r), [cp.norm(x - c) <= r for x in X])

    with pytest.raises(mg.ModelError, match=r"squared.*‖xᵢ − c‖² ≤ R"):
        mg.ConvexDetector(ball).fit(X)


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda a, K, y: (0, [X[:, 0] ** 2 @ a == 0]), "more than their sum"),
        (lambda a, K, y: (-np.abs(y) @ cp.abs(a) / 10, []), "tube differs between rows"),
        (lambda a, K, y: (-cp.sum(a) / 10, []), "linear term is not"),
        (lambda a, K, y: (-cp.square(cp.sum(a)), []), "not that of the rows' inner products"),
        (lambda a, K, y: (0, [cp.norm(X.T**2 @ a) <= 0.1]), "a norm or a power ties"),
        (lambda a, K, y: (0, [cp.Variable(len(y), nonneg=True) == a]), "not in their difference"),
    ],
)
def test_a_regressions_dual_with_more_in_it_is_refused(change, reason):
    def model(K, y):
        a = cp.Variable(len(y))
        term, constraints = change(a, K, y)
        return cp.Problem(cp.Maximize(y @ a - cp.quad_form(a, K) / 2 + term), [cp.abs(a) <= 1, *constraints])

    with pytest.raises(mg.ModelError, match=reason):
        mg.ConvexRegressor(model, kernel=RADIAL).fit(X, t)


@pytest.mark.parametrize(
    ("linear", "total", "reason"), [(0.3, 1, "linear term"), (0.5, 2, "Σαᵢ = 1"), (0, -1, "Σαᵢ = 1")]
)
def test_a_dual_of_one_class_with_other_numbers_is_refused(linear, total, reason):
    def model(K):
        a = cp.Variable(len(K))
        return cp.Problem(cp.Maximize(linear * cp.sum(a) - cp.quad_form(a, K) / 2), [cp.sum(a) == total])

    with pytest.raises(mg.ModelError, match=reason):
        mg.ConvexDetector(model, kernel=RADIAL).fit(X)


def test_a_dual_that_computes_its_own_kernel_gets_advice_that_works():
    def dual(K, y):
        a = cp.Variable(len(y))
        gain = cp.sum(a) - cp.quad_form(a, np.outer(y, y) * K) / 2
        return cp.Problem(cp.Maximize(gain), [a >= 0, a <= 1, y @ a == 0])

    with pytest.raises(mg.ModelError, match="call its first argument K") as caught:
        mg.ConvexClassifier(lambda X, y: dual(rbf_kernel(X, gamma=0.5), y)).fit(X, y)
    assert "w + b" not in str(caught.value)
    advised = mg.ConvexClassifier(dual, kernel=RADIAL).fit(X, y)
    close(advised.decision_function(NEW), svm.SVC(gamma=0.5, tol=1e-10).fit(X, y).decision_function(NEW), 1e-6)


def test_a_model_of_flipped_labels_gets_advice_that_works():
    def flips(X, y, names=("v", "c")):
        v, c, price, s = cp.Variable(2, name=names[0]), cp.Variable(name=names[1]), cp.Variable(), cp.Variable(len(y))
        m = cp.multiply(y, X @ v + c)
        constraints = [s >= 0, s >= 1 - m, s >= 1 + m - price, cp.norm(v) <= price]
        return cp.Problem(cp.Minimize(cp.sum(s) / len(y) + 0.05 * price), constraints)

    with pytest.raises(mg.ModelError, match="name the variables w and b"):
        mg.ConvexClassifier(flips).fit(X, y)
    problem = flips(X, y)
    problem.solve(solver="CLARABEL")
    f = NEW @ problem.var_dict["v"].value + problem.var_dict["c"].value
    close(mg.ConvexClassifier(flips, {"names": ("w", "b")}).fit(X, y).decision_function(NEW), f, 1e-5)
