"""The dual on one working set, as a cvxpy problem. Every other a is held still."""

import threading
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.solving import backend
from margins.engine.conditioned import Groups, Piece
from margins.errors import SolveError

_RIDGE = 1e-7  # on the step, not on α, so it does not move the optimum; DAQP needs it on repeated rows
_PADDING, _LARGEST_KEPT = 16, 256  # small sets are padded to a few sizes, and each size is compiled once
_SOLVERS: list[backend.Choice] = [("DAQP", {"eps_prox": 0, "primal_tol": 1e-10}), ("PIQP", {"backend": "dense"})]


class _Compiled(threading.local):
    """A cvxpy problem cannot be shared between threads, so each has its own."""

    def __init__(self) -> None:
        self.by_size: dict[tuple[int, int], backend.Program] = {}


_compiled = _Compiled()


def best_step(K: Array, piece: Piece, solver: str | None) -> tuple[Array, str]:
    """The δ that solves the piece, with Σδ = 0 in each group, and the solver that found it. K is overwritten.

    cvxpy recompiles a problem whose bounds are parameters, so it is given u = (δ − low)/(high − low), in [0, 1].
    """
    t, low, high, groups, n = piece.t, piece.low, piece.high, piece.groups, len(K)
    if piece.q is not None:
        K.flat[:: n + 1] += piece.q
    scale = float((high - low).max())
    sides, still = (high - low) / scale, -low / (high - low)
    ridge = _RIDGE * K.trace() / n + 1e-12
    P = K * np.outer(sides, sides)
    P.flat[:: n + 1] += ridge
    sums = sides * (groups.of == np.arange(groups.count)[:, None])
    program = _program(P, sides * (K @ low - t) / scale - ridge * still, sums, sums @ still)

    choices = _SOLVERS if solver is None else [(solver, dict(_SOLVERS).get(solver, {}))]
    for name, options in choices:
        try:
            backend.run(program, name, rows=n, **options)
            break
        except SolveError:
            if name == choices[-1][0]:
                raise
    u = program.variables()[0].value[:n]
    residue = 1e-11 if name == "DAQP" else 1e-6  # an interior-point answer stops short of its bounds
    delta = np.where(u < residue, low, np.where(u > 1 - residue, high, low + u * (high - low)))
    return balanced(delta, low, high, groups), name


def balanced(delta: Array, low: Array, high: Array, groups: Groups) -> Array:
    """δ with the small error in each Σδ = 0 spread over the entries that are not on a bound."""
    delta, widest = delta.copy(), 1 + np.abs(delta).max()
    for own in groups.members():
        down, up = (delta[own] - low[own]).clip(max=1e6 * widest), (high[own] - delta[own]).clip(max=1e6 * widest)
        excess, room = delta[own].sum(), np.minimum(down, up)
        if room.sum() <= abs(excess):
            room = down if excess > 0 else up
        if room.any():
            delta[own] -= excess * room / room.sum()
    return delta


def _stated(P: Any, q: Any, sums: Any, levels: Any) -> backend.Program:
    u = cp.Variable(q.shape, bounds=[0, 1])
    quadratic = cp.quad_form(u, P, assume_PSD=isinstance(P, np.ndarray))
    return backend.Program(cp.Minimize(quadratic / 2 + q @ u), [sums @ u == levels] if sums is not None else [])


def _program(P: Array, q: Array, sums: Array, levels: Array) -> backend.Program:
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
