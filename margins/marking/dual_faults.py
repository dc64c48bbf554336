"""What is wrong with a student's dual.

Repairs are proposed by putting its answer into the derived dual, and the other way round, and by trying small changes.
They are told to the student only if the repaired dual has the primal's value on every trial.
"""

import operator
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from itertools import chain, islice
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.duality.linear import Piece, join, split
from margins.convex.internals import AddExpression, Atom, Equality, Inequality, NegExpression
from margins.convex.notation import term_text
from margins.convex.trees import Node, evaluate, substitute
from margins.learning.formulation import Formulation
from margins.marking import dual_repairs as changes
from margins.marking.dual_repairs import Attempt, Reading, Repair
from margins.marking.examination import Examination, Question
from margins.marking.optimal_values import are_all_the_same, optimum, same_value, sense
from margins.marking.trials import numbers_in

Values = Mapping[int, Any]  # by the variable's id
_SLIPS = {0.5: "lacks a factor ½", 0.25: "lacks a factor ¼", 2: "lacks a factor 2", 4: "lacks a factor 4"}
_SLIPS |= {-1: "has the wrong sign", 0: "should not be there"}
_REWRITINGS: dict[type, list[tuple[str, Callable[..., cp.Constraint]]]] = {
    Equality: [("should be an inequality", operator.le), ("should be an inequality", operator.ge)],
    Inequality: [
        ("is the wrong way round", operator.ge),
        ("should be an equality", operator.eq),
        ("bounds only one side", lambda left, right: cp.abs(left) <= right),
    ],
}
_TOO_TIGHT = "is too tight, or should not be there."
_MOST_CONSTRAINTS = 3
_MOST_REPAIRS = 4
_MOST_READINGS = 4
_MOST_PARTS = 8  # of a dual whose parts are changed one at a time
_MOST_TRIED = 6  # repairs that mend one trial, and are tried on the others
_MOST_CONTINUED = 2  # of those, to which more repairs are added


def faults(exam: Examination, failed: Question) -> list[str]:
    """Hints for a dual that is wrong on this question. There may be none."""
    first = Attempt(exam, failed)
    attempts = [
        first,
        *filter(_can_be_stated, (Attempt(exam, each) for each in exam.questions() if each is not failed)),
    ]
    if are_all_the_same([attempt.question.value for attempt in attempts]):
        return []  # a change could hit one value by chance
    repairs = _completed_repairs(attempts, first, [])
    for repair in repairs if len(repairs) > 1 else ():
        others = [each for each in repairs if each is not repair]
        if all(attempt.is_right(others) is not False for attempt in attempts):
            repairs = others  # that part was unusual, but did no harm
    hints: list[str] = []
    for repair in sorted(repairs, key=lambda each: bool(each.sequel)):
        if repair.sequel and hints and hints[-1].endswith(_TOO_TIGHT):
            hints[-1] += f" {repair.sequel}"
        else:
            hints += repair.hints
    return list(dict.fromkeys(hints))


def _can_be_stated(attempt: Attempt) -> bool:
    try:
        return bool(attempt.mine.problem.is_dcp())
    except ValueError:
        return False


def _completed_repairs(attempts: list[Attempt], wrong: Attempt, made: list[Repair]) -> list[Repair]:
    """The repairs already `made`, and those that mend the `wrong` attempt and then all the others; or none.

    A proposal that mends all the attempts by itself is better than an earlier one that needs more repairs.
    """
    proposals = (made + each for each in _proposals(wrong, made) if 0 < len(each) <= _MOST_REPAIRS - len(made))
    mending = (each for each in proposals if wrong.is_right(each) and not _would_mislead(attempts[0], each))
    unfinished = []
    for repairs in islice(mending, 1 if made else _MOST_TRIED):
        verdicts = []
        for attempt in attempts:
            verdicts.append(attempt is wrong or attempt.is_right(repairs))
            if verdicts[-1] is False:
                unfinished.append((attempt, repairs))
                break
        else:
            return repairs if verdicts.count(True) > verdicts.count(None) else []
    for attempt, repairs in unfinished[:_MOST_CONTINUED]:
        with suppress(LookupError):  # a part that was repaired may not exist on a sample of another size
            if completed := _completed_repairs(attempts, attempt, repairs):
                return completed
    return []


def _would_mislead(attempt: Attempt, repairs: list[Repair]) -> bool:
    """Some repairs give the right value, and yet teach something false.

    An unbounded dual is not too tight. And an inequality's multiplier is not negative, though a dual can be so written.
    """
    loosens = any(hint.endswith(_TOO_TIGHT) for repair in repairs for hint in repair.hints)
    try:
        if loosens and optimum(attempt.mine).value == -sense(attempt.mine) * np.inf:
            return True
        return not _kept_negative(attempt.repaired(repairs)) <= _kept_negative(attempt.mine)
    except (ValueError, LookupError):
        return True


def _kept_negative(f: Formulation) -> set[int]:
    """The ids of the variables that have a constraint x ≤ 0."""
    sums = [split(each.expr) for each in f.constraints.values() if isinstance(each, Inequality)]
    alone = [pieces[0] for pieces in sums if len(pieces) == 1]
    return {body.id for k, body in alone if k > 0 and isinstance(body, cp.Variable)}


def _proposals(attempt: Attempt, made: list[Repair]) -> Iterator[list[Repair]]:
    """The shortest first."""
    f, longer = attempt.repaired(made), []
    if attempt.sign < 0:
        written, meant = ("minimise", "maximise")[:: sense(f)]
        yield [Repair((f"It should {meant} that, not {written} it.",), changes.objective_times(-1))]
    if optimum(attempt.derived).equals(attempt.question.value) and Reading().pairs(attempt):
        found = [(each, reading) for reading in _readings(attempt) for each in _at_optimum(attempt, f, reading)]
        for repairs, reading in sorted(found, key=lambda each: len(each[0]))[:_MOST_READINGS]:
            repairs += _constraints_missing(attempt, made + repairs, reading)
            if repairs and reading != Reading() and attempt.derived.y is not None:
                meaning = f"{'−' * reading.negated}αᵢ{'yᵢ' * reading.signed}{f'/{reading.unit}' * bool(reading.unit)}"
                remark = f"Your variable is taken to be the derived dual's {meaning}."
                repairs[0] = replace(repairs[0], hints=(remark, *repairs[0].hints))
            if len(repairs) > 1:
                longer.append(repairs)
            else:
                yield repairs
    keys = _suspects(attempt, made)
    yield from ([repair] for repair in chain(_rewritings(f, keys), _signs(f, keys), _omissions_and_factors(f, keys)))
    yield from sorted(longer, key=len)


def _readings(attempt: Attempt) -> list[Reading]:
    if attempt.derived.y is None:
        return [Reading(), Reading(negated=True)]
    units = ["", *(name for name in numbers_in(attempt.question.trial) if attempt.question.trial.arguments[name] > 0)]
    return [*(Reading(False, signed, unit) for unit in units for signed in (False, True)), Reading(negated=True)]


def _suspects(attempt: Attempt, made: list[Repair]) -> list[str]:
    """If the dual falls short of its target even without a constraint, no change to that one alone can mend it."""

    def falls_short(repairs: list[Repair]) -> bool:
        with suppress(ValueError):
            best = optimum(f := attempt.repaired(repairs))
            return best.falls_short_of(attempt.target, sense(f))
        return False

    keys = list(attempt.repaired(made).constraints)[:_MOST_PARTS]
    if not falls_short(made):
        return keys
    return [key for key in keys if not falls_short([*made, Repair((), changes.without_constraint(key))])]


def _rewritings(f: Formulation, keys: list[str]) -> Iterator[Repair]:
    """These changes, and the next, need no variable of the student's to be recognised."""
    for key in keys:
        constraint = f.constraints[key]
        for slip, rewrite in _REWRITINGS.get(type(constraint), []):
            hint = f"Your constraint {term_text(f, constraint)} {slip}."
            yield Repair((hint,), changes.with_constraint_rewritten(key, rewrite))


def _signs(f: Formulation, keys: list[str]) -> Iterator[Repair]:
    """One term's sign: in the objective, in a constraint, or inside a function's argument."""
    objective = f.objective.args[0]
    for place, piece in enumerate(split(objective)[:_MOST_PARTS]):
        yield Repair((_slip(f, piece, -1),), changes.term_times(place, -1))
    for key, root in [(None, objective), *((key, f.constraints[key]) for key in keys)]:
        for path, term, holder in islice(_signed_parts(root, is_outermost=key is None), _MOST_PARTS):
            where = term_text(f, holder) if key is None else f"your constraint {term_text(f, root)}"
            hint = f"In {where}, the term {term_text(f, term)} has the wrong sign."
            yield Repair((hint,), changes.with_part_negated(key, path))


def _signed_parts(node: Node, is_outermost: bool = False) -> Iterator[tuple[list[int], Node, Node]]:
    """Each term of a sum, side of a constraint and argument of a curved function, with its path and what holds it.

    The terms of an outermost sum are left out. The last come first, since a sum's first term is seldom the slip.
    """
    is_sum = isinstance(node, AddExpression | NegExpression)
    for place, part in reversed(list(enumerate(node.args))):
        if isinstance(node, AddExpression):
            has_own_sign = not is_outermost
        elif isinstance(node, cp.Constraint):
            has_own_sign = all(map(split, node.args))  # against 0, it is the same as turning the constraint round
        else:
            has_own_sign = not (node.is_atom_affine() or part.is_constant())
        if has_own_sign and not isinstance(part, AddExpression) and split(part):
            yield [place], part, node
        if isinstance(part, Atom):
            for path, term, holder in _signed_parts(part, is_outermost and is_sum):
                yield [place, *path], term, holder


def _omissions_and_factors(f: Formulation, keys: list[str]) -> Iterator[Repair]:
    for key in keys:
        hint = f"Your constraint {term_text(f, f.constraints[key])} {_TOO_TIGHT}"
        yield Repair((hint,), changes.without_constraint(key))
    for place, piece in enumerate(split(f.objective.args[0])[:_MOST_PARTS]):
        yield from (Repair((_slip(f, piece, k),), changes.term_times(place, k)) for k in _SLIPS if k != -1)


def _slip(f: Formulation, piece: Piece, factor: float) -> str:
    return f"Its term {term_text(f, join([Piece(abs(piece.k), piece.body)]))} {_SLIPS[factor]}."


def _at_optimum(attempt: Attempt, f: Formulation, reading: Reading) -> list[list[Repair]]:
    """The ways to make the derived dual's answer feasible in the student's, and give it the right value there."""
    best = _completed(f, {pair.own.id: pair.as_own() for pair in reading.pairs(attempt)})
    loosened, objective = list(_constraints_too_many(f, best)), f.objective.args[0]
    if not _is_known(objective, best) or same_value(evaluate(objective, best).item(), attempt.target):
        return [loosened]
    return [[repair, *loosened] for repair in _objective_faults(attempt, f, best, reading)]


def _completed(f: Formulation, values: Values) -> Values:
    """With the variables that an equality defines, as w = Σαᵢyᵢxᵢ does."""
    known = dict(values)
    for constraint in f.constraints.values():
        for x, e in (constraint.args, constraint.args[::-1]) if isinstance(constraint, Equality) else ():
            if isinstance(x, cp.Variable) and x.id not in known and _is_known(e, known):
                known[x.id] = np.broadcast_to(evaluate(e, known), x.shape)
    return known


def _is_known(node: Node, values: Values) -> bool:
    return all(x.id in values for x in node.variables())


def _broken(f: Formulation, values: Values) -> list[str]:
    constants = {key: cp.Constant(value) for key, value in values.items()}
    size = max(np.abs(value).max() for value in values.values())
    checked = {key: substitute(each, constants) for key, each in f.constraints.items() if _is_known(each, values)}
    with np.errstate(all="ignore"):
        return [key for key, each in checked.items() if np.max(each.violation()) > 1e-5 * size]


def _constraints_too_many(f: Formulation, best: Values) -> Iterator[Repair]:
    broken = _broken(f, best)
    many = len(broken) > _MOST_CONSTRAINTS  # as when a loop over the rows states them
    for keys in [broken] if many else [[key] for key in broken]:
        others = f", as do {len(broken) - 1} others" * many
        hint = f"Your constraint {term_text(f, f.constraints[keys[0]])} shuts out the dual's optimum{others}."
        change = (
            changes.without_kinds([f.constraints[key] for key in keys]) if many else changes.without_constraint(keys[0])
        )
        yield Repair((f"{hint} It {_TOO_TIGHT}",), change)


def _objective_faults(attempt: Attempt, f: Formulation, best: Values, reading: Reading) -> Iterator[Repair]:
    objective, d, target = f.objective.args[0], attempt.derived, attempt.target
    value = evaluate(objective, best).item()
    opening = f"At the dual's optimum, your objective is {value:.8g}, and should be {target:.8g}."
    for place, piece in enumerate(split(objective)):
        term = piece.k * evaluate(piece.body, best).item()
        for factor in _SLIPS:
            if np.isclose((1 - factor) * term, value - target, rtol=1e-4, atol=0):
                yield Repair((opening, _slip(f, piece, factor)), changes.term_times(place, factor))
    for place, (k, body) in enumerate(split(d.objective.args[0])):
        if np.isclose(-attempt.sign * k * body.value, value - target, rtol=1e-4, atol=0):
            with suppress(LookupError):
                lacking = _written(attempt, reading, join([Piece(attempt.sign * k, body)]))
                yield Repair((opening, f"It lacks the term {lacking}."), changes.with_derived_term(place, reading))
    if 0 < value * target < np.inf:
        hint = f"It is {value / target:.4g} times what it should be. That moves the bound, but not the best point."
        yield Repair((opening, hint), changes.objective_times(target / value))


def _constraints_missing(attempt: Attempt, made: list[Repair], reading: Reading) -> Iterator[Repair]:
    """A wide box keeps the student's problem from being unbounded."""
    pairs, f = reading.pairs(attempt), attempt.repaired(made)
    box = {f"box {pair.own.id}": cp.abs(pair.own) <= 100 * (np.abs(pair.as_own()).max() or 1) for pair in pairs}
    if not f.problem.is_dcp():
        return
    best = optimum(replace(f, constraints={**f.constraints, **box}))
    if not (best.is_certified and np.isfinite(best.value)) or best.equals(attempt.target):
        return
    for key in _broken(attempt.derived, {pair.derived.id: pair.as_derived().value for pair in pairs}):
        whose = "With that mended, your" if made else "Your"
        broken = _written(attempt, reading, attempt.derived.constraints[key])
        hint = f"{whose} answer breaks {broken}. That condition is missing, or too loose."
        yield Repair((hint,), changes.with_derived_constraint(key, reading), f"The derived dual asks for {broken}.")


def _written(attempt: Attempt, reading: Reading, node: Node) -> str:
    """A part of the derived dual. Everyone knows a classifier's α; any other is written in the student's variables."""
    translated = reading.translated(attempt, node)
    return term_text(attempt.mine, translated) if attempt.derived.y is None else term_text(attempt.derived, node)
