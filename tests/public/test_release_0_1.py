"""Every name, argument, attribute and flag in the manual of release 0.1. Add to this file; take nothing out.

The sample is x = (0, 1, 3, 7). Its hard margin is f = x − 2, and at budget 2 it has M = 4.5 and f = (x − 3.5)/4.5.
"""

import pickle
from operator import attrgetter

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from support import OVERLAP, ROOT, SEPARATE, Y, close, require_signature

import margins as mg
from margins import formulations, kernels
from margins.cli import main

x = SEPARATE[:, 0]
F, SLACK = (x - 3.5) / 4.5, np.array([2, 4, 10, 2]) / 9
SHARED = "scale=False, multiclass='ovo', solver=None, tol=None"
SOFT = f"budget=None, cost=None, class_weight=None, {SHARED}"
SIGNATURES = {
    "MaximalMarginClassifier": f"*, {SHARED}",
    "SupportVectorClassifier": f"*, {SOFT}",
    "QuadraticClassifier": f"*, cross_terms=False, {SOFT}",
    "SupportVectorMachine": f"kernel=None, *, {SOFT}",
    "MaximalMarginClassifier.fit": "self, X, y",
    "SupportVectorClassifier.fit": "self, X, y, sample_weight=None",
    "QuadraticClassifier.fit": "self, X, y, sample_weight=None",
    "SupportVectorMachine.fit": "self, X, y, sample_weight=None",
    "Hyperplane": "beta0, beta",
    "solve": "formulation, *, solver=None, tol=None",
    "budget_range": "classifier, X, y, *, sample_weight=None",
    "compare": "classifier, X, y, *, sample_weight=None",
    "path": "classifier, X, y, *, budget=None, cost=None, sample_weight=None",
    "tune": "classifier, X, y, *, folds=10, seed=0, n_jobs=None, sample_weight=None",
    "check_kernel": "kernel, X=None",
    "formulations.hard_margin": "X, y",
    "formulations.soft_margin": "X, y, budget, *, weights=None",
    "formulations.quadratic_margin": "X, y, budget, cross_terms=False, *, weights=None",
    "formulations.canonical_primal": "X, y, budget=None, cost=None, *, weights=None",
    "formulations.kernel_dual": "K, y, budget=None, cost=None, *, weights=None",
    "kernels.Polynomial": "degree=2, gamma=1, coef0=1",
    "kernels.Radial": "gamma=None",
    "kernels.Gaussian": "length_scale=1",
    "kernels.Constant": "value=1",
    "kernels.Bilinear": "matrix",
    "kernels.RankOne": "function",
    "kernels.FromFunction": "function",
    "kernels.KernelFunction": "kernel, points, coefficients=(1.0,)",
    "kernels.feature_map": "kernel, X",
    "kernels.check_kernel": "kernel, X=None",
    "datasets.toy": "name",
    "plots.boundary": (
        "model, X=None, y=None, *, ax=None, columns=None, at=None, margin=None, numbers=False, slack=True, "
        "rings=True, limits=None, legend=True"
    ),
    "plots.hulls": "X, y, *, ax=None",
    "plots.comparison": "result, *, ax=None, machine=None",
    "plots.path": "table, *, ax=None, show='margin', against='budget'",
    "plots.tuning": "result, *, ax=None",
    "plots.roc": "models, X, y, *, ax=None",
    "plots.gram": "kernel, X=None, y=None, *, ax=None",
}


@pytest.mark.parametrize(("name", "written"), SIGNATURES.items(), ids=SIGNATURES)
def test_arguments_keep_their_names_places_and_defaults(name, written):
    require_signature(attrgetter(name)(mg), written)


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
    assert isinstance(solution, mg.Solution) and "CLARABEL" in solution.method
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
    assert "  budget           2 (given)" in fit.summary()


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
    assert iris.test is None
    for name in ("separable", "overlapping", "curved", "xor", "islr"):
        assert set(mg.datasets.toy(name).train[1]) == {-1, 1}


def test_errors():
    for error in (mg.NotSeparableError, mg.BudgetError, mg.KernelError, mg.LimitError):
        assert issubclass(error, ValueError)
    assert issubclass(mg.SolveError, RuntimeError)
    assert issubclass(mg.CertificateWarning, Warning) and issubclass(mg.NoMarginWarning, Warning)
    with pytest.raises(mg.NotSeparableError, check=lambda error: 1 <= error.witness[0] <= 2):
        mg.MaximalMarginClassifier().fit(OVERLAP, Y)
    with pytest.raises(mg.BudgetError, check=lambda error: (error.low, error.high) == (0, 4)):
        mg.SupportVectorClassifier(budget=5).fit(SEPARATE, Y)
    with pytest.raises(mg.KernelError, check=lambda error: error.eigenvalue < 0 and len(error.witness) == 2):
        formulations.kernel_dual([[1, 2], [2, 1]], [-1, 1], cost=1)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        (
            "compare",
            "--budget --cost --kernel linear quadratic polynomial radial --gamma --degree --no-scale --points --plot "
            "--target --ignore --keep --drop-missing --skip --decimal --encoding",
        ),
        ("reproduce", "heart iris khan islr"),
        ("figures", "--format png svg pdf"),
        ("playground", "overlapping separable curved xor islr"),
    ],
)
def test_flags(command, words, capsys):
    with pytest.raises(SystemExit):
        main([command, "--help"])
    shown = capsys.readouterr().out
    assert [word for word in words.split() if word not in shown] == []


def test_every_flag_of_compare_at_once(tmp_path, capsys):
    table = pd.read_csv(ROOT / "data/curved.csv").assign(id=range(48), note="é")
    table.loc[0, "x1"] = np.nan
    file = tmp_path / "table.csv"
    file.write_text("A title\n" + table.to_csv(sep=";", decimal=",", index=False, lineterminator="\n"), "cp1252")
    flags = "--target y --ignore id --keep note --drop-missing --skip 1 --decimal , --encoding cp1252 --no-scale"
    flags += " --kernel polynomial --degree 2 --gamma 0.5 --cost 2"
    outputs = ["--points", str(tmp_path / "points.csv"), "--plot", str(tmp_path / "fit.svg")]
    assert main(["compare", str(file), *flags.split(), *outputs]) == 0
    assert "Dropped 1 of 48" in capsys.readouterr().out
    assert all(out.stat().st_size for out in (tmp_path / "points.csv", tmp_path / "fit.svg"))
    assert main(["compare", "--budget", "10"]) == 2
