"""The problem as it is written and the one derived from it, typeset; and the derived one's own answer."""

from contextlib import suppress
from functools import cached_property

from margins.convex.notation.page import rows
from margins.convex.notation.writer import Writer
from margins.convex.solving.as_written import solve_as_written
from margins.convex.solving.certificate import Answer
from margins.errors import SolveError
from margins.learning.dual import dual
from margins.learning.formulation import Formulation
from margins.playground.mathml import pieces_of
from margins.playground.offer import MOST_ON_A_BLACKBOARD, Json
from margins.playground.state import State

# What is derived from a problem in K has K among its constraints, and on many points takes too long to solve.
_MOST_POINTS_IN_K = 120


class Problems:
    def __init__(self, state: State) -> None:
        self._state = state

    def describe(self) -> Json | None:
        """None if the state has no problem. The scene's reason then says why."""
        state = self._state
        try:
            written = state.formulation
        except ValueError:
            return None
        writer = Writer(written)  # one for both, so that an array has the same letter in each
        problems: Json = {
            "written": _lines(written, writer),
            "writtenIsDual": state.choice.model.takes_gram,
            "kernel": None if state.kernel is None else state.kernel.write_formula("x", "x′"),
        }
        try:
            lines = _lines(self._derived, writer)
        except ValueError as error:
            return problems | {"whyNoDual": str(error)}
        derived = [line for line in lines if line["heading"] != "where" or line not in problems["written"]]
        return problems | {"derived": derived}

    def written_out(self) -> list[list[Json]]:
        """The written problem and the derived one with their numbers, as far as a blackboard can hold them."""
        state, found = self._state, []
        has_features = state.kernel is not None and not state.choice.model.takes_gram
        if len(state.points.rows) <= MOST_ON_A_BLACKBOARD and not has_features:
            with suppress(ValueError):
                found.append(state.formulation.written_out())
                if not state.choice.model.takes_gram:  # what is derived from a dual is no primal that one would write
                    found.append(self._derived.written_out())
        return [[{"heading": heading, "text": term.text} for heading, term, _ in each.rows] for each in found]

    def derived_answer(self) -> Answer | None:
        """None unless it is certified."""
        if not (self._state.choice.model.takes_gram and len(self._state.points.rows) > _MOST_POINTS_IN_K):
            with suppress(ValueError, SolveError):
                answer = solve_as_written(self._derived, None, None)
                return answer if answer.certificate.ok else None
        return None

    @cached_property
    def _derived(self) -> Formulation:
        return dual(self._state.formulation)


def _lines(f: Formulation, writer: Writer) -> list[Json]:
    """Room is short, so the line that lists the variables is left out. `text` is for a line too long to typeset."""
    kept = [(heading, term) for heading, term, _ in rows(f, writer) if heading != "over"]
    return [{"heading": heading, "pieces": pieces_of(term.latex), "text": term.text} for heading, term in kept]
