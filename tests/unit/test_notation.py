"""What is printed is read from the expressions. Each expected line is written as the text would write it."""

import re

import cvxpy as cp
import numpy as np
import pytest
from scipy import sparse

from margins.convex.notation import as_latex, term_text
from margins.formulations import Formulation, canonical_primal, hard_margin, kernel_dual, quadratic_margin, soft_margin

X = np.random.default_rng(0).uniform(0.1, 0.9, size=(8, 3)) + 1234
Y = np.array([1.0, -1] * 4)
S = np.array([1, 2, 0, 1, 1, 0, 3, 1.0])
A, c = X[:3] + 1, X[0] + 2


def lines(f):
    return [re.sub(r"\s{3}.*", "", line[14:]) for line in str(f).splitlines()[1:]]


def test_the_layout():
    assert str(soft_margin(X, Y, 7)).splitlines() == [
        "Soft margin on 8 points with 3 features",
        "  maximise    M",
        "  subject to  yᵢ(β₀ + β·xᵢ) ≥ M − ξᵢ   (margin)",
        "              ξᵢ ≥ 0                   (slack)",
        "              Σξᵢ ≤ C·M                (budget)",
        "              ‖β‖ ≤ 1                  (norm)",
        "  where       ξᵢ = Mεᵢ, C = 7",
    ]


@pytest.mark.parametrize(
    "f, expected",
    [
        (hard_margin(X[:, :1], Y), ["M", "yᵢ(β₀ + β·xᵢ) ≥ M", "‖β‖ ≤ 1"]),
        (quadratic_margin(X, Y, 2), ["yᵢ(β₀ + β₁·xᵢ + β₂·xᵢ²) ≥ M − ξᵢ", "ξᵢ = Mεᵢ, β = (β₁, β₂), C = 2"]),
        (canonical_primal(X, Y, cost=1), ["½‖w‖² + cost·Σεᵢ", "yᵢ(b + w·xᵢ) ≥ 1 − εᵢ", "εᵢ ≥ 0", "cost = 1"]),
        (canonical_primal(X, Y, cp.Parameter(nonneg=True), weights=S), ["½‖w‖²", "Σsᵢεᵢ ≤ C", "C ≥ 0"]),
        (kernel_dual(X @ X.T, Y, budget=1), ["Σαᵢ − ½ΣᵢΣⱼ αᵢαⱼyᵢyⱼKᵢⱼ − C·max(αᵢ)", "αᵢ ≥ 0", "Σαᵢyᵢ = 0"]),
        (kernel_dual(X @ X.T, Y, cost=1, weights=S), ["αᵢ ≤ cost·sᵢ"]),
        (kernel_dual(X @ X.T, Y, budget=1, weights=S), ["αᵢ ≤ 0 where sᵢ = 0"]),
    ],
)
def test_the_five_problems(f, expected):
    assert set(expected) <= set(lines(f))


def test_the_name_does_not_decide_what_is_printed():
    f = canonical_primal(X, Y, cost=1)
    edited = Formulation(
        "canonical_primal", cp.Minimize(cp.norm1(f.variables["w"])), {"margin": f.constraints["margin"]}, X=X, y=Y
    )
    assert lines(edited) == ["‖w‖₁", "yᵢ(b + w·xᵢ) ≥ 1 − εᵢ"]


def test_terms_of_a_classifier():
    f = canonical_primal(X, Y, cost=1)
    w, b, epsilon = (f.variables[name] for name in ("w", "b", "epsilon"))
    m, radius = cp.multiply(Y, b + X @ w), cp.Parameter(name="radius", nonneg=True)
    for node, expected in [
        (cp.sum(cp.square(cp.pos(1 - m))), "Σ max(0, 1 − yᵢ(b + w·xᵢ))²"),
        (cp.sum(cp.logistic(-m)), "Σ log(1 + exp(−yᵢ(b + w·xᵢ)))"),
        (m >= 1 - epsilon + radius * cp.norm(w), "yᵢ(b + w·xᵢ) ≥ 1 − εᵢ + radius·‖w‖"),
        (cp.sum(epsilon[Y > 0]) <= 2, "Σ[yᵢ = 1] εᵢ ≤ 2"),
        (X[Y < 0] @ w <= -1, "X[y = −1]w ≤ −1"),
        (cp.norm(X.T @ cp.multiply(Y, epsilon), "inf"), "‖Σεᵢyᵢxᵢ‖∞"),
        (cp.abs(w) <= 1, "|wⱼ| ≤ 1"),
        (b * (1 - epsilon), "b(1 − εᵢ)"),
        ((Y[:, None] * X) @ w + b * Y >= 1, "yᵢ(w·xᵢ) + b·yᵢ ≥ 1"),
        (Y[7] * (X[7] @ w + b) >= 1 - epsilon[7], "−(X[7]·w + b) ≥ 1 − ε[7]"),
        (-Y[7] * (X[7] @ w + b), "X[7]·w + b"),
        (-X[2] @ w, "−X[2]·w"),
        (cp.norm(w, 3) / radius / 10, "‖w‖₃/(10·radius)"),
        (1e7 * b + 2.5e-8 * radius, "10⁷·b + 2.5·10⁻⁸·radius"),
        (cp.hstack([np.zeros(2), b, np.zeros(5)]), "(𝟎₂, b, 𝟎₅)ᵢ"),
        (cp.Variable(8, name="xi_star") >= 0, "ξ*ᵢ ≥ 0"),
        (w @ w - (b - 1), "w·w − (b − 1)"),
        (f.objective, "minimise ½‖w‖² + cost·Σεᵢ"),
    ]:
        assert term_text(f, node) == expected


x, t, Z = cp.Variable(3, name="x"), cp.Variable(name="theta"), cp.Variable((3, 3), name="Z")


@pytest.mark.parametrize(
    "constraint, expected",
    [
        (A @ x <= c, "Gx ≤ h"),
        (x @ A - A @ x == 0, "Aᵀx − Ax = 0"),
        (sparse.csr_array(A) @ x >= 0, "Gx ≥ 0"),
        (np.ones((2, 3)) @ x == 1, "𝟏₂ₓ₃x = 1"),
        (cp.SOC(t, A @ x - c), "‖Ax − b‖ ≤ θ"),
        (cp.sum(cp.entr(x)) >= t, "−Σxᵢ log(xᵢ) ≥ θ"),
        (cp.log_sum_exp(x) <= 1, "log(Σ exp(xᵢ)) ≤ 1"),
        (cp.quad_form(x, np.diag(c)) / 3 <= 1, "xᵀPx/3 ≤ 1"),
        (Z >> A + A.T, "Z ⪰ F"),
        (Z << np.eye(3), "Z ⪯ I"),
        (cp.lambda_min(Z) >= cp.trace(Z), "tr(Z) ≤ λmin(Z)"),
        (cp.norm(Z - A, "fro") <= 1, "‖Z − A‖_F ≤ 1"),
        (cp.sum(Z, axis=1) == x, "Σⱼ Zᵢⱼ = xᵢ"),
        (cp.norm(Z, axis=0) <= 1, "‖Z[:, i]‖ ≤ 1"),
        (cp.sum_largest(x[1:], 2) <= cp.sqrt(t + 1), "sum_largest(x[1:], 2) ≤ √(θ + 1)"),
    ],
)
def test_other_problems(constraint, expected):
    f = Formulation("any", cp.Minimize(t), [constraint])
    assert lines(f)[1] == expected
    latex = as_latex(f)
    assert "123" not in str(f) + latex  # the data are all near 1234
    assert latex.isascii() and latex.count("{") == latex.count("}")


def test_attributes_and_shapes():
    u, z, P = cp.Variable(3, nonneg=True), cp.Variable(3, boolean=True, name="x"), cp.Variable((2, 2), "P", PSD=True)
    f = Formulation.from_problem(cp.Problem(cp.Maximize(c @ u + cp.log_det(P)), [A @ u <= z]))
    assert lines(f) == [
        "c·z + log det(P)", "Gz ≤ x", "z ≥ 0", "P ⪰ 0", "xᵢ ∈ {0, 1}", "z ∈ ℝ³, P ∈ 𝕊², x ∈ ℝ³", "c ∈ ℝ³, G ∈ ℝ³ˣ³",
    ]  # fmt: skip


def test_bounds_have_their_index():
    alpha = cp.Variable(8, name="alpha", bounds=[0, 2])
    assert "0 ≤ αᵢ ≤ 2" in lines(Formulation("mine", cp.Maximize(cp.sum(alpha)), X=X, y=Y))


@pytest.mark.parametrize(
    "margins",
    [
        lambda w, b: [(Y[:, None] * X) @ w + b * Y >= 1],
        lambda w, b: [Y[i] * (X[i] @ w + b) >= 1 for i in range(len(Y))],
    ],
)
def test_the_sample_is_found_in_a_bare_problem(margins):
    w, b = cp.Variable(3, name="w"), cp.Variable(name="b")
    f = Formulation.from_problem(cp.Problem(cp.Minimize(cp.norm(w)), margins(w, b)), names={"X": X, "y": Y})
    assert "on 8 points with 3 features" in str(f) and "yᵢ(w·xᵢ" in str(f)


def test_a_users_names_stay_text_in_latex():
    f = Formulation("mine", cp.Minimize(cp.Variable(name=r"\alpha#$")), {"a&b}": t >= 0})
    assert r"\mathrm{'\backslash alpha\#\$'}" in as_latex(f) and r"\mathrm{(a\&b\})}" in as_latex(f)
