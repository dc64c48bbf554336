"""The Karush–Kuhn–Tucker conditions of a box dual: the certificate measures them, and the polish solves them.

With the residual r = t − f of each entry, an answer is optimal exactly if

    w = Σaₖxₖ                                            stationarity
    each group's Σa is its total                         balance
    low ≤ a ≤ high                                       dual feasibility
    a = high where r > qa, and a = low where r < qa      complementary slackness

So each entry has one of three *positions*: at its lower bound, at its upper bound, or free, which puts it on its edge.
For the hinge, α = 0 is outside the margin, α = cost inside it, and a free α on it. Once the positions are known, the
conditions are linear equations. A solver's answer shows the positions long before it has all its digits, and solving
the equations gives the rest. That is the polish, which is also known as a primal-dual active-set method.

All is in the units of a `ScaledBox`.
"""

import numpy as np

from margins.convex.arrays import EPS, Array, Mask
from margins.convex.solving.certificate import Certificate, relative
from margins.engine.box import SUM_ROUNDING, BoxAnswer, ScaledBox
from margins.engine.spaces import Features

SMALL_ROWS = 300  # up to here a problem is cheap enough to be solved whole, and to be polished in many ways
DEFAULT_TOLERANCE = 1e-8  # at this or less, an answer is final only if it is exact but for rounding
ON_EDGE = 1e-7  # τ, as a share of the span of f: a hundred times the error of an exact answer
_EXACT = 1e-9  # a violation that counts as none, likewise as a share of the span
_BUDGET_MET = 1e-8  # a budget is a promise to the user, so it is kept this closely at any tolerance
_CANCELLED = 1e-10  # a g this small, next to Σ|a|, may be what is left of w = 0
_TIE = 1e-13  # a residual this small cannot show a position
_ROUNDS = 6  # an entry put in the wrong position violates its condition, so the next round moves it
_SCALES = (1, 1e-3, 1e3, 1e-6, 1e-9)  # how a's distance from its bound is weighed against f's from its edge


def assess(
    problem: ScaledBox, a: Array, w: Array | None, method: str, g: Array | None = None, is_refined: bool = False
) -> BoxAnswer:
    """Complete a proposed a to a primal answer, and certify the two.

    A solver's own `w` has more digits than Σaₖxₖ, so it is used if it is given. Pass `g` only if it is Ka already. If
    Σaₖxₖ cancels, the answer has w = 0 exactly, so long as that is no worse.
    """
    space = problem.space
    if isinstance(space, Features):
        dual_w, dual_g = space.combine(a)
        w, g = (dual_w, dual_g) if w is None else (w, space.X @ w)
        dual_square, square = float(dual_w @ dual_w), float(w @ w)
    else:
        dual_g = g = space.combine(a)[1] if g is None else g
        dual_square = square = space.squared_norm(a, g)
    found = certified(problem, a, w, g, square, dual_g, dual_square, method, is_refined)

    total, variation = np.abs(a).sum(), g.max() - g.min() if problem.is_hinge else np.abs(g).max()
    is_rounding = variation <= min(1e3 * space.rounding_error, 10 * _CANCELLED) * total
    may_be_zero = np.abs(dual_g).max() <= _CANCELLED * total and not found.certificate.ok
    if problem.budget is not None or not (is_rounding or may_be_zero):
        return found
    if not problem.t.any():
        dual_square = 0.0  # the optimal value is then 0, and next to that any rounding error would be large
    zero = None if w is None else np.zeros(len(w))
    flat = certified(problem, a, zero, np.zeros(len(a)), 0.0, dual_g, dual_square, method, is_refined)
    is_no_worse = flat.value <= found.value + SUM_ROUNDING * max(abs(found.value), total)
    return flat if is_no_worse and flat.error <= max(found.error, (False, ON_EDGE)) else found


def certified(
    problem: ScaledBox,
    a: Array,
    w: Array | None,
    g: Array,
    square: float,
    dual_g: Array,
    dual_square: float,
    method: str,
    is_refined: bool = False,
) -> BoxAnswer:
    """The answer that a primal w and a dual a make together, with a certificate that is computed from them alone.

    `g` and `square` are w·x and ‖w‖². `dual_g` and `dual_square` are the same for Σaₖxₖ.
    """
    t, q, space, budget = problem.t, problem.q, problem.space, problem.budget
    low, high, price = problem.low, problem.high, problem.cost
    if budget is not None:  # λ is the least that keeps a within its bounds
        bounds = np.where(a > 0, high, low)
        price = float(np.divide(a, bounds, out=np.zeros(len(a)), where=bounds != 0).max())
        low, high = price * low, price * high
    b = _intercepts(problem, a, g)
    unit, span = problem.sizes_of_f(g)
    rounding = space.rounding_in_f(a, w) if g.any() else 16 * EPS

    # An entry on its edge gets a residual of 0, not rounding error. Primal feasibility records the difference.
    f = g + b @ problem.groups
    exact = t - f
    noise = min(problem.tol / 10, _EXACT) * span + 16 * EPS * np.abs(t)
    r = np.where((q == 0) & (np.abs(exact) <= noise), 0.0, exact)
    lost, missed = _losses_beyond_a(a, r, low, high, q)
    gain, squares = float((t * a).sum()), float(q @ a**2) / 2  # sum() rounds less than @, and λ·budget may cancel it
    value, dual_value = square / 2, gain - squares - dual_square / 2
    if budget is None:
        value += float(problem.totals @ b + a @ r) - squares + lost
    else:
        dual_value -= price * budget

    total, largest = float(np.abs(a).sum()), float(np.abs(a).max())
    size, g_difference = max(abs(value), abs(dual_value)), float(np.abs(g - dual_g).max())
    residuals = {
        "stationarity": relative(g_difference, total * space.max_squared_norm),
        "balance": relative(np.abs(problem.groups @ a - problem.totals).max(initial=0), total),
        "dual feasibility": relative(max(0.0, (low - a).max(), (a - high).max()), largest),
        "primal feasibility": max(missed, float(np.abs(exact - r).max())) / unit,
        "complementary slackness": relative(lost, max(size, abs(gain))),
    }
    reduced = exact - q * a  # above 0 where a should rise, and below 0 where it should fall
    if square > 0:
        # The gap is at least ½‖w − w*‖². With much slack ‖w‖² is a tiny part of the objective, so a gap that is small
        # next to the objective can hide a wrong M. This is the gap next to ‖w‖², less what is only rounding.
        beyond = reduced - reduced.clip(-noise - rounding, noise + rounding)
        nudged = (a + 8 * EPS * np.abs(a) * np.sign(beyond)).clip(low, high)
        excess = _losses_beyond_a(nudged, beyond + q * nudged, low, high, q)[0] / square
        residuals["complementary slackness"] = max(residuals["complementary slackness"], excess)
    if square > 0 and problem.is_hinge:
        # The text's constraints, with M = 1/√square: ‖β‖ = 1 for β = Mw, and each distance is at least M(1 − ε).
        length, slack = 1.0 if w is None else float(np.linalg.norm(w)) / square**0.5, (t * r).clip(0)
        residuals["unit norm"] = abs(length - 1)
        residuals["margin"] = max(0.0, float(((1 - slack - (1 - t * exact) / length) / np.maximum(1, slack)).max()))
    if budget is not None:
        residuals["budget"] = max(0.0, total_loss(problem, r) - budget) / max(budget, 1)

    # An entry's violation is the smaller of its distance from the edge and the change in f if a went to its bound.
    effect = max(space.max_squared_norm, span / largest if largest else 1 / EPS) + q
    misses = np.minimum(np.abs(reduced), np.where(reduced > 0, high - a, a - low).clip(0) * effect)
    violation = max(float(misses.max()), g_difference - 64 * space.rounding_error * total)
    violation = max(violation - 32 * EPS * float(np.abs(t).max()), 0.0) / span

    proof = Certificate(relative(value - dual_value, size), residuals, violation, problem.tol)
    edge_width = max(ON_EDGE * span, min(rounding, ON_EDGE))
    # In a rough fit, an entry that has some a may miss its edge a little.
    is_near = np.abs(exact) <= np.maximum(edge_width, np.abs(a) * effect)
    is_support = is_near | (np.where(r > 0, problem.high, problem.low) != 0)
    is_exact = violation <= _EXACT + rounding / span or problem.tol > DEFAULT_TOLERANCE
    is_final = proof.ok and is_exact and residuals.get("budget", 0) <= _BUDGET_MET
    primal = b, f, r, w, g, square
    return BoxAnswer(a, *primal, price, method, is_refined, value, dual_value, proof, edge_width, is_support, is_final)


def total_loss(problem: ScaledBox, r: Array) -> float:
    """Σ lossₖ(rₖ), for a piecewise linear loss. For the hinge at cost 1, it is the total slack."""
    return float(np.maximum(problem.low * r, problem.high * r).sum())


def _losses_beyond_a(a: Array, r: Array, low: Array, high: Array, q: Array) -> tuple[float, float]:
    """Σ lossₖ(rₖ) − (aₖrₖ − ½qₖaₖ²), which is the entries' part of the duality gap; and the worst hard violation.

    An entry with an infinite bound and no square is a hard constraint. Its loss would be infinite, so it is left out of
    the sum, and its violation is measured instead.
    """
    best = np.where(r > 0, high, np.where(r < 0, low, a))  # the a at which the loss is attained
    if (is_curved := q > 0).any():
        best[is_curved] = (r[is_curved] / q[is_curved]).clip(low[is_curved], high[is_curved])
    missed = 0.0
    if (is_hard := np.isinf(best)).any():
        best[is_hard], missed = a[is_hard], float(np.abs(r[is_hard]).max())
    return float((best - a) @ (r - q * (best + a) / 2)), missed


def intercept_limits(problem: ScaledBox, a: Array, g: Array) -> tuple[Array, Array]:
    """For each entry, the least and the greatest intercept at which its a is the best. A free entry has only one."""
    wanted = problem.t - g - problem.q * a
    return np.where(a < problem.high, wanted, -np.inf), np.where(a > problem.low, wanted, np.inf)


def _intercepts(problem: ScaledBox, a: Array, g: Array) -> Array:
    """Each group's best intercept, given w. Of an interval of them it is the midpoint, or the only end."""
    found = []
    for own, total in zip(problem.groups > 0, problem.totals, strict=True):
        if problem.is_piecewise_linear:
            # The primal's slope in b starts at total − Σhigh, and rises by high − low as b passes an entry's t − g. So
            # its minimum is a weighted quantile, and needs nothing of a, which may be rough.
            t, scores = problem.t[own], g[own]
            order = np.lexsort((-scores, t - scores))
            passed = np.cumsum((problem.high - problem.low)[own][order])
            level, rounding = problem.high[own].sum() - total, SUM_ROUNDING * passed[-1]
            ends = order[np.searchsorted(passed, [level - rounding, level + rounding]).clip(max=len(t) - 1)]
            found.append((t[ends].sum() - scores[ends].sum()) / 2)
        else:
            least, greatest = intercept_limits(problem, a, g)
            limits = np.array([least[own].max(), greatest[own].min()])
            found.append(limits[np.isfinite(limits)].mean())
    return np.array(found)


def polish(problem: ScaledBox, rough: BoxAnswer, insist: bool = False, is_nearby: bool = False) -> BoxAnswer:
    """The best of `rough` and the answers that its positions lead to. If it `is_nearby`, it answers another cost.

    On a large problem it gives up early, unless told to `insist`. Without a Gram matrix it does not even start, since
    each round would compute the kernel's values afresh. A curved loss is left to Newton's method.
    """
    best = scaled(problem, rough, 1.0) if is_nearby else rough
    if not rough.a.any() or not problem.is_piecewise_linear or (problem.space.computes_rows and not insist):
        return best
    seen: set[bytes] = set()
    is_thorough = insist or len(problem.t) <= SMALL_ROWS
    # An entry may be near both its bound and its edge, so several ways of comparing those distances are tried.
    natural_scale = problem.sizes_of_f(rough.g)[1] / np.abs(rough.a).max()
    for scale in _SCALES if is_thorough else _SCALES[:1]:
        fit = best if seen and best.certificate.ok else rough
        a = fit.a
        for _ in range(_ROUNDS):
            free, fixed = _positions(problem, fit, a, scale * natural_scale)
            if (positions := free.tobytes() + fixed.tobytes()) in seen:
                break
            seen.add(positions)
            a, w, cost = _solved_at_positions(problem, a, fit.price, free, fixed)
            if not (cost > 0 and np.isfinite(a).all() and a.any()):
                break
            # No α is capped in a hard margin. The next round sees a as it is, and so which bounds it has passed.
            stretch = np.finfo(float).max ** 0.5 if problem.budget == 0 else cost / problem.cost
            within = a.clip(stretch * problem.low, stretch * problem.high)
            fit = assess(problem, within, w, rough.method, is_refined=True)
            if fit.is_final:
                return fit
            if fit.error < best.error:
                best = fit
            elif not is_thorough:
                break
    return best


def _positions(problem: ScaledBox, fit: BoxAnswer, a: Array, scale: float) -> tuple[Mask, Array]:
    """Which entries are free, and the bound at cost 1 on which each of the others lies."""
    low, high = problem.low / problem.cost, problem.high / problem.cost
    r = problem.t - fit.f
    # In a tie, an entry at 0 stays there, and one at its cap is freed.
    is_high = (a - fit.price * high) * scale + r > np.where(high == 0, -_TIE, _TIE)
    is_low = (fit.price * low - a) * scale - r > np.where(low == 0, -_TIE, _TIE)
    fixed = np.where(is_high, high, np.where(is_low, low, 0.0))
    free = ~(is_high | is_low)
    if problem.budget == 0:
        return free | (fixed != 0), np.zeros(len(a))
    if problem.budget is not None and not fixed.any():  # a positive budget needs some entry with slack
        k = np.argmax(np.abs(a) / (high - low))
        free[k], fixed[k] = False, high[k] if a[k] > 0 else low[k]
    return free, fixed


def _solved_at_positions(
    problem: ScaledBox, a: Array, cost: float, free: Mask, fixed: Array
) -> tuple[Array, Array | None, float]:
    """The a, w and cost that solve the KKT equations, nearest to a rough a at a rough cost.

    They are affine in the cost: a = a₀ + cost·a₁, and w = w₀ + cost·w₁. So is the total loss, and therefore a budget
    gives the cost by one division.
    """
    space, t, groups = problem.space, problem.t, problem.groups
    if problem.budget is None and fixed.any():
        a = a * (problem.cost / cost)  # where a is not unique, this start keeps it within its bounds
    constant = np.where(free, a, 0), np.zeros(len(groups)), t[free]
    per_cost = fixed, problem.totals / problem.cost, np.zeros(free.sum())
    (a0, w0), (a1, w1) = space.place_on_edges(np.flatnonzero(free), groups, [constant, per_cost])

    if problem.budget is None:
        cost = problem.cost
    elif fixed.any():
        # The total loss is its value at cost 0, less cost·‖w₁‖². Where w₁ = 0, a range of costs gives this one fit.
        r0 = t - space.combine(a0)[1]
        r0 -= groups[:, free] @ r0[free] / groups[:, free].sum(axis=1).clip(1) @ groups
        slope = a1 @ space.combine(a1)[1] if w1 is None else w1 @ w1
        if slope > (4 * space.rounding_error * (a1 @ a1) if w1 is None else 0):
            cost = float((fixed @ r0 - problem.budget) / slope)
    return a0 + cost * a1, None if w0 is None or w1 is None else w0 + cost * w1, cost


def scaled(problem: ScaledBox, fit: BoxAnswer, ratio: float) -> BoxAnswer:
    """An answer to another cost, with its a and w multiplied by `ratio`, as an answer to this problem."""
    w = None if fit.w is None else ratio * fit.w
    g = ratio * fit.g if fit.g.any() else None  # if w was set to 0, g is not Ka
    method = fit.method if ratio == 1 else f"{fit.method}, at a larger cost and scaled down"
    return assess(problem, ratio * fit.a, w, method, g, fit.is_refined)
