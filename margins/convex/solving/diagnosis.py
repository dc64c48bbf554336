"""Why a problem has no answer, in its own terms: the constraints that conflict, or the variables that run off.

The search proves it in the rows and columns of the cone program. Here that proof is put by constraint or by variable,
and the message is written.
"""

from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import value_at
from margins.convex.conic.integer import best_point
from margins.convex.conic.program import Compiled
from margins.convex.conic.search import Infeasible, Unbounded
from margins.convex.internals import shaped_multiplier
from margins.convex.notation import term_text
from margins.convex.solving.certificate import own_copy
from margins.convex.statement import Statement, by_name
from margins.convex.trees import declared_attributes
from margins.errors import SolveError

_MOST_SHOWN = 12
_TOLERANCE = 1e-6  # only a proof of infeasibility is used, and that does not depend on it
_STILL = 1e-6  # a variable whose share of the direction is below this is not said to move


def farkas_multipliers(f: Statement, compiled: Compiled, proof: Infeasible) -> dict[str, Any] | None:
    """The multipliers, by constraint, whose combination of the constraints is a contradiction."""
    z = proof.multipliers
    if z is None:
        return None
    raw = compiled.form.invert(np.zeros(len(compiled.program.c)), z).dual_vars
    named = {key: shaped_multiplier(each, raw[each.id]) for key, each in f.constraints.items() if each.id in raw}
    return _with_largest_as_one(named)


def unbounded_direction(f: Statement, compiled: Compiled, proof: Unbounded) -> dict[str, Any]:
    """The direction in which the objective improves for ever, by variable."""
    moves = compiled.by_variable(proof.ray)
    return _with_largest_as_one({name: moves[x.id] for name, x in by_name(f).items()})


def _with_largest_as_one(named: dict[str, Any]) -> dict[str, Any]:
    """A proof holds at any positive scale. A cone's multiplier is a list of parts."""
    parts = [part for value in named.values() for part in (value if isinstance(value, list) else [value])]
    size = max((np.max(abs(part)) for part in parts), default=0) or 1.0
    return {name: own_copy(value, size) for name, value in named.items()}


def conflict(f: Statement) -> str:
    """A message that names constraints that cannot hold together, though they can if any one of them is dropped."""
    keys = []
    if f.constraints and _is_feasible(f, []):
        keys = _irreducible(f, [], list(f.constraints))
    lines = [f"  {term_text(f, f.constraints[key])}   ({key})" for key in keys[:_MOST_SHOWN]]
    if len(keys) > _MOST_SHOWN:
        lines.append(f"  and {len(keys) - _MOST_SHOWN:,} more")
    involved = {x.name(): x for key in keys for x in f.constraints[key].variables()} if keys else f.variables
    for name, variable in involved.items():
        if declared := declared_attributes(variable):
            lines.append(f"  {name} is declared with {', '.join(declared)}")
    if not keys:
        return "\n".join(["The problem is infeasible: no values lie in the domain of its objective.", *lines])
    opening = "this constraint cannot hold" if len(lines) == 1 else "these constraints cannot all hold"
    advice = "Loosen it, or drop it." if len(lines) == 1 else "Loosen or drop one of them."
    return "\n".join([f"The problem is infeasible: {opening}.", *lines, advice])


def _irreducible(f: Statement, kept: list[str], suspects: list[str]) -> list[str]:
    """The suspects that a conflict with `kept` needs, found by halving (Junker's QuickXplain).

    `kept` is feasible by itself, and infeasible with all the suspects.
    """
    if len(suspects) == 1:
        return suspects
    first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
    if not _is_feasible(f, kept + first):
        return _irreducible(f, kept, first)
    needed = _irreducible(f, kept + first, second)
    if not _is_feasible(f, kept + needed):
        return needed
    return _irreducible(f, kept + needed, first) + needed


def _is_feasible(f: Statement, keys: list[str]) -> bool:
    """False only if these constraints are proved to leave no point in the objective's domain."""
    constraints = [*f.objective.args[0].domain, *(f.constraints[key] for key in keys)]
    # An unused variable keeps the problem a cone program even when no constraint is left.
    problem = cp.Problem(cp.Minimize(0), [*constraints, cp.Variable() == 1])
    try:
        best_point(Compiled(problem), None, _TOLERANCE)
    except Infeasible:
        return False
    except SolveError:
        pass
    return True


def unbounded_variables(f: Statement, direction: dict[str, Any]) -> str:
    """A message that names the variables that move along a direction in which the objective improves for ever."""
    objective, variables = f.objective.args[0], by_name(f)
    trend, sign = ("rises", -1) if isinstance(f.objective, cp.Maximize) else ("falls", 1)

    def cost_after_moving(name: str) -> float:
        step = {variables[name].id: np.asarray(direction[name])}
        return float(sign * np.nan_to_num(value_at(objective, step) - value_at(objective, {})).real.item())

    # The variable that most improves the objective leads. The others may only follow, to keep the constraints.
    moving = [name for name, step in direction.items() if np.abs(step).max() > _STILL]
    leader, *followers = sorted(moving, key=cost_after_moving)
    end = "±∞"
    if variables[leader].size == 1:
        end = "+∞" if np.real(direction[leader]) > 0 else "−∞"
    following = f", with {' and '.join(followers[:_MOST_SHOWN])} moving along" if followers else ""
    return (
        f"The problem is unbounded: the objective, {term_text(f, objective)}, {trend} without limit as {leader} runs "
        f"off to {end}{following}. Bound it with a constraint, or charge more for it in the objective."
    )
