"""A classifier's primal and dual, each solved on its own and laid side by side."""

from collections.abc import Callable
from dataclasses import replace
from time import perf_counter
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from margins import formulations
from margins.convex.arrays import Array
from margins.convex.statement import as_it_stands
from margins.engine.ranges import high_budget
from margins.errors import BudgetError
from margins.estimators import voting
from margins.estimators.estimator import ConvexEstimator
from margins.estimators.fit import Machine
from margins.estimators.fitting import naming_machine, parts_of
from margins.estimators.specification import Specification
from margins.estimators.trainer import Trainer
from margins.inputs import limits
from margins.inputs.sample import Sample
from margins.kernels.features import explicit_count
from margins.learning.dual import dual
from margins.learning.formulation import Formulation
from margins.learning.model import Model, Params
from margins.learning.solution import ModelSolution
from margins.learning.tasks.two_classes import NO_MARGIN
from margins.studies.comparison import Comparison
from margins.studies.inputs import require_classifier
from margins.studies.multipliers import another_alpha, constraint_table


class _Solved(NamedTuple):
    formulation: Formulation
    machine: Machine
    seconds: float


def compare(
    classifier: ConvexEstimator, X: ArrayLike, y: ArrayLike | None = None, *, sample_weight: ArrayLike | None = None
) -> Comparison:
    """Solve an estimator's problem as a primal and as a dual, each on its own, and lay the answers side by side.

    For most estimators these are the model and the dual that `dual` derives from it, which are called "primal" and
    "dual".

    `SupportVectorClassifier`, `SupportVectorMachine`, `MaximalMarginClassifier` and `QuadraticClassifier` are solved in
    three forms: the text's, which maximises the margin; `formulations.canonical_primal`; and
    `formulations.kernel_dual`. The text's form has no cost, so given one it takes the budget that the canonical
    primal spent.

    With a kernel, a primal is solved on the kernel's feature map. With several classes, each two-class machine is
    compared.

    Parameters
    ----------
    classifier : estimator
        Any estimator of this package, with the parameters to solve at. It need not be fitted, and is left as it is.
    X : table, array or sparse matrix of shape (n_samples, n_features)
        The training rows.
    y : array-like of shape (n_samples,), optional
        Their classes, or the numbers to predict. A detector needs none.
    sample_weight : array-like of shape (n_samples,), optional
        A weight for each row, as in `fit`.

    Returns
    -------
    Comparison
        Print it for a report, or draw it with `plots.comparison`.

    Examples
    --------
    >>> import margins as mg
    >>> result = mg.compare(mg.SupportVectorClassifier(cost=10), [[0], [1], [3], [7]], [-1, -1, 1, 1])
    >>> result.table["value"].round(6).to_dict()
    {'soft_margin': 1.0, 'canonical_primal': 0.5, 'kernel_dual': 0.5}

    The first value is the margin M. The other two are ½‖w‖², and they are equal by strong duality.
    """
    require_classifier(classifier, "compare")
    spec = classifier.specification()
    sample = spec.read(X, y, sample_weight)
    parts = dict(parts_of(spec, sample))
    for part in parts.values():
        stored = part.rows.size if spec.kernel is None else None
        limits.check_comparison(len(part.index), _feature_count(spec, part), stored)
    solve = _three_forms if spec.is_named_classifier else _model_and_dual
    found = {}
    flat: list[str] = []
    for key, part in parts.items():
        with naming_machine(spec, sample, key):
            try:
                found[key] = solve(spec, part)
            except BudgetError as error:
                if not error.low >= error.high or len(flat) + 1 == len(parts):
                    raise
                flat.append(voting.describe(key))  # it has w = 0, which leaves the other machines to compare
                continue
        for name, solution in found[key].solutions.items():
            solution.warn(f"{name}{'' if key is None else ', ' + voting.describe(key)}: ")
    if None in found:
        return found[None]
    named = {voting.describe(key): each for key, each in found.items()}
    return Comparison(
        pd.concat({name: each.table for name, each in named.items()}, names=["machine"]),
        {(name, form): answer for name, each in named.items() for form, answer in each.solutions.items()},
        pd.concat({name: each.constraints for name, each in named.items()}, names=["machine"]),
        max(each.max_difference for each in named.values()),
        float(np.fmax.reduce([each.round_trip for each in named.values()])),
        all(each.same_support for each in named.values()),
        all(each.alpha_is_unique for each in named.values()),
        {name: each.pairs[None] for name, each in named.items()},
        any(each.primal_maximises for each in named.values()),
        tuple(flat),
    )


def _feature_count(spec: Specification, sample: Sample) -> int:
    """As many features as the primal will have, at most."""
    n, p = sample.rows.shape
    return p if spec.kernel is None else min(explicit_count(spec.kernel, p) or n, n)


def _model_and_dual(spec: Specification, sample: Sample) -> Comparison:
    trainer = Trainer(spec, sample)
    trainer.refuse_impossible_budget(spec.params)
    reading = trainer.read_as_shown(spec.params)
    f, d, solved = reading.f, dual(reading.f), {}
    for name, problem in ("primal", f), ("dual", d):
        start = perf_counter()
        solved[name] = _Solved(problem, trainer.fit(spec.params, reading, as_stated=problem), perf_counter() - start)
    first, second = (each.machine for each in solved.values())
    first, solution = replace(first, solution=replace(first.solution, stated=as_it_stands(f))), second.solution
    return _side_by_side(
        solved,
        max_difference=_difference(first.solution.decision_values, solution.decision_values),
        round_trip=np.nan,
        alpha_is_unique=another_alpha(d, solution.values, solution.support) is None,
        pairs={None: (first, second)},
        primal_maximises=isinstance(f.objective, cp.Maximize),
    )


def _difference(first: Array, second: Array) -> float:
    """A joint machine's scores mean the same if one number is added to them all."""
    gaps = first - second
    return float(np.abs(gaps if gaps.ndim == 1 else gaps - gaps.mean(axis=1, keepdims=True)).max())


def _side_by_side(solved: dict[str, _Solved], **findings: Any) -> Comparison:
    solutions: dict[Any, Any] = {
        name: replace(each.machine.solution, stated=as_it_stands(each.formulation)) for name, each in solved.items()
    }
    rows = {}
    for name, solution in solutions.items():
        rows[name] = {
            "variables": sum(x.size for x in solved[name].formulation.problem.variables()),
            "constraints": sum(each.size for each in solved[name].formulation.constraints.values()),
            "value": solution.value,
            "margin": (solution.M if solution.task.has_classes else None) or np.nan,
            "budget": solution.budget,
            "cost": solution.cost,
            "support_vectors": len(solution.support),
            "gap": solution.certificate.gap,
            "seconds": solved[name].seconds,
        }
    tables = {name: constraint_table(each.formulation, solutions[name]) for name, each in solved.items()}
    return Comparison(
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("formulation"),
        solutions,
        pd.concat(tables, names=["formulation"]),
        same_support=len({tuple(solution.support) for solution in solutions.values()}) == 1,
        **findings,
    )


def _three_forms(spec: Specification, sample: Sample) -> Comparison:
    trainer = Trainer(spec, sample)
    trainer.refuse_impossible_budget(spec.params)
    reading = trainer.read(spec.params)
    if not reading.is_hinge:  # formulations.py has been edited
        return _model_and_dual(spec, sample)
    expansion = reading.f.expansion
    cost = spec.params.get("cost")
    setting = {"budget": spec.params.get("budget", 0.0) if cost is None else None, "cost": cost}
    expanded = sample if expansion is None else replace(sample, rows=expansion(sample.rows))

    def solved(function: Callable[..., Any], on: Sample, params: Params) -> _Solved:
        start, own = perf_counter(), replace(spec, model=Model(function), params=params)
        trainer = Trainer(own, on, keeps_gram=True)
        reading = trainer.read(params, on_features=True)
        machine = trainer.fit(params, reading, as_stated=reading.f)
        return _Solved(seconds=perf_counter() - start, formulation=trainer.formulation(params), machine=machine)

    # The dual goes first: if the budget is impossible, it knows the kernel's own range.
    timed = {"kernel_dual": solved(formulations.kernel_dual, expanded, setting | {"check": False})}
    timed["canonical_primal"] = solved(formulations.canonical_primal, expanded, setting)
    primal = timed["canonical_primal"].machine
    if primal.solution.is_flat:
        high = high_budget(sample.y, sample.weights)
        raise BudgetError(f"There is no margin to compare. {NO_MARGIN}", high, high)
    spent = {"budget": primal.solution.budget}
    if not spec.params:
        text_form, first = "hard_margin", solved(formulations.hard_margin, sample, {})
    elif expansion is not None:
        spent |= {"cross_terms": expansion.cross_terms}
        text_form, first = "quadratic_margin", solved(formulations.quadratic_margin, sample, spent)
    else:
        text_form, first = "soft_margin", solved(formulations.soft_margin, sample, spent)
    timed[text_form], by_text = first, first.machine.solution
    back = solved(formulations.canonical_primal, expanded, {"cost": by_text.cost}).machine.solution

    written = timed["kernel_dual"].machine
    features = expanded.rows if written.solution.features is None else written.solution.features.apply(expanded.rows)
    fit = primal.solution
    values = [by_text.decision_values, fit.decision_values, _from_alpha(written.solution, features, sample.y)]
    pair = [replace(m, sample=sample, solution=replace(m.solution, expansion=expansion)) for m in (primal, written)]
    derived = dual(timed["canonical_primal"].formulation)
    result = _side_by_side(
        {name: timed[name] for name in (text_form, "canonical_primal", "kernel_dual")},
        max_difference=float(np.ptp(values, axis=0).max()),
        round_trip=float(np.abs(back.decision_values - by_text.decision_values).max()),
        alpha_is_unique=another_alpha(derived, {"alpha": fit.alpha, "lambda": fit.cost}, fit.support) is None,
        pairs={None: (pair[0], pair[1])},
    )
    result.table.insert(0, "given", "budget" if cost is None else ["primal's budget", "cost", "cost"])
    return result


def _from_alpha(solution: ModelSolution, features: Array, y: Array) -> Array:
    """The dual's f from its own variables. A linear fit also keeps a w, which would flatter the agreement."""
    if solution.w is None:
        return solution.decision_values
    centred = features if issparse(features) else features - features.mean(axis=0)
    return solution.decision_values + centred @ ((np.array(solution.alpha) * y) @ centred - solution.w)
