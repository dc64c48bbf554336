"""What `margins compare` prints about the dual that is derived from a model."""

from textwrap import fill

import pandas as pd

from margins.errors import BudgetError, LimitError, ModelError, SolveError
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import ConvexEstimator
from margins.estimators.trainer import Trainer
from margins.formulations import Formulation, canonical_primal
from margins.learning.dual import Dual, dual
from margins.studies.compare import compare

MACHINES_SHOWN = 10


def beside_its_dual(fitted: ConvexEstimator, X: pd.DataFrame, y: pd.Series) -> str:
    try:
        comparison = compare(fitted, X, y)
    except (BudgetError, LimitError, ModelError, SolveError) as error:
        return fill(f"Not compared. {error}", 90)
    count = len(fit_of(fitted).machines)
    shown = f"Over all {count} machines:\n{comparison.verdict()}" if count > MACHINES_SHOWN else comparison
    return f"{first_dual(fitted)}\n\n{shown}"


def derivation(fitted: ConvexEstimator) -> str:
    try:
        return str(first_dual(fitted).derivation)
    except (LimitError, ModelError) as error:
        return fill(f"No derivation. {error}", 90)


def first_dual(fitted: ConvexEstimator) -> Dual:
    """Every machine has the same steps. A named classifier's start from the canonical primal, before any kernel."""
    machine = fit_of(fitted).any_machine
    sample, params = machine.sample, machine.spec.params
    if "model" in fitted.get_params(deep=False):
        return dual(Trainer(machine.spec, sample).formulation(params))
    setting = {"budget": params.get("budget", 0.0)} if params.get("cost") is None else {"cost": params["cost"]}
    return dual(canonical_primal(machine.expand(sample.rows), sample.y, weights=sample.weights, **setting))


def kernel_problem(fitted: ConvexEstimator) -> Formulation | None:
    """The first machine's own problem, if it has a kernel that `first_dual` leaves out."""
    machine = fit_of(fitted).any_machine
    if "model" in fitted.get_params(deep=False) or machine.spec.kernel is None:
        return None
    return Trainer(machine.spec, machine.sample).formulation(machine.spec.params)
