"""A change to one of the text's problems changes the answer, the notation and the certificate."""

import copy
import pickle
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import wraps

import cvxpy as cp
import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from support import ROOT, SEPARATE, Y, blobs, close

import margins as mg
from margins import formulations
from margins.formulations import canonical_primal, hard_margin, kernel_dual, soft_margin
from margins.kernels import Radial

X, y = blobs(4, 30, 2)


def test_a_deleted_constraint_is_gone():
    f = canonical_primal(SEPARATE, Y, budget=1)
    solution = mg.solve(replace(f, constraints={key: f.constraints[key] for key in ("margin", "budget")}))
    close([*solution.w, solution.value], [1 / 3, 1 / 18])
    assert solution.certificate.ok


def test_a_term_added_to_the_objective():
    f = canonical_primal(SEPARATE, Y, cost=1)
    solution = mg.solve(replace(f, objective=f.objective + cp.Minimize(3 * cp.norm1(f.variables["w"]))))
    close([*solution.w, solution.value], [2 / 7, 114 / 49])


@pytest.mark.slow
def test_an_edit_to_the_file_reaches_the_classifiers(tmp_path):
    shutil.copytree(ROOT / "margins", tmp_path / "margins")
    file, line = tmp_path / "margins" / "formulations.py", "objective = cp.sum_squares(w) / 2"
    file.write_text(file.read_text("utf-8").replace(line, f"{line} + 3 * cp.norm1(w)"), "utf-8")
    script = (
        "import margins as mg; c = mg.SupportVectorClassifier(cost=1).fit([[0], [1], [3], [7]], [-1, -1, 1, 1]); "
        "print(7 * c.coef_.item(), 49 * c.solution_.value, c.certificate_.ok, c.formulation())"
    )
    command = [sys.executable, "-X", "utf8", "-c", script]
    out = subprocess.run(command, cwd=tmp_path, capture_output=True, check=True, encoding="utf-8").stdout
    close([float(word) for word in out.split()[:2]], [2, 114])
    assert out.split()[2] == "True" and "+ 3‖w‖" in out


@pytest.mark.parametrize(
    ("name", "classifier", "intercept"),
    [
        ("hard_margin", mg.MaximalMarginClassifier(), "beta0"),
        ("soft_margin", mg.SupportVectorClassifier(budget=1), "beta0"),
        ("quadratic_margin", mg.QuadraticClassifier(budget=1), "beta0"),
        ("canonical_primal", mg.SupportVectorClassifier(cost=1), "b"),
        ("canonical_primal", mg.QuadraticClassifier(cost=1), "b"),
        ("kernel_dual", mg.SupportVectorMachine(Radial(), cost=1), None),
    ],
)
def test_each_of_the_five_is_used(name, classifier, intercept, monkeypatch):
    original = getattr(formulations, name)

    @wraps(original)
    def without_intercept(*args, **kwargs):
        f = original(*args, **kwargs)
        if intercept is None:
            return replace(f, constraints={key: f.constraints[key] for key in ("nonnegative", "cost")})
        return f.subject_to(f.variables[intercept] == 0)

    points = SEPARATE - 1.5
    assert abs(classifier.fit(points, Y).intercept_[0]) > 0.01
    monkeypatch.setattr(formulations, name, without_intercept)
    close(classifier.fit(points, Y).intercept_, 0)


def test_the_family_is_known_by_its_expressions_and_not_by_its_name():
    def rearranged(X, y, cost=1.0):
        w, b, epsilon = cp.Variable(X.shape[1], name="w"), cp.Variable(name="b"), cp.Variable(len(y), name="epsilon")
        constraints = [0 <= epsilon, epsilon + cp.multiply(y, X @ w) + y * b >= 1]  # noqa: SIM300
        return cp.Problem(cp.Minimize(cp.sum(epsilon) * cost + 0.5 * cp.sum(cp.square(w))), constraints)

    fitted = mg.ConvexClassifier(rearranged).fit(X, y)
    assert "as written" not in fitted.solution_.method
    assert mg.budget_range(fitted, X, y) == mg.budget_range(mg.SupportVectorClassifier(), X, y)


@pytest.mark.parametrize(
    "edit",
    [
        lambda f, v: replace(f, objective=f.objective + cp.Minimize(1e-7 * cp.sum_squares(v["w"]))),
        lambda f, v: replace(f, objective=f.objective + cp.Minimize(cp.pos(v["b"] - 1000))),
        lambda f, v: replace(f, constraints={**f.constraints, "slack": v["epsilon"] >= -1e-7}),
        lambda f, v: replace(f, constraints={**f.constraints, "slack": v["epsilon"] == 0}),
        lambda f, v: replace(f, cost=2.0),
        lambda f, v: replace(f, X=f.X + 1e-7 * np.eye(30, 2)),
        lambda f, v: f.subject_to(v["b"] <= 1000),
    ],
)
def test_a_small_change_is_obeyed(edit):
    f = canonical_primal(X, y, cost=1)
    changed = edit(f, f.variables)
    try:
        value = mg.solve(changed).value
    except mg.SolveError:
        value = np.inf
    assert value == pytest.approx(
        changed.problem.solve(solver="CLARABEL", tol_gap_rel=1e-12, tol_gap_abs=1e-12), rel=1e-9
    )


@pytest.mark.parametrize("f", [soft_margin(X, y, 12), canonical_primal(X, y, 12), kernel_dual(X @ X.T, y, cost=1)])
def test_the_engines_multipliers_are_the_stated_problems(f):
    ours = mg.solve(f)
    f.problem.solve(solver="SCS", eps=1e-10)
    for key, constraint in f.constraints.items():
        close(ours.multipliers[key], constraint.dual_value, 1e-5)


def test_columns_in_dollars():
    r, labels = np.random.default_rng(0), np.repeat([-1, 1], 50)
    dollars = np.c_[r.normal(60000, 15000, 100) + 12000 * labels, r.normal(300000, 80000, 100) + 60000 * labels]
    f = canonical_primal(dollars, labels, budget=50)
    solution = mg.solve(f.subject_to(f.variables["w"] >= 0))
    assert solution.certificate.ok and solution.margin == pytest.approx(57747.4, rel=1e-6)


def test_a_margin_that_is_tiny_beside_the_columns():
    points, labels = load_breast_cancer(return_X_y=True)
    f = hard_margin(points, 2 * labels - 1)
    solution = mg.solve(f.subject_to(f.variables["beta0"] >= -2))
    assert solution.certificate.ok and solution.margin == pytest.approx(4.137e-5, rel=2e-4)


@pytest.mark.parametrize("unit", [1e-6, 1e-3, 1e3, 1e6])
def test_other_units_give_the_same_fit(unit):
    """Multiplying X by a unit and dividing the cost by its square leaves f as it is."""
    for model in (mg.models.hinge, mg.models.squared_hinge, mg.models.logistic):
        expected = mg.ConvexClassifier(model).fit(X, y).decision_function(X)
        fitted = mg.ConvexClassifier(model, {"cost": unit**-2}).fit(X * unit, y)
        close(fitted.decision_function(X * unit), expected, 1e-4)


def test_an_added_margin_constraint_has_its_own_slack_and_support():
    f = canonical_primal(X, y, cost=1)
    w, b, epsilon = (f.variables[name] for name in ("w", "b", "epsilon"))
    robust = f.subject_to(robust=cp.multiply(y, b + X @ w) >= 1 - epsilon + 0.2 * cp.norm(w))
    solution = mg.solve(robust)
    robust.problem.solve(solver="SCS", eps=1e-10)
    short = 1 + 0.2 * np.linalg.norm(w.value) - y * (b.value + X @ w.value)
    close(solution.slack, short.clip(0), 1e-6)
    assert np.array_equal(solution.support, np.flatnonzero(short > -1e-6))
    assert "0.2‖w‖" in str(robust).replace("·‖", "‖") and f"{X[0, 0]:.2f}" not in str(robust)


def test_a_variable_of_ones_own_may_be_named_M():
    f, M = canonical_primal(SEPARATE, Y, cost=1), cp.Variable(name="M")
    close(mg.solve(f.subject_to(f.variables["w"] <= M, M <= 0.5)).margin, 2)


def one_column(X, y, norm=cp.norm1):
    w, b, used = cp.Variable(2, name="w"), cp.Variable(name="b"), cp.Variable(2, name="used", boolean=True)
    objective = norm(w) + cp.sum(cp.pos(1 - cp.multiply(y, b + X @ w)))
    return cp.Problem(cp.Minimize(objective), [cp.abs(w) <= 100 * used, cp.sum(used) <= 1])


def test_an_integer_model_is_feasible_with_its_solvers_bound():
    best = min(mg.models.l1_norm(X[:, [j]], y, 1).problem.solve(solver="CLARABEL") for j in (0, 1))
    with pytest.warns(mg.CertificateWarning, match="integer model has no dual"):
        fitted = mg.ConvexClassifier(one_column).fit(X, y)
    proof = fitted.certificate_
    close([fitted.solution_.value, proof.bound], best, 1e-5)
    assert np.count_nonzero(fitted.coef_) == 1 and proof.status == "feasible" and not proof.ok


@pytest.mark.parametrize("copied", [copy.deepcopy, lambda f: pickle.loads(pickle.dumps(f))])
def test_a_solved_formulation_can_be_copied(copied):
    f = soft_margin(SEPARATE, Y, 2)
    f = f.subject_to(f.variables["beta0"] >= -1)
    mg.solve(f)
    f.problem.solve(solver="CLARABEL")
    twin = copied(f)
    assert str(twin) == str(f)
    close(mg.solve(twin).margin, 3)


def test_a_pickle_from_another_process_does_not_clash_with_new_variables(monkeypatch):
    cp.sum([cp.Variable() for _ in range(25)])  # so that the numbers tried below are positive
    f = canonical_primal(SEPARATE, Y, cost=1)
    f = f.subject_to(cp.norm1(f.variables["w"]) <= 0.5)
    stored, first = pickle.dumps(f), f.variables["b"].id
    for count in range(first - 25, first + 3):
        monkeypatch.setattr("cvxpy.lin_ops.lin_utils.ID_COUNTER.count", count)
        close(mg.solve(pickle.loads(stored)).value, 9 / 8)  # w = ½ leaves a slack of 1


def test_fits_in_threads_agree_and_leave_the_warning_filters():
    def fit(k):
        model = mg.ConvexClassifier(mg.models.hinge) if k % 2 else mg.SupportVectorClassifier()
        return model.fit(X, y).coef_

    expected, before = fit(0), list(warnings.filters)
    with ThreadPoolExecutor(8) as pool:
        close(list(pool.map(fit, range(32))), [expected] * 32, 1e-8)
    assert warnings.filters == before


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "PIQP", "HIGHS", "OSQP"])
def test_a_named_solver(solver):
    expected = mg.SupportVectorClassifier().fit(X, y).coef_
    fitted = mg.ConvexClassifier(mg.models.hinge, solver=solver).fit(X, y)
    close(fitted.coef_, expected, 1e-8)
    assert solver in fitted.solution_.method
