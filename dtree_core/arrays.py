"""Array type aliases, and vectorised operations on array segments, which process all nodes of a level at once."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, wraps
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.integer[Any]]
NumericArray = NDArray[Any]
"""An array of floats, or of integers where every value is integral."""
Bools = NDArray[np.bool_]
SeedArray = NDArray[np.uint64]
"""64-bit random seeds, usually one for each node."""

TIE_TOLERANCE = 1e-10
"""Scores that differ by less than this are tied. Rounding errors are far smaller, and real differences far larger."""

_CANDIDATE_TOLERANCE_MULTIPLE = 64
"""`argmax_with_tolerance` ignores scores that are more than this many tolerances below their segment's maximum."""


class cached_read_only[Value](cached_property[Value]):
    """A `cached_property` whose array is made read-only, because several callers may share the owning object."""

    def __init__(self, compute: Callable[[Any], Value]) -> None:
        super().__init__(wraps(compute)(lambda instance: make_read_only(compute(instance))))


def make_read_only[Value](value: Value) -> Value:
    """Mark an array, or every array of an `ArrayRecord`, as read-only and return it. Other values are unchanged."""
    for array in vars(value).values() if isinstance(value, ArrayRecord) else (value,):
        if isinstance(array, np.ndarray):
            array.flags.writeable = False
    return value


@dataclass(frozen=True, eq=False)
class ArrayRecord:
    """A dataclass whose fields are parallel arrays: their first axes have the same length."""

    def take(self, indices: Ints | Bools | slice) -> Self:
        """Index every field along its first axis."""
        return type(self)(*(getattr(self, name)[indices] for name in self.__dataclass_fields__))

    @classmethod
    def join(cls, records: list[Self]) -> Self:
        """Concatenate `records` field by field along the first axis."""
        if len(records) == 1:
            return records[0]
        return cls(
            *(np.concatenate([getattr(record, name) for record in records]) for name in cls.__dataclass_fields__)
        )


class Segments:
    """A partition of an array's last axis into consecutive segments of the given `sizes`.

    The methods that reduce or accumulate require that no segment is empty.

    In the shapes below, "positions" is the length of that axis, `position_count`.
    """

    def __init__(self, sizes: Ints, stops: Ints | None = None) -> None:
        """`stops`, the cumulative sum of `sizes`, may be given if it is known."""
        stops = sizes.cumsum() if stops is None else stops
        self.sizes = sizes
        self.first_indices: Ints = stops - sizes  # (segments,): the index of each segment's first position
        self.last_indices: Ints = stops - 1
        self.position_count = int(stops[-1]) if len(stops) else 0

    @classmethod
    def from_stops(cls, stops: Ints) -> Self:
        """Build the segments that end just before the ascending indices `stops`."""
        sizes = stops.copy()
        sizes[1:] -= stops[:-1]
        return cls(sizes, stops)

    @classmethod
    def from_sorted_keys(cls, sorted_keys: Ints) -> Self:
        """Build one segment for each run of equal values in `sorted_keys`."""
        is_last = np.ones(len(sorted_keys), dtype=bool)
        is_last[:-1] = sorted_keys[1:] != sorted_keys[:-1]
        return cls.from_stops(find_indices(is_last) + 1)

    def __len__(self) -> int:
        return len(self.sizes)

    @cached_property
    def segment_ids(self) -> Ints:
        """The index of the segment that contains each position, shape (positions,)."""
        return np.arange(len(self.sizes)).repeat(self.sizes)

    @cached_property
    def offsets(self) -> Ints:
        """The 0-based index of each position within its segment, shape (positions,)."""
        return self.expand_ranges(0)

    def expand_ranges(self, starts: Ints | int) -> Ints:
        """Fill each segment with consecutive integers that begin at its item of `starts`; shape (positions,)."""
        indices: Ints = np.arange(self.position_count)
        indices += self.broadcast(starts - self.first_indices)
        return indices

    def repeat_per_segment[Scalar: np.generic](self, per_segment: NDArray[Scalar]) -> NDArray[Scalar]:
        """Repeat each segment's value at all its positions: (..., segments) to (..., positions)."""
        return per_segment.repeat(self.sizes, axis=-1)

    def broadcast[Scalar: np.generic](self, per_segment: NDArray[Scalar]) -> NDArray[Scalar]:
        """Apply `repeat_per_segment`, unless the last axis has length 1 and NumPy can broadcast it."""
        return per_segment if per_segment.shape[-1] == 1 else self.repeat_per_segment(per_segment)

    def sum(self, values: NDArray[Any]) -> NDArray[Any]:
        """Sum `values` within each segment: (..., positions) to (..., segments)."""
        return np.add.reduceat(values, self.first_indices, axis=-1)

    def max(self, values: NDArray[Any]) -> NDArray[Any]:
        """Return the maximum of `values` within each segment: (..., positions) to (..., segments)."""
        return np.maximum.reduceat(values, self.first_indices, axis=-1)

    def any(self, mask: Bools) -> Bools:
        """Return whether `mask` is true anywhere in each segment: (..., positions) to (..., segments)."""
        return np.logical_or.reduceat(mask, self.first_indices, axis=-1)

    def compute_running_sums(self, values: Floats) -> Floats:
        """Return cumulative sums that restart at each segment, as precise as if each segment were summed alone."""
        sums = values.copy()
        # Subtracting each total keeps a segment of large values from costing the next segment its precision.
        sums[..., self.first_indices[1:]] -= self.sum(values)[..., :-1]
        sums.cumsum(axis=-1, out=sums)
        sums -= self.repeat_per_segment(sums[..., self.first_indices] - values[..., self.first_indices])
        return sums

    def accumulate(self, values: Ints) -> Ints:
        """Overwrite the integers `values` with cumulative sums that restart at each segment, and return them."""
        if len(self) > 1:
            values[..., self.first_indices[1:]] -= np.add.reduceat(values, self.first_indices, -1, values.dtype)[
                ..., :-1
            ]
        return values.cumsum(axis=-1, dtype=values.dtype, out=values)

    def argmax_with_tolerance(self, scores: Floats, tolerance: Floats) -> Ints:
        """Return the flat index of the best score in each segment, breaking ties in favour of earlier positions.

        The result equals that of a left-to-right scan in which a score replaces the current best only if it is higher
        by more than `tolerance`. `scores` has shape (positions,) or (slots, positions), `tolerance` (segments,), and
        the result (segments,) or (slots, segments).
        """
        maxima = self.max(scores)
        # Only scores near their segment's maximum are scanned. `candidates` holds their flat indices, ascending.
        is_candidate = scores >= self.broadcast(maxima - _CANDIDATE_TOLERANCE_MULTIPLE * tolerance)
        candidates, scores = find_indices(is_candidate.ravel()), scores.ravel()
        if len(candidates) == maxima.size:  # Each maximum is the only candidate of its segment.
            return candidates.reshape(maxima.shape)

        starts = np.arange(0, len(scores), self.position_count)[:, None] + self.first_indices
        first_candidates = candidates.searchsorted(starts.reshape(maxima.shape))
        best_indices: Ints = candidates[first_candidates]
        if not np.count_nonzero(scores[best_indices] + tolerance < maxima):
            return best_indices
        segment_ids = np.arange(maxima.size).repeat(np.diff(first_candidates.ravel(), append=len(candidates)))
        while True:
            is_better = scores[candidates] > (scores[best_indices] + tolerance).ravel()[segment_ids]
            if not len(better := find_indices(is_better)):
                return best_indices
            # Each segment's first better candidate replaces its best.
            candidates, segment_ids = candidates[better], segment_ids[better]
            is_first = np.diff(segment_ids, prepend=-1) > 0
            best_indices.ravel()[segment_ids[is_first]] = candidates[is_first]


def gather[Scalar: np.generic](values: NDArray[Scalar], indices: Ints) -> NDArray[Scalar]:
    """Return `values[..., indices]`. It is up to twice as fast, because an index out of range wraps."""
    gathered: NDArray[Scalar] = values.take(indices, axis=-1, mode="wrap")
    return gathered


def find_indices(mask: Bools) -> Ints:
    """Return the indices at which the one-dimensional `mask` is true, in a third of `np.flatnonzero`'s call time."""
    return mask.nonzero()[0]


def compute_start_offsets(sizes: Ints) -> Ints:
    """Return the start index of each of consecutive blocks of the given `sizes`, which may include 0."""
    offsets: Ints = sizes.cumsum() - sizes
    return offsets


def sum_by_index(index: Ints, weights: NDArray[Any] | None, min_length: int) -> Floats:
    """Sum `weights` for each value of `index`, or count if `weights` is None, as at least `min_length` floats."""
    return np.bincount(index, weights, min_length).astype(float, copy=False)


def divide_or_zero(numerator: NDArray[Any], denominator: NDArray[Any]) -> Floats:
    """Divide element by element, with a result of 0 where `denominator` is not positive."""
    quotient: Floats = numerator / np.where(denominator > 0, denominator, np.inf)
    return quotient


def find_first_maximum(values: Floats) -> Ints:
    """Return the index of the first maximum along the last axis, with a relative tolerance of `TIE_TOLERANCE`."""
    maxima = values.max(axis=-1, keepdims=True)
    indices: Ints = (values >= maxima - TIE_TOLERANCE * np.abs(maxima)).argmax(axis=-1)
    return indices
