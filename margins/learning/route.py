"""The one way from a stated problem to its solution, for `fit`, `solve`, `compare`, `path` and the playground alike.

                           ┌─ to a box dual ─── engine ──────┐
    problem ─ read ─▶ reading                                ├─▶ Solution
                           └─ to a cone program ─── solver ──┘

Each step to the right is a reduction: it accepts the problem or says why not, gives the next problem, and brings the
answer back. `read` takes the first step, and `solve_model` chooses between the two ways. The ordinary way is its one
line `from_engine(reading, _by_engine(…))`; the rest of it is for when that fails, and for `compare`.
"""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from margins.convex.arrays import Array
from margins.convex.coefficients import CoefficientTable, NotReal, Place
from margins.convex.quadratic import NotABoxDual
from margins.convex.solving.as_written import InfeasibleError, solve_as_written
from margins.convex.solving.certificate import own_copy, relative
from margins.convex.statement import by_id, by_name
from margins.engine.box import BoxAnswer
from margins.engine.least_cost import at_least_cost
from margins.engine.solver import BoxSolver
from margins.errors import BudgetError, CertificateWarning, NotSeparableError, SolveError, UnavailableError
from margins.inputs import limits
from margins.inputs.arrays import have_one_length
from margins.learning import hinge, refusals
from margins.learning.ball_reading import BallReading
from margins.learning.dual_reading import DualReading
from margins.learning.formulation import Derived, Formulation
from margins.learning.joint_reading import JointReading
from margins.learning.own_rule import OwnRuleReading
from margins.learning.reading import LOSSES, PrimalReading, Reading, ZeroMargin
from margins.learning.representer_reading import RepresenterReading
from margins.learning.scores import Unreadable
from margins.learning.solution import ModelSolution, Solution
from margins.learning.tasks.task import Task

_WHOLE_CELLS = 1_000_000  # past so many numbers, solving as written is too slow to be worth a second try
_SHORT_BETA = 1 - 1e-4  # a solver reaches the sphere ‖β‖ = 1 far more closely than this


def read(
    f: Formulation, task: Task, y: Array, decide: Callable[..., Any] | None = None, is_ball: bool = False
) -> Reading:
    """What a problem that has its X or its K means for this task. If it has no f, Unreadable says what to write.

    On rows of one length a ball has the coefficients of a hyperplane, so the caller must know that it `is_ball`.
    """
    if decide is not None or f.decide is not None:
        return OwnRuleReading(f, task, y, decide)
    try:
        table = CoefficientTable(f)
    except NotReal:
        raise Unreadable(refusals.why_unreadable(f, task, "It has complex numbers.")) from None
    failures = []
    for kind in [BallReading] if is_ball else _kinds_of_reading(f, task, y, table):
        try:
            return kind.of(f, task, y, table)
        except Unreadable as failure:
            failures.append((failure.evidence, str(failure), kind is DualReading))
    _, finding, is_dual = max(failures, key=lambda each: each[0])
    raise Unreadable(refusals.why_unreadable(f, task, finding, is_dual))


def _kinds_of_reading(f: Formulation, task: Task, y: Array, table: CoefficientTable) -> list[Any]:
    """The ways in which this problem could be read, in the order in which to try them."""
    if f.X is None:
        return [DualReading, RepresenterReading] if y.ndim == 1 else [DualReading]
    if y.ndim == 2:
        return [JointReading]
    kinds: list[Any] = [PrimalReading]
    if not task.takes_y and not have_one_length(f.X):
        kinds.append(BallReading)
    # A dual may be written on the rows too. On a few sparse rows, a lone α and its bounds could pass for a w and its
    # margins, so there the dual is tried first.
    sizes = {each.size for each in table.variables}
    if sizes == {len(y)} != {f.X.shape[1]}:
        return [DualReading, *kinds]
    return [*kinds, DualReading] if len(y) in sizes else kinds


def solve_model(
    reading: Reading,
    solver: str | None,
    tol: float | None,
    *,
    engine: BoxSolver | None = None,
    on_features: Callable[[], Reading] | None = None,
    as_stated: Formulation | None = None,
) -> Solution:
    """The certified answer to a problem that has been read: by the engine if that takes it, and otherwise as written.

    engine        one that is prepared on the rows, and kept. It may have a kernel in place of their inner products.
    on_features   if so, this states the model on the kernel's features, as the other way needs it.
    as_stated     the problem itself, or a dual derived from it, which cvxpy must solve in that very form. A comparison
                  would prove nothing if the engine solved the same dual for every form.

    The caller warns if the answer has no margin or no proof.
    """
    f = reading.f
    if as_stated not in (None, f) or reading.reduction is None:
        return _as_written(as_stated or f, reading, solver, tol, reading.why_no_box)
    data: Any = f.X if f.K is None else f.K
    new_engine = partial(BoxSolver, data, None if f.K is None else "precomputed", solver=solver, tol=tol)
    wants_own_solve = as_stated is not None and reading.is_hinge and hinge.has_margin_constraints(reading)
    if wants_own_solve and (polished := hinge.polished_own_solve(reading, engine or new_engine(), solver)) is not None:
        with suppress(NotABoxDual):  # the text's form has no answer with w = 0
            if (solution := from_engine(reading, polished, is_own_solve=True)).certificate.ok:
                return solution

    found = None
    try:
        found = from_engine(reading, _by_engine(reading, engine or new_engine()))
        why_not = "that solver could not certify its answer"
    except (BudgetError, NotSeparableError) as refusal:
        if reading.budget is not None and not f.added:
            raise
        # The engine speaks of a budget, which this problem may not have. So its own constraints say what is wrong.
        is_small = data.size <= _WHOLE_CELLS and on_features is None
        raise refusals.in_own_terms(f, refusal, lambda: is_small and _as_written(f, reading, solver, tol)) from None
    except (NotABoxDual, SolveError) as reason:
        if reading.is_hinge and isinstance(reason, SolveError):
            raise
        why_not = str(reason) if isinstance(reason, NotABoxDual) else "that solver found no answer"

    if found is not None:
        if wants_own_solve:
            return replace(found, method=f"{found.method}; as it is stated, it was beyond the solver")
        if as_stated is not None:  # the engine has only shown that there is an answer
            return _as_written(f, reading, solver, tol)
        cells = data.size if on_features is None else data.shape[0] ** 2
        if found.certificate.ok or reading.is_hinge or cells > _WHOLE_CELLS:
            return found
    try:
        if on_features is not None:
            other = solve_model(on_features(), solver, tol)
        else:
            other = _as_written(f, reading, solver, tol, why_not)
    except SolveError:
        if found is None:
            raise
        return found
    return other if found is None or other.certificate.ok else found


def _by_engine(reading: Reading, engine: BoxSolver) -> BoxAnswer:
    reduction = reading.reduction
    assert reduction is not None
    box = reduction.box
    if not reading.is_hinge and (box.budget is not None or not reduction.is_canonical):
        raise NotABoxDual(
            "it has a budget, or ‖w‖ in place of its square, and that solver takes those only for the hinge"
        )
    if box.budget is None and not (reading.is_hinge and np.isinf(box.high).any()):
        return engine.solve(box)
    box = hinge.engine_box(reading)
    return at_least_cost(engine, box, reading.weights, engine.solve(box))


def from_engine(reading: Reading, found: BoxAnswer, is_own_solve: bool = False) -> ModelSolution:
    """The stated problem's solution, from the engine's answer, with a certificate that is about the stated problem.

    `is_own_solve` says that the engine has only polished an answer that was found for the problem itself.
    """
    reduction = reading.reduction
    assert reduction is not None
    if reduction.box.budget is not None:
        found = hinge.with_stated_price(reading, found)
    table, restored = reduction.table, reduction.invert(found)

    # The box dual's certificate is completed from the stated objective and from each stated constraint.
    residuals = dict(found.certificate.residuals)
    residuals["stationarity"] = max(residuals["stationarity"], restored.stationarity)
    residuals["complementary slackness"] = max(residuals["complementary slackness"], restored.complementarity)
    multipliers = {}
    for part in table.parts:
        key = part.key if part.key and part.place != Place.ARGUMENT else "primal feasibility"
        residuals[key] = max(residuals.get(key, 0.0), float(restored.misses[part.entries].max(initial=0)))
        if part.key:
            multipliers[part.key] = _shaped(restored.multipliers[part.entries], part.shape)
    size = max(abs(restored.value), abs(restored.dual_value), restored.size)
    gap = max(found.certificate.gap, relative(restored.value - restored.dual_value, size))

    variables = by_name(reading.f).items()
    through = "" if is_own_solve or isinstance(reading, DualReading) else "through its dual, "
    return reading.from_box(
        found,
        restored,
        value=table.sense * restored.value + 0.0,
        certificate=replace(found.certificate, gap=gap, residuals=residuals),
        method=f"{through}{found.method}; the problem is {reading.f.name}",
        values={name: _shaped(restored.point[table.columns_of[x.id]], x.shape) for name, x in variables},
        multipliers=multipliers,
        polished=True,
    )


def _shaped(values: Array, shape: tuple[int, ...]) -> Any:
    """Adding 0 turns −0 into 0."""
    return values.reshape(shape) + 0.0 if shape else float(values[0]) + 0.0


def _as_written(
    f: Formulation, reading: Reading, solver: str | None, tol: float | None, why_not_engine: str = ""
) -> Solution:
    """By a cone solver. `f` is the problem that was read, or a dual derived from it."""
    if f.X is not None and f.X.ndim == 2:
        limits.check_primal(f.X.shape[0], f.X.shape[1], f.X.size)
    try:
        answer = solve_as_written(f, solver, tol)
    except SolveError as error:
        if reading.budget is None:
            raise
        _require_answer_without_added(f, reading, solver, tol)
        if isinstance(error, InfeasibleError):
            raise refusals.no_hyperplane(f, reading, str(error)) from None
        raise
    values, multipliers = answer.values, answer.multipliers
    if isinstance(f, Derived):
        values, multipliers = f.recover()
        if (alpha := f.alpha_variable) is not None:
            multipliers[LOSSES] = answer.values[alpha.name()]
        answer = replace(answer, primal={name: own_copy(value) for name, value in values.items()})

    try:
        solution = reading.from_written(answer, values, multipliers)
    except UnavailableError as reason:
        return Solution(**vars(answer), why_no_f=str(reason))
    except ZeroMargin:
        _require_answer_without_added(f, reading, solver, tol)
        raise refusals.no_hyperplane(f, reading, "The best margin is M = 0, which is no margin at all.") from None
    if isinstance(solution, ModelSolution) and solution.is_flat and reading.task.has_classes:
        if reading.budget is not None:
            _require_answer_without_added(f, reading, solver, tol)
            raise refusals.no_hyperplane(f, reading, "The best answer is w = 0, which is no hyperplane.")
    elif f.added and f.budget is not None and isinstance(reading, PrimalReading) and reading.maximises_edge:
        norm = np.linalg.norm(reading.form.scores.normal(reading.table.point(by_id(reading.f, values))))
        if norm < _SHORT_BETA:
            warnings.warn(refusals.SHORT_BETA.format(norm=norm), CertificateWarning, stacklevel=5)
    return replace(solution, why_not_engine=why_not_engine)


def _require_answer_without_added(f: Formulation, reading: Reading, solver: str | None, tol: float | None) -> None:
    """If the problem had no answer before `subject_to`, raise that reason, and do not blame the new constraints."""
    if f.added and f is reading.f:
        own = {key: each for key, each in f.constraints.items() if key not in f.added}
        original = replace(f, constraints=own, added=())
        is_read = isinstance(reading, PrimalReading | DualReading) and not reading.is_ball
        solve_model((read if is_read else Reading)(original, reading.task, reading.y), solver, tol)
