"""`save` and `load`: a saved model predicts as it did, and a bad file is refused with its cause."""

import datetime
import json
import os
import re
from decimal import Decimal

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError
from sklearn.metrics import get_scorer
from sklearn.pipeline import make_pipeline
from support import ROOT, blobs, close

import margins as mg
from margins.kernels import Bilinear, Constant, Gaussian, Linear, Polynomial, Radial, RankOne

STORED = ROOT / "tests/inputs/saved"

KERNELS = [
    None,
    Radial(),
    Polynomial(3, 0.2),
    Gaussian(2) + Radial("scale"),
    0.5 * Linear() + Radial(0.3) * Polynomial(),
    (Linear() + 1).normalized() ** 2,
    (Radial(0.2).series([1, 0.5, 0.25]) + Constant(2)).on([0, 1]),
    (Bilinear([[2, 1], [1, 2]]).on(np.arange(2)) / 20).exp(),
    "precomputed",
]
LABELS = [
    np.array(["no", "=yes", "是"]),
    np.array(["1", "2", "10"], dtype=object),
    np.array([-1, 0, 2**62 + 1]),
    np.array([0, 1, 255], dtype="uint8"),
    np.array([-1.0, 1.0, 4.0], dtype="float32"),
    np.array([False, True]),
    pd.Categorical(["low", "high", "middle"]),
    pd.array([3, 5, 7], dtype="Int64"),
    pd.cut([-1, 0.2, 9], [-np.inf, 0, 0.5, np.inf]),
]


def hinge_without_weights(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))))


def logistic_without_weights(X, y):
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    return cp.Problem(cp.Minimize(cp.sum_squares(w) + cp.sum(cp.logistic(-cp.multiply(y, X @ w + b)))))


# Each with its number of classes, or 0.
ESTIMATORS = {
    "two classes": (mg.SupportVectorMachine, {}, 2),
    "ovo": (mg.SupportVectorMachine, {}, 3),
    "ovr": (mg.SupportVectorMachine, {"multiclass": "ovr"}, 3),
    "joint": (mg.SupportVectorMachine, {"multiclass": "joint"}, 3),
    "joint of two": (mg.SupportVectorMachine, {"multiclass": "joint"}, 2),
    "repeated rows": (mg.ConvexClassifier, {"model": hinge_without_weights}, 2),
    "no box dual": (mg.ConvexClassifier, {"model": logistic_without_weights}, 3),
    "regression": (mg.SupportVectorRegressor, {}, 0),
    "ridge": (mg.ConvexRegressor, {"model": mg.models.ridge}, 0),
    "one class": (mg.OneClassMachine, {"nu": 0.3}, 0),
}


def every_kind_of_column(numbers, rng):
    def drawn(*values):
        return np.resize(np.array(values), len(numbers))[rng.permutation(len(numbers))]

    columns = {
        "size": numbers[:, 0],
        "größe": numbers[:, 1].astype("float32"),
        "count": drawn(1, 2, 3),
        "flag": drawn(True, False),
        "colour": drawn("red", "blue", "é"),
        "grade": pd.Categorical(drawn(1, 2), [1, 2, 3]),
        "band": pd.cut(numbers[:, 2], [-np.inf, 1, np.inf]),
        "constant": 2.5,
    }
    return pd.DataFrame(columns)


def saved_again(fitted, folder):
    mg.save(fitted, folder / "model.json")
    return mg.load(folder / "model.json")


def assert_predicts_alike(model, fitted, X):
    if hasattr(fitted, "decision_function"):
        assert model.predict(X).tolist() == fitted.predict(X).tolist()
        close(model.decision_function(X), fitted.decision_function(X), 1e-5)
    else:
        close(model.predict(X), fitted.predict(X), 1e-5)


def cases():
    """Every estimator with every kernel. The quick tests take a fifth, which still has each of both."""
    for i, name in enumerate(ESTIMATORS):
        for j in range(len(KERNELS)):
            yield pytest.param(name, j, i * len(KERNELS) + j, marks=[pytest.mark.slow] if (i + j) % 5 else [])


@pytest.mark.parametrize(("name", "place", "seed"), list(cases()))
def test_any_saved_model_predicts_as_it_did(name, place, seed, tmp_path):
    rng, kernel, (kind, options, class_count) = np.random.default_rng(seed), KERNELS[place], ESTIMATORS[name]
    n, codes = 24, np.arange(40) % (class_count or 3)
    numbers = rng.normal(size=(40, 3)) + 2 * np.eye(3)[codes] + 0.5
    form = "gram" if kernel == "precomputed" else rng.choice(["table", "array", "numbered", "sparse"])
    X = {
        "gram": lambda: Radial()(numbers, numbers[:n]),
        "table": lambda: every_kind_of_column(numbers, rng),
        "array": lambda: numbers,
        "numbered": lambda: pd.DataFrame(numbers),
        "sparse": lambda: csr_array(numbers * (np.abs(numbers) > 0.5)),
    }[form]()
    labels = [each for each in LABELS if len(each) >= class_count]
    y = labels[seed % len(labels)][codes] if class_count else numbers[:, 0] ** 2
    scale = form not in ("gram", "sparse") and bool(rng.integers(2))
    weights = rng.integers(0, 3, n) if "model" in options else None
    fitted = kind(kernel=kernel, scale=scale, **options).fit(X[:n], y[:n], weights)

    model = saved_again(fitted, tmp_path)
    assert_predicts_alike(model, fitted, X)
    assert model.n_features_in_ == fitted.n_features_in_
    for attribute in ("classes_", "feature_names_in_"):
        own, loaded = (getattr(each, attribute, np.zeros(0)).tolist() for each in (fitted, model))
        assert loaded == own and list(map(type, loaded)) == list(map(type, own))
    text = (tmp_path / "model.json").read_text()
    if (vectors := json.loads(text)["support_vectors"]) is not None:
        assert (len(vectors["starts"]) - 1 if form == "sparse" else len(vectors)) <= len(fitted.support_)
    assert (vectors is None) == (fitted.kernel == "precomputed" or (kernel is None and name != "one class"))
    saved_again(model, tmp_path)
    assert (tmp_path / "model.json").read_text() == text


@pytest.mark.parametrize(
    "estimator",
    [
        mg.QuadraticClassifier(scale=True),
        mg.QuadraticClassifier(cross_terms=True, multiclass="ovr"),
        mg.SupportVectorClassifier(budget=20),
        mg.ConvexClassifier(mg.models.l1_norm, {"cost": 0.1}),
        mg.ConvexClassifier(hinge_without_weights, kernel=Polynomial(), scale=True),
    ],
)
def test_other_classifiers_of_iris(estimator, tmp_path):
    X, y = mg.datasets.iris()
    assert_predicts_alike(saved_again(estimator.fit(X, y), tmp_path), estimator, X + 0.013)


@pytest.mark.parametrize("kernel", [None, Radial()])
def test_a_fit_with_no_margin_needs_no_coefficient(kernel, tmp_path):
    with pytest.warns(mg.NoMarginWarning):
        fitted = mg.SupportVectorMachine(kernel).fit([[1.0]] * 3, ["a", "b", "b"])
    assert saved_again(fitted, tmp_path).predict([[-5], [5]]).tolist() == ["b", "b"]


def test_a_point_on_the_boundary_keeps_its_side(tmp_path):
    fitted = mg.MaximalMarginClassifier().fit([[0.1], [0.7]], ["a", "b"])
    assert saved_again(fitted, tmp_path).decision_function([[0.4]]).tolist() == [0]


def test_a_loaded_model_checks_its_columns_and_can_be_scored(tmp_path):
    heart = mg.datasets.heart()
    fitted = mg.SupportVectorClassifier(scale=True).fit(*heart.train)
    model, auc = saved_again(fitted, tmp_path), get_scorer("roc_auc")
    assert auc(model, *heart.test) == auc(fitted, *heart.test)
    with pytest.raises(ValueError, match="Age"):
        model.predict(heart.test[0].drop(columns="Age"))


# These files were written by version 1 of the format, and must never be written again. Each f is worked out by hand.
@pytest.mark.parametrize(
    ("name", "X", "f", "predicted"),
    [
        # (x, colour) = (1, blue) and (3, red): x is scaled by √2, so w = (√2, −1, 1)/2 and f = (x − 2)/2 ± 1/2.
        ("linear", pd.DataFrame({"x": [6, 1], "colour": ["blue", "red"]}), [1.5, 0], ["yes", "no"]),
        # −1 at x = 0, and +1 at x = ±1.
        ("quadratic", [[2], [0.5]], [7, -0.5], [True, False]),
        # −1 at 0 and +1 at 1, under K = 2·exp(−(x − x′)²) + 1.
        ("kernel", [[2]], [(np.exp(-1) - np.exp(-4)) / (1 - np.exp(-1))], [1]),
        ("sparse", [[0, 0, 2], [0, 1, 0]], [4, 0], [1, -1]),  # −1 at e₁ and +1 at e₃, under (x·x′)²
        ("precomputed", [[0.25, 0.75]], [0.5], [1]),  # K is the identity
        ("ovo", [[0.9], [3.1]], [[2, 1, 0], [0, 1, 2]], ["a", "c"]),  # a, b and c at 0, 2 and 4
        ("ovr", [[0, 3, 0]], [[-7 / 3, 11 / 3, -7 / 3]], ["b"]),  # a, b and c at e₁, e₂ and e₃
        ("regression", [[10]], [16], [16]),  # the tube of half-width 1 through (0, 0), (2, 5) and (4, 7)
        ("one_class", [[0.5], [3]], [-0.5, 2], [-1, 1]),  # 1 and 2 at ν = 1/2
        ("ball", [[1], [4]], [1, -8], [1, -1]),  # the smallest about 0 and 2
    ],
)
def test_a_stored_file_of_each_kind(name, X, f, predicted):
    model = mg.load(STORED / f"{name}.json")
    close(model.decision_function(X), f, 1e-6)
    assert model.predict(X).tolist() == pytest.approx(predicted)


class OwnKernel(Radial):
    pass


@pytest.mark.parametrize(
    "kernel", [lambda A, B: A @ B.T, Radial().compose(np.abs), Linear() + RankOne(lambda X: X[:, 0]), OwnKernel()]
)
def test_a_kernel_that_is_code_is_refused(kernel, tmp_path):
    with pytest.raises(mg.KernelError, match=r"cannot be saved.*is code"):
        mg.save(mg.SupportVectorMachine(kernel).fit(*blobs(0, 12)), tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_what_else_cannot_be_saved(tmp_path):
    (X, y), file = blobs(0, 12), tmp_path / "model.json"
    own_f = mg.ConvexClassifier(mg.formulations.canonical_primal, {"cost": 1}, decide=lambda X, w, b, **_: X @ w + b)
    with pytest.raises(mg.ModelError, match="decide=, which is code"):
        mg.save(own_f.fit(X, y), file)
    with pytest.raises(NotFittedError):
        mg.save(mg.SupportVectorClassifier(), file)
    with pytest.raises(TypeError, match="not a Pipeline"):
        mg.save(make_pipeline(mg.SupportVectorClassifier()).fit(X, y), file)
    with pytest.raises(mg.ModelError, match="loses digits|no combination"):
        mg.save(mg.ConvexClassifier(hinge_without_weights, kernel=Polynomial()).fit(X[:, :1] + 3e4, y), file)
    assert not file.exists()


@pytest.mark.parametrize(
    "pair",
    [
        np.array(["2020-01-01", "2021-01-01"], dtype="datetime64[ns]"),
        np.array([datetime.date(2020, 1, 1), datetime.date(2021, 1, 1)]),
        np.array([Decimal(1), Decimal(2)]),
        np.array([b"a", b"b"]),
    ],
)
def test_another_type_of_label_is_refused_at_saving(pair, tmp_path):
    with pytest.raises(ValueError, match=r"The classes cannot be saved.*astype\(str\)"):
        mg.save(mg.SupportVectorClassifier().fit([[0], [1]], pair), tmp_path / "model.json")


def test_a_failed_save_leaves_the_old_file(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    file, fitted = tmp_path / "model.json", mg.SupportVectorClassifier().fit([[0], [1]], [0, 1])
    file.write_text("old")
    monkeypatch.setattr(os, "fsync", full_disk)
    with pytest.raises(OSError, match=r"No space.*model\.json"):
        mg.save(fitted, file)
    assert file.read_text() == "old" and list(tmp_path.iterdir()) == [file]
    with pytest.raises(ValueError, match="is a folder"):
        mg.save(fitted, tmp_path)


@pytest.mark.parametrize(
    ("name", "old", "new", "cause"),
    [
        ("linear", r"(?s)\"machines.*", "", "not whole JSON"),
        ("linear", r"(?s).+", "[" * 100_000, "not whole JSON"),
        ("linear", r"(?s).+", "[1]", "no saved model"),
        ("linear", '"version": 1', '"version": 2', "version 2 .* newer"),
        ("linear", '"version": 1', '"version": "1"', "'version' must be"),
        ("linear", '"target": null', '"target": 3', "'target' must be"),
        ("linear", '"task"', '"job"', "lacks the field 'task'"),
        ("linear", '"yes"', '"no"', "'classes' must hold distinct"),
        ("linear", ', "yes"', "", "from 2 to 200 classes"),
        ("linear", '"yes"', '"yet"', "checksum"),
        ("linear", '"count": 2', '"count": 3', "2 names for 3 columns"),
        ("linear", '"count": 2', '"count": 1e12', "too large"),
        ("linear", r'"spread": \[', '"spread": [-', "'spread' must be above 0"),
        ("linear", '"intercept": [^,]*', '"intercept": NaN', "'intercept' must hold finite"),
        ("linear", r'"coefficients": \[', '"coefficients": [1, ', "'coefficients' .* 3 of them"),
        ("linear", r'"positions": \[0', '"positions": [-1', "'positions' .* from 0 to 2"),
        ("ovo", r'"machines": \[\{.*?\}, ', '"machines": [', "3 machines, not 2"),
        ("quadratic", '"count": 1', '"count": 100000', "too large"),
        ("kernel", '"Radial"', '"FromFunction"', "'name' must be one of"),
        ("kernel", '"gamma": 1', '"gamma": -1', "gamma must be"),
        ("kernel", r'"support_vectors": \[\[', '"support_vectors": [["a", ', "damaged"),
        ("sparse", '"degree": 2', '"degree": 1e15', "too large.*degree"),
        ("sparse", r'"starts": \[0, 1, 2', '"starts": [0, 2, 1', "damaged"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_file_is_refused_with_its_cause(name, old, new, cause, tmp_path):
    text, count = re.subn(old, new, (STORED / f"{name}.json").read_text(), count=1)
    assert count
    (tmp_path / "bad.json").write_text(text)
    with pytest.raises(ValueError, match=f"bad.json.*{cause}"):
        mg.load(tmp_path / "bad.json")


def test_an_oversized_file_is_refused_unread(tmp_path):
    with open(tmp_path / "large.json", "wb") as stream:
        stream.truncate(301_000_000)
    with pytest.raises(mg.LimitError, match="301 MB"):
        mg.load(tmp_path / "large.json")


def places(value):
    """Each container in a document, with each of its keys."""
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("name", ["linear", "kernel", "sparse"])
def test_any_wrong_value_in_any_field_is_refused(name, tmp_path):
    document = json.loads((STORED / f"{name}.json").read_text())
    for container, key in list(places(document)):
        own = container[key]
        for container[key] in (wrong for wrong in (None, "x", -7, 10**400, [[]], {"a": 1}) if wrong != own):
            (tmp_path / "bad.json").write_text(json.dumps(document))
            with pytest.raises(ValueError, match=r"bad\.json"):
                mg.load(tmp_path / "bad.json")
        container[key] = own
