"""Duals of problems in the styles that students write. Each expected line was derived by hand."""

import cvxpy as cp
import numpy as np
import pytest

import margins as mg

Y = np.array([1.0, -1] * 4)
X = np.random.default_rng(0).normal(size=(8, 3)) + 0.3 * Y[:, None]


def missing(text, *lines):
    return [line for line in lines if line not in str(text)]


def test_a_linear_program_written_entry_by_entry():
    x = cp.Variable(2, name="x")
    limits = [x[0] <= 4, 2 * x[1] <= 12, 3 * x[0] + 2 * x[1] <= 18, x >= 0]
    d = mg.dual(cp.Problem(cp.Maximize(3 * x[0] + 5 * x[1]), limits))
    assert not missing(d, "4λ₁ + 12λ₂ + 18λ₃", "λ₁ + 3λ₃ ≥ 3", "2λ₂ + 2λ₃ ≥ 5")
    assert not missing(d.derivation, "∂L/∂x[0] = μ[0] − λ₁ − 3λ₃ + 3 = 0", "(λ₁ + 3λ₃ − 3)x[0] = 0")
    solution = mg.solve(d)
    assert solution.value == pytest.approx(36) and solution.primal["x"] == pytest.approx([2, 6])


@pytest.mark.parametrize("signs", [lambda xi: [xi >= 0], lambda xi: [xi[i] >= 0 for i in range(8)]])
def test_a_loop_over_the_rows(signs):
    w, b, xi = cp.Variable(3, name="w"), cp.Variable(name="b"), cp.Variable(8, name="xi")
    margins = [Y[i] * (X[i] @ w + b) >= 1 - xi[i] for i in range(8)]
    problem = cp.Problem(cp.Minimize(cp.norm(w) ** 2 / 2 + 2 * cp.sum(xi)), margins + signs(xi))
    d = mg.dual(problem)
    assert set(d.variables) == {"alpha"}
    assert not missing(d.derivation, "w = Σαᵢyᵢxᵢ", "0 ≤ αᵢ ≤ 2", "(2 − αᵢ)ξᵢ = 0")
    assert d.derivation.latex().isascii()
    solution = mg.solve(d)
    assert solution.value == pytest.approx(problem.solve())
    assert solution.primal["w"] == pytest.approx(w.value, abs=1e-4)


@pytest.mark.parametrize("shape", [(3,), (3, 1)])
def test_the_lasso_with_a_squared_norm(shape):
    beta = cp.Variable(shape, name="beta")
    problem = cp.Problem(cp.Minimize(cp.norm(X @ beta - Y.reshape(8, *shape[1:]), "fro") ** 2 / 2 + cp.norm(beta, 1)))
    d = mg.dual(problem)
    assert len(d.variables) == len(d.constraints) == 1 and str(d.derivation).count("max over") == 2
    assert mg.solve(d).value == pytest.approx(problem.solve())


@pytest.mark.parametrize(
    "mix, line", [(0.3, "Σαᵢ − ‖Σαᵢyᵢxᵢ − u‖²/(2(1 − mix))"), (1, "maximise    Σαᵢ\n  subject to  0 ≤ αᵢ ≤ cost")]
)
def test_the_elastic_net_keeps_its_mix_until_the_square_is_gone(mix, line):
    clf = mg.ConvexClassifier(mg.models.elastic_net, {"mix": mix, "cost": 1}).fit(X, Y)
    d = mg.dual(clf.formulation())
    assert line in str(d) and mg.solve(d).value == pytest.approx(clf.solution_.value)
