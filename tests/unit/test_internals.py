"""Each thing that `margins.convex.internals` assumes about cvxpy. If a new release fails here, mend that module."""

import pickle
from copy import deepcopy

import cvxpy as cp
import numpy as np
import pytest
import scipy.sparse as sp

from margins.convex import internals
from margins.convex.internals import ClarabelForm
from margins.convex.solving import backend
from margins.convex.trees import walk


def small():
    """min (x₁² + x₂²) + t + 7, with x₁ + x₂ = 2 and t ≥ 3: the point (1, 1, 3), with the multipliers −2 and 1."""
    x, t = cp.Variable(2), cp.Variable()
    return x, t, cp.Problem(cp.Minimize(cp.sum_squares(x) + t + 7), [t >= 3, cp.sum(x) == 2])


def data_of(form):
    return {"P": form.P.tocsc(), "c": form.c, "A": form.A.tocsc(), "b": form.b}


def test_the_compiled_form_has_the_stated_data_with_the_equations_first():
    form = ClarabelForm(small()[2], has_integers=False)
    assert np.array_equal(form.P.toarray(), np.diag([2, 2, 0])) and list(form.c) == [0, 0, 1] and form.offset == 7
    assert form.A.toarray().tolist() == [[1, 1, 0], [0, 0, -1]] and list(form.b) == [2, -3]
    assert list(form.variable_starts) == [0, 2] and form.constraint_sizes == [1, 1]


def test_the_cones_come_in_clarabels_order_and_coordinates():
    t = cp.Variable()
    cones = [cp.PowCone3D(t + 1, 2, 3, 0.25), cp.ExpCone(t + 4, 5, 6), np.array([[7, 8], [8, 9]]) + t * np.eye(2) >> 0]
    form = ClarabelForm(cp.Problem(cp.Minimize(t), [*cones, cp.SOC(t + 10, cp.Constant([11, 12]))]), False)
    assert form.b == pytest.approx([10, 11, 12, 7, 8 * 2**0.5, 9, 4, 5, 6, 1, 2, 3])
    sizes = form.dimensions
    assert (sizes.soc, sizes.psd, sizes.exp, list(sizes.p3d), sizes.pnd) == ([3], [2], 1, [0.25], [])


def test_an_integer_problem_compiles_to_the_same_form():
    x, k, on = cp.Variable(), cp.Variable(integer=True), cp.Variable(boolean=True)
    form = ClarabelForm(cp.Problem(cp.Minimize(x + 2 * k + 3 * on), [x + k + on >= 0]), has_integers=True)
    assert list(form.c[form.integer_columns]) == [2, 3] and list(form.c[form.boolean_columns]) == [3]


def test_clarabel_solves_other_data_with_more_equations_and_leaves_the_problem_alone():
    *_, problem = small()
    form = ClarabelForm(problem, has_integers=False)
    data = data_of(form) | {"A": sp.vstack([sp.eye_array(1, 3), form.A], format="csc"), "b": np.r_[0.5, form.b]}
    reply = form.solve(data, equations=2, inequalities=1, options={})
    assert str(reply.status).endswith("Solved") and reply.x == pytest.approx([0.5, 1.5, 3], abs=1e-6)
    assert form.dimensions.zero == 1 and problem.status is None and pickle.dumps(problem)


def test_clarabel_names_its_claims_that_there_is_no_answer():
    x = cp.Variable()
    for constraints, status in (([x >= 1, x <= 0], "PrimalInfeasible"), ([x <= 0], "DualInfeasible")):
        form = ClarabelForm(cp.Problem(cp.Minimize(x), constraints), has_integers=False)
        assert str(form.solve(data_of(form), 0, len(constraints), {}).status).endswith(status)


def test_a_made_up_reply_comes_back_by_the_stated_ids():
    x, t, problem = small()
    record = ClarabelForm(problem, has_integers=False).invert(np.array([1.0, 2, 3]), np.array([4.0, 5]))
    assert list(record.primal_vars[x.id]) == [1, 2] and record.primal_vars[t.id] == 3
    assert [record.dual_vars[each.id] for each in problem.constraints] == [5, 4]


def test_a_multiplier_is_shaped_without_touching_its_constraint():
    cone = cp.SOC(cp.Variable(), cp.Variable(2))
    top, rest = internals.shaped_multiplier(cone, np.array([5.0, 3, 4]))
    assert top == 5 and list(rest) == [3, 4] and cone.dual_variables[0].value is None


def test_an_answer_is_left_in_a_problem_and_cleared():
    x, t, problem = small()
    floor = problem.constraints[0]
    for is_certified, status in ((True, "optimal"), (False, "optimal_inaccurate")):
        internals.leave_answer(problem, 12.5, {x.id: np.ones(2), t.id: np.array(3.0)}, {floor.id: 1.0}, is_certified)
        assert (problem.status, problem.value, t.value, floor.dual_value) == (status, 12.5, 3, 1)
    internals.leave_no_answer(problem, cp.INFEASIBLE)
    assert (problem.status, x.value, floor.dual_value) == ("infeasible", None, None)


def test_highs_reports_its_bound():
    k = cp.Variable(integer=True)
    backend.run(problem := backend.Program(cp.Minimize(k), [k >= 1.5]), "HIGHS")
    assert internals.integer_bound(problem) == pytest.approx(2)


def test_new_variables_do_not_take_the_numbers_of_adopted_ones():
    x = cp.Variable()
    x.id += 1000  # as if it came from another process
    internals.adopt_copied_nodes([x])
    assert cp.Variable().id > x.id


def test_a_deep_copy_of_a_solved_problem_can_be_solved_once_it_is_adopted():
    *_, problem = small()
    problem.solve(solver="CLARABEL")
    objective, *constraints = roots = deepcopy([problem.objective, *problem.constraints])
    internals.adopt_copied_nodes(walk(roots))
    assert cp.Problem(objective, constraints).solve(solver="CLARABEL") == pytest.approx(12)


def test_the_classes_are_those_that_cvxpys_functions_make():
    x = cp.Variable(2)
    made = {"HuberAtom": cp.huber(x), "AddExpression": x + 1, "DivExpression": x / 2, "NegExpression": -x}
    made |= {"Inequality": x <= 1, "Equality": x == 1, "index": x[0], "special_index": x[[0]], "Sum": cp.sum(x)}
    made |= {"quad_over_lin": cp.sum_squares(x), "Hstack": cp.hstack([x, x]), "MulExpression": np.ones(2) @ x}
    for name, node in made.items():
        assert isinstance(node, getattr(internals, name)), name


def test_an_atom_says_how_far_it_is_approximated():
    x = cp.Variable(2)
    for atom in (cp.power(x, np.pi), cp.pnorm(x, np.pi), cp.geo_mean(x, [1, np.pi])):
        assert atom.approx_error > 1e-8
    assert cp.quantum_rel_entr(np.eye(2), cp.Variable((2, 2), symmetric=True)).quad_approx
