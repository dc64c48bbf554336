"""Whether a cone program has a point strictly inside its curved cones, which is Slater's condition.

Without one, a point can miss the constraints by next to nothing and still be far from every feasible point, if there
is any. Small residuals then prove nothing about the value.
"""

from dataclasses import replace
from itertools import product

import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import EPS, Array, Mask
from margins.convex.conic import solvers
from margins.convex.conic.cones import Cones
from margins.convex.conic.program import Compiled, ConeProgram, Scaling
from margins.convex.conic.proof import Assessed
from margins.convex.conic.sizes import largest_in_group, scaling_at, shared_in_cones
from margins.errors import SolveError

_CLEAR = 1000  # times the rounding error, and the worst miss of a linear row


def has_interior(compiled: Compiled, program: ConeProgram, found: Assessed | None) -> bool:
    """A cone that the answer meets on a flat face may be left out, since there it asks only for linear equations."""
    if program.linear_rows.all() or compiled.has_plain_interior or _has_slack_variables(program):
        return True
    scalings = [Scaling(np.ones(len(program.c)), np.ones(len(program.b)), 1.0)]
    choices = [(program, np.zeros(len(program.b), dtype=bool))]
    if found is not None:
        flat, held = _on_flat_faces(program, found.point.x)
        if _is_inside(flat, found.point.x, held):
            return True
        scalings.insert(0, scaling_at(program, found.point, found.sizes))
        choices += [(flat, held)] * bool(held.any())
    for scaling, (each, held) in product(scalings, choices):
        inside = _deepest(compiled, each.scaled(scaling), held)
        if inside is not None and _is_inside(each, inside * scaling.columns, held):
            return True
    return False


def _has_slack_variables(program: ConeProgram) -> bool:
    """Whether the cones bound only norms, and raising variables makes room for those, as the εᵢ of a soft margin do.

    A variable that only loosens rows as it rises can meet them strictly. Without those rows, others may be such too.
    """
    is_bound = program.rows_of("nonnegative")
    is_bound[program.group_starts] |= program.rows_of("second-order")[program.group_starts]
    entries, left = program.A.tocoo(), np.ones(len(program.b), dtype=bool)
    tightens = (entries.data > 0) | ((entries.data < 0) & ~is_bound[entries.row])
    for _ in range(3):
        is_blocked = np.bincount(entries.col[tightens & left[entries.row]], minlength=len(program.c)) > 0
        met = np.bincount(entries.row[(entries.data < 0) & ~is_blocked[entries.col]], minlength=len(left))
        left &= shared_in_cones(program, met.astype(float)) == 0
    return not (left & ~program.linear_rows).any()


def _on_flat_faces(program: ConeProgram, x: Array) -> tuple[ConeProgram, Mask]:
    """The rows of the cones that x meets at their apex, or at y = 0 of an exponential cone; and the program in which
    those rows are 0 at x.
    """
    slack = program.b - program.A @ x
    slack[np.abs(slack) <= 8 * EPS * (program.absolute_A @ np.abs(x) + np.abs(program.b))] = 0
    held, exponential = largest_in_group(np.abs(slack), program.group_starts) == 0, program.rows_of("exponential")
    first, second, third = slack[exponential].reshape(-1, 3).T
    held[exponential] = np.repeat((first <= 0) & (second == 0) & (third >= 0), 3)
    held &= ~program.linear_rows
    return (replace(program, b=program.b - slack * held) if slack[held].any() else program), held


def _deepest(compiled: Compiled, program: ConeProgram, held: Mask) -> Array | None:
    """The point that maximises t − t²/2, where t is its depth in the cones that are not `held` at 0."""
    n = len(program.c)
    inward = np.concatenate([np.tile(cones.inward, cones.count) for cones in program.cones])
    # The held rows become equations, and a constant inside their cone takes their place.
    kept = sp.diags_array(1.0 - held) @ sp.hstack([program.A, sp.csr_array(inward[:, None])])
    equations = sp.hstack([program.A[held], sp.csr_array((held.sum(), 1))])
    depth = np.eye(1, n + 1, n)[0]
    deepest = replace(
        program,
        P=sp.diags_array(depth).tocsr(),
        c=-depth,
        A=sp.vstack([equations, kept], format="csr"),
        b=np.concatenate([program.b[held], np.where(held, inward, program.b)]),
        cones=(Cones("zero", int(held.sum())), *program.cones),
    )
    try:
        reply = solvers.by_clarabel(compiled, deepest, 1e-12)
    except SolveError:
        return None
    return reply.point.x[:n] if reply.claim == "solved" and reply.point is not None else None


def _is_inside(program: ConeProgram, x: Array, held: Mask) -> bool:
    upright, linear = program.upright, program.linear_rows | held
    slack = upright.b - upright.A @ x
    miss = np.where(program.rows_of("nonnegative"), -slack, np.abs(slack)).clip(0) * linear
    sizes = upright.terms(np.abs(x))
    if (linear & ~(program.rows_of("nonnegative") & (slack > _CLEAR * EPS * sizes))).any():
        # To mend a linear row, any variable may have to move, and by more than its own size if that is tiny.
        units = np.exp(program.logarithms_of_units[0])
        sizes = upright.terms(units * (np.abs(x) / units).max())
    worst = float((miss[miss > 0] / sizes[miss > 0]).max(initial=EPS))
    return worst <= 1e-8 and program.holds(slack, sizes, -_CLEAR * worst, among=~linear)
