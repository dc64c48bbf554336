"""What is printed and dualised is true of the stated problem, whatever its parts are called and shaped."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms.partial_optimize import partial_optimize

import margins as mg

Y = np.array([1.0, -1] * 4)
X = np.random.default_rng(0).normal(size=(8, 2)) + 2 * Y[:, None]


def where(f):
    return str(f).partition("  where ")[2]


def svm(rows, labels=Y, name="v"):
    v, c = cp.Variable(2, name=name), cp.Variable(name="c")
    return cp.Problem(cp.Minimize(cp.sum_squares(v)), [cp.multiply(labels, rows @ v + c) >= 1])


def test_a_ball_that_is_multiplied_out_is_not_relabelled():
    w, R, u = cp.Variable(2, name="w"), cp.Variable(name="R"), cp.Variable(8, name="u")
    inside = (X**2).sum(1) - 2 * X @ w + cp.sum_squares(w) <= R + u
    problem = cp.Problem(cp.Minimize(R + cp.sum(u) / 3), [inside, u >= 0])
    for f in (mg.Formulation.from_problem(problem, names={"X": X}), mg.dual(problem, names={"X": X})):
        for letter in ("xᵢ", "yᵢ"):
            assert letter not in str(f) or letter in where(f)


def test_a_sample_that_was_not_given_is_explained():
    doubled = mg.Formulation.from_problem(svm(2 * X), names={"X": X, "y": Y})
    for f in (doubled, mg.dual(doubled)):
        assert where(f).strip() == "xᵢ is read from the stated coefficients"
    assert where(mg.Formulation.from_problem(svm(X), names={"A": X, "d": Y})).strip() == "xᵢ is row i of A, y = d"
    assert not where(mg.Formulation.from_problem(svm(X), names={"X": X, "y": Y}))


def test_the_users_letter_is_not_taken_for_another_array():
    rows, problem = 2 * X, svm(2 * X)
    problem = cp.Problem(problem.objective, [*problem.constraints, X @ problem.variables()[0] <= 9])
    text = str(mg.Formulation.from_problem(problem, names={"X": X, "A": rows}))
    assert "Xv ≤ 9" in text and "Av" in text and "xᵢ" not in text


def test_slack_is_called_a_distance_only_where_it_is_one():
    f = mg.formulations.soft_margin(X, Y, 1)
    assert "ξᵢ = Mεᵢ" in where(mg.Formulation("mine", f.objective, list(f.constraints.values()), X=X, y=Y, budget=1))
    xi, M, beta = (f.variables[name] for name in ("xi", "M", "beta"))
    no_slack = {**f.constraints, "margin": cp.multiply(Y, X @ beta) >= M}
    assert "ε" not in str(mg.Formulation("soft_margin", cp.Maximize(M + xi[0]), no_slack, X=X, y=Y, budget=1))


@pytest.mark.parametrize("keys", [("a", "b", "c"), ("budget", "margin", "slack")])
def test_a_budget_of_0_is_found_by_its_form(keys):
    f = mg.formulations.canonical_primal(X, Y, budget=0)
    renamed = mg.Formulation("mine", f.objective, dict(zip(keys, f.constraints.values(), strict=True)), budget=0)
    assert "no slack" in where(renamed)
    assert mg.solve(mg.dual(renamed)).value == pytest.approx(f.problem.solve("CLARABEL"), rel=1e-6)
    loose = f.constraints | {"slack": f.variables["epsilon"] >= -1}
    assert "no slack" not in str(mg.Formulation("mine", f.objective, loose, budget=0))


T, C = np.array([[0, 1.0, 2], [0, 0, 4], [0, 0, 0]]), np.array([[1.0], [2], [3]])


@pytest.mark.parametrize(
    "extra, limits, value",
    [
        (lambda z: cp.sum(cp.multiply(C, z)), lambda z: [], 13.5),  # Σ(ct − c²/4)
        (lambda z: 0, lambda z: [z <= C / 2], 7.5),  # Σ(t − c/2)²
        (cp.norm1, lambda z: [], 6.25),  # Σ(t − ¼)
    ],
)
def test_the_dual_of_a_problem_with_upper_tri(extra, limits, value):
    Z = cp.Variable((3, 3), name="Z")
    d = mg.dual(cp.Problem(cp.Minimize(cp.sum_squares(Z - T) + extra(cp.upper_tri(Z))), limits(cp.upper_tri(Z))))
    assert mg.solve(d).value == pytest.approx(value)
    assert "Lagrangian" in str(d.derivation)


def test_upper_tri_of_numbers_is_a_column():
    z = cp.Variable((3, 1), name="z")
    f = mg.Formulation("mine", cp.Minimize(cp.sum(z)), [z >= cp.upper_tri(cp.Constant(T)) + C])
    assert all(line in f.written_out() for line in ("z₁ ≥ 2", "z₂ ≥ 4", "z₃ ≥ 7"))


@pytest.mark.parametrize("shape", [(1,), (1, 1)])
def test_an_objective_that_is_an_array_of_one_number(shape):
    x, t = cp.Variable((2, 1), name="x"), cp.Variable(shape, name="t")
    for objective, value in [
        (cp.sum_squares(x) + t, 3),
        (cp.reshape(x.T @ np.eye(2) @ np.ones((2, 1)), shape, "F") + t**2, 3),
    ]:
        f = mg.Formulation.from_problem(cp.Problem(cp.Minimize(objective), [x >= 1, t >= 1]))
        d = mg.dual(f)
        assert "t ≥ 1" in str(f) and "x₁ ≥ 1" in f.written_out() and d.derivation.latex().isascii()
        assert mg.solve(d).value == pytest.approx(value)


def test_the_derivation_with_an_indicator():
    x = cp.Variable(2, name="x")
    d = mg.dual(cp.Problem(cp.Minimize(cp.sum_squares(x) + cp.transforms.indicator([x >= 1]))))
    assert "indicator(x ≥ 1) becomes 0" in str(d.derivation) and "needs no checking" in str(d.derivation)
    assert mg.solve(d).value == pytest.approx(2)
    ball = cp.Problem(cp.Minimize(cp.sum(x) + cp.transforms.indicator([cp.norm(x) <= 1])))
    assert str(mg.dual(ball).derivation).endswith("strictly:\n       ‖x‖ ≤ 1")


def test_a_stack_of_symmetric_matrices_is_refused():
    S = cp.Variable((2, 3, 3), name="S", symmetric=True)
    with pytest.raises(mg.ModelError, match="because of S: it holds several symmetric matrices"):
        mg.dual(cp.Problem(cp.Minimize(cp.sum_squares(S - 1))))


def test_a_problem_inside_a_problem_is_refused():
    x, t = cp.Variable(name="x"), cp.Variable(name="t")
    nearest = partial_optimize(cp.Problem(cp.Minimize(cp.abs(x - t)), [t >= 1]), [t])
    with pytest.raises(mg.ModelError, match="a problem inside the problem"):
        mg.dual(cp.Problem(cp.Minimize(nearest), [x <= 0]))


def test_two_variables_with_one_name_both_come_back_from_the_dual():
    a, b = cp.Variable(name="x"), cp.Variable(name="x")
    solution = mg.solve(mg.dual(cp.Problem(cp.Minimize(cp.square(a - 1) + cp.square(b - 2)), [a + b <= 1])))
    assert solution.primal == pytest.approx({"x": 0, "x_2": 1}, abs=1e-6)
