"""The exact path, against hand calculation and against separate fits."""

import pickle
from dataclasses import replace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from support import OVERLAP, SEPARATE, Y, blobs, close

import margins as mg
from margins.engine.solver import BoxSolver
from margins.kernels import Polynomial, Radial

LINEAR = mg.SupportVectorClassifier()


def test_four_points_by_hand():
    path = mg.exact_path(LINEAR, pd.DataFrame(SEPARATE, list("abcd")), Y, cost=(1e-3, 1e3))
    table = path.breakpoints
    close(table[["cost", "budget", "margin"]], [[2 / 63, 10 / 7, 3.5], [1 / 7, 10 / 7, 3.5], [1 / 2, 0, 1]], 1e-12)
    assert table["support_vectors"].tolist() == [4, 4, 2]
    assert table["to_margin"].tolist() == [["a", "d"], [], ["b", "c"]]
    assert table["to_outside"].tolist() == [[], ["a", "d"], []]
    close([path.at(cost=cost).coef_[0, 0] for cost in (0.01, 0.1, 0.25, 1e3)], [0.09, 2 / 7, 0.5, 1])
    close([path.at(budget=budget).margin_ for budget in (0, 1, 2)], [1, 2, 4.5])
    assert "3 breakpoints" in repr(path)


def test_the_last_piece_has_no_end():
    path = mg.exact_path(LINEAR, OVERLAP, Y)
    close(path.breakpoints[["cost", "budget"]], [[1 / 3, 8 / 3]])
    close([path.at(cost=1e7).coef_, path.at(budget=8 / 3).coef_], 2 / 3)
    assert path.costs == (0, np.inf) and path.budgets == pytest.approx((8 / 3, 4))
    with pytest.raises(mg.BudgetError, match="An infinite cost"):
        path.at(cost=np.inf)
    close(mg.exact_path(LINEAR, SEPARATE, Y).at(cost=np.inf).margin_, 1)


def test_where_the_margin_is_empty_the_intercept_bends_without_a_breakpoint():
    """From cost 1/7 to 1/2, w = 2·cost, and b lies between max(1 − 7w, −1 − w) and min(−1, 1 − 3w)."""
    knots = mg.exact_path(LINEAR, SEPARATE, Y).machines[None].costs
    close(knots[1:-1], [2 / 63, 1 / 7, 1 / 6, 1 / 3, 1 / 2])


def seeded_problem(seed):
    """Every kind of classifier, on plain rows, a grid or repeated rows, with and without weights."""
    rng = np.random.default_rng(seed)
    n, p = rng.integers(4, 30), rng.integers(1, 5)
    y = np.resize([1, -1], n) if seed % 7 == 0 else np.r_[1, -1, rng.choice([1, -1], n - 2, p=[0.35, 0.65])]
    X = rng.normal(size=(n, p)) + rng.choice([0, 0.5, 1.5]) * y[:, None]
    X = [X, X.round(), X[np.r_[: n // 2, rng.integers(0, n // 2, n - n // 2)]]][seed % 3]
    weights = [None, None, np.r_[1, 1, rng.integers(0, 4, n - 2)], rng.uniform(0.1, 3, n)][seed % 4]
    kernels = [Radial(rng.choice([0.1, 0.5, 2])), Polynomial(2), "precomputed"]
    classifier = [LINEAR, mg.QuadraticClassifier(), *map(mg.SupportVectorMachine, kernels)][seed % 5]
    return classifier, X @ X.T if seed % 5 == 4 else X, y, weights, rng


@pytest.mark.filterwarnings("ignore::margins.NoMarginWarning")
@pytest.mark.parametrize("first", [0, 60])
@pytest.mark.slow
def test_the_path_agrees_with_separate_fits(first):
    unpolished = 0
    for seed in range(first, first + 60):
        classifier, X, y, weights, rng = seeded_problem(seed)
        path = mg.exact_path(classifier, X, y, cost=(1e-3, 1e3), sample_weight=weights)
        by_budget = seed // 60 % 2 and path.budgets[0] < path.budgets[1] - 1e-3
        setting = {"budget": rng.uniform(*path.budgets)} if by_budget else {"cost": 10 ** rng.uniform(-3, 3)}
        separate = clone(classifier).set_params(**setting).fit(X, y, weights)
        found = path.at(**setting)
        close(found.decision_function(X), separate.decision_function(X), 1e-7)
        unpolished += "refined" not in found.solution_.method
    assert unpolished >= 58  # the path itself is right, and is not rescued by the polish


@pytest.mark.parametrize("grid", [False, True])
def test_the_moves_account_for_every_rows_position(grid):
    X, y = blobs(3, 40, 2)
    path = mg.exact_path(LINEAR, X.round(0 if grid else 9), y)
    costs, names = path.breakpoints["cost"].to_numpy(), {"misclassified": "inside", "on margin": "margin"}
    middles = np.r_[costs[0] / 2, (costs[1:] + costs[:-1]) / 2, 2 * costs[-1]]
    positions = [path.at(cost=cost).points()["position"].replace(names) for cost in middles]
    for row, before, after in zip(path.breakpoints.to_dict("records"), positions, positions[1:], strict=False):
        moved = {k: name for name in ("outside", "margin", "inside") for k in row[f"to_{name}"]}
        assert moved and moved == after[after != before].to_dict()


def test_heart_needs_one_solve(heart, monkeypatch):
    path = mg.exact_path(mg.SupportVectorClassifier(scale=True), *heart)
    monkeypatch.setattr(BoxSolver, "solve", None)
    monkeypatch.setattr(cp.Problem, "get_problem_data", None)
    close([path.at(cost=0.1).margin_, path.at(budget=60).margin_], [0.908783, 1.288632], 1e-6)
    close(path.budgets, [49.587944, 130], 1e-6)
    fit = path.at(budget=100)
    assert fit.certificate_.ok and fit.get_params()["budget"] == 100 and fit.n_support_.tolist() == [69, 65]
    assert {"beta", "M"} <= fit.solution_.values.keys()


def test_a_wrong_point_of_a_path_is_not_certified():
    path = mg.exact_path(LINEAR, *blobs(0))
    path.machines[None].alphas[:] = 0
    with pytest.warns((mg.CertificateWarning, mg.NoMarginWarning)):
        assert not path.at(cost=1).certificate_.ok


def test_a_rough_first_fit_leaves_no_false_breakpoints(monkeypatch):
    X, y = blobs(0)
    expected, solve = mg.exact_path(LINEAR, X, y).breakpoints, BoxSolver.solve

    def rough(*arguments):
        solution = solve(*arguments)
        f = solution.f + np.random.default_rng(0).normal(0, 1e-8, len(y))
        return replace(solution, a=solution.a * (1 - 1e-8), f=f)

    monkeypatch.setattr(BoxSolver, "solve", rough)
    np.testing.assert_allclose(mg.exact_path(LINEAR, X, y).breakpoints["cost"], expected["cost"], 1e-11)


def test_a_range_of_budgets():
    path = mg.exact_path(LINEAR, SEPARATE, Y, budget=(1, 2))
    close(path.breakpoints["cost"], [2 / 63, 1 / 7])
    close([path.budgets, path.costs], [[1, 2], [2 / 81, 1 / 4]])
    with pytest.raises(mg.BudgetError, match=r"not on this path.*\[1, 2"):
        path.at(budget=3)
    with pytest.raises(ValueError, match="not on this path"):
        path.at(cost=1)
    for outside in [(0, 2), (4, 9)]:
        with pytest.raises(mg.BudgetError, match=r"\[2.6666667, 4\)"):
            mg.exact_path(LINEAR, OVERLAP, Y, budget=outside)


def test_zero_w():
    path = mg.exact_path(LINEAR, np.c_[[-1, 1, 0, 0, 0]], [1, 1, 0, 0, 0])
    assert path.breakpoints.empty
    with pytest.warns(mg.NoMarginWarning):
        assert path.at(cost=50).margin_ == np.inf
    with pytest.raises(mg.BudgetError, match="no budget has an answer"):
        path.at(budget=4)


@pytest.mark.parametrize("scheme", ["ovo", "ovr"])
def test_several_classes(scheme):
    X, y = mg.datasets.iris()
    classifier = mg.SupportVectorMachine(Radial(), scale=True, multiclass=scheme, class_weight={"setosa": 2}, cost=3)
    path = pickle.loads(pickle.dumps(mg.exact_path(classifier, X[::3], y[::3], cost=(0.1, 10))))
    assert path.breakpoints["machine"].nunique() == 3
    for key, machine in classifier.fit(X[::3], y[::3]).machines_.items():
        close(path.at(cost=3).machines_[key].solution_.decision_values, machine.solution_.decision_values, 1e-7)


def test_a_path_ends_where_precision_does():
    X, y = blobs(0, 40, 1, 0.3)
    path = mg.exact_path(mg.SupportVectorMachine(Radial(0.1)), X, y)
    assert 1e4 < path.costs[1] < np.inf and "precision" in repr(path)
    with pytest.raises(ValueError, match="precision"):
        path.at(cost=1e30)
    with pytest.warns(mg.CertificateWarning, match="ends at cost"):
        mg.exact_path(mg.SupportVectorMachine(Radial(0.1)), X, y, cost=(1, 1e30))


def test_a_model_is_served_only_as_it_is_written():
    by_budget = mg.ConvexClassifier(mg.formulations.soft_margin, {"budget": 2})
    close(mg.exact_path(by_budget, SEPARATE, Y).at(cost=0.25).budget_, 1)

    primal = mg.ConvexClassifier(mg.formulations.canonical_primal, kernel=Polynomial(1))
    close(mg.exact_path(primal, SEPARATE, Y).at(budget=1).margin_, 2)

    def changed(X, y, cost=1.0):
        f = mg.formulations.canonical_primal(X, y, cost=cost)
        return f.subject_to(f.variables["w"] <= 0.1)

    for other in (mg.ConvexClassifier(changed), mg.ConvexClassifier(mg.models.l1_norm), mg.MaximalMarginClassifier()):
        with pytest.raises(ValueError, match="only for the standard SVM"):
            mg.exact_path(other, SEPARATE, Y)


@pytest.mark.parametrize(
    "given",
    [{"cost": 1}, {"cost": [1, 2, 3]}, {"budget": (2, 1)}, {"cost": (-1, 1)}, {"cost": (1, 2), "budget": (1, 2)}],
)
def test_a_range_is_a_pair(given):
    with pytest.raises(ValueError, match="range"):
        mg.exact_path(LINEAR, SEPARATE, Y, **given)


def test_too_many_rows_are_refused():
    with pytest.raises(mg.LimitError, match="2,000 rows"):
        mg.exact_path(LINEAR, *blobs(0, 2001))
