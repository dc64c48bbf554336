"""`dual`: the Lagrange dual of a problem, as a formulation like any other."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from margins.convex.arrays import Array
from margins.convex.convexity import require_convex
from margins.convex.duality.cones import free_part
from margins.convex.duality.derivation import Derivation
from margins.convex.duality.elimination import Reduction, reduce
from margins.convex.duality.lagrangian import Lagrangian, free_key
from margins.convex.duality.linear import Piece, join, split, spread, substitute, tidy
from margins.convex.duality.notes import notes_on
from margins.convex.loops import instances, unrolled
from margins.convex.solving.as_written import own_copy, solve_as_written
from margins.convex.statement import Provenance
from margins.convex.trees import evaluate
from margins.errors import CertificateWarning
from margins.learning import vocabulary  # noqa: F401  (importing it registers a Formulation's notation)
from margins.learning.formulation import Derived, Formulation, as_formulation
from margins.learning.hard_margin import with_slack


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dual(Derived):
    """The dual of its `primal`. `derivation` shows the steps."""

    lagrangian: Lagrangian
    reduction: Reduction

    @property
    def derivation(self) -> Derivation:
        return Derivation(self.lagrangian, self.reduction, self)

    def recover(self) -> tuple[dict[str, Array], dict[str, Any]]:
        answer = self._primal_values(), self._primal_multipliers()
        return answer if self.lagrangian.f is self.primal else with_slack(self.primal, *answer)

    def _primal_multipliers(self) -> dict[str, Any]:
        """They are this problem's variables, or were eliminated in favour of them. The signs are cvxpy's."""
        values = {u.id: u.value for u in self.problem.variables()}
        values |= {u.id: evaluate(unrolled(spread(e, u.shape)), values) for u, e in self.reduction.eliminated.items()}
        multipliers = {}
        for first, keys in self.lagrangian.folded.keys.items():
            found = self.lagrangian.multipliers[first]
            for key, *prices in zip(keys, *map(instances, found.variables), strict=True):
                parts = [own_copy((1 if found.conditions else found.sign) * evaluate(u, values)) for u in prices]
                multipliers[key] = parts if len(parts) > 1 else parts[0]
        return {key: multipliers[key] for key in self.lagrangian.f.constraints}

    def _primal_values(self) -> dict[str, Array]:
        """Each is the multiplier of its own stationarity condition.

        Elimination has used some of those up, so the dual is solved once more with all of them written out. That
        is done on copies of the variables, which keep their values.
        """
        L = self.lagrangian
        stationary = {x: unrolled(spread(e, x.shape)) == 0 for x, e in L.stationarity().items() if e.variables()}
        conditions = [each for condition in L.conditions.values() for each in instances(condition)]
        added = [self.constraints[key] for key in self.added]
        whole = cp.Problem(cp.Minimize(-unrolled(join(L.constant))), [*stationary.values(), *conditions, *added])
        copies = {u.id: cp.Variable(u.shape, **u.attributes) for u in whole.variables()}
        copy = Formulation.from_problem(cp.Problem(*_copied(whole, copies)), self.name)
        solution = solve_as_written(copy, None, None)
        if not solution.certificate.ok:
            message = f"The primal's values could not be certified: {solution.certificate.one_line()}."
            warnings.warn(message, CertificateWarning, stacklevel=5)
        prices = dict(zip(stationary, solution.multipliers.values(), strict=False))
        return {
            x.name(): evaluate(spread(free_part(x, cp.Constant(-prices.get(x, 0.0))), x.shape), {})
            for x in L.f.problem.variables()
        }


def dual(formulation: Formulation | cp.Problem, *, names: Mapping[str, Any] | None = None) -> Dual:
    """The Lagrange dual of a convex problem, derived from its expressions. Nothing is solved.

    The result is a Formulation: print it, read its `derivation`, or pass it to `margins.solve`, whose answer then
    has the primal's values as `primal`. What cannot be dualised raises a ModelError that names the term.
    `names`, usually `locals()`, gives the arrays and the unnamed variables the names that they have in your program.
    """
    f = as_formulation(formulation, "dual", names)
    require_convex(f)
    L = Lagrangian.of(f)
    reduction = reduce(L)
    # What is gained comes first, as in Σαᵢ − ½‖Σαᵢyᵢxᵢ‖² − Cλ.
    pieces = sorted(split(reduction.objective), key=lambda piece: (piece.k < 0, piece.body.is_affine()))
    total = spread(tidy(join(Piece(L.sense * k, body) for k, body in pieces)), ())
    template = (cp.Maximize if L.sense > 0 else cp.Minimize)(total)
    objective, constraints, origins = unrolled(template), dict[str, cp.Constraint](), {}
    loops = [(template, (objective,))]
    for key, constraint in reduction.constraints.items():
        lines = instances(constraint)
        for k, line in enumerate(lines):
            name = key if len(lines) == 1 else free_key(f"{key}[{k}]", reduction.constraints | constraints)
            constraints[name], origins[name] = line, reduction.origins[key]
        loops.append((constraint, tuple(lines)))
    return Dual(
        f"dual_of_{f.name}",
        objective,
        constraints,
        provenance=Provenance(f, origins, tuple(loops), notes_on(L, reduction)),
        **{name: getattr(f, name) for name in ("X", "y", "K", "weights", "budget", "cost")},
        primal=f,
        lagrangian=L,
        reduction=reduction,
    )


def _copied(problem: cp.Problem, copies: dict[int, cp.Variable]) -> tuple[cp.Minimize, list[cp.Constraint]]:
    return substitute(problem.objective, copies), [substitute(constraint, copies) for constraint in problem.constraints]
