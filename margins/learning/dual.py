"""`dual`: the Lagrange dual of a problem, as a formulation like any other.

`convex/duality` derives it. This module states the result as a Formulation that keeps the primal's sample, and goes
back from the dual's answer to the primal's.
"""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import cvxpy as cp

from margins.convex.arrays import Array
from margins.convex.convexity import require_convex
from margins.convex.duality.cones import free_part
from margins.convex.duality.derivation import Derivation, notes_on
from margins.convex.duality.elimination import SimplifiedDual, simplify_dual
from margins.convex.duality.lagrangian import Lagrangian
from margins.convex.duality.linear import Piece, join, split, tidy
from margins.convex.loops import instances, unrolled
from margins.convex.solving.as_written import solve_as_written
from margins.convex.solving.certificate import own_copy
from margins.convex.statement import Provenance, Statement, by_name, free_key, on_new_variables
from margins.convex.trees import evaluate, spread
from margins.errors import CertificateWarning
from margins.learning import vocabulary  # noqa: F401  (importing it registers a Formulation's notation)
from margins.learning.formulation import Derived, Formulation, as_formulation
from margins.learning.hard_margin import with_slack


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Dual(Derived):
    """A Lagrange dual, as `dual` returns it: a `Formulation` that also knows where it came from.

    Its variables are the primal's multipliers, less any that could be eliminated. The label of each constraint names
    the constraint, the variable or the term of the primal that gave rise to it. Its `Solution` has the values of the
    primal's variables too, as `primal`.

    Attributes
    ----------
    primal : Formulation
        The problem whose dual this is.
    derivation : Derivation
        The steps that lead from that problem to this one.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(name="x")
    >>> solution = mg.solve(mg.dual(cp.Problem(cp.Minimize(x**2), [x >= 3])))
    >>> print(f"The value is {solution.value:.4g}, at x = {solution.primal['x']:.4g}")
    The value is 9, at x = 3
    """

    lagrangian: Lagrangian  # it has every multiplier
    reduction: SimplifiedDual  # which of them were eliminated, and what they equal

    @property
    def derivation(self) -> Derivation:
        return Derivation(self.lagrangian, self.reduction, self)

    @property
    def alpha_variable(self) -> cp.Variable | None:
        alpha = self.lagrangian.kept.get("alpha")
        return next((u for u in self.problem.variables() if u is alpha), None)

    def recover(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """Once the dual is solved: the primal's values by variable, and its multipliers by constraint."""
        multipliers = with_slack(self.primal, self._primal_multipliers())
        return self._primal_values(), {key: multipliers[key] for key in self.primal.constraints}

    def _primal_multipliers(self) -> dict[str, Any]:
        """They are this problem's variables, or were eliminated in favour of them. The signs are cvxpy's."""
        values = {u.id: u.value for u in self.problem.variables()}
        values |= {u.id: evaluate(unrolled(spread(e, u.shape)), values) for u, e in self.reduction.eliminated.items()}
        multipliers = {}
        for first, keys in self.lagrangian.folded.keys.items():
            multiplier = self.lagrangian.multipliers[first]
            sign = 1 if multiplier.conditions else multiplier.sign
            # A loop has one multiplier, and each of its lines gets a member of that.
            # A constraint that is stated several times shares its multiplier out.
            lines = list(zip(*(instances(u) for u, _ in multiplier.pairs), strict=True))
            repeats = len(keys) // len(lines)
            for key, members in zip(keys, lines * repeats, strict=True):
                parts = [own_copy(sign * evaluate(u, values) / repeats) for u in members]
                multipliers[key] = parts if len(parts) > 1 else parts[0]
        return multipliers

    def _primal_values(self) -> dict[str, Array]:
        """Each of the primal's variables is the multiplier, in the dual, of its own stationarity condition.

        Elimination has used some of those conditions up, so the dual is solved once more with all of them written
        out. A variable that has no such condition may take any value, or is a slack held at 0, and gets 0.
        """
        L = self.lagrangian
        stationary = {x: unrolled(spread(e, x.shape)) == 0 for x, e in L.stationarity().items() if e.variables()}
        conditions = [each for condition in L.conditions.values() for each in instances(condition)]
        added = [self.constraints[key] for key in self.added]
        lines = {f"constraint_{k}": each for k, each in enumerate([*stationary.values(), *conditions, *added], 1)}
        whole = Statement(self.name, cp.Minimize(-unrolled(join(L.constant))), lines)
        solution = solve_as_written(on_new_variables(whole), None, None)
        if not solution.certificate.ok:
            message = f"The primal's values could not be certified: {solution.certificate.one_line()}."
            warnings.warn(message, CertificateWarning, stacklevel=5)
        multipliers = dict(zip(stationary, solution.multipliers.values(), strict=False))
        for vector in L.folded.lists:
            multipliers |= zip(vector.members, multipliers.get(vector, ()), strict=False)
        return {
            name: evaluate(spread(free_part(x, cp.Constant(-multipliers.get(x, 0.0))), x.shape), {})
            for name, x in by_name(self.primal).items()
        }


def dual(formulation: Formulation | cp.Problem, *, names: Mapping[str, Any] | None = None) -> Dual:
    """Derive the Lagrange dual of a convex problem from its expressions. Nothing is solved.

    Parameters
    ----------
    formulation : Formulation or cvxpy.Problem
        The primal. A fitted estimator gives its own with `formulation()`.
    names : mapping, optional
        Usually `locals()`. Arrays, and variables that have no name, then print as your program calls them.

    Returns
    -------
    Dual
        A `Formulation` like any other. Print it, read its `derivation`, or pass it to `solve`. The dual of a minimum is
        a maximum, and the other way round.

    Raises
    ------
    ModelError
        If the problem is not convex, or cannot be dualised, as with integer variables. The message names the term.

    Examples
    --------
    >>> import margins as mg
    >>> X, y = mg.datasets.toy("overlapping")
    >>> print(mg.dual(mg.formulations.canonical_primal(X, y, cost=1)))
    Dual of canonical primal on 40 points with 2 features
      maximise    Σαᵢ − ½‖Σαᵢyᵢxᵢ‖²
      subject to  0 ≤ αᵢ ≤ cost   (margin), (slack)
                  Σαᵢyᵢ = 0       (from b)
      where       cost = 1
    """
    f = as_formulation(formulation, "dual", names)
    require_convex(f)
    L = Lagrangian.of(f)
    reduction = simplify_dual(L)

    # What is gained comes first, as in Σαᵢ − ½‖Σαᵢyᵢxᵢ‖² − Cλ.
    pieces = sorted(split(reduction.objective), key=lambda piece: (piece.k < 0, piece.body.is_affine()))
    total = spread(tidy(join(Piece(L.sense * k, body) for k, body in pieces)), ())
    indexed = cp.Maximize(total) if L.sense > 0 else cp.Minimize(total)

    # A solver needs each line of a loop on its own. The indexed lines are kept for printing.
    objective, constraints, origins = unrolled(indexed), dict[str, cp.Constraint](), {}
    loops = [(indexed, (objective,))]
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
