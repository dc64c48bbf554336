"""The Lagrange dual function, evaluated at given multipliers (Boyd and Vandenberghe, §5.1).

To minimise f₀(x) subject to fᵢ(x) ≤ 0, choose λ ≥ 0 and minimise the Lagrangian in its place:

    g(λ) = the least value over x of  L(x, λ) = f₀(x) + Σλᵢfᵢ(x).

No term λᵢfᵢ is positive at a feasible point, so g(λ) is a lower bound on the optimum. With λ fixed, that is one more
convex problem, and it is solved and certified like any other.

The difficulty is that the best multipliers lie on the edge of g's domain. In a linear program L has the slope c + Aᵀλ,
and g is −∞ unless that is 0, which in floating point it never quite is. So L is first multiplied out, as

    constant + Σ slope × term,   where a term is an entry of a variable, or of a curved atom such as x² or ‖x‖,

and a slope that is only rounding error beside the numbers that it is the sum of is set to 0.
"""

from collections.abc import Iterator, Mapping
from typing import Any

import cvxpy as cp
import numpy as np

from margins.convex.analysis.sensitivity import key_of
from margins.convex.analysis.slack import INEQUALITIES, Values, has_integers, largest_term, own_domain, slack_of
from margins.convex.arrays import Array, listed
from margins.convex.convexity import require_convex
from margins.convex.duality.cones import multiplier
from margins.convex.internals import Atom, ClarabelForm
from margins.convex.solving.as_written import InfeasibleError, UnboundedError, solve_as_written
from margins.convex.statement import Statement, on_new_variables, sense
from margins.convex.trees import SYMMETRIC, Node, is_declared, rewrite, walk
from margins.errors import ModelError, SolveError

Weighted = list[tuple[Array, cp.Expression]]  # stands for Σ⟨weight, expression⟩

# A certified solution's multipliers balance to about this share of their terms, or better. So a slope that is smaller
# counts as 0, and a multiplier that is this near to its cone counts as inside.
_ROUNDING = 1e-9
_SIGN_ROUNDING = 1e-13
# A slope can also cancel against an atom's, as in |x| − λx at λ = 1, where only the certificate can see it. This is
# tighter than the usual tolerance, which would let λ = 1.000001 pass.
_TOLERANCE = 1e-7
_NO_BOUND = (
    "At these multipliers the dual function has no certified value, and so gives no bound. The Lagrangian may never "
    "reach its extreme, as with exp(−x) or −log x. Or the constraints that stay leave no strictly feasible point, or "
    "double precision has too few digits for these numbers."
)


class DualFunction:
    """A problem's dual function. Call it with a multiplier for each constraint that is to join the Lagrangian."""

    def __init__(self, f: Statement) -> None:
        require_convex(f)
        if has_integers(f.problem):
            raise ModelError(
                "With integer variables the least value of the Lagrangian cannot be certified. Leave out integer=True "
                "or boolean=True to get the dual function of the relaxation."
            )
        if any(isinstance(node, cp.Expression) and node.is_complex() for node in walk(f.roots)):
            raise ModelError("This problem is complex. Write its real and imaginary parts as two arrays.")
        self._stated = f
        self._copy = on_new_variables(f)

    def __repr__(self) -> str:
        keys = listed(self._stated.constraints, 12) or "no constraint"
        return f"The dual function of {self._stated.name}. It takes a dict of multipliers, for {keys}."

    def __call__(self, multipliers: Mapping[Any, Any]) -> float:
        f, sign = self._copy, sense(self._copy)
        require_convex(f, to_solve=True)
        given = self._by_key(multipliers)
        weighted: Weighted = [(np.array(float(sign)), f.objective.args[0])]
        for key, value in given.items():
            weighted += _weighted_sides(key, f.constraints[key], value)
        kept = {key: each for key, each in f.constraints.items() if key not in given}
        return sign * _least_value(weighted, kept) + 0.0

    def _by_key(self, multipliers: Mapping[Any, Any]) -> dict[str, Any]:
        if not isinstance(multipliers, Mapping):
            example = next(iter(self._stated.constraints), "margin")
            raise TypeError(
                f"The dual function takes a dict of multipliers, by constraint or by its name, as in "
                f"g({{{example!r}: 2}}); not a {type(multipliers).__name__}."
            )
        given = {key_of(self._stated, constraint): value for constraint, value in multipliers.items()}
        if len(given) < len(multipliers):
            raise ValueError("One constraint is given two multipliers: once as itself, and once by its name.")
        return given


def _weighted_sides(key: str, constraint: cp.Constraint, given: Any) -> Weighted:
    """What one constraint adds to the Lagrangian. Its multiplier must lie in the dual cone."""
    try:
        rule = multiplier(constraint, lambda side, names, symmetric=False: cp.Variable(side.shape, symmetric=symmetric))
    except NotImplementedError as reason:
        raise ModelError(f"The constraint {key!r} can be given no multiplier: {reason}.") from None
    parts = [given] if len(rule.pairs) == 1 else given
    if not isinstance(parts, list | tuple) or len(parts) != len(rule.pairs):
        raise ValueError(
            f"The multiplier of {key!r} is a list of {len(rule.pairs)}: one for each argument of the cone."
        )
    point = {u.id: _as_value_of(u, part, key) for (u, _), part in zip(rule.pairs, parts, strict=True)}

    for condition in rule.conditions:
        if not (slack_of(condition, point) >= -_room(condition, point)).all():
            wanted = "positive semidefinite" if isinstance(condition, cp.PSD) else "in the dual of its cone"
            if isinstance(constraint, INEQUALITIES):
                wanted = "at least 0, since the constraint is an inequality"
            raise ValueError(f"The multiplier of {key!r} must be {wanted}. Otherwise the Lagrangian gives no bound.")
    if isinstance(constraint, INEQUALITIES):  # a weight of −1e-17 would make a convex term concave
        point = {u: value.clip(0) for u, value in point.items()}
    return [(rule.sign * point[u.id], side) for u, side in rule.pairs]


def _room(condition: cp.Constraint, point: Values) -> float:
    """How far rounding may leave a multiplier outside its cone. A plain sign is the result of less arithmetic."""
    share = _SIGN_ROUNDING if isinstance(condition, INEQUALITIES) else _ROUNDING
    return share * largest_term(condition, point)


def _as_value_of(u: cp.Variable, given: Any, key: str) -> Array:
    """The numbers that were given, in the multiplier's shape. One number stands for every entry."""
    value = np.asarray(given)
    if value.dtype.kind == "O" and given is not None:  # such as the Fractions of an exact answer
        value = value.astype(float)
    if value.dtype.kind not in "iuf" or not np.isfinite(value).all():
        raise ValueError(f"The multiplier of {key!r} must be finite numbers, not {given!r}.")
    is_matrix = is_declared(u, "symmetric")
    if not value.ndim and not is_matrix:
        value = np.full(u.shape, value)
    if value.squeeze().shape != tuple(length for length in u.shape if length != 1):
        raise ValueError(f"The multiplier of {key!r} must have the shape {u.shape}, not {value.shape}.")
    value = value.reshape(u.shape).astype(float)
    if is_matrix and np.abs(value - value.T).max() > _ROUNDING * np.abs(value).max():
        raise ValueError(f"The multiplier of {key!r} must be a symmetric matrix.")
    return value


def _least_value(weighted: Weighted, kept: Mapping[str, cp.Constraint]) -> float:
    """The certified least value of the weighted sum, subject to the constraints that are kept."""
    constant, slopes = _multiplied_out(weighted)
    if np.isinf(constant):  # a weight on an infinite bound
        return constant
    # A term that has lost its weight still counts through its domain, as 0·log x does.
    terms = [cp.sum(cp.multiply(slope, term)) for slope, term in slopes if slope.any() or _has_domain(term)]
    if not terms and not any(each.variables() for each in kept.values()):
        terms = [cp.square(cp.Variable())]  # a solver needs some variable
    lagrangian = sum(terms, start=cp.Constant(constant))
    try:
        answer = solve_as_written(Statement("L", cp.Minimize(lagrangian), kept), tol=_TOLERANCE, explain=False)
    except UnboundedError:
        return -np.inf
    except InfeasibleError:
        return np.inf
    except SolveError:
        raise SolveError(_NO_BOUND) from None
    if not answer.certificate.ok:
        raise SolveError(_NO_BOUND)
    return answer.value


def _has_domain(term: cp.Expression) -> bool:
    return any(map(own_domain, walk([term])))


def _multiplied_out(weighted: Weighted) -> tuple[float, Weighted]:
    """The weighted sum as a constant and a slope for each term. Slopes that are only rounding error are made 0.

    Each term is replaced by a part of one long vector. That makes the expressions affine, so that cvxpy's compiler
    gives their coefficients.
    """
    expressions = [expression for _, expression in weighted]
    terms = list({id(term): term for each in expressions for term in _terms_of(each)}.values())
    ends = np.cumsum([0, *(term.size for term in terms)])
    places = {id(term): slice(start, end) for term, start, end in zip(terms, ends, ends[1:], strict=False)}
    columns = cp.Variable(ends[-1] + 1)

    def in_columns(node: Node) -> Node | None:
        if id(node) not in places:
            return None
        part = cp.reshape(columns[places[id(node)]], node.shape, order="F")
        return (part + part.T) / 2 if is_declared(node, *SYMMETRIC) and node.ndim == 2 else part

    entries = cp.hstack([cp.vec(each, order="F") for each in rewrite(expressions, in_columns, _plain_sums)])
    form = ClarabelForm(cp.Problem(cp.Minimize(columns[-1]), [entries == 0]), has_integers=False)  # entries = Ax − b
    weights = np.concatenate([weight.ravel(order="F") for weight, _ in weighted])
    slopes = weights @ form.A
    slopes[np.abs(slopes) <= _ROUNDING * (np.abs(weights) @ abs(form.A))] = 0
    constant = -weights[weights != 0] @ form.b[weights != 0]
    return float(constant), [(slopes[places[id(term)]].reshape(term.shape, order="F"), term) for term in terms]


def _terms_of(node: Node) -> Iterator[Node]:
    """The variables and the curved atoms of which an expression is an affine function."""
    if isinstance(node, Atom) and node.is_atom_affine():
        for argument in node.args:
            yield from _terms_of(argument)
    elif node.variables():
        yield node


def _plain_sums(node: Node) -> Node:
    """A cumulative sum as a product with a triangle of ones. cvxpy would compile it to variables of its own."""
    if not isinstance(node, cp.cumsum):
        return node
    (z,) = node.args
    units = np.eye(z.size).reshape(z.size, *z.shape)
    matrix = np.array([node.numeric([unit]).ravel() for unit in units])
    return cp.reshape(cp.vec(z, order="C") @ matrix, node.shape, order="C")
