"""The problem as it is written and the one derived from it, typeset; and the derived one's own answer."""

from contextlib import suppress

import numpy as np

from margins.convex.arrays import Array
from margins.convex.notation.page import rows
from margins.convex.notation.writer import Writer
from margins.convex.solving.as_written import solve_as_written
from margins.errors import SolveError
from margins.learning.dual import dual
from margins.learning.formulation import Formulation
from margins.playground.mathml import pieces_of
from margins.playground.offer import Json
from margins.playground.state import State

# What is derived from a problem in K has K among its constraints, and on many points takes too long to solve.
_MOST_POINTS_IN_K = 120


def problems_of(state: State, solve: bool = False) -> tuple[Json, Array | None]:
    """Their part of a scene. With `solve`, that has the derived problem's value, and its α comes too if it has one."""
    try:
        written = state.formulation()
    except ValueError:  # the scene's reason says why
        return {}, None
    writer = Writer(written)  # one for both, so that an array has the same letter in each
    problems: Json = {
        "written": _lines(written, writer),
        "writtenIsDual": state.choice.model.takes_gram,
        "kernel": None if state.kernel is None else state.kernel.write_formula("x", "x′"),
    }
    try:
        derived = dual(written)
    except ValueError as error:
        return {"problems": problems | {"whyNoDual": str(error)}}, None
    lines = [line for line in _lines(derived, writer) if line["heading"] != "where" or line not in problems["written"]]
    scene: Json = {"problems": problems | {"derived": lines}}
    if solve and not (state.choice.model.takes_gram and len(state.points.rows) > _MOST_POINTS_IN_K):
        with suppress(SolveError):
            solution = solve_as_written(derived, None, None)
            alpha = solution.values.get("alpha", ())
            scene["dualValue"] = solution.value
            return scene, alpha if np.shape(alpha) == state.points.signs.shape else None
    return scene, None


def _lines(f: Formulation, writer: Writer) -> list[Json]:
    """Room is short, so the line that lists the variables is left out."""
    kept = [(heading, term) for heading, term, _ in rows(f, writer) if heading != "over"]
    return [{"heading": heading, "pieces": pieces_of(term.latex)} for heading, term in kept]
