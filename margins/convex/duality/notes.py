"""What a dual's printout says when the dual is right, but not in the form that a person would reach."""

from textwrap import wrap

import cvxpy as cp
from scipy.sparse import issparse

from margins.convex.duality.elimination import Reduction
from margins.convex.duality.lagrangian import Lagrangian
from margins.convex.notation.page import atom_words
from margins.convex.trees import walk


def notes_on(L: Lagrangian, reduction: Reduction) -> tuple[str, ...]:
    reasons = []
    if atoms := dict.fromkeys(atom_words(atom) for atom, _, _ in L.restated):
        reasons.append(f"the {' and the '.join(atoms)} had to be restated with cones")
    if L.is_unrolled:
        reasons.append("a loop had to be taken a line at a time")
    stated = {id(node) for node in walk([L.f.objective, *L.f.constraints.values()])}
    derived = (node for node in walk([reduction.objective, *reduction.constraints.values()]) if id(node) not in stated)
    if any(isinstance(node, cp.Constant) and issparse(node.value) for node in derived):
        reasons.append("a linear map had to be written as a matrix of its own")
    return tuple(wrap(f"This dual is right, but not in a simple form: {'; '.join(reasons)}.", 76)) if reasons else ()
