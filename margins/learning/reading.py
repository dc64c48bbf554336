"""What a stated problem means as a learning machine: which entries are the rows' scores, and so what f is.

A reading is found from the coefficients, before anything is solved. The entry 1 − y₃(x₃·v − c) has the coefficients
−y₃x₃ on v, so v is w, the intercept is −c, and f = ±1 on the margin's edges. No name is needed for that.

A reading is also the first reduction of a fit. It leaves a plain convex problem to be solved, and its `from_box` and
`from_written` bring the answer back as f, slack, α and support vectors. `PrimalReading` is the usual kind. The
others are in `dual_reading`, `joint_reading`, `ball_reading`, `representer_reading` and `own_rule`.
"""

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.arrays import EPS, Array, Indices, Mask
from margins.convex.coefficients import ROUNDING, CoefficientTable, Part, Place, are_close
from margins.convex.quadratic import NotABoxDual, Restored
from margins.convex.slopes import entry_multipliers
from margins.convex.solving.certificate import Answer
from margins.convex.statement import by_id, value_of
from margins.engine.box import Box, BoxAnswer
from margins.errors import UnavailableError
from margins.inputs.arrays import Matrix, column_ranges
from margins.kernels.features import FeatureMap
from margins.learning.box_dual import PrimalBox
from margins.learning.dual_box import DualBox
from margins.learning.formulation import Formulation
from margins.learning.invariance import obstacle
from margins.learning.matching import has_class_at_origin, proposed_columns, proposed_scores, shows_w
from margins.learning.scores import Scores, Unreadable, marked, name_of
from margins.learning.solution import ModelSolution, Solution
from margins.learning.tasks.task import DecisionForm, Task, Terms

# How closely a cone solver places a row on its edge, and the share of the largest α that it leaves on every other row.
# Each is for an answer that has been polished, and for one that has not.
EDGE_WIDTH = {True: 1e-7, False: 1e-5}
_TRACE_OF_ALPHA = {True: 1e-12, False: 1e-6}
_TRACE_OF_SLACK = 0.01  # as a share of the edge's width
_SPENT = 1e-6  # a total slack that is this close to its cap has spent all of it
_SAME_EDGE = 1e-12  # f's edge comes through several divisions, each of which rounds
_NO_MARGIN = 1e-11  # a best margin below this share of the columns' range is a solver's 0
_BALANCED = 1e-7  # multipliers whose sum is below this share of their sizes add up to 0
LOSSES = ""  # among the constraints' multipliers, the key of those of the rows' losses, which have no name


class ZeroMargin(Exception):
    """The best M is 0, which the text's form reaches with β = 0 whatever the data."""


@dataclass(eq=False)
class Reading:
    """A stated problem `f`, and what it means for its `task`. This base class is a problem that has no f.

    With two classes `y` is ±1, whatever labels the model was given. `features` is the kernel's map that gave the
    model its rows, if one did.
    """

    f: Formulation
    task: Task
    y: Array
    _: KW_ONLY
    features: FeatureMap | None = None
    why_no_f: str = ""
    weights: Array = field(init=False)
    why_no_box: str = field(init=False, default="")
    is_ball = False

    def __post_init__(self) -> None:
        self.weights = np.ones(len(self.y)) if self.f.weights is None else self.f.weights

    def to_box(self) -> PrimalBox | DualBox:
        """The reduction to a box dual. If there is none, NotABoxDual says why."""
        raise NotABoxDual("it is not read as a model of rows")

    def from_box(self, found: BoxAnswer, restored: Restored, **answer: Any) -> ModelSolution:
        """The solution, from what the engine `found`, `restored` in the stated variables, and an Answer's fields."""
        raise NotImplementedError

    def from_written(self, answer: Answer, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> Solution:
        """The solution, from this problem's values and multipliers. The `answer` is its own, or its derived dual's."""
        return Solution(**vars(answer), why_no_f=self.why_no_f)

    def slack_cap(self) -> float | None:
        """C, if the problem caps the total slack: Σsᵢεᵢ ≤ C."""
        return None

    def normals(self) -> list[Indices]:
        """The table's columns of w; of each class's w in a joint model."""
        return []

    def is_sparse(self) -> bool:
        """Whether w has a penalty like ‖w‖₁, which sets some of its entries to 0."""
        return False

    @cached_property
    def reduction(self) -> PrimalBox | DualBox | None:
        """`to_box()`, or None. Then `why_no_box` has the reason."""
        try:
            return self.to_box()
        except NotABoxDual as reason:
            self.why_no_box = str(reason)
            return None

    @property
    def box(self) -> Box | None:
        return None if self.reduction is None else self.reduction.box

    @cached_property
    def is_hinge(self) -> bool:
        """Whether this is the text's support vector machine, however it is spelt."""
        return self.task.has_classes and self.box is not None and self.box.is_hinge

    @cached_property
    def budget(self) -> float | None:
        """The cap on the total slack: as the formulation labels it, or as it is read."""
        return self.slack_cap() if self.f.budget is None else value_of(self.f.budget)

    def solution(
        self,
        f: Array,
        edge_width: float,
        coefficients: Array | None = None,
        slack: Array | None = None,
        is_active: Mask | None = None,
        **known: Any,
    ) -> ModelSolution:
        """All that follows from f at the training rows. `known` has the solution's other fields.

        A row's slack is its shortfall, and it is a support vector if that is at least 0. A model may say otherwise,
        with a `slack` of its own and margin constraints that are `is_active`. A row of weight 0 takes no part.
        """
        s, task = self.weights, self.task
        shortfall = task.shortfall(f, self.y, known.get("tube", 0.0))
        slack = shortfall.clip(0) if slack is None else np.where(np.isnan(slack) | (s == 0), shortfall.clip(0), slack)
        slack = np.where(np.abs(slack) > _TRACE_OF_SLACK * edge_width, slack, 0.0)
        is_support = shortfall >= -edge_width if is_active is None else is_active

        spent, cost = float(s @ slack), value_of(self.f.cost)
        if cost is None and self.is_hinge and (box := self.box) and box.budget is None and np.isfinite(box.high).all():
            caps, counted = (box.high - box.low) / np.abs(box.t), s[box.rows] > 0
            cost = float(np.max(caps[counted] / s[box.rows][counted]))
        if coefficients is not None:
            is_rounding = np.abs(coefficients) <= _TRACE_OF_ALPHA[True] * np.abs(coefficients).max()
            coefficients = np.where(is_rounding & ~is_support, 0.0, coefficients)
            is_support = is_support | (coefficients != 0)
            known["alpha"] = coefficients / 2 if self.is_ball else task.alpha(coefficients, self.y)
            if cost is None and (self.is_hinge or self.budget is not None):
                cost = float(np.max(np.abs(coefficients[s > 0]) / s[s > 0]))  # the budget's multiplier: αᵢ ≤ cost·sᵢ
        if self.budget is not None and (self.f.budget is not None or are_close(spent, self.budget, _SPENT)):
            spent = self.budget
        return ModelSolution(
            **known,
            task=task,
            decision_values=f,
            coefficients=coefficients,
            slack=slack,
            support=np.flatnonzero(is_support & (s > 0)),
            edge_width=edge_width,
            budget=spent,
            cost=np.nan if cost is None else cost,
            features=self.features,
            expansion=self.f.expansion,
            takes_gram=self.f.K is not None,
        )

    def f_from_box(self, found: BoxAnswer, factor: float, b: float) -> tuple[Array, Mask | None]:
        """f = factor·g + b at the training rows and, for a hinge, which rows are on their edge or past it.

        Far from the origin, or at a tiny cost, the engine has more digits of both than w·x + b has.
        """
        f, box = factor * found.g + b, self.box
        if box is None or not self.is_hinge or not are_close(factor * box.t, self.y[box.rows], _SAME_EDGE):
            return f, None
        f[box.rows] = factor * found.f
        return f, marked(box.rows[found.is_support], box.n)


def without_traces(coefficients: Array, answer: Answer) -> Array:
    """A solver leaves a trace of α on every row, which must not make that row a support vector."""
    trace = _TRACE_OF_ALPHA[answer.polished] * np.abs(coefficients).max()
    return np.where(np.abs(coefficients) > trace, coefficients, 0.0)


@dataclass(eq=False)
class PrimalReading(Reading):
    """A problem with one w, whose entries hold the scores w·xᵢ of its `rows`. `form` is its f."""

    table: CoefficientTable
    form: DecisionForm
    rows: Matrix

    @classmethod
    def of(cls, f: Formulation, task: Task, y: Array, table: CoefficientTable) -> "PrimalReading":
        """The reading of a problem on its own X. It raises Unreadable if that has no f."""
        return cls(f, task, y, table, cls.form_on(f.X, f, task, y, table), f.X)

    @staticmethod
    def form_on(X: Matrix, f: Formulation, task: Task, y: Array, table: CoefficientTable) -> DecisionForm:
        """Try each set of columns that could be w. It raises Unreadable unless exactly one of them gives an f."""
        weights = np.ones(len(y)) if f.weights is None else f.weights
        if np.count_nonzero(weights) < 2:
            finding = "There is only one sample, so an intercept cannot be told from that row's slack."
            raise Unreadable(f"{finding} Give at least two rows of positive weight.", np.inf)
        classes = y if task.has_classes else None
        # Columns that a dense matrix multiplies are nearly always w. Any others are tried only if those give no f.
        multiplied = {int(block.columns[0]) for block in table.affine.blocks if len(block.columns) == X.shape[1]}
        forms: list[DecisionForm] = []
        refusals: list[Unreadable] = []
        taken: set[int] = set()
        # In symmetric data, such as XOR, other columns of [1, X] can be X's own in another order. So that is no proof.
        may_be_chance = False
        for w in proposed_columns(table, X):
            if forms and w[0] not in multiplied and not may_be_chance:
                break
            if taken.issuperset(w.tolist()) or (taken.intersection(w.tolist()) and not may_be_chance):
                continue
            if w[0] not in multiplied and _could_be_no_w(table, w, X, classes):
                refusals.append(Unreadable("The rows are too few, or too alike, to tell w from a slack or b.", 1))
            elif (form := _form_with(w, table, task, X, y, weights, refusals)) is not None:
                forms.append(form)
                taken.update(column for columns, _ in form.scores.blocks for column in columns.tolist())
                may_be_chance |= table.owner_of(w[0]).size > len(w) and bool((np.diff(form.scores.row) < 0).any())
                if multiplied <= taken and not may_be_chance:
                    break

        if len(forms) > 1:
            if len({table.owner_of(each.scores.blocks[0][0][0]).id for each in forms}) == 1:
                raise Unreadable("Two parts of one variable could be w. Give w a variable of its own.", len(y))
            names = [name_of(table, each.scores.blocks[0][0][0]) for each in forms]
            forms = [each for each, name in zip(forms, names, strict=True) if name in ("w", "beta")]
            if len(forms) != 1:
                raise Unreadable(f"Both {' and '.join(names)} could be w. Name the one that is w.", len(y))
        if not forms:
            finding = "No variable is multiplied by each row of X, as w is in X @ w. The model may change X first."
            raise max([Unreadable(finding), *refusals], key=lambda each: each.evidence)
        return forms[0]

    def to_box(self) -> PrimalBox:
        return PrimalBox(self.form.scores, len(self.y))

    def normals(self) -> list[Indices]:
        return [self.form.scores.blocks[0][0]]

    def is_sparse(self) -> bool:
        table, scores = self.table, self.form.scores
        holds_w = np.isin(scores.rest.columns, self.normals()[0])
        owners = (table.parts[k].owner for k in np.unique(table.part_of[scores.rest.entries[holds_w]]))
        return len(scores.blocks) > 1 or any(isinstance(owner, cp.norm1 | cp.abs) for owner in owners)

    @cached_property
    def is_margin_constraint(self) -> Mask:
        """Which of the form's entries are margin constraints. An equality that only names a loss's argument is none."""
        form, reward = self.form, self.form.scores.reward
        place = self.table.place[form.scores.entry]
        if not reward.any():
            return place == Place.ZERO
        return (place == Place.AT_LEAST_ZERO) & (reward == form.orientation * (form.sign or 1))

    @property
    def maximises_edge(self) -> bool:
        """Whether the objective is the edge alone, as M is in the text's form."""
        rest = self.form.scores.rest
        return bool(self.form.edge) and set(rest.columns[rest.entries == 0].tolist()) == self.form.edge.keys()

    def own_slack(self) -> tuple[Indices, Indices, Array] | None:
        """The rows, columns and factors of the model's own slack, if its margin constraints have one for each row."""
        scores, beside = self.form.scores, self.form.scores.beside
        in_constraint = (self.is_margin_constraint & (scores.reward != 0))[beside.entries]
        places = np.flatnonzero(scores.is_own & in_constraint & (beside.columns < self.table.own_width))
        places = places[np.unique(beside.columns[places], return_index=True)[1]]
        entries = beside.entries[places]
        if not len(places) or np.bincount(scores.row[entries]).max() > 1:
            return None
        return scores.row[entries], beside.columns[places], beside.values[places] * self.form.orientation[entries]

    def slack_cap(self) -> float | None:
        """The constraint is Σsᵢεᵢ ≤ C or, with a variable edge M, Σsᵢξᵢ ≤ C·M."""
        table, flat, weights = self.table, self.form.scores.flat, self.weights
        is_long = np.bincount(flat.entries, minlength=len(flat)) >= np.count_nonzero(weights)
        is_long[flat.entries[flat.columns >= table.width]] = False
        for entry in np.flatnonzero(is_long & (table.place == Place.AT_LEAST_ZERO)):
            columns, values = flat.columns[flat.entries == entry], flat.values[flat.entries == entry]
            row = self._row_of_each_slack()[columns]
            is_slack = row >= 0
            if not marked(row[is_slack], len(weights))[weights > 0].all():
                continue
            units = -values[is_slack] / weights[row[is_slack]]
            if units[0] < 0 or not are_close(units, units[0]):
                continue
            if is_slack.all():
                return float(flat.constant[entry] / units[0])
            if columns[~is_slack].tolist() == list(self.form.edge)[:1] and not flat.constant[entry]:
                return float(abs(values[~is_slack][0]) / units[0])
        return None

    def _row_of_each_slack(self) -> Indices:
        """For each column, the row whose slack it is, or −1. That is a row's own variable, or a ramp of its terms."""
        table, scores, beside = self.table, self.form.scores, self.form.scores.beside
        flat = scores.flat
        row_of_column = np.append(np.full(table.width, -1), np.arange(len(self.y)))
        row_of_column[beside.columns[scores.is_own]] = scores.row[beside.entries[scores.is_own]]
        for curve in (each for each in table.curves if isinstance(each.atom, cp.maximum | cp.abs)):  # inner ones first
            row_of_entry = np.full(len(flat), -1)
            np.maximum.at(row_of_entry, flat.entries, row_of_column[flat.columns])
            for part in curve.arguments:
                if isinstance(part, Part) and part.size == curve.atom.size:
                    row_of_column[curve.columns] = np.maximum(row_of_column[curve.columns], row_of_entry[part.entries])
        return row_of_column

    def from_box(self, found: BoxAnswer, restored: Restored, **answer: Any) -> ModelSolution:
        assert self.box is not None
        b, edge, tube = self.terms_at(restored.point, has_w=bool(found.g.any()))
        factor = restored.scale / edge  # from the engine's units to those of f
        f, is_active = self.f_from_box(found, factor, b)
        return self._with_slack(
            restored.point,
            f,
            found.edge_width * abs(factor),
            is_active=is_active,
            coefficients=factor * np.bincount(self.box.rows, found.a, self.box.n) + 0.0,
            w=None if found.w is None else factor * found.w + 0.0,
            M=found.squared_norm**-0.5 / abs(factor) if found.squared_norm else np.inf,
            terms=(b, edge, tube),
            **answer,
        )

    def from_written(self, answer: Answer, values: Mapping[str, Any], multipliers: Mapping[str, Any]) -> ModelSolution:
        form, X, point = self.form, self.rows, self.table.point(by_id(self.f, values))
        normal = form.scores.normal(point)
        if self.maximises_edge:
            height = total_at(form.edge, point)
            if not height * (form.sign or np.sign(height)) > _NO_MARGIN * column_ranges(X).max():
                raise ZeroMargin
        b, edge, tube = self.terms_at(point, has_w=bool(normal.any()))
        w = normal / edge + 0.0
        g = X @ w
        slopes = self.score_gradient(answer, multipliers)
        width = EDGE_WIDTH[answer.polished] * self.task.unit(self.y, float(np.abs(g).max() + abs(b)))
        return self._with_slack(
            point,
            g + b,
            width + 4 * EPS * abs(b),
            coefficients=None if slopes is None else self._coefficients(without_traces(slopes, answer), w, g, edge),
            w=w,
            M=1 / float(np.linalg.norm(w)) if w.any() else np.inf,
            terms=(b, edge, tube),
            **vars(answer),
        )

    def terms_at(self, point: Array, has_w: bool) -> tuple[float, float, float]:
        """The intercept b, the edge that f is divided by, and the tube. b and the tube are in the units of f."""
        form = self.form
        edge = total_at(form.edge, point) if form.edge else form.fixed_edge
        if (height := edge * (form.sign or np.sign(edge))) <= 0:
            if has_w:
                name = name_of(self.table, next(iter(form.edge)))
                raise UnavailableError(
                    f"f is divided by its edge, {name}, which must be above 0, but is {height:.3g} here."
                )
            edge = form.sign or 1.0
        b = (form.fixed_intercept + total_at(form.intercept, point)) / edge + 0.0
        return b, edge, (form.fixed_tube + total_at(form.tube, point)) / abs(edge)

    def _with_slack(
        self, point: Array, f: Array, edge_width: float, terms: tuple[float, float, float], **known: Any
    ) -> ModelSolution:
        """The solution. A classifier's margin constraints, if it has any, say what its slack and its support are."""
        (b, edge, tube), scores, n = terms, self.form.scores, len(self.y)
        if self.task.has_classes and self.is_margin_constraint.any():
            if known.get("is_active") is None:
                room = np.abs(f[scores.row] - b + scores.beside.at(point) / edge)
                known["is_active"] = marked(scores.row[self.is_margin_constraint & (room <= edge_width)], n)
            if (own := self.own_slack()) is not None:
                rows, columns, factors = own
                known["slack"] = np.full(n, np.nan)
                known["slack"][rows] = point[columns] * factors / edge
        return self.solution(f, edge_width, intercept=b, tube=tube, **known)

    def score_gradient(self, answer: Answer, multipliers: Mapping[str, Any]) -> Array | None:
        """For each row, how hard the Lagrangian pulls its score up. None if the multipliers are not known."""
        table, flat, n = self.table, self.form.scores.flat, len(self.y)
        held = flat.only(flat.columns >= table.width)
        if np.isin(flat.columns[flat.entries == 0], self.normals()[0]).any() and not np.any(self.form.objective):
            return None  # a sum of scores in the objective pulls on each, but the table has only the sum
        is_own_answer = answer.primal is None
        known = entry_multipliers(table, held.entries, multipliers, answer.cone_multipliers if is_own_answer else None)
        if known is not None:
            pulls = np.bincount(held.columns - table.width, known[held.entries] * held.values, n)
            return pulls.astype(float) + self.form.objective
        # A derived dual has a variable α for each row's loss. If a row has several losses, that is only a part.
        if not is_own_answer and self.task.has_classes and np.shape(multipliers.get(LOSSES, 0)) == (n,):
            return multipliers[LOSSES] * self.y * self.form.sign if len(held.entries) == n else None
        return None

    def _coefficients(self, slopes: Array, w: Array, g: Array, edge: float) -> Array:
        """The slopes in the units of f. Where w stands only in the scores and in ‖w‖, those make w = Σaᵢxᵢ."""
        form, scores = self.form, self.form.scores
        shared = set(scores.beside.columns[~scores.is_own].tolist())
        has_norm_in_rows = not shared <= {*form.intercept, *form.edge, *form.tube}  # as a robust model has
        # Then Σaᵢgᵢ = ‖w‖² gives their scale. Where Σa = 0, taking the mean off g keeps that sum's digits.
        is_balanced = abs(slopes.sum()) <= _BALANCED * np.abs(slopes).sum()
        total = float(slopes @ (g - g.mean() if is_balanced else g))
        if (
            obstacle(scores, is_certain=bool(np.any(form.objective))) is None
            and not has_norm_in_rows
            and total * edge > 0
        ):
            return slopes * float(w @ w) / total + 0.0
        return slopes / (edge * abs(edge) if self.maximises_edge else edge) + 0.0


def total_at(terms: Terms, point: Array) -> float:
    """The value of a sum of terms, given a value for each column."""
    return float(sum(factor * point[column] for column, factor in terms.items()))


def _form_with(
    w: Indices, table: CoefficientTable, task: Task, X: Array, y: Array, weights: Array, refusals: list[Unreadable]
) -> DecisionForm | None:
    """f, with these columns as w. Each attempt that fails is added to `refusals`."""
    classes, counted, forms = y if task.has_classes else None, weights > 0, []
    for scores in proposed_scores(table, w, X, classes, counted):
        try:
            form = task.read(scores, X, y, weights)
            if not form.intercept:
                form.scores.require_no_hidden_intercept()
            if len(form.scores.entry) != len(scores.entry) or not task.has_classes:
                _require_agreement(form, X)
        except Unreadable as refusal:
            refusals.append(refusal)
            continue
        forms.append(form)
        if not has_class_at_origin(X, classes, counted):  # otherwise that class is tried with both signs
            break
    if forms and task.has_classes and not any((X[i : i + 1] != X[:1]).max() for i in range(len(y))):
        finding = "All the rows are the same, so only the names w and b could show the sign of f."
        refusals.append(Unreadable(finding, np.inf))
        named = ({"b": 1}, {"beta0": 1})
        forms = [f for f in forms if f.sign > 0 and {name_of(table, k): x for k, x in f.intercept.items()} in named]
    # The wrong sign swaps the intercept with the edge, and then the classes are pushed to no side.
    return min(forms, key=lambda each: (not each.sign, not each.intercept), default=None)


def _require_agreement(form: DecisionForm, X: Matrix) -> None:
    """An entry that holds a score, but did not define f, may have f's intercept or none. It may not have another."""
    table = form.scores.table
    every = Scores.of(table, form.scores.blocks, form.scores.flat, splits_abs=True)
    others = every.only(~marked(form.scores.entry, len(table.affine))[every.entry])
    for column, values in others.shared().items():
        held = values[values != 0]
        if column in form.edge or column in form.tube:
            continue
        if column in form.intercept:
            if not abs(X).max():
                continue  # rows of zeros show no factor, so this may be any multiple of f
            is_rival = np.abs(values - form.intercept[column]) > ROUNDING * abs(form.intercept[column])
        else:
            is_rival = np.full(len(values), are_close(held, held[0]))
        # A constraint on a few rows defines no f.
        if 2 * len(np.unique(others.row[is_rival & (values != 0)])) > len(np.unique(form.scores.row)):
            raise others.left_over(column)


def _could_be_no_w(table: CoefficientTable, w: Indices, X: Array, classes: Array | None) -> bool:
    """Whether the rows leave it open that these columns are slack or an intercept. The name w settles that."""
    sizes = {table.owner_of(int(column)).size for column in w}
    if shows_w(X, classes) or (sizes == {len(w)} and {name_of(table, int(column)) for column in w} <= {"w", "beta"}):
        return False
    return X.shape[0] in sizes or max(sizes) > len(w) + 1 or not column_ranges(X).any()
