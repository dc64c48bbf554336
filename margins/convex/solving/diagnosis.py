"""Why a problem has no answer: the constraints that conflict, or the variables that run off."""

import cvxpy as cp
import numpy as np

from margins.convex.analysis.slack import has_integers
from margins.convex.arrays import Array
from margins.convex.conic.integer import solve_integer
from margins.convex.conic.program import Compiled, Point
from margins.convex.conic.search import Infeasible, Unbounded, search
from margins.convex.notation import term_text
from margins.convex.statement import Statement
from margins.convex.trees import declared_attributes, evaluate
from margins.errors import SolveError

_SHOWN = 12


def conflict(f: Statement) -> str:
    """Names constraints that cannot hold together, though they can if any one of them is dropped."""
    keys = _irreducible(f, [], list(f.constraints)) if f.constraints and _feasible(f, []) else []
    lines = [f"  {term_text(f, f.constraints[key])}   ({key})" for key in keys[:_SHOWN]]
    lines += [f"  and {len(keys) - _SHOWN:,} more"] * (len(keys) > _SHOWN)
    involved = {v.name(): v for key in keys for v in f.constraints[key].variables()} if keys else f.variables
    for name, variable in involved.items():
        if declared := declared_attributes(variable):
            lines.append(f"  {name} is declared with {', '.join(declared)}")
    if not keys:
        return "\n".join(["The problem is infeasible: no values lie in the domain of its objective.", *lines])
    opening = "this constraint cannot hold" if len(lines) == 1 else "these constraints cannot all hold"
    return "\n".join([f"The problem is infeasible: {opening}.", *lines, "Loosen or drop one of them."])


def _irreducible(f: Statement, kept: list[str], suspects: list[str]) -> list[str]:
    """The suspects that a conflict with `kept` needs, found by halving (Junker's QuickXplain)."""
    if len(suspects) == 1:
        return suspects
    first, second = suspects[: len(suspects) // 2], suspects[len(suspects) // 2 :]
    if not _feasible(f, kept + first):
        return _irreducible(f, kept, first)
    late = _irreducible(f, kept + first, second)
    return late if not _feasible(f, kept + late) else _irreducible(f, kept + late, first) + late


def _feasible(f: Statement, keys: list[str]) -> bool:
    constraints = [*f.objective.args[0].domain, *(f.constraints[key] for key in keys)]
    # An unused variable keeps the problem a cone program even when no constraint is left.
    compiled = Compiled(cp.Problem(cp.Minimize(0), [*constraints, cp.Variable() == 1]))
    try:
        (solve_integer if has_integers(compiled.problem) else search)(compiled, None, 1e-6)
    except Infeasible:
        return False
    except (Unbounded, SolveError):
        pass
    return True


def runaway(f: Statement, compiled: Compiled, ray: Array) -> str:
    """Names the variables that move along a direction in which the objective improves for ever."""
    rises = isinstance(f.objective, cp.Maximize)
    finding = f"The problem is unbounded: the objective, {term_text(f, f.objective.args[0])}, "
    finding += f"{'rises' if rises else 'falls'} without limit"
    advice = "Bound it with a constraint, or charge more for it in the objective."
    unused = np.zeros(len(compiled.program.b))
    moves = compiled.translate(Point(ray / np.abs(ray).max(), unused, unused)).primal_vars
    steps = {v.name(): np.real(np.ravel(moves[v.id])) for v in f.problem.variables()}
    longest = max(np.abs(step).max() for step in steps.values())
    # The variables that improve the objective come first. The others only follow, to keep the constraints.
    gain = {v.name(): _gain(f, v, moves[v.id]) for v in f.problem.variables()}
    moving = sorted((name for name in steps if np.abs(steps[name]).max() > 1e-6 * longest), key=gain.__getitem__)
    leader, *followers = moving[::-1] if rises else moving
    end = "±∞" if steps[leader].size > 1 else "+∞" if steps[leader][0] > 0 else "−∞"
    following = f", with {' and '.join(followers[:_SHOWN])} moving along" if followers else ""
    return f"{finding} as {leader} runs off to {end}{following}. {advice}"


def _gain(f: Statement, variable: cp.Variable, step: Array) -> float:
    objective = f.objective.args[0]
    return float(np.nan_to_num(evaluate(objective, {variable.id: step}) - evaluate(objective, {})).sum())
