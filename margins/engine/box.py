"""The box dual, which is all that the engine solves, and an answer to it.

    maximise  t·a − ½‖Σ aₖ x[rowsₖ]‖² − ½ Σ qₖaₖ²   subject to   low ≤ a ≤ high,   and one condition for each scalar

It is the dual of: minimise ½‖w‖² + Σ lossₖ(tₖ − w·x[rowsₖ] − Σⱼ Eₖⱼzⱼ) + the scalars' own terms, where lossₖ(r) is
the largest a·r − ½qₖa² on the box. The scalars z are an intercept, an edge or a tube's width. Each k is an *entry*.

The support vector machine has an entry for each row, with tᵢ = yᵢ, aᵢ = αᵢyᵢ between 0 and cost·yᵢ, and q = 0. Its one
scalar is the intercept, whose condition is Σa = 0. Regression has two entries for each row, one for each side of the
tube.

A `Box` is in the user's units. A `ScaledBox` is the same problem in the form that the algorithms work on.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property

import numpy as np

from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import ROUNDING, are_close
from margins.convex.quadratic import NotABoxDual
from margins.convex.solving.certificate import Certificate
from margins.engine.spaces import Space

SUM_ROUNDING = 1e-12  # the relative rounding error of a sum of many bounds
_DEPENDENT = 1e8  # scalars whose coefficients have this condition number cannot be told apart
_COST_WITHOUT_BOUNDS = 100.0  # a box with no finite bound is started as one with a high cost would be


class EmptyBox(NotABoxDual):
    """No a in the box has the sums that the scalars ask for, so the primal is unbounded."""


@dataclass(frozen=True, eq=False)
class Box:
    """A box dual on n rows, in the symbols of this module's opening.

    `E` has a line for each scalar zⱼ. That costs `prices`ⱼ·zⱼ + ½`curvatures`ⱼ·zⱼ², and is at least 0 if it
    `is_signed`.

    With a `budget`, the primal caps the total loss instead of paying for it. In the dual the bounds are then multiplied
    by a variable λ ≥ 0, and λ·budget is taken off the objective.
    """

    n: int
    rows: Indices
    t: Array
    low: Array
    high: Array
    q: Array
    E: Array
    prices: Array
    curvatures: Array
    is_signed: Mask
    budget: float | None = None

    @cached_property
    def is_hinge(self) -> bool:
        """Whether this is the support vector machine: the hinge loss on two classes, with a free intercept.

        The labels are the signs of t, and the margin's edges are at f = ±|t|. With no finite cap, it is a hard margin.
        """
        if len(self.E) != 1 or self.q.any() or not len(self.rows) or np.bincount(self.rows).max() > 1:
            return False
        edge = abs(self.t[0])
        if self.prices[0] or self.curvatures[0] or self.is_signed[0] or not are_close(self.E, self.E[0, 0]):
            return False
        if not edge or not are_close(np.abs(self.t), edge) or np.where(self.t > 0, self.low, self.high).any():
            return False
        caps = self.high - self.low
        if np.isinf(caps).any() and (np.isfinite(caps[caps > 0]).any() or self.budget is not None):
            return False
        return bool(self.high.any() and self.low.any())

    def highest_budget(self) -> float:
        """A hinge's total loss at w = 0, where each point of the lighter class is two edges from its own."""
        return 2 * float(abs(self.t[0]) * min(self.high[self.t > 0].sum(), -self.low[self.t < 0].sum()))

    def is_same(self, other: "Box") -> bool:
        """Whether two boxes have the same numbers, but for rounding."""
        pairs = [(np.asarray(vars(self)[each.name]), np.asarray(vars(other)[each.name])) for each in fields(self)[:-1]]
        if self.budget is None or other.budget is None:
            same_budget = self.budget is other.budget
        else:
            same_budget = are_close(self.budget, other.budget)
        with np.errstate(invalid="ignore"):
            return same_budget and all(a.shape == b.shape and are_close(a * 1.0, b * 1.0) for a, b in pairs)

    def with_scalars(self, kept: Mask) -> "Box":
        """The box in which the other scalars are held at 0."""
        return replace(self, **{name: getattr(self, name)[kept] for name in ("E", "prices", "curvatures", "is_signed")})

    def merged(self, first_copies: Indices) -> tuple["Box", Indices]:
        """This box with identical entries joined, and the place in it of each entry whose a can move.

        Identical entries stall the working sets, so they become one, with their bounds added. An entry whose bounds are
        both 0 is left out. `first_copies` gives, for each row, the first row with the same point.
        """
        active, points = np.flatnonzero(self.low < self.high), first_copies[self.rows]
        first, place = active, np.arange(len(active))
        if np.bincount(points[active]).max() > 1:
            apart = np.where(self.q > 0, np.arange(len(self.q)), -1)  # two squares do not add up to one
            keys = np.array([*self.E, self.t, apart, points])[:, active]
            order = np.lexsort(keys)
            is_new = np.append(True, np.diff(keys[:, order]).any(axis=0))
            first, place[order] = active[order[is_new]], np.cumsum(is_new) - 1
        elif len(active) == len(self.t):  # the usual case, in which nothing need be copied
            return replace(self, rows=points), place
        low, high = (np.bincount(place, bounds[active]).astype(float) for bounds in (self.low, self.high))
        t, q, E = self.t[first], self.q[first], self.E[:, first]
        return replace(self, rows=points[first], t=t, low=low, high=high, q=q, E=E), place

    def largest_share(self) -> float:
        """How much of the sums that the scalars ask for the box can give, up to 1. Below 1 the primal is unbounded."""
        active, is_plain = self.low < self.high, self.curvatures == 0
        if not active.any() or (is_plain & self.is_signed & (self.prices >= 0)).any():
            return 1.0
        try:
            E = self.E[is_plain][:, active]
            _, _, totals, reached = _groups(E, self.prices[is_plain], self.low[active], self.high[active])
        except NotABoxDual:
            return 1.0
        share = float(np.divide(reached, totals, out=np.ones(len(totals)), where=totals != 0).min(initial=1))
        return 1.0 if share > 1 - SUM_ROUNDING else share


@dataclass(frozen=True, eq=False)
class BoxAnswer:
    """A dual answer `a`, the primal answer that goes with it, and their certificate, in the units of their box.

    The primal answer is `w`, which is None where the features are not written out, and the `scalars`. `g` holds w·x
    for each row, and `squared_norm` is ‖w‖². For each entry, `f` has g + Ez, with more digits than that sum has far
    from the origin, and `residuals` has t − f, with 0 where it is only rounding. `price` is λ, the multiplier of a
    budget. The answer to a `ScaledBox` has that box's cost as its price, if there is no budget.

    An entry within `edge_width`, τ, of its edge is on it. `is_support` marks the entries on their edge or past it.
    `is_final` says that no further work would improve the answer, and `method` tells the user how it was found.
    """

    a: Array
    scalars: Array
    f: Array
    residuals: Array
    w: Array | None
    g: Array
    squared_norm: float
    price: float
    method: str
    is_refined: bool
    value: float
    dual_value: float
    certificate: Certificate
    edge_width: float
    is_support: Mask
    is_final: bool

    @property
    def error(self) -> tuple[bool, float]:
        """For comparing answers: the certified ones come first, and then the most accurate."""
        proof = self.certificate
        return not proof.ok, max(proof.gap, proof.violation, *proof.residuals.values())


@dataclass(frozen=True, eq=False)
class ScaledBox:
    """A box dual with no two entries alike, in units near 1, and with its scalars turned into groups.

        minimise  ½aᵀKa + ½Σqa² − t·a   subject to   low ≤ a ≤ high,   groups @ a = totals

    K is the Gram matrix of the `space`, which has a point for each entry. Each row of `groups` is 1 at one group's
    entries, and 0 elsewhere. The multiplier of a group's equality is its intercept, so f = g + b @ groups. The hinge
    has one group, and the ν-SVM one for each class.

    `cost` is the mean size of a bound, which with a budget is 1. If the loss `is_piecewise_linear`, q is 0 and the
    bounds are finite. Below the cost `proportional_below`, a and w are proportional to the cost.
    """

    t: Array
    low: Array
    high: Array
    q: Array
    groups: Array
    totals: Array
    space: Space
    tol: float
    cost: float
    budget: float | None
    is_hinge: bool
    is_piecewise_linear: bool
    proportional_below: float

    # The way back. In the user's units t is t_origin + t_unit·t, and a is a_unit·a. `place` is as
    # `Box.merged` gives it, and the matrix `to_scalars` turns the groups' intercepts into the scalars.
    box: Box
    merged: Box
    place: Indices
    to_scalars: Array
    t_origin: float
    t_unit: float
    a_unit: float
    price_unit: float

    @classmethod
    def of(
        cls, box: Box, first_copies: Indices, space_of: Callable[[Indices, bool, float], Space], tol: float
    ) -> "ScaledBox":
        """Merge and scale a box, or raise NotABoxDual if the engine does not take it. Every scalar is left free.

        `space_of(rows, centred, constant)` gives those rows as points, with the constant added to each inner product.
        """
        merged, place = box.merged(first_copies)
        E, is_curved = merged.E, box.curvatures > 0
        if box.prices[is_curved].any() or not are_close(E[is_curved], E[is_curved, :1]):
            raise NotABoxDual("a variable that the rows share has a square, but is not a plain intercept")
        # An intercept with a penalty is the coefficient of one more feature, which is constant.
        constant = float(np.sum(E[is_curved, 0] ** 2 / box.curvatures[is_curved]))

        groups, coefficients, asked, totals = _groups(E[~is_curved], box.prices[~is_curved], merged.low, merged.high)
        if not are_close(totals, asked, SUM_ROUNDING):
            raise EmptyBox("no multipliers within their bounds have the sums that the shared variables ask for")
        if len(totals) == 2 and abs(asked.sum()) <= ROUNDING * np.abs(asked).sum():
            totals = np.sign(totals) * np.abs(totals).min()  # so that they cancel exactly
        to_scalars = np.zeros((len(E), len(groups)))
        to_scalars[~is_curved] = np.linalg.inv(coefficients)
        # Moving the origin changes nothing if Σa = 0, for the intercept takes it up.
        space = space_of(merged.rows, len(groups) > 0 and not totals.sum(), constant)

        bounds = np.abs(np.append(merged.low, merged.high))
        is_piecewise_linear = bool(np.isfinite(bounds).all() and not merged.q.any())
        if box.budget is not None and (not is_piecewise_linear or totals.any()):
            raise NotABoxDual("it has a budget, on a loss that is not piecewise linear")
        caps = bounds[(bounds > 0) & (bounds < np.inf)]
        cap = float(caps.mean()) if len(caps) else 0.0
        if box.is_hinge:
            t_origin, t_unit, t = 0.0, float(abs(merged.t[0])), np.sign(merged.t)
        else:
            t_origin = float(np.median(merged.t)) if len(groups) else 0.0
            # If the targets are all alike, only the size of a gives f a size.
            t_unit = float(np.abs(merged.t - t_origin).mean() or (cap or np.abs(totals).sum() or 1.0) * space.unit)
            t = (merged.t - t_origin) / t_unit
        a_unit = t_unit / space.unit
        bound_unit = a_unit if box.budget is None else cap

        # For the hinge, Σα is at most the cost times twice the lighter class. Below this cost that keeps |w·x| under ½,
        # and so no point can change its position.
        lighter = min(merged.high.sum(), -merged.low.sum())
        proportional_below = cap / (4 * lighter * space.max_squared_norm) if box.is_hinge else 0.0
        return cls(
            t=t,
            low=merged.low / bound_unit,
            high=merged.high / bound_unit,
            q=merged.q / space.unit,
            groups=groups,
            totals=totals / a_unit,
            space=space,
            tol=tol,
            cost=cap / bound_unit if cap else _COST_WITHOUT_BOUNDS,
            budget=None if box.budget is None else box.budget / (bound_unit * t_unit),
            is_hinge=box.is_hinge,
            is_piecewise_linear=is_piecewise_linear,
            proportional_below=proportional_below,
            box=box,
            merged=merged,
            place=place,
            to_scalars=to_scalars,
            t_origin=t_origin,
            t_unit=t_unit,
            a_unit=a_unit,
            price_unit=a_unit / bound_unit,
        )

    def at_cost(self, cost: float) -> "ScaledBox":
        """The problem with bounds in the same proportions, this mean bound, and no budget."""
        ratio = cost / self.cost
        return replace(
            self, low=ratio * self.low, high=ratio * self.high, totals=ratio * self.totals, cost=cost, budget=None
        )

    def sizes_of_f(self, g: Array) -> tuple[float, float]:
        """The unit of f, and its span: how much it varies, up to that unit.

        The targets t set the unit at 1, and where all of them are 0 only the answer does. A weak signal moves f far
        less than its unit, and errors in f must be smaller still, so most are measured against the span.
        """
        is_centred = len(self.groups) and not self.totals.sum()
        variation = float(g.max() - g.min() if is_centred else np.abs(g).max())
        unit = 1.0 if self.t.any() else variation / 5 or 1.0
        return unit, min(unit, variation) or 1.0

    def restore(
        self, found: BoxAnswer, first_copies: Indices, scores: Callable[[Indices, Array | None, Indices, Array], Array]
    ) -> BoxAnswer:
        """An answer to this problem, as an answer to the user's box.

        `scores(at, w, rows, a)` gives w·x at the rows `at`, which have no entry here.
        """
        box, merged, place, t_unit = self.box, self.merged, self.place, self.t_unit
        active, price = box.low < box.high, found.price / self.cost * self.price_unit

        # Merged entries share their a as they share the bound on its side. An a on its bound stays exactly on it.
        own = found.a[place]
        bound = np.where(own > 0, box.high[active], box.low[active])
        is_on_bound = own == np.where(own > 0, self.high[place], self.low[place]) * (found.price / self.cost)
        if len(place) > len(found.a):
            has_no_end = np.bincount(place, np.isinf(bound))[place] > 0
            room = np.where(has_no_end, np.isinf(bound), np.abs(bound))
            own = np.divide(own * room, np.bincount(place, room)[place], out=np.zeros(len(room)), where=room > 0)
        a = np.zeros(len(box.t))
        a[active] = np.where(is_on_bound, price * bound, self.a_unit * own)
        a = a.clip(price * box.low, price * box.high)

        in_w = found.a if found.g.any() else np.zeros(len(found.a))
        w, shift, rounding = self.space.restore(in_w, found.w, found.g)
        z = self.to_scalars @ (t_unit * (found.scalars + shift) + self.t_origin)
        own_g, squared_norm = t_unit * (found.g - shift), t_unit * self.a_unit * found.squared_norm
        w = None if w is None else t_unit * w
        # The space counted a penalised intercept as a feature, so it is taken out of g, w and ‖w‖² again.
        for k in np.flatnonzero(box.curvatures):
            z[k] = merged.E[k, 0] / box.curvatures[k] * self.a_unit * in_w.sum()
            own_g -= merged.E[k, 0] * z[k]
            squared_norm -= box.curvatures[k] * z[k] ** 2
        if w is not None:
            w = w[:-1] if box.curvatures.any() else w
            squared_norm = float(w @ w)

        g = np.full(box.n, np.nan)
        g[merged.rows] = own_g
        g = g[first_copies]
        if (left_out := np.isnan(g)).any():
            g[left_out] = scores(np.flatnonzero(left_out), w, merged.rows, self.a_unit * in_w)
        f = g[box.rows] + z @ box.E
        residuals, is_support = box.t - f, np.zeros(len(box.t), dtype=bool)
        f[active] = self.t_origin + t_unit * found.f[place]
        residuals[active], is_support[active] = t_unit * found.residuals[place], found.is_support[place]

        violation = max(found.certificate.violation, rounding / self.sizes_of_f(found.g)[1])
        offset = self.t_origin * float(self.totals.sum())
        return replace(
            found,
            a=a,
            scalars=z,
            f=f,
            residuals=residuals,
            w=w,
            g=g,
            squared_norm=max(float(squared_norm), 0.0),
            price=price,
            method=f"{found.method}, then refined by Newton's method" if found.is_refined else found.method,
            value=self.a_unit * (t_unit * found.value + offset),
            dual_value=self.a_unit * (t_unit * found.dual_value + offset),
            certificate=replace(found.certificate, violation=violation),
            edge_width=t_unit * found.edge_width,
            is_support=is_support,
        )


def _groups(E: Array, prices: Array, low: Array, high: Array) -> tuple[Array, Array, Array, Array]:
    """Sort the entries into as many groups as there are scalars, each with one intercept.

    In the ν-SVM, say, the scalars b and ρ give one class the intercept b − ρ, and the other b + ρ. Returns the groups,
    the scalars' coefficients in each, the Σa that the scalars ask of each, and the nearest Σa that its bounds allow.
    """
    if not len(E):
        return np.zeros((0, len(low))), np.zeros((0, 0)), np.zeros(0), np.zeros(0)
    E = E.T
    is_second = (np.abs(E - E[0]) > ROUNDING * np.abs(E[0])).any(axis=1)
    groups = np.array([~is_second, is_second][: 1 + is_second.any()])
    coefficients = E[groups.argmax(axis=1)]
    is_square = len(groups) == len(prices)
    if not is_square or not are_close(E[is_second], coefficients[-1]) or np.linalg.cond(coefficients) > _DEPENDENT:
        raise NotABoxDual("the variables that the rows share are not an intercept for each of one or two groups")
    totals = np.linalg.solve(coefficients.T, prices).astype(float)
    least, most = (np.where(groups, bounds, 0).sum(axis=1) for bounds in (low, high))
    return groups.astype(float), coefficients, totals, totals.clip(least, most)
