"""The text of `summary()`."""

import numpy as np

from margins.convex.arrays import is_number
from margins.convex.display import Text, html_report
from margins.estimators.fitting import Fit
from margins.estimators.voting import describe
from margins.inputs.arrays import tallied
from margins.learning.model import Params
from margins.learning.solution import Solution


def summarise(name: str, fit: Fit, is_preset: bool) -> Text:
    spec, sample, counts = fit.spec, fit.sample, fit.support_counts
    standard = is_preset and fit.any_machine.is_hinge
    rows = [] if standard else [("model", f"{spec.model.name}({written_params(spec.params)})")]
    rows.append(("kernel", str(spec.kernel or "linear")))
    if spec.task.has_classes:
        rows.append(("classes", f"{len(sample.classes)}: {', '.join(map(str, sample.classes))}"))
        rows.append(("support vectors", f"{counts.sum()} ({tallied(sample.classes, counts)})"))
    else:
        rows.append(("support vectors", str(len(fit.support))))
    by_cost = spec.params.get("cost") is not None
    if None in fit.machines:
        solution = fit.machines[None].solution
        given = {"cost" if by_cost else "budget": " (given)", "budget" if by_cost else "cost": " (implied)"}
        rows += [(label, f"{x:.7g}{given.get(label, '') * standard}") for label, x in _figures(solution, standard)]
        rows += [("duality gap", _gap(solution)), ("solved as", solution.method)]
    else:
        if standard:
            solution = fit.any_machine.solution
            rows.append(
                ("cost", f"{solution.cost:g}") if by_cost else ("budget", f"{solution.budget:g} for each machine")
            )
        rows.append(("machines", str(len(fit.machines))))
        for key, machine in fit.machines.items():
            figures = [f"{label.split()[-1]} {x:.6g}" for label, x in _figures(machine.solution, standard)]
            rows.append(("", f"{describe(key)}: {', '.join(figures)}, gap {_gap(machine.solution)}"))
        methods = dict.fromkeys(machine.solution.method for machine in fit.machines.values())
        rows += [("solved as", method) for method in list(methods)[:3]]
    features, scaled = len(fit.any_machine.feature_names), ", scaled" if np.ndim(sample.encoding.spread) else ""
    heading = f"{name} on {len(sample.rows):,} rows and {features:,} feature{'s' * (features > 1)}{scaled}"
    return Text("\n".join([heading, *(f"  {label:<17}{value}" for label, value in rows)]), html_report(heading, rows))


def written_params(params: Params) -> str:
    """The parameters that have a value. An array is named, and not written out."""
    given = {name: value for name, value in params.items() if value is not None}
    shown = {name: f"{x:.10g}" if is_number(x) else repr(x) if np.isscalar(x) else "…" for name, x in given.items()}
    return ", ".join(f"{name}={value}" for name, value in shown.items())


def _figures(solution: Solution, standard: bool) -> list[tuple[str, float]]:
    found = solution.decided
    figures = [] if found.margin is None or not found.task.has_classes else [("margin M", found.margin)]
    if found.tube:
        figures.append(("tube ε", found.tube))
    if found.task.name == "one-class":
        figures.append(("rows outside", int(np.count_nonzero(solution.decision_values < 0))))
    if standard:
        return [*figures, ("budget", solution.budget), ("cost", solution.cost)]
    return [*figures, ("total slack", solution.budget), ("optimal value", solution.value)]


def _gap(solution: Solution) -> str:
    proof = solution.certificate
    figure = f"{proof.gap:.1e}" if proof.bound is None else f"none; the solver's bound is {proof.bound:.7g}"
    return f"{figure} ({proof.verdict})"
