"""Changes to a student's dual. Each can be made on any trial, so that it can be tested on all of them."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array
from margins.convex.duality.linear import Piece, join, split
from margins.convex.trees import Node, attribute_constraints, declared_attributes, substitute, with_arguments
from margins.learning.dual import Dual, dual
from margins.learning.formulation import Formulation
from margins.marking.examination import Examination, Question
from margins.marking.optimal_values import optimum, sense


@dataclass(frozen=True, eq=False)
class Attempt:
    """The student's dual on one trial, beside the derived one."""

    exam: Examination
    question: Question

    @cached_property
    def mine(self) -> Formulation:
        return _with_signs_as_constraints(self.exam.student(self.question.trial, with_symbols=True))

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

    def repaired(self, repairs: Iterable["Repair"]) -> Formulation:
        f = self.mine
        for repair in repairs:
            f = repair.change(self, f)
        return f

    def is_right(self, repairs: Iterable["Repair"]) -> bool | None:
        """Whether it has the primal's value after these repairs. None if that cannot be certified."""
        try:
            best = optimum(self.repaired(repairs))
        except (ValueError, LookupError):  # it is not convex, or has no such part on this trial
            return False
        return best.equals(self.target) if best.is_certified else None


Change = Callable[[Attempt, Formulation], Formulation]


@dataclass(frozen=True, eq=False)
class Repair:
    """A change, and the sentences that name the fault which it mends.

    A `sequel` takes their place where the repair before has taken a constraint away.
    """

    hints: tuple[str, ...]
    change: Change
    sequel: str = ""


class Pair(NamedTuple):
    """The student's `own` variable stands for the `derived` one, times a `scale`."""

    derived: cp.Variable
    own: cp.Variable
    scale: Array | float = 1.0

    def as_own(self) -> Array:
        return np.reshape(self.derived.value * self.scale, self.own.shape)

    def as_derived(self) -> cp.Expression:
        own = self.own if self.own.shape == self.derived.shape else cp.reshape(self.own, self.derived.shape, order="F")
        return own if np.all(self.scale == 1) else -own if np.all(self.scale == -1) else own / self.scale


class Reading(NamedTuple):
    """Books differ in their variable: it may be α, or have the labels' signs, or be a share of the cost."""

    negated: bool = False
    signed: bool = False
    unit: str = ""

    def pairs(self, attempt: Attempt) -> list[Pair]:
        d, scale = attempt.derived, -1.0 if self.negated else 1.0
        if self.unit:
            scale /= attempt.question.trial.arguments[self.unit]
        return [
            Pair(u, own, 1.0 if d.y is not None and u.shape != d.y.shape else scale * (d.y if self.signed else 1))  # type: ignore[operator]
            for u, own in _paired_variables(d, attempt.mine)
        ]

    def translated(self, attempt: Attempt, node: Node) -> Node:
        """A part of the derived dual, in the student's variables."""
        meanings = {pair.derived.id: pair.as_derived() for pair in self.pairs(attempt)}
        if not all(u.id in meanings for u in node.variables()):
            raise LookupError("The student's dual has no variable for one of these.")
        return substitute(node, meanings)


def with_objective(f: Formulation, objective: cp.Expression) -> Formulation:
    return replace(f, objective=type(f.objective)(objective))


def objective_times(factor: float) -> Change:
    return lambda _, f: with_objective(f, factor * f.objective.args[0])


def term_times(place: int, factor: float) -> Change:
    def change(_: Attempt, f: Formulation) -> Formulation:
        pieces = split(f.objective.args[0])
        pieces[place] = Piece(factor * pieces[place].k, pieces[place].body)
        return with_objective(f, join(pieces))

    return change


def with_part_negated(key: str | None, path: Sequence[int]) -> Change:
    """The `path` leads from argument to argument, in the constraint of that key or else in the objective."""

    def negated(node: Node, path: Sequence[int]) -> Node:
        if not path:
            return -node
        arguments = list(node.args)
        arguments[path[0]] = negated(arguments[path[0]], path[1:])
        return with_arguments(node, arguments)

    def change(_: Attempt, f: Formulation) -> Formulation:
        if key is None:
            return with_objective(f, negated(f.objective.args[0], path))
        return replace(f, constraints={**f.constraints, key: negated(f.constraints[key], path)})

    return change


def with_derived_term(place: int, reading: Reading) -> Change:
    def change(attempt: Attempt, f: Formulation) -> Formulation:
        k, body = split(attempt.derived.objective.args[0])[place]
        return with_objective(f, f.objective.args[0] + attempt.sign * k * reading.translated(attempt, body))

    return change


def without_constraint(key: str) -> Change:
    return lambda _, f: replace(f, constraints={name: each for name, each in f.constraints.items() if name != key})


def without_kinds(examples: Iterable[cp.Constraint]) -> Change:
    """All the constraints of these types and shapes, as a loop over the rows makes them."""
    kinds = {(type(each), each.shape) for each in examples}

    def change(_: Attempt, f: Formulation) -> Formulation:
        kept = {key: each for key, each in f.constraints.items() if (type(each), each.shape) not in kinds}
        return replace(f, constraints=kept)

    return change


def with_constraint_rewritten(key: str, rewrite: Callable[..., cp.Constraint]) -> Change:
    """`rewrite` is a function of the constraint's two sides."""
    return lambda _, f: replace(f, constraints={**f.constraints, key: rewrite(*f.constraints[key].args)})


def with_derived_constraint(key: str, reading: Reading) -> Change:
    def change(attempt: Attempt, f: Formulation) -> Formulation:
        added = reading.translated(attempt, attempt.derived.constraints[key])
        return replace(f, constraints={**f.constraints, f"derived {key}": added})

    return change


def _with_signs_as_constraints(f: Formulation) -> Formulation:
    """The same problem, in which a variable's nonneg=True is a constraint that can be taken away."""
    signed = [x for x in f.problem.variables() if declared_attributes(x) in (["nonneg"], ["nonpos"])]
    free = {x.id: cp.Variable(x.shape, name=None if x.name() == f"var{x.id}" else x.name()) for x in signed}
    signs = {f"sign {k}": each for k, x in enumerate(signed) for each in attribute_constraints(x).values()}
    constraints = {key: substitute(each, free) for key, each in {**f.constraints, **signs}.items()}
    plain = replace(f, objective=substitute(f.objective, free), constraints=constraints) if signed else f
    return plain if plain.problem.is_dcp() else f


def _paired_variables(d: Dual, mine: Formulation) -> list[tuple[cp.Variable, cp.Variable]]:
    """Each derived variable with the student's of that name or, failing that, the only one of that shape."""
    pairs, derived = [], d.problem.variables()
    for u in derived:
        alike = [own for own in mine.problem.variables() if _lengths(own) == _lengths(u)]
        same = [own for own in alike if own.name() == u.name()]
        is_alone = sum(_lengths(other) == _lengths(u) for other in derived) == 1
        if len(candidates := same or alike * is_alone) == 1:
            pairs.append((u, candidates[0]))
    return pairs


def _lengths(x: cp.Variable) -> list[int]:
    """A column counts as a vector."""
    return [length for length in x.shape if length > 1]
