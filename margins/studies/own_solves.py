"""Solving a model in the very form in which it is stated.

A comparison would prove nothing if the engine solved the dual for every form.
"""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from margins.convex.coefficients import Place
from margins.convex.quadratic import OtherForm
from margins.convex.solving import backend
from margins.convex.solving.answer import Answer
from margins.convex.solving.certificate import Certificate
from margins.convex.statement import by_name
from margins.errors import SolveError, UnavailableError
from margins.estimators.machine import Machine
from margins.estimators.specification import Specification
from margins.estimators.trainer import Stated, Trainer
from margins.learning import by_engine, decisions, dispatch
from margins.learning.reading import Reading
from margins.learning.tasks.task import Meaning

_DENSE_ROWS = 1_200  # PIQP keeps Python from hearing Ctrl-C, so a longer solve goes to Clarabel


def solved_as_stated(trainer: Trainer, spec: Specification, stated: Stated) -> Machine:
    """cvxpy solves the stated problem. For a hinge, the engine then only polishes and certifies that answer."""
    reading, engine = stated.reading, stated.engine
    if reading is None or engine is None:
        return trainer.fit(stated.params, stated)
    if not reading.is_hinge or not _has_margin_constraints(reading):
        trainer.fit(stated.params, stated)  # if there is no answer, the engine's route says why in the model's terms
        return trainer.machine(stated, dispatch.as_written(stated.f, reading, spec.solver, spec.tol))
    f = stated.f
    solver = backend.known_solver(spec.solver) or (
        "PIQP" if f.K is not None and len(f.K) <= _DENSE_ROWS else "CLARABEL"
    )
    try:
        options = {"backend": "dense"} if solver == "PIQP" and f.K is not None else {}
        backend.run(backend.Program(f.objective, list(f.constraints.values())), solver, rows=len(reading.y), **options)
        values = {name: variable.value for name, variable in by_name(f).items()}
        multipliers = {key: constraint.dual_value for key, constraint in f.constraints.items()}
        rough = Answer(np.nan, Certificate(np.nan, {}, np.nan, 1.0), "")
        alpha = decisions.as_written(reading, rough, values, multipliers)[0].alpha
    except (SolveError, UnavailableError, decisions.ZeroMargin):
        alpha = None
    if alpha is not None and np.abs(alpha).max() < 1e100:
        with suppress(OtherForm):  # the text's form has no answer with w = 0
            found = by_engine.certify(reading, engine, alpha, f"all rows at once, by {solver}", is_rough=True)
            box = by_engine.box_of(reading)
            if found.certificate.ok and (box.budget is None or box.budget < box.highest_budget()):
                return trainer.machine(stated, found)
    machine = trainer.fit(stated.params, stated)
    method = f"{machine.solution.method}; as it is stated, it was beyond {solver}"
    return replace(machine, solution=replace(machine.solution, method=method))


def _has_margin_constraints(reading: Reading) -> bool:
    meaning = reading.meaning
    return not isinstance(meaning, Meaning) or bool(
        (reading.table.place[meaning.scores.row >= 0] != Place.ARGUMENT).all()
    )
