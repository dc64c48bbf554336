"""Duals in the form that a book gives them. Each value is compared with cvxpy's own for the primal."""

import pickle
import re

import cvxpy as cp
import numpy as np
import pytest
from quadratic_problems import faults

import margins as mg

RNG = np.random.default_rng(0)
X = RNG.normal(size=(9, 2))
T = X @ [1, 2] + RNG.normal(size=9)
Y, CLASSES = np.sign(T), np.eye(3)[np.arange(9) % 3]
K = np.exp(-((X[:, None] - X) ** 2).sum(axis=2))
P0, P1, Q0, Q1 = np.array([[2.0, 1], [1, 2]]), np.diag([1.0, 3]), np.array([1.0, -4]), np.array([1.0, 2])
NAMES = {"P0": P0, "P1": P1, "q0": Q0, "q1": Q1}
COST, EPSILON, NU, TAU = (
    cp.Constant(value, name=name) for name, value in [("cost", 0.7), ("epsilon", 0.2), ("nu", 0.4), ("tau", 0.3)]
)
FIT, BALANCE = "maximise Σαᵢyᵢ − ½‖Σαᵢxᵢ‖²", "Σαᵢ = 0"
BALL = ["maximise Σαᵢ‖xᵢ‖² − ‖Σαᵢxᵢ‖²", "0 ≤ αᵢ ≤ 1/(νn)", "Σαᵢ = 1"]
JOINT = "maximise ΣᵢΣₖ (1 − Yᵢₖ)αᵢₖ − ½Σₖ ‖Σᵢ (YᵢₖΣₗ αᵢₗ − αᵢₖ)xᵢ‖²"
JOINT_BALANCE = "Σᵢ αᵢₖ = Σᵢ YᵢₖΣₗ αᵢₗ"
SOFT_MARGIN = ["maximise Σαᵢ − ½‖Σαᵢyᵢxᵢ‖²", "0 ≤ αᵢ ≤ 1", "Σαᵢyᵢ = 0"]


def printed(f):
    """The objective and the constraints, without their names."""
    rows = re.split("\n  (?:over|where) ", str(f))[0].splitlines()[1:]
    return [" ".join(rows[0].split()), *(re.sub(r"\s{3}.*", "", row[14:]) for row in rows[1:])]


def stated(objective, constraints=(), **labels):
    return mg.Formulation.from_problem(cp.Problem(objective, list(constraints)), **labels)


def one_unknown():
    x = cp.Variable(name="x")
    return stated(cp.Minimize(x**2 + 1), [x**2 - 6 * x + 8 <= 0])


def quadratic(objective=lambda x: cp.quad_form(x, P0) / 2 + Q0 @ x):
    x = cp.Variable(2, name="x")
    return stated(cp.Minimize(objective(x)), [cp.quad_form(x, P1) / 2 + Q1 @ x - 1 <= 0], names=NAMES)


def two_discs(objective):
    x = cp.Variable(2, name="x")
    return stated(cp.Minimize(objective(x)), [(x[0] - 1) ** 2 + x[1] ** 2 <= 2, x[0] ** 2 + (x[1] - 2) ** 2 <= 2])


def interval():
    x = cp.Variable(name="x")
    return stated(cp.Minimize(x), [x**2 <= 1])


def water_filling():
    x, a = cp.Variable(3, name="x"), np.array([0.3, 1, 2])
    return stated(cp.Minimize(-cp.sum(cp.log(a + x))), [x >= 0, cp.sum(x) == 1], names={"a": a})


def ball(distances, is_signed=False):
    c, R, xi = cp.Variable(2, name="c"), cp.Variable(name="R"), cp.Variable(9, name="xi")
    found = distances(c)
    lines = [d <= R + xi[i] for i, d in enumerate(found)] if isinstance(found, list) else [found <= R + xi]
    signs = [xi >= 0, R >= 0] if is_signed else [xi >= 0]
    return stated(cp.Minimize(R + cp.sum(xi) / (NU * cp.Constant(9, name="n"))), lines + signs, X=X)


def on_gram():
    c, b = cp.Variable(9), cp.Variable()
    return stated(cp.Minimize(cp.quad_form(c, K) / 2 + cp.sum(cp.pos(1 - cp.multiply(Y, K @ c + b)))))


def soft_margin(slack, signs, **labels):
    w, b = cp.Variable(2), cp.Variable()
    margins = [Y[i] * (X[i] @ w + b) >= 1 - slack[i] for i in range(9)]
    total = sum(slack) if isinstance(slack, list) else cp.sum(slack)
    return stated(cp.Minimize(cp.sum_squares(w) / 2 + total), margins + signs(slack), **labels)


def repeated():
    return soft_margin(cp.Variable(9), lambda slack: [slack >= 0 for _ in Y])


def listed():
    return soft_margin([cp.Variable() for _ in Y], lambda slack: [each >= 0 for each in slack])


def listed_arrays():
    return soft_margin([cp.Variable(1) for _ in Y], lambda slack: [each >= 0 for each in slack])


def repeated_alone():
    x = cp.Variable(name="x")
    return stated(cp.Minimize(x**2), [x >= 2 for _ in range(4)])


def looped_log_sum_exp():
    w = cp.Variable(2)
    losses = (cp.log_sum_exp(cp.vstack([0, -y * (x @ w)])) for x, y in zip(X, Y, strict=True))
    return stated(cp.Minimize(cp.sum_squares(w) / 2 + sum(losses)))


FORMS = {
    "one unknown": (one_unknown, ["maximise 8λ + 1 − 9λ²/(1 + λ)", "λ ≥ 0"]),
    "quadratic": (quadratic, ["maximise −½(λq₁ + q₀)ᵀ(P₀ + λP₁)⁻¹(λq₁ + q₀) − λ", "λ ≥ 0"]),
    "a linear objective": (interval, ["maximise −1/(4λ) − λ", "λ ≥ 0"]),
    "squares of entries": (
        lambda: two_discs(lambda x: x[0] ** 2 + x[1] ** 2),
        ["maximise 2μ − λ²/(1 + λ + μ) − 4μ²/(1 + λ + μ) − λ", "λ ≥ 0", "μ ≥ 0"],
    ),
    "two discs": (
        lambda: two_discs(lambda x: 2 * x[0]),
        ["maximise 2μ − (λ − 1)²/(λ + μ) − 4μ²/(λ + μ) − λ", "λ ≥ 0", "μ ≥ 0"],
    ),
    "water-filling": (water_filling, ["maximise Σ log(ν − μᵢ) + 3 − ν − a·(ν𝟏 − μ)", "0 ≤ μ ≤ ν"]),
    "svr": (lambda: mg.models.svr(X, T, COST, EPSILON), [f"{FIT} − εΣ|αᵢ|", "|αᵢ| ≤ cost", BALANCE]),
    "nu_svr": (lambda: mg.models.nu_svr(X, T, COST, NU), [FIT, "Σ|αᵢ| ≤ νn·cost", "|αᵢ| ≤ cost", BALANCE]),
    "quantile": (lambda: mg.models.quantile(X, T, COST, TAU), [FIT, "cost·(τ − 1) ≤ αᵢ ≤ cost·τ", BALANCE]),
    "ball in a loop": (lambda: ball(lambda c: [cp.sum_squares(x - c) for x in X]), BALL),
    "ball by rows": (lambda: ball(lambda c: cp.sum(cp.square(X - c[None, :]), axis=1)), BALL),
    "ball multiplied out": (lambda: ball(lambda c: np.sum(X**2, axis=1) - 2 * (X @ c) + cp.sum_squares(c)), BALL),
    "ball with R ≥ 0": (
        lambda: ball(lambda c: np.sum(X**2, axis=1) - 2 * (X @ c) + cp.sum_squares(c), is_signed=True),
        [f"{BALL[0]}/(Σαᵢ)", BALL[1], "Σαᵢ ≤ 1"],
    ),
    "crammer_singer": (
        lambda: mg.models.crammer_singer(X, CLASSES, COST),
        [JOINT, "αᵢₖ ≥ 0", "Σₖ αᵢₖ = cost", JOINT_BALANCE],
    ),
    "weston_watkins": (lambda: mg.models.weston_watkins(X, CLASSES, COST), [JOINT, "0 ≤ αᵢₖ ≤ cost", JOINT_BALANCE]),
    "f = Kc + b": (on_gram, ["maximise Σαᵢ − ½ΣᵢΣⱼ αᵢyᵢαⱼyⱼKᵢⱼ", *SOFT_MARGIN[1:]]),
    "a constraint stated n times": (repeated, SOFT_MARGIN),
    "a list of slacks": (listed, SOFT_MARGIN),
    "a list of slacks of shape (1,)": (listed_arrays, SOFT_MARGIN),
    "a repeated constraint and no loop": (repeated_alone, ["maximise 2λ − ¼λ²", "λ ≥ 0"]),
    "a loop of log_sum_exp": (
        looped_log_sum_exp,
        ["maximise −½‖Σαᵢyᵢxᵢ‖² − Σ(αᵢ log(αᵢ) + (1 − αᵢ) log(1 − αᵢ))", "0 ≤ αᵢ ≤ 1"],
    ),
}


def assert_strong_duality(f):
    solution = mg.solve(mg.dual(f))
    expected = f.problem.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    assert solution.certificate.ok and solution.value == pytest.approx(expected, rel=1e-6)
    for x, value in zip(f.problem.variables(), solution.primal.values(), strict=True):
        x.value = x.project(value)
    assert f.objective.value == pytest.approx(expected, rel=1e-6)
    assert all(np.max(each.violation()) < 1e-6 for each in f.constraints.values())


@pytest.mark.parametrize("name", FORMS)
def test_the_form_and_the_value(name):
    make, expected = FORMS[name]
    assert printed(mg.dual(make())) == expected
    assert_strong_duality(make())


def test_the_dual_of_one_unknown_has_the_books_values():
    d = mg.dual(one_unknown())
    for d.variables["lambda"].value, expected in [(0, 1), (1, 4.5), (2, 5), (5, 3.5)]:
        assert d.objective.value == pytest.approx(expected)


def test_a_matrix_that_may_be_singular_is_not_inverted():
    f = quadratic(lambda x: cp.quad_form(x, np.ones((2, 2))) + Q0 @ x)
    assert "⁻¹" not in str(mg.dual(f))
    assert_strong_duality(f)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(12))
def test_random_quadratic_problems(seed):
    assert not faults(seed)


@pytest.mark.parametrize("a, b", [(2, -1), (-1, 2), (3, 1), (-1, -3), (1, 1)])
def test_the_larger_of_two_multiples(a, b):
    x = cp.Variable(2, name="x")
    r = X @ x - T
    assert_strong_duality(stated(cp.Minimize(cp.sum_squares(x) + cp.sum(cp.maximum(a * r, b * r)))))
    assert_strong_duality(stated(cp.Maximize(Q0 @ x - cp.sum_squares(x)), [cp.minimum(a * r, b * r) >= -20]))


def test_two_slopes_that_a_parameter_can_put_in_either_order():
    x, a = cp.Variable(2, name="x"), cp.Parameter(value=2)
    r = X @ x - T
    f = stated(cp.Minimize(cp.sum_squares(x) + cp.sum(cp.maximum(a * r, -r))))
    d = mg.dual(f)
    for a.value in (2, -3):
        assert mg.solve(d).value == pytest.approx(f.problem.solve("CLARABEL"), rel=1e-6)


def test_a_slope_that_remains_is_not_called_a_multiplier():
    x, r = cp.Variable(2, name="x"), cp.Variable(name="r")
    text = str(mg.dual(stated(cp.Minimize(r), [cp.norm(x - row) <= r for row in X])).derivation)
    assert "the greatest value over u" in text and "g(λ) = max over u of" in text
    slackness, touching = (next(step for step in text.split("\n\n") if start in step) for start in ("Compl", "touch"))
    assert "uᵢ" in touching and "uᵢ" not in slackness


def test_a_square_is_collected_with_its_coefficient():
    assert "L = (1 + λ)x² + 8λ + 1\n       − 6λx\n" in str(mg.dual(one_unknown()).derivation)


def test_a_joint_model_has_no_unexplained_matrix():
    text = str(mg.dual(mg.models.crammer_singer(X, CLASSES)).derivation)
    assert "Yᵢₖ is 1 if row i is in class k" in text and "Wⱼₖ = Σᵢ YᵢₖxᵢⱼΣₗ αᵢₗ − Σᵢ αᵢₖxᵢⱼ" in text
    assert not {"X", "∘", "𝟏"} & set(text)


def test_a_value_is_chosen_before_it_is_used():
    text = str(mg.dual(mg.models.svr(X, T, COST, EPSILON)).derivation)
    assert text.index("vᵢ = |αᵢ|") < text.index("μᵢ = cost − |αᵢ|")


def test_the_dual_function_is_in_the_multipliers_alone():
    assert "g(λ) = 8λ + 1 − 9λ²/(1 + λ)\n" in str(mg.dual(one_unknown()).derivation)
    assert "g(μ, ν) = Σ log(ν − μᵢ)" in str(mg.dual(water_filling()).derivation)


def test_the_dual_function_is_finite_only_at_slopes_that_a_tangent_has():
    text = str(mg.dual(mg.models.hinge(X, Y)).derivation)
    assert "if Σαᵢyᵢ = 0, αᵢ ≥ 0, μᵢ ≥ 0, αᵢ + μᵢ = 1,\n" in text


def test_a_whole_factor_goes_on_top_of_its_fraction():
    assert r"\frac{9\lambda^{2}}{1+\lambda}" in mg.dual(one_unknown()).latex().replace(" ", "")


def test_w_is_a_vector_where_there_are_as_many_features_as_points():
    assert "w enters only through w·xᵢ and ‖w‖" in str(mg.dual(mg.models.hinge(K, Y)).derivation)


def test_a_half_does_not_stand_under_a_fraction():
    assert "0 ≤ αᵢ ≤ 2/n" in printed(mg.dual(mg.models.one_class(X, nu=0.5)))


@pytest.mark.parametrize("make", [repeated, listed])
def test_each_line_gets_its_multiplier(make):
    """Stationarity in εᵢ says that the multipliers of the lines that hold εᵢ add up to 1."""
    d = mg.dual(make())
    mg.solve(d)
    multipliers = list(d.recover()[1].values())
    of_signs = np.sum(multipliers[9:], axis=0) if make is repeated else np.array(multipliers[9:])
    assert np.array(multipliers[:9]) + of_signs == pytest.approx(np.ones(9))
    assert str(pickle.loads(pickle.dumps(d)).derivation) == str(d.derivation)


def test_a_list_of_scalars_keeps_its_name():
    xi = [cp.Variable(nonneg=True) for _ in Y]
    f = soft_margin(xi, lambda slack: [slack[2] <= 5], names={"xi": xi})
    assert printed(f) == ["minimise ½‖w‖² + Σξᵢ", "yᵢ(w·xᵢ + b) ≥ 1 − ξᵢ", "ξ[2] ≤ 5", "ξᵢ ≥ 0"]
    assert {f"xi[{k}]" for k in range(9)} < set(mg.solve(f).values)
    assert_strong_duality(f)


def test_the_programs_names_reach_the_answer():
    rows, y = np.array([[3, 3], [4, 3], [1, 2], [1, 1], [0, 2], [3, 2.0]]), np.repeat([1.0, -1], 3)
    w, b, xi = cp.Variable(2), cp.Variable(), cp.Variable(6, nonneg=True)
    margins = cp.multiply(y, rows @ w + b) >= 1 - xi
    f = stated(cp.Minimize(cp.sum_squares(w) / 2 + cp.sum(xi)), [margins], X=rows, y=y, names=locals())
    for solution in (mg.solve(f), mg.solve(f, solver="CLARABEL")):
        assert set(solution.values) == set(solution.exact().values) == {"w", "b", "xi"}
        assert "var" not in str(solution.exact()) + solution.kkt().to_string()
    assert set(mg.solve(mg.dual(f)).primal) == {"w", "b", "xi"}


def test_a_matrix_of_single_numbers_has_a_dual_in_single_entries():
    s, t = cp.Variable(name="s"), cp.Variable(name="t")
    f = stated(cp.Minimize(s + t), [cp.bmat([[s, 1, 0], [1, t, 0], [0, 0, s]]) >> 0])
    assert printed(mg.dual(f)) == ["maximise −Λ[0, 1] − Λ[1, 0]", "Λ ⪰ 0", "Λ[0, 0] + Λ[2, 2] = 1", "Λ[1, 1] = 1"]
    assert mg.solve(mg.dual(f)).value == pytest.approx(2)


def test_the_unknowns_of_a_dual_without_classes_are_not_called_x():
    a, b = cp.Variable(9, nonneg=True), cp.Variable(9, nonneg=True)
    assert "Σαᵢ = 1" in printed(stated(cp.Minimize(cp.quad_form(a, K)), [cp.sum(a) == 1], K=K))
    objective = cp.Maximize(T @ (a - b) - cp.sum(a + b) / 10 - cp.quad_form(a - b, K) / 2)
    assert "Σ(αᵢ − α*ᵢ) = 0" in printed(stated(objective, [cp.sum(a - b) == 0, a <= 1, b <= 1], K=K, y=T))


def test_the_lagrangian_is_that_of_the_problem_as_restated():
    x = cp.Variable(2, name="x")
    steps = str(mg.dual(stated(cp.Minimize(cp.sum(x)), [cp.geo_mean(x) >= 1])).derivation).split("\n\n")
    (lagrangian,) = (step for step in steps if "The Lagrangian." in step)
    assert "− λ(t − 1)" in lagrangian
