"""One model on one sample. At each choice of parameters it is stated on the real rows, read, and solved.

Nothing is carried from one choice to the next but prepared numbers: a kernel's features, and the engine's last answer
as a start. Every fit is certified against its own stated problem.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from scipy.sparse import issparse

from margins import formulations, models
from margins.convex.arrays import Array
from margins.convex.coefficients import are_close
from margins.convex.convexity import require_convex
from margins.engine.box import Box
from margins.engine.kkt import SMALL_ROWS
from margins.engine.solver import BoxSolver
from margins.errors import KernelError, ModelError, UnavailableError
from margins.estimators.fit import Machine
from margins.estimators.kernel_data import KernelData, has_few_features, in_terms_of_dual
from margins.estimators.specification import SETTINGS, Specification
from margins.inputs import limits
from margins.inputs.arrays import have_one_length, is_number, scaled_rows
from margins.inputs.sample import Sample
from margins.learning import hinge, kernel_trick
from margins.learning.ball_reading import BallReading
from margins.learning.formulation import Formulation
from margins.learning.model import Model, Params, fingerprint
from margins.learning.own_rule import OwnRuleReading
from margins.learning.reading import Reading
from margins.learning.refusals import require_possible_nu
from margins.learning.route import from_engine, read, solve_model
from margins.learning.scores import Unreadable
from margins.learning.solution import ModelSolution, Solution


class Trainer:
    """Fits `spec` to `sample`, which is for one machine.

    `keeps_gram` is for work on the whole problem: the engine then keeps a kernel's Gram matrix at any size.
    Unless it `fits_often`, it keeps no engine on plain rows, since that holds a copy of them.
    """

    def __init__(self, spec: Specification, sample: Sample, keeps_gram: bool = False, fits_often: bool = True) -> None:
        if sample.kernel is not None:
            spec = replace(spec, kernel=sample.kernel)
        self._spec, self._given, self._keeps_gram = spec, sample, keeps_gram
        self._fits_often = fits_often
        self._engines: dict[object, BoxSolver] = {}
        self.copies, self._sample = None, sample
        if not spec.model.takes_weights and (sample.weights != 1).any():  # then whole weights repeat the rows
            stored = int(sample.weights @ (sample.rows != 0).sum(axis=1)) if issparse(sample.rows) else None
            limits.check_table(int(sample.weights.sum()), sample.rows.shape[1], stored)
            self.copies = np.repeat(np.arange(len(sample.index)), sample.weights.astype(np.intp))
            self._sample = sample.repeated(self.copies, spec.kernel == "precomputed")
        self._y = spec.task.targets(self._sample)

    def fit(self, params: Params, reading: Reading | None = None, as_stated: Formulation | None = None) -> Machine:
        """The machine at these parameters. The caller warns if it has no margin or no proof.

        `reading` is the model's, if it has been read already. `as_stated` is as for `solve_model`.
        """
        spec = self._spec
        if params.get("budget") is not None:
            self.refuse_impossible_budget(params)
        reading = reading or self.read(params)
        if "nu" in params:
            require_possible_nu(reading, params, self.read)
        is_on_columns = spec.kernel is not None and reading.features is None and reading.f.K is None
        needs_engine = self._fits_often or spec.kernel is not None or spec.model.takes_gram
        solution = solve_model(
            reading,
            spec.solver,
            spec.tol,
            engine=self.engine(reading) if needs_engine and reading.box is not None else None,
            on_features=partial(self.read, params, on_features=True) if is_on_columns else None,
            as_stated=as_stated,
        )
        return self.machine(params, reading, solution)

    def read(self, params: Params, on_features: bool = False) -> Reading:
        """The model, stated and read. With `on_features` it is the problem that `formulation` shows, at any size."""
        spec, model = self._spec, self._spec.model
        if model.function is formulations.kernel_dual and len(self._y) > SMALL_ROWS and not on_features:
            # That dual would need a whole Gram matrix, so its primal is stated.
            model, params = Model(formulations.canonical_primal), {name: params.get(name) for name in SETTINGS}
        if model.takes_gram:
            reading = self._read(model, self._kernel_data.gram, params)
            if reading.is_ball:
                self._kernel_data.require_lengths()
            if reading.box is not None and has_few_features(spec.kernel, self._sample.rows):
                reading.features = self._kernel_data.features()[0]  # for the engine alone
            return reading
        if spec.kernel is None:
            return self._read(model, self._sample.rows, params)
        return self._read_with_kernel(model, params, on_features)

    def engine(self, reading: Reading) -> BoxSolver:
        """The engine on the points that this reading's w multiplies. It is kept for the next choice of parameters."""
        spec, f, key = self._spec, reading.f, (reading.f.expansion, id(reading.features), reading.f.K is None)
        if key not in self._engines:
            points: tuple[Any, ...] = (f.X,)
            if f.K is not None and reading.features is not None:
                points = (self._kernel_data.features()[1],)
            elif f.K is not None or (spec.kernel is not None and reading.features is None):
                points = self._sample.rows, spec.kernel, None if spec.kernel is None else f.K
            self._engines[key] = BoxSolver(*points, solver=spec.solver, tol=spec.tol, keeps_gram=self._keeps_gram)
        return self._engines[key]

    def machine(self, params: Params, reading: Reading, solution: Solution) -> Machine:
        """The fit that holds a solution of the problem that was read."""
        spec = replace(self._spec, params=params)
        if not isinstance(solution, ModelSolution):
            raise ModelError(solution.why_no_f)
        solution = replace(solution, stated=None, cone_multipliers=None)  # an estimator keeps only arrays
        if spec.model.takes_gram and reading.f.K is None:
            solution = in_terms_of_dual(solution, reading)
        elif spec.model.takes_gram and spec.kernel is None and solution.w is None and solution.coefficients is not None:
            w = np.zeros(self._sample.rows.shape[1]) if solution.is_flat else solution.coefficients @ self._sample.rows
            solution = replace(solution, w=w)
        is_sparse = reading.box is None and reading.is_sparse()
        mark = None if spec.model.is_ours else fingerprint(reading.f)
        machine = Machine(spec, self._given, solution, reading.is_hinge, is_sparse, self.copies, mark)
        return machine if self.copies is None else machine.by_original_rows()

    @staticmethod
    def fit_together(trainers: Sequence["Trainer"], params: Params) -> list[Machine | Reading | None]:
        """As `fit`, for small machines that can share one cvxpy solve. Any other is at most read."""
        if len(trainers) < 2 or params.get("budget") is not None:
            return [None] * len(trainers)
        readings = [each.read(params) for each in trainers]
        found: list[Machine | Reading | None] = list(readings)
        hinges = [k for k, reading in enumerate(readings) if reading.is_hinge]
        tasks = [(trainers[k].engine(readings[k]), hinge.engine_box(readings[k])) for k in hinges]
        for k, answer in zip(hinges, BoxSolver.solve_together(tasks), strict=True):
            if answer is not None:
                found[k] = trainers[k].machine(params, readings[k], from_engine(readings[k], answer))
        return found

    def formulation(self, params: Params) -> Formulation:
        """A fresh statement of the whole problem, with its parameters as symbols."""
        spec, data = self._spec, self._sample.rows
        if spec.model.takes_gram:
            data = self._kernel_data.gram
        else:
            if spec.kernel is not None:
                data = np.asarray(self.read(params, on_features=True).f.X)
            limits.check_primal(data.shape[0], data.shape[1], data.size)
        labels = spec.task.labels_for_model(self._y, spec.labels)
        return spec.model.state_with_symbols(data, labels, self._sample.weights, params, params)

    def read_as_shown(self, params: Params) -> Reading:
        """The reading of `formulation`."""
        fitted, spec = self.read(params, on_features=True), self._spec
        reading = read(self.formulation(params), spec.task, self._y, spec.decide, isinstance(fitted, BallReading))
        reading.features = fitted.features
        return reading

    # What only a problem with a budget has.

    def read_hinge(self, params: Params, wanted: str) -> Reading:
        """For what only the support vector machine has, however it is spelt. `wanted` names that, for the error."""
        if not (reading := self.read(params)).is_hinge:
            raise UnavailableError(
                f"{wanted} is known only for the standard SVM, and {self._spec.model.name} as it is written "
                "is another problem. Give path or tune the values to try."
            )
        return reading

    def budgets(self, params: Params) -> tuple[BoxSolver, Box]:
        """The engine and the box that give the range of budgets."""
        budget = params.get("budget")
        if budget is not None and not 0 < budget < np.inf:
            budget, params = 1.0, {**params, "budget": 1.0}  # any budget that can be stated shows the range
        reading = self.read_hinge(params, "The range of budgets")
        box = hinge.in_texts_terms(reading, budget, params.get("cost"))[0]
        if budget is not None and box.budget is not None and box.budget != budget and reading.budget is None:
            raise UnavailableError("The range of budgets is known only where the budget is the cap on the total slack.")
        return self.engine(reading), box

    def refuse_impossible_budget(self, params: Params) -> None:
        """No problem can be stated at a negative or an infinite budget, but the error can give the range."""
        budget: Any = params.get("budget")
        if not is_number(budget) or 0 <= budget < np.inf:
            return
        with suppress(UnavailableError):
            engine, box = self.budgets(params)
            if box.budget == 1:
                engine.solve(replace(box, budget=budget))

    def slack_caps(self, params: Params) -> list[str]:
        """The parameter whose value is itself the cap on the total slack, if there is one.

        An equal value only proposes it. The model is then stated at half that value, and its cap must follow.
        """
        numbers = {name: value for name, value in params.items() if is_number(value) and 0 < value < np.inf}
        cap = self.read(params).slack_cap() if numbers else None
        if cap is None:
            return []
        equal = [name for name, value in numbers.items() if are_close(cap, value)]
        return [name for name in equal if are_close(self.read({**params, name: cap / 2}).slack_cap() or 0.0, cap / 2)]

    # Stating and reading.

    def _state(self, model: Model, params: Params, data: Array) -> Formulation:
        spec = self._spec
        f = model.state(data, spec.task.labels_for_model(self._y, spec.labels), self._sample.weights, params)
        require_convex(f, to_solve=True)
        return f

    def _read(self, model: Model, data: Array, params: Params) -> Reading:
        spec, y = self._spec, self._y
        if y.ndim == 2:
            limits.check_joint(len(y), data.shape[1], y.shape[1], data.size)
        f, is_ball = self._state(model, params, data), model.function is models.svdd
        is_read = spec.decide is None and f.decide is None
        try:
            if is_read and not (model.is_ours or model.takes_gram) and have_one_length(data):
                # On rows of one length, ‖xᵢ‖² looks like a constant. On other rows it shows what it is.
                stretched = scaled_rows(data, np.random.default_rng(0).uniform(1, 2, len(y)))
                is_ball = isinstance(read(self._state(model, params, stretched), spec.task, y), BallReading)
            return read(f, spec.task, y, spec.decide, is_ball)
        except Unreadable as reason:
            raise ModelError(str(reason)) from None

    def _read_with_kernel(self, model: Model, params: Params, on_features: bool) -> Reading:
        """The model is stated on the user's columns, and a box dual takes the kernel in place of their inner products.

        Any other model is stated again, on the kernel's features. So is a box dual if those are few, since they keep
        digits that a singular Gram matrix loses.
        """
        kernel, rows = self._spec.kernel, self._sample.rows
        on_columns = self._read(model, self._kernel_data.stand_ins(4) if kernel == "precomputed" else rows, params)
        kernel_trick.refuse_plain_obstacle(on_columns)
        if on_features or on_columns.box is None:
            return self._read_on_features(model, params, on_columns)
        if has_few_features(kernel, rows):
            with suppress(KernelError, ModelError):
                return self._read_on_features(model, params, on_columns)
        if kernel == "precomputed":  # it has no columns, so the box must be the same on any
            other = self._read(model, self._kernel_data.stand_ins(3), params).box
            if other is None or not other.is_same(on_columns.box):
                kernel_trick.refuse_numbers_from_x(on_columns.f)
        return on_columns

    def _read_on_features(self, model: Model, params: Params, on_columns: Reading) -> Reading:
        rows, y = self._kernel_data, self._y
        if y.ndim == 2:
            limits.check_joint(len(y), rows.least_feature_count(limits.JOINT_CELLS // y.size), y.shape[1])
        # A ball needs the whole length of a new point, and a one-class f that is not read may be a ball's.
        may_be_ball = isinstance(on_columns, OwnRuleReading) and not self._spec.task.takes_y
        features, X = rows.features(with_remainder=on_columns.is_ball or may_be_ball)
        reading = self._read(model, X, params)
        reading.features = features
        kernel_trick.require_same_model(on_columns, reading, partial(self._state, model, params))
        return reading

    @cached_property
    def _kernel_data(self) -> KernelData:
        return KernelData(self._spec.kernel, self._sample.rows, is_triangular=self._keeps_gram)
