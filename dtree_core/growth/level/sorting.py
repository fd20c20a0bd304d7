"""Sort by packing the sort key and its payload into one integer, which is several times faster than `argsort`."""

from itertools import pairwise

import numpy as np

from dtree_core.arrays import Bools, Ints, Segments, find_indices


class SegmentSorter:
    """Sorts non-negative integers within each segment, for any number of arrays of the same layout.

    Each position has a tag, which breaks ties and is returned in the sorted order. Each segment has a range of keys
    just wide enough for its values and tags. The segments are sorted in chunks whose ranges fit in 32 bits, unless one
    segment's range is too wide.
    """

    def __init__(self, segments: Segments, max_value: int, tags: Ints, max_tags: Ints) -> None:
        """`tags` has shape (positions,). `max_tags` has shape (segments,), or (1,) for one bound on all segments."""
        tag_bits = np.frexp(max_tags)[1].astype(np.int64)
        widths = np.empty(len(segments), dtype=np.int64)
        widths[:] = (max_value + 2) << tag_bits  # One extra value leaves room to align the range to its tag bits.
        range_stops = widths.cumsum()
        range_starts, bounds = range_stops - widths, [0, segments.position_count]
        key_dtype: type[np.integer] = np.uint32
        if range_stops[-1] >> 32:
            key_dtype = _select_key_dtype(int(widths.max()).bit_length() + 1)
            chunk_bit_count = np.iinfo(key_dtype).max.bit_length() - 1
            chunk_indices = range_starts >> chunk_bit_count
            range_starts -= chunk_indices << chunk_bit_count
            bounds[1:1] = segments.first_indices[1:][chunk_indices[1:] != chunk_indices[:-1]].tolist()
        self.key_offsets: Ints = (range_starts >> tag_bits) + 1  # (segments,): what `sort` adds to the values
        self._chunks = [slice(start, stop) for start, stop in pairwise(bounds)]
        self._shifts = segments.broadcast(tag_bits.astype(key_dtype))
        self._tag_masks = (1 << self._shifts) - 1
        self._base_keys = tags.astype(key_dtype)
        self._base_keys += segments.broadcast((self.key_offsets << tag_bits).astype(key_dtype))

    def sort(self, values: Ints) -> tuple[Ints, Ints]:
        """Return the sorted `values` plus `key_offsets`, and their tags. All have shape (slots, positions)."""
        keys = np.left_shift(values, self._shifts, dtype=self._shifts.dtype)
        keys += self._base_keys
        for chunk in self._chunks:
            keys[:, chunk].sort()
        tags = keys & self._tag_masks
        keys >>= self._shifts
        return keys, tags


def argsort_by_group(groups: Ints, group_count: int) -> Ints:
    """Return the flat indices that stably sort each row of `groups`, whose items are less than `group_count`."""
    index_bits = groups.size.bit_length()
    keys = groups.astype(_select_key_dtype(group_count.bit_length() + index_bits))
    keys <<= index_bits
    keys += np.arange(groups.size, dtype=keys.dtype).reshape(groups.shape)
    keys.sort()
    keys &= (1 << index_bits) - 1
    return keys.astype(np.int64, copy=False)


def argsort_selected_groups(groups: Ints, group_mask: Bools) -> tuple[Ints, Segments]:
    """Return the indices of the items in the selected groups, stably sorted by group, and those groups as segments.

    `groups` is the group index of each item, and `group_mask` has shape (groups,). No selected group may be empty.
    """
    selected_groups, position_bits = find_indices(group_mask), len(groups).bit_length()
    key_dtype = _select_key_dtype(len(selected_groups).bit_length() + position_bits)
    group_keys = np.arange(len(selected_groups) + 1, dtype=key_dtype) << position_bits
    keys_by_group = np.full(len(group_mask), group_keys[-1])  # The other groups sort last.
    keys_by_group[selected_groups] = group_keys[:-1]
    keys = keys_by_group.take(groups, mode="wrap")
    keys += np.arange(len(groups), dtype=key_dtype)
    keys.sort()
    segments = Segments.from_stops(keys.searchsorted(group_keys[1:]))
    return (keys[: segments.position_count] & ((1 << position_bits) - 1)).astype(np.int64, copy=False), segments


def _select_key_dtype(bit_count: int) -> type[np.integer]:
    """Return uint32 if it holds `bit_count` bits, since it sorts twice as fast, and otherwise int64."""
    return np.uint32 if bit_count <= 32 else np.int64
