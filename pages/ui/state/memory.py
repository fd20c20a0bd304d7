"""Estimates of the peak memory of reading a file or training a tree, computed before the work starts."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from dtree_core.data.dataset import Dataset
from dtree_core.io.workbook import is_workbook
from dtree_core.model.training import ALGORITHMS
from dtree_core.model.tree import estimate_bytes_per_node

MEGABYTE = 2**20
_BYTES_PER_CELL, _BYTES_PER_STRING, _TEXT_COPY_COUNT, _WORKBOOK_EXPANSION_FACTOR = 32, 56, 3, 30
_BYTES_PER_VALUE, _BYTES_PER_ENTRY = 32, 100


@dataclass(frozen=True)
class MemoryEstimate:
    """Peak memory in `bytes`, with the `code` and `params` of the DataError to raise if that much is unavailable."""

    bytes: int
    code: str
    params: dict[str, object] = field(default_factory=dict)


def estimate_reading_memory(content: bytes) -> MemoryEstimate:
    """Estimate the peak memory of parsing `content`, a text file or a workbook.

    The estimate assumes irregular lines, which Python splits. A file that Arrow splits can need a third of it.
    """
    if is_workbook(content):
        return MemoryEstimate(_WORKBOOK_EXPANSION_FACTOR * len(content), "memory_for_file")
    cell_count = max(map(content.count, (b",", b";", b"\t", b"|", b" "))) + content.count(b"\n")
    string_count = min(cell_count, max(0, len(content) - 2 * cell_count))  # Python interns 1-character strings.
    text_bytes = _TEXT_COPY_COUNT * len(content)
    return MemoryEstimate(
        text_bytes + cell_count * _BYTES_PER_CELL + string_count * _BYTES_PER_STRING, "memory_for_file"
    )


def estimate_training_memory(data: Dataset, algorithm: str, **options: Any) -> MemoryEstimate:
    """Estimate the peak memory of growing the largest tree that `options` allow. The code names the largest cost."""
    branch_counts = np.maximum(data.n_categories * (ALGORITHMS[algorithm].categories == "each"), 2)
    node_count = 2 * len(data) / (options.get("min_samples_leaf") or 1)
    if (max_depth := options.get("max_depth")) is not None:
        node_count = min(node_count, 2 * float(branch_counts.max(initial=2)) ** min(max_depth, 30))
    # A row with a missing value goes down every branch.
    missing_counts = data.frame[list(data.features)].isna().sum().to_numpy()
    entry_counts = missing_counts * branch_counts * (max_depth != 0)
    search_bytes, entry_bytes = (
        len(data) * len(data.features) * _BYTES_PER_VALUE,
        int(entry_counts.max(initial=0)) * _BYTES_PER_ENTRY,
    )
    tree_bytes = int(node_count * estimate_bytes_per_node(data))
    total_bytes = search_bytes + entry_bytes + tree_bytes
    if entry_bytes > max(search_bytes, tree_bytes):
        costliest = int(entry_counts.argmax())
        params = {
            "column": data.features[costliest],
            "count": int(branch_counts[costliest]),
            "missing": int(missing_counts[costliest]),
        }
        return MemoryEstimate(total_bytes, "memory_for_branches", params)
    if tree_bytes > search_bytes:
        return MemoryEstimate(
            total_bytes, "memory_for_nodes", {"rows": len(data), "classes": max(1, len(data.classes))}
        )
    return MemoryEstimate(total_bytes, "memory_for_cells", {"rows": len(data), "features": len(data.features)})
