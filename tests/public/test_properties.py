"""The first seeds of two generators. `python tests/generators/NAME.py COUNT FIRST_SEED` runs any others."""

import composed_models
import cvxpy as cp
import misleading_names
import numpy as np
import pytest
from seeded import run


def test_a_composed_model_has_its_authors_f_or_is_refused():
    counts, faults = run(composed_models.outcome, range(150))
    assert not faults, "\n".join(faults)
    assert counts["right"] >= 50  # refusing everything would be no answer


def test_misleading_names_change_nothing():
    counts, faults = run(misleading_names.outcome, range(32))
    assert not faults, "\n".join(faults)
    assert counts["right"] >= 28


def test_a_derived_dual_has_its_alpha_though_the_primal_takes_that_name():
    counts, faults = run(misleading_names.outcome, [416, 837])
    assert counts == {"right": 2}, "\n".join(faults)


@pytest.mark.parametrize(("intercept", "is_optimal"), [(-0.9, True), (0.9, True), (1.01, False)])
def test_the_judge_takes_any_optimal_intercept_and_no_other(intercept, is_optimal):
    b = cp.Variable()
    stated = composed_models.Stated(cp.Problem(cp.Minimize(cp.pos(1 - b) + cp.pos(1 + b))), lambda Z: Z[:, 0] + b)
    assert composed_models.is_solved(stated.problem)
    rows = np.array([[0.0], [1]])
    if is_optimal:
        composed_models.require_authors_f(stated, rows, rows[:, 0] + intercept)
    else:
        with pytest.raises(AssertionError, match="from optimal"):
            composed_models.require_authors_f(stated, rows, rows[:, 0] + intercept)
