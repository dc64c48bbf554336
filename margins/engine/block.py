"""The dual on one working set, as a cvxpy problem. Every other α is held still."""

import threading
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.solving import backend
from margins.errors import SolveError

_RIDGE = 1e-7  # on the step, not on α, so it does not move the optimum; DAQP needs it on repeated rows
_PADDING, _LARGEST_KEPT = 16, 256  # small sets are padded to a few sizes, and each size is compiled once
_SOLVERS: list[backend.Choice] = [("DAQP", {"eps_prox": 0, "primal_tol": 1e-10}), ("PIQP", {"backend": "dense"})]


class _Compiled(threading.local):
    """A cvxpy problem cannot be shared between threads, so each has its own."""

    def __init__(self) -> None:
        self.by_size: dict[int, backend.Program] = {}


_compiled = _Compiled()


def best_step(K: Array, t: Array, low: Array, high: Array, solver: str | None) -> tuple[Array, str]:
    """The δ that minimises ½δᵀKδ − t·δ with low ≤ δ ≤ high and Σδ = 0, and the solver that found it.

    cvxpy recompiles a problem whose bounds are parameters, so it is given u = (δ − low)/(high − low), in [0, 1].
    """
    scale, n = float((high - low).max()), len(t)
    sides, still = (high - low) / scale, -low / (high - low)
    ridge = _RIDGE * K.trace() / n + 1e-12
    P = K * np.outer(sides, sides)
    P.flat[:: n + 1] += ridge
    program = _program(P, sides * (K @ low - t) / scale - ridge * still, sides, float(sides @ still))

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
    return balanced(delta, low, high), name


def balanced(delta: Array, low: Array, high: Array) -> Array:
    """δ with the small error in Σδ = 0 spread over the entries that are not on a bound."""
    excess, room = delta.sum(), np.minimum(delta - low, high - delta)
    if room.sum() <= abs(excess):
        room = delta - low if excess > 0 else high - delta
    return delta - excess * room / room.sum() if room.any() else delta


def _stated(P: Any, q: Any, sides: Any, level: Any) -> backend.Program:
    u = cp.Variable(q.shape, bounds=[0, 1])
    quadratic = cp.quad_form(u, P, assume_PSD=isinstance(P, np.ndarray))
    return backend.Program(cp.Minimize(quadratic / 2 + q @ u), [sides @ u == level])


def _program(P: Array, q: Array, sides: Array, level: float) -> backend.Program:
    n = len(q)
    if n > _LARGEST_KEPT:
        return _stated(P, q, sides, level)
    size = n + -n % _PADDING
    if size not in _compiled.by_size:
        matrix = cp.Parameter((size, size), "P", PSD=True)
        _compiled.by_size[size] = _stated(
            matrix, cp.Parameter(size, "q"), cp.Parameter(size, "sides"), cp.Parameter(name="level")
        )
    program = _compiled.by_size[size]
    values: dict[str, Any] = {"P": np.eye(size), "q": np.zeros(size), "sides": np.zeros(size), "level": level}
    values["P"][:n, :n], values["q"][:n], values["sides"][:n] = P, q, sides
    for parameter in program.parameters():
        # Assigning to .value would prove P positive semidefinite again, at three times the cost of solving.
        parameter.save_value(values[parameter.name()])
    return program
