"""A stated problem, to print, extend and solve; and the checks on the arguments that one is stated from."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any, Self

import cvxpy as cp
import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import issparse

from margins.convex import notation
from margins.convex.arrays import Array
from margins.convex.convexity import require_convex
from margins.convex.internals import adopt_copied_nodes
from margins.convex.notation.blackboard import WrittenOut, written_out
from margins.convex.statement import Constraints, Setting, Statement, names_in, value_of
from margins.convex.trees import walk
from margins.errors import ImpossibleParameterError, ModelError
from margins.inputs import limits
from margins.inputs.arrays import Matrix, as_sample, as_setting, as_sparse, dense, is_number
from margins.kernels.check import require_gram
from margins.kernels.quadratic import Expansion


@dataclass(frozen=True, eq=False, repr=False)
class Formulation(Statement):
    """A cvxpy problem with named constraints, which prints in mathematical notation. `margins.solve` solves it.

        Formulation("my_model", cp.Minimize(…), {"margin": …, "slack": …})

    The data only label the expressions: they say which arrays are X, y, K and the weights s, and which numbers are
    the budget and the cost. If X and y are left out, `solve` looks for them in the expressions. `X` holds the features
    that β or w multiplies; a dual has `K` instead. If the features were made from the user's columns, `expansion` is
    that map. `decide` is for a model whose f cannot be read: a function of new rows, in the problem's variables.
    """

    _: KW_ONLY
    y: Array | None = None
    X: Matrix | None = None
    K: Array | None = None
    weights: Array | None = None
    budget: Setting | None = None
    cost: Setting | None = None
    expansion: Expansion | None = None
    decide: Callable[[Array], Any] | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not isinstance(self.objective, cp.Minimize | cp.Maximize):
            raise TypeError(
                'A Formulation takes a name, an objective and constraints: Formulation("mine", cp.Minimize(…), '
                '{"margin": …}). To wrap a cvxpy.Problem, use Formulation.from_problem(problem).'
            )
        named = self.constraints
        if not isinstance(named, Mapping):
            named = _by_name(named)
        _require_constraints(named.values())
        problem = cp.Problem(self.objective, list(named.values()))

        values: dict[str, Any] = {"constraints": Constraints(named), "problem": problem}
        values["names"] = names_in(problem, self.names) if self.names else {}
        for name in ("X", "y", "K", "weights"):
            if (given := getattr(self, name)) is not None:
                if issparse(given):
                    given = as_sparse(given) if name == "X" else dense(given)
                values[name] = given if issparse(given) else np.asarray(given, dtype=float)
        for name in ("budget", "cost"):
            if isinstance(given := getattr(self, name), cp.Constant):
                values[name] = value_of(given)
        for name, value in values.items():
            object.__setattr__(self, name, value)

    @classmethod
    def from_problem(cls, problem: cp.Problem, name: str = "problem", **data: Any) -> Self:
        """Wrap a plain cvxpy problem. Its constraints are named by their labels, or constraint_1, constraint_2, ….

        `names=locals()` prints its arrays, and its unnamed variables and parameters, as your program calls them.
        """
        if not isinstance(problem, cp.Problem):
            raise TypeError(f"from_problem takes a cvxpy.Problem, not a {type(problem).__name__}.")
        wrapped = cls(name, problem.objective, problem.constraints, **data)
        object.__setattr__(wrapped, "problem", problem)  # so that solving leaves its value and status there
        return wrapped

    def labelled(self, **data: Any) -> Self:
        """The very same cvxpy problem, with other labels."""
        found = replace(self, **data)
        object.__setattr__(found, "problem", self.problem)
        return found

    def subject_to(self, *constraints: cp.Constraint, **named: cp.Constraint) -> Self:
        """A new formulation, on the same variables, with more constraints.

        They join `constraints` under their keywords, or as "added_1", "added_2", and so on.
        """
        first = len(self.added) + 1
        new = {f"added_{k}": constraint for k, constraint in enumerate(constraints, first)} | named
        own = self.variables
        _require_constraints(new.values())
        for key, constraint in new.items():
            if key in self.constraints:
                raise ValueError(f"There is a constraint named {key!r} already. Choose another name.")
            for variable in constraint.variables():
                if own.get(variable.name(), variable) is not variable:
                    raise ValueError(
                        f"The {variable.name()} in the constraint {key!r} belongs to another problem, so it would not "
                        "bind this one. Each formulation has variables of its own: keep one as f, and use f.variables."
                    )
        extended = replace(self, constraints={**self.constraints, **new}, added=(*self.added, *new))
        require_convex(extended)
        return extended

    def latex(self, document: bool = False) -> str:
        """The source of one formula, or with `document` of a whole file for pdflatex."""
        return notation.as_latex(self, document)

    def written_out(self) -> WrittenOut:
        """For the blackboard: every line with its numbers, as 3w₁ + 3w₂ + b ≥ 1. It has a `latex()` too."""
        return written_out(self)

    def __reduce__(self) -> tuple[Any, ...]:
        # A solved cvxpy problem holds its solver, which cannot be pickled or copied, so the problem is made again.
        return _rebuilt, (type(self), {each.name: getattr(self, each.name) for each in fields(self) if each.init})

    def __repr__(self) -> str:
        return notation.as_text(self)

    def _repr_latex_(self) -> str:
        return notation.for_notebook(self.latex())


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Derived(Formulation):
    """A formulation whose answer also gives the answer to another one, its `primal`."""

    primal: Formulation

    def recover(self) -> tuple[dict[str, Array], dict[str, Any]]:
        """Once this one is solved: the primal's values by variable, and its multipliers by constraint."""
        raise NotImplementedError


def as_formulation(
    problem: Formulation | cp.Problem, taker: str, names: Mapping[str, Any] | None = None
) -> Formulation:
    """What the public function `taker` was given, as a Formulation."""
    if isinstance(problem, cp.Problem):
        return Formulation.from_problem(problem, names=names)
    if not isinstance(problem, Formulation):
        advice = "Call it first, with X and y." if callable(problem) else "A fitted classifier has .formulation()."
        raise TypeError(f"{taker} takes a Formulation or a cvxpy.Problem, not a {type(problem).__name__}. {advice}")
    if names is None:
        return problem
    return problem.labelled(names=names_in(problem.problem, names) | dict(problem.names))


def refuse_broadcasts(f: Formulation) -> None:
    """A column times a flat vector is n × n, in silence. That is nearly always a slip, and can fill the memory."""
    if f.X is None or f.X.ndim != 2 or (n := f.X.shape[0]) < 3 or f.X.shape[1] == n:
        return
    for node in walk([f.objective, *f.constraints.values()]):
        if getattr(node, "shape", None) == (n, n) and node.variables():
            shapes = {(part.args[0] if isinstance(part, cp.broadcast_to) else part).shape for part in node.args}
            if (n, 1) in shapes and (n,) in shapes:
                raise ModelError(
                    f"One of the terms of {f.name} is {n} × {n}, because a column of shape ({n}, 1) meets a flat "
                    "vector, and they are broadcast. Keep both flat, or make both columns: write y[:, None] for y."
                )


def _rebuilt(kind: type[Formulation], arguments: dict[str, Any]) -> Formulation:
    """A formulation from a pickle or a deep copy."""
    adopt_copied_nodes(walk([arguments["objective"], *arguments["constraints"].values()]))
    return kind(**arguments)


def _by_name(constraints: Iterable[cp.Constraint]) -> dict[str, cp.Constraint]:
    """Each constraint under its label, or else as constraint_1, constraint_2, …."""
    named: dict[str, cp.Constraint] = {}
    for place, constraint in enumerate(constraints, 1):
        name = getattr(constraint, "label", None) or f"constraint_{place}"
        while name in named:
            name += f"_{place}"
        named[name] = constraint
    return named


def _require_constraints(constraints: Iterable[object]) -> None:
    for each in constraints:
        if not isinstance(each, cp.Constraint):
            raise TypeError(
                f'Each constraint is a cvxpy comparison, such as f.variables["beta"] >= 0; '
                f"this one is a {type(each).__name__}."
            )


def one_setting(budget: Setting | None, cost: Setting | None = None) -> tuple[Any, Any]:
    """(budget, None) or (None, cost): a Parameter as it is, or a checked number as a constant that has a name."""
    given = [setting for setting in (budget, cost) if setting is not None]
    if not given:
        raise ValueError("Give a budget, which caps the total slack, or a cost for each unit of it.")
    if len(given) == 1 and isinstance(given[0], cp.Parameter):
        if not (given[0].is_scalar() and given[0].is_nonneg()):
            raise ValueError("A budget or cost that varies must be a scalar cp.Parameter(nonneg=True).")
        return budget, cost
    budget, cost = as_setting(*(value_of(each) if isinstance(each, cp.Constant) else each for each in (budget, cost)))
    if budget is None:
        return None, cp.Constant(cost, name="cost")
    if not 0 <= budget < np.inf:
        raise ValueError(f"The budget is a total of slack, so it is finite and at least 0, not {budget:g}.")
    return cp.Constant(budget, name="C"), None


def dual_data(K: ArrayLike, y: ArrayLike, weights: ArrayLike | None, check: bool) -> tuple[Array, Array, Array]:
    """K, y and the weights, checked. K is made exactly symmetric."""
    limits.check_gram(np.size(y))
    gram, signs, s = as_sample(K, y, weights)
    gram = dense(gram) if issparse(gram) else gram
    if check:
        require_gram(gram)
    return (gram + gram.T) / 2, signs, s


def require_share(name: str, given: Any, written_range: str, highest: float = 1.0) -> None:
    """For a parameter that is a share of the points."""
    value = value_of(given) if isinstance(given, cp.Expression) else given
    if value is not None and not (is_number(value) and 0 < value <= highest):
        raise ImpossibleParameterError(
            f"{name} = {value!r} has no answer. It is a share of the points, in {written_range}."
        )
