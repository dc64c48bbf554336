"""A convex problem in one or two unknowns, and its dual function along one multiplier.

Each constraint is read as slack(x) ≥ 0. Stationarity then says that at the optimum of a minimum

    −∇f₀ + Σλᵢ∇slackᵢ = 0,

which is a balance of forces: the objective pulls downhill, and each active constraint pushes back at right angles to
its own boundary. Those are the arrows in the plane.
"""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from itertools import dropwhile
from typing import Any

import cvxpy as cp
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from margins.convex.analysis.dual_function import DualFunction
from margins.convex.analysis.kkt import kkt_table
from margins.convex.analysis.sensitivity import key_of
from margins.convex.analysis.slack import EQUALITIES, Values, own_domain, slack_of, value_at
from margins.convex.arrays import Array
from margins.convex.notation import term_text
from margins.convex.notation.blackboard import written_out
from margins.convex.notation.terms import SUBSCRIPTS
from margins.convex.solving.as_written import InfeasibleError, UnboundedError, solve_as_written
from margins.convex.solving.certificate import Answer
from margins.convex.statement import Statement, on_new_variables, sense
from margins.convex.trees import ORDER_RELATIONS, Node, attribute_constraints, walk
from margins.errors import LimitError, SolveError
from margins.learning.formulation import Formulation, as_formulation
from margins.plots import style
from margins.plots.boundaries import as_box

_TINT = 0.13
_GREY = "#777777"
_GRID = 71  # each place is evaluated on its own, so a finer grid would take seconds
_DIRECTIONS = np.radians(np.arange(17, 360, 30))  # off the axes and diagonals, so that each picks out one corner
_STEP = 1e-6  # of a central difference, as a share of the window
_BALANCED = 1e-3  # forces that add up to more than this share of the largest are no gradients, but one side of a corner
_ZERO = 1e-9  # a number below this share of its like is a solver's 0
_LONGEST_LABEL = 30
_INFEASIBLE = "No point is feasible"


def dual_function(
    problem: Formulation | cp.Problem,
    constraint: str | cp.Constraint,
    *,
    multipliers: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the dual function along one multiplier, with the optimal value that it bounds.

    Parameters
    ----------
    problem : Formulation or cvxpy.Problem
        A convex problem.
    constraint : str or cvxpy constraint
        An inequality or an equality between two numbers, or its name. Any other constraints stay as constraints.
    multipliers : array-like, optional
        Where to evaluate the dual function. By default, on both sides of the optimal multiplier.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable()
    >>> floor = x >= 1
    >>> ax = mg.plots.dual_function(cp.Problem(cp.Minimize(x**2), [floor]), floor, multipliers=[0, 1, 2, 3, 4])
    """
    f = as_formulation(problem, "plots.dual_function")
    g, key = DualFunction(f), key_of(f, constraint)
    if not _has_one_multiplier(f.constraints[key]):
        raise ValueError(
            f"The multiplier of {key!r} is not one number, so g is no curve. State the entry that you want as a "
            "constraint of its own, or call margins.dual_function along a line of your choice."
        )
    answer, verdict = _solved(on_new_variables(f))
    best = _multiplier_of(answer, key)
    is_equality = isinstance(f.constraints[key], EQUALITIES)
    if multipliers is None:
        multipliers = best + (abs(best) or 1) * np.arange(-32, 33) / 16
        multipliers = multipliers if is_equality else multipliers[multipliers >= 0]
    across = np.sort(np.ravel(multipliers))
    bounds = np.array([_bound(g, key, each) for each in across])

    ax, letter = style.axes(ax, style.WIDE), "ν" if is_equality else "λ"
    is_finite = np.isfinite(bounds)
    look: dict[str, Any] = {"color": style.colour(0), "linewidth": 1.8, "marker": "." if is_finite.sum() < 5 else ""}
    label = f"g({letter})" if is_finite.any() else None
    ax.plot(across, np.where(is_finite, bounds, np.nan), label=label, gid="dual function", **look)
    if answer is not None:
        words = f"optimal value, {_short(answer.value, np.abs(bounds[is_finite]).max(initial=0))}"
        ax.axhline(answer.value, color=style.INK, linestyle="--", linewidth=1, label=words, gid="value")
        _mark_optimum(ax, best, answer.value, f"best bound, at {letter} = {_short(best)}")
    for at, height, marker, words in (
        (bounds == -np.inf, 0.03, "v", "g = −∞"),
        (bounds == np.inf, 0.97, "^", "g = +∞"),
        (np.isnan(bounds), 0.03 if sense(f) > 0 else 0.97, "x", "not certified"),
    ):
        if at.any():
            look = {"color": _GREY, "markersize": 4, "transform": ax.get_xaxis_transform(), "gid": "no bound"}
            ax.plot(across[at], np.full(at.sum(), height), marker, label=words, **look)
    if answer is None and not is_finite.any():
        ax.set_yticks([])
    ax.margins(y=0.12)
    ax.set(xlabel=f"{letter}, the multiplier of {_label(f, key)}", title=verdict)
    ax.set_ylabel("lower bound" if sense(f) > 0 else "upper bound")
    return style.finished(ax, legend=True)


def problem(
    problem: Formulation | cp.Problem,
    *,
    limits: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a problem in one or two unknowns: its feasible set, its objective and its optimum.

    With two unknowns it shows level curves, and the gradients that balance at the optimum. With one unknown and one
    constraint it shows the Lagrangian at the optimal multiplier, its half and its double.

    Parameters
    ----------
    problem : Formulation or cvxpy.Problem
        A convex problem.
    limits : ((left, right), (bottom, top)), optional
        The part of the plane to show.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib.axes.Axes
        What was drawn on.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(2)
    >>> ax = mg.plots.problem(cp.Problem(cp.Minimize(cp.sum_squares(x - 2)), [cp.sum(x) <= 2, x >= 0]))
    """
    f = as_formulation(problem, "plots.problem")
    g, names = DualFunction(f), _unknowns(f)
    if len(names) not in (1, 2):
        raise ValueError(f"plots.problem draws one or two unknowns, and this problem has {len(names)}.")
    box = None if limits is None else as_box(limits)

    scene = _Scene(f)
    if len(names) == 1:
        ax = style.axes(ax, (6.8, 5.2))
        left, right = (scene.window() if box is None else box)[:, 0]
        across = np.linspace(left, right, 401)
        _draw_line(ax, scene, across)
        if has_one_line(f):
            _draw_lagrangians(ax, scene, across, g)
    else:
        ax = style.axes(ax)
        _draw_plane(ax, scene, scene.window() if box is None else box)
    if box is not None:
        ax.set_ylim(*box[:, 1])
    if scene.answer is not None:
        spans = np.ptp([ax.get_xlim(), ax.get_ylim()], axis=1)[: len(names)]
        place = ", ".join(map(_short, scene.optimum, spans))
        place = place if len(names) == 1 else f"({place})"
        nearby = np.nan_to_num(scene.objective(scene.optimum + np.diag(spans / 100)))
        x, y, *_ = *scene.optimum, scene.answer.value
        _mark_optimum(ax, x, y, f"optimum {_short(scene.answer.value, np.abs(nearby).max())}, at {place}")
    style.label_axes(ax, [*names, "value"])
    ax.set_title(scene.verdict)
    return style.finished(ax, legend=True, columns=2)


def has_one_line(f: Statement) -> bool:
    """Whether the problem has one constraint, and so one multiplier, which is a number."""
    return [_has_one_multiplier(each) for each in f.constraints.values()] == [True]


def _has_one_multiplier(constraint: cp.Constraint) -> bool:
    return isinstance(constraint, ORDER_RELATIONS) and constraint.size == 1


class _Scene:
    """A problem as functions of a place, which is a vector of its unknowns. `f` is a copy, which may be solved.

    `constraints` has a label with each, and ends with those that the variables' attributes stand for.
    """

    def __init__(self, stated: Statement) -> None:
        self.f = f = on_new_variables(stated)
        self.variables = f.problem.variables()
        self.answer, self.verdict = _solved(f)
        self.optimum = np.zeros(0) if self.answer is None else self._place()
        self.constraints = [(_label(stated, key), each) for key, each in f.constraints.items()]
        for own, x in zip(stated.problem.variables(), self.variables, strict=True):
            pairs = zip(attribute_constraints(own).values(), attribute_constraints(x).values(), strict=True)
            self.constraints += [(style.literal(term_text(stated, shown)), each) for shown, each in pairs]

    def objective(self, places: Array) -> Array:
        return self._at(places, self.f.objective, partial(value_at, self.f.objective.args[0]))[..., 0]

    def slacks(self, constraint: cp.Constraint, places: Array) -> Array:
        """The last axis runs over the constraint's entries."""
        return self._at(places, constraint, partial(slack_of, constraint))

    def _at(self, places: Array, root: Node, read: Callable[[Values], Array]) -> Array:
        """Outside a domain the value is NaN, where NumPy might give a number, as for 1/x."""
        domain, rows = _domain([root]), []
        for place in places.reshape(-1, places.shape[-1]):
            parts = np.split(place, [self.variables[0].size])
            point = {x.id: part.reshape(x.shape) for x, part in zip(self.variables, parts, strict=False)}
            is_inside = all((slack_of(each, point) >= 0).all() for each in domain)
            rows.append(np.ravel(read(point)) * (1 if is_inside else np.nan))
        return np.where(np.isfinite(rows), rows, np.nan).reshape(*places.shape[:-1], -1)

    def farthest(self, direction: ArrayLike, only: cp.Constraint | None = None) -> Array | None:
        """The place that lies farthest in a direction and meets all the constraints, or only one. None if none does."""
        constraints = self.f.constraints.values() if only is None else [only]
        place = cp.hstack([cp.vec(x, order="C") for x in self.variables])
        domain = [each for each in _domain([self.f.objective]) if each.is_dcp()]
        return self._best_place(cp.Maximize(place @ np.array(direction)), [*constraints, *domain])

    def window(self) -> Array:
        """A box round the optimum, the feasible set's corners and, if it is near, the optimum with no constraints."""
        count = sum(x.size for x in self.variables)
        directions = [[-1], [1]] if count == 1 else np.column_stack([np.cos(_DIRECTIONS), np.sin(_DIRECTIONS)])
        corners = [self.farthest(each) for each in directions]
        places = [each for each in (*corners, self.optimum) if each is not None and len(each)]
        if not places:  # the constraints' own sets show why they do not meet
            for _, each in self.constraints:
                own = [self._nearest_in(each), *(self.farthest(direction, each) for direction in directions[::3])]
                places += [place for place in own if place is not None]
        free = self._best_place(self.f.objective, [])
        if free is not None and (_is_one_place(places) or np.abs(free - places[0]).max() < 3 * np.ptp(places, 0).max()):
            places.append(free)
        if _is_one_place(places):
            centre = places[0] if places else np.zeros(count)
            size = np.abs(centre).max() if np.abs(centre).max() > _STEP else 1
            places = [centre - 0.7 * size, centre + 0.7 * size]

        middle, spans = (np.max(places, axis=0) + np.min(places, axis=0)) / 2, np.ptp(places, axis=0)
        if spans.min() < _STEP * spans.max() or style.to_scale(np.array(places), np.ones(count)) is not None:
            spans = np.maximum(spans, 0.8 * spans.max())
        reach = spans * (0.95 if count == 1 or any(each is None for each in corners) else 0.7)
        centre = middle if self.answer is None else self.optimum  # its arrows need room on every side
        edges = [middle - reach, middle + reach, centre - 0.7 * reach, centre + 0.7 * reach]
        return np.array([np.min(edges, axis=0), np.max(edges, axis=0)])

    def _nearest_in(self, constraint: cp.Constraint) -> Array | None:
        return self._best_place(cp.Minimize(sum(map(cp.sum_squares, self.variables))), [constraint])

    def _best_place(self, objective: cp.Minimize | cp.Maximize, constraints: list[cp.Constraint]) -> Array | None:
        """None if there is no optimum, or if the objective leaves an unknown out."""
        if len(objective.variables()) < len(self.variables):
            return None
        answer, _ = _solved(Statement("", objective, {str(each.id): each for each in constraints}))
        return None if answer is None else self._place()

    def _place(self) -> Array:
        """Where the last solve left the unknowns."""
        return np.concatenate([np.ravel(x.value) for x in self.variables])


def _is_one_place(places: list[Array]) -> bool:
    return not places or np.ptp(places, axis=0).max() <= max(_STEP * np.abs(places).max(), _ZERO)


def _solved(f: Statement) -> tuple[Answer | None, str]:
    """The certified answer, or else a title that says why there is none."""
    try:
        answer = solve_as_written(f, explain=False)
        if answer.certificate.ok:
            return answer, ""
    except InfeasibleError:
        return None, _INFEASIBLE
    except UnboundedError:
        return None, "The objective is unbounded"
    except SolveError:
        pass
    return None, "No optimum could be certified"


def _multiplier_of(answer: Answer | None, key: str) -> float:
    return 0.0 if answer is None else float(np.sum(answer.multipliers[key]))


def _domain(roots: list[Node]) -> list[cp.Constraint]:
    return [each for node in walk(roots) for each in own_domain(node)]


def _bound(g: DualFunction, key: str, multiplier: float) -> float:
    with suppress(SolveError):
        return g({key: multiplier})
    return np.nan


def _unknowns(f: Statement) -> list[str]:
    """Each unknown's name, as the problem prints it. A vector's entries count from 1."""
    names = []
    for x in f.problem.variables():
        name = term_text(f, x).removesuffix("ᵢ") if x.name().isidentifier() else x.name()
        names += [name] if x.size == 1 else [name + str(k + 1).translate(SUBSCRIPTS) for k in range(x.size)]
    return names


def _label(f: Statement, key: str) -> str:
    """A constraint's name or, if the user gave it none, its lines with their numbers, where those are short."""
    if not key.startswith("constraint_"):
        return style.literal(key)
    formula = term_text(f, f.constraints[key])
    if isinstance(f.constraints[key], ORDER_RELATIONS):
        with suppress(LimitError):
            rows = list(dropwhile(lambda row: row[2] != (key,), written_out(f).rows))
            formula = ", ".join(line.text for _, line, _ in rows[: f.constraints[key].size])
    return style.literal(formula if 0 < len(formula) <= _LONGEST_LABEL else key.replace("_", " "))


def _short(value: float, beside: float = 0) -> str:
    """Four digits, or 0 for what is only rounding error beside another number."""
    return f"{0 if abs(value) < _ZERO * beside else value:z.4g}".replace("-", "−").replace("inf", "∞")


def _mark_optimum(ax: Axes, x: float, y: float, words: str) -> None:
    ax.plot(x, y, "o", color=style.INK, markeredgecolor="white", markersize=8, zorder=7, label=words, gid="optimum")


# One unknown


def _draw_line(ax: Axes, scene: _Scene, across: Array) -> None:
    heights = scene.objective(across[:, None])
    ax.plot(across, heights, color=style.INK, linewidth=1.8, label="objective", gid="objective", zorder=4)
    low, high = scene.farthest([-1]), scene.farthest([1])
    if scene.answer is not None or low is not None or high is not None:
        left, right = across[0] if low is None else low[0], across[-1] if high is None else high[0]
        tint = to_rgba(style.colour(0), _TINT)  # the edge keeps a single feasible point in sight
        ax.axvspan(left, right, facecolor=tint, edgecolor=style.colour(0), label="feasible", gid="feasible")
    if scene.verdict == _INFEASIBLE:
        for k, (words, constraint) in enumerate(scene.constraints, 1):
            is_met = [bool((slacks >= 0).all()) for slacks in scene.slacks(constraint, across[:, None])]
            if isinstance(constraint, EQUALITIES) and (place := scene.farthest([1], constraint)) is not None:
                ax.axvline(place[0], color=style.colour(k), label=words)
            else:
                look: dict[str, Any] = {"color": style.colour(k), "transform": ax.get_xaxis_transform()}
                ax.fill_between(across, 0, 1, where=is_met, alpha=_TINT, label=words, gid="allowed", **look)
    ax.set_xlim(across[0], across[-1])
    if np.isfinite(heights).any():
        bottom, top = np.nanquantile(heights, [0, 0.9] if sense(scene.f) > 0 else [0.1, 1])  # a pole would crush it
        room = 0.15 * (top - bottom) or 1
        ax.set_ylim(bottom - room, top + room)


def _draw_lagrangians(ax: Axes, scene: _Scene, across: Array, g: DualFunction) -> None:
    """Each curve's extreme, which is marked if it is in view, is the bound that its multiplier gives."""
    ((key, constraint),) = scene.f.constraints.items()
    best = _multiplier_of(scene.answer, key) or 1
    sign, letter = sense(scene.f), "ν" if isinstance(constraint, EQUALITIES) else "λ"
    heights, slacks = scene.objective(across[:, None]), scene.slacks(constraint, across[:, None])[:, 0]
    for k, multiplier in enumerate([best / 2, best, 2 * best], 1):
        bound = _bound(g, key, multiplier)
        curve, words = heights - sign * multiplier * slacks, f"L at {letter} = {_short(multiplier)}"
        words += "" if np.isnan(bound) else f": g = {_short(bound)}"
        ax.plot(across, curve, style.dashes(k), color=style.colour(k), linewidth=1.3, label=words, gid="lagrangian")
        extreme = np.argmin(np.nan_to_num(sign * curve, nan=np.inf))
        is_flat = np.allclose(curve, bound, rtol=_ZERO, atol=0)
        if np.isfinite(bound) and 0 < extreme < len(across) - 1 and not is_flat:
            ax.plot(across[extreme], bound, "o", color=style.colour(k), markersize=5, zorder=5, gid="bound")
            bottom, top = ax.get_ylim()
            ax.set_ylim(min(bottom, bound - (top - bottom) / 20), max(top, bound + (top - bottom) / 20))


# Two unknowns


def _grid(box: Array, root: Node) -> tuple[Array, Array, Array]:
    """The two coordinates, and the places. A few are enough for a straight line."""
    is_straight = not isinstance(root, cp.Constraint) or isinstance(root, ORDER_RELATIONS)
    steps = 9 if is_straight and all(side.is_affine() for side in root.args) else _GRID
    x, y = np.meshgrid(*np.linspace(box[0], box[1], steps).T)
    return x, y, np.stack([x, y], axis=-1)


def _draw_plane(ax: Axes, scene: _Scene, box: Array) -> None:
    """The whole box is tinted, and each inequality then covers its wrong side. That keeps the corners sharp."""
    spans, background = box[1] - box[0], ax.get_facecolor()
    equalities = [each for _, each in scene.constraints if isinstance(each, EQUALITIES)]
    is_a_line, is_empty = sum(each.size for each in equalities) == 1, scene.verdict == _INFEASIBLE
    if len(equalities) < len(scene.constraints) and not is_empty:
        words = "meets the inequalities" if equalities else "feasible"
        corners = box[[0, 1, 1, 0], 0], box[[0, 0, 1, 1], 1]
        ax.fill(*corners, color=style.colour(0), alpha=_TINT, linewidth=0, zorder=0.5, label=words, gid="feasible")

    is_many = len(scene.constraints) >= style.COLOURS
    colours = [style.colour(1 if is_many else k + 1) for k in range(len(scene.constraints))]
    lines = [(words, each, colour) for (words, each), colour in zip(scene.constraints, colours, strict=True)]
    for words, constraint, colour in [*lines, *(("", each, "") for each in _domain(scene.f.roots))]:
        x, y, places = _grid(box, constraint)
        slacks = np.moveaxis(scene.slacks(constraint, places), -1, 0)
        for slack in slacks[:1] if isinstance(constraint, cp.PSD) else slacks:  # only the least eigenvalue is an edge
            is_crossed = (slack < 0).any() and (slack > 0).any()
            if is_crossed and words:
                ax.contour(x, y, slack, [0], colors=colour, linewidths=1.4, zorder=3).set_gid("constraint")
            if isinstance(constraint, EQUALITIES):
                if is_crossed and is_a_line and not is_empty:  # this band shows only where nothing covers it
                    ax.contour(x, y, slack, [0], colors=colour, linewidths=4, zorder=0.7).set_gid("feasible")
            elif is_crossed and words and is_empty:  # with no set to show, each shows the side that it allows
                ax.contourf(x, y, slack, [0, 2 * np.nanmax(slack)], colors=colour, alpha=_TINT).set_gid("allowed")
            elif (slack < 0).any() and not is_empty:
                ax.contourf(x, y, slack, [2 * np.nanmin(slack), 0], colors=[background], zorder=1).set_gid("cover")
        if words:
            ax.plot([], [], color=colour, linewidth=1.4, label="constraints" if is_many else words)

    x, y, places = _grid(box, scene.f.objective)
    heights = scene.objective(places)
    if np.nanmin(heights, initial=np.inf) < np.nanmax(heights, initial=-np.inf):
        ticks = MaxNLocator(8).tick_values(*np.nanquantile(heights, [0.04, 0.96]))  # a pole would take them all
        levels = ax.contour(x, y, heights, ticks, colors=_GREY, linewidths=0.6, linestyles="solid", zorder=2)
        levels.set_gid("levels")
        ax.clabel(levels, fmt=_short, fontsize="x-small")
        ax.plot([], [], color=_GREY, linewidth=0.6, label="levels of the objective")
        if scene.answer is not None and np.nanmin(heights) < scene.answer.value < np.nanmax(heights):
            ax.contour(x, y, heights, [scene.answer.value], colors=style.INK, linewidths=1, linestyles="dashed")

    units = np.ones(2) if spans.max() <= 3 * spans.min() else spans
    ax.set(xlim=box[:, 0], ylim=box[:, 1], aspect=units[0] / units[1])
    ax.locator_params(axis="x", nbins=6)  # a narrow panel has no room for more
    if scene.answer is not None:
        _draw_forces(ax, scene, scene.answer, spans, units, colours)


def _draw_forces(ax: Axes, scene: _Scene, answer: Answer, spans: Array, units: Array, colours: list[str]) -> None:
    """Arrows that add up to 0. On stretched axes all are turned alike, to stay at right angles to their curves."""
    steps = np.diag(_STEP * spans)

    def gradient(function: Callable[[Array], Array]) -> Array:
        ahead, behind = function(scene.optimum + steps), function(scene.optimum - steps)
        return np.atleast_2d((ahead - behind).T) / (2 * _STEP * spans)

    table = kkt_table(scene.f, answer.values, answer.multipliers)
    if not table["multiplier"][table["active"]].any():  # the objective's gradient is 0, and needs no balance
        return
    normals = [gradient(partial(scene.slacks, each)) for _, each in scene.constraints]
    weights = np.array([-sense(scene.f), *table["multiplier"].where(table["active"], 0)])
    forces = units * weights[:, None] * np.vstack([gradient(scene.objective), *normals])
    forces[weights == 0] = 0
    lengths = np.linalg.norm(forces, axis=1)
    if not np.linalg.norm(forces.sum(axis=0)) <= _BALANCED * lengths.max():
        ax.plot([], [], " ", label="no arrows: the optimum is at a kink", gid="corner")
        return

    tips = scene.optimum + forces * units * (0.19 * (spans / units).max() / lengths.max())
    by_arrow = [style.INK, *np.repeat(colours, list(map(len, normals)))]
    for k in np.flatnonzero(lengths > _BALANCED * lengths.max()):
        look = {"arrowstyle": "-|>", "color": by_arrow[k], "linewidth": 1.8, "shrinkA": 0, "shrinkB": 0}
        ax.annotate("", tips[k], tuple(scene.optimum), arrowprops=look, zorder=6, gid="force", annotation_clip=False)
        words = f"× {abs(weights[k]):.3g}" if k else "−∇f₀" if sense(scene.f) > 0 else "∇f₀"
        backing = {"facecolor": "white", "edgecolor": "none", "alpha": 0.7, "pad": 1}
        offset = tuple(forces[k] / lengths[k] * [4 + 3.2 * len(words), 11])  # in points, to clear the tip
        ax.annotate(
            words, tips[k], offset, textcoords="offset points", ha="center", va="center",
            color=by_arrow[k], fontsize="small", bbox=backing, zorder=6, gid="force words",
        )  # fmt: skip
    ax.plot([], [], ">", color=style.INK, label="gradients × multipliers, in balance")
