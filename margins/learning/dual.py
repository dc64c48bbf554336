"""`dual`: the Lagrange dual of a problem, as a formulation like any other."""

import warnings
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from margins.convex import notation
from margins.convex.arrays import Array
from margins.convex.convexity import require_convex
from margins.convex.duality.cones import free_part
from margins.convex.duality.derivation import Derivation
from margins.convex.duality.elimination import Reduction, reduce
from margins.convex.duality.lagrangian import Lagrangian
from margins.convex.duality.linear import Piece, join, split, spread, substitute, tidy
from margins.convex.notation.page import writer_after
from margins.convex.probing import evaluate
from margins.convex.solving.as_written import own_copy, solve_as_written
from margins.errors import CertificateWarning
from margins.learning import vocabulary  # noqa: F401  (importing it registers a Formulation's notation)
from margins.learning.formulation import Derived, Formulation, as_formulation


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dual(Derived):
    """The dual of its `primal`. `derivation` shows the steps."""

    lagrangian: Lagrangian
    reduction: Reduction

    @property
    def derivation(self) -> Derivation:
        return Derivation(self.lagrangian, self.reduction, self)

    def recover(self) -> tuple[dict[str, Array], dict[str, Any]]:
        return self._primal_values(), self._primal_multipliers()

    def _primal_multipliers(self) -> dict[str, Any]:
        """They are this problem's variables, or were eliminated in favour of them. The signs are cvxpy's."""
        values = {u.id: u.value for u in self.problem.variables()}
        values |= {u.id: evaluate(spread(e, u.shape), values) for u, e in self.reduction.eliminated.items()}
        multipliers = {}
        for key in self.primal.constraints:
            found = self.lagrangian.multipliers[key]
            parts = [own_copy((1 if found.conditions else found.sign) * evaluate(u, values)) for u in found.variables]
            multipliers[key] = parts if len(parts) > 1 else parts[0]
        return multipliers

    def _primal_values(self) -> dict[str, Array]:
        """Each is the multiplier of its own stationarity condition.

        Elimination has used some of those up, so the dual is solved once more with all of them written out. That
        is done on copies of the variables, which keep their values.
        """
        L = self.lagrangian
        stationary = {x: spread(slope, x.shape) == 0 for x, slope in L.stationarity().items() if slope.variables()}
        added = [self.constraints[key] for key in self.added]
        whole = cp.Problem(cp.Minimize(-join(L.constant)), [*stationary.values(), *L.conditions.values(), *added])
        copies = {u.id: cp.Variable(u.shape, **u.attributes) for u in whole.variables()}
        copy = Formulation.from_problem(cp.Problem(*_copied(whole, copies)), self.name)
        solution = solve_as_written(copy, None, None)
        if not solution.certificate.ok:
            message = f"The primal's values could not be certified: {solution.certificate.one_line()}."
            warnings.warn(message, CertificateWarning, stacklevel=5)
        prices = dict(zip(stationary, solution.multipliers.values(), strict=False))
        return {
            x.name(): evaluate(spread(free_part(x, cp.Constant(-prices.get(x, 0.0))), x.shape), {})
            for x in self.primal.problem.variables()
        }

    # The primal is read first, so that an array has the same letter in both.
    def __repr__(self) -> str:
        return notation.as_text(self, writer_after(self.primal))

    def _repr_latex_(self) -> str:
        return notation.as_latex(self, writer_after(self.primal))


def dual(formulation: Formulation | cp.Problem) -> Dual:
    """The Lagrange dual of a convex problem, derived from its expressions. Nothing is solved.

    The result is a Formulation: print it, read its `derivation`, or pass it to `margins.solve`, whose answer then
    has the primal's values as `primal`. What cannot be dualised raises a ModelError that names the term.
    """
    f = as_formulation(formulation, "dual")
    require_convex(f)
    L = Lagrangian.of(f)
    reduction = reduce(L)
    # What is gained comes first, as in Σαᵢ − ½‖Σαᵢyᵢxᵢ‖² − Cλ.
    pieces = sorted(split(reduction.objective), key=lambda piece: (piece.k < 0, piece.body.is_affine()))
    objective = spread(tidy(join(Piece(L.sense * k, body) for k, body in pieces)), ())
    return Dual(
        f"dual_of_{f.name}",
        (cp.Maximize if L.sense > 0 else cp.Minimize)(objective),
        reduction.constraints,
        **{name: getattr(f, name) for name in ("X", "y", "K", "weights", "budget", "cost")},
        primal=f,
        lagrangian=L,
        reduction=reduction,
    )


def _copied(problem: cp.Problem, copies: dict[int, cp.Variable]) -> tuple[cp.Minimize, list[cp.Constraint]]:
    return substitute(problem.objective, copies), [substitute(constraint, copies) for constraint in problem.constraints]
