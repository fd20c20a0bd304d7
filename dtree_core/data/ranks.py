"""Features as small integer ranks, which are much faster to sort and count than their values."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from dtree_core.arrays import Bools, Floats, Ints, compute_start_offsets, make_read_only
from dtree_core.checkpoints import run_checkpoint
from dtree_core.parallel import SharedWithWorkers

_BATCH_VALUE_COUNT = 1 << 15
"""Short columns are ranked together, up to this many values."""


@dataclass(frozen=True, eq=False)
class Ranks(SharedWithWorkers):
    """Each value's index among the sorted distinct values of its feature. A missing value has the last rank."""

    rank: Ints  # (features, rows)
    missing_rank: Ints  # (features,): the rank of a missing value, which is the number of distinct values
    has_missing: Bools  # (features,)
    is_numeric: Bools  # (features,)
    distinct_values: Floats  # the distinct values of each feature in turn, each followed by infinity for "missing"
    offsets: Ints  # (features,): the index of each feature's first value in `distinct_values`

    @classmethod
    def from_matrix(cls, matrix: Floats, is_numeric: Bools) -> Self:
        """Rank `matrix`, of shape (features, rows) with NaN where missing. The result's arrays are read-only."""
        rank = np.empty(matrix.shape, dtype=np.uint32)
        has_missing, batch_size = np.isnan(matrix).any(axis=1), max(1, _BATCH_VALUE_COUNT // max(matrix.shape[1], 1))
        distinct_values, sizes = [], []
        for start in range(0, len(matrix), batch_size):
            run_checkpoint()
            values = matrix[start : start + batch_size]
            # Each feature gets one more missing value, so that its distinct values always end in infinity.
            padded_values = np.full((len(values), values.shape[1] + 1), np.inf)
            np.fmin(values, np.inf, out=padded_values[:, :-1])  # This replaces NaN.
            order, sorted_values = _sort_with_indices(padded_values)
            is_new = np.ones(order.shape, dtype=bool)
            np.not_equal(sorted_values[:, 1:], sorted_values[:, :-1], out=is_new[:, 1:])
            counts, padded_ranks = is_new.cumsum(axis=1, dtype=np.uint32), np.empty(order.size, dtype=np.uint32)
            padded_ranks[order] = counts
            np.subtract(padded_ranks.reshape(order.shape)[:, :-1], 1, out=rank[start : start + batch_size])
            distinct_values.append(sorted_values.take(np.flatnonzero(is_new)))
            sizes += counts[:, -1].tolist()
        missing_ranks = np.array(sizes) - 1
        offsets = compute_start_offsets(missing_ranks + 1)
        ranks = cls(rank, missing_ranks, has_missing, is_numeric, np.concatenate(distinct_values), offsets)
        for array in vars(ranks).values():
            make_read_only(array)
        return ranks

    @cached_property
    def has_any_missing(self) -> bool:
        return bool(self.has_missing.any())

    @cached_property
    def max_rank(self) -> int:
        """The maximum rank over all features, including the rank of a missing value."""
        return int(self.missing_rank.max())

    def get_values(self, features: Ints, ranks: Ints) -> Floats:
        """Return the value of each of `ranks` in the corresponding one of `features`. The arguments broadcast.

        The missing rank gives infinity.
        """
        return self.distinct_values.take(self.offsets[features] + ranks, mode="clip")

    def find_floor_values(self, features: Ints, limits: Floats, row_mask: Bools | None = None) -> Floats:
        """Return the greatest value of `features[i]`, in the rows of `row_mask` or in all, up to `limits[i]`.

        There must be such a value.
        """
        floor_values = np.empty(len(features))
        for feature in np.unique(features):
            values = self.distinct_values[self.offsets[feature] :][: self.missing_rank[feature] + 1]
            if row_mask is not None:
                values = values[np.flatnonzero(np.bincount(self.rank[feature][row_mask]))]
            floor_values[features == feature] = values[values.searchsorted(limits[features == feature], "right") - 1]
        return floor_values


def _sort_with_indices(values: Floats) -> tuple[Ints, Floats]:
    """Return the flat indices that sort each row of `values`, and the sorted rows.

    Sorting integer keys that carry the index in their low bits is about twice as fast as `argsort`.
    """
    index_mask = (1 << values.size.bit_length()) - 1
    bits = values.view(np.int64)
    keys = bits ^ (bits >> 63 & np.iinfo(np.int64).max)  # As integers, negative floats sort in reverse.
    keys &= ~index_mask
    keys |= np.arange(values.size).reshape(values.shape)
    keys.sort()
    order = np.bitwise_and(keys, index_mask, out=keys)
    sorted_values = values.take(order)
    if (sorted_values[:, 1:] < sorted_values[:, :-1]).any():  # Some values differ only in the low bits.
        correction = sorted_values.argsort(kind="stable")
        return np.take_along_axis(order, correction, 1), np.take_along_axis(sorted_values, correction, 1)
    return order, sorted_values
