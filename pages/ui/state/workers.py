"""The server's side of the worker processes.

Each worker is a loky pool of one process, because a pool fails as a whole when one of its processes dies. loky starts a
new interpreter on every platform and, unlike `multiprocessing`, does not import the server's `__main__` in it.
"""

import itertools
import logging
import multiprocessing
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from functools import partial
from multiprocessing.connection import Connection
from queue import Empty, LifoQueue
from typing import Any

import psutil
from loky import ProcessPoolExecutor

import dtree_core as dt

from . import calls
from .memory import MEGABYTE
from .worker_channel import CallStart, ChunkReader, ChunkWriter, initialize_worker

POLL_SECONDS = 0.1
_IDLE_TIMEOUT_SECONDS = 100
_CANCEL_TIMEOUT_SECONDS = 2
"""A cancelled call that reaches no checkpoint in this time is killed. Replacing its process takes about as long."""
_INTERPRETER_BYTES = 300 * MEGABYTE
"""An allowance for a worker's Python and libraries."""

_call_ids = itertools.count()


class Worker:
    """One process that runs one call at a time. It starts on demand, and exits after `_IDLE_TIMEOUT_SECONDS`."""

    def __init__(self, is_urgent: bool) -> None:
        self._is_urgent = is_urgent
        self._create_pool()

    def _create_pool(self) -> None:
        self._connection, self._worker_connection = multiprocessing.Pipe()
        self._pool = ProcessPoolExecutor(
            1,
            timeout=_IDLE_TIMEOUT_SECONDS,
            initializer=initialize_worker,
            initargs=(self._worker_connection, self._is_urgent),
        )

    def _restart_pool(self) -> None:
        self._pool.shutdown(wait=False, kill_workers=True)
        self._create_pool()

    def submit(self, function: Callable[..., Any], *arguments: object) -> Future[Any]:
        """Schedule `function(*arguments)`, first replacing the process if it died while it was idle."""
        try:
            future: Future[Any] = self._pool.submit(function, *arguments)
        except BrokenProcessPool:
            self._restart_pool()
            future = self._pool.submit(function, *arguments)
        return future

    def run(
        self, call: calls.Call, max_bytes: int, on_progress: Callable[[float], None], is_cancelled: Callable[[], bool]
    ) -> Any:
        """Return the result of `call`, or raise its exception.

        Raise `CancelledError` once `is_cancelled()`, and `DataError` if the process dies or exceeds `max_bytes`.
        """
        call_id = next(_call_ids)
        try:
            try:
                future, start = self._start_call(call_id)
            except EOFError, OSError:  # The process died before the call, and loky had not yet noticed.
                future, start = self._start_call(call_id)
            inputs = calls.write_call(ChunkWriter(self._connection), call, start.retained_tokens)
            self._connection.send(None)
            reader = self._receive_result(start.process_id, call_id, max_bytes, on_progress, is_cancelled)
        except EOFError, OSError, psutil.NoSuchProcess:
            self._restart_pool()
            raise _report_failure("worker_died") from None
        except BaseException:
            self._restart_pool()
            raise
        try:
            future.result()
        except MemoryError:
            raise _report_failure("worker_memory") from None
        except BrokenProcessPool:
            raise _report_failure("worker_died") from None
        return calls.read_result(reader, inputs)

    def _start_call(self, call_id: int) -> tuple[Future[None], CallStart]:
        """Wait until the process is ready to receive a call."""
        future = self.submit(calls.serve_call, call_id)
        future.add_done_callback(partial(_close_if_broken, self._worker_connection))
        return future, self._connection.recv()

    def _receive_result(
        self,
        process_id: int,
        call_id: int,
        max_bytes: int,
        on_progress: Callable[[float], None],
        is_cancelled: Callable[[], bool],
    ) -> ChunkReader:
        """Return the pickled result. If this raises, the call is unfinished and the process must be killed."""
        process, reader, kill_time = psutil.Process(process_id), ChunkReader(), None
        while True:
            if self._connection.poll(POLL_SECONDS):
                match self._connection.recv():
                    case None:
                        return reader
                    case float(fraction):
                        on_progress(fraction)
                    case chunk:
                        reader.chunks.append(chunk)
                        continue
            if process.memory_info().rss > max_bytes + _INTERPRETER_BYTES:
                raise _report_failure("worker_memory")
            if kill_time is None and is_cancelled():
                self._connection.send(call_id)
                kill_time = time.monotonic() + _CANCEL_TIMEOUT_SECONDS
            if kill_time and time.monotonic() > kill_time:
                raise CancelledError


def _report_failure(code: str) -> dt.DataError:
    """Log the failure of a worker, with none of its data, and return the error for its session."""
    logging.getLogger(__name__).warning("A worker process failed: %s", code)
    return dt.DataError(code)


def _close_if_broken(worker_connection: Connection, future: Future[None]) -> None:
    """If the process of `future` died, close the server's copy of its end of the pipe, so that reads raise."""
    if isinstance(future.exception(), BrokenProcessPool):
        worker_connection.close()


_idle_workers = {is_urgent: LifoQueue[Worker]() for is_urgent in (False, True)}
"""The most recently used worker is taken first. It may retain the dataset, and the others can time out."""


@contextmanager
def acquire_worker(is_urgent: bool = False) -> Iterator[Worker]:
    """Use an idle worker for the block, or a new one if none is idle. An urgent one has priority over the others."""
    try:
        worker = _idle_workers[is_urgent].get_nowait()
    except Empty:
        worker = Worker(is_urgent)
    try:
        yield worker
    finally:
        _idle_workers[is_urgent].put(worker)


def start_workers() -> None:
    """Start a worker of each priority without waiting for it, so that the first job need not wait for its imports."""
    for is_urgent in _idle_workers:
        with acquire_worker(is_urgent) as worker:
            worker.submit(calls.refresh_worker)


def refresh_idle_workers() -> None:
    """Keep the most recently used idle worker of each priority from timing out, and let it drop an expired dataset."""
    for is_urgent, idle_workers in _idle_workers.items():
        if not idle_workers.empty():
            with acquire_worker(is_urgent) as worker:
                worker.submit(calls.refresh_worker)
