"""Every name, argument, attribute, column, command and flag in the manual of release 0.3.

A program that follows that manual keeps working, so add to this file and take nothing out. It uses the manual's names
alone, and passes on release 0.3 itself. The wording of `method` and `summary()` is free to change.
The playground's addresses are in `tests/browser/test_old_addresses.py`.

The sample is x = (0, 1, 3, 7). Its hard margin is f = x − 2, with α = (0, ½, ½, 0), and that is its fit at cost 1 too.
At budget 2 it has M = 4.5 and f = (x − 3.5)/4.5.
"""

import inspect
import pickle
import re
import runpy
import sys
from fractions import Fraction
from operator import attrgetter

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import OVERLAP, ROOT, SEPARATE, Y, blobs, close

import margins as mg
from margins import course, formulations, kernels
from margins.kernels import Radial

x = SEPARATE[:, 0]
ALPHA = [0, 0.5, 0.5, 0]
F, SLACK = (x - 3.5) / 4.5, np.array([2, 4, 10, 2]) / 9
LINE = 2 * x + 1
CORNERS, THREE = np.repeat(np.eye(3), 2, axis=0), list("aabbcc")

# An argument before a "/" is one whose name the manual does not fix.
COMMON = "scale=False, solver=None, tol=None"
HARD = f"{COMMON}, multiclass='ovo', n_jobs=None"
SOFT = f"budget=None, cost=None, class_weight=None, {HARD}"
ANY_MODEL = "model, params=None, *, kernel=None, decide=None"
FIT = "self, X, y, sample_weight=None"
SIGNATURES = {
    "MaximalMarginClassifier": f"*, {HARD}",
    "SupportVectorClassifier": f"*, {SOFT}",
    "QuadraticClassifier": f"*, cross_terms=False, {SOFT}",
    "SupportVectorMachine": f"kernel=None, *, {SOFT}",
    "SupportVectorRegressor": f"kernel=None, cost=1, epsilon=0.1, *, {COMMON}",
    "OneClassMachine": f"kernel=None, nu=0.5, *, {COMMON}",
    "ConvexClassifier": f"{ANY_MODEL}, labels=(-1, 1), class_weight=None, {HARD}",
    "ConvexRegressor": f"{ANY_MODEL}, {COMMON}",
    "ConvexDetector": f"{ANY_MODEL}, {COMMON}",
    "MaximalMarginClassifier.fit": "self, X, y",
    "SupportVectorClassifier.fit": FIT,
    "QuadraticClassifier.fit": FIT,
    "SupportVectorMachine.fit": FIT,
    "SupportVectorRegressor.fit": FIT,
    "ConvexClassifier.fit": FIT,
    "ConvexRegressor.fit": FIT,
    "OneClassMachine.fit": "self, X, y=None, sample_weight=None",
    "ConvexDetector.fit": "self, X, y=None, sample_weight=None",
    "Hyperplane": "beta0, beta, *, names=None",
    "Playground": (
        "X=None, y=None, model=None, params=None, *, kernel=None, scale=None, columns=None, classes=None, language=None"
    ),
    "solve": "f, /, *, solver=None, tol=None",
    "dual": "f, /, *, names=None",
    "slater": "problem",
    "sensitivity": "problem, constraint, shifts",
    "check_dual": "primal, dual, /, X=None, y=None, *, trials=None, **params",
    "check_kernel": "kernel, X=None",
    "budget_range": "clf, /, X, y, *, sample_weight=None",
    "compare": "clf, /, X, y=None, *, sample_weight=None",
    "path": "clf, /, X, y=None, *, budget=None, cost=None, sample_weight=None, **sweep",
    "exact_path": "clf, /, X, y, *, budget=None, cost=None, sample_weight=None",
    "tune": "clf, /, X, y, *, folds=10, groups=None, seed=0, n_jobs=None, sample_weight=None, **grid",
    "formulations.hard_margin": "X, y",
    "formulations.soft_margin": "X, y, budget, *, weights=None",
    "formulations.quadratic_margin": "X, y, budget, cross_terms=False, *, weights=None",
    "formulations.canonical_primal": "X, y, budget=None, cost=None, *, weights=None",
    "formulations.kernel_dual": "K, y, budget=None, cost=None, *, weights=None",
    "models.hinge": "X, y, cost=1, weights=1",
    "models.squared_hinge": "X, y, cost=1, weights=1",
    "models.l1_norm": "X, y, cost=0.1, weights=1",
    "models.elastic_net": "X, y, cost=0.1, mix=0.5, weights=1",
    "models.nu_svm": "X, y, nu=0.5, weights=1",
    "models.least_squares": "X, y, cost=1, weights=1",
    "models.logistic": "X, y, cost=1, weights=1",
    "models.robust": "X, y, cost=1, radius=0.2, weights=1",
    "models.svr": "X, y, cost=1, epsilon=0.1, weights=1",
    "models.nu_svr": "X, y, cost=1, nu=0.5, weights=1",
    "models.ridge": "X, y, cost=1, weights=1",
    "models.lasso": "X, y, cost=0.1, weights=1",
    "models.huber": "X, y, cost=1, delta=0.5, weights=1",
    "models.quantile": "X, y, cost=1, tau=0.5, weights=1",
    "models.one_class": "X, nu=0.5, weights=1",
    "models.svdd": "X, nu=0.1, weights=1",
    "models.crammer_singer": "X, Y, cost=1, weights=1",
    "models.weston_watkins": "X, Y, cost=1, weights=1",
    "kernels.Linear": "",
    "kernels.Polynomial": "degree=2, gamma=1, coef0=1",
    "kernels.Radial": "gamma=None",
    "kernels.Gaussian": "length_scale=1",
    "kernels.Constant": "value=1",
    "kernels.Bilinear": "A, /",
    "kernels.RankOne": "f, /",
    "kernels.FromFunction": "g, /",
    "kernels.KernelFunction": "kernel, points, coefficients=(1,)",
    "kernels.feature_map": "kernel, X",
    "kernels.check_kernel": "kernel, X=None",
    "datasets.toy": "name",
    "datasets.read": (
        "path, target=None, *, format=None, sheet=None, header=None, skip=0, ignore=(), keep=(), "
        "drop_missing=False, decimal='.', encoding='utf-8'"
    ),
    "plots.animate": "path, *, ax=None, frames=40, **options",
    "plots.boundary": (
        "model, X=None, y=None, *, ax=None, columns=None, at=None, margin=None, numbers=False, "
        "slack=True, rings=True, size_by_alpha=False, limits=None, legend=True"
    ),
    "plots.tube": "model, X=None, y=None, *, ax=None, slack=True, rings=True, legend=True",
    "plots.comparison": "result, *, ax=None, machine=None",
    "plots.gram": "kernel, X=None, y=None, *, ax=None",
    "plots.hulls": "X, y, *, cost=None, budget=None, ax=None",
    "plots.lift": "X, y, height=None, *, cost=None, budget=None, ax=None",
    "plots.losses": "model=None, X=None, y=None, *, on=None, ax=None",
    "plots.path": "table, *, ax=None, show, against='budget'",
    "plots.roc": "models, X, y, *, ax=None",
    "plots.sensitivity": "table, *, ax=None",
    "plots.tuning": "result, *, ax=None",
    "course.Mark": "status, hint=''",
    "course.check": "exercise, answer",
    "course.mark_exercise": "exercise, answer",
    "course.mark_function": "answer, reference, trials, *, hint='', mistakes=None, tol=1e-06",
    "course.mark_model": "answer, reference, trials, *, hint='', mistakes=None, accept_equivalent=False",
    "course.mark_number": "answer, expected, *, hint='', mistakes=None, tol=0.005",
    "course.show": "*results",
}
FILE = "--target --format --sheet --header --no-header --skip --ignore --keep --drop-missing --decimal --encoding"
MODEL = "--budget --cost --kernel --gamma --degree --no-scale --model --set --task"
STUDY = f"{FILE} {MODEL} --multiclass --class-weight --test --test-sheet --test-target --test-skip --plot"
WORDS_IN_HELP = {
    "compare": f"{STUDY} --derivation --handout --points linear quadratic polynomial radial ovo ovr joint one-class",
    "tune": f"{STUDY} --folds --groups --seed --jobs",
    "playground": f"{FILE} {MODEL} --column --columns --classes --port --no-browser overlapping separable curved xor",
    "figures": "--format png svg pdf",
    "reproduce": "heart iris khan islr",
    "tutorials": "--help",
}


@pytest.fixture
def command(capsys, monkeypatch, tmp_path):
    """Runs `python -m margins` in an empty folder, and returns what it prints."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        monkeypatch.setattr(sys, "argv", ["margins", *line.split()])
        with pytest.raises(SystemExit) as ended:
            runpy.run_module("margins", run_name="__main__")
        assert ended.value.code == status
        return capsys.readouterr().out

    return run


def primal(X, y, cost=1.0):
    w, b, xi = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), name="xi")
    constraints = {"margin": cp.multiply(y, b + X @ w) >= 1 - xi, "slack": xi >= 0}
    return mg.Formulation("mine", cp.Minimize(cp.sum_squares(w) / 2 + cost * cp.sum(xi)), constraints)


def dual(K, y, cost=1.0):
    alpha = cp.Variable(len(y), name="alpha")
    value = cp.sum(alpha) - cp.quad_form(alpha, cp.psd_wrap(K * np.outer(y, y))) / 2
    return cp.Problem(cp.Maximize(value), [alpha >= 0, alpha <= cost, y @ alpha == 0])


@pytest.mark.parametrize(("name", "written"), SIGNATURES.items(), ids=SIGNATURES)
def test_arguments_keep_their_names_places_and_defaults_and_new_ones_are_optional(name, written):
    then = inspect.signature(eval(f"lambda {written}: None")).parameters.values()
    unmatched = dict(inspect.signature(attrgetter(name)(mg)).parameters)
    for old in then:
        if old.kind is old.KEYWORD_ONLY:
            new = unmatched.pop(old.name)
        elif old.kind is old.VAR_KEYWORD:
            new = unmatched.pop(list(unmatched)[-1])
            assert new.kind is old.kind
        else:
            new = unmatched.pop(next(iter(unmatched)))
            assert new.kind is not new.KEYWORD_ONLY
        if old.kind is old.POSITIONAL_OR_KEYWORD:
            assert (new.name, new.kind) == (old.name, old.kind)
        assert old.default is old.empty or new.default == old.default
    assert all(new.default is not new.empty or new.kind is new.VAR_KEYWORD for new in unmatched.values())


def test_the_catalogue_gives_each_models_task():
    tasks = mg.models.TASKS
    assert set(tasks) >= {name.removeprefix("models.") for name in SIGNATURES if name.startswith("models.")}
    examples = [tasks[name] for name in ("hinge", "svr", "svdd", "crammer_singer")]
    assert examples == ["classification", "regression", "one-class", "joint"]


@pytest.mark.parametrize(
    ("state", "variables", "constraints"),
    [
        (lambda: formulations.hard_margin(SEPARATE, Y), "beta beta0 M", "margin norm"),
        (lambda: formulations.soft_margin(SEPARATE, Y, 2), "beta beta0 M xi", "margin slack budget norm"),
        (
            lambda: formulations.quadratic_margin(SEPARATE, Y, 2),
            "beta beta0 beta1 beta2 M xi",
            "margin slack budget norm",
        ),
        (lambda: formulations.canonical_primal(SEPARATE, Y, budget=2), "w b epsilon", "margin slack budget"),
        (lambda: formulations.canonical_primal(SEPARATE, Y, cost=1), "w b epsilon", "margin slack"),
        (lambda: formulations.kernel_dual(np.outer(x, x), Y, budget=2), "alpha", "nonnegative balance"),
        (lambda: formulations.kernel_dual(np.outer(x, x), Y, cost=1), "alpha", "nonnegative balance cost"),
    ],
)
def test_a_formulation(state, variables, constraints):
    f = state()
    assert isinstance(f, mg.Formulation) and isinstance(f.problem, cp.Problem)
    assert set(f.variables) == set(variables.split()) and list(f.constraints) == constraints.split()
    close(f.y, Y)
    close(f.X[:, 0] if f.K is None else f.K[1], x)
    assert "subject to" in str(f) and "subject to" in f._repr_latex_()
    solution = mg.solve(f)
    close(f.problem.value, solution.value)
    assert all(each.value is not None for each in f.variables.values())
    assert all(each.dual_value is not None for each in f.constraints.values())


def test_a_solution_and_its_certificate():
    budget = cp.Parameter(nonneg=True, value=2)
    solution = mg.solve(formulations.soft_margin(SEPARATE, Y, budget), solver="CLARABEL", tol=1e-7)
    assert isinstance(solution, mg.Solution) and isinstance(solution.method, str)
    close([solution.margin, solution.value, solution.budget, solution.cost], [4.5, 4.5, 2, 2 / 81])
    close([*solution.w, solution.b, *solution.hyperplane.beta, solution.hyperplane.beta0], [2 / 9, -7 / 9, 1, -3.5])
    close([solution.decision_values, solution.slack, solution.alpha], [F, SLACK, np.full(4, 2 / 81)])
    assert solution.support.tolist() == [0, 1, 2, 3]
    proof = solution.certificate
    assert proof.ok and proof.tolerance == 1e-7 and max(proof.gap, proof.violation) < 1e-9
    names = "stationarity, balance, primal feasibility, dual feasibility, complementary slackness, unit norm, margin"
    assert set(proof.residuals) >= {*names.split(", "), "budget"}
    assert mg.solve(formulations.kernel_dual(np.outer(x, x), Y, budget=2)).w is None


def test_subject_to():
    f = formulations.soft_margin(SEPARATE, Y, budget=2)
    g = f.subject_to(f.variables["M"] <= 9, shift=f.variables["beta0"] >= -1)
    assert list(g.constraints)[-2:] == ["added_1", "shift"] and g.variables["M"] is f.variables["M"]
    close(mg.solve(g).margin, 3, 1e-6)


def test_values_and_multipliers_by_name():
    solution = mg.solve(primal(SEPARATE, Y))
    close([*solution.values["w"], solution.values["b"], *solution.multipliers["margin"]], [1, -2, *ALPHA], 1e-7)


def test_a_script_that_gives_its_sample():
    solution = mg.solve(mg.Formulation.from_problem(primal(SEPARATE, Y).problem, X=SEPARATE, y=Y))
    close([solution.alpha, solution.decision_values], [ALPHA, x - 2], 1e-7)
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


def test_the_tools_of_duality():
    u, v = cp.Variable(name="u"), cp.Variable(name="v")
    plan = mg.Formulation("plan", cp.Minimize(u**2 + 2 * v**2), {"demand": u + v >= 1, "cap": u <= 0.9})
    solution = mg.solve(plan)
    assert list(solution.kkt()) == ["constraint", "entry", "slack", "multiplier", "product", "active"]
    assert solution.kkt()["active"].tolist() == [True, False] and not solution.certificate.cause
    exact = solution.exact()
    assert [exact.value, exact.values["v"], exact.multipliers["demand"]] == [Fraction(k, 3) for k in (2, 1, 4)]
    interior = mg.slater(plan)
    assert interior.holds and set(interior.point) == {"u", "v"}

    # With the demand at 1 − s, the optimum is ⅔(1 − s)².
    table = mg.sensitivity(plan, "demand", shifts=[0, 0.25])
    assert list(table) == ["shift", "value", "bound"]
    close([table["value"], table["bound"]], [[2 / 3, 3 / 8], [2 / 3, 1 / 3]], 1e-7)
    ax = plt.subplots()[1]
    assert mg.plots.sensitivity(table, ax=ax) is ax

    with pytest.raises(mg.SolveError) as raised:
        mg.solve(mg.Formulation("apart", cp.Minimize(u), {"sum": u + v <= 1, "u": u >= 1, "v": v >= 1}))
    assert raised.value.certificate == pytest.approx({"sum": 1, "u": 1, "v": 1})


def test_an_integer_model_has_a_bound():
    count = cp.Variable(integer=True)
    with pytest.warns(mg.CertificateWarning):
        proof = mg.solve(cp.Problem(cp.Minimize(count), [count >= 1.5])).certificate
    assert (proof.ok, proof.status, proof.bound) == (False, "feasible", 2)


def test_a_derived_dual():
    d = mg.dual(formulations.canonical_primal(SEPARATE, Y, cost=1))
    solution = mg.solve(d)
    assert isinstance(d, mg.Formulation) and "Lagrangian" in str(d.derivation) and "alpha" in d.derivation.latex()
    close([*solution.values["alpha"], *solution.primal["w"], solution.margin], [*ALPHA, 1, 1], 1e-7)
    close(solution.decision_function(SEPARATE), x - 2, 1e-7)
    result = mg.check_dual(primal, dual, SEPARATE, Y, cost=0.1)
    assert result and result.ok and result.findings


def test_printing():
    t, r = cp.Variable(2), cp.Variable()
    names, objective, constraint = {"t": t, "r": r}, cp.Minimize(r), cp.norm(t) <= r
    problem = cp.Problem(objective, [constraint])
    assert "‖t‖ ≤ r" in str(mg.Formulation.from_problem(problem, "ball", names=names))
    assert "‖t‖ ≤ r" in str(mg.Formulation("ball", objective, {"inside": constraint}, names=names))
    assert "from t" in str(mg.dual(problem, names=names))
    f = formulations.canonical_primal([[3, 3], [4, 3], [1, 1]], [1, 1, -1], budget=0)
    assert "3w₁ + 3w₂ + b ≥ 1" in str(f.written_out())
    for printed in (f, f.written_out(), mg.dual(f).derivation):
        assert "documentclass" in printed.latex(document=True) and "documentclass" not in printed.latex()


def test_a_hyperplane():
    plane, points = mg.Hyperplane(-5, [3, 4], names=["a", "b"]), [[0, 0], [3, 4]]
    close([plane.signed_distance(points), plane.predict(points)], [[-1, 4], [-1, 1]])
    assert plane.separates(points, [-1, 1]) and plane.margin(points, [1, -1]) == -4 and "4·b" in str(plane)


@pytest.mark.parametrize("classifier", [mg.SupportVectorClassifier, mg.SupportVectorMachine])
def test_a_fit_with_two_classes(classifier):
    table, labels = pd.DataFrame({"x": x}), list("nnyy")
    fit = pickle.loads(pickle.dumps(classifier(budget=2).fit(table, labels)))
    assert fit.classes_.tolist() == ["n", "y"] and fit.predict(table).tolist() == list("nnny")
    close([fit.margin_, fit.margin_width_, fit.budget_, fit.cost_], [4.5, 9, 2, 2 / 81])
    close([*fit.beta_, fit.beta0_, fit.hyperplane_.beta0, fit.score(table, labels)], [1, -3.5, -3.5, 0.75])
    close([fit.slack_, fit.alpha_, fit.decision_function(table)], [SLACK, np.full(4, 2 / 81), F])
    close([fit.signed_distance(table), fit.features(table)["x"], fit.support_vectors_["x"]], [4.5 * F, x, x])
    assert fit.coef_.shape == (1, 1) and fit.intercept_.shape == (1,) and fit.dual_coef_.shape == (1, 4)
    close([*fit.coef_[0], *fit.intercept_, *fit.dual_coef_[0]], [2 / 9, -7 / 9, *(2 / 81 * Y)])
    assert fit.support_.tolist() == [0, 1, 2, 3] and fit.n_support_.tolist() == [2, 2]
    assert list(fit.points()) == ["label", "distance", "slack", "alpha", "position"]
    assert fit.points()["position"].tolist() == ["inside", "inside", "misclassified", "inside"]
    assert fit.certificate_.ok and isinstance(fit.formulation(), mg.Formulation)
    assert isinstance(fit.summary(), str) and isinstance(fit.solution_, mg.Solution)


def test_the_equation_is_in_the_tables_own_units():
    table = pd.DataFrame({"x": x})
    equation = mg.MaximalMarginClassifier(scale=True).fit(table, Y).equation_
    close([equation.constant, equation.coefficients["x"], *equation(table)], [-2, 1, *(x - 2)])
    assert "x" in str(equation)


def test_what_only_one_classifier_has():
    curved = mg.QuadraticClassifier(cost=np.inf).fit(np.c_[[-1, 1, -3, 3]], Y)
    q = curved.quadratic_
    assert curved.terms_ == ["x1", "x1²"] and str(q).endswith("= 0")
    close([q.constant, *q.linear, *q.matrix["x1"], *q([[3]])], [-1.25, 0, 0.25, 1])
    close(mg.SupportVectorMachine(budget=0).fit(SEPARATE, Y).function_(SEPARATE), x)
    close(mg.SupportVectorMachine("precomputed", budget=2).fit(np.outer(x, x), Y).margin_, 4.5)


@pytest.mark.parametrize(("multiclass", "keys"), [("ovo", [("a", "b"), ("a", "c"), ("b", "c")]), ("ovr", list("abc"))])
def test_a_fit_with_more_classes(multiclass, keys):
    points, labels = np.repeat(np.eye(3), 2, axis=0), list("aabbcc")
    fit = mg.SupportVectorClassifier(multiclass=multiclass, class_weight="balanced").fit(points, labels)
    assert list(fit.machines_) == keys and all(machine.cost_ == 1 for machine in fit.machines_.values())
    assert fit.decision_function(points).shape == (6, 3) and fit.predict(points).tolist() == labels
    assert fit.n_support_.tolist() == [2, 2, 2] and len(fit.support_) == len(fit.support_vectors_) == 6


def test_a_joint_machine():
    fit = mg.SupportVectorClassifier(multiclass="joint").fit(CORNERS, THREE)
    # By symmetry the scores are c(I − ⅓), and a lead of 1 needs c = 1.
    close([*fit.coef_, fit.intercept_ - fit.intercept_.mean()], [*(np.eye(3) - 1 / 3), np.zeros(3)], 1e-7)
    assert fit.predict(CORNERS).tolist() == THREE and fit.decision_function(CORNERS).shape == (6, 3)
    assert not any(hasattr(fit, name) for name in ("machines_", "margin_", "alpha_"))


@pytest.mark.parametrize("model", [primal, dual, mg.models.hinge])
def test_a_model_as_a_classifier(model):
    fit = mg.ConvexClassifier(model).set_params(params__cost=2).fit(SEPARATE, Y)
    assert fit.get_params()["params__cost"] == fit.cost_ == 2 and fit.support_.tolist() == [1, 2]
    close([fit.decision_function(SEPARATE), fit.slack_], [x - 2, np.zeros(4)], 1e-7)
    close([fit.margin_, *fit.coef_[0], *fit.intercept_, *fit.feature_importances_], [1, 1, -2, 1], 1e-7)
    close([fit.solution_.value, fit.budget_, fit.function_.norm()], [0.5, 0, 1], 1e-7)
    assert (fit.certificate_.status, fit.certificate_.bound) == ("optimal", None)
    assert isinstance(fit.formulation(), mg.Formulation) and "cost" in str(fit.formulation())


def test_a_model_with_labels_0_and_1():
    fit = mg.ConvexClassifier(lambda X, t: primal(X, 2 * t - 1), labels=(0, 1)).fit(SEPARATE, Y)
    close(fit.decision_function(SEPARATE), x - 2, 1e-7)


def test_decide_gets_the_named_values():
    fit = mg.ConvexClassifier(primal, decide=lambda X, w, b, **_: 3 * (X @ w + b)).fit(SEPARATE, Y)
    close(fit.decision_function(SEPARATE), 3 * (x - 2), 1e-7)
    assert not hasattr(fit, "margin_") and not hasattr(fit, "coef_")


def test_a_model_that_says_what_f_is():
    def centred(X, y):
        f = primal(X - X.mean(0), y)
        w, b = f.variables["w"], f.variables["b"]
        return mg.Formulation.from_problem(f.problem, decide=lambda Z: (Z - X.mean(0)) @ w + b)

    close(mg.ConvexClassifier(centred).fit(SEPARATE, Y).decision_function(SEPARATE), x - 2, 1e-7)


def test_weights_go_to_the_model_or_repeat_the_rows():
    repeated = mg.SupportVectorClassifier().fit(OVERLAP[[0, 1, 1, 2, 2, 3]], Y[[0, 1, 1, 2, 2, 3]])
    for model in (mg.models.hinge, primal):
        fit = mg.ConvexClassifier(model).fit(OVERLAP, Y, sample_weight=[1, 2, 2, 1])
        close(fit.coef_, repeated.coef_, 1e-7)


def test_the_machine_states_the_dual():
    X, y = blobs(0)
    fit = mg.SupportVectorMachine(Radial(0.5)).fit(X, y)
    close([fit.solution_.values["alpha"], fit.solution_.multipliers["cost"]], [fit.alpha_, fit.slack_])
    close(fit.solution_.multipliers["balance"], fit.intercept_[0])
    assert list(fit.formulation().variables) == ["alpha"]


def test_a_primal_with_a_kernel_has_w_in_its_features():
    X, y = blobs(0)
    fit = mg.ConvexClassifier(primal, kernel=Radial(0.5)).fit(X, y)
    w, b = (fit.solution_.values[name] for name in "wb")
    close(fit.formulation().X @ w + b, fit.decision_function(X), 1e-7)


@pytest.mark.parametrize(
    "regressor", [mg.SupportVectorRegressor(epsilon=0.7), mg.ConvexRegressor(mg.models.svr, {"epsilon": 0.7})]
)
def test_a_regression(regressor):
    """The flattest line within 0.7 of y = 2x + 1 is f = 1.8x + 1.7, which the two end points hold."""
    fit = regressor.fit(SEPARATE, LINE)
    alpha = np.array([-1, 0, 0, 1]) * 1.8 / 7
    close([fit.predict(SEPARATE), fit.alpha_, fit.slack_], [1.8 * x + 1.7, alpha, np.zeros(4)], 1e-7)
    close([fit.tube_, fit.coef_.item(), fit.intercept_.item(), fit.equation_.constant], [0.7, 1.8, 1.7, 1.7], 1e-7)
    close([fit.dual_coef_[0], fit.support_, np.ravel(fit.support_vectors_)], [alpha[[0, 3]], [0, 3], [0, 7]], 1e-7)
    close([fit.function_.norm(), *fit.feature_importances_, fit.solution_.value], [1.8, 1.8, 1.62], 1e-7)
    assert fit.certificate_.ok and len(fit.points()) == 4 and fit.summary() and fit.formulation().variables

    table = mg.path(regressor, SEPARATE, LINE, epsilon=[0.7])
    assert set(table) >= {"epsilon", "total_slack", "value", "outside", "b", "w[x1]", "tube", "mean_squared_error"}
    assert mg.tune(regressor, SEPARATE, LINE, folds=[0, 1, 1, 0], epsilon=[0.1, 5]).best_params == {"epsilon": 0.1}
    assert mg.compare(regressor, SEPARATE, LINE).max_difference < 1e-6
    ax = plt.subplots()[1]
    assert mg.plots.tube(fit, ax=ax) is ax


@pytest.mark.parametrize(
    "detector", [mg.OneClassMachine(kernels.Linear(), nu=0.375), mg.ConvexDetector(mg.models.one_class, {"nu": 0.375})]
)
def test_one_class(detector):
    """α is at most ⅔ and adds up to 1, so on x + 1 it is (⅔, ⅓, 0, 0), with w = 4/3 and f = 0 at the second row."""
    X = SEPARATE + 1
    fit = detector.fit(X)
    close([fit.decision_function(X), fit.alpha_], [4 / 3 * (x - 1), [2 / 3, 1 / 3, 0, 0]], 1e-7)
    assert fit.predict(X).tolist() == [-1, 1, 1, 1] and fit.support_.tolist() == [0, 1] and fit.certificate_.ok
    assert mg.path(detector, X, nu=[0.375])["outside"].tolist() == [1]
    with pytest.warns(mg.NoMarginWarning):
        detector.fit(X - X.mean())


def test_the_studies_and_their_plots():
    model, weights = mg.SupportVectorClassifier(budget=2), np.ones(4)
    close(mg.budget_range(model, OVERLAP, Y, sample_weight=weights), [8 / 3, 4])

    result = mg.compare(model, SEPARATE, Y, sample_weight=weights)
    assert " ".join(result.table) == "given variables constraints value margin budget cost support_vectors gap seconds"
    assert list(result.table.index) == list(result.solutions) == ["soft_margin", "canonical_primal", "kernel_dual"]
    assert result.same_support and max(result.max_difference, result.round_trip) < 1e-9

    path = mg.path(model, SEPARATE, Y, budget=[1, 2], sample_weight=weights)
    assert " ".join(path) == "budget cost margin support_vectors inside_margin training_errors gap beta0 beta[x1]"
    close(path["margin"], [2, 4.5])

    tuned = mg.tune(model, SEPARATE, Y, folds=[0, 1, 1, 0], cost=[10, 100], sample_weight=weights)
    assert list(tuned.table) == ["cost", "error", "dispersion"] and tuned.predictions.tolist() == [-1, -1, -1, 1]
    assert (tuned.best_params, tuned.best_error, tuned.ties) == ({"cost": 10}, 0.25, [{"cost": 10}, {"cost": 100}])
    close(tuned.best_model.margin_, 1)

    points, labels = mg.datasets.toy("separable").train
    for draw in (
        lambda ax: mg.plots.boundary(tuned.best_model, ax=ax),
        lambda ax: mg.plots.boundary(mg.Hyperplane(0, [1, 1]), points, labels, margin=1, ax=ax),
        lambda ax: mg.plots.hulls(points, labels, ax=ax),
        lambda ax: mg.plots.comparison(result, ax=ax),
        lambda ax: mg.plots.path(path, show="counts", against="cost", ax=ax),
        lambda ax: mg.plots.path(path, show="coefficients", ax=ax),
        lambda ax: mg.plots.tuning(tuned, ax=ax),
        lambda ax: mg.plots.roc({"ours": tuned.best_model}, SEPARATE, Y, ax=ax),
        lambda ax: mg.plots.gram(kernels.Linear(), points, labels, ax=ax),
    ):
        ax = plt.subplots()[1]
        assert draw(ax) is ax


def test_comparing_a_model():
    result = mg.compare(mg.ConvexClassifier(primal), SEPARATE, Y)
    assert list(result.table.index) == list(result.solutions) == ["primal", "dual"]
    assert set(result.table) >= {"variables", "constraints", "value", "margin", "budget", "cost", "gap", "seconds"}
    assert list(result.constraints) == ["statement", "entries", "binding", "least_multiplier", "largest_multiplier"]
    assert result.alpha_is_unique and result.same_support and np.isnan(result.round_trip) and not result.not_unique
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


def test_a_budget_that_a_fold_cannot_meet_has_a_note():
    X, y = np.tile(OVERLAP, (2, 1)), np.tile(Y, 2)
    table = mg.tune(mg.SupportVectorClassifier(), X, y, folds=np.arange(8) // 4, budget=[0, 6]).table
    assert table["error"].isna().tolist() == [True, False] and table["note"][0]


def test_the_plots_for_a_lecture(tmp_path):
    path = mg.exact_path(mg.SupportVectorClassifier(), SEPARATE, Y, cost=(0.1, 1))
    ax = plt.subplots()[1]
    assert mg.plots.path(path, against="cost", show="alpha", ax=ax) is ax
    ax = plt.subplots()[1]
    assert mg.plots.losses(path.at(cost=0.25), on="logistic", ax=ax) is ax
    assert mg.plots.lift(*mg.datasets.toy("xor"), height=lambda x1, x2: x1 * x2).name == "3d"
    mg.plots.animate(path, frames=2, slack=False).save(tmp_path / "path.gif", dpi=20, fps=4)
    assert (tmp_path / "path.gif").read_bytes().startswith(b"GIF")


def test_kernels():
    class Doubled(kernels.Kernel):
        def gram(self, A, B):
            return 2 * A @ B.T

    k, a, b = kernels.Linear(), [[1, 2]], [[2, 1]]
    built = [k + k, k * k, 3 * k, k / 4, k**2, k.on([0]), k.compose(np.square), k.series([1, 2]), k.normalized()]
    built += [k.exp(), Doubled(), kernels.FromFunction(k), kernels.RankOne(lambda A: A[:, 0]), kernels.Constant(5)]
    built += [kernels.Bilinear(np.eye(2)), kernels.Polynomial(), kernels.Radial(), kernels.Gaussian()]
    expected = [8, 16, 12, 1, 16, 2, 8, 9, 0.8, np.exp(4), 8, 4, 2, 5, 4, 25, np.exp(-1), np.exp(-1)]
    close([each(a, b)[0, 0] for each in built], expected)
    close(mg.SupportVectorMachine(Doubled(), budget=0).fit(SEPARATE, Y).margin_, 2**0.5)

    check = mg.check_kernel([[1, 2], [2, 1]])
    assert (check.ok, check.symmetric, check.cauchy_schwarz) == (False, True, False)
    close([*check.eigenvalues, check.witness.sum()], [-1, 3, 0])
    phi = kernels.feature_map(kernels.Polynomial(2, coef0=0), a)
    assert phi.explicit and phi.names == list(phi(a)) == ["x1²", "x2²", "√2·x1·x2"]
    f = kernels.KernelFunction(k, [3, 4])
    close([f.norm(), f.inner(2 * f), *(f + f)(a)], [5, 50, 22])


def test_data():
    heart, iris, khan = mg.datasets.heart(), mg.datasets.iris(), mg.datasets.khan()
    assert [heart.train[0].shape, heart.test[0].shape, heart.folds.shape] == [(148, 17), (149, 17), (148,)]
    assert [khan.train[0].shape, khan.test[0].shape, iris.train[0].shape] == [(63, 2308), (20, 2308), (150, 4)]
    assert iris.test is None and mg.datasets.toy("wave").train[0].shape == (60, 1)
    for name in ("separable", "overlapping", "curved", "xor", "islr"):
        assert set(mg.datasets.toy(name).train[1]) == {-1, 1}


def test_errors():
    for error in (mg.NotSeparableError, mg.BudgetError, mg.KernelError, mg.LimitError, mg.ModelError):
        assert issubclass(error, ValueError)
    assert issubclass(mg.SolveError, RuntimeError)
    assert issubclass(mg.CertificateWarning, Warning) and issubclass(mg.NoMarginWarning, Warning)
    with pytest.raises(mg.NotSeparableError, check=lambda error: 1 <= error.witness[0] <= 2):
        mg.MaximalMarginClassifier().fit(OVERLAP, Y)
    with pytest.raises(mg.BudgetError, check=lambda error: (error.low, error.high) == (0, 4)):
        mg.SupportVectorClassifier(budget=5).fit(SEPARATE, Y)
    with pytest.raises(mg.KernelError, check=lambda error: error.eigenvalue < 0 and len(error.witness) == 2):
        formulations.kernel_dual([[1, 2], [2, 1]], [-1, 1], cost=1)


def test_marks():
    marks = [course.mark_exercise("1.1", -23), course.mark_number(2, 2)]
    marks += [course.mark_function(abs, abs, [(-1,)]), course.mark_model(primal, mg.models.hinge, [(SEPARATE, Y)])]
    assert [mark.status for mark in marks] == ["wrong", "right", "right", "right"] and marks[0].hint
    assert course.mark_exercise("1.1", ...).status == "not attempted"


def test_marking_a_dual_on_trials_of_ones_own():
    def nearest(c):
        t = cp.Variable()
        return cp.Problem(cp.Minimize(t**2), [t >= c])

    def its_dual(c):
        price = cp.Variable(nonneg=True)
        return cp.Problem(cp.Maximize(c * price - price**2 / 4))

    assert mg.check_dual(nearest, its_dual, trials=[(2.0,)]).ok


def test_showing_and_checking(capsys):
    course.check("1.1", ...)
    course.show(course.Mark("wrong", "Look again."))
    out = capsys.readouterr().out
    assert "Exercise 1.1: not attempted." in out and "Look again." in out


def test_reading_a_file_and_the_widget():
    X, y = mg.datasets.read(ROOT / "data" / "iris.csv", target="Species", ignore="fold")
    assert X.shape == (150, 4) and y.name == "Species"
    playground = mg.Playground(pd.DataFrame({"a": x, "b": 0.0}), Y, model="hinge", params={"cost": 2})
    close([playground.X["a"], playground.y, playground.classifier.decision_function(playground.X)], [x, Y, x - 2], 1e-7)


def test_a_saved_playground_opens(tmp_path):
    mg.Playground(pd.DataFrame({"a": x, "b": 0.0}), Y, model="hinge", params={"cost": 0.25}).save(tmp_path / "a.json")
    close(mg.Playground(tmp_path / "a.json").classifier.coef_, [[0.5, 0]], 1e-7)


@pytest.mark.parametrize(("name", "words"), WORDS_IN_HELP.items(), ids=WORDS_IN_HELP)
def test_a_command_keeps_its_flags(command, name, words):
    assert set(re.findall(r"[\w-]+", command(f"{name} --help"))) >= set(words.split())


def test_the_flags_of_compare_and_tune(command, tmp_path):
    table = pd.read_csv(ROOT / "data/curved.csv").assign(id=range(48), note="é", fold=np.arange(48) % 2)
    table.loc[0, "x1"] = np.nan
    text = "A title\n" + table.to_csv(sep=";", decimal=",", index=False, lineterminator="\n")
    (tmp_path / "in.csv").write_text(text, "cp1252")
    file = "in.csv --target y --ignore id --keep note --drop-missing --skip 1 --decimal , --encoding cp1252 --no-scale"
    kernel = "--kernel polynomial --degree 2 --gamma 0.5"
    assert "Dropped 1 of 48" in command(f"compare {file} {kernel} --cost 2 --points points.csv --plot fit.svg")
    assert "dispersion" in command(f"tune {file} --model hinge --set cost=1,2 --folds fold --test in.csv --test-skip 1")
    assert (tmp_path / "points.csv").read_text().startswith("row;label;") and (tmp_path / "fit.svg").stat().st_size
    command("compare --budget 10", status=2)
