"""The results of all sessions, in two least-recently-used caches that share one memory budget with the running jobs."""

import gc
import os
from collections.abc import Mapping, Set
from dataclasses import dataclass
from threading import RLock
from typing import Any
from weakref import finalize

from cachetools import Cache, LRUCache

import dtree_core as dt

from .memory import MEGABYTE, MemoryEstimate

SMALL_JOB_BYTES = 16 * MEGABYTE
"""Jobs estimated at no more than this skip admission control."""
_SMALL_TABLE_FRACTION, _LARGE_TABLE_FRACTION, _JOB_FRACTION = 0.25, 0.6, 0.55


@dataclass(frozen=True, eq=False)
class CacheEntry:
    value: Any
    size: int  # in bytes
    sources: frozenset[str]  # the digests of the uploads from which `value` derives
    is_large: bool  # whether `value` is large or derives from a large table


class ResultCache:
    """Small tables' results have a quarter of `budget` bytes. Large tables' results and jobs share the remainder."""

    def __init__(self, budget: int) -> None:
        self.budget, self.max_job_bytes = budget, int(budget * _JOB_FRACTION)
        small_table_bytes = int(budget * _SMALL_TABLE_FRACTION)
        self._small = LRUCache[str, CacheEntry](small_table_bytes, lambda entry: entry.size)
        self._large = LRUCache[str, CacheEntry](int(budget * _LARGE_TABLE_FRACTION), lambda entry: entry.size)
        self._shared_bytes = budget - small_table_bytes
        self._reserved_bytes = 0
        self._live_bytes = 0  # of the large entries in memory, including evicted ones that a running page references
        self._lock = RLock()

    @property
    def size(self) -> int:
        """The bytes of all cached entries."""
        return int(self._small.currsize + self._large.currsize)

    def get_entry(self, key: str) -> CacheEntry | None:
        with self._lock:
            return self._small.get(key) or self._large.get(key)

    def create_entry(self, value: object, size: int, sources: frozenset[str], is_large: bool) -> CacheEntry:
        """Return an entry for `store_lineage`. A large one counts against the budget until it is garbage."""
        entry = CacheEntry(value, size, sources, is_large or size > SMALL_JOB_BYTES)
        if entry.is_large:
            self._add_live_bytes(size)
            finalize(entry, self._add_live_bytes, -size)
        return entry

    def _add_live_bytes(self, size: int) -> None:
        with self._lock:
            self._live_bytes += size

    def store_lineage(self, lineage: Mapping[str, CacheEntry]) -> None:
        """Store or refresh the entries of `lineage`, which lists each result after those from which it derives.

        A result may reference its inputs, so evicting an input first would free nothing. Inputs are therefore
        refreshed last.
        """
        with self._lock:
            for key, entry in reversed(list(lineage.items())):
                cache = self._large if entry.is_large else self._small
                if cache.get(key) is None and entry.size <= cache.maxsize:
                    cache[key] = entry

    def evict_orphans(self, digests: Set[str]) -> None:
        """Evict every result that derives from an upload which is not in `digests`."""
        with self._lock:
            for cache in (self._small, self._large):
                # The base class's lookup leaves the order of eviction unchanged.
                for key in [key for key in cache if not Cache.__getitem__(cache, key).sources <= digests]:
                    del cache[key]

    def check_estimate(self, estimate: MemoryEstimate) -> None:
        """Raise the `DataError` of `estimate` if it exceeds `max_job_bytes`."""
        if estimate.bytes > self.max_job_bytes:
            sizes = {"need": round(estimate.bytes / MEGABYTE), "limit": self.max_job_bytes // MEGABYTE}
            raise dt.DataError(estimate.code, **estimate.params, **sizes)

    def try_reserve(self, size: int) -> bool:
        """Reserve `size` bytes for a job, evicting as needed. Return False if other jobs must first `release` theirs.

        Raise `DataError` if no job holds memory, and the results that running pages reference leave too little.
        """
        with self._lock:
            if size > SMALL_JOB_BYTES:
                if self._reserved_bytes + size > self._shared_bytes:
                    return False
                if not self._evict_until_free(size):
                    if self._reserved_bytes:
                        return False
                    gc.collect()  # The traceback of an interrupted page keeps its results in a reference cycle.
                    if not self._evict_until_free(size):
                        raise dt.DataError("memory_in_use", need=round(size / MEGABYTE))
            self._reserved_bytes += size
            return True

    def release(self, size: int) -> None:
        """Release `size` bytes that `try_reserve` reserved."""
        with self._lock:
            self._reserved_bytes -= size

    def _evict_until_free(self, size: int) -> bool:
        """Evict large entries, the least recently used first. Return whether `size` bytes are then free."""
        while self._live_bytes + self._reserved_bytes + size > self._shared_bytes:
            if not self._large:
                return False
            self._large.popitem()
        return True


RESULTS = ResultCache(int(float(os.environ.get("DTREE_MEMORY_GB") or 2) * 2**30))
