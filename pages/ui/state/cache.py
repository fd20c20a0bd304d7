"""Cached results, keyed by a digest of the function and all of its inputs."""

import hashlib
import sys
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, field, fields, is_dataclass, replace
from types import FunctionType
from typing import Any

import numpy as np
import pandas as pd

import dtree_core as dt
from dtree_core.arrays import make_read_only
from dtree_core.render.blocks import Text

from . import jobs, progress, tasks
from .calls import Call
from .result_cache import RESULTS, CacheEntry
from .session import get_session

_ENTRY_OVERHEAD_BYTES = 1000
_MAX_SAMPLED_ITEM_COUNT = 50
_FILE_BYTES_PER_CELL = 8


def estimate_size(value: object, is_nested: bool = False) -> int:
    """Estimate the size of `value` in bytes. Long collections are sampled.

    `is_nested` marks a field of another result. A tree, dataset or forest there counts as 0, since it has its own
    cache entry.
    """
    if isinstance(value, dt.Tree | dt.Dataset | dt.Forest):
        return 0 if is_nested else value.nbytes
    if isinstance(value, np.ndarray):
        return value.nbytes
    if isinstance(value, pd.DataFrame | pd.Series):
        return int(np.sum(value.memory_usage()))
    if isinstance(value, list | tuple | dict):
        items = list(value.values() if isinstance(value, dict) else value)
        sampled_items = items[:: len(items) // _MAX_SAMPLED_ITEM_COUNT + 1]
        return sys.getsizeof(value) + sum(estimate_size(item, is_nested) for item in sampled_items) * len(items) // max(
            len(sampled_items), 1
        )
    if is_dataclass(value) or isinstance(value, Text):
        return estimate_size(vars(value).copy(), is_nested=True)
    return sys.getsizeof(value)


def compute_digest(value: object) -> str:
    """Return a SHA-256 hex digest that is equal for values with equal content.

    Functions and dataclasses are identified by name, so renaming or moving one changes the digest.
    Raise `TypeError` for an unsupported type, a lambda or a nested function. A `Cached` is identified by its key.
    """
    return hashlib.sha256(repr(_to_canonical(value)).encode()).hexdigest()


def _to_canonical(value: object) -> object:
    """Convert `value` to built-in types whose `repr` is complete. A long array's `repr`, for one, omits the middle."""
    if value is None or isinstance(value, str | int | float | bytes | np.generic | range):
        return value
    if isinstance(value, Cached):
        return _to_canonical(value.key)
    if isinstance(value, list | tuple):
        return [_to_canonical(item) for item in value]
    if isinstance(value, Mapping):
        return {"items": _to_canonical(list(value.items()))}
    if isinstance(value, np.ndarray):
        return {"array": _to_canonical(value.tolist())}
    if isinstance(value, pd.DataFrame):
        return {"frame": _to_canonical([value.columns.tolist(), value.index.tolist(), value.astype(str).to_numpy()])}
    if isinstance(value, FunctionType) and "<" not in value.__qualname__:  # A closure's name is not unique.
        return {"function": (value.__module__, value.__qualname__)}
    if is_dataclass(value):
        return {type(value).__name__: _to_canonical([getattr(value, member.name) for member in fields(value)])}
    raise TypeError(f"A {type(value).__name__} cannot be part of a cache key. Pass the Cached that wraps it.")


def _unwrap(argument: object) -> object:
    return argument.value if isinstance(argument, Cached) else argument


def _count_cells(value: object) -> int:
    """Return the number of cells of a table, an estimate for a file's bytes, and 0 for any other `value`."""
    if isinstance(value, bytes):
        return len(value) // _FILE_BYTES_PER_CELL
    return value.frame.size if isinstance(value, dt.Table | dt.Dataset) else 0


@dataclass(frozen=True)
class Cached[Value]:
    """A value with the cache key that identifies its content."""

    key: Hashable
    value: Value
    sources: frozenset[str] = frozenset()  # the digests of the uploads from which it derives
    lineage: Mapping[str, CacheEntry] = field(default_factory=dict)  # the entries of its inputs, then its own, by key
    input_cell_count: int = 0  # of the largest table from which it derives

    def derive[Next](self, compute: Callable[..., Next], *arguments: Any, **options: Any) -> Cached[Next]:
        """Return the cached result of `compute(self.value, *arguments, **options)`, computing it on a cache miss.

        Each argument is either a `Cached`, which is unwrapped, or a value that `compute_digest` accepts.
        `tasks.plan_job` decides whether `compute` runs in a worker process.
        The result is shared between sessions and must not be mutated.
        """
        key = compute_digest((compute, (self, *arguments), options))
        inputs = self._merge_inputs(*arguments, *options.values())
        if not (entry := RESULTS.get_entry(key)):
            values = {name: _unwrap(option) for name, option in options.items()}
            call = Call(compute, (self.value, *map(_unwrap, arguments)), values, get_session().language)
            entry = inputs._compute_entry(key, call)
        lineage = {**inputs.lineage, key: entry}
        RESULTS.store_lineage(lineage)
        return Cached(key, entry.value, inputs.sources, lineage, inputs.input_cell_count)

    def derive_localised[Next](self, compute: Callable[..., Next], *arguments: Any, **options: Any) -> Next:
        """Like `derive`, but cache for each language, and return the unwrapped value."""
        return self.wrap_part(get_session().language, self.value).derive(compute, *arguments, **options).value

    def wrap_part[Next](self, name: str, value: Next, *other_inputs: object) -> Cached[Next]:
        """Wrap `value`, which `self.value` and `other_inputs` determine, under a key extended by `name`.

        It adds no cache entry. `other_inputs` are of the types that `derive` accepts.
        """
        inputs = self._merge_inputs(*other_inputs)
        key = (self.key, name, compute_digest(other_inputs)) if other_inputs else (self.key, name)
        return Cached(key, value, inputs.sources, inputs.lineage, inputs.input_cell_count)

    def _merge_inputs(self, *others: object) -> Cached[Value]:
        """Return a copy with the sources, lineage and cell count of both itself and each `Cached` in `others`."""
        inputs = [self, *(other for other in others if isinstance(other, Cached))]
        return replace(
            self,
            sources=frozenset[str]().union(*(item.sources for item in inputs)),
            lineage={key: entry for item in inputs for key, entry in item.lineage.items()},
            input_cell_count=max(max(item.input_cell_count, _count_cells(item.value)) for item in inputs),
        )

    def _compute_entry(self, key: str, call: Call) -> CacheEntry:
        """Run `call`, whose inputs are merged in `self`, as a job with a progress bar. Cache its result under `key`."""

        def store_result(value: object) -> CacheEntry:
            size = estimate_size(value) + _ENTRY_OVERHEAD_BYTES
            is_large = self.input_cell_count > tasks.MAX_SMALL_CELL_COUNT
            entry = RESULTS.create_entry(make_read_only(value), size, self.sources, is_large)
            RESULTS.store_lineage({**self.lineage, key: entry})
            return entry

        plan = tasks.plan_job(call.function, call.arguments, call.options, self.input_cell_count)
        with progress.show_progress() as render_status:
            return jobs.run_job(jobs.Job(key, call, plan, store_result), render_status)
