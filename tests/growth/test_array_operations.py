"""The optimised array operations of the split search, each compared with a straightforward implementation."""

import numpy as np
import pytest

import dtree_core as dt
from dtree_core.arrays import Segments
from dtree_core.data.ranks import Ranks
from dtree_core.growth.level.sorting import SegmentSorter, argsort_by_group, argsort_selected_groups
from tests.support.tables import make_random_dataset


@pytest.mark.parametrize("max_rank", [5, 2**26 - 3, 2**31], ids=["narrow keys", "chunked", "wide keys"])
def test_packed_sort_orders_by_node_then_rank(max_rank):
    nodes = Segments(np.array([7, 1, 22, 32, 16, 17, 2]))
    ranks = np.random.default_rng(0).integers(max_rank + 1, size=(3, 97), dtype=np.uint32)
    ranks[0] = max_rank
    sorter = SegmentSorter(nodes, max_rank, nodes.offsets, nodes.sizes - 1)
    keys, offsets = sorter.sort(ranks)
    order = offsets + nodes.repeat_per_segment(nodes.first_indices)
    assert order.tolist() == [np.lexsort((slot_ranks, nodes.segment_ids)).tolist() for slot_ranks in ranks]
    assert (keys - nodes.repeat_per_segment(sorter.key_offsets) == np.take_along_axis(ranks, order, axis=1)).all()


@pytest.mark.parametrize("group_count", [2, 4, 5, 40])
def test_grouping_is_a_stable_sort(group_count):
    generator = np.random.default_rng(group_count)
    groups = generator.permuted(np.tile(generator.integers(group_count, size=30), (3, 1)), axis=1)
    assert (argsort_by_group(groups, group_count) % 30 == groups.argsort(kind="stable")).all()
    group_mask = np.arange(group_count) % 2 == 1
    order, segments = argsort_selected_groups(groups[0], group_mask)
    assert order.tolist() == [index for index in groups[0].argsort(kind="stable") if group_mask[groups[0, index]]]
    assert (segments.sizes == np.bincount(groups[0], minlength=group_count)[group_mask]).all()


def scan_for_best(scores, tolerance):
    best_index = 0
    for index, score in enumerate(scores):
        if score > scores[best_index] + tolerance:
            best_index = index
    return best_index


@pytest.mark.parametrize("tolerance", [0.0, 1e-10, 1.0, 2.5])
@pytest.mark.parametrize("distinct_score_count", [8, 10**6])
def test_tie_break_matches_left_to_right_scan(distinct_score_count, tolerance):
    sizes = np.array([1, 9, 2, 30, 5])
    scores = np.random.default_rng(0).integers(distinct_score_count, size=(20, sizes.sum())).astype(float)
    segment_indices = np.split(np.arange(sizes.sum()), sizes.cumsum()[:-1])
    expected = [[indices[scan_for_best(slot[indices], tolerance)] for indices in segment_indices] for slot in scores]
    flat_indices = Segments(sizes).argmax_with_tolerance(scores, np.full(len(sizes), tolerance))
    assert (flat_indices % sizes.sum()).tolist() == expected


def test_ranks_distinguish_adjacent_floats():
    adjacent_floats = 1 + np.arange(50) * np.finfo(float).eps
    values = np.random.default_rng(0).permutation(
        [*adjacent_floats, *-adjacent_floats, *adjacent_floats[:9], 0.0, -0.0, 5e-324, -1e308, np.nan]
    )
    ranks = Ranks.from_matrix(values[None], np.array([True]))
    levels, expected = np.unique(np.nan_to_num(values, nan=np.inf), return_inverse=True)
    assert (ranks.rank[0].tolist(), ranks.distinct_values.tolist()) == (expected.tolist(), levels.tolist())


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("weight", [1e-60, 0.3, 1e60])
def test_uniform_weights_of_any_magnitude_do_not_change_tree(criterion, weight):
    data = make_random_dataset(1, rows=120, gaps=0)
    weighted = dt.grow(data, "cart", criterion=criterion, sample_weight=[weight] * len(data))
    assert dt.first_difference(dt.grow(data, "cart", criterion=criterion), weighted) is None
