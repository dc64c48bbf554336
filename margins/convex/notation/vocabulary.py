"""How a field, such as learning, gives the notation its own letters and words.

The printer knows nothing of samples. It asks a Vocabulary whether an array has a letter of its own, whether to write it
by its entries, and so on. `learning/vocabulary.py` has the answers for a model of data.
"""

from collections.abc import Callable, Iterable
from functools import singledispatch

import numpy as np

from margins.convex.notation.letters import Symbol
from margins.convex.notation.terms import Term
from margins.convex.statement import Statement
from margins.convex.trees import Node

WriteNode = Callable[[Node], Term]


class Vocabulary:
    """The questions that the printer asks, with the answers for a problem from no particular field."""

    def subtitle(self) -> str:
        """What follows the problem's name in its title."""
        return ""

    def reserved(self) -> Iterable[str]:
        """The letters that `arrays` uses, which nothing else may have."""
        return ()

    def name(self, leaf: Node) -> str | None:
        """The usual name of a variable or parameter, from the part that it plays."""
        return None

    def arrays(self, shape: tuple[int, ...]) -> Iterable[tuple[np.ndarray, Symbol]]:
        """Arrays that have a notation of their own. One that has this shape is being looked for."""
        return ()

    def tables(self) -> Iterable[tuple[np.ndarray, Symbol]]:
        """Matrices whose rows and columns are written as X[3] and X[:, 3]."""
        return ()

    def subsets(self) -> Iterable[tuple[np.ndarray, Callable[[str], Term]]]:
        """Masks, each with the condition that it puts on an index."""
        return ()

    def is_indexed(self, shape: tuple[int, ...]) -> bool:
        """Whether an array of this shape is written by its entries, as εᵢ ≥ 0."""
        return False

    def indices(self, length: int) -> str:
        """The letters for an index that runs this far, the best first."""
        return "ijklmrt"

    def is_familiar(self) -> bool:
        """Whether a reader knows the variables without a list of them."""
        return False

    def remarks(self, write: WriteNode) -> Iterable[Term]:
        """What the "where" line says besides the values of its symbols."""
        return ()

    def simplest(self, f: Statement) -> Statement:
        """The problem that is printed for f: itself, or one that `remarks` says it reduces to."""
        return f

    def multiplier_names(self, side: Node) -> list[str]:
        """The usual names of the dual variable that multiplies this expression. One that has such a name stays."""
        return []

    def conclusion(self, write: WriteNode, write_whole: WriteNode) -> list[Term]:
        """A last step for the dual's derivation: a sentence, and the lines under it.

        `write` may give an array by its entries, as wᵢ, and `write_whole` never does.
        """
        return []


@singledispatch
def vocabulary_of(f: Statement) -> Vocabulary:
    """A problem's vocabulary. A field registers its own for its subclass of Statement."""
    return Vocabulary()
