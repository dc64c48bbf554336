"""A problem made of ramps and parabolas, as a quadratic program on the columns of its table.

    minimise  linear·z + ½ Σ curvatureⱼ zⱼ² + offset   subject to   each condition ≥ 0, or = 0

A maximum's column is bounded below by each of its arguments. The problem is convex, so nothing is gained by raising it.
"""

from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np
import scipy.sparse as sp

from margins.convex.affine import Affine, stacked
from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import Curve, Part, Place, Table
from margins.convex.internals import HuberAtom, quad_over_lin
from margins.convex.trees import is_euclidean_norm

_FINITE = (cp.maximum, cp.minimum, cp.max, cp.min, cp.abs, cp.norm1, cp.norm_inf, cp.QuadForm, HuberAtom)


class OtherForm(Exception):
    """The problem does not have the form that is being read. That is no fault of the problem."""


@dataclass(frozen=True, eq=False)
class Squares:
    """Σ `weights`·e² over the table's entries e, plus factor·eᵀPe for each (part, factor, P) in `forms`.

    Beyond its `reach` an entry's parabola goes on as a straight line, as in Huber's loss.
    """

    weights: Array
    reach: Array
    forms: list[tuple[Part, float, Array]]


@dataclass(frozen=True, eq=False)
class Conditions:
    """Condition k is `sign[k]` times the table's entry `source[k]`, with perhaps an atom's column added."""

    affine: Affine
    source: Indices
    sign: Array
    is_equality: Mask


def take_squares(table: Table, flat: Affine, entry: int, sign: float = 1.0) -> tuple[Squares, Affine]:
    """The squares in `sign` times one entry, and the table's coefficients without them."""
    squares = Squares(np.zeros(len(flat)), np.full(len(flat), np.inf), [])
    own = flat.entries == entry
    factors, taken = np.zeros(table.width), np.zeros(table.width, dtype=bool)
    factors[flat.columns[own]] = sign * flat.values[own]
    for curve in table.curves:
        if factors[curve.columns].any() and _add_squares(curve, factors[curve.columns], squares):
            taken[curve.columns] = True
    if len(lengths := np.flatnonzero(squares.weights)):
        # ‖e‖² may be written as the square of a norm.
        for curve in (each for each in table.curves if is_length(each)):
            for place in np.flatnonzero((flat.columns == curve.columns.start) & np.isin(flat.entries, lengths)):
                outer = flat.entries[place]
                if flat.constant[outer] or np.count_nonzero(flat.entries == outer) > 1 or squares.reach[outer] < np.inf:
                    raise OtherForm
                squares.weights[curve.arguments[0].entries] += squares.weights[outer] * flat.values[place] ** 2
                squares.weights[outer] = 0
    is_taken = np.zeros(len(own), dtype=bool)
    is_taken[own] = taken[flat.columns[own]]
    return squares, flat.only(~is_taken)


def is_length(curve: Curve) -> bool:
    return curve.atom.size == 1 and is_euclidean_norm(curve.atom)


def _add_squares(curve: Curve, factors: Array, squares: Squares) -> bool:
    atom, (part, *others) = curve.atom, curve.arguments
    if not isinstance(part, Part) or any(isinstance(other, Part) for other in others):
        return False
    if isinstance(atom, HuberAtom):
        squares.reach[part.entries] = atom.M.value
    elif isinstance(atom, quad_over_lin) and atom.size == 1:
        factors = factors / float(np.sum(others[0]))
    elif isinstance(atom, cp.QuadForm):
        P = others[0].toarray() if sp.issparse(others[0]) else np.atleast_2d(others[0])
        if np.count_nonzero(P[0, 1:]) or np.count_nonzero(P) > np.count_nonzero(P.diagonal()):
            squares.forms.append((part, float(factors[0]), P))
            return True
        factors = factors * P.diagonal()
    elif not (isinstance(atom, cp.Power) and atom.p.value == 2):
        return False
    squares.weights[part.entries] += factors
    return True


def conditions_of(table: Table, flat: Affine, used: Mask) -> Conditions:
    """The constraints, and the bounds that define each atom that stands in them or in an entry that is `used`."""
    is_constraint = (table.place == Place.AT_LEAST_ZERO) | (table.place == Place.ZERO)
    if table.restricted or any(part.key is not None and part.place == Place.ARGUMENT for part in table.parts):
        raise OtherForm
    sources = [np.flatnonzero(is_constraint)]
    pieces, signs = [flat.taken(sources[0])], [np.ones(len(sources[0]))]
    needed = np.zeros(table.width + 1, dtype=bool)
    needed[flat.columns[(used | is_constraint)[flat.entries]].clip(max=table.width)] = True
    for curve in reversed(table.curves):  # an atom comes after those in its arguments
        if not needed[curve.columns].any():
            if not _is_finite_everywhere(curve):
                raise OtherForm
            continue
        for piece, source, sign in _bounds(flat, curve):
            needed[piece.columns.clip(max=table.width)] = True
            pieces.append(piece)
            sources.append(source)
            signs.append(np.full(len(source), sign))
    source = np.concatenate(sources)
    is_equality = table.place[source] == Place.ZERO
    return Conditions(stacked(pieces), source, np.concatenate(signs), is_equality)


def _is_finite_everywhere(curve: Curve) -> bool:
    """An atom that is multiplied by 0 still confines its argument to its domain."""
    atom = curve.atom
    if isinstance(atom, quad_over_lin):
        return not isinstance(curve.arguments[1], Part)
    return isinstance(atom, _FINITE) or is_euclidean_norm(atom) or (isinstance(atom, cp.Power) and atom.p.value == 2)


def _bounds(flat: Affine, curve: Curve) -> list[tuple[Affine, Indices, float]]:
    """For each affine piece of a maximum or a minimum: the condition, its entries in the table, and their sign."""
    atom, columns = curve.atom, np.arange(curve.columns.start, curve.columns.stop)
    side = -1.0 if isinstance(atom, cp.minimum | cp.min) else 1.0
    if isinstance(atom, cp.max | cp.min | cp.norm_inf | cp.norm1) and atom.size == 1:
        shape, columns = atom.args[0].shape, np.repeat(columns, atom.args[0].size)
    elif isinstance(atom, cp.maximum | cp.minimum | cp.abs):
        shape = atom.shape
    else:
        raise OtherForm
    found = []
    for argument in curve.arguments:
        if isinstance(argument, Part):
            own = np.arange(argument.start, argument.start + argument.size).reshape(argument.shape)
            source = np.broadcast_to(own, shape).ravel()
            piece = flat.taken(source)
        else:
            piece = Affine.of_numbers(np.broadcast_to(np.asarray(argument, dtype=float), shape).ravel())
            source = np.zeros(len(piece), dtype=np.intp)
        for sign in (-side,) if isinstance(atom, cp.maximum | cp.minimum | cp.max | cp.min) else (-1.0, 1.0):
            bound = piece.scaled(sign).with_terms(np.arange(len(piece)), columns, np.full(len(piece), side))
            found.append((bound, source, sign * isinstance(argument, Part)))
    return found


@dataclass(eq=False)
class Program:
    """`flat` holds the conditions as they are after some columns have been eliminated. They keep their places."""

    stated: Conditions
    width: int
    flat: Affine = field(init=False)
    is_equality: Mask = field(init=False)
    _steps: list[tuple[Affine, Indices, sp.csr_array]] = field(default_factory=list)

    def __post_init__(self) -> None:
        self.flat, self.is_equality = self.stated.affine, self.stated.is_equality.copy()

    def eliminate(self, pivots: Indices) -> None:
        """Each pivot's column costs nothing, and is set by the pivot's condition, which is then dropped."""
        flat, steps = self.flat.eliminated(pivots)
        self._steps.append((self.flat, pivots, steps))
        self.is_equality[self.flat.entries[pivots]] = False
        self.flat = flat

    def eliminate_between_bounds(self, eligible: Mask) -> None:
        """A column with lower bounds and one upper bound, as |r| in |r| ≤ ε + ξ, can be set to that upper bound."""
        while True:
            flat = self.flat
            above, below = (
                np.bincount(flat.columns[side], minlength=self.width) for side in (flat.values < 0, flat.values > 0)
            )
            is_between = eligible & (above == 1) & (below > 0)
            if not is_between.any():
                return
            is_between[flat.columns[self.is_equality[flat.entries]]] = False
            pivots = np.flatnonzero(is_between[flat.columns] & (flat.values < 0))
            is_alone = np.bincount(flat.entries[pivots], minlength=len(flat))[flat.entries[pivots]] == 1
            if not len(pivots := flat.separate(pivots[is_alone])):
                return
            self.eliminate(pivots)

    def bounds(self, plain: Mask) -> "Bounds":
        """The tightest bound on each side of each of the `plain` columns. A false condition raises OtherForm."""
        flat = self.flat
        counts = np.bincount(flat.entries, minlength=len(flat))
        empty = flat.constant[counts == 0]
        if (empty < 0).any() or empty[self.is_equality[counts == 0]].any():
            raise OtherForm
        places = np.flatnonzero((counts[flat.entries] == 1) & plain[flat.columns])
        entries, columns, values = flat.entries[places], flat.columns[places], flat.values[places]
        limits, found = -flat.constant[entries] / values + 0.0, []
        for side in (1.0, -1.0):
            own = np.flatnonzero((side * values > 0) | self.is_equality[entries])[::-1]
            own = own[(side * limits[own]).argsort(kind="stable")]  # the tightest is written last, and so it stays
            limit, entry, value = np.full(self.width, -side * np.inf), np.full(self.width, -1), np.ones(self.width)
            limit[columns[own]], entry[columns[own]], value[columns[own]] = limits[own], entries[own], values[own]
            found.append((limit, entry, value))
        general = counts > 0
        general[entries] = False
        (low, *lower), (high, *upper) = found
        if (low > high).any():
            raise OtherForm
        return Bounds(low, high, general, tuple(lower), tuple(upper))

    def completed(self, point: Array, multipliers: Array) -> tuple[Array, Array]:
        """The point with its eliminated columns, and a multiplier for each stated condition."""
        point = point.copy()
        for flat, pivots, steps in reversed(self._steps):
            columns = flat.columns[pivots]
            point[columns] = 0
            point[columns] = -flat.at(point)[flat.entries[pivots]] / flat.values[pivots]
            multipliers = steps.T @ multipliers
        return point, multipliers

    def by_entry(self, table: Table, multipliers: Array) -> Array:
        """A multiplier for each entry of the table, from those of the stated conditions."""
        return np.bincount(self.stated.source, self.stated.sign * multipliers, len(table.affine)).astype(float)

    def misses(self, point: Array, sizes: Array) -> Array:
        """By how much each stated condition fails, beside the size of its terms. `sizes` has one for each column."""
        stated, sizes = self.stated, sizes.copy()
        for flat, pivots, _ in reversed(self._steps):  # an eliminated column is as large as the terms that set it
            sizes[flat.columns[pivots]] = flat.sizes_at(sizes)[flat.entries[pivots]] / np.abs(flat.values[pivots])
        values = stated.affine.at(point)
        miss = np.where(stated.is_equality, np.abs(values), -values.clip(max=0))
        return np.divide(miss, stated.affine.sizes_at(sizes), out=np.zeros(len(miss)), where=miss > 0)


@dataclass(frozen=True, eq=False)
class Bounds:
    """Each column's limits. `lower` and `upper` hold the condition that sets each limit, and its coefficient there."""

    low: Array
    high: Array
    general: Mask  # the conditions that are no bounds
    lower: tuple[Array, ...]
    upper: tuple[Array, ...]

    def multipliers(self, pressure: Array, multipliers: Array) -> tuple[Array, Array]:
        """Fill in the bounds' multipliers from the Lagrangian's other slopes. What no bound can take comes back too."""
        multipliers, left = multipliers.copy(), pressure.copy()
        for side, (entry, value) in ((1, self.lower), (-1, self.upper)):
            own = np.flatnonzero((entry >= 0) & (side * pressure > 0))
            multipliers[entry[own].astype(np.intp)] = pressure[own] / value[own]
            left[own] = 0
        return multipliers, left
