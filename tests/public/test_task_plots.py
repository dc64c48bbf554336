"""Pictures of regressions, detectors and joint machines."""

import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR, OneClassSVM

import margins as mg
from margins import plots
from margins.kernels import Radial

X, y = mg.datasets.toy("wave")
POINTS, SIGNS = mg.datasets.toy("overlapping")


def drawn(ax, gid):
    return ax.findobj(lambda artist: artist.get_gid() == gid)


def test_the_tube_is_libsvms():
    theirs = SVR(gamma=0.5, epsilon=0.2, tol=1e-9).fit(X.to_numpy(), y)
    ax = plots.tube(mg.SupportVectorRegressor(Radial(0.5), epsilon=0.2).fit(X, y))
    for line, shift in zip([*drawn(ax, "fit"), *drawn(ax, "edge")], (0, -0.2, 0.2), strict=True):
        assert np.allclose(line.get_ydata(), theirs.predict(line.get_xdata()[:, None]) + shift, atol=1e-5)
    assert np.array_equal(drawn(ax, "support")[0].get_offsets(), np.c_[X, y][theirs.support_])
    beyond = np.abs(y - theirs.predict(X.to_numpy())) - 0.2
    lengths = [np.ptp(segment[:, 1]) for segment in drawn(ax, "slack")[0].get_segments()]
    assert np.allclose(lengths, beyond[beyond > 1e-5], atol=1e-5)


def test_wider_data_are_fitted_against_observed_and_only_training_rows_have_rings():
    wide = X.assign(square=X["x"] ** 2)
    model = make_pipeline(StandardScaler(), mg.SupportVectorRegressor()).fit(wide, y)
    ax = plots.tube(model, wide, y)
    assert np.allclose(drawn(ax, "points")[0].get_offsets(), np.c_[y, model.predict(wide)]) and drawn(ax, "support")
    assert not drawn(plots.tube(model, wide, -y), "support")


def test_a_detectors_boundary_is_libsvms():
    ax = plots.boundary(mg.OneClassMachine(Radial(0.2), nu=0.3).fit(POINTS))
    theirs = OneClassSVM(gamma=0.2, nu=0.3, tol=1e-9).fit(POINTS.to_numpy())
    assert np.abs(theirs.decision_function(drawn(ax, "boundary")[0].get_paths()[0].vertices)).max() < 0.01
    outside = POINTS[theirs.decision_function(POINTS.to_numpy()) < -1e-5]
    assert np.array_equal(drawn(ax, "class")[0].get_offsets(), outside) and not drawn(ax, "edge")


def test_a_joint_machine_of_two_classes_has_the_margin_of_twice_the_cost():
    ax = plots.boundary(mg.SupportVectorClassifier(cost=1, multiclass="joint").fit(POINTS, SIGNS))
    M = 1 / np.linalg.norm(SVC(kernel="linear", C=2, tol=1e-9).fit(POINTS, SIGNS).coef_)
    assert drawn(ax, "margin words")[0].get_text() == f"M = {M:.3g}"


def test_the_studies_of_a_regression():
    model = mg.SupportVectorRegressor()
    table = mg.path(model, X, y, epsilon=[0.1, 0.5])
    assert [line.get_label() for line in plots.path(table).lines] == ["support vectors", "outside"]
    assert np.array_equal(plots.path(table, show="coefficients").lines[0].get_ydata(), table["w[x]"])
    assert "mean squared error" in plots.tuning(mg.tune(model, X, y, folds=2, cost=[1])).get_ylabel()
    primal, dual = plots.comparison(mg.compare(model, X, y))
    assert drawn(primal, "slack") and drawn(dual, "support") and drawn(dual, "tube")


def test_each_picture_refuses_the_other_task():
    with pytest.raises(TypeError, match=r"plots\.tube"):
        plots.boundary(mg.SupportVectorRegressor().fit(X, y))
    with pytest.raises(TypeError, match=r"plots\.boundary"):
        plots.tube(mg.SupportVectorClassifier())
    with pytest.raises(ValueError, match="no y"):
        plots.boundary(mg.OneClassMachine(), POINTS, SIGNS)
    with pytest.raises(ValueError, match="needs X and y"):
        plots.tube(SVR().fit(X, y))
