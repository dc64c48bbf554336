"""Whether a cone program has a point strictly inside its curved cones, which is Slater's condition.

Without one, a point can break the constraints by next to nothing and still be far from every feasible point, if there
is any. Small residuals then prove nothing about the value. In "‖(x, y)‖ ≤ x", only y = 0 is feasible; yet with a large
x, any y breaks it by as little as one likes.

A point that the solver has already visited often serves. Otherwise the deepest point is sought, by a phase I problem.
Either way, the point is checked in the program's own data.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import EPS, Array, Mask
from margins.convex.conic import solvers
from margins.convex.conic.program import Compiled, ConeProgram, largest_in_group
from margins.convex.conic.proof import Assessed
from margins.convex.conic.units import Scaling
from margins.errors import SolveError

_CLEAR = 1000  # a point is inside by this many times the rounding error, and the worst violation of a linear row
_LARGEST_VIOLATION = 1e-8  # past this, a point is too far from the linear rows to say anything
_ACCURACY = 1e-12  # the depth that is sought may be very small
_ROUNDING = 8 * EPS  # of a sum of a few products


def has_interior(compiled: Compiled, program: ConeProgram, rough: Assessed, found: Assessed) -> bool:
    """Whether an interior point is found near an answer. `rough` is that answer before it was polished.

    A cone that the answer meets on a flat face may be left out, since there it asks only for linear equations.
    """
    if program.is_polyhedral or compiled.has_plain_interior:
        return True
    if _is_inside(program, rough.point.x, program.linear_rows):
        return True
    flat, on_face = _with_flat_faces(program, found.point.x)
    if _is_inside(flat, found.point.x, program.linear_rows | on_face):
        return True
    return has_deep_point(compiled, flat, Scaling.at(program, found), on_face)


def _with_flat_faces(program: ConeProgram, x: Array) -> tuple[ConeProgram, Mask]:
    """The rows of the cones that x meets on a flat face: at the apex, or at y = 0 of an exponential cone.

    With them comes the program in which those rows are 0 at x, so that holding them at 0 keeps to the face.
    """
    slack = program.slack(x)
    slack[np.abs(slack) <= _ROUNDING * program.terms(x)] = 0
    on_face = (largest_in_group(np.abs(slack), program.group_starts) == 0) & ~program.linear_rows
    exponential = program.rows_of("exponential")
    first, second, third = slack[exponential].reshape(-1, 3).T
    on_face[exponential] = np.repeat((first <= 0) & (second == 0) & (third >= 0), 3)
    return replace(program, b=np.where(on_face, program.b - slack, program.b)), on_face


def has_deep_point(compiled: Compiled, program: ConeProgram, scaling: Scaling, held: Mask) -> bool:
    """Phase I, in these units: maximise t − t²/2, with s − t·(an inward direction) in the cones, and the `held` rows 0.

    The square keeps t at 1 or less, and the solver near the data.
    """
    scaled, n = scaling.scaled(program), len(program.c)
    inward = np.concatenate([np.tile(cones.inward, cones.count) for cones in program.cones]) * ~program.linear_rows
    A = sp.hstack([scaled.A, sp.csr_array(np.where(held, 0, inward)[:, None])], format="csr")
    t = np.eye(1, n + 1, n)[0]
    # The held rows become equations, and a constant inside their cone takes their place.
    deepest = replace(
        scaled, P=sp.diags_array(t), c=-t, A=sp.diags_array(1.0 - held) @ A, b=np.where(held, inward, scaled.b)
    ).with_equations(A[held], scaled.b[held])
    with suppress(SolveError):
        claim, point = solvers.by_clarabel(compiled, deepest, _ACCURACY)
        return claim == "solved" and _is_inside(program, point.x[:n] * scaling.columns, program.linear_rows | held)
    return False


def _is_inside(program: ConeProgram, x: Array, linear: Mask) -> bool:
    """Whether x is so far inside the other cones that mending the `linear` rows could not take it out of them."""
    rotated, is_inequality = program.rotated.program, program.rows_of("nonnegative")
    slack, sizes = rotated.slack(x), rotated.terms(x)
    has_room = is_inequality & (slack > _CLEAR * EPS * sizes)
    if (linear & ~has_room).any():
        # To mend a linear row, any variable may have to move, and by more than its own size if that is tiny.
        units = np.exp(program.natural_units.columns)
        sizes = rotated.terms(units * (np.abs(x) / units).max())
    violations = np.where(is_inequality, -slack, np.abs(slack))
    is_broken = linear & (violations > 0)
    worst = float((violations[is_broken] / sizes[is_broken]).max(initial=EPS))
    return worst <= _LARGEST_VIOLATION and bool(program.in_cones(slack, sizes, -_CLEAR * worst)[~linear].all())
