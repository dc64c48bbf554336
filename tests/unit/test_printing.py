"""What is printed is the problem itself. Each expected line is written as a course on convex optimisation has it."""

import copy
import pickle
import re

import cvxpy as cp
import numpy as np
import pytest
from changed_problems import alike, pairs
from course_problems import PROBLEMS, A, X, Y, b, c

import margins as mg
from margins.convex.notation import term_text

x, t, S = cp.Variable(3, name="x"), cp.Variable(name="t"), cp.Variable((3, 3), name="S")


def stated(objective, *constraints, **options):
    return mg.Formulation.from_problem(cp.Problem(cp.Minimize(objective), list(constraints)), **options)


def lines(f):
    """The objective and the constraints, without their labels."""
    rows = re.split("\n  (?:over|where|note) ", str(f))[0].splitlines()[1:]
    return [re.sub(r"\s{3}.*", "", row[14:]) for row in rows]


def test_a_changed_problem_prints_differently():
    assert not {seed: found for seed, f, g in pairs(40) if (found := alike(f, g))}
    assert alike(stated(t), stated(t + 0)) == ["text", "LaTeX"]


@pytest.mark.parametrize(
    "node, expected",
    [
        (cp.lambda_sum_largest(S, 2), "lambda_sum_largest(S, 2)"),
        (cp.sum_squares(t * np.ones(4)), "‖t𝟏₄‖²"),
        (cp.sum(t * np.ones(4)), "4t"),
        (cp.pnorm(-x, 0.5), "pnorm(−x, p=0.5)"),
        (cp.geo_mean(x, [1, 2, 3]), "geo_mean(x, p=[1, 2, 3])"),
        (cp.PowConeND(x, t, np.array([0.2, 0.3, 0.5])), "PowConeND(x, t, [0.2, 0.3, 0.5])"),
        (cp.vec(S, order="C"), "vec(S, order=C)"),
        (cp.reshape(S, (1, 9), order="C"), "reshape(S, (1, 9), order=C)"),
        (cp.concatenate([S, S], axis=1), "concatenate(S, S, axis=1)"),
        (cp.trace(cp.square(S)), "tr([Sᵢⱼ²]ᵢⱼ)"),
        (cp.matrix_frac(S, S), "tr(SᵀS⁻¹S)"),
        (S >> t, "S ⪰ t𝟏₃ₓ₃"),
        (0 * cp.log(t) + t / 3 + 1.00000001 + 1 / 3, "0·log(t) + t/3 + 1.00000001 + 1/3"),
        (cp.transforms.indicator([x >= 1]), "indicator(x ≥ 1)"),
        (cp.suppfunc(x, [cp.norm(x) <= 1])(S[0]), "sup{⟨S[0], x⟩ : x ∈ ℝ³, ‖x‖ ≤ 1}"),
    ],
)
def test_an_atom_shows_all_its_arguments(node, expected):
    assert term_text(stated(t), node) == expected


@pytest.mark.filterwarnings("ignore")
def test_every_atom_of_cvxpy_has_a_notation_of_its_own():
    """Each is given the first of these arguments that it takes. Two that print alike must have the same values."""
    z, flags = cp.Variable(3, name="z"), cp.Variable(3, name="k", boolean=True)
    trials = [
        (S,),
        (x,),
        (x, z),
        (S, S.T),
        (x, t),
        (S, 2),
        (x, 2),
        (c[:3], x),
        (A[:, :3], S),
        ([x, z],),
        (flags, flags),
    ]
    rng, seen = np.random.default_rng(0), {}
    x.value, z.value, t.value, S.value, flags.value = c[:3], c[2:], 0.7, np.cov(rng.normal(size=(3, 9))), [0, 1, 1]
    for name in (name for name in dir(cp.atoms) if callable(getattr(cp.atoms, name)) and not name.startswith("_")):
        for arguments in trials:
            try:
                node = getattr(cp.atoms, name)(*arguments)
                value = node.value
            except Exception:
                continue
            text = term_text(stated(t), node)
            assert np.allclose(np.ravel(seen.setdefault(text, value)), np.ravel(value), equal_nan=True), name
            break
    assert len(seen) > 60


def test_a_domain_is_printed():
    assert lines(stated(cp.sum(cp.power(x, 3)) + cp.power(t, 4))) == ["Σxᵢ³ + t⁴", "x ≥ 0"]


def test_two_things_never_share_a_name():
    p, q = cp.Parameter(name="p", value=1), cp.Parameter(name="p", value=2)
    assert "p = 1, p′ = 2" in str(stated(p * t, t >= q))
    assert lines(stated(cp.Variable(name="alpha") + cp.Variable(name="α"))) == ["α + α′"]


def test_names_are_the_programs():
    cost, rows, limit, amount, price, _hidden = c.copy(), A, b, cp.Variable(5), cp.Parameter(value=2), c
    problem = cp.Problem(cp.Minimize(price * (cost @ amount)), [rows @ amount == limit, rows[1] @ amount >= 0])
    f = mg.Formulation.from_problem(problem, names=locals())
    assert lines(f) == ["price·(cost·amount)", "rows amount = limit", "rows[1]·amount ≥ 0"]
    assert set(f.names) == {"cost", "rows", "limit", "amount", "price"} and f.variables["amount"] is amount
    cost[0] += 1
    assert "cost" in str(pickle.loads(pickle.dumps(f))) and "limit·ν" in str(mg.dual(problem, names=locals()))
    with pytest.raises(TypeError, match="names is a mapping"):
        mg.dual(problem, names=["cost"])


@pytest.mark.parametrize(
    "margins, expected",
    [
        (lambda v, a, z: [cp.multiply(Y, X @ v + a) >= 1 - z], "yᵢ(w·xᵢ + b) ≥ 1 − εᵢ"),
        (lambda v, a, z: [Y[i] * (X[i] @ v + a) >= 1 - z[i] for i in range(12)], "yᵢ(w·xᵢ + b) ≥ 1 − εᵢ"),
        (lambda v, a, z: [(Y[:, None] * X) @ v + a * Y + z >= 1], "yᵢ(w·xᵢ) + b·yᵢ + εᵢ ≥ 1"),
    ],
)
def test_an_svm_with_no_names(margins, expected):
    v, a, z = cp.Variable(2), cp.Variable(), cp.Variable(12)
    f = stated(cp.sum_squares(v) / 2 + cp.sum(z), *margins(v, a, z), z >= 0)
    assert lines(f) == ["½‖w‖² + Σεᵢ", expected, "εᵢ ≥ 0"] and f.X is None
    assert lines(d := mg.dual(f)) == ["Σαᵢ − ½‖Σαᵢyᵢxᵢ‖²", "0 ≤ αᵢ ≤ 1", "Σαᵢyᵢ = 0"]
    assert "(from b)" in str(d) and "kernel trick applies" in str(d.derivation)


def test_a_regression_in_w_has_its_sample():
    assert lines(mg.models.ridge(X, X[:, 0] ** 2)) == ["½‖w‖² + ½Σ(yᵢ − b − w·xᵢ)²"]
    assert str(mg.models.svr(X, X[:, 0] ** 2)).startswith("SVR on 12 points")


def test_nothing_is_printed_that_the_problem_does_not_hold():
    w, xi, M = cp.Variable(2, name="w"), cp.Variable(12, name="xi"), cp.Variable(name="M")
    assert "ε" not in str(stated(cp.sum(xi) - M, cp.multiply(Y, X @ w) >= M - xi, X=X, y=Y))


def test_nothing_is_hidden():
    w = cp.Variable(2, name="w")
    loss = sum(cp.pos(1 - Y[i] * (X[i] @ w + t)) for i in range(12))
    assert lines(stated(loss + cp.sum_squares(w))) == ["Σ max(0, 1 − yᵢ(w·xᵢ + t)) + ‖w‖²"]
    assert lines(PROBLEMS["svm_in_a_loop"]) == ["½‖w‖² + 2Σξᵢ", "yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ", "ξᵢ ≥ 0", "w[0] ≥ 0.1"]
    assert len(lines(stated(t, *(cp.Variable(name=f"z{2 * k}") <= t for k in range(40))))) == 41
    assert "β₂·q(xᵢ)" in (text := str(PROBLEMS["cross_terms"])) and "xⱼxₖ with j < k" in text


def test_a_few_lines_typed_by_hand_keep_their_numbers():
    assert lines(stated(3 * x[0] + 5 * x[1] + 4 * x[2], x[0] >= 1, x[1] >= 2, x[2] >= 4))[::3] == [
        "3x[0] + 5x[1] + 4x[2]", "x[2] ≥ 4",
    ]  # fmt: skip


DUALS = {
    "standard_lp": ["−b·ν", "Aᵀν ≥ −c"],
    "inequality_lp": ["−b·λ", "λ ≥ 0", "Aᵀλ = −c"],
    "lp_in_a_loop": ["Σbᵢλᵢ", "λᵢ ≥ 0", "Σⱼ Aⱼᵢλⱼ ≥ cᵢ"],
    "qp": ["−½(Aᵀλ + q)ᵀP⁻¹(Aᵀλ + q) − b·λ", "λ ≥ 0"],
    "least_norm": ["−¼‖Aᵀν‖² − b·ν"],
    "norm_approximation": ["−b·u", "‖u‖∞ ≤ 1", "Aᵀu = 0"],
    "lasso": ["−½‖u‖² − b·u", "‖Aᵀu‖∞ ≤ γ"],
    "maximum_entropy": ["Σ exp(−(Aᵀλ)ᵢ − ν − 1) + b·λ + ν", "λ ≥ 0"],
    "water_filling": ["Σ log(ν − μᵢ) + 5 − ν − α·(ν𝟏 − μ)", "0 ≤ μ ≤ ν"],
    "robust_lp": ["−Σbᵢλᵢ", "λᵢ ≥ 0", "‖uᵢ‖ ≤ λᵢ", "Σλᵢaᵢ + ΣPᵢuᵢ = −c"],
    "smallest_ball": ["−Σpᵢ·uᵢ", "λᵢ ≥ 0", "‖uᵢ‖ ≤ λᵢ", "Σλᵢ = 1", "Σuᵢ = 0"],
    "smallest_ball_by_squares": ["Σλᵢ‖pᵢ‖² − ‖Σλᵢpᵢ‖²", "λᵢ ≥ 0", "Σλᵢ = 1"],
    "smallest_ball_in_one_line": ["Σλᵢ‖Pᵢ‖² − ‖ΣλᵢPᵢ‖²", "λᵢ ≥ 0", "Σλᵢ = 1"],
    "smallest_ellipsoid": ["Σ‖uᵢ‖ − log det(½Σuᵢpᵢᵀ + ½(Σuᵢpᵢᵀ)ᵀ) − 2", "Σuᵢ = 0"],
    "centred_ellipsoid": ["log det(Σλᵢaᵢaᵢᵀ) + 2 − Σλᵢ", "λᵢ ≥ 0"],
    "standard_sdp": ["−Σbᵢνᵢ", "ΣνᵢAᵢ + C ⪰ 0"],
    "costs_by_class": ["Σαᵢ − ½‖Σαᵢyᵢxᵢ‖²", "αᵢ ≥ 0", "αᵢ ≤ C⁺ where yᵢ = 1", "αᵢ ≤ C⁻ where yᵢ = −1", "Σαᵢyᵢ = 0"],
    "quadratic_margin": ["‖(Σαᵢyᵢxᵢ, Σαᵢyᵢxᵢ²)‖", "0 ≤ αᵢ ≤ λ", "λ ≥ 0", "Σαᵢ − Cλ = 1", "Σαᵢyᵢ = 0"],
    "kernel_dual": ["½ΣᵢΣⱼ uᵢuⱼyᵢyⱼKᵢⱼ + cost·Σεᵢ", "εᵢ ≥ 0", "b·yᵢ + εᵢ + Σⱼ uⱼyᵢyⱼKᵢⱼ ≥ 1"],
    "budget_0": ["Σαᵢ − ½‖Σαᵢyᵢxᵢ‖²", "αᵢ ≥ 0", "Σαᵢyᵢ = 0"],
}


@pytest.mark.parametrize("name", DUALS)
def test_a_dual_is_the_courses(name):
    d = mg.dual(PROBLEMS[name])
    assert lines(d) == DUALS[name] and "note" not in str(d) and not re.search(r"stationarity|maximum_", str(d))
    assert d.problem.solve("CLARABEL") == pytest.approx(PROBLEMS[name].problem.solve("CLARABEL"), rel=1e-6)


@pytest.mark.parametrize("name", ["robust_lp", "standard_sdp", "lp_in_a_loop", "budget_0"])
def test_a_dual_gives_back_each_line_its_multiplier(name):
    f = PROBLEMS[name]
    mg.solve(d := mg.dual(f))
    values, multipliers = d.recover()
    f.problem.solve("CLARABEL")
    for key in ["margin"] if name == "budget_0" else f.constraints:  # with no slack, the other prices are not unique
        assert multipliers[key] == pytest.approx(f.constraints[key].dual_value, abs=2e-4)
    assert set(multipliers) == set(f.constraints)
    for value, x in zip(values.values(), f.problem.variables(), strict=True):
        assert value == pytest.approx(x.value, abs=2e-4)


def test_loops_inside_loops_and_over_neighbours():
    T, z = cp.Variable((3, 5), name="T"), cp.Variable(9, name="z")
    f = stated(sum(A[i, j] * T[i, j] for i in range(3) for j in range(5)), names={"C": A})
    assert lines(f) == ["Σᵢ Σⱼ CᵢⱼTᵢⱼ"]
    assert lines(stated(t, *(z[i] <= z[i + 1] for i in range(8))))[1:] == ["z[i] ≤ z[i + 1] for 0 ≤ i < 8"]


def test_the_lines_of_a_looped_dual_are_constraints_of_their_own():
    f = stated(t, *(cp.SOC(t, x - point) for point in A.T))
    d = copy.deepcopy(mg.dual(f))
    assert len({each.id for each in d.constraints.values()}) == 7 and lines(d) == lines(mg.dual(f))
    assert mg.solve(d).value == pytest.approx(f.problem.solve("CLARABEL"), rel=1e-6)


def test_a_joint_multiclass_machine():
    W, xi, chosen = cp.Variable((2, 3), name="W"), cp.Variable((12, 1), name="xi"), np.eye(3)[np.arange(12) % 3]
    own = cp.sum(cp.multiply(chosen, X @ W), axis=1, keepdims=True)
    f = stated(cp.sum_squares(W) / 2 + cp.sum(xi), own - X @ W >= 1 - chosen - xi)
    assert lines(d := mg.dual(f))[1:] == ["αᵢₖ ≥ 0", "Σₖ αᵢₖ = 1"]
    assert d.problem.solve("CLARABEL") == pytest.approx(f.problem.solve("CLARABEL"), rel=1e-6)


def test_a_dual_that_is_not_simple_says_so():
    assert "not in a simple form: the geometric mean" in str(mg.dual(stated(-cp.geo_mean(x), cp.sum(x) == 1)))
    forms = [np.diag(row[:3]) for row in A]
    f = stated(cp.sum(x), *(cp.quad_form(x, P) <= 1 for P in forms))
    assert lines(f)[1:] == ["xᵀPᵢx ≤ 1"] and "a loop had" in " ".join(str(d := mg.dual(f)).split())
    assert d.problem.solve("CLARABEL") == pytest.approx(f.problem.solve("CLARABEL"), rel=1e-6)


@pytest.mark.parametrize(
    "name, steps",
    [
        ("standard_lp", ["g(ν, μ) = −b·ν", "and −∞ otherwise", "Slater's condition needs no checking"]),
        ("singular_portfolio", ["g(ν, λ) = min over u of", "and +∞ if that cannot be met", "Su = Sx"]),
        ("smallest_ball_by_squares", ["‖x‖² − 2(pᵢ·x) + ‖pᵢ‖²", "g(λ) = Σλᵢ‖pᵢ‖² − ‖Σλᵢpᵢ‖²/(Σλᵢ)", "needs checking"]),
    ],
)
def test_the_steps_of_a_derivation(name, steps):
    text = str(mg.dual(PROBLEMS[name]).derivation)
    assert re.search(".*".join(map(re.escape, steps)), text, re.DOTALL) and "  u = x" not in text


def test_budget_0_is_the_hard_margin_only_if_every_row_has_weight():
    rows, labels = [[3, 3], [4, 3], [1, 1]], [1, 1, -1]
    f = mg.formulations.canonical_primal(rows, labels, budget=0)
    assert lines(f) == ["½‖w‖²", "yᵢ(b + w·xᵢ) ≥ 1"] and "the budget is 0" in str(f)
    assert lines(f.written_out()) == ["½(w₁² + w₂²)", "3w₁ + 3w₂ + b ≥ 1", "4w₁ + 3w₂ + b ≥ 1", "−w₁ − w₂ − b ≥ 1"]
    assert lines(mg.dual(f).written_out())[-1] == "α₁ + α₂ − α₃ = 0"
    assert "εᵢ" in str(mg.formulations.canonical_primal(rows, labels, budget=0, weights=[1, 0, 1]))


def test_other_problems_written_out():
    z = cp.Variable(2, name="z")
    objective = cp.quad_form(z, np.array([[2.0, 1], [1, 3]])) + cp.sum(cp.pos(1 - z))
    assert lines(stated(objective, cp.SOC(t, z - 1), cp.sum_largest(2 * z, 1) <= 4).written_out()) == [
        "2z₁² + 2z₁z₂ + 3z₂² + max(0, 1 − z₁) + max(0, 1 − z₂)",
        "√((z₁ − 1)² + (z₂ − 1)²) ≤ t",
        "sum_largest((2z₁, 2z₂), 1) ≤ 4",
    ]
    with pytest.raises(mg.LimitError, match="too large to write out"):
        stated(cp.sum(cp.Variable(26))).written_out()
    with pytest.raises(ValueError, match="has no value"):
        stated(cp.Parameter(name="p") * t).written_out()


def test_every_linear_atom_is_written_out():
    assert lines(stated(cp.trace(2 * S) + t, cp.cumsum(x - 1) <= cp.convolve([1, 2], x)[1:]).written_out()) == [
        "2S₁₁ + 2S₂₂ + 2S₃₃ + t", "2x₁ + x₂ ≥ x₁ − 1", "2x₂ + x₃ ≥ x₁ + x₂ − 2", "2x₃ ≥ x₁ + x₂ + x₃ − 3",
    ]  # fmt: skip


def test_a_notebook_gets_no_sign_that_html_would_read():
    f = stated(cp.square(cp.Variable(name="<b>")))
    for shown in (f, f.written_out(), mg.dual(f).derivation):
        assert r"\lt b\gt" in shown._repr_latex_() and not set("<>") & set(shown._repr_latex_())


def test_latex_has_only_what_pdflatex_knows():
    f = mg.formulations.kernel_dual(X @ X.T, Y, budget=1, weights=np.arange(12))
    source = f.latex() + mg.dual(f).derivation.latex(document=True)
    assert source.isascii() and not re.search(r"\\[gl]t\b", source) and source.count(r"\begin{document}") == 1


def test_a_product_of_entries_never_reads_as_an_inner_product():
    z, v = cp.Variable(2, name="z"), cp.Variable(2, name="v")
    cones = cp.ExpCone(z, v, z + 1), cp.PowCone3D(z, v, z - v, np.array([0.25, 0.5]))
    assert lines(stated(t, *cones).written_out())[1:5] == [
        "v₁·exp(z₁/v₁) ≤ z₁ + 1", "v₂·exp(z₂/v₂) ≤ z₂ + 1", "z₁^0.25·v₁^0.75 ≥ |z₁ − v₁|", "z₂^0.5·v₂^0.5 ≥ |z₂ − v₂|",
    ]  # fmt: skip
    assert term_text(stated(t), cp.norm(cp.entr(z))) == "‖z ∘ log(z)‖"
    assert term_text(stated(t), cp.norm(cp.kl_div(z, v))) == "‖z ∘ log(z/v) − z + v‖"
    assert "(t, t) ∘ (z₁, z₂)" in stated(cp.sum(t * z)).written_out()


def test_a_named_array_of_ones_keeps_its_name_in_the_dual():
    names = {"A": A[:2, :3], "b": np.ones(2), "c": c[:3]}
    d = mg.dual(stated(c[:3] @ x, A[:2, :3] @ x == names["b"], x >= 0, names=names))
    assert "ν·(Ax − b)" in str(d.derivation) and lines(d) == DUALS["standard_lp"]


def test_the_identity_of_a_derivative_takes_no_letter():
    P, M, Q = cp.Variable((2, 2), name="P", symmetric=True), np.array([[-1.0, 2], [0, -3]]), np.eye(2)
    lyapunov = cp.trace(P), M.T @ P + P @ M << -Q, P >> 0
    assert lines(f := stated(*lyapunov, names={"A": M}))[1] == "I + AᵀP + PA ⪯ 0"
    assert lines(mg.dual(f)) == ["tr(Λ)", "Λ ⪰ 0", "AΛ + ΛAᵀ + I ⪰ 0"]
    assert lines(mg.dual(stated(*lyapunov, names={"A": M, "Q": Q})))[2] == "AΛ + ΛAᵀ + I ⪰ 0"
    assert term_text(stated(t), cp.norm(t * (3 * Q), "fro")).count("I₂") == 1


def test_a_matrix_called_sigma_is_no_sum():
    f = stated(cp.norm(A[:, :3] @ x) + cp.sum(x), names={"Sigma": A[:, :3]})
    assert lines(f) == ["‖Sigma x‖ + Σxᵢ"] and r"\Sigma" in f.latex()


def test_single_constraints_get_numbered_multipliers():
    s = cp.Variable(name="s")
    d = mg.dual(stated(-3 * t - 5 * s, t <= 4, 2 * s <= 12, 3 * t + 2 * s <= 18, t >= 0, s >= 0))
    assert lines(d)[0] == "−4λ₁ − 12λ₂ − 18λ₃" and lines(d)[-2:] == ["λ₁ + 3λ₃ ≥ 3", "2λ₂ + 2λ₃ ≥ 5"]


Q = np.array([0.2, 0.3, 0.6])


@pytest.mark.parametrize(
    "objective, constraint, expected, value",
    [
        (cp.sum(cp.rel_entr(x, Q)), cp.sum(x) == 1, ["−Σqᵢ·exp(−ν − 1) − ν"], -np.log(1.1)),
        (cp.sum(cp.kl_div(x, Q)), cp.sum(x) == 1, ["−Σqᵢ(exp(−ν) − 1) − ν"], 0.1 - np.log(1.1)),
        (-Q @ cp.log(x), cp.sum(x) <= 1, ["Σqᵢ − Σqᵢ log(qᵢ/λ) − λ", "λ ≥ 0"], -Q @ np.log(Q / 1.1)),
        (-(Q @ cp.sqrt(x)), cp.sum(x) <= 1, ["−¼Σqᵢ²/λ − λ", "λ ≥ 0"], -0.7),
        (Q @ cp.inv_pos(x), cp.sum(x) <= 1, ["2Σ√(λqᵢ) − λ", "λ ≥ 0"], np.sqrt(Q).sum() ** 2),
        (Q @ x, cp.sum_squares(x) <= 1, ["−‖q‖²/(4λ) − λ", "λ ≥ 0"], -0.7),
    ],
)
def test_a_dual_in_one_multiplier(objective, constraint, expected, value):
    d = mg.dual(stated(objective, constraint, names={"q": Q}))
    assert lines(d) == expected and "note" not in str(d)
    assert mg.solve(d).value == pytest.approx(value, rel=1e-7)
