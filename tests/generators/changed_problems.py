"""Random problems, each beside a copy with one thing changed. If that makes it another problem, it must print so.

The tests run a few. To run many: python tests/generators/changed_problems.py 5000
"""

import sys
import warnings
from collections import Counter
from itertools import count

import cvxpy as cp
import numpy as np

import margins as mg

DATA = np.random.default_rng(0)
A, B = DATA.normal(size=(2, 3, 3))
a, b = DATA.uniform(0.5, 2, (2, 3))
NAMES = {"A": A, "B": B, "a": a, "b": b}


class Maker:
    """`pick` decides the structure, and `vary` a detail. The detail numbered `changed` takes another value."""

    def __init__(self, seed, changed=None):
        self.rng, self.changed, self.details = np.random.default_rng(seed), changed, 0
        self.x, self.z = cp.Variable(3, name="x"), cp.Variable(3, name="z")
        self.t, self.Z = cp.Variable(name="t"), cp.Variable((3, 3), name="Z")

    def pick(self, *makers):
        return makers[self.rng.integers(len(makers))]()

    def vary(self, *options):
        k, step = self.rng.integers(len(options)), self.rng.integers(1, len(options))
        self.details += 1
        return options[(k + step * (self.details - 1 == self.changed)) % len(options)]

    def number(self):
        return self.vary(0, 1, -1, 2, 0.5, 1 / 3, 0.3333, 1.00000001, 1e7, 1e7 + 1)

    def vector(self, depth):
        vary = self.vary
        if not depth:
            return self.pick(lambda: vary(self.x, self.z), lambda: self.x + vary(a, b, -a), lambda: self.t * np.ones(3))
        v, M, s = (lambda make=make: make(depth - 1) for make in (self.vector, self.matrix, self.scalar))
        along = [cp.sum, cp.max, cp.min, cp.log_sum_exp, cp.norm1, cp.norm_inf, cp.pnorm]
        return self.pick(
            lambda: vary(1, -1) * v() + v(), lambda: v() - s(), lambda: self.number() * v(),
            lambda: v() / vary(a, b, 3),
            lambda: vary(A, A.T, B, np.eye(3), np.ones((3, 3))) @ v(), lambda: cp.multiply(vary(a, b, 2), v()),
            lambda: vary(lambda m: m @ a, lambda m: a @ m)(M()), lambda: vary(*along)(M(), axis=vary(0, 1)),
            lambda: v()[vary(slice(None, None, -1), [0, 0, 2], [0, 2, 2], slice(None))], lambda: cp.diag(M()),
            lambda: M()[vary((0,), (1,), (slice(None), 0), (slice(None), -1))], lambda: vary(cp.cumsum, cp.cummax)(v()),
            lambda: vary(cp.abs, cp.exp, cp.log, cp.log1p, cp.entr, cp.logistic, cp.pos, cp.neg, cp.xexp)(v()),
            lambda: cp.power(v(), vary(2, 3, 4, 1.5, 0.5, -1, -2, 1 / 3)), lambda: cp.huber(v(), vary(1, 2, 0.5)),
            lambda: vary(cp.maximum, cp.minimum, cp.rel_entr, cp.kl_div)(*[v(), v()][:: vary(1, -1)]),
            lambda: cp.hstack([v()[vary(slice(1, None), slice(2))], s()][:: vary(1, -1)]),
            lambda: cp.vec(M(), order=vary("F", "C"))[vary(slice(3), slice(2, 5))],
            lambda: cp.scalene(v(), vary(1, 2), 3),
            lambda: cp.convolve(vary(a, b), v())[1:4], lambda: cp.vec(cp.upper_tri(M()), order="F"),
        )  # fmt: skip

    def matrix(self, depth):
        vary = self.vary
        if not depth:
            return self.pick(lambda: vary(self.Z, self.Z.T), lambda: self.t * vary(np.eye(3), np.ones((3, 3)), A))
        v, M, s = (lambda make=make: make(depth - 1) for make in (self.vector, self.matrix, self.scalar))
        return self.pick(
            lambda: M() + cp.reshape(v(), vary((3, 1), (1, 3), (3,)), order="F"), lambda: M() - vary(A, B, A.T, 1),
            lambda: M() + s() * vary(1, np.eye(3)), lambda: cp.diag(v()[:2], vary(1, -1)), lambda: cp.diag(v()),
            lambda: vary(lambda m: A @ m, lambda m: m @ A, lambda m: cp.multiply(A, m), lambda m: m / A)(M()),
            lambda: cp.outer(*[v(), a][:: vary(1, -1)]), lambda: cp.transpose(M(), vary((0, 1), (1, 0))),
            lambda: cp.reshape(cp.vec(M(), order=vary("F", "C")), (3, 3), order=vary("F", "C")),
            lambda: cp.vstack([v(), M()[1:]][:: vary(1, -1)]), lambda: cp.cumsum(M(), axis=vary(0, 1)),
            lambda: vary(cp.square, cp.exp, cp.abs)(M()), lambda: cp.maximum(M(), vary(a, a[:, None], 1)),
            lambda: M() - cp.sum(M(), axis=vary(0, 1), keepdims=vary(True, False)),
        )  # fmt: skip

    def array(self, depth):
        """Of any shape."""
        vary, v, M = self.vary, lambda: self.vector(depth), lambda: self.matrix(depth)
        return self.pick(
            v, v, M, lambda: self.t * np.ones(vary(2, 4, (2, 2), (2, 3))), lambda: self.t * np.eye(vary(2, 3)),
            lambda: cp.concatenate([M(), A], axis=vary(0, 1))[:, 0], lambda: vary(cp.hstack, cp.vstack)([v(), v()])[1],
            lambda: cp.broadcast_to(v(), vary((2, 3), (4, 3))), lambda: cp.kron(*[A, M()][:: vary(1, -1)])[1],
            lambda: np.ones(vary((2, 3), (4, 3))) @ v(), lambda: v()[vary(a > 1, a < 1, a > 0)],
            lambda: cp.diff(v(), vary(1, 2)), lambda: cp.hstack([v(), np.ones(vary(4, 5))]),
        )  # fmt: skip

    def scalar(self, depth):
        vary = self.vary
        if not depth:
            return self.pick(lambda: self.t + self.number(), lambda: self.x[vary(0, 1, -1)])
        v, M, s, e = (lambda make=make: make(depth - 1) for make in (self.vector, self.matrix, self.scalar, self.array))
        S = lambda: (m := M()) + m.T  # noqa: E731
        return self.pick(
            lambda: vary(cp.sum, cp.max, cp.min, cp.sum_squares, cp.log_sum_exp, cp.norm1, cp.mean)(e()),
            lambda: vary(cp.sum, cp.sum_squares, cp.log_sum_exp)(e()), lambda: vary(a, b, np.ones(3)) @ v(),
            lambda: cp.pnorm(vary(1, -1) * v(), vary(2, 3, 1.5, 0.5, -1, 2.5)), lambda: s() + vary(1, -1) * s(),
            lambda: vary(cp.sum_largest, cp.sum_smallest)(v(), vary(1, 2, 1.5)), lambda: cp.dotsort(v(), vary(a, b)),
            lambda: cp.geo_mean(v(), vary(None, [1, 2, 3], [3, 2, 1], [1, 0, 1])), lambda: cp.quad_over_lin(v(), s()),
            lambda: vary(cp.lambda_sum_largest, cp.lambda_sum_smallest)(S(), vary(1, 2)),
            lambda: cp.trace(vary(A, B) @ M()),
            lambda: vary(cp.lambda_max, cp.lambda_min, cp.trace, cp.log_det, cp.tr_inv)(S() + 9 * np.eye(3)),
            lambda: cp.norm(M(), vary(1, 2, "fro", "nuc", "inf")), lambda: cp.quad_form(v(), vary(A @ A.T, np.eye(3))),
            lambda: cp.matrix_frac(vary(self.x, self.Z), S() + 9 * np.eye(3)), lambda: self.looped_sum(),
        )  # fmt: skip

    def looped_sum(self):
        rows, weights, shift = self.vary(A, A.T, B), self.vary(a, b), self.vary(0, 1)
        atom, other = (
            self.vary(cp.abs, cp.square),
            self.vary(lambda i: self.z[(i + shift) % 3], lambda i: self.Z[i, shift]),
        )
        return sum(weights[i] * atom(rows[i] @ self.x - other(i)) for i in range(self.vary(2, 3)))

    def constraints(self):
        vary, v, M, s = self.vary, lambda: self.vector(1), lambda: self.matrix(1), lambda: self.scalar(2)
        compare = lambda: vary(lambda p, q: p <= q, lambda p, q: p >= q, lambda p, q: p == q)  # noqa: E731
        affine = lambda: [self.x, self.z, self.Z[0]][:: vary(1, -1)]  # noqa: E731
        shares = lambda: vary(np.array([0.2, 0.3, 0.5]), np.array([0.5, 0.3, 0.2]))  # noqa: E731

        def loop():
            relate, rows, limits, line = compare(), vary(A, B.T), vary(a, b), vary(self.Z, self.Z.T)
            return [relate(rows[i] @ line[i], limits[i] * self.t) for i in range(vary(2, 3))]

        return self.pick(
            lambda: [compare()(s(), self.number())], lambda: [compare()(self.vector(2), v())], loop,
            lambda: [compare()(self.matrix(2), vary(a, a[:, None], A, 1))], lambda: [vary(cp.NonNeg, cp.Zero)(v())],
            lambda: [vary(1, -1) * M() >> vary(0, 1, np.eye(3), A)], lambda: [cp.SOC(v(), M(), axis=vary(0, 1))],
            lambda: [cp.ExpCone(*affine())], lambda: [cp.PowCone3D(*affine(), vary(0.3, 0.5, 0.7))],
            lambda: [cp.PowConeND(vary(self.x, self.z), self.t, shares())],
        )  # fmt: skip

    def formulation(self):
        objective = self.vary(cp.Minimize, cp.Maximize)(self.scalar(3))
        problem = cp.Problem(objective, self.constraints())
        return mg.Formulation.from_problem(problem, names=NAMES | {"Q": A @ A.T})

    def behaviour(self, f):
        """The objective, and how far the worst constraint is broken, at a few points. This reads no notation."""
        rng, found = np.random.default_rng(1), []
        for low in (0.2, 0.2, -1, -1):
            for variable in (self.x, self.z, self.t, self.Z):
                variable.value = rng.uniform(low, 1.5, variable.shape)
            found += [f.objective.value, max(_miss(each) for each in f.constraints.values())]
        return np.array([isinstance(f.objective, cp.Minimize), *found], dtype=float)


def _miss(constraint):
    values = [np.asarray(part.value) for part in constraint.args]
    if isinstance(constraint, cp.ExpCone):
        return np.max(values[1] * np.exp(values[0] / values[1]) - values[2])
    if isinstance(constraint, cp.PowCone3D):
        share = constraint.alpha.value
        return np.max(np.abs(values[2]) - values[0] ** share * values[1] ** (1 - share))
    if isinstance(constraint, cp.PowConeND):
        return np.max(np.abs(values[1]) - np.prod(values[0].ravel() ** constraint.alpha.value.ravel()))
    return np.max(constraint.violation())


def compared(seed):
    """The two problems, or None if the change made no other problem, or one that cvxpy cannot build or evaluate."""
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            one = Maker(seed)
            f = one.formulation()
            other = Maker(seed, changed=np.random.default_rng([seed, 1]).integers(one.details))
            g = other.formulation()
            before, after = one.behaviour(f), other.behaviour(g)
        except (ValueError, np.linalg.LinAlgError):
            return None
    known = np.isfinite(before) & np.isfinite(after)
    return None if np.allclose(before[known], after[known], rtol=1e-10, atol=1e-10) else (f, g)


def pairs(how_many, first=0):
    found = ((seed, *pair) for seed in count(first) if (pair := compared(seed)))
    return (next(found) for _ in range(how_many))


def alike(f, g):
    return [kind for kind, show in [("text", str), ("LaTeX", mg.Formulation.latex)] if show(f) == show(g)]


if __name__ == "__main__":
    tally = Counter()
    for seed, f, g in pairs(*map(int, sys.argv[1:])):
        try:
            faults = alike(f, g)
        except Exception as error:
            faults = [repr(error)[:200]]
        tally.update(["pairs", *(faults or ["differ in both"])])
        if faults:
            print(seed, faults, flush=True)
        if tally["pairs"] % 250 == 0:
            print("so far", dict(tally), flush=True)
    print(dict(tally))
