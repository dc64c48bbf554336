"""The box dual as a cvxpy problem. Every answer of the engine rests on a solve of one of these two.

`solve_whole` states it on the features, for an interior-point solver. `best_step` states it on a Gram matrix, for an
active-set solver, and serves the working sets.
"""

import threading
from typing import Any, cast

import cvxpy as cp
import numpy as np
from scipy import sparse

from margins.convex.arrays import Array
from margins.convex.solving import backend
from margins.engine.box import ScaledBox
from margins.engine.spaces import Features
from margins.errors import SolveError

_RIDGE = 1e-7  # on the step, not on a, so it does not move the optimum; DAQP needs it on repeated rows
_LEAST_RIDGE = 1e-12  # for a Gram matrix of zeros
_PADDING, _LARGEST_KEPT = 16, 256  # small sets are padded to a few sizes, and each size is compiled once
_STEP_SOLVERS: dict[str, dict[str, Any]] = {"DAQP": {"eps_prox": 0, "primal_tol": 1e-10}, "PIQP": {"backend": "dense"}}
_ON_BOUND_ACTIVE_SET, _ON_BOUND_INTERIOR = 1e-11, 1e-6  # an interior-point answer stops short of its bounds
_DIVERGED = 1e100  # a solver that gives up may still leave values, which would overflow


def solve_whole(problems: list[ScaledBox], solver: str) -> list[tuple[Array, Array]]:
    """A rough a and w for each problem, which has features and a piecewise linear loss. Empty if the solver fails.

    The problems share no variable, so one program holds them all; alone, each takes longer to compile than to solve.
    It is stated in u = a/cost, which stays near 1. Σuₖxₖ gets a name, which keeps the program as sparse as X, and the
    multiplier of that equality is w/cost.
    """
    points = [cast(Features, each.space).X for each in problems]
    X, groups = points[0], problems[0].groups
    if len(problems) > 1:
        X = sparse.block_diag([sparse.coo_array(each) for each in points], format="csr")
        groups = sparse.block_diag([sparse.coo_array(each.groups) for each in problems], format="csc")
    t, low, high, totals = (
        np.concatenate([getattr(each, name) / each.cost for each in problems])
        for name in ("t", "low", "high", "totals")
    )
    u, combined = cp.Variable(len(t), bounds=[low, high]), cp.Variable(X.shape[1])
    constraints = [X.T @ u == combined]
    if len(totals):
        constraints.append(groups @ u == totals)
    try:
        backend.run(backend.Program(cp.Minimize(cp.sum_squares(combined) / 2 - t @ u), constraints), solver)
    except SolveError:
        return []
    shares, multipliers = u.value.clip(low, high), np.array(constraints[0].dual_value, ndmin=1)
    if not np.abs(np.append(shares, multipliers)).max() < _DIVERGED:
        return []
    rows, columns = np.cumsum([each.shape for each in points], axis=0)[:-1].T
    parts = zip(problems, np.split(shares, rows), np.split(multipliers, columns), strict=True)
    return [(each.cost * own_u, each.cost * own_w) for each, own_u, own_w in parts]


def best_step(K: Array, step: ScaledBox, solver: str | None) -> tuple[Array, str]:
    """The δ that solves a problem whose totals are 0, and the solver that found it. K, its Gram matrix, is overwritten.

    cvxpy recompiles a problem whose bounds are parameters, so it is given u = (δ − low)/(high − low), in [0, 1].
    """
    low, high, n = step.low, step.high, len(K)
    K.flat[:: n + 1] += step.q
    scale = float((high - low).max())
    sides, still = (high - low) / scale, -low / (high - low)  # δ is 0 at u = still
    ridge = _RIDGE * K.trace() / n + _LEAST_RIDGE
    P = K * np.outer(sides, sides)
    P.flat[:: n + 1] += ridge
    sums = sides * step.groups
    program = _program(P, sides * (K @ low - step.t) / scale - ridge * still, sums, sums @ still)

    names = list(_STEP_SOLVERS) if solver is None else [solver]
    for name in names:
        try:
            backend.run(program, name, rows=n, **_STEP_SOLVERS.get(name, {}))
            break
        except SolveError:
            if name == names[-1]:
                raise
    u = program.variables()[0].value[:n]
    near = _ON_BOUND_ACTIVE_SET if name == "DAQP" else _ON_BOUND_INTERIOR
    delta = np.where(u < near, low, np.where(u > 1 - near, high, low + u * (high - low)))
    return balanced(delta, step), name


def balanced(delta: Array, step: ScaledBox) -> Array:
    """δ with the small error in each group's Σδ = 0 spread over the entries that are not on a bound."""
    far = 1e6 * (1 + np.abs(delta).max())  # stands for an infinite bound
    down, up = (delta - step.low).clip(max=far), (step.high - delta).clip(max=far)
    for own in step.groups:
        excess, room = own @ delta, own * np.minimum(down, up)
        if room.sum() <= abs(excess):
            room = own * (down if excess > 0 else up)
        if room.any():
            delta = delta - excess * room / room.sum()
    return delta


class _Compiled(threading.local):
    """The programs that `best_step` has compiled. cvxpy's cannot be shared between threads, so each has its own."""

    def __init__(self) -> None:
        self.by_size: dict[tuple[int, int], backend.Program] = {}


_compiled = _Compiled()


def _stated(P: Any, q: Any, sums: Any, levels: Any) -> backend.Program:
    """Minimise ½uᵀPu + q·u on the unit cube, with sums @ u = levels unless those are None."""
    u = cp.Variable(q.shape, bounds=[0, 1])
    quadratic = cp.quad_form(u, P, assume_PSD=isinstance(P, np.ndarray))
    return backend.Program(cp.Minimize(quadratic / 2 + q @ u), [] if sums is None else [sums @ u == levels])


def _program(P: Array, q: Array, sums: Array, levels: Array) -> backend.Program:
    """As `_stated`, but a small program is one that was compiled before, with these numbers as its parameters."""
    n, count = len(q), len(levels)
    if n > _LARGEST_KEPT:
        return _stated(P, q, sums if count else None, levels)
    size = n + -n % _PADDING
    if (size, count) not in _compiled.by_size:
        equalities = (cp.Parameter((count, size), "sums"), cp.Parameter(count, "levels")) if count else (None, None)
        matrix = cp.Parameter((size, size), "P", PSD=True)
        _compiled.by_size[size, count] = _stated(matrix, cp.Parameter(size, "q"), *equalities)
    program = _compiled.by_size[size, count]
    values: dict[str, Any] = {"P": np.eye(size), "q": np.zeros(size), "sums": np.zeros((count, size)), "levels": levels}
    values["P"][:n, :n], values["q"][:n], values["sums"][:, :n] = P, q, sums
    for parameter in program.parameters():
        # Assigning to .value would prove P positive semidefinite again, at three times the cost of solving.
        parameter.save_value(values[parameter.name()])
    return program
