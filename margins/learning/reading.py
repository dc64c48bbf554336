"""A stated problem, read from its coefficients: what its f is, and whether its dual is a box dual."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import NotReal, Table, are_close
from margins.convex.quadratic import OtherForm
from margins.learning.box_dual import PrimalBox
from margins.learning.dual_box import DualBox
from margins.learning.formulation import Formulation
from margins.learning.kernel_duals import DualMeaning
from margins.learning.row_entries import Unreadable, name_of
from margins.learning.scores import has_class_at_origin, proposed_columns, proposed_scores, shows_w
from margins.learning.tasks.joint import Joint, JointMeaning
from margins.learning.tasks.task import Meaning, Task
from margins.learning.tasks.two_classes import TwoClasses

_LOOKED_FOR = {
    "classification": "yᵢ(w·xᵢ + b)",
    "regression": "w·xᵢ + b − yᵢ",
    "one-class": "w·xᵢ − ρ",
    "joint": "the difference of two classes' scores",
}
_REMEDY = """\
Say what f is, as a function of new rows Z in the model's own variables. If f were w·x + b, that would be
    return margins.Formulation.from_problem(problem, decide=lambda Z: Z @ w + b)"""
_REMEDY_ON_K = """\
Say what f is, as a function of the kernel's values K at the training rows. If f were Σcᵢ·K(x, xᵢ) + b, that would be
    return margins.Formulation.from_problem(problem, decide=lambda K: K @ c + b)"""
_LABELS = "\nThe model gets y as −1 and +1. If it is written for 0 and 1, give the classifier labels=(0, 1)."


@dataclass(frozen=True, eq=False)
class Reading:
    """With two classes `y` is ±1, whatever labels the model was given."""

    f: Formulation
    task: Task
    y: Array
    weights: Array
    table: Table
    meaning: Meaning | DualMeaning | JointMeaning

    @cached_property
    def dual(self) -> PrimalBox | DualBox | None:
        """The problem's box dual, if it has one."""
        try:
            if isinstance(self.meaning, Meaning):
                return PrimalBox(self.meaning.scores, len(self.y))
            return DualBox(self.meaning) if isinstance(self.meaning, DualMeaning) else None
        except OtherForm:
            return None

    @cached_property
    def slack_cap(self) -> float | None:
        """C, if the problem caps the total slack: Σsᵢεᵢ ≤ C, in a primal or in its dual."""
        if isinstance(self.meaning, Meaning):
            found = self.meaning.slack_cap(self.weights)
            return None if found is None else found[1]
        if self.dual is None or not (box := self.dual.box).budget:
            return None
        shares = box.high - box.low
        unit = shares.max() / self.weights.max()
        return box.budget / unit if are_close(shares, unit * self.weights) else None

    @property
    def is_hinge(self) -> bool:
        """Whether the problem is the support vector machine, however it is spelt."""
        return isinstance(self.task, TwoClasses) and self.dual is not None and self.dual.box.is_hinge


def read(f: Formulation, task: Task, y: Array) -> Reading:
    """`f` has its X or its K. If it cannot be read, Unreadable says why, and what to write."""
    weights = np.ones(len(y)) if f.weights is None else f.weights
    try:
        table = Table(f)
        return Reading(f, task, y, weights, table, _meaning(f, table, task, y, weights))
    except NotReal:
        finding, remedy = "It has complex numbers.", _REMEDY
    except Unreadable as error:
        finding, remedy = str(error), _REMEDY if f.K is None else _REMEDY_ON_K
    looked_for = f"a multiple of {_LOOKED_FOR[task.name]} for each row" if f.K is None else "the dual's quadratic term"
    has_signs = isinstance(task, TwoClasses) and f.K is None and f.y is not None and bool(f.y.min() < 0)
    opening = f"This model's decision function f cannot be read from its coefficients, which should hold {looked_for}."
    raise Unreadable(f"{opening} {finding}\n{remedy}{_LABELS * has_signs}")


def _meaning(
    f: Formulation, table: Table, task: Task, y: Array, weights: Array
) -> Meaning | DualMeaning | JointMeaning:
    if f.K is not None and not isinstance(task, TwoClasses):
        raise Unreadable(
            "Only a classifier of two classes is read from its dual. Write the primal: it takes a kernel too."
        )
    if f.K is not None:
        return DualMeaning(table, y, None, f.K)
    assert f.X is not None
    if isinstance(task, Joint):
        return task.read_table(table, f.X, y, weights)
    if isinstance(task, TwoClasses) and [each.size for each in table.variables] == [len(y)] != [f.X.shape[1]]:
        with suppress(Unreadable):  # on a few sparse rows, one α and its bounds could pass for a w and its margins
            return DualMeaning(table, y, f.X, None)
    try:
        return _primal_meaning(table, task, f.X, y, weights)
    except Unreadable as refusal:
        if not isinstance(task, TwoClasses) or not any(variable.size == len(y) for variable in table.variables):
            raise
        try:
            return DualMeaning(table, y, f.X, None)
        except Unreadable as other:
            raise (other if other.evidence > refusal.evidence else refusal) from None


def _primal_meaning(table: Table, task: Task, X: Array, y: Array, weights: Array) -> Meaning:
    refusal = Unreadable(
        f"No {X.shape[1]} entries of its variables are multiplied by the rows of X. It may change X first."
    )
    found: list[Meaning] = []
    in_blocks = {int(block.columns[0]) for block in table.affine.blocks if len(block.columns) == X.shape[1]}
    classes = y if task.has_classes else None
    tries_both_signs = has_class_at_origin(X, classes, weights > 0)
    for w in proposed_columns(table, X):
        if found and w[0] not in in_blocks:
            break
        if any(each.scores.is_w[w].any() for each in found):
            continue
        if w[0] not in in_blocks and not shows_w(X, classes) and _could_be_other(table, w, X):
            doubt = Unreadable("The rows are too few, or too alike, to tell w from a slack or the intercept.", 1)
            refusal = refusal if refusal.evidence else doubt
            continue
        meanings: list[Meaning] = []
        for scores in proposed_scores(table, w, X, classes, weights > 0):
            try:
                meaning = task.read(scores, X, y, weights)
                meaning.require_agreement()
                meanings.append(meaning)
            except Unreadable as error:
                refusal = error if error.evidence > refusal.evidence else refusal
            if meanings and not tries_both_signs:
                break
        if meanings and task.has_classes and _are_alike(X):
            meanings = [each for each in meanings if _is_named(table, each)]
            refusal = Unreadable(
                "All the rows are the same, so only the names w and b could show the sign of f.", len(y)
            )
        # The wrong sign swaps the intercept with the edge, and then the classes are pushed to no side.
        found += sorted(meanings, key=lambda each: (not each.sign, not each.intercept.factors))[:1]
        if found and not in_blocks - {int(columns[0]) for each in found for columns, _ in each.scores.blocks}:
            break
    if len(found) > 1:
        names = [name_of(table, each.scores.blocks[0][0][0]) for each in found]
        found = [each for each, name in zip(found, names, strict=True) if name in ("w", "beta")]
        if len(found) != 1:
            raise Unreadable(f"Both {' and '.join(names)} could be w. Name the one that is w.", len(y))
    if not found:
        raise refusal
    return found[0]


def _is_named(table: Table, meaning: Meaning) -> bool:
    intercept = {name_of(table, column): factor for column, factor in meaning.intercept.factors.items()}
    return meaning.sign > 0 and intercept in ({"b": 1}, {"beta0": 1})


def _could_be_other(table: Table, w: Indices, X: Array) -> bool:
    """Whether these columns are part of a variable that has room for slack, or the rows are all the same.

    The name w settles it.
    """
    sizes = {table.owner_of(int(column)).size for column in w}
    if sizes == {len(w)} and {name_of(table, int(column)) for column in w} <= {"w", "beta"}:
        return False
    return len(X) in sizes or max(sizes) > len(w) + 1 or _are_alike(X)


def _are_alike(X: Array) -> bool:
    return all(np.array_equal(row, X[0]) for row in X)
