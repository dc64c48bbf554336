"""Of all the optimal α of a hinge with a budget, the one that implies the least cost.

The budget's multiplier λ is the cost at which the same fit is found, and it need not be unique. With w fixed, every α
that meets these conditions is optimal:

    Σαᵢyᵢxᵢ = w,   Σαᵢyᵢ = 0,   αᵢ = 0 outside the margin,   αᵢ = λsᵢ inside it,   0 ≤ αᵢ ≤ λsᵢ on it.

So the least λ is a linear program. Nearly always its equations have only one solution, which a rank shows at once.
A hard margin is the budget 0. There any higher cost gives the same fit, so only the least one says anything.
"""

from dataclasses import replace

import numpy as np
from scipy.linalg import null_space
from scipy.optimize import linprog
from scipy.sparse import issparse

from margins.convex.arrays import Array
from margins.engine.box import Box, BoxAnswer
from margins.engine.kkt import SMALL_ROWS
from margins.engine.solver import BoxSolver
from margins.inputs.arrays import inner_products

NOT_UNIQUE = "α is not unique, and this one has the least cost"

_MOST_IN_GRAM = 1_000  # with more support vectors, their Gram matrix would slow the fit down
_DEPENDENT = 1e-12  # a singular value below this share of the largest is rounding error
_CLEAR_CHANGE = 1e-7  # as a share of the cost: the tolerance of the linear program's solver


def at_least_cost(engine: BoxSolver, box: Box, weights: Array, found: BoxAnswer) -> BoxAnswer:
    """The same fit, with the α of the least cost. Any other answer is returned as it is, and so is a very large one."""
    is_hard = np.isinf(box.high).any()
    if not (box.is_hinge and (is_hard or box.budget is not None) and found.certificate.ok and found.a.any()):
        return found
    caps = np.sign(box.t) * weights[box.rows] if is_hard else box.low + box.high
    on_edge = (np.abs(box.t - found.f) <= found.edge_width) & (caps != 0)
    used = np.flatnonzero(on_edge | (found.a != 0))
    needs_gram = engine.kernel is not None or issparse(engine.X)
    if on_edge.sum() > SMALL_ROWS or (needs_gram and len(used) > _MOST_IN_GRAM) or not caps[used].all():
        return found

    # Each α on the edge is measured as a share u of its cap. The last unknown is the cost, as a share of today's.
    caps = caps[used] * np.max(found.a[used] / caps[used])
    is_free = on_edge[used]
    points = engine.X[box.rows[used]] if engine.kernel is None else engine.gram(box.rows[used])
    if issparse(points):
        points = inner_products(points, points)
    points = points - points.mean(axis=0)
    pulls = np.column_stack([points / (np.abs(points).max() or 1), np.ones(len(used))]).T * caps
    equations = np.column_stack([pulls[:, is_free], pulls[:, ~is_free].sum(axis=1)])
    moves = null_space(np.linalg.qr(equations, mode="r"), _DEPENDENT)
    if moves.shape[1] <= is_free.all():  # with no row inside the margin, the cost alone can always rise
        return found

    start = np.append(found.a[used][is_free] / caps[is_free], 1)
    limits = np.vstack([-moves[:-1], moves[:-1] - moves[-1], moves[-1]])  # 0 ≤ u ≤ the cost ≤ twice today's
    room = np.concatenate([start[:-1], 1 - start[:-1], [1]]).clip(0)

    def lowest(direction: Array) -> Array:
        step = linprog(direction @ moves, limits, room, bounds=(None, None)).x
        return start if step is None else start + moves @ step

    least, probe = lowest(np.eye(len(start))[-1]), np.cos(np.arange(len(start)))
    probe[-1] = 0 if is_free.all() else 1
    method = f"{found.method}; {NOT_UNIQUE}"
    if least[-1] < 1 - _CLEAR_CHANGE:
        a = found.a * least[-1]
        a[used[is_free]] = np.where(least[:-1] > _DEPENDENT, least[:-1], 0) * caps[is_free]
        cheaper = engine.certify(box, a, method)
        return cheaper if cheaper.certificate.ok else found
    is_unique = probe @ (lowest(-probe) - lowest(probe)) <= _CLEAR_CHANGE
    return found if is_unique else replace(found, method=method)
