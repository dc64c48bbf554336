"""Letters for a student's variables that have no name. The printer's own choice, x, would be taken for the primal's."""

from collections.abc import Callable

import cvxpy as cp

from margins.convex.notation.symbols import Symbols
from margins.convex.trees import is_named
from margins.learning.formulation import Formulation
from margins.learning.roles import roles_of

# No English word holds one of these, and they are not the letters of a derived dual's multipliers.
_LETTERS = ("θ", "η", "ω", "φ", "ψ", "ζ")


def with_own_letters(mine: Formulation, primal: Formulation) -> Formulation:
    """The student's problem, which now prints its unnamed variables in letters that the primal does not use."""
    roles = roles_of(mine)
    alpha = None if roles is None else roles.alpha  # everyone knows a classifier's α, so that keeps its letter
    unnamed = sorted((x for x in mine.problem.variables() if not is_named(x) and x is not alpha), key=lambda x: x.id)
    theirs, own = Symbols(primal), Symbols(mine)
    letters = [letter for letter in _LETTERS if theirs.is_free(letter) and own.is_free(letter)]
    return mine.labelled(names={**mine.names, **dict(zip(letters, unnamed, strict=False))})


def with_legend(hints: list[str], mine: Formulation) -> list[str]:
    """The hints. If they use those letters, the last one also says what they stand for."""
    letters = [letter for letter in _LETTERS if isinstance(mine.names.get(letter), cp.Variable)]
    if not any(letter in hint for letter in letters for hint in hints):
        return hints
    legend = f"Here {letters[0]} is your own variable, which has no name=."
    if len(letters) > 1:
        legend = f"Here {', '.join(letters)} are your own variables with no name=, in the order in which you made them."
    return [*hints[:-1], f"{hints[-1]} {legend}"]


def in_own_letters(explain: Callable[[Formulation], str], mine: Formulation, primal: Formulation) -> str:
    """What `explain` says of the student's problem, in those letters and with their legend."""
    lettered = with_own_letters(mine, primal)
    return with_legend([explain(lettered)], lettered)[0]
