"""All classes at once: y has a 0/1 column for each class, f has a score for each, and the largest wins.

A row's entries are differences between its own class's score and another's, or else one score each.
"""

from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import permutations
from typing import Any

import numpy as np
from numpy.typing import NDArray

from margins.convex.arrays import Array, Indices, Mask
from margins.convex.coefficients import Table, are_close
from margins.learning.row_entries import Unreadable, is_constant, name_of, row_entries, shared_columns
from margins.learning.scores import Scores, assignments, marked, multiples, proposed_scores
from margins.learning.tasks.task import Meaning, Sum, Task
from margins.learning.tasks.two_classes import TwoClasses, without_sides


@dataclass(frozen=True, eq=False)
class JointMeaning:
    """Class k's score is (z[`W[k]`]·x + Σ factor·z[column] over `intercepts[k]`) / `edge`."""

    W: Indices
    intercepts: list[dict[int, float]]
    edge: float

    def at(self, point: Array) -> tuple[Array, Array]:
        b = [sum(factor * point[column] for column, factor in each.items()) for each in self.intercepts]
        return point[self.W] / self.edge, np.array(b, dtype=float) / self.edge


class Joint(Task):
    name, has_classes = "joint", True

    def shortfall(self, f: Array, y: Array, tube: float) -> Array:
        return 1 - np.sum(f * y, axis=1) + np.where(y > 0, -np.inf, f).max(axis=1)

    def predicted(self, f: Array) -> NDArray[Any]:
        return with_ties(f).argmax(axis=1)

    def read(self, scores: Scores, X: Array, y: Array, weights: Array) -> Meaning:
        raise Unreadable("A joint model has a w for each class.")

    def read_table(self, table: Table, X: Array, y: Array, weights: Array) -> JointMeaning:
        (_, p), count = X.shape, y.shape[1]
        if not X.any():
            raise Unreadable("All the rows are 0, so no term holds a class's w.")
        proposals = []
        for variable in table.variables:
            columns = table.columns_of[variable.id].reshape(variable.shape)
            proposals += [each for each in (columns.T, columns) if each.shape == (count, p)]
            for each in (each for each in (columns.T, columns) if each.shape == (count, p + 1)):
                proposals += [each[:, :-1], each[:, 1:]]  # the intercept is a column of ones
        vectors = [columns for columns in table.columns_of.values() if len(columns) == p]
        proposals += [np.array(vectors[:count])] if len(vectors) >= count else []
        refusal = Unreadable(f"It has no variable W of shape {(p, count)} or {(count, p)}, with a w for each class.")
        for W in proposals:
            try:
                return _by_differences(table, W, X, y.argmax(axis=1), weights > 0)
            except Unreadable as error:
                refusal = error if error.evidence > refusal.evidence else refusal
            if (found := _class_by_class(table, W, X, y, weights)) is not None:
                return found
        raise refusal


def with_ties(f: Array) -> Array:
    """Scores that are the largest of their row but for rounding are made equal, so that the first of them wins."""
    largest = f.max(axis=1, keepdims=True)
    return np.where(f >= largest - 1e-9 * np.abs(f).max(axis=1, keepdims=True).clip(1), largest, f)


def _class_by_class(table: Table, W: Indices, X: Array, y: Array, weights: Array) -> JointMeaning | None:
    """If each entry holds one score, as in a softmax, each w must read as its own class against the rest."""
    found = [_against_the_rest(table, w, X, 2.0 * y[:, k] - 1, weights) for k, w in enumerate(W)]
    meanings = [each for each in found if each is not None and not each.edge.factors and len(each.scores.blocks) == 1]
    if len(meanings) < len(W) or not is_constant(np.array([each.edge.constant for each in meanings])):
        return None
    offsets = [each.rows.beside.constant[each.orientation > 0][0] for each in meanings]
    if not is_constant(np.array(offsets)):
        return None
    return JointMeaning(W, [each.intercept.factors for each in meanings], meanings[0].edge.constant)


def _against_the_rest(table: Table, w: Indices, X: Array, signs: Array, weights: Array) -> Meaning | None:
    for scores in proposed_scores(table, w, X, signs, weights > 0):
        with suppress(Unreadable):
            return TwoClasses().read(scores, X, signs, weights)
        # In max(scores + 1 − Y) − own score, the other classes have a head start, which is the edge.
        rows = row_entries(scores)
        rows = rows.only(weights[rows.row] > 0)
        own, others = (rows.beside.constant[signs[rows.row] == sign] for sign in (1, -1))
        if rows.cover(rows.row >= 0, weights > 0) and len(own) and is_constant(own) and is_constant(others):
            with suppress(Unreadable):
                found = without_sides(rows, X, signs, weights)
                if found is not None and not found.edge.factors and (others[0] - own[0]) * found.sign > 0:
                    return replace(found, edge=Sum(float(others[0] - own[0])))
    return None


def _by_differences(table: Table, W: Indices, X: Array, classes: Indices, counted: Mask) -> JointMeaning:
    flat, count = table.affine.flattened(), len(W)
    class_of = np.full(table.width, -1)
    class_of[W] = np.arange(count)[:, None]
    is_w = class_of[flat.columns] >= 0
    touched = np.zeros((len(flat), count), dtype=bool)
    touched[flat.entries[is_w], class_of[flat.columns[is_w]]] = True
    is_pair = (touched.sum(axis=1) == 2) & (table.direction != 0) & (np.arange(len(flat)) > 0)
    rest, found = flat.only(~is_w), []
    for own, other in permutations(range(count), 2):
        rows = np.flatnonzero((classes == own) & counted & X.any(axis=1))
        entries = np.flatnonzero(is_pair & touched[:, own] & touched[:, other])
        V, opposite = (flat.on(W[k], entries, table.width)[1] for k in (own, other))
        is_difference = (np.abs(V + opposite) <= 1e-14 * np.abs(V)).all(axis=1)
        entries, V = entries[is_difference], V[is_difference]
        if not len(rows):
            continue
        pair = np.flatnonzero(((classes == own) | (classes == other)) & X.any(axis=1))
        for chosen in assignments(V, X[pair], classes[pair] == own, counted[pair]) if len(entries) else ():
            d = multiples(V, X[pair], chosen)
            holds_up = np.isfinite(d) & (d * table.direction[entries] > 0) & (classes[pair][chosen] == own)
            beside = rest.taken(entries[holds_up]).scaled(1 / d[holds_up])
            if np.isin(rows, pair[chosen[holds_up]]).all() and is_constant(beside.constant):
                found.append((own, other, beside, pair[chosen[holds_up]]))
                break
        else:
            finding = "Its terms do not hold each row's score for its own class above its score for every other"
            raise Unreadable(f"{finding}, by one margin, in a form that is read.", 1 + len(found))

    constants = np.concatenate([[], *(beside.constant for _, _, beside, _ in found)])
    if not len(constants) or not is_constant(constants) or constants[0] > 0:
        raise Unreadable("Beside the differences of scores, its rows have constants that are not one margin.", len(X))
    columns = np.concatenate([beside.columns for _, _, beside, _ in found])
    is_shared = shared_columns(columns, np.concatenate([rows[b.entries] for _, _, b, rows in found]), table.width)
    intercepts: list[dict[int, float]] = [{} for _ in range(count)]
    for column in np.flatnonzero(is_shared[: table.own_width] & ~marked(W.ravel(), table.width)[: table.own_width]):
        by_pair = {}
        for own, other, beside, _ in found:
            values = np.bincount(beside.entries, beside.values * (beside.columns == column), len(beside)).astype(float)
            by_pair[own, other] = float(values[0]) if is_constant(values) else np.nan
        owners = [
            (k, factor)
            for k in range(count)
            if (factor := next((x * (1 if k == i else -1) for (i, j), x in by_pair.items() if k in (i, j)), 0))
            and all(are_close(x, factor * ((i == k) - (j == k))) for (i, j), x in by_pair.items())
        ]
        if not owners:
            raise Unreadable(
                f"Its rows have a term in {name_of(table, int(column))}, which is no class's intercept.", len(X)
            )
        # With two classes a column fits both. It is the one's whose score it raises.
        k, factor = max(owners, key=lambda owner: owner[1])
        intercepts[k][int(column)] = factor
    return JointMeaning(W, intercepts, -float(constants[0]) or 1.0)
