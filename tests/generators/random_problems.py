"""Random convex problems, built from cvxpy's atoms, on which a dual and its own dual must reach the primal's value.

The tests run a few. To run many: python tests/generators/random_problems.py 2000
"""

import sys
import warnings
from collections import Counter

import cvxpy as cp
import numpy as np

import margins as mg
from margins.convex.solving.as_written import solve_as_written

N = 3


class Maker:
    """Every constraint holds strictly at the variables' first values, so Slater's condition holds."""

    def __init__(self, seed):
        self.rng = np.random.default_rng(seed)
        sign = self.pick({}, {}, {"nonneg": True}, {"bounds": [-1, np.array([2, np.inf, 3])]})
        kind = self.pick({}, {}, {"symmetric": True}, {"PSD": True}, {"nonneg": True})
        root = self.rng.uniform(0.1, 0.6, (N, N))
        self.x = cp.Variable(N, name="x", value=self.rng.uniform(0.2, 1, N), **sign)
        self.t = cp.Variable(name="t", value=-0.5, **self.pick({}, {"nonpos": True}))
        self.Z = cp.Variable((N, N), name="Z", value=root @ root.T + np.eye(N) / 2, **kind)

    def pick(self, *choices):
        return choices[self.rng.integers(len(choices))]

    def one_of(self, *makers):
        return self.pick(*makers)()

    def data(self, *shape):
        return self.rng.normal(size=shape) / 2

    def weights(self, *shape):
        return self.rng.uniform(0.3, 1.5, shape)

    def vector(self, depth=2):
        if not depth:
            return self.x + self.data(N) if self.pick(0, 1) else self.x
        v, M, A = self.vector(depth - 1), self.matrix(depth - 1), self.data(N, N)
        return self.one_of(
            lambda: v, lambda: A @ v, lambda: v @ A, lambda: cp.multiply(self.data(N), v), lambda: v - self.t,
            lambda: v / self.weights(N), lambda: v[::-1], lambda: v[[0, 0, 2]], lambda: cp.cumsum(v),
            lambda: cp.hstack([v[1:], self.t]), lambda: cp.hstack([1, v[:2]]), lambda: cp.convolve(self.data(2), v[:2]),
            lambda: M @ self.data(N), lambda: self.data(N) @ M, lambda: cp.diag(M), lambda: M[1],
            lambda: 2 * v - M[:, 0], lambda: cp.sum(M, axis=self.pick(0, 1)) / N,
            lambda: cp.vec(cp.upper_tri(M), order="F"),
        )  # fmt: skip

    def matrix(self, depth=2):
        if not depth:
            return self.Z
        v, M, A = self.vector(depth - 1), self.matrix(depth - 1), self.data(N, N)
        return self.one_of(
            lambda: M, lambda: M - A, lambda: M.T, lambda: A @ M, lambda: M @ A, lambda: cp.multiply(A, M),
            lambda: cp.diag(v) + A, lambda: cp.outer(v, self.data(N)), lambda: M + v, lambda: cp.vstack([v, M[1:]]),
            lambda: M - cp.reshape(v, (N, 1), order="F"), lambda: cp.reshape(cp.vec(M, order="C"), (N, N), order="F"),
            lambda: cp.kron(A[:, :1], cp.reshape(v, (1, N), order="F")), lambda: M + self.t * np.eye(N),
        )  # fmt: skip

    def positive(self, e):
        return e + (0.5 - np.min(e.value))

    def symmetric(self):
        M = self.matrix(1)
        return M if M.is_symmetric() else (M + M.T) / 2

    def definite(self):
        M = self.symmetric()
        return M + (0.5 - np.linalg.eigvalsh(M.value)[0]) * np.eye(N)

    def concave_vector(self, depth):
        v = self.positive(-self.convex_vector(depth - 1) if depth and self.pick(0, 1) else self.vector())
        return self.one_of(
            lambda: cp.log(v), lambda: cp.sqrt(v), lambda: cp.log1p(v), lambda: cp.minimum(v, self.vector(), 1),
            lambda: cp.entr(self.positive(self.vector())), lambda: cp.min(self.matrix(), axis=0),
        )  # fmt: skip

    def convex_vector(self, depth=1):
        a, axis = self.vector(), self.pick(0, 1)
        v = self.convex_vector(depth - 1) / 2 if depth and self.pick(0, 1) else a
        size = cp.pos(v) if not v.is_affine() or self.pick(0, 0, 1) else v
        return self.one_of(
            lambda: cp.abs(a), lambda: cp.pos(v), lambda: cp.neg(a), lambda: cp.maximum(v, a, self.t),
            lambda: cp.square(size), lambda: cp.huber(size, 0.7), lambda: cp.power(cp.pos(v), self.pick(1.5, 3)),
            lambda: cp.exp(v / 2), lambda: cp.logistic(v), lambda: cp.inv_pos(self.positive(a)),
            lambda: -self.concave_vector(depth), lambda: cp.rel_entr(self.positive(a), self.positive(self.vector())),
            lambda: cp.kl_div(self.positive(a), self.weights(N)), lambda: cp.max(self.matrix(), axis=axis),
            lambda: cp.norm(self.matrix(), self.pick(1, 2, "inf"), axis=axis), lambda: cp.cummax(v),
            lambda: cp.log_sum_exp(self.matrix(), axis=axis), lambda: cp.multiply(self.weights(N), cp.square(a)) + v,
        )  # fmt: skip

    def convex(self):
        a, v, root = self.vector(), self.convex_vector(), self.data(N, self.pick(2, N))
        size = self.pick(a, a, cp.pos(v))
        return self.one_of(
            lambda: cp.sum(v), lambda: self.weights(N) @ v, lambda: v[1] + cp.sum(v), lambda: cp.max(v),
            lambda: cp.log_sum_exp(v), lambda: cp.sum_largest(v, 2),
            lambda: cp.norm(size, self.pick(1, 2, 3, "inf")), lambda: cp.sum_squares(size),
            lambda: cp.quad_form(a, root @ root.T, assume_PSD=True), lambda: self.data(N) @ a, lambda: -cp.min(a),
            lambda: cp.quad_over_lin(a, self.positive(self.t)), lambda: -cp.geo_mean(self.positive(a)),
            lambda: -cp.harmonic_mean(self.positive(a)), lambda: cp.norm(self.matrix(), self.pick("fro", "nuc", 2, 1)),
            lambda: cp.lambda_max(self.symmetric()), lambda: -cp.lambda_min(self.symmetric()), lambda: cp.tv(a),
            lambda: -cp.log_det(self.definite()), lambda: cp.matrix_frac(a, self.definite()),
            lambda: cp.trace(self.matrix()), lambda: cp.lambda_sum_largest(self.symmetric(), 2),
            lambda: cp.square(cp.norm(a)), lambda: cp.sum(cp.abs(self.matrix())), lambda: cp.dotsort(a, self.data(N)),
        )  # fmt: skip

    def constraint(self):
        a, M, h, v, p = self.vector(), self.matrix(), self.convex(), self.convex_vector(), self.positive
        row, scalar = self.data(N) @ a, self.data(N) @ self.x + self.t
        return self.one_of(
            lambda: h <= h.value + 0.3, lambda: scalar - h >= (scalar - h).value - 0.3, lambda: v <= v.value + 0.3,
            lambda: a >= a.value - self.weights(N), lambda: M.value + 0.5 >= M, lambda: row == row.value,
            lambda: self.definite() >> 0, lambda: M << (np.linalg.norm(M.value) + 0.3) * np.eye(N),
            lambda: cp.SOC(p(scalar) + np.linalg.norm(a.value), a), lambda: cp.NonNeg(p(a)),
            lambda: cp.SOC(p(a) + np.linalg.norm(M.value), M, axis=self.pick(0, 1)),
            lambda: cp.ExpCone(a - a.value, p(self.x), p(self.vector()) + 2),
            lambda: cp.PowCone3D(p(self.x), p(self.vector()), a - a.value, 0.3),
        )  # fmt: skip

    def problem(self):
        constraints = [self.constraint() for _ in range(self.rng.integers(4))]
        cost = sum(self.weights() * self.convex() for _ in range(self.pick(1, 2)))
        # Each variable is kept from running off, by a price or by a bound.
        for variable in cp.Problem(cp.Minimize(cost), constraints).variables():
            cost, limits = self.one_of(
                lambda cost=cost, z=variable: (cost + cp.sum_squares(z), []),
                lambda cost=cost, z=variable: (cost, [cp.abs(z) <= 2.5]),
                lambda cost=cost, z=variable: (cost, [z >= -2, z <= 2.5]),
            )
            constraints += limits
        return cp.Problem(cp.Minimize(cost) if self.pick(0, 1) else cp.Maximize(-cost), constraints)


def reference(problem):
    """What cvxpy alone finds for the primal."""
    try:
        problem.solve("CLARABEL", use_quad_obj=False, tol_gap_abs=1e-9, tol_gap_rel=1e-9, tol_feas=1e-9)
    except cp.SolverError:
        problem.solve("SCS", eps=1e-9)
    return problem.solution.opt_val  # problem.value is infinite a rounding error outside a domain


def errors(seed):
    """How far the dual's value, its own dual's, and the recovered primal's lie from the reference."""
    problem = Maker(seed).problem()
    inside = {variable: variable.value for variable in problem.variables()}
    dual = mg.dual(problem)
    if seed % 4 == 0:
        assert dual.derivation.latex().isascii()
    with warnings.catch_warnings(action="ignore"):
        solution, second = mg.solve(dual), solve_as_written(mg.dual(dual), None, None)
        expected = reference(problem)
        # An optimum may lie on the edge of a logarithm's domain, so it is evaluated a hair's breadth inside.
        for variable, start in inside.items():
            optimum = solution.primal[variable.name()]
            variable.value = variable.project(optimum + 2e-8 * (start - optimum))
        missed = np.max([0, *(np.max(each.violation()) for each in problem.constraints)])
        values = np.array([solution.value, second.value, problem.objective.value])
    first, second, recovered = np.abs(values - expected) / max(1, abs(expected))
    return {"dual": first, "dual of the dual": second, "recovered primal": np.max([recovered, missed])}


if __name__ == "__main__":
    tally = Counter()
    for seed in range(*map(int, sys.argv[1:])):
        try:
            wrong = {name: f"{error:.1e}" for name, error in errors(seed).items() if not error <= 1e-6}
        except Exception as error:
            wrong = {"raised": repr(error)[:200]}
        tally.update(["problems", *(wrong.keys() or ["agree to 1e-6"])])
        if wrong:
            print(seed, wrong, flush=True)
        if tally["problems"] % 25 == 0:
            print("so far", dict(tally), flush=True)
    print(dict(tally))
