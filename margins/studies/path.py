"""A classifier over a range of one parameter."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from margins.convex.arrays import listed
from margins.convex.progress import progress
from margins.engine.refusals import out_of_range
from margins.errors import BudgetError
from margins.estimators import voting
from margins.estimators.estimator import ConvexEstimator
from margins.estimators.fit import Machine
from margins.estimators.fitting import naming_machine, parts_of
from margins.estimators.trainer import Trainer
from margins.learning.model import Params
from margins.studies.inputs import as_values, model_parameter, require_classifier, with_values

_STEPS = 20


def path(
    classifier: ConvexEstimator,
    X: ArrayLike,
    y: ArrayLike | None = None,
    *,
    budget: ArrayLike | None = None,
    cost: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    **sweep: Any,
) -> pd.DataFrame:
    """Fit an estimator at each of several values of one parameter, and tabulate the fits.

    Parameters
    ----------
    classifier : estimator
        Any estimator of this package. It is left as it is.
    X : table, array or sparse matrix of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,), optional
        Their classes, or the numbers to predict. A detector needs none.
    budget : list of float, optional
        The budgets to fit at. If you give no values of any parameter, a classifier that takes a budget gets up to 20,
        across those that can be certified.
    cost : list of float, optional
        The costs to fit at, in place of budgets.
    sample_weight : array-like of shape (n_samples,), optional
        A weight for each row, as in `fit`.
    **sweep
        The values of another parameter of the model, in place of either, as in `nu=[0.2, 0.5]`.

    Returns
    -------
    pandas.DataFrame
        A row for each value, which `plots.path` draws. The columns are `budget`, `cost`, `margin`, `support_vectors`,
        `inside_margin` (the points with slack), `training_errors` and the duality `gap`. Without a kernel, `beta0` and
        a `beta[name]` for each feature follow. With several classes, a first column names the `machine`.

        For a model of your own or from `models`, the parameter that varies comes first, before the `total_slack` and
        the optimal `value`. There is a `cost` only if the model has one, and a `budget` only if it is the standard
        support vector classifier.

        A regressor or a detector has `outside`, `b` and `w[name]` in place of the columns that need classes. A
        regressor also has `tube` and `mean_squared_error`.

    Raises
    ------
    BudgetError
        If a budget that you give has no answer.

    See Also
    --------
    exact_path : The fits at all costs at once.
    tune : Choose among the values by cross-validation.

    Examples
    --------
    A larger budget buys a wider margin.

    >>> import margins as mg
    >>> table = mg.path(mg.SupportVectorClassifier(), [[0], [1], [3], [7]], [-1, -1, 1, 1], budget=[0, 2])
    >>> table["margin"].round(6).tolist()
    [1.0, 4.5]
    """
    require_classifier(classifier, "path")
    if budget is not None and cost is not None:
        raise ValueError("Vary the budget or the cost, not both: each implies the other.")
    sweep |= {name: given for name, given in (("budget", budget), ("cost", cost)) if given is not None}
    if len(sweep) > 1:
        raise ValueError(f"path varies one parameter at a time, not {listed(sweep)}. tune takes a grid.")
    known = classifier.get_params()
    if not sweep and "params__budget" not in known and ("model" in known or "multiclass" not in known):
        names = listed(classifier.specification().params)
        raise ValueError(f"Give path the values of one of the model's parameters ({names}), as in cost=[0.1, 1, 10].")

    name = next(iter(sweep), "budget")
    if (varied := model_parameter(classifier, name)) is None:
        raise ValueError(f"path varies a parameter of the model, and {name!r} is not one. tune takes any parameter.")
    specs = [with_values(classifier, {name: value}).specification() for value in as_values(name, sweep.get(name, 0))]
    sample, rows = specs[0].read(X, y, sample_weight), []
    for key, part in parts_of(specs[0], sample):
        trainer = Trainer(specs[0], part)
        with naming_machine(specs[0], sample, key):
            choices = [spec.params for spec in specs]
            machines = _at_each(trainer, choices) if sweep else _across_budgets(trainer, choices[0])
        whose = {} if key is None else {"machine": voting.describe(key)}
        for machine in machines:
            row = path_row(machine)
            if "model" in known or not machine.is_hinge:
                spent = row.pop("budget")
                own = {
                    "total_slack": float(part.weights @ machine.solution.slack),
                    "cost": row.pop("cost"),
                    "value": machine.solution.value,
                }
                row = {
                    name: x
                    for name, x in (own | ({"budget": spent} if machine.is_hinge else {}) | row).items()
                    if name != varied
                }
                row = {varied: machine.spec.params[varied]} | row
            machine.solution.warn(f"At {', '.join([f'{varied} {row[varied]}', *whose.values()])}: ")
            rows.append(whose | row)
    table = pd.DataFrame(rows)
    return table.drop(columns=["cost"] if "value" in table and table["cost"].isna().all() else [])


def _at_each(trainer: Trainer, choices: list[Params]) -> list[Machine]:
    machines = []
    with progress(len(choices), "Path", "fits") as bar:
        for params in choices:
            machines.append(trainer.fit(params))
            bar.update()
    return machines


def _across_budgets(trainer: Trainer, params: Params) -> list[Machine]:
    engine, box = trainer.budgets(params)
    low, high = engine.budget_range(box)
    if low >= high:
        raise out_of_range(low, low, high)
    machines: list[Machine] = []
    with progress(_STEPS, "Path", "fits") as bar:
        # Downwards, since a kernel's smallest budgets may be beyond double precision.
        for budget in np.linspace(low, high, _STEPS + 1)[-2::-1]:
            try:
                machine = trainer.fit({**params, "budget": float(budget)})
            except BudgetError:
                if not machines:
                    raise
                break
            if machines and not machine.solution.certificate.ok:
                break
            machines.append(machine)
            bar.update()
    return machines[::-1]


def path_row(machine: Machine) -> dict[str, Any]:
    """One fit's figures, under the names of `path`'s columns."""
    solution, sample = machine.solution, machine.sample
    f, counted, y = solution.decision_values, sample.weights > 0, machine.spec.task.targets(sample)
    with_slack = np.count_nonzero((solution.slack > solution.edge_width) & counted)
    row: dict[str, Any] = {"budget": solution.budget, "cost": solution.cost}
    if solution.task.has_classes:
        is_wrong = (f > 0) != (y > 0) if f.ndim == 1 else solution.task.predicted(f) != y.argmax(axis=1)
        row |= {
            "margin": np.nan if solution.M is None else solution.M,
            "support_vectors": len(solution.support),
            "inside_margin": with_slack,
            "training_errors": np.count_nonzero(is_wrong & counted),
        }
    else:
        row |= {"support_vectors": len(solution.support), "outside": with_slack}
        if solution.task.name == "regression":
            row |= {"tube": solution.tube, "mean_squared_error": np.average((y - f) ** 2, weights=sample.weights)}
    row["gap"] = solution.certificate.gap
    if machine.is_linear and f.ndim == 1:
        intercept, normal, M = "b", "w", 1.0
        if solution.task.has_classes:
            intercept, normal = "beta0", "beta"
            M = solution.margin if np.isfinite(solution.margin) else np.nan  # w = 0 has no direction
        names = [intercept, *(f"{normal}[{name}]" for name in machine.feature_names)]
        row |= dict(zip(names, M * np.append(solution.b, np.array(solution.w)), strict=True))
    return row
