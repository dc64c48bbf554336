"""Every name, argument, attribute and flag that the manual of release 0.2 added. Add to this file; take nothing out.

The sample is x = (0, 1, 3, 7). Its hard margin is f = x − 2, with α = (0, ½, ½, 0), and that is its fit at cost 1 too.
The playground's addresses are in `browser_tests/test_release_0_2_addresses.py`.
"""

import re
from operator import attrgetter

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from support import ROOT, SEPARATE, Y, blobs, close, require_signature

import margins as mg
import margins.course
from margins import formulations
from margins.cli import main
from margins.kernels import Radial

x = SEPARATE[:, 0]
ALPHA = [0, 0.5, 0.5, 0]
SHARED = "scale=False, class_weight=None, multiclass='ovo', solver=None, tol=None, n_jobs=None"
SIGNATURES = {
    "Formulation": "name, objective, constraints, *, y=None, X=None, K=None",
    "Formulation.from_problem": "problem, name='problem'",
    "ConvexClassifier": f"model, params=None, *, kernel=None, decide=None, {SHARED}",
    "ConvexClassifier.fit": "self, X, y, sample_weight=None",
    "MaximalMarginClassifier": "*, scale=False, multiclass='ovo', solver=None, tol=None, n_jobs=None",
    "SupportVectorClassifier": f"*, budget=None, cost=None, {SHARED}",
    "QuadraticClassifier": f"*, budget=None, cost=None, cross_terms=False, {SHARED}",
    "SupportVectorMachine": f"kernel=None, *, budget=None, cost=None, {SHARED}",
    "Hyperplane": "beta0, beta, *, names=None",
    "Playground": (
        "X=None, y=None, model=None, params=None, *, kernel=None, scale=None, columns=None, classes=None, language=None"
    ),
    "dual": "formulation",
    "check_dual": "model, my_dual, X, y, **params",
    "exact_path": "classifier, X, y, *, budget=None, cost=None, sample_weight=None",
    "path": "classifier, X, y, *, budget=None, cost=None, sample_weight=None, **sweep",
    "tune": "classifier, X, y, *, folds=10, groups=None, seed=0, n_jobs=None, sample_weight=None, **grid",
    "datasets.read": (
        "path, target=None, *, format=None, sheet=None, header=None, skip=0, ignore=(), keep=(), "
        "drop_missing=False, decimal='.', encoding='utf-8'"
    ),
    "formulations.kernel_dual": "K, y, budget=None, cost=None, *, weights=None, check=True",
    "models.elastic_net": "X, y, cost=0.1, mix=0.5, weights=1.0",
    "models.hinge": "X, y, cost=1.0, weights=1.0",
    "models.l1_norm": "X, y, cost=0.1, weights=1.0",
    "models.least_squares": "X, y, cost=1.0, weights=1.0",
    "models.logistic": "X, y, cost=1.0, weights=1.0",
    "models.nu_svm": "X, y, nu=0.5, weights=1.0",
    "models.robust": "X, y, cost=1.0, radius=0.2, weights=1.0",
    "models.squared_hinge": "X, y, cost=1.0, weights=1.0",
    "plots.animate": "path, *, ax=None, frames=40, **options",
    "plots.boundary": (
        "model=None, X=None, y=None, *, ax=None, columns=None, at=None, margin=None, numbers=False, "
        "slack=True, rings=True, size_by_alpha=False, limits=None, legend=True"
    ),
    "plots.comparison": "result, *, ax=None, machine=None",
    "plots.gram": "kernel, X=None, y=None, *, ax=None",
    "plots.hulls": "X, y, *, cost=None, budget=None, ax=None, legend=True",
    "plots.lift": "X, y, height=None, *, cost=None, budget=None, ax=None, legend=True",
    "plots.losses": "model=None, X=None, y=None, *, on=None, ax=None",
    "plots.path": "table, *, ax=None, show='margin', against='budget'",
    "plots.roc": "models, X, y, *, ax=None",
    "plots.tuning": "result, *, ax=None",
    "course.Mark": "status, hint='', exercise=''",
    "course.check": "exercise, answer",
    "course.mark_exercise": "exercise, answer",
    "course.mark_function": "answer, reference, trials, *, hint='', mistakes=None, tol=1e-06",
    "course.mark_model": "answer, reference, trials, *, hint='', mistakes=None",
    "course.mark_number": "answer, expected, *, hint='', mistakes=None, tol=0.005",
    "course.show": "*results",
}
FILE_FLAGS = "target format sheet header no-header skip ignore keep drop-missing decimal encoding"
MODEL_FLAGS = "budget cost kernel gamma degree no-scale model set"
STUDY_FLAGS = f"{FILE_FLAGS} {MODEL_FLAGS} class-weight test test-sheet test-skip plot"
FLAGS = {
    "compare": f"{STUDY_FLAGS} derivation points",
    "tune": f"{STUDY_FLAGS} folds groups seed jobs",
    "playground": f"{FILE_FLAGS} {MODEL_FLAGS} columns classes port no-browser",
    "figures": "format",
    "tutorials": "",
}


def primal(X, y, cost=1.0):
    w, b, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), name="xi")
    constraints = {"margin": cp.multiply(y, b + X @ w) >= 1 - xi, "slack": xi >= 0}
    return mg.Formulation("mine", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(xi)), constraints)


def dual(K, y, cost=1.0):
    alpha = cp.Variable(len(y), name="alpha")
    value = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(K * np.outer(y, y))) / 2
    return cp.Problem(cp.Maximize(value), [alpha >= 0, alpha <= cost, y @ alpha == 0])


@pytest.mark.parametrize(("name", "written"), SIGNATURES.items(), ids=SIGNATURES)
def test_arguments_keep_their_names_places_and_defaults(name, written):
    require_signature(attrgetter(name)(mg), written)


@pytest.mark.parametrize(("command", "flags"), FLAGS.items())
def test_a_command_keeps_its_flags(command, flags, capsys):
    with pytest.raises(SystemExit, match="0"):
        main([command, "--help"])
    assert set(re.findall(r"--([a-z-]+)", capsys.readouterr().out)) >= {"help", *flags.split()}


@pytest.mark.parametrize("model", [primal, dual, mg.models.hinge])
def test_a_model_as_a_classifier(model):
    fit = mg.ConvexClassifier(model).set_params(params__cost=2).fit(SEPARATE, Y)
    assert fit.get_params()["params__cost"] == fit.cost_ == 2 and fit.support_.tolist() == [1, 2]
    close([fit.decision_function(SEPARATE), fit.slack_], [x - 2, np.zeros(4)], 1e-7)
    close([fit.margin_, *fit.coef_[0], *fit.intercept_, *fit.feature_importances_], [1, 1, -2, 1], 1e-7)
    close([fit.solution_.value, fit.budget_, fit.function_.norm()], [0.5, 0, 1], 1e-7)
    assert (fit.certificate_.status, fit.certificate_.bound) == ("optimal", None)
    assert isinstance(fit.formulation(), mg.Formulation) and "cost" in str(fit.formulation())


def test_the_solution_of_a_script_that_gives_no_data():
    for f in (primal(SEPARATE, Y), dual(np.outer(x, x), Y)):
        solution = mg.solve(f)
        close([solution.alpha, solution.decision_values], [ALPHA, x - 2], 1e-7)
    solution = mg.solve(primal(SEPARATE, Y))
    close([*solution.values["w"], solution.values["b"], *solution.multipliers["margin"]], [1, -2, *ALPHA], 1e-7)
    close([solution.decision_function([[0], [5]]), solution.predict([[0], [5]])], [[-2, 3], [-1, 1]], 1e-7)


def test_a_problem_that_is_no_classifier():
    p = cp.Variable(4, name="p")
    problem = cp.Problem(cp.Maximize(cp.sum(cp.entr(p))), [cp.sum(p) == 1])
    solution = mg.solve(problem)
    close([solution.value, *solution.values["p"]], [np.log(4), *[0.25] * 4], 1e-7)
    assert list(solution.multipliers) == list(mg.Formulation.from_problem(problem).constraints) == ["constraint_1"]
    assert not hasattr(solution, "margin")
    with pytest.raises(mg.ModelError):
        mg.solve(cp.Problem(cp.Maximize(cp.norm(p))))
    with pytest.raises(mg.SolveError):
        mg.solve(cp.Problem(cp.Maximize(cp.sum(p))))


def test_decide_gets_the_named_values():
    fit = mg.ConvexClassifier(primal, decide=lambda X, w, b, **_: 3 * (X @ w + b)).fit(SEPARATE, Y)
    close(fit.decision_function(SEPARATE), 3 * (x - 2), 1e-7)
    assert not hasattr(fit, "margin_") and not hasattr(fit, "coef_")


@pytest.mark.parametrize("rows", [40, 1100])
def test_the_machine_states_the_dual_at_any_size(rows):
    X, y = blobs(0, rows)
    fit = mg.SupportVectorMachine(Radial(0.5)).fit(X, y)
    close([fit.solution_.values["alpha"], fit.solution_.multipliers["cost"]], [fit.alpha_, fit.slack_])
    close(fit.solution_.multipliers["balance"], fit.intercept_[0])
    assert list(fit.formulation().variables) == ["alpha"]


def test_a_primal_with_a_kernel_has_w_in_its_features():
    X, y = blobs(0)
    fit = mg.ConvexClassifier(primal, kernel=Radial(0.5)).fit(X, y)
    w, b = (fit.solution_.values[name] for name in "wb")
    close(fit.formulation().X @ w + b, fit.decision_function(X), 1e-7)


def test_a_derived_dual():
    d = mg.dual(formulations.canonical_primal(SEPARATE, Y, cost=1))
    solution = mg.solve(d)
    assert isinstance(d, mg.Formulation) and "Lagrangian" in str(d.derivation) and "alpha" in d.derivation.latex()
    close([*solution.values["alpha"], *solution.primal["w"], solution.margin], [*ALPHA, 1, 1], 1e-7)
    close(solution.decision_function(SEPARATE), x - 2, 1e-7)
    result = mg.check_dual(primal, dual, SEPARATE, Y, cost=0.1)
    assert result and result.ok and result.findings


def test_comparing_a_model():
    result = mg.compare(mg.ConvexClassifier(primal), SEPARATE, Y)
    assert list(result.table.index) == list(result.solutions) == ["primal", "dual"]
    assert set(result.table) >= {"variables", "constraints", "value", "margin", "budget", "cost", "gap", "seconds"}
    assert list(result.constraints) == ["statement", "entries", "binding", "least_multiplier", "largest_multiplier"]
    assert result.alpha_is_unique and result.same_support and np.isnan(result.round_trip)
    assert result.constraints.loc[("primal", "margin"), "binding"] == 2


def test_the_path_of_any_parameter():
    table = mg.path(mg.ConvexClassifier(mg.models.nu_svm), SEPARATE, Y, nu=[0.25, 0.5])
    assert list(table)[:3] == ["nu", "total_slack", "value"] and "cost" not in table
    close(table["value"], [-1 / 32, -1 / 8], 1e-7)
    table = mg.path(mg.ConvexClassifier(mg.models.hinge), SEPARATE, Y, cost=[1, 2])
    close([table["cost"], table["total_slack"], table["value"]], [[1, 2], [0, 0], [0.5, 0.5]], 1e-7)


def test_the_exact_path():
    path = mg.exact_path(mg.SupportVectorClassifier(), SEPARATE, Y)
    assert " ".join(path.breakpoints) == "cost budget margin support_vectors to_outside to_margin to_inside"
    close(path.breakpoints["cost"], [2 / 63, 1 / 7, 1 / 2])
    close([path.at(cost=0.25).coef_.item(), path.at(budget=2).margin_, *path.budgets], [0.5, 4.5, 0, 4])
    assert path.costs == (0, np.inf)


def test_tuning_with_groups_and_along_the_path():
    X, y = blobs(0, 24)
    result = mg.tune(mg.SupportVectorClassifier(), X, y, folds=2, groups=np.arange(24) // 2, cost="path")
    assert list(result.table) == ["cost", "error", "dispersion", "cost_from", "cost_to"]
    assert result.predictions.shape == (24,)


def test_marks():
    course = margins.course
    marks = [course.mark_exercise("1.1", -23), course.mark_number(2, 2)]
    marks += [course.mark_function(abs, abs, [(-1,)]), course.mark_model(primal, mg.models.hinge, [(SEPARATE, Y)])]
    assert [mark.status for mark in marks] == ["wrong", "right", "right", "right"] and marks[0].hint
    assert course.mark_exercise("1.1", ...).status == "not attempted"


def test_reading_a_file_and_the_widget():
    X, y = mg.datasets.read(ROOT / "data" / "iris.csv", target="Species", ignore="fold")
    assert X.shape == (150, 4) and y.name == "Species"
    playground = mg.Playground(pd.DataFrame({"a": x, "b": 0.0}), Y, model="hinge", params={"cost": 2})
    close([playground.X["a"], playground.y, playground.classifier.decision_function(playground.X)], [x, Y, x - 2], 1e-7)
