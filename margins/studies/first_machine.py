"""The problem that stands for a fit when its dual is derived. All its machines have the same steps."""

from margins.estimators.attributes import fit_of
from margins.estimators.estimator import ConvexEstimator
from margins.estimators.stated_solution import formulation_of
from margins.formulations import canonical_primal
from margins.learning.formulation import Formulation


def first_primal(fitted: ConvexEstimator) -> Formulation:
    """The first machine's problem. For a named classifier it is the canonical primal, before any kernel."""
    machine = fit_of(fitted).any_machine
    if not machine.spec.is_named_classifier:
        return formulation_of(machine)
    sample, params = machine.sample, machine.spec.params
    setting = {"budget": params.get("budget", 0.0)} if params.get("cost") is None else {"cost": params["cost"]}
    return canonical_primal(machine.expand(sample.rows), sample.y, weights=sample.weights, **setting)


def kernel_problem(fitted: ConvexEstimator) -> Formulation | None:
    """The first machine's own problem, if it has a kernel that `first_primal` leaves out."""
    machine = fit_of(fitted).any_machine
    return formulation_of(machine) if machine.spec.is_named_classifier and machine.spec.kernel is not None else None
