"""The classifiers as scikit-learn estimators."""

import numpy as np
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks
from support import blobs, close

import margins as mg
from margins.kernels import Linear, Radial

# The checks fit random labels, for which w = 0 is often the right answer.
pytestmark = pytest.mark.filterwarnings("ignore::margins.NoMarginWarning")


@parametrize_with_checks(
    [
        mg.SupportVectorClassifier(),
        mg.QuadraticClassifier(),
        mg.SupportVectorMachine(),
        mg.SupportVectorMachine(Radial()),
    ]
)
@pytest.mark.slow
def test_estimator_checks(estimator, check):
    check(estimator)


@parametrize_with_checks([mg.MaximalMarginClassifier()])
@pytest.mark.slow
def test_estimator_checks_whose_data_separate(estimator, check):
    try:
        check(estimator)
    except (AssertionError, mg.NotSeparableError) as error:
        if not any(isinstance(each, mg.NotSeparableError) for each in (error, error.__cause__)):
            raise
        pytest.skip("this check's classes overlap")


def test_grid_search_over_a_pipeline_agrees_with_libsvm():
    X, y = blobs(0, 60)
    ours = make_pipeline(StandardScaler(), mg.SupportVectorMachine(Radial()))
    grid = {"supportvectormachine__cost": [0.1, 10], "supportvectormachine__kernel__gamma": [0.1, 2]}
    peer = GridSearchCV(make_pipeline(StandardScaler(), SVC(tol=1e-9)), {"svc__C": [0.1, 10], "svc__gamma": [0.1, 2]})
    close(
        GridSearchCV(ours, grid).fit(X, y).cv_results_["mean_test_score"], peer.fit(X, y).cv_results_["mean_test_score"]
    )


def test_a_search_reaches_inside_a_built_kernel():
    search = GridSearchCV(mg.SupportVectorMachine(Radial() + Linear()), {"kernel__left__gamma": [0.25]})
    assert "0.25" in search.fit(*blobs(0)).best_estimator_.summary()


@pytest.mark.parametrize("rows", [slice(50, None), slice(None)], ids=["two classes", "three"])
def test_probabilities_and_precomputed_kernels_under_cross_validation(rows):
    X, y = (part.to_numpy()[rows] for part in mg.datasets.iris().train)
    calibrated = CalibratedClassifierCV(mg.SupportVectorMachine(Radial(), multiclass="ovr")).fit(X, y)
    assert np.mean(calibrated.classes_[calibrated.predict_proba(X).argmax(axis=1)] == y) > 0.9

    expected = cross_val_predict(SVC(gamma="auto", tol=1e-9), X, y)
    for kernel, data in (("precomputed", Radial()(X)), (lambda A, B: Radial()(A, B), X)):
        assert np.array_equal(cross_val_predict(mg.SupportVectorMachine(kernel), data, y), expected)
