"""The layer that a student works in without a classifier."""

import dataclasses
import pickle
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from sklearn.svm import SVC
from support import OVERLAP, SEPARATE, Y, blobs, close

import margins as mg
from margins.formulations import canonical_primal, hard_margin, kernel_dual, quadratic_margin, soft_margin

X, y = blobs(1, 25, 2)
WEIGHTS = np.arange(25) % 3 + 0.5
STATEMENTS = {
    "hard": partial(hard_margin, X + 3 * y[:, None], y),
    "soft": partial(soft_margin, X, y, 13),
    "soft, weighted": partial(soft_margin, X, y, 21, weights=WEIGHTS),
    "quadratic": partial(quadratic_margin, X, y, 13, cross_terms=True),
    "canonical by budget": partial(canonical_primal, X, y, budget=13),
    "canonical by cost": partial(canonical_primal, X, y, cost=0.3, weights=WEIGHTS),
    "dual by budget": partial(kernel_dual, X @ X.T, y, budget=21, weights=WEIGHTS),
    "dual by cost": partial(kernel_dual, X @ X.T, y, cost=0.3),
}
every_statement = pytest.mark.parametrize("state", STATEMENTS.values(), ids=STATEMENTS)


@every_statement
def test_solve_leaves_what_cvxpy_itself_would(state):
    ours, plain = state(), state()
    solution = mg.solve(ours)
    plain.problem.solve(solver="CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10, tol_feas=1e-10)
    assert ours.problem.status == "optimal"
    close([ours.problem.value, solution.value], plain.problem.value, 1e-7)
    for name, variable in plain.variables.items():
        close(ours.variables[name].value, variable.value, 1e-4)
    for name, constraint in plain.constraints.items():
        close(ours.constraints[name].dual_value, constraint.dual_value, 1e-4)


@every_statement
def test_prints_every_constraint(state):
    f = state()
    for name in f.constraints:
        assert f"({name})" in str(f) and name in f._repr_latex_()
    assert f._repr_latex_().isascii()
    assert f._repr_latex_().count("{") == f._repr_latex_().count("}")


def test_notation():
    printed = str(soft_margin(SEPARATE, Y, 2))
    assert "yᵢ(β₀ + β·xᵢ) ≥ M − ξᵢ" in printed and "Σξᵢ ≤ C·M" in printed and "C = 2" in printed


def test_a_students_names_stay_text_in_latex():
    f = hard_margin(SEPARATE, Y).subject_to(cp.Variable(name="<b>$x_1}") >= 0)
    assert r"\lt b\gt \$x\_1\}" in f._repr_latex_()


def test_multipliers_give_the_closest_points_of_the_hulls():
    f = hard_margin(SEPARATE, Y)
    mg.solve(f)
    weighted = 2 * f.constraints["margin"].dual_value * SEPARATE[:, 0]
    close([weighted[:2].sum(), weighted[2:].sum()], [1, 3])


def test_an_added_constraint_makes_a_new_problem():
    f = hard_margin([[0, 0], [2, -2]], [-1, 1])
    constrained = f.subject_to(f.variables["beta"] >= 0)
    solution = mg.solve(constrained)
    close([solution.margin, *solution.hyperplane.beta], [1, 1, 0], 1e-6)
    assert solution.certificate.ok and solution.certificate.gap < 1e-9
    close(solution.alpha, [0.5, 0.5])  # w₁ = 1 = α₂·2
    assert list(f.constraints) == ["margin", "norm"] and "βᵢ ≥ 0" in str(constrained)
    close(mg.solve(f).margin, 2**0.5)


def test_an_added_constraint_overrides_the_midpoint_rule():
    f = soft_margin(SEPARATE, Y, 1)
    close(mg.solve(f.subject_to(f.variables["beta0"] == -2.9)).hyperplane.beta0, -2.9, 1e-6)


def test_a_lower_cap_on_one_class_in_the_dual_is_a_class_weight():
    f = kernel_dual(X @ X.T, y, cost=1)
    solution = mg.solve(f.subject_to(f.variables["alpha"][y < 0] <= 0.5))
    peer = SVC(kernel="linear", class_weight={-1: 0.5, 1: 1}, tol=1e-9).fit(X, y)
    close(solution.decision_values, peer.decision_function(X), 1e-5)
    assert solution.certificate.status == "optimal"


def test_a_constraint_that_shortens_beta_is_pointed_out():
    f = hard_margin(SEPARATE, Y)
    with pytest.warns(mg.CertificateWarning, match="‖β‖ at 0.5,"):
        mg.solve(f.subject_to(f.variables["beta"] <= 0.5))


def test_constraints_that_force_w_to_0_are_blamed():
    f = canonical_primal(SEPARATE, Y, cost=1)
    with pytest.warns(mg.NoMarginWarning, match="your constraints"):
        assert mg.solve(f.subject_to(f.variables["w"] <= 0)).margin == np.inf


def test_another_problems_variable_is_refused_but_a_new_one_is_not():
    f, cap = hard_margin([[0, 0], [2, -2]], [-1, 1]), cp.Variable(name="cap")
    with pytest.raises(ValueError, match="another problem"):
        f.subject_to(hard_margin(SEPARATE, Y).variables["beta0"] == 0)
    close(mg.solve(f.subject_to(cap >= 0, f.variables["beta"] >= cap)).margin, 1, 1e-6)


def test_constraints_cannot_be_changed_in_place():
    f = soft_margin(X, y, 13)
    with pytest.raises(TypeError, match="subject_to"):
        f.constraints["norm"] = cp.norm1(f.variables["beta"]) <= 1
    with pytest.raises(TypeError, match="subject_to"):
        del f.constraints["budget"]


@pytest.mark.parametrize(
    "edit",
    [
        lambda v: {"norm": cp.norm1(v["beta"]) <= 1},
        lambda v: {"budget": cp.sum(v["xi"]) + cp.max(v["xi"]) <= 20 * v["M"]},
        lambda v: {"origin": v["beta0"] == 0},
    ],
)
def test_an_edited_problem_gets_its_own_answer(edit):
    f = soft_margin(X, y, 20)
    edited = dataclasses.replace(f, constraints={**f.constraints, **edit(f.variables)})
    assert all(f"({name})" in str(edited) for name in edited.constraints)
    expected = edited.problem.solve(solver="SCS", eps=1e-9)
    assert abs(expected - mg.solve(f).value) > 1e-3
    close(mg.solve(edited).value, expected, 1e-6)


@pytest.mark.parametrize(("budget", "error"), [(0, mg.NotSeparableError), (1, mg.BudgetError)])
def test_constraints_that_leave_no_margin_are_blamed(budget, error):
    for f, name in ((soft_margin(SEPARATE, Y, budget), "beta"), (canonical_primal(SEPARATE, Y, budget), "w")):
        with pytest.raises(error, match="your constraints"):
            mg.solve(f.subject_to(f.variables[name] <= 0))


@pytest.mark.parametrize("budget", [2, 4])
def test_innocent_constraints_are_not_blamed(budget):
    f = soft_margin(OVERLAP, Y, budget)
    with pytest.raises(mg.BudgetError, match="2.6666667"):
        mg.solve(f.subject_to(f.variables["beta"] >= 0))


def test_a_constraint_that_is_not_convex_is_explained():
    f = hard_margin(SEPARATE, Y)
    with pytest.raises(ValueError, match="convex"):
        f.subject_to(cp.norm(f.variables["beta"]) == 1)


def test_the_budget_may_be_a_parameter():
    budget = cp.Parameter(nonneg=True)
    f = soft_margin(SEPARATE, Y, budget)
    assert f.problem.is_dpp()
    with pytest.raises(ValueError, match="no value"):
        mg.solve(f)
    budget.value = 3
    close(mg.solve(f).margin, 9)


def test_a_solution_is_frozen_and_pickles():
    solution = mg.solve(hard_margin(SEPARATE, Y))
    with pytest.raises(dataclasses.FrozenInstanceError):
        solution.margin = 2
    with pytest.raises(ValueError, match="read-only"):
        solution.alpha[0] = 1
    close(pickle.loads(pickle.dumps(solution)).alpha, [0, 0.5, 0.5, 0])


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: hard_margin(SEPARATE, [0, 0, 1, 1]), "−1 or \\+1"),
        (lambda: hard_margin(SEPARATE, [1, 1, 1, 1]), "one class"),
        (lambda: hard_margin(SEPARATE, Y[:3]), "4 rows"),
        (lambda: hard_margin([[0], [np.nan], [1], [2]], Y), "row 1"),
        (lambda: soft_margin(SEPARATE, Y, -1), "at least 0"),
        (lambda: canonical_primal(SEPARATE, Y), "budget"),
        (lambda: canonical_primal(SEPARATE, Y, budget=1, cost=1), "not both"),
        (lambda: kernel_dual(SEPARATE, Y, cost=1), "square"),
        (lambda: mg.solve(hard_margin(SEPARATE, Y), solver="libsvm"), "CLARABEL"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(ValueError, match=words):
        call()


def test_hyperplane():
    plane = mg.Hyperplane(-5, [3, 4])
    points = [[3, 4], [0, 0], [3, -1]]
    close(plane.signed_distance(points), [4, -1, 0])
    assert plane.predict(points).tolist() == [1, -1, -1]
    assert plane.separates(points[:2], [1, -1]) and not plane.separates(points, [1, -1, -1])
    close([plane.margin(points[:2], [1, -1]), plane.margin(points[:2], [-1, -1])], [1, -4])
    assert str(plane) == "−5 + 3·x1 + 4·x2 = 0"
    with pytest.raises(ValueError, match="no hyperplane"):
        mg.Hyperplane(1, [0, 0])
