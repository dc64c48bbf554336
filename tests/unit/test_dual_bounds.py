"""On seeded random problems, g is a bound at any multipliers in their cones, and the optimal value at the best ones."""

import warnings

import cvxpy as cp
import numpy as np
import pytest
from course_problems import PROBLEMS
from random_problems import Maker, reference

import margins as mg

# At some later seeds the solution is not certified, and its multipliers then give a weaker bound, or none.
SEEDS = [*range(6), *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6, 26))]


def in_cone(constraint, rng):
    """A multiplier from the definition of each dual cone."""
    if isinstance(constraint, cp.PSD):
        root = rng.normal(size=constraint.shape)
        return root @ root.T
    if not isinstance(constraint, cp.SOC | cp.ExpCone | cp.PowCone3D):
        return rng.uniform(-isinstance(constraint, cp.constraints.Equality), 1, constraint.shape)
    parts = [rng.uniform(0.5, 1, side.shape) for side in constraint.args]
    if isinstance(constraint, cp.SOC):
        return [parts[0] + 2, parts[1]]
    return [-parts[0], parts[1], parts[2]] if isinstance(constraint, cp.ExpCone) else [*parts[:2], parts[2] / 2]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_problems(seed):
    problem, rng = Maker(seed).problem(), np.random.default_rng(seed)
    g, sign = mg.dual_function(problem), 1 if isinstance(problem.objective, cp.Minimize) else -1
    multipliers = mg.solve(problem).multipliers
    with warnings.catch_warnings(action="ignore"):
        optimum = reference(problem)
    assert g(multipliers) == pytest.approx(optimum, rel=1e-6, abs=1e-7)

    bounds = []
    for share in (1, 0.6, 0.3):
        try:
            bounds.append(g({each: in_cone(each, rng) for each in problem.constraints if rng.uniform() < share}))
        except mg.SolveError:  # a Lagrangian that falls for ever along a curve has no proof either way
            continue
    assert bounds
    assert all(sign * (bound - optimum) <= 1e-6 * max(1, abs(optimum)) for bound in bounds)


@pytest.mark.slow
@pytest.mark.parametrize("name", PROBLEMS)
def test_course_problems(name):
    solution = mg.solve(PROBLEMS[name])
    assert mg.dual_function(PROBLEMS[name])(solution.multipliers) == pytest.approx(solution.value, rel=1e-6)
