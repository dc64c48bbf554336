"""check_dual on the slips that students make, and compare on any model."""

import cvxpy as cp
import numpy as np
import pytest
from dual_mutants import few_trials  # noqa: F401

import margins as mg
from margins.cli import main
from margins.formulations import canonical_primal, kernel_dual
from margins.models import hinge, l1_norm, nu_svm, squared_hinge
from margins.studies.multipliers import dependent_rows

Y = np.array([1.0, -1, -1] * 6)
X = np.random.default_rng(0).normal(size=(18, 3)) + 0.6 * Y[:, None] + 1
GRID, SIDES = np.array([[0, 0], [0, 1], [0, 2], [2, 0], [2, 1], [2, 2.0]]), np.repeat([-1, 1], 3)


def attempt(objective, constraints):
    def my_dual(X, y, cost=1.0):
        a = cp.Variable(len(y), name="alpha")
        v = X.T @ cp.multiply(a, y)
        usual = {"sign": a >= 0, "cap": a <= cost, "balance": y @ a == 0}
        usual |= {f"norm {p}": cp.norm(v, p) <= 1 for p in (2, "inf")}
        return cp.Problem(objective(a, v, cost), [usual[name] for name in constraints.split(", ")])

    return my_dual


def svm(a, v, cost):
    return cp.Maximize(cp.sum(a) - cp.sum_squares(v) / 2)


def ridge(a, v, cost):
    return cp.Maximize(cp.sum(a) - cp.sum_squares(v) / 2 - cp.sum_squares(a) / (4 * cost))


def in_other_variables(X, y, cost):
    signed, w = cp.Variable(len(y)), cp.Variable(X.shape[1])  # signed is αᵢyᵢ/cost
    share = cp.multiply(y, signed)
    constraints = [w == cost * X.T @ signed, cp.sum(signed) == 0, share >= 0, share <= 1]
    return cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 - cost * cp.sum(share)), constraints)


def test_a_right_dual_passes_every_trial():
    """It is given XXᵀ, and on some samples the budget is too small."""
    assert mg.check_dual(canonical_primal, kernel_dual, X, Y, budget=8)


@pytest.mark.usefixtures("few_trials")  # benchmarks/mutants.py tries such rewritings on all of them
@pytest.mark.parametrize(
    "model, my_dual, params",
    [
        (hinge, in_other_variables, {"cost": 2}),
        (l1_norm, attempt(lambda a, v, cost: cp.Maximize(cp.sum(a)), "sign, cap, balance, norm inf"), {}),
    ],
)
def test_a_right_dual_passes(model, my_dual, params):
    result = mg.check_dual(model, my_dual, X, Y, **params)
    assert result.ok and result and "is right" in str(result)


@pytest.mark.usefixtures("few_trials")
@pytest.mark.parametrize(
    "model, objective, constraints, findings",
    [
        (hinge, lambda a, v, c: cp.Maximize(cp.sum(a) - cp.sum_squares(v)), "sign, cap, balance",
         ["too low", "‖Σαᵢyᵢxᵢ‖² lacks a factor ½"]),
        (hinge, svm, "sign, cap", ["too high", "breaks Σαᵢyᵢ = 0"]),
        (hinge, svm, "sign, balance", ["too high", "breaks αᵢ ≤ cost"]),
        (hinge, svm, "cap, balance", ["too high", "breaks αᵢ ≥ 0"]),
        (squared_hinge, ridge, "sign, cap, balance", ["too low", "αᵢ ≤ cost shuts out"]),
        (squared_hinge, svm, "sign, balance", ["too high", "lacks the term −‖α‖²/(4·cost)"]),
        (l1_norm, lambda a, v, c: cp.Maximize(cp.sum(a)), "sign, cap, balance, norm 2",
         ["too low", "‖Σαᵢyᵢxᵢ‖ ≤ 1 shuts out", "‖Σαᵢyᵢxᵢ‖∞ ≤ 1"]),
    ],
)  # fmt: skip
def test_a_slip_is_named(model, objective, constraints, findings):
    result = mg.check_dual(model, attempt(objective, constraints), X, Y, cost=1)
    assert not result.ok and not result
    assert [words for words in findings if words not in " ".join(result.findings)] == []
    assert len(result.findings) <= 3  # and nothing else is blamed


def test_a_dual_that_is_right_only_on_the_given_sample_fails():
    uncapped = attempt(svm, "sign, balance")
    assert mg.solve(uncapped(GRID, SIDES)).value == pytest.approx(mg.solve(hinge(GRID, SIDES, 100)).value)
    opening, fault = mg.check_dual(hinge, uncapped, GRID, SIDES, cost=100).findings
    assert "your sample" not in opening and "too high" in opening and "breaks αᵢ ≤ cost" in fault


def in_own_variable(scale, shape=(18,), half=0.5, balanced=True, factor=1):
    """The dual of `hinge` in a variable z, where α = scale(y, cost)·z."""

    def my_dual(X, y, cost):
        a = cp.multiply(scale(y, cost), cp.vec(cp.Variable(shape), order="F"))
        objective = cp.sum(a) - half * cp.sum_squares(X.T @ cp.multiply(a, y))
        return cp.Problem(cp.Maximize(factor * objective), [a >= 0, a <= cost] + [y @ a == 0] * balanced)

    return my_dual


def row_by_row(X, y, cost):
    a = cp.Variable(len(y), name="alpha")
    caps = [a[i] <= cost / 9 for i in range(len(y))]
    return cp.Problem(svm(a, X.T @ cp.multiply(a, y), cost), [a >= 0, y @ a == 0, *caps])


@pytest.mark.usefixtures("few_trials")
@pytest.mark.parametrize(
    "my_dual, findings",
    [
        (in_own_variable(lambda y, cost: y, half=1), ["αᵢyᵢ.", "your objective", "lacks a factor ½"]),
        (in_own_variable(lambda y, cost: cost, balanced=False), ["αᵢ/cost.", "breaks Σαᵢyᵢ = 0"]),
        (in_own_variable(lambda y, cost: 1, (18, 1), balanced=False), ["breaks Σαᵢyᵢ = 0"]),
        (in_own_variable(lambda y, cost: 1, factor=2), ["your objective", "2 times what it should be"]),
        (row_by_row, ["others. It is too tight"]),
    ],
)
def test_only_the_slip_is_blamed_in_a_dual_of_another_style(my_dual, findings):
    _, *found = mg.check_dual(hinge, my_dual, X, Y, cost=2).findings
    assert all(words in finding for words, finding in zip(findings, found, strict=True))


def test_a_dual_that_takes_its_data_from_elsewhere():
    result = mg.check_dual(hinge, lambda _, y, cost: attempt(svm, "sign, cap, balance")(X, y, cost), X, Y)
    assert not result.ok and "does not depend on its first argument" in result.findings[0]


def test_the_primal_is_not_its_own_dual():
    assert "direction" in str(mg.check_dual(hinge, hinge, X, Y))


def test_both_functions_must_take_the_parameters():
    result = mg.check_dual(nu_svm, lambda X, y: attempt(svm, "sign")(X, y), X, Y, nu=0.3)
    assert result.status == "not marked" and "no parameter 'nu'" in result.findings[0]


def test_compare_on_any_model(heart):
    result = mg.compare(mg.ConvexClassifier(nu_svm, scale=True), *heart)
    assert list(result.table.index) == ["primal", "dual"]
    assert list(result.table["value"]) == pytest.approx([-0.007997305] * 2, rel=1e-6)
    assert result.max_difference < 1e-6 and result.same_support and result.alpha_is_unique
    margin = result.constraints.loc["primal", "margin"]
    assert (margin["entries"], margin["binding"]) == (148, 78) and margin["largest_multiplier"] == pytest.approx(
        1 / 148
    )
    assert "78 of 148" in str(result) and "78 of 148" in result._repr_html_() and "not unique" not in str(result)
    assert "Dual: the maximum is -0.00799" in mg.plots.comparison(result)[1].get_title()


def test_a_constraint_that_does_not_bind():
    def capped(X, y):
        f = canonical_primal(X, y, cost=1)
        return f.subject_to(cap=cp.norm1(f.variables["w"]) <= 100)

    cap = mg.compare(mg.ConvexClassifier(capped), X, Y).constraints.loc["primal", "cap"]
    assert cap["binding"] == 0 and cap["largest_multiplier"] == pytest.approx(0, abs=1e-8)


def test_compare_with_a_kernel_and_three_classes():
    result = mg.compare(mg.ConvexClassifier(hinge, kernel=mg.kernels.Radial(0.5)), X, np.arange(18) % 3)
    assert len(result.table) == 6 and result.max_difference < 1e-6 and str(result).count("αᵢ ≤ cost") == 3


@pytest.mark.parametrize(
    "classifier, is_unique",
    [
        (mg.MaximalMarginClassifier(), False),
        (mg.ConvexClassifier(hinge), False),
        (mg.ConvexClassifier(squared_hinge), True),
    ],
)
def test_alpha_is_not_unique_with_three_points_on_an_edge(classifier, is_unique):
    """The middle point's α can be shared out between its neighbours, unless the dual charges for ‖α‖²."""
    result = mg.compare(classifier, GRID, SIDES)
    assert result.alpha_is_unique is is_unique and ("α is not unique" in str(result)) is not is_unique


@pytest.mark.parametrize("columns", [4, 6, 100_000])
def test_only_rows_that_are_combinations_of_others_are_dependent(columns):
    a, b, c, d = np.random.default_rng(0).normal(size=(4, columns))
    assert not dependent_rows(np.array([a, b, c, d])).any()
    assert dependent_rows(np.array([a, b, c, d, a - 2 * c])).tolist() == [True, False, True, False, True]


@pytest.mark.parametrize("labels, is_unique", [([1, 1, -1, 1], False), ([1, -1, -1, 1], True)])
def test_twins_share_their_alpha_unless_both_are_at_the_cost(labels, is_unique):
    """Twins of one class lie on the margin. Of different classes, they need slack, which holds their α in place."""
    rows = np.array([[0.0], [0.0], [3.0], [6.0]])
    result = mg.compare(mg.SupportVectorMachine(mg.kernels.Radial(1), cost=10), rows, labels)
    assert result.alpha_is_unique is is_unique


@pytest.mark.parametrize(
    "arguments, shown",
    [
        ("--model l1_norm --set cost=0.1", ["‖Σαᵢyᵢxᵢ‖∞ ≤ 1", "8.2826821          8.2826821", "‖w‖₁ is in the way"]),
        ("--budget 60", ["Σαᵢ − ½‖Σαᵢyᵢxᵢ‖² − Cλ", "∂L/∂b", "kernel trick applies"]),
    ],
)
def test_the_command_line(capsys, arguments, shown):
    assert main(["compare", *arguments.split(), "--derivation"]) == 0
    out = capsys.readouterr().out
    assert [words for words in shown if words not in out] == []
