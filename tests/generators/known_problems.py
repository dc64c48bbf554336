"""Seeded problems whose optimum is known by construction, to try the certificate on.

A well-posed one is built round a point that meets the KKT conditions, and its rows and columns are then scaled from
1e-8 to 1e8. An ill-posed one is a textbook example, in other variables and other units.

The tests run a few. To run many: python tests/generators/known_problems.py 5000
"""

import sys
import warnings
from collections import Counter
from typing import NamedTuple

import cvxpy as cp
import numpy as np

import margins as mg
from margins.convex.solving.as_written import InfeasibleError, UnboundedError


class Known(NamedTuple):
    kind: str
    problem: cp.Problem
    value: float  # ∞ if it is infeasible, and −∞ if it is unbounded


def _pair(rng, cone, active):
    """A slack and a multiplier that are complementary, and a direction into the cone from that slack."""
    if cone == "linear":
        return np.array([0.0 if active else rng.uniform(0.5, 2)]), np.array([rng.uniform(0.5, 2) * active]), [1]
    if cone == "second-order":
        v = rng.normal(size=3)
        length = np.linalg.norm(v)
        return np.r_[length + (not active), v], np.r_[length, -v] * active, [1, 0, 0, 0]
    if cone == "exponential":
        r, y = rng.normal(), rng.uniform(0.5, 2)
        return y * np.array([r, 1, np.exp(r) + (not active)]), np.array([-1, r - 1, np.exp(-r)]) * active, [-1, 0, 1]
    Q, rank = np.linalg.qr(rng.normal(size=(3, 3)))[0], rng.integers(1, 3) if active else 3
    s = rng.uniform(0.5, 2, 3) * (np.arange(3) < rank)
    return ((Q * s) @ Q.T).ravel(), ((Q * (s == 0)) @ Q.T).ravel(), np.eye(3).ravel()


def _stated(rng, cone, rows, reach):
    scale = 10 ** rng.uniform(-reach, reach)
    if cone == "linear":
        return scale * rows >= 0
    if cone == "second-order":
        return cp.norm(scale * rows[1:]) <= scale * rows[0]
    if cone == "exponential":
        return cp.ExpCone(scale * rows[0], scale * rows[1], scale * rows[2])
    d = 10 ** rng.uniform(-reach / 2, reach / 2, 3)
    return cp.multiply(np.outer(d, d), cp.reshape(rows, (3, 3), order="C")) >> 0


def scaled(rng, cone, reach):
    n = rng.integers(3, 7)
    units, best, inward = 10 ** rng.uniform(-reach, reach, n), rng.normal(size=n), rng.normal(size=n)
    inward /= np.linalg.norm(inward)
    x = cp.multiply(1 / units, cp.Variable(n, name="x"))
    root = rng.normal(size=(n, n)) * (cone == "quadratic")
    c, constraints = -root.T @ root @ best, []
    blocks = [("linear", k < 2) for k in range(4)] + [(cone.replace("quadratic", "linear"), k < 2) for k in range(3)]
    for kind, active in blocks:
        s, z, e = _pair(rng, kind, active)
        G = rng.normal(size=(len(s), n))
        if kind == "semidefinite":
            G = (G + G[[0, 3, 6, 1, 4, 7, 2, 5, 8]]) / 2
        G += np.outer(e - G @ inward, inward) * active  # a short step along `inward` is strictly feasible
        c += z @ G
        constraints.append(_stated(rng, kind, G @ x + (s - G @ best), reach))
    a, scale = rng.normal(size=n), 10 ** rng.uniform(-reach, reach)
    a -= (a @ inward) * inward
    constraints += [scale * a @ x == scale * a @ best, cp.abs(x - best) <= 5]
    c += rng.normal() * a
    worth = 10 ** rng.uniform(-reach, reach)
    objective = c @ x + cp.sum_squares(root @ x) / 2 if root.any() else c @ x
    return cp.Problem(cp.Minimize(worth * objective), constraints), worth * (c @ best + np.sum((root @ best) ** 2) / 2)


def in_units(rng, shape, reach):
    """Atoms as a student writes them, with every length near one random unit."""
    r, worth = 10 ** rng.uniform(-reach, reach, 2)
    x, a, c = cp.Variable(3, name="x"), rng.normal(size=3), rng.normal(size=3)
    if shape == "ball":
        objective, constraints, value = c @ x, [cp.sum_squares(x - r * a) <= r**2], r * (c @ a - np.linalg.norm(c))
    elif shape == "reciprocals":
        objective, constraints, value = c**2 @ cp.inv_pos(x), [cp.sum(x) <= r], np.abs(c).sum() ** 2 / r
    else:
        objective, constraints, value = -cp.sum(cp.entr(x)), [cp.sum(x) == r], r * np.log(r / 3)
    return cp.Problem(cp.Minimize(worth * objective), constraints), worth * value


def _norm(*entries):
    return cp.norm(cp.hstack(entries))


# Each takes three variables, and gives the objective, the constraints and the optimal value.
ILL_POSED = {
    "no interior, second-order": [
        lambda x, y, z: (y, [_norm(x, y) <= x], 0),
        lambda x, y, z: (y, [_norm(x - 1, y) <= 1, _norm(x + 1, y) <= 1], 0),
        lambda x, y, z: (x, [x**2 <= y, y**2 <= z, z <= 0], 0),
    ],
    "no interior, exponential": [
        lambda x, y, z: (x, [cp.exp(x) <= 1 + x], 0),
        lambda x, y, z: (-cp.entr(x), [x <= 0], 0),
    ],
    "no interior, semidefinite": [
        lambda x, y, z: (y, [cp.bmat([[x, y], [y, 0]]) >> 0], 0),
        lambda x, y, z: (x, [cp.bmat([[1, x, y], [x, y, 0], [y, 0, 0]]) >> 0], 0),
    ],
    "weakly infeasible, second-order": [
        lambda x, y, z: (y, [cp.inv_pos(x) <= y, y <= 0], np.inf),
        lambda x, y, z: (z, [_norm(x, 1) <= x, z >= 0], np.inf),
    ],
    "weakly infeasible, exponential": [
        lambda x, y, z: (y, [cp.exp(x) <= y, y <= 0], np.inf),
        lambda x, y, z: (z, [cp.logistic(x) <= 0], np.inf),
    ],
    "weakly infeasible, semidefinite": [
        lambda x, y, z: (y, [cp.bmat([[x, 1], [1, 0]]) >> 0, y >= 0], np.inf),
        lambda x, y, z: (z, [cp.bmat([[x, 1, y], [1, y, 0], [y, 0, 0]]) >> 0], np.inf),
    ],
    "not attained, second-order": [
        lambda x, y, z: (cp.inv_pos(x), [], 0),
        lambda x, y, z: (_norm(x, 1) - x, [], 0),
        lambda x, y, z: (cp.power(x, -0.125), [], 0),
        lambda x, y, z: (x, [x**2 <= y], -np.inf),
    ],
    "not attained, exponential": [
        lambda x, y, z: (cp.exp(x), [], 0),
        lambda x, y, z: (cp.inv_pos(cp.log(x)), [], 0),
        lambda x, y, z: (-cp.log(x), [], -np.inf),
    ],
    "not attained, semidefinite": [
        lambda x, y, z: (x, [cp.bmat([[x, 1], [1, y]]) >> 0], 0),
        lambda x, y, z: (x, [cp.bmat([[x, 1, 0], [1, y, 0], [0, 0, 1]]) >> 0, cp.bmat([[z, y], [y, 1]]) >> 0], 0),
    ],
    "gap, second-order": [
        lambda x, y, z: (y, [_norm(x, y) <= x, y >= -1], 0),
        lambda x, y, z: (cp.maximum(cp.quad_over_lin(1 - x, y) - 1, -cp.minimum(x, 1)), [], -1),
    ],
    "gap, exponential": [
        lambda x, y, z: (cp.exp(-x), [cp.quad_over_lin(x, y) <= 0], 1),
        lambda x, y, z: (z, [cp.ExpCone(x, y, 0), z >= -y, z >= -1], 0),
    ],
    "gap, semidefinite": [
        lambda x, y, z: (x, [cp.bmat([[0, x, 0], [x, y, 0], [0, 0, x + 1]]) >> 0], 0),
        lambda x, y, z: (y, [cp.bmat([[y, 0, 0], [0, x, (1 - y) / 2], [0, (1 - y) / 2, 0]]) >> 0], 1),
    ],
}
WELL_POSED = ["linear", "quadratic", "second-order", "exponential", "semidefinite", "ball", "reciprocals", "entropy"]


def ill_posed(rng, kind):
    # Whole numbers and powers of 2 change the variables without rounding, so the problem stays exactly ill-posed.
    mix = np.eye(3) + np.triu(rng.integers(-2, 3, (3, 3)), 1) * rng.integers(2)
    reach = rng.choice([0, 4, 13, 26])
    units, worth = 2.0 ** rng.integers(-reach, reach + 1, 3), 2.0 ** rng.integers(-reach, reach + 1)
    v = (mix * units)[rng.permutation(3)] @ cp.Variable(3, name="v") + rng.integers(-2, 3, 3) * rng.integers(2)
    objective, constraints, value = ILL_POSED[kind][rng.integers(len(ILL_POSED[kind]))](*v)
    level = rng.choice([0.5, 3, 100])
    return cp.Problem(cp.Minimize(worth * (objective + level)), constraints), worth * (value + level)


def known(seed):
    """Well-posed for an even seed."""
    rng = np.random.default_rng(seed)
    if seed % 2:
        kind = list(ILL_POSED)[seed // 2 % len(ILL_POSED)]
        return Known(kind, *ill_posed(rng, kind))
    kind = WELL_POSED[seed // 2 % len(WELL_POSED)]
    return Known(kind, *(scaled if kind in WELL_POSED[:5] else in_units)(rng, kind, rng.choice([2, 5, 8, 8])))


def verdict(case):
    """What mg.solve makes of it. The verdicts in capitals are false claims."""
    try:
        with warnings.catch_warnings(action="ignore", category=mg.CertificateWarning):
            solution = mg.solve(case.problem)
    except InfeasibleError:
        return "infeasible" if case.value == np.inf else "FALSELY INFEASIBLE"
    except UnboundedError:
        return "unbounded" if case.value == -np.inf else "FALSELY UNBOUNDED"
    except mg.SolveError:
        return "no answer"
    if not solution.certificate.ok:
        return "not certified"
    return "ok" if np.isclose(solution.value, case.value, rtol=1e-6, atol=0) else "WRONG"


def report(tally):
    for kind in sorted({kind for kind, _ in tally}):
        print(f"{kind:<34}", ", ".join(f"{count} {found}" for (each, found), count in tally.items() if each == kind))


if __name__ == "__main__":
    tally = Counter()
    try:
        for seed in range(*map(int, sys.argv[1:])):
            found = verdict(case := known(seed))
            tally.update([(case.kind, found), ("all ill-posed" if seed % 2 else "all well-posed", found)])
            if found.isupper() or (found != "ok" and not seed % 2):
                print(seed, case.kind, found, flush=True)
    finally:  # also after Ctrl-C
        report(tally)
