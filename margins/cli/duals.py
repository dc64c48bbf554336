"""What `margins compare` prints about the dual that is derived from a model."""

from textwrap import fill

import pandas as pd

from margins.errors import BudgetError, LimitError, ModelError, SolveError
from margins.estimators.attributes import fit_of
from margins.estimators.estimator import ConvexEstimator
from margins.learning.dual import dual
from margins.studies.compare import compare
from margins.studies.first_machine import first_primal

MACHINES_SHOWN = 10


def beside_its_dual(fitted: ConvexEstimator, X: pd.DataFrame, y: pd.Series) -> str:
    try:
        comparison = compare(fitted, X, y)
    except (BudgetError, LimitError, ModelError, SolveError) as error:
        return fill(f"Not compared. {error}", 90)
    count = len(fit_of(fitted).machines)
    shown = f"Over all {count} machines:\n{comparison.verdict()}" if count > MACHINES_SHOWN else comparison
    return f"{dual(first_primal(fitted))}\n\n{shown}"


def derivation(fitted: ConvexEstimator) -> str:
    try:
        return str(dual(first_primal(fitted)).derivation)
    except (LimitError, ModelError) as error:
        return fill(f"No derivation. {error}", 90)
