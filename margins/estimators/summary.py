"""The text of `summary()`: the model, its support vectors, its figures, and how it was solved."""

from contextlib import suppress

import numpy as np

from margins.convex.display import Text, html_report
from margins.engine.least_cost import NOT_UNIQUE
from margins.estimators.fit import Fit, Machine
from margins.estimators.trainer import Trainer
from margins.estimators.voting import describe
from margins.inputs.arrays import is_number, tallied
from margins.learning.model import Params
from margins.learning.reading import PrimalReading
from margins.learning.solution import ModelSolution

_METHODS_SHOWN = 3
_TURNED_ROUND = "f falls as the model's own w·x rises, so coef_ and f have the opposite sign to its w"


def summarise(name: str, fit: Fit) -> Text:
    """A heading and a table. A named classifier speaks of its budget and cost, and any other model of its value."""
    spec, sample, counts = fit.spec, fit.sample, fit.support_counts
    is_named = spec.is_preset and fit.any_machine.is_hinge
    rows = [] if is_named else [("model", f"{spec.model.name}({written_params(spec.params)})")]
    if _is_turned_round(fit.any_machine):
        rows.append(("turned round", _TURNED_ROUND))
    rows.append(("kernel", str(spec.kernel or "linear")))
    if spec.task.has_classes:
        rows.append(("classes", f"{len(sample.classes)}: {', '.join(map(str, sample.classes))}"))
        rows.append(("support vectors", f"{counts.sum()} ({tallied(sample.classes, counts)})"))
    else:
        rows.append(("support vectors", str(len(fit.support))))

    given, implied = ("budget", "cost") if spec.params.get("cost") is None else ("cost", "budget")
    if isinstance(fit, Machine):
        notes = {given: " (given)", implied: " (implied)"}
        rows += [(label, f"{x:.7g}{notes.get(label, '')}") for label, x in _figures(fit.solution, is_named).items()]
        rows.append(("duality gap", _gap(fit.solution)))
    else:
        if is_named:
            first = fit.any_machine.solution
            rows.append((given, f"{first.cost:g}" if given == "cost" else f"{first.budget:g} for each machine"))
        rows.append(("machines", str(len(fit.machines))))
        for key, machine in fit.machines.items():
            figures = [f"{label.split()[-1]} {x:.6g}" for label, x in _figures(machine.solution, is_named).items()]
            rows.append(("", f"{describe(key)}: {', '.join(figures)}, gap {_gap(machine.solution)}"))

    solutions = [machine.solution for machine in fit.machines.values()]
    methods = list(dict.fromkeys(each.method.partition(";")[0] for each in solutions))[:_METHODS_SHOWN]
    reasons = list(dict.fromkeys(each.why_not_engine for each in solutions if each.why_not_engine))[:_METHODS_SHOWN]
    rows += [("solved", method) for method in methods]
    rows += [("", f"The fast solver for large tables was not used, because {reason}.") for reason in reasons]
    if any(NOT_UNIQUE in each.method for each in solutions):
        rows.append(("multipliers", NOT_UNIQUE))

    count = len(fit.any_machine.feature_names)
    heading = f"{name} on {len(sample.index):,} rows and {count:,} {'feature' if count == 1 else 'features'}"
    if np.ndim(sample.encoding.spread):
        heading += ", scaled"
    return Text("\n".join([heading, *(f"  {label:<17}{value}" for label, value in rows)]), html_report(heading, rows))


def written_params(params: Params) -> str:
    """The parameters that have a value. An array is named, and not written out."""
    given = {name: value for name, value in params.items() if value is not None}
    shown = {name: f"{x:.10g}" if is_number(x) else repr(x) if np.isscalar(x) else "…" for name, x in given.items()}
    return ", ".join(f"{name}={value}" for name, value in shown.items())


def _is_turned_round(machine: Machine) -> bool:
    """Whether the model's one weight variable is minus the w of f. A fit keeps only arrays, so it is read again."""
    spec = machine.spec
    if not (spec.model.is_ours or spec.model.takes_gram or machine.has_own_rule):
        with suppress(ValueError):  # the model no longer runs, and the rest of the summary still holds
            reading = Trainer(spec, machine.sample).read(spec.params)
            return isinstance(reading, PrimalReading) and reading.form.sign < 0 and len(reading.form.scores.blocks) == 1
    return False


def _figures(solution: ModelSolution, is_named: bool) -> dict[str, float]:
    figures = solution.task.figures(solution.decision_values, solution.M, solution.tube)
    if is_named:
        return figures | {"budget": solution.budget, "cost": solution.cost}
    return figures | {"total slack": solution.budget, "optimal value": solution.value}


def _gap(solution: ModelSolution) -> str:
    proof = solution.certificate
    figure = f"{proof.gap:.1e}" if proof.bound is None else f"none; the solver's bound is {proof.bound:.7g}"
    return f"{figure} ({proof.verdict})"
