"""A problem made of ramps and parabolas, as a quadratic program on the columns z of its table.

    minimise  constant + linear·z + ½ Σ curvatureⱼ zⱼ²   subject to   each condition ≥ 0, or = 0

A parabola is a square in the objective. The square of one column is that column's curvature. Any other square e² gets a
new column zⱼ, with the condition e + zⱼ = 0. Huber's loss is a parabola that goes on as a straight line.

A ramp is a maximum of affine functions, and is put in epigraph form: the column t of max(1 − m, 0) gets the conditions
t − (1 − m) ≥ 0 and t ≥ 0. The problem is convex, so nothing is gained by raising t above the larger of the two.

The program is then presolved. Columns that cost nothing are eliminated, and conditions on one column become its bounds.
`invert` undoes all these steps, and gives a value and a multiplier for all that was stated.
"""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine, added, stacked
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import CoefficientTable, Part, Place, in_shape
from margins.convex.internals import HuberAtom, quad_over_lin
from margins.convex.trees import Node, atom_name, is_euclidean_norm

_ELEMENTWISE_RAMPS = (cp.maximum, cp.minimum, cp.abs)
_RAMPS = (*_ELEMENTWISE_RAMPS, cp.max, cp.min, cp.norm1, cp.norm_inf)
_AS_WRITTEN = {"pnorm": "norm", "quad_over_lin": "sum_squares", "quadform": "quad_form"}


class NotABoxDual(Exception):
    """The problem has no box dual that the engine takes. That is no fault of the problem.

    The message is the reason, as a clause that can follow "because".
    """


def refuse_if(found: Any, reason: str) -> None:
    """Raise NotABoxDual with this reason, if `found` is true, or is an array with an entry that is not 0."""
    if np.count_nonzero(found):
        raise NotABoxDual(reason)


def described(part: Part) -> str:
    """What a part belongs to, in words for a reason."""
    if part.key is not None:
        return f"the constraint '{part.key}'"
    if isinstance(part.owner, cp.Variable):
        return "a variable's declared sign or bound"
    return f"the term {written_name(part.owner)}(…)"


def written_name(atom: Node) -> str:
    """What a user types for an atom, where cvxpy's class is called something else."""
    return _AS_WRITTEN.get(name := atom_name(atom), name)


@dataclass(frozen=True, eq=False)
class Restored:
    """The stated problem at an answer: a `point` with a value for each column, and a multiplier for each entry.

    `misses` has each entry's constraint violation, and `stationarity` the largest slope that is left in the Lagrangian.
    Both are relative to the terms that they are made of. `value` and `dual_value` are those of the minimised objective.
    `complementarity` is Σ multiplier × slack over the stated conditions, which a reduction makes relative too.
    `size` is what a value of about 0 is compared with, and `scale` is the stated w over the engine's.
    """

    point: Array
    multipliers: Array
    misses: Array
    value: float
    complementarity: float
    dual_value: float = -np.inf
    size: float = 0.0
    stationarity: float = 0.0
    scale: float = 1.0


@dataclass(eq=False)
class QuadraticProgram:
    """The quadratic program of a table. It is built in three steps, and each adds to what it holds.

    1. `take_squares` finds the objective's squares: Σ `weights`·e² over the table's entries e, plus factor·eᵀPe for
       each (part, factor, P) in `forms`. Beyond its `reach` an entry's parabola goes on as a straight line.
       `lengths` has the part e of each norm ‖e‖, by the norm's column.
    2. `constrain` writes the objective by column, as `constant`, `linear` and `curvature`, with Huber's `threshold`.
       It also makes the `conditions`, of which `is_equality` marks some. Condition k comes from the entry `source[k]`.
    3. Columns may be eliminated, which changes the conditions but not their numbers. `find_bounds` then gives each
       column its `low` and `high`, and marks with `is_general` the conditions that say more than these.
    """

    table: CoefficientTable
    weights: Array
    reach: Array
    forms: list[tuple[Part, float, Array]]
    lengths: dict[int, Part]

    def constrain(self, flat: Affine, width: int) -> None:
        """Read the rest of the problem from `flat`, which has `width` columns and has lost the objective's squares."""
        table = self.table
        refuse_if(len(table.restricted), "a variable has an attribute that is no bound, such as integer or PSD")
        refuse_if(len(self.forms), "a term quad_form(…) has a matrix that is not diagonal")
        for part in table.parts:
            if part.key is not None and part.place == Place.ARGUMENT:
                raise NotABoxDual(f"{described(part)} is not a linear equality or inequality")

        is_used = (table.place != Place.ARGUMENT) | (self.weights > 0)
        is_needed = np.bincount(flat.columns[is_used[flat.entries]], minlength=width) > 0
        constraints = np.flatnonzero((table.place == Place.AT_LEAST_ZERO) | (table.place == Place.ZERO))
        found = [(flat.taken(constraints), constraints, 1.0)]
        for curve in reversed(table.curves):  # outer atoms first, since they show which inner ones are needed
            if is_needed[curve.columns].any():
                for conditions, source, sign in _epigraph(flat, curve):
                    is_needed[conditions.columns] = True
                    found.append((conditions, source, sign))
            elif not (_is_parabola(curve) or isinstance(curve.atom, _RAMPS) or is_euclidean_norm(curve.atom)):
                raise _unknown(curve)  # even when it is multiplied by 0, it confines its argument to its domain
        squared = self._separate_squares(flat, width)
        if len(squared):  # the condition e + z = 0 for each
            new = Affine.of_columns(np.arange(width, self.width))
            found.append((added([flat.taken(squared), new]), squared, 1.0))
        pieces, sources, signs = zip(*found, strict=True)
        del self.weights, self.reach  # the squares are now by column, and these have a number for each entry

        self.conditions = stacked(pieces)
        self.source = np.concatenate(sources)
        self.is_equality = table.place[self.source] == Place.ZERO
        self.is_equality[len(self.source) - len(squared) :] = True
        self._sign = np.repeat(signs, list(map(len, sources)))  # each condition's factor on its source
        self._stated = self.conditions, self.is_equality.copy()
        self._eliminations: list[Any] = []  # for each: the conditions before it, its pivots, and its matrix
        objective = flat.only(flat.entries == 0)
        self.constant = float(flat.constant[0])
        self.linear = np.bincount(objective.columns, objective.values, self.width).astype(float)

    def _separate_squares(self, flat: Affine, width: int) -> Indices:
        """Give each square a column. Returns the entries that need new columns, which follow the first `width`."""
        is_single = (np.bincount(flat.entries, minlength=len(flat)) == 1) & (flat.constant == 0)
        is_single[flat.entries[flat.columns >= self.table.width]] = False
        is_squared = self.weights > 0
        single = flat.only((is_squared & is_single)[flat.entries])
        general = np.flatnonzero(is_squared & ~is_single)
        self.width = width + len(general)

        # Each squared entry is now a multiple of one column.
        squares = single.with_terms(general, np.arange(width, self.width), np.ones(len(general)))
        curvatures = 2 * self.weights[squares.entries] * squares.values**2
        self.curvature = np.bincount(squares.columns, curvatures, self.width).astype(float)
        self.threshold = np.full(self.width, np.inf)
        reach = self.reach[squares.entries]
        self.threshold[squares.columns] = reach / np.abs(squares.values)
        is_repeated = np.bincount(squares.columns)[squares.columns] > 1
        refuse_if(is_repeated & np.isfinite(reach), "a variable in huber(…) has a second square in the objective")
        return general

    def eliminate(self, pivots: Indices) -> None:
        """Solve each pivot's condition for the pivot's column, which costs nothing, and put that in everywhere."""
        before = self.conditions
        self.conditions, steps = before.eliminated(pivots)
        self.is_equality[before.entries[pivots]] = False
        self._eliminations.append((before, pivots, steps))

    def eliminate_between_bounds(self, eligible: Mask) -> None:
        """Fourier–Motzkin elimination of each eligible column that only one condition holds down.

        The column t of |r| in |r| ≤ ε + ξ has t ≥ r, t ≥ −r and t ≤ ε + ξ. So it can be set to ε + ξ.
        """
        while True:
            flat = self.conditions
            is_cap = flat.values < 0
            caps = np.bincount(flat.columns[is_cap], minlength=self.width)
            floors = np.bincount(flat.columns[~is_cap], minlength=self.width)
            is_between = eligible & (caps == 1) & (floors > 0)
            is_between[flat.columns[self.is_equality[flat.entries]]] = False
            if not is_between.any():
                return
            pivots = np.flatnonzero(is_between[flat.columns] & is_cap)
            # A pivot's condition may hold no other pivot's column.
            held = np.bincount(flat.entries[np.isin(flat.columns, flat.columns[pivots])])
            pivots = pivots[held[flat.entries[pivots]] == 1]
            if not len(pivots):
                return
            self.eliminate(pivots)

    def find_bounds(self, eligible: Mask) -> None:
        """Take each condition on one eligible column as a bound, and keep the tightest on each side."""
        flat = self.conditions
        counts = np.bincount(flat.entries, minlength=len(flat))
        is_false = (counts == 0) & np.where(self.is_equality, flat.constant != 0, flat.constant < 0)
        refuse_if(is_false, "a constraint cannot hold, whatever the variables are")
        self._is_bound = (counts[flat.entries] == 1) & eligible[flat.columns]
        bounds = flat.only(self._is_bound)
        self.is_general = counts > 0
        self.is_general[bounds.entries] = False
        limits = -flat.constant[bounds.entries] / bounds.values + 0.0
        is_fixed = self.is_equality[bounds.entries]
        self.low, self.high = np.full(self.width, -np.inf), np.full(self.width, np.inf)
        np.maximum.at(self.low, bounds.columns, np.where(is_fixed | (bounds.values > 0), limits, -np.inf))
        np.minimum.at(self.high, bounds.columns, np.where(is_fixed | (bounds.values < 0), limits, np.inf))
        refuse_if(self.low > self.high, "the bounds on a variable contradict each other")

    def charge_bounds(self, reduced_cost: Array, multipliers: Array) -> None:
        """Move each column's reduced cost into the multiplier of its bound. Both arrays are changed.

        The reduced cost is the slope of the Lagrangian without the bounds. A lower bound takes a positive one, and an
        upper bound a negative one. What is left in `reduced_cost` is a failure of stationarity.
        """
        bounds = self.conditions.only(self._is_bound)
        entries, columns = bounds.entries, bounds.columns
        needed = reduced_cost[columns] / bounds.values
        limits = np.where(reduced_cost > 0, self.low, self.high)[columns]
        is_tightest = -bounds.constant[entries] / bounds.values == limits
        able = np.flatnonzero(is_tightest & ((needed > 0) | self.is_equality[entries]))
        first = able[np.unique(columns[able], return_index=True)[1]]
        multipliers[entries[first]] = needed[first]
        reduced_cost[columns[first]] = 0

    def invert(self, point: Array, multipliers: Array, sizes: Array) -> Restored:
        """The stated problem at a point of the program, with a multiplier for each condition.

        `sizes` says how large each column is, for judging a violation. It and the point are filled in.
        """
        for flat, pivots, steps in reversed(self._eliminations):
            entries, columns, values = flat.entries[pivots], flat.columns[pivots], flat.values[pivots]
            point[columns] = 0
            point[columns] = -flat.at(point)[entries] / values
            sizes[columns] = _term_sizes(flat, sizes)[entries] / np.abs(values)  # as large as the terms that set it
            multipliers = steps.T @ multipliers

        stated, is_equality = self._stated
        slack = stated.at(point)
        violations = np.where(is_equality, np.abs(slack), -slack)
        failed = np.flatnonzero(violations > 0)
        misses = np.zeros(len(self.table.affine))
        np.maximum.at(misses, self.source[failed], violations[failed] / _term_sizes(stated, sizes)[failed])
        by_entry = np.bincount(self.source, self._sign * multipliers, len(misses)).astype(float)
        inside = point.clip(-self.threshold, self.threshold)
        terms = self.linear * point + self.curvature * inside * (point - inside / 2)
        value = float(terms.sum()) + self.constant
        return Restored(point[: self.table.width], by_entry, misses, value, float(abs(multipliers @ slack)))


def take_squares(
    table: CoefficientTable, flat: Affine, entry: int, sign: float = 1.0
) -> tuple[QuadraticProgram, Affine]:
    """A program that has the squares in `sign` times one entry of `flat`; and `flat` without those squares."""
    lengths = {
        curve.columns.start: curve for curve in table.curves if curve.atom.size == 1 and is_euclidean_norm(curve.atom)
    }
    program = QuadraticProgram(table, np.zeros(len(flat)), np.full(len(flat), np.inf), [], lengths)
    own = flat.entries == entry
    factors = np.zeros(table.width)
    factors[flat.columns[own]] = sign * flat.values[own]
    for curve in table.curves:
        if factors[curve.columns].any() and _is_parabola(curve):
            _add_parabola(program, curve, factors[curve.columns])
            factors[curve.columns] = 0
    if lengths:
        _add_squared_lengths(program, flat)
    is_kept = ~own
    is_kept[own] = factors[flat.columns[own]] != 0
    return program, flat.only(is_kept)


def _is_parabola(curve: Part) -> bool:
    """Whether the atom is a sum of squares of its first argument, or Huber's loss of it."""
    atom = curve.atom
    if any(isinstance(other, Part) for other in curve.arguments[1:]):
        return False
    if isinstance(atom, cp.Power):
        return bool(atom.p.value == 2)
    return isinstance(atom, HuberAtom | cp.QuadForm) or (isinstance(atom, quad_over_lin) and atom.size == 1)


def _add_parabola(program: QuadraticProgram, curve: Part, factors: Array) -> None:
    """Add the squares of an atom, whose columns stand in the objective with these factors."""
    atom, setting = curve.atom, curve.arguments[-1]
    if isinstance(atom, HuberAtom):
        program.reach[curve.entries] = atom.M.value
    elif isinstance(atom, quad_over_lin):
        factors = factors / np.sum(setting)
    elif isinstance(atom, cp.QuadForm):
        P = setting.toarray() if sp.issparse(setting) else np.atleast_2d(setting)
        # The first row nearly always shows that a Gram matrix is not diagonal, without a pass over the rest.
        if P[0, 1:].any() or np.count_nonzero(P) > np.count_nonzero(P.diagonal()):
            program.forms.append((curve, float(factors[0]), P))
            return
        factors = factors * P.diagonal()
    program.weights[curve.entries] += factors


def _add_squared_lengths(program: QuadraticProgram, flat: Affine) -> None:
    """Where ‖e‖² is written as the square of a norm, move the square from the norm to the entries e."""
    weights = program.weights
    norms = flat.only((weights[flat.entries] != 0) & np.isin(flat.columns, list(program.lengths)))
    for entry, column, factor in zip(norms.entries, norms.columns, norms.values, strict=True):
        is_alone = not flat.constant[entry] and np.count_nonzero(flat.entries == entry) == 1
        refuse_if(not is_alone, "something is added to a norm before it is squared")
        refuse_if(np.isfinite(program.reach[entry]), "a norm stands inside huber(…)")
        weights[program.lengths[column].entries] += weights[entry] * factor**2
        weights[entry] = 0


def _epigraph(flat: Affine, curve: Part) -> list[tuple[Affine, Indices, float]]:
    """The conditions that hold a maximum above each of its affine pieces, or a minimum below them.

    Each vector of conditions comes with the table's entries that it holds, and with their factor in it.
    """
    atom = curve.atom
    if isinstance(atom, _ELEMENTWISE_RAMPS):
        shape = atom.shape
    elif isinstance(atom, _RAMPS) and atom.size == 1:
        shape = curve.shape
    else:
        raise _unknown(curve)
    value = Affine.of_columns(np.resize(np.arange(curve.columns.start, curve.columns.stop), shape).ravel())
    side = -1.0 if isinstance(atom, cp.minimum | cp.min) else 1.0
    signs = (-1.0, 1.0) if isinstance(atom, cp.abs | cp.norm1 | cp.norm_inf) else (-side,)
    found = []
    for argument in curve.arguments:
        if isinstance(argument, Part):
            own = argument.start + np.arange(argument.size).reshape(argument.shape)
            source = np.broadcast_to(own, shape).ravel()
            piece, share = flat.taken(source), 1.0
        else:  # a number is no entry of the table, so it gets no share of the multiplier
            source = np.full(len(value), curve.start)
            piece, share = Affine(in_shape(argument, shape).flatten()), 0.0
        for sign in signs:
            conditions = added([piece.scaled(sign), value.scaled(side)])
            found.append((conditions, source, sign * share))
    return found


def _unknown(curve: Part) -> NotABoxDual:
    """The refusal of an atom that has no place in a quadratic program."""
    term = described(curve)
    if _is_parabola(curve):
        return NotABoxDual(f"{term} stands in a constraint or inside another term, and not directly in the objective")
    return NotABoxDual(f"{term} is not made of straight and quadratic pieces, as a hinge and a square are")


def _term_sizes(flat: Affine, sizes: Array) -> Array:
    """For each entry, the sum of the sizes of its terms, given a size for each column."""
    return np.abs(flat.constant) + np.bincount(flat.entries, np.abs(flat.values) * sizes[flat.columns], len(flat))
