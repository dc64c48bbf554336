"""The KKT table, exact answers, Slater's condition and sensitivity, on problems that are solved by hand."""

import pickle
from fractions import Fraction as F

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog

import margins as mg
from margins.convex.analysis.exact import kkt_system, satisfies_kkt
from margins.convex.analysis.rational_program import RationalProgram
from margins.convex.analysis.uniqueness import not_unique
from margins.convex.solving.as_written import solve_as_written

THREE = np.array([[3, 3], [4, 3], [1, 1]]), np.array([1, 1, -1])


def scalars(names):
    return [cp.Variable(name=name) for name in names]


def parabola():
    """min x² + 1 with (x − 2)(x − 4) ≤ 0."""
    x = cp.Variable(name="x")
    return mg.Formulation("parabola", cp.Minimize(x**2 + 1), {"between": x**2 - 6 * x + 8 <= 0})


def discs(radius=1):
    v = cp.Variable(2, name="v")
    return cp.Problem(cp.Minimize(cp.sum_squares(v)), [cp.sum_squares(v - [1, k]) <= radius**2 for k in (1, -1)])


def test_the_kkt_table_of_three_points():
    table = mg.solve(mg.formulations.canonical_primal(*THREE, cost=10)).kkt()
    assert list(table) == ["constraint", "entry", "slack", "multiplier", "product", "active"]
    margin = table[table["constraint"] == "margin"]
    assert list(margin["entry"]) == [0, 1, 2] and list(margin["active"]) == [True, False, True]
    assert list(margin["slack"]) == pytest.approx([0, 0.5, 0])
    assert list(margin["multiplier"]) == pytest.approx([0.25, 0, 0.25])
    assert table["product"].abs().max() < 1e-12


def test_the_kkt_table_of_a_curved_constraint():
    solution = mg.solve(parabola())
    assert (solution.value, solution.values["x"]) == pytest.approx((5, 2))
    (row,) = solution.kkt().itertuples()
    assert row.active and (row.slack, row.multiplier) == pytest.approx((0, 2), abs=1e-9)


def test_a_declared_sign_has_its_row_and_its_multiplier():
    x = cp.Variable(2, name="x", nonneg=True)
    table = mg.solve(cp.Problem(cp.Minimize(x[0] + 3 * x[1]), [cp.sum(x) == 1])).kkt()
    assert list(table["constraint"]) == ["constraint_1", "x ≥ 0", "x ≥ 0"]
    assert list(table["multiplier"]) == pytest.approx([-1, 0, 2]) and list(table["active"]) == [True, False, True]


def test_the_kkt_table_of_cones():
    t, u, z = scalars("tuz")
    cones = [np.diag([1, 3]) - t * np.eye(2) >> 0, cp.SOC(u, cp.Constant([3, 4])), cp.ExpCone(1, 1, z)]
    table = mg.solve(cp.Problem(cp.Minimize(-t + 2 * u + 3 * z), cones)).kkt()
    assert list(table["slack"]) == pytest.approx([0, 2, 0, 0], abs=1e-6)
    assert list(table["multiplier"]) == pytest.approx([1, 0, 2, 3], abs=1e-6)
    assert list(table["active"]) == [True, False, True, True]


def test_an_answer_keeps_the_parameters_that_it_was_solved_at_and_pickles():
    x, floor = cp.Variable(name="x"), cp.Parameter(value=1.5)
    solution = mg.solve(cp.Problem(cp.Minimize(x), [x >= floor]))
    floor.value = -7
    for each in (solution, pickle.loads(pickle.dumps(solution))):
        assert each.exact().value == F(3, 2) and each.kkt()["active"].all()


def test_three_points_in_fractions():
    exact = solve_as_written(mg.formulations.canonical_primal(*THREE, budget=0), None, None).exact()
    assert exact.value == F(1, 4) and list(exact.values["w"]) == [F(1, 2)] * 2 and exact.values["b"] == -2
    assert list(exact.multipliers["margin"]) == [F(1, 4), 0, F(1, 4)]
    assert all(type(each) is F for each in (exact.value, exact.values["b"], *exact.multipliers["margin"]))
    assert "w = (1/2, 1/2)" in repr(exact)


def test_numbers_are_read_as_they_were_typed():
    x, y = scalars("xy")
    exact = mg.solve(cp.Problem(cp.Maximize(x + y), [3 * (0.1 * x) <= 0.7, y / 7 == 1 / 3])).exact()
    assert exact.value == F(14, 3) and list(exact.multipliers.values()) == [F(10, 3), 7]


@pytest.mark.parametrize(
    ("objective", "value"),
    [
        (lambda v: cp.norm1(v - [1, 2]), 2),
        (lambda v: cp.norm_inf(v - [1, 2]), 1),
        (lambda v: cp.norm(v) ** 2, F(1, 2)),
        (lambda v: cp.quad_form(v, np.diag([1, 2])), F(2, 3)),
        (lambda v: cp.sum(cp.pos(2 - v) ** 2), F(9, 2)),
        (lambda v: cp.sum(cp.huber(v - 4, 0.5)), F(13, 2)),
        (lambda v: -cp.min(cp.multiply([1, 2], v)), F(-2, 3)),
        (lambda v: cp.maximum(v[0], 3 * v[1]) + cp.abs(cp.Constant(-0.1)), F(17, 20)),
    ],
)
def test_exact_values_on_a_line(objective, value):
    v = cp.Variable(2, name="v")
    assert mg.solve(cp.Problem(cp.Minimize(objective(v)), [cp.sum(v) == 1])).exact().value == value


@pytest.mark.parametrize("seed", range(12))
def test_degenerate_programs_agree_with_an_independent_solver(seed):
    rng, x = np.random.default_rng(seed), cp.Variable(5, name="x", bounds=[0, 3])
    A, b, c = rng.integers(-2, 3, (7, 5)), rng.integers(0, 2, 7), rng.integers(-2, 2, 5)
    exact = mg.solve(cp.Problem(cp.Minimize(c @ x), [A @ x <= b, A[0] @ x <= b[0]])).exact()
    assert float(exact.value) == pytest.approx(linprog(c, A, b, bounds=(0, 3)).fun, abs=1e-9)
    assert (A @ exact.values["x"] <= b).all() and c @ exact.values["x"] == exact.value


def test_the_exact_check_rejects_each_broken_condition():
    x = cp.Variable(name="x")
    f = mg.Formulation("mine", cp.Minimize(x**2), [x >= 1, x <= 2])
    system, is_signed = kkt_system(RationalProgram(f, {x.id: 1.0})), np.array([False, True, True])
    assert satisfies_kkt(system, is_signed, np.array([1, 2, 0], dtype=object))
    for point, prices in (([1], [2 + F(1, 10**30), 0]), ([0], [0, 0]), ([2], [0, -4]), ([1], [3, 1])):
        assert not satisfies_kkt(system, is_signed, np.array(point + prices, dtype=object))


def test_what_has_no_exact_answer_is_refused():
    x, v = cp.Variable(name="x"), cp.Variable(401, name="v")
    with pytest.raises(mg.ModelError, match="not linear"):
        mg.solve(parabola()).exact()
    with pytest.raises(mg.ModelError, match="in fractions"):
        mg.solve(cp.Problem(cp.Minimize(cp.exp(x) - x))).exact()
    with pytest.raises(mg.LimitError, match="at most 400"):
        mg.solve(cp.Problem(cp.Minimize(cp.sum_squares(v - 1)))).exact()
    with pytest.raises(mg.SolveError, match="No exact answer"):
        mg.solve(cp.Problem(cp.Minimize(x), [x >= 0.3 + 1e-14, x <= 0.3])).exact()
    u, P = cp.Variable(2), cp.psd_wrap(np.array([[1, 1], [1, 1 - 1e-15]]))
    with pytest.raises(mg.SolveError, match="not semidefinite"):
        mg.solve(cp.Problem(cp.Minimize(cp.quad_form(u, P)), [u >= 1])).exact()


def test_slaters_condition_holds():
    found = mg.slater(f := parabola())
    assert found.holds and 2 < found.point["x"] < 4 and f.variables["x"].value is None
    assert mg.slater(discs(1.001)).holds
    x, y = scalars("xy")
    assert mg.slater(cp.Problem(cp.Minimize(x + y**2), [x >= 1, x <= 1])).point == pytest.approx({"x": 1, "y": 0})
    for radius in (1e-6, 1e9):
        assert abs(mg.slater(cp.Problem(cp.Minimize(x), [cp.abs(x - radius) <= radius])).point["x"] / radius - 1) < 1


def test_slaters_condition_fails():
    x, y = scalars("xy")
    S = cp.Variable((2, 2), name="S", PSD=True)
    for problem in (
        discs(),
        discs(0.5),
        cp.Problem(cp.Minimize(x), [x**2 <= 0]),
        cp.Problem(cp.Minimize(x), [x**2 <= 1, x == 1]),
        cp.Problem(cp.Minimize(y), [cp.norm(cp.hstack([x, y])) <= x]),
        cp.Problem(cp.Maximize(cp.sqrt(x)), [x <= 0]),
        cp.Problem(cp.Minimize(S[0, 1]), [S[0, 0] == 0]),
        cp.Problem(cp.Minimize(x), [x >= 1, x <= 0]),
    ):
        found = mg.slater(problem)
        assert not found.holds and found.point is None, problem


def test_slaters_condition_is_not_said_to_fail_where_the_point_may_be_out_of_reach():
    """vᵢ = 3^(3^i), x = 1e27 and y = 1e87 are strictly feasible. The last has no such point, but looks the same."""
    (x, y), v = scalars("xy"), cp.Variable(7)
    for constraints in (
        [v[0] >= 2, *(v[i + 1] >= v[i] ** 2 for i in range(6))],
        [cp.log(x) >= 60],
        [cp.exp(x) <= y, x >= 200],
        [cp.inv_pos(x) <= y, y <= 0],
    ):
        with pytest.raises(mg.SolveError, match="could not be decided"):
            mg.slater(cp.Problem(cp.Minimize(0), constraints))


@pytest.mark.filterwarnings("ignore:At the shift -1:")  # one feasible point is left, so no multiplier exists
def test_the_sensitivity_of_the_parabola():
    u = np.array([-1, -0.5, 0, 1, 8])
    table = mg.sensitivity(parabola(), "between", shifts=[-2, *u, 9])
    assert list(table) == ["shift", "value", "bound"]
    assert list(table["value"]) == pytest.approx([np.inf, *(11 + u - 6 * np.sqrt(1 + u)), 1], rel=1e-4)
    assert list(table["bound"]) == pytest.approx(list(5 - 2 * table["shift"]))
    lines = {line.get_gid(): line for line in mg.plots.sensitivity(table).lines}
    assert list(lines["bound"].get_ydata()) == list(table["bound"]) and list(lines["infeasible"].get_xdata()) == [-2]


@pytest.mark.parametrize("sign", [1, -1])
def test_the_bound_touches_from_the_right_side(sign):
    v, u = cp.Variable(2, name="v"), np.array([-0.5, 0, 1])
    for constraint, value in (
        (cp.sum(v) == 2, (2 + u) ** 2 / 2),
        (v >= 2, 2 * (2 - u) ** 2),
        (cp.SOC(cp.Constant(1), v - [3, 4]), (4 - u) ** 2),
        (cp.diag(v - 2) >> 0, 2 * (2 - u) ** 2),
    ):
        objective = cp.Minimize(cp.sum_squares(v)) if sign > 0 else cp.Maximize(-cp.sum_squares(v))
        table = mg.sensitivity(cp.Problem(objective, [constraint]), constraint, u)
        curvature, slope, level = np.polyfit(u, value, 2)
        assert list(sign * table["value"]) == pytest.approx(value)
        assert list(sign * table["bound"]) == pytest.approx(level + slope * u, abs=1e-4) and curvature > 0


def test_bad_arguments_of_sensitivity():
    with pytest.raises(ValueError, match=r"no constraint 'budget'.*'between'"):
        mg.sensitivity(parabola(), "budget", [0])
    for shifts in ([], [np.nan], ["1"], [[1, 2]]):
        with pytest.raises(ValueError, match="finite numbers"):
            mg.sensitivity(parabola(), "between", shifts)
    with pytest.raises(ValueError, match="draws the table"):
        mg.plots.sensitivity([1, 2])


def test_an_error_carries_its_proof():
    x, y = scalars("xy")
    with pytest.raises(mg.SolveError, match="infeasible") as caught:
        mg.solve(mg.Formulation("mine", cp.Minimize(x), {"sum": x + y <= 1, "x": x >= 1, "y": y >= 1}))
    assert pickle.loads(pickle.dumps(caught.value)).certificate == pytest.approx({"sum": 1, "x": 1, "y": 1})
    with pytest.raises(mg.SolveError, match="unbounded") as caught:
        mg.solve(cp.Problem(cp.Maximize(x), [x + 2 * y == 1]))
    assert caught.value.certificate == pytest.approx({"x": 1, "y": -0.5})


def test_a_comparison_says_where_the_optimum_is_not_unique(heart):
    result = mg.compare(mg.ConvexClassifier(mg.models.l1_norm, scale=True), *heart)
    assert "b is not unique: any in [−0.2015, −0.1618]" in result.verdict()
    assert "unique" not in mg.compare(mg.ConvexClassifier(mg.models.squared_hinge), *THREE).verdict()


def test_the_optimal_face_gives_the_range_of_a_number():
    x, y = scalars("xy")
    f = mg.Formulation("flat", cp.Minimize(x**2 + cp.abs(y - 1) + cp.abs(y - 3)), [x >= 1, y <= 2.5])
    for best in (1.0, 2.0, 2.5):
        assert not_unique(f, {"x": 1.0, "y": best}) == {"y": pytest.approx((1, 2.5))}
    tilted = mg.Formulation("tilted", cp.Minimize(f.objective.args[0] + 1e-4 * y), f.constraints)
    assert not not_unique(tilted, {"x": 1.0, "y": 1.0})


def test_the_optimal_face_sees_vectors_open_ends_and_the_flat_part_of_a_squared_hinge():
    v, y = cp.Variable(2, name="v"), cp.Variable(name="y")
    f = mg.Formulation("flat", cp.Minimize(cp.norm1(v) + cp.pos(1 - y) ** 2), [cp.sum(v) == 1])
    assert not_unique(f, {"v": np.array([1.0, 0]), "y": 2.0}) == {"v": None, "y": pytest.approx((1, np.inf))}
