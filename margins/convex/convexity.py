"""Why cvxpy cannot show that a problem is convex: the smallest term at fault, and the rule that it breaks."""

from dataclasses import dataclass
from typing import Any, Literal

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array, issparse

from margins.convex.arrays import EPS
from margins.convex.internals import DivExpression, Inequality, MulExpression, QuadForm
from margins.convex.notation import term_text
from margins.convex.statement import Statement
from margins.convex.trees import Node, walk
from margins.errors import ModelError

Curvature = Literal["convex", "concave", "affine"]
_OPPOSITE: dict[Curvature, Curvature] = {"convex": "concave", "concave": "convex", "affine": "affine"}


@dataclass(frozen=True)
class _Need:
    """A term must have this `curvature`, because of this `rule`."""

    curvature: Curvature
    rule: str


def require_convex(f: Statement) -> None:
    if f.problem.is_dcp():
        _require_semidefinite_matrices(f)
        return
    if not f.objective.is_dcp():
        need = _Need("convex", "only a convex function can be minimised")
        if isinstance(f.objective, cp.Maximize):
            need = _Need("concave", "only a concave function can be maximised")
        place, finding = "the objective", _fault(f, f.objective.args[0], need)
    else:
        key, constraint = next(item for item in f.constraints.items() if not item[1].is_dcp())
        needs = [_Need("affine", "an equality or a cone takes only affine terms")] * len(constraint.args)
        if isinstance(constraint, Inequality):
            needs = [
                _Need("convex", "the smaller side of an inequality must be convex"),
                _Need("concave", "the larger side of an inequality must be concave"),
            ]
        side, need = next(pair for pair in zip(constraint.args, needs, strict=True) if not _meets(*pair))
        place, finding = f"the constraint {key!r}, {term_text(f, constraint)}", _fault(f, side, need)
    raise ModelError(f"cvxpy cannot show that this model is convex. In {place}: {finding}")


def _require_semidefinite_matrices(f: Statement) -> None:
    """cvxpy believes `psd_wrap`, and its own test passes any matrix whose entries are small."""
    for node in walk([f.objective, *f.constraints.values()]):
        if isinstance(node, QuadForm) and not node.is_constant() and (P := node.args[1].value) is not None:
            sign = 1 if node.is_atom_convex() else -1
            if (eigenvalue := _negative_eigenvalue(sign * P)) is not None:
                raise ModelError(
                    f"This model is not convex. In {term_text(f, node)} the matrix is taken to be "
                    f"{'positive' if sign > 0 else 'negative'} semidefinite, but it has the eigenvalue "
                    f"{sign * eigenvalue:.3g}. ".replace(" -", " −")
                    + "If that is rounding error, compute the matrix in double precision, or use a sum of squares."
                )


def _negative_eigenvalue(P: Any) -> float | None:
    """The least eigenvalue, if rounding in the entries cannot explain its sign."""
    if issparse(P):  # a row with only its diagonal entry is an eigenvalue by itself
        P = csr_array(P)
        alone = abs(P).sum(axis=0) + abs(P).sum(axis=1) == 2 * abs(P.diagonal())
        if (least := P.diagonal().real[alone].min(initial=0)) < 0:
            return float(least)
        P = P[~alone][:, ~alone].toarray()
    P = np.atleast_2d(P)
    if not P.size or not np.isfinite(P).all():
        return None
    P = (P + P.conj().T) / 2
    rounding = 100 * len(P) * EPS * np.abs(P).max()
    try:
        np.linalg.cholesky(P + rounding * np.eye(len(P)))  # settles most cases far sooner than the spectrum
    except np.linalg.LinAlgError:
        least = float(np.linalg.eigvalsh(P)[0])
        return least if least < -rounding else None
    return None


def _meets(node: Node, need: _Need) -> bool:
    return bool(getattr(node, f"is_{need.curvature}")())


def _fault(f: Statement, node: Node, need: _Need) -> str:
    """What is wrong with the smallest part of a term that lacks the curvature it needs."""
    term, shape = term_text(f, node), _shape_of(node)
    if not isinstance(node, MulExpression | DivExpression) or shape is not None:
        # The atom's own curvature decides what it asks of its arguments.
        direction = need.curvature if shape in ("affine", None) else shape
        for place, argument in enumerate(node.args):
            asked = _asked_of(node, place, direction, need, term)
            if not _meets(argument, asked) and (shape in ("affine", need.curvature) or not argument.is_dcp()):
                return _fault(f, argument, asked)
    if shape is None:
        return f"cvxpy's rules cannot tell whether {term} is convex or concave. {_rule_for(node)}"
    hint = " A norm can be bounded above, but not fixed or bounded below." * isinstance(node, cp.Pnorm)
    if isinstance(node, cp.Power) and shape == "concave" and not node.args[0].is_concave():
        hint = " For the root of a sum of squares, write cp.norm."
    if isinstance(node, cp.log) and any(isinstance(inner, cp.exp) for inner in walk(node.args)):
        hint = " For log(1 + exp(…)) write cp.logistic, and for the logarithm of a sum of exponentials cp.log_sum_exp."
    finding = f"{term} is {shape}" if node.is_dcp() else f"the outer function of {term} is {shape}"
    return f"{finding}, but here it must be {need.curvature}, because {need.rule}.{hint}"


def _shape_of(atom: Node) -> Curvature | None:
    """The curvature of the atom as a function, whatever its arguments are."""
    convex, concave = atom.is_atom_convex(), atom.is_atom_concave()
    return "affine" if convex and concave else "convex" if convex else "concave" if concave else None


def _asked_of(node: Node, place: int, direction: Curvature, need: _Need, term: str) -> _Need:
    rising, falling = node.is_incr(place), node.is_decr(place)
    if _shape_of(node) == "affine":
        if rising or direction == "affine":
            return need
        if falling:
            return _Need(_OPPOSITE[direction], f"it has a minus sign in {term}, and {need.rule}")
        unsigned = [each.name() for each in node.parameters() if not (each.is_nonneg() or each.is_nonpos())]
        hint = f". Declare the Parameter {unsigned[0]} with nonneg=True" if unsigned else ""
        return _Need("affine", f"in {term} it is multiplied by numbers that may have either sign{hint}")
    curvature = direction if rising else _OPPOSITE[direction] if falling else "affine"
    trend = "increasing" if rising else "decreasing" if falling else "neither increasing nor decreasing"
    hint = ". For the root of a sum of squares, write cp.norm" * (isinstance(node, cp.Power) and direction == "concave")
    return _Need(curvature, f"it is the argument of {term}, a {direction} function that is {trend} in it{hint}")


def _rule_for(node: Node) -> str:
    if isinstance(node, DivExpression):
        return (
            "Nothing can be divided by a variable. To maximise 1/‖w‖, minimise ‖w‖. Elsewhere, multiply through, or "
            "use cp.inv_pos or cp.quad_over_lin."
        )
    if isinstance(node, MulExpression):
        return (
            "In a product, one factor must be a constant. For w·w write cp.sum_squares(w), and for αᵀQα "
            "cp.quad_form(alpha, cp.psd_wrap(Q)). For two different variables, give the product a name of its own, "
            "as the soft margin does with ξ = Mε."
        )
    if isinstance(node, QuadForm):
        return "The matrix of a quadratic form must be positive or negative semidefinite."
    return "cvxpy has no rule for it in a convex problem."
