"""Run independent tasks on all cores: in the calling thread, and in one worker process for each other core.

The calling thread starts at once and a worker takes tasks only when it is ready, so nobody waits for a process to
start. loky's workers do not import the caller's `__main__`. A script therefore needs no guard, and a notebook works
too.
"""

import multiprocessing
import os
import signal
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from itertools import pairwise
from threading import Event, Thread

import loky
import psutil

from .checkpoints import run_checkpoint
from .errors import check_number

_START_DELAY_SECONDS = 0.25
"""Work that ends sooner than this starts no process."""
_WORKER_IDLE_SECONDS = 120
"""A worker exits after this long without a task."""
_POLL_SECONDS = 0.05
_MIN_BATCH_VALUE_COUNT = 100_000
"""The least rows × features × trees for which a separate batch repays sending the table to a worker."""

_core_count: ContextVar[int | None] = ContextVar("core_count", default=None)
_workers: dict[int, loky.ProcessPoolExecutor] = {}
"""Executors of one process each, so that a task is never queued for a process that is still starting."""


class SharedWithWorkers:
    """A base for objects with cached properties that another thread pickles for a worker while this one uses them."""

    def __getstate__(self) -> dict[str, object]:
        """Copy the attributes at once, because pickling a dictionary fails if it gains a key meanwhile."""
        return vars(self).copy()


@contextmanager
def use_cores(count: int) -> Iterator[None]:
    """Within a `with` block, limit the cores that forests, cross-validation and `find_good_tree` use in this thread.

    The default is every core, or one in a process that `multiprocessing` or joblib started. Results are the same for
    any number of cores.

    Parameters
    ----------
    count : int
        With 1, no process is started.

    Examples
    --------
    >>> with dt.use_cores(1):
    ...     forest = dt.grow_forest(dt.make_points(), 5)
    """
    token = _core_count.set(int(check_number("count", count, minimum=1, is_integer=True)))
    try:
        yield
    finally:
        _core_count.reset(token)


def get_core_count() -> int:
    """Return the number of cores that this thread may use; see `use_cores`."""
    return _core_count.get() or (1 if multiprocessing.parent_process() else int(loky.cpu_count()))


def divide_into_batches(item_count: int, max_batch_size: int, value_count: int) -> list[slice]:
    """Divide `item_count` trees into batches of about equal size, at most `max_batch_size` or 1.

    If `value_count`, the rows × features of one tree, is large enough, every core gets equally many batches.
    """
    core_count = max(1, min(get_core_count(), item_count * value_count // _MIN_BATCH_VALUE_COUNT))
    batch_count = min(item_count, core_count * -(-item_count // (max(1, max_batch_size) * core_count)))
    return [
        slice(*bounds) for bounds in pairwise(item_count * index // batch_count for index in range(batch_count + 1))
    ]


def iter_results[Result](tasks: Sequence[Callable[[], Result]]) -> Iterator[Result]:
    """Run `tasks`, which must be picklable, and yield their results in order. A task's exception is raised here.

    Checkpoint listeners are called only in the calling thread. If it stops early, workers finish only their current
    task.
    """
    futures = [Future[Result]() for _ in tasks]
    pending, is_stopped = deque(zip(tasks, futures, strict=True)), Event()
    for index in range(min(get_core_count(), len(tasks)) - 1):
        Thread(target=_feed_worker, args=(index, pending, is_stopped), daemon=True).start()
    try:
        while futures:
            while not futures[0].done():
                try:
                    task, future = pending.popleft()
                except IndexError:
                    wait(futures[:1], _POLL_SECONDS)
                    run_checkpoint()
                else:
                    future.set_result(task())
            yield futures.pop(0).result()
    finally:
        pending.clear()
        is_stopped.set()


def _initialize_worker(parent_id: int) -> None:
    """Make this worker exit without a traceback on Ctrl+C, and when the process `parent_id` ends in any way."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)

    def exit_with_parent() -> None:
        with suppress(psutil.NoSuchProcess):
            psutil.Process(parent_id).wait()
        os._exit(0)

    Thread(target=exit_with_parent, daemon=True).start()


def _feed_worker[Result](
    index: int, pending: deque[tuple[Callable[[], Result], Future[Result]]], is_stopped: Event
) -> None:
    """Wait until worker `index` is ready, then run tasks from `pending` in it, one at a time, until none is left."""
    if index not in _workers and (is_stopped.wait(_START_DELAY_SECONDS) or not pending):
        return
    worker = _workers.get(index) or _workers.setdefault(
        index,
        loky.ProcessPoolExecutor(
            1, timeout=_WORKER_IDLE_SECONDS, initializer=_initialize_worker, initargs=(os.getpid(),)
        ),
    )
    try:
        worker.submit(get_core_count).result()  # This starts the process, and makes it import the library.
    except RuntimeError:  # The worker was killed, or the interpreter is exiting. The calling thread runs the tasks.
        _workers.pop(index, None)
        return
    with suppress(IndexError):
        while True:
            task, future = pending.popleft()
            try:
                future.set_result(worker.submit(task).result())
            except Exception as error:  # The calling thread raises it.
                future.set_exception(error)
