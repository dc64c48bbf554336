"""The dual function: values that are worked out by hand, slopes that are only rounding, and what it refuses."""

import cvxpy as cp
import numpy as np
import pytest

import margins as mg


def bowl(flipped=False):
    """Exercise 5.1 of Boyd and Vandenberghe, where g(λ) = 1 + 8λ − 9λ²/(1 + λ)."""
    x = cp.Variable(name="x")
    objective = cp.Maximize(-(x**2) - 1) if flipped else cp.Minimize(x**2 + 1)
    return mg.Formulation("bowl", objective, {"inside": x**2 - 6 * x + 8 <= 0})


def linear_program(seed, scale=1.0):
    rng, x = np.random.default_rng(seed), cp.Variable(6)
    A, c = rng.uniform(0.5, 2, (3, 6)), scale * rng.uniform(0.5, 1.5, 6)
    return mg.Formulation("lp", cp.Minimize(c @ x), {"rows": A @ cp.cumsum(x) == A @ np.arange(1, 7), "signs": x >= 0})


@pytest.mark.parametrize(("multiplier", "value"), [(0, 1), (1, 4.5), (2, 5), (5, 3.5)])
def test_known_values(multiplier, value):
    f = bowl()
    assert mg.dual_function(f)({"inside": multiplier}) == pytest.approx(value, rel=1e-9)
    assert mg.dual_function(f.problem)({f.constraints["inside"]: multiplier}) == pytest.approx(value, rel=1e-9)
    assert mg.dual_function(bowl(flipped=True))({"inside": multiplier}) == pytest.approx(-value, rel=1e-9)
    assert f.variables["x"].value is None


def test_what_has_no_multiplier_stays():
    x = cp.Variable(2, nonneg=True)
    g = mg.dual_function(mg.Formulation("lp", cp.Minimize([3, 2] @ x), {"need": cp.sum(x) >= 4, "cap": x[1] <= 1}))
    assert g({}) == pytest.approx(11)
    assert g({"need": 2.5}) == pytest.approx(9.5)  # 10 + x₁/2 − x₂/2, with x₂ ≤ 1
    assert g({"need": 2.5, "cap": 0}) == -np.inf


def test_an_equality_has_cvxpys_sign_and_a_parameter_its_present_value():
    x, b = cp.Variable(), cp.Parameter(value=1.0)
    g = mg.dual_function(mg.Formulation("point", cp.Minimize(x**2), {"at": x == b}))
    assert g({"at": -1}) == pytest.approx(0.75)  # −ν²/4 − νb
    b.value = 3.0
    assert g({"at": -1}) == pytest.approx(2.75)


@pytest.mark.parametrize("scale", [1e-8, 1, 1e8])
def test_a_slope_of_rounding_is_zero_and_a_small_one_is_not(scale):
    f = linear_program(0, scale)
    solution, g = mg.solve(f), mg.dual_function(f)
    assert g(solution.multipliers) == pytest.approx(solution.value, rel=1e-9, abs=0)
    assert g(solution.exact().multipliers) == pytest.approx(solution.value, rel=1e-9, abs=0)
    assert g({**solution.multipliers, "rows": solution.multipliers["rows"] * (1 + 2e-6)}) == -np.inf


def test_a_small_slope_beside_a_quadratic_or_a_kink():
    X, y = np.array([[0.0], [1], [3], [7]]), np.array([-1.0, -1, 1, 1])
    w, b = cp.Variable(1), cp.Variable()
    svm = mg.Formulation("svm", cp.Minimize(cp.sum_squares(w) / 2), {"margin": cp.multiply(y, X @ w + b) >= 1})
    assert mg.dual_function(svm)({"margin": [0, 0.1 + 0.2, 0.3, 0]}) == pytest.approx(0.6 - 0.6**2 / 2)
    assert mg.dual_function(svm)({"margin": [0, 0.3, 0.3 + 6e-7, 0]}) == -np.inf
    g = mg.dual_function(mg.Formulation("kink", cp.Minimize(cp.abs(b)), {"floor": b >= 1}))
    assert g({"floor": 1 + 1e-15}) == pytest.approx(1)
    assert g({"floor": 1 + 1e-6}) == -np.inf


def test_infinite_values():
    x = cp.Variable()
    g = mg.dual_function(mg.Formulation("up", cp.Maximize(x), {"cap": x <= 1, "floor": x >= 2, "none": x <= np.inf}))
    assert g({"cap": 0.5, "floor": 0, "none": 0}) == np.inf
    assert g({"cap": 1, "floor": 0, "none": 0}) == pytest.approx(1)
    assert g({"cap": 0, "floor": 0, "none": 1}) == np.inf
    assert g({"none": 0}) == -np.inf


def test_a_term_with_no_weight_keeps_its_domain():
    x = cp.Variable()
    g = mg.dual_function(mg.Formulation("root", cp.Minimize((x + 1) ** 2), {"root": cp.sqrt(x) >= 1}))
    assert g({"root": 0}) == pytest.approx(1, rel=1e-6)


def test_a_value_that_is_not_certified_is_no_bound():
    x, floors = cp.Variable(3), np.array([0.5, 1, 2])
    water = mg.Formulation("water", cp.Minimize(-cp.sum(cp.log(floors + x))), {"signs": x >= 0, "all": cp.sum(x) == 1})
    g = mg.dual_function(water)
    assert g({"signs": 0, "all": 2}) == pytest.approx(3 * np.log(2) + 3 - 2 * floors.sum() - 2)
    with pytest.raises(mg.SolveError, match="no bound"):
        g({"signs": 0, "all": 0})


def test_a_quadratic_form_of_a_cumulative_sum():
    """cvxpy cannot keep this objective quadratic. With s = cumsum(x), L = s₁² + s₂² + λ(2 − s₂), so g = 2λ − λ²/4."""
    x = cp.Variable(2)
    f = mg.Formulation("sums", cp.Minimize(cp.quad_form(cp.cumsum(x), np.eye(2))), {"total": cp.sum(x) >= 2})
    assert mg.solve(f).value == pytest.approx(4)
    assert mg.dual_function(f)({"total": 2}) == pytest.approx(3)


def test_cones():
    X, t, z = cp.Variable((2, 2), symmetric=True), cp.Variable(), cp.Variable(2)
    constraints = {"above": X >> np.diag([1, 2]), "cone": cp.SOC(t, z - [3, 4])}
    g = mg.dual_function(mg.Formulation("cones", cp.Minimize(cp.trace(X) + t + cp.sum_squares(z) / 2), constraints))
    assert g({"above": np.eye(2), "cone": [1, [0.6, 0.8]]}) == pytest.approx(3 + 5 - 0.5)
    for wrong, cause in [
        ({"above": [[1, 2], [2, 1]]}, "positive semidefinite"),
        ({"above": [[1, 1], [0, 1]]}, "symmetric"),
        ({"above": 1}, "shape"),
        ({"cone": [1, [1, 1]]}, "dual of its cone"),
        ({"cone": 1}, "a list of 2"),
    ]:
        with pytest.raises(ValueError, match=cause):
            g(wrong)


@pytest.mark.parametrize(
    ("given", "error", "cause"),
    [
        ({"signs": -1}, ValueError, "at least 0"),
        ({"signs": [1e12, 0, 0, 0, 0, -1]}, ValueError, "at least 0"),
        ({"signs": [1, 2]}, ValueError, r"shape \(6,\)"),
        ({"signs": np.nan}, ValueError, "finite numbers"),
        ({"signs": None}, ValueError, "finite numbers"),
        ({"signs": [None] * 6}, ValueError, "finite numbers"),
        ({"sign": 1}, ValueError, "no constraint 'sign'.*'signs'"),
        (2, TypeError, "a dict"),
    ],
)
def test_bad_multipliers(given, error, cause):
    with pytest.raises(error, match=cause):
        mg.dual_function(linear_program(0))(given)


def test_bad_problems():
    f = bowl()
    with pytest.raises(ValueError, match="two multipliers"):
        mg.dual_function(f)({"inside": 1, f.constraints["inside"]: 2})
    for objective, cause in [
        (cp.square(cp.Variable(integer=True)), "integer"),
        (cp.abs(cp.Variable(complex=True)), "complex"),
        (-cp.square(cp.Variable()), "convex"),
    ]:
        with pytest.raises(mg.ModelError, match=cause):
            mg.dual_function(cp.Problem(cp.Minimize(objective)))


def test_a_lagrangian_that_never_reaches_its_least_value_is_not_blamed_on_a_classifier():
    x = cp.Variable()
    floor = x >= 1
    with pytest.raises(mg.SolveError, match="never reach") as caught:
        mg.dual_function(cp.Problem(cp.Minimize(cp.exp(-x)), [floor]))({floor: 0})
    assert "classifier" not in str(caught.value)


def test_slaters_point_has_the_programs_names():
    x = cp.Variable()
    assert list(mg.slater(mg.Formulation("interval", cp.Minimize(x), [x**2 <= 1], names={"x": x})).point) == ["x"]
