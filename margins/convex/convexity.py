"""Whether a problem can be solved as it is written, and if not, why.

cvxpy proves a problem convex by the rules of disciplined convex programming (DCP). Each atom has a known curvature, and
rises or falls in each argument. h(g(x)) is convex if h is convex and g is affine; or g is convex and h rises; or g is
concave and h falls. When the rules fail, cvxpy says only that they do. Here they are followed from the top of the
expression down to the smallest term at fault, and the error names that term and the rule that it breaks.

Two things pass cvxpy's rules and are still refused: a matrix that is only declared semidefinite, and a function that
cvxpy would replace by an approximation. With either, the problem that is solved would not be the one that was written.
"""

from typing import Any, Literal, NamedTuple

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array, issparse

from margins.convex.arrays import EPS, listed
from margins.convex.internals import DivExpression, Inequality, MulExpression, QuadForm
from margins.convex.notation import term_text
from margins.convex.statement import Statement
from margins.convex.trees import Node, walk
from margins.errors import ModelError

Curvature = Literal["convex", "concave", "affine"]
_OPPOSITE: dict[Curvature, Curvature] = {"convex": "concave", "concave": "convex", "affine": "affine"}

# An exponent that is this near to cvxpy's fraction is that fraction, but for the rounding of the user's arithmetic.
_SAME_EXPONENT = 1e-12
# Rounding moves an eigenvalue by about n·ε times the largest entry, and the entries have been through sums themselves.
_EIGENVALUE_ROUNDING = 100 * EPS
_ONLY_APPROXIMATED = (cp.RelEntrConeQuad, cp.OpRelEntrConeQuad, cp.PowCone3DApprox)
_USE_A_NORM = "For the root of a sum of squares, write cp.norm"


class _Requirement(NamedTuple):
    """The `curvature` that a term must have, and the `reason`, worded to follow "because"."""

    curvature: Curvature
    reason: str

    def is_met_by(self, term: Node) -> bool:
        return bool(getattr(term, f"is_{self.curvature}")())


def require_convex(f: Statement, *, to_solve: bool = False) -> None:
    """Raise ModelError unless the problem is convex, and cvxpy would compile it as it is written.

    A problem can be printed and dualised while a Parameter has no value. `to_solve` it, each must have one.
    """
    unset = [parameter.name() for parameter in f.problem.parameters() if parameter.value is None]
    if to_solve and unset:
        raise ValueError(f"The Parameter {listed(unset)} has no value. Set its .value first.")
    if not f.problem.is_dcp():
        raise ModelError(f"cvxpy cannot show that this model is convex. In {_first_fault(f)}")
    for node in walk(f.roots):
        if isinstance(node, QuadForm) and not node.is_constant():
            _require_semidefinite(f, node)
        if getattr(node, "approx_error", 0) > _SAME_EXPONENT:
            raise ModelError(
                f"cvxpy would round the exponent in {term_text(f, node)} to a nearby fraction, and so solve another "
                "problem. Pass approx=False to cp.power, cp.pnorm or cp.geo_mean, which keeps it as it is written."
            )
        if isinstance(node, _ONLY_APPROXIMATED) or getattr(node, "quad_approx", None):
            raise ModelError(
                f"cvxpy only approximates this {type(node).__name__}, so no answer could be certified for the problem "
                "as it is written. cp.rel_entr, cp.PowCone3D, and cp.von_neumann_entr with no quad_approx are exact."
            )


def _require_semidefinite(f: Statement, form: Node) -> None:
    """cvxpy believes `psd_wrap`, and its own test passes any matrix whose entries are small."""
    matrix = form.args[1].value
    if matrix is None:
        return
    sign, declared = (1, "positive") if form.is_atom_convex() else (-1, "negative")
    eigenvalue = _negative_eigenvalue(sign * matrix)
    if eigenvalue is not None:
        shown = f"−{-eigenvalue:.3g}" if sign > 0 else f"{-eigenvalue:.3g}"
        raise ModelError(
            f"This model is not convex. In {term_text(f, form)} the matrix is taken to be {declared} semidefinite, "
            f"but it has the eigenvalue {shown}. If that is rounding error, compute the matrix in double precision, "
            "or use a sum of squares."
        )


def _negative_eigenvalue(P: Any) -> float | None:
    """The least eigenvalue, if it is negative and rounding in the entries cannot explain that."""
    if issparse(P):
        # A row with only its diagonal entry is an eigenvalue by itself, so a large diagonal matrix stays sparse.
        P = csr_array(P)
        alone = abs(P).sum(axis=0) + abs(P).sum(axis=1) == 2 * abs(P.diagonal())
        least = P.diagonal().real[alone].min(initial=0)
        if least < 0:
            return float(least)
        P = P[~alone][:, ~alone].toarray()
    P = np.atleast_2d(P)
    if not P.size or not np.isfinite(P).all():
        return None
    P = (P + P.conj().T) / 2
    rounding = _EIGENVALUE_ROUNDING * len(P) * np.abs(P).max()
    try:
        np.linalg.cholesky(P + rounding * np.eye(len(P)))  # settles most cases far sooner than the spectrum
    except np.linalg.LinAlgError:
        least = float(np.linalg.eigvalsh(P)[0])
        if least < -rounding:
            return least
    return None


def _first_fault(f: Statement) -> str:
    """Where the rules first fail, and why."""
    if not f.objective.is_dcp():
        needed = _Requirement("convex", "only a convex function can be minimised")
        if isinstance(f.objective, cp.Maximize):
            needed = _Requirement("concave", "only a concave function can be maximised")
        return f"the objective: {_fault_in(f, f.objective.args[0], needed)}"

    key, constraint = next(item for item in f.constraints.items() if not item[1].is_dcp())
    needs = [_Requirement("affine", "an equality or a cone takes only affine terms")] * len(constraint.args)
    if isinstance(constraint, Inequality):
        needs = [
            _Requirement("convex", "the smaller side of an inequality must be convex"),
            _Requirement("concave", "the larger side of an inequality must be concave"),
        ]
    side, needed = next(
        (side, need) for side, need in zip(constraint.args, needs, strict=True) if not need.is_met_by(side)
    )
    return f"the constraint {key!r}, {term_text(f, constraint)}: {_fault_in(f, side, needed)}"


def _fault_in(f: Statement, node: Node, needed: _Requirement) -> str:
    """What is wrong with the smallest part of a term that lacks the curvature it needs."""
    term, curvature = term_text(f, node), _own_curvature(node)
    is_product_of_variables = curvature is None and isinstance(node, MulExpression | DivExpression)
    if not is_product_of_variables:
        for place, argument in enumerate(node.args):
            asked = _asked_of_argument(node, place, needed, term)
            # If the atom itself bends the wrong way, an argument is blamed only for a fault of its own.
            could_be_blamed = curvature in ("affine", needed.curvature) or not argument.is_dcp()
            if could_be_blamed and not asked.is_met_by(argument):
                return _fault_in(f, argument, asked)
    if curvature is None:
        return f"cvxpy's rules cannot tell whether {term} is convex or concave. {_advice_for_unknown(node)}"
    subject = term if node.is_dcp() else f"the outer function of {term}"
    return f"{subject} is {curvature}, but here it must be {needed.curvature}, because {needed.reason}.{_hint(node)}"


def _own_curvature(atom: Node) -> Curvature | None:
    """The curvature of the atom as a function, whatever its arguments are. None if it has none."""
    if atom.is_atom_convex():
        return "affine" if atom.is_atom_concave() else "convex"
    return "concave" if atom.is_atom_concave() else None


def _asked_of_argument(node: Node, place: int, needed: _Requirement, term: str) -> _Requirement:
    """The rule of composition, for one argument of an atom. `term` is the atom as it prints."""
    curvature, rises, falls = _own_curvature(node), node.is_incr(place), node.is_decr(place)
    if curvature == "affine":  # it passes the requirement on
        if rises or needed.curvature == "affine":
            return needed
        if falls:
            return _Requirement(_OPPOSITE[needed.curvature], f"it has a minus sign in {term}, and {needed.reason}")
        reason = f"in {term} it is multiplied by numbers that may have either sign"
        unsigned = [each.name() for each in node.parameters() if not (each.is_nonneg() or each.is_nonpos())]
        if unsigned:
            reason += f". Declare the Parameter {unsigned[0]} with nonneg=True"
        return _Requirement("affine", reason)

    curvature = curvature or needed.curvature
    asked: Curvature = "affine"
    trend = "neither increasing nor decreasing"
    if rises:
        asked, trend = curvature, "increasing"
    elif falls:
        asked, trend = _OPPOSITE[curvature], "decreasing"
    reason = f"it is the argument of {term}, a {curvature} function that is {trend} in it"
    if isinstance(node, cp.Power) and curvature == "concave":
        reason += f". {_USE_A_NORM}"
    return _Requirement(asked, reason)


def _hint(node: Node) -> str:
    """The usual cure for an atom that bends the wrong way, if there is one."""
    if isinstance(node, cp.Pnorm):
        return " A norm can be bounded above, but not fixed or bounded below."
    if isinstance(node, cp.Power) and _own_curvature(node) == "concave" and not node.args[0].is_concave():
        return f" {_USE_A_NORM}."
    if isinstance(node, cp.log) and any(isinstance(inner, cp.exp) for inner in walk(node.args)):
        return " For log(1 + exp(…)) write cp.logistic, and for the logarithm of a sum of exponentials cp.log_sum_exp."
    return ""


def _advice_for_unknown(node: Node) -> str:
    """How else to write an atom that is neither convex nor concave."""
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
