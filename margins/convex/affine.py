"""A vector of affine functions, as coefficients on numbered columns.

A dense matrix is kept as it was given, with a factor for each of its rows, so that y ∘ (Xw + b) makes no copy of X.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array, Indices, Mask

NO_INDICES, NO_NUMBERS = np.zeros(0, dtype=np.intp), np.zeros(0)


@dataclass(eq=False, slots=True)
class Block:
    """Entry `entries[k]` has the coefficients `scale[k] * matrix[k]` on `columns`. Neither has repeats."""

    entries: Indices
    scale: Array
    matrix: Array
    columns: Indices


@dataclass(eq=False, slots=True)
class Affine:
    """Entry `entries[k]` has the coefficient `values[k]` on column `columns[k]`. The `blocks` add to those."""

    constant: Array
    entries: Indices
    columns: Indices
    values: Array
    blocks: tuple[Block, ...] = ()

    @classmethod
    def of_columns(cls, columns: Indices) -> "Affine":
        return cls(np.zeros(len(columns)), np.arange(len(columns)), columns, np.ones(len(columns)))

    @classmethod
    def of_numbers(cls, numbers: Array) -> "Affine":
        return cls(numbers, NO_INDICES, NO_INDICES, NO_NUMBERS)

    def __len__(self) -> int:
        return len(self.constant)

    def scaled(self, factors: Array | float) -> "Affine":
        def at(entries: Indices) -> Array | float:
            return factors[entries] if isinstance(factors, np.ndarray) else factors

        blocks = tuple(
            Block(each.entries, each.scale * at(each.entries), each.matrix, each.columns) for each in self.blocks
        )
        return Affine(self.constant * factors, self.entries, self.columns, self.values * at(self.entries), blocks)

    def taken(self, chosen: Indices) -> "Affine":
        """The chosen entries, in that order. An entry may be chosen more than once."""
        if len(chosen) == len(self) and (len(chosen) == 1 or (chosen == np.arange(len(chosen))).all()):
            return self
        blocks = []
        for each in self.blocks:
            entries, places = _joined(each.entries, chosen, len(self))
            blocks.append(Block(entries, each.scale[places], each.matrix[places], each.columns))
        entries, places = _joined(self.entries, chosen, len(self))
        return Affine(self.constant[chosen], entries, self.columns[places], self.values[places], tuple(blocks))

    def summed(self, targets: Indices, size: int) -> "Affine":
        """Each entry added into entry `targets[k]` of a new vector."""
        blocks = []
        if self.blocks:
            adding = sp.csr_array((np.ones(len(self)), (targets, np.arange(len(self)))), (size, len(self)))
            blocks = [_times_block(adding, each) for each in self.blocks]
        constant = np.bincount(targets, self.constant, size).astype(float)
        return Affine(constant, targets[self.entries], self.columns, self.values, tuple(blocks))

    def multiplied(self, A: Any) -> "Affine":
        """A @ self, for a dense or a sparse matrix."""
        blocks = [_times_block(A, each) for each in self.blocks]
        constant = A @ self.constant if self.constant.any() else np.zeros(A.shape[0])
        whole, ones = np.arange(A.shape[0]), np.ones(A.shape[0])
        if not len(self.entries):
            return Affine(constant, NO_INDICES, NO_INDICES, NO_NUMBERS, tuple(blocks))
        if not sp.issparse(A) and len(self.entries) == len(self) and self._has_a_column_for_each_entry():
            blocks.append(Block(whole, ones, A if (self.values == 1).all() else A * self.values, self.columns))
            return Affine(constant, NO_INDICES, NO_INDICES, NO_NUMBERS, tuple(blocks))
        columns, places = np.unique(self.columns, return_inverse=True)
        product = A @ sp.csr_array((self.values, (self.entries, places)), (len(self), len(columns)))
        if not sp.issparse(product):
            blocks.append(Block(whole, ones, product, columns))
            return Affine(constant, NO_INDICES, NO_INDICES, NO_NUMBERS, tuple(blocks))
        product = product.tocoo()
        return Affine(constant, product.row.astype(np.intp), columns[product.col], product.data, tuple(blocks))

    def _has_a_column_for_each_entry(self) -> bool:
        return bool((self.entries == np.arange(len(self))).all() and (self.columns[1:] > self.columns[:-1]).all())

    def at(self, point: Array) -> Array:
        """The entries' values, given a value for each column."""
        found = self.constant + np.bincount(self.entries, self.values * point[self.columns], len(self))
        for each in self.blocks:
            found[each.entries] += each.scale * (each.matrix @ point[each.columns])
        return found

    def sizes_at(self, point: Array) -> Array:
        """For each entry of a vector with no blocks, the sum of its terms' sizes."""
        return np.abs(self.constant) + np.bincount(self.entries, np.abs(self.values * point[self.columns]), len(self))

    def on(self, columns: Indices, entries: Indices, width: int) -> tuple[Array, Array]:
        """The coefficients of some entries on some columns, as a factor for each entry and a matrix."""
        place, slot = np.full(width, -1), np.full(len(self), -1)
        place[columns], slot[entries] = np.arange(len(columns)), np.arange(len(entries))
        single = np.flatnonzero((place[self.columns] >= 0) & (slot[self.entries] >= 0))
        blocks = [each for each in self.blocks if (place[each.columns] >= 0).any() and (slot[each.entries] >= 0).any()]
        if len(blocks) == 1 and not len(single):
            (only,) = blocks
            if np.array_equal(only.entries, entries) and np.array_equal(only.columns, columns):
                return only.scale, only.matrix
        matrix = np.zeros((len(entries), len(columns)))
        np.add.at(matrix, (slot[self.entries[single]], place[self.columns[single]]), self.values[single])
        for each in blocks:
            rows, own = slot[each.entries] >= 0, place[each.columns] >= 0
            part = each.matrix if rows.all() else each.matrix[rows]
            part = each.scale[rows, None] * (part if own.all() else part[:, own])
            if np.array_equal(each.columns[own], columns):
                matrix[slot[each.entries[rows]]] += part
            else:
                matrix[np.ix_(slot[each.entries[rows]], place[each.columns[own]])] += part
        return np.ones(len(entries)), matrix

    def flattened(self, without: tuple[Mask, Mask] | None = None) -> "Affine":
        """The same with no blocks, zeros or repeats, in order. `without` marks entries and columns whose common
        coefficients are left out.
        """
        found = [(self.entries, self.columns, self.values)]
        if without is not None:
            kept = ~(without[0][self.entries] & without[1][self.columns])
            found = [(self.entries[kept], self.columns[kept], self.values[kept])]
        for each in self.blocks:
            pieces: list[tuple[Any, Any]] = [(slice(None), slice(None))]
            if without is not None and (marked := without[0][each.entries]).any():
                pieces = [(~marked, slice(None))] * (not marked.all())
                if (others := ~without[1][each.columns]).any():
                    pieces.append((marked, others))
            for rows, own in pieces:
                part = each.matrix[:, own][rows]
                i, j = np.nonzero(part)
                found.append((each.entries[rows][i], each.columns[own][j], each.scale[rows][i] * part[i, j]))
        entries, columns, values = map(np.concatenate, zip(*found, strict=True))
        if not len(entries):
            return Affine.of_numbers(self.constant)
        keys = entries * (columns.max() + 1) + columns
        order = keys.argsort(kind="stable")
        keys = keys[order]
        starts = np.flatnonzero(np.concatenate([[True], keys[1:] != keys[:-1]]))
        sums = np.add.reduceat(values[order], starts)
        first = order[starts[sums != 0]]
        return Affine(self.constant, entries[first], columns[first], sums[sums != 0])

    def with_terms(self, entries: Indices, columns: Indices, values: Array) -> "Affine":
        """The same, with more coefficients."""
        own = np.concatenate([self.entries, entries]), np.concatenate([self.columns, columns])
        return Affine(self.constant, *own, np.concatenate([self.values, values]), self.blocks)

    def only(self, kept: Mask) -> "Affine":
        """A vector with no blocks, with only the marked ones of its coefficients."""
        return Affine(self.constant, self.entries[kept], self.columns[kept], self.values[kept])

    def eliminated(self, pivots: Indices) -> tuple["Affine", sp.csr_array]:
        """Use some entries to remove a column each from all the others. `pivots` are places among the coefficients.

        The vector has no blocks, and no pivot's entry holds another's column. The pivots' entries become 0. The matrix
        that gives the new entries from the old comes back too.
        """
        pivot_of = np.full(self.columns.max() + 1, -1)
        pivot_of[self.columns[pivots]] = pivots
        own = np.flatnonzero(pivot_of[self.columns] >= 0)
        used = pivot_of[self.columns[own]]
        shares = self.values[own] / self.values[used], (self.entries[own], self.entries[used])
        steps = sp.eye_array(len(self), format="csr") - sp.csr_array(shares, (len(self), len(self)))
        return self.only(pivot_of[self.columns] < 0).multiplied(steps).flattened(), steps

    def separate(self, pivots: Indices) -> Indices:
        """Those of the proposed pivots whose entry holds no other proposed pivot's column."""
        held = np.bincount(self.entries[np.isin(self.columns, self.columns[pivots])], minlength=len(self))
        return pivots[held[self.entries[pivots]] == 1]


def added(parts: Sequence[Affine]) -> Affine:
    return _gathered(parts, np.sum([part.constant for part in parts], axis=0), [0] * len(parts))


def stacked(parts: Sequence[Affine]) -> Affine:
    """One after another. Blocks on the same columns, as from a loop over a matrix's rows, become one."""
    starts = np.cumsum([0, *map(len, parts)]).tolist()
    whole = _gathered(parts, np.concatenate([part.constant for part in parts]), starts[:-1])
    alike: dict[bytes, list[Block]] = {}
    for each in whole.blocks:
        alike.setdefault(each.columns.tobytes() if len(each.entries) == 1 else str(id(each)).encode(), []).append(each)
    blocks = []
    for run in alike.values():
        entries = np.concatenate([each.entries for each in run])
        if len(run) > 1 and (entries[1:] > entries[:-1]).all():
            scale, matrix = np.concatenate([each.scale for each in run]), np.vstack([each.matrix for each in run])
            run = [Block(entries, scale, matrix, run[0].columns)]
        blocks += run
    whole.blocks = tuple(blocks)
    return whole


def _gathered(parts: Sequence[Affine], constant: Array, starts: list[int]) -> Affine:
    placed = list(zip(parts, starts, strict=True))
    return Affine(
        constant,
        np.concatenate([part.entries + start if start else part.entries for part, start in placed]),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
        tuple(Block(b.entries + start, b.scale, b.matrix, b.columns) for part, start in placed for b in part.blocks),
    )


def _joined(entries: Indices, chosen: Indices, size: int) -> tuple[Indices, Indices]:
    """Every pair (k, place) with entries[place] = chosen[k]."""
    if len(entries) == size and (entries == np.arange(size)).all():
        return np.arange(len(chosen)), chosen
    if len(chosen) > 1 and (chosen[1:] > chosen[:-1]).all():
        slot = np.full(size, -1)
        slot[chosen] = np.arange(len(chosen))
        places = np.flatnonzero(slot[entries] >= 0)
        places = places[entries[places].argsort(kind="stable")]
        return slot[entries[places]], places
    order, counts = entries.argsort(kind="stable"), np.bincount(entries, minlength=size)
    firsts, counts = (counts.cumsum() - counts)[chosen], counts[chosen]
    new = np.repeat(np.arange(len(chosen)), counts)
    return new, order[np.arange(len(new)) + (firsts - counts.cumsum() + counts)[new]]


def _times_block(A: Any, block: Block) -> Block:
    if sp.issparse(A):
        matrix = sp.csr_array(A)[:, block.entries].multiply(block.scale) @ block.matrix
    else:
        matrix = (A[:, block.entries] * block.scale) @ block.matrix
    return Block(np.arange(A.shape[0]), np.ones(A.shape[0]), matrix, block.columns)
