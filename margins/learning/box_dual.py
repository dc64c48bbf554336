"""Whether a primal's own dual is a box dual; and the primal's variables and multipliers, given that dual's answer.

Each condition that holds a score gets a multiplier. A variable that belongs to one row, such as its slack, turns into a
bound or a square on that multiplier. A variable that the rows share turns into an equality.
"""

from dataclasses import dataclass, replace

import numpy as np

from margins.convex.affine import Affine, stacked
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import ROUNDING, are_close
from margins.convex.quadratic import Conditions, OtherForm, Program, conditions_of
from margins.engine.box import Box, BoxAnswer, Scalar
from margins.learning.penalty import Objective, objective_of
from margins.learning.row_entries import naming_pivots, shared_columns
from margins.learning.scores import Scores, marked

_MOST_SCALARS = 3


@dataclass(frozen=True, eq=False)
class Restored:
    """The stated problem at the engine's answer: a value for each column, and a multiplier for each entry.

    `value` and `dual_value` are minimised ones. `scale` is the stated w over the engine's. `misses` is by entry, and
    relative, as is `stationarity`. `size` is what a value of about 0 is compared with: it has the terms' rounding.
    """

    point: Array
    multipliers: Array
    value: float
    dual_value: float
    size: float
    misses: Array
    stationarity: float
    scale: float = 1.0


class PrimalBox:
    """`box` is the dual. Making one raises OtherForm if the problem has none."""

    def __init__(self, scores: Scores, n: int) -> None:
        if len(scores.blocks) > 1:
            raise OtherForm
        self._table = table = scores.table
        self._w, self._n = scores.blocks[0][0], n
        self._objective = objective_of(table, scores.with_columns(), table.width + n)
        self._program = self._quadratic_program(self._objective)
        program, width = self._program, self._program.width
        self._penalty = float(self._curvature[self._w[0]])
        if not self._penalty > 0 or not are_close(self._curvature[self._w], self._penalty):
            raise OtherForm
        is_plain = ~marked(self._w, width)
        is_plain[table.width : table.width + n] = False
        if self._linear[~is_plain].any() or np.isfinite(self._reach[self._w]).any():
            raise OtherForm
        if marked(self._w, width)[program.flat.columns].any():
            raise OtherForm
        self._simplify(is_plain & (self._linear == 0) & (self._curvature == 0))
        self._bounds = program.bounds(is_plain)
        self.box = self._box(self._from_bounds(), is_plain)

    def _quadratic_program(self, objective: Objective) -> Program:
        """The square of a single column is its curvature. Any other square gets a new column, set by an equality."""
        table, flat, squares = self._table, objective.flat, objective.squares
        if squares.forms:
            raise OtherForm
        first_new, is_squared = table.width + self._n, squares.weights > 0
        stated = conditions_of(table, flat, is_squared | (np.arange(len(flat)) == 0))
        is_single = (np.bincount(flat.entries, minlength=len(flat)) == 1) & (flat.constant == 0)
        is_single[flat.entries[flat.columns >= table.width]] = False
        general = np.flatnonzero(is_squared & ~is_single)
        width, new = first_new + len(general), first_new + np.arange(len(general))
        self._linear = np.append(objective.linear, np.zeros(len(general)))
        places = np.flatnonzero((is_squared & is_single)[flat.entries])
        entries, columns, values = flat.entries[places], flat.columns[places], flat.values[places]
        self._curvature = np.bincount(columns, 2 * squares.weights[entries] * values**2, width).astype(float)
        self._reach = np.full(width, np.inf)
        if (is_huber := np.isfinite(squares.reach[entries])).any():
            if (np.bincount(columns)[columns[is_huber]] > 1).any():
                raise OtherForm
            self._reach[columns] = squares.reach[entries] / np.abs(values)
        if len(general):
            self._curvature[new], self._reach[new] = 2 * squares.weights[general], squares.reach[general]
            squared = flat.taken(general).with_terms(np.arange(len(general)), new, np.ones(len(general)))
            stated = Conditions(
                stacked([stated.affine, squared]),
                np.append(stated.source, general),
                np.append(stated.sign, np.ones(len(general))),
                np.append(stated.is_equality, np.full(len(general), True)),
            )
        return Program(stated, width)

    def _simplify(self, is_free: Mask) -> None:
        program, start = self._program, self._table.width
        while program.is_equality.any():
            flat = program.flat
            is_kept = flat.columns < start + self._n
            places = naming_pivots(flat.only(is_kept), program.is_equality, is_free[:start], start)
            if not len(places):
                break
            program.eliminate(np.flatnonzero(is_kept)[places])
        row = self._rows_of(program.flat, strict=False)[0][program.flat.entries]
        is_shared = shared_columns(program.flat.columns[row >= 0], row[row >= 0], program.width)
        program.eliminate_between_bounds(is_free & ~is_shared)

    def _rows_of(self, flat: Affine, strict: bool = True) -> tuple[Indices, Array]:
        """For each condition, the row whose score it holds, or −1; and the score's factor."""
        is_score = (flat.columns >= self._table.width) & (flat.columns < self._table.width + self._n)
        entries, row, d = flat.entries[is_score], np.full(len(flat), -1), np.zeros(len(flat))
        if strict and (not len(entries) or np.bincount(entries).max() > 1):
            raise OtherForm
        row[entries], d[entries] = flat.columns[is_score] - self._table.width, flat.values[is_score]
        return row, d

    def _from_bounds(self) -> Affine:
        """The conditions with each column measured from its bound, z = origin + flip·z′, so that z′ ≥ 0."""
        low, high, flat = self._bounds.low, self._bounds.high, self._program.flat
        has_low, has_high = np.isfinite(low), np.isfinite(high)
        self._is_bounded, is_fixed = has_low | has_high, low == high
        self._origin = np.where(has_low, low, np.where(has_high, high, 0))
        self._flip = np.where(has_high & ~has_low, -1.0, 1.0)
        if (has_low & has_high & ~is_fixed).any() or np.isfinite(self._reach[self._origin != 0]).any():
            raise OtherForm
        self._price = np.where(is_fixed, 0, (self._linear + self._curvature * self._origin) * self._flip)
        constant = flat.at(self._origin) if self._origin.any() else flat.constant
        moved = Affine(constant, flat.entries, flat.columns, flat.values * self._flip[flat.columns])
        return moved.only(self._bounds.general[flat.entries] & ~is_fixed[flat.columns])

    def _box(self, flat: Affine, is_plain: Mask) -> Box:
        program, k = self._program, self._penalty
        row, d = self._rows_of(flat)
        self._held = held = np.flatnonzero(row >= 0)
        self._d = d = d[held]
        rows = flat.only(is_plain[flat.columns]).taken(held)
        is_shared = shared_columns(rows.columns, row[held][rows.entries], program.width)
        self._scalars = np.flatnonzero(is_shared)
        if len(self._scalars) > _MOST_SCALARS or np.isfinite(self._reach[self._scalars]).any():
            raise OtherForm
        scalars = []
        for column in self._scalars:
            own = rows.columns == column
            coefficients = np.bincount(rows.entries[own], rows.values[own], len(held)) / d
            price, curvature = self._price[column] / k, self._curvature[column] / k
            scalars.append(Scalar(coefficients, float(price), float(curvature), bool(self._is_bounded[column])))

        self._own = own_terms = rows.only(~is_shared[rows.columns])
        is_idle = is_plain & ~marked(rows.columns, program.width)
        if (self._price[is_idle] < 0).any() or self._price[is_idle & ~self._is_bounded].any():
            raise OtherForm
        budget, prices = self._budget(flat, row, is_shared)
        low, high, q = self._limits(own_terms, prices, program.is_equality[held])
        t = -rows.constant / d
        self._pairs, self._is_kink = self._tubes(own_terms, row[held], t, scalars, prices)
        if self._objective.form != "quadratic" and (len(scalars) > 1 or self._curvature[is_plain].any()):
            raise OtherForm
        ends = low * d / k, high * d / k
        box = row[held], t, np.minimum(*ends) + 0.0, np.maximum(*ends) + 0.0, q * k / d**2, tuple(scalars)
        return Box(self._n, *box, None if budget is None else budget / k)

    def _budget(self, flat: Affine, row: Indices, is_shared: Mask) -> tuple[float | None, Array]:
        """The one condition that holds no score may cap the rows' slacks. Their prices are then their shares in it."""
        others = np.flatnonzero(self._bounds.general & (row < 0))
        self._cap = None
        if not len(others):
            return None, self._price
        own = flat.entries == others[0]
        if len(others) > 1 or self._program.is_equality[others[0]] or is_shared[flat.columns[own]].any():
            raise OtherForm
        is_other = ~marked(self._w, len(is_shared))
        if (flat.values[own] > 0).any() or self._price.any() or self._curvature[is_other].any():
            raise OtherForm
        if not self._is_bounded[flat.columns[own]].all():
            raise OtherForm
        self._cap = int(others[0])
        return float(flat.constant[self._cap]), np.bincount(
            flat.columns[own], -flat.values[own], len(is_shared)
        ).astype(float)

    def _limits(self, own: Affine, prices: Array, is_equality: Mask) -> tuple[Array, Array, Array]:
        """Each multiplier's bounds and its square's weight, from the conjugates of the rows' own variables."""
        entries, columns, gain = own.entries, own.columns, own.values
        price, curvature, is_bounded = prices[columns], self._curvature[columns], self._is_bounded[columns]
        in_equality, is_square = is_equality[entries], curvature > 0
        uses = np.bincount(columns, minlength=len(prices))[columns]
        sides = np.bincount(2 * entries + (gain > 0), minlength=2 * len(own)).reshape(-1, 2)
        is_two_sided = is_square | ~is_bounded
        if (
            (sides > 1).any()
            or (is_two_sided & (sides.sum(axis=1)[entries] > 1)).any()
            or (~in_equality & (gain < 0)).any()
            or (in_equality & ((uses > 1) | (is_square & is_bounded))).any()
            or (price < 0).any()
            or (is_square & (price != 0)).any()
            or (~is_bounded & (price != 0) & (uses == 1)).any()
            or (uses > 2).any()
        ):
            raise OtherForm
        with np.errstate(invalid="ignore"):
            most = np.where(is_square, curvature * self._reach[columns], price) / np.abs(gain)
        low, high, q = np.where(is_equality, -np.inf, 0.0), np.full(len(own), np.inf), np.zeros(len(own))
        is_above, is_below = gain > 0, gain < 0
        is_above, is_below = is_above | is_two_sided, (is_below | is_two_sided) & in_equality
        high[entries[is_above]], low[entries[is_below]] = most[is_above], -most[is_below]
        q[entries[is_square]] = gain[is_square] ** 2 / curvature[is_square]
        self._can_be_negative = is_two_sided & in_equality
        return low, high, q

    def _tubes(self, own: Affine, row: Indices, t: Array, scalars: list[Scalar], prices: Array) -> tuple[Indices, Mask]:
        """A slack may serve two conditions, if they cannot both need it: those on the two sides of a tube.

        Returns the places of such pairs in `own`, and which of their slacks have no bound of their own.
        """
        places = np.flatnonzero(np.bincount(own.columns, minlength=1)[own.columns] == 2)
        pairs = places[own.columns[places].argsort(kind="stable")].reshape(-1, 2)
        if not len(pairs):
            return pairs, np.zeros(0, dtype=bool)
        first, second = own.entries[pairs].T
        side = np.sign(self._d[first])
        if (side == np.sign(self._d[second])).any():
            raise OtherForm
        columns = own.columns[pairs[:, 0]]
        needs_no_width = ~self._is_bounded[columns] & (prices[columns] > 0)
        width, rounding = side * (t[second] - t[first]), ROUNDING * np.abs(t[first])
        if (width < -rounding).any() or (width > rounding)[needs_no_width].any():
            raise OtherForm
        for scalar in scalars:
            width = side * (scalar.coefficients[first] - scalar.coefficients[second])
            width[np.abs(width) <= ROUNDING * np.abs(scalar.coefficients[first])] = 0
            if width.any() and ((width < 0).any() or not scalar.is_nonnegative or width[needs_no_width].any()):
                raise OtherForm
        return pairs, needs_no_width

    def restore(self, answer: BoxAnswer) -> Restored:
        program, table, k, own = self._program, self._table, self._penalty, self._own
        moved = np.zeros(program.width)
        moved[self._scalars] = answer.scalars
        needed = (answer.residuals * self._d)[own.entries] / own.values
        np.maximum.at(moved, own.columns, needed)
        moved[own.columns[self._can_be_negative]] = needed[self._can_be_negative]
        point = self._origin + self._flip * moved
        point[table.width : table.width + self._n] = answer.g

        multipliers = np.zeros(len(program.flat))
        multipliers[self._held] = k * answer.a / self._d
        if self._cap is not None:
            multipliers[self._cap] = answer.price
        slopes = self._linear + self._curvature * point.clip(-self._reach, self._reach)
        if len(self._pairs):
            # Where a tube has no width its two sides can cancel. On a kink they share what the slack's price leaves.
            entries, gains = self._held[own.entries[self._pairs]], own.values[self._pairs]
            columns, shares = own.columns[self._pairs[:, 0]], 1 / np.abs(self._d[own.entries[self._pairs]])
            multipliers[entries] -= shares * (multipliers[entries] / shares).min(axis=1, keepdims=True)
            left = (slopes[columns] - (multipliers[entries] * gains).sum(axis=1)) * self._is_kink
            multipliers[entries] += shares * (left / (gains * shares).sum(axis=1))[:, None]
        flat = program.flat
        terms = flat.values * multipliers[flat.entries]
        pressure = slopes - np.bincount(flat.columns, terms, program.width)
        pressure[table.width : table.width + self._n] = 0
        multipliers, left = self._bounds.multipliers(pressure, multipliers)
        sizes = np.abs(slopes) + np.bincount(flat.columns, np.abs(terms), program.width)
        sizes = np.maximum(sizes, np.abs(terms).max(initial=0))
        point, multipliers = program.completed(point, multipliers)

        def own_terms(z: Array) -> Array:
            inside = z.clip(-self._reach, self._reach)
            return self._linear * z + self._curvature * inside * (z - inside / 2)

        parts, offset = own_terms(point), float(own_terms(self._origin).sum()) + self._objective.constant
        misses = np.zeros(len(table.affine))
        size_of_f, spread = max(np.abs(self.box.t).max(), np.abs(answer.g).max()), np.abs(point)
        spread[table.width : table.width + self._n] = size_of_f
        spread[own.columns] += size_of_f * np.abs(self._d[own.entries] / own.values)
        np.maximum.at(misses, program.stated.source, program.misses(point, spread))
        point[self._w] = np.nan if answer.w is None else answer.w
        found = Restored(
            point[: table.width],
            program.by_entry(table, multipliers),
            k * answer.squared_norm / 2 + float(parts.sum()) + self._objective.constant,
            k * answer.dual_value + offset,
            max(k * answer.squared_norm / 2, abs(offset), 1e-7 * k * size_of_f * float(np.abs(answer.a).sum())),
            misses,
            float(np.divide(np.abs(left), sizes, out=np.zeros(len(left)), where=left != 0).max()),
        )
        return found if self._objective.form == "quadratic" else self._in_stated_form(found, answer)

    def _in_stated_form(self, found: Restored, answer: BoxAnswer) -> Restored:
        objective = self._objective
        root = (self._penalty * answer.squared_norm) ** 0.5
        dual_root = max(2 * self._penalty * answer.dual_value, 0) ** 0.5
        if not (root and dual_root):
            raise OtherForm
        if objective.form == "length":
            value, dual_value = (objective.gain * each + objective.constant for each in (root, dual_root))
            multipliers = found.multipliers * objective.gain / root
            return replace(
                found, multipliers=multipliers, value=value, dual_value=dual_value, size=abs(objective.constant)
            )
        M, (column, sign), (entry, slope) = objective.radius / root, objective.margin, objective.ball
        point, multipliers = M * found.point, found.multipliers * objective.gain / root**2
        point[column], multipliers[entry] = sign * M, objective.gain / root / slope
        value, dual_value = (
            objective.constant - objective.gain * objective.radius / each for each in (root, dual_root)
        )
        return Restored(
            point, multipliers, value, dual_value, abs(objective.constant), found.misses, found.stationarity, M
        )

    @property
    def is_canonical(self) -> bool:
        return self._objective.form == "quadratic"
