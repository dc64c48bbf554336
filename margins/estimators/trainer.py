"""One model on one sample. At each choice of parameters it is stated, read, and solved by the route that suits it."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from margins import formulations
from margins.convex.arrays import Array, is_number
from margins.convex.coefficients import are_close
from margins.convex.convexity import require_convex
from margins.convex.quadratic import OtherForm
from margins.convex.solving.as_written import require_parameter_values
from margins.engine.box import Box
from margins.engine.kkt import SMALL_ROWS
from margins.engine.solver import BoxSolver
from margins.errors import KernelError, ModelError, SolveError, UnavailableError
from margins.estimators.kernel_routes import KernelRoutes
from margins.estimators.machine import Machine
from margins.estimators.specification import Specification
from margins.inputs import limits
from margins.inputs.sample import Sample
from margins.kernels.features import FeatureMap
from margins.learning import by_engine, dispatch
from margins.learning.formulation import Formulation
from margins.learning.model import Model, Params, fingerprint
from margins.learning.nu_range import require_possible_nu
from margins.learning.reading import Reading, read
from margins.learning.row_entries import Unreadable
from margins.learning.solution import LinearRule, Solution
from margins.learning.tasks.task import Meaning


@dataclass(frozen=True, eq=False)
class Stated:
    """The model at some parameters. It has no `reading` if it says what its f is.

    `features` is the kernel's map that the model or the engine is given. If the kernel `replaces_products`, the model
    is stated on the columns, and the kernel takes the place of their inner products in its box dual.
    """

    params: Params
    f: Formulation
    reading: Reading | None
    engine: BoxSolver | None = None
    features: FeatureMap | None = None
    replaces_products: bool = False


class Trainer:
    """`keeps_gram` is for work on the whole problem: the engine then keeps a kernel's Gram matrix at any size."""

    def __init__(self, spec: Specification, sample: Sample, keeps_gram: bool = False) -> None:
        self._spec, self._given, self._keeps_gram = spec, sample, keeps_gram
        self._copies = spec.copies(sample)
        self._sample = sample if self._copies is None else sample.repeated(self._copies, spec.kernel == "precomputed")
        self.targets = spec.targets(self._sample)
        self._engines: dict[object, BoxSolver] = {}

    def fit(self, params: Params, stated: Stated | None = None) -> Machine:
        """The caller warns if the answer has no margin or no proof."""
        spec = self._spec
        self.require_statable(params)
        stated = stated or self.state(params)
        f, reading = stated.f, stated.reading
        if reading is None:
            return self.machine(
                stated, dispatch.with_own_rule(f, spec.task, self.targets, spec.decide, spec.solver, spec.tol)
            )
        if stated.engine is None:
            return self.machine(stated, dispatch.as_written(f, reading, spec.solver, spec.tol))
        require_possible_nu(reading, params, lambda other: self.state(other).reading)
        if not stated.replaces_products:
            return self.machine(stated, dispatch.by_best_route(reading, stated.engine, spec.solver, spec.tol))
        found = None
        try:
            found = by_engine.solve(reading, stated.engine)
        except (OtherForm, SolveError):
            if reading.is_hinge:
                raise
        if found is None or not (found.certificate.ok or reading.is_hinge or len(self.targets) > SMALL_ROWS):
            return self.fit(params, self.state(params, on_features=True))
        return self.machine(stated, found)

    def state(self, params: Params, on_features: bool = False) -> Stated:
        """With `on_features`, the problem is the one that `formulation` shows, whatever its size."""
        spec, model = self._spec, self._spec.model
        if model.function is formulations.kernel_dual and len(self.targets) > SMALL_ROWS and not on_features:
            return self._as_primal(params)
        if model.takes_gram:
            stated = self._stated(model, self._kernel.gram, params)
            return self._with_engine(stated, "kernel") if stated.reading is not None else stated
        if spec.kernel is None:
            return self._with_engine(self._stated(model, self._sample.rows, params))
        return self._with_kernel(model, params, on_features)

    def formulation(self, params: Params) -> Formulation:
        """A fresh statement of the whole problem, with its parameters as symbols."""
        spec, data = self._spec, self._sample.rows
        if spec.model.takes_gram:
            data = self._kernel.gram
        elif spec.kernel is not None:
            data = np.asarray(self._with_kernel(spec.model, params, on_features=True).f.X)
        if not spec.model.takes_gram:
            limits.check_primal(*data.shape)
        return spec.model.state_with_symbols(
            data, spec.labels_for_model(self.targets), self._sample.weights, params, params
        )

    def hinge(self, params: Params, wanted: str) -> tuple[Reading, BoxSolver]:
        """For what only the support vector machine has, however it is spelt."""
        stated = self.state(params)
        if stated.engine is None or stated.reading is None or not stated.reading.is_hinge:
            raise UnavailableError(
                f"{wanted} is known only for the text's own problems, and {self._spec.model.name} as it is written "
                "is not one of them. Give path or tune the values to try."
            )
        return stated.reading, stated.engine

    def budgets(self, params: Params) -> tuple[BoxSolver, Box]:
        """The engine and the box that give the range of budgets."""
        given = params.get("budget")
        budget = given if given is None or 0 < given < np.inf else 1.0
        reading, engine = self.hinge(params if given is None else {**params, "budget": budget}, "The range of budgets")
        box = by_engine.hinge_box(reading)[0]
        if budget is not None and box.budget is not None and box.budget != budget:
            raise UnavailableError("The range of budgets is known only where the budget is the cap on the total slack.")
        return engine, box

    @staticmethod
    def fit_together(trainers: Sequence["Trainer"], params: Params) -> list[Machine | Stated | None]:
        """As `fit`, for small machines by cost that can share one solve. Any other is at most stated."""
        if len(trainers) < 2 or params.get("budget") is not None:
            return [None] * len(trainers)
        found: list[Machine | Stated | None] = [each.state(params) for each in trainers]
        hinges = {}
        for k, stated in enumerate(found):
            if isinstance(stated, Stated) and stated.engine and stated.reading and stated.reading.is_hinge:
                hinges[k] = stated, stated.engine, stated.reading
        tasks = [(engine, by_engine.box_of(reading)) for _, engine, reading in hinges.values()]
        for (k, (stated, _, reading)), answer in zip(hinges.items(), BoxSolver.solve_together(tasks), strict=True):
            if answer is not None:
                found[k] = trainers[k].machine(stated, by_engine.solution_of(reading, answer))
        return found

    def machine(self, stated: Stated, solution: Solution) -> Machine:
        """The fit that holds an answer to the stated problem, or to its derived dual."""
        spec, reading = self._spec.with_params(stated.params), stated.reading
        if solution.decision is None:
            raise ModelError(solution.why_no_decision)
        solution = replace(solution, stated=None, cone_multipliers=None)  # an estimator keeps only arrays
        if spec.model.takes_gram and stated.f.K is None:
            solution = _in_terms_of_dual(solution, self.targets, self._sample.weights, stated.f.cost is not None)
        elif spec.model.takes_gram and spec.kernel is None and solution.w is None and reading is not None:
            w = np.asarray(solution.decided.coefficients) @ self._sample.rows * (not solution.is_flat)
            solution = replace(solution, decision=replace(solution.decided, w=w))
        is_hinge = reading is not None and reading.is_hinge
        is_sparse = (
            reading is not None and isinstance(reading.meaning, Meaning) and reading.meaning.scores.is_penalised_by_size
        )
        return Machine.of(
            spec,
            self._given,
            solution,
            stated.features,
            stated.f.expansion,
            is_hinge,
            is_sparse,
            self._copies,
            None if spec.model.is_ours else fingerprint(stated.f),
        )

    def restated(self, stated: Stated) -> Stated:
        """The same problem as `formulation` shows it, with its parameters as symbols."""
        f = self.formulation(stated.params)
        return replace(stated, f=f, reading=stated.reading and read(f, self._spec.task, self.targets))

    def slack_caps(self, params: Params) -> list[str]:
        """The parameter whose value is itself the cap on the total slack, if there is one."""

        def cap_at(values: Params) -> float | None:
            reading = self.state(values).reading
            return None if reading is None else reading.slack_cap

        numbers = {name: value for name, value in params.items() if is_number(value) and 0 < value < np.inf}
        cap = cap_at(params) if numbers else None
        if cap is None:
            return []
        equal = [name for name, value in numbers.items() if are_close(cap, value)]
        return [name for name in equal if are_close(cap_at({**params, name: cap / 2}) or 0.0, cap / 2)]

    def require_statable(self, params: Params) -> None:
        """No problem can be stated at a negative or an infinite budget, but its range can be given."""
        budget: Any = params.get("budget")
        if not is_number(budget) or 0 <= budget < np.inf:
            return
        try:
            engine, box = self.budgets(params)
        except UnavailableError:
            return
        engine.solve(replace(box, budget=budget))

    def _call(self, model: Model, data: Array, params: Params) -> Formulation:
        f = model.state(data, self._spec.labels_for_model(self.targets), self._sample.weights, params)
        require_parameter_values(f)
        require_convex(f)
        return f

    def _stated(self, model: Model, data: Array, params: Params) -> Stated:
        if self._spec.task.name == "joint":
            limits.check_joint(len(data), data.shape[1], self.targets.shape[1])
        f = self._call(model, data, params)
        if self._spec.decide is not None or f.decide is not None:
            return Stated(params, f, None)
        try:
            reading = read(f, self._spec.task, self.targets)
            if not model.is_ours and not model.takes_gram and _have_one_length(data):
                # Then a row's ‖xᵢ‖² looks like a constant. On rows of other lengths it shows what it is.
                lengths = np.random.default_rng(0).uniform(1, 2, (len(data), 1))
                read(self._call(model, data * lengths, params), self._spec.task, self.targets)
            return Stated(params, f, reading)
        except Unreadable as reason:
            raise ModelError(str(reason)) from None

    def _with_engine(self, stated: Stated, rows: object = None) -> Stated:
        """`rows` is "kernel" for the sample's own rows with their kernel. Otherwise they are the stated features."""
        if stated.reading is None or stated.reading.dual is None:
            return stated
        f, spec, features = stated.f, self._spec, stated.features
        if rows == "kernel":
            features = self._kernel.few_features
        key = rows or (f.expansion, id(features))
        if key not in self._engines:
            points = self._kernel.rows(with_gram=f.K is not None) if rows == "kernel" else (np.asarray(f.X),)
            self._engines[key] = BoxSolver(*points, solver=spec.solver, tol=spec.tol, keeps_gram=self._keeps_gram)
        return replace(stated, engine=self._engines[key], features=features)

    def _with_kernel(self, model: Model, params: Params, on_features: bool) -> Stated:
        """The model is stated on the user's columns. A box dual takes the kernel in place of their inner products.
        Any other model is stated again, on the kernel's features.
        """
        kernel = self._kernel
        plain = self._stated(model, kernel.columns, params)
        kernel.refuse_plain_obstacle(plain.reading)
        reading = plain.reading
        if on_features or reading is None or reading.dual is None or plain.f.expansion is not None:
            return self._on_features(model, plain)
        if kernel.few_features is not None:
            with suppress(KernelError, ModelError):
                return self._on_features(model, plain)
        if self._spec.kernel == "precomputed" and not self._ignores_columns(model, reading, params):
            kernel.refuse_numbers_from_x()
        engine = self._engines.get("products") or BoxSolver(
            self._sample.rows,
            self._spec.kernel,
            solver=self._spec.solver,
            tol=self._spec.tol,
            keeps_gram=self._keeps_gram,
        )
        self._engines["products"] = engine
        return replace(plain, engine=engine, replaces_products=True)

    def _on_features(self, model: Model, plain: Stated) -> Stated:
        kernel, params, n = self._kernel, plain.params, len(self.targets)
        if self._spec.task.name == "joint":
            classes = self.targets.shape[1]
            limits.check_joint(n, kernel.least_feature_count(limits.JOINT_CELLS // (n * classes)), classes)
        features = kernel.features(with_remainder=plain.reading is None and self._spec.task.name == "one-class")
        stated = replace(self._stated(model, kernel.applied(features), params), features=features)
        kernel.require_invariance(
            (stated.f, stated.reading), (plain.f, plain.reading), lambda other: self._call(model, other, params)
        )
        return self._with_engine(stated)

    def _ignores_columns(self, model: Model, reading: Reading, params: Params) -> bool:
        """Whether the model has the same box dual on other rows."""
        if reading.dual is None:
            return False
        for columns in self._kernel.stand_ins:
            try:
                other = self._stated(model, columns, params).reading
            except ModelError:
                continue
            return other is not None and other.dual is not None and other.dual.box.is_same(reading.dual.box)
        return False

    def _as_primal(self, params: Params) -> Stated:
        """The dual would need a whole Gram matrix, so its primal is stated."""
        primal, own = (
            Model(formulations.canonical_primal, copies_data=False),
            {name: params.get(name) for name in ("budget", "cost")},
        )
        if self._spec.kernel is None:
            return replace(self._with_engine(self._stated(primal, self._sample.rows, own)), params=params)
        stated = self._with_kernel(primal, own, on_features=False)
        if not stated.replaces_products and self._kernel.few_features is None:
            raise KernelError("canonical_primal has been changed, and no longer has kernel_dual as its dual.")
        return replace(stated, params=params)

    @cached_property
    def _kernel(self) -> KernelRoutes:
        return KernelRoutes(self._spec.kernel, self._sample.rows, self._spec.model.name, triangular=self._keeps_gram)


def _have_one_length(X: Array) -> bool:
    squares = np.einsum("ij,ij->i", X, X)
    return bool(np.ptp(squares) <= 1e-9 * squares.max())


def _in_terms_of_dual(solution: Solution, y: Array, weights: Array, by_cost: bool) -> Solution:
    """An answer to the canonical primal, with the variables and the multipliers of `kernel_dual`."""
    multipliers = {"nonnegative": (y * solution.decision_values - 1).clip(0), "balance": solution.b}
    if by_cost:
        multipliers["cost"] = solution.slack
    elif not weights.all():
        multipliers["left_out"] = solution.slack[weights == 0]
    method = f"{solution.method}; stated in place of kernel_dual, which needs a whole Gram matrix"
    rule = LinearRule(np.asarray(solution.decided.coefficients) * (not solution.is_flat), solution.b)
    return replace(solution, values={"alpha": solution.alpha}, multipliers=multipliers, method=method, rule=rule)
