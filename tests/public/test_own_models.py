"""Models from a user's own file: solved, certified, printed, tuned and drawn with no change to the package."""

import pickle
import re

import cvxpy as cp
import numpy as np
import own_models
import pytest
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from support import ROOT, blobs, close, drawn

import margins as mg
from margins.cli import main
from margins.kernels import Radial

X, y = blobs(3, 40, 4, shift=0.5)
NAMES = [
    "huber_hinge", "pinball", "max_norm", "group_lasso", "distance_weighted", "exponential_loss", "worst_rows",
    "power_loss", "box_margin", "squared_hinge_dual", "ellipsoid", "low_rank",
]  # fmt: skip


def classifier(name, **options):
    decide = own_models.on_ellipsoid if name == "ellipsoid" else None
    return mg.ConvexClassifier(getattr(own_models, name), decide=decide, **options)


@pytest.mark.parametrize("name", NAMES)
def test_the_value_is_that_of_another_solver(name):
    fitted = classifier(name).fit(X, y)
    problem = getattr(own_models, name)(X @ X.T if name.endswith("dual") else X, y)
    problem = cp.Problem(problem.objective, [*problem.constraints, cp.Variable() == 0])  # SCS wants a constraint
    assert fitted.solution_.value == pytest.approx(problem.solve(solver="SCS", eps=1e-9), rel=1e-6)
    assert fitted.certificate_.ok and fitted.score(X, y) > 0.75 and name in fitted.summary()
    close(pickle.loads(pickle.dumps(fitted)).decision_function(X), fitted.solution_.decision_values)
    assert not re.search(r"\d\.\d{4}", str(fitted.formulation()))


def test_a_model_in_the_gram_matrix_is_the_dual_of_one_in_w():
    primal = mg.ConvexClassifier(mg.models.squared_hinge, kernel=Radial(0.3)).fit(X, y)
    dual = classifier("squared_hinge_dual", kernel=Radial(0.3)).fit(X, y)
    close(dual.decision_function(X + 0.1), primal.decision_function(X + 0.1), 1e-7)


@pytest.mark.parametrize("name", ["pinball", "box_margin", "ellipsoid"])
def test_tune_agrees_with_a_grid_search(name):
    parameter, values = ("budget", [20, 26]) if name == "box_margin" else ("cost", [0.02, 2])
    folds = np.arange(40) % 4
    ours = mg.tune(classifier(name), X, y, folds=folds, **{parameter: values}).table["error"]
    in_fold = [0.75 * value for value in values] if parameter == "budget" else values
    search = GridSearchCV(classifier(name), {f"params__{parameter}": in_fold}, cv=PredefinedSplit(folds)).fit(X, y)
    close(ours, 1 - search.cv_results_["mean_test_score"])


@pytest.mark.parametrize(("name", "parameter", "values"), [("pinball", "tau", [0, 0.5]), ("worst_rows", "k", [20, 30])])
def test_a_path_is_the_separate_fits(name, parameter, values):
    table = mg.path(classifier(name), X, y, **{parameter: values})
    problems = [getattr(own_models, name)(X, y, **{parameter: value}) for value in values]
    close(table["value"], [problem.solve(solver="SCS", eps=1e-10) for problem in problems], 1e-6)


def test_a_parameter_that_changes_the_models_shape_is_swept_too():
    def switching(X, y, cost=1.0):
        return mg.models.l1_norm(X, y, cost) if cost < 0.5 else mg.models.squared_hinge(X, y, cost)

    expected = [switching(X, y, cost).problem.solve(solver="CLARABEL") for cost in (0.2, 1)]
    close(mg.path(mg.ConvexClassifier(switching), X, y, cost=[0.2, 1])["value"], expected, 1e-6)


def test_a_boundary_is_drawn_where_decide_is_0():
    points, labels = mg.datasets.toy("curved").train
    fitted = classifier("ellipsoid").fit(points.to_numpy(), labels)
    (curve,) = drawn(mg.plots.boundary(fitted), "boundary")
    close(fitted.decision_function(curve.get_paths()[0].vertices), 0, 0.01)
    for wanted in ("margin_", "coef_"):
        with pytest.raises(AttributeError, match="decide"):
            getattr(fitted, wanted)


def test_a_model_cannot_change_the_users_data():
    def careless(X, y):
        problem = mg.models.hinge(X.copy(), y.copy())
        X[:], y[:] = 0, 1
        return problem

    given = X.copy()
    fitted = mg.ConvexClassifier(careless).fit(given, y)
    assert np.array_equal(given, X)
    close(fitted.decision_function(X), mg.SupportVectorClassifier().fit(X, y).decision_function(X), 1e-8)


def test_a_problem_need_not_be_a_classifier():
    p = cp.Variable(4, name="p")
    solution = mg.solve(mg.Formulation("entropy", cp.Maximize(cp.sum(cp.entr(p))), {"total": cp.sum(p) == 1}))
    close([solution.value, abs(solution.multipliers["total"])], [np.log(4), np.log(4) - 1], 1e-6)
    close(solution.values["p"], 0.25, 1e-6)
    with pytest.raises(AttributeError, match="has no decision function"):
        solution.predict(X)


def test_a_plain_problem_gets_its_value_and_predicts():
    problem = own_models.max_norm(X, y)
    solution = mg.solve(problem)
    assert problem.status == "optimal" and problem.value == pytest.approx(solution.value)
    assert np.array_equal(solution.predict(X), np.sign(solution.values["b"] + X @ solution.values["w"]))


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (["l1_norm", "--set", "cost=0.1"], "8.28268"),
        ([f"{ROOT / 'tests' / 'generators' / 'own_models.py'}:max_norm"], "max_norm"),
    ],
)
def test_the_command_takes_a_model(model, expected, capsys):
    assert main(["compare", "--model", *model]) == 0
    assert expected in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--model", "laso"], "Choose from"),
        (["--model", "missing.py:f"], "no file missing.py"),
        (["--model", f"{ROOT / 'tests' / 'generators' / 'own_models.py'}:nothing"], "huber_hinge"),
        (["--model", "l1_norm", "--set", "nu=1"], "no parameter 'nu'"),
        (["--model", "l1_norm", "--set", "cost"], "NAME=VALUE"),
        (["--set", "cost=1"], "--model"),
    ],
)
def test_the_command_explains_a_wrong_model(flags, words, capsys):
    assert main(["compare", *flags]) == 2
    assert words in capsys.readouterr().err


def test_an_optimum_of_exactly_0_is_certified():
    """The origin lies in the hull of these points, so its distance from the hull is 0."""
    points, alpha = np.random.default_rng(0).normal(size=(30, 2)), cp.Variable(30, nonneg=True)
    solution = mg.solve(cp.Problem(cp.Minimize(cp.sum_squares(points.T @ alpha)), [cp.sum(alpha) == 1, alpha <= 1 / 9]))
    assert solution.certificate.ok and solution.value < 1e-20
