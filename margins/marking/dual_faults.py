"""What is wrong with a student's dual: a hint is the description of a small change that makes it right.

Changes are proposed in two ways. The derived dual's answer is put into the student's, which shows constraints that are
too tight and terms that are off, and the student's answer into the derived dual, which shows what is missing. And small
slips are tried blindly: a sign, a factor ½, an inequality the wrong way round.

A proposal is only a guess. It is told to the student if the repaired dual has the primal's value on every trial. So a
change is a function that can be made on any trial, and not an edit to one problem.
"""

import operator
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import islice
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.duality.linear import Piece, join, split
from margins.convex.internals import AddExpression, Atom, Equality, Inequality, NegExpression
from margins.convex.notation import term_text
from margins.convex.statement import sense
from margins.convex.trees import (
    Node,
    attribute_constraints,
    declared_attributes,
    evaluate,
    given_name,
    spread,
    substitute,
    with_arguments,
)
from margins.learning.dual import Dual, dual
from margins.learning.formulation import Formulation
from margins.marking.examination import Examination, Question
from margins.marking.optimal_values import are_all_the_same, optimum, same_value
from margins.marking.own_letters import with_legend, with_own_letters
from margins.marking.trials import numbers_in

Values = Mapping[int, Any]  # by the variable's id
Parts = dict[Any, Node]  # a problem's constraints by key, and its objective under _OBJECTIVE
_OBJECTIVE = None

# What a term lacks, by the factor that mends it.
_SLIPS = {
    0.5: "lacks a factor ½", 0.25: "lacks a factor ¼", 2: "lacks a factor 2", 4: "lacks a factor 4",
    -1: "has the wrong sign", 0: "should not be there",
}  # fmt: skip
# What may be wrong with a constraint, and how its two sides should be related.
_REWRITINGS: dict[type, list[tuple[str, Callable]]] = {
    Equality: [("should be an inequality", operator.le), ("should be an inequality", operator.ge)],
    Inequality: [
        ("is the wrong way round", operator.ge),
        ("should be an equality", operator.eq),
        ("bounds only one side", lambda left, right: cp.abs(left) <= right),
    ],
}
_TOO_TIGHT = "is too tight, or should not be there."
# Each proposal costs a solve on every trial, so the search is kept small.
_MOST_CONSTRAINTS = 3  # that are blamed one by one
_MOST_REPAIRS = 4
_MOST_CONVENTIONS = 4
_MOST_PARTS = 8  # of a dual whose parts are changed one at a time
_MOST_TRIED = 6  # repairs that mend one trial, and are tried on the others
_MOST_CONTINUED = 2  # of those, to which more repairs are added

_VIOLATION = 1e-5  # relative to the largest variable. A certified answer is ten times closer than that
_SAME_SHORTFALL = 1e-4  # a difference of two certified values has fewer digits than either
_BOX = 100  # times the derived dual's answer: wide enough not to be in the way


@dataclass(frozen=True, eq=False)
class Repair:
    """A change to the student's dual, and the sentences that name the fault which it mends.

    The `change` is given an attempt and the parts of its dual. It returns the new parts, with None for one that goes.
    A repair `loosens` if it takes constraints away. The `sequel` of the next one then takes the place of its hints.
    """

    hints: tuple[str, ...]
    change: Callable[["Attempt", Parts], Parts]
    loosens: bool = False
    sequel: str = ""


@dataclass(frozen=True, eq=False)
class Attempt:
    """The student's dual on one trial, beside the derived one."""

    exam: Examination
    question: Question

    @cached_property
    def mine(self) -> Formulation:
        """The student's dual, in which a variable's nonneg=True is a constraint that can be taken away."""
        f = with_own_letters(self.exam.student(self.question.trial, with_symbols=True), self.question.f)
        signed = [x for x in f.problem.variables() if declared_attributes(x) in (["nonneg"], ["nonpos"])]
        signs = {f"sign {k}": each for k, x in enumerate(signed) for each in attribute_constraints(x).values()}
        free = {x.id: cp.Variable(x.shape, given_name(x)) for x in signed}
        plain = _stated(f, {key: substitute(part, free) for key, part in (_parts(f) | signs).items()})
        names = {name: free.get(getattr(leaf, "id", 0), leaf) for name, leaf in f.names.items()}
        return plain.labelled(names=names) if plain.problem.is_dcp() else f

    @cached_property
    def derived(self) -> Dual:
        return dual(self.exam.teacher(self.question.trial, with_symbols=True))

    @property
    def sign(self) -> int:
        """−1 if the student optimises the dual's negative."""
        return -sense(self.mine) * sense(self.question.f)

    @property
    def target(self) -> float:
        return self.sign * self.question.value

    def repaired(self, repairs: Iterable[Repair]) -> Formulation:
        parts = _parts(self.mine)
        for repair in repairs:
            parts = {key: part for key, part in (parts | repair.change(self, parts)).items() if part is not None}
        return _stated(self.mine, parts)

    def is_right(self, repairs: Iterable[Repair]) -> bool | None:
        """Whether it has the primal's value after these repairs. None if that cannot be certified."""
        try:
            best = optimum(self.repaired(repairs))
        except (ValueError, LookupError):  # it is not convex, or has no such part on this trial
            return False
        return best.equals(self.target) if best.is_certified else None


def _parts(f: Formulation) -> Parts:
    return {_OBJECTIVE: f.objective.args[0], **f.constraints}


def _stated(f: Formulation, parts: Parts) -> Formulation:
    constraints = dict(parts)
    return replace(f, objective=type(f.objective)(constraints.pop(_OBJECTIVE)), constraints=constraints)


class Convention(NamedTuple):
    """What the student's variable means. Books differ: it may be α or −α, have the labels' signs, or be α/cost."""

    negated: bool = False
    signed: bool = False
    unit: str = ""

    def pairs(self, attempt: Attempt) -> Iterator[tuple[cp.Variable, cp.Variable, Any]]:
        """Each derived variable u, the student's that stands for scale·u, and that scale.

        The student's is the one of that name or, failing that, the only one of that shape.
        """
        d, y = attempt.derived, attempt.derived.y
        sign: Any = -1 if self.negated else y if self.signed else 1
        scale = sign / attempt.question.trial.arguments.get(self.unit, 1)
        for u in d.problem.variables():
            alike = _shaped_like(u, attempt.mine)
            candidates = [own for own in alike if own.name() == u.name()]
            if not candidates and len(_shaped_like(u, d)) == 1:
                candidates = alike
            if len(candidates) == 1:
                yield u, candidates[0], scale if y is None or u.shape == y.shape else 1

    def own_values(self, attempt: Attempt) -> dict[cp.Variable, Any]:
        """The derived dual's answer, in the student's variables."""
        return {own: np.reshape(u.value * scale, own.shape) for u, own, scale in self.pairs(attempt)}

    def meanings(self, attempt: Attempt) -> dict[int, cp.Expression]:
        """Each derived variable, by id, as an expression in the student's."""
        found = {}
        for u, own, scale in self.pairs(attempt):
            e = spread(own, u.shape)
            found[u.id] = e if np.all(scale == 1) else -e if np.all(scale == -1) else e / scale
        return found

    def translated(self, attempt: Attempt, node: Node) -> Node:
        """A part of the derived dual, in the student's variables."""
        meanings = self.meanings(attempt)
        if not _is_known(node, meanings):
            raise LookupError("The student's dual has no variable for one of these.")
        return substitute(node, meanings)

    def written(self, attempt: Attempt, node: Node) -> str:
        """The same as text. Everyone knows a classifier's α, so that stays."""
        translated = self.translated(attempt, node)
        return term_text(attempt.mine, translated) if attempt.derived.y is None else term_text(attempt.derived, node)


def _shaped_like(u: cp.Variable, f: Formulation) -> list[cp.Variable]:
    return [x for x in f.problem.variables() if _lengths(x) == _lengths(u)]


def _lengths(x: cp.Variable) -> list[int]:
    """A column counts as a vector."""
    return [length for length in x.shape if length > 1]


# The search


def faults(exam: Examination, failed: Question) -> list[str]:
    """Hints for a dual that is wrong on this question. There may be none."""
    others = (Attempt(exam, each) for each in exam.questions() if each is not failed)
    attempts = [Attempt(exam, failed), *filter(_can_be_stated, others)]
    if are_all_the_same([attempt.question.value for attempt in attempts]):
        return []  # a change could hit one value by chance
    repairs = _completed_repairs(attempts, attempts[0], [])
    for repair in repairs if len(repairs) > 1 else ():
        fewer = [each for each in repairs if each is not repair]
        if all(attempt.is_right(fewer) is not False for attempt in attempts):
            repairs = fewer  # that part was unusual, but did no harm
    hints, has_loosened = list[str](), False
    for repair in sorted(repairs, key=lambda each: bool(each.sequel)):
        if repair.sequel and has_loosened:
            hints[-1] += f" {repair.sequel}"
        else:
            hints += repair.hints
        has_loosened = repair.loosens
    return with_legend(list(dict.fromkeys(hints)), attempts[0].mine)


def _can_be_stated(attempt: Attempt) -> bool:
    with suppress(ValueError):
        return attempt.mine.problem.is_dcp()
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
    try:
        if any(each.loosens for each in repairs) and optimum(attempt.mine).value == -sense(attempt.mine) * np.inf:
            return True
        return not _kept_negative(attempt.repaired(repairs)) <= _kept_negative(attempt.mine)
    except (ValueError, LookupError):
        return True


def _kept_negative(f: Formulation) -> set[cp.Variable]:
    """The variables that have a constraint x ≤ 0."""
    sums = (split(each.expr) for each in f.constraints.values() if isinstance(each, Inequality))
    return {
        body for pieces in sums for k, body in pieces if len(pieces) == 1 and k > 0 and isinstance(body, cp.Variable)
    }


def _proposals(attempt: Attempt, made: list[Repair]) -> Iterator[list[Repair]]:
    """Lists of further repairs, the shortest first."""
    f, longer = attempt.repaired(made), []
    if attempt.sign < 0:
        written, meant = ("minimise", "maximise")[:: sense(f)]
        yield [_edit([f"It should {meant} that, not {written} it."], _OBJECTIVE, operator.neg)]
    if optimum(attempt.derived).equals(attempt.question.value) and Convention().meanings(attempt):
        found = [(repairs, way) for way in _conventions(attempt) for repairs in _at_optimum(attempt, f, way)]
        for repairs, way in sorted(found, key=lambda each: len(each[0]))[:_MOST_CONVENTIONS]:
            repairs += _constraints_missing(attempt, made + repairs, way)
            if repairs and any(way) and attempt.derived.y is not None:
                meaning = "−αᵢ" if way.negated else "αᵢyᵢ" if way.signed else "αᵢ"
                remark = (
                    f"Your variable is taken to be the derived dual's {'/'.join(filter(None, [meaning, way.unit]))}."
                )
                repairs[0] = replace(repairs[0], hints=(remark, *repairs[0].hints))
            if len(repairs) > 1:
                longer.append(repairs)
            else:
                yield repairs
    yield from ([repair] for repair in _slips(f, _suspects(attempt, made)))
    yield from sorted(longer, key=len)


def _conventions(attempt: Attempt) -> list[Convention]:
    if attempt.derived.y is None:
        return [Convention(), Convention(negated=True)]
    trial = attempt.question.trial
    units = ["", *(name for name in numbers_in(trial) if trial.arguments[name] > 0)]
    return [*(Convention(False, signed, unit) for unit in units for signed in (False, True)), Convention(negated=True)]


def _suspects(attempt: Attempt, made: list[Repair]) -> list[str]:
    """The constraints that are worth changing.

    If the dual falls short of its target even without a constraint, no change to that one alone can mend it.
    """

    def falls_short(*more: Repair) -> bool:
        with suppress(ValueError):
            return optimum(attempt.repaired([*made, *more])).falls_short_of(attempt.target, sense(attempt.mine))
        return False

    keys = list(attempt.repaired(made).constraints)[:_MOST_PARTS]
    return [key for key in keys if not falls_short(_removal("", key))] if falls_short() else keys


# Changes


def _edit(hints: Sequence[str], key: str | None, change: Callable[[Node], Node]) -> Repair:
    """A repair that changes the constraint with this key, or the objective."""
    return Repair(tuple(hints), lambda _, parts: {key: change(parts[key])})


def _removal(hint: str, key: str) -> Repair:
    return Repair((hint,), lambda *_: {key: None}, loosens=True)


def _term_times(f: Formulation, place: int, factor: float, *opening: str) -> Repair:
    """A repair that multiplies one term of the objective by one of the `_SLIPS`."""

    def change(objective: Node) -> Node:
        pieces = split(objective)
        pieces[place] = Piece(factor * pieces[place].k, pieces[place].body)
        return join(pieces)

    k, body = split(f.objective.args[0])[place]
    return _edit(
        [*opening, f"Its term {term_text(f, join([Piece(abs(k), body)]))} {_SLIPS[factor]}."], _OBJECTIVE, change
    )


def _negated_at(path: Sequence[int], node: Node) -> Node:
    """The tree with one part negated. The path leads to that part from argument to argument."""
    if not path:
        return -node
    arguments = list(node.args)
    arguments[path[0]] = _negated_at(path[1:], arguments[path[0]])
    return with_arguments(node, arguments)


# Slips that are tried blindly. They need no variable of the student's to be recognised.


def _slips(f: Formulation, keys: list[str]) -> Iterator[Repair]:
    """A constraint's relation, then one sign, then a whole constraint, and then a factor."""
    parts = _parts(f)
    terms = range(len(split(parts[_OBJECTIVE])))[:_MOST_PARTS]
    shown = {key: f"constraint {term_text(f, parts[key])}" for key in keys}
    for key in keys:
        for slip, relation in _REWRITINGS.get(type(parts[key]), []):
            yield _edit([f"Your {shown[key]} {slip}."], key, lambda old, relation=relation: relation(*old.args))  # type: ignore[misc]
    yield from (_term_times(f, place, -1) for place in terms)
    for part in [_OBJECTIVE, *keys]:
        for path, term, holder in islice(_signed_parts(parts[part], part is _OBJECTIVE), _MOST_PARTS):
            where = term_text(f, holder) if part is _OBJECTIVE else f"your {shown[part]}"
            yield _edit(
                [f"In {where}, the term {term_text(f, term)} has the wrong sign."], part, partial(_negated_at, path)
            )
    yield from (_removal(f"Your {shown[key]} {_TOO_TIGHT}", key) for key in keys)
    yield from (_term_times(f, place, factor) for place in terms for factor in _SLIPS if factor != -1)


def _signed_parts(node: Node, is_outermost: bool) -> Iterator[tuple[list[int], Node, Node]]:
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


# Faults that show when one dual's answer is put into the other


def _at_optimum(attempt: Attempt, f: Formulation, way: Convention) -> list[list[Repair]]:
    """The ways to make the derived dual's answer feasible in the student's, and give it the right value there."""
    best = {own.id: value for own, value in way.own_values(attempt).items()}
    for constraint in f.constraints.values():  # an equality may define another variable, as w = Σαᵢyᵢxᵢ does
        for x, e in (constraint.args, constraint.args[::-1]) if isinstance(constraint, Equality) else ():
            if isinstance(x, cp.Variable) and x.id not in best and _is_known(e, best):
                best[x.id] = np.broadcast_to(evaluate(e, best), x.shape)
    loosened, objective = _constraints_too_many(f, best), f.objective.args[0]
    if not _is_known(objective, best) or same_value(evaluate(objective, best).item(), attempt.target):
        return [loosened]
    return [[repair, *loosened] for repair in _objective_faults(attempt, f, best, way)]


def _is_known(node: Node, values: Values) -> bool:
    return all(x.id in values for x in node.variables())


def _broken(f: Formulation, values: Values) -> list[str]:
    """The keys of the constraints that these values break, among those for which they are enough."""
    constants = {key: cp.Constant(value) for key, value in values.items()}
    limit = _VIOLATION * max(np.abs(value).max() for value in values.values())
    checked = {key: substitute(each, constants) for key, each in f.constraints.items() if _is_known(each, values)}
    with np.errstate(all="ignore"):
        return [key for key, each in checked.items() if np.max(each.violation()) > limit]


def _constraints_too_many(f: Formulation, best: Values) -> list[Repair]:
    broken = {key: f.constraints[key] for key in _broken(f, best)}
    hints = (f"Your constraint {term_text(f, each)} shuts out the dual's optimum" for each in broken.values())
    if len(broken) <= _MOST_CONSTRAINTS:
        return [_removal(f"{hint}. It {_TOO_TIGHT}", key) for hint, key in zip(hints, broken, strict=True)]
    # A loop over the rows has stated them. On another trial they have other keys, but these types and shapes.
    kinds = {(type(each), each.shape) for each in broken.values()}
    hint = f"{next(hints)}, as do {len(broken) - 1} others. It {_TOO_TIGHT}"
    return [Repair((hint,), lambda _, parts: {k: None for k, c in parts.items() if (type(c), c.shape) in kinds}, True)]


def _objective_faults(attempt: Attempt, f: Formulation, best: Values, way: Convention) -> Iterator[Repair]:
    """The changes to one term, or to the whole objective, that would make up its shortfall at the optimum."""
    objective, target = f.objective.args[0], attempt.target
    value = evaluate(objective, best).item()
    opening = f"At the dual's optimum, your objective is {value:.8g}, and should be {target:.8g}."
    makes_up = partial(np.isclose, b=target - value, rtol=_SAME_SHORTFALL, atol=0)

    def with_term(place: int, attempt: Attempt, parts: Parts) -> Parts:
        return {_OBJECTIVE: parts[_OBJECTIVE] + way.translated(attempt, _derived_terms(attempt)[place])}

    for place, (k, body) in enumerate(split(objective)):
        term = k * evaluate(body, best).item()
        yield from (_term_times(f, place, factor, opening) for factor in _SLIPS if makes_up((factor - 1) * term))
    for place, lacking in enumerate(_derived_terms(attempt)):
        if makes_up(lacking.value):
            with suppress(LookupError):
                yield Repair(
                    (opening, f"It lacks the term {way.written(attempt, lacking)}."), partial(with_term, place)
                )
    if 0 < value * target < np.inf:
        hint = f"It is {value / target:.4g} times what it should be. That moves the bound, but not the best point."
        yield _edit([opening, hint], _OBJECTIVE, partial(operator.mul, target / value))


def _derived_terms(attempt: Attempt) -> list[cp.Expression]:
    """The terms of the derived dual's objective, with the student's sign."""
    return [join([Piece(attempt.sign * k, body)]) for k, body in split(attempt.derived.objective.args[0])]


def _constraints_missing(attempt: Attempt, made: list[Repair], way: Convention) -> Iterator[Repair]:
    """The derived dual's constraints that the student's answer breaks. A wide box keeps that answer finite."""

    def with_constraint(key: str, attempt: Attempt, _: Parts) -> Parts:
        return {f"derived {key}": way.translated(attempt, attempt.derived.constraints[key])}

    f = attempt.repaired(made)
    if not f.problem.is_dcp():
        return
    box = {
        f"box {x.id}": cp.abs(x) <= _BOX * (np.abs(value).max() or 1) for x, value in way.own_values(attempt).items()
    }
    best = optimum(_stated(f, _parts(f) | box))
    if not (best.is_certified and np.isfinite(best.value)) or best.equals(attempt.target):
        return
    for key in _broken(attempt.derived, {u: e.value for u, e in way.meanings(attempt).items()}):
        whose = "With that mended, your" if made else "Your"
        broken = way.written(attempt, attempt.derived.constraints[key])
        hint = f"{whose} answer breaks {broken}. That condition is missing, or too loose."
        yield Repair((hint,), partial(with_constraint, key), sequel=f"The derived dual asks for {broken}.")
