"""A vector of affine functions, as coefficients on numbered columns.

Take the margins y ∘ (Xw + b) − 1 of two rows, with w in the columns 0 and 1, and b in column 2:

    X = [[3, 4],    y = [ 1,     entry 0:   3w₁ + 4w₂ + b − 1
         [5, 6]]         −1]     entry 1:  −5w₁ − 6w₂ − b − 1

The `constant` is (−1, −1). The coefficients of b are listed one by one, as in a sparse matrix in coordinate form:
`entries` (0, 1), `columns` (2, 2) and `values` (1, −1). Those of w are a block, which holds X itself, with the `scale`
y for its rows. So the margins take no copy of X. If X is sparse, so is its block.

A vector is called flat if it has no blocks. One coefficient is known by its place in the three lists.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any

import numpy as np
import scipy.sparse as sp

from margins.convex.arrays import Array, Indices, Mask

_NO_INDICES = np.zeros(0, dtype=np.intp)


@dataclass(eq=False, slots=True)
class Block:
    """Entry `entries[k]` has the coefficients `scale[k] * matrix[k]` on `columns`. Neither list has repeats."""

    entries: Indices
    scale: Array
    matrix: Array | sp.csr_array
    columns: Indices


@dataclass(eq=False, slots=True)
class Affine:
    """A vector of affine functions. Given only a `constant`, it is a vector of numbers.

    Entry `entries[k]` has the coefficient `values[k]` on column `columns[k]`. Repeats and `blocks` add to those.
    """

    constant: Array
    entries: Indices = field(default_factory=_NO_INDICES.copy)
    columns: Indices = field(default_factory=_NO_INDICES.copy)
    values: Array = field(default_factory=np.zeros(0).copy)
    blocks: Sequence[Block] = ()

    @classmethod
    def of_columns(cls, columns: Indices) -> "Affine":
        """The vector whose entries are these columns."""
        size = len(columns)
        return cls(np.zeros(size), np.arange(size), columns, np.ones(size))

    def __len__(self) -> int:
        return len(self.constant)

    def at(self, point: Array) -> Array:
        """The entries' values, given a value for each column."""
        found = self.constant + np.bincount(self.entries, self.values * point[self.columns], len(self))
        for block in self.blocks:
            found[block.entries] += block.scale * (block.matrix @ point[block.columns])
        return found

    def scaled(self, factors: Array | float) -> "Affine":
        """Each entry times its factor, or all times one."""
        factors = np.full(len(self), factors)
        blocks = [replace(block, scale=block.scale * factors[block.entries]) for block in self.blocks]
        return Affine(self.constant * factors, self.entries, self.columns, self.values * factors[self.entries], blocks)

    def taken(self, chosen: Indices) -> "Affine":
        """The chosen entries, in that order. An entry may be chosen more than once."""
        if len(chosen) == len(self) and (chosen == np.arange(len(self))).all():
            return self
        blocks = []
        for block in self.blocks:
            entries, places = _joined(block.entries, chosen, len(self))
            is_whole = np.array_equal(places, np.arange(len(block.entries)))
            matrix = block.matrix if is_whole else block.matrix[places]
            blocks.append(Block(entries, block.scale[places], matrix, block.columns))
        entries, places = _joined(self.entries, chosen, len(self))
        return Affine(self.constant[chosen], entries, self.columns[places], self.values[places], blocks)

    def summed(self, targets: Indices, size: int) -> "Affine":
        """A vector of this size, in which entry k has been added into entry `targets[k]`."""
        blocks = []
        for block in self.blocks:
            adding = sp.csr_array((np.ones(len(self)), (targets, np.arange(len(self)))), (size, len(self)))
            blocks.append(_times_block(adding, block))
        constant = np.bincount(targets, self.constant, size).astype(float)
        return Affine(constant, targets[self.entries], self.columns, self.values, blocks)

    def multiplied(self, A: Any) -> "Affine":
        """A @ self, for a dense or a sparse matrix."""
        height = A.shape[0]
        blocks = [_times_block(A, block) for block in self.blocks]
        constant = A @ self.constant if self.constant.any() else np.zeros(height)
        if not len(self.entries):
            return Affine(constant, blocks=blocks)
        columns, places = np.unique(self.columns, return_inverse=True)
        is_diagonal = np.array_equal(self.entries, np.arange(len(self))) and np.array_equal(self.columns, columns)
        if is_diagonal and (self.values == 1).all():  # as in X @ w, where X itself becomes the block
            product = A
        elif is_diagonal and not sp.issparse(A):
            product = A * self.values
        else:
            product = A @ sp.csr_array((self.values, (self.entries, places)), (len(self), len(columns)))
        if sp.issparse(product):
            if not is_diagonal:
                product = product.tocoo()
                return Affine(constant, product.row.astype(np.intp), columns[product.col], product.data, blocks)
            product = product.tocsr()
        blocks.append(Block(np.arange(height), np.ones(height), product, columns))
        return Affine(constant, blocks=blocks)

    def on(self, columns: Indices, entries: Indices, width: int, is_sparse: bool = False) -> tuple[Array, Any]:
        """The coefficients of some entries on some of `width` columns, as a factor for each entry and a matrix.

        The matrix is dense unless it `is_sparse`. If it is exactly one block's, that comes back, and not a copy.
        """
        across, down = np.full(width, -1), np.full(len(self), -1)  # where each goes in the matrix, or −1
        across[columns] = np.arange(len(columns))
        down[entries] = np.arange(len(entries))
        listed = self.only((across[self.columns] >= 0) & (down[self.entries] >= 0))
        blocks = [each for each in self.blocks if (across[each.columns] >= 0).any() and (down[each.entries] >= 0).any()]
        if len(blocks) == 1 and not len(listed.entries) and sp.issparse(blocks[0].matrix) == is_sparse:
            (block,) = blocks
            if np.array_equal(block.entries, entries) and np.array_equal(block.columns, columns):
                return block.scale, block.matrix
        if is_sparse or any(sp.issparse(block.matrix) for block in blocks):
            flat = replace(listed, blocks=blocks).taken(entries).flattened()
            flat = flat.only(across[flat.columns] >= 0)
            found = sp.csr_array((flat.values, (flat.entries, across[flat.columns])), (len(entries), len(columns)))
            return np.ones(len(entries)), found if is_sparse else found.toarray()
        matrix = np.zeros((len(entries), len(columns)))
        np.add.at(matrix, (down[listed.entries], across[listed.columns]), listed.values)
        for block in blocks:
            i, j = down[block.entries], across[block.columns]
            piece = block.matrix[np.ix_(i >= 0, j >= 0)]
            piece *= block.scale[i >= 0, None]
            matrix[np.ix_(i[i >= 0], j[j >= 0])] += piece
        return np.ones(len(entries)), matrix

    def flattened(self, without: tuple[Mask, Mask] | None = None) -> "Affine":
        """The same with no blocks, zeros or repeats, sorted by entry and then by column.

        `without` marks some entries and some columns. The coefficients of those entries on those columns are left out,
        so that the rest of y ∘ (Xw + b) can be listed without listing X.
        """
        listed = self if without is None else self.only(~(without[0][self.entries] & without[1][self.columns]))
        found = [(listed.entries, listed.columns, listed.values)]
        for block in self.blocks:
            pieces: list[tuple[Any, Any]] = [(slice(None), slice(None))]
            if without is not None:
                is_marked = without[0][block.entries]
                pieces = [(~is_marked, slice(None)), (is_marked, ~without[1][block.columns])]
            for rows, own in pieces:
                piece = block.matrix[:, own][rows]
                i, j = piece.nonzero()
                numbers = piece.data[piece.data != 0] if sp.issparse(piece) else piece[i, j]
                found.append((block.entries[rows][i], block.columns[own][j], block.scale[rows][i] * numbers))
        entries, columns, values = map(np.concatenate, zip(*found, strict=True))
        keys = entries * (columns.max(initial=0) + 1) + columns
        order = keys.argsort(kind="stable")
        starts = np.flatnonzero(np.diff(keys[order], prepend=-1))
        sums = np.add.reduceat(values[order], starts)
        first = order[starts[sums != 0]]
        return Affine(self.constant, entries[first], columns[first], sums[sums != 0])

    def with_terms(self, entries: Indices, columns: Indices, values: Array) -> "Affine":
        """The same, with more coefficients."""
        return added([self, Affine(np.zeros(len(self)), entries, columns, values)])

    def only(self, kept: Mask) -> "Affine":
        """The flat vector that has the constant, and the listed coefficients that are marked."""
        return Affine(self.constant, self.entries[kept], self.columns[kept], self.values[kept])

    def eliminated(self, pivots: Indices) -> tuple["Affine", sp.csr_array]:
        """A step of Gaussian elimination on a flat vector, and the matrix that gives the new entries from the old.

        Each pivot is the place of a coefficient. A multiple of its entry is taken from every entry that holds its
        column, so that the column is gone and the pivot's entry becomes 0. No pivot's entry may hold another's column.
        """
        pivot_of = np.full(self.columns.max() + 1, -1)
        pivot_of[self.columns[pivots]] = pivots
        is_removed = pivot_of[self.columns] >= 0
        used = pivot_of[self.columns[is_removed]]
        multiples = self.values[is_removed] / self.values[used]
        steps = sp.eye_array(len(self), format="csr")
        steps = steps - sp.csr_array((multiples, (self.entries[is_removed], self.entries[used])), steps.shape)
        return self.only(~is_removed).multiplied(steps).flattened(), steps


def added(parts: Sequence[Affine]) -> Affine:
    """The sum of vectors of one length."""
    return Affine(
        reduce(np.add, [part.constant for part in parts]),
        np.concatenate([part.entries for part in parts]),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
        [block for part in parts for block in part.blocks],
    )


def stacked(parts: Sequence[Affine]) -> Affine:
    """The vectors one after another. Blocks of one row on the same columns, as a loop over X makes, become one."""
    if len(parts) == 1:
        return parts[0]
    start, entries = 0, []
    runs: dict[bytes | int, list[Block]] = {}
    for part in parts:
        entries.append(part.entries + start)
        for block in part.blocks:
            key = block.columns.tobytes() if len(block.entries) == 1 else len(runs)
            runs.setdefault(key, []).append(Block(block.entries + start, block.scale, block.matrix, block.columns))
        start += len(part)
    blocks = []
    for run in runs.values():
        rows = np.concatenate([block.entries for block in run])
        if len(run) > 1 and (np.diff(rows) > 0).all():
            scale = np.concatenate([block.scale for block in run])
            run = [Block(rows, scale, stacked_rows([block.matrix for block in run]), run[0].columns)]
        blocks += run
    return Affine(
        np.concatenate([part.constant for part in parts]),
        np.concatenate(entries),
        np.concatenate([part.columns for part in parts]),
        np.concatenate([part.values for part in parts]),
        blocks,
    )


def stacked_rows(matrices: Sequence[Any]) -> Any:
    """The matrices one under another. That is sparse if any of them is."""
    return sp.vstack(list(map(sp.csr_array, matrices))) if any(map(sp.issparse, matrices)) else np.vstack(matrices)


def _joined(entries: Indices, chosen: Indices, size: int) -> tuple[Indices, Indices]:
    """Every pair (k, place) with entries[place] = chosen[k], in the order of k. Both lists hold numbers below size."""
    if len(entries) == size and (entries == np.arange(size)).all():
        return np.arange(len(chosen)), chosen
    order = entries.argsort(kind="stable")
    counts = np.bincount(entries, minlength=size)
    ends = counts.cumsum()[chosen]  # where the run of each chosen entry ends in `order`
    counts = counts[chosen]
    k = np.repeat(np.arange(len(chosen)), counts)
    return k, order[np.arange(len(k)) + (ends - counts.cumsum())[k]]


def _times_block(A: Any, block: Block) -> Block:
    factors, height = A[:, block.entries] * block.scale, A.shape[0]
    if sp.issparse(block.matrix):
        factors = sp.csr_array(factors)  # so that the product is sparse too
    return Block(np.arange(height), np.ones(height), factors @ block.matrix, block.columns)
