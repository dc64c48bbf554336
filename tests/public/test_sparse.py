"""A sparse X gives the fit of its dense copy, and is never made dense as a whole."""

import pickle
import tracemalloc

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse
from sklearn import svm
from sklearn.base import clone
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler

import margins as mg
from margins.kernels import Bilinear, Gaussian, Linear, Polynomial, Radial, RankOne

FORMATS = [sparse.csr_array, sparse.csc_matrix, sparse.coo_array, sparse.lil_array, sparse.dok_array, sparse.bsr_array]


def table(seed, n=36, p=9, share=0.4):
    """Rows and a noisy signal. One row and one column are empty, one row is repeated, and one column is full."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, p)) * (rng.random((n, p)) < share)
    X[:, 2] = 3 + rng.normal(size=n)
    X[3], X[:, 1], X[5] = 0, 0, X[4]
    signal = X @ rng.normal(size=p)
    return X, (signal - signal.mean()) / signal.std() + 0.4 * rng.normal(size=n)


def untidy(X, seed=0):
    """X with each entry stored as two halves, in a shuffled order, and with some stored zeros."""
    rng = np.random.default_rng(seed)
    i, j = np.tile(np.nonzero((X != 0) | (rng.random(X.shape) < 0.1)), 2)
    order = np.lexsort((rng.random(len(i)), i))
    return sparse.csr_matrix((X[i, j][order] / 2, j[order], np.searchsorted(i[order], range(len(X) + 1))), X.shape)


def cases(items, quick):
    """Each item with its position as a seed. All but a few are slow."""
    return [pytest.param(k, item, marks=[] if k in quick else pytest.mark.slow) for k, item in enumerate(items)]


def f_of(model, X):
    f = model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)
    return f if f.ndim == 1 else f - f[:, :1]  # a joint machine's scores are known up to a constant


def assert_same_fit(estimator, X, y, form=untidy, tolerance=1e-6, **options):
    ours, theirs = clone(estimator).fit(form(X), y, **options), clone(estimator).fit(X, y, **options)
    new = np.vstack([X, X[::-1] * X])
    expected = f_of(theirs, new)
    for model, rows in [(ours, form(new)), (ours, new), (theirs, form(new))]:
        np.testing.assert_allclose(f_of(model, rows), expected, atol=tolerance * max(1, np.abs(expected).max()))
    for machine in getattr(ours, "machines_", {None: ours}).values():
        assert machine.certificate_.ok
    assert sparse.issparse(ours.support_vectors_)
    np.testing.assert_array_equal(ours.support_vectors_.toarray(), X[ours.support_])
    return ours, theirs


def from_catalogue(name, signal, kernel=None):
    model, task = getattr(mg.models, name), mg.models.TASKS[name]
    if task == "regression":
        return mg.ConvexRegressor(model, kernel=kernel), signal
    if task == "one-class":
        return mg.ConvexDetector(model, {"nu": 0.3}, kernel=kernel), None
    if task == "joint":
        return mg.ConvexClassifier(model, kernel=kernel, multiclass="joint"), np.digitize(signal, [-0.4, 0.4])
    return mg.ConvexClassifier(model, {} if name == "nu_svm" else {"cost": 0.7}, kernel=kernel), signal > 0


@pytest.mark.parametrize(("seed", "name"), cases(mg.models.TASKS, quick=(1, 2, 8, 14)))
def test_every_model_of_the_catalogue(seed, name):
    X, signal = table(seed)
    estimator, y = from_catalogue(name, signal)
    weights = np.random.default_rng(seed).uniform(0.5, 2, len(X))
    ours, theirs = assert_same_fit(estimator, X, y, tolerance=1e-5, sample_weight=weights)
    assert ours.solution_.value == pytest.approx(theirs.solution_.value, rel=1e-6)
    if name != "svdd":  # which centres only dense rows
        assert str(ours.formulation()) == str(theirs.formulation())
        assert str(mg.dual(ours.formulation())) == str(mg.dual(theirs.formulation()))
    assert ours.summary().splitlines()[0] == theirs.summary().splitlines()[0]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in mg.models.TASKS if name not in ("l1_norm", "elastic_net", "lasso")])
def test_every_model_of_the_catalogue_with_a_kernel(name):
    X, signal = table(1, n=24, p=4)
    estimator, y = from_catalogue(name, signal, Radial())
    if name == "robust":
        estimator.set_params(params__radius=0.05)
    assert_same_fit(estimator, X, y, tolerance=1e-4)


KERNELS = [
    None,
    Polynomial(3, gamma=0.2),
    Radial("scale"),
    Gaussian(2) * Linear() + 1,
    Radial("scale").on([0, 2]) + Linear().on([3, 4]).normalized().exp(),
    Bilinear(np.diag(np.arange(9.0))),
    Radial().compose(abs) + RankOne(lambda X: X @ np.ones(9)),
    lambda A, B: A @ B.T,
]


@pytest.mark.parametrize(("seed", "kernel"), cases(KERNELS, quick=(0, 1, 2, 4)))
def test_every_kernel_and_format(seed, kernel):
    X, signal = table(seed)
    form = FORMATS[seed % len(FORMATS)]
    ours, theirs = assert_same_fit(mg.SupportVectorMachine(kernel), X, signal > 0, form)
    np.testing.assert_array_equal(ours.support_, theirs.support_)
    np.testing.assert_allclose(ours.function_(form(X)), theirs.function_(X), atol=1e-6)
    assert_same_fit(mg.SupportVectorRegressor(kernel), X, signal, form)


@pytest.mark.parametrize(
    "estimator",
    [
        mg.SupportVectorClassifier(budget=14),
        mg.SupportVectorClassifier(multiclass="ovr", class_weight="balanced"),
        mg.SupportVectorMachine(Radial("scale"), budget=3),
        mg.SupportVectorMachine(Polynomial(1)),
        mg.QuadraticClassifier(cross_terms=True),
        mg.QuadraticClassifier(budget=8),
    ],
    ids=str,
)
def test_several_classes_with_weights(estimator):
    X, signal = table(2, n=60)
    weights = np.random.default_rng(0).integers(0, 3, len(X))
    ours, _ = assert_same_fit(estimator, X, np.digitize(signal, [-0.4, 0.4]), sample_weight=weights)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(ours)).predict(untidy(X)), ours.predict(X))


def hinge_on(margins):
    def model(X, y):
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(cp.pos(1 - margins(X, y, w, b)))))

    return model


def as_a_dual(X, y):
    alpha = cp.Variable(len(y))
    objective = cp.sum(alpha) - cp.sum_squares(X.T @ cp.multiply(y, alpha)) / 2
    return cp.Problem(cp.Maximize(objective), [alpha >= 0, alpha <= 1, y @ alpha == 0])


def with_w_split(X, y):
    u, v, b = cp.Variable(X.shape[1], nonneg=True), cp.Variable(X.shape[1], nonneg=True), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(u + v) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, X @ (u - v) + b)))))


def with_b_in_w(X, y):
    v = cp.Variable(X.shape[1] + 1)
    return cp.Problem(cp.Minimize(cp.sum_squares(v[1:]) / 2 + cp.sum(cp.pos(1 - cp.multiply(y, X @ v[1:] + v[0])))))


SPELLINGS = {
    "product": hinge_on(lambda X, y, w, b: cp.multiply(y, X @ w + b)),
    "transposed": hinge_on(lambda X, y, w, b: cp.multiply(y, w @ X.T - b)),
    "signed rows": hinge_on(lambda X, y, w, b: (sparse.diags_array(y) @ X) @ w + b * y),
    "sparse diagonal": hinge_on(lambda X, y, w, b: sparse.diags_array(y) @ (X @ w + b)),
    "dense diagonal": hinge_on(lambda X, y, w, b: np.diag(y) @ (X @ w + b)),
    "by class": hinge_on(lambda X, y, w, b: cp.hstack([X[y > 0] @ w + b, -(X[y < 0] @ w + b)])),
    "loop": hinge_on(lambda X, y, w, b: cp.hstack([y[i] * (X[i : i + 1] @ w + b) for i in range(len(y))])),
    "made dense": hinge_on(lambda X, y, w, b: cp.multiply(y, sparse.csr_array(X).toarray() @ w + b)),
    "dual": as_a_dual,
    "w split": with_w_split,
    "b in w": with_b_in_w,
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_a_model_of_ones_own_is_read_however_it_is_spelt(spelling):
    X, signal = table(3)
    ours = mg.ConvexClassifier(SPELLINGS[spelling]).fit(untidy(X), signal > 0)
    expected = svm.SVC(kernel="linear", tol=1e-9).fit(X, signal > 0).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(untidy(X)), expected, atol=1e-4)
    assert ours.certificate_.ok


def test_whole_weights_repeat_sparse_rows_of_one_length():
    X, signal = table(4)
    X[3, 0] = 1
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    assert_same_fit(mg.ConvexClassifier(SPELLINGS["product"]), X, signal > 0, sample_weight=np.arange(len(X)) % 4)


def test_a_model_that_changes_its_rows_is_not_read():
    X, signal = table(0)
    squared = hinge_on(lambda X, y, w, b: cp.multiply(y, (X * X) @ w + b))
    with pytest.raises(mg.ModelError, match="cannot be read"):
        mg.ConvexClassifier(squared).fit(untidy(X), signal > 0)


def test_a_users_function_gets_a_csr_array_and_is_told_if_it_cannot_take_one():
    X, signal = table(0)
    seen = []

    def model(X, y):
        seen.append(type(X))
        return len(X)

    with pytest.raises(mg.ModelError, match="gets it as a scipy.sparse.csr_array"):
        mg.ConvexClassifier(model).fit(sparse.coo_matrix(X), signal > 0)
    assert seen == [sparse.csr_array]
    with pytest.raises(mg.ModelError, match="csr_array"):
        mg.ConvexClassifier(mg.models.hinge, decide=lambda X, **_: np.ones(len(X))).fit(untidy(X), signal > 0)
    for kernel in (lambda A, B: np.ones((len(A), len(B))), Linear().compose(np.cos)):
        with pytest.raises(mg.KernelError, match="csr_array"):
            mg.SupportVectorMachine(kernel).fit(untidy(X), signal > 0)


def test_the_users_matrix_is_neither_changed_nor_kept():
    X, signal = table(0)
    given = untidy(X)
    stored = given.data.copy()
    fit = mg.SupportVectorMachine(Radial()).fit(given, signal > 0)
    np.testing.assert_array_equal(given.data, stored)
    before = fit.decision_function(X)
    given.data[:] = 0
    np.testing.assert_array_equal(fit.decision_function(X), before)


def test_far_from_the_origin():
    X, signal = table(5)
    X[:, 2] += 1e6
    X[:6, 0] += 1e6
    np.testing.assert_allclose(Radial()(untidy(X)), np.exp(-((X[:, None] - X) ** 2).mean(axis=2)), atol=1e-12)
    assert_same_fit(mg.SupportVectorClassifier(), X - 1e6 * np.outer(np.arange(36) < 6, np.arange(9) == 0), signal > 0)


def test_a_precomputed_kernel():
    X, signal = table(6)
    ours = mg.SupportVectorMachine("precomputed").fit(untidy(X @ X.T), signal > 0)
    expected = mg.SupportVectorMachine().fit(X, signal > 0).decision_function(X)
    np.testing.assert_allclose(ours.decision_function(untidy(X @ X.T)), expected, atol=1e-6)


def test_budgets_with_no_answer_are_refused_alike():
    X, signal = table(7, n=60, p=4)
    with pytest.raises(mg.NotSeparableError):
        mg.MaximalMarginClassifier().fit(untidy(X), signal > 0)
    ranges = [mg.budget_range(mg.SupportVectorClassifier(), rows, signal > 0) for rows in (untidy(X), X)]
    assert ranges[0] == pytest.approx(ranges[1], rel=1e-7)


@pytest.mark.parametrize("kernel", [None, Linear() + 1, Radial()], ids=str)
def test_the_range_of_budgets(kernel):
    X, signal = table(8)
    clf, y = mg.SupportVectorMachine(kernel), signal > 0
    np.testing.assert_allclose(mg.budget_range(clf, untidy(X), y), mg.budget_range(clf, X, y), rtol=1e-6)


@pytest.mark.slow
def test_studies_and_pipelines():
    X, signal = table(8)
    clf, y = mg.SupportVectorClassifier(), signal > 0
    studies = [
        lambda X: mg.tune(clf, X, y, folds=3, cost=[0.1, 1]).table,
        lambda X: mg.tune(clf, X, y, folds=2, cost="path").table,
        lambda X: mg.path(clf, X, y, cost=[0.1, 1]),
        lambda X: mg.compare(clf, X, y).table[["value", "margin", "support_vectors"]],
        lambda X: make_pipeline(MaxAbsScaler(), clone(clf)).fit(X, y).decision_function(X),
    ]
    for study in studies:
        np.testing.assert_allclose(study(sparse.coo_array(X)), study(X), rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    ("estimator", "n", "p"),
    [
        (mg.SupportVectorClassifier(), 400, 600),
        pytest.param(mg.SupportVectorClassifier(), 2_100, 3_000, marks=pytest.mark.slow),
        pytest.param(mg.SupportVectorClassifier(budget=30), 400, 600, marks=pytest.mark.slow),
        pytest.param(mg.SupportVectorClassifier(), 1_500, 40, marks=pytest.mark.slow),
        pytest.param(mg.SupportVectorMachine(Radial("scale")), 1_100, 600, marks=pytest.mark.slow),
        pytest.param(mg.ConvexClassifier(mg.models.nu_svm), 400, 600, marks=pytest.mark.slow),
        pytest.param(mg.ConvexClassifier(mg.models.squared_hinge), 400, 900, marks=pytest.mark.slow),
    ],
)
def test_larger_tables_agree_with_their_gram_matrix(estimator, n, p):
    X, signal = table(9, n, p, share=8 / p)
    ours, kernel = clone(estimator).fit(sparse.csr_array(X), signal > 0), getattr(estimator, "kernel", None)
    K, model = (kernel or Linear())(X), getattr(estimator, "model", None)
    by_gram = mg.SupportVectorMachine("precomputed", budget=getattr(estimator, "budget", None))
    by_gram = mg.ConvexClassifier(model, kernel="precomputed") if model else by_gram
    assert ours.certificate_.ok
    np.testing.assert_allclose(ours.decision_function(X), by_gram.fit(K, signal > 0).decision_function(K), atol=1e-5)


def scaled_indicators():
    """Wide and mostly zeros, so the engine takes a sparse copy; but centred, so that no entry is 0."""
    rng = np.random.default_rng(0)
    X = rng.random((1_010, 310)) < 0.02
    signal = X @ rng.normal(size=310) + rng.normal(size=1_010)
    return (X - X.mean(axis=0)) / X.std(axis=0) + np.arange(310) % 3, signal


@pytest.mark.slow
@pytest.mark.parametrize(
    ("estimator", "peer"),
    [
        (mg.SupportVectorClassifier(cost=0.01), svm.SVC(kernel="linear", C=0.01, tol=1e-8)),
        (mg.ConvexRegressor(mg.models.svr, {"cost": 0.01}), svm.SVR(kernel="linear", C=0.01, tol=1e-8)),
        (mg.ConvexDetector(mg.models.one_class), svm.OneClassSVM(kernel="linear", tol=1e-8)),
    ],
    ids=["two classes", "regression", "one class"],
)
def test_scaled_indicators_agree_with_libsvm(estimator, peer):
    X, signal = scaled_indicators()
    y = signal > 0 if isinstance(peer, svm.SVC) else signal
    unit = len(X) / 2 if isinstance(peer, svm.OneClassSVM) else 1  # libsvm's α sum to νn
    assert estimator.fit(X, y).certificate_.ok
    assert f_of(estimator, X) == pytest.approx(f_of(peer.fit(X, y), X) / unit, abs=1e-4)


@pytest.mark.parametrize(
    "estimator",
    [
        mg.SupportVectorClassifier(),
        mg.SupportVectorMachine(Radial(1)),
        mg.ConvexClassifier(SPELLINGS["by class"]),
    ],
)
@pytest.mark.slow
def test_a_table_of_a_gigabyte_is_never_made_dense(estimator):
    rng, n, p = np.random.default_rng(0), 1_250, 100_000
    X = sparse.csr_array((rng.random(8 * n), (np.arange(8 * n) // 8, rng.zipf(1.2, 8 * n) % p)), (n, p))
    y = np.sign(X @ rng.normal(size=p))
    tracemalloc.start()
    try:
        fit = clone(estimator).fit(X, y)
        score, summary = fit.score(X, y), fit.summary()
        if isinstance(fit, mg.SupportVectorClassifier):
            assert "w·xᵢ" in str(fit.formulation()) and len(fit.solution_.kkt()) == 2 * n
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert fit.certificate_.ok and score > 0.7 and "100,000 features" in summary
    assert peak < 8 * n * p / 5


def test_what_cannot_be_done_is_refused_with_its_cause():
    X, signal = table(0)
    rows, y = sparse.csr_array(X), signal > 0
    with pytest.raises(ValueError, match="MaxAbsScaler"):
        mg.SupportVectorClassifier(scale=True).fit(rows, y)
    with pytest.raises(ValueError, match="MaxAbsScaler"):
        mg.SupportVectorClassifier(scale=True).fit(X, y).predict(rows)
    with pytest.raises(ValueError, match="8 features"):
        mg.SupportVectorClassifier().fit(rows, y).predict(rows[:, :8])
    with pytest.raises(ValueError, match="a row per point"):
        mg.SupportVectorClassifier().fit(rows[:0], y[:0])
    with pytest.raises(ValueError, match="real numbers"):
        mg.SupportVectorClassifier().fit(rows * 1j, y)
    with pytest.raises(ValueError, match="toarray"):
        mg.plots.boundary(mg.SupportVectorClassifier().fit(rows, y))
    with pytest.raises(mg.LimitError, match="Writing out 200,000 features"):
        mg.QuadraticClassifier().fit(sparse.eye_array(36, 100_000), y)
    with pytest.raises(mg.LimitError, match="stored entries"):
        mg.SupportVectorClassifier().fit(sparse.coo_array((36, 10**9)), y)
    X[7, 4] = np.nan
    with pytest.raises(ValueError, match="column 'x5', at row 7"):
        mg.SupportVectorClassifier().fit(sparse.csc_array(X), y)
