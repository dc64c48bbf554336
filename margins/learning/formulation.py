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
    """A cvxpy problem whose constraints have names, and which prints in mathematical notation.

    Pass it to `solve` or `dual`. A notebook typesets it. It never changes: `subject_to` makes a new one.

    Only the first three arguments state the problem. The others are labels, which say what its arrays and numbers mean,
    so that it can be printed in the usual letters and read as a classifier. If X and y are left out, `solve` looks for
    them in the expressions.

    Parameters
    ----------
    name : str
        The title that it prints under.
    objective : cvxpy.Minimize or cvxpy.Maximize
        What to optimise.
    constraints : dict or list, optional
        The cvxpy constraints, by name. Those in a list are named by their labels, or else constraint_1, constraint_2,
        ….
    blocks : dict, optional
        Names for parts of a variable, as `{"beta1": beta[:p]}`.
    names : mapping, optional
        Usually `locals()`. Arrays, and variables that have no name, then print as your program calls them.
    y : array-like of shape (n_samples,), optional
        The labels, or the numbers to predict.
    X : array or sparse matrix of shape (n_samples, n_features), optional
        The rows that the weight vector multiplies.
    K : array of shape (n_samples, n_samples), optional
        The Gram matrix, which a dual has in place of X.
    weights : array-like of shape (n_samples,), optional
        The rows' weights.
    budget, cost : float or cvxpy.Parameter, optional
        The cap on the total slack, or the price of each unit of it.
    decide : callable, optional
        The decision function, for a model from which it cannot be read. It takes new rows, and returns a cvxpy
        expression in the problem's variables.

    Attributes
    ----------
    problem : cvxpy.Problem
        The same problem, as cvxpy has it.
    variables : dict
        The cvxpy variables, and any blocks, by name.
    constraints : dict
        The cvxpy constraints, by name. It is read-only. The other arguments are kept as attributes too.

    Examples
    --------
    >>> import cvxpy as cp
    >>> import margins as mg
    >>> x = cp.Variable(name="x")
    >>> print(mg.Formulation("bowl", cp.Minimize(x**2), {"floor": x >= 1}))
    Bowl
      minimise    x²
      subject to  x ≥ 1   (floor)
      over        x ∈ ℝ
    """

    _: KW_ONLY
    y: Array | None = None
    X: Matrix | None = None
    K: Array | None = None
    weights: Array | None = None
    budget: Setting | None = None
    cost: Setting | None = None
    expansion: Expansion | None = None  # the map that made X from the user's columns, if one did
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
        """Wrap a plain cvxpy problem, so that it prints and can be extended.

        Parameters
        ----------
        problem : cvxpy.Problem
            Its constraints are named by their labels, or else constraint_1, constraint_2, ….
        name : str, default "problem"
            The title that it prints under.
        **data
            Any keyword of `Formulation`, such as `names=locals()`, or `X` and `y`.

        Returns
        -------
        Formulation
            It holds that very problem, so solving it leaves the value and the status there.

        Examples
        --------
        >>> import cvxpy as cp
        >>> import margins as mg
        >>> t = cp.Variable()
        >>> print(mg.Formulation.from_problem(cp.Problem(cp.Minimize(t**2), [t >= 1]), "bowl", names={"t": t}))
        Bowl
          minimise    t²
          subject to  t ≥ 1   (constraint_1)
          over        t ∈ ℝ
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
        """Make a new formulation that has more constraints.

        Parameters
        ----------
        *constraints : cvxpy constraints
            Constraints on this formulation's `variables`. They are named added_1, added_2, ….
        **named : cvxpy constraints
            More of them, each named by its keyword.

        Returns
        -------
        Formulation
            The new one, on the same variables. This one stays as it is.

        Examples
        --------
        >>> import margins as mg
        >>> f = mg.formulations.soft_margin([[0], [1], [3], [7]], [-1, -1, 1, 1], budget=2)
        >>> shifted = f.subject_to(near=f.variables["beta0"] >= -1)
        >>> round(mg.solve(f).margin, 4), round(mg.solve(shifted).margin, 4)
        (4.5, 3.0)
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
        """Write the problem in LaTeX.

        Parameters
        ----------
        document : bool, default False
            Whether to write a whole file for pdflatex, and not just one formula.

        Returns
        -------
        str
            The source. A formula needs the packages amsmath and amssymb.

        Examples
        --------
        >>> import margins as mg
        >>> f = mg.formulations.hard_margin([[1], [3]], [-1, 1])
        >>> "documentclass" in f.latex(), "documentclass" in f.latex(document=True)
        (False, True)
        """
        return notation.as_latex(self, document)

    def written_out(self) -> WrittenOut:
        """Write a small problem out for the blackboard: every line, with its numbers in place.

        It takes arrays of up to 25 rows and columns, and up to 100 lines and unknowns. Entries count from 1.

        Returns
        -------
        WrittenOut
            The text, to print.

        Examples
        --------
        >>> import margins as mg
        >>> f = mg.formulations.canonical_primal([[3, 3], [4, 3], [1, 1]], [1, 1, -1], budget=0)
        >>> print(f.written_out())
        Canonical primal on 3 points with 2 features
          minimise    ½(w₁² + w₂²)
          subject to  3w₁ + 3w₂ + b ≥ 1   (margin)
                      4w₁ + 3w₂ + b ≥ 1
                      −w₁ − w₂ − b ≥ 1
        """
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

    @property
    def alpha_variable(self) -> cp.Variable | None:
        """The variable that multiplies the rows' scores, if one does. It prints as α, unless that letter is taken."""
        raise NotImplementedError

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
