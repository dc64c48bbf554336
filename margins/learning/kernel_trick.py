"""Whether a model may be stated on a kernel's features in place of the user's columns.

Any features with the kernel's Gram matrix give the same fit, provided that two things hold.

1. The model sees the rows only through their products with w, and w only through those and ‖w‖₂. To check that, it is
   stated again on the features under a linear map. Each coefficient on w must follow the map.
2. Its other numbers are those that it has on the user's columns. A cost such as 1/X.var() is not.

A ball's ‖xᵢ‖² is the one other number that may come from the rows, since it is an inner product.
"""

from collections.abc import Callable
from itertools import islice
from typing import Any, NoReturn

import cvxpy as cp
import numpy as np

from margins.convex.arrays import Array, Indices
from margins.convex.coefficients import CoefficientTable, Part, are_close
from margins.convex.notation import term_text
from margins.convex.trees import Node, declared_attributes
from margins.errors import KernelError
from margins.learning.ball_reading import multiplied_out
from margins.learning.dual_reading import DualReading
from margins.learning.formulation import Formulation
from margins.learning.invariance import first_term, obstacle, outside_lengths
from margins.learning.matching import proposed_columns
from margins.learning.own_rule import OwnRuleReading
from margins.learning.reading import PrimalReading, Reading
from margins.learning.scores import marked

_SAME = 1e-9  # features that come from eigenvectors keep about so many of their digits
_MOST_CHOICES = 4  # of w, in a model whose f is not read


def refuse_plain_obstacle(on_columns: Reading) -> None:
    """A term in single entries of w, such as ‖w‖₁, shows on the columns, before any feature is computed."""
    if isinstance(on_columns, PrimalReading) and len(on_columns.normals()[0]) > 1:
        term = obstacle(on_columns.form.scores, is_certain=True)
        if term is not None:
            _refuse_term(on_columns.f, term)
    if on_columns.f.expansion is not None:
        raise KernelError(f"The model {on_columns.f.name} writes out features of its own, so it takes no kernel.")


def require_same_model(on_columns: Reading, on_features: Reading, state: Callable[[Array], Formulation]) -> None:
    """Both conditions of the opening. `state` states the model on other rows."""
    f = on_features.f
    if on_features.box is not None:  # which has met the first
        is_same = on_columns.box is not None and on_columns.box.is_same(on_features.box)
    elif isinstance(on_features, DualReading):  # likewise
        is_same = isinstance(on_columns, DualReading) and _agree(_of_dual(on_columns), _of_dual(on_features))
    else:
        if isinstance(on_features, PrimalReading) and len(on_features.form.scores.blocks) > 1:
            _refuse_term(f, obstacle(on_features.form.scores))
        is_ball = on_features.is_ball or isinstance(on_features, OwnRuleReading)
        (table, choices), mapped = _choices_of_w(on_features), CoefficientTable(state(_mapped(np.asarray(f.X))))
        if on_features.is_ball:
            mapped = multiplied_out(mapped)
        terms = [_term_that_stays(table, mapped, normals, is_ball) for normals in choices]
        if all(term is not None for term in terms):
            _refuse_term(f, terms[0])
        ours = _other_numbers(table, choices[[term is None for term in terms].index(True)], is_ball)
        table, choices = _choices_of_w(on_columns)
        is_same = any(_agree(ours, _other_numbers(table, normals, is_ball)) for normals in choices)
    if not is_same:
        refuse_numbers_from_x(f)


def refuse_numbers_from_x(f: Formulation) -> NoReturn:
    raise KernelError(
        f"The model {f.name} computes some of its numbers from X, such as a cost. Here it has to be stated on the "
        "kernel's features, which would give other numbers than your columns do. Compute them outside the model, and "
        "pass them in its params."
    )


def _refuse_term(f: Formulation, term: Node) -> NoReturn:
    what = term_text(f, term)
    if isinstance(term, cp.Variable) and declared_attributes(term):
        what += ", declared with a sign or bounds,"
    raise KernelError(
        f"The model {f.name} cannot take a kernel: {what} is in the way. The kernel trick needs w to enter only "
        "through Xw and ‖w‖₂, and no other number to be computed from X, for only then does the fit depend on the "
        "points through their inner products alone. To use this model on a kernel's features, write them out with "
        "kernels.feature_map."
    )


def _choices_of_w(reading: Reading) -> tuple[CoefficientTable, list[list[Indices]]]:
    """The table, and the columns of each w. Where they have not been read, there may be several choices."""
    if normals := reading.normals():
        return reading.table, [normals]  # type: ignore[attr-defined]
    table = CoefficientTable(reading.f)
    return table, [[w] for w in islice(proposed_columns(table, reading.f.X), _MOST_CHOICES)] or [[]]


def _mapped(X: Array) -> Array:
    """The rows under a fixed linear map that changes every axis and every length: a reflection, then a stretch."""
    rng = np.random.default_rng(0)
    normal, stretch = rng.normal(size=X.shape[1:]), rng.uniform(1.5, 2.5, X.shape[1:])
    return (X - 2 * np.multiply.outer(X @ normal, normal) / (normal @ normal)) * stretch


def _term_that_stays(
    table: CoefficientTable, mapped: CoefficientTable, normals: list[Indices], is_ball: bool
) -> Node | None:
    """The first term whose coefficients on w do not follow the map, if there is one."""
    if len(table.affine) != len(mapped.affine) or table.width != mapped.width:
        return table.statement.objective
    ours, theirs = table.affine.flattened(), mapped.affine.flattened()
    for w in normals:
        if any(table.owner_of(w[0]) is each for each in table.restricted):
            return table.owner_of(w[0])
        entries = np.flatnonzero(outside_lengths(table, ours, w))
        before, after = (each.on(w, entries, table.width)[1] for each in (ours, theirs))
        differs = np.abs(_mapped(before) - after).max(axis=1) > _SAME * np.abs(before).max(axis=1)
        if is_ball and len(entries):
            # In ‖xᵢ − a‖², the constant grows in proportion to the squared length of the coefficients on a.
            growth = np.sum(after**2, axis=1) - np.sum(before**2, axis=1)
            change, k = (theirs.constant - ours.constant)[entries], np.abs(growth).argmax()
            expected = change[k] / growth[k] * growth if growth[k] else 0.0
            differs |= np.abs(change - expected) > _SAME * np.abs(change).max()
        if differs.any():
            return first_term(table, marked(entries[differs], len(ours)))
    return None


def _other_numbers(table: CoefficientTable, normals: list[Indices], is_ball: bool) -> list[Array]:
    """All of a table but the rows' own numbers, in a form that does not depend on how many entries w has."""
    flat = table.affine.flattened()
    is_w = marked(np.concatenate([np.zeros(0, np.intp), *normals]), table.width)
    holds_rows = np.any([np.zeros(len(flat), bool), *(outside_lengths(table, flat, w) for w in normals)], axis=0)
    for block in table.affine.blocks if is_ball else ():
        holds_rows[block.entries] |= is_w[block.columns].any()  # a row of zeros has no coefficient to show it
    lists_w = marked(flat.entries[is_w[flat.columns]], len(flat)) & ~holds_rows

    # An atom such as square(w) has a column for each entry of w. Like w's own, those count only by their values.
    is_per_feature, settings = is_w.copy(), []
    for curve in table.curves:
        if curve.size == curve.columns.stop - curve.columns.start > 1:
            is_per_feature[curve.columns] = lists_w[curve.entries]
        is_length = lists_w[curve.entries].any()
        numbers = [x for x in curve.arguments if x is not None and not isinstance(x, Part)]
        settings += [np.unique(x) if is_length else np.ravel(x) for x in numbers]
        settings += [np.ravel(x.value) for x in curve.atom.get_data() or [] if isinstance(x, cp.Constant)]
    in_lengths = is_per_feature[flat.columns] & ~(is_w[flat.columns] & holds_rows[flat.entries])
    others = flat.only(~is_per_feature[flat.columns])
    places: list[Any] = [np.cumsum(~lists_w)[others.entries], np.cumsum(~is_per_feature)[others.columns]]
    constants = flat.constant[~lists_w & ~(holds_rows & is_ball)]
    return [constants, *places, others.values, np.unique(flat.values[in_lengths]), *settings]


def _of_dual(reading: DualReading) -> list[Array]:
    """A dual's numbers, without its quadratic term in the rows."""
    flat, is_kept = reading.form.flat, ~reading.form.is_dense
    if reading.is_ball:  # its linear term is Σαᵢ‖xᵢ‖²
        flat = flat.only(flat.entries > 0)
    return [flat.constant[is_kept], flat.values, reading.form.q, reading.form.factors]


def _agree(ours: list[Array], theirs: list[Array]) -> bool:
    pairs = zip(ours, theirs, strict=True)
    return len(ours) == len(theirs) and all(a.shape == b.shape and are_close(a, b, _SAME) for a, b in pairs)
