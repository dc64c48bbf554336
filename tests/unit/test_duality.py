"""The derived dual. Its forms are the textbook's, and its values are what cvxpy finds for the primal."""

import pickle
import re

import cvxpy as cp
import numpy as np
import pytest
from random_problems import errors
from support import CLASSIFIERS, ROOT

import margins as mg
from margins.convex.duality import conjugates
from margins.convex.trees import Rules
from margins.formulations import canonical_primal, hard_margin, kernel_dual, quadratic_margin, soft_margin

RNG = np.random.default_rng(0)
Y = np.array([1.0, -1, -1] * 8)
X = RNG.normal(size=(24, 3)) + 0.8 * Y[:, None]
S = np.array([1.0, 2, 0, 1] * 6)
COST, NU, RADIUS = (cp.Constant(value, name=name) for name, value in [("cost", 0.4), ("nu", 0.5), ("radius", 0.2)])
V, BOX, BALANCE = "‖Σαᵢyᵢxᵢ‖", "0 ≤ αᵢ ≤ cost", "Σαᵢyᵢ = 0"


def through_origin(square):
    w = cp.Variable(3, name="w")
    return cp.Problem(cp.Minimize(square(w) / 2 + COST * cp.sum(cp.maximum(0, 1 - cp.multiply(Y, X @ w)))))


def printed(f):
    """The objective and the constraints, without their names."""
    rows = re.split("\n  (?:over|where) ", str(f))[0].splitlines()[1:]
    return [" ".join(rows[0].split()), *(re.sub(r"\s{3}.*", "", row[14:]) for row in rows[1:])]


def near(value):
    return pytest.approx(value, rel=1e-6, abs=1e-9)


@pytest.mark.parametrize(
    "f, expected",
    [
        (canonical_primal(X, Y, cost=1), [f"maximise Σαᵢ − ½{V}²", BOX, BALANCE]),
        (mg.models.hinge(X, Y, COST), [f"maximise Σαᵢ − ½{V}²", BOX, BALANCE]),
        (canonical_primal(X, Y, budget=9), [f"maximise Σαᵢ − ½{V}² − Cλ", "0 ≤ αᵢ ≤ λ", "λ ≥ 0", BALANCE]),
        (canonical_primal(X, Y, cost=1, weights=S), [f"maximise Σαᵢ − ½{V}²", "0 ≤ αᵢ ≤ cost·sᵢ", BALANCE]),
        (hard_margin(X, Y), [f"minimise {V}", "αᵢ ≥ 0", "Σαᵢ = 1", BALANCE]),
        (mg.models.squared_hinge(X, Y, COST), [f"maximise Σαᵢ − ½{V}² − ‖α‖²/(4·cost)", "αᵢ ≥ 0", BALANCE]),
        (mg.models.l1_norm(X, Y, COST), ["maximise Σαᵢ", BOX, f"{V}∞ ≤ 1", BALANCE]),
        (mg.models.nu_svm(X, Y, NU), [f"maximise −½{V}²", "0 ≤ αᵢ ≤ 1/n", "Σαᵢ = ν", BALANCE]),
        (mg.models.robust(X, Y, COST, RADIUS), ["maximise Σαᵢ − ½‖Σαᵢyᵢxᵢ − u‖²", BOX, "‖u‖ ≤ radius·Σαᵢ", BALANCE]),
        (through_origin(lambda w: cp.sum_squares(w)), [f"maximise Σαᵢ − ½{V}²", BOX]),
        (through_origin(lambda w: cp.norm(w) ** 2), [f"maximise Σαᵢ − ½{V}²", BOX]),
        (through_origin(lambda w: cp.quad_form(w, np.eye(3))), [f"maximise Σαᵢ − ½{V}²", BOX]),
    ],
)
def test_the_textbooks_form(f, expected):
    d = mg.dual(f)
    assert printed(d) == expected
    assert set(d.variables) <= {"alpha", "lambda", "u"} and all(v.value is None for v in d.variables.values())


def other_problems():
    A, b, c = RNG.uniform(0.5, 2, (4, 3)), RNG.uniform(1, 2, 4), RNG.uniform(0.5, 1.5, 3)
    P, C = A.T @ A, np.cov(RNG.normal(size=(3, 9)))
    x, t, p = cp.Variable(3, name="x"), cp.Variable(name="t"), cp.Variable(3, name="p", nonneg=True)
    Z, plan = cp.Variable((3, 3), name="Z", PSD=True), cp.Variable((4, 3), name="T", nonneg=True)
    D, M = cp.Variable((3, 3), name="D", diag=True), cp.Variable((4, 3), name="W")
    flows = [cp.sum(plan, axis=1) <= b, cp.sum(plan, axis=0) == c]
    stated = {
        "linear program": (cp.Maximize(c @ p), [A @ p <= b]),
        "portfolio": (cp.Maximize(c @ p - cp.quad_form(p, P)), [cp.sum(p) == 1]),
        "maximum entropy": (cp.Maximize(cp.sum(cp.entr(x))), [cp.sum(x) == 1, c @ x == c.mean() + 0.05]),
        "lasso": (cp.Minimize(cp.sum_squares(A @ x - b) / 2 + 0.3 * cp.norm1(x)), []),
        "chebyshev fit": (cp.Minimize(cp.norm_inf(A @ x - b)), []),
        "transport": (cp.Minimize(cp.sum(cp.multiply(A, plan))), flows),
        "maximum cut": (cp.Minimize(cp.trace(C @ Z)), [cp.diag(Z) == 1]),
        "covariance": (cp.Maximize(cp.log_det(Z) - cp.trace(C @ Z)), []),
        "smallest ball": (cp.Minimize(t), [cp.SOC(t, x - row) for row in A]),
        "water filling": (cp.Maximize(cp.sum(cp.log(c + p))), [cp.sum(p) == 1]),
        "geometric program": (cp.Minimize(cp.log_sum_exp(A @ x)), [cp.ExpCone(-x, np.ones(3), c)]),
        "matrix completion": (cp.Minimize(cp.normNuc(M)), [M[[0, 1, 2, 3], [0, 1, 2, 0]] == b]),
        "diagonal bound": (cp.Minimize(cp.trace(D)), [D >> C]),
        "indicator": (cp.Minimize(c @ x + cp.transforms.indicator([x >= c])), []),
        "utility": (cp.Maximize(cp.geo_mean(x, approx=False)), [A @ x <= b]),
    }
    return {name: cp.Problem(*parts) for name, parts in stated.items()}


PROBLEMS = other_problems() | {
    "hard_margin": hard_margin(X + 3 * Y[:, None], Y),
    "soft_margin": soft_margin(X, Y, 9, weights=S),
    "quadratic_margin": quadratic_margin(X, Y, 9),
    "canonical_primal": canonical_primal(X, Y, budget=9),
    "kernel_dual": kernel_dual(X @ X.T, Y, budget=9),
    **{name: getattr(mg.models, name)(2 * X, Y) for name in CLASSIFIERS},
    "squared_hinge, with a weight of 0": mg.models.squared_hinge(X, Y, weights=S),
    "logistic, with a weight of 0": mg.models.logistic(X, Y, weights=S),
    "elastic_net, with no square": mg.models.elastic_net(2 * X, Y, mix=1),
}


@pytest.mark.parametrize("name", PROBLEMS)
def test_strong_duality_and_the_primals_answer(name):
    problem = getattr(PROBLEMS[name], "problem", PROBLEMS[name])
    d = mg.dual(PROBLEMS[name])
    solution, second = mg.solve(d), mg.solve(mg.dual(d))
    expected = problem.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    assert solution.value == near(expected) and second.value == near(expected)
    assert type(d.objective) is not type(problem.objective)

    for variable in problem.variables():
        variable.value = variable.project(solution.primal[variable.name()])
    assert problem.objective.value == near(expected)
    assert all(np.max(constraint.violation()) < 1e-6 for constraint in problem.constraints)


@pytest.mark.parametrize("name", ["portfolio", "maximum entropy", "smallest ball", "diagonal bound", "nu_svm"])
def test_the_primals_multipliers_are_cvxpys(name):
    d = mg.dual(PROBLEMS[name])
    mg.solve(d)
    _, multipliers = d.recover()
    d.primal.problem.solve("CLARABEL")
    for key, constraint in d.primal.constraints.items():
        ours, theirs = (
            np.hstack([np.ravel(part) for part in (found if isinstance(found, list) else [found])])
            for found in (multipliers[key], constraint.dual_value)
        )
        assert ours == pytest.approx(theirs, abs=2e-4)


# The last six mislead a change of units or the polish:
# with the optimum 0, a rounding error as a coefficient, or a cone at its apex.
@pytest.mark.parametrize("seed", [*range(4), 449, 280, 808, 1765, 184, 861])
@pytest.mark.slow
def test_random_problems(seed):
    assert all(error <= 1e-6 for error in errors(seed).values())


@pytest.mark.parametrize("setting, value", [({"cost": 1}, 51.901246), ({"budget": 60}, 0.30110086)])
def test_the_derived_and_the_written_dual_agree_on_heart(heart, setting, value):
    rows, labels = heart
    features = mg.SupportVectorClassifier(cost=1, scale=True).fit(rows, labels).features(rows)
    y = np.where(labels == "Yes", 1, -1)
    derived = mg.solve(mg.dual(canonical_primal(features, y, **setting)))
    written = mg.solve(kernel_dual(features @ features.T, y, **setting))
    assert derived.value == near(value) and written.value == near(value)
    assert derived.alpha == pytest.approx(written.alpha, abs=1e-6) and derived.cost == near(written.cost)
    assert derived.decision_function(features) == pytest.approx(written.decision_values, abs=1e-6)


def test_a_parameter_stays_a_parameter():
    cost = cp.Parameter(nonneg=True)
    d = mg.dual(mg.models.squared_hinge(X, Y, cost))
    for cost.value in (0.1, 10):
        assert mg.solve(d).value == near(mg.solve(mg.models.squared_hinge(X, Y, cost.value)).value)


def test_a_dual_is_an_ordinary_formulation():
    d = mg.dual(canonical_primal(X, Y, cost=1))
    capped, expected = mg.solve(d.subject_to(d.variables["alpha"] <= 0.1)), mg.solve(mg.models.hinge(X, Y, 0.1))
    assert capped.value == near(expected.value) and capped.w == pytest.approx(expected.w, abs=1e-6)
    copy = pickle.loads(pickle.dumps(d))
    assert str(copy.derivation) == str(d.derivation) and mg.solve(copy).value == near(mg.solve(d).value)


def test_an_array_keeps_its_letter_in_the_dual():
    primal = mg.Formulation.from_problem(PROBLEMS["linear program"])
    assert printed(primal) == ["maximise c·p", "Gp ≤ h", "p ≥ 0"]
    assert printed(mg.dual(primal)) == ["minimise h·λ", "λ ≥ 0", "Gᵀλ ≥ c"]


def test_what_cannot_be_dualised_is_named():
    z, x = cp.Variable(2, name="z", integer=True), cp.Variable(2, name="x")
    for problem, message in [
        (cp.Problem(cp.Minimize(cp.norm1(z - 0.5))), "because of z: it takes only whole numbers"),
        (cp.Problem(cp.Minimize(x[0]), [cp.FiniteSet(x, [1, 2])]), r"because of FiniteSet\(x"),
        (cp.Problem(cp.Minimize(cp.norm(cp.Variable(2, name="q", complex=True)))), "because of q: it is complex"),
        (cp.Problem(cp.Minimize(x[0]), [x <= np.array([1, np.inf])]), "it is not finite"),
        (cp.Problem(cp.Maximize(cp.norm(x))), "‖x‖ is convex"),
    ]:
        with pytest.raises(mg.ModelError, match=message):
            mg.dual(problem)


def test_the_derivation_of_the_soft_margin():
    derivation = mg.dual(canonical_primal(X, Y, cost=1)).derivation
    board = [
        "αᵢ ≥ 0", "μᵢ ≥ 0", "L = ½‖w‖² + cost·Σεᵢ", "− Σαᵢ(yᵢ(b + w·xᵢ) − 1 + εᵢ)", "− Σμᵢεᵢ",
        "∂L/∂w = w − Σαᵢyᵢxᵢ = 0", "∂L/∂εᵢ = cost − αᵢ − μᵢ = 0", "∂L/∂b = −Σαᵢyᵢ = 0", "w = Σαᵢyᵢxᵢ",
        "μᵢ ≥ 0 becomes αᵢ ≤ cost", BOX, "αᵢ(yᵢ(b + w·xᵢ) − 1 + εᵢ) = 0", "(cost − αᵢ)εᵢ = 0", "kernel trick applies",
    ]  # fmt: skip
    assert re.search(".*".join(map(re.escape, board)), str(derivation), re.DOTALL)
    latex = derivation._repr_latex_()
    assert latex.isascii() and latex.count("{") == latex.count("}") and r"\partial" in latex


def test_the_derivation_names_the_term_in_the_way_of_a_kernel():
    f = canonical_primal(X, Y, cost=1)
    assert "‖w‖₁ is in the way" in str(mg.dual(mg.models.l1_norm(X, Y)).derivation)
    assert "w ≥ 0 is in the way" in str(mg.dual(f.subject_to(f.variables["w"] >= 0)).derivation)
    assert "trick applies" in str(mg.dual(through_origin(lambda w: cp.quad_form(w, np.eye(3)))).derivation)
    assert "is in the way" in str(mg.dual(through_origin(lambda w: cp.quad_form(w, np.diag([1, 2, 3])))).derivation)
    assert "kernel" not in str(mg.dual(PROBLEMS["lasso"]).derivation)


def test_the_manuals_rule_for_a_new_atom(monkeypatch):
    """Σ log(1 + xᵢ) with Σxᵢ ≤ 3 is largest at x = (1, 1, 1), and Σxᵢ with Σ log(1 + xᵢ) ≥ 3 log 2 is least there."""
    source = (ROOT / "docs" / "adding_an_atom.md").read_text(encoding="utf-8").split("```py\n")[1].split("```")[0]
    monkeypatch.setattr(conjugates, "rule", Rules(conjugates.rule))
    exec(source, dict(vars(conjugates)))
    x = cp.Variable(3, name="x")
    gain = cp.sum(cp.log1p(x))
    for problem, value in [
        (cp.Problem(cp.Maximize(gain), [cp.sum(x) <= 3]), 3 * np.log(2)),
        (cp.Problem(cp.Minimize(cp.sum(x)), [gain >= 3 * np.log(2)]), 3),
    ]:
        d = mg.dual(problem)
        assert "note" not in str(d) and mg.solve(d).value == pytest.approx(value)


def test_a_rule_is_for_a_class():
    with pytest.raises(TypeError, match="type"):
        Rules()(cp.geo_mean)
