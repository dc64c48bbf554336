"""Small inputs whose answers are known by hand, through every formulation and classifier that applies."""

import warnings

import numpy as np
import pytest
from support import OVERLAP, SEPARATE, Y, blobs, close

import margins as mg
from margins.formulations import canonical_primal, hard_margin, kernel_dual, quadratic_margin, soft_margin
from margins.kernels import Polynomial


def dual(X, y, **setting):
    X = np.asarray(X, dtype=float)
    return kernel_dual(X @ X.T, y, **setting)


def solving(state):
    return lambda X, y, **setting: mg.solve(state(X, y, **setting))


def fitting(classifier):
    return lambda X, y, **setting: classifier(**setting).fit(X, y).solution_


BY_COST = {
    "canonical": solving(canonical_primal),
    "dual": solving(dual),
    "classifier": fitting(mg.SupportVectorClassifier),
    "machine": fitting(mg.SupportVectorMachine),
}
BY_BUDGET = BY_COST | {"soft": solving(soft_margin)}
HARD = {name: (lambda X, y, solve=solve: solve(X, y, budget=0)) for name, solve in BY_BUDGET.items()}
HARD |= {"hard": solving(hard_margin), "maximal": fitting(mg.MaximalMarginClassifier)}


def each(solvers):
    return pytest.mark.parametrize("solve", solvers.values(), ids=solvers)


@each(HARD)
def test_hard_margin(solve):
    fit = solve(SEPARATE, Y)
    close(fit.margin, 1)
    close(fit.decision_values, SEPARATE[:, 0] - 2)
    close(fit.alpha, [0, 0.5, 0.5, 0])
    assert fit.support.tolist() == [1, 2]


def test_hard_margin_attributes():
    fit = mg.MaximalMarginClassifier().fit(SEPARATE, Y)
    close([*fit.beta_, fit.beta0_, fit.margin_, fit.margin_width_], [1, -2, 1, 2])
    close(fit.dual_coef_, [[-0.5, 0.5]])
    close(fit.support_vectors_, [[1], [3]])


@each(BY_BUDGET)
@pytest.mark.parametrize(("budget", "margin"), [(0, 1), (0.5, 4 / 3), (1, 2), (2, 4.5), (3, 9), (3.9, 90)])
def test_margin_by_budget(solve, budget, margin):
    close(solve(SEPARATE, Y, budget=budget).margin, margin)


@each(BY_BUDGET)
def test_slack_is_in_units_of_the_margin(solve):
    fit = solve(SEPARATE, Y, budget=2)
    close(fit.b * fit.margin, -3.5)
    close(fit.slack, np.array([2, 4, 10, 2]) / 9)


@each(BY_BUDGET)
@pytest.mark.parametrize(("first", "beta0"), [(0, -2.5), (1, -2)])
def test_intercept_is_the_midpoint_of_its_interval(solve, first, beta0):
    fit = solve(SEPARATE[first:], Y[first:], budget=1)
    close([fit.margin, fit.b * fit.margin], [2, beta0])


@each(BY_BUDGET)
@pytest.mark.parametrize(("X", "budget", "low"), [(SEPARATE, 4, 0), (SEPARATE, 9, 0), (OVERLAP, 2, 8 / 3)])
def test_budget_out_of_range(solve, X, budget, low):
    with pytest.raises(mg.BudgetError) as caught:
        solve(X, Y, budget=budget)
    close([caught.value.low, caught.value.high], [low, 4])


@each(HARD)
def test_overlap_has_a_witness(solve):
    with pytest.raises(mg.NotSeparableError) as caught:
        solve(OVERLAP, Y)
    if solve is HARD["dual"]:
        assert caught.value.witness is None  # a bare Gram matrix has no coordinates
    else:
        assert 1 <= caught.value.witness[0] <= 2


@each(BY_BUDGET)
@pytest.mark.parametrize("budget", [8 / 3, 8 / 3 * (1 - 5e-10)])
def test_low_end_of_the_range(solve, budget):
    close(solve(OVERLAP, Y, budget=budget).margin, 1.5, 1e-8)


def test_printed_low_end_works_and_less_does_not():
    with pytest.raises(mg.BudgetError, match=r"\[2.6666667, 4\)"):
        mg.SupportVectorClassifier(budget=2.666666).fit(OVERLAP, Y)
    assert mg.SupportVectorClassifier(budget=2.6666667).fit(OVERLAP, Y).certificate_.ok


@each(BY_COST)
@pytest.mark.parametrize("cost", [1, 1e2, 1e4, 1e6, 1e8, 1e10])
def test_any_large_cost(solve, cost):
    rounded = solve is BY_COST["dual"] and cost > 1e6
    with warnings.catch_warnings():
        if rounded:  # α is then too large to hold f to the certificate's eight digits
            warnings.simplefilter("ignore", mg.CertificateWarning)
        fit = solve(OVERLAP, Y, cost=cost)
    within = 1e-5 if rounded else 1e-9
    close(fit.decision_values, 2 / 3 * OVERLAP[:, 0] - 1, within)
    close(fit.slack, [0, 4 / 3, 4 / 3, 0], within)
    close(fit.margin, 1.5, within)


@each(BY_COST)
@pytest.mark.parametrize(("x", "cost", "w", "b"), [((0, 1, 3, 7), 0.01, 0.09, -0.315), ((0, 2, 6, 1), 1, 1 / 3, -1)])
def test_intercept_by_cost(solve, x, cost, w, b):
    close(solve(np.c_[list(x)], Y, cost=cost).decision_values, w * np.array(x) + b)


@each(BY_COST)
def test_tiny_cost_keeps_its_digits(solve):
    fit = solve(SEPARATE * 1e-6, Y, cost=1e-6)
    close(fit.decision_values / 9e-18, SEPARATE[:, 0] - 3.5)


@each(BY_COST)
def test_no_direction_helps(solve):
    X = np.c_[[-1, 1, 0, 0]]
    with pytest.warns(mg.NoMarginWarning, match="w = 0"):
        fit = solve(X, Y, cost=1)
    assert fit.margin == np.inf
    assert fit.decision_values.tolist() == [0, 0, 0, 0]
    with pytest.raises(ValueError, match="w = 0"):
        _ = fit.hyperplane
    with pytest.raises(mg.BudgetError, match="No budget"):
        solve(X, Y, budget=3)


def test_classifier_without_a_margin_predicts_the_first_class():
    X = np.c_[[-1, 1, 0, 0]]
    with pytest.warns(mg.NoMarginWarning):
        fit = mg.SupportVectorClassifier().fit(X, Y)
    assert fit.coef_.tolist() == [[0]]
    assert fit.predict(X).tolist() == [-1] * 4
    with pytest.raises(ValueError, match="w = 0"):
        fit.signed_distance(X)


def test_quadratic_on_one_column():
    X = np.c_[[-1, 1, -3, 3]]
    plane = mg.solve(quadratic_margin(X, Y, 0)).hyperplane
    fit = mg.QuadraticClassifier(budget=0).fit(X, Y)
    close([*plane.beta, plane.beta0], [0, 1, -5])
    close([*fit.beta_, fit.beta0_, fit.margin_], [0, 1, -5, 4])


@each(HARD)
def test_a_support_vector_may_have_no_multiplier(solve):
    X = np.array([[0, 0], [2, 0], [2, 1], [5, 1]])
    fit = solve(X, [-1, 1, 1, 1])
    close(fit.decision_values, X[:, 0] - 1)
    assert fit.support.tolist() == [0, 1, 2]


def test_xor():
    X, y = mg.datasets.toy("xor")
    with pytest.raises(mg.NotSeparableError):
        mg.QuadraticClassifier(budget=0).fit(X, y)
    close(mg.QuadraticClassifier(budget=0, cross_terms=True).fit(X, y).margin_, 1)
    machine = mg.SupportVectorMachine(Polynomial(2), budget=0).fit(X, y)
    close([machine.margin_, *machine.alpha_, *machine.intercept_], [2**0.5, *[1 / 8] * 4, 0])


@each(HARD)
@pytest.mark.parametrize(("scale", "offset"), [(1e-6, 0), (1e6, 0), (1, 1e4)])
def test_units_and_origin_do_not_matter(solve, scale, offset):
    fit = solve(SEPARATE * scale + offset, Y)
    close(fit.margin / scale, 1)
    assert fit.support.tolist() == [1, 2]


@each(HARD)
def test_order_and_repeats_do_not_matter(solve):
    rows = [2, 1, 3, 0, 1]
    fit = solve(SEPARATE[rows], Y[rows])
    close(fit.decision_values, SEPARATE[rows, 0] - 2)
    assert fit.support.tolist() == [0, 1, 4]


def test_singular_gram_matrix_is_accepted():
    X, y = blobs(0, 100, 2)
    close(mg.solve(dual(X, y, cost=1)).decision_values, mg.solve(canonical_primal(X, y, cost=1)).decision_values)


@pytest.mark.parametrize(
    ("kernel", "words"), [(lambda A, B: np.tanh(A @ B.T), "-0.0909"), (lambda A, B: A @ B.T + A, "not symmetric")]
)
def test_false_kernels_are_refused(kernel, words):
    X, y = np.c_[[1.0, 2]], [-1, 1]
    with pytest.raises(mg.KernelError, match=words):
        mg.SupportVectorMachine(kernel).fit(X, y)
    with pytest.raises(mg.KernelError, match=words):
        kernel_dual(kernel(X, X), y, cost=1)
