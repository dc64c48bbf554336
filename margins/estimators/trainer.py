"""One model on one two-class sample: prepared once, and solved at any number of parameter values."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array, Indices, is_number
from margins.convex.convexity import require_convex
from margins.convex.notation import term_text
from margins.convex.probing import same_problem
from margins.engine.engine import PRIMAL_COLUMNS, Engine
from margins.errors import KernelError, LimitError, ModelError, UnavailableError
from margins.estimators.machine import Machine
from margins.estimators.recognition import Recognition
from margins.estimators.specification import SETTINGS, Specification
from margins.inputs import limits
from margins.inputs.arrays import as_setting
from margins.inputs.sample import Sample
from margins.kernels.algebra import Kernel
from margins.kernels.check import gram_matrix, require_gram
from margins.kernels.features import FeatureMap, explicit_count, feature_map, gram_feature_map
from margins.kernels.standard import Linear
from margins.learning import kernel_trick
from margins.learning.dispatch import answer
from margins.learning.family import Member, recognise
from margins.learning.formulation import Formulation
from margins.learning.meaning import meaning_of
from margins.learning.model import Params
from margins.learning.solution import Solution

# A problem with more numbers than this is stated on some of its rows, to see whether it is of the text's family.
_STATED_CELLS = 250_000


@dataclass(frozen=True, eq=False)
class _Route:
    """The engine serves this model, whatever its budget or cost. `features` is the map that it was given them by."""

    member: Member
    engine: Engine
    features: FeatureMap | None


class Trainer:
    """`varying` names the parameters that will change between fits. With `whole`, the engine has cvxpy solve the stated
    form in one piece, however many rows there are.
    """

    def __init__(
        self,
        spec: Specification,
        sample: Sample,
        varying: tuple[str, ...] = (),
        whole: bool = False,
        recognition: Recognition | None = None,
    ) -> None:
        self._recognition = recognition or Recognition()
        self._spec, self._sample, self._varying, self._whole = spec, sample, varying, whole
        self._y = sample.y
        self._routes: dict[str, _Route | None] = {}
        self._reusable: Formulation | None = None

    def fit(self, params: Params) -> Machine:
        """The caller warns if the answer has no margin or no proof."""
        spec = self._spec
        if (route := self._route(params)) is not None:
            setting = (0.0, None) if route.member.form == "hard_margin" else as_setting(*map(params.get, SETTINGS))
            return self.machine(params, route.engine.solve(*setting))

        f = self._checked(params)
        return self.as_written(params, f, answer(f, spec.solver, spec.tol, spec.decide, f is self._reusable))

    def as_written(self, params: Params, f: Formulation, solution: Solution) -> Machine:
        """The fit that holds an answer to the stated problem f, or to its dual."""
        spec, sample = self._spec.with_params(params), self._sample
        if solution.separator is None:
            raise ModelError(solution.why_no_classifier)
        if spec.kernel is None and spec.model.takes_gram and spec.decide is None:
            w = (np.asarray(solution.alpha) * self._y) @ sample.rows * (not solution.is_flat)
            solution = replace(solution, separator=replace(solution.separator, w=w))
        return Machine(spec, sample, solution, self._kernel_features, f.expansion, of_family=False)

    @staticmethod
    def fit_together(trainers: Sequence["Trainer"], params: Params) -> list[Machine | None]:
        """As `fit`, for small machines by cost that can share one solve. None for any other."""
        routes = {each: route for each in trainers if (route := each._route(params)) is not None}
        if len(routes) < 2 or not is_number(params.get("cost")):
            return [None] * len(trainers)
        cost = as_setting(*map(params.get, SETTINGS))[1]
        assert cost is not None
        found = dict(zip(routes, Engine.solve_together([route.engine for route in routes.values()], cost), strict=True))
        return [None if (solution := found.get(each)) is None else each.machine(params, solution) for each in trainers]

    def machine(self, params: Params, solution: Solution) -> Machine:
        """The fit that holds an answer of `engine(params)`."""
        route, sample = self._route(params), self._sample
        assert route is not None
        solution = route.member.answer(solution, self._y, sample.weights)
        spec = self._spec.with_params(params)
        return Machine(spec, sample, solution, route.features, route.member.expansion, of_family=True)

    def formulation(self, params: Params) -> Formulation:
        """A fresh statement of the whole problem, with its parameters as symbols."""
        return self._spec.model.state_with_symbols(self._data, self._y, self._sample.weights, params, params)

    def member(self, params: Params) -> Member | None:
        """Which of the text's problems the model is, if any."""
        route = self._route(params)
        return None if route is None else route.member

    def engine(self, params: Params, wanted: str) -> Engine:
        """The engine, for what only the text's family has."""
        if (route := self._route(params)) is None:
            raise UnavailableError(
                f"{wanted} is known only for the text's own problems, and {self._spec.model.name} as it is written "
                "is not one of them. Give path or tune the values to try."
            )
        return route.engine

    def _route(self, params: Params) -> _Route | None:
        given = [name for name in SETTINGS if is_number(params.get(name))]
        key = repr([given, *(params[name] for name in self._varying if name not in SETTINGS)])
        if key not in self._routes:
            member = None
            if self._spec.decide is None:
                probe = partial(self._probe, params, given)
                member = self._recognition.member(key, self._y, self._sample.weights, probe)
            self._routes[key] = None if member is None else self._route_for(member)
        return self._routes[key]

    def _probe(self, params: Params, given: list[str]) -> Member | None:
        """State the model with a symbol for its budget or cost, and read the expressions."""
        spec, sample, rows = self._spec, self._sample, self._stated_rows
        symbols = {name: cp.Parameter(nonneg=True, name=name) for name in given}
        data = self._data if len(rows) == len(self._y) else self._data_of(rows)
        try:
            f = spec.model.state(data, self._y[rows], sample.weights[rows], {**params, **symbols})
        except (ModelError, LimitError):
            return None  # if the fault is real, stating it whole and with numbers reports it
        member = recognise(f)
        if member is None or any(getattr(f, name) is not symbols.get(name) for name in SETTINGS if symbols):
            return None
        return member if symbols or member.form == "hard_margin" else None

    def _route_for(self, member: Member) -> _Route:
        spec, sample = self._spec, self._sample
        features, kernel = self._kernel_features or self._few_features, spec.kernel
        X = sample.rows
        if features is not None:
            X, kernel = features.apply(X), None
        if member.expansion is not None:
            X = member.expansion(X)
        engine = Engine(
            member.form, X, self._y, sample.weights, kernel, solver=spec.solver, tol=spec.tol, whole=self._whole
        )
        return _Route(member, engine, features)

    @cached_property
    def _stated_rows(self) -> Indices:
        """All the rows or, of a large sample, a spread of each class and those that hold a column's extreme values."""
        rows, weights = self._sample.rows, self._sample.weights
        width = len(rows) if self._spec.model.takes_gram or self._spec.kernel is not None else rows.shape[1]
        if len(rows) * width <= _STATED_CELLS or len(rows) <= 300:
            return np.arange(len(rows))
        classes = [np.flatnonzero((self._y == sign) & (weights > 0)) for sign in (-1, 1)]
        spread = [own[np.linspace(0, len(own) - 1, 100).astype(np.intp)] for own in classes]
        extremes = [pick(values, axis=0)[:50] for pick in (np.argmin, np.argmax) for values in (rows, weights[:, None])]
        return np.unique(np.concatenate([*spread, *extremes]))

    @cached_property
    def _data(self) -> Array:
        """What the model is given: the rows, a kernel's features of them, or their Gram matrix."""
        return self._data_of(np.arange(len(self._y)))

    def _data_of(self, rows: Indices) -> Array:
        kernel, points = self._spec.kernel, self._sample.rows[rows]
        if not self._spec.model.takes_gram:
            return points if self._kernel_features is None else self._kernel_features.apply(points)
        if kernel == "precomputed":
            return points[:, rows]
        K = gram_matrix(kernel or Linear(), points)
        if isinstance(kernel, Kernel) and not kernel.is_proved_definite:
            require_gram(K)
        return K

    @cached_property
    def _kernel_features(self) -> FeatureMap | None:
        """For a model in w, features that have the kernel's Gram matrix."""
        kernel, rows = self._spec.kernel, self._sample.rows
        if kernel is None or self._spec.model.takes_gram:
            return None
        self._require_kernel_trick()
        features = self._few_features or gram_feature_map(kernel, rows)
        if not features.names:
            raise KernelError("The kernel is 0 at every pair of these points, so it has no features.")
        return features

    @cached_property
    def _few_features(self) -> FeatureMap | None:
        """A polynomial kernel's features, if they are few. A singular Gram matrix loses digits that they keep."""
        n, p = self._sample.rows.shape
        count = explicit_count(self._spec.kernel, p)
        most = min(n, limits.PRIMAL_CELLS / n, PRIMAL_COLUMNS if self._spec.model.takes_gram else n)
        return feature_map(self._spec.kernel, self._sample.rows) if count is not None and count <= most else None

    def _require_kernel_trick(self) -> None:
        """Tried on random features, so that a model that cannot take a kernel is refused before any is computed."""
        spec, rng = self._spec, np.random.default_rng(0)
        X, normal = rng.normal(size=(len(self._y), 3)), rng.normal(size=3)
        f, rotated = (
            spec.model.state(points, self._y, self._sample.weights, spec.params)
            for points in (X, kernel_trick.reflect(X, normal))
        )
        if not {"w", "beta"} & f.variables.keys():
            raise KernelError(
                f"The model {spec.model.name} has no variable named w, so there is no telling whether it can take a "
                "kernel. Name the coefficients w, or write the model on the Gram matrix, with K as its first argument."
            )
        if (term := kernel_trick.obstacle_under_rotation(f, rotated, normal)) is not None:
            attributes = ", declared with a sign or bounds," * isinstance(term, cp.Variable)
            raise KernelError(
                f"The model {spec.model.name} cannot take a kernel: {term_text(f, term)}{attributes} is in the way. "
                "The kernel trick needs w to enter only through Xw and ‖w‖₂, for only then does the fit depend on the "
                "points through their inner products alone. To use this model on a kernel's features, write them out "
                "with kernels.feature_map."
            )

    def _checked(self, params: Params) -> Formulation:
        """The whole problem, convex and with an f. In a sweep it is the same problem each time, if cvxpy allows."""
        model, sample = self._spec.model, self._sample
        if not model.takes_gram:
            limits.check_primal(*self._data.shape)
        f = model.state(self._data, self._y, sample.weights, params)
        require_convex(f)
        if self._spec.decide is None:
            try:
                meaning_of(f)
            except UnavailableError as reason:
                raise ModelError(str(reason)) from None
        if not self._varying:
            return f
        if self._reusable is None:
            self._reusable = model.state_with_symbols(self._data, self._y, sample.weights, params, self._varying, True)
        try:
            for parameter in self._reusable.problem.parameters():
                if parameter.name() in self._varying:
                    parameter.value = params[parameter.name()]
        except (TypeError, ValueError):  # a value of another sign, or no number
            return f
        return self._reusable if self._reusable.problem.is_dpp() and same_problem(self._reusable, f) else f
