"""The checks that turn small residuals into a proof of the value.

`assess` compares each residual with the sizes of its neighbours, which is the right measure of progress. But a row in
small units can be broken outright and pass. Here each is compared with its own terms, and the value's error is bounded.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from margins.convex.arrays import EPS, Array
from margins.convex.conic.program import ConeProgram
from margins.convex.conic.proof import Assessed
from margins.convex.solving.certificate import ERROR_BOUND, relative


def verified(program: ConeProgram, found: Assessed) -> Assessed:
    """The same point, with a certificate that also bounds the error of its value, given Slater's condition."""
    proof = found.certificate
    bound, is_rough_zero = _error_bound(program, found)
    residuals = proof.residuals | {ERROR_BOUND: bound}
    if proof.ok:
        for name, figure in _own_residuals(program, found.point.x, found.point.z, proof.tolerance).items():
            residuals[name] = max(residuals[name], figure)
    return replace(found, certificate=replace(proof, residuals=residuals), is_rough_zero=is_rough_zero)


def _error_bound(program: ConeProgram, found: Assessed) -> tuple[float, bool]:
    """Twice the gap, and what each miss and each rounding error could be worth; relative to the value.

    A value that cannot be told from 0 is compared with its terms instead. If more digits might still tell it from 0,
    the second result is True.
    """
    if not program.c.any() and not program.P.nnz:
        return 0.0, False
    x, z, value = found.point.x, found.point.z, abs(found.primal)
    slack, gradient = program.b - program.A @ x, program.P @ x + program.c + z @ program.A
    row_terms = program.absolute_A @ np.abs(x) + np.abs(program.b)
    column_terms = program.absolute_P @ np.abs(x) + np.abs(program.c) + np.abs(z) @ program.absolute_A
    rounding = EPS * float(np.abs(z) @ row_terms + np.abs(x) @ column_terms + abs(program.offset))
    misses = np.abs(z) @ program.excess(slack) + np.abs(slack) @ program.excess(z, dual=True)
    error = float(abs(found.primal - found.dual) + misses + np.abs(x) @ np.abs(gradient)) + rounding
    if value > error or not error:
        return relative(2 * error, value), False
    terms = float(np.abs(program.b) @ np.abs(z)) + abs(program.offset)
    if error <= 1e-13 * terms:
        return error / terms, False
    scale = max(terms, np.exp(program.logarithms_of_units[3]))
    return (error / scale, True) if error <= 1e-9 * scale else (relative(2 * error, value), False)


def _own_residuals(program: ConeProgram, x: Array, z: Array, tol: float) -> dict[str, float]:
    """Those that exceed the tolerance. Where all the terms are next to 0, the program's natural units give a floor."""
    upright = program.upright
    slack, prices = upright.b - upright.A @ x, z @ upright.back
    gradient = np.abs(program.P @ x + program.c + prices @ upright.A)

    def gradient_terms(x_sizes: Array, z_sizes: Array) -> Array:
        return np.asarray(program.absolute_P @ x_sizes + np.abs(program.c) + z_sizes @ upright.absolute_A)

    found = {}
    if not program.holds(slack, upright.terms(np.abs(x)), tol):
        sizes = upright.terms(program.sizes_of_variables(x))
        found["primal feasibility"] = _least(lambda by: program.holds(slack, sizes, by), tol)
    if not program.holds(prices, np.abs(prices), tol, dual=True):
        z_sizes = program.sizes_of_multipliers(prices)
        found["dual feasibility"] = _least(lambda by: program.holds(prices, z_sizes, by, dual=True), tol)
    own = gradient_terms(np.abs(x), np.abs(prices))
    if (gradient > tol * own).any():
        # A cost that nothing balances is never negligible: it is earned again with every unit of its variable.
        floored = gradient_terms(program.sizes_of_variables(x), program.sizes_of_multipliers(prices))
        terms = np.where(program.c == 0, floored, own)
        found["stationarity"] = float((gradient[gradient > 0] / terms[gradient > 0]).max())
    return found


def _least(holds: Callable[[float], bool], tol: float) -> float:
    """0 if it holds within the tolerance; otherwise the miss, rounded up to the tolerance times a power of 10."""
    return 0.0 if holds(tol) else next((by for by in tol * 10.0 ** np.arange(1, 7) if by < 1 and holds(by)), 1.0)
