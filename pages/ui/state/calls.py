"""A function call, and its serialisation for a worker process.

A result often references its inputs: a tree has its dataset, and a pruning path its tree. Such a reference is returned
as an index into the call's inputs, so the server holds no second copy. A worker keeps the large datasets of its last
call, with their encoded and ranked columns, so consecutive calls on one dataset transfer it once.
"""

import inspect
import pickle
import time
import warnings
from annotationlib import Format
from collections.abc import Callable, Collection, Mapping
from contextlib import closing
from dataclasses import dataclass, is_dataclass
from functools import cache
from io import BufferedReader
from typing import Any
from uuid import uuid4
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd

import dtree_core as dt
from dtree_core.arrays import make_read_only
from dtree_core.render.catalogue import use_language

from .memory import MEGABYTE
from .worker_channel import CallChannel, ChunkReader, ChunkWriter

_MIN_RETAINED_BYTES = 4 * MEGABYTE
_RETENTION_SECONDS = 60

_dataset_tokens: WeakKeyDictionary[dt.Dataset, str] = WeakKeyDictionary()  # in the server
_retained_datasets: dict[str, dt.Dataset] = {}  # in a worker, by token
_retention_deadline = 0.0

# The pages show these to the user. In the server's log they would expose the user's cells.
warnings.filterwarnings("ignore", category=dt.DataWarning)


@dataclass(frozen=True)
class Call:
    function: Callable[..., Any]
    arguments: tuple[Any, ...]
    options: Mapping[str, Any]
    language: str

    def run(self, progress: Callable[[float], object] | None = None) -> Any:
        """Call `function` in `language`, with `progress` if it has that parameter.

        A job uses one core, because its memory estimate is for one process and other jobs use the other cores.
        """
        parameters = inspect.signature(self.function, annotation_format=Format.FORWARDREF).parameters
        extra_options = {"progress": progress} if "progress" in parameters else {}
        with use_language(self.language), dt.use_cores(1):
            return self.function(*self.arguments, **self.options, **extra_options)


def _is_record(value: object) -> bool:
    """Return whether `value` is a dataclass instance with a `__dict__`."""
    return is_dataclass(type(value)) and hasattr(value, "__dict__")


def _get_retained_dataset(token: str) -> dt.Dataset:
    return _retained_datasets[token]


class _Pickler(pickle.Pickler):
    """Preserves the read-only flag of arrays."""

    def __init__(self, writer: ChunkWriter) -> None:
        super().__init__(writer, protocol=5)

    def reducer_override(self, value: Any) -> Any:
        # Protocol 5 itself preserves the flag of a contiguous array.
        if isinstance(value, np.ndarray) and not value.flags.writeable and not value.flags.forc:
            return make_read_only, (value.copy(),)
        # Another thread may add a cached property while the attributes are being pickled, so they are copied.
        if _is_record(value):
            return object.__new__, (type(value),), vars(value).copy()
        return NotImplemented


class _CallPickler(_Pickler):
    """Collects a call's `inputs` and its large `datasets` by token. It omits the datasets of `retained_tokens`."""

    def __init__(self, writer: ChunkWriter, retained_tokens: Collection[str]) -> None:
        super().__init__(writer)
        self.inputs: list[object] = []
        self.datasets: dict[str, dt.Dataset] = {}
        self._retained_tokens = retained_tokens

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, np.ndarray | pd.DataFrame) or _is_record(value):
            self.inputs.append(value)
        if isinstance(value, dt.Dataset) and value.nbytes >= _MIN_RETAINED_BYTES:
            self.datasets[token := _dataset_tokens.setdefault(value, uuid4().hex)] = value
            if token in self._retained_tokens:
                return _get_retained_dataset, (token,)
        return super().reducer_override(value)


class _ResultPickler(_Pickler):
    def __init__(self, writer: ChunkWriter, inputs: list[object]) -> None:
        super().__init__(writer)
        self._input_indices = {id(value): index for index, value in enumerate(inputs)}

    def persistent_id(self, value: Any) -> int | None:
        return self._input_indices.get(id(value))


def write_call(writer: ChunkWriter, call: Call, retained_tokens: Collection[str]) -> list[object]:
    """In the server, pickle `call` for `serve_call`, and return its inputs for `read_result`."""
    pickler = _CallPickler(writer, retained_tokens)
    pickler.dump(call)
    pickler.dump((pickler.inputs, pickler.datasets))  # It has seen these objects, so it writes only references.
    return pickler.inputs


def read_result(reader: ChunkReader, inputs: list[object]) -> Any:
    """In the server, unpickle the result of `serve_call`, with references to the call's own `inputs`."""
    unpickler = pickle.Unpickler(BufferedReader(reader))
    unpickler.persistent_load = inputs.__getitem__  # type: ignore[method-assign]
    return unpickler.load()


def serve_call(call_id: int) -> None:
    """In a worker, receive a call from the server, run it and send its result."""
    global _retained_datasets, _retention_deadline
    with closing(CallChannel(call_id)) as channel:
        unpickler = pickle.Unpickler(BufferedReader(channel.receive_call(_retained_datasets)))
        call = unpickler.load()
        inputs, _retained_datasets = unpickler.load()
        _retention_deadline = time.monotonic() + _RETENTION_SECONDS
        with dt.at_checkpoints(channel.check_cancellation):
            _ResultPickler(channel.writer, inputs).dump(call.run(channel.report_progress))


def refresh_worker() -> None:
    """In an idle worker, load the readers and Graphviz's fonts, and drop datasets older than `_RETENTION_SECONDS`."""
    load_libraries()
    if time.monotonic() > _retention_deadline:
        _retained_datasets.clear()


@cache
def load_libraries() -> None:
    """Load the readers and Graphviz's fonts, which the first call would otherwise wait for."""
    dt.to_svg(dt.grow(dt.load("天气,y\n晴,1\n雨,2\n".encode())))
