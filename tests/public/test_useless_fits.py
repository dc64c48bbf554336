"""A γ that suits the data, and a warning where a parameter does not. Any other warning fails a test."""

import numpy as np
import pytest
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.metrics.pairwise import rbf_kernel

import margins as mg
from margins.kernels import Gaussian, Linear, Radial

rng = np.random.default_rng(0)
X, NEW = rng.normal(size=(45, 2)), rng.normal(size=(9, 2))
T = X @ [1, -1] + 0.3 * rng.normal(size=45)
CLASSES = np.digitize(T, [-0.5, 0.5])


def test_gamma_scale_is_scikit_learns_and_is_shared_by_all_machines():
    rows, new = 1000 * X + 500, 1000 * NEW + 500
    ours = mg.SupportVectorMachine(Radial("scale")).fit(rows, CLASSES)
    theirs = svm.SVC(tol=1e-9, decision_function_shape="ovo").fit(rows, CLASSES)
    by_pair = np.column_stack([machine.decision_function(new) for machine in ours.machines_.values()])
    np.testing.assert_allclose(by_pair, -theirs.decision_function(new), atol=1e-5)
    assert ours.kernel.gamma == "scale"
    assert f"{1 / (2 * rows.var()):g}" in ours.summary()


def test_gamma_scale_in_the_other_tasks_and_their_counts_of_support_vectors():
    pairs = [
        (mg.SupportVectorRegressor(Radial("scale")), svm.SVR(tol=1e-9)),
        (mg.OneClassMachine(Radial("scale")), svm.OneClassSVM(tol=1e-9)),
    ]
    for ours, theirs in pairs:
        ours.fit(5 * X, T), theirs.fit(5 * X, T)
        np.testing.assert_allclose(ours.predict(5 * NEW), theirs.predict(5 * NEW), atol=1e-5)
        assert ours.n_support_.tolist() == theirs.n_support_.tolist()


def test_gamma_scale_inside_another_kernel_comes_from_the_columns_that_it_sees():
    kernel, column = Radial("scale").on([1]) + Linear(), X[:, 1:]
    expected = rbf_kernel(column, gamma=1 / column.var()) + X @ X.T
    np.testing.assert_allclose(kernel(X), expected)
    np.testing.assert_allclose(kernel.fixed_on(X)(X[:3], X), expected[:3])
    with pytest.raises(mg.KernelError, match="fixed_on"):
        kernel(NEW, X)
    with pytest.raises(mg.KernelError, match='"scale"'):
        Radial("auto")
    assert Radial("scale").fixed_on(np.ones((3, 2))).gamma == 1


def test_predict_proba_names_a_recipe_that_works():
    clf = mg.SupportVectorClassifier().fit(X, T > 0)
    with pytest.raises(AttributeError, match=r"CalibratedClassifierCV\(.*ensemble=False\)"):
        clf.predict_proba(NEW)
    probabilities = CalibratedClassifierCV(clf, ensemble=False).fit(X, T > 0).predict_proba(NEW)
    assert probabilities[:, 1].argsort().tolist() == clf.decision_function(NEW).argsort().tolist()


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (mg.SupportVectorMachine(Radial()), T > 0),
        (mg.SupportVectorMachine(Gaussian()), CLASSES),
        (mg.SupportVectorRegressor(Radial()), T),
        (mg.OneClassMachine(), None),
    ],
)
def test_a_radial_kernel_on_unscaled_columns(estimator, y):
    with pytest.warns(UserWarning, match="all but the identity") as caught:
        estimator.fit(1000 * X, y)
    assert [each.filename for each in caught] == [__file__]
    assert len(set(estimator.predict(1000 * NEW))) == 1
    estimator.fit(X, y)


def test_a_narrow_kernel_on_rows_that_have_neighbours_is_sound():
    line = np.linspace(0, 100, 200)[:, None]
    spike = np.exp(-((line[:, 0] - 50) ** 2))
    assert mg.SupportVectorRegressor(Radial(1), cost=10, epsilon=0.01).fit(line, spike).score(line, spike) > 0.9


@pytest.mark.parametrize("kernel", [None, Radial()])
def test_a_tube_that_holds_every_point(kernel):
    with pytest.warns(mg.NoMarginWarning, match="tube holds every point.*smaller epsilon"):
        mg.SupportVectorRegressor(kernel).fit(X, T / 100)
    assert mg.SupportVectorRegressor(kernel, epsilon=0.001).fit(X, T / 100).score(X, T / 100) > 0.8
    assert mg.SupportVectorRegressor(kernel).fit(X, np.full(45, 3.0)).predict(NEW) == pytest.approx(3)
