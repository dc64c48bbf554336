"""`exact_path`: every solution at once, by cost or by budget.

α, w and b are piecewise linear in the cost, so their values at the knots give them all. `machine_path` traces one
machine. This module joins the machines, cuts the path to the range that was asked for, and lists its breakpoints.
"""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import clone

from margins.convex.progress import progress
from margins.engine.box import SUM_ROUNDING
from margins.engine.path.trace import INSIDE, ON_MARGIN, OUTSIDE
from margins.engine.ranges import written_range
from margins.errors import BudgetError, CertificateWarning, SolveError
from margins.estimators import voting
from margins.estimators.classifier import ConvexClassifier
from margins.estimators.estimator import copy_with_fit
from margins.estimators.fit import joined
from margins.estimators.fitting import parts_of
from margins.estimators.specification import SETTINGS, Specification
from margins.inputs.arrays import as_setting, is_number
from margins.inputs.sample import Sample
from margins.studies.budget_range import budget_range
from margins.studies.inputs import require_classifier, with_values
from margins.studies.machine_path import PRECISION, MachinePath, PathTracer

Range = tuple[float, float]

_MOVES = {"to_outside": OUTSIDE, "to_margin": ON_MARGIN, "to_inside": INSIDE}
_PAST_END = 1e-9  # an end that was copied from the printed range may lie this far outside it
_COLUMNS = ["cost", "budget", "margin", "support_vectors", *_MOVES]


@dataclass(frozen=True, eq=False, repr=False)
class ExactPath:
    """A classifier's solutions over a range of costs, as `exact_path` returns them.

    Attributes
    ----------
    breakpoints : pandas.DataFrame
        A row for each cost at which some training rows change their position, by rising cost. It has the fit's `cost`,
        `budget`, `margin` and number of `support_vectors` there. `to_outside`, `to_margin` and `to_inside` list the
        rows that move as the cost rises, by their index. With several classes, a first column names the `machine`.
    costs, budgets : (low, high)
        The ranges that `at` answers.

    Examples
    --------
    At the last breakpoint, the two middle points reach the margin's edges.

    >>> import margins as mg
    >>> path = mg.exact_path(mg.SupportVectorClassifier(), [[0], [1], [3], [7]], [-1, -1, 1, 1])
    >>> path.breakpoints["to_margin"].iloc[-1]
    [1, 2]
    """

    breakpoints: pd.DataFrame
    costs: Range
    budgets: Range
    classifier: ConvexClassifier
    sample: Sample
    machines: dict[Any, MachinePath]
    ends_early: bool

    def at(self, *, cost: float | None = None, budget: float | None = None) -> ConvexClassifier:
        """Take the fitted classifier at one point of the path. No solver is called.

        Parameters
        ----------
        cost : float, optional
            A cost within `costs`.
        budget : float, optional
            A budget within `budgets`, in place of a cost.

        Returns
        -------
        estimator
            A fitted copy of the classifier, with its own certificate.

        Examples
        --------
        >>> import margins as mg
        >>> path = mg.exact_path(mg.SupportVectorClassifier(), [[0], [1], [3], [7]], [-1, -1, 1, 1])
        >>> round(path.at(budget=2).margin_, 6)
        4.5
        """
        if cost is None and budget is None:
            raise ValueError("Say where on the path: at(cost=…) or at(budget=…).")
        if cost is not None and as_setting(budget, cost)[1] is None and self.budgets[0] > 0:
            message = "An infinite cost is budget 0, the hard margin, which is not on this path. Give a finite cost."
            raise BudgetError(message, *self.budgets)
        budget, cost = as_setting(budget, cost)
        name, value = ("budget", budget) if cost is None else ("cost", cost)
        assert value is not None
        self._require_on_path(name, value)
        machines = {key: path.at(name, value) for key, path in self.machines.items()}
        stated = [{key: each.spec.params.get(key) for key in SETTINGS} for each in machines.values()]
        if any(each != stated[0] for each in stated):
            raise ValueError(f"This model has no {name}, and each machine would need its own value of the other.")
        classifier = with_values(self.classifier, {key: each for key, each in stated[0].items() if each is not None})
        fit = joined(classifier.specification(), self.sample, machines)
        fit.warn()
        return copy_with_fit(classifier, fit)

    def _require_on_path(self, name: str, value: float) -> None:
        low, high = self.costs if name == "cost" else self.budgets
        flat = name == "budget" and any(value >= path.budgets[0] for path in self.machines.values())
        if low * (1 - _PAST_END) <= value <= high * (1 + _PAST_END) and not flat:
            return
        reason = f" It ends at cost {self.costs[1]:.4g}, because {PRECISION}" if self.ends_early else ""
        if name == "cost":
            raise ValueError(f"Cost {value:g} is not on this path, whose costs run from {low:g} to {high:g}.{reason}")
        found = f"whose budgets are {written_range(low, high)}" if low < high else "on which no budget has an answer"
        raise BudgetError(f"Budget {value:.10g} is not on this path, {found}.{reason}", low, high)

    def __repr__(self) -> str:
        (low, high), (least, most) = self.costs, self.budgets
        budgets = f" and the budgets from {most:.8g} down to {least:.8g}" if least < most else ""
        lines = [
            f"Exact path: {len(self.breakpoints)} breakpoints, over the costs from {low:.6g} to {high:.6g}{budgets}"
        ]
        if self.ends_early:
            lines.append(f"It ends because {PRECISION}")
        if len(self.breakpoints):
            lines.append(self.breakpoints.to_string(max_rows=12))
        return "\n".join(lines)


def exact_path(
    classifier: ConvexClassifier,
    X: ArrayLike,
    y: ArrayLike,
    *,
    budget: Range | None = None,
    cost: Range | None = None,
    sample_weight: ArrayLike | None = None,
) -> ExactPath:
    """Find a support vector classifier's solutions at every cost and every budget at once.

    While no row moves onto the margin or off it, α, w and b are linear in the cost. So the solutions at the
    breakpoints, where rows do move, give all the others.

    Parameters
    ----------
    classifier : estimator
        A classifier whose model is the standard support vector machine, with any kernel, scaling and class weights. Its
        own budget or cost plays no part. For any other model, use `path`.
    X : table or array of shape (n_samples, n_features)
        The training rows. A two-class machine may have at most 2,000.
    y : array-like of shape (n_samples,)
        Their classes.
    budget : (low, high), optional
        The range of budgets to cover.
    cost : (low, high), optional
        The range of costs to cover, in place of budgets. With neither, the path goes as far as it can be certified.
    sample_weight : array-like of shape (n_samples,), optional
        A weight for each row, as in `fit`.

    Returns
    -------
    ExactPath
        The breakpoints, and the fit at any point of the path. `plots.path` and `plots.animate` draw it.

    Warns
    -----
    CertificateWarning
        If the path runs out of precision before the end of the range that you asked for.

    Examples
    --------
    >>> import margins as mg
    >>> path = mg.exact_path(mg.SupportVectorClassifier(), [[0], [1], [3], [7]], [-1, -1, 1, 1])
    >>> path.breakpoints["cost"].round(4).tolist()
    [0.0317, 0.1429, 0.5]
    """
    require_classifier(classifier, "exact_path")
    if budget is not None and cost is not None:
        raise ValueError("Give a range of budgets or of costs, not both: each implies the other.")
    costs, budgets = _as_range("cost", cost), _as_range("budget", budget)
    spec = classifier.specification()
    sample = spec.read(X, y, sample_weight)
    machines, rows, ends_early = {}, [], False
    for key, part in parts_of(spec, sample):
        path, found = _followed(spec, part, costs[1], budgets[0])
        machines[key] = path
        ends_early |= path.highest_cost < costs[1] and bool(path.budgets[-1] > budgets[0])
        rows += [({} if key is None else {"machine": voting.describe(key)}) | row for row in found]
    table = pd.DataFrame(rows, columns=_COLUMNS if None in machines else ["machine", *_COLUMNS])
    table = table[table["cost"].between(*_widened(costs)) & table["budget"].between(*_widened(budgets))]

    covered = [_covered(path, costs, budgets) for path in machines.values()]
    costs, budgets = (voting.common_range(dict(enumerate(ranges))) for ranges in zip(*covered, strict=True))
    if budget is not None and budgets[0] >= budgets[1]:
        low, high = budget_range(classifier, X, y, sample_weight=sample_weight)
        reason = f"It ends because {PRECISION}" if ends_early else f"The budgets' range is {written_range(low, high)}."
        raise BudgetError(f"The path has none of the budgets in {budget}. {reason}", low, high)
    if cost is not None and costs[0] > costs[1]:
        raise SolveError(f"The path ends at cost {costs[1]:.4g}, below those asked for, because {PRECISION}")
    result = ExactPath(table.reset_index(drop=True), costs, budgets, clone(classifier), sample, machines, ends_early)
    if ends_early and (cost is not None or budget is not None):
        message = f"The path ends at cost {costs[1]:.4g} and budget {budgets[0]:.8g}, because {PRECISION}"
        warnings.warn(message, CertificateWarning, stacklevel=2)
    return result


def _followed(
    spec: Specification, sample: Sample, until: float, least: float
) -> tuple[MachinePath, list[dict[str, Any]]]:
    """One machine's path as far as the cost `until` or the budget `least`, and its breakpoints."""
    tracer, s = PathTracer(spec, sample), sample.weights
    costs, budgets, alphas = [0.0], [tracer.highest_budget], [np.zeros(len(s))]
    rows, last, names = [], None, sample.index.to_numpy()
    with progress(None, "Exact path", "pieces") as bar:
        for knot, machine in tracer.follow(until):
            if last is not None and (moved := knot.positions != last[0].positions).any():
                before = last[1].solution
                moves = [names[moved & (knot.positions == position)].tolist() for position in _MOVES.values()]
                figures = [before.cost, before.budget, before.margin, len(before.support)]
                rows.append(dict(zip(_COLUMNS, figures + moves, strict=True)))
            last = knot, machine
            costs.append(knot.cost)
            budgets.append(budgets[-1] if machine.solution.is_flat else min(budgets[-1], machine.solution.budget))
            alphas.append(knot.alpha)
            bar.update()
            if budgets[-1] < least:
                break
    return MachinePath(tracer, np.array(costs), np.array(budgets), np.array(alphas), knot.endless), rows


def _covered(path: MachinePath, costs: Range, budgets: Range) -> tuple[Range, Range]:
    """The costs and the budgets, of those asked for, that the path has."""
    low = max(costs[0], path.cost_of(budgets[1]))
    high = min(costs[1], path.cost_of(budgets[0]) if budgets[0] > path.budgets[-1] else path.highest_cost)
    return (low, high), (max(budgets[0], path.budget_of(high)), min(budgets[1], path.budget_of(low)))


def _as_range(name: str, given: Any) -> Range:
    """The user's range of costs or budgets, checked. None stands for all."""
    if given is None:
        return 0.0, np.inf
    ends = list(given) if np.iterable(given) else []
    if len(ends) != 2 or not all(map(is_number, ends)) or not 0 <= ends[0] < ends[1]:
        raise ValueError(
            f"{name} is a range (low, high) with 0 ≤ low < high, not {given!r}. To fit at a list of values, use path."
        )
    return float(ends[0]), float(ends[1])


def _widened(ends: Range) -> Range:
    """A breakpoint at an end of the range belongs to it, whichever way it was rounded."""
    return ends[0] * (1 - SUM_ROUNDING), ends[1] * (1 + SUM_ROUNDING)
