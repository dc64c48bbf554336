"""A stated problem: cvxpy's objects under the text's names, with the checked data they were built on."""

from collections.abc import Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, NoReturn, TypeAlias

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike

from margins import limits, notation
from margins.arrays import Array, as_sample, as_setting
from margins.kernels.check import require_gram

Setting: TypeAlias = float | cp.Parameter

HOW_TO_CHANGE = (
    "To add a constraint, use f.subject_to(…). For any other change, write a problem of your own, such as "
    'cp.Problem(f.objective, [f.constraints["margin"], …]), and call its .solve().'
)


class _Constraints(Mapping[str, cp.Constraint]):
    """Constraints by name. An edit in place would reach neither the cached problem nor its notation."""

    def __init__(self, named: Mapping[str, cp.Constraint]) -> None:
        self._named = dict(named)

    def __getitem__(self, key: str) -> cp.Constraint:
        return self._named[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._named)

    def __len__(self) -> int:
        return len(self._named)

    def __repr__(self) -> str:
        return repr(self._named)

    def __setitem__(self, *_: object) -> NoReturn:
        raise TypeError(f"A formulation's constraints cannot be changed in place. {HOW_TO_CHANGE}")

    __delitem__ = __setitem__


@dataclass(frozen=True, eq=False, repr=False)
class Formulation:
    """A cvxpy problem that prints in the text's notation. `margins.solve` solves it.

    `X` holds the features that β or w multiplies, and is None in the dual, which has `K`.
    """

    name: str
    objective: cp.Minimize | cp.Maximize
    constraints: Mapping[str, cp.Constraint]
    _: KW_ONLY
    y: Array
    X: Array | None = None
    K: Array | None = None
    weights: Array | None = None
    budget: Setting | None = None
    cost: Setting | None = None
    blocks: dict[str, cp.Expression] = field(default_factory=dict)
    added: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        object.__setattr__(self, "constraints", _Constraints(self.constraints))

    @cached_property
    def problem(self) -> cp.Problem:
        """The plain cvxpy problem."""
        return cp.Problem(self.objective, list(self.constraints.values()))

    @property
    def variables(self) -> dict[str, cp.Expression]:
        """The variables by name, and for the quadratic form the two blocks of β."""
        return {variable.name(): variable for variable in self.problem.variables()} | self.blocks

    def subject_to(self, *constraints: cp.Constraint, **named: cp.Constraint) -> "Formulation":
        """A new formulation, on the same variables, with more constraints.

        They join `constraints` under their keywords, or as "added_1", "added_2", and so on.
        """
        first = len(self.added) + 1
        new = {f"added_{k}": constraint for k, constraint in enumerate(constraints, first)} | named
        own = self.variables
        for key, constraint in new.items():
            if not isinstance(constraint, cp.Constraint):
                raise TypeError(
                    "subject_to takes cvxpy constraints, one per argument, such as "
                    f'f.variables["beta"] >= 0; it was given a {type(constraint).__name__}.'
                )
            if not constraint.is_dcp():
                raise ValueError(
                    f"cvxpy cannot show that {constraint} is convex. It accepts convex ≤ concave "
                    "and affine == affine; a norm, for one, can be bounded above but not fixed."
                )
            if key in self.constraints:
                raise ValueError(f"There is a constraint named {key!r} already. Choose another name.")
            for variable in constraint.variables():
                if own.get(variable.name(), variable) is not variable:
                    raise ValueError(
                        f"The {variable.name()} in {constraint} belongs to another problem, so it would not bind this "
                        "one. Each formulation has variables of its own: keep one as f, and use f.variables."
                    )
        return replace(self, constraints={**self.constraints, **new}, added=(*self.added, *new))

    def __repr__(self) -> str:
        return notation.as_text(self)

    def _repr_latex_(self) -> str:
        return notation.as_latex(self)


def value_of(setting: Setting | None) -> float | None:
    """A budget or cost as a number; None also for a Parameter that has no value yet."""
    value = setting.value if isinstance(setting, cp.Parameter) else setting
    return None if value is None else float(value)


def one_setting(budget: Setting | None, cost: Setting | None = None) -> tuple[Any, Any]:
    """(budget, None) or (None, cost), as a checked number or a Parameter."""
    given = [setting for setting in (budget, cost) if setting is not None]
    if not given:
        raise ValueError("Give a budget, which caps the total slack, or a cost for each unit of it.")
    if len(given) == 1 and isinstance(given[0], cp.Parameter):
        if not (given[0].is_scalar() and given[0].is_nonneg()):
            raise ValueError("A budget or cost that varies must be a scalar cp.Parameter(nonneg=True).")
        return budget, cost
    budget, cost = as_setting(budget, cost)
    if budget is not None and not 0 <= budget < np.inf:
        raise ValueError(f"The budget is a total of slack, so it is finite and at least 0, not {budget:g}.")
    return budget, cost


def primal_data(X: ArrayLike, y: ArrayLike, weights: ArrayLike | None = None) -> tuple[Array, Array, Array]:
    points, signs, s = as_sample(X, y, weights)
    limits.check_primal(*points.shape)
    return points, signs, s


def dual_data(K: ArrayLike, y: ArrayLike, weights: ArrayLike | None, check: bool) -> tuple[Array, Array, Array]:
    limits.check_gram(np.size(y))
    gram, signs, s = as_sample(K, y, weights)
    if check:
        require_gram(gram)
    return (gram + gram.T) / 2, signs, s
