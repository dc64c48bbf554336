"""Random problems whose objective and constraints are quadratic in one variable, in many spellings.

Each dual must be in the multipliers alone, and reach the primal's value. To run many:
python tests/generators/quadratic_problems.py 300
"""

import sys

import cvxpy as cp
import numpy as np

import margins as mg


def problem(seed):
    """Every constraint holds strictly at one point, so Slater's condition holds."""
    rng = np.random.default_rng(seed)

    def pick(*choices):
        return choices[rng.integers(len(choices))]

    shape = pick((), (1,), (2,), (3,))
    x = cp.Variable(shape, name="x", value=rng.uniform(0.2, 1, shape), nonneg=pick(False, False, True))
    n = x.size

    def spelling():
        """A function that makes one quadratic, with new numbers each time, as the body of a loop does."""
        rows = pick(n, n, n + 2) if shape else 1
        has_matrix, scale, shift = rows > n or (bool(shape) and pick(0, 1)), pick(1, -1, 2.5), pick(0, 1, 2)
        kind, weight = pick(*range(5 if shape else 3)), pick(1, 0.5, 3)

        def make():
            z = (np.eye(rows, n) + rng.normal(size=(rows, n)) / 4) @ x if has_matrix else x
            z = scale * z + (0, 0.7, rng.normal(size=z.shape))[shift]
            root = np.eye(rows) + rng.normal(size=(rows, rows)) / 4
            square = (
                lambda: cp.sum_squares(z), lambda: cp.sum(cp.square(z)), lambda: cp.norm(z) ** 2,
                lambda: cp.quad_form(z, root @ root.T), lambda: -cp.quad_form(z, -root @ root.T),
            )[kind]()  # fmt: skip
            return weight * square

        return make

    def linear():
        return cp.sum(cp.multiply(rng.normal(size=shape), x))

    constraints = []
    for _ in range(pick(1, 2)):
        make, has_slope, is_turned = spelling(), pick(0, 1), pick(0, 1)
        for _ in range(pick(1, 1, 4)):
            h = make() + linear() if has_slope else make()
            constraints.append(-h >= -h.value - 0.3 if is_turned else h <= h.value + 0.3)
    cost = spelling()() + pick(0, 3 * linear())
    return cp.Problem(cp.Minimize(cost) if pick(0, 1) else cp.Maximize(-cost), constraints)


def faults(seed):
    """What is wrong with this problem's dual, if anything."""
    primal = problem(seed)
    dual = mg.dual(primal)
    solution, text = mg.solve(dual), str(dual.derivation)
    expected = primal.solve("CLARABEL", tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    checks = {
        "value": np.isclose(solution.value, expected, rtol=1e-6, atol=1e-6),
        "certificate": solution.certificate.ok,
        "x": np.allclose(solution.primal["x"], primal.variables()[0].value, atol=1e-3),
        "form": "tangent" not in text and "note" not in text,
    }
    return [name for name, holds in checks.items() if not holds]


if __name__ == "__main__":
    seeds = range(*map(int, sys.argv[1:]))
    wrong = {seed: found for seed in seeds if (found := faults(seed))}
    print(f"{len(seeds) - len(wrong)} of {len(seeds)} are right.", wrong or "")
