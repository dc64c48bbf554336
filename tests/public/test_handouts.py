"""A handout has the answer that is worked by hand, and every tool gives the least cost where that is not unique."""

import re
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest

import margins as mg
from margins.cli import main

# Exercise 9.3 of An Introduction to Statistical Learning. The optimal α are (0, 4 − t, t, 0, 3 − t, 1 + t, 0), for t
# from 0 to 3, so the largest αᵢ is least at t = 3/2.
X, Y = np.array([[3, 4], [2, 2], [4, 4], [1, 4], [2, 1], [4, 3], [4, 1]]), [1] * 4 + [-1] * 3
ALPHA = [0, 2.5, 1.5, 0, 1.5, 2.5, 0]


def table(source, key):
    """The entry, slack and multiplier on each of a constraint's lines."""
    return re.findall(rf"\$\\mathrm\{{{key}\}}\$ & \$(.*?)\$ & \$(.*?)\$ & \$(.*?)\$", source)


def test_three_points():
    source = mg.handout(mg.MaximalMarginClassifier().fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1]))
    assert "Lagrangian" in source and "w = (1/2, 1/2)" in source and "b = -2" in source
    assert "not unique" not in source
    assert table(source, "margin") == [("1", "0", "1/4"), ("2", "1/2", "0"), ("3", "0", "1/4")]


def test_a_long_kkt_table_is_summed_up():
    rows = np.arange(1.0, 61)[:, None]
    source = mg.handout(mg.MaximalMarginClassifier().fit(np.vstack([rows, -rows]), [1] * 60 + [-1] * 60))
    assert table(source, "margin")[:2] == [("2", "0", "1/2"), ("118", "1", "0")]
    assert len(table(source, "margin")) == 2 + 2 + 5


def test_a_file_with_its_names_and_its_picture(tmp_path):
    A, b, c, plan = np.array([[2, 1], [1, 2]]), np.array([10, 8]), np.array([4, 3]), cp.Variable(2, nonneg=True)
    mg.handout(cp.Problem(cp.Maximize(c @ plan), [A @ plan <= b]), tmp_path / "lecture.tex", names=locals())
    source = (tmp_path / "lecture.tex").read_text(encoding="utf-8")
    assert "b = (10, 8)" in source and r"\mathrm{plan} = (4, 2)" in source and "(5/3, 2/3)" in source
    assert not re.search(r"var\d", source)
    assert "{lecture-picture.pdf}" in source and (tmp_path / "lecture-picture.pdf").read_bytes().startswith(b"%PDF")


def test_a_scripts_classifier_has_its_data_and_its_picture(tmp_path):
    w, b = cp.Variable(2), cp.Variable()
    problem = cp.Problem(cp.Minimize(cp.sum_squares(w) / 2), [cp.multiply(Y, X @ w + b) >= 1, w[0] <= 0])
    mg.handout(problem, tmp_path / "svm.tex")
    source = (tmp_path / "svm.tex").read_text(encoding="utf-8")
    assert "$7$ & $4$ & $1$ & $-1$" in source and (tmp_path / "svm-picture.pdf").exists()
    assert "counts from 0" in source


def test_the_data_are_what_the_formulas_call_x_and_y():
    source = mg.handout(mg.formulations.quadratic_margin(X, Y, 1))
    assert "$7$ & $4$ & $1$ & $-1$" in source and "counts from 0" in source  # and no column of squares
    source = mg.handout(mg.models.crammer_singer(X, np.eye(3)[[0, 0, 1, 1, 2, 2, 2]]))
    assert "$7$ & $4$ & $1$ & $3$" in source and "Crammer" in source and "Singer" in source


def test_a_hinge_loss_has_its_alpha():
    """The points are 2 apart, so w = 1 and b = −1, and w = Σαᵢyᵢxᵢ gives each α = ½."""
    source = mg.handout(mg.models.hinge(np.array([[0.0], [2]]), np.array([-1.0, 1])))
    assert r"\alpha  = (0.5, 0.5)" in source and "$2$ & $1$ & $0.5$" in source and "counts from 0" not in source


def test_the_intercept_of_a_kernel_is_given_once():
    fitted = mg.SupportVectorMachine(mg.kernels.Polynomial(degree=2), cost=1).fit(X, Y)
    for thing in (fitted, mg.formulations.kernel_dual(X @ X.T, Y, cost=1)):
        answer = mg.handout(thing).partition("The answer")[2].partition("The dual reaches")[0]
        assert answer.count("{}b = ") == 1


def test_a_kernels_features_are_not_passed_off_as_the_points():
    assert "inner products are the values" in mg.handout(mg.OneClassMachine().fit(X))


def test_a_repeated_constraint_has_the_sum_of_its_multipliers():
    x, z = cp.Variable(), cp.Variable(2)
    assert r"\lambda  = 4 " in mg.handout(cp.Problem(cp.Minimize(x**2), [x >= 2 for _ in range(3)]))
    assert r"\mu  = (2, 4)" in mg.handout(cp.Problem(cp.Minimize(cp.sum_squares(z)), [z >= [1, 2] for _ in "ab"]))


def test_the_entries_of_a_matrix_inequality_are_explained():
    S = cp.Variable((2, 2), symmetric=True)
    assert "eigenvalue" in mg.handout(cp.Problem(cp.Minimize(cp.trace(S)), [S >> np.diag([1, 2])]))


def test_no_answer_and_bad_arguments(tmp_path, capsys):
    x = cp.Variable()
    assert "without limit" in mg.handout(cp.Problem(cp.Maximize(x), [x >= 1]))
    problem = cp.Problem(cp.Minimize(x), [x >= 1, x <= 0])
    assert "no point meets" in mg.handout(problem)
    with pytest.raises(ValueError, match=r"notes\.tex"):
        mg.handout(problem, tmp_path / "notes.pdf")
    with pytest.raises(ValueError, match="no folder"):
        mg.handout(problem, tmp_path / "missing" / "notes.tex")
    with pytest.raises(TypeError, match="not a function"):
        mg.handout(mg.models.l1_norm)
    assert main(["compare", "--handout", str(tmp_path / "notes.pdf")]) != 0 and "notes.tex" in capsys.readouterr().err


def test_the_least_cost_everywhere():
    clf = mg.MaximalMarginClassifier().fit(X, Y)
    assert clf.cost_ == pytest.approx(2.5) and clf.alpha_ == pytest.approx(ALPHA) and "not unique" in clf.summary()
    exact = mg.solve(mg.formulations.canonical_primal(X, Y, budget=0)).exact()
    assert exact.multipliers["budget"] == Fraction(5, 2) and list(exact.multipliers["margin"]) == ALPHA
    comparison = mg.compare(clf, X, Y)
    assert list(comparison.table["cost"]) == pytest.approx([2.5] * 3) and "the least is shown" in comparison.verdict()
    source = mg.handout(clf)
    assert "not unique" in source and re.search("least cost.*5/2", source)
    assert not re.search(r"[-−]0\.0*(?!\d)", f"{source}{clf.points()}{comparison}")


@pytest.mark.parametrize("seed", range(4))
def test_no_lower_cost_gives_the_same_fit(seed):
    """On a grid many points tie. The cost is the least if the fit at a lower one spends more slack."""
    rng = np.random.default_rng(seed)
    rows = rng.integers(0, 4, (24, 2))
    labels = np.where(rows.sum(axis=1) + rng.integers(-1, 2, 24) * (seed % 2) > 3, 1, -1)
    kernel = mg.kernels.Polynomial(degree=2) if seed > 1 else mg.kernels.Linear()
    budget = mg.SupportVectorMachine(kernel, cost=100).fit(rows, labels).budget_
    least = mg.SupportVectorMachine(kernel, budget=budget).fit(rows, labels).cost_
    at, below = (mg.SupportVectorMachine(kernel, cost=least * k).fit(rows, labels).budget_ for k in (1, 0.99))
    assert at == pytest.approx(budget, abs=1e-6) and below > budget + 1e-6


def prose(source):
    return source.replace(r"}\text{", "").replace(r"\text{", "")


def test_multipliers_that_do_not_exist_are_not_shown():
    """The discs touch only at (1, 0), where both normals are vertical and the objective's gradient is not."""
    x = cp.Variable(2)
    discs = [cp.sum_squares(x - centre) <= 1 for centre in np.array([[1, 1], [1, -1]])]
    with pytest.warns(mg.CertificateWarning):
        answer = prose(mg.handout(cp.Problem(cp.Minimize(cp.sum_squares(x)), discs))).partition("The answer")[2]
    assert "seems to fail" in answer and "KKT" not in answer and r"\lambda" not in answer


def test_a_value_at_an_infeasible_point_is_no_answer():
    """The constraint forces x = 0, so the optimum is 1. A solver stops far out in y, at a lower value."""
    x, y = cp.Variable(), cp.Variable()
    with pytest.warns(mg.CertificateWarning):
        source = prose(mg.handout(cp.Problem(cp.Minimize(cp.exp(-x)), [cp.quad_over_lin(x, y) <= 0])))
    assert "None was found" in source and "best value" not in source


def ridge(X, y):
    w, b = cp.Variable(2), cp.Variable()
    return mg.Formulation("ridge", cp.Minimize(cp.sum_squares(X @ w + b - y) + cp.sum_squares(w)), X=X, y=y)


def svr_dual(X, y):
    a = cp.Variable(len(y))
    objective = cp.Maximize(y @ a - cp.norm1(a) / 10 - cp.sum_squares(X.T @ a) / 2)
    return mg.Formulation("svr", objective, [cp.sum(a) == 0, cp.abs(a) <= 1], X=X, y=y)


def by_class(X, y):
    w, b = cp.Variable(2), cp.Variable()
    losses = cp.sum(cp.pos(1 - (X[y > 0] @ w + b))) + cp.sum(cp.pos(1 + X[y < 0] @ w + b))
    return mg.Formulation("svm", cp.Minimize(cp.sum_squares(w) + losses), X=X, y=y)


@pytest.mark.parametrize("model", [mg.models.svr, ridge, svr_dual, mg.models.least_squares, mg.models.hinge, by_class])
def test_two_values_of_y_do_not_make_a_classifier(model, tmp_path):
    mg.handout(model(X * 1.0, np.array(Y, dtype=float)), tmp_path / "a.tex")
    assert (tmp_path / "a-picture.pdf").exists() == (model not in (mg.models.svr, ridge, svr_dual))


def test_a_regressor_of_two_values_has_no_margins(tmp_path):
    mg.handout(mg.ConvexRegressor(mg.models.svr).fit(X, 3.0 * np.array(Y)), tmp_path / "a.tex")
    assert "margin" not in (tmp_path / "a.tex").read_text(encoding="utf-8").partition("The answer")[2]


def test_a_kernel_fit_shows_the_points_of_its_kernel():
    fit = mg.SupportVectorMachine(mg.kernels.Radial(1), cost=1).fit([[0.125], [1.375], [2.625]], [1, -1, 1])
    assert "1.375" in mg.handout(fit)
