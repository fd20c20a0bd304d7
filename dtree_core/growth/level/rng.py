"""Random numbers that depend only on the seed and a node's branch path, so that any node can be replayed alone."""

import numpy as np

from dtree_core.arrays import Floats, Ints, SeedArray

FEATURE_ORDER_STREAM, SPLIT_STREAM, FOREST_MEMBER_STREAM, BRANCH_STREAM = 1 << 32, 2 << 32, 3 << 32, 4 << 32
"""Offsets that separate the random streams. All exceed any branch index, so no draw repeats a child's seed."""


def derive_seeds(seeds: SeedArray, indices: Ints) -> SeedArray:
    """Derive a new seed from each seed and index with the SplitMix64 output function. The arrays are broadcast."""
    mixed = seeds + (indices.astype(np.uint64) + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return mixed ^ (mixed >> np.uint64(31))


def derive_root_seed(seed: int) -> SeedArray:
    """Return the root node's seed, shape (1,), for the user's `seed` option."""
    return derive_seeds(np.zeros(1, dtype=np.uint64), np.array([seed]))


def draw_uniform(seeds: SeedArray, indices: Ints, stream: int) -> Floats:
    """Draw a float in [0, 1) for each seed and index, such as a feature or row index. The arrays are broadcast.

    `stream` is one of the stream offsets of this module.
    """
    return (derive_seeds(seeds, indices + stream) >> np.uint64(11)) / float(1 << 53)
