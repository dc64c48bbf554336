"""The catalogue of models, and ConvexClassifier around them."""

import cvxpy as cp
import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.svm import SVC, NuSVC
from sklearn.utils.estimator_checks import check_estimator
from support import CLASSIFIERS, blobs, close

import margins as mg
from margins.formulations import canonical_primal
from margins.kernels import Polynomial, Radial

X, y = blobs(2, 45, 3, shift=0.5)
CATALOGUE = [getattr(mg.models, name) for name in CLASSIFIERS]


def on_heart(model, **options):
    return mg.ConvexClassifier(model, scale=True, **options).fit(*mg.datasets.heart().train)


@pytest.mark.parametrize(
    ("name", "value", "margin"),
    [
        ("hinge", 51.901246, 0.53596),
        ("squared_hinge", 64.244426, 0.94823),
        ("l1_norm", 8.2826821, None),
        ("elastic_net", 7.3723755, 1.16496),
        ("nu_svm", -0.007997305, 1.09300),
        ("least_squares", 34.566773, 1.45810),
        ("logistic", 52.504130, None),
        ("robust", 70.167865, 0.84739),
    ],
)
def test_values_on_heart(name, value, margin):
    """Clarabel and SCS, called directly, agree on these to eight digits."""
    fitted = on_heart(getattr(mg.models, name))
    assert fitted.certificate_.ok and fitted.solution_.value == pytest.approx(value, rel=1e-6)
    assert margin is None or fitted.margin_ == pytest.approx(margin, abs=5e-6)


def test_zeros_are_exact_and_support_vectors_are_the_active_rows():
    assert np.count_nonzero(on_heart(mg.models.l1_norm).coef_) == 10
    assert np.count_nonzero(on_heart(mg.models.elastic_net).coef_) == 14  # as SCS finds at 1e-12
    assert len(on_heart(mg.models.nu_svm).support_) == 78
    robust = on_heart(mg.models.robust)
    assert len(robust.support_) == 77 and robust.slack_.sum() == pytest.approx(69.4715, abs=5e-5)


def test_changed_forms_of_the_canonical_primal_on_heart():
    f = on_heart(canonical_primal, params={"cost": 1}).formulation()
    for constraint, value in ((f.variables["w"] >= 0, 54.178329), (f.variables["b"] == 0, 52.667452)):
        solution = mg.solve(f.subject_to(constraint))
        assert solution.certificate.ok and solution.value == pytest.approx(value, rel=1e-6)
    by_budget = on_heart(canonical_primal, params={"budget": 60})
    assert (by_budget.solution_.value, by_budget.margin_) == pytest.approx((0.30110086, 1.2886323), rel=1e-6)


@pytest.mark.parametrize(
    ("model", "peer"),
    [
        (mg.models.hinge, SVC(kernel="linear", tol=1e-10)),
        (mg.models.nu_svm, NuSVC(kernel="linear", tol=1e-10)),
        (mg.models.logistic, LogisticRegression(tol=1e-12)),
        (mg.models.least_squares, RidgeClassifier()),
    ],
)
def test_models_that_scikit_learn_has(model, peer):
    close(mg.ConvexClassifier(model).fit(X, y).decision_function(X), peer.fit(X, y).decision_function(X), 1e-4)


@pytest.mark.parametrize("model", CATALOGUE)
def test_a_weight_is_that_many_copies(model):
    counts = np.arange(len(y)) % 3
    weighted = mg.ConvexClassifier(model).fit(X, y, counts)
    repeated = mg.ConvexClassifier(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert weighted.solution_.value == pytest.approx(repeated.solution_.value, rel=1e-7)
    close(weighted.coef_, repeated.coef_, 1e-4)
    assert counts[weighted.support_].all()


def test_the_kernel_trick():
    assert on_heart(mg.models.hinge, kernel=Radial(1 / 17)).solution_.value == pytest.approx(59.341782, rel=1e-6)
    for model, peer in ((mg.models.hinge, SVC), (mg.models.nu_svm, NuSVC)):
        for kernel, options in ((Radial(0.5), {"gamma": 0.5}), (Polynomial(2), {"kernel": Polynomial(2)})):
            expected = peer(tol=1e-10, **options).fit(X, y).decision_function(X + 0.2)
            close(mg.ConvexClassifier(model, kernel=kernel).fit(X, y).decision_function(X + 0.2), expected, 1e-4)


def test_a_precomputed_kernel_and_the_function_in_its_space():
    by_kernel = mg.ConvexClassifier(mg.models.squared_hinge, kernel=Radial(0.5)).fit(X, y)
    by_matrix = mg.ConvexClassifier(mg.models.squared_hinge, kernel="precomputed").fit(Radial(0.5)(X), y)
    expected = by_matrix.decision_function(Radial(0.5)(X + 0.2, X))
    close(by_kernel.decision_function(X + 0.2), expected, 1e-7)
    close(by_kernel.function_(X + 0.2) + by_kernel.intercept_, expected, 1e-7)


def with_signs(X, y):
    f = mg.models.hinge(X, y)
    return f.subject_to(f.variables["w"] >= 0)


def with_column_penalties(X, y):
    f = mg.models.hinge(X, y)
    return cp.Problem(cp.Minimize(f.objective.expr + np.arange(X.shape[1]) @ f.variables["w"]))


@pytest.mark.parametrize(
    ("model", "term"), [(mg.models.l1_norm, "‖w‖₁"), (with_signs, "w.? ≥ 0"), (with_column_penalties, "w")]
)
def test_a_kernel_is_refused_with_the_term_in_the_way(model, term):
    with pytest.raises(mg.KernelError, match=f"{term}.* is in the way"):
        mg.ConvexClassifier(model, kernel=Radial()).fit(X, y)


@pytest.mark.parametrize("multiclass", ["ovo", "ovr"])
def test_several_classes(multiclass):
    points, species = mg.datasets.iris().train
    ours = mg.ConvexClassifier(mg.models.hinge, multiclass=multiclass).fit(points, species)
    preset = mg.SupportVectorClassifier(multiclass=multiclass).fit(points, species)
    for key, machine in ours.machines_.items():
        close(machine.coef_, preset.machines_[key].coef_, 1e-7)
    assert np.array_equal(ours.predict(points), preset.predict(points))


def test_what_a_model_lacks_is_explained():
    fitted = mg.ConvexClassifier(mg.models.logistic).fit(X, y)
    with pytest.raises(AttributeError, match="decide="):
        _ = mg.ConvexClassifier(mg.models.logistic, decide=lambda X, w, b: X @ w + b).fit(X, y).alpha_
    with pytest.raises(AttributeError, match="only for the standard SVM"):
        mg.budget_range(fitted, X, y)


@pytest.mark.filterwarnings("ignore::margins.NoMarginWarning")  # the checks fit random labels
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(("name", "params"), [("squared_hinge", None), ("robust", {"radius": 0.01})])
@pytest.mark.slow
def test_estimator_checks(name, params):
    # parametrize_with_checks would name each test after the model's address, which differs between test processes.
    results = check_estimator(mg.ConvexClassifier(getattr(mg.models, name), params))
    assert sum(result["status"] == "passed" for result in results) > 50
