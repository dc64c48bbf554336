"""Labels, weights, attributes and habits."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from support import OVERLAP, SEPARATE, Y, blobs, close

import margins as mg
from margins.convex.solving import backend
from margins.kernels import Polynomial, Radial

SOFT = [mg.SupportVectorClassifier(), mg.QuadraticClassifier(), mg.SupportVectorMachine(Radial())]
every_model = pytest.mark.parametrize("model", SOFT, ids=repr)


@pytest.mark.parametrize(
    "labels",
    [[1, 1, 0, 0], [True, True, False, False], list("yynn"), pd.Categorical(list("yynn"), categories=["y", "n"])],
    ids=repr,
)
def test_any_labels(labels):
    fit = mg.MaximalMarginClassifier().fit(SEPARATE[::-1], labels)
    close(fit.decision_function(SEPARATE), SEPARATE[:, 0] - 2)
    assert fit.classes_[1] == labels[0] and fit.predict(SEPARATE[::-1]).tolist() == list(labels)


@pytest.mark.parametrize(
    ("labels", "words"),
    [
        ([1, 1, 1, 1], "only one class"),
        ([0.5, 1.2, 3.1, 0.1], "measurements"),
        (["a", "", "b", "b"], "empty.*row 1"),
        (["a", "a", None, "b"], "empty.*row 2"),
        ([0, np.nan, 1, 1], "empty.*row 1"),
        (["a", "a", 1, 1], "mixes"),
        ([0, 1, 1], "4 rows"),
    ],
)
def test_bad_labels(labels, words):
    with pytest.raises(ValueError, match=words):
        mg.SupportVectorClassifier().fit(SEPARATE, labels)


@pytest.mark.parametrize("classifier", [mg.SupportVectorClassifier, mg.SupportVectorMachine])
def test_a_row_of_weight_0_is_left_out(classifier):
    fit = classifier(cost=1).fit(OVERLAP, Y, sample_weight=[1, 0, 1, 1])
    close([*fit.coef_[0], *fit.intercept_], [1, -0.5])
    assert fit.support_.tolist() == [0, 2] and fit.alpha_[1] == 0
    by_budget = classifier(budget=0.5).fit(OVERLAP, Y, sample_weight=[1, 0, 1, 1])
    close(mg.solve(by_budget.formulation()).margin, 2 / 3)


@every_model
@pytest.mark.parametrize("setting", [{"cost": 0.5}, {"budget": 25}], ids=str)
@pytest.mark.parametrize("class_weight", [None, "balanced"])
def test_whole_weights_repeat_rows(model, setting, class_weight):
    X, y = blobs(3)
    counts = np.random.default_rng(0).integers(0, 4, len(y))
    model = clone(model).set_params(scale=True, class_weight=class_weight, **setting)
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    close(model.fit(X, y, counts).decision_function(X), repeated.decision_function(X), 1e-8)


@every_model
@pytest.mark.parametrize("setting", [{"cost": 0.5}, {"budget": 15}], ids=str)
def test_formulation_is_the_fit(model, setting):
    X, y = blobs(0)
    fit = clone(model).set_params(scale=True, **setting).fit(X, y)
    f = fit.formulation()
    assert f is not fit.formulation() and f.name in fit.solution_.method
    close(mg.solve(f).decision_values, fit.decision_function(X))
    close(f.X if f.K is None else f.K, fit.features(X) if f.K is None else Radial()(fit.features(X)))


def test_points_and_support_vectors_keep_the_index():
    X = pd.DataFrame({"x": SEPARATE[:, 0]}, index=list("abcd"))
    fit = mg.SupportVectorClassifier(budget=0.5).fit(X, list("nnyy"))
    assert list(fit.points().columns) == ["label", "distance", "slack", "alpha", "position"]
    assert fit.points()["position"].to_dict() == {"a": "outside", "b": "inside", "c": "inside", "d": "outside"}
    close(fit.points()["distance"], [-2, -1, 1, 5])
    close(fit.signed_distance(X), [-2, -1, 1, 5])
    pd.testing.assert_frame_equal(fit.support_vectors_, X.loc[["b", "c"]])


@pytest.mark.parametrize("kernel", [Polynomial(2), Radial()], ids=str)
def test_a_kernel_fit_is_its_expansion_and_has_no_hyperplane(kernel):
    X, y = blobs(0)
    fit = mg.SupportVectorMachine(kernel).fit(X, y)
    close(fit.decision_function(X), kernel(X, fit.support_vectors_) @ fit.dual_coef_[0] + fit.intercept_)
    assert not hasattr(fit, "coef_")
    with pytest.raises(AttributeError, match="linear kernel"):
        _ = fit.beta_


@pytest.mark.parametrize("cross_terms", [False, True])
def test_quadratic_in_the_original_columns(cross_terms):
    X, y = blobs(0, p=2)
    table = pd.DataFrame(X * [10, 0.1] + [100, 5], columns=["a", "b"])
    fit = mg.QuadraticClassifier(scale=True, cross_terms=cross_terms).fit(table, y)
    assert fit.terms_ == ["a", "b", "a²", "b²", "a·b"][: 4 + cross_terms]
    close(fit.quadratic_(table[["b", "a"]]), fit.decision_function(table))
    assert ("a·b" in str(fit.quadratic_)) == cross_terms


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: mg.SupportVectorClassifier(C=1), "cost=.*budget="),
        (lambda: mg.SupportVectorMachine().set_params(C=1), "cost=.*budget="),
        (lambda: mg.SupportVectorMachine(gamma=1), r"Radial\(gamma="),
        (lambda: mg.SupportVectorMachine(kernel="rbf").fit(SEPARATE, Y), r"Radial\(gamma=…\)"),
        (lambda: mg.SupportVectorMachine(Radial).fit(SEPARATE, Y), r"Radial\(\)"),
        (lambda: mg.SupportVectorClassifier(budget=1, cost=1).fit(SEPARATE, Y), "not both"),
        (lambda: mg.SupportVectorClassifier(cost=0).fit(SEPARATE, Y), "above 0"),
        (lambda: mg.SupportVectorClassifier(budget=-1).fit(SEPARATE, Y), r"\[0, 4\)"),
        (lambda: mg.SupportVectorClassifier(class_weight={"x": 2}).fit(SEPARATE, Y), "classes are"),
        (lambda: mg.SupportVectorClassifier().fit(SEPARATE, Y, [1, -1, 1, 1]), "negative"),
    ],
)
def test_mistakes_are_explained(call, words):
    with pytest.raises(ValueError, match=words):
        call()


@every_model
def test_copies_and_threads(model):
    X, y = blobs(0)
    fit = clone(model).fit(X, y)
    expected = fit.decision_function(X)
    with ThreadPoolExecutor(4) as pool:
        copies = list(pool.map(lambda _: clone(model).fit(X, y), range(8)))
        copies += [fit, pickle.loads(pickle.dumps(fit)), copy.deepcopy(fit)]
        for values in pool.map(lambda each: each.decision_function(X), copies):
            close(values, expected)


def test_a_fit_is_not_changed_from_outside():
    X, y = blobs(0)
    kept, kernel = X.copy(), Radial(1)
    fit = mg.SupportVectorMachine(kernel).fit(X, y)
    assert np.array_equal(X, kept)
    expected = fit.decision_function(kept)
    X[:], y[:], fit.alpha_[:] = 0, 1, 0
    kernel.set_params(gamma=5)
    close(fit.decision_function(kept), expected)


def test_a_failed_fit_leaves_no_stale_answer():
    model = mg.MaximalMarginClassifier().fit(SEPARATE, Y)
    with pytest.raises(mg.NotSeparableError) as caught:
        model.fit(OVERLAP, Y)
    with pytest.raises(NotFittedError):
        model.predict(SEPARATE)
    assert pickle.loads(pickle.dumps(caught.value)).witness == caught.value.witness


@pytest.mark.parametrize("classifier", [mg.SupportVectorClassifier(cost=9), mg.SupportVectorMachine(Radial(0.3))])
def test_a_point_on_the_boundary_gets_the_first_class(classifier):
    """The two classes are mirror images in the line x1 = x2."""
    below = np.array([[0.7, 0.1], [1.3, 0.2], [2.9, 1.1]])
    classifier.fit(np.r_[below, below[:, ::-1]], list("aaabbb"))
    diagonal = np.linspace(0, 3, 31)[:, None] * [1, 1]
    assert not classifier.decision_function(diagonal).any() and set(classifier.predict(diagonal)) == {"a"}


def test_overlapping_classes_are_refused_without_trying_every_solver(monkeypatch):
    solvers, run = [], backend.run
    monkeypatch.setattr(
        backend, "run", lambda problem, name, **options: solvers.append(name) or run(problem, name, **options)
    )
    with pytest.raises(mg.NotSeparableError):
        mg.MaximalMarginClassifier().fit([[0, 0], [1, 1], [0, 1], [1, 0]], [1, 1, -1, -1])
    assert solvers == ["DAQP", "HIGHS"]


def test_one_solvers_failure_is_not_taken_for_overlapping_classes(monkeypatch):
    solvers, run = [], backend.run

    def failing_once(problem, name, **options):
        solvers.append(name)
        if len(solvers) == 1:
            raise mg.SolveError("No answer.")
        run(problem, name, **options)

    monkeypatch.setattr(backend, "run", failing_once)
    fit = mg.MaximalMarginClassifier().fit([[-1], [-1e-4], [1e-4], [1]], [-1, -1, 1, 1])
    assert fit.margin_ == pytest.approx(1e-4)  # half the gap
