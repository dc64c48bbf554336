"""Each curved atom as the largest of its tangents: g·h(z) = max over u of ⟨u, z⟩ − (g·h)*(u).

That makes the Lagrangian linear in z. A rule is given the atom, its weight g ≥ 0, and `new`, which makes a variable
u with the shape of an argument. For a concave atom, it describes −g·h(z). The weight may hold dual variables.

A rule returns None for a case that it does not cover. Then, as for an atom with no rule, the atom is restated with
cvxpy's own cones, which is right but longer.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

import cvxpy as cp
import numpy as np

from margins.convex.duality.adjoints import along
from margins.convex.duality.linear import ONE, each, inner, is_symmetric, split, tidy, times
from margins.convex.internals import Wrap
from margins.convex.loops import values_taken
from margins.convex.trees import Inverse, Node, constant_value, multiple_of_identity, spread

New = Callable[..., cp.Variable]


@dataclass(frozen=True)
class Conjugate:
    """`slopes` has the weight of each argument, and the dual's objective loses the `penalty`.

    The `conditions` bound the new variables, and the maximum is `reached` where those equations hold.
    """

    slopes: list[cp.Expression]
    penalty: cp.Expression = field(default_factory=lambda: cp.Constant(0.0))
    conditions: list[cp.Constraint] = field(default_factory=list)
    reached: list[cp.Constraint] = field(default_factory=list)
    is_signed: bool = False  # whether the conditions already give the slopes their signs


Rule = Callable[[Node, cp.Expression, New], Conjugate | None]
# By exact type, since a subclass such as log1p is another function.
RULES: dict[type, Rule] = {}
# An inverse is computed only where it loses few digits, and takes little time.
_WORST_CONDITION, _LARGEST_INVERSE = 1e4, 500
_HUBER = type(cp.huber(0))  # its name differs between versions of cvxpy
# These depend on an entry's size alone, so of max(0, z) they are the same function of z, with u ≥ 0.
EVEN = (cp.Power, cp.quad_over_lin, cp.Pnorm, cp.norm1, cp.norm_inf, _HUBER)


def rule(*kinds: type) -> Callable[[Rule], Rule]:
    def register(function: Rule) -> Rule:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


def _is_positive_number(g: cp.Expression) -> bool:
    """Whether it is safe to divide by g."""
    if g.variables() or not g.is_nonneg():
        return False
    return (values := values_taken(g)) is None or bool(np.all(values > 0))


def _is_one(g: cp.Expression) -> bool:
    return [(k, body is ONE) for k, body in split(g)] == [(1, True)]


def _squares_over(u: cp.Variable, g: cp.Expression) -> cp.Expression:
    """Σuᵢ²/(4gᵢ)."""
    below = tidy(4 * g)
    if below.size > 1:
        return cp.sum(cp.square(u) / below)
    return cp.sum_squares(u) / spread(below, ()) if _is_positive_number(g) else cp.quad_over_lin(u, below)


@rule(cp.quad_over_lin)
def _sum_of_squares(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    z, divisor = node.args
    if node.size > 1 or not _is_positive_number(divisor):
        return None
    return _squares(z, tidy(g / divisor), new)


@rule(cp.Power, cp.PowerApprox)
def _power(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """The square; and the root and the reciprocal, each of which has the other in its conjugate."""
    (z,), p = node.args, node.p.value
    if p == 2:
        return _squares(z, g, new)
    if p not in (0.5, -1) or node.p.parameters() or g.parameters() or not _is_positive_number(g):
        return None
    u = new(z)
    if p == -1:
        return Conjugate([-u], -2 * cp.sum(cp.sqrt(times(g, u))), [u >= 0], [u == g / cp.square(z)], True)
    k, body = pieces[0] if len(pieces := split(g)) == 1 else (1, g)
    penalty = k * k / 4 * inner(body if body is ONE else cp.square(body), cp.inv_pos(u), u.shape)
    return Conjugate([-u], penalty, [u >= 0], [u == g / (2 * node)], True)


def _squares(z: cp.Expression, g: cp.Expression, new: New) -> Conjugate | None:
    if not (_is_positive_number(g) or (g.size == 1 and g.variables())):
        return None
    u = new(z)
    return Conjugate([u], _squares_over(u, g), reached=[u == cp.multiply(tidy(2 * g), z)])


@rule(_HUBER)
def _huber(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    if not _is_positive_number(g) or node.M.variables():
        return None
    u = new(node.args[0])
    return Conjugate([u], _squares_over(u, g), [cp.abs(u) <= times(2 * node.M, g)])


@rule(cp.QuadForm)
def _quadratic_form(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """The slope is Pu, so the dual has the same matrix, and P need not have an inverse."""
    z, P = node.args
    if (multiple := multiple_of_identity(P)) > 0:
        return _squares(z, tidy(multiple * g), new)
    if not _is_positive_number(g) or P.variables() or not z.is_affine():
        return None
    u, sign = new(z), 1 if node.is_atom_convex() else -1
    g = spread(g, ())
    penalty = sign * spread(cp.quad_form(u, P), ())
    return Conjugate([times(sign * 2 * g, P @ u)], times(g, penalty), reached=[P @ u == P @ z])


def definite_form(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """A quadratic form whose matrix is well conditioned, in the textbook's way: the conjugate has P⁻¹."""
    z, P = node.args
    values = None if P.parameters() or P.shape[0] > _LARGEST_INVERSE else constant_value(P)
    is_plain = isinstance(P.args[0] if isinstance(P, Wrap) else P, cp.Constant) and not multiple_of_identity(P)
    if values is None or not is_plain or not _is_positive_number(g) or not z.is_affine() or not node.is_atom_convex():
        return _quadratic_form(node, g, new)
    least, *_, largest = np.linalg.eigvalsh(values)[[0, -1]]
    if least <= largest / _WORST_CONDITION or not np.allclose(values, values.T, rtol=1e-14, atol=0):
        return _quadratic_form(node, g, new)
    u, g = new(z), spread(g, ())
    penalty = spread(cp.quad_form(u, Inverse(P), assume_PSD=True), ()) / tidy(4 * g)
    return Conjugate([u], penalty, reached=[u == times(2 * g, P @ z)])


@rule(cp.abs)
def _absolute(node: Node, g: cp.Expression, new: New) -> Conjugate:
    u = new(node.args[0])
    return Conjugate([u], conditions=[cp.abs(u) <= g])


@rule(cp.Pnorm, cp.PnormApprox, cp.norm1, cp.norm_inf)
def _norm(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """The dual norm, with 1/p + 1/q = 1."""
    p = 1 if isinstance(node, cp.norm1) else np.inf if isinstance(node, cp.norm_inf) else node.p
    if p < 1 or node.args[0].ndim > 2:
        return None
    u = new(node.args[0])
    if p in (1, np.inf):
        size = (cp.norm_inf if p == 1 else cp.norm1)(u, axis=node.axis, keepdims=node.keepdims)
    else:
        size = cp.pnorm(u, p / (p - 1), axis=node.axis, keepdims=node.keepdims)
    return Conjugate([u], conditions=[size <= g])


@rule(cp.normNuc, cp.sigma_max)
def _matrix_norm(node: Node, g: cp.Expression, new: New) -> Conjugate:
    U = new(node.args[0])
    return Conjugate([U], conditions=[(cp.sigma_max if isinstance(node, cp.normNuc) else cp.normNuc)(U) <= g])


@rule(cp.maximum, cp.minimum)
def _largest_argument(node: Node, g: cp.Expression, new: New) -> Conjugate:
    """The arguments share the weight, and only the largest gets any."""
    sign, shares = 1 if node.is_atom_convex() else -1, [new(z, node.shape) for z in node.args]
    pair = len(shares) == 2
    leads = [cp.pos(tidy(sign * (node.args[1 - k] - z))) if pair else tidy(node - z) for k, z in enumerate(node.args)]
    return Conjugate(
        [sign * u for u in shares],
        conditions=[*(u >= 0 for u in shares), sum(shares[1:], shares[0]) == g],
        reached=[cp.multiply(u, lead) == 0 for u, lead in zip(shares, leads, strict=True)],
        is_signed=True,
    )


def _shares(node: Node, u: cp.Variable, total: cp.Expression) -> list[cp.Constraint]:
    return [u >= 0, cp.sum(u, axis=node.axis, keepdims=node.keepdims) == total]


@rule(cp.max, cp.min)
def _largest_entry(node: Node, g: cp.Expression, new: New) -> Conjugate:
    u = new(node.args[0])
    return Conjugate([u if node.is_atom_convex() else -u], conditions=_shares(node, u, g), is_signed=True)


@rule(cp.sum_largest)
def _largest_entries(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    if node.size > 1 or node.k >= node.args[0].size:
        return None
    u, g = new(node.args[0]), spread(g, ())
    return Conjugate([u], conditions=[u >= 0, u <= g, cp.sum(u) == node.k * g], is_signed=True)


@rule(cp.lambda_max)
def _largest_eigenvalue(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    if node.shape or not is_symmetric(node.args[0]):
        return None
    U = new(node.args[0], symmetric=True)
    return Conjugate([U], conditions=[U >> 0, cp.trace(U) == g])


def _entropy(u: cp.Expression, g: cp.Expression) -> cp.Expression:
    return -cp.entr(u) if _is_one(g) else cp.rel_entr(u, spread(g, u.shape))


@rule(cp.exp)
def _exp(node: Node, g: cp.Expression, new: New) -> Conjugate:
    u = new(node.args[0])
    return Conjugate([u], cp.sum(_entropy(u, g) - u), [u >= 0], [u == times(g, node)], True)


@rule(cp.logistic)
def _logistic(node: Node, g: cp.Expression, new: New) -> Conjugate:
    u = new(z := node.args[0])
    penalty = cp.sum(_entropy(u, g) + _entropy(g - u, g))
    return Conjugate([u], penalty, [u >= 0, u <= g], [u == g / (1 + cp.exp(tidy(-z)))], True)


@rule(cp.log_sum_exp)
def _log_sum_exp(node: Node, g: cp.Expression, new: New) -> Conjugate:
    u = new(node.args[0])
    return Conjugate([u], each(_entropy(u, along(node, g)), cp.sum), _shares(node, u, g), is_signed=True)


@rule(cp.log)
def _log(node: Node, g: cp.Expression, new: New) -> Conjugate:
    u = new(z := node.args[0])
    logs = -cp.sum(cp.log(u)) if _is_one(g) else cp.sum(cp.rel_entr(spread(g, u.shape), u))
    penalty = logs - inner(g, ONE, u.shape)
    return Conjugate([-u], penalty, [u >= 0], [u == g / z], True)


@rule(cp.entr)
def _negative_entropy(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    if not _is_positive_number(g):
        return None
    u = new(z := node.args[0])
    return Conjugate([u], inner(g, cp.exp(u / g - 1), u.shape), reached=[u == cp.multiply(g, cp.log(z) + 1)])


@rule(cp.rel_entr, cp.kl_div)
def _divergence(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    """From fixed numbers q. kl_div is rel_entr − z + q, which takes the 1 out of the exponent."""
    z, q = node.args
    if not _is_positive_number(g) or not _is_positive_number(q):
        return None
    u, weight, log = new(z, node.shape), times(g, q), cp.log(z / q)
    exponent = u if _is_one(g) else u / g
    growth, slope = (cp.exp(exponent) - 1, log) if type(node) is cp.kl_div else (cp.exp(exponent - 1), log + 1)
    penalty = each(weight, lambda part: inner(part, growth, u.shape))
    return Conjugate([u], penalty, reached=[u == times(g, slope)])


@rule(cp.log_det)
def _log_det(node: Node, g: cp.Expression, new: New) -> Conjugate | None:
    if not _is_positive_number(g) or node.shape:
        return None
    U, g = new(node.args[0], symmetric=True), spread(g, ())
    return Conjugate([-U], -times(g, cp.log_det(U / g) + U.shape[0]))
