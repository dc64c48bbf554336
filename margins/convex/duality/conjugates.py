"""Each curved atom as the largest of its tangents.

A closed convex function is the conjugate of its conjugate h*(u) = max over z of ⟨u, z⟩ − h(z). So, with a weight g ≥ 0,

    g·h(z)  =  max over u of  ⟨u, z⟩ − (g·h)*(u).

Any one u gives a tangent, which lies below the curve and is linear in z. With that tangent in place of the term, the
Lagrangian still gives a bound, and u becomes one more variable of the dual. For example,

    g·|z| = max over |u| ≤ g of uz,        g·z² = max over u of uz − u²/(4g),   reached at u = 2gz.

A rule is given the atom, its weight g, and `new`, which makes a variable with the shape of an argument. It returns a
Conjugate. For a concave atom it describes the convex function −g·h(z). The weight may hold dual variables, as it does
for an atom in a constraint, and then the result must be convex in those too.

A rule returns None, before it makes any variable, for a case that it does not cover. Then, as for an atom with no rule,
the atom is restated with cvxpy's own cones, which is right but longer.
"""

from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np

from margins.convex.duality.adjoints import along
from margins.convex.duality.cones import New
from margins.convex.duality.linear import ONE, are_equal, inner, is_symmetric, split, termwise, tidy, times
from margins.convex.internals import AddExpression, HuberAtom, NegExpression, Promote, Wrap
from margins.convex.loops import free_indices, instances
from margins.convex.trees import Inverse, Node, Rules, constant_value, evaluate, multiple_of_identity, spread, walk

# An inverse is computed only where it loses at most four digits, and takes little time.
WORST_CONDITION, _LARGEST_INVERSE = 1e4, 500
_ASYMMETRY = 1e-14  # a product such as AᵀA is symmetric to this, by rounding

# These depend on an entry's size alone. So of max(0, z) they have the same conjugate as of z, with u ≥ 0 added.
EVEN = (cp.Power, cp.quad_over_lin, cp.Pnorm, cp.norm1, cp.norm_inf, HuberAtom)

rule = Rules()


@dataclass(frozen=True)
class Conjugate:
    """g·h(z) is the largest value of Σ⟨slope, argument⟩ − `penalty`, over new variables that meet the `conditions`.

    `slopes` has one for each argument, from the first on. The maximum is `reached` where those equations hold, which
    the derivation prints. If an argument is curved itself, its slope must have a sign, and that condition is added
    unless `is_signed` says that the rule's own conditions imply it. If the slopes multiply other expressions than the
    atom's own arguments, those are the `arguments`.
    """

    slopes: list[cp.Expression]
    penalty: cp.Expression = cp.Constant(0.0)
    conditions: list[cp.Constraint] = field(default_factory=list)
    reached: list[cp.Constraint] = field(default_factory=list)
    is_signed: bool = False
    arguments: list[cp.Expression] = field(default_factory=list)


def _is_positive_number(g: cp.Expression) -> bool:
    """Whether it is safe to divide by g, at every index. A nonnegative parameter that has no value yet is trusted."""
    if g.variables() or not g.is_nonneg():
        return False
    return all(values is None or (values > 0).all() for values in map(constant_value, instances(g)))


def _is_one(g: cp.Expression) -> bool:
    return [(k, body is ONE) for k, body in split(g)] == [(1, True)]


# Squares


def _squares(z: cp.Expression, g: cp.Expression, new: New) -> Conjugate | None:
    """Σgᵢzᵢ² has the conjugate Σuᵢ²/(4gᵢ). That is convex in a single variable g too, as `quad_over_lin`."""
    if not (_is_positive_number(g) or (g.size == 1 and g.variables())):
        return None
    u = new(z)
    return Conjugate([u], _squares_over(u, g), reached=[u == cp.multiply(tidy(2 * g), z)])


def _squares_over(u: cp.Variable, g: cp.Expression) -> cp.Expression:
    """Σuᵢ²/(4gᵢ)."""
    below = tidy(4 * g)
    if below.size > 1:
        return cp.sum(cp.square(u) / below)
    return cp.sum_squares(u) / spread(below, ()) if _is_positive_number(g) else cp.quad_over_lin(u, below)


@rule(cp.quad_over_lin)
def _sum_of_squares(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """cvxpy states ‖z‖² as ‖z‖²/1."""
    z, divisor = node.args
    if node.size > 1 or not _is_positive_number(divisor):
        return None
    return _squares(z, tidy(g / divisor), new)


@rule(cp.Power, cp.PowerApprox)
def _power(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """The square; and the reciprocal and the root, each of which has the other in its conjugate:

    g/z = max over u ≥ 0 of 2√(gu) − uz,        −g√z = max over u ≥ 0 of −g²/(4u) − uz.
    """
    (z,), p = node.args, node.p.value
    if p == 2:
        return _squares(z, g, new)
    if p not in (0.5, -1) or node.p.parameters() or g.parameters() or not _is_positive_number(g):
        return None
    u = new(z)
    if p == -1:
        return Conjugate([-u], -2 * cp.sum(cp.sqrt(times(g, u))), [u >= 0], [u == g / cp.square(z)], is_signed=True)
    k, body = pieces[0] if len(pieces := split(g)) == 1 else (1, g)
    penalty = k * k / 4 * inner(body if body is ONE else cp.square(body), cp.inv_pos(u), u.shape)
    return Conjugate([-u], penalty, [u >= 0], [u == g / (2 * node)], is_signed=True)


@rule(HuberAtom)
def _huber(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """A square whose slope is capped at 2M has the square's conjugate, with that cap."""
    if not _is_positive_number(g) or node.M.variables():
        return None
    u = new(node.args[0])
    return Conjugate([u], _squares_over(u, g), [cp.abs(u) <= times(2 * node.M, g)])


@rule(cp.QuadForm)
def _quadratic_form(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """zᵀPz = max over u of 2uᵀPz − uᵀPu. So the dual has the same matrix, and P need not have an inverse."""
    z, P = node.args
    if (multiple := multiple_of_identity(P)) > 0:
        return _squares(z, tidy(multiple * g), new)
    if not _is_positive_number(g) or P.variables() or not z.is_affine():
        return None
    u, sign, g = new(z), _curvature(node), spread(g, ())
    penalty = sign * spread(cp.quad_form(u, P), ())
    return Conjugate([times(sign * 2 * g, P @ u)], times(g, penalty), reached=[P @ u == P @ z])


def definite_form(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """g·zᵀPz in the textbook's way, with the conjugate uᵀP⁻¹u/(4g), if P allows it. Otherwise the usual rule holds."""
    z, P = node.args
    if not (_is_positive_number(g) and z.is_affine() and _has_accurate_inverse(P)):
        return _quadratic_form(node, g, new)
    u, g = new(z), spread(g, ())
    penalty = spread(cp.quad_form(u, Inverse(P), assume_PSD=True), ()) / tidy(4 * g)
    return Conjugate([u], penalty, reached=[u == times(2 * g, P @ z)])


def _has_accurate_inverse(P: Node) -> bool:
    """Whether P is one small, well conditioned, positive definite array. A multiple of I needs no inverse."""
    is_array = isinstance(P.args[0] if isinstance(P, Wrap) else P, cp.Constant)
    if not is_array or P.shape[0] > _LARGEST_INVERSE or multiple_of_identity(P):
        return False
    values = evaluate(P, {})
    least, largest = np.linalg.eigvalsh(values)[[0, -1]]
    return least > largest / WORST_CONDITION and np.allclose(values, values.T, rtol=_ASYMMETRY, atol=0)


# Norms: g‖z‖ = max of ⟨u, z⟩ over the u whose dual norm is at most g


_DUAL_NORMS: dict[type, type] = {cp.abs: cp.abs, cp.normNuc: cp.sigma_max, cp.sigma_max: cp.normNuc}


@rule(*_DUAL_NORMS)
def _listed_norm(node: Node, g: cp.Expression, new: New) -> Conjugate:
    """The absolute value is its own dual. The nuclear and the spectral norm are each other's."""
    u = new(node.args[0])
    return Conjugate([u], conditions=[_DUAL_NORMS[type(node)](u) <= g])


@rule(cp.Pnorm, cp.PnormApprox, cp.norm1, cp.norm_inf)
def _norm(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """The dual of the p-norm is the q-norm, with 1/p + 1/q = 1."""
    if node.args[0].ndim > 2 or (isinstance(node, cp.Pnorm) and node.p < 1):
        return None
    u = new(node.args[0])
    if isinstance(node, cp.Pnorm):
        size = cp.pnorm(u, node.p / (node.p - 1), axis=node.axis, keepdims=node.keepdims)
    else:
        size = (cp.norm_inf if isinstance(node, cp.norm1) else cp.norm1)(u, axis=node.axis, keepdims=node.keepdims)
    return Conjugate([u], conditions=[size <= g])


# Maxima: the largest of some numbers is the largest of their weighted averages. A minimum is −max(−z).


def _curvature(node: Node) -> int:
    """1 for a convex atom, and −1 for a concave one."""
    return 1 if node.is_atom_convex() else -1


@rule(cp.maximum, cp.minimum)
def _largest_argument(node: Node, g: cp.Expression, new: New) -> Conjugate:
    """The arguments share the weight, and one that is behind the largest gets none. So the hinge gives 0 ≤ α ≤ g."""
    if found := _two_slopes(node, g, new):
        return found
    sign, shares = _curvature(node), [new(z, node.shape) for z in node.args]
    if len(shares) == 2:
        gaps = [cp.pos(tidy(sign * (other - z))) for z, other in (node.args, node.args[::-1])]
    else:
        gaps = [tidy(node - z) for z in node.args]
    return Conjugate(
        [sign * u for u in shares],
        conditions=[*(u >= 0 for u in shares), sum(shares[1:], shares[0]) == g],
        reached=[cp.multiply(u, gap) == 0 for u, gap in zip(shares, gaps, strict=True)],
        is_signed=True,
    )


def _two_slopes(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """g·max(az, bz) = max of uz over gb ≤ u ≤ ga, if a > b. So the quantile loss has one new variable and not two."""
    if len(node.args) != 2:
        return None
    (a, z), (b, same) = map(_as_multiple, node.args)
    if z is not same or not z.variables() or not z.is_affine() or free_indices(a - b):
        return None
    # τ − (τ − 1) is positive whatever the Parameter τ comes to be.
    difference = evaluate(a - b, {each.id: np.ones(each.shape) for each in (a - b).parameters()})
    is_linear = all(isinstance(part, AddExpression | NegExpression) for part in walk([a, b]) if part.args)
    if (a - b).parameters() and not (is_linear and are_equal(a - b, cp.Constant(difference))):
        return None
    if difference == 0:
        return None
    low, high = (b, a) if difference > 0 else (a, b)
    u = new(z)
    return Conjugate([_curvature(node) * u], conditions=[u >= times(g, low), u <= times(g, high)], arguments=[z])


def _as_multiple(e: cp.Expression) -> tuple[cp.Expression, cp.Expression]:
    """A single number k, and z, for e = kz."""
    if isinstance(e, NegExpression):
        k, z = _as_multiple(e.args[0])
        return -k, z
    if isinstance(e, cp.multiply):
        for k, z in (e.args, e.args[::-1]):
            k = k.args[0] if isinstance(k, Promote) else k
            if not k.shape and not k.variables():
                return k, z
    return ONE, e


def _shares(node: Node, u: cp.Variable, total: cp.Expression) -> list[cp.Constraint]:
    """u ≥ 0, and it adds up to the total along the atom's axis."""
    return [u >= 0, cp.sum(u, axis=node.axis, keepdims=node.keepdims) == total]


@rule(cp.max, cp.min)
def _largest_entry(node: Node, g: cp.Expression, new: New) -> Conjugate:
    u = new(node.args[0])
    return Conjugate([_curvature(node) * u], conditions=_shares(node, u, g), is_signed=True)


@rule(cp.sum_largest)
def _largest_entries(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """k entries get the whole weight each."""
    if node.size > 1 or node.k >= node.args[0].size:
        return None
    u, g = new(node.args[0]), spread(g, ())
    return Conjugate([u], conditions=[u >= 0, u <= g, cp.sum(u) == node.k * g], is_signed=True)


@rule(cp.lambda_max)
def _largest_eigenvalue(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """The eigenvalues share the weight."""
    if node.shape or not is_symmetric(node.args[0]):
        return None
    U = new(node.args[0], symmetric=True)
    return Conjugate([U], conditions=[U >> 0, cp.trace(U) == g])


# Exponentials and logarithms, whose conjugates are entropies


def _entropy(u: cp.Expression, g: cp.Expression) -> cp.Expression:
    """u·log(u/g), entry by entry."""
    return -cp.entr(u) if _is_one(g) else cp.rel_entr(u, spread(g, u.shape))


@rule(cp.exp)
def _exp(node: Node, g: cp.Expression, new: New) -> Conjugate:
    """The conjugate is u·log(u/g) − u."""
    u = new(node.args[0])
    return Conjugate([u], cp.sum(_entropy(u, g) - u), [u >= 0], [u == times(g, node)], is_signed=True)


@rule(cp.logistic)
def _logistic(node: Node, g: cp.Expression, new: New) -> Conjugate:
    """g·log(1 + eᶻ) has the conjugate u·log(u/g) + (g − u)·log(1 − u/g)."""
    u = new(z := node.args[0])
    penalty = cp.sum(_entropy(u, g) + _entropy(g - u, g))
    return Conjugate([u], penalty, [u >= 0, u <= g], [u == g / (1 + cp.exp(tidy(-z)))], is_signed=True)


@rule(cp.log_sum_exp)
def _log_sum_exp(node: Node, g: cp.Expression, new: New) -> Conjugate:
    """The entries share the weight as in a maximum, and the shares pay their entropy."""
    u = new(node.args[0])
    return Conjugate([u], termwise(_entropy(u, along(node, g)), cp.sum), _shares(node, u, g), is_signed=True)


@rule(cp.log)
def _log(node: Node, g: cp.Expression, new: New) -> Conjugate:
    """−g·log z = max over u ≥ 0 of −uz − (g·log(g/u) − g)."""
    u = new(z := node.args[0])
    logs = -cp.sum(cp.log(u)) if _is_one(g) else cp.sum(cp.rel_entr(spread(g, u.shape), u))
    return Conjugate([-u], logs - inner(g, ONE, u.shape), [u >= 0], [u == g / z], is_signed=True)


@rule(cp.entr, cp.rel_entr, cp.kl_div)
def _divergence(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """For fixed numbers q, g·z·log(z/q) has the conjugate gq·exp(u/g − 1).

    The negative entropy z·log z has q = 1. kl_div is rel_entr − z + q, which takes the 1 out of the exponent.
    """
    z, q = node.args[0], ONE if type(node) is cp.entr else node.args[1]
    if not _is_positive_number(g) or not _is_positive_number(q):
        return None
    u, log = new(z, node.shape), cp.log(z / q)
    exponent = u if _is_one(g) else u / g
    growth, slope = (cp.exp(exponent) - 1, log) if type(node) is cp.kl_div else (cp.exp(exponent - 1), log + 1)
    penalty = termwise(times(g, q), lambda part: inner(part, growth, u.shape))
    return Conjugate([u], penalty, reached=[u == cp.multiply(g, slope)])


@rule(cp.log_det)
def _log_det(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """For n × n matrices, −g·log det Z = max over U of −⟨U, Z⟩ + g·(log det(U/g) + n)."""
    if not _is_positive_number(g) or node.shape:
        return None
    U, g = new(node.args[0], symmetric=True), spread(g, ())
    return Conjugate([-U], -times(g, cp.log_det(U / g) + U.shape[0]))
